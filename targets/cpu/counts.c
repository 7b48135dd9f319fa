/* Approximation and precision checkers in C. checks.c.in has the checkers themselves. */
#include "targets/cpu/printer.h"

#include <string.h>

enum {
    VECTOR_EXPONENTS = 16,
    MOST_ROWS = 32,
    LONGEST_STRIP = 512,
    STRIP_BYTES = 24 * 1024 /* the operands of a strip stay in the first-level cache */
};

/* ---- Approximation ---- */

const struct approx *cpu_approx(const struct cpu_printer *c)
{
    return c->is_exact ? NULL : c->definition->approx;
}

/* The hash of dsl/algorithm/approx.h. */
static void need_hash(struct cpu_printer *c)
{
    void **is_printed = map_slot(c->arena, &c->has_helper, "hash", strlen("hash"));
    if (*is_printed)
        return;
    *is_printed = c;
    const int *r = APPROX_ROTATIONS;
    text_format(
        &c->helpers,
        "INLINE uint32_t approx_mix(uint32_t state, int rounds)\n{\n"
        "    for (int round = 0; round < rounds; round++) {\n"
        "        const uint32_t h = (state & 0xffff0000) | state >> 16; /* twice, so that a shift rotates it */\n"
        "        state = ((state << 16 ^ (h << %d & h << %d) ^ (h << %d & h << %d) ^ h << %d) & 0xffff0000) | "
        "state >> 16;\n    }\n    return state;\n}\n\n",
        r[0], r[1], r[2], r[3], r[4]);
    text_format(&c->helpers,
                "INLINE uint32_t approx_absorb(uint32_t state, uint32_t word)\n{\n"
                "    return approx_mix(state ^ (word << 16 | word >> 16), %d);\n}\n\n",
                APPROX_ABSORB_ROUNDS);
    text_format(&c->helpers,
                "INLINE int approx_draw(uint32_t state, intptr_t first)\n{\n"
                "    return (int)(approx_mix(approx_absorb(state, (uint32_t)(first >> %d)), %d) >> 8 * (first & %d) & "
                "%d);\n}\n\n",
                APPROX_SHARED_BITS, APPROX_FINAL_ROUNDS, (1 << APPROX_SHARED_BITS) - 1, APPROX_LEVELS - 1);
}

/* The approximate body of a pure definition reuses only points that have been computed. */
static void require_reused(struct cpu_printer *c, struct text *condition)
{
    struct expr_order reads = reused_points(c->arena, c->func);
    VEC_EACH(read, reads) {
        int64_t offsets[MAX_RANK];
        read_offsets(read, offsets);
        for (int d = 0; d < c->func->rank; d++) {
            struct code var = {cpu_var_name(c, c->definition, d), .bounds = bounds_of_range(cpu_span(&c->points, d))};
            struct range box = cpu_span(c->region, d);
            cpu_require_inside(c, condition, var, (struct range){box.lo - offsets[d], box.hi - offsets[d]});
        }
    }
}

const char *cpu_choice(struct cpu_printer *c)
{
    const char *coordinates[MAX_ITERATION_RANK] = {"0"};
    int rank = 0;
    VEC_EACH(rvar, c->definition->rvars)
        coordinates[rank++] = arena_format(c->arena, "r_%s", rvar->identifier);
    for (int d = 0; d < c->func->rank; d++)
        if (c->definition->var_names[d])
            coordinates[rank++] = cpu_var_name(c, c->definition, d);
    need_hash(c);
    const char *state = arena_format(c->arena, "approx_absorb(seed ^ 0x%xu, frame)", approx_salt(cpu_approx(c)));
    while (--rank > 0)
        state = arena_format(c->arena, "approx_absorb(%s, (uint32_t)%s)", state, coordinates[rank]);
    struct text condition = {.arena = c->arena};
    if (c->func->kind == FUNC_DEFINED && c->original == c->func->definitions.at[0])
        require_reused(c, &condition);
    text_format(&condition, "%slevel > 0 && approx_draw(%s, %s) < level", condition.length ? " && " : "", state,
                coordinates[0]);
    return condition.data;
}

static bool is_approximated(const struct cpu_printer *c, const sl_func *func)
{
    VEC_EACH(definition, func->definitions)
        if (definition->approx)
            return !c->is_exact;
    return c->p->blocks.count && c->p->approximations.count && !c->is_exact;
}

/* The context's values are copied, since any store to an array of bytes might change them. */
void cpu_open_counts(struct cpu_printer *c, const sl_func *func)
{
    if (is_approximated(c, func)) {
        cpu_line(c, "const int level = context->approx_level;");
        cpu_line(c, "const uint32_t seed = context->approx_seed, frame = context->frame & 0xffff;");
        cpu_line(c, "int64_t taken = 0, kept = 0;");
    }
    if (c->p->blocks.count ? cpu_has_checks(c->p) && !c->is_exact : cpu_has_packed(c, func))
        cpu_line(c, "const int cancel_bits = context->cancel_bits;");
}

void cpu_close_counts(struct cpu_printer *c, const sl_func *func)
{
    if (is_approximated(c, func)) {
        cpu_line(c, "context->approx_taken += taken;");
        cpu_line(c, "context->approx_total += taken + kept;");
    }
}

/* ---- Checkers ---- */

bool cpu_is_watched(const struct cpu_printer *c, const struct site *site)
{
    return !c->is_exact && site->is_watched && site->definition == c->original;
}

bool cpu_watches(const struct cpu_printer *c, const sl_expr *e)
{
    if (e->type.kind != SL_FLOAT || !c->funcs[c->func->id].counts)
        return false;
    VEC_EACH(site, c->p->sites)
        if (cpu_is_watched(c, site) && (site->expr == e || site->expr->args[0] == e || site->expr->args[1] == e))
            return true;
    return false;
}

/* "rank, coordinates" */
static const char *point_arguments(struct cpu_printer *c, const struct code *point)
{
    struct text text = {.arena = c->arena};
    for (int d = 0; d < c->func->rank; d++)
        text_format(&text, "%s%s", d ? ", " : "", point[d].text);
    return arena_format(c->arena, "%d, (const int64_t[]){%s}", c->func->rank, text.length ? text.data : "0");
}

void cpu_print_check(struct cpu_printer *c, const struct site *site, const struct code *point, const char *condition)
{
    const sl_expr *e = site->expr;
    cpu_line(c, "if (%s%scheck_f%d(&context->sites[%d], %s, %s, %s, cancel_bits))", condition ? condition : "",
             condition ? " && " : "", e->type.bits, site->id, c->codes[e->args[0]->id].text,
             c->codes[e->args[1]->id].text, c->codes[e->id].text);
    cpu_line(c, "    note_first(&context->sites[%d], %s);", site->id, point_arguments(c, point));
}

void cpu_print_checks(struct cpu_printer *c, bool is_approx, const struct code *point, const char *condition)
{
    if (c->strip) {
        VEC_EACH(value, c->strip->values)
            cpu_line(c, "seen%d[filled + lane] = %s;", value_at, c->codes[value->id].text);
        return;
    }
    VEC_EACH(site, c->p->sites)
        if (cpu_is_watched(c, site) && site->is_in_approx == is_approx)
            cpu_print_check(c, site, point, condition);
}

/* The array that holds a value, which is added if it is new. */
static int array_of(struct cpu_printer *c, struct check_strip *strip, sl_expr *e)
{
    VEC_EACH(value, strip->values)
        if (value == e)
            return value_at;
    VEC_PUSH(c->arena, strip->values, e);
    return strip->values.count - 1;
}

/* Whether every iteration counts, and writes a point that its loop variables name. */
static bool writes_plainly(const struct cpu_printer *c)
{
    for (int d = 0; d < c->func->rank; d++) {
        const sl_expr *index = c->definition->args[d];
        if (c->definition->var_names[d])
            continue;
        if (index->op != OP_RVAR && index->op != OP_CONST)
            return false;
        int64_t first = extent_value(index->op == OP_RVAR ? index->rvar->min : index, c->scalars);
        int64_t count = index->op == OP_RVAR ? extent_value(index->rvar->extent, c->scalars) : 1;
        if (first < c->counted->min[d] || first + count > c->counted->min[d] + c->counted->extent[d])
            return false;
    }
    return true;
}

struct check_strip *cpu_strip(struct cpu_printer *c)
{
    struct check_strip *strip = NEW(c->arena, struct check_strip);
    VEC_EACH(site, c->p->sites)
        for (int i = 0; i < 2 && cpu_is_watched(c, site); i++)
            array_of(c, strip, site->expr->args[i]);
    int bytes = 0;
    VEC_EACH(value, strip->values)
        bytes += type_bytes(value->type);
    if (bytes == 0 || cpu_approx(c) || !writes_plainly(c))
        return NULL;
    strip->most = MAX(MIN(STRIP_BYTES / bytes, LONGEST_STRIP) / VECTOR_EXPONENTS, 2) * VECTOR_EXPONENTS;
    return strip;
}

/* How C names coordinate `dim` of the point that c->definition writes. */
static const char *coordinate(const struct cpu_printer *c, int dim)
{
    const sl_expr *index = c->definition->args[dim];
    return index->op == OP_VAR    ? cpu_var_name(c, c->definition, index->index)
           : index->op == OP_RVAR ? arena_format(c->arena, "r_%s", index->rvar->identifier)
                                  : cpu_literal(c->arena, index->type, index->value);
}

void cpu_open_strip(struct cpu_printer *c)
{
    unsigned moving = 0;
    for (int d = 0; d < c->func->rank; d++)
        moving |= (unsigned)(strcmp(coordinate(c, d), c->strip->var) == 0) << d;
    cpu_line(c, "{");
    c->indent++;
    VEC_EACH(value, c->strip->values)
        cpu_line(c, "_Alignas(32) %s seen%d[%d];", cpu_type(value->type), value_at, c->strip->most + VECTOR_EXPONENTS);
    cpu_line(c, "struct row rows[%d];", MOST_ROWS);
    cpu_line(c, "struct strip strip = {cancel_bits, %d, 0x%x, rows, 0};", c->func->rank, moving);
    cpu_line(c, "intptr_t filled = 0;");
}

static void print_emptying(struct cpu_printer *c, const char *condition)
{
    cpu_line(c, "if (%s) {", condition);
    VEC_EACH(site, c->p->sites)
        if (cpu_is_watched(c, site))
            cpu_line(c, "    check_%s_f%d(&context->sites[%d], seen%d, seen%d, filled, &strip);",
                     site->expr->op == OP_ADD ? "sums" : "differences", site->expr->type.bits, site->id,
                     array_of(c, c->strip, site->expr->args[0]), array_of(c, c->strip, site->expr->args[1]));
    cpu_line(c, "    filled = strip.row_count = 0;");
    cpu_line(c, "}");
}

/* A row has at most half of a strip's length. */
void cpu_add_to_strip(struct cpu_printer *c, int64_t lanes)
{
    for (int d = 0; d < c->func->rank; d++)
        cpu_line(c, "rows[strip.row_count].start[%d] = %s;", d,
                 strcmp(coordinate(c, d), c->strip->var) == 0 ? "block" : coordinate(c, d));
    cpu_line(c, "rows[strip.row_count++].end = filled += %lld;", (long long)lanes);
    print_emptying(c, arena_format(c->arena, "filled > %d || strip.row_count == %d", c->strip->most / 2, MOST_ROWS));
}

void cpu_close_strip(struct cpu_printer *c)
{
    print_emptying(c, "filled > 0");
    cpu_close_blocks(c, c->indent - 1);
}
