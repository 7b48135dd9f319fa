/* Makes terms: folding, sharing, and the normal form of index sums. */
#include "polyhedral/plan/plan.h"

#include <string.h>

static void summarise(struct term *term)
{
    switch (term->kind) {
    case TERM_COORD:
        term->uses = USES_COORD;
        term->coords = 1U << term->index;
        break;
    case TERM_LOOP:
    case TERM_MEMBER:
        term->uses = USES_LOOP;
        break;
    case TERM_CHOICE:
        term->uses = USES_CHOICE;
        break;
    case TERM_TILE:
        term->uses = USES_TILE;
        term->tiles = 1U << term->index;
        break;
    case TERM_SCALAR:
        term->uses = term->scalar->is_size ? USES_SIZE : USES_PARAMETER;
        term->sizes = (uint32_t)term->scalar->is_size << term->scalar->id % 32;
        break;
    case TERM_READ:
        term->uses = term->source->kind == STATEMENT_TABLE && !term->source->cache_bytes ? USES_TABLE : USES_STATEMENT;
        break;
    case TERM_PARTIAL:
        term->uses = USES_STATEMENT | USES_PARTIAL;
        break;
    case TERM_UNKNOWN:
        term->uses = USES_UNKNOWN;
        for (int i = 0; i < term->count; i++)
            term->sizes |= term->args[i]->sizes;
        return;
    default:
        break;
    }
    for (int i = 0; i < term->count; i++) {
        term->uses |= term->args[i]->uses;
        term->coords |= term->args[i]->coords;
        term->tiles |= term->args[i]->tiles;
        term->sizes |= term->args[i]->sizes;
    }
}

struct terms *terms_new(struct arena *arena, const struct terms *older)
{
    return arena_copy(arena, &(struct terms){.arena = arena, .older = older, .count = older ? older->count : 0},
                      sizeof(struct terms));
}

static struct term *intern(struct terms *t, const struct term *prototype, struct term *const *args)
{
    uint64_t key[5 + MAX_DIMS] = {
        (uint64_t)prototype->kind << 48 | (uint64_t)prototype->op << 32 | type_code(prototype->type),
        (uint64_t)prototype->index, (uint64_t)prototype->value, (uint64_t)(prototype->value >> 64),
        prototype->source ? (uintptr_t)prototype->source : (uintptr_t)prototype->scalar};
    for (int i = 0; i < prototype->count; i++)
        key[5 + i] = (uintptr_t)args[i];
    size_t size = sizeof *key * (size_t)(5 + prototype->count);
    for (const struct terms *older = t->older; older; older = older->older)
        if (map_get(&older->made, key, size))
            return map_get(&older->made, key, size);
    void **slot = map_slot(t->arena, &t->made, key, size);
    if (!*slot) {
        struct term *term = arena_copy(t->arena, prototype, sizeof *prototype);
        term->id = t->count++;
        term->args = arena_copy(t->arena, args, sizeof(struct term *) * (size_t)prototype->count);
        term->uses = term->coords = term->tiles = term->sizes = 0;
        summarise(term);
        *slot = term;
    }
    struct term *term = *slot;
    if (!term->where.file)
        term->where = prototype->where;
    return term;
}

static struct term *plain_op(struct terms *t, enum op op, struct term *a, struct term *b)
{
    struct term prototype = {.kind = TERM_OP, .op = op, .type = TYPE_INDEX, .count = 2};
    return intern(t, &prototype, (struct term *[]){a, b});
}

struct term *term_const(struct terms *t, sl_type type, datum value)
{
    value = type_is_wide(type) ? value : (uint64_t)value;
    return intern(t, &(struct term){.kind = TERM_CONST, .type = type, .value = value}, NULL);
}

bool term_is_number(const struct term *term, int64_t *value)
{
    if (term->kind != TERM_CONST || term->type.kind == SL_FLOAT)
        return false;
    if (value)
        *value = (int64_t)term->value;
    return true;
}

bool term_is_invariant(const struct term *term)
{
    return !(term->uses & ~(unsigned)(USES_SIZE | USES_TILE));
}

/* ---- Index sums ---- */

static int64_t wrap_index(wide value)
{
    return (int64_t)value_wrap(TYPE_INDEX, value);
}

static void add_atom(struct terms *t, struct linear *sum, struct term *atom, int64_t factor)
{
    int at = 0;
    while (at < sum->parts.count && sum->parts.at[at].atom->id < atom->id)
        at++;
    if (at == sum->parts.count || sum->parts.at[at].atom != atom) {
        VEC_PUSH(t->arena, sum->parts, {0});
        memmove(sum->parts.at + at + 1, sum->parts.at + at,
                sizeof *sum->parts.at * (size_t)(sum->parts.count - at - 1));
        sum->parts.at[at] = (struct summand){atom, 0};
    }
    sum->parts.at[at].factor = wrap_index((wide)sum->parts.at[at].factor + factor);
}

/* Adds factor * (op applied to args), if that is linear in the operands. */
static bool add_operator(struct terms *t, struct linear *sum, enum op op, struct term *const *args, int64_t factor);

static void add_term(struct terms *t, struct linear *sum, struct term *term, int64_t factor)
{
    int64_t value = 0;
    if (term_is_number(term, &value))
        sum->constant = wrap_index(sum->constant + (wide)value * factor);
    else if (term->kind != TERM_OP || !add_operator(t, sum, term->op, term->args, factor))
        add_atom(t, sum, term, factor);
}

static bool add_operator(struct terms *t, struct linear *sum, enum op op, struct term *const *args, int64_t factor)
{
    int64_t value = 0;
    if (op == OP_ADD || op == OP_SUB) {
        add_term(t, sum, args[0], factor);
        add_term(t, sum, args[1], op == OP_ADD ? factor : -factor);
    } else if (op == OP_NEG)
        add_term(t, sum, args[0], -factor);
    else if (op == OP_MUL && term_is_number(args[0], &value))
        add_term(t, sum, args[1], wrap_index((wide)factor * value));
    else if (op == OP_MUL && term_is_number(args[1], &value))
        add_term(t, sum, args[0], wrap_index((wide)factor * value));
    else if (op == OP_SHL && term_is_number(args[1], &value) && value >= 0 && value < 31)
        add_term(t, sum, args[0], wrap_index((wide)factor * (1 << value)));
    else
        return false;
    return true;
}

struct linear linear_of(struct terms *t, struct term *term)
{
    struct linear sum = {0};
    add_term(t, &sum, term, 1);
    return sum;
}

static struct term *scaled(struct terms *t, struct term *atom, int64_t factor)
{
    return factor == 1 ? atom : plain_op(t, OP_MUL, atom, index_const(t, factor));
}

/* NULL if there are no such summands. */
static struct term *sum_of(struct terms *t, struct linear linear, bool invariant)
{
    struct term *sum = NULL;
    VEC_EACH(part, linear.parts) {
        if (!part.factor || term_is_invariant(part.atom) != invariant)
            continue;
        if (!sum)
            sum = scaled(t, part.atom, part.factor);
        else
            sum = plain_op(t, part.factor < 0 ? OP_SUB : OP_ADD, sum,
                           scaled(t, part.atom, MAX(part.factor, -part.factor)));
    }
    return sum;
}

static struct term *joined(struct terms *t, struct term *a, struct term *b)
{
    if (a && b)
        return plain_op(t, OP_ADD, a, b);
    return a ? a : b;
}

/* The invariant summands make one subterm, so that hardware can compute them once for each tile. */
struct term *linear_term(struct terms *t, struct linear linear)
{
    struct term *constant = linear.constant ? index_const(t, linear.constant) : NULL;
    struct term *sum = joined(t, sum_of(t, linear, false), joined(t, sum_of(t, linear, true), constant));
    return sum ? sum : index_const(t, 0);
}

/* ---- Operators ---- */

static struct term *fold_constants(struct terms *t, const struct term *prototype, struct term *const *args)
{
    sl_type types[MAX_OPERANDS];
    datum values[MAX_OPERANDS];
    for (int i = 0; i < prototype->count; i++) {
        if (args[i]->kind != TERM_CONST)
            return NULL;
        types[i] = args[i]->type;
        values[i] = args[i]->value;
    }
    return term_const(t, prototype->type, op_evaluate(prototype->op, prototype->type, types, values));
}

static bool is_index_math(const struct term *term)
{
    return type_equal(term->type, TYPE_INDEX) && !(term->uses & (USES_DATA & ~USES_UNKNOWN));
}

/* For an integer operator whose second operand, or either if it commutes, is the constant `c`. */
static struct term *fold_identity(enum op op, struct term *other, struct term *c)
{
    bool all_ones = c->value == value_wrap(c->type, -1);
    if (!c->value && (op == OP_ADD || op == OP_OR || op == OP_XOR))
        return other;
    if (!c->value && (op == OP_MUL || op == OP_AND))
        return c;
    if ((c->value == 1 && op == OP_MUL) || (all_ones && op == OP_AND))
        return other;
    return all_ones && op == OP_OR ? c : NULL;
}

static struct term *fold_binary(struct terms *t, const struct term *prototype, struct term *a, struct term *b)
{
    enum op op = prototype->op;
    if (a->type.kind == SL_FLOAT)
        return NULL;
    if (a == b && (op == OP_MIN || op == OP_MAX || op == OP_AND || op == OP_OR))
        return a;
    if (op >= OP_EQ && op <= OP_LE && is_index_math(a) && is_index_math(b) && a == b)
        return term_truth(t, op == OP_EQ || op == OP_LE);
    if (a->kind == TERM_CONST)
        return fold_identity(op, b, a);
    return b->kind == TERM_CONST ? fold_identity(op, a, b) : NULL;
}

static struct term *fold_operator(struct terms *t, const struct term *prototype, struct term *const *args)
{
    struct term *folded = fold_constants(t, prototype, args);
    if (folded)
        return folded;
    if (prototype->op == OP_WATCH || (prototype->op == OP_CAST && type_equal(prototype->type, args[0]->type)))
        return args[0];
    if (prototype->op == OP_SELECT && args[0]->kind == TERM_CONST)
        return args[args[0]->value ? 1 : 2];
    if (prototype->op == OP_SELECT)
        return args[1] == args[2] ? args[1] : NULL;
    struct linear sum = {0};
    if (type_equal(prototype->type, TYPE_INDEX) && is_index_math(args[0]) &&
        is_index_math(args[prototype->count - 1]) && add_operator(t, &sum, prototype->op, args, 1))
        return linear_term(t, sum);
    return prototype->count == 2 ? fold_binary(t, prototype, args[0], args[1]) : NULL;
}

static struct term *fold_table_read(struct terms *t, const struct term *prototype, struct term *const *args)
{
    const struct statement *table = prototype->source;
    int64_t at = 0;
    int64_t stride = 1;
    for (int d = 0; d < prototype->count; d++) {
        int64_t index = 0;
        if (!term_is_number(args[d], &index) || index < 0 || index > table->dims[d].range.hi)
            return NULL;
        at += index * stride;
        stride *= (int64_t)table->dims[d].range.hi + 1;
    }
    return term_const(t, prototype->type, table->func->table[at]);
}

static struct term *fold_read(struct terms *t, const struct term *prototype, struct term *const *args)
{
    bool fills = false;
    for (int d = 0; d < prototype->count; d++) {
        if (args[d]->kind != TERM_BOUNDARY || args[d]->index != BOUNDARY_CONSTANT)
            continue;
        if (!args[d]->uses) /* a constant inside the bounds has been folded */
            return term_const(t, prototype->type, prototype->value);
        fills = true;
    }
    if (prototype->value && !fills) {
        struct term plain = *prototype;
        plain.value = 0;
        return term_like(t, &plain, args);
    }
    return prototype->source->kind == STATEMENT_TABLE && !prototype->source->func->is_loadable &&
                   !prototype->source->cache_bytes
               ? fold_table_read(t, prototype, args)
               : NULL;
}

static struct term *fold_boundary(struct terms *t, const struct term *prototype, struct term *const *args)
{
    int64_t numbers[3];
    if (args[0]->kind == TERM_BOUNDARY && args[0]->index > BOUNDARY_NONE && args[0]->args[1] == args[1] &&
        args[0]->args[2] == args[2])
        return args[0];
    for (int i = 0; i < 3; i++)
        if (!term_is_number(args[i], &numbers[i]))
            return NULL;
    int64_t overshoot = MAX(numbers[1] - numbers[0], numbers[0] - numbers[2]);
    if (prototype->index == BOUNDARY_NONE || prototype->index == BOUNDARY_CONSTANT)
        return overshoot <= 0 ? args[0] : NULL;
    return boundary_expand(t, intern(t, prototype, args), overshoot, numbers[2] - numbers[1]);
}

struct term *term_like(struct terms *t, const struct term *prototype, struct term *const *args)
{
    struct term *folded = NULL;
    if (prototype->kind == TERM_OP)
        folded = fold_operator(t, prototype, args);
    else if (prototype->kind == TERM_READ)
        folded = fold_read(t, prototype, args);
    else if (prototype->kind == TERM_BOUNDARY)
        folded = fold_boundary(t, prototype, args);
    return folded ? folded : intern(t, prototype, args);
}

struct term *term_op(struct terms *t, enum op op, sl_type type, struct term *a, struct term *b, struct term *c)
{
    int count = op_operands(op);
    struct term prototype = {.kind = TERM_OP, .op = op, .type = type, .count = count == 1 ? 1 : count == 2 ? 2 : 3};
    return term_like(t, &prototype, (struct term *[]){a, b, c});
}

struct term *term_leaf(struct terms *t, enum term_kind kind, int index)
{
    return intern(t, &(struct term){.kind = kind, .type = TYPE_INDEX, .index = index}, NULL);
}

struct term *term_scalar(struct terms *t, const struct scalar *scalar)
{
    return intern(t, &(struct term){.kind = TERM_SCALAR, .type = scalar->type, .scalar = scalar}, NULL);
}

struct term *term_partial(struct terms *t, sl_type type, int index)
{
    return intern(t, &(struct term){.kind = TERM_PARTIAL, .type = type, .index = index}, NULL);
}

struct term *term_read(struct terms *t, struct statement *source, int index, struct term *const *args)
{
    struct term prototype = {
        .kind = TERM_READ, .type = source->types[index], .index = index, .source = source, .count = source->rank};
    return term_like(t, &prototype, args);
}

struct term *term_read_here(struct terms *t, struct statement *source, int index)
{
    struct term *args[MAX_DIMS];
    for (int d = 0; d < source->rank; d++)
        args[d] = term_leaf(t, TERM_COORD, d);
    return term_read(t, source, index, args);
}

struct term *term_boundary(struct terms *t, enum boundary mode, struct term *e, struct term *lo, struct term *hi)
{
    struct term prototype = {.kind = TERM_BOUNDARY, .type = TYPE_INDEX, .index = (int)mode, .count = 3};
    return term_like(t, &prototype, (struct term *[]){e, lo, hi});
}
