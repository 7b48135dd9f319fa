/* Questions about inner reductions. */
#include "dsl/algorithm/algorithm.h"

#include <string.h>

bool is_self_read(const sl_func *reader, const sl_func *source)
{
    return source == reader || (reader->is_inner && source == reader->owner);
}

struct expr_order inner_reads(struct arena *arena, const sl_func *func, const struct definition *definition)
{
    struct expr_order reads = {0};
    struct expr_order exprs = definition->has_inner ? definition_exprs(arena, func, definition) : reads;
    VEC_EACH(e, exprs) {
        bool is_new = e->op == OP_READ && e->func->is_inner && e->func != func;
        VEC_EACH(known, reads)
            is_new &= known->func != e->func;
        if (is_new)
            VEC_PUSH(arena, reads, e);
    }
    return reads;
}

const sl_expr *inner_operand(const sl_func *inner)
{
    return inner->definitions.at[1]->values[inner->tuple_size - 1]->args[1];
}

/* ---- Sharing ---- */

/* An index that is linear in an update's reduction variables, at given sizes. */
struct step_index {
    bool is_known;
    int64_t constant, factors[MAX_RANK];
};

struct sharing {
    struct arena *arena;
    const struct definition *update;
    const uint64_t *scalars;
};

/* `vars` are the indices at which the present inner reduction is read; NULL in the update itself. */
static struct step_index step_index_of(const struct sharing *s, const struct step_index *vars, const sl_expr *e,
                                       int depth)
{
    enum { DEEPEST = 8 };
    struct step_index index = {0};
    if (e->op == OP_VAR && vars)
        return vars[e->index];
    if (e->op == OP_CONST || (e->op == OP_SCALAR && e->scalar->is_size))
        return (struct step_index){.is_known = true, .constant = extent_value(e, s->scalars)};
    for (int r = 0; e->op == OP_RVAR && !vars && r < s->update->rvars.count; r++)
        index.is_known |= index.factors[r] = s->update->rvars.at[r] == e->rvar;
    if ((e->op != OP_ADD && e->op != OP_SUB) || depth == DEEPEST)
        return index;
    index = step_index_of(s, vars, e->args[0], depth + 1);
    struct step_index other = step_index_of(s, vars, e->args[1], depth + 1);
    int sign = e->op == OP_ADD ? 1 : -1;
    index.is_known &= other.is_known;
    index.constant += sign * other.constant;
    for (int r = 0; r < MAX_RANK; r++)
        index.factors[r] += sign * other.factors[r];
    return index;
}

/* Whether the read lies a constant distance from the written point, in a dimension that the innermost variable does
 * not move. */
static bool is_in_other_row(const struct sharing *s, const struct step_index *vars, const sl_expr *read)
{
    for (int d = 0; d < read->arg_count; d++) {
        struct step_index written = step_index_of(s, NULL, s->update->args[d], 0);
        struct step_index index = step_index_of(s, vars, read->args[d], 0);
        if (written.is_known && index.is_known && !written.factors[0] &&
            (int32_t)written.constant != (int32_t)index.constant &&
            memcmp(written.factors, index.factors, sizeof index.factors) == 0)
            return true;
    }
    return false;
}

static bool reads_other_rows(const struct sharing *s, const struct step_index *outer, const sl_expr *read)
{
    const sl_func *inner = read->func;
    struct step_index vars[MAX_RANK];
    for (int d = 0; d < inner->rank; d++)
        vars[d] = step_index_of(s, outer, read->args[d], 0);
    struct expr_order exprs = definition_exprs(s->arena, inner, inner->definitions.at[1]);
    VEC_EACH(e, exprs) {
        if (e->op != OP_READ || e->func == inner)
            continue;
        if (e->func == inner->owner ? !is_in_other_row(s, vars, e) : e->func->is_inner && !reads_other_rows(s, vars, e))
            return false;
    }
    return true;
}

bool inner_is_shared(struct arena *arena, const struct definition *update, const sl_expr *read, const uint64_t *scalars)
{
    for (int d = 0; d < read->arg_count && update->rvars.count; d++)
        if (read->args[d]->rvar == update->rvars.at[0])
            return false;
    return update->rvars.count && reads_other_rows(&(struct sharing){arena, update, scalars}, NULL, read);
}
