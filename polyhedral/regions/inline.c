/* Decides, where no directive does, which statements are recomputed at each use instead of being stored. */
#include "polyhedral/regions/regions.h"

#include <string.h>

enum { MAX_READ_PORTS = 16, MOST_RECOMPUTATIONS = 1024, MOST_NODE_VISITS = 1000000 };

static struct term *inline_read(struct rewriter *r, struct term *term)
{
    const bool *inlined = r->context;
    if (term->kind != TERM_READ || !inlined[term->source->id])
        return NULL;
    struct terms *t = r->terms;
    struct term *args[MAX_RANK];
    struct term *inside = term_truth(t, true);
    for (int d = 0; d < term->count; d++) {
        struct term *index = args[d] = term->args[d];
        if (index->kind != TERM_BOUNDARY || index->index != BOUNDARY_CONSTANT)
            continue;
        inside = term_and(t, inside, term_between(t, index->args[0], index->args[1], index->args[2]));
        args[d] = term_boundary(t, BOUNDARY_NONE, index->args[0], index->args[1], index->args[2]);
    }
    struct term *value = term_substitute(t, term->source->values[term->index], args);
    return term_select(t, inside, value, term_const(t, term->type, term->value));
}

bool inline_marked(struct planner *pl, bool *inlined)
{
    bool any = false;
    VEC_EACH(s, pl->statements)
        any |= inlined[s->id];
    if (!any)
        return true;
    VEC_EACH(s, pl->statements)
        statement_rewrite(pl, s, &(struct rewriter){.terms = pl->terms, .after = inline_read, .context = inlined});
    statements_sort(pl);
    pl->reads_have_changed = true;
    return true;
}

bool may_inline(const struct statement *s)
{
    return s->kind == STATEMENT_MAP && !s->is_recurrence && !s->notes->is_kept;
}

/* ---- Statements that would need addressed memory ---- */

/* The bits to store in its place, if it is recomputed from its sources. */
static double source_bits(struct planner *pl, const struct statement *s, const double *least)
{
    struct map counted = {0};
    double bits = 0;
    VEC_EACH(read, s->reads) {
        void **slot = map_slot(pl->arena, &counted, &read->source->id, sizeof read->source->id);
        if (!*slot && read->source->kind != STATEMENT_TABLE)
            bits += least[read->source->id];
        *slot = read;
    }
    return bits;
}

/* A reader that a window could serve need not work the values out again at each of its reads. If that would be costly,
 * it gets a statement of its own. */
static void keep_for_windows(struct planner *pl, struct statement *s, const bool *inlined)
{
    enum { COSTLY = 500 * LUT_COST };
    struct statement *twin = NULL;
    VEC_EACH(reader, pl->statements) {
        int reads = 0;
        bool can_stream = !inlined[reader->id];
        VEC_EACH(read, reader->reads) {
            reads += read->source == s;
            can_stream = can_stream && (read->source != s || read_can_stream(pl, reader, read));
        }
        if (!can_stream || reads < 2 || (reads - 1) * logic_cost(pl, s) < COSTLY || s->value_count > 1)
            continue;
        if (!twin) {
            twin = statement_beside(pl, s, "kept", s->types[0], s->dims);
            twin->values[0] = s->values[0];
        }
        statement_redirect(pl, reader, s, twin);
    }
}

/* Each copy of a statement that gathers needs caches of its own. */
static bool is_worth_gathering_again(struct planner *pl, const struct statement *s, double uses)
{
    double caches = 0, stored = statement_stored_bits(pl, s);
    VEC_EACH(read, s->reads)
        caches += read->source->cache_bytes ? 8 * (double)read->source->cache_bytes + GATHER_LUTS * LUT_COST : 0;
    return (uses - 1) * caches <= stored || stored > (double)pl->options.memory_bits;
}

bool inline_addressed(struct planner *pl)
{
    bool *inlined = NEW_ARRAY(pl->arena, bool, pl->statement_count);
    double *least = NEW_ARRAY(pl->arena, double, pl->statement_count);
    int *ports = NEW_ARRAY(pl->arena, int, pl->statement_count);
    /* How often each would be worked out. Down a chain of stencils, such as a pyramid, that multiplies. */
    double *uses = NEW_ARRAY(pl->arena, double, pl->statement_count);
    VEC_EACH(s, pl->statements) {
        least[s->id] = statement_stored_bits(pl, s);
        if (may_inline(s) && s->reads.count <= MAX_READ_PORTS)
            least[s->id] = MIN(least[s->id], source_bits(pl, s, least));
    }
    for (int i = pl->statements.count - 1; i >= 0; i--) {
        struct statement *s = pl->statements.at[i];
        /* Each read port is a copy of the memory. */
        double recomputed = source_bits(pl, s, least) * s->reads.count;
        inlined[s->id] = may_inline(s) && ports[s->id] && uses[s->id] <= MOST_RECOMPUTATIONS &&
                         2 * recomputed <= statement_stored_bits(pl, s) && is_worth_gathering_again(pl, s, uses[s->id]);
        VEC_EACH(read, s->reads)
            uses[read->source->id] += inlined[s->id] ? uses[s->id] : 1;
        VEC_EACH(read, s->reads)
            if (!reads_itself(s, read) && (inlined[s->id] || !read_can_stream(pl, s, read)))
                ports[read->source->id]++;
    }
    int originals = pl->statement_count;
    VEC_EACH(s, pl->statements)
        if (inlined[s->id])
            keep_for_windows(pl, s, inlined);
    if (pl->statement_count == originals)
        return inline_marked(pl, inlined);
    statements_sort(pl);
    return inline_marked(pl, memcpy(NEW_ARRAY(pl->arena, bool, pl->statement_count), inlined, (size_t)originals));
}

/* ---- Stencils: line buffers against logic ---- */

/* A stencil of one statement on another, or all those between two. */
struct footprint {
    int source; /* in the graph's order */
    int reads;
    int32_t lo[MAX_RANK], hi[MAX_RANK];
};

typedef VEC(struct footprint) footprint_list;

struct node {
    struct statement *s;
    footprint_list stencils;
    bool is_candidate, is_inlined;
    bool is_buffered; /* in some arrangement that was tried */
    double logic;
    double slab[MAX_RANK]; /* the cost of keeping one more index of each dimension */
};

struct stencil_graph {
    struct node *nodes;
    int count;
};

/* What one evaluation of the costs works out for a node. */
struct outcome {
    footprint_list stored; /* its stencils on stored nodes, through the inlined ones */
    int32_t lag[MAX_RANK], depth[MAX_RANK];
    struct footprint uses; /* the offsets at which it is evaluated */
};

static void widen(struct footprint *into, const struct footprint *a, const struct footprint *b, int rank)
{
    for (int d = 0; d < rank; d++) {
        int32_t lo = a->lo[d] + b->lo[d];
        int32_t hi = a->hi[d] + b->hi[d];
        into->lo[d] = into->reads ? MIN(into->lo[d], lo) : lo;
        into->hi[d] = into->reads ? MAX(into->hi[d], hi) : hi;
    }
    into->reads = (int)MIN(into->reads + (int64_t)a->reads * b->reads, 1 << 20);
}

static struct footprint *footprint_on(struct arena *arena, footprint_list *list, int source)
{
    for (int i = 0; i < list->count; i++)
        if (list->at[i].source == source)
            return &list->at[i];
    VEC_PUSH(arena, *list, {.source = source});
    return &list->at[list->count - 1];
}

static const struct footprint HERE = {.reads = 1};

static void find_lags(struct arena *arena, const struct stencil_graph *m, struct outcome *outcomes, int i)
{
    struct outcome *own = &outcomes[i];
    int rank = m->nodes[i].s->rank;
    VEC_EACH(stencil, m->nodes[i].stencils) {
        if (!m->nodes[stencil.source].is_inlined)
            widen(footprint_on(arena, &own->stored, stencil.source), &stencil, &HERE, rank);
        else
            VEC_EACH(inner, outcomes[stencil.source].stored)
                widen(footprint_on(arena, &own->stored, inner.source), &stencil, &inner, rank);
    }
    for (int d = 0; d < rank && !m->nodes[i].is_inlined; d++) {
        own->lag[d] = own->stored.count ? INT32_MIN : 0;
        VEC_EACH(stencil, own->stored)
            own->lag[d] = MAX(own->lag[d], outcomes[stencil.source].lag[d] + stencil.hi[d]);
        VEC_EACH(stencil, own->stored) {
            struct outcome *source = &outcomes[stencil.source];
            source->depth[d] = MAX(source->depth[d], own->lag[d] - source->lag[d] - stencil.lo[d]);
        }
    }
}

static double total_cost(const struct stencil_graph *m)
{
    struct arena *arena = arena_new();
    struct outcome *outcomes = NEW_ARRAY(arena, struct outcome, m->count);
    double cost = 0;
    for (int i = 0; i < m->count; i++)
        find_lags(arena, m, outcomes, i);
    for (int i = m->count - 1; i >= 0; i--) {
        const struct node *node = &m->nodes[i];
        struct footprint uses = node->is_inlined ? outcomes[i].uses : HERE;
        double points = 1;
        for (int d = 0; d < node->s->rank; d++) {
            points *= uses.hi[d] - uses.lo[d] + 1;
            cost += outcomes[i].depth[d] * node->slab[d];
            m->nodes[i].is_buffered |= outcomes[i].depth[d] > 0;
        }
        cost += MIN(points, uses.reads) * node->logic;
        VEC_EACH(stencil, node->stencils)
            widen(&outcomes[stencil.source].uses, &uses, &stencil, node->s->rank);
    }
    arena_free(arena);
    return cost;
}

/* The offsets of a read that only shifts each coordinate, without what a boundary does to them. */
static bool as_stencil(struct planner *pl, struct statement *s, const struct term *read, struct footprint *stencil)
{
    if (read->count != s->dim_count || !read_can_stream(pl, s, read))
        return false;
    for (int d = 0; d < read->count; d++) {
        int64_t offset = 0;
        struct term *trend = index_trend(pl, index_form(pl, s, read->args[d]));
        if (!term_is_number(index_sub(pl->terms, trend, term_leaf(pl->terms, TERM_COORD, d)), &offset) ||
            MAX(offset, -offset) > 4096)
            return false;
        stencil->lo[d] = stencil->hi[d] = (int32_t)offset;
    }
    return true;
}

static void add_node(struct planner *pl, struct stencil_graph *m, struct statement *s, const int *places)
{
    struct node *node = &m->nodes[m->count++];
    *node = (struct node){.s = s, .is_candidate = may_inline(s), .logic = logic_cost(pl, s)};
    for (int d = 0; d < s->rank; d++)
        node->slab[d] = statement_bits(s) * (d ? statement_points(pl, s, d) : REGISTER_COST);
    VEC_EACH(read, s->reads) {
        struct footprint stencil = HERE;
        if (reads_itself(s, read) || read->source->kind == STATEMENT_TABLE)
            continue;
        int source = places[read->source->id];
        if (s->rank == s->dim_count && as_stencil(pl, s, read, &stencil))
            widen(footprint_on(pl->arena, &node->stencils, source), &stencil, &HERE, s->rank);
        else
            node->is_candidate = m->nodes[source].is_candidate = false;
    }
}

/* Inlines node i, and with `deep` also the chain of pointwise nodes that it reads. */
static void mark(struct stencil_graph *m, int i, bool deep, int *marked, int *count)
{
    struct node *node = &m->nodes[i];
    if (!node->is_candidate || node->is_inlined)
        return;
    node->is_inlined = true;
    marked[(*count)++] = i;
    VEC_EACH(stencil, node->stencils)
        if (deep && stencil.reads == 1)
            mark(m, stencil.source, deep, marked, count);
}

bool inline_stencils(struct planner *pl)
{
    struct stencil_graph m = {.nodes = NEW_ARRAY(pl->arena, struct node, pl->statements.count)};
    int *places = NEW_ARRAY(pl->arena, int, pl->statement_count);
    int *marked = NEW_ARRAY(pl->arena, int, pl->statements.count);
    VEC_EACH(s, pl->statements) {
        places[s->id] = m.count;
        add_node(pl, &m, s, places);
    }
    double best = total_cost(&m);
    for (int attempt = 0, trials = 0; attempt < 2 * m.count && trials < MOST_NODE_VISITS / m.count; attempt++) {
        int count = 0;
        if (!m.nodes[attempt % m.count].is_buffered)
            continue;
        trials++;
        mark(&m, attempt % m.count, attempt >= m.count, marked, &count);
        double cost = count ? total_cost(&m) : best;
        for (int i = 0; i < count && cost >= best; i++)
            m.nodes[marked[i]].is_inlined = false;
        best = MIN(best, cost);
    }
    bool *inlined = NEW_ARRAY(pl->arena, bool, pl->statement_count);
    for (int i = 0; i < m.count; i++)
        inlined[m.nodes[i].s->id] = m.nodes[i].is_inlined;
    return inline_marked(pl, inlined);
}

/* ---- Frames that wait for a later pass ---- */

struct lineage {
    bool has_input;
    bool gathers; /* it depends on a reduction of an input, such as a histogram or a mean */
    int pass;
};

static bool follows_rows(const struct statement *s, const struct term *read)
{
    for (int d = 0; d < read->count && s->rank; d++)
        if (read->args[d]->coords >> (s->rank - 1) & 1 && !(read->args[d]->uses & USES_DATA))
            return true;
    return !s->rank || reads_itself(s, read);
}

static void inherit(struct lineage *own, struct lineage source, bool is_later)
{
    *own = (struct lineage){own->has_input || source.has_input, own->gathers || source.gathers,
                            MAX(own->pass, source.pass + (is_later && source.gathers))};
}

/* Marks the statements whose frames are kept for a reader in a later pass. */
static bool *find_waiting(struct planner *pl)
{
    struct lineage *lineages = NEW_ARRAY(pl->arena, struct lineage, pl->statement_count);
    bool *waits = NEW_ARRAY(pl->arena, bool, pl->statement_count);
    VEC_EACH(s, pl->statements) {
        struct lineage *own = &lineages[s->id];
        own->has_input = s->kind == STATEMENT_INPUT;
        VEC_EACH(writer, s->scatters)
            inherit(own, lineages[writer->id], false);
        VEC_EACH(read, s->reads)
            inherit(own, lineages[read->source->id], !follows_rows(s, read));
        own->gathers |= own->has_input && (s->kind == STATEMENT_UPDATED || s->kind == STATEMENT_REDUCE);
        VEC_EACH(read, s->reads)
            waits[read->source->id] |= lineages[read->source->id].pass < own->pass && read->source->rank == s->rank &&
                                       read_can_stream(pl, s, read);
    }
    return waits;
}

static bool is_pointwise(struct planner *pl, struct statement *s)
{
    VEC_EACH(read, s->reads) {
        struct footprint stencil = HERE;
        if (read->source->kind == STATEMENT_TABLE)
            continue;
        if (!as_stencil(pl, s, read, &stencil) || memcmp(stencil.lo, HERE.lo, sizeof HERE.lo) != 0)
            return false;
    }
    return true;
}

/* Moves the cut between the passes towards the inputs, one statement at a time, and keeps the cheapest. What is on the
 * later side is computed again. */
bool inline_across_passes(struct planner *pl)
{
    if (has_tiles(pl))
        return true;
    bool *waits = find_waiting(pl);
    statement_list moved = {0};
    double cost = 0;
    double least = 0;
    int best = 0;
    for (int i = pl->statements.count - 1; i >= 0; i--) {
        struct statement *s = pl->statements.at[i];
        if (!waits[s->id] || !may_inline(s) || !is_pointwise(pl, s))
            continue;
        cost += logic_cost(pl, s) - statement_stored_bits(pl, s);
        VEC_EACH(read, s->reads)
            if (read->source->kind != STATEMENT_TABLE && !waits[read->source->id]) {
                waits[read->source->id] = true;
                cost += statement_stored_bits(pl, read->source);
            }
        VEC_PUSH(pl->arena, moved, s);
        best = cost < least ? moved.count : best;
        least = MIN(least, cost);
    }
    bool *inlined = NEW_ARRAY(pl->arena, bool, pl->statement_count);
    for (int i = 0; i < best; i++)
        inlined[moved.at[i]->id] = true;
    return inline_marked(pl, inlined);
}
