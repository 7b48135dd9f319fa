/* Turns what depends only on its coordinates and on registers into tables, where that is cheaper than to compute it at
 * each read.
 *
 * Readers then see a table, as they would one that software loads. The statements move to a phase outside the plan's
 * tree, which runs between two frames when a register that it reads has changed. That is rare, so it may be slow, and
 * share its operators. */
#include "polyhedral/regions/regions.h"

#include <math.h>

enum {
    MOST_ENTRIES = 1 << 16,
    LEAST_READS = 16, /* of each entry in a frame, since even a frame that is refilled should not take much longer */
    START_STEPS = 64, /* what the depth of a pipeline counts as */
    UNNOTICED_SHARE = 256, /* of a frame, which a refill may take */
    CONTROL_LUTS = 120,
    MOST_SHARING = 2 /* the factor by which a slow pipeline is smaller, at best */
};

/* A statement's readers in the frame, with those that are inlined looked through. */
struct demand_for_table {
    double ports; /* copies of its logic, or read ports of its table */
    double reads; /* in a frame */
    bool is_read_in_frame;
};

struct refill_choice {
    struct planner *pl;
    bool *is_steady, *is_table, *is_inlined, *is_moved; /* by statement */
    struct demand_for_table *demands;
    double *costs; /* by statement: of its logic, and that of the steady statements which it reads */
    double frame_steps;
};

static void find_steady(struct refill_choice *c, struct statement *s)
{
    bool is_steady = s->notes->may_be_refilled && (s->kind == STATEMENT_MAP || s->kind == STATEMENT_REDUCE);
    double cost = 0;
    VEC_EACH(read, s->reads) {
        bool is_other = read->source != s && read->source->kind != STATEMENT_TABLE;
        is_steady &= !is_other || c->is_steady[read->source->id];
        cost = is_other ? fmax(cost, c->costs[read->source->id]) : cost;
    }
    c->is_steady[s->id] = is_steady && statement_range_points(s, s->dim_count) <= MOST_ENTRIES;
    c->costs[s->id] = is_steady ? cost + logic_cost(c->pl, s) : 0;
}

/* Lanes are not given out yet, so the widest that any directive asks for stands in for them. */
static int lanes_expected(const struct planner *pl)
{
    int lanes = 1;
    VEC_EACH(directive, pl->algorithm->directives)
        if (directive.kind == DIRECTIVE_VECTORIZE)
            lanes = MAX(lanes, directive.vars.at[0].size);
    return lanes;
}

static bool is_worth_table(const struct refill_choice *c, const struct statement *s)
{
    struct demand_for_table demand = c->demands[s->id];
    double entries = statement_range_points(s, s->dim_count);
    if (!s->notes->is_provisional)
        return demand.reads >= 2 * entries;
    if (demand.reads < LEAST_READS * (entries + START_STEPS))
        return false;
    double cost = c->costs[s->id];
    double sharing = fmin(fmax(c->frame_steps / UNNOTICED_SHARE / entries, 1), MOST_SHARING);
    double memory = demand.ports * ram_cost(entries, statement_bits(s));
    return cost / sharing + memory + CONTROL_LUTS * LUT_COST < demand.ports * cost;
}

/* Call it for readers before their sources. */
static void choose_for(struct refill_choice *c, struct statement *s)
{
    struct demand_for_table own = c->demands[s->id];
    if (!s->notes->is_provisional && !c->is_steady[s->id])
        own = (struct demand_for_table){lanes_expected(c->pl), statement_points(c->pl, s, s->dim_count), true};
    c->is_table[s->id] = c->is_steady[s->id] && own.is_read_in_frame && (c->is_moved[s->id] || is_worth_table(c, s));
    c->is_moved[s->id] |= c->is_table[s->id];
    c->is_inlined[s->id] = s->notes->is_provisional && !c->is_moved[s->id];
    if (!c->is_inlined[s->id])
        own = (struct demand_for_table){lanes_expected(c->pl), statement_points(c->pl, s, s->dim_count), true};
    VEC_EACH(read, s->reads) {
        struct demand_for_table *theirs = &c->demands[read->source->id];
        if (c->is_moved[s->id])
            c->is_moved[read->source->id] |= read->source->kind != STATEMENT_TABLE;
        else
            *theirs = (struct demand_for_table){theirs->ports + own.ports, theirs->reads + own.reads, true};
    }
}

/* ---- Tables, and the statements that fill them ---- */

static void give_box(struct planner *pl, struct statement *s, const struct statement *source)
{
    for (int d = 0; d < source->rank; d++) {
        struct dim *dim = statement_add_dim(pl, s, source->dims[d].name, source->dims[d].func_dim);
        dim->range = (struct range){0, source->dims[d].range.hi - source->dims[d].range.lo};
        dim->lo = index_const(pl->terms, 0);
        dim->hi = index_const(pl->terms, (int64_t)dim->range.hi);
    }
    s->rank = s->dim_count;
    s->name = source->name;
    s->definition = s->kind == STATEMENT_TABLE ? NULL : source->definition;
    s->notes->preset = UINT32_MAX;
}

struct table_maker {
    const struct refill_choice *choice;
    struct map tables; /* by statement and value */
    statement_list fillers;
};

static struct statement *table_for(struct table_maker *m, struct statement *source, int index)
{
    struct planner *pl = m->choice->pl;
    void **slot = map_slot(pl->arena, &m->tables, (int[]){source->id, index}, sizeof(int[2]));
    if (*slot)
        return *slot;
    /* Like a loadable table, it has no contents that are known now. */
    sl_func *func = arena_copy(pl->arena, source->func, sizeof *func);
    func->is_loadable = true;
    struct statement *table = *slot = statement_new(pl, STATEMENT_TABLE, func, 1, &source->types[index]);
    struct statement *filler = statement_new(pl, STATEMENT_MAP, source->func, 1, &source->types[index]);
    struct term *coords[MAX_RANK];
    for (int d = 0; d < source->rank; d++)
        coords[d] = index_plus(pl->terms, term_leaf(pl->terms, TERM_COORD, d), (int64_t)source->dims[d].range.lo);
    give_box(pl, table, source);
    give_box(pl, filler, source);
    table->bounds[0] = source->bounds[index];
    table->is_refilled = true;
    filler->fills = table;
    filler->values =
        arena_copy(pl->arena, (struct term *[]){term_read(pl->terms, source, index, coords)}, sizeof(struct term *));
    VEC_PUSH(pl->arena, m->fillers, filler);
    return table;
}

/* A boundary rule stays outermost, where later passes look for it. */
static struct term *counted_from(struct terms *t, struct term *index, int64_t first)
{
    if (index->kind != TERM_BOUNDARY)
        return index_plus(t, index, -first);
    struct term *args[3];
    for (int i = 0; i < 3; i++)
        args[i] = index_plus(t, index->args[i], -first);
    return term_like(t, index, args);
}

static struct term *read_table(struct rewriter *r, struct term *read)
{
    struct table_maker *m = r->context;
    if (read->kind != TERM_READ || read->source->kind == STATEMENT_TABLE || !m->choice->is_table[read->source->id])
        return NULL;
    struct term prototype = *read;
    struct term *args[MAX_RANK];
    for (int d = 0; d < read->count; d++)
        args[d] = counted_from(r->terms, read->args[d], (int64_t)read->source->dims[d].range.lo);
    prototype.source = table_for(m, read->source, read->index);
    prototype.index = 0;
    return term_like(r->terms, &prototype, args);
}

static bool add_refill_phase(const struct refill_choice *c, statement_list fillers)
{
    struct planner *pl = c->pl;
    statement_list roots = pl->roots;
    pl->roots = fillers;
    statements_sort(pl);
    bool is_good = infer_regions(pl);
    struct phase *phase = pl->plan->refill = NEW(pl->arena, struct phase);
    *phase = (struct phase){.name = "refill",
                            .node = NEW(pl->arena, struct plan_node),
                            .copies = 1,
                            .most_rounds = 1,
                            .context = pl->sizes_context,
                            .statements = pl->statements,
                            .roots = fillers};
    *phase->node = (struct plan_node){.kind = PLAN_PHASE, .phase = phase};
    pl->plan->refill_pace = (int64_t)(c->frame_steps / UNNOTICED_SHARE) + 1;
    pl->roots = roots;
    statements_sort(pl);
    return is_good;
}

bool choose_refilled_tables(struct planner *pl)
{
    int count = pl->statement_count;
    struct refill_choice c = {.pl = pl,
                              .is_steady = NEW_ARRAY(pl->arena, bool, count),
                              .is_table = NEW_ARRAY(pl->arena, bool, count),
                              .is_inlined = NEW_ARRAY(pl->arena, bool, count),
                              .is_moved = NEW_ARRAY(pl->arena, bool, count),
                              .demands = NEW_ARRAY(pl->arena, struct demand_for_table, count),
                              .costs = NEW_ARRAY(pl->arena, double, count)};
    bool has_candidates = false;
    VEC_EACH(s, pl->statements)
        has_candidates |= s->notes->may_be_refilled;
    if (!has_candidates)
        return true;
    VEC_EACH(s, pl->statements) {
        find_steady(&c, s);
        c.frame_steps = s->port ? fmax(c.frame_steps, statement_points(pl, s, s->rank)) : c.frame_steps;
    }
    c.frame_steps /= lanes_expected(pl);
    for (int i = pl->statements.count - 1; i >= 0; i--)
        choose_for(&c, pl->statements.at[i]);
    if (!inline_marked(pl, c.is_inlined))
        return false;
    struct table_maker maker = {.choice = &c};
    VEC_EACH(s, pl->statements)
        if (!c.is_moved[s->id])
            statement_rewrite(pl, s, &(struct rewriter){.terms = pl->terms, .after = read_table, .context = &maker});
    pl->reads_have_changed |= maker.fillers.count > 0;
    return !maker.fillers.count || add_refill_phase(&c, maker.fillers);
}
