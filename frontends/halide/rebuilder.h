/* An algorithm while it is being rebuilt, for rebuild.c, domains.c and variants.c. */
#ifndef FRONTENDS_HALIDE_REBUILDER_H
#define FRONTENDS_HALIDE_REBUILDER_H

#include "frontends/halide/import.h"

struct rebuilder {
    const struct halide_program *program;
    sl_pipeline *p;
    const struct halide_form *forms;
    sl_func **funcs;
    sl_func **in_place; /* by function: the input with the old contents of such an output, or NULL */
    sl_expr **scalars;
    struct map rvars;
    bool *has_absorbed; /* by input */
    bool has_idle_steps;
    struct intervals intervals;
};

/* The definition that is being built. `func` is -1 outside any. */
struct rebuild_scope {
    struct rebuilder *b;
    int func;
    sl_expr **rvars;
    struct map built; /* by node */
    sl_expr *old;     /* what undef stands for, in the first definition of an output that is changed in place */
};

static inline sl_expr *constant(sl_pipeline *p, sl_type type, uint64_t value)
{
    if (type.kind == SL_FLOAT)
        return sl_cast(p, type, sl_double(p, value_real(type, value)));
    return sl_cast(p, type, sl_uint(p, value));
}

static inline sl_expr *index_constant(sl_pipeline *p, int64_t value)
{
    return constant(p, TYPE_INDEX, (uint64_t)value);
}

static inline sl_expr *plus(sl_pipeline *p, sl_expr *e, int64_t offset)
{
    return offset ? sl_add(p, e, index_constant(p, offset)) : e;
}

static inline bool is_number(struct rebuilder *b, const sl_expr *e, int64_t *number)
{
    return e && e->type.kind != SL_FLOAT && interval_is_point(&b->intervals, e, (uint64_t *)number);
}

/* ---- rebuild.c ---- */

sl_expr *node_expr(struct rebuild_scope *scope, int node);

/* ---- variants.c ---- */

/* What the program's variant has in place of an operator's `value`. */
sl_expr *varied(struct rebuild_scope *scope, const struct halide_node *node, sl_expr *value);

/* ---- domains.c ---- */

/* Declares the definition's reduction variables. Returns the condition under which a step takes effect, or NULL if all
 * do. */
sl_expr *declare_domain(struct rebuild_scope *scope, const struct halide_definition *definition);

#endif
