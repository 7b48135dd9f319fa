/* An algorithm with blocks, as one C function with the same loops, conditions and assignments.
 *
 * Both operands of a select are computed, which suits the vectoriser. So a read that only a select needs has its
 * indices clamped, and a site there is checked only if its operand is chosen. */
#include "targets/cpu/printer.h"

/* ---- Checkers ---- */

static const char *either(struct cpu_printer *c, const char *a, const char *b)
{
    return a ? arena_format(c->arena, "%s | %s", a, b) : b;
}

/* By expression: a C condition that holds where the block evaluates it, for those that have a watched site under them
 * and are not certain to be evaluated. */
static struct map print_conditions(struct cpu_printer *c, struct expr_order exprs)
{
    struct map watched = {0}, conditions = {0};
    VEC_EACH(site, c->p->sites)
        if (cpu_is_watched(c, site))
            *map_slot(c->arena, &watched, &site->expr->id, sizeof(int)) = site;
    VEC_EACH(e, exprs)
        for (int i = 0; i < e->arg_count; i++)
            if (map_get(&watched, &e->args[i]->id, sizeof(int)))
                *map_slot(c->arena, &watched, &e->id, sizeof(int)) = e;
    for (int k = exprs.count - 1; k >= 0; k--) {
        const sl_expr *e = exprs.at[k];
        const char **own = (const char **)map_slot(c->arena, &conditions, &e->id, sizeof(int));
        if (*own)
            *own = cpu_temporary(c, TYPE_BOOL, (struct code){.text = *own}).text;
        for (int i = 0; i < e->arg_count; i++) {
            const sl_expr *operand = e->args[i];
            if (c->is_certain[operand->id] || !map_get(&watched, &operand->id, sizeof(int)))
                continue;
            const char *path = *own ? *own : "1";
            if (e->op == OP_SELECT && i > 0)
                path = arena_format(c->arena, "(%s && %s%s)", path, i == 2 ? "!" : "",
                                    cpu_operand(c->arena, c->codes[e->args[0]->id]));
            const char **slot = (const char **)map_slot(c->arena, &conditions, &operand->id, sizeof(int));
            *slot = either(c, *slot, path);
        }
    }
    return conditions;
}

static void print_checks(struct cpu_printer *c, struct expr_order exprs, const struct code *point)
{
    struct map conditions = print_conditions(c, exprs);
    VEC_EACH(site, c->p->sites)
        if (cpu_is_watched(c, site))
            cpu_print_check(c, site, point, map_get(&conditions, &site->expr->id, sizeof(int)));
}

/* ---- Blocks ---- */

static void print_blocks(struct cpu_printer *c, block_list blocks);

static void print_assignment(struct cpu_printer *c, const struct block *block, struct expr_order exprs)
{
    struct code point[MAX_RANK] = {0};
    for (int d = 0; d < block->array->rank; d++)
        point[d] = c->codes[block->definition->args[d]->id];
    if (c->funcs[block->array->id].counts)
        print_checks(c, exprs, point);
    cpu_line(c, "%s = %s;", cpu_element(c, block->array, 0, point), c->codes[block->definition->values[0]->id].text);
}

static void print_loop(struct cpu_printer *c, const struct block *loop)
{
    const struct rvar *counter = loop->counter;
    struct code min = c->codes[counter->min->id], extent = c->codes[counter->extent->id];
    const char *name = arena_format(c->arena, "r_%s", counter->identifier);
    bool starts_at_zero = counter->min->op == OP_CONST && counter->min->value == 0;
    c->counter_ranges[counter->id] =
        (struct range){min.bounds.range.lo, MIN(min.bounds.range.hi + MAX(extent.bounds.range.hi, 1) - 1, INT32_MAX)};
    cpu_line(c, "for (intptr_t %s = %s; %s < %s%s; %s++) {", name, min.text, name,
             starts_at_zero ? "" : arena_format(c->arena, "(intptr_t)%s + ", cpu_operand(c->arena, min)),
             cpu_operand(c->arena, extent), name);
    c->indent++;
    print_blocks(c, loop->body);
    if (loop->goes_on)
        cpu_line(c, "if (!%s[0]) break;", cpu_storage_name(c, loop->goes_on, 0));
}

/* `count` and `other_count` are the variables that count the runs of each side, or NULL. */
static void print_branches(struct cpu_printer *c, const struct block *block, const char *condition, const char *count,
                           const char *other_count)
{
    cpu_line(c, "if (%s) {", condition);
    c->indent++;
    if (count)
        cpu_line(c, "%s++;", count);
    print_blocks(c, block->body);
    if (!block->otherwise.count && !other_count)
        return;
    c->indent--;
    cpu_line(c, "} else {");
    c->indent++;
    if (other_count)
        cpu_line(c, "%s++;", other_count);
    print_blocks(c, block->otherwise);
}

static void print_block(struct cpu_printer *c, const struct block *block)
{
    struct expr_order exprs = block_exprs(c->arena, block);
    c->func = block->array ? block->array : block->approx ? block->approx->func : c->p->outputs.at[0];
    c->definition = c->original = block->definition;
    if (block->array)
        cpu_print_source_line(c, block->definition);
    block_find_certain(block, exprs, c->is_certain);
    cpu_print_exprs(c, exprs);
    if (block->array)
        print_assignment(c, block, exprs);
    else if (block->kind == BLOCK_LOOP)
        print_loop(c, block);
    else if (block->kind == BLOCK_GUARD)
        print_branches(c, block, c->codes[block->condition->id].text, NULL, NULL);
    else if (cpu_approx(c))
        print_branches(c, block, arena_format(c->arena, "!(%s)", cpu_choice(c)), "kept", "taken");
    else
        print_blocks(c, block->body);
}

static void print_blocks(struct cpu_printer *c, block_list blocks)
{
    int indent = c->indent;
    VEC_EACH(block, blocks) {
        print_block(c, block);
        cpu_close_blocks(c, indent);
    }
}

/* ---- The function ---- */

static bool is_local_scalar(const sl_func *func)
{
    return func->kind == FUNC_ARRAY && func->rank == 0 && !func->is_output;
}

const sl_func *cpu_routine_of_blocks(const sl_pipeline *p)
{
    const sl_func *output = p->outputs.at[0];
    return output->result_of ? output->result_of : output;
}

void cpu_place_blocks(struct cpu_printer *c)
{
    const sl_pipeline *p = c->p;
    const sl_func *named = cpu_routine_of_blocks(p);
    struct cpu_func *routine = &c->funcs[named->id];
    c->is_certain = NEW_ARRAY(c->arena, bool, p->expr_count);
    c->counter_ranges = NEW_ARRAY(c->arena, struct range, p->rvars.count);
    VEC_EACH(e, p->exprs) {
        if (e->op == OP_READ)
            c->funcs[e->func->id].is_needed = true;
        if (e->op == OP_SCALAR && !e->scalar->is_size)
            VEC_PUSH(c->arena, routine->parameters, e->scalar);
    }
    VEC_EACH(func, p->funcs) {
        struct cpu_func *own = &c->funcs[func->id];
        own->is_needed |= func->result || (func->kind == FUNC_ARRAY && !func->result_of);
        own->is_stored = own->is_needed && !is_local_scalar(func);
        own->box = cpu_buffer_box(func, c->scalars);
        own->counts = !c->is_exact && cpu_has_context(p);
        if (own->is_stored && func != named && func->kind != FUNC_TABLE)
            VEC_PUSH(c->arena, routine->arrays, func);
    }
}

void cpu_print_blocks(struct cpu_printer *c)
{
    VEC_EACH(func, c->p->funcs)
        if (is_local_scalar(func))
            cpu_line(c, "%s %s[1] = {0};", cpu_type(func->types[0]), cpu_storage_name(c, func, 0));
    print_blocks(c, c->p->blocks);
}
