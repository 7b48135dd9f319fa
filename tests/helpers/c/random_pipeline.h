/* A random pipeline with state, in a module of its own, and a check of it against working out one item at a time. */
#ifndef TESTS_HELPERS_C_RANDOM_PIPELINE_H
#define TESTS_HELPERS_C_RANDOM_PIPELINE_H

#include "hls/pipeliner/pipeliner.h"

struct random_pipeline;

struct random_pipeline *random_pipeline_new(struct arena *arena, const char *name, uint64_t seed);
struct module *random_pipeline_module(const struct random_pipeline *r);
struct pipeline_timing random_pipeline_timing(const struct random_pipeline *r);
/* Runs it under random stalls and bubbles, and returns what went wrong, or NULL. If `bench` is given, writes the same
 * run there as a Verilog module, which prints a line with FAIL for each wrong output. */
const char *random_pipeline_run(struct random_pipeline *r, struct text *bench);

#endif
