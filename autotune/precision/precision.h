/* The search for number formats: the smallest design whose outputs stay close enough to those of the same algorithm in
 * f128. Errors come from the interpreter, and sizes from the estimate of area. */
#ifndef AUTOTUNE_PRECISION_PRECISION_H
#define AUTOTUNE_PRECISION_PRECISION_H

#include "autotune/area/area.h"
#include "dsl/formats/formats.h"
#include "dsl/interpreter/interpreter.h"

#include <jansson.h>

#define FORMATS_RECORD_ENDING "_formats.json"
enum { FORMATS_RECORD_VERSION = 1 };

struct format_job {
    const sl_pipeline *algorithm; /* in its own types */
    struct formats given;         /* these stay as they are */
    const struct frame_inputs *frames;
    int frame_count;
    double min_psnr, max_error; /* -INFINITY and INFINITY where they are no bound */
    /* False after an error, which goes to the algorithm's own `diag`. */
    bool (*estimate)(void *context, const sl_pipeline *p, struct area *area);
    void (*progress)(void *context, const char *line, bool is_news); /* may be NULL */
    void *context, *progress_context;
};

struct format_point {
    struct format *formats; /* by subject */
    const char *text;
    double psnr, max_error; /* of the worst output */
    double margin;          /* in decibels, to the nearer bound; negative where it is missed */
    bool is_estimated, has_area;
    struct area area;
};

struct format_tuning {
    const struct format_point *best, *own;
    VEC(struct format_point *) estimated; /* those with an area */
    int runs;
};

/* False after an error, such as a bound that nothing meets. */
bool tune_formats(struct arena *arena, const struct format_job *job, struct format_tuning *tuning);

/* ---- record.c ---- */

/* As docs/formats.md describes it. The caller frees it. */
json_t *formats_record(const struct format_job *job, const struct format_tuning *tuning);
/* JSON has no infinity, so that is null. */
json_t *json_of_error(double figure);
/* The file that holds these formats. */
const char *formats_file_text(struct arena *arena, const char *formats);

#endif
