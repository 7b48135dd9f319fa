/* Statements, one a line after their keyword. A kernel that is accepted is carried over, printed and interpreted. */
#include "dsl/builder/draft.h"
#include "dsl/interpreter/interpreter.h"
#include "tests/fuzz/readers/reader.h"

enum { MOST_WORK = 20000 };

static void run_statement(sl_pipeline *p, const char *keyword, const char *text)
{
    static const int entries[] = {3, 0, 1, 2};
    if (strcmp(keyword, "table") == 0)
        sl_parse_table(p, text, SL_DATA(entries));
    else if (strcmp(keyword, "param_table") == 0)
        sl_parse_param_table(p, text, SL_DATA(entries));
    else
        sl_parse(p, keyword, text);
}

/* About how many steps a frame takes, and how many elements it stores. */
static double work_of(const sl_pipeline *p, const struct region *regions)
{
    double work = 0;
    VEC_EACH(func, p->funcs) {
        double elements = 1;
        for (int d = 0; d < func->rank && func->extents[d]; d++)
            elements *= (double)extent_value(func->extents[d], NULL);
        work += elements;
        VEC_EACH(definition, func->definitions) {
            double steps = regions[func->id].is_on_demand ? regions[func->id].reads : regions[func->id].points;
            VEC_EACH(rvar, definition->rvars)
                steps *= (double)MAX(extent_value(rvar->extent, NULL), 1);
            work += steps;
        }
    }
    return work;
}

static bool run_frames(struct arena *arena, const sl_pipeline *p)
{
    struct array *inputs = NEW_ARRAY(arena, struct array, p->inputs.count);
    struct array *outputs = NEW_ARRAY(arena, struct array, p->outputs.count);
    VEC_EACH(input, p->inputs) {
        inputs[input_at] = array_for(arena, input, NULL);
        for (int64_t i = 0; i < array_count(&inputs[input_at]); i++)
            array_set(&inputs[input_at], i, (uint64_t)i * 0x9e3779b97f4a7c15);
    }
    VEC_EACH(output, p->outputs)
        outputs[output_at] = array_for(arena, output, NULL);
    struct interpreter *interpreter = interpreter_new(arena, p, (struct counted_boxes){0});
    return interpreter_frame(interpreter, &(struct frame_inputs){.inputs = inputs}, outputs) &&
           interpreter_frame(interpreter, &(struct frame_inputs){.inputs = inputs, .approx_level = 16}, outputs);
}

static bool read_bytes(struct arena *arena, struct diag *diag, char *bytes, size_t size)
{
    (void)size;
    sl_pipeline *p = algorithm_new(arena, diag, "fuzzed");
    for (int number = 1; bytes; number++) {
        char *line = strsep(&bytes, "\n");
        const char *keyword = strsep(&line, " ");
        if (*keyword)
            run_statement(sl_at(p, "fuzzed.c", number), keyword, line);
    }
    if (!algorithm_finish(p))
        return false;
    struct text text = {.arena = arena};
    algorithm_pack(&text, p);
    p = algorithm_unpack(arena, diag, text.data, text.length);
    if (!p || !algorithm_verify(p) || (p->sites.count > 0 && !algorithm_watch(p, "")))
        return false;
    algorithm_print(&text, p);
    const struct region *regions = regions_estimate(arena, p, NULL);
    return regions && (work_of(p, regions) > MOST_WORK || run_frames(arena, p));
}
