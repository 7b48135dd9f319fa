/* What the order of a stage's loops costs in external memory. */
#include "polyhedral/scheduler/parts.h"

#include <math.h>

enum {
    SCATTERED_CLOCKS = 8, /* of a step that moves its elements one by one through the DMA */
    BOXES_AT_ONCE = 4     /* one in use, and others that are loaded and stored meanwhile */
};

/* Whether the outermost of the rows moves along the array's outermost dimension alone, so that it can stream. */
static bool streams(const struct model_access *access, const struct schedule_row *row, uint32_t fixed)
{
    int d = access->array->rank - 1;
    while (d > 0 && !(access->indices[d]->coords & ~fixed))
        d--;
    return d < 0 || (access->indices[d]->coords & ~fixed) == (row->values[access->statement->id]->coords & ~fixed);
}

/* Whether the innermost row keeps to one row of the array, which then moves in bursts. */
static bool keeps_to_row(const struct model_access *access, const struct prefix *prefix)
{
    struct prefix outer = *prefix;
    outer.count--;
    uint32_t fixed = prefix_claims(&outer, access->statement), moving = 0;
    for (int d = 1; d < access->array->rank; d++)
        moving |= access->indices[d]->coords & ~fixed;
    return !moving;
}

/* The bits of the box that the access touches in one iteration of the outer rows. */
static double box_bits(struct search *search, const struct model_access *access, const struct prefix *prefix, int outer)
{
    struct model *m = search->m;
    isl_map *touched =
        isl_map_apply_domain(isl_map_copy(access->relation), schedule_steps(m, access->statement, prefix->rows, outer));
    touched = isl_map_remove_divs(isl_set_unwrap(model_at_nominal_sizes(m, isl_map_wrap(touched))));
    isl_set *distances = isl_map_deltas(isl_map_apply_range(isl_map_reverse(isl_map_copy(touched)), touched));
    double bits = access->array->type.bits;
    for (int d = 0; d < access->array->rank; d++)
        bits *= (double)set_span(isl_set_copy(distances), d).hi + 1;
    isl_set_free(distances);
    return bits;
}

/* For an array that does not fit the chip, in a box for each tile or each run of the loops from `first` on. Infinite if
 * it would move element by element. */
static double tiled_clocks(struct search *search, model_statements group, const struct model_access *access,
                           const struct prefix *prefix, int first, int arrays)
{
    const struct plan_options *options = &search->m->pl->options;
    int outer = prefix->count;
    while (outer > first && !prefix->rows[outer - 1]->is_tile)
        outer--;
    double bits = outer ? box_bits(search, access, prefix, outer) : INFINITY;
    if (bits * BOXES_AT_ONCE * arrays > (double)options->usable_bits)
        return INFINITY;
    return model_volume(search->m, group_steps(search, group, prefix->rows, outer)) * bits / options->bus_bits;
}

static bool is_large(const struct search *search, const struct model_array *array)
{
    return 2 * search->array_bits[array->source->id] > (double)search->m->pl->options.memory_bits;
}

static int count_large_arrays(const struct search *search, model_statements group)
{
    int count = 0;
    VEC_EACH(array, search->m->arrays) {
        bool is_used = false;
        VEC_EACH(s, group)
            for (int i = 0; i < access_count(s); i++)
                is_used |= access_at(s, i)->array == array;
        count += is_used && is_large(search, array);
    }
    return count;
}

double locality_clocks(struct search *search, model_statements group, const struct prefix *prefix, int first,
                       double clocks, bool *is_dire)
{
    const double reloading =
        0.03; /* what rows that pass through again and again add, since they mostly overlap the steps */
    double *charged = NEW_ARRAY(search->arena, double, search->m->pl->statement_count), extra = 0; /* by source */
    int arrays = count_large_arrays(search, group);
    struct prefix outer = *prefix;
    outer.count = first;
    VEC_EACH(s, group)
        for (int i = 0; i < access_count(s) && first < prefix->count; i++) {
            const struct model_access *access = access_at(s, i);
            double own = 0, *known = &charged[access->array->source->id];
            if (streams(access, prefix->rows[first], prefix_claims(&outer, s)) && keeps_to_row(access, prefix))
                continue;
            if (!is_large(search, access->array))
                own = first || access->array->is_local || streams(access, prefix->rows[first], prefix_claims(&outer, s))
                          ? 0
                          : search->array_bits[access->array->source->id] / search->m->pl->options.bus_bits;
            else
                own = reloading * clocks +
                      (keeps_to_row(access, prefix) ? 0 : tiled_clocks(search, group, access, prefix, first, arrays));
            *is_dire |= own == INFINITY;
            own = fmin(own, SCATTERED_CLOCKS * clocks);
            extra += fmax(own - *known, 0);
            *known = fmax(own, *known);
        }
    return extra;
}
