/* Lets a serial loop jump over the steps that it skips.
 *
 * The innermost loops are cut into groups of a few steps. A scanner with counters of its own runs ahead and makes a
 * whole group's choices on one clock. An issuer offers the stage the steps that remain, one a clock, and the stage's
 * own counters count groups. A group with no step left still takes a clock, so that whatever is due at its end still
 * happens.
 *
 * Where a group runs along the reduction, its first and last remaining steps stand in for those of the whole group.
 * Where it runs along other points, the reduction's first and last steps are all issued. */
#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/shell.h"
#include "hls/stages/counting.h"

#include <math.h>

/* The leaves of kind TERM_MEMBER. Below MAX_DIMS: the step's place in its group, along that loop. */
enum { MEMBER_IS_FIRST = MAX_DIMS, MEMBER_IS_LAST };

struct lookahead {
    struct copy *copy;
    const char *name;
    const struct stage *planned;
    struct stage stage;
    struct statement statement;
    struct issuer issuer;
    bool runs_along_reduction;
    struct net *skipped; /* in the stage's graph */
};

/* ---- The shape of a group ---- */

/* The share of the clocks that is left at level 24, with groups of `steps` times `inner` along a loop of `length`. */
static double clocks_left(int64_t length, int steps, int inner)
{
    int64_t whole = length / steps;
    int64_t rest = length % steps;
    double empty = (double)whole * pow(0.75, steps * inner) + (rest ? pow(0.75, (double)(rest * inner)) : 0);
    return 0.25 + empty / (double)(length * inner);
}

/* The fewest steps that lose little to empty groups. Four neighbours share a hash, if they stay aligned. */
static int steps_along(int64_t length, int inner)
{
    const double good_enough = 0.26;
    int most = (int)MIN(LONGEST_JUMP / inner, length);
    for (int steps = 1; steps < most; steps++)
        if ((inner > 1 || steps % (1 << APPROX_SHARED_BITS) == 0) && clocks_left(length, steps, inner) <= good_enough)
            return steps;
    return most;
}

static void shape_group(struct lookahead *ahead, const struct statement *s)
{
    const struct stage *stage = ahead->planned;
    ahead->issuer.size = 1;
    for (int l = 0; l < stage->loop_count; l++)
        ahead->issuer.steps[l] = 1;
    for (int l = 0; l <= stage->progress_loop; l++) {
        int64_t length = (int64_t)stage->loops[l].range.hi + 1;
        bool is_reduced = s->kind == STATEMENT_REDUCE && s->schedule.axes[l].dim >= s->rank;
        bool always_works = s->schedule.axes[l].active == term_truth(ahead->copy->builder->terms, true);
        if (length > 1 && ahead->issuer.size > 1 && is_reduced != ahead->runs_along_reduction)
            return;
        if (is_reduced && !always_works)
            return;
        ahead->runs_along_reduction = length > 1 ? is_reduced : ahead->runs_along_reduction;
        ahead->issuer.size *= ahead->issuer.steps[l] = steps_along(length, ahead->issuer.size);
        ahead->issuer.loop_count = l + 1;
        if (ahead->issuer.steps[l] < length)
            return;
    }
}

/* ---- The stage in terms of groups ---- */

/* Where in its group a rewriter puts each counter. */
enum group_place { PLACE_OWN = -1, PLACE_END = -2 };

struct placing {
    const struct lookahead *ahead;
    int place; /* or the number of a step */
};

static struct term *place_counter(struct rewriter *r, struct term *term)
{
    const struct placing *placing = r->context;
    const struct lookahead *ahead = placing->ahead;
    struct terms *t = r->terms;
    if (term->kind != TERM_LOOP || ahead->issuer.steps[term->index] == 1)
        return NULL;
    int loop = term->index;
    int steps = ahead->issuer.steps[loop];
    struct term *start = ahead->stage.loops[loop].range.hi ? index_times(t, term, steps) : index_const(t, 0);
    if (placing->place == PLACE_OWN)
        return index_add(t, start, term_leaf(t, TERM_MEMBER, loop));
    if (placing->place == PLACE_END)
        return index_min(t, index_plus(t, start, steps - 1), ahead->planned->loops[loop].last);
    int place = placing->place;
    for (int inner = 0; inner < loop; inner++)
        place /= ahead->issuer.steps[inner];
    return index_plus(t, start, place % steps);
}

static struct term *placed(const struct lookahead *ahead, struct term *term, int place)
{
    struct placing placing = {ahead, place};
    return term_rewrite(
        &(struct rewriter){.terms = ahead->copy->builder->terms, .before = place_counter, .context = &placing}, term);
}

static struct term *member_flag(struct terms *t, int which)
{
    return term_like(t, &(struct term){.kind = TERM_MEMBER, .type = TYPE_BOOL, .index = which}, NULL);
}

static struct axis axis_in_groups(const struct lookahead *ahead, struct axis axis)
{
    struct builder *b = ahead->copy->builder;
    struct terms *t = b->terms;
    struct term *has_lane = placed(ahead, axis.has_lane[0], PLACE_OWN);
    axis.has_lane = arena_copy(b->arena, &has_lane, sizeof(struct term *));
    axis.beat = placed(ahead, axis.beat, PLACE_OWN);
    axis.active = placed(ahead, axis.active, PLACE_OWN);
    if (ahead->runs_along_reduction) {
        axis.is_first = term_and(t, placed(ahead, axis.is_first, 0), member_flag(t, MEMBER_IS_FIRST));
        axis.emits = axis.is_last = term_and(t, placed(ahead, axis.is_last, PLACE_END), member_flag(t, MEMBER_IS_LAST));
    } else
        axis.emits = placed(ahead, axis.emits, PLACE_OWN);
    return axis;
}

static void regroup_stage(struct lookahead *ahead, const struct statement *s)
{
    struct builder *b = ahead->copy->builder;
    struct stage *stage = &ahead->stage;
    *stage = *ahead->planned;
    for (int l = 0; l < ahead->issuer.loop_count; l++) {
        struct loop *loop = &stage->loops[l];
        loop->range = (struct range){loop->range.lo / ahead->issuer.steps[l], loop->range.hi / ahead->issuer.steps[l]};
        loop->last =
            loop->range.hi ? index_div(b->terms, loop->last, ahead->issuer.steps[l]) : index_const(b->terms, 0);
    }
    ahead->statement = *s;
    ahead->statement.schedule.stage = stage;
    ahead->statement.schedule.axes =
        arena_copy(b->arena, s->schedule.axes, sizeof *s->schedule.axes * (size_t)stage->loop_count);
    for (int l = 0; l < ahead->issuer.loop_count; l++)
        if (ahead->issuer.steps[l] > 1)
            ahead->statement.schedule.axes[l] = axis_in_groups(ahead, s->schedule.axes[l]);
    stage->statements.at = arena_copy(b->arena, &(struct statement *){&ahead->statement}, sizeof(struct statement *));
    stage->waits.at = NEW_ARRAY(b->arena, struct wait, stage->waits.count);
    for (int i = 0; i < stage->waits.count; i++) {
        stage->waits.at[i] = ahead->planned->waits.at[i];
        stage->waits.at[i].need = placed(ahead, stage->waits.at[i].need, PLACE_END);
    }
}

struct lookahead *lookahead_new(struct copy *copy, const struct stage *stage)
{
    struct builder *b = copy->builder;
    const struct statement *s = stage->statements.at[0];
    if (!s->schedule.jumps)
        return NULL;
    struct lookahead *ahead = NEW(b->arena, struct lookahead);
    *ahead = (struct lookahead){
        .copy = copy, .planned = stage, .name = arena_format(b->arena, "%s_ahead", copy_name(copy, stage->name))};
    shape_group(ahead, s);
    if (ahead->issuer.size == 1)
        return NULL;
    regroup_stage(ahead, s);
    issuer_open(&ahead->issuer, b, ahead->name, stage->loops);
    return ahead;
}

const struct stage *lookahead_stage(const struct lookahead *ahead)
{
    return &ahead->stage;
}

struct net *lookahead_ends_group(const struct lookahead *ahead)
{
    return ahead->issuer.is_last;
}

struct net *lookahead_offers(const struct lookahead *ahead)
{
    return ahead->issuer.offers;
}

int lookahead_group_steps(const struct lookahead *ahead, int loop)
{
    return ahead->issuer.steps[loop];
}

bool lookahead_is_inside_group(const struct lookahead *ahead, int loop)
{
    return loop < ahead->issuer.loop_count;
}

void lookahead_enter(struct lookahead *ahead, struct lowering *l)
{
    struct terms *t = l->builder->terms;
    for (int loop = 0; loop < ahead->issuer.loop_count; loop++)
        if (ahead->issuer.places[loop])
            evaluate_as(&l->control, term_leaf(t, TERM_MEMBER, loop),
                        pipeline_source(l->pipeline, ahead->issuer.places[loop]));
    evaluate_as(&l->control, member_flag(t, MEMBER_IS_FIRST), pipeline_source(l->pipeline, ahead->issuer.is_first));
    evaluate_as(&l->control, member_flag(t, MEMBER_IS_LAST), pipeline_source(l->pipeline, ahead->issuer.is_last));
    ahead->skipped = pipeline_source(l->pipeline, ahead->issuer.is_skipped);
}

struct net *lookahead_is_skipped(const struct lookahead *ahead)
{
    return ahead->skipped;
}

/* ---- The scanner ---- */

/* Whether the group is at a step of the reduction which every one of its points must take. */
static struct term *is_forced(const struct lookahead *ahead, const struct statement *s)
{
    struct terms *t = ahead->copy->builder->terms;
    struct term *ends[] = {term_truth(t, true), term_truth(t, true)};
    if (s->kind != STATEMENT_REDUCE || ahead->runs_along_reduction)
        return term_truth(t, false);
    for (int d = s->rank; d < s->dim_count; d++) {
        ends[0] = term_and(t, ends[0], s->schedule.axes[statement_loop(s, d)].is_first);
        ends[1] = term_and(t, ends[1], s->schedule.axes[statement_loop(s, d)].is_last);
    }
    return term_or(t, ends[0], ends[1]);
}

static struct net *scan_group(struct lookahead *ahead, struct chooser *chooser)
{
    struct term_evaluator *e = chooser->control;
    struct terms *t = e->builder->terms;
    struct module *g = pipeline_graph(e->pipeline);
    const struct statement *s = ahead->planned->statements.at[0];
    struct term *coords[MAX_DIMS];
    struct term *exists = term_truth(t, true);
    for (int d = 0; d < s->dim_count; d++) {
        int loop = statement_loop(s, d);
        const struct loop *planned = &ahead->planned->loops[loop];
        coords[d] = statement_coordinate(t, s, d, 0);
        exists = term_and(t, exists, s->schedule.axes[loop].active);
        if (planned->range.lo < planned->range.hi ? ahead->issuer.steps[loop] > 1
                                                  : (planned->range.hi + 1) % ahead->issuer.steps[loop] != 0)
            exists = term_and(t, exists, term_le(t, term_leaf(t, TERM_LOOP, loop), planned->last));
    }
    struct term *counts = term_and(t, exists, term_in_counters(t, only_choice(s)->guard, coords));
    struct term *choice = term_in_counters(t, only_choice(s)->result, coords);
    struct net *forced = evaluate(e, is_forced(ahead, s));
    struct net *issued[LONGEST_JUMP];
    struct net *exact[LONGEST_JUMP];
    for (int i = 0; i < ahead->issuer.size; i++) {
        struct net *is_there = evaluate(e, placed(ahead, exists, i));
        struct net *is_counted = evaluate(e, placed(ahead, counts, i));
        struct net *is_skipped = chooser_choose(chooser, placed(ahead, choice, i));
        chooser_count(chooser, is_counted, is_skipped);
        chooser_log(chooser, is_counted, placed(ahead, choice, i));
        exact[i] = net_and(g, is_there, net_not(g, is_skipped));
        issued[i] = net_or(g, exact[i], net_and(g, is_there, forced));
    }
    return issuer_token(&ahead->issuer, g, issued, exact);
}

bool lookahead_finish(struct lookahead *ahead, struct net *taken, int interval)
{
    struct copy *copy = ahead->copy;
    struct builder *b = copy->builder;
    struct module *m = b->top;
    module_section(m, ahead->name,
                   arena_format(b->arena, "Stage %s: looking ahead over the steps that it skips",
                                copy_name(copy, ahead->stage.name)),
                   ahead->statement.where);
    struct walker *walker = walker_for_tiles(copy, ahead->name, ahead->stage.depth);
    struct term_evaluator e = {.builder = b,
                               .pipeline = builder_pipeline(b, ahead->name),
                               .counter_kind = TERM_LOOP,
                               .context = walker ? walker : b->sizes};
    struct chooser chooser = {.control = &e, .name = ahead->name};
    e.nest = nest_new(b, ahead->name, ahead->stage.loops, ahead->stage.loop_count, e.context);
    struct net *token = scan_group(ahead, &chooser);
    struct outlet *exit = pipeline_at_exit(e.pipeline, token);
    struct pipeline_timing timing;
    chooser_close(&chooser);
    if (!pipeline_schedule(e.pipeline, b->diag, &timing))
        return false;
    struct net *ends = net_and(m, e.nest->step, e.nest->ends[e.nest->count]);
    struct net *may_begin =
        walker ? walker_valid(walker) : shell_join(b->shell, (struct frame_party){net_const(m, 0), ends, ends});
    net_drive(e.nest->step, issuer_close(&ahead->issuer, e.pipeline, exit, may_begin, taken));
    budget_add_work(copy, ahead->planned, chooser_connect(&chooser), interval);
    return !walker || walker_finish(walker, ends);
}
