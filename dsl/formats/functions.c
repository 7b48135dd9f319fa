/* Goes through the functions or the arrays, and settles the types in which each is kept. */
#include "dsl/formats/keeper.h"

#include <math.h>
#include <string.h>

static bool is_port(const sl_pipeline *p, const sl_func *func)
{
    VEC_EACH(state, p->states)
        if (state->next == func)
            return true;
    return func->is_output || func->kind == FUNC_INPUT;
}

static void hold(struct keeper *k)
{
    struct editor *ed = k->ed;
    sl_func *func = k->func;
    k->holdings = NEW_ARRAY(ed->arena, struct holding, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++) {
        k->holdings[i].func = func;
        sl_type old = func->types[i];
        if (old.kind != SL_FLOAT || k->is_port || k->format.kind == FORMAT_OWN)
            continue;
        if (k->format.kind == FORMAT_FLOAT) {
            func->types[i] = k->format.type;
            func->boundary_value = float_convert(k->format.type, old, func->boundary_value);
            continue;
        }
        k->holdings[i] = (struct holding){func, true, k->format.fraction_bits};
        func->types[i] = SL_I(k->format.integer_bits + k->format.fraction_bits);
        double outside = ldexp(value_real(old, func->boundary_value), k->format.fraction_bits);
        func->boundary_value =
            op_evaluate(OP_CAST, func->types[i], &SL_F(64), (datum[]){value_of_real(SL_F(64), rint(outside))});
        if (!isinf(outside) && (double)(int64_t)func->boundary_value != rint(outside)) {
            diag_error(ed->p->diag, k->format.where, "the boundary value of '%s' does not fit %s", func->name,
                       format_text(ed->arena, k->format));
            diag_hint(ed->p->diag, "give it more integer bits");
        }
    }
    if (func->result)
        func->result->types[0] = func->types[0];
    *map_slot(ed->arena, &k->all->holdings, &k->old, sizeof(sl_func *)) = k->holdings;
    edit_know(ed, func, NULL);
}

static struct keeper keeper_of(struct reformatter *all, sl_func *func)
{
    const sl_pipeline *p = all->editor.p;
    bool is_result = func->is_output || func->result;
    return (struct keeper){.all = all,
                           .ed = &all->editor,
                           .format = format_of(all, func),
                           .old = func,
                           .func = func,
                           .box = all->regions ? all->regions[func->id].boxes : NULL,
                           .is_port = is_port(p, func) && !(is_result && all->formats->is_reference)};
}

static void rewrite_function(struct keeper k, bool is_sum)
{
    hold(&k);
    if (is_sum && k.func->owner && rewrite_wide_sum(&k))
        return;
    bool is_settled = k.func->definitions.count > 1 || k.func->definitions.at[0]->approx || k.func->boundary_value;
    VEC_EACH(definition, k.func->definitions)
        rewrite_definition(&k, definition, is_settled);
    edit_learn(k.ed, k.func);
}

/* The steps of a function go to one that it owns, as those of `sum` do, if they need another type than its result. */
static void rewrite_with_steps_apart(struct keeper k, bool is_sum)
{
    struct editor *ed = k.ed;
    sl_func *func = k.func;
    struct keeper steps = k;
    steps.is_port = false;
    steps.func = edit_func(ed, func, "steps", FUNC_DEFINED, func->rank, func->types[0]);
    steps.func->owner = func;
    steps.func->definitions = func->definitions;
    rewrite_function(steps, is_sum);

    const void *key = steps.func;
    *map_slot(ed->arena, &k.all->holdings, &key, sizeof key) = map_get(&k.all->holdings, &k.old, sizeof(sl_func *));
    struct definition *pure = edit_pure_definition(ed, func, func->definitions.at[0]);
    pure->values[0] = edit_like(
        ed, (sl_expr){.op = OP_READ, .type = func->types[0], .arg_count = func->rank, .func = steps.func}, pure->args);
    memset(&func->definitions, 0, sizeof func->definitions);
    VEC_PUSH(ed->arena, func->definitions, pure);
    rewrite_function(k, false);
}

static bool has_inner(const sl_func *func)
{
    VEC_EACH(definition, func->definitions)
        if (definition->has_inner)
            return true;
    return false;
}

/* ---- Inputs ---- */

static bool is_near(const sl_expr *index, int d)
{
    if (index->op != OP_ADD && index->op != OP_SUB)
        return index->op == OP_VAR && index->index == d;
    return is_near(index->args[0], d) && (index->args[1]->op == OP_CONST || index->args[1]->op == OP_RVAR);
}

/* The definition of a stencil on the input, if all its reads are such. It is then converted once, not at each tap. */
static const struct definition *stencil_on(struct editor *ed, const sl_func *input)
{
    const struct definition *found = NULL;
    VEC_EACH(func, ed->p->funcs)
        VEC_EACH(definition, func->definitions) {
            struct expr_order exprs = definition_exprs(ed->arena, func, definition);
            VEC_EACH(e, exprs)
                for (int d = 0; e->op == OP_READ && e->func == input && d < input->rank; d++) {
                    if (!is_near(e->args[d], d))
                        return NULL;
                    found = e->args[d]->op == OP_VAR ? found : definition;
                }
        }
    return found;
}

static void convert_once(struct reformatter *all, sl_func *input, const struct format *format)
{
    struct editor *ed = &all->editor;
    const struct definition *stencil = input->is_continuous || input->next ? NULL : stencil_on(ed, input);
    if (!stencil || format->kind == FORMAT_OWN)
        return;
    sl_func *func = edit_func(ed, input, "converted", FUNC_DEFINED, input->rank, input->types[0]);
    struct definition *pure = edit_pure_definition(ed, func, stencil);
    pure->text = arena_format(ed->arena, "%s as %s", input->name, format_text(ed->arena, *format));
    pure->where = input->where;
    pure->values[0] = edit_read(ed, input, 0, pure->args);
    VEC_PUSH(ed->arena, func->definitions, pure);
    rewrite_function((struct keeper){.all = all, .ed = ed, .format = *format, .old = func, .func = func}, false);
    *map_slot(ed->arena, &all->holdings, &input, sizeof(sl_func *)) = map_get(&all->holdings, &func, sizeof(sl_func *));
    VEC_EACH(site, ed->p->sites)
        site->text = site->func == func ? input->name : site->text;
}

/* ---- The whole algorithm ---- */

void rewrite_functions(struct reformatter *all)
{
    struct editor *ed = &all->editor;
    int count = ed->p->funcs.count;
    /* An inner reduction reads its owner, which comes after it. */
    for (int id = 0; id < count; id++) {
        sl_func *func = ed->p->funcs.at[id];
        const struct format *format = map_get(&all->read_formats, &func, sizeof(sl_func *));
        if (func->kind == FUNC_TABLE)
            edit_learn(ed, func);
        else if (func->kind == FUNC_INPUT && format)
            convert_once(all, func, format);
        else if (has_inner(func) && !func->is_inner)
            hold((struct keeper[]){keeper_of(all, func)});
    }
    for (int id = 0; id < count; id++) {
        sl_func *func = ed->p->funcs.at[id];
        if (func->kind != FUNC_DEFINED)
            continue;
        struct keeper k = keeper_of(all, func);
        bool is_sum = k.format.kind == FORMAT_FIXED && is_plain_sum(ed, func);
        bool changes = k.format.kind != FORMAT_OWN && func->types[0].kind == SL_FLOAT;
        if (has_inner(func) && !func->is_inner) {
            k.holdings = map_get(&all->holdings, &func, sizeof(sl_func *));
            VEC_EACH(definition, func->definitions)
                rewrite_definition(&k, definition, true);
        } else if (changes && !func->owner && func->definitions.count > 1 && (k.is_port || is_sum)) {
            rewrite_with_steps_apart(k, is_sum);
        } else {
            rewrite_function(k, is_sum);
        }
    }
}

void rewrite_blocks(struct reformatter *all)
{
    struct editor *ed = &all->editor;
    block_list blocks = blocks_within(ed->arena, ed->p->blocks);
    struct keeper *keepers = NEW_ARRAY(ed->arena, struct keeper, ed->p->funcs.count);
    VEC_EACH(func, ed->p->funcs) {
        keepers[func->id] = keeper_of(all, func);
        if (func->kind == FUNC_TABLE)
            edit_learn(ed, func);
        else if (func->result || (func->kind == FUNC_ARRAY && !func->result_of))
            hold(&keepers[func->id]);
    }
    struct format everywhere = format_of(all, NULL);
    VEC_EACH(block, blocks) {
        struct recaster r = {all, ed, everywhere.kind == FORMAT_FLOAT ? everywhere : (struct format){0}, .func = NULL};
        if (block->kind == BLOCK_GUARD)
            block->condition = recast(&r, block->condition).value;
        else if (block->kind == BLOCK_ASSIGNMENT)
            rewrite_definition(&keepers[block->array->id], block->definition, true);
    }
}
