/* sluice tune. */
#include "cli/cli.h"

bool command_tune(struct session *session)
{
    diag_error(session->diag, NOWHERE, "tune is not supported yet");
    return 0;
}
