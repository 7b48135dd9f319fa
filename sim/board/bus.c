/* The rules of a valid/ready handshake, and the AXI4-Lite master. */
#include "sim/board/bus.h"

#include <string.h>

bool bus_fault(struct bus *bus, const char *port, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *cause = arena_vformat(bus->arena, format, arguments);
    va_end(arguments);
    return diag_report(bus->diag, STATUS_WRONG_HARDWARE, NOWHERE, "%s, at clock %lld: %s", port, (long long)bus->clock,
                       cause);
}

void handshake_open(struct handshake *channel, struct bus *bus, const struct verilated *verilated, const char *name,
                    const char *const *payload)
{
    *channel = (struct handshake){.name = name,
                                  .valid = verilated_pin(verilated, bus->diag, name, "valid"),
                                  .ready = verilated_pin(verilated, bus->diag, name, "ready")};
    size_t bytes = 0;
    for (; *payload; payload++) {
        const struct pin *pin = verilated_pin(verilated, bus->diag, name, *payload);
        channel->payload[channel->payload_count++] = pin;
        bytes += pin_bytes(pin);
    }
    channel->held = arena_alloc(bus->arena, bytes);
}

bool handshake_take(struct handshake *channel, struct bus *bus)
{
    bool is_valid = pin_is_set(channel->valid), is_ready = pin_is_set(channel->ready);
    bool was_stalled = channel->is_stalled;
    channel->is_stalled = is_valid && !is_ready;
    if (was_stalled && !is_valid)
        return bus_fault(bus, channel->valid->name, "it fell before the transfer was accepted");
    uint8_t *held = channel->held;
    for (int i = 0; (was_stalled || channel->is_stalled) && i < channel->payload_count; i++) {
        const struct pin *pin = channel->payload[i];
        if (was_stalled && memcmp(held, pin->value, pin_bytes(pin)) != 0)
            return bus_fault(bus, pin->name, "it changed while the transfer was stalled");
        held = mempcpy(held, pin->value, pin_bytes(pin));
    }
    return is_valid && is_ready;
}

static void drive_junk(const struct handshake *channel, struct bus *bus)
{
    for (int i = 0; i < channel->payload_count; i++) {
        const struct pin *pin = channel->payload[i];
        if (pin->bits <= 64)
            pin_set(pin, random_next(&bus->random));
        else
            random_bytes(&bus->random, pin->value, (size_t)pin->bits / 8);
    }
}

bool handshake_offer(struct handshake *channel, struct bus *bus, bool has_payload)
{
    if (channel->is_stalled)
        return false;
    bool offers = has_payload && (channel->never_idles || !bus_idles(bus));
    if (!offers && (has_payload || pin_is_set(channel->valid) || bus->clock == 0))
        drive_junk(channel, bus);
    pin_set_bit(channel->valid, offers);
    return offers;
}

bool handshake_sent(struct handshake *channel)
{
    bool is_valid = pin_is_set(channel->valid), is_ready = pin_is_set(channel->ready);
    channel->is_stalled = is_valid && !is_ready;
    return is_valid && is_ready;
}

/* ---- AXI4-Lite ---- */

void lite_open(struct lite_master *master, struct bus *bus, const struct verilated *verilated)
{
    *master = (struct lite_master){0};
    handshake_open(&master->aw, bus, verilated, "s_axil_aw", (const char *[]){"addr", NULL});
    handshake_open(&master->w, bus, verilated, "s_axil_w", (const char *[]){"data", "strb", NULL});
    handshake_open(&master->b, bus, verilated, "s_axil_b", (const char *[]){"resp", NULL});
    handshake_open(&master->ar, bus, verilated, "s_axil_ar", (const char *[]){"addr", NULL});
    handshake_open(&master->r, bus, verilated, "s_axil_r", (const char *[]){"resp", "data", NULL});
}

void lite_begin(struct lite_master *master, bool is_write, uint32_t offset, uint32_t value)
{
    master->is_busy = master->address_is_due = true;
    master->is_write = master->data_is_due = is_write;
    master->offset = offset;
    master->value = value;
}

void lite_drive(struct lite_master *master, struct bus *bus)
{
    /* One idle clock lowers the pins. */
    bool was_idle = master->is_idle;
    master->is_idle = !master->is_busy;
    if (was_idle && master->is_idle)
        return;
    if (handshake_offer(&master->aw, bus, master->address_is_due && master->is_write))
        pin_set(master->aw.payload[0], master->offset);
    if (handshake_offer(&master->ar, bus, master->address_is_due && !master->is_write))
        pin_set(master->ar.payload[0], master->offset);
    if (handshake_offer(&master->w, bus, master->data_is_due)) {
        pin_set(master->w.payload[0], master->value);
        pin_set(master->w.payload[1], 0xf);
    }
    bool is_ready = master->is_busy && !bus_idles(bus);
    pin_set_bit(master->b.ready, is_ready);
    pin_set_bit(master->r.ready, is_ready);
}

static void take_response(struct lite_master *master, struct bus *bus, struct handshake *channel, bool is_write)
{
    bool is_due = master->is_busy && master->is_write == is_write && !master->address_is_due && !master->data_is_due;
    if (pin_is_set(channel->valid) && !is_due)
        bus_fault(bus, channel->valid->name, "there is a response that nothing asked for");
    if (!handshake_take(channel, bus))
        return;
    if (pin_get(channel->payload[0]) != 0)
        bus_fault(bus, channel->payload[0]->name, "the register at 0x%x answered with an error", master->offset);
    if (!is_write)
        master->value = (uint32_t)pin_get(channel->payload[1]);
    master->is_busy = false;
    /* A host may poll a design that has hung, so reads do not count as activity. */
    bus->is_active |= is_write;
}

void lite_sample(struct lite_master *master, struct bus *bus)
{
    if (master->is_idle && !pin_is_set(master->b.valid) && !pin_is_set(master->r.valid))
        return;
    take_response(master, bus, &master->b, true);
    take_response(master, bus, &master->r, false);
    bool wrote_address = handshake_sent(&master->aw), read_address = handshake_sent(&master->ar);
    master->address_is_due &= !wrote_address && !read_address;
    master->data_is_due &= !handshake_sent(&master->w);
}
