/* Passes values from one step to the next ones in registers.
 *
 * An element that the inner loops keep to is held, as a sum is. What a recent step wrote is taken from there, since it
 * may not be in the RAM yet. And reads that follow each other along a row form a window, which needs only one of them.
 */
#include "polyhedral/nests/parts.h"

#include <isl/space.h>

enum {
    LONGEST_REACH = 6,  /* the steps that it takes a quick update to get round through a RAM */
    WIDEST_GAP = 8,     /* between two neighbours in a window */
    PROLOGUE_SHARE = 12 /* a row is at least so many times as long as the steps that fill its windows */
};

isl_map *earlier_writes(struct nest_planner *np, const struct model_access *write, const struct model_access *read)
{
    const struct holding *h = holding_for(np, read);
    const struct leaf *leaf = np->leaf_of[read->statement->id];
    isl_map *pairs = earlier_in_lockstep(np, write, read);
    if (!pairs)
        pairs = isl_map_apply_range(touched_by(np, h, read), isl_map_reverse(touched_by(np, h, write)));
    pairs = alike_in(isl_map_intersect_params(pairs, solver_sizes(np->solver)), MAX(leaf->shared, h->depth));
    /* The items of a ring meet in no array, and each keeps its slot. */
    const struct model_statement *s = read->statement;
    if (s->open && s->open->item && write->statement == s && h->array->rank)
        pairs = isl_map_equate(pairs, isl_dim_in, leaf->depth - 1, isl_dim_out, leaf->depth - 1);
    return isl_map_intersect(pairs, isl_map_lex_gt(isl_space_range(isl_map_get_space(pairs))));
}

static bool is_own(const struct step *step, const struct model_access *access)
{
    return step->np->leaf_of[access->statement->id] == step->leaf;
}

/* How many steps back the read may see the write, within one run of the loops from `outer` on. 0 if it never does. */
static int64_t nearest_meeting(struct step *step, const struct model_access *write, const struct model_access *read,
                               int outer)
{
    struct nest_planner *np = step->np;
    if (write->read || !read->read || !is_own(step, write) || !is_own(step, read))
        return 0;
    isl_map *pairs = alike_in(earlier_writes(np, write, read), outer);
    if (solver_relates_nothing(np->solver, isl_map_copy(pairs))) {
        isl_map_free(pairs);
        return 0;
    }
    struct range distance = solver_span(np->solver, isl_map_deltas(pairs), step->leaf->inner);
    return MAX(-(int64_t)distance.hi, 1);
}

static struct term *steps_ago(struct step *step, struct term *term, int steps)
{
    struct terms *t = step->np->t;
    struct term *coords[MAX_DIMS];
    for (int l = 0; l < step->leaf->depth; l++)
        coords[l] = index_plus(t, term_leaf(t, TERM_COORD, l), l == step->leaf->inner ? -steps : 0);
    return term_substitute(t, term, coords);
}

static bool is_placed_by_data(struct step *step, const struct nest_access *access)
{
    for (int d = 0; d < access->buffer->rank; d++)
        if (!model_is_affine(step->np->m, access->indices[d]))
            return true;
    return false;
}

/* ---- Choosing ---- */

/* The loops that keep to the elements of the holding's only write, while nothing else sees what that writes. */
static int held_loops(struct step *step, const struct holding *h)
{
    const struct leaf *leaf = step->leaf;
    const struct model_access *only = NULL;
    uint32_t moving = 0;
    VEC_EACH(write, step->writes) {
        if (write->holding != h)
            continue;
        if ((only && write->origin != only) || is_placed_by_data(step, &write->access))
            return 0;
        only = write->origin;
        for (int d = 0; d < h->buffer->rank; d++)
            moving |= write->access.indices[d]->coords;
    }
    int outer = MAX(moving ? 32 - __builtin_clz(moving) : 0, leaf->shared);
    bool is_fed = false;
    if (!only || outer > leaf->inner)
        return 0;
    VEC_EACH(read, h->accesses) {
        if (!nearest_meeting(step, only, read, outer))
            continue;
        for (int d = 0; d < h->array->rank; d++)
            if (!(h->dropped >> d & 1) && in_rows(step->np, read->statement, read->indices[d]) !=
                                              in_rows(step->np, only->statement, only->indices[d]))
                return 0;
        is_fed = true;
    }
    VEC_EACH(a, step->writes)
        for (int i = 0; a->holding == h && i < a_at; i++)
            if (step->writes.at[i]->holding == h &&
                indices_overlap(step->np->t, h->buffer->rank, a->access.indices, step->writes.at[i]->access.indices) !=
                    OVERLAP_NEVER)
                return 0;
    return is_fed ? leaf->depth - outer : 0;
}

/* Whether the two lie a fixed distance apart at every step. */
static bool are_in_step(struct step *step, const struct model_access *write, const struct model_access *read)
{
    struct nest_planner *np = step->np;
    int64_t distance = 0;
    for (int d = 0; d < read->array->rank; d++)
        if (!(holding_for(np, read)->dropped >> d & 1) &&
            (!model_is_affine(np->m, read->indices[d]) ||
             !index_distance(np->t, in_rows(np, write->statement, write->indices[d]),
                             in_rows(np, read->statement, read->indices[d]), &distance)))
            return false;
    return true;
}

/* Registers close a loop through the step's operators, at every step. That is right for a fixed distance, and for a
 * quick update at places that data picks. A dependence that only holds now and then is better waited for. Returns the
 * reach, or -1 if the row has no dependence at all. */
static int choose_reach(struct step *step, const struct holding *h)
{
    int64_t wanted = -1, limit = LONGEST_REACH;
    VEC_EACH(write, h->accesses)
        VEC_EACH(read, h->accesses) {
            int64_t nearest = nearest_meeting(step, write, read, step->leaf->inner);
            if (!nearest)
                continue;
            bool is_scattered = isl_map_is_single_valued(write->relation) != isl_bool_true ||
                                isl_map_is_single_valued(read->relation) != isl_bool_true;
            wanted = MAX(wanted, 0);
            if (are_in_step(step, write, read))
                wanted = nearest < LONGEST_REACH
                             ? MAX(wanted, nearest + (step->leaf->loops[step->leaf->inner]->loop.lanes > 1))
                             : wanted;
            else if (is_scattered && !model_latency(step->np->m, write->statement).is_rigid)
                wanted = LONGEST_REACH;
            else
                limit = MIN(limit, nearest - 1);
        }
    return (int)MIN(wanted, limit);
}

/* The read that has this one's element some steps sooner, or NULL. */
static struct step_access *leader_of(struct step *step, const struct step_access *read, int *steps)
{
    for (*steps = 1; *steps <= WIDEST_GAP && !is_placed_by_data(step, &read->access); ++*steps) {
        struct term *sooner = steps_ago(step, read->access.read, -*steps);
        struct step_access *leader = map_get(&step->read_of, &sooner->id, sizeof sooner->id);
        if (leader)
            return leader == read ? NULL : leader;
    }
    return NULL;
}

static int window_length(struct step *step, const struct step_access *read, int limit)
{
    int length = 0, steps = 0;
    while (length <= limit && (read = leader_of(step, read, &steps)))
        length += steps;
    return length;
}

static int choose_window(struct step *step, const struct holding *h)
{
    const struct leaf *leaf = step->leaf;
    double rows = model_volume(step->np->m, isl_set_copy(scope_at(leaf->scope, leaf->inner)->scanned));
    int limit = (int)MIN(leaf->steps / MAX(rows, 1) / PROLOGUE_SHARE, 1024), longest = 0;
    for (int l = leaf->inner + 1; l < leaf->depth; l++)
        limit = leaf->loops[l]->loop.lo->kind == TERM_CONST ? limit : 0;
    VEC_EACH(read, step->reads)
        longest =
            read->holding == h && h->depth <= leaf->inner ? MAX(longest, window_length(step, read, limit)) : longest;
    return longest <= limit ? longest : 0;
}

int choose_shortcuts(struct step *step)
{
    int prologue = 0;
    VEC_EACH(h, step->np->holdings) {
        struct shortcut *shortcut = shortcut_for(step->np, step->leaf, h);
        shortcut->held_loops = step->leaf->inner < 0 ? 0 : held_loops(step, h);
        if (step->leaf->inner < 0 || shortcut->held_loops)
            continue;
        int reach = choose_reach(step, h);
        shortcut->reach = MAX(reach, 0);
        /* The steps that fill a window would count as iterations of an open loop. */
        shortcut->window =
            reach < 0 && step->leaf->inner >= step->leaf->members.at[0].s->fixed ? choose_window(step, h) : 0;
        prologue = MAX(prologue, shortcut->window);
    }
    return prologue;
}

/* ---- Taking them ---- */

struct registers {
    struct step *step;
    term_list next; /* what each takes, as the step was before its shortcuts */
    struct map number_of;
    struct rewriter rewriter;
};

/* What the term was some steps ago. */
static struct term *delayed(struct registers *r, struct term *term, int steps)
{
    struct terms *t = r->step->np->t;
    for (; steps > 0 && term->kind != TERM_CONST; steps--) {
        void **slot = map_slot(t->arena, &r->number_of, &term->id, sizeof term->id);
        if (!*slot) {
            *slot = term_partial(t, term->type, r->next.count);
            VEC_PUSH(t->arena, r->next, term);
        }
        term = *slot;
    }
    return term;
}

/* The same, but worked out from the counters if it can be. */
static struct term *recalled(struct registers *r, struct term *term, int steps)
{
    return model_is_affine(r->step->np->m, term) ? steps_ago(r->step, term, steps) : delayed(r, term, steps);
}

static struct term *held_value(struct registers *r, const struct step_access *read, struct term *stored, int loops)
{
    struct step *step = r->step;
    struct terms *t = step->np->t;
    const struct nest *nest = step->leaf->stage->nest;
    struct term *is_first = term_truth(t, true);
    for (int l = step->leaf->depth - loops; l <= step->leaf->inner; l++)
        is_first = term_and(t, is_first,
                            term_or(t, term_not(t, nest->exists[l]),
                                    term_le(t, term_leaf(t, TERM_COORD, l), nest->statement->dims[l].lo)));
    VEC_EACH(write, step->writes) {
        const struct nest_access *own = &write->access;
        if (write->holding == read->holding &&
            indices_overlap(t, own->buffer->rank, own->indices, read->access.indices) == OVERLAP_ALWAYS)
            return term_select(
                t, is_first, stored,
                delayed(r, write->is_total ? own->value : guarded_update(t, own->guard, own->value, read->access.read),
                        1));
    }
    return stored;
}

/* That the write, some steps ago, was to the element that is read. */
static struct term *was_written(struct registers *r, const struct step_access *write, const struct step_access *read,
                                struct term *const *indices, int steps)
{
    struct step *step = r->step;
    struct terms *t = step->np->t;
    struct term *then[MAX_DIMS];
    int rank = write->access.buffer->rank, inner = step->leaf->inner;
    for (int d = 0; d < rank; d++)
        then[d] = model_is_affine(step->np->m, write->access.indices[d])
                      ? steps_ago(step, write->access.indices[d], steps)
                      : NULL;
    for (int d = 0; d < rank; d++)
        if (then[d] && indices_overlap(t, 1, &then[d], &read->access.indices[d]) == OVERLAP_NEVER)
            return term_truth(t, false);
    for (int d = 0; d < rank; d++)
        then[d] = then[d] ? then[d] : delayed(r, write->access.indices[d], steps);
    struct term *in_row = term_le(t, index_plus(t, step->leaf->stage->nest->statement->dims[inner].lo, steps),
                                  term_leaf(t, TERM_COORD, inner));
    struct term *hits = term_and(t, term_and(t, in_row, recalled(r, write->access.guard, steps)),
                                 indices_equal(t, rank, then, indices));
    if (!model_is_affine(step->np->m, hits))
        return hits;
    return solver_simplify(step->np->solver, hits,
                           term_and(t, step->context, model_hull(step->np->m, read->access.guard)));
}

static struct term *forwarded(struct registers *r, const struct step_access *read, struct term *stored, int reach)
{
    struct term *value = stored;
    for (int steps = reach; steps > 0; steps--)
        VEC_EACH(write, r->step->writes) {
            struct term *hits =
                write->holding == read->holding ? was_written(r, write, read, stored->args, steps) : NULL;
            if (hits && hits != term_truth(r->step->np->t, false))
                value = term_select(r->step->np->t, hits, delayed(r, write->access.value, steps), value);
        }
    return value;
}

static struct term *through_registers(struct rewriter *rewriter, struct term *term)
{
    struct registers *r = rewriter->context;
    struct step *step = r->step;
    const struct step_access *read =
        term->kind == TERM_READ ? map_get(&step->read_of, &term->id, sizeof term->id) : NULL;
    if (!read)
        return NULL;
    const struct shortcut *shortcut = shortcut_for(step->np, step->leaf, read->holding);
    int steps = 0;
    const struct step_access *leader =
        shortcut->window && window_length(step, read, shortcut->window) <= shortcut->window
            ? leader_of(step, read, &steps)
            : NULL;
    if (leader)
        return delayed(r, leader->access.read, steps);
    struct term *indices[MAX_DIMS];
    for (int d = 0; d < term->count; d++)
        indices[d] = term_rewrite(rewriter, term->args[d]);
    struct term *stored = term_like(step->np->t, term, indices);
    return shortcut->held_loops ? held_value(r, read, stored, shortcut->held_loops)
                                : forwarded(r, read, stored, shortcut->reach);
}

/* The reads that are left, each after those that its indices need. */
static void list_reads(struct step *step, struct nest *nest)
{
    struct nest_planner *np = step->np;
    struct statement *s = nest->statement;
    struct map seen = {0};
    term_list terms = {0};
    for (int i = 0; i < s->value_count; i++)
        term_collect(np->pl->arena, s->values[i], &seen, &terms);
    VEC_EACH(write, nest->writes) {
        term_collect(np->pl->arena, write.guard, &seen, &terms);
        term_collect(np->pl->arena, write.value, &seen, &terms);
        for (int d = 0; d < write.buffer->rank; d++)
            term_collect(np->pl->arena, write.indices[d], &seen, &terms);
    }
    VEC_EACH(tally, s->tallies) {
        term_collect(np->pl->arena, tally.guard, &seen, &terms);
        term_collect(np->pl->arena, tally.result, &seen, &terms);
        for (int d = 0; tally.site && d < 2 + tally.site->func->rank; d++)
            term_collect(np->pl->arena, d < 2 ? tally.operands[d] : tally.point[d - 2], &seen, &terms);
    }
    for (int i = 0; i < SIGNAL_COUNT; i++)
        if (nest->signals[i])
            term_collect(np->pl->arena, nest->signals[i], &seen, &terms);
    nest->reads = (nest_access_list){0};
    nest->terms = terms;
    VEC_EACH(term, terms)
        for (int i = 0; term->kind == TERM_READ && i < np->holdings.count; i++) {
            struct nest_access read = {.buffer = np->holdings.at[i]->buffer, .read = term};
            for (int d = 0; d < term->count; d++)
                read.indices[d] = term->args[d];
            if (term->source == np->holdings.at[i]->source)
                VEC_PUSH(np->pl->arena, nest->reads, read);
        }
}

void take_shortcuts(struct step *step)
{
    struct arena *arena = step->np->pl->arena;
    struct nest *nest = step->leaf->stage->nest;
    struct statement *s = nest->statement;
    struct registers r = {.step = step, .rewriter = {.terms = step->np->t, .before = through_registers, .context = &r}};
    nest->writes = (nest_access_list){0};
    VEC_EACH(write, step->writes) {
        struct nest_access own = write->access;
        own.guard = term_rewrite(&r.rewriter, own.guard);
        own.value = term_rewrite(&r.rewriter, own.value);
        for (int d = 0; d < own.buffer->rank; d++)
            own.indices[d] = term_rewrite(&r.rewriter, own.indices[d]);
        VEC_PUSH(arena, nest->writes, own);
    }
    s->tallies = (tally_list){0};
    VEC_EACH(tally, step->tallies) {
        tally_rewrite(arena, &tally, &r.rewriter);
        VEC_PUSH(arena, s->tallies, tally);
    }
    for (int i = 0; i < SIGNAL_COUNT; i++)
        nest->signals[i] = step->signals[i] && step->signals[i] != term_truth(step->np->t, true)
                               ? term_rewrite(&r.rewriter, step->signals[i])
                               : NULL;
    term_list values = {0};
    VEC_EACH(next, r.next)
        VEC_PUSH(arena, values, term_rewrite(&r.rewriter, next));
    s->values = values.at;
    s->value_count = values.count;
    s->types = NEW_ARRAY(arena, sl_type, values.count);
    s->bounds = NEW_ARRAY(arena, struct bounds, values.count);
    VEC_EACH(value, values)
        s->bounds[value_at] = bounds_of_type(s->types[value_at] = value->type);
    list_reads(step, nest);
}
