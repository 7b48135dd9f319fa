/* What a run found, as text and as JSON. */
#include "cli/cli.h"

#include <math.h>
#include <stdlib.h>

/* ---- The simulation ---- */

/* The pixels of the largest input or output. */
static int64_t frame_pixels(const struct design *design, const uint64_t *scalars)
{
    int64_t pixels = 1;
    VEC_EACH(port, design->ports)
        pixels = MAX(pixels, port->func ? port_pixels(port, scalars) : 1);
    return pixels;
}

/* A frame is measured in pixels, and one of loop nests in their innermost iterations. */
static void print_pace(struct cli *cli, const struct design *design, const uint64_t *scalars, int64_t cycles)
{
    int64_t frames = cli->options->frames, pixels = frame_pixels(design, scalars);
    int64_t iterations = block_iterations(design->algorithm, scalars, MOST_COUNTED_ITERATIONS);
    double clocks = (double)cycles / (double)frames;
    print_integer(cli, "frames", frames);
    json_object_set_new(cli->json, "clocks_per_pixel", json_real(clocks / (double)pixels));
    text_format(&cli->text, " for %s frame%s", grouped(cli, frames), frames == 1 ? "" : "s");
    if (!design->algorithm->blocks.count) {
        text_format(&cli->text, " of %s pixels: %.3f clocks per pixel", grouped(cli, pixels), clocks / (double)pixels);
        return;
    }
    if (first_open_loop(design->algorithm->blocks))
        return;
    print_integer(cli, "iterations", iterations);
    if (iterations)
        text_format(&cli->text, " of %s iterations: %.3f clocks per iteration", grouped(cli, iterations),
                    clocks / (double)iterations);
}

static void print_memory(struct cli *cli, const struct sim_result *result)
{
    static const struct {
        const char *key, *words;
    } uses[USE_COUNT] = {[USE_COMPUTING] = {"computing", "computing"},
                         [USE_WAITING_FOR_READS] = {"waiting_for_reads", "waiting for reads"},
                         [USE_WAITING_FOR_WRITES] = {"waiting_for_writes", "waiting for writes"},
                         [USE_OTHER] = {"other", "other"}};
    print_integer(cli, "bytes_read", result->bytes_read);
    print_integer(cli, "bytes_written", result->bytes_written);
    text_format(&cli->text, "  external memory: %s bytes read, %s written\n", grouped(cli, result->bytes_read),
                grouped(cli, result->bytes_written));
    if (!result->knows_clock_uses || result->cycles == 0)
        return;
    json_t *clocks = json_object();
    text_format(&cli->text, "  clocks:");
    for (int i = 0; i < USE_COUNT; i++) {
        json_object_set_new(clocks, uses[i].key, json_integer(result->clock_uses[i]));
        text_format(&cli->text, " %.1f%% %s%c", 100.0 * (double)result->clock_uses[i] / (double)result->cycles,
                    uses[i].words, i + 1 < USE_COUNT ? ',' : '\n');
    }
    json_object_set_new(cli->json, "clocks", clocks);
}

static void print_video(struct cli *cli, const struct video_result *video)
{
    const struct video_timing *timing = &cli->options->video;
    struct text *text = &cli->text;
    double rows = (double)video->latency / (double)video->line_clocks;
    json_object_set_new(cli->json, "video",
                        json_pack("{sb sI sI sI so sI sI sI}", "overflow", video->has_overflowed, "backlog",
                                  (json_int_t)video->backlog, "margin", (json_int_t)(timing->fifo - video->backlog),
                                  "spare_clocks", (json_int_t)video->spare_clocks, "latency_rows",
                                  video->latency < 0 ? json_null() : json_real(rows), "line_clocks",
                                  (json_int_t)video->line_clocks, "frame_clocks", (json_int_t)video->frame_clocks,
                                  "host_delay", (json_int_t)video->host_delay));
    text_format(text, "  %lldx%lld timing: no overflow, with a margin of %s of the FIFO's %s beats\n",
                (long long)timing->width, (long long)timing->height, grouped(cli, timing->fifo - video->backlog),
                grouped(cli, timing->fifo));
    text_format(text, "  a frame ends %s clocks %s the next begins", grouped(cli, llabs(video->spare_clocks)),
                video->spare_clocks < 0 ? "after" : "before");
    if (video->latency >= 0)
        text_format(text, "; latency %.2f rows", rows);
    text_format(text, "\n");
    if (video->drift > 0 && !video->has_overflowed)
        print_note(cli, arena_format(cli->arena,
                                     "the last frame ended %s clocks further behind the sensor than the one "
                                     "before, so more --frames may overflow",
                                     grouped(cli, video->drift)));
    if (video->host_delay)
        print_note(cli, arena_format(cli->arena,
                                     "the sensor was stopped for %s clocks in all, while the host wrote or read "
                                     "registers; a real one would need more vertical blanking",
                                     grouped(cli, video->host_delay)));
}

static void print_extras(struct cli *cli, const struct sim_result *result)
{
    const struct options *options = cli->options;
    if (options->toggles) {
        print_integer(cli, "toggles", result->toggles);
        text_format(&cli->text, "  %s toggles\n", grouped(cli, result->toggles));
    }
    if (options->breakage) {
        print_integer(cli, "frame_errors", result->frame_errors);
        text_format(&cli->text, "  frame_error rose for the broken frame, and the next frame is right\n");
    }
    if (options->video.width)
        print_video(cli, &result->video);
}

void print_simulation(struct cli *cli, const struct run_outcome *outcome)
{
    const struct design *design = outcome->hardware.design;
    const struct sim_result *result = &outcome->result;
    const struct options *options = cli->options;
    struct text *text = &cli->text;
    bool is_right = outcome->is_right;
    json_object_set_new(cli->json, "match",
                        is_right && !result->findings.outputs ? json_null() : json_boolean(is_right));
    json_object_set_new(cli->json, "hang", json_boolean(result->has_hung));
    print_integer(cli, "cycles", result->cycles);
    if (options->host)
        text_format(text, "%s: the host program succeeded\n", design->name);
    else if (options->bus_error)
        text_format(text, "%s: the run ended cleanly, with error flags 0x%x\n", design->name, result->error_flags);
    else
        text_format(text, "%s: the hardware matches the reference\n", design->name);

    text_format(text, "  %s cycles", grouped(cli, result->cycles));
    if (!options->host)
        print_pace(cli, design, outcome->bound.stimulus.scalars, result->cycles);
    text_format(text, "\n  on-chip memory: %s bits\n", grouped(cli, design->on_chip_bits));
    if (design_uses_memory(design) || first_list(design->algorithm))
        print_integer(cli, "error_flags", result->error_flags);
    if (design_uses_memory(design))
        print_memory(cli, result);
    print_extras(cli, result);
}

/* ---- Approximation ---- */

/* JSON has no infinity. */
static json_t *finite_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static double percent_taken(const struct frame_counts *counts)
{
    return 100.0 * (double)counts->approx_taken / (double)MAX(counts->approx_total, 1);
}

/* The least PSNR and the largest error of any output. */
static void worst_error(const sl_pipeline *p, const struct deviation *deviations, double *psnr, double *largest)
{
    *psnr = INFINITY;
    *largest = 0;
    VEC_EACH(output, p->outputs) {
        *psnr = fmin(*psnr, deviation_psnr(&deviations[output_at], output->types[0]));
        *largest = fmax(*largest, deviations[output_at].largest);
    }
}

static json_t *approx_json(struct cli *cli, const sl_pipeline *p, int level, const struct findings *findings)
{
    json_t *outputs = json_array();
    VEC_EACH(output, p->outputs) {
        const struct deviation *deviation = &findings->deviations[output_at];
        json_array_append_new(outputs, json_pack("{so so so}", "name", json_of_text(cli->arena, output->name), "psnr",
                                                 finite_real(deviation_psnr(deviation, output->types[0])), "max_error",
                                                 finite_real(deviation->largest)));
    }
    double psnr, largest;
    worst_error(p, findings->deviations, &psnr, &largest);
    return json_pack("{si sI sI so so so}", "level", level, "taken", (json_int_t)findings->counts.approx_taken, "total",
                     (json_int_t)findings->counts.approx_total, "psnr", finite_real(psnr), "max_error",
                     finite_real(largest), "outputs", outputs);
}

static void print_moving_level(struct cli *cli, const struct sim_result *result, json_t *approx)
{
    const struct options *options = cli->options;
    json_t *iterations = json_array();
    int low = APPROX_LEVELS, high = 0;
    double sum = 0, count = 0;
    for (int level = 0; level < APPROX_LEVELS; level++) {
        int64_t met = result->level_iterations[level];
        json_array_append_new(iterations, json_integer(met));
        low = met ? MIN(low, level) : low;
        high = met ? level : high;
        sum += (double)met * level;
        count += (double)met;
    }
    json_object_set_new(approx, "level_iterations", iterations);
    text_format(&cli->text, "levels %d to %d, %.1f on average", MIN(low, high), high, sum / fmax(count, 1));
    /* One per cent is allowed for the clocks between frames. */
    double frame = (double)result->cycles / (double)options->frames;
    if (options->approx_budget && !options->video.width && frame > 1.01 * (double)options->approx_budget)
        print_note(cli, arena_format(cli->arena, "a frame takes %s clocks, over the budget of %s",
                                     grouped(cli, (int64_t)frame), grouped(cli, options->approx_budget)));
}

static void print_approximation(struct cli *cli, const sl_pipeline *p, const struct sim_result *result)
{
    const struct options *options = cli->options;
    const struct findings *findings = &result->findings;
    struct text *text = &cli->text;
    json_t *approx = approx_json(cli, p, (int)options->approx_level, findings);
    json_object_set_new(cli->json, "approx", approx);
    text_format(text, "  approximation at ");
    if (options->approx_budget || options->approx_irq.to)
        print_moving_level(cli, result, approx);
    else
        text_format(text, "level %d", (int)options->approx_level);
    text_format(text, ": %s of %s iterations (%.1f%%)\n", grouped(cli, findings->counts.approx_taken),
                grouped(cli, findings->counts.approx_total), percent_taken(&findings->counts));
    VEC_EACH(output, p->outputs) {
        const struct deviation *deviation = &findings->deviations[output_at];
        if (deviation->largest > 0)
            text_format(text, "  %s against level 0: PSNR %.2f dB, largest error %.6g\n", output->name,
                        deviation_psnr(deviation, output->types[0]), deviation->largest);
        else if (findings->counts.approx_taken)
            text_format(text, "  %s is the same as at level 0\n", output->name);
    }
}

void print_sweep(struct cli *cli, const struct run_outcome *outcome)
{
    const sl_pipeline *p = outcome->bound.p;
    struct text *text = &cli->text;
    bool has_clocks = outcome->hardware.design;
    json_t *rows = json_array();
    text_format(text, "\n  level   taken");
    if (has_clocks)
        text_format(text, " %14s %16s", "clocks", "toggles");
    text_format(text, "  PSNR (dB)  largest error\n");
    VEC_EACH(point, outcome->sweep) {
        const struct findings *findings = &point.result.findings;
        json_t *row = approx_json(cli, p, point.level, findings);
        text_format(text, "  %5d %6.1f%%", point.level, percent_taken(&findings->counts));
        if (has_clocks) {
            json_object_set_new(row, "cycles", json_integer(point.result.cycles));
            json_object_set_new(row, "toggles", json_integer(point.result.toggles));
            text_format(text, " %14s %16s", grouped(cli, point.result.cycles), grouped(cli, point.result.toggles));
        }
        double psnr, largest;
        worst_error(p, findings->deviations, &psnr, &largest);
        text_format(text, " %10s %14.6g\n", largest > 0 ? arena_format(cli->arena, "%.2f", psnr) : "exact", largest);
        json_array_append_new(rows, row);
    }
    json_object_set_new(cli->json, "sweep", rows);
}

/* ---- Checkers ---- */

struct site_finding {
    const struct site *site;
    const struct site_counts *counts;
    int harm; /* the most bits that a cancellation of rounded operands lost, unless it gave 0 */
};

static bool has_events(const struct site_counts *counts)
{
    return counts->cancellations || counts->absorptions;
}

static const char *func_name(const struct site *site)
{
    return named_func(site->func)->name;
}

/* First the cancellations that leave rounding errors behind, by the bits that they lose; those of inputs after the
 * others. Then absorptions, and then the cancellations that only ever gave 0, as equal values do. Those of exact
 * operands come last. */
static int worst_first(const void *left, const void *right)
{
    const struct site_finding *findings[] = {left, right};
    int64_t keys[2][4];
    for (int i = 0; i < 2; i++) {
        const struct site_counts *counts = findings[i]->counts;
        keys[i][0] =
            findings[i]->harm + (findings[i]->harm && !findings[i]->site->is_as_given ? MOST_FRACTION_BITS + 1 : 0);
        keys[i][1] = findings[i]->harm ? counts->cancellations : counts->absorptions;
        keys[i][2] = findings[i]->harm                ? counts->absorptions
                     : findings[i]->site->is_harmless ? 0
                                                      : counts->cancellations;
        keys[i][3] = -findings[i]->site->id;
    }
    for (int key = 0; key < 4; key++)
        if (keys[0][key] != keys[1][key])
            return keys[0][key] > keys[1][key] ? -1 : 1;
    return 0;
}

static json_t *finding_json(struct cli *cli, struct site_finding finding)
{
    const struct site *site = finding.site;
    const struct site_counts *counts = finding.counts;
    json_t *first = has_events(counts) ? json_array() : json_null();
    for (int d = 0; has_events(counts) && d < site->func->rank; d++)
        json_array_append_new(first, json_integer(counts->first[d]));
    return json_pack("{so so si so sI sI si so sb}", "func", json_of_text(cli->arena, func_name(site)), "file",
                     json_of_text(cli->arena, site->where.file ? site->where.file : ""), "line", site->where.line,
                     "text", json_of_text(cli->arena, site->text), "cancellations", (json_int_t)counts->cancellations,
                     "absorptions", (json_int_t)counts->absorptions, "worst_bits", counts->worst_bits, "first", first,
                     "harmless", site->is_harmless && !counts->absorptions);
}

static void print_warning(struct cli *cli, struct site_finding finding)
{
    const struct site *site = finding.site;
    const struct site_counts *counts = finding.counts;
    struct text *text = &cli->text;
    text_format(text, "%s:", site->where.file ? site->where.file : cli->options->kernel);
    if (site->where.line)
        text_format(text, "%d:", site->where.line);
    text_format(text, " warning: '%s' in %s: ", site->text, func_name(site));
    if (counts->cancellations)
        text_format(text, "%s cancellation%s, losing up to %d bits", grouped(cli, counts->cancellations),
                    counts->cancellations == 1 ? "" : "s", counts->worst_bits);
    if (counts->cancellations && !finding.harm)
        text_format(text, site->is_harmless ? " of exact values, which is harmless" : " where equal values give 0");
    if (counts->cancellations && counts->absorptions)
        text_format(text, "; ");
    if (counts->absorptions)
        text_format(text, "%s absorption%s", grouped(cli, counts->absorptions), counts->absorptions == 1 ? "" : "s");
    for (int d = 0; d < site->func->rank; d++)
        text_format(text, "%s%lld%s", d ? ", " : "; first at (", (long long)counts->first[d],
                    d + 1 == site->func->rank ? ")" : "");
    text_format(text, "\n");
}

static void print_checks(struct cli *cli, const sl_pipeline *p, const struct frame_counts *counts)
{
    VEC(struct site_finding) warnings = {0};
    json_t *checks = json_array();
    VEC_EACH(site, p->sites) {
        const struct site_counts *own = &counts->sites[site->id];
        bool harms = !site->is_harmless && own->worst_remaining > cli->options->cancel_bits;
        struct site_finding finding = {site, own, harms ? own->worst_remaining : 0};
        if (!site->is_watched || site_saturates(site))
            continue;
        json_array_append_new(checks, finding_json(cli, finding));
        if (has_events(finding.counts))
            VEC_PUSH(cli->arena, warnings, finding);
    }
    if (warnings.count)
        qsort(warnings.at, (size_t)warnings.count, sizeof *warnings.at, worst_first);
    text_format(&cli->text, "  precision: %d of %zu watched sums absorb an operand or cancel more than %lld bits\n",
                warnings.count, json_array_size(checks), (long long)cli->options->cancel_bits);
    VEC_EACH(finding, warnings)
        print_warning(cli, finding);
    json_object_set_new(cli->json, "checks", checks);
}

static void print_saturations(struct cli *cli, const sl_pipeline *p, const struct frame_counts *counts)
{
    print_integer(cli, "saturations", counts->saturations);
    if (!counts->saturations)
        text_format(&cli->text, "  no fixed-point value saturated\n");
    VEC_EACH(site, p->sites) {
        int64_t count = counts->sites[site->id].saturations;
        if (count)
            text_format(&cli->text, "%s:%d: warning: '%s' saturated at %s point%s; give it more integer bits\n",
                        site->where.file ? site->where.file : cli->options->kernel, site->where.line, site->text,
                        grouped(cli, count), count == 1 ? "" : "s");
    }
}

void print_findings(struct cli *cli, const sl_pipeline *p, const struct sim_result *result)
{
    if (result->findings.deviations)
        print_approximation(cli, p, result);
    if (cli->options->check && result->findings.counts.sites)
        print_checks(cli, p, &result->findings.counts);
    if (first_saturation(p) && result->findings.counts.sites)
        print_saturations(cli, p, &result->findings.counts);
}
