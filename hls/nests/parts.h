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
    bool shares_ports;      /* several stages read it */
    struct net *has_room;   /* for the writes of a step that passes the gate */
    struct net *is_settled; /* of an outbox that is read: memory has all its writes. Else NULL. */
    int under_way;          /* the most clocks that those then take to arrive */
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
    struct channel *verdicts;       /* by stage that ends an open loop: its SIGNAL_GOES_ON, which waits for nobody */
    struct map pools;               /* of the operators that stages share */
    VEC(struct common_unit *) units;
};

struct nest_counters {
    const char *name;
    int group;                  /* the steps of the innermost loop that one count stands for */
    struct net *moves;          /* they count only where this is 1 */
    struct net *cuts[MAX_DIMS]; /* as for nest_of_groups */
    /* These are filled in. */
    struct term_evaluator *control;
    struct term **values;    /* of the loops, at a group's first step */
    struct term *steps_left; /* of the innermost loop, after that one */
    struct net *may_count;   /* it is known whether the open loops go on */
    struct walker *walker;   /* of the loops around those that `control` counts; or NULL */
};

/* Ends the runs of a loop that have nothing to do. */
struct idle_run {
    int loop;
    struct net *number, *is_idle; /* registers, for the run that the counters are in */
    struct outlet *outlets[2];    /* a step is idle, and the number of its run */
};

struct nest_lowering {
    struct nests *all;
    const struct stage *stage;
    const struct nest *nest;
    struct lowering l;
    struct lane *lane;
    struct nest_counters counters;
    struct issuer *issuer; /* if it jumps */
    VEC(struct idle_run) idle_runs;

    VEC(struct outlet *) needs, next_needs;
    struct outlet *place, *is_final, *signals[SIGNAL_COUNT];
    struct net *own_place; /* for its waits on itself */
    struct pipeline_timing timing;
    struct pipeline_events events;
    struct net *enable;          /* the constant 1 unless it gathers */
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
/* A step is finished `clocks` enabled clocks after it has passed the gate, and for the stage's own later steps after
 * `own_clocks`. Neither holds while `is_held` is 1. */
bool nest_close(struct nest_lowering *n, int clocks, int own_clocks, struct net *is_held);

int nest_step_clocks(const struct nest_lowering *n);

/* ---- counters.c ---- */

void counters_open(struct nest_counters *c, const struct nest_lowering *n, struct pipeline *pipeline);
/* Nets of the top module: they have a step to offer; that is the frame's last; it is taken and ends `count` loops. */
struct net *counters_have_step(const struct nest_counters *c, const struct copy *copy);
struct net *counters_are_final(const struct nest_counters *c);
struct net *counters_end(const struct nest_counters *c, int count);
bool counters_close(const struct nest_counters *c);

/* ---- signals.c ---- */

void signals_open(struct nests *all);
/* Before the stage is scheduled, and once it is emitted. */
void signals_watch(struct nest_lowering *n);
void signals_close(struct nest_lowering *n);

/* What a stage is told about the open ones among some loops that count together. */
struct verdicts {
    int first, end;
    struct net *are_known;
    struct channel queues[MAX_DIMS]; /* by loop */
    struct net *ages[MAX_DIMS];      /* its iteration, up to OPEN_LOOP_LAG */
    struct net *debts[MAX_DIMS];     /* the iterations since reset, likewise */
};

/* Fills in the cuts for their counters. Close it once those are made. */
struct verdicts verdicts_open(const struct nest_lowering *n, int first, int end, struct net **cuts);
void verdicts_close(const struct nest_lowering *n, const struct verdicts *v, const struct counter_nest *counters);

/* ---- skips.c: before and after the counters are opened, before scheduling, and once the pipeline is emitted ---- */

void skips_open(struct nest_lowering *n);
void skips_enter(struct nest_lowering *n);
void skips_watch(struct nest_lowering *n);
bool skips_close(struct nest_lowering *n);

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

/* ---- outboxes.c ---- */

enum { OUTBOX_CLOCKS = 3 }; /* from a write until `is_settled` has surely fallen */

/* In the stage's graph: the place of an entry that begins with this write. */
struct net *outbox_address(struct nest_lowering *n, const struct nest_access *write);
void outbox_close(struct nests *all, const struct nest_buffer *buffer, struct bank_write entry);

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

/* ---- needs.c ---- */

/* Tells the stage's gathered reads when they matter. Returns whether it has any. */
bool find_gathers(struct nest_lowering *n);

/* ---- units.c ---- */

void units_open(struct nests *all);
/* Lowers the term on a unit that stages share, if it is one of those that get one. `taken` counts the stage's uses. */
bool unit_lower(struct nest_lowering *n, struct term *term, const struct map *in_loops, struct map *taken);
/* The terms that lie on a way from the stage's registers back to them. */
struct map terms_in_loops(struct arena *arena, const struct nest *nest);
void units_close(struct nests *all);

/* ---- One file each ---- */

bool lower_computing(struct nests *all, const struct stage *stage);
bool lower_transfer(struct nests *all, const struct transfer *transfer);

#endif
