/* The RAMs and registers behind the buffers. Every write goes to all the copies of its bank. */
#include "hls/nests/parts.h"

static int count_readers(const struct phase *phase, const struct nest_buffer *buffer)
{
    int count = 0;
    VEC_EACH(stage, phase->stages) {
        bool reads = false;
        VEC_EACH(read, stage->nest->reads)
            reads |= read.buffer == buffer;
        count += reads;
    }
    return count;
}

void rams_open(struct nests *all)
{
    struct builder *b = all->b;
    all->rams = NEW_ARRAY(b->arena, struct buffer_rams, b->plan->buffers.count);
    module_section(b->top, "buffers", "Buffers", NOWHERE);
    VEC_EACH(buffer, b->plan->buffers) {
        struct buffer_rams *rams = &all->rams[buffer->id];
        rams->count = 1;
        for (int d = 0; d < buffer->rank; d++)
            rams->count *= buffer->dims[d].banks;
        rams->banks = NEW_ARRAY(b->arena, struct ram_bank, rams->count);
        rams->has_room = buffer->outbox
                             ? net_wire(b->top, arena_format(b->arena, "%s_outbox_has_room", buffer->name), FLAG_RANGE)
                             : net_const(b->top, 1);
        if (buffer->outbox && buffer->outbox->cache_bytes)
            rams->is_settled =
                net_wire(b->top, arena_format(b->arena, "%s_outbox_is_settled", buffer->name), FLAG_RANGE);
        rams->shares_ports = count_readers(all->copy->phase, buffer) > 1;
        for (int i = 0; i < rams->count; i++) {
            struct ram_bank *bank = &rams->banks[i];
            bank->name = rams->count > 1 ? arena_format(b->arena, "%s_bank%d", buffer->name, i)
                                         : arena_format(b->arena, "%s_buffer", buffer->name);
            if (buffer->counts_arrivals && !buffer->arrival)
                bank->cell = net_const(b->top, type_range(buffer->type).hi);
            else if (buffer_words(buffer) == 1 && !buffer->outbox)
                bank->cell = net_bus_register(b->top, bank->name, buffer->type.bits);
        }
    }
}

struct ram_bank *ram_bank_of(struct nests *all, const struct nest_buffer *buffer, const int *bank)
{
    int number = 0;
    for (int d = buffer->rank - 1; d >= 0; d--)
        number = number * buffer->dims[d].banks + bank[d];
    return &all->rams[buffer->id].banks[number];
}

struct memory *ram_copy(struct nests *all, const struct nest_buffer *buffer, struct ram_bank *bank, int port)
{
    struct builder *b = all->b;
    while (bank->copies.count <= port) {
        int number = bank->copies.count;
        struct memory *memory =
            memory_new(b->top, number ? arena_format(b->arena, "%s_copy%d", bank->name, number) : bank->name,
                       buffer->type.bits, buffer_words(buffer));
        memory->contents = buffer->name;
        builder_note_buffer(b, buffer->name, number ? "copies" : "memory",
                            number ? "a RAM has one read port, and a step needs more" : buffer->reason,
                            memory->width * memory->depth);
        VEC_PUSH(b->arena, bank->copies, memory);
    }
    return bank->copies.at[port];
}

static struct bank_write only_write(struct module *m, const struct ram_bank *bank)
{
    struct bank_write port = {net_const(m, 0), net_const(m, 0), net_const(m, 0)};
    VEC_EACH(write, bank->writes) {
        port.address = write_at ? net_mux(m, write.enable, write.address, port.address) : write.address;
        port.data = write_at ? net_mux(m, write.enable, write.data, port.data) : write.data;
        port.enable = net_or(m, write.enable, port.enable);
    }
    return port;
}

static void connect_bank(struct module *m, const struct ram_bank *bank)
{
    struct bank_write port = only_write(m, bank);
    if (bank->cell && !net_is_const(bank->cell, NULL))
        register_drive(bank->cell, net_describe(port.data, "%s_next", bank->name),
                       net_describe(port.enable, "%s_is_written", bank->name));
    VEC_EACH(copy, bank->copies)
        memory_write(copy, port.address, port.data, port.enable);
}

void rams_close(struct nests *all)
{
    struct builder *b = all->b;
    VEC_EACH(buffer, b->plan->buffers) {
        module_section(b->top, buffer->name, arena_format(b->arena, "The write ports of %s", buffer->name), NOWHERE);
        if (buffer->outbox)
            outbox_close(all, buffer, only_write(b->top, all->rams[buffer->id].banks));
        for (int i = 0; !buffer->outbox && i < all->rams[buffer->id].count; i++)
            connect_bank(b->top, &all->rams[buffer->id].banks[i]);
    }
}
