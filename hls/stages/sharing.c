/* Tells the pipeliner which items need each costly operator, so that it can share those that have clocks to spare. */
#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"
#include "hls/stages/stages.h"

enum { FEWEST_STEPS_TO_KEEP = 16 }; /* a result is worked out once and kept, if so many steps need it */

void sharing_open(struct lowering *l)
{
    const struct stage_pace *pace = &l->stage->pace;
    if (l->lookahead)
        return;
    l->control.lowering = l;
    pipeline_set_interval(l->pipeline, stage_interval(l->stage));
    if (pace->turns > 1)
        pipeline_set_cycle(l->pipeline, pace->turns,
                           net_describe(evaluate(&l->control, pace->turn), "%s_item_turn", l->name));
}

static struct net *shared_operator(struct lowering *l, const struct term *term, struct net *const *args,
                                   struct rarity rarity)
{
    sl_type types[MAX_OPERANDS];
    if (refill_shares_products(l, term))
        return refill_maths(l, term, args);
    for (int i = 0; i < term->count; i++)
        types[i] = term->args[i]->type;
    return pipeline_operator(l->pipeline, term->op, term->type, types, args, rarity);
}

static struct rarity statement_rarity(struct lowering *l, const struct statement *s)
{
    const struct cadence *cadence = &s->schedule.cadence;
    if (cadence->spacing <= 1 && !cadence->turns)
        return (struct rarity){.active = net_const(l->graph, 1), .spacing = 1};
    struct net *active = all_axes(l, s, offsetof(struct axis, active), cadence->loops, "works");
    return (struct rarity){.active = active, .spacing = cadence->spacing, .turns = cadence->turns};
}

/* ---- Quotients and roots that stay the same along the inner loops ---- */

/* Whether it is a divider or a root. No other operator gets smaller by having more time to itself. */
static bool is_worth_keeping(const struct term *term, struct net *const *args)
{
    return operator_can_iterate(term->op, term->type) && !net_is_const(args[term->count - 1], NULL);
}

/* For a result that is worked out at step `steps[loop]` of each of the inner `loops`. */
static struct rarity kept_rarity(struct lowering *l, int loops, const int64_t *steps)
{
    struct terms *t = l->builder->terms;
    struct term *is_due = l->stage->tail ? term_is_working(t) : term_truth(t, true);
    struct net *active = evaluate(&l->control, is_due);
    for (int loop = 0; loop < loops; loop++) {
        is_due = term_eq(t, term_leaf(t, TERM_LOOP, loop), index_const(t, steps[loop]));
        active = net_and(l->graph, active, evaluate(&l->control, is_due));
    }
    return (struct rarity){.active = active, .spacing = stage_least_steps(l->stage, loops), .keeps_result = true};
}

/* The statement's first step along a loop, if it is always the same one and all its lanes work then. */
static bool find_first_step(struct terms *t, const struct statement *s, int loop, int64_t *step)
{
    const struct timing *timing = &s->schedule.timings[loop];
    if (s->schedule.axes[loop].dim < 0)
        return term_is_number(timing->when, step);
    const struct dim *dim = &s->dims[s->schedule.axes[loop].dim];
    int64_t position = 0;
    if (!term_is_number(statement_position(t, dim, dim_first(dim)), &position))
        return false;
    *step = timing->offset + floor_div(position / dim->lanes * timing->period.num, timing->period.den);
    return position % dim->lanes == 0;
}

/* The inner loops along which a term of the statement does not change. Fills in its first step along each. */
static int steady_loops(const struct lane *lane, const struct term *term, int64_t *steps)
{
    const struct lowering *l = lane->lowering;
    const struct statement *s = lane->statement;
    if (l->stage->tail || s->target || s->schedule.is_systolic || term->uses & (USES_PARTIAL | USES_CHOICE))
        return 0;
    int loops = 0;
    for (; loops < l->stage->loop_count; loops++) {
        int dim = s->schedule.axes[loops].dim;
        if ((dim >= 0 && term->coords >> dim & 1) || !find_first_step(l->builder->terms, s, loops, &steps[loops]))
            break;
    }
    return loops;
}

static int innermost_loop_of(struct lowering *l, struct term *term)
{
    term_list subterms = {0};
    term_collect(l->builder->arena, term, &(struct map){0}, &subterms);
    int innermost = l->stage->loop_count;
    VEC_EACH(subterm, subterms)
        if (subterm->kind == TERM_LOOP)
            innermost = MIN(innermost, l->stage->tail ? 0 : subterm->index);
    return innermost;
}

/* ---- Operators ---- */

struct net *lower_control_operator(struct lowering *l, struct term *term, struct net *const *args)
{
    if (!term_is_costly(term))
        return lower_term_operator(l->graph, term, args);
    int loops = is_worth_keeping(term, args) ? innermost_loop_of(l, term) : 0;
    if (stage_least_steps(l->stage, loops) >= FEWEST_STEPS_TO_KEEP)
        return shared_operator(l, term, args, kept_rarity(l, loops, (int64_t[MAX_DIMS]){0}));
    return shared_operator(l, term, args, (struct rarity){.active = net_const(l->graph, 1), .spacing = 1});
}

struct net *lower_data_operator(struct lane *lane, const struct term *term, struct net *const *args)
{
    struct lowering *l = lane->lowering;
    if (l->lookahead || !term_is_costly(term))
        return lower_term_operator(l->graph, term, args);
    int64_t steps[MAX_DIMS];
    int loops = is_worth_keeping(term, args) ? steady_loops(lane, term, steps) : 0;
    int64_t spacing = stage_least_steps(l->stage, loops);
    if (spacing >= FEWEST_STEPS_TO_KEEP && spacing > lane->statement->schedule.cadence.spacing)
        return shared_operator(l, term, args, kept_rarity(l, loops, steps));
    struct rarity rarity = statement_rarity(l, lane->statement);
    const struct float_facts *facts = map_get(&lane->statement->schedule.float_facts, &term->id, sizeof term->id);
    /* An operator that may be shared must serve any operands. */
    if (facts && rarity.spacing == 1 && !rarity.turns && stage_interval(l->stage) == 1)
        return lower_bounded_float(l->graph, term->op, term->type, term->args[0]->type, args, facts->sizes,
                                   facts->has_no_subnormals);
    return shared_operator(l, term, args, rarity);
}

/* ---- Sums of products ---- */

static bool is_integer_operation(const struct term *term, enum op op)
{
    return term->kind == TERM_OP && term->op == op && term->type.kind != SL_FLOAT && term->uses & USES_STATEMENT;
}

static bool is_lowered(const struct lane *lane, const struct term *term)
{
    return map_get(&lane->done, &term->id, sizeof term->id) != NULL;
}

/* A part of the sum that is met twice is taken whole the second time, so that a sum of sums stays small. */
static term_list addends_of(const struct lane *lane, struct term *sum)
{
    struct arena *arena = lane->lowering->builder->arena;
    struct map seen = {0};
    term_list addends = {0};
    term_list work = {0};
    VEC_PUSH(arena, work, sum);
    while (work.count) {
        struct term *term = work.at[--work.count];
        void **slot = map_slot(arena, &seen, &term->id, sizeof term->id);
        if (*slot || !is_integer_operation(term, OP_ADD) || is_lowered(lane, term)) {
            VEC_PUSH(arena, addends, term);
            continue;
        }
        *slot = term;
        VEC_PUSH(arena, work, term->args[1]);
        VEC_PUSH(arena, work, term->args[0]);
    }
    return addends;
}

/* The clocks that the statement has for each of its steps. */
static int64_t clocks_per_step(const struct lane *lane)
{
    const struct stage *stage = lane->lowering->stage;
    const struct cadence *cadence = &lane->statement->schedule.cadence;
    int64_t steps = cadence->turns ? stage->pace.turns / __builtin_popcount(cadence->turns) : 1;
    return lane->lowering->lookahead ? 1 : MAX(steps, cadence->spacing) * stage_interval(stage);
}

static struct net *added(struct module *g, sl_type type, struct net *a, struct net *b)
{
    return lower_operator(g, OP_ADD, type, (sl_type[]){type, type}, (struct net *[]){a, b});
}

struct net *lower_shared_sum(struct lane *lane, struct term *sum)
{
    struct lowering *l = lane->lowering;
    int64_t clocks = clocks_per_step(lane);
    if (clocks == 1 || !is_integer_operation(sum, OP_ADD))
        return NULL;
    term_list addends = addends_of(lane, sum);
    VEC(struct net *) factors = {0};
    VEC(int) places = {0};
    VEC_EACH(addend, addends) {
        if (!is_integer_operation(addend, OP_MUL) || addend->uses & USES_PARTIAL || is_lowered(lane, addend))
            continue;
        struct net *a = lower_term(lane, addend->args[0]), *b = lower_term(lane, addend->args[1]);
        if (!factor_is_costly(a) || !factor_is_costly(b))
            continue;
        VEC_PUSH(l->builder->arena, factors, a);
        VEC_PUSH(l->builder->arena, factors, b);
        VEC_PUSH(l->builder->arena, places, addend_at);
    }
    if (places.count < 2 * clocks)
        return NULL;
    /* One group for each clock fills a unit. The products that are left over share multipliers of their own. */
    int group = (int)(places.count / clocks);
    int grouped = group * (int)clocks;
    struct net *total = net_const(l->graph, 0);
    for (int first = 0; first < grouped; first += group)
        total = added(l->graph, sum->type, total,
                      pipeline_dot(l->pipeline, sum->type, &factors.at[2 * (size_t)first], group,
                                   statement_rarity(l, lane->statement)));
    for (int i = 0; i < grouped; i++)
        addends.at[places.at[i]] = NULL;
    VEC_EACH(addend, addends)
        if (addend)
            total = added(l->graph, sum->type, total, lower_term(lane, addend));
    return total;
}
