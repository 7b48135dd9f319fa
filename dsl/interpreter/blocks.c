/* Runs an algorithm's blocks for one frame, in the order of the source. */
#include "dsl/interpreter/steps.h"

#include <string.h>

enum { MAX_ELEMENTS_LOG2 = 31 };

/* ---- Faults ---- */

static const char *accessed_element(const sl_pipeline *p, const struct access *access, const datum *r)
{
    int64_t indices[MAX_RANK];
    for (int d = 0; d < access->rank; d++)
        indices[d] = (int64_t)r[access->indices[d]];
    return element_text(p->diag->arena, p, access->memory->func, indices);
}

static bool report_outside(const sl_pipeline *p, const struct access *access, const datum *r, const char *verb)
{
    const struct memory *memory = access->memory;
    diag_error(p->diag, access->block->where, "this %s %s, which is outside the array: it is %s", verb,
               accessed_element(p, access, r), element_text(p->diag->arena, p, memory->func, memory->array.extents));
    return diag_hint(p->diag, "keep each index from 0 to below its extent, by the loops' bounds or by a condition");
}

static bool report_unset(const sl_pipeline *p, const struct access *access, const datum *r)
{
    diag_error(p->diag, access->block->where, "this reads %s before it has a value", accessed_element(p, access, r));
    return diag_hint(p->diag, access->memory->func->is_static
                                  ? "hardware keeps no static variable from call to call; assign to it first, or pass "
                                    "it as a parameter"
                                  : "assign to it first");
}

static bool report_overrun(const sl_pipeline *p, const struct block *loop)
{
    diag_error(p->diag, loop->where, "this loop has not ended after %d iterations", ENDLESS);
    return diag_hint(p->diag, "check its test against the data; a buffer with no file holds random values");
}

static bool check_filled(const sl_pipeline *p, const struct memory *output)
{
    const bool *unset = output->is_set ? memchr(output->is_set, false, (size_t)array_count(&output->array)) : NULL;
    if (!unset)
        return true;
    int64_t indices[MAX_RANK];
    int64_t offset = unset - output->is_set;
    for (int d = 0; d < output->array.rank; d++) {
        indices[d] = offset % output->array.extents[d];
        offset /= output->array.extents[d];
    }
    diag_error(p->diag, output->func->where, "nothing is assigned to %s, which is part of an output",
               element_text(p->diag->arena, p, output->func, indices));
    return diag_hint(p->diag,
                     "assign to every element; only a buffer in memory that is changed in place keeps the rest");
}

/* ---- Steps ---- */

/* Negative outside the array. */
static inline int64_t offset_of(const struct access *access, const datum *r)
{
    const int64_t *extents = access->memory->array.extents;
    int64_t offset = 0;
    for (int d = access->rank - 1; d >= 0; d--) {
        uint64_t index = (uint64_t)r[access->indices[d]];
        if (index >= (uint64_t)extents[d])
            return -1;
        offset = offset * extents[d] + (int64_t)index;
    }
    return offset;
}

static inline uint64_t wrapped(const struct step *s, datum value)
{
    return (((uint64_t)value & s->mask) ^ s->sign) - s->sign;
}

static inline bool load(const sl_pipeline *p, const struct step *s, datum *r)
{
    const struct memory *memory = s->access->memory;
    int64_t at = offset_of(s->access, r);
    if (at < 0)
        return report_outside(p, s->access, r, "reads");
    if (memory->is_set && !memory->is_set[at])
        return report_unset(p, s->access, r);
    const void *data = memory->array.data;
    int bits = memory->array.type.bits;
    r[s->to] = bits > 64 ? array_get(&memory->array, at)
                         : wrapped(s, bits > 32   ? ((const uint64_t *)data)[at]
                                      : bits > 16 ? ((const uint32_t *)data)[at]
                                      : bits > 8  ? ((const uint16_t *)data)[at]
                                                  : ((const uint8_t *)data)[at]);
    return true;
}

static inline bool store(const sl_pipeline *p, const struct step *s, const datum *r)
{
    const struct memory *memory = s->access->memory;
    int64_t at = offset_of(s->access, r);
    if (at < 0)
        return report_outside(p, s->access, r, "assigns to");
    if (memory->is_set)
        memory->is_set[at] = true;
    int bits = memory->array.type.bits;
    if (bits > 64)
        memcpy((char *)memory->array.data + at * sizeof *r, &r[s->a], sizeof *r);
    else if (bits > 32)
        ((uint64_t *)memory->array.data)[at] = (uint64_t)r[s->a];
    else if (bits > 16)
        ((uint32_t *)memory->array.data)[at] = (uint32_t)r[s->a];
    else if (bits > 8)
        ((uint16_t *)memory->array.data)[at] = (uint16_t)r[s->a];
    else
        ((uint8_t *)memory->array.data)[at] = (uint8_t)r[s->a];
    return true;
}

static datum evaluate(const struct step *s, const datum *r)
{
    const sl_expr *e = s->e;
    const sl_type types[MAX_OPERANDS] = {e->args[0]->type, e->args[e->arg_count - 1]->type};
    const datum values[MAX_OPERANDS] = {r[s->a], r[s->b]};
    return op_evaluate(e->op, e->type, types, values);
}

static bool takes_approximation(const struct frame_job *job, const struct block *choice, const datum *r)
{
    int32_t coordinates[MAX_ITERATION_RANK] = {0};
    VEC_EACH(counter, choice->definition->rvars)
        coordinates[counter_at] = (int32_t)r[counter_register(job->p, counter)];
    bool is_taken = iteration_is_chosen(job, choice->approx, choice->definition->rvars.count, coordinates);
    job->counts->approx_total++;
    job->counts->approx_taken += is_taken;
    return is_taken;
}

static void probe(const struct frame_job *job, const struct step *s, const datum *r)
{
    const sl_expr *e = s->site->expr;
    int64_t point[MAX_RANK];
    for (int d = 0; d < s->access->rank; d++)
        point[d] = (int64_t)r[s->access->indices[d]];
    site_count(job, s->site, r[expr_register(job->p, e->args[0])], r[e->args[1]->id], r[e->id], point);
}

/* One line for each step keeps them all in sight. */
/* clang-format off */
#define SET(value) r[s->to] = (uint64_t)(value); break
#define SIGNED(operand) ((int64_t)r[s->operand])
#define REAL(bits, operand) value_real(SL_F(bits), r[s->operand])
#define SET_REAL(bits, op) SET(value_of_real(SL_F(bits), REAL(bits, a) op REAL(bits, b)))
#define JUMP_IF(condition) if (condition) next = first + s->target; break

/* NOLINTNEXTLINE(readability-function-cognitive-complexity): a call for each step would double the time. */
static bool run_steps(const struct frame_job *job, const struct step *first, datum *r)
{
    for (const struct step *next = first;;) {
        const struct step *s = next++;
        switch (s->code) {
        case STEP_OPERATOR: r[s->to] = evaluate(s, r); break;
        case STEP_ADD: SET(wrapped(s, r[s->a] + r[s->b]));
        case STEP_SUB: SET(wrapped(s, r[s->a] - r[s->b]));
        case STEP_MUL: SET(wrapped(s, r[s->a] * r[s->b]));
        case STEP_WRAP: SET(wrapped(s, r[s->a]));
        case STEP_AND: SET(r[s->a] & r[s->b]);
        case STEP_OR: SET(r[s->a] | r[s->b]);
        case STEP_XOR: SET(r[s->a] ^ r[s->b]);
        case STEP_MIN: SET(MIN(SIGNED(a), SIGNED(b)));
        case STEP_MAX: SET(MAX(SIGNED(a), SIGNED(b)));
        case STEP_DIV: SET(SIGNED(a) / SIGNED(b) - (SIGNED(a) % SIGNED(b) < 0));
        case STEP_MOD: SET(SIGNED(a) % SIGNED(b) + (SIGNED(a) % SIGNED(b) < 0 ? SIGNED(b) : 0));
        case STEP_EQ: SET(r[s->a] == r[s->b]);
        case STEP_NE: SET(r[s->a] != r[s->b]);
        case STEP_LT: SET(SIGNED(a) < SIGNED(b));
        case STEP_LE: SET(SIGNED(a) <= SIGNED(b));
        case STEP_ADD_F32: SET_REAL(32, +);
        case STEP_SUB_F32: SET_REAL(32, -);
        case STEP_MUL_F32: SET_REAL(32, *);
        case STEP_DIV_F32: SET_REAL(32, /);
        case STEP_LT_F32: SET(REAL(32, a) < REAL(32, b));
        case STEP_ADD_F64: SET_REAL(64, +);
        case STEP_SUB_F64: SET_REAL(64, -);
        case STEP_MUL_F64: SET_REAL(64, *);
        case STEP_DIV_F64: SET_REAL(64, /);
        case STEP_LT_F64: SET(REAL(64, a) < REAL(64, b));
        case STEP_SELECT: r[s->to] = r[s->a] ? r[s->b] : r[s->c]; break;
        case STEP_COPY: r[s->to] = r[s->a]; break;
        case STEP_LOAD: if (!load(job->p, s, r)) return false; break;
        case STEP_STORE: if (!store(job->p, s, r)) return false; break;
        case STEP_JUMP: next = first + s->target; break;
        case STEP_JUMP_UNLESS: JUMP_IF(!r[s->a]);
        case STEP_LOOP: r[s->to] = r[s->a]; r[s->c] = (uint64_t)(r[s->a] + r[s->b]); JUMP_IF(SIGNED(b) < 1);
        case STEP_NEXT: r[s->to] = (uint64_t)(r[s->to] + 1); JUMP_IF(r[s->to] != r[s->c]);
        case STEP_OVERRUN: return report_overrun(job->p, s->block);
        case STEP_COUNT: SET(r[s->to] + 1);
        case STEP_CALL:
            if (r[s->to] == r[s->a])
                break;
            r[s->c] = (uint64_t)(next - first);
            next = first + s->target;
            SET(r[s->a]);
        case STEP_RETURN: next = first + SIGNED(c); break;
        case STEP_CHOOSE: SET(!takes_approximation(job, s->block, r));
        case STEP_PROBE: if (r[s->to] == r[s->a]) probe(job, s, r); break;
        case STEP_MEASURE: size_note(job, s->e, r[s->a]); break;
        case STEP_END: return true;
        }
    }
}
/* clang-format on */

/* ---- A frame ---- */

static bool check_room(const struct frame_job *job, const sl_func *array)
{
    double count = 1;
    for (int d = 0; d < array->rank; d++)
        count *= (double)extent_value(array->extents[d], job->frame->scalars);
    if (count <= (double)((int64_t)1 << MAX_ELEMENTS_LOG2))
        return true;
    diag_error(job->p->diag, array->where, "'%s' has %.3g elements, and software stores at most 2^%d", array->name,
               count, MAX_ELEMENTS_LOG2);
    return diag_hint(job->p->diag, "make it smaller");
}

/* A block that changes an input works on the output that stands for it, which starts as a copy. */
static void place_outputs(const struct frame_job *job, struct memory *memories)
{
    VEC_EACH(wanted, job->wanted) {
        const sl_func *input = wanted.func->result_of;
        if (input && wanted.array->data != job->buffers[input->id].array.data)
            storage_copy(&(struct storage){.array = *wanted.array}, &job->buffers[input->id]);
        memories[(input ? input : wanted.func)->id].array = *wanted.array;
    }
}

bool blocks_run(struct arena *arena, const struct frame_job *job)
{
    const sl_pipeline *p = job->p;
    struct memory *memories = NEW_ARRAY(arena, struct memory, p->funcs.count);
    VEC_EACH(func, p->funcs)
        memories[func->id] = (struct memory){.func = func, .array = job->buffers[func->id].array};
    place_outputs(job, memories);
    VEC_EACH(func, p->funcs) {
        struct memory *memory = &memories[func->id];
        if (func->kind != FUNC_ARRAY || func->result_of)
            continue;
        if (!check_room(job, func))
            return false;
        if (!func->is_output)
            memory->array = array_for(arena, func, job->frame->scalars);
        memory->is_set = NEW_ARRAY(arena, bool, array_count(&memory->array));
    }
    struct steps steps = steps_compile(arena, p, job->frame, memories);
    if (!run_steps(job, steps.list.at, steps.registers.at))
        return false;
    for (int i = 0; steps.trips && i < p->rvars.count; i++)
        job->frame->trips[i] = (struct loop_trips){(int64_t)steps.registers.at[steps.trips + 2 * i],
                                                   (int64_t)steps.registers.at[steps.trips + 2 * i + 1]};
    VEC_EACH(output, p->outputs)
        if (!check_filled(p, &memories[output->id]))
            return false;
    return true;
}
