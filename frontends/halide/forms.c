/* Puts a generator's functions in the forms that make good hardware: colour in the beat, boundary conditions as rules,
 * and constants as tables. Results stay the same. */
#include "dsl/interpreter/interpreter.h"
#include "frontends/halide/import.h"

enum { MOST_TABULATED = 4096, MOST_READ_OFTEN = 32768, OFTEN = 64 };

/* ---- The order of dimensions ---- */

static bool is_planar(const struct halide_port *port)
{
    const int64_t *extents = port->box.extent;
    return port->colour_dim == 2 || (port->rank == 3 && extents[0] > MOST_CHANNELS && extents[2] <= MOST_CHANNELS);
}

static void move_to_front(struct halide_form *form, int rank, int dim)
{
    form->is_reordered = true;
    for (int i = 0; i < rank; i++)
        form->order[i] = i == 0 ? dim : i <= dim ? i - 1 : i;
}

static int position_of(const struct halide_form *form, int dim)
{
    int position = form->is_reordered ? 0 : dim;
    while (form->is_reordered && form->order[position] != dim)
        position++;
    return position;
}

/* Halide lists an inline reduction's variables as it meets them. They take the order of the caller's loops. */
static void order_like_caller(const struct halide_program *program, const struct halide_func *func,
                              struct halide_form *form, const struct halide_form *caller)
{
    int keys[MAX_RANK];
    for (int d = 0; d < func->rank; d++) {
        const struct halide_node *arg = &program->nodes.at[program->nodes.at[func->call].args.at[d]];
        keys[d] = arg->kind == NODE_VAR    ? position_of(caller, (int)arg->index)
                  : arg->kind == NODE_RVAR ? (int)arg->index - MAX_RANK
                                           : -1;
        int i = d;
        for (; i > 0 && keys[form->order[i - 1]] > keys[d]; i--)
            form->order[i] = form->order[i - 1];
        form->order[i] = d;
    }
    form->is_reordered = true;
}

static void order_dimensions(const struct halide_program *program, struct rebuilt plain, const struct region *regions,
                             struct halide_form *forms)
{
    bool has_planes = false;
    bool *is_port = NEW_ARRAY(program->arena, bool, program->funcs.count);
    VEC_EACH(port, program->ports) {
        has_planes |= is_planar(&port);
        is_port[port.source] = true;
        if (is_planar(&port))
            move_to_front(&forms[port.source], port.rank, 2);
    }
    for (int i = program->funcs.count - 1; i >= program->first_defined; i--) {
        const struct halide_func *func = &program->funcs.at[i];
        const struct box *box = needed_box(regions, plain.funcs[i]);
        if (!box || is_port[i] || forms[i].table.data)
            continue;
        if (func->caller >= 0)
            order_like_caller(program, func, &forms[i], &forms[func->caller]);
        for (int d = 2; has_planes && !forms[i].is_reordered && d < func->rank; d++)
            if (box->extent[d] <= MOST_CHANNELS)
                move_to_front(&forms[i], func->rank, d);
    }
}

/* ---- Tables ---- */

struct constancy {
    bool varies;    /* with an input or a parameter */
    bool is_costly; /* more than a few adders and multipliers */
};

static struct constancy *constancy_of(const sl_pipeline *p)
{
    struct constancy *all = NEW_ARRAY(p->arena, struct constancy, p->funcs.count);
    VEC_EACH(func, p->funcs) {
        struct constancy *own = &all[func->id];
        *own = (struct constancy){func->kind == FUNC_INPUT, func->definitions.count > 1};
        VEC_EACH(definition, func->definitions) {
            struct expr_order exprs = definition_exprs(p->arena, func, definition);
            VEC_EACH(e, exprs) {
                own->varies |= e->op == OP_SCALAR || (e->op == OP_READ && all[e->func->id].varies);
                own->is_costly |= op_is_maths(e->op) || e->op == OP_SQRT ||
                                  (e->op == OP_READ && all[e->func->id].is_costly) ||
                                  (e->op == OP_DIV && (e->type.kind == SL_FLOAT || e->args[1]->op != OP_CONST));
            }
        }
    }
    return all;
}

static void tabulate(const struct halide_program *program, int func, const struct box *box, struct halide_form *form)
{
    struct diag quiet = {.arena = program->arena};
    struct halide_port port = {.name = "table[0]", .rank = program->funcs.at[func].rank, .box = *box, .source = func};
    struct rebuilt closed = rebuild(program, &quiet, &port, 1, NULL, true);
    if (!closed.p)
        return;
    struct array table = array_for(program->arena, closed.outputs[0], NULL);
    if (interpret(closed.p, NULL, NULL, &table))
        *form = (struct halide_form){.box = *box, .table = table};
}

/* A costly function that depends only on its coordinates becomes a table, if it is short and has one dimension or if
 * each of its points is read often. */
static void choose_tables(const struct halide_program *program, struct rebuilt plain, const struct region *regions,
                          struct halide_form *forms)
{
    const struct constancy *constancy = constancy_of(plain.p);
    for (int i = program->first_defined; i < program->funcs.count; i++) {
        const sl_func *func = plain.funcs[i];
        const struct box *box = needed_box(regions, func);
        if (!box || func->is_output || func->tuple_size > 1 || constancy[func->id].varies ||
            !constancy[func->id].is_costly)
            continue;
        const struct region *region = &regions[func->id];
        bool is_short =
            region->points <= MOST_TABULATED && (func->rank <= 1 || region->reads > MOST_CHANNELS * region->points);
        if (is_short || (region->points <= MOST_READ_OFTEN && region->reads > OFTEN * region->points))
            tabulate(program, i, box, &forms[i]);
    }
}

/* ---- The whole import ---- */

static bool may_overrun(const sl_pipeline *p, const struct region *regions)
{
    VEC_EACH(func, p->funcs)
        for (int d = 0; func->kind != FUNC_DEFINED && d < func->rank; d++)
            if (overrun(regions, func, d) > 0)
                return true;
    return false;
}

sl_pipeline *halide_import(struct halide_program *program)
{
    if (!settle_shapes(program))
        return NULL;
    int first = first_output(program);
    struct halide_port *outputs = program->ports.at + first;
    struct rebuilt plain = rebuild(program, program->diag, outputs, program->ports.count - first, NULL, false);
    const struct region *regions = plain.p ? regions_estimate(program->arena, plain.p, NULL) : NULL;
    if (plain.p && !regions)
        program->diag->hint = "clamp the indices at which it is read";
    if (!regions || !settle_undef(program))
        return NULL;
    for (int i = program->first_defined; i < program->funcs.count; i++)
        VEC_PUSH(program->arena, program->is_stored,
                 needed_box(regions, plain.funcs[i]) && !regions[plain.funcs[i]->id].is_on_demand);

    struct halide_form *forms = NEW_ARRAY(program->arena, struct halide_form, program->funcs.count);
    choose_tables(program, plain, regions, forms);
    order_dimensions(program, plain, regions, forms);
    /* This is found before any boundary rule is added, since a rule would hide a read that Halide refuses. */
    program->may_overrun = may_overrun(plain.p, regions);
    program->has_idle_steps = plain.has_idle_steps;
    if (!program->may_overrun || program->pads_inputs)
        recognise_boundaries(program, plain, regions, forms);
    program->forms = forms;
    program->uses_blocks |= has_triangle(program, plain, regions);
    struct rebuilt built = rebuild(program, program->diag, outputs, program->ports.count - first, forms, false);
    for (int i = 0; i < program->ports.count; i++)
        program->ports.at[i].func = i < first ? built.funcs[i] : built.outputs[i - first];
    return built.p;
}
