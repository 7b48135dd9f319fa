/* sluice cosim. The program shares standard error, so Sluice keeps its own words until the program has ended. */
#include "library/cosim/cosim.h"
#include "cli/cli.h"

#include <string.h>
#include <unistd.h>

/* A design that is built again brings the same notes again. */
static void keep_note(void *context, const char *note)
{
    struct cli *cli = context;
    VEC_EACH(kept, cli->kept_notes)
        if (strcmp(kept, note) == 0)
            return;
    VEC_PUSH(cli->arena, cli->kept_notes, note);
}

/* Only a terminal shows progress, since there it is wiped out again. */
static void quieten(struct listener *listener)
{
    listener->note = keep_note;
    if (isatty(STDERR_FILENO))
        return;
    listener->compiling = NULL;
    listener->observer = (struct observer){0};
}

static void print_calls(struct cli *cli, const struct cosim_outcome *outcome)
{
    const char *maker = cli->options->target == TARGET_RTL ? "the hardware" : "the reference interpreter";
    struct text *text = &cli->text;
    if (!outcome->calls) {
        text_format(text, "%s: the program never called it, so nothing was checked\n", outcome->name);
        return;
    }
    text_format(text, "%s: %s matches the C in %s call%s\n", outcome->name, maker, grouped(cli, outcome->calls),
                outcome->calls == 1 ? "" : "s");
    if (outcome->largest_difference > 0)
        text_format(text, "  within the tolerance of the maths functions; the largest difference is %.3g\n",
                    outcome->largest_difference);
    if (cli->options->target != TARGET_RTL)
        return;
    text_format(text, "  %s cycles in all", grouped(cli, outcome->cycles));
    if (outcome->iterations)
        text_format(text, ", for %s iterations: %.3f clocks per iteration", grouped(cli, outcome->iterations),
                    (double)outcome->cycles / (double)outcome->iterations);
    text_format(text, "\n");
    if (outcome->designs > 1)
        text_format(text, "  %d designs were built as the sizes grew; --set NAME=N gives a size its maximum at once\n",
                    outcome->designs);
}

static void print_figures(struct cli *cli, const struct cosim_outcome *outcome)
{
    bool is_wrong = cli->diag->status == STATUS_WRONG_HARDWARE;
    json_object_set_new(cli->json, "kernel", json_of_text(cli->arena, outcome->name));
    json_object_set_new(cli->json, "match", outcome->calls || is_wrong ? json_boolean(!is_wrong) : json_null());
    json_object_set_new(cli->json, "largest_difference", json_real(outcome->largest_difference));
    print_integer(cli, "calls", outcome->calls);
    print_integer(cli, "iterations", outcome->iterations);
    if (diag_ok(cli->diag))
        print_integer(cli, "exit_status", cli->exit_status);
    if (cli->options->target != TARGET_RTL)
        return;
    print_integer(cli, "cycles", outcome->cycles);
    print_integer(cli, "designs", outcome->designs);
}

bool command_cosim(struct cli *cli)
{
    enum { KILLED = 128 }; /* plus the signal, as a shell has it */
    struct cosim_outcome outcome;
    quieten(&cli->session->listener);
    bool is_right = cosimulate(cli->session, &outcome);
    cli->exit_status = outcome.signal ? KILLED + outcome.signal : outcome.exit_status;
    if (outcome.signal && is_right)
        keep_note(cli, arena_format(cli->arena, "a signal ended the program: %s", strsignal(outcome.signal)));
    VEC_EACH(note, cli->kept_notes)
        print_note(cli, note);
    if (outcome.has_run) {
        print_figures(cli, &outcome);
        print_calls(cli, &outcome);
    }
    return is_right;
}
