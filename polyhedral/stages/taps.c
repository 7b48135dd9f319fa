/* Turns each read inside a stage into dependence distances: for each loop and lane, the taps of the source's window
 * that hold the value, and when. A border is a step at which the distance differs, unless the window is padded: it then
 * goes on beyond the region with the values that the border rule gives. */
#include "polyhedral/stages/parts.h"

/* Holding an edge costs a register in the innermost loop, and a whole row in the others. */
enum { TAPS_WORTH_A_REGISTER = 2, TAPS_WORTH_A_ROW = 8 };

/* Padding whole rows pays only where it replaces multiplexers of three or more ways. */
enum { ROWS_WORTH_PADDING = 2, MOST_PADDING = 64 };

/* How padding could serve a read along one loop. */
struct overhang {
    struct term *index;    /* without its border rule; NULL if padding is of no use */
    int64_t before, after; /* how far it reads beyond the region, where padding is in time for it */
    bool has_fill;
    bool is_early; /* it reads before the region while the first beat is yet to be stored */
};

struct selector {
    struct planner *pl;
    struct map overhangs, picks; /* by read_key */
    bool rows_overlap;
    int64_t longest_hold; /* the most steps for which the edge of a row is held */
};

struct read_key {
    int64_t reader, source, loop, index;
    datum fill;
};

struct picker {
    struct planner *pl;
    struct selector *selector;
    struct pick pick;
    struct term *remaining; /* the steps that no choice covers yet */
};

static struct read_key key_of(const struct statement *s, const struct term *read, int loop)
{
    int theirs = read->source->schedule.axes[loop].dim;
    return (struct read_key){s->id, read->source->id, loop,
                             theirs >= 0 && theirs < read->count ? read->args[theirs]->id : -1, read->value};
}

static bool has_fill(const struct term *index)
{
    return index->kind == TERM_BOUNDARY && index->index == BOUNDARY_CONSTANT;
}

/* ---- Padding ---- */

static bool can_be_padded(const struct statement *source, int loop)
{
    int d = source->schedule.axes[loop].dim;
    struct ratio period = source->schedule.timings[loop].period;
    return d >= 0 && d < source->rank && !source->is_recurrence && !source->func->is_continuous &&
           source->dims[d].lanes == 1 && !source->dims[d].is_reversed && period.num == period.den;
}

/* Whether the border rule in `form` sets in just where `index` leaves the region. */
static bool rule_fits_region(struct planner *pl, const struct dim *dim, struct term *form, struct term *index,
                             struct term *domain)
{
    struct terms *t = pl->terms;
    struct term *differs = term_not(t, term_eq(t, form, index_min(t, index_max(t, index, dim->lo), dim->hi)));
    if (has_fill(form))
        differs = term_and(t, term_between(t, index, dim->lo, dim->hi),
                           term_not(t, term_between(t, index, form->args[1], form->args[2])));
    return !solver_possible(pl->solver, term_and(t, domain, differs));
}

static int64_t greatest(struct planner *pl, struct term *term, struct term *given)
{
    struct range range;
    return solver_range(pl->solver, term, given, &range) && range.hi > 0 ? (int64_t)range.hi : 0;
}

static struct overhang measure_overhang(struct planner *pl, struct statement *s, const struct term *read, int loop)
{
    struct terms *t = pl->terms;
    const struct statement *source = read->source;
    const struct dim *dim = &source->dims[source->schedule.axes[loop].dim];
    struct term *form = index_form(pl, s, read->args[source->schedule.axes[loop].dim]);
    struct term *index = has_fill(form) ? form->args[0] : index_trend(pl, form);
    uint32_t own = 1U << s->schedule.axes[loop].dim;
    if (index == form || form->coords != own || form->uses & USES_DATA ||
        (has_fill(form) && (loop || index != index_trend(pl, index))))
        return (struct overhang){0};
    struct term *domain = statement_domain(pl, s, own);
    if (!rule_fits_region(pl, dim, form, index, domain))
        return (struct overhang){0};
    struct overhang overhang = {.index = index, .has_fill = has_fill(form)};
    struct term *now = work_time(pl, s, loop, NULL);
    overhang.after = greatest(pl, index_sub(t, index, dim->hi), domain);
    if (overhang.after > MOST_PADDING ||
        (overhang.after && greatest(pl, index_sub(t, work_time(pl, source, loop, index), now), domain)))
        overhang.after = 0;
    struct term *short_by = index_sub(t, dim->lo, index);
    struct term *is_early = term_le(t, now, work_time(pl, source, loop, dim->lo));
    overhang.before = greatest(pl, short_by, term_and(t, domain, term_not(t, is_early)));
    struct range early;
    if (overhang.before && solver_range(pl->solver, short_by, term_and(t, domain, is_early), &early)) {
        overhang.is_early = early.hi > 0;
        overhang.before = overhang.is_early && early.lo <= 0 ? 0 : overhang.before;
    }
    /* Padding takes a multiplexer at every tap, which is wasted where few of them are read. */
    int64_t reads = 0;
    VEC_EACH(other, s->reads)
        reads += other->source == source;
    overhang.before = overhang.before > MIN(MOST_PADDING, TAPS_WORTH_A_ROW + 2 * reads) ? 0 : overhang.before;
    return overhang;
}

/* The first read that gains by it decides what a window is padded with. */
static void pad_for_read(struct selector *selector, struct statement *s, const struct term *read, int loop)
{
    struct planner *pl = selector->pl;
    struct terms *t = pl->terms;
    struct read_key key = key_of(s, read, loop);
    void **slot = map_slot(pl->arena, &selector->overhangs, &key, sizeof key);
    if (*slot || s->schedule.axes[loop].dim < 0 || !can_be_padded(read->source, loop) ||
        (selector->rows_overlap && !loop))
        return;
    struct overhang *overhang = *slot = NEW(pl->arena, struct overhang);
    *overhang = measure_overhang(pl, s, read, loop);
    struct axis *axis = &read->source->schedule.axes[loop];
    struct padding *padding = &axis->padding;
    datum fill = overhang->has_fill ? read->value : 0;
    if (padding->is_past && (padding->has_fill != overhang->has_fill || padding->fill != fill))
        overhang->index = NULL;
    int64_t least = loop ? ROWS_WORTH_PADDING : 1;
    if (!overhang->index || MAX(overhang->before, overhang->after) < least)
        return;
    padding->before = MAX(padding->before, overhang->before < least ? 0 : overhang->before);
    padding->after = MAX(padding->after, overhang->after < least ? 0 : overhang->after);
    if (padding->is_past)
        return;
    const struct dim *dim = &read->source->dims[axis->dim];
    struct term *domain = loop_domain(pl, s->schedule.stage, loop);
    struct term *second = index_plus(t, statement_position(t, dim, dim->lo), 1);
    struct term *beyond = index_plus(t, statement_position(t, dim, dim->hi), 1);
    padding->has_fill = overhang->has_fill;
    padding->fill = fill;
    padding->is_early = solver_simplify(pl->solver, term_le(t, axis->beat, second), domain);
    padding->is_past = solver_simplify(pl->solver, term_le(t, beyond, axis->beat), domain);
}

/* ---- Picks ---- */

static void add_choice(struct picker *p, struct term *condition, int64_t tap, int lane)
{
    struct planner *pl = p->pl;
    struct term *simple = solver_simplify(pl->solver, condition, p->remaining);
    if (simple == term_truth(pl->terms, false))
        return;
    VEC_PUSH(pl->arena, p->pick.choices, {simple, tap, lane});
    p->remaining = term_and(pl->terms, p->remaining, term_not(pl->terms, simple));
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
    if (lane.lo != lane.hi)
        return;
    add_choice(p, is_held, tap, (int)lane.lo);
    if (!loop)
        p->selector->longest_hold = MAX(p->selector->longest_hold, ceil_div((int64_t)taps.hi, source->lanes));
}

static void pick_position(struct picker *p, const struct statement *source, int loop, struct term *index)
{
    struct terms *t = p->pl->terms;
    const struct axis *axis = &source->schedule.axes[loop];
    const struct dim *dim = &source->dims[axis->dim];
    if (has_fill(index)) {
        add_choice(p, term_not(t, term_between(t, index->args[0], index->args[1], index->args[2])), TAP_FILL, 0);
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

/* What is left of an index's border rule, `form`, where padding stands in for it. */
static struct term *padded_index(struct picker *p, const struct statement *source, int loop,
                                 const struct overhang *overhang, struct term *form, struct term *const *coords)
{
    struct terms *t = p->pl->terms;
    const struct axis *axis = &source->schedule.axes[loop];
    if (!overhang || !overhang->index || overhang->has_fill != axis->padding.has_fill)
        return form;
    bool pads_before = overhang->before && overhang->before <= axis->padding.before;
    bool pads_after = overhang->after && axis->padding.after;
    if (!pads_before && !pads_after)
        return form;
    const struct dim *dim = &source->dims[axis->dim];
    struct term *index = term_substitute(t, overhang->index, coords);
    if (pads_before && overhang->is_early)
        add_choice(p, term_le(t, axis->beat, statement_position(t, dim, dim->lo)), overhang->has_fill ? TAP_FILL : 0,
                   0);
    if (!overhang->has_fill) {
        index = pads_before ? index : index_max(t, index, dim->lo);
        return pads_after ? index : index_min(t, index, dim->hi);
    }
    if (!pads_before)
        add_choice(p, term_not(t, term_le(t, dim->lo, index)), TAP_FILL, 0);
    if (!pads_after)
        add_choice(p, term_not(t, term_le(t, index, dim->hi)), TAP_FILL, 0);
    return index;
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

static const struct pick *find_pick(struct selector *selector, struct statement *s, const struct term *read, int loop,
                                    int lane)
{
    struct planner *pl = selector->pl;
    struct terms *t = pl->terms;
    const struct statement *source = read->source;
    struct picker p = {.pl = pl,
                       .selector = selector,
                       .remaining =
                           term_and(t, loop_domain(pl, s->schedule.stage, loop), s->schedule.axes[loop].active)};
    struct term *coords[MAX_DIMS] = {0};
    int own = s->schedule.axes[loop].dim;
    int theirs = source->schedule.axes[loop].dim;
    if (own >= 0) {
        coords[own] = statement_coordinate(t, s, own, lane);
        /* A reduction's start is made by the first lane, even where that lane lies before the first step. */
        if (own < s->rank || (theirs >= 0 && theirs < read->count && read->args[theirs]->coords))
            p.remaining = term_and(t, p.remaining, term_between(t, coords[own], s->dims[own].lo, s->dims[own].hi));
    }
    if (theirs >= 0 && theirs < source->rank) {
        struct read_key key = key_of(s, read, loop);
        const struct overhang *overhang = *map_slot(pl->arena, &selector->overhangs, &key, sizeof key);
        struct term *form = term_substitute(t, index_form(pl, s, read->args[theirs]), coords);
        pick_position(&p, source, loop, padded_index(&p, source, loop, overhang, form, coords));
    } else {
        struct term *is_present = term_le(t, term_leaf(t, TERM_LOOP, loop), result_time(pl, s, read, loop));
        add_taps(&p, term_select(t, is_present, index_const(t, 0), index_const(t, 1)), 1);
    }
    return intern_pick(pl, p.pick);
}

static void select_for_read(struct selector *selector, struct statement *s, struct term *read)
{
    struct planner *pl = selector->pl;
    struct window_read *window = NEW(pl->arena, struct window_read);
    window->reader = s;
    VEC_PUSH(pl->arena, read->source->storage.window_reads, window);
    *map_slot(pl->arena, &s->storage.windows, &read->id, sizeof read->id) = window;
    for (int loop = 0; loop < s->schedule.stage->loop_count; loop++) {
        struct read_key key = key_of(s, read, loop);
        void **slot = map_slot(pl->arena, &selector->picks, &key, sizeof key);
        if (!*slot) {
            int lanes = s->schedule.axes[loop].dim < 0 ? 1 : s->dims[s->schedule.axes[loop].dim].lanes;
            const struct pick **picks = NEW_ARRAY(pl->arena, const struct pick *, lanes);
            for (int lane = 0; lane < lanes; lane++)
                picks[lane] = find_pick(selector, s, read, loop, lane);
            *slot = picks;
        }
        window->picks[loop] = *slot;
    }
}

static bool is_served_by_window(struct planner *pl, const struct statement *s, const struct term *read)
{
    return read->source->schedule.stage == s->schedule.stage && read_ahead_dim(pl->terms, s, read) < 0;
}

static void select_in_stage(struct planner *pl, struct stage *stage)
{
    struct selector selector = {.pl = pl, .rows_overlap = rows_should_overlap(pl, stage)};
    VEC_EACH(s, stage->statements)
        VEC_EACH(read, s->reads)
            for (int loop = 0; loop < stage->loop_count && is_served_by_window(pl, s, read); loop++)
                pad_for_read(&selector, s, read, loop);
    VEC_EACH(s, stage->statements)
        VEC_EACH(read, s->reads)
            if (is_served_by_window(pl, s, read))
                select_for_read(&selector, s, read);
    if (selector.rows_overlap && selector.longest_hold <= stage->loops[0].range.hi)
        overlap_rows(pl, stage, selector.longest_hold);
}

bool select_taps(struct planner *pl)
{
    VEC_EACH(stage, pl->phase->stages)
        select_in_stage(pl, stage);
    return diag_ok(pl->diag);
}
