/* A .npy file. An array that is accepted must come back the same from a file of Sluice's own. */
#include "sim/data/formats.h"
#include "tests/fuzz/readers/reader.h"

static bool read_bytes(struct arena *arena, struct diag *diag, char *bytes, size_t size)
{
    struct encoded file = {arena, diag, {"fuzzed.npy", 0}, (const uint8_t *)bytes, size};
    struct decoded read = {0}, again = {0};
    const struct array *first = &read.array, *second = &again.array;
    struct text written = {.arena = arena};
    if (!npy_decode(&file, &read))
        return false;
    npy_encode(&written, diag, first);
    file.bytes = (const uint8_t *)written.data;
    file.size = written.length;
    if (!npy_decode(&file, &again) || !type_equal(first->type, second->type) || first->rank != second->rank ||
        memcmp(first->extents, second->extents, sizeof first->extents) != 0 ||
        memcmp(first->data, second->data, data_bytes(first)) != 0)
        return diag_internal(diag, "the array changed on its way through a file");
    return true;
}
