/* The steps from a C file to an algorithm.
 *
 * A survey finds the arguments, and where each integer is used. A draft then finds the buffers' shapes, from which the
 * sizes get their ranges. The last execution has those ranges to prove things with, and its statements are kept. */
#include "frontends/c/reading.h"

#include <ctype.h>
#include <string.h>

enum { MOST_REPEATS = 200, LONGEST_NAME = 100 };

const char *name_for_builder(struct arena *arena, struct map *taken, const char *name)
{
    char *stem = arena_format(arena, "%.*s", LONGEST_NAME, name);
    for (char *at = stem; *at; at++)
        *at = isascii(*at) && isalnum((unsigned char)*at) ? *at : '_';
    name = stem;
    for (int n = 2; taken && map_get(taken, name, strlen(name)); n++)
        name = arena_format(arena, "%s_%d", stem, n);
    if (taken)
        *map_slot(arena, taken, name, strlen(name)) = stem;
    return name;
}

const char *c_libclang_version(struct arena *arena)
{
    return libclang_version(arena);
}

/* ---- Arguments ---- */

static struct argument *new_argument(struct c_reading *reading, struct outside *outside)
{
    struct argument *argument = NEW(reading->arena, struct argument);
    argument->outside = outside;
    argument->c = (struct c_argument){.name = name_for_builder(reading->arena, &reading->names, outside->name),
                                      .is_buffer = outside->kind == OUTSIDE_BUFFER,
                                      .is_global = outside->variable->is_global,
                                      .type = outside->type,
                                      .lvalue = outside->kind == OUTSIDE_SCALAR ? outside->lvalue : NULL,
                                      .address = outside->address,
                                      .element = outside->element,
                                      .given.shape.rank = -1};
    VEC_PUSH(reading->arena, reading->function->arguments, &argument->c);
    return argument;
}

static void note_arguments(struct c_reading *reading)
{
    VEC_EACH(outside, reading->lessons.outsides) {
        if (!outside->object || outside->kind == OUTSIDE_HOLDER)
            continue;
        outside->owner = outside->owner ? outside->owner : new_argument(reading, outside);
        struct c_argument *argument = outside->owner;
        argument->initial = outside->initial;
        VEC_EACH(access, outside->object->accesses) {
            argument->is_read |= argument->is_buffer && access->is_read;
            argument->is_written |= argument->is_buffer && access->is_written;
        }
    }
}

void c_give_value(struct c_argument *scalar, uint64_t value)
{
    wide number = value_number(scalar->type, value);
    struct range range = {number, number};
    scalar->given.first = scalar->given.has_value ? scalar->given.first : value;
    scalar->given.values = scalar->given.has_value ? range_union(scalar->given.values, range) : range;
    scalar->given.has_value = true;
}

/* ---- Executions ---- */

static void discard_execution(struct execution *execution)
{
    formulas_release(execution->formulas);
    arena_free(execution->formulas->arena);
}

/* Executes the function until no lesson is left to learn. An error that comes with a lesson may be its doing, and is
 * forgotten. NULL after an error. */
static struct execution *execute_fully(struct c_reading *reading, enum strictness strictness)
{
    for (int i = 0; i < MOST_REPEATS; i++) {
        struct diag diag = {.arena = reading->diag->arena};
        struct execution *execution =
            execute_function(arena_new(), &diag, reading->file, &reading->lessons, strictness);
        if (!execution->must_repeat && diag_ok(&diag) && prune_statements(execution, &diag)) {
            note_arguments(reading);
            if (strictness != EXECUTE_SURVEY)
                shape_objects(execution, &diag);
        }
        bool must_repeat = execution->must_repeat;
        if (!must_repeat && diag_ok(&diag))
            return execution;
        discard_execution(execution);
        if (!must_repeat) {
            *reading->diag = diag;
            return NULL;
        }
    }
    diag_internal(reading->diag, "reading '%s' does not settle", reading->function->name);
    return NULL;
}

static int open_loops_in(statement_list statements)
{
    int count = 0;
    VEC_EACH(statement, statements)
        count += (statement->counter && statement->value) + open_loops_in(statement->body) +
                 open_loops_in(statement->otherwise);
    return count;
}

/* A pointer to a struct of integers is a buffer, unless they are a picture's width and height or the like. As data
 * those would fail, or leave loops open. */
static struct execution *take_survey(struct c_reading *reading)
{
    struct diag before = *reading->diag;
    struct execution *survey = execute_fully(reading, EXECUTE_SURVEY);
    int open = survey ? open_loops_in(survey->statements) : INT32_MAX;
    if (!open)
        return survey;
    if (survey)
        discard_execution(survey);
    struct diag failure = *reading->diag;
    struct lessons *lessons = &reading->lessons;
    *reading->diag = before;
    lessons->splits_structs = true;
    lessons->open = (struct map){0};
    survey = execute_fully(reading, EXECUTE_SURVEY);
    *reading->diag = survey ? before : failure;
    if (open == INT32_MAX || (survey && open_loops_in(survey->statements) < open))
        return survey;
    if (survey)
        discard_execution(survey);
    lessons->splits_structs = false;
    return execute_fully(reading, EXECUTE_SURVEY);
}

static void note_pragmas(struct c_reading *reading)
{
    VEC_EACH(pragma, reading->file->pragmas) {
        if (pragma.kind != PRAGMA_HLS)
            continue;
        VEC_PUSH(reading->arena, reading->function->notes,
                 arena_format(reading->arena,
                              "#pragma HLS is passed over, from %s:%d on; Sluice pipelines every nest by itself, and "
                              "takes directives from #pragma sluice",
                              pragma.where.file, pragma.where.line));
        return;
    }
}

static bool check_effect(struct c_reading *reading)
{
    const struct c_function *function = reading->function;
    VEC_EACH(argument, function->arguments)
        if (argument->is_written)
            return true;
    if (function->has_result)
        return true;
    diag_error(reading->diag, function->where, "'%s' has no effect: it writes no buffer, and returns nothing",
               function->name);
    return diag_hint(reading->diag, "write its results through a pointer or an array parameter, or return a number");
}

struct c_function *c_open(struct arena *arena, struct diag *diag, const char *path, const char *top,
                          word_list compiler_words)
{
    const struct c_file *file = c_file_read(arena, diag, path, top, compiler_words);
    if (!file)
        return NULL;
    struct c_reading *reading = NEW(arena, struct c_reading);
    struct c_function *function = NEW(arena, struct c_function);
    *function = (struct c_function){.name = file->top->name,
                                    .where = file->top->where,
                                    .text = file->text,
                                    .body_start = file->top->body->start,
                                    .body_end = file->top->body->end,
                                    .has_result = file->top->result->kind != CTYPE_VOID,
                                    .result_type = file->top->result->number,
                                    .reading = reading};
    *reading = (struct c_reading){.arena = arena,
                                  .diag = diag,
                                  .path = path,
                                  .compiler_words = compiler_words,
                                  .file = file,
                                  .function = function,
                                  .lessons.arena = arena};
    if (function->has_result)
        name_for_builder(arena, &reading->names, C_RESULT_NAME);
    note_pragmas(reading);
    struct execution *survey = take_survey(reading);
    if (survey)
        discard_execution(survey);
    return survey && check_effect(reading) ? function : NULL;
}

static void note_narrowed(struct c_reading *reading)
{
    struct text fixed = {.arena = reading->arena}, raised = fixed;
    VEC_EACH(argument, reading->function->arguments) {
        const struct outside *size = argument_of(argument)->outside;
        struct text *list = size->is_fixed ? &fixed : size->is_narrowed && size->range.lo > 1 ? &raised : NULL;
        if (list)
            text_format(list, "%s%s %s %lld", list->length ? ", " : "", argument->name,
                        size->is_fixed ? "=" : ">=", (long long)size->range.lo);
    }
    if (fixed.length)
        VEC_PUSH(reading->arena, reading->function->notes,
                 arena_format(reading->arena,
                              "the design takes only %s, which makes its indices linear; --set NAME=N keeps one free "
                              "up to N, at a cost in speed",
                              fixed.data));
    if (raised.length)
        VEC_PUSH(reading->arena, reading->function->notes,
                 arena_format(reading->arena,
                              "the design takes only %s; below that, a bound would wrap or a column leave its row",
                              raised.data));
}

/* NULL after an error. */
static struct execution *execute_exactly(struct c_reading *reading)
{
    reading->lessons.unrolled = (struct map){0};
    enum strictness strictness = EXECUTE_DRAFT;
    for (bool ok = open_sizes(reading); ok; ok = diag_ok(reading->diag)) {
        struct execution *execution = execute_fully(reading, strictness);
        if (!execution)
            return NULL;
        if (!fix_sizes(reading, execution)) {
            if (!settle_sizes(reading, execution) && strictness == EXECUTE_EXACT && diag_ok(reading->diag))
                return execution;
            strictness = EXECUTE_EXACT;
        }
        discard_execution(execution);
    }
    return NULL;
}

sl_pipeline *c_algorithm(struct c_function *function, const char *schedule, struct location schedule_at)
{
    struct c_reading *reading = function->reading;
    struct execution *execution = execute_exactly(reading);
    if (!execution)
        return NULL;
    reading->execution = execution;
    function->is_inexact = execution->is_inexact;
    note_narrowed(reading);
    sl_pipeline *p = emit_algorithm(reading, schedule, schedule_at);
    formulas_release(execution->formulas);
    arena_adopt(reading->arena, execution->formulas->arena);
    return p;
}

/* ---- How far a call reaches ---- */

static int64_t value_at(struct formulas *f, struct formula *formula, const uint64_t *scalars)
{
    formula_list sizes = formula_parts(f, formula, FORMULA_SIZE), values = {0};
    VEC_EACH(size, sizes) {
        const struct c_argument *argument = ((const struct outside *)size->owner)->owner;
        VEC_PUSH(f->arena, values, formula_integer(f, (int32_t)scalars[argument->scalar->id]));
    }
    return (int64_t)formula_substitute(f, formula, sizes, values)->value;
}

int64_t c_reach(const struct c_function *function, const struct c_argument *buffer, const uint64_t *scalars)
{
    struct formulas *f = function->reading->execution->formulas;
    const struct object *object = argument_of(buffer)->outside->object;
    int64_t reach = object && object->accesses.count, stride = 1;
    for (int d = 0; reach && d < object->shape->extents.count; d++) {
        int64_t extent = value_at(f, object->shape->extents.at[d], scalars);
        int64_t end = object->shape->ends.count ? value_at(f, object->shape->ends.at[d], scalars) : extent;
        reach = MIN(end, extent) < 1 ? 0 : reach + (MIN(end, extent) - 1) * stride;
        stride *= extent;
    }
    formulas_release(f);
    return reach;
}
