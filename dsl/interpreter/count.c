/* Which iterations take the approximate body, which count, and what the precision checkers see in them. */
#include "dsl/interpreter/job.h"

#include <stdlib.h>
#include <string.h>

/* An iteration that the map lacks was never run, so its level does not matter. */
static int mapped_level(const struct level_map *map, const int32_t *coordinates, int along, int lane)
{
    int64_t offset = 0;
    for (int d = map->rank - 1; d >= 0; d--) {
        int64_t at = (int64_t)coordinates[d] + (d == along ? lane : 0) - map->min[d];
        if (at < 0 || at >= map->extent[d])
            return 0;
        offset = offset * map->extent[d] + at;
    }
    return map->levels[offset];
}

void mask_chosen(const struct frame_job *job, const struct stretch *stretch, uint8_t *mask)
{
    const struct definition *definition = stretch->definition;
    const struct frame_inputs *frame = job->frame;
    const struct level_map *map = frame->level_maps ? &frame->level_maps[definition->approx->id] : NULL;
    map = map && map->levels ? map : NULL;
    if (!map && frame->approx_level == 0) {
        memset(mask, 0, (size_t)stretch->count);
        return;
    }
    int32_t coordinates[MAX_ITERATION_RANK] = {0};
    int rank = 0;
    int along = 0;
    VEC_EACH(rvar, definition->rvars)
        coordinates[rank++] = (int32_t)stretch->rvars[rvar->id];
    for (int d = 0; d < stretch->func->rank; d++)
        if (definition->var_names[d]) {
            along = stretch->vars[d].step ? rank : along;
            coordinates[rank++] = (int32_t)stretch->vars[d].base;
        }
    approx_draws(definition->approx, frame->approx_seed, job->frame_number, rank, coordinates, along, stretch->count,
                 mask);
    for (int i = 0; i < stretch->count; i++)
        mask[i] = mask[i] < (map ? mapped_level(map, coordinates, along, i) : frame->approx_level);
}

static bool box_holds(const struct counted_box *counted, int dim, int64_t at)
{
    return counted->is_needed && at >= counted->box.min[dim] && at - counted->box.min[dim] < counted->box.extent[dim];
}

static int64_t tile_of(const struct counted_box *counted, int dim, int64_t at)
{
    return counted->tile[dim] > 0 ? floor_div(at - counted->tile_origin[dim], counted->tile[dim]) : 0;
}

void mask_reusable(const struct counted_box *counted, const struct stretch *stretch, const int64_t *offsets,
                   uint8_t *mask)
{
    for (int d = 0; d < stretch->func->rank; d++)
        for (int i = 0; i < stretch->count && offsets[d] != 0; i++) {
            int64_t at = (int64_t)stretch->vars[d].base + i * stretch->vars[d].step;
            mask[i] = mask[i] && box_holds(counted, d, at + offsets[d]) &&
                      tile_of(counted, d, at) == tile_of(counted, d, at + offsets[d]);
        }
}

void mask_inside(const struct counted_box *counted, int rank, struct row *const *point, int count, uint8_t *mask)
{
    memset(mask, counted->is_needed, (size_t)count);
    for (int d = 0; d < rank; d++) {
        int64_t first = (int64_t)point[d]->base;
        if (point[d]->is_linear && box_holds(counted, d, first) &&
            box_holds(counted, d, first + point[d]->step * (count - 1)))
            continue;
        const uint64_t *lanes = row_lanes(point[d], count);
        for (int i = 0; i < count; i++)
            mask[i] &= box_holds(counted, d, (int64_t)lanes[i]);
    }
}

static void note_first(struct site_counts *counts, int rank, struct row *const *point, int lane, int count)
{
    int64_t at[MAX_RANK];
    int order = 0;
    for (int d = rank - 1; d >= 0 && order <= 0; d--) {
        at[d] = (int64_t)row_lanes(point[d], count)[lane];
        if (counts->cancellations + counts->absorptions == 0)
            order = -1;
        else if (order == 0)
            order = (at[d] > counts->first[d]) - (at[d] < counts->first[d]);
    }
    if (order < 0)
        memcpy(counts->first, at, sizeof *at * (size_t)rank);
}

void probe_count(const struct frame_job *job, const struct probe *probe, struct row *const *point, const uint8_t *mask,
                 int count)
{
    struct site_counts *counts = &job->counts->sites[probe->site->id];
    int bits = probe->site->expr->type.bits;
    int fraction = bits == 32 ? 23 : 52;
    uint64_t magnitude = UINT64_MAX >> (65 - bits);
    int infinite = (int)(magnitude >> fraction);
    const uint64_t *a = row_lanes(probe->a, count);
    const uint64_t *b = row_lanes(probe->b, count);
    const uint64_t *result = row_lanes(probe->result, count);
    for (int i = 0; i < count; i++) {
        int first = (int)((a[i] & magnitude) >> fraction);
        int second = (int)((b[i] & magnitude) >> fraction);
        if (!mask[i] || !(a[i] & magnitude) || !(b[i] & magnitude) || MAX(first, second) == infinite)
            continue;
        int lost = MAX(first, second) - (int)((result[i] & magnitude) >> fraction);
        bool cancels = lost > job->frame->cancel_bits;
        bool absorbs = abs(first - second) > fraction;
        if (cancels || absorbs)
            note_first(counts, probe->site->func->rank, point, i, count);
        counts->cancellations += cancels;
        counts->absorptions += absorbs;
        counts->worst_bits = MAX(counts->worst_bits, MIN(lost, fraction + 1));
    }
}
