/* Terms to isl and back. Every variable is an isl parameter whose identifier points at its term, so all sets and
 * functions live in parameter space, and isl aligns them by itself. */
#include "polyhedral/solver/solver.h"

#include <isl/aff.h>
#include <isl/ast.h>
#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/ilp.h>
#include <isl/map.h>
#include <isl/options.h>
#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>
#include <isl/val.h>

/* For one question. Real kernels need a thousandth of this. */
enum { MAX_OPERATIONS = 30000000 };

struct solver {
    isl_ctx *isl;
    struct terms *terms;
    struct diag *diag;
    struct term *context;
    struct map converted, ranges, simplified;
    VEC(isl_pw_aff *) functions;
    VEC(isl_set *) sets;
};

struct solver *solver_new(struct terms *terms, struct diag *diag)
{
    struct solver *s = NEW(terms->arena, struct solver);
    *s = (struct solver){.isl = isl_ctx_alloc(), .terms = terms, .diag = diag, .context = term_truth(terms, true)};
    isl_options_set_on_error(s->isl, ISL_ON_ERROR_CONTINUE);
    isl_ctx_set_max_operations(s->isl, MAX_OPERATIONS);
    return s;
}

void solver_free(struct solver *s)
{
    VEC_EACH(function, s->functions)
        isl_pw_aff_free(function);
    VEC_EACH(set, s->sets)
        isl_set_free(set);
    isl_ctx_free(s->isl);
}

void solver_set_context(struct solver *s, struct term *context)
{
    s->context = context;
}

static void report_failure(struct solver *s)
{
    if (isl_ctx_last_error(s->isl) == isl_error_quota) {
        diag_error(s->diag, NOWHERE, "an index expression has too many cases to schedule");
        diag_hint(s->diag, "use fewer nested min, max, select, / and %% in one index");
    } else {
        const char *message = isl_ctx_last_error_msg(s->isl);
        diag_internal(s->diag, "isl failed: %s", message ? message : "a term is not quasi-affine");
    }
}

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

static isl_pw_aff *function_of(struct solver *s, struct term *term);
static isl_set *set_of(struct solver *s, struct term *term);

static isl_set *universe(struct solver *s)
{
    return isl_set_universe(isl_space_params_alloc(s->isl, 0));
}

static isl_val *value_of(struct solver *s, const struct term *constant)
{
    return isl_val_int_from_si(s->isl, (long)constant->value);
}

static isl_pw_aff *variable(struct solver *s, struct term *term)
{
    isl_id *id = isl_id_alloc(s->isl, arena_format(s->terms->arena, "v%d", term->id), term);
    return isl_pw_aff_param_on_domain_id(universe(s), id);
}

/* `value`, where it lies between the last two operands of `term`. */
static isl_pw_aff *bounded(struct solver *s, isl_pw_aff *value, const struct term *term)
{
    isl_set *above = isl_pw_aff_ge_set(isl_pw_aff_copy(value), function_of(s, term->args[1]));
    isl_set *below = isl_pw_aff_le_set(isl_pw_aff_copy(value), function_of(s, term->args[2]));
    return isl_pw_aff_intersect_params(value, isl_set_intersect(above, below));
}

static isl_pw_aff *selected(struct solver *s, struct term *const *args)
{
    isl_pw_aff *if_set = isl_pw_aff_intersect_params(function_of(s, args[1]), set_of(s, args[0]));
    isl_pw_aff *if_clear = isl_pw_aff_intersect_params(function_of(s, args[2]), isl_set_complement(set_of(s, args[0])));
    return isl_pw_aff_union_add(if_set, if_clear);
}

static isl_pw_aff *function_of_operator(struct solver *s, const struct term *term)
{
    if (term->op == OP_SELECT)
        return selected(s, term->args);
    isl_pw_aff *a = function_of(s, term->args[0]);
    switch (term->op) {
    case OP_NEG:
        return isl_pw_aff_neg(a);
    case OP_ADD:
        return isl_pw_aff_add(a, function_of(s, term->args[1]));
    case OP_SUB:
        return isl_pw_aff_sub(a, function_of(s, term->args[1]));
    case OP_MUL:
        return isl_pw_aff_mul(a, function_of(s, term->args[1]));
    case OP_MIN:
        return isl_pw_aff_min(a, function_of(s, term->args[1]));
    case OP_MAX:
        return isl_pw_aff_max(a, function_of(s, term->args[1]));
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
        return solver_understands(term) ? isl_pw_aff_coalesce(function_of_operator(s, term)) : NULL;
    case TERM_BOUNDARY:
        return bounded(s, function_of(s, term->args[0]), term);
    case TERM_UNKNOWN:
        return bounded(s, variable(s, term), term);
    default:
        return term->count ? NULL : variable(s, term);
    }
}

static isl_pw_aff *function_of(struct solver *s, struct term *term)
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
        return isl_set_complement(set_of(s, args[0]));
    case OP_AND:
        return isl_set_intersect(set_of(s, args[0]), set_of(s, args[1]));
    case OP_OR:
        return isl_set_union(set_of(s, args[0]), set_of(s, args[1]));
    default:
        break;
    }
    isl_pw_aff *a = function_of(s, args[0]);
    isl_pw_aff *b = function_of(s, args[1]);
    if (term->op == OP_EQ || term->op == OP_NE)
        return term->op == OP_EQ ? isl_pw_aff_eq_set(a, b) : isl_pw_aff_ne_set(a, b);
    return term->op == OP_LT ? isl_pw_aff_lt_set(a, b) : isl_pw_aff_le_set(a, b);
}

static isl_set *set_of(struct solver *s, struct term *term)
{
    void **slot = map_slot(s->terms->arena, &s->converted, &term->id, sizeof term->id);
    if (!*slot) {
        *slot = isl_set_coalesce(convert_set(s, term));
        VEC_PUSH(s->terms->arena, s->sets, *slot);
    }
    return isl_set_copy(*slot);
}

/* The parts of a conjunction that name no tile counter outside the mask. */
static struct term *context_within(struct solver *s, struct term *context, uint32_t tiles)
{
    if (!(context->tiles & ~tiles))
        return context;
    if (context->kind != TERM_OP || context->op != OP_AND)
        return term_truth(s->terms, true);
    return term_and(s->terms, context_within(s, context->args[0], tiles), context_within(s, context->args[1], tiles));
}

/* Every question starts here. isl may answer with any variable that it is told of, and a stage that runs once a tile
 * has no step counters. So it hears only of the tile counters in `tiles` and in `given`. */
static isl_set *assumed(struct solver *s, uint32_t tiles, struct term *given)
{
    if (!diag_ok(s->diag))
        return NULL;
    isl_ctx_reset_operations(s->isl);
    struct term *context = context_within(s, s->context, tiles | (given ? given->tiles : 0));
    return set_of(s, given ? term_and(s->terms, context, given) : context);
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
        report_failure(s);
    isl_ast_expr_free(expr);
    return term;
}

/* Both take their arguments. */
static struct term *term_of_function(struct solver *s, isl_pw_aff *function, isl_set *context)
{
    function = isl_pw_aff_coalesce(isl_pw_aff_intersect_params(function, isl_set_copy(context)));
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

static struct term *term_of_set(struct solver *s, isl_set *set, isl_set *context)
{
    set = isl_set_coalesce(isl_set_intersect(set, isl_set_copy(context)));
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

/* ---- Questions ---- */

bool solver_possible(struct solver *s, struct term *condition)
{
    isl_set *set = assumed(s, 0, condition);
    isl_bool is_empty = isl_set_is_empty(set);
    isl_set_free(set);
    if (is_empty == isl_bool_error)
        report_failure(s);
    return is_empty == isl_bool_false;
}

static isl_set *values_of(struct solver *s, struct term *e, struct term *given)
{
    isl_set *domain = assumed(s, e->tiles, given);
    return isl_set_intersect_params(isl_set_from_pw_aff(function_of(s, e)), domain);
}

static wide number_of(isl_val *value)
{
    wide number =
        isl_val_is_int(value) == isl_bool_true ? isl_val_get_num_si(value) : isl_val_sgn(value) * (wide)INT64_MAX;
    isl_val_free(value);
    return number;
}

/* The points of a stencil ask the same questions again and again. */
static void **answer_slot(struct solver *s, struct map *answers, const struct term *e, const struct term *given)
{
    int key[] = {e->id, given ? given->id : -1, s->context->id};
    return map_slot(s->terms->arena, answers, key, sizeof key);
}

static struct range find_range(struct solver *s, struct term *e, struct term *given)
{
    int64_t number = 0;
    if (!given && term_is_number(e, &number))
        return (struct range){number, number};
    isl_set *values = values_of(s, e, given);
    isl_val *lo = isl_set_dim_min_val(isl_set_copy(values), 0);
    isl_val *hi = isl_set_dim_max_val(values, 0);
    if (!lo || !hi)
        report_failure(s);
    if (!lo || !hi || isl_val_is_nan(lo) == isl_bool_true) {
        isl_val_free(lo);
        isl_val_free(hi);
        return (struct range){1, 0};
    }
    return (struct range){number_of(lo), number_of(hi)};
}

bool solver_range(struct solver *s, struct term *e, struct term *given, struct range *range)
{
    void **slot = answer_slot(s, &s->ranges, e, given);
    if (!*slot) {
        *range = find_range(s, e, given);
        *slot = arena_copy(s->terms->arena, range, sizeof *range);
    }
    const struct range *found = *slot;
    *range = found->lo <= found->hi ? *found : (struct range){0, 0};
    return found->lo <= found->hi;
}

struct term *solver_simplify(struct solver *s, struct term *e, struct term *given)
{
    if (e->kind == TERM_CONST)
        return e;
    void **slot = answer_slot(s, &s->simplified, e, given);
    if (!*slot) {
        isl_set *context = assumed(s, e->tiles, given);
        *slot = type_equal(e->type, TYPE_BOOL) ? term_of_set(s, set_of(s, e), context)
                                               : term_of_function(s, function_of(s, e), context);
    }
    return *slot;
}

static isl_set *keep_only(isl_set *set, unsigned keep)
{
    for (int i = isl_set_dim(set, isl_dim_param) - 1; i >= 0; i--) {
        isl_id *id = isl_set_get_dim_id(set, isl_dim_param, (unsigned)i);
        const struct term *term = isl_id_get_user(id);
        isl_id_free(id);
        if (term && !(term->uses & keep))
            set = isl_set_project_out(set, isl_dim_param, (unsigned)i, 1);
    }
    return set;
}

void extreme_add(struct solver *s, struct extreme *extreme, struct term *e, struct term *given)
{
    extreme->tiles |= e->tiles | (given ? given->tiles : 0);
    isl_set *values = isl_set_coalesce(keep_only(values_of(s, e, given), extreme->keep));
    isl_pw_aff *bound = extreme->is_max ? isl_set_dim_max(values, 0) : isl_set_dim_min(values, 0);
    if (extreme->found)
        bound =
            extreme->is_max ? isl_pw_aff_union_max(extreme->found, bound) : isl_pw_aff_union_min(extreme->found, bound);
    extreme->found = isl_pw_aff_coalesce(bound);
    if (!extreme->found)
        report_failure(s);
}

struct term *extreme_result(struct solver *s, struct extreme *extreme, struct term *otherwise, struct term *given)
{
    isl_pw_aff *found = extreme->found;
    extreme->found = NULL;
    if (!found)
        return otherwise;
    isl_set *context = assumed(s, extreme->tiles | otherwise->tiles, given);
    isl_pw_aff *rest = isl_pw_aff_subtract_domain(function_of(s, otherwise), isl_pw_aff_domain(isl_pw_aff_copy(found)));
    return term_of_function(s, isl_pw_aff_union_add(found, rest), context);
}

/* From a point to its tile, by the outer band of a tiled schedule tree. Takes `sizes`. */
static isl_map *tile_schedule(isl_multi_val *sizes)
{
    isl_space *space = isl_multi_val_get_space(sizes);
    isl_schedule *tree = isl_schedule_from_domain(isl_union_set_from_set(isl_set_universe(isl_space_copy(space))));
    isl_multi_aff *loops = isl_multi_aff_identity_on_domain_space(space);
    tree = isl_schedule_insert_partial_schedule(tree, isl_multi_union_pw_aff_from_multi_aff(loops));
    isl_schedule_node *tiles =
        isl_schedule_node_band_tile(isl_schedule_node_child(isl_schedule_get_root(tree), 0), sizes);
    isl_union_map *schedule = isl_schedule_node_band_get_partial_schedule_union_map(tiles);
    isl_schedule_node_free(tiles);
    isl_schedule_free(tree);
    return isl_map_from_union_map(schedule);
}

bool solver_tiles_reverse(struct solver *s, const struct tiled_value *values, int count, struct term *dependence)
{
    if (!count)
        return false;
    isl_set *sources = isl_set_from_params(assumed(s, UINT32_MAX, dependence));
    isl_set *sinks = isl_set_from_params(universe(s));
    isl_multi_val *sizes = isl_multi_val_zero(isl_space_set_alloc(s->isl, 0, (unsigned)count));
    for (int i = 0; i < count; i++) {
        const struct tiled_value *value = &values[count - 1 - i];
        sources = isl_set_flat_product(sources, isl_set_from_pw_aff(function_of(s, value->source)));
        sinks = isl_set_flat_product(sinks, isl_set_from_pw_aff(function_of(s, value->sink)));
        sizes = isl_multi_val_set_val(sizes, i, isl_val_int_from_si(s->isl, value->size));
    }
    isl_map *tile_of = tile_schedule(sizes);
    sources = isl_set_apply(sources, isl_map_copy(tile_of));
    isl_map *reversed = isl_set_lex_gt_set(sources, isl_set_apply(sinks, tile_of));
    isl_bool is_empty = isl_map_is_empty(reversed);
    isl_map_free(reversed);
    if (is_empty == isl_bool_error)
        report_failure(s);
    return is_empty == isl_bool_false;
}
