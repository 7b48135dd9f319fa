/* Finds the statements that work on only some steps of their stage, so that their operators can be shared in between.
 *
 * A stage that waits for its input leaves bubbles, so all that is known at first is that two such steps are at least so
 * far apart. That is enough for operators that stand side by side, as a filter's multipliers do. A chain of float
 * additions is longer than that distance, and can share an adder only if the distance is exact. Its stage then gets a
 * cycle: each step has a turn in it, and a bubble lasts until that turn comes round again. */
#include "polyhedral/stages/parts.h"

enum { NEGLIGIBLE_SHARE = 64 };

static int64_t least_of(struct planner *pl, struct term *term)
{
    struct range range;
    return solver_range(pl->solver, term, NULL, &range) ? (int64_t)range.lo : 0;
}

/* ---- Spacing ---- */

/* Goes outwards until a loop along which the statement has several beats. Two of its steps are then neighbours along
 * that loop, or the last of one run of the loops and the first of the next. */
static struct cadence least_spacing(struct planner *pl, const struct statement *s)
{
    const struct stage *stage = s->schedule.stage;
    int64_t length = 1; /* the fewest steps in a run of the loops so far */
    int64_t margin = 0; /* of those, the fewest before the statement's first step and after its last */
    for (int loop = 0; loop < stage->loop_count; loop++) {
        int d = dim_on_loop(s, loop);
        struct term *start = work_time(pl, s, loop, d < 0 ? NULL : dim_first(&s->dims[d]));
        struct term *end = end_time(pl, s, loop);
        struct ratio period = s->schedule.timings[loop].period;
        int64_t between_beats = margin + 1 + (period.num / period.den - 1) * length;
        int64_t idle =
            MAX(least_of(pl, start), 0) + MAX(least_of(pl, index_sub(pl->terms, stage->loops[loop].last, end)), 0);
        margin = MIN(margin + idle * length, FAR_AWAY);
        if (least_of(pl, index_sub(pl->terms, start, end)) < 0)
            return (struct cadence){.loops = loop + 1, .spacing = MAX(MIN(between_beats, margin + 1), 1)};
        length = MIN(length * (MAX((int64_t)stage->loops[loop].range.lo, 0) + 1), FAR_AWAY);
    }
    return (struct cadence){.loops = stage->loop_count, .spacing = margin + 1};
}

/* ---- Cycles ---- */

/* All the steps of the loops inside `loop`, and `period` steps of that one. */
struct cycle {
    int loop, period, turns;
};

static int trips(const struct stage *stage, int loop)
{
    return (int)stage->loops[loop].range.hi + 1;
}

/* Whether the statement may work at a step of the loop that is `step` modulo `period`. */
static bool may_work_at(const struct statement *s, int loop, int step, int period)
{
    const struct timing *timing = &s->schedule.timings[loop];
    int64_t when = 0;
    if (dim_on_loop(s, loop) < 0)
        return !term_is_number(timing->when, &when) || (when - step) % period == 0;
    if (timing->period.den != 1)
        return true;
    return (step - timing->offset) % gcd(period, timing->period.num) == 0;
}

static uint32_t turns_of(const struct statement *s, struct cycle cycle)
{
    uint32_t turns = 0;
    for (int turn = 0; turn < cycle.turns; turn++) {
        bool may_work = true;
        for (int loop = 0, rest = turn; loop <= cycle.loop; loop++) {
            int period = loop < cycle.loop ? trips(s->schedule.stage, loop) : cycle.period;
            may_work &= may_work_at(s, loop, rest % period, period);
            rest /= period;
        }
        turns |= (uint32_t)may_work << turn;
    }
    return turns;
}

/* Roughly how many operators the cycle saves that the spacing alone would not. */
static double saved_operators(const struct stage *stage, const operator_counts *own, struct cycle cycle)
{
    double saved = 0;
    VEC_EACH(s, stage->statements) {
        double share = (double)__builtin_popcount(turns_of(s, cycle)) / cycle.turns;
        int64_t spacing = s->schedule.cadence.spacing;
        VEC_EACH(kind, own[s_at]) {
            bool is_chained = kind.example->type.kind == SL_FLOAT && spacing <= LONGEST_CYCLE;
            double needed = is_chained ? 1 : 1.0 / (double)spacing;
            saved += share < needed ? kind.count * (needed - share) : 0;
        }
    }
    return saved;
}

/* A run of the cycle's loop is rounded up to whole cycles, and so is every wait for another stage. */
static bool loses_little(struct planner *pl, const struct stage *stage, struct cycle cycle)
{
    struct range last = stage->loops[cycle.loop].range;
    int64_t padding = last.lo == last.hi ? cycle.period - 1 - (int64_t)last.lo % cycle.period : cycle.period - 1;
    /* From one wait to the next. */
    double steps = steps_inside(stage, pl->phase->stages.count > 1 ? stage->progress_loop : stage->loop_count);
    return padding * NEGLIGIBLE_SHARE <= last.hi + 1 && cycle.turns * NEGLIGIBLE_SHARE <= steps;
}

/* External memory and slow recurrences leave many short bubbles, each of which would grow to a cycle. */
static bool runs_steadily(struct planner *pl, const struct stage *stage)
{
    VEC_EACH(s, stage->statements)
        if ((s->port && (s->port->in_memory || s->port->kind == PORT_MEMORY)) || recurrence_latency(pl, s))
            return false;
    return phase_is_streaming(pl->phase);
}

static struct cycle best_cycle(struct planner *pl, const struct stage *stage, const operator_counts *own)
{
    struct cycle best = {.turns = 1};
    double most_saved = 1 - 1.0 / (2 * LONGEST_CYCLE); /* less than one operator is none */
    for (int loop = 0, inner = 1; loop < stage->loop_count; inner *= trips(stage, loop++)) {
        for (int period = 1; inner * period <= LONGEST_CYCLE; period++) {
            struct cycle cycle = {loop, period, inner * period};
            double saved = loses_little(pl, stage, cycle) ? saved_operators(stage, own, cycle) : 0;
            best = saved > most_saved ? cycle : best;
            most_saved = MAX(most_saved, saved);
        }
        if (stage->loops[loop].range.lo != stage->loops[loop].range.hi || trips(stage, loop) > LONGEST_CYCLE / inner)
            break;
    }
    return best;
}

static void set_cycle(struct planner *pl, struct stage *stage, struct cycle cycle)
{
    struct terms *t = pl->terms;
    struct term *turn = index_mod(t, term_leaf(t, TERM_LOOP, cycle.loop), cycle.period);
    for (int loop = cycle.loop - 1; loop >= 0; loop--)
        turn = index_add(t, index_times(t, turn, trips(stage, loop)), term_leaf(t, TERM_LOOP, loop));
    stage->pace.turn = turn;
    stage->pace.turns = cycle.turns;
    stage->pace.cycle_loop = cycle.loop;
    VEC_EACH(s, stage->statements) {
        struct cadence *cadence = &s->schedule.cadence;
        if (!cadence->loops)
            continue;
        cadence->turns = turns_of(s, cycle);
        cadence->loops = MAX(cadence->loops, cycle.loop + 1);
    }
}

bool stage_may_share(const struct stage *stage)
{
    VEC_EACH(s, stage->statements)
        if (s->schedule.jumps || s->schedule.is_systolic)
            return false;
    return true;
}

bool find_cadences(struct planner *pl)
{
    VEC_EACH(stage, pl->phase->stages) {
        /* Where rows overlap, every statement works on nearly every step. */
        if (stage->tail || !stage_may_share(stage))
            continue;
        operator_counts *own = NEW_ARRAY(pl->arena, operator_counts, stage->statements.count);
        bool has_operators = false;
        VEC_EACH(s, stage->statements) {
            count_costly_operators(pl, s, 1, &own[s_at]);
            if (own[s_at].count)
                s->schedule.cadence = least_spacing(pl, s);
            has_operators |= own[s_at].count > 0;
        }
        struct cycle cycle = has_operators ? best_cycle(pl, stage, own) : (struct cycle){.turns = 1};
        if (cycle.turns > 1 && runs_steadily(pl, stage))
            set_cycle(pl, stage, cycle);
    }
    return true;
}
