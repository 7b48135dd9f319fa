/* Float operators that several computing stages have in common. The stages take turns, so the first adder of each can
 * be one adder, the second of each another, and so on. */
#include "hls/nests/parts.h"
#include "hls/operators/operators.h"

struct unit_pool {
    int most, second; /* that a stage with a step on every clock needs */
    int slow;         /* that any other does */
    VEC(struct common_unit *) units;
};

struct map terms_in_loops(struct arena *arena, const struct nest *nest)
{
    struct map seen = {0};
    term_list terms = {0};
    for (int i = 0; i < nest->statement->value_count; i++)
        term_collect(arena, nest->statement->values[i], &seen, &terms);
    return seen;
}

static bool is_power_of_two(const struct term *term)
{
    return term->kind == TERM_CONST && !(term->value << (128 - type_fraction_bits(term->type)));
}

/* The key of its pool, or 0. A unit takes a little longer than an operator, which a recurrence in registers would feel.
 */
static int kind_of(const struct term *term, const struct map *in_loops)
{
    enum op op = term->op == OP_SUB ? OP_ADD : term->op;
    if (term->kind != TERM_OP || term->type.kind != SL_FLOAT || !(term->uses & USES_STATEMENT) ||
        (op != OP_ADD && op != OP_MUL && op != OP_DIV && op != OP_SQRT && !op_is_maths(op)) ||
        (term->uses & USES_PARTIAL && map_get(in_loops, &term->id, sizeof term->id)))
        return 0;
    bool only_scales = (op == OP_MUL && is_power_of_two(term->args[0])) ||
                       ((op == OP_MUL || op == OP_DIV) && is_power_of_two(term->args[1]));
    return only_scales
               ? 0
               : (int)op | type_exponent_bits(term->type) << 8 | term->type.bits << 12 | term->type.flushes << 20;
}

static void *zeroed_under(struct arena *arena, struct map *map, int kind, size_t size)
{
    void **slot = map_slot(arena, map, &kind, sizeof kind);
    return *slot = *slot ? *slot : arena_alloc(arena, size);
}

void units_open(struct nests *all)
{
    struct arena *arena = all->b->arena;
    VEC_EACH(stage, all->copy->phase->stages) {
        struct map in_loops = terms_in_loops(arena, stage->nest);
        struct map counts = {0};
        VEC(int) kinds = {0};
        VEC_EACH(term, stage->nest->terms) {
            int kind = kind_of(term, &in_loops);
            if (kind && !(*(int *)zeroed_under(arena, &counts, kind, sizeof(int)))++)
                VEC_PUSH(arena, kinds, kind);
        }
        VEC_EACH(kind, kinds) {
            struct unit_pool *pool = zeroed_under(arena, &all->pools, kind, sizeof *pool);
            int count = *(int *)zeroed_under(arena, &counts, kind, sizeof count);
            if (stage_interval(stage) > 1) {
                pool->slow = MAX(pool->slow, count);
                continue;
            }
            pool->second = MAX(pool->second, MIN(pool->most, count));
            pool->most = MAX(pool->most, count);
        }
    }
}

bool unit_lower(struct nest_lowering *n, struct term *term, const struct map *in_loops, struct map *taken)
{
    struct builder *b = n->all->b;
    int kind = kind_of(term, in_loops);
    if (!kind)
        return false;
    struct unit_pool *pool = zeroed_under(b->arena, &n->all->pools, kind, sizeof *pool);
    int *number = zeroed_under(b->arena, taken, kind, sizeof *number);
    if (*number >= MAX(pool->second, MIN(pool->slow, pool->most)))
        return false;
    enum op op = term->op == OP_SUB ? OP_ADD : term->op;
    if (*number == pool->units.count) {
        const char *noun = op == OP_ADD   ? "adder"
                           : op == OP_MUL ? "multiplier"
                           : op == OP_DIV ? "divider"
                                          : op_name(op);
        const char *name = arena_format(b->arena, "%s_%s%d", type_name(b->arena, term->type), noun, *number);
        int section =
            module_section(b->top, name, arena_format(b->arena, "Operator %s, which stages use in turn", name),
                           n->nest->statement->where);
        VEC_PUSH(b->arena, pool->units, common_unit_new(builder_pipeline(b, name), b->diag, op, term->type));
        VEC_PUSH(b->arena, n->all->units, pool->units.at[*number]);
        module_resume(b->top, section);
    }
    struct net *operands[] = {nest_value(n, term->args[0]), nest_value(n, term->args[term->count - 1])};
    if (term->op == OP_SUB)
        operands[1] = lower_operator(n->l.graph, OP_NEG, term->type, &term->type, operands + 1);
    lower_as(n->lane, term,
             describe_operation(n->lane, term, pipeline_use(n->l.pipeline, pool->units.at[(*number)++], operands)));
    return true;
}

void units_close(struct nests *all)
{
    VEC_EACH(unit, all->units)
        common_unit_close(unit);
}
