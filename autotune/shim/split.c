/* Splits the stored functions, in their order, into the stages of a pipeline, each on a core of its own. n items take
 * the slowest stage, with its transfers, times n - 1, plus the sum of all stages.
 *
 * A beam search: for each number of functions placed and of stages made, it keeps the best few beginnings. */
#include "autotune/shim/model.h"

enum { WIDEST_BEAM = 280, EFFORT = 100 * 1000 * 1000, MAX_CORES_TRIED = 64 };

/* A pipeline over the functions before `end`. */
struct partial {
    const struct partial *before; /* without its last stage */
    int end, core;
    uint64_t used; /* by place among the cores that are tried */
    double slowest, sum;
};

struct beam {
    struct partial *at;
    int count;
};

struct split_search {
    const struct split_problem *problem;
    int funcs, cores, width;
    int tried[MAX_CORES_TRIED];
    double **work_before; /* by place among the cores, then by function: the typical work of all before it */
    double items;
};

static double total_time(const struct split_search *s, const struct partial *partial)
{
    return partial->slowest * (s->items - 1) + partial->sum;
}

/* The bytes that function `last` adds to what the stage from `first` takes from earlier ones. */
static double new_bytes(const struct cpu_layout *layout, int first, int last, bool *is_taken)
{
    double bytes = 0;
    VEC_EACH(source, layout->routines.at[last].sources)
        if (source < first && !is_taken[source]) {
            is_taken[source] = true;
            bytes += layout->routines.at[source].bytes;
        }
    return bytes;
}

static void offer(const struct split_search *s, struct beam *beam, struct partial partial)
{
    int place = beam->count;
    if (place == s->width && total_time(s, &partial) >= total_time(s, &beam->at[place - 1]))
        return;
    for (int i = 0; i < beam->count; i++)
        if (beam->at[i].used == partial.used && beam->at[i].core == partial.core) {
            if (total_time(s, &beam->at[i]) <= total_time(s, &partial))
                return;
            place = i;
        }
    if (place == beam->count && beam->count < s->width)
        beam->count++;
    for (place = MIN(place, s->width - 1); place > 0; place--) {
        if (total_time(s, &beam->at[place - 1]) <= total_time(s, &partial))
            break;
        beam->at[place] = beam->at[place - 1];
    }
    beam->at[place] = partial;
}

/* Offers `before` with one more stage, up to function `end`, on each free core. */
static void extend(const struct split_search *s, const struct partial *before, int end, double bytes, struct beam *beam)
{
    for (int i = 0; i < s->cores; i++) {
        if (before->used >> i & 1)
            continue;
        double time = s->work_before[i][end] - s->work_before[i][before->end];
        if (before->end > 0)
            time += bytes * s->problem->byte_time[s->tried[i]][before->core].in[SHIM_TYPICAL];
        offer(s, beam,
              (struct partial){before, end, s->tried[i], before->used | (uint64_t)1 << i, MAX(before->slowest, time),
                               before->sum + time});
    }
}

static double whole_work(const struct split_search *s, int core)
{
    double sum = 0;
    for (int f = 0; f < s->funcs; f++)
        sum += s->problem->work[core][f].in[SHIM_TYPICAL];
    return sum;
}

/* The fastest, in order. */
static void choose_cores(struct arena *arena, struct split_search *s)
{
    int all = s->problem->platform->cores.count;
    bool *is_chosen = NEW_ARRAY(arena, bool, all);
    s->work_before = NEW_ARRAY(arena, double *, s->cores);
    for (int i = 0; i < s->cores; i++) {
        int best = -1;
        for (int core = 0; core < all; core++)
            if (!is_chosen[core] && (best < 0 || whole_work(s, core) < whole_work(s, best)))
                best = core;
        is_chosen[s->tried[i] = best] = true;
        s->work_before[i] = NEW_ARRAY(arena, double, s->funcs + 1);
        for (int f = 0; f < s->funcs; f++)
            s->work_before[i][f + 1] = s->work_before[i][f] + s->problem->work[best][f].in[SHIM_TYPICAL];
    }
}

static const struct partial *find_best(struct arena *arena, const struct split_search *s)
{
    struct beam *beams = NEW_ARRAY(arena, struct beam, s->funcs + 1); /* by functions placed */
    beams[0] = (struct beam){NEW(arena, struct partial), 1};
    const struct partial *best = NULL;
    for (int stages = 1; stages <= MIN(s->funcs, s->cores); stages++) {
        struct beam *next = NEW_ARRAY(arena, struct beam, s->funcs + 1);
        for (int end = stages; end <= s->funcs; end++)
            next[end].at = NEW_ARRAY(arena, struct partial, s->width);
        for (int first = stages - 1; first < s->funcs; first++) {
            bool *is_taken = NEW_ARRAY(arena, bool, first + 1);
            double bytes = 0;
            for (int last = first; last < s->funcs; last++) {
                bytes += new_bytes(s->problem->layout, first, last, is_taken);
                for (int i = 0; i < beams[first].count; i++)
                    extend(s, &beams[first].at[i], last + 1, bytes, &next[last + 1]);
            }
        }
        beams = next;
        if (beams[s->funcs].count && (!best || total_time(s, beams[s->funcs].at) < total_time(s, best)))
            best = beams[s->funcs].at;
    }
    return best;
}

static void add_stages(struct arena *arena, const struct split_problem *problem, const struct partial *partial,
                       struct shim_prediction *prediction)
{
    if (!partial || !partial->before)
        return;
    add_stages(arena, problem, partial->before, prediction);
    int first = partial->before->end;
    bool *is_taken = NEW_ARRAY(arena, bool, first + 1);
    struct shim_stage stage = {.core = &problem->platform->cores.at[partial->core]};
    for (int f = first; f < partial->end; f++) {
        VEC_PUSH(arena, stage.funcs, problem->layout->routines.at[f].func);
        cycles_add(&stage.work, problem->work[partial->core][f], 1 / problem->items_per_frame);
        cycles_add(&stage.transfer, problem->byte_time[partial->core][partial->before->core],
                   new_bytes(problem->layout, first, f, is_taken) / problem->items_per_frame);
    }
    VEC_PUSH(arena, prediction->stages, stage);
}

void split_stages(struct arena *arena, const struct split_problem *problem, struct shim_prediction *prediction)
{
    struct split_search s = {.problem = problem,
                             .funcs = problem->layout->routines.count,
                             .cores = MIN(problem->platform->cores.count, MAX_CORES_TRIED),
                             .items = (double)prediction->items};
    double steps = 1 + (double)s.funcs * s.funcs * s.cores * MIN(s.cores, s.funcs);
    s.width = (int)MAX(MIN(EFFORT / steps, WIDEST_BEAM), 1);
    choose_cores(arena, &s);
    add_stages(arena, problem, find_best(arena, &s), prediction);
    for (int i = 0; i < SHIM_CASES; i++) {
        struct partial whole = {0};
        VEC_EACH(stage, prediction->stages) {
            whole.slowest = MAX(whole.slowest, stage.work.in[i] + stage.transfer.in[i]);
            whole.sum += stage.work.in[i] + stage.transfer.in[i];
        }
        prediction->cycles.in[i] = total_time(&s, &whole);
    }
}
