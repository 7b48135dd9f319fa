/* Lowers a plan's stages to pipelines, with their counters, windows, memories and ports. */
#ifndef HLS_STAGES_STAGES_H
#define HLS_STAGES_STAGES_H

#include "hls/shell/shell.h"

struct walker;

struct builder {
    struct arena *arena;
    struct diag *diag;
    const struct plan *plan;
    struct terms *terms;
    struct design *design;
    struct shell *shell;
    struct module *top;
    struct port **ports;  /* by the plan's */
    struct walker *sizes; /* works out what depends on the run-time sizes alone */
    struct map tables;
    struct refill *refill;
    struct net *frame_number; /* of a tiled design */
    int steps_ahead;          /* the most clocks by which a stage that jumps trails its choices */
};

struct pipeline *builder_pipeline(struct builder *b, const char *name);
void builder_note_buffer(struct builder *b, const char *name, const char *kind, const char *reason, int64_t bits);

/* ---- control.c: loop counters, and terms of them ---- */

struct counter {
    const char *name;
    int64_t longest; /* the largest last value */
    bool has_fixed_length;
    struct net *value, *is_last, *advance;
    struct map flags;
};

struct counter_nest {
    struct module *module;
    int count;
    struct counter counters[MAX_DIMS];
    struct net *ends[MAX_DIMS + 1]; /* ends[l]: every loop inside l is at its last step */
    struct net *step;               /* a wire for the caller to drive */
};

/* Bounds that are not constant come from `context`. */
struct counter_nest *nest_new(struct builder *b, const char *name, const struct loop *loops, int count,
                              struct walker *context);

/* The same, for loops that move only on the steps where `moves` is 1. `cuts`, or any of them, may be NULL. Where one
 * is 1, its loop ends early. */
struct counter_nest *nest_of_groups(struct builder *b, const char *name, const struct loop *loops, int count,
                                    struct walker *context, struct net *moves, struct net *const *cuts);

/* Lowers the terms that depend only on counters and sizes, and on no data. */
struct term_evaluator {
    struct builder *builder;
    struct pipeline *pipeline;
    struct counter_nest *nest;
    enum term_kind counter_kind;
    int first_counter;         /* the index that the nest's counter 0 has in terms */
    uint32_t own_tiles;        /* of a walker inside another: the tile counters that are those of its own nest */
    struct walker *context;    /* supplies the terms that stay the same throughout the nest; or NULL */
    struct lowering *lowering; /* whose operators it may share; or NULL */
    struct map done;
    struct map meanings; /* by term: the words for its net */
};
struct net *evaluate(struct term_evaluator *e, struct term *term);
/* Makes `term` stand for a net of the graph. */
void evaluate_as(struct term_evaluator *e, struct term *term, struct net *net);
struct net *constant_net(struct module *m, const struct term *term);
struct net *lower_term_operator(struct module *m, const struct term *term, struct net *const *args);

/* A register that becomes 1 on `set`, and 0 on `clear` without `set`. */
struct net *latch(struct module *m, const char *name, struct net *set, struct net *clear);

/* ---- lags.c ---- */

/* What `net` was for the item `lag` before this one, or 0 for the first items after a reset. */
struct net *evaluate_late(struct term_evaluator *e, struct net *net, int lag);
/* A term of counters that trail by `lag`; or NULL, if it is to be made from its operands. */
struct net *evaluate_lagging(struct term_evaluator *e, struct term *term, int lag);
/* The loops inside `loop` ended with the item `lag` before this one, which was no idle one. */
struct net *late_ends(struct term_evaluator *e, int loop, int lag);

/* ---- walker.c: the tile loops ---- */

/* One copy of a phase's stages. */
struct copy {
    struct builder *builder;
    const struct phase *phase;
    int index;
    struct net *go;       /* for one clock: the phase begins */
    struct net **is_done; /* each part ANDs into it that it has finished the phase */
    struct map arrays;
    struct net **progress; /* by stage and depth */
};
const char *copy_name(const struct copy *copy, const char *name);

struct walker *walker_for_sizes(struct builder *b);
/* Walks the outer `depth` of the loops around the copy's phase. NULL if the phase is streaming. */
struct walker *walker_for_tiles(struct copy *copy, const char *name, int depth);
struct walker_limits {
    struct net *const *cuts; /* as for nest_of_groups */
    struct net *may_walk;
};

/* Walks `count` loops inside those of `outer`, which may be NULL. Their counters are the TERM_TILEs from `first` on. */
struct walker *walker_inside(struct copy *copy, struct walker *outer, const char *name, const struct loop *loops,
                             int first, int count, struct walker_limits limits);
const struct counter_nest *walker_counters(const struct walker *w);
/* Whether the tile on offer is the last of all. */
struct net *walker_is_final(const struct walker *w);
/* An invariant term's value for the present tile, as a net of the top module. */
struct net *walker_value(struct walker *w, struct term *term);
/* The same in a pipeline's graph. */
struct net *walker_value_in(struct walker *w, struct pipeline *p, struct term *term);
/* Whether the walker has a tile to offer. */
struct net *walker_valid(const struct walker *w);
/* Ends the walker, which moves on when `next` is 1; that is NULL for the walker of sizes. */
bool walker_finish(struct walker *w, struct net *next);

/* ---- stage.c ---- */

struct lowering {
    struct builder *builder;
    struct copy *copy;
    const struct stage *stage;
    const char *name;
    struct pipeline *pipeline;
    struct module *graph;
    struct counter_nest *nest;
    struct term_evaluator control;
    struct net *rounds[MAX_DIMS + 1]; /* counters in the top module, by depth in the plan's loops */
    VEC(struct net *) events;         /* its reads and writes of arrays */
    VEC(struct own_read {
        const struct statement *s;
        struct net *word;
        int loop;
    })
    own_reads; /* a recurrence's reads of its own earlier rows */
    VEC(struct chase_side *) chases;
    struct windows *windows;
    struct chooser *chooser;
    struct lookahead *lookahead; /* or NULL */
    VEC(struct gather *) gathers;
    struct map gathers_matter; /* by table: a term that holds wherever a read of it matters; or none */
    struct map lanes, sections, hops;
};

bool lower_stage(struct copy *copy, const struct stage *stage);
/* Lets the simulator count the clocks on which a stage computes. */
void probe_computing(struct design *design, struct net *steps);
/* In the graph: the low bits of the number of the item's round at that depth. */
struct net *stage_round(struct lowering *l, int depth);
/* In the graph: for the stage's last statement, the loops inside `loop` end with this item. */
struct net *stage_has_ended(struct lowering *l, int loop);
/* The width of the progress that a wait compares, and a term of the counters as such a number, in the item's round. */
int wait_bits(const struct wait *wait);
struct net *stage_place(struct lowering *l, const struct wait *wait, struct term *place);
/* The fewest steps in one iteration of a loop. */
int64_t stage_least_steps(const struct stage *stage, int loop);

/* ---- chase.c ---- */

/* What one of the two stages of the wait's chase shows the other. */
struct net *chase_progress(struct copy *copy, const struct wait *wait, const struct stage *stage);
/* Once the stage's reads and writes are in its graph. */
void chases_open(struct lowering *l);
struct gate_signals {
    struct net *enable, *waiting;
    struct net *ends_round; /* the last item of a round passes */
};
/* Once the pipeline is emitted. */
void chases_close(struct lowering *l, struct gate_signals gate);

/* ---- sources.c: what stands behind ports besides pins ---- */

/* The pixels in a beat of an input or output. */
int port_lanes(const struct statement *s);
bool port_is_state(const struct plan_port *port);

/* A DMA that moves the statement's region: of each tile, or once a frame. */
struct channel port_dma(struct lowering *l, const struct statement *s);
/* The loop of a state that stays on the chip. */
struct state_loop port_state_loop(struct lowering *l, const struct statement *s);
/* In the graph: the number of the first element of a lane's pixel, in a buffer that is dense at its largest extents. */
struct net *port_element(struct lowering *l, const struct statement *s, int lane);

/* frame_start.c. Whether the stage of a streamed input must wait for a beat before it takes the steps that need none.
 */
bool frame_start_awaits(const struct lowering *l, const struct statement *input);
/* The beats that the input may have to queue at the start of a frame. 0 if those are few, or if frames begin with a
 * start. */
int64_t frame_start_lag(const struct lowering *l, const struct statement *input);

/* table.c. In the graph: element `index` of a loadable table, or of an input in registers. */
struct net *loaded_read(struct lowering *l, const sl_func *func, struct net *index);

/* ---- ports.c ---- */

/* Fills in the design's ports, from the plan's. */
void ports_make(struct builder *b);

struct stage_ports;

/* Puts the stage's inputs and outputs into its graph. */
struct stage_ports *ports_open(struct lowering *l);
struct port_signals {
    struct net *has_data;   /* the item at the gate has its inputs */
    struct net *has_room;   /* every output can take a beat */
    struct net *is_offered; /* a stream has a beat for the stage */
};
struct port_signals ports_signals(struct stage_ports *ports);
/* Once the pipeline is emitted. `may_pass`: the item at the gate would move on if it had its inputs. */
void ports_close(struct stage_ports *ports, struct net *may_pass, struct net *passed, struct net *enable);

/* ---- datapath.c ---- */

/* One lane of a statement. */
struct lane {
    struct lowering *lowering;
    const struct statement *statement;
    int lanes[MAX_DIMS]; /* by dimension */
    struct term *coords[MAX_DIMS];
    struct rewriter to_counters;
    struct net **partial, **values;
    struct history *history; /* a scatter's latest writes */
    struct map done, skewed;
};

struct lane *lane_of(struct lowering *l, const struct statement *s, const int *lanes);
struct net *lower_term(struct lane *lane, struct term *term);
/* Makes a term with data stand for a net of the graph. */
void lower_as(struct lane *lane, const struct term *term, struct net *net);
/* The same as lower_term for a part of a reduction's step, which in an array is handed from element to element. */
struct net *lower_step_term(struct lane *lane, struct term *term);
/* `term`, with each coordinate replaced by its entry in `coords`, which is a term of the counters. */
struct term *term_in_counters(struct terms *t, struct term *term, struct term *const *coords);
/* A term without data, in the stage's counters. */
struct term *lane_control(struct lane *lane, struct term *term);
/* A statement's result at the present step. */
struct net *statement_value(struct lowering *l, const struct statement *s, const int *lanes, int index);
/* Steps `lanes` through dimensions [from, to). False after the last. */
bool next_lanes(const struct statement *s, int from, int to, int *lanes);
/* Whether the term at this offset in `struct axis` holds along each of the loops [0, count). The statement's name and
 * `meaning` describe the result. */
struct net *all_axes(struct lowering *l, const struct statement *s, size_t offset, int count, const char *meaning);
#define ALL_AXES_AS(l, s, field, meaning) all_axes(l, s, offsetof(struct axis, field), (l)->stage->loop_count, meaning)
#define ALL_AXES(l, s, field) ALL_AXES_AS(l, s, field, #field)
/* Opens the statement's section of the Verilog. Returns the one to resume. */
int enter_statement(struct lowering *l, const struct statement *s);
/* The value in `range` that `word` holds from bit `low` on. */
struct net *decode(struct module *m, struct net *word, int low, struct range range);

/* ---- sharing.c ---- */

/* Gives the stage's pipeline its pace. */
void sharing_open(struct lowering *l);
/* As lower_term_operator, for a term of the counters and for one of a lane. Costly operators may be shared. */
struct net *lower_control_operator(struct lowering *l, struct term *term, struct net *const *args);
struct net *lower_data_operator(struct lane *lane, const struct term *term, struct net *const *args);
/* A sum of integers with enough products to share its adders as well as its multipliers. NULL for any other term. */
struct net *lower_shared_sum(struct lane *lane, struct term *sum);

/* ---- meanings.c ---- */

/* Gives words to the net that a term without data will get, unless it has some. `term` may be NULL. */
void term_describe(struct lowering *l, const struct term *term, const char *format, ...) PRINTF_LIKE(3, 4);
/* Does that for the conditions of all the stage's statements. */
void describe_axes(struct lowering *l);
/* The statement's name, with the lane's number if it has several. */
const char *lane_name(const struct lane *lane);
/* As "y_minus1" for the index y - 1, clamped or not; just "index" for one that is no coordinate plus a constant. */
const char *index_words(const struct lane *lane, struct term *index);
/* Describes the result of one of the kernel's operations by its operands. Returns `result`. */
struct net *describe_operation(const struct lane *lane, const struct term *term, struct net *result);

/* ---- window.c ---- */

struct net *window_read(struct lane *lane, const struct term *read);
/* Connects what recurrences feed back. Call it when all values have been asked for. */
void windows_close(struct lowering *l);

/* ---- memory.c, scatter.c ---- */

struct net *array_read(struct lane *lane, const struct term *read);
void array_write(struct lowering *l, const struct statement *s);
void scatter_write(struct lowering *l, const struct statement *s);

/* ---- table.c ---- */

/* The entries that one read can reach: along each dimension, every `step`th from `first`. A lane that keeps to its own
 * share of a table gets a ROM of just that, and not a copy of the whole. It is a key of a map, so it has no padding. */
struct table_share {
    int64_t table, first[MAX_RANK], step[MAX_RANK], extent[MAX_RANK];
};

struct net *table_read(struct lane *lane, const struct term *read);

/* ---- gathers.c ---- */

/* As table_read, for a gathered input. */
struct net *gathered_read(struct lane *lane, const struct term *read);
/* A wire that is 1 unless an item lacks an answer; the constant 1 in a stage that gathers nothing. Call it once all
 * values have been asked for, and make it part of the pipeline's enable. */
struct net *gathers_have_answers(struct lowering *l);
/* Once the pipeline is emitted. */
void gathers_close(struct lowering *l, struct net *have_answers, struct net *enable);

/* ---- refill.c. The phase that fills tables is lowered last, once all their reads are known. ---- */

/* Entry `address` of the `count` in a share of such a table. */
struct net *refilled_read(struct lowering *l, const struct statement *table, struct table_share share, int64_t count,
                          struct net *address);
/* Puts the writes of a stage of that phase into its graph. */
void refill_open(struct lowering *l);
/* Once it is emitted. Returns whether it may offer an item, given when a round's last is issued and when that leaves.
 */
struct net *refill_close(struct lowering *l, struct net *issued, struct net *finished, struct net *enable);
/* Whether a term is the only maths function of its kind in a slow stage of that phase. It then has no other to share
 * with, but its own products can share a multiplier. */
bool refill_shares_products(const struct lowering *l, const struct term *term);
struct net *refill_maths(struct lowering *l, const struct term *term, struct net *const *args);
void refill_finish(struct builder *b);

/* ---- approx.c, budget.c ---- */

/* A register that counts the frames. Approximation's choices hash it. */
struct net *frame_number(struct module *m, const char *name, struct net *ends_frame);
/* Tells the monitor of the approximation level what work follows all the stages that jump. */
void budget_add_tail(struct builder *b);

#include "hls/stages/counting.h"

#endif
