/* Finds the function among the program's files, starts the program, and serves its calls until it ends. */
#include "frontends/c/syntax/syntax.h"
#include "library/cosim/parts.h"
#include "sim/run/run.h"

#include <string.h>

/* ---- The function ---- */

/* The function that `sluice run` would take from one file. */
struct candidate {
    const char *path;
    const struct function *function;
    enum claim { CLAIM_NONE, CLAIM_STATIC, CLAIM_EXTERNAL, CLAIM_SCOP } claim;
};

/* A file in which no function stands out is no error here, but a fault on one of its lines is. */
static struct candidate candidate_in(struct session *session, const char *path)
{
    const struct options *options = &session->options;
    struct diag *diag = NEW(session->arena, struct diag);
    diag->arena = session->arena;
    if (!has_extension(path, ".c"))
        return (struct candidate){0};
    const struct c_file *file = c_file_read(session->arena, diag, path, options->top, options->compiler_words);
    if (!file && (diag->where.line || diag->status != STATUS_BAD_INPUT))
        *session->diag = *diag;
    if (!file)
        return (struct candidate){0};
    VEC_EACH(pragma, file->pragmas)
        if (pragma.kind == PRAGMA_SCOP)
            return (struct candidate){path, file->top, CLAIM_SCOP};
    return (struct candidate){path, file->top, file->top->is_external ? CLAIM_EXTERNAL : CLAIM_STATIC};
}

/* Makes the file with the strongest claim the session's kernel. */
static bool find_function(struct session *session, word_list sources)
{
    const char *top = session->options.top;
    struct candidate best = {0}, rival = {0};
    for (int i = 0; i < sources.count && diag_ok(session->diag); i++) {
        struct candidate candidate = candidate_in(session, sources.at[i]);
        if (candidate.claim > best.claim)
            best = candidate;
        else if (candidate.claim == best.claim)
            rival = candidate;
    }
    if (!best.function) {
        if (top)
            diag_error(session->diag, NOWHERE, "none of the .c files defines the function '%s'", top);
        else
            diag_error(session->diag, NOWHERE, "no one function of the .c files stands out as the design");
        return diag_hint(session->diag, "name it with --top NAME, and give the file that defines it");
    }
    if (rival.function && rival.claim == best.claim) {
        diag_error(session->diag, rival.function->where, "both '%s' here and '%s' in %s could become the design",
                   rival.function->name, best.function->name, best.path);
        return diag_hint(session->diag, top ? "give each function a name of its own" : "choose one with --top NAME");
    }
    session->options.kernel = best.path;
    return diag_ok(session->diag);
}

static bool open_function(struct cosim *cosim, word_list sources)
{
    struct session *session = cosim->session;
    VEC_EACH(source, sources)
        if (!file_read(session->arena, session->diag, source, NULL))
            return false;
    if ((sources.count > 1 && !find_function(session, sources)) || !frontend_choose(session))
        return false;
    if (session->frontend == &kernel_file_frontend || !has_extension(session->options.kernel, ".c")) {
        diag_error(session->diag, (struct location){session->options.kernel, 0}, "`sluice cosim` takes only plain C");
        return diag_hint(session->diag, "`sluice run KERNEL --host FILE.c` lets a program drive a kernel's design");
    }
    if (!frontend_open(session))
        return false;
    cosim->function = session->source;
    return true;
}

/* ---- The calls ---- */

static void name_call(struct cosim *cosim)
{
    struct diag *diag = cosim->session->diag;
    diag->cause = arena_format(diag->arena, "in call %lld of %s, %s", (long long)cosim->outcome->calls + 1,
                               cosim->function->name, diag->cause);
}

static void serve_calls(struct cosim *cosim)
{
    uint64_t word;
    bool is_served = true;
    while (is_served && program_receive(&cosim->program, &word, sizeof word))
        is_served = serve_call(cosim);
    session_end_work(cosim->session);
    program_finish(&cosim->program, cosim->outcome);
    if (is_served)
        return;
    if (cosim->outcome->signal)
        diag_error(cosim->session->diag, cosim->function->where, "a signal ended the program: %s",
                   strsignal(cosim->outcome->signal));
    diag_error(cosim->session->diag, cosim->function->where, "the program ended before the call did");
    name_call(cosim);
}

static bool check_target(struct session *session)
{
    if (session->options.target == TARGET_RTL || session->options.target == TARGET_REFERENCE)
        return true;
    diag_error(session->diag, NOWHERE, "`sluice cosim` cannot send calls to this target");
    return diag_hint(session->diag, "use --target rtl, or --target reference");
}

bool cosimulate(struct session *session, struct cosim_outcome *outcome)
{
    struct cosim cosim = {.session = session, .outcome = outcome};
    word_list sources = {0};
    *outcome = (struct cosim_outcome){0};
    VEC_PUSH(session->arena, sources, session->options.kernel);
    VEC_EACH(source, session->options.further_sources)
        VEC_PUSH(session->arena, sources, source);
    if (!check_target(session) || !open_function(&cosim, sources) ||
        !program_start(session, cosim.function, sources, &cosim.program))
        return false;
    outcome->has_run = true;
    outcome->name = cosim.function->name;
    serve_calls(&cosim);
    live_run_close(cosim.live);
    return diag_ok(session->diag);
}
