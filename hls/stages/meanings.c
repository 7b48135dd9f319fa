/* Words for what a stage computes, from which its signals get their names in the Verilog. */
#include "hls/stages/stages.h"

/* ---- The plan's conditions and indices ---- */

void term_describe(struct lowering *l, const struct term *term, const char *format, ...)
{
    if (!term)
        return;
    void **slot = map_slot(l->builder->arena, &l->control.meanings, &term->id, sizeof term->id);
    va_list arguments;
    va_start(arguments, format);
    if (!*slot)
        *slot = (void *)copy_name(l->copy, arena_vformat(l->builder->arena, format, arguments));
    va_end(arguments);
}

static void describe_axis(struct lowering *l, const struct statement *s, int loop)
{
    const struct axis *axis = &s->schedule.axes[loop];
    const char *along = l->stage->loops[loop].name;
    const char *within = axis->dim == 0 && s->port ? "row" : along;
    term_describe(l, axis->is_first, "%s_is_first_in_%s", s->name, within);
    term_describe(l, axis->is_last, "%s_is_last_in_%s", s->name, within);
    term_describe(l, axis->active, "%s_is_active_along_%s", s->name, along);
    term_describe(l, axis->emits, "%s_emits_along_%s", s->name, along);
    term_describe(l, axis->shifts, "%s_shifts_along_%s", s->name, along);
    term_describe(l, axis->beat, "%s_%s_beat", s->name, along);
    term_describe(l, axis->padding.is_early, "%s_pads_start_of_%s", s->name, along);
    term_describe(l, axis->padding.is_past, "%s_pads_end_of_%s", s->name, along);
    for (int lane = 0; axis->has_lane && axis->dim >= 0 && lane < s->dims[axis->dim].lanes; lane++)
        term_describe(l, axis->has_lane[lane], "%s_has_%s_lane%d", s->name, along, lane);
}

void describe_axes(struct lowering *l)
{
    /* Statements share conditions, and a reader knows the ports best, so their words come first. */
    for (int is_port = 1; is_port >= 0; is_port--)
        VEC_EACH(s, l->stage->statements)
            for (int loop = 0; (s->port != NULL) == is_port && loop < l->stage->loop_count; loop++)
                describe_axis(l, s, loop);
}

/* ---- The kernel's operations ---- */

const char *lane_name(const struct lane *lane)
{
    const struct statement *s = lane->statement;
    int number = 0, count = 1;
    for (int d = 0; d < s->rank; count *= s->dims[d++].lanes)
        number += lane->lanes[d] * count;
    const char *name = copy_name(lane->lowering->copy, s->name);
    return count > 1 ? arena_format(lane->lowering->builder->arena, "%s_lane%d", name, number) : name;
}

const char *index_words(const struct lane *lane, struct term *index)
{
    struct builder *b = lane->lowering->builder;
    while (index->kind == TERM_BOUNDARY || (index->kind == TERM_OP && (index->op == OP_MIN || index->op == OP_MAX)))
        index = index->args[index->kind == TERM_OP && !index->args[0]->coords];
    struct linear sum = linear_of(b->terms, index);
    if (sum.parts.count != 1 || sum.parts.at->factor != 1 || sum.parts.at->atom->kind != TERM_COORD)
        return "index";
    const char *name = lane->statement->dims[sum.parts.at->atom->index].name;
    return sum.constant ? arena_format(b->arena, "%s_%s%lld", name, sum.constant < 0 ? "minus" : "plus",
                                       (long long)MAX(sum.constant, -sum.constant))
                        : name;
}

/* `between` stands between two operands that have words of their own. Failing that, the result is a `noun` of its
 * function. Operators without either are described by their use. */
static const struct {
    const char *between, *reversed, *noun;
} WORDS[OP_COUNT] = {
    [OP_MUL] = {"times", "times", "product"},
    [OP_DIV] = {"over", NULL, "quotient"},
    [OP_MOD] = {"modulo", NULL, "remainder"},
    [OP_ABSD] = {"distance_from", "distance_from", "distance"},
    [OP_EQ] = {"equals", "equals", "condition"},
    [OP_NE] = {"differs_from", "differs_from", "condition"},
    [OP_LT] = {"below", "above", "condition"},
    [OP_LE] = {"at_most", "at_least", "condition"},
    [OP_ABS] = {.noun = "magnitude"},
    [OP_SAT] = {.noun = "saturated"},
    [OP_SQRT] = {.noun = "root"},
    [OP_POPCOUNT] = {.noun = "ones"},
    [OP_CLZ] = {.noun = "leading_zeros"},
};

/* A word for an operand that the kernel names or spells out. NULL for one that it computes in place. */
static const char *operand_word(const struct lane *lane, const struct term *term)
{
    if (term->kind == TERM_OP)
        return term->op == OP_CAST ? operand_word(lane, term->args[0]) : NULL;
    if (term->kind == TERM_CONST && term->type.kind != SL_FLOAT) {
        wide number = value_number(term->type, term->value);
        return arena_format(lane->lowering->builder->arena, "%s%llu", number < 0 ? "minus" : "",
                            (unsigned long long)MAX(number, -number));
    }
    return term->kind == TERM_READ      ? term->source->name
           : term->kind == TERM_SCALAR  ? term->scalar->name
           : term->kind == TERM_COORD   ? lane->statement->dims[term->index].name
           : term->kind == TERM_PARTIAL ? "so_far"
                                        : NULL;
}

/* As `a_times_c` or `score_above_2000`. NULL if there are no such words. */
static const char *operation_words(const struct lane *lane, const struct term *term)
{
    struct arena *arena = lane->lowering->builder->arena;
    enum op op = term->op;
    if (WORDS[op].between) {
        bool reverses = term->args[0]->kind == TERM_CONST && WORDS[op].reversed;
        const char *a = operand_word(lane, term->args[reverses]), *b = operand_word(lane, term->args[!reverses]);
        if (a && op == OP_MUL && term->args[0] == term->args[1])
            return arena_format(arena, "%s_squared", a);
        if (a && b)
            return arena_format(arena, "%s_%s_%s", a, reverses ? WORDS[op].reversed : WORDS[op].between, b);
    }
    /* Sums of integers are regrouped later, so only those of floats are described here. */
    bool is_float_sum = (op == OP_ADD || op == OP_SUB) && term->type.kind == SL_FLOAT;
    const char *noun = is_float_sum ? "partial_sum" : op_is_maths(op) ? op_name(op) : WORDS[op].noun;
    return noun ? arena_format(arena, "%s_%s", lane->statement->name, noun) : NULL;
}

struct net *describe_operation(const struct lane *lane, const struct term *term, struct net *result)
{
    const char *words = term->kind == TERM_OP ? operation_words(lane, term) : NULL;
    return words ? net_describe(result, "%s", copy_name(lane->lowering->copy, words)) : result;
}
