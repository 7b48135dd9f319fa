/* Finds the loops that a directive names in an algorithm with blocks. */
#include "dsl/builder/draft.h"

#include <string.h>

/* Adds to `scope` the loops among `blocks` that `subject` reaches, in the order of the source. Returns whether one of
 * the blocks is the subject, or holds it. */
static bool find_scope(struct arena *arena, block_list *scope, block_list blocks, const char *subject, bool is_inside)
{
    bool is_found = false;
    VEC_EACH(block, blocks) {
        int before = scope->count;
        bool is_subject =
            block->array ? array_is_called(block->array, subject) : block->label && strcmp(block->label, subject) == 0;
        if (block->kind == BLOCK_LOOP)
            VEC_PUSH(arena, *scope, block);
        bool holds_it = find_scope(arena, scope, block->body, subject, is_inside || is_subject);
        holds_it |= find_scope(arena, scope, block->otherwise, subject, is_inside);
        if (!is_inside && !is_subject && !holds_it)
            scope->count = before;
        is_found |= is_subject || holds_it;
    }
    return is_found;
}

static void add_new(struct arena *arena, name_list *names, const char *name)
{
    if (name && !names_hold(*names, name))
        VEC_PUSH(arena, *names, name);
}

static bool was_dropped(const sl_pipeline *p, const char *name)
{
    return names_hold((name_list){p->dropped_loops.at, p->dropped_loops.count, 0}, name);
}

static bool unknown_subject(sl_pipeline *p, const struct directive *directive)
{
    name_list known = {0};
    block_list all = blocks_within(p->arena, p->blocks);
    add_new(p->arena, &known, p->name);
    VEC_EACH(block, all)
        add_new(p->arena, &known,
                block->array && block->definition->rvars.count ? named_func(block->array)->name : block->label);
    build_error(p, "'%s' is not the kernel, a loop's label or an array that is assigned to, in %s", directive->subject,
                directive->text);
    return build_hint(p, "%s",
                      suggestion(p->arena, directive->subject, known,
                                 arena_format(p->arena, "a directive can be for %s", names_joined(p->arena, known))));
}

static bool unknown_loop(sl_pipeline *p, const struct directive *directive, block_list scope, const char *name)
{
    enum { MOST_LISTED = 64 };
    name_list known = {0};
    for (int i = 0; i < MIN(scope.count, MOST_LISTED); i++) {
        add_new(p->arena, &known, loop_spelling(p->arena, p, scope.at[i]->counter));
        add_new(p->arena, &known, scope.at[i]->label);
    }
    build_error(p, "'%s' has no loop '%s', in %s", directive->subject, name, directive->text);
    return build_hint(
        p, "%s",
        suggestion(p->arena, name, known, arena_format(p->arena, "its loops are %s", names_joined(p->arena, known))));
}

/* Leaves out the variables whose loops were all dropped. */
static bool resolve_vars(sl_pipeline *p, struct directive *directive, block_list scope)
{
    const char **named_as = NEW_ARRAY(p->arena, const char *, scope.count);
    int kept = 0;
    VEC_EACH(var, directive->vars) {
        VEC_EACH(loop, scope) {
            if (!loop_is_called(loop, var.name))
                continue;
            if (named_as[loop_at]) {
                build_error(p, "'%s' and '%s' are the same loop, in %s", named_as[loop_at], var.name, directive->text);
                return build_hint(p, "name each loop once");
            }
            named_as[loop_at] = var.name;
            VEC_PUSH(p->arena, var.loops, loop->counter);
        }
        if (var.loops.count)
            directive->vars.at[kept++] = var;
        else if (!was_dropped(p, var.name))
            return unknown_loop(p, directive, scope, var.name);
    }
    directive->vars.count = kept;
    return true;
}

bool loops_resolve(sl_pipeline *p, struct directive directive)
{
    const char *subject = directive.subject;
    if (directive.kind == DIRECTIVE_INLINE || directive.kind == DIRECTIVE_STORE) {
        build_error(p, "%s has no meaning in a kernel with loops of its own", directive.text);
        return build_hint(p, "leave it out: an array is stored, and an expression is computed where it stands");
    }
    block_list scope = {0};
    bool is_kernel = strcmp(subject, p->name) == 0;
    if (!find_scope(p->arena, &scope, p->blocks, subject, is_kernel) && !is_kernel)
        return was_dropped(p, subject) || names_hold((name_list){p->dropped.at, p->dropped.count, 0}, subject) ||
               unknown_subject(p, &directive);
    VEC_EACH(func, p->funcs)
        if (!is_kernel && !func->owner && !func->result_of && array_is_called(func, subject))
            directive.func = func;
    VEC_EACH(loop, scope)
        VEC_PUSH(p->arena, directive.loops, loop->counter);
    if (!resolve_vars(p, &directive, scope))
        return false;
    if (directive.vars.count || directive.kind == DIRECTIVE_PARALLEL)
        VEC_PUSH(p->arena, p->directives, directive);
    return true;
}
