/* Tables that are filled anew when a register that they depend on changes.
 *
 * Registers change only while no frame is in flight, and no frame is granted until the tables are right again. So their
 * readers never wait, and a frame whose registers are those of the last loses no time. */
#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/shell.h"
#include "hls/stages/stages.h"

enum { MOST_IN_REGISTERS = 8 };

/* The entries of a table that some reads can reach, in a RAM or in registers. */
struct refilled_share {
    const struct statement *table;
    struct table_share share;
    int64_t count;
    struct memory *memory;
    struct net *registers[MOST_IN_REGISTERS];
    struct outlet *value, *address, *writes; /* for the registers */
};

struct refill {
    VEC(struct refilled_share *) shares;
    struct net *begins;  /* a wire: for one clock, all the stages begin a round */
    struct net *runs;    /* a stage has not finished that */
    struct net *differs; /* a register is not what it was when they began */
    struct map watched;  /* those registers */
};

static struct refill *refill_of(struct builder *b)
{
    if (!b->refill) {
        b->refill = NEW(b->arena, struct refill);
        b->refill->begins = net_wire(b->top, "refill_begins", (struct range){0, 1});
        b->refill->runs = b->refill->differs = net_const(b->top, 0);
    }
    return b->refill;
}

/* ---- Reading ---- */

static struct refilled_share *share_of(struct builder *b, const struct statement *table,
                                       const struct table_share *share, int64_t count)
{
    void **slot = map_slot(b->arena, &b->tables, share, sizeof *share);
    if (*slot)
        return *slot;
    struct refilled_share *own = *slot = NEW(b->arena, struct refilled_share);
    struct range range = table->bounds[0].range;
    *own = (struct refilled_share){.table = table, .share = *share, .count = count};
    VEC_PUSH(b->arena, refill_of(b)->shares, own);
    for (int i = 0; i < count && count <= MOST_IN_REGISTERS; i++)
        own->registers[i] = net_register(b->top, arena_format(b->arena, "%s_entry", table->name), range);
    if (count <= MOST_IN_REGISTERS)
        return own;
    own->memory = memory_new(b->top, arena_format(b->arena, "%s_table", table->name), range_bits(range), count);
    builder_note_buffer(b, table->name, "table", "filled when a register that it depends on changes",
                        count * range_bits(range));
    return own;
}

struct net *refilled_read(struct lowering *l, const struct statement *table, struct table_share share, int64_t count,
                          struct net *address)
{
    struct range range = table->bounds[0].range;
    if (range.lo == range.hi)
        return net_const(l->graph, range.lo);
    share.table = -1 - table->id;
    const struct refilled_share *own = share_of(l->builder, table, &share, count);
    if (own->memory)
        return decode(l->graph, pipeline_read(l->pipeline, own->memory, address), 0, range);
    struct net *entries[MOST_IN_REGISTERS];
    for (int i = 0; i < count; i++)
        entries[i] = pipeline_steady(l->pipeline, own->registers[i]);
    return net_choose(l->graph, address, entries, (int)count);
}

/* ---- Writing ---- */

static void write_share(struct lowering *l, const struct statement *filler, struct refilled_share *own)
{
    struct terms *t = l->builder->terms;
    struct module *g = l->graph;
    struct net *writes = ALL_AXES(l, filler, emits);
    struct net *address = net_const(g, 0);
    int64_t stride = 1;
    for (int d = 0; d < filler->rank; stride *= own->share.extent[d++]) {
        struct term *at = index_plus(t, statement_coordinate(t, filler, d, 0), -own->share.first[d]);
        bool is_single = own->share.extent[d] == 1;
        struct term *miss = is_single ? at : index_mod(t, at, own->share.step[d]);
        struct term *index = is_single ? index_const(t, 0) : index_div(t, at, own->share.step[d]);
        writes = net_and(g, writes, evaluate(&l->control, term_eq(t, miss, index_const(t, 0))));
        struct net *word = net_assume(g, evaluate(&l->control, index), (struct range){0, own->share.extent[d] - 1});
        address = net_add(g, address, net_mul(g, word, net_const(g, stride)));
    }
    struct range range = own->table->bounds[0].range;
    struct net *value = net_assume(g, statement_value(l, filler, (int[MAX_DIMS]){0}, 0), range);
    if (own->memory) {
        struct net *word = net_concat(g, &value, (int[]){range_bits(range)}, 1);
        VEC_PUSH(l->builder->arena, l->events, pipeline_write(l->pipeline, own->memory, address, word, writes));
        return;
    }
    own->value = pipeline_at_exit(l->pipeline, value);
    own->address = pipeline_at_exit(l->pipeline, address);
    own->writes = pipeline_at_exit(l->pipeline, writes);
}

void refill_open(struct lowering *l)
{
    VEC_EACH(s, l->stage->statements)
        VEC_EACH(share, refill_of(l->builder)->shares) {
            if (share->table != s->fills)
                continue;
            int section = enter_statement(l, s);
            write_share(l, s, share);
            module_resume(l->graph, section);
        }
}

static void write_registers(struct module *m, const struct refilled_share *own, struct net *enable)
{
    struct net *writes = net_and(m, net_and(m, outlet_valid(own->writes), enable), outlet_value(own->writes));
    for (int i = 0; i < own->count; i++)
        register_drive(own->registers[i], outlet_value(own->value),
                       net_and(m, writes, net_eq(m, outlet_value(own->address), net_const(m, i))));
}

/* ---- Maths functions ---- */

bool refill_shares_products(const struct lowering *l, const struct term *term)
{
    if (l->copy->phase != l->builder->plan->refill || !op_is_maths(term->op) || stage_interval(l->stage) == 1)
        return false;
    term_list subterms = {0};
    VEC_EACH(s, l->stage->statements) {
        struct map seen = {0};
        for (int i = 0; i < s->value_count; i++)
            term_collect(l->builder->arena, s->values[i], &seen, &subterms);
    }
    int count = 0;
    VEC_EACH(other, subterms)
        count += other->kind == TERM_OP && other->op == term->op;
    return count == 1;
}

static struct net *shared_product(void *context, struct net *a, struct net *b)
{
    struct lowering *l = context;
    const sl_type exact = {.kind = SL_INT, .bits = 64};
    if (net_width(a) + net_width(b) >= exact.bits)
        return net_mul(l->graph, a, b);
    return pipeline_operator(l->pipeline, OP_MUL, exact, (sl_type[]){exact, exact}, (struct net *[]){a, b},
                             (struct rarity){.active = net_const(l->graph, 1), .spacing = 1});
}

struct net *refill_maths(struct lowering *l, const struct term *term, struct net *const *args)
{
    return maths_build(&(struct maths_builder){l->graph, shared_product, l}, term->op, args[0], args[term->count - 1]);
}

/* ---- Control ---- */

static void watch_registers(struct lowering *l)
{
    struct builder *b = l->builder;
    struct refill *refill = b->refill;
    VEC_EACH(net, l->graph->nets) {
        void **slot = net->op == NET_STEADY ? map_slot(b->arena, &refill->watched, &net->outer->id, sizeof(int)) : NULL;
        if (!slot || *slot)
            continue;
        const char *name = arena_format(b->arena, "%s_at_refill", net_called(net->outer));
        struct net *copy = *slot = net_register(b->top, name, net_range(net->outer));
        register_drive(copy, net->outer, refill->begins);
        refill->differs = net_or(b->top, refill->differs, net_not(b->top, net_eq(b->top, copy, net->outer)));
    }
}

struct net *refill_close(struct lowering *l, struct net *issued, struct net *finished, struct net *enable)
{
    struct builder *b = l->builder;
    struct refill *refill = refill_of(b);
    VEC_EACH(s, l->stage->statements)
        VEC_EACH(share, refill->shares)
            if (share->table == s->fills && !share->memory)
                write_registers(b->top, share, enable);
    watch_registers(l);
    struct net *runs = latch(b->top, arena_format(b->arena, "%s_refills", l->name), refill->begins, finished);
    refill->runs = net_or(b->top, refill->runs, runs);
    return latch(b->top, arena_format(b->arena, "%s_has_entries_left", l->name), refill->begins, issued);
}

/* The stages run side by side, but each may wait for the first results of another. */
static int64_t clocks_to_refill(const struct design *design)
{
    int64_t longest = 0;
    int64_t depths = 0;
    VEC_EACH(built, design->stages)
        VEC_EACH(stage, design->plan->refill->stages) {
            if (built.stage != stage)
                continue;
            int64_t clocks =
                MAX(built.step_clocks, built.initiation_interval) * (int64_t)steps_inside(stage, stage->loop_count);
            longest = MAX(longest, clocks);
            depths += built.depth;
        }
    return longest + depths;
}

void refill_finish(struct builder *b)
{
    struct module *m = b->top;
    struct refill *refill = refill_of(b);
    module_section(m, "refill", "Holds back frames until the tables suit the registers", NOWHERE);
    struct values_in_flux flux = shell_values_in_flux(b->shell);
    struct net *has_begun = latch(m, "refill_has_begun", refill->begins, net_const(m, 0));
    struct net *changes = net_and(m, net_or(m, refill->differs, flux.tables), net_not(m, refill->begins));
    struct net *is_stale = latch(m, "refill_is_due", net_and(m, has_begun, changes), refill->begins);
    struct net *is_due = net_or(m, is_stale, net_not(m, has_begun));
    struct net *must_wait = net_or(m, refill->runs, net_or(m, flux.registers, flux.tables));
    net_drive(refill->begins, net_and(m, is_due, net_not(m, must_wait)));
    shell_hold_frames(b->shell, net_or(m, net_or(m, is_due, refill->runs), refill->differs));
    b->design->refill_clocks = clocks_to_refill(b->design);
}
