/* Recognises reductions over a sliding window or over blocks, from how their variables meet in indices. */
#include "polyhedral/planner/planner.h"

struct term *sweep_joined(struct terms *t, struct term *term, int r, struct sweep sweep)
{
    struct term *coords[MAX_DIMS];
    for (int d = 0; d < MAX_DIMS; d++)
        coords[d] = term->coords >> d & 1 || d == r || d == sweep.pure ? term_leaf(t, TERM_COORD, d) : NULL;
    coords[r] = index_times(t, index_sub(t, coords[r], index_times(t, coords[sweep.pure], sweep.stride)), sweep.sign);
    return term_substitute(t, term, coords);
}

bool sweep_find(struct planner *pl, struct term *term, int r, uint32_t pure, struct sweep *sweep)
{
    term_list parts = {0};
    term_collect(pl->arena, term, &(struct map){0}, &parts);
    VEC_EACH(part, parts) {
        if (!(part->coords >> r & 1) || !type_equal(part->type, TYPE_INDEX))
            continue;
        *sweep = (struct sweep){.pure = -1};
        struct linear sum = linear_of(pl->terms, part);
        VEC_EACH(own, sum.parts) {
            if (own.atom->kind == TERM_COORD && own.atom->index == r && MAX(own.factor, -own.factor) == 1)
                sweep->sign = (int)own.factor;
            else if (own.atom->kind == TERM_COORD && pure >> own.atom->index & 1 && own.factor > 0)
                *sweep = (struct sweep){own.atom->index, sweep->sign, own.factor};
        }
        if (sweep->sign && sweep->pure >= 0)
            return !(sweep_joined(pl->terms, term, r, *sweep)->coords >> sweep->pure & 1);
    }
    return false;
}

static bool holds_term(struct terms *t, struct term *term, const struct term *part)
{
    struct map seen = {0};
    term_collect(t->arena, term, &seen, &(term_list){0});
    return map_get(&seen, &part->id, sizeof part->id);
}

struct term *step_operand(struct terms *t, struct term *step, const struct term *so_far, enum op *op)
{
    if (step->kind != TERM_OP || step->count != 2)
        return NULL;
    int own = holds_term(t, step->args[1], so_far);
    struct term *operand = step->args[!own];
    *op = step->op == OP_SUB ? OP_ADD : step->op;
    if (holds_term(t, operand, so_far) || (own && step->op == OP_SUB))
        return NULL;
    if (step->op == OP_SUB)
        operand = term_op(t, OP_NEG, step->type, operand, NULL, NULL);
    if (step->args[own] == so_far)
        return operand;
    enum op inner_op = OP_COUNT;
    struct term *inner = step_operand(t, step->args[own], so_far, &inner_op);
    return inner && inner_op == *op ? term_op(t, *op, step->type, inner, operand, NULL) : NULL;
}
