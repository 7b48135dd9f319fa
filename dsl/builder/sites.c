/* Sites: the floating-point additions and subtractions of the source, which the precision checkers watch. */
#include "dsl/builder/draft.h"

#include <string.h>

void site_add(sl_pipeline *p, struct site site, const struct draft *draft)
{
    site.id = draft->serial; /* until sites_finish */
    site.text = draft->source;
    site.where = draft->source_at.line ? draft->source_at : builder_of(p)->here;
    VEC_PUSH(p->arena, p->sites, (struct site *)arena_copy(p->arena, &site, sizeof site));
}

/* Lowering meets the operands of some operators, such as >, from right to left. */
static void keep_in_source_order(sl_pipeline *p)
{
    int kept = 0;
    VEC_EACH(site, p->sites) {
        if (site->func->id < 0)
            continue;
        int at = kept++;
        for (; at > 0 && site->id > 0 && p->sites.at[at - 1]->id > site->id; at--)
            p->sites.at[at] = p->sites.at[at - 1];
        p->sites.at[at] = site;
    }
    p->sites.count = kept;
}

void sites_finish(sl_pipeline *p)
{
    keep_in_source_order(p);
    VEC_EACH(site, p->sites) {
        site->id = site_at;
        const sl_expr *e = site->expr;
        if (site->text)
            continue;
        bool is_sum = site->func->owner && reads_own_point(e->args[0], site->func, site->definition);
        site->text = is_sum ? arena_format(p->arena, "sum(%s)", expr_summary(p->arena, site->definition, e->args[1]))
                            : expr_summary(p->arena, site->definition, e);
    }
}

static bool watch_named(sl_pipeline *p, const char *name)
{
    bool is_kernel = p->blocks.count && strcmp(name, p->name) == 0;
    bool exists = is_kernel;
    VEC_EACH(site, p->sites)
        if (is_kernel || array_is_called(site->func, name))
            exists = site->is_watched = true;
    block_list loops = loops_within(p->arena, p->blocks);
    VEC_EACH(loop, loops) {
        if (!loop->label || strcmp(name, loop->label) != 0)
            continue;
        exists = true;
        VEC_EACH(site, p->sites)
            site->is_watched |= definition_has_rvar(site->definition, loop->counter);
    }
    VEC_EACH(func, p->funcs)
        exists |= !func->owner && array_is_called(func, name);
    VEC_EACH(dropped, p->dropped)
        exists |= strcmp(name, dropped) == 0;
    return exists;
}

static const char *watchable(const sl_pipeline *p, const char *wanted)
{
    name_list names = {0};
    struct map seen = {0};
    VEC_EACH(site, p->sites) {
        const char *name = named_func(site->func)->name;
        void **slot = map_slot(p->arena, &seen, name, strlen(name));
        if (!*slot)
            VEC_PUSH(p->arena, names, name);
        *slot = site;
    }
    return suggestion(p->arena, wanted, names,
                      arena_format(p->arena, "the %s that can be checked: %s", p->blocks.count ? "arrays" : "functions",
                                   names_joined(p->arena, names)));
}

/* A step of such an update may be spread over many clocks, and its reductions shared with other steps. */
static bool refuse_inner_sites(sl_pipeline *p)
{
    VEC_EACH(site, p->sites)
        if (site->is_watched && (site->func->is_inner || site->definition->has_inner)) {
            const char *name = named_func(site->func)->name;
            diag_error(p->diag, site->where,
                       "--check cannot watch this update of '%s': a reduction in it reads '%s' itself", name, name);
            return diag_hint(p->diag, "name the other functions in --check=f,g");
        }
    return true;
}

bool algorithm_watch(sl_pipeline *p, const char *names)
{
    struct location file = {p->where.file, 0};
    if (!algorithm_has_float_sums(p)) {
        diag_error(p->diag, file, "--check has nothing to watch: the kernel '%s' adds and subtracts no floats",
                   p->name);
        return diag_hint(p->diag, "the checkers watch floating-point +, - and sum; leave the option out");
    }
    VEC_EACH(site, p->sites)
        site->is_watched = !*names || site_saturates(site);
    char *rest = *names ? arena_string(p->arena, names) : NULL;
    while (rest) {
        const char *name = strsep(&rest, ",");
        name += strspn(name, " ");
        if (!watch_named(p, name)) {
            diag_error(p->diag, file, "--check names '%s', which is not %s of '%s'", name,
                       p->blocks.count ? "an array or a label" : "a function", p->name);
            return diag_hint(p->diag, "%s", watchable(p, name));
        }
    }
    VEC_EACH(site, p->sites)
        if (site->is_watched && !site_saturates(site))
            return refuse_inner_sites(p);
    diag_error(p->diag, file, "--check has nothing to watch: no floats are added or subtracted in '%s'", names);
    return diag_hint(p->diag, "%s", watchable(p, ""));
}
