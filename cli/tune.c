/* sluice tune. */
#include "cli/cli.h"

#include <signal.h>

struct evaluation_method evaluation_by_command(void)
{
    /* If the caller ignores SIGCHLD, the exit statuses of the evaluations would be lost. */
    signal(SIGCHLD, SIG_DFL);
    return (struct evaluation_method){.program = "/proc/self/exe"};
}

static const char *schedule_words(const struct point *point)
{
    return point->schedule[0] ? point->schedule : "(no directives)";
}

static void print_point(struct cli *cli, const struct point *point, bool is_best)
{
    const int64_t *area = point->estimate.area.of;
    text_format(&cli->text, "%c%14s%6.0f%10s%7s%13s  %s\n", is_best ? '*' : ' ', grouped(cli, point_cycles(point)),
                point->estimate.mhz, grouped(cli, area[RESOURCE_LUTS]), grouped(cli, area[RESOURCE_DSPS]),
                grouped(cli, area[RESOURCE_BITS]), schedule_words(point));
}

/* The text shows only steps that are worth a choice, and the point that was chosen. */
static void print_trade_off(struct cli *cli, const struct tuning *tuning)
{
    const double least_step = 1.25;
    const struct point *best = tuning->best, *shown = NULL;
    json_t *front = json_array();
    bool has_shown_best = false;
    if (tuning->front.count > 1)
        text_format(&cli->text, "clocks against area\n%15s%6s%10s%7s%13s\n", "cycles", "MHz", "LUTs", "DSPs",
                    "memory bits");
    VEC_EACH(point, tuning->front) {
        json_t *entry = json_pack("{ss sI so}", "schedule", point->schedule, "cycles", (json_int_t)point_cycles(point),
                                  "mhz", json_of_number(point->estimate.mhz));
        for (enum resource i = 0; i < RESOURCE_COUNT; i++)
            json_object_set_new(entry, resource_wording(i).key, json_integer(point->estimate.area.of[i]));
        json_array_append_new(front, entry);
        if (!has_shown_best && tuning->front.count > 1 && point_cycles(point) <= point_cycles(best)) {
            print_point(cli, shown = best, true);
            has_shown_best = true;
        }
        if (tuning->front.count > 1 &&
            (!shown || least_step * (double)point_cycles(point) < (double)point_cycles(shown)))
            print_point(cli, shown = point, false);
    }
    json_object_set_new(cli->json, "trade_off", front);
}

static void print_confirmation(struct cli *cli, const struct tuning *tuning)
{
    const struct point *best = tuning->best;
    const struct reduced_run *reduced = &tuning->reduced;
    const char *estimated = grouped(cli, best->estimate.cycles);
    json_object_set_new(cli->json, "confirmed",
                        json_string(best->run.is_known ? "full"
                                    : reduced->sizes   ? "reduced"
                                                       : "none"));
    if (best->run.is_known) {
        text_format(&cli->text, "  %s cycles in Verilator, with the right outputs; %s were estimated\n",
                    grouped(cli, best->run.cycles), estimated);
    } else if (reduced->sizes) {
        json_object_set_new(cli->json, "reduced",
                            json_pack("{ss sI sI}", "sizes", reduced->sizes, "cycles", (json_int_t)reduced->cycles,
                                      "estimated_cycles", (json_int_t)reduced->estimated_cycles));
        text_format(
            &cli->text,
            "  %s cycles, estimated\n  at %s: %s cycles in Verilator, with the right outputs; %s were estimated\n",
            estimated, reduced->sizes, grouped(cli, reduced->cycles), grouped(cli, reduced->estimated_cycles));
    } else {
        json_object_set_new(cli->json, "match", json_null());
        text_format(&cli->text, "  %s cycles, estimated and not simulated\n", estimated);
    }
}

static void print_hardware(struct cli *cli, const struct tuning *tuning)
{
    const struct point *best = tuning->best;
    const int64_t *area = best->estimate.area.of;
    print_integer(cli, "cycles", point_cycles(best));
    print_integer(cli, "estimated_cycles", best->estimate.cycles);
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        print_integer(cli, resource_wording(i).key, area[i]);
    json_object_set_new(cli->json, "device", json_string(cli->options->device));
    json_object_set_new(cli->json, "mhz", json_of_number(best->estimate.mhz));
    print_confirmation(cli, tuning);
    text_format(&cli->text, "  %.4g ms at about %g MHz\n", 1e-3 * (double)point_cycles(best) / best->estimate.mhz,
                best->estimate.mhz);
    text_format(&cli->text, "  bottleneck: %s\n  on-chip memory: %s bits\n", best->estimate.bottleneck,
                grouped(cli, area[RESOURCE_BITS]));
    text_format(&cli->text, "  about %s LUTs, %s flip-flops, %s DSP blocks and %s block RAMs on %s\n",
                grouped(cli, area[RESOURCE_LUTS]), grouped(cli, area[RESOURCE_FFS]), grouped(cli, area[RESOURCE_DSPS]),
                grouped(cli, area[RESOURCE_BRAMS]), cli->options->device);
    print_trade_off(cli, tuning);
    text_format(&cli->text, "%d estimate%s and %d simulation%s", tuning->estimates, tuning->estimates == 1 ? "" : "s",
                tuning->simulations, tuning->simulations == 1 ? "" : "s");
}

static void print_cpu(struct cli *cli, const struct tuning *tuning)
{
    const struct point *best = tuning->best;
    json_object_set_new(cli->json, "seconds", json_real(best->run.seconds));
    json_object_set_new(cli->json, "cycles", json_null());
    print_integer(cli, "on_chip_bits", 0);
    text_format(&cli->text,
                "  %.4g ms, with the right outputs: the median of %d timings, from %.4g to %.4g\n%d timings",
                1000 * best->run.seconds, best->timings.count, 1000 * best->timings.at[0],
                1000 * best->timings.at[best->timings.count - 1], tuning->simulations);
}

void print_search(struct cli *cli, const struct tuning_job *job, const struct tuning *tuning)
{
    json_object_set_new(cli->json, "schedule", json_of_text(cli->arena, tuning->best->schedule));
    json_object_set_new(cli->json, "match", json_true());
    print_integer(cli, "estimates", tuning->estimates);
    print_integer(cli, "simulations", tuning->simulations);
    print_integer(cli, "cached", tuning->cached);
    text_format(&cli->text, "%s: %s\n", job->algorithm->name, schedule_words(tuning->best));
    (job->is_for_cpu ? print_cpu : print_hardware)(cli, tuning);
    text_format(&cli->text, tuning->cached ? ", %d of them from an earlier search\n" : "\n", tuning->cached);
}

bool command_tune(struct cli *cli)
{
    struct tuning_outcome outcome;
    if (options_bound_error(cli->options))
        return command_tune_formats(cli);
    if (!tune_kernel(cli->session, evaluation_by_command(), &outcome))
        return false;
    print_search(cli, &outcome.job, &outcome.tuning);
    json_decref(outcome.record);
    return true;
}
