/* Outputs in registers. Each lies twice in RAM: software reads the front copy while a frame fills the other. All of
 * them change places together when a frame is done; under hold they do not, and the next frame fills the same copy. */
#include "hls/operators/operators.h"
#include "hls/shell/parts.h"

struct results {
    struct net *front;   /* a wire: the copy that software reads on this clock */
    struct net *is_new;  /* no frame's results have come to the front */
    struct net *writing; /* some beat is being stored */
};

/* Element e lies in bank e % count, so that those of a beat are in different banks wherever its row begins. */
struct result_banks {
    struct range values;
    int beat_elements, count;
    int grain_shift; /* every beat begins at a multiple of 2^grain_shift elements */
    int64_t words;
    bool has_gaps; /* at smaller sizes, some elements are never written */
};

int result_new(struct shell *shell, const struct port *port)
{
    struct module *m = shell->m;
    if (!shell->results) {
        shell->results = NEW(shell->arena, struct results);
        *shell->results =
            (struct results){net_wire(m, "results_front", FLAG), net_register(m, "no_results", FLAG), net_const(m, 0)};
    }
    struct port_nets *nets = shell_port_nets(shell, port);
    nets->region = register_region(shell, port->func);
    return nets->region.offset;
}

static struct result_banks choose_banks(const struct port *port, struct range values, int64_t elements)
{
    const sl_func *func = port->func;
    int row_dim = port_channel_rank(port);
    int64_t row = port->channels * (row_dim < func->rank ? (int64_t)extent_range(func->extents[row_dim]).hi : 1);
    struct result_banks banks = {.values = values, .beat_elements = port->lanes * port->channels};
    banks.count = 1 << ceil_log2(banks.beat_elements);
    banks.grain_shift = __builtin_ctzll((uint64_t)gcd(banks.beat_elements, row < elements ? row : 0));
    for (int d = 0; d < func->rank; d++)
        banks.has_gaps |= func->extents[d]->op != OP_CONST;
    /* The unused lanes of a row's last beat land on elements that are written later, or past the end. */
    banks.words = ceil_div(elements - row + banks.beat_elements * ceil_div(row, banks.beat_elements), banks.count);
    return banks;
}

/* The beat that is being stored. */
struct result_beat {
    struct net *data, *grain, *stores;
};

static struct memory *fill_bank(struct shell *shell, const struct port *port, const struct result_banks *banks,
                                int bank, const struct result_beat *beat)
{
    struct module *m = shell->m;
    int bits = port->func->types[0].bits;
    int grains = banks->beat_elements >> banks->grain_shift;
    int turn_bits = ceil_log2(banks->count) - banks->grain_shift;
    struct net *turn = net_bits(m, net_sub(m, net_const(m, bank >> banks->grain_shift), beat->grain), 0, turn_bits);
    struct net **choices = NEW_ARRAY(shell->arena, struct net *, grains);
    for (int i = 0; i < grains; i++)
        choices[i] =
            net_slice(m, beat->data, ((i << banks->grain_shift) + bank % (1 << banks->grain_shift)) * bits, bits);

    struct memory *memory = memory_new(m, shell_name(shell, port->func->identifier, "results"),
                                       range_bits(banks->values), 2 * banks->words);
    if (banks->has_gaps)
        memory_fill(memory, NEW_ARRAY(shell->arena, uint64_t, 2 * banks->words));
    struct net *word = net_shr(m, net_add(m, beat->grain, turn), turn_bits);
    memory_write(memory, net_or(m, net_shl(m, word, 1), net_not(m, shell->results->front)),
                 net_choose(m, turn, choices, grains), net_and(m, beat->stores, net_lt(m, turn, net_const(m, grains))));
    return memory;
}

static void store_and_show(struct shell *shell, const struct port *port, const struct result_banks *banks,
                           const struct result_beat *beat)
{
    struct module *m = shell->m;
    const struct region_map *map = &shell_port_nets(shell, port)->region;
    int bank_bits = ceil_log2(banks->count);
    struct net *index = region_index(m, map, register_port(shell)->read_word);
    struct net *address = net_or(m, net_shl(m, net_shr(m, index, bank_bits), 1), shell->results->front);
    int used = (int)MIN(banks->count, map->count);
    struct net **words = NEW_ARRAY(shell->arena, struct net *, used);
    for (int bank = 0; bank < used; bank++)
        words[bank] = memory_read(fill_bank(shell, port, banks, bank, beat), address, net_const(m, 1));
    struct net *element = net_choose(m, net_bits(m, index, 0, bank_bits), words, used);
    element = net_slice(m, net_wrap(m, element, range_bits(banks->values), banks->values.lo < 0), 0,
                        port->func->types[0].bits);
    register_show_region(shell, map, net_mux(m, shell->results->is_new, net_const(m, 0), element));
    VEC_PUSH(shell->arena, shell->design->buffers,
             {port->name, "memory", "software reads one copy while a frame writes the other",
              2 * banks->words * used * range_bits(banks->values)});
}

/* A frame's beats wait only while another part of the design finishes the frame before. They wait in a skid buffer, so
 * that their stage can finish that frame too. */
struct channel shell_register_output(struct shell *shell, const struct port *port, struct range values,
                                     struct net *element, struct net *ends_frame)
{
    struct module *m = shell->m;
    const char *name = port->func->identifier;
    int outer = module_section(m, name, arena_format(shell->arena, "%s, for software to read", port->name), NOWHERE);
    struct result_banks banks = choose_banks(port, values, shell_port_nets(shell, port)->region.count);
    int width = banks.beat_elements * port->func->types[0].bits;
    int grain_bits = MAX(0, ceil_log2(shell_port_nets(shell, port)->region.count) - banks.grain_shift);
    struct net *data = net_bus_wire(m, shell_name(shell, name, "beat"), width);
    struct bundle fields = {0};
    bundle_add(m, &fields, data, width);
    int grain_at = bundle_add(m, &fields, net_shr(m, element, banks.grain_shift), grain_bits);
    int last_at = bundle_add(m, &fields, ends_frame, 1);
    struct fifo skid = shell_fifo(shell, shell_name(shell, name, "skid"), fields.width, 2);
    net_drive(skid.in.data, bundle_net(m, &fields));

    struct net *is_whole = flag_new(m, shell_name(shell, name, "is_whole"));
    struct result_beat beat = {skid.out.data, net_bits(m, skid.out.data, grain_at, grain_bits),
                               net_and(m, skid.out.valid, net_not(m, is_whole))};
    struct net *ends = net_and(m, beat.stores, net_slice(m, skid.out.data, last_at, 1));
    flag_drive(m, is_whole, net_or(m, ends, net_and(m, is_whole, net_not(m, shell->events.done))));
    net_drive(skid.out.ready, net_not(m, is_whole));
    shell_join(shell, (struct frame_party){net_const(m, 0), ends, ends});
    shell->results->writing = net_or(m, shell->results->writing, beat.stores);
    store_and_show(shell, port, &banks, &beat);
    module_resume(m, outer);
    return (struct channel){data, skid.in.valid, skid.in.ready};
}

void results_finish(struct shell *shell, struct net *hold, struct net *frames)
{
    struct module *m = shell->m;
    struct results *results = shell->results;
    struct net *waits = flag_new(m, "results_wait");
    struct net *is_whole = net_or(m, shell->events.done, waits);
    struct net *swaps = net_and(m, is_whole, net_not(m, hold));
    flag_drive(m, waits, ALL(m, is_whole, hold, net_not(m, results->writing)));
    struct net *front = flag_new(m, "results_were_in_front");
    net_drive(results->front, net_xor(m, front, swaps));
    flag_drive(m, front, results->front);
    register_reset(results->is_new, 1);
    register_drive(results->is_new, net_const(m, 0), swaps);

    struct net *number = net_bus_register(m, "result_frames", 32);
    register_reset(number, 0);
    register_drive(number, frames, net_delay(m, "results_swapped", swaps));
    register_show_word(shell, REGISTER_RESULT_FRAMES, number);
}
