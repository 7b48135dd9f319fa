/* What the directives ask of the loops of blocks. */
#include "polyhedral/scheduler/parts.h"

enum { MOST_LANES = 1024, MOST_TILED_VARIABLES = 64 };

bool var_names(const struct directive_var *var, const struct rvar *loop)
{
    VEC_EACH(own, var->loops)
        if (own == loop)
            return true;
    return false;
}

static bool gives_lanes(const struct directive *directive)
{
    return directive->kind == DIRECTIVE_VECTORIZE || directive->kind == DIRECTIVE_UNROLL ||
           directive->kind == DIRECTIVE_SYSTOLIC;
}

int lanes_wanted(const struct model *m, const struct rvar *loop)
{
    int lanes = 1;
    VEC_EACH(directive, m->pl->algorithm->directives)
        VEC_EACH(var, directive.vars)
            if (gives_lanes(&directive) && var_names(&var, loop))
                lanes = var.size
                            ? var.size
                            : (int)MIN(MAX(interval_of(&(struct intervals){0}, loop->extent).range.hi, 1), INT32_MAX);
    return lanes;
}

int row_named(model_statements group, const struct prefix *prefix, const struct band *band,
              const struct directive_var *var)
{
    VEC_EACH(s, group) {
        int coordinates[DEEPEST_NEST];
        name_rows(s, band->rows, band->count, prefix_claims(prefix, s), coordinates);
        for (int i = 0; i < band->count; i++)
            if (coordinates[i] >= 0 && var_names(var, s->counters[coordinates[i]]))
                return i;
    }
    return -1;
}

bool order_wanted(struct search *search, model_statements group, const struct prefix *prefix, struct band *band)
{
    bool is_given = false;
    VEC_EACH(directive, search->m->pl->algorithm->directives) {
        const struct schedule_row *named[DEEPEST_NEST];
        uint32_t places = 0;
        int count = 0;
        for (int i = 0; directive.kind == DIRECTIVE_REORDER && i < directive.vars.count; i++) {
            int row = row_named(group, prefix, band, &directive.vars.at[i]);
            if (row >= 0 && !(places >> row & 1))
                named[count++] = band->rows[row];
            places |= row >= 0 ? 1U << row : 0;
        }
        is_given |= count > 1;
        for (int place = 0; place < band->count && count; place++)
            band->rows[place] = places >> place & 1 ? named[--count] : band->rows[place];
    }
    return is_given;
}

static bool statement_keeps_order(const struct directive *directive, const struct model_statement *s,
                                  const struct prefix *prefix)
{
    int coordinates[MAX_DIMS], inner = MAX_DIMS;
    name_rows(s, prefix->rows, prefix->count, 0, coordinates);
    VEC_EACH(var, directive->vars)
        for (int l = 0; l < prefix->count; l++) {
            if (coordinates[l] < 0 || !var_names(&var, s->counters[coordinates[l]]))
                continue;
            if (l > inner)
                return false;
            inner = l;
        }
    return true;
}

bool keeps_wanted_order(struct search *search, model_statements group, const struct prefix *prefix)
{
    VEC_EACH(directive, search->m->pl->algorithm->directives)
        for (int i = 0; directive.kind == DIRECTIVE_REORDER && i < group.count; i++)
            if (!statement_keeps_order(&directive, group.at[i], prefix))
                return false;
    return true;
}

/* ---- Refusals ---- */

/* An open loop and those around it keep the order of the source. Only a whole `unroll` can do away with one. */
static bool check_open_loops(struct planner *pl, const struct directive *directive)
{
    block_list loops = loops_within(pl->arena, pl->algorithm->blocks);
    VEC_EACH(var, directive->vars)
        VEC_EACH(loop, loops) {
            const struct block *open = loop->goes_on ? loop : first_open_loop(loop->body);
            bool unrolls = directive->kind == DIRECTIVE_UNROLL && !var.size && !loop_is_endless(loop);
            if (!open || !var_names(&var, loop->counter) || unrolls || directive->kind == DIRECTIVE_SERIAL)
                continue;
            diag_error(pl->diag, directive->where,
                       "%s: the data ends the loop on line %d, so that and the loops around it take no such directive",
                       directive->text, open->where.line);
            return diag_hint(
                pl->diag,
                "name a loop with no such loop in it; independent iterations around one take turns by themselves");
        }
    return true;
}

bool check_directives(struct planner *pl)
{
    int tiled = 0;
    VEC_EACH(directive, pl->algorithm->directives) {
        if (!check_open_loops(pl, &directive))
            return false;
        tiled += directive.kind == DIRECTIVE_TILE ? directive.vars.count : 0;
        if (tiled > MOST_TILED_VARIABLES)
            return diag_error(pl->diag, directive.where, "the schedule tiles more than %d loops", MOST_TILED_VARIABLES);
    }
    return true;
}

struct lane_census {
    struct search *search;
    const struct schedule_row *rows[MAX_DIMS];
    struct map has_lanes; /* by loop of the source */
};

static bool count_lanes(struct lane_census *census, const struct schedule_node *node, int depth, double lanes)
{
    struct search *search = census->search;
    if (node->row) {
        census->rows[depth++] = node->row;
        lanes *= node->row->lanes;
    }
    if (lanes > MOST_LANES) {
        diag_error(search->m->pl->diag, node->statements.at[0]->definition->where, "the schedule gives '%s' %.0f lanes",
                   node->statements.at[0]->name, lanes);
        return diag_hint(search->m->pl->diag, "a statement can have up to %d, over all its loops", MOST_LANES);
    }
    VEC_EACH(child, node->children)
        if (!count_lanes(census, child, depth, lanes))
            return false;
    for (int i = 0; !node->children.count && i < node->statements.count; i++) {
        const struct model_statement *s = node->statements.at[i];
        for (int l = 0; l < depth; l++)
            for (int d = 0; d < s->depth && census->rows[l]->lanes > 1; d++)
                if (census->rows[l]->values[s->id]->coords >> d & 1)
                    *map_slot(search->arena, &census->has_lanes, &s->counters[d], sizeof(struct rvar *)) = census;
    }
    return true;
}

static bool lacks_lanes(struct lane_census *census, const struct directive_var *var)
{
    bool is_there = false;
    VEC_EACH(loop, var->loops) {
        if (map_get(&census->has_lanes, &loop, sizeof(struct rvar *)) || lanes_wanted(census->search->m, loop) == 1)
            return false;
        VEC_EACH(s, census->search->m->statements)
            for (int d = 0; d < s->depth; d++)
                is_there |= s->counters[d] == loop && census->search->volumes[s->id] > 1;
    }
    return is_there;
}

bool check_lanes(struct search *search, const struct schedule_node *root)
{
    struct diag *diag = search->m->pl->diag;
    struct lane_census census = {.search = search};
    if (!count_lanes(&census, root, 0, 1))
        return false;
    VEC_EACH(directive, search->m->pl->algorithm->directives)
        VEC_EACH(var, directive.vars)
            if (gives_lanes(&directive) && lacks_lanes(&census, &var)) {
                diag_error(diag, directive.where,
                           "%s: each iteration of '%s' needs results that the loops inside it leave in the one before",
                           directive.text, var.name);
                return diag_hint(diag, "give the lanes to one of those loops");
            }
    return true;
}
