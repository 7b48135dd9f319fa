/* Slows down the stages that can afford it, so that they share their operators or iterate them. */
#include "polyhedral/nests/parts.h"

#include <math.h>

enum { ITERATED_CLOCKS = 128, MOST_SHARERS = 16 };

static int interval_for(const struct nest *nest, double allowed)
{
    int counts[OP_COUNT] = {0}, most = 1;
    bool iterates = false;
    VEC_EACH(term, nest->terms) {
        if (!term_is_costly(term) || !(term->uses & USES_DATA))
            continue;
        enum op op = term->op == OP_SUB ? OP_ADD : term->op;
        most = MAX(most, counts[op] + 1);
        counts[op]++;
        iterates |= op == OP_SQRT || ((op == OP_DIV || op == OP_MOD) && term->args[1]->kind != TERM_CONST);
    }
    if (iterates && allowed >= ITERATED_CLOCKS)
        return (int)fmin(allowed, ITERATED_CLOCKS * MIN(counts[OP_DIV] + 1, MOST_SHARERS));
    return (int)fmax(fmin(allowed, MIN(most, MOST_SHARERS)), 1);
}

bool relax_nests(struct planner *pl)
{
    /* What each may add to the frame. A pace that is given leaves more. */
    const double share = 0.005, anyway = 256;
    struct nest_planner *np = pl->nests;
    double slowdown = fmax((double)pl->options.pace / fmax(np->clocks, 1), 1);
    VEC_EACH(leaf, np->leaves) {
        double allowed = slowdown + (share * np->clocks + anyway) / fmax(leaf->steps, 1) *
                                        (np->clocks > 2 * leaf->steps || !leaf->depth);
        leaf->stage->pace.interval = interval_for(leaf->stage->nest, allowed);
    }
    return true;
}
