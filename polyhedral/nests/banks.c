/* Splits a buffer into banks, so that the accesses of a step need few ports, and chooses the lanes of its transfers. */
#include "polyhedral/nests/parts.h"

#include <math.h>
#include <string.h>

enum {
    MOST_BANKS = 2048,
    MOST_CHOICES = 10,  /* of a number of banks, along one dimension */
    MOST_COMPARED = 12, /* indices of different forms, whose distances the solver is asked for */
    SMALL_EXTENT = 32,  /* which may have a bank for each index */
    MOST_GUARDS = 24,   /* of writes, for the solver to find those that exclude each other */
    LARGE_SLICE_BITS = 2048
};

/* Along each dimension, an index is one of a few forms plus a constant. */
struct placed {
    struct nest_access *access;
    int forms[MAX_DIMS];
    int64_t offsets[MAX_DIMS], steps[MAX_DIMS];
    int port;
};

/* The reads of one stage, or its writes. */
struct crowd {
    struct leaf *leaf;
    bool writes;
    VEC(struct placed) members;
    term_list forms[MAX_DIMS];
    struct range *gaps[MAX_DIMS]; /* between two forms; NULL where there are too many */
    bool *excludes;               /* by two writes; or NULL */
};

struct banker {
    struct nest_planner *np;
    struct holding *h;
    int rank;
    VEC(struct crowd) crowds;
    int choices[MAX_DIMS][MOST_CHOICES], choice_counts[MAX_DIMS];
    int banks[MAX_DIMS], best[MAX_DIMS];
    double cost, most_banks;
};

/* ---- Distances ---- */

static void add_member(struct banker *b, struct crowd *crowd, struct nest_access *access)
{
    struct terms *t = b->np->t;
    struct placed placed = {.access = access};
    for (int d = 0; d < b->rank; d++) {
        struct linear sum = linear_of(t, access->indices[d]);
        placed.offsets[d] = sum.constant;
        sum.constant = 0;
        VEC_EACH(part, sum.parts)
            placed.steps[d] = gcd(placed.steps[d], part.factor);
        struct term *form = linear_term(t, sum);
        while (placed.forms[d] < crowd->forms[d].count && crowd->forms[d].at[placed.forms[d]] != form)
            placed.forms[d]++;
        if (placed.forms[d] == crowd->forms[d].count)
            VEC_PUSH(t->arena, crowd->forms[d], form);
    }
    VEC_PUSH(t->arena, crowd->members, placed);
}

/* A read that does not matter takes its port all the same, so the distances must hold whatever the counters are. */
static void measure_gaps(struct banker *b, struct crowd *crowd, int d)
{
    struct nest_planner *np = b->np;
    int count = crowd->forms[d].count;
    if (count > MOST_COMPARED)
        return;
    crowd->gaps[d] = NEW_ARRAY(np->pl->arena, struct range, count * count);
    VEC_EACH(first, crowd->forms[d])
        VEC_EACH(second, crowd->forms[d]) {
            struct range *gap = &crowd->gaps[d][first_at * count + second_at];
            struct term *difference = index_sub(np->t, first, second);
            if (first != second &&
                (first->coords != second->coords || !model_is_affine(np->m, difference) ||
                 !solver_range(np->solver, difference, NULL, gap) || gap->lo < -FAR_AWAY || gap->hi > FAR_AWAY))
                *gap = (struct range){-FAR_AWAY, FAR_AWAY};
        }
}

static void find_exclusions(struct banker *b, struct crowd *crowd)
{
    struct nest_planner *np = b->np;
    int count = crowd->members.count;
    if (!crowd->writes || count > MOST_GUARDS)
        return;
    crowd->excludes = NEW_ARRAY(np->pl->arena, bool, count *count);
    VEC_EACH(late, crowd->members)
        for (int i = 0; i < late_at; i++) {
            struct term *early = crowd->members.at[i].access->guard;
            struct term *both = model_hull(np->m, term_and(np->t, early, late.access->guard));
            crowd->excludes[late_at * count + i] =
                early == not_simply(np->t, late.access->guard) || !solver_possible(np->solver, both);
        }
}

static void add_crowd(struct banker *b, struct leaf *leaf, bool writes)
{
    struct crowd crowd = {.leaf = leaf, .writes = writes};
    nest_access_list all = writes ? leaf->stage->nest->writes : leaf->stage->nest->reads;
    for (int i = 0; i < all.count; i++)
        if (all.at[i].buffer == b->h->buffer)
            add_member(b, &crowd, &all.at[i]);
    for (int d = 0; d < b->rank; d++)
        measure_gaps(b, &crowd, d);
    find_exclusions(b, &crowd);
    if (crowd.members.count)
        VEC_PUSH(b->np->pl->arena, b->crowds, crowd);
}

static struct range distance_between(const struct crowd *crowd, const struct placed *a, const struct placed *b, int d)
{
    struct range gap = a->forms[d] == b->forms[d] ? (struct range){0, 0}
                       : crowd->gaps[d]           ? crowd->gaps[d][a->forms[d] * crowd->forms[d].count + b->forms[d]]
                                                  : (struct range){-FAR_AWAY, FAR_AWAY};
    return (struct range){gap.lo + a->offsets[d] - b->offsets[d], gap.hi + a->offsets[d] - b->offsets[d]};
}

/* ---- Ports ---- */

/* Whether the two may want different words of one bank. `*may_meet` is whether they may want the same. */
static bool clash(const struct banker *b, const struct crowd *crowd, const struct placed *late,
                  const struct placed *early, bool *may_meet)
{
    bool may_differ = false;
    *may_meet = true;
    /* The reads of a port take place together, and an index from data may need the earlier one's result. */
    for (int d = 0; d < b->rank && !crowd->writes; d++)
        if (late->forms[d] != early->forms[d] && (late->access->indices[d]->uses & USES_STATEMENT))
            return true;
    for (int d = 0; d < b->rank; d++) {
        struct range distance = distance_between(crowd, late, early, d);
        int64_t banks = b->banks[d], common = gcd(banks, gcd(late->steps[d], early->steps[d]));
        int64_t first = ceil_div((int64_t)distance.lo, banks), last = floor_div((int64_t)distance.hi, banks);
        if (first > last || (late->offsets[d] - early->offsets[d]) % common) {
            *may_meet = false;
            return false;
        }
        may_differ |= (first || last) && b->h->buffer->dims[d].size > banks;
    }
    return may_differ;
}

/* Returns how many there are. Of two writes that may meet, the later must not come first. */
static int assign_ports(const struct banker *b, const struct crowd *crowd)
{
    int count = crowd->members.count, ports = 0;
    bool is_taken[MOST_BANKS + 1];
    for (int i = 0; i < count; i++) {
        struct placed *late = &crowd->members.at[i];
        memset(is_taken, 0, sizeof *is_taken * (size_t)(ports + 1));
        late->port = 0;
        for (int j = 0; j < i; j++) {
            bool may_meet = false;
            if (crowd->excludes && crowd->excludes[i * count + j])
                continue;
            is_taken[crowd->members.at[j].port] |= clash(b, crowd, late, &crowd->members.at[j], &may_meet);
            late->port = may_meet && crowd->writes ? MAX(late->port, crowd->members.at[j].port) : late->port;
        }
        while (is_taken[late->port])
            late->port++;
        ports = MAX(ports, late->port + 1);
        if (ports == MOST_BANKS)
            return MOST_BANKS;
    }
    return ports;
}

/* ---- Costs ---- */

static void size_dimensions(struct banker *b)
{
    const struct holding *h = b->h;
    for (int d = 0; d < b->rank; d++) {
        struct range range = h->dropped >> d & 1 ? (struct range){0, 0} : h->ranges[d];
        /* The lanes of a beat then have one address. */
        range.lo = h->port && d == channel_rank(h) ? floor_div((int64_t)range.lo, b->banks[d]) * b->banks[d] : range.lo;
        int64_t all = ceil_div((int64_t)(range.hi - range.lo + 1), b->banks[d]),
                live = ceil_div(h->extents[d], b->banks[d]);
        /* A remainder by any other number than a power of two takes logic, which only large slices or a full chip
         * repay. */
        bool is_large = h->bits >= (double)h->extents[d] * LARGE_SLICE_BITS;
        if (!is_large || (d < b->rank - 1 && !b->np->is_frugal))
            live = (int64_t)1 << ceil_log2(live);
        h->buffer->dims[d] =
            (struct buffer_dim){(int64_t)range.lo, MIN(all, live) * b->banks[d], b->banks[d], live < all};
    }
}

static double cost_of(struct banker *b)
{
    /* A design that is 1% slower would have to be some 3,000 LUTs smaller. */
    const double all_clocks = 2e7, scarcity = b->np->is_frugal ? 100 : 0;
    size_dimensions(b);
    double width = b->h->array->type.bits, words = (double)buffer_words(b->h->buffer), banks = 1, ports = 1, cost = 0;
    for (int d = 0; d < b->rank; d++)
        banks *= b->banks[d];
    VEC_EACH(crowd, b->crowds) {
        int own = assign_ports(b, &crowd);
        double copies = 0;
        cost += crowd.writes ? all_clocks * (own - 1) * crowd.leaf->steps / fmax(b->np->clocks, 1) : 0;
        VEC_EACH(member, crowd.members) {
            double choices = 1;
            for (int d = 0; d < b->rank; d++)
                choices *= (double)b->banks[d] / (double)gcd(b->banks[d], member.steps[d]);
            cost += LUT_COST * (choices - 1) * (width / 3 + 1);
            copies += member.port ? choices / banks : 0;
        }
        ports = crowd.writes ? ports : fmax(ports, fmin(own, 1 + copies));
    }
    if (words == 1)
        return cost + banks * width * (REGISTER_COST + LUT_COST / 3.0);
    return cost + banks * ports * (ram_cost(words, width) + LUT_COST * log2(words) + scarcity * words * width);
}

/* ---- Candidates ---- */

static void add_choice(struct banker *b, int d, int64_t banks)
{
    const struct holding *h = b->h;
    int64_t unit = 1;
    bool is_contested = h->is_sliding && ((h->loaded && h->is_written) || (h->stored && h->is_read));
    if (h->port && d < channel_rank(h))
        banks = h->port->channels;
    if (h->port && d == channel_rank(h) && h->port->rank) {
        /* A beat has a whole number of banks to itself. */
        unit = h->least_lanes;
        banks = h->port->kind != PORT_MEMORY || banks < unit ? unit * ceil_div(banks, unit) : banks;
    }
    /* Transfers then have banks to themselves while the stages use others. */
    if (is_contested && d == h->slide && banks < 2 * unit)
        banks = 2 * unit;
    for (int i = 0; i < b->choice_counts[d]; i++)
        if (b->choices[d][i] == banks)
            return;
    if (b->choice_counts[d] < MOST_CHOICES && banks <= MOST_BANKS)
        b->choices[d][b->choice_counts[d]++] = (int)banks;
}

static bool is_stored_behind(const struct holding *h, int d)
{
    return h->is_sliding && h->stored && d == h->slide && d > channel_rank(h);
}

/* The fewest banks, below `most`, that part all the accesses which are a fixed distance apart; or else 1. Copies of a
 * datapath are a tile apart, so a few banks do if their number has no factor in common with the tile's size. */
static int64_t fewest_parting_banks(const struct crowd *crowd, int d, int64_t most)
{
    for (int64_t banks = 2; banks < most; banks++) {
        bool parts = true;
        for (int late = 0; parts && late < crowd->members.count; late++)
            for (int early = 0; parts && early < late; early++) {
                struct range distance = distance_between(crowd, &crowd->members.at[late], &crowd->members.at[early], d);
                parts = distance.lo != distance.hi || !distance.lo || distance.lo % banks;
            }
        if (parts)
            return banks;
    }
    return 1;
}

static void list_choices(struct banker *b, int d)
{
    int64_t extent = (int64_t)(b->h->ranges[d].hi - b->h->ranges[d].lo + 1);
    add_choice(b, d, 1);
    VEC_EACH(crowd, b->crowds) {
        int64_t span = 1, step = 0;
        bool is_scattered = false;
        VEC_EACH(late, crowd.members)
            for (int i = 0; i <= late_at; i++) {
                struct range distance = distance_between(&crowd, &late, &crowd.members.at[i], d);
                int64_t own = (int64_t)MAX(distance.hi, -distance.lo) + 1;
                span = own <= MOST_BANKS ? MAX(span, own) : span;
                is_scattered |= own > MOST_BANKS;
                step = MAX(step, late.steps[d]);
            }
        /* A store that slides behind the stage needs a bank that the stage leaves free. */
        span += span > 1 && !crowd.writes && is_stored_behind(b->h, d);
        if (span > 1) {
            add_choice(b, d, fewest_parting_banks(&crowd, d, span / 2));
            add_choice(b, d, span);
            add_choice(b, d, (int64_t)1 << ceil_log2(span));
            add_choice(b, d, step > 1 && step < span ? step : 2);
            add_choice(b, d, step > 1 && step <= 2 * span ? ceil_div(span, step) * step : 1);
        }
        if ((span > 1 || is_scattered) && extent <= SMALL_EXTENT && !(b->h->dropped >> d & 1))
            add_choice(b, d, extent);
    }
}

static void try_choices(struct banker *b, int d, double banks)
{
    if (d == b->rank) {
        double cost = cost_of(b);
        if (cost < b->cost)
            memcpy(b->best, b->banks, sizeof b->best);
        b->cost = fmin(b->cost, cost);
        return;
    }
    for (int i = 0; i < b->choice_counts[d]; i++) {
        b->banks[d] = b->choices[d][i];
        if (!i || banks * b->banks[d] / b->choices[d][0] <= b->most_banks)
            try_choices(b, d + 1, banks * b->banks[d] / b->choices[d][0]);
    }
}

/* ---- Transfers ---- */

/* A transfer that overlaps the stages need only keep up with them. Another one adds its clocks to theirs. */
static int lanes_needed(struct nest_planner *np, const struct holding *h)
{
    double elements = 0, clocks = 0;
    int most = MAX(np->pl->options.bus_bits / (8 * type_bytes(h->array->type) * h->port->channels), 1), lanes = 1;
    if (!h->port->rank || h->port->kind == PORT_REGISTERS)
        return 1;
    VEC_EACH(leaf, np->leaves) {
        bool uses = false;
        VEC_EACH(access, h->accesses) {
            if (np->leaf_of[access->statement->id] != leaf)
                continue;
            uses = true;
            uint32_t loops = in_rows(np, access->statement, access->indices[channel_rank(h)])->coords;
            lanes = loops ? MAX(lanes, leaf->loops[31 - __builtin_clz(loops)]->loop.lanes) : lanes;
        }
        clocks += uses ? leaf->steps : 0;
    }
    if (h->port->kind == PORT_STREAM)
        return lanes;
    for (int i = 0; i < 2; i++)
        if (i ? h->stored : h->loaded)
            elements = fmax(elements, model_volume(np->m, isl_map_wrap(isl_map_copy(i ? h->stored : h->loaded))) /
                                          h->port->channels);
    bool is_contested = (h->loaded && h->is_written) || (h->stored && h->is_read);
    double allowed = !h->is_sliding ? np->clocks / 100 : is_contested ? clocks / 8 : 1.1 * clocks;
    most = h->is_sliding && is_contested && lanes > most ? MIN(lanes, 4 * most) : most;
    lanes =
        (int)fmin(1 << ceil_log2((int64_t)fmin(ceil(elements / fmax(allowed, 1)), MOST_BANKS) + (elements < 1)), most);
    return (int)MIN(lanes, h->ranges[channel_rank(h)].hi - h->ranges[channel_rank(h)].lo + 1);
}

static double exact_bits(struct banker *b)
{
    const struct nest_buffer *buffer = b->h->buffer;
    int bank[MAX_DIMS] = {0};
    double copies = 0, words = (double)buffer_words(buffer);
    do {
        int most = buffer->is_stored;
        VEC_EACH(crowd, b->crowds) {
            uint64_t ports = 0;
            for (int i = 0; !crowd.writes && i < crowd.members.count; i++) {
                const struct placed *member = &crowd.members.at[i];
                bool may_use = true;
                for (int d = 0; d < b->rank && may_use; d++)
                    may_use =
                        (member->offsets[d] - buffer->dims[d].lowest - bank[d]) % gcd(b->banks[d], member->steps[d]) ==
                        0;
                ports |= (uint64_t)may_use << member->port % 64;
            }
            most = MAX(most, __builtin_popcountll(ports));
        }
        copies += most;
    } while (buffer_next_bank(buffer, bank));
    return words > 1 ? copies * words * buffer->type.bits : 0;
}

void bank_holding(struct nest_planner *np, struct holding *h)
{
    struct banker *b = NEW(np->pl->arena, struct banker);
    *b = (struct banker){.np = np, .h = h, .rank = h->buffer->rank, .cost = INFINITY, .most_banks = SMALL_EXTENT};
    h->lanes = h->least_lanes = h->box ? lanes_needed(np, h) : 1;
    measure_slices(np, h);
    VEC_EACH(leaf, np->leaves) {
        add_crowd(b, leaf, false);
        add_crowd(b, leaf, true);
    }
    VEC_EACH(crowd, b->crowds)
        b->most_banks = fmin(fmax(b->most_banks, 8.0 * crowd.members.count), MOST_BANKS);
    for (int d = 0; d < b->rank; d++)
        list_choices(b, d);
    try_choices(b, 0, 1);
    memcpy(b->banks, b->best, sizeof b->banks);
    while (h->box && h->port->rank && b->banks[channel_rank(h)] % h->lanes)
        h->lanes++;
    measure_slices(np, h);
    size_dimensions(b);
    VEC_EACH(crowd, b->crowds) {
        struct nest *nest = crowd.leaf->stage->nest;
        int ports = assign_ports(b, &crowd);
        if (ports == MOST_BANKS)
            diag_error(np->pl->diag, nest->statement->where, "a step needs over %d ports of '%s'", MOST_BANKS,
                       h->array->name);
        nest->slots = crowd.writes ? MAX(nest->slots, ports) : nest->slots;
        VEC_EACH(member, crowd.members)
            member.access->port = member.port;
    }
    h->bits = exact_bits(b);
}
