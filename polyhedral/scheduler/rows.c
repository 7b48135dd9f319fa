/* Rows of a schedule, and what a list of them leaves open. */
#include "polyhedral/scheduler/parts.h"

#include <math.h>
#include <stdlib.h>

enum { LARGEST_SKEW = 8 };

struct schedule_row *row_new(struct search *search, const char *name)
{
    struct schedule_row *row = NEW(search->arena, struct schedule_row);
    *row = (struct schedule_row){
        .values = NEW_ARRAY(search->arena, struct term *, search->m->statements.count), .name = name, .lanes = 1};
    return row;
}

struct schedule_row *row_sum(struct search *search, model_statements group, const struct schedule_row *const *rows,
                             int count)
{
    struct schedule_row *sum = row_new(search, "wavefront");
    VEC_EACH(s, group) {
        sum->values[s->id] = index_const(search->t, 0);
        for (int i = 0; i < count; i++)
            sum->values[s->id] = index_add(search->t, sum->values[s->id], rows[i]->values[s->id]);
    }
    return sum;
}

struct schedule_row *row_tiled(struct search *search, model_statements group, const struct schedule_row *row,
                               int64_t size)
{
    if (size == 1)
        return arena_copy(search->arena, row, sizeof *row);
    struct schedule_row *tiles = row_new(search, arena_format(search->arena, "%s_tile", row->name));
    tiles->is_tile = true;
    VEC_EACH(s, group)
        tiles->values[s->id] =
            term_op(search->t, OP_DIV, TYPE_INDEX, row->values[s->id], index_const(search->t, size), NULL);
    return tiles;
}

const struct model_statement *group_lead(model_statements group)
{
    const struct model_statement *lead = group.at[0];
    VEC_EACH(s, group)
        lead = s->depth > lead->depth ? s : lead;
    return lead;
}

bool group_holds(model_statements group, const struct model_statement *s)
{
    VEC_EACH(member, group)
        if (member == s)
            return true;
    return false;
}

/* ---- Linear algebra ---- */

void factors_of(struct terms *t, struct term *value, double factors[DEEPEST_NEST])
{
    struct linear sum = linear_of(t, value);
    for (int d = 0; d < DEEPEST_NEST; d++)
        factors[d] = 0;
    VEC_EACH(part, sum.parts)
        if (part.atom->kind == TERM_COORD)
            factors[part.atom->index] = (double)part.factor;
}

static int rank_of(struct search *search, const struct prefix *prefix, const struct model_statement *s,
                   const struct schedule_row *extra)
{
    double basis[DEEPEST_NEST + 1][DEEPEST_NEST];
    int pivots[DEEPEST_NEST], rank = 0;
    for (int i = 0; i < prefix->count + (extra != NULL) && rank < s->depth; i++) {
        double *next = basis[rank];
        factors_of(search->t, (i < prefix->count ? prefix->rows[i] : extra)->values[s->id], next);
        for (int known = 0; known < rank; known++) {
            double share = next[pivots[known]] / basis[known][pivots[known]];
            for (int d = 0; d < s->depth; d++)
                next[d] -= share * basis[known][d];
        }
        int d = 0;
        while (d < s->depth && fabs(next[d]) < 1e-9)
            d++;
        if (d < s->depth)
            pivots[rank++] = d;
    }
    return rank;
}

int rows_missing(struct search *search, const struct prefix *prefix, const struct model_statement *s)
{
    return s->depth - rank_of(search, prefix, s, NULL);
}

bool row_is_new(struct search *search, const struct prefix *prefix, const struct model_statement *s,
                const struct schedule_row *row)
{
    return rank_of(search, prefix, s, row) > rank_of(search, prefix, s, NULL);
}

/* How far the row is from a plain coordinate. One that runs backwards counts as a little further. */
static double skew_of(struct search *search, model_statements group, const struct schedule_row *row)
{
    double sum = 0, factors[DEEPEST_NEST];
    VEC_EACH(s, group) {
        factors_of(search->t, row->values[s->id], factors);
        for (int d = 0; d < s->depth; d++)
            sum += factors[d] < 0 ? -1.25 * factors[d] : factors[d];
    }
    return sum;
}

static struct schedule_row *row_less(struct search *search, model_statements group, const struct schedule_row *row,
                                     const struct schedule_row *other, int64_t factor)
{
    struct schedule_row *less = row_new(search, row->name);
    less->lanes = row->lanes;
    VEC_EACH(s, group)
        less->values[s->id] =
            other ? index_sub(search->t, row->values[s->id], index_times(search->t, other->values[s->id], factor))
                  : index_plus(search->t, row->values[s->id], -factor);
    return less;
}

struct schedule_row *row_reduced(struct search *search, model_statements group, const struct prefix *prefix,
                                 const struct schedule_row *row)
{
    for (int i = prefix->count - 1; i >= 0 && skew_of(search, group, row) > group.count; i--) {
        const struct schedule_row *outer = prefix->rows[i], *from = row;
        for (int factor = -LARGEST_SKEW; factor <= LARGEST_SKEW && !outer->is_tile && outer->lanes == 1; factor++) {
            const struct schedule_row *less = row_less(search, group, from, outer, factor);
            row = skew_of(search, group, less) < skew_of(search, group, row) ? less : row;
        }
    }
    return row_less(search, group, row, NULL, linear_of(search->t, row->values[group_lead(group)->id]).constant);
}

/* ---- Names ---- */

void name_rows(const struct model_statement *s, const struct schedule_row *const *rows, int count, uint32_t claimed,
               int *coordinates)
{
    for (int i = 0; i < count; i++)
        coordinates[i] = -1;
    /* The plainest rows choose first, so that y + t stands for y even where it lies outside t. */
    for (int width = 1; width <= s->depth; width++)
        for (int i = 0; i < count; i++) {
            uint32_t used = rows[i]->values[s->id]->coords, open = used & ~claimed;
            if (rows[i]->is_tile || __builtin_popcount(used) != width || !open)
                continue;
            coordinates[i] = 31 - __builtin_clz(open);
            claimed |= 1U << coordinates[i];
        }
}

uint32_t prefix_claims(const struct prefix *prefix, const struct model_statement *s)
{
    int coordinates[MAX_DIMS];
    uint32_t claimed = 0;
    name_rows(s, prefix->rows, prefix->count, 0, coordinates);
    for (int i = 0; i < prefix->count; i++)
        claimed |= coordinates[i] >= 0 && __builtin_popcount(prefix->rows[i]->values[s->id]->coords & ~claimed) == 1
                       ? 1U << coordinates[i]
                       : 0;
    return claimed;
}

/* ---- Prefixes ---- */

static struct term *replace_pair(struct rewriter *r, struct term *term)
{
    struct term **pair = r->context;
    return term == pair[0] ? pair[1] : NULL;
}

/* A quotient that is among two or more of the values, or NULL. */
static struct term *shared_quotient(struct terms *t, struct term *const *values, int count)
{
    struct map in_earlier = {0};
    for (int i = 0; i < count; i++) {
        term_list parts = {0};
        if (values[i])
            term_collect(t->arena, values[i], &(struct map){0}, &parts);
        VEC_EACH(part, parts) {
            if (part->kind != TERM_OP || part->op != OP_DIV || !part->coords)
                continue;
            void **slot = map_slot(t->arena, &in_earlier, &part->id, sizeof part->id);
            if (*slot)
                return part;
            *slot = part;
        }
    }
    return NULL;
}

/* isl would give each use of a tile's number a variable of its own, and soon forget that they are equal. So the number
 * is one more coordinate until the relation is made. */
isl_map *schedule_relation(struct model *m, struct term *condition, int depth, struct term *const *values, int count)
{
    struct terms *t = m->t;
    struct term *quotient = shared_quotient(t, values, count);
    if (!quotient)
        return solver_relation(m->solver, condition, depth, values, count);
    struct term *pair[] = {quotient, term_leaf(t, TERM_COORD, depth)};
    struct term **plainer = NEW_ARRAY(t->arena, struct term *, count);
    struct rewriter r = {.terms = t, .before = replace_pair, .context = pair};
    for (int i = 0; i < count; i++)
        plainer[i] = values[i] ? term_rewrite(&r, values[i]) : NULL;
    int64_t size = (int64_t)quotient->args[1]->value;
    struct term *corner = index_times(t, pair[1], size);
    condition = term_and(t, condition, term_between(t, quotient->args[0], corner, index_plus(t, corner, size - 1)));
    return isl_map_project_out(schedule_relation(m, condition, depth + 1, plainer, count), isl_dim_in, (unsigned)depth,
                               1);
}

isl_map *schedule_steps(struct model *m, const struct model_statement *s, const struct schedule_row *const *rows,
                        int count)
{
    struct term *values[MAX_DIMS];
    for (int i = 0; i < count; i++)
        values[i] =
            rows[i]->lanes > 1 ? index_div(m->t, rows[i]->values[s->id], rows[i]->lanes) : rows[i]->values[s->id];
    return schedule_relation(m, term_truth(m->t, true), s->depth, values, count);
}

isl_set *group_steps(struct search *search, model_statements group, const struct schedule_row *const *rows, int count)
{
    isl_set *all = NULL;
    VEC_EACH(s, group) {
        isl_set *own = isl_set_apply(isl_set_copy(s->instances), schedule_steps(search->m, s, rows, count));
        all = s_at ? isl_set_union(all, own) : own;
    }
    return all;
}

struct prefix prefix_extended(struct search *search, const struct prefix *prefix, const struct schedule_row *row,
                              bool keeps_edges)
{
    struct model *m = search->m;
    struct prefix longer = *prefix;
    longer.rows[longer.count++] = row;
    longer.edges = (edge_vec){0};
    for (int i = 0; keeps_edges && i < prefix->edges.count; i++) {
        struct model_edge edge = prefix->edges.at[i];
        isl_map *alike = isl_map_apply_range(schedule_steps(m, edge.from, &row, 1),
                                             isl_map_reverse(schedule_steps(m, edge.to, &row, 1)));
        edge.pairs = solver_keep_map(m->solver, coalesced_map(isl_map_intersect(isl_map_copy(edge.pairs), alike)));
        if (!solver_relates_nothing(m->solver, isl_map_copy(edge.pairs)))
            VEC_PUSH(search->arena, longer.edges, edge);
    }
    return longer;
}

/* Whether no edge has a distance along the row that is below 0; or with `both_ways`, other than 0. */
static bool lacks_distances(struct search *search, const struct prefix *prefix, const struct schedule_row *row,
                            bool both_ways)
{
    struct model *m = search->m;
    VEC_EACH(edge, prefix->edges) {
        isl_map *pairs = isl_map_apply_domain(isl_map_copy(edge.pairs), schedule_steps(m, edge.from, &row, 1));
        pairs = isl_map_apply_range(pairs, schedule_steps(m, edge.to, &row, 1));
        isl_map *found = isl_map_order_gt(isl_map_copy(pairs), isl_dim_in, 0, isl_dim_out, 0);
        if (both_ways)
            found = isl_map_union(found, isl_map_order_lt(isl_map_copy(pairs), isl_dim_in, 0, isl_dim_out, 0));
        isl_map_free(pairs);
        if (!solver_relates_nothing(m->solver, found))
            return false;
    }
    return true;
}

bool row_carries_edges(struct search *search, const struct prefix *prefix, const struct schedule_row *row)
{
    return !lacks_distances(search, prefix, row, true);
}

bool row_keeps_edges(struct search *search, const struct prefix *prefix, const struct schedule_row *row)
{
    return lacks_distances(search, prefix, row, false);
}

struct prefix prefix_for(struct search *search, const struct prefix *prefix, model_statements part)
{
    struct prefix own = *prefix;
    own.edges = (edge_vec){0};
    VEC_EACH(edge, prefix->edges)
        if (group_holds(part, edge.from) && group_holds(part, edge.to))
            VEC_PUSH(search->arena, own.edges, edge);
    own.own = own.count;
    own.own_edges = own.edges;
    return own;
}
