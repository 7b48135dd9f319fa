/* The files that a search for formats leaves. */
#include "autotune/precision/precision.h"

#include <math.h>
#include <string.h>

json_t *json_of_error(double figure)
{
    return isfinite(figure) ? json_real(figure) : json_null();
}

static json_t *point_json(const struct format_point *point)
{
    json_t *json = json_pack("{ss so so sb}", "formats", point->text, "psnr", json_of_error(point->psnr), "max_error",
                             json_of_error(point->max_error), "meets_bound", point->margin >= 0);
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        json_object_set_new(json, resource_wording(i).key, json_integer(point->area.of[i]));
    return json;
}

json_t *formats_record(const struct format_job *job, const struct format_tuning *tuning)
{
    json_t *points = json_array();
    json_t *record =
        json_pack("{ss si ss ss so so so}", "format", "sluice-formats", "version", FORMATS_RECORD_VERSION, "kernel",
                  job->algorithm->name, "formats", tuning->best->text, "min_psnr", json_of_error(job->min_psnr),
                  "max_error", json_of_error(job->max_error), "points", points);
    VEC_EACH(point, tuning->estimated) {
        json_array_append_new(points, point_json(point));
        if (point == tuning->best)
            json_object_set_new(record, "best", json_integer(point_at));
        if (point == tuning->own)
            json_object_set_new(record, "own", json_integer(point_at));
    }
    return record;
}

const char *formats_file_text(struct arena *arena, const char *formats)
{
    struct text text = {.arena = arena};
    text_format(&text, "version %d\n# For --formats @FILE. What is not named keeps the kernel's own types.\n",
                FORMATS_FILE_VERSION);
    for (char *rest = arena_string(arena, formats); rest && *rest;) {
        const char *item = strsep(&rest, ";");
        text_format(&text, "%s\n", item + strspn(item, " "));
    }
    return text_string(&text);
}
