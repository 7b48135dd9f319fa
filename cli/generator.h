/* A Halide generator during a command. Only generator*.c include this. */
#ifndef CLI_GENERATOR_H
#define CLI_GENERATOR_H

#include "cli/cli.h"
#include "frontends/halide/halide.h"

struct generator {
    const char *executable;       /* the generator linked with the importer */
    VEC(struct binding) settings; /* those of --set, and the types that bound files give */
    struct halide_program *program;
};

/* ---- generator_build.c ---- */

/* From the cache, or compiled into it. NULL after an error. */
const char *generator_executable(struct session *session);
/* Runs the importer in `folder`, and reads its answer. Arguments are as for halide_read. */
struct halide_program *generator_ask(struct session *session, struct diag *diag, const char *question,
                                     const char *folder, const char **untyped);

/* ---- generator_import.c ---- */

/* halide_import, with the reads checked, and with a hint that names the scalar inputs at fault. */
sl_pipeline *generator_import(struct halide_program *program);

#endif
