/* The statements at an algorithm's edge: inputs, tables, outputs and the two sides of a state. */
#include "polyhedral/flatten/flattener.h"

/* A larger state goes to external memory, unless sl_port says where it lives. */
enum { LARGEST_STATE_ON_CHIP = 1 << 20 };
/* Software moves one element at a time, in several clocks. */
enum { MOST_IN_REGISTERS = 1 << 16 };

const char *dimension_name(const sl_func *func, int d)
{
    static const char *const USUAL[] = {"c", "x", "y", "z"};
    if (func->kind == FUNC_DEFINED)
        return func->definitions.at[0]->var_names[d];
    int at = func_channels(func) ? d : d + 1;
    return at < COUNT_OF(USUAL) ? USUAL[at] : NULL;
}

bool is_table(const struct flattener *fl, const sl_func *func)
{
    return func->kind == FUNC_TABLE || gathered_bytes(fl->pl, func);
}

int channels_of(const struct flattener *fl, const sl_func *func)
{
    return fl->pl->purpose == FOR_CHECKING || is_table(fl, func) ? 0 : func_channels(func);
}

static double elements_of(const struct statement *s)
{
    double elements = s->value_count;
    for (int d = 0; d < s->rank; d++)
        elements *= (double)s->dims[d].range.hi + 1;
    return elements;
}

static enum port_kind port_kind_of(struct planner *pl, const struct statement *s)
{
    const sl_func *func = s->func;
    if (func->port.kind != PORT_DEFAULT)
        return func->port.kind;
    if (has_tiles(pl))
        return PORT_MEMORY;
    if (!func->next)
        return PORT_STREAM;
    double bits = elements_of(s) * func->types[0].bits;
    return bits > (double)MIN(LARGEST_STATE_ON_CHIP, pl->options.memory_bits / 4) ? PORT_MEMORY : PORT_DEFAULT;
}

static void add_port(struct planner *pl, struct statement *s)
{
    enum port_kind kind = port_kind_of(pl, s);
    if (kind == PORT_REGISTERS && pl->purpose != FOR_CHECKING && elements_of(s) > MOST_IN_REGISTERS) {
        diag_error(pl->diag, s->func->port.where,
                   "'%s' cannot be in registers: it has %.0f elements, and the limit is %d", s->func->name,
                   elements_of(s), MOST_IN_REGISTERS);
        diag_hint(pl->diag, "make it a stream, or a buffer in memory, as in sl_port(p, %s, memory)", s->func->name);
    }
    s->port = NEW(pl->arena, struct plan_port);
    *s->port = (struct plan_port){.id = pl->plan->ports.count,
                                  .name = s->func->name,
                                  .func = s->func,
                                  .is_output = s->kind == STATEMENT_OUTPUT,
                                  .in_memory = has_tiles(pl) && kind == PORT_MEMORY && !s->func->list.capacity,
                                  .kind = kind,
                                  .type = s->types[0],
                                  .channels = s->value_count,
                                  .rank = s->rank,
                                  .lanes = 1};
    for (int d = 0; d < s->rank; d++) {
        s->port->lo[d] = s->dims[d].lo;
        s->port->hi[d] = s->dims[d].hi;
        s->port->extents[d] = (int64_t)s->dims[d].range.hi + 1;
    }
    VEC_PUSH(pl->arena, pl->plan->ports, s->port);
}

struct statement *buffer_statement(struct flattener *fl, enum statement_kind kind, const sl_func *func)
{
    struct planner *pl = fl->pl;
    int channels = channels_of(fl, func);
    sl_type *types = NEW_ARRAY(pl->arena, sl_type, MAX(channels, 1));
    for (int c = 0; c < MAX(channels, 1); c++)
        types[c] = func->types[0];
    struct statement *s = statement_new(pl, kind, func, MAX(channels, 1), types);
    for (int d = channels ? 1 : 0; d < func->rank; d++) {
        struct dim *dim = statement_add_dim(pl, s, dimension_name(func, d), d);
        dim->lo = index_const(fl->t, 0);
        dim->hi = index_plus(fl->t, convert_extent(fl, func->extents[d]), -1);
        dim->range = (struct range){0, term_bounds(pl, NULL, dim->hi).range.hi};
    }
    s->rank = s->dim_count;
    s->cache_bytes = gathered_bytes(pl, func);
    if (s->cache_bytes)
        add_gathered_port(pl, func);
    else if (kind != STATEMENT_TABLE)
        add_port(pl, s);
    bool follows_tiles = kind == STATEMENT_INPUT && s->port->in_memory;
    s->notes->preset = follows_tiles ? 0 : UINT32_MAX;
    /* A stream is consumed whether or not anything reads it. */
    if (kind != STATEMENT_TABLE && !follows_tiles)
        VEC_PUSH(pl->arena, pl->roots, s);
    return s;
}

struct statement *source_statement(struct flattener *fl, const sl_func *func)
{
    if (!fl->sources[func->id])
        fl->sources[func->id] = buffer_statement(fl, is_table(fl, func) ? STATEMENT_TABLE : STATEMENT_INPUT, func);
    return fl->sources[func->id];
}

void pair_ports(struct statement *input, struct statement *output)
{
    input->port->partner = output->port;
    output->port->partner = input->port;
}

/* `buffer` takes the values of `func`: it is that function, or a state whose next value that is. */
static struct statement *output_statement(struct flattener *fl, const sl_func *buffer, const sl_func *func)
{
    struct statement *s = buffer_statement(fl, STATEMENT_OUTPUT, buffer);
    struct func_instance instance = {.func = func};
    s->func = func;
    for (int d = 0; d < s->rank; d++)
        s->dims[d].name = dimension_name(func, s->dims[d].func_dim);
    s->values = NEW_ARRAY(fl->pl->arena, struct term *, s->value_count);
    for (int c = 0; c < s->value_count; c++) {
        struct term *point[MAX_RANK] = {0};
        instance.fixed[0] = channels_of(fl, buffer) ? index_const(fl->t, c) : NULL;
        instance_point(fl, &instance, point);
        s->values[c] = read_version(fl, func, func->definitions.count, point, 0);
    }
    return s;
}

void flatten_ports(struct flattener *fl)
{
    const sl_pipeline *p = fl->pl->algorithm;
    VEC_EACH(input, p->inputs)
        source_statement(fl, input);
    VEC_EACH(output, p->outputs)
        output_statement(fl, output, output);
    VEC_EACH(state, p->states) {
        struct statement *past = source_statement(fl, state);
        struct statement *next = output_statement(fl, state, state->next);
        next->name = arena_format(fl->pl->arena, "%s_next", state->name);
        pair_ports(past, next);
    }
}
