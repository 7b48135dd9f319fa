/* Prints an algorithm as C. Each stored function is a C function of its own, with perfect loop nests over arrays of
 * fixed shape that cannot overlap: the form in which Polly detects, tiles and threads them. */
#include "polyhedral/cpu_printer.h"

#include <string.h>

static const char prologue[] =
    "#include <math.h>\n#include <stdint.h>\n#include <stdlib.h>\n\n"
    "#ifdef __clang__\n#pragma STDC FP_CONTRACT OFF\n#endif\n"
    "#ifdef __GNUC__\n#define STAGE __attribute__((noinline)) static void\n#else\n#define STAGE static void\n#endif\n\n"
    "_Static_assert(-1 >> 1 == -1 && (int8_t)255 == -1, \"shifts must keep the sign, and conversions must wrap\");\n\n";

/* ---- The schedule ---- */

static const struct directive *first_directive(const sl_pipeline *p, enum directive_kind kind)
{
    for (int i = 0; i < p->directives.count; i++)
        if (p->directives.at[i].kind == kind)
            return &p->directives.at[i];
    return NULL;
}

static void add_tile_size(struct text *sizes, const struct directive *tile, const struct rvar *rvar, int dim)
{
    int size = INT32_MAX / 2;
    VEC_EACH(var, tile->vars)
        if (var.rvar == rvar && (rvar || var.dim == dim))
            size = var.size;
    text_format(sizes, "%s%d", sizes->length ? "," : "-polly-tile-sizes=", size);
}

/* Polly takes sizes by place, outermost first, and puts the loops that carry a reduction inside the others. */
static const char *tile_sizes(struct arena *arena, const struct directive *tile)
{
    struct text sizes = {.arena = arena};
    for (int d = tile->func->rank - 1; d >= 0; d--)
        add_tile_size(&sizes, tile, NULL, d);
    int outer = INT32_MAX;
    for (;;) {
        const struct rvar *next = NULL;
        VEC_EACH(var, tile->vars)
            if (var.rvar && var.rvar->id < outer && (!next || var.rvar->id > next->id))
                next = var.rvar;
        if (!next)
            return sizes.data;
        add_tile_size(&sizes, tile, next, 0);
        outer = next->id;
    }
}

const char *const *cpu_options(const sl_pipeline *p)
{
    const struct directive *tile = first_directive(p, DIRECTIVE_TILE);
    const struct directive *parallel = first_directive(p, DIRECTIVE_PARALLEL);
    /* Passing a load on from one iteration to the next, as PRE does, would be a dependence that stops the tiling. */
    const char *const polly[] = {"-polly",
                                 "-enable-load-pre=false",
                                 "-enable-pre=false",
                                 "-polly-allow-nonaffine",
                                 "-polly-process-unprofitable",
                                 "-polly-pattern-matching-based-opts=false",
                                 tile ? tile_sizes(p->arena, tile) : "-polly-tiling=false",
                                 parallel ? "-polly-parallel" : NULL,
                                 parallel ? arena_format(p->arena, "-polly-num-threads=%d", parallel->count) : NULL};
    const char *const always[] = {"-std=c11", "-O3", "-ffp-contract=off", "-fno-math-errno"};
    const char **options = NEW_ARRAY(p->arena, const char *, COUNT_OF(always) + 2 * COUNT_OF(polly) + 3);
    const char **next = mempcpy(options, always, sizeof always);
    for (int i = 0; i < COUNT_OF(polly) && polly[i] && (tile || parallel); i++) {
        *next++ = "-mllvm";
        *next++ = polly[i];
    }
    *next++ = "-lm";
    *next = parallel ? "-lgomp" : NULL;
    return options;
}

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
    return !region->is_on_demand || (has_loops(func) && region->points <= MIN(2 * region->reads, 0x1p28));
}

static bool runs(const struct cpu_printer *c, const struct definition *definition)
{
    VEC_EACH(rvar, definition->rvars)
        if (extent_value(rvar->extent, c->scalars) <= 0)
            return false;
    return true;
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
    if (e->op != OP_READ || e->func == func || e->func->kind == FUNC_TABLE)
        return;
    const struct cpu_func *source = &c->funcs[e->func->id];
    if (source->is_stored) {
        need_array(c, own, e->func);
        return;
    }
    VEC_EACH(array, source->arrays)
        need_array(c, own, array);
    VEC_EACH(parameter, source->parameters)
        need_parameter(c, own, parameter);
}

static struct box buffer_box(const sl_func *func, const uint64_t *scalars)
{
    struct box box = {0};
    for (int d = 0; d < func->rank; d++)
        box.extent[d] = extent_value(func->extents[d], scalars);
    return box;
}

static void place(struct cpu_printer *c, const sl_func *func)
{
    const struct region *region = &c->regions[func->id];
    struct cpu_func *own = &c->funcs[func->id];
    own->is_needed = region->boxes != NULL;
    if (!own->is_needed)
        return;
    own->is_stored = is_stored(func, region);
    own->box = func->kind == FUNC_DEFINED ? region->boxes[0] : buffer_box(func, c->scalars);
    VEC_EACH(definition, func->definitions) {
        struct expr_order exprs = definition_exprs(c->arena, func, definition);
        for (int i = 0; i < exprs.count && runs(c, definition); i++)
            need_for(c, func, exprs.at[i]);
    }
}

/* ---- Functions ---- */

static const char *shape(struct arena *arena, const struct box *box, int rank)
{
    struct text text = {.arena = arena};
    for (int d = MAX(rank, 1) - 1; d >= 0; d--)
        text_format(&text, "[%lld]", (long long)MAX(box->extent[d], 1));
    return text.data;
}

/* As pointers to rows, since clang-14 ignores `restrict` between an array's brackets. */
static void add_array_parameters(const struct cpu_printer *c, struct text *list, const sl_func *func)
{
    const char *row = strchr(shape(c->arena, &c->funcs[func->id].box, func->rank), ']') + 1;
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
        text_format(&list, ",%sint64_t %s", d ? " " : "\n    ", cpu_var_name(c, func->definitions.at[0], d));
    VEC_EACH(array, own->arrays)
        add_array_parameters(c, &list, array);
    VEC_EACH(parameter, own->parameters)
        text_format(&list, ",\n    %s p_%s", cpu_type(parameter->type), parameter->identifier);
    return list.length ? list.data + 1 : "void";
}

static void open_loop(struct cpu_printer *c, const char *name, long long min, long long extent)
{
    cpu_line(c, "for (int64_t %s = %lld; %s < %lld; %s++) {", name, min, name, min + extent, name);
    c->indent++;
}

static void close_blocks(struct cpu_printer *c, int indent)
{
    while (c->indent > indent) {
        c->indent--;
        cpu_line(c, "}");
    }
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

static void print_definition(struct cpu_printer *c, const sl_func *func, int k)
{
    const struct definition *definition = func->definitions.at[k];
    bool has_array = c->funcs[func->id].is_stored;
    struct definition renamed = *definition; /* at a point, every definition uses the C function's parameters */
    if (!has_array)
        memcpy(renamed.var_names, func->definitions.at[0]->var_names, sizeof renamed.var_names);
    c->func = func;
    c->definition = &renamed;
    c->points = &c->regions[func->id].boxes[k];
    cpu_line(c, "// line %d: %s", definition->where.line, comment_text(c->arena, definition->text));
    for (int d = func->rank - 1; d >= 0 && has_array; d--)
        if (definition->var_names[d])
            open_loop(c, cpu_var_name(c, definition, d), c->points->min[d], c->points->extent[d]);
    for (int i = definition->rvars.count - 1; i >= 0; i--) {
        const struct rvar *rvar = definition->rvars.at[i];
        open_loop(c, arena_format(c->arena, "r_%s", rvar->identifier), extent_value(rvar->min, c->scalars),
                  extent_value(rvar->extent, c->scalars));
    }
    cpu_print_statement(c);
    close_blocks(c, 1);
    c->definition = NULL;
}

static void print_definitions(struct cpu_printer *c, const sl_func *func)
{
    c->temporaries = 0;
    VEC_EACH(definition, func->definitions)
        if (runs(c, definition))
            print_definition(c, func, definition_at);
}

static void print_stage(struct cpu_printer *c, const sl_func *func)
{
    text_format(&c->body, "STAGE compute_%s(%s)\n{\n", func->identifier, parameter_list(c, func));
    print_definitions(c, func);
    text_format(&c->body, "}\n\n");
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
    text_format(&c->body, "static inline %s at_%s(%s)\n{\n", type, func->identifier, parameter_list(c, func));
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
    int64_t extent = func->rank ? c->funcs[func->id].box.extent[dim] : 1;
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
    text_format(&c->body, "static const %s %s%s = ", cpu_type(func->types[0]), cpu_storage_name(c, func, 0),
                shape(c->arena, &c->funcs[func->id].box, func->rank));
    print_entries(c, func, MAX(func->rank - 1, 0), &next);
    text_format(&c->body, ";\n\n");
}

/* ---- The entry point ---- */

static void print_signature(struct text *text, const sl_pipeline *p)
{
    struct text list = {.arena = text->arena};
    VEC_EACH(input, p->inputs)
        text_format(&list, ", const %s *in_%s", cpu_type(input->types[0]), input->identifier);
    VEC_EACH(scalar, p->scalars)
        if (!scalar->is_size)
            text_format(&list, ", %s p_%s", cpu_type(scalar->type), scalar->identifier);
    VEC_EACH(output, p->outputs)
        text_format(&list, ", %s *out_%s", cpu_type(output->types[0]), output->identifier);
    text_format(text, "int %s_run(%s)", p->name, list.data + 2);
}

static bool is_scratch(const struct cpu_printer *c, const sl_func *func)
{
    const struct cpu_func *own = &c->funcs[func->id];
    if (func->kind != FUNC_DEFINED || !own->is_stored)
        return false;
    struct box asked = func->is_output ? buffer_box(func, c->scalars) : own->box;
    return !func->is_output || memcmp(&asked, &own->box, sizeof asked) != 0;
}

/* For an output that is computed over more than its own extents. */
static void print_copy(struct cpu_printer *c, const sl_func *func)
{
    const struct box *stored = &c->funcs[func->id].box;
    struct box asked = buffer_box(func, c->scalars);
    struct text offset = {.arena = c->arena};
    for (int d = func->rank - 1; d >= 0; d--) {
        long long stride = 1;
        for (int inner = 0; inner < d; inner++)
            stride *= stored->extent[inner];
        open_loop(c, arena_format(c->arena, "v%d", d), 0, asked.extent[d]);
        text_format(&offset, "%s(v%d + %lld) * %lld", offset.length ? " + " : "", d, -(long long)stored->min[d],
                    stride);
    }
    cpu_line(c, "*out_%s++ = ((%s *)%s)[%s];", func->identifier, cpu_type(func->types[0]), cpu_storage_name(c, func, 0),
             offset.data);
    close_blocks(c, 2);
}

static void print_call(struct cpu_printer *c, const sl_func *func)
{
    struct text arrays = {.arena = c->arena};
    for (int i = 0; i < func->tuple_size; i++)
        text_format(&arrays, "%s%s", i ? ", " : "", cpu_storage_name(c, func, i));
    cpu_line(c, "compute_%s(%s%s);", func->identifier, arrays.data, cpu_arguments(c, func));
    if (func->is_output && is_scratch(c, func))
        print_copy(c, func);
}

static void print_entry(struct cpu_printer *c)
{
    struct text frees = {.arena = c->arena};
    print_signature(&c->body, c->p);
    text_format(&c->body, "\n{\n    int has_memory = 1;\n");
    VEC_EACH(func, c->p->funcs) {
        const struct cpu_func *own = &c->funcs[func->id];
        for (int i = 0; i < func->tuple_size && own->is_stored && func->kind != FUNC_TABLE; i++) {
            const char *name = cpu_storage_name(c, func, i);
            if (!is_scratch(c, func)) {
                cpu_line(c, "void *%s = %s_%s;", name, func->is_output ? "out" : "(void *)in", func->identifier);
                continue;
            }
            cpu_line(c, "void *%s = malloc(sizeof(%s%s));", name, cpu_type(func->types[i]),
                     shape(c->arena, &own->box, func->rank));
            cpu_line(c, "has_memory &= %s != NULL;", name);
            text_format(&frees, "    free(%s);\n", name);
        }
    }
    cpu_line(c, "if (has_memory) {");
    c->indent++;
    VEC_EACH(func, c->p->funcs)
        if (func->kind == FUNC_DEFINED && c->funcs[func->id].is_stored)
            print_call(c, func);
    close_blocks(c, 1);
    text_format(&c->body, "%s    return has_memory ? 0 : -1;\n}\n", text_string(&frees));
}

bool cpu_print_source(struct text *text, const sl_pipeline *p, const uint64_t *scalars)
{
    struct arena *arena = text->arena;
    struct cpu_printer c = {arena,
                            p,
                            scalars,
                            regions_estimate(arena, p, scalars),
                            NEW_ARRAY(arena, struct cpu_func, p->funcs.count),
                            .helpers.arena = arena,
                            .body.arena = arena,
                            .codes = NEW_ARRAY(arena, struct code, p->expr_count),
                            .uses = NEW_ARRAY(arena, int, p->expr_count),
                            .indent = 1};
    if (!c.regions)
        return false;
    VEC_EACH(func, p->funcs) {
        place(&c, func);
        if (!c.funcs[func->id].is_needed || func->kind == FUNC_INPUT)
            continue;
        if (func->kind == FUNC_TABLE)
            print_table(&c, func);
        else if (c.funcs[func->id].is_stored)
            print_stage(&c, func);
        else
            print_point_function(&c, func);
    }
    print_entry(&c);
    text_format(text,
                "/* %s, generated by Sluice. Any C11 compiler that fuses no float operations gives the same results.\n "
                "* clang-14 takes:",
                p->name);
    for (const char *const *option = cpu_options(p); *option; option++)
        text_format(text, " %s", *option);
    text_format(text, " */\n%s%s%s", prologue, text_string(&c.helpers), c.body.data);
    return true;
}

static void describe_buffer(struct text *text, const sl_func *func, const uint64_t *scalars)
{
    struct box box = buffer_box(func, scalars);
    text_format(text, " *   %s_%s%s of %s\n", func->is_output ? "out" : "in", func->identifier,
                shape(text->arena, &box, func->rank), type_name(text->arena, func->types[0]));
}

void cpu_print_header(struct text *text, const sl_pipeline *p, const uint64_t *scalars)
{
    text_format(
        text,
        "/* %s, generated by Sluice. */\n#ifndef SLUICE_%s_CPU_H\n#define SLUICE_%s_CPU_H\n\n#include <stdint.h>\n\n",
        p->name, p->name, p->name);
    text_format(
        text,
        "/* Returns 0, or -1 if memory ran out. Each value must lie within its type. The buffers must not overlap:\n");
    VEC_EACH(input, p->inputs)
        describe_buffer(text, input, scalars);
    VEC_EACH(output, p->outputs)
        describe_buffer(text, output, scalars);
    text_format(text, " */\n");
    print_signature(text, p);
    text_format(text, ";\n\n#endif\n");
}
