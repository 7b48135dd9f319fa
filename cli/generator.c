/* Halide generators as kernels. */
#include "cli/cli.h"

sl_pipeline *generator_algorithm(struct session *session)
{
    diag_error(session->diag, NOWHERE, "generator is not supported yet");
    return 0;
}

bool generator_export(struct session *session)
{
    diag_error(session->diag, NOWHERE, "generator is not supported yet");
    return 0;
}

bool generator_judge(struct session *session, const sl_pipeline *p, const uint64_t *scalars, const struct array *inputs,
                     const struct array *outputs)
{
    (void)p, (void)scalars, (void)inputs, (void)outputs;
    return diag_error(session->diag, NOWHERE, "generator is not supported yet");
}
