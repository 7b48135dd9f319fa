/* The loops of a nest's stage as numbers: its steps one by one, and their sums over a frame. */
#include "autotune/clocks/nests.h"

#include <math.h>

/* Indices are evaluated at every step, so their usual operators are spelt out here. */
static int64_t operator_value(const struct cursor *c, const struct term *term)
{
    int64_t a = cursor_value(c, term->args[0]);
    if (term->op == OP_SELECT)
        return cursor_value(c, term->args[a ? 1 : 2]);
    if (term->type.bits == 1 && (term->op == OP_AND || term->op == OP_OR))
        return (a != 0) == (term->op == OP_OR) ? a : cursor_value(c, term->args[1]);
    int64_t b = term->count > 1 ? cursor_value(c, term->args[1]) : 0;
    if (term->op == OP_ADD || term->op == OP_SUB)
        return term->op == OP_ADD ? a + b : a - b;
    if (term->op == OP_LE)
        return a <= b;
    sl_type types[MAX_OPERANDS] = {term->args[0]->type, term->args[term->count - 1]->type};
    return (int64_t)op_evaluate(term->op, term->type, types, (datum[MAX_OPERANDS]){(uint64_t)a, (uint64_t)b});
}

int64_t cursor_value(const struct cursor *c, const struct term *term)
{
    if (term->kind == TERM_CONST)
        return (int64_t)term->value;
    if (term->kind == TERM_COORD)
        return c->at[term->index];
    if (term->uses & USES_DATA && (term->kind != TERM_OP || term->op != OP_AND || term->type.bits != 1))
        return 1;
    if (term->kind == TERM_OP)
        return operator_value(c, term);
    return term->count ? cursor_value(c, term->args[0])
                       : (int64_t)term_value(&(struct term_point){.scalars = c->workload->scalars}, term);
}

/* ---- Step by step ---- */

/* In an average run. A ring's last items go on when the other slots are empty. */
static int64_t open_iterations(const struct open_steps *open, const struct workload *workload)
{
    const struct loop_trips *trips = workload->trips;
    if (!trips)
        return workload->takes_fewest ? open->fewest : open->usual;
    int64_t steps = 0;
    VEC_EACH(counter, open->counted)
        steps += trips[counter->id].iterations;
    int64_t tail = open->item ? steps / MAX(trips[open->item->id].iterations, 1) : 0;
    return ceil_div(steps, MAX(trips[open->first->id].runs, 1) * open->slots) + tail + OPEN_LOOP_LAG;
}

static void open_loop(struct cursor *c, int loop)
{
    const struct dim *dim = &c->nest->statement->dims[loop];
    bool exists = cursor_value(c, c->nest->exists[loop]);
    c->at[loop] = c->lo[loop] = exists ? cursor_value(c, dim->lo) : (int64_t)dim->range.lo;
    c->hi[loop] = exists ? cursor_value(c, dim->hi) : c->lo[loop];
    c->hi[loop] = MAX(c->hi[loop], c->lo[loop]);
    if (c->nest->open[loop])
        c->hi[loop] = MIN(c->hi[loop], c->lo[loop] + open_iterations(c->nest->open[loop], c->workload) - 1);
}

struct cursor cursor_new(const struct nest *nest, const struct workload *workload)
{
    struct cursor c = {.nest = nest, .workload = workload, .depth = nest->statement->dim_count};
    for (int loop = 0; loop < c.depth; loop++)
        open_loop(&c, loop);
    return c;
}

int cursor_step(struct cursor *c)
{
    int loop = c->depth - 1;
    while (loop >= 0 && c->at[loop] >= c->hi[loop])
        loop--;
    if (loop < 0)
        return loop;
    c->at[loop]++;
    for (int inner = loop + 1; inner < c->depth; inner++)
        open_loop(c, inner);
    return loop;
}

void cursor_seek(struct cursor *c, const int64_t *place)
{
    for (int loop = 0; loop < c->depth; loop++) {
        open_loop(c, loop);
        c->at[loop] = place[loop];
    }
}

void cursor_shift(struct cursor *c, int loop, int64_t iterations)
{
    c->at[loop] = MIN(c->at[loop] + iterations, c->hi[loop]);
    for (int inner = loop + 1; inner < c->depth; inner++) {
        int64_t offset = c->at[inner] - c->lo[inner];
        open_loop(c, inner);
        c->at[inner] = MIN(c->lo[inner] + offset, c->hi[inner]);
    }
}

uint32_t shaping_loops(const struct nest *nest)
{
    const struct statement *s = nest->statement;
    uint32_t loops = 0;
    for (int loop = 0; loop < s->dim_count; loop++)
        loops |= s->dims[loop].lo->coords | s->dims[loop].hi->coords | nest->exists[loop]->coords;
    return loops;
}

/* ---- Sums ---- */

/* A buffer begins on a word and is dense, so its rows begin at every multiple of `grain` within a word in turn. */
struct box_row box_row_at(const struct cursor *c, int word_bytes)
{
    const struct transfer *transfer = c->nest->transfer;
    const struct plan_port *port = transfer->port;
    int64_t pixel = (int64_t)port->channels * type_bytes(port->type), grain = word_bytes;
    if (!port->rank)
        return (struct box_row){1, (double)pixel, (double)ceil_div(pixel, word_bytes)};
    int64_t origin = cursor_value(c, port->lo[0]), first = cursor_value(c, transfer->lo[0]);
    int64_t bytes = (cursor_value(c, transfer->hi[0]) - first + 1) * pixel;
    while (port->rank > 1 && (cursor_value(c, port->hi[0]) - origin + 1) * pixel % grain)
        grain /= 2;
    int64_t grains = ceil_div(MAX(first - origin, 0) * pixel % grain + bytes, grain);
    return (struct box_row){(double)(c->hi[c->depth - 1] - c->lo[c->depth - 1] + 1), (double)bytes,
                            1 + (double)((grains - 1) * grain) / word_bytes};
}

struct census {
    struct cursor cursor;
    uint32_t shaping;
    int samples, word_bytes;
    struct nest_totals totals;
};

static void count_step(struct census *census, double weight)
{
    const struct cursor *c = &census->cursor;
    bool is_real = cursor_value(c, c->nest->is_real) && (!c->depth || cursor_value(c, c->nest->exists[c->depth - 1]));
    census->totals.steps += weight;
    census->totals.idle_steps += is_real ? 0 : weight;
    if (!is_real || !c->nest->transfer)
        return;
    struct box_row row = box_row_at(c, census->word_bytes);
    census->totals.bytes += weight * row.bytes / row.beats;
    census->totals.words += weight * row.words / row.beats;
}

/* The ends of a loop are often unlike the rest, so they stand only for themselves. */
static void count_from(struct census *census, int loop, double weight)
{
    struct cursor *c = &census->cursor;
    if (loop == c->depth) {
        count_step(census, weight);
        return;
    }
    open_loop(c, loop);
    int64_t lo = c->lo[loop], count = c->hi[loop] - lo + 1, samples = MIN(count - 2, census->samples);
    if (!(census->shaping >> loop & 1) || count == 1) {
        count_from(census, loop + 1, weight * (double)count);
        return;
    }
    for (int64_t i = -1; i <= samples; i++) {
        bool is_end = i < 0 || i == samples;
        double share = is_end ? 1 : (double)(count - 2) / (double)samples;
        c->at[loop] = i < 0 ? lo : is_end ? c->hi[loop] : lo + 1 + (int64_t)(((double)i + 0.5) * share);
        count_from(census, loop + 1, weight * share);
    }
}

struct nest_totals nest_totals_of(const struct nest *nest, const struct workload *workload, int word_bytes)
{
    const double most_samples = 4096;
    struct census census = {.cursor = cursor_new(nest, workload),
                            .shaping = shaping_loops(nest) | nest->is_real->coords,
                            .word_bytes = word_bytes};
    if (nest->transfer && nest->transfer->port->rank)
        census.shaping |= nest->transfer->lo[0]->coords | nest->transfer->hi[0]->coords;
    census.samples = (int)fmax(pow(most_samples, 1.0 / MAX(__builtin_popcount(census.shaping), 1)) - 1, 1);
    count_from(&census, 0, 1);
    return census.totals;
}
