/* Where rows overlap: the counters as a statement that lags sees them.
 *
 * A short lag delays each condition through a chain of registers. A long one has counters of its own. No idle step
 * comes inside a row, so those begin a row when the stage's own counter reaches the lag, and then simply count. A lag
 * of more than a row follows the one that is a row shorter. */
#include "hls/pipeliner/pipeliner.h"
#include "hls/stages/stages.h"

struct net *evaluate_late(struct term_evaluator *e, struct net *net, int lag)
{
    if (!lag || net_is_const(net, NULL))
        return net;
    struct module *graph = pipeline_graph(e->pipeline);
    struct net *earlier = evaluate_late(e, net, lag - 1);
    void **slot = map_slot(e->builder->arena, &e->done, &earlier, sizeof(struct net *));
    if (!*slot) {
        const char *name =
            arena_format(e->builder->arena, "%s_late%d", net_called(net) ? net_called(net) : "condition", lag);
        struct store *store = pipeline_store(e->pipeline, name, 1, NULL, net_const(graph, 1), (struct hazard){0, 1});
        *slot = store_column(store, name, range_union(net_range(net), (struct range){0, 0}));
        store_set(store, *slot, earlier);
        store_reset(store, *slot, 0);
    }
    return *slot;
}

struct late_row {
    struct store *store;
    struct net *begins; /* with the next step */
    struct net *works, *position, *is_last;
};

static struct net *late_column(struct term_evaluator *e, struct late_row *row, const char *what, int lag, wide most)
{
    const char *name = arena_format(e->builder->arena, "%s_%s_late%d", e->nest->counters[0].name, what, lag);
    struct net *column = store_column(row->store, name, (struct range){0, most});
    store_reset(row->store, column, 0);
    return column;
}

static struct late_row *late_row_of(struct term_evaluator *e, int lag)
{
    struct terms *t = e->builder->terms;
    struct module *g = pipeline_graph(e->pipeline);
    int key[] = {lag, lag, lag};
    void **slot = map_slot(e->builder->arena, &e->done, key, sizeof key);
    if (*slot)
        return *slot;
    struct late_row *row = *slot = NEW(e->builder->arena, struct late_row);
    int64_t last = e->nest->counters[0].longest;
    row->store = pipeline_store(e->pipeline, "late", 1, NULL, net_const(g, 1), (struct hazard){0, 1});
    const struct late_row *before = lag > last + 1 ? late_row_of(e, lag - (int)last - 1) : NULL;
    row->begins = before ? net_and(g, before->works, before->is_last)
                         : net_and(g, evaluate(e, term_is_working(t)),
                                   evaluate(e, term_eq(t, term_leaf(t, TERM_LOOP, 0), index_const(t, lag - 1))));
    row->works = late_column(e, row, "works", lag, 1);
    row->position = late_column(e, row, "position", lag, last);
    row->is_last = net_eq(g, row->position, net_const(g, last));
    store_set(row->store, row->works, net_or(g, row->begins, net_and(g, row->works, net_not(g, row->is_last))));
    store_set(row->store, row->position,
              net_mux(g, row->begins, net_const(g, 0), net_add(g, row->position, net_const(g, 1))));
    return row;
}

/* What a value of the top module, which stays the same throughout a row, was when the late row began. */
static struct net *of_late_row(struct term_evaluator *e, struct net *outer, int lag)
{
    struct late_row *row = late_row_of(e, lag);
    int steps = (int)e->nest->counters[0].longest + 1;
    struct net *value = lag > steps ? of_late_row(e, outer, lag - steps) : pipeline_source(e->pipeline, outer);
    const void *key[] = {row, value};
    void **slot = map_slot(e->builder->arena, &e->done, key, sizeof key);
    if (!*slot && !net_is_const(value, NULL)) {
        *slot = late_column(e, row, "row", lag, net_range(value).hi);
        store_set(row->store, *slot, net_mux(pipeline_graph(e->pipeline), row->begins, value, *slot));
    }
    return *slot ? *slot : value;
}

struct net *evaluate_lagging(struct term_evaluator *e, struct term *term, int lag)
{
    struct terms *t = e->builder->terms;
    struct term *present = term_lagged(t, term, 0);
    if (lag <= LONGEST_LAG_CHAIN)
        return term->kind == TERM_LOOP || type_equal(term->type, TYPE_BOOL)
                   ? evaluate_late(e, evaluate(e, present), lag)
                   : NULL;
    if (present == term_is_working(t))
        return late_row_of(e, lag)->works;
    if (term->kind != TERM_LOOP)
        return NULL;
    return term->index ? of_late_row(e, e->nest->counters[term->index].value, lag) : late_row_of(e, lag)->position;
}

struct net *late_ends(struct term_evaluator *e, int loop, int lag)
{
    struct module *g = pipeline_graph(e->pipeline);
    if (lag <= LONGEST_LAG_CHAIN) {
        struct net *works = evaluate(e, term_is_working(e->builder->terms));
        return evaluate_late(e, net_and(g, works, pipeline_source(e->pipeline, e->nest->ends[loop])), lag);
    }
    const struct late_row *row = late_row_of(e, lag);
    struct net *ends = loop ? net_and(g, row->works, row->is_last) : row->works;
    for (int inner = 1; inner < loop; inner++)
        ends = net_and(g, ends, of_late_row(e, e->nest->counters[inner].is_last, lag));
    return ends;
}
