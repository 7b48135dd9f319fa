/* Moves boundary rules from a statement's reads to its readers.
 *
 * A function of clamp(k * x + c) alone is constant beyond the clamps, and a function of mirror(x) alone is mirrored
 * itself. Saying so to its readers keeps it from being computed far outside the picture, where it would need the first
 * row before that has arrived, and so cost rows of delay. */
#include "polyhedral/regions/regions.h"

struct hoisted {
    enum boundary mode;
    struct term *lo, *hi;
    bool is_whole; /* the statement sees the coordinate through this one rule only */
};

/* The boundary rule applied to stride * the coordinate + shift. Only a clamp may have a stride. */
static bool is_shifted_boundary(struct terms *t, struct term *term, int d, int64_t *stride, int64_t *shift)
{
    if (term->kind != TERM_BOUNDARY || term->index == BOUNDARY_NONE || term->index == BOUNDARY_CONSTANT ||
        term->index == BOUNDARY_REPEAT_IMAGE)
        return false;
    struct linear index = linear_of(t, term->args[0]);
    *shift = index.constant;
    *stride =
        index.parts.count == 1 && index.parts.at[0].atom == term_leaf(t, TERM_COORD, d) ? index.parts.at[0].factor : 0;
    return *stride == 1 ||
           (*stride > 1 && term->index == BOUNDARY_REPEAT_EDGE && !term->args[1]->uses && !term->args[2]->uses);
}

/* The further of two bounds in a direction; NULL if that depends on the sizes. */
static struct term *further(struct terms *t, struct term *a, struct term *b, int direction)
{
    int64_t difference = 0;
    if (!term_is_number(index_sub(t, a, b), &difference))
        return NULL;
    return difference * direction > 0 ? a : b;
}

static bool merge_rule(struct terms *t, struct hoisted *rule, const struct term *boundary, int64_t stride,
                       int64_t shift)
{
    struct term *lo = index_div(t, index_plus(t, boundary->args[1], -shift), stride);
    struct term *hi = index_div(t, index_plus(t, boundary->args[2], stride - 1 - shift), stride);
    if (!rule->lo) {
        *rule = (struct hoisted){(enum boundary)boundary->index, lo, hi, stride == 1 && shift == 0};
        return rule->is_whole || rule->mode == BOUNDARY_REPEAT_EDGE;
    }
    *rule = (struct hoisted){rule->mode, further(t, rule->lo, lo, -1), further(t, rule->hi, hi, 1), false};
    return rule->mode == BOUNDARY_REPEAT_EDGE && boundary->index == BOUNDARY_REPEAT_EDGE && rule->lo && rule->hi;
}

struct search {
    int dim;
    struct hoisted rule;
    bool fails;
};

static struct term *note_use(struct rewriter *r, struct term *term)
{
    struct search *search = r->context;
    int64_t stride = 0, shift = 0;
    if (search->fails || !(term->coords >> search->dim & 1))
        return term;
    if (is_shifted_boundary(r->terms, term, search->dim, &stride, &shift)) {
        search->fails = !merge_rule(r->terms, &search->rule, term, stride, shift);
        return term;
    }
    search->fails = term->kind == TERM_COORD;
    return NULL;
}

static struct term *drop_rule(struct rewriter *r, struct term *term)
{
    const struct search *search = r->context;
    int64_t stride = 0, shift = 0;
    return is_shifted_boundary(r->terms, term, search->dim, &stride, &shift) ? term->args[0] : NULL;
}

static struct hoisted hoist(struct planner *pl, struct statement *s, int d)
{
    struct search search = {.dim = d};
    statement_rewrite(pl, s, &(struct rewriter){.terms = pl->terms, .before = note_use, .context = &search});
    struct dim *dim = &s->dims[d];
    if (search.fails || !search.rule.lo ||
        (dim->counted_lo && (search.rule.mode != BOUNDARY_REPEAT_EDGE || s->definition->approx)))
        return (struct hoisted){0};
    if (dim->counted_lo) {
        struct term *is_counted = term_le(pl->terms, dim->counted_lo, dim->counted_hi);
        if (solver_possible(pl->solver, term_not(pl->terms, is_counted)))
            return (struct hoisted){0};
        dim->counted_lo = index_clamped(pl, dim->counted_lo, search.rule.lo, search.rule.hi);
        dim->counted_hi = index_clamped(pl, dim->counted_hi, search.rule.lo, search.rule.hi);
    }
    if (search.rule.is_whole)
        statement_rewrite(pl, s, &(struct rewriter){.terms = pl->terms, .before = drop_rule, .context = &search});
    return search.rule;
}

static struct term *apply_rules(struct rewriter *r, struct term *term)
{
    struct hoisted *const *rules = r->context;
    if (term->kind != TERM_READ || !rules[term->source->id])
        return NULL;
    struct term *args[MAX_RANK];
    for (int d = 0; d < term->count; d++) {
        const struct hoisted *rule = &rules[term->source->id][d];
        args[d] = rule->lo ? term_boundary(r->terms, rule->mode, term->args[d], rule->lo, rule->hi) : term->args[d];
    }
    return term_like(r->terms, term, args);
}

/* By statement: the dimensions in which it may be needed at other points than an output's own. Elsewhere a rule would
 * only cut its region short, and its readers would then have to hold its last row. */
static uint32_t *find_strays(struct planner *pl)
{
    uint32_t *strays = NEW_ARRAY(pl->arena, uint32_t, pl->statement_count);
    for (int i = pl->statements.count - 1; i >= 0; i--) {
        const struct statement *s = pl->statements.at[i];
        uint32_t own = s->tallies.count || s->is_recurrence ? UINT32_MAX : strays[s->id] | UINT32_MAX << s->rank;
        strays[s->id] = own;
        VEC_EACH(read, s->reads)
            for (int d = 0; d < read->count; d++)
                strays[read->source->id] |= (uint32_t)(read->args[d]->kind != TERM_COORD || read->args[d]->coords & own)
                                            << d;
    }
    return strays;
}

bool hoist_boundaries(struct planner *pl)
{
    const uint32_t *strays = find_strays(pl);
    struct hoisted **rules = NEW_ARRAY(pl->arena, struct hoisted *, pl->statement_count);
    bool *has_fill = NEW_ARRAY(pl->arena, bool, pl->statement_count);
    VEC_EACH(s, pl->statements)
        VEC_EACH(read, s->reads)
            for (int d = 0; d < read->count; d++)
                has_fill[read->source->id] |=
                    read->args[d]->kind == TERM_BOUNDARY && read->args[d]->index == BOUNDARY_CONSTANT;
    VEC_EACH(s, pl->statements) {
        statement_rewrite(pl, s, &(struct rewriter){.terms = pl->terms, .after = apply_rules, .context = rules});
        if (s->kind != STATEMENT_MAP || s->is_recurrence || has_fill[s->id])
            continue;
        rules[s->id] = NEW_ARRAY(pl->arena, struct hoisted, s->rank);
        for (int d = 0; d < s->rank; d++)
            rules[s->id][d] = strays[s->id] >> d & 1 ? hoist(pl, s, d) : (struct hoisted){0};
    }
    statements_sort(pl);
    return true;
}
