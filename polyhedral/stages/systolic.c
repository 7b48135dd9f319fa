/* Space-time maps for systolic arrays.
 *
 * The directive's variables, modulo the array's sides, are the place of a step; its time is its beat plus skew . place.
 * Each operand is reused along the direction in which its index does not change. The skew must advance along that
 * direction, so that the operand is handed from one element to the next instead of being broadcast. */
#include "polyhedral/stages/parts.h"

struct array_shape {
    const struct directive *directive;
    struct statement *s;
    int dims[MAX_DIMS];
    int count;
};

static bool refuse(struct planner *pl, const struct directive *directive, const char *cause, const char *hint)
{
    diag_error(pl->diag, directive->where, "%s is not possible: %s", directive->text, cause);
    return diag_hint(pl->diag, "%s", hint);
}

/* Whether the read comes back to an element at another step: in the same place of the array, or in another. */
static bool is_reused_in_time(struct planner *pl, const struct array_shape *a, const struct term *read)
{
    uint32_t sides = 1U << a->dims[0] | 1U << a->dims[1];
    if (__builtin_popcount(read->coords) < a->s->dim_count)
        return true;
    for (int d = 0; d < read->count; d++) {
        uint32_t coords = index_form(pl, a->s, read->args[d])->coords;
        if (coords & sides && coords & ~sides)
            return true;
    }
    return false;
}

/* The direction of reuse, for a read that depends on both sides of the array. False if there is none. */
static bool reuse_direction(struct planner *pl, const struct array_shape *a, const struct term *read, double *direction)
{
    direction[0] = direction[1] = 0;
    for (int d = 0; d < read->count; d++) {
        struct term *form = index_form(pl, a->s, read->args[d]);
        double along[] = {ratio_value(index_slope(pl, form, a->dims[0])),
                          ratio_value(index_slope(pl, form, a->dims[1]))};
        if (direction[0] * along[0] + direction[1] * along[1] != 0)
            return false;
        if (along[0] != 0 || along[1] != 0) {
            direction[0] = along[1];
            direction[1] = -along[0];
        }
    }
    return true;
}

static bool choose_skew(struct planner *pl, const struct array_shape *a)
{
    struct statement *s = a->s;
    for (int i = 0; i < a->count; i++)
        s->dims[a->dims[i]].skew = 1;
    if (a->count != 2 || s->dims[a->dims[0]].lanes == 1 || s->dims[a->dims[1]].lanes == 1)
        return true;
    term_list operands = {0};
    struct map seen = {0};
    for (int i = 0; i < s->value_count; i++)
        term_collect(pl->arena, s->values[i], &seen, &operands);
    VEC_EACH(read, operands) {
        double direction[2];
        if (read->kind != TERM_READ || !(read->coords >> a->dims[0] & read->coords >> a->dims[1] & 1))
            continue;
        if (reuse_direction(pl, a, read, direction))
            s->dims[a->dims[1]].skew += direction[0] != 0 && s->dims[a->dims[1]].skew * direction[1] == -direction[0];
        else if (!is_reused_in_time(pl, a, read))
            return refuse(pl, a->directive,
                          arena_format(pl->arena,
                                       "no two elements of the array would share %s, so it "
                                       "cannot come from a neighbour",
                                       term_text(pl->arena, s, read)),
                          "lay the array along one variable only, or use vectorize");
    }
    return true;
}

static bool map_array(struct planner *pl, struct array_shape *a)
{
    struct statement *s = a->s;
    for (int i = 0; i < a->count; i++) {
        int d = a->dims[i];
        if (!can_have_lanes(pl, s, d))
            return refuse(pl, a->directive,
                          arena_format(pl->arena,
                                       "each step of '%s' depends on the one before, and '%s' runs "
                                       "inside '%s'",
                                       s->definition->text, s->dims[s->rank].name, s->dims[d].name),
                          "lay the array along pure variables, or along the innermost reduction variable");
        s->dims[d].lanes = a->directive->vars.at[i].size;
    }
    s->schedule.is_systolic = true;
    return choose_skew(pl, a);
}

static bool refuse_function(struct planner *pl, const struct directive *directive)
{
    VEC_EACH(s, pl->statements) {
        if (!directive_covers(directive, s->func))
            continue;
        VEC_EACH(read, s->reads)
            if (reads_itself(s, read))
                return refuse(pl, directive,
                              arena_format(pl->arena,
                                           "'%s' depends on %s, which is not a reduction into "
                                           "one point",
                                           s->definition->text, term_text(pl->arena, s, read)),
                              "drop the directive");
    }
    return refuse(
        pl, directive,
        arena_format(pl->arena, "'%s' has no reduction that runs over these variables", directive->func->name),
        "name the function that holds the sum or the update, or use vectorize");
}

static bool apply_directive(struct planner *pl, const struct directive *directive)
{
    bool is_used = false;
    VEC_EACH(s, pl->statements) {
        struct array_shape a = {.directive = directive, .s = s};
        if (s->kind != STATEMENT_REDUCE || !directive_covers(directive, s->func))
            continue;
        while (a.count < directive->vars.count &&
               (a.dims[a.count] = directive_dim(directive, &directive->vars.at[a.count], s)) >= 0)
            a.count++;
        if (a.count < directive->vars.count)
            continue;
        is_used = true;
        if (!map_array(pl, &a))
            return false;
    }
    return is_used || refuse_function(pl, directive);
}

bool map_systolic_arrays(struct planner *pl)
{
    for (int i = 0; i < pl->algorithm->directives.count; i++) {
        const struct directive *directive = &pl->algorithm->directives.at[i];
        if (directive->kind == DIRECTIVE_SYSTOLIC && !apply_directive(pl, directive))
            return false;
    }
    return true;
}
