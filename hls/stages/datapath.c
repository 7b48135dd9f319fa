/* Lowers statements' values to operators, lane by lane and on demand, so that only what is read is built. */
#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"
#include "hls/stages/counting.h"

#include <math.h>
#include <string.h>

struct net *decode(struct module *m, struct net *word, int low, struct range range)
{
    int bits = range_bits(range);
    return net_assume(m, net_wrap(m, net_slice(m, word, low, bits), bits, range.lo < 0), range);
}

bool next_lanes(const struct statement *s, int from, int to, int *lanes)
{
    for (int d = from; d < to; d++) {
        if (++lanes[d] < s->dims[d].lanes)
            return true;
        lanes[d] = 0;
    }
    return false;
}

struct net *all_axes(struct lowering *l, const struct statement *s, size_t offset, int count, const char *meaning)
{
    struct net *all = net_const(l->graph, 1);
    for (int loop = 0; loop < count; loop++)
        all =
            net_and(l->graph, all, evaluate(&l->control, *(struct term **)((char *)&s->schedule.axes[loop] + offset)));
    return net_describe(all, "%s_%s", copy_name(l->copy, s->name), meaning);
}

int enter_statement(struct lowering *l, const struct statement *s)
{
    void **slot = map_slot(l->builder->arena, &l->sections, &s->id, sizeof s->id);
    if (!*slot) {
        const char *comment = s->definition ? s->definition->text : s->name;
        int section = module_resume(l->graph, module_section(l->graph, copy_name(l->copy, s->name), comment, s->where));
        *slot = arena_copy(l->builder->arena, &section, sizeof section);
    }
    return module_resume(l->graph, *(int *)*slot);
}

/* ---- Lanes ---- */

/* A boundary rule only narrows the range of an index here. It is dropped, since it would hide that the index is linear.
 */
static struct term *to_counters(struct rewriter *r, struct term *term)
{
    struct term *const *coords = r->context;
    if (term->kind == TERM_BOUNDARY)
        return term_rewrite(r, term->args[0]);
    return term->kind == TERM_COORD ? coords[term->index] : NULL;
}

struct term *term_in_counters(struct terms *t, struct term *term, struct term *const *coords)
{
    return term_rewrite(&(struct rewriter){.terms = t, .before = to_counters, .context = (void *)coords}, term);
}

struct lane *lane_of(struct lowering *l, const struct statement *s, const int *lanes)
{
    struct builder *b = l->builder;
    int key[1 + MAX_DIMS] = {s->id};
    memcpy(key + 1, lanes, sizeof *lanes * (size_t)s->dim_count);
    void **slot = map_slot(b->arena, &l->lanes, key, sizeof *key * (size_t)(1 + s->dim_count));
    if (*slot)
        return *slot;
    struct lane *lane = *slot = NEW(b->arena, struct lane);
    lane->lowering = l;
    lane->statement = s;
    lane->to_counters = (struct rewriter){.terms = b->terms, .before = to_counters, .context = lane->coords};
    lane->values = NEW_ARRAY(b->arena, struct net *, s->value_count);
    for (int d = 0; d < s->dim_count; d++) {
        lane->lanes[d] = lanes[d];
        lane->coords[d] = statement_coordinate(b->terms, s, d, lanes[d]);
        term_describe(l, lane->coords[d], "%s_%s_coordinate", s->name, s->dims[d].name);
    }
    return lane;
}

struct term *lane_control(struct lane *lane, struct term *term)
{
    return term_rewrite(&lane->to_counters, term);
}

/* ---- Terms ---- */

static struct net *lower_read(struct lane *lane, const struct term *read)
{
    struct lowering *l = lane->lowering;
    if (statement_window(lane->statement, read))
        return window_read(lane, read);
    struct net *value = term_is_gathered(read)                  ? gathered_read(lane, read)
                        : read->source->kind == STATEMENT_TABLE ? table_read(lane, read)
                                                                : array_read(lane, read);
    const char *name = copy_name(l->copy, read->source->name);
    net_describe(value, "%s_operand", name);
    struct term *inside = term_truth(l->builder->terms, true);
    for (int d = 0; d < read->count; d++) {
        const struct term *index = read->args[d];
        if (index->kind == TERM_BOUNDARY && index->index == BOUNDARY_CONSTANT)
            inside = term_and(l->builder->terms, inside,
                              term_between(l->builder->terms, index->args[0], index->args[1], index->args[2]));
    }
    struct net *is_inside = net_describe(lower_term(lane, inside), "%s_is_inside", name);
    return net_describe(net_mux(l->graph, is_inside, value, constant_net(l->graph, read)), "%s_bordered", name);
}

static struct net *lower_node(struct lane *lane, struct term *term, struct net *(*lower)(struct lane *, struct term *))
{
    struct lowering *l = lane->lowering;
    if (term->kind == TERM_PARTIAL)
        return lane->partial[term->index];
    if (term->kind == TERM_READ)
        return lower_read(lane, term);
    if (term->kind == TERM_CHOICE && l->lookahead)
        return lookahead_is_skipped(l->lookahead);
    if (term->kind == TERM_CHOICE)
        return chooser_choose(l->chooser, l->chooser->lane ? term : lane_control(lane, term));
    if (term->kind == TERM_HELD)
        return hold_still(l, lower(lane, term->args[0]), lower(lane, term->args[1]));
    struct net *sum = lower_shared_sum(lane, term);
    if (sum)
        return sum;
    struct net *args[MAX_OPERANDS];
    for (int i = 0; i < term->count; i++) {
        wide condition = 0;
        args[i] = lower(lane, term->args[i]);
        if (term->kind == TERM_OP && term->op == OP_SELECT && net_is_const(args[0], &condition))
            return lower(lane, term->args[condition ? 1 : 2]);
    }
    int older = l->graph->nets.count;
    struct net *result = lower_data_operator(lane, term, args);
    /* An operation that comes to no more than an operand, as a product with 2 does, must not describe that. */
    return net_base(result)->id < older ? result : describe_operation(lane, term, result);
}

struct net *lower_term(struct lane *lane, struct term *term)
{
    struct lowering *l = lane->lowering;
    if (!(term->uses & (USES_STATEMENT | USES_TABLE | USES_CHOICE)))
        return evaluate(&l->control, lane_control(lane, term));
    void **slot = map_slot(l->builder->arena, &lane->done, &term->id, sizeof term->id);
    if (!*slot)
        *slot = lower_node(lane, term, lower_term);
    return *slot;
}

void lower_as(struct lane *lane, const struct term *term, struct net *net)
{
    *map_slot(lane->lowering->builder->arena, &lane->done, &term->id, sizeof term->id) = net;
}

/* ---- Systolic arrays ---- */

/* `value` after `count` links. The elements that share an operand share this chain, each taking it from the last. */
static struct net *hop(struct lowering *l, struct net *value, int count)
{
    for (; count > 0 && !net_is_const(value, NULL); count--) {
        void **slot = map_slot(l->builder->arena, &l->hops, &value, sizeof(struct net *));
        if (!*slot)
            *slot = pipeline_hop(l->pipeline, value);
        value = *slot;
    }
    return value;
}

/* False for what never changes, and for an operand of which each element has its own bank. */
static bool is_handed_on(const struct statement *s, const struct term *term)
{
    uint32_t sides = 0;
    for (int d = 0; d < s->dim_count; d++)
        sides |= (uint32_t)(s->dims[d].skew && s->dims[d].lanes > 1) << d;
    if (term->kind != TERM_READ || (term->coords & sides) != sides)
        return term->coords || term->uses & USES_STATEMENT;
    for (int d = 0; d < term->count; d++)
        if (__builtin_popcount(term->args[d]->coords & sides) > 1)
            return true;
    return false;
}

/* What does not differ along every direction of the array is computed at its edge, and handed on. */
static struct net *lower_in_array(struct lane *lane, struct term *term)
{
    const struct statement *s = lane->statement;
    void **slot = map_slot(lane->lowering->builder->arena, &lane->skewed, &term->id, sizeof term->id);
    if (*slot)
        return *slot;
    bool is_own = term->kind == TERM_OP || term->kind == TERM_HELD;
    int skew = 0;
    for (int d = 0; d < s->dim_count; d++) {
        is_own &= !s->dims[d].skew || term->coords >> d & 1;
        skew += s->dims[d].skew * lane->lanes[d];
    }
    if (term->uses & USES_PARTIAL || (is_own && term->uses & USES_STATEMENT))
        *slot = lower_node(lane, term, lower_in_array);
    else
        *slot = hop(lane->lowering, lower_term(lane, term), is_handed_on(s, term) ? skew : 0);
    return *slot;
}

struct net *lower_step_term(struct lane *lane, struct term *term)
{
    return (lane->statement->schedule.is_systolic ? lower_in_array : lower_term)(lane, term);
}

/* ---- Reductions ---- */

/* A store for the partial results. It has a word for each point that takes its turn between two steps of a reduction.
 */
static struct store *accumulators(struct lowering *l, const struct statement *s)
{
    struct terms *t = l->builder->terms;
    int outermost = 0;
    int carrier = -1;
    for (int loop = 0; loop < l->stage->loop_count; loop++)
        if (s->schedule.axes[loop].dim >= s->rank) {
            outermost = loop;
            carrier = carrier < 0 && s->schedule.axes[loop].beats.lo < s->schedule.axes[loop].beats.hi ? loop : carrier;
        }
    carrier = carrier < 0 ? outermost : carrier;
    struct term *address = index_const(t, 0);
    int64_t depth = 1;
    for (int loop = 0; loop < (l->stage->depth > l->copy->phase->tile_depth ? l->stage->loop_count : outermost);
         loop++) {
        const struct axis *axis = &s->schedule.axes[loop];
        if (axis->dim < 0 || axis->dim >= s->rank || axis->beats.lo == axis->beats.hi)
            continue;
        address = index_add(t, address, index_times(t, index_plus(t, axis->beat, -(int64_t)axis->beats.lo), depth));
        depth = MIN(depth * (int64_t)(axis->beats.hi - axis->beats.lo + 1), INT32_MAX);
    }
    int64_t bits = 0;
    for (int i = 0; i < s->value_count && depth > 1; i++)
        bits += depth * range_bits(s->bounds[i].range);
    builder_note_buffer(l->builder, s->name, "accumulators", "other points' steps come between two of a reduction",
                        bits);
    return pipeline_store(
        l->pipeline, copy_name(l->copy, arena_format(l->builder->arena, "%s_partial", s->name)), depth,
        depth > 1 ? net_assume(l->graph, evaluate(&l->control, address), (struct range){0, depth - 1}) : NULL,
        ALL_AXES(l, s, active), (struct hazard){carrier, stage_least_steps(l->stage, carrier)});
}

/* For a step of the form `x < best ? {..., x} : partial`, or with >, the index of `best`. Otherwise -1. */
static int contested_value(const struct statement *s, bool *seeks_least)
{
    const struct term *first = s->values[0];
    const struct term *wins = first->kind == TERM_OP && first->op == OP_SELECT ? first->args[0] : NULL;
    if (!wins || wins->kind != TERM_OP || wins->op != OP_LT)
        return -1;
    for (int i = 0; i < s->value_count; i++) {
        const struct term *value = s->values[i];
        if (value->kind != TERM_OP || value->op != OP_SELECT || value->args[0] != wins ||
            value->args[1]->uses & USES_PARTIAL || value->args[2]->kind != TERM_PARTIAL || value->args[2]->index != i)
            return -1;
    }
    *seeks_least = wins->args[1]->kind == TERM_PARTIAL;
    const struct term *best = wins->args[*seeks_least];
    return best->kind == TERM_PARTIAL && s->values[best->index]->args[1] == wins->args[!*seeks_least] ? best->index
                                                                                                      : -1;
}

/* The operand that leaves value `index` of a reduction as it is under `step`'s operator. False if there is none. */
static bool find_identity(const struct statement *s, int index, const struct term *step, wide *identity)
{
    struct range all = type_range(step->type);
    const wide IDENTITIES[OP_COUNT] = {[OP_MUL] = 1,
                                       [OP_AND] = all.lo ? -1 : all.hi,
                                       [OP_MIN] = s->bounds[index].range.hi,
                                       [OP_MAX] = s->bounds[index].range.lo};
    enum op op = step->op;
    *identity = IDENTITIES[op];
    return step->kind == TERM_OP && step->type.kind != SL_FLOAT &&
           (op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_MIN || op == OP_MAX || op == OP_AND ||
            op == OP_OR || op == OP_XOR);
}

/* A step that does nothing unless `is_step`, because its operands are then identities. A multiplexer on the partial
 * result would keep the lanes from being combined in a tree. NULL if the step has no such form. */
static struct net *masked_step(struct lane *lane, int index, struct term *step, struct net *is_step)
{
    struct module *g = lane->lowering->graph;
    wide identity = 0;
    if (step->kind == TERM_PARTIAL && step->index == index)
        return lane->partial[index];
    if (!find_identity(lane->statement, index, step, &identity))
        return NULL;
    int operand = step->op == OP_SUB || step->args[0]->uses & USES_PARTIAL;
    struct net *args[2];
    args[!operand] =
        step->args[operand]->uses & USES_PARTIAL ? NULL : masked_step(lane, index, step->args[!operand], is_step);
    if (!args[!operand])
        return NULL;
    args[operand] = net_mux(g, is_step, lower_term(lane, step->args[operand]), net_const(g, identity));
    return lower_term_operator(g, step, args);
}

/* Applies, in order, the steps of the reduction that the lanes of one beat hold. Returns the new partial results. */
static struct net **reduce_beat(struct lane *first, struct net **partial, bool is_bounded)
{
    struct lowering *l = first->lowering;
    const struct statement *s = first->statement;
    int lanes[MAX_DIMS];
    memcpy(lanes, first->lanes, sizeof lanes);
    for (bool more = true; more;) {
        struct lane *lane = lane_of(l, s, lanes);
        struct net *is_step = net_const(l->graph, 1);
        for (int d = s->rank; d < s->dim_count; d++)
            is_step = net_and(l->graph, is_step,
                              evaluate(&l->control, s->schedule.axes[statement_loop(s, d)].has_lane[lanes[d]]));
        more = next_lanes(s, s->rank, s->dim_count, lanes);
        lane->partial = partial;
        partial = NEW_ARRAY(l->builder->arena, struct net *, s->value_count);
        for (int i = 0; i < s->value_count; i++) {
            bool may_mask = !s->schedule.is_systolic && !net_is_const(is_step, NULL);
            struct net *next = may_mask ? masked_step(lane, i, s->values[i], is_step) : NULL;
            next = next ? next : net_mux(l->graph, is_step, lower_step_term(lane, s->values[i]), lane->partial[i]);
            next = is_bounded ? net_assume(l->graph, next, s->bounds[i].range) : next;
            partial[i] = hop(l, next, s->schedule.is_systolic && more);
        }
    }
    return partial;
}

/* In an argmin or argmax the lanes first compete with each other, starting from a value that any candidate beats. Only
 * their winner is compared with the partial result, so the recurrence is one comparison however many lanes there are.
 */
static struct net **reduce_lanes(struct lane *lane, struct net **partial)
{
    struct lowering *l = lane->lowering;
    const struct statement *s = lane->statement;
    bool seeks_least = false;
    int best = contested_value(s, &seeks_least);
    if (best < 0 || s->schedule.is_systolic || !next_lanes(s, s->rank, s->dim_count, (int[MAX_DIMS]){0}))
        return reduce_beat(lane, partial, true);
    sl_type type = s->types[best];
    struct range limits = s->bounds[best].range;
    if (type.kind == SL_FLOAT)
        limits = (struct range){value_number(type, value_of_real(type, -INFINITY)),
                                value_number(type, value_of_real(type, INFINITY))};
    struct net **winner = NEW_ARRAY(l->builder->arena, struct net *, s->value_count);
    for (int i = 0; i < s->value_count; i++)
        winner[i] = net_const(l->graph, i != best ? s->bounds[i].range.lo : seeks_least ? limits.hi : limits.lo);
    winner = reduce_beat(lane, winner, false);
    struct net *pair[] = {seeks_least ? winner[best] : partial[best], seeks_least ? partial[best] : winner[best]};
    struct net *wins = lower_operator(l->graph, OP_LT, TYPE_BOOL, (sl_type[]){type, type}, pair);
    for (int i = 0; i < s->value_count; i++)
        winner[i] = net_assume(l->graph, net_mux(l->graph, wins, winner[i], partial[i]), s->bounds[i].range);
    return winner;
}

static void reduce(struct lane *lane)
{
    struct lowering *l = lane->lowering;
    const struct statement *s = lane->statement;
    struct net *is_first = net_const(l->graph, 1);
    for (int d = s->rank; d < s->dim_count; d++)
        is_first = net_and(l->graph, is_first, evaluate(&l->control, s->schedule.axes[statement_loop(s, d)].is_first));
    const char *name = lane_name(lane);
    net_describe(is_first, "%s_starts_reduction", copy_name(l->copy, s->name));
    struct net **columns = NEW_ARRAY(l->builder->arena, struct net *, s->value_count);
    struct net **partial = NEW_ARRAY(l->builder->arena, struct net *, s->value_count);
    struct store *store = net_is_const(is_first, NULL) ? NULL : accumulators(l, s);
    for (int i = 0; i < s->value_count; i++) {
        partial[i] = lower_step_term(lane, s->starts[i]);
        if (!store)
            continue;
        columns[i] = store_column(store, arena_format(l->builder->arena, "%s_so_far", name), s->bounds[i].range);
        partial[i] = net_describe(net_mux(l->graph, is_first, partial[i], columns[i]), "%s_before_step", name);
    }
    lane->values = reduce_lanes(lane, partial);
    for (int i = 0; i < s->value_count && store; i++)
        store_set(store, columns[i], lane->values[i]);
}

struct net *statement_value(struct lowering *l, const struct statement *s, const int *lanes, int index)
{
    struct lane *lane = lane_of(l, s, lanes);
    if (lane->values[index])
        return lane->values[index];
    int section = enter_statement(l, s);
    if (s->kind == STATEMENT_REDUCE)
        reduce(lane);
    else
        lane->values[index] = net_assume(l->graph, lower_term(lane, s->values[index]), s->bounds[index].range);
    module_resume(l->graph, section);
    return net_name(lane->values[index], lane_name(lane));
}
