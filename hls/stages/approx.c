/* Chooses between a definition's bodies, as dsl/algorithm/approx.h lays down, and counts the choices. */
#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/shell.h"
#include "hls/stages/counting.h"

enum { HALF = 16, FRAME_NUMBER_BITS = 16 };

struct halves {
    struct net *high, *low;
};

static struct net *rotated(struct module *g, struct net *half, int count)
{
    if (!count)
        return half;
    return net_concat(g, (struct net *[]){net_slice(g, half, HALF - count, count), half}, (int[]){count, HALF - count},
                      2);
}

static struct halves mixed(struct module *g, struct halves state, int rounds)
{
    for (; rounds > 0; rounds--) {
        struct net *rotations[COUNT_OF(APPROX_ROTATIONS)];
        for (int i = 0; i < COUNT_OF(rotations); i++)
            rotations[i] = rotated(g, state.high, APPROX_ROTATIONS[i]);
        struct net *products =
            net_xor(g, net_and(g, rotations[0], rotations[1]), net_and(g, rotations[2], rotations[3]));
        state = (struct halves){net_xor(g, products, net_xor(g, rotations[4], state.low)), state.high};
    }
    return state;
}

static struct halves absorb(struct module *g, struct halves state, struct net *word)
{
    state.high = net_xor(g, state.high, net_slice(g, word, 0, HALF));
    state.low = net_xor(g, state.low, net_slice(g, word, HALF, HALF));
    return mixed(g, state, APPROX_ABSORB_ROUNDS);
}

struct net *frame_number(struct module *m, const char *name, struct net *ends_frame)
{
    struct net *count = net_register(m, name, (struct range){0, (1 << FRAME_NUMBER_BITS) - 1});
    register_reset(count, 0);
    register_drive(count, net_add(m, count, net_const(m, 1)), ends_frame);
    return count;
}

static struct net *frame_of(struct chooser *chooser)
{
    struct term_evaluator *e = chooser->control;
    struct builder *b = e->builder;
    if (b->frame_number)
        return pipeline_steady(e->pipeline, b->frame_number);
    if (!chooser->frames)
        chooser->frames = frame_number(b->top, arena_format(b->arena, "%s_frame_number", chooser->name),
                                       net_and(b->top, e->nest->step, e->nest->ends[e->nest->count]));
    return pipeline_source(e->pipeline, chooser->frames);
}

static struct net *level_of(const struct chooser *chooser)
{
    return pipeline_source(chooser->control->pipeline, shell_approx_level(chooser->control->builder->shell));
}

static struct net *coordinate_of(const struct chooser *chooser, struct term *term)
{
    return chooser->lane ? lower_term(chooser->lane, term) : evaluate(chooser->control, term);
}

struct net *chooser_choose(struct chooser *chooser, const struct term *choice)
{
    struct term_evaluator *e = chooser->control;
    struct builder *b = e->builder;
    struct terms *t = b->terms;
    struct module *g = pipeline_graph(e->pipeline);
    struct term *first = choice->count ? choice->args[0] : index_const(t, 0);
    struct net *key = net_xor(g, pipeline_steady(e->pipeline, shell_approx_seed(b->shell)),
                              net_const(g, approx_salt(b->plan->algorithm->approximations.at[choice->index])));
    struct halves state = {net_slice(g, key, HALF, HALF), net_slice(g, key, 0, HALF)};
    state = absorb(g, state, frame_of(chooser));
    for (int i = choice->count - 1; i > 0; i--)
        state = absorb(g, state, coordinate_of(chooser, choice->args[i]));
    state = absorb(g, state, coordinate_of(chooser, index_div(t, first, 1 << APPROX_SHARED_BITS)));
    state = mixed(g, state, APPROX_FINAL_ROUNDS);
    struct net *draws[1 << APPROX_SHARED_BITS];
    for (int i = 0; i < COUNT_OF(draws); i++)
        draws[i] = net_slice(g, i < 2 ? state.low : state.high, 8 * (i % 2), APPROX_DRAW_BITS);
    struct net *draw =
        net_choose(g, coordinate_of(chooser, index_mod(t, first, COUNT_OF(draws))), draws, COUNT_OF(draws));
    return net_name(net_lt(g, draw, level_of(chooser)), arena_format(b->arena, "%s_approximates", chooser->name));
}

struct net *hold_still(struct lowering *l, struct net *value, struct net *is_idle)
{
    struct module *g = l->graph;
    const char *name = arena_format(l->builder->arena, "%s_held", l->name);
    if (net_is_const(value, NULL))
        return value;
    struct store *store = pipeline_store(l->pipeline, name, 1, NULL, net_const(g, 1), (struct hazard){0, 1});
    struct net *before = store_column(store, name, net_range(value));
    struct net *held = net_mux(g, is_idle, before, value);
    store_set(store, before, held);
    return held;
}

/* ---- Counting ---- */

const struct term *choice_within(const struct term *taken)
{
    for (int i = 0; i < taken->count && taken->kind != TERM_CHOICE; i++)
        if (taken->args[i]->uses & USES_CHOICE)
            return choice_within(taken->args[i]);
    return taken->kind == TERM_CHOICE ? taken : NULL;
}

void chooser_count(struct chooser *chooser, struct net *counts, struct net *is_taken)
{
    struct module *g = pipeline_graph(chooser->control->pipeline);
    struct net *taken = net_and(g, counts, is_taken);
    chooser->taken = chooser->taken ? net_add(g, chooser->taken, taken) : taken;
    chooser->total = chooser->total ? net_add(g, chooser->total, counts) : counts;
}

void chooser_log(struct chooser *chooser, struct net *happens, const struct term *choice)
{
    struct term_evaluator *e = chooser->control;
    struct net *values[LOG_FIELDS + MAX_ITERATION_RANK] = {happens, level_of(chooser), frame_of(chooser)};
    struct choice_log log = {.approx = e->builder->plan->algorithm->approximations.at[choice->index],
                             .rank = choice->count};
    for (int i = 0; i < choice->count; i++)
        values[LOG_FIELDS + i] = coordinate_of(chooser, choice->args[i]);
    pipeline_aside(e->pipeline, values, LOG_FIELDS + choice->count, log.outlets);
    VEC_PUSH(e->builder->arena, chooser->logs, log);
}

void chooser_close(struct chooser *chooser)
{
    if (chooser->total)
        pipeline_aside(chooser->control->pipeline, (struct net *[]){chooser->taken, chooser->total}, 2, chooser->sums);
}

struct net *outlet_event(struct module *m, const char *name, const struct outlet *outlet)
{
    struct net *value = outlet_value(outlet);
    struct net *event = net_register(m, name, (struct range){0, MAX(net_range(value).hi, 1)});
    register_reset(event, 0);
    register_drive(event, net_mux(m, outlet_valid(outlet), value, net_const(m, 0)), net_const(m, 1));
    return event;
}

struct net *chooser_connect(struct chooser *chooser)
{
    struct builder *b = chooser->control->builder;
    struct module *m = b->top;
    VEC_EACH(log, chooser->logs) {
        struct net *values[LOG_FIELDS + MAX_ITERATION_RANK];
        for (int i = 0; i < LOG_FIELDS + log.rank; i++)
            values[i] = outlet_value(log.outlets[i]);
        struct net *chooses = net_and(m, outlet_valid(log.outlets[0]), outlet_value(log.outlets[0]));
        shell_approx_probe(b->shell, log.approx, chooses, outlet_value(log.outlets[1]), outlet_value(log.outlets[2]),
                           log.rank, values + LOG_FIELDS, values + LOG_FIELDS);
    }
    if (!chooser->total)
        return NULL;
    struct net *taken = outlet_event(m, arena_format(b->arena, "%s_taken", chooser->name), chooser->sums[0]);
    struct net *total = outlet_event(m, arena_format(b->arena, "%s_chosen", chooser->name), chooser->sums[1]);
    shell_approx_count(b->shell, taken, total);
    return total;
}
