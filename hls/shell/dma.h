/* The parts of the memory system: box -> rows -> bursts -> the bus, and bus words <-> beats. */
#ifndef HLS_SHELL_DMA_H
#define HLS_SHELL_DMA_H

#include "hls/shell/parts.h"

/* Bursts under way. A write is counted from well before its data goes out, so it needs more to keep memory busy. */
enum { READS_OUTSTANDING = 32, WRITES_OUTSTANDING = 64 };

/* A DMA counts in units: elements, or their halves where they are wider than the bus. */
struct dma {
    struct shell *shell;
    struct module *m;
    const struct dma_shape *shape;
    int unit_shift; /* log2 of a unit's bytes in memory */
    int unit_bits;  /* those of its bits that matter */
    int pixel_units, beat_units;
    int word_shift;   /* log2 of the units in a bus word */
    int burst_shift;  /* log2 of the words in the longest burst */
    int address_bits; /* of an address in units */
    int fifo_words;
    struct net *base, *strides[MAX_RANK]; /* in units */
};

int floor_log2(int64_t value);
/* Raises the alignment flag unless an address or a stride is a multiple of the type's bytes. */
void check_alignment(struct shell *shell, sl_type type, struct net *bytes);
const char *dma_name(const struct dma *dma, const char *part);

/* A burst never crosses a multiple of the longest burst, and so never a 4 KiB boundary. */
struct bursts {
    struct net *valid, *ready;      /* `ready` is a wire */
    struct net *word;               /* its address, in bus words */
    struct net *length;             /* its words, less 1 */
    struct net *is_first, *is_last; /* of its row */
    struct net *start;              /* the first unit in its first word */
    struct net *row_end;            /* the last unit in the row's last word */
    struct net *pad;                /* the units of the row's first beat that are not moved */
    struct net *box_ready;
    int origin_clocks;
    struct net *is_empty; /* every burst of every box taken has left */
};

struct bursts bursts_of_boxes(const struct dma *dma, const struct dma_box *box);

/* ---- The AXI4 master. Each request's `ready`, and all that comes back, are wires that bus_finish drives. ---- */

struct bus_reader {
    struct net *word, *length, *tag, *valid, *ready;
    int tag_bits;
    /* A word of a burst, which must be taken at once, with its request's tag. */
    struct net *data, *data_tag, *data_last, *data_valid;
};

/* It asks only when all the burst's words are in `data`. */
struct bus_writer {
    struct net *word, *length, *first_byte, *last_byte, *valid, *ready;
    struct channel data;
    struct net *answered; /* for one clock for each burst */
};

/* Checks the bus's options, and makes its pins. */
bool bus_new(struct shell *shell);
void bus_add_reader(struct shell *shell, struct bus_reader reader);
void bus_add_writer(struct shell *shell, struct bus_writer writer);
void bus_finish(struct shell *shell);

#endif
