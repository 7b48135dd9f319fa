/* Kernel files: C that builds an algorithm when it is run. */
#ifndef DSL_KERNEL_KERNEL_H
#define DSL_KERNEL_KERNEL_H

#include "dsl/builder/builder.h"

struct kernel;

/* Compiles a kernel file, with the given -I and -D words. NULL after an error. */
struct kernel *kernel_open(struct arena *arena, struct diag *diag, const char *path, word_list compiler_words);
void kernel_close(struct kernel *kernel);
/* How much processor time a run may take before the kernel is taken to loop for ever. */
void kernel_limit_time(struct kernel *kernel, int milliseconds);
/* As algorithm_expect_memory, for each run. */
void kernel_expect_memory(struct kernel *kernel, int64_t bits, int bus_bits);
/* Runs the kernel, in a process of its own, and checks what it built. `schedule`, unless NULL, replaces the kernel's
 * directives; its first line is at `schedule_at`. NULL after an error. */
sl_pipeline *kernel_run(struct kernel *kernel, const struct setting *settings, int setting_count, const char *schedule,
                        struct location schedule_at);

/* A copy of a finished algorithm that shares nothing with it. */
sl_pipeline *algorithm_copy(struct arena *arena, struct diag *diag, const sl_pipeline *p);

#endif
