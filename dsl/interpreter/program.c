/* Turns definitions into steps on rows. */
#include "dsl/interpreter/program.h"

#include <string.h>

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

/* Values travel extended to 64 bits, so a cast that keeps them all has nothing to do. */
static const sl_expr *uncast(const sl_expr *e)
{
    while (e->op == OP_CAST && e->type.kind != SL_FLOAT && e->args[0]->type.kind != SL_FLOAT &&
           !type_equal(e->args[0]->type, TYPE_INDEX)) {
        struct range from = type_range(e->args[0]->type);
        if (!range_holds(type_range(e->type), from.lo) || !range_holds(type_range(e->type), from.hi))
            break;
        e = e->args[0];
    }
    return e;
}

/* One more use keeps a row to the end. */
static void add_use(struct machine *in, const sl_expr *e)
{
    in->uses[uncast(e)->id]++;
}

static struct row *row_of(const struct machine *in, const sl_expr *e)
{
    return in->rows[uncast(e)->id];
}

/* A body's expressions that need a row, with their uses counted. Those that stay steady come first. */
static struct expr_order ordered_exprs(struct machine *in, const sl_func *func, const struct definition *definition,
                                       sl_expr *const *values)
{
    struct expr_order exprs = body_exprs(in->arena, func, definition, values);
    VEC_EACH(e, exprs) {
        in->uses[e->id] = 0;
        in->varies[e->id] = definition->rvars.count == 0 || e->func == func || e->rvar == definition->rvars.at[0];
        for (int i = 0; i < e->arg_count; i++)
            in->varies[e->id] |= in->varies[e->args[i]->id];
    }
    struct expr_order order = {0};
    for (int varies = 0; varies < 2; varies++)
        VEC_EACH(e, exprs) {
            if (in->varies[e->id] != varies || uncast(e) != e)
                continue;
            VEC_PUSH(in->arena, order, e);
            for (int i = 0; i < e->arg_count; i++) {
                add_use(in, e->args[i]);
                if (in->varies[e->args[i]->id] != varies)
                    add_use(in, e->args[i]);
            }
        }
    return order;
}

/* Gives each step a row, and takes it back after its last use, so that a long expression stays in the cache. */
static void plan_steps(struct machine *in, struct stage *stage, struct body *body, struct expr_order exprs)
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
            const sl_expr *arg = uncast(e->args[i]);
            step.args[i] = in->rows[arg->id];
            if (--in->uses[arg->id] == 0 && !standing_row(stage, arg))
                VEC_PUSH(in->arena, spare, step.args[i]);
        }
        VEC_PUSH(in->arena, body->steps, step);
        body->steady += !in->varies[e->id];
    }
}

static struct body body_for(struct machine *in, struct stage *stage, const struct definition *definition,
                            sl_expr *const *values)
{
    const sl_func *func = stage->func;
    struct body body = {.values = NEW_ARRAY(in->arena, struct row *, func->tuple_size)};
    struct expr_order exprs = ordered_exprs(in, func, definition, values);
    for (int d = 0; d < func->rank; d++)
        add_use(in, definition->args[d]);
    for (int i = 0; i < func->tuple_size; i++)
        add_use(in, values[i]);
    VEC_EACH(site, stage->watched)
        if (site->definition == definition && site->is_in_approx == (values != definition->values)) {
            VEC_PUSH(in->arena, body.probes, (struct probe){.site = site});
            add_use(in, site->expr);
            add_use(in, site->expr->args[0]);
            add_use(in, site->expr->args[1]);
        }
    plan_steps(in, stage, &body, exprs);
    for (int d = 0; d < func->rank; d++)
        body.indices[d] = row_of(in, definition->args[d]);
    for (int i = 0; i < func->tuple_size; i++)
        body.values[i] = row_of(in, values[i]);
    VEC_EACH(probe, body.probes) {
        const sl_expr *e = probe.site->expr;
        body.probes.at[probe_at] =
            (struct probe){probe.site, row_of(in, e->args[0]), row_of(in, e->args[1]), row_of(in, e)};
    }
    return body;
}

static void prepare_approx(struct machine *in, struct stage *stage, struct program *program)
{
    const sl_func *func = stage->func;
    program->approx = body_for(in, stage, program->definition, program->definition->approx->values);
    program->blended = NEW_ARRAY(in->arena, struct row *, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++)
        program->blended[i] = rows_new(in->arena, 1);
    struct expr_order reads = program == stage->programs ? reused_points(in->arena, func) : (struct expr_order){0};
    VEC_EACH(read, reads) {
        VEC_PUSH(in->arena, program->reuses, NEW_ARRAY(in->arena, int64_t, MAX_RANK));
        read_offsets(read, program->reuses.at[read_at]);
    }
}

static void prepare_program(struct machine *in, struct stage *stage, int k)
{
    const struct definition *definition = stage->func->definitions.at[k];
    struct program *program = &stage->programs[k];
    program->definition = definition;
    program->exact = body_for(in, stage, definition, definition->values);
    VEC_EACH(rvar, definition->rvars) {
        program->loops.min[rvar_at] = extent_value(rvar->min, in->scalars);
        program->loops.extent[rvar_at] = extent_value(rvar->extent, in->scalars);
    }
    if (definition->approx)
        prepare_approx(in, stage, program);
    program->is_counting = definition->approx || program->exact.probes.count > 0;
    const struct counted_boxes *boxes = &in->job->boxes;
    if (program->is_counting && boxes->find)
        boxes->find(boxes->context, stage->func, definition, in->scalars, &program->counted);
    else if (stage->region->boxes)
        program->counted = (struct counted_box){.is_needed = true, .box = stage->region->boxes[MAX(k - 1, 0)]};
}

void stage_note_window(const struct machine *in, struct stage *stage)
{
    const sl_func *func = stage->func;
    struct window *window = stage->windows;
    stage->is_self_bounding = func->boundary == BOUNDARY_CONSTANT && window->array.data && !func->is_continuous;
    for (int d = 0; d < func->rank && stage->is_self_bounding; d++)
        stage->is_self_bounding = window->min[d] >= 0 && window->min[d] + window->array.extents[d] <=
                                                             extent_value(func->boundary_extents[d], in->scalars);
    window->outside = stage->is_self_bounding ? func->boundary_value : 0;
}

void stage_prepare(struct machine *in, struct stage *stage)
{
    const sl_func *func = stage->func;
    struct row *vars = rows_new(in->arena, func->rank);
    memcpy(stage->vars, vars, sizeof *vars * (size_t)func->rank);
    stage->own = rows_new(in->arena, 2 * func->tuple_size);
    stage->moved = rows_new(in->arena, func->boundary == BOUNDARY_NONE ? 0 : func->rank);
    stage->windows = NEW_ARRAY(in->arena, struct window, func->tuple_size);
    stage->programs = NEW_ARRAY(in->arena, struct program, func->definitions.count);
    stage->windows[0] = in->job->buffers[func->id];
    stage_note_window(in, stage);
    for (int k = 0; k < func->definitions.count; k++)
        prepare_program(in, stage, k);
}
