/* Exact arithmetic on integers, and dense arrays of values. */
#include "dsl/algorithm/algorithm.h"

#include <string.h>

wide wide_mod(wide a, wide b)
{
    wide remainder = b ? a % b : 0;
    return remainder < 0 ? remainder + MAX(b, -b) : remainder;
}

wide wide_div(wide a, wide b)
{
    return b ? (a - wide_mod(a, b)) / b : 0;
}

wide wide_shift_right(wide a, wide count, bool to_nearest)
{
    int bits = (int)MIN(count, 127);
    return (a >> bits) + (to_nearest && bits > 0 ? a >> (bits - 1) & 1 : 0);
}

bool range_covers(struct range outer, struct range inner)
{
    return outer.lo <= inner.lo && inner.hi <= outer.hi;
}

bool range_holds(struct range range, wide value)
{
    return range.lo <= value && value <= range.hi;
}

int64_t array_count(const struct array *array)
{
    int64_t count = 1;
    for (int d = 0; d < array->rank; d++)
        count *= array->extents[d];
    return count;
}

datum array_get(const struct array *array, int64_t at)
{
    switch (type_bytes(array->type)) {
    case 1:
        return value_wrap(array->type, ((const uint8_t *)array->data)[at]);
    case 2:
        return value_wrap(array->type, ((const uint16_t *)array->data)[at]);
    case 4:
        return value_wrap(array->type, ((const uint32_t *)array->data)[at]);
    case 8:
        return value_wrap(array->type, ((const uint64_t *)array->data)[at]);
    default: {
        wide word;
        memcpy(&word, (const char *)array->data + at * sizeof word, sizeof word); /* users' data need not be aligned */
        return value_wrap(array->type, word);
    }
    }
}

void array_set(struct array *array, int64_t at, datum value)
{
    value = value_wrap(array->type, (wide)value);
    switch (type_bytes(array->type)) {
    case 1:
        ((uint8_t *)array->data)[at] = (uint8_t)value;
        break;
    case 2:
        ((uint16_t *)array->data)[at] = (uint16_t)value;
        break;
    case 4:
        ((uint32_t *)array->data)[at] = (uint32_t)value;
        break;
    case 8:
        ((uint64_t *)array->data)[at] = (uint64_t)value;
        break;
    default:
        memcpy((char *)array->data + at * sizeof value, &value, sizeof value);
    }
}

struct array points_shape(const sl_func *func, const uint64_t *scalars)
{
    struct array shape = {.type = func->types[0], .rank = func->rank};
    for (int d = 0; d < func->rank; d++)
        shape.extents[d] = extent_value(func->extents[d], scalars);
    return shape;
}

struct array data_shape(const sl_func *func, const uint64_t *scalars)
{
    if (!func->list.capacity)
        return points_shape(func, scalars);
    struct array shape = {.type = func->types[0], .rank = 1 + func->list.has_columns, .extents = {list_columns(func)}};
    *list_length(&shape) = func->list.capacity;
    return shape;
}

struct array array_shaped(struct arena *arena, struct array shape)
{
    for (int d = 0; d < shape.rank; d++)
        shape.extents[d] = MAX(shape.extents[d], 0);
    shape.data = arena_alloc(arena, (size_t)array_count(&shape) * (size_t)type_bytes(shape.type));
    return shape;
}

struct array largest_array_for(struct arena *arena, const sl_func *func)
{
    struct array shape = {.type = func->types[0], .rank = func->rank};
    for (int d = 0; d < func->rank; d++)
        shape.extents[d] = (int64_t)extent_range(func->extents[d]).hi;
    return array_shaped(arena, shape);
}

struct array array_for(struct arena *arena, const sl_func *func, const uint64_t *scalars)
{
    return array_shaped(arena, data_shape(func, scalars));
}
