/* Checks the arrays of a phase, and the waits that order the accesses to them. */
#include "polyhedral/verifier/proof.h"

/* Rings of more stages than this are not looked for, since their number can grow exponentially. */
enum { LONGEST_RING = 5 };

static const struct stage *stage_of(const struct array_access *access)
{
    return access->statement->schedule.stage;
}

static const struct wait *wait_on(const struct stage *stage, const struct stage *other)
{
    for (int i = 0; i < stage->waits.count; i++)
        if (stage->waits.at[i].on == other)
            return &stage->waits.at[i];
    return NULL;
}

static uint32_t loops_in(struct verifier *v, struct term *term)
{
    term_list subterms = {0};
    uint32_t loops = 0;
    term_collect(v->pl.arena, term, &(struct map){0}, &subterms);
    VEC_EACH(subterm, subterms)
        loops |= subterm->kind == TERM_LOOP ? 1U << subterm->index : 0;
    return loops;
}

/* That the statement is at work on some coordinates. It speaks of their loops, the progress loop and those in `loops`,
 * and leaves the others open, which can only add to the steps that are thought possible. */
static struct term *is_working(struct verifier *v, const struct statement *s, uint32_t coords, uint32_t loops,
                               bool writes)
{
    struct terms *t = v->t;
    struct term *works = term_truth(t, true);
    for (int loop = 0; loop < s->schedule.stage->loop_count; loop++) {
        const struct axis *axis = &s->schedule.axes[loop];
        bool is_named = axis->dim >= 0 && coords >> axis->dim & 1;
        bool is_reduced = s->kind == STATEMENT_REDUCE && axis->dim >= s->rank;
        if (is_named || loop == s->schedule.stage->progress_loop || loops >> loop & 1 || (writes && is_reduced))
            works = all_of(v, works, within_loop(v, s, loop), writes ? axis->emits : axis->active, NULL);
        if (is_named)
            works = term_and(
                t, works, term_eq(t, axis->beat, beat_of(v, &s->dims[axis->dim], term_leaf(t, TERM_COORD, axis->dim))));
    }
    return term_and(t, works, statement_domain(&v->pl, s, coords));
}

/* Two accesses to an array: one at step 0 that has to wait, and one at step 1 that it has to wait for. */
struct pair {
    struct verifier *v;
    const struct plan_array *array;
    const struct array_access *waiter, *other;
    bool waiter_writes, other_writes;
    struct term *related; /* what is known of the two points */
    uint32_t coords[2];   /* that this speaks of, by step */
};

static struct term *index_of(struct verifier *v, const struct array_access *access, int d)
{
    return index_form(&v->pl, access->statement, access->indices[d]);
}

/* The index at a step, of which it becomes known that it lies in the array. */
static struct term *relate(struct pair *pair, int step, int d)
{
    struct verifier *v = pair->v;
    const struct dim *dim = &pair->array->values->dims[d];
    struct term *index = index_of(v, step ? pair->other : pair->waiter, d);
    pair->coords[step] |= index->coords;
    index = at_step(v, index, step);
    pair->related = term_and(v->t, pair->related, term_between(v->t, index, dim->lo, dim->hi));
    return index;
}

/* Only the dimensions that `guide` walks with its progress loop can make a wait shorter. */
static void relate_same_point(struct pair *pair, const struct array_access *guide)
{
    int own = guide->statement->schedule.axes[stage_of(guide)->progress_loop].dim;
    for (int d = 0; d < pair->array->values->rank && own >= 0; d++) {
        if (index_of(pair->v, guide, d)->coords != 1U << own)
            continue;
        struct term *indices[] = {relate(pair, 0, d), relate(pair, 1, d)};
        pair->related = term_and(pair->v->t, pair->related, term_eq(pair->v->t, indices[0], indices[1]));
    }
}

/* The progress that tells of the other access, in its own round. A deeper stage tells only of whole rounds. */
static struct term *progress_after(const struct pair *pair)
{
    struct verifier *v = pair->v;
    const struct stage *stage = stage_of(pair->other);
    if (round_depth(stage) > round_depth(stage_of(pair->waiter)))
        return index_const(v->t, 1);
    return index_plus(v->t, at_step(v, counter_of(v, stage->progress_loop), 1), 1);
}

/* That the waiter's step can be taken before the other stage's progress is at `progress`. */
static struct term *comes_early(const struct pair *pair, struct term *progress)
{
    struct verifier *v = pair->v;
    const struct wait *wait = wait_on(stage_of(pair->waiter), stage_of(pair->other));
    struct term *other = is_working(v, pair->other->statement, pair->coords[1], 0, pair->other_writes);
    struct term *waiter = is_working(v, pair->waiter->statement, pair->coords[0], wait ? loops_in(v, wait->need) : 0,
                                     pair->waiter_writes);
    struct term *is_early = wait ? is_less(v, wait->need, progress) : term_truth(v->t, true);
    /* Inside one stage, the iterations of the progress loop come in their order. */
    if (stage_of(pair->waiter) == stage_of(pair->other))
        is_early = is_less(v, counter_of(v, stage_of(pair->waiter)->progress_loop), progress);
    return all_of(v, pair->related, waiter, at_step(v, other, 1), is_early, NULL);
}

/* ---- One point, in one round ---- */

/* An access's place in the algorithm's order: that of its statement among the writers, or else after them all. */
static int place_of(const struct plan_array *array, const struct array_access *access)
{
    int place = 0;
    while (place < array->writes.count && array->writes.at[place].statement != access->statement)
        place++;
    return place;
}

static bool check_order(struct pair pair)
{
    if (place_of(pair.array, pair.other) >= place_of(pair.array, pair.waiter))
        return true;
    relate_same_point(&pair, pair.other);
    return refute(pair.v, comes_early(&pair, progress_after(&pair)),
                  "'%s' may %s a point of '%s' before '%s' has %s it", pair.waiter->statement->name,
                  pair.waiter_writes ? "write" : "read", pair.array->values->name, pair.other->statement->name,
                  pair.other_writes ? "written" : "read");
}

/* A recurrence that reads its own array is paused between the iterations of one loop, so that loop must carry the
 * dependence. */
static bool check_own_read(struct verifier *v, const struct plan_array *array, const struct array_access *read)
{
    struct terms *t = v->t;
    struct statement *s = read->statement;
    int rows = read_ahead_dim(t, s, term_read(t, s, 0, read->indices));
    struct term *fault = term_truth(t, true);
    uint32_t coords = 0;
    for (int loop = rows < 0 ? MAX_DIMS : statement_loop(s, rows); loop < s->schedule.stage->loop_count; loop++) {
        int d = s->schedule.axes[loop].dim;
        if (d < 0)
            continue;
        struct term *needed = beat_of(v, &s->dims[d], index_of(v, read, d));
        struct term *own = beat_of(v, &s->dims[d], term_leaf(t, TERM_COORD, d));
        fault = term_or(t, is_less(v, own, needed), term_and(t, term_eq(t, own, needed), fault));
        coords |= needed->coords | own->coords;
    }
    fault = term_and(t, fault, statement_domain(&v->pl, s, coords));
    return refute(v, fault, "'%s' may read a point of itself before it has written it", array->values->name);
}

/* ---- One word, used again. Every other write follows the first, so that one alone has to wait for room. ---- */

static bool is_batch(const struct plan_array *array, int d)
{
    const struct statement *first = array->writes.at[0].statement;
    const struct stage *stage = first->schedule.stage;
    return statement_loop(first, d) >= round_loops(stage) && stage->loops[statement_loop(first, d)].range.hi > 0;
}

/* The rest of the checks speak of one round, so both accesses must be in the same one. */
static bool check_batch(struct pair pair, int d)
{
    struct verifier *v = pair.v;
    const struct stage *stage = stage_of(pair.other);
    const struct dim *dim = &pair.array->values->dims[d];
    int own = statement_loop(pair.waiter->statement, d), theirs = -1;
    struct term *written = beat_of(v, dim, relate(&pair, 0, d)), *needed = beat_of(v, dim, relate(&pair, 1, d));
    for (int loop = round_loops(stage); loop < stage->loop_count; loop++)
        theirs = pair.coords[1] >> pair.other->statement->schedule.axes[loop].dim & 1 ? loop : theirs;
    struct term *fault = term_truth(v->t, true);
    if (theirs >= 0)
        fault = all_of(v, pair.related, term_eq(v->t, written, needed),
                       is_working(v, pair.waiter->statement, pair.coords[0], 0, true),
                       at_step(v, is_working(v, pair.other->statement, pair.coords[1], 0, false), 1),
                       differs(v, counter_of(v, own), at_step(v, counter_of(v, theirs), 1)), NULL);
    return refute(v, fault, "'%s' needs a point of '%s' from another round", pair.other->statement->name,
                  pair.array->values->name);
}

static bool refute_overwriting(const struct pair *pair, struct term *fault, const char *how)
{
    return refute(pair->v, fault, "%s may overwrite a point of '%s' that '%s' still needs", how,
                  pair->array->values->name, pair->other->statement->name);
}

static bool check_next_round(struct pair pair)
{
    struct verifier *v = pair.v;
    const struct stage *stage = stage_of(pair.other);
    bool is_folded = false;
    for (int d = 0; d < pair.array->values->rank; d++)
        is_folded |= pair.array->dims[d].is_folded && !is_batch(pair.array, d);
    struct term *progress = progress_after(&pair);
    /* Frames that are in flight together have the same sizes, but another tile may have any shape. */
    if (!phase_is_streaming(v->pl.phase) && progress->kind != TERM_CONST)
        progress = index_const(v->t, (int64_t)stage->loops[stage->progress_loop].range.hi + 1);
    else if (phase_is_streaming(v->pl.phase) && !is_folded)
        relate_same_point(&pair, pair.waiter);
    struct term *fault = comes_early(&pair, index_plus(v->t, progress, -pair.array->copies * stage->progress_period));
    if (pair.array->depth != MIN(stage->depth, stage_of(pair.waiter)->depth))
        fault = term_truth(v->t, true);
    return stage == stage_of(pair.waiter) || refute_overwriting(&pair, fault, "a later round");
}

/* Whether a recurrence's read may lie behind its own point in a dimension other than `slab`. If not, the read comes
 * before any write that the same iteration of the progress loop makes to that word. */
static bool may_trail(struct verifier *v, const struct array_access *read, int slab)
{
    struct statement *s = read->statement;
    for (int d = 0; d < s->rank; d++) {
        struct term *trails = is_less(v, beat_of(v, &s->dims[d], index_of(v, read, d)),
                                      beat_of(v, &s->dims[d], term_leaf(v->t, TERM_COORD, d)));
        if (d != slab &&
            solver_possible(v->pl.solver, term_and(v->t, trails, statement_domain(&v->pl, s, trails->coords))))
            return true;
    }
    return false;
}

static bool check_fold(struct pair pair, int d)
{
    struct verifier *v = pair.v;
    const struct dim *dim = &pair.array->values->dims[d];
    int64_t turn = pair.array->dims[d].words * pair.array->dims[d].banks / dim->lanes;
    struct term *written = beat_of(v, dim, relate(&pair, 0, d));
    struct term *needed = beat_of(v, dim, relate(&pair, 1, d));
    pair.related = term_and(v->t, pair.related, term_le(v->t, index_plus(v->t, needed, turn), written));
    bool reads_first = pair.other->statement == pair.array->values && !may_trail(v, pair.other, d);
    return refute_overwriting(&pair, comes_early(&pair, index_plus(v->t, progress_after(&pair), -reads_first)),
                              "folding");
}

static bool check_room(struct pair pair)
{
    for (int d = 0; d < pair.array->values->rank; d++)
        if (is_batch(pair.array, d) ? !check_batch(pair, d) : pair.array->dims[d].is_folded && !check_fold(pair, d))
            return false;
    return check_next_round(pair);
}

static bool check_size(struct verifier *v, const struct plan_array *array, int d)
{
    struct terms *t = v->t;
    const struct dim *dim = &array->values->dims[d];
    const struct array_dim *own = &array->dims[d];
    struct term *first = statement_position(t, dim, dim_first(dim));
    struct term *last = statement_position(t, dim, dim_last(dim));
    struct term *fault = is_less(v, first, index_const(t, own->lowest));
    if (!own->is_folded)
        fault = term_or(t, fault, term_le(t, index_const(t, own->lowest + own->words * own->banks), last));
    /* A beat is written on one clock, a lane to a bank. */
    fault = term_or(t, fault, term_truth(t, own->words < 1 || own->banks % dim->lanes || own->lowest % dim->lanes));
    return refute(v, fault, "the array of '%s' has no word for some '%s'", array->values->name, dim->name);
}

bool check_array(struct verifier *v, const struct plan_array *array)
{
    for (int d = 0; d < array->values->rank; d++)
        if (!check_size(v, array, d))
            return false;
    if (!check_banks(v, array))
        return false;
    if (array->chase)
        return check_chase(v, array);
    for (int i = 0; i < array->writes.count + array->reads.count; i++) {
        bool writes = i < array->writes.count;
        const struct array_access *access = writes ? &array->writes.at[i] : &array->reads.at[i - array->writes.count];
        struct term *anything = term_truth(v->t, true);
        if (!writes && access->statement == array->values && !check_own_read(v, array, access))
            return false;
        for (int k = 0; k < array->writes.count; k++) {
            const struct array_access *write = &array->writes.at[k];
            if (!check_order((struct pair){v, array, access, write, writes, true, .related = anything}) ||
                !check_order((struct pair){v, array, write, access, true, writes, .related = anything}))
                return false;
        }
        if (i > 0 &&
            !check_room((struct pair){v, array, &array->writes.at[0], access, true, writes, .related = anything}))
            return false;
    }
    return true;
}

/* ---- Rings ---- */

/* That a stage at one step is held up by another, which is stuck at a step of its own in the same round. */
static struct term *is_held_up(struct verifier *v, const struct stage *stage, int step, const struct wait *wait,
                               int other_step)
{
    struct terms *t = v->t;
    struct term *held = term_truth(t, true);
    uint32_t loops = loops_in(v, wait->need) | 1U << stage->progress_loop;
    for (int loop = 0; loop < stage->loop_count; loop++)
        if (loops >> loop & 1)
            held = term_and(t, held, term_between(t, counter_of(v, loop), index_const(t, 0), stage->loops[loop].last));
    struct term *progress = round_depth(wait->on) > wait->depth
                                ? index_const(t, 0)
                                : at_step(v, counter_of(v, wait->on->progress_loop), other_step);
    return term_and(t, at_step(v, held, step), is_less(v, progress, at_step(v, wait->need, step)));
}

/* `path` holds each other up where `so_far` holds. A ring is found from its earliest stage. */
static bool check_rings_from(struct verifier *v, const struct stage **path, int length, struct term *so_far)
{
    const struct stage *stage = path[length - 1];
    VEC_EACH(wait, stage->waits) {
        int place = 0;
        while (place < length && path[place] != wait.on)
            place++;
        if (wait.chase || wait.on->id < path[0]->id || (place > 0 && place < length) || place == LONGEST_RING)
            continue;
        struct term *held = term_and(v->t, so_far, is_held_up(v, stage, length - 1, &wait, place));
        path[place] = wait.on;
        if (place == 0 ? !refute(v, held, "the stages '%s' and '%s' may wait for each other for ever", stage->name,
                                 wait.on->name)
                       : solver_possible(v->pl.solver, held) && !check_rings_from(v, path, length + 1, held))
            return false;
    }
    return true;
}

bool check_rings(struct verifier *v, const struct phase *phase)
{
    VEC_EACH(stage, phase->stages) {
        VEC_EACH(wait, stage->waits) {
            if (wait.chase)
                continue;
            struct term *asks_too_much = term_and(v->t, is_held_up(v, stage, 0, &wait, 1),
                                                  is_less(v, index_const(v->t, wait.on->progress_period), wait.need));
            bool is_misread = wait.depth != MIN(round_depth(stage), round_depth(wait.on)) ||
                              wait.on->progress_period <= wait.on->loops[wait.on->progress_loop].range.hi;
            if (!refute(v, term_or(v->t, asks_too_much, term_truth(v->t, is_misread)),
                        "the stage '%s' waits for a round of '%s' that may never come", stage->name, wait.on->name))
                return false;
        }
        if (!check_rings_from(v, (const struct stage *[LONGEST_RING]){stage}, 1, term_truth(v->t, true)))
            return false;
    }
    return true;
}
