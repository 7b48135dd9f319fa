/* What the shell's own files share. */
#ifndef HLS_SHELL_PARTS_H
#define HLS_SHELL_PARTS_H

#include "hls/shell/shell.h"

struct register_file;
struct axi_master;
struct approximation;
struct checks;
struct results;

typedef VEC(struct net *) net_vec;

struct frame_events {
    struct net *commit;       /* for one clock: written values take effect */
    struct net *settling;     /* from then until frames are granted again */
    struct net *grant, *done; /* for one clock each */
    struct net *running;      /* from a grant until no frame is in flight */
};

/* The elements of a function among the registers: 2^span words, at a multiple of that. */
struct region_map {
    const sl_func *func;
    int64_t count;
    int offset, span;
};

/* The nets behind a port. */
struct port_nets {
    const struct port *port;
    bool is_claimed;
    struct channel pins; /* stream */
    struct net *first, *last, *keep;
    struct net *count;                       /* a list: the register of its length */
    struct net *address, *strides[MAX_RANK]; /* memory: in bytes, for the frames in flight */
    struct region_map region;                /* an output in registers */
};

struct shell {
    struct design *design;
    struct arena *arena;
    struct diag *diag;
    struct module *m;
    struct port_nets *ports;
    struct register_file *registers;           /* NULL where the design has none */
    struct axi_master *bus;                    /* NULL where no buffer is in memory */
    struct approximation *approximation;       /* NULL where the kernel has none */
    struct saturations *saturations;           /* NULL where nothing can saturate */
    struct checks *checks;                     /* NULL where no site is watched */
    struct results *results;                   /* NULL where no output is in registers */
    struct map loaded, states;                 /* by function */
    struct frame_events events;                /* where frames are granted */
    struct net *waits_for_start, *frame_error; /* the pins, or NULL */
    struct net *framing_fault;                 /* for one clock: an input stream has a damaged frame */
    VEC(struct frame_party) parties;
    VEC(struct net *) grants; /* a wire for each party */
    int settle;
    int linger; /* clocks by which a frame's end waits for what is still being counted */
    struct net *may_grant;
    struct net *restoring;      /* a loadable table is getting its first contents back */
    struct net *tables_in_flux; /* a wire for that, or NULL */
    struct net *check_event;
    struct net *drained;                  /* no DMA has work */
    struct net *read_fault, *write_fault; /* for one clock: an error response */
    struct net *reported;                 /* the flags that shell_report sets on this clock */
    struct net *drops_writes; /* the frame is larger than software asked for, and must not write to memory */
    struct net *misaligned;   /* some address or stride in effect is not a multiple of its element */
};

#define FLAG ((struct range){0, 1})
#define ALL(m, ...) nets_and(m, (struct net *[]){__VA_ARGS__, NULL})

/* ---- nets.c ---- */

struct net *nets_and(struct module *m, struct net *const *flags);
/* As net_slice, but `width` may be 0. */
struct net *net_bits(struct module *m, struct net *a, int low, int width);
/* A register that takes `next` on clocks where `enable` is 1, or NULL for all; `next` itself if that is constant. */
struct net *net_latch(struct module *m, const char *name, struct net *next, struct net *enable);
/* `next` a clock later, and 0 after reset. */
struct net *net_delay(struct module *m, const char *name, struct net *next);
/* The sum, at most ceil_log2(count) clocks later. */
struct net *nets_sum(struct module *m, const char *name, struct net *const *addends, int count);
/* A one-bit register that is 0 after reset, and what it takes on every clock. */
struct net *flag_new(struct module *m, const char *name);
void flag_drive(struct module *m, struct net *flag, struct net *next);

/* Fields side by side in one net, the first lowest. A field may have no bits. */
struct bundle {
    VEC(struct net *) fields;
    VEC(int) widths;
    int width;
};
/* Returns the field's lowest bit. */
int bundle_add(struct module *m, struct bundle *bundle, struct net *field, int width);
struct net *bundle_net(struct module *m, const struct bundle *bundle);
/* `count` fields of `from` bits, each cut or extended to `to` bits. */
struct net *net_resize_fields(struct module *m, struct net *fields, int count, int from, int to, bool is_signed);

/* ---- shell.c ---- */

struct port_nets *shell_port_nets(struct shell *shell, const struct port *port);
const char *shell_name(struct shell *shell, const char *owner, const char *part);
/* A pipeline of the shell's own, whose recurrences must each take one clock. */
struct pipeline *shell_pipeline(struct shell *shell, const char *name);
bool shell_schedule(struct shell *shell, struct pipeline *pipeline);
/* Records a memory for the summary, and returns its bits. */
int64_t shell_note_fifo(struct shell *shell, const char *name, const char *reason, int width, int64_t depth);
/* `clear`, unless NULL, empties it. */
struct fifo shell_fifo_for(struct shell *shell, const char *name, const char *reason, int width, int64_t depth,
                           struct net *clear);
/* Joins a block's ports <name>_data, <name>_valid and <name>_ready to a channel that feeds it, or that it feeds. */
void block_takes(struct shell *shell, struct instance *block, const char *name, int width, struct channel from);
void block_gives(struct shell *shell, struct instance *block, const char *name, int width, struct channel to);

/* A pin of a top-level port that goes straight to the block's port of the same name. */
struct block_pin {
    const char *name;
    int width;
    bool is_output;
    struct net *net;
};
void pins_make(struct shell *shell, const char *prefix, struct block_pin *pins, int count);
void pins_join(struct instance *block, const struct block_pin *pins, int count);

/* ---- registers.c: the AXI4-Lite port and its map ---- */

void register_file_new(struct shell *shell);
void register_file_finish(struct shell *shell);

/* A value that software writes. */
struct setting_nets {
    struct net *value;   /* as written */
    struct net *writing; /* for one clock: some of it is written */
};

/* Gives the register the next free offset, `bytes` after which the one after may lie, and lists it in the design. */
struct setting_nets register_add(struct shell *shell, struct design_register *reg, int bytes);
/* The same for one that software only reads. */
void register_list(struct shell *shell, struct design_register *reg);
/* Moves the next free offset on to a multiple of `bytes`. */
void register_align(struct shell *shell, int bytes);
/* What software reads at that register. */
void register_show(struct shell *shell, const struct design_register *reg, struct net *value);
/* One word. If `value` has a bit 32 and that is 1, it reads as all ones. */
void register_show_word(struct shell *shell, int offset, struct net *value);

/* What software has written at the register's offset, whether or not the design lists it. */
struct setting_nets register_written(struct shell *shell, const struct design_register *reg);

/* The AXI4-Lite port, for what lies in RAM. Words are offsets divided by 4. */
struct lite_port {
    struct net *write_offered, *writing, *write_word, *write_data, *write_strobes;
    struct net *read_word;                    /* there a clock before the read */
    struct net *defers_writes, *defers_reads; /* to be ORed with further reasons */
};
struct lite_port *register_port(struct shell *shell);

/* Sets aside the words for a function's elements. */
struct region_map register_region(struct shell *shell, const sl_func *func);
/* Whether a word belongs to one of the elements, and to which. */
struct net *region_holds(struct module *m, const struct region_map *map, struct net *word);
struct net *region_index(struct module *m, const struct region_map *map, struct net *word);
/* `element` is the one at the port's read_word. */
void register_show_region(struct shell *shell, const struct region_map *map, struct net *element);

/* ---- frames.c ---- */

void frames_new(struct shell *shell);
struct instance *frames_finish(struct shell *shell, struct net *start, struct net *hold, struct net *written);

/* ---- tables.c and results.c. Each `new` returns the offset of the elements. ---- */

int loaded_new(struct shell *shell, const sl_func *func);
void loaded_finish(struct shell *shell);
int result_new(struct shell *shell, const struct port *port);
void results_finish(struct shell *shell, struct net *hold, struct net *frames);

/* ---- lists.c ---- */

/* Adds the register of a list's length. */
void list_new(struct shell *shell, struct port *port);

/* ---- sizes.c ---- */

/* What software has written to the size registers. */
struct sizes {
    struct net **clamped;     /* by id: each brought into its range */
    struct net *out_of_range; /* one was not in it */
    struct net *too_small;    /* one was below a least size that is not 1 */
    struct net *clash;        /* together they leave an extent empty, so frames will run at the maxima */
};
struct sizes sizes_new(struct shell *shell);
/* Adds its register, and returns its value for the frames in flight. */
struct net *size_add(struct shell *shell, struct sizes *sizes, const struct scalar *size);
/* `written` is 1 for a clock at each write of a register. Returns whether a commit must still wait for the last. */
struct net *sizes_look_for_clash(struct shell *shell, const struct sizes *sizes, struct net *written);
/* Whether the frames in flight run at larger sizes than were written, since those left an extent empty. */
struct net *sizes_outgrow_buffers(struct shell *shell, const struct sizes *sizes);

/* A value that follows the sizes, and is right `delay` clocks after they change. */
struct derived {
    struct net *net;
    int delay;
};
/* `sizes` are by id. */
struct derived derive_extent(struct shell *shell, struct net *const *sizes, const sl_expr *extent);

/* ---- values.c: the kernel's own registers ---- */

struct kernel_registers {
    struct net **scalars; /* by id */
    struct sizes sizes;
    int settle; /* clocks from a commit until the strides are right */
};
struct kernel_registers values_new(struct shell *shell);
/* The copy of a written value that the frames in flight use. */
struct net *register_in_effect(struct shell *shell, const char *name, struct net *written, wide reset);
/* Adds a register that behaves as a parameter does, and returns its value for the frames in flight. */
struct net *register_setting(struct shell *shell, struct design_register *reg);

/* ---- approx.c and checks.c. Each adds its registers when it is made. ---- */

void approximation_new(struct shell *shell);
void approximation_finish(struct shell *shell);
void checks_new(struct shell *shell);
void checks_finish(struct shell *shell);

/* ---- saturations.c ---- */

void saturations_new(struct shell *shell);
void saturations_finish(struct shell *shell);

#endif
