/* Shorthands for the shell's control logic. */
#include "hls/shell/parts.h"

struct net *nets_and(struct module *m, struct net *const *flags)
{
    struct net *all = flags[0];
    while (*++flags)
        all = net_and(m, all, *flags);
    return all;
}

struct net *net_bits(struct module *m, struct net *a, int low, int width)
{
    return width ? net_slice(m, a, low, width) : net_const(m, 0);
}

struct net *net_latch(struct module *m, const char *name, struct net *next, struct net *enable)
{
    if (net_is_const(next, NULL))
        return next;
    struct net *reg = net_register_for(m, name, next);
    register_drive(reg, next, enable ? enable : net_const(m, 1));
    return reg;
}

struct net *net_delay(struct module *m, const char *name, struct net *next)
{
    if (net_is_const(next, NULL))
        return next;
    struct net *reg = net_register(m, name, range_union(net_range(next), (struct range){0, 0}));
    register_reset(reg, 0);
    register_drive(reg, next, net_const(m, 1));
    return reg;
}

struct net *nets_sum(struct module *m, const char *name, struct net *const *addends, int count)
{
    if (count <= 1)
        return count ? addends[0] : net_const(m, 0);
    struct net *low = nets_sum(m, name, addends, count / 2);
    return net_delay(m, name, net_add(m, low, nets_sum(m, name, addends + count / 2, count - count / 2)));
}

struct net *flag_new(struct module *m, const char *name)
{
    struct net *flag = net_register(m, name, FLAG);
    register_reset(flag, 0);
    return flag;
}

void flag_drive(struct module *m, struct net *flag, struct net *next)
{
    register_drive(flag, next, net_const(m, 1));
}

int bundle_add(struct module *m, struct bundle *bundle, struct net *field, int width)
{
    int low = bundle->width;
    if (width) {
        VEC_PUSH(module_arena(m), bundle->fields, field);
        VEC_PUSH(module_arena(m), bundle->widths, width);
        bundle->width += width;
    }
    return low;
}

struct net *bundle_net(struct module *m, const struct bundle *bundle)
{
    return net_concat(m, bundle->fields.at, bundle->widths.at, bundle->fields.count);
}

struct net *net_resize_fields(struct module *m, struct net *fields, int count, int from, int to, bool is_signed)
{
    if (from == to)
        return fields;
    struct bundle resized = {0};
    for (int i = 0; i < count; i++) {
        struct net *field = net_slice(m, fields, i * from, MIN(from, to));
        bundle_add(m, &resized, net_wrap(m, field, MIN(from, to), is_signed), to);
    }
    return bundle_net(m, &resized);
}
