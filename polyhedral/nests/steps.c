/* Spells out one step of a stage: each of its statements, for each lane. What one of those writes, and a later one
 * reads, passes between them inside the step. */
#include "polyhedral/nests/parts.h"

#include <string.h>

/* One statement in one lane. */
struct instance {
    struct step *step;
    const struct model_statement *s;
    struct term *coordinates[DEEPEST_NEST], *guard;
    struct map *meetings; /* by two accesses */
    struct rewriter rewriter;
};

/* ---- Accesses ---- */

static struct step_access *access_new(struct instance *in, const struct model_access *origin)
{
    struct nest_planner *np = in->step->np;
    struct holding *h = holding_for(np, origin);
    struct step_access *own = NEW(np->pl->arena, struct step_access);
    *own = (struct step_access){.access.buffer = h->buffer, .holding = h, .origin = origin};
    for (int d = 0; d < h->array->rank; d++)
        own->access.indices[d] =
            h->dropped >> d & 1 ? index_const(np->t, 0) : term_rewrite(&in->rewriter, origin->indices[d]);
    if (h->has_rounds)
        own->access.indices[h->array->rank] = term_leaf(np->t, TERM_COORD, h->depth - 1);
    own->access.guard = term_and(np->t, in->guard, term_rewrite(&in->rewriter, origin->guard));
    return own;
}

/* Whether the read can see the write within one step. */
static bool meet_in_step(struct instance *in, const struct model_access *write, const struct model_access *read)
{
    struct nest_planner *np = in->step->np;
    const struct model_access *key[] = {write, read};
    void **slot = map_slot(np->pl->arena, in->meetings, key, sizeof key);
    if (!*slot) {
        isl_map *pairs = isl_map_apply_domain(model_conflicts(np->m, write, read), steps_of(np, write->statement));
        pairs = alike_in(isl_map_apply_range(pairs, steps_of(np, read->statement)), in->step->leaf->depth);
        *slot = term_truth(np->t, !solver_relates_nothing(np->solver, pairs));
    }
    return ((const struct term *)*slot)->value;
}

static struct term *read_in_step(struct instance *in, const struct model_access *origin)
{
    struct step *step = in->step;
    struct terms *t = step->np->t;
    struct step_access *read = access_new(in, origin);
    struct term *value = read->access.read = term_read(t, read->holding->source, 0, read->access.indices);
    struct step_access **known =
        (struct step_access **)map_slot(t->arena, &step->read_of, &value->id, sizeof value->id);
    if (*known)
        (*known)->access.guard = term_or(t, (*known)->access.guard, read->access.guard);
    else
        VEC_PUSH(t->arena, step->reads, *known = read);
    VEC_EACH(write, step->writes) {
        int rank = read->access.buffer->rank;
        enum overlap overlap = write->holding == read->holding
                                   ? indices_overlap(t, rank, write->access.indices, read->access.indices)
                                   : OVERLAP_NEVER;
        if (overlap == OVERLAP_NEVER || !meet_in_step(in, write->origin, origin))
            continue;
        struct term *hits = write->is_total && overlap == OVERLAP_ALWAYS ? term_truth(t, true) : write->access.guard;
        value = select_simply(t, term_and(t, hits, indices_equal(t, rank, write->access.indices, read->access.indices)),
                              write->access.value, value);
    }
    return value;
}

static struct term *in_step(struct rewriter *r, struct term *term)
{
    struct instance *in = r->context;
    if (term->kind == TERM_COORD)
        return in->coordinates[term->index];
    for (int i = 0; term->kind == TERM_READ && i < in->s->reads.count; i++)
        if (in->s->reads.at[i]->read == term)
            return read_in_step(in, in->s->reads.at[i]);
    return NULL;
}

static struct step_access *write_in_step(struct instance *in, const struct model_access *origin)
{
    struct step_access *write = access_new(in, origin);
    write->access.value = term_rewrite(&in->rewriter, origin->value);
    /* The lanes of a sum then form one chain of additions, which the pipeliner makes a tree. */
    VEC_EACH(read, in->s->reads)
        if (origin->is_accumulation && read->array == origin->array) {
            write->is_total = true;
            write->access.value = guarded_update(in->step->np->t, write->access.guard, write->access.value,
                                                 term_rewrite(&in->rewriter, read->read));
        }
    return write;
}

/* Lanes that write one element make one write. */
static void add_write(struct step *step, struct step_access *write)
{
    struct terms *t = step->np->t;
    for (int i = step->writes.count - 1; i >= 0; i--) {
        struct step_access *earlier = step->writes.at[i];
        enum overlap overlap =
            earlier->holding == write->holding
                ? indices_overlap(t, write->access.buffer->rank, earlier->access.indices, write->access.indices)
                : OVERLAP_NEVER;
        if (overlap == OVERLAP_NEVER)
            continue;
        if (overlap == OVERLAP_MAYBE || earlier->origin != write->origin)
            break;
        earlier->access.value = write->is_total
                                    ? write->access.value
                                    : select_simply(t, write->access.guard, write->access.value, earlier->access.value);
        earlier->access.guard = term_or(t, earlier->access.guard, write->access.guard);
        return;
    }
    VEC_PUSH(t->arena, step->writes, write);
}

/* A box that is stored after another would put an old value back where data keeps its write from happening. So it takes
 * the other's write too. */
static void take_earlier_writes(struct instance *in, struct step_access *write)
{
    struct nest_planner *np = in->step->np;
    struct terms *t = np->t;
    const struct model_array *array = write->holding->array;
    struct nest_access *own = &write->access;
    for (int i = in->step->writes.count - 1; i >= 0 && !write->origin->is_certain; i--) {
        const struct step_access *earlier = in->step->writes.at[i];
        if (earlier->holding == write->holding || earlier->holding->array != array)
            continue;
        struct term *has_box =
            term_and(t, in->guard, term_rewrite(&in->rewriter, model_hull(np->m, write->origin->guard)));
        struct term *meets =
            term_and(t, earlier->access.guard, indices_equal(t, array->rank, earlier->access.indices, own->indices));
        own->value = select_simply(t, own->guard, own->value, earlier->access.value);
        own->guard = term_or(t, own->guard, term_and(t, has_box, meets));
    }
}

static void run_instance(struct instance *in)
{
    struct step *step = in->step;
    struct terms *t = step->np->t;
    step_accesses writes = {0};
    in->rewriter = (struct rewriter){.terms = t, .before = in_step, .context = in};
    VEC_EACH(write, in->s->writes)
        VEC_PUSH(t->arena, writes, write_in_step(in, write));
    VEC_EACH(tally, in->s->tallies) {
        tally_rewrite(t->arena, &tally, &in->rewriter);
        tally.guard = term_and(t, in->guard, tally.guard);
        VEC_PUSH(t->arena, step->tallies, tally);
    }
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        struct term *own = in->s->signals[i]     ? term_rewrite(&in->rewriter, in->s->signals[i])
                           : i == SIGNAL_MATTERS ? term_truth(t, true)
                                                 : NULL;
        own = own && i != SIGNAL_MATTERS ? term_and(t, in->guard, own) : own;
        step->signals[i] = term_either(t, step->signals[i], own);
    }
    VEC_EACH(write, writes) {
        take_earlier_writes(in, write);
        if (write->access.guard != term_truth(t, false))
            add_write(step, write);
    }
}

/* ---- Lanes ---- */

/* That the rows' values are those of an instance, given that they are of a step that the stage takes. */
static struct term *member_guard(struct nest_planner *np, const struct leaf *leaf, const struct model_statement *s)
{
    struct terms *t = np->t;
    struct term *values[MAX_DIMS], *steps[MAX_DIMS], *always = term_truth(t, true);
    for (int l = 0; l < leaf->depth; l++) {
        values[l] = leaf->loops[l]->node->row->values[s->id];
        steps[l] = index_div(t, term_leaf(t, TERM_COORD, l), leaf->loops[l]->loop.lanes);
    }
    isl_set *taken =
        isl_set_apply(isl_set_copy(leaf->scanned),
                      isl_map_reverse(solver_relation(np->solver, always, leaf->depth, steps, leaf->depth)));
    return solver_condition(np->solver,
                            isl_map_range(schedule_relation(np->m, s->domain, s->depth, values, leaf->depth)), taken);
}

/* Part by part, since lanes have many parts in common. */
static struct term *simplified(struct step *step, struct term *condition)
{
    if (condition->kind != TERM_OP || condition->op != OP_AND)
        return solver_simplify(step->np->solver, condition, step->context);
    struct term *first = simplified(step, condition->args[0]);
    return term_and(step->np->t, first, simplified(step, condition->args[1]));
}

static bool next_lane(const struct leaf *leaf, int *lanes)
{
    for (int l = leaf->depth - 1; l >= 0; l--) {
        if (++lanes[l] < leaf->loops[l]->loop.lanes)
            return true;
        lanes[l] = 0;
    }
    return false;
}

static struct step spell_out(struct nest_planner *np, struct leaf *leaf)
{
    struct terms *t = np->t;
    struct step step = {.np = np, .leaf = leaf};
    struct term **guards = NEW_ARRAY(t->arena, struct term *, leaf->members.count);
    struct map meetings = {0};
    int lanes[MAX_DIMS] = {0};
    step.context = solver_condition(np->solver, isl_set_copy(leaf->scanned),
                                    solver_points(np->solver, term_truth(t, true), leaf->depth));
    VEC_EACH(member, leaf->members)
        guards[member_at] = member_guard(np, leaf, member.s);
    do {
        struct term *steps[MAX_DIMS], *values[MAX_DIMS];
        for (int l = 0; l < leaf->depth; l++) {
            const struct dim *loop = &leaf->loops[l]->loop;
            /* A loop of one iteration may still move with those around it. */
            bool is_given = loop->range.lo == loop->range.hi || (l > leaf->inner && l >= leaf->shared);
            steps[l] = is_given ? term_substitute(t, loop->lo, steps) : term_leaf(t, TERM_COORD, l);
            values[l] = index_plus(t, index_times(t, steps[l], loop->lanes), lanes[l]);
        }
        VEC_EACH(member, leaf->members) {
            struct instance in = {.step = &step, .s = member.s, .meetings = &meetings};
            in.guard =
                term_and(t, leaf->scope->exists, simplified(&step, term_substitute(t, guards[member_at], values)));
            for (int d = 0; d < member.s->depth; d++)
                in.coordinates[d] = term_substitute(t, member.coordinates[d], values);
            if (in.guard != term_truth(t, false))
                run_instance(&in);
        }
    } while (next_lane(leaf, lanes) && diag_ok(np->pl->diag));
    return step;
}

/* ---- The stage ---- */

static void set_prologue(struct nest_planner *np, struct leaf *leaf, int steps)
{
    struct terms *t = np->t;
    struct stage *stage = leaf->stage;
    leaf->prologue = steps;
    leaf->scanned = leaf->scope->scanned;
    if (leaf->inner < 0)
        return;
    struct dim *loop = &stage->nest->statement->dims[leaf->inner];
    *loop = leaf->loops[leaf->inner]->loop;
    loop->lo = index_plus(t, loop->lo, -steps);
    loop->range.lo -= steps;
    loop->largest += steps;
    stage->nest->places[leaf->inner] = loop->range;
    stage->loops[leaf->depth - 1 - leaf->inner].range.hi = loop->largest - 1;
    if (steps)
        leaf->scanned =
            solver_keep_set(np->solver, coalesced_set(isl_map_domain(with_earlier_steps(
                                            np, leaf, isl_map_from_domain(isl_set_copy(leaf->scanned)), steps))));
}

void build_step(struct nest_planner *np, struct leaf *leaf)
{
    leaf->shortcuts = (struct map){0};
    set_prologue(np, leaf, 0);
    struct step step = spell_out(np, leaf);
    int prologue = choose_shortcuts(&step);
    if (prologue) {
        set_prologue(np, leaf, prologue);
        step = spell_out(np, leaf);
    }
    take_shortcuts(&step);
    find_skips(&step);
}
