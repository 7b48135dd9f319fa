/* Frees the schedule from the way in which the source reuses its local variables.
 *
 * Exact dataflow says which writes each read can see. Accesses that are joined so form a web, which becomes an array of
 * its own. That gets a dimension for each outer loop that carries none of its values. Once there is a schedule, folding
 * takes away what is not live at the same time. Writes that no read sees are dropped. */
#include "polyhedral/model/parts.h"

#include <isl/flow.h>
#include <isl/id.h>
#include <isl/union_map.h>
#include <isl/union_set.h>

struct web_member {
    struct model_access *access;
    struct web_member *parent;
    int depth; /* at the root: the loops that carry no value */
    bool is_seen;
    struct model_array *array;
};

struct webs {
    struct model *m;
    VEC(struct web_member *) members;
    struct map by_access;
};

static struct web_member *root_of(struct web_member *member)
{
    while (member->parent)
        member = member->parent;
    return member;
}

/* ---- Dataflow ---- */

/* The first statement inside the same `count` loops stands for their place in the source. */
static int position_of(const struct model *m, const struct model_statement *s, int count)
{
    VEC_EACH(other, m->statements)
        if (model_common_loops(other, s) >= count)
            return other->id;
    return s->id;
}

static isl_map *source_order(struct model *m, const struct model_access *access)
{
    const struct model_statement *s = access->statement;
    struct term *times[2 * DEEPEST_NEST + 2];
    int deepest = 0, count = 0;
    VEC_EACH(other, m->statements)
        deepest = MAX(deepest, other->loops.count);
    VEC_EACH(loop, s->loops) {
        times[count++] = index_const(m->t, position_of(m, s, loop_at + 1));
        times[count++] = loop.value;
    }
    times[count++] = index_const(m->t, s->id);
    /* A statement's writes follow its reads, and each other. */
    int rank = 0;
    VEC_EACH(write, s->writes)
        rank = write == access ? write_at + 1 : rank;
    while (count < 2 * deepest + 2)
        times[count++] = index_const(m->t, rank);
    return solver_relation(m->solver, term_truth(m->t, true), s->depth, times, count);
}

static isl_union_map *add_tagged(isl_union_map *all, isl_map *relation, struct web_member *member)
{
    return isl_union_map_add_map(
        all, isl_map_set_tuple_id(relation, isl_dim_in, isl_id_alloc(isl_map_get_ctx(relation), "access", member)));
}

static isl_union_flow *compute_flow(struct webs *webs, int first)
{
    struct model *m = webs->m;
    enum { READS, CERTAIN, POSSIBLE, ORDER };
    isl_union_map *maps[ORDER + 1];
    for (int i = 0; i <= ORDER; i++)
        maps[i] = isl_union_map_empty_ctx(solver_isl(m->solver));
    for (int i = first; i < webs->members.count; i++) {
        struct web_member *member = webs->members.at[i];
        const struct model_access *access = member->access;
        int kind = access->read ? READS : access->is_certain ? CERTAIN : POSSIBLE;
        maps[kind] = add_tagged(
            maps[kind], isl_map_intersect_params(isl_map_copy(access->relation), solver_sizes(m->solver)), member);
        maps[ORDER] = add_tagged(maps[ORDER], source_order(m, access), member);
    }
    isl_union_access_info *info = isl_union_access_info_from_sink(maps[READS]);
    info = isl_union_access_info_set_may_source(isl_union_access_info_set_must_source(info, maps[CERTAIN]),
                                                maps[POSSIBLE]);
    return isl_union_access_info_compute_flow(isl_union_access_info_set_schedule_map(info, maps[ORDER]));
}

static struct web_member *member_at(isl_map *relation, enum isl_dim_type side)
{
    isl_id *id = isl_map_get_tuple_id(relation, side);
    struct web_member *member = isl_id_get_user(id);
    isl_id_free(id);
    return member;
}

static bool keeps_coordinate(isl_map *flow, int d)
{
    isl_map *same = isl_map_equate(isl_map_copy(flow), isl_dim_in, d, isl_dim_out, d);
    bool keeps = isl_map_is_subset(flow, same) == isl_bool_true;
    isl_map_free(same);
    return keeps;
}

static isl_stat join_web(isl_map *flow, void *context)
{
    (void)context;
    struct web_member *write = member_at(flow, isl_dim_in), *read = member_at(flow, isl_dim_out);
    if (isl_map_is_empty(flow) == isl_bool_false) {
        struct web_member *a = root_of(write), *b = root_of(read);
        int most = MIN(model_common_loops(write->access->statement, read->access->statement), MIN(a->depth, b->depth));
        for (a->depth = 0; a->depth < most && keeps_coordinate(flow, a->depth);)
            a->depth++;
        b->parent = a == b ? NULL : a;
        write->is_seen = read->is_seen = true;
    }
    isl_map_free(flow);
    return isl_stat_ok;
}

static bool check_static(struct model *m, const struct model_array *array, isl_union_flow *flow)
{
    isl_union_map *unset = isl_union_flow_get_may_no_source(flow);
    bool is_set = !array->func || !array->func->is_static || isl_union_map_is_empty(unset) == isl_bool_true;
    isl_union_map_free(unset);
    if (is_set)
        return true;
    diag_error(m->pl->diag, array->func->where, "the static '%s' may be read before this call has written it",
               array->name);
    return diag_hint(m->pl->diag, "hardware keeps nothing between calls: set it first, or make it a parameter");
}

static void add_members(struct webs *webs, const struct model_array *array, access_list accesses)
{
    struct arena *arena = webs->m->pl->arena;
    VEC_EACH(access, accesses) {
        if (access->array != array)
            continue;
        struct web_member *member = NEW(arena, struct web_member);
        *member = (struct web_member){.access = access, .depth = access->statement->depth};
        *map_slot(arena, &webs->by_access, &access, sizeof(struct model_access *)) = member;
        VEC_PUSH(arena, webs->members, member);
    }
}

static struct webs find_webs(struct model *m)
{
    struct webs webs = {.m = m};
    VEC_EACH(array, m->arrays) {
        int first = webs.members.count;
        for (int i = 0; array->is_local && i < m->statements.count; i++) {
            add_members(&webs, array, m->statements.at[i]->reads);
            add_members(&webs, array, m->statements.at[i]->writes);
        }
        if (first == webs.members.count)
            continue;
        isl_union_flow *flow = compute_flow(&webs, first);
        isl_union_map *pairs = isl_union_flow_get_may_dependence(flow);
        isl_union_map_foreach_map(pairs, join_web, NULL);
        isl_union_map_free(pairs);
        if (solver_is_sound(m->solver))
            check_static(m, array, flow);
        isl_union_flow_free(flow);
    }
    return webs;
}

/* ---- Dead writes ---- */

static struct web_member *member_of(const struct webs *webs, const struct model_access *access)
{
    return map_get(&webs->by_access, &access, sizeof(struct model_access *));
}

/* Returns whether a read has gone with them, which may leave more writes unseen. */
static bool drop_unseen(struct model *m, const struct webs *webs)
{
    model_statements left = {0};
    bool has_dropped = false;
    VEC_EACH(s, m->statements) {
        access_list writes = {0};
        VEC_EACH(write, s->writes)
            if (!member_of(webs, write) || member_of(webs, write)->is_seen)
                VEC_PUSH(m->pl->arena, writes, write);
        if (writes.count < s->writes.count) {
            s->writes = writes;
            model_analyse(m, s);
            has_dropped = true;
        }
        s->id = left.count;
        if (s->writes.count || s->tallies.count || s->signals[SIGNAL_GOES_ON])
            VEC_PUSH(m->pl->arena, left, s);
    }
    m->statements = left;
    return has_dropped;
}

/* ---- Expansion ---- */

static struct model_array *array_of_web(struct model *m, struct web_member *member)
{
    struct web_member *root = root_of(member);
    const struct model_array *old = root->access->array;
    if (!root->array)
        root->array = model_array_new(m, old->func, old->name, old->type, old->rank + root->depth);
    return root->array;
}

/* The outermost loop becomes the outermost dimension. */
static void add_coordinates(struct terms *t, struct term **indices, int rank, int new_rank)
{
    for (int d = rank; d < new_rank; d++)
        indices[d] = term_leaf(t, TERM_COORD, new_rank - 1 - d);
}

struct expansion {
    const struct webs *webs;
    const struct model_statement *s;
};

static struct term *expand_read(struct rewriter *r, struct term *term)
{
    const struct expansion *e = r->context;
    struct web_member *member = NULL;
    for (int i = 0; term->kind == TERM_READ && i < e->s->reads.count; i++)
        member = e->s->reads.at[i]->read == term ? member_of(e->webs, e->s->reads.at[i]) : member;
    if (!member || !member->is_seen)
        return member ? term_const(r->terms, term->type, 0) : NULL;
    struct model_array *array = array_of_web(e->webs->m, member);
    struct term *indices[MAX_DIMS] = {0};
    for (int d = 0; d < term->count; d++)
        indices[d] = term_rewrite(r, term->args[d]);
    add_coordinates(r->terms, indices, term->count, array->rank);
    return term_read(r->terms, array->source, 0, indices);
}

bool expand_temporaries(struct model *m)
{
    struct webs webs = find_webs(m);
    while (diag_ok(m->pl->diag) && drop_unseen(m, &webs))
        webs = find_webs(m);
    VEC_EACH(s, m->statements) {
        VEC_EACH(write, s->writes) {
            struct web_member *member = member_of(&webs, write);
            struct model_array *array = member ? array_of_web(m, member) : write->array;
            add_coordinates(m->t, write->indices, write->array->rank, array->rank);
            write->array = array;
        }
        model_rewrite(
            m, s, &(struct rewriter){.terms = m->t, .before = expand_read, .context = &(struct expansion){&webs, s}});
        model_analyse(m, s);
    }
    return solver_is_sound(m->solver);
}
