/* Gives arrays their dimensions, and accesses their indices.
 *
 * The planner banks and folds an array by its rows. So a flat array gets further dimensions where every access is
 * provably row * length + column with the column inside the row. A pointer's length is the furthest that it is indexed.
 */
#include "frontends/c/reading.h"

/* Up to this, a row may be the channels of a pixel, which constants index. A longer one needs a counter along it. */
enum { FEWEST_CHANNELS = 3, MOST_CHANNELS = 4 };
/* An index that the data gives says how long its array is only if it has few values, as a byte does. */
enum { LONGEST_FROM_DATA = 1 << 16 };

struct shaper {
    struct execution *execution;
    struct formulas *f;
    struct diag *diag;
    struct object *object;
    struct shape *shape;
    struct formula **rests; /* by access: its index among the dimensions that are not yet split off */
    struct formula *stride; /* the elements in those that are */
};

static void add_dimension(struct shaper *s, struct formula *extent, struct formula *const *indices)
{
    VEC_PUSH(s->f->arena, s->shape->extents, extent);
    VEC_EACH(access, s->object->accesses)
        VEC_PUSH(s->f->arena, access->indices, indices[access_at]);
}

/* ---- Declared dimensions ---- */

/* Takes as many indices as it can from the subscripts, and the others from the offset. Returns the outermost. */
static struct formula *index_declared(struct shaper *s, struct access *access)
{
    struct formulas *f = s->f;
    formula_list extents = s->object->extents;
    const struct subscript *subscript = access->subscripts;
    struct formula *offset = access->offset, *rest;
    int d = extents.count - 1;
    for (; d > 0 && subscript && subscript->extent == extents.at[d]; d--, subscript = subscript->outer) {
        struct formula *rows = formula_quotient(f, offset, extents.at[d], &rest);
        if (!formula_is(rest, 0))
            break;
        VEC_PUSH(f->arena, access->indices, subscript->index);
        offset = rows;
    }
    offset = flat_offset(f, offset, subscript);
    for (; d > 0; d--) {
        struct formula *row, *column;
        if (!formula_split(f, offset, extents.at[d], &row, &column)) {
            split_into_rows(s->execution, offset, extents.at[d]);
            offset = formula_cast(f, TYPE_INDEX, offset);
            row = formula_exact(f, OP_DIV, offset, extents.at[d]);
            column = formula_exact(f, OP_MOD, offset, extents.at[d]);
        }
        VEC_PUSH(f->arena, access->indices, column);
        offset = row;
    }
    return offset;
}

/* ---- Further dimensions ---- */

static void add_candidate(struct formulas *f, formula_list *candidates, struct formula *length)
{
    length = length->range.hi + length->range.lo < 0 ? formula_scale(f, length, -1) : length;
    VEC_EACH(known, *candidates)
        if (known == length)
            return;
    if (length->kind == FORMULA_INTEGER ? length->value < FEWEST_CHANNELS : length->varies)
        return;
    VEC_PUSH(f->arena, *candidates, length);
    for (int at = candidates->count - 1; at > 0 && candidates->at[at - 1]->range.hi > length->range.hi; at--) {
        candidates->at[at] = candidates->at[at - 1];
        candidates->at[at - 1] = length;
    }
}

/* A loop with such a step goes over the tiles of a row, and not over rows. */
static bool steps_over_tiles(const struct formula *part)
{
    enum { WIDEST_TILE = 64 };
    const struct formula *step = part->kind == FORMULA_COUNTER ? ((const struct counter *)part->owner)->step : NULL;
    return step && step->kind == FORMULA_INTEGER && step->value > MOST_CHANNELS && step->value <= WIDEST_TILE;
}

/* What the varying parts of an index are multiplied by, and those of the C's own factors that divide that. */
static void add_candidates(struct shaper *s, formula_list *candidates, struct formula *index)
{
    struct formulas *f = s->f;
    struct formula sum = formula_as_sum(f, index), *rest;
    for (int i = 0; i < sum.count; i++) {
        formula_list factors = formula_factors(f, sum.args[i]);
        struct formula *varying = formula_integer(f, 1);
        VEC_EACH(factor, factors)
            varying = factor->varies ? formula_mul(f, varying, factor) : varying;
        if (!varying->varies)
            continue;
        struct formula *coefficient = formula_quotient(f, index, varying, &rest);
        if (!steps_over_tiles(varying))
            add_candidate(f, candidates, coefficient);
        VEC_EACH(written, s->execution->factors) {
            struct formula *length = formula_quotient(f, written, s->stride, &rest);
            if (formula_is(rest, 0) && !formula_is(length, 0) &&
                (formula_quotient(f, coefficient, length, &rest), formula_is(rest, 0)))
                add_candidate(f, candidates, length);
        }
    }
}

/* In y * stride + x, with x below w, the column is inside the row only if w <= stride. And a column that is mirrored at
 * the edge is inside only if the row is not too short. The sizes' ranges are narrowed to make it so. */
static bool split_by_narrowing(struct shaper *s, struct formula *index, struct formula *length, struct formula **row,
                               struct formula **column)
{
    struct formulas *f = s->f;
    *row = formula_quotient(f, index, length, column);
    if (length->kind == FORMULA_INTEGER || formula_is(*row, 0) || !formula_is_affine(*column))
        return false;
    struct formula *margin = NULL;
    if (length->kind == FORMULA_SIZE && formula_holds(f, *column, length)) {
        wide least = formulas_safe_range(f, formula_within(f, *column, length), length).lo;
        margin = least > length->range.lo ? formula_plus(f, length, -least) : NULL;
    } else if (formulas_prove(f, formula_exact(f, OP_LE, formula_integer(f, 0), *column))) {
        margin = formula_plus(f, formula_sub(f, length, formulas_maximum(f, *column)), -1);
        margin = margin->range.hi >= 0 && margin->kind != FORMULA_INTEGER ? margin : NULL;
    }
    return margin && (s->execution->strictness != EXECUTE_EXACT || narrow_sizes(s->execution, margin));
}

static bool try_row_length(struct shaper *s, struct formula *length)
{
    struct formulas *f = s->f;
    int count = s->object->accesses.count;
    struct formula **rows = NEW_ARRAY(f->arena, struct formula *, count),
                   **columns = NEW_ARRAY(f->arena, struct formula *, count);
    bool has_column = length->kind != FORMULA_INTEGER || length->value <= MOST_CHANNELS, has_rows = false,
         is_split = true, can_split = true;
    bool *has_failed = NEW_ARRAY(f->arena, bool, count);
    VEC_EACH(access, s->object->accesses) {
        struct formula *index = s->rests[access_at], **row = &rows[access_at], **column = &columns[access_at];
        f->facts = access->facts;
        has_failed[access_at] =
            !formula_split(f, index, length, row, column) && !split_by_narrowing(s, index, length, row, column);
        is_split &= !has_failed[access_at];
        can_split &= !has_failed[access_at] || loop_over_rows(f, index, length);
        has_column |= !has_failed[access_at] && (*column)->varies;
        has_rows |= !has_failed[access_at] && (*row)->varies && (*column)->varies;
    }
    f->facts = NULL;
    for (int i = 0; i < count; i++)
        if (has_failed[i] && has_rows && can_split)
            split_into_rows(s->execution, s->rests[i], length);
    if (!is_split || !has_column)
        return false;
    add_dimension(s, length, columns);
    s->rests = rows;
    s->stride = formula_mul(f, s->stride, length);
    return true;
}

/* `*length` is the declared length, or NULL. Rows that are sizes come in no blocks of a constant number. */
static bool split_off_row(struct shaper *s, struct formula **length)
{
    formula_list candidates = {0};
    for (int i = 0; i < s->object->accesses.count; i++)
        add_candidates(s, &candidates, s->rests[i]);
    VEC_EACH(candidate, candidates) {
        struct formula *rest = NULL, *rows = *length ? formula_quotient(s->f, *length, candidate, &rest) : NULL;
        if ((rest && (!formula_is(rest, 0) || formula_is(rows, 1))) ||
            (candidate->kind == FORMULA_INTEGER && s->stride->kind != FORMULA_INTEGER) ||
            as_plain_extent(s->f, candidate) != candidate || !try_row_length(s, candidate))
            continue;
        *length = rows;
        return true;
    }
    return false;
}

/* ---- The length behind a pointer ---- */

struct formula *as_plain_extent(struct formulas *f, struct formula *formula)
{
    struct formula **args = formula->args;
    bool is_plain = formula->kind == FORMULA_SUM || formula->kind == FORMULA_PRODUCT ||
                    formula_is_operation(formula, OP_MIN) || formula_is_operation(formula, OP_MAX) ||
                    (formula_is_operation(formula, OP_DIV) && args[1]->kind == FORMULA_INTEGER);
    for (int i = 0; is_plain && i < formula->count; i++)
        is_plain = as_plain_extent(f, args[i]) == args[i];
    if (is_plain || formula->kind == FORMULA_SIZE)
        return formula;
    if (formula_is_operation(formula, OP_SELECT))
        return formula_exact(f, OP_MAX, as_plain_extent(f, args[1]), as_plain_extent(f, args[2]));
    return formula_integer(f, formula->range.hi);
}

/* isl sees no further into a product than its range. But one of factors that are never negative is at most the product
 * of their maxima. */
static struct formula *upper_bound(struct formulas *f, struct formula *index)
{
    struct formula sum = formula_as_sum(f, index), *bound = formula_integer(f, 0);
    for (int i = 0; i < sum.count; i++) {
        struct formula *part = sum.args[i], *product = formula_integer(f, MAX(sum.coefficients[i], 0));
        bool is_product = part->kind == FORMULA_PRODUCT && part->varies;
        for (int k = 0; is_product && k < part->count; k++) {
            struct formula *most = formulas_maximum(f, part->args[k]);
            is_product = formula_can_multiply(product, most) &&
                         formulas_prove(f, formula_exact(f, OP_LE, formula_integer(f, 0), part->args[k]));
            product = is_product ? formula_mul(f, product, most) : product;
        }
        if (formula_is_operation(part, OP_DIV) && !formula_is_affine(part) && part->args[1]->kind == FORMULA_INTEGER &&
            part->args[1]->value > 0 && sum.coefficients[i] > 0) {
            product = formula_mul(f, product, formula_exact(f, OP_DIV, upper_bound(f, part->args[0]), part->args[1]));
            is_product = true;
        }
        bound = is_product ? formula_add(f, bound, product) : bound;
        index = is_product ? formula_sub(f, index, formula_scale(f, part, sum.coefficients[i])) : index;
    }
    return formula_add(f, bound, formulas_maximum(f, index));
}

/* One more than the greatest index. */
static struct formula *index_end(struct shaper *s, int d)
{
    struct formulas *f = s->f;
    struct formula *end = NULL;
    VEC_EACH(access, s->object->accesses) {
        struct formula *index = formula_plus(f, access->indices.at[d], 1);
        f->facts = access->facts;
        if (end && formulas_prove(f, formula_exact(f, OP_LE, index, end)))
            continue;
        struct formula *own = upper_bound(f, index);
        f->facts = NULL;
        end = end ? formula_exact(f, OP_MAX, own, end) : own;
    }
    f->facts = NULL;
    return end;
}

/* The length that the buffer's file or --shape gives, where the accesses do not tell it exactly; else NULL. */
static struct formula *given_length(struct shaper *s)
{
    const struct c_argument *buffer = s->object->outside->owner;
    wide row = 1;
    VEC_EACH(extent, s->shape->extents)
        row *= extent->kind == FORMULA_INTEGER ? extent->value : 0;
    bool is_exact = true;
    for (int i = 0; i < s->object->accesses.count; i++)
        is_exact &= formula_is_affine(s->rests[i]);
    return !is_exact && row > 0 && buffer && buffer->given.shape.rank >= 0
               ? formula_integer(s->f, ceil_div(array_count(&buffer->given.shape), (int64_t)row))
               : NULL;
}

static bool refuse_unknown_length(struct shaper *s)
{
    const char *name = s->object->outside->name;
    VEC_EACH(access, s->object->accesses) {
        const struct formula *index = s->rests[access_at];
        if (!index->is_data || index->range.hi < LONGEST_FROM_DATA)
            continue;
        diag_error(s->diag, access->where, "the data decides this index, so nothing says how long '%s' is", name);
        return diag_hint(s->diag,
                         "bind a file as %s=FILE, give --shape %s=N, or declare it with its length, as in %s[n]", name,
                         name, name);
    }
    return true;
}

static bool shape_array(struct shaper *s)
{
    struct formulas *f = s->f;
    struct object *object = s->object;
    s->rests = NEW_ARRAY(f->arena, struct formula *, object->accesses.count);
    VEC_EACH(access, object->accesses) {
        f->facts = access->facts;
        s->rests[access_at] = index_declared(s, access);
    }
    f->facts = NULL;
    for (int d = object->extents.count - 1; d > 0; d--)
        VEC_PUSH(f->arena, s->shape->extents, object->extents.at[d]);
    struct formula *length = object->extents.at[0];
    bool is_flat = object->extents.count - object->ends_in_struct == 1 && object->kind != OBJECT_TABLE;
    while ((is_flat || !length) && s->shape->extents.count < MAX_RANK - 1 && split_off_row(s, &length))
        continue;
    s->shape->is_declared = length && s->shape->extents.count == object->extents.count - 1;
    length = length ? length : given_length(s);
    if (!length && !refuse_unknown_length(s))
        return false;
    add_dimension(s, length, s->rests);
    for (int d = 0; !length && d < s->shape->extents.count; d++)
        VEC_PUSH(f->arena, s->shape->ends, index_end(s, d));
    if (!length)
        s->shape->extents.at[s->shape->extents.count - 1] = s->shape->ends.at[s->shape->ends.count - 1];
    return true;
}

/* A buffer that this execution does not touch keeps what the C declares. */
static void shape_idle(struct formulas *f, struct object *object)
{
    object->shape = NEW(f->arena, struct shape);
    object->shape->is_declared = object->extents.at[0];
    for (int d = object->extents.count - 1; d >= 0; d--)
        VEC_PUSH(f->arena, object->shape->extents,
                 object->extents.at[d] ? object->extents.at[d] : formula_integer(f, 0));
}

bool shape_objects(struct execution *execution, struct diag *diag)
{
    struct formulas *f = execution->formulas;
    VEC_EACH(object, execution->objects) {
        object->shape = NEW(f->arena, struct shape);
        struct shaper shaper = {execution, f, diag, object, object->shape, NULL, formula_integer(f, 1)};
        if (object->extents.count && !shape_array(&shaper))
            return false;
    }
    VEC_EACH(outside, execution->lessons->outsides)
        if (outside->kind == OUTSIDE_BUFFER && outside->object && !outside->object->shape)
            shape_idle(f, outside->object);
    return true;
}
