/* A kernel's cycles: each block of its IR runs as often as the loops around it say, at the price of its operations.
 * Where data decides a branch, the best case takes the cheaper way, the worst the dearer, and the typical each alike.
 */
#include "autotune/shim/model.h"

#include <stdlib.h>
#include <string.h>

/* ---- Counting ---- */

typedef VEC(const struct ir_block *) ir_block_list;

static double runs_of(const struct ir_block *block)
{
    double runs = 1;
    for (const struct ir_loop *loop = block->loop; loop; loop = loop->parent)
        runs *= loop->trips;
    return runs;
}

static void add_ways(struct arena *arena, const struct ir_function *function, const struct ir_block *to,
                     const struct ir_block *from, ir_block_list *ways)
{
    if (!to->loop || to->loop->header != to || !ir_loop_holds(to->loop, from)) {
        VEC_PUSH(arena, *ways, to);
        return;
    }
    VEC_EACH(block, function->blocks)
        VEC_EACH(next, block->successors)
            if (ir_loop_holds(to->loop, block) && !ir_loop_holds(to->loop, next))
                add_ways(arena, function, next, block, ways);
}

/* The blocks that can follow `block` on a walk that passes through every loop once. Such a walk leaves a loop at its
 * end, in place of jumping back. */
static ir_block_list ways_on(struct arena *arena, const struct ir_function *function, const struct ir_block *block)
{
    ir_block_list ways = {0};
    VEC_EACH(next, block->successors)
        if (ir_loop_holds(block->loop, next))
            add_ways(arena, function, next, block, &ways);
    return ways;
}

/* A function's blocks, each after all that can follow it. */
struct flow {
    ir_block_list order;
    ir_block_list *ways; /* by block */
    bool *is_seen;
};

static void visit(struct arena *arena, const struct ir_function *function, const struct ir_block *block,
                  struct flow *flow)
{
    if (flow->is_seen[block->id])
        return;
    flow->is_seen[block->id] = true;
    flow->ways[block->id] = ways_on(arena, function, block);
    VEC_EACH(next, flow->ways[block->id])
        visit(arena, function, next, flow);
    VEC_PUSH(arena, flow->order, block);
}

/* The IR for one kind of core. */
struct core_program {
    struct ir_module *module;
    struct flow *flows; /* by function */
    const struct ir_function *entry;
};

static bool program_open(struct core_program *program, const sl_pipeline *p, const char *source,
                         const struct shim_core *core)
{
    struct arena *arena = p->arena;
    if (program->module)
        return true;
    if (!(program->module = ir_compile(arena, p->diag, source, core->word_bits)))
        return false;
    operations_select(program->module, p, core->has_select);
    program->flows = NEW_ARRAY(arena, struct flow, program->module->functions.count);
    VEC_EACH(function, program->module->functions) {
        struct flow *flow = &program->flows[function->id];
        flow->ways = NEW_ARRAY(arena, ir_block_list, function->blocks.count);
        flow->is_seen = NEW_ARRAY(arena, bool, function->blocks.count);
        visit(arena, function, function->blocks.at[0], flow);
    }
    program->entry = ir_find(program->module, arena_format(arena, "%s_run", p->name));
    return program->entry || diag_internal(p->diag, "the IR of '%s' lacks its entry point", p->name);
}

/* ---- Pricing ---- */

struct bill {
    const struct core_program *program;
    struct shim_cycles *prices;  /* by operation */
    struct shim_cycles **totals; /* by function, once known */
    double **shares;             /* by function, then by block: how likely the typical walk is to pass it */
};

static struct shim_cycles function_cycles(struct bill *bill, const struct ir_function *function);

static struct shim_cycles block_cycles(struct bill *bill, const struct ir_block *block)
{
    struct shim_cycles sum = {0};
    VEC_EACH(charge, block->charges)
        cycles_add(&sum, bill->prices[charge.operation->id], charge.count);
    VEC_EACH(callee, block->callees)
        cycles_add(&sum, function_cycles(bill, callee), 1);
    return sum;
}

/* The entry point branches only if memory runs out, so there the dearest way is the one taken. */
static ir_block_list ways_taken(const struct bill *bill, const struct ir_function *function,
                                const struct ir_block *block, const struct shim_cycles *onward)
{
    ir_block_list ways = bill->program->flows[function->id].ways[block->id];
    for (; function == bill->program->entry && ways.count > 1; ways.count--)
        if (onward[ways.at[0]->id].in[SHIM_TYPICAL] < onward[ways.at[ways.count - 1]->id].in[SHIM_TYPICAL])
            ways.at++;
    return ways;
}

static struct shim_cycles function_cycles(struct bill *bill, const struct ir_function *function)
{
    if (bill->totals[function->id])
        return *bill->totals[function->id];
    struct arena *arena = bill->program->module->arena;
    const struct flow *flow = &bill->program->flows[function->id];
    struct shim_cycles *onward = NEW_ARRAY(arena, struct shim_cycles, function->blocks.count); /* to the return */
    bill->totals[function->id] = &onward[0];
    VEC_EACH(block, flow->order) {
        ir_block_list ways = ways_taken(bill, function, block, onward);
        double *own = onward[block->id].in;
        VEC_EACH(next, ways) {
            const double *rest = onward[next->id].in;
            own[SHIM_BEST] = next_at ? MIN(own[SHIM_BEST], rest[SHIM_BEST]) : rest[SHIM_BEST];
            own[SHIM_TYPICAL] += rest[SHIM_TYPICAL] / ways.count;
            own[SHIM_WORST] = MAX(own[SHIM_WORST], rest[SHIM_WORST]);
        }
        cycles_add(&onward[block->id], block_cycles(bill, block), runs_of(block));
    }
    double *shares = bill->shares[function->id] = NEW_ARRAY(arena, double, function->blocks.count);
    shares[0] = 1;
    for (int i = flow->order.count - 1; i >= 0; i--) {
        ir_block_list ways = ways_taken(bill, function, flow->order.at[i], onward);
        VEC_EACH(next, ways)
            shares[next->id] += shares[flow->order.at[i]->id] / ways.count;
    }
    return onward[0];
}

static struct bill bill_open(const struct core_program *program, const struct price_list *list)
{
    const struct ir_module *module = program->module;
    struct bill bill = {program, NEW_ARRAY(module->arena, struct shim_cycles, module->operations.count),
                        NEW_ARRAY(module->arena, struct shim_cycles *, module->functions.count),
                        NEW_ARRAY(module->arena, double *, module->functions.count)};
    VEC_EACH(operation, module->operations)
        bill.prices[operation->id] = price_of(list, operation);
    if (module->has_unknown_trips)
        shim_assume(list->platform, "a loop whose length is not a constant is counted once");
    return bill;
}

/* Each routine's cycles, times `scale`. What the entry point does by itself goes to the last. */
static struct shim_cycles *routine_cycles(struct bill *bill, const struct cpu_layout *layout, double scale)
{
    const struct ir_module *module = bill->program->module;
    struct shim_cycles *work = NEW_ARRAY(module->arena, struct shim_cycles, layout->routines.count);
    struct shim_cycles *last = &work[layout->routines.count - 1];
    cycles_add(last, function_cycles(bill, bill->program->entry), scale);
    for (int i = 0; i + 1 < layout->routines.count; i++) {
        const struct ir_function *function = ir_find(module, layout->routines.at[i].symbol);
        if (function)
            cycles_add(&work[i], function_cycles(bill, function), scale);
        cycles_add(last, work[i], -1);
    }
    return work;
}

static void tally(struct arena *arena, const char *name, double count, double price, struct shim_prediction *prediction)
{
    int i = 0;
    while (i < prediction->tallies.count && strcmp(prediction->tallies.at[i].operation, name) != 0)
        i++;
    if (i == prediction->tallies.count)
        VEC_PUSH(arena, prediction->tallies, (struct shim_tally){name, 0, 0});
    prediction->tallies.at[i].count += count;
    prediction->tallies.at[i].cycles += count * price;
}

static void tally_function(const struct bill *bill, const struct ir_function *function, double calls,
                           struct shim_prediction *prediction)
{
    VEC_EACH(block, bill->program->flows[function->id].order) {
        double runs = calls * bill->shares[function->id][block->id] * runs_of(block);
        VEC_EACH(charge, block->charges)
            tally(bill->program->module->arena, charge.operation->name, runs * charge.count,
                  bill->prices[charge.operation->id].in[SHIM_TYPICAL], prediction);
        VEC_EACH(callee, block->callees)
            tally_function(bill, callee, runs, prediction);
    }
}

static int dearest_first(const void *a, const void *b)
{
    const struct shim_tally *x = a, *y = b;
    return x->cycles != y->cycles ? (x->cycles < y->cycles ? 1 : -1) : strcmp(x->operation, y->operation);
}

/* What a byte takes to reach the list's core from each other one, times `scale`. */
static struct shim_cycles *byte_times(const struct price_list *list, double scale)
{
    const struct shim_core *core = list->core;
    struct shim_platform *platform = list->platform;
    struct shim_cycles *times = NEW_ARRAY(platform->arena, struct shim_cycles, platform->cores.count);
    for (int from = 0; from < platform->cores.count; from++) {
        struct shim_cycles word = core->links[from].latency;
        if (!core->links[from].exists && core != &platform->cores.at[from]) {
            shim_assume(platform, "between cores with no Connection, a word takes a load and a store");
            word = price_of(list, &(struct operation){.name = "load", .bits = core->word_bits});
            cycles_add(&word, price_of(list, &(struct operation){.name = "store", .bits = core->word_bits}), 1);
        }
        cycles_add(&times[from], word, scale * 8 / core->word_bits);
    }
    return times;
}

/* ---- Items ---- */

enum { MAX_WINDOW = 32 };

/* Whether an index stays near a constant multiple of variable `var`, or with a `var` of -1, near a constant. */
static bool follows(const sl_expr *index, int var, const uint64_t *scalars)
{
    sl_expr *const *args = index->args;
    switch (index->op) {
    case OP_VAR:
        return index->index == var;
    case OP_CONST:
    case OP_SCALAR:
        return var < 0;
    case OP_RVAR:
        return var < 0 && extent_value(index->rvar->extent, scalars) <= MAX_WINDOW;
    case OP_ADD:
    case OP_MUL:
    case OP_MIN:
    case OP_MAX:
        return (follows(args[0], var, scalars) && follows(args[1], -1, scalars)) ||
               (var >= 0 && follows(args[1], var, scalars) && follows(args[0], -1, scalars));
    case OP_SUB:
    case OP_DIV:
    case OP_SHR:
        return follows(args[0], var, scalars) && follows(args[1], -1, scalars);
    default:
        return false;
    }
}

static bool moves_by_rows(const sl_pipeline *p, const sl_func *func, const uint64_t *scalars)
{
    VEC_EACH(definition, func->definitions) {
        if (func->rank == 0 || !definition->var_names[func->rank - 1])
            return false;
        struct expr_order exprs = definition_exprs(p->arena, func, definition);
        VEC_EACH(e, exprs)
            if (e->op == OP_READ && e->func->kind == FUNC_DEFINED &&
                (e->arg_count == 0 || !follows(e->args[e->arg_count - 1], func->rank - 1, scalars)))
                return false;
    }
    return true;
}

/* The items into which a frame is split. These are the rows of the outputs if every function reads the others near its
 * own row, since a core can then start before the one ahead has finished the frame. Otherwise the frame is one item. */
static int64_t rows_of(const sl_pipeline *p, const uint64_t *scalars)
{
    int64_t rows = INT64_MAX;
    VEC_EACH(func, p->funcs)
        if (!moves_by_rows(p, func, scalars))
            return 1;
    VEC_EACH(output, p->outputs)
        rows = MIN(rows, extent_value(output->extents[output->rank - 1], scalars));
    return MAX(rows, 1);
}

static void split_over_cores(const sl_pipeline *p, const uint64_t *scalars, int64_t frames,
                             struct split_problem *problem, struct shim_prediction *prediction)
{
    int64_t rows = rows_of(p, scalars);
    problem->items_per_frame = (double)rows;
    prediction->items = rows * frames;
    prediction->items_are_rows = rows > 1;
    split_stages(p->arena, problem, prediction);
}

bool shim_predict(struct shim_platform *platform, const sl_pipeline *p, const uint64_t *scalars, int64_t frames,
                  struct shim_prediction *prediction)
{
    struct arena *arena = p->arena;
    struct text source = {.arena = arena};
    struct cpu_layout layout;
    if (!cpu_print_exact(&source, p, scalars, &layout))
        return false;
    if (layout.routines.count == 0)
        return diag_error(p->diag, p->where, "'%s' has nothing to compute at these sizes", p->name);
    if (p->approximations.count > 0 || cpu_has_checks(p))
        shim_assume(platform, "the kernel runs at approximation level 0, with no checkers");
    *prediction = (struct shim_prediction){0};
    VEC_EACH(core, platform->cores)
        prediction->hz = MAX(prediction->hz, core.hz);
    struct split_problem problem = {platform, &layout, NEW_ARRAY(arena, struct shim_cycles *, platform->cores.count),
                                    NEW_ARRAY(arena, struct shim_cycles *, platform->cores.count), 1};
    struct core_program programs[2][2] = {0};
    for (int i = 0; i < platform->cores.count; i++) {
        const struct shim_core *core = &platform->cores.at[i];
        struct core_program *program = &programs[core->word_bits == 64][core->has_select];
        if (!program_open(program, p, source.data, core))
            return false;
        struct price_list list = prices_open(platform, core, p, &layout);
        struct bill bill = bill_open(program, &list);
        problem.work[i] = routine_cycles(&bill, &layout, prediction->hz / core->hz);
        problem.byte_time[i] = byte_times(&list, prediction->hz / core->hz);
        struct shim_cycles alone = {0};
        cycles_add(&alone, function_cycles(&bill, program->entry), (double)frames * prediction->hz / core->hz);
        if (i > 0 && alone.in[SHIM_TYPICAL] >= prediction->alone.in[SHIM_TYPICAL])
            continue;
        prediction->fastest = core;
        prediction->alone = alone;
        prediction->tallies.count = 0;
        tally_function(&bill, program->entry, 1, prediction);
    }
    qsort(prediction->tallies.at, (size_t)prediction->tallies.count, sizeof *prediction->tallies.at, dearest_first);
    split_over_cores(p, scalars, frames, &problem, prediction);
    return true;
}
