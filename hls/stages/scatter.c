/* Updates an array in place, at a step a clock.
 *
 * A step may read an element that the steps just before it have not yet written to the RAM, so each lane keeps its
 * latest writes in registers. Lanes lie along pure variables, and so never touch each other's elements. */
#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"
#include "hls/stages/memory.h"
#include "hls/stages/stages.h"

#include <string.h>

/* Two writes can be under way that a read does not see yet: one during the read, and one during the update. */
enum { FORWARDED_WRITES = 2 };

struct history {
    struct whereabouts place[MAX_RANK];
    struct hazard hazard;
    struct store *store; /* NULL where nothing need be forwarded */
    struct net *valid[FORWARDED_WRITES], *key[FORWARDED_WRITES], **values[FORWARDED_WRITES]; /* latest first */
    VEC(struct net *) reads;
};

/* A lane keeps to its own bank among those of one beat, so the key need not name that. */
static int bank_bits(const struct statement *target, int d)
{
    return ceil_log2(target->storage.array->dims[d].banks / target->dims[d].lanes);
}

/* A number for an element, which differs from that of the lane's other elements. */
static struct net *key_of(struct lane *lane, const struct whereabouts *at)
{
    struct lowering *l = lane->lowering;
    struct module *g = l->graph;
    const struct statement *target = lane->statement->target;
    struct net *words[MAX_RANK] = {0};
    for (int d = 0; d < target->rank; d++)
        words[d] = at[d].word;
    int bits = MAX(ceil_log2(banks_of(l, target->storage.array)->words), 1);
    struct net *key = net_slice(g, address_of(l, target->storage.array, words), 0, bits);
    for (int d = 0; d < target->rank; d++) {
        struct net *bank = net_add(g, net_const(g, at[d].first), net_mul(g, at[d].choice, net_const(g, at[d].step)));
        key = net_or(g, key, net_shl(g, net_div_const(g, bank, target->dims[d].lanes), bits));
        bits += bank_bits(target, d);
    }
    return key;
}

static int key_bits(struct lane *lane)
{
    const struct statement *target = lane->statement->target;
    int bits = MAX(ceil_log2(banks_of(lane->lowering, target->storage.array)->words), 1);
    for (int d = 0; d < target->rank; d++)
        bits += bank_bits(target, d);
    return bits;
}

/* Whether the step's place lies in these banks. */
static struct net *is_in_bank(struct lane *lane, const int *bank)
{
    struct module *g = lane->lowering->graph;
    struct net *is_here = net_const(g, 1);
    for (int d = 0; d < lane->statement->target->rank; d++) {
        const struct whereabouts *at = &lane->history->place[d];
        if (bank[d] % at->step != at->first)
            return net_const(g, 0);
        is_here = net_and(g, is_here, net_eq(g, at->choice, net_const(g, bank[d] / at->step)));
    }
    return is_here;
}

/* The waits keep other stages from needing a bank while it is being updated, so a step that reads only its own element
 * takes over their port. */
struct net *scatter_read(struct lane *lane, const int *bank, struct memory *memory, struct net *address)
{
    struct lowering *l = lane->lowering;
    const struct statement *s = lane->statement;
    bool is_own = true;
    VEC_EACH(other, s->reads)
        is_own &=
            other->source != s->target || !memcmp(other->args, s->place, sizeof(struct term *) * (size_t)other->count);
    struct net *word = is_own ? pipeline_read_first(l->pipeline, memory, address,
                                                    net_and(l->graph, ALL_AXES(l, s, active), is_in_bank(lane, bank)))
                              : pipeline_read(l->pipeline, memory, address);
    VEC_PUSH(l->builder->arena, lane->history->reads, word);
    return word;
}

struct net *scatter_forward(struct lane *lane, const struct whereabouts *at, int index, struct net *stored)
{
    struct module *g = lane->lowering->graph;
    const struct history *history = lane->history;
    if (!history->store)
        return stored;
    struct net *key = key_of(lane, at);
    for (int i = FORWARDED_WRITES - 1; i >= 0; i--) {
        struct net *hits = net_and(g, history->valid[i], net_eq(g, history->key[i], key));
        net_describe(hits, "%s_is_hit", history->key[i]->name);
        stored = net_mux(g, hits, history->values[i][index], stored);
    }
    return stored;
}

/* Steps that differ in a pure variable touch different elements. So if only such lie inside the first reduction
 * variable, an element comes round again no sooner than that one moves on. */
static struct hazard nearest_hazard(const struct lowering *l, const struct statement *s)
{
    int loop = 0;
    while (loop < l->stage->loop_count - 1 &&
           (s->schedule.axes[loop].dim < 0 || !s->dims[s->schedule.axes[loop].dim].rvar))
        loop++;
    return (struct hazard){loop, l->lookahead ? 1 : stage_least_steps(l->stage, loop)};
}

static void open_history(struct lane *lane)
{
    struct lowering *l = lane->lowering;
    struct arena *arena = l->builder->arena;
    const struct statement *s = lane->statement;
    struct history *history = lane->history;
    history->hazard = nearest_hazard(l, s);
    if (history->hazard.distance > FORWARDED_WRITES)
        return;
    history->hazard = (struct hazard){0, FORWARDED_WRITES + 1};
    const char *name = arena_format(arena, "%s_latest", lane_name(lane));
    history->store = pipeline_store(l->pipeline, name, 1, NULL, net_const(l->graph, 1), (struct hazard){0, 1});
    for (int i = 0; i < FORWARDED_WRITES; i++) {
        history->valid[i] =
            store_column(history->store, arena_format(arena, "%s_valid%d", name, i), (struct range){0, 1});
        history->key[i] = store_column(history->store, arena_format(arena, "%s_address%d", name, i),
                                       range_of_bits(key_bits(lane), false));
        history->values[i] = NEW_ARRAY(arena, struct net *, s->value_count);
        for (int v = 0; v < s->value_count; v++)
            history->values[i][v] =
                store_column(history->store, arena_format(arena, "%s_data%d", name, i), s->target->bounds[v].range);
        store_reset(history->store, history->valid[i], 0);
    }
}

static void remember(struct lane *lane, struct net *enable, struct net *const *values)
{
    struct lowering *l = lane->lowering;
    struct module *g = l->graph;
    const struct history *history = lane->history;
    /* The array is filled anew for each round, so nothing is forwarded into the next. */
    struct net *goes_on = net_not(g, pipeline_source(l->pipeline, l->nest->ends[round_loops(l->stage)]));
    for (int i = 0; i < FORWARDED_WRITES; i++) {
        store_set(history->store, history->valid[i], net_and(g, i ? history->valid[i - 1] : enable, goes_on));
        store_set(history->store, history->key[i], i ? history->key[i - 1] : key_of(lane, history->place));
        for (int v = 0; v < lane->statement->value_count; v++)
            store_set(history->store, history->values[i][v], i ? history->values[i - 1][v] : values[v]);
    }
}

static void write_lane(struct lane *lane)
{
    struct lowering *l = lane->lowering;
    struct module *g = l->graph;
    struct terms *t = l->builder->terms;
    const struct statement *s = lane->statement, *target = s->target;
    const struct plan_array *array = target->storage.array;
    struct term *applies = s->guard;
    struct net *words[MAX_RANK] = {0};
    for (int d = 0; d < target->rank; d++) {
        applies = term_and(t, applies, term_between(t, s->place[d], target->dims[d].lo, target->dims[d].hi));
        lane->history->place[d] = array_locate(lane, array, d, s->place[d]);
        words[d] = lane->history->place[d].word;
    }
    struct net **values = NEW_ARRAY(l->builder->arena, struct net *, s->value_count);
    int *widths = NEW_ARRAY(l->builder->arena, int, s->value_count);
    for (int i = 0; i < s->value_count; i++) {
        values[i] = lower_term(lane, s->values[i]);
        widths[i] = range_bits(target->bounds[i].range);
    }
    struct net *enable = net_and(g, ALL_AXES(l, s, active), lower_term(lane, applies));
    struct net *address = address_of(l, array, words);
    struct net *data = net_concat(g, values, widths, s->value_count);
    int bank[MAX_RANK] = {0};
    do {
        struct net *is_here = is_in_bank(lane, bank);
        wide is_ever = 1;
        if (net_is_const(is_here, &is_ever) && !is_ever)
            continue;
        struct memory *memory = banks_of(l, array)->memories[bank_number(array, bank, false)];
        struct net *write = pipeline_write(l->pipeline, memory, address, data, net_and(g, enable, is_here));
        VEC_PUSH(l->builder->arena, l->events, write);
        VEC_EACH(read, lane->history->reads)
            pipeline_order(l->pipeline, read, write, lane->history->hazard);
    } while (next_bank(array, bank, false));
    if (lane->history->store)
        remember(lane, enable, values);
}

void scatter_write(struct lowering *l, const struct statement *s)
{
    int lanes[MAX_DIMS] = {0};
    do {
        struct lane *lane = lane_of(l, s, lanes);
        lane->history = NEW(l->builder->arena, struct history);
        open_history(lane);
        write_lane(lane);
    } while (next_lanes(s, 0, s->dim_count, lanes));
}
