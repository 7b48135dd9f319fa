/* Splits a tiled algorithm into phases.
 *
 * A phase computes, for each tile of its results, its own copy of everything that they depend on. It stops at a
 * function that has its own tile directive, and at a reduction, a scan or a scatter that several tiles would compute
 * alike. Those become the results of earlier phases, and pass through scratch buffers. */
#include "polyhedral/counting/counting.h"
#include "polyhedral/regions/regions.h"
#include "polyhedral/tiling/tile.h"

#include <string.h>

struct splitter {
    struct planner *pl;
    statement_list whole; /* the untiled statements */
    VEC(struct job *) jobs;
    struct scratches scratches;
    struct ties *ties;
    bool frees_strips;
};

static bool same_region(const struct dim *a, const struct dim *b)
{
    return a->lo == b->lo && a->hi == b->hi;
}

/* Whether `s` has each dimension that the directive tiles in `first`, over the same region. */
static bool tiles_alike(struct splitter *sp, const struct directive *directive, const struct statement *first,
                        const struct statement *s)
{
    uint32_t taken = 0;
    VEC_EACH(var, directive->vars) {
        int d = directive_tied_dim(sp->pl, sp->ties, directive, &var, first);
        int own = d < 0 ? -1 : tied_dim(sp->pl, sp->ties, first, d, s);
        if (d >= 0 && (own < 0 || taken >> own & 1 || !same_region(&first->dims[d], &s->dims[own])))
            return false;
        taken |= d < 0 ? 0 : 1U << own;
    }
    return true;
}

static void mark_sources(const struct statement *s, bool *marks)
{
    if (marks[s->id])
        return;
    marks[s->id] = true;
    VEC_EACH(writer, s->scatters)
        mark_sources(writer, marks);
    VEC_EACH(read, s->reads)
        mark_sources(read->source, marks);
}

/* By statement: whether `s` is it or depends on it. */
static bool *sources_of(struct planner *pl, const struct statement *s)
{
    bool *marks = NEW_ARRAY(pl->arena, bool, pl->statement_count);
    mark_sources(s, marks);
    return marks;
}

/* The bits of the inputs that both statements depend on. */
static double shared_input_bits(struct splitter *sp, const struct statement *a, const struct statement *b)
{
    const bool *of_a = sources_of(sp->pl, a);
    const bool *of_b = sources_of(sp->pl, b);
    double bits = 0;
    VEC_EACH(s, sp->whole)
        if (s->kind == STATEMENT_INPUT && of_a[s->id] && of_b[s->id])
            bits += statement_stored_bits(sp->pl, s);
    return bits;
}

static struct job *add_job(struct splitter *sp, struct statement *result, const struct directive *directive)
{
    struct job *job = NEW(sp->pl->arena, struct job);
    job->index = sp->jobs.count;
    job->directive = directive;
    job->ties = sp->ties;
    VEC_PUSH(sp->pl->arena, job->results, result);
    VEC_PUSH(sp->pl->arena, sp->jobs, job);
    return job;
}

static bool has_outputs(const struct job *job)
{
    return job->results.at[0]->kind == STATEMENT_OUTPUT;
}

/* Only later jobs with outputs may read what a job with outputs writes, so that no two jobs wait for each other. */
bool job_loads(const struct scratches *scratches, const struct job *job, const struct statement *s)
{
    const struct job *writer = scratches->writers[s->id];
    return writer && writer != job && (!has_outputs(writer) || (has_outputs(job) && writer->index < job->index));
}

/* ---- Scratch buffers ---- */

static bool is_port_name(const struct plan *plan, const char *name)
{
    VEC_EACH(port, plan->ports)
        if (strcmp(port->name, name) == 0)
            return true;
    VEC_EACH(scalar, plan->algorithm->scalars)
        if (strcmp(scalar->name, name) == 0)
            return true;
    return false;
}

static struct plan_port *scratch_port(struct planner *pl, const struct statement *s, int value)
{
    struct plan_port *port = NEW(pl->arena, struct plan_port);
    const char *name = arena_format(pl->arena, "%s_scratch", s->name);
    for (int n = 2; is_port_name(pl->plan, name); n++)
        name = arena_format(pl->arena, "%s_scratch%d", s->name, n);
    *port = (struct plan_port){.id = pl->plan->ports.count,
                               .name = name,
                               .in_memory = true,
                               .kind = PORT_MEMORY,
                               .type = s->types[value],
                               .channels = 1,
                               .rank = s->rank,
                               .lanes = 1};
    for (int d = 0; d < s->rank; d++) {
        port->lo[d] = s->dims[d].lo;
        port->hi[d] = s->dims[d].hi;
        port->extents[d] = dim_extent(pl, &s->dims[d]);
    }
    VEC_PUSH(pl->arena, pl->plan->ports, port);
    return port;
}

static bool has_updates(const struct statement *s)
{
    return s->kind == STATEMENT_REDUCE || s->kind == STATEMENT_UPDATED || s->is_recurrence;
}

/* Whether it needs no phase before it. */
static bool is_first_pass(struct splitter *sp, const struct statement *s)
{
    const bool *sources = sources_of(sp->pl, s);
    VEC_EACH(other, sp->whole)
        if (other != s && sources[other->id] &&
            (has_updates(other) || directive_for(sp->pl, DIRECTIVE_TILE, other->func)))
            return false;
    return true;
}

/* The instances of one definition, such as its colour channels, are computed together. So are statistics of one input,
 * such as its least and its greatest value. */
static bool are_siblings(struct splitter *sp, const struct statement *a, const struct statement *b)
{
    bool is_alike = a->kind == b->kind && a->rank == b->rank && a->is_recurrence == b->is_recurrence;
    for (int d = 0; d < a->rank && is_alike; d++)
        is_alike = a->dims[d].func_dim == b->dims[d].func_dim && same_region(&a->dims[d], &b->dims[d]);
    if (!is_alike || (a->func == b->func && a->definition == b->definition))
        return is_alike;
    return a->kind == STATEMENT_REDUCE && a->rank == 0 && !directive_for(sp->pl, DIRECTIVE_TILE, a->func) &&
           !directive_for(sp->pl, DIRECTIVE_TILE, b->func) && is_first_pass(sp, a) && is_first_pass(sp, b) &&
           shared_input_bits(sp, a, b) > 0;
}

static void write_to_scratch(struct splitter *sp, struct job *job, const struct statement *result)
{
    sp->scratches.writers[result->id] = job;
    sp->scratches.ports[result->id] = NEW_ARRAY(sp->pl->arena, struct plan_port *, result->value_count);
    for (int i = 0; i < result->value_count; i++)
        sp->scratches.ports[result->id][i] = scratch_port(sp->pl, result, i);
}

static void split_off(struct splitter *sp, struct statement *s, const struct directive *inherited)
{
    struct planner *pl = sp->pl;
    const struct directive *own = directive_for(pl, DIRECTIVE_TILE, s->func);
    struct job *job = add_job(sp, s, own ? own : inherited);
    VEC_EACH(other, sp->whole)
        if (other != s && !sp->scratches.writers[other->id] && are_siblings(sp, s, other))
            VEC_PUSH(pl->arena, job->results, other);
    VEC_EACH(result, job->results)
        write_to_scratch(sp, job, result);
}

/* ---- Where to split ---- */

static bool is_taken_whole(const struct statement *s)
{
    return s->port && !s->port->in_memory;
}

static bool is_result_of(const struct job *job, const sl_func *func)
{
    VEC_EACH(result, job->results)
        if (result->func == func && (!is_taken_whole(result) || job->directive->vars.count))
            return true;
    return false;
}

static void visit_cone(struct splitter *sp, struct job *job, struct statement *s, bool *seen, statement_list *cone)
{
    if (seen[s->id] || job_loads(&sp->scratches, job, s))
        return;
    seen[s->id] = true;
    const struct directive *own = s->port ? NULL : directive_for(sp->pl, DIRECTIVE_TILE, s->func);
    if (own && own != job->directive && !is_result_of(job, own->func) && s->kind != STATEMENT_SCATTER &&
        !sp->scratches.writers[s->id]) {
        split_off(sp, s, own);
        return;
    }
    VEC_PUSH(sp->pl->arena, *cone, s);
    VEC_EACH(writer, s->scatters)
        visit_cone(sp, job, writer, seen, cone);
    VEC_EACH(read, s->reads)
        visit_cone(sp, job, read->source, seen, cone);
}

static statement_list cone_of(struct splitter *sp, struct job *job)
{
    bool *seen = NEW_ARRAY(sp->pl->arena, bool, sp->pl->statement_count);
    statement_list cone = {0};
    VEC_EACH(result, job->results)
        visit_cone(sp, job, result, seen, &cone);
    return cone;
}

/* The last statement with updates that every tile along some loop would compute again, over the same region. */
static struct statement *repeated_statement(const struct splitter *sp, const struct job *job)
{
    for (int i = job->statements.count - 1; i >= 0; i--) {
        const struct statement *s = job->statements.at[i];
        struct statement *original = s->notes->original;
        if (!has_updates(s) || sp->scratches.writers[original->id])
            continue;
        uint32_t tiles = 0;
        for (int d = 0; d < s->dim_count; d++)
            tiles |= s->dims[d].lo->tiles | s->dims[d].hi->tiles;
        for (int v = phase_first_loop(job->phase, s->schedule.depth); v < job->vars.count; v++)
            if (!(tiles >> v & 1))
                return original;
    }
    return NULL;
}

/* A counted update that is the only reader of `s` goes to the same phase. Left behind, it could need one of its own. */
static struct statement *with_counted_updates(const struct splitter *sp, struct statement *s)
{
    struct statement *next = NULL;
    VEC_EACH(reader, sp->whole)
        VEC_EACH(read, reader->reads)
            if (read->source == s && reader != s) {
                if (reader->func != s->func || reader->kind != STATEMENT_MAP || !reader->tallies.count ||
                    sp->scratches.writers[reader->id] || (next && next != reader))
                    return s;
                next = reader;
            }
    return next ? with_counted_updates(sp, next) : s;
}

static bool prepare(struct splitter *sp, struct job *job)
{
    struct planner *pl = sp->pl;
    for (;;) {
        pl->statements = sp->whole;
        solver_set_context(pl->solver, pl->sizes_context);
        if (!choose_tiles(pl, job, cone_of(sp, job)))
            return false;
        make_tile_loops(pl, job);
        solver_set_context(pl->solver, job->context);
        copy_for_tiles(pl, &sp->scratches, job);
        pl->roots = job->roots;
        statements_sort(pl);
        follow_scans(pl);
        if (!infer_regions(pl))
            return false;
        job->statements = pl->statements;
        struct statement *repeated = repeated_statement(sp, job);
        repeated = repeated ? repeated : most_repeated(pl, &sp->scratches, job);
        if (!repeated)
            return true;
        solver_set_context(pl->solver, pl->sizes_context);
        split_off(sp, with_counted_updates(sp, repeated), job->directive);
    }
}

/* A pass over memory costs more time than a strip on the chip, so strips stay there if they all fit. If not, the
 * largest go until half of the memory is free. Returns whether one went. */
static bool split_held(struct splitter *sp)
{
    struct held_strips held = {0};
    VEC_EACH(job, sp->jobs)
        find_held_strips(sp->pl, &sp->scratches, job, &held);
    if (!held.cut || held.bits * (sp->frees_strips ? 2 : 1) <= (double)sp->pl->options.memory_bits)
        return false;
    sp->frees_strips = true;
    split_off(sp, held.cut, held.job->directive);
    return true;
}

/* The job of a copy that keeps the iterations of `s` from counting once each, or NULL. */
static const struct job *miscounting_job(struct splitter *sp, const struct statement *s)
{
    int copies = 0;
    VEC_EACH(job, sp->jobs)
        VEC_EACH(copy, job->statements) {
            if (copy->notes->original != s || !copy->tallies.count)
                continue;
            solver_set_context(sp->pl->solver, job->context);
            if (copies++ || !tiles_count_once(sp->pl, job->phase, copy))
                return job;
        }
    return NULL;
}

/* Gives the last such statement a phase of its own, whose tiles do not overlap. Returns whether there was one. */
static bool split_miscounted(struct splitter *sp)
{
    struct planner *pl = sp->pl;
    for (int i = sp->whole.count - 1; i >= 0; i--) {
        struct statement *s = sp->whole.at[i];
        struct statement *result = s->target ? s->target : s;
        const struct job *job = s->tallies.count ? miscounting_job(sp, s) : NULL;
        if (!job)
            continue;
        if (sp->scratches.writers[result->id]) {
            diag_error(pl->diag, s->where, "with %s, no tile can count each step of '%s' once", job->directive->text,
                       s->definition->text);
            return diag_hint(pl->diag, "tile other variables, or leave '%s' %s", s->name,
                             s->definition->approx ? "exact" : "out of --check");
        }
        plan_note(pl, "'%s' gets a pass over memory of its own, so that each of its points %s once", s->name,
                  s->definition->approx ? "is chosen" : "counts");
        solver_set_context(pl->solver, pl->sizes_context);
        split_off(sp, result, job->directive);
        return true;
    }
    return false;
}

/* ---- The outputs' phases ---- */

/* An output of another shape, such as a residual, may need what an earlier phase has at hand. That phase then writes
 * it out, if this is less traffic than reading the inputs again. */
static void share_work(struct splitter *sp, const struct statement *output)
{
    struct planner *pl = sp->pl;
    const bool *needed = sources_of(pl, output);
    VEC_EACH(job, sp->jobs)
        for (int i = sp->whole.count - 1; i >= 0; i--) {
            struct statement *s = sp->whole.at[i];
            const struct statement *leader = job->results.at[0];
            if (!has_outputs(job) || !needed[s->id] || (s->tallies.count && s->definition->approx) ||
                (s->kind != STATEMENT_MAP && s->kind != STATEMENT_REDUCE) || sp->scratches.writers[s->id] ||
                !tiles_alike(sp, job->directive, leader, s) ||
                2 * statement_stored_bits(pl, s) >= shared_input_bits(sp, s, leader))
                continue;
            VEC_PUSH(pl->arena, job->results, s);
            write_to_scratch(sp, job, s);
            return;
        }
}

/* An output without a tile directive takes over that of a function that it reads, if it has the same shape. */
static const struct directive *adopted_directive(struct splitter *sp, const struct statement *output)
{
    struct planner *pl = sp->pl;
    for (int i = sp->whole.count - 1; i >= 0; i--) {
        const struct statement *s = sp->whole.at[i];
        const struct directive *directive =
            s->func->kind == FUNC_DEFINED ? directive_for(pl, DIRECTIVE_TILE, s->func) : NULL;
        if (directive && directive->func == s->func && s->rank && tiles_alike(sp, directive, s, output) &&
            sources_of(pl, output)[s->id])
            return directive;
    }
    return NULL;
}

/* Whether two directives tile the same dimensions of `s` alike, and no reduction. */
static bool same_tiles(struct splitter *sp, const struct directive *a, const struct directive *b,
                       const struct statement *s)
{
    bool is_same = a->vars.count == b->vars.count;
    for (int i = 0; i < a->vars.count && is_same; i++) {
        const struct directive_var *vars[] = {&a->vars.at[i], &b->vars.at[i]};
        is_same =
            !vars[0]->rvar && !vars[1]->rvar && vars[0]->size == vars[1]->size &&
            directive_tied_dim(sp->pl, sp->ties, a, vars[0], s) == directive_tied_dim(sp->pl, sp->ties, b, vars[1], s);
    }
    return is_same;
}

static bool refuse_stream(struct planner *pl, const struct statement *s, const struct directive *directive)
{
    const sl_func *func = s->port->func;
    diag_error(pl->diag, func->port.where,
               "'%s' cannot be a stream: %s takes it a tile at a time, and a stream goes by once, row after row",
               func->name, directive->text);
    return diag_hint(pl->diag, "use sl_port(p, %s, memory), or a schedule without tile", func->name);
}

static bool cuts_pure_variable(struct splitter *sp, const struct directive *directive, const struct statement *s)
{
    VEC_EACH(var, directive->vars) {
        int d = directive_tied_dim(sp->pl, sp->ties, directive, &var, s);
        if (d >= 0 && var.size < dim_extent(sp->pl, &s->dims[d]))
            return true;
    }
    return false;
}

/* A stream or registers get a phase of one tile. Tiles reach them by way of a scratch buffer. */
static bool place_whole_port(struct splitter *sp, struct statement *s)
{
    struct planner *pl = sp->pl;
    const struct directive *own = directive_for(pl, DIRECTIVE_TILE, s->func);
    struct directive *untiled = NEW(pl->arena, struct directive);
    *untiled = (struct directive){.kind = DIRECTIVE_TILE, .func = (sl_func *)s->func, .text = "one tile"};
    if (s->kind == STATEMENT_INPUT) {
        write_to_scratch(sp, add_job(sp, s, untiled), s);
        return true;
    }
    bool is_cut = own && cuts_pure_variable(sp, own, s);
    if (is_cut && s->port->kind == PORT_STREAM)
        return refuse_stream(pl, s, own);
    share_work(sp, s);
    add_job(sp, s, own && !is_cut ? own : untiled);
    return true;
}

static bool check_streams(struct splitter *sp, const struct job *job)
{
    VEC_EACH(s, job->statements) {
        const struct statement *original = s->notes->original;
        for (int d = 0; original && original->port && original->port->kind == PORT_STREAM && d < s->rank; d++)
            if (s->dims[d].lo->tiles)
                return refuse_stream(sp->pl, original, job->directive);
    }
    return true;
}

static void place_output(struct splitter *sp, struct statement *output)
{
    struct planner *pl = sp->pl;
    const struct directive *own = directive_for(pl, DIRECTIVE_TILE, output->func);
    VEC_EACH(job, sp->jobs) {
        const struct statement *leader = job->results.at[0];
        if (leader->rank && tiles_alike(sp, job->directive, leader, output) &&
            (!own || (same_tiles(sp, own, job->directive, output) && shared_input_bits(sp, leader, output) > 0))) {
            VEC_PUSH(pl->arena, job->results, output);
            return;
        }
    }
    if (own) {
        add_job(sp, output, own);
        return;
    }
    share_work(sp, output);
    const struct directive *directive = adopted_directive(sp, output);
    /* Otherwise it borrows only the sizes, and leaves the directive's function to a phase of its own. */
    VEC_EACH(any, pl->algorithm->directives)
        if (!directive && any.kind == DIRECTIVE_TILE)
            directive = arena_copy(pl->arena, &any, sizeof any);
    add_job(sp, output, directive);
}

/* ---- The order of the phases ---- */

static bool refuse_parallel(struct planner *pl, const struct directive *parallel, const struct definition *update)
{
    diag_error(pl->diag, parallel->where,
               "%s would break a dependence: each tile of '%s' needs the results of the tiles "
               "before it",
               parallel->text, update->text);
    return diag_hint(pl->diag, "tile a pure variable that the update does not run along, or drop the directive");
}

static bool share_tiles(struct planner *pl, struct job *job)
{
    const struct directive *parallel = NULL;
    const struct statement *reduction = NULL;
    VEC_EACH(s, job->statements) {
        const struct directive *own =
            s->kind == STATEMENT_INPUT ? NULL : directive_for(pl, DIRECTIVE_PARALLEL, s->func);
        parallel = own ? own : parallel;
        reduction = own && s->dim_count > s->rank && s->dims[s->dim_count - 1].rvar ? s : reduction;
    }
    if (job->carrier && job->carrier->func == job->directive->func)
        plan_note(pl, "%s leaves whole the variables along which '%s' runs", job->directive->text,
                  job->carrier->definition->text);
    if (!parallel)
        return true;
    double tiles = 1;
    for (int v = job->step_count; v < job->vars.count; v++)
        tiles *= (double)job->phase->loops[v].range.hi + 1;
    job->phase->copies = (int)MIN(parallel->count, tiles);
    if (job->phase->copies == parallel->count || parallel->func != job->directive->func)
        return true;
    bool tiles_pure = false;
    VEC_EACH(var, job->directive->vars)
        VEC_EACH(s, job->statements)
            for (int d = 0; d < s->rank; d++)
                tiles_pure |= !var.rvar || s->dims[d].rvar == var.rvar;
    if (tiles == 1 && job->carrier && job->carrier->func == parallel->func)
        return refuse_parallel(pl, parallel, job->carrier->definition);
    if (!tiles_pure && reduction)
        return refuse_parallel(pl, parallel, reduction->definition);
    plan_note(pl, "%s makes %d, as there are no more tiles", parallel->text, job->phase->copies);
    return true;
}

/* Adds first the phases whose scratch buffers it loads. */
static bool add_phase(struct splitter *sp, struct job *job)
{
    struct planner *pl = sp->pl;
    if (job->is_visited)
        return job->is_added || diag_internal(pl->diag, "the phase of '%s' waits for itself", job->phase->name);
    job->is_visited = true;
    VEC_EACH(s, job->statements)
        if (s->kind == STATEMENT_INPUT && !s->port->func &&
            !add_phase(sp, sp->scratches.writers[s->notes->original->id]))
            return false;
    pl->statements = job->phase->statements = job->statements;
    job->phase->roots = job->roots;
    job->phase->context = job->context;
    plan_add_phase(pl->plan, pl->plan->root, job->phase);
    job->is_added = true;
    return share_tiles(pl, job);
}

static bool split_into_phases(struct planner *pl)
{
    struct splitter sp = {.pl = pl,
                          .whole = pl->statements,
                          .ties = ties_find(pl),
                          .scratches = {NEW_ARRAY(pl->arena, struct job *, pl->statement_count),
                                        NEW_ARRAY(pl->arena, struct plan_port **, pl->statement_count)}};
    VEC_EACH(directive, pl->algorithm->directives)
        if (directive.kind == DIRECTIVE_TILE && !check_tiling(pl, &directive))
            return false;
    for (int own = 1; own >= 0; own--)
        VEC_EACH(output, pl->roots)
            if (!is_taken_whole(output) && (directive_for(pl, DIRECTIVE_TILE, output->func) != NULL) == own)
                place_output(&sp, output);
    VEC_EACH(root, pl->roots)
        if (is_taken_whole(root) && !place_whole_port(&sp, root))
            return false;
    do
        VEC_EACH(job, sp.jobs)
            if (!prepare(&sp, job) || !check_streams(&sp, job))
                return false;
    while (split_miscounted(&sp) || split_held(&sp));
    if (!diag_ok(pl->diag))
        return false;
    plan_add_node(pl->plan, NULL, PLAN_SEQUENCE);
    VEC_EACH(job, sp.jobs)
        if (job->results.at[0]->port && !add_phase(&sp, job))
            return false;
    return true;
}

void add_streaming_phase(struct planner *pl)
{
    struct phase *phase = NEW(pl->arena, struct phase);
    *phase = (struct phase){.name = pl->algorithm->name,
                            .copies = 1,
                            .most_rounds = 1,
                            .context = pl->sizes_context,
                            .statements = pl->statements,
                            .roots = pl->roots};
    plan_add_phase(pl->plan, NULL, phase);
}

bool make_phases(struct planner *pl)
{
    if (has_tiles(pl))
        return split_into_phases(pl);
    VEC_EACH(directive, pl->algorithm->directives)
        if (directive.kind == DIRECTIVE_PARALLEL) {
            diag_error(pl->diag, directive.where, "%s shares out tiles, and the schedule has none", directive.text);
            return diag_hint(pl->diag, "add tile(%s, ...), or use vectorize for a stream", directive.func->name);
        }
    add_streaming_phase(pl);
    return true;
}
