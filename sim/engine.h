/* Runs a model layer by layer on the shared engine. Include sim.h, not this. */
#ifndef SIM_ENGINE_H
#define SIM_ENGINE_H

#endif
