/* The loops around a definition's statement: its pure dimensions, outermost first, and then its reduction variables.
 *
 * Two things may change that. One loop is cut into its borders and an interior where no boundary rule applies, which a
 * compiler can vectorise. And one loop runs in blocks, whose points make the innermost loop: the lanes of a vector, or
 * a strip for the checkers. Only a pure dimension moves inwards, so each point keeps the order of its updates. */
#include "targets/cpu/printer.h"

#include <string.h>

enum {
    LONG_LOOP = 16,
    VECTOR_BYTES = 32,
    MOST_REPEATED = 2000, /* expressions in a statement that is printed for each border */
    FAR = INT32_MAX
};

struct c_loop {
    const char *name;
    struct range range;
    int dim; /* -1 for a reduction variable */
};

struct nest {
    struct c_loop loops[MAX_ITERATION_RANK];
    int count;
    int sliced, cut, blocked; /* places among the loops, or -1 */
    struct range interior;    /* of the loop that is cut */
    int64_t block;
};

void cpu_open_loop(struct cpu_printer *c, const char *name, long long min, long long extent)
{
    cpu_line(c, "for (intptr_t %s = %lld; %s < %lld; %s++) {", name, min, name, min + extent, name);
    c->indent++;
}

void cpu_close_blocks(struct cpu_printer *c, int indent)
{
    while (c->indent > indent) {
        c->indent--;
        cpu_line(c, "}");
    }
}

bool cpu_runs(const struct cpu_printer *c, const struct definition *definition)
{
    VEC_EACH(rvar, definition->rvars)
        if (extent_value(rvar->extent, c->scalars) <= 0)
            return false;
    return true;
}

static int64_t length_of(struct range range)
{
    return (int64_t)(range.hi - range.lo + 1);
}

static struct range rvar_range(const struct cpu_printer *c, const struct rvar *rvar)
{
    int64_t min = extent_value(rvar->min, c->scalars);
    return (struct range){min, min + extent_value(rvar->extent, c->scalars) - 1};
}

/* ---- The interior. It guides speed alone: the statement is right wherever it is printed. ---- */

/* An index that is `step` times a variable, plus something within `offset`. */
struct line {
    bool is_known;
    int64_t step;
    struct range offset;
};

struct interior_search {
    const struct cpu_printer *c;
    int dim;
    struct range interior;
    int effort; /* left */
};

/* Narrows the interior to where the index stays within `limits`. */
static void keep_within(struct interior_search *s, struct line index, struct range limits)
{
    if (!index.is_known || index.step <= 0)
        return;
    s->interior.lo = MAX(s->interior.lo, ceil_div((int64_t)(limits.lo - index.offset.lo), index.step));
    s->interior.hi = MIN(s->interior.hi, floor_div((int64_t)(limits.hi - index.offset.hi), index.step));
}

static struct line combined(struct interior_search *s, enum op op, struct line a, struct line b)
{
    struct range x = a.offset, y = b.offset;
    if (op == OP_ADD)
        return (struct line){true, a.step + b.step, {x.lo + y.lo, x.hi + y.hi}};
    if (op == OP_SUB)
        return (struct line){true, a.step - b.step, {x.lo - y.hi, x.hi - y.lo}};
    if (b.step != 0 || y.lo != y.hi)
        return a.step == 0 && x.lo == x.hi ? combined(s, op, b, a) : (struct line){0};
    if (op == OP_MUL)
        return (struct line){y.lo >= 0, a.step * (int64_t)y.lo, {x.lo * y.lo, x.hi * y.lo}};
    keep_within(s, a, op == OP_MIN ? (struct range){-FAR, y.lo} : (struct range){y.lo, FAR});
    return a;
}

static struct line line_of(struct interior_search *s, const sl_expr *e)
{
    if (e->op == OP_VAR)
        return (struct line){e->index == s->dim, 1, {0, 0}};
    if (e->op == OP_RVAR)
        return (struct line){true, 0, rvar_range(s->c, e->rvar)};
    if (e->op == OP_CONST || (e->op == OP_SCALAR && e->scalar->is_size)) {
        int64_t value = extent_value(e, s->c->scalars);
        return (struct line){true, 0, {value, value}};
    }
    bool is_linear = e->op == OP_ADD || e->op == OP_SUB || e->op == OP_MUL || e->op == OP_MIN || e->op == OP_MAX;
    if (!is_linear || s->effort-- <= 0)
        return (struct line){0};
    struct line a = line_of(s, e->args[0]), b = line_of(s, e->args[1]);
    struct line line = a.is_known && b.is_known ? combined(s, e->op, a, b) : (struct line){0};
    line.is_known &= MAX(line.step, -line.step) < FAR && line.offset.lo > -FAR && line.offset.hi < FAR;
    return line;
}

static void narrow_for_definition(struct interior_search *s, const sl_func *func, const struct definition *definition);

static void narrow_for_read(struct interior_search *s, const sl_func *source, int dim, struct line index)
{
    if (!index.is_known || index.step <= 0)
        return;
    if (source->boundary != BOUNDARY_NONE && !(source->is_continuous && dim == source->rank - 1))
        keep_within(s, index, (struct range){0, extent_value(source->boundary_extents[dim], s->c->scalars) - 1});
    if (s->c->funcs[source->id].is_stored)
        return;
    struct interior_search inner = {s->c, dim, {-FAR, FAR}, s->effort};
    VEC_EACH(definition, source->definitions)
        narrow_for_definition(&inner, source, definition);
    keep_within(s, index, inner.interior);
}

static void narrow_for_definition(struct interior_search *s, const sl_func *func, const struct definition *definition)
{
    struct expr_order exprs = definition_exprs(s->c->arena, func, definition);
    VEC_EACH(e, exprs)
        for (int d = 0; e->op == OP_READ && e->func != func && d < e->arg_count; d++) {
            s->effort = MOST_REPEATED;
            narrow_for_read(s, e->func, d, line_of(s, e->args[d]));
        }
}

/* ---- Choosing ---- */

static void list_loops(const struct cpu_printer *c, struct nest *nest)
{
    const struct definition *definition = c->definition;
    const struct cpu_func *own = &c->funcs[c->func->id];
    for (int d = c->func->rank - 1; d >= 0 && own->is_stored; d--) {
        if (own->threads > 1 && d == own->slice_dim)
            nest->sliced = nest->count;
        if (definition->var_names[d])
            nest->loops[nest->count++] = (struct c_loop){cpu_var_name(c, definition, d), cpu_span(c->region, d), d};
    }
    for (int i = definition->rvars.count - 1; i >= 0; i--) {
        const struct rvar *rvar = definition->rvars.at[i];
        nest->loops[nest->count++] =
            (struct c_loop){arena_format(c->arena, "r_%s", rvar->identifier), rvar_range(c, rvar), -1};
    }
}

/* The innermost pure loop that is long, or -1. */
static int long_pure_loop(const struct nest *nest)
{
    int i = nest->count - 1;
    while (i >= 0 && (nest->loops[i].dim < 0 || length_of(nest->loops[i].range) < LONG_LOOP))
        i--;
    return i;
}

static void choose_cut(const struct cpu_printer *c, struct nest *nest)
{
    int i = long_pure_loop(nest);
    if (i < 0 || i == nest->sliced || c->funcs[c->func->id].size > MOST_REPEATED)
        return;
    struct interior_search search = {c, nest->loops[i].dim, nest->loops[i].range, 0};
    narrow_for_definition(&search, c->func, c->definition);
    if (2 * length_of(search.interior) >= length_of(nest->loops[i].range)) {
        nest->cut = i;
        nest->interior = search.interior;
    }
}

/* A strip lies along a pure dimension if it can, since then its iterations are independent and fill vectors. */
static void choose_strip(struct cpu_printer *c, struct nest *nest)
{
    int along = long_pure_loop(nest);
    if (along < 0) {
        along = nest->count - 1;
        for (int i = 0; i < nest->count; i++)
            if (nest->loops[i].dim >= 0 && length_of(nest->loops[i].range) > length_of(nest->loops[along].range))
                along = i;
    }
    if (along < 0 || !(c->strip = cpu_strip(c)))
        return;
    c->strip->var = nest->loops[along].name;
    nest->blocked = along;
    nest->block = c->strip->most / 2;
}

/* Lanes are worth asking for where they let a reduction run on several points at once. */
static void choose_lanes(const struct cpu_printer *c, struct nest *nest)
{
    for (int i = 0; i < nest->count && c->definition->rvars.count > 0; i++) {
        struct c_loop loop = nest->loops[i];
        int64_t lanes =
            loop.dim < 0 || i == nest->sliced ? 0 : cpu_lanes(c->p, c->func, loop.dim, length_of(loop.range));
        if (lanes > 1) {
            nest->blocked = i;
            nest->block = lanes;
        }
    }
}

/* ---- Printing ---- */

static void print_from(struct cpu_printer *c, const struct nest *nest, int place, int64_t lanes);

/* Some points of the block that starts at `block`. */
static void print_lanes(struct cpu_printer *c, const struct nest *nest, int64_t first, int64_t count)
{
    int indent = c->indent;
    if (c->strip)
        cpu_line(c, "SHORT_LOOP");
    cpu_open_loop(c, "lane", first, count);
    cpu_line(c, "const intptr_t %s = block + lane;", nest->loops[nest->blocked].name);
    cpu_print_statement(c);
    cpu_close_blocks(c, indent);
}

/* A pure definition may compute a point twice, so the end of a strip's row is one whole vector, which overlaps. */
static void print_block(struct cpu_printer *c, const struct nest *nest, int64_t lanes)
{
    int64_t vector = c->strip ? VECTOR_BYTES / type_bytes(c->strip->values.at[0]->type) : 1, rest = lanes % vector;
    bool overlaps = rest > 1 && lanes > vector && c->original == c->func->definitions.at[0];
    print_lanes(c, nest, 0, overlaps ? lanes - rest : lanes);
    if (overlaps)
        print_lanes(c, nest, lanes - vector, vector);
    if (c->strip)
        cpu_add_to_strip(c, lanes);
}

static void open_blocks(struct cpu_printer *c, long long start, long long end, long long step)
{
    cpu_line(c, "for (intptr_t block = %lld; block < %lld; block += %lld) {", start, end, step);
    c->indent++;
}

/* One stretch of a loop, and all that is inside it. */
static void print_stretch(struct cpu_printer *c, const struct nest *nest, int place, struct range range, int64_t lanes)
{
    struct c_loop loop = nest->loops[place];
    int indent = c->indent;
    int64_t length = length_of(range), whole = place == nest->blocked ? length - length % nest->block : 0;
    if (length <= 0)
        return;
    if (loop.dim >= 0) {
        c->points.min[loop.dim] = (int64_t)range.lo;
        c->points.extent[loop.dim] = length;
    }
    if (place == nest->blocked && whole == 0) {
        struct nest rest = *nest;
        rest.block = length;
        print_stretch(c, &rest, place, range, lanes);
    } else if (place == nest->blocked) {
        open_blocks(c, (long long)range.lo, (long long)range.lo + whole, nest->block);
        print_from(c, nest, place + 1, nest->block);
        cpu_close_blocks(c, indent);
        print_stretch(c, nest, place, (struct range){range.lo + whole, range.hi}, lanes);
    } else if (place == nest->sliced) {
        cpu_line(c, "for (intptr_t %s = slice_start; %s < slice_end; %s++) {", loop.name, loop.name, loop.name);
        c->indent++;
        print_from(c, nest, place + 1, lanes);
    } else {
        cpu_open_loop(c, loop.name, (long long)range.lo, length);
        print_from(c, nest, place + 1, lanes);
    }
    cpu_close_blocks(c, indent);
}

/* `lanes` is the length of the block that is open, or 0. */
static void print_from(struct cpu_printer *c, const struct nest *nest, int place, int64_t lanes)
{
    if (place == nest->count) {
        if (lanes)
            print_block(c, nest, lanes);
        else
            cpu_print_statement(c);
        return;
    }
    struct range all = nest->loops[place].range, interior = place == nest->cut ? nest->interior : all;
    /* The interior is printed before the first border, unless approximation needs the order. Otherwise the compiler
     * reuses values that the border loaded, which chains the interior's iterations together. */
    struct range before = {all.lo, interior.lo - 1};
    bool keeps_order = cpu_approx(c) != NULL;
    print_stretch(c, nest, place, keeps_order ? before : interior, lanes);
    print_stretch(c, nest, place, keeps_order ? interior : before, lanes);
    print_stretch(c, nest, place, (struct range){interior.hi + 1, all.hi}, lanes);
}

void cpu_print_loops(struct cpu_printer *c)
{
    struct nest nest = {.sliced = -1, .cut = -1, .blocked = -1};
    bool is_plain = cpu_is_tiled(c->p) && !c->funcs[c->func->id].counts;
    c->points = *c->region;
    list_loops(c, &nest);
    cpu_declare_shared(c);
    if (!is_plain && !c->original->has_inner) {
        choose_cut(c, &nest);
        choose_lanes(c, &nest);
    }
    if (c->packs && !c->original->has_inner)
        choose_strip(c, &nest);
    if (c->strip)
        cpu_open_strip(c);
    print_from(c, &nest, 0, 0);
    if (c->strip)
        cpu_close_strip(c);
    c->strip = NULL;
}
