/* A schedule file, for a kernel with each kind of name. */
#include "dsl/builder/builder.h"
#include "tests/fuzz/readers/reader.h"

static bool read_bytes(struct arena *arena, struct diag *diag, char *bytes, size_t size)
{
    (void)size;
    sl_pipeline *p = algorithm_new(arena, diag, "fuzzed");
    sl_const(p, N, 8);
    sl_input(p, in, u8, N, N);
    sl_rdom(p, k, 0, N);
    sl_def(p, unused(x) = x);
    sl_def(p, u[1](x, y) = sum(in(x, k) * in(k, y)));
    sl_def(p, out(x, y) = u[1](y, x));
    sl_output(p, out, N, N);
    return algorithm_finish(p) && algorithm_reschedule(p, bytes, (struct location){"fuzzed.schedule", 1}) &&
           algorithm_check_filled(p);
}
