/* The statement inside a definition's loops: its reads, its temporaries and its writes.
 *
 * Regions come from interval arithmetic, so the loops may visit points that no output depends on. An index is clamped
 * unless bounds show that it stays inside its array; that changes only such points. */
#include "polyhedral/cpu_printer.h"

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

static struct code temporary(struct cpu_printer *c, sl_type type, struct code code)
{
    const char *name = arena_format(c->arena, "t%d", c->temporaries++);
    cpu_line(c, "const %s %s = %s;", cpu_type(type), name, code.text);
    return (struct code){.text = name, .bounds = code.bounds};
}

/* ---- Indices ---- */

static struct range span(const struct box *box, int dim)
{
    return (struct range){box->min[dim], box->min[dim] + box->extent[dim] - 1};
}

static struct code clamped(struct cpu_printer *c, struct code index, struct range limits)
{
    struct range range = index.bounds.range;
    if (range.lo >= limits.lo && range.hi <= limits.hi)
        return index;
    const char *text = arena_format(c->arena, "%s(%s, %lld, %lld)", cpu_helper(c, "clamp", SL_I(64)), index.text,
                                    (long long)limits.lo, (long long)limits.hi);
    range = (struct range){MAX(MIN(range.lo, limits.hi), limits.lo), MAX(MIN(range.hi, limits.hi), limits.lo)};
    return (struct code){.text = text, .bounds = bounds_of_range(range)};
}

/* Adds the comparisons that bounds do not settle. */
static void require_inside(struct cpu_printer *c, struct text *condition, struct code index, struct range limits)
{
    const char *operand = cpu_operand(c->arena, index);
    if (index.bounds.range.lo < limits.lo)
        text_format(condition, "%s(%s >= %lld)", condition->length ? " & " : "", operand, (long long)limits.lo);
    if (index.bounds.range.hi > limits.hi)
        text_format(condition, "%s(%s <= %lld)", condition->length ? " & " : "", operand, (long long)limits.hi);
}

static struct code bounded(struct cpu_printer *c, const sl_func *func, int dim, struct code index,
                           struct text *is_inside)
{
    int64_t extent = extent_value(func->boundary_extents[dim], c->scalars);
    struct range limits = {0, MAX(extent - 1, 0)};
    if (func->boundary == BOUNDARY_CONSTANT)
        require_inside(c, is_inside, index, (struct range){0, extent - 1});
    bool stays_inside = index.bounds.range.lo >= 0 && index.bounds.range.hi < extent;
    if (stays_inside || extent <= 1 || func->boundary == BOUNDARY_CONSTANT || func->boundary == BOUNDARY_REPEAT_EDGE)
        return clamped(c, index, limits);
    const char *helper = cpu_helper(c, boundary_name(func->boundary), SL_I(64));
    return (struct code){.text = arena_format(c->arena, "%s(%s, %lld)", helper, index.text, (long long)extent),
                         .bounds = bounds_of_range(limits)};
}

static const char *array_element(struct cpu_printer *c, const sl_func *func, int element, const struct code *indices)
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
    if (!source->is_stored && func == c->func)
        return cpu_storage_name(c, func, read->index);
    const struct box *box = source->is_stored ? &source->box : &c->regions[func->id].boxes[0];
    for (int d = 0; d < func->rank; d++) {
        if (box->extent[d] <= 0)
            return "0";
        indices[d] = clamped(c, indices[d], span(box, d));
    }
    if (source->is_stored)
        return array_element(c, func, read->index, indices);
    struct text arguments = {.arena = c->arena};
    for (int d = 0; d < func->rank; d++)
        text_format(&arguments, ", %s", indices[d].text);
    text_format(&arguments, "%s", cpu_arguments(c, func));
    return arena_format(c->arena, "at_%s(%s)%s", func->identifier, arguments.length ? arguments.data + 2 : "",
                        func->tuple_size > 1 ? arena_format(c->arena, ".e%d", read->index) : "");
}

static struct code read_code(struct cpu_printer *c, const sl_expr *read)
{
    const sl_func *func = read->func;
    struct code indices[MAX_RANK] = {0};
    struct text is_inside = {.arena = c->arena};
    for (int d = 0; d < func->rank; d++) {
        indices[d] = c->codes[read->args[d]->id];
        if (func->boundary != BOUNDARY_NONE && func != c->func)
            indices[d] = bounded(c, func, d, indices[d], &is_inside);
    }
    struct code code = {fetch(c, read, indices), .reads_memory = true,
                        .bounds = c->regions[func->id].values[read->index]};
    if (!is_inside.length)
        return code;
    const char *outside = cpu_literal(c->arena, read->type, func->boundary_value);
    return (struct code){
        arena_format(c->arena, "%s ? %s : %s", is_inside.data, temporary(c, read->type, code).text, outside),
        .is_compound = true, .bounds = bounds_union(code.bounds, bounds_of_value(read->type, func->boundary_value))};
}

static struct code leaf_code(struct cpu_printer *c, const sl_expr *e)
{
    if (e->op == OP_VAR)
        return (struct code){cpu_var_name(c, c->definition, e->index),
                             .bounds = bounds_of_range(span(c->points, e->index))};
    if (e->op == OP_RVAR) {
        int64_t min = extent_value(e->rvar->min, c->scalars);
        struct range range = {min, min + extent_value(e->rvar->extent, c->scalars) - 1};
        return (struct code){arena_format(c->arena, "r_%s", e->rvar->identifier), .bounds = bounds_of_range(range)};
    }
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
            *choice = temporary(c, select->type, *choice);
    }
}

static void print_exprs(struct cpu_printer *c)
{
    struct expr_order exprs = definition_exprs(c->arena, c->func, c->definition);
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
        c->codes[e->id] = e->op >= OP_READ && is_named ? temporary(c, e->type, code) : code;
    }
}

/* Everything that a tuple's writes use is computed before the first of them. */
static struct code settled(struct cpu_printer *c, const sl_expr *e)
{
    struct code *code = &c->codes[e->id];
    if (c->func->tuple_size > 1 && code->reads_memory)
        *code = temporary(c, e->type, *code);
    return *code;
}

void cpu_print_statement(struct cpu_printer *c)
{
    const sl_func *func = c->func;
    const struct cpu_func *own = &c->funcs[func->id];
    print_exprs(c);
    struct code indices[MAX_RANK] = {0};
    struct text is_inside = {.arena = c->arena};
    for (int d = 0; d < func->rank && own->is_stored; d++) {
        indices[d] = settled(c, c->definition->args[d]);
        require_inside(c, &is_inside, indices[d], span(&own->box, d));
    }
    for (int i = 0; i < func->tuple_size; i++)
        settled(c, c->definition->values[i]);
    for (int i = 0; i < func->tuple_size; i++) {
        if (is_inside.length)
            cpu_line(c, "if (%s)", is_inside.data);
        cpu_line(c, "%s%s = %s;", is_inside.length ? "    " : "",
                 own->is_stored ? array_element(c, func, i, indices) : cpu_storage_name(c, func, i),
                 c->codes[c->definition->values[i]->id].text);
    }
}
