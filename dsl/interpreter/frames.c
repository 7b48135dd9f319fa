/* The interpreter from one frame to the next: what states and continuous inputs carry over, and the counts. */
#include "dsl/interpreter/job.h"

#include <string.h>

/* A state's values, or the end of a continuous input, at negative coordinates. */
struct carried {
    struct storage storage;
    size_t capacity;
    int64_t history; /* of a continuous input: the furthest back that a read is known to go */
};

struct interpreter {
    struct arena *arena;
    const sl_pipeline *p;
    struct counted_boxes boxes;
    uint32_t frame_number;
    struct carried *carried; /* by function id */
    struct frame_counts counts;
};

static size_t array_bytes(const struct array *array)
{
    return (size_t)array_count(array) * (size_t)type_bytes(array->type);
}

/* Gives `carried` a new shape, and the data that `from` has there. */
static void carry(struct interpreter *in, struct carried *carried, struct storage shape, const struct storage *from)
{
    size_t bytes = array_bytes(&shape.array);
    shape.array.data = carried->storage.array.data;
    if (bytes > carried->capacity) {
        carried->capacity = MAX(bytes, 2 * carried->capacity);
        shape.array.data = arena_alloc(in->arena, carried->capacity);
    }
    carried->storage = shape;
    storage_copy(&carried->storage, from);
}

/* ---- Continuous inputs ---- */

static void note_histories(struct interpreter *in, const struct region *regions)
{
    VEC_EACH(input, in->p->inputs) {
        const struct box *box = regions && input->is_continuous ? regions[input->id].boxes : NULL;
        if (box)
            in->carried[input->id].history = MAX(in->carried[input->id].history, -box->min[input->rank - 1]);
    }
}

/* A later frame may look further back than this one, as when a filter's length is a size. */
static void note_extreme_histories(struct interpreter *in)
{
    struct arena *arena = arena_new();
    struct diag ignored = {.arena = arena};
    sl_pipeline p = *in->p;
    p.diag = &ignored;
    note_histories(in, regions_estimate(arena, &p, NULL));
    note_histories(in, regions_estimate(arena, &p, least_sizes(arena, &p)));
    arena_free(arena);
}

/* Returns a continuous input's block with its past in front of it, and keeps the end of that as the next frame's past.
 */
static struct storage continue_input(struct interpreter *in, struct arena *arena, const sl_func *input,
                                     const struct array *block)
{
    struct carried *past = &in->carried[input->id];
    int last = input->rank - 1;
    if (memcmp(past->storage.array.extents, block->extents, sizeof(int64_t) * (size_t)last) != 0)
        past->storage.min[last] = past->storage.array.extents[last] = 0;
    struct storage whole = {.array = *block};
    whole.min[last] = past->storage.min[last];
    whole.array.extents[last] -= whole.min[last];
    whole.array.data = arena_alloc(arena, array_bytes(&whole.array));
    storage_copy(&whole, &past->storage);
    storage_copy(&whole, &(struct storage){.array = *block});

    struct storage end = whole;
    end.array.extents[last] = MIN(past->history, whole.array.extents[last]);
    end.min[last] = block->extents[last] - end.array.extents[last];
    carry(in, past, end, &whole);
    past->storage.min[last] = -end.array.extents[last];
    return whole;
}

/* ---- States and tables ---- */

static struct storage state_storage(const struct interpreter *in, struct arena *arena, const sl_func *state,
                                    const uint64_t *scalars)
{
    struct storage storage = {.array = array_for(arena, state, scalars)};
    const struct storage *held = &in->carried[state->id].storage;
    if (held->array.data && memcmp(held->array.extents, storage.array.extents, sizeof storage.array.extents) == 0)
        return *held;
    for (int64_t i = state->reset ? array_count(&storage.array) : 0; i > 0; i--)
        array_set(&storage.array, i - 1, state->reset);
    return storage;
}

static struct storage table_storage(struct arena *arena, const sl_func *table, const struct frame_inputs *frame)
{
    const uint64_t *entries = frame->tables && frame->tables[table->id] ? frame->tables[table->id] : table->table;
    struct storage storage = {.array = array_for(arena, table, NULL)};
    for (int64_t i = array_count(&storage.array) - 1; i >= 0; i--)
        array_set(&storage.array, i, entries[i]);
    return storage;
}

/* ---- Lists ---- */

/* Returns the number of entries that found no room. */
static int64_t fill_list(const sl_func *func, const struct array *points, struct array *list)
{
    int columns = list_columns(func);
    int64_t found = 0;
    for (int64_t at = 0, end = array_count(points); at < end; at += columns + 1) {
        if (!array_get(points, at + columns))
            continue;
        for (int c = 0; c < columns && found < func->list.capacity; c++)
            array_set(list, found * columns + c, array_get(points, at + c));
        found++;
    }
    *list_length(list) = MIN(found, func->list.capacity);
    return found - *list_length(list);
}

/* ---- Frames ---- */

struct interpreter *interpreter_new(struct arena *arena, const sl_pipeline *p, struct counted_boxes boxes)
{
    struct interpreter *in = NEW(arena, struct interpreter);
    *in = (struct interpreter){.arena = arena,
                               .p = p,
                               .boxes = boxes,
                               .carried = NEW_ARRAY(arena, struct carried, p->funcs.count),
                               .counts.sites = NEW_ARRAY(arena, struct site_counts, p->sites.count)};
    bool has_continuous = false;
    VEC_EACH(input, p->inputs)
        has_continuous |= input->is_continuous;
    if (has_continuous)
        note_extreme_histories(in);
    return in;
}

static bool run_frame(struct interpreter *in, struct arena *arena, struct frame_job *job, struct array *outputs)
{
    const sl_pipeline *p = in->p;
    const struct frame_inputs *frame = job->frame;
    note_histories(in, job->regions);
    VEC_EACH(input, p->inputs) {
        const struct array *data = &frame->inputs[input_at];
        job->buffers[input->id] =
            input->is_continuous ? continue_input(in, arena, input, data) : (struct storage){.array = *data};
    }
    VEC_EACH(func, p->funcs)
        if (func->kind == FUNC_TABLE)
            job->buffers[func->id] = table_storage(arena, func, frame);
    struct array *points = NEW_ARRAY(arena, struct array, p->outputs.count);
    VEC_EACH(output, p->outputs) {
        if (output->list.capacity)
            points[output_at] = array_shaped(arena, points_shape(output, frame->scalars));
        VEC_PUSH(arena, job->wanted, (struct wanted){output, &(output->list.capacity ? points : outputs)[output_at]});
    }
    struct storage *nexts = NEW_ARRAY(arena, struct storage, p->states.count);
    VEC_EACH(state, p->states) {
        job->buffers[state->id] = state_storage(in, arena, state, frame->scalars);
        nexts[state_at].array = array_for(arena, state, frame->scalars);
        VEC_PUSH(arena, job->wanted, (struct wanted){state->next, &nexts[state_at].array});
    }
    if (p->blocks.count)
        return blocks_run(arena, job);
    job_run(arena, job);
    VEC_EACH(output, p->outputs)
        if (output->list.capacity)
            in->counts.dropped_entries += fill_list(output, &points[output_at], &outputs[output_at]);
    VEC_EACH(state, p->states)
        carry(in, &in->carried[state->id], nexts[state_at], &nexts[state_at]);
    return true;
}

bool interpreter_frame(struct interpreter *interpreter, const struct frame_inputs *frame, struct array *outputs)
{
    const sl_pipeline *p = interpreter->p;
    struct arena *arena = arena_new();
    struct frame_job job = {.p = p,
                            .frame = frame,
                            .frame_number = interpreter->frame_number++,
                            .regions =
                                p->blocks.count ? NULL : regions_covering(arena, p, frame->scalars, interpreter->boxes),
                            .boxes = interpreter->boxes,
                            .buffers = NEW_ARRAY(arena, struct storage, p->funcs.count),
                            .counts = &interpreter->counts};
    bool is_sound = (job.regions || p->blocks.count) && run_frame(interpreter, arena, &job, outputs);
    arena_free(arena);
    return is_sound;
}

const struct frame_counts *interpreter_counts(const struct interpreter *interpreter)
{
    return &interpreter->counts;
}

bool interpret(const sl_pipeline *p, const uint64_t *scalars, const struct array *inputs, struct array *outputs)
{
    struct arena *arena = arena_new();
    bool is_done = interpreter_frame(interpreter_new(arena, p, (struct counted_boxes){0}),
                                     &(struct frame_inputs){.scalars = scalars, .inputs = inputs}, outputs);
    arena_free(arena);
    return is_done;
}
