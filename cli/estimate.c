/* sluice estimate. */
#include "cli/cli.h"

#include <string.h>

static void report_spending(struct session *session, const struct clock_estimate *e)
{
    json_t *clocks = json_object();
    text_format(&session->text, "where the clocks go\n");
    for (enum spending i = 0; i < SPENT_COUNT; i++) {
        double share = 100.0 * (double)e->spent[i] / (double)MAX(e->cycles, 1);
        json_object_set_new(clocks, spending_wording(i).key, json_integer(e->spent[i]));
        if (share >= 0.05)
            text_format(&session->text, "  %5.1f%% %s\n", share, spending_wording(i).words);
    }
    json_object_set_new(session->json, "clocks", clocks);
}

static void report_stages(struct session *session, const struct clock_estimate *e)
{
    json_t *stages = json_array();
    VEC_EACH(stage, e->stages)
        json_array_append_new(stages, json_pack("{so so sf}", "phase", json_of_text(session, stage.phase->name), "name",
                                                json_of_text(session, stage.stage->name), "busy", stage.busy));
    json_object_set_new(session->json, "stages", stages);
}

static void report_work(struct session *session, const struct design *design, const struct clock_estimate *e)
{
    report_integer(session, "bytes_read", e->bytes_read);
    report_integer(session, "bytes_written", e->bytes_written);
    report_integer(session, "stream_bytes", e->stream_bytes);
    report_integer(session, "operations", e->operations);
    report_integer(session, "peak_operations", e->peak_operations);
    text_format(&session->text, "work\n  %s operations: %.3g a clock, of at most %s\n", grouped(session, e->operations),
                (double)e->operations / (double)MAX(e->cycles, 1), grouped(session, e->peak_operations));
    if (design_uses_memory(design))
        text_format(&session->text, "  external memory: %s bytes read, %s written\n", grouped(session, e->bytes_read),
                    grouped(session, e->bytes_written));
}

static void set_area(json_t *object, struct area area)
{
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        json_object_set_new(object, resource_wording(i).key, json_integer(area.of[i]));
}

static void print_area(struct session *session, struct area area, const char *name)
{
    enum { LONGEST_NAME = 60 };
    for (enum resource i = 0; i < RESOURCE_CELLS; i++)
        text_format(&session->text, "%12s", grouped(session, area.of[i]));
    size_t length = strlen(name);
    text_format(&session->text, "  %.*s%s\n", LONGEST_NAME, name, length > LONGEST_NAME ? "..." : "");
}

/* A model's layers have a file and no lines. */
static const char *part_label(struct session *session, const struct area_part *part)
{
    if (!part->where.line)
        return part->name;
    return arena_format(session->arena, "%s:%d: %s", basename(part->where.file), part->where.line, part->name);
}

static void report_parts(struct session *session, const struct area_estimate *area)
{
    json_t *parts = json_array();
    struct area others = {0};
    text_format(&session->text, "area\n%12s%12s%12s%12s%12s\n", "memory bits", "LUTs", "flip-flops", "DSPs",
                "block RAMs");
    VEC_EACH(part, area->parts) {
        json_t *entry = json_pack(
            "{so so so}", "file", part.where.file ? json_of_text(session, part.where.file) : json_null(), "line",
            part.where.line ? json_integer(part.where.line) : json_null(), "name", json_of_text(session, part.name));
        set_area(entry, part.area);
        json_array_append_new(parts, entry);
        for (enum resource i = 0; i < RESOURCE_COUNT && !part.where.file; i++)
            others.of[i] += part.area.of[i];
        if (part.where.file)
            print_area(session, part.area, part_label(session, &part));
    }
    print_area(session, others, "control and ports");
    print_area(session, area->total, "in all");
    set_area(session->json, area->total);
    json_object_set_new(session->json, "parts", parts);
}

static void report_clock(struct session *session, const struct design *design)
{
    double mhz = design->options.mhz;
    VEC_EACH(stage, design->stages)
        mhz = MIN(mhz, stage.mhz);
    json_object_set_new(session->json, "mhz", json_of_number(mhz));
}

void report_fit(struct session *session, const struct device *device, struct area area)
{
    struct area capacity = device_capacity(device);
    enum resource fullest = fullest_resource(area, capacity);
    bool fits = area.of[fullest] <= capacity.of[fullest];
    json_object_set_new(session->json, "device", json_string(device->name));
    json_object_set_new(session->json, "fits", json_boolean(fits));
    if (!fits)
        report_note(session,
                    arena_format(session->arena, "the design does not fit: it needs about %s %s, and %s has %s",
                                 grouped(session, area.of[fullest]), resource_wording(fullest).words, device->name,
                                 grouped(session, capacity.of[fullest])));
}

struct workload workload_of(const struct options *options, const uint64_t *scalars, int64_t frames)
{
    return (struct workload){scalars, frames, (int)options->memory_latency, (int)options->open_bursts};
}

bool report_estimate(struct session *session, const struct design *design, const uint64_t *scalars)
{
    const struct options *options = &session->options;
    struct clock_estimate clocks;
    if (!estimate_clocks(design, workload_of(options, scalars, options->frames), &clocks))
        return false;
    report_integer(session, "cycles", clocks.cycles);
    report_integer(session, "frames", options->frames);
    json_object_set_new(session->json, "bottleneck", json_string(clocks.bottleneck.key));
    json_object_set_new(session->json, "bottleneck_text", json_of_text(session, clocks.bottleneck.words));
    text_format(&session->text, "%s on %s, estimated\n  %s cycles for %s frame%s\n  bottleneck: %s\n", design->name,
                design->options.device->name, grouped(session, clocks.cycles), grouped(session, options->frames),
                options->frames == 1 ? "" : "s", clocks.bottleneck.words);
    report_spending(session, &clocks);
    report_stages(session, &clocks);
    report_work(session, design, &clocks);
    struct area_estimate area = estimate_area(design);
    report_parts(session, &area);
    report_clock(session, design);
    report_fit(session, design->options.device, area.total);
    return true;
}

bool command_estimate(struct session *session)
{
    if (session->options.target == TARGET_CPU)
        return shim_estimate(session);
    if (session->options.target != TARGET_RTL || session->options.shim) {
        diag_error(session->diag, NOWHERE, "%s",
                   session->options.shim ? "--shim describes a processor, and the target is not cpu"
                                         : "this target has no clocks to estimate");
        return diag_hint(session->diag, "estimate the hardware with no --target, or use --target cpu --shim FILE.xml");
    }
    struct bound_kernel bound;
    if (!bind_kernel(session, &bound) || !check_algorithm(session, bound.p))
        return false;
    const struct design *design = compile_design(session, bound.p);
    return design && report_estimate(session, design, bound.stimulus.scalars);
}
