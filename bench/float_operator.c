/* Prints one floating-point operator as a pipeline by itself, with registers at its edges and a valid bit beside it.
 *
 *     float_operator OPERATOR TYPE DEVICE MHZ
 *
 * The Verilog's heading gives the latency. An MHZ of 0 stands for the device's default. */
#include "hls/pipeliner/pipeliner.h"
#include "rtl/verilog/verilog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct net *operand(struct module *m, const char *name, sl_type type)
{
    struct net *held = net_register(m, arena_format(module_arena(m), "%s_held", name), type_range(type));
    register_drive(held, module_input(m, name, type.bits), net_const(m, 1));
    return held;
}

static bool print_operator(struct diag *diag, enum op op, sl_type type, const struct device *device, int mhz)
{
    struct module *m = module_new(diag->arena, "float_operator");
    struct pipeline *p = pipeline_new(m, "operator", device, mhz);
    struct net *args[] = {operand(m, "a", type), NULL};
    args[1] = op_is_infix(op) ? operand(m, "b", type) : args[0];
    sl_type result_type = op >= OP_EQ ? TYPE_BOOL : type;
    struct lone_operator lone = pipeline_lone_operator(p, diag, op, result_type, (sl_type[]){type, type}, args);
    if (!lone.result)
        return false;
    struct net *one = net_const(m, 1);
    pipeline_emit(p, (struct pipeline_control){module_input(m, "valid_in", 1), one, one});
    net_drive(module_output(m, "result", result_type.bits), outlet_value(lone.result));
    net_drive(module_output(m, "valid_out", 1), outlet_valid(lone.result));
    circuit_finish(m);
    struct text text = {.arena = diag->arena};
    verilog_print(&text, m, arena_format(diag->arena, "Latency: %d", lone.depth));
    return circuit_verify(m, diag) && fputs(text_string(&text), stdout) >= 0;
}

int main(int argc, char **argv)
{
    enum op op = OP_COUNT;
    for (enum op other = OP_NEG; argc == 5 && other < OP_SELECT; other++)
        op = strcmp(op_name(other), argv[1]) == 0 ? other : op;
    char *ending = argc == 5 ? strstr(argv[2], "ftz") : NULL;
    if (ending)
        *ending = 0;
    sl_type type;
    if (op == OP_COUNT || !type_spelt(argv[2], &type)) {
        fputs("usage: float_operator OPERATOR TYPE DEVICE MHZ\n", stderr);
        return 1;
    }
    struct diag diag = {.arena = arena_new()};
    type.flushes = ending != NULL;
    const struct device *device = device_find(diag.arena, &diag, argv[3]);
    bool is_done = device && print_operator(&diag, op, type, device, (int)strtol(argv[4], NULL, 10));
    if (!diag_ok(&diag))
        fprintf(stderr, "%s\n", diag_message(&diag));
    arena_free(diag.arena);
    return !is_done;
}
