/* The engine's memory image: a table with the value of every register for every step, then tensors and weights. */
#include "network/image.h"

#include <string.h>

enum { PAGE = 4096 };

static const struct engine_view *view_for(const sl_pipeline *p, const struct engine_step *step, const sl_func *func)
{
    VEC_EACH(input, p->inputs)
        if (input == func)
            return &step->views[input_at];
    return &step->views[p->inputs.count];
}

static uint64_t register_value(const struct engine_system *system, const struct engine_step *step,
                               const struct design_register *reg)
{
    const struct design *design = system->engine.design;
    if (reg->scalar)
        return step->scalars[reg->scalar->id];
    VEC_EACH(port, design->ports) {
        const struct engine_view *view = view_for(design->algorithm, step, port->func);
        if (port->address_offset == reg->offset)
            return (uint64_t)(system->base + view->offset);
        for (int d = 0; d < ENGINE_RANK; d++)
            if (port->stride_offsets[d] == reg->offset)
                return (uint64_t)view->strides[d];
    }
    return reg->reset;
}

static bool is_in_table(const struct design_register *reg)
{
    return reg->scalar || reg->role == ROLE_ADDRESS || reg->role == ROLE_STRIDE;
}

static bool check_ports(const struct design *design)
{
    struct diag *diag = design->algorithm->diag;
    VEC_EACH(port, design->ports)
        if (port->kind != PORT_MEMORY || !port->func) {
            diag_error(diag, design->algorithm->where, "under this schedule, the engine's '%s' is %s", port->name,
                       port->func ? "not in external memory" : "a scratch buffer");
            return diag_hint(diag, "give the engine one `tile`, of 'total'; or use --form dataflow");
        }
    return true;
}

bool engine_link(struct engine_system *system)
{
    const struct design *design = system->engine.design;
    const struct engine_program *program = system->program;
    if (!check_ports(design))
        return false;
    struct image_header header = {.magic = "SLUICEEN", .version = ENGINE_IMAGE_VERSION};
    struct text *image = &system->image;
    *image = (struct text){.arena = design->arena};
    VEC_EACH(reg, design->registers)
        header.columns += is_in_table(&reg);
    VEC_EACH(layer, program->layers)
        header.steps += (uint32_t)layer.steps.count;
    system->base = PAGE * ceil_div((int64_t)(sizeof header + header.columns * (sizeof(struct image_column) +
                                                                               header.steps * sizeof(uint64_t))),
                                   PAGE);
    text_append(image, (const char *)&header, sizeof header);
    VEC_EACH(reg, design->registers) {
        struct image_column column = {(uint32_t)reg.offset, (uint16_t)reg.bits, reg.role == ROLE_ADDRESS};
        if (is_in_table(&reg))
            text_append(image, (const char *)&column, sizeof column);
    }
    VEC_EACH(layer, program->layers)
        VEC_EACH(step, layer.steps)
            VEC_EACH(reg, design->registers)
                if (is_in_table(&reg))
                    text_append(image, (const char *)&(uint64_t){register_value(system, &step, &reg)},
                                sizeof(uint64_t));
    static const char zeros[PAGE];
    text_append(image, zeros, (size_t)system->base - image->length);
    text_append(image, program->memory.data, program->memory.length);
    return true;
}
