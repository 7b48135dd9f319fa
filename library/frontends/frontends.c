/* The table of front ends, and the calls that go through it. */
#include "library/frontends/frontends.h"

#include <string.h>
#include <strings.h>

/* The first that recognises a file gets it. The last gets every other file, and says so if it is no kernel file. */
static const struct frontend *const frontends[] = {&generator_frontend, &model_frontend, &plain_c_frontend,
                                                   &kernel_file_frontend};

bool frontend_choose(struct session *session)
{
    const char *path = session->options.kernel;
    int row = 0;
    while (row + 1 < COUNT_OF(frontends) && !(path && frontends[row]->recognises(session)))
        row++;
    session->frontend = frontends[row];
    return session->frontend->takes_any_setting || options_read_settings(session);
}

bool frontend_open(struct session *session)
{
    const struct frontend *frontend = session->frontend;
    if (session->options.top && frontend != &plain_c_frontend) {
        diag_error(session->diag, NOWHERE, "--top applies only to plain C");
        return diag_hint(session->diag, "leave it out");
    }
    return session->source || (frontend->open(session) && (!frontend->bind_names || frontend->bind_names(session)));
}

bool frontend_choose_form(struct session *session, struct source_form *form)
{
    *form = (struct source_form){0};
    return !session->frontend->choose_form || (frontend_open(session) && session->frontend->choose_form(session, form));
}

struct array frontend_output(struct session *session, struct arena *arena, const sl_func *output, int64_t frame,
                             const struct array *array)
{
    const struct frontend *frontend = session->frontend;
    return frontend->output_for_file ? frontend->output_for_file(session, arena, output, frame, array) : *array;
}

void frontend_close(struct session *session)
{
    if (session->source && session->frontend->close)
        session->frontend->close(session);
}

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

sl_pipeline *with_schedule(sl_pipeline *p, const char *schedule, struct location schedule_at)
{
    return p && (!schedule || algorithm_reschedule(p, schedule, schedule_at)) ? p : NULL;
}
