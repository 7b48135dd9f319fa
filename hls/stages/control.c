/* Loop counters, and the conditions and indices computed from them.
 *
 * A counter only ever counts up by one, so comparing it with a constant needs no comparator: a flag is set on the step
 * before, and stays set until the loop starts over. */
#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/shell.h"
#include "hls/stages/stages.h"

/* The flags for bounds up to SHIFTED_FLAGS form a shift register. */
enum { SHIFTED_FLAGS = 3, SMALL_INDEX = 1 << 29 };

static struct net *flag_register(struct module *m, const char *name)
{
    struct net *flag = net_register(m, name, (struct range){0, 1});
    register_reset(flag, 0);
    return flag;
}

struct net *latch(struct module *m, const char *name, struct net *set, struct net *clear)
{
    struct net *flag = flag_register(m, name);
    register_drive(flag, net_or(m, set, net_and(m, flag, net_not(m, clear))), net_const(m, 1));
    return flag;
}

/* Whether the counter has every bit that is set in `value`. Counting up, it first does so at `value` itself. */
static struct net *reaches(struct module *m, const struct counter *counter, int64_t value)
{
    struct net *all = net_const(m, 1);
    for (int bit = 0; value >> bit; bit++)
        if (value >> bit & 1)
            all = net_describe(net_and(m, all, net_slice(m, counter->value, bit, 1)), "%s_has_bits_0x%llx",
                               counter->name, (unsigned long long)value & ((2ULL << bit) - 1));
    return all;
}

static struct net *at_least(struct module *m, struct counter *counter, int64_t bound)
{
    if (bound <= 0 || bound > counter->longest)
        return net_const(m, bound <= 0);
    void **slot = map_slot(module_arena(m), &counter->flags, &bound, sizeof bound);
    if (*slot)
        return *slot;
    const char *name = counter->has_fixed_length && bound == counter->longest
                           ? arena_format(module_arena(m), "%s_is_last", counter->name)
                           : arena_format(module_arena(m), "%s_from_%lld", counter->name, (long long)bound);
    struct net *flag = flag_register(m, name);
    *slot = flag;
    struct net *next = bound <= SHIFTED_FLAGS ? at_least(m, counter, bound - 1) : reaches(m, counter, bound - 1);
    if (bound > SHIFTED_FLAGS && bound < counter->longest)
        next = net_or(m, flag, next);
    register_drive(flag, net_and(m, next, net_not(m, counter->is_last)), counter->advance);
    return flag;
}

static struct net *moving_end(struct builder *b, struct counter *counter, const struct loop *loop,
                              struct walker *context)
{
    struct module *m = b->top;
    struct net *flag = flag_register(m, arena_format(b->arena, "%s_at_end", counter->name));
    struct net *is_next = net_eq(m, counter->value, walker_value(context, index_plus(b->terms, loop->last, -1)));
    register_drive(flag, net_and(m, is_next, net_not(m, counter->is_last)), counter->advance);
    if (loop->range.lo > 0)
        return flag;
    return net_or(m, flag, walker_value(context, term_le(b->terms, loop->last, index_const(b->terms, 0))));
}

static void start_counter(struct builder *b, struct counter *counter, const struct loop *loop, struct walker *context,
                          struct net *is_cut)
{
    struct module *m = b->top;
    counter->longest = (int64_t)loop->range.hi;
    counter->has_fixed_length = loop->range.lo == loop->range.hi;
    if (!counter->longest) {
        counter->value = net_const(m, 0);
        counter->is_last = net_const(m, 1);
        return;
    }
    counter->value = net_register(m, counter->name, (struct range){0, counter->longest});
    counter->is_last = net_wire(m, arena_format(b->arena, "%s_is_last", counter->name), (struct range){0, 1});
    struct net *is_last =
        counter->has_fixed_length ? at_least(m, counter, counter->longest) : moving_end(b, counter, loop, context);
    is_last = is_cut ? net_describe(net_or(m, is_last, is_cut), "%s_stops", counter->name) : is_last;
    net_drive(counter->is_last, is_last);
    counter->is_last = is_last;
    register_reset(counter->value, 0);
    register_load(b->design->options.device, counter->value,
                  net_mux(m, is_last, net_const(m, 0), net_add(m, counter->value, net_const(m, 1))), counter->advance);
}

struct counter_nest *nest_new(struct builder *b, const char *name, const struct loop *loops, int count,
                              struct walker *context)
{
    return nest_of_groups(b, name, loops, count, context, net_const(b->top, 1), NULL);
}

struct counter_nest *nest_of_groups(struct builder *b, const char *name, const struct loop *loops, int count,
                                    struct walker *context, struct net *moves, struct net *const *cuts)
{
    struct module *m = b->top;
    struct counter_nest *nest = NEW(b->arena, struct counter_nest);
    nest->module = m;
    nest->count = count;
    nest->step = net_wire(m, arena_format(b->arena, "%s_step", name), (struct range){0, 1});
    nest->ends[0] = moves;
    for (int l = 0; l < count; l++) {
        struct counter *counter = &nest->counters[l];
        counter->name = arena_format(b->arena, "%s_%s", name, loops[l].name);
        counter->advance = net_describe(net_and(m, nest->step, nest->ends[l]), "%s_advances", counter->name);
        start_counter(b, counter, &loops[l], context, cuts ? cuts[l] : NULL);
        nest->ends[l + 1] = net_describe(net_and(m, nest->ends[l], counter->is_last), "%s_ends", counter->name);
    }
    return nest;
}

/* ---- Terms ---- */

struct net *constant_net(struct module *m, const struct term *term)
{
    return net_const(m, value_number(term->type, term->value));
}

struct net *lower_term_operator(struct module *m, const struct term *term, struct net *const *args)
{
    /* Its choice has turned out to be fixed. */
    if (term->kind == TERM_HELD)
        return args[0];
    if (term->kind == TERM_BOUNDARY) {
        struct range range = net_range(args[0]);
        struct range inside = {MAX(range.lo, net_range(args[1]).lo), MIN(range.hi, net_range(args[2]).hi)};
        return inside.lo <= inside.hi ? net_assume(m, args[0], inside) : args[1];
    }
    sl_type types[MAX_OPERANDS];
    for (int i = 0; i < term->count; i++)
        types[i] = term->args[i]->type;
    return lower_operator(m, term->op, term->type, types, args);
}

/* Whether the evaluator's context supplies the term. */
static bool is_given(const struct term_evaluator *e, const struct term *term)
{
    return e->context && term_is_invariant(term) && !(term->tiles & e->own_tiles);
}

/* factor * counter + constant <= 0 */
static struct net *counter_at_most(struct term_evaluator *e, struct counter *counter, int64_t factor, int64_t constant)
{
    struct module *m = e->nest->module;
    if (factor < 0)
        return pipeline_source(e->pipeline, at_least(m, counter, ceil_div(constant, -factor)));
    struct net *beyond = at_least(m, counter, floor_div(-constant, factor) + 1);
    return net_not(pipeline_graph(e->pipeline), pipeline_source(e->pipeline, beyond));
}

/* A comparison of one counter with what does not change. NULL for any other. */
static struct net *compare_counter(struct term_evaluator *e, const struct term *term)
{
    struct terms *t = e->builder->terms;
    struct module *graph = pipeline_graph(e->pipeline);
    if (term->kind != TERM_OP || term->op < OP_EQ || term->op > OP_LE || !type_equal(term->args[0]->type, TYPE_INDEX))
        return NULL;
    struct term *difference = index_plus(t, index_sub(t, term->args[0], term->args[1]), term->op == OP_LT);
    struct linear sum = linear_of(t, difference);
    struct summand moving = {0};
    VEC_EACH(part, sum.parts) {
        if (is_given(e, part.atom))
            continue;
        if (part.atom->kind != e->counter_kind || moving.atom)
            return NULL;
        moving = part;
    }
    int64_t offset = linear_of(t, term->args[0]).constant;
    if (!moving.atom || MAX(sum.constant, -sum.constant) > SMALL_INDEX || MAX(offset, -offset) > SMALL_INDEX)
        return NULL;
    struct counter *counter = &e->nest->counters[moving.atom->index - e->first_counter];
    if (MAX(moving.factor, -moving.factor) * counter->longest > SMALL_INDEX)
        return NULL;
    struct net *at_most = NULL;
    struct net *equal = NULL;
    if (sum.parts.count == 1) {
        at_most = counter_at_most(e, counter, moving.factor, sum.constant);
        equal = net_and(graph, at_most, counter_at_most(e, counter, -moving.factor, -sum.constant));
    } else {
        int sign = moving.factor < 0 ? -1 : 1;
        struct term *scaled = index_times(t, moving.atom, moving.factor);
        struct net *own = evaluate(e, index_times(t, scaled, sign));
        struct net *other = evaluate(e, index_times(t, index_sub(t, scaled, difference), sign));
        at_most = net_not(graph, sign > 0 ? net_lt(graph, other, own) : net_lt(graph, own, other));
        equal = net_eq(graph, own, other);
    }
    return term->op == OP_EQ ? equal : term->op == OP_NE ? net_not(graph, equal) : at_most;
}

/* The steps by which the counters in a term trail the present ones. It is the same for all of them. */
static int lag_of(const struct term *term)
{
    for (int i = 0; i < term->count; i++)
        if (term->args[i]->uses & USES_LOOP)
            return lag_of(term->args[i]);
    return term->kind == TERM_LOOP ? (int)term->value : 0;
}

static struct net *evaluate_once(struct term_evaluator *e, struct term *term)
{
    struct module *graph = pipeline_graph(e->pipeline);
    if (term->kind == TERM_CONST)
        return constant_net(graph, term);
    if (is_given(e, term))
        return walker_value_in(e->context, e->pipeline, term);
    if (term->kind == TERM_SCALAR)
        return pipeline_steady(e->pipeline, shell_scalar(e->builder->shell, term->scalar));
    int lag = lag_of(term);
    struct net *late = lag ? evaluate_lagging(e, term, lag) : NULL;
    if (late)
        return late;
    if (term->kind == e->counter_kind)
        return pipeline_source(e->pipeline, e->nest->counters[term->index - e->first_counter].value);
    struct net *flag = lag ? NULL : compare_counter(e, term);
    if (flag)
        return flag;
    struct net *args[MAX_OPERANDS] = {0};
    for (int i = 0; i < term->count; i++)
        args[i] = evaluate(e, term->args[i]);
    return e->lowering ? lower_control_operator(e->lowering, term, args) : lower_term_operator(graph, term, args);
}

void evaluate_as(struct term_evaluator *e, struct term *term, struct net *net)
{
    *map_slot(e->builder->arena, &e->done, &term->id, sizeof term->id) = net;
}

struct net *evaluate(struct term_evaluator *e, struct term *term)
{
    void **slot = map_slot(e->builder->arena, &e->done, &term->id, sizeof term->id);
    if (*slot)
        return *slot;
    *slot = evaluate_once(e, term);
    const char *meaning = map_get(&e->meanings, &term->id, sizeof term->id);
    return meaning ? net_describe(*slot, "%s", meaning) : *slot;
}
