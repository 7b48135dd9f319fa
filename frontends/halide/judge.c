/* Halide as the judge: runs the generator on the same inputs, and compares. judge.hpp reads the request. */
#include "dsl/interpreter/interpreter.h"
#include "frontends/halide/import.h"
#include "sim/data/data.h"

#include <math.h>
#include <string.h>

struct halide_trial {
    const struct halide_generator *generator;
    const struct halide_program *program;
    const uint64_t *scalars;
    const struct array *inputs, *outputs;
    const char *folder;
    struct array *theirs;
    bool **is_open; /* by output and element: the value depends on something that Halide leaves open */
};

static const char *port_path(const struct halide_trial *trial, int port)
{
    return arena_format(trial->generator->arena, "%s/%d", trial->folder, port);
}

/* Among the algorithm's outputs, those that are changed in place come first. */
static int place_of(const struct halide_trial *trial, const struct halide_port *output)
{
    int place = 0;
    VEC_EACH(port, trial->program->ports)
        place += port.is_output && port.func->order < output->func->order;
    return place;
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

static bool write_request(const struct halide_trial *trial, const sl_pipeline *p)
{
    const uint64_t *scalars = trial->scalars;
    const struct array *inputs = trial->inputs;
    const struct halide_generator *generator = trial->generator;
    struct text request = {.arena = generator->arena};
    VEC_EACH(scalar, trial->program->scalars) {
        VEC_EACH(param, p->scalars)
            scalar.value = strcmp(param->name, scalar.name) == 0 ? scalars[param->id] : scalar.value;
        text_format(&request, "%llu\n", (unsigned long long)scalar.value);
    }
    VEC_EACH(port, trial->program->ports) {
        request_buffer(&request, &port);
        if (port.is_output && !port.is_in_place)
            continue;
        if (!file_write(generator->diag, port_path(trial, port_at), inputs->data, data_bytes(inputs)))
            return false;
        inputs++;
    }
    VEC_EACH(is_stored, trial->program->is_stored)
        text_format(&request, "%d\n", is_stored);
    return write_text_in(generator->diag, trial->folder, "request", text_string(&request));
}

static void compare(const struct halide_trial *trial, const struct halide_port *port, int output,
                    struct halide_ruling *ruling)
{
    struct arena *arena = trial->generator->arena;
    const struct array *ours = &trial->outputs[output], *theirs = &trial->theirs[output];
    int64_t first;
    if (data_compare(ours, theirs, &first) == 0)
        return;
    ruling->is_exact = false;
    double mean = data_mean_size(theirs);
    for (int64_t at = first, count = array_count(ours); at < count; at++) {
        double a = data_real_at(ours, at);
        double b = data_real_at(theirs, at);
        if (data_is_same_at(ours, theirs, at))
            continue;
        ruling->largest = fmax(ruling->largest, fabs(a - b));
        if ((port->is_inexact && data_is_tolerable(ours->type, a, b, mean)) ||
            (trial->is_open && trial->is_open[output][at]) || ruling->misses++)
            continue;
        ruling->first_miss = arena_format(
            arena, "'%s' at %s is %s, but Halide gives %s", port->name, data_coordinates_text(arena, ours, at),
            value_text(arena, ours->type, array_get(ours, at)), value_text(arena, ours->type, array_get(theirs, at)));
    }
}

static struct halide_ruling rule(const struct halide_trial *trial)
{
    struct halide_ruling ruling = {.is_exact = true};
    VEC_EACH(port, trial->program->ports)
        if (port.is_output)
            compare(trial, &port, place_of(trial, &port), &ruling);
    return ruling;
}

static bool ask_halide(const struct halide_trial *trial)
{
    const struct halide_generator *generator = trial->generator;
    if (!halide_ask(generator, generator->diag, "judge", trial->folder, NULL))
        return false;
    VEC_EACH(port, trial->program->ports) {
        if (!port.is_output)
            continue;
        struct array *theirs = &trial->theirs[place_of(trial, &port)];
        size_t size = 0;
        *theirs = trial->outputs[place_of(trial, &port)];
        theirs->data = file_read(generator->arena, generator->diag, port_path(trial, port_at), &size);
        if (!theirs->data || size != data_bytes(theirs))
            return diag_report(generator->diag, STATUS_FAILURE, NOWHERE, "Halide could not write all of '%s'",
                               port.name);
    }
    return true;
}

/* Marks the values that a variant changes by more than the tolerance. One that cannot run marks none. */
static void mark_open_values(const struct halide_trial *trial, int variant)
{
    struct arena *arena = arena_new();
    struct diag quiet = {.arena = arena};
    const sl_pipeline *p = halide_variant(trial->program, &quiet, variant);
    int count = p ? p->outputs.count : 0;
    struct array *others = NEW_ARRAY(arena, struct array, count);
    for (int i = 0; i < count; i++)
        others[i] = array_for(arena, p->outputs.at[i], NULL);
    if (p && !interpret(p, trial->scalars, trial->inputs, others))
        count = 0;
    for (int i = 0; i < count; i++) {
        const struct array *ours = &trial->outputs[i];
        double mean = data_mean_size(ours);
        for (int64_t at = 0, end = array_count(ours); at < end; at++)
            trial->is_open[i][at] |=
                !data_is_same_at(ours, &others[i], at) &&
                (ours->type.kind != SL_FLOAT ||
                 !data_is_tolerable(ours->type, data_real_at(&others[i], at), data_real_at(ours, at), mean));
    }
    arena_free(arena);
}

/* The ruling on the values that Halide's language decides. */
static struct halide_ruling rule_on_the_rest(struct halide_trial *trial, int count, struct halide_ruling ruling)
{
    trial->is_open = NEW_ARRAY(trial->generator->arena, bool *, count);
    for (int i = 0; i < count; i++)
        trial->is_open[i] = NEW_ARRAY(trial->generator->arena, bool, array_count(&trial->outputs[i]));
    for (int variant = HALIDE_VARIANTS; variant > 0 && ruling.misses; variant--) {
        mark_open_values(trial, variant);
        ruling = rule(trial);
    }
    return ruling;
}

bool halide_judge(const struct halide_generator *generator, const struct halide_program *program, const sl_pipeline *p,
                  const uint64_t *scalars, const struct array *inputs, const struct array *outputs,
                  struct halide_ruling *all, struct halide_ruling *defined)
{
    struct halide_trial trial = {generator,
                                 program,
                                 scalars,
                                 inputs,
                                 outputs,
                                 cache_scratch(generator->diag),
                                 .theirs = NEW_ARRAY(generator->arena, struct array, p->outputs.count)};
    if (!trial.folder)
        return false;
    bool has_answer = write_request(&trial, p) && ask_halide(&trial);
    folder_remove(trial.folder);
    if (has_answer) {
        *all = rule(&trial);
        *defined = rule_on_the_rest(&trial, p->outputs.count, *all);
    }
    return has_answer;
}
