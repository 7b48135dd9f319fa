/* A DMA engine's bursts: when they are asked for, cross the bus, and pass the gearbox between words and beats. */
#include "autotune/clocks/timing.h"

#include <math.h>

/* The registers on the way, in clocks, as rtl/blocks and hls/shell/dma.c have them. */
enum {
    FIRST_BOX = 4,       /* from the start of the phase to the walker's first box */
    BUS_TO_GEARBOX = 3,  /* a word that is read */
    GEARBOX_TO_GATE = 2, /* and its first beat */
    REFUND = 2,          /* from a word's leaving the FIFO to the credit for it */
    GRANT_TO_DATA = 4,   /* of a write */
    ADDRESSES_HELD = 2,
    WRITES_AHEAD = 10
};

static struct burst_timing *burst_at(const struct mover *m, int64_t number)
{
    return &m->ring[number % m->ring_size];
}

static struct timeline *timeline_of(const struct mover *m)
{
    return m->runner->timeline;
}

/* ---- From boxes to bursts ---- */

static void open_box(struct mover *m)
{
    sample_list samples = runner_samples(m->runner);
    struct geometry *g = timeline_of(m)->geometry;
    m->row = m->byte = 0;
    if (m->sample == samples.count)
        return;
    g->tile = samples.at[m->sample]->counters;
    struct course course = course_of(g, m->runner->timing);
    m->transfer = transfer_of(g, m->engine->statement, &course);
}

/* Buffers begin on a page. */
static int64_t row_address(const struct mover *m)
{
    const struct transfer *transfer = &m->transfer;
    uint64_t address = (uint64_t)(transfer->origin[0] * m->pixel_bytes);
    int64_t row = m->row;
    for (int d = 1; d < transfer->rank; row /= transfer->count[d++])
        address += (uint64_t)(transfer->origin[d] + row % transfer->count[d]) * (uint64_t)m->strides[d];
    return (int64_t)(address % 4096);
}

/* Bytes `from` to `to` of a row of beats, which begins at `origin` in memory. */
struct stretch {
    int64_t origin, from, to;
};

/* A reader's beat belongs to the burst in which it ends. A word in which none ends costs a clock. */
static void unpack(const struct mover *m, struct burst_timing *burst, struct stretch s, int64_t *first, int64_t *last)
{
    int64_t word = timeline_of(m)->word_bytes, beat = m->beat_bytes;
    int64_t end = burst->ends_row ? m->transfer.beats : s.to / beat, first_word = (s.origin + s.from) / word;
    *first = s.from / beat;
    *last = MAX(end - 1, *first);
    burst->lead = (int)MIN((s.origin + (*first + 1) * beat - 1) / word - first_word, burst->words);
    int64_t words = burst->ends_row ? (s.origin + end * beat - 1) / word - first_word + 1 : burst->words;
    burst->clocks = (int)MAX(words, end - *first + burst->lead);
}

/* A writer's beat belongs to the burst in which it begins. One that spills into the row's last word costs a clock. */
static void pack(const struct mover *m, struct burst_timing *burst, struct stretch s, int64_t *first, int64_t *last)
{
    int64_t word = timeline_of(m)->word_bytes, beat = m->beat_bytes;
    int64_t begin = m->byte ? ceil_div(s.from, beat) : 0;
    *last = (s.to - 1) / beat;
    *first = MIN(begin, *last);
    burst->lead = (int)((s.origin + s.to - 1) / word - (s.origin + MAX(*last * beat, s.from)) / word);
    burst->clocks = (int)MAX(burst->words, *last + 1 - begin + MAX(burst->lead, begin > *last));
}

/* The engine works out a box's address while the rows of the box before it go out. `freed`: when the burst before this
 * one was handed on. */
static void time_address(struct mover *m, struct burst_timing *burst, double freed)
{
    if (m->byte == 0 && m->row == 0) {
        m->box_taken = fmax(m->box_taken + m->engine->origin_clocks + 1, m->row_loaded + 1);
        freed = fmax(freed, m->box_taken + 1);
    }
    if (m->byte == 0)
        m->row_loaded = freed;
    burst->ready = freed + 1;
}

static void make_burst(struct mover *m, double freed)
{
    if (m->sample == runner_samples(m->runner).count)
        return;
    const struct transfer *transfer = &m->transfer;
    int64_t word = timeline_of(m)->word_bytes, block = word * m->engine->burst_words;
    int64_t row_bytes = transfer->count[0] * m->pixel_bytes, pad = transfer->pad * m->pixel_bytes;
    int64_t address = row_address(m) + m->byte, bytes = MIN(block - address % block, row_bytes - m->byte);
    struct burst_timing *burst = burst_at(m, m->made++);
    *burst = (struct burst_timing){.sample = m->sample,
                                   .words = (address + bytes - 1) / word - address / word + 1,
                                   .words_before = m->words,
                                   .bytes = bytes,
                                   .ends_row = m->byte + bytes == row_bytes};
    int64_t first = 0, last = 0;
    (m->is_writer ? pack : unpack)(
        m, burst, (struct stretch){address - m->byte - pad, pad + m->byte, pad + m->byte + bytes}, &first, &last);
    double row_place = transfer_row_place(transfer, m->row);
    burst->first_place = floor(row_place + (double)first * transfer->paces[0]);
    burst->last_place = floor(row_place + (double)last * transfer->paces[0]);
    time_address(m, burst, freed);

    m->words += burst->words;
    m->byte = burst->ends_row ? 0 : m->byte + bytes;
    if (burst->ends_row && ++m->row == transfer->rows) {
        m->sample++;
        open_box(m);
    }
}

/* The burst that holds a word, if it is one of the first `known`. Words are asked for in order. */
static const struct burst_timing *holder_of(struct mover *m, int64_t word, int64_t known)
{
    m->oldest = MAX(m->oldest, m->made - m->ring_size);
    while (m->oldest < known && burst_at(m, m->oldest)->words_before + burst_at(m, m->oldest)->words <= word)
        m->oldest++;
    return m->oldest < known ? burst_at(m, m->oldest) : NULL;
}

/* ---- Reading ---- */

/* When a word leaves the FIFO: at the gearbox's pace, and but for the first not long before the stage needs it. */
static double word_leaves(const struct burst_timing *burst, int64_t word)
{
    double share = (double)(word - burst->words_before) / (double)burst->words;
    double needed = burst->first_use + share * (burst->last_place - burst->first_place + 1) - GEARBOX_TO_GATE;
    return fmax(burst->in_gearbox + share * burst->clocks, share > 0 ? needed : 0);
}

/* A burst is asked for when the FIFO has room for the longest. */
static void ask_to_read(struct mover *m)
{
    m->request = INFINITY;
    if (m->granted == m->made)
        return;
    const struct burst_timing *burst = burst_at(m, m->granted);
    int64_t word = burst->words_before - (m->engine->fifo_words - m->engine->burst_words);
    const struct burst_timing *holder = word < 0 ? NULL : holder_of(m, word, m->used + m->is_in_burst);
    if (word < 0 || holder)
        m->request = fmax(burst->ready, holder ? word_leaves(holder, word) + REFUND : 0);
}

static double read_allows(struct mover *m, struct burst_timing *burst)
{
    if (m->used == m->granted)
        return INFINITY;
    if (m->is_in_burst)
        return burst->in_gearbox + burst->clocks - 1 + GEARBOX_TO_GATE;
    burst->in_gearbox = fmax(burst->on_bus + BUS_TO_GEARBOX, m->gearbox_free);
    return burst->in_gearbox + MIN(burst->lead, burst->clocks - 1) + GEARBOX_TO_GATE;
}

static void pass_read(struct mover *m, struct burst_timing *burst, double time)
{
    if (m->is_in_burst) {
        /* Two beats wait between the gearbox and the stage. */
        double pace = (burst->last_place - burst->first_place) / MAX(burst->clocks - 1, 1);
        m->gearbox_free = fmax(burst->in_gearbox + burst->clocks, time - fmax(2 * pace - 1, 1));
        m->used++;
    } else {
        burst->first_use = time;
    }
    m->is_in_burst = !m->is_in_burst;
    ask_to_read(m);
}

/* ---- Writing ---- */

/* From the gate to the gearbox. */
static double write_delay(const struct mover *m)
{
    return m->runner->timing->depth - m->runner->timing->gate + 1;
}

/* A burst's last word is made when the burst before it has been asked for, and the FIFO has room. */
static double last_word_made(struct mover *m, const struct burst_timing *burst)
{
    if (m->granted < m->used)
        return INFINITY;
    int64_t word = burst->words_before + burst->words - m->engine->fifo_words - 2;
    const struct burst_timing *holder = word < 0 ? NULL : holder_of(m, word, m->granted);
    double room = holder ? holder->on_bus + (double)MAX(word - holder->words_before, 0) : 0;
    return fmax(burst->in_gearbox + burst->clocks - 1, fmax(room, m->last_grant));
}

/* One more beat fits between the stage and the gearbox. */
static double write_allows(struct mover *m, const struct burst_timing *burst)
{
    double packed = m->is_in_burst ? last_word_made(m, burst) - burst->lead : fmax(m->gearbox_free, burst->ready + 1);
    return packed - write_delay(m) - 1;
}

static void pass_write(struct mover *m, struct burst_timing *burst, double time)
{
    double arrives = time + write_delay(m);
    m->is_in_burst = !m->is_in_burst;
    if (m->is_in_burst) {
        burst->in_gearbox = fmax(arrives, fmax(m->gearbox_free, burst->ready + 1));
        return;
    }
    double taken = fmax(m->gearbox_free - 1, burst->ready);
    m->request = m->gearbox_free = fmax(last_word_made(m, burst), arrives + burst->lead) + 1;
    m->used++;
    make_burst(m, taken);
}

/* ---- The bus ---- */

static double earlier(const struct channel_timing *channel, const double *times, int bursts)
{
    return channel->count < bursts ? -INFINITY : times[(channel->count - bursts) % MOST_OPEN_BURSTS];
}

void mover_grant(struct mover *m)
{
    struct timeline *t = timeline_of(m);
    struct channel_timing *channel = m->is_writer ? &t->writes : &t->reads;
    struct burst_timing *burst = burst_at(m, m->granted++);
    double grant = m->request + (channel->turn && channel->turn != m);
    grant = fmax(grant, fmax(channel->last_grant, earlier(channel, channel->addressed, ADDRESSES_HELD)) + 1);
    if (m->is_writer)
        grant = fmax(grant, earlier(channel, channel->started, WRITES_AHEAD) - 1);
    double addressed = fmax(fmax(grant, earlier(channel, channel->addressed, 1)),
                            earlier(channel, channel->answered, t->open_bursts)) +
                       1;
    burst->on_bus = fmax(channel->free, m->is_writer ? grant + GRANT_TO_DATA : addressed + t->latency);
    channel->free = burst->on_bus + (double)burst->words;

    int slot = (int)(channel->count++ % MOST_OPEN_BURSTS);
    channel->addressed[slot] = addressed;
    channel->started[slot] = burst->on_bus;
    channel->answered[slot] = m->is_writer ? fmax(channel->free - 1, addressed) + t->latency : channel->free - 1;
    channel->turn = m;
    channel->last_grant = m->last_grant = grant;
    m->request = INFINITY;
    if (m->is_writer) {
        m->runner->last_output = fmax(m->runner->last_output, channel->free - 1);
        m->runner->done = fmax(m->runner->done, channel->answered[slot]);
        return;
    }
    make_burst(m, grant);
    if (m->granted < m->made && burst->words > 1) /* the credit is counted a clock late */
        burst_at(m, m->granted)->ready = fmax(burst_at(m, m->granted)->ready, grant + 2);
    ask_to_read(m);
}

/* ---- The stage's side ---- */

double mover_stop(const struct mover *m)
{
    const struct burst_timing *burst = burst_at(m, m->used);
    if (m->used == m->made || burst->sample != m->runner->sample)
        return INFINITY;
    return fmin(m->is_in_burst ? burst->last_place : burst->first_place, m->runner->last_place);
}

double mover_allows(struct mover *m)
{
    return m->is_writer ? write_allows(m, burst_at(m, m->used)) : read_allows(m, burst_at(m, m->used));
}

void mover_pass(struct mover *m, double time)
{
    struct runner *r = m->runner;
    struct burst_timing *burst = burst_at(m, m->used);
    double weight = m->is_in_burst * runner_samples(r).at[r->sample]->weights[r->stage->depth];
    r->meters[m->is_writer ? METER_WORDS_WRITTEN : METER_WORDS_READ] += weight * (double)burst->words;
    r->meters[METER_BYTES_WRITTEN] += m->is_writer * weight * (double)burst->bytes;
    (m->is_writer ? pass_write : pass_read)(m, burst, time);
}

/* Starts with an empty FIFO, at `time`. */
static void restart(struct mover *m, double time)
{
    m->made = m->granted = m->used = m->oldest = m->words = 0;
    m->is_in_burst = false;
    m->box_taken = m->row_loaded = time - 1;
    m->request = INFINITY;
    make_burst(m, time);
    if (!m->is_writer)
        ask_to_read(m);
}

void mover_seek(struct mover *m, double place, double time)
{
    if (isinf(mover_stop(m)))
        return;
    m->sample = m->runner->sample;
    open_box(m);
    const struct transfer *transfer = &m->transfer;
    for (int64_t step = (int64_t)1 << ceil_log2(transfer->rows); step > 0; step /= 2)
        if (m->row + step < transfer->rows && transfer_row_place(transfer, m->row + step) <= place)
            m->row += step;
    double beat = fmax(ceil((place - transfer_row_place(transfer, m->row)) / transfer->paces[0]), 0);
    int64_t byte = (int64_t)fmin(beat, (double)transfer->beats - 1) * m->beat_bytes - transfer->pad * m->pixel_bytes;
    m->byte = MAX(byte, 0);
    restart(m, time - timeline_of(m)->latency - BUS_TO_GEARBOX - GEARBOX_TO_GATE - 2);
}

struct mover *mover_new(struct runner *r, const struct design_dma *engine)
{
    struct timeline *t = r->timeline;
    const struct statement *s = engine->statement;
    const struct plan_port *port = s->port;
    struct mover *m = NEW(t->arena, struct mover);
    *m = (struct mover){.runner = r,
                        .engine = engine,
                        .is_writer = s->kind == STATEMENT_OUTPUT,
                        .pixel_bytes = (int64_t)port->channels * type_bytes(port->type),
                        .ring_size = engine->fifo_words + 4};
    m->ring = NEW_ARRAY(t->arena, struct burst_timing, m->ring_size);
    m->beat_bytes = m->pixel_bytes * (s->rank ? s->dims[0].lanes : 1);
    m->strides[0] = m->pixel_bytes;
    for (int d = 0; d + 1 < s->rank; d++) {
        int64_t extent = geometry_value(t->geometry, port->hi[d]) - geometry_value(t->geometry, port->lo[d]) + 1;
        m->strides[d + 1] = m->strides[d] * (port->func ? extent : port->extents[d]);
    }
    open_box(m);
    restart(m, FIRST_BOX);
    VEC_PUSH(t->arena, t->movers, m);
    return m;
}
