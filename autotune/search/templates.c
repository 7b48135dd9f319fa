/* The schedules with holes that are worth trying for an algorithm, judged by its outputs and its reductions. One that
 * the compiler refuses costs a single evaluation. */
#include "autotune/search/points.h"
#include "dsl/builder/builder.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_REDUCTIONS = 8, MOST_PASSES = 4, MOST_OUTPUTS = 3, MOST_TILED_DIMS = 3, LONGEST_SIDE = 16 };

/* An update that folds reduction variables into each point. */
struct reduction {
    const sl_func *func;
    const sl_func *named; /* by which directives know it */
    const struct definition *definition;
    double steps, work;
};

typedef VEC(struct reduction) reduction_list;

struct drafter {
    struct arena *arena;
    const struct tuning_job *job;
    const sl_pipeline *p;
    struct extents extents;
    const sl_func *main; /* the largest output */
    reduction_list longs, shorts;
    struct text text;
    space_list spaces;
};

/* ---- The algorithm ---- */

static double points_of(struct extents extents, const sl_func *func)
{
    double points = 1;
    for (int d = 0; d < func->rank; d++)
        points *= (double)dim_extent_of(extents, func, d);
    return points;
}

static int by_work(const void *left, const void *right)
{
    const struct reduction *a = left, *b = right;
    return a->work != b->work ? (a->work < b->work) - (a->work > b->work) : a->func->id - b->func->id;
}

/* The long ones, which are those in `slow`, or the short ones, the most work first. */
static reduction_list find_reductions(struct arena *arena, const sl_pipeline *p, struct extents extents,
                                      definition_list slow, bool are_long)
{
    reduction_list list = {0};
    VEC_EACH(func, p->funcs)
        VEC_EACH(definition, func->definitions) {
            bool folds = definition->rvars.count > 0;
            double steps = 1;
            for (int d = 0; d < func->rank; d++)
                folds &= definition->var_names[d] != NULL;
            VEC_EACH(rvar, definition->rvars)
                steps *= (double)extent_value(rvar->extent, extents.scalars);
            bool is_long = false;
            VEC_EACH(other, slow)
                is_long |= other == definition;
            if (folds && is_long == are_long)
                VEC_PUSH(arena, list, {func, named_func(func), definition, steps, steps * points_of(extents, func)});
        }
    if (list.count)
        qsort(list.at, (size_t)list.count, sizeof *list.at, by_work);
    return list;
}

/* The name of a function's nth dimension that is no channel and has several points, or NULL. */
static const char *free_var(const struct drafter *d, const sl_func *func, int nth)
{
    for (int dim = func->is_output && func_channels(func); dim < func->rank; dim++)
        if (dim_extent_of(d->extents, func, dim) > 1 && nth-- == 0)
            return func->definitions.at[0]->var_names[dim];
    return NULL;
}

static const struct rvar *longest_rvar(const struct drafter *d, const struct reduction *r)
{
    const struct rvar *longest = r->definition->rvars.at[0];
    VEC_EACH(rvar, r->definition->rvars)
        if (extent_value(rvar->extent, d->extents.scalars) > extent_value(longest->extent, d->extents.scalars))
            longest = rvar;
    return longest;
}

/* ---- Directives ---- */

static void add(struct drafter *d, const char *kind, const sl_func *func, const char *operands)
{
    const char *directive = arena_format(d->arena, "%s(%s, %s); ", kind, func->name, operands);
    if (!strstr(text_string(&d->text), directive))
        text_format(&d->text, "%s", directive);
}

static void add_open(struct drafter *d, const char *kind, const sl_func *func, const char *var)
{
    if (var)
        add(d, kind, func, arena_format(d->arena, "%s, ?", var));
}

static void add_lanes(struct drafter *d)
{
    int count = 0;
    VEC_EACH(output, d->p->outputs)
        if (output == d->main ||
            (8 * points_of(d->extents, output) > points_of(d->extents, d->main) && ++count < MOST_OUTPUTS))
            add_open(d, "vectorize", output, free_var(d, output, 0));
}

/* Adds directives that unroll the long reductions, from number `first` on. */
static void add_unrolling(struct drafter *d, int first, bool has_pure_lanes)
{
    for (int i = first; i < MIN(d->longs.count, MOST_REDUCTIONS); i++) {
        const struct reduction *r = &d->longs.at[i];
        add_open(d, "unroll", r->named, longest_rvar(d, r)->name);
        if (has_pure_lanes)
            add_open(d, "unroll", r->named, free_var(d, r->func, 0));
    }
}

static bool add_array(struct drafter *d, const struct reduction *r)
{
    const char *across = free_var(d, r->func, 0), *down = free_var(d, r->func, 1);
    if (across)
        add(d, "systolic", r->named, arena_format(d->arena, down ? "%s, ?, %s, ?" : "%s, ?", across, down));
    return across != NULL;
}

/* The function's own longest reduction is cut too: along its outermost variable, which any reduction allows. */
static void add_tile(struct drafter *d, const sl_func *func)
{
    struct text vars = {.arena = d->arena};
    for (int i = 0; i < MOST_TILED_DIMS && free_var(d, func, i); i++)
        text_format(&vars, "%s%s, ?", i ? ", " : "", free_var(d, func, i));
    VEC_EACH(r, d->longs)
        if (r.named == func) {
            text_format(&vars, "%s%s, ?", vars.length ? ", " : "",
                        r.definition->rvars.at[r.definition->rvars.count - 1]->name);
            break;
        }
    if (vars.length)
        add(d, "tile", func, text_string(&vars));
}

static void add_serial(struct drafter *d)
{
    VEC_EACH(r, d->shorts)
        VEC_EACH(rvar, r.definition->rvars)
            add(d, "serial", r.named, rvar->name);
}

/* ---- Spaces ---- */

/* A beat of a stream is no wider than the bus. */
static int most_stream_lanes(const struct drafter *d)
{
    int bits = 1;
    VEC_EACH(func, d->p->funcs)
        if (func->is_output || func->kind == FUNC_INPUT)
            bits = MAX(bits, MAX(func_channels(func), 1) * func->types[0].bits);
    return MAX(d->job->design.options.bus_bits / bits, 1);
}

/* Makes a space of the text so far, and begins a new text. */
static struct space *finish(struct drafter *d)
{
    struct diag quiet = {.arena = d->arena};
    sl_pipeline p = *d->p;
    p.diag = &quiet;
    struct space *space =
        algorithm_reschedule(&p, text_string(&d->text), NOWHERE) ? space_new(d->arena, &p, d->extents) : NULL;
    d->text = (struct text){.arena = d->arena};
    if (!space)
        return NULL;
    space->drops_ones = true;
    for (struct hole *hole = space->holes.at; hole && hole < space->holes.at + space->holes.count; hole++) {
        if (hole->directive->kind == DIRECTIVE_VECTORIZE)
            hole->largest = MIN(hole->largest, most_stream_lanes(d));
        else if (hole->kind == HOLE_LANES)
            hole->largest = MIN(hole->largest, LONGEST_SIDE);
    }
    VEC_PUSH(d->arena, d->spaces, space);
    return space;
}

/* The directives of `p`, with holes for their numbers, which are where the search starts. The lanes of blocks have been
 * searched already, so only their tiles get holes. */
static void draft_from(struct drafter *d, const sl_pipeline *p, bool adds_lanes)
{
    VEC(int) numbers = {0};
    VEC_EACH(directive, p->directives) {
        adds_lanes &= directive.kind != DIRECTIVE_VECTORIZE;
        text_format(&d->text, "%s(%s", directive_name(directive.kind), directive.subject);
        VEC_EACH(var, directive.vars) {
            bool is_open = var.size && numbers.count < MOST_HOLES - MOST_OUTPUTS &&
                           (!p->blocks.count || directive.kind == DIRECTIVE_TILE);
            text_format(&d->text, is_open ? ", %s, ?" : var.size ? ", %s, %d" : ", %s", var.name, var.size);
            if (is_open)
                VEC_PUSH(d->arena, numbers, var.size);
        }
        text_format(&d->text, directive.count ? ", %d); " : "); ", directive.count);
    }
    if (adds_lanes)
        add_lanes(d);
    struct space *space = finish(d);
    for (int i = 0; space && i < numbers.count; i++) {
        space->holes.at[i].start = numbers.at[i];
        space->holes.at[i].largest = MAX(space->holes.at[i].largest, numbers.at[i]);
    }
}

/* The fastest of the schedules that Sluice would choose for a pace is a start for the search, and the others are
 * points of the trade-off. */
static void draft_faster(struct drafter *d)
{
    sentence_list schedules = faster_schedules(&d->job->design, d->job->goal.caps);
    VEC_EACH(schedule, schedules) {
        sl_pipeline p = *d->p;
        if (schedule_at + 1 < schedules.count) {
            text_format(&d->text, "%s", schedule);
            finish(d);
        } else if (algorithm_reschedule(&p, schedule, NOWHERE)) {
            draft_from(d, &p, !p.blocks.count);
        }
    }
}

static void draft_streamed(struct drafter *d)
{
    add_lanes(d);
    add_unrolling(d, 0, false);
    finish(d);
    if (d->p->directives.count)
        draft_from(d, d->p, false);
    draft_faster(d);
    if (d->longs.count > 1 || (d->longs.count && d->longs.at->named != d->main)) {
        add_unrolling(d, 0, true);
        finish(d);
    }
    if (d->longs.count && add_array(d, d->longs.at)) {
        add_unrolling(d, 1, false);
        finish(d);
    }
}

/* The smallest streaming design at a given pace is the one that `build` chooses. */
static void draft_paced(struct drafter *d)
{
    sl_pipeline quiet = *d->job->design.algorithm;
    struct design_job job = d->job->design;
    struct design_choice choice;
    quiet.diag = &(struct diag){.arena = d->arena};
    job.algorithm = &quiet;
    text_format(&d->text, "%s", choose_for_goal(&job, &d->job->goal, &choice) ? choice.schedule : "");
    finish(d);
}

/* Each heavy reduction gets a pass over memory and an array of its own, as a chain of matrix products needs. Those with
 * equal work are searched as one. */
static void draft_passes(struct drafter *d)
{
    const double heavy = 0.05;
    int count = 0;
    bool is_even = true, has_main = false;
    VEC_EACH(r, d->longs) {
        if (r.work < heavy * d->longs.at->work || count == MOST_PASSES)
            break;
        add_tile(d, r.named);
        add_array(d, &r);
        is_even &= r.work == d->longs.at->work;
        has_main |= r.named == d->main;
        count++;
    }
    if (!has_main) {
        add_tile(d, d->main);
        add_lanes(d);
    }
    struct space *space = finish(d);
    if (space && is_even && has_main && space->holes.count >= count)
        space_share_holes(space, space->holes.count / count);
}

static void draft_tiled(struct drafter *d)
{
    if (d->longs.count > 1)
        draft_passes(d);
    if (d->longs.count && free_var(d, d->longs.at->func, 0)) {
        add_tile(d, d->main);
        add_array(d, d->longs.at);
        add_unrolling(d, 1, false);
        finish(d);
    }
    add_tile(d, d->main);
    add_lanes(d);
    add_unrolling(d, 0, false);
    add(d, "parallel", d->main, "?");
    finish(d);
}

static void draft_serial(struct drafter *d)
{
    for (int is_tiled = 0; is_tiled < 2 && d->shorts.count; is_tiled++) {
        if (is_tiled)
            add_tile(d, d->main);
        add_serial(d);
        finish(d);
    }
}

static void draft_nests(struct drafter *d)
{
    if (d->p->directives.count)
        draft_from(d, d->p, false);
    int given = d->spaces.count;
    draft_faster(d);
    /* Its bodies have their tiles in common. */
    struct space *fastest = d->spaces.count > given ? d->spaces.at[d->spaces.count - 1] : NULL;
    if (fastest && fastest->is_tiled)
        space_share_holes(fastest, fastest->directives.at[0].vars.count);
}

/* Blocks run in the order of their source there. */
static void draft_for_cpu(struct drafter *d)
{
    finish(d);
    if (d->p->blocks.count)
        return;
    add_tile(d, d->main);
    finish(d);
}

space_list templates_for(struct arena *arena, const struct tuning_job *job, struct extents extents,
                         definition_list slow, enum template_kind kind)
{
    static void (*const drafts[])(struct drafter *) = {
        [TEMPLATES_STREAMED] = draft_streamed, [TEMPLATES_PACED] = draft_paced, [TEMPLATES_TILED] = draft_tiled,
        [TEMPLATES_SERIAL] = draft_serial,     [TEMPLATES_CPU] = draft_for_cpu, [TEMPLATES_NESTS] = draft_nests};
    const sl_pipeline *p = job->algorithm;
    struct drafter d = {
        .arena = arena, .job = job, .p = p, .extents = extents, .main = p->outputs.at[0], .text = {.arena = arena}};
    if (!p->blocks.count) {
        d.longs = find_reductions(arena, p, extents, slow, true);
        d.shorts = find_reductions(arena, p, extents, slow, false);
        VEC_EACH(output, p->outputs)
            d.main = points_of(extents, output) > points_of(extents, d.main) ? output : d.main;
    }
    drafts[kind](&d);
    return d.spaces;
}
