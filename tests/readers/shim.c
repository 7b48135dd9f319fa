/* A SHIM file. */
#include "autotune/autotune.h"
#include "tests/readers/reader.h"

static bool read_bytes(struct arena *arena, struct diag *diag, char *bytes, size_t size)
{
    const struct shim_platform *platform = shim_parse(arena, diag, "fuzzed.xml", bytes, size);
    return platform && platform->cores.count > 0;
}
