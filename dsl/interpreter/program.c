/* Turns definitions into instructions on rows. */
#include "dsl/interpreter/program.h"

#include <string.h>

static struct row *rows_new(struct arena *arena, int count)
{
    struct row *rows = NEW_ARRAY(arena, struct row, count);
    for (int i = 0; i < count; i++)
        rows[i].lanes = NEW_ARRAY(arena, uint64_t, 2 * ROW_LANES);
    return rows;
}

/* The row that holds `e` with no instruction to run, or NULL. */
static struct row *standing_row(struct func_run *run, const sl_expr *e)
{
    if (e->op == OP_VAR)
        return &run->vars[e->index];
    return e->func == run->func && run->region->is_pointwise ? &run->own[e->index] : NULL;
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

/* A row is given back after its last use, so a use that no instruction makes keeps it to the end. */
static void add_use(struct machine *in, const sl_expr *e)
{
    in->uses[uncast(e)->id]++;
}

static struct row *row_of(const struct machine *in, const sl_expr *e)
{
    return in->rows[uncast(e)->id];
}

/* Lists a body's expressions that need a row, and counts their uses. Those that do not change along the innermost
 * reduction variable come first. */
static struct expr_order ordered_exprs(struct machine *in, const sl_func *func, const struct definition *definition,
                                       sl_expr *const *values)
{
    struct expr_order exprs = body_exprs(in->arena, func, definition, values);
    VEC_EACH(e, exprs) {
        in->uses[e->id] = 0;
        in->varies[e->id] = definition->rvars.count == 0 || e->func == func || e->rvar == definition->rvars.at[0];
        if (e->op == OP_READ && e->func->is_inner && !func->is_inner)
            in->varies[e->id] |= !inner_is_shared(in->arena, definition, e, in->scalars);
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

/* Gives each instruction a row, and takes it back after its last use, so that a long expression stays in the cache. */
static void assign_rows(struct machine *in, struct func_run *run, struct body *body, struct expr_order exprs)
{
    VEC(struct row *) spare = {0};
    VEC_EACH(e, exprs) {
        in->rows[e->id] = standing_row(run, e);
        if (in->rows[e->id])
            continue;
        struct instruction instruction = {e, NEW_ARRAY(in->arena, struct row *, e->arg_count),
                                          spare.count ? spare.at[--spare.count] : rows_new(in->arena, 1)};
        in->rows[e->id] = instruction.result;
        for (int i = 0; i < e->arg_count; i++) {
            const sl_expr *arg = uncast(e->args[i]);
            instruction.args[i] = in->rows[arg->id];
            if (--in->uses[arg->id] == 0 && !standing_row(run, arg))
                VEC_PUSH(in->arena, spare, instruction.args[i]);
        }
        VEC_PUSH(in->arena, body->instructions, instruction);
        body->invariant_count += !in->varies[e->id];
    }
}

static struct body body_for(struct machine *in, struct func_run *run, const struct definition *definition,
                            sl_expr *const *values)
{
    const sl_func *func = run->func;
    struct body body = {.values = NEW_ARRAY(in->arena, struct row *, func->tuple_size)};
    struct expr_order exprs = ordered_exprs(in, func, definition, values);
    for (int d = 0; d < func->rank; d++)
        add_use(in, definition->args[d]);
    for (int i = 0; i < func->tuple_size; i++)
        add_use(in, values[i]);
    VEC_EACH(site, run->watched)
        if (site->definition == definition && site->is_in_approx == (values != definition->values)) {
            VEC_PUSH(in->arena, body.probes, (struct probe){.site = site});
            add_use(in, site->expr);
            add_use(in, site->expr->args[0]);
            add_use(in, site->expr->args[1]);
        }
    assign_rows(in, run, &body, exprs);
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

static void prepare_approx(struct machine *in, struct func_run *run, struct program *program)
{
    const sl_func *func = run->func;
    program->approx = body_for(in, run, program->definition, program->definition->approx->values);
    program->blended = NEW_ARRAY(in->arena, struct row *, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++)
        program->blended[i] = rows_new(in->arena, 1);
    struct expr_order reads = program == run->programs ? reused_points(in->arena, func) : (struct expr_order){0};
    VEC_EACH(read, reads) {
        VEC_PUSH(in->arena, program->reuses, NEW_ARRAY(in->arena, int64_t, MAX_RANK));
        read_offsets(read, program->reuses.at[read_at]);
    }
}

static void prepare_program(struct machine *in, struct func_run *run, int k)
{
    const struct definition *definition = run->func->definitions.at[k];
    struct program *program = &run->programs[k];
    program->definition = definition;
    program->exact = body_for(in, run, definition, definition->values);
    VEC_EACH(rvar, definition->rvars) {
        program->loops.min[rvar_at] = extent_value(rvar->min, in->scalars);
        program->loops.extent[rvar_at] = extent_value(rvar->extent, in->scalars);
    }
    if (definition->approx)
        prepare_approx(in, run, program);
    program->is_counting = definition->approx || program->exact.probes.count > 0;
    const struct counted_boxes *boxes = &in->job->boxes;
    if (program->is_counting && boxes->find)
        boxes->find(boxes->context, run->func, definition, in->scalars, &program->counted);
    else if (run->region->boxes)
        program->counted = (struct counted_box){.is_needed = true, .box = run->region->boxes[MAX(k - 1, 0)]};
}

void func_run_note_storage(const struct machine *in, struct func_run *run)
{
    const sl_func *func = run->func;
    struct storage *storage = run->storage;
    run->is_self_bounding = func->boundary == BOUNDARY_CONSTANT && storage->array.data && !func->is_continuous;
    for (int d = 0; d < func->rank && run->is_self_bounding; d++)
        run->is_self_bounding = storage->min[d] >= 0 && storage->min[d] + storage->array.extents[d] <=
                                                            extent_value(func->boundary_extents[d], in->scalars);
    storage->outside = run->is_self_bounding ? func->boundary_value : 0;
}

void func_run_prepare(struct machine *in, struct func_run *run)
{
    const sl_func *func = run->func;
    struct row *vars = rows_new(in->arena, func->rank);
    memcpy(run->vars, vars, sizeof *vars * (size_t)func->rank);
    run->own = rows_new(in->arena, 2 * func->tuple_size);
    run->moved = rows_new(in->arena, func->boundary == BOUNDARY_NONE ? 0 : func->rank);
    run->storage = NEW_ARRAY(in->arena, struct storage, func->tuple_size);
    run->programs = NEW_ARRAY(in->arena, struct program, func->definitions.count);
    for (int i = 0; i < func->tuple_size; i++)
        run->storage[i].array.type = func->types[i];
    if (func->kind != FUNC_DEFINED)
        run->storage[0] = in->job->buffers[func->id];
    func_run_note_storage(in, run);
    for (int k = 0; k < func->definitions.count; k++)
        prepare_program(in, run, k);
}
