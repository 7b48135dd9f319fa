/* Whether tiles may run one after the other: no dependence may lead from a tile into an earlier one.
 *
 * A recurrence whose distances are nowhere negative cannot fail. */
#include "polyhedral/tiling/tile.h"

/* Two steps of one statement: the earlier has its coordinates, and the later has loop counters in their place. */
struct pair {
    struct planner *pl;
    struct statement *s;
    struct term *later[MAX_DIMS];
    VEC(struct tiled_value) tiled;
};

static struct term *at_later(const struct pair *pair, struct term *term)
{
    return term_substitute(pair->pl->terms, term, pair->later);
}

/* Puts a slower loop outside those in `order`, which says that the vector `a` comes before `b`. */
static struct term *precedes(struct terms *t, struct term *order, struct term *a, struct term *b)
{
    return term_or(t, term_le(t, index_plus(t, a, 1), b), term_and(t, term_eq(t, a, b), order));
}

/* What the directive's variable is at a step, counted from its first value; NULL if that is not known. */
static struct term *value_at_step(const struct pair *pair, const struct directive *directive,
                                  const struct directive_var *var)
{
    struct planner *pl = pair->pl;
    struct statement *s = pair->s;
    int d = directive_dim(directive, var, s);
    if (d >= 0)
        return index_sub(pl->terms, term_leaf(pl->terms, TERM_COORD, d), s->dims[d].lo);
    d = s->target ? directive_dim(directive, var, s->target) : -1;
    struct term *place = d < 0 ? NULL : index_form(pl, s, s->place[d]);
    return place && !(place->uses & USES_UNKNOWN) ? place : NULL;
}

static void find_tiled_values(struct pair *pair, const struct directive *directive)
{
    const struct definition *update = pair->s->definition;
    for (int i = 0; i < update->rvars.count + pair->s->func->rank; i++) {
        int r = i < update->rvars.count ? i : -1;
        VEC_EACH(var, directive->vars) {
            bool is_here = r >= 0 ? var.rvar == update->rvars.at[r] : !var.rvar && var.dim == i - update->rvars.count;
            struct term *value = is_here ? value_at_step(pair, directive, &var) : NULL;
            if (value)
                VEC_PUSH(pair->pl->arena, pair->tiled, {value, at_later(pair, value), var.size});
        }
    }
}

static bool is_reversed(const struct pair *pair, struct term *dependence)
{
    return solver_tiles_reverse(pair->pl->solver, pair->tiled.at, pair->tiled.count, dependence);
}

static struct term *same_element(const struct pair *pair, struct term *const *earlier, struct term *const *later)
{
    struct planner *pl = pair->pl;
    struct term *same = term_truth(pl->terms, true);
    for (int d = 0; d < pair->s->target->rank; d++) {
        struct term *a = index_form(pl, pair->s, earlier[d]);
        struct term *b = index_form(pl, pair->s, later[d]);
        if (!((a->uses | b->uses) & USES_UNKNOWN))
            same = term_and(pl->terms, same, term_eq(pl->terms, a, at_later(pair, b)));
    }
    return same;
}

/* The dependence that the tiles would reverse, or NULL. */
static const char *broken_dependence(struct planner *pl, struct statement *s, const struct directive *directive)
{
    struct terms *t = pl->terms;
    struct pair pair = {.pl = pl, .s = s};
    struct term *ordered = term_truth(t, false);
    for (int d = 0; d < s->dim_count; d++) {
        bool is_step = d >= s->rank && s->dims[d].rvar;
        pair.later[d] = term_leaf(t, is_step ? TERM_LOOP : TERM_COORD, d);
        if (is_step)
            ordered = precedes(t, ordered, term_leaf(t, TERM_COORD, d), pair.later[d]);
    }
    struct term *domain = statement_domain(pl, s, UINT32_MAX);
    struct term *steps = term_and(t, term_and(t, domain, at_later(&pair, domain)), ordered);
    find_tiled_values(&pair, directive);
    if (!s->target)
        return is_reversed(&pair, steps) ? "each step needs the result of the step before it" : NULL;
    VEC_EACH(read, s->reads) {
        if (!reads_itself(s, read))
            continue;
        struct term *meet =
            term_or(t, same_element(&pair, s->place, read->args), same_element(&pair, read->args, s->place));
        if (is_reversed(&pair, term_and(t, steps, meet)))
            return arena_format(pl->arena, "it reads %s, which a step in another tile writes",
                                term_text(pl->arena, s, read));
    }
    steps = term_and(t, steps, same_element(&pair, s->place, s->place));
    return is_reversed(&pair, steps) ? "steps in different tiles write the same element" : NULL;
}

static int64_t tile_size(struct planner *pl, const struct directive *directive, const struct statement *s, int d)
{
    VEC_EACH(var, directive->vars)
        if (directive_dim(directive, &var, s) == d)
            return var.size;
    return dim_extent(pl, &s->dims[d]);
}

/* A read ahead in an earlier row leads into the next tile, unless tiles are single rows or whole ones. */
static bool check_recurrence(struct planner *pl, const struct directive *directive, const struct statement *s)
{
    VEC_EACH(read, s->reads) {
        int rows = read_ahead_dim(pl->terms, s, read);
        for (int d = 0; d < rows; d++) {
            if (!s->dims[d].reads_ahead || tile_size(pl, directive, s, d) >= dim_extent(pl, &s->dims[d]) ||
                tile_size(pl, directive, s, rows) == 1)
                continue;
            diag_error(pl->diag, directive->where,
                       "%s would break a dependence of '%s': it reads %s, which a step in another tile writes",
                       directive->text, s->definition->text, term_text(pl->arena, s, read));
            return diag_hint(pl->diag, "leave '%s' out of the tile", dim_spelling(&s->dims[d]));
        }
    }
    return true;
}

bool check_tiling(struct planner *pl, const struct directive *directive)
{
    VEC_EACH(s, pl->statements) {
        if (s->is_recurrence && directive_covers(directive, s->func) && !check_recurrence(pl, directive, s))
            return false;
        if ((s->kind != STATEMENT_REDUCE && s->kind != STATEMENT_SCATTER) || s->is_order_free ||
            !directive_covers(directive, s->func))
            continue;
        const char *dependence = broken_dependence(pl, s, directive);
        if (!dependence)
            continue;
        const struct definition *update = s->definition;
        diag_error(pl->diag, directive->where,
                   "%s would break a dependence of '%s': %s, and the tiles would swap the two", directive->text,
                   update->text, dependence);
        return diag_hint(pl->diag, "of its reduction variables, tile only the outermost, '%s'",
                         update->rvars.at[update->rvars.count - 1]->name);
    }
    return diag_ok(pl->diag);
}
