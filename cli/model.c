/* ONNX models as kernels. */
#include "cli/cli.h"

sl_pipeline *model_algorithm(struct session *session)
{
    diag_error(session->diag, NOWHERE, "model is not supported yet");
    return 0;
}

bool model_command(struct session *session, bool *is_done)
{
    *is_done = false;
    return diag_ok(session->diag);
}
