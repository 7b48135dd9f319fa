/* What the files of this folder share. */
#ifndef HLS_NESTS_PARTS_H
#define HLS_NESTS_PARTS_H

#include "hls/nests/nests.h"
#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/shell.h"

#define FLAG_RANGE ((struct range){0, 1})

struct bank_write {
    struct net *address, *data, *enable;
};

/* A bank of one word is a register. Any other is a RAM for each of its read ports. */
struct ram_bank {
    const char *name;
    struct net *cell;
    VEC(struct memory *) copies;
    VEC(struct bank_write) writes;
};

struct buffer_rams {
    struct ram_bank *banks;
    int count;
    bool shares_ports; /* several stages read it */
};

/* Registers that tell the other stages how far one has come. */
struct nest_progress {
    struct net *place; /* every step before it is finished */
    struct net *is_done;
    int depth; /* the loops that a place covers */
};

struct nests {
    struct copy *copy;
    struct builder *b;
    struct buffer_rams *rams;       /* by buffer */
    struct nest_progress *progress; /* by stage */
    struct map pools;               /* of the operators that stages share */
    VEC(struct common_unit *) units;
};

struct nest_lowering {
    struct nests *all;
    const struct stage *stage;
    const struct nest *nest;
    struct lowering l;
    struct lane *lane;
    VEC(struct walker *) walkers; /* of the outer loops, outermost first */

    VEC(struct outlet *) needs, next_needs;
    struct outlet *place, *is_final;
    struct net *own_place; /* for its waits on itself */
    struct pipeline_timing timing;
    struct pipeline_events events;
    struct net *offer, *is_open; /* wires. The gate is open if no wait holds it. */
};

/* ---- control.c ---- */

/* Gives the stage its counters and a graph. */
void nest_open(struct nest_lowering *n, struct nests *all, const struct stage *stage);
struct net *nest_value(struct nest_lowering *n, struct term *term);
/* An outlet for a value of the item at the gate. */
struct outlet *nest_at_gate(struct nest_lowering *n, struct term *term);
const char *nest_name(const struct nest_lowering *n, const char *what);
bool nest_schedule(struct nest_lowering *n);
/* An item passes where the gate is open and `may_pass` is 1. */
void nest_emit(struct nest_lowering *n, struct net *may_pass);
/* A step is finished `clocks` after it has passed the gate, and for the stage's own later steps after `own_clocks`.
 * Neither holds while `is_held` is 1. */
bool nest_close(struct nest_lowering *n, int clocks, int own_clocks, struct net *is_held);

/* ---- progress.c ---- */

void progress_open(struct nests *all);
/* Puts what the waits need into the graph. */
void waits_open(struct nest_lowering *n);
void waits_close(struct nest_lowering *n, int clocks, int own_clocks, struct net *is_held);

/* ---- rams.c ---- */

void rams_open(struct nests *all);
struct ram_bank *ram_bank_of(struct nests *all, const struct nest_buffer *buffer, const int *bank);
struct memory *ram_copy(struct nests *all, const struct nest_buffer *buffer, struct ram_bank *bank, int port);
void rams_close(struct nests *all);

/* ---- addresses.c: in the stage's graph ---- */

typedef VEC(const struct nest_access *) access_set;

/* Those of the accesses that are to the buffer, may use the bank, and have the port, unless that is -1. */
access_set bank_users(struct nest_lowering *n, nest_access_list accesses, const struct nest_buffer *buffer,
                      const int *bank, int port);
struct net *access_hits(struct nest_lowering *n, const struct nest_access *access, const int *bank);
/* The word that whichever of them uses the bank wants. With `are_guarded`, only those whose guard holds count. */
struct net *bank_address(struct nest_lowering *n, access_set users, const int *bank, bool are_guarded);
/* Along dimension d: which of its possible banks the access uses. */
struct net *bank_turn(struct nest_lowering *n, const struct nest_access *access, int d);

/* Picks the word of the bank that a read uses, in any graph. `turns` are by dimension. */
struct bank_picker {
    struct module *graph;
    struct terms *terms;
    struct net *(*word)(void *context, const int *bank);
    void *context;
};

struct net *pick_bank(const struct bank_picker *picker, const struct nest_access *read, struct net *const *turns);

/* ---- units.c ---- */

void units_open(struct nests *all);
/* Lowers the term on a unit that stages share, if it is one of those that get one. `taken` counts the stage's uses. */
void unit_lower(struct nest_lowering *n, struct term *term, const struct map *in_loops, struct map *taken);
/* The terms that lie on a way from the stage's registers back to them. */
struct map terms_in_loops(struct arena *arena, const struct nest *nest);
void units_close(struct nests *all);

/* ---- One file each ---- */

bool lower_computing(struct nests *all, const struct stage *stage);
bool lower_transfer(struct nests *all, const struct transfer *transfer);

#endif
