/* A phase's tile loops: which variables they run over, and in what order. */
#include "polyhedral/tiling/tile.h"

#include "polyhedral/tiling/polly.h"

enum { DEFAULT_TILE = 32 };

/* Whether the statement is computed along the whole of a dimension, whichever part of it is needed. */
static bool is_computed_whole(const struct statement *s, int d)
{
    if (d < 0)
        return false;
    VEC_EACH(writer, s->scatters) {
        bool is_pure = false;
        for (int own = 0; own < writer->dim_count; own++)
            is_pure |= writer->dims[own].func_dim == s->dims[d].func_dim;
        if (!is_pure)
            return true;
    }
    return s->dims[d].whole_lo;
}

static void add_pure_var(struct planner *pl, struct job *job, statement_list cone, int d)
{
    const struct statement *result = job->results.at[0];
    const struct dim *dim = &result->dims[d];
    /* A reduction that was split off gets tiles too, or its operands would have to fit on the chip whole. */
    int size = result->kind == STATEMENT_REDUCE && !directive_covers(job->directive, result->func) ? DEFAULT_TILE : 0;
    VEC_EACH(var, job->directive->vars)
        size = directive_tied_dim(pl, job->ties, job->directive, &var, result) == d ? var.size : size;
    if (!size || size >= dim_extent(pl, dim))
        return;
    VEC_EACH(s, cone)
        if ((s->func == result->func || s->func == job->directive->func) &&
            is_computed_whole(s, tied_dim(pl, job->ties, result, d, s))) {
            job->carrier = s;
            return;
        }
    VEC_PUSH(pl->arena, job->vars, {dim->name, NULL, size, dim->lo, dim->hi, d});
}

static int tile_size(const struct directive *directive, const struct rvar *rvar)
{
    VEC_EACH(var, directive->vars)
        if (var.rvar == rvar)
            return var.size;
    return 0;
}

/* The largest reduction that the directive covers; of those whose variables it names, if there are any. */
static const struct statement *main_reduction(struct planner *pl, const struct job *job, statement_list cone)
{
    const struct statement *best = NULL;
    double most = 0;
    VEC_EACH(s, cone) {
        if (s->kind != STATEMENT_REDUCE || !directive_covers(job->directive, s->func))
            continue;
        double weight = statement_points(pl, s, s->dim_count);
        for (int d = s->rank; d < s->dim_count; d++)
            weight *= tile_size(job->directive, s->dims[d].rvar) ? 1e18 : 1;
        best = weight > most ? s : best;
        most = MAX(most, weight);
    }
    return best;
}

static void add_steps(struct planner *pl, struct job *job, const struct statement *s)
{
    for (int d = s->rank; d < s->dim_count; d++) {
        const struct dim *dim = &s->dims[d];
        int size = tile_size(job->directive, dim->rvar);
        if (size && size < dim_extent(pl, dim))
            VEC_PUSH(pl->arena, job->vars, {dim->name, dim->rvar, size, dim->lo, dim->hi, -1});
    }
    job->step_count = job->vars.count;
    job->stepped = job->step_count ? s->definition : NULL;
}

/* The job's variable that steps through `rvar`, or else tiles that dimension of its first result; or -1. */
static int var_for(const struct job *job, const struct rvar *rvar, int dim)
{
    VEC_EACH(var, job->vars)
        if (var.rvar ? var.rvar == rvar : var.dim == dim)
            return var_at;
    return -1;
}

/* Sorts variables [from, to) so that those in `order` take, in that order, the places that they had. */
static void permute(struct job *job, int from, int to, const int *order, int count)
{
    struct tiled_var named[MAX_DIMS];
    bool is_named[MAX_DIMS] = {0};
    int found = 0;
    for (int i = 0; i < count; i++)
        if (order[i] >= from && order[i] < to && !is_named[order[i]]) {
            named[found++] = job->vars.at[order[i]];
            is_named[order[i]] = true;
        }
    for (int v = from, next = 0; v < to; v++)
        if (is_named[v])
            job->vars.at[v] = named[next++];
}

/* The loops over a reduction's parts stay innermost whatever is asked, since a tile's partial results stay on the
 * chip. */
static void set_order(struct job *job, const struct statement *main, const int *order, int count)
{
    if (main->is_order_free)
        permute(job, 0, job->step_count, order, count);
    permute(job, job->step_count, job->vars.count, order, count);
}

/* The job's variable for one of the loops of the statement's definition. */
static int var_of_loop(struct planner *pl, const struct job *job, const struct statement *s,
                       const struct tiled_loop *loop)
{
    for (int d = 0; d < s->rank; d++)
        if (loop->rvar ? s->dims[d].rvar == loop->rvar : s->dims[d].func_dim == loop->dim)
            return var_for(job, NULL, tied_dim(pl, job->ties, s, d, job->results.at[0]));
    return loop->rvar ? var_for(job, loop->rvar, -1) : -1;
}

static bool ask_polly(struct planner *pl, struct job *job, const struct statement *main)
{
    const sl_func *func = main->func;
    const struct definition *definition =
        main->definition ? main->definition : func->definitions.at[func->definitions.count - 1];
    struct tiled_loop loops[MAX_DIMS];
    int order[MAX_DIMS];
    int count = 0;
    VEC_EACH(rvar, definition->rvars)
        loops[count++] =
            (struct tiled_loop){rvar, 0, MAX(extent_value(rvar->extent, NULL), 1), tile_size(job->directive, rvar)};
    for (int d = 0; d < func->rank; d++) {
        if (!definition->var_names[d])
            continue;
        struct tiled_loop *loop = &loops[count++];
        *loop = (struct tiled_loop){NULL, d, MAX(func_channels(func), 1), 0};
        for (int own = 0; own < main->rank; own++)
            loop->extent = main->dims[own].func_dim == d ? dim_extent(pl, &main->dims[own]) : loop->extent;
        int v = var_of_loop(pl, job, main, loop);
        loop->size = v < 0 ? 0 : job->vars.at[v].size;
    }
    if (!polly_tile_order(pl->algorithm, func, definition, loops, count))
        return false;
    for (int i = 0; i < count; i++)
        order[i] = var_of_loop(pl, job, main, &loops[i]);
    set_order(job, main, order, count);
    return true;
}

bool choose_tiles(struct planner *pl, struct job *job, statement_list cone)
{
    const struct statement *main = main_reduction(pl, job, cone);
    const struct statement *result = job->results.at[0];
    job->vars.count = job->step_count = 0;
    job->stepped = NULL;
    if (main)
        add_steps(pl, job, main);
    for (int d = 0; d < result->rank; d++)
        add_pure_var(pl, job, cone, d);
    main = main ? main : result;
    if (pl->options.scheduler == SCHEDULER_POLLY && job->vars.count && main->func->kind == FUNC_DEFINED &&
        !ask_polly(pl, job, main))
        return false;
    const struct directive *reorder = directive_for(pl, DIRECTIVE_REORDER, job->directive->func);
    if (reorder) {
        int order[MAX_DIMS];
        VEC_EACH(var, reorder->vars)
            order[var_at] = var_for(job, var.rvar, directive_tied_dim(pl, job->ties, reorder, &var, result));
        set_order(job, main, order, reorder->vars.count);
    }
    return diag_ok(pl->diag);
}

void make_tile_loops(struct planner *pl, struct job *job)
{
    struct terms *t = pl->terms;
    struct phase *phase = job->phase = NEW(pl->arena, struct phase);
    *phase = (struct phase){.name = job->results.at[0]->name,
                            .depth = job->vars.count,
                            .tile_depth = job->vars.count - job->step_count,
                            .most_rounds = 1,
                            .copies = 1};
    job->context = pl->sizes_context;
    for (int v = 0; v < job->vars.count; v++) {
        const struct tiled_var *var = &job->vars.at[v];
        struct loop *loop = &phase->loops[v];
        loop->name = var->name;
        loop->last = solver_simplify(pl->solver, index_div(t, index_sub(t, var->hi, var->lo), var->size), NULL);
        solver_range(pl->solver, loop->last, NULL, &loop->range);
        phase->most_rounds *= (double)loop->range.hi + 1;
        job->context =
            term_and(t, job->context, term_between(t, term_leaf(t, TERM_TILE, v), index_const(t, 0), loop->last));
    }
}

void confine_to_tile(struct planner *pl, const struct job *job, int v, struct dim *dim)
{
    struct terms *t = pl->terms;
    const struct tiled_var *var = &job->vars.at[v];
    dim->base = dim->lo = index_add(t, var->lo, index_times(t, term_leaf(t, TERM_TILE, v), var->size));
    dim->hi = solver_simplify(pl->solver, index_min(t, index_plus(t, dim->lo, var->size - 1), var->hi), NULL);
}
