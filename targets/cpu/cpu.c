/* Prints an algorithm as C. Each stored function is a C function of its own, with loop nests over arrays of fixed shape
 * that cannot overlap: the form in which a compiler vectorises them, and Polly tiles them. */
#include "targets/cpu/printer.h"

#include <string.h>

EMBED(cpu_checks_source, "targets/cpu/checks.c.in");

enum { MOST_INLINED = 1000 /* expressions */ };

static const char prologue[] =
    "#include <math.h>\n#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\n\n"
    "#ifdef __clang__\n#pragma STDC FP_CONTRACT OFF\n#endif\n"
    "#ifdef __GNUC__\n#define STAGE __attribute__((noinline)) static void\n"
    "#define INLINE __attribute__((always_inline)) static inline\n"
    "#else\n#define STAGE static void\n#define INLINE static inline\n#endif\n\n"
    "_Static_assert(-1 >> 1 == -1 && (int8_t)255 == -1, \"shifts must keep the sign, and conversions must wrap\");\n\n";

/* ---- What is stored ---- */

static bool has_loops(const sl_func *func)
{
    VEC_EACH(definition, func->definitions)
        if (definition->rvars.count > 0)
            return true;
    return false;
}

/* A reduction inside another function's statement would leave Polly no perfect nest, so it is stored unless that would
 * compute many points that nothing reads. */
static bool is_stored(const sl_func *func, const struct region *region)
{
    if (func->is_inner)
        return false;
    return !region->is_on_demand || (has_loops(func) && region->points <= MIN(2 * region->reads, 0x1p28));
}

static bool is_constant(const sl_func *func)
{
    return func->kind == FUNC_TABLE && !func->is_loadable;
}

static void need_array(struct cpu_printer *c, struct cpu_func *own, const sl_func *array)
{
    VEC_EACH(known, own->arrays)
        if (known == array)
            return;
    VEC_PUSH(c->arena, own->arrays, array);
}

static void need_parameter(struct cpu_printer *c, struct cpu_func *own, const struct scalar *parameter)
{
    VEC_EACH(known, own->parameters)
        if (known == parameter)
            return;
    VEC_PUSH(c->arena, own->parameters, parameter);
}

static void need_for(struct cpu_printer *c, const sl_func *func, const sl_expr *e)
{
    struct cpu_func *own = &c->funcs[func->id];
    if (e->op == OP_SCALAR && !e->scalar->is_size)
        need_parameter(c, own, e->scalar);
    if (e->op != OP_READ || e->func == func || is_constant(e->func))
        return;
    const struct cpu_func *source = &c->funcs[e->func->id];
    if (source->is_stored || is_self_read(func, e->func)) {
        need_array(c, own, e->func);
        return;
    }
    own->size += source->size;
    VEC_EACH(array, source->arrays)
        if (array != func)
            need_array(c, own, array);
    VEC_EACH(parameter, source->parameters)
        need_parameter(c, own, parameter);
}

static bool counts(const struct cpu_printer *c, const sl_func *func)
{
    VEC_EACH(approx, c->p->approximations)
        if (approx->func == func)
            return !c->is_exact;
    return cpu_has_packed(c, func);
}

/* Slices along a dimension that is pure in every definition do not depend on each other. The outermost that has a slice
 * for each thread serves, or else the longest. */
static void choose_slices(struct cpu_printer *c, const sl_func *func)
{
    struct cpu_func *own = &c->funcs[func->id];
    int threads = c->is_exact || own->counts || !own->is_stored ? 1 : cpu_threads(c->p);
    own->threads = 1;
    for (int d = func->rank - 1; d >= 0; d--) {
        bool is_pure = func->kind == FUNC_DEFINED;
        VEC_EACH(definition, func->definitions)
            is_pure &= definition->var_names[d] != NULL;
        if (is_pure && MIN(own->box.extent[d], threads) > own->threads) {
            own->threads = (int)MIN(own->box.extent[d], threads);
            own->slice_dim = d;
        }
    }
}

static void place(struct cpu_printer *c, const sl_func *func)
{
    const struct region *region = &c->regions[func->id];
    struct cpu_func *own = &c->funcs[func->id];
    own->is_needed = region->boxes != NULL;
    if (!own->is_needed)
        return;
    own->is_stored = is_stored(func, region);
    own->box = func->kind == FUNC_DEFINED ? region->boxes[0] : cpu_buffer_box(func, c->scalars);
    if (func->is_continuous) {
        int last = func->rank - 1;
        own->box.min[last] = MIN(region->boxes[0].min[last], 0);
        own->box.extent[last] -= own->box.min[last];
    }
    own->counts = counts(c, func);
    choose_slices(c, func);
    VEC_EACH(definition, func->definitions) {
        struct expr_order exprs = definition_exprs(c->arena, func, definition);
        own->size += exprs.count;
        for (int i = 0; i < exprs.count && cpu_runs(c, definition); i++)
            need_for(c, func, exprs.at[i]);
    }
}

/* ---- Functions ---- */

/* As pointers to rows, since clang ignores `restrict` between an array's brackets. */
static void add_array_parameters(const struct cpu_printer *c, struct text *list, const sl_func *func)
{
    const char *row = strchr(cpu_shape(c->arena, &c->funcs[func->id].box, func->rank), ']') + 1;
    for (int i = 0; i < func->tuple_size; i++)
        text_format(list, ",\n    %s %s*restrict %s%s%s", cpu_type(func->types[i]), *row ? "(" : "",
                    cpu_storage_name(c, func, i), *row ? ")" : "", row);
}

static const char *parameter_list(const struct cpu_printer *c, const sl_func *func)
{
    const struct cpu_func *own = &c->funcs[func->id];
    struct text list = {.arena = c->arena};
    if (own->is_stored)
        add_array_parameters(c, &list, func);
    for (int d = 0; d < func->rank && !own->is_stored; d++)
        text_format(&list, ",%sintptr_t %s", d ? " " : "\n    ", cpu_var_name(c, func->definitions.at[0], d));
    VEC_EACH(array, own->arrays)
        add_array_parameters(c, &list, array);
    VEC_EACH(parameter, own->parameters)
        text_format(&list, ",\n    %s p_%s", cpu_type(parameter->type), parameter->identifier);
    if (own->counts)
        text_format(&list, ",\n    struct %s_context *context", c->p->name);
    if (own->threads > 1)
        text_format(&list, ",\n    intptr_t slice_start, intptr_t slice_end");
    return list.length ? list.data + 1 : "void";
}

/* The kernel's text, such that it cannot end or continue a comment. */
static const char *comment_text(struct arena *arena, const char *text)
{
    enum { MOST = 100 };
    char *safe = arena_format(arena, "%.*s%s", MOST, text, strlen(text) > MOST ? " ..." : "");
    for (char *at = safe; *at; at++)
        if (*at < ' ' || *at > '~' || *at == '\\' || (*at == '?' && at[1] == '?'))
            *at = ' ';
    return safe;
}

void cpu_print_source_line(struct cpu_printer *c, const struct definition *definition)
{
    cpu_line(c, "// line %d: %s", definition->where.line, comment_text(c->arena, definition->text));
}

static void print_definition(struct cpu_printer *c, const sl_func *func, int k)
{
    const struct definition *definition = func->definitions.at[k];
    bool has_array = c->funcs[func->id].is_stored;
    struct definition renamed = *definition; /* at a point, every definition uses the C function's parameters */
    if (!has_array)
        memcpy(renamed.var_names, func->definitions.at[0]->var_names, sizeof renamed.var_names);
    c->func = func;
    c->definition = &renamed;
    c->region = &c->regions[func->id].boxes[k];
    c->counted = &c->regions[func->id].boxes[MAX(k - 1, 0)];
    c->original = definition;
    cpu_print_source_line(c, definition);
    cpu_print_loops(c);
    c->definition = NULL;
}

static void print_definitions(struct cpu_printer *c, const sl_func *func)
{
    c->temporaries = 0;
    VEC_EACH(definition, func->definitions)
        if (cpu_runs(c, definition))
            print_definition(c, func, definition_at);
}

static void print_routine(struct cpu_printer *c, const sl_func *func, bool packs)
{
    c->packs = packs;
    text_format(&c->body, "%s_%s(%s)\n{\n", packs ? "#if HAS_AVX2\nPACKED_STAGE packed" : "STAGE compute",
                func->identifier, parameter_list(c, func));
    cpu_open_counts(c, func);
    if (c->p->blocks.count)
        cpu_print_blocks(c);
    else
        print_definitions(c, func);
    cpu_close_counts(c, func);
    text_format(&c->body, "}\n%s\n", packs ? "#endif\n" : "");
    c->packs = false;
}

static void print_point_function(struct cpu_printer *c, const sl_func *func)
{
    struct text members = {.arena = c->arena};
    struct text values = {.arena = c->arena};
    for (int i = 0; i < func->tuple_size; i++) {
        text_format(&members, "    %s e%d;\n", cpu_type(func->types[i]), i);
        text_format(&values, "%s%s", i ? ", " : "", cpu_storage_name(c, func, i));
    }
    const char *type =
        func->tuple_size > 1 ? arena_format(c->arena, "struct tuple_%s", func->identifier) : cpu_type(func->types[0]);
    if (func->tuple_size > 1)
        text_format(&c->body, "%s {\n%s};\n\n", type, members.data);
    text_format(&c->body, "%s %s at_%s(%s)\n{\n", c->funcs[func->id].size <= MOST_INLINED ? "INLINE" : "static inline",
                type, func->identifier, parameter_list(c, func));
    for (int i = 0; i < func->tuple_size; i++)
        cpu_line(c, "%s %s;", cpu_type(func->types[i]), cpu_storage_name(c, func, i));
    print_definitions(c, func);
    cpu_line(c, "return %s;",
             func->tuple_size > 1 ? arena_format(c->arena, "(%s){%s}", type, values.data) : values.data);
    text_format(&c->body, "}\n\n");
}

/* Prints the entries from `*next` on that fill dimensions `dim` down to 0. */
static void print_entries(struct cpu_printer *c, const sl_func *func, int dim, int64_t *next)
{
    enum { PER_LINE = 12 };
    int64_t extent = func->rank ? extent_value(func->extents[dim], NULL) : 1;
    text_format(&c->body, "{");
    for (int64_t i = 0; i < extent; i++) {
        bool breaks = dim > 0 || (extent > PER_LINE && i % PER_LINE == 0);
        text_format(&c->body, "%s%s", i ? "," : "", breaks ? "\n    " : i ? " " : "");
        if (dim > 0)
            print_entries(c, func, dim - 1, next);
        else
            text_format(&c->body, "%s", cpu_literal(c->arena, func->types[0], func->table[(*next)++]));
    }
    text_format(&c->body, "}");
}

static void print_table(struct cpu_printer *c, const sl_func *func)
{
    int64_t next = 0;
    struct box box = cpu_buffer_box(func, NULL);
    text_format(&c->body, "static const %s %s_%s%s = ", cpu_type(func->types[0]), func->is_loadable ? "first" : "f",
                func->identifier, cpu_shape(c->arena, &box, func->rank));
    print_entries(c, func, MAX(func->rank - 1, 0), &next);
    text_format(&c->body, ";\n\n");
}

/* ---- Files ---- */

static bool printer_open(struct cpu_printer *c, struct arena *arena, const sl_pipeline *p, const uint64_t *scalars,
                         bool is_exact)
{
    *c = (struct cpu_printer){.arena = arena,
                              .p = p,
                              .scalars = scalars,
                              .is_exact = is_exact,
                              .regions = regions_estimate(arena, p, scalars),
                              .funcs = NEW_ARRAY(arena, struct cpu_func, p->funcs.count),
                              .helpers.arena = arena,
                              .body.arena = arena,
                              .bounds.arena = arena,
                              .codes = NEW_ARRAY(arena, struct code, p->expr_count),
                              .uses = NEW_ARRAY(arena, int, p->expr_count),
                              .indent = 1};
    if (p->blocks.count)
        cpu_place_blocks(c);
    for (int id = 0; c->regions && !p->blocks.count && id < p->funcs.count; id++)
        place(c, p->funcs.at[id]);
    return c->regions != NULL;
}

static void print_func(struct cpu_printer *c, const sl_func *func)
{
    const struct cpu_func *own = &c->funcs[func->id];
    if (func->kind == FUNC_TABLE && (own->is_needed || func->is_loadable))
        print_table(c, func);
    if (func->kind != FUNC_DEFINED || !own->is_needed)
        return;
    if (own->is_stored)
        print_routine(c, func, false);
    else
        print_point_function(c, func);
    if (cpu_has_packed(c, func))
        print_routine(c, func, true);
}

static void print_source(struct cpu_printer *c, struct text *text)
{
    VEC_EACH(func, c->p->funcs)
        print_func(c, func);
    if (c->p->blocks.count)
        print_routine(c, cpu_routine_of_blocks(c->p), false);
    cpu_print_entry(c);
    text_format(text,
                "/* %s\n * Any C11 compiler that fuses no float operations gives the same results.\n "
                "* clang takes:",
                heading_text(c->arena, c->p->name, heading_of(c->arena, c->p, c->scalars), "\n * "));
    for (const char *const *option = cpu_options(c->p); *option; option++)
        text_format(text, " %s", *option);
    text_format(text, " */\n%s", prologue);
    cpu_print_declarations(c, text);
    text_format(text, "%s%s%s", cpu_has_checks(c->p) && !c->is_exact ? cpu_checks_source : "", text_string(&c->helpers),
                c->body.data);
}

bool cpu_print_source(struct text *text, const sl_pipeline *p, const uint64_t *scalars)
{
    struct cpu_printer c;
    if (!printer_open(&c, text->arena, p, scalars, false))
        return false;
    print_source(&c, text);
    return true;
}

void cpu_print_header(struct text *text, const sl_pipeline *p, const uint64_t *scalars)
{
    struct cpu_printer c;
    if (!printer_open(&c, text->arena, p, scalars, false))
        return;
    text_format(text, "/* %s */\n#ifndef SLUICE_%s_CPU_H\n#define SLUICE_%s_CPU_H\n\n#include <stdint.h>\n\n",
                heading_text(c.arena, p->name, heading_of(c.arena, p, c.scalars), "\n * "), p->name, p->name);
    cpu_print_declarations(&c, text);
    text_format(text, "#endif\n");
}

static void add_to_layout(const struct cpu_printer *c, const sl_func *func, struct cpu_layout *layout)
{
    const struct cpu_func *own = &c->funcs[func->id];
    double bytes = 0;
    for (int i = 0; i < func->tuple_size; i++)
        bytes += type_bytes(func->types[i]);
    for (int d = 0; d < func->rank; d++)
        bytes *= (double)own->box.extent[d];
    VEC_PUSH(c->arena, layout->buffers, (struct cpu_buffer){func, bytes});
    if (!cpu_has_routine(c, func))
        return;
    struct cpu_routine routine = {func, arena_format(c->arena, "compute_%s", func->identifier), bytes, {0}};
    VEC_EACH(array, own->arrays)
        VEC_EACH(earlier, layout->routines)
            if (earlier.func == array)
                VEC_PUSH(c->arena, routine.sources, earlier_at);
    VEC_PUSH(c->arena, layout->routines, routine);
}

bool cpu_print_exact(struct text *text, const sl_pipeline *p, const uint64_t *scalars, struct cpu_layout *layout)
{
    struct cpu_printer c;
    if (!printer_open(&c, text->arena, p, scalars, true))
        return false;
    print_source(&c, text);
    *layout = (struct cpu_layout){0};
    VEC_EACH(func, p->funcs)
        if (c.funcs[func->id].is_stored)
            add_to_layout(&c, func, layout);
    return true;
}
