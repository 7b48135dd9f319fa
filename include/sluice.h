/* Sluice's kernel language. */
#ifndef SLUICE_H
#define SLUICE_H

#include <stdint.h>

typedef struct sl_pipeline sl_pipeline;
typedef struct sl_func sl_func;
typedef struct sl_expr sl_expr;

typedef enum { SL_UINT, SL_INT, SL_FLOAT } sl_type_kind;

typedef struct {
    sl_type_kind kind;
    int bits;
} sl_type;

#endif
