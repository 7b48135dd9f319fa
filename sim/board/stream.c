/* The partner of an AXI4-Stream video port: it sends or receives frames, and checks their framing. */
#include "sim/board/bus.h"

#include <string.h>

enum { DATA, LAST, USER, KEEP };
enum { LONG_ROW_BEATS = 3 };

/* An element may straddle nine bytes, so it is moved through a `wide`, and a beat has room for one after its end. */
static void put_bits(uint8_t *beat, int64_t low, int bits, datum value)
{
    wide window, mask = (((wide)1 << MIN(bits, 64)) - 1) << low % 8;
    memcpy(&window, beat + low / 8, sizeof window);
    window = (window & ~mask) | ((wide)(uint64_t)value << low % 8 & mask);
    memcpy(beat + low / 8, &window, sizeof window);
    if (bits > 64)
        put_bits(beat, low + 64, bits - 64, value >> 64);
}

static wide bits_from(const uint8_t *beat, int64_t low)
{
    wide window;
    memcpy(&window, beat + low / 8, sizeof window);
    return window >> low % 8;
}

static datum element_from(const uint8_t *beat, int64_t low, sl_type type)
{
    datum high = type_is_wide(type) ? (datum)bits_from(beat, low + 64) << 64 : 0;
    return value_wrap(type, (wide)(high | (uint64_t)bits_from(beat, low)));
}

void stream_open(struct stream *stream, struct bus *bus, const struct verilated *verilated, const struct port *port)
{
    *stream = (struct stream){.port = port, .name = port->prefix, .held_from = INT64_MAX};
    handshake_open(&stream->channel, bus, verilated, arena_format(bus->arena, "%s_t", stream->name),
                   (const char *[]){"data", "last", "user", port_is_list(port) ? "keep" : NULL, NULL});
    const struct pin *data = stream->channel.payload[DATA];
    stream->beat = arena_alloc(bus->arena, pin_bytes(data) + sizeof(wide));
    stream->beat_elements = (int64_t)port->lanes * port->channels;
    int64_t bits = 8 * ceil_div(stream->beat_elements * port->func->types[0].bits, 8);
    if (data->bits != (port_is_list(port) ? 8 * port->lanes * entry_bytes(port) : bits))
        diag_internal(bus->diag, "%s has %d bits, and its beats have %lld", data->name, data->bits, (long long)bits);
}

void stream_begin(struct stream *stream, const struct array *frame)
{
    int row_dim = port_is_list(stream->port) ? frame->rank - 1 : port_channel_rank(stream->port);
    stream->frame = *frame;
    stream->element_bytes = type_bytes(frame->type);
    stream->row_elements = stream->port->channels * (row_dim < frame->rank ? frame->extents[row_dim] : 1);
    stream->rows = array_count(frame) / stream->row_elements;
    stream->row = stream->column = stream->extra_beats = 0;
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

static bool ends_row(const struct stream *stream)
{
    return stream->column + stream->beat_elements >= stream->row_elements;
}

static bool ends_frame(const struct stream *stream)
{
    return ends_row(stream) && stream->row + 1 == stream->rows;
}

static bool is_last(const struct stream *stream)
{
    return stream->port->is_packet ? ends_frame(stream) : ends_row(stream);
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
        array_set(&stream->frame, at + i, element_from(stream->beat, i * type.bits, type));
    if (bits_from(stream->beat, stream->beat_elements * type.bits) != 0)
        bus_fault(bus, data->name, "the padding is not zero on %s", stream_position(stream, bus->arena));
}

static bool end_frame(struct stream *stream, const struct bus *bus)
{
    stream->frame.data = NULL;
    stream->frames++;
    stream->ended_at = bus->clock;
    return true;
}

/* These return true at the end of the frame. */
static bool next_row(struct stream *stream, const struct bus *bus)
{
    stream->column = 0;
    return ++stream->row == stream->rows && end_frame(stream, bus);
}

static bool advance(struct stream *stream, const struct bus *bus)
{
    if (ends_row(stream))
        return next_row(stream, bus);
    stream->column += stream->beat_elements;
    return false;
}

/* ---- Broken frames ---- */

/* A frame is cut after the beat in the middle of its middle row. That is never its last, if it has two. */
static bool is_at_cut(const struct stream *stream)
{
    int64_t row_beats = ceil_div(stream->row_elements, stream->beat_elements);
    return stream->row == (stream->rows - 1) / 2 && stream->column / stream->beat_elements == (row_beats - 1) / 2;
}

static bool is_overrunning(const struct stream *stream)
{
    return stream->breakage == BREAK_LONG_ROW && is_last(stream) && stream->row >= (stream->rows - 1) / 2 &&
           stream->extra_beats < LONG_ROW_BEATS;
}

bool stream_break(struct stream *stream, struct bus *bus, enum breakage breakage)
{
    bool is_packet = stream->port->is_packet;
    if (is_packet && (breakage == BREAK_MID_START || breakage == BREAK_CUT_SHORT)) {
        diag_error(bus->diag, NOWHERE, "%s carries packets, which have no mark at their start", stream->name);
        return diag_hint(bus->diag, "--break-frame short-row and long-row make a short and a long packet");
    }
    bool cuts_row = breakage == BREAK_SHORT_ROW && !is_packet;
    if (breakage != BREAK_LONG_ROW && (cuts_row ? ends_row(stream) : ends_frame(stream))) {
        diag_error(bus->diag, NOWHERE, "a %s of %s is one beat, which cannot be cut", cuts_row ? "row" : "frame",
                   stream->name);
        return diag_hint(bus->diag, "use larger frames with --break-frame");
    }
    stream->breakage = breakage;
    for (bool is_past = breakage != BREAK_MID_START; !is_past; advance(stream, bus))
        is_past = is_at_cut(stream);
    return true;
}

static void spoil_flags(const struct stream *stream)
{
    const struct handshake *channel = &stream->channel;
    if (stream->breakage == BREAK_SHORT_ROW && is_at_cut(stream))
        pin_set_bit(channel->payload[LAST], true);
    if (is_overrunning(stream))
        pin_set_bit(channel->payload[LAST], false);
    if (stream->extra_beats)
        pin_set_bit(channel->payload[USER], false);
}

static bool advance_broken(struct stream *stream, const struct bus *bus)
{
    enum breakage breakage = stream->breakage;
    if (is_overrunning(stream)) {
        stream->extra_beats++;
        return false;
    }
    if (breakage == BREAK_MID_START && ends_frame(stream)) {
        stream->breakage = BREAK_NONE;
        stream->row = stream->column = 0;
        return false;
    }
    if ((breakage == BREAK_CUT_SHORT || breakage == BREAK_SHORT_ROW) && is_at_cut(stream)) {
        stream->breakage = BREAK_NONE;
        return breakage == BREAK_CUT_SHORT || stream->port->is_packet ? end_frame(stream, bus) : next_row(stream, bus);
    }
    if (stream->extra_beats)
        stream->breakage = BREAK_NONE;
    return advance(stream, bus);
}

/* ---- Each clock ---- */

static bool is_held(const struct stream *stream)
{
    return stream->frames >= stream->held_from && ends_frame(stream);
}

static bool has_beat(struct stream *stream)
{
    return stream->frame.data && (stream->is_sensor ? video_has_beat(stream, is_held(stream)) : !is_held(stream));
}

void stream_drive_any(struct stream *stream, struct bus *bus)
{
    struct handshake *channel = &stream->channel;
    if (stream->port->is_output) {
        pin_set_bit(channel->ready, (stream->frame.data || stream->is_skipping) && !bus_idles(bus));
    } else if (handshake_offer(channel, bus, has_beat(stream))) {
        bus_mark_start(bus);
        pack(stream, bus);
        pin_set_bit(channel->payload[LAST], is_last(stream));
        pin_set_bit(channel->payload[USER], stream->port->is_packet ? random_next(&bus->random) & 1 : is_first(stream));
        if (stream->breakage)
            spoil_flags(stream);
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
    const struct handshake *channel = &stream->channel;
    bool begins_frame = stream->port->is_packet ? !stream->is_in_frame : pin_is_set(channel->payload[USER]);
    if (begins_frame && stream->frames + stream->frames_skipped >= stream->skip_until && stream->frame.data) {
        bus_mark_start(bus);
        return stream->is_skipping = false;
    }
    stream->frames_skipped += begins_frame;
    stream->is_in_frame = !pin_is_set(channel->payload[LAST]);
    return true;
}

/* Entries fill a beat from its low end, and only a list's last beat has fewer than it could. */
static void unpack_entries(struct stream *stream, struct bus *bus)
{
    const struct port *port = stream->port;
    const struct pin *data = stream->channel.payload[DATA], *keep = stream->channel.payload[KEEP];
    sl_type type = stream->frame.type;
    int bytes = entry_bytes(port), kept = 0;
    for (int byte = 0; byte < keep->bits; byte++)
        if (((const uint8_t *)keep->value)[byte / 8] >> byte % 8 & 1 && kept++ != byte)
            bus_fault(bus, keep->name, "it has a gap on %s", stream_position(stream, bus->arena));
    if (kept % bytes || (kept < keep->bits && !pin_is_set(stream->channel.payload[LAST])))
        bus_fault(bus, keep->name, "it keeps %d bytes on %s", kept, stream_position(stream, bus->arena));
    memcpy(stream->beat, data->value, pin_bytes(data));
    for (int i = 0; i < kept / bytes * port->channels; i++) {
        int64_t low = (int64_t)8 * bytes * (i / port->channels) + (int64_t)type.bits * (i % port->channels);
        if (stream->column == stream->row_elements)
            bus_fault(bus, keep->name, "the list has more entries than it can hold");
        else
            array_set(&stream->frame, stream->column++, element_from(stream->beat, low, type));
    }
}

static bool receive(struct stream *stream, struct bus *bus)
{
    struct handshake *channel = &stream->channel;
    bus->is_active |= pin_is_set(channel->valid) && (stream->frame.data || stream->is_skipping);
    if (!handshake_take(channel, bus) || (stream->is_skipping && skips(stream, bus)))
        return false;
    bus->last_clock = bus->clock;
    if (port_is_list(stream->port)) {
        unpack_entries(stream, bus);
        return true;
    }
    if (!stream->port->is_packet)
        check_flag(stream, bus, channel->payload[USER], is_first(stream));
    check_flag(stream, bus, channel->payload[LAST], is_last(stream));
    unpack(stream, bus);
    return true;
}

static bool send(struct stream *stream, struct bus *bus)
{
    bool is_sent = handshake_sent(&stream->channel);
    bus->is_active |= stream->frame.data && !stream->channel.is_stalled && !is_held(stream);
    return is_sent;
}

/* After a transfer in mid-row, so that the partner's valid or ready is high and the flags are low. */
static void look_for_plain_beats(struct stream *stream, const struct bus *bus)
{
    const struct handshake *channel = &stream->channel;
    bool is_output = stream->port->is_output;
    if (bus->stall || stream->breakage || stream->is_sensor || stream->frame.type.bits != 8 * stream->element_bytes ||
        pin_is_set(channel->payload[LAST]) || pin_is_set(channel->payload[USER]) || ends_row(stream))
        return;
    int64_t count, at = beat_start(stream, &count);
    stream->plain = (struct plain_beats){.left = (stream->row_elements - stream->column - 1) / stream->beat_elements,
                                         .next = (char *)stream->frame.data + at * stream->element_bytes,
                                         .bytes = (size_t)(count * stream->element_bytes),
                                         .is_output = is_output,
                                         .data = channel->payload[DATA]->value,
                                         .answer = (is_output ? channel->valid : channel->ready)->value,
                                         .last = channel->payload[LAST]->value,
                                         .user = channel->payload[USER]->value};
}

bool stream_sample_any(struct stream *stream, struct bus *bus)
{
    stream->plain.left = 0;
    if (!(stream->port->is_output ? receive(stream, bus) : send(stream, bus)))
        return false;
    stream->beats++;
    bool ends_list = port_is_list(stream->port) && pin_is_set(stream->channel.payload[LAST]);
    if (stream->video)
        video_transfer(stream, port_is_list(stream->port) ? ends_list : ends_frame(stream));
    if (port_is_list(stream->port))
        return ends_list && end_frame(stream, bus);
    if (stream->breakage ? advance_broken(stream, bus) : advance(stream, bus))
        return true;
    if (stream->column > 0)
        look_for_plain_beats(stream, bus);
    return false;
}
