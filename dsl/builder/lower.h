/* From the builder's drafts to the shared expressions of a definition. */
#ifndef DSL_BUILDER_LOWER_H
#define DSL_BUILDER_LOWER_H

#include "dsl/builder/draft.h"

/* The definition that drafts are lowered into. Outside a definition `func` is NULL, and `role` names the draft. */
struct definition_scope {
    sl_pipeline *p;
    sl_func *func;
    struct definition *definition;
    bool is_approx; /* within an approximate body */
    const char *role;
    /* Within an update that has an inner reduction. Its reductions do not loop over the variables around them. */
    bool is_stepwise;
    const struct definition *update; /* that update */
    struct rvar *captured[MAX_RANK]; /* in a reduction there, by dimension: the variable that it stands for, or NULL */
    struct map lowered;
    struct map reductions;
};

/* Whether a reduction in one of the drafts reads `func`. */
bool drafts_reduce_over(sl_pipeline *p, const sl_func *func, int count, sl_expr *const *drafts);
/* NULL after an error. */
sl_expr *draft_lower(struct definition_scope *scope, sl_expr *e);
/* The dimension whose pure variable has this name, or -1. */
int scope_dimension(const struct definition_scope *scope, const char *name);
/* An empty definition, at the present statement. */
struct definition *definition_new(sl_pipeline *p, const sl_func *func);

/* ---- shared.c. Each gives the one expression with these contents, or NULL if an operand is NULL. ---- */

sl_expr *shared_expr(sl_pipeline *p, sl_expr e);
sl_expr *shared_constant(sl_pipeline *p, sl_type type, uint64_t value);
sl_expr *shared_variable(sl_pipeline *p, int dim);
sl_expr *shared_rvar(sl_pipeline *p, struct rvar *rvar);
sl_expr *shared_operation(sl_pipeline *p, enum op op, sl_type type, int count, sl_expr **args);
sl_expr *shared_number(sl_pipeline *p, wide value);
/* An operator on two indices, or on two truth values. Constants that are added in turn become one. */
sl_expr *shared_index(sl_pipeline *p, enum op op, sl_expr *a, sl_expr *b);
sl_expr *shared_read(sl_pipeline *p, sl_func *func, int element, sl_expr **args);
sl_expr *shared_own_point(sl_pipeline *p, sl_func *func, struct definition *update, int element);

#endif
