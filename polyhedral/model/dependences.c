/* The order that the statements' instances must keep. */
#include "polyhedral/model/parts.h"

enum { MOST_PIECES = 12 };

int model_common_loops(const struct model_statement *a, const struct model_statement *b)
{
    int count = 0;
    while (count < MIN(a->loops.count, b->loops.count) && a->loops.at[count].counter == b->loops.at[count].counter)
        count++;
    return count;
}

static isl_map *source_times(struct model *m, const struct model_statement *s, int count)
{
    struct term *values[DEEPEST_NEST];
    for (int i = 0; i < count; i++)
        values[i] = s->loops.at[i].value;
    return solver_relation(m->solver, term_truth(m->t, true), s->depth, values, count);
}

isl_map *model_conflicts(struct model *m, const struct model_access *a, const struct model_access *b)
{
    const struct model_statement *from = a->statement, *to = b->statement;
    int common = model_common_loops(from, to);
    isl_map *early = source_times(m, from, common), *late = source_times(m, to, common);
    isl_map *order = from->id < to->id ? isl_map_lex_le_map(early, late) : isl_map_lex_lt_map(early, late);
    isl_map *meet = isl_map_apply_range(isl_map_copy(a->relation), isl_map_reverse(isl_map_copy(b->relation)));
    return isl_map_intersect(meet, order);
}

static void add_edge(struct model *m, int first, const struct model_access *a, const struct model_access *b)
{
    if (a->array != b->array)
        return;
    struct model_edge edge = {.from = a->statement,
                              .to = b->statement,
                              .pairs = model_conflicts(m, a, b),
                              .is_flow = b->read != NULL,
                              .is_free = a->statement == b->statement && a->is_accumulation,
                              .is_local = a->array->is_local && b->read};
    for (struct model_edge *known = m->edges.at + first; known < m->edges.at + m->edges.count; known++)
        if (known->is_flow == edge.is_flow && known->is_free == edge.is_free && known->is_local == edge.is_local) {
            known->pairs = isl_map_union(known->pairs, edge.pairs);
            return;
        }
    VEC_PUSH(m->pl->arena, m->edges, edge);
}

/* Takes the pairs. The work of scheduling grows steeply with their pieces. So where there are many, those that one loop
 * of the source carries become one piece, which has more pairs but is still in the order of the source. */
static isl_map *with_few_pieces(struct model *m, const struct model_edge *edge)
{
    int common = model_common_loops(edge->from, edge->to);
    if (isl_map_n_basic_map(edge->pairs) <= MOST_PIECES)
        return coalesced_map(isl_map_detect_equalities(edge->pairs));
    isl_map *pairs = coalesced_map(isl_map_remove_divs(edge->pairs));
    if (isl_map_n_basic_map(pairs) <= MOST_PIECES)
        return pairs;
    isl_map *all = isl_map_empty(isl_map_get_space(pairs));
    for (int l = 0; l <= common; l++) {
        isl_map *level =
            isl_map_apply_range(source_times(m, edge->from, l), isl_map_reverse(source_times(m, edge->to, l)));
        if (l < common)
            level = isl_map_intersect(
                level, isl_map_lex_lt_map(source_times(m, edge->from, l + 1), source_times(m, edge->to, l + 1)));
        isl_map *hull =
            isl_map_from_basic_map(isl_map_simple_hull(isl_map_intersect(isl_map_copy(pairs), isl_map_copy(level))));
        all = isl_map_union(all, isl_map_intersect(hull, level));
    }
    isl_map_free(pairs);
    return all;
}

static void add_edges(struct model *m, const struct model_statement *from, const struct model_statement *to)
{
    int first = m->edges.count, kept = first;
    VEC_EACH(write, from->writes) {
        VEC_EACH(read, to->reads)
            add_edge(m, first, write, read);
        VEC_EACH(other, to->writes)
            add_edge(m, first, write, other);
    }
    VEC_EACH(read, from->reads)
        VEC_EACH(write, to->writes)
            add_edge(m, first, read, write);
    for (int i = first; i < m->edges.count; i++) {
        struct model_edge edge = m->edges.at[i];
        edge.pairs = solver_keep_map(m->solver, with_few_pieces(m, &edge));
        if (!solver_relates_nothing(m->solver, isl_map_copy(edge.pairs)))
            m->edges.at[kept++] = edge;
    }
    m->edges.count = kept;
}

void find_dependences(struct model *m)
{
    m->edges = (edge_vec){0};
    VEC_EACH(from, m->statements)
        VEC_EACH(to, m->statements)
            if (from->id <= to->id || model_common_loops(from, to))
                add_edges(m, from, to);
}
