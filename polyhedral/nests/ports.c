/* The ports of an algorithm with blocks. */
#include "polyhedral/nests/parts.h"

enum { MOST_IN_REGISTERS = 1 << 16 };

int channel_rank(const struct holding *h)
{
    return h->port ? h->array->rank - h->port->rank : 0;
}

static struct plan_port *port_new(struct nest_planner *np, const char *name, sl_type type, enum port_kind kind)
{
    struct plan *plan = np->pl->plan;
    struct plan_port *port = NEW(plan->arena, struct plan_port);
    *port = (struct plan_port){.id = plan->ports.count,
                               .name = name,
                               .in_memory = kind == PORT_MEMORY,
                               .kind = kind,
                               .type = type,
                               .channels = 1,
                               .lanes = 1};
    VEC_PUSH(plan->arena, plan->ports, port);
    return port;
}

static bool check_kind(struct nest_planner *np, const sl_func *func, enum port_kind kind)
{
    struct diag *diag = np->pl->diag;
    double elements = 1;
    for (int d = 0; d < func->rank; d++)
        elements *= (double)extent_range(func->extents[d]).hi;
    if (kind != PORT_MEMORY && func->result)
        diag_error(diag, func->port.where, "'%s' is changed in place, so it must be in memory", func->name);
    else if (kind == PORT_REGISTERS && !func->is_output)
        diag_error(diag, func->port.where, "a loop nest cannot read '%s' from registers", func->name);
    else if (kind == PORT_REGISTERS && elements > MOST_IN_REGISTERS)
        diag_error(diag, func->port.where, "'%s' cannot be in registers: it has %.0f elements, and the limit is %d",
                   func->name, elements, MOST_IN_REGISTERS);
    else
        return true;
    return diag_hint(diag, "leave its port as it is by default");
}

static bool add_port(struct nest_planner *np, const sl_func *func)
{
    enum port_kind kind = func->port.kind == PORT_DEFAULT ? PORT_MEMORY : func->port.kind;
    struct plan_port *port = port_new(np, func->name, func->types[0], kind);
    int skipped = func_channels(func) > 0;
    port->func = func;
    port->is_output = func->is_output;
    port->channels = MAX(func_channels(func), 1);
    port->rank = func->rank - skipped;
    for (int d = 0; d < port->rank; d++) {
        port->lo[d] = index_const(np->t, 0);
        port->hi[d] = index_plus(np->t, term_of_sizes(np->t, func->extents[d + skipped]), -1);
        port->extents[d] = (int64_t)extent_range(func->extents[d + skipped]).hi;
    }
    VEC_EACH(array, np->m->arrays)
        if (array->func == func)
            *map_slot(np->pl->arena, &np->ports, &array, sizeof(struct model_array *)) = port;
    return check_kind(np, func, kind);
}

bool make_ports(struct nest_planner *np)
{
    VEC_EACH(input, np->pl->algorithm->inputs)
        if (gathered_bytes(np->pl, input))
            add_gathered_port(np->pl, input);
        else if (!add_port(np, input))
            return false;
    VEC_EACH(output, np->pl->algorithm->outputs)
        if (!output->result_of && !add_port(np, output))
            return false;
    return true;
}

struct plan_port *scratch_port(struct nest_planner *np, const struct holding *h)
{
    const char *name =
        arena_format(np->pl->arena, "%s_scratch%d", h->array->func->identifier, np->pl->plan->ports.count);
    struct plan_port *port = port_new(np, name, h->array->type, PORT_MEMORY);
    port->rank = h->array->rank;
    for (int d = 0; d < port->rank; d++) {
        struct range range = h->dropped >> d & 1 ? (struct range){0, 0} : h->ranges[d];
        port->lo[d] = index_const(np->t, (int64_t)range.lo);
        port->hi[d] = index_const(np->t, (int64_t)range.hi);
        port->extents[d] = (int64_t)(range.hi - range.lo + 1);
    }
    return port;
}
