/* Fuses statements into stages.
 *
 * Two groups of statements share one loop nest if every read between them can stream, the reads agree on which loops
 * correspond and at what ratio, no third group lies between them, and the nest is hardly longer than either's was. */
#include "polyhedral/stages/parts.h"

#include <math.h>

/* Fusing a stencil may always add so many steps to a loop, however short the loop is. */
enum { STENCIL_LAG = 64 };

struct group {
    statement_list members; /* producers first */
    int loop_count;
    double lengths[MAX_DIMS]; /* of its loops, lags included, in the loops' units */
    double volume;            /* its clocks, without lags */
    int visit;
};

struct fusion {
    struct planner *pl;
    struct group **groups; /* by statement */
    int *places;           /* by statement: in pl->statements */
    double *shifts;        /* by statement, along the loop being measured */
    int visit;
};

/* How the loops of the group `inner` lie among those of `outer`. */
struct merger {
    struct group *outer, *inner;
    int loops[MAX_DIMS];
    struct ratio units[MAX_DIMS];
};

static bool is_scheduled(const struct statement *s)
{
    return s->kind != STATEMENT_TABLE && s->kind != STATEMENT_UPDATED;
}

/* The writer that must finish before `s` begins, through an array that it reads or writes. */
static struct statement *writer_before(const struct statement *s, const struct statement *array)
{
    int at = 0;
    while (at < array->scatters.count && array->scatters.at[at] != s)
        at++;
    return at ? array->scatters.at[at - 1] : NULL;
}

static statement_list statement_producers(struct planner *pl, const struct statement *s)
{
    statement_list producers = {0};
    if (s->target && writer_before(s, s->target))
        VEC_PUSH(pl->arena, producers, writer_before(s, s->target));
    VEC_EACH(read, s->reads) {
        struct statement *source = read->source;
        if (reads_itself(s, read) || source->kind == STATEMENT_TABLE)
            continue;
        source = source->kind == STATEMENT_UPDATED ? writer_before(s, source) : source;
        if (!producers.count || producers.at[producers.count - 1] != source)
            VEC_PUSH(pl->arena, producers, source);
    }
    return producers;
}

static int loop_in(const struct fusion *f, const struct merger *m, const struct statement *s, int dim)
{
    return f->groups[s->id] == m->inner ? m->loops[s->schedule.loops[dim]] : s->schedule.loops[dim];
}

static struct ratio scale_in(const struct fusion *f, const struct merger *m, const struct statement *s, int dim)
{
    struct ratio scale = s->schedule.scales[dim];
    return f->groups[s->id] == m->inner ? ratio_times(scale, m->units[s->schedule.loops[dim]]) : scale;
}

static int dim_in(const struct fusion *f, const struct merger *m, const struct statement *s, int loop)
{
    for (int d = 0; d < s->dim_count; d++)
        if (loop_in(f, m, s, d) == loop)
            return d;
    return -1;
}

static bool is_merged(const struct fusion *f, const struct merger *m, const struct statement *s)
{
    return f->groups[s->id] && (f->groups[s->id] == m->outer || f->groups[s->id] == m->inner);
}

static bool match_read(struct fusion *f, struct merger *m, struct statement *s, const struct term *read)
{
    if (!read_can_stream(f->pl, s, read))
        return false;
    for (int d = 0; d < read->count; d++) {
        const struct stride *stride = read_stride(f->pl, s, read, d);
        if (stride->dim < 0)
            continue;
        int loops[] = {s->schedule.loops[stride->dim], read->source->schedule.loops[d]};
        struct ratio scales[] = {s->schedule.scales[stride->dim],
                                 ratio_times(read->source->schedule.scales[d], stride->slope)};
        int inner = f->groups[s->id] == m->inner ? 0 : 1;
        struct ratio unit = ratio_over(scales[!inner], scales[inner]);
        int at = loops[inner];
        if (m->loops[at] >= 0 && (m->loops[at] != loops[!inner] || !ratio_equal(m->units[at], unit)))
            return false;
        m->loops[at] = loops[!inner];
        m->units[at] = unit;
    }
    return true;
}

/* The colour channels of one definition that all read at a computed index, and so from arrays. In one stage they share
 * that index, and one chase can fold their arrays. */
static bool are_twins(struct planner *pl, struct statement *a, const struct statement *b)
{
    bool is_alike = a->kind == b->kind && (a->kind == STATEMENT_MAP || a->kind == STATEMENT_REDUCE) && a->definition &&
                    a->definition == b->definition && a->dim_count == b->dim_count && phase_is_streaming(pl->phase);
    for (int d = 0; d < a->dim_count && is_alike; d++)
        is_alike = a->dims[d].func_dim == b->dims[d].func_dim && a->dims[d].lo == b->dims[d].lo &&
                   a->dims[d].hi == b->dims[d].hi && a->dims[d].lanes == b->dims[d].lanes;
    VEC_EACH(read, a->reads)
        for (int d = 0; d < read->count && is_alike && read->source->kind != STATEMENT_TABLE; d++)
            if (!(read->args[d]->uses & (USES_STATEMENT | USES_TABLE)) &&
                index_form(pl, a, read->args[d])->uses & USES_UNKNOWN)
                return true;
    return false;
}

static void match_twins(struct fusion *f, struct merger *m, const struct statement *a, const struct statement *b)
{
    const struct statement *inner = f->groups[a->id] == m->inner ? a : b;
    const struct statement *outer = inner == a ? b : a;
    for (int d = 0; d < a->dim_count; d++) {
        m->loops[inner->schedule.loops[d]] = outer->schedule.loops[d];
        m->units[inner->schedule.loops[d]] = ratio_over(outer->schedule.scales[d], inner->schedule.scales[d]);
    }
}

static bool match_loops(struct fusion *f, struct merger *m, statement_list members)
{
    VEC_EACH(s, members) {
        VEC_EACH(read, s->reads)
            if (is_merged(f, m, read->source) && f->groups[read->source->id] != f->groups[s->id] &&
                !match_read(f, m, s, read))
                return false;
        VEC_EACH(producer, s->notes->producers)
            if (producer->kind == STATEMENT_SCATTER && is_merged(f, m, producer))
                return false;
    }
    for (int l = 0; l < m->inner->loop_count; l++)
        if (m->loops[l] < 0 || (l && m->loops[l] <= m->loops[l - 1]))
            return false;
    return true;
}

/* Whether `group` depends, through groups outside the merger, on one of the two. */
static bool leads_back(struct fusion *f, const struct merger *m, struct group *group)
{
    group->visit = f->visit;
    bool is_outside = group != m->outer && group != m->inner;
    VEC_EACH(s, group->members)
        VEC_EACH(producer, s->notes->producers) {
            struct group *next = f->groups[producer->id];
            if (is_merged(f, m, producer) ? is_outside : next->visit != f->visit && leads_back(f, m, next))
                return true;
        }
    return false;
}

/* ---- The length of a merged loop, in real numbers. schedule.c later finds the exact steps. ---- */

struct measure {
    double start, end, longest, step;
    double swaps; /* the lags of butterflies, which no array would shorten, and which rows can overlap */
    bool has_broadcast, fails;
};

static double time_of(struct fusion *f, const struct merger *m, const struct statement *s, int dim, wide position)
{
    return f->shifts[s->id] + (dim < 0 ? 0 : ratio_value(scale_in(f, m, s, dim)) * (double)position);
}

/* The earliest shift of `s` that a read allows. */
static double shift_for(struct fusion *f, const struct merger *m, struct statement *s, const struct term *read,
                        int loop, struct measure *measure)
{
    const struct statement *source = read->source;
    int own = dim_in(f, m, s, loop);
    int theirs = dim_in(f, m, source, loop);
    if (theirs >= 0 && theirs < source->rank) {
        const struct stride *stride = read_stride(f->pl, s, read, theirs);
        measure->fails |= stride->dim != own;
        return time_of(f, m, source, theirs, stride->deviation.hi);
    }
    double ready = time_of(f, m, source, theirs, theirs < 0 ? 0 : dim_positions(f->pl, &source->dims[theirs]).hi);
    if (own < 0)
        return ready;
    measure->has_broadcast = true;
    return ready - ratio_value(scale_in(f, m, s, own)) * (double)dim_positions(f->pl, &s->dims[own]).lo;
}

static struct measure measure_loop(struct fusion *f, const struct merger *m, statement_list members, int loop)
{
    struct measure measure = {.start = INFINITY, .end = -INFINITY, .step = INFINITY};
    VEC_EACH(s, members) {
        int dim = dim_in(f, m, s, loop);
        struct range positions = dim < 0 ? (struct range){0, -1} : dim_positions(f->pl, &s->dims[dim]);
        double scale = dim < 0 ? 0 : ratio_value(scale_in(f, m, s, dim));
        double shift = -INFINITY;
        VEC_EACH(read, s->reads)
            if (read->source != s && is_merged(f, m, read->source))
                shift = fmax(shift, shift_for(f, m, s, read, loop, &measure));
        f->shifts[s->id] = isinf(shift) ? -scale * (double)positions.lo : shift;
        measure.start = fmin(measure.start, time_of(f, m, s, dim, positions.lo));
        measure.end = fmax(measure.end, time_of(f, m, s, dim, positions.hi + 1));
        measure.longest = fmax(measure.longest, scale * (double)(positions.hi - positions.lo + 1));
        if (dim < 0)
            continue;
        measure.step = fmin(measure.step, scale * s->dims[dim].lanes);
        measure.swaps += scale * (double)s->dims[dim].swap;
    }
    return measure;
}

/* How much the slow recurrences that a loop carries stretch its iterations of so many steps. They stretch them all,
 * even those in which they have no work. */
static double slowdown(struct fusion *f, const struct merger *m, statement_list members, int loop, double steps)
{
    double factor = 1;
    VEC_EACH(s, members) {
        int dim = dim_in(f, m, s, loop);
        if (dim >= 0 && steps_recur_along(s, dim))
            factor = fmax(factor, (double)s->schedule.steps_wanted / steps);
    }
    return factor;
}

/* Fills in the lengths and the volume of `merged`, and says whether they are acceptable. */
static bool measure_group(struct fusion *f, const struct merger *m, struct group *merged)
{
    bool is_good = true;
    double steps = 1;
    merged->volume = 1;
    for (int l = 0; l < merged->loop_count; l++) {
        struct measure measure = measure_loop(f, m, merged->members, l);
        double before = fmax(measure.longest, m->outer->lengths[l]);
        for (int i = 0; m->inner && i < m->inner->loop_count; i++)
            before = fmax(before, m->loops[i] == l ? m->inner->lengths[i] * ratio_value(m->units[i]) : 0);
        merged->lengths[l] = measure.end - measure.start;
        is_good &= !measure.fails && merged->lengths[l] <= 1.125 * before + measure.swaps +
                                                               (measure.has_broadcast ? 2 : STENCIL_LAG) * measure.step;
        double factor = slowdown(f, m, merged->members, l, steps);
        steps *= factor * ceil(measure.longest / measure.step);
        merged->volume *= factor * (ceil(measure.longest / measure.step) + 1);
    }
    return is_good && (!m->inner || steps <= 1.125 * fmax(m->outer->volume, m->inner->volume));
}

static statement_list merged_members(struct fusion *f, statement_list a, statement_list b)
{
    statement_list all = {NEW_ARRAY(f->pl->arena, struct statement *, a.count + b.count), 0, a.count + b.count};
    for (int i = 0, j = 0; i < a.count || j < b.count;)
        all.at[all.count++] =
            j == b.count || (i < a.count && f->places[a.at[i]->id] < f->places[b.at[j]->id]) ? a.at[i++] : b.at[j++];
    return all;
}

static bool try_merging(struct fusion *f, struct statement *s, struct statement *producer)
{
    struct group *a = f->groups[producer->id];
    struct group *b = f->groups[s->id];
    if (a == b || s->schedule.is_systolic || producer->schedule.is_systolic || s->schedule.jumps ||
        producer->schedule.jumps || s->schedule.depth != producer->schedule.depth)
        return false;
    struct merger m = {.outer = a->loop_count >= b->loop_count ? a : b,
                       .inner = a->loop_count >= b->loop_count ? b : a};
    struct group merged = {.members = merged_members(f, a->members, b->members), .loop_count = m.outer->loop_count};
    f->visit++;
    for (int l = 0; l < m.inner->loop_count; l++)
        m.loops[l] = -1;
    if (are_twins(f->pl, s, producer))
        match_twins(f, &m, s, producer);
    if (!match_loops(f, &m, merged.members) || leads_back(f, &m, a) || leads_back(f, &m, b) ||
        !measure_group(f, &m, &merged))
        return false;
    VEC_EACH(member, m.inner->members) {
        for (int d = 0; d < member->dim_count; d++) {
            member->schedule.scales[d] = scale_in(f, &m, member, d);
            member->schedule.loops[d] = loop_in(f, &m, member, d);
        }
        f->groups[member->id] = m.outer;
    }
    *m.outer = merged;
    return true;
}

static void start_group(struct fusion *f, struct statement *s)
{
    struct group *group = f->groups[s->id] = NEW(f->pl->arena, struct group);
    VEC_PUSH(f->pl->arena, group->members, s);
    group->loop_count = s->dim_count;
    for (int l = 0; l < s->dim_count; l++) {
        s->schedule.loops[s->schedule.order[l]] = l;
        s->schedule.scales[l] = (struct ratio){1, 1};
    }
    s->notes->producers = statement_producers(f->pl, s);
    measure_group(f, &(struct merger){.outer = group}, group);
}

/* Adds the group's stage after those that it depends on. */
static void make_stage(struct fusion *f, struct group *group)
{
    struct planner *pl = f->pl;
    if (group->members.at[0]->schedule.stage)
        return;
    struct stage *stage = NEW(pl->arena, struct stage);
    stage->loop_count = MAX(group->loop_count, 1);
    stage->depth = group->members.at[0]->schedule.depth;
    VEC_EACH(s, group->members) {
        s->schedule.stage = stage;
        stage->name = s->name;
        VEC_PUSH(pl->arena, stage->statements, s);
    }
    VEC_EACH(s, group->members)
        VEC_EACH(producer, s->notes->producers)
            make_stage(f, f->groups[producer->id]);
    stage->id = pl->phase->stages.count;
    VEC_PUSH(pl->arena, pl->phase->stages, stage);
}

bool fuse_statements(struct planner *pl)
{
    struct fusion f = {.pl = pl,
                       .groups = NEW_ARRAY(pl->arena, struct group *, pl->statement_count),
                       .places = NEW_ARRAY(pl->arena, int, pl->statement_count),
                       .shifts = NEW_ARRAY(pl->arena, double, pl->statement_count)};
    for (int i = 0; i < pl->statements.count; i++) {
        struct statement *s = pl->statements.at[i];
        f.places[s->id] = i;
        if (!is_scheduled(s))
            continue;
        start_group(&f, s);
        /* One merger can make another possible, by matching more loops or by taking in a group that lay between the
         * two. */
        for (bool merged = true; merged;) {
            merged = false;
            VEC_EACH(producer, s->notes->producers)
                merged |= try_merging(&f, s, producer);
        }
        for (int earlier = 0; earlier < i && f.groups[s->id]->members.count == 1; earlier++)
            if (are_twins(pl, s, pl->statements.at[earlier]))
                try_merging(&f, s, pl->statements.at[earlier]);
    }
    VEC_EACH(s, pl->statements)
        if (is_scheduled(s))
            make_stage(&f, f.groups[s->id]);
    return diag_ok(pl->diag);
}
