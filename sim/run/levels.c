/* Logs the level of approximation that each iteration meets, so that the interpreter can repeat the choices. */
#include "sim/run/checked.h"

#include <string.h>

/* The lowest bit of each field of a probe. */
enum { CHOSEN = 0, LEVEL = 1, FRAME = LEVEL + APPROX_DRAW_BITS, COORDINATES = FRAME + 16 };

static uint32_t field(const struct pin *probe, int low, int bits)
{
    uint64_t window = 0;
    memcpy(&window, (const char *)probe->value + low / 8, MIN(sizeof window, pin_bytes(probe) - (size_t)low / 8));
    return (uint32_t)(window >> low % 8 & ((UINT64_C(1) << bits) - 1));
}

static struct range counter_range(const uint64_t *scalars, const struct rvar *counter);

static struct bounds leaf_bounds(void *scalars, const sl_expr *e)
{
    return e->op == OP_RVAR ? bounds_of_range(counter_range(scalars, e->rvar))
                            : bounds_of_value(e->type, ((const uint64_t *)scalars)[e->scalar->id]);
}

/* Holds every value of a reduction variable, or of a loop's counter whose bounds may follow outer ones. It holds one
 * value even if there is none. */
static struct range counter_range(const uint64_t *scalars, const struct rvar *counter)
{
    const struct bounds_walk walk = {leaf_bounds, (void *)scalars, &(struct bounds_cache){0}, 0};
    struct range min = expr_bounds(&walk, counter->min).range;
    return (struct range){min.lo, min.hi + MAX(expr_bounds(&walk, counter->extent).range.hi, 1) - 1};
}

static struct level_map map_new(const struct design *design, const struct frame *frame, const struct approx *approx)
{
    const struct definition *definition = approx->definition;
    const uint64_t *scalars = frame->given.scalars;
    bool is_block = design->algorithm->blocks.count;
    struct counted_box counted = {0};
    struct level_map map = {0};
    if (!is_block)
        design->counted_boxes.find(design->counted_boxes.context, approx->func, definition, scalars, &counted);
    VEC_EACH(rvar, definition->rvars) {
        struct range range = counter_range(scalars, rvar);
        map.min[map.rank] = (int64_t)range.lo;
        map.extent[map.rank++] = is_block ? (int64_t)(range.hi - range.lo + 1) : extent_value(rvar->extent, scalars);
    }
    for (int d = 0; !is_block && d < approx->func->rank; d++) {
        if (definition->args[d]->op != OP_VAR)
            continue;
        map.min[map.rank] = counted.box.min[d];
        map.extent[map.rank++] = counted.is_needed ? counted.box.extent[d] : 0;
    }
    size_t size = 1;
    for (int i = 0; i < map.rank; i++)
        size *= (size_t)MAX(map.extent[i], 0);
    map.levels = memset(arena_alloc(frame->arena, size), frame->given.approx_level, size);
    return map;
}

static struct level_map *maps_of(const struct design *design, struct frame *frame)
{
    const sl_pipeline *p = design->algorithm;
    if (!frame->level_maps) {
        frame->given.level_maps = frame->level_maps =
            NEW_ARRAY(frame->arena, struct level_map, p->approximations.count);
        VEC_EACH(approx, p->approximations)
            frame->level_maps[approx->id] = map_new(design, frame, approx);
    }
    return frame->level_maps;
}

/* Marks the probe's iterations along the first `rank` coordinates, and returns how many are in the map. */
static int64_t mark(const struct level_map *map, const struct pin *probe, int rank, int64_t at, uint8_t level)
{
    if (rank == 0) {
        map->levels[at] = level;
        return 1;
    }
    int i = rank - 1;
    int64_t first = (int32_t)field(probe, COORDINATES + 64 * i, 32) - map->min[i];
    int64_t last = (int32_t)field(probe, COORDINATES + 64 * i + 32, 32) - map->min[i], count = 0;
    for (int64_t place = MAX(first, 0); place <= MIN(last, map->extent[i] - 1); place++)
        count += mark(map, probe, i, at * map->extent[i] + place, level);
    return count;
}

static void on_clock(void *owner)
{
    struct run *run = owner;
    const struct design *design = run->board.design;
    VEC_EACH(probe, design->probes) {
        const struct pin *pin = run->probes[probe_at];
        if (!field(pin, CHOSEN, 1))
            continue;
        int64_t oldest = run->frames.oldest ? run->frames.oldest->number : run->frames.made;
        int64_t number = oldest + (uint16_t)(field(pin, FRAME, 16) - (uint32_t)oldest);
        if (number >= run->released)
            continue;
        const struct level_map *map = &maps_of(design, run_frame(run, number))[probe.approx->id];
        uint8_t level = (uint8_t)field(pin, LEVEL, APPROX_DRAW_BITS);
        run->result->level_iterations[level] += mark(map, pin, map->rank, 0, level);
    }
}

void log_levels(struct run *run)
{
    struct board *board = &run->board;
    run->probes = NEW_ARRAY(board->bus.arena, const struct pin *, board->design->probes.count);
    VEC_EACH(probe, board->design->probes) {
        const struct pin *pin = run->probes[probe_at] =
            verilated_pin(&board->verilated, board->bus.diag, "", probe.name);
        if (pin->bits < COORDINATES + 64 * probe.rank)
            diag_internal(board->bus.diag, "the probe %s is too narrow, at %d bits", probe.name, pin->bits);
    }
    if (!diag_ok(board->bus.diag))
        board_stop(board);
    board->on_clock = on_clock;
}
