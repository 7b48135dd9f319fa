/* Refuses reads outside inputs and tables, and updates over regions without bounds. */
#include "polyhedral/regions/regions.h"

static const char *extents_text(struct planner *pl, const struct statement *source)
{
    struct text text = {.arena = pl->arena};
    for (int d = 0; d < source->rank; d++)
        text_format(&text, "%s%s", d ? " x " : "",
                    term_text(pl->arena, NULL, index_plus(pl->terms, source->dims[d].hi, 1)));
    return text_string(&text);
}

static bool check_index(struct planner *pl, struct statement *s, const struct term *read, int d)
{
    struct terms *t = pl->terms;
    const struct statement *source = read->source;
    struct term *form = index_form(pl, s, read->args[d]);
    struct term *given = statement_domain(pl, s, UINT32_MAX);
    struct range below;
    struct range above;
    if (!solver_range(pl->solver, form, given, &below))
        return diag_ok(pl->diag);
    solver_range(pl->solver, index_sub(t, form, source->port ? source->port->hi[d] : source->dims[d].hi), given,
                 &above);
    bool has_history = source->func->is_continuous && d == source->rank - 1 && below.lo >= -LONGEST_HISTORY;
    below.lo = has_history ? MAX(below.lo, 0) : below.lo;
    if (below.lo >= 0 && above.hi <= 0)
        return true;
    const char *reach = "has no bounds";
    if (below.lo > -FAR_AWAY / 2 && below.hi < FAR_AWAY / 2)
        reach = below.lo < 0 ? arena_format(pl->arena, "can be %lld", (long long)below.lo)
                             : arena_format(pl->arena, "can be %lld past the last", (long long)above.hi);
    diag_error(pl->diag, read->where.file ? read->where : s->where,
               "'%s' reads %s outside '%s', which is %s: index %d %s", named_func(s->func)->name,
               term_text(pl->arena, s, read), source->name, extents_text(pl, source), d, reach);
    diag_set_code(pl->diag, ERROR_READ_OUTSIDE);
    return diag_hint(pl->diag, "add sl_boundary(p, %s, repeat_edge), clamp the index, or make the output smaller",
                     source->name);
}

/* A function of an input's channels is built once for each channel, so reading it at another index is an error,
 * unless that index never reaches the input. */
static bool check_channels(struct planner *pl, const struct statement *s)
{
    for (int d = 0; d < s->rank; d++) {
        const struct dim *dim = &s->dims[d];
        if (dim->channels && (dim->range.lo < 0 || dim->range.hi >= dim->channels)) {
            diag_error(pl->diag, s->where, "'%s' takes '%s' as one of an input's %d channels, and is read outside them",
                       s->func->name, dim->name, dim->channels);
            return diag_hint(pl->diag, "clamp '%s' where it indexes the input", dim->name);
        }
    }
    return true;
}

static bool check_statement(struct planner *pl, struct statement *s)
{
    VEC_EACH(read, s->reads)
        for (int d = 0; d < read->count; d++)
            if ((read->source->kind == STATEMENT_INPUT || read->source->kind == STATEMENT_TABLE) &&
                !check_index(pl, s, read, d))
                return false;
    for (int d = 0; d < s->rank; d++)
        if ((s->kind == STATEMENT_UPDATED || s->kind == STATEMENT_REDUCE || s->is_recurrence) &&
            s->dims[d].range.hi >= FAR_AWAY) {
            diag_error(pl->diag, s->where, "'%s' has updates, and is read at an index without bounds in dimension %d",
                       s->func->name, s->dims[d].func_dim);
            return diag_hint(pl->diag, "clamp the index, or give it a narrower type");
        }
    return true;
}

bool check_regions(struct planner *pl)
{
    for (int i = pl->statements.count - 1; i >= 0; i--)
        if (!check_statement(pl, pl->statements.at[i]))
            return false;
    VEC_EACH(s, pl->statements)
        if (!check_channels(pl, s))
            return false;
    return true;
}
