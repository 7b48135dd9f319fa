/* The reference interpreter. It computes one function after another, each a stretch of a row at a time. */
#include "dsl/interpreter/program.h"

#include <string.h>

/* ---- Reading ---- */

static void compute_points(struct machine *in, struct func_run *run, int count);

static void fetch(struct machine *in, const sl_expr *read, struct row *const *at, struct row *result, int count)
{
    struct func_run *source = &in->runs[read->func->id];
    if (!source->region->is_on_demand) {
        storage_load(&source->storage[read->index], at, result, count);
        return;
    }
    for (int d = 0; d < read->func->rank; d++)
        row_copy(&source->vars[d], at[d], count);
    compute_points(in, source, count);
    row_copy(result, &source->own[read->index], count);
}

static bool stays_inside(const struct row *row, int64_t extent, int count)
{
    int64_t first = (int64_t)row->base;
    int64_t last = first + row->step * (count - 1);
    return row->is_linear && MIN(first, last) >= 0 && MAX(first, last) < extent;
}

static void fetch_bounded(struct machine *in, const struct instruction *instruction, int count)
{
    const sl_func *func = instruction->e->func;
    struct row *at[MAX_RANK];
    for (int d = 0; d < func->rank; d++) {
        int64_t extent = extent_value(func->boundary_extents[d], in->scalars);
        at[d] = instruction->args[d];
        if (stays_inside(at[d], extent, count))
            continue;
        int64_t least = func->is_continuous && d == func->rank - 1 ? INT64_MIN : 0;
        int lanes = at[d]->is_linear && at[d]->step == 0 ? 1 : count;
        const int64_t *asked = (const int64_t *)row_lanes(at[d], count);
        at[d] = &in->runs[func->id].moved[d];
        uint64_t *seen = row_begin(at[d], count);
        for (int i = 0; i < lanes; i++)
            seen[i] = (uint64_t)(asked[i] >= least && asked[i] < extent
                                     ? asked[i]
                                     : boundary_coordinate(func->boundary, asked[i], extent));
        if (lanes == 1)
            row_set_linear(at[d], seen[0], 0);
    }
    fetch(in, instruction->e, at, instruction->result, count);
    for (int d = 0; d < func->rank && func->boundary == BOUNDARY_CONSTANT; d++) {
        if (at[d] == instruction->args[d])
            continue;
        const uint64_t *seen = row_lanes(at[d], count);
        row_lanes(instruction->result, count);
        row_begin_typed(instruction->result, instruction->e->type, count);
        for (int i = 0; i < count; i++)
            if (instruction->args[d]->lanes[i] != seen[i])
                row_put(instruction->result, i, func->boundary_value);
    }
}

/* ---- Computing ---- */

static void run_instruction(struct machine *in, const struct func_run *run, const struct instruction *instruction,
                            int count)
{
    const sl_expr *e = instruction->e;
    if (e->op > OP_READ)
        row_apply(e, instruction->args, instruction->result, count);
    else if (e->op == OP_RVAR)
        row_set_linear(instruction->result, (uint64_t)in->rvars[e->rvar->id], 0);
    else if (e->op == OP_CONST)
        row_set_uniform(instruction->result, e->type, e->value, count);
    else if (e->op != OP_READ)
        row_set_linear(instruction->result, (uint64_t)extent_value(e, in->scalars), 0);
    else if (e->func->boundary == BOUNDARY_NONE || is_self_read(run->func, e->func) ||
             in->runs[e->func->id].is_self_bounding)
        fetch(in, e, instruction->args, instruction->result, count);
    else
        fetch_bounded(in, instruction, count);
    for (int i = 0; in->job->frame->sizes && e->type.kind == SL_FLOAT && i < count; i++) {
        row_lanes(instruction->result, count);
        size_note(in->job, e, row_get(instruction->result, i));
    }
}

static void run_body(struct machine *in, const struct func_run *run, const struct body *body, int first, int count)
{
    for (int i = first; i < body->instructions.count; i++)
        run_instruction(in, run, &body->instructions.at[i], count);
}

static void commit(struct func_run *run, struct row *const *indices, struct row *const *values, int count)
{
    int size = run->func->tuple_size;
    if (!run->region->is_pointwise) {
        for (int i = 0; i < size; i++)
            storage_store(&run->storage[i], indices, values[i], count);
        return;
    }
    if (size == 1 && values[0] != run->own) {
        row_copy(run->own, values[0], count);
        return;
    }
    /* The values pass through spare rows, since one element's new value may be another's old one. */
    struct row *spare = run->own + size;
    for (int i = 0; i < size; i++)
        row_copy(&spare[i], values[i], count);
    for (int i = 0; i < size; i++) {
        struct row old = run->own[i];
        run->own[i] = spare[i];
        spare[i] = old;
    }
}

/* Runs a body, and counts its sites in the marked lanes. */
static void run_watched(struct machine *in, const struct func_run *run, const struct body *body, const uint8_t *mask,
                        int count)
{
    run_body(in, run, body, 0, count);
    VEC_EACH(probe, body->probes)
        probe_count(in->job, &probe, body->indices, mask, count);
}

/* An approximate lane may read the lane before it. So the exact values are stored first, and the approximate lanes then
 * replace them one by one. */
static void approximate_in_turn(struct machine *in, struct func_run *run, const struct program *program,
                                const uint8_t *taken, const uint8_t *counted, int count)
{
    commit(run, program->exact.indices, program->exact.values, count);
    struct row vars[MAX_RANK];
    memcpy(vars, run->vars, sizeof vars);
    for (int i = 0; i < count; i++) {
        if (!taken[i])
            continue;
        for (int d = 0; d < run->func->rank; d++)
            row_set_linear(&run->vars[d], vars[d].base + (uint64_t)(i * vars[d].step), 0);
        run_watched(in, run, &program->approx, &counted[i], 1);
        commit(run, program->approx.indices, program->approx.values, 1);
    }
}

static void approximate_together(struct machine *in, struct func_run *run, const struct program *program,
                                 const uint8_t *taken, const uint8_t *counted, int count)
{
    run_watched(in, run, &program->approx, counted, count);
    for (int element = 0; element < run->func->tuple_size; element++) {
        struct row *const bodies[] = {program->exact.values[element], program->approx.values[element]};
        row_lanes(bodies[0], count);
        row_lanes(bodies[1], count);
        row_begin_typed(program->blended[element], run->func->types[element], count);
        for (int i = 0; i < count; i++)
            row_put(program->blended[element], i, row_get(bodies[taken[i]], i));
    }
    commit(run, program->exact.indices, program->blended, count);
}

static void run_counting(struct machine *in, struct func_run *run, const struct program *program, int count)
{
    const struct body *exact = &program->exact;
    const struct stretch stretch = {run->func, program->definition, run->vars, in->rvars, count};
    uint8_t taken[ROW_LANES] = {0};
    uint8_t exact_counted[ROW_LANES];
    uint8_t approx_counted[ROW_LANES];
    run_body(in, run, exact, 0, count);
    mask_inside(&program->counted, run->func->rank, exact->indices, count, exact_counted);
    if (program->definition->approx)
        mask_chosen(in->job, &stretch, taken);
    VEC_EACH(offsets, program->reuses)
        mask_reusable(&program->counted, &stretch, offsets, taken);
    for (int i = 0; i < count && program->definition->approx; i++) {
        approx_counted[i] = exact_counted[i] & taken[i];
        in->job->counts->approx_total += exact_counted[i];
        in->job->counts->approx_taken += approx_counted[i];
        exact_counted[i] &= !taken[i];
    }
    VEC_EACH(probe, exact->probes)
        probe_count(in->job, &probe, exact->indices, exact_counted, count);
    if (!memchr(taken, 1, (size_t)count))
        commit(run, exact->indices, exact->values, count);
    else if (program->reuses.count > 0)
        approximate_in_turn(in, run, program, taken, approx_counted, count);
    else
        approximate_together(in, run, program, taken, approx_counted, count);
}

/* Runs a definition over its reduction variables, at the points in run->vars. */
static void run_definition(struct machine *in, struct func_run *run, const struct program *program, int count)
{
    int depth = program->definition->rvars.count;
    int64_t at[MAX_RANK] = {0};
    for (int k = 0; k < depth; k++)
        if (program->loops.extent[k] <= 0)
            return;
    do {
        for (int k = 0; k < depth; k++)
            in->rvars[program->definition->rvars.at[k]->id] = program->loops.min[k] + at[k];
        if (program->is_counting) {
            run_counting(in, run, program, count);
        } else {
            run_body(in, run, &program->exact, at[0] ? program->exact.invariant_count : 0, count);
            commit(run, program->exact.indices, program->exact.values, count);
        }
    } while (next_point(at, program->loops.extent, depth));
}

/* Computes a pointwise function into run->own. Its reader may be looping over the same reduction variables, so those
 * are saved and restored. */
static void compute_points(struct machine *in, struct func_run *run, int count)
{
    VEC_EACH(definition, run->func->definitions) {
        int64_t outer[MAX_RANK];
        for (int k = 0; k < definition->rvars.count; k++)
            outer[k] = in->rvars[definition->rvars.at[k]->id];
        run_definition(in, run, &run->programs[definition_at], count);
        for (int k = 0; k < definition->rvars.count; k++)
            in->rvars[definition->rvars.at[k]->id] = outer[k];
    }
}

static void compute_stretch(struct machine *in, struct func_run *run, int k, int count)
{
    if (!run->region->is_pointwise) {
        run_definition(in, run, &run->programs[k], count);
        return;
    }
    compute_points(in, run, count);
    for (int i = 0; i < run->func->tuple_size; i++)
        storage_store(&run->storage[i], run->programs[0].exact.indices, &run->own[i], count);
}

/* Visits the pure points of definition `k`. Rows lie along the innermost dimension that is long enough to pay. */
static void sweep(struct machine *in, struct func_run *run, int k)
{
    enum { LONG_ENOUGH = 32 };
    const struct box *box = &run->region->boxes[k];
    int rank = run->func->rank;
    int64_t counts[MAX_RANK] = {1};
    int along = 0;
    for (int d = 0; d < rank; d++) {
        counts[d] = run->programs[k].definition->var_names[d] ? box->extent[d] : 1;
        along = counts[along] < MIN(counts[d], LONG_ENOUGH) ? d : along;
    }
    VEC_EACH(offsets, run->programs[k].reuses) /* then a point that is reused is computed first */
        for (int d = 0; d < along; d++)
            along = offsets[d] ? d : along;
    int64_t length = counts[along];
    counts[along] = ceil_div(length, ROW_LANES);
    int64_t at[MAX_RANK] = {0};
    do {
        int count = (int)MIN(length - at[along] * ROW_LANES, ROW_LANES);
        for (int d = 0; d < rank; d++)
            row_set_linear(&run->vars[d], (uint64_t)(box->min[d] + at[d] * (d == along ? ROW_LANES : 1)),
                           d == along && count > 1);
        compute_stretch(in, run, k, count);
    } while (next_point(at, counts, rank));
}

static void compute_stored(struct machine *in, struct func_run *run)
{
    const sl_func *func = run->func;
    const struct box *box = &run->region->boxes[0];
    run->arena = arena_new();
    for (int i = 0; i < func->tuple_size; i++) {
        struct storage *storage = &run->storage[i];
        storage->array = (struct array){.type = func->types[i], .rank = func->rank};
        memcpy(storage->min, box->min, sizeof box->min);
        memcpy(storage->array.extents, box->extent, sizeof box->extent);
        storage->array.data =
            arena_alloc(run->arena, (size_t)array_count(&storage->array) * (size_t)type_bytes(func->types[i]));
    }
    for (int k = 0; k < (run->region->is_pointwise ? 1 : func->definitions.count); k++)
        sweep(in, run, k);
    func_run_note_storage(in, run);
}

static void find_last_uses(struct machine *in, const sl_pipeline *p)
{
    for (int id = p->funcs.count - 1; id >= 0; id--) {
        struct func_run *run = &in->runs[id];
        run->last_use = MAX(run->last_use, id);
        int runs_until = run->region->is_on_demand ? run->last_use : id;
        VEC_EACH(producer, run->func->producers)
            in->runs[producer->id].last_use = MAX(in->runs[producer->id].last_use, runs_until);
    }
}

static void compute_all(struct machine *in, const sl_pipeline *p)
{
    for (int id = 0; id < p->funcs.count; id++) {
        struct func_run *run = &in->runs[id];
        if (run->func->kind != FUNC_DEFINED || !run->region->boxes || run->region->is_on_demand)
            continue;
        compute_stored(in, run);
        VEC_EACH(wanted, in->job->wanted)
            if (wanted.func == run->func)
                storage_copy(&(struct storage){.array = *wanted.array}, &run->storage[0]);
        for (int done = 0; done <= id; done++)
            if (in->runs[done].last_use <= id) {
                arena_free(in->runs[done].arena);
                in->runs[done].arena = NULL;
            }
    }
    VEC_EACH(func, p->funcs)
        arena_free(in->runs[func->id].arena);
}

void job_run(struct arena *arena, const struct frame_job *job)
{
    const sl_pipeline *p = job->p;
    struct machine in = {arena,
                         job,
                         job->frame->scalars,
                         NEW_ARRAY(arena, struct func_run, p->funcs.count),
                         NEW_ARRAY(arena, int64_t, p->rvars.count),
                         NEW_ARRAY(arena, struct row *, p->expr_count),
                         NEW_ARRAY(arena, int, p->expr_count),
                         NEW_ARRAY(arena, bool, p->expr_count)};
    VEC_EACH(site, p->sites)
        if (site->is_watched)
            VEC_PUSH(arena, in.runs[site->func->id].watched, site);
    VEC_EACH(func, p->funcs) {
        in.runs[func->id].func = func;
        in.runs[func->id].region = &job->regions[func->id];
        func_run_prepare(&in, &in.runs[func->id]);
    }
    find_last_uses(&in, p);
    compute_all(&in, p);
}
