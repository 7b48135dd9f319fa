/* Prints the registers that delay one value as one declaration and one shift.
 *
 * The delays of a single bit are a vector that is indexed by level, as in `valid_s[7:2] <= valid_s[6:1]`. Those of a
 * wider value keep a name each, so that a waveform shows numbers, and shift as `{x_s4, x_s5} <= {x_s3, x_s4}`. */
#include "rtl/verilog/printer.h"

#include <string.h>

enum { NAMES_PER_LINE = 6 };

static struct signal *signal_of(const struct verilog_printer *p, const struct net *net)
{
    return &p->signals[net->id];
}

static struct net *last_of(net_list nets)
{
    return nets.at[nets.count - 1];
}

static int kept_bits(const struct net *net)
{
    return net->kept.high - net->kept.low;
}

bool only_shifts(const struct net *reg)
{
    const struct net *before = reg->args[0];
    return reg->chain && before->op == NET_REGISTER && before->chain == reg->chain && before->level == reg->level - 1 &&
           reg->args[1]->range.hi == 1 && reg->reset == 0;
}

static bool can_be_vector(const struct verilog_printer *p, net_list registers)
{
    const struct net *first = registers.at[0];
    VEC_EACH(reg, registers)
        if (kept_bits(reg) != 1 || reg->kept.low != first->kept.low || reg->level != first->level + reg_at ||
            signal_of(p, reg)->is_kept)
            return false;
    return registers.count > 1;
}

static void group_declarations(struct arena *arena, const struct verilog_printer *p, net_list registers)
{
    bool is_vector = can_be_vector(p, registers);
    const struct net *first = NULL;
    VEC_EACH(reg, registers) {
        bool is_alike = first && first->kept.low == reg->kept.low && first->kept.high == reg->kept.high &&
                        signal_of(p, first)->is_kept == signal_of(p, reg)->is_kept;
        first = is_alike ? first : reg;
        signal_of(p, reg)->is_in_vector = is_vector;
        signal_of(p, reg)->declared_with = first == reg ? NULL : first;
        VEC_PUSH(arena, signal_of(p, first)->declaration, reg);
    }
}

static bool can_join_shift(const struct verilog_printer *p, const struct net *first, const struct net *reg)
{
    if (!first || first->args[1] != reg->args[1] || first->has_reset != reg->has_reset)
        return false;
    return !signal_of(p, reg)->is_in_vector || last_of(signal_of(p, first)->shift)->level == reg->level - 1;
}

/* A register that ends a chain for Yosys must stand in a block of its own kind. The whole of a vector's shift goes
 * there, since single bits have nothing to lose by it. Wider registers could be drawn into a DSP block, or lose their
 * constant bits, so those that need no mark shift apart. */
static void group_shifts(struct arena *arena, const struct verilog_printer *p, net_list registers)
{
    const struct net *open[2] = {NULL, NULL};
    VEC_EACH(reg, registers) {
        struct signal *signal = signal_of(p, reg);
        if (!only_shifts(reg))
            continue;
        const struct net **first = &open[signal->ends_chain && !signal->is_in_vector];
        *first = can_join_shift(p, *first, reg) ? *first : reg;
        signal->follows_in_shift = *first != reg;
        signal_of(p, *first)->ends_chain |= signal->ends_chain;
        VEC_PUSH(arena, signal_of(p, *first)->shift, reg);
    }
}

void group_delays(struct arena *arena, struct verilog_printer *p)
{
    struct map lists = {0};
    VEC_EACH(net, p->m->nets) {
        if (net->op != NET_REGISTER || !net->chain || !net_is_kept(net))
            continue;
        net_list **registers = (net_list **)map_slot(arena, &lists, &net->chain, sizeof(void *));
        if (!*registers) {
            *registers = NEW(arena, net_list);
            VEC_PUSH(arena, p->delays, *registers);
        }
        VEC_PUSH(arena, **registers, net);
    }
    VEC_EACH(registers, p->delays) {
        group_declarations(arena, p, *registers);
        group_shifts(arena, p, *registers);
    }
}

/* The delays of a declared value take the name that it has got, so that NAME_s3 is always a delay of NAME. */
static void name_chain(const struct verilog_printer *p, struct name_space *names, net_list registers)
{
    const struct net *first = registers.at[0];
    const char *wanted = first->chain->name;
    const struct signal *head = signal_of(p, net_base(first->args[0]));
    const char *stem = head->wanted && strcmp(head->wanted, wanted) == 0 ? head->name : name_space_add(names, wanted);
    while (!name_space_add_levels(names, stem, first->level, last_of(registers)->level))
        stem = name_space_add(names, wanted);
    VEC_EACH(reg, registers) {
        struct signal *signal = signal_of(p, reg);
        signal->stem = stem;
        signal->name = arena_format(names->arena, signal->is_in_vector ? "%s_s[%d]" : "%s_s%d", stem, reg->level);
    }
}

void name_delays(const struct verilog_printer *p, struct name_space *names)
{
    VEC_EACH(registers, p->delays)
        name_chain(p, names, *registers);
}

static void print_comma(struct text *text, int index, const char *indent)
{
    if (index)
        text_format(text, index % NAMES_PER_LINE ? ", " : ",\n%s", indent);
}

void print_delay_declaration(struct verilog_printer *p, const struct net *first)
{
    const struct signal *signal = signal_of(p, first);
    if (signal->is_in_vector) {
        text_format(p->text, "[%d:%d] %s_s", last_of(signal->declaration)->level, first->level, signal->stem);
        return;
    }
    print_range(p->text, first->kept);
    VEC_EACH(reg, signal->declaration) {
        print_comma(p->text, reg_at, "        ");
        text_format(p->text, "%s", signal_of(p, reg)->name);
    }
}

int print_shift_target(struct verilog_printer *p, const struct net *first)
{
    const struct signal *signal = signal_of(p, first);
    int bits = 0;
    VEC_EACH(reg, signal->shift)
        bits += kept_bits(reg);
    if (!p->is_named)
        return bits;
    if (signal->is_in_vector) {
        text_format(p->text, "%s_s[%d:%d]", signal->stem, last_of(signal->shift)->level, first->level);
        return bits;
    }
    text_format(p->text, "{");
    VEC_EACH(reg, signal->shift) {
        print_comma(p->text, reg_at, "             ");
        text_format(p->text, "%s", signal_of(p, reg)->name);
    }
    text_format(p->text, "}");
    return bits;
}

void print_shift_source(struct verilog_printer *p, const struct net *first)
{
    const struct signal *signal = signal_of(p, first);
    if (signal->is_in_vector && p->is_named) {
        VEC_EACH(reg, signal->shift)
            note_reference(p, reg->args[0], reg->args[0]->kept);
        text_format(p->text, "%s_s[%d:%d]", signal->stem, last_of(signal->shift)->level - 1, first->level - 1);
        return;
    }
    text_format(p->text, "{");
    VEC_EACH(reg, signal->shift) {
        print_comma(p->text, reg_at, "                ");
        print_use(p, reg->args[0], reg->kept);
    }
    text_format(p->text, "}");
}
