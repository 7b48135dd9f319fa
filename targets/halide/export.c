/* Prints an algorithm as a Halide generator. */
#include "targets/halide/exporter.h"

#include <ctype.h>
#include <string.h>

EMBED(export_guards_text, "targets/halide/guards.hpp");

enum { LINE_WIDTH = 120, LONGEST_UNNAMED = 600 };

/* The words of C++, and of Halide and this exporter, that a name in the generator must not hide. */
static const char RESERVED[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const consteval "
    "constexpr constinit const_cast continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator "
    "or "
    "or_eq private protected public register reinterpret_cast requires return short signed sizeof static static_assert "
    "static_cast struct switch template this throw true try typedef typeid typename union unsigned using virtual void "
    "volatile while xor xor_eq errno stdin stdout stderr linux unix std Halide BoundaryConditions Buffer Expr Func "
    "Generator GeneratorParam Input Int Output RDom RVar Range Region Target Tuple UInt Var abs absd cast ceil clamp "
    "cos "
    "count_leading_zeros exp floor log max min popcount pow round select sin sqrt tanh u8 u16 u32 u64 i8 i16 i32 i64 "
    "f32 "
    "f64 u8_sat u16_sat u32_sat u64_sat i8_sat i16_sat i32_sat i64_sat add_input auto_schedule build configure "
    "generate "
    "get_target machine_params schedule target as_unsigned divided remainder_of saturated shifted_left shifted_right "
    "shifted_to_nearest table_of truncated wrapped using_autoscheduler get_auto_schedule autoscheduler autoscheduler_ ";

struct generator_text {
    struct exporter x;
    struct text members, configure, hints, schedule, vars;
    struct map var_names;
    const char **ports; /* by function: the member that is its buffer */
    const char *first_frame;
    int *uses; /* by expression, in the definition at hand */
};

/* ---- Names ---- */

/* Halide wants a letter first, and no two underscores together. Three capitals or more may be a macro. */
static const char *fresh_name(struct exporter *x, const char *wanted)
{
    struct text stem = {.arena = x->arena};
    text_format(&stem, "%s", isalpha((unsigned char)wanted[0]) ? "" : "v");
    for (const char *at = wanted; *at; at++)
        if (isalnum((unsigned char)*at) || (*at != ']' && stem.data[stem.length - 1] != '_'))
            text_append(&stem, isalnum((unsigned char)*at) ? at : "_", 1);
    const char *name = stem.data;
    bool is_type = stem.length > 2 && strcmp(name + stem.length - 2, "_t") == 0 && strstr(name, "int");
    if (is_type || strstr(RESERVED, arena_format(x->arena, " %s ", name)) ||
        (stem.length >= 3 && strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") >= 1 &&
         !strpbrk(name, "abcdefghijklmnopqrstuvwxyz")))
        name = arena_format(x->arena, "%s%s", name, name[stem.length - 1] == '_' ? "v" : "_");
    for (int n = 2; map_get(&x->taken, name, strlen(name)); n++)
        name = arena_format(x->arena, "%s%s%d", stem.data, stem.data[stem.length - 1] == '_' ? "" : "_", n);
    *map_slot(x->arena, &x->taken, name, strlen(name)) = x;
    return name;
}

static const char *suffixed(struct exporter *x, const char *name, const char *suffix)
{
    return fresh_name(x, arena_format(x->arena, "%s_%s", name, suffix));
}

/* What users bind keeps the kernel's name where Halide allows it, even if the C++ member cannot. */
static const char *public_name(const char *identifier, const char *member)
{
    bool is_valid = isalpha((unsigned char)identifier[0]) && !strstr(identifier, "__") &&
                    strcmp(identifier, "target") != 0 && strcmp(identifier, "auto_schedule") != 0 &&
                    strcmp(identifier, "machine_params") != 0 && strcmp(identifier, "autoscheduler") != 0;
    return is_valid ? identifier : member;
}

static const char *var_named(struct generator_text *g, const char *name)
{
    const char **slot = (const char **)map_slot(g->x.arena, &g->var_names, name, strlen(name));
    if (!*slot) {
        *slot = fresh_name(&g->x, name);
        text_format(&g->vars, "%s%s(\"%s\")", g->vars.length ? ", " : "", *slot, *slot);
    }
    return *slot;
}

/* Sets the variables at hand to a function's, and returns them in the order of its file. */
static const char *use_vars(struct generator_text *g, const sl_func *func)
{
    struct text list = {.arena = g->x.arena};
    for (int d = 0; d < func->rank; d++)
        g->x.vars[d] = var_named(g, func->kind == FUNC_DEFINED ? func->definitions.at[0]->var_names[d]
                                                               : arena_format(g->x.arena, "d%d", d));
    for (int d = 0; d < func->rank; d++)
        text_format(&list, "%s%s", d ? ", " : "", g->x.vars[file_dim(func, d)]);
    return text_string(&list);
}

/* ---- Lines ---- */

/* Breaks a long statement at the blanks that lie least deep in parentheses. */
static PRINTF_LIKE(3, 4) void line(struct text *text, const char *indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *rest = arena_vformat(text->arena, format, arguments);
    va_end(arguments);
    int room = LINE_WIDTH - (int)strlen(indent);
    for (const char *more = ""; *rest; more = "    ") {
        int length = (int)strnlen(rest, LINE_WIDTH);
        int fits = room - (int)strlen(more);
        if (length > fits) {
            length = fits + (int)strcspn(rest + fits, " ");
            for (int at = 1, depth = 0, least = INT32_MAX; at <= fits; at++) {
                depth += (rest[at] == '(') - (rest[at] == ')');
                if (rest[at] == ' ' && at > fits / 2 && depth <= least && strchr(",+-*/&|=", rest[at - 1])) {
                    least = depth;
                    length = at;
                }
            }
        }
        text_format(text, "%s%s%.*s\n", indent, more, length, rest);
        rest += length + (rest[length] == ' ');
    }
}

static const char MEMBER[] = "    ";
static const char BODY[] = "        ";

/* Users' text, made harmless in a // comment. */
/* ---- Extents ---- */

static void phrase_extent(struct exporter *x, const sl_expr *e)
{
    for (int i = 0; i < e->arg_count; i++)
        phrase_extent(x, e->args[i]);
    x->phrases[e->id] = phrase_of(x, e);
}

static const char *extent_text(struct exporter *x, const sl_expr *e)
{
    phrase_extent(x, e);
    if (x->phrases[e->id].precedence < SUM)
        x->phrases[e->id] = (struct phrase){arena_format(x->arena, "(%s)", x->phrases[e->id].text), PRIMARY};
    return x->phrases[e->id].text;
}

static const char *region_text(struct exporter *x, const sl_func *func, sl_expr *const *extents)
{
    struct text text = {.arena = x->arena};
    for (int d = 0; d < func->rank; d++)
        text_format(&text, "%s{0, %s}", d ? ", " : "", extent_text(x, extents[file_dim(func, d)]));
    return arena_format(x->arena, "Region{%s}", text_string(&text));
}

/* Estimates are numbers, so they take each size at its maximum. */
static void hint_extents(struct generator_text *g, const char *member, const sl_func *func)
{
    for (int d = 0; d < func->rank; d++) {
        const sl_expr *extent = func->extents[file_dim(func, d)];
        line(&g->hints, BODY, "%s.dim(%d).set_bounds(0, %s).set_estimate(0, %lld);", member, d,
             extent_text(&g->x, extent), (long long)extent_value(extent, NULL));
    }
}

/* ---- Members ---- */

static const char *declare_buffer(struct generator_text *g, const char *kind, const sl_func *func, const char *suffix)
{
    const char *identifier = arena_format(g->x.arena, "%s%s", func->identifier, suffix);
    const char *member = fresh_name(&g->x, identifier);
    line(&g->members, MEMBER, "%s<Buffer<%s, %d>> %s{\"%s\"};", kind, cpp_type(g->x.arena, func->types[0]), func->rank,
         member, *suffix ? member : public_name(identifier, member));
    return member;
}

static void declare_param(struct generator_text *g, const struct scalar *scalar)
{
    struct arena *arena = g->x.arena;
    sl_type type = scalar->type;
    const char *member = g->x.scalars[scalar->id] = fresh_name(&g->x, scalar->identifier);
    const char *limits = "";
    if (type.bits != 8 * type_bytes(type) && !type_equal(type, TYPE_BOOL))
        limits = arena_format(arena, ", %s, %s", cpp_literal(arena, type, (uint64_t)type_range(type).lo),
                              cpp_literal(arena, type, (uint64_t)type_range(type).hi));
    line(&g->members, MEMBER, "Input<%s> %s{\"%s\", %s(%s)%s};", cpp_type(arena, type), member,
         public_name(scalar->identifier, member), cpp_type(arena, type), cpp_literal(arena, type, scalar->reset),
         limits);
}

/* A size is the extent of an input, where it plainly is one, and otherwise a GeneratorParam. */
static void declare_size(struct generator_text *g, const struct scalar *size)
{
    struct exporter *x = &g->x;
    const char *name = x->scalars[size->id] = fresh_name(x, size->identifier);
    VEC_EACH(input, x->p->inputs)
        for (int d = 0; d < input->rank; d++)
            if (input->extents[file_dim(input, d)]->scalar == size) {
                line(&x->body, BODY, "const Expr %s = %s.dim(%d).extent();", name, g->ports[input->id], d);
                return;
            }
    const char *member = suffixed(x, name, "size");
    line(&g->members, MEMBER, "GeneratorParam<int> %s{\"%s\", %d, 1, %d};", member, public_name(size->identifier, name),
         (int)size->reset, (int)size->reset);
    line(&x->body, BODY, "const Expr %s = int(%s);", name, member);
}

static void declare_members(struct generator_text *g)
{
    const sl_pipeline *p = g->x.p;
    VEC_EACH(input, p->inputs)
        g->ports[input->id] = declare_buffer(g, "Input", input, "");
    VEC_EACH(output, p->outputs)
        g->ports[output->id] = declare_buffer(g, "Output", output, "");
    VEC_EACH(scalar, p->scalars)
        (scalar->is_size ? declare_size : declare_param)(g, scalar);
}

static const char *first_frame(struct generator_text *g)
{
    if (!g->first_frame) {
        g->first_frame = fresh_name(&g->x, "first_frame");
        line(&g->members, MEMBER, "// While this is true, what earlier frames left counts as it does after a reset.");
        line(&g->members, MEMBER, "Input<bool> %s{\"%s\", true};", g->first_frame, g->first_frame);
    }
    return g->first_frame;
}

/* ---- Buffers ---- */

static const char *new_func(struct generator_text *g, const char *name)
{
    line(&g->x.body, BODY, "Func %s(\"%s\");", name, name);
    return name;
}

static const char *export_table(struct generator_text *g, const sl_func *table)
{
    struct exporter *x = &g->x;
    const char *type = cpp_type(x->arena, table->types[0]);
    const char *name = fresh_name(x, table->identifier);
    struct text extents = {.arena = x->arena};
    struct text values = extents;
    int64_t count = 1;
    for (int d = 0; d < table->rank; d++) {
        count *= extent_value(table->extents[d], NULL);
        text_format(&extents, "%s%s", d ? ", " : "", extent_text(x, table->extents[d]));
    }
    for (int64_t i = 0; i < count; i++)
        text_format(&values, "%s%s", i ? ", " : "", cpp_literal(x->arena, table->types[0], table->table[i]));
    line(&x->body, BODY, "Func %s = table_of<%s>(\"%s\", {%s}, {%s});", name, type,
         table->is_loadable ? suffixed(x, name, "default") : name, text_string(&extents), values.data);
    if (!table->is_loadable)
        return name;
    const char *loads = fresh_name(x, arena_format(x->arena, "load_%s", table->identifier));
    const char *input = suffixed(x, name, "input");
    line(&g->members, MEMBER, "// If this is true, the table %s is an input.", table->identifier);
    line(&g->members, MEMBER, "GeneratorParam<bool> %s{\"%s\", false};", loads, loads);
    line(&g->members, MEMBER, "Input<Buffer<%s, %d>> *%s = nullptr;", type, table->rank, input);
    line(&g->configure, BODY, "if (%s)", loads);
    line(&g->configure, BODY, "    %s = add_input<Buffer<%s, %d>>(\"%s\");", input, type, table->rank,
         public_name(table->identifier, name));
    line(&x->body, BODY, "if (%s)", input);
    line(&x->body, BODY, "    %s = *%s;", name, input);
    return name;
}

static const char *export_state(struct generator_text *g, const sl_func *state)
{
    struct exporter *x = &g->x;
    const char *is_first = first_frame(g);
    line(&g->members, MEMBER, "// Give this what its _next was in the frame before.");
    const char *member = declare_buffer(g, "Input", state, "");
    g->ports[state->id] = declare_buffer(g, "Output", state, "_next");
    hint_extents(g, member, state);
    const char *name = new_func(g, suffixed(x, member, "held"));
    const char *vars = use_vars(g, state);
    line(&x->body, BODY, "%s(%s) = select(%s, %s, %s(%s));", name, vars, is_first,
         halide_constant(x->arena, state->types[0], state->reset), member, vars);
    return name;
}

static const char *bounded(struct generator_text *g, const sl_func *func, const char *name)
{
    struct exporter *x = &g->x;
    if (func->boundary == BOUNDARY_NONE || func->rank == 0)
        return name;
    const char *outer = suffixed(x, name, "bounded");
    const char *region = region_text(x, func, func->boundary_extents);
    if (func->boundary == BOUNDARY_CONSTANT)
        line(&x->body, BODY, "Func %s = BoundaryConditions::constant_exterior(Func(%s), Expr(%s), %s);", outer, name,
             halide_constant(x->arena, func->types[0], func->boundary_value), region);
    else
        line(&x->body, BODY, "Func %s = BoundaryConditions::%s(Func(%s), %s);", outer, boundary_name(func->boundary),
             name, region);
    return outer;
}

/* The variables at hand, with `last` for the last dimension. */
static const char *vars_ending_in(const struct exporter *x, const sl_func *func, const char *last)
{
    struct text list = {.arena = x->arena};
    for (int d = 0; d < func->rank; d++)
        text_format(&list, "%s%s", d ? ", " : "",
                    file_dim(func, d) == func->rank - 1 ? last : x->vars[file_dim(func, d)]);
    return text_string(&list);
}

/* The past of a continuous input becomes one more input. It is joined to the present frame, and the input's boundary
 * rule applies to the two together. */
static const char *export_continuous(struct generator_text *g, const sl_func *input)
{
    struct exporter *x = &g->x;
    const char *is_first = first_frame(g);
    line(&g->members, MEMBER, "// Give this what came just before %s, as far back as the kernel reads.",
         input->identifier);
    const char *before = declare_buffer(g, "Input", input, "_before");
    int last = 0;
    for (int d = 0; d < input->rank; d++) {
        last = file_dim(input, d) == input->rank - 1 ? d : last;
        line(&g->hints, BODY, "%s.dim(%d).set_estimate(0, %lld);", before, d,
             (long long)extent_value(input->extents[file_dim(input, d)], NULL));
    }
    const char *zero = halide_constant(x->arena, input->types[0], 0);
    const char *past = new_func(g, suffixed(x, before, "held"));
    const char *vars = use_vars(g, input);
    const char *t = x->vars[input->rank - 1];
    const char *length = arena_format(x->arena, "%s.dim(%d).extent()", before, last);
    line(&x->body, BODY, "%s(%s) = select(%s || %s < -%s, %s, %s(%s));", past, vars, is_first, t, length, zero, before,
         vars_ending_in(x, input, arena_format(x->arena, "clamp(%s + %s, 0, %s - 1)", t, length, length)));

    const char *present = bounded(g, input, g->ports[input->id]);
    if (input->boundary != BOUNDARY_NONE && input->rank > 1) {
        const char *region = region_text(x, input, input->boundary_extents);
        const char *name = suffixed(x, before, "bounded");
        line(&x->body, BODY, "Region %s_region = %s;", name, region);
        line(&x->body, BODY, "%s_region[%d] = Range();", name, last);
        line(&x->body, BODY, "Func %s = BoundaryConditions::%s%s(%s, %s%s_region);", name,
             boundary_name(input->boundary), input->boundary == BOUNDARY_CONSTANT ? "_exterior" : "", past,
             input->boundary == BOUNDARY_CONSTANT
                 ? arena_format(x->arena, "Expr(%s), ",
                                halide_constant(x->arena, input->types[0], input->boundary_value))
                 : "",
             name);
        past = name;
    }
    const char *joined = new_func(g, suffixed(x, g->ports[input->id], "joined"));
    line(&x->body, BODY, "%s(%s) = select(%s < 0, %s(%s), %s(%s));", joined, vars, t, past, vars, present,
         vars_ending_in(x, input, arena_format(x->arena, "max(%s, 0)", t)));
    return joined;
}

/* ---- Definitions ---- */

/* The ranges of a function's variables. Sizes below their maxima can move a region either way, so with sizes a range is
 * widened on both sides. */
static struct range *var_ranges(const struct exporter *x, const sl_func *func)
{
    const struct box *box = x->regions ? x->regions[func->id].boxes : NULL;
    struct range *ranges = box ? NEW_ARRAY(x->arena, struct range, func->rank) : NULL;
    bool has_sizes = false;
    VEC_EACH(scalar, x->p->scalars)
        has_sizes |= scalar->is_size;
    for (int d = 0; box && d < func->rank; d++) {
        ranges[d] = (struct range){box->min[d], box->min[d] + box->extent[d] - 1};
        wide reach = MIN(2 * MAX(-ranges[d].lo, ranges[d].hi), INT32_MAX);
        if (has_sizes && !func->is_output)
            ranges[d] = (struct range){-reach, reach};
    }
    return ranges;
}

static void declare_domain(struct generator_text *g, const struct definition *definition)
{
    struct exporter *x = &g->x;
    struct text bounds = {.arena = x->arena};
    struct text names = bounds;
    const char *first = definition->rvars.at[0]->identifier;
    const char *domain = definition->rvars.count == 1 ? fresh_name(x, first) : suffixed(x, x->own, "domain");
    VEC_EACH(rvar, definition->rvars) {
        const char *min = extent_text(x, rvar->min);
        text_format(&bounds, "%s{%s, %s}", rvar_at ? ", " : "", min, extent_text(x, rvar->extent));
        x->rvars[rvar->id] = definition->rvars.count == 1 ? domain : fresh_name(x, rvar->identifier);
        text_format(&names, "%s%s = %s[%d]", rvar_at ? ", " : "", x->rvars[rvar->id], domain, rvar_at);
    }
    line(&x->body, BODY, "RDom %s(Region{%s}, \"%s\");", domain, bounds.data, domain);
    if (definition->rvars.count > 1)
        line(&x->body, BODY, "RVar %s;", names.data);
}

/* What is used twice, or is too long to read, gets a name. */
static void phrase_all(struct generator_text *g, struct expr_order exprs)
{
    struct exporter *x = &g->x;
    VEC_EACH(e, exprs)
        g->uses[e->id] = 0;
    VEC_EACH(e, exprs)
        for (int i = 0; i < e->arg_count; i++)
            g->uses[e->args[i]->id]++;
    VEC_EACH(e, exprs) {
        for (int d = 0; e->op == OP_READ && e->func->kind == FUNC_INPUT && d < e->arg_count; d++)
            extent_text(x, e->func->extents[d]);
        struct phrase phrase = phrase_of(x, e);
        size_t length = strlen(phrase.text);
        if (e->op > OP_SCALAR &&
            ((g->uses[e->id] > 1 && length > 24) || (g->uses[e->id] && length > LONGEST_UNNAMED))) {
            const char *name = fresh_name(x, "t");
            line(&x->body, BODY, "Expr %s = %s;", name, phrase.text);
            phrase = (struct phrase){name, PRIMARY};
        }
        x->phrases[e->id] = phrase;
    }
}

static void export_definition(struct generator_text *g, const sl_func *func, const struct definition *definition)
{
    struct exporter *x = &g->x;
    struct expr_order exprs = body_exprs(x->arena, func, definition, definition->values);
    if (definition->approx)
        line(&x->body, BODY, "// The kernel can approximate this. Here it is exact, as at level 0.");
    if (definition->rvars.count)
        declare_domain(g, definition);
    phrase_all(g, exprs);
    bool names_domain = definition->rvars.count == 0;
    VEC_EACH(e, exprs)
        names_domain |= e->op == OP_RVAR;
    struct text values = {.arena = x->arena};
    for (int i = 0; i < func->tuple_size; i++) {
        const char *value = x->phrases[definition->values[i]->id].text;
        if (!names_domain && i == 0) /* an update runs over the domain that it names */
            value =
                arena_format(x->arena, "select(%s >= 0, %s, %s)", x->rvars[definition->rvars.at[0]->id], value, value);
        bool is_literal = definition->values[i]->op == OP_CONST && func->tuple_size > 1;
        text_format(&values, is_literal ? "%sExpr(%s)" : "%s%s", i ? ", " : "", value);
    }
    line(&x->body, BODY, func->tuple_size > 1 ? "%s(%s) = Tuple(%s);" : "%s(%s) = %s;", x->own,
         indices_text(x, func, definition->args, false), values.data);
}

static bool is_read(const sl_pipeline *p, const sl_func *func)
{
    VEC_EACH(other, p->funcs) {
        VEC_EACH(producer, other->producers)
            if (producer == func)
                return true;
        if (other->next == func)
            return true;
    }
    return false;
}

/* Halide computes an output over its buffer and no further, so one that is read or updated is a copy. */
static const char *export_defined(struct generator_text *g, const sl_func *func)
{
    struct exporter *x = &g->x;
    const char *port = g->ports[func->id];
    bool is_direct = port && func->definitions.count == 1 && !is_read(x->p, func);
    const char *name = x->own =
        is_direct ? port : new_func(g, port ? suffixed(x, port, "all") : fresh_name(x, func->identifier));
    const char *vars = use_vars(g, func);
    x->func = func;
    x->intervals = (struct intervals){.cache.arena = x->arena, .vars = var_ranges(x, func), .regions = x->regions};
    VEC_EACH(definition, func->definitions)
        export_definition(g, func, definition);
    if (port && !is_direct)
        line(&x->body, BODY, "%s(%s) = %s(%s);", port, vars, name, vars);
    if (!is_direct && x->regions && !x->regions[func->id].is_on_demand)
        line(&g->schedule, BODY, "    %s.compute_root();", name);
    return name;
}

static void export_funcs(struct generator_text *g)
{
    struct exporter *x = &g->x;
    const char **names = NEW_ARRAY(x->arena, const char *, x->p->funcs.count);
    VEC_EACH(func, x->p->funcs) {
        size_t length = x->body.length;
        if (func->is_output || (func->kind == FUNC_INPUT && !func->next))
            hint_extents(g, g->ports[func->id], func);
        names[func->id] = func->kind == FUNC_DEFINED ? export_defined(g, func)
                          : func->kind == FUNC_TABLE ? export_table(g, func)
                          : func->next               ? export_state(g, func)
                                                     : g->ports[func->id];
        x->readers[func->id] = func->is_continuous ? export_continuous(g, func) : bounded(g, func, names[func->id]);
        if (x->body.length > length)
            text_format(&x->body, "\n");
    }
    VEC_EACH(state, x->p->states) {
        const char *vars = use_vars(g, state->next);
        sl_func order = *state;
        order.kind = FUNC_DEFINED;
        order.definitions = state->next->definitions;
        line(&x->body, BODY, "%s(%s) = %s(%s);", g->ports[state->id], use_vars(g, &order), names[state->next->id],
             vars);
        hint_extents(g, g->ports[state->id], state);
    }
}

/* ---- The file ---- */

/* The paragraphs of guards.hpp whose functions are called. Each calls only those before it. */
static const char *needed_guards(struct arena *arena, const char *code)
{
    VEC(char *) paragraphs = {0};
    for (const char *at = export_guards_text; *at;) {
        const char *end = strstr(at, "\n}\n") + 3;
        VEC_PUSH(arena, paragraphs, arena_format(arena, "%.*s\n", (int)(end - at), at));
        at = end + (*end == '\n');
    }
    const char *guards = "";
    for (int i = paragraphs.count - 1; i >= 0; i--) {
        const char *head = strstr(paragraphs.at[i], "\n{\n");
        while (head > paragraphs.at[i] && head[-1] != '\n')
            head--;
        const char *end = strchr(head, '(');
        const char *start = end;
        while (start[-1] != ' ')
            start--;
        for (const char *after = "(<"; *after; after++) {
            const char *call = arena_format(arena, "%.*s%c", (int)(end - start), start, *after);
            if (strstr(code, call) || strstr(guards, call)) {
                guards = arena_format(arena, "%s%s", paragraphs.at[i], guards);
                break;
            }
        }
    }
    return guards;
}

static void print_file(struct text *text, struct generator_text *g)
{
    struct arena *arena = text->arena;
    const sl_pipeline *p = g->x.p;
    const char *name = public_name(p->name, fresh_name(&g->x, p->name));
    const char *class = suffixed(&g->x, name, "generator");
    text_format(text, "// %s\n", heading_text(arena, name, heading_of(arena, p, NULL), "\n// "));
    text_format(text,
                "#include \"Halide.h\"\n\nnamespace {\nnamespace %s_file {\n\nusing namespace Halide;\nusing namespace "
                "Halide::ConciseCasts;\n\n%s",
                class, needed_guards(arena, text_string(&g->x.body)));
    text_format(text, "class %s : public Generator<%s> {\npublic:\n%s\n", class, class, text_string(&g->members));
    if (g->schedule.length)
        text_format(text, "#ifndef HALIDE_ABSTRACT_GENERATOR_H_ // before Halide 15\n"
                          "    bool using_autoscheduler() const { return auto_schedule; }\n#endif\n\n");
    text_format(
        text,
        "    void configure()\n    {\n        // The kernel's floats are never fused or reordered.\n"
        "        target.set(get_target().with_feature(Target::StrictFloat));\n%s    }\n\n    void generate()\n    {\n",
        text_string(&g->configure));
    if (g->vars.length)
        line(text, BODY, "Var %s;", g->vars.data);
    text_format(text, "\n%s%s", text_string(&g->x.body), text_string(&g->hints));
    if (g->schedule.length)
        text_format(text, "\n        if (!using_autoscheduler()) {\n%s        }\n", g->schedule.data);
    text_format(text,
                "    }\n};\n\n} // namespace %s_file\n} // namespace\n\nHALIDE_REGISTER_GENERATOR(%s_file::%s, %s)\n",
                class, class, class, name);
}

static bool check_expressible(const sl_pipeline *p)
{
    if (p->blocks.count) {
        diag_error(p->diag, p->blocks.at[0]->where,
                   "Halide cannot express '%s': it has blocks, which are loops and assignments that run in order",
                   p->name);
        return diag_hint(p->diag, "use --target cpu, or write the kernel as functions");
    }
    VEC_EACH(func, p->funcs)
        if (func->is_inner) {
            diag_error(p->diag, func->definitions.at[1]->where,
                       "Halide cannot express this update of '%s': its '%s' reads '%s' itself", func->owner->name,
                       func->name, func->owner->name);
            return diag_hint(p->diag, "write the reduction's terms out one by one, or use --target cpu");
        }
    return true;
}

bool halide_export(struct text *text, const sl_pipeline *p)
{
    if (!check_expressible(p))
        return false;
    struct arena *arena = text->arena;
    struct text empty = {.arena = arena};
    struct diag quiet = {.arena = arena};
    sl_pipeline copy = *p;
    copy.diag = &quiet;
    struct generator_text g = {.x = {.arena = arena,
                                     .p = p,
                                     .regions = regions_estimate(arena, &copy, NULL),
                                     .body = empty,
                                     .readers = NEW_ARRAY(arena, const char *, p->funcs.count),
                                     .scalars = NEW_ARRAY(arena, const char *, p->scalars.count),
                                     .rvars = NEW_ARRAY(arena, const char *, p->rvars.count),
                                     .intervals.cache.arena = arena,
                                     .phrases = NEW_ARRAY(arena, struct phrase, p->expr_count)},
                               .ports = NEW_ARRAY(arena, const char *, p->funcs.count),
                               .uses = NEW_ARRAY(arena, int, p->expr_count)};
    g.members = g.configure = g.hints = g.schedule = g.vars = empty;
    declare_members(&g);
    export_funcs(&g);
    print_file(text, &g);
    return true;
}
