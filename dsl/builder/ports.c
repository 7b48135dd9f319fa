/* How buffers meet the world, and the next frame: port requests, the order of files' dimensions, lists and states. */
#include "dsl/builder/draft.h"

#include <string.h>

static const char *const kind_names[] = {"", "stream", "memory", "registers"};

void sl_set_port(sl_pipeline *p, sl_func *func, sl_port_kind kind, unsigned options)
{
    if (!func_is_ready(p, func))
        return;
    func = draft_func_of(func)->list ? draft_func_of(func)->list : func;
    struct port_request *port = &func->port;
    if ((unsigned)kind > SL_REGISTERS || options > (SL_CHANNELS | SL_PACKET)) {
        build_error(p, "%d and %u are not a port's kind and options", (int)kind, options);
        return;
    }
    if (kind && port->kind && port->kind != (enum port_kind)kind) {
        build_error(p, "'%s' already has a port of the kind %s, on line %d", func->name, kind_names[port->kind],
                    port->where.line);
        build_hint(p, "a buffer has one port; for a second, make an output that copies it");
        return;
    }
    port->kind = kind ? (enum port_kind)kind : port->kind;
    port->has_channels |= (options & SL_CHANNELS) != 0;
    port->is_packet |= (options & SL_PACKET) != 0;
    port->where = builder_of(p)->here;
}

void sl_set_file_dims(sl_pipeline *p, sl_func *func, int rank, const int *dims)
{
    if (!func_is_ready(p, func) || !rank_check(p, func, rank, "file dimensions"))
        return;
    unsigned seen = 0;
    for (int d = 0; dims && d < rank; d++) {
        seen |= dims[d] >= 0 && dims[d] < rank ? 1U << dims[d] : 0;
        func->file_dims[d] = dims[d];
    }
    func->has_file_dims = true;
    if (seen != (1U << rank) - 1) {
        build_error(p, "the file dimensions of '%s' are not an order of its own", func->name);
        build_hint(p, "give each of 0 to %d once", rank - 1);
    }
}

/* ---- Lists ---- */

static bool can_be_listed(sl_pipeline *p, sl_func *func)
{
    if (func->kind != FUNC_DEFINED) {
        build_error(p, "'%s' is %s, and cannot be a list", func->name, func_kind_name(func));
        return build_hint(p, "define a function that copies it, and list that");
    }
    for (int i = 1; i < func->tuple_size; i++)
        if (!type_equal(func->types[i], func->types[0])) {
            const char *type = type_name(p->arena, func->types[0]);
            build_error(p, "the columns of the list '%s' have one type, but its value 0 is %s and its value %d is %s",
                        func->name, type, i, type_name(p->arena, func->types[i]));
            return build_hint(p, "cast them all to one type that holds them, as with %s(...)", type);
        }
    if (func->tuple_size >= MAX_CHANNELS || func->rank >= MAX_RANK)
        return build_error(p, "a list has up to %d columns and %d dimensions", MAX_CHANNELS - 1, MAX_RANK - 1);
    return is_no_output_yet(p, func);
}

static bool can_pick_entries(sl_pipeline *p, const sl_func *func, const sl_func *when)
{
    if (when->tuple_size > 1 || !type_equal(when->types[0], TYPE_BOOL)) {
        build_error(p, "the condition of a list is a u1 function, but '%s' is %s", when->name,
                    when->tuple_size > 1 ? "a tuple" : type_name(p->arena, when->types[0]));
        return build_hint(p, "define it by a comparison, as in sl_def(p, is_kept(x) = f(x) != 0)");
    }
    if (when->rank == func->rank)
        return true;
    build_error(p, "the list '%s' has %d dimension%s, but its condition '%s' has %d", func->name, func->rank,
                func->rank == 1 ? "" : "s", when->name, when->rank);
    return build_hint(p, "give both the same variables");
}

/* See struct list_traits. */
static sl_func *points_of_list(sl_pipeline *p, sl_func *func, sl_func *when)
{
    sl_expr *vars[MAX_RANK];
    const char *column = "column";
    for (int d = 0; d < func->rank; d++) {
        const char *name = func->definitions.at[0]->var_names[d];
        vars[d + 1] = sl_var(p, name);
        column = strlen(name) >= strlen(column) ? arena_format(p->arena, "%.100s_column", name) : column;
    }
    vars[0] = sl_var(p, column);
    sl_expr *entry = sl_read(p, func, func->rank, vars + 1);
    sl_expr *value = sl_cast(p, func->types[0], sl_read(p, when, func->rank, vars + 1));
    for (int i = func->tuple_size - 1; i >= 0; i--)
        value = sl_select(p, sl_eq(p, vars[0], sl_int(p, i)), sl_element(p, entry, i), value);
    builder_of(p)->statement = arena_format(p->arena, "sl_list(p, %s, %s)", func->name, when->name);
    sl_func *points = func_add(p, func->name, FUNC_DEFINED);
    sl_define(p, points, func->rank + 1, vars, value);
    builder_of(p)->statement = NULL;
    return sl_ok(p) ? points : NULL;
}

void sl_set_list(sl_pipeline *p, sl_func *func, sl_func *when, sl_expr *capacity, int rank, sl_expr *const *extents)
{
    datum most = 0;
    if (!func_is_ready(p, func) || !func_is_ready(p, when) || !can_be_listed(p, func) ||
        !can_pick_entries(p, func, when) || !rank_check(p, func, rank, "extents") ||
        !lower_constant(p, capacity, TYPE_INDEX, arena_format(p->arena, "the capacity of '%s'", func->name), &most))
        return;
    if ((int64_t)most < 1 || (int64_t)most > MAX_EXTENT) {
        build_error(p, "the list '%s' cannot hold %lld entries", func->name, (long long)most);
        build_hint(p, "its capacity, which stands before its extents, is from 1 to %d", MAX_EXTENT);
        return;
    }
    sl_expr *shape[MAX_RANK] = {0};
    sl_func *points = lower_shape(p, func, extents, shape) ? points_of_list(p, func, when) : NULL;
    if (!points)
        return;
    shape[0] = sl_int(p, func->tuple_size + 1);
    for (int d = 0; d < rank; d++)
        shape[d + 1] = extents[d];
    sl_set_output(p, points, rank + 1, shape);
    points->list = (struct list_traits){(int64_t)most, func->tuple_size > 1};
    points->port = func->port;
    points->port.has_channels = true;
    func->port = (struct port_request){0};
    draft_func_of(func)->list = points;
}

/* ---- States ---- */

static bool can_be_next(sl_pipeline *p, sl_func *state, const sl_func *func)
{
    if (!draft_func_of(state)->is_state) {
        build_error(p, "'%s' is %s, not a state", state->name, func_kind_name(state));
        return build_hint(p, "write sl_next(p, STATE, FUNCTION), for a STATE that sl_state declares");
    }
    if (state->next) {
        build_error(p, "the state '%s' already has an sl_next, on line %d", state->name,
                    draft_func_of(state)->next_at.line);
        return build_hint(p, "keep one of them; select(...) in a function chooses between two values");
    }
    if (func->tuple_size > 1) {
        build_error(p, "'%s' is a tuple, and the state '%s' holds one value at each point", func->name, state->name);
        return build_hint(p, "give each element a function and a state of its own");
    }
    if (func->rank != state->rank) {
        build_error(p, "the state '%s' has %d dimension%s, but '%s' has %d", state->name, state->rank,
                    state->rank == 1 ? "" : "s", func->name, func->rank);
        return build_hint(p, "give sl_state one extent for each dimension of '%s', after the reset value", func->name);
    }
    if (!type_equal(func->types[0], state->types[0])) {
        const char *type = type_name(p->arena, state->types[0]);
        build_error(p, "the state '%s' is %s, but '%s' is %s", state->name, type, func->name,
                    type_name(p->arena, func->types[0]));
        return build_hint(p, "cast the function with %s(...), or change the type on line %d", type, state->where.line);
    }
    return true;
}

void sl_set_next(sl_pipeline *p, sl_func *state, sl_func *func)
{
    if (!func_is_ready(p, state) || !func_is_ready(p, func) || !can_be_next(p, state, func))
        return;
    state->next = func;
    draft_func_of(state)->next_at = builder_of(p)->here;
}

/* ---- Once the kernel is whole ---- */

/* Wraps a state's `next` in a defined function that copies it. Later passes then meet only a computed `next`, and the
 * copy's read is checked and bounded like any other. */
static sl_func *copy_of_next(sl_pipeline *p, sl_func *state)
{
    const char *name = arena_format(p->arena, "next_%.100s", state->name);
    for (int n = 2; func_named(p, name); n++)
        name = arena_format(p->arena, "next%d_%.100s", n, state->name);
    sl_expr *vars[MAX_RANK];
    for (int d = 0; d < state->rank; d++)
        vars[d] = sl_var(p, arena_format(p->arena, "d%d", d));
    builder_of(p)->here = draft_func_of(state)->next_at;
    builder_of(p)->statement = arena_format(p->arena, "sl_next(p, %s, %s)", state->name, state->next->name);
    sl_func *copy = func_add(p, name, FUNC_DEFINED);
    sl_define(p, copy, state->rank, vars, sl_read(p, state->next, state->rank, vars));
    builder_of(p)->statement = NULL;
    return copy;
}

static bool check_channels(sl_pipeline *p, const sl_func *func)
{
    const sl_expr *first = func->extents[0];
    if (first && first->op == OP_CONST && first->value <= MAX_CHANNELS)
        return true;
    if (!first)
        build_error(p, "'%s' has no dimension to be its channels", func->name);
    else if (first->op != OP_CONST)
        build_error(p, "the number of channels of '%s' is chosen at run time", func->name);
    else
        build_error(p, "'%s' would have %d channels", func->name, (int)first->value);
    return build_hint(p,
                      "the option channels makes the first extent, a constant of up to %d, one pixel, as in "
                      "sl_input(p, iq, i16, 2, N)",
                      MAX_CHANNELS);
}

static bool check_port(sl_pipeline *p, sl_func *func)
{
    const struct port_request *port = &func->port;
    bool has_options = port->has_channels || port->is_packet;
    if (!has_options && (!port->kind || (func->is_loadable && port->kind == PORT_REGISTERS)))
        return true;
    builder_of(p)->here = port->where;
    if (func->kind != FUNC_INPUT && !func->is_output) {
        build_error(p, "'%s' is %s, and has no port", func->name,
                    func->kind == FUNC_TABLE ? "a table" : "not an output");
        return build_hint(p, "sl_port is for an input, an output or a state%s",
                          func->kind == FUNC_TABLE ? "; software writes an sl_param_table through registers" : "");
    }
    if (func->next && (port->kind == PORT_STREAM || port->is_packet)) {
        build_error(p, "the state '%s' cannot be a stream, since the design must keep it", func->name);
        return build_hint(p, "give it the kind memory or registers, or no sl_port");
    }
    if (func->list.capacity && port->kind == PORT_REGISTERS) {
        build_error(p, "the list '%s' cannot be in registers", func->name);
        return build_hint(p, "make it a stream, or a buffer in memory");
    }
    if (port->kind == PORT_REGISTERS && !fits_register(p, func->name, func->types[0]))
        return false;
    if (port->is_packet && port->kind > PORT_STREAM) {
        build_error(p, "the option packet is for streams, and '%s' has the kind %s", func->name,
                    kind_names[port->kind]);
        return build_hint(p, "remove the option, or make it a stream");
    }
    return !port->has_channels || check_channels(p, func);
}

bool ports_finish(sl_pipeline *p)
{
    VEC_EACH(state, p->states) {
        if (!state->next) {
            diag_error(p->diag, state->where, "the state '%s' has no sl_next, so it would never change", state->name);
            return diag_hint(p->diag, "name the function that it holds in the next frame, as in sl_next(p, %s, f)",
                             state->name);
        }
        if (state->next->kind != FUNC_DEFINED)
            state->next = copy_of_next(p, state);
    }
    VEC_EACH(func, p->funcs)
        if (!check_port(p, func))
            return false;
    return sl_ok(p);
}
