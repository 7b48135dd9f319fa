#include "tests/helpers/c/random_graph.h"

#include "hls/operators/operators.h"
#include "tests/helpers/c/net_evaluator.h"

enum { MAX_BITS = 62, RECENT = 5 };

static int draw_width(uint64_t *seed)
{
    return 1 + draw_below(seed, (int[]){2, 8, 12, 20, MAX_BITS}[draw_below(seed, 5)]);
}

static wide low_bits(wide value, int width, bool is_signed)
{
    wide modulus = (wide)1 << width;
    value = (value % modulus + modulus) % modulus;
    return is_signed && value >= modulus / 2 ? value - modulus : value;
}

static wide draw_number(uint64_t *seed)
{
    int width = draw_width(seed);
    wide pattern = draw_pattern(seed, width);
    return low_bits(pattern, width, draw_below(seed, 3) == 0);
}

struct range draw_range(uint64_t *seed)
{
    int width = draw_width(seed);
    if (draw_below(seed, 3))
        return range_of_bits(width, draw_below(seed, 3) == 0);
    wide lo = draw_number(seed);
    return (struct range){lo, lo + 1 + draw_pattern(seed, width)};
}

wide draw_in(uint64_t *seed, struct range range)
{
    wide offset = draw_pattern(seed, 64);
    offset = (draw_below(seed, 4) ? offset : offset % 3) % (range.hi - range.lo + 1);
    return draw_below(seed, 2) ? range.lo + offset : range.hi - offset;
}

static struct range clamp_range(wide lo, int width)
{
    return (struct range){lo, lo + ((wide)1 << width) / 3};
}

static struct net *build_clamp(struct module *m, const struct step *s)
{
    struct range r = clamp_range(s->b->value, s->width);
    struct net *a = s->a->net;
    struct net *inside = net_mux(m, net_lt(m, net_const(m, r.hi), a), net_const(m, r.hi), net_assume(m, a, r));
    return net_mux(m, net_lt(m, a, net_const(m, r.lo)), net_const(m, r.lo), inside);
}

static struct net *build(struct module *m, const struct step *s)
{
    static struct net *(*const binary[])(struct module *, struct net *, struct net *) = {
        net_add, net_sub, net_mul, net_and, net_or, net_xor, net_eq, net_lt};
    struct net *a = s->a->net;
    switch (s->kind) {
    case STEP_NOT:
        return net_not(m, a);
    case STEP_MUX:
        return net_mux(m, s->c->net, a, s->b->net);
    case STEP_SHL:
        return net_shl(m, a, s->low);
    case STEP_SHR:
        return net_shr(m, a, s->low);
    case STEP_WRAP:
        return net_wrap(m, a, s->width, s->is_signed);
    case STEP_SLICE:
        return net_slice(m, a, s->low, s->width);
    case STEP_CONCAT:
        return net_concat(m, (struct net *[]){a, s->b->net, s->c->net}, (int[]){s->low, s->width, 3}, 3);
    case STEP_EXTREMUM:
        return net_extremum(m, a, s->b->net, s->is_signed);
    case STEP_CLAMP:
        return build_clamp(m, s);
    default:
        return binary[s->kind](m, a, s->b->net);
    }
}

static wide operate(enum op op, sl_type type, wide a, wide b)
{
    const datum args[] = {(uint64_t)a, (uint64_t)b};
    return value_number(type, op_evaluate(op, type, (sl_type[]){type, type}, args));
}

static wide evaluate(const struct step *s)
{
    wide a = s->a->value;
    wide b = s->b ? s->b->value : 0;
    wide c = s->c ? s->c->value : 0;
    switch (s->kind) {
    case STEP_CALL:
        return operate(OP_ADD, s->type, operate(s->op, s->type, a, b), operate(OP_MUL, s->type, c, a));
    case STEP_MUL:
        return a * b;
    case STEP_SHL:
        return a * ((wide)1 << s->low);
    case STEP_WRAP:
    case STEP_SLICE:
        return s->kind == STEP_WRAP ? low_bits(a, s->width, s->is_signed) : low_bits(a >> s->low, s->width, false);
    case STEP_CONCAT:
        return low_bits(a, s->low, false) | (low_bits(b, s->width, false) | (c & 7) << s->width) << s->low;
    case STEP_EXTREMUM:
        return s->is_signed ? MAX(a, b) : MIN(a, b);
    case STEP_CLAMP:
        return MAX(b, MIN(a, clamp_range(b, s->width).hi));
    default:
        return (wide[]){[STEP_ADD] = a + b,     [STEP_SUB] = a - b,      [STEP_AND] = a & b, [STEP_OR] = a | b,
                        [STEP_XOR] = a ^ b,     [STEP_EQ] = a == b,      [STEP_LT] = a < b,  [STEP_NOT] = !a,
                        [STEP_MUX] = c ? a : b, [STEP_SHR] = a >> s->low}[s->kind];
    }
}

struct step *graph_step(struct random_graph *g, struct step step)
{
    struct step *s = arena_copy(g->m->arena, &step, sizeof step);
    if (s->kind < STEP_KIND_COUNT)
        s->net = build(g->m, s);
    VEC_PUSH(g->m->arena, g->steps, s);
    return s;
}

struct step *graph_given(struct random_graph *g, struct net *net)
{
    return graph_step(g, (struct step){.kind = STEP_GIVEN, .net = net});
}

struct step *graph_const(struct random_graph *g, wide value)
{
    struct step step = {.kind = STEP_CONST, .net = net_const(g->m, value), .value = value};
    return arena_copy(g->m->arena, &step, sizeof step);
}

struct step *graph_pick(struct random_graph *g)
{
    struct step *step = NULL;
    /* Constants would soon take over, and steps too wide to multiply stand just before their narrowed selves. */
    for (int tries = 0;
         !step || step->is_hidden || step->net->width > MAX_BITS + 2 || (step->net->op == NET_CONST && tries < 4);
         tries++) {
        int reach = draw_below(g->seed, 3) ? MIN(RECENT + tries, g->steps.count) : g->steps.count;
        step = g->steps.at[g->steps.count - 1 - draw_below(g->seed, reach)];
    }
    return step;
}

static struct step draw_step(struct random_graph *g)
{
    uint64_t *seed = g->seed;
    struct step s = {.kind = (enum step_kind)draw_below(seed, draw_below(seed, 3) ? STEP_KIND_COUNT : STEP_AND)};
    s.a = graph_pick(g);
    s.b = graph_pick(g);
    s.c = graph_pick(g);
    s.low = draw_below(seed, draw_below(seed, 4) ? 5 : 40);
    s.width = draw_width(seed);
    s.is_signed = draw_below(seed, 2);
    if (s.a->kind < STEP_KIND_COUNT && draw_below(seed, 4) == 0) { /* chains become trees */
        s.kind = s.a->kind;
        s.is_signed = s.a->is_signed;
    }
    if (s.kind == STEP_CLAMP || draw_below(seed, s.kind == STEP_MUL ? 2 : 5) == 0)
        s.b = graph_const(g, draw_below(seed, 2) ? draw_number(seed) : draw_in(seed, s.a->net->range));
    else if (draw_below(seed, 12) == 0)
        s.a = graph_const(g, draw_number(seed));
    if (s.kind == STEP_MUL && s.a->net->width + s.b->net->width > 2 * MAX_BITS)
        s.kind = STEP_SUB;
    if (s.kind == STEP_MUX && draw_below(seed, 4))
        s.c = graph_step(g, (struct step){.kind = STEP_SLICE, .a = s.c, .width = 1});
    return s;
}

void graph_grow(struct random_graph *g, int count)
{
    for (int i = 0; i < count; i++) {
        struct step *s = graph_step(g, draw_step(g));
        if (s->net->width <= MAX_BITS)
            continue;
        struct step cut = {.kind = draw_below(g->seed, 2) ? STEP_WRAP : STEP_SLICE, .a = s, .is_signed = s->is_signed};
        cut.width = draw_width(g->seed);
        cut.low = draw_below(g->seed, s->net->width - cut.width);
        graph_step(g, cut);
    }
}

void graph_evaluate(struct random_graph *g)
{
    VEC_EACH(step, g->steps)
        if (step->kind < STEP_KIND_COUNT || step->kind == STEP_CALL)
            step->value = evaluate(step);
}
