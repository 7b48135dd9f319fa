/* Builds a described generator through the builder API. A function is built when it is first read. */
#include "dsl/builder/builder.h"
#include "frontends/halide/rebuilder.h"

#include <string.h>

static sl_func *func_at(struct rebuilder *b, int index);

/* ---- Where a function's points lie ---- */

int64_t plain_origin(const struct halide_program *program, int func, int dim)
{
    const struct halide_func *source = &program->funcs.at[func];
    return source->port >= 0 ? program->ports.at[source->port].box.min[dim] : source->box.min[dim];
}

static const struct halide_form *form_of(const struct rebuilder *b, int func)
{
    static const struct halide_form plain;
    return b->forms ? &b->forms[func] : &plain;
}

static int64_t origin(const struct rebuilder *b, int func, int dim)
{
    const struct halide_form *form = form_of(b, func);
    bool has_box = form->table.data || (form->boundary && b->program->funcs.at[func].kind == FUNC_DEFINED);
    return has_box ? form->box.min[dim] : plain_origin(b->program, func, dim);
}

/* The generator's dimension that is the algorithm's `position`. */
static int dim_at(const struct halide_form *form, int position)
{
    return form->is_reordered ? form->order[position] : position;
}

static void extents_of(sl_pipeline *p, const struct halide_form *form, int rank, const struct box *box,
                       sl_expr **extents)
{
    for (int i = 0; i < rank; i++)
        extents[i] = sl_int(p, box->extent[dim_at(form, i)]);
}

static void keep_file_order(sl_pipeline *p, sl_func *func, const struct halide_form *form, int rank)
{
    int dims[MAX_RANK];
    for (int i = 0; i < rank; i++)
        dims[dim_at(form, i)] = i;
    if (form->is_reordered)
        sl_set_file_dims(p, func, rank, dims);
}

/* ---- Expressions ---- */

/* An index of function `func`, in the algorithm's coordinates. A pure variable stays bare where it can. */
static sl_expr *index_of(struct rebuild_scope *scope, int func, int dim, int at)
{
    struct rebuilder *b = scope->b;
    const struct halide_node *node = &b->program->nodes.at[at];
    if (node->kind != NODE_VAR)
        return plus(b->p, node_expr(scope, at), -origin(b, func, dim));
    sl_expr *var = sl_var(b->p, b->program->funcs.at[scope->func].vars[node->index]);
    return plus(b->p, var, origin(b, scope->func, (int)node->index) - origin(b, func, dim));
}

/* Removes a clamp that gives the same values as a repeat_edge rule on the input. The rule can be streamed, and the
 * clamp cannot. */
static int unclamped(struct rebuild_scope *scope, int input, int dim, int at)
{
    struct rebuilder *b = scope->b;
    const struct halide_node *node = &b->program->nodes.at[at];
    const struct box *box = &b->program->ports.at[input].box;
    bool is_min = strcmp(node->op, "min") == 0;
    for (int side = 0; side < 2 && (is_min || strcmp(node->op, "max") == 0); side++) {
        int64_t limit;
        if (!(b->program->nodes.at[node->args.at[side]].depends & (ON_POINT | ON_DATA)) &&
            is_number(b, node_expr(scope, node->args.at[side]), &limit) &&
            limit == box->min[dim] + (is_min ? box->extent[dim] - 1 : 0)) {
            b->has_absorbed[input] = true;
            return unclamped(scope, input, dim, node->args.at[!side]);
        }
    }
    return at;
}

static sl_expr *read_at(struct rebuild_scope *scope, int func, node_list args, int element)
{
    struct rebuilder *b = scope->b;
    const struct halide_form *form = form_of(b, func);
    /* Reading the input itself lets all its readers share one buffer. The copy is left for a schedule to name. */
    if (form->bounds_source && func_at(b, func))
        return read_at(scope, form->source, args, element);
    sl_expr *indices[MAX_RANK];
    for (int i = 0; i < args.count; i++) {
        int dim = dim_at(form, i);
        bool absorbs = form->absorbs_clamps && !(b->program->nodes.at[args.at[dim]].depends & ON_DATA);
        indices[i] = index_of(scope, func, dim, absorbs ? unclamped(scope, func, dim, args.at[dim]) : args.at[dim]);
    }
    return sl_element(b->p, sl_read(b->p, func_at(b, func), args.count, indices), element);
}

/* The least or the greatest value that --set or the generator allows a scalar input, or NULL. */
static sl_expr *scalar_limit(struct rebuilder *b, const struct halide_scalar *scalar, bool is_max)
{
    if (scalar->has_limit[is_max])
        return constant(b->p, scalar->type, scalar->limits[is_max]);
    int node = is_max ? scalar->max : scalar->min;
    sl_expr *limit = node >= 0 ? node_expr(&(struct rebuild_scope){.b = b, .func = -1}, node) : NULL;
    uint64_t value;
    return limit && interval_is_point(&b->intervals, limit, &value) ? limit : NULL;
}

/* A parameter is held to its declared range, so that what depends on it is as small as that allows. */
static sl_expr *scalar_at(struct rebuilder *b, int index)
{
    const struct halide_scalar *scalar = &b->program->scalars.at[index];
    if (scalar->is_fixed)
        return constant(b->p, scalar->type, scalar->value);
    if (b->scalars[index])
        return b->scalars[index];
    struct rebuild_scope scope = {.b = b, .func = -1};
    sl_expr *reset = b->scalars[index] = constant(b->p, scalar->type, 0);
    uint64_t value;
    if (scalar->reset >= 0 && node_expr(&scope, scalar->reset) &&
        interval_is_point(&b->intervals, node_expr(&scope, scalar->reset), &value))
        reset = constant(b->p, scalar->type, value);
    sl_expr *limits[2] = {0};
    for (int i = 0; i < 2; i++) {
        limits[i] = scalar_limit(b, scalar, i);
        reset = limits[i] ? (i ? sl_min : sl_max)(b->p, reset, limits[i]) : reset;
    }
    sl_expr *param = sl_new_param(b->p, scalar->name, scalar->type, reset);
    param = limits[1] ? sl_min(b->p, param, limits[1]) : param;
    return b->scalars[index] = limits[0] ? sl_max(b->p, param, limits[0]) : param;
}

static sl_expr *operation(struct rebuild_scope *scope, const struct halide_node *node)
{
    static const struct {
        const char *name;
        sl_expr *(*unary)(sl_pipeline *, sl_expr *);
        sl_expr *(*binary)(sl_pipeline *, sl_expr *, sl_expr *);
    } operators[] = {
        {"add", NULL, sl_add},
        {"sub", NULL, sl_sub},
        {"mul", NULL, sl_mul},
        {"div", NULL, sl_div},
        {"mod", NULL, sl_mod},
        {"min", NULL, sl_min},
        {"max", NULL, sl_max},
        {"absd", NULL, sl_absd},
        {"eq", NULL, sl_eq},
        {"ne", NULL, sl_ne},
        {"lt", NULL, sl_lt},
        {"le", NULL, sl_le},
        {"gt", NULL, sl_gt},
        {"ge", NULL, sl_ge},
        {"pow", NULL, sl_pow},
        {"bitwise_and", NULL, sl_bit_and},
        {"bitwise_or", NULL, sl_bit_or},
        {"bitwise_xor", NULL, sl_bit_xor},
        {"shift_left", NULL, sl_shl},
        {"shift_right", NULL, sl_shr},
        {"rounding_shift_right", NULL, sl_rounding_shift_right},
        {"bitwise_not", sl_bit_not, NULL},
        {"abs", sl_abs, NULL},
        {"sqrt", sl_sqrt, NULL},
        {"floor", sl_floor, NULL},
        {"ceil", sl_ceil, NULL},
        {"round", sl_round, NULL},
        {"popcount", sl_popcount, NULL},
        {"count_leading_zeros", sl_clz, NULL},
        {"exp", sl_exp, NULL},
        {"log", sl_log, NULL},
        {"sin", sl_sin, NULL},
        {"cos", sl_cos, NULL},
        {"tanh", sl_tanh, NULL},
    };
    sl_pipeline *p = scope->b->p;
    sl_expr *args[MAX_OPERANDS] = {0};
    for (int i = 0; i < node->args.count; i++)
        args[i] = node_expr(scope, node->args.at[i]);
    for (int i = 0; i < COUNT_OF(operators); i++)
        if (strcmp(operators[i].name, node->op) == 0)
            return operators[i].unary ? operators[i].unary(p, args[0]) : operators[i].binary(p, args[0], args[1]);
    if (strcmp(node->op, "undef") == 0)
        return constant(p, node->type, 0);
    return strcmp(node->op, "select") == 0 ? sl_select(p, args[0], args[1], args[2]) : sl_cast(p, node->type, args[0]);
}

static sl_expr *new_expr(struct rebuild_scope *scope, const struct halide_node *node)
{
    struct rebuilder *b = scope->b;
    int index = (int)node->index;
    switch (node->kind) {
    case NODE_CONST:
        if (node->type.kind == SL_FLOAT)
            return sl_cast(b->p, node->type, constant(b->p, SL_F(64), (uint64_t)node->index));
        return constant(b->p, node->type, (uint64_t)node->index);
    case NODE_VAR:
        return plus(b->p, sl_var(b->p, b->program->funcs.at[scope->func].vars[index]), origin(b, scope->func, index));
    case NODE_RVAR:
        return scope->rvars[index];
    case NODE_SCALAR:
        return scalar_at(b, index);
    case NODE_MIN:
        return index_constant(b->p, b->program->ports.at[index].box.min[node->part]);
    case NODE_EXTENT:
        return index_constant(b->p, b->program->ports.at[index].box.extent[node->part]);
    case NODE_READ:
        return read_at(scope, index, node->args, node->part);
    default:
        if (scope->old && strcmp(node->op, "undef") == 0)
            return scope->old;
        return b->program->variant ? varied(scope, node, operation(scope, node)) : operation(scope, node);
    }
}

sl_expr *node_expr(struct rebuild_scope *scope, int node)
{
    sl_expr **slot = (sl_expr **)map_slot(scope->b->p->arena, &scope->built, &node, sizeof node);
    if (!*slot && sl_ok(scope->b->p))
        *slot = new_expr(scope, &scope->b->program->nodes.at[node]);
    return *slot;
}

/* ---- Functions ---- */

static void define(struct rebuilder *b, int func, const struct halide_definition *definition)
{
    sl_pipeline *p = b->p;
    struct rebuild_scope scope = {
        .b = b, .func = func, .rvars = NEW_ARRAY(p->arena, sl_expr *, definition->rvars.count)};
    sl_at(p, b->program->path, definition->line);
    sl_expr *condition = declare_domain(&scope, definition);

    sl_expr *indices[MAX_RANK];
    for (int i = 0; i < definition->args.count; i++) {
        int dim = dim_at(form_of(b, func), i);
        const struct halide_node *arg = &b->program->nodes.at[definition->args.at[dim]];
        indices[i] = index_of(&scope, func, dim, definition->args.at[dim]);
        if (arg->kind == NODE_VAR && arg->index != dim) /* a bare variable would make this dimension pure */
            indices[i] = sl_add(p, indices[i], sl_int(p, 0));
    }
    if (b->in_place[func] && b->funcs[func]->definitions.count == 0)
        scope.old = sl_read(p, b->in_place[func], definition->args.count, indices);
    sl_expr **values = NEW_ARRAY(p->arena, sl_expr *, definition->values.count);
    VEC_EACH(node, definition->values)
        values[node_at] = node_expr(&scope, node);
    sl_expr *value = sl_tuple(sl_at(p, b->program->path, definition->line), definition->values.count, values);
    if (condition)
        value = sl_select(p, condition, value, sl_read(p, b->funcs[func], definition->args.count, indices));
    sl_define(p, b->funcs[func], definition->args.count, indices, value);
}

/* Defines `copy`, in the order of `form`, as function `source` from the generator's coordinates `min` on. */
static void define_copy(struct rebuilder *b, sl_func *copy, const struct halide_form *form, const char *const *vars,
                        int source, const int64_t *min, int element)
{
    sl_pipeline *p = b->p;
    int rank = b->program->funcs.at[source].rank;
    sl_expr *own[MAX_RANK];
    sl_expr *indices[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        int dim = dim_at(form_of(b, source), i);
        own[i] = sl_var(p, vars[dim_at(form, i)]);
        indices[i] = plus(p, sl_var(p, vars[dim]), min[dim] - origin(b, source, dim));
    }
    sl_define(p, copy, rank, own, sl_element(p, sl_read(p, func_at(b, source), rank, indices), element));
}

static void set_boundary(struct rebuilder *b, sl_func *func, const struct halide_form *form)
{
    sl_expr *extents[MAX_RANK];
    if (!sl_ok(b->p))
        return;
    extents_of(b->p, form, func->rank, &form->box, extents);
    sl_set_boundary(b->p, func, (sl_boundary_mode)form->boundary, constant(b->p, func->types[0], form->outside),
                    func->kind == FUNC_INPUT ? 0 : func->rank, extents);
}

static sl_func *new_table(sl_pipeline *p, const char *name, const struct array *table)
{
    sl_expr *extents[MAX_RANK];
    for (int d = 0; d < table->rank; d++)
        extents[d] = sl_int(p, table->extents[d]);
    sl_data data = {table->data, table->type.kind, (size_t)type_bytes(table->type), 0};
    return sl_new_table(p, name, table->type, data, table->rank, extents);
}

static sl_func *func_at(struct rebuilder *b, int index)
{
    const struct halide_func *source = &b->program->funcs.at[index];
    const struct halide_form *form = form_of(b, index);
    if (b->funcs[index] || !sl_ok(b->p))
        return b->funcs[index];
    if (source->kind == FUNC_TABLE || form->table.data)
        return b->funcs[index] = new_table(b->p, source->name, form->table.data ? &form->table : &source->table);
    sl_func *func = b->funcs[index] =
        sl_new_func(b->p, b->in_place[index] ? arena_format(b->p->arena, "%s[0]", source->name) : source->name);
    if (form->boundary) {
        define_copy(b, func, form, source->vars, form->source, form->box.min, 0);
        if (!form->bounds_source)
            set_boundary(b, func, form);
        return func;
    }
    for (int k = 0; k < source->definitions.count; k++)
        define(b, index, &source->definitions.at[k]);
    return func;
}

static sl_func *new_input(sl_pipeline *p, const struct halide_port *port, const struct halide_form *form)
{
    sl_expr *extents[MAX_RANK];
    extents_of(p, form, port->rank, &port->box, extents);
    sl_func *input = sl_new_input(p, port->name, port->type, port->rank, extents);
    keep_file_order(p, input, form, port->rank);
    return input;
}

static void declare_inputs(struct rebuilder *b)
{
    const struct halide_program *program = b->program;
    for (int i = 0; i < first_output(program); i++) {
        b->funcs[i] = new_input(b->p, &program->ports.at[i], form_of(b, i));
        if (form_of(b, i)->boundary)
            set_boundary(b, b->funcs[i], form_of(b, i));
    }
    for (int i = 0; i < program->scalars.count; i++)
        scalar_at(b, i);
    VEC_EACH(port, program->ports)
        if (port.is_in_place)
            b->in_place[port.source] = new_input(b->p, &port, form_of(b, port.source));
    if (program->uses_blocks)
        algorithm_use_blocks(b->p);
}

static sl_func *declare_output(struct rebuilder *b, const struct halide_port *port)
{
    const struct halide_func *source = &b->program->funcs.at[port->source];
    const struct halide_form *form = form_of(b, port->source);
    sl_func *func = func_at(b, port->source);
    if (port->is_in_place) {
        algorithm_keep_in_place(b->p, func, b->in_place[port->source]);
        return sl_ok(b->p) ? b->in_place[port->source]->result : NULL;
    }
    if (strcmp(source->name, port->name) != 0) {
        func = sl_new_func(b->p, port->name);
        define_copy(b, func, form, source->vars, port->source, port->box.min, port->element);
    }
    sl_expr *extents[MAX_RANK];
    extents_of(b->p, form, port->rank, &port->box, extents);
    sl_set_output(b->p, func, port->rank, extents);
    keep_file_order(b->p, func, form, port->rank);
    return func;
}

/* An inline reduction belongs to its caller, as sl_sum's does, so that a directive for the caller reaches it. */
static void set_owners(struct rebuilder *b)
{
    for (int i = b->program->funcs.count - 1; i >= 0; i--) {
        const struct halide_func *source = &b->program->funcs.at[i];
        sl_func *caller = source->is_nameless ? b->funcs[source->caller] : NULL;
        if (caller && b->funcs[i] && b->funcs[i]->kind == FUNC_DEFINED) {
            b->funcs[i]->owner = caller->owner ? caller->owner : caller;
            b->funcs[i]->name = source->stem;
        }
    }
}

static struct rebuilder rebuilder_new(const struct halide_program *program, struct diag *diag,
                                      const struct halide_form *forms)
{
    struct arena *arena = diag->arena;
    struct rebuilder b = {.program = program,
                          .p = algorithm_new(arena, diag, program->name),
                          .forms = forms,
                          .funcs = NEW_ARRAY(arena, sl_func *, program->funcs.count),
                          .in_place = NEW_ARRAY(arena, sl_func *, program->funcs.count),
                          .scalars = NEW_ARRAY(arena, sl_expr *, program->scalars.count),
                          .has_absorbed = NEW_ARRAY(arena, bool, program->ports.count),
                          .intervals.cache.arena = arena};
    b.p->where = (struct location){program->path, 0};
    sl_at(b.p, program->path, 0);
    return b;
}

struct rebuilt rebuild(const struct halide_program *program, struct diag *diag, const struct halide_port *outputs,
                       int count, const struct halide_form *forms, bool is_closed)
{
    struct rebuilder b = rebuilder_new(program, diag, forms);
    struct rebuilt result = {.funcs = b.funcs, .outputs = NEW_ARRAY(diag->arena, sl_func *, count)};
    if (!is_closed)
        declare_inputs(&b);
    for (int i = 0; i < count; i++)
        result.outputs[i] = declare_output(&b, &outputs[i]);
    for (int i = 0; i < first_output(program); i++)
        if ((b.has_absorbed[i] || (forms && program->pads_inputs)) && !form_of(&b, i)->boundary)
            sl_set_boundary(b.p, b.funcs[i], SL_REPEAT_EDGE, NULL, 0, NULL);
    set_owners(&b);
    result.has_idle_steps = b.has_idle_steps;
    result.p = algorithm_finish(b.p) ? b.p : NULL;
    return result;
}

bool node_number(const struct halide_program *program, int node, int64_t *number)
{
    if (node < 0 || program->nodes.at[node].depends & (ON_POINT | ON_DATA))
        return false;
    struct diag quiet = {.arena = program->arena};
    struct rebuilder b = rebuilder_new(program, &quiet, NULL);
    struct rebuild_scope scope = {.b = &b, .func = -1};
    return is_number(&b, node_expr(&scope, node), number);
}

uint64_t halide_typical_value(const struct halide_program *program, const struct halide_scalar *scalar)
{
    struct diag quiet = {.arena = program->arena};
    struct rebuilder b = rebuilder_new(program, &quiet, NULL);
    int node = scalar->estimate >= 0 ? scalar->estimate : scalar->reset;
    sl_expr *e = node >= 0 ? node_expr(&(struct rebuild_scope){.b = &b, .func = -1}, node) : NULL;
    uint64_t value;
    if (!e || !interval_is_point(&b.intervals, e, &value) || (!value && scalar->estimate < 0))
        value = scalar->type.kind == SL_FLOAT ? value_of_real(scalar->type, 1) : 1;
    for (int is_max = 0; is_max < 2; is_max++) {
        uint64_t pair[] = {value, 0};
        sl_expr *limit = scalar_limit(&b, scalar, is_max);
        if (limit && interval_is_point(&b.intervals, limit, &pair[1]))
            value = op_evaluate(is_max ? OP_MIN : OP_MAX, scalar->type, (sl_type[]){scalar->type, scalar->type},
                                (datum[]){pair[0], pair[1]});
    }
    return value;
}
