/* The circuit's verifier and its dump. */
#include "hls/circuit/net.h"

#include <string.h>

static const char *called(const struct net *net)
{
    return net->name ? net->name : arena_format(net->module->arena, "%%%d", net->id);
}

static const struct net *find_port(const struct module *m, const char *name)
{
    VEC_EACH(port, m->ports)
        if (strcmp(port->name, name) == 0)
            return port;
    return NULL;
}

static int connections_to(const struct instance *instance, const char *port)
{
    int count = 0;
    VEC_EACH(connection, instance->connections)
        count += strcmp(connection.port, port) == 0;
    return count;
}

static bool verify_instance(const struct instance *instance, struct diag *diag)
{
    VEC_EACH(connection, instance->connections)
        if (connections_to(instance, connection.port) > 1)
            return diag_internal(diag, "port %s of %s is connected twice", connection.port, instance->name);
    return true;
}

static bool verify_net(const struct net *net, struct diag *diag)
{
    const char *module = net->module->name;
    if (net->op >= NET_SOURCE)
        return diag_internal(diag, "in %s, %s belongs in a pipeline's graph", module, called(net));
    if (net->arg_count && !net->args[0])
        return diag_internal(diag, "in %s, %s %s is not driven", module, net_op_name(net->op), called(net));
    if (net->range.lo > net->range.hi || (!net_is_bus(net) && net->width != range_bits(net->range)))
        return diag_internal(diag, "in %s, the width of %s does not agree with its range", module, called(net));
    if (net->op == NET_READ && (net->memory->width < 1 || net->memory->depth < 1))
        return diag_internal(diag, "in %s, memory %s is empty", module, net->memory->name);
    return true;
}

bool circuit_verify(const struct module *top, struct diag *diag)
{
    if (top->fault)
        return diag_internal(diag, "in %s, %s", top->name, top->fault);
    VEC_EACH(port, top->ports)
        if (find_port(top, port->name) != port)
            return diag_internal(diag, "%s has two ports named %s", top->name, port->name);
    struct net *loop = NULL;
    net_list order = nets_in_order(top, module_outputs(top), &loop);
    if (loop)
        return diag_internal(diag, "in %s, %s is on a loop without a register", top->name, called(loop));
    VEC_EACH(net, order)
        if (!verify_net(net, diag))
            return false;
    VEC_EACH(instance, top->instances)
        if (!verify_instance(instance, diag))
            return false;
    return true;
}

static void print_operand(struct text *text, const struct net *net)
{
    text_format(text, " ");
    if (!net)
        text_format(text, "?");
    else if (net->op == NET_CONST)
        text_wide(text, net->range.lo);
    else
        text_format(text, "%%%d", net->id);
}

static void print_net(struct text *text, const struct net *net)
{
    text_format(text, "  %%%d = %s", net->id, net->is_port && net->op == NET_WIRE ? "output" : net_op_name(net->op));
    if (net->op == NET_READ)
        text_format(text, " %s", net->memory->name);
    for (int i = 0; i < net->arg_count; i++) {
        print_operand(text, net->args[i]);
        if (net->widths)
            text_format(text, ":%d", net->widths[i]);
    }
    if (net_is_wiring(net))
        text_format(text, " by %d", net->shift);
    if (net->has_reset) {
        text_format(text, " reset ");
        text_wide(text, net->reset);
    }
    text_format(text, " : %c%d", net_is_signed(net) ? 'i' : 'u', net->width);
    if (!net_is_bus(net)) {
        text_format(text, " [");
        text_wide(text, net->range.lo);
        text_format(text, ", ");
        text_wide(text, net->range.hi);
        text_format(text, "]");
    }
    if (net_is_kept(net) && net->kept.high - net->kept.low < net->width)
        text_format(text, " keeps %d:%d", net->kept.high - 1, net->kept.low);
    text_format(text, "%s%s\n", net->name ? " " : "", net->name ? net->name : "");
}

static void print_memory(struct text *text, const struct memory *memory)
{
    text_format(text, "  %s %s, %lld words of %d bits\n", memory->words ? "table" : "memory", memory->name,
                (long long)memory->depth, memory->width);
    VEC_EACH(writer, memory->writers) {
        text_format(text, "    write");
        print_operand(text, writer.address);
        print_operand(text, writer.data);
        print_operand(text, writer.enable);
        text_format(text, "\n");
    }
}

static void print_instance(struct text *text, const struct instance *instance)
{
    text_format(text, "  instance %s of %s\n", instance->name, instance->block);
    VEC_EACH(parameter, instance->parameters)
        text_format(text, "    %s = %lld\n", parameter.name, (long long)parameter.value);
    VEC_EACH(connection, instance->connections) {
        text_format(text, "    %s %s", connection.port, connection.is_output ? "->" : "<-");
        print_operand(text, connection.net);
        text_format(text, "\n");
    }
}

void circuit_print(struct text *text, const struct module *m)
{
    text_format(text, "module %s\n", m->name);
    VEC_EACH(net, m->is_finished ? m->live : m->nets)
        if (net->op != NET_CONST)
            print_net(text, net);
    VEC_EACH(memory, m->memories)
        if (memory->is_live || !m->is_finished)
            print_memory(text, memory);
    VEC_EACH(instance, m->instances)
        if (instance->is_live || !m->is_finished)
            print_instance(text, instance);
}
