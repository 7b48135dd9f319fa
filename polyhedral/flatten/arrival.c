/* How a function's points come from the inputs.
 *
 * Laying work out side by side pays only if its data can be there at once. Along most dimensions an input arrives a
 * point at a time, and so does a function that reads a new point of it for each of its own. Its channels arrive
 * together. */
#include "polyhedral/flatten/flattener.h"

/* Where the variables of one definition stand in one read, each alone in an index. */
struct cover {
    int dims[MAX_RANK];  /* by pure variable, or -1 */
    int rvars[MAX_DIMS]; /* by reduction variable, or -1 */
};

typedef VEC(const sl_expr *) read_list;

static read_list reads_of(struct flattener *fl, const sl_func *func, const struct definition *definition)
{
    read_list reads = {0};
    struct expr_order order = definition_exprs(fl->pl->arena, func, definition);
    VEC_EACH(e, order)
        if (e->op == OP_READ)
            VEC_PUSH(fl->pl->arena, reads, e);
    return reads;
}

static const sl_expr *without_offset(const sl_expr *e)
{
    while ((e->op == OP_ADD || e->op == OP_SUB) && e->args[1]->op == OP_CONST)
        e = e->args[0];
    return e;
}

/* A pure variable is still followed through a window, through a clamp, or at another pace. */
static const sl_expr *followed_in(const sl_expr *e)
{
    e = without_offset(e);
    bool is_sum = e->op == OP_ADD || e->op == OP_SUB;
    bool is_bent = e->op == OP_MUL || e->op == OP_DIV || e->op == OP_MIN || e->op == OP_MAX;
    if (e->op == OP_MUL && e->args[0]->op == OP_CONST)
        return followed_in(e->args[1]);
    if (e->op == OP_ADD && without_offset(e->args[0])->op == OP_RVAR)
        return followed_in(e->args[1]);
    if ((is_sum && without_offset(e->args[1])->op == OP_RVAR) || (is_bent && e->args[1]->op == OP_CONST))
        return followed_in(e->args[0]);
    return e;
}

static struct cover cover_of(const struct definition *definition, const sl_expr *read)
{
    struct cover cover;
    for (int i = 0; i < MAX_DIMS; i++)
        cover.rvars[i] = cover.dims[i % MAX_RANK] = -1;
    for (int d = 0; d < read->arg_count; d++) {
        const sl_expr *index = without_offset(read->args[d]);
        if (followed_in(index)->op == OP_VAR)
            cover.dims[followed_in(index)->index] = d;
        for (int r = 0; r < definition->rvars.count; r++)
            cover.rvars[r] = index->op == OP_RVAR && index->rvar == definition->rvars.at[r] ? d : cover.rvars[r];
    }
    return cover;
}

static bool covers_pure_variables(const sl_func *func, const struct definition *definition, const struct cover *cover)
{
    for (int d = 0; d < func->rank; d++)
        if (definition->var_names[d] && cover->dims[d] < 0)
            return false;
    return true;
}

static void follow_reads(struct flattener *fl, const sl_func *func, const struct definition *definition,
                         struct arrival *own)
{
    read_list reads = reads_of(fl, func, definition);
    VEC_EACH(read, reads) {
        struct cover cover = cover_of(definition, read);
        const struct arrival *source = arrival_of(fl, read->func);
        bool is_covered = covers_pure_variables(func, definition, &cover);
        for (int d = 0; d < func->rank && read->func != func; d++) {
            int at = cover.dims[d];
            if (at >= 0 && is_covered && source->in_turn >> at & 1)
                own->in_turn |= 1U << d;
            if (at >= 0 && read->args[at]->op == OP_VAR && read->func->boundary == BOUNDARY_NONE &&
                source->channels[at])
                own->channels[d] = source->channels[at];
        }
    }
}

const struct arrival *arrival_of(struct flattener *fl, const sl_func *func)
{
    struct arrival **arrival = &fl->arrivals[func->id];
    if (*arrival)
        return *arrival;
    struct arrival *own = *arrival = NEW(fl->pl->arena, struct arrival);
    if (func->kind == FUNC_INPUT) {
        own->channels[0] = func_channels(func);
        own->in_turn = own->channels[0] ? ~1U : ~0U;
    }
    VEC_EACH(definition, func->definitions)
        follow_reads(fl, func, definition, own);
    return own;
}

bool steps_arrive_in_turn(struct flattener *fl, const sl_func *func, const struct definition *update)
{
    read_list reads = reads_of(fl, func, update);
    VEC_EACH(read, reads) {
        struct cover cover = cover_of(update, read);
        uint32_t in_turn = read->func == func ? 0 : arrival_of(fl, read->func)->in_turn;
        bool is_paced = covers_pure_variables(func, update, &cover);
        for (int r = 0; r < update->rvars.count && is_paced; r++) {
            int at = cover.rvars[r];
            /* A float sum keeps up only if other sums' steps come between its own. */
            is_paced = at >= 0 && in_turn >> at & 1 && (func->types[0].kind != SL_FLOAT || at > __builtin_ctz(in_turn));
        }
        if (is_paced)
            return true;
    }
    return false;
}
