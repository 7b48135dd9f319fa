/* What the directives mean for C. */
#include "targets/cpu/printer.h"

#include <string.h>

/* Blocks run in the order of their source, whatever the schedule. */
static const struct directive *first_directive(const sl_pipeline *p, enum directive_kind kind)
{
    for (int i = 0; i < p->directives.count && !p->blocks.count; i++)
        if (p->directives.at[i].kind == kind)
            return &p->directives.at[i];
    return NULL;
}

static void add_tile_size(struct text *sizes, const struct directive *tile, const struct rvar *rvar, int dim)
{
    int size = INT32_MAX / 2;
    VEC_EACH(var, tile->vars)
        if (var.rvar == rvar && (rvar || var.dim == dim))
            size = var.size;
    text_format(sizes, "%s%d", sizes->length ? "," : "-polly-tile-sizes=", size);
}

/* Polly takes sizes by place, outermost first, and puts the loops that carry a reduction inside the others. */
static const char *tile_sizes(struct arena *arena, const struct directive *tile)
{
    struct text sizes = {.arena = arena};
    for (int d = tile->func->rank - 1; d >= 0; d--)
        add_tile_size(&sizes, tile, NULL, d);
    int outer = INT32_MAX;
    for (;;) {
        const struct rvar *next = NULL;
        VEC_EACH(var, tile->vars)
            if (var.rvar && var.rvar->id < outer && (!next || var.rvar->id > next->id))
                next = var.rvar;
        if (!next)
            return sizes.data;
        add_tile_size(&sizes, tile, next, 0);
        outer = next->id;
    }
}

bool cpu_is_tiled(const sl_pipeline *p)
{
    return first_directive(p, DIRECTIVE_TILE) != NULL;
}

int cpu_threads(const sl_pipeline *p)
{
    const struct directive *parallel = first_directive(p, DIRECTIVE_PARALLEL);
    return parallel && !cpu_is_tiled(p) ? parallel->count : 1;
}

/* A reduction inside an expression has its owner's names for its dimensions. */
static bool names_dimension(const struct directive *directive, struct directive_var var, const sl_func *func, int dim)
{
    if (var.rvar || (directive->func != func && directive->func != func->owner))
        return false;
    return directive->func == func ? var.dim == dim : strcmp(var.name, func->definitions.at[0]->var_names[dim]) == 0;
}

int64_t cpu_lanes(const sl_pipeline *p, const sl_func *func, int dim, int64_t extent)
{
    VEC_EACH(directive, p->directives)
        VEC_EACH(var, directive.vars)
            if ((directive.kind == DIRECTIVE_VECTORIZE || directive.kind == DIRECTIVE_UNROLL) &&
                names_dimension(&directive, var, func, dim))
                return var.size ? MIN(var.size, extent) : extent;
    return 0;
}

const char *const *cpu_options(const sl_pipeline *p)
{
    const struct directive *tile = first_directive(p, DIRECTIVE_TILE);
    const struct directive *parallel = first_directive(p, DIRECTIVE_PARALLEL);
    const char *const polly[] = {"-polly",
                                 "-enable-pre=false",
                                 "-polly-allow-nonaffine",
                                 "-polly-process-unprofitable",
                                 "-polly-pattern-matching-based-opts=false",
                                 tile ? tile_sizes(p->arena, tile) : NULL,
                                 parallel ? "-polly-parallel" : NULL,
                                 parallel ? arena_format(p->arena, "-polly-num-threads=%d", parallel->count) : NULL};
    /* Passing a load on from one iteration to the next, as PRE does, is a dependence that stops vectors and tiles. */
    const char *const always[] = {"-std=c11",        "-O3",    "-ffp-contract=off",
                                  "-fno-math-errno", "-mllvm", "-enable-load-pre=false"};
    const char **options = NEW_ARRAY(p->arena, const char *, COUNT_OF(always) + 2 * COUNT_OF(polly) + 3);
    const char **next = mempcpy(options, always, sizeof always);
    for (int i = 0; tile && i < COUNT_OF(polly) && polly[i]; i++) {
        *next++ = "-mllvm";
        *next++ = polly[i];
    }
    *next++ = "-lm";
    *next = !parallel ? NULL : tile ? "-lgomp" : "-fopenmp";
    return options;
}
