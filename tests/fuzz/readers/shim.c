/* A SHIM file. It lies in no real folder, so that the files which it names are never there. */
#include "autotune/shim/shim.h"
#include "tests/fuzz/readers/reader.h"

static bool read_bytes(struct arena *arena, struct diag *diag, char *bytes, size_t size)
{
    const struct shim_platform *platform = shim_parse(arena, diag, "no such folder/fuzzed.xml", bytes, size);
    return platform && platform->cores.count > 0;
}
