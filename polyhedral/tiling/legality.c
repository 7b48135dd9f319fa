/* Refuses a tile directive under which a step would run before one that it depends on. */
#include "polyhedral/tiling/tile.h"

/* What the directive's variable is at a step, counted from where its tiles begin; NULL if that is not known. */
static struct term *value_at_step(struct planner *pl, struct statement *s, const struct directive *directive,
                                  const struct directive_var *var)
{
    int d = directive_dim(directive, var, s);
    if (d >= 0) {
        const struct dim *dim = &s->dims[d];
        struct term *own = term_leaf(pl->terms, TERM_COORD, d);
        return dim->is_reversed ? index_sub(pl->terms, dim->hi, own) : index_sub(pl->terms, own, dim->lo);
    }
    d = s->target ? directive_dim(directive, var, s->target) : -1;
    struct term *place = d < 0 ? NULL : index_form(pl, s, s->place[d]);
    return place && !(place->uses & USES_UNKNOWN) ? place : NULL;
}

/* Tiles nest as the update's own loops do: reduction variables inside, and then the dimensions in their order. */
static int tile_loop_of(const struct statement *s, const struct directive *directive, const struct directive_var *var)
{
    if (s->is_recurrence)
        return directive_dim(directive, var, s);
    VEC_EACH(rvar, s->definition->rvars)
        if (rvar == var->rvar)
            return rvar_at;
    return var->rvar ? -1 : s->definition->rvars.count + var->dim;
}

static const struct dependence *tiles_break(struct planner *pl, struct statement *s, const struct directive *directive)
{
    struct schedule_trial trial = {0};
    for (int loop = 0; loop < MAX_DIMS; loop++)
        VEC_EACH(var, directive->vars) {
            struct term *value =
                tile_loop_of(s, directive, &var) == loop ? value_at_step(pl, s, directive, &var) : NULL;
            if (value) {
                trial.tiled[trial.tiled_count] = value;
                trial.tile_sizes[trial.tiled_count++] = var.size;
            }
        }
    return trial.tiled_count ? schedule_breaks(pl, s, trial) : NULL;
}

static bool refuse_tiles(struct planner *pl, const struct directive *directive, const struct statement *s,
                         const struct dependence *broken)
{
    const struct definition *update = s->definition;
    const struct term *read = dependence_read(s, broken);
    const char *cause = read        ? arena_format(pl->arena, "it reads %s, which a step in another tile writes",
                                                   term_text(pl->arena, s, read))
                        : s->target ? "steps in different tiles write the same element"
                                    : "each step needs the result of the step before it";
    diag_error(pl->diag, directive->where, "%s would break a dependence of '%s': %s%s", directive->text, update->text,
               cause, s->is_recurrence ? "" : ", and the tiles would swap the two");
    for (int d = 0; d < s->rank; d++)
        if (s->dims[d].reads_ahead)
            return diag_hint(pl->diag, "leave '%s' out of the tile", dim_spelling(&s->dims[d]));
    return diag_hint(pl->diag, "of its reduction variables, tile only the outermost, '%s'",
                     update->rvars.at[update->rvars.count - 1]->name);
}

/* An approximate body that reuses earlier points is left out, since it never reads those of another tile. */
bool check_tiling(struct planner *pl, const struct directive *directive)
{
    VEC_EACH(s, pl->statements) {
        bool has_steps = s->definition && s->definition->rvars.count && s->kind != STATEMENT_UPDATED;
        const struct dependence *broken =
            has_steps && directive_covers(directive, s->func) ? tiles_break(pl, s, directive) : NULL;
        if (broken)
            return refuse_tiles(pl, directive, s, broken);
    }
    return diag_ok(pl->diag);
}
