/* The verifier's way of stating faults, and of refuting them. */
#include "polyhedral/verifier/proof.h"

bool refute(struct verifier *v, struct term *fault, const char *format, ...)
{
    fault = at_step(v, fault, 0);
    void **slot = map_slot(v->pl.arena, &v->refuted, &fault->id, sizeof fault->id);
    if (*slot || !solver_possible(v->pl.solver, fault)) {
        *slot = fault;
        return diag_ok(v->pl.diag);
    }
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(v->pl.arena, format, arguments);
    va_end(arguments);
    return diag_internal(v->pl.diag, "in the plan of phase '%s', %s", v->pl.phase->name, message);
}

struct term *is_less(struct verifier *v, struct term *a, struct term *b)
{
    return term_le(v->t, index_plus(v->t, a, 1), b);
}

struct term *differs(struct verifier *v, struct term *a, struct term *b)
{
    return term_or(v->t, is_less(v, a, b), is_less(v, b, a));
}

struct term *disagree(struct verifier *v, struct term *a, struct term *b)
{
    struct terms *t = v->t;
    return term_or(t, term_and(t, a, term_not(t, b)), term_and(t, b, term_not(t, a)));
}

struct term *all_of(struct verifier *v, ...)
{
    struct term *all = term_truth(v->t, true);
    va_list arguments;
    va_start(arguments, v);
    for (struct term *next; (next = va_arg(arguments, struct term *));)
        all = term_and(v->t, all, next);
    va_end(arguments);
    return all;
}

/* A step's counters and coordinates are loop counters that no stage has. */
static struct term *rename_variable(struct rewriter *r, struct term *term)
{
    struct terms *t = r->terms;
    int first = *(const int *)r->context * 2 * MAX_DIMS;
    if (term->kind == TERM_UNKNOWN) {
        struct term own = *term;
        own.index += first;
        return term_like(t, &own, term->args);
    }
    if (term->kind == TERM_LOOP)
        return index_plus(t, term_leaf(t, TERM_LOOP, first + term->index), term->index ? 0 : -(int64_t)term->value);
    return term->kind == TERM_COORD && first ? term_leaf(t, TERM_LOOP, first + MAX_DIMS + term->index) : NULL;
}

struct term *at_step(struct verifier *v, struct term *term, int step)
{
    return term_rewrite(&(struct rewriter){.terms = v->t, .before = rename_variable, .context = &step}, term);
}

struct term *counter_of(struct verifier *v, int loop)
{
    return term_leaf(v->t, TERM_LOOP, loop);
}

struct term *within_loop(struct verifier *v, const struct statement *s, int loop)
{
    struct term *own = index_plus(v->t, counter_of(v, loop), loop ? 0 : -s->schedule.lag);
    return term_between(v->t, own, index_const(v->t, 0), s->schedule.stage->loops[loop].last);
}

struct term *beat_of(struct verifier *v, const struct dim *dim, struct term *coordinate)
{
    return index_div(v->t, statement_position(v->t, dim, coordinate), dim->lanes);
}
