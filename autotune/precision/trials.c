/* Runs the algorithm in given formats, and measures how far its outputs are from the reference. */
#include "autotune/precision/trials.h"

#include "sim/data/data.h"

#include <math.h>
#include <string.h>

/* ---- Running ---- */

/* The same frame for a rewritten algorithm, whose functions have other numbers. A reference changes an input in place
 * in f128. */
static struct frame_inputs frame_for(struct arena *arena, const sl_pipeline *own, const sl_pipeline *p,
                                     struct frame_inputs frame)
{
    struct array *inputs = arena_copy(arena, frame.inputs, sizeof *inputs * (size_t)p->inputs.count);
    VEC_EACH(input, p->inputs) {
        const struct array *given = &frame.inputs[input_at];
        if (type_equal(input->types[0], given->type))
            continue;
        inputs[input_at].type = input->types[0];
        inputs[input_at] = array_shaped(arena, inputs[input_at]);
        for (int64_t at = array_count(given) - 1; at >= 0; at--)
            array_set(&inputs[input_at], at, float_convert(input->types[0], given->type, array_get(given, at)));
    }
    const uint64_t **tables = NEW_ARRAY(arena, const uint64_t *, p->funcs.count);
    VEC_EACH(table, own->funcs)
        for (int id = 0; table->is_loadable && frame.tables && id < p->funcs.count; id++)
            if (strcmp(p->funcs.at[id]->identifier, table->identifier) == 0)
                tables[id] = frame.tables[table->id];
    frame.inputs = inputs;
    frame.tables = tables;
    return frame;
}

/* Runs every frame, with the further members of `extras`. Returns the outputs by frame, or NULL after an error. */
static struct array **run_frames(const struct format_trials *t, const sl_pipeline *p, struct frame_inputs extras,
                                 struct frame_counts *counts)
{
    const struct format_job *job = t->job;
    struct interpreter *interpreter = interpreter_new(p->arena, p, (struct counted_boxes){0});
    struct array **outputs = NEW_ARRAY(p->arena, struct array *, job->frame_count);
    for (int number = 0; number < job->frame_count; number++) {
        struct frame_inputs frame = frame_for(p->arena, job->algorithm, p, job->frames[number]);
        frame.most_trips = t->most_trips;
        frame.sizes = extras.sizes;
        frame.trips = extras.trips ? extras.trips + (ptrdiff_t)number * p->rvars.count : NULL;
        outputs[number] = NEW_ARRAY(p->arena, struct array, p->outputs.count);
        VEC_EACH(output, p->outputs)
            outputs[number][output_at] = array_for(p->arena, output, frame.scalars);
        if (!interpreter_frame(interpreter, &frame, outputs[number]))
            return NULL;
    }
    *counts = *interpreter_counts(interpreter);
    return outputs;
}

/* ---- Errors ---- */

static void measure(const struct format_trials *t, struct array *const *outputs, struct format_point *point)
{
    const struct format_job *job = t->job;
    point->psnr = INFINITY;
    point->max_error = 0;
    for (int output = 0; output < job->algorithm->outputs.count; output++) {
        struct deviation errors = {0};
        for (int frame = 0; frame < job->frame_count; frame++)
            deviation_add(&errors, &outputs[frame][output], &t->exact[frame][output]);
        /* As for a float, so that the peak is the span whatever the output's type. */
        point->psnr = fmin(point->psnr, deviation_psnr(&errors, SL_F(128)));
        point->max_error = fmax(point->max_error, errors.largest);
    }
    /* fmin passes over the NaN of a bound that is not given, or is met exactly. */
    point->margin = fmin(fmin(point->psnr - job->min_psnr, 20 * log10(job->max_error / point->max_error)), INFINITY);
}

/* ---- The reference ---- */

static bool is_given(const struct format_job *job, const char *name)
{
    VEC_EACH(format, job->given.list)
        if (strcmp(format.name, name) == 0 || strcmp(format.name, EVERY_FUNCTION) == 0)
            return true;
    return false;
}

static double largest_of(struct expr_order exprs, const double *sizes)
{
    double largest = 0;
    VEC_EACH(e, exprs)
        largest = fmax(largest, e->op == OP_CONST ? 0 : sizes[e->id]);
    return largest;
}

static bool run_reference(struct format_trials *t)
{
    enum { SPARE_TRIPS = 8 };
    const sl_pipeline *own = t->job->algorithm;
    struct format everything = {.name = EVERY_FUNCTION, .kind = FORMAT_FLOAT, .type = SL_F(128)};
    const sl_pipeline *p =
        algorithm_reformatted(t->arena, own->diag, own, &(struct formats){{&everything, 1, 1}, .is_reference = true});
    if (!p)
        return false;
    int loops = p->rvars.count * t->job->frame_count;
    struct frame_inputs extras = {.sizes = NEW_ARRAY(t->arena, double, p->expr_count),
                                  .trips = p->blocks.count ? NEW_ARRAY(t->arena, struct loop_trips, loops) : NULL};
    t->exact = run_frames(t, p, extras, &(struct frame_counts){0});
    /* A loop that too few bits keep from ending is given up on. */
    for (int i = 0; extras.trips && i < loops; i++)
        t->most_trips = (int)MAX(t->most_trips, MIN(SPARE_TRIPS * (extras.trips[i].iterations + 1), ENDLESS));
    subject_list subjects = algorithm_subjects(t->arena, p);
    for (int i = 0; i < t->knobs.count; i++)
        VEC_EACH(subject, subjects)
            if (strcmp(subject.name, t->knobs.at[i].subject.name) == 0) {
                t->knobs.at[i].held_size = largest_of(subject.held, extras.sizes);
                t->knobs.at[i].largest_size = largest_of(subject.floats, extras.sizes);
            }
    return t->exact;
}

static void run_checkers(struct format_trials *t)
{
    struct arena *arena = arena_new();
    const sl_pipeline *p =
        algorithm_reformatted(arena, &(struct diag){.arena = arena}, t->job->algorithm, &t->job->given);
    struct frame_counts counts = {0};
    for (int i = 0; p && i < p->sites.count; i++)
        p->sites.at[i]->is_watched |= !p->sites.at[i]->func->is_inner && !p->sites.at[i]->definition->has_inner;
    if (p && run_frames(t, p, (struct frame_inputs){0}, &counts)) {
        sites_find_harmless(p);
        VEC_EACH(site, p->sites) {
            const struct site_counts *found = &counts.sites[site->id];
            for (int i = 0; i < t->knobs.count; i++)
                t->knobs.at[i].is_flagged |= (found->absorptions || (found->cancellations && !site->is_as_given)) &&
                                             strcmp(named_func(site->func)->name, t->knobs.at[i].subject.name) == 0;
        }
    }
    arena_free(arena);
}

bool trials_open(struct format_trials *t)
{
    subject_list subjects = algorithm_subjects(t->arena, t->job->algorithm);
    VEC_EACH(subject, subjects) {
        bool is_constant = subject.func && subject.func->kind == FUNC_TABLE && !subject.func->is_loadable;
        bool has_twin = false; /* one name gives them both their format */
        for (int i = 0; i < t->knobs.count; i++)
            has_twin |= strcmp(t->knobs.at[i].subject.name, subject.name) == 0;
        if (!is_constant && !has_twin && !is_given(t->job, subject.name))
            VEC_PUSH(t->arena, t->knobs, {.subject = subject});
    }
    if (!t->knobs.count) {
        diag_error(t->job->algorithm->diag, (struct location){t->job->algorithm->where.file, 0},
                   "there are no formats to search: %s",
                   subjects.count ? "--formats gives them all" : "the kernel has no floats");
        return diag_hint(t->job->algorithm->diag, "leave %s out", subjects.count ? "--formats" : "the bound");
    }
    if (!run_reference(t))
        return false;
    run_checkers(t);
    return true;
}

/* ---- Points ---- */

static struct formats formats_of(struct arena *arena, const struct format_trials *t, const struct format *by_knob)
{
    struct formats formats = {.has_exact_sums = t->job->given.has_exact_sums};
    VEC_EACH(format, t->job->given.list)
        VEC_PUSH(arena, formats.list, format);
    for (int i = 0; i < t->knobs.count; i++) {
        struct format format = by_knob[i];
        format.name = t->knobs.at[i].subject.name;
        if (format.kind != FORMAT_OWN || format.has_exact_sums)
            VEC_PUSH(arena, formats.list, format);
    }
    return formats;
}

static void show_progress(const struct format_trials *t)
{
    const struct format_tuning *tuning = t->tuning;
    const char *best = !tuning->best ? ""
                                     : arena_format(t->arena, "; the best has about %s LUTs",
                                                    grouped_digits(t->arena, tuning->best->area.of[RESOURCE_LUTS]));
    if (t->job->progress)
        t->job->progress(t->job->progress_context,
                         arena_format(t->arena, "searching formats: %d runs%s", tuning->runs, best), false);
}

struct format_point *try_formats(struct format_trials *t, const struct format *by_knob)
{
    struct formats formats = formats_of(t->arena, t, by_knob);
    const char *text = formats_text(t->arena, &formats, "; ");
    void **slot = map_slot(t->arena, &t->tried, text, strlen(text) + 1);
    if (*slot)
        return *slot;
    struct format_point *point = *slot = NEW(t->arena, struct format_point);
    *point = (struct format_point){arena_copy(t->arena, by_knob, sizeof *by_knob * (size_t)t->knobs.count), text,
                                   .psnr = -INFINITY, .max_error = INFINITY, .margin = -INFINITY};
    struct arena *arena = arena_new();
    const sl_pipeline *p = algorithm_reformatted(arena, &(struct diag){.arena = arena}, t->job->algorithm, &formats);
    struct frame_counts counts;
    struct array **outputs = p ? run_frames(t, p, (struct frame_inputs){0}, &counts) : NULL;
    if (outputs && !counts.saturations)
        measure(t, outputs, point);
    arena_free(arena);
    if (!t->closest || point->margin > t->closest->margin ||
        (point->margin == t->closest->margin && point->psnr > t->closest->psnr))
        t->closest = point;
    t->tuning->runs++;
    show_progress(t);
    return point;
}

bool estimate_formats(struct format_trials *t, struct format_point *point, struct diag *diag)
{
    if (point->is_estimated && (point->has_area || !diag))
        return point->has_area;
    struct arena *arena = arena_new();
    struct formats formats = formats_of(arena, t, point->formats);
    const sl_pipeline *p = algorithm_reformatted(
        diag ? diag->arena : arena, diag ? diag : &(struct diag){.arena = arena}, t->job->algorithm, &formats);
    point->is_estimated = true;
    point->has_area = p && t->job->estimate(t->job->context, p, &point->area);
    if (point->has_area)
        VEC_PUSH(t->arena, t->tuning->estimated, point);
    arena_free(arena);
    return point->has_area;
}
