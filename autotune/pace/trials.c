/* Plans and builds a job under other schedules, keeps the figures, and throws the rest away. */
#include "autotune/pace/trials.h"

#include "dsl/builder/builder.h"
#include "hls/hls.h"
#include "polyhedral/polyhedral.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int64_t area_size(struct area area)
{
    enum { BITS_A_LUT = 64, LUTS_A_DSP = 100 };
    return area.of[RESOURCE_LUTS] + area.of[RESOURCE_BITS] / BITS_A_LUT + LUTS_A_DSP * area.of[RESOURCE_DSPS];
}

double logic_share(struct area area, struct area caps)
{
    area.of[RESOURCE_BITS] = area.of[RESOURCE_DSPS] = area.of[RESOURCE_BRAMS] = 0;
    return area_share(area, caps);
}

double crowding_risk(struct area area, const struct device *device)
{
    const double nearly_full = 0.95;
    double share = logic_share(area, device_capacity(device));
    return share > nearly_full ? 4 : share > CROWDED ? 2 : 1;
}

/* The model of streams is all but exact. That of the bus can be a few per cent low. */
int64_t cycles_with_margin(int64_t estimate, bool uses_memory)
{
    return estimate + (uses_memory ? estimate / 25 + 32 : estimate / 500 + 8);
}

const char *area_text(struct arena *arena, struct area area)
{
    return arena_format(arena, "%s LUTs, %s DSP blocks and %s block RAMs",
                        grouped_digits(arena, area.of[RESOURCE_LUTS]), grouped_digits(arena, area.of[RESOURCE_DSPS]),
                        grouped_digits(arena, area.of[RESOURCE_BRAMS]));
}

struct area job_capacity(const struct design_job *job)
{
    struct area capacity = device_capacity(job->options.device);
    if (job->options.max_bits)
        capacity.of[RESOURCE_BITS] = job->options.max_bits;
    return capacity;
}

bool trial_fits(const struct trial *trial, struct area caps)
{
    return trial->is_measured && area_share(trial->area, caps) <= 1;
}

void schedule_add(struct text *schedule, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_format(schedule, "%s%s", schedule->length ? "; " : "", arena_vformat(schedule->arena, format, arguments));
    va_end(arguments);
}

/* ---- The bench ---- */

struct workbench workbench_open(const struct design_job *job)
{
    struct workbench bench = {.arena = arena_new(), .job = job};
    bench.given = heading_of(bench.arena, job->algorithm, NULL).schedule;
    return bench;
}

static void drop(sl_pipeline **algorithm)
{
    arena_free(*algorithm ? (*algorithm)->arena : NULL);
    *algorithm = NULL;
}

static void drop_plan(struct workbench *bench)
{
    drop(&bench->plan_algorithm);
    bench->open = NULL;
}

void workbench_close(struct workbench *bench)
{
    drop_plan(bench);
    drop(&bench->design_algorithm);
    arena_free(bench->arena);
}

struct design_choice workbench_hand_over(struct workbench *bench, const struct trial *trial)
{
    const sl_pipeline *p = bench->job->algorithm;
    struct design_choice choice = {arena_string(p->arena, trial->choice.schedule), trial->choice.pace, NULL};
    if (trial == bench->latest) {
        choice.design = bench->design;
        bench->design_algorithm->diag = p->diag;
        arena_adopt(p->arena, bench->design_algorithm->arena);
        bench->design_algorithm = NULL;
        bench->latest = NULL;
    }
    return choice;
}

/* ---- Plans ---- */

/* Each size and each tile counter makes the solver's questions harder. */
double plan_work(const struct plan *plan)
{
    const double work_a_term = 0.005, work_a_question = 0.15;
    const double work_a_stage = 60, work_for_tiles = 4000;
    int unknowns = 0;
    bool is_tiled = false;
    VEC_EACH(directive, plan->algorithm->directives)
        is_tiled |= directive.kind == DIRECTIVE_TILE;
    if (plan->algorithm->blocks.count)
        return work_a_stage * plan->phases.at[0]->stages.count + is_tiled * work_for_tiles;
    VEC_EACH(phase, plan->phases)
        unknowns = MAX(unknowns, phase->depth);
    VEC_EACH(scalar, plan->algorithm->scalars)
        unknowns += scalar->is_size;
    return work_a_term * plan->terms->count + work_a_question * (1 + 3 * unknowns) * (double)plan->terms->questions;
}

static bool open_plan(struct workbench *bench, struct trial *trial)
{
    const struct design_job *job = bench->job;
    drop_plan(bench);
    struct arena *arena = arena_new();
    sl_pipeline *p = bench->plan_algorithm = arena_copy(arena, job->algorithm, sizeof *p);
    p->arena = arena;
    p->diag = &trial->diag;
    struct plan_options options = plan_options_for(job->options, job->scheduler);
    options.pace = trial->choice.pace;
    bench->plan = algorithm_reschedule(p, trial->choice.schedule, NOWHERE) ? plan_build(p, options) : NULL;
    bench->work += bench->plan ? plan_work(bench->plan) : p->funcs.count;
    bench->open = bench->plan ? trial : NULL;
    return bench->plan != NULL;
}

static int by_bits(const void *left, const void *right)
{
    const struct plan_array *a = *(struct plan_array *const *)left, *b = *(struct plan_array *const *)right;
    double more = array_bits(b) - array_bits(a);
    return more != 0 ? (more > 0) - (more < 0) : a->values->id - b->values->id;
}

static void list_hoarders(struct workbench *bench, const struct plan *plan, struct trial *trial)
{
    VEC(struct plan_array *) arrays = {0};
    VEC_EACH(phase, plan->phases)
        VEC_EACH(array, phase->arrays)
            VEC_PUSH(bench->arena, arrays, array);
    if (arrays.count)
        qsort(arrays.at, (size_t)arrays.count, sizeof(struct plan_array *), by_bits);
    VEC_EACH(array, arrays) {
        VEC_PUSH(bench->arena, trial->hoarders, lasting_func(bench->job->algorithm, array->values->func));
        VEC_EACH(read, array->reads)
            VEC_PUSH(bench->arena, trial->hoarders, lasting_func(bench->job->algorithm, read.statement->func));
    }
}

/* Another pace often makes no difference to a schedule's plan, which then need not be built again. */
static struct trial *earlier_like(const struct workbench *bench, struct trial *trial)
{
    VEC_EACH(other, bench->trials)
        if (other->is_built && strcmp(other->choice.schedule, trial->choice.schedule) == 0 &&
            other->loads.slowest == trial->loads.slowest && other->loads.size == trial->loads.size &&
            other->loads.all.count == trial->loads.all.count)
            return other;
    return trial;
}

static void **slot_of(struct workbench *bench, struct design_choice choice)
{
    const char *key = arena_format(bench->arena, "%lld %s", (long long)choice.pace, choice.schedule);
    return map_slot(bench->arena, &bench->known, key, strlen(key));
}

static struct trial *trial_new(struct workbench *bench, struct design_choice choice)
{
    struct trial *trial = NEW(bench->arena, struct trial);
    *trial = (struct trial){.choice = choice, .diag = {.arena = bench->arena}};
    VEC_PUSH(bench->arena, bench->trials, trial);
    return trial;
}

static struct trial *read_plan(struct workbench *bench, const struct plan *plan, struct trial *trial)
{
    trial->is_planned = true;
    if (plan->algorithm->blocks.count)
        return trial;
    trial->loads = loads_of(bench->arena, plan, bench->job->algorithm);
    list_hoarders(bench, plan, trial);
    return earlier_like(bench, trial);
}

struct trial *trial_of_plan(struct workbench *bench, const struct plan *plan)
{
    struct design_choice choice = {.schedule = bench->given};
    return *slot_of(bench, choice) = read_plan(bench, plan, trial_new(bench, choice));
}

struct trial *trial_plan(struct workbench *bench, struct design_choice choice)
{
    void **slot = slot_of(bench, choice);
    if (*slot)
        return *slot;
    struct trial *trial = trial_new(bench, choice);
    return *slot = open_plan(bench, trial) ? read_plan(bench, bench->plan, trial) : trial;
}

/* ---- Designs ---- */

/* The clocks of one row of the writer: an iteration of the loop along which its array is folded. */
static int64_t row_clocks(const struct chase *chase)
{
    return stage_interval(chase->writer) * (int64_t)steps_inside(chase->writer, chase->fold);
}

/* Where a reader chases its writer, the model can be up to two rows short. A parameter, such as the corner of a crop,
 * may also move the last output to the end of the input. */
static int64_t promise_of(const struct trial *trial, const struct design *design)
{
    int64_t row = 0;
    VEC_EACH(phase, design->plan->phases)
        VEC_EACH(stage, phase->stages)
            VEC_EACH(wait, stage->waits)
                row = MAX(row, wait.chase ? row_clocks(wait.chase) : 0);
    int64_t latest = row ? MAX(trial->cycles, llround(trial->loads.port_steps)) + 2 * row + 32 : trial->cycles;
    /* Of a nest's clocks, its waits for memory are the least certain. */
    latest += design->algorithm->blocks.count ? trial->waiting / 16 : 0;
    return cycles_with_margin(latest, design_uses_memory(design));
}

static bool estimate(struct workbench *bench, struct trial *trial, const struct design *design)
{
    const double work_a_lut = 0.01;
    struct clock_estimate clocks;
    if (!estimate_clocks(design, bench->job->workload, &clocks))
        return false;
    trial->cycles = clocks.cycles;
    trial->computing = clocks.spent[SPENT_COMPUTING];
    trial->waiting = clocks.spent[SPENT_READS] + clocks.spent[SPENT_WRITES];
    trial->bytes = clocks.bytes_read + clocks.bytes_written;
    trial->promised = promise_of(trial, design);
    trial->halo_share = (double)clocks.spent[SPENT_HALOS] / fmax((double)clocks.cycles, 1);
    trial->bottleneck = arena_string(bench->arena, clocks.bottleneck.words);
    trial->area = estimate_area(design).total;
    trial->mhz = design->options.mhz;
    VEC_EACH(stage, design->stages) {
        trial->mhz = fmin(trial->mhz, stage.mhz);
        trial->levels += stage.stage->nest && !stage.stage->nest->transfer ? stage.progress_level - stage.gate : 0;
    }
    bench->work += 10 + work_a_lut * (double)(trial->area.of[RESOURCE_LUTS] + trial->area.of[RESOURCE_FFS]);
    return true;
}

bool trial_measure(struct workbench *bench, struct trial *trial)
{
    if (!trial->is_planned || trial->is_built || (bench->open != trial && !open_plan(bench, trial)))
        return trial->is_measured;
    const struct design *design = design_build(bench->plan, bench->job->options);
    trial->is_built = true;
    trial->is_measured = design && estimate(bench, trial, design);
    if (trial->diag.code == ERROR_ON_CHIP_MEMORY)
        trial->area.of[RESOURCE_BITS] = trial->diag.needed;
    if (trial->is_measured) {
        drop(&bench->design_algorithm);
        bench->latest = trial;
        bench->design = design;
        bench->design_algorithm = bench->plan_algorithm;
        bench->plan_algorithm = NULL;
    }
    drop_plan(bench);
    return trial->is_measured;
}

struct trial *trial_of(struct workbench *bench, const char *schedule)
{
    struct trial *trial = trial_plan(bench, (struct design_choice){schedule, 0, NULL});
    trial_measure(bench, trial);
    return trial;
}
