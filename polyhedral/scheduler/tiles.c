/* The rows that tile directives add to a band, and the refusal of those that found no band. */
#include "polyhedral/scheduler/parts.h"

bool add_tile_rows(struct search *search, model_statements group, const struct band *band, struct prefix *prefix)
{
    int sizes[DEEPEST_NEST] = {0}, number = 0, before = prefix->count;
    uint64_t variables[DEEPEST_NEST] = {0};
    if (prefix->count + band->count > MAX_DIMS - MAX_RANK)
        return false;
    VEC_EACH(directive, search->m->pl->algorithm->directives)
        for (int i = 0; directive.kind == DIRECTIVE_TILE && i < directive.vars.count; i++, number++) {
            int row = prefix->tiled >> number & 1 ? -1 : row_named(group, prefix, band, &directive.vars.at[i]);
            if (row < 0)
                continue;
            sizes[row] = sizes[row] ? sizes[row] : directive.vars.at[i].size;
            variables[row] |= (uint64_t)1 << number;
        }
    for (int i = 0; i < band->count; i++) {
        if (!sizes[i])
            continue;
        struct schedule_row *tiles = row_tiled(search, group, band->rows[i], sizes[i]);
        tiles->tiling = NEW(search->arena, struct tiling);
        *tiles->tiling = (struct tiling){*band, i, sizes[i], variables[i]};
        *prefix = prefix_extended(search, prefix, tiles, true);
        prefix->tiled |= variables[i];
    }
    return prefix->count > before;
}

/* ---- Refusals ---- */

/* Whether some run of loops over tiles has all these variables. `run` has those of the loops just outside the node. */
static bool are_tiled_together(const struct schedule_node *node, uint64_t variables, uint64_t run)
{
    if (node->row)
        run = node->row->tiling ? run | node->row->tiling->variables : 0;
    bool are = (run & variables) == variables;
    VEC_EACH(child, node->children)
        are = are || are_tiled_together(child, variables, run);
    return are;
}

static bool has_iterations(struct search *search, const struct model_statement *s, const struct directive_var *var)
{
    for (int d = 0; d < s->depth; d++) {
        if (!var_names(var, s->counters[d]))
            continue;
        struct range span = solver_span(search->m->solver, isl_set_copy(s->instances), d);
        if (span.lo < span.hi)
            return true;
    }
    return false;
}

static bool are_nested(struct search *search, const struct directive_var *a, const struct directive_var *b)
{
    VEC_EACH(s, search->m->statements)
        if (has_iterations(search, s, a) && has_iterations(search, s, b))
            return true;
    return false;
}

static bool refuse_tiles(struct search *search, const struct directive *directive, const struct directive_var *a,
                         const struct directive_var *b)
{
    struct diag *diag = search->m->pl->diag;
    const char *cause = search->failures ? "their dependences are too intricate to find an order of tiles"
                                         : "no order of tiles was found that keeps their dependences";
    if (a == b) {
        diag_error(diag, directive->where, "%s: the loops called '%s' cannot be tiled, since %s", directive->text,
                   a->name, cause);
        return diag_hint(diag, "leave '%s' out, or tile the loops inside it", a->name);
    }
    diag_error(diag, directive->where, "%s: '%s' and '%s' cannot be tiled together, since %s", directive->text, a->name,
               b->name, cause);
    return diag_hint(diag, "leave out the outer one of the two");
}

/* `first` is the number of the directive's first variable. */
static bool check_tile(struct search *search, const struct schedule_node *root, const struct directive *directive,
                       int first)
{
    const struct directive_var *vars = directive->vars.at;
    for (int b = 0; b < directive->vars.count; b++)
        for (int a = b; a >= 0; a--)
            if (!are_tiled_together(root, ((uint64_t)1 << a | (uint64_t)1 << b) << first, 0) &&
                are_nested(search, &vars[a], &vars[b]))
                return refuse_tiles(search, directive, &vars[a], &vars[b]);
    return true;
}

bool check_tiles(struct search *search, const struct schedule_node *root)
{
    int first = 0;
    VEC_EACH(directive, search->m->pl->algorithm->directives) {
        if (directive.kind != DIRECTIVE_TILE)
            continue;
        if (!check_tile(search, root, &directive, first))
            return false;
        first += directive.vars.count;
    }
    return true;
}
