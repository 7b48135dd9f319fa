/* sluice synth. */
#include "cli/cli.h"

static void print_area(struct cli *cli, const char *top, const struct synth_result *result)
{
    struct text *text = &cli->text;
    json_object_set_new(cli->json, "device", json_string(cli->options->device));
    print_integer(cli, "luts", result->luts);
    print_integer(cli, "ffs", result->ffs);
    print_integer(cli, "dsps", result->dsps);
    print_integer(cli, "brams", result->brams);
    json_object_set_new(cli->json, "cells", result->is_placed ? json_integer(result->cells) : json_null());
    json_object_set_new(cli->json, "mhz", result->mhz > 0 ? json_real(result->mhz) : json_null());
    text_format(text, "%s on %s\n  %s LUTs, %s flip-flops, %s DSP blocks, %s block RAMs\n", top, cli->options->device,
                grouped(cli, result->luts), grouped(cli, result->ffs), grouped(cli, result->dsps),
                grouped(cli, result->brams));
    if (!result->is_placed)
        text_format(text, "  no clock figure: the open tools cannot place this device\n");
    else if (result->mhz > 0)
        text_format(text, "  %s logic cells, %.1f MHz\n", grouped(cli, result->cells), result->mhz);
    else
        text_format(text, "  %s logic cells, and no path between registers\n", grouped(cli, result->cells));
    if (result->is_placed && !result->has_pins)
        print_note(cli, "the ports need more pins than the package has, so the design was placed without them");
}

static void print_missed_clock(struct cli *cli, double wanted, const struct synth_result *result)
{
    bool is_judged = wanted > 0 && result->mhz > 0;
    json_object_set_new(cli->json, "meets_clock", is_judged ? json_boolean(result->mhz >= wanted) : json_null());
    if (is_judged && result->mhz < wanted)
        print_note(cli, arena_format(cli->arena,
                                     "the routed clock of %.2f MHz misses --clock %g; run the design slower, or "
                                     "try another --seed or a higher --clock, which pipelines it more deeply",
                                     result->mhz, wanted));
}

void print_synthesis(struct cli *cli, const struct synthesis *synthesis)
{
    print_area(cli, synthesis->top, &synthesis->result);
    print_missed_clock(cli, synthesis->wanted_mhz, &synthesis->result);
}

bool command_synth(struct cli *cli)
{
    struct synthesis synthesis;
    if (!synthesize_kernel(cli->session, &synthesis))
        return false;
    print_synthesis(cli, &synthesis);
    return true;
}
