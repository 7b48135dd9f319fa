/* Line buffers and window registers.
 *
 * A window is built from the outermost loop in. Along each loop, a stream of values is delayed by whole iterations, a
 * multiplexer picks the tap that the reader wants, and the result is the stream for the next loop in. So a border
 * costs one multiplexer for each row of a stencil, not one for each point. In a padded window the multiplexers lie
 * between the delays, and the one at the far border is only a register that holds its value. */
#include "hls/pipeliner/pipeliner.h"
#include "hls/stages/stages.h"

#include <stdlib.h>

/* Longer stretches between the taps in use get a RAM of their own. */
enum { MOST_PACKED_ROWS = 8 };

/* Delay lines that move in step share their RAMs, and the counter that addresses them. */
struct rack {
    struct net *position;
    struct map stores;
};

/* The delays of one statement along one loop. */
struct delay_line {
    VEC(int64_t) taps; /* those in use, ascending */
    int64_t depth;     /* the values in one iteration */
    struct rack *rack;
};

/* The values of `source` in given lanes of the loops up to `loop`, picked along the loops outside that.
 * It is a key of a map, so it has no padding before the end of `tap`. */
struct window_stream {
    datum fill;
    const struct statement *source;
    const struct pick *picks[MAX_DIMS];
    int index, loop;
    int lanes[MAX_DIMS]; /* by dimension */
    int64_t tap;
};

struct feedback {
    struct window_stream from;
    struct store *store;
    struct net *column;
};

struct windows {
    struct map lines, racks, long_delays, columns, index_words;
    int *heights; /* by statement: the longest chain of statements that leads to it */
    VEC(struct feedback) feedbacks;
};

static struct windows *windows_of(struct lowering *l)
{
    if (!l->windows)
        l->windows = NEW(l->builder->arena, struct windows);
    return l->windows;
}

static int compare_taps(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void collect_taps(struct lowering *l, const struct window_read *window, int loop, struct delay_line *line)
{
    const struct statement *reader = window->reader;
    int dim = reader->schedule.axes[loop].dim;
    for (int lane = 0; lane < (dim < 0 ? 1 : reader->dims[dim].lanes); lane++)
        VEC_EACH(choice, window->picks[loop][lane]->choices)
            if (choice.tap > 0)
                VEC_PUSH(l->builder->arena, line->taps, choice.tap);
}

/* How many taps, from tap 1 on, a padded window needs whether or not they are read. */
static int64_t padded_taps(const struct padding *padding)
{
    return padding->before ? padding->before + 1 : padding->after > 0;
}

/* For the item of statement `s`: the loops inside `loop` are at their last steps. */
static struct net *inner_ends(struct lowering *l, const struct statement *s, int loop)
{
    if (!l->stage->tail || !loop)
        return pipeline_source(l->pipeline, l->nest->ends[loop]);
    return late_ends(&l->control, loop, s->schedule.lag);
}

static struct net *inner_shifts(struct lowering *l, const struct statement *s, int loop)
{
    return all_axes(l, s, offsetof(struct axis, shifts), loop, "window_shifts");
}

static struct net *count_with_reset(struct lowering *l, const char *name, int64_t most, struct net *enable,
                                    struct store **store)
{
    *store = pipeline_store(l->pipeline, name, 1, NULL, enable, (struct hazard){0, 1});
    struct net *count = store_column(*store, name, (struct range){0, most});
    store_reset(*store, count, 0);
    return count;
}

/* Where the present value lies in an iteration. At an input the loop's own counter is at hand. Deeper in the pipeline,
 * counting anew is cheaper than carrying that along. */
static struct net *line_position(struct lowering *l, const struct statement *s, int loop, int64_t depth)
{
    struct module *g = l->graph;
    struct net *shifts = inner_shifts(l, s, loop);
    if (depth == 1)
        return net_const(g, 0);
    if (s->kind == STATEMENT_INPUT && loop == 1 && (l->stage->tail || net_is_const(shifts, NULL)))
        return pipeline_source(l->pipeline, l->nest->counters[0].value);
    struct store *store = NULL;
    const char *name = copy_name(l->copy, arena_format(l->builder->arena, "%s_position", s->name));
    struct net *position = count_with_reset(l, name, depth - net_is_const(shifts, NULL), net_const(g, 1), &store);
    store_set(store, position, net_mux(g, inner_ends(l, s, loop), net_const(g, 0), net_add(g, position, shifts)));
    return net_assume(g, position, (struct range){0, depth - 1});
}

static int height_of(struct lowering *l, const struct statement *s)
{
    struct windows *windows = windows_of(l);
    if (windows->heights)
        return windows->heights[s->id];
    int count = 0;
    VEC_EACH(member, l->stage->statements)
        count = MAX(count, member->id + 1);
    int *heights = windows->heights = NEW_ARRAY(l->builder->arena, int, count);
    VEC_EACH(source, l->stage->statements)
        VEC_EACH(use, source->storage.window_reads)
            if (use->reader != source)
                heights[use->reader->id] = MAX(heights[use->reader->id], heights[source->id] + 1);
    return heights[s->id];
}

/* Statements of one height do not read each other, and are ready at about the same level. So their rows can lie side by
 * side in one word, which fills block RAMs better. */
static struct rack *rack_of(struct lowering *l, const struct statement *s, int loop, int64_t depth)
{
    bool is_alone = !loop || s->is_recurrence || s->storage.keeps_window;
    int64_t key[] = {is_alone ? -1 - s->id : height_of(l, s), loop, depth, inner_shifts(l, s, loop)->id,
                     s->schedule.lag};
    void **slot = map_slot(l->builder->arena, &windows_of(l)->racks, key, sizeof key);
    if (!*slot)
        *slot = arena_copy(l->builder->arena, &(struct rack){.position = line_position(l, s, loop, depth)},
                           sizeof(struct rack));
    return *slot;
}

static struct delay_line *line_of(struct lowering *l, const struct statement *s, int loop)
{
    int key[] = {s->id, loop};
    void **slot = map_slot(l->builder->arena, &windows_of(l)->lines, key, sizeof key);
    if (*slot)
        return *slot;
    struct delay_line *line = *slot = NEW(l->builder->arena, struct delay_line);
    VEC_EACH(use, s->storage.window_reads)
        collect_taps(l, use, loop, line);
    for (int64_t tap = 1; line->taps.count && tap <= padded_taps(&s->schedule.axes[loop].padding); tap++)
        VEC_PUSH(l->builder->arena, line->taps, tap);
    if (line->taps.count)
        qsort(line->taps.at, (size_t)line->taps.count, sizeof *line->taps.at, compare_taps);
    line->depth = 1;
    for (int inner = 0; inner < loop; inner++)
        line->depth = MIN(line->depth * MAX(s->schedule.axes[inner].shift_count, 1), INT32_MAX);
    line->rack = rack_of(l, s, loop, line->depth);
    return line;
}

/* A reduction that is also a recurrence reads its window from its first step on, and writes it at its last. */
static int64_t steps_read_early(const struct lowering *l, const struct statement *s)
{
    int loops = 0;
    for (int d = s->rank; d < s->dim_count && s->is_recurrence; d++)
        loops = MAX(loops, statement_loop(s, d) + 1);
    return stage_least_steps(l->stage, loops) - 1;
}

/* The store that delays by `span` iterations; or, for a span of TAP_FIRST or TAP_LAST, holds that one. */
static struct store *store_of(struct lowering *l, const struct statement *s, int loop, int64_t span)
{
    struct module *g = l->graph;
    struct delay_line *line = line_of(l, s, loop);
    const struct axis *axis = &s->schedule.axes[loop];
    const char *name =
        copy_name(l->copy, arena_format(l->builder->arena, "%s_%s", s->name, line->depth > 1 ? "lines" : "window"));
    struct net *moves = evaluate(&l->control, span > 0 ? axis->shifts : axis->active);
    if (span > 0 && !loop && l->stage->tail)
        moves = net_const(g, 1); /* on idle steps too */
    if (span < 0)
        moves = net_and(g, moves, evaluate(&l->control, span == TAP_FIRST ? axis->is_first : axis->is_last));
    span = MAX(span, 1);
    /* Along a row each statement has registers of its own, but long delays share a RAM as rows do. */
    bool is_long = !loop && span > 1;
    int64_t key[] = {span, moves->id, is_long ? height_of(l, s) : 0};
    void **slot =
        map_slot(l->builder->arena, is_long ? &windows_of(l)->long_delays : &line->rack->stores, key, sizeof key);
    if (*slot)
        return *slot;
    struct net *address = line->rack->position;
    if (span > 1) {
        struct store *turns = NULL;
        struct net *turn = count_with_reset(l, arena_format(l->builder->arena, "%s_turn", name), span - 1,
                                            net_and(g, moves, inner_ends(l, s, loop)), &turns);
        store_set(
            turns, turn,
            net_mux(g, net_eq(g, turn, net_const(g, span - 1)), net_const(g, 0), net_add(g, turn, net_const(g, 1))));
        address = net_add(g, address, net_mul(g, turn, net_const(g, line->depth)));
    }
    *slot = pipeline_store(
        l->pipeline, name, line->depth * span, line->depth * span > 1 ? address : NULL,
        net_and(g, inner_shifts(l, s, loop), moves),
        (struct hazard){loop, MAX(stage_least_steps(l->stage, loop) * span - steps_read_early(l, s), 1)});
    return *slot;
}

/* The tap from which the next delay leads to `tap`. */
static int64_t previous_tap(const struct delay_line *line, int64_t tap)
{
    int64_t previous = 0;
    VEC_EACH(used, line->taps)
        previous = used < tap ? used : previous;
    bool is_used = line->taps.count && bsearch(&tap, line->taps.at, (size_t)line->taps.count, sizeof tap, compare_taps);
    return is_used && tap - previous > (line->depth > 1 ? MOST_PACKED_ROWS : LONGEST_REGISTER_CHAIN) ? previous
                                                                                                     : tap - 1;
}

static struct net *picked(struct lowering *l, const struct window_stream *stream, int loop);

static void note_column(struct lowering *l, const struct window_stream *stream, int64_t depth, struct range range)
{
    const struct statement *s = stream->source;
    const struct delay_line *line = line_of(l, s, stream->loop);
    const char *reason = arena_format(l->builder->arena, "read up to %lld back along %s",
                                      line->taps.count ? (long long)line->taps.at[line->taps.count - 1] : 1,
                                      l->stage->loops[stream->loop].name);
    builder_note_buffer(l->builder, s->name, "line buffer", reason, depth > 1 ? depth * range_bits(range) : 0);
}

static struct net *tapped(struct lowering *l, const struct window_stream *stream);

static struct net *padding_fill(struct lowering *l, const struct window_stream *stream)
{
    const struct statement *s = stream->source;
    return net_const(l->graph, value_number(s->types[stream->index], s->schedule.axes[stream->loop].padding.fill));
}

/* The first delay of a window that repeats its edge feeds itself. */
static bool holds_edge(const struct window_stream *stream)
{
    const struct padding *padding = &stream->source->schedule.axes[stream->loop].padding;
    return stream->tap == 1 && padding->after && !padding->has_fill;
}

/* As `in_y2`, which is `in` two iterations of y ago. */
static const char *tap_name(struct lowering *l, const struct statement *s, int loop, int64_t tap)
{
    const char *along = l->stage->loops[loop].name;
    const char *edge = tap == TAP_FIRST ? "first" : tap == TAP_LAST ? "last" : "fill";
    return tap < 0 ? arena_format(l->builder->arena, "%s_%s_%s", s->name, along, edge)
                   : arena_format(l->builder->arena, "%s_%s%lld", s->name, along, (long long)tap);
}

static struct net *stored(struct lowering *l, const struct window_stream *stream)
{
    const struct statement *s = stream->source;
    void **slot = map_slot(l->builder->arena, &windows_of(l)->columns, stream,
                           offsetof(struct window_stream, tap) + sizeof stream->tap);
    if (*slot)
        return *slot;
    int section = enter_statement(l, s);
    struct delay_line *line = line_of(l, s, stream->loop);
    struct feedback feed = {.from = *stream};
    feed.from.tap = stream->tap < 0 ? 0 : previous_tap(line, stream->tap);
    feed.store = store_of(l, s, stream->loop, stream->tap - feed.from.tap);
    /* A recurrence's column is read before what goes into it can be built. */
    struct net *value = s->is_recurrence     ? NULL
                        : holds_edge(stream) ? picked(l, &feed.from, stream->loop + 1)
                                             : tapped(l, &feed.from);
    wide fill = value_number(s->types[stream->index], stream->fill);
    struct range range =
        value ? net_range(value) : range_union(s->bounds[stream->index].range, (struct range){fill, fill});
    const char *name = tap_name(l, s, stream->loop, stream->tap);
    *slot = feed.column = store_column(feed.store, copy_name(l->copy, name), range);
    if (s->storage.keeps_window)
        store_reset(feed.store, feed.column, 0);
    note_column(l, stream, line->depth * MAX(stream->tap - feed.from.tap, 1), range);
    if (value)
        store_set(feed.store, feed.column, holds_edge(stream) ? tapped(l, &feed.from) : value);
    else
        VEC_PUSH(l->builder->arena, windows_of(l)->feedbacks, feed);
    module_resume(l->graph, section);
    return feed.column;
}

static struct net *tapped(struct lowering *l, const struct window_stream *stream)
{
    const struct statement *s = stream->source;
    if (stream->tap == TAP_FILL)
        return net_const(l->graph, value_number(s->types[stream->index], stream->fill));
    const struct padding *padding = &s->schedule.axes[stream->loop].padding;
    struct net *value = stream->tap ? stored(l, stream) : picked(l, stream, stream->loop + 1);
    if (stream->tap ? stream->tap < 2 || stream->tap > padding->before + 1 : !padding->after)
        return value;
    struct window_stream newest = *stream;
    newest.tap = 1;
    struct net *edge = padding->has_fill ? padding_fill(l, stream) : stored(l, &newest);
    struct net *is_outside = evaluate(&l->control, stream->tap ? padding->is_early : padding->is_past);
    int section = enter_statement(l, s);
    value = net_describe(net_mux(l->graph, is_outside, edge, value), "%s_padded",
                         copy_name(l->copy, tap_name(l, s, stream->loop, stream->tap)));
    module_resume(l->graph, section);
    return value;
}

static bool has_fill(const struct window_stream *stream, int from, int count)
{
    for (int loop = from; loop < count; loop++)
        VEC_EACH(choice, stream->picks[loop]->choices)
            if (choice.tap == TAP_FILL)
                return true;
    return false;
}

/* Where the words are kept for the index at which a pick reads `source`. */
static void **index_words_of(struct lowering *l, const struct statement *source, const struct pick *pick)
{
    int key[] = {source->id, pick->id};
    return map_slot(l->builder->arena, &windows_of(l)->index_words, key, sizeof key);
}

/* The stream, picked along `loop` and the loops outside it. */
static struct net *picked(struct lowering *l, const struct window_stream *stream, int loop)
{
    const struct statement *s = stream->source;
    if (loop >= l->stage->loop_count)
        return statement_value(l, s, stream->lanes, stream->index);
    struct window_stream outer = *stream;
    outer.loop = loop;
    outer.picks[loop] = NULL;
    const struct pick *pick = stream->picks[loop];
    struct net *value = net_const(l->graph, s->bounds[stream->index].range.lo);
    for (int i = pick->choices.count - 1; i >= 0; i--) {
        const struct choice *choice = &pick->choices.at[i];
        if (s->schedule.axes[loop].dim >= 0)
            outer.lanes[s->schedule.axes[loop].dim] = choice->lane;
        outer.tap = choice->tap;
        outer.fill = choice->tap == TAP_FILL || has_fill(stream, loop + 1, l->stage->loop_count) ? stream->fill : 0;
        struct net *chosen = tapped(l, &outer);
        if (!choice->condition) {
            value = chosen;
            continue;
        }
        term_describe(l, choice->condition, "%s_is_picked", tap_name(l, s, loop, choice->tap));
        value = net_mux(l->graph, evaluate(&l->control, choice->condition), chosen, value);
        net_describe(value, "%s_at_%s", copy_name(l->copy, s->name), (const char *)*index_words_of(l, s, pick));
    }
    return value;
}

struct net *window_read(struct lane *lane, const struct term *read)
{
    const struct statement *reader = lane->statement;
    const struct window_read *window = statement_window(reader, read);
    struct window_stream stream = {.source = read->source, .index = read->index, .fill = read->value};
    for (int loop = 0; loop < lane->lowering->stage->loop_count; loop++) {
        int dim = reader->schedule.axes[loop].dim, source_dim = read->source->schedule.axes[loop].dim;
        stream.picks[loop] = window->picks[loop][dim < 0 ? 0 : lane->lanes[dim]];
        bool has_index = source_dim >= 0 && source_dim < read->count;
        *index_words_of(lane->lowering, read->source, stream.picks[loop]) =
            (void *)(has_index ? index_words(lane, read->args[source_dim]) : "index");
    }
    return picked(lane->lowering, &stream, 0);
}

void windows_close(struct lowering *l)
{
    VEC_EACH(feed, windows_of(l)->feedbacks)
        store_set(feed.store, feed.column, tapped(l, &feed.from));
}
