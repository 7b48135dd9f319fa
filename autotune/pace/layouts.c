/* Lists the ways to give a statement enough lanes, and guesses which will be the smallest.
 *
 * All of them need about as many operators. They differ in how many words a step must read, and in how many partial
 * results it keeps. Block matching, for one, can lay out 256 differences as 16 x 16 pixels of one candidate, which
 * reads 512 words, or as 16 pixels of 16 neighbouring candidates, which reads 47. */
#include "autotune/pace/trials.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LANES = 1024, MOST_STREAM_LANES = 128, MOST_COPIES = 4096, MOST_WIDENED_VARS = 4, MOST_LAYOUTS = 10 };

/* By how much each variable of a load moves each index of one read. */
struct read_strides {
    int rank;
    int64_t strides[MAX_RANK][MOST_LOAD_VARS];
};

struct layout_search {
    struct arena *arena;
    const struct load *load;
    double clocks;
    VEC(struct read_strides) reads;
    struct layout least;
    layout_list found; /* the best for each set of widened variables */
};

double layout_clocks(const struct load *load, const struct layout *layout)
{
    double clocks = load->clocks;
    VEC_EACH(var, load->vars)
        clocks *= (double)ceil_div(var.extent, layout->lanes[var_at]) / (double)ceil_div(var.extent, var.lanes);
    return clocks;
}

int64_t layout_copies(const struct load *load, const struct layout *layout)
{
    double copies = 1;
    for (int v = 0; v < load->vars.count; v++)
        copies *= (double)layout->lanes[v];
    return (int64_t)fmin(copies, INT32_MAX);
}

/* ---- The guess ---- */

/* An index that is not linear in the variable counts as having a long stride. Indices share subexpressions, so only
 * their top levels are looked at. */
static int64_t stride_along(const sl_expr *e, const struct load_var *var, int depth)
{
    enum { SCATTERED = MOST_LANES, DEEPEST = 8 };
    if (e->op == OP_VAR || e->op == OP_RVAR)
        return e->op == OP_VAR ? !var->rvar && e->index == var->func_dim : e->rvar == var->rvar;
    int64_t stride = 0;
    for (int i = 0; i < e->arg_count && depth < DEEPEST; i++) {
        int64_t own = stride_along(e->args[i], var, depth + 1);
        if (e->op == OP_MUL && e->args[!i]->op == OP_CONST)
            own *= MIN(llabs((int32_t)e->args[!i]->value), SCATTERED);
        else if (e->op == OP_MUL || e->op == OP_READ)
            own = own ? SCATTERED : 0;
        stride = MIN(MAX(stride, own), SCATTERED);
    }
    return stride;
}

static void find_reads(struct layout_search *s)
{
    const struct load *load = s->load;
    struct expr_order exprs = definition_exprs(s->arena, load->func, load->definition);
    VEC_EACH(e, exprs) {
        if (e->op != OP_READ || e->func == load->func)
            continue;
        struct read_strides read = {.rank = e->arg_count};
        for (int d = 0; d < read.rank; d++)
            VEC_EACH(var, load->vars)
                read.strides[d][var_at] = stride_along(e->args[d], &var, 0);
        VEC_PUSH(s->arena, s->reads, read);
    }
}

static double words_read(const struct layout_search *s, const struct read_strides *read, const struct layout *layout)
{
    double words = 1;
    for (int d = 0; d < read->rank; d++) {
        double span = 1, points = 1;
        for (int v = 0; v < s->load->vars.count; v++) {
            span += (double)(read->strides[d][v] * (layout->lanes[v] - 1));
            points *= read->strides[d][v] ? (double)layout->lanes[v] : 1;
        }
        words *= fmin(span, points);
    }
    return fmin(words, (double)layout_copies(s->load, layout));
}

static double price_of(const struct layout_search *s, const struct layout *layout)
{
    const double word_price = 25, result_price = 30, ragged = 1.15, out_of_order = 1.2;
    double results = 1, factor = 1;
    bool has_inner_loop = false;
    VEC_EACH(var, s->load->vars) {
        int64_t lanes = layout->lanes[var_at];
        if (lanes != s->least.lanes[var_at]) {
            factor *= lanes < var.extent ? ragged : 1;
            factor *= var.extent % lanes ? ragged : 1;
            factor *= lanes < var.extent && lanes & (lanes - 1) ? ragged : 1;
            /* Results come in the wrong order for their readers, and wait in memory. */
            factor *= !var.is_reduced && has_inner_loop ? out_of_order : 1;
        }
        has_inner_loop |= lanes < var.extent;
        results *= var.is_reduced ? 1 : (double)lanes;
    }
    double price = s->load->lane_size * (double)layout_copies(s->load, layout) + result_price * results;
    for (int i = 0; i < s->reads.count; i++)
        price += word_price * words_read(s, &s->reads.at[i], layout);
    return price * factor;
}

/* ---- The list ---- */

/* A reduction that must keep its order can lay out a variable only with all those inside it. */
static bool keeps_order(const struct load *load, const struct layout *layout)
{
    bool has_inner_loop = false;
    VEC_EACH(var, load->vars) {
        if (var.is_reduced && has_inner_loop && layout->lanes[var_at] > 1)
            return load->is_order_free;
        has_inner_loop |= var.is_reduced && layout->lanes[var_at] < var.extent;
    }
    return true;
}

/* Two layouts are of a kind if they widen the same variables, and lay out the same ones in full. */
static bool is_of_a_kind(const struct layout_search *s, const struct layout *a, const struct layout *b)
{
    VEC_EACH(var, s->load->vars)
        if ((a->lanes[var_at] == s->least.lanes[var_at]) != (b->lanes[var_at] == s->least.lanes[var_at]) ||
            (a->lanes[var_at] == var.extent) != (b->lanes[var_at] == var.extent))
            return false;
    return true;
}

static void offer(struct layout_search *s, struct layout layout)
{
    if (layout_copies(s->load, &layout) > MOST_COPIES || !keeps_order(s->load, &layout))
        return;
    layout.price = price_of(s, &layout);
    for (struct layout *known = s->found.at; known && known < s->found.at + s->found.count; known++)
        if (is_of_a_kind(s, known, &layout)) {
            *known = layout.price < known->price ? layout : *known;
            return;
        }
    VEC_PUSH(s->arena, s->found, layout);
}

/* The fewest lanes along variable v that make the layout fast enough, or 0. */
static int64_t lanes_needed(const struct layout_search *s, const struct layout *layout, int v)
{
    int64_t extent = s->load->vars.at[v].extent;
    double beats =
        floor((double)ceil_div(extent, layout->lanes[v]) * s->clocks / layout_clocks(s->load, layout) + 1e-9);
    return beats < 1 ? 0 : ceil_div(extent, (int64_t)fmin(beats, (double)extent));
}

/* Offers the layouts that one more variable completes: with the fewest lanes, and with the next round numbers. */
static void finish_with(struct layout_search *s, struct layout layout, int v)
{
    int64_t extent = s->load->vars.at[v].extent, needed = lanes_needed(s, &layout, v), divisor = needed;
    if (needed < 1 || needed <= layout.lanes[v] || needed > MOST_LANES)
        return;
    while (extent % divisor && divisor < 2 * needed)
        divisor++;
    int64_t counts[] = {needed, MIN(divisor, extent), MIN((int64_t)1 << ceil_log2(needed), extent)};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        layout.lanes[v] = counts[i];
        offer(s, layout);
    }
}

/* Widens variables from `first` on by too little, each in full or one of them by a power of two, and lets another
 * finish. */
static void widen(struct layout_search *s, struct layout layout, int first, int widened, bool has_partial)
{
    VEC_EACH(var, s->load->vars) {
        if (var.is_fixed || layout.lanes[var_at] != s->least.lanes[var_at] || layout.lanes[var_at] >= var.extent)
            continue;
        finish_with(s, layout, var_at);
        for (int64_t lanes = 2; var_at >= first && widened + 1 < MOST_WIDENED_VARS && lanes < 2 * var.extent;
             lanes *= 2) {
            struct layout wider = layout;
            bool is_partial = lanes < var.extent;
            wider.lanes[var_at] = MIN(lanes, var.extent);
            if (wider.lanes[var_at] > layout.lanes[var_at] && !(is_partial && has_partial) && lanes <= MOST_LANES &&
                layout_clocks(s->load, &wider) > s->clocks)
                widen(s, wider, var_at + 1, widened + 1, has_partial || is_partial);
        }
    }
}

/* A reduction that is unrolled in full reads through a window, with no addresses and no partial results. So it is
 * worth a try even with more lanes than are needed. */
static void offer_whole_reduction(struct layout_search *s)
{
    const double worthwhile = 8;
    struct layout whole = s->least;
    VEC_EACH(var, s->load->vars)
        if (var.is_reduced && !var.is_fixed)
            whole.lanes[var_at] = var.extent;
    double clocks = layout_clocks(s->load, &whole);
    if (clocks <= s->clocks && worthwhile * clocks >= s->clocks)
        offer(s, whole);
}

static int by_price(const void *left, const void *right)
{
    const struct layout *a = left, *b = right;
    if (a->price != b->price)
        return a->price < b->price ? -1 : 1;
    for (int v = 0; v < MOST_LOAD_VARS; v++)
        if (a->lanes[v] != b->lanes[v])
            return a->lanes[v] > b->lanes[v] ? -1 : 1;
    return 0;
}

/* Each variable of a port is another way to widen the same stream, so a layout uses only one. */
static void widen_stream(struct layout_search *s)
{
    for (int is_round = 0; is_round < 2; is_round++)
        VEC_EACH(var, s->load->vars) {
            struct layout layout = s->least;
            int64_t needed = lanes_needed(s, &layout, var_at);
            if (var.is_fixed || !needed || needed > MOST_STREAM_LANES)
                continue;
            layout.lanes[var_at] = is_round ? MIN((int64_t)1 << ceil_log2(needed), var.extent) : needed;
            if (!is_round || layout.lanes[var_at] != needed)
                VEC_PUSH(s->arena, s->found, layout);
        }
}

layout_list layouts_for(struct arena *arena, const struct load *load, double clocks)
{
    struct layout_search s = {.arena = arena, .load = load, .clocks = clocks};
    VEC_EACH(var, load->vars)
        s.least.lanes[var_at] = var.lanes;
    if (load->is_port) {
        widen_stream(&s);
    } else if (load->definition) {
        find_reads(&s);
        widen(&s, s.least, 0, 0, false);
        offer_whole_reduction(&s);
        if (s.found.count)
            qsort(s.found.at, (size_t)s.found.count, sizeof *s.found.at, by_price);
    }
    s.found.count = MIN(s.found.count, MOST_LAYOUTS);
    return s.found;
}
