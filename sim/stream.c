/* The partner of an AXI4-Stream video port: it sends or receives frames, and checks their framing. */
#include "sim/bus.h"

#include <string.h>

enum { DATA, LAST, USER };

/* An element may straddle nine bytes, so it is moved through a `wide`, and a beat has room for one after its end. */
static void put_bits(uint8_t *beat, int64_t low, int bits, uint64_t value)
{
    wide window, mask = (((wide)1 << bits) - 1) << low % 8;
    memcpy(&window, beat + low / 8, sizeof window);
    window = (window & ~mask) | ((wide)value << low % 8 & mask);
    memcpy(beat + low / 8, &window, sizeof window);
}

static wide bits_from(const uint8_t *beat, int64_t low)
{
    wide window;
    memcpy(&window, beat + low / 8, sizeof window);
    return window >> low % 8;
}

void stream_open(struct stream *stream, struct bus *bus, const struct model *model, const struct port *port)
{
    *stream = (struct stream){.port = port, .name = port->prefix};
    handshake_open(&stream->channel, bus, model, arena_format(bus->arena, "%s_t", stream->name),
                   (const char *[]){"data", "last", "user", NULL});
    const struct pin *data = stream->channel.payload[DATA];
    stream->beat = arena_alloc(bus->arena, pin_bytes(data) + sizeof(wide));
    stream->beat_elements = (int64_t)port->lanes * port->channels;
    int64_t bits = 8 * ceil_div(stream->beat_elements * port->func->types[0].bits, 8);
    if (data->bits != bits)
        diag_internal(bus->diag, "%s has %d bits, and its beats have %lld", data->name, data->bits, (long long)bits);
}

void stream_begin(struct stream *stream, const struct array *frame)
{
    int row_dim = port_channel_rank(stream->port);
    stream->frame = *frame;
    stream->element_bytes = type_bytes(frame->type);
    stream->row_elements = stream->port->channels * (row_dim < frame->rank ? frame->extents[row_dim] : 1);
    stream->rows = array_count(frame) / stream->row_elements;
    stream->row = stream->column = 0;
}

const char *stream_position(const struct stream *stream, struct arena *arena)
{
    return arena_format(arena, "beat %lld of %lld in row %lld of %lld of frame %lld",
                        (long long)(stream->column / stream->beat_elements),
                        (long long)ceil_div(stream->row_elements, stream->beat_elements), (long long)stream->row,
                        (long long)stream->rows, (long long)stream->frames);
}

static bool is_first(const struct stream *stream)
{
    return stream->row == 0 && stream->column == 0;
}

static bool is_last(const struct stream *stream)
{
    return stream->column + stream->beat_elements >= stream->row_elements;
}

/* The present beat's first element in the frame, and how many it has before the end of the row. */
static int64_t beat_start(const struct stream *stream, int64_t *count)
{
    *count = MIN(stream->beat_elements, stream->row_elements - stream->column);
    return stream->row * stream->row_elements + stream->column;
}

static void pack(struct stream *stream, struct bus *bus)
{
    const struct pin *data = stream->channel.payload[DATA];
    int64_t count, at = beat_start(stream, &count), size = stream->element_bytes;
    int bits = stream->frame.type.bits;
    if (bits == 8 * size && count == stream->beat_elements) {
        memcpy(data->value, (char *)stream->frame.data + at * size, (size_t)(count * size));
        return;
    }
    /* Pixels past the end of the row are junk, which no result may depend on. */
    for (int64_t i = 0; i < stream->beat_elements; i++)
        put_bits(stream->beat, i * bits, bits,
                 i < count ? array_get(&stream->frame, at + i) : random_next(&bus->random));
    memcpy(data->value, stream->beat, pin_bytes(data));
}

static void unpack(struct stream *stream, struct bus *bus)
{
    const struct pin *data = stream->channel.payload[DATA];
    int64_t count, at = beat_start(stream, &count), size = stream->element_bytes;
    sl_type type = stream->frame.type;
    if (type.bits == 8 * size) {
        memcpy((char *)stream->frame.data + at * size, data->value, (size_t)(count * size));
        return;
    }
    memcpy(stream->beat, data->value, pin_bytes(data));
    for (int64_t i = 0; i < count; i++)
        array_set(&stream->frame, at + i, value_wrap(type, bits_from(stream->beat, i * type.bits)));
    if (bits_from(stream->beat, stream->beat_elements * type.bits) != 0)
        bus_fault(bus, data->name, "the padding is not zero on %s", stream_position(stream, bus->arena));
}

/* Returns true at the end of the frame. */
static bool advance(struct stream *stream)
{
    if (!is_last(stream)) {
        stream->column += stream->beat_elements;
        return false;
    }
    stream->column = 0;
    if (++stream->row < stream->rows)
        return false;
    stream->frame.data = NULL;
    stream->frames++;
    return true;
}

void stream_drive(struct stream *stream, struct bus *bus)
{
    struct handshake *channel = &stream->channel;
    if (stream->port->is_output) {
        pin_set_bit(channel->ready, (stream->frame.data || stream->is_skipping) && !bus_idles(bus));
    } else if (handshake_offer(channel, bus, stream->frame.data)) {
        bus_mark_start(bus);
        pack(stream, bus);
        pin_set_bit(channel->payload[LAST], is_last(stream));
        pin_set_bit(channel->payload[USER], is_first(stream));
    }
}

static void check_flag(const struct stream *stream, struct bus *bus, const struct pin *flag, bool expected)
{
    if (pin_is_set(flag) != expected)
        bus_fault(bus, flag->name, "it is %d on %s", !expected, stream_position(stream, bus->arena));
}

/* Whether the beat now being transferred is to be discarded. */
static bool skips(struct stream *stream, struct bus *bus)
{
    if (pin_is_set(stream->channel.payload[USER]) && stream->frames_skipped++ >= stream->skip_until &&
        stream->frame.data) {
        stream->is_skipping = false;
        bus_mark_start(bus);
    }
    return stream->is_skipping;
}

static bool receive(struct stream *stream, struct bus *bus)
{
    struct handshake *channel = &stream->channel;
    bus->is_active |= pin_is_set(channel->valid) && (stream->frame.data || stream->is_skipping);
    if (!handshake_take(channel, bus) || (stream->is_skipping && skips(stream, bus)))
        return false;
    check_flag(stream, bus, channel->payload[USER], is_first(stream));
    check_flag(stream, bus, channel->payload[LAST], is_last(stream));
    unpack(stream, bus);
    bus->last_clock = bus->clock;
    return true;
}

static bool send(struct stream *stream, struct bus *bus)
{
    bool is_sent = handshake_sent(&stream->channel);
    bus->is_active |= stream->frame.data && !stream->channel.is_stalled;
    return is_sent;
}

bool stream_sample(struct stream *stream, struct bus *bus)
{
    if (!(stream->port->is_output ? receive(stream, bus) : send(stream, bus)))
        return false;
    stream->beats++;
    return advance(stream);
}
