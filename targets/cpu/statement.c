/* The statement inside a definition's loops: its reads, its temporaries and its writes.
 *
 * Regions come from interval arithmetic, so the loops may visit points that no output depends on. An index is clamped
 * unless bounds show that it stays inside its array; that changes only such points. */
#include "targets/cpu/printer.h"

#include <ctype.h>
#include <string.h>

enum { SHORT_CODE = 16, LONG_CODE = 64 };

void cpu_line(struct cpu_printer *c, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_format(&c->body, "%*s%s\n", 4 * c->indent, "", arena_vformat(c->arena, format, arguments));
    va_end(arguments);
}

/* The kernel's names get prefixes, which keep them apart from C's and from each other. */
const char *cpu_storage_name(const struct cpu_printer *c, const sl_func *func, int element)
{
    if (func->tuple_size == 1)
        return arena_format(c->arena, "f_%s", func->identifier);
    return arena_format(c->arena, "f%d_%s", element, func->identifier);
}

const char *cpu_var_name(const struct cpu_printer *c, const struct definition *definition, int dim)
{
    const char *name = definition->var_names[dim];
    if (isalpha((unsigned char)name[0]) && !name[1])
        return name;
    return strchr(name, '[') ? arena_format(c->arena, "v%d", dim) : arena_format(c->arena, "v_%s", name);
}

const char *cpu_arguments(const struct cpu_printer *c, const sl_func *func)
{
    struct text text = {.arena = c->arena};
    VEC_EACH(array, c->funcs[func->id].arrays)
        for (int i = 0; i < array->tuple_size; i++)
            text_format(&text, ", %s", cpu_storage_name(c, array, i));
    VEC_EACH(parameter, c->funcs[func->id].parameters)
        text_format(&text, ", p_%s", parameter->identifier);
    return text_string(&text);
}

struct code cpu_temporary(struct cpu_printer *c, sl_type type, struct code code)
{
    const char *name = arena_format(c->arena, "t%d", c->temporaries++);
    cpu_line(c, "const %s %s = %s;", cpu_type(type), name, code.text);
    return (struct code){.text = name, .bounds = code.bounds};
}

/* ---- Indices ---- */

struct range cpu_span(const struct box *box, int dim)
{
    return (struct range){box->min[dim], box->min[dim] + box->extent[dim] - 1};
}

static struct code clamped(struct cpu_printer *c, struct code index, struct range limits)
{
    struct range range = index.bounds.range;
    if (range.lo >= limits.lo && range.hi <= limits.hi)
        return index;
    const char *text = arena_format(c->arena, "%s(%s, %lld, %lld)", cpu_helper(c, "clamp", TYPE_ADDRESS), index.text,
                                    (long long)limits.lo, (long long)limits.hi);
    range = (struct range){MAX(MIN(range.lo, limits.hi), limits.lo), MAX(MIN(range.hi, limits.hi), limits.lo)};
    return (struct code){.text = text, .bounds = bounds_of_range(range)};
}

void cpu_require_inside(struct cpu_printer *c, struct text *condition, struct code index, struct range limits)
{
    const char *operand = cpu_operand(c->arena, index);
    if (index.bounds.range.lo < limits.lo)
        text_format(condition, "%s(%s >= %lld)", condition->length ? " & " : "", operand, (long long)limits.lo);
    if (index.bounds.range.hi > limits.hi)
        text_format(condition, "%s(%s <= %lld)", condition->length ? " & " : "", operand, (long long)limits.hi);
}

/* The coordinate that a read sees. Before its start, a continuous input's array holds its past. */
static struct code bounded(struct cpu_printer *c, const sl_func *func, int dim, struct code index,
                           struct text *is_inside)
{
    int64_t extent = extent_value(func->boundary_extents[dim], c->scalars);
    struct range range = index.bounds.range;
    wide start = func->is_continuous && dim == func->rank - 1 ? MIN(range.lo, 0) : 0;
    struct range limits = {start, MAX(extent - 1, 0)};
    if (func->boundary == BOUNDARY_CONSTANT)
        cpu_require_inside(c, is_inside, index, (struct range){start, extent - 1});
    bool stays_inside = range.lo >= start && range.hi < extent;
    if (stays_inside || extent <= 1 || func->boundary == BOUNDARY_CONSTANT || func->boundary == BOUNDARY_REPEAT_EDGE)
        return clamped(c, index, limits);
    const char *helper = cpu_helper(c, boundary_name(func->boundary), TYPE_ADDRESS);
    const char *operand = cpu_operand(c->arena, index);
    const char *text = arena_format(c->arena, "%s(%s, %lld)", helper, index.text, (long long)extent);
    return (struct code){.text = start ? arena_format(c->arena, "(%s < 0 ? %s : %s)", operand, operand, text) : text,
                         .bounds = bounds_of_range(limits)};
}

const char *cpu_element(struct cpu_printer *c, const sl_func *func, int element, const struct code *indices)
{
    const struct box *box = &c->funcs[func->id].box;
    struct text text = {.arena = c->arena};
    text_format(&text, "%s%s", cpu_storage_name(c, func, element), func->rank ? "" : "[0]");
    for (int d = func->rank - 1; d >= 0; d--) {
        long long min = box->min[d];
        if (min == 0)
            text_format(&text, "[%s]", indices[d].text);
        else
            text_format(&text, "[%s %c %lld]", cpu_operand(c->arena, indices[d]), min < 0 ? '+' : '-', MAX(min, -min));
    }
    return text.data;
}

/* ---- Expressions ---- */

static const char *fetch(struct cpu_printer *c, const sl_expr *read, struct code *indices)
{
    const sl_func *func = read->func;
    const struct cpu_func *source = &c->funcs[func->id];
    if (c->p->blocks.count && (c->is_certain[read->id] || func->rank == 0))
        return cpu_element(c, func, 0, indices);
    if (!source->is_stored && func == c->func)
        return cpu_storage_name(c, func, read->index);
    const struct box *box = source->is_stored ? &source->box : &c->regions[func->id].boxes[0];
    for (int d = 0; d < func->rank; d++) {
        if (box->extent[d] <= 0)
            return "0";
        indices[d] = clamped(c, indices[d], cpu_span(box, d));
    }
    if (source->is_stored)
        return cpu_element(c, func, read->index, indices);
    struct text arguments = {.arena = c->arena};
    for (int d = 0; d < func->rank; d++)
        text_format(&arguments, ", %s", indices[d].text);
    text_format(&arguments, "%s", cpu_arguments(c, func));
    return arena_format(c->arena, "at_%s(%s)%s", func->identifier, arguments.length ? arguments.data + 2 : "",
                        func->tuple_size > 1 ? arena_format(c->arena, ".e%d", read->index) : "");
}

static bool is_shared(const struct cpu_printer *c, const sl_expr *e)
{
    return e->op == OP_READ && e->func->is_inner && !c->func->is_inner &&
           inner_is_shared(c->arena, c->original, e, c->scalars);
}

void cpu_declare_shared(struct cpu_printer *c)
{
    struct expr_order exprs =
        c->original->has_inner ? definition_exprs(c->arena, c->func, c->original) : (struct expr_order){0};
    VEC_EACH(e, exprs)
        if (is_shared(c, e))
            cpu_line(c, "%s shared%d = 0;", cpu_type(e->type), e->id);
}

/* An inner reduction that a row of steps shares is computed at the first of them. */
static struct code shared_code(struct cpu_printer *c, const sl_expr *read, struct code code)
{
    const struct rvar *rvar = c->original->rvars.at[0];
    cpu_line(c, "if (r_%s == %lld)", rvar->identifier, (long long)extent_value(rvar->min, c->scalars));
    cpu_line(c, "    shared%d = %s;", read->id, code.text);
    return (struct code){.text = arena_format(c->arena, "shared%d", read->id), .bounds = code.bounds};
}

static struct code read_code(struct cpu_printer *c, const sl_expr *read)
{
    const sl_func *func = read->func;
    struct code indices[MAX_RANK] = {0};
    struct text is_inside = {.arena = c->arena};
    for (int d = 0; d < func->rank; d++) {
        indices[d] = c->codes[read->args[d]->id];
        if (func->boundary != BOUNDARY_NONE && !is_self_read(c->func, func))
            indices[d] = bounded(c, func, d, indices[d], &is_inside);
    }
    struct code code = {fetch(c, read, indices), .reads_memory = true,
                        .bounds = c->regions[func->id].values[read->index]};
    if (!is_inside.length)
        return is_shared(c, read) ? shared_code(c, read, code) : code;
    const char *outside = cpu_literal(c->arena, read->type, func->boundary_value);
    return (struct code){
        arena_format(c->arena, "(%s) ? %s : %s", is_inside.data, cpu_temporary(c, read->type, code).text, outside),
        .is_compound = true, .bounds = bounds_union(code.bounds, bounds_of_value(read->type, func->boundary_value))};
}

static struct range rvar_range(const struct cpu_printer *c, const struct rvar *rvar)
{
    if (c->p->blocks.count)
        return c->counter_ranges[rvar->id];
    int64_t min = extent_value(rvar->min, c->scalars);
    return (struct range){min, min + extent_value(rvar->extent, c->scalars) - 1};
}

static struct code leaf_code(struct cpu_printer *c, const sl_expr *e)
{
    if (e->op == OP_VAR)
        return (struct code){cpu_var_name(c, c->definition, e->index),
                             .bounds = bounds_of_range(cpu_span(&c->points, e->index))};
    if (e->op == OP_RVAR)
        return (struct code){arena_format(c->arena, "r_%s", e->rvar->identifier),
                             .bounds = bounds_of_range(rvar_range(c, e->rvar))};
    if (e->op == OP_SCALAR && !e->scalar->is_size)
        return (struct code){arena_format(c->arena, "p_%s", e->scalar->identifier), .bounds = bounds_of_type(e->type)};
    uint64_t value = (uint64_t)extent_value(e, c->scalars);
    return (struct code){cpu_literal(c->arena, e->type, value), .bounds = bounds_of_value(e->type, value)};
}

/* A load under a condition would be a branch, which Polly and the vectoriser take badly. */
static void load_choices(struct cpu_printer *c, const sl_expr *select)
{
    for (int i = 1; i < select->arg_count; i++) {
        struct code *choice = &c->codes[select->args[i]->id];
        if (choice->reads_memory)
            *choice = cpu_temporary(c, select->type, *choice);
    }
}

void cpu_print_exprs(struct cpu_printer *c, struct expr_order exprs)
{
    c->bodies_printed++;
    VEC_EACH(e, exprs) {
        c->uses[e->id] = 0;
        for (int i = 0; i < e->arg_count; i++)
            c->uses[e->args[i]->id]++;
    }
    VEC_EACH(e, exprs) {
        if (e->op == OP_SELECT)
            load_choices(c, e);
        struct code code = e->op < OP_READ ? leaf_code(c, e) : e->op == OP_READ ? read_code(c, e) : cpu_operator(c, e);
        size_t length = strlen(code.text);
        bool is_named =
            c->uses[e->id] > 1 ? code.reads_memory || length > SHORT_CODE : c->uses[e->id] == 1 && length > LONG_CODE;
        c->codes[e->id] = e->op >= OP_READ && (is_named || cpu_watches(c, e)) ? cpu_temporary(c, e->type, code) : code;
    }
}

/* Everything that a tuple's writes use is computed before the first of them. */
static struct code settled(struct cpu_printer *c, const sl_expr *e)
{
    struct code *code = &c->codes[e->id];
    if (c->func->tuple_size > 1 && code->reads_memory)
        *code = cpu_temporary(c, e->type, *code);
    return *code;
}

/* The condition on which a point lies in a box; NULL if it always does. */
static const char *inside(struct cpu_printer *c, const struct code *point, const struct box *box)
{
    struct text condition = {.arena = c->arena};
    for (int d = 0; d < c->func->rank; d++)
        cpu_require_inside(c, &condition, point[d], cpu_span(box, d));
    return condition.data;
}

static void print_body(struct cpu_printer *c, const struct approx *approx)
{
    const sl_func *func = c->func;
    const struct cpu_func *own = &c->funcs[func->id];
    sl_expr *const *values = approx ? approx->values : c->definition->values;
    cpu_print_exprs(c, body_exprs(c->arena, func, c->definition, values));
    struct code point[MAX_RANK] = {0};
    for (int d = 0; d < func->rank; d++)
        point[d] = settled(c, c->definition->args[d]);
    const char *counts = own->counts ? inside(c, point, c->counted) : NULL;
    if (cpu_approx(c))
        cpu_line(c, "%s += %s;", approx ? "taken" : "kept", counts ? counts : "1");
    cpu_print_checks(c, approx != NULL, point, counts);
    for (int i = 0; i < func->tuple_size; i++)
        settled(c, values[i]);
    const char *is_inside = own->is_stored ? inside(c, point, &own->box) : NULL;
    for (int i = 0; i < func->tuple_size && !(approx && approx->is_skip); i++) {
        if (is_inside)
            cpu_line(c, "if (%s)", is_inside);
        cpu_line(c, "%s%s = %s;", is_inside ? "    " : "",
                 own->is_stored ? cpu_element(c, func, i, point) : cpu_storage_name(c, func, i),
                 c->codes[values[i]->id].text);
    }
}

void cpu_print_statement(struct cpu_printer *c)
{
    int indent = c->indent;
    if (cpu_approx(c)) {
        cpu_line(c, "if (%s) {", cpu_choice(c));
        c->indent++;
        print_body(c, cpu_approx(c));
        c->indent--;
        cpu_line(c, "} else {");
        c->indent++;
    }
    print_body(c, NULL);
    cpu_close_blocks(c, indent);
}
