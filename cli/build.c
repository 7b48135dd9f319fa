/* sluice build, and its summary of a design. */
#include "cli/cli.h"
#include "rtl/host/host.h"
#include "targets/cpu/cpu.h"

static void describe_port(struct cli *cli, const struct port *port)
{
    struct text *text = &cli->text;
    if (!port->func) {
        text_format(text, "  %s: %s in memory, %s bytes\n", port->name, port->state ? "state" : "scratch buffer",
                    grouped(cli, port->scratch_bytes));
        return;
    }
    struct array shape = data_shape(port->func, NULL);
    text_format(text, "  %s: %s of %s, %s; ", port->name,
                port->func->next     ? "state"
                : port_is_list(port) ? "list"
                : port->is_output    ? "output"
                : port_output(port)  ? "input and output"
                                     : "input",
                type_name(cli->arena, shape.type), data_extents_text(cli->arena, &shape));
    if (port->kind == PORT_MEMORY)
        text_format(text, "%s memory, through m_axi\n", port->cache_bytes ? "gathered from" : "in");
    else if (port->kind == PORT_REGISTERS)
        text_format(text, "in registers, from 0x%x\n", port->data_offset);
    else
        text_format(
            text, "%sstream %s, %d %s a beat in %d bits\n", port->is_packet ? "packet " : "", port->prefix, port->lanes,
            (const char *[2][2]){{"pixel", "pixels"}, {"entry", "entries"}}[port_is_list(port)][port->lanes > 1],
            port->data_bits);
}

static void describe_table(struct cli *cli, struct design_table table)
{
    struct array shape = data_shape(table.func, NULL);
    text_format(&cli->text, "  %s: loadable table of %s, %s; in registers, from 0x%x\n", table.func->name,
                type_name(cli->arena, shape.type), data_extents_text(cli->arena, &shape), table.offset);
}

static void describe_stages(struct cli *cli, const struct design *design)
{
    json_t *stages = json_array();
    text_format(&cli->text, "stages\n");
    VEC_EACH(stage, design->stages) {
        text_format(&cli->text, "  %s: %s; %d deep, ", stage.name, stage.loops, stage.depth);
        if (stage.initiation_interval > 1)
            text_format(&cli->text, "a step every %d clocks", stage.initiation_interval);
        else
            text_format(&cli->text, "a step each clock");
        text_format(&cli->text, ", about %d MHz\n", stage.mhz);
        json_array_append_new(stages, json_pack("{so so si si si}", "name", json_of_text(cli->arena, stage.name),
                                                "loops", json_of_text(cli->arena, stage.loops), "depth", stage.depth,
                                                "initiation_interval", stage.initiation_interval, "mhz", stage.mhz));
    }
    json_object_set_new(cli->json, "stages", stages);
}

static void describe_buffers(struct cli *cli, const struct design *design)
{
    json_t *buffers = json_array();
    text_format(&cli->text, "on-chip memory: %s bits\n", grouped(cli, design->on_chip_bits));
    VEC_EACH(buffer, design->buffers) {
        text_format(&cli->text, "  %s: %s, %s bits; %s\n", buffer.name, buffer.kind, grouped(cli, buffer.bits),
                    buffer.reason);
        json_array_append_new(buffers, json_pack("{so ss sI so}", "name", json_of_text(cli->arena, buffer.name), "kind",
                                                 buffer.kind, "bits", (json_int_t)buffer.bits, "reason",
                                                 json_of_text(cli->arena, buffer.reason)));
    }
    json_object_set_new(cli->json, "buffers", buffers);
}

void print_clang_options(struct cli *cli, const sl_pipeline *p)
{
    json_t *options = json_array();
    for (const char *const *option = cpu_options(p); *option; option++)
        json_array_append_new(options, json_string(*option));
    json_object_set_new(cli->json, "clang_options", options);
}

static bool command_build_cpu(struct cli *cli)
{
    const sl_pipeline *p = build_c(cli->session);
    if (!p)
        return false;
    print_clang_options(cli, p);
    text_format(&cli->text, "%s as the C function %s_run; its file starts with the options for clang\n", p->name,
                p->name);
    return true;
}

static bool command_build_halide(struct cli *cli)
{
    const sl_pipeline *p = build_generator(cli->session);
    if (!p)
        return false;
    const char *path = output_file_path(cli->session, p->name, ".cpp");
    json_object_set_new(cli->json, "generator", json_of_text(cli->arena, path));
    text_format(&cli->text, "%s: a Halide generator, in %s\n", p->name, path);
    return true;
}

bool command_build(struct cli *cli)
{
    if (cli->options->target == TARGET_CPU)
        return command_build_cpu(cli);
    if (cli->options->target == TARGET_HALIDE)
        return command_build_halide(cli);
    struct hardware hardware;
    if (!build_hardware(cli->session, &hardware))
        return false;
    const struct design *design = hardware.design;
    print_fit(cli, design->options.device, estimate_area(design).total);
    text_format(&cli->text, "%s for %s\nports\n", design->name, design->options.device->name);
    VEC_EACH(port, design->ports)
        describe_port(cli, port);
    VEC_EACH(table, design->tables)
        describe_table(cli, table);
    describe_stages(cli, design);
    describe_buffers(cli, design);
    print_shortfalls(cli, design);
    if (design->registers.count)
        text_format(&cli->text, "registers, through s_axil\n");
    VEC_EACH(reg, design->registers)
        text_format(&cli->text, "  0x%02x %s: %s\n", reg.offset, register_name(cli->arena, design, &reg), reg.meaning);
    return diag_ok(cli->diag);
}
