#include "tests/helpers/c/random_pipeline.h"

#include "tests/helpers/c/circuit_simulator.h"
#include "tests/helpers/c/net_evaluator.h"
#include "tests/helpers/c/random_graph.h"

/* Loop 0 ends with every item, and loop 1 with every row. */
enum { ITEMS = 40, MAX_ROW = 9, ITEM_LOOP = 0, ROW_LOOP = 1 };

enum port_role { SOURCE, GATED, STEADY, AT_GATE, AT_EXIT, AFTER };

struct test_port {
    enum port_role role;
    struct net *net, *valid;
    struct step *step;
    struct outlet *outlet;
    wide values[ITEMS + 1];
    int items_seen;
};

/* A column or a memory, as the reference sees it. */
struct state {
    struct step *read, *next, *enable;
    bool is_addressed;
    wide words[MAX_ROW];
};

struct random_pipeline {
    struct arena *arena;
    uint64_t seed;
    struct module *m;
    struct pipeline *p;
    struct random_graph g;
    struct pipeline_timing timing;
    struct diag diag;
    int row;
    struct step *x, *is_first_row;
    int turns;                   /* 0 for a pipeline with no calls */
    int spacing;                 /* of the items for which `is_rare` is 1 */
    int offset;                  /* of the first of them */
    struct step *is_rare, *slow; /* `slow` changes only at those items */
    VEC(struct test_port *) ports;
    VEC(struct state *) states;
    struct net *offer, *pass, *enable, *taken, *passed;
};

static int below(struct random_pipeline *r, int count)
{
    return draw_below(&r->seed, count);
}

static struct test_port *add_port(struct random_pipeline *r, enum port_role role)
{
    struct test_port *port = NEW(r->arena, struct test_port);
    port->role = role;
    VEC_PUSH(r->arena, r->ports, port);
    return port;
}

static struct step *add_input(struct random_pipeline *r, enum port_role role, struct range range)
{
    struct test_port *port = add_port(r, role);
    port->net = module_input(r->m, arena_format(r->arena, "in%d", r->ports.count), range_bits(range));
    struct net *outer = net_assume(r->m, net_wrap(r->m, port->net, range_bits(range), range.lo < 0), range);
    for (int i = 0; i <= ITEMS; i++)
        port->values[i] = role == STEADY && i ? port->values[0] : draw_in(&r->seed, range);
    port->step = graph_given(&r->g, (role == SOURCE  ? pipeline_source
                                     : role == GATED ? pipeline_gated
                                                     : pipeline_steady)(r->p, outer));
    return port->step;
}

static void add_output(struct random_pipeline *r, enum port_role role, struct net *event)
{
    struct test_port *port = add_port(r, role);
    port->step = graph_pick(&r->g);
    if (role == AFTER)
        pipeline_after(r->p, &event, 1, &port->step->net, 1, &port->outlet);
    else
        port->outlet = (role == AT_GATE ? pipeline_at_gate : pipeline_at_exit)(r->p, port->step->net);
}

static struct step *hidden_step(struct random_pipeline *r, struct net *net)
{
    return arena_copy(r->arena, &(struct step){.kind = STEP_GIVEN, .net = net}, sizeof(struct step));
}

/* What is read counts only once the first row has written it, unless it has a reset value. */
static struct state *add_state(struct random_pipeline *r, struct net *read, bool is_addressed, bool is_reset)
{
    struct state *state = NEW(r->arena, struct state);
    state->read = is_reset ? graph_given(&r->g, read) : hidden_step(r, read);
    state->is_addressed = is_addressed;
    if (!is_reset)
        graph_step(&r->g,
                   (struct step){.kind = STEP_MUX, .c = r->is_first_row, .a = graph_const(&r->g, 0), .b = state->read});
    VEC_PUSH(r->arena, r->states, state);
    return state;
}

static struct step *draw_enable(struct random_pipeline *r)
{
    if (below(r, 2))
        return graph_const(&r->g, 1);
    struct step *bit = graph_step(&r->g, (struct step){.kind = STEP_SLICE, .a = graph_pick(&r->g), .width = 1});
    return graph_step(&r->g, (struct step){.kind = STEP_OR, .a = bit, .b = r->is_first_row});
}

static struct step *draw_operand(struct random_pipeline *r, struct step *from, sl_type type)
{
    struct step cut = {
        .kind = STEP_WRAP, .a = from, .width = type.bits - below(r, 3), .is_signed = type.kind == SL_INT};
    return graph_step(&r->g, cut);
}

static struct rarity draw_rarity(struct random_pipeline *r)
{
    if (below(r, 3) == 0)
        return (struct rarity){.active = net_const(r->g.m, 1), .spacing = 1};
    struct rarity rarity = {r->is_rare->net, r->spacing, .keeps_result = !r->offset && below(r, 4) == 0};
    for (int item = r->offset; item <= ITEMS; item += r->spacing)
        rarity.turns |= 1U << item % r->turns;
    return rarity;
}

/* Several calls of one kind. Later steps see a rare one's result only where it is needed. */
static void add_calls(struct random_pipeline *r)
{
    sl_type type = {.kind = below(r, 2) ? SL_INT : SL_UINT, .bits = (short[]){8, 8, 16, 32}[below(r, 4)]};
    enum op op = (enum op[]){OP_MUL, OP_MUL, OP_DIV, OP_MOD}[below(r, 4)];
    bool is_dot = op == OP_MUL && below(r, 3) == 0;
    for (int count = 1 + below(r, op == OP_MUL && below(r, 8) == 0 ? 24 : 4); count > 0; count--) {
        struct rarity rarity = draw_rarity(r);
        struct step *operands[3];
        for (int i = 0; i < COUNT_OF(operands); i++)
            operands[i] = draw_operand(r, rarity.keeps_result ? r->slow : graph_pick(&r->g), type);
        struct net *args[] = {operands[0]->net, operands[1]->net, operands[2]->net, operands[0]->net};
        struct step call = {STEP_CALL, .a = operands[0], .b = operands[1], .c = is_dot ? operands[2] : NULL,
                            .op = op,  .type = type};
        call.net = is_dot ? pipeline_dot(r->p, type, args, 2, rarity)
                          : pipeline_operator(r->p, op, type, (sl_type[]){type, type}, args, rarity);
        struct step *result = graph_step(&r->g, call);
        if (rarity.keeps_result || rarity.active != r->is_rare->net)
            continue;
        result->is_hidden = true;
        graph_step(&r->g, (struct step){.kind = STEP_MUX, .c = r->is_rare, .a = result, .b = graph_const(&r->g, 0)});
    }
}

static void grow(struct random_pipeline *r, int most)
{
    graph_rigid(r->g.m, below(r, 6) == 0);
    module_section(r->g.m, "part", "A part", NOWHERE);
    graph_grow(&r->g, below(r, most + 1));
    if (r->turns && below(r, 3) == 0)
        add_calls(r);
}

static struct step *draw_word(struct random_pipeline *r, const struct net *read)
{
    struct step cut = {.kind = STEP_WRAP, .a = graph_pick(&r->g), .width = read->width};
    cut.is_signed = net_is_signed(read);
    return graph_step(&r->g, cut);
}

static struct hazard hazard_of(const struct random_pipeline *r, bool is_addressed)
{
    return is_addressed ? (struct hazard){ROW_LOOP, r->row} : (struct hazard){ITEM_LOOP, 1};
}

/* Stores nest, so that they depend on each other in both directions. */
static void add_store(struct random_pipeline *r, int nesting)
{
    bool is_ram = r->row > 1 && below(r, 2);
    struct step *enable = draw_enable(r);
    struct store *store =
        pipeline_store(r->p, "store", is_ram ? r->row : 1, r->x->net, enable->net, hazard_of(r, is_ram));
    int first = r->states.count;
    int count = 1 + below(r, 5);
    for (int i = 0; i < count; i++) {
        struct range range = draw_range(&r->seed);
        struct net *column = store_column(store, "column", range_of_bits(range_bits(range), range.lo < 0));
        bool is_reset = !is_ram && below(r, 2);
        struct state *state = add_state(r, column, is_ram, is_reset);
        state->enable = enable;
        state->words[0] = draw_in(&r->seed, range);
        if (is_reset)
            store_reset(store, column, state->words[0]);
    }
    grow(r, 6);
    if (nesting && below(r, 2))
        add_store(r, nesting - 1);
    for (int i = first; i < first + count; i++) {
        struct state *state = r->states.at[i];
        state->next = draw_word(r, state->read->net);
        store_set(store, state->read->net, state->next->net);
    }
}

static void add_memory(struct random_pipeline *r)
{
    struct memory *memory = memory_new(r->m, "memory", 1 + below(r, 20), r->row);
    struct net *read = pipeline_read(r->p, memory, r->x->net);
    struct state *state = add_state(r, read, true, false);
    grow(r, 4);
    state->enable = draw_enable(r);
    state->next = draw_word(r, read);
    struct net *write = pipeline_write(r->p, memory, r->x->net, state->next->net, state->enable->net);
    pipeline_order(r->p, read, write, hazard_of(r, true));
    add_output(r, AFTER, write);
}

/* A run of hops, long enough now and then for the delays beside it to be memories. */
static void add_hops(struct random_pipeline *r)
{
    struct step *hop = graph_step(&r->g, (struct step){.kind = STEP_SHL, .a = graph_pick(&r->g)});
    for (int i = below(r, 4) ? below(r, 3) : 60 + below(r, 12); i >= 0; i--)
        hop->net = pipeline_hop(r->p, hop->net);
}

/* Sums of constant multiples of a few values, some of them cut short. */
static void add_matrix(struct random_pipeline *r)
{
    struct step *values[6];
    int columns = 1 + below(r, COUNT_OF(values));
    for (int i = 0; i < columns; i++)
        values[i] = draw_operand(r, graph_pick(&r->g), type_of_kind(below(r, 3) ? SL_INT : SL_UINT, 4 + below(r, 12)));
    int largest = 2 << below(r, 12);
    for (int rows = 2 + below(r, 5); rows > 0; rows--) {
        struct step *sum = graph_const(&r->g, below(r, 2) * below(r, 1000));
        for (int i = 0; i < columns; i++) {
            struct step *weight = graph_const(&r->g, below(r, 2 * largest) - largest);
            struct step *product = graph_step(&r->g, (struct step){.kind = STEP_MUL, .a = values[i], .b = weight});
            sum = graph_step(&r->g, (struct step){.kind = below(r, 4) ? STEP_ADD : STEP_SUB, .a = sum, .b = product});
        }
        if (below(r, 3) == 0)
            sum = draw_operand(r, sum, type_of_kind(SL_INT, 4 + below(r, 16)));
        struct test_port *port = add_port(r, AT_EXIT);
        port->step = sum;
        port->outlet = pipeline_at_exit(r->p, sum->net);
    }
}

static wide *last_values(const struct random_pipeline *r)
{
    return r->ports.at[r->ports.count - 1]->values;
}

static void add_pace(struct random_pipeline *r)
{
    pipeline_set_interval(r->p, (int[]){1, 1, 2, 3, 8, 24}[below(r, 6)]);
    r->turns = below(r, 2) ? 1 : 2 + below(r, 3);
    r->spacing = (int[]){2, 3, 4, 12, 20}[below(r, 5)];
    r->offset = below(r, 2);
    r->is_rare = add_input(r, SOURCE, (struct range){0, 1});
    for (int i = 0; i <= ITEMS; i++)
        last_values(r)[i] = i % r->spacing == r->offset;
    r->slow = add_input(r, SOURCE, range_of_bits(32, false));
    for (int i = 0; i <= ITEMS; i++)
        last_values(r)[i] = last_values(r)[i - i % r->spacing];
    if (r->turns == 1)
        return;
    pipeline_set_cycle(r->p, r->turns, add_input(r, SOURCE, (struct range){0, r->turns - 1})->net);
    for (int i = 0; i <= ITEMS; i++)
        last_values(r)[i] = i % r->turns;
}

static void build_graph(struct random_pipeline *r)
{
    r->row = 1 + below(r, MAX_ROW);
    r->x = add_input(r, SOURCE, (struct range){0, MAX_ROW});
    r->is_first_row = add_input(r, SOURCE, (struct range){0, 1});
    for (int i = 0; i <= ITEMS; i++) {
        r->ports.at[0]->values[i] = i % r->row;
        r->ports.at[1]->values[i] = i < r->row;
    }
    if (below(r, 4) == 0)
        add_pace(r);
    add_input(r, STEADY, draw_range(&r->seed));
    add_input(r, SOURCE, draw_range(&r->seed));
    grow(r, 5);
    if (below(r, 2))
        add_output(r, AT_GATE, NULL);
    add_input(r, GATED, draw_range(&r->seed));
    add_input(r, GATED, draw_range(&r->seed));
    for (int parts = 1 + below(r, 5); parts > 0; parts--) {
        int choice = below(r, 7);
        if (choice < 3)
            add_store(r, 2);
        else if (choice < 5)
            (choice == 3 ? add_memory : add_hops)(r);
        else if (choice == 5)
            add_matrix(r);
        grow(r, 14);
        add_output(r, AT_EXIT, NULL);
    }
}

static void work_out_items(struct random_pipeline *r)
{
    for (int item = 0; item <= ITEMS; item++) {
        VEC_EACH(port, r->ports)
            if (!port->outlet)
                port->step->value = port->values[item];
        VEC_EACH(state, r->states)
            state->read->value = state->words[state->is_addressed ? item % r->row : 0];
        graph_evaluate(&r->g);
        VEC_EACH(state, r->states)
            if (state->enable->value)
                state->words[state->is_addressed ? item % r->row : 0] = state->next->value;
        VEC_EACH(port, r->ports)
            port->values[item] = port->step->value;
    }
}

static struct net *expose(struct random_pipeline *r, struct net *value, int width)
{
    struct net *output = module_output(r->m, arena_format(r->arena, "out%d", r->m->ports.count), width);
    net_drive(output, value);
    return output;
}

struct random_pipeline *random_pipeline_new(struct arena *arena, const char *name, uint64_t seed)
{
    struct random_pipeline *r = NEW(arena, struct random_pipeline);
    *r = (struct random_pipeline){.arena = arena, .seed = seed, .m = module_new(arena, name), .diag = {.arena = arena}};
    const struct device *device = device_find(arena, &r->diag, below(r, 2) ? "xc7" : "ice40-hx8k");
    r->p = pipeline_new(r->m, "random", device, (int[]){10, 60, 0, 0, 450}[below(r, 5)]);
    r->g = (struct random_graph){.m = pipeline_graph(r->p), .seed = &r->seed};
    build_graph(r);
    work_out_items(r);
    if (!pipeline_schedule(r->p, &r->diag, &r->timing))
        return r;
    r->offer = module_input(r->m, "offer", 1);
    r->pass = module_input(r->m, "pass", 1);
    r->enable = module_input(r->m, "enable", 1);
    struct pipeline_events events = pipeline_emit(r->p, (struct pipeline_control){r->offer, r->pass, r->enable});
    r->taken = expose(r, events.taken, 1);
    r->passed = expose(r, events.passed, 1);
    VEC_EACH(port, r->ports)
        if (port->outlet) {
            port->net = expose(r, outlet_value(port->outlet), port->step->net->width + 1);
            port->valid = expose(r, outlet_valid(port->outlet), 1);
        }
    circuit_finish(r->m);
    circuit_verify(r->m, &r->diag);
    return r;
}

struct module *random_pipeline_module(const struct random_pipeline *r)
{
    return r->m;
}

struct pipeline_timing random_pipeline_timing(const struct random_pipeline *r)
{
    return r->timing;
}

/* ---- Running ---- */

struct run {
    struct random_pipeline *r;
    struct simulator *s;
    struct text *bench;
    int taken, passed, idle; /* `idle` clocks must still pass the gate */
};

static void print_value(struct text *bench, const struct net *port, wide value)
{
    value = wide_wrap(value, port->width, false);
    text_format(bench, "%d'h%llx%016llx", port->width, (unsigned long long)(value >> 64), (unsigned long long)value);
}

static void drive(struct run *run, const struct net *input, wide value)
{
    simulator_set(run->s, input, value);
    if (!run->bench)
        return;
    text_format(run->bench, "%s = ", input->name);
    print_value(run->bench, input, value);
    text_format(run->bench, "; ");
}

static bool expect(struct run *run, const struct net *output, wide value)
{
    if (run->bench) {
        text_format(run->bench, "if (%s !== ", output->name);
        print_value(run->bench, output, value);
        text_format(run->bench, ") $display(\"FAIL %%m %s\");\n", output->name);
    }
    return simulator_get(run->s, output) == wide_wrap(value, output->width, false);
}

/* Data that no item stands behind is junk. */
static void drive_inputs(struct run *run, int percent_idle, bool is_reset)
{
    struct random_pipeline *r = run->r;
    bool offers = !is_reset && run->taken < ITEMS && below(r, 100) >= percent_idle;
    bool passes = !run->idle && below(r, 100) >= percent_idle;
    drive(run, r->offer, offers);
    drive(run, r->pass, passes);
    drive(run, r->enable, below(r, 100) >= percent_idle);
    VEC_EACH(port, r->ports) {
        bool is_junk = (port->role == SOURCE && !offers) || (port->role == GATED && !passes);
        if (!port->outlet)
            drive(run, port->net,
                  is_junk ? (wide)draw(&r->seed) : port->values[port->role == SOURCE ? run->taken : run->passed]);
    }
    simulator_settle(run->s);
    if (run->bench)
        text_format(run->bench, "aresetn = %d; #1;\n", !is_reset);
}

static const char *check_outputs(struct run *run)
{
    struct random_pipeline *r = run->r;
    bool is_enabled = simulator_get(run->s, r->enable);
    bool has_passed = simulator_get(run->s, r->passed);
    VEC_EACH(port, r->ports) {
        if (!port->outlet || !expect(run, port->valid, simulator_get(run->s, port->valid)) ||
            !simulator_get(run->s, port->valid))
            continue;
        if (port->items_seen == ITEMS || !expect(run, port->net, port->values[port->items_seen]))
            return arena_format(r->arena, "%s is wrong for item %d", port->net->name, port->items_seen);
        port->items_seen += port->role == AT_GATE ? has_passed : is_enabled;
    }
    run->idle -= run->idle && is_enabled;
    run->taken += (int)simulator_get(run->s, r->taken);
    run->passed += has_passed;
    if (has_passed)
        run->idle =
            r->timing.interval * MAX(r->timing.gaps[ITEM_LOOP], run->passed % r->row ? 0 : r->timing.gaps[ROW_LOOP]);
    return NULL;
}

static void open_bench(const struct module *m, struct text *bench)
{
    text_format(bench, "module %s_bench;\nreg aclk = 0, aresetn;\n", m->name);
    VEC_EACH(port, m->ports)
        text_format(bench, "%s [%d:0] %s;\n", port->op == NET_INPUT ? "reg" : "wire", port->width - 1, port->name);
    text_format(bench, "%s device(aclk, aresetn", m->name);
    VEC_EACH(port, m->ports)
        text_format(bench, ", %s", port->name);
    text_format(bench, ");\ninitial begin\n");
}

static bool is_done(const struct random_pipeline *r)
{
    VEC_EACH(port, r->ports)
        if (port->outlet && port->items_seen < ITEMS)
            return false;
    return true;
}

const char *random_pipeline_run(struct random_pipeline *r, struct text *bench)
{
    if (!diag_ok(&r->diag))
        return diag_message(&r->diag);
    struct run run = {.r = r, .s = simulator_new(r->m, r->seed), .bench = bench};
    int percent_idle = (int[]){0, 10, 30}[below(r, 3)];
    int limit = 10 * (r->timing.depth + ITEMS * r->timing.interval *
                                            (r->timing.turns + r->timing.gaps[ITEM_LOOP] + r->timing.gaps[ROW_LOOP]));
    if (bench)
        open_bench(r->m, bench);
    for (int clock = 0; !is_done(r); clock++) {
        drive_inputs(&run, percent_idle, clock == 0);
        const char *error = clock > limit ? "it hangs" : clock ? check_outputs(&run) : NULL;
        if (error)
            return error;
        simulator_clock(run.s, clock == 0);
        if (bench)
            text_format(bench, "aclk = 1; #1; aclk = 0;\n");
    }
    if (bench)
        text_format(bench, "$display(\"DONE\");\nend\nendmodule\n");
    return NULL;
}
