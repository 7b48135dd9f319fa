/* The interpreter's unit of work: the values of one expression along a stretch of a row. */
#ifndef DSL_INTERPRETER_ROW_H
#define DSL_INTERPRETER_ROW_H

#include "dsl/interpreter/interpreter.h"

enum { ROW_LANES = 256 };

/* Most indices are constant along a row or count along it, and cost nothing while they are kept in that form. */
struct row {
    bool is_linear; /* lane i is base + i * step; the step is 0 unless the type is i32 */
    uint64_t base;
    int64_t step;
    int filled;      /* how many of `lanes` hold their values */
    uint64_t *lanes; /* room for ROW_LANES, and after those for the upper halves of a wide row */
    bool is_wide;    /* it holds floats of over 64 bits, and is not linear */
};

/* One lane, which must be filled. */
static inline datum row_get(const struct row *row, int lane)
{
    return (row->is_wide ? (datum)row->lanes[ROW_LANES + lane] << 64 : 0) | row->lanes[lane];
}

static inline void row_put(struct row *row, int lane, datum value)
{
    row->lanes[lane] = (uint64_t)value;
    if (row->is_wide)
        row->lanes[ROW_LANES + lane] = (uint64_t)(value >> 64);
}

void row_set_linear(struct row *row, uint64_t base, int64_t step);
/* The lanes, for the caller to write. */
uint64_t *row_begin(struct row *row, int count);
/* The same for row_put to write. */
void row_begin_typed(struct row *row, sl_type type, int count);
void row_set_uniform(struct row *row, sl_type type, datum value, int count);
const uint64_t *row_lanes(struct row *row, int count);
void row_copy(struct row *to, const struct row *from, int count);
/* Applies the operator of `e`, from OP_CAST on. `result` is none of `args`. */
void row_apply(const sl_expr *e, struct row *const *args, struct row *result, int count);

/* An array whose first element stands at coordinates `min`. */
struct storage {
    struct array array;
    int64_t min[MAX_RANK];
    datum outside; /* what a read outside it gives */
};

/* Moves to the next point of a box, counted from its corner. Returns false after the last. */
bool next_point(int64_t *at, const int64_t *extents, int rank);
/* Copies the points that both hold. Nothing is copied if `from` has no data. */
void storage_copy(struct storage *to, const struct storage *from);
/* Writes outside the storage are dropped. */
void storage_load(const struct storage *storage, struct row *const *at, struct row *result, int count);
void storage_store(struct storage *storage, struct row *const *at, struct row *values, int count);

#endif
