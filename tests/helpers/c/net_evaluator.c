#include "tests/helpers/c/net_evaluator.h"

#include <stdlib.h>

struct evaluator {
    const struct net *result;
    VEC(const struct net *) order;
    wide **values; /* by net id */
};

static wide *values_of(struct evaluator *e, const struct net *net)
{
    if (e->values[net->id])
        return e->values[net->id];
    for (int i = 0; i < net->arg_count; i++)
        values_of(e, net->args[i]);
    wide *values = e->values[net->id] = NEW_ARRAY(net->module->arena, wide, BATCH);
    for (int i = 0; i < BATCH; i++)
        values[i] = net->range.lo;
    if (net_is_operator(net))
        VEC_PUSH(net->module->arena, e->order, net);
    return values;
}

struct evaluator *evaluator_new(const struct net *result)
{
    struct evaluator *e = NEW(result->module->arena, struct evaluator);
    e->result = result;
    e->values = NEW_ARRAY(result->module->arena, wide *, result->module->nets.count);
    values_of(e, result);
    return e;
}

wide *evaluator_input(struct evaluator *e, const struct net *input)
{
    return values_of(e, input);
}

__extension__ typedef unsigned __int128 bits;

static bits concatenate(const struct evaluator *e, const struct net *net, int lane)
{
    bits result = 0;
    for (int i = net->arg_count - 1; i >= 0; i--)
        result = result << net->widths[i] | (bits)e->values[net->args[i]->id][lane];
    return result;
}

#define EACH_LANE(value)                                                                                               \
    for (int i = 0; i < BATCH; i++)                                                                                    \
        out[i] = (wide)((((bits)(value)&mask) ^ sign) - sign);                                                         \
    break

static void evaluate(const struct evaluator *e, const struct net *net)
{
    bits mask = ~(bits)0 >> (128 - net->width);
    bits sign = net_is_signed(net) ? (bits)1 << (net->width - 1) : 0;
    const wide *a = e->values[net->args[0]->id];
    const wide *b = e->values[net->args[net->arg_count > 1]->id];
    const wide *c = e->values[net->args[net->arg_count - 1]->id];
    wide *out = e->values[net->id];
    switch (net->op) {
    case NET_ADD:
        EACH_LANE((bits)a[i] + (bits)b[i]);
    case NET_SUB:
        EACH_LANE((bits)a[i] - (bits)b[i]);
    case NET_MUL:
        EACH_LANE((bits)a[i] * (bits)b[i]);
    case NET_AND:
        EACH_LANE(a[i] & b[i]);
    case NET_OR:
        EACH_LANE(a[i] | b[i]);
    case NET_XOR:
        EACH_LANE(a[i] ^ b[i]);
    case NET_EQ:
        EACH_LANE(a[i] == b[i]);
    case NET_LT:
        EACH_LANE(a[i] < b[i]);
    case NET_MUX:
        EACH_LANE(c[i] ^ ((b[i] ^ c[i]) & -a[i]));
    case NET_SHL:
        EACH_LANE((bits)a[i] << net->shift);
    case NET_SLICE:
        EACH_LANE(a[i] >> MIN(net->shift, 127));
    default:
        EACH_LANE(concatenate(e, net, i));
    }
}

const wide *evaluator_run(struct evaluator *e)
{
    VEC_EACH(net, e->order)
        evaluate(e, net);
    return e->values[e->result->id];
}

int evaluator_count(const struct evaluator *e, enum net_op op)
{
    int count = 0;
    VEC_EACH(net, e->order)
        count += net->op == op;
    return count;
}

struct net *ranged_input(struct module *m, struct range range)
{
    return range.lo == range.hi ? net_const(m, range.lo) : net_new(m, (struct net){.op = NET_INPUT, .range = range});
}

/* SplitMix64. */
struct unroller {
    struct repeater repeater;
    struct module *m;
};

/* A value passes through a register between two steps, so nothing is known of it but that register's range. */
static struct net *as_registered(struct module *m, struct net *value, struct range range)
{
    struct net holder = {.op = NET_SLICE, .range = range, .width = range_bits(range), .arg_count = 1, .args = &value};
    return range.lo == range.hi ? net_const(m, range.lo) : net_new(m, holder);
}

static void unroll(struct repeater *repeater, const struct iteration *iteration, struct net **values)
{
    struct module *m = ((struct unroller *)repeater)->m;
    for (int step = 0; step <= iteration->steps; step++) {
        if (step)
            iteration->step(m, values);
        for (int i = 0; i < iteration->value_count; i++)
            values[i] = as_registered(m, values[i], iteration->ranges[i]);
    }
}

struct net *unrolled_operator(struct module *m, enum op op, sl_type type, struct net *const *args)
{
    struct unroller unroller = {{unroll}, m};
    return lower_iterated(m, op, type, args, &unroller.repeater);
}

uint64_t draw(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

int draw_below(uint64_t *state, int count)
{
    return (int)(draw(state) % (uint64_t)count);
}

uint64_t draw_pattern(uint64_t *state, int width)
{
    uint64_t pattern = draw_below(state, 2) ? 0 : ~(uint64_t)0;
    for (int runs = draw_below(state, 4); runs > 0; runs--)
        pattern ^= ~(uint64_t)0 << draw_below(state, width);
    if (draw_below(state, 3) == 0)
        pattern ^= draw(state) << draw_below(state, width);
    else if (draw_below(state, 3) == 0)
        pattern ^= draw(state) >> (63 - draw_below(state, width));
    return pattern & ~(uint64_t)0 >> (64 - width);
}

long operator_scale(void)
{
    const char *text = getenv("OPERATOR_SCALE");
    return text ? strtol(text, NULL, 10) : 1;
}
