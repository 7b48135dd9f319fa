/* Turns each read inside a stage into dependence distances: for each loop and lane, the taps of the source's window
 * that hold the value, and when. A border is a step at which the distance differs. */
#include "polyhedral/planner.h"

/* Holding an edge costs a register in the innermost loop, and a whole row in the others. */
enum { TAPS_WORTH_A_REGISTER = 2, TAPS_WORTH_A_ROW = 8 };

struct picker {
    struct planner *pl;
    struct pick pick;
    struct term *remaining; /* the steps that no choice covers yet */
};

static struct term *negated(struct terms *t, struct term *condition)
{
    return term_op(t, OP_NOT, TYPE_BOOL, condition, NULL, NULL);
}

static void add_choice(struct picker *p, struct term *condition, int64_t tap, int lane)
{
    struct planner *pl = p->pl;
    struct term *simple = solver_simplify(pl->solver, condition, p->remaining);
    if (simple == term_truth(pl->terms, false))
        return;
    VEC_PUSH(pl->arena, p->pick.choices, {simple, tap, lane});
    p->remaining = term_and(pl->terms, p->remaining, negated(pl->terms, simple));
}

/* `distance` counts positions back from the first lane of the source's next beat. */
static void add_taps(struct picker *p, struct term *distance, int lanes)
{
    struct terms *t = p->pl->terms;
    struct range range;
    struct term *all = p->remaining;
    for (struct term *left = all; solver_range(p->pl->solver, distance, left, &range);) {
        int64_t nearest = (int64_t)range.lo;
        int64_t tap = ceil_div(nearest, lanes);
        if (tap < 0) {
            diag_internal(p->pl->diag, "a read is scheduled before its write");
            break;
        }
        if (range.lo == range.hi) {
            VEC_PUSH(p->pl->arena, p->pick.choices, {NULL, tap, (int)(tap * lanes - nearest)});
            break;
        }
        p->remaining = left;
        add_choice(p, term_le(t, distance, index_const(t, nearest)), tap, (int)(tap * lanes - nearest));
        left = term_and(t, all, term_le(t, index_const(t, nearest + 1), distance));
    }
}

static void hold_edge(struct picker *p, const struct dim *source, struct term *index, struct term *distance, int tap,
                      int loop)
{
    struct planner *pl = p->pl;
    struct terms *t = pl->terms;
    struct term *edge = (tap == TAP_FIRST) != source->is_reversed ? source->lo : source->hi;
    struct term *is_held = term_and(t, term_eq(t, index, edge), term_le(t, index_const(t, 1), distance));
    struct range taps;
    struct range lane;
    if (!solver_range(pl->solver, distance, term_and(t, p->remaining, is_held), &taps) ||
        (taps.hi - taps.lo) / source->lanes < (loop ? TAPS_WORTH_A_ROW : TAPS_WORTH_A_REGISTER))
        return;
    solver_range(pl->solver, index_mod(t, statement_position(t, source, edge), source->lanes), NULL, &lane);
    if (lane.lo == lane.hi)
        add_choice(p, is_held, tap, (int)lane.lo);
}

static void pick_position(struct picker *p, const struct statement *source, int loop, struct term *index)
{
    struct terms *t = p->pl->terms;
    const struct axis *axis = &source->axes[loop];
    const struct dim *dim = &source->dims[axis->dim];
    if (index->kind == TERM_BOUNDARY && index->index == BOUNDARY_CONSTANT) {
        add_choice(p, negated(t, term_between(t, index->args[0], index->args[1], index->args[2])), TAP_FILL, 0);
        index = index->args[0];
    }
    struct term *distance = index_sub(t, index_times(t, axis->beat, dim->lanes), statement_position(t, dim, index));
    struct range range;
    if (solver_range(p->pl->solver, distance, p->remaining, &range) && range.hi - range.lo >= TAPS_WORTH_A_REGISTER) {
        hold_edge(p, dim, index, distance, TAP_FIRST, loop);
        hold_edge(p, dim, index, distance, TAP_LAST, loop);
    }
    add_taps(p, distance, dim->lanes);
}

/* Equal picks are one object, so that equal selections share their hardware. */
static const struct pick *intern_pick(struct planner *pl, struct pick pick)
{
    int64_t *key = NEW_ARRAY(pl->arena, int64_t, 3 * pick.choices.count);
    int size = 0;
    if (pick.choices.count)
        pick.choices.at[pick.choices.count - 1].condition = NULL;
    VEC_EACH(choice, pick.choices) {
        key[size++] = choice.condition ? choice.condition->id : -1;
        key[size++] = choice.tap;
        key[size++] = choice.lane;
    }
    void **slot = map_slot(pl->arena, &pl->picks, key, sizeof *key * (size_t)size);
    if (!*slot) {
        pick.id = ++pl->pick_count;
        *slot = arena_copy(pl->arena, &pick, sizeof pick);
    }
    return *slot;
}

static const struct pick *find_pick(struct planner *pl, struct statement *s, const struct term *read, int loop,
                                    int lane)
{
    struct terms *t = pl->terms;
    const struct statement *source = read->source;
    struct picker p = {.pl = pl, .remaining = term_and(t, loop_domain(pl, s->stage, loop), s->axes[loop].active)};
    struct term *coords[MAX_DIMS] = {0};
    int own = s->axes[loop].dim;
    if (own >= 0) {
        coords[own] = statement_coordinate(t, s, own, lane);
        p.remaining = term_and(t, p.remaining, term_between(t, coords[own], s->dims[own].lo, s->dims[own].hi));
    }
    int theirs = source->axes[loop].dim;
    if (theirs >= 0 && theirs < source->rank)
        pick_position(&p, source, loop, term_substitute(t, index_form(pl, s, read->args[theirs]), coords));
    else {
        struct term *is_present = term_le(t, term_leaf(t, TERM_LOOP, loop), result_time(pl, s, read, loop));
        add_taps(&p, term_select(t, is_present, index_const(t, 0), index_const(t, 1)), 1);
    }
    return intern_pick(pl, p.pick);
}

static void select_for_read(struct planner *pl, struct statement *s, struct term *read, struct map *known)
{
    struct window_read *window = NEW(pl->arena, struct window_read);
    window->reader = s;
    VEC_PUSH(pl->arena, read->source->window_reads, window);
    *map_slot(pl->arena, &s->windows, &read->id, sizeof read->id) = window;
    for (int loop = 0; loop < s->stage->loop_count; loop++) {
        int theirs = read->source->axes[loop].dim;
        int key[] = {read->source->id, loop, theirs >= 0 && theirs < read->count ? read->args[theirs]->id : -1};
        void **slot = map_slot(pl->arena, known, key, sizeof key);
        if (!*slot) {
            int lanes = s->axes[loop].dim < 0 ? 1 : s->dims[s->axes[loop].dim].lanes;
            const struct pick **picks = NEW_ARRAY(pl->arena, const struct pick *, lanes);
            for (int lane = 0; lane < lanes; lane++)
                picks[lane] = find_pick(pl, s, read, loop, lane);
            *slot = picks;
        }
        window->picks[loop] = *slot;
    }
}

bool select_taps(struct planner *pl)
{
    VEC_EACH(s, pl->statements) {
        struct map known = {0};
        VEC_EACH(read, s->notes->reads)
            if (s->stage && read->source->stage == s->stage && roaming_read_dim(pl->terms, s, read) < 0)
                select_for_read(pl, s, read, &known);
    }
    return diag_ok(pl->diag);
}
