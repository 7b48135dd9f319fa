/* The nodes whose functions have updates: scans, scatters and recurrent layers. */
#include "frontends/onnx/lower.h"

static sl_expr *loop_over(struct lowerer *l, const char *name, int64_t first, int64_t end)
{
    sl_pipeline *p = l->p;
    return end - first == 1 ? sl_int(p, first) : sl_new_rvar(p, name, sl_int(p, first), sl_int(p, end - first));
}

static sl_expr *combined(struct lowerer *l, const struct onnx_node *node, sl_expr *a, sl_expr *b)
{
    sl_bind(l->p, "a", a);
    sl_bind(l->p, "b", b);
    return sl_cast(l->p, node->output->type, algorithm_formula(l->p, node->formula));
}

static void indices_at(const struct tensor_holder *h, const struct tensor_point *point, sl_expr **indices)
{
    for (int d = 0; d < h->rank; d++)
        indices[d] = point->at[h->axes[d]];
}

static void define_scan(struct lowerer *l, const struct onnx_node *node, const struct tensor_holder *h,
                        struct tensor_point point)
{
    sl_pipeline *p = l->p;
    sl_expr *here[MAX_RANK], *before[MAX_RANK];
    point.at[node->axis] = sl_new_rvar(p, "k", sl_int(p, 1), sl_int(p, node->output->shape.dims[node->axis] - 1));
    indices_at(h, &point, here);
    point.at[node->axis] = sl_sub(p, point.at[node->axis], sl_int(p, 1));
    indices_at(h, &point, before);
    sl_define(p, h->func, h->rank, here,
              combined(l, node, sl_read(p, h->func, h->rank, before), sl_read(p, h->func, h->rank, here)));
}

/* The updates apply in their order in memory. One whose index lies outside the data changes nothing. */
static void define_scatter(struct lowerer *l, const struct onnx_node *node, const struct tensor_holder *h)
{
    sl_pipeline *p = l->p;
    struct tensor *updates = node->inputs.at[1];
    struct tensor_point from;
    for (int d = updates->shape.rank - 1; d >= 0; d--)
        from.at[d] = loop_over(l, arena_format(l->arena, "k%d", d), 0, updates->shape.dims[d]);
    sl_expr *is_inside = sl_cast(p, TYPE_BOOL, sl_int(p, 1)), *indices[MAX_RANK];
    struct tensor_point to = mapped_point(l, node, &from, updates->shape.rank, &is_inside);
    indices_at(h, &to, indices);
    sl_expr *old = sl_read(p, h->func, h->rank, indices);
    sl_define(p, h->func, h->rank, indices,
              sl_select(p, is_inside, combined(l, node, old, tensor_read(l, updates, &from)), old));
}

void define_update(struct lowerer *l, const struct onnx_node *node, const struct tensor_holder *h,
                   const struct tensor_point *point)
{
    if (node->kind == NODE_SCAN)
        define_scan(l, node, h, *point);
    else if (node->kind == NODE_SCATTER)
        define_scatter(l, node, h);
}

/* ---- Recurrences ---- */

/* The states are one function of unit, step and sequence. Before step 0 it has their first values. */
struct recurrence {
    struct lowerer *l;
    const struct onnx_node *node;
    sl_func *func;
};

static sl_expr *operand(const struct recurrence *r, enum cell_input input, int rank, struct tensor_point point)
{
    struct tensor *t = r->node->inputs.at[input];
    point = broadcast_point(r->l, t, &point, rank);
    return tensor_read(r->l, t, &point);
}

static sl_expr *state_at(const struct recurrence *r, int state, sl_expr *unit, sl_expr *step, sl_expr *sequence)
{
    sl_expr *all = sl_read(r->l->p, r->func, SL_LIST(unit, step, sequence));
    return r->node->cell->states > 1 ? sl_element(r->l->p, all, state) : all;
}

static void define_states(const struct recurrence *r, sl_expr *unit, sl_expr *step, sl_expr *sequence,
                          sl_expr *const *states)
{
    int count = r->node->cell->states;
    sl_define(r->l->p, r->func, SL_LIST(unit, step, sequence),
              count > 1 ? sl_tuple(r->l->p, count, states) : states[0]);
}

static void bind_numbered(const struct recurrence *r, const char *name, int number, sl_expr *value)
{
    sl_bind(r->l->p, arena_format(r->l->arena, "%s%d", name, number), value);
}

static void define_step(const struct recurrence *r, sl_expr *n)
{
    sl_pipeline *p = r->l->p;
    const struct cell *cell = r->node->cell;
    const int64_t *dims = r->node->output->shape.dims;
    sl_expr *k = loop_over(r->l, "k", 0, dims[3]), *unit = loop_over(r->l, "unit", 0, dims[3]);
    sl_expr *step = loop_over(r->l, "step", 0, dims[1] * cell->phases), *before = sl_sub(p, step, sl_int(p, 1));
    sl_expr *time = cell->phases > 1 ? sl_div(p, step, sl_int(p, cell->phases)) : step;
    sl_expr *drive[MAX_GATES], *own[MAX_GATES], *sums[MAX_GATES], *states[MAX_STATES] = {0};
    for (int i = 0; i < cell->gates; i++) {
        sl_expr *gate = sl_int(p, i);
        drive[i] = operand(r, CELL_DRIVE, 4, (struct tensor_point){{time, n, gate, unit}});
        own[i] = operand(r, CELL_OWN, 2, (struct tensor_point){{gate, unit}});
        sums[i] = sl_mul(p, state_at(r, cell->summed[i], k, before, n),
                         operand(r, CELL_WEIGHTS, 3, (struct tensor_point){{gate, unit, k}}));
        sums[i] = dims[3] > 1 ? sl_sum(p, sums[i]) : sums[i];
    }
    sl_expr *is_live = operand(r, CELL_LIVE, 2, (struct tensor_point){{time, n}});
    for (int i = 0; i < cell->gates; i++) {
        bind_numbered(r, "drive", i, drive[i]);
        bind_numbered(r, "own", i, own[i]);
        bind_numbered(r, "sum", i, sums[i]);
    }
    for (int i = 0; i < cell->states; i++)
        bind_numbered(r, "state", i, states[i] = state_at(r, i, unit, before, n));
    sl_bind(p, "phase", sl_mod(p, step, sl_int(p, cell->phases)));
    VEC_EACH(line, cell->lines)
        sl_bind(p, line.name, algorithm_formula(p, line.formula));
    for (int i = 0; i < cell->states; i++)
        states[i] = sl_select(p, is_live, sl_find_value(p, arena_format(r->l->arena, "next%d", i)), states[i]);
    define_states(r, unit, step, n, states);
}

sl_expr *recurrence_value(struct lowerer *l, const struct onnx_node *node, const struct tensor_point *point)
{
    sl_pipeline *p = l->p;
    const struct cell *cell = node->cell;
    const char *name = plain_name(l->arena, &l->names, arena_format(l->arena, "%s_states", node->output->name));
    struct recurrence r = {l, node, sl_new_func(p, name)};
    sl_expr *c = sl_var(p, "c"), *n = sl_var(p, "n"), *states[MAX_STATES] = {0};
    for (int i = 0; i < cell->states; i++)
        states[i] = operand(&r, CELL_FIRST + i, 2, (struct tensor_point){{n, c}});
    define_states(&r, c, sl_var(p, "t"), n, states);
    define_step(&r, n);
    sl_expr *step = sl_add(p, sl_mul(p, point->at[1], sl_int(p, cell->phases)), sl_int(p, cell->phases - 1));
    for (int i = 0; i < cell->states; i++)
        states[i] = state_at(&r, i, point->at[3], step, point->at[2]);
    bool gives_both = node->output->shape.dims[0] > 1;
    return gives_both ? sl_select(p, sl_eq(p, point->at[0], sl_int(p, 0)), states[0], states[1]) : states[0];
}
