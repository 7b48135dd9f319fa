/* Finds whose each format is, and runs the rewrites. */
#include "dsl/formats/keeper.h"
#include "dsl/kernel/kernel.h"

#include <string.h>

static bool is_called(const sl_pipeline *p, const sl_func *func, const char *name)
{
    return p->blocks.count ? !func->result_of && array_is_called(func, name) : strcmp(func->name, name) == 0;
}

struct format format_of(const struct reformatter *all, const sl_func *func)
{
    struct format found = {.kind = FORMAT_OWN};
    VEC_EACH(format, all->formats->list) {
        bool is_default = strcmp(format.name, EVERY_FUNCTION) == 0;
        if (is_default ? !found.name : func && is_called(all->editor.p, named_func(func), format.name))
            found = format;
    }
    found.has_exact_sums |= all->formats->has_exact_sums;
    return found;
}

static bool names_nothing(const sl_pipeline *p, subject_list subjects, struct format format)
{
    VEC_EACH(dropped, p->dropped)
        if (strcmp(dropped, format.name) == 0)
            return true;
    bool exists = false;
    VEC_EACH(func, p->funcs)
        exists |= !func->owner && is_called(p, func, format.name);
    diag_error(p->diag, format.where,
               exists ? "'%s' has no floats to give a format to"
                      : "--formats names '%s', which the kernel does not have",
               format.name);
    struct text names = {.arena = p->arena};
    VEC_EACH(subject, subjects)
        text_format(&names, "%s%s", subject_at ? ", " : "", subject.name);
    return subjects.count ? diag_hint(p->diag, "these have floats: %s", text_string(&names))
                          : diag_hint(p->diag, "the kernel has no floats; leave the option out");
}

static bool find_subjects(struct reformatter *all)
{
    const sl_pipeline *p = all->editor.p;
    subject_list subjects = all->formats->list.count ? algorithm_subjects(p->arena, p) : (subject_list){0};
    for (int i = 0; i < all->formats->list.count; i++) {
        struct format *format = &all->formats->list.at[i];
        bool is_found = strcmp(format->name, EVERY_FUNCTION) == 0;
        VEC_EACH(subject, subjects) {
            if (subject.func ? !is_called(p, subject.func, format->name) : strcmp(subject.name, format->name) != 0)
                continue;
            const void *source = subject.func ? (const void *)subject.func : subject.scalar;
            if (!subject.is_computed)
                *map_slot(p->arena, &all->read_formats, &source, sizeof source) = format;
            is_found = true;
        }
        if (!is_found && !names_nothing(p, subjects, *format))
            return false;
    }
    return true;
}

bool algorithm_has_exact_sums(const sl_pipeline *p)
{
    bool has_any = false;
    VEC_EACH(func, p->funcs)
        VEC_EACH(definition, func->definitions)
            has_any |= definition->is_exact;
    block_list blocks = blocks_within(p->arena, p->blocks);
    VEC_EACH(block, blocks)
        has_any |= block->kind == BLOCK_ASSIGNMENT && block->definition->is_exact;
    return has_any;
}

sl_pipeline *algorithm_reformatted(struct arena *arena, struct diag *diag, const sl_pipeline *given,
                                   const struct formats *formats)
{
    sl_pipeline *p = algorithm_copy(arena, diag, given), quiet = *p;
    struct reformatter all = {.editor = editor_open(p), .formats = formats, .given = given};
    quiet.diag = &(struct diag){.arena = arena};
    all.regions = p->blocks.count ? NULL : regions_estimate(arena, &quiet, NULL);
    if (!find_subjects(&all))
        return NULL;
    (p->blocks.count ? rewrite_blocks : rewrite_functions)(&all);
    if (!editor_close(&all.editor))
        return NULL;
    const char *text = formats_text(arena, formats, "; ");
    p->formats = *text || formats->has_exact_sums
                     ? arena_format(arena, "%s%s%s", text, *text && formats->has_exact_sums ? "; " : "",
                                    formats->has_exact_sums ? "exact sums" : "")
                     : NULL;
    if (!algorithm_has_exact_sums(p))
        return p;
    struct editor editor = editor_open(p);
    return (p->blocks.count ? lower_block_sums : lower_function_sums)(&editor) && editor_close(&editor) ? p : NULL;
}
