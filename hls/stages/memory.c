/* Addressed memory: the arrays between stages. */
#include "hls/stages/memory.h"

#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"

struct banks *banks_of(struct lowering *l, const struct plan_array *array)
{
    struct builder *b = l->builder;
    const struct statement *s = array->values;
    void **slot = map_slot(b->arena, &l->copy->arrays, &s->id, sizeof s->id);
    if (*slot)
        return *slot;
    struct banks *banks = *slot = NEW(b->arena, struct banks);
    banks->offsets = NEW_ARRAY(b->arena, int, s->value_count);
    banks->lane_bits = array_point_bits(array, banks->offsets);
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
        banks->memories[i]->contents = s->name;
    }
    builder_note_buffer(b, s->name, "memory", array->reason, depth * counts[0] * counts[1] * banks->lane_bits);
    return banks;
}

int bank_number(const struct plan_array *array, const int *bank, bool packed)
{
    int number = 0;
    for (int d = array->values->rank - 1; d >= 0; d--)
        if (array->dims[d].is_packed == packed)
            number = number * array->dims[d].banks + bank[d];
    return number;
}

struct net *address_of(struct lowering *l, const struct plan_array *array, struct net *const *words)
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

/* In the stage's counters, unless it depends on data. */
static struct term *from_lowest(struct lane *lane, const struct plan_array *array, int d, struct term *position)
{
    position = index_plus(lane->lowering->builder->terms, position, -array->dims[d].lowest);
    return position->uses & USES_DATA ? position : lane_control(lane, position);
}

static struct net *word_at(struct lane *lane, struct term *position, int banks)
{
    struct lowering *l = lane->lowering;
    if (position->uses & USES_DATA)
        return net_div_const(l->graph, lower_term(lane, position), banks);
    return evaluate(&l->control, index_div(l->builder->terms, position, banks));
}

struct whereabouts array_locate(struct lane *lane, const struct plan_array *array, int d, struct term *index)
{
    struct lowering *l = lane->lowering;
    struct terms *t = l->builder->terms;
    int banks = array->dims[d].banks;
    struct term *own = from_lowest(lane, array, d, statement_position(t, &array->values->dims[d], index));
    struct whereabouts at = {.step = 1, .count = banks, .word = word_at(lane, own, banks)};
    if (own->uses & USES_DATA) {
        at.choice = net_mod_const(l->graph, lower_term(lane, own), banks);
        return at;
    }
    struct linear sum = linear_of(t, own);
    at.step = banks;
    VEC_EACH(part, sum.parts)
        at.step = (int)gcd(at.step, part.factor);
    at.first = (int)(sum.constant - floor_div(sum.constant, at.step) * at.step);
    at.count = banks / at.step;
    at.choice = evaluate(&l->control, index_mod(t, index_div(t, own, at.step), at.count));
    return at;
}

struct access {
    struct lane *lane;
    const struct term *read;
    const struct read_group *group;
    struct whereabouts at[MAX_RANK];
    int bank[MAX_RANK];
    struct net *words[MAX_RANK];
};

static struct net *read_bank(struct access *a)
{
    struct lowering *l = a->lane->lowering;
    const struct statement *source = a->read->source;
    const struct plan_array *array = source->storage.array;
    const struct banks *banks = banks_of(l, array);
    struct memory *memory = banks->memories[bank_number(array, a->bank, false)];
    struct net *address = address_of(l, array, a->words);
    struct net *word = source == a->lane->statement->target ? scatter_read(a->lane, a->bank, memory, address)
                                                            : pipeline_read(l->pipeline, memory, address);
    if (!l->events.count || l->events.at[l->events.count - 1] != word)
        VEC_PUSH(l->builder->arena, l->events, word);
    if (source == a->lane->statement)
        VEC_PUSH(l->builder->arena, l->own_reads,
                 {source, word, statement_loop(source, read_ahead_dim(l->builder->terms, source, a->read))});
    int low = bank_number(array, a->bank, true) * banks->lane_bits + banks->offsets[a->read->index];
    return decode(l->graph, word, low, source->bounds[a->read->index].range);
}

/* The word of a bank that holds the one position of it which the group can reach. */
static struct net *anchored_word(struct access *a, int d, int bank)
{
    struct lowering *l = a->lane->lowering;
    const struct plan_array *array = a->read->source->storage.array;
    const struct group_dim *dim = &a->group->dims[d];
    struct lane *lane = lane_of(l, a->group->leader, dim->is_per_lane ? a->lane->lanes : (int[MAX_DIMS]){0});
    int banks = array->dims[d].banks;
    return word_at(lane, from_lowest(lane, array, d, index_plus(l->builder->terms, dim->anchor, banks - 1 - bank)),
                   banks);
}

/* Selects along dimension d and those inside it. */
static struct net *select_bank(struct access *a, int d)
{
    if (d < 0)
        return read_bank(a);
    struct lowering *l = a->lane->lowering;
    const struct whereabouts *at = &a->at[d];
    bool is_anchored = group_is_anchored(a->group, a->read->source->storage.array, d);
    struct net **choices = NEW_ARRAY(l->builder->arena, struct net *, at->count);
    for (int i = 0; i < at->count; i++) {
        a->bank[d] = at->first + i * at->step;
        a->words[d] = is_anchored ? anchored_word(a, d, a->bank[d]) : at->word;
        choices[i] = select_bank(a, d - 1);
    }
    return net_choose(l->graph, at->choice, choices, at->count);
}

struct net *array_read(struct lane *lane, const struct term *read)
{
    struct access a = {.lane = lane, .read = read, .group = statement_access(lane->statement, read)->group};
    for (int d = 0; d < read->count; d++)
        a.at[d] = array_locate(lane, read->source->storage.array, d, read->args[d]);
    struct net *value = select_bank(&a, read->count - 1);
    return read->source == lane->statement->target ? scatter_forward(lane, a.at, read->index, value) : value;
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

bool next_bank(const struct plan_array *array, int *bank, bool packed)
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
