/* Warns where mixing signs can change a value. As in Halide, a u8 beside an i8 becomes an i8, so 200 becomes -56. */
#include "dsl/builder/draft.h"

#include <string.h>

static const char *wording(struct arena *arena, struct sign_mix mix, wide highest)
{
    const char *operand = expr_summary(arena, mix.operand.definition, mix.operand.expr);
    const char *type = type_name(arena, mix.type);
    const char *cure = mix.type.bits < 64
                           ? arena_format(arena, "write i%d(%s) to keep its value", MIN(2 * mix.type.bits, 64), operand)
                           : "make the other operand unsigned to keep its value";
    return arena_format(
        arena,
        "mixing signs casts %s from %s to %s, and it can reach %s, which becomes %s; %s, or %s(%s) if that is meant",
        operand, type_name(arena, mix.operand.expr->type), type, wide_string(arena, highest),
        wide_string(arena, value_number(mix.type, value_wrap(mix.type, highest))), cure, type, operand);
}

/* A block has no regions, so all that is known of a read is its type. */
static const struct bounds *operand_bounds(struct arena *arena, const sl_pipeline *p, int count,
                                           const struct expr_site *operands)
{
    if (!p->blocks.count)
        return count ? regions_bound(arena, p, count, operands) : NULL;
    struct intervals intervals = {.cache.arena = arena};
    struct bounds *bounds = NEW_ARRAY(arena, struct bounds, count);
    for (int i = 0; i < count; i++)
        bounds[i] = interval_of(&intervals, operands[i].expr);
    return bounds;
}

void signs_check(sl_pipeline *p)
{
    struct arena *scratch = arena_new();
    VEC(struct expr_site) operands = {0};
    VEC(struct sign_mix) mixes = {0};
    VEC_EACH(mix, builder_of(p)->sign_mixes) {
        if (mix.operand.func->id < 0 && !p->blocks.count)
            continue;
        VEC_PUSH(scratch, mixes, mix);
        VEC_PUSH(scratch, operands, mix.operand);
    }
    const struct bounds *bounds = operand_bounds(scratch, p, operands.count, operands.at);
    /* One warning is enough for a line, which a C loop may run many times. */
    struct map lines = {0};
    VEC_EACH(mix, mixes) {
        struct location where = mix.operand.definition->where;
        const char *line = arena_format(scratch, "%s:%d", where.file ? where.file : "", where.line);
        void **is_warned = map_slot(scratch, &lines, line, strlen(line));
        if (*is_warned || bounds[mix_at].range.hi <= type_range(mix.type).hi)
            continue;
        *is_warned = p;
        VEC_PUSH(p->arena, p->warnings, (struct warning){where, wording(p->arena, mix, bounds[mix_at].range.hi)});
    }
    arena_free(scratch);
}

const char *algorithm_warnings(const sl_pipeline *p)
{
    struct text text = {.arena = p->arena};
    VEC_EACH(warning, p->warnings) {
        if (warning.where.file)
            text_format(&text, "%s:%d: ", warning.where.file, warning.where.line);
        text_format(&text, "warning: %s\n", warning.text);
    }
    return text_string(&text);
}
