/* Builds the algorithm of an execution through the builder API. */
#include "dsl/builder/builder.h"
#include "frontends/c/reading.h"

#include <string.h>

struct emitter {
    struct c_reading *reading;
    struct formulas *f;
    sl_pipeline *p;
    struct map exprs;   /* by formula and type */
    struct map scalars; /* by outside */
    struct map names;
    struct location where; /* of the present statement */
};

static sl_pipeline *at(struct emitter *e, struct location where)
{
    return sl_at(e->p, where.file, where.line);
}

/* ---- Expressions ---- */

static sl_expr *emit(struct emitter *e, struct formula *formula, sl_type type);

static sl_expr *constant(sl_pipeline *p, sl_type type, datum value)
{
    if (type.kind == SL_FLOAT)
        return algorithm_constant(p, type, value);
    return sl_cast(p, type, type.kind == SL_INT ? sl_int(p, (int64_t)value) : sl_uint(p, value));
}

static sl_expr *integer(sl_pipeline *p, sl_type type, wide value)
{
    return constant(p, type, value_wrap(type, value));
}

/* The positive parts come first, so that the others are subtracted. */
static sl_expr *emit_sum(struct emitter *e, const struct formula *formula, sl_type type)
{
    sl_pipeline *p = e->p;
    sl_expr *sum = NULL;
    wide rest = formula->value;
    for (int sign = 1; sign >= -1; sign -= 2) {
        if (!sum && sign < 0) {
            sum = integer(p, type, rest);
            rest = 0;
        }
        for (int i = 0; i < formula->count; i++) {
            wide factor = sign * formula->coefficients[i];
            if (factor < 0)
                continue;
            sl_expr *part = emit(e, formula->args[i], type);
            part = factor == 1 ? part : sl_mul(p, part, integer(p, type, factor));
            sum = !sum ? part : sign > 0 ? sl_add(p, sum, part) : sl_sub(p, sum, part);
        }
    }
    return !rest ? sum : rest > 0 ? sl_add(p, sum, integer(p, type, rest)) : sl_sub(p, sum, integer(p, type, -rest));
}

static void emit_indices(struct emitter *e, const struct access *access, sl_expr **indices)
{
    VEC_EACH(index, access->indices)
        indices[index_at] = emit(e, index, TYPE_INDEX);
}

static sl_expr *emit_operation(struct emitter *e, const struct formula *formula)
{
    static sl_expr *(*const unary[OP_COUNT])(sl_pipeline *, sl_expr *) = {
        [OP_NEG] = sl_neg,     [OP_NOT] = sl_bit_not, [OP_ABS] = sl_abs,     [OP_SQRT] = sl_sqrt,
        [OP_FLOOR] = sl_floor, [OP_CEIL] = sl_ceil,   [OP_ROUND] = sl_round, [OP_POPCOUNT] = sl_popcount,
        [OP_CLZ] = sl_clz,     [OP_EXP] = sl_exp,     [OP_LOG] = sl_log,     [OP_SIN] = sl_sin,
        [OP_COS] = sl_cos,     [OP_TANH] = sl_tanh};
    static sl_expr *(*const binary[OP_COUNT])(sl_pipeline *, sl_expr *, sl_expr *) = {
        [OP_POW] = sl_pow,     [OP_ADD] = sl_add, [OP_SUB] = sl_sub, [OP_MUL] = sl_mul,     [OP_DIV] = sl_div,
        [OP_MOD] = sl_mod,     [OP_MIN] = sl_min, [OP_MAX] = sl_max, [OP_AND] = sl_bit_and, [OP_OR] = sl_bit_or,
        [OP_XOR] = sl_bit_xor, [OP_SHL] = sl_shl, [OP_SHR] = sl_shr, [OP_EQ] = sl_eq,       [OP_NE] = sl_ne,
        [OP_LT] = sl_lt,       [OP_LE] = sl_le};
    struct formula **args = formula->args;
    if (formula_is_wrap(formula))
        return emit(e, args[0], formula->type);
    sl_expr *a = emit(e, args[0], formula->op == OP_SELECT ? TYPE_BOOL : formula->operand_type);
    if (formula->count == 1)
        return unary[formula->op] ? unary[formula->op](e->p, a) : sl_cast(e->p, formula->type, a);
    if (formula->op == OP_SELECT) {
        sl_expr *chosen = emit(e, args[1], formula->type);
        return sl_select(e->p, a, chosen, emit(e, args[2], formula->type));
    }
    bool is_shift = formula->op == OP_SHL || formula->op == OP_SHR;
    sl_expr *result = binary[formula->op](e->p, a, emit(e, args[1], is_shift ? args[1]->type : formula->operand_type));
    const struct node *source = formula->owner;
    if (source) {
        algorithm_quote(at(e, source->where), result, node_text(e->f->arena, e->reading->file, source));
        at(e, e->where);
    }
    return result;
}

/* The value in some type that holds it, or modulo 2^32 in an i32 if that is all that is wanted. */
static sl_expr *emit_value(struct emitter *e, struct formula *formula, sl_type wanted)
{
    sl_type ring = wanted.bits <= TYPE_INDEX.bits ? TYPE_INDEX : formula->type;
    switch (formula->kind) {
    case FORMULA_INTEGER:
        return integer(e->p, wanted, formula->value);
    case FORMULA_REAL:
        return constant(e->p, formula->type, value_wrap(formula->type, formula->value));
    case FORMULA_SIZE:
    case FORMULA_PARAMETER:
        return map_get(&e->scalars, &formula->owner, sizeof formula->owner);
    case FORMULA_COUNTER:
        return ((const struct counter *)formula->owner)->expr;
    case FORMULA_READ: {
        const struct access *access = formula->owner;
        sl_expr *indices[MAX_RANK];
        emit_indices(e, access, indices);
        return sl_read(e->p, access->object->func, access->indices.count, indices);
    }
    case FORMULA_SUM:
        return emit_sum(e, formula, ring);
    case FORMULA_PRODUCT: {
        sl_expr *product = emit(e, formula->args[0], ring);
        for (int i = 1; i < formula->count; i++)
            product = sl_mul(e->p, product, emit(e, formula->args[i], ring));
        return product;
    }
    case FORMULA_OPERATION:
        return emit_operation(e, formula);
    default:
        diag_internal(e->p->diag, "a formula of kind %d is left in plain C's statements", formula->kind);
        return NULL;
    }
}

/* The planner reads a select on a comparison, and no cast of one. */
static sl_expr *emit(struct emitter *e, struct formula *formula, sl_type type)
{
    const int key[] = {formula->id, type.kind, type.bits};
    void **slot = map_slot(e->f->arena, &e->exprs, key, sizeof key);
    if (*slot || !sl_ok(e->p))
        return *slot;
    if (formula_is_static(formula) && type_equal(formula->type, TYPE_BOOL) && type.bits > 1)
        return *slot = sl_select(e->p, emit(e, formula, TYPE_BOOL), integer(e->p, type, 1), integer(e->p, type, 0));
    return *slot = sl_cast(e->p, type, emit_value(e, formula, type));
}

/* ---- Statements ---- */

static void emit_statements(struct emitter *e, statement_list statements);

static sl_type stored_type(const struct object *object)
{
    return object->element->kind == CTYPE_POINTER ? TYPE_INDEX : object->element->number;
}

static void emit_assignment(struct emitter *e, const struct statement *assignment)
{
    const struct access *target = assignment->target;
    sl_expr *indices[MAX_RANK];
    emit_indices(e, target, indices);
    sl_expr *value = emit(e, assignment->value, stored_type(target->object));
    if (assignment->source->end && assignment->source->kind != NODE_LOOP && assignment->source->kind != NODE_IF)
        algorithm_quote_assignment(e->p, node_text(e->f->arena, e->reading->file, assignment->source));
    sl_assign(e->p, target->object->func, target->indices.count, indices, value);
}

/* What is static of a conjunction gets a guard of its own, which the planner can read. Returns how many it opened. */
static int open_guards(struct emitter *e, struct formula *condition)
{
    if (formula_is_operation(condition, OP_SELECT) && formula_is(condition->args[2], 0) && condition->is_data) {
        int count = open_guards(e, condition->args[0]);
        return count + open_guards(e, condition->args[1]);
    }
    sl_begin_guard(e->p, emit(e, condition, TYPE_BOOL));
    return 1;
}

static void emit_statement(struct emitter *e, const struct statement *statement)
{
    sl_pipeline *p = at(e, e->where = statement->source->where);
    struct counter *counter = statement->counter;
    statement_list body = statement->body, otherwise = statement->otherwise;
    int opened = 1;
    if (statement->kind == BLOCK_ASSIGNMENT) {
        emit_assignment(e, statement);
        return;
    }
    if (statement->kind == BLOCK_LOOP) {
        sl_expr *min = emit(e, counter->min, TYPE_INDEX);
        counter->expr = sl_begin_loop(p, name_for_builder(e->f->arena, NULL, counter->name),
                                      counter->label ? name_for_builder(e->f->arena, NULL, counter->label) : NULL, min,
                                      emit(e, counter->extent, TYPE_INDEX));
        if (statement->value)
            algorithm_end_loop_by(p, ((const struct access *)statement->value->owner)->object->func);
    } else if (statement->kind == BLOCK_CHOICE) {
        sl_begin_approx(p);
    } else if (body.count && otherwise.count) {
        sl_begin_guard(p, emit(e, statement->value, TYPE_BOOL));
    } else {
        opened = open_guards(e, body.count ? statement->value : formula_not(e->f, statement->value));
        body = body.count ? body : otherwise;
        otherwise.count = 0;
    }
    emit_statements(e, body);
    while (opened-- > 0)
        sl_end(p);
    if (otherwise.count) {
        sl_begin_otherwise(p);
        emit_statements(e, otherwise);
        sl_end(p);
    }
}

static void emit_statements(struct emitter *e, statement_list statements)
{
    VEC_EACH(statement, statements)
        emit_statement(e, statement);
}

/* ---- Declarations ---- */

static void declare_scalar(struct emitter *e, struct argument *scalar)
{
    const struct outside *outside = scalar->outside;
    sl_pipeline *p = at(e, outside->variable->where);
    uint64_t reset = reset_value(scalar);
    sl_expr *value = outside->is_size
                         ? sl_new_count(p, scalar->c.name, (int)outside->range.lo, (int)outside->range.hi, (int)reset)
                         : sl_new_param(p, scalar->c.name, outside->type, constant(p, outside->type, reset));
    *map_slot(e->f->arena, &e->scalars, &outside, sizeof outside) = value;
    scalar->c.scalar = value ? p->scalars.at[p->scalars.count - 1] : NULL;
}

/* No array of the algorithm's is empty, though one behind a pointer may be. Returns the rank. */
static int emit_extents(struct emitter *e, const struct object *object, sl_expr **extents)
{
    struct formulas *f = e->f;
    const struct shape *shape = object->shape;
    if (shape->extents.count > MAX_RANK) {
        diag_error(e->p->diag, object->where, "'%s' has more than %d dimensions", object->name, MAX_RANK);
        return 0;
    }
    VEC_EACH(exact, shape->extents) {
        struct formula *extent = as_plain_extent(f, formulas_maximum(f, exact));
        if (object->kind == OBJECT_BUFFER && extent != exact &&
            (shape->is_declared || exact_at + 1 < shape->extents.count)) {
            diag_error(e->p->diag, object->where, "an extent of '%s' is not a simple expression of sizes",
                       object->name);
            diag_hint(e->p->diag, "use + - * and division by a constant, or pass the extent as a parameter of its own");
        }
        bool may_be_empty = object->kind != OBJECT_BUFFER || !shape->is_declared;
        extents[exact_at] =
            emit(e, may_be_empty ? formula_exact(f, OP_MAX, extent, formula_integer(f, 1)) : extent, TYPE_INDEX);
    }
    return shape->extents.count;
}

static void declare_buffer(struct emitter *e, struct argument *buffer)
{
    struct object *object = buffer->outside->object;
    sl_pipeline *p = at(e, buffer->outside->variable->where);
    sl_expr *extents[MAX_RANK] = {sl_int(p, 1)};
    int rank = object ? emit_extents(e, object, extents) : 1;
    buffer->c.buffer = sl_new_input(p, buffer->c.name, buffer->c.type, rank, extents);
    buffer->c.has_any_shape = !object || !object->shape->is_declared;
    if (object)
        object->func = buffer->c.buffer;
}

static void declare_local(struct emitter *e, struct object *object)
{
    sl_pipeline *p = at(e, object->where);
    const char *name = object->is_output ? C_RESULT_NAME : name_for_builder(p->arena, &e->names, object->name);
    sl_expr *extents[MAX_RANK];
    int rank = emit_extents(e, object, extents);
    sl_type type = stored_type(object);
    if (object->kind != OBJECT_TABLE) {
        object->func = sl_new_array(p, name, type, rank, extents);
        if (object->func)
            object->func->is_static = object->is_static;
        return;
    }
    int64_t count = 1;
    VEC_EACH(extent, object->extents)
        count *= (int64_t)extent->value;
    struct array table = {type, 1, {count}, .data = arena_alloc(e->f->arena, (size_t)(count * type_bytes(type)))};
    for (int64_t i = 0; i < count; i++)
        array_set(&table, i, object->table[i]);
    object->func =
        sl_new_table(p, name, type, (sl_data){table.data, type.kind, (size_t)type_bytes(type), 0}, rank, extents);
}

/* Registers take the order of their declarations, and extents need their sizes first. */
static void declare_all(struct emitter *e)
{
    const struct c_function *function = e->reading->function;
    name_for_builder(e->f->arena, &e->names, C_RESULT_NAME);
    VEC_EACH(argument, function->arguments) {
        *map_slot(e->f->arena, &e->names, argument->name, strlen(argument->name)) = e;
        if (!argument->is_buffer)
            declare_scalar(e, argument_of(argument));
    }
    VEC_EACH(argument, function->arguments)
        if (argument->is_buffer)
            declare_buffer(e, argument_of(argument));
    VEC_EACH(object, e->reading->execution->objects)
        if (object->kind != OBJECT_BUFFER)
            declare_local(e, object);
}

/* At small sizes, every assignment to a buffer may be out of reach. It is an output all the same. */
static void keep_outputs(struct emitter *e)
{
    VEC_EACH(argument, e->reading->function->arguments) {
        if (!sl_ok(e->p) || !argument->is_written || argument->buffer->result)
            continue;
        sl_pipeline *p = at(e, argument->buffer->where);
        sl_expr *indices[MAX_RANK], *counter = sl_begin_loop(p, "never", NULL, sl_int(p, 0), sl_int(p, 0));
        for (int d = 0; d < argument->buffer->rank; d++)
            indices[d] = counter;
        sl_assign(p, argument->buffer, argument->buffer->rank, indices, constant(p, argument->type, 0));
        sl_end(p);
    }
    VEC_EACH(object, e->reading->execution->objects) {
        if (!object->is_output)
            continue;
        sl_set_output(at(e, object->where), object->func, 0, NULL);
        sl_set_port(e->p, object->func, SL_REGISTERS, 0);
    }
}

/* ---- #pragma sluice ---- */

/* Its items are split by commas or semicolons. */
static void emit_pragma(struct emitter *e, const struct pragma *pragma, bool takes_directives)
{
    sl_pipeline *p = at(e, pragma->where);
    for (const char *item = pragma->text, *end; *(item += strspn(item, " \t,;")); item = end) {
        int depth = 0;
        for (end = item; *end && !(depth <= 0 && end > item && strchr("),;", end[-1])); end++)
            depth += (*end == '(') - (*end == ')');
        const char *open = item + strlen("port");
        bool is_port =
            strncmp(item, "port", strlen("port")) == 0 && *(open += strspn(open, " \t")) == '(' && end[-1] == ')';
        if (is_port)
            sl_parse(p, "port", arena_format(p->arena, "%.*s", (int)(end - open - 2), open + 1));
        else if (takes_directives)
            sl_parse(p, "schedule", arena_format(p->arena, "%.*s", (int)(end - item), item));
    }
}

sl_pipeline *emit_algorithm(struct c_reading *reading, const char *schedule, struct location schedule_at)
{
    const struct c_function *function = reading->function;
    sl_pipeline *p =
        algorithm_new(reading->arena, reading->diag, name_for_builder(reading->arena, NULL, function->name));
    struct emitter e = {.reading = reading, .f = reading->execution->formulas, .p = p};
    p->where = function->where;
    p->has_c_indices = true;
    e.f->facts = NULL;
    declare_all(&e);
    emit_statements(&e, reading->execution->statements);
    VEC_EACH(object, reading->execution->objects)
        if (sl_ok(p) && object->serial && !object->is_static && object->scope && object->scope->expr)
            object->func->scope = object->scope->expr->rvar;
    keep_outputs(&e);
    /* A directive may name what the sizes or the constants have done away with. */
    VEC_EACH(name, reading->lessons.loop_names)
        VEC_PUSH(p->arena, p->dropped_loops, name);
    VEC_EACH(pragma, reading->file->pragmas)
        if (pragma.kind == PRAGMA_SLUICE)
            emit_pragma(&e, &pragma, !schedule);
    return algorithm_finish(p) && (!schedule || algorithm_reschedule(p, schedule, schedule_at)) ? p : NULL;
}
