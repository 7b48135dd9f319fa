/* A generator has no extents of its own. This settles those that the user did not give, by trying them. */
#include "frontends/halide/import.h"

#include <math.h>
#include <string.h>

enum { LONGEST = 1 << 24, MOST_SHIFTS = 8 };

struct settler {
    struct halide_program *program;
    bool is_stale;  /* a given extent is not the estimated one, so the other estimates are only a last resort */
    bool *is_known; /* by port */
};

/* An algorithm that is built to be measured. `regions` is NULL if that failed. */
struct trial_algorithm {
    struct diag *diag;
    struct rebuilt built;
    struct region *regions;
};

static struct trial_algorithm probe_new(const struct halide_program *program, const struct halide_port *outputs,
                                        int count)
{
    struct arena *arena = arena_new();
    struct trial_algorithm probe = {.diag = NEW(arena, struct diag)};
    probe.diag->arena = arena;
    probe.built = rebuild(program, probe.diag, outputs, count, NULL, false);
    probe.regions = probe.built.p ? regions_estimate(arena, probe.built.p, NULL) : NULL;
    return probe;
}

static void probe_free(struct trial_algorithm probe)
{
    arena_free(probe.diag->arena);
}

static struct trial_algorithm probe_all(const struct halide_program *program)
{
    int first = first_output(program);
    return probe_new(program, program->ports.at + first, program->ports.count - first);
}

int64_t overrun(const struct region *regions, const sl_func *buffer, int dim)
{
    const struct box *box = needed_box(regions, buffer);
    if (!box)
        return 0;
    return MAX(0, MAX(-box->min[dim], box->min[dim] + box->extent[dim] - extent_value(buffer->extents[dim], NULL)));
}

/* ---- Hints ---- */

static bool constant_hint(const struct halide_program *program, int node, int64_t *number)
{
    return node >= 0 && !program->nodes.at[node].depends && node_number(program, node, number);
}

static bool estimate_of(const struct halide_program *program, const struct halide_port *port, int dim, int64_t *extent)
{
    return constant_hint(program, port->hints[dim].estimated_extent, extent) && *extent > 0;
}

static bool hint_of(const struct halide_program *program, const struct halide_port *port, int dim, int64_t *extent)
{
    return estimate_of(program, port, dim, extent) ||
           (constant_hint(program, port->hints[dim].required_extent, extent) && *extent > 0);
}

static int64_t hinted_min(const struct halide_program *program, const struct halide_port *port, int dim)
{
    int64_t min;
    return constant_hint(program, port->hints[dim].estimated_min, &min) ? min : 0;
}

/* Whether more reads in three dimensions have a constant first index than a constant last one, or an output's first
 * variable is named like a colour. */
static bool looks_interleaved(const struct halide_program *program)
{
    int votes = 0;
    VEC_EACH(node, program->nodes)
        if (node.kind == NODE_READ && node.args.count == 3)
            votes += !program->nodes.at[node.args.at[0]].depends - !program->nodes.at[node.args.at[2]].depends;
    VEC_EACH(func, program->funcs)
        if (func.kind == FUNC_DEFINED && func.rank == 3 && func.port >= 0 &&
            (func.vars[0][0] == 'c') != (func.vars[2][0] == 'c'))
            return func.vars[0][0] == 'c' && func.vars[1][0] != 'y';
    return votes > 0;
}

void halide_give_picture(struct halide_program *program, struct halide_port *input, const int64_t *extents)
{
    input->is_given = input->is_picture = true;
    int64_t channels = extents[0];
    for (int d = 0; input->rank == 3 && d <= 2 && input->colour_dim < 0; d += 2) {
        int64_t hinted;
        if (hint_of(program, input, d, &hinted) && hinted <= MOST_CHANNELS) {
            input->colour_dim = d;
            channels = hinted;
        }
    }
    if (input->rank == 3 && input->colour_dim < 0)
        input->colour_dim = looks_interleaved(program) ? 0 : 2;
    memcpy(input->box.extent + (input->colour_dim == 0), extents + 1, 2 * sizeof *extents);
    if (input->colour_dim >= 0)
        input->box.extent[input->colour_dim] = channels;
}

/* ---- Outputs ---- */

/* The dimensions of known buffers that move with one of an output. */
struct axis_link {
    int func, dim;
    double slope;
};

struct output_axis {
    VEC(struct axis_link) links;
    int64_t natural; /* the extent that spans the first such input, or 0 */
    int64_t choices, written;
};

static struct output_axis axis_of(const struct settler *s, struct trial_algorithm probe, int dim)
{
    const struct halide_program *program = s->program;
    struct slopes slopes = slopes_of(probe.built.p, probe.built.outputs[0], dim);
    struct output_axis axis = {.choices = slopes.choices, .written = slopes.written};
    for (int i = 0; i < program->first_defined; i++) {
        const sl_func *buffer = probe.built.funcs[i];
        if (!buffer || buffer->id < 0 || (buffer->kind == FUNC_INPUT && !s->is_known[i]))
            continue;
        for (int d = 0; d < buffer->rank; d++) {
            double slope = fabs(slopes.of[buffer->id][d]);
            if (slope == 0)
                continue;
            VEC_PUSH(program->arena, axis.links, (struct axis_link){i, d, slope});
            double span = ceil((double)extent_value(buffer->extents[d], NULL) / slope - 1e-3);
            axis.natural = axis.natural ? axis.natural : (int64_t)fmax(fmin(span, LONGEST), 1);
        }
    }
    return axis;
}

/* About how far the linked reads go outside their buffers, in points of the output, if this dimension has `min` and
 * `extent`. */
static int64_t excess(const struct settler *s, struct halide_port *output, const struct output_axis *axis, int dim,
                      int64_t min, int64_t extent)
{
    output->box.min[dim] = min;
    output->box.extent[dim] = extent;
    if (axis->links.count == 0)
        return 0;
    struct trial_algorithm probe = probe_new(s->program, output, 1);
    double most = probe.regions ? 0 : LONGEST;
    VEC_EACH(link, axis->links)
        if (probe.regions && probe.built.funcs[link.func])
            most =
                fmax(most, ceil((double)overrun(probe.regions, probe.built.funcs[link.func], link.dim) / link.slope));
    probe_free(probe);
    return (int64_t)fmin(most, LONGEST);
}

/* The first point from 0 on that can be computed, or -1. */
static int64_t first_point(const struct settler *s, struct halide_port *output, const struct output_axis *axis, int dim)
{
    int64_t min = 0;
    for (int64_t tries = 0, step; (step = excess(s, output, axis, dim, min, 1)) > 0; min += step)
        if (tries++ == MOST_SHIFTS || min + step >= axis->natural)
            return -1;
    while (min > 0 && excess(s, output, axis, dim, min - 1, 1) == 0)
        min--;
    return min;
}

/* The largest extent whose reads stay inside the inputs. If a boundary condition allows any extent, the output spans
 * the input. */
static int64_t largest_extent(const struct settler *s, struct halide_port *output, const struct output_axis *axis,
                              int dim, int64_t min)
{
    int64_t fits = 1;
    int64_t too_large = 2 * axis->natural + 16;
    if (excess(s, output, axis, dim, min, too_large) == 0)
        return MAX(axis->natural - min, 1);
    /* Subtracting the excess usually gives the largest extent that fits. Trying one more then confirms it. */
    int64_t guess = axis->natural - excess(s, output, axis, dim, min, axis->natural);
    for (int tries = 0; too_large - fits > 1; tries++) {
        int64_t extent =
            tries < 2 && guess + tries > fits && guess + tries < too_large ? guess + tries : (fits + too_large) / 2;
        *(excess(s, output, axis, dim, min, extent) ? &too_large : &fits) = extent;
    }
    return fits;
}

static bool lacks_extents(const struct halide_program *program, const struct halide_port *port, int dim)
{
    static const char *const examples[] = {"N", "W,H", "W,H,C"};
    diag_error(program->diag, (struct location){program->path, 0}, "nothing gives the extent of dimension %d of '%s'",
               dim, port->group);
    return diag_hint(program->diag, "%sgive --shape %s=%s, or call set_estimates in the generator",
                     port->is_output ? "" : "bind a file to it, ", port->group,
                     port->rank <= 3 ? examples[port->rank - 1] : "A,B,C,...");
}

/* The extent that the user or the generator asks for, or 0. */
static int64_t wanted_extent(const struct settler *s, const struct halide_port *output, int dim, int64_t given)
{
    const struct halide_program *program = s->program;
    int required = output->hints[dim].required_extent;
    int64_t extent;
    if (output->is_given)
        return given;
    if (!s->is_stale && estimate_of(program, output, dim, &extent))
        return extent;
    bool follows_inputs = required >= 0 && program->nodes.at[required].depends == ON_INPUT_SIDES;
    for (int i = 0; i < first_output(program); i++)
        follows_inputs &= s->is_known[i] || !s->is_stale;
    return follows_inputs && node_number(program, required, &extent) && extent > 0 ? extent : 0;
}

static bool settle_dimension(const struct settler *s, struct halide_port *output, const struct output_axis *axis,
                             int dim, int64_t given)
{
    const struct halide_program *program = s->program;
    int64_t extent = wanted_extent(s, output, dim, given);
    int64_t min = hinted_min(program, output, dim);
    if (extent == 0 && axis->links.count == 0) {
        if (!hint_of(program, output, dim, &extent))
            extent = axis->written ? axis->written : axis->choices;
        for (int i = 0; extent == 0 && i < first_output(program); i++)
            if (!s->is_known[i] && program->ports.at[i].rank > 0)
                return lacks_extents(program, &program->ports.at[i], 0);
        if (extent <= 0)
            return lacks_extents(program, output, dim);
    }
    if (extent == 0 || excess(s, output, axis, dim, min, extent) > 0) {
        /* Where nothing fits, the check of the finished algorithm will name the read. */
        int64_t first = first_point(s, output, axis, dim);
        min = MAX(first, 0);
        if (!output->is_given)
            extent = first < 0 ? axis->natural : largest_extent(s, output, axis, dim, min);
    }
    output->box.min[dim] = min;
    output->box.extent[dim] = extent;
    return true;
}

static bool copy_error(struct diag *to, const struct diag *from)
{
    struct location where = {from->where.file ? arena_string(to->arena, from->where.file) : NULL, from->where.line};
    diag_report(to, from->status, where, "%s", from->cause);
    return from->hint && diag_hint(to, "%s", from->hint);
}

static bool settle_output(const struct settler *s, struct halide_port *output)
{
    struct box given = output->box;
    for (int d = 0; d < output->rank; d++)
        output->box.extent[d] = output->is_given ? given.extent[d] : 1;
    struct trial_algorithm probe = probe_new(s->program, output, 1);
    bool ok = probe.built.p || copy_error(s->program->diag, probe.diag);
    for (int d = 0; ok && d < output->rank; d++) {
        struct output_axis axis = axis_of(s, probe, d);
        ok = settle_dimension(s, output, &axis, d, given.extent[d]);
    }
    probe_free(probe);
    return ok;
}

/* ---- Inputs ---- */

static void start_ports(struct settler *s)
{
    struct halide_program *program = s->program;
    int64_t hinted;
    VEC_EACH(port, program->ports)
        for (int d = 0; port.is_given && d < port.rank; d++)
            s->is_stale |= hint_of(program, &port, d, &hinted) && hinted != port.box.extent[d];
    for (int i = 0; i < program->ports.count; i++) {
        struct halide_port *port = &program->ports.at[i];
        bool is_hinted = !s->is_stale;
        for (int d = 0; d < port->rank; d++) {
            bool has_hint = hint_of(program, port, d, &hinted);
            is_hinted &= has_hint;
            if (!port->is_given)
                port->box.extent[d] = has_hint && !port->is_output ? hinted : 1;
            if (!port->is_output && !s->is_stale)
                port->box.min[d] = hinted_min(program, port, d);
        }
        s->is_known[i] = port->is_given || is_hinted || port->rank == 0;
    }
}

/* Gives a grey picture more channels if the generator reads them. */
static void widen_pictures(struct halide_program *program)
{
    struct trial_algorithm probe = probe_all(program);
    for (int i = 0; probe.regions && i < first_output(program); i++) {
        struct halide_port *input = &program->ports.at[i];
        const struct box *box = input->colour_dim >= 0 ? needed_box(probe.regions, probe.built.funcs[i]) : NULL;
        int64_t end = box ? box->min[input->colour_dim] + box->extent[input->colour_dim] : 0;
        if (box && end <= MOST_CHANNELS)
            input->box.extent[input->colour_dim] = MAX(input->box.extent[input->colour_dim], end);
    }
    probe_free(probe);
}

static bool uses_extent(const struct halide_program *program, int port, int dim)
{
    VEC_EACH(node, program->nodes)
        if (node.kind == NODE_EXTENT && node.index == port && node.part == dim)
            return true;
    return false;
}

/* Gives each input that has no extents yet those that the outputs span in it. */
static bool span_inputs(const struct settler *s)
{
    const struct halide_program *program = s->program;
    int first = first_output(program);
    struct trial_algorithm probe = probe_all(program);
    struct box *spans = NEW_ARRAY(program->arena, struct box, first);
    for (int k = first; probe.built.p && k < program->ports.count; k++)
        for (int dim = 0; dim < program->ports.at[k].rank; dim++) {
            struct slopes slopes = slopes_of(probe.built.p, probe.built.outputs[k - first], dim);
            for (int i = 0; i < first; i++)
                for (int d = 0; d < program->ports.at[i].rank; d++) {
                    double span =
                        fabs(slopes.of[probe.built.funcs[i]->id][d]) * (double)program->ports.at[k].box.extent[dim];
                    spans[i].extent[d] = MAX(spans[i].extent[d], (int64_t)fmin(ceil(span - 1e-3), LONGEST));
                }
        }
    probe_free(probe);
    for (int i = 0; i < first; i++)
        for (int d = 0; !s->is_known[i] && d < program->ports.at[i].rank; d++) {
            struct halide_port *input = &program->ports.at[i];
            int64_t hinted;
            if (spans[i].extent[d])
                input->box.extent[d] = spans[i].extent[d];
            else if (!hint_of(program, input, d, &hinted) && uses_extent(program, i, d))
                return lacks_extents(program, input, d);
        }
    return true;
}

/* Widens those inputs to cover every point that is read. */
static void cover_reads(const struct settler *s)
{
    const struct halide_program *program = s->program;
    struct trial_algorithm probe = probe_all(program);
    for (int i = 0; probe.regions && i < first_output(program); i++) {
        struct box *box = &program->ports.at[i].box;
        const struct box *needed = s->is_known[i] ? NULL : needed_box(probe.regions, probe.built.funcs[i]);
        for (int d = 0; needed && d < program->ports.at[i].rank; d++) {
            int64_t before = MAX(-needed->min[d], 0);
            int64_t extent = before + MAX(box->extent[d], needed->min[d] + needed->extent[d]);
            if (extent < LONGEST) {
                box->min[d] -= before;
                box->extent[d] = extent;
            }
        }
    }
    probe_free(probe);
}

bool settle_shapes(struct halide_program *program)
{
    struct settler s = {program, false, NEW_ARRAY(program->arena, bool, program->ports.count)};
    start_ports(&s);
    bool has_pictures = false;
    bool has_open_inputs = false;
    VEC_EACH(port, program->ports) {
        has_pictures |= port.colour_dim >= 0;
        has_open_inputs |= !port.is_output && !s.is_known[port_at];
    }
    if (has_pictures)
        widen_pictures(program);
    for (int i = first_output(program); i < program->ports.count; i++) {
        struct halide_port *output = &program->ports.at[i];
        if (output->element > 0 && !output->is_given)
            output->box = output[-1].box;
        else if (!settle_output(&s, output))
            return false;
    }
    if (has_open_inputs && span_inputs(&s))
        cover_reads(&s);
    return diag_ok(program->diag);
}
