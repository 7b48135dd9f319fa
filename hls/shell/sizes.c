/* The size registers. The stages are planned for legal sizes only and could hang on others, so whatever software
 * writes, frames run at legal ones. */
#include <inttypes.h>

#include "hls/operators/operators.h"
#include "hls/shell/parts.h"

enum { SIZE_BITS = 32 };

struct derived derive_extent(struct shell *shell, struct net *const *sizes, const sl_expr *extent)
{
    if (extent->op == OP_CONST)
        return (struct derived){net_const(shell->m, value_number(extent->type, extent->value)), 0};
    if (extent->op == OP_SCALAR)
        return (struct derived){sizes[extent->scalar->id], 0};
    sl_type *types = NEW_ARRAY(shell->arena, sl_type, extent->arg_count);
    struct net **args = NEW_ARRAY(shell->arena, struct net *, extent->arg_count);
    int delay = 0;
    for (int i = 0; i < extent->arg_count; i++) {
        struct derived arg = derive_extent(shell, sizes, extent->args[i]);
        types[i] = extent->args[i]->type;
        args[i] = arg.net;
        delay = MAX(delay, arg.delay);
    }
    struct net *value = lower_operator(shell->m, extent->op, extent->type, types, args);
    return (struct derived){net_latch(shell->m, "extent", value, NULL), delay + 1};
}

/* The extents that sizes can leave empty though each is within its own range, as with W - K. */
static struct expr_order doubtful_extents(struct shell *shell)
{
    struct expr_order all = sized_extents(shell->design->algorithm);
    struct expr_order doubtful = {0};
    VEC_EACH(extent, all)
        if (extent_range(extent).lo < 1)
            VEC_PUSH(shell->arena, doubtful, extent);
    return doubtful;
}

struct sizes sizes_new(struct shell *shell)
{
    struct net *never = net_const(shell->m, 0);
    return (struct sizes){.clamped = NEW_ARRAY(shell->arena, struct net *, shell->design->algorithm->scalars.count),
                          .clash = doubtful_extents(shell).count ? flag_new(shell->m, "sizes_clash") : never,
                          .out_of_range = never,
                          .too_small = never};
}

/* The comparisons lag a clock behind the written value, which is sooner than any commit. */
struct net *size_add(struct shell *shell, struct sizes *sizes, const struct scalar *size)
{
    struct module *m = shell->m;
    struct design_register reg = {
        .name = size->name,
        .meaning = arena_format(shell->arena, "a size, from %" PRId64 " to %" PRId64, size->least, size->most),
        .role = ROLE_SIZE,
        .bits = SIZE_BITS,
        .reset = (uint32_t)size->reset,
        .scalar = size};
    /* The loops of a block take a negative size as C does, so it is too small and not too large. */
    bool is_signed = size->least < 1 || shell->design->algorithm->blocks.count;
    struct net *written = register_add(shell, &reg, SIZE_BITS / 8).value;
    written = is_signed ? net_wrap(m, written, SIZE_BITS, true) : written;
    struct net *least = net_const(m, size->least);
    struct net *most = net_const(m, size->most);
    struct net *too_small = flag_new(m, shell_name(shell, size->name, "too_small"));
    struct net *too_large = flag_new(m, shell_name(shell, size->name, "too_large"));
    flag_drive(m, too_small, size->least == 1 && !is_signed ? net_not(m, written) : net_lt(m, written, least));
    flag_drive(m, too_large, net_lt(m, most, written));
    sizes->out_of_range = net_or(m, sizes->out_of_range, net_or(m, too_small, too_large));
    if (size->least > 1)
        sizes->too_small = net_or(m, sizes->too_small, too_small);

    struct net *within = net_assume(m, written, scalar_range(size));
    struct net *clamped = sizes->clamped[size->id] = net_mux(m, too_large, most, net_mux(m, too_small, least, within));
    register_show(shell, &reg, clamped);
    return register_in_effect(shell, size->name, net_mux(m, sizes->clash, most, clamped), (int32_t)size->reset);
}

struct net *sizes_look_for_clash(struct shell *shell, const struct sizes *sizes, struct net *written)
{
    struct module *m = shell->m;
    struct expr_order doubtful = doubtful_extents(shell);
    struct net *is_busy = net_const(m, 0);
    if (!doubtful.count)
        return is_busy;
    struct net *is_empty = net_const(m, 0);
    int delay = 0;
    VEC_EACH(extent, doubtful) {
        struct derived derived = derive_extent(shell, sizes->clamped, extent);
        is_empty = net_or(m, is_empty, net_lt(m, derived.net, net_const(m, 1)));
        delay = MAX(delay, derived.delay);
    }
    /* A clock each for the register and for its comparisons, and then the extents' own. */
    for (int clock = 0; clock < 2 + delay; clock++) {
        written = net_delay(m, "sizes_written", written);
        is_busy = net_or(m, is_busy, written);
    }
    register_drive(sizes->clash, is_empty, written);
    return is_busy;
}

struct net *sizes_outgrow_buffers(struct shell *shell, const struct sizes *sizes)
{
    struct net *outgrows = net_or(shell->m, sizes->too_small, sizes->clash);
    return net_is_const(outgrows, NULL) ? outgrows : register_in_effect(shell, "sizes_outgrow_buffers", outgrows, 0);
}
