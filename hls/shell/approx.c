/* Approximation's registers, the three sources of its level, its counters and its probes. */
#include "hls/shell/parts.h"

enum {
    COUNTER_BITS = 48,
    FRACTION_BITS = 8,
    /* Clocks for the grant of a frame and its end, for the monitor's own lag, and for chance in the last choices. */
    MONITOR_MARGIN = 32
};

struct approximation {
    struct net *pin, *level, *seed, *software_level, *irq_level, *budget;
    struct design_register taken_register, total_register;
    net_vec taken, total, whole, done, tail;
};

static struct net *add_setting(struct shell *shell, const char *name, const char *meaning, int bits)
{
    return register_setting(
        shell, &(struct design_register){.name = name, .meaning = meaning, .role = ROLE_APPROX, .bits = bits});
}

static struct design_register add_counter(struct shell *shell, const char *name, const char *meaning)
{
    struct design_register reg = {.name = name, .meaning = meaning, .role = ROLE_APPROX, .bits = COUNTER_BITS};
    register_list(shell, &reg);
    return reg;
}

void approximation_new(struct shell *shell)
{
    struct approximation *a = shell->approximation = NEW(shell->arena, struct approximation);
    a->pin = module_input(shell->m, "approx_irq", 1);
    a->level = net_register(shell->m, "approx_level_now", (struct range){0, APPROX_LEVELS - 1});
    a->software_level =
        add_setting(shell, "approx_level", "32nds of the iterations that are approximated", APPROX_DRAW_BITS);
    a->irq_level =
        add_setting(shell, "approx_irq_level", "the level while the pin approx_irq is high", APPROX_DRAW_BITS);
    a->budget = add_setting(shell, "approx_budget", "clocks for a frame; 0 turns the monitor off", 32);
    a->seed = add_setting(shell, "approx_seed", "the seed of the choices", 32);
    a->taken_register = add_counter(shell, "approx_taken", "iterations since reset that took the approximate body");
    a->total_register = add_counter(shell, "approx_total", "iterations since reset that have an approximate body");
}

struct net *shell_approx_level(struct shell *shell)
{
    return shell->approximation->level;
}

struct net *shell_approx_seed(struct shell *shell)
{
    return shell->approximation->seed;
}

void shell_approx_count(struct shell *shell, struct net *taken, struct net *total)
{
    VEC_PUSH(shell->arena, shell->approximation->taken, taken);
    VEC_PUSH(shell->arena, shell->approximation->total, total);
}

void shell_approx_work(struct shell *shell, struct net *whole, struct net *done)
{
    VEC_PUSH(shell->arena, shell->approximation->whole, whole);
    VEC_PUSH(shell->arena, shell->approximation->done, done);
}

void shell_approx_tail(struct shell *shell, struct net *clocks)
{
    VEC_PUSH(shell->arena, shell->approximation->tail, clocks);
}

void shell_approx_probe(struct shell *shell, const struct approx *approx, struct net *chooses, struct net *level,
                        struct net *frame, int rank, struct net *const *from, struct net *const *to)
{
    struct module *m = shell->m;
    struct bundle fields = {0};
    bundle_add(m, &fields, chooses, 1);
    bundle_add(m, &fields, level, APPROX_DRAW_BITS);
    bundle_add(m, &fields, frame, 16);
    for (int d = 0; d < rank; d++) {
        bundle_add(m, &fields, from[d], 32);
        bundle_add(m, &fields, to[d], 32);
    }
    const char *name = arena_format(shell->arena, "approx_probe%d", shell->design->probes.count);
    module_probe(m, name, fields.width, bundle_net(m, &fields));
    VEC_PUSH(shell->arena, shell->design->probes, {approx, name, rank});
}

/* The carry into the high word takes a clock of its own, which is less than lies between two reads. */
static void count(struct shell *shell, const struct design_register *reg, net_vec addends)
{
    struct module *m = shell->m;
    struct net *low = net_bus_register(m, reg->name, 32);
    struct net *high = net_bus_register(m, shell_name(shell, reg->name, "high"), COUNTER_BITS - 32);
    struct net *carry = flag_new(m, shell_name(shell, reg->name, "carry"));
    struct net *sum = net_add(m, low, nets_sum(m, shell_name(shell, reg->name, "step"), addends.at, addends.count));
    register_reset(low, 0);
    register_reset(high, 0);
    register_drive(low, sum, net_const(m, 1));
    flag_drive(m, carry, net_slice(m, sum, 32, 1));
    register_drive(high, net_add(m, high, net_const(m, 1)), carry);
    register_show(shell, reg, net_or(m, net_shl(m, high, 32), low));
    shell->linger = MAX(shell->linger, ceil_log2(MAX(addends.count, 1)));
}

/* `value`, or the most that `bits` hold. */
static struct net *saturated(struct module *m, struct net *value, int bits)
{
    struct net *most = net_const(m, ((wide)1 << bits) - 1);
    return net_slice(m, net_mux(m, net_lt(m, most, value), most, value), 0, bits);
}

/* The work of two frames could not be told apart, so under a budget a frame begins when the one before has ended. */
static struct net *monitored_level(struct shell *shell, struct net *is_on)
{
    struct module *m = shell->m;
    struct approximation *a = shell->approximation;
    struct frame_events events = shell->events;
    if (!a->whole.count) /* no level saves a clock */
        return net_const(m, 0);
    shell_approx_tail(shell, net_const(m, MONITOR_MARGIN));
    struct net *whole = nets_sum(m, "monitor_whole", a->whole.at, a->whole.count);
    struct net *reserve = nets_sum(m, "monitor_reserve", a->tail.at, a->tail.count);
    shell->settle += ceil_log2(MAX(a->whole.count, a->tail.count));

    int bits = MIN(MAX(net_width(whole) - FRACTION_BITS, 2), 32);
    struct instance *monitor = instance_of_block(m, "monitor", "monitor", 0);
    instance_parameter(monitor, "BITS", bits);
    instance_input(monitor, "budget", 32, a->budget);
    instance_input(monitor, "reserve", 32, saturated(m, reserve, 32));
    instance_input(monitor, "whole", bits + FRACTION_BITS, saturated(m, whole, bits + FRACTION_BITS));
    instance_input(monitor, "progress", bits + FRACTION_BITS, nets_sum(m, "monitor_done", a->done.at, a->done.count));
    instance_input(monitor, "running", 1, events.running);
    instance_input(monitor, "restart", 1, net_or(m, events.done, events.settling));
    struct net *is_ready = net_and(m, instance_output(monitor, "ready", 1), net_not(m, events.running));
    shell->may_grant = net_and(m, shell->may_grant, net_or(m, net_not(m, is_on), is_ready));
    return instance_output(monitor, "level", APPROX_DRAW_BITS);
}

void approximation_finish(struct shell *shell)
{
    struct module *m = shell->m;
    struct approximation *a = shell->approximation;
    int outer = module_section(m, "approx", "Approximation: its level and its counters", NOWHERE);
    count(shell, &a->taken_register, a->taken);
    count(shell, &a->total_register, a->total);
    struct net *is_on = net_latch(m, "monitor_is_on", net_not(m, net_not(m, a->budget)), NULL);
    struct net *chosen = net_mux(m, is_on, monitored_level(shell, is_on), a->software_level);
    register_drive(a->level, net_mux(m, a->pin, a->irq_level, chosen), net_const(m, 1));
    register_reset(a->level, 0);
    shell_settle(shell, 2);
    module_resume(m, outer);
}
