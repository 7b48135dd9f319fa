/* A computing stage: its reads, its operators and registers, and its writes. */
#include "hls/nests/parts.h"
#include "hls/operators/operators.h"

#include <string.h>

/* What one bank is given in one slot of a step. */
struct write_port {
    struct ram_bank *bank;
    int slot;
    struct outlet **outlets; /* the address, the data and the enable */
};

struct computing {
    struct nest_lowering n;
    struct map words; /* by bank and port */
    net_list *loads;  /* by buffer */
    VEC(struct write_port) ports;
    VEC(struct outlet *) in_place; /* one of the writes of each buffer that is read too */
    const struct nest_access *reading;
};

/* ---- Reading ---- */

/* A bank has copies only for the ports that use it. */
static int copy_for(access_set users, int port)
{
    int copy = 0;
    VEC_EACH(user, users) {
        bool is_first = user->port < port;
        for (int i = 0; i < user_at && is_first; i++)
            is_first = users.at[i]->port != user->port;
        copy += is_first;
    }
    return copy;
}

static struct net *read_bank(void *context, const int *number)
{
    struct computing *c = context;
    struct nest_lowering *n = &c->n;
    const struct nest_buffer *buffer = c->reading->buffer;
    struct ram_bank *bank = ram_bank_of(n->all, buffer, number);
    if (bank->cell)
        return pipeline_gated(n->l.pipeline, bank->cell);
    uintptr_t key[] = {(uintptr_t)bank, (uintptr_t)c->reading->port};
    void **slot = map_slot(n->all->b->arena, &c->words, key, sizeof key);
    if (*slot)
        return *slot;
    access_set users = bank_users(n, n->nest->reads, buffer, number, c->reading->port);
    struct memory *memory =
        ram_copy(n->all, buffer, bank, copy_for(bank_users(n, n->nest->reads, buffer, number, -1), c->reading->port));
    struct net *address = bank_address(n, users, number, false), *claims = net_const(n->l.graph, 0);
    for (int i = 0; buffer->is_stored && i < users.count; i++)
        claims = net_or(n->l.graph, claims, access_hits(n, users.at[i], number));
    *slot =
        n->all->rams[buffer->id].shares_ports
            ? pipeline_read_first(n->l.pipeline, memory, address, buffer->is_stored ? claims : net_const(n->l.graph, 1))
            : pipeline_read(n->l.pipeline, memory, address);
    VEC_PUSH(n->all->b->arena, c->loads[buffer->id], *slot);
    return net_describe(*slot, "%s_word", bank->name);
}

static void lower_read(struct computing *c, const struct nest_access *read)
{
    struct nest_lowering *n = &c->n;
    struct net *turns[MAX_DIMS];
    if (read->buffer->outbox) {
        VEC_PUSH(n->all->b->arena, c->loads[read->buffer->id], nest_value(n, read->read));
        return;
    }
    for (int d = 0; d < read->buffer->rank; d++)
        turns[d] = bank_turn(n, read, d);
    c->reading = read;
    struct net *word = pick_bank(&(struct bank_picker){n->l.graph, n->all->b->terms, read_bank, c}, read, turns);
    lower_as(
        n->lane, read->read,
        net_describe(decode(n->l.graph, word, 0, type_range(read->buffer->type)), "%s_operand", read->buffer->name));
}

/* ---- Values ---- */

static bool is_float_product(const struct term *term)
{
    return term->kind == TERM_OP && term->op == OP_MUL && term->type.kind == SL_FLOAT;
}

/* By term: the float products that it is a factor of. */
static int *count_products(struct nest_lowering *n)
{
    int *counts = NEW_ARRAY(n->all->b->arena, int, n->all->b->terms->count);
    VEC_EACH(term, n->nest->terms)
        for (int i = 0; i < 2 && is_float_product(term); i++)
            counts[term->args[i]->id] += term->args[i]->kind != TERM_CONST;
    return counts;
}

static bool is_in_grid(const struct nest_lowering *n, const struct term *term, const int *products)
{
    enum { LEAST_SIDE = 3 };
    return is_float_product(term) && stage_interval(n->stage) == 1 && !(term->uses & USES_PARTIAL) &&
           MIN(products[term->args[0]->id], products[term->args[1]->id]) >= LEAST_SIDE;
}

/* The reads and the shared operators are made in order. All else is made when something asks for it. */
static void lower_values(struct computing *c)
{
    struct nest_lowering *n = &c->n;
    struct arena *arena = n->all->b->arena;
    const struct statement *s = n->nest->statement;
    struct store *store = pipeline_store(n->l.pipeline, nest_name(n, "passed_on"), 1, NULL, net_const(n->l.graph, 1),
                                         (struct hazard){0, 1});
    n->lane->partial = NEW_ARRAY(arena, struct net *, s->value_count);
    for (int i = 0; i < s->value_count; i++) {
        const struct term *value = s->values[i];
        const char *what = value->kind == TERM_READ ? value->source->name : n->l.name;
        n->lane->partial[i] = store_column(store, arena_format(arena, "%s_earlier%d", what, i), s->bounds[i].range);
    }
    struct map in_loops = terms_in_loops(arena, n->nest), taken = {0};
    const int *products = count_products(n);
    bool may_stall = find_gathers(n);
    const struct nest_access *read = n->nest->reads.at;
    VEC_EACH(term, n->nest->terms) {
        if (read < n->nest->reads.at + n->nest->reads.count && read->read == term)
            lower_read(c, read++);
        else if ((may_stall || !unit_lower(n, term, &in_loops, &taken)) && is_in_grid(n, term, products))
            lower_as(n->lane, term,
                     describe_operation(n->lane, term,
                                        lower_grid_product(n->l.graph, term->type, nest_value(n, term->args[0]),
                                                           nest_value(n, term->args[1]))));
    }
    for (int i = 0; i < s->value_count; i++)
        store_set(store, n->lane->partial[i], nest_value(n, s->values[i]));
}

/* ---- Writing ---- */

static void add_write_port(struct computing *c, access_set users, const int *bank, net_list *values)
{
    struct nest_lowering *n = &c->n;
    struct module *g = n->l.graph;
    struct arena *arena = n->all->b->arena;
    const struct nest_buffer *buffer = users.at[0]->buffer;
    struct net **choices = NEW_ARRAY(arena, struct net *, users.count);
    struct net *enable = net_const(g, 0), *chosen = net_const(g, 0);
    VEC_EACH(user, users) {
        struct net *hits = net_and(g, access_hits(n, user, bank), nest_value(n, user->guard));
        choices[user_at] =
            net_slice(g, net_describe(nest_value(n, user->value), "%s_result", buffer->name), 0, buffer->type.bits);
        chosen = user_at ? net_mux(g, hits, net_const(g, user_at), chosen) : chosen;
        enable = net_or(g, enable, hits);
    }
    struct ram_bank *own = ram_bank_of(n->all, buffer, bank);
    VEC_PUSH(arena, *values, bank_address(n, users, bank, true));
    VEC_PUSH(arena, *values, net_choose(g, chosen, choices, users.count));
    VEC_PUSH(arena, *values, net_describe(enable, "%s_writes", own->name));
    VEC_PUSH(arena, c->ports, {own, users.at[0]->port, NULL});
}

static void add_entry(struct computing *c, access_set users, net_list *values)
{
    struct nest_lowering *n = &c->n;
    struct arena *arena = n->all->b->arena;
    const struct nest_buffer *buffer = users.at[0]->buffer;
    struct net **parts = NEW_ARRAY(arena, struct net *, users.count);
    int *widths = NEW_ARRAY(arena, int, users.count);
    VEC_EACH(user, users) {
        parts[user_at] = net_describe(nest_value(n, user->value), "%s_result", buffer->name);
        widths[user_at] = buffer->type.bits;
    }
    VEC_PUSH(arena, *values, outbox_address(n, users.at[0]));
    VEC_PUSH(arena, *values, net_concat(n->l.graph, parts, widths, users.count));
    VEC_PUSH(arena, *values, net_describe(nest_value(n, users.at[0]->guard), "%s_writes", buffer->name));
    VEC_PUSH(arena, c->ports, {n->all->rams[buffer->id].banks, users.at[0]->port, NULL});
}

/* All the writes of a buffer lie at one level, after its reads. So no step overtakes another. */
static void lower_writes(struct computing *c, const struct nest_buffer *buffer)
{
    struct nest_lowering *n = &c->n;
    struct arena *arena = n->all->b->arena;
    net_list values = {0};
    int bank[MAX_DIMS] = {0}, first = c->ports.count;
    bool is_read = false, is_written = false;
    VEC_EACH(write, n->nest->writes)
        is_written |= write.buffer == buffer;
    for (bool more = is_written; more; more = buffer_next_bank(buffer, bank))
        for (int slot = 0; slot < n->nest->slots; slot++) {
            access_set users = bank_users(n, n->nest->writes, buffer, bank, slot);
            if (users.count && buffer->outbox)
                add_entry(c, users, &values);
            else if (users.count)
                add_write_port(c, users, bank, &values);
        }
    if (!values.count)
        return;
    /* A gathered read is done only when its answer is there. */
    for (int i = 0; buffer->outbox && i < c->loads[buffer->id].count; i++)
        VEC_PUSH(arena, values, c->loads[buffer->id].at[i]);
    struct outlet **outlets = NEW_ARRAY(arena, struct outlet *, values.count);
    pipeline_after(n->l.pipeline, c->loads[buffer->id].at, c->loads[buffer->id].count, values.at, values.count,
                   outlets);
    for (int i = first; i < c->ports.count; i++)
        c->ports.at[i].outlets = outlets + 3 * (size_t)(i - first);
    VEC_EACH(read, n->nest->reads)
        is_read |= read.buffer == buffer;
    if (is_read)
        VEC_PUSH(arena, c->in_place, outlets[0]);
}

static struct net *a_clock_later(struct module *m, const char *name, struct net *value, bool is_flag)
{
    if (net_is_const(value, NULL))
        return value;
    struct net *later = net_register_for(m, name, value);
    register_drive(later, value, net_const(m, 1));
    if (is_flag)
        register_reset(later, 0);
    return later;
}

static void connect_writes(struct computing *c)
{
    struct builder *b = c->n.all->b;
    VEC_EACH(port, c->ports) {
        struct bank_write write = {
            outlet_value(port.outlets[0]), outlet_value(port.outlets[1]),
            net_and(b->top, net_and(b->top, outlet_valid(port.outlets[2]), outlet_value(port.outlets[2])),
                    c->n.enable)};
        for (int i = 0; i < port.slot; i++)
            write = (struct bank_write){a_clock_later(b->top, nest_name(&c->n, "late_address"), write.address, false),
                                        a_clock_later(b->top, nest_name(&c->n, "late_data"), write.data, false),
                                        a_clock_later(b->top, nest_name(&c->n, "late_write"), write.enable, true)};
        VEC_PUSH(b->arena, port.bank->writes, write);
    }
}

/* ---- The stage ---- */

/* Whether a step must still keep its distance from the last, for a recurrence in registers or for its writes. */
static struct net *keep_distance(struct nest_lowering *n, struct net *passed)
{
    struct module *m = n->all->b->top;
    int clocks = MAX(n->timing.gaps[0] ? n->timing.interval * (n->timing.gaps[0] + 1) : 1, n->nest->slots);
    if (clocks == 1)
        return net_const(m, 0);
    struct net *left = net_register(m, nest_name(n, "clocks_left"), (struct range){0, clocks - 1});
    struct net *pauses = net_register(m, nest_name(n, "pauses"), FLAG_RANGE);
    register_reset(pauses, 0);
    register_drive(left, net_mux(m, pauses, net_sub(m, left, net_const(m, 1)), net_const(m, clocks - 1)), n->enable);
    register_drive(pauses, net_mux(m, pauses, net_lt(m, net_const(m, 1), left), passed), n->enable);
    return pauses;
}

bool lower_computing(struct nests *all, const struct stage *stage)
{
    struct builder *b = all->b;
    struct computing *c = NEW(b->arena, struct computing);
    struct nest_lowering *n = &c->n;
    c->loads = NEW_ARRAY(b->arena, net_list, b->plan->buffers.count);
    nest_open(n, all, stage);
    int section = enter_statement(&n->l, n->lane->statement);
    lower_values(c);
    VEC_EACH(buffer, b->plan->buffers)
        lower_writes(c, buffer);
    module_resume(n->l.graph, section);
    struct watches *watches = tallies_open(&n->l);
    if (!nest_schedule(n))
        return false;
    struct net *passed = net_wire(b->top, nest_name(n, "passes"), FLAG_RANGE);
    struct net *may_pass = net_not(b->top, keep_distance(n, passed));
    int clocks = n->timing.depth - n->timing.gate + n->nest->slots - 1, own_clocks = 0;
    VEC_EACH(read, n->nest->reads)
        if (all->rams[read.buffer->id].is_settled)
            may_pass = net_and(b->top, may_pass, all->rams[read.buffer->id].is_settled);
    VEC_EACH(write, n->nest->writes) {
        struct buffer_rams *rams = &all->rams[write.buffer->id];
        own_clocks = rams->is_settled ? clocks + OUTBOX_CLOCKS : own_clocks;
        may_pass = net_and(b->top, may_pass, rams->has_room);
        rams->under_way = MAX(rams->under_way, n->timing.depth - n->timing.gate + n->nest->slots);
    }
    nest_emit(n, may_pass);
    net_drive(passed, n->events.passed);
    probe_computing(b->design, passed);
    connect_writes(c);
    tallies_close(watches);
    clocks = MAX(clocks, own_clocks);
    VEC_EACH(write, c->in_place)
        own_clocks = MAX(own_clocks, outlet_level(write) - outlet_first_event(n->l.pipeline, write));
    return nest_close(n, clocks, own_clocks + n->nest->slots - 1, net_const(b->top, 0));
}
