/* Lowers drafts to shared expressions, and makes each reduction a function of its own. */
#include "dsl/builder/draft.h"

#include <math.h>
#include <string.h>

/* ---- What a draft mentions ---- */

struct mentions {
    struct map seen;
    bool enters_reductions, has_site;
    name_list vars;
    rvar_list rvars;
    expr_list reads, reductions;
};

static bool is_site(const struct draft *draft)
{
    const sl_expr *e = &draft->expr;
    return (e->op == OP_ADD || e->op == OP_SUB) && e->type.kind == SL_FLOAT && !draft->is_implied;
}

static void mention(struct arena *arena, struct mentions *found, sl_expr *e)
{
    const struct draft *draft = draft_of(e);
    const void *key = e->op == OP_RVAR ? (const void *)e->rvar : e;
    void **seen = map_slot(arena, &found->seen, &key, sizeof key);
    if (*seen)
        return;
    *seen = e;
    if (draft->kind == DRAFT_REDUCTION && !found->enters_reductions) {
        VEC_PUSH(arena, found->reductions, e);
        return;
    }
    found->has_site |= is_site(draft);
    if (e->op == OP_READ)
        VEC_PUSH(arena, found->reads, e);
    if (e->op == OP_VAR && !names_hold(found->vars, draft->name))
        VEC_PUSH(arena, found->vars, draft->name);
    if (e->op == OP_RVAR)
        VEC_PUSH(arena, found->rvars, e->rvar);
    for (int i = 0; i < e->arg_count; i++)
        mention(arena, found, e->args[i]);
}

rvar_list drafts_rvars(sl_pipeline *p, int count, sl_expr *const *drafts)
{
    struct mentions found = {0};
    for (int i = 0; i < count; i++)
        mention(p->arena, &found, drafts[i]);
    struct rvar **rvars = found.rvars.at;
    for (int i = 1; i < found.rvars.count; i++)
        for (int j = i; j > 0 && rvars[j - 1]->id > rvars[j]->id; j--) {
            struct rvar *later = rvars[j - 1];
            rvars[j - 1] = rvars[j];
            rvars[j] = later;
        }
    return found.rvars;
}

bool draft_has_site_or_reduction(sl_pipeline *p, sl_expr *e)
{
    struct mentions found = {0};
    mention(p->arena, &found, e);
    return found.has_site || found.reductions.count > 0;
}

bool drafts_reduce_over(sl_pipeline *p, const sl_func *func, int count, sl_expr *const *drafts)
{
    struct mentions outside = {0};
    struct mentions inside = {.enters_reductions = true};
    for (int i = 0; i < count; i++)
        mention(p->arena, &outside, drafts[i]);
    VEC_EACH(reduction, outside.reductions)
        mention(p->arena, &inside, reduction);
    VEC_EACH(read, inside.reads)
        if (read->func == func)
            return true;
    return false;
}

/* ---- Lowering ---- */

int scope_dimension(const struct definition_scope *scope, const char *name)
{
    for (int d = 0; d < scope->func->rank; d++)
        if (scope->definition->var_names[d] && strcmp(scope->definition->var_names[d], name) == 0)
            return d;
    return -1;
}

/* The present value of a reduction variable over which the scope, or one around it, loops. Else NULL. */
static sl_expr *looping_variable(const struct definition_scope *scope, struct rvar *rvar)
{
    for (int d = 0; d < scope->func->rank; d++)
        if (scope->captured[d] == rvar)
            return shared_variable(scope->p, d);
    return definition_has_rvar(scope->definition, rvar) ? shared_rvar(scope->p, rvar) : NULL;
}

static void *not_pure(const struct definition_scope *scope, const char *name)
{
    const sl_func *func = named_func(scope->func);
    if (func->kind != FUNC_DEFINED) {
        build_error(scope->p, "'%s' is not the counter of a loop around this statement", name);
        return build_hint(scope->p,
                          "open a loop over it; a variable of sl_rdom can stand only inside sum(...) or its kin");
    }
    build_error(scope->p, "'%s' is not a pure variable of this definition of '%s'", name, func->name);
    return build_hint(scope->p,
                      "a pure variable stands alone as an index on the left; sl_rdom declares one to loop over");
}

static bool check_self_read(const struct definition_scope *scope, const sl_expr *read)
{
    const char *updated = named_func(scope->func)->name;
    const struct definition *update = scope->is_stepwise ? scope->update : scope->definition;
    for (int d = 0; d < read->arg_count; d++) {
        const char *name = update->var_names[d];
        if (name && read->args[d] != shared_variable(scope->p, scope_dimension(scope, name))) {
            build_error(scope->p, "this update of '%s' reads '%s' at another index than its pure variable '%s'",
                        updated, updated, name);
            return build_hint(scope->p,
                              "to depend on other points along '%s', put a reduction variable (sl_rdom) in its place",
                              name);
        }
    }
    return true;
}

static bool check_reuse(const struct definition_scope *scope, const sl_expr *read)
{
    sl_pipeline *p = scope->p;
    const char *name = scope->func->name;
    int64_t offsets[MAX_RANK];
    int last = read->arg_count - 1;
    if (!read_offsets(read, offsets)) {
        build_error(p, "the approximate body reads '%s' itself, at a point that may be a later one", name);
    } else {
        while (last >= 0 && offsets[last] == 0)
            last--;
        if (last >= 0 && offsets[last] < 0)
            return true;
        if (last < 0)
            build_error(p, "the approximate body reads '%s' at the very point that it defines", name);
        else
            build_error(p, "the approximate body reads a later point of '%s', at %s + %lld", name,
                        scope->definition->var_names[last], (long long)offsets[last]);
    }
    return build_hint(
        p, "it can reuse an earlier point, at a constant distance, as in %s(x - 1, y) or %s(x + 1, y - 1)", name, name);
}

static sl_expr *lower_read(struct definition_scope *scope, sl_expr read)
{
    sl_pipeline *p = scope->p;
    struct draft_func *source = draft_func_of(read.func);
    if (read.func == scope->func && scope->is_approx && scope->func->definitions.count == 1)
        return check_reuse(scope, &read) ? shared_expr(p, read) : NULL;
    if (read.func == scope->func)
        return check_self_read(scope, &read) ? shared_expr(p, read) : NULL;
    if (read.func == scope->func->owner && scope->is_approx) {
        build_error(p, "'%s' inside the approximate body of '%s' reads '%s', which makes a cycle", scope->func->name,
                    read.func->name, read.func->name);
        return build_hint(p, "write the reduction as the update itself, or give the result another name");
    }
    if (read.func == scope->func->owner || read.func->is_inner)
        scope->func->is_inner = scope->func->owner != NULL;
    if (read.func == scope->func->owner)
        return check_self_read(scope, &read) ? shared_expr(p, read) : NULL;
    scope->definition->has_inner |= read.func->is_inner;
    /* Blocks read in their own order, so what they read may change afterwards, unless it is a function. */
    if (!source->first_reader && (read.func->kind == FUNC_DEFINED || named_func(scope->func)->kind == FUNC_DEFINED)) {
        source->first_reader = scope->func->owner ? scope->func->owner : scope->func;
        source->first_read = builder_of(p)->here;
    }
    bool is_listed = source->last_reader == scope->func;
    for (int i = 0; i < scope->func->producers.count && !is_listed; i++)
        is_listed = scope->func->producers.at[i] == read.func;
    if (!is_listed)
        VEC_PUSH(p->arena, scope->func->producers, read.func);
    source->last_reader = scope->func;
    return shared_expr(p, read);
}

struct definition *definition_new(sl_pipeline *p, const sl_func *func)
{
    struct definition *definition = NEW(p->arena, struct definition);
    definition->where = builder_of(p)->here;
    definition->text = builder_of(p)->statement;
    if (!definition->text)
        definition->text = arena_format(p->arena, "%s(...) = ...", named_func(func)->name);
    return definition;
}

static datum identity(enum reduction reduction, sl_type type)
{
    if (reduction == REDUCE_SUM)
        return 0;
    bool is_least = reduction == REDUCE_MINIMUM || reduction == REDUCE_ARGMIN;
    if (type.kind == SL_FLOAT)
        return value_of_real(type, is_least ? INFINITY : -INFINITY);
    return (uint64_t)(is_least ? type_range(type).hi : type_range(type).lo);
}

/* Gives a reduction's function its start, and the update that folds `body` in. */
static void define_reduction(sl_pipeline *p, sl_func *func, struct definition *update, enum reduction reduction,
                             sl_expr *body)
{
    bool is_exact = reduction == REDUCE_EXACT_SUM;
    reduction = is_exact ? REDUCE_SUM : reduction;
    int last = reduction == REDUCE_ARGMIN || reduction == REDUCE_ARGMAX ? update->rvars.count : 0;
    struct definition *start = arena_copy(p->arena, update, sizeof *update);
    memset(&start->rvars, 0, sizeof start->rvars);
    start->has_inner = false;
    update->is_exact = is_exact && body->type.kind == SL_FLOAT;
    func->tuple_size = last + 1;
    func->types = NEW_ARRAY(p->arena, sl_type, last + 1);
    start->values = NEW_ARRAY(p->arena, sl_expr *, last + 1);
    update->values = NEW_ARRAY(p->arena, sl_expr *, last + 1);
    func->types[last] = body->type;
    start->values[last] = shared_constant(p, body->type, identity(reduction, body->type));
    sl_expr *best = shared_own_point(p, func, update, last);
    VEC_PUSH(p->arena, func->definitions, start);
    VEC_PUSH(p->arena, func->definitions, update);
    if (last == 0) {
        enum op op = reduction == REDUCE_SUM ? OP_ADD : reduction == REDUCE_MINIMUM ? OP_MIN : OP_MAX;
        update->values[0] = shared_operation(p, op, body->type, SL_LIST(best, body));
        return;
    }
    bool is_least = reduction == REDUCE_ARGMIN;
    sl_expr *is_better = shared_operation(p, OP_LT, TYPE_BOOL, SL_LIST(is_least ? body : best, is_least ? best : body));
    update->values[last] = shared_operation(p, OP_SELECT, body->type, SL_LIST(is_better, body, best));
    for (int i = 0; i < last; i++) {
        struct rvar *rvar = update->rvars.at[i];
        func->types[i] = TYPE_INDEX;
        start->values[i] = rvar->min;
        sl_expr *here = shared_rvar(p, rvar);
        update->values[i] =
            shared_operation(p, OP_SELECT, TYPE_INDEX, SL_LIST(is_better, here, shared_own_point(p, func, update, i)));
    }
}

/* A reduction that is written twice is computed once. The second function feeds nothing and is dropped, so its sites,
 * from `first_site` on, pass to the first. */
static sl_func *first_of_its_kind(struct definition_scope *outer, enum reduction reduction, sl_func *func,
                                  const sl_expr *body, int first_site)
{
    sl_pipeline *p = outer->p;
    const struct definition *update = func->definitions.at[1];
    struct text key = {.arena = p->arena};
    text_format(&key, "%d %d", reduction, body->id);
    for (int d = 0; d < func->rank; d++)
        text_format(&key, " %s", update->var_names[d]);
    VEC_EACH(rvar, update->rvars)
        text_format(&key, " %d", rvar->id);
    void **slot = map_slot(p->arena, &outer->reductions, key.data, key.length);
    sl_func *same = *slot = *slot ? *slot : func;
    for (int i = first_site; i < p->sites.count; i++)
        if (p->sites.at[i]->func == func) {
            p->sites.at[i]->func = same;
            p->sites.at[i]->definition = same->definitions.at[1];
        }
    return same;
}

static bool add_dimension(struct definition_scope *scope, const char *name, struct rvar *captured)
{
    sl_func *func = scope->func;
    if (func->rank == MAX_RANK) {
        build_error(scope->p, "'%s' in this update of '%s' depends on more than %d variables", func->name,
                    func->owner->name, MAX_RANK);
        return build_hint(scope->p, "merge some of them into one");
    }
    scope->captured[func->rank] = captured;
    scope->definition->var_names[func->rank] = name;
    scope->definition->args[func->rank] = shared_variable(scope->p, func->rank);
    func->rank++;
    return true;
}

static bool index_holds(const sl_expr *index, const sl_expr *variable)
{
    bool is_sum = index && (index->op == OP_ADD || index->op == OP_SUB);
    return index == variable || (is_sum && (index->args[1] == variable || index_holds(index->args[0], variable)));
}

/* Gives a reduction a dimension for each variable around it that it mentions. They come in the order of the dimensions
 * that they index, so that it can keep pace with its reader. */
static bool add_dimensions(const struct definition_scope *outer, struct definition_scope *scope, sl_expr *body)
{
    struct mentions found = {.enters_reductions = true};
    mention(outer->p->arena, &found, body);
    for (int d = 0; d <= outer->func->rank; d++) {
        bool is_last = d == outer->func->rank;
        const char *name = is_last || outer->captured[d] ? NULL : outer->definition->var_names[d];
        if (name && names_hold(found.vars, name) && !add_dimension(scope, name, NULL))
            return false;
        VEC_EACH(rvar, found.rvars) {
            const sl_expr *variable = outer->is_stepwise ? looping_variable(outer, rvar) : NULL;
            if (variable && !looping_variable(scope, rvar) &&
                (is_last || index_holds(outer->definition->args[d], variable)) &&
                !add_dimension(scope, rvar->name, rvar))
                return false;
        }
    }
    return true;
}

static bool add_loops(struct definition_scope *scope, sl_expr *body)
{
    sl_pipeline *p = scope->p;
    rvar_list rvars = drafts_rvars(p, 1, &body);
    VEC_EACH(rvar, rvars)
        if (!looping_variable(scope, rvar))
            VEC_PUSH(p->arena, scope->definition->rvars, rvar);
    if (scope->definition->rvars.count)
        return true;
    if (rvars.at[0]->ordinal) {
        build_error(p, "'%s' has no variable to run over: '%s' is the counter of a loop around it", scope->func->name,
                    rvars.at[0]->name);
        return build_hint(p, "declare an sl_rdom for '%s' to run over", scope->func->name);
    }
    build_error(p,
                "'%s' has no variable of its own to run over: a reduction in this update reads '%s', so '%s' keeps the "
                "value that it has at the present step",
                scope->func->name, scope->func->owner->name, rvars.at[0]->name);
    return build_hint(p, "declare another sl_rdom for '%s' to run over", scope->func->name);
}

static sl_func *reduction_func(struct definition_scope *outer, const struct draft *draft)
{
    sl_pipeline *p = outer->p;
    enum reduction reduction = draft->reduction;
    sl_expr *body = draft->expr.args[0];
    int first_site = p->sites.count;
    sl_func *func = func_add(p, reduction_name(reduction), FUNC_DEFINED);
    if (!func)
        return NULL;
    func->owner = outer->func->owner ? outer->func->owner : outer->func;
    struct definition_scope scope = {.p = p,
                                     .func = func,
                                     .definition = definition_new(p, func),
                                     .is_approx = outer->is_approx,
                                     .is_stepwise = outer->is_stepwise,
                                     .update = outer->update};
    if (!add_dimensions(outer, &scope, body) || !add_loops(&scope, body))
        return NULL;
    sl_expr *value = draft_lower(&scope, body);
    if (!value)
        return NULL;
    define_reduction(p, func, scope.definition, reduction, value);
    func = first_of_its_kind(outer, reduction, func, value, first_site);
    const struct definition *update = func->definitions.at[1];
    if (reduction == REDUCE_SUM && value->type.kind == SL_FLOAT)
        site_add(p, (struct site){.func = func, .definition = update, .expr = update->values[0]}, draft);
    return func;
}

static sl_expr *variable_named(const struct definition_scope *scope, const char *name)
{
    int dim = scope_dimension(scope, name);
    VEC_EACH(rvar, scope->definition->rvars)
        if (dim < 0 && rvar->name == name)
            return looping_variable(scope, rvar);
    return shared_variable(scope->p, dim);
}

static sl_expr *lower_reduction(struct definition_scope *scope, sl_expr *e)
{
    /* The elements of one argmin share a body, and so a function. */
    const uintptr_t key[] = {(uintptr_t)e->args[0], draft_of(e)->reduction};
    void **slot = map_slot(scope->p->arena, &scope->lowered, key, sizeof key);
    if (!*slot)
        *slot = reduction_func(scope, draft_of(e));
    sl_func *func = *slot;
    if (!func)
        return NULL;
    sl_expr *args[MAX_RANK] = {0};
    for (int d = 0; d < func->rank; d++)
        args[d] = variable_named(scope, func->definitions.at[0]->var_names[d]);
    /* An argmin gives a coordinate for each variable in it, also for those that it does not loop over. */
    rvar_list rvars = scope->is_stepwise && func->tuple_size > 1 ? drafts_rvars(scope->p, 1, e->args) : (rvar_list){0};
    int index = e->index;
    VEC_EACH(rvar, rvars) {
        sl_expr *fixed = looping_variable(scope, rvar);
        if (fixed && rvar_at == e->index)
            return fixed;
        index -= fixed && rvar_at < e->index;
    }
    return lower_read(
        scope,
        (sl_expr){.op = OP_READ, .type = e->type, .arg_count = func->rank, .args = args, .index = index, .func = func});
}

static sl_expr *lower_rvar(const struct definition_scope *scope, struct rvar *rvar)
{
    if (rvar->ordinal && !counter_is_open(scope->p, rvar)) {
        build_error(scope->p, "'%s' is used after the end of its loop, which is on line %d", rvar->name,
                    rvar->where.line);
        return build_hint(scope->p, "to keep a counter's value, assign it to a scalar in the loop");
    }
    sl_expr *variable = scope->is_stepwise ? looping_variable(scope, rvar) : shared_rvar(scope->p, rvar);
    return variable ? variable : not_pure(scope, rvar->name);
}

static sl_expr *lower_anew(struct definition_scope *scope, sl_expr *e)
{
    sl_pipeline *p = scope->p;
    const struct draft *draft = draft_of(e);
    if (!scope->func && (draft->kind == DRAFT_REDUCTION || e->op == OP_VAR || e->op == OP_RVAR || e->op == OP_READ)) {
        build_error(p, "%s depends on '%s', so it is not known when the kernel is built", scope->role,
                    e->func       ? e->func->name
                    : e->rvar     ? e->rvar->name
                    : draft->name ? draft->name
                                  : reduction_name(draft->reduction));
        return build_hint(p, "use numbers and sl_const names");
    }
    if (draft->kind == DRAFT_REDUCTION)
        return lower_reduction(scope, e);
    if (e->op == OP_VAR) {
        int dim = scope_dimension(scope, draft->name);
        return dim < 0 ? not_pure(scope, draft->name) : shared_variable(p, dim);
    }
    if (e->op == OP_RVAR)
        return lower_rvar(scope, e->rvar);
    sl_expr *args[MAX_RANK] = {0};
    sl_expr result = *e;
    result.args = args;
    for (int i = 0; i < e->arg_count; i++) {
        args[i] = draft_lower(scope, e->args[i]);
        if (!args[i])
            return NULL;
        if (e->op == OP_SELECT && args[0]->op == OP_CONST) /* what is never chosen is not read either */
            return draft_lower(scope, e->args[args[0]->value ? 1 : 2]);
    }
    if (e->op == OP_READ)
        return lower_read(scope, result);
    sl_expr *lowered = shared_expr(p, result);
    if (scope->func && lowered->op != OP_CONST && is_site(draft))
        site_add(p,
                 (struct site){.func = scope->func,
                               .definition = scope->definition,
                               .expr = lowered,
                               .is_in_approx = scope->is_approx && !scope->func->owner},
                 draft);
    return lowered;
}

sl_expr *draft_lower(struct definition_scope *scope, sl_expr *e)
{
    if (!e)
        return NULL;
    void **slot = map_slot(scope->p->arena, &scope->lowered, &e, sizeof(sl_expr *));
    if (*slot)
        return *slot;
    *slot = lower_anew(scope, e);
    if (*slot && scope->func && draft_of(e)->mixes_signs)
        VEC_PUSH(scope->p->arena, builder_of(scope->p)->sign_mixes,
                 (struct sign_mix){{scope->func, scope->definition, draft_lower(scope, e->args[0])}, e->type});
    return *slot;
}

/* ---- Values known at build time ---- */

static bool is_small_count(const sl_expr *e)
{
    return e->op == OP_CONST && e->value < 31;
}

/* The extent in the few operators that algorithm.h promises, or NULL. */
static sl_expr *plain_extent(sl_pipeline *p, sl_expr *e, int *budget)
{
    if (--*budget < 0 || !type_equal(e->type, TYPE_INDEX))
        return NULL;
    if (e->arg_count == 0)
        return e->op == OP_CONST || e->scalar->is_size ? e : NULL;
    sl_expr *a = plain_extent(p, e->args[0], budget);
    sl_expr *b = e->args[e->arg_count - 1];
    if (e->op == OP_NEG)
        return shared_operation(p, OP_SUB, TYPE_INDEX, SL_LIST(shared_constant(p, TYPE_INDEX, 0), a));
    if ((e->op == OP_SHL || e->op == OP_SHR) && is_small_count(b))
        return shared_operation(p, e->op == OP_SHL ? OP_MUL : OP_DIV, TYPE_INDEX,
                                SL_LIST(a, shared_constant(p, TYPE_INDEX, 1U << b->value)));
    bool is_scaling = e->op == OP_DIV ? b->op == OP_CONST : e->op == OP_MUL;
    if (is_scaling || e->op == OP_ADD || e->op == OP_SUB || e->op == OP_MIN || e->op == OP_MAX)
        return shared_operation(p, e->op, TYPE_INDEX, SL_LIST(a, plain_extent(p, b, budget)));
    return NULL;
}

void *extent_is_not_simple(sl_pipeline *p, const char *role)
{
    build_error(p, "%s is not a simple expression of constants and sizes", role);
    return build_hint(
        p, "use numbers, sl_const and sl_size names (not sl_param), with + - min max, and * or / by a constant");
}

/* Buffers are laid out for the sizes' reset values, so in an extent those must be their maxima. */
static bool check_sizes(sl_pipeline *p, sl_expr *extent, const char *role)
{
    struct algorithm_builder *b = builder_of(p);
    struct expr_order exprs = exprs_under(p->arena, 1, &extent);
    VEC_EACH(e, exprs) {
        if (e->op == OP_SCALAR && (int64_t)e->scalar->reset != e->scalar->most) {
            build_error(p, "%s depends on the count '%s', which is not at its maximum after reset", role,
                        e->scalar->name);
            return build_hint(p, "declare it as a size");
        }
        if (e->op == OP_MUL && e->args[0]->op != OP_CONST && e->args[1]->op != OP_CONST && !b->product_role) {
            b->product_role = role;
            b->product_at = b->here;
        }
    }
    return true;
}

sl_expr *lower_extent(sl_pipeline *p, sl_expr *e, const char *role)
{
    struct definition_scope scope = {.p = p, .role = role};
    sl_expr *lowered = draft_lower(&scope, draft_index(p, e, role));
    int budget = 256;
    sl_expr *extent = lowered ? plain_extent(p, lowered, &budget) : NULL;
    if (!extent)
        return extent_is_not_simple(p, role);
    return check_sizes(p, extent, role) ? extent : NULL;
}

bool lower_constant(sl_pipeline *p, sl_expr *e, sl_type type, const char *role, datum *value)
{
    struct definition_scope scope = {.p = p, .role = role};
    const sl_expr *lowered = drafts_plain(p, 1, &e) ? draft_lower(&scope, literal_beside(p, e, type)) : NULL;
    if (!lowered || lowered->op != OP_CONST) {
        build_error(p, "%s is not a constant", role);
        return build_hint(p, "use numbers and sl_const names");
    }
    bool fits = type.kind == SL_FLOAT || (lowered->type.kind != SL_FLOAT &&
                                          range_holds(type_range(type), value_number(lowered->type, lowered->value)));
    if (!fits) {
        build_error(p, "%s is %s and does not fit %s", role, type_name(p->arena, lowered->type),
                    type_name(p->arena, type));
        return build_hint(p, "give a whole number that fits, or cast it, as in %s(...)", type_name(p->arena, type));
    }
    *value = op_evaluate(OP_CAST, type, &lowered->type, &lowered->value);
    return true;
}
