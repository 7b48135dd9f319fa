/* Schedules a few models of the same blocks, and keeps the best. */
#include "polyhedral/scheduler/parts.h"

#include <math.h>

/* Takes the set. */
static double box_volume(struct model *m, isl_set *elements)
{
    double volume = 1;
    elements = model_at_nominal_sizes(m, elements);
    for (int d = 0; d < isl_set_dim(elements, isl_dim_set); d++) {
        struct range span = set_span(isl_set_copy(elements), d);
        volume *= (double)MAX(span.hi - span.lo + 1, 0);
    }
    isl_set_free(elements);
    return volume;
}

/* A buffer is held as a box, even where a triangle of it is used. */
static void measure_arrays(struct search *search)
{
    struct model *m = search->m;
    search->array_bits = NEW_ARRAY(search->arena, double, m->pl->statement_count);
    VEC_EACH(s, m->statements)
        for (int i = 0; i < access_count(s); i++) {
            const struct model_access *access = access_at(s, i);
            double *bits = &search->array_bits[access->array->source->id];
            if (i >= s->reads.count || !*bits)
                *bits = fmax(*bits, access->array->type.bits * (access->array->is_local ? model_volume : box_volume)(
                                                                   m, isl_map_range(isl_map_copy(access->relation))));
        }
}

static struct search *search_new(struct model *m)
{
    struct search *search = NEW(m->pl->arena, struct search);
    *search = (struct search){.m = m, .t = m->t, .arena = m->pl->arena};
    search->latencies = NEW_ARRAY(search->arena, struct model_latency, m->statements.count);
    search->volumes = NEW_ARRAY(search->arena, double, m->statements.count);
    VEC_EACH(s, m->statements) {
        search->latencies[s->id] = model_latency(m, s);
        search->volumes[s->id] = model_volume(m, isl_set_copy(s->instances));
    }
    measure_arrays(search);
    return search;
}

struct attempt {
    struct search *search;
    struct schedule_node *root;
    double score;
};

/* `handicap` is what the model's larger hardware counts for. */
static void attempt(struct attempt *best, struct model *m, double handicap)
{
    if (!m)
        return;
    struct search *search = search_new(m);
    struct prefix none = {.edges = m->edges, .own_edges = m->edges};
    struct schedule_node *root =
        m->statements.count ? arrange(search, m->statements, &none) : NEW(search->arena, struct schedule_node);
    if (!best->root || root->clocks * handicap < best->score)
        *best = (struct attempt){search, root, root->clocks * handicap};
}

static bool could_be_faster(const struct attempt *best)
{
    double ideal = 0;
    VEC_EACH(s, best->search->m->statements)
        ideal += ideal_clocks(best->search, (model_statements){&s, 1, 1});
    return best->root->clocks > 1.1 * ideal;
}

static bool has_lanes(const struct model *m, const struct rvar *loop)
{
    return lanes_wanted(m, loop) > 1;
}

static bool refuse_order(struct planner *pl)
{
    VEC_EACH(directive, pl->algorithm->directives)
        if (directive.kind == DIRECTIVE_REORDER) {
            diag_error(pl->diag, directive.where, "%s would run an iteration before one whose result it needs",
                       directive.text);
            return diag_hint(pl->diag, "leave it out, and the loops are ordered and skewed as their dependences allow");
        }
    return diag_internal(pl->diag, "no schedule was found for the loops");
}

/* It has no root after an error. */
static struct attempt best_of_isl(struct planner *pl, struct model_shared *shared)
{
    struct model *m = model_build(pl, shared, SINK_CHEAP);
    struct attempt best = {0};
    if (!m)
        return best;
    attempt(&best, m, 1);
    if (m->has_sunk && could_be_faster(&best))
        attempt(&best, model_build(pl, shared, SINK_NONE), CLOSE_ENOUGH);
    if (m->could_sink_more)
        attempt(&best, model_build(pl, shared, SINK_ALL), 1.15);
    if (could_be_faster(&best) && !first_open_loop(pl->algorithm->blocks))
        attempt(&best, model_cut(best.search->m, has_lanes), 1.15);
    return best;
}

/* Polly gets the statements where the source has them. */
static struct attempt from_polly(struct planner *pl, struct model_shared *shared)
{
    const struct block *open = first_open_loop(pl->algorithm->blocks);
    if (open) {
        diag_error(pl->diag, open->where, "Polly cannot schedule a loop that its data ends");
        diag_hint(pl->diag, "leave out --scheduler polly");
    }
    struct model *m = open ? NULL : model_build(pl, shared, SINK_NONE);
    if (!m)
        return (struct attempt){0};
    struct search *search = search_new(m);
    struct schedule_node *root = m->statements.count ? polly_tree(search) : NEW(search->arena, struct schedule_node);
    const struct model_edge *broken = root && root->clocks < INFINITY ? tree_breaks(search, root) : NULL;
    if (!root || (broken && !refuse_polly(search, broken->to, "its order for them could break a dependence")))
        return (struct attempt){0};
    return (struct attempt){search, root, root->clocks};
}

static bool follow_directives(struct search *search, struct schedule_node *root)
{
    add_missing_lanes(search, root);
    /* Copies count as lanes, towards their limit. */
    return check_tiles(search, root) && check_lanes(search, root) && add_copies(search, root) &&
           check_lanes(search, root);
}

bool schedule_blocks(struct planner *pl, struct nest_schedule *schedule)
{
    struct model_shared *shared = model_open(pl);
    if (!check_directives(pl))
        return false;
    struct attempt best = pl->options.scheduler == SCHEDULER_POLLY ? from_polly(pl, shared) : best_of_isl(pl, shared);
    if (!best.root || !solver_is_sound(pl->solver) || (best.score == INFINITY && !refuse_order(pl)) ||
        !follow_directives(best.search, best.root))
        return false;
    const struct model_edge *broken = tree_breaks(best.search, best.root);
    if (broken && solver_is_sound(pl->solver))
        return diag_internal(pl->diag, "the schedule breaks a dependence of '%s' on '%s'", broken->to->name,
                             broken->from->name);
    *schedule = (struct nest_schedule){best.search->m, best.root};
    return solver_is_sound(pl->solver);
}
