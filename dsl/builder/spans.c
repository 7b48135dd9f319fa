/* Finds where functions are needed. An index is written as a sum, and its counters are replaced by their bounds from
 * the innermost outwards. So the terms of j + (N - j) cancel, and a triangle of loops gets a tight box. */
#include "dsl/builder/blocks.h"

#define LARGEST_FACTOR ((wide)1 << 40)

struct span_inference {
    sl_pipeline *p;
    struct span_box **boxes;
    struct map forms;              /* by expression: a struct sum_form */
    struct bounds *values;         /* by function: what its first element can be, at any point */
    struct index_span *as_indices; /* the same, for a function of type i32 */
};

/* Where expressions are bounded: in a block, or in a definition whose pure variables have these spans. */
struct span_scope {
    struct span_inference *s;
    const struct index_span *vars;
    struct map atoms; /* their spans */
    struct bounds_cache bounds;
};

struct sum_form {
    struct index_sum sum;
    bool is_fixed; /* it is made of sizes alone */
};

/* ---- Sums ---- */

/* a + factor * b */
static struct index_sum sum_add(struct arena *arena, struct index_sum a, wide factor, struct index_sum b)
{
    struct index_sum result = {.constant = a.constant + factor * b.constant};
    VEC_EACH(term, a.terms) {
        VEC_EACH(other, b.terms)
            term.factor += other.atom == term.atom ? factor * other.factor : 0;
        if (term.factor)
            VEC_PUSH(arena, result.terms, term);
    }
    VEC_EACH(other, b.terms) {
        bool is_new = factor != 0;
        VEC_EACH(term, a.terms)
            is_new &= term.atom != other.atom;
        if (is_new)
            VEC_PUSH(arena, result.terms, (struct multiple){other.atom, factor * other.factor});
    }
    return result;
}

static struct index_sum sum_of_number(wide number)
{
    return (struct index_sum){.constant = number};
}

static struct index_sum sum_of_atom(struct arena *arena, sl_expr *atom)
{
    struct index_sum sum = {.constant = atom->op == OP_CONST ? (int64_t)atom->value : 0};
    if (atom->op != OP_CONST)
        VEC_PUSH(arena, sum.terms, (struct multiple){atom, 1});
    return sum;
}

static bool is_modest(struct index_sum sum)
{
    VEC_EACH(term, sum.terms)
        if (MAX(term.factor, -term.factor) > LARGEST_FACTOR)
            return false;
    return MAX(sum.constant, -sum.constant) <= LARGEST_FACTOR;
}

static const struct sum_form *form_of(struct arena *arena, struct map *forms, sl_expr *e)
{
    void **slot = map_slot(arena, forms, &e->id, sizeof e->id);
    if (*slot)
        return *slot;
    struct sum_form *form = *slot = NEW(arena, struct sum_form);
    struct index_sum args[MAX_OPERANDS] = {0};
    form->is_fixed = e->op > OP_READ || e->op == OP_CONST || (e->op == OP_SCALAR && e->scalar->is_size);
    for (int i = 0; i < e->arg_count && e->op > OP_READ; i++) {
        form->is_fixed &= form_of(arena, forms, e->args[i])->is_fixed;
        args[i] = form_of(arena, forms, e->args[i])->sum;
    }
    int varying = args[0].terms.count == 0;
    if (e->op == OP_ADD || e->op == OP_SUB)
        form->sum = sum_add(arena, args[0], e->op == OP_ADD ? 1 : -1, args[1]);
    else if (e->op == OP_NEG)
        form->sum = sum_add(arena, sum_of_number(0), -1, args[0]);
    else if (e->op == OP_MUL && args[!varying].terms.count == 0)
        form->sum = sum_add(arena, sum_of_number(0), args[!varying].constant, args[varying]);
    else
        form->sum = sum_of_atom(arena, e);
    if (!is_modest(form->sum))
        form->sum = sum_of_atom(arena, e);
    return form;
}

sl_expr *sum_expr(sl_pipeline *p, struct index_sum sum)
{
    sl_expr *e = NULL;
    VEC_EACH(term, sum.terms) {
        sl_expr *multiple =
            term.factor == 1 ? term.atom : shared_index(p, OP_MUL, term.atom, shared_number(p, term.factor));
        e = e ? shared_index(p, OP_ADD, e, multiple) : multiple;
    }
    return e ? shared_index(p, OP_ADD, e, shared_number(p, sum.constant)) : shared_number(p, sum.constant);
}

struct range sum_range(sl_pipeline *p, struct index_sum sum)
{
    struct intervals intervals = {.cache.arena = p->arena};
    struct range range = {sum.constant, sum.constant};
    VEC_EACH(term, sum.terms) {
        struct range atom = interval_of(&intervals, term.atom).range;
        range.lo += term.factor * (term.factor > 0 ? atom.lo : atom.hi);
        range.hi += term.factor * (term.factor > 0 ? atom.hi : atom.lo);
    }
    return range;
}

/* `op` is OP_MIN or OP_MAX. */
static struct index_sum sum_extreme(sl_pipeline *p, enum op op, struct index_sum a, struct index_sum b)
{
    struct range gap = sum_range(p, sum_add(p->arena, a, -1, b));
    if (gap.lo >= 0 || gap.hi <= 0)
        return (gap.lo >= 0) == (op == OP_MAX) ? a : b;
    return sum_of_atom(p->arena, shared_index(p, op, sum_expr(p, a), sum_expr(p, b)));
}

/* ---- Spans ---- */

static struct index_span span_of_range(struct range range)
{
    return (struct index_span){sum_of_number(range.lo), sum_of_number(range.hi)};
}

static struct index_span span_below(sl_pipeline *p, sl_expr *extent)
{
    struct index_sum high = form_of(p->arena, &(struct map){0}, extent)->sum;
    high.constant--;
    return (struct index_span){.high = high};
}

static struct index_span span_union(sl_pipeline *p, struct index_span a, struct index_span b)
{
    return (struct index_span){sum_extreme(p, OP_MIN, a.low, b.low), sum_extreme(p, OP_MAX, a.high, b.high)};
}

struct index_sum span_extent(sl_pipeline *p, struct index_span span)
{
    span.high.constant++;
    return sum_add(p->arena, span.high, -1, span.low);
}

bool span_is_whole(sl_pipeline *p, struct index_span span, sl_expr *extent)
{
    struct index_sum beyond = sum_add(p->arena, span.high, -1, span_below(p, extent).high);
    return !span.low.constant && !span.low.terms.count && !beyond.constant && !beyond.terms.count;
}

static struct index_span span_of(struct span_scope *scope, sl_expr *e);

static struct bounds leaf_bounds(void *context, const sl_expr *e)
{
    struct span_scope *scope = context;
    sl_pipeline *p = scope->s->p;
    if (e->op == OP_READ)
        return e->index == 0 ? scope->s->values[e->func->id] : bounds_of_type(e->type);
    if (e->op == OP_SCALAR)
        return interval_of(&(struct intervals){0}, e);
    struct index_span span = span_of(scope, (sl_expr *)e);
    return bounds_of_range(range_union(sum_range(p, span.low), sum_range(p, span.high)));
}

static struct bounds bounds_in(struct span_scope *scope, const sl_expr *e)
{
    return expr_bounds(&(struct bounds_walk){leaf_bounds, scope, &scope->bounds, 0}, e);
}

static bool is_fixed(struct span_inference *s, sl_expr *e)
{
    return form_of(s->p->arena, &s->forms, e)->is_fixed;
}

/* A product, a quotient or a remainder by something that is fixed and positive. */
static struct index_span scaled_span(struct span_scope *scope, enum op op, sl_expr *e, sl_expr *by)
{
    sl_pipeline *p = scope->s->p;
    if (op == OP_MOD)
        return span_below(p, by);
    struct index_span span = span_of(scope, e);
    return (struct index_span){sum_of_atom(p->arena, shared_index(p, op, sum_expr(p, span.low), by)),
                               sum_of_atom(p->arena, shared_index(p, op, sum_expr(p, span.high), by))};
}

static struct index_span new_atom_span(struct span_scope *scope, sl_expr *e)
{
    sl_pipeline *p = scope->s->p;
    if (e->op == OP_VAR)
        return scope->vars ? scope->vars[e->index] : span_of_range(type_range(TYPE_INDEX));
    if (e->op == OP_READ && e->index == 0)
        return scope->s->as_indices[e->func->id];
    if (e->op == OP_SELECT)
        return span_union(p, span_of(scope, e->args[1]), span_of(scope, e->args[2]));
    if (e->op == OP_MIN || e->op == OP_MAX) {
        struct index_span a = span_of(scope, e->args[0]);
        struct index_span b = span_of(scope, e->args[1]);
        return (struct index_span){sum_extreme(p, e->op, a.low, b.low), sum_extreme(p, e->op, a.high, b.high)};
    }
    struct range range = bounds_in(scope, e).range;
    bool may_wrap = e->op == OP_MUL && range_covers(range, type_range(TYPE_INDEX));
    if ((e->op == OP_MUL || e->op == OP_DIV || e->op == OP_MOD) && !may_wrap) {
        int by = e->op != OP_MUL || is_fixed(scope->s, e->args[1]);
        if (is_fixed(scope->s, e->args[by]) && bounds_in(scope, e->args[by]).range.lo > 0)
            return scaled_span(scope, e->op, e->args[!by], e->args[by]);
    }
    return span_of_range(range);
}

static struct index_span atom_span(struct span_scope *scope, sl_expr *e)
{
    struct arena *arena = scope->s->p->arena;
    void **slot = map_slot(arena, &scope->atoms, &e->id, sizeof e->id);
    if (!*slot) {
        struct index_span span = new_atom_span(scope, e);
        *slot = arena_copy(arena, &span, sizeof span);
    }
    return *(const struct index_span *)*slot;
}

/* The term to replace next: any that is not fixed, but counters last, and the innermost of those first. */
static struct multiple next_to_bound(struct span_inference *s, struct index_sum sum)
{
    struct multiple next = {0};
    VEC_EACH(term, sum.terms) {
        if (is_fixed(s, term.atom))
            continue;
        if (term.atom->op != OP_RVAR)
            return term;
        next = !next.atom || term.atom->rvar->id > next.atom->rvar->id ? term : next;
    }
    return next;
}

static struct index_sum counter_end(struct span_inference *s, const struct rvar *counter, bool is_high)
{
    struct arena *arena = s->p->arena;
    struct index_sum end = form_of(arena, &s->forms, counter->min)->sum;
    end.constant -= is_high;
    return sum_add(arena, end, is_high, form_of(arena, &s->forms, counter->extent)->sum);
}

static struct index_sum bound_of(struct span_scope *scope, sl_expr *e, bool is_high)
{
    struct span_inference *s = scope->s;
    struct arena *arena = s->p->arena;
    struct index_sum sum = form_of(arena, &s->forms, e)->sum;
    for (struct multiple term; is_modest(sum) && (term = next_to_bound(s, sum)).atom;) {
        bool takes_high = is_high == (term.factor > 0);
        struct index_sum end = term.atom->op == OP_RVAR ? counter_end(s, term.atom->rvar, takes_high)
                               : takes_high             ? atom_span(scope, term.atom).high
                                                        : atom_span(scope, term.atom).low;
        sum = sum_add(arena, sum_add(arena, sum, -term.factor, sum_of_atom(arena, term.atom)), term.factor, end);
    }
    if (is_modest(sum) && range_covers(type_range(TYPE_INDEX), sum_range(s->p, sum)))
        return sum;
    return sum_of_number(is_high ? INT32_MAX : INT32_MIN);
}

static struct index_span span_of(struct span_scope *scope, sl_expr *e)
{
    return (struct index_span){bound_of(scope, e, false), bound_of(scope, e, true)};
}

/* ---- Values that serve as indices ---- */

static struct span_scope scope_with(struct span_inference *s, const struct index_span *vars)
{
    return (struct span_scope){.s = s, .vars = vars, .bounds.arena = s->p->arena};
}

static void note_values(struct span_inference *s, const sl_func *func, struct bounds values, struct index_span span)
{
    if (func->boundary == BOUNDARY_CONSTANT) {
        struct bounds outside = bounds_of_value(func->types[0], func->boundary_value);
        values = bounds_union(values, outside);
        span = span_union(s->p, span, span_of_range(outside.range));
    }
    s->values[func->id] = values;
    s->as_indices[func->id] = span;
}

static struct bounds table_bounds(const sl_func *table)
{
    int64_t count = 1;
    for (int d = 0; d < table->rank; d++)
        count *= (int64_t)table->extents[d]->value;
    struct bounds values = bounds_of_value(table->types[0], table->table[0]);
    for (int64_t i = 1; i < count; i++)
        values = bounds_union(values, bounds_of_value(table->types[0], table->table[i]));
    return values;
}

static void find_values(struct span_inference *s)
{
    VEC_EACH(func, s->p->funcs) {
        if (!func->tuple_size)
            continue;
        struct bounds values = func->table ? table_bounds(func) : bounds_of_type(func->types[0]);
        note_values(s, func, values, span_of_range(values.range));
    }
    VEC_EACH(func, builder_of(s->p)->defined) {
        if (func->definitions.count > 1 || func->definitions.at[0]->approx)
            continue;
        struct span_scope anywhere = scope_with(s, NULL);
        sl_expr *value = func->definitions.at[0]->values[0];
        struct bounds values = bounds_in(&anywhere, value);
        note_values(s, func, values,
                    type_equal(value->type, TYPE_INDEX) ? span_of(&anywhere, value) : span_of_range(values.range));
    }
}

/* ---- Boxes ---- */

static void box_cover(sl_pipeline *p, struct span_box *box, int rank, const struct index_span *spans)
{
    for (int d = 0; d < rank; d++)
        box->of[d] = box->is_needed ? span_union(p, box->of[d], spans[d]) : spans[d];
    box->is_needed = true;
}

static struct span_box *final_box(struct span_inference *s, const sl_func *func)
{
    if (!s->boxes[func->id])
        s->boxes[func->id] = NEW_ARRAY(s->p->arena, struct span_box, func->definitions.count);
    return &s->boxes[func->id][func->definitions.count - 1];
}

/* The coordinates that reads see once the boundary rule has moved them. */
static struct index_span span_within(sl_pipeline *p, const sl_func *func, int dim, struct index_span span)
{
    struct index_span whole = span_below(p, func->boundary_extents[dim]);
    if (func->boundary != BOUNDARY_REPEAT_EDGE && func->boundary != BOUNDARY_CONSTANT)
        return whole;
    return (struct index_span){sum_extreme(p, OP_MAX, sum_extreme(p, OP_MIN, span.low, whole.high), whole.low),
                               sum_extreme(p, OP_MAX, sum_extreme(p, OP_MIN, span.high, whole.high), whole.low)};
}

/* What the reads are in. `func` is NULL in a block. `earlier` is the box of its owner, or of itself, before the update.
 */
struct span_reader {
    const sl_func *func;
    const struct definition *definition;
    struct span_box *earlier;
};

static void cover_reads(struct span_inference *s, struct span_reader reader, const struct index_span *vars,
                        struct expr_order exprs)
{
    sl_pipeline *p = s->p;
    struct span_scope scope = scope_with(s, vars);
    VEC_EACH(e, exprs) {
        const sl_func *func = e->func;
        if (e->op != OP_READ || func->kind != FUNC_DEFINED ||
            (reader.func && reads_own_point(e, reader.func, reader.definition)))
            continue;
        bool is_self = reader.func && is_self_read(reader.func, func);
        struct index_span spans[MAX_RANK];
        for (int d = 0; d < func->rank; d++) {
            spans[d] = span_of(&scope, e->args[d]);
            if (func->boundary != BOUNDARY_NONE && !is_self)
                spans[d] = span_within(p, func, d, spans[d]);
        }
        if (!func->owner)
            box_cover(p, is_self && reader.earlier ? reader.earlier : final_box(s, func), func->rank, spans);
        for (int k = 0; func->owner && !is_self && k < func->definitions.count; k++)
            cover_reads(s, (struct span_reader){func, func->definitions.at[k], reader.earlier}, spans,
                        definition_exprs(p->arena, func, func->definitions.at[k]));
    }
}

static void cover_func(struct span_inference *s, sl_func *func)
{
    sl_pipeline *p = s->p;
    const sl_func *kept_in = draft_func_of(func)->kept_in;
    const sl_func *buffer = func->is_output ? func : kept_in;
    struct index_span whole[MAX_RANK];
    for (int d = 0; buffer && d < func->rank; d++)
        whole[d] = span_below(p, buffer->extents[d]);
    if (kept_in)
        final_box(s, func)->is_needed = false;
    if (buffer)
        box_cover(p, final_box(s, func), func->rank, whole);
    struct span_box *boxes = s->boxes[func->id];
    for (int k = func->definitions.count - 1; boxes && k >= 0; k--) {
        const struct definition *definition = func->definitions.at[k];
        struct span_box earlier = boxes[k];
        cover_reads(s, (struct span_reader){func, definition, &earlier}, boxes[k].of,
                    definition_exprs(p->arena, func, definition));
        if (k > 0)
            boxes[k - 1] = kept_in ? boxes[k] : earlier;
    }
}

struct span_box **spans_infer(sl_pipeline *p)
{
    struct span_inference s = {.p = p,
                               .boxes = NEW_ARRAY(p->arena, struct span_box *, p->funcs.count),
                               .values = NEW_ARRAY(p->arena, struct bounds, p->funcs.count),
                               .as_indices = NEW_ARRAY(p->arena, struct index_span, p->funcs.count)};
    find_values(&s);
    block_list blocks = blocks_within(p->arena, p->blocks);
    VEC_EACH(block, blocks)
        cover_reads(&s, (struct span_reader){0}, NULL, block_exprs(p->arena, block));
    for (int i = builder_of(p)->defined.count - 1; i >= 0; i--)
        cover_func(&s, builder_of(p)->defined.at[i]);
    return s.boxes;
}
