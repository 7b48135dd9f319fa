/* The builder's expressions: the rules that give each its type, and make every conversion explicit. */
#include "dsl/builder/draft.h"

bool type_check(sl_pipeline *p, sl_type type)
{
    if (type_exists(type) && !type.flushes)
        return sl_ok(p);
    build_error(p, "there is no type %s", type.kind <= SL_FLOAT ? type_name(p->arena, type) : "of that kind");
    return build_hint(p, TYPES_HINT);
}

sl_type sl_type_of(const sl_expr *e)
{
    return e ? e->type : TYPE_INDEX;
}

static sl_expr *operation(sl_pipeline *p, enum op op, sl_type type, sl_expr **args)
{
    return draft_new(p, (struct draft){.expr = {.op = op, .type = type, .arg_count = op_operands(op), .args = args}});
}

sl_expr *sl_var(sl_pipeline *p, const char *name)
{
    if (!name_check(p, name))
        return NULL;
    return draft_new(p,
                     (struct draft){.expr = {.op = OP_VAR, .type = TYPE_INDEX}, .name = arena_string(p->arena, name)});
}

/* ---- Conversions ---- */

static sl_expr *conversion(sl_pipeline *p, enum op op, sl_type type, sl_expr *a)
{
    if (!drafts_plain(p, 1, &a) || !type_check(p, type))
        return NULL;
    if (is_literal(a))
        return literal_cast(p, op, type, a);
    return type_equal(a->type, type) ? a : operation(p, a->type.kind == SL_FLOAT ? OP_CAST : op, type, &a);
}

sl_expr *sl_cast(sl_pipeline *p, sl_type type, sl_expr *a)
{
    return conversion(p, OP_CAST, type, a);
}

sl_expr *sl_saturate(sl_pipeline *p, sl_type type, sl_expr *a)
{
    if (type.kind != SL_FLOAT)
        return conversion(p, OP_SAT, type, a);
    build_error(p, "there is no sat_%s: a saturating cast gives an integer", type_name(p->arena, type));
    return build_hint(p, "use %s(...), with clamp if need be", type_name(p->arena, type));
}

static sl_type common_type(sl_type a, sl_type b)
{
    if ((a.kind == SL_FLOAT) != (b.kind == SL_FLOAT))
        return a.kind == SL_FLOAT ? a : b;
    if (a.kind == SL_FLOAT)
        return type_covering(a, b);
    return type_of_kind(a.kind == b.kind ? a.kind : SL_INT, MAX(a.bits, b.bits));
}

/* Brings plain drafts to one type. */
static bool unify(sl_pipeline *p, int count, sl_expr **drafts)
{
    sl_type type = TYPE_BOOL; /* gives way to every other type */
    bool has_typed = false;
    bool has_real = false;
    for (int i = 0; i < count; i++) {
        has_real |= draft_of(drafts[i])->kind == DRAFT_REAL;
        has_typed |= !is_literal(drafts[i]);
        type = is_literal(drafts[i]) ? type : common_type(type, drafts[i]->type);
    }
    if (has_real && type.kind != SL_FLOAT)
        type = SL_F(64);
    else if (!has_typed)
        type = TYPE_INDEX;
    for (int i = 0; i < count; i++) {
        sl_type own = drafts[i]->type;
        bool mixes_signs =
            !is_literal(drafts[i]) && own.kind == SL_UINT && type.kind == SL_INT && own.bits == type.bits;
        drafts[i] = sl_cast(p, type, literal_beside(p, drafts[i], type));
        if (drafts[i] && mixes_signs)
            draft_of(drafts[i])->mixes_signs = true;
    }
    return sl_ok(p);
}

static bool are_integers(sl_pipeline *p, const char *role, int count, sl_expr *const *drafts)
{
    if (!drafts_plain(p, count, drafts))
        return false;
    for (int i = 0; i < count; i++)
        if (drafts[i]->type.kind == SL_FLOAT) {
            build_error(p, "%s must be an integer, not %s", role, type_name(p->arena, drafts[i]->type));
            return build_hint(p, "cast it, as in i32(...)");
        }
    return true;
}

static bool has_integer_operands(sl_pipeline *p, enum op op, int count, sl_expr *const *drafts)
{
    return sl_ok(p) && are_integers(p, arena_format(p->arena, "an operand of '%s'", op_name(op)), count, drafts);
}

sl_expr *draft_index(sl_pipeline *p, sl_expr *e, const char *role)
{
    return are_integers(p, role, 1, &e) ? sl_cast(p, TYPE_INDEX, literal_beside(p, e, TYPE_INDEX)) : NULL;
}

sl_expr *draft_truth(sl_pipeline *p, sl_expr *e, const char *role)
{
    if (!drafts_plain(p, 1, &e))
        return NULL;
    if (draft_of(e)->kind == DRAFT_INTEGER)
        return sl_int(p, draft_of(e)->integer != 0);
    if (type_equal(e->type, TYPE_BOOL))
        return e;
    build_error(p, "%s must be a truth value (u1), not %s", role, type_name(p->arena, e->type));
    return build_hint(p, "compare it, as in (...) != 0");
}

/* ---- Operators ---- */

static sl_type result_type(enum op op, sl_type operand)
{
    if (op_is_comparison(op))
        return TYPE_BOOL;
    return (op == OP_ABS || op == OP_ABSD) && operand.kind == SL_INT ? SL_U(operand.bits) : operand;
}

static sl_expr *unary(sl_pipeline *p, enum op op, sl_expr *a)
{
    if (!drafts_plain(p, 1, &a))
        return NULL;
    if (is_literal(a))
        return literal_fold(p, op, a, a);
    return op == OP_ABS && a->type.kind == SL_UINT ? a : operation(p, op, result_type(op, a->type), &a);
}

static sl_expr *unary_on_bits(sl_pipeline *p, enum op op, sl_expr *a)
{
    return has_integer_operands(p, op, 1, &a) ? unary(p, op, a) : NULL;
}

static sl_expr *unary_on_floats(sl_pipeline *p, enum op op, sl_expr *a)
{
    return unary(p, op, sl_type_of(a).kind == SL_FLOAT ? a : sl_cast(p, SL_F(32), a));
}

static sl_expr *binary_maths(sl_pipeline *p, enum op op, sl_expr *a, sl_expr *b)
{
    sl_expr *args[] = {a, b};
    if (!drafts_plain(p, 2, args))
        return NULL;
    if (is_literal(a) && is_literal(b) && (a->type.kind == SL_FLOAT || b->type.kind == SL_FLOAT))
        return literal_fold(p, op, a, b);
    sl_type type = TYPE_BOOL;
    for (int i = 0; i < op_operands(op); i++)
        type = is_literal(args[i]) ? type : common_type(type, args[i]->type);
    type = type.kind == SL_FLOAT ? type : SL_F(32);
    if (!type_covers(SL_F(32), type)) {
        build_error(p, "'%s' works on f32 and narrower floats, and its operand here is %s", op_name(op),
                    type_name(p->arena, type));
        return build_hint(
            p, "cast it with f32(...), and write 0.5f for 0.5 beside an integer; where more bits are needed, "
               "compute the values in C and read them from an sl_table");
    }
    for (int i = 0; i < op_operands(op); i++)
        args[i] = sl_cast(p, maths_type(type), sl_cast(p, type, args[i]));
    return sl_cast(p, type, operation(p, op, maths_type(type), args));
}

static sl_expr *unary_maths(sl_pipeline *p, enum op op, sl_expr *a)
{
    return binary_maths(p, op, a, a);
}

static sl_expr *implied_difference(sl_pipeline *p, sl_expr *a, sl_expr *b)
{
    sl_expr *difference = sl_sub(p, a, b);
    if (difference)
        draft_of(difference)->is_implied = true;
    return difference;
}

static sl_expr *binary(sl_pipeline *p, enum op op, sl_expr *a, sl_expr *b)
{
    sl_expr *args[] = {a, b};
    if (!drafts_plain(p, 2, args))
        return NULL;
    bool has_float = a->type.kind == SL_FLOAT || b->type.kind == SL_FLOAT;
    if (has_float && op == OP_ABSD)
        return sl_abs(p, implied_difference(p, a, b));
    if (has_float && op == OP_MOD)
        return implied_difference(p, a, sl_mul(p, b, sl_floor(p, sl_div(p, a, b))));
    if (is_literal(a) && is_literal(b))
        return literal_fold(p, op, a, b);
    return unify(p, 2, args) ? operation(p, op, result_type(op, args[0]->type), args) : NULL;
}

static sl_expr *binary_on_bits(sl_pipeline *p, enum op op, sl_expr *a, sl_expr *b)
{
    return has_integer_operands(p, op, SL_LIST(a, b)) ? binary(p, op, a, b) : NULL;
}

static sl_expr *swapped(sl_pipeline *p, enum op op, sl_expr *a, sl_expr *b)
{
    return binary(p, op, b, a);
}

static sl_expr *shift(sl_pipeline *p, enum op op, sl_expr *a, sl_expr *count)
{
    if (!has_integer_operands(p, op, SL_LIST(a, count)))
        return NULL;
    if (is_literal(a) && is_literal(count))
        return literal_fold(p, op, a, count);
    sl_expr *args[] = {literal_beside(p, a, count->type),
                       is_literal(count) ? sl_saturate(p, TYPE_INDEX, count) : count};
    return operation(p, op, sl_type_of(args[0]), args);
}

static sl_expr *logical(sl_pipeline *p, enum op op, sl_expr *a, sl_expr *b)
{
    const char *role = op == OP_AND ? "an operand of '&&'" : "an operand of '||'";
    sl_expr *first = draft_truth(p, a, role);
    return binary(p, op, first, draft_truth(p, b, role));
}

#define UNARY(name, rule, op)                                                                                          \
    sl_expr *name(sl_pipeline *p, sl_expr *a)                                                                          \
    {                                                                                                                  \
        return rule(p, op, a);                                                                                         \
    }
#define BINARY(name, rule, op)                                                                                         \
    sl_expr *name(sl_pipeline *p, sl_expr *a, sl_expr *b)                                                              \
    {                                                                                                                  \
        return rule(p, op, a, b);                                                                                      \
    }

UNARY(sl_neg, unary, OP_NEG)
UNARY(sl_abs, unary, OP_ABS)
UNARY(sl_bit_not, unary_on_bits, OP_NOT)
UNARY(sl_popcount, unary_on_bits, OP_POPCOUNT)
UNARY(sl_clz, unary_on_bits, OP_CLZ)
UNARY(sl_sqrt, unary_on_floats, OP_SQRT)
UNARY(sl_floor, unary_on_floats, OP_FLOOR)
UNARY(sl_ceil, unary_on_floats, OP_CEIL)
UNARY(sl_round, unary_on_floats, OP_ROUND)
UNARY(sl_exp, unary_maths, OP_EXP)
UNARY(sl_log, unary_maths, OP_LOG)
UNARY(sl_sin, unary_maths, OP_SIN)
UNARY(sl_cos, unary_maths, OP_COS)
UNARY(sl_tanh, unary_maths, OP_TANH)
BINARY(sl_pow, binary_maths, OP_POW)
BINARY(sl_add, binary, OP_ADD)
BINARY(sl_sub, binary, OP_SUB)
BINARY(sl_mul, binary, OP_MUL)
BINARY(sl_div, binary, OP_DIV)
BINARY(sl_mod, binary, OP_MOD)
BINARY(sl_min, binary, OP_MIN)
BINARY(sl_max, binary, OP_MAX)
BINARY(sl_absd, binary, OP_ABSD)
BINARY(sl_bit_and, binary_on_bits, OP_AND)
BINARY(sl_bit_or, binary_on_bits, OP_OR)
BINARY(sl_bit_xor, binary_on_bits, OP_XOR)
BINARY(sl_shl, shift, OP_SHL)
BINARY(sl_shr, shift, OP_SHR)
BINARY(sl_rounding_shift_right, shift, OP_ROUNDING_SHR)
BINARY(sl_eq, binary, OP_EQ)
BINARY(sl_ne, binary, OP_NE)
BINARY(sl_lt, binary, OP_LT)
BINARY(sl_le, binary, OP_LE)
BINARY(sl_gt, swapped, OP_LT)
BINARY(sl_ge, swapped, OP_LE)
BINARY(sl_and, logical, OP_AND)
BINARY(sl_or, logical, OP_OR)

sl_expr *sl_not(sl_pipeline *p, sl_expr *a)
{
    a = draft_truth(p, a, "the operand of '!'");
    return a && is_literal(a) ? sl_int(p, !draft_of(a)->integer) : sl_bit_not(p, a);
}

static sl_expr *select_tuple(sl_pipeline *p, sl_expr *condition, sl_expr *a, sl_expr *b)
{
    if (sl_tuple_size(a) != sl_tuple_size(b)) {
        build_error(p, "the choices of a condition have %d and %d values", sl_tuple_size(a), sl_tuple_size(b));
        return build_hint(p, "give both the same number");
    }
    sl_expr *elements[MAX_TUPLE];
    for (int i = 0; i < a->arg_count; i++)
        elements[i] = sl_select(p, condition, a->args[i], b->args[i]);
    return sl_tuple(p, a->arg_count, elements);
}

sl_expr *sl_select(sl_pipeline *p, sl_expr *condition, sl_expr *a, sl_expr *b)
{
    sl_expr *args[] = {draft_truth(p, condition, "a condition"), a, b};
    if (!drafts_present(p, 3, args))
        return NULL;
    if (sl_tuple_size(a) > 1 || sl_tuple_size(b) > 1)
        return select_tuple(p, args[0], a, b);
    if (is_literal(args[0]) && is_literal(a) && is_literal(b)) {
        sl_expr *chosen = draft_of(args[0])->integer ? a : b;
        return type_equal(a->type, b->type) ? chosen : sl_double(p, draft_of(chosen)->real);
    }
    args[0] = literal_beside(p, args[0], TYPE_BOOL);
    return unify(p, 2, args + 1) ? operation(p, OP_SELECT, args[1]->type, args) : NULL;
}

sl_expr *sl_clamp(sl_pipeline *p, sl_expr *a, sl_expr *low, sl_expr *high)
{
    sl_expr *args[] = {a, low, high};
    if (!drafts_plain(p, 3, args) || !((is_literal(a) && is_literal(low) && is_literal(high)) || unify(p, 3, args)))
        return NULL;
    return sl_max(p, sl_min(p, args[0], args[2]), args[1]);
}

/* ---- Tuples and reads ---- */

sl_expr *sl_tuple(sl_pipeline *p, int count, sl_expr *const *elements)
{
    if (count < 1 || count > MAX_TUPLE) {
        build_error(p, "a tuple has %d values", count);
        return build_hint(p, "it can have 1 to %d", MAX_TUPLE);
    }
    if (!drafts_plain(p, count, elements))
        return NULL;
    sl_expr tuple = {.type = elements[0]->type, .arg_count = count, .args = (sl_expr **)elements};
    return count == 1 ? elements[0] : draft_new(p, (struct draft){.expr = tuple, .kind = DRAFT_TUPLE});
}

int sl_tuple_size(const sl_expr *e)
{
    return e && ((const struct draft *)e)->kind == DRAFT_TUPLE ? e->arg_count : 1;
}

sl_expr *sl_element(sl_pipeline *p, sl_expr *tuple, int index)
{
    if (!drafts_present(p, 1, &tuple))
        return NULL;
    int size = sl_tuple_size(tuple);
    if (index >= 0 && index < size)
        return size == 1 ? tuple : tuple->args[index];
    build_error(p, "%s has no element %d",
                tuple->func ? arena_format(p->arena, "'%s'", tuple->func->name) : "the value", index);
    return size == 1 ? build_hint(p, "it is not a tuple") : build_hint(p, "its elements are 0 to %d", size - 1);
}

bool rank_check(sl_pipeline *p, const sl_func *func, int count, const char *what)
{
    if (count == func->rank)
        return true;
    build_error(p, "'%s' has %d dimension%s, but the number of %s here is %d", func->name, func->rank,
                func->rank == 1 ? "" : "s", what, count);
    return build_hint(p, "give it %d, as on line %d", func->rank, func->where.line);
}

sl_expr *sl_read(sl_pipeline *p, sl_func *func, int rank, sl_expr *const *indices)
{
    if (!func_is_ready(p, func) || !rank_check(p, func, rank, "indices") || !drafts_present(p, rank, indices))
        return NULL;
    sl_expr *args[MAX_RANK];
    const char *role = arena_format(p->arena, "an index of '%s'", func->name);
    for (int d = 0; d < rank; d++)
        args[d] = draft_index(p, indices[d], role);
    sl_expr *elements[MAX_TUPLE];
    for (int i = 0; i < func->tuple_size; i++) {
        sl_expr read = {
            .op = OP_READ, .type = func->types[i], .arg_count = rank, .args = args, .index = i, .func = func};
        elements[i] = draft_new(p, (struct draft){.expr = read});
    }
    sl_expr *result = sl_tuple(p, func->tuple_size, elements);
    if (result)
        result->func = func; /* so that an error about the tuple can name it */
    return result;
}

/* ---- Reductions ---- */

const char *reduction_name(enum reduction reduction)
{
    static const char *const names[] = {"sum", "minimum", "maximum", "argmin", "argmax", "exact_sum"};
    return names[reduction];
}

static sl_expr *reduce(sl_pipeline *p, enum reduction reduction, sl_expr *a)
{
    if (!drafts_plain(p, 1, &a))
        return NULL;
    int rvar_count = drafts_rvars(p, 1, &a).count;
    if (rvar_count < 1 || rvar_count > MAX_RANK) {
        build_error(p, "'%s' has %d reduction variables to run over", reduction_name(reduction), rvar_count);
        return build_hint(p, "use 1 to %d, declared with sl_rdom; those in a reduction within it belong to that one",
                          MAX_RANK);
    }
    int coordinates = reduction == REDUCE_ARGMIN || reduction == REDUCE_ARGMAX ? rvar_count : 0;
    sl_expr *elements[MAX_RANK + 1];
    for (int i = 0; i <= coordinates; i++) {
        sl_expr element = {.type = i < coordinates ? TYPE_INDEX : a->type, .arg_count = 1, .args = &a, .index = i};
        elements[i] = draft_new(p, (struct draft){.expr = element, .kind = DRAFT_REDUCTION, .reduction = reduction});
    }
    return sl_tuple(p, coordinates + 1, elements);
}

UNARY(sl_sum, reduce, REDUCE_SUM)
UNARY(sl_exact_sum, reduce, REDUCE_EXACT_SUM)
UNARY(sl_minimum, reduce, REDUCE_MINIMUM)
UNARY(sl_maximum, reduce, REDUCE_MAXIMUM)
UNARY(sl_argmin, reduce, REDUCE_ARGMIN)
UNARY(sl_argmax, reduce, REDUCE_ARGMAX)
