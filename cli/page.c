/* sluice report. */
#include "cli/cli.h"

bool command_report(struct session *session)
{
    diag_error(session->diag, NOWHERE, "page is not supported yet");
    return 0;
}
