/* Gives each function its format: what it is stored as, and where its saturations are counted. */
#include "dsl/formats/recast.h"
#include "dsl/kernel/kernel.h"

#include <math.h>
#include <string.h>

/* ---- Which format is whose ---- */

static bool is_called(const sl_pipeline *p, const sl_func *func, const char *name)
{
    return p->blocks.count ? !func->result_of && array_is_called(func, name) : strcmp(func->name, name) == 0;
}

static struct format format_of(const struct reformatter *all, const sl_func *func)
{
    struct format found = {.kind = FORMAT_OWN};
    VEC_EACH(format, all->formats->list) {
        bool is_default = strcmp(format.name, EVERY_FUNCTION) == 0;
        if (is_default ? !found.name : func && is_called(all->editor.p, named_func(func), format.name))
            found = format;
    }
    found.has_exact_sums |= all->formats->has_exact_sums;
    return found;
}

static bool names_nothing(const sl_pipeline *p, subject_list subjects, struct format format)
{
    VEC_EACH(dropped, p->dropped)
        if (strcmp(dropped, format.name) == 0)
            return true;
    bool exists = false;
    VEC_EACH(func, p->funcs)
        exists |= !func->owner && is_called(p, func, format.name);
    diag_error(p->diag, format.where,
               exists ? "'%s' has no floats to give a format to"
                      : "--formats names '%s', which the kernel does not have",
               format.name);
    struct text names = {.arena = p->arena};
    VEC_EACH(subject, subjects)
        text_format(&names, "%s%s", subject_at ? ", " : "", subject.name);
    return subjects.count ? diag_hint(p->diag, "these have floats: %s", text_string(&names))
                          : diag_hint(p->diag, "the kernel has no floats; leave the option out");
}

static bool find_subjects(struct reformatter *all)
{
    const sl_pipeline *p = all->editor.p;
    subject_list subjects = all->formats->list.count ? algorithm_subjects(p->arena, p) : (subject_list){0};
    for (int i = 0; i < all->formats->list.count; i++) {
        struct format *format = &all->formats->list.at[i];
        bool is_found = strcmp(format->name, EVERY_FUNCTION) == 0;
        VEC_EACH(subject, subjects) {
            if (subject.func ? !is_called(p, subject.func, format->name) : strcmp(subject.name, format->name) != 0)
                continue;
            const void *source = subject.func ? (const void *)subject.func : subject.scalar;
            if (!subject.is_computed)
                *map_slot(p->arena, &all->read_formats, &source, sizeof source) = format;
            is_found = true;
        }
        if (!is_found && !names_nothing(p, subjects, *format))
            return false;
    }
    return true;
}

/* ---- Definitions ---- */

/* A function while its definitions are rewritten. */
struct keeper {
    struct reformatter *all;
    struct editor *ed;
    struct format format;
    const sl_func *old; /* as the old expressions read it */
    sl_func *func;      /* which has the definitions */
    const struct box *box;
    struct holding *holdings;
    bool is_port; /* it keeps its types */
};

static struct recaster recaster_for(const struct keeper *k, const struct definition *definition, sl_expr *const *values,
                                    double extra_bits)
{
    struct recaster r = {k->all, k->ed, k->format, k->old, k->box, .counts_saturations = true};
    struct expr_order roots = {0};
    for (int d = 0; d < k->func->rank; d++)
        VEC_PUSH(k->ed->arena, roots, definition->args[d]);
    for (int i = 0; i < k->func->tuple_size; i++)
        VEC_PUSH(k->ed->arena, roots, values[i]);
    /* What two reductions of one function have in common then has the same bits in both, and is built once. */
    for (int id = 0; k->format.kind == FORMAT_FIXED && k->func->owner && id < k->all->given->funcs.count; id++) {
        const sl_func *sibling = k->all->given->funcs.at[id];
        if (sibling->owner && sibling->owner->id == k->func->owner->id && definition->rvars.count)
            VEC_PUSH(k->ed->arena, roots, k->ed->p->exprs.at[sibling->definitions.at[1]->values[0]->id]);
    }
    if (k->format.kind == FORMAT_FIXED)
        plan_precision(&r, roots.count, roots.at, k->format.fraction_bits + extra_bits);
    return r;
}

/* The indices are rewritten with the exact body, which must come last. */
static void replace_body(const struct keeper *k, struct recaster *r, struct definition *definition, sl_expr **values,
                         const struct number *made)
{
    struct editor *ed = k->ed;
    bool is_approx = values != definition->values;
    sl_expr *saturates = NULL;
    for (int d = 0; d < k->func->rank && !is_approx; d++) {
        saturates = edit_either(ed, saturates, recast(r, definition->args[d]).saturates);
        definition->args[d] = recast(r, definition->args[d]).value;
    }
    int kept = 0;
    VEC_EACH(site, ed->p->sites) {
        if (site->definition == definition && site->is_in_approx == is_approx && !site_saturates(site)) {
            site->expr = note_of(r, site->expr)->made.value;
            site->func = k->func;
            if (!site->expr || site->expr->type.kind != SL_FLOAT ||
                (site->expr->op != OP_ADD && site->expr->op != OP_SUB))
                continue;
        }
        ed->p->sites.at[kept++] = site;
    }
    ed->p->sites.count = kept;
    for (int i = 0; i < k->func->tuple_size; i++) {
        values[i] = made[i].value;
        saturates = edit_either(ed, saturates, made[i].saturates);
    }
    definition->is_exact = (definition->is_exact || k->format.has_exact_sums) && k->format.kind != FORMAT_FIXED &&
                           values[0]->type.kind == SL_FLOAT && !k->all->formats->is_reference;
    if (!saturates)
        return;
    values[0] = edit_op(ed, OP_WATCH, values[0], saturates);
    struct site site = {.func = k->func,
                        .definition = definition,
                        .expr = values[0],
                        .is_in_approx = is_approx,
                        .is_watched = true,
                        .text = named_func(k->old)->name,
                        .where = definition->where};
    VEC_PUSH(ed->arena, ed->p->sites, (struct site *)arena_copy(ed->arena, &site, sizeof site));
    if (k->func->is_inner || definition->has_inner) {
        diag_error(ed->p->diag, definition->where,
                   "saturations cannot be counted in this update of '%s': a reduction in it reads '%s' itself",
                   site.text, site.text);
        diag_hint(ed->p->diag, "give '%s' and the inputs that it reads float formats", site.text);
    }
}

/* Unless `is_settled`, this is the function's only body, and it is kept in no more bits than that needs. */
static struct number stored(const struct keeper *k, struct recaster *r, int element, const sl_expr *old,
                            bool is_settled)
{
    struct editor *ed = k->ed;
    struct number value = recast(r, old);
    sl_type *type = &k->func->types[element];
    if (old->type.kind != SL_FLOAT || k->format.kind != FORMAT_FIXED)
        return (struct number){edit_convert(ed, OP_CAST, *type, value.value), 0, value.saturates};
    value = in_fixed_format(ed, value, k->format);
    if (k->is_port)
        return (struct number){float_of_fixed(ed, value, *type), 0, value.saturates};
    if (!is_settled) {
        k->holdings[element].fraction_bits = value.fraction_bits;
        *type = type_holding(edit_bounds(ed, value.value).range);
    }
    value = with_exactly(ed, value, k->holdings[element].fraction_bits);
    value.value = edit_convert(ed, OP_CAST, *type, value.value);
    return value;
}

static void rewrite_definition(const struct keeper *k, struct definition *definition, bool is_settled)
{
    sl_expr **bodies[] = {definition->approx ? definition->approx->values : NULL, definition->values};
    for (int b = 0; b < COUNT_OF(bodies); b++) {
        if (!bodies[b])
            continue;
        struct recaster r = recaster_for(k, definition, bodies[b], 0);
        struct number *made = NEW_ARRAY(k->ed->arena, struct number, k->func->tuple_size);
        for (int i = 0; i < k->func->tuple_size; i++)
            made[i] = stored(k, &r, i, bodies[b][i], is_settled);
        replace_body(k, &r, definition, bodies[b], made);
    }
    if (definition->approx)
        definition->approx->func = k->func;
}

/* ---- Sums in fixed point ---- */

static bool is_plain_sum(struct editor *ed, const sl_func *func)
{
    const struct definition *update = func->definitions.count == 2 ? func->definitions.at[1] : NULL;
    return update && !update->approx && !func->definitions.at[0]->approx &&
           addends_of(ed, func, update, update->values[0]).count;
}

/* The sum gets the bits that its terms can reach, and so never saturates, and may go in any order. False if those are
 * too many. */
static bool rewrite_wide_sum(const struct keeper *k)
{
    struct editor *ed = k->ed;
    struct definition *pure = k->func->definitions.at[0], *update = k->func->definitions.at[1];
    double steps = most_steps(ed, update->rvars.count, update->rvars.at);
    struct recaster first = recaster_for(k, pure, pure->values, 0);
    struct recaster step = recaster_for(k, update, update->values, log2(steps) / 2);
    step.skips_own = true;
    struct number parts[] = {recast(&first, pure->values[0]), recast(&step, update->values[0])};
    bool starts_empty = parts[0].value->op == OP_CONST && !parts[0].value->value;
    int fraction_bits = starts_empty ? parts[1].fraction_bits : MAX(parts[0].fraction_bits, parts[1].fraction_bits);
    for (int i = starts_empty; i < 2; i++)
        if (number_bits(ed, parts[i]) + fraction_bits - parts[i].fraction_bits + (i ? log2(steps) : 0) >
            WORKING_BITS - 2)
            return false;
    struct range total = {0, 0};
    for (int i = 0; i < 2; i++) {
        parts[i] = with_exactly(ed, parts[i], fraction_bits);
        struct range range = range_union(edit_bounds(ed, parts[i].value).range, (struct range){0, 0});
        total =
            (struct range){total.lo + range.lo * (i ? (wide)steps : 1), total.hi + range.hi * (i ? (wide)steps : 1)};
    }
    k->holdings[0].fraction_bits = fraction_bits;
    k->func->types[0] = type_holding(total);
    sl_expr *indices[MAX_RANK];
    for (int d = 0; d < k->func->rank; d++)
        indices[d] = recast(&step, update->args[d]).value;
    for (int i = 0; i < 2; i++)
        parts[i].value = edit_convert(ed, OP_CAST, k->func->types[0], parts[i].value);
    parts[1].value = edit_op(ed, OP_ADD, edit_read(ed, k->func, 0, indices), parts[1].value);
    replace_body(k, &first, pure, pure->values, &parts[0]);
    replace_body(k, &step, update, update->values, &parts[1]);
    edit_know(ed, k->func, (struct bounds[]){bounds_of_range(total)});
    return true;
}

/* ---- Functions ---- */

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

static void rewrite_functions(struct reformatter *all)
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

static void rewrite_blocks(struct reformatter *all)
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

bool algorithm_has_exact_sums(const sl_pipeline *p)
{
    bool has_any = false;
    VEC_EACH(func, p->funcs)
        VEC_EACH(definition, func->definitions)
            has_any |= definition->is_exact;
    block_list blocks = blocks_within(p->arena, p->blocks);
    VEC_EACH(block, blocks)
        has_any |= block->kind == BLOCK_ASSIGNMENT && block->definition->is_exact;
    return has_any;
}

sl_pipeline *algorithm_reformatted(struct arena *arena, struct diag *diag, const sl_pipeline *given,
                                   const struct formats *formats)
{
    sl_pipeline *p = algorithm_copy(arena, diag, given), quiet = *p;
    struct reformatter all = {.editor = editor_open(p), .formats = formats, .given = given};
    quiet.diag = &(struct diag){.arena = arena};
    all.regions = p->blocks.count ? NULL : regions_estimate(arena, &quiet, NULL);
    if (!find_subjects(&all))
        return NULL;
    (p->blocks.count ? rewrite_blocks : rewrite_functions)(&all);
    if (!editor_close(&all.editor))
        return NULL;
    const char *text = formats_text(arena, formats, "; ");
    p->formats = *text || formats->has_exact_sums
                     ? arena_format(arena, "%s%s%s", text, *text && formats->has_exact_sums ? "; " : "",
                                    formats->has_exact_sums ? "exact sums" : "")
                     : NULL;
    if (!algorithm_has_exact_sums(p))
        return p;
    struct editor editor = editor_open(p);
    return (p->blocks.count ? lower_block_sums : lower_function_sums)(&editor) && editor_close(&editor) ? p : NULL;
}
