/* Rewrites the bodies of a definition in its function's format, and stores their values. */
#include "dsl/formats/keeper.h"

#include <math.h>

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

void rewrite_definition(const struct keeper *k, struct definition *definition, bool is_settled)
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

bool is_plain_sum(struct editor *ed, const sl_func *func)
{
    const struct definition *update = func->definitions.count == 2 ? func->definitions.at[1] : NULL;
    return update && !update->approx && !func->definitions.at[0]->approx &&
           addends_of(ed, func, update, update->values[0]).count;
}

bool rewrite_wide_sum(const struct keeper *k)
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
