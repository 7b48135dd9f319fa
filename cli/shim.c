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

static void report_total(struct session *session, const sl_pipeline *p, const struct shim_prediction *prediction)
{
    const double *cycles = prediction->cycles.in;
    int64_t frames = session->options.frames;
    json_t *seconds = json_object();
    for (int i = 0; i < SHIM_CASES; i++)
        json_object_set_new(seconds, case_names[i], json_real(cycles[i] / prediction->hz));
    json_object_set_new(session->json, "cycles", cycles_json(prediction->cycles));
    json_object_set_new(session->json, "seconds", seconds);
    json_object_set_new(session->json, "mhz", json_real(prediction->hz / 1e6));
    report_integer(session, "frames", frames);
    text_format(&session->text, "%s: about %s cycles for %s frame%s, %.4g s at %g MHz\n  at best %s, at worst %s\n",
                p->name, grouped(session, whole(cycles[SHIM_TYPICAL])), grouped(session, frames),
                frames == 1 ? "" : "s", cycles[SHIM_TYPICAL] / prediction->hz, prediction->hz / 1e6,
                grouped(session, whole(cycles[SHIM_BEST])), grouped(session, whole(cycles[SHIM_WORST])));
}

static void report_operations(struct session *session, const struct shim_prediction *prediction)
{
    json_t *operations = json_object();
    double sum = 0;
    VEC_EACH(tally, prediction->tallies)
        sum += tally.cycles;
    text_format(&session->text, "  on %s:", prediction->fastest->name);
    VEC_EACH(tally, prediction->tallies) {
        json_object_set_new(
            operations, tally.operation,
            json_pack("{sIsI}", "count", (json_int_t)whole(tally.count), "cycles", (json_int_t)whole(tally.cycles)));
        if (tally_at < TALLIES_SHOWN)
            text_format(&session->text, "%s %.0f%% %s", tally_at ? "," : "", sum > 0 ? 100 * tally.cycles / sum : 0,
                        tally.operation);
    }
    text_format(&session->text, "\n");
    json_object_set_new(session->json, "one_core",
                        json_pack("{sososo}", "core", json_of_text(session, prediction->fastest->name), "cycles",
                                  cycles_json(prediction->alone), "operations", operations));
}

static double item_cycles(struct shim_stage stage)
{
    return stage.work.in[SHIM_TYPICAL] + stage.transfer.in[SHIM_TYPICAL];
}

static json_t *report_stage(struct session *session, struct text *text, struct shim_stage stage, double busy)
{
    json_t *funcs = json_array();
    text_format(text, "    %s at %g MHz: %3.0f%% busy, %s + %s to fetch:", stage.core->name, stage.core->hz / 1e6,
                100 * busy, grouped(session, whole(stage.work.in[SHIM_TYPICAL])),
                grouped(session, whole(stage.transfer.in[SHIM_TYPICAL])));
    VEC_EACH(func, stage.funcs) {
        json_array_append_new(funcs, json_of_text(session, func->name));
        if (func_at <= FUNCS_SHOWN)
            text_format(text, " %s", func_at < FUNCS_SHOWN ? func->name : "...");
    }
    text_format(text, "\n");
    return json_pack("{sosfsosososf}", "core", json_of_text(session, stage.core->name), "mhz", stage.core->hz / 1e6,
                     "funcs", funcs, "work", cycles_json(stage.work), "transfer", cycles_json(stage.transfer), "busy",
                     busy);
}

static void report_pipeline(struct session *session, const struct shim_platform *platform,
                            const struct shim_prediction *prediction)
{
    int count = prediction->stages.count;
    const char *item = prediction->items_are_rows ? "row" : "frame";
    struct text lines = {.arena = session->arena};
    json_t *stages = json_array();
    double slowest = 0, balance = 0;
    VEC_EACH(stage, prediction->stages)
        slowest = MAX(slowest, item_cycles(stage));
    VEC_EACH(stage, prediction->stages) {
        double busy = slowest > 0 ? item_cycles(stage) / slowest : 1;
        json_array_append_new(stages, report_stage(session, &lines, stage, busy));
        balance += busy / count;
    }
    json_object_set_new(session->json, "pipeline",
                        json_pack("{sssIsfso}", "item", item, "items", (json_int_t)prediction->items, "balance",
                                  balance, "stages", stages));
    if (count > 1)
        text_format(&session->text,
                    "  a pipeline on %d of %d cores, %.2f times as fast as one and %.0f%% balanced; cycles a %s:\n%s",
                    count, platform->cores.count,
                    prediction->alone.in[SHIM_TYPICAL] / prediction->cycles.in[SHIM_TYPICAL], 100 * balance, item,
                    lines.data);
    else
        text_format(&session->text, "  on 1 of %d core%s%s\n", platform->cores.count,
                    platform->cores.count == 1 ? "" : "s",
                    platform->cores.count == 1 ? ""
                    : prediction->items > 1    ? ": no pipeline of its functions is faster"
                                               : ": only whole frames can overlap, which takes --frames");
}

static void report_assumptions(struct session *session, const struct shim_platform *platform)
{
    json_t *list = json_array();
    VEC_EACH(assumption, platform->assumptions) {
        json_array_append_new(list, json_of_text(session, assumption));
        text_format(&session->text, "  assumed: %s\n", assumption);
    }
    json_object_set_new(session->json, "assumptions", list);
    json_object_set_new(session->json, "shim_version", json_string(platform->version));
    report_integer(session, "cores", platform->cores.count);
}

static struct shim_platform *read_platform(struct session *session)
{
    const char *path = session->options.shim;
    size_t size = 0;
    if (!path) {
        diag_error(session->diag, NOWHERE, "estimate --target cpu needs a processor");
        diag_hint(session->diag, "describe it with --shim FILE.xml, as examples/picorv32.xml does");
        return NULL;
    }
    const char *xml = file_read(session->arena, session->diag, path, &size);
    return xml ? shim_parse(session->arena, session->diag, path, xml, size) : NULL;
}

bool shim_estimate(struct session *session)
{
    struct shim_platform *platform = read_platform(session);
    const sl_pipeline *p = platform ? compile_algorithm(session) : NULL;
    struct shim_prediction prediction;
    if (!p || !check_algorithm(session, p) || !shim_predict(platform, p, NULL, session->options.frames, &prediction))
        return false;
    report_total(session, p, &prediction);
    report_operations(session, &prediction);
    report_pipeline(session, platform, &prediction);
    report_assumptions(session, platform);
    return true;
}
