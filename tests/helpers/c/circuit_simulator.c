#include "tests/helpers/c/circuit_simulator.h"

#include "tests/helpers/c/net_evaluator.h"

#include <assert.h>

enum { LIMB_BITS = 128, LIMBS = 8 };

__extension__ typedef unsigned __int128 limb;

/* In two's complement, lowest limb first. */
struct value {
    limb at[LIMBS];
};

struct simulator {
    const struct module *m;
    uint64_t seed;
    struct value *values, *next; /* by net */
    struct value **words;        /* by memory */
};

static limb limb_of(const struct value *v, int index)
{
    return index < 0 ? 0 : index < LIMBS ? v->at[index] : (limb)((wide)v->at[LIMBS - 1] >> (LIMB_BITS - 1));
}

static struct value from_wide(wide x)
{
    struct value v;
    for (int i = 0; i < LIMBS; i++)
        v.at[i] = (limb)(i ? x >> (LIMB_BITS - 1) : x);
    return v;
}

/* v >> count, for a count of either sign. */
static struct value shifted(const struct value *v, int count)
{
    int limbs = (int)floor_div(count, LIMB_BITS);
    unsigned bits = (unsigned)count % LIMB_BITS;
    struct value result;
    for (int i = 0; i < LIMBS; i++)
        result.at[i] = limb_of(v, i + limbs) >> bits | (bits ? limb_of(v, i + limbs + 1) << (LIMB_BITS - bits) : 0);
    return result;
}

/* The bits of limb `index` that lie below bit `end`. */
static limb below(int end, int index)
{
    int bits = end - index * LIMB_BITS;
    return bits <= 0 ? 0 : bits >= LIMB_BITS ? ~(limb)0 : ((limb)1 << bits) - 1;
}

static struct value junk(struct simulator *s)
{
    limb high = draw(&s->seed);
    limb bits = high << (LIMB_BITS / 2) | draw(&s->seed);
    struct value v;
    for (int i = 0; i < LIMBS; i++)
        v.at[i] = bits;
    return v;
}

static struct value cut_to(struct simulator *s, const struct net *net, struct value v)
{
    assert(net->width < LIMBS * LIMB_BITS);
    if (net->kept.high - net->kept.low < net->width) {
        struct value other = junk(s);
        for (int i = 0; i * LIMB_BITS < net->width; i++)
            v.at[i] ^= other.at[i] & (below(net->kept.low, i) | ~below(net->kept.high, i));
    }
    int top = net->width - 1;
    bool is_negative = net_is_signed(net) && (v.at[top / LIMB_BITS] >> top % LIMB_BITS & 1);
    for (int i = 0; i < LIMBS; i++)
        v.at[i] = is_negative ? v.at[i] | ~below(net->width, i) : v.at[i] & below(net->width, i);
    return v;
}

static const struct value *value_of(const struct simulator *s, const struct net *net)
{
    return &s->values[net->id];
}

static int compare(const struct value *a, const struct value *b)
{
    for (int i = LIMBS - 1; i >= 0; i--)
        if (a->at[i] != b->at[i])
            return (i == LIMBS - 1 ? (wide)a->at[i] < (wide)b->at[i] : a->at[i] < b->at[i]) ? -1 : 1;
    return 0;
}

static struct value bitwise(enum net_op op, const struct value *a, const struct value *b)
{
    struct value v;
    for (int i = 0; i < LIMBS; i++)
        v.at[i] = op == NET_AND ? a->at[i] & b->at[i] : op == NET_OR ? a->at[i] | b->at[i] : a->at[i] ^ b->at[i];
    return v;
}

static struct value concatenation(const struct simulator *s, const struct net *net)
{
    struct value v = from_wide(0);
    for (int i = 0, offset = 0; i < net->arg_count; offset += net->widths[i++]) {
        struct value part = shifted(value_of(s, net->args[i]), -offset);
        v = bitwise(NET_OR, &v, &part);
    }
    return v;
}

static struct value compute(const struct simulator *s, const struct net *net)
{
    const struct value *a = value_of(s, net->args[0]);
    const struct value *b = value_of(s, net->args[net->arg_count > 1]);
    switch (net->op) {
    case NET_ADD:
        return from_wide((wide)(a->at[0] + b->at[0]));
    case NET_SUB:
        return from_wide((wide)(a->at[0] - b->at[0]));
    case NET_MUL:
        return from_wide((wide)(a->at[0] * b->at[0]));
    case NET_EQ:
        return from_wide(compare(a, b) == 0);
    case NET_LT:
        return from_wide(compare(a, b) < 0);
    case NET_MUX:
        return a->at[0] ? *b : *value_of(s, net->args[2]);
    case NET_SHL:
        return shifted(a, -net->shift);
    case NET_SLICE:
    case NET_WIRE:
        return shifted(a, net->shift);
    case NET_CONCAT:
        return concatenation(s, net);
    default:
        return bitwise(net->op, a, b);
    }
}

struct simulator *simulator_new(const struct module *m, uint64_t seed)
{
    struct simulator *s = NEW(m->arena, struct simulator);
    *s = (struct simulator){m, seed, NEW_ARRAY(m->arena, struct value, m->nets.count),
                            NEW_ARRAY(m->arena, struct value, m->live.count),
                            NEW_ARRAY(m->arena, struct value *, m->memories.count)};
    VEC_EACH(net, m->nets)
        s->values[net->id] = net->op == NET_CONST ? from_wide(net->range.lo) : cut_to(s, net, junk(s));
    VEC_EACH(memory, m->memories) {
        s->words[memory->id] = NEW_ARRAY(m->arena, struct value, memory->depth);
        for (int64_t i = 0; i < memory->depth; i++)
            s->words[memory->id][i] = memory->words ? from_wide(memory->words[i]) : junk(s);
    }
    return s;
}

void simulator_set(struct simulator *s, const struct net *input, wide value)
{
    s->values[input->id] = cut_to(s, input, from_wide(value));
}

void simulator_settle(struct simulator *s)
{
    VEC_EACH(net, s->m->live)
        if (net_is_operator(net) || net->op == NET_WIRE)
            s->values[net->id] = cut_to(s, net, compute(s, net));
}

wide simulator_get(const struct simulator *s, const struct net *port)
{
    return (wide)value_of(s, port)->at[0];
}

/* The word that a memory's port writes on this clock, or -1. */
static wide written_word(const struct simulator *s, const struct memory *memory)
{
    const struct memory_writer *port = memory->writers.at;
    bool writes = memory->is_live && memory->writers.count && simulator_get(s, port->enable);
    return writes && simulator_get(s, port->address) < memory->depth ? simulator_get(s, port->address) : -1;
}

static struct value next_state(struct simulator *s, const struct net *net, bool reset)
{
    if (reset && net->has_reset)
        return from_wide(net->reset);
    if (!simulator_get(s, net->args[1]))
        return *value_of(s, net);
    if (net->op == NET_REGISTER)
        return *value_of(s, net->args[0]);
    wide address = simulator_get(s, net->args[0]);
    bool is_open = address >= net->memory->depth || address == written_word(s, net->memory);
    return is_open ? junk(s) : s->words[net->memory->id][address];
}

void simulator_clock(struct simulator *s, bool reset)
{
    VEC_EACH(net, s->m->live)
        if (net_is_state(net))
            s->next[net_at] = cut_to(s, net, next_state(s, net, reset));
    VEC_EACH(memory, s->m->memories)
        if (written_word(s, memory) >= 0)
            s->words[memory->id][written_word(s, memory)] = *value_of(s, memory->writers.at->data);
    VEC_EACH(net, s->m->live)
        if (net_is_state(net))
            s->values[net->id] = s->next[net_at];
}

int count_nets(const struct module *m, enum net_op op)
{
    int count = 0;
    VEC_EACH(net, m->live)
        count += net->op == op;
    return count;
}

int count_register_bits(const struct module *m)
{
    int bits = 0;
    VEC_EACH(net, m->live)
        bits += net->op == NET_REGISTER ? net->kept.high - net->kept.low : 0;
    return bits;
}
