/* sluice tune --min-psnr and --max-error. */
#include "cli/cli.h"

static void print_point(struct cli *cli, const char *label, const struct format_point *point)
{
    const int64_t *area = point->area.of;
    text_format(&cli->text, "  %-12s%9.1f%15.3g", label, point->psnr, point->max_error);
    if (point->has_area)
        text_format(&cli->text, "%10s%7s%13s", grouped(cli, area[RESOURCE_LUTS]), grouped(cli, area[RESOURCE_DSPS]),
                    grouped(cli, area[RESOURCE_BITS]));
    text_format(&cli->text, "\n");
}

void print_formats(struct cli *cli, const struct formats_outcome *outcome)
{
    const struct format_tuning *tuning = &outcome->tuning;
    const struct format_point *best = tuning->best;
    json_object_set_new(cli->json, "formats", json_of_text(cli->arena, best->text));
    json_object_set_new(cli->json, "psnr", json_of_error(best->psnr));
    json_object_set_new(cli->json, "max_error", json_of_error(best->max_error));
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        print_integer(cli, resource_wording(i).key, best->area.of[i]);
    text_format(&cli->text, "%s: %s\n", json_string_value(json_object_get(outcome->record, "kernel")),
                best->text[0] ? best->text : "the kernel's own types are the best");
    text_format(&cli->text, "  %-12s%9s%15s%10s%7s%13s\n", "", "PSNR, dB", "largest error", "LUTs", "DSPs",
                "memory bits");
    print_point(cli, "own types", tuning->own);
    print_point(cli, "these", best);
    text_format(&cli->text, "  %d runs of the interpreter, and %d estimates of area\n", tuning->runs,
                tuning->estimated.count);
}

bool command_tune_formats(struct cli *cli)
{
    struct formats_outcome outcome;
    if (!search_formats(cli->session, &outcome))
        return false;
    print_formats(cli, &outcome);
    json_decref(outcome.record);
    if (cli->options->confirmation == CONFIRM_NONE) {
        json_object_set_new(cli->json, "match", json_null());
        return true;
    }
    struct run_outcome run;
    bool is_right = run_kernel(cli->session, &run);
    print_run(cli, &run);
    return is_right;
}
