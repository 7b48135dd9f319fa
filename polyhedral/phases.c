/* Splits a tiled algorithm into phases.
 *
 * A phase computes, for each tile of its results, its own copy of everything that they depend on. It stops at a
 * function that has its own tile directive, and at a reduction, a scan or a scatter that several tiles would compute
 * alike. Those become the results of earlier phases, and pass through scratch buffers. */
#include "polyhedral/tile.h"

#include <stdlib.h>
#include <string.h>

struct splitter {
    struct planner *pl;
    statement_list whole; /* the untiled statements */
    VEC(struct job *) jobs;
    struct plan_port ***scratch; /* by untiled statement, and value */
    struct job **writers;        /* by untiled statement */
};

static bool same_region(const struct dim *a, const struct dim *b)
{
    return a->lo == b->lo && a->hi == b->hi;
}

/* Whether the variables that the directive tiles in `model` are the same dimensions in `s`. */
static bool tiles_alike(struct planner *pl, const struct directive *directive, const struct statement *model,
                        const struct statement *s)
{
    VEC_EACH(var, directive->vars) {
        const char *name = tiled_name(pl, directive, &var);
        int d = name ? dim_named(model, name) : -1;
        if (d >= 0 && (dim_named(s, name) < 0 || !same_region(&model->dims[d], &s->dims[dim_named(s, name)])))
            return false;
    }
    return true;
}

static struct job *add_job(struct splitter *sp, struct statement *result, const struct directive *directive)
{
    struct job *job = NEW(sp->pl->arena, struct job);
    job->index = sp->jobs.count;
    job->directive = directive;
    VEC_PUSH(sp->pl->arena, job->results, result);
    VEC_PUSH(sp->pl->arena, sp->jobs, job);
    return job;
}

static bool has_outputs(const struct job *job)
{
    return job->results.at[0]->kind == STATEMENT_OUTPUT;
}

/* Whether the job finds the statement's values in a scratch buffer. The jobs with outputs come last, in their order. */
static bool loads(const struct splitter *sp, const struct job *job, const struct statement *s)
{
    const struct job *writer = sp->writers[s->id];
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

/* The instances of one definition, such as its colour channels, are computed together. */
static bool are_siblings(const struct statement *a, const struct statement *b)
{
    bool is_same = a->func == b->func && a->definition == b->definition && a->kind == b->kind && a->rank == b->rank &&
                   a->is_recurrence == b->is_recurrence;
    for (int d = 0; d < a->rank && is_same; d++)
        is_same = a->dims[d].func_dim == b->dims[d].func_dim && same_region(&a->dims[d], &b->dims[d]);
    return is_same;
}

static void write_to_scratch(struct splitter *sp, struct job *job, const struct statement *result)
{
    sp->writers[result->id] = job;
    sp->scratch[result->id] = NEW_ARRAY(sp->pl->arena, struct plan_port *, result->value_count);
    for (int i = 0; i < result->value_count; i++)
        sp->scratch[result->id][i] = scratch_port(sp->pl, result, i);
}

static void split_off(struct splitter *sp, struct statement *s, const struct directive *inherited)
{
    struct planner *pl = sp->pl;
    const struct directive *own = directive_for(pl, DIRECTIVE_TILE, s->func);
    struct job *job = add_job(sp, s, own ? own : inherited);
    VEC_EACH(other, sp->whole)
        if (other != s && !sp->writers[other->id] && are_siblings(s, other))
            VEC_PUSH(pl->arena, job->results, other);
    VEC_EACH(result, job->results)
        write_to_scratch(sp, job, result);
}

/* ---- A phase's own statements ---- */

struct copier {
    struct splitter *sp;
    struct job *job;
    struct map copies, originals;
};

/* The statement whose terms are being copied. */
struct reader {
    struct copier *copier;
    struct statement *copy;
    uint32_t stepped; /* its dimensions that the steps tile */
};

static struct statement *bare_copy(struct planner *pl, const struct statement *s, enum statement_kind kind,
                                   int value_count, const sl_type *types)
{
    struct statement *copy = statement_new(pl, kind, s->func, value_count, types);
    copy->name = s->name;
    copy->where = s->where;
    copy->rank = copy->dim_count = s->rank;
    memcpy(copy->dims, s->dims, sizeof s->dims);
    return copy;
}

static struct statement *scratch_statement(struct splitter *sp, const struct statement *s, int value,
                                           enum statement_kind kind)
{
    struct statement *copy = bare_copy(sp->pl, s, kind, 1, &s->types[value]);
    copy->port = sp->scratch[s->id][value];
    copy->bounds[0] = s->bounds[value];
    for (int d = 0; d < s->rank; d++)
        copy->dims[d] = (struct dim){.name = s->dims[d].name,
                                     .func_dim = s->dims[d].func_dim,
                                     .lanes = 1,
                                     .lo = s->dims[d].lo,
                                     .hi = s->dims[d].hi,
                                     .range = s->dims[d].range,
                                     .base = s->dims[d].lo};
    return copy;
}

static struct statement *copy_of(struct copier *c, struct statement *s, int value, bool per_step);

static struct term *copy_read(struct rewriter *r, struct term *term)
{
    const struct reader *reader = r->context;
    if (term->kind != TERM_READ || term->source->kind == STATEMENT_TABLE)
        return NULL;
    struct term model = *term;
    bool per_step = reader->stepped ? term->coords & reader->stepped : reader->copy->notes->per_step;
    model.source = copy_of(reader->copier, term->source, term->index, per_step);
    model.index = model.source->port && !model.source->port->func ? 0 : term->index;
    return term_like(r->terms, &model, term->args);
}

static struct term **copied_terms(struct planner *pl, struct term **terms, int count)
{
    return terms ? arena_copy(pl->arena, terms, sizeof(struct term *) * (size_t)count) : NULL;
}

static uint32_t confine_steps(struct copier *c, struct statement *copy)
{
    uint32_t stepped = 0;
    for (int v = 0; v < c->job->step_count; v++)
        for (int d = copy->rank; d < copy->dim_count; d++)
            if (copy->dims[d].rvar == c->job->vars.at[v].rvar) {
                confine_to_tile(c->sp->pl, c->job, v, &copy->dims[d]);
                stepped |= 1U << d;
            }
    copy->notes->per_step |= stepped != 0;
    copy->notes->preset = stepped;
    return stepped;
}

static void fill_copy(struct copier *c, struct statement *copy, const struct statement *s, bool per_step)
{
    struct planner *pl = c->sp->pl;
    struct reader reader = {c, copy, 0};
    copy->definition = s->definition;
    copy->dim_count = s->dim_count;
    copy->port = s->port;
    copy->is_recurrence = s->is_recurrence;
    copy->is_systolic = s->is_systolic;
    memcpy(copy->skew, s->skew, sizeof s->skew);
    copy->notes->is_order_free = s->notes->is_order_free;
    copy->notes->is_sum = s->notes->is_sum;
    copy->values = copied_terms(pl, s->values, s->value_count);
    copy->starts = copied_terms(pl, s->starts, s->value_count);
    copy->place = copied_terms(pl, s->place, s->array ? s->array->rank : 0);
    copy->guard = s->guard;
    if (s->kind == STATEMENT_REDUCE && s->definition == c->job->stepped && !per_step)
        reader.stepped = confine_steps(c, copy);
    if (s->array)
        copy->array = copy_of(c, s->array, 0, per_step);
    VEC_EACH(writer, s->writers)
        VEC_PUSH(pl->arena, copy->writers, copy_of(c, writer, 0, per_step));
    statement_rewrite(pl, copy, &(struct rewriter){.terms = pl->terms, .after = copy_read, .context = &reader});
}

/* What the steps of a tiled reduction read is copied apart from what the tile reads once. */
static struct statement *copy_of(struct copier *c, struct statement *s, int value, bool per_step)
{
    struct planner *pl = c->sp->pl;
    bool is_loaded = loads(c->sp, c->job, s);
    int key[] = {s->id, is_loaded ? value : 0, per_step};
    void **slot = map_slot(pl->arena, &c->copies, key, sizeof key);
    if (*slot)
        return *slot;
    struct statement *copy = *slot = is_loaded ? scratch_statement(c->sp, s, value, STATEMENT_INPUT)
                                               : bare_copy(pl, s, s->kind, s->value_count, s->types);
    copy->notes->per_step = per_step;
    *map_slot(pl->arena, &c->originals, &copy->id, sizeof copy->id) = s;
    if (!is_loaded)
        fill_copy(c, copy, s, per_step);
    return copy;
}

static void add_root(struct copier *c, struct statement *root)
{
    struct job *job = c->job;
    root->notes->preset = UINT32_MAX;
    for (int v = job->step_count; v < job->vars.count; v++)
        confine_to_tile(c->sp->pl, job, v, &root->dims[dim_named(root, job->vars.at[v].name)]);
    VEC_PUSH(c->sp->pl->arena, job->roots, root);
}

static void copy_results(struct copier *c)
{
    struct planner *pl = c->sp->pl;
    c->job->roots = (statement_list){0};
    VEC_EACH(result, c->job->results) {
        struct statement *copy = copy_of(c, result, 0, false);
        if (result->kind == STATEMENT_OUTPUT)
            add_root(c, copy);
        for (int i = 0; i < result->value_count && result->kind != STATEMENT_OUTPUT; i++) {
            struct statement *root = scratch_statement(c->sp, result, i, STATEMENT_OUTPUT);
            root->values = copied_terms(pl, (struct term *[]){term_read_here(pl->terms, copy, i)}, 1);
            add_root(c, root);
        }
    }
}

/* ---- Where to split ---- */

static void visit_cone(struct splitter *sp, struct job *job, struct statement *s, bool *seen, statement_list *cone)
{
    if (seen[s->id] || loads(sp, job, s))
        return;
    seen[s->id] = true;
    const struct directive *own = s->kind == STATEMENT_INPUT ? NULL : directive_for(sp->pl, DIRECTIVE_TILE, s->func);
    if (own && own != job->directive && s->kind != STATEMENT_OUTPUT && s->kind != STATEMENT_SCATTER &&
        !sp->writers[s->id]) {
        split_off(sp, s, own);
        return;
    }
    VEC_PUSH(sp->pl->arena, *cone, s);
    VEC_EACH(writer, s->writers)
        visit_cone(sp, job, writer, seen, cone);
    VEC_EACH(read, s->notes->reads)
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

/* The last statement with updates that tiles along some loop would all compute alike. */
static struct statement *repeated_statement(struct copier *c)
{
    const struct job *job = c->job;
    for (int i = job->statements.count - 1; i >= 0; i--) {
        const struct statement *s = job->statements.at[i];
        struct statement *original = map_get(&c->originals, &s->id, sizeof s->id);
        if ((s->kind != STATEMENT_REDUCE && s->kind != STATEMENT_ARRAY && !s->is_recurrence) ||
            c->sp->writers[original->id])
            continue;
        uint32_t tiles = 0;
        for (int d = 0; d < s->dim_count; d++)
            tiles |= s->dims[d].lo->tiles | s->dims[d].hi->tiles;
        for (int v = s->notes->per_step ? 0 : job->step_count; v < job->vars.count; v++)
            if (!(tiles >> v & 1))
                return original;
    }
    return NULL;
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
        struct copier c = {.sp = sp, .job = job};
        copy_results(&c);
        pl->roots = job->roots;
        statements_sort(pl);
        if (!infer_regions(pl))
            return false;
        job->statements = pl->statements;
        struct statement *repeated = repeated_statement(&c);
        if (!repeated)
            return true;
        solver_set_context(pl->solver, pl->sizes_context);
        split_off(sp, repeated, job->directive);
    }
}

/* ---- The outputs' phases ---- */

static void mark_sources(const struct statement *s, bool *marks)
{
    if (marks[s->id])
        return;
    marks[s->id] = true;
    VEC_EACH(writer, s->writers)
        mark_sources(writer, marks);
    VEC_EACH(read, s->notes->reads)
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

/* An output of another shape, such as a residual, may need what an earlier phase has at hand. That phase then writes
 * it out, if this is less traffic than reading the inputs again. */
static void share_work(struct splitter *sp, const struct statement *output)
{
    struct planner *pl = sp->pl;
    const bool *needed = sources_of(pl, output);
    VEC_EACH(job, sp->jobs)
        for (int i = sp->whole.count - 1; i >= 0; i--) {
            struct statement *s = sp->whole.at[i];
            const struct statement *model = job->results.at[0];
            if (!needed[s->id] || (s->kind != STATEMENT_MAP && s->kind != STATEMENT_REDUCE) || sp->writers[s->id] ||
                !tiles_alike(pl, job->directive, model, s) || 2 * statement_stored_bits(pl, s) >= shared_input_bits(sp, s, model))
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
        if (directive && directive->func == s->func && s->rank && tiles_alike(pl, directive, s, output) &&
            sources_of(pl, output)[s->id])
            return directive;
    }
    return NULL;
}

static void place_output(struct splitter *sp, struct statement *output)
{
    struct planner *pl = sp->pl;
    VEC_EACH(job, sp->jobs)
        if (tiles_alike(pl, job->directive, job->results.at[0], output) && job->results.at[0]->rank) {
            VEC_PUSH(pl->arena, job->results, output);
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

static int definition_number(const struct statement *s)
{
    int number = 0;
    while (number < s->func->definitions.count && s->func->definitions.at[number] != s->definition)
        number++;
    return s->definition ? number : -1;
}

/* Producers first. A reduction inside an expression is a function that stands before its owner. */
static int compare_jobs(const void *first, const void *second)
{
    const struct job *jobs[] = {*(struct job *const *)first, *(struct job *const *)second};
    const struct statement *a = jobs[0]->results.at[0];
    const struct statement *b = jobs[1]->results.at[0];
    int keys[] = {has_outputs(jobs[0]) - has_outputs(jobs[1]), has_outputs(jobs[0]) ? jobs[0]->index - jobs[1]->index : 0, a->func->id - b->func->id,
                  definition_number(a) - definition_number(b), a->id - b->id};
    int at = 0;
    while (at < COUNT_OF(keys) - 1 && !keys[at])
        at++;
    return keys[at];
}

static bool share_tiles(struct planner *pl, struct job *job)
{
    const struct directive *parallel = NULL;
    VEC_EACH(s, job->statements)
        if (s->func->kind == FUNC_DEFINED && s->kind != STATEMENT_INPUT &&
            directive_for(pl, DIRECTIVE_PARALLEL, s->func))
            parallel = directive_for(pl, DIRECTIVE_PARALLEL, s->func);
    if (!parallel)
        return true;
    double tiles = 1;
    for (int v = job->step_count; v < job->vars.count; v++)
        tiles *= (double)job->phase->tile_loops[v].range.hi + 1;
    job->phase->copies = (int)MIN(parallel->count, tiles);
    if (tiles > 1 || parallel->count == 1 || !job->carrier || job->carrier->func != parallel->func)
        return true;
    diag_error(pl->diag, parallel->where, "%s would break a dependence: '%s' needs the results of the tiles before",
               parallel->text, job->carrier->definition->text);
    return diag_hint(pl->diag, "tile a variable along which that update does not run, or drop the directive");
}

bool plan_tiles(struct planner *pl)
{
    struct splitter sp = {.pl = pl,
                          .whole = pl->statements,
                          .scratch = NEW_ARRAY(pl->arena, struct plan_port **, pl->statement_count),
                          .writers = NEW_ARRAY(pl->arena, struct job *, pl->statement_count)};
    VEC_EACH(directive, pl->algorithm->directives)
        if (directive.kind == DIRECTIVE_TILE && !check_tiling(pl, &directive))
            return false;
    VEC_EACH(output, pl->roots)
        if (directive_for(pl, DIRECTIVE_TILE, output->func))
            add_job(&sp, output, directive_for(pl, DIRECTIVE_TILE, output->func));
    VEC_EACH(output, pl->roots)
        if (!directive_for(pl, DIRECTIVE_TILE, output->func))
            place_output(&sp, output);
    VEC_EACH(job, sp.jobs)
        if (!prepare(&sp, job))
            return false;
    qsort(sp.jobs.at, (size_t)sp.jobs.count, sizeof(struct job *), compare_jobs);
    VEC_EACH(job, sp.jobs) {
        pl->statements = job->statements;
        pl->roots = job->roots;
        solver_set_context(pl->solver, job->context);
        if (!share_tiles(pl, job) || !plan_phase(pl, job->phase))
            return false;
    }
    return true;
}
