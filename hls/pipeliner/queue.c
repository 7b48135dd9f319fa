/* The queue into which a large pipeline runs out. An item passes the gate only if a word is free for it. */
#include "hls/pipeliner/nodes.h"

/* The answer about room is a clock old, and a word is free some clocks after its item has reached the exit. */
enum { SLACK = 2, RETURN_CLOCKS = 3 };

static const char *named(const struct pipeline *p, const char *what)
{
    return arena_format(p->arena, "%s_queue%s", p->name, what);
}

static struct net *pointer(struct pipeline *p, const char *what, int bits, struct net *moves)
{
    struct module *m = p->outer;
    struct net *count = net_register(m, named(p, what), range_of_bits(bits, false));
    register_reset(count, 0);
    register_drive(count, net_add(m, count, net_const(m, 1)), moves);
    return count;
}

static struct net *flag(struct pipeline *p, const char *what)
{
    struct net *reg = net_register(p->outer, named(p, what), (struct range){0, 1});
    register_reset(reg, 0);
    return reg;
}

static int stored_bits(const struct outlet *outlet)
{
    return outlet->value->op == NET_CONST ? 0 : outlet->value->width;
}

struct net *queue_exit(struct pipeline *p, struct net *enters, struct net *enable)
{
    struct module *m = p->outer;
    const struct outlet_group *exit = &p->groups.at[EXIT_GROUP];
    net_list fields = {0};
    VEC(int) widths = {0};
    int width = 0;
    VEC_EACH(outlet, exit->outlets)
        if (stored_bits(outlet)) {
            VEC_PUSH(p->arena, fields, outlet->value);
            VEC_PUSH(p->arena, widths, stored_bits(outlet));
            width += stored_bits(outlet);
        }
    int bits = ceil_log2(ceil_div(p->depth - p->gate, p->interval) + SLACK + RETURN_CLOCKS);
    struct net *arrives = exit->outlets.at[0]->valid;
    struct net *leaves = net_wire(m, named(p, "_reads"), (struct range){0, 1});
    struct net *promised = pointer(p, "_promised", bits, enters);
    struct net *written = pointer(p, "_written", bits, arrives);
    struct net *read = pointer(p, "_read", bits, leaves);

    struct net *is_valid = flag(p, "_valid");
    struct net *is_free = net_or(m, net_not(m, is_valid), enable);
    net_drive(leaves, net_and(m, is_free, net_not(m, net_eq(m, written, read))));
    register_drive(is_valid, leaves, is_free);
    struct memory *words = memory_new(m, named(p, ""), MAX(width, 1), (int64_t)1 << bits);
    memory_write(words, written, width ? net_concat(m, fields.at, widths.at, fields.count) : net_const(m, 0), arrives);
    struct net *word = memory_read(words, read, leaves);
    int offset = 0;
    VEC_EACH(outlet, exit->outlets) {
        int length = stored_bits(outlet);
        if (length)
            outlet->value = net_held_by(m, outlet->value, net_slice(m, word, offset, length));
        outlet->valid = is_valid;
        offset += length;
    }

    struct net *has_room = flag(p, "_has_room");
    struct net *taken = net_slice(m, net_sub(m, promised, read), 0, bits);
    register_drive(has_room, net_lt(m, taken, net_const(m, ((wide)1 << bits) - SLACK)), net_const(m, 1));
    return has_room;
}
