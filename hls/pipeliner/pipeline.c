/* Records a pipeline's graph, and runs the passes that schedule it. */
#include "hls/pipeliner/sharing.h"

enum { PICOSECONDS_PER_MICROSECOND = 1000000 };
/* An enable for more register bits has to cross the chip. */
enum { MOST_STALLED_BITS = 8192 };

struct pipeline *pipeline_new(struct module *outer, const char *name, const struct device *device, double mhz)
{
    struct arena *arena = outer->arena;
    struct pipeline *p = NEW(arena, struct pipeline);
    int period = (int)(PICOSECONDS_PER_MICROSECOND / (mhz > 0 ? mhz : device->default_mhz));
    *p = (struct pipeline){.arena = arena,
                           .name = arena_string(arena, name),
                           .device = device,
                           .budget = MAX(period - device->delays.reg, device->delays.lut),
                           .outer = outer,
                           .interval = 1,
                           .turns = 1,
                           .spacing = 1,
                           .graph = module_new(arena, arena_format(arena, "%s's graph", name))};
    for (int i = GATE_GROUP; i <= EXIT_GROUP; i++)
        VEC_PUSH(arena, p->groups, (struct outlet_group){0});
    return p;
}

struct module *pipeline_graph(struct pipeline *p)
{
    return p->graph;
}

static struct net *import(struct pipeline *p, enum net_op op, struct net *outer)
{
    if (outer->range.lo == outer->range.hi)
        return net_const(p->graph, outer->range.lo);
    if (outer->module != p->outer)
        module_fault(p->graph, "a %s value comes from module %s", net_op_name(op), outer->module->name);
    int key[] = {(int)op, outer->id};
    void **slot = map_slot(p->arena, &p->imports, key, sizeof key);
    if (!*slot) {
        struct net prototype = {.op = op, .range = outer->range, .width = outer->width};
        /* What comes in at the gate is data, which the kernel may have a better name for. */
        prototype.name = op == NET_GATED ? NULL : outer->name;
        prototype.meaning = net_called(outer);
        prototype.outer = outer;
        *slot = net_new(p->graph, prototype);
    }
    return *slot;
}

struct net *pipeline_source(struct pipeline *p, struct net *outer)
{
    return import(p, NET_SOURCE, outer);
}

struct net *pipeline_gated(struct pipeline *p, struct net *outer)
{
    return import(p, NET_GATED, outer);
}

struct net *pipeline_steady(struct pipeline *p, struct net *outer)
{
    return import(p, NET_STEADY, outer);
}

static struct net *own(struct pipeline *p, struct net *value)
{
    return module_own(p->graph, value, p->name);
}

struct net *pipeline_hop(struct pipeline *p, struct net *value)
{
    return net_shared(
        p->graph,
        (struct net){.op = NET_HOP, .range = value->range, .width = value->width, .arg_count = 1, .args = &value});
}

static struct net *word_address(struct pipeline *p, struct net *address, int64_t depth)
{
    return net_slice(p->graph, own(p, address), 0, ceil_log2(depth));
}

static void check_hazard(struct pipeline *p, struct hazard hazard)
{
    if (hazard.loop < 0 || hazard.loop >= MAX_LOOPS || hazard.distance < 1)
        module_fault(p->graph, "a hazard has loop %d and distance %lld", hazard.loop, (long long)hazard.distance);
}

struct store *pipeline_store(struct pipeline *p, const char *name, int64_t depth, struct net *address,
                             struct net *enable, struct hazard hazard)
{
    struct store *store = NEW(p->arena, struct store);
    *store = (struct store){.pipeline = p, .name = arena_string(p->arena, name), .depth = depth, .hazard = hazard};
    store->address = depth > 1 ? word_address(p, address, depth) : NULL;
    store->enable = net_truth(p->graph, own(p, enable));
    check_hazard(p, hazard);
    VEC_PUSH(p->arena, p->stores, store);
    return store;
}

struct net *store_column(struct store *store, const char *name, struct range range)
{
    struct net prototype = {.op = NET_COLUMN, .name = name, .range = range, .arg_count = store->address ? 3 : 2};
    prototype.args = (struct net *[]){NULL, store->enable, store->address};
    prototype.store = store;
    struct net *column = net_new(store->pipeline->graph, prototype);
    VEC_PUSH(store->pipeline->arena, store->columns, column);
    return column;
}

void store_set(struct store *store, struct net *column, struct net *value)
{
    struct pipeline *p = store->pipeline;
    if (column->op != NET_COLUMN || column->store != store || column->args[0])
        module_fault(p->graph, "what is set is not an unset column of %s", store->name);
    else
        column->args[0] = net_assume(p->graph, own(p, value), column->range);
}

void store_reset(struct store *store, struct net *column, wide value)
{
    if (store->address)
        module_fault(store->pipeline->graph, "%s is a RAM, and cannot be reset", store->name);
    register_reset(column, value);
}

struct net *pipeline_read(struct pipeline *p, struct memory *memory, struct net *address)
{
    struct net prototype = {.op = NET_LOAD, .range = range_of_bits(memory->width, false), .width = memory->width};
    prototype.arg_count = 1;
    prototype.args = (struct net *[]){word_address(p, address, memory->depth)};
    prototype.memory = memory;
    return net_shared(p->graph, prototype);
}

struct net *pipeline_read_first(struct pipeline *p, struct memory *memory, struct net *address, struct net *claims)
{
    struct net prototype = *pipeline_read(p, memory, address);
    prototype.arg_count = 2;
    prototype.args = (struct net *[]){net_truth(p->graph, own(p, claims)), prototype.args[0]};
    return net_shared(p->graph, prototype);
}

struct net *pipeline_write(struct pipeline *p, struct memory *memory, struct net *address, struct net *data,
                           struct net *enable)
{
    struct net *args[3];
    args[0] = word_address(p, address, memory->depth);
    args[1] = net_slice(p->graph, own(p, data), 0, memory->width);
    args[2] = net_truth(p->graph, own(p, enable));
    struct net prototype = {.op = NET_STORE, .range = {0, 1}, .arg_count = COUNT_OF(args), .args = args};
    prototype.memory = memory;
    struct net *token = net_new(p->graph, prototype);
    VEC_PUSH(p->arena, p->writes, token);
    return token;
}

void pipeline_order(struct pipeline *p, struct net *read, struct net *write, struct hazard hazard)
{
    check_hazard(p, hazard);
    VEC_PUSH(p->arena, p->orders, (struct order){net_base(own(p, read)), own(p, write), hazard});
}

static struct outlet *add_outlet(struct pipeline *p, int group, struct net *value)
{
    struct outlet *outlet = NEW(p->arena, struct outlet);
    outlet->net = own(p, value);
    outlet->group = group;
    VEC_PUSH(p->arena, p->groups.at[group].outlets, outlet);
    return outlet;
}

struct outlet *pipeline_at_gate(struct pipeline *p, struct net *value)
{
    return add_outlet(p, GATE_GROUP, value);
}

struct outlet *pipeline_before_gate(struct pipeline *p, struct net *value)
{
    add_outlet(p, GATE_GROUP, value);
    return add_outlet(p, NEXT_GROUP, value);
}

struct outlet *pipeline_at_exit(struct pipeline *p, struct net *value)
{
    return add_outlet(p, EXIT_GROUP, value);
}

void pipeline_after(struct pipeline *p, struct net *const *events, int event_count, struct net *const *values,
                    int count, struct outlet **outlets)
{
    struct outlet_group group = {0};
    for (int i = 0; i < event_count; i++)
        VEC_PUSH(p->arena, group.events, net_base(own(p, events[i])));
    VEC_PUSH(p->arena, p->groups, group);
    for (int i = 0; i < count; i++)
        outlets[i] = add_outlet(p, p->groups.count - 1, values[i]);
}

void pipeline_set_interval(struct pipeline *p, int interval)
{
    p->interval = interval;
}

void pipeline_set_cycle(struct pipeline *p, int turns, struct net *turn)
{
    p->turns = turns;
    p->turn = pipeline_at_gate(p, turn);
}

void pipeline_idle(struct pipeline *p, struct net *idles)
{
    p->idles = idles;
}

void pipeline_allow_queue(struct pipeline *p)
{
    p->may_queue = true;
}

int outlet_level(const struct outlet *outlet)
{
    return outlet->level;
}

int outlet_first_event(const struct pipeline *p, const struct outlet *outlet)
{
    int first = outlet->level;
    VEC_EACH(event, p->groups.at[outlet->group].events)
        first = p->node_of[event->id] ? MIN(first, p->node_of[event->id]->level) : first;
    return first < outlet->level ? first : p->gate;
}

void pipeline_aside(struct pipeline *p, struct net *const *values, int count, struct outlet **outlets)
{
    pipeline_after(p, NULL, 0, values, count, outlets);
    p->groups.at[p->groups.count - 1].is_aside = true;
}

struct net *outlet_value(const struct outlet *outlet)
{
    return outlet->value;
}

struct net *outlet_valid(const struct outlet *outlet)
{
    return outlet->valid;
}

net_list pipeline_roots(const struct pipeline *p)
{
    net_list roots = {0};
    VEC_EACH(group, p->groups)
        VEC_EACH(outlet, group.outlets)
            VEC_PUSH(p->arena, roots, outlet->net);
    VEC_EACH(token, p->writes)
        VEC_PUSH(p->arena, roots, token);
    return roots;
}

int pipeline_hold(const struct pipeline *p)
{
    return MAX(p->interval, p->spacing);
}

static bool verify_graph(const struct pipeline *p, struct diag *diag)
{
    if (p->graph->fault)
        return diag_internal(diag, "in pipeline %s, %s", p->name, p->graph->fault);
    net_list order = nets_in_order(p->graph, pipeline_roots(p), NULL);
    VEC_EACH(net, order) {
        if (net->op >= NET_INPUT && net->op < NET_SOURCE)
            return diag_internal(diag, "pipeline %s has a %s in its graph", p->name, net_op_name(net->op));
        if (net->op == NET_COLUMN && !net->args[0])
            return diag_internal(diag, "in pipeline %s, a column of %s is never set", p->name, net->store->name);
    }
    return true;
}

static struct pipeline_timing measure(const struct pipeline *p)
{
    struct pipeline_timing timing = {
        .gate = p->gate, .depth = p->depth + p->has_queue * QUEUE_LEVELS, .interval = p->interval, .turns = p->turns};
    VEC_EACH(edge, p->hazards) {
        int steps = (int)ceil_div(hazard_gap(p, edge), p->interval);
        timing.gaps[edge->hazard->loop] = MAX(timing.gaps[edge->hazard->loop], steps);
    }
    int longest = p->device->delays.lut;
    VEC_EACH(node, p->nodes) {
        node->finish = node_start(node) + node->delay;
        if (node->kind != NODE_OUTLETS)
            longest = MAX(longest, MAX(node->finish, node->output_delay));
    }
    timing.mhz = MAX(PICOSECONDS_PER_MICROSECOND / (longest + p->device->delays.reg), 1);
    return timing;
}

static bool verify_levels(const struct pipeline *p, int mhz_due, int mhz, struct diag *diag)
{
    VEC_EACH(node, p->nodes)
        VEC_EACH(edge, node->in)
            if (node->level < MAX(node->floor, edge->from->level + edge->lag) || node->level > p->depth)
                return diag_internal(diag, "pipeline %s has a node at the wrong level", p->name);
    VEC_EACH(node, p->nodes)
        if (node_is_call(node) && !booking_holds(p, node))
            return diag_internal(diag, "in pipeline %s, two calls need one unit on the same clock", p->name);
    return mhz >= mhz_due || diag_internal(diag, "retiming slowed pipeline %s to %d MHz", p->name, mhz);
}

static void count_free_dsp_blocks(struct pipeline *p)
{
    p->free_dsp_blocks = p->device->dsp_blocks;
    VEC_EACH(net, p->outer->nets)
        p->free_dsp_blocks -= net->op == NET_MUL;
}

bool pipeline_schedule(struct pipeline *p, struct diag *diag, struct pipeline_timing *timing)
{
    if (!verify_graph(p, diag))
        return false;
    if (!p->exit_delay)
        count_free_dsp_blocks(p);
    if (p->calls.count)
        pipeline_rewrite(p, REWRITE_CALLS);
    if (!p->pools.count)
        p->interval = p->turns = 1;
    pipeline_rewrite(p, REWRITE_TREES);
    pipeline_rewrite(p, REWRITE_SPLIT);
    if (!verify_graph(p, diag) || !pipeline_make_nodes(p, diag))
        return false;
    pipeline_first_levels(p);
    struct pipeline_timing first = measure(p);
    int64_t bits = pipeline_retime(p);
    /* With a queue, `enable` no longer stalls the levels, so a pipeline can have none if other stages wait on its
     * outlets. One with outlets aside must be twice as large, so that their registers alone never add the latency of a
     * queue. */
    p->has_queue = p->may_queue && !p->has_remote_units && bits > MOST_STALLED_BITS;
    for (int i = EXIT_GROUP + 1; i < p->groups.count; i++)
        p->has_queue &= p->groups.at[i].is_aside && bits > 2 * (int64_t)MOST_STALLED_BITS;
    *timing = measure(p);
    VEC_EACH(group, p->groups)
        VEC_EACH(outlet, group.outlets)
            outlet->level = group.node->level;
    return verify_levels(p, MIN(first.mhz, PICOSECONDS_PER_MICROSECOND / (p->budget + p->device->delays.reg)),
                         timing->mhz, diag);
}
