/* Definitions, and their approximate bodies. */
#include "dsl/builder/draft.h"

#include <string.h>

/* ---- Definitions ---- */

static bool not_a_variable(const struct definition_scope *scope, int dim, sl_expr *index)
{
    sl_pipeline *p = scope->p;
    const char *name = index->rvar ? index->rvar->name : index->scalar ? index->scalar->name : draft_of(index)->name;
    if (index->op == OP_VAR)
        build_error(p, "the first definition of '%s' has the variable '%s' twice", scope->func->name, name);
    else
        build_error(p, "index %d in the first definition of '%s'%s is not a pure variable", dim, scope->func->name,
                    name ? arena_format(p->arena, ", '%s',", name) : "");
    return build_hint(p,
                      "a first definition covers every point, as in %s(x, y) = ..., with names not declared before; "
                      "later ones can update some",
                      scope->func->name);
}

static bool lower_indices(struct definition_scope *scope, sl_expr *const *indices)
{
    sl_pipeline *p = scope->p;
    struct definition *definition = scope->definition;
    for (int d = 0; d < scope->func->rank; d++) {
        if (indices[d]->op == OP_VAR && scope_dimension(scope, draft_of(indices[d])->name) < 0) {
            definition->var_names[d] = draft_of(indices[d])->name;
            definition->args[d] = shared_variable(p, d);
        } else if (scope->func->definitions.count == 0) {
            return not_a_variable(scope, d, indices[d]);
        }
    }
    const char *role = arena_format(p->arena, "an index of '%s'", scope->func->name);
    for (int d = 0; d < scope->func->rank; d++) {
        if (definition->var_names[d])
            continue;
        sl_expr *index = draft_lower(scope, draft_index(p, indices[d], role));
        if (index && index->op == OP_VAR) /* as in f(x, x): a bare variable would mark the dimension as pure */
            index = shared_operation(p, OP_ADD, TYPE_INDEX, SL_LIST(index, shared_constant(p, TYPE_INDEX, 0)));
        definition->args[d] = index;
    }
    return sl_ok(p);
}

static bool check_update(sl_pipeline *p, const sl_func *func, int rank, sl_expr *value)
{
    const struct draft_func *draft = (const struct draft_func *)func;
    if (draft->first_reader) {
        build_error(p, "'%s' is updated after '%s' has read it, on line %d", func->name, draft->first_reader->name,
                    draft->first_read.line);
        return build_hint(
            p, "finish a function before others read it, so that there is no cycle, or give the new value a new name");
    }
    if (sl_tuple_size(value) != func->tuple_size) {
        build_error(p, "'%s' has %d value%s at each point, but this update gives %d", func->name, func->tuple_size,
                    func->tuple_size == 1 ? "" : "s", sl_tuple_size(value));
        return build_hint(p, "an update gives as many values as the definition on line %d", func->where.line);
    }
    return rank_check(p, func, rank, "indices");
}

static bool start_func(sl_pipeline *p, sl_func *func, int rank, sl_expr *value)
{
    if (rank < 0 || rank > MAX_RANK) {
        build_error(p, "'%s' has %d dimensions", func->name, rank);
        return build_hint(p, "a function can have up to %d", MAX_RANK);
    }
    func->rank = rank;
    func->where = builder_of(p)->here;
    func->tuple_size = sl_tuple_size(value);
    func->types = NEW_ARRAY(p->arena, sl_type, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++)
        func->types[i] = sl_type_of(sl_element(p, value, i));
    return true;
}

static sl_expr **lower_values(struct definition_scope *scope, sl_expr *value)
{
    sl_pipeline *p = scope->p;
    const sl_func *func = scope->func;
    sl_expr **values = NEW_ARRAY(p->arena, sl_expr *, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++) {
        sl_expr *element = draft_lower(scope, literal_beside(p, sl_element(p, value, i), func->types[i]));
        if (!element)
            return NULL;
        if (!type_equal(element->type, func->types[i])) {
            const char *has = type_name(p->arena, func->types[i]);
            const char *given = type_name(p->arena, element->type);
            if (scope->is_approx) {
                build_error(p, "'%s' is %s, but its approximate body is %s", func->name, has, given);
                return build_hint(p, "both bodies have one type; cast this one with %s(...)", has);
            }
            build_error(p, "'%s' is %s, but this update gives it %s", func->name, has, given);
            return build_hint(p, "cast the update with %s(...), or the definition on line %d with %s(...)", has,
                              func->where.line, given);
        }
        values[i] = element;
    }
    return values;
}

static bool find_rvars(struct definition_scope *scope, sl_expr *const *indices, sl_expr *value)
{
    sl_pipeline *p = scope->p;
    sl_expr *drafts[MAX_RANK + 1] = {value};
    for (int d = 0; d < scope->func->rank; d++)
        drafts[d + 1] = indices[d];
    rvar_list rvars = drafts_rvars(p, scope->func->rank + 1, drafts);
    scope->is_stepwise =
        scope->func->definitions.count && drafts_reduce_over(p, scope->func, scope->func->rank + 1, drafts);
    scope->update = scope->definition;
    if (rvars.count > 0 && scope->func->definitions.count == 0) {
        build_error(p, "the first definition of '%s' uses the reduction variable '%s'", scope->func->name,
                    rvars.at[0]->name);
        return build_hint(p,
                          "put it inside sum(...) or its kin, or give '%s' a starting value first and then update it",
                          scope->func->name);
    }
    if (rvars.count > MAX_RANK) {
        build_error(p, "this update of '%s' has %d reduction variables", scope->func->name, rvars.count);
        return build_hint(p, "it can have up to %d", MAX_RANK);
    }
    VEC_EACH(rvar, rvars)
        VEC_PUSH(p->arena, scope->definition->rvars, rvar);
    return true;
}

static void note_defined(sl_pipeline *p, sl_func *func)
{
    struct algorithm_builder *b = builder_of(p);
    int kept = func->definitions.count == 1 ? b->defined.count : 0;
    for (int i = kept; i < b->defined.count; i++)
        if (b->defined.at[i] != func)
            b->defined.at[kept++] = b->defined.at[i];
    b->defined.count = kept;
    VEC_PUSH(p->arena, b->defined, func);
    draft_func_of(func)->blocks_before = p->blocks.count;
    b->last_defined = func;
}

void sl_define(sl_pipeline *p, sl_func *func, int rank, sl_expr *const *indices, sl_expr *value)
{
    if (!func) {
        func_is_ready(p, func);
        return;
    }
    if (!drafts_present(p, 1, &value) || !drafts_plain(p, rank, indices))
        return;
    if (func->kind != FUNC_DEFINED) {
        build_error(p, "'%s' is %s, and cannot be defined", func->name, func_kind_name(func));
        build_hint(p, func->kind == FUNC_ARRAY ? "assign to its elements with sl_do"
                                               : "give the result a name of its own");
        return;
    }
    if (builder_of(p)->open.count) {
        build_error(p, "the function '%s' is defined inside a loop or a condition", func->name);
        build_hint(p, "define it before the block, or make it an array and assign to it with sl_do");
        return;
    }
    if (!(func->definitions.count ? check_update(p, func, rank, value) : start_func(p, func, rank, value)))
        return;
    struct definition_scope scope = {.p = p, .func = func, .definition = definition_new(p, func)};
    /* An update's indices can hold reductions, which must know its variables. */
    bool is_update = func->definitions.count > 0;
    if ((is_update && !find_rvars(&scope, indices, value)) || !lower_indices(&scope, indices) ||
        (!is_update && !find_rvars(&scope, indices, value)))
        return;
    scope.definition->values = lower_values(&scope, value);
    if (!scope.definition->values)
        return;
    VEC_PUSH(p->arena, func->definitions, scope.definition);
    note_defined(p, func);
    builder_of(p)->last_reductions = scope.reductions;
}

/* ---- Approximate bodies ---- */

/* The definition made last, if it is one of `func` and still has only one body. */
static struct definition *to_approximate(sl_pipeline *p, const sl_func *func)
{
    const sl_func *last = builder_of(p)->last_defined;
    if (!last) {
        build_error(p, "there is no definition above for sl_approx to approximate");
        return build_hint(p, "put it right after the sl_def whose body it stands in for");
    }
    if (!func_is_ready(p, func))
        return NULL;
    if (((const struct draft_func *)last)->blocks_before != p->blocks.count) {
        build_error(p, "a block stands between this approximate body and the definition of '%s'", last->name);
        return build_hint(p, "put sl_approx right after its sl_def; in a block, use sl_unless_approx");
    }
    struct definition *definition = last->definitions.at[last->definitions.count - 1];
    if (func != last) {
        build_error(p, "this approximate body is for '%s', but the definition above it, on line %d, is of '%s'",
                    func->name, definition->where.line, last->name);
        return build_hint(p, "put sl_approx right after the sl_def whose body it stands in for");
    }
    if (definition->has_inner) {
        build_error(p, "the update of '%s' on line %d cannot be approximated: a reduction in it reads '%s' itself",
                    func->name, definition->where.line, func->name);
        return build_hint(p, "approximate a function that it reads");
    }
    if (definition->approx) {
        build_error(p, "this definition of '%s' already has an approximate body, on line %d", func->name,
                    definition->approx->where.line);
        return build_hint(p, "keep one of them");
    }
    return definition;
}

static void add_approx(sl_pipeline *p, const sl_func *func, struct definition *definition, sl_expr **values)
{
    struct approx *approx = definition->approx = NEW(p->arena, struct approx);
    *approx = (struct approx){
        .func = func, .definition = definition, .is_skip = true, .values = values, .where = builder_of(p)->here};
    for (int i = 0; i < func->tuple_size; i++)
        approx->is_skip &= reads_own_point(values[i], func, definition) && values[i]->index == i;
    VEC_PUSH(p->arena, p->approximations, approx);
}

void sl_define_skip(sl_pipeline *p, sl_func *func)
{
    struct definition *definition = to_approximate(p, func);
    if (!definition)
        return;
    if (func->definitions.count == 1) {
        build_error(p, "'skip' would leave '%s' without a value: the definition on line %d is pure, not an update",
                    func->name, definition->where.line);
        build_hint(p,
                   "give a cheaper body, as in sl_approx(p, %s(x) = %s(x - 1)); to skip terms of a sum, write it as an "
                   "update with +=",
                   func->name, func->name);
        return;
    }
    sl_expr **values = NEW_ARRAY(p->arena, sl_expr *, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++)
        values[i] = shared_own_point(p, func, definition, i);
    add_approx(p, func, definition, values);
}

/* Checks that an approximate body writes the definition's own point. Its indices are lowered only for that comparison,
 * and add no sites. */
static bool check_same_point(struct definition_scope *scope, sl_expr *const *indices)
{
    sl_pipeline *p = scope->p;
    struct definition *exact = scope->definition;
    struct definition *spare = scope->definition = definition_new(p, scope->func);
    int site_count = p->sites.count;
    scope->is_approx = false;
    bool is_same = true;
    for (int d = 0; d < scope->func->rank; d++)
        is_same &= !exact->var_names[d] ||
                   (indices[d]->op == OP_VAR && strcmp(draft_of(indices[d])->name, exact->var_names[d]) == 0);
    is_same = is_same && lower_indices(scope, indices) &&
              memcmp(spare->args, exact->args, sizeof(sl_expr *) * (size_t)scope->func->rank) == 0;
    p->sites.count = site_count;
    scope->definition = exact;
    scope->is_approx = true;
    if (is_same)
        return true;
    build_error(p, "the approximate body of '%s' has other indices on its left than the definition on line %d",
                scope->func->name, exact->where.line);
    return build_hint(p, "both bodies write the same point: copy the left side of %.200s", exact->text);
}

static bool check_same_loops(const struct definition_scope *scope, sl_expr *value)
{
    rvar_list rvars = drafts_rvars(scope->p, 1, &value);
    VEC_EACH(rvar, rvars) {
        if (definition_has_rvar(scope->definition, rvar))
            continue;
        build_error(scope->p,
                    "the approximate body of '%s' uses '%s', over which the definition on line %d does not loop",
                    scope->func->name, rvar->name, scope->definition->where.line);
        return build_hint(scope->p, "it stands in for one iteration; put '%s' inside sum(...) or its kin", rvar->name);
    }
    return true;
}

void sl_define_approx(sl_pipeline *p, sl_func *func, int rank, sl_expr *const *indices, sl_expr *value)
{
    struct definition *definition = to_approximate(p, func);
    if (!definition || !rank_check(p, func, rank, "indices") || !drafts_present(p, 1, &value) ||
        !drafts_plain(p, rank, indices))
        return;
    if (sl_tuple_size(value) != func->tuple_size) {
        build_error(p, "'%s' has %d value%s at each point, but its approximate body gives %d", func->name,
                    func->tuple_size, func->tuple_size == 1 ? "" : "s", sl_tuple_size(value));
        build_hint(p, "give as many as the definition on line %d", definition->where.line);
        return;
    }
    struct definition_scope scope = {
        .p = p, .func = func, .definition = definition, .reductions = builder_of(p)->last_reductions};
    sl_expr **values =
        check_same_point(&scope, indices) && check_same_loops(&scope, value) ? lower_values(&scope, value) : NULL;
    if (values)
        add_approx(p, func, definition, values);
}
