/* Builds the tree of a schedule from the outside in.
 *
 * Statements that are in no cycle of dependences can run one after the other, and neighbours that isl can put into one
 * band are fused again if that pays. Those in a cycle must share their next loop, which may break the cycle. */
#include "polyhedral/scheduler/parts.h"

#include <math.h>

/* Once so many stages have been costed, each choice takes its first option. */
enum { MOST_TRIALS = 1500 };
/* isl can take half a minute to find a loop around more statements than this, if they form no cycle. */
enum { MOST_FUSED = 8 };

static struct schedule_node *cheaper(struct schedule_node *known, struct schedule_node *other)
{
    return !known || (other && other->clocks * CLOSE_ENOUGH < known->clocks) ? other : known;
}

static bool is_good_enough(struct search *search, const struct schedule_node *node, double ideal)
{
    return node && node->clocks < INFINITY &&
           (node->clocks <= CLOSE_ENOUGH * ideal || search->stages_tried > MOST_TRIALS);
}

/* The rows that each of the group lacks, or -1 if they differ. */
static int all_missing(struct search *search, model_statements group, const struct prefix *prefix)
{
    int missing = group.count ? rows_missing(search, prefix, group.at[0]) : 0;
    VEC_EACH(s, group)
        if (rows_missing(search, prefix, s) != missing)
            return -1;
    return missing;
}

/* ---- A shared loop ---- */

/* The outermost loop of the source that lies around the whole group and is still open. It is always legal, provided
 * that the loops around it are settled. */
static struct schedule_row *source_row(struct search *search, model_statements group, const struct prefix *prefix)
{
    const struct model_statement *lead = group_lead(group);
    int common = lead->loops.count;
    VEC_EACH(s, group)
        common = MIN(common, model_common_loops(lead, s));
    for (int l = 0; l < common; l++) {
        struct schedule_row *row = row_new(search, lead->loops.at[l].counter->name);
        bool is_new = false;
        VEC_EACH(s, group)
            row->values[s->id] = s->loops.at[l].value;
        VEC_EACH(s, group)
            is_new |= row_is_new(search, prefix, s, row);
        if (is_new || row_carries_edges(search, prefix, row))
            return row;
    }
    return NULL;
}

static struct schedule_node *inside_loop(struct search *search, model_statements group, const struct prefix *prefix,
                                         const struct schedule_row *row)
{
    if (!row || prefix->count == MAX_DIMS - MAX_RANK)
        return NULL;
    struct prefix longer = prefix_extended(search, prefix, row, true);
    return loop_node(search, row, arrange(search, group, &longer));
}

static bool rows_are_equal(model_statements group, const struct schedule_row *a, const struct schedule_row *b)
{
    VEC_EACH(s, group)
        if (!b || a->values[s->id] != b->values[s->id])
            return false;
    return true;
}

static struct schedule_node *in_shared_loop(struct search *search, model_statements group, const struct prefix *prefix,
                                            const struct band *band, struct schedule_node *best)
{
    const struct schedule_row *source = source_row(search, group, prefix);
    double ideal = 0;
    VEC_EACH(s, group)
        ideal += ideal_clocks(search, (model_statements){&s, 1, 1});
    if (!is_good_enough(search, best, ideal))
        best = cheaper(best, inside_loop(search, group, prefix, source));
    for (int i = 0; i < band->count && !is_good_enough(search, best, ideal); i++)
        if (!rows_are_equal(group, band->rows[i], source))
            best = cheaper(best, inside_loop(search, group, prefix, band->rows[i]));
    if (band->count > 1 && !is_good_enough(search, best, ideal))
        best = cheaper(best, inside_loop(search, group, prefix, row_sum(search, group, band->rows, band->count)));
    return best;
}

/* ---- A group that stays together ---- */

/* NULL if no directive tiles a row of the band. */
static struct schedule_node *in_tiles(struct search *search, model_statements group, const struct prefix *prefix,
                                      const struct band *band)
{
    struct prefix longer = *prefix;
    if (!add_tile_rows(search, group, band, &longer))
        return NULL;
    struct schedule_node *node = arrange(search, group, &longer);
    for (int l = longer.count - 1; l >= prefix->count; l--)
        node = loop_node(search, longer.rows[l], node);
    return node;
}

/* As one stage. NULL if the group has no band with all its rows. */
static struct schedule_node *as_one_stage(struct search *search, model_statements group, const struct prefix *prefix,
                                          const struct band *band)
{
    int missing = all_missing(search, group, prefix);
    if (!missing)
        return stage_node(search, group, prefix);
    if (missing != band->count || (band->has_sizes && group.count > 1))
        return NULL;
    struct prefix whole = *prefix;
    for (int i = 0; i < band->count; i++)
        whole.rows[whole.count++] = band->rows[i];
    return all_missing(search, group, &whole) ? NULL : best_stage(search, group, prefix, *band);
}

static struct band band_if_open(struct search *search, model_statements group, const struct prefix *prefix)
{
    return all_missing(search, group, prefix) ? find_band(search, group, prefix) : (struct band){0};
}

static struct schedule_node *arrange_cycle(struct search *search, model_statements group, const struct prefix *prefix)
{
    struct band band = band_if_open(search, group, prefix);
    struct schedule_node *node = in_tiles(search, group, prefix, &band);
    if (node)
        return node;
    node = as_one_stage(search, group, prefix, &band);
    if (!node || group.count > 1)
        node = in_shared_loop(search, group, prefix, &band, node);
    if (node)
        return node;
    node = NEW(search->arena, struct schedule_node);
    *node = (struct schedule_node){.statements = group, .clocks = INFINITY};
    return node;
}

/* ---- Sequences ---- */

static bool passes_values(const struct prefix *prefix, model_statements from, model_statements to)
{
    VEC_EACH(edge, prefix->edges)
        if (edge.is_flow && group_holds(from, edge.from) && group_holds(to, edge.to))
            return true;
    return false;
}

static model_statements joined(struct search *search, model_statements a, model_statements b)
{
    model_statements both = {0};
    VEC_EACH(s, search->m->statements)
        if (group_holds(a, s) || group_holds(b, s))
            VEC_PUSH(search->arena, both, s);
    return both;
}

/* Two neighbours as one stage, or NULL. That needs the operators of both, so it must save a good part of the clocks. */
static struct schedule_node *fused(struct search *search, const struct schedule_node *a, const struct schedule_node *b,
                                   const struct prefix *outer, bool is_all)
{
    const double worthwhile = 0.85;
    model_statements both = joined(search, a->statements, b->statements);
    int missing = all_missing(search, both, outer);
    if (missing < 0 || (missing && !passes_values(outer, a->statements, b->statements)))
        return NULL;
    struct prefix prefix = is_all ? *outer : prefix_for(search, outer, both);
    struct band band = band_if_open(search, both, &prefix);
    struct schedule_node *node =
        band.count == missing && !band.has_sizes ? in_tiles(search, both, &prefix, &band) : NULL;
    node = node ? node : as_one_stage(search, both, &prefix, &band);
    return node && node->clocks < (missing ? worthwhile * (a->clocks + b->clocks) : INFINITY) ? node : NULL;
}

static bool is_read_anywhere(struct search *search, const struct model_array *array)
{
    VEC_EACH(s, search->m->statements)
        VEC_EACH(read, s->reads)
            if (read->array == array && array->rank && !model_is_affine(search->m, read->indices[array->rank - 1]))
                return true;
    return false;
}

/* The bits of local arrays that must wait from one child of a sequence to a later one, and that a loop around both
 * might spare. */
static double bits_passed(struct search *search, const struct schedule_node *sequence, const struct prefix *prefix,
                          double runs)
{
    double bits = 0;
    VEC_EACH(child, sequence->children)
        VEC_EACH(s, child->statements) {
            bool is_passed = false;
            VEC_EACH(edge, prefix->edges)
                is_passed |= edge.from == s && edge.is_local && !group_holds(child->statements, edge.to);
            VEC_EACH(write, s->writes)
                if (is_passed && write->array->is_local && !is_read_anywhere(search, write->array))
                    bits += search->array_bits[write->array->source->id] / fmax(runs, 1);
        }
    return bits;
}

static struct schedule_node *in_sequence(struct search *search, model_statements group, const struct prefix *prefix,
                                         group_list parts, double *bits)
{
    struct schedule_node *sequence = NEW(search->arena, struct schedule_node);
    sequence->statements = group;
    VEC_EACH(part, parts) {
        struct prefix own = prefix_for(search, prefix, part);
        struct schedule_node *node = arrange_cycle(search, part, &own);
        struct schedule_node **last = part_at ? &sequence->children.at[sequence->children.count - 1] : NULL;
        struct schedule_node *both =
            last ? fused(search, *last, node, prefix, (*last)->statements.count + part.count == group.count) : NULL;
        if (both)
            *last = both;
        else
            VEC_PUSH(search->arena, sequence->children, node);
    }
    double runs = model_volume(search->m, group_steps(search, group, prefix->rows, prefix->count));
    VEC_EACH(child, sequence->children)
        sequence->clocks +=
            child->clocks + (sequence->children.count > 1 ? runs * drain_clocks(search, child->statements) : 0);
    /* Filling the chip with temporaries counts as much as doubling the clocks. */
    *bits = bits_passed(search, sequence, prefix, runs) / (double)search->m->pl->options.memory_bits;
    sequence->clocks *= 1 + *bits;
    return sequence;
}

/* ---- Around open loops ---- */

/* The statements from `first` on that lie in one loop of the source, if that must stay as it is. */
static model_statements in_fixed_loop(model_statements group, int first, int depth)
{
    model_statements run = {group.at + first, 0, 0};
    bool is_fixed = false;
    for (; first + run.count < group.count && run.at[run.count]->depth > depth &&
           run.at[run.count]->counters[depth] == run.at[0]->counters[depth];
         run.count++)
        is_fixed |= run.at[run.count]->fixed > depth;
    return is_fixed ? run : (model_statements){0};
}

static struct schedule_node *as_in_source(struct search *search, model_statements part, const struct prefix *outer)
{
    struct prefix prefix = prefix_for(search, outer, part);
    struct schedule_row *row = row_new(search, part.at[0]->counters[prefix.count]->name);
    row->is_fixed = true;
    VEC_EACH(s, part)
        row->values[s->id] = term_leaf(search->t, TERM_COORD, prefix.count);
    struct prefix longer = prefix_extended(search, &prefix, row, true);
    return loop_node(search, row, arrange(search, part, &longer));
}

/* Such loops keep their places in the source. What lies between two of them is arranged as usual. */
static struct schedule_node *around_fixed_loops(struct search *search, model_statements group,
                                                const struct prefix *prefix)
{
    struct schedule_node *sequence = NEW(search->arena, struct schedule_node);
    sequence->statements = group;
    for (int at = 0; at < group.count;) {
        model_statements part = in_fixed_loop(group, at, prefix->count);
        struct schedule_node *node = part.count ? loop_node(search, NULL, as_in_source(search, part, prefix)) : NULL;
        if (!node) {
            for (part.at = group.at + at;
                 at + part.count < group.count && !in_fixed_loop(group, at + part.count, prefix->count).count;)
                part.count++;
            struct prefix own = prefix_for(search, prefix, part);
            node = arrange(search, part, &own);
        }
        VEC_EACH(child, node->children)
            VEC_PUSH(search->arena, sequence->children, child);
        sequence->clocks += node->clocks;
        at += part.count;
    }
    return sequence;
}

struct schedule_node *arrange(struct search *search, model_statements group, const struct prefix *prefix)
{
    VEC_EACH(s, group)
        if (s->fixed > prefix->count)
            return around_fixed_loops(search, group, prefix);
    group_list parts = strong_groups(search, group, prefix->edges);
    if (parts.count == 1)
        return loop_node(search, NULL, arrange_cycle(search, group, prefix));
    double share_of_chip = 0;
    struct schedule_node *best = in_sequence(search, group, prefix, parts, &share_of_chip);
    if (share_of_chip < CLOSE_ENOUGH - 1 && best->clocks < INFINITY)
        return best;
    /* A loop around them all leaves less to be passed on at a time. */
    struct band band = group.count <= MOST_FUSED ? find_band(search, group, prefix) : (struct band){0};
    band.count = band.has_sizes ? 0 : MIN(band.count, 1);
    struct schedule_node *shared = band.count ? in_tiles(search, group, prefix, &band) : NULL;
    shared = shared ? shared : inside_loop(search, group, prefix, source_row(search, group, prefix));
    shared = shared || !band.count ? shared : inside_loop(search, group, prefix, band.rows[0]);
    return cheaper(best, shared ? loop_node(search, NULL, shared) : NULL);
}
