/* A maths function of counters alone, such as the cosines of a transform, is worked out at build time for each of their
 * values. It becomes a table, which has the C library's own bits and needs no float hardware. */
#include "frontends/c/machine/state.h"

enum { MOST_DIMENSIONS = 4 };

struct tabulation {
    struct machine *m;
    formula_list keys; /* the largest static parts of the operands */
};

static struct formula *definition_of(void *context, struct formula *part)
{
    const struct machine *m = context;
    return part->kind == FORMULA_READ && part->value ? m->definitions.at[(int)part->value - 1]
           : part->is_data                           ? NULL
                                                     : part;
}

struct formula *without_reads(struct machine *m, struct formula *value)
{
    enum { DEEPEST = 40 };
    formula_list reads = formula_parts(m->f, value, FORMULA_READ);
    VEC_EACH(read, reads)
        if (!read->value)
            return NULL;
    if (formula_parts(m->f, value, FORMULA_PARAMETER).count)
        return NULL;
    value = reads.count ? formula_rewrite(m->f, value, definition_of, m) : value;
    return value->depth <= DEEPEST ? value : NULL;
}

static struct formula *collect_key(void *context, struct formula *part)
{
    struct tabulation *tabulation = context;
    if (!part->is_data && !formula_is_constant(part))
        VEC_PUSH(tabulation->m->arena, tabulation->keys, part);
    return part->is_data ? NULL : part;
}

static wide value_count(const struct formula *key)
{
    return key->range.hi - key->range.lo + 1;
}

static struct formula *fill_table(struct machine *m, const struct tabulated *function, formula_list keys, int64_t count)
{
    struct formulas *f = m->f;
    const struct ctype *type = number_type(m, function->operands[0]->type);
    const struct subscript *subscripts = NULL;
    struct object *table = NEW(m->arena, struct object);
    *table = (struct object){.kind = OBJECT_TABLE,
                             .name = arena_format(m->arena, "%s_values", function->name),
                             .element = type,
                             .where = m->place->where,
                             .table = NEW_ARRAY(m->arena, uint64_t, count)};
    VEC_EACH(key, keys) {
        struct subscript subscript = {formula_plus(f, key, -key->range.lo), formula_integer(f, value_count(key)),
                                      subscripts};
        VEC_PUSH(m->arena, table->extents, subscript.extent);
        subscripts = arena_copy(m->arena, &subscript, sizeof subscript);
    }
    formula_list values = {NEW_ARRAY(m->arena, struct formula *, keys.count), keys.count, keys.count};
    for (int64_t at = 0; at < count; at++) {
        wide rest = at;
        for (int d = keys.count - 1; d >= 0; rest /= value_count(keys.at[d--]))
            values.at[d] = formula_integer(f, keys.at[d]->range.lo + rest % value_count(keys.at[d]));
        table->table[at] = (uint64_t)function
                               ->fold(f, function->context, formula_substitute(f, function->operands[0], keys, values),
                                      formula_substitute(f, function->operands[1], keys, values))
                               ->value;
    }
    return formula_leaf(f, FORMULA_READ, type->number, type_range(type->number),
                        access_to(m, table, formula_integer(f, 0), subscripts));
}

struct formula *tabulate(struct machine *m, struct tabulated function, int64_t most_entries)
{
    struct tabulation tabulation = {.m = m};
    for (int i = 0; i < COUNT_OF(function.operands); i++)
        if (!(function.operands[i] = without_reads(m, function.operands[i])))
            return NULL;
    /* Only an exact execution knows how many values the counters have. */
    if (m->trials || m->execution->strictness != EXECUTE_EXACT)
        return function.operands[0];
    formula_rewrite(
        m->f, formula_binary(m->f, OP_ADD, function.operands[0]->type, function.operands[0], function.operands[1]),
        collect_key, &tabulation);
    wide count = 1;
    VEC_EACH(key, tabulation.keys)
        count = MIN(count * MIN(value_count(key), most_entries + 1), most_entries + 1);
    bool fits = tabulation.keys.count && tabulation.keys.count <= MOST_DIMENSIONS && count <= most_entries;
    return fits ? fill_table(m, &function, tabulation.keys, (int64_t)count) : NULL;
}
