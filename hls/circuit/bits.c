/* Builders that only rearrange bits: shifts, slices and concatenations.
 * A left shift is kept outermost, so it is all that needs to be known about a net's low zeros. */
#include "hls/circuit/net.h"

/* Bits of some net from `low` on, read as a number that is known to lie in `range`. */
struct bit_field {
    int low, width;
    struct range range;
    bool is_exact; /* no high bits are cut off */
};

static struct net *extract(struct module *m, struct net *a, struct bit_field field);

static struct bit_field field_of_range(int low, struct range range, bool is_exact)
{
    return (struct bit_field){low, range_bits(range), range, is_exact};
}

static struct range shifted_down(struct range r, int count)
{
    return (struct range){wide_shr(r.lo, count), wide_shr(r.hi, count)};
}

/* Narrows the field by what the range of `a` says of it. */
static struct bit_field tighten(const struct net *a, struct bit_field field)
{
    bool is_signed = field.range.lo < 0;
    struct range all = shifted_down(a->range, field.low);
    if (net_is_bus(a)) {
        int left = MAX(a->width - field.low, 0);
        if (left > MAX_NUMBER_BITS) {
            field.width = MIN(field.width, left);
            return field;
        }
        all = range_of_bits(left, false);
    }
    if (!field.is_exact && range_covers(range_of_bits(field.width, is_signed), all))
        field.is_exact = true;
    if (!field.is_exact) {
        if (field.width > MAX_NUMBER_BITS)
            return field;
        struct range ends = {wide_wrap(all.lo, field.width, is_signed), wide_wrap(all.hi, field.width, is_signed)};
        wide size = 0;
        if (__builtin_sub_overflow(all.hi, all.lo, &size) || ends.hi - ends.lo != size)
            return field;
        all = ends;
    }
    struct range both = {MAX(all.lo, field.range.lo), MIN(all.hi, field.range.hi)};
    if (both.lo > both.hi) /* an assumption that never holds */
        both = (struct range){field.range.lo, field.range.lo};
    return field_of_range(field.low, both, field.is_exact);
}

/* The range of a bus says nothing, so it never stands for a signed field. */
static bool is_whole(const struct net *a, struct bit_field field)
{
    return field.low == 0 && field.width == a->width && range_covers(field.range, a->range) &&
           !(net_is_bus(a) && field.range.lo < 0);
}

static struct net *plain_slice(struct module *m, struct net *a, struct bit_field field)
{
    if (is_whole(a, field))
        return a;
    return net_shared(m, (struct net){.op = NET_SLICE,
                                      .range = field.range,
                                      .width = field.width,
                                      .shift = field.low,
                                      .is_exact = field.is_exact,
                                      .arg_count = 1,
                                      .args = &a});
}

static struct net *extract_from_shl(struct module *m, struct net *a, struct bit_field field)
{
    int zeros = a->shift - field.low;
    if (zeros <= 0) {
        field.low = -zeros;
        return extract(m, a->args[0], field);
    }
    struct range upper = shifted_down(field.range, zeros);
    upper.lo += wide_wrap(field.range.lo, zeros, false) != 0;
    if (upper.lo > upper.hi)
        return net_const(m, field.range.lo);
    return net_shl(m, extract(m, a->args[0], field_of_range(0, upper, field.is_exact)), zeros);
}

static struct net *extract_from_concat(struct module *m, struct net *a, struct bit_field field)
{
    VEC(struct net *) parts = {0};
    VEC(int) widths = {0};
    for (int i = 0, at = 0; i < a->arg_count && at < field.low + field.width; at += a->widths[i++]) {
        int low = MAX(field.low, at);
        int high = MIN(field.low + field.width, at + a->widths[i]);
        if (low < high) {
            VEC_PUSH(m->arena, parts, net_slice(m, a->args[i], low - at, high - low));
            VEC_PUSH(m->arena, widths, high - low);
        }
    }
    struct net *joined = net_concat(m, parts.at, widths.at, parts.count);
    field.low = 0;
    field.is_exact = field.range.lo >= 0;
    return extract(m, joined, field);
}

static struct net *extract(struct module *m, struct net *a, struct bit_field field)
{
    field = tighten(a, field);
    if (field.range.lo == field.range.hi)
        return net_const(m, field.range.lo);
    if (is_whole(a, field))
        return a;
    if (a->op == NET_SLICE && (a->is_exact || field.low + field.width <= a->width)) {
        field.low += a->shift;
        field.is_exact &= a->is_exact;
        return extract(m, a->args[0], field);
    }
    if (a->op == NET_SHL && field.width <= MAX_NUMBER_BITS)
        return extract_from_shl(m, a, field);
    if (a->op == NET_CONCAT && (field.low > 0 || field.width < a->width))
        return extract_from_concat(m, a, field);
    return plain_slice(m, a, field);
}

struct net *net_wrap(struct module *m, struct net *a, int width, bool is_signed)
{
    if (width <= 0)
        return net_const(m, 0);
    if (is_signed && width > MAX_NUMBER_BITS && !net_is_bus(a))
        return a;
    return extract(m, a, (struct bit_field){0, width, range_of_bits(width, is_signed), false});
}

struct net *net_slice(struct module *m, struct net *a, int low, int width)
{
    if (width <= 0)
        return net_const(m, 0);
    return extract(m, a, (struct bit_field){low, width, range_of_bits(width, false), false});
}

struct net *net_assume(struct module *m, struct net *a, struct range range)
{
    return extract(m, a, field_of_range(0, range, true));
}

struct net *net_shr(struct module *m, struct net *a, int count)
{
    if (net_is_bus(a))
        return net_slice(m, a, count, a->width - count);
    return extract(m, a, field_of_range(count, shifted_down(a->range, count), true));
}

struct net *net_shl(struct module *m, struct net *a, int count)
{
    if (count == 0 || (a->op == NET_CONST && a->range.lo == 0))
        return a;
    if (a->op == NET_SHL)
        return net_shl(m, a->args[0], a->shift + count);
    if (a->width + count - net_is_signed(a) > MAX_NUMBER_BITS || count >= MAX_NUMBER_BITS) {
        if (net_is_signed(a))
            module_fault(m, "a signed net of %d bits is shifted left by %d", a->width, count);
        return net_concat(m, (struct net *[]){net_const(m, 0), a}, (int[]){count, a->width}, 2);
    }
    wide scale = (wide)1 << count;
    return net_shared(m, (struct net){.op = NET_SHL,
                                      .range = {a->range.lo * scale, a->range.hi * scale},
                                      .shift = count,
                                      .arg_count = 1,
                                      .args = &a});
}

/* A concatenation in the making. */
struct fields {
    struct module *m;
    VEC(struct net *) parts;
    VEC(int) widths;
    int total;
};

/* `low`, which fills `width` bits, and `high` above it as one net, if they are constants or neighbouring bits. */
static struct net *merged(struct module *m, struct net *low, int width, struct net *high)
{
    if (low->op == NET_CONST && high->op == NET_CONST && width + high->width <= MAX_NUMBER_BITS)
        return net_const(m, low->range.lo | high->range.lo << width);
    if (low->op == NET_SLICE && high->op == NET_SLICE && low->args[0] == high->args[0] && low->width == width &&
        !low->is_exact && low->shift + width == high->shift && low->args[0]->op != NET_CONCAT)
        return net_slice(m, low->args[0], low->shift, width + high->width);
    return NULL;
}

static void append_field(struct fields *fields, struct net *part, int width)
{
    int last = fields->parts.count - 1;
    struct net *both = last < 0 ? NULL : merged(fields->m, fields->parts.at[last], fields->widths.at[last], part);
    fields->total += width;
    if (both) {
        fields->parts.at[last] = both;
        fields->widths.at[last] += width;
        return;
    }
    VEC_PUSH(fields->m->arena, fields->parts, part);
    VEC_PUSH(fields->m->arena, fields->widths, width);
}

static struct range concat_range(const struct fields *fields)
{
    if (fields->total > MAX_NUMBER_BITS)
        return range_of_bits(fields->total, false);
    struct range range = {0, 0};
    for (int i = 0, at = 0; i < fields->parts.count; at += fields->widths.at[i++]) {
        range.lo += fields->parts.at[i]->range.lo << at;
        range.hi += fields->parts.at[i]->range.hi << at;
    }
    return range;
}

struct net *net_concat(struct module *m, struct net *const *parts, const int *widths, int count)
{
    struct fields f = {.m = m};
    for (int i = 0; i < count; i++)
        if (widths[i] > 0)
            append_field(&f, net_slice(m, parts[i], 0, widths[i]), widths[i]);
    int last = f.parts.count - 1;
    while (last >= 0 && f.parts.at[last]->range.hi == 0)
        f.total -= f.widths.at[last--];
    if (last <= 0)
        return last < 0 ? net_const(m, 0) : f.parts.at[0];
    f.parts.count = last + 1;
    f.total -= f.widths.at[last] - f.parts.at[last]->width;
    f.widths.at[last] = f.parts.at[last]->width;

    int zeros = MIN(net_low_zeros(f.parts.at[0]), f.widths.at[0]);
    if (zeros > 0 && f.total <= MAX_NUMBER_BITS) {
        f.parts.at[0] = net_shr(m, f.parts.at[0], zeros);
        f.widths.at[0] -= zeros;
        return net_shl(m, net_concat(m, f.parts.at, f.widths.at, f.parts.count), zeros);
    }
    return net_shared(m, (struct net){.op = NET_CONCAT,
                                      .range = concat_range(&f),
                                      .width = f.total,
                                      .arg_count = f.parts.count,
                                      .args = f.parts.at,
                                      .widths = f.widths.at});
}
