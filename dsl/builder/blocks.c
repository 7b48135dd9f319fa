/* The builder's blocks: loops, guards and choices around assignments. */
#include "dsl/builder/blocks.h"

#include <string.h>

/* ---- The tree ---- */

void block_append(sl_pipeline *p, struct block *block)
{
    struct algorithm_builder *b = builder_of(p);
    block_list *list = b->open.count ? b->open.at[b->open.count - 1].list : &p->blocks;
    VEC_PUSH(p->arena, *list, block);
    b->just_ended = NULL;
}

static struct block *block_add(sl_pipeline *p, enum block_kind kind)
{
    struct algorithm_builder *b = builder_of(p);
    if (++b->block_count > MAX_BLOCKS) {
        build_error(p, "the kernel has more than %d assignments, loops and conditions", MAX_BLOCKS);
        return build_hint(p, "one loop says what many copies of its body say, in less");
    }
    if (!sl_ok(p))
        return NULL;
    struct block *block = NEW(p->arena, struct block);
    *block = (struct block){.kind = kind, .where = b->here};
    block_append(p, block);
    return block;
}

static struct block *block_begin(sl_pipeline *p, enum block_kind kind)
{
    struct algorithm_builder *b = builder_of(p);
    if (b->open.count >= MAX_NESTING) {
        build_error(p, "loops and conditions are nested more than %d deep", MAX_NESTING);
        return build_hint(p, "use a table in place of a long chain of conditions");
    }
    struct block *block = block_add(p, kind);
    if (block)
        VEC_PUSH(p->arena, b->open, (struct open_body){.block = block, .list = &block->body});
    return block;
}

/* An empty definition within the open loops. */
static struct definition *definition_here(sl_pipeline *p, const sl_func *array)
{
    const struct algorithm_builder *b = builder_of(p);
    struct definition *definition = definition_new(p, array);
    for (int i = b->open.count - 1; i >= 0; i--)
        if (b->open.at[i].block->counter)
            VEC_PUSH(p->arena, definition->rvars, b->open.at[i].block->counter);
    return definition;
}

bool counter_is_open(sl_pipeline *p, const struct rvar *counter)
{
    VEC_EACH(open, builder_of(p)->open)
        if (open.block->counter == counter)
            return true;
    return false;
}

/* As in an update with an inner reduction, a reduction in a block does not loop over the variables around it. */
static struct definition_scope scope_here(sl_pipeline *p, sl_func *array)
{
    struct definition *definition = definition_here(p, array);
    return (struct definition_scope){
        .p = p, .func = array, .definition = definition, .is_stepwise = true, .update = definition};
}

/* Stands for the array in the scope of what is no assignment. Errors call it `name`. */
static sl_func *no_array(sl_pipeline *p, const char *name)
{
    sl_func *func = &NEW(p->arena, struct draft_func)->func;
    *func = (sl_func){.id = -1, .name = name, .kind = FUNC_ARRAY};
    return func;
}

sl_func *block_temporary(sl_pipeline *p, const char *name, sl_type type, int rank, const int64_t *extents)
{
    sl_func *array = func_add(p, name, FUNC_ARRAY);
    if (!array)
        return NULL;
    array->rank = rank;
    array->tuple_size = 1;
    array->types = arena_copy(p->arena, &type, sizeof type);
    for (int d = 0; d < rank; d++)
        array->extents[d] = shared_constant(p, TYPE_INDEX, (uint64_t)extents[d]);
    return array;
}

/* ---- Assignments ---- */

static struct block *add_assignment(sl_pipeline *p, sl_func *array, struct definition *definition, sl_expr *value)
{
    struct block *block = block_add(p, BLOCK_ASSIGNMENT);
    if (!block)
        return NULL;
    definition->values = arena_copy(p->arena, &value, sizeof(sl_expr *));
    block->array = array;
    block->definition = definition;
    draft_func_of(array)->is_assigned = true;
    return block;
}

struct block *block_assign(sl_pipeline *p, sl_func *array, sl_expr *const *indices, sl_expr *value)
{
    if (!sl_ok(p))
        return NULL;
    struct definition *definition = definition_here(p, array);
    for (int d = 0; d < array->rank; d++)
        definition->args[d] = indices[d];
    return add_assignment(p, array, definition, value);
}

static bool can_be_assigned(sl_pipeline *p, sl_func *array)
{
    const struct draft_func *draft = draft_func_of(array);
    if (array->kind != FUNC_ARRAY && (array->kind != FUNC_INPUT || draft->is_state)) {
        build_error(p, "'%s' is %s, and cannot be assigned to", array->name, func_kind_name(array));
        return build_hint(p, "a block assigns to an input, or to an array that sl_array declares");
    }
    if (draft->first_reader) {
        build_error(p, "'%s' is assigned to after the function '%s' has read it, on line %d", array->name,
                    draft->first_reader->name, draft->first_read.line);
        return build_hint(p,
                          "a function reads only arrays that are finished; make '%s' an array, and fill it in a loop",
                          draft->first_reader->name);
    }
    return true;
}

static void add_result(sl_pipeline *p, sl_func *input)
{
    sl_func *result = func_add(p, arena_format(p->arena, "%s" RESULT_SUFFIX, input->name), FUNC_ARRAY);
    if (!result)
        return;
    input->result = result;
    result->result_of = input;
    result->is_output = true;
    result->rank = input->rank;
    result->tuple_size = 1;
    result->types = input->types;
    result->order = input->order;
    result->where = input->where;
    memcpy(result->extents, input->extents, sizeof input->extents);
    memcpy(result->extent_names, input->extent_names, sizeof input->extent_names);
    VEC_PUSH(p->arena, p->outputs, result);
}

static bool check_type(sl_pipeline *p, const sl_func *array, const sl_expr *value)
{
    if (type_equal(value->type, array->types[0]))
        return true;
    const char *has = type_name(p->arena, array->types[0]);
    build_error(p, "'%s' is %s, but this assignment gives it %s", array->name, has, type_name(p->arena, value->type));
    return build_hint(p, "cast the value with %s(...), or change the type on line %d", has, array->where.line);
}

void sl_assign(sl_pipeline *p, sl_func *array, int rank, sl_expr *const *indices, sl_expr *value)
{
    if (!func_is_ready(p, array) || !can_be_assigned(p, array) || !rank_check(p, array, rank, "indices") ||
        !drafts_plain(p, rank, indices) || !drafts_plain(p, 1, &value))
        return;
    struct definition_scope scope = scope_here(p, array);
    const char *role = arena_format(p->arena, "an index of '%s'", array->name);
    for (int d = 0; d < rank; d++)
        scope.definition->args[d] = draft_lower(&scope, draft_index(p, indices[d], role));
    sl_expr *lowered = sl_ok(p) ? draft_lower(&scope, literal_beside(p, value, array->types[0])) : NULL;
    builder_of(p)->statement = NULL;
    if (lowered && check_type(p, array, lowered) && add_assignment(p, array, scope.definition, lowered) &&
        array->kind == FUNC_INPUT && !array->result)
        add_result(p, array);
}

void algorithm_use_blocks(sl_pipeline *p)
{
    builder_of(p)->uses_blocks = true;
}

void algorithm_keep_in_place(sl_pipeline *p, sl_func *func, sl_func *input)
{
    if (!func_is_ready(p, func) || !func_is_ready(p, input))
        return;
    algorithm_use_blocks(p);
    draft_func_of(func)->kept_in = input;
    add_result(p, input);
}

void algorithm_quote_assignment(sl_pipeline *p, const char *text)
{
    builder_of(p)->statement = arena_string(p->arena, text);
}

sl_expr *algorithm_quote(sl_pipeline *p, sl_expr *e, const char *text)
{
    if (e && e->type.kind == SL_FLOAT && !draft_of(e)->source) {
        draft_of(e)->source = arena_string(p->arena, text);
        draft_of(e)->source_at = builder_of(p)->here;
        draft_of(e)->serial = builder_of(p)->draft_count;
    }
    return e;
}

/* ---- Loops ---- */

struct rvar *block_begin_loop(sl_pipeline *p, const char *name, sl_expr *min, sl_expr *extent)
{
    struct algorithm_builder *b = builder_of(p);
    int depth = 1;
    VEC_EACH(open, b->open)
        depth += open.block->kind == BLOCK_LOOP;
    if (depth > MAX_ITERATION_RANK) {
        build_error(p, "loops are nested more than %d deep", MAX_ITERATION_RANK);
        return build_hint(p, "merge some of them into one");
    }
    struct block *loop = declarations_have_room(p, p->rvars.count, "loops") ? block_begin(p, BLOCK_LOOP) : NULL;
    if (!loop)
        return NULL;
    void **namesake = map_slot(p->arena, &b->last_counters, name, strlen(name));
    loop->counter = NEW(p->arena, struct rvar);
    *loop->counter = (struct rvar){.id = p->rvars.count,
                                   .name = arena_string(p->arena, name),
                                   .min = min,
                                   .extent = extent,
                                   .ordinal = *namesake ? ((const struct rvar *)*namesake)->ordinal + 1 : 1,
                                   .where = b->here};
    *namesake = loop->counter;
    VEC_PUSH(p->arena, p->rvars, loop->counter);
    return loop->counter;
}

static sl_expr *lower_bound(sl_pipeline *p, sl_expr *bound, const char *which, const char *name)
{
    const char *role = arena_format(p->arena, "the %s of the loop over '%s'", which, name);
    struct definition_scope scope = scope_here(p, no_array(p, role));
    return draft_lower(&scope, draft_index(p, bound, role));
}

static bool is_data(sl_pipeline *p, sl_expr *bound)
{
    struct expr_order exprs = exprs_under(p->arena, 1, &bound);
    VEC_EACH(e, exprs)
        if (e->op == OP_READ || (e->op == OP_SCALAR && !e->scalar->is_size))
            return true;
    return false;
}

/* Directives use an index to tell loops of one name apart. */
static bool check_loop_name(sl_pipeline *p, const char *name)
{
    if (!name_check(p, name) || !strchr(name, '['))
        return sl_ok(p);
    build_error(p, "a loop cannot be called '%s'", name);
    return build_hint(p, "leave the index out: many loops may have one name");
}

static struct open_body *innermost_body(sl_pipeline *p)
{
    struct algorithm_builder *b = builder_of(p);
    return &b->open.at[b->open.count - 1];
}

void algorithm_end_loop_by(sl_pipeline *p, sl_func *goes_on)
{
    if (sl_ok(p))
        innermost_body(p)->block->goes_on = goes_on;
}

static void begin_open_loop(sl_pipeline *p, const char *name, const char *label, sl_expr *condition)
{
    sl_func *goes_on = block_temporary(p, "goes_on", TYPE_BOOL, 0, NULL);
    if (!block_begin_loop(p, name, shared_constant(p, TYPE_INDEX, 0), shared_constant(p, TYPE_INDEX, ENDLESS)))
        return;
    innermost_body(p)->block->label = label;
    algorithm_end_loop_by(p, goes_on);
    sl_assign(p, goes_on, 0, NULL, condition);
    sl_begin_guard(p, sl_read(p, goes_on, 0, NULL));
    if (sl_ok(p))
        innermost_body(p)->ends_loop = true;
}

void sl_begin_while(sl_pipeline *p, sl_expr *condition)
{
    condition = literal_beside(p, draft_truth(p, condition, "a condition"), TYPE_BOOL);
    if (condition)
        begin_open_loop(p, "iteration", NULL, condition);
}

/* The bounds are taken once. Returns what stands for the counter, which is a variable like any other. */
static sl_expr *begin_loop_on_data(sl_pipeline *p, const char *name, const char *label, sl_expr *min, sl_expr *extent)
{
    enum { NEXT, END, COUNTER, CELLS };
    sl_func *cells[CELLS];
    sl_expr *values[CELLS];
    for (int i = 0; i < CELLS; i++) {
        cells[i] = block_temporary(
            p, arena_format(p->arena, "%s_%s", name, (const char *[]){"next", "end", "value"}[i]), TYPE_INDEX, 0, NULL);
        values[i] = sl_read(p, cells[i], 0, NULL);
    }
    sl_assign(p, cells[NEXT], 0, NULL, sl_cast(p, TYPE_INDEX, min));
    sl_assign(p, cells[END], 0, NULL, sl_add(p, values[NEXT], sl_cast(p, TYPE_INDEX, extent)));
    begin_open_loop(p, name, label, sl_lt(p, values[NEXT], values[END]));
    sl_assign(p, cells[COUNTER], 0, NULL, values[NEXT]);
    sl_assign(p, cells[NEXT], 0, NULL, sl_add(p, values[NEXT], sl_int(p, 1)));
    return values[COUNTER];
}

sl_expr *sl_begin_loop(sl_pipeline *p, const char *name, const char *label, sl_expr *min, sl_expr *extent)
{
    struct algorithm_builder *b = builder_of(p);
    if (!check_loop_name(p, name) || (label && !check_loop_name(p, label)))
        return NULL;
    name = arena_string(p->arena, name);
    label = label ? arena_string(p->arena, label) : NULL;
    sl_expr *start = lower_bound(p, min, "start", name), *count = lower_bound(p, extent, "extent", name), *value = NULL;
    if (sl_ok(p) && (is_data(p, start) || is_data(p, count))) {
        value = begin_loop_on_data(p, name, label, min, extent);
    } else if (block_begin_loop(p, name, start, count)) {
        struct block *loop = innermost_body(p)->block;
        loop->label = label;
        value = draft_new(p, (struct draft){.expr = {.op = OP_RVAR, .type = TYPE_INDEX, .rvar = loop->counter}});
    }
    if (!sl_ok(p))
        return NULL;
    struct open_body *open = innermost_body(p);
    void **slot = map_slot(p->arena, &b->symbols, name, strlen(name));
    open->name = name;
    open->hidden = *slot;
    *slot = arena_copy(p->arena, &(struct symbol){name, SYMBOL_RVAR, value, b->here}, sizeof(struct symbol));
    if (!open->hidden)
        VEC_PUSH(p->arena, b->symbol_names, name);
    return value;
}

/* The counter's name stands again for what it did before the loop, if anything. */
static void forget_counter(sl_pipeline *p, struct open_body open)
{
    struct algorithm_builder *b = builder_of(p);
    const char *name = open.name;
    *map_slot(p->arena, &b->symbols, name, strlen(name)) = open.hidden;
    int kept = 0;
    VEC_EACH(other, b->symbol_names)
        if (other != name)
            b->symbol_names.at[kept++] = other;
    b->symbol_names.count = kept;
}

/* ---- Guards and choices ---- */

void block_begin_guard(sl_pipeline *p, sl_expr *condition)
{
    struct block *guard = block_begin(p, BLOCK_GUARD);
    if (guard)
        guard->condition = condition;
}

void sl_begin_guard(sl_pipeline *p, sl_expr *condition)
{
    condition = literal_beside(p, draft_truth(p, condition, "a condition"), TYPE_BOOL);
    if (!condition)
        return;
    /* Only an assignment can hold a site for the checkers, or a reduction. */
    if (draft_has_site_or_reduction(p, condition)) {
        sl_func *flag = block_temporary(p, "condition", TYPE_BOOL, 0, NULL);
        sl_assign(p, flag, 0, NULL, condition);
        condition = sl_read(p, flag, 0, NULL);
    }
    struct definition_scope scope = scope_here(p, no_array(p, "a condition"));
    block_begin_guard(p, draft_lower(&scope, condition));
    builder_of(p)->statement = NULL;
}

void sl_begin_approx(sl_pipeline *p)
{
    struct block *choice = block_begin(p, BLOCK_CHOICE);
    if (!choice)
        return;
    choice->definition = definition_here(p, no_array(p, "approx"));
    choice->definition->text = "approx";
    choice->approx = choice->definition->approx = NEW(p->arena, struct approx);
    *choice->approx = (struct approx){.definition = choice->definition, .where = choice->where};
}

void sl_begin_otherwise(sl_pipeline *p)
{
    struct algorithm_builder *b = builder_of(p);
    struct block *block = b->just_ended;
    if (!block) {
        build_error(p, "sl_begin_otherwise follows no guard or approximation");
        build_hint(p, "call it once, right after the sl_end of the body that it stands in for");
    }
    if (!block || !sl_ok(p))
        return;
    VEC_PUSH(p->arena, b->open, (struct open_body){.block = block, .list = &block->otherwise});
    b->just_ended = NULL;
}

void sl_end(sl_pipeline *p)
{
    struct algorithm_builder *b = builder_of(p);
    if (b->open.count == 0) {
        build_error(p, "sl_end has no body to close");
        build_hint(p, "call it once for each sl_begin_*");
    }
    if (!sl_ok(p))
        return;
    struct open_body open = b->open.at[--b->open.count];
    if (open.name)
        forget_counter(p, open);
    b->just_ended = open.block->kind != BLOCK_LOOP && open.list == &open.block->body ? open.block : NULL;
    if (open.ends_loop)
        sl_end(p);
}
