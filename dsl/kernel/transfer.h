/* A finished algorithm, or the error that prevented it, as bytes that can pass between processes. */
#ifndef DSL_KERNEL_TRANSFER_H
#define DSL_KERNEL_TRANSFER_H

#include "dsl/algorithm/algorithm.h"

void algorithm_pack(struct text *bytes, sl_pipeline *p);
sl_pipeline *algorithm_unpack(struct arena *arena, struct diag *diag, const char *bytes, size_t size);

#endif
