/* Which iterations take the approximate body, which count, and what the precision checkers see in them. */
#include "dsl/interpreter/job.h"

#include <math.h>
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

static const struct level_map *level_map_of(const struct frame_inputs *frame, const struct approx *approx)
{
    return frame->level_maps && frame->level_maps[approx->id].levels ? &frame->level_maps[approx->id] : NULL;
}

bool iteration_is_chosen(const struct frame_job *job, const struct approx *approx, int rank, const int32_t *coordinates)
{
    const struct level_map *map = level_map_of(job->frame, approx);
    int level = map ? mapped_level(map, coordinates, 0, 0) : job->frame->approx_level;
    return level > 0 && approx_draw(approx, job->frame->approx_seed, job->frame_number, rank, coordinates) < level;
}

void mask_chosen(const struct frame_job *job, const struct stretch *stretch, uint8_t *mask)
{
    const struct definition *definition = stretch->definition;
    const struct frame_inputs *frame = job->frame;
    const struct level_map *map = level_map_of(frame, definition->approx);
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

static void note_first(struct site_counts *counts, int rank, const int64_t *point)
{
    bool is_earlier = false;
    for (int d = 0; d < rank; d++)
        is_earlier = point[d] == counts->first[d] ? is_earlier : point[d] < counts->first[d];
    if (is_earlier || counts->cancellations + counts->absorptions == 0)
        memcpy(counts->first, point, sizeof *point * (size_t)rank);
}

void site_count(const struct frame_job *job, const struct site *site, datum a, datum b, datum result,
                const int64_t *point)
{
    struct site_counts *counts = &job->counts->sites[site->id];
    if (site_saturates(site)) {
        counts->saturations += (int64_t)b;
        job->counts->saturations += (int64_t)b;
        return;
    }
    sl_type type = site->expr->type;
    int fraction = type_fraction_bits(type);
    datum magnitude = ((datum)1 << (type.bits - 1)) - 1;
    int first = (int)((a & magnitude) >> fraction), second = (int)((b & magnitude) >> fraction);
    if (!(a & magnitude) || !(b & magnitude) || MAX(first, second) == (int)(magnitude >> fraction))
        return;
    int lost = MAX(first, second) - (int)((result & magnitude) >> fraction);
    counts->worst_bits = MAX(counts->worst_bits, MIN(lost, fraction + 1));
    if (result & magnitude)
        counts->worst_remaining = MAX(counts->worst_remaining, MIN(lost, fraction + 1));
    bool cancels = lost > job->frame->cancel_bits, absorbs = abs(first - second) > fraction;
    if (cancels || absorbs)
        note_first(counts, site->func->rank, point);
    counts->cancellations += cancels;
    counts->absorptions += absorbs;
}

void probe_count(const struct frame_job *job, const struct probe *probe, struct row *const *point, const uint8_t *mask,
                 int count)
{
    int rank = probe->site->func->rank;
    row_lanes(probe->a, count);
    row_lanes(probe->b, count);
    row_lanes(probe->result, count);
    for (int d = 0; d < rank; d++)
        row_lanes(point[d], count);
    for (int i = 0; i < count; i++) {
        if (!mask[i])
            continue;
        int64_t at[MAX_RANK];
        for (int d = 0; d < rank; d++)
            at[d] = (int64_t)point[d]->lanes[i];
        site_count(job, probe->site, row_get(probe->a, i), row_get(probe->b, i), row_get(probe->result, i), at);
    }
}

void size_note(const struct frame_job *job, const sl_expr *e, datum value)
{
    double size = fabs(value_real(e->type, value));
    if (isfinite(size))
        job->frame->sizes[e->id] = MAX(job->frame->sizes[e->id], size);
}
