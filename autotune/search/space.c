/* A schedule's holes: what each stands for, and which numbers it can take. */
#include "autotune/search/points.h"

#include <string.h>

enum { MOST_LANES = 64, MOST_COPIES = 16, UNKNOWN_EXTENT = 4096, LARGEST_TILE = 1 << 24 };

struct extents extents_of(struct arena *arena, const struct tuning_job *job)
{
    struct diag quiet = {.arena = arena};
    sl_pipeline p = *job->algorithm;
    p.diag = &quiet;
    if (p.blocks.count)
        return (struct extents){.scalars = job->scalars, .loops = loop_extents(arena, &p, job->scalars)};
    return (struct extents){.scalars = job->scalars, .regions = regions_estimate(arena, &p, job->scalars)};
}

int64_t dim_extent_of(struct extents extents, const sl_func *func, int dim)
{
    if (func->is_output || func->kind == FUNC_INPUT)
        return extent_value(func->extents[dim], extents.scalars);
    const struct box *box = extents.regions ? extents.regions[func->id].boxes : NULL;
    return box ? box->extent[dim] : UNKNOWN_EXTENT;
}

static int64_t var_extent(struct extents extents, const struct directive *directive, const struct directive_var *var)
{
    int64_t longest = 1;
    VEC_EACH(loop, var->loops)
        longest = MAX(longest, extents.loops[loop->id]);
    if (extents.loops)
        return longest;
    return var->rvar ? extent_value(var->rvar->extent, extents.scalars)
                     : dim_extent_of(extents, directive->func, var->dim);
}

static struct hole hole_of(struct arena *arena, const struct directive *directive, const struct directive_var *var,
                           struct extents extents)
{
    const char *name = arena_format(arena, "%s(%s)%s%s", directive_name(directive->kind), directive->subject,
                                    var ? "." : "", var ? var->name : "");
    if (!var)
        return (struct hole){HOLE_COPIES, name, directive, NULL, MOST_COPIES, MOST_COPIES, 1};
    int64_t whole = var_extent(extents, directive, var);
    int extent = (int)MAX(MIN(whole, LARGEST_TILE), 1);
    if (directive->kind == DIRECTIVE_TILE)
        return (struct hole){HOLE_TILE, name, directive, var, extent, extent, MIN(FIRST_TILE, extent)};
    return (struct hole){HOLE_LANES, name, directive, var, extent, MIN(extent, MOST_LANES), 1};
}

struct space *space_new(struct arena *arena, const sl_pipeline *p, struct extents extents)
{
    struct space *space = NEW(arena, struct space);
    struct text text = {.arena = arena};
    VEC_EACH(directive, p->directives) {
        /* No estimate sees what a cache gains, so size_caches fills these in afterwards. */
        if (directive.kind == DIRECTIVE_CACHE && directive.count == DIRECTIVE_OPEN) {
            directive.count = FIRST_CACHE;
            directive.text = arena_format(arena, "cache(%s, %d)", directive.subject, FIRST_CACHE);
        }
        VEC_PUSH(arena, space->directives, directive);
        text_format(&text, "%s%s", directive_at ? "; " : "", directive.text);
        space->is_tiled |= directive.kind == DIRECTIVE_TILE;
    }
    space->text = text_string(&text);
    for (const struct directive *d = space->directives.at; d && d < space->directives.at + p->directives.count; d++) {
        if (d->count == DIRECTIVE_OPEN)
            VEC_PUSH(arena, space->holes, hole_of(arena, d, NULL, extents));
        for (int i = 0; i < d->vars.count; i++)
            if (d->vars.at[i].size == DIRECTIVE_OPEN)
                VEC_PUSH(arena, space->holes, hole_of(arena, d, &d->vars.at[i], extents));
        if (space->holes.count > MOST_HOLES) {
            diag_error(p->diag, d->where, "with %s the schedule has more than %d ?", d->text, MOST_HOLES);
            diag_hint(p->diag, "give numbers for some, and tune the others");
            return NULL;
        }
    }
    for (int i = 0; i < space->holes.count; i++)
        VEC_PUSH(arena, space->fillers, i);
    return space;
}

void space_share_holes(struct space *space, int own)
{
    VEC_EACH(hole, space->holes)
        if (space->holes.count % own || hole.kind != space->holes.at[hole_at % own].kind)
            return;
    for (int i = 0; i < space->fillers.count; i++)
        space->fillers.at[i] = i % own;
    space->holes.count = own;
}

const char *space_fill(struct arena *arena, const struct space *space, const struct hole_values *values)
{
    struct text text = {.arena = arena};
    const int *filler = space->fillers.at;
    VEC_EACH(directive, space->directives) {
        bool is_optional = directive.kind == DIRECTIVE_VECTORIZE || directive.kind == DIRECTIVE_PARALLEL;
        if (space->drops_ones && is_optional && strchr(directive.text, '?') && values->at[*filler] == 1) {
            filler++;
            continue;
        }
        text_format(&text, "%s", text.length ? "; " : "");
        for (const char *at = directive.text; *at; at++)
            if (*at == '?')
                text_format(&text, "%d", values->at[*filler++]);
            else
                text_append(&text, at, 1);
    }
    return text_string(&text);
}

static int number_at(const struct space *space, const struct hole_values *values, const struct directive *directive,
                     const struct directive_var *var)
{
    VEC_EACH(hole, space->holes)
        if (hole.directive == directive && hole.var == var)
            return values->at[hole_at];
    return var ? var->size : directive->count;
}

static bool vars_meet(const struct directive_var *a, const struct directive_var *b)
{
    VEC_EACH(own, a->loops)
        VEC_EACH(other, b->loops)
            if (own == other)
                return true;
    return !a->loops.count && strcmp(a->name, b->name) == 0;
}

int space_lanes(const struct space *space, const struct hole_values *values, int hole)
{
    int lanes = 1;
    for (int d = 0; d < space->directives.count; d++) {
        const struct directive *directive = &space->directives.at[d];
        for (int i = 0; i < directive->vars.count && directive->kind != DIRECTIVE_TILE; i++)
            if (vars_meet(&directive->vars.at[i], space->holes.at[hole].var))
                lanes = MAX(lanes, number_at(space, values, directive, &directive->vars.at[i]));
    }
    return lanes;
}

int space_copies(const struct space *space, const struct hole_values *values)
{
    for (int d = 0; d < space->directives.count; d++)
        if (space->directives.at[d].kind == DIRECTIVE_PARALLEL)
            return number_at(space, values, &space->directives.at[d], NULL);
    return 1;
}
