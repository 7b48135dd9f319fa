/* A definition's bodies as terms: the choice between the exact and the approximate one, and what is counted of them. */
#include "polyhedral/flatten/flattener.h"

bool is_counted(const struct flattener *fl, const struct definition *definition)
{
    return definition->approx || map_get(&fl->watched, &definition, sizeof(struct definition *));
}

void find_watched(struct flattener *fl)
{
    VEC_EACH(site, fl->pl->algorithm->sites) {
        if (!site->is_watched)
            continue;
        void **slot = map_slot(fl->pl->arena, &fl->watched, &site->definition, sizeof(struct definition *));
        site_list *sites = *slot = *slot ? *slot : NEW(fl->pl->arena, site_list);
        VEC_PUSH(fl->pl->arena, *sites, site);
    }
}

bool reuses_along(struct flattener *fl, const sl_func *func, int d)
{
    struct expr_order reads = reused_points(fl->pl->arena, func);
    int64_t offsets[MAX_RANK];
    VEC_EACH(read, reads)
        if (read_offsets(read, offsets) && offsets[d])
            return true;
    return false;
}

static struct term *choice_of(struct scope *scope)
{
    const struct definition *definition = scope->definition;
    struct term prototype = {.kind = TERM_CHOICE, .type = TYPE_BOOL, .index = definition->approx->id};
    struct term *coordinates[MAX_ITERATION_RANK];
    for (int r = 0; r < definition->rvars.count; r++)
        coordinates[prototype.count++] = scope->rvars[r];
    for (int d = 0; d < definition->approx->func->rank; d++)
        if (definition->var_names[d])
            coordinates[prototype.count++] = scope->vars[d];
    return term_like(scope->fl->t, &prototype, coordinates);
}

/* What `value` adds to `sum`, or NULL if it is not of that form. */
static struct term *addend(struct terms *t, struct term *value, const struct term *sum)
{
    if (value == sum)
        return term_const(t, value->type, 0);
    if (value->kind != TERM_OP || value->op != OP_ADD || (value->args[0] != sum && value->args[1] != sum))
        return NULL;
    return value->args[value->args[0] == sum];
}

/* An integer sum chooses its addend, so that the choice is not on the path from one step to the next. */
static struct term *chosen_value(struct terms *t, struct term *choice, struct term *cheap, struct term *exact,
                                 struct term *old)
{
    bool is_integer = old && old->type.kind != SL_FLOAT;
    struct term *addends[] = {is_integer ? addend(t, cheap, old) : NULL, is_integer ? addend(t, exact, old) : NULL};
    if (!addends[0] || !addends[1])
        return term_select(t, choice, cheap, exact);
    return term_op(t, OP_ADD, old->type, old, term_select(t, choice, addends[0], addends[1]), NULL);
}

static void watch_sites(struct scope *scope, struct term *choice, struct term *guard, tally_list *tallies)
{
    struct terms *t = scope->fl->t;
    const site_list *sites = map_get(&scope->fl->watched, &scope->definition, sizeof(struct definition *));
    for (int i = 0; sites && i < sites->count; i++) {
        const struct site *site = sites->at[i];
        struct tally tally = {.site = site, .guard = guard, .result = convert(scope, site_part(site, 2))};
        for (int side = 0; side < 2; side++)
            tally.operands[side] = convert(scope, site_part(site, side));
        if (choice)
            tally.guard = term_and(t, guard, site->is_in_approx ? choice : term_not(t, choice));
        VEC_PUSH(scope->fl->pl->arena, *tallies, tally);
    }
}

struct term **convert_bodies(struct scope *scope, const sl_func *func, struct term *const *old, struct term *guard,
                             tally_list *tallies)
{
    struct arena *arena = scope->fl->pl->arena;
    const struct approx *approx = scope->definition->approx;
    struct term *choice = approx ? choice_of(scope) : NULL;
    struct term **values = NEW_ARRAY(arena, struct term *, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++) {
        values[i] = convert(scope, scope->definition->values[i]);
        if (approx)
            values[i] =
                chosen_value(scope->fl->t, choice, convert(scope, approx->values[i]), values[i], old ? old[i] : NULL);
    }
    if (approx)
        VEC_PUSH(arena, *tallies, {.guard = guard, .result = choice});
    watch_sites(scope, choice, guard, tallies);
    return values;
}

void count_in(struct flattener *fl, const struct func_instance *instance, struct statement *s, tally_list tallies)
{
    struct planner *pl = fl->pl;
    if (!tallies.count)
        return;
    s->tallies = tallies;
    s->notes->is_kept = true;
    s->fixed = arena_copy(pl->arena, instance->fixed, sizeof instance->fixed);
    const struct directive *inlined = directive_for(pl, DIRECTIVE_INLINE, s->func);
    if (inlined && inlined->func == s->func)
        plan_note(pl, "%s is left out, since each point of '%s' is to %s once", inlined->text, s->func->name,
                  s->definition->approx ? "be chosen" : "count");
}
