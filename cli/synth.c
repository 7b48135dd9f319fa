/* sluice synth. */
#include "sim/synth/synth.h"
#include "cli/cli.h"

#include <fnmatch.h>
#include <string.h>

static void report_area(struct session *session, const char *top, const struct synth_result *result)
{
    struct text *text = &session->text;
    json_object_set_new(session->json, "device", json_string(session->options.device));
    report_integer(session, "luts", result->luts);
    report_integer(session, "ffs", result->ffs);
    report_integer(session, "dsps", result->dsps);
    report_integer(session, "brams", result->brams);
    json_object_set_new(session->json, "cells", result->is_placed ? json_integer(result->cells) : json_null());
    json_object_set_new(session->json, "mhz", result->mhz > 0 ? json_real(result->mhz) : json_null());
    text_format(text, "%s on %s\n  %s LUTs, %s flip-flops, %s DSP blocks, %s block RAMs\n", top,
                session->options.device, grouped(session, result->luts), grouped(session, result->ffs),
                grouped(session, result->dsps), grouped(session, result->brams));
    if (!result->is_placed)
        text_format(text, "  no clock figure: the open tools cannot place this device\n");
    else if (result->mhz > 0)
        text_format(text, "  %s logic cells, %.1f MHz\n", grouped(session, result->cells), result->mhz);
    else
        text_format(text, "  %s logic cells, and no path between registers\n", grouped(session, result->cells));
    if (result->is_placed && !result->has_pins)
        report_note(session, "the ports need more pins than the package has, so the design was placed without them");
}

static void report_missed_clock(struct session *session, double wanted, const struct synth_result *result)
{
    bool is_judged = wanted > 0 && result->mhz > 0;
    json_object_set_new(session->json, "meets_clock", is_judged ? json_boolean(result->mhz >= wanted) : json_null());
    if (is_judged && result->mhz < wanted)
        report_note(session, arena_format(session->arena,
                                          "the routed clock of %.2f MHz misses --clock %g; run the design slower, or "
                                          "try another --seed or a higher --clock, which pipelines it more deeply",
                                          result->mhz, wanted));
}

bool command_synth(struct session *session)
{
    const struct options *options = &session->options;
    const char *top, *verilog;
    double mhz = options->mhz;
    bool is_verilog = fnmatch("*.v", options->kernel, 0) == 0;
    if (is_verilog) {
        const char *name = basename(options->kernel);
        top = arena_format(session->arena, "%.*s", (int)strlen(name) - 2, name);
        verilog = file_read(session->arena, session->diag, options->kernel, NULL);
    } else {
        struct hardware hardware;
        if (!compile_kernel(session, &hardware))
            return false;
        top = hardware.design->name;
        verilog = hardware.verilog;
        mhz = hardware.design->options.mhz;
    }
    struct synth_job job = {.verilog = verilog,
                            .top = top,
                            .source = is_verilog ? options->kernel : NULL,
                            .device = options->device,
                            .seed = (uint64_t)options->seed,
                            .place_seconds = (int)options->place_seconds,
                            .observer = report_observer(session)};
    struct synth_result result;
    if (!verilog || !synthesize(session->diag, &job, &result))
        return false;
    report_clear_progress(session);
    report_area(session, top, &result);
    report_missed_clock(session, mhz, &result);
    return true;
}
