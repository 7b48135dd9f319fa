/* A session, and what it tells its listener. */
#include "library/session/session.h"

struct session *session_new(struct arena *arena, struct diag *diag)
{
    struct session *session = NEW(arena, struct session);
    *session = (struct session){.arena = arena, .diag = diag, .options = options_default(), .dump = {.arena = arena}};
    return session;
}

void session_note(struct session *session, const char *note)
{
    if (session->listener.note)
        session->listener.note(session->listener.context, note);
}

void session_end_work(struct session *session)
{
    if (session->listener.work_ended)
        session->listener.work_ended(session->listener.context);
}
