/* Index-set splitting. Where one iteration of a loop feeds all the others, those before it and those after it are
 * independent among themselves, and can have lanes. */
#include "polyhedral/model/parts.h"

/* The one value of coordinate d, in terms of those outside it, from which the loop carries any value. Else NULL. */
static struct term *feeding_iteration(struct model *m, const struct model_statement *s, int d)
{
    isl_set *sources = isl_set_empty(isl_set_get_space(s->instances));
    VEC_EACH(edge, m->edges) {
        if (edge.from != s || edge.to != s || !edge.is_flow || edge.is_free)
            continue;
        isl_map *along = isl_map_copy(edge.pairs);
        for (int other = 0; other < s->depth; other++)
            along = other == d ? along : isl_map_equate(along, isl_dim_in, other, isl_dim_out, other);
        sources = isl_set_union(sources, isl_map_domain(along));
    }
    sources = isl_set_project_out(sources, isl_dim_set, (unsigned)d + 1, (unsigned)(s->depth - d - 1));
    isl_map *value = isl_map_move_dims(isl_map_from_range(sources), isl_dim_in, 0, isl_dim_out, 0, (unsigned)d);
    value = isl_map_from_basic_map(isl_map_affine_hull(value));
    if (isl_map_is_empty(value) != isl_bool_false || isl_map_is_single_valued(value) != isl_bool_true) {
        isl_map_free(value);
        return NULL;
    }
    isl_pw_multi_aff *function = isl_pw_multi_aff_from_map(value);
    isl_pw_aff *only = isl_pw_multi_aff_get_at(function, 0);
    return solver_value(m->solver, only, isl_pw_multi_aff_domain(function));
}

static void add_piece(struct model *m, const struct model_statement *whole, struct term *condition, int dropped,
                      struct term *value)
{
    struct model_statement *s = arena_copy(m->pl->arena, whole, sizeof *whole);
    struct term *coords[MAX_DIMS];
    for (int d = 0; d < whole->depth; d++) {
        coords[d] = d == dropped ? value : term_leaf(m->t, TERM_COORD, d - (d > dropped));
        s->counters[d] = d < dropped ? whole->counters[d] : d + 1 < whole->depth ? whole->counters[d + 1] : NULL;
    }
    struct rewriter r = substitution(m->t, coords);
    s->id = m->statements.count;
    s->depth -= dropped < whole->depth;
    s->domain = term_rewrite(&r, term_and(m->t, whole->domain, condition));
    s->loops.at = NEW_ARRAY(m->pl->arena, struct source_loop, whole->loops.count);
    VEC_EACH(loop, whole->loops)
        s->loops.at[loop_at] = (struct source_loop){loop.counter, term_rewrite(&r, loop.value)};
    if (!solver_possible(m->solver, s->domain))
        return;
    model_rewrite(m, s, &r);
    model_analyse(m, s);
    find_accumulations(m, s);
    VEC_PUSH(m->pl->arena, m->statements, s);
}

struct model *model_cut(struct model *m, bool (*is_wanted)(const struct model *m, const struct rvar *loop))
{
    struct terms *t = m->t;
    struct model *cut = arena_copy(m->pl->arena, m, sizeof *m);
    bool has_cut = false;
    cut->statements = (model_statements){0};
    VEC_EACH(s, m->statements) {
        struct term *pivot = NULL, *always = term_truth(t, true);
        int d = s->depth;
        while (!pivot && d > 0)
            pivot = is_wanted(m, s->counters[--d]) ? feeding_iteration(m, s, d) : NULL;
        if (!pivot) {
            add_piece(cut, s, always, MAX_DIMS, NULL);
            continue;
        }
        struct term *at = term_leaf(t, TERM_COORD, d);
        add_piece(cut, s, term_le(t, index_plus(t, at, 1), pivot), MAX_DIMS, NULL);
        add_piece(cut, s, always, d, pivot);
        add_piece(cut, s, term_le(t, index_plus(t, pivot, 1), at), MAX_DIMS, NULL);
        has_cut = true;
    }
    if (has_cut)
        find_dependences(cut);
    return has_cut && solver_is_sound(cut->solver) ? cut : NULL;
}
