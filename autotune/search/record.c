/* What a tuning leaves behind: the schedule file, and the record of the search. */
#include "autotune/search/search.h"
#include "rtl/verilog/verilog.h"

#include <string.h>

enum { SCHEDULE_FILE_VERSION = 1 };

static struct heading tuning_heading(const struct tuning_job *job, const struct tuning *tuning)
{
    struct heading heading = heading_of(job->algorithm->arena, job->algorithm, job->scalars);
    heading.schedule = tuning->best->schedule;
    heading.device = job->is_for_cpu ? NULL : job->design.options.device->name;
    heading.mhz = job->design.options.mhz;
    return heading;
}

void tuning_print_schedule(struct text *text, const struct tuning_job *job, const struct tuning *tuning)
{
    text_format(text, "version %d\n# %s\n", SCHEDULE_FILE_VERSION,
                heading_text(text->arena, job->algorithm->name, tuning_heading(job, tuning), "\n# "));
    schedule_print_lines(text, tuning->best->schedule);
}

void schedule_print_lines(struct text *text, const char *schedule)
{
    for (const char *at = schedule; *at; at += strspn(at, "; ")) {
        int length = (int)strcspn(at, ";");
        text_format(text, "%.*s;\n", length, at);
        at += length;
    }
}

/* Causes come from JSON, and names from the notation, so all are UTF-8. */
static json_t *optional_string(const char *text)
{
    json_t *string = text ? json_string(text) : NULL;
    return string ? string : json_null();
}

static json_t *area_record(struct area area)
{
    json_t *object = json_object();
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        json_object_set_new(object, resource_wording(i).key, json_integer(area.of[i]));
    return object;
}

static json_t *space_record(const struct space *space)
{
    static const char *const kinds[] = {[HOLE_TILE] = "tile", [HOLE_LANES] = "lanes", [HOLE_COPIES] = "copies"};
    json_t *holes = json_array();
    VEC_EACH(hole, space->holes)
        json_array_append_new(holes, json_pack("{so ss si}", "name", optional_string(hole.name), "kind",
                                               kinds[hole.kind], "largest", hole.largest));
    return json_pack("{so so}", "schedule", optional_string(space->text), "holes", holes);
}

static const char *standing_of(const struct point *point)
{
    if (point->run.status != STATUS_OK)
        return "failed";
    return point->fits                                                                        ? "fits"
           : point->estimate.area.of[RESOURCE_LUTS] || point->estimate.area.of[RESOURCE_BITS] ? "too_large"
                                                                                              : "refused";
}

static json_t *point_record(const struct tuning_job *job, const struct point *point)
{
    const struct verdict *estimate = &point->estimate, *run = &point->run;
    json_t *values = json_array();
    for (int i = 0; i < point->space->holes.count; i++)
        json_array_append_new(values, json_integer(point->values[i]));
    json_t *record = json_pack("{si so so ss ss so}", "space", point->space->id, "values", values, "schedule",
                               optional_string(point->schedule), "step", point->step, "verdict", standing_of(point),
                               "cause", optional_string(run->cause ? run->cause : estimate->cause));
    if (job->is_for_cpu) {
        json_t *timings = json_array();
        VEC_EACH(seconds, point->timings)
            json_array_append_new(timings, json_real(seconds));
        json_object_set_new(record, "seconds", json_real(run->seconds));
        json_object_set_new(record, "timings", timings);
        return record;
    }
    bool is_built = estimate->status == STATUS_OK, has_run = run->is_known && run->status == STATUS_OK;
    json_object_set_new(record, "estimated_cycles", is_built ? json_integer(estimate->cycles) : json_null());
    json_object_set_new(record, "cycles", has_run ? json_integer(run->cycles) : json_null());
    json_object_set_new(record, "mhz", is_built ? json_real(estimate->mhz) : json_null());
    json_object_set_new(record, "bottleneck", optional_string(estimate->bottleneck));
    json_object_set_new(record, "area", is_built ? area_record(estimate->area) : json_null());
    json_object_set_new(record, "size", is_built ? json_integer(area_size(estimate->area)) : json_null());
    return record;
}

static json_t *point_numbers(point_list points)
{
    json_t *numbers = json_array();
    VEC_EACH(point, points)
        json_array_append_new(numbers, json_integer(point->id));
    return numbers;
}

json_t *tuning_record(const struct tuning_job *job, const struct tuning *tuning)
{
    static const char *const strategies[] = {[STRATEGY_PATT] = "patt",
                                             [STRATEGY_EXHAUSTIVE] = "exhaustive",
                                             [STRATEGY_ANNEAL] = "anneal",
                                             [STRATEGY_SIMPLEX] = "simplex"};
    json_t *spaces = json_array(), *points = json_array();
    VEC_EACH(space, tuning->spaces)
        json_array_append_new(spaces, space_record(space));
    VEC_EACH(point, tuning->points)
        json_array_append_new(points, point_record(job, point));
    return json_pack("{si so so ss so ss so si si si so so so so}", "version", TUNING_RECORD_VERSION, "generated",
                     heading_json(job->algorithm->arena, tuning_heading(job, tuning)), "kernel",
                     optional_string(job->algorithm->name), "target", job->is_for_cpu ? "cpu" : "rtl", "device",
                     optional_string(job->is_for_cpu ? NULL : job->design.options.device->name), "strategy",
                     strategies[job->strategy], "caps", job->is_for_cpu ? json_null() : area_record(tuning->caps),
                     "estimates", tuning->estimates, "simulations", tuning->simulations, "best", tuning->best->id,
                     "path", point_numbers(tuning->path), "front", point_numbers(tuning->front), "spaces", spaces,
                     "points", points);
}

const char *tuning_record_best(const json_t *record)
{
    size_t best = (size_t)json_integer_value(json_object_get(record, "best"));
    return json_string_value(json_object_get(json_array_get(json_object_get(record, "points"), best), "schedule"));
}
