/* sluice estimate --target cpu. */
#include "autotune/shim/shim.h"
#include "cli/cli.h"

#include <math.h>

enum { TALLIES_SHOWN = 6, FUNCS_SHOWN = 6 };

static const char *const case_names[SHIM_CASES] = {"best", "typical", "worst"};

static int64_t whole(double cycles)
{
    return llround(MIN(cycles, 9e18));
}

static json_t *cycles_json(struct shim_cycles cycles)
{
    json_t *object = json_object();
    for (int i = 0; i < SHIM_CASES; i++)
        json_object_set_new(object, case_names[i], json_integer(whole(cycles.in[i])));
    return object;
}

static void print_total(struct cli *cli, const sl_pipeline *p, const struct shim_prediction *prediction)
{
    const double *cycles = prediction->cycles.in;
    int64_t frames = cli->options->frames;
    json_t *seconds = json_object();
    for (int i = 0; i < SHIM_CASES; i++)
        json_object_set_new(seconds, case_names[i], json_real(cycles[i] / prediction->hz));
    json_object_set_new(cli->json, "cycles", cycles_json(prediction->cycles));
    json_object_set_new(cli->json, "seconds", seconds);
    json_object_set_new(cli->json, "mhz", json_real(prediction->hz / 1e6));
    print_integer(cli, "frames", frames);
    text_format(&cli->text, "%s: about %s cycles for %s frame%s, %.4g s at %g MHz\n  at best %s, at worst %s\n",
                p->name, grouped(cli, whole(cycles[SHIM_TYPICAL])), grouped(cli, frames), frames == 1 ? "" : "s",
                cycles[SHIM_TYPICAL] / prediction->hz, prediction->hz / 1e6, grouped(cli, whole(cycles[SHIM_BEST])),
                grouped(cli, whole(cycles[SHIM_WORST])));
}

static void print_operations(struct cli *cli, const struct shim_prediction *prediction)
{
    json_t *operations = json_object();
    double sum = 0;
    VEC_EACH(tally, prediction->tallies)
        sum += tally.cycles;
    text_format(&cli->text, "  on %s:", prediction->fastest->name);
    VEC_EACH(tally, prediction->tallies) {
        json_object_set_new(
            operations, tally.operation,
            json_pack("{sIsI}", "count", (json_int_t)whole(tally.count), "cycles", (json_int_t)whole(tally.cycles)));
        if (tally_at < TALLIES_SHOWN)
            text_format(&cli->text, "%s %.0f%% %s", tally_at ? "," : "", sum > 0 ? 100 * tally.cycles / sum : 0,
                        tally.operation);
    }
    text_format(&cli->text, "\n");
    json_object_set_new(cli->json, "one_core",
                        json_pack("{sososo}", "core", json_of_text(cli->arena, prediction->fastest->name), "cycles",
                                  cycles_json(prediction->alone), "operations", operations));
}

static double item_cycles(struct shim_stage stage)
{
    return stage.work.in[SHIM_TYPICAL] + stage.transfer.in[SHIM_TYPICAL];
}

static json_t *print_stage(struct cli *cli, struct text *text, struct shim_stage stage, double busy)
{
    json_t *funcs = json_array();
    text_format(text, "    %s at %g MHz: %3.0f%% busy, %s + %s to fetch:", stage.core->name, stage.core->hz / 1e6,
                100 * busy, grouped(cli, whole(stage.work.in[SHIM_TYPICAL])),
                grouped(cli, whole(stage.transfer.in[SHIM_TYPICAL])));
    VEC_EACH(func, stage.funcs) {
        json_array_append_new(funcs, json_of_text(cli->arena, func->name));
        if (func_at <= FUNCS_SHOWN)
            text_format(text, " %s", func_at < FUNCS_SHOWN ? func->name : "...");
    }
    text_format(text, "\n");
    return json_pack("{sosfsosososf}", "core", json_of_text(cli->arena, stage.core->name), "mhz", stage.core->hz / 1e6,
                     "funcs", funcs, "work", cycles_json(stage.work), "transfer", cycles_json(stage.transfer), "busy",
                     busy);
}

static void print_pipeline(struct cli *cli, const struct shim_platform *platform,
                           const struct shim_prediction *prediction)
{
    int count = prediction->stages.count;
    const char *item = prediction->items_are_rows ? "row" : "frame";
    struct text lines = {.arena = cli->arena};
    json_t *stages = json_array();
    double slowest = 0, balance = 0;
    VEC_EACH(stage, prediction->stages)
        slowest = MAX(slowest, item_cycles(stage));
    VEC_EACH(stage, prediction->stages) {
        double busy = slowest > 0 ? item_cycles(stage) / slowest : 1;
        json_array_append_new(stages, print_stage(cli, &lines, stage, busy));
        balance += busy / count;
    }
    json_object_set_new(cli->json, "pipeline",
                        json_pack("{sssIsfso}", "item", item, "items", (json_int_t)prediction->items, "balance",
                                  balance, "stages", stages));
    if (count > 1)
        text_format(&cli->text,
                    "  a pipeline on %d of %d cores, %.2f times as fast as one and %.0f%% balanced; cycles a %s:\n%s",
                    count, platform->cores.count,
                    prediction->alone.in[SHIM_TYPICAL] / prediction->cycles.in[SHIM_TYPICAL], 100 * balance, item,
                    lines.data);
    else
        text_format(&cli->text, "  on 1 of %d core%s%s\n", platform->cores.count, platform->cores.count == 1 ? "" : "s",
                    platform->cores.count == 1 ? ""
                    : prediction->items > 1    ? ": no pipeline of its functions is faster"
                                               : ": only whole frames can overlap, which takes --frames");
}

static void print_assumptions(struct cli *cli, const struct shim_platform *platform)
{
    json_t *list = json_array();
    VEC_EACH(assumption, platform->assumptions) {
        json_array_append_new(list, json_of_text(cli->arena, assumption));
        text_format(&cli->text, "  assumed: %s\n", assumption);
    }
    json_object_set_new(cli->json, "assumptions", list);
    json_object_set_new(cli->json, "shim_version", json_string(platform->version));
    print_integer(cli, "cores", platform->cores.count);
}

bool command_estimate_cpu(struct cli *cli)
{
    struct processor_estimate estimate;
    if (!estimate_on_processor(cli->session, &estimate))
        return false;
    print_total(cli, estimate.p, &estimate.prediction);
    print_operations(cli, &estimate.prediction);
    print_pipeline(cli, estimate.platform, &estimate.prediction);
    print_assumptions(cli, estimate.platform);
    return true;
}
