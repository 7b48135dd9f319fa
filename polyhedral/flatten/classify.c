/* Decides from an update's dependences whether it is a reduction, a recurrence or a scatter. */
#include "polyhedral/flatten/classifier.h"

#include <stdlib.h>

static void find_self_reads(struct classifier *c, const sl_expr *e)
{
    void **slot = map_slot(c->fl->pl->arena, &c->seen, &e->id, sizeof e->id);
    if (*slot)
        return;
    *slot = c;
    for (int i = 0; i < e->arg_count; i++)
        find_self_reads(c, e->args[i]);
    if (e->op == OP_READ && e->func == c->func)
        VEC_PUSH(c->fl->pl->arena, c->self_reads, e);
}

uint32_t rvars_in(const struct classifier *c, const struct term *term)
{
    return term->coords >> c->func->rank;
}

static bool reads_only_its_place(struct classifier *c, int d)
{
    VEC_EACH(read, c->self_reads)
        if (convert(&c->scope, read->args[d]) != c->place[d])
            return false;
    return true;
}

/* Finds the dimensions that one reduction variable walks, never coming back to a point. */
static void bind_dimensions(struct classifier *c)
{
    struct terms *t = c->fl->t;
    for (int d = 0; d < c->func->rank; d++) {
        struct updated_dim *dim = &c->shape->dims[d];
        bool is_local = reads_only_its_place(c, d);
        dim->is_pure = c->place[d] == c->scope.vars[d];
        dim->can_fix = (dim->is_pure || term_is_invariant(c->place[d])) && (is_local || !c->update->rvars.count);
        dim->rvar = -1;
        struct linear sum = linear_of(t, c->place[d]);
        VEC_EACH(part, sum.parts) {
            int r = part.atom->kind == TERM_COORD ? part.atom->index - c->func->rank : -1;
            struct term *offset = index_sub(t, c->place[d], index_times(t, part.atom, part.factor));
            if (r < 0 || c->shape->rvars[r].is_bound || !term_is_invariant(offset) ||
                (llabs(part.factor) != 1 && !is_local))
                continue;
            *dim = (struct updated_dim){.rvar = r, .stride = (int)part.factor, .offset = offset};
            c->shape->rvars[r].is_bound = true;
        }
    }
}

/* ---- Dependences ---- */

static struct term *const *forms_of(struct classifier *c, sl_expr *const *indices)
{
    struct term **forms = NEW_ARRAY(c->fl->pl->arena, struct term *, c->func->rank);
    for (int d = 0; d < c->func->rank; d++)
        forms[d] = index_form(c->fl->pl, c->steps, convert(&c->scope, indices[d]));
    return forms;
}

struct loop_nest nest_of(struct classifier *c)
{
    struct planner *pl = c->fl->pl;
    struct terms *t = pl->terms;
    int rank = c->func->rank;
    int rvars = c->update->rvars.count;
    struct loop_nest nest = {.count = rank + rvars, .domain = term_truth(t, true), .rank = rank};
    c->steps = statement_new(pl, STATEMENT_SCATTER, c->func, c->func->tuple_size, c->func->types);
    for (int d = 0; d < rank; d++) {
        statement_add_dim(pl, c->steps, NULL, d);
        nest.loops[rvars + d] = c->scope.vars[d];
        if (!c->shape->dims[d].is_pure)
            nest.domain = term_and(t, nest.domain, term_eq(t, c->scope.vars[d], index_const(t, 0)));
    }
    VEC_EACH(rvar, c->update->rvars) {
        struct term *first = convert_extent(c->fl, rvar->min);
        struct term *last = index_plus(t, index_add(t, first, convert_extent(c->fl, rvar->extent)), -1);
        statement_add_dim(pl, c->steps, rvar->name, -1)->range =
            range_union(term_bounds(pl, NULL, first).range, term_bounds(pl, NULL, last).range);
        nest.loops[rvar_at] = c->scope.rvars[rvar_at];
        nest.domain = term_and(t, nest.domain, term_between(t, c->scope.rvars[rvar_at], first, last));
    }
    nest.write = forms_of(c, c->update->args);
    return nest;
}

static bool is_same_point(struct classifier *c, const sl_expr *read)
{
    for (int d = 0; d < c->func->rank; d++)
        if (convert(&c->scope, read->args[d]) != c->place[d])
            return false;
    return true;
}

/* A recurrence finds an earlier point in a window or in its finished rows, so the read must lie a fixed number of steps
 * back along the outermost variable in which it differs from the place. Notes its distances if so. */
static bool note_distances(struct classifier *c, const sl_expr *read)
{
    int outer = -1;
    bool is_behind = false;
    for (int d = 0; d < c->func->rank; d++) {
        struct updated_dim *dim = &c->shape->dims[d];
        struct term *offset = index_sub(c->fl->t, c->place[d], convert(&c->scope, read->args[d]));
        int64_t back = 0;
        bool is_fixed = term_is_number(offset, &back);
        if (is_fixed && !back)
            continue;
        if (dim->rvar < 0)
            return false;
        back = is_fixed ? back * dim->stride : -1;
        dim->reads_ahead |= back < 0;
        dim->distance = MAX(dim->distance, back);
        is_behind = dim->rvar > outer ? back > 0 : is_behind;
        outer = MAX(outer, dim->rvar);
    }
    return is_behind;
}

/* Whether each step writes a different point, so that a point identifies its step. */
static bool walks_points(const struct classifier *c)
{
    for (int r = 0; r < c->update->rvars.count; r++)
        if (!c->shape->rvars[r].is_bound)
            return false;
    for (int d = 0; d < c->func->rank; d++)
        if (c->shape->dims[d].rvar < 0 && rvars_in(c, c->place[d]))
            return false;
    return true;
}

/* A recurrence goes through its points in the order of their dimensions, whatever that of its variables is. */
static bool can_go_by_dimensions(const struct classifier *c, const struct dependences *dependences)
{
    int order[MAX_DIMS];
    int count = 0;
    for (int d = 0; d < c->func->rank; d++)
        if (c->shape->dims[d].rvar >= 0)
            order[count++] = c->shape->dims[d].rvar;
    for (int d = 0; d < c->func->rank; d++)
        order[count++] = c->update->rvars.count + d;
    struct schedule_tree *tree = schedule_tree_new(dependences);
    schedule_tree_reorder(tree, order);
    return !schedule_tree_breaks(tree);
}

static void set_kind(struct classifier *c, const sl_expr *read, enum self_read kind)
{
    struct arena *arena = c->fl->pl->arena;
    *map_slot(arena, &c->shape->self_reads, &read->id, sizeof read->id) = arena_copy(arena, &kind, sizeof kind);
}

/* A read that no step feeds takes the function as it was before the update, which is kept apart. So only the others
 * bind the order of the steps. */
static enum update_kind classify_reads(struct classifier *c)
{
    struct planner *pl = c->fl->pl;
    VEC(const sl_expr *) others = {0};
    VEC_EACH(read, c->self_reads) {
        set_kind(c, read, is_same_point(c, read) ? SELF_SAME_POINT : SELF_NOT_YET_UPDATED);
        if (!is_same_point(c, read))
            VEC_PUSH(pl->arena, others, read);
    }
    if (!others.count || !c->update->rvars.count)
        return UPDATE_LOCAL;
    struct loop_nest all = nest_of(c);
    struct loop_nest fed = all;
    VEC_EACH(read, others)
        VEC_PUSH(pl->arena, all.reads, forms_of(c, read->args));
    const struct dependences *dependences = dependences_find(pl->solver, &all);
    VEC_EACH(read, others) {
        if (!dependence_exists(dependences, (struct dependence){DEPENDENCE_FLOW, read_at}))
            continue;
        if (!walks_points(c) || !note_distances(c, read))
            return UPDATE_SCATTER;
        set_kind(c, read, SELF_EARLIER);
        VEC_PUSH(pl->arena, fed.reads, all.reads.at[read_at]);
    }
    if (!fed.reads.count)
        return UPDATE_LOCAL;
    dependences = fed.reads.count == all.reads.count ? dependences : dependences_find(pl->solver, &fed);
    return can_go_by_dimensions(c, dependences) ? UPDATE_RECURRENCE : UPDATE_SCATTER;
}

/* ---- Chains of slices ---- */

static double slice_bits(struct classifier *c, int d)
{
    const struct region *regions = estimated_regions(c->fl);
    const struct region *own = regions ? &regions[c->func->id] : NULL;
    return own && own->boxes ? own->points / (double)own->boxes[0].extent[d] * c->func->types[0].bits : 0;
}

/* A recurrence of a few passes over a plane keeps that plane, in addressed memory if each pass reads at other
 * distances. As a chain of maps it streams instead, at the price of logic for each pass. */
static void choose_chain(struct classifier *c)
{
    enum { MOST_PASSES = 16 };
    int outer = c->update->rvars.count - 1;
    const struct rvar *passes = c->update->rvars.at[outer];
    int d = 0;
    while (c->shape->dims[d].rvar != outer)
        d++;
    if (c->fl->pl->purpose != FOR_HARDWARE || !outer || is_counted(c->fl, c->update) ||
        passes->extent->op != OP_CONST || passes->min->op != OP_CONST ||
        extent_value(passes->extent, NULL) > MOST_PASSES || !term_is_number(c->shape->dims[d].offset, NULL))
        return;
    bool distances_differ = false;
    VEC_EACH(read, c->self_reads) {
        if (classify_self_read(c->shape, read) != SELF_EARLIER)
            continue;
        if (convert(&c->scope, read->args[d]) == c->place[d])
            return;
        for (int other = 0; other < c->func->rank; other++)
            distances_differ |= other != d && rvars_in(c, convert(&c->scope, read->args[other])) >> outer & 1;
    }
    struct updated_dim *dim = &c->shape->dims[d];
    dim->can_fix = dim->is_chained = distances_differ || 2 * slice_bits(c, d) > (double)c->fl->pl->options.memory_bits;
}

/* ---- Reductions whose order is free ---- */

static bool mentions(struct classifier *c, struct term *term, const struct term *part)
{
    term_list subterms = {0};
    term_collect(c->fl->pl->arena, term, &(struct map){0}, &subterms);
    VEC_EACH(subterm, subterms)
        if (subterm == part)
            return true;
    return false;
}

/* Whether `value` joins `old` with other operands by one associative and commutative operator. */
static bool accumulates(struct classifier *c, struct term *value, const struct term *old, enum op op)
{
    if (value == old)
        return true;
    if (value->kind != TERM_OP || (value->op == OP_SUB ? OP_ADD : value->op) != op)
        return false;
    if (!mentions(c, value->args[1], old))
        return accumulates(c, value->args[0], old, op);
    return value->op != OP_SUB && !mentions(c, value->args[0], old) && accumulates(c, value->args[1], old, op);
}

/* The operator by which one value of the update accumulates, with no regard to the others; or OP_CONST. */
static enum op joint_of(struct classifier *c, const sl_expr *own)
{
    static const enum op OPERATORS[] = {OP_ADD, OP_MUL, OP_MIN, OP_MAX, OP_AND, OP_OR, OP_XOR};
    struct term *old = convert(&c->scope, own), *value = convert(&c->scope, c->update->values[own->index]);
    struct term *cheap = c->update->approx ? convert(&c->scope, c->update->approx->values[own->index]) : old;
    if (own->type.kind == SL_FLOAT || classify_self_read(c->shape, own) != SELF_SAME_POINT)
        return OP_CONST;
    VEC_EACH(other, c->self_reads) {
        struct term *part = convert(&c->scope, other);
        if (other != own && (other->index == own->index || mentions(c, value, part) || mentions(c, cheap, part)))
            return OP_CONST;
    }
    for (int i = 0; i < COUNT_OF(OPERATORS); i++)
        if (accumulates(c, value, old, OPERATORS[i]) && accumulates(c, cheap, old, OPERATORS[i]))
            return OPERATORS[i];
    return OP_CONST;
}

static bool is_order_free(struct classifier *c)
{
    bool is_free = c->self_reads.count == c->func->tuple_size, is_sum = true;
    VEC_EACH(own, c->self_reads) {
        enum op joint = is_free ? joint_of(c, own) : OP_CONST;
        is_free &= joint != OP_CONST;
        is_sum &= joint == OP_ADD;
    }
    c->shape->is_sum = is_free && is_sum;
    return is_free;
}

/* Otherwise each point would ask whether a step writes it, and the step would choose its body once for each
 * point. */
static bool has_data_place(const struct classifier *c)
{
    for (int d = 0; d < c->func->rank; d++)
        if (c->place[d]->uses & USES_DATA)
            return true;
    return false;
}

enum self_read classify_self_read(const struct update_shape *shape, const sl_expr *read)
{
    const enum self_read *kind = map_get(&shape->self_reads, &read->id, sizeof read->id);
    return kind ? *kind : SELF_EARLIER;
}

/* Inner reductions read other points, so only a pure variable can be fixed. */
static void classify_nested(struct classifier *c)
{
    bool is_regular = walks_points(c);
    for (int d = 0; d < c->func->rank; d++) {
        struct updated_dim *dim = &c->shape->dims[d];
        dim->can_fix = dim->is_pure;
        is_regular &= dim->rvar >= 0 ? abs(dim->stride) == 1 : dim->is_pure || term_is_invariant(c->place[d]);
    }
    c->shape->kind = is_regular ? UPDATE_NESTED : UPDATE_SCATTER;
    c->shape->layout = is_regular ? choose_layout(c) : NULL;
}

const struct update_shape *classify_update(struct flattener *fl, const sl_func *func, const struct definition *update)
{
    void **slot = map_slot(fl->pl->arena, &fl->shapes, &update, sizeof(struct definition *));
    if (*slot)
        return *slot;
    struct classifier c = {.fl = fl, .func = func, .update = update, .shape = NEW(fl->pl->arena, struct update_shape)};
    *slot = c.shape;
    c.scope = (struct scope){.fl = fl, .definition = update, .is_symbolic = true};
    for (int d = 0; d < func->rank; d++)
        c.scope.vars[d] = term_leaf(fl->t, TERM_COORD, d);
    for (int r = 0; r < update->rvars.count; r++)
        c.scope.rvars[r] = term_leaf(fl->t, TERM_COORD, func->rank + r);
    for (int d = 0; d < func->rank; d++) {
        c.place[d] = convert(&c.scope, update->args[d]);
        find_self_reads(&c, update->args[d]);
    }
    bool place_reads_itself = c.self_reads.count > 0;
    for (int i = 0; i < func->tuple_size; i++) {
        find_self_reads(&c, update->values[i]);
        if (update->approx)
            find_self_reads(&c, update->approx->values[i]);
    }

    bind_dimensions(&c);
    if (update->has_inner) {
        classify_nested(&c);
        return c.shape;
    }
    c.shape->kind = place_reads_itself && update->rvars.count ? UPDATE_SCATTER : classify_reads(&c);
    if (update->approx && c.shape->kind == UPDATE_LOCAL && has_data_place(&c))
        c.shape->kind = UPDATE_SCATTER;
    if (c.shape->kind == UPDATE_RECURRENCE)
        choose_chain(&c);
    c.shape->is_order_free = c.shape->kind == UPDATE_LOCAL && is_order_free(&c);
    if (c.shape->kind == UPDATE_LOCAL)
        choose_unrolling(&c);
    return c.shape;
}
