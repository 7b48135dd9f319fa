/* Approximation and checkers inside a stage. */
#ifndef HLS_STAGES_COUNTING_H
#define HLS_STAGES_COUNTING_H

#include "hls/stages/stages.h"

/* ---- approx.c ---- */

enum { LOG_FIELDS = 3 };

struct choice_log {
    const struct approx *approx;
    int rank;
    struct outlet *outlets[LOG_FIELDS + MAX_ITERATION_RANK]; /* it happens, its level, its frame, its coordinates */
};

/* The choices of one pipeline. Their coordinates are terms of its counters. In a machine they are data, of `lane`. */
struct chooser {
    struct term_evaluator *control;
    struct lane *lane; /* NULL elsewhere */
    const char *name;
    struct net *frames, *taken, *total;
    struct outlet *sums[2];
    VEC(struct choice_log) logs;
};

/* The TERM_CHOICE in a tally's result; NULL if the approximate body can never be taken. */
const struct term *choice_within(const struct term *taken);

struct net *chooser_choose(struct chooser *chooser, const struct term *choice);
void chooser_count(struct chooser *chooser, struct net *counts, struct net *is_taken);
/* Shows a simulator the level that the iteration meets. */
void chooser_log(struct chooser *chooser, struct net *happens, const struct term *choice);
/* Before the pipeline is scheduled, and after it is emitted. Returns the iterations chosen on a clock, or NULL. */
void chooser_close(struct chooser *chooser);
struct net *chooser_connect(struct chooser *chooser);

/* `value`, or where `is_idle`, what that was for the item before. */
struct net *hold_still(struct lowering *l, struct net *value, struct net *is_idle);
/* A register that shows an outlet's value, which is not negative, for one clock as its item moves on, and else 0. */
struct net *outlet_event(struct module *m, const char *name, const struct outlet *outlet);

/* ---- watch.c ---- */

struct watches;

/* Puts all the stage's tallies into its graph, once its values are there. */
struct watches *tallies_open(struct lowering *l);
/* Once the pipeline is emitted. */
void tallies_close(struct watches *watches);

/* ---- issuer.c ---- */

struct issuer {
    int loop_count, steps[MAX_DIMS], size; /* of a group: its steps along the innermost loops, and their product */
    /* Registers, for the step on offer. It is the first or the last that is left of its group. */
    struct net *offers, *is_first, *is_last, *is_skipped, *places[MAX_DIMS];
    struct builder *builder;
    const char *name;
    int token_bits;
};

/* Once the shape of a group is filled in. */
void issuer_open(struct issuer *issuer, struct builder *b, const char *name, const struct loop *loops);
/* In the scanner's graph: a group's token. For each step it says whether to issue it, and whether it is exact. */
struct net *issuer_token(struct issuer *issuer, struct module *g, struct net *const *issued, struct net *const *exact);
/* Emits the scanner, which has a group while `scans` is 1, and returns when that moves on. The stage takes the step on
 * offer where `taken` is 1. */
struct net *issuer_close(struct issuer *issuer, struct pipeline *scanner, const struct outlet *token, struct net *scans,
                         struct net *taken);

/* ---- lookahead.c ---- */

/* For a stage whose statement jumps: its loops over groups of steps, and what goes through a group. Else NULL. */
struct lookahead *lookahead_new(struct copy *copy, const struct stage *stage);
/* The stage in terms of those loops, and of the step's place in its group. */
const struct stage *lookahead_stage(const struct lookahead *ahead);
/* Whether the step on offer is the last of its group, and whether any step is on offer. */
struct net *lookahead_ends_group(const struct lookahead *ahead);
struct net *lookahead_offers(const struct lookahead *ahead);
/* Along a loop, the steps of a group. */
int lookahead_group_steps(const struct lookahead *ahead, int loop);
/* Whether a step may depend on the one just before it, across an iteration of this loop. */
bool lookahead_is_inside_group(const struct lookahead *ahead, int loop);
/* Gives the stage's graph the step's place. */
void lookahead_enter(struct lookahead *ahead, struct lowering *l);
/* In that graph: the step is there only to begin or end a reduction, or because its group has no other. */
struct net *lookahead_is_skipped(const struct lookahead *ahead);
/* Builds it, once the stage's pipeline is emitted. A step of that takes `interval` clocks. */
bool lookahead_finish(struct lookahead *ahead, struct net *taken, int interval);

/* ---- budget.c ---- */

/* Tells the monitor of the work of a stage that jumps. It gets through `steps` on a clock, of `interval` clocks each.
 */
void budget_add_work(struct copy *copy, const struct stage *stage, struct net *steps, int interval);
/* The same for a loop nest that jumps, where `chosen` of its iterations are scanned on a clock. */
void budget_add_nest(struct builder *b, const struct stage *stage, struct net *chosen, int interval);

#endif
