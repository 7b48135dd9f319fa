/* How many clocks a statement's operators will take, on the device and at the clock that the design is for. */
#include "polyhedral/planner/planner.h"

/* The pipeliner packs quick operators together, and a loop of them closes in a clock or two. */
enum { QUICK_CLOCKS = 3 };

static int term_latency(struct planner *pl, const struct term *term)
{
    /* All that the answer depends on. */
    uint64_t key[] = {term->op, term->type.kind, (uint64_t)term->type.bits, term->args[0]->type.kind,
                      (uint64_t)term->args[0]->type.bits};
    void **known = map_slot(pl->arena, &pl->latencies, key, sizeof key);
    if (!*known) {
        int clocks = pl->options.operator_latency(pl->options.device, pl->options.mhz, term);
        *known = arena_copy(pl->arena, &clocks, sizeof clocks);
    }
    return *(const int *)*known;
}

/* An integer is seldom as wide as its type, so only those that divide by a variable take what their type would. */
static bool is_deep(const struct term *term)
{
    if (term->kind != TERM_OP)
        return false;
    bool divides = (term->op == OP_DIV || term->op == OP_MOD) && !term_is_number(term->args[1], NULL);
    return divides || term->type.kind == SL_FLOAT || term->args[0]->type.kind == SL_FLOAT;
}

static int clocks_of(struct planner *pl, const struct term *term)
{
    return is_deep(term) ? term_latency(pl, term) : 1;
}

int stage_latency(struct planner *pl, const struct stage *stage)
{
    enum { CONTROL = 12 }; /* counters, the gate, memory reads and the report of progress */
    int *depths = NEW_ARRAY(pl->arena, int, pl->terms->count);
    int *results = NEW_ARRAY(pl->arena, int, pl->statement_count);
    int deepest = 0;
    VEC_EACH(s, stage->statements) {
        term_list subterms = statement_subterms(pl, s);
        VEC_EACH(term, subterms) {
            int depth = term->kind == TERM_READ ? results[term->source->id] : 0;
            for (int i = 0; i < term->count; i++)
                depth = MAX(depth, depths[term->args[i]->id]);
            depths[term->id] = depth + clocks_of(pl, term);
            results[s->id] = MAX(results[s->id], depths[term->id]);
        }
        deepest = MAX(deepest, results[s->id]);
    }
    return CONTROL + deepest;
}

int recurrence_latency(struct planner *pl, const struct statement *s)
{
    struct map depths = {0}; /* of the terms that depend on an earlier step's result */
    int longest = 0;
    bool is_slow = false;
    /* Inside a recurrence, only the partial results of a reduction pass from one of its steps to the next. */
    bool is_inner = s->kind == STATEMENT_REDUCE && s->is_recurrence;
    term_list subterms = is_inner ? (term_list){0} : statement_subterms(pl, s);
    for (int i = s->func->tuple_size; is_inner && i < s->value_count; i++)
        term_collect(pl->arena, s->values[i], &(struct map){0}, &subterms);
    VEC_EACH(term, subterms) {
        bool is_carried = term->kind == TERM_PARTIAL || (term->kind == TERM_READ && reads_itself(s, term) && !is_inner);
        int depth = 0;
        for (int i = 0; i < term->count; i++) {
            const int *before = map_get(&depths, &term->args[i]->id, sizeof term->id);
            is_carried |= before != NULL;
            depth = MAX(depth, before ? *before : 0);
        }
        if (!is_carried)
            continue;
        int clocks = clocks_of(pl, term);
        is_slow |= clocks > QUICK_CLOCKS;
        depth += clocks;
        longest = MAX(longest, depth);
        *map_slot(pl->arena, &depths, &term->id, sizeof term->id) = arena_copy(pl->arena, &depth, sizeof depth);
    }
    return is_slow ? longest : 0;
}
