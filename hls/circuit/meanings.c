/* What nets mean, in words, so that the Verilog can name them for that.
 *
 * Whoever builds a net describes it, if it stands for something in the kernel or the plan. The nets in between are
 * described here, by what they are used for: as `count_next`, `lines_read_address` or `score_partial_sum3`. */
#include "hls/circuit/net.h"

#include <string.h>

const char *net_called(const struct net *net)
{
    return net->name ? net->name : net->meaning;
}

struct net *net_describe(struct net *net, const char *format, ...)
{
    /* A slice or a shift is never declared, so the words go to the net under it, unless they are about one bit. */
    struct net *described = net_is_flag(net) && !net_is_flag(net_base(net)) ? net : net_base(net);
    if (described->op == NET_CONST || net_called(described))
        return net;
    va_list arguments;
    va_start(arguments, format);
    described->meaning = arena_vformat(net->module->arena, format, arguments);
    va_end(arguments);
    if (net_inverse_of(described))
        net_describe(net_inverse_of(described), "%s_n", described->meaning);
    return net;
}

/* Describes input `index` of a register, a memory or an instance by the port that it feeds. */
static void describe_by_port(const struct net *user, int index)
{
    static const char *const of_register[] = {"next", "enable", "address"};
    static const char *const of_read[] = {"read_address", "read_enable"};
    static const char *const of_write[] = {"write_address", "write_data", "write_enable"};
    struct net *input = net_input(user, index);
    if (!input)
        return;
    int reading = user->op == NET_STORE ? 0 : user->arg_count;
    if ((user->op == NET_REGISTER || user->op == NET_COLUMN) && net_called(user))
        net_describe(input, "%s_%s", net_called(user), of_register[index]);
    else if (user->op == NET_READ || user->op == NET_LOAD || user->op == NET_STORE)
        net_describe(input, "%s_%s", user->memory->name,
                     index < reading ? of_read[index] : of_write[(index - reading) % COUNT_OF(of_write)]);
    else if (user->op == NET_RESULT)
        net_describe(input, "%s_%s", user->instance->name, user->instance->connections.at[index].port);
}

struct describer {
    struct arena *arena;
    const char **goals; /* by id: the nearest described net that this one helps to compute */
    bool *is_factor;    /* by id: a multiplier takes it */
    struct map counts;  /* by the words before a number */
};

static void find_goals(struct describer *d, const struct module *m, net_list order, const char *prefix)
{
    for (int i = order.count - 1; i >= 0; i--) {
        const struct net *net = order.at[i];
        const char *section = m->sections.at[net->section].prefix;
        const char **goal = &d->goals[net->id];
        *goal = net_called(net) ? net_called(net) : *goal ? *goal : section ? section : prefix;
        for (int arg = 0; !net_is_state(net) && arg < net->arg_count; arg++) {
            d->goals[net->args[arg]->id] = *goal;
            d->is_factor[net_base(net->args[arg])->id] |= net->op == NET_MUL;
        }
    }
}

static void describe_as_part(struct describer *d, struct net *net, const char *part)
{
    if (!part || net_called(net) || net_is_wiring(net) || net->op == NET_CONST)
        return;
    const char *words = arena_format(d->arena, "%s_%s", d->goals[net->id], part);
    int **count = (int **)map_slot(d->arena, &d->counts, words, strlen(words));
    *count = *count ? *count : NEW(d->arena, int);
    net->meaning = arena_format(net->module->arena, "%s%d", words, ++**count);
}

/* What the net is to its goal, or NULL. The adders inside a float operator are no partial sums of the kernel's. */
static const char *part_played(const struct describer *d, const struct net *net)
{
    bool is_greatest = false;
    if (net->op == NET_HOP)
        return "relayed";
    if (net->is_rigid)
        return NULL;
    if (d->is_factor[net->id])
        return "factor";
    if (net_is_extremum(net, &is_greatest))
        return is_greatest ? "partial_max" : "partial_min";
    return net->op == NET_ADD || net->op == NET_SUB ? "partial_sum" : net->op == NET_MUL ? "partial_product" : NULL;
}

void describe_by_use(const struct module *m, net_list order, const char *prefix)
{
    struct describer d = {.arena = arena_new()};
    d.goals = NEW_ARRAY(d.arena, const char *, m->nets.count);
    d.is_factor = NEW_ARRAY(d.arena, bool, m->nets.count);
    VEC_EACH(net, order) {
        if (net->op == NET_READ || net->op == NET_LOAD)
            net_describe(net, "%s_word", net->memory->name);
        for (int i = 0; !net_is_operator(net) && i < net_input_count(net); i++)
            describe_by_port(net, i);
    }
    find_goals(&d, m, order, prefix);
    VEC_EACH(net, order) {
        if (net->op == NET_HOP) /* it goes by where its value comes from */
            d.goals[net->id] = d.goals[net_base(net->args[0])->id];
        describe_as_part(&d, net, part_played(&d, net));
        if (net->op == NET_MUX && net_called(net))
            net_describe(net->args[0], "%s_select", net_called(net));
    }
    VEC_EACH(net, order)
        describe_as_part(&d, net, net_op_name(net->op));
    arena_free(d.arena);
}
