/* Makes expressions and functions in a finished algorithm, and puts it in order afterwards. */
#include "dsl/formats/editor.h"

#include <string.h>

/* ---- Expressions ---- */

static void **slot_for(struct editor *ed, const sl_expr *e, sl_expr *const *args)
{
    enum { HEAD = 5 };
    const void *leaf = e->op == OP_READ ? (void *)e->func : e->op == OP_RVAR ? (void *)e->rvar : e->scalar;
    uint64_t key[HEAD + MAX_RANK] = {(uint64_t)e->op << 32 | type_code(e->type), (uint64_t)e->value,
                                     (uint64_t)(e->value >> 64), (uint64_t)e->index, (uintptr_t)leaf};
    for (int i = 0; i < e->arg_count; i++)
        key[HEAD + i] = (uintptr_t)args[i];
    return map_slot(ed->arena, &ed->shared, key, sizeof *key * (size_t)(HEAD + e->arg_count));
}

struct editor editor_open(sl_pipeline *p)
{
    struct editor ed = {.p = p, .arena = p->arena, .cache.arena = p->arena};
    VEC_EACH(e, p->exprs)
        *slot_for(&ed, e, e->args) = e;
    return ed;
}

static sl_expr *interned(struct editor *ed, sl_expr e, sl_expr **args)
{
    void **slot = slot_for(ed, &e, args);
    if (!*slot) {
        e.id = ed->p->expr_count++;
        e.args = arena_copy(ed->arena, args, sizeof(sl_expr *) * (size_t)e.arg_count);
        *slot = arena_copy(ed->arena, &e, sizeof e);
        VEC_PUSH(ed->arena, ed->p->exprs, (sl_expr *)*slot);
    }
    return *slot;
}

static bool is_zero(const sl_expr *e)
{
    return e->op == OP_CONST && !e->value && e->type.kind != SL_FLOAT;
}

static sl_expr *simpler(const sl_expr *e, sl_expr **args)
{
    if (e->op == OP_SELECT)
        return args[0]->op == OP_CONST ? args[args[0]->value ? 1 : 2] : args[1] == args[2] ? args[1] : NULL;
    if ((e->op == OP_CAST || e->op == OP_SAT) && type_equal(e->type, args[0]->type))
        return args[0];
    bool is_sum = e->op == OP_ADD || e->op == OP_OR, is_shift = e->op >= OP_SHL && e->op <= OP_ROUNDING_SHR;
    if ((is_sum || is_shift || e->op == OP_SUB) && is_zero(args[1]))
        return args[0];
    return is_sum && is_zero(args[0]) ? args[1] : NULL;
}

sl_expr *edit_like(struct editor *ed, sl_expr prototype, sl_expr **args)
{
    sl_expr *e = prototype.op < OP_CAST ? NULL : simpler(&prototype, args);
    if (e)
        return e;
    e = interned(ed, prototype, args);
    bool is_constant = e->op >= OP_CAST && e->op != OP_WATCH;
    for (int i = 0; i < e->arg_count; i++)
        is_constant &= e->args[i]->op == OP_CONST;
    if (is_constant)
        return edit_constant(ed, e->type, expr_value(&(struct expr_point){0}, e));
    struct range truth = op_is_comparison(e->op) ? edit_bounds(ed, e).range : type_range(TYPE_BOOL);
    return truth.lo == truth.hi ? edit_constant(ed, TYPE_BOOL, (datum)truth.lo) : e;
}

sl_expr *edit_constant(struct editor *ed, sl_type type, datum value)
{
    return interned(ed, (sl_expr){.op = OP_CONST, .type = type, .value = value_wrap(type, (wide)value)}, NULL);
}

sl_expr *edit_number(struct editor *ed, wide number)
{
    return edit_constant(ed, TYPE_WORKING, (datum)number);
}

sl_expr *edit_convert(struct editor *ed, enum op op, sl_type type, sl_expr *a)
{
    return edit_like(ed, (sl_expr){.op = op, .type = type, .arg_count = 1}, (sl_expr *[MAX_OPERANDS]){a, a, a});
}

sl_expr *edit_op(struct editor *ed, enum op op, sl_expr *a, sl_expr *b)
{
    sl_expr prototype = {
        .op = op, .type = op_is_comparison(op) ? TYPE_BOOL : a->type, .arg_count = op_operands(op) == 1 ? 1 : 2};
    return edit_like(ed, prototype, (sl_expr *[MAX_OPERANDS]){a, b, b});
}

sl_expr *edit_by(struct editor *ed, enum op op, sl_expr *a, wide number)
{
    bool is_shift = op >= OP_SHL && op <= OP_ROUNDING_SHR;
    return edit_op(ed, op, a, edit_constant(ed, is_shift ? TYPE_INDEX : a->type, (datum)number));
}

sl_expr *edit_select(struct editor *ed, sl_expr *condition, sl_expr *a, sl_expr *b)
{
    return edit_like(ed, (sl_expr){.op = OP_SELECT, .type = a->type, .arg_count = 3}, (sl_expr *[]){condition, a, b});
}

sl_expr *edit_read(struct editor *ed, sl_func *func, int element, sl_expr *const *indices)
{
    sl_expr read = {
        .op = OP_READ, .type = func->types[element], .arg_count = func->rank, .index = element, .func = func};
    return interned(ed, read, (sl_expr **)indices);
}

sl_expr *edit_clamp(struct editor *ed, sl_expr *a, struct range range)
{
    return edit_by(ed, OP_MAX, edit_by(ed, OP_MIN, a, range.hi), range.lo);
}

sl_expr *edit_size(struct editor *ed, sl_expr *a)
{
    return edit_convert(ed, OP_CAST, TYPE_WORKING, edit_convert(ed, OP_ABS, SL_U(64), a));
}

sl_expr *edit_either(struct editor *ed, sl_expr *a, sl_expr *b)
{
    sl_expr *either = a && b && a != b ? edit_op(ed, OP_OR, a, b) : a ? a : b;
    return either && !is_zero(either) ? either : NULL;
}

/* ---- Functions ---- */

static bool is_taken(const sl_pipeline *p, const char *name)
{
    VEC_EACH(func, p->funcs)
        if (strcmp(func->identifier, name) == 0 || strcmp(func->name, name) == 0)
            return true;
    VEC_EACH(scalar, p->scalars)
        if (strcmp(scalar->identifier, name) == 0)
            return true;
    VEC_EACH(rvar, p->rvars)
        if (strcmp(rvar->identifier, name) == 0)
            return true;
    return false;
}

const char *edit_fresh_name(struct editor *ed, const char *stem, const char *suffix)
{
    const char *name = arena_format(ed->arena, "%s_%s", stem, suffix);
    for (int number = 2; is_taken(ed->p, name); number++)
        name = arena_format(ed->arena, "%s_%s%d", stem, suffix, number);
    return name;
}

void edit_types(struct editor *ed, sl_func *func, int count, const sl_type *types)
{
    func->tuple_size = count;
    func->types = arena_copy(ed->arena, types, sizeof *types * (size_t)count);
    edit_know(ed, func, NULL);
}

sl_func *edit_func(struct editor *ed, const sl_func *near, const char *suffix, enum func_kind kind, int rank,
                   sl_type type)
{
    sl_func *func = NEW(ed->arena, sl_func);
    const char *name = edit_fresh_name(ed, named_func(near)->identifier, suffix);
    *func = (sl_func){
        .id = ed->p->funcs.count, .name = name, .identifier = name, .kind = kind, .rank = rank, .where = near->where};
    edit_types(ed, func, 1, &type);
    VEC_PUSH(ed->arena, ed->p->funcs, func);
    return func;
}

struct definition *edit_pure_definition(struct editor *ed, const sl_func *func, const struct definition *like)
{
    struct definition *pure = NEW(ed->arena, struct definition);
    *pure = (struct definition){
        .values = NEW_ARRAY(ed->arena, sl_expr *, func->tuple_size), .text = like->text, .where = like->where};
    for (int d = 0; d < func->rank; d++) {
        pure->args[d] = interned(ed, (sl_expr){.op = OP_VAR, .type = TYPE_INDEX, .index = d}, NULL);
        pure->var_names[d] = like->var_names[d];
    }
    return pure;
}

void edit_forget_sums(struct editor *ed, const struct definition *definition)
{
    int kept = 0;
    VEC_EACH(site, ed->p->sites)
        if (site->definition != definition || site_saturates(site))
            ed->p->sites.at[kept++] = site;
    ed->p->sites.count = kept;
}

/* ---- Putting it in order ---- */

static void find_producers(struct editor *ed, sl_func *func)
{
    struct map listed = {0};
    memset(&func->producers, 0, sizeof func->producers);
    VEC_EACH(definition, func->definitions) {
        struct expr_order exprs = definition_exprs(ed->arena, func, definition);
        VEC_EACH(e, exprs) {
            if (e->op != OP_READ || is_self_read(func, e->func))
                continue;
            void **slot = map_slot(ed->arena, &listed, &e->func, sizeof(sl_func *));
            if (!*slot)
                VEC_PUSH(ed->arena, func->producers, e->func);
            *slot = e;
        }
    }
}

/* A table that nothing reads any more is dropped. */
static void order_functions(struct editor *ed)
{
    sl_pipeline *p = ed->p;
    func_list order = {0};
    bool *is_placed = NEW_ARRAY(ed->arena, bool, p->funcs.count);
    VEC_EACH(func, p->funcs)
        find_producers(ed, func);
    VEC_EACH(func, p->funcs) {
        bool is_named = false;
        VEC_EACH(directive, p->directives)
            is_named |= directive.func == func;
        if (func->kind != FUNC_TABLE || func->is_loadable || is_named || func->is_output)
            place_after_producers(ed->arena, &order, is_placed, func);
    }
    VEC_EACH(func, p->funcs)
        if (!is_placed[func->id])
            VEC_PUSH(ed->arena, p->dropped, func->name);
    p->funcs.count = order.count;
    VEC_EACH(func, order)
        p->funcs.at[func->id = func_at] = func;
}

static void number_counters(struct editor *ed)
{
    block_list loops = loops_within(ed->arena, ed->p->blocks);
    VEC_EACH(loop, loops)
        ed->p->rvars.at[loop->counter->id = loop_at] = loop->counter;
}

bool editor_close(struct editor *ed)
{
    sl_pipeline *p = ed->p;
    if (!sl_ok(p))
        return false;
    (p->blocks.count ? number_counters : order_functions)(ed);
    algorithm_number_exprs(p);
    int kept = 0;
    VEC_EACH(site, p->sites)
        if (site->expr->id >= 0) {
            site->id = kept++;
            p->sites.at[site->id] = site;
        }
    p->sites.count = kept;
    return algorithm_verify(p);
}
