/* The work that comes before a frame's first pixel, which a sensor cannot wait for.
 *
 * Where that work gives no output and needs no grant, the stage does it ahead, in the blanking. Otherwise the first
 * pixel sets it off, and the pixels queue until it is done. All counts are for the largest sizes. */
#include "hls/stages/stages.h"

enum {
    SMALL_LAG = 16,       /* beats that any sensor's own FIFO holds */
    LAG_MARGIN = 16,      /* for the grant, and the depth of a pipeline that is waited for */
    FARTHEST_LAG = 1024,  /* steps along one loop */
    MOST_BORDER_ROWS = 4, /* of output before the first pixel, that are worth a queue */
    DONE_AHEAD = -1
};

static struct term *substitute_step(struct rewriter *r, struct term *term)
{
    if (term->kind == TERM_SCALAR)
        return index_const(r->terms, (int64_t)term->scalar->reset);
    return term->kind == TERM_LOOP ? index_const(r->terms, *(const int64_t *)r->context) : NULL;
}

/* `term` depends on one counter. */
static struct term *at_step(struct terms *t, struct term *term, int64_t step)
{
    return term_rewrite(&(struct rewriter){.terms = t, .before = substitute_step, .context = &step}, term);
}

static int64_t first_active(struct terms *t, const struct statement *s, int loop)
{
    int64_t step = 0;
    while (step < FARTHEST_LAG && at_step(t, s->schedule.axes[loop].active, step) == term_truth(t, false))
        step++;
    return step;
}

/* The steps that its stage takes before the statement's first. */
static int64_t idle_steps(struct terms *t, const struct statement *s)
{
    int64_t steps = 0;
    for (int loop = 0; loop < s->schedule.stage->loop_count; loop++)
        steps += first_active(t, s, loop) * (int64_t)steps_inside(s->schedule.stage, loop);
    return steps;
}

/* Whether the stage gives an output, or lets another stage go on, before it takes the input's first beat. */
static bool shows_early(struct terms *t, const struct statement *input)
{
    VEC_EACH(s, input->schedule.stage->statements)
        if (s->kind == STATEMENT_OUTPUT && idle_steps(t, s) < idle_steps(t, input))
            return true;
    return input->schedule.stage->waits.count > 0;
}

bool frame_start_awaits(const struct lowering *l, const struct statement *input)
{
    const struct design *design = l->builder->design;
    return !design_uses_memory(design) && (design->grants_frames || shows_early(l->builder->terms, input));
}

static bool takes_stream(const struct builder *b, const struct stage *stage)
{
    VEC_EACH(s, stage->statements)
        if (s->kind == STATEMENT_INPUT && b->ports[s->port->id] && b->ports[s->port->id]->kind == PORT_STREAM)
            return true;
    return false;
}

static int64_t clocks_to_finish(const struct builder *b, struct map *known, const struct stage *stage,
                                int64_t iterations);

/* The clocks from the first pixel until earlier stages let an iteration of the progress loop begin; or DONE_AHEAD. */
static int64_t clocks_waited(const struct builder *b, struct map *known, const struct stage *stage, int64_t iteration)
{
    int64_t clocks = DONE_AHEAD;
    VEC_EACH(wait, stage->waits) {
        int64_t need = 0;
        if (wait.on->id < stage->id && !wait.chase && !takes_stream(b, wait.on) &&
            term_is_number(at_step(b->terms, wait.need, iteration), &need) && need > 0)
            clocks = MAX(clocks, clocks_to_finish(b, known, wait.on, need));
    }
    return clocks;
}

/* The same until a stage that has been lowered finishes so many iterations. */
static int64_t clocks_to_finish(const struct builder *b, struct map *known, const struct stage *stage,
                                int64_t iterations)
{
    iterations = MIN(iterations, (int64_t)stage->loops[stage->progress_loop].range.hi + 1);
    int64_t key[] = {stage->id, iterations};
    const int64_t *found = *map_slot(b->arena, known, key, sizeof key);
    if (found)
        return *found;
    const struct design_stage *built = b->design->stages.at;
    while (built->stage != stage)
        built++;
    int64_t each = (int64_t)steps_inside(stage, stage->progress_loop) * built->initiation_interval;
    int64_t first = clocks_waited(b, known, stage, 0);
    int64_t last = clocks_waited(b, known, stage, iterations - 1);
    int64_t clocks = built->needs_grants || last != DONE_AHEAD
                         ? MAX(MAX(first, 0) + iterations * each, last + each) + built->depth
                         : DONE_AHEAD;
    *map_slot(b->arena, known, key, sizeof key) = arena_copy(b->arena, &clocks, sizeof clocks);
    return clocks;
}

static bool reads_other_ports(const struct statement *input)
{
    VEC_EACH(s, input->schedule.stage->statements)
        if (s->kind == STATEMENT_INPUT && (port_is_state(s->port) || s->port->kind == PORT_REGISTERS))
            return true;
    return false;
}

int64_t frame_start_lag(const struct lowering *l, const struct statement *input)
{
    const struct builder *b = l->builder;
    const struct stage *stage = l->stage;
    if (!frame_start_awaits(l, input))
        return 0;
    int64_t idle = idle_steps(b->terms, input);
    if (!reads_other_ports(input) && idle >= (MOST_BORDER_ROWS + 1) * (int64_t)steps_inside(stage, 1))
        return 0;
    int64_t waited = clocks_waited(b, &(struct map){0}, stage, first_active(b->terms, input, stage->progress_loop));
    int64_t lag = idle + MAX(waited, 0);
    return lag > SMALL_LAG ? MIN(lag + LAG_MARGIN, (int64_t)steps_inside(stage, stage->loop_count) + 2) : 0;
}
