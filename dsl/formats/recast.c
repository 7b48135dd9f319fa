/* The walk over a definition's expressions, and their forms in another float. */
#include "dsl/formats/recast.h"

struct recast_note *note_of(struct recaster *r, const sl_expr *e)
{
    void **slot = map_slot(r->ed->arena, &r->notes, &e->id, sizeof e->id);
    return *slot = *slot ? *slot : NEW(r->ed->arena, struct recast_note);
}

sl_expr *operands_saturate(struct recaster *r, const sl_expr *e)
{
    struct editor *ed = r->ed;
    sl_expr *flags[MAX_RANK] = {0}, *any = NULL, *never = edit_constant(ed, TYPE_BOOL, 0);
    for (int i = 0; i < e->arg_count; i++) {
        flags[i] = recast(r, e->args[i]).saturates;
        any = edit_either(ed, any, flags[i]);
    }
    if (e->op != OP_SELECT || !any)
        return any;
    return edit_either(
        ed, flags[0],
        edit_select(ed, recast(r, e->args[0]).value, flags[1] ? flags[1] : never, flags[2] ? flags[2] : never));
}

struct number in_fixed_format(struct editor *ed, struct number a, struct format format)
{
    a = with_at_most(ed, a, format.fraction_bits);
    if (number_bits(ed, a) <= format.integer_bits + a.fraction_bits)
        return a;
    /* The greatest number needs all the fraction bits, and two more integer bits tell it from a greater one. */
    struct number near = saturated(ed, a, MAX(format.integer_bits + 2, 2 - a.fraction_bits));
    int missing = MIN(format.fraction_bits - a.fraction_bits, format.integer_bits + format.fraction_bits);
    near = (struct number){edit_by(ed, OP_SHL, near.value, missing), format.fraction_bits, near.saturates};
    return saturated(ed,
                     number_bits(ed, a) + missing <= WORKING_BITS
                         ? (struct number){edit_by(ed, OP_SHL, a.value, missing), format.fraction_bits, a.saturates}
                         : near,
                     format.integer_bits);
}

struct number recast_leaf(struct recaster *r, const sl_expr *e, bool *is_fixed)
{
    struct editor *ed = r->ed;
    struct number leaf = {(sl_expr *)e, 0, operands_saturate(r, e)};
    const void *source = e->op == OP_READ ? (void *)e->func : e->scalar;
    const struct holding *holding = e->op == OP_READ ? map_get(&r->all->holdings, &source, sizeof source) : NULL;
    *is_fixed = holding && holding[e->index].is_fixed;
    if (e->op == OP_READ && r->skips_own && e->func == r->func) {
        *is_fixed = true;
        return (struct number){edit_number(ed, 0), -FURTHEST_POINT, NULL};
    }
    if (e->op == OP_READ) {
        sl_expr *indices[MAX_RANK];
        for (int d = 0; d < e->arg_count; d++)
            indices[d] = recast(r, e->args[d]).value;
        leaf.value = edit_read(ed, holding ? holding[e->index].func : e->func, e->index, indices);
    }
    if (*is_fixed)
        return (struct number){edit_convert(ed, OP_CAST, TYPE_WORKING, leaf.value), holding[e->index].fraction_bits,
                               leaf.saturates};
    const struct format *format = holding ? NULL : map_get(&r->all->read_formats, &source, sizeof source);
    if (format && format->kind == FORMAT_FLOAT)
        leaf.value = float_converted(ed, leaf.value, format->type);
    if (!format || format->kind != FORMAT_FIXED || !r->counts_saturations)
        return leaf;
    *is_fixed = true;
    struct number fixed =
        in_fixed_format(ed, fixed_of_float(ed, leaf.value, format->fraction_bits, format->integer_bits), *format);
    fixed.saturates = edit_either(ed, fixed.saturates, leaf.saturates);
    return fixed;
}

struct number recast_like(struct recaster *r, const sl_expr *e, sl_type type, const struct number *args)
{
    struct editor *ed = r->ed;
    sl_expr like = *e, *values[MAX_OPERANDS] = {0};
    like.type = op_is_maths(e->op) ? maths_type(type) : type;
    if (op_is_maths(e->op) && !type_equal(like.type, SL_F(32)) && !r->all->formats->is_reference) {
        diag_error(ed->p->diag, r->format.where,
                   "'%s' cannot be %s: it uses '%s', which works on f32 and narrower floats",
                   r->func ? named_func(r->func)->name : r->format.name, type_name(ed->arena, type), op_name(e->op));
        diag_hint(ed->p->diag, "give the call a function of its own, and leave that as it is");
    }
    for (int i = 0; i < e->arg_count; i++)
        values[i] = op_is_maths(e->op) ? edit_convert(ed, OP_CAST, like.type, args[i].value) : args[i].value;
    return (struct number){edit_convert(ed, OP_CAST, type, edit_like(ed, like, values)), 0, operands_saturate(r, e)};
}

static struct number recast_anew(struct recaster *r, const sl_expr *e)
{
    bool is_float = e->type.kind == SL_FLOAT, is_fixed;
    if (r->format.kind == FORMAT_FIXED && (is_float || (e->op > OP_READ && e->args[0]->type.kind == SL_FLOAT)))
        return recast_in_fixed_point(r, e);
    sl_type type = is_float && r->format.kind == FORMAT_FLOAT ? r->format.type : e->type;
    if (e->op <= OP_READ) {
        struct number leaf = recast_leaf(r, e, &is_fixed);
        if (is_float)
            leaf.value = is_fixed ? float_of_fixed(r->ed, leaf, type) : float_converted(r->ed, leaf.value, type);
        return (struct number){leaf.value, 0, leaf.saturates};
    }
    struct number args[MAX_OPERANDS] = {0};
    for (int i = 0; i < e->arg_count; i++)
        args[i] = recast(r, e->args[i]);
    return recast_like(r, e, type, args);
}

struct number recast(struct recaster *r, const sl_expr *e)
{
    struct recast_note *note = note_of(r, e);
    if (!note->made.value)
        note->made = recast_anew(r, e);
    return note->made;
}
