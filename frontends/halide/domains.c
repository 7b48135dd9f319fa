/* An RDom becomes a box of reduction variables, and a condition for its `where` and for bounds that are set at run
 * time. Where that would waste many steps, the generator becomes loop nests, and the condition a guard in them. */
#include "frontends/halide/rebuilder.h"

#include <math.h>
#include <string.h>

/* The most steps of a reduction variable whose bounds are known only at run time. */
enum { MAX_PREDICATED_STEPS = 4096 };

/* A condition that only cuts a variable's range: rvar >= bound, or rvar <= bound. */
struct limit {
    int rvar;
    bool is_upper;
    int64_t bound;
};

/* Reads a condition as a limit, if it is one. Halide has simplified it, so the variable stands alone on one side. */
static bool limit_of(struct rebuild_scope *scope, int condition, struct limit *limit)
{
    const struct halide_node *nodes = scope->b->program->nodes.at;
    const char *op = nodes[condition].op;
    if (strlen(op) != 2 || !strchr("lg", op[0]))
        return false;
    const int *sides = nodes[condition].args.at;
    int side = nodes[sides[1]].kind == NODE_RVAR;
    *limit = (struct limit){.rvar = (int)nodes[sides[side]].index, .is_upper = (op[0] == 'l') != side};
    if (nodes[sides[side]].kind != NODE_RVAR || nodes[sides[!side]].depends & (ON_POINT | ON_DATA) ||
        !is_number(scope->b, node_expr(scope, sides[!side]), &limit->bound))
        return false;
    limit->bound += op[1] == 'e' ? 0 : limit->is_upper ? -1 : 1;
    return true;
}

bool holds_node(const struct halide_program *program, struct map *seen, node_list nodes, enum halide_node_kind kind,
                int index)
{
    VEC_EACH(at, nodes) {
        const struct halide_node *node = &program->nodes.at[at];
        void **slot = map_slot(program->arena, seen, &at, sizeof at);
        if (!*slot &&
            ((node->kind == kind && node->index == index) || holds_node(program, seen, node->args, kind, index)))
            return true;
        *slot = seen;
    }
    return false;
}

static void refuse_unbounded(const struct rebuild_scope *scope, struct halide_rvar rvar, int line)
{
    const struct halide_program *program = scope->b->program;
    struct diag *diag = scope->b->p->diag;
    const struct halide_func *func = &program->funcs.at[scope->func];
    struct text names = {.arena = program->arena};
    VEC_EACH(scalar, program->scalars)
        if (!scalar.is_fixed && holds_node(program, &(struct map){0}, (node_list){(int[]){rvar.min, rvar.extent}, 2, 2},
                                           NODE_SCALAR, scalar_at))
            text_format(&names, "%s%s", names.length ? ", " : "", scalar.name);
    diag_error(diag, (struct location){program->path, line}, "the RDom of '%s' is unbounded: its extent depends on %s",
               (func->is_nameless ? &program->funcs.at[func->caller] : func)->name,
               names.length ? names.data : "the data");
    diag_hint(diag, "clamp the extent to at most %d", MAX_PREDICATED_STEPS);
}

static sl_expr *both(sl_pipeline *p, sl_expr *a, sl_expr *b)
{
    return a ? sl_and(p, a, b) : b;
}

/* Declares reduction variable `i`. Where its bounds vary, it runs over all that they can cover, under `*condition`. */
static void declare_rvar(struct rebuild_scope *scope, const struct halide_definition *definition, int i,
                         sl_expr **condition)
{
    struct rebuilder *b = scope->b;
    struct halide_rvar rvar = definition->rvars.at[i];
    sl_expr *min = node_expr(scope, rvar.min);
    sl_expr *end = sl_add(b->p, min, node_expr(scope, rvar.extent));
    sl_expr *last = node_expr(scope, rvar.last);
    if (!sl_ok(b->p))
        return;
    struct range first = interval_of(&b->intervals, min).range;
    struct range after = interval_of(&b->intervals, end).range;
    bool varies = first.lo < first.hi || after.lo < after.hi;
    struct range steps = {first.lo, varies ? interval_of(&b->intervals, last).range.hi : after.hi - 1};
    struct limit limit;
    VEC_EACH(node, definition->conditions)
        if (limit_of(scope, node, &limit) && limit.rvar == i)
            steps = limit.is_upper ? (struct range){steps.lo, MIN(steps.hi, limit.bound)}
                                   : (struct range){MAX(steps.lo, limit.bound), steps.hi};
    b->has_idle_steps |= varies;
    if (varies && steps.hi - steps.lo >= MAX_PREDICATED_STEPS)
        refuse_unbounded(scope, rvar, definition->line);
    int64_t count = (int64_t)MAX(steps.hi - steps.lo + 1, 0);
    /* Updates over one domain share its variables, so that one directive reaches them all. */
    const char *key = arena_format(b->p->arena, "%d %s %d %lld %lld", scope->func, rvar.halide_name, i,
                                   (long long)steps.lo, (long long)count);
    sl_expr **shared = (sl_expr **)map_slot(b->p->arena, &b->rvars, key, strlen(key));
    if (!*shared || (i > 0 && (*shared)->rvar->id < scope->rvars[i - 1]->rvar->id))
        *shared = sl_new_rvar(b->p, rvar.name, sl_int(b->p, (int64_t)steps.lo), sl_int(b->p, count));
    sl_expr *r = scope->rvars[i] = *shared;
    /* Halide repeats an update over every variable of its domain. Sluice repeats it only over the variables that it
     * names. */
    struct map seen = {0};
    bool is_named = holds_node(b->program, &seen, definition->args, NODE_RVAR, i) ||
                    holds_node(b->program, &seen, definition->values, NODE_RVAR, i);
    if (first.lo < first.hi || (!is_named && count != 1))
        *condition = both(b->p, *condition, sl_ge(b->p, r, min));
    if (after.lo < after.hi)
        *condition = both(b->p, *condition, sl_lt(b->p, r, end));
}

sl_expr *declare_domain(struct rebuild_scope *scope, const struct halide_definition *definition)
{
    sl_pipeline *p = scope->b->p;
    sl_expr *condition = NULL;
    for (int i = 0; i < definition->rvars.count; i++)
        declare_rvar(scope, definition, i, &condition);
    struct limit limit;
    VEC_EACH(node, definition->conditions)
        if (!limit_of(scope, node, &limit))
            condition = both(p, condition, node_expr(scope, node));
    return condition;
}

/* ---- Triangles ---- */

/* A point of an update's box, drawn by its number. */
struct sample {
    const struct box *box;
    uint32_t number;
};

static struct bounds sampled_leaf(void *context, const sl_expr *e)
{
    const struct sample *sample = context;
    bool is_pure = e->op == OP_VAR;
    int64_t min = is_pure ? sample->box->min[e->index] : extent_value(e->rvar->min, NULL);
    int64_t extent = is_pure ? sample->box->extent[e->index] : extent_value(e->rvar->extent, NULL);
    /* The multiples of different square roots fill a box evenly. */
    double share = fmod(sample->number * sqrt(is_pure ? 2.1 + e->index : 20.3 + e->rvar->id), 1);
    return bounds_of_value(TYPE_INDEX, (uint64_t)(min + (int64_t)(share * (double)extent)));
}

/* Whether `e` compares sums of several variables, of which one moves the point that the update writes. A condition on
 * the variables of a window alone is better served by the window. */
static bool is_outer_bound(struct arena *arena, const sl_func *func, const struct definition *update, sl_expr *e)
{
    struct expr_order parts = exprs_under(arena, 1, &e), written = exprs_under(arena, func->rank, update->args);
    int variables = 0;
    bool has_rvar = false, moves_point = false;
    VEC_EACH(part, parts) {
        bool is_variable = part->op == OP_VAR || part->op == OP_RVAR;
        bool is_scaling = part->op == OP_MUL && (part->args[0]->op == OP_CONST || part->args[1]->op == OP_CONST);
        bool is_sum = part->op == OP_ADD || part->op == OP_SUB || part->op == OP_MIN || part->op == OP_MAX;
        if (part != e && !is_variable && !is_scaling && !is_sum && part->op != OP_CONST)
            return false;
        variables += is_variable;
        has_rvar |= part->op == OP_RVAR;
        VEC_EACH(index, written)
            moves_point |= is_variable && index == part;
    }
    return (e->op == OP_LT || e->op == OP_LE) && variables > 1 && has_rvar && moves_point;
}

/* The share of an update's steps that such a bound leaves out; 0 if it has none. */
static double idle_share(struct arena *arena, const sl_func *func, const struct definition *update,
                         const struct box *box)
{
    enum { SAMPLES = 256 };
    sl_expr *condition = update_condition(func, update);
    VEC(sl_expr *) parts = {0};
    double most = 0;
    if (condition)
        VEC_PUSH(arena, parts, condition);
    VEC_EACH(e, parts) {
        for (int i = 0; e->op == OP_AND && i < e->arg_count && parts.count < SAMPLES; i++)
            VEC_PUSH(arena, parts, e->args[i]);
        if (!is_outer_bound(arena, func, update, e))
            continue;
        int idle = 1;
        struct bounds_cache cache = {.arena = arena};
        for (int i = 1; i < SAMPLES; i++)
            idle += !expr_bounds(&(struct bounds_walk){sampled_leaf, &(struct sample){box, (uint32_t)i}, &cache, i}, e)
                         .range.hi;
        most = fmax(most, (double)idle / SAMPLES);
    }
    return most;
}

bool has_triangle(const struct halide_program *program, struct rebuilt plain, const struct region *regions)
{
    enum { MOST_UNROLLED = 64 };
    for (int i = program->first_defined; i < program->funcs.count; i++) {
        const sl_func *func = plain.funcs[i];
        for (int k = 1; needed_box(regions, func) && k < func->definitions.count; k++) {
            const struct definition *update = func->definitions.at[k];
            if (program->funcs.at[i].definitions.at[k].conditions.count == 0)
                continue;
            double steps = 1, share = idle_share(program->arena, func, update, &regions[func->id].boxes[k]);
            VEC_EACH(rvar, update->rvars)
                steps *= (double)extent_value(rvar->extent, NULL);
            if ((share >= 0.25 && steps > MOST_UNROLLED) || (share > 0 && program->box_reads_outside))
                return true;
        }
    }
    return false;
}
