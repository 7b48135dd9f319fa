/* Offers a stage the steps of a group that a scanner has left, one a clock. A group with none still gets its first. */
#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/shell.h"
#include "hls/stages/counting.h"

enum { GROUPS_AHEAD = 2 };

static struct net *issuer_register(const struct issuer *issuer, const char *what, wide most)
{
    struct builder *b = issuer->builder;
    return net_register(b->top, arena_format(b->arena, "%s_%s", issuer->name, what), (struct range){0, most});
}

void issuer_open(struct issuer *issuer, struct builder *b, const char *name, const struct loop *loops)
{
    issuer->builder = b;
    issuer->name = name;
    issuer->offers = issuer_register(issuer, "offers", 1);
    issuer->is_first = issuer_register(issuer, "is_first", 1);
    issuer->is_last = issuer_register(issuer, "is_last", 1);
    issuer->is_skipped = issuer_register(issuer, "is_skipped", 1);
    for (int l = 0; l < issuer->loop_count; l++)
        if (issuer->steps[l] > 1)
            issuer->places[l] = issuer_register(issuer, loops[l].name, issuer->steps[l] - 1);
}

static struct net *mask_of(struct module *g, struct net *const *flags, int count)
{
    int widths[LONGEST_JUMP];
    for (int i = 0; i < count; i++)
        widths[i] = 1;
    return net_concat(g, flags, widths, count);
}

struct net *issuer_token(struct issuer *issuer, struct module *g, struct net *const *issued, struct net *const *exact)
{
    struct net *masks[] = {mask_of(g, issued, issuer->size), mask_of(g, exact, issuer->size)};
    issuer->token_bits = masks[0] == masks[1] ? issuer->size : 2 * issuer->size;
    return masks[0] == masks[1] ? masks[0] : net_concat(g, masks, (int[]){issuer->size, issuer->size}, 2);
}

static void issue(struct issuer *issuer, struct channel tokens, struct net *taken)
{
    struct module *m = issuer->builder->top;
    struct net *zero = net_const(m, 0);
    struct net *left = issuer_register(issuer, "left", ((wide)1 << issuer->size) - 1);
    struct net *goes_on = issuer_register(issuer, "goes_on", 1);
    struct net *steps = net_mux(m, goes_on, left, net_slice(m, tokens.data, 0, issuer->size));
    struct net *exact = net_slice(m, tokens.data, issuer->token_bits - issuer->size, issuer->size);
    struct net *places[MAX_DIMS];
    struct net *rest[LONGEST_JUMP];
    struct net *is_past = zero;
    struct net *is_exact = zero;
    for (int l = 0; l < issuer->loop_count; l++)
        places[l] = zero;
    for (int i = 0; i < issuer->size; i++) {
        struct net *is_next = net_and(m, net_slice(m, steps, i, 1), net_not(m, is_past));
        for (int l = 0, place = i; l < issuer->loop_count; place /= issuer->steps[l++])
            places[l] = net_or(m, places[l], net_mux(m, is_next, net_const(m, place % issuer->steps[l]), zero));
        is_exact = net_or(m, is_exact, net_and(m, is_next, net_slice(m, exact, i, 1)));
        rest[i] = net_and(m, net_slice(m, steps, i, 1), is_past);
        is_past = net_or(m, is_past, net_slice(m, steps, i, 1));
    }
    struct net *is_last = net_not(m, mask_of(m, rest, issuer->size));
    struct net *is_free = net_or(m, taken, net_not(m, issuer->offers));
    struct net *moves = net_and(m, is_free, tokens.valid);
    net_drive(tokens.ready, net_and(m, is_free, is_last));
    register_reset(issuer->offers, 0);
    register_reset(goes_on, 0);
    register_drive(issuer->offers, tokens.valid, is_free);
    register_drive(goes_on, net_not(m, is_last), moves);
    register_drive(left, mask_of(m, rest, issuer->size), moves);
    register_drive(issuer->is_first, net_not(m, goes_on), is_free);
    register_drive(issuer->is_last, is_last, is_free);
    register_drive(issuer->is_skipped, net_not(m, is_exact), is_free);
    for (int l = 0; l < issuer->loop_count; l++)
        if (issuer->places[l])
            register_drive(issuer->places[l], places[l], is_free);
}

struct net *issuer_close(struct issuer *issuer, struct pipeline *scanner, const struct outlet *token, struct net *scans,
                         struct net *taken)
{
    struct builder *b = issuer->builder;
    struct fifo queue =
        shell_fifo(b->shell, arena_format(b->arena, "%s_queue", issuer->name), issuer->token_bits, GROUPS_AHEAD);
    struct net *step =
        pipeline_emit(scanner, (struct pipeline_control){scans, net_const(b->top, 1), queue.in.ready}).taken;
    net_drive(queue.in.data, outlet_value(token));
    net_drive(queue.in.valid, outlet_valid(token));
    issue(issuer, queue.out, taken);
    return step;
}
