/* Finds the steps that a stage can leave out at run time, since they would do nothing.
 *
 * Guards already make such steps harmless, and each step has all the waits that it needs. So this only saves clocks. */
#include "polyhedral/nests/parts.h"

/* A stage learns that a run is idle some ten steps into it. */
enum { SHORTEST_RUN = 20 };

/* Says what is known of a part of a condition: something that it implies, or without `is_implied` the reverse. */
struct knowledge {
    struct step *step;
    int loop;
    struct term *(*of)(const struct knowledge *k, struct term *part, bool is_implied);
    struct map done[2];
};

static struct term *as_known(struct knowledge *k, struct term *condition, bool is_implied)
{
    struct terms *t = k->step->np->t;
    if (condition->kind == TERM_OP && condition->op == OP_NOT)
        return term_not(t, as_known(k, condition->args[0], !is_implied));
    if (condition->kind != TERM_OP || (condition->op != OP_AND && condition->op != OP_OR))
        return condition->kind == TERM_CONST ? condition : k->of(k, condition, is_implied);
    void **slot = map_slot(t->arena, &k->done[is_implied], &condition->id, sizeof condition->id);
    if (!*slot) {
        struct term *first = as_known(k, condition->args[0], is_implied);
        *slot = (condition->op == OP_AND ? term_and : term_or)(t, first, as_known(k, condition->args[1], is_implied));
    }
    return *slot;
}

/* Holds wherever the step changes an element, or counts anything besides `passed_over`. */
static struct term *may_work(struct knowledge *k, const struct tally *passed_over)
{
    struct terms *t = k->step->np->t;
    struct term *works = term_truth(t, false);
    VEC_EACH(write, k->step->writes) {
        struct term *old = term_read(t, write->holding->source, 0, write->access.indices);
        works = term_or(t, works, term_and(t, write->access.guard, update_may_change(t, write->access.value, old)));
    }
    if (k->step->signals[SIGNAL_STRAYS])
        works = term_or(t, works, k->step->signals[SIGNAL_STRAYS]);
    VEC_EACH(tally, k->step->tallies)
        if (&k->step->tallies.at[tally_at] != passed_over)
            works = term_or(t, works, tally.guard);
    return as_known(k, k->step->signals[SIGNAL_MATTERS] ? term_and(t, works, k->step->signals[SIGNAL_MATTERS]) : works,
                    true);
}

/* ---- Loops under a condition ---- */

/* Whether it holds a condition that another stage has asked, outside the loop. */
static bool is_asked_outside(const struct knowledge *k, const struct holding *h)
{
    struct nest_planner *np = k->step->np;
    bool is_it = !h->array->func;
    VEC_EACH(access, h->accesses) {
        if (np->leaf_of[access->statement->id] != k->step->leaf)
            continue;
        is_it &= access->read != NULL;
        for (int d = 0; d < h->array->rank && is_it; d++)
            is_it = !(in_rows(np, access->statement, access->indices[d])->coords >> k->loop);
    }
    return is_it;
}

/* For the rest of the loop's run. A read has its value only at the steps where it matters. */
static struct term *throughout_run(const struct knowledge *k, struct term *part, bool is_implied)
{
    struct terms *t = k->step->np->t;
    const struct step_access *read = map_get(&k->step->read_of, &part->id, sizeof part->id);
    if (!read || !is_asked_outside(k, read->holding))
        return term_truth(t, is_implied);
    return is_implied ? term_or(t, part, term_not(t, read->access.guard)) : term_and(t, part, read->access.guard);
}

static void find_idle_runs(struct step *step)
{
    const struct leaf *leaf = step->leaf;
    struct nest *nest = leaf->stage->nest;
    struct term *outer = term_truth(step->np->t, true);
    bool has_condition = false;
    VEC_EACH(read, step->reads)
        has_condition |= !read->holding->array->func;
    const struct model_statement *first = leaf->members.at[0].s;
    if (first->step_loop) {
        nest->is_idle[first->step_loop - 1] = term_not(step->np->t, nest->signals[SIGNAL_GOES_ON]);
        return;
    }
    for (int d = MAX(leaf->shared, first->fixed); d < leaf->depth && has_condition; d++) {
        double run = 1;
        for (int l = d; l < leaf->depth; l++)
            run *= (double)nest->statement->dims[l].largest;
        struct term *works = may_work(&(struct knowledge){.step = step, .loop = d, .of = throughout_run}, NULL);
        bool is_new = works != outer && works->kind != TERM_CONST && run >= SHORTEST_RUN;
        nest->is_idle[d] = is_new ? term_not(step->np->t, works) : NULL;
        outer = works;
    }
}

/* ---- Approximated iterations ---- */

static struct term *if_approximated(const struct knowledge *k, struct term *part, bool is_implied)
{
    struct nest_planner *np = k->step->np;
    return model_is_affine(np->m, part) ? part : term_truth(np->t, part->kind == TERM_CHOICE || is_implied);
}

/* NULL unless the step makes just one choice, and the counters say where. */
static const struct tally *only_choice_of(const struct step *step)
{
    const struct tally *only = NULL;
    VEC_EACH(tally, step->tallies) {
        if (!tally.site && only)
            return NULL;
        only = tally.site ? only : &step->tallies.at[tally_at];
    }
    return only && only->result->kind == TERM_CHOICE && model_is_affine(step->np->m, only->guard) ? only : NULL;
}

static term_list extents_around(struct nest_planner *np, const struct model_statement *s)
{
    term_list extents = {0};
    isl_map *box = box_around(isl_map_from_range(isl_set_copy(s->instances)));
    for (int d = 0; d < s->depth; d++) {
        struct term *last = end_of(np, box, d, true), *span = index_sub(np->t, last, end_of(np, box, d, false));
        VEC_PUSH(np->pl->arena, extents, index_max(np->t, index_plus(np->t, span, 1), index_const(np->t, 0)));
    }
    isl_map_free(box);
    return extents;
}

static struct nest_jump *find_jump(struct step *step)
{
    struct nest_planner *np = step->np;
    struct terms *t = np->t;
    struct leaf *leaf = step->leaf;
    const struct tally *choice = only_choice_of(step);
    if (!choice || leaf->inner < 0 || leaf->inner != leaf->depth - 1)
        return NULL;
    struct term *must_step = may_work(&(struct knowledge){.step = step, .of = if_approximated}, choice);
    if (!solver_possible(np->solver, term_and(t, step->context, term_and(t, choice->guard, term_not(t, must_step)))))
        return NULL;
    VEC_EACH(h, np->holdings) {
        /* Those count on every step. A held element only needs the first, which reads it. */
        const struct shortcut *shortcut = shortcut_for(np, leaf, h);
        if (shortcut->reach || shortcut->window)
            return NULL;
        if (shortcut->held_loops)
            must_step = term_or(
                t, must_step,
                term_le(t, term_leaf(t, TERM_COORD, leaf->inner), leaf->stage->nest->statement->dims[leaf->inner].lo));
    }
    struct nest_jump *jump = NEW(np->pl->arena, struct nest_jump);
    *jump = (struct nest_jump){*choice, must_step, {0}};
    VEC_EACH(member, leaf->members)
        VEC_EACH(tally, member.s->tallies)
            jump->extents = tally.site ? jump->extents : extents_around(np, member.s);
    return jump;
}

void find_skips(struct step *step)
{
    find_idle_runs(step);
    step->leaf->stage->nest->jump = find_jump(step);
}
