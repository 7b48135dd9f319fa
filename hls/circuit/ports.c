/* Fits each memory to the ports of a block RAM. It has two, and a port that writes can read only where it writes. */
#include "hls/circuit/net.h"

enum { RAM_PORTS = 2 };

static void merge_writers(struct memory *memory)
{
    struct module *m = memory->module;
    m->section = memory->section;
    for (struct memory_writer *port = memory->writers.at; memory->writers.count > 1;) {
        struct memory_writer other = memory->writers.at[--memory->writers.count];
        port->address = net_mux(m, other.enable, other.address, port->address);
        port->data = net_mux(m, other.enable, other.data, port->data);
        port->enable = net_or(m, other.enable, port->enable);
    }
}

/* `port` is another read of the memory, or NULL. */
static void merge_claims(struct memory *memory, struct net *port)
{
    struct module *m = memory->module;
    m->section = memory->section;
    VEC_EACH(claim, memory->claims) {
        if (port) {
            port->args[0] = net_mux(m, claim.reads, claim.address, port->args[0]);
            port->args[1] = net_or(m, claim.reads, net_and(m, port->args[1], net_not(m, claim.holds)));
        } else {
            port = memory_read(memory, claim.address, claim.reads);
        }
        net_drive(claim.word, port);
    }
}

void memories_share_ports(struct module *m)
{
    struct net **ports = NEW_ARRAY(m->arena, struct net *, m->memories.count);
    VEC_EACH(net, m->nets)
        if (net->op == NET_READ)
            ports[net->memory->id] = net;
    VEC_EACH(memory, m->memories) {
        merge_writers(memory);
        merge_claims(memory, ports[memory->id]);
    }
}

static struct memory *copy_of(const struct memory *memory, int number)
{
    struct module *m = memory->module;
    struct memory *copy = arena_copy(m->arena, memory, sizeof *memory);
    copy->id = m->memories.count;
    copy->name = arena_format(m->arena, "%s_copy%d", memory->name, number);
    copy->is_copy = true;
    VEC_PUSH(m->arena, m->memories, copy);
    return copy;
}

void memories_copy(struct module *m, net_list live)
{
    struct use {
        struct memory *latest;
        int reads;
        bool reads_at_writer;
    } *uses = NEW_ARRAY(m->arena, struct use, m->memories.count);
    VEC_EACH(net, live) {
        if (net->op != NET_READ || !net_is_kept(net))
            continue;
        struct memory *memory = net->memory;
        struct use *use = &uses[memory->id];
        if (memory->writers.count && net->args[0] == memory->writers.at[0].address && !use->reads_at_writer) {
            use->reads_at_writer = true;
            continue;
        }
        int ports = RAM_PORTS - memory->writers.count;
        if (use->reads % ports == 0)
            use->latest = use->reads ? copy_of(memory, use->reads / ports) : memory;
        use->reads++;
        net->memory = use->latest;
    }
}
