/* Addressed memory: the arrays between stages, and those that are updated in place. */
#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"
#include "hls/stages/sources.h"

#include <string.h>

/* Two writes can be under way that a read does not see yet: one during the read, and one during the update. */
enum { FORWARDED_WRITES = 2 };

/* A word holds the packed lanes, each with the values that are read. */
struct banks {
    struct memory **memories;
    int *offsets; /* of each value in a lane */
    int count, lane_bits;
    int64_t words; /* in one copy */
};

static int lane_bits(const struct plan_array *array, int *offsets)
{
    int bits = 0;
    for (int i = 0; i < array->values->value_count; i++) {
        if (offsets)
            offsets[i] = bits;
        bits += array->holds[i] ? range_bits(array->values->bounds[i].range) : 0;
    }
    return bits;
}

double array_bits(const struct plan_array *array)
{
    double bits = (double)array->copies * lane_bits(array, NULL);
    for (int d = 0; d < array->values->rank; d++)
        bits *= (double)array->dims[d].words * array->dims[d].banks;
    return bits;
}

static struct banks *banks_of(struct lowering *l, const struct plan_array *array)
{
    struct builder *b = l->builder;
    const struct statement *s = array->values;
    void **slot = map_slot(b->arena, &l->copy->arrays, &s->id, sizeof s->id);
    if (*slot)
        return *slot;
    struct banks *banks = *slot = NEW(b->arena, struct banks);
    banks->offsets = NEW_ARRAY(b->arena, int, s->value_count);
    banks->lane_bits = lane_bits(array, banks->offsets);
    banks->words = 1;
    int counts[2] = {1, 1}; /* memories, and lanes in a word */
    for (int d = 0; d < s->rank; d++) {
        counts[array->dims[d].is_packed] *= array->dims[d].banks;
        banks->words *= array->dims[d].words;
    }
    int64_t depth = MAX(banks->words * array->copies, 2);
    banks->count = counts[0];
    banks->memories = NEW_ARRAY(b->arena, struct memory *, counts[0]);
    for (int i = 0; i < counts[0]; i++) {
        const char *name = counts[0] > 1 ? arena_format(b->arena, "%s_bank%d", s->name, i)
                                         : arena_format(b->arena, "%s_buffer", s->name);
        banks->memories[i] = memory_new(b->top, copy_name(l->copy, name), counts[1] * banks->lane_bits, depth);
    }
    builder_note_buffer(b, s->name, "memory", array->reason, depth * counts[0] * counts[1] * banks->lane_bits);
    return banks;
}

/* Which memory, or with `packed` which lane of a word, these banks of each dimension make. */
static int bank_number(const struct plan_array *array, const int *bank, bool packed)
{
    int number = 0;
    for (int d = array->values->rank - 1; d >= 0; d--)
        if (array->dims[d].is_packed == packed)
            number = number * array->dims[d].banks + bank[d];
    return number;
}

static struct net *address_of(struct lowering *l, const struct plan_array *array, struct net *const *words)
{
    struct module *g = l->graph;
    struct net *address = net_const(g, 0);
    int64_t stride = 1;
    for (int d = 0; d < array->values->rank; d++) {
        const struct array_dim *dim = &array->dims[d];
        struct range range = net_range(words[d]);
        struct net *word =
            net_assume(g, words[d], (struct range){0, dim->is_folded ? MAX(range.hi, 0) : dim->words - 1});
        word = dim->is_folded ? net_mod_const(g, word, dim->words) : word;
        address = net_add(g, address, net_mul(g, word, net_const(g, stride)));
        stride *= dim->words;
    }
    if (array->copies == 1)
        return address;
    return net_add(g, address, net_mul(g, net_slice(g, stage_round(l, array->depth), 0, 1), net_const(g, stride)));
}

/* ---- Reading ---- */

/* Where an index lies in one dimension: in bank first + step * choice. */
struct whereabouts {
    int first, step, count;
    struct net *choice;
    struct net *word;    /* the same in every bank; or NULL, and then */
    struct term *anchor; /* the position from which all lanes of the reader read one word of each bank */
};

static struct term *position_of(struct terms *t, const struct plan_array *array, int d, struct term *index)
{
    return index_plus(t, statement_position(t, &array->values->dims[d], index), -array->dims[d].lowest);
}

/* The least position that any lane reads, provided that this lane's lies fewer than `banks` beyond it. Else NULL. */
static struct term *find_anchor(struct lane *lane, struct term *position, int banks)
{
    struct terms *t = lane->lowering->builder->terms;
    const struct statement *s = lane->statement;
    struct term *own = lane_control(lane, position);
    int64_t behind = 0;
    bool has_lanes = false;
    for (int d = 0; d < s->dim_count; d++) {
        if (!(position->coords >> d & 1) || s->dims[d].lanes == 1)
            continue;
        int lanes[MAX_DIMS];
        int64_t farthest = 0;
        memcpy(lanes, lane->lanes, sizeof lanes);
        for (int end = 0; end < 2; end++) {
            int64_t distance = 0;
            lanes[d] = end * (s->dims[d].lanes - 1);
            if (!term_is_number(index_sub(t, own, lane_control(lane_of(lane->lowering, s, lanes), position)),
                                &distance))
                return NULL;
            farthest = MAX(farthest, distance);
        }
        behind += farthest;
        has_lanes = true;
    }
    return has_lanes && behind < banks ? index_plus(t, own, -behind) : NULL;
}

static struct whereabouts locate(struct lane *lane, const struct plan_array *array, int d, struct term *index)
{
    struct lowering *l = lane->lowering;
    struct terms *t = l->builder->terms;
    int banks = array->dims[d].banks;
    struct term *position = position_of(t, array, d, index);
    if (position->uses & USES_DATA) {
        struct net *net = lower_term(lane, position);
        return (struct whereabouts){
            0, 1, banks, net_mod_const(l->graph, net, banks), net_div_const(l->graph, net, banks), NULL};
    }
    struct term *own = lane_control(lane, position);
    struct linear sum = linear_of(t, own);
    struct whereabouts at = {.step = banks};
    VEC_EACH(part, sum.parts)
        at.step = (int)gcd(at.step, part.factor);
    at.first = (int)(sum.constant - floor_div(sum.constant, at.step) * at.step);
    at.count = banks / at.step;
    at.choice = evaluate(&l->control, index_mod(t, index_div(t, own, at.step), at.count));
    at.anchor = at.count > 1 && !array->dims[d].is_packed ? find_anchor(lane, position, banks) : NULL;
    at.word = at.anchor ? NULL : evaluate(&l->control, index_div(t, own, banks));
    return at;
}

struct history {
    struct store *store;
    struct net *valid[FORWARDED_WRITES], *address[FORWARDED_WRITES], **values[FORWARDED_WRITES]; /* latest first */
    VEC(struct net *) reads;
};

struct access {
    struct lane *lane;
    const struct term *read;
    struct whereabouts at[MAX_RANK];
    int bank[MAX_RANK];
    struct net *words[MAX_RANK];
};

/* An address that is unique over all of an array's banks. */
static struct net *flat_address(struct lowering *l, const struct plan_array *array, struct net *bank,
                                struct net *address)
{
    return net_add(l->graph, address, net_mul(l->graph, bank, net_const(l->graph, banks_of(l, array)->words)));
}

/* A scatter's own latest writes may not have reached the RAM. */
static struct net *forwarded(struct lowering *l, struct history *history, struct net *address, int index,
                             struct net *value)
{

    for (int i = FORWARDED_WRITES - 1; i >= 0; i--) {
        struct net *hits = net_and(l->graph, history->valid[i], net_eq(l->graph, history->address[i], address));
        net_describe(hits, "%s_is_hit", history->address[i]->name);
        value = net_mux(l->graph, hits, history->values[i][index], value);
    }
    return value;
}

static struct net *read_bank(struct access *a)
{
    struct lowering *l = a->lane->lowering;
    const struct statement *source = a->read->source;
    const struct plan_array *array = source->storage.array;
    const struct banks *banks = banks_of(l, array);
    struct net *address = address_of(l, array, a->words);
    struct net *word = pipeline_read(l->pipeline, banks->memories[bank_number(array, a->bank, false)], address);
    if (!l->events.count || l->events.at[l->events.count - 1] != word)
        VEC_PUSH(l->builder->arena, l->events, word);
    if (source == a->lane->statement)
        VEC_PUSH(l->builder->arena, l->own_reads,
                 {source, word, statement_loop(source, read_ahead_dim(l->builder->terms, source, a->read))});
    int low = bank_number(array, a->bank, true) * banks->lane_bits + banks->offsets[a->read->index];
    struct net *value = decode(l->graph, word, low, source->bounds[a->read->index].range);
    if (source != a->lane->statement->target)
        return value;
    VEC_PUSH(l->builder->arena, a->lane->history->reads, word);
    address = flat_address(l, array, net_const(l->graph, bank_number(array, a->bank, false)), address);
    return forwarded(l, a->lane->history, address, a->read->index, value);
}

/* Selects along dimension d and those inside it. */
static struct net *select_bank(struct access *a, int d)
{
    if (d < 0)
        return read_bank(a);
    struct lowering *l = a->lane->lowering;
    struct terms *t = l->builder->terms;
    const struct whereabouts *at = &a->at[d];
    int banks = a->read->source->storage.array->dims[d].banks;
    struct net **choices = NEW_ARRAY(l->builder->arena, struct net *, at->count);
    for (int i = 0; i < at->count; i++) {
        a->bank[d] = at->first + i * at->step;
        a->words[d] =
            at->word ? at->word
                     : evaluate(&l->control, index_div(t, index_plus(t, at->anchor, banks - 1 - a->bank[d]), banks));
        choices[i] = select_bank(a, d - 1);
    }
    return net_choose(l->graph, at->choice, choices, at->count);
}

struct net *array_read(struct lane *lane, const struct term *read)
{
    struct access a = {.lane = lane, .read = read};
    for (int d = 0; d < read->count; d++)
        a.at[d] = locate(lane, read->source->storage.array, d, read->args[d]);
    return select_bank(&a, read->count - 1);
}

/* ---- Writing ---- */

struct word_parts {
    VEC(struct net *) nets;
    VEC(int) widths;
};

static void add_part(struct lowering *l, struct word_parts *parts, struct net *value, struct range range)
{
    VEC_PUSH(l->builder->arena, parts->nets, value);
    VEC_PUSH(l->builder->arena, parts->widths, range_bits(range));
}

static bool next_bank(const struct plan_array *array, int *bank, bool packed)
{
    for (int d = 0; d < array->values->rank; d++) {
        if (array->dims[d].is_packed != packed)
            continue;
        if (++bank[d] < array->dims[d].banks)
            return true;
        bank[d] = 0;
    }
    return false;
}

static struct net *word_for(struct lowering *l, const struct statement *s, int *bank)
{
    struct word_parts parts = {0};
    do {
        int lanes[MAX_DIMS] = {0};
        for (int d = 0; d < s->rank; d++)
            lanes[d] = bank[d] % s->dims[d].lanes;
        for (int i = 0; i < s->value_count; i++)
            if (s->storage.array->holds[i])
                add_part(l, &parts, statement_value(l, s, lanes, i), s->bounds[i].range);
    } while (next_bank(s->storage.array, bank, true));
    return net_concat(l->graph, parts.nets.at, parts.widths.at, parts.nets.count);
}

void array_write(struct lowering *l, const struct statement *s)
{
    struct terms *t = l->builder->terms;
    const struct plan_array *array = s->storage.array;
    struct net *words[MAX_RANK] = {0};
    struct term *turns[MAX_RANK]; /* which of a word's beats this is */
    for (int d = 0; d < s->rank; d++) {
        int beats = array->dims[d].banks / s->dims[d].lanes;
        struct term *beat =
            index_plus(t, s->schedule.axes[statement_loop(s, d)].beat, -array->dims[d].lowest / s->dims[d].lanes);
        words[d] = evaluate(&l->control, index_div(t, beat, beats));
        turns[d] = index_mod(t, beat, beats);
    }
    struct net *address = address_of(l, array, words);
    int bank[MAX_RANK] = {0};
    VEC(struct net *) writes = {0};
    do {
        struct net *enable = ALL_AXES(l, s, emits);
        for (int d = 0; d < s->rank; d++)
            enable = net_and(l->graph, enable,
                             evaluate(&l->control, term_eq(t, turns[d], index_const(t, bank[d] / s->dims[d].lanes))));
        struct memory *memory = banks_of(l, array)->memories[bank_number(array, bank, false)];
        VEC_PUSH(l->builder->arena, writes, pipeline_write(l->pipeline, memory, address, word_for(l, s, bank), enable));
    } while (next_bank(array, bank, false));
    VEC_EACH(write, writes) {
        VEC_PUSH(l->builder->arena, l->events, write);
        /* The first read of a row may need the last write of the row before. */
        VEC_EACH(own, l->own_reads)
            if (own.s == s)
                pipeline_order(l->pipeline, own.word, write, (struct hazard){own.loop, 1});
    }
}

static struct history *open_history(struct lowering *l, const struct statement *s)
{
    struct arena *arena = l->builder->arena;
    const struct banks *banks = banks_of(l, s->target->storage.array);
    struct history *history = NEW(arena, struct history);
    const char *name = copy_name(l->copy, arena_format(arena, "%s_latest", s->name));
    history->store = pipeline_store(l->pipeline, name, 1, NULL, net_const(l->graph, 1), (struct hazard){0, 1});
    for (int i = 0; i < FORWARDED_WRITES; i++) {
        history->valid[i] =
            store_column(history->store, arena_format(arena, "%s_valid%d", name, i), (struct range){0, 1});
        history->address[i] = store_column(history->store, arena_format(arena, "%s_address%d", name, i),
                                           (struct range){0, banks->count * banks->words - 1});
        history->values[i] = NEW_ARRAY(arena, struct net *, s->value_count);
        for (int v = 0; v < s->value_count; v++)
            history->values[i][v] =
                store_column(history->store, arena_format(arena, "%s_data%d", name, i), s->target->bounds[v].range);
        store_reset(history->store, history->valid[i], 0);
    }
    return history;
}

void scatter_write(struct lowering *l, const struct statement *s)
{
    struct module *g = l->graph;
    struct terms *t = l->builder->terms;
    const struct statement *target = s->target;
    struct lane *lane = lane_of(l, s, (int[MAX_DIMS]){0});
    struct history *history = lane->history = open_history(l, s);
    struct term *applies = s->guard;
    struct net *words[MAX_RANK] = {0};
    struct net *bank = net_const(g, 0); /* one dimension at most has several */
    for (int d = 0; d < target->rank; d++) {
        applies = term_and(t, applies, term_between(t, s->place[d], target->dims[d].lo, target->dims[d].hi));
        struct whereabouts at = locate(lane, target->storage.array, d, s->place[d]);
        words[d] = at.word;
        bank = net_add(g, bank, net_add(g, net_const(g, at.first), net_mul(g, at.choice, net_const(g, at.step))));
    }
    struct word_parts parts = {0};
    for (int i = 0; i < s->value_count; i++)
        add_part(l, &parts, lower_term(lane, s->values[i]), target->bounds[i].range);
    struct net *enable = net_and(g, ALL_AXES(l, s, active), lower_term(lane, applies));
    struct net *address = address_of(l, target->storage.array, words);
    struct net *data = net_concat(g, parts.nets.at, parts.widths.at, parts.nets.count);
    const struct banks *banks = banks_of(l, target->storage.array);
    for (int i = 0; i < banks->count; i++) {
        struct net *is_here = net_and(g, enable, net_eq(g, bank, net_const(g, i)));
        struct net *write = pipeline_write(l->pipeline, banks->memories[i], address, data, is_here);
        VEC_PUSH(l->builder->arena, l->events, write);
        VEC_EACH(read, history->reads)
            pipeline_order(l->pipeline, read, write, (struct hazard){0, FORWARDED_WRITES + 1});
    }

    /* The array is filled anew for each frame, so nothing is forwarded into the next. */
    struct net *goes_on = net_not(g, pipeline_source(l->pipeline, l->nest->ends[l->nest->count]));
    for (int i = 0; i < FORWARDED_WRITES; i++) {
        store_set(history->store, history->valid[i], net_and(g, i ? history->valid[i - 1] : enable, goes_on));
        store_set(history->store, history->address[i],
                  i ? history->address[i - 1] : flat_address(l, target->storage.array, bank, address));
        for (int v = 0; v < s->value_count; v++)
            store_set(history->store, history->values[i][v], i ? history->values[i - 1][v] : parts.nets.at[v]);
    }
}
