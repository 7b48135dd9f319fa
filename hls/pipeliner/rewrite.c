/* Copies a pipeline's graph into a new one, leaving out the nets, columns and bits that nothing needs. */
#include "hls/pipeliner/sharing.h"

enum { LOOKBACK = 3 };

int64_t rough_delay(const struct pipeline *p, const struct net *net)
{
    if (net->op == NET_CALL && net->call->pool)
        return (int64_t)net->call->pool->latency * p->budget;
    if (net->op == NET_USE)
        return (int64_t)net->unit->latency * p->budget;
    return net->op == NET_HOP || net->op == NET_LOAD ? p->budget : operator_delay(p->device, net);
}

int64_t rewrite_arrival(struct rewrite *r, const struct net *net)
{
    while (r->arrival.count <= net->id) {
        const struct net *next = r->m->nets.at[r->arrival.count];
        int64_t start = 0;
        for (int i = 0; !net_is_state(next) && i < next->arg_count; i++)
            start = MAX(start, r->arrival.at[next->args[i]->id]);
        VEC_PUSH(r->p->arena, r->arrival, start + rough_delay(r->p, next));
    }
    return r->arrival.at[net->id];
}

struct net *rewrite_image(struct rewrite *r, const struct net *net)
{
    return r->old[net->id].image ? r->old[net->id].image : net_const(r->m, 0);
}

static int kept_bits(const struct net *net)
{
    return net->kept.high - net->kept.low;
}

static bool is_whole(const struct net *net)
{
    return kept_bits(net) == net->width;
}

/* The image of `net`, from a value whose low bits are its kept bits. Its range holds only if all of them are. */
static struct net *from_kept_bits(struct rewrite *r, const struct net *net, struct net *value)
{
    if (is_whole(net))
        return net_held_by(r->m, net, value);
    bool is_signed = net_is_signed(net) && net->kept.high == net->width;
    /* A narrow signed value would only grow if it were read as unsigned. */
    if (net->kept.high == net->width || value->width > kept_bits(net))
        value = net_wrap(r->m, value, kept_bits(net), is_signed);
    return net_shl(r->m, value, net->kept.low);
}

/* ---- Stores ---- */

/* When a net of the old graph is ready. One that depends on a column has no image yet, so the nearest of its inputs
 * that have one stand in for it. */
static int64_t known_arrival(struct rewrite *r, const struct net *net, int lookback)
{
    if (r->old[net->id].image)
        return rewrite_arrival(r, r->old[net->id].image);
    int64_t arrival = 0;
    for (int i = 0; lookback > 0 && net_is_operator(net) && i < net->arg_count; i++)
        arrival = MAX(arrival, known_arrival(r, net->args[i], lookback - 1));
    return arrival;
}

/* Takes a column to be ready when the values that are written to it are, leaving out those that depend on the column
 * itself. The columns of a RAM are read together, so the latest of them counts. */
static int64_t column_arrival(struct rewrite *r, const struct net *column)
{
    net_list sharers = column->store->address ? column->store->columns : (net_list){(struct net **)&column, 1, 1};
    int64_t arrival = 0;
    VEC_EACH(sharer, sharers)
        for (int i = 0; net_is_kept(sharer) && i < sharer->arg_count; i++)
            arrival = MAX(arrival, known_arrival(r, sharer->args[i], LOOKBACK));
    return arrival;
}

static struct net *new_column(struct rewrite *r, const struct net *old, struct net prototype)
{
    prototype.op = NET_COLUMN;
    prototype.arg_count = old->arg_count;
    prototype.store = old->store;
    int64_t arrival = column_arrival(r, old);
    struct net *column = net_new(r->m, prototype);
    rewrite_arrival(r, column);
    r->arrival.at[column->id] = arrival;
    r->old[old->id].holder = column;
    return column;
}

static struct net *copy_register_column(struct rewrite *r, const struct net *old)
{
    struct net prototype = {.name = old->name, .range = old->range, .has_reset = old->has_reset, .reset = old->reset};
    if (!is_whole(old)) {
        prototype.range = range_of_bits(kept_bits(old), false);
        prototype.reset = wide_wrap(wide_shr(old->reset, old->kept.low), kept_bits(old), false);
    }
    return from_kept_bits(r, old, new_column(r, old, prototype));
}

/* Gives every kept column of a RAM its image, as a field of one word. */
static void copy_ram(struct rewrite *r, const struct net *first)
{
    int width = 0;
    VEC_EACH(column, first->store->columns)
        width += kept_bits(column);
    const char *name = arena_format(r->p->arena, "%s_word", first->store->name);
    struct net *word =
        new_column(r, first, (struct net){.name = name, .range = range_of_bits(width, false), .width = width});
    int offset = 0;
    VEC_EACH(column, first->store->columns) {
        if (!net_is_kept(column))
            continue;
        r->old[column->id].holder = word;
        r->old[column->id].image = from_kept_bits(r, column, net_slice(r->m, word, offset, kept_bits(column)));
        offset += kept_bits(column);
    }
}

static void connect_store(struct rewrite *r, struct store *store)
{
    net_list old_columns = store->columns;
    net_list fields = {0};
    VEC(int) widths = {0};
    store->columns = (net_list){0};
    VEC_EACH(old, old_columns) {
        if (!net_is_kept(old))
            continue;
        struct net *column = r->old[old->id].holder;
        r->m->section = column->section;
        for (int i = 1; i < column->arg_count; i++)
            column->args[i] = rewrite_image(r, old->args[i]);
        struct net *next = net_shr(r->m, rewrite_image(r, old->args[0]), old->kept.low);
        if (!store->address || !fields.count)
            VEC_PUSH(r->p->arena, store->columns, column);
        if (!store->address)
            column->args[0] = net_held_by(r->m, column, next);
        VEC_PUSH(r->p->arena, fields, next);
        VEC_PUSH(r->p->arena, widths, kept_bits(old));
    }
    if (store->address && fields.count)
        store->columns.at[0]->args[0] = net_concat(r->m, fields.at, widths.at, fields.count);
}

/* ---- Other nets ---- */

/* A net that is not an operator, with new arguments. */
static struct net *copy_plain(struct rewrite *r, const struct net *net, struct net **args)
{
    struct net prototype = *net;
    prototype.args = args;
    if (net->op == NET_HOP) {
        prototype.range = args[0]->range;
        prototype.width = args[0]->width;
    }
    return net->op == NET_HOP || net->op == NET_LOAD ? net_shared(r->m, prototype) : net_new(r->m, prototype);
}

/* The value of `net` from its lowest kept bit on. */
static struct net *copy_net(struct rewrite *r, const struct net *net, enum rewrite_kind kind)
{
    struct module *m = r->m;
    if (r->old[net->id].leaves)
        return net_shr(m, tree_build(r, net), net->kept.low);
    struct net **args = NEW_ARRAY(m->arena, struct net *, net->arg_count);
    for (int i = 0; i < net->arg_count; i++)
        args[i] = rewrite_image(r, net->args[i]);
    if (net->op == NET_SLICE)
        return net_shr(m, args[0], net->shift + net->kept.low);
    if (net->op == NET_MUX)
        return net_mux(m, args[0], net_shr(m, args[1], net->kept.low), net_shr(m, args[2], net->kept.low));
    if (net->op == NET_MUL && kind == REWRITE_TREES)
        return tree_product(r, args[0], args[1], net->kept.high);
    if (net->op == NET_CALL && kind == REWRITE_CALLS)
        return net_shr(m, call_rewritten(r, net, args), net->kept.low);
    struct net *copy = net_is_operator(net) ? net_rebuild(m, net, args) : copy_plain(r, net, args);
    if (kind == REWRITE_SPLIT && !net_is_wiring(net))
        copy = split_chain(r->p, m, copy, !r->old[net->id].is_recurrent || net->is_rigid);
    return net_shr(m, copy, net->kept.low);
}

/* A pipeline delays the net under a slice or a concatenation, so that net needs the name too. */
static void name_makers(struct net *net, const char *name)
{
    struct net *base = net_name(net_base(net_name(net, name)), name);
    for (int i = 0; base->op == NET_CONCAT && i < base->arg_count; i++)
        net_name(net_base(base->args[i]), arena_format(net->module->arena, "%s_part%d", name, i));
}

static void rewrite_net(struct rewrite *r, const struct net *net, enum rewrite_kind kind)
{
    struct old_net *old = &r->old[net->id];
    if (old->image || old->is_absorbed || !net_is_kept(net))
        return;
    r->m->section = net->section;
    r->m->is_rigid = net->is_rigid;
    if (net->op == NET_CONST)
        old->image = net_const(r->m, net->range.lo);
    else if (net->op == NET_COLUMN && net->store->address)
        copy_ram(r, net);
    else if (net->op == NET_COLUMN)
        old->image = copy_register_column(r, net);
    else
        old->image = from_kept_bits(r, net, copy_net(r, net, kind));
    if (net->name)
        name_makers(rewrite_image(r, net), net->name);
    else if (net->meaning)
        net_describe(rewrite_image(r, net), "%s", net->meaning);
}

/* Joins the kept columns of a RAM in one component, since they are read together. */
static void link_columns(struct rewrite *r, const struct store *store, const int *place, arc_list *arcs)
{
    const struct net *previous = NULL;
    VEC_EACH(column, store->columns) {
        if (!store->address || !net_is_kept(column))
            continue;
        if (previous) {
            VEC_PUSH(r->p->arena, *arcs, (struct arc){place[previous->id], place[column->id]});
            VEC_PUSH(r->p->arena, *arcs, (struct arc){place[column->id], place[previous->id]});
        }
        previous = column;
    }
}

/* Counts uses and finds recurrences. Returns the nets so ordered that a column follows what is written to it, where
 * that does not depend on the column. */
static net_list analyse(struct rewrite *r, net_list roots)
{
    struct arena *arena = r->p->arena;
    net_list order = nets_in_order(r->p->graph, roots, NULL);
    int *place = NEW_ARRAY(arena, int, r->p->graph->nets.count);
    VEC_EACH(net, order)
        place[net->id] = net_at;
    arc_list arcs = {0};
    VEC_EACH(net, order)
        for (int i = 0; net_is_kept(net) && i < net->arg_count; i++) {
            r->old[net->args[i]->id].uses++;
            VEC_PUSH(arena, arcs, (struct arc){place[net->args[i]->id], net_at});
        }
    VEC_EACH(root, roots)
        r->old[root->id].uses++;
    VEC_EACH(store, r->p->stores)
        link_columns(r, store, place, &arcs);
    VEC_EACH(pair, r->p->orders)
        if (net_is_kept(pair.read) && pair.read->op != NET_CONST)
            VEC_PUSH(arena, arcs, (struct arc){place[pair.write->id], place[pair.read->id]});

    int *components = strong_components(arena, order.count, arcs);
    VEC_EACH(arc, arcs)
        r->old[order.at[arc.to]->id].is_recurrent |= components[arc.from] == components[arc.to];
    int *sorted = order_by_key(arena, order.count, components);
    net_list result = {0};
    for (int i = 0; i < order.count; i++) {
        r->old[order.at[i]->id].component = components[i];
        VEC_PUSH(arena, result, order.at[sorted[i]]);
    }
    return result;
}

static void replace_all(struct rewrite *r, net_list nets)
{
    for (int i = 0; i < nets.count; i++)
        nets.at[i] = net_base(rewrite_image(r, nets.at[i]));
}

static void replace_roots(struct rewrite *r)
{
    struct pipeline *p = r->p;
    VEC_EACH(group, p->groups) {
        replace_all(r, group.events);
        VEC_EACH(outlet, group.outlets)
            outlet->net = rewrite_image(r, outlet->net);
    }
    replace_all(r, p->writes);
    for (int i = 0; i < p->orders.count; i++) {
        p->orders.at[i].read = net_base(rewrite_image(r, p->orders.at[i].read));
        p->orders.at[i].write = rewrite_image(r, p->orders.at[i].write);
    }
}

void pipeline_rewrite(struct pipeline *p, enum rewrite_kind kind)
{
    struct rewrite r = {.p = p,
                        .m = module_new(p->arena, p->graph->name),
                        .old = NEW_ARRAY(p->arena, struct old_net, p->graph->nets.count)};
    r.m->sections = p->graph->sections;
    net_list roots = pipeline_roots(p);
    keep_demanded_bits(p->graph, roots);
    net_list order = analyse(&r, roots);
    if (kind == REWRITE_CALLS)
        form_pools(&r, order);
    for (int i = order.count - 1; i >= 0 && kind == REWRITE_TREES; i--)
        if (net_is_kept(order.at[i]) && !r.old[order.at[i]->id].is_absorbed)
            tree_collect(&r, order.at[i]);
    if (kind == REWRITE_TREES)
        trees_share_adders(&r, order);
    VEC_EACH(net, order)
        rewrite_net(&r, net, kind);
    VEC_EACH(store, p->stores)
        connect_store(&r, store);
    replace_roots(&r);
    p->graph = r.m;
}
