/* What memory.c and scatter.c share. */
#ifndef HLS_STAGES_MEMORY_H
#define HLS_STAGES_MEMORY_H

#include "hls/stages/stages.h"

/* A word holds the packed lanes, each with the values that are read. */
struct banks {
    struct memory **memories;
    int *offsets; /* of each value in a lane */
    int count, lane_bits;
    int64_t words; /* in one copy */
};

/* Where an index lies in one dimension: in bank first + step * choice, which has `count` values. */
struct whereabouts {
    int first, step, count;
    struct net *choice, *word;
};

/* ---- memory.c ---- */

struct banks *banks_of(struct lowering *l, const struct plan_array *array);
/* Which memory, or with `packed` which lane of a word, these banks of each dimension make. */
int bank_number(const struct plan_array *array, const int *bank, bool packed);
/* Steps `bank` through the dimensions that are packed, or through the others. False after the last. */
bool next_bank(const struct plan_array *array, int *bank, bool packed);
struct net *address_of(struct lowering *l, const struct plan_array *array, struct net *const *words);
struct whereabouts array_locate(struct lane *lane, const struct plan_array *array, int d, struct term *index);

/* ---- scatter.c: a scatter's reads of its own array ---- */

/* The word of one bank. */
struct net *scatter_read(struct lane *lane, const int *bank, struct memory *memory, struct net *address);
/* Value `index` of the element at `at`, given what the RAM holds of it. */
struct net *scatter_forward(struct lane *lane, const struct whereabouts *at, int index, struct net *stored);

#endif
