/* Decides which of an update's reduction variables are unrolled. */
#include "polyhedral/flatten/classifier.h"

enum { MAX_UNROLLED = 4096 };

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

/* Whether variable r can be laid side by side, with those that are already. */
static bool can_unroll(struct classifier *c, int r)
{
    struct loop_nest nest = nest_of(c);
    uint32_t loops = 1U << r;
    for (int inner = 0; inner < r; inner++)
        loops |= (uint32_t)c->shape->rvars[inner].is_unrolled << inner;
    struct schedule_tree *tree = schedule_tree_new(dependences_find(c->fl->pl->solver, &nest));
    schedule_tree_add_lanes(tree, loops);
    return !schedule_tree_breaks(tree);
}

void choose_unrolling(struct classifier *c)
{
    struct wish wishes[MAX_DIMS] = {0};
    int64_t extents[MAX_DIMS];
    for (int r = 0; r < c->update->rvars.count; r++) {
        wishes[r] = wish_for(c, c->update->rvars.at[r]);
        extents[r] = wishes[r].extent;
    }
    uint32_t scattering = scattering_rvars(c);
    uint32_t by_default = unrolled_by_default(c, extents, scattering != 0);
    const struct rvar *inner_serial = NULL;
    double unrolled = 1;
    for (int r = 0; r < c->update->rvars.count; r++) {
        const struct rvar *rvar = c->update->rvars.at[r];
        if (c->shape->rvars[r].is_bound)
            continue;
        bool is_wanted = wishes[r].unroll || (by_default >> r & 1 && !wishes[r].serial);
        bool may_unroll = !inner_serial || c->shape->is_order_free || !is_wanted || can_unroll(c, r);
        if (wishes[r].unroll && !may_unroll)
            refuse_unrolling(c, &wishes[r], rvar, inner_serial);
        bool unroll = may_unroll && is_wanted;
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
