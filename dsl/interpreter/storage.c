/* Loads and stores between rows and storage, and copies from storage to storage. */
#include "dsl/interpreter/lanes.h"

#include <string.h>

/* Only lanes `from` to `to` - 1 can be in the storage. Lane i is at first + i * step, if `is_linear`; else at
 * offsets[i], which is negative outside the storage. */
struct addresses {
    bool is_linear;
    int from, to;
    int64_t first, step;
    int64_t offsets[ROW_LANES];
};

static void clip(struct addresses *addresses, int64_t start, int64_t step, uint64_t extent)
{
    if (step == 0 && (uint64_t)start >= extent)
        addresses->to = addresses->from;
    while (addresses->from < addresses->to && (uint64_t)(start + step * addresses->from) >= extent)
        addresses->from++;
    while (addresses->from < addresses->to && (uint64_t)(start + step * (addresses->to - 1)) >= extent)
        addresses->to--;
}

static void locate(const struct storage *storage, struct row *const *at, int count, struct addresses *addresses)
{
    bool is_linear = true;
    uint64_t first = 0; /* lanes outside may make these wrap */
    uint64_t step = 0;
    uint64_t stride = 1;
    int64_t *offsets = addresses->offsets;
    addresses->from = 0;
    addresses->to = count;
    for (int d = 0; d < storage->array.rank; d++) {
        uint64_t extent = (uint64_t)storage->array.extents[d];
        uint64_t min = (uint64_t)storage->min[d];
        if (at[d]->is_linear) {
            uint64_t start = at[d]->base - min;
            if (at[d]->step != 0 || start >= extent)
                clip(addresses, (int64_t)start, at[d]->step, extent);
            first += start * stride;
            step += (uint64_t)at[d]->step * stride;
        } else {
            const uint64_t *lanes = at[d]->lanes;
            if (is_linear)
                memset(offsets, 0, sizeof *offsets * (size_t)count);
            is_linear = false;
            for (int i = 0; i < count; i++)
                offsets[i] += lanes[i] - min < extent ? (int64_t)((lanes[i] - min) * stride) : INT64_MIN / MAX_RANK;
        }
        stride *= extent;
    }
    for (int i = addresses->from; i < addresses->to && !is_linear; i++)
        offsets[i] += (int64_t)(first + (uint64_t)i * step);
    addresses->is_linear = is_linear;
    addresses->first = (int64_t)(first + (uint64_t)addresses->from * step);
    addresses->step = (int64_t)step;
}

#define LOAD_AS(element)                                                                                               \
    do {                                                                                                               \
        const element *data = array->data;                                                                             \
        if (!addresses->is_linear)                                                                                     \
            EACH_WRAPPED(type, offsets[i] < 0 ? (uint64_t)storage->outside : data[offsets[i]]);                        \
        else if (step == 1)                                                                                            \
            EACH_WRAPPED(type, data[first + i]);                                                                       \
        else                                                                                                           \
            EACH_WRAPPED(type, data[first + i * step]);                                                                \
    } while (0)

static void load_inside(const struct storage *storage, const struct addresses *addresses, uint64_t *out)
{
    const struct array *array = &storage->array;
    sl_type type = array->type;
    const int64_t *offsets = addresses->offsets + addresses->from;
    int64_t first = addresses->first;
    int64_t step = addresses->step;
    int count = addresses->to - addresses->from;
    if (type.bits <= 8)
        LOAD_AS(uint8_t);
    else if (type.bits <= 16)
        LOAD_AS(uint16_t);
    else if (type.bits <= 32)
        LOAD_AS(uint32_t);
    else
        LOAD_AS(uint64_t);
}

/* Negative outside the storage. */
static int64_t offset_of(const struct addresses *addresses, int lane)
{
    if (lane < addresses->from || lane >= addresses->to)
        return -1;
    return addresses->is_linear ? addresses->first + (lane - addresses->from) * addresses->step
                                : addresses->offsets[lane];
}

static void load_wide(const struct storage *storage, const struct addresses *addresses, struct row *result, int count)
{
    row_begin_typed(result, storage->array.type, count);
    for (int i = 0; i < count; i++)
        row_put(result, i,
                offset_of(addresses, i) < 0 ? storage->outside : array_get(&storage->array, offset_of(addresses, i)));
}

WIDENED void storage_load(const struct storage *storage, struct row *const *at, struct row *result, int count)
{
    struct addresses addresses;
    locate(storage, at, count, &addresses);
    if (type_is_wide(storage->array.type)) {
        load_wide(storage, &addresses, result, count);
        return;
    }
    int inside = addresses.to - addresses.from;
    if (inside == 0 || (inside == count && addresses.is_linear && (addresses.step == 0 || count == 1))) {
        row_set_linear(result, inside ? array_get(&storage->array, addresses.first) : storage->outside, 0);
        return;
    }
    uint64_t *out = row_begin(result, count);
    for (int i = 0; i < addresses.from; i++)
        out[i] = storage->outside;
    load_inside(storage, &addresses, out + addresses.from);
    for (int i = addresses.to; i < count; i++)
        out[i] = storage->outside;
}

#define STORE_AS(element)                                                                                              \
    do {                                                                                                               \
        if (step == 1)                                                                                                 \
            for (int i = 0; i < inside; i++)                                                                           \
                ((element *)data)[first + i] = (element)lanes[i];                                                      \
        else                                                                                                           \
            for (int i = 0; i < inside; i++)                                                                           \
                ((element *)data)[first + i * step] = (element)lanes[i];                                               \
    } while (0)

WIDENED void storage_store(struct storage *storage, struct row *const *at, struct row *values, int count)
{
    struct addresses addresses;
    locate(storage, at, count, &addresses);
    const uint64_t *lanes = row_lanes(values, count) + addresses.from;
    void *data = storage->array.data;
    int64_t first = addresses.first;
    int64_t step = addresses.step;
    int inside = addresses.to - addresses.from;
    int bytes = type_bytes(storage->array.type);
    if (!addresses.is_linear || values->is_wide) {
        for (int i = addresses.from; i < addresses.to; i++)
            if (offset_of(&addresses, i) >= 0)
                array_set(&storage->array, offset_of(&addresses, i), row_get(values, i));
    } else if (bytes == 1) {
        STORE_AS(uint8_t);
    } else if (bytes == 2) {
        STORE_AS(uint16_t);
    } else if (bytes == 4) {
        STORE_AS(uint32_t);
    } else {
        STORE_AS(uint64_t);
    }
}

bool next_point(int64_t *at, const int64_t *extents, int rank)
{
    for (int d = 0; d < rank; d++) {
        if (++at[d] < extents[d])
            return true;
        at[d] = 0;
    }
    return false;
}

static char *element_at(const struct storage *storage, const int64_t *corner, const int64_t *at)
{
    int64_t offset = 0;
    for (int d = storage->array.rank - 1; d >= 0; d--)
        offset = offset * storage->array.extents[d] + corner[d] + at[d] - storage->min[d];
    return (char *)storage->array.data + offset * type_bytes(storage->array.type);
}

void storage_copy(struct storage *to, const struct storage *from)
{
    if (!from->array.data)
        return;
    struct box both = {0};
    for (int d = 0; d < to->array.rank; d++) {
        both.min[d] = MAX(to->min[d], from->min[d]);
        both.extent[d] = MIN(to->min[d] + to->array.extents[d], from->min[d] + from->array.extents[d]) - both.min[d];
        if (both.extent[d] <= 0)
            return;
    }
    /* A run ends with the first dimension that is not whole in both. */
    size_t run_bytes = (size_t)type_bytes(to->array.type);
    int d = 0;
    for (bool is_whole = true; is_whole && d < to->array.rank; d++) {
        run_bytes *= (size_t)both.extent[d];
        is_whole = both.extent[d] == to->array.extents[d] && both.extent[d] == from->array.extents[d];
    }
    int64_t at[MAX_RANK] = {0};
    do
        memcpy(element_at(to, both.min, at), element_at(from, both.min, at), run_bytes);
    while (next_point(at + d, both.extent + d, to->array.rank - d));
}
