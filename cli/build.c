/* sluice build, and its summary of a design. */
#include "cli/cli.h"
#include "rtl/host/host.h"
#include "rtl/testbench/testbench.h"

static void describe_port(struct session *session, const struct port *port)
{
    struct text *text = &session->text;
    if (!port->func) {
        text_format(text, "  %s: %s in memory, %s bytes\n", port->name, port->state ? "state" : "scratch buffer",
                    grouped(session, port->scratch_bytes));
        return;
    }
    struct array shape = data_shape(port->func, NULL);
    text_format(text, "  %s: %s of %s, %s; ", port->name,
                port->func->next  ? "state"
                : port->is_output ? "output"
                                  : "input",
                type_name(session->arena, shape.type), data_extents_text(session->arena, &shape));
    if (port->kind == PORT_MEMORY)
        text_format(text, "in memory, through m_axi\n");
    else if (port->kind == PORT_REGISTERS)
        text_format(text, "in registers, from 0x%x\n", port->data_offset);
    else
        text_format(text, "%sstream %s, %d pixel%s a beat in %d bits\n", port->is_packet ? "packet " : "", port->prefix,
                    port->lanes, port->lanes == 1 ? "" : "s", port->data_bits);
}

static void describe_table(struct session *session, struct design_table table)
{
    struct array shape = data_shape(table.func, NULL);
    text_format(&session->text, "  %s: loadable table of %s, %s; in registers, from 0x%x\n", table.func->name,
                type_name(session->arena, shape.type), data_extents_text(session->arena, &shape), table.offset);
}

static void describe_stages(struct session *session, const struct design *design)
{
    json_t *stages = json_array();
    text_format(&session->text, "stages\n");
    VEC_EACH(stage, design->stages) {
        text_format(&session->text, "  %s: %s; %d deep, ", stage.name, stage.loops, stage.depth);
        if (stage.initiation_interval > 1)
            text_format(&session->text, "a step every %d clocks", stage.initiation_interval);
        else
            text_format(&session->text, "a step each clock");
        text_format(&session->text, ", about %d MHz\n", stage.mhz);
        json_array_append_new(stages, json_pack("{so so si si si}", "name", json_of_text(session, stage.name), "loops",
                                                json_of_text(session, stage.loops), "depth", stage.depth,
                                                "initiation_interval", stage.initiation_interval, "mhz", stage.mhz));
    }
    json_object_set_new(session->json, "stages", stages);
}

static void describe_buffers(struct session *session, const struct design *design)
{
    json_t *buffers = json_array();
    text_format(&session->text, "on-chip memory: %s bits\n", grouped(session, design->on_chip_bits));
    VEC_EACH(buffer, design->buffers) {
        text_format(&session->text, "  %s: %s, %s bits; %s\n", buffer.name, buffer.kind, grouped(session, buffer.bits),
                    buffer.reason);
        json_array_append_new(buffers, json_pack("{so ss sI so}", "name", json_of_text(session, buffer.name), "kind",
                                                 buffer.kind, "bits", (json_int_t)buffer.bits, "reason",
                                                 json_of_text(session, buffer.reason)));
    }
    json_object_set_new(session->json, "buffers", buffers);
}

/* What only `build` writes: a self-checking testbench, and a FuseSoC core file. */
static bool add_project_files(struct session *session, const struct design *design)
{
    if (!reserve_file(session, design->name, "_tb.v") || !reserve_file(session, design->name, ".core"))
        return false;
    struct text testbench = {.arena = session->arena}, core = testbench;
    enum testbench made = testbench_print(&testbench, design, session->options.full_testbench);
    if (made == TESTBENCH_WITHOUT_VALUES && !session->options.full_testbench)
        report_note(session, "the frame is large, so the testbench has no expected values; --full-testbench adds them");
    if (made != TESTBENCH_NONE)
        add_file(session, design->name, "_tb.v", testbench);
    core_print(&core, design, made != TESTBENCH_NONE);
    return add_file(session, design->name, ".core", core);
}

bool command_build(struct session *session)
{
    if (session->options.target == TARGET_CPU)
        return cpu_build(session);
    if (session->options.target == TARGET_HALIDE)
        return generator_export(session);
    struct hardware hardware;
    if (!compile_kernel(session, &hardware) || !add_project_files(session, hardware.design))
        return false;
    const struct design *design = hardware.design;
    report_fit(session, design->options.device, estimate_area(design).total);
    text_format(&session->text, "%s for %s\nports\n", design->name, design->options.device->name);
    VEC_EACH(port, design->ports)
        describe_port(session, port);
    VEC_EACH(table, design->tables)
        describe_table(session, table);
    describe_stages(session, design);
    describe_buffers(session, design);
    if (design->registers.count)
        text_format(&session->text, "registers, through s_axil\n");
    VEC_EACH(reg, design->registers)
        text_format(&session->text, "  0x%02x %s: %s\n", reg.offset, register_name(session->arena, design, &reg),
                    reg.meaning);
    return diag_ok(session->diag);
}
