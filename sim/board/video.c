/* A sensor that cannot be stalled. Its beats fall due by the clock, and those that the design has not taken wait in a
 * FIFO without limit, so that one run finds how deep a real one would have to be. */
#include "sim/board/bus.h"

enum { FRAMES_IN_FLIGHT = 1024 };

struct video {
    struct bus *bus;
    struct video_timing timing;
    struct video_result result;
    int64_t lead_in;                  /* the vertical blanking before the first frame */
    int64_t starts[FRAMES_IN_FLIGHT]; /* the clock of a frame's first beat, by its number modulo the size */
    int64_t begun, stopped_at;
    int64_t ended, lateness; /* the frames whose last beat has been taken, and how late the latest was */
    const char *overflow;    /* where it first happened */
};

static int64_t *start_of(struct video *video, int64_t frame)
{
    return &video->starts[frame % FRAMES_IN_FLIGHT];
}

/* The pixels of a row, and the rows. */
static void raster_of(const struct port *port, const uint64_t *scalars, int64_t *width, int64_t *height)
{
    struct array shape = data_shape(port->func, scalars);
    int row_dim = port_channel_rank(port);
    *width = row_dim < shape.rank ? shape.extents[row_dim] : 1;
    *height = array_count(&shape) / port->channels / *width;
}

struct video *video_open(struct bus *bus, struct stream *const *streams, int count, const uint64_t *scalars,
                         struct video_timing timing)
{
    const struct port *sensor = NULL;
    int64_t width = 0, height = 0, w, h;
    for (int i = 0; i < count; i++) {
        raster_of(streams[i]->port, scalars, &w, &h);
        if (!streams[i]->port->is_output && w * h > width * height)
            sensor = streams[i]->port, width = w, height = h;
    }
    if (!sensor) {
        diag_error(bus->diag, NOWHERE, "--video-timing plays a sensor, but the design has no input stream");
        diag_hint(bus->diag, "leave it out, or make an input a stream with sl_port");
        return NULL;
    }
    if (timing.width < width || timing.height < height) {
        diag_error(bus->diag, NOWHERE, "--video-timing %lldx%lld is smaller than a frame of '%s', which is %lldx%lld",
                   (long long)timing.width, (long long)timing.height, sensor->name, (long long)width,
                   (long long)height);
        diag_hint(bus->diag, "give the totals with blanking, such as 2200x1125 for 1920x1080");
        return NULL;
    }
    struct video *video = NEW(bus->arena, struct video);
    int64_t line = ceil_div(timing.width, sensor->lanes);
    video->bus = bus;
    video->timing = timing;
    video->lead_in = (timing.height - height) * line;
    video->result = (struct video_result){
        .line_clocks = line, .frame_clocks = line * timing.height, .spare_clocks = INT64_MAX, .latency = -1};
    for (int i = 0; i < count; i++) {
        const struct port *port = streams[i]->port;
        raster_of(port, scalars, &w, &h);
        streams[i]->video = video;
        streams[i]->is_sensor = !port->is_output && w == width && h == height && port->lanes == sensor->lanes;
        streams[i]->channel.never_idles = streams[i]->is_sensor;
    }
    return video;
}

static void begin_frame(struct video *video, const struct stream *stream)
{
    int64_t clock = video->bus->clock, frame = video->begun++;
    int64_t due = frame ? *start_of(video, frame - 1) + video->result.frame_clocks : clock + video->lead_in;
    /* If a frame begins right after one that ended late, the design made it late, and not the host. */
    bool is_host_late = clock > due && clock > stream->ended_at + 1;
    video->result.host_delay += is_host_late ? clock - due : 0;
    *start_of(video, frame) = is_host_late ? clock : due;
}

static int64_t due_clock(const struct stream *stream)
{
    return *start_of(stream->video, stream->frames) + stream->row * stream->video->result.line_clocks +
           stream->column / stream->beat_elements;
}

bool video_has_beat(struct stream *stream, bool is_held)
{
    struct video *video = stream->video;
    int64_t clock = video->bus->clock;
    if (stream->frames == video->begun)
        begin_frame(video, stream);
    if (clock < due_clock(stream))
        return false;
    if (is_held && video->stopped_at != clock) {
        video->stopped_at = clock;
        video->result.host_delay++;
        ++*start_of(video, stream->frames);
    }
    return !is_held;
}

/* The beats that were due before this clock, from the present one on. */
static int64_t backlog_of(const struct stream *stream)
{
    const struct video_result *result = &stream->video->result;
    int64_t time = stream->video->bus->clock - *start_of(stream->video, stream->frames);
    int64_t row_beats = ceil_div(stream->row_elements, stream->beat_elements);
    int64_t in_frame = time % result->frame_clocks, rows = MIN(in_frame / result->line_clocks, stream->rows);
    int64_t due = (time / result->frame_clocks * stream->rows + rows) * row_beats +
                  (rows < stream->rows ? MIN(in_frame % result->line_clocks, row_beats) : 0);
    return due - stream->row * row_beats - stream->column / stream->beat_elements;
}

void video_transfer(const struct stream *stream, bool is_frame_end)
{
    struct video *video = stream->video;
    struct video_result *result = &video->result;
    int64_t clock = video->bus->clock;
    if (stream->frames >= video->begun)
        return;
    if (stream->is_sensor && clock > due_clock(stream)) {
        result->backlog = MAX(result->backlog, backlog_of(stream));
        if (result->backlog > video->timing.fifo && !video->overflow)
            video->overflow = arena_format(video->bus->arena, "%s is late for %s", stream->name,
                                           stream_position(stream, video->bus->arena));
    }
    if (stream->is_sensor && is_frame_end && stream->frames == video->ended) {
        result->drift = video->ended++ ? clock - due_clock(stream) - video->lateness : 0;
        video->lateness = clock - due_clock(stream);
    }
    if (stream->port->is_output && !port_is_list(stream->port) && stream->row == 0 && stream->column == 0)
        result->latency = MAX(result->latency, clock - *start_of(video, stream->frames));
    if (is_frame_end)
        video_frame_ends(video, stream->frames, clock);
}

void video_frame_ends(struct video *video, int64_t frame, int64_t clock)
{
    video->result.spare_clocks =
        MIN(video->result.spare_clocks, *start_of(video, frame) + video->result.frame_clocks - 1 - clock);
}

bool video_finish(const struct video *video, struct video_result *result)
{
    struct diag *diag = video->bus->diag;
    *result = video->result;
    result->has_overflowed = video->overflow;
    result->spare_clocks = result->spare_clocks == INT64_MAX ? 0 : result->spare_clocks;
    if (!video->overflow)
        return true;
    diag_report(diag, STATUS_WRONG_HARDWARE, NOWHERE, "overflow at %lldx%lld timing: %s, and up to %lld beats wait",
                (long long)video->timing.width, (long long)video->timing.height, video->overflow,
                (long long)result->backlog);
    return diag_hint(diag, "give the sensor more blanking, make the design faster with vectorize or unroll, or put a "
                           "FIFO before it and give its depth with --video-fifo");
}
