/* The precision checkers' registers: for each watched site two counters, the worst loss and the earliest point. */
#include "hls/operators/operators.h"
#include "hls/shell/parts.h"

enum { COUNTER_BITS = 32, LOSS_BITS = 11, THRESHOLD_BITS = 11 };

struct site_sums {
    const char *name;
    VEC(struct site_events) events;
    struct range ranges[MAX_RANK]; /* of each coordinate, over all the events */
};

struct checks {
    struct net *threshold, *clears;
    struct site_sums *tallies; /* by site */
};

/* Events whose coordinates are packed into one number that rises in memory order. */
struct site_finding {
    struct net *cancellations, *absorptions, *worst_bits, *place;
};

/* ---- The map ---- */

static int list_result(struct shell *shell, const struct site *site, const char *part, const char *meaning, int bits)
{
    struct design_register reg = {.name = arena_format(shell->arena, "check%d.%s", site->id, part),
                                  .meaning = arena_format(shell->arena, "%s in %s", meaning, site->text),
                                  .role = ROLE_CHECK,
                                  .bits = bits};
    register_list(shell, &reg);
    return reg.offset;
}

/* Registers of one width lie together, which keeps the multiplexer that reads them small. */
static void list_results(struct shell *shell)
{
    struct design_checker *checkers = shell->design->checkers.at;
    struct design_checker *end = checkers + shell->design->checkers.count;
    register_align(shell, 64);
    for (struct design_checker *c = checkers; c < end; c++) {
        c->cancellations = list_result(shell, c->site, "cancellations", "cancellations", COUNTER_BITS);
        c->absorptions = list_result(shell, c->site, "absorptions", "absorptions", COUNTER_BITS);
    }
    for (struct design_checker *c = checkers; c < end; c++) {
        c->worst_bits = list_result(shell, c->site, "worst_bits", "the most bits lost", LOSS_BITS);
        for (int d = 0; d < c->site->func->rank; d++)
            c->first[d] = list_result(shell, c->site, arena_format(shell->arena, "first%d", d),
                                      arena_format(shell->arena, "coordinate %d of the earliest event", d), 32);
    }
}

void checks_new(struct shell *shell)
{
    struct design *design = shell->design;
    struct checks *checks = shell->checks = NEW(shell->arena, struct checks);
    checks->tallies = NEW_ARRAY(shell->arena, struct site_sums, design->algorithm->sites.count);
    struct design_register threshold = {.name = "cancel_bits",
                                        .meaning = "a cancellation loses more bits than this",
                                        .role = ROLE_CHECK,
                                        .bits = THRESHOLD_BITS,
                                        .reset = MIN(design->options.cancel_bits, (1 << THRESHOLD_BITS) - 1)};
    checks->threshold = register_setting(shell, &threshold);
    struct design_register clear = {.name = "clear_checks",
                                    .meaning = "any write clears the checkers' results at once",
                                    .role = ROLE_CHECK,
                                    .bits = 1};
    checks->clears = net_register(shell->m, "checks_clear", FLAG);
    register_reset(checks->clears, 1);
    flag_drive(shell->m, checks->clears, register_add(shell, &clear, 4).writing);
    VEC_EACH(site, design->algorithm->sites)
        if (site->is_watched && !site_saturates(site))
            VEC_PUSH(shell->arena, design->checkers, {.site = site});
    list_results(shell);
}

struct net *shell_cancel_bits(struct shell *shell)
{
    return shell->checks->threshold;
}

void shell_check(struct shell *shell, const struct site *site, const struct site_events *events)
{
    struct site_sums *tally = &shell->checks->tallies[site->id];
    for (int d = 0; d < site->func->rank; d++) {
        struct range range = net_range(events->first[d]);
        tally->ranges[d] = tally->events.count ? range_union(tally->ranges[d], range) : range;
    }
    VEC_PUSH(shell->arena, tally->events, *events);
}

/* ---- Places ---- */

static int field_bits(struct range range)
{
    return range.lo == range.hi ? 0 : range_bits(range);
}

/* With its sign inverted, a signed coordinate compares as an unsigned one. */
static struct net *flip_sign(struct module *m, struct net *bits, struct range range)
{
    return range.lo < 0 ? net_xor(m, bits, net_const(m, (wide)1 << (range_bits(range) - 1))) : bits;
}

static struct net *place_of(struct module *m, const struct site_sums *tally, int rank, struct net *const *coordinates)
{
    struct bundle place = {0};
    for (int d = 0; d < rank; d++) {
        int bits = field_bits(tally->ranges[d]);
        bundle_add(m, &place, flip_sign(m, net_bits(m, coordinates[d], 0, bits), tally->ranges[d]), bits);
    }
    return place.width ? bundle_net(m, &place) : net_const(m, 0);
}

static void show_place(struct shell *shell, const struct design_checker *checker, const struct site_sums *tally,
                       struct net *place)
{
    struct module *m = shell->m;
    for (int d = 0, low = 0; d < checker->site->func->rank; low += field_bits(tally->ranges[d++])) {
        struct range range = tally->ranges[d];
        int bits = field_bits(range);
        struct net *value = bits ? net_wrap(m, flip_sign(m, net_slice(m, place, low, bits), range), bits, range.lo < 0)
                                 : net_const(m, range.lo);
        register_show_word(shell, checker->first[d], net_slice(m, value, 0, 32));
    }
}

/* ---- Counting ---- */

static struct net *has_event(struct module *m, struct site_finding finding)
{
    return net_not(m, net_not(m, net_or(m, finding.cancellations, finding.absorptions)));
}

/* The events of several pipelines meet two at a time, with a clock for each meeting. */
static struct site_finding merge(struct shell *shell, const struct site_sums *tally, int rank, int from, int to)
{
    struct module *m = shell->m;
    if (to - from == 1) {
        const struct site_events *e = &tally->events.at[from];
        return (struct site_finding){e->cancellations, e->absorptions, e->worst_bits,
                                     place_of(m, tally, rank, e->first)};
    }
    struct site_finding a = merge(shell, tally, rank, from, (from + to) / 2);
    struct site_finding b = merge(shell, tally, rank, (from + to) / 2, to);
    struct net *b_is_first =
        net_and(m, has_event(m, b), net_or(m, net_not(m, has_event(m, a)), net_lt(m, b.place, a.place)));
    const char *name = shell_name(shell, tally->name, "merged");
    return (struct site_finding){net_delay(m, name, net_add(m, a.cancellations, b.cancellations)),
                                 net_delay(m, name, net_add(m, a.absorptions, b.absorptions)),
                                 net_delay(m, name, net_extremum(m, a.worst_bits, b.worst_bits, true)),
                                 net_latch(m, name, net_mux(m, b_is_first, b.place, a.place), NULL)};
}

static void update(struct shell *shell, struct net *reg, wide cleared, struct net *next, struct net *enable)
{
    struct module *m = shell->m;
    next = net_slice(m, next, 0, net_width(reg));
    register_drive(reg, net_mux(m, shell->checks->clears, net_const(m, cleared), net_mux(m, enable, next, reg)),
                   net_const(m, 1));
}

/* The counter stops at its first carry out, and that bit makes it read as all ones. */
static void count(struct shell *shell, const char *name, int offset, struct net *events)
{
    struct module *m = shell->m;
    struct net *counter = net_bus_register(m, name, COUNTER_BITS + 1);
    struct net *counts = net_and(m, net_not(m, net_not(m, events)), net_not(m, net_slice(m, counter, COUNTER_BITS, 1)));
    update(shell, counter, 0, net_add(m, counter, net_range(events).hi > 1 ? events : net_const(m, 1)), counts);
    register_show_word(shell, offset, counter);
}

/* Returns whether the site has an event on this clock. */
static struct net *keep_results(struct shell *shell, const struct design_checker *checker, struct site_sums *tally)
{
    struct module *m = shell->m;
    tally->name = arena_format(shell->arena, "check%d", checker->site->id);
    module_section(m, tally->name, arena_format(shell->arena, "The checker of %s", checker->site->text),
                   checker->site->where);
    struct site_finding found = merge(shell, tally, checker->site->func->rank, 0, tally->events.count);
    shell->linger = MAX(shell->linger, ceil_log2(tally->events.count));
    count(shell, shell_name(shell, tally->name, "cancellations"), checker->cancellations, found.cancellations);
    count(shell, shell_name(shell, tally->name, "absorptions"), checker->absorptions, found.absorptions);

    /* A result of 0 has the least exponent of all, but has lost no more bits than there were. */
    struct net *lost =
        net_extremum(m, found.worst_bits, net_const(m, type_fraction_bits(checker->site->expr->type) + 1), false);
    struct net *worst = net_bus_register(m, shell_name(shell, tally->name, "worst_bits"), net_width(lost));
    update(shell, worst, 0, lost, net_lt(m, worst, found.worst_bits));
    register_show_word(shell, checker->worst_bits, worst);

    int bits = 0;
    for (int d = 0; d < checker->site->func->rank; d++)
        bits += field_bits(tally->ranges[d]);
    struct net *first = net_bus_register(m, shell_name(shell, tally->name, "first"), MAX(bits, 1));
    update(shell, first, net_range(first).hi, found.place,
           net_and(m, has_event(m, found), net_lt(m, found.place, first)));
    show_place(shell, checker, tally, first);
    return has_event(m, found);
}

void checks_finish(struct shell *shell)
{
    struct module *m = shell->m;
    int outer = module_section(m, "checks", NULL, NOWHERE);
    struct net *any = net_const(m, 0);
    VEC_EACH(checker, shell->design->checkers) {
        struct site_sums *tally = &shell->checks->tallies[checker.site->id];
        if (tally->events.count)
            any = net_or(m, any, keep_results(shell, &checker, tally));
    }
    shell->check_event = net_delay(m, "check_event", any);
    module_resume(m, outer);
}
