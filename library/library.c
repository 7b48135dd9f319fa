/* The interface of sluice_library.h, on the layers that the command uses too. */
#include "autotune/area/area.h"
#include "autotune/clocks/clocks.h"
#include "dsl/builder/builder.h"
#include "hls/hls.h"
#include "polyhedral/polyhedral.h"
#include "rtl/host/host.h"
#include "rtl/verilog/verilog.h"
#include "sim/run/run.h"
#include "sluice_library.h"

#include <string.h>

struct sl_design {
    sl_pipeline algorithm; /* with this design's directives */
    const struct design *design;
    uint64_t *scalars;
    const char *verilog;
};

struct owner {
    struct diag diag; /* first, so that a pipeline leads to its owner */
    bool is_finished;
};

sl_pipeline *sl_pipeline_new(const char *name)
{
    struct arena *arena = arena_new();
    struct diag *diag = &NEW(arena, struct owner)->diag;
    diag->arena = arena;
    return algorithm_new(arena, diag, name);
}

void sl_pipeline_free(sl_pipeline *p)
{
    if (p)
        arena_free(p->arena);
}

const char *sl_error(const sl_pipeline *p)
{
    return diag_message(p->diag);
}

const char *sl_warnings(const sl_pipeline *p)
{
    return algorithm_warnings(p);
}

/* ---- Compiling ---- */

static int option(struct diag *diag, const char *name, int value, int otherwise, struct range allowed,
                  bool is_power_of_two)
{
    if (value && (value < allowed.lo || value > allowed.hi || (is_power_of_two && value & (value - 1)))) {
        diag_error(diag, NOWHERE, "the option %s cannot be %d", name, value);
        diag_hint(diag, "it takes %s from %d to %d", is_power_of_two ? "a power of two" : "a number", (int)allowed.lo,
                  (int)allowed.hi);
    }
    return value ? value : otherwise;
}

static double clock_option(struct diag *diag, double mhz)
{
    if (mhz != 0 && !(mhz >= 1 && mhz <= MOST_MHZ)) {
        diag_error(diag, NOWHERE, "the option clock cannot be %g", mhz);
        diag_hint(diag, "it takes a number from 1 to %d", MOST_MHZ);
    }
    return mhz;
}

static struct design_options design_options_of(sl_pipeline *p, const sl_options *given, double mhz)
{
    return (struct design_options){
        .device = device_find(p->arena, p->diag, given->device ? given->device : DEFAULT_DEVICE),
        .mhz = clock_option(p->diag, mhz),
        .max_bits = MAX(given->max_bits, 0),
        .bus_bits = option(p->diag, "bus_bits", given->bus_bits, DEFAULT_BUS_BITS, (struct range){32, 512}, true),
        .address_bits =
            option(p->diag, "addr_bits", given->addr_bits, DEFAULT_ADDRESS_BITS, (struct range){16, 64}, false),
        .max_burst =
            option(p->diag, "max_burst", given->max_burst, LONGEST_BURST, (struct range){1, LONGEST_BURST}, true),
        .cancel_bits = DEFAULT_CANCEL_BITS,
        .trusts_framing = given->trust_framing != 0};
}

/* Each design watches sites of its own. */
static bool prepare(sl_pipeline *p, const sl_options *options)
{
    p->sites.at = arena_copy(p->arena, p->sites.at, sizeof(struct site *) * (size_t)p->sites.count);
    for (int i = 0; i < p->sites.count; i++)
        p->sites.at[i] = arena_copy(p->arena, p->sites.at[i], sizeof(struct site));
    return (!options->schedule || algorithm_reschedule(p, options->schedule, (struct location){"schedule", 1})) &&
           (!options->check || algorithm_watch(p, options->check)) && algorithm_check_filled(p) && regions_check(p);
}

sl_design *sl_compile(sl_pipeline *p, const sl_options *options)
{
    return sl_compile_at(p, options, options ? options->clock : 0);
}

sl_design *sl_compile_at(sl_pipeline *p, const sl_options *options, double mhz)
{
    options = options ? options : &(const sl_options){0};
    struct owner *owner = (struct owner *)p->diag;
    if (!sl_ok(p) || (!owner->is_finished && !algorithm_finish(p)))
        return NULL;
    owner->is_finished = true;
    sl_design *made = NEW(p->arena, sl_design);
    made->algorithm = *p;
    struct design_options settled = design_options_of(p, options, mhz);
    if (!sl_ok(p) || !prepare(&made->algorithm, options))
        return NULL;
    const struct plan *plan = plan_build(&made->algorithm, plan_options_for(settled, SCHEDULER_ISL));
    made->design = plan ? design_build(plan, settled) : NULL;
    if (!made->design)
        return NULL;
    struct text verilog = {.arena = p->arena};
    design_print(&verilog, made->design);
    made->verilog = text_string(&verilog);
    made->scalars = NEW_ARRAY(p->arena, uint64_t, p->scalars.count);
    VEC_EACH(scalar, p->scalars)
        made->scalars[scalar->id] = scalar->reset;
    return made;
}

const char *sl_verilog(const sl_design *design)
{
    return design ? design->verilog : NULL;
}

static const char *printed(const sl_design *design, void (*print)(struct text *, const struct design *))
{
    struct text text = {.arena = design->algorithm.arena};
    print(&text, design->design);
    return text_string(&text);
}

const char *sl_interface(const sl_design *design)
{
    return design ? printed(design, interface_print) : NULL;
}

const char *sl_driver(const sl_design *design)
{
    return design && design->design->registers.count ? printed(design, driver_print) : NULL;
}

/* ---- Scalars ---- */

static bool is_usable(const sl_design *design)
{
    return design && diag_ok(design->algorithm.diag);
}

static const struct scalar *scalar_named(const sl_design *design, const char *name, bool is_real)
{
    const sl_pipeline *p = &design->algorithm;
    VEC_EACH(scalar, p->scalars)
        if (strcmp(scalar->name, name) == 0 && (scalar->type.kind == SL_FLOAT) == is_real)
            return scalar;
    diag_error(p->diag, p->where, "'%s' has no %s called '%s'", p->name,
               is_real ? "float parameter" : "integer parameter or size", name);
    return NULL;
}

int sl_set_integer(sl_design *design, const char *name, int64_t value)
{
    const struct scalar *scalar = is_usable(design) ? scalar_named(design, name, false) : NULL;
    if (!scalar)
        return 0;
    struct range allowed = scalar_range(scalar);
    if (value < allowed.lo || value > allowed.hi)
        return diag_error(design->algorithm.diag, scalar->where, "'%s' cannot be %lld", name, (long long)value);
    design->scalars[scalar->id] = (uint64_t)value;
    return 1;
}

int sl_set_real(sl_design *design, const char *name, double value)
{
    const struct scalar *scalar = is_usable(design) ? scalar_named(design, name, true) : NULL;
    if (scalar)
        design->scalars[scalar->id] = value_of_real(scalar->type, value);
    return scalar != NULL;
}

/* ---- Measuring ---- */

int sl_estimate(sl_design *design, sl_prediction *prediction)
{
    struct clock_estimate clocks;
    if (!is_usable(design) || !sizes_check(&design->algorithm, design->algorithm.diag, design->scalars) ||
        !estimate_clocks(design->design,
                         (struct workload){design->scalars, 1, DEFAULT_MEMORY_LATENCY, DEFAULT_OPEN_BURSTS}, &clocks))
        return 0;
    struct area area = estimate_area(design->design).total;
    *prediction =
        (sl_prediction){clocks.cycles,          area.of[RESOURCE_BITS],  area.of[RESOURCE_LUTS], area.of[RESOURCE_FFS],
                        area.of[RESOURCE_DSPS], area.of[RESOURCE_BRAMS], clocks.bottleneck.words};
    return 1;
}

/* The place of a buffer among the inputs, and after them the outputs. -1 after an error. */
static int place_of(const sl_design *design, const sl_buffer *buffer)
{
    const sl_pipeline *p = &design->algorithm;
    for (int i = 0; i < p->inputs.count + p->outputs.count; i++) {
        const sl_func *func = i < p->inputs.count ? p->inputs.at[i] : p->outputs.at[i - p->inputs.count];
        if (strcmp(func->name, buffer->name) != 0)
            continue;
        struct array shape = data_shape(func, design->scalars);
        size_t bytes = (size_t)array_count(&shape) * (size_t)type_bytes(shape.type);
        if (bytes == buffer->bytes && buffer->elements)
            return i;
        diag_error(p->diag, func->where, "'%s' takes %zu bytes, and its buffer has %zu", func->name, bytes,
                   buffer->elements ? buffer->bytes : 0);
        return -1;
    }
    diag_error(p->diag, p->where, "'%s' has no input or output called '%s'", p->name, buffer->name);
    return -1;
}

int sl_simulate(sl_design *design, int count, const sl_buffer *buffers, int64_t *cycles)
{
    if (!is_usable(design))
        return 0;
    const sl_pipeline *p = &design->algorithm;
    if (!sizes_check(p, p->diag, design->scalars))
        return 0;
    struct array *inputs = NEW_ARRAY(p->arena, struct array, p->inputs.count);
    for (int i = 0; i < p->inputs.count; i++) {
        inputs[i] = data_shape(p->inputs.at[i], design->scalars);
        data_check_extents(p->diag, p->inputs.at[i], &inputs[i]);
    }
    VEC_EACH(output, p->outputs) {
        struct array shape = data_shape(output, design->scalars);
        data_check_extents(p->diag, output, &shape);
    }
    for (int i = 0; i < count && diag_ok(p->diag); i++) {
        int place = place_of(design, &buffers[i]);
        if (place >= 0 && place < p->inputs.count)
            inputs[place].data = buffers[i].elements;
    }
    struct sim_options options = {
        .stimulus = {.scalars = design->scalars, .inputs = inputs, .seed = 1, .cancel_bits = DEFAULT_CANCEL_BITS},
        .frames = 1,
        .memory_latency = DEFAULT_MEMORY_LATENCY};
    struct sim_result result;
    if (!diag_ok(p->diag) || !simulate(design->design, design->verilog, &options, &result))
        return 0;
    for (int i = 0; i < count; i++) {
        int output = place_of(design, &buffers[i]) - p->inputs.count;
        if (output >= 0)
            memcpy(buffers[i].elements, result.findings.outputs[output].data, buffers[i].bytes);
    }
    if (cycles)
        *cycles = result.cycles;
    return 1;
}
