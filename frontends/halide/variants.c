/* Halide leaves some results open: the last bits of the maths functions, a float that does not fit its integer, a shift
 * by the width or more, and undef. A variant of the algorithm gives other answers there than Sluice does. The outputs
 * that then change are those on which Halide may rightly differ. */
#include "frontends/halide/rebuilder.h"

#include <math.h>
#include <string.h>

/* Variants up to this one move the maths functions, and the others change what is undefined. */
enum { MATHS_VARIANTS = HALIDE_VARIANTS - 3 };

/* More than the error of Halide's maths functions, as a share of the result. */
static const double MATHS_ERROR = 1.0 / 65536;

/* Moves the result of a maths function a little. Variants come in pairs, which move each result in opposite directions.
 * The last pair moves all results the same way. Each earlier pair moves them half as far as the next, down to one bit,
 * and mixes the directions so that a difference of two results changes too. */
static sl_expr *nudged(sl_pipeline *p, int variant, uint32_t node, sl_expr *value)
{
    int pair = (MATHS_VARIANTS - variant) / 2;
    bool is_up = (variant + (pair ? node * 2654435761U >> (32 - pair) : 0)) & 1;
    sl_expr *size = sl_add(p, sl_abs(p, value), sl_double(p, 1.0 / 64));
    return sl_add(p, value, sl_mul(p, size, sl_double(p, ldexp(is_up ? MATHS_ERROR : -MATHS_ERROR, -pair))));
}

/* The condition under which Halide does not define the node's result, or NULL if it always does. */
static sl_expr *undefined_when(struct rebuild_scope *scope, const struct halide_node *node)
{
    sl_pipeline *p = scope->b->p;
    if (strcmp(node->op, "undef") == 0)
        return constant(p, TYPE_BOOL, 1);
    sl_expr *last = node->args.count ? node_expr(scope, node->args.at[node->args.count - 1]) : NULL;
    if (!last || node->type.kind == SL_FLOAT || node->type.bits == 1)
        return NULL;
    if (strstr(node->op, "shift_"))
        return sl_ge(p, sl_cast(p, SL_U(64), sl_abs(p, last)), constant(p, SL_U(64), (uint64_t)node->type.bits));
    if (strcmp(node->op, "cast") != 0 || last->type.kind != SL_FLOAT)
        return NULL;
    struct range range = type_range(node->type);
    return sl_not(p, sl_and(p, sl_gt(p, last, sl_double(p, (double)(range.lo - 1))),
                            sl_lt(p, last, sl_double(p, (double)(range.hi + 1)))));
}

sl_expr *varied(struct rebuild_scope *scope, const struct halide_node *node, sl_expr *value)
{
    const struct halide_program *program = scope->b->program;
    sl_pipeline *p = scope->b->p;
    uint32_t number = (uint32_t)(node - program->nodes.at);
    if (program->variant <= MATHS_VARIANTS && node->type.kind == SL_FLOAT && strcmp(node->op, "mod") == 0) {
        /* Halide 21 may take this quotient as a product with the reciprocal, even with strict floats. */
        sl_expr *a = node_expr(scope, node->args.at[0]), *b = node_expr(scope, node->args.at[1]);
        return sl_sub(p, a, sl_mul(p, b, sl_floor(p, nudged(p, program->variant, number, sl_div(p, a, b)))));
    }
    if (program->variant <= MATHS_VARIANTS)
        return node->is_inexact ? nudged(p, program->variant, number, value) : value;
    sl_expr *condition = undefined_when(scope, node);
    uint64_t point;
    if (!condition || (interval_is_point(&scope->b->intervals, condition, &point) && !point))
        return value;
    /* Both ends of the type, and a value between them. */
    const double others[] = {-INFINITY, INFINITY, 1};
    sl_expr *other = sl_cast(p, node->type, sl_double(p, others[program->variant - MATHS_VARIANTS - 1]));
    return sl_select(p, condition, other, value);
}

sl_pipeline *halide_variant(const struct halide_program *program, struct diag *diag, int variant)
{
    struct halide_program copy = *program;
    copy.variant = variant;
    struct halide_form *forms = arena_copy(diag->arena, program->forms, sizeof *forms * (size_t)program->funcs.count);
    for (int i = 0; i < program->funcs.count; i++)
        if (forms[i].table.data) /* the table holds Sluice's own answers, so it must be computed anew */
            forms[i] = (struct halide_form){0};
    int first = first_output(program);
    return rebuild(&copy, diag, program->ports.at + first, program->ports.count - first, forms, false).p;
}
