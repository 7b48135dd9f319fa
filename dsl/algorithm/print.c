/* Prints an algorithm, in the notation but with every conversion and literal's type spelt out. */
#include "dsl/algorithm/algorithm.h"

enum { INDENT = 4 };

/* An expression that a definition uses more than once is printed once, under a name such as $1. */
struct algorithm_printer {
    struct text *text;
    const struct definition *definition;
    int *uses, *labels; /* NULL in a summary */
    int depth_left;     /* in a summary */
    VEC(int) labelled;
    int indent;
};

static void print_expr(const struct algorithm_printer *outer, const sl_expr *e);

static int label_of(const struct algorithm_printer *printer, const sl_expr *e)
{
    return printer->labels ? printer->labels[e->id] : 0;
}

static bool is_elided(const struct algorithm_printer *printer, const sl_expr *e)
{
    return !printer->labels && printer->depth_left == 0 && e->arg_count > 0;
}

static void print_list(const struct algorithm_printer *printer, int count, sl_expr *const *exprs)
{
    for (int i = 0; i < count; i++) {
        text_format(printer->text, "%s", i ? ", " : "");
        print_expr(printer, exprs[i]);
    }
}

static void print_value(struct text *text, sl_type type, datum value)
{
    text_format(text, "%s", value_text(text->arena, type, value));
}

static void print_call(const struct algorithm_printer *printer, const char *name, int count, sl_expr *const *args)
{
    text_format(printer->text, "%s(", name);
    print_list(printer, count, args);
    text_format(printer->text, ")");
}

static void print_operand(const struct algorithm_printer *printer, const sl_expr *e)
{
    bool is_compound = op_is_infix(e->op) && !label_of(printer, e) && !is_elided(printer, e);
    text_format(printer->text, "%s", is_compound ? "(" : "");
    print_expr(printer, e);
    text_format(printer->text, "%s", is_compound ? ")" : "");
}

static void print_expr(const struct algorithm_printer *outer, const sl_expr *e)
{
    struct algorithm_printer inner = *outer;
    inner.depth_left--;
    const struct algorithm_printer *printer = &inner;
    struct text *text = printer->text;
    if (label_of(printer, e)) {
        text_format(text, "$%d", label_of(printer, e));
    } else if (is_elided(outer, e)) {
        text_format(text, "...");
    } else if (e->op == OP_CONST) {
        bool is_plain = type_equal(e->type, TYPE_INDEX);
        if (!is_plain)
            text_format(text, "%s(", type_name(text->arena, e->type));
        print_value(text, e->type, e->value);
        text_format(text, "%s", is_plain ? "" : ")");
    } else if (e->op < OP_READ) {
        text_format(text, "%s",
                    e->rvar     ? e->rvar->name
                    : e->scalar ? e->scalar->name
                                : printer->definition->var_names[e->index]);
    } else if (e->op == OP_READ) {
        print_call(printer, e->func->name, e->arg_count, e->args);
        if (e->func->tuple_size > 1)
            text_format(text, "[%d]", e->index);
    } else if (e->op == OP_CAST || e->op == OP_SAT) {
        text_format(text, "%s", e->op == OP_SAT ? "sat_" : "");
        print_call(printer, type_name(text->arena, e->type), 1, e->args);
    } else if (op_is_infix(e->op)) {
        print_operand(printer, e->args[0]);
        text_format(text, " %s ", op_name(e->op));
        print_operand(printer, e->args[1]);
    } else {
        print_call(printer, op_name(e->op), e->arg_count, e->args);
    }
}

/* Takes from `budget` the operators and operands of `e` down to a depth, and returns what is left. */
static int spend(const sl_expr *e, int depth, int budget)
{
    for (int i = 0; i < e->arg_count && depth > 0 && budget > 0; i++)
        budget = spend(e->args[i], depth - 1, budget);
    return budget - 1;
}

const char *expr_summary(struct arena *arena, const struct definition *definition, const sl_expr *e)
{
    enum { DEEPEST = 8, BUDGET = 40 };
    int depth = 1;
    while (depth < DEEPEST && spend(e, depth + 1, BUDGET) >= 0)
        depth++;
    struct text text = {.arena = arena};
    print_expr(&(struct algorithm_printer){.text = &text, .definition = definition, .depth_left = depth}, e);
    return text_string(&text);
}

static void count_uses(struct algorithm_printer *printer, int count, sl_expr *const *exprs)
{
    for (int i = 0; i < count; i++)
        if (printer->uses[exprs[i]->id]++ == 0)
            count_uses(printer, exprs[i]->arg_count, exprs[i]->args);
}

static bool is_short(const sl_expr *e)
{
    for (int i = 0; i < e->arg_count; i++)
        if (e->args[i]->arg_count > 0)
            return false;
    return true;
}

/* Clears the counts as it goes, for the next definition. */
static void print_shared(struct algorithm_printer *printer, int count, sl_expr *const *exprs)
{
    for (int i = 0; i < count; i++) {
        const sl_expr *e = exprs[i];
        int uses = printer->uses[e->id];
        if (uses == 0)
            continue;
        printer->uses[e->id] = 0;
        print_shared(printer, e->arg_count, e->args);
        if (uses == 1 || is_short(e))
            continue;
        VEC_PUSH(printer->text->arena, printer->labelled, e->id);
        text_format(printer->text, "%*s$%d = ", printer->indent, "", printer->labelled.count);
        print_expr(printer, e);
        text_format(printer->text, "\n");
        printer->labels[e->id] = printer->labelled.count;
    }
}

static void forget_labels(struct algorithm_printer *printer)
{
    VEC_EACH(id, printer->labelled)
        printer->labels[id] = 0;
    printer->labelled.count = 0;
}

static void print_body(struct algorithm_printer *printer, const sl_func *func, const struct definition *definition,
                       sl_expr *const *values)
{
    struct text *text = printer->text;
    printer->definition = definition;
    count_uses(printer, func->rank, definition->args);
    count_uses(printer, func->tuple_size, values);
    print_shared(printer, func->rank, definition->args);
    print_shared(printer, func->tuple_size, values);
    text_format(text, "    %s", values == definition->values ? "" : "approx ");
    print_call(printer, func->name, func->rank, definition->args);
    text_format(text, " = %s", func->tuple_size > 1 ? "{" : "");
    print_list(printer, func->tuple_size, values);
    text_format(text, "%s", func->tuple_size > 1 ? "}" : "");
    VEC_EACH(rvar, definition->rvars)
        text_format(text, "%s%s", rvar_at ? ", " : " over ", rvar->name);
    text_format(text, "\n");
    forget_labels(printer);
}

/* The line that stands for a block, without what it holds. */
static void print_block_head(struct algorithm_printer *printer, const struct block *block)
{
    struct text *text = printer->text;
    sl_expr *roots[MAX_BLOCK_ROOTS];
    int count = block_roots(block, roots);
    count_uses(printer, count, roots);
    print_shared(printer, count, roots);
    text_format(text, "%*s", printer->indent, "");
    if (block->kind == BLOCK_ASSIGNMENT) {
        print_call(printer, block->array->name, count - 1, roots);
        text_format(text, " = ");
        print_expr(printer, roots[count - 1]);
    } else if (block->kind == BLOCK_LOOP) {
        text_format(text, "for %s%s", block->label ? block->label : "", block->label ? ": " : "");
        print_call(printer, block->counter->name, count, roots);
        if (block->goes_on)
            text_format(text, ", until an iteration clears %s", block->goes_on->name);
    } else {
        text_format(text, block->kind == BLOCK_GUARD ? "if " : "unless approximated");
        print_list(printer, count, roots);
    }
    text_format(text, "\n");
    forget_labels(printer);
}

static void print_blocks(struct algorithm_printer *printer, block_list blocks, int indent)
{
    VEC_EACH(block, blocks) {
        printer->indent = indent;
        print_block_head(printer, block);
        print_blocks(printer, block->body, indent + INDENT);
        if (block->otherwise.count)
            text_format(printer->text, "%*selse\n", indent, "");
        print_blocks(printer, block->otherwise, indent + INDENT);
    }
}

static void print_traits(struct text *text, const sl_func *func)
{
    static const char *const reaches[] = {"", " stream", " memory", " registers"};
    text_format(text, "%s%s%s%s%s", func->is_loadable ? " loadable" : "", func->is_continuous ? " continuous" : "",
                reaches[func->port.kind], func->port.has_channels ? " channels" : "",
                func->port.is_packet ? " packet" : "");
    for (int d = 0; func->has_file_dims && d < func->rank; d++)
        text_format(text, "%s%d%s", d ? ", " : " file_dims(", func->file_dims[d], d == func->rank - 1 ? ")" : "");
    if (func->is_static)
        text_format(text, " static");
    if (func->list.capacity)
        text_format(text, " list of %lld", (long long)func->list.capacity);
    if (func->next) {
        text_format(text, " reset ");
        print_value(text, func->types[0], func->reset);
        text_format(text, " next %s", func->next->name);
    }
}

static void print_func(struct algorithm_printer *printer, const sl_func *func)
{
    struct text *text = printer->text;
    static const char *const kinds[] = {
        [FUNC_INPUT] = "input", [FUNC_TABLE] = "table", [FUNC_DEFINED] = "func", [FUNC_ARRAY] = "array"};
    text_format(text, "%s %s:", func->is_output ? "output" : func->next ? "state" : kinds[func->kind], func->name);
    for (int i = 0; i < func->tuple_size; i++)
        text_format(text, " %s", type_name(text->arena, func->types[i]));
    if (func->is_output || func->kind != FUNC_DEFINED)
        print_call(printer, " extents", func->rank, func->extents);
    if (func->boundary != BOUNDARY_NONE) {
        text_format(text, " %s", boundary_name(func->boundary));
        if (func->boundary == BOUNDARY_CONSTANT) {
            text_format(text, " ");
            print_value(text, func->types[0], func->boundary_value);
        }
        print_call(printer, " beyond", func->rank, func->boundary_extents);
    }
    print_traits(text, func);
    text_format(text, "\n");
    VEC_EACH(definition, func->definitions) {
        print_body(printer, func, definition, definition->values);
        if (definition->approx && definition->approx->is_skip)
            text_format(text, "    approx skip\n");
        else if (definition->approx)
            print_body(printer, func, definition, definition->approx->values);
    }
}

static void print_scalar(struct text *text, const struct scalar *scalar)
{
    bool is_count = scalar->is_size && (scalar->least < 1 || (int64_t)scalar->reset != scalar->most);
    text_format(text, "%s %s: %s ", scalar->is_size ? "size" : "param", scalar->name,
                type_name(text->arena, scalar->type));
    if (is_count)
        text_format(text, "from %lld to %lld ", (long long)scalar->least, (long long)scalar->most);
    text_format(text, scalar->is_size && !is_count ? "up to " : "reset ");
    print_value(text, scalar->type, scalar->reset);
    text_format(text, "\n");
}

void algorithm_print(struct text *text, const sl_pipeline *p)
{
    const struct definition outside = {0};
    struct algorithm_printer printer = {.text = text,
                                        .definition = &outside,
                                        .indent = INDENT,
                                        .uses = NEW_ARRAY(text->arena, int, p->expr_count),
                                        .labels = NEW_ARRAY(text->arena, int, p->expr_count)};
    text_format(text, "kernel %s\n", p->name);
    VEC_EACH(scalar, p->scalars)
        print_scalar(text, scalar);
    VEC_EACH(rvar, p->rvars) {
        if (rvar->ordinal)
            continue;
        text_format(text, "rdom ");
        print_call(&printer, rvar->name, SL_LIST(rvar->min, rvar->extent));
        text_format(text, "\n");
    }
    VEC_EACH(func, p->funcs)
        print_func(&printer, func);
    print_blocks(&printer, p->blocks, 0);
    VEC_EACH(site, p->sites)
        if (site->is_watched)
            text_format(text, "watch %s: %s\n", site->func->name, site->text);
    VEC_EACH(directive, p->directives)
        text_format(text, "%s\n", directive.text);
}
