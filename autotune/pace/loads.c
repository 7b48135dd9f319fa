/* Reads from a plan how many clocks each statement needs in a frame, and along which variables it could go faster. */
#include "autotune/pace/trials.h"

#include <math.h>
#include <string.h>

struct load_reader {
    struct arena *arena;
    const struct phase *phase;
    const sl_pipeline *given;
    struct plan_loads loads;
};

const sl_func *lasting_func(const sl_pipeline *p, const sl_func *func)
{
    return func && func->id >= 0 && func->id < p->funcs.count ? p->funcs.at[func->id] : NULL;
}

static const struct definition *lasting_definition(const sl_func *func, const struct definition *definition)
{
    for (int i = 0; func && i < func->definitions.count; i++)
        if (func->definitions.at[i] == definition)
            return definition;
    return NULL;
}

/* ---- Steps ---- */

static double beats_of(const struct dim *dim)
{
    return (double)ceil_div(MAX(dim->largest, 1), dim->lanes);
}

static double statement_steps(const struct statement *s)
{
    double steps = 1;
    for (int d = 0; d < s->dim_count; d++)
        steps *= beats_of(&s->dims[d]);
    return steps;
}

static double trips_at(const struct loop *loop, const int64_t *tile)
{
    return fmax((double)(int64_t)term_value(&(struct term_point){.tile = tile}, loop->last), 0) + 1;
}

/* The steps of a stage in all the tiles of the loops from `loop` outwards. The last tile of a loop may be short, and
 * the first stands for the others. */
static double steps_in_tiles(const struct phase *phase, const struct stage *stage, int loop, int64_t *tile)
{
    if (loop >= phase->depth) {
        double steps = 1;
        for (int l = 0; l < stage->loop_count; l++)
            steps *= trips_at(&stage->loops[l], tile);
        return steps + stage->tail;
    }
    double tiles = trips_at(&phase->loops[loop], tile);
    tile[loop] = (int64_t)tiles - 1;
    double last = steps_in_tiles(phase, stage, loop + 1, tile);
    tile[loop] = 0;
    return last + (tiles > 1 ? (tiles - 1) * steps_in_tiles(phase, stage, loop + 1, tile) : 0);
}

/* The clocks of a step, where a recurrence has too few other steps between its own. */
static double pause_of(const struct statement *s)
{
    const struct stage *stage = s->schedule.stage;
    double between = 1;
    for (int l = 0; l < stage->loop_count; l++) {
        int d = s->schedule.axes[l].dim;
        if (d >= 0 && steps_recur_along(s, d) && beats_of(&s->dims[d]) > 1)
            return fmax((double)s->schedule.steps_wanted / between, 1);
        between *= (double)stage->loops[l].range.hi + 1;
    }
    return 1;
}

/* ---- Operators ---- */

static double operator_size(const struct term *term)
{
    double bits = term->type.bits;
    bool has_constant = term->count > 1 && term->args[1]->kind == TERM_CONST;
    if (term->op == OP_CAST || ((term->op == OP_SHL || term->op == OP_SHR) && has_constant))
        return 0;
    if (op_is_maths(term->op) || term->op == OP_SQRT || ((term->op == OP_DIV || term->op == OP_MOD) && !has_constant))
        return bits * bits;
    if (term->type.kind == SL_FLOAT && term->op != OP_SELECT)
        return 14 * bits;
    return term->op == OP_MUL && !has_constant ? 100 : fmin(bits, 16);
}

static double statement_size(struct arena *scratch, const struct statement *s)
{
    struct map seen = {0};
    term_list terms = {0};
    double size = 1;
    for (int i = 0; s->values && i < s->value_count; i++)
        if (s->values[i])
            term_collect(scratch, s->values[i], &seen, &terms);
    VEC_EACH(term, terms)
        if (term->kind == TERM_OP && term->uses & (USES_STATEMENT | USES_PARTIAL))
            size += operator_size(term);
    return size;
}

/* ---- Variables ---- */

static const char *directive_spelling(const struct statement *s, const struct dim *dim)
{
    if (dim->rvar)
        return dim->rvar->name;
    bool is_named = s->func && s->func->kind == FUNC_DEFINED && dim->func_dim >= 0;
    return is_named ? s->func->definitions.at[0]->var_names[dim->func_dim] : NULL;
}

bool is_directed(const sl_pipeline *given, const sl_func *named, const char *name)
{
    for (int i = 0; i < given->directives.count; i++) {
        const struct directive *directive = &given->directives.at[i];
        if (directive->func != named || directive->kind == DIRECTIVE_TILE || directive->kind == DIRECTIVE_REORDER)
            continue;
        VEC_EACH(var, directive->vars)
            if (strcmp(var.name, name) == 0 || directive->kind == DIRECTIVE_SYSTOLIC)
                return true;
    }
    return false;
}

static void add_var(struct load_reader *r, struct load *load, struct load_var var)
{
    VEC_EACH(known, load->vars)
        if (known.named == var.named && strcmp(known.name, var.name) == 0)
            return;
    var.is_fixed |= is_directed(r->given, var.named, var.name);
    if (load->vars.count < MOST_LOAD_VARS)
        VEC_PUSH(r->arena, load->vars, var);
}

/* The pure variables come first, and then the reduction's, each innermost first. */
static void add_own_vars(struct load_reader *r, struct load *load, const struct statement *s)
{
    const sl_func *named = named_func(load->func);
    for (int d = 0; d < s->dim_count; d++) {
        const struct dim *dim = &s->dims[d];
        if ((d < s->rank || !dim->rvar) && directive_spelling(s, dim))
            add_var(r, load,
                    (struct load_var){named, directive_spelling(s, dim), dim->rvar, dim->func_dim, MAX(dim->largest, 1),
                                      .lanes = dim->lanes});
    }
    for (int i = 0; s->func == load->func && i < s->definition->rvars.count; i++) {
        const struct rvar *rvar = s->definition->rvars.at[i];
        int64_t extent = MAX(extent_value(rvar->extent, NULL), 1);
        struct load_var var = {named, rvar->name, rvar, -1, extent, extent, true, true, s->kind == STATEMENT_SCATTER};
        for (int d = 0; d < s->dim_count; d++)
            if (s->dims[d].rvar == rvar) {
                var.extent = MAX(s->dims[d].largest, 1);
                var.lanes = s->dims[d].lanes;
                var.is_unrolled = false;
            }
        var.is_fixed |= var.is_unrolled;
        add_var(r, load, var);
    }
}

/* An input is widened through an output of its stage where it can be, so that one directive serves both. */
static void add_wideners(struct load_reader *r, struct load *load, const struct statement *port)
{
    struct load_var var = {.extent = MAX(port->dims[0].largest, 1), .lanes = port->dims[0].lanes};
    VEC_EACH(s, port->schedule.stage->statements) {
        var.named = lasting_func(r->given, s->func);
        var.name = var.named && s->kind == STATEMENT_OUTPUT && s->rank ? directive_spelling(s, &s->dims[0]) : NULL;
        if (var.name && (s == port || port->kind == STATEMENT_INPUT))
            add_var(r, load, var);
    }
    var.named = load->func;
    var.name = STREAM_VARIABLE;
    if (port->kind == STATEMENT_INPUT && load->func && !load->func->next)
        add_var(r, load, var);
}

/* ---- Loads ---- */

static double lane_count(const struct statement *s)
{
    double lanes = 1;
    for (int d = 0; d < s->dim_count; d++)
        lanes *= s->dims[d].lanes;
    return lanes;
}

/* Keeps the slowest first. Among equals, an output comes before the others. */
static void insert_load(struct load_reader *r, struct load load)
{
    VEC_PUSH(r->arena, r->loads.all, load);
    struct load *all = r->loads.all.at;
    int at = r->loads.all.count - 1;
    for (; at > 0 &&
           (all[at - 1].clocks < load.clocks || (all[at - 1].clocks == load.clocks && load.kind == STATEMENT_OUTPUT));
         at--)
        all[at] = all[at - 1];
    all[at] = load;
}

static struct load load_of(struct load_reader *r, const struct statement *s, double size)
{
    const sl_func *func = lasting_func(r->given, s->func);
    struct load load = {.func = func,
                        .definition = s->port ? NULL : lasting_definition(func, s->definition),
                        .name = func ? named_func(func)->name : arena_string(r->arena, s->name),
                        .kind = s->kind,
                        .is_port = s->port != NULL,
                        .is_stream = s->port && !s->port->in_memory,
                        .is_order_free = s->is_order_free,
                        .is_part = s->func != func,
                        .pause = pause_of(s),
                        .lane_size = size};
    if (load.is_stream && s->rank)
        add_wideners(r, &load, s);
    else if (func && load.definition)
        add_own_vars(r, &load, s);
    VEC_EACH(var, load.vars)
        load.lane_size /= var.is_unrolled ? (double)var.extent : 1;
    return load;
}

static void add_stage(struct load_reader *r, struct arena *scratch, const struct stage *stage)
{
    const struct phase *phase = r->phase;
    double longest = 1, port_steps = 0, round = stage->tail, pause = stage_interval(stage);
    VEC_EACH(s, stage->statements) {
        longest = fmax(longest, statement_steps(s));
        port_steps = fmax(port_steps, s->port && !s->port->in_memory ? statement_steps(s) : 0);
    }
    round += steps_inside(stage, stage->loop_count);
    int64_t tile[MAX_DIMS] = {0};
    double steps = steps_in_tiles(phase, stage, phase_first_loop(phase, stage->depth), tile) / phase->copies;
    VEC_EACH(s, stage->statements) {
        double size = statement_size(scratch, s), own = statement_steps(s);
        struct load load = load_of(r, s, size);
        load.steps = steps * fmin(own / round, 1);
        load.clocks = load.pause * steps * (load.pause > 1 ? 1 : own / longest);
        load.is_paced_by_port = !s->port && load.pause == 1 && own <= port_steps;
        pause = fmax(pause, load.pause);
        r->loads.size += size * lane_count(s) * phase->copies / stage_interval(stage);
        r->loads.port_steps = fmax(r->loads.port_steps, s->port ? load.steps : 0);
        r->loads.stream_lanes += s->port && s->port->kind == PORT_STREAM ? s->port->lanes : 0;
        insert_load(r, load);
    }
    r->loads.slowest = fmax(r->loads.slowest, steps * pause);
}

int64_t lanes_along(const struct plan_loads *loads, const sl_func *named, const char *name)
{
    int64_t lanes = 0;
    VEC_EACH(load, loads->all)
        VEC_EACH(var, load.vars)
            if (!load.is_port && var.named == named && strcmp(var.name, name) == 0)
                lanes = MAX(lanes, var.lanes);
    return lanes;
}

struct plan_loads loads_of(struct arena *arena, const struct plan *plan, const sl_pipeline *given)
{
    struct load_reader r = {.arena = arena, .given = given};
    struct arena *scratch = arena_new();
    VEC_EACH(phase, plan->phases) {
        r.phase = phase;
        VEC_EACH(stage, phase->stages)
            add_stage(&r, scratch, stage);
    }
    arena_free(scratch);
    for (int i = 0; i < given->directives.count; i++) {
        const struct directive *directive = &given->directives.at[i];
        if (directive->kind != DIRECTIVE_TILE && directive->kind != DIRECTIVE_REORDER)
            VEC_EACH(var, directive->vars)
                r.loads.directed_lanes += lanes_along(&r.loads, directive->func, var.name);
    }
    return r.loads;
}

bool load_is_like(const struct load *a, const struct load *b)
{
    return a->func == b->func && a->definition == b->definition && a->is_port == b->is_port;
}

/* In a small frame, the border of a stencil can add half as many points again. */
bool load_lags(const struct plan_loads *loads, const struct load *load)
{
    const double tolerated_share = 1.5, tolerated_clocks = 512;
    return !load->is_port && load->steps * load->pause > tolerated_share * loads->port_steps + tolerated_clocks;
}

static const char *count_text(struct arena *arena, double count)
{
    return grouped_digits(arena, llround(fmin(count, 0x1p62)));
}

const char *load_cause(struct arena *arena, const struct load *load)
{
    const double long_pause = 1.5;
    if (load->is_port)
        return arena_format(arena, "the port of '%s' moves %s beats, one a clock", load->name,
                            count_text(arena, load->steps));
    if (load->pause > long_pause)
        return arena_format(arena, "each of the %s steps of '%s' waits for the result of an earlier one",
                            count_text(arena, load->steps), load->name);
    if (load->kind == STATEMENT_SCATTER)
        return arena_format(arena, "'%s' updates its elements in %s steps, each of which may need the one before",
                            load->name, count_text(arena, load->steps));
    struct text names = {.arena = arena};
    double serial = 1;
    VEC_EACH(var, load->vars)
        if (var.is_reduced && var.lanes < var.extent) {
            text_format(&names, "%s%s", names.length ? ", " : "", var.name);
            serial *= (double)ceil_div(var.extent, var.lanes);
        }
    if (!names.length)
        return arena_format(arena, "'%s' computes its points in %s steps", load->name, count_text(arena, load->steps));
    return arena_format(arena, "'%s' runs a reduction of %s steps (over %s) %s times", load->name,
                        count_text(arena, serial), text_string(&names), count_text(arena, load->steps / serial));
}
