/* Looks for a schedule under which a design that needs too much memory fits. Only one that was built is hinted at.
 *
 * The outputs are cut into tiles first. While the design does not fit, the function behind its largest array gets tiles
 * of its own, which makes it a pass over external memory. Then the tiles are made larger, or smaller. */
#include "autotune/pace/trials.h"

#include <math.h>
#include <string.h>

enum { FIRST_SIZE = 32, SMALLEST_SIZE = 4, LARGEST_SIZE = 512, MOST_TILED = 24 };

/* In the work of struct workbench. */
static const double hint_budget = 6000;

typedef VEC(const sl_func *) const_func_list;

struct hinter {
    struct workbench bench;
    const sl_pipeline *p;
    const struct region *regions; /* NULL if they are too large to work out */
    struct area caps;
};

static bool has_budget(const struct hinter *h)
{
    return h->bench.work < hint_budget;
}

/* ---- Schedules ---- */

static int64_t extent_along(const struct hinter *h, const sl_func *func, int d)
{
    if (func->is_output)
        return extent_value(func->extents[d], NULL);
    const struct box *box = h->regions ? h->regions[func->id].boxes : NULL;
    return box ? box->extent[d] : INT32_MAX;
}

/* The outermost variable of a long reduction of the function's own, which any reduction can be cut along. */
static const struct rvar *long_rvar(const struct hinter *h, const sl_func *named, int size)
{
    VEC_EACH(func, h->p->funcs)
        VEC_EACH(definition, func->definitions) {
            bool is_reduction = named_func(func) == named && definition->rvars.count;
            for (int d = 0; d < func->rank; d++)
                is_reduction &= definition->var_names[d] != NULL;
            const struct rvar *outer = is_reduction ? definition->rvars.at[definition->rvars.count - 1] : NULL;
            if (outer && extent_value(outer->extent, NULL) > 2 * (int64_t)size)
                return outer;
        }
    return NULL;
}

/* Two long dimensions get tiles of `size`, and any further ones are taken a slice at a time. */
static void add_tile(const struct hinter *h, struct text *schedule, const sl_func *func, int size)
{
    enum { SHORT = 4 };
    struct text vars = {.arena = schedule->arena};
    for (int d = 0, cut = 0; d < func->rank; d++) {
        int64_t extent = extent_along(h, func, d);
        if (extent > SHORT || (cut >= 2 && extent > 1))
            text_format(&vars, ", %s, %d", func->definitions.at[0]->var_names[d], cut++ < 2 ? size : 1);
    }
    if (long_rvar(h, func, size))
        text_format(&vars, ", %s, %d", long_rvar(h, func, size)->name, size);
    if (vars.length)
        schedule_add(schedule, "tile(%s%s)", func->name, text_string(&vars));
}

/* The user's directives, but for those of one kind. */
static struct text given_without(struct hinter *h, enum directive_kind kind)
{
    struct text schedule = {.arena = h->bench.arena};
    VEC_EACH(directive, h->p->directives)
        if (directive.kind != kind)
            schedule_add(&schedule, "%s", directive.text);
    return schedule;
}

static struct trial *try_tiles(struct hinter *h, const_func_list tiled, int size)
{
    struct text schedule = given_without(h, DIRECTIVE_TILE);
    VEC_EACH(func, tiled)
        add_tile(h, &schedule, func, size);
    return trial_of(&h->bench, text_string(&schedule));
}

/* ---- The search ---- */

/* Logic that does not fit is another matter, which the schedule was not asked to mend. */
static bool memory_fits(const struct hinter *h, const struct trial *trial)
{
    return trial->is_measured && trial->area.of[RESOURCE_BRAMS] <= h->caps.of[RESOURCE_BRAMS];
}

static double bits_of(const struct trial *trial)
{
    return trial->area.of[RESOURCE_BITS] ? (double)trial->area.of[RESOURCE_BITS] : INFINITY;
}

/* Lists a function that can have a tile, unless it is listed already. */
static bool add_func(struct arena *arena, const_func_list *list, const sl_func *func)
{
    if (!func || func->kind != FUNC_DEFINED)
        return false;
    VEC_EACH(known, *list)
        if (known == named_func(func))
            return false;
    VEC_PUSH(arena, *list, named_func(func));
    return true;
}

/* Gives tiles to further functions for as long as that saves memory. */
static struct trial *tile_hoarders(struct hinter *h, const_func_list *tiled, int size)
{
    enum { MOST_FAILURES = 4 };
    struct trial *best = try_tiles(h, *tiled, size);
    const_func_list tried = {0};
    for (int next = 0, failures = 0; !memory_fits(h, best) && next < best->hoarders.count && failures < MOST_FAILURES &&
                                     tiled->count < MOST_TILED && has_budget(h);) {
        const sl_func *func = best->hoarders.at[next++];
        if (!add_func(h->bench.arena, &tried, func) || !add_func(h->bench.arena, tiled, func))
            continue;
        struct trial *trial = try_tiles(h, *tiled, size);
        if (bits_of(trial) < bits_of(best)) {
            best = trial;
            next = failures = 0;
        } else {
            tiled->count--;
            failures++;
        }
    }
    return best;
}

/* Larger tiles spend fewer of their clocks on halos. */
static struct trial *enlarge(struct hinter *h, const_func_list tiled, int size, struct trial *best)
{
    const double wasteful = 0.2, least_gain = 1.1;
    while (best->halo_share > wasteful && (size *= 2) <= LARGEST_SIZE && has_budget(h)) {
        struct trial *trial = try_tiles(h, tiled, size);
        if (!memory_fits(h, trial) || least_gain * (double)trial->cycles > (double)best->cycles)
            break;
        best = trial;
    }
    return best;
}

static struct trial *find_tiles(struct hinter *h)
{
    const_func_list tiled = {0};
    VEC_EACH(directive, h->p->directives)
        if (directive.kind == DIRECTIVE_TILE)
            add_func(h->bench.arena, &tiled, directive.func);
    VEC_EACH(output, h->p->outputs)
        add_func(h->bench.arena, &tiled, output);
    for (int size = FIRST_SIZE; size >= SMALLEST_SIZE && has_budget(h); size /= 2) {
        struct trial *trial = tile_hoarders(h, &tiled, size);
        if (memory_fits(h, trial))
            return size == FIRST_SIZE ? enlarge(h, tiled, size, trial) : trial;
    }
    return NULL;
}

/* Recomputing what is stored leaves the ports as they are, so it is tried before tiles. */
static struct trial *find_inlining(struct hinter *h)
{
    const struct trial *usual = trial_plan(&h->bench, (struct design_choice){h->bench.given, 0, NULL});
    const sl_func *largest = usual->hoarders.count ? usual->hoarders.at[0] : NULL;
    struct text schedule = given_without(h, DIRECTIVE_STORE);
    if (largest && largest->kind == FUNC_DEFINED && largest->definitions.count == 1 && !largest->is_output)
        schedule_add(&schedule, "inline(%s)", largest->name);
    if (strcmp(text_string(&schedule), h->bench.given) == 0)
        return NULL;
    struct trial *trial = trial_of(&h->bench, text_string(&schedule));
    return trial_fits(trial, h->caps) ? trial : NULL;
}

static const char *failure_text(struct hinter *h)
{
    const struct trial *least = NULL;
    VEC_EACH(trial, h->bench.trials)
        if (!isinf(bits_of(trial)) && (!least || bits_of(trial) < bits_of(least)))
            least = trial;
    if (!least)
        return "no schedule that Sluice tried fits; make the kernel smaller";
    return arena_format(h->p->arena, "no schedule that Sluice tried fits: the least memory was %s bits%s, with '%s'",
                        grouped_digits(h->p->arena, least->area.of[RESOURCE_BITS]),
                        least->is_measured ? ", in too many block RAMs" : "", least->choice.schedule);
}

const char *memory_hint(const struct design_job *job, const struct plan *plan)
{
    struct hinter h = {.bench = workbench_open(job), .p = job->algorithm, .caps = job_capacity(job)};
    struct arena *arena = h.p->arena;
    const struct trial *inlined = NULL, *found = NULL;
    if (h.p->blocks.count) {
        found = search_nests(&h.bench, h.caps, 0);
        found = trial_fits(found, h.caps) && !found->choice.pace ? found : NULL;
    } else {
        sl_pipeline quiet = *h.p;
        quiet.diag = &(struct diag){.arena = h.bench.arena};
        h.regions = regions_estimate(h.bench.arena, &quiet, NULL);
        if (plan)
            trial_of_plan(&h.bench, plan);
        inlined = find_inlining(&h);
        found = inlined ? inlined : find_tiles(&h);
    }
    const char *hint =
        !found ? failure_text(&h)
               : arena_format(
                     arena, "--schedule '%s' needs %s bits, and about %s clocks a frame%s", found->choice.schedule,
                     grouped_digits(arena, found->area.of[RESOURCE_BITS]), grouped_digits(arena, found->cycles),
                     inlined ? "" : ", with the buffers in external memory; `sluice tune` looks for a faster one");
    workbench_close(&h.bench);
    return hint;
}
