/* What surrounds the pipelines in the top module: ports, registers, frame control and DMAs.
 * Every net here belongs to design->top. */
#ifndef HLS_SHELL_SHELL_H
#define HLS_SHELL_SHELL_H

#include "hls/design/design.h"

struct shell;

/* Makes the top module's ports and the registers for design->ports and the algorithm's scalars. Fills in
 * design->registers and the ports' data_bits and register offsets. NULL after an error. */
struct shell *shell_new(struct design *design, struct diag *diag);
/* Joins up what was asked for below. Adds the FIFOs that it made to design->buffers. */
void shell_finish(struct shell *shell);

/* A transfer happens on a clock where valid and ready are both 1. Whoever returns a channel drives one of the two, and
 * leaves the other as a wire for the caller to drive, as it does `data` where that flows towards it. */
struct channel {
    struct net *data, *valid, *ready;
};

/* Drives the wires of both, so that what `from` gives goes to `to`. */
void channel_join(struct channel from, struct channel to);

/* ---- Streams. Data is the beat's elements at their own width, without the padding to bytes. ---- */

/* Puts a FIFO behind the pins, before one of the next two functions is called. */
void shell_queue_input(struct shell *shell, const struct port *port, const char *reason, int64_t depth);
/* The port's own pins: `ready` must come from registers alone. */
struct channel shell_stream_input(struct shell *shell, const struct port *port);
/* Through a register that repairs damaged frames. `ends_row` and `ends_frame` say where the beat that is taken should
 * stand. Those and `ready` must come from registers alone, as `valid` does. */
struct channel shell_framed_input(struct shell *shell, const struct port *port, struct net *ends_row,
                                  struct net *ends_frame);
/* Through a skid buffer, so `ready` is a register's output. `valid` may fall without a transfer. */
struct channel shell_stream_output(struct shell *shell, const struct port *port, struct net *first, struct net *last);

/* A list, as a stream or in memory. Each pixel of a beat is an entry's values, and one more that is 0 if it has none.
 * `ready` is a register's output. */
struct channel shell_list_output(struct shell *shell, const struct port *port, struct net *ends_frame);

/* A FIFO whose `ready` and `valid` come from registers, and whose `in.valid` may fall without a transfer. It holds at
 * least `depth` words. Up to a depth of 2 it is registers, and a word can leave a clock after it came; else two. */
struct fifo {
    struct channel in, out;
};
struct fifo shell_fifo(struct shell *shell, const char *name, int width, int depth);

/* ---- Frames ----
 * With registers or state, frames are granted one by one, and every party does its share of each. Written values take
 * effect when all parties have finished all granted frames; while some wait to, no frame is granted. */

/* A parameter's or a size's value for the frames in flight. It is steady for `settle` clocks before a grant. */
struct net *shell_scalar(struct shell *shell, const struct scalar *scalar);
void shell_settle(struct shell *shell, int settle);

/* No frame is granted while `holds` is 1. */
void shell_hold_frames(struct shell *shell, struct net *holds);
/* Each is 1 while those values may be changing. */
struct values_in_flux {
    struct net *registers, *tables;
};
struct values_in_flux shell_values_in_flux(struct shell *shell);

/* `asks` must not be 1 for a beat of a frame that the party has issued: that would be granted a frame too early, and
 * values written before that frame really comes would miss it. */
struct frame_party {
    struct net *asks;     /* a stream's first beat is offered to it; the constant 0 if it takes no stream */
    struct net *issued;   /* for one clock: it has begun the last item of a frame */
    struct net *finished; /* for one clock: that item has left it */
};

/* Returns a net that is 1 while the party has a granted frame that it has not wholly issued; it is 0 from the clock
 * after `issued` unless there is another. In a design with neither registers nor state it is the constant 1. A frame is
 * granted on the start bit if there are buffers in memory, else when a party without a grant asks, or freely if none
 * can ask. With buffers in memory one frame is in flight at a time; otherwise up to 15 are. */
struct net *shell_join(struct shell *shell, struct frame_party party);

/* ---- Arrays among the registers. Elements are numbered densely at the largest extents. ---- */

/* The bits of an element of a loadable table or of an input in registers. They are steady, as a parameter is. */
struct net *shell_loaded_entry(struct shell *shell, const sl_func *func, int64_t index);
/* The same elements in RAM: element e is word 2 e + bank, and `bank` is steady. */
struct loaded_memory {
    struct memory *memory;
    struct net *bank;
};
struct loaded_memory shell_loaded_memory(struct shell *shell, const sl_func *func);

/* As shell_stream_output. `element` is the number of the beat's first, and all lie in `values`. */
struct channel shell_register_output(struct shell *shell, const struct port *port, struct range values,
                                     struct net *element, struct net *ends_frame);

/* ---- State. A frame reads the reset value if it is the first, or if its extents differ from the last one's. ---- */

struct state_shape {
    const sl_func *func;
    int beat_elements, rank;
    struct net *extents[MAX_RANK]; /* steady, and perhaps less a constant */
};

/* On the chip: a queue for `beats`. Every call for one state gives the same loop. */
struct state_loop {
    struct channel previous, next;
    struct net *ends_frame; /* a wire: the beat of `previous` is its frame's last */
};
struct state_loop shell_state_loop(struct shell *shell, const struct state_shape *shape, int64_t beats);

/* In memory: the byte in the scratch buffer at which the copy begins that a frame reads, or that it writes. */
struct net *shell_state_offset(struct shell *shell, const struct state_shape *shape, const struct port *port,
                               bool is_next);
/* What a frame takes for a beat that it has read from there. */
struct net *shell_state_beat(struct shell *shell, const struct state_shape *shape, struct net *read);

/* ---- Approximation and checkers ----
 * The functions that count may be called many times, and add up. Their nets come from registers, and are 0 on idle
 * clocks. A frame is not done before what was counted with its last item can be read. */

/* A register's output, from 0 to 31. It moves during a frame only with the pin or the monitor. */
struct net *shell_approx_level(struct shell *shell);
/* Steady, as a parameter is. */
struct net *shell_approx_seed(struct shell *shell);
void shell_approx_count(struct shell *shell, struct net *taken, struct net *total);
/* Makes a design_probe. The nets may be combinational; synthesis drops what only the probe needs. */
void shell_approx_probe(struct shell *shell, const struct approx *approx, struct net *chooses, struct net *level,
                        struct net *frame, int rank, struct net *const *from, struct net *const *to);

/* For the monitor. Each call adds work, in 1/256 clocks at level 0, of which level L saves the share L / 32: `whole`
 * (steady) in a frame, and `done` on this clock. */
void shell_approx_work(struct shell *shell, struct net *whole, struct net *done);
/* Adds clocks (steady) that a frame takes, after or between such work, and that no level saves. */
void shell_approx_tail(struct shell *shell, struct net *clocks);

/* Steady, as a parameter is. */
struct net *shell_cancel_bits(struct shell *shell);
/* What one clock adds to a site's counts. `first` means nothing unless one of the counts is above 0. */
struct site_events {
    struct net *cancellations, *absorptions, *worst_bits, *first[MAX_RANK];
};
void shell_check(struct shell *shell, const struct site *site, const struct site_events *events);
/* `count` points have saturated on this clock. */
void shell_saturate(struct shell *shell, struct net *count);

/* ---- External memory ----
 * A DMA moves boxes of a buffer, in order, dimension 0 innermost. Dimensions are counted without the channels.
 * A beat is `lanes` pixels, elements at their own width, and each row starts a new beat. */

struct dma_shape {
    const char *name;
    const struct port *port;
    sl_type type;
    int rank;                   /* at least 1 */
    int64_t extents[MAX_RANK];  /* the buffer's largest; a scratch buffer is dense in these */
    int64_t largest[MAX_RANK];  /* the largest box */
    bool is_reversed[MAX_RANK]; /* from dimension 1 on: a box is walked downwards from its origin */
    int lanes;
    /* Bus beats of buffering, each about bus_bits + 10 bits; a quarter of them, up to max_burst, make a burst.
     * To move r bus beats a clock, a reader needs 80 r and a writer 32 r, and at least 8; count a beat more for each
     * row that is not aligned. Bytes at a pixel a clock, in rows of 34, need 8. 0 chooses enough for a beat of `lanes`
     * on every clock, and at least 32. */
    int fifo_beats;
    struct net *offset; /* bytes to add to the buffer's address, steady while a frame is in flight; or NULL */
};

/* A box lies inside its buffer, and no count is 0. `pad`, below `lanes`, is the number of pixels in each row's first
 * beat that come before the row and are not moved. `pad` may be NULL for 0.
 * `valid` must not wait for `box_ready`: it stays 1, and the fields hold still, while the DMA works out the box's
 * address. That takes 5 clocks and one for each bit of origin[1 ...], and overlaps the box before. */
struct dma_box {
    struct net *origin[MAX_RANK], *count[MAX_RANK], *pad;
    struct net *valid;
};

struct dma_ports {
    struct net *box_ready;   /* the box is taken; does not depend on `valid` on the same clock */
    struct channel beats;    /* the side that the DMA drives comes from registers */
    struct net *idle;        /* a register: every box taken has been moved, and its writes are answered */
    struct design_dma facts; /* without the statement */
};

/* ---- Gathers ---- */

struct cache_shape {
    const char *name;
    const struct port *port;
    sl_type type;
    int span;             /* the neighbouring elements that a request is for; at most those of a bus word */
    int64_t run_bytes;    /* that requests are known to go through together, as a row of a table; or 1 */
    int requests;         /* the most that are ever unanswered */
    struct net *elements; /* of the buffer; steady */
    bool is_changing;     /* the design writes it too, so every request goes to memory */
};

struct cache_ports {
    struct channel requests;    /* an element's address, and above it whether the answer matters; `ready` is NULL */
    struct channel answers;     /* in their order; `valid` and `data` are registers */
    struct design_gather facts; /* without the stage */
};

/* The address of a buffer in memory, in elements; steady. */
struct net *shell_element_address(struct shell *shell, const struct port *port, sl_type type);
/* An element outside the buffer is not read, and gets any value. */
struct cache_ports shell_cache(struct shell *shell, const struct cache_shape *shape);

/* In a design with an open loop: a register that is 1 once software has asked for those to end. */
struct net *shell_stop(struct shell *shell);
/* Sets an error flag, from ERROR_FLAG_LOOP on, on the clocks where `happens` is 1. */
void shell_report(struct shell *shell, int flag, struct net *happens);

/* A frame is done only when every DMA is idle. An error response sets its flag, and the frame runs to its end. */
struct dma_ports shell_dma_read(struct shell *shell, const struct dma_shape *shape, const struct dma_box *box);
struct dma_ports shell_dma_write(struct shell *shell, const struct dma_shape *shape, const struct dma_box *box);

#endif
