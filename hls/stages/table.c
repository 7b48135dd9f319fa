/* Tables: constant ones as logic or ROM, and those that software loads. */
#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/shell.h"
#include "hls/stages/stages.h"

enum { LARGEST_LOGIC_TABLE = 16 };

struct net *loaded_read(struct lowering *l, const sl_func *func, struct net *index)
{
    struct shell *shell = l->builder->shell;
    struct module *g = l->graph;
    struct range indices = net_range(index);
    indices = (struct range){MAX(indices.lo, 0), MIN(indices.hi, func_elements(func) - 1)};
    if (indices.lo > indices.hi)
        return net_const(g, 0);
    if (indices.hi - indices.lo >= LARGEST_LOGIC_TABLE) {
        struct loaded_memory ram = shell_loaded_memory(shell, func);
        struct net *address = net_or(g, net_shl(g, index, 1), pipeline_steady(l->pipeline, ram.bank));
        return decode(g, pipeline_read(l->pipeline, ram.memory, address), 0, type_range(func->types[0]));
    }
    struct net *entries[LARGEST_LOGIC_TABLE];
    int used = (int)(indices.hi - indices.lo + 1);
    for (int i = 0; i < used; i++)
        entries[i] = pipeline_steady(l->pipeline, shell_loaded_entry(shell, func, (int64_t)indices.lo + i));
    struct net *bits = net_choose(g, net_sub(g, index, net_const(g, indices.lo)), entries, used);
    return decode(g, bits, 0, type_range(func->types[0]));
}

static bool is_loaded(const struct statement *table)
{
    return table->func->is_loadable && !table->is_refilled;
}

/* The low bits of an index that are 0, whichever way its multiplexers go, as far as some visits show. */
static int low_zeros(const struct net *index, int *visits)
{
    if (--*visits < 0)
        return 0;
    if (index->op == NET_SLICE && !index->shift) {
        int zeros = low_zeros(index->args[0], visits);
        return MIN(zeros, index->width);
    }
    if (index->op != NET_MUX)
        return net_low_zeros(index);
    int first = low_zeros(index->args[1], visits), second = low_zeros(index->args[2], visits);
    return MIN(first, second);
}

/* Fills in dimension d of the share, and returns the index within it. */
static struct net *index_in_share(struct lane *lane, const struct term *read, int d, struct table_share *share)
{
    enum { MOST_VISITS = 4096 };
    struct lowering *l = lane->lowering;
    struct terms *t = l->builder->terms;
    int64_t extent = (int64_t)read->source->dims[d].range.hi + 1;
    struct net *index = NULL;
    share->step[d] = 1;
    if (read->args[d]->uses & USES_DATA || is_loaded(read->source))
        index = lower_term(lane, read->args[d]);
    else {
        struct term *own = lane_control(lane, read->args[d]);
        struct linear sum = linear_of(t, own);
        int64_t step = 0;
        VEC_EACH(part, sum.parts)
            step = gcd(step, part.factor);
        share->step[d] = step ? step : extent;
        share->first[d] = sum.constant - floor_div(sum.constant, share->step[d]) * share->step[d];
        index = evaluate(&l->control, index_div(t, own, share->step[d]));
    }
    int zeros = is_loaded(read->source) || net_is_const(index, NULL) ? 0 : low_zeros(index, &(int){MOST_VISITS});
    share->step[d] <<= zeros;
    index = net_shr(l->graph, index, zeros);
    /* A lane that lies past the end gets an entry all the same. */
    share->first[d] = MIN(share->first[d], extent - 1);
    share->extent[d] = ceil_div(extent - share->first[d], share->step[d]);
    return net_assume(l->graph, index, (struct range){0, share->extent[d] - 1});
}

static uint64_t entry_of(const struct statement *table, const struct table_share *share, int64_t at)
{
    int64_t whole = 0;
    int64_t stride = 1;
    for (int d = 0; d < table->rank; at /= MAX(share->extent[d], 1), d++) {
        whole += (share->first[d] + at % MAX(share->extent[d], 1) * share->step[d]) * stride;
        stride *= (int64_t)table->dims[d].range.hi + 1;
    }
    return table->func->table[whole];
}

static struct memory *rom_of(struct lane *lane, const struct term *read, const struct table_share *share, int64_t count)
{
    struct builder *b = lane->lowering->builder;
    const struct statement *table = read->source;
    int bits = range_bits(table->bounds[0].range);
    void **slot = map_slot(b->arena, &b->tables, share, sizeof *share);
    if (*slot)
        return *slot;
    uint64_t *words = NEW_ARRAY(b->arena, uint64_t, count);
    for (int64_t i = 0; i < count; i++)
        words[i] = value_wrap(type_of_kind(SL_UINT, bits), entry_of(table, share, i));
    *slot = memory_new(b->top, table->name, bits, count);
    memory_fill(*slot, words);
    builder_note_buffer(b, table->name, "table", arena_format(b->arena, "%s reads it", lane->statement->name),
                        count * bits);
    return *slot;
}

static struct net *entry_at(struct lane *lane, const struct term *read, const struct table_share *share,
                            struct net *const *indices)
{
    struct lowering *l = lane->lowering;
    struct module *g = l->graph;
    const struct statement *table = read->source;
    struct range range = table->bounds[0].range;
    struct net *address = net_const(g, 0);
    int64_t count = 1;
    for (int d = 0; d < read->count; d++) {
        address = net_add(g, address, net_mul(g, indices[d], net_const(g, count)));
        count *= share->extent[d];
    }
    if (table->is_refilled)
        return refilled_read(l, table, *share, count, address);
    if (is_loaded(table))
        return loaded_read(l, table->func, address);
    struct range reached = net_range(address);
    if (reached.hi - reached.lo >= LARGEST_LOGIC_TABLE && range.lo < range.hi)
        return decode(g, pipeline_read(l->pipeline, rom_of(lane, read, share, count), address), 0, range);
    struct net *entries[LARGEST_LOGIC_TABLE];
    int used = (int)MIN(reached.hi - reached.lo + 1, LARGEST_LOGIC_TABLE);
    for (int i = 0; i < used; i++)
        entries[i] = net_const(g, value_number(read->type, entry_of(table, share, (int64_t)reached.lo + i)));
    return net_choose(g, net_sub(g, address, net_const(g, reached.lo)), entries, used);
}

/* ---- Interpolation ---- */

/* Finds the least and the greatest offsets from `read` among the stage's reads of the table that differ from it only by
 * constants. Returns how many those are. */
static int find_neighbours(struct lowering *l, const struct term *read, struct range *offsets)
{
    struct terms *t = l->builder->terms;
    int count = 0;
    VEC_EACH(s, l->stage->statements)
        VEC_EACH(other, s->reads) {
            int64_t by[MAX_RANK] = {0};
            bool is_near = other->source == read->source;
            for (int d = 0; d < read->count && is_near; d++)
                is_near =
                    term_is_number(linear_term(t, linear_of(t, index_sub(t, other->args[d], read->args[d]))), &by[d]);
            for (int d = 0; d < read->count && is_near; d++)
                offsets[d] = range_union(offsets[d], (struct range){by[d], by[d]});
            count += is_near;
        }
    return count;
}

/* Along each dimension that has a `lower`, the even and the odd entries are in ROMs of their own. That index and the
 * next then take one word of each. */
static struct net *entry_in_banks(struct lane *lane, const struct term *read, struct table_share share,
                                  struct net **indices, struct net *const *lower, int d)
{
    struct module *g = lane->lowering->graph;
    if (d < 0)
        return entry_at(lane, read, &share, indices);
    if (!lower[d])
        return entry_in_banks(lane, read, share, indices, lower, d - 1);
    struct net *own = indices[d], *banks[2];
    int64_t extent = share.extent[d];
    for (int bank = 0; bank < 2; bank++) {
        share.first[d] = bank;
        share.step[d] = 2;
        share.extent[d] = ceil_div(extent - bank, 2);
        indices[d] = net_assume(g, net_shr(g, net_add(g, lower[d], net_const(g, 1 - bank)), 1),
                                (struct range){0, share.extent[d] - 1});
        banks[bank] = entry_in_banks(lane, read, share, indices, lower, d - 1);
    }
    indices[d] = own;
    return net_mux(g, net_slice(g, own, 0, 1), banks[1], banks[0]);
}

struct net *table_read(struct lane *lane, const struct term *read)
{
    enum { ROM_PORTS = 2, SMALLEST_TO_SPLIT = 512 };
    struct terms *t = lane->lowering->builder->terms;
    const sl_func *table = read->source->func;
    struct table_share share = {.table = table->id};
    struct net *indices[MAX_RANK], *lower[MAX_RANK] = {0};
    struct range offsets[MAX_RANK] = {0};
    bool is_split = !table->is_loadable && func_elements(table) >= SMALLEST_TO_SPLIT && read->uses & USES_STATEMENT &&
                    find_neighbours(lane->lowering, read, offsets) > ROM_PORTS;
    for (int d = 0; d < read->count; d++) {
        indices[d] = index_in_share(lane, read, d, &share);
        struct term *least = linear_term(t, linear_of(t, index_plus(t, read->args[d], (int64_t)offsets[d].lo)));
        if (is_split && offsets[d].hi - offsets[d].lo == 1 && share.step[d] == 1 && share.extent[d] > 1)
            lower[d] = lower_term(lane, least);
    }
    return entry_in_banks(lane, read, share, indices, lower, read->count - 1);
}
