/* Loops over `count` lanes, into `out`. Include this first. */
#ifndef DSL_INTERPRETER_LANES_H
#define DSL_INTERPRETER_LANES_H

/* At -O2, GCC vectorises no loop whose length it does not know. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("vect-cost-model=dynamic")
#endif

#include "dsl/interpreter/row.h"

/* Compiles a function, with all that it calls in its file, once more for processors with wider vectors. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define WIDENED __attribute__((flatten, target_clones("avx2", "default")))
#else
#define WIDENED
#endif

#define EACH_LANE(value)                                                                                               \
    for (int i = 0; i < count; i++)                                                                                    \
    out[i] = (uint64_t)(value)

/* EACH_LANE, with the value wrapped to an integer type. */
#define EACH_WRAPPED(type, value)                                                                                      \
    do {                                                                                                               \
        uint64_t mask = UINT64_MAX >> (64 - (type).bits);                                                              \
        uint64_t sign = (type).kind == SL_INT ? mask / 2 + 1 : 0;                                                      \
        EACH_LANE((((value)&mask) ^ sign) - sign);                                                                     \
    } while (0)

#endif
