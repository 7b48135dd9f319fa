/* Continuous inputs, whose reads before the start see the end of earlier frames.
 *
 * A window of registers that moves only with the input still holds that end when the next frame begins, so the frames
 * follow each other without a pause. Where that does not hold, a state keeps the end, and a statement puts it before
 * the next frame. */
#include "polyhedral/flatten/flattener.h"

static bool is_continuous(const struct statement *s)
{
    return s->kind == STATEMENT_INPUT && s->func->is_continuous;
}

void survey_histories(struct planner *pl, struct survey *survey)
{
    VEC_EACH(s, pl->statements)
        VEC_EACH(read, s->reads) {
            if (!is_continuous(read->source) || !read->count)
                continue;
            struct term *form = index_form(pl, s, read->args[read->count - 1]);
            struct history_plan *history = &survey->histories[read->source->func->id];
            struct range range;
            if (solver_range(pl->solver, form, statement_domain(pl, s, form->coords), &range))
                history->length = MAX(history->length, -(int64_t)range.lo);
            history->is_state |= read->count > 1 || has_tiles(pl);
        }
}

static const sl_func *history_func(struct planner *pl, const sl_func *input, int64_t length)
{
    sl_func *history = arena_copy(pl->arena, input, sizeof *input);
    sl_expr *extent = NEW(pl->arena, sl_expr);
    *extent = (sl_expr){.id = -1, .op = OP_CONST, .type = TYPE_INDEX, .value = (uint64_t)length};
    history->id += pl->algorithm->funcs.count;
    history->name = arena_format(pl->arena, "%s_history", input->name);
    history->identifier = arena_format(pl->arena, "%s_history", input->identifier);
    history->extents[input->rank - 1] = extent;
    history->extent_names[input->rank - 1] = NULL;
    history->port = (struct port_request){.has_channels = input->port.has_channels};
    history->is_continuous = false;
    history->next = (sl_func *)input;
    return history;
}

/* Moves the last dimension of a state's side so that it begins at `start`. */
static void move_side(struct planner *pl, struct statement *s, struct term *start)
{
    int d = s->rank - 1;
    struct dim *dim = &s->dims[d];
    s->port->lo[d] = dim->lo = start;
    s->port->hi[d] = dim->hi = index_add(pl->terms, dim->hi, start);
    dim->range = range_union(term_bounds(pl, NULL, dim->lo).range, term_bounds(pl, NULL, dim->hi).range);
    /* With lanes, positions begin at the port's first point, so that its first beat is full. Without lanes they are
     * counted from a fixed base, which keeps taps constant when the sizes change. */
    VEC_EACH(directive, pl->algorithm->directives)
        if (d == 0 && (directive.kind == DIRECTIVE_VECTORIZE || directive.kind == DIRECTIVE_UNROLL))
            dim->base = start;
}

static struct statement *join_history(struct flattener *fl, struct statement *input, int64_t length)
{
    struct planner *pl = fl->pl;
    struct terms *t = fl->t;
    int d = input->rank - 1;
    const sl_func *func = history_func(pl, input->func, length);
    struct statement *past = buffer_statement(fl, STATEMENT_INPUT, func);
    struct statement *next = buffer_statement(fl, STATEMENT_OUTPUT, func);
    struct statement *joined = statement_new(pl, STATEMENT_MAP, func, input->value_count, input->types);
    pair_ports(past, next);
    move_side(pl, past, index_const(t, -length));
    move_side(pl, next, index_plus(t, input->port->hi[d], 1 - length));
    next->name = arena_format(pl->arena, "%s_next", func->name);
    joined->name = arena_format(pl->arena, "%s_continued", input->name);
    joined->notes->is_kept = true;
    struct term *early[MAX_RANK];
    struct term *late[MAX_RANK];
    for (int i = 0; i <= d; i++) {
        statement_add_dim(pl, joined, input->dims[i].name, input->dims[i].func_dim);
        early[i] = late[i] = term_leaf(t, TERM_COORD, i);
    }
    joined->rank = input->rank;
    struct term *is_early = term_le(t, early[d], index_const(t, -1));
    early[d] = term_boundary(t, BOUNDARY_NONE, early[d], past->port->lo[d], past->port->hi[d]);
    late[d] = term_boundary(t, BOUNDARY_NONE, late[d], input->port->lo[d], input->port->hi[d]);
    joined->values = NEW_ARRAY(pl->arena, struct term *, input->value_count);
    for (int c = 0; c < input->value_count; c++)
        joined->values[c] = term_select(t, is_early, term_read(t, past, c, early), term_read(t, input, c, late));
    next->values = reads_here(fl, joined);
    return joined;
}

struct statement *continued_statement(struct flattener *fl, const sl_func *func)
{
    struct statement *input = source_statement(fl, func);
    if (!func->is_continuous || fl->pl->purpose != FOR_HARDWARE)
        return input;
    const struct history_plan *history = &fl->pl->survey->histories[func->id];
    if (!history->length || !history->is_state)
        return input;
    if (!fl->continued[func->id])
        fl->continued[func->id] = join_history(fl, input, history->length);
    return fl->continued[func->id];
}
