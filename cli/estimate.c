/* sluice estimate. */
#include "cli/cli.h"

bool command_estimate(struct session *session)
{
    diag_error(session->diag, NOWHERE, "estimate is not supported yet");
    return 0;
}
