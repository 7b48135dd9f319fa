/* The tile loops in hardware.
 *
 * Every stage and DMA walks the tiles by itself, a few ahead, and works out the geometry that it needs for each:
 * so they share nothing but their buffers. With no tile loops, the same pipeline follows the size registers. */
#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/shell.h"
#include "hls/stages/stages.h"

struct walker_value {
    struct net *inner, *outer;
};

struct walker {
    struct builder *builder;
    struct copy *copy; /* NULL for the walker of sizes */
    const char *name;
    int reduction_loops;
    struct term_evaluator evaluator;
    struct net *valid, *is_final;
    struct net *may_walk; /* or NULL */
    bool is_nested;       /* it is from walker_inside */
    struct walker *outer; /* and then perhaps inside this */
    VEC(struct walker_value) values;
    struct map known;
};

const char *copy_name(const struct copy *copy, const char *name)
{
    return copy->phase->copies > 1 ? arena_format(copy->builder->arena, "copy%d_%s", copy->index, name) : name;
}

static struct walker *walker_new(struct builder *b, const char *name)
{
    struct walker *w = NEW(b->arena, struct walker);
    w->builder = b;
    w->name = name;
    w->evaluator =
        (struct term_evaluator){.builder = b, .pipeline = builder_pipeline(b, name), .counter_kind = TERM_TILE};
    return w;
}

struct walker *walker_for_sizes(struct builder *b)
{
    return walker_new(b, "geometry");
}

struct walker *walker_for_tiles(struct copy *copy, const char *name, int depth)
{
    struct builder *b = copy->builder;
    const struct phase *phase = copy->phase;
    if (phase_is_streaming(phase))
        return NULL;
    struct walker *w = walker_new(b, arena_format(b->arena, "%s_tile", name));
    int first = phase_first_loop(phase, depth);
    w->copy = copy;
    w->reduction_loops = depth - phase->tile_depth;
    w->valid = net_wire(b->top, arena_format(b->arena, "%s_valid", w->name), (struct range){0, 1});
    w->evaluator.first_counter = first;
    w->evaluator.nest = nest_new(b, w->name, phase->loops + first, depth, b->sizes);
    return w;
}

struct walker *walker_inside(struct copy *copy, struct walker *outer, const char *name, const struct loop *loops,
                             int first, int count, struct walker_limits limits)
{
    struct builder *b = copy->builder;
    struct walker *w = walker_new(b, name);
    w->copy = copy;
    w->is_nested = true;
    w->outer = outer;
    w->valid = net_wire(b->top, arena_format(b->arena, "%s_valid", name), (struct range){0, 1});
    w->is_final = net_wire(b->top, arena_format(b->arena, "%s_is_final", name), (struct range){0, 1});
    w->evaluator.first_counter = first;
    w->evaluator.own_tiles = ((1U << count) - 1) << first;
    w->evaluator.context = outer ? outer : b->sizes;
    w->evaluator.nest = nest_of_groups(b, name, loops, count, w->evaluator.context, net_const(b->top, 1), limits.cuts);
    w->may_walk = limits.may_walk;
    return w;
}

const struct counter_nest *walker_counters(const struct walker *w)
{
    return w->evaluator.nest;
}

struct net *walker_is_final(const struct walker *w)
{
    return w->is_final;
}

/* What depends on sizes alone need not go through the queues of a chain of walkers. */
static struct walker *supplier_of(struct walker *w, const struct term *term)
{
    return w->is_nested && !term->tiles ? w->builder->sizes : w;
}

struct net *walker_value(struct walker *w, struct term *term)
{
    struct builder *b = w->builder;
    w = supplier_of(w, term);
    void **slot = map_slot(b->arena, &w->known, &term->id, sizeof term->id);
    if (*slot)
        return *slot;
    struct net *inner = evaluate(&w->evaluator, term);
    wide constant = 0;
    if (net_is_const(inner, &constant))
        *slot = net_const(b->top, constant);
    else if (term->kind == TERM_SCALAR && !w->copy)
        *slot = shell_scalar(b->shell, term->scalar);
    else {
        *slot = net_wire(b->top, arena_format(b->arena, "%s_value%d", w->name, w->values.count), net_range(inner));
        VEC_PUSH(b->arena, w->values, {inner, *slot});
    }
    return *slot;
}

struct net *walker_value_in(struct walker *w, struct pipeline *p, struct term *term)
{
    struct net *value = walker_value(w, term);
    return supplier_of(w, term)->copy ? pipeline_source(p, value) : pipeline_steady(p, value);
}

struct net *walker_valid(const struct walker *w)
{
    return w->valid;
}

static bool finish_sizes(struct walker *w)
{
    struct builder *b = w->builder;
    struct pipeline *p = w->evaluator.pipeline;
    struct outlet **outlets = NEW_ARRAY(b->arena, struct outlet *, w->values.count);
    struct pipeline_timing timing;
    if (!w->values.count)
        return true;
    for (int i = 0; i < w->values.count; i++)
        outlets[i] = pipeline_at_exit(p, w->values.at[i].inner);
    if (!pipeline_schedule(p, b->diag, &timing))
        return false;
    struct net *always = net_const(b->top, 1);
    pipeline_emit(p, (struct pipeline_control){always, always, always});
    for (int i = 0; i < w->values.count; i++)
        net_drive(w->values.at[i].outer, outlet_value(outlets[i]));
    shell_settle(b->shell, timing.depth + 1);
    return true;
}

/* The copies of a phase take the tiles in turn. */
static struct net *is_own_turn(struct walker *w)
{
    struct module *m = w->builder->top;
    const struct counter_nest *nest = w->evaluator.nest;
    int copies = w->copy->phase->copies;
    if (copies == 1)
        return net_const(m, 1);
    struct net *turn =
        net_register(m, arena_format(w->builder->arena, "%s_turn", w->name), (struct range){0, copies - 1});
    struct net *starts_over = net_or(m, nest->ends[nest->count], net_eq(m, turn, net_const(m, copies - 1)));
    register_reset(turn, 0);
    register_drive(turn, net_mux(m, starts_over, net_const(m, 0), net_add(m, turn, net_const(m, 1))),
                   net_and(m, nest->step, nest->ends[w->reduction_loops]));
    return net_eq(m, turn, net_const(m, w->copy->index));
}

/* A token describes one tile. Its low bits say whether the tile belongs to this copy, and whether it is the phase's
 * last. Every copy gets the token of the last tile, so that each knows when the phase is over. */
enum { TOKEN_IS_OWN, TOKEN_IS_FINAL, TOKEN_FLAGS };

static struct net *make_token(struct walker *w)
{
    struct pipeline *p = w->evaluator.pipeline;
    int count = TOKEN_FLAGS + w->values.count;
    struct net **parts = NEW_ARRAY(w->builder->arena, struct net *, count);
    int *widths = NEW_ARRAY(w->builder->arena, int, count);
    parts[TOKEN_IS_OWN] = net_describe(pipeline_source(p, is_own_turn(w)), "%s_is_own", w->name);
    struct net *ends = w->evaluator.nest->ends[w->evaluator.nest->count];
    parts[TOKEN_IS_FINAL] = pipeline_source(p, w->outer ? net_and(w->builder->top, ends, w->outer->is_final) : ends);
    for (int i = 0; i < count; i++) {
        parts[i] = i < TOKEN_FLAGS ? parts[i] : w->values.at[i - TOKEN_FLAGS].inner;
        widths[i] = range_bits(net_range(parts[i]));
    }
    return net_concat(pipeline_graph(p), parts, widths, count);
}

static bool finish_tiles(struct walker *w, struct net *next)
{
    struct builder *b = w->builder;
    struct module *m = b->top;
    struct pipeline *p = w->evaluator.pipeline;
    struct counter_nest *nest = w->evaluator.nest;
    struct pipeline_timing timing;
    struct outlet *token = pipeline_at_exit(p, make_token(w));
    if (!pipeline_schedule(p, b->diag, &timing))
        return false;
    int width = TOKEN_FLAGS;
    VEC_EACH(value, w->values)
        width += range_bits(net_range(value.inner));
    struct fifo queue = shell_fifo(b->shell, arena_format(b->arena, "%s_queue", w->name), width, 2);
    struct net *walk_ends = net_and(m, nest->step, nest->ends[nest->count]);
    struct net *is_walking =
        w->outer ? w->outer->valid : latch(m, arena_format(b->arena, "%s_walks", w->name), w->copy->go, walk_ends);
    is_walking = w->may_walk ? net_and(m, is_walking, w->may_walk) : is_walking;
    net_drive(nest->step,
              pipeline_emit(p, (struct pipeline_control){is_walking, net_const(m, 1), queue.in.ready}).taken);
    net_drive(queue.in.data, outlet_value(token));
    net_drive(queue.in.valid, net_and(m, outlet_valid(token),
                                      net_not(m, net_not(m, net_slice(m, outlet_value(token), 0, TOKEN_FLAGS)))));

    int low = TOKEN_FLAGS;
    VEC_EACH(value, w->values) {
        net_drive(value.outer, decode(m, queue.out.data, low, net_range(value.inner)));
        low += range_bits(net_range(value.inner));
    }
    struct net *is_own = w->copy->phase->copies == 1 ? net_const(m, 1) : net_slice(m, queue.out.data, TOKEN_IS_OWN, 1);
    struct net *leaves = net_or(m, next, net_not(m, is_own));
    struct net *ends = net_and(m, net_and(m, queue.out.valid, leaves), net_slice(m, queue.out.data, TOKEN_IS_FINAL, 1));
    net_drive(w->valid, net_and(m, queue.out.valid, is_own));
    net_drive(queue.out.ready, leaves);
    if (w->is_nested) {
        net_drive(w->is_final, net_slice(m, queue.out.data, TOKEN_IS_FINAL, 1));
        return !w->outer || finish_tiles(w->outer, walk_ends);
    }
    *w->copy->is_done =
        net_and(m, *w->copy->is_done, latch(m, arena_format(b->arena, "%s_done", w->name), ends, w->copy->go));
    return true;
}

bool walker_finish(struct walker *w, struct net *next)
{
    return w->copy ? finish_tiles(w, next) : finish_sizes(w);
}
