/* Checks a whole algorithm, drops what feeds no output, and numbers the rest. */
#include "dsl/builder/blocks.h"

#include <string.h>

static bool check_settings(sl_pipeline *p)
{
    const struct algorithm_builder *b = builder_of(p);
    for (int i = 0; i < b->setting_count; i++) {
        const char *name = b->settings[i].name;
        if (names_hold(b->settable, name))
            continue;
        diag_error(p->diag, (struct location){p->where.file, 0},
                   "--set names '%s', which is not an sl_const or sl_size of '%s'", name, p->name);
        const struct symbol *symbol = symbol_named(p, name);
        if (symbol && symbol->kind == SYMBOL_SCALAR)
            return diag_hint(p->diag, "it is a run-time parameter: give it to 'run' as %s=VALUE", name);
        const char *known =
            arena_format(p->arena, "the names that can be set: %s", names_joined(p->arena, b->settable));
        return diag_hint(p->diag, "%s", suggestion(p->arena, name, b->settable, known));
    }
    return true;
}

/* Buffers and scalars are bound by name on one command line. */
static bool check_ports(sl_pipeline *p)
{
    if (p->outputs.count == 0) {
        diag_error(p->diag, p->where, "the kernel '%s' has no output", p->name);
        if (p->blocks.count)
            return diag_hint(p->diag, "assign to an input, which is then changed in place, or make an array an output");
        return diag_hint(p->diag, "name a function and its extents, as in sl_output(p, out, W, H)");
    }
    VEC_EACH(scalar, p->scalars) {
        const sl_func *func = func_named(p, scalar->name);
        if (func && (func->kind == FUNC_INPUT || func->is_output || func->is_loadable)) {
            diag_error(p->diag, scalar->where, "'%s' is also the name of the buffer on line %d", scalar->name,
                       func->where.line);
            return diag_hint(p->diag, "choose another name for one of them");
        }
    }
    return true;
}

static bool check_closed(sl_pipeline *p)
{
    const struct algorithm_builder *b = builder_of(p);
    if (b->open.count == 0)
        return true;
    diag_error(p->diag, b->open.at[b->open.count - 1].block->where, "the body that begins here never ends");
    return diag_hint(p->diag, "give each sl_begin_* its sl_end, and leave no body by C's break, goto or return");
}

static bool check_assigned(sl_pipeline *p)
{
    VEC_EACH(func, p->funcs) {
        const struct draft_func *draft = draft_func_of(func);
        if (func->kind == FUNC_ARRAY && !func->result_of && !draft->is_assigned &&
            (func->is_output || draft->first_reader || !p->blocks.count)) {
            diag_error(p->diag, func->where, "nothing is assigned to the array '%s'", func->name);
            return diag_hint(p->diag, "give its elements their values, as in sl_for(p, i, 0, N) sl_do(p, %s(i) = 0)",
                             func->name);
        }
    }
    return true;
}

/* Refuses what only a kernel with blocks may have. */
static bool check_without_blocks(sl_pipeline *p)
{
    struct algorithm_builder *b = builder_of(p);
    if (b->product_role) {
        b->here = b->product_at;
        return extent_is_not_simple(p, b->product_role);
    }
    VEC_EACH(scalar, p->scalars)
        if (scalar->is_size && (scalar->least < 1 || (int64_t)scalar->reset != scalar->most)) {
            diag_error(p->diag, scalar->where, "the count '%s' is for the loops of blocks, and the kernel has none",
                       scalar->name);
            return diag_hint(p->diag, "declare it with sl_size or sl_param");
        }
    return true;
}

static bool outlives_frames(sl_func *func)
{
    return draft_func_of(func)->is_state || draft_func_of(func)->is_carried || func->is_continuous;
}

/* Refuses what a kernel with blocks cannot have. */
static bool check_with_blocks(sl_pipeline *p)
{
    VEC_EACH(func, p->funcs) {
        const struct draft_func *draft = draft_func_of(func);
        if (func->list.capacity) {
            diag_error(p->diag, func->where, "a kernel with blocks cannot have the sl_list '%s'", func->name);
            return diag_hint(p->diag, "count its entries in a variable, and assign to an array at that index");
        }
        if (func->is_loadable) {
            diag_error(p->diag, func->where, "a kernel with blocks cannot have the loadable table '%s'", func->name);
            return diag_hint(p->diag, "make it an input, or an sl_table");
        }
        if (outlives_frames(func)) {
            diag_error(p->diag, func->where, "a kernel with blocks keeps nothing from frame to frame, but '%s' is %s",
                       func->name, draft->is_state ? "a state" : "continuous");
            return diag_hint(p->diag, "keep those values in an input, and change it in place");
        }
    }
    return true;
}

/* A function cannot change once another has read it, so there is no cycle to meet here. */
static void order_funcs(sl_pipeline *p)
{
    func_list order = {0};
    bool *is_placed = NEW_ARRAY(p->arena, bool, p->funcs.count);
    VEC_EACH(func, p->funcs)
        place_after_producers(p->arena, &order, is_placed, func);
    bool *is_needed = NEW_ARRAY(p->arena, bool, p->funcs.count);
    VEC_EACH(state, p->states)
        is_needed[state->next->id] = true;
    for (int i = order.count - 1; i >= 0; i--) {
        const sl_func *func = order.at[i];
        is_needed[func->id] |=
            func->is_output || func->kind == FUNC_INPUT || func->is_loadable || draft_func_of(order.at[i])->is_needed;
        VEC_EACH(producer, func->producers)
            is_needed[producer->id] |= is_needed[func->id];
    }
    p->funcs.count = 0;
    VEC_EACH(func, order) {
        func->id = is_needed[func->id] ? p->funcs.count : -1;
        if (func->id >= 0)
            p->funcs.at[p->funcs.count++] = func;
        else if (!func->owner)
            VEC_PUSH(p->arena, p->dropped, func->name);
    }
}

static void forget_dropped(sl_pipeline *p)
{
    int kept = 0;
    VEC_EACH(directive, p->directives)
        if (directive.func->id >= 0)
            p->directives.at[kept++] = directive;
    p->directives.count = kept;
    kept = 0;
    VEC_EACH(approx, p->approximations)
        if (approx->func->id >= 0) {
            approx->id = kept++;
            p->approximations.at[approx->id] = approx;
        }
    p->approximations.count = kept;
}

static void keep_numbers(sl_pipeline *p)
{
    VEC_EACH(name, builder_of(p)->symbol_names) {
        sl_expr *e = symbol_named(p, name)->value;
        const struct draft *draft = draft_of(e);
        if (is_literal(e))
            VEC_PUSH(p->arena, p->numbers,
                     (struct named_number){name, draft->kind == DRAFT_REAL, draft->integer, draft->real,
                                           symbol_named(p, name)->kind == SYMBOL_CONST});
    }
}

static bool finish_functions(sl_pipeline *p)
{
    if (!check_without_blocks(p) || !ports_finish(p) || !schedule_resolve(p))
        return false;
    order_funcs(p);
    sizes_find_least(p);
    if (!continuous_finish(p))
        return false;
    order_funcs(p);
    forget_dropped(p);
    return true;
}

static bool finish_blocks(sl_pipeline *p)
{
    if (!check_with_blocks(p) || !ports_finish(p) || !nests_make(p) || !blocks_prune(p))
        return false;
    order_funcs(p);
    sizes_find_least(p);
    return schedule_resolve(p);
}

/* As functions, it would take a step for every term that a row might have, or a scatter would not fit. Blocks have no
 * past, and other directives.
 */
static bool is_better_as_blocks(sl_pipeline *p)
{
    bool is_better = false;
    VEC_EACH(request, builder_of(p)->requests)
        if (request.kind != DIRECTIVE_CACHE)
            return false;
    VEC_EACH(func, p->funcs) {
        if (func->list.capacity || func->is_loadable || outlives_frames(func) ||
            (func->kind == FUNC_INPUT && func->port.kind == PORT_REGISTERS))
            return false;
        VEC_EACH(definition, func->definitions)
            is_better |=
                update_is_sparse(p, func, definition) || (definition_at && update_is_far_scatter(p, func, definition));
    }
    return is_better && !p->approximations.count;
}

bool algorithm_finish(sl_pipeline *p)
{
    if (!sl_ok(p) || !check_closed(p) || !check_settings(p) || !check_ports(p) || !check_assigned(p) ||
        !(p->blocks.count || builder_of(p)->uses_blocks || is_better_as_blocks(p) ? finish_blocks(p)
                                                                                  : finish_functions(p)))
        return false;
    keep_numbers(p);
    algorithm_number_exprs(p);
    identifiers_assign(p);
    sites_finish(p);
    if (!algorithm_verify(p))
        return false;
    signs_check(p);
    return true;
}

bool algorithm_run(sl_pipeline *p, const sl_kernel *kernel, const char *schedule, struct location schedule_at)
{
    struct algorithm_builder *b = builder_of(p);
    p->name = kernel->name;
    p->where = b->here;
    b->ignores_directives = schedule != NULL;
    if (name_check(p, p->name))
        kernel->body(p);
    b->ignores_directives = false;
    if (schedule)
        schedule_parse(p, schedule, schedule_at);
    return algorithm_finish(p);
}
