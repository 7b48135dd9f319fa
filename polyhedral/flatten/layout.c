/* Chooses how an update with inner reductions is laid out: which of those are unrolled, and whether a row of its points
 * is kept as one tuple.
 *
 * A tuple lies in registers or in one wide word, so a step can read all of it at once. A reduction that the row's
 * points share is then computed once: as one term if they are side by side, and else while its row is made. */
#include "polyhedral/flatten/nested.h"

#include <string.h>

enum {
    LONGEST_ROW = 1024,
    /* What is cheap enough to lay out with no directive, in operations on integers. */
    CHEAP_ROW = 256,
    CHEAP_STEP = 16,
    FLOAT_COST = 8, /* in such operations */
    FEW_READ_PORTS = 4
};

/* What the reads in one inner reduction, or in the update itself, have in common. */
struct reads_seen {
    double cost;     /* of laying it out for one point */
    int count;       /* of reads of the function itself */
    bool is_shared;  /* it is the same for all points of a row */
    bool is_stencil; /* each of its steps reads at a constant distance */
    bool spans_row;  /* a read's index along the row does not follow the written point */
    bool moves_in_row;
    bool reads_present_row;
    bool can_run;         /* see INNER_RUNNING */
    bool arrives_in_turn; /* each point of the row needs a new point of an input */
    int64_t offsets[MAX_RANK];
};

struct layout_chooser {
    struct classifier *c;
    int row_dim;          /* or -1 */
    uint32_t step_coords; /* the coordinates of the update's own variables; those of inner reductions follow */
    struct term *row_var;
};

/* The last directive that says how many of a variable's steps lie side by side: INT32_MAX for all, 0 if there is none.
 */
static int lanes_wished(const struct layout_chooser *ch, const struct rvar *rvar)
{
    int lanes = 0;
    VEC_EACH(directive, ch->c->fl->pl->algorithm->directives) {
        bool is_spatial = directive.kind == DIRECTIVE_UNROLL || directive.kind == DIRECTIVE_VECTORIZE;
        if (directive.func != ch->c->func || (!is_spatial && directive.kind != DIRECTIVE_SERIAL))
            continue;
        struct directive_var var = directive.vars.at[0];
        if (var.rvar ? var.rvar != rvar : rvar != ch->c->update->rvars.at[0] || var.dim != ch->row_dim)
            continue;
        lanes = !is_spatial ? 1 : var.size && var.size < extent_range(rvar->extent).hi ? var.size : INT32_MAX;
    }
    return lanes;
}

/* ---- Reads ---- */

static void see_self_read(const struct layout_chooser *ch, struct scope *scope, const sl_expr *read,
                          struct term *runner, struct reads_seen *seen)
{
    const struct classifier *c = ch->c;
    int64_t offsets[MAX_RANK] = {0};
    int outermost = 0;
    bool is_behind = false;
    bool is_apart = false;
    for (int d = 0; d < c->func->rank; d++) {
        struct term *index = convert(scope, read->args[d]);
        struct term *offset = index_sub(c->fl->t, index, c->place[d]);
        const struct updated_dim *dim = &c->shape->dims[d];
        bool is_constant = term_is_number(offset, &offsets[d]);
        seen->is_stencil &= !(offset->coords & ch->step_coords) && !(offset->uses & ~(unsigned)USES_COORD);
        if (d == ch->row_dim) {
            seen->spans_row |= !(index->coords & ch->row_var->coords);
            seen->moves_in_row |= !is_constant || offsets[d];
            seen->can_run &= index == runner && c->place[d] == ch->row_var;
            continue;
        }
        seen->can_run &= is_constant && (dim->rvar >= 0 || !offsets[d]);
        is_apart |= offsets[d] != 0;
        if (offsets[d] && dim->rvar > outermost) {
            outermost = dim->rvar;
            is_behind = offsets[d] * dim->stride < 0;
        }
    }
    seen->reads_present_row |= !is_apart && (runner || !reads_own_point(read, c->func, c->update));
    seen->can_run &= is_behind && (!seen->count || memcmp(offsets, seen->offsets, sizeof offsets) == 0);
    memcpy(seen->offsets, offsets, sizeof offsets);
    seen->count++;
}

static void see_other_read(const struct layout_chooser *ch, struct scope *scope, const sl_expr *read,
                           struct reads_seen *seen)
{
    for (int d = 0; d < read->arg_count && ch->row_var; d++) {
        uint32_t coords = convert(scope, read->args[d])->coords;
        uint32_t all = convert(scope, read)->coords;
        bool is_new_in_each_row = all & ch->step_coords & ~ch->row_var->coords;
        seen->arrives_in_turn |=
            coords == ch->row_var->coords && is_new_in_each_row && arrival_of(ch->c->fl, read->func)->in_turn >> d & 1;
    }
}

static void see_inner(const struct layout_chooser *ch, struct scope *outer, const sl_expr *read, int next_coord,
                      struct reads_seen *seen);

/* `func` is the updated function or an inner reduction, and `runner` the latter's first variable. */
static void see_reads(const struct layout_chooser *ch, struct scope *scope, const sl_func *func, int next_coord,
                      struct reads_seen *seen)
{
    struct arena *arena = ch->c->fl->pl->arena;
    struct expr_order exprs = definition_exprs(arena, func, scope->definition);
    VEC_EACH(e, exprs)
        if (e->op == OP_READ && e->func == ch->c->func)
            see_self_read(ch, scope, e, func->is_inner ? scope->rvars[0] : NULL, seen);
        else if (e->op == OP_READ && !e->func->is_inner)
            see_other_read(ch, scope, e, seen);
    struct expr_order nested = func->is_inner ? inner_reads(arena, func, scope->definition) : (struct expr_order){0};
    VEC_EACH(read, nested) {
        see_inner(ch, scope, read, next_coord, seen);
        seen->can_run = false;
    }
}

static void see_inner(const struct layout_chooser *ch, struct scope *outer, const sl_expr *read, int next_coord,
                      struct reads_seen *seen)
{
    const sl_func *inner = read->func;
    struct term *args[MAX_RANK];
    for (int d = 0; d < inner->rank; d++)
        args[d] = convert(outer, read->args[d]);
    struct scope scope = inner_scope(outer, inner, args);
    /* In a nest too deep for a coordinate each, the variables are not told apart. */
    for (int r = 0; r < scope.definition->rvars.count; r++, next_coord++)
        scope.rvars[r] = term_leaf(ch->c->fl->t, TERM_COORD, MIN(next_coord, MAX_DIMS - 1));
    seen->cost += inner_steps(inner) * (inner->types[inner->tuple_size - 1].kind == SL_FLOAT ? FLOAT_COST : 1);
    see_reads(ch, &scope, inner, next_coord, seen);
}

static struct reads_seen reads_of_inner(const struct layout_chooser *ch, const sl_expr *read)
{
    struct classifier *c = ch->c;
    const struct definition *loops = read->func->definitions.at[1];
    const struct rvar *walker = ch->row_dim < 0 ? NULL : c->update->rvars.at[0];
    struct reads_seen seen = {.is_shared = walker != NULL, .is_stencil = true};
    for (int d = 0; d < read->arg_count; d++)
        seen.is_shared &= read->args[d]->rvar != walker;
    seen.can_run = walker && seen.is_shared && loops->rvars.count == 1 && loops->rvars.at[0]->min == walker->min &&
                   loops->rvars.at[0]->extent == walker->extent;
    see_inner(ch, &c->scope, read, c->func->rank + c->update->rvars.count, &seen);
    return seen;
}

/* ---- The choice ---- */

/* The dimension that the innermost variable walks, if there are several rows and each could be a tuple. Else -1. */
static int find_row(const struct classifier *c)
{
    const struct rvar *rvar = c->update->rvars.count > 1 ? c->update->rvars.at[0] : NULL;
    if (!rvar || rvar->min->op != OP_CONST || rvar->extent->op != OP_CONST || extent_value(rvar->extent, NULL) < 1 ||
        extent_value(rvar->extent, NULL) > LONGEST_ROW)
        return -1;
    for (int d = 0; d < c->func->rank; d++)
        if (c->shape->dims[d].rvar == 0 && term_is_number(c->shape->dims[d].offset, NULL))
            return d;
    return -1;
}

/* 1 if directives unroll all its variables, -1 if they leave one a loop, and else 0. */
static int unrolling_wished(const struct layout_chooser *ch, const sl_func *inner)
{
    int wish = 1;
    VEC_EACH(rvar, inner->definitions.at[1]->rvars) {
        int lanes = lanes_wished(ch, rvar);
        wish = MIN(wish, lanes == INT32_MAX ? 1 : lanes ? -1 : 0);
    }
    return wish;
}

/* Which layouts all the inner reductions allow. */
struct verdict {
    bool allows_side_by_side, allows_shifting;
    bool gains_by_shifting, moves_in_row, arrives_in_turn;
    double cost; /* of a row side by side, but for what directives ask for */
};

static void weigh(struct verdict *verdict, const struct reads_seen *seen, int wish, int64_t length)
{
    bool is_unrolled = wish > 0 || (!wish && seen->cost <= CHEAP_STEP);
    verdict->allows_side_by_side &= is_unrolled || (!wish && seen->is_shared);
    verdict->allows_shifting &= (is_unrolled || seen->can_run) && !seen->reads_present_row;
    verdict->gains_by_shifting |= seen->spans_row;
    verdict->moves_in_row |= seen->moves_in_row;
    verdict->arrives_in_turn |= seen->arrives_in_turn;
    verdict->cost += wish > 0 ? 0 : seen->cost * (seen->is_shared ? 1 : (double)length);
}

/* Whether the user's pace leaves a row several clocks. */
static bool has_time_for_rows(const struct classifier *c)
{
    double rows = 1;
    for (int r = 1; r < c->update->rvars.count; r++)
        rows *= (double)extent_range(c->update->rvars.at[r]->extent).hi;
    return (double)c->fl->pl->options.pace >= 2 * rows;
}

static enum layout_kind choose_kind(const struct layout_chooser *ch, struct verdict verdict, int64_t length)
{
    int lanes = lanes_wished(ch, ch->c->update->rvars.at[0]);
    double points = (double)length * (ch->c->func->types[0].kind == SL_FLOAT ? FLOAT_COST : 1);
    bool is_cheap = points <= SHORT_REDUCTION && verdict.cost <= CHEAP_ROW && !verdict.arrives_in_turn;
    is_cheap &= !has_time_for_rows(ch->c);
    if (verdict.allows_side_by_side && verdict.moves_in_row && (lanes ? lanes == INT32_MAX : is_cheap))
        return LAYOUT_SIDE_BY_SIDE;
    return verdict.allows_shifting && verdict.gains_by_shifting ? LAYOUT_SHIFTED : LAYOUT_POINTS;
}

/* Outside a tuple, each step of an unrolled reduction is a read port, unless a window can serve it. */
static enum inner_mode choose_mode(enum layout_kind kind, const struct reads_seen *seen, int wish)
{
    if (kind != LAYOUT_POINTS)
        return kind == LAYOUT_SHIFTED && seen->can_run && wish <= 0 ? INNER_RUNNING : INNER_UNROLLED;
    bool is_cheap = seen->cost <= (seen->is_stencil ? SHORT_REDUCTION : FEW_READ_PORTS);
    return wish > 0 || (!wish && is_cheap) ? INNER_UNROLLED : INNER_SERIAL;
}

static void note_repeated_work(const struct layout_chooser *ch, const sl_func *inner)
{
    struct planner *pl = ch->c->fl->pl;
    if (pl->purpose == FOR_HARDWARE)
        plan_note(pl,
                  "'%s' in '%s' takes its steps again for each '%s', which it does not depend on. It would be computed "
                  "once if it ran over just the points of one earlier row, and rows had a fixed length of up to %d",
                  inner->name, ch->c->update->text, ch->c->update->rvars.at[0]->name, LONGEST_ROW);
}

const struct nested_layout *choose_layout(struct classifier *c)
{
    struct planner *pl = c->fl->pl;
    bool is_checking = pl->purpose == FOR_CHECKING;
    struct layout_chooser ch = {.c = c,
                                .row_dim = is_checking ? -1 : find_row(c),
                                .step_coords = (uint32_t)((1ULL << (c->func->rank + c->update->rvars.count)) - 1)};
    struct nested_layout *layout = NEW(pl->arena, struct nested_layout);
    ch.row_var = ch.row_dim < 0 ? NULL : c->scope.rvars[0];
    layout->row_length = ch.row_dim < 0 ? 0 : extent_value(c->update->rvars.at[0]->extent, NULL);
    struct verdict verdict = {.allows_side_by_side = true, .allows_shifting = true};
    struct expr_order reads = inner_reads(pl->arena, c->func, c->update);
    struct reads_seen *seen = NEW_ARRAY(pl->arena, struct reads_seen, reads.count + 1);
    VEC_EACH(read, reads) {
        seen[read_at] = reads_of_inner(&ch, read);
        weigh(&verdict, &seen[read_at], unrolling_wished(&ch, read->func), layout->row_length);
    }
    see_reads(&ch, &c->scope, c->func, 0, &seen[reads.count]);
    weigh(&verdict, &seen[reads.count], 1, layout->row_length);

    layout->kind = ch.row_dim < 0 ? LAYOUT_POINTS : choose_kind(&ch, verdict, layout->row_length);
    layout->row_dim = layout->kind == LAYOUT_POINTS ? -1 : ch.row_dim;
    bool needs_loop = false;
    const sl_func *repeated = NULL;
    VEC_EACH(read, reads) {
        struct inner_use use = {
            read, choose_mode(layout->kind, &seen[read_at], unrolling_wished(&ch, read->func)), {0}};
        use.mode = is_checking ? INNER_SERIAL : use.mode;
        memcpy(use.offsets, seen[read_at].offsets, sizeof use.offsets);
        VEC_PUSH(pl->arena, layout->uses, use);
        if (use.mode == INNER_SERIAL && inner_is_shared(pl->arena, c->update, read, NULL))
            repeated = read->func;
        else
            needs_loop |= use.mode == INNER_SERIAL;
    }
    if (repeated && !needs_loop)
        note_repeated_work(&ch, repeated);
    return layout;
}
