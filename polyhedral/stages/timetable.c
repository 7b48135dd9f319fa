/* Finds when each stage of a phase would run at full speed, and how much of each array is then live.
 *
 * Stages are deterministic and only ever wait, so if one order of their iterations gets through a frame, every timing
 * does. Each array gets the depth that this timetable needs, and so no stall pattern can deadlock the design. */
#include "polyhedral/stages/timetable.h"

#include <math.h>
#include <string.h>

static struct slot *slot_of(const struct timetable *tt, const struct stage *stage)
{
    return &tt->slots[stage->id];
}

static int progress_dim(const struct statement *s)
{
    return s->schedule.axes[s->schedule.stage->progress_loop].dim;
}

int slab_dim(const struct plan_array *array)
{
    const struct statement *s = array->values;
    const struct statement *writer = s->scatters.count ? s->scatters.at[0] : s;
    return progress_dim(writer) < s->rank ? progress_dim(writer) : -1;
}

/* Whether all writers of an array go through it slab by slab, so that they could work on different slabs at once. */
static bool is_written_in_slabs(const struct statement *updated)
{
    int d = slab_dim(updated->storage.array);
    VEC_EACH(writer, updated->scatters)
        if (d < 0 || progress_dim(writer) < 0 ||
            writer->dims[progress_dim(writer)].func_dim != updated->dims[d].func_dim)
            return false;
    return true;
}

static void add_link(struct timetable *tt, struct statement *writer, struct statement *reader, struct plan_array *array,
                     struct term *const *indices)
{
    struct link link = {.from = writer->schedule.stage,
                        .to = reader->schedule.stage,
                        .writer = writer,
                        .reader = reader,
                        .array = array};
    link.is_whole =
        round_depth(link.from) != round_depth(link.to) || (writer->target && !tt->in_slabs[writer->target->id]);
    if (slab_dim(array) >= 0 && !link.is_whole)
        link.slab = index_form(tt->pl, reader, indices[slab_dim(array)]);
    VEC_PUSH(tt->pl->arena, tt->links, link);
}

static void link_to_writers(struct timetable *tt, struct statement *s, const struct statement *updated,
                            struct term *const *indices)
{
    for (int i = 0; i < updated->scatters.count && updated->scatters.at[i] != s; i++)
        add_link(tt, updated->scatters.at[i], s, updated->storage.array, indices);
}

static void add_links(struct timetable *tt, struct statement *s)
{
    if (s->target)
        link_to_writers(tt, s, s->target, s->place);
    VEC_EACH(read, s->reads) {
        if (read->source->schedule.stage && read->source->schedule.stage != s->schedule.stage)
            add_link(tt, read->source, s, read->source->storage.array, read->args);
        else if (read->source != s->target)
            link_to_writers(tt, s, read->source, read->args);
    }
}

/* Of the inputs only a stream counts, since the others always have a frame at hand. */
static bool has_statement(const struct stage *stage, enum statement_kind kind)
{
    VEC_EACH(s, stage->statements)
        if (s->kind == kind && (kind != STATEMENT_INPUT || s->port->kind == PORT_STREAM))
            return true;
    return false;
}

static bool feeds(const struct timetable *tt, const struct stage *from, const struct stage *to)
{
    bool *reached = NEW_ARRAY(tt->pl->arena, bool, tt->pl->phase->stages.count);
    reached[from->id] = true;
    for (bool grew = true; grew;) {
        grew = false;
        VEC_EACH(link, tt->links)
            if (reached[link.from->id] && !reached[link.to->id])
                grew = reached[link.to->id] = true;
    }
    return reached[to->id];
}

/* An output that no input reaches would run on for ever, so it waits for an input's frame to begin. */
static void tie_free_outputs(struct timetable *tt)
{
    VEC_EACH(stage, tt->pl->phase->stages) {
        struct stage *pacer = NULL;
        bool is_fed = !has_statement(stage, STATEMENT_OUTPUT);
        VEC_EACH(input, tt->pl->phase->stages) {
            if (is_fed || !has_statement(input, STATEMENT_INPUT))
                continue;
            is_fed = feeds(tt, input, stage);
            pacer = pacer || feeds(tt, stage, input) ? pacer : input;
        }
        if (!is_fed && pacer)
            VEC_PUSH(tt->pl->arena, tt->links, {.from = pacer, .to = stage});
    }
}

/* ---- The timetable ---- */

struct term *link_write_time(struct planner *pl, const struct link *link)
{
    int loop = link->from->progress_loop;
    if (!link->slab)
        return end_time(pl, link->writer, loop);
    const struct dim *dim = &link->writer->dims[progress_dim(link->writer)];
    struct term *last = index_plus(pl->terms, index_times(pl->terms, link->slab, MAX(dim->block, 1)), dim->block_end);
    return work_time(pl, link->writer, loop, last);
}

struct term *link_read_time(struct planner *pl, const struct link *link)
{
    return work_time(pl, link->reader, link->to->progress_loop, NULL);
}

struct term *link_domain(struct planner *pl, const struct link *link)
{
    struct term *domain =
        statement_domain(pl, link->reader, link_write_time(pl, link)->coords | link_read_time(pl, link)->coords);
    if (!link->slab)
        return domain;
    const struct dim *dim = &link->array->values->dims[slab_dim(link->array)];
    return term_and(pl->terms, domain, term_between(pl->terms, link->slab, dim->lo, dim->hi));
}

/* Iterations of the writer for each of the reader. */
static struct ratio link_ratio(struct planner *pl, const struct link *link)
{
    int d = link->reader && !link->is_whole ? link->reader->schedule.axes[link->to->progress_loop].dim : -1;
    if (d < 0)
        return (struct ratio){0, 1};
    return ratio_over(index_slope(pl, link_write_time(pl, link), d), index_slope(pl, link_read_time(pl, link), d));
}

static void group_by_pace(struct timetable *tt)
{
    VEC_EACH(stage, tt->pl->phase->stages)
        *slot_of(tt, stage) = (struct slot){.group = stage->id, .pace = {1, 1}};
    VEC_EACH(link, tt->links) {
        struct ratio ratio = link_ratio(tt->pl, &link);
        struct slot from = *slot_of(tt, link.from);
        struct slot to = *slot_of(tt, link.to);
        if (ratio.num <= 0 || from.group == to.group)
            continue;
        struct ratio factor = ratio_over(ratio_times(from.pace, ratio), to.pace);
        VEC_EACH(stage, tt->pl->phase->stages) {
            struct slot *slot = slot_of(tt, stage);
            if (slot->group == to.group)
                *slot = (struct slot){.group = from.group, .pace = ratio_times(slot->pace, factor)};
        }
    }
}

/* Sharing makes a pipeline up to twice as deep, and a step may have to wait an interval for its clock. */
static double latency_of(struct timetable *tt, const struct stage *stage)
{
    struct slot *slot = slot_of(tt, stage);
    slot->depth = slot->depth ? slot->depth : stage_latency(tt->pl, stage) + stage->tail;
    return stage_interval(stage) > 1 ? 2 * slot->depth + stage_interval(stage) : slot->depth;
}

enum { BRISK_SHARE = 4 };

/* Whether a stage is sure to be done with each iteration early, as one that clears or reads out a row of histograms is.
 */
static bool is_brisk(struct timetable *tt, const struct stage *stage)
{
    VEC_EACH(s, stage->statements)
        if (s->kind == STATEMENT_INPUT || s->schedule.steps_wanted > 1)
            return false;
    double clocks = steps_inside(stage, stage->progress_loop) * stage_interval(stage) + latency_of(tt, stage);
    return BRISK_SHARE * clocks <= slot_of(tt, stage)->period;
}

static void set_periods(struct timetable *tt)
{
    enum { NEGLIGIBLE_SHARE = 40 };
    struct phase *phase = tt->pl->phase;
    double *units = NEW_ARRAY(tt->pl->arena, double, phase->stages.count);
    VEC_EACH(stage, phase->stages) {
        struct slot *slot = slot_of(tt, stage);
        double clocks = steps_inside(stage, stage->progress_loop) * stage_interval(stage) /
                        (stage->statements.at[0]->schedule.jumps ? JUMPING_PACE : 1);
        /* Where an iteration is long, waiting out the latency costs less than a further slab of memory. A stage that
         * is slowed on purpose must leave time for that. */
        double latency = latency_of(tt, stage);
        slot->latency = NEGLIGIBLE_SHARE * latency <= clocks ? 0 : latency;
        clocks += stage_interval(stage) > 1 && phase->stages.count > 1 ? latency - slot->latency : 0;
        units[slot->group] = fmax(units[slot->group], clocks / ratio_value(slot->pace));
    }
    VEC_EACH(stage, phase->stages) {
        struct slot *slot = slot_of(tt, stage);
        slot->period = units[slot->group] * ratio_value(slot->pace);
        slot->busy = is_brisk(tt, stage) ? slot->period / BRISK_SHARE : slot->period;
        /* It waits for a whole jump's operands and room at once, and reports its progress only then. */
        if (stage->statements.at[0]->schedule.jumps && 2 * steps_inside(stage, stage->progress_loop) <= LONGEST_JUMP)
            slot->latency += 2 * LONGEST_JUMP * slot->period;
    }
}

static void measure_link(struct timetable *tt, struct link *link)
{
    struct planner *pl = tt->pl;
    struct terms *t = pl->terms;
    const struct slot *from = slot_of(tt, link->from);
    double ahead = link->reader || link->is_whole ? (double)link->from->loops[link->from->progress_loop].range.hi : 0;
    link->is_paced = link->reader && !link->is_whole && from->group == slot_of(tt, link->to)->group;
    if (link->is_paced) {
        struct ratio ratio = ratio_over(slot_of(tt, link->to)->pace, from->pace);
        struct term *lead = index_sub(t, index_times(t, link_write_time(pl, link), ratio.den),
                                      index_times(t, link_read_time(pl, link), ratio.num));
        struct range range;
        solver_range(pl->solver, lead, link_domain(pl, link), &range);
        ahead = fmax((double)range.hi / (double)ratio.den, 0);
        link->oldest = -(double)range.lo / (double)ratio.den;
    }
    link->ahead = ahead;
}

static void set_lags(struct timetable *tt)
{
    set_periods(tt);
    for (int i = 0; i < tt->links.count; i++) {
        struct link *link = &tt->links.at[i];
        const struct slot *from = slot_of(tt, link->from);
        link->lag = link->ahead * from->period + from->busy + from->latency;
    }
}

static void start_early(struct timetable *tt)
{
    for (bool moved = true; moved;) {
        moved = false;
        VEC_EACH(link, tt->links) {
            double earliest = slot_of(tt, link.from)->start + link.lag;
            if (slot_of(tt, link.to)->start < earliest - 0.25) {
                slot_of(tt, link.to)->start = earliest;
                moved = true;
            }
        }
    }
}

/* A writer that starts no sooner than it must needs less room. */
static void start_late(struct timetable *tt)
{
    for (int i = tt->pl->phase->stages.count - 1; i >= 0; i--) {
        double latest = INFINITY;
        VEC_EACH(link, tt->links)
            if (link.from->id == i)
                latest = fmin(latest, slot_of(tt, link.to)->start - link.lag);
        if (!isinf(latest))
            tt->slots[i].start = latest;
    }
}

/* Whether a recurrence reads its array only at or beyond its own place within a slab. A new point can then take the
 * word of one in the oldest slab. */
static bool reads_beyond_itself(struct planner *pl, const struct plan_array *array, int slab)
{
    const struct statement *s = array->values;
    VEC_EACH(read, array->reads)
        for (int d = 0; d < s->rank && read.statement == s; d++) {
            int64_t ahead = 0;
            struct term *offset =
                index_sub(pl->terms, term_unconfined(pl->terms, read.indices[d]), term_leaf(pl->terms, TERM_COORD, d));
            if (d != slab && (!term_is_number(offset, &ahead) || (s->dims[d].is_reversed ? ahead > 0 : ahead < 0)))
                return false;
        }
    return s->dims[slab].distance && s->dims[slab].lanes == 1;
}

/* The beats of its slab dimension that must be kept at once, or INT64_MAX if a reader keeps no pace. */
static int64_t live_beats(struct timetable *tt, const struct plan_array *array)
{
    const double rounding = 1e-6;
    const struct statement *s = array->values;
    int d = slab_dim(array);
    if (d < 0 || s->dims[d].reads_ahead)
        return INT64_MAX;
    int64_t beats = statement_reads_ahead(s) ? s->dims[d].distance + !reads_beyond_itself(tt->pl, array, d) : 1;
    VEC_EACH(link, tt->links) {
        if (link.array != array)
            continue;
        if (!link.is_paced)
            return INT64_MAX;
        const struct slot *from = slot_of(tt, link.from);
        const struct slot *to = slot_of(tt, link.to);
        /* The other writers of an updated array are among the readers of the first. */
        if (link.writer->target && link.writer != s->scatters.at[0])
            continue;
        struct ratio period = link.writer->schedule.timings[link.from->progress_loop].period;
        double iterations = (to->start - from->start + to->busy + to->latency) / from->period + link.oldest;
        beats = MAX(beats, (int64_t)ceil(iterations / ratio_value(period) - rounding) + (period.num != period.den));
    }
    return beats;
}

void timetable_fold(struct timetable *tt, const struct plan_array *array, struct array_dim *dims)
{
    memmove(dims, array->dims, sizeof array->dims);
    enum { ONE_BLOCK_RAM = 16384 };
    const struct statement *s = array->values;
    int64_t beats = live_beats(tt, array);
    if (beats == INT64_MAX)
        return;
    struct array_dim *dim = &dims[slab_dim(array)];
    if (s->kind == STATEMENT_UPDATED) {
        /* A RAM has one write port, so each slab in work has a RAM of its own. */
        int banks = MAX((int)beats * s->dims[slab_dim(array)].lanes, dim->banks);
        *dim = (struct array_dim){.lowest = dim->lowest, .words = 1, .banks = banks, .is_folded = true};
        return;
    }
    int64_t words = ceil_div(beats * s->dims[slab_dim(array)].lanes, dim->banks);
    /* A power of two makes the address's remainder free. */
    int64_t round = (int64_t)1 << ceil_log2(words);
    double slab = statement_stored_bits(tt->pl, s) / (double)dim->words;
    if (8 * round <= 9 * words || (double)round * slab <= ONE_BLOCK_RAM)
        words = round;
    dim->is_folded = words < dim->words;
    dim->words = MIN(dim->words, words);
}

double array_bits_with(const struct plan_array *array, const struct array_dim *dims)
{
    double bits = statement_bits(array->values);
    for (int d = 0; d < array->values->rank; d++)
        bits *= (double)dims[d].words * dims[d].banks;
    return bits;
}

static void draw_once(struct timetable *tt)
{
    tt->links.count = 0;
    VEC_EACH(stage, tt->pl->phase->stages)
        VEC_EACH(s, stage->statements)
            add_links(tt, s);
    if (phase_is_streaming(tt->pl->phase))
        tie_free_outputs(tt);
    int kept = 0;
    VEC_EACH(link, tt->links)
        if (!link.array || !link.array->chase)
            tt->links.at[kept++] = link;
    tt->links.count = kept;
    group_by_pace(tt);
    for (int i = 0; i < tt->links.count; i++)
        measure_link(tt, &tt->links.at[i]);
    set_lags(tt);
    start_early(tt);
    start_late(tt);
    start_early(tt);
}

static int64_t slab_count(const struct statement *updated)
{
    int d = slab_dim(updated->storage.array);
    const struct array_dim *dim = &updated->storage.array->dims[d];
    return dim->words * dim->banks / updated->dims[d].lanes;
}

/* Gives up on the slabs of an array that would need too many at once. Its writers then take turns. */
static bool drop_slabs(struct timetable *tt)
{
    enum { MOST_SLABS = 8 };
    VEC_EACH(s, tt->pl->statements)
        if (tt->in_slabs[s->id] && live_beats(tt, s->storage.array) > MIN(MOST_SLABS, slab_count(s) - 1)) {
            tt->in_slabs[s->id] = false;
            return true;
        }
    return false;
}

void timetable_draw(struct timetable *tt)
{
    VEC_EACH(s, tt->pl->statements)
        tt->in_slabs[s->id] = s->kind == STATEMENT_UPDATED && is_written_in_slabs(s);
    do
        draw_once(tt);
    while (drop_slabs(tt));
}

struct timetable *timetable_new(struct planner *pl)
{
    struct timetable *tt = NEW(pl->arena, struct timetable);
    *tt = (struct timetable){.pl = pl,
                             .slots = NEW_ARRAY(pl->arena, struct slot, pl->phase->stages.count),
                             .in_slabs = NEW_ARRAY(pl->arena, bool, pl->statement_count)};
    timetable_draw(tt);
    return tt;
}

double timetable_clocks(struct timetable *tt)
{
    set_lags(tt);
    VEC_EACH(stage, tt->pl->phase->stages)
        slot_of(tt, stage)->start = 0;
    start_early(tt);
    double end = 0;
    VEC_EACH(stage, tt->pl->phase->stages) {
        const struct slot *slot = slot_of(tt, stage);
        double clocks = ((double)stage->loops[stage->progress_loop].range.hi + 1) * slot->period;
        end = fmax(end, slot->start + clocks + stage->tail * (stage_interval(stage) - 1) + latency_of(tt, stage));
    }
    return end;
}
