/* ONNX Runtime as the judge of a model's import, if the python3 on the PATH has it. */
#include "library/frontends/frontends.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

EMBED(runtime_script, "library/frontends/runtime.py");

enum { NOT_INSTALLED = 3 };

/* Of the right value's size, or of the mean size. Sums run in other orders there, and those of int64 in doubles. */
static const double tolerance = 1e-3, narrow_tolerance = 2e-2, integer_tolerance = 1e-12;
/* The least mean size, as a share of the inputs': an output may cancel to nothing but rounding errors. */
static const double least_mean = 1e-3;
/* A step that falls the other way changes all that follows, so such a model is judged as a whole: by its errors' root
 * mean square over the spread of the right values. */
static const double stepped_tolerance = 0.15, steps_allowed = 2;

struct trial {
    struct session *session;
    const struct onnx_model *model;
    const char *folder;
    double input_size; /* the largest mean size of an input of floats */
};

static const char *file_of(const struct trial *t, const char *kind, int number)
{
    return arena_format(t->session->arena, "%s/%s%d.npy", t->folder, kind, number);
}

static bool write_input(const struct trial *t, int number, struct array array)
{
    struct file_contents file;
    array.is_bool = type_equal(array.type, TYPE_BOOL);
    return data_encode(t->session->arena, t->session->diag, file_of(t, "input", number), &array, &file) &&
           files_write(t->session->diag, &file, 1);
}

/* False if there is no ruling, with a note if ONNX Runtime is there but could give none. */
static bool run_runtime(const struct trial *t, const sl_pipeline *p, const struct array *inputs)
{
    struct session *session = t->session;
    char *path = realpath(session->options.kernel, NULL);
    const char **argv = NEW_ARRAY(session->arena, const char *, 5 + t->model->inputs.count);
    memcpy(argv, (const char *[]){"python3", "-c", runtime_script, arena_string(session->arena, path ? path : "")},
           4 * sizeof *argv);
    free(path);
    int present = 0;
    VEC_EACH(port, t->model->inputs) {
        argv[4 + port_at] = port->model_name;
        struct array array = port->is_absent ? port->shape
                                             : data_in_file_order(session->arena, file_of(t, "input", port_at),
                                                                  p->inputs.at[present], &inputs[present]);
        present += !port->is_absent;
        if (!write_input(t, port_at, array))
            return false;
    }
    struct tool_result run;
    if (!tool_run(session->arena, session->diag, argv, t->folder, &run) || run.exit_status == NOT_INSTALLED)
        return false;
    if (run.exit_status != 0)
        session_note(session,
                     arena_format(session->arena, "ONNX Runtime cannot judge this run: %.*s",
                                  (int)MIN(strcspn(run.output, "\n"), 300), *run.output ? run.output : "it crashed"));
    return run.exit_status == 0;
}

static double distance(double given, double right)
{
    if (given == right || (isnan(given) && isnan(right)))
        return 0;
    return isnan(given - right) ? INFINITY : fabs(given - right);
}

static double spread_of(const struct array *array)
{
    double sum = 0, squares = 0, count = 0;
    for (int64_t at = array_count(array) - 1; at >= 0; at--) {
        double value = data_real_at(array, at);
        sum += isfinite(value) ? value : 0;
        squares += isfinite(value) ? value * value : 0;
        count += isfinite(value);
    }
    return count > 1 ? sqrt(fmax(squares - sum * sum / count, 0) / count) : fabs(sum);
}

static void compare(const struct trial *t, const struct onnx_port *port, const struct array *given,
                    const struct array *right, struct judgement *judgement)
{
    struct arena *arena = t->session->arena;
    const struct onnx_model *model = t->model;
    int64_t count = array_count(given), misses = 0, first = 0;
    if (given->rank != right->rank ||
        memcmp(given->extents, right->extents, sizeof(int64_t) * (size_t)given->rank) != 0) {
        judgement->misses += count;
        judgement->first_miss = arena_format(arena, "'%s' has the extents %s, and there %s", port->name,
                                             data_extents_text(arena, given), data_extents_text(arena, right));
        return;
    }
    double mean = fmax(data_mean_size(right), least_mean * t->input_size), squares = 0;
    double share = given->type.kind != SL_FLOAT ? integer_tolerance
                   : model->has_narrow_floats   ? narrow_tolerance
                                                : tolerance;
    for (int64_t at = count - 1; at >= 0; at--) {
        double wanted = data_real_at(right, at), error = distance(data_real_at(given, at), wanted);
        if (given->type.kind != SL_FLOAT && !data_is_same_at(given, right, at))
            error = fmax(error, 1);
        judgement->largest_difference = fmax(judgement->largest_difference, error);
        squares += error * error;
        if (error == 0 || (isfinite(error) &&
                           error <= share * fmax(fabs(wanted), mean) + port->has_steps * steps_allowed * port->step))
            continue;
        misses++;
        first = at;
    }
    if (!misses || (port->has_steps && sqrt(squares / (double)count) <= stepped_tolerance * spread_of(right)))
        return;
    if (!judgement->misses)
        judgement->first_miss = arena_format(arena, "'%s' at %s is %s, and there %s", port->name,
                                             data_coordinates_text(arena, given, first),
                                             value_text(arena, given->type, array_get(given, first)),
                                             value_text(arena, right->type, array_get(right, first)));
    judgement->misses += misses;
}

static bool rule(const struct trial *t, const sl_pipeline *p, const struct array *outputs, struct judgement *judgement)
{
    struct session *session = t->session;
    *judgement = (struct judgement){.judge = {"onnxruntime", "ONNX Runtime"}, .tolerance = "rounding"};
    int present = 0;
    VEC_EACH(port, t->model->outputs) {
        const char *path = file_of(t, "output", port_at);
        struct array right;
        bool is_picture;
        if (port->is_absent)
            continue;
        if (!data_load(session->arena, session->diag, path, &right, &is_picture))
            return false;
        struct array given = data_in_file_order(session->arena, path, p->outputs.at[present], &outputs[present]);
        compare(t, port, &given, &right, judgement);
        present++;
    }
    judgement->agreement = judgement->misses                   ? AGREEMENT_NONE
                           : judgement->largest_difference > 0 ? AGREEMENT_TOLERANCE
                                                               : AGREEMENT_EXACT;
    if (!judgement->misses)
        return true;
    diag_report(session->diag, STATUS_WRONG_HARDWARE, (struct location){session->options.kernel, 0},
                "%s values differ from ONNX Runtime's: %s", grouped_digits(session->arena, judgement->misses),
                judgement->first_miss);
    return diag_hint(session->diag,
                     "ONNX leaves NaNs, overflows and casts out of range open, and random inputs may meet "
                     "those; with real data, this is a fault in Sluice");
}

bool judge_by_runtime(struct session *session, const sl_pipeline *p, const struct stimulus *stimulus,
                      const struct array *outputs, struct judgement *judgement)
{
    struct trial t = {session, session->source,
                      tool_find(session->arena, "python3") ? cache_scratch(session->diag) : NULL, 0};
    if (!t.folder)
        return diag_ok(session->diag);
    const struct array *inputs = first_inputs(p, stimulus);
    for (int i = 0; i < p->inputs.count; i++)
        if (inputs[i].type.kind == SL_FLOAT)
            t.input_size = fmax(t.input_size, data_mean_size(&inputs[i]));
    if (run_runtime(&t, p, inputs))
        rule(&t, p, outputs, judgement);
    folder_remove(t.folder);
    return diag_ok(session->diag);
}
