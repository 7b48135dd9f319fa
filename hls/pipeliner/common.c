/* Units outside a pipeline. One that several pipelines use in turn never stalls, so they must not either. */
#include "hls/pipeliner/nodes.h"

struct common_unit *common_unit_new(struct pipeline *p, struct diag *diag, enum op op, sl_type type)
{
    struct module *m = p->outer;
    struct common_unit *unit = NEW(p->arena, struct common_unit);
    *unit = (struct common_unit){.operand_count = op_operands(op), .section = m->section, .result = net_const(m, 0)};
    for (int i = 0; i < unit->operand_count; i++)
        unit->operands[i] = net_register(m, arena_format(p->arena, "%s_operand%d", p->name, i), type_range(type));
    struct lone_operator lone = pipeline_lone_operator(p, diag, op, type, (sl_type[]){type, type}, unit->operands);
    if (!lone.result)
        return unit;
    struct net *one = net_const(m, 1);
    pipeline_emit(p, (struct pipeline_control){one, one, one});
    unit->result = net_describe(outlet_value(lone.result), "%s_result", p->name);
    unit->latency = 1 + lone.depth;
    return unit;
}

struct common_unit *remote_unit_new(struct pipeline *p, struct net *result, int latency)
{
    struct common_unit *unit = NEW(p->arena, struct common_unit);
    *unit = (struct common_unit){.operand_count = 2, .result = result, .latency = latency};
    p->has_remote_units = true;
    return unit;
}

const struct unit_use *remote_unit_use(const struct common_unit *unit)
{
    return unit->uses.count ? unit->uses.at : NULL;
}

struct net *pipeline_use(struct pipeline *p, struct common_unit *unit, struct net *const *operands)
{
    struct net prototype = {
        .op = NET_USE, .range = unit->result->range, .width = unit->result->width, .arg_count = unit->operand_count};
    prototype.args = (struct net **)operands;
    prototype.unit = unit;
    return net_new(p->graph, prototype);
}

void common_unit_close(struct common_unit *unit)
{
    struct module *m = unit->result->module;
    int section = module_resume(m, unit->section);
    for (int i = 0; i < unit->operand_count; i++) {
        struct net *reg = unit->operands[i], *operand = net_const(m, 0);
        VEC_EACH(use, unit->uses)
            operand = use_at ? net_mux(m, use.is_valid, use.operands[i], operand) : use.operands[i];
        register_drive(reg, operand, net_const(m, 1));
        /* As for a unit of one pipeline, a constant must not be folded into an operator that is already scheduled. */
        if (operand->op == NET_CONST)
            register_reset(reg, operand->range.lo == reg->range.lo ? reg->range.hi : reg->range.lo);
    }
    module_resume(m, section);
}
