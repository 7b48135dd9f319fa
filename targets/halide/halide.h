/* Algorithms as Halide generators. */
#ifndef TARGETS_HALIDE_HALIDE_H
#define TARGETS_HALIDE_HALIDE_H

#include "dsl/algorithm/algorithm.h"

/* Prints a generator that computes what `p` does at approximation level 0. False if Halide cannot express it. */
bool halide_export(struct text *text, const sl_pipeline *p);

#endif
