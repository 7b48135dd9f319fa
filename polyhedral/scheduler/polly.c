/* Takes the whole tree of a schedule from LLVM's Polly.
 *
 * Polly exports its tree as a time for each statement, which is a list of affine functions. Where those of a group are
 * all numbers, the tree has a sequence, and elsewhere a loop. The directives then apply to the bands of those loops. */
#include "polyhedral/scheduler/parts.h"
#include "polyhedral/tiling/tiling.h"

#include <isl/val.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct polly_reader {
    struct search *search;
    struct polly_source source;
    term_list *times; /* by statement */
    int length;       /* of the longest */
};

/* ---- Times ---- */

/* Takes the factor. NULL if it is a fraction, or if it multiplies something unknown. */
static struct term *plus_multiple(struct terms *t, struct term *sum, isl_val *factor, struct term *term)
{
    bool is_whole = isl_val_is_int(factor) == isl_bool_true;
    int64_t number = isl_val_get_num_si(factor);
    isl_val_free(factor);
    if (!sum || !is_whole || (number && !term))
        return NULL;
    return number ? index_add(t, sum, index_times(t, term, number)) : sum;
}

static struct term *size_named(const struct polly_source *source, const char *name)
{
    static const char PREFIX[] = "size";
    long at = name && strncmp(name, PREFIX, strlen(PREFIX)) == 0 ? strtol(name + strlen(PREFIX), NULL, 10) : -1;
    return at >= 0 && at < source->sizes.count ? source->sizes.at[at] : NULL;
}

/* Takes the function. NULL unless it is linear in the coordinates and the sizes. */
static struct term *time_of(struct polly_reader *r, const struct model_statement *s, isl_aff *function)
{
    struct terms *t = r->search->t;
    struct term *sum = isl_aff_involves_locals(function) == isl_bool_false ? index_const(t, 0) : NULL;
    sum = plus_multiple(t, sum, isl_aff_get_constant_val(function), index_const(t, 1));
    for (int d = 0; d < s->depth; d++)
        sum = plus_multiple(t, sum, isl_aff_get_coefficient_val(function, isl_dim_in, d),
                            index_plus(t, term_leaf(t, TERM_COORD, d), -r->source.origins[s->id][d]));
    for (int i = 0; i < isl_aff_dim(function, isl_dim_param); i++)
        sum = plus_multiple(t, sum, isl_aff_get_coefficient_val(function, isl_dim_param, i),
                            size_named(&r->source, isl_aff_get_dim_name(function, isl_dim_param, (unsigned)i)));
    isl_aff_free(function);
    return sum;
}

static isl_stat keep_piece(isl_set *domain, isl_multi_aff *functions, void *context)
{
    isl_multi_aff **kept = context;
    isl_multi_aff_free(*kept);
    *kept = functions;
    isl_set_free(domain);
    return isl_stat_ok;
}

/* Where a domain has several pieces, the schedule comes in pieces of one function. */
static isl_multi_aff *functions_of(isl_ctx *isl, const struct polly_statement *answer)
{
    isl_map *graph = isl_map_from_basic_map(isl_map_affine_hull(isl_map_read_from_str(isl, answer->schedule)));
    isl_pw_multi_aff *pieces = isl_pw_multi_aff_from_map(graph);
    isl_multi_aff *functions = NULL;
    if (isl_pw_multi_aff_n_piece(pieces) == 1)
        isl_pw_multi_aff_foreach_piece(pieces, keep_piece, &functions);
    isl_pw_multi_aff_free(pieces);
    isl_ctx_reset_error(isl);
    return functions;
}

static bool read_time(struct polly_reader *r, const struct model_statement *s, const struct polly_statement *answer)
{
    isl_multi_aff *functions = functions_of(solver_isl(r->search->m->solver), answer);
    bool is_linear = functions && isl_multi_aff_dim(functions, isl_dim_in) == s->depth;
    for (int i = 0; is_linear && i < isl_multi_aff_size(functions); i++) {
        struct term *time = time_of(r, s, isl_multi_aff_get_at(functions, i));
        VEC_PUSH(r->search->arena, r->times[s->id], time);
        is_linear = time != NULL;
    }
    isl_multi_aff_free(functions);
    r->length = MAX(r->length, r->times[s->id].count);
    return is_linear;
}

bool refuse_polly(struct search *search, const struct model_statement *s, const char *cause)
{
    struct planner *pl = search->m->pl;
    diag_error(pl->diag, s->definition ? s->definition->where : pl->algorithm->where,
               "Polly cannot schedule the loops around '%s': %s", s->name, cause);
    return diag_hint(pl->diag, "use --scheduler isl");
}

static bool ask_polly(struct polly_reader *r)
{
    /* Tiles are left to the directives, since Polly's own are sized for a processor's cache. */
    static const char *const OPTIONS[] = {"-polly-tiling=false",
                                          "-polly-ignore-inbounds",
                                          "-polly-ignore-aliasing",
                                          "-polly-ignore-integer-wrapping",
                                          "-polly-ignore-parameter-bounds",
                                          "-polly-dependences-computeout=5000000",
                                          NULL};
    struct model *m = r->search->m;
    const sl_pipeline *p = m->pl->algorithm;
    struct polly_question question = {r->source.text, "loop-simplify", OPTIONS, p->name, p->where, true};
    polly_statements answers;
    if (!solver_is_sound(m->solver) || !polly_run(r->search->arena, m->pl->diag, &question, &answers))
        return false;
    VEC_EACH(s, m->statements) {
        const struct polly_statement *answer =
            polly_statement_at(answers, arena_format(r->search->arena, "s%d", s->id));
        if (solver_is_empty(m->solver, isl_set_copy(s->instances)))
            continue;
        if (!answer || answer->region != answers.at[0].region)
            return refuse_polly(r->search, s, "their bounds or indices are too intricate for it");
        if (!read_time(r, s, answer))
            return refuse_polly(r->search, s, "its order for them is not linear");
    }
    return true;
}

/* ---- Bands ---- */

static struct schedule_row *row_at(struct polly_reader *r, model_statements group, int place)
{
    struct schedule_row *row = row_new(r->search, "diagonal");
    VEC_EACH(s, group)
        row->values[s->id] = place < r->times[s->id].count ? r->times[s->id].at[place] : index_const(r->search->t, 0);
    return row;
}

static bool is_sequence(model_statements group, const struct schedule_row *row)
{
    VEC_EACH(s, group)
        if (!term_is_number(row->values[s->id], NULL))
            return false;
    return true;
}

/* As many loops from `place` on as may be nested in any order. */
static struct band band_at(struct polly_reader *r, model_statements group, const struct prefix *prefix, int place)
{
    struct band band = {0};
    for (; band.count < DEEPEST_NEST; band.count++) {
        struct schedule_row *row = row_at(r, group, place + band.count);
        if (is_sequence(group, row) || (band.count && !row_keeps_edges(r->search, prefix, row)))
            break;
        band.rows[band.count] = row;
    }
    const struct model_statement *lead = group_lead(group);
    int coordinates[DEEPEST_NEST];
    name_rows(lead, band.rows, band.count, prefix_claims(prefix, lead), coordinates);
    for (int i = 0; i < band.count; i++)
        if (coordinates[i] >= 0)
            ((struct schedule_row *)band.rows[i])->name = lead->counters[coordinates[i]]->name;
    return band;
}

/* ---- The tree ---- */

static struct schedule_node *tree_at(struct polly_reader *r, model_statements group, const struct prefix *prefix,
                                     int place);

static struct schedule_node *loops_of(struct polly_reader *r, model_statements group, const struct prefix *prefix,
                                      struct band band, int next)
{
    struct search *search = r->search;
    struct prefix longer = *prefix;
    add_tile_rows(search, group, &band, &longer);
    order_wanted(search, group, prefix, &band);
    if (longer.count + band.count > MAX_DIMS - MAX_RANK) {
        refuse_polly(search, group.at[0], "its order for them has too many loops");
        return NULL;
    }
    int tiles_end = longer.count;
    for (int i = 0; i < band.count; i++) {
        bool is_there = false; /* as tiles of one iteration */
        for (int l = prefix->count; l < tiles_end; l++)
            is_there |= longer.rows[l]->values == band.rows[i]->values;
        longer = is_there ? longer : prefix_extended(search, &longer, band.rows[i], true);
    }
    struct schedule_node *node = tree_at(r, group, &longer, next);
    for (int l = longer.count - 1; node && l >= prefix->count; l--)
        node = loop_node(search, longer.rows[l], node);
    return node;
}

static int64_t turn_of(const struct schedule_row *turns, const struct model_statement *s)
{
    return (int64_t)turns->values[s->id]->value;
}

/* The statements with the lowest turn above `after`. */
static model_statements next_part(struct search *search, model_statements group, const struct schedule_row *turns,
                                  int64_t after)
{
    model_statements part = {0};
    int64_t lowest = INT64_MAX;
    VEC_EACH(s, group)
        lowest = turn_of(turns, s) > after ? MIN(lowest, turn_of(turns, s)) : lowest;
    VEC_EACH(s, group)
        if (turn_of(turns, s) == lowest)
            VEC_PUSH(search->arena, part, s);
    return part;
}

static struct schedule_node *sequence_of(struct polly_reader *r, model_statements group, const struct prefix *prefix,
                                         const struct schedule_row *turns, int next)
{
    struct search *search = r->search;
    model_statements part = next_part(search, group, turns, INT64_MIN);
    if (part.count == group.count)
        return tree_at(r, group, prefix, next);
    struct schedule_node *sequence = NEW(search->arena, struct schedule_node);
    sequence->statements = group;
    for (; part.count; part = next_part(search, group, turns, turn_of(turns, part.at[0]))) {
        struct prefix own = prefix_for(search, prefix, part);
        struct schedule_node *child = tree_at(r, part, &own, next);
        if (!child)
            return NULL;
        sequence->clocks += child->clocks;
        VEC_EACH(node, loop_node(search, NULL, child)->children)
            VEC_PUSH(search->arena, sequence->children, node);
    }
    return sequence;
}

/* Polly's time leaves out a loop whose value follows from the others, as under `if (i == j)`. */
static struct schedule_node *after_times(struct polly_reader *r, model_statements group, const struct prefix *prefix)
{
    struct search *search = r->search;
    struct schedule_row *row = row_new(search, "");
    if (group.count > 1) {
        VEC_EACH(s, group)
            row->values[s->id] = index_const(search->t, s->id);
        return sequence_of(r, group, prefix, row, r->length);
    }
    const struct model_statement *s = group.at[0];
    for (int d = 0; d == 0 || !row_is_new(search, prefix, s, row); d++) {
        row->values[s->id] = term_leaf(search->t, TERM_COORD, d);
        row->name = s->counters[d]->name;
    }
    return loops_of(r, group, prefix, (struct band){.rows = {row}, .count = 1}, r->length);
}

static struct schedule_node *tree_at(struct polly_reader *r, model_statements group, const struct prefix *prefix,
                                     int place)
{
    bool is_complete = true;
    VEC_EACH(s, group)
        is_complete &= !rows_missing(r->search, prefix, s);
    struct schedule_node *stage = is_complete ? stage_node(r->search, group, prefix) : NULL;
    if (stage && (stage->clocks < INFINITY || group.count == 1))
        return stage;
    if (place >= r->length)
        return after_times(r, group, prefix);
    struct band band = band_at(r, group, prefix, place);
    return band.count ? loops_of(r, group, prefix, band, place + band.count)
                      : sequence_of(r, group, prefix, row_at(r, group, place), place + 1);
}

struct schedule_node *polly_tree(struct search *search)
{
    struct model *m = search->m;
    struct polly_reader r = {search, polly_source_of(m), NEW_ARRAY(search->arena, term_list, m->statements.count), 0};
    struct prefix none = {.edges = m->edges, .own_edges = m->edges};
    struct schedule_node *tree = ask_polly(&r) ? tree_at(&r, m->statements, &none, 0) : NULL;
    return tree ? loop_node(search, NULL, tree) : NULL;
}
