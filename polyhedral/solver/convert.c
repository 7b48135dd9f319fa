/* Terms to isl and back. */
#include "polyhedral/solver/context.h"

#include <isl/ast.h>
#include <isl/ast_build.h>

/* ---- To isl ---- */

static bool is_positive_number(const struct term *term)
{
    int64_t value = 0;
    return term_is_number(term, &value) && value > 0;
}

bool solver_understands(const struct term *term)
{
    if (term->kind != TERM_OP)
        return false;
    struct term *const *args = term->args;
    if (type_equal(term->type, TYPE_BOOL)) {
        if (term->op >= OP_EQ && term->op <= OP_LE)
            return type_equal(args[0]->type, TYPE_INDEX);
        return term->op == OP_AND || term->op == OP_OR || term->op == OP_NOT;
    }
    if (!type_equal(term->type, TYPE_INDEX))
        return false;
    if (term->op == OP_MUL)
        return term_is_number(args[0], NULL) || term_is_number(args[1], NULL);
    if (term->op == OP_DIV || term->op == OP_MOD)
        return is_positive_number(args[1]);
    return term->op == OP_ADD || term->op == OP_SUB || term->op == OP_NEG || term->op == OP_MIN || term->op == OP_MAX ||
           term->op == OP_SELECT;
}

static isl_set *universe(struct solver *s)
{
    return isl_set_universe(isl_space_params_alloc(s->isl, 0));
}

static isl_val *value_of(struct solver *s, const struct term *constant)
{
    return isl_val_int_from_si(s->isl, (long)constant->value);
}

isl_id *solver_variable(struct solver *s, struct term *term)
{
    return isl_id_alloc(s->isl, arena_format(s->terms->arena, "v%d", term->id), term);
}

static isl_pw_aff *variable(struct solver *s, struct term *term)
{
    return isl_pw_aff_param_on_domain_id(universe(s), solver_variable(s, term));
}

/* `value`, where it lies between the last two operands of `term`. */
static isl_pw_aff *bounded(struct solver *s, isl_pw_aff *value, const struct term *term)
{
    isl_set *above = isl_pw_aff_ge_set(isl_pw_aff_copy(value), solver_function(s, term->args[1]));
    isl_set *below = isl_pw_aff_le_set(isl_pw_aff_copy(value), solver_function(s, term->args[2]));
    return isl_pw_aff_intersect_params(value, isl_set_intersect(above, below));
}

static isl_pw_aff *selected(struct solver *s, struct term *const *args)
{
    isl_pw_aff *if_set = isl_pw_aff_intersect_params(solver_function(s, args[1]), solver_set(s, args[0]));
    isl_pw_aff *if_clear =
        isl_pw_aff_intersect_params(solver_function(s, args[2]), isl_set_complement(solver_set(s, args[0])));
    return isl_pw_aff_union_add(if_set, if_clear);
}

static isl_pw_aff *function_of_operator(struct solver *s, const struct term *term)
{
    if (term->op == OP_SELECT)
        return selected(s, term->args);
    isl_pw_aff *a = solver_function(s, term->args[0]);
    switch (term->op) {
    case OP_NEG:
        return isl_pw_aff_neg(a);
    case OP_ADD:
        return isl_pw_aff_add(a, solver_function(s, term->args[1]));
    case OP_SUB:
        return isl_pw_aff_sub(a, solver_function(s, term->args[1]));
    case OP_MUL:
        return isl_pw_aff_mul(a, solver_function(s, term->args[1]));
    case OP_MIN:
        return isl_pw_aff_min(a, solver_function(s, term->args[1]));
    case OP_MAX:
        return isl_pw_aff_max(a, solver_function(s, term->args[1]));
    case OP_DIV:
        return isl_pw_aff_floor(isl_pw_aff_scale_down_val(a, value_of(s, term->args[1])));
    default:
        return isl_pw_aff_mod_val(a, value_of(s, term->args[1]));
    }
}

static isl_pw_aff *convert_function(struct solver *s, struct term *term)
{
    switch (term->kind) {
    case TERM_CONST:
        return isl_pw_aff_val_on_domain(universe(s), value_of(s, term));
    case TERM_OP:
        if (solver_understands(term))
            return coalesced_function(function_of_operator(s, term));
        return term_is_invariant(term) ? variable(s, term) : NULL;
    case TERM_BOUNDARY:
        return bounded(s, solver_function(s, term->args[0]), term);
    case TERM_UNKNOWN:
        return bounded(s, variable(s, term), term);
    default:
        return term->count ? NULL : variable(s, term);
    }
}

isl_pw_aff *solver_function(struct solver *s, struct term *term)
{
    void **slot = map_slot(s->terms->arena, &s->converted, &term->id, sizeof term->id);
    if (!*slot) {
        *slot = convert_function(s, term);
        VEC_PUSH(s->terms->arena, s->functions, *slot);
    }
    return isl_pw_aff_copy(*slot);
}

static isl_set *convert_set(struct solver *s, struct term *term)
{
    struct term *const *args = term->args;
    if (term->kind == TERM_CONST)
        return term->value ? universe(s) : isl_set_empty(isl_space_params_alloc(s->isl, 0));
    if (!solver_understands(term))
        return NULL;
    switch (term->op) {
    case OP_NOT:
        return isl_set_complement(solver_set(s, args[0]));
    case OP_AND:
        return isl_set_intersect(solver_set(s, args[0]), solver_set(s, args[1]));
    case OP_OR:
        return isl_set_union(solver_set(s, args[0]), solver_set(s, args[1]));
    default:
        break;
    }
    isl_pw_aff *a = solver_function(s, args[0]);
    isl_pw_aff *b = solver_function(s, args[1]);
    if (term->op == OP_EQ || term->op == OP_NE)
        return term->op == OP_EQ ? isl_pw_aff_eq_set(a, b) : isl_pw_aff_ne_set(a, b);
    return term->op == OP_LT ? isl_pw_aff_lt_set(a, b) : isl_pw_aff_le_set(a, b);
}

isl_set *solver_set(struct solver *s, struct term *term)
{
    void **slot = map_slot(s->terms->arena, &s->converted, &term->id, sizeof term->id);
    if (!*slot) {
        *slot = coalesced_set(convert_set(s, term));
        VEC_PUSH(s->terms->arena, s->sets, *slot);
    }
    return isl_set_copy(*slot);
}

static bool is_conjunction(const struct term *term)
{
    return term->kind == TERM_OP && term->op == OP_AND;
}

/* The parts of a conjunction that name no tile counter outside the mask. */
static struct term *context_within(struct solver *s, struct term *context, uint32_t tiles)
{
    if (!(context->tiles & ~tiles))
        return context;
    if (!is_conjunction(context))
        return term_truth(s->terms, true);
    return term_and(s->terms, context_within(s, context->args[0], tiles), context_within(s, context->args[1], tiles));
}

/* The sizes on which the tile counters of a conjunction depend. */
static uint32_t sizes_of_tiles(const struct term *context)
{
    if (context->tiles && is_conjunction(context))
        return sizes_of_tiles(context->args[0]) | sizes_of_tiles(context->args[1]);
    return context->tiles ? context->sizes : 0;
}

/* A conjunction without the parts that speak only of other sizes. Each size that isl hears of slows it down. */
static struct term *context_about(struct solver *s, struct term *context, uint32_t sizes)
{
    if (!(context->sizes & ~sizes))
        return context;
    if (is_conjunction(context))
        return term_and(s->terms, context_about(s, context->args[0], sizes), context_about(s, context->args[1], sizes));
    return context->sizes & sizes ? context : term_truth(s->terms, true);
}

/* isl may answer with any variable that it is told of, and a stage that runs once a tile
 * has no step counters. So it hears only of the tile counters in `tiles` and in `given`. */
isl_set *solver_assume(struct solver *s, uint32_t tiles, uint32_t sizes, struct term *given)
{
    if (!diag_ok(s->diag))
        return NULL;
    isl_ctx_reset_operations(s->isl);
    s->terms->questions++;
    struct term *context = context_within(s, s->context, tiles | (given ? given->tiles : 0));
    context = context_about(s, context, sizes | (given ? given->sizes : 0) | sizes_of_tiles(context));
    return solver_set(s, given ? term_and(s->terms, context, given) : context);
}

/* ---- From isl ---- */

static struct term *term_of(struct solver *s, isl_ast_expr *expr, sl_type type);

static struct term *operand(struct solver *s, isl_ast_expr *expr, int at, sl_type type)
{
    return term_of(s, isl_ast_expr_op_get_arg(expr, at), type);
}

static struct term *term_of_operator(struct solver *s, isl_ast_expr *expr)
{
    static const struct {
        enum op op;
        bool is_swapped;
    } OPERATORS[] = {
        [isl_ast_expr_op_and] = {OP_AND, false},       [isl_ast_expr_op_and_then] = {OP_AND, false},
        [isl_ast_expr_op_or] = {OP_OR, false},         [isl_ast_expr_op_or_else] = {OP_OR, false},
        [isl_ast_expr_op_max] = {OP_MAX, false},       [isl_ast_expr_op_min] = {OP_MIN, false},
        [isl_ast_expr_op_minus] = {OP_NEG, false},     [isl_ast_expr_op_add] = {OP_ADD, false},
        [isl_ast_expr_op_sub] = {OP_SUB, false},       [isl_ast_expr_op_mul] = {OP_MUL, false},
        [isl_ast_expr_op_div] = {OP_DIV, false},       [isl_ast_expr_op_fdiv_q] = {OP_DIV, false},
        [isl_ast_expr_op_pdiv_q] = {OP_DIV, false},    [isl_ast_expr_op_pdiv_r] = {OP_MOD, false},
        [isl_ast_expr_op_zdiv_r] = {OP_MOD, false},    [isl_ast_expr_op_cond] = {OP_SELECT, false},
        [isl_ast_expr_op_select] = {OP_SELECT, false}, [isl_ast_expr_op_eq] = {OP_EQ, false},
        [isl_ast_expr_op_le] = {OP_LE, false},         [isl_ast_expr_op_lt] = {OP_LT, false},
        [isl_ast_expr_op_ge] = {OP_LE, true},          [isl_ast_expr_op_gt] = {OP_LT, true},
    };
    enum isl_ast_expr_op_type kind = isl_ast_expr_op_get_type(expr);
    enum op op = OPERATORS[kind].op;
    bool is_logic = op == OP_AND || op == OP_OR;
    sl_type operand_type = is_logic ? TYPE_BOOL : TYPE_INDEX;
    sl_type type = is_logic || (op >= OP_EQ && op <= OP_LE) ? TYPE_BOOL : TYPE_INDEX;
    struct term *result = operand(s, expr, 0, op == OP_SELECT ? TYPE_BOOL : operand_type);
    if (op == OP_NEG)
        return index_times(s->terms, result, -1);
    if (op == OP_SELECT) {
        struct term *if_set = operand(s, expr, 1, type);
        return term_select(s->terms, result, if_set, operand(s, expr, 2, type));
    }
    for (int i = 1; i < isl_ast_expr_op_get_n_arg(expr); i++) {
        struct term *next = operand(s, expr, i, operand_type);
        result = OPERATORS[kind].is_swapped ? term_op(s->terms, op, type, next, result, NULL)
                                            : term_op(s->terms, op, type, result, next, NULL);
    }
    return result;
}

/* Takes `expr`. */
static struct term *term_of(struct solver *s, isl_ast_expr *expr, sl_type type)
{
    struct term *term = term_const(s->terms, type, 0);
    enum isl_ast_expr_type kind = isl_ast_expr_get_type(expr);
    if (kind == isl_ast_expr_op)
        term = term_of_operator(s, expr);
    else if (kind == isl_ast_expr_id) {
        isl_id *id = isl_ast_expr_id_get_id(expr);
        term = isl_id_get_user(id);
        isl_id_free(id);
    } else if (kind == isl_ast_expr_int) {
        isl_val *value = isl_ast_expr_int_get_val(expr);
        long number = isl_val_get_num_si(value);
        term = term_const(s->terms, type, (uint64_t)MAX(MIN(number, INT32_MAX), INT32_MIN));
        isl_val_free(value);
    } else
        solver_report_failure(s);
    isl_ast_expr_free(expr);
    return term;
}

struct term *solver_term_of_function(struct solver *s, isl_pw_aff *function, isl_set *context)
{
    function = coalesced_function(isl_pw_aff_intersect_params(function, isl_set_copy(context)));
    if (isl_pw_aff_is_empty(function) == isl_bool_true) {
        isl_pw_aff_free(function);
        isl_set_free(context);
        return index_const(s->terms, 0);
    }
    context = isl_set_align_params(context, isl_pw_aff_get_space(function));
    function = isl_pw_aff_align_params(function, isl_set_get_space(context));
    isl_ast_build *build = isl_ast_build_from_context(context);
    isl_ast_expr *expr = isl_ast_build_expr_from_pw_aff(build, function);
    isl_ast_build_free(build);
    return term_of(s, expr, TYPE_INDEX);
}

struct term *solver_term_of_set(struct solver *s, isl_set *set, isl_set *context)
{
    set = coalesced_set(isl_set_intersect(set, isl_set_copy(context)));
    bool is_never = isl_set_is_empty(set) == isl_bool_true;
    if (is_never || isl_set_is_subset(context, set) == isl_bool_true) {
        isl_set_free(set);
        isl_set_free(context);
        return term_truth(s->terms, !is_never);
    }
    context = isl_set_align_params(context, isl_set_get_space(set));
    set = isl_set_gist(set, isl_set_copy(context));
    isl_ast_build *build = isl_ast_build_from_context(context);
    isl_ast_expr *expr = isl_ast_build_expr_from_set(build, set);
    isl_ast_build_free(build);
    return term_of(s, expr, TYPE_BOOL);
}
