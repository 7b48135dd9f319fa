#include "tests/helpers/c/algorithm.h"
#include "dsl/builder/builder.h"
#include "dsl/interpreter/interpreter.h"

#include "tests/helpers/c/net_evaluator.h"

#include <math.h>
#include <string.h>

sl_pipeline *test_pipeline(void **state)
{
    struct diag *diag = NEW(*state, struct diag);
    diag->arena = *state;
    return algorithm_new(*state, diag, "test");
}

sl_pipeline *test_statements(void **state, const char *lines)
{
    sl_pipeline *p = test_pipeline(state);
    char *rest = arena_string(p->arena, lines);
    for (int number = 1; rest && *rest; number++) {
        char *line = strsep(&rest, "\n");
        const char *keyword = strsep(&line, " ");
        sl_at(p, "k.c", number);
        if (strcmp(keyword, "end") == 0)
            sl_end(p);
        else if (strcmp(keyword, "else") == 0)
            sl_begin_otherwise(p);
        else
            sl_parse(p, keyword, line);
    }
    return p;
}

sl_pipeline *test_finished(sl_pipeline *p)
{
    if (!algorithm_finish(p))
        fail_msg("%s", diag_message(p->diag));
    return p;
}

sl_func *test_func(const sl_pipeline *p, const char *name)
{
    VEC_EACH(func, p->funcs)
        if (strcmp(func->name, name) == 0)
            return func;
    fail_msg("no function is named %s", name);
    return NULL;
}

uint64_t test_draw_value(uint64_t *seed, sl_type type)
{
    static const double corners[] = {0.0,    -0.0,    0.5,    -1.5,  2.5,      255.5,     -128.9, 0x1p31,
                                     0x1p63, -0x1p63, 0x1p64, 1e-40, INFINITY, -INFINITY, NAN};
    int kind = draw_below(seed, 3);
    if (type.kind != SL_FLOAT)
        return value_wrap(type, kind ? (wide)draw_pattern(seed, 64) : draw_below(seed, 140) - 70);
    if (kind == 0)
        return value_of_real(type, corners[draw_below(seed, COUNT_OF(corners))]);
    return kind == 1 ? value_wrap(type, draw(seed)) : value_of_real(type, (draw_below(seed, 60000) - 30000) / 97.0);
}

struct array *test_inputs(const sl_pipeline *p, const uint64_t *scalars, uint64_t seed)
{
    struct array *inputs = NEW_ARRAY(p->arena, struct array, p->inputs.count);
    VEC_EACH(input, p->inputs) {
        struct array *array = &inputs[input_at];
        *array = array_for(p->arena, input, scalars);
        for (int64_t i = 0; i < array_count(array); i++)
            array_set(array, i, test_draw_value(&seed, array->type));
    }
    return inputs;
}

struct array *test_empty_outputs(const sl_pipeline *p, const uint64_t *scalars)
{
    struct array *outputs = NEW_ARRAY(p->arena, struct array, p->outputs.count);
    VEC_EACH(output, p->outputs)
        outputs[output_at] = array_for(p->arena, output, scalars);
    return outputs;
}

struct array *test_interpret(const sl_pipeline *p, const uint64_t *scalars, const struct array *inputs)
{
    struct array *outputs = test_empty_outputs(p, scalars);
    if (!interpret(p, scalars, inputs, outputs))
        fail_msg("%s", diag_message(p->diag));
    return outputs;
}

bool test_same_value(sl_type type, uint64_t a, uint64_t b)
{
    return a == b || (type.kind == SL_FLOAT && isnan(value_real(type, a)) && isnan(value_real(type, b)));
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in:\n%s", part, text);
}
