/* One call: takes its arguments from the program, runs the design on them, and compares the answer with the C's. */
#include "library/cosim/parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Bytes of the program's memory that belong to a buffer. */
struct place {
    uint64_t start, bytes;
    const struct c_argument *buffer;
};

struct call {
    struct cosim *cosim;
    const struct program *program;
    const struct c_function *function;
    struct diag *diag;
    struct arena *arena;
    uint64_t *values; /* by argument: a scalar's value, or how many elements of a buffer the call may touch */
    uint64_t *scalars;
    VEC(struct place) spans;
    struct array *inputs, *outputs;
};

static bool send_word(const struct call *call, uint64_t word)
{
    return program_send(call->program, &word, sizeof word);
}

static bool receive_value(const struct call *call, sl_type type, uint64_t *value)
{
    uint64_t word = 0;
    bool has_come = program_receive(call->program, &word, sizeof word);
    *value = value_from_wire(type, word);
    return has_come;
}

/* The program has died while the stub looked at the arguments. */
static bool report_bad_pointer(const struct call *call, const struct c_argument *argument)
{
    diag_error(call->diag, call->function->where, "'%s' cannot be read", argument->name);
    return diag_hint(call->diag,
                     "a pointer to it is null or wild, or leads to less memory than the function may touch");
}

/* ---- Arguments ---- */

static bool receive_scalars(struct call *call)
{
    VEC_EACH(argument, call->function->arguments)
        if (!argument->is_buffer && !receive_value(call, argument->type, &call->values[argument_at]))
            return report_bad_pointer(call, argument);
    return true;
}

static void bind_scalars(struct call *call)
{
    const sl_pipeline *p = call->cosim->p;
    call->scalars = NEW_ARRAY(call->arena, uint64_t, p->scalars.count);
    VEC_EACH(scalar, p->scalars)
        call->scalars[scalar->id] = scalar->reset;
    VEC_EACH(argument, call->function->arguments)
        if (!argument->is_buffer && argument->scalar)
            call->scalars[argument->scalar->id] = call->values[argument_at];
}

static bool send_reaches(struct call *call)
{
    VEC_EACH(argument, call->function->arguments) {
        if (!argument->is_buffer)
            continue;
        struct array shape = argument->buffer ? data_shape(argument->buffer, call->scalars) : (struct array){0};
        if (argument->buffer && !data_check_extents(call->diag, argument->buffer, &shape))
            return false;
        int64_t reach = argument->buffer ? c_reach(call->function, argument, call->scalars) : 0;
        call->values[argument_at] = (uint64_t)MIN(reach, array_count(&shape));
        if (!send_word(call, call->values[argument_at]))
            return false;
    }
    return true;
}

static bool receive_spans(struct call *call, const struct c_argument *buffer)
{
    enum { NULL_PAGE = 4096 };
    uint64_t count, words[2];
    if (!program_receive(call->program, &count, sizeof count))
        return report_bad_pointer(call, buffer);
    for (; count > 0 && program_receive(call->program, words, sizeof words); count--) {
        if (words[0] < NULL_PAGE) {
            diag_error(call->diag, call->function->where, "'%s' is a null pointer", buffer->name);
            return diag_hint(call->diag, "the design may move all that the function can touch, so pass it a buffer");
        }
        VEC_PUSH(call->arena, call->spans, (struct place){words[0], words[1], buffer});
    }
    return count == 0;
}

static int by_start(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : strcmp(a->buffer->name, b->buffer->name);
}

static uint64_t end_of(const struct place *span)
{
    return span ? span->start + span->bytes : 0;
}

/* Buffers that are only read may share memory, since the design then gives what the C does. */
static bool check_overlaps(struct call *call)
{
    if (call->spans.count)
        qsort(call->spans.at, (size_t)call->spans.count, sizeof *call->spans.at, by_start);
    const struct place *furthest = NULL, *furthest_written = NULL;
    for (int i = 0; i < call->spans.count; i++) {
        const struct place *span = &call->spans.at[i];
        const struct place *rival = span->buffer->is_written ? furthest : furthest_written;
        if (rival && span->start < end_of(rival)) {
            diag_error(call->diag, call->function->where, "'%s' and '%s' overlap, and the function writes to '%s'",
                       rival->buffer->name, span->buffer->name,
                       (span->buffer->is_written ? span : rival)->buffer->name);
            return diag_hint(call->diag, "the design takes its buffers to lie apart; pass a copy of one of them");
        }
        furthest = end_of(span) > end_of(furthest) ? span : furthest;
        if (span->buffer->is_written && end_of(span) > end_of(furthest_written))
            furthest_written = span;
    }
    return true;
}

static size_t bytes_in_reach(const struct call *call, int argument)
{
    return (size_t)call->values[argument] * (size_t)type_bytes(call->function->arguments.at[argument]->type);
}

static bool receive_buffers(struct call *call)
{
    const sl_pipeline *p = call->cosim->p;
    VEC_EACH(argument, call->function->arguments)
        if (argument->is_buffer && !receive_spans(call, argument))
            return false;
    if (!check_overlaps(call) || !send_word(call, 0))
        return false;
    call->inputs = NEW_ARRAY(call->arena, struct array, p->inputs.count);
    VEC_EACH(input, p->inputs)
        call->inputs[input_at] = array_for(call->arena, input, call->scalars);
    call->outputs = outputs_new(call->arena, p, call->scalars);
    VEC_EACH(argument, call->function->arguments) {
        if (!argument->is_buffer)
            continue;
        int input = buffer_number(p, argument->buffer, false);
        size_t bytes = bytes_in_reach(call, argument_at);
        /* An output stream has no input side. */
        void *data = input >= 0 ? call->inputs[input].data : arena_alloc(call->arena, bytes);
        if (!program_receive(call->program, data, bytes))
            return report_bad_pointer(call, argument);
    }
    return true;
}

/* ---- Answers ---- */

/* The elements that the call may touch, as the design left them. At some sizes nothing is left that writes them. */
static struct array answer_for(const struct call *call, int number)
{
    const sl_pipeline *p = call->cosim->p;
    const struct c_argument *argument = call->function->arguments.at[number];
    const sl_func *buffer = argument->buffer;
    struct array answer = {.type = argument->type, .rank = 1, .extents = {(int64_t)call->values[number]}};
    if (buffer && (buffer->result || buffer->is_output))
        answer.data = call->outputs[buffer_number(p, buffer->result ? buffer->result : buffer, true)].data;
    else if (buffer)
        answer.data = call->inputs[buffer_number(p, buffer, false)].data;
    return answer;
}

/* The place of an element as C writes it, outermost first. */
static const char *subscripts(const struct call *call, const sl_func *buffer, int64_t at)
{
    struct array shape = buffer ? data_shape(buffer, call->scalars) : (struct array){0};
    const char *text = "";
    for (int d = 0; d < shape.rank; at /= shape.extents[d++])
        text = arena_format(call->arena, "[%lld]%s", (long long)(at % shape.extents[d]), text);
    return text;
}

static bool compare(const struct call *call, const char *name, const sl_func *buffer, const struct array *given,
                    const struct array *right)
{
    struct cosim *cosim = call->cosim;
    struct closeness closeness = data_closeness(given, right, call->function->is_inexact);
    if (!closeness.misses) {
        cosim->outcome->largest_difference = fmax(cosim->outcome->largest_difference, closeness.largest);
        return true;
    }
    int64_t at = closeness.first_miss;
    diag_report(call->diag, STATUS_WRONG_HARDWARE, call->function->where,
                "mismatch: %s%s is %s in %s and %s in the C; %lld of %lld elements differ", name,
                subscripts(call, buffer, at), value_text(call->arena, given->type, array_get(given, at)),
                cosim->live ? "the hardware" : "the reference",
                value_text(call->arena, right->type, array_get(right, at)), (long long)closeness.misses,
                (long long)array_count(right));
    return diag_hint(call->diag,
                     "unless the call does what C leaves undefined%s, this is a fault in Sluice; please report it",
                     call->function->is_inexact ? ", or magnifies the error of a maths function" : "");
}

static bool check_buffers(const struct call *call)
{
    VEC_EACH(argument, call->function->arguments) {
        if (!argument->is_buffer || !argument->is_written || !call->values[argument_at])
            continue;
        struct array given = answer_for(call, argument_at), right = given;
        right.data = arena_alloc(call->arena, data_bytes(&right));
        if (!program_receive(call->program, right.data, data_bytes(&right)) ||
            !compare(call, argument->name, argument->buffer, &given, &right))
            return false;
    }
    return true;
}

static bool exchange_result(const struct call *call)
{
    VEC_EACH(output, call->cosim->p->outputs) {
        if (!call->function->has_result || strcmp(output->name, "returned") != 0)
            continue;
        const struct array *given = &call->outputs[output_at];
        struct array right = array_for(call->arena, output, NULL);
        uint64_t value;
        if (!receive_value(call, right.type, &value))
            return false;
        array_set(&right, 0, value);
        return compare(call, "the result", NULL, given, &right) &&
               send_word(call, value_to_wire(given->type, array_get(given, 0)));
    }
    return true;
}

static bool send_buffers(const struct call *call)
{
    VEC_EACH(argument, call->function->arguments)
        if (argument->is_buffer && argument->is_written &&
            !program_send(call->program, answer_for(call, argument_at).data, bytes_in_reach(call, argument_at)))
            return false;
    return true;
}

static bool serve(struct call *call)
{
    struct cosim *cosim = call->cosim;
    if (!receive_scalars(call) || !design_for_call(cosim, call->values))
        return false;
    bind_scalars(call);
    int64_t cycles = 0;
    if (!sizes_check(cosim->p, call->diag, call->scalars) || !send_reaches(call) || !receive_buffers(call) ||
        !design_run_call(cosim, &(struct frame_inputs){.scalars = call->scalars, .inputs = call->inputs}, call->outputs,
                         &cycles) ||
        !send_word(call, 0) || !check_buffers(call) || !exchange_result(call) || !send_buffers(call))
        return false;
    cosim->outcome->calls++;
    cosim->outcome->cycles += cycles;
    cosim->outcome->iterations += block_iterations(cosim->p, call->scalars, MOST_COUNTED_ITERATIONS);
    return true;
}

bool serve_call(struct cosim *cosim)
{
    struct arena *arena = arena_new();
    bool is_served = serve(&(struct call){.cosim = cosim,
                                          .program = &cosim->program,
                                          .function = cosim->function,
                                          .diag = cosim->session->diag,
                                          .arena = arena,
                                          .values = NEW_ARRAY(arena, uint64_t, cosim->function->arguments.count)});
    arena_free(arena);
    return is_served;
}
