/* Runs the two sides of a condition apart, each to its end, and joins what they write.
 *
 * A guard in straight code joins its sides at once, so later reads choose between them. Here no value passes through a
 * choice that its own path has already made. And writes that exclude each other share one port of their RAM. */
#include "polyhedral/model/parts.h"

struct known {
    struct term *condition;
    bool holds;
};

static struct term *as_known(struct rewriter *r, struct term *term)
{
    const struct known *known = r->context;
    if (term == known->condition)
        return term_truth(r->terms, known->holds);
    bool is_and = known->holds && known->condition->kind == TERM_OP && known->condition->op == OP_AND;
    return is_and && (term == known->condition->args[0] || term == known->condition->args[1])
               ? term_truth(r->terms, true)
               : NULL;
}

static struct body side_of(const struct body *body, struct term *condition)
{
    struct terms *t = body->m->t;
    bool is_negated = condition->kind == TERM_OP && condition->op == OP_NOT;
    struct known known = {is_negated ? condition->args[0] : condition, !is_negated};
    struct rewriter r = {.terms = t, .before = condition->kind == TERM_CONST ? NULL : as_known, .context = &known};
    struct body side = {.m = body->m,
                        .counters = body->counters,
                        .domain = body->domain,
                        .definition = body->definition,
                        .assignments = body->assignments,
                        .slot = body->slot,
                        .slotted = body->slotted,
                        .arrivals = body->arrivals};
    VEC_EACH(outer, body->path)
        VEC_PUSH(t->arena, side.path, outer);
    VEC_PUSH(t->arena, side.path, condition);
    VEC_EACH(write, body->writes) {
        struct model_access *own = arena_copy(t->arena, write, sizeof *write);
        own->guard = term_rewrite(&r, own->guard);
        own->value = term_rewrite(&r, own->value);
        if (own->guard != term_truth(t, false))
            VEC_PUSH(t->arena, side.writes, own);
    }
    return side;
}

struct fork fork_open(const struct body *body, struct term *condition)
{
    struct terms *t = body->m->t;
    return (struct fork){condition,
                         {side_of(body, condition), side_of(body, not_simply(t, condition))},
                         {condition != term_truth(t, false), condition != term_truth(t, true)}};
}

static void join_writes(struct terms *t, struct term *condition, struct model_access *own,
                        const struct model_access *other)
{
    own->guard = select_simply(t, condition, own->guard, other ? other->guard : term_truth(t, false));
    own->value = other ? select_simply(t, condition, own->value, other->value) : own->value;
    for (int d = 0; other && d < own->array->rank; d++)
        own->indices[d] = select_simply(t, condition, own->indices[d], other->indices[d]);
}

/* The first write of one side to an array is joined with the first of the other, and so on, which keeps their order. */
static access_list joined(struct terms *t, const struct fork *fork)
{
    access_list all = fork->is_taken[0] ? fork->sides[0].writes : (access_list){0}, others = fork->sides[1].writes;
    others.count = fork->is_taken[1] ? others.count : 0;
    VEC_EACH(own, all) {
        int at = 0;
        while (at < others.count && (!others.at[at] || others.at[at]->array != own->array))
            at++;
        join_writes(t, fork->condition, own, at < others.count ? others.at[at] : NULL);
        if (at < others.count)
            others.at[at] = NULL;
    }
    VEC_EACH(other, others)
        if (other) {
            join_writes(t, not_simply(t, fork->condition), other, NULL);
            VEC_PUSH(t->arena, all, other);
        }
    return all;
}

void fork_close(struct body *body, const struct fork *fork)
{
    struct terms *t = body->m->t;
    struct term **strays = &body->signals[SIGNAL_STRAYS];
    body->writes = joined(t, fork);
    int64_t before = body->assignments;
    for (const struct body *side = fork->sides; side < fork->sides + 2; side++) {
        VEC_EACH(tally, side->tallies)
            VEC_PUSH(t->arena, body->tallies, tally);
        *strays = term_either(t, *strays, side->signals[SIGNAL_STRAYS]);
        body->misses = term_either(t, body->misses, side->misses);
        body->definition = side->definition ? side->definition : body->definition;
        body->assignments += side->assignments - before;
    }
}
