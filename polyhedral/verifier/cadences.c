/* Checks how seldom a statement is said to work. Its operators are shared on that word. */
#include "polyhedral/verifier/proof.h"

/* That the statement is active along the loops of its cadence, at one of the steps that a fault speaks of. */
static struct term *works_at(struct verifier *v, const struct statement *s, int step)
{
    struct term *works = term_truth(v->t, true);
    for (int loop = 0; loop < s->schedule.cadence.loops; loop++)
        works = all_of(v, works, within_loop(v, s, loop), s->schedule.axes[loop].active, NULL);
    return at_step(v, works, step);
}

/* The steps from one to a later one, if that is less than a run of the loop `outer` on. A loop whose length varies
 * counts as its shortest, but for what is left of its present run. So this is never more than the true number. */
static struct term *steps_between(struct verifier *v, const struct stage *stage, int outer)
{
    struct terms *t = v->t;
    struct term *steps = index_const(t, 1);
    int64_t stride = 1;
    for (int loop = 0; loop < outer; loop++) {
        struct term *left = index_sub(t, stage->loops[loop].last, counter_of(v, loop));
        steps = index_add(t, steps, index_times(t, index_add(t, left, at_step(v, counter_of(v, loop), 1)), stride));
        stride = MIN(stride * (MAX((int64_t)stage->loops[loop].range.lo, 0) + 1), FAR_AWAY);
    }
    if (outer == stage->loop_count)
        return steps;
    struct term *ahead = index_sub(t, at_step(v, counter_of(v, outer), 1), counter_of(v, outer));
    return index_add(t, steps, index_times(t, index_plus(t, ahead, -1), stride));
}

/* Step 1 comes after step 0, and `outer` is the outermost loop whose counter differs between them. */
static bool check_spacing(struct verifier *v, const struct statement *s, int outer)
{
    struct terms *t = v->t;
    const struct stage *stage = s->schedule.stage;
    const struct cadence *cadence = &s->schedule.cadence;
    struct term *fault = all_of(v, works_at(v, s, 0), works_at(v, s, 1),
                                is_less(v, steps_between(v, stage, outer), index_const(t, cadence->spacing)), NULL);
    for (int loop = outer; loop < MIN(MAX(cadence->loops, outer + 1), stage->loop_count); loop++) {
        struct term *later = at_step(v, counter_of(v, loop), 1);
        fault = term_and(
            t, fault, loop == outer ? is_less(v, counter_of(v, loop), later) : term_eq(t, counter_of(v, loop), later));
    }
    return refute(v, fault, "'%s' works more often than once in %lld steps", s->name, (long long)cadence->spacing);
}

bool check_cadence(struct verifier *v, const struct statement *s)
{
    const struct stage_pace *pace = &s->schedule.stage->pace;
    const struct cadence *cadence = &s->schedule.cadence;
    for (int outer = 0; cadence->spacing > 1 && outer <= cadence->loops; outer++)
        if (!check_spacing(v, s, outer))
            return false;
    for (int turn = 0; cadence->turns && turn < pace->turns; turn++) {
        struct term *fault = term_and(v->t, works_at(v, s, 0), term_eq(v->t, pace->turn, index_const(v->t, turn)));
        if (!(cadence->turns >> turn & 1) && !refute(v, fault, "'%s' works in a turn that is not its own", s->name))
            return false;
    }
    return true;
}
