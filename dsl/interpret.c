/* The reference interpreter. It computes one function after another, each a stretch of a row at a time. */
#include "dsl/row.h"

#include <string.h>

struct step {
    const sl_expr *e;
    struct row **args;
    struct row *result;
};

/* A definition, as steps on rows. */
struct program {
    const struct definition *definition;
    VEC(struct step) steps;
    struct row *indices[MAX_RANK];
    struct row **values;
    struct box loops; /* of its reduction variables */
};

struct stage {
    const sl_func *func;
    const struct region *region;
    struct program *programs;
    struct row vars[MAX_RANK]; /* the points being computed */
    struct row *own;           /* if pointwise: their values so far, by element */
    struct row *moved;         /* if it has a boundary: the coordinates that a read of it sees */
    struct window *windows;    /* by element, unless it is computed on demand */
    struct arena *storage;
    int last_use; /* the function after which its storage can go */
};

struct interpreter {
    struct arena *arena;
    const uint64_t *scalars;
    struct stage *stages;
    int64_t *rvars;
    /* By expression, for the definition being prepared. */
    struct row **rows;
    int *uses;
};

/* ---- Preparing ---- */

static struct row *rows_new(struct arena *arena, int count)
{
    struct row *rows = NEW_ARRAY(arena, struct row, count);
    for (int i = 0; i < count; i++)
        rows[i].lanes = NEW_ARRAY(arena, uint64_t, ROW_LANES);
    return rows;
}

/* The row that holds `e` with no step to run, or NULL. */
static struct row *standing_row(struct stage *stage, const sl_expr *e)
{
    if (e->op == OP_VAR)
        return &stage->vars[e->index];
    return e->func == stage->func && stage->region->is_pointwise ? &stage->own[e->index] : NULL;
}

/* Gives each step a row, and takes it back after its last use, so that a long expression stays in the cache. */
static void plan_steps(struct interpreter *in, struct stage *stage, struct program *program, struct expr_order exprs)
{
    VEC(struct row *) spare = {0};
    VEC_EACH(e, exprs) {
        in->rows[e->id] = standing_row(stage, e);
        if (in->rows[e->id])
            continue;
        struct step step = {e, NEW_ARRAY(in->arena, struct row *, e->arg_count),
                            spare.count ? spare.at[--spare.count] : rows_new(in->arena, 1)};
        in->rows[e->id] = step.result;
        for (int i = 0; i < e->arg_count; i++) {
            step.args[i] = in->rows[e->args[i]->id];
            if (--in->uses[e->args[i]->id] == 0 && !standing_row(stage, e->args[i]))
                VEC_PUSH(in->arena, spare, step.args[i]);
        }
        VEC_PUSH(in->arena, program->steps, step);
    }
}

static struct program program_for(struct interpreter *in, struct stage *stage, const struct definition *definition)
{
    const sl_func *func = stage->func;
    struct program program = {.definition = definition, .values = NEW_ARRAY(in->arena, struct row *, func->tuple_size)};
    struct expr_order exprs = definition_exprs(in->arena, func, definition);
    VEC_EACH(e, exprs) {
        in->uses[e->id] = 0;
        for (int i = 0; i < e->arg_count; i++)
            in->uses[e->args[i]->id]++;
    }
    for (int d = 0; d < func->rank; d++)
        in->uses[definition->args[d]->id]++;
    for (int i = 0; i < func->tuple_size; i++)
        in->uses[definition->values[i]->id]++;
    plan_steps(in, stage, &program, exprs);
    for (int d = 0; d < func->rank; d++)
        program.indices[d] = in->rows[definition->args[d]->id];
    for (int i = 0; i < func->tuple_size; i++)
        program.values[i] = in->rows[definition->values[i]->id];
    VEC_EACH(rvar, definition->rvars) {
        program.loops.min[rvar_at] = extent_value(rvar->min, in->scalars);
        program.loops.extent[rvar_at] = extent_value(rvar->extent, in->scalars);
    }
    return program;
}

static struct window table_window(struct arena *arena, const sl_func *func)
{
    struct window window = {.array = array_for(arena, func, NULL)};
    for (int64_t i = array_count(&window.array) - 1; i >= 0; i--)
        array_set(&window.array, i, func->table[i]);
    return window;
}

static void prepare(struct interpreter *in, struct stage *stage)
{
    const sl_func *func = stage->func;
    struct row *vars = rows_new(in->arena, func->rank);
    memcpy(stage->vars, vars, sizeof *vars * (size_t)func->rank);
    stage->own = rows_new(in->arena, 2 * func->tuple_size);
    stage->moved = rows_new(in->arena, func->boundary == BOUNDARY_NONE ? 0 : func->rank);
    stage->windows = NEW_ARRAY(in->arena, struct window, func->tuple_size);
    stage->programs = NEW_ARRAY(in->arena, struct program, func->definitions.count);
    if (func->kind == FUNC_TABLE)
        stage->windows[0] = table_window(in->arena, func);
    VEC_EACH(definition, func->definitions)
        stage->programs[definition_at] = program_for(in, stage, definition);
}

/* ---- Reading ---- */

static void compute_points(struct interpreter *in, struct stage *stage, int count);

static void fetch(struct interpreter *in, const sl_expr *read, struct row *const *at, struct row *result, int count)
{
    struct stage *source = &in->stages[read->func->id];
    if (!source->region->is_on_demand) {
        window_load(&source->windows[read->index], at, result, count);
        return;
    }
    for (int d = 0; d < read->arg_count; d++)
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

static void fetch_bounded(struct interpreter *in, const struct step *step, int count)
{
    const sl_func *func = step->e->func;
    struct row *at[MAX_RANK];
    for (int d = 0; d < func->rank; d++) {
        int64_t extent = extent_value(func->boundary_extents[d], in->scalars);
        at[d] = step->args[d];
        if (stays_inside(at[d], extent, count))
            continue;
        const uint64_t *asked = row_lanes(at[d], count);
        at[d] = &in->stages[func->id].moved[d];
        uint64_t *seen = row_begin(at[d], count);
        for (int i = 0; i < count; i++)
            seen[i] = (uint64_t)boundary_coordinate(func->boundary, (int64_t)asked[i], extent);
    }
    fetch(in, step->e, at, step->result, count);
    for (int d = 0; d < func->rank && func->boundary == BOUNDARY_CONSTANT; d++) {
        if (at[d] == step->args[d])
            continue;
        int64_t extent = extent_value(func->boundary_extents[d], in->scalars);
        row_lanes(step->result, count);
        uint64_t *values = row_begin(step->result, count);
        for (int i = 0; i < count; i++)
            if ((int64_t)step->args[d]->lanes[i] < 0 || (int64_t)step->args[d]->lanes[i] >= extent)
                values[i] = func->boundary_value;
    }
}

/* ---- Computing ---- */

static void run_step(struct interpreter *in, const struct stage *stage, const struct step *step, int count)
{
    const sl_expr *e = step->e;
    if (e->op > OP_READ)
        row_apply(e, step->args, step->result, count);
    else if (e->op == OP_RVAR)
        row_set_linear(step->result, (uint64_t)in->rvars[e->rvar->id], 0);
    else if (e->op != OP_READ)
        row_set_linear(step->result, (uint64_t)extent_value(e, in->scalars), 0);
    else if (e->func->boundary == BOUNDARY_NONE || e->func == stage->func)
        fetch(in, e, step->args, step->result, count);
    else
        fetch_bounded(in, step, count);
}

static void commit(struct stage *stage, const struct program *program, int count)
{
    int size = stage->func->tuple_size;
    if (!stage->region->is_pointwise) {
        for (int i = 0; i < size; i++)
            window_store(&stage->windows[i], program->indices, program->values[i], count);
        return;
    }
    /* By way of spare rows, since one element's new value may be another's old one. */
    struct row *spare = stage->own + size;
    for (int i = 0; i < size; i++)
        row_copy(&spare[i], program->values[i], count);
    for (int i = 0; i < size; i++) {
        struct row old = stage->own[i];
        stage->own[i] = spare[i];
        spare[i] = old;
    }
}

/* Moves to the next point of a box, counted from its corner. Returns false after the last. */
static bool next_point(int64_t *at, const int64_t *extents, int rank)
{
    for (int d = 0; d < rank; d++) {
        if (++at[d] < extents[d])
            return true;
        at[d] = 0;
    }
    return false;
}

/* Runs a definition over its reduction variables, at the points in stage->vars. */
static void run_definition(struct interpreter *in, struct stage *stage, const struct program *program, int count)
{
    int depth = program->definition->rvars.count;
    int64_t at[MAX_RANK] = {0};
    for (int k = 0; k < depth; k++)
        if (program->loops.extent[k] <= 0)
            return;
    do {
        for (int k = 0; k < depth; k++)
            in->rvars[program->definition->rvars.at[k]->id] = program->loops.min[k] + at[k];
        for (int i = 0; i < program->steps.count; i++)
            run_step(in, stage, &program->steps.at[i], count);
        commit(stage, program, count);
    } while (next_point(at, program->loops.extent, depth));
}

/* A pointwise function, into stage->own. It may be read inside a loop over the same reduction variables as its own. */
static void compute_points(struct interpreter *in, struct stage *stage, int count)
{
    VEC_EACH(definition, stage->func->definitions) {
        int64_t outer[MAX_RANK];
        for (int k = 0; k < definition->rvars.count; k++)
            outer[k] = in->rvars[definition->rvars.at[k]->id];
        run_definition(in, stage, &stage->programs[definition_at], count);
        for (int k = 0; k < definition->rvars.count; k++)
            in->rvars[definition->rvars.at[k]->id] = outer[k];
    }
}

static void compute_stretch(struct interpreter *in, struct stage *stage, int k, int count)
{
    if (!stage->region->is_pointwise) {
        run_definition(in, stage, &stage->programs[k], count);
        return;
    }
    compute_points(in, stage, count);
    for (int i = 0; i < stage->func->tuple_size; i++)
        window_store(&stage->windows[i], stage->programs[0].indices, &stage->own[i], count);
}

/* Visits the pure points of definition `k`. Rows lie along the innermost dimension that is long enough to pay. */
static void sweep(struct interpreter *in, struct stage *stage, int k)
{
    enum { LONG_ENOUGH = 32 };
    const struct box *box = &stage->region->boxes[k];
    int rank = stage->func->rank;
    int64_t counts[MAX_RANK] = {1};
    int along = 0;
    for (int d = 0; d < rank; d++) {
        counts[d] = stage->programs[k].definition->var_names[d] ? box->extent[d] : 1;
        along = counts[along] < MIN(counts[d], LONG_ENOUGH) ? d : along;
    }
    int64_t length = counts[along];
    counts[along] = ceil_div(length, ROW_LANES);
    int64_t at[MAX_RANK] = {0};
    do {
        int count = (int)MIN(length - at[along] * ROW_LANES, ROW_LANES);
        for (int d = 0; d < rank; d++)
            row_set_linear(&stage->vars[d], (uint64_t)(box->min[d] + at[d] * (d == along ? ROW_LANES : 1)),
                           d == along && count > 1);
        compute_stretch(in, stage, k, count);
    } while (next_point(at, counts, rank));
}

static void compute_stored(struct interpreter *in, struct stage *stage)
{
    const sl_func *func = stage->func;
    const struct box *box = &stage->region->boxes[0];
    stage->storage = arena_new();
    for (int i = 0; i < func->tuple_size; i++) {
        struct window *window = &stage->windows[i];
        window->array = (struct array){.type = func->types[i], .rank = func->rank};
        memcpy(window->min, box->min, sizeof box->min);
        memcpy(window->array.extents, box->extent, sizeof box->extent);
        window->array.data =
            arena_alloc(stage->storage, (size_t)array_count(&window->array) * (size_t)type_bytes(func->types[i]));
    }
    for (int k = 0; k < (stage->region->is_pointwise ? 1 : func->definitions.count); k++)
        sweep(in, stage, k);
}

static void copy_out(const struct window *window, struct array *output)
{
    size_t bytes = (size_t)type_bytes(output->type);
    size_t row_bytes = bytes * (size_t)(output->rank ? output->extents[0] : 1);
    int64_t at[MAX_RANK] = {0};
    char *to = output->data;
    do {
        int64_t offset = 0;
        for (int d = output->rank - 1; d >= 0; d--)
            offset = offset * window->array.extents[d] + at[d] - window->min[d];
        to = mempcpy(to, (const char *)window->array.data + (size_t)offset * bytes, row_bytes);
    } while (next_point(at + 1, output->extents + 1, output->rank - 1));
}

static void find_last_uses(struct interpreter *in, const sl_pipeline *p)
{
    for (int id = p->funcs.count - 1; id >= 0; id--) {
        struct stage *stage = &in->stages[id];
        stage->last_use = MAX(stage->last_use, id);
        int runs_until = stage->region->is_on_demand ? stage->last_use : id;
        VEC_EACH(producer, stage->func->producers)
            in->stages[producer->id].last_use = MAX(in->stages[producer->id].last_use, runs_until);
    }
}

static void compute_all(struct interpreter *in, const sl_pipeline *p, struct array *outputs)
{
    for (int id = 0; id < p->funcs.count; id++) {
        struct stage *stage = &in->stages[id];
        if (stage->func->kind != FUNC_DEFINED || !stage->region->boxes || stage->region->is_on_demand)
            continue;
        compute_stored(in, stage);
        VEC_EACH(output, p->outputs)
            if (output == stage->func && array_count(&outputs[output_at]) > 0)
                copy_out(&stage->windows[0], &outputs[output_at]);
        for (int done = 0; done <= id; done++)
            if (in->stages[done].last_use <= id) {
                arena_free(in->stages[done].storage);
                in->stages[done].storage = NULL;
            }
    }
    VEC_EACH(func, p->funcs)
        arena_free(in->stages[func->id].storage);
}

bool interpret(const sl_pipeline *p, const uint64_t *scalars, const struct array *inputs, struct array *outputs)
{
    struct arena *arena = arena_new();
    const struct region *regions = regions_estimate(arena, p, scalars);
    if (regions) {
        struct interpreter in = {arena,
                                 scalars,
                                 NEW_ARRAY(arena, struct stage, p->funcs.count),
                                 NEW_ARRAY(arena, int64_t, p->rvars.count),
                                 NEW_ARRAY(arena, struct row *, p->expr_count),
                                 NEW_ARRAY(arena, int, p->expr_count)};
        VEC_EACH(func, p->funcs) {
            in.stages[func->id] = (struct stage){.func = func, .region = &regions[func->id]};
            prepare(&in, &in.stages[func->id]);
        }
        VEC_EACH(input, p->inputs)
            in.stages[input->id].windows[0].array = inputs[input_at];
        find_last_uses(&in, p);
        compute_all(&in, p, outputs);
    }
    arena_free(arena);
    return regions != NULL;
}
