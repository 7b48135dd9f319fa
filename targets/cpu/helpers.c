/* The operators that C lacks, or leaves undefined for some operands. In the templates, $T is the type, $U its unsigned
 * twin, $B its width and $N its name. */
#include "targets/cpu/printer.h"

#include <string.h>

enum { UNSIGNED = 1 << SL_UINT, SIGNED = 1 << SL_INT, FLOATS = 1 << SL_FLOAT, INTEGERS = UNSIGNED | SIGNED };

static const struct helper {
    const char *name;
    int kinds;
    const char *result, *parameters, *body;
    const char *needs;
} helpers[] = {
    {"min", INTEGERS | FLOATS, "$T", "$T a, $T b", "return a < b ? a : b;", NULL},
    {"max", INTEGERS | FLOATS, "$T", "$T a, $T b", "return a > b ? a : b;", NULL},
    {"clamp", INTEGERS, "$T", "$T a, $T low, $T high", "a = a < high ? a : high;\nreturn a > low ? a : low;", NULL},
    {"absd", INTEGERS, "$U", "$T a, $T b", "return a < b ? ($U)b - ($U)a : ($U)a - ($U)b;", NULL},
    {"extend", SIGNED, "$T", "$U a, int bits", "return ($T)(a << ($B - bits)) >> ($B - bits);", NULL},
    {"div", UNSIGNED, "$T", "$T a, $T b", "return b == 0 ? 0 : a / b;", NULL},
    {"div", SIGNED, "$T", "$T a, $T b",
     "if (b == 0 || b == -1)\n    return ($T)(($U)a * ($U)b);\nreturn a / b - (a % b < 0) * (b < 0 ? -1 : 1);", NULL},
    {"mod", UNSIGNED, "$T", "$T a, $T b", "return b == 0 ? 0 : a % b;", NULL},
    {"mod", SIGNED, "$T", "$T a, $T b", "return b == 0 ? 0 : ($T)(($U)a - ($U)div_$N(a, b) * ($U)b);", "div"},
    {"shift_right", INTEGERS, "$T", "$T a, int count",
     "if (count < 0)\n    return count <= -$B ? 0 : ($T)(($U)a << -count);\n"
     "return count < $B ? a >> count : a >> ($B - 1) >> 1;",
     NULL},
    {"rounding_shift_right", INTEGERS, "$T", "$T a, int count",
     "return shift_right_$N(a, count) + (count > 0 ? shift_right_$N(a, count - 1) & 1 : 0);", "shift_right"},
    {"popcount", UNSIGNED, "$T", "$T a",
     "a -= a >> 1 & ($T)-1 / 3;\na = (a & ($T)-1 / 5) + (a >> 2 & ($T)-1 / 5);\n"
     "return ((a + (a >> 4)) & ($T)-1 / 17) * (($T)-1 / 255) >> ($B - 8);",
     NULL},
    {"bit_length", UNSIGNED, "$T", "$T a",
     "a |= a >> 1;\na |= a >> 2;\na |= a >> 4;\na |= a >> 8;\na |= a >> 16;\nreturn popcount_$N(a | a >> $B / 2);",
     "popcount"},
    {"truncate", INTEGERS, "$T", "double a, $T low, $T high",
     "return a != a ? 0 : a <= (double)low ? low : a >= (double)high ? high : ($T)a;", NULL},
    {"repeat_image", SIGNED, "$T", "$T at, $T extent", "return mod_$N(at, extent);", "mod"},
    {"mirror_image", SIGNED, "$T", "$T at, $T extent",
     "at = mod_$N(at, 2 * extent);\nreturn at < extent ? at : 2 * extent - 1 - at;", "mod"},
    {"mirror_interior", SIGNED, "$T", "$T at, $T extent",
     "at = mod_$N(at, 2 * extent - 2);\nreturn at < extent ? at : 2 * extent - 2 - at;", "mod"},
};

const char *cpu_type(sl_type type)
{
    static const char *const names[][4] = {[SL_UINT] = {"uint8_t", "uint16_t", "uint32_t", "uint64_t"},
                                           [SL_INT] = {"int8_t", "int16_t", "int32_t", "int64_t"},
                                           [SL_FLOAT] = {[2] = "float", "double"}};
    return type.bits == 0 ? (type.kind == SL_INT ? "intptr_t" : "uintptr_t")
                          : names[type.kind][ceil_log2(type_bytes(type))];
}

sl_type cpu_work_type(sl_type type)
{
    return type_of_kind(type.kind, type.bits <= 32 ? 32 : 64);
}

static const char *suffix(struct arena *arena, sl_type type)
{
    return type.bits == 0 ? "index" : type_name(arena, type);
}

static void expand(struct text *text, const char *template, sl_type type)
{
    for (const char *at = template; *at; at++) {
        if (*at == '\n')
            text_format(text, "\n    ");
        else if (*at != '$')
            text_append(text, at, 1);
        else if (*++at == 'B')
            text_format(text, "%d", type.bits);
        else
            text_format(text, "%s",
                        *at == 'N' ? suffix(text->arena, type)
                                   : cpu_type(*at == 'T' ? type : type_of_kind(SL_UINT, type.bits)));
    }
}

const char *cpu_helper(struct cpu_printer *c, const char *name, sl_type type)
{
    char *full_name = arena_format(c->arena, "%s_%s", name, suffix(c->arena, type));
    void **defined = map_slot(c->arena, &c->has_helper, full_name, strlen(full_name));
    for (int i = 0; i < COUNT_OF(helpers) && !*defined; i++) {
        const struct helper *helper = &helpers[i];
        if (strcmp(helper->name, name) != 0 || !(helper->kinds & 1 << type.kind))
            continue;
        if (helper->needs)
            cpu_helper(c, helper->needs, type);
        expand(&c->helpers,
               arena_format(c->arena, "static inline %s %s(%s)", helper->result, full_name, helper->parameters), type);
        text_format(&c->helpers, "\n{\n    ");
        expand(&c->helpers, helper->body, type);
        text_format(&c->helpers, "\n}\n\n");
        *defined = full_name;
    }
    return full_name;
}
