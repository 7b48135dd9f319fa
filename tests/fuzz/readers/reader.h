/* libFuzzer's entry point, around a reader that takes bytes. A refusal is fine, if it blames the input and says why. */
#ifndef TESTS_FUZZ_READERS_READER_H
#define TESTS_FUZZ_READERS_READER_H

#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `bytes` has a NUL after its end. Returns whether they were accepted. */
static bool read_bytes(struct arena *arena, struct diag *diag, char *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena *arena = arena_new();
    struct diag diag = {.arena = arena};
    bool is_accepted = read_bytes(arena, &diag, memcpy(arena_alloc(arena, size + 1), data, size), size);
    if (diag.status != (is_accepted ? STATUS_OK : STATUS_BAD_INPUT) || (!is_accepted && !*diag.cause)) {
        fprintf(stderr, "%s\n", diag_ok(&diag) ? "refused without an error" : diag_message(&diag));
        abort();
    }
    arena_free(arena);
    return 0;
}

#endif
