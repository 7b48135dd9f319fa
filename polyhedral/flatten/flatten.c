/* Turns the algorithm's functions into statements, on demand from the outputs.
 *
 * A read at a fixed index gets an instance of the function for that index. That is how colour channels and unrolled
 * reductions come to lie side by side. */
#include "polyhedral/flatten/flattener.h"

#include <string.h>

static int free_coordinates(const struct func_instance *instance, struct term *const *args, struct term **coords)
{
    int count = 0;
    for (int d = 0; d < instance->func->rank; d++)
        if (!instance->fixed[d])
            coords[count++] = args[d];
    return count;
}

void instance_point(struct flattener *fl, const struct func_instance *instance, struct term **point)
{
    for (int d = 0, next = 0; d < instance->func->rank; d++)
        point[d] = instance->fixed[d] ? instance->fixed[d] : term_leaf(fl->t, TERM_COORD, next++);
}

struct statement *instance_statement(struct flattener *fl, const struct func_instance *instance,
                                     enum statement_kind kind, const struct definition *definition)
{
    const sl_func *func = instance->func;
    struct statement *s = statement_new(fl->pl, kind, func, func->tuple_size, func->types);
    for (int d = 0; d < func->rank; d++) {
        int64_t at = 0;
        if (!instance->fixed[d])
            statement_add_dim(fl->pl, s, dimension_name(func, d), d)->channels =
                func->definitions.count > 1 ? arrival_of(fl, func)->channels[d] : 0;
        else if (term_is_number(instance->fixed[d], &at))
            s->name = arena_format(fl->pl->arena, "%s_%s%lld", s->name, at < 0 ? "m" : "", (long long)MAX(at, -at));
    }
    s->rank = s->dim_count;
    s->notes->may_be_refilled = may_be_refilled(fl, func);
    s->definition = definition;
    s->where = definition ? definition->where : func->where;
    return s;
}

struct term **reads_here(struct flattener *fl, struct statement *s)
{
    struct term **reads = NEW_ARRAY(fl->pl->arena, struct term *, s->value_count);
    for (int i = 0; i < s->value_count; i++)
        reads[i] = term_read_here(fl->t, s, i);
    return reads;
}

static bool is_read_here(struct flattener *fl, const struct term *term, int rank)
{
    return term->kind == TERM_READ && term->source->rank == rank &&
           term == term_read_here(fl->t, term->source, term->index);
}

static bool is_within_limits(const struct flattener *fl, const struct definition *definition)
{
    struct diag *diag = fl->pl->diag;
    if (fl->depth > LONGEST_CHAIN) {
        diag_error(diag, definition->where,
                   "this definition ends a chain of over %d functions and updates, or of fewer long ones",
                   LONGEST_CHAIN / (DEPTH_OF_A_READ + 1));
        return diag_hint(diag, "write repeated steps as an update over an sl_rdom, or run several frames");
    }
    if (fl->t->count > MOST_TERMS) {
        diag_error(diag, definition->where, "the design lays out more than %d operators", MOST_TERMS);
        return diag_hint(diag, "inline and unroll less: store functions, and leave reductions serial");
    }
    return true;
}

/* ---- Versions ---- */

static bool is_side_of_array(const struct flattener *fl, const sl_func *func, int d)
{
    const struct directive *array = directive_for(fl->pl, DIRECTIVE_SYSTOLIC, func);
    for (int i = 0; array && i < array->vars.count; i++)
        if (!array->vars.at[i].rvar && strcmp(array->vars.at[i].name, func->definitions.at[0]->var_names[d]) == 0)
            return true;
    return false;
}

/* Whether the function can be computed for one index of the dimension alone, and gains by it. */
static bool can_fix(struct flattener *fl, const sl_func *func, int count, int d)
{
    if (func->kind != FUNC_DEFINED)
        return d == 0 && channels_of(fl, func);
    if (fl->pl->purpose != FOR_CHECKING && (arrival_of(fl, func)->in_turn >> d & 1 || is_side_of_array(fl, func, d)))
        return false;
    if (fl->pl->survey->is_whole[func->id] || reuses_along(fl, func, d) ||
        (func->definitions.count == 1 && may_be_refilled(fl, func)))
        return false;
    for (int i = 1; i < count; i++)
        if (!classify_update(fl, func, func->definitions.at[i])->dims[d].can_fix)
            return false;
    return true;
}

static struct term **source_values(struct flattener *fl, const struct func_instance *instance)
{
    struct statement *source = continued_statement(fl, instance->func);
    int64_t channel = 0;
    if (instance->fixed[0] &&
        (!term_is_number(instance->fixed[0], &channel) || channel < 0 || channel >= source->value_count))
        channel = 0; /* outside its bounds, where the value is not used */
    return &reads_here(fl, source)[channel];
}

struct own_points {
    const struct func_instance *instance;
    struct statement *statement;
};

static struct term *read_earlier_point(struct scope *scope, const sl_expr *read, struct term **args)
{
    const struct own_points *own = scope->context;
    struct term *coords[MAX_RANK];
    free_coordinates(own->instance, args, coords);
    own->statement->is_recurrence = true;
    return term_read(scope->fl->t, own->statement, read->index, coords);
}

/* What is counted has a statement to itself, so that no reader computes it again. */
static struct term **pure_values(struct flattener *fl, const struct func_instance *instance)
{
    const sl_func *func = instance->func;
    const struct definition *pure = func->definitions.at[0];
    struct own_points own = {instance,
                             is_counted(fl, pure) ? instance_statement(fl, instance, STATEMENT_MAP, pure) : NULL};
    struct scope scope = {.fl = fl, .definition = pure, .self = func, .read_self = read_earlier_point, .context = &own};
    tally_list tallies = {0};
    instance_point(fl, instance, scope.vars);
    struct term **values = convert_bodies(&scope, func, NULL, term_truth(fl->t, true), &tallies);
    if (!own.statement)
        return values;
    own.statement->values = values;
    count_in(fl, instance, own.statement, tallies);
    return reads_here(fl, own.statement);
}

static struct term **stored_values(struct flattener *fl, const struct func_instance *instance);

static struct term **make_statement(struct flattener *fl, const struct func_instance *instance,
                                    const struct version *version)
{
    struct statement *s = instance_statement(fl, instance, STATEMENT_MAP, version->definition);
    s->values = arena_copy(fl->pl->arena, version->values, sizeof(struct term *) * (size_t)s->value_count);
    return reads_here(fl, s);
}

/* An index that is fixed in a dimension that must be computed whole: a statement picks that slice as it goes by, so
 * that only the slice is stored. */
static bool sample_values(struct flattener *fl, const struct func_instance *instance, struct version *version)
{
    const sl_func *func = instance->func;
    struct func_instance whole = *instance;
    bool is_sample = false;
    for (int d = 0; d < func->rank; d++)
        if (whole.fixed[d] && !can_fix(fl, func, (int)instance->count, d)) {
            whole.fixed[d] = NULL;
            is_sample = true;
        }
    if (!is_sample)
        return false;
    struct term *point[MAX_RANK];
    struct term *coords[MAX_RANK];
    instance_point(fl, instance, point);
    free_coordinates(&whole, point, coords);
    struct term **values = stored_values(fl, &whole);
    version->values = NEW_ARRAY(fl->pl->arena, struct term *, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++)
        version->values[i] = term_substitute(fl->t, values[i], coords);
    bool is_addressed = is_table(fl, func) || may_be_refilled(fl, func) || version_of(fl, &whole)->array ||
                        version_of(fl, &whole)->is_tuple_of_row || !(values[0]->uses & USES_STATEMENT);
    version->stored =
        is_addressed || fl->pl->purpose == FOR_CHECKING ? version->values : make_statement(fl, instance, version);
    return true;
}

struct version *version_of(struct flattener *fl, const struct func_instance *instance)
{
    void **slot = map_slot(fl->pl->arena, &fl->versions, instance, sizeof *instance);
    if (*slot)
        return *slot;
    struct version *version = *slot = NEW(fl->pl->arena, struct version);
    if (instance->count)
        version->definition = instance->func->definitions.at[instance->count - 1];
    if (sample_values(fl, instance, version))
        return version;
    if (instance->func->kind != FUNC_DEFINED)
        version->values = source_values(fl, instance);
    else if (instance->count == 1 || !is_within_limits(fl, version->definition))
        version->values = pure_values(fl, instance);
    else {
        fl->depth += DEPTH_OF_A_READ;
        version->values = apply_update(fl, instance, version);
        fl->depth -= DEPTH_OF_A_READ;
    }
    return version;
}

/* A directive that shapes the function's own loops needs it to have some. */
static bool is_kept(const struct flattener *fl, const sl_func *func)
{
    VEC_EACH(directive, fl->pl->algorithm->directives)
        if (directive.func == func && directive.kind != DIRECTIVE_INLINE && directive.kind != DIRECTIVE_SERIAL)
            return true;
    return false;
}

static struct term **stored_values(struct flattener *fl, const struct func_instance *instance)
{
    const sl_func *func = instance->func;
    struct version *version = version_of(fl, instance);
    if (version->stored)
        return version->stored;
    struct term *unused[MAX_RANK];
    int rank = free_coordinates(instance, instance->fixed, unused);
    bool is_copy = true;
    unsigned uses = 0;
    for (int i = 0; i < func->tuple_size; i++) {
        is_copy &= is_read_here(fl, version->values[i], rank) && version->values[i]->source->func == func;
        uses |= version->values[i]->uses;
    }
    const struct directive *inlined = directive_for(fl->pl, DIRECTIVE_INLINE, func);
    bool keep = is_kept(fl, func);
    bool is_provisional = !keep && may_be_refilled(fl, func);
    if (is_copy || !uses || (inlined && inlined->func == func) ||
        (!(uses & USES_STATEMENT) && !keep && !is_provisional))
        return version->stored = version->values;
    version->stored = make_statement(fl, instance, version);
    version->stored[0]->source->notes->is_kept = keep;
    version->stored[0]->source->notes->is_provisional = is_provisional;
    return version->stored;
}

/* ---- Reads ---- */

static struct func_instance instance_at(const sl_func *func, int count, struct term *const *args)
{
    struct func_instance instance = {.func = func, .count = count};
    for (int d = 0; d < func->rank; d++)
        instance.fixed[d] = term_is_invariant(args[d]) ? args[d] : NULL;
    return instance;
}

/* An input's channels lie side by side, and so do reductions over them, each of which must keep up with the input.
 * The dimension in which a read selects among such channels, or -1. */
static int chosen_channel(struct flattener *fl, const sl_func *func, int count, struct term *const *args)
{
    for (int d = 0; d < func->rank && count != 1 && count == func->definitions.count; d++)
        if (fl->pl->purpose != FOR_CHECKING && arrival_of(fl, func)->channels[d] && !term_is_number(args[d], NULL) &&
            can_fix(fl, func, count, d))
            return d;
    return -1;
}

typedef struct term *reader(struct flattener *fl, const sl_func *func, int count, struct term *const *args, int index);

static struct term *choose_channel(struct flattener *fl, const sl_func *func, int count, struct term *const *args,
                                   int index, reader *read)
{
    int dim = chosen_channel(fl, func, count, args);
    struct term *at[MAX_RANK];
    struct term *value = NULL;
    memcpy(at, args, sizeof(struct term *) * (size_t)func->rank);
    for (int c = arrival_of(fl, func)->channels[dim] - 1; c >= 0; c--) {
        at[dim] = index_const(fl->t, c);
        struct term *here = read(fl, func, count, at, index);
        value = value ? term_select(fl->t, term_eq(fl->t, args[dim], at[dim]), here, value) : here;
    }
    return value;
}

struct term *read_version(struct flattener *fl, const sl_func *func, int count, struct term *const *args, int index)
{
    if (chosen_channel(fl, func, count, args) >= 0)
        return choose_channel(fl, func, count, args, index, read_version);
    struct func_instance instance = instance_at(func, count, args);
    struct term *coords[MAX_RANK];
    free_coordinates(&instance, args, coords);
    struct term *value = stored_values(fl, &instance)[index];
    /* Stops at the first definition that is too large, since each reader up the chain would copy all of it. */
    return diag_ok(fl->pl->diag) ? term_substitute(fl->t, value, coords) : term_const(fl->t, value->type, 0);
}

static struct term *last_inside(struct flattener *fl, const sl_func *func, int d)
{
    return index_plus(fl->t, convert_extent(fl, func->boundary_extents[d]), -1);
}

/* Before the start of a continuous input's last dimension lie earlier frames, not a boundary. */
static struct term *first_inside(struct flattener *fl, const sl_func *func, int d)
{
    return index_const(fl->t, func->is_continuous && d == func->rank - 1 ? -FAR_AWAY : 0);
}

static void bring_inside(struct flattener *fl, const sl_func *func, enum boundary mode, struct term *const *args,
                         struct term **inside)
{
    struct term *zero = index_const(fl->t, 0);
    bool folds_back = mode != BOUNDARY_NONE && mode != BOUNDARY_CONSTANT && mode != BOUNDARY_REPEAT_EDGE;
    for (int d = 0; d < func->rank; d++) {
        struct term *at = args[d];
        struct term *first = first_inside(fl, func, d);
        inside[d] = term_boundary(fl->t, mode, at, folds_back ? zero : first, last_inside(fl, func, d));
        if (folds_back && first != zero)
            inside[d] = term_select(fl->t, term_le(fl->t, zero, at), inside[d], at);
    }
}

/* The read itself carries the boundary's constant, so that a window can put it in once for a whole row. */
static struct term *read_or_constant(struct flattener *fl, const sl_func *func, int count, struct term *const *args,
                                     int index)
{
    struct terms *t = fl->t;
    struct term *outside = term_const(t, func->types[index], func->boundary_value);
    struct term *zero = index_const(t, 0);
    int channel = chosen_channel(fl, func, count, args);
    if (channel >= 0) {
        struct term *value = choose_channel(fl, func, count, args, index, read_or_constant);
        return term_select(t, term_between(t, args[channel], zero, last_inside(fl, func, channel)), value, outside);
    }
    struct term *inside[MAX_RANK];
    bring_inside(fl, func, BOUNDARY_NONE, args, inside);
    struct func_instance instance = instance_at(func, count, inside);
    struct term *conditions[2] = {term_truth(t, true), term_truth(t, true)}; /* of the free and the fixed indices */
    for (int d = 0; d < func->rank; d++) {
        struct term **condition = &conditions[instance.fixed[d] != NULL];
        *condition =
            term_and(t, *condition, term_between(t, args[d], first_inside(fl, func, d), last_inside(fl, func, d)));
    }
    if (conditions[1] == term_truth(t, false))
        return outside;
    struct term *coords[MAX_RANK];
    int rank = free_coordinates(&instance, inside, coords);
    struct term *value = stored_values(fl, &instance)[index];
    if (!is_read_here(fl, value, rank))
        return term_select(t, term_and(t, conditions[0], conditions[1]), term_substitute(t, value, coords), outside);
    struct term prototype = *value;
    prototype.value = func->boundary_value;
    bring_inside(fl, func, BOUNDARY_CONSTANT, args, inside);
    free_coordinates(&instance, inside, coords);
    return term_select(t, conditions[1], term_like(t, &prototype, coords), outside);
}

/* The periodic extension at `point`, from dimension d on. A tile's footprint is a box, so in a tiled design what lies
 * before and after the function is read apart from what lies inside it. */
static struct term *periodic_value(struct flattener *fl, const struct func_instance *instance, struct term **point,
                                   int d, int index)
{
    enum { MOST_SPLIT_DIMENSIONS = 3 };
    struct terms *t = fl->t;
    const sl_func *func = instance->func;
    if (d >= func->rank)
        return read_version(fl, func, (int)instance->count, point, index);
    struct term *x = point[d];
    struct term *zero = index_const(t, 0);
    struct term *last = last_inside(fl, func, d);
    struct term *extent = index_plus(t, last, 1);
    struct term *pieces[] = {x, NULL, NULL};
    if (has_tiles(fl->pl) && x->kind == TERM_COORD && x->index < MOST_SPLIT_DIMENSIONS) {
        pieces[0] = term_boundary(t, BOUNDARY_NONE, x, zero, last);
        pieces[1] =
            index_add(t, term_boundary(t, BOUNDARY_NONE, x, index_const(t, -FAR_AWAY), index_const(t, -1)), extent);
        pieces[2] = index_sub(t, term_boundary(t, BOUNDARY_NONE, x, extent, index_const(t, FAR_AWAY)), extent);
    }
    struct term *value = NULL;
    for (int i = 0; i < COUNT_OF(pieces) && pieces[i]; i++) {
        point[d] = term_boundary(t, BOUNDARY_REPEAT_IMAGE, pieces[i], zero, last);
        struct term *piece = periodic_value(fl, instance, point, d + 1, index);
        value = value ? term_select(t, i == 1 ? term_le(t, x, index_const(t, -1)) : term_le(t, extent, x), piece, value)
                      : piece;
    }
    point[d] = x;
    return value;
}

/* A periodic read cannot stream. One statement makes it, and others read that through a window. */
static struct term *read_periodic(struct flattener *fl, const sl_func *func, int count, struct term *const *args,
                                  int index)
{
    struct func_instance instance = instance_at(func, count, args);
    void **slot = map_slot(fl->pl->arena, &fl->wrappers, &instance, sizeof instance);
    if (!*slot) {
        struct term *point[MAX_RANK];
        struct version version = {.values = NEW_ARRAY(fl->pl->arena, struct term *, func->tuple_size)};
        instance_point(fl, &instance, point);
        for (int i = 0; i < func->tuple_size; i++)
            version.values[i] = periodic_value(fl, &instance, point, 0, i);
        *slot = make_statement(fl, &instance, &version);
    }
    struct term *coords[MAX_RANK];
    free_coordinates(&instance, args, coords);
    return term_substitute(fl->t, ((struct term **)*slot)[index], coords);
}

static struct term *read_function(struct flattener *fl, const sl_func *func, struct term **args, int index)
{
    int count = func->definitions.count;
    unsigned uses = 0;
    for (int d = 0; d < func->rank && args[d]; d++)
        uses |= args[d]->uses;
    if (func->boundary == BOUNDARY_CONSTANT)
        return read_or_constant(fl, func, count, args, index);
    if (func->boundary == BOUNDARY_REPEAT_IMAGE && !is_table(fl, func) && !func->is_continuous && !(uses & USES_DATA))
        return read_periodic(fl, func, count, args, index);
    if (func->boundary != BOUNDARY_NONE)
        bring_inside(fl, func, func->boundary, args, args);
    return read_version(fl, func, count, args, index);
}

static struct term *read_stub(struct flattener *fl, const sl_expr *read, struct term **args)
{
    const sl_func *func = read->func;
    if (!fl->stubs[func->id])
        fl->stubs[func->id] = instance_statement(fl, &(struct func_instance){.func = func}, STATEMENT_INPUT, NULL);
    return term_read(fl->t, fl->stubs[func->id], read->index, args);
}

static struct term *convert_read(struct scope *scope, const sl_expr *e, struct term **args)
{
    if (scope->is_symbolic)
        return read_stub(scope->fl, e, args);
    if (e->func->is_inner)
        return read_inner(scope, e, args);
    if (e->func == scope->self)
        return scope->read_self(scope, e, args);
    struct term *read = read_function(scope->fl, e->func, args, e->index);
    if (read->kind == TERM_READ && !read->where.file && !is_read_here(scope->fl, read, read->count))
        read->where = scope->definition->where;
    return read;
}

static struct term *convert_node(struct scope *scope, const sl_expr *e)
{
    struct terms *t = scope->fl->t;
    struct term *args[MAX_RANK] = {0};
    for (int i = 0; i < e->arg_count; i++) {
        args[i] = convert(scope, e->args[i]);
        /* Where the condition is a constant, the branch that is not taken would make statements that nothing
         * reads. */
        if (e->op == OP_SELECT && args[0]->kind == TERM_CONST)
            return convert(scope, e->args[args[0]->value ? 1 : 2]);
    }
    switch (e->op) {
    case OP_CONST:
        return term_const(t, e->type, e->value);
    case OP_VAR:
        return scope->vars[e->index];
    case OP_RVAR: {
        int at = 0;
        while (scope->definition->rvars.at[at] != e->rvar)
            at++;
        return scope->rvars[at];
    }
    case OP_SCALAR:
        return term_scalar(t, e->scalar);
    case OP_READ:
        return convert_read(scope, e, args);
    default:
        return term_op(t, e->op, e->type, args[0], args[1], args[2]);
    }
}

struct term *convert(struct scope *scope, const sl_expr *e)
{
    void **slot = map_slot(scope->fl->pl->arena, &scope->done, &e->id, sizeof e->id);
    if (*slot)
        return *slot;
    int depth = e->op == OP_READ ? DEPTH_OF_A_READ : 1;
    scope->fl->depth += depth;
    *slot = !scope->definition->values || is_within_limits(scope->fl, scope->definition)
                ? convert_node(scope, e)
                : term_const(scope->fl->t, e->type, 0);
    scope->fl->depth -= depth;
    return *slot;
}

struct term *convert_extent(struct flattener *fl, const sl_expr *e)
{
    const struct definition none = {0};
    return convert(&(struct scope){.fl = fl, .definition = &none}, e);
}

/* Sizes are within their limits, and leave no buffer or boundary empty. */
static struct term *sizes_context(struct flattener *fl)
{
    struct terms *t = fl->t;
    struct term *context = term_truth(t, true);
    VEC_EACH(scalar, fl->pl->algorithm->scalars)
        if (scalar->is_size)
            context = term_and(t, context,
                               term_between(t, term_scalar(t, scalar), index_const(t, scalar->least),
                                            index_const(t, (int64_t)scalar->reset)));
    struct expr_order extents = sized_extents(fl->pl->algorithm);
    VEC_EACH(extent, extents)
        context = term_and(t, context, term_le(t, index_const(t, 1), convert_extent(fl, extent)));
    return context;
}

bool flatten(struct planner *pl)
{
    const sl_pipeline *p = pl->algorithm;
    struct flattener fl = {.pl = pl,
                           .t = pl->terms,
                           .sources = NEW_ARRAY(pl->arena, struct statement *, p->funcs.count),
                           .continued = NEW_ARRAY(pl->arena, struct statement *, p->funcs.count),
                           .arrivals = NEW_ARRAY(pl->arena, struct arrival *, p->funcs.count),
                           .stubs = NEW_ARRAY(pl->arena, struct statement *, p->funcs.count)};
    pl->sizes_context = sizes_context(&fl);
    solver_set_context(pl->solver, pl->sizes_context);
    find_watched(&fl);
    find_origins(&fl);
    flatten_ports(&fl);
    statements_sort(pl);
    return diag_ok(pl->diag);
}
