/* Reads an update's dependences from its indices, and decides which of its reduction variables are unrolled. */
#include "polyhedral/flatten/flattener.h"

#include <stdlib.h>

enum { UNROLLED_BY_DEFAULT = 64, MAX_UNROLLED = 4096 };

struct classifier {
    struct flattener *fl;
    const sl_func *func;
    const struct definition *update;
    struct update_shape *shape;
    struct scope scope; /* dimension d is coordinate d, and the reduction variables follow */
    struct term *place[MAX_RANK];
    VEC(const sl_expr *) self_reads;
    struct map seen;
};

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

static uint32_t rvars_in(const struct classifier *c, const struct term *term)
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

static const int64_t VARIES = INT64_MIN;

/* The steps of each reduction variable from the write of the point read to the read. False if the point may lie
 * elsewhere in a dimension that none of them walks. */
static bool dependence_distance(struct classifier *c, const sl_expr *read, int64_t *steps)
{
    for (int d = 0; d < c->func->rank; d++) {
        struct term *index = convert(&c->scope, read->args[d]);
        int64_t distance = 0;
        if (index == c->place[d])
            continue;
        if (c->shape->dims[d].rvar < 0)
            return false;
        bool is_constant = term_is_number(index_sub(c->fl->t, c->place[d], index), &distance);
        steps[c->shape->dims[d].rvar] = is_constant ? distance * c->shape->dims[d].stride : VARIES;
    }
    return true;
}

static bool roams(const int64_t *steps, int outer)
{
    for (int r = 0; r < outer; r++)
        if (steps[r] < 0)
            return true;
    return false;
}

/* False if only a scatter can carry the dependence. */
static bool classify_read(struct classifier *c, const sl_expr *read, enum self_read *kind)
{
    int64_t steps[MAX_DIMS] = {0};
    *kind = SELF_NOT_YET_UPDATED;
    if (!dependence_distance(c, read, steps))
        return !c->update->rvars.count;
    int outer = c->update->rvars.count - 1;
    while (outer >= 0 && !steps[outer])
        outer--;
    if (outer < 0)
        *kind = SELF_SAME_POINT;
    if (outer < 0 || steps[outer] < 0)
        return outer < 0 || steps[outer] != VARIES;
    *kind = SELF_EARLIER;
    bool is_inside = true; /* of the dimension that carries the dependence */
    for (int d = 0; d < c->func->rank; d++) {
        int r = c->shape->dims[d].rvar;
        is_inside &= r != outer;
        if (r >= 0 && r != outer && steps[r] && !is_inside && roams(steps, outer))
            return false;
        c->shape->dims[d].reads_ahead |= r >= 0 && steps[r] < 0;
        if (r >= 0)
            c->shape->dims[d].reach = MAX(c->shape->dims[d].reach, steps[r]);
    }
    return true;
}

static enum update_kind classify_reads(struct classifier *c)
{
    bool is_local = true;
    bool has_earlier = false;
    VEC_EACH(read, c->self_reads) {
        enum self_read *kind = NEW(c->fl->pl->arena, enum self_read);
        if (!classify_read(c, read, kind))
            return UPDATE_SCATTER;
        *map_slot(c->fl->pl->arena, &c->shape->self_reads, &read->id, sizeof read->id) = kind;
        is_local &= *kind == SELF_SAME_POINT;
        has_earlier |= *kind == SELF_EARLIER;
    }
    if (is_local || !c->update->rvars.count)
        return UPDATE_LOCAL;
    for (int r = 0; r < c->update->rvars.count; r++)
        if (!c->shape->rvars[r].is_bound)
            return UPDATE_SCATTER;
    for (int d = 0; d < c->func->rank; d++)
        if (c->shape->dims[d].rvar < 0 && rvars_in(c, c->place[d]))
            return UPDATE_SCATTER;
    return has_earlier ? UPDATE_RECURRENCE : UPDATE_LOCAL;
}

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

static bool is_order_free(struct classifier *c)
{
    static const enum op OPERATORS[] = {OP_ADD, OP_MUL, OP_MIN, OP_MAX, OP_AND, OP_OR, OP_XOR};
    if (c->func->tuple_size != 1 || c->func->types[0].kind == SL_FLOAT || c->self_reads.count != 1 ||
        classify_self_read(c->shape, c->self_reads.at[0]) != SELF_SAME_POINT)
        return false;
    struct term *old = convert(&c->scope, c->self_reads.at[0]);
    for (int i = 0; i < COUNT_OF(OPERATORS); i++)
        if (accumulates(c, convert(&c->scope, c->update->values[0]), old, OPERATORS[i]) &&
            (!c->update->approx ||
             accumulates(c, convert(&c->scope, c->update->approx->values[0]), old, OPERATORS[i]))) {
            c->shape->is_sum = OPERATORS[i] == OP_ADD;
            return true;
        }
    return false;
}

/* ---- Unrolling ---- */

struct wish {
    const struct directive *unroll, *serial;
    int64_t extent; /* 0 if it is set at run time */
};

static struct wish wish_for(struct classifier *c, const struct rvar *rvar)
{
    struct planner *pl = c->fl->pl;
    struct wish wish = {.serial = directive_for(pl, DIRECTIVE_SYSTOLIC, c->func)};
    term_is_number(convert_extent(c->fl, rvar->extent), &wish.extent);
    for (int i = 0; i < pl->algorithm->directives.count; i++) {
        const struct directive *directive = &pl->algorithm->directives.at[i];
        VEC_EACH(var, directive->vars) {
            if (var.rvar != rvar || !directive_covers(directive, c->func) || directive->kind == DIRECTIVE_REORDER)
                continue;
            bool is_spatial = directive->kind == DIRECTIVE_UNROLL || directive->kind == DIRECTIVE_VECTORIZE;
            if (is_spatial && wish.extent && (!var.size || var.size >= wish.extent))
                wish = (struct wish){.unroll = directive, .extent = wish.extent};
            else if (directive->kind != DIRECTIVE_TILE || !wish.unroll)
                wish = (struct wish){.serial = directive, .extent = wish.extent};
        }
    }
    return wish;
}

static bool has_pure_dimension(const struct classifier *c)
{
    for (int d = 0; d < c->func->rank; d++)
        if (c->shape->dims[d].is_pure)
            return true;
    return false;
}

/* The reduction variables that decide which element is written, other than by walking a dimension. */
static uint32_t scattering_rvars(const struct classifier *c)
{
    uint32_t rvars = 0;
    for (int d = 0; d < c->func->rank; d++)
        rvars |= c->shape->dims[d].rvar < 0 ? rvars_in(c, c->place[d]) : 0;
    for (int r = 0; r < c->update->rvars.count; r++)
        rvars &= ~((uint32_t)c->shape->rvars[r].is_bound << r);
    return rvars;
}

static void refuse_unrolling(struct classifier *c, const struct wish *wish, const struct rvar *rvar,
                             const struct rvar *inner)
{
    struct diag *diag = c->fl->pl->diag;
    diag_error(diag, wish->unroll->where,
               "%s would change the result: each step of '%s' depends on the one before, and "
               "'%s' runs inside '%s'",
               wish->unroll->text, c->update->text, inner->name, rvar->name);
    diag_hint(diag, "unroll '%s' too, or leave '%s' serial", inner->name, rvar->name);
}

static void choose_unrolling(struct classifier *c)
{
    struct wish wishes[MAX_DIMS];
    double points = 1;
    for (int r = 0; r < c->update->rvars.count; r++) {
        wishes[r] = wish_for(c, c->update->rvars.at[r]);
        if (!c->shape->rvars[r].is_bound)
            points *= wishes[r].extent ? (double)wishes[r].extent : UNROLLED_BY_DEFAULT + 1;
    }
    uint32_t scattering = scattering_rvars(c);
    bool by_default = points <= UNROLLED_BY_DEFAULT && (!scattering || has_pure_dimension(c)) &&
                      (scattering || !steps_arrive_in_turn(c->fl, c->func, c->update) ||
                       directive_for(c->fl->pl, DIRECTIVE_INLINE, c->func));
    const struct rvar *inner_serial = NULL;
    double unrolled = 1;
    for (int r = 0; r < c->update->rvars.count; r++) {
        const struct rvar *rvar = c->update->rvars.at[r];
        if (c->shape->rvars[r].is_bound)
            continue;
        bool may_unroll = !inner_serial || c->shape->is_order_free;
        if (wishes[r].unroll && !may_unroll)
            refuse_unrolling(c, &wishes[r], rvar, inner_serial);
        bool unroll = may_unroll && (wishes[r].unroll || (by_default && !wishes[r].serial));
        if (unroll && (unrolled *= (double)wishes[r].extent) > MAX_UNROLLED && wishes[r].unroll) {
            diag_error(c->fl->pl->diag, wishes[r].unroll->where, "%s lays out %.0f steps, and the limit is %d",
                       wishes[r].unroll->text, unrolled, MAX_UNROLLED);
            unroll = diag_hint(c->fl->pl->diag, "give a factor, as in unroll(%s, %s, 16)", wishes[r].unroll->func->name,
                               rvar->name);
        }
        c->shape->rvars[r].is_unrolled = unroll;
        if (!unroll && !inner_serial)
            inner_serial = rvar;
        if (!unroll && scattering >> r & 1)
            c->shape->kind = UPDATE_SCATTER;
    }
}

/* Asking at each point whether a step hits it would choose that step's body many times over. */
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
    c.shape->kind = place_reads_itself && update->rvars.count ? UPDATE_SCATTER : classify_reads(&c);
    if (update->approx && c.shape->kind == UPDATE_LOCAL && has_data_place(&c))
        c.shape->kind = UPDATE_SCATTER;
    c.shape->is_order_free = c.shape->kind == UPDATE_LOCAL && is_order_free(&c);
    if (c.shape->kind == UPDATE_LOCAL)
        choose_unrolling(&c);
    return c.shape;
}
