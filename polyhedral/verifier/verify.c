/* Goes through a plan's phases, and sees that each read is served by a window or an array that can be proved. */
#include "polyhedral/verifier/proof.h"
#include "polyhedral/verifier/verifier.h"

/* A scatter skips the steps whose place lies outside what is read of it, and an approximate body is not chosen where
 * the earlier point that it reuses does not exist. Reads outside a port are refused before planning. */
static bool may_leave_region(const struct statement *s, const struct term *read, int d)
{
    if (read->source == s)
        return s->definition == s->func->definitions.at[0];
    return read->source->port || (read->source == s->target && read->args[d] == s->place[d]);
}

static bool check_region(struct verifier *v, struct statement *s, const struct term *read)
{
    for (int d = 0; d < read->count; d++) {
        const struct dim *dim = &read->source->dims[d];
        struct term *index = index_form(&v->pl, s, read->args[d]);
        struct term *is_outside = term_or(v->t, is_less(v, index, dim->lo), is_less(v, dim->hi, index));
        struct term *fault = term_and(v->t, statement_domain(&v->pl, s, index->coords), is_outside);
        if (may_leave_region(s, read, d) || !solver_possible(v->pl.solver, fault))
            continue;
        /* A lane that only the largest sizes have may read what only those compute. */
        struct term *is_chosen = read_is_chosen(&v->pl, s, read);
        if (!refute(v, all_of(v, fault, is_chosen, statement_domain(&v->pl, s, is_chosen->coords), NULL),
                    "'%s' reads %s where that is not computed", s->name, term_text(v->pl.arena, s, read)))
            return false;
    }
    return true;
}

static bool is_listed(const struct phase *phase, const struct statement *s, const struct term *read)
{
    VEC_EACH(array, phase->arrays)
        for (int i = 0; array == read->source->storage.array && i < array->reads.count; i++)
            if (array->reads.at[i].statement == s && array->reads.at[i].indices == read->args)
                return array->holds[read->index];
    return false;
}

static bool check_read(struct verifier *v, struct statement *s, struct term *read)
{
    if (read->source->kind == STATEMENT_TABLE)
        return true;
    bool has_window = statement_window(s, read) && read->source->schedule.stage == s->schedule.stage;
    bool is_served = read->count == read->source->rank && (has_window || is_listed(v->pl.phase, s, read));
    return refute(v, term_truth(v->t, !is_served), "'%s' reads %s from no window and no array", s->name,
                  term_text(v->pl.arena, s, read)) &&
           check_region(v, s, read) && (!has_window || check_taps(v, s, read));
}

/* The planner's answers are forgotten, and so are the verifier's, whose terms are not the plan's. */
static void forget_answers(const struct phase *phase)
{
    VEC_EACH(s, phase->statements)
        s->notes->forms = s->notes->bounds = (struct map){0};
}

static bool check_phase(struct verifier *v, struct phase *phase)
{
    if (v->pl.algorithm->blocks.count)
        return check_nests(v, phase);
    planner_enter(&v->pl, phase);
    v->refuted = (struct map){0};
    VEC_EACH(stage, phase->stages)
        VEC_EACH(s, stage->statements) {
            if (!check_steps(v, s) || !check_cadence(v, s))
                return false;
            VEC_EACH(read, s->reads)
                if (!check_read(v, s, read))
                    return false;
        }
    VEC_EACH(array, phase->arrays)
        if (!check_array(v, array))
            return false;
    return check_rings(v, phase);
}

bool plan_verify(const struct plan *plan)
{

    struct arena *arena = arena_new();
    struct verifier v = {.t = terms_new(arena, plan->terms)};
    v.pl = planner_open(plan->algorithm, (struct plan_options){0}, v.t, NULL, FOR_HARDWARE);
    for (int i = 0; i < plan->phases.count + (plan->refill != NULL); i++) {
        struct phase *phase = i < plan->phases.count ? plan->phases.at[i] : plan->refill;
        forget_answers(phase);
        if (diag_ok(v.pl.diag))
            check_phase(&v, phase);
        forget_answers(phase);
    }
    planner_close(&v.pl);
    arena_free(arena);
    return diag_ok(plan->algorithm->diag);
}
