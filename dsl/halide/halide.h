/* Halide generators, in and out. Include dsl.h, not this. */
#ifndef DSL_HALIDE_HALIDE_H
#define DSL_HALIDE_HALIDE_H

#endif
