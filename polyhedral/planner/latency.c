/* How many clocks a statement's operators will take, on the device and at the clock that the design is for. */
#include "polyhedral/planner/planner.h"

#include <math.h>

/* The pipeliner packs quick operators together, and a loop of them closes in a clock or two. It never packs the steps
 * of a float's sum or product, however few a low clock leaves. */
enum { QUICK_CLOCKS = 3 };

/* A constant counts as it is. Of other integers only the width does, so that many terms have the same answer. */
static struct range operand_range(struct planner *pl, const struct statement *s, struct term *operand)
{
    if (operand->kind == TERM_CONST) {
        wide number = value_number(operand->type, operand->value);
        return (struct range){number, number};
    }
    struct range all = type_range(operand->type);
    if (operand->type.kind == SL_FLOAT)
        return all;
    struct range range = term_bounds(pl, (struct statement *)s, operand).range;
    wide size = (wide)1 << (range_bits(range) - (range.lo < 0));
    return (struct range){MAX(range.lo < 0 ? -size : 0, all.lo), MIN(size - 1, all.hi)};
}

static double operator_clocks(struct planner *pl, const struct statement *s, const struct term *term)
{
    /* All that the answer depends on. It is a key of a map, so it has no padding. */
    struct {
        struct range operands[MAX_OPERANDS];
        sl_type type, operand_type;
        int64_t op, count;
    } key = {.type = term->type, .operand_type = term->args[0]->type, .op = term->op, .count = term->count};
    for (int i = 0; i < term->count; i++)
        key.operands[i] = operand_range(pl, s, term->args[i]);
    void **known = map_slot(pl->arena, &pl->latencies, &key, sizeof key);
    if (!*known) {
        double clocks = pl->options.operator_latency(&pl->options, pl->diag, term, key.operands);
        *known = arena_copy(pl->arena, &clocks, sizeof clocks);
    }
    return *(const double *)*known;
}

/* Choosing a tap or a partial result takes about a clock. Coordinates and constants are there from the start. */
double term_clocks(struct planner *pl, const struct statement *s, const struct term *term)
{
    enum { CHOICE_CLOCKS = 8 }; /* to hash coordinates that are data */
    if (term->kind == TERM_OP)
        return operator_clocks(pl, s, term);
    if (term_is_gathered(term))
        return GATHER_CLOCKS;
    if (term->kind == TERM_CHOICE && term->uses & USES_STATEMENT)
        return CHOICE_CLOCKS;
    return term->count > 0 || term->kind == TERM_READ || term->kind == TERM_PARTIAL;
}

bool term_is_slow(const struct term *term, double clocks)
{
    bool is_rigid = term->type.kind == SL_FLOAT && (term->op == OP_ADD || term->op == OP_SUB || term->op == OP_MUL);
    if (term->kind != TERM_OP || clocks <= (is_rigid ? 1 : QUICK_CLOCKS))
        return term_is_gathered(term);
    bool divides = (term->op == OP_DIV || term->op == OP_MOD) && !term_is_number(term->args[1], NULL);
    return divides || term->type.kind == SL_FLOAT || term->args[0]->type.kind == SL_FLOAT;
}

int stage_latency(struct planner *pl, const struct stage *stage)
{
    enum { CONTROL = 12 }; /* counters, the gate, memory reads and the report of progress */
    double *depths = NEW_ARRAY(pl->arena, double, pl->terms->count);
    double *results = NEW_ARRAY(pl->arena, double, pl->statement_count);
    double deepest = 0;
    VEC_EACH(s, stage->statements) {
        term_list subterms = statement_subterms(pl, s);
        VEC_EACH(term, subterms) {
            double depth = term->kind == TERM_READ ? results[term->source->id] : 0;
            for (int i = 0; i < term->count; i++)
                depth = MAX(depth, depths[term->args[i]->id]);
            depths[term->id] = depth + term_clocks(pl, s, term);
            results[s->id] = MAX(results[s->id], depths[term->id]);
        }
        deepest = MAX(deepest, results[s->id]);
    }
    return CONTROL + (int)ceil(deepest);
}

static int measure_recurrence(struct planner *pl, const struct statement *s)
{
    struct map depths = {0}; /* of the terms that depend on an earlier step's result */
    double longest = 0;
    bool is_slow = false;
    /* Inside a recurrence, only the partial results of a reduction pass from one of its steps to the next. */
    bool is_inner = s->kind == STATEMENT_REDUCE && s->is_recurrence;
    term_list subterms = is_inner ? (term_list){0} : statement_subterms(pl, s);
    for (int i = s->func->tuple_size; is_inner && i < s->value_count; i++)
        term_collect(pl->arena, s->values[i], &(struct map){0}, &subterms);
    VEC_EACH(term, subterms) {
        bool is_carried = term->kind == TERM_PARTIAL || (term->kind == TERM_READ && reads_itself(s, term) && !is_inner);
        double depth = 0;
        for (int i = 0; i < term->count; i++) {
            const double *before = map_get(&depths, &term->args[i]->id, sizeof term->id);
            is_carried |= before != NULL;
            depth = MAX(depth, before ? *before : 0);
        }
        if (!is_carried)
            continue;
        double clocks = term_clocks(pl, s, term);
        is_slow |= term_is_slow(term, clocks);
        depth += clocks;
        longest = MAX(longest, depth);
        *map_slot(pl->arena, &depths, &term->id, sizeof term->id) = arena_copy(pl->arena, &depth, sizeof depth);
    }
    return is_slow ? (int)ceil(longest) : 0;
}

int recurrence_latency(struct planner *pl, const struct statement *s)
{
    if (!s->notes->recurrence_latency)
        s->notes->recurrence_latency = arena_copy(pl->arena, &(int){measure_recurrence(pl, s)}, sizeof(int));
    return *s->notes->recurrence_latency;
}
