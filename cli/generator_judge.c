/* Halide as the judge: runs the generator on the same inputs, and compares. dsl/halide/judge.hpp reads the request. */
#include "cli/generator.h"

#include <math.h>
#include <string.h>

/* Of an output that depends on a maths function, relative to the larger of a value and the mean size of all. */
static const double TOLERANCE = 1e-4;

struct trial {
    struct session *session;
    const struct halide_program *program;
    const struct array *outputs;
    const char *folder;
};

/* How the outputs differ from Halide's. */
struct ruling {
    bool is_exact;
    double largest;
    int64_t misses; /* beyond the tolerance, in the first output that has any */
    const char *first_miss;
};

static const char *port_path(const struct trial *trial, int port)
{
    return arena_format(trial->session->arena, "%s/%d", trial->folder, port);
}

/* Halide gets the data as it lies here, with the strides that give it the generator's order. */
static void request_buffer(struct text *request, const struct halide_port *port)
{
    for (int d = 0; d < port->rank; d++) {
        int64_t stride = 1;
        for (int i = 0; i < (port->func->has_file_dims ? port->func->file_dims[d] : d); i++)
            stride *= extent_value(port->func->extents[i], NULL);
        text_format(request, "%lld %lld %lld\n", (long long)port->box.min[d], (long long)port->box.extent[d],
                    (long long)stride);
    }
}

static bool write_request(const struct trial *trial, const sl_pipeline *p, const uint64_t *scalars,
                          const struct array *inputs)
{
    struct session *session = trial->session;
    struct text request = {.arena = session->arena};
    VEC_EACH(scalar, trial->program->scalars) {
        VEC_EACH(param, p->scalars)
            scalar.value = strcmp(param->name, scalar.name) == 0 ? scalars[param->id] : scalar.value;
        text_format(&request, "%llu\n", (unsigned long long)scalar.value);
    }
    VEC_EACH(port, trial->program->ports) {
        request_buffer(&request, &port);
        if (!port.is_output &&
            !file_write(session->diag, port_path(trial, port_at), inputs[port_at].data, data_bytes(&inputs[port_at])))
            return false;
    }
    VEC_EACH(is_stored, trial->program->is_stored)
        text_format(&request, "%d\n", is_stored);
    return write_text_in(session->diag, trial->folder, "request", text_string(&request));
}

static double real_at(const struct array *array, int64_t at)
{
    uint64_t value = array_get(array, at);
    return array->type.kind == SL_FLOAT ? value_real(array->type, value) : (double)value_number(array->type, value);
}

static double mean_size(const struct array *array)
{
    double mean = 0;
    for (int64_t at = 0, count = array_count(array); at < count; at++)
        mean += isfinite(real_at(array, at)) ? fabs(real_at(array, at)) / (double)count : 0;
    return mean;
}

static void compare(struct arena *arena, const struct halide_port *port, const struct array *ours,
                    const struct array *theirs, bool is_tolerant, struct ruling *ruling)
{
    int64_t first;
    if (data_compare(ours, theirs, &first) == 0)
        return;
    ruling->is_exact = false;
    double mean = mean_size(theirs);
    double step = ours->type.kind != SL_FLOAT && ours->type.bits > 1;
    for (int64_t at = first, count = array_count(ours); at < count; at++) {
        double a = real_at(ours, at);
        double b = real_at(theirs, at);
        if (array_get(ours, at) == array_get(theirs, at) || (isnan(a) && isnan(b)))
            continue;
        ruling->largest = fmax(ruling->largest, fabs(a - b));
        if ((is_tolerant && isfinite(b) && fabs(a - b) <= fmax(TOLERANCE * fmax(fabs(b), mean), step)) ||
            ruling->misses++)
            continue;
        ruling->first_miss = arena_format(arena, "'%s' at %s is %s, but Halide gives %s", port->name,
                                          data_coordinates_text(arena, ours, at),
                                          data_value_text(arena, ours->type, array_get(ours, at)),
                                          data_value_text(arena, ours->type, array_get(theirs, at)));
    }
}

/* `question` is the importer's: "judge" for Halide as it is, or "settle" for Halide with Sluice's own answers where
 * its language leaves them open. Then there is no tolerance. */
static bool hear(const struct trial *trial, const char *question, struct ruling *ruling)
{
    struct session *session = trial->session;
    *ruling = (struct ruling){.is_exact = true};
    if (!generator_ask(session, session->diag, question, trial->folder, NULL))
        return false;
    const struct array *ours = trial->outputs;
    VEC_EACH(port, trial->program->ports) {
        if (!port.is_output)
            continue;
        struct array theirs = *ours;
        size_t size = 0;
        theirs.data = file_read(session->arena, session->diag, port_path(trial, port_at), &size);
        if (!theirs.data || size != data_bytes(ours))
            return diag_report(session->diag, STATUS_FAILURE, NOWHERE, "Halide could not write all of '%s'", port.name);
        compare(session->arena, &port, ours++, &theirs, port.is_inexact && strcmp(question, "judge") == 0, ruling);
    }
    return true;
}

static void report_ruling(struct session *session, struct ruling ruling, bool is_settled)
{
    bool agrees = ruling.misses == 0 || is_settled;
    const char *agreement = ruling.is_exact      ? "exact"
                            : ruling.misses == 0 ? "tolerance"
                            : is_settled         ? "settled"
                                                 : "none";
    json_object_set_new(session->json, "halide",
                        json_pack("{sb ss so}", "match", agrees, "agreement", agreement, "largest_difference",
                                  isfinite(ruling.largest) ? json_real(ruling.largest) : json_null()));
    if (ruling.is_exact)
        text_format(&session->text, "  Halide gives the same bits\n");
    else if (ruling.misses == 0)
        text_format(&session->text,
                    "  Halide agrees within the tolerance of the maths functions; the largest difference is %.3g\n",
                    ruling.largest);
    else if (is_settled)
        text_format(&session->text,
                    "  Halide gives the same bits once it has Sluice's maths functions, conversions of floats out of "
                    "range and long shifts;\n"
                    "  with its own, %s values differ: %s\n",
                    grouped(session, ruling.misses), ruling.first_miss);
    if (agrees)
        return;
    json_object_set_new(session->json, "match", json_false());
    diag_report(session->diag, STATUS_WRONG_HARDWARE, (struct location){session->options.kernel, 0},
                "%s values differ from Halide's: %s", grouped(session, ruling.misses), ruling.first_miss);
    diag_hint(session->diag,
              "Halide leaves the overflow of int32 and int64 undefined, where Sluice wraps; random inputs "
              "cover their whole type, so bind real data");
}

bool generator_judge(struct session *session, const sl_pipeline *p, const uint64_t *scalars, const struct array *inputs,
                     const struct array *outputs)
{
    struct trial trial = {session, session->generator->program, outputs, cache_scratch(session->diag)};
    struct ruling ruling;
    struct ruling settled = {0};
    if (trial.folder && write_request(&trial, p, scalars, inputs) && hear(&trial, "judge", &ruling) &&
        (ruling.misses == 0 || hear(&trial, "settle", &settled)))
        report_ruling(session, ruling, settled.is_exact);
    if (trial.folder)
        folder_remove(trial.folder);
    return diag_ok(session->diag);
}
