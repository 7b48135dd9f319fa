/* What a program sees of the kernel's C: its function, and the context that carries things from frame to frame. */
#include "targets/cpu/printer.h"

#include <string.h>

struct box cpu_buffer_box(const sl_func *func, const uint64_t *scalars)
{
    struct box box = {0};
    for (int d = 0; d < func->rank; d++)
        box.extent[d] = extent_value(func->extents[d], scalars);
    return box;
}

const char *cpu_shape(struct arena *arena, const struct box *box, int rank)
{
    struct text text = {.arena = arena};
    for (int d = MAX(rank, 1) - 1; d >= 0; d--)
        text_format(&text, "[%lld]", (long long)MAX(box->extent[d], 1));
    return text.data;
}

/* The elements in the dimensions below `rank`. */
static long long elements(const struct box *box, int rank)
{
    long long count = 1;
    for (int d = 0; d < rank; d++)
        count *= MAX(box->extent[d], 0);
    return count;
}

/* ---- The context ---- */

bool cpu_has_checks(const sl_pipeline *p)
{
    VEC_EACH(site, p->sites)
        if (site->is_watched)
            return true;
    return false;
}

bool cpu_has_routine(const struct cpu_printer *c, const sl_func *func)
{
    if (c->p->blocks.count)
        return func == cpu_routine_of_blocks(c->p);
    return func->kind == FUNC_DEFINED && c->funcs[func->id].is_stored;
}

bool cpu_has_packed(const struct cpu_printer *c, const sl_func *func)
{
    VEC_EACH(site, c->p->sites)
        if (site->is_watched && site->func == func)
            return !c->is_exact && !c->p->blocks.count;
    return false;
}

bool cpu_has_context(const sl_pipeline *p)
{
    VEC_EACH(func, p->funcs)
        if (func->next || func->is_loadable || func->is_continuous)
            return true;
    return p->approximations.count > 0 || cpu_has_checks(p);
}

/* The elements that a continuous input's array holds before its start. */
static long long past_elements(const struct cpu_printer *c, const sl_func *func)
{
    const struct box *box = &c->funcs[func->id].box;
    return func->is_continuous ? -box->min[func->rank - 1] * elements(box, func->rank - 1) : 0;
}

static void print_members(struct cpu_printer *c, struct text *text)
{
    const sl_pipeline *p = c->p;
    if (p->approximations.count > 0)
        text_format(text, "    int approx_level; /* from 0 to 31 */\n    uint32_t approx_seed, frame;\n"
                          "    int64_t approx_taken, approx_total;\n");
    if (cpu_has_checks(p))
        text_format(text,
                    "    int cancel_bits;\n    int uses_avx2; /* 1 where the processor has it; may be cleared */\n"
                    "    struct sluice_site sites[%d]; /* each float +, - and sum, in the order of evaluation */\n",
                    p->sites.count);
    VEC_EACH(func, p->funcs) {
        struct box box = func->next || func->is_loadable ? cpu_buffer_box(func, c->scalars) : (struct box){0};
        const char *type = cpu_type(func->types[0]);
        if (func->next || func->is_loadable)
            text_format(text, "    %s %s_%s%s;\n", type, func->next ? "state" : "table", func->identifier,
                        cpu_shape(c->arena, &box, func->rank));
        if (func->is_continuous)
            text_format(text, "    %s past_%s[%lld];\n", type, func->identifier, MAX(past_elements(c, func), 1));
    }
}

static void declare_context(struct cpu_printer *c, struct text *text)
{
    const char *name = c->p->name;
    if (cpu_has_checks(c->p))
        text_format(text,
                    "#ifndef SLUICE_SITE\n#define SLUICE_SITE\nstruct sluice_site {\n"
                    "    int64_t cancellations, absorptions, worst_bits;\n"
                    "    int64_t first[%d]; /* the earliest point with either */\n};\n#endif\n\n",
                    MAX_RANK);
    text_format(text, "/* What outlives a frame. */\nstruct %s_context {\n", name);
    print_members(c, text);
    text_format(text, "};\n\n/* Call it before the first frame. */\nvoid %s_reset(struct %s_context *context);\n\n",
                name, name);
}

static void print_reset(struct cpu_printer *c)
{
    text_format(&c->body, "void %s_reset(struct %s_context *context)\n{\n", c->p->name, c->p->name);
    cpu_line(c, "memset(context, 0, sizeof *context);");
    if (cpu_has_checks(c->p) && !c->is_exact) {
        cpu_line(c, "context->cancel_bits = 10;");
        cpu_line(c, "context->uses_avx2 = has_avx2();");
    }
    VEC_EACH(func, c->p->funcs) {
        const char *name = func->identifier;
        if (func->is_loadable)
            cpu_line(c, "memcpy(context->table_%s, first_%s, sizeof first_%s);", name, name, name);
        if (!func->next || func->reset == 0)
            continue;
        struct box box = cpu_buffer_box(func, c->scalars);
        cpu_open_loop(c, "i", 0, elements(&box, func->rank));
        cpu_line(c, "((%s *)context->state_%s)[i] = %s;", cpu_type(func->types[0]), name,
                 cpu_literal(c->arena, func->types[0], func->reset));
        cpu_close_blocks(c, 1);
    }
    text_format(&c->body, "}\n\n");
}

/* ---- The function ---- */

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
    if (cpu_has_context(p))
        text_format(&list, ", struct %s_context *context", p->name);
    text_format(text, "int %s_run(%s)", p->name, list.data + 2);
}

static void describe_buffer(struct text *text, const sl_func *func, const uint64_t *scalars)
{
    struct box box = cpu_buffer_box(func, scalars);
    text_format(text, " *   %s_%s%s of %s", func->is_output ? "out" : "in", func->identifier,
                cpu_shape(text->arena, &box, func->rank), type_name(text->arena, func->types[0]));
    if (func->result_of)
        text_format(text, ", which alone may be in_%s itself", func->result_of->identifier);
    text_format(text, "\n");
}

void cpu_print_declarations(struct cpu_printer *c, struct text *text)
{
    if (cpu_has_context(c->p))
        declare_context(c, text);
    text_format(
        text,
        "/* Returns 0, or -1 if memory ran out. Each value must lie within its type. The buffers must not overlap:\n");
    VEC_EACH(input, c->p->inputs)
        describe_buffer(text, input, c->scalars);
    VEC_EACH(output, c->p->outputs)
        describe_buffer(text, output, c->scalars);
    text_format(text, " */\n");
    print_signature(text, c->p);
    text_format(text, ";\n\n");
}

static bool is_scratch(const struct cpu_printer *c, const sl_func *func)
{
    const struct cpu_func *own = &c->funcs[func->id];
    if (func->kind == FUNC_ARRAY)
        return !func->is_output;
    if (func->kind != FUNC_DEFINED || !own->is_stored)
        return past_elements(c, func) > 0;
    struct box asked = func->is_output ? cpu_buffer_box(func, c->scalars) : own->box;
    return !func->is_output || memcmp(&asked, &own->box, sizeof asked) != 0;
}

/* Copies `func`, over the extents of an output or a state, to the dense array `to`. */
static void print_copy(struct cpu_printer *c, const sl_func *func, const sl_func *buffer, const char *to)
{
    const struct box *stored = &c->funcs[func->id].box;
    struct box asked = cpu_buffer_box(buffer, c->scalars);
    if (elements(&asked, func->rank) == 0)
        return;
    struct text target = {.arena = c->arena}, source = target;
    int indent = c->indent;
    for (int d = func->rank - 1; d > 0; d--) {
        cpu_open_loop(c, arena_format(c->arena, "v%d", d), 0, asked.extent[d]);
        text_format(&target, " + v%d * %lld", d, elements(&asked, d));
        text_format(&source, " + (v%d + %lld) * %lld", d, -(long long)stored->min[d], elements(stored, d));
    }
    const char *type = cpu_type(func->types[0]);
    cpu_line(c, "memcpy((%s *)%s%s, (%s *)%s%s + %lld, sizeof(%s[%lld]));", type, to, text_string(&target), type,
             cpu_storage_name(c, func, 0), text_string(&source), -(long long)stored->min[0], type,
             elements(&asked, MIN(func->rank, 1)));
    cpu_close_blocks(c, indent);
}

/* A continuous input's array is its past and then the block. The end of that is the next frame's past. */
static void print_continuation(struct cpu_printer *c, const sl_func *input)
{
    const char *name = input->identifier, *type = cpu_type(input->types[0]);
    long long past = past_elements(c, input), block = elements(&c->funcs[input->id].box, input->rank) - past;
    cpu_line(c, "memcpy(f_%s, context->past_%s, sizeof context->past_%s);", name, name, name);
    cpu_line(c, "memcpy((%s *)f_%s + %lld, in_%s, sizeof(%s) * %lld);", type, name, past, name, type, block);
    cpu_line(c, "memcpy(context->past_%s, (%s *)f_%s + %lld, sizeof context->past_%s);", name, type, name, block, name);
}

static void print_slices(struct cpu_printer *c, const sl_func *func, const char *arguments)
{
    const struct cpu_func *own = &c->funcs[func->id];
    long long min = own->box.min[own->slice_dim], extent = own->box.extent[own->slice_dim];
    text_format(&c->body, "#ifdef _OPENMP\n#pragma omp parallel for num_threads(%d)\n#endif\n", cpu_threads(c->p));
    cpu_line(c, "for (int64_t slice = 0; slice < %d; slice++)", own->threads);
    cpu_line(c, "    compute_%s(%s, %lld + slice * %lld / %d, %lld + (slice + 1) * %lld / %d);", func->identifier,
             arguments, min, extent, own->threads, min, extent, own->threads);
}

static void print_call(struct cpu_printer *c, const sl_func *func)
{
    const struct cpu_func *own = &c->funcs[func->id];
    struct text arguments = {.arena = c->arena};
    for (int i = 0; i < func->tuple_size; i++)
        text_format(&arguments, "%s%s", i ? ", " : "", cpu_storage_name(c, func, i));
    text_format(&arguments, "%s%s", cpu_arguments(c, func), own->counts ? ", context" : "");
    if (cpu_has_packed(c, func))
        cpu_line(c, "FASTEST(%s)(%s);", func->identifier, arguments.data);
    else if (own->threads > 1)
        print_slices(c, func, arguments.data);
    else
        cpu_line(c, "compute_%s(%s);", func->identifier, arguments.data);
    if (func->is_output && is_scratch(c, func))
        print_copy(c, func, func, arena_format(c->arena, "out_%s", func->identifier));
}

/* An input is changed in its result's buffer. */
static void print_result(struct cpu_printer *c, const sl_func *input)
{
    const char *name = cpu_storage_name(c, input, 0);
    cpu_line(c, "void *%s = out_%s;", name, input->result->identifier);
    cpu_line(c, "if (%s != in_%s)", name, input->identifier);
    cpu_line(c, "    memcpy(%s, in_%s, sizeof(%s) * %lld);", name, input->identifier, cpu_type(input->types[0]),
             elements(&c->funcs[input->id].box, input->rank));
}

/* A local array is cleared, since the C may read an element that a select then leaves aside. */
static void print_arrays(struct cpu_printer *c, const sl_func *func, struct text *frees)
{
    if (func->result) {
        print_result(c, func);
        return;
    }
    const char *home = func->is_output     ? "out"
                       : func->next        ? "context->state"
                       : func->is_loadable ? "context->table"
                                           : "(void *)in";
    for (int i = 0; i < func->tuple_size; i++) {
        const char *name = cpu_storage_name(c, func, i);
        if (!is_scratch(c, func)) {
            cpu_line(c, "void *%s = %s_%s;", name, home, func->identifier);
            continue;
        }
        cpu_line(c, "void *%s = %ssizeof(%s%s));", name, func->kind == FUNC_ARRAY ? "calloc(1, " : "malloc(",
                 cpu_type(func->types[i]), cpu_shape(c->arena, &c->funcs[func->id].box, func->rank));
        cpu_line(c, "has_memory &= %s != NULL;", name);
        text_format(frees, "    free(%s);\n", name);
    }
}

void cpu_print_entry(struct cpu_printer *c)
{
    const sl_pipeline *p = c->p;
    struct text frees = {.arena = c->arena};
    if (cpu_has_context(p))
        print_reset(c);
    print_signature(&c->body, p);
    text_format(&c->body, "\n{\n    int has_memory = 1;\n");
    VEC_EACH(func, p->funcs)
        if (c->funcs[func->id].is_stored && (func->kind != FUNC_TABLE || func->is_loadable))
            print_arrays(c, func, &frees);
    cpu_line(c, "if (has_memory) {");
    c->indent++;
    VEC_EACH(input, p->inputs)
        if (past_elements(c, input) > 0)
            print_continuation(c, input);
    VEC_EACH(func, p->funcs)
        if (cpu_has_routine(c, func))
            print_call(c, func);
    VEC_EACH(state, p->states)
        print_copy(c, state->next, state, arena_format(c->arena, "context->state_%s", state->identifier));
    if (p->approximations.count > 0)
        cpu_line(c, "context->frame++;");
    cpu_close_blocks(c, 1);
    text_format(&c->body, "%s    return has_memory ? 0 : -1;\n}\n", text_string(&frees));
}
