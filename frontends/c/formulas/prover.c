/* Questions about static formulas, for isl. Each size and counter is a parameter of isl's. So is any part that is not
 * quasi-affine, of which only the range is known. */
#include "frontends/c/formulas/formulas.h"

#include <isl/aff.h>
#include <isl/id.h>
#include <isl/ilp.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

/* Past these, a question is too hard, and a formula is taken as a whole. */
enum { MOST_OPERATIONS = 200000, MOST_FAILURES = 10, MOST_PIECES = 24, DEEPEST = 40, MOST_DIVISIONS = 3 };

struct prover {
    isl_ctx *context;
    int failures;
    struct map functions, domains, answers; /* by formula, by facts, and by both */
    /* The greatest values of sizes and counters, by formula. They stand apart, or a maximum would be spelt in them. */
    struct map ceilings;
    VEC(isl_pw_aff *) all_functions;
    VEC(isl_set *) all_domains;
};

static void start_question(struct formulas *f)
{
    if (!f->prover) {
        f->prover = NEW(f->arena, struct prover);
        f->prover->context = isl_ctx_alloc();
        isl_options_set_on_error(f->prover->context, ISL_ON_ERROR_CONTINUE);
        isl_ctx_set_max_operations(f->prover->context, MOST_OPERATIONS);
    }
    /* Once many questions have been too hard, the later ones get less time. */
    if (isl_ctx_last_error(f->prover->context) == isl_error_quota && ++f->prover->failures == MOST_FAILURES)
        isl_ctx_set_max_operations(f->prover->context, MOST_OPERATIONS / MOST_FAILURES);
    isl_ctx_reset_operations(f->prover->context);
    isl_ctx_reset_error(f->prover->context);
}

void formulas_release(struct formulas *f)
{
    if (!f->prover)
        return;
    VEC_EACH(function, f->prover->all_functions)
        isl_pw_aff_free(function);
    VEC_EACH(domain, f->prover->all_domains)
        isl_set_free(domain);
    isl_ctx_free(f->prover->context);
    f->prover = NULL;
}

/* ---- From formulas to isl ---- */

static isl_val *number(struct formulas *f, wide value)
{
    wide size = value < 0 ? -value : value;
    uint64_t chunks[] = {(uint64_t)size, (uint64_t)(size >> 64)};
    isl_val *result = isl_val_int_from_chunks(f->prover->context, COUNT_OF(chunks), sizeof *chunks, chunks);
    return value < 0 ? isl_val_neg(result) : result;
}

static isl_set *everywhere(struct formulas *f)
{
    return isl_set_universe(isl_space_params_alloc(f->prover->context, 0));
}

static isl_pw_aff *constant(struct formulas *f, wide value)
{
    return isl_pw_aff_val_on_domain(everywhere(f), number(f, value));
}

static isl_id *id_of(struct formulas *f, struct formula *formula)
{
    return isl_id_alloc(f->prover->context, "formula", formula);
}

static isl_pw_aff *parameter(struct formulas *f, struct formula *formula)
{
    isl_pw_aff *value = isl_pw_aff_param_on_domain_id(everywhere(f), id_of(f, formula));
    isl_set *from = isl_pw_aff_ge_set(isl_pw_aff_copy(value), constant(f, formula->range.lo));
    isl_set *to = isl_pw_aff_le_set(isl_pw_aff_copy(value), constant(f, formula->range.hi));
    if (formula->kind != FORMULA_COUNTER && formula->varies)
        return isl_pw_aff_intersect_domain(value, isl_set_intersect(from, to));
    *map_slot(f->arena, &f->prover->ceilings, &formula->id, sizeof formula->id) = to;
    VEC_PUSH(f->arena, f->prover->all_domains, to);
    return isl_pw_aff_intersect_domain(value, from);
}

static bool is_readable(const struct formula *formula)
{
    if (formula->kind != FORMULA_OPERATION || formula->is_data || formula->depth > DEEPEST ||
        formula->divisions > MOST_DIVISIONS)
        return formula->kind == FORMULA_SUM || formula->kind == FORMULA_INTEGER;
    if (formula->op == OP_DIV || formula->op == OP_MOD)
        return formula->args[1]->kind == FORMULA_INTEGER && formula->args[1]->value > 0;
    if (formula->op == OP_AND || formula->op == OP_OR || formula->op == OP_NOT)
        return type_equal(formula->type, TYPE_BOOL);
    if (formula->op == OP_CAST)
        return formula->type.bits < 32;
    return formula->op == OP_MIN || formula->op == OP_MAX || formula->op == OP_SELECT || op_is_comparison(formula->op);
}

static bool is_affine_within(const struct formula *formula, int *budget)
{
    if (!formula->varies || formula->kind == FORMULA_COUNTER)
        return true;
    bool is_affine = is_readable(formula) && --*budget > 0;
    for (int i = 0; is_affine && i < formula->count; i++)
        is_affine = is_affine_within(formula->args[i], budget);
    return is_affine;
}

bool formula_is_affine(const struct formula *formula)
{
    return is_affine_within(formula, &(int){1000});
}

static isl_pw_aff *function_of(struct formulas *f, struct formula *formula);

/* isl 0.25 may add points when it merges parts that have divisions. That does no harm to the facts, of which less then
 * follows, but the pieces of a function must not overlap. */
static bool can_coalesce(const struct formula *formula)
{
    return !formula->divisions;
}

/* Where the condition is `truth`. */
static isl_set *set_of(struct formulas *f, struct formula *condition, bool truth)
{
    enum op op = condition->kind == FORMULA_OPERATION && is_readable(condition) ? condition->op : OP_CONST;
    struct formula **args = condition->args;
    if (op == OP_NOT)
        return set_of(f, args[0], !truth);
    if (op == OP_AND || op == OP_OR) {
        isl_set *both = ((op == OP_AND) == truth ? isl_set_intersect : isl_set_union)(set_of(f, args[0], truth),
                                                                                      set_of(f, args[1], truth));
        return can_coalesce(condition) ? isl_set_coalesce(both) : both;
    }
    if (op < OP_EQ || op > OP_LE)
        return (truth ? isl_pw_aff_ne_set : isl_pw_aff_eq_set)(function_of(f, condition), constant(f, 0));
    static isl_set *(*const comparisons[][2])(isl_pw_aff *, isl_pw_aff *) = {{isl_pw_aff_ne_set, isl_pw_aff_eq_set},
                                                                             {isl_pw_aff_eq_set, isl_pw_aff_ne_set},
                                                                             {isl_pw_aff_ge_set, isl_pw_aff_lt_set},
                                                                             {isl_pw_aff_gt_set, isl_pw_aff_le_set}};
    return comparisons[op - OP_EQ][truth](function_of(f, args[0]), function_of(f, args[1]));
}

static isl_pw_aff *choice(struct formulas *f, struct formula *condition, isl_pw_aff *a, isl_pw_aff *b)
{
    return isl_pw_aff_union_add(isl_pw_aff_intersect_domain(a, set_of(f, condition, true)),
                                isl_pw_aff_intersect_domain(b, set_of(f, condition, false)));
}

static isl_pw_aff *translate(struct formulas *f, struct formula *formula)
{
    struct formula **args = formula->args;
    if (formula->kind != FORMULA_OPERATION) {
        isl_pw_aff *sum = constant(f, formula->value);
        for (int i = 0; i < formula->count; i++)
            sum =
                isl_pw_aff_add(sum, isl_pw_aff_scale_val(function_of(f, args[i]), number(f, formula->coefficients[i])));
        return sum;
    }
    switch (formula->op) {
    case OP_DIV:
        return isl_pw_aff_floor(isl_pw_aff_scale_down_val(function_of(f, args[0]), number(f, args[1]->value)));
    case OP_MOD:
        return isl_pw_aff_mod_val(function_of(f, args[0]), number(f, args[1]->value));
    case OP_MIN:
    case OP_MAX:
        return (formula->op == OP_MIN ? isl_pw_aff_min : isl_pw_aff_max)(function_of(f, args[0]),
                                                                         function_of(f, args[1]));
    case OP_CAST: {
        wide least = type_range(formula->type).lo;
        isl_pw_aff *shifted = isl_pw_aff_sub(function_of(f, args[0]), constant(f, least));
        return isl_pw_aff_add(isl_pw_aff_mod_val(shifted, number(f, (wide)1 << formula->type.bits)),
                              constant(f, least));
    }
    case OP_SELECT:
        return choice(f, args[0], function_of(f, args[1]), function_of(f, args[2]));
    default:
        return choice(f, formula, constant(f, 1), constant(f, 0));
    }
}

static isl_pw_aff *function_of(struct formulas *f, struct formula *formula)
{
    void **slot = map_slot(f->arena, &f->prover->functions, &formula->id, sizeof formula->id);
    if (*slot)
        return isl_pw_aff_copy(*slot);
    isl_pw_aff *function = is_readable(formula) ? translate(f, formula) : parameter(f, formula);
    function = can_coalesce(formula) ? isl_pw_aff_coalesce(function) : function;
    if (!function || isl_pw_aff_n_piece(function) > MOST_PIECES) {
        isl_pw_aff_free(function);
        start_question(f);
        function = parameter(f, formula);
    }
    VEC_PUSH(f->arena, f->prover->all_functions, *slot = function);
    return isl_pw_aff_copy(function);
}

/* A fact that is too hard, or would leave too many pieces, is passed over, which only makes less provable. */
static isl_set *domain_of(struct formulas *f, const struct facts *facts)
{
    if (!facts)
        return everywhere(f);
    void **slot = map_slot(f->arena, &f->prover->domains, &facts, sizeof facts);
    if (*slot)
        return isl_set_copy(*slot);
    isl_set *domain =
        isl_set_coalesce(isl_set_intersect(domain_of(f, facts->outer), set_of(f, facts->condition, true)));
    if (!domain || isl_set_n_basic_set(domain) > MOST_PIECES) {
        isl_set_free(domain);
        start_question(f);
        domain = domain_of(f, facts->outer);
    }
    VEC_PUSH(f->arena, f->prover->all_domains, *slot = domain);
    return isl_set_copy(domain);
}

/* Takes the id. */
static struct formula *formula_of_id(isl_id *id)
{
    struct formula *formula = isl_id_get_user(id);
    isl_id_free(id);
    return formula;
}

static isl_set *under_ceilings(struct formulas *f, isl_set *set)
{
    for (int i = 0; i < isl_set_dim(set, isl_dim_param); i++) {
        const struct formula *formula = formula_of_id(isl_set_get_dim_id(set, isl_dim_param, (unsigned)i));
        isl_set *ceiling = formula ? map_get(&f->prover->ceilings, &formula->id, sizeof formula->id) : NULL;
        set = ceiling ? isl_set_intersect(set, isl_set_copy(ceiling)) : set;
    }
    return set;
}

/* ---- Proofs ---- */

void formulas_assume(struct formulas *f, struct formula *condition)
{
    if (formula_is_operation(condition, OP_SELECT) && formula_is(condition->args[2], 0)) {
        formulas_assume(f, condition->args[0]);
        formulas_assume(f, condition->args[1]);
        return;
    }
    struct formula *negated = formula_is_operation(condition, OP_NOT) ? condition->args[0] : NULL;
    if (negated && formula_is_operation(negated, OP_SELECT) && formula_is(negated->args[1], 1)) {
        formulas_assume(f, formula_not(f, negated->args[0]));
        formulas_assume(f, formula_not(f, negated->args[2]));
        return;
    }
    if (condition->is_data || condition->has_unknown || formula_is(condition, 1))
        return;
    struct facts facts = {f->facts, condition};
    void **slot = map_slot(f->arena, &f->shared_facts, &facts, sizeof facts);
    f->facts = *slot = *slot ? *slot : arena_copy(f->arena, &facts, sizeof facts);
}

bool formulas_prove(struct formulas *f, struct formula *condition)
{
    if (condition->kind == FORMULA_INTEGER || condition->is_data || condition->has_unknown)
        return formula_is(condition, 1);
    start_question(f);
    struct facts question = {f->facts, condition};
    void **answer = map_slot(f->arena, &f->prover->answers, &question, sizeof question);
    if (!*answer) {
        isl_set *failures = under_ceilings(f, isl_set_intersect(domain_of(f, f->facts), set_of(f, condition, false)));
        *answer = formula_integer(f, isl_set_is_empty(failures) == isl_bool_true);
        isl_set_free(failures);
    }
    return formula_is(*answer, 1);
}

struct formula *formulas_decide(struct formulas *f, struct formula *condition)
{
    if (formulas_prove(f, condition))
        return formula_integer(f, 1);
    return !condition->is_data && formulas_prove(f, formula_not(f, condition)) ? formula_integer(f, 0) : condition;
}

/* ---- From isl to formulas ---- */

/* Takes the value. */
static wide wide_of(isl_val *value)
{
    uint64_t chunks[2] = {0};
    if (value && isl_val_n_abs_num_chunks(value, sizeof *chunks) <= COUNT_OF(chunks))
        isl_val_get_abs_num_chunks(value, sizeof *chunks, chunks);
    wide size = (wide)(chunks[1] & INT32_MAX) << 64 | chunks[0];
    size = isl_val_is_neg(value) == isl_bool_true ? -size : size;
    isl_val_free(value);
    return size;
}

/* Takes the expression, and rounds its value down. */
static struct formula *formula_of(struct formulas *f, isl_aff *expression)
{
    isl_val *denominator = isl_aff_get_denominator_val(expression);
    expression = isl_aff_scale_val(expression, isl_val_copy(denominator));
    isl_space *space = isl_aff_get_domain_space(expression);
    struct formula *sum = formula_integer(f, wide_of(isl_aff_get_constant_val(expression)));
    for (int i = 0; i < isl_aff_dim(expression, isl_dim_param); i++) {
        wide coefficient = wide_of(isl_aff_get_coefficient_val(expression, isl_dim_param, i));
        if (coefficient)
            sum = formula_add(
                f, sum, formula_scale(f, formula_of_id(isl_space_get_dim_id(space, isl_dim_param, i)), coefficient));
    }
    for (int i = 0; i < isl_aff_dim(expression, isl_dim_div); i++) {
        wide coefficient = wide_of(isl_aff_get_coefficient_val(expression, isl_dim_div, i));
        if (coefficient)
            sum = formula_add(f, sum, formula_scale(f, formula_of(f, isl_aff_get_div(expression, i)), coefficient));
    }
    isl_space_free(space);
    isl_aff_free(expression);
    return formula_exact(f, OP_DIV, sum, formula_integer(f, wide_of(denominator)));
}

static isl_stat collect_piece(isl_set *domain, isl_aff *expression, void *pieces)
{
    isl_set_free(domain);
    *(isl_aff_list **)pieces = isl_aff_list_add(*(isl_aff_list **)pieces, expression);
    return isl_stat_ok;
}

/* Projects out the parameters that vary, and with `only`, all but that one. */
static isl_set *in_sizes(isl_set *set, const struct formula *only)
{
    for (int i = isl_set_dim(set, isl_dim_param) - 1; set && i >= 0; i--) {
        const struct formula *formula = formula_of_id(isl_set_get_dim_id(set, isl_dim_param, (unsigned)i));
        if (!formula || formula->varies || (only && formula != only))
            set = isl_set_project_out(set, isl_dim_param, (unsigned)i, 1);
    }
    return set;
}

/* The values that a formula has in `domain`, as a set of one dimension. */
static isl_set *values_in(struct formulas *f, isl_set *domain, struct formula *formula)
{
    return isl_set_from_pw_aff(isl_pw_aff_intersect_domain(function_of(f, formula), domain));
}

/* The exact maximum has a formula for each of some regions of sizes. Those that hold as bounds everywhere give the
 * simplest answer. */
struct formula *formulas_maximum(struct formulas *f, struct formula *formula)
{
    if (!formula->varies)
        return formula;
    start_question(f);
    isl_pw_aff *maximum = isl_set_dim_max(in_sizes(values_in(f, domain_of(f, f->facts), formula), NULL), 0);
    isl_aff_list *pieces = isl_aff_list_alloc(f->prover->context, 0);
    bool is_found = isl_pw_aff_foreach_piece(maximum, collect_piece, &pieces) == isl_stat_ok && pieces;
    isl_pw_aff_free(maximum);
    const struct facts *facts = f->facts;
    struct formula *least_bound = NULL, *greatest = NULL;
    for (int i = 0; is_found && i < isl_aff_list_size(pieces); i++) {
        start_question(f);
        f->facts = NULL;
        struct formula *piece = formula_of(f, isl_aff_list_get_at(pieces, i));
        greatest = greatest ? formula_exact(f, OP_MAX, greatest, piece) : piece;
        struct formula *lesser = least_bound ? formula_exact(f, OP_MIN, least_bound, piece) : piece;
        f->facts = facts;
        least_bound = formulas_prove(f, formula_exact(f, OP_LE, formula, piece)) ? lesser : least_bound;
    }
    isl_aff_list_free(pieces);
    return least_bound ? least_bound : greatest ? greatest : formula_integer(f, is_found ? -1 : formula->range.hi);
}

/* Takes the set. False if it is empty, or if isl has given up. */
static bool range_in(struct formulas *f, isl_set *set, struct formula *size, struct range *range)
{
    isl_set *values = values_in(f, in_sizes(set, size), size);
    values = isl_set_project_out_all_params(values);
    isl_val *least = isl_set_dim_min_val(isl_set_copy(values), 0), *most = isl_set_dim_max_val(values, 0);
    bool is_found = isl_val_is_int(least) == isl_bool_true && isl_val_is_int(most) == isl_bool_true;
    *range = (struct range){wide_of(least), wide_of(most)};
    return is_found;
}

struct range formulas_safe_range(struct formulas *f, struct formula *condition, struct formula *size)
{
    start_question(f);
    isl_set *reached = in_sizes(domain_of(f, f->facts), NULL);
    isl_set *failed = in_sizes(isl_set_intersect(domain_of(f, f->facts), set_of(f, condition, false)), NULL);
    reached = isl_set_align_params(isl_set_intersect(reached, isl_pw_aff_domain(function_of(f, size))),
                                   isl_set_get_space(failed));
    reached = under_ceilings(f, reached);
    struct range all, safe;
    bool is_found = range_in(f, isl_set_subtract(isl_set_copy(reached), failed), size, &safe);
    if (!range_in(f, reached, size, &all) || !is_found)
        return size->range;
    return (struct range){safe.lo > all.lo ? safe.lo : size->range.lo, safe.hi < all.hi ? safe.hi : size->range.hi};
}
