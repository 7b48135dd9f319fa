/* Passes a statement's nest through Polly, and reads the tiled schedule back. */
#include "polyhedral/tiling/polly_nest.h"
#include "polyhedral/tiling/polly_run.h"

#include <isl/aff.h>
#include <isl/ctx.h>
#include <isl/local_space.h>
#include <isl/map.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>
#include <string.h>

struct tile_question {
    struct arena *arena;
    struct diag *diag;
    isl_ctx *ctx;
    struct polly_nest nest;
    int order[MAX_NEST_DEPTH]; /* the nest's level at each place of the tiled band, outermost first */
    int sizes[MAX_NEST_DEPTH]; /* the tile size asked for at each place */
};

/* ---- Asking ---- */

/* NULL if Polly has no schedule for the statement. */
static __isl_give isl_map *ask(const struct tile_question *s)
{
    struct text source = {.arena = s->arena}, sizes = {.arena = s->arena};
    polly_nest_print(&source, &s->nest);
    for (int place = 0; place < s->nest.depth; place++)
        text_format(&sizes, "%s%d", place ? "," : "-polly-tile-sizes=", s->sizes[place]);
    /* These put the loops into the form that Polly looks for. */
    const char *passes =
        "mem2reg,early-cse,instcombine,simplifycfg,reassociate,loop(loop-rotate),instcombine,loop(indvars)";
    struct polly_question question = {
        source.data, passes, (const char *[]){sizes.data, NULL}, s->nest.func->name, s->nest.statement->where, false};
    polly_statements answer;
    const struct polly_statement *found =
        polly_run(s->arena, s->diag, &question, &answer) ? polly_statement_at(answer, "main") : NULL;
    return found ? isl_map_intersect_domain(isl_map_read_from_str(s->ctx, found->schedule),
                                            isl_set_read_from_str(s->ctx, found->domain))
                 : NULL;
}

/* ---- Checking the answer ---- */

/* Whether dimension `time` of the schedule is `value`, everywhere. */
static bool time_is(__isl_keep isl_map *schedule, int time, __isl_take isl_aff *value)
{
    int count = isl_map_dim(schedule, isl_dim_out);
    isl_map *one =
        isl_map_project_out(isl_map_copy(schedule), isl_dim_out, (unsigned)time + 1, (unsigned)(count - time - 1));
    one = isl_map_project_out(one, isl_dim_out, 0, (unsigned)time);
    isl_map *expected = isl_map_from_aff(value);
    bool is_equal = isl_map_is_subset(one, expected) == isl_bool_true;
    isl_map_free(one);
    isl_map_free(expected);
    return is_equal;
}

/* Whether the tile loop at `time`, and the point loop that goes with it, cut loop `level` into tiles of `size`. */
static bool cuts(__isl_keep isl_map *schedule, int time, int depth, int level, int size)
{
    isl_local_space *domain = isl_local_space_from_space(isl_space_domain(isl_map_get_space(schedule)));
    isl_aff *index = isl_aff_var_on_domain(domain, isl_dim_set, (unsigned)level);
    isl_aff *tile = isl_aff_floor(isl_aff_scale_down_ui(isl_aff_copy(index), (unsigned)size));
    isl_aff *point = isl_aff_mod_val(index, isl_val_int_from_si(isl_map_get_ctx(schedule), size));
    bool has_tile = time_is(schedule, time, tile);
    return time_is(schedule, time + depth, point) && has_tile;
}

/* Sets s->order, if from dimension `start` on the schedule has rectangular tiles of the sizes asked for. */
static bool read_band(struct tile_question *s, __isl_keep isl_map *schedule, int start)
{
    int depth = s->nest.depth;
    bool is_placed[MAX_NEST_DEPTH] = {false};
    for (int place = 0; place < depth; place++) {
        int level = 0;
        while (level < depth && (is_placed[level] || !cuts(schedule, start + place, depth, level, s->sizes[place])))
            level++;
        if (level == depth)
            return false;
        is_placed[level] = true;
        s->order[place] = level;
    }
    return true;
}

/* A dimension before the band sets the statement after its initialisation. */
static bool read_order(struct tile_question *s, __isl_take isl_map *schedule)
{
    bool is_tiled = false;
    if (schedule && isl_map_dim(schedule, isl_dim_in) == s->nest.depth)
        for (int start = 0; !is_tiled && start <= MIN(isl_map_dim(schedule, isl_dim_out) - 2 * s->nest.depth, 1);
             start++)
            is_tiled = read_band(s, schedule, start);
    isl_map_free(schedule);
    return is_tiled;
}

/* Gives each place the size of the loop that s->order has there. Returns whether any changed. */
static bool match_sizes(struct tile_question *s)
{
    bool changed = false;
    for (int place = 0; place < s->nest.depth; place++) {
        const struct tiled_loop *loop = s->nest.loops[s->order[place]];
        int size = loop && loop->size ? loop->size : (int)MIN(polly_nest_extent(&s->nest, s->order[place]), INT32_MAX);
        changed |= size != s->sizes[place];
        s->sizes[place] = size;
    }
    return changed;
}

/* Polly takes sizes by place, so when it interchanges loops it is asked again with the sizes in their new places. */
static bool tile_nest(struct tile_question *s)
{
    for (int place = 0; place < s->nest.depth; place++)
        s->order[place] = place;
    match_sizes(s);
    if (!read_order(s, ask(s)))
        return false;
    return !match_sizes(s) || (read_order(s, ask(s)) && !match_sizes(s));
}

/* ---- Choosing the nest ---- */

/* With a `representative`, that is the nest's only reduction variable. */
static void build_nest(struct polly_nest *nest, const struct tiled_loop *loops, int count,
                       const struct tiled_loop *representative)
{
    int kept = 0;
    for (int i = 0; i < count; i++)
        kept += !representative || !loops[i].rvar || &loops[i] == representative;
    nest->padding = MAX(2 - kept, 0);
    for (nest->depth = 0; nest->depth < nest->padding; nest->depth++)
        nest->loops[nest->depth] = NULL;
    for (int i = count - 1; i >= 0; i--)
        if (!representative || !loops[i].rvar || &loops[i] == representative)
            nest->loops[nest->depth++] = &loops[i];
}

/* Polly tiles no nest whose reduction variables must keep their order, as those of one sum must. Then one of them, the
 * outermost that is tiled if any is, takes a place for all. NULL if there are fewer than two. */
static const struct tiled_loop *choose_representative(const struct tiled_loop *loops, int count)
{
    const struct tiled_loop *representative = NULL;
    int rvars = 0;
    for (int i = 0; i < count; i++)
        if (loops[i].rvar) {
            rvars++;
            representative = !representative || loops[i].size ? &loops[i] : representative;
        }
    return rvars > 1 ? representative : NULL;
}

static void apply_order(const struct tile_question *s, struct tiled_loop *loops, int count,
                        const struct tiled_loop *representative)
{
    struct tiled_loop ordered[MAX_NEST_DEPTH];
    int placed = 0;
    for (int place = s->nest.depth - 1; place >= 0; place--) {
        const struct tiled_loop *loop = s->nest.loops[s->order[place]];
        for (int i = 0; i < count; i++)
            if (&loops[i] == loop || (representative && loop == representative && loops[i].rvar))
                ordered[placed++] = loops[i];
    }
    memcpy(loops, ordered, sizeof *loops * (size_t)placed);
}

static bool order_loops(struct tile_question *s, struct tiled_loop *loops, int count)
{
    const struct tiled_loop *representative = NULL;
    build_nest(&s->nest, loops, count, NULL);
    bool is_tiled = tile_nest(s);
    if (!is_tiled && diag_ok(s->diag) && (representative = choose_representative(loops, count))) {
        build_nest(&s->nest, loops, count, representative);
        is_tiled = tile_nest(s);
    }
    if (is_tiled) {
        apply_order(s, loops, count, representative);
        return true;
    }
    diag_error(s->diag, s->nest.statement->where,
               "Polly's schedule for '%s' does not have rectangular tiles of the sizes asked for", s->nest.func->name);
    return diag_hint(s->diag, "use --scheduler isl");
}

bool polly_tile_order(const sl_pipeline *p, const sl_func *func, const struct definition *statement,
                      struct tiled_loop *loops, int count)
{
    struct tile_question s = {.arena = p->arena, .diag = p->diag, .nest = {.func = func, .statement = statement}};
    s.ctx = isl_ctx_alloc();
    isl_options_set_on_error(s.ctx, ISL_ON_ERROR_CONTINUE);
    bool is_ordered = order_loops(&s, loops, count);
    isl_ctx_free(s.ctx);
    return is_ordered;
}
