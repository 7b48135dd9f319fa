/* Asks isl's scheduler for a band of loops that may be nested in any order. The loops around it count as sizes. */
#include "polyhedral/scheduler/parts.h"

#include <isl/constraint.h>
#include <isl/id.h>
#include <isl/options.h>
#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>
#include <isl/val.h>

enum { LARGEST_FACTOR = 8, LARGEST_SHIFT = 64 };
/* The work that isl gets for a band, and how often it may run out. The source's own order is always there to fall back
 * on. */
enum { MOST_OPERATIONS = 80000, MOST_INTRICACY = 3000, MOST_FAILURES = 3 };

static isl_id *tuple_of(isl_ctx *isl, struct model_statement *s)
{
    return isl_id_alloc(isl, "statement", s);
}

static isl_set *instances_within(struct search *search, const struct prefix *prefix, struct model_statement *s)
{
    struct terms *t = search->t;
    struct term *domain = s->domain;
    for (int i = 0; i < prefix->count; i++)
        if (!prefix->rows[i]->is_tile)
            domain = term_and(t, domain, term_eq(t, prefix->rows[i]->values[s->id], term_leaf(t, TERM_TILE, i)));
    return isl_set_set_tuple_id(solver_points(search->m->solver, domain, s->depth),
                                tuple_of(solver_isl(search->m->solver), s));
}

/* Only values that pass between statements are to be kept close, which is what aligns those that are fused. */
static isl_schedule_constraints *constraints_of(struct search *search, model_statements group,
                                                const struct prefix *prefix)
{
    isl_ctx *isl = solver_isl(search->m->solver);
    isl_union_set *domain = isl_union_set_empty_ctx(isl);
    isl_union_map *validity = isl_union_map_empty_ctx(isl), *proximity = isl_union_map_empty_ctx(isl);
    VEC_EACH(s, group)
        domain = isl_union_set_add_set(domain, instances_within(search, prefix, s));
    VEC_EACH(edge, prefix->edges) {
        if (edge.is_free)
            continue;
        isl_map *pairs = isl_map_set_tuple_id(isl_map_copy(edge.pairs), isl_dim_in, tuple_of(isl, edge.from));
        pairs = isl_map_set_tuple_id(pairs, isl_dim_out, tuple_of(isl, edge.to));
        if (edge.is_flow && edge.from != edge.to)
            proximity =
                isl_union_map_add_map(proximity, isl_map_reverse(isl_map_lexmax(isl_map_reverse(isl_map_copy(pairs)))));
        validity = isl_union_map_add_map(validity, isl_map_remove_divs(pairs));
    }
    validity = isl_union_map_intersect_domain(validity, isl_union_set_copy(domain));
    proximity = isl_union_map_intersect_domain(proximity, isl_union_set_copy(domain));
    return isl_schedule_constraints_set_proximity(
        isl_schedule_constraints_set_validity(isl_schedule_constraints_on_domain(domain), validity), proximity);
}

static int64_t whole_number(isl_val *value, bool *is_whole)
{
    int64_t number = isl_val_get_num_si(value);
    *is_whole &= isl_val_is_int(value) == isl_bool_true;
    isl_val_free(value);
    return number;
}

struct member {
    struct search *search;
    const struct prefix *prefix;
    const struct model_statement *s;
    struct term *value; /* NULL if it is not linear */
    bool has_sizes;
};

static isl_stat read_member(isl_set *piece, isl_aff *function, void *context)
{
    struct member *member = context;
    struct terms *t = member->search->t;
    bool is_linear = isl_aff_involves_locals(function) == isl_bool_false;
    struct term *sum = index_const(t, whole_number(isl_aff_get_constant_val(function), &is_linear));
    for (int d = 0; d < member->s->depth; d++)
        sum = index_add(t, sum,
                        index_times(t, term_leaf(t, TERM_COORD, d),
                                    whole_number(isl_aff_get_coefficient_val(function, isl_dim_in, d), &is_linear)));
    for (int i = 0; i < isl_set_dim(piece, isl_dim_param); i++) {
        struct term *size = solver_parameter_term(isl_set_get_dim_id(piece, isl_dim_param, (unsigned)i));
        int64_t factor = whole_number(isl_aff_get_coefficient_val(function, isl_dim_param, i), &is_linear);
        member->has_sizes |= factor && size->kind != TERM_TILE;
        size = size->kind == TERM_TILE ? member->prefix->rows[size->index]->values[member->s->id] : size;
        sum = index_add(t, sum, index_times(t, size, factor));
    }
    member->value = is_linear ? sum : NULL;
    isl_set_free(piece);
    isl_aff_free(function);
    return isl_stat_ok;
}

/* Takes the function. NULL unless it is linear for each statement. */
static struct schedule_row *row_of_member(struct search *search, model_statements group, const struct prefix *prefix,
                                          isl_union_pw_aff *function, bool *has_sizes)
{
    struct schedule_row *row = row_new(search, "");
    bool is_linear = true;
    VEC_EACH(s, group) {
        isl_space *space = isl_space_add_named_tuple_id_ui(
            isl_union_pw_aff_get_space(function), tuple_of(isl_union_pw_aff_get_ctx(function), s), (unsigned)s->depth);
        isl_pw_aff *own = isl_union_pw_aff_extract_pw_aff(function, isl_space_add_unnamed_tuple_ui(space, 1));
        struct member member = {search, prefix, s, NULL, false};
        if (isl_pw_aff_n_piece(own) == 1)
            isl_pw_aff_foreach_piece(own, read_member, &member);
        isl_pw_aff_free(own);
        row->values[s->id] = member.value;
        is_linear &= member.value != NULL;
        *has_sizes |= member.has_sizes;
    }
    isl_union_pw_aff_free(function);
    return is_linear ? row_reduced(search, group, prefix, row) : NULL;
}

/* Names the rows after the loops that they stand for, and puts them in the order of those. */
static void sort_band(model_statements group, const struct prefix *prefix, struct band *band)
{
    const struct model_statement *lead = group_lead(group);
    int coordinates[DEEPEST_NEST];
    name_rows(lead, band->rows, band->count, prefix_claims(prefix, lead), coordinates);
    for (int i = 0; i < band->count; i++) {
        struct schedule_row *row = (struct schedule_row *)band->rows[i];
        int own = coordinates[i], at = i;
        row->name = own < 0 ? "diagonal" : lead->counters[own]->name;
        for (; at > 0 && coordinates[at - 1] > own; at--) {
            band->rows[at] = band->rows[at - 1];
            coordinates[at] = coordinates[at - 1];
        }
        band->rows[at] = row;
        coordinates[at] = own;
    }
}

static isl_stat add_intricacy(isl_basic_map *piece, void *context)
{
    double count = isl_basic_map_n_constraint(piece);
    *(double *)context += count * count;
    isl_basic_map_free(piece);
    return isl_stat_ok;
}

/* isl counts its work in steps, but not how large those are. That grows with the constraints of each dependence. */
static bool is_worth_asking(const struct search *search, model_statements group, const struct prefix *prefix)
{
    double intricacy = 0;
    VEC_EACH(edge, prefix->edges)
        isl_map_foreach_basic_map(edge.pairs, add_intricacy, &intricacy);
    return intricacy <= MOST_INTRICACY && search->failures <= (group.count == 1 ? 2 : 1) * MOST_FAILURES;
}

struct band find_band(struct search *search, model_statements group, const struct prefix *prefix)
{
    struct band band = {0};
    if (!solver_is_sound(search->m->solver) || !is_worth_asking(search, group, prefix))
        return band;
    isl_schedule_constraints *constraints = constraints_of(search, group, prefix);
    isl_ctx *isl = solver_isl(search->m->solver);
    isl_options_set_schedule_whole_component(isl, 1);
    isl_options_set_schedule_treat_coalescing(isl, 0);
    isl_options_set_schedule_max_coefficient(isl, LARGEST_FACTOR);
    isl_options_set_schedule_max_constant_term(isl, LARGEST_SHIFT);
    unsigned long usual = isl_ctx_get_max_operations(isl);
    isl_ctx_set_max_operations(isl, MOST_OPERATIONS);
    isl_schedule *schedule = isl_schedule_constraints_compute_schedule(constraints);
    isl_ctx_set_max_operations(isl, usual);
    search->failures += isl_ctx_last_error(isl) == isl_error_quota;
    isl_ctx_reset_error(isl);
    if (!schedule)
        return band;
    isl_schedule_node *node = isl_schedule_node_child(isl_schedule_get_root(schedule), 0);
    if (isl_schedule_node_get_type(node) == isl_schedule_node_band) {
        isl_multi_union_pw_aff *members = isl_schedule_node_band_get_partial_schedule(node);
        int count =
            isl_schedule_node_band_get_permutable(node) == isl_bool_true ? isl_multi_union_pw_aff_size(members) : 1;
        struct prefix longer = *prefix;
        for (int i = 0; i < count && band.count < DEEPEST_NEST && longer.count < MAX_DIMS; i++) {
            struct schedule_row *row =
                row_of_member(search, group, prefix, isl_multi_union_pw_aff_get_at(members, i), &band.has_sizes);
            bool is_new = false;
            VEC_EACH(s, group)
                is_new |= row && row_is_new(search, &longer, s, row);
            if (is_new)
                longer.rows[longer.count++] = band.rows[band.count++] = row;
        }
        isl_multi_union_pw_aff_free(members);
    }
    isl_schedule_node_free(node);
    isl_schedule_free(schedule);
    sort_band(group, prefix, &band);
    return band;
}
