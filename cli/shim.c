/* sluice estimate --target cpu. */
#include "cli/cli.h"

bool shim_estimate(struct session *session)
{
    diag_error(session->diag, NOWHERE, "shim is not supported yet");
    return 0;
}
