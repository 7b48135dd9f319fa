/* What goes into each frame, and what must come out. */
#include "sim/frames/frames.h"

#include <string.h>

int buffer_number(const sl_pipeline *p, const sl_func *func, bool is_output)
{
    sl_func *const *list = is_output ? p->outputs.at : p->inputs.at;
    int number = (is_output ? p->outputs.count : p->inputs.count) - 1;
    while (number >= 0 && list[number] != func)
        number--;
    return number;
}

struct array *outputs_new(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars)
{
    struct array *outputs = NEW_ARRAY(arena, struct array, p->outputs.count);
    for (int i = 0; i < p->outputs.count; i++)
        outputs[i] = array_for(arena, p->outputs.at[i], scalars);
    return outputs;
}

struct array table_array(struct arena *arena, const sl_func *table, const struct frame_inputs *frame)
{
    const uint64_t *values = frame->tables && frame->tables[table->id] ? frame->tables[table->id] : table->table;
    struct array array = array_for(arena, table, NULL);
    for (int64_t at = 0, count = array_count(&array); at < count; at++)
        array_set(&array, at, values[at]);
    return array;
}

bool stimulus_frame(const sl_pipeline *p, const struct stimulus *stimulus, struct arena *arena, int64_t number,
                    struct frame_inputs *frame)
{
    *frame = (struct frame_inputs){.scalars = stimulus->scalars,
                                   .inputs = stimulus->inputs,
                                   .tables = stimulus->tables,
                                   .approx_level = stimulus->approx_level,
                                   .approx_seed = stimulus->approx_seed,
                                   .cancel_bits = stimulus->cancel_bits};
    if (number > 0 && stimulus->later && !stimulus->later(stimulus->later_context, arena, number, frame))
        return false;
    struct array *inputs = arena_copy(arena, frame->inputs, sizeof *inputs * (size_t)p->inputs.count);
    frame->inputs = inputs;
    for (int i = 0; i < p->inputs.count; i++) {
        if (inputs[i].data)
            continue;
        inputs[i] = array_for(arena, p->inputs.at[i], frame->scalars);
        data_randomize(&inputs[i], random_split(random_split(stimulus->seed, (uint64_t)i), (uint64_t)number));
    }
    return true;
}

const struct array *first_inputs(const sl_pipeline *p, const struct stimulus *stimulus)
{
    struct frame_inputs frame;
    stimulus_frame(p, stimulus, p->arena, 0, &frame);
    return frame.inputs;
}

/* ---- Frames in flight ---- */

static bool are_all_alike(const sl_pipeline *p, const struct stimulus *stimulus)
{
    VEC_EACH(input, p->inputs)
        if (input->is_continuous || !stimulus->inputs[input_at].data)
            return false;
    VEC_EACH(site, p->sites)
        if (site->is_watched)
            return false;
    return !stimulus->later && !p->states.count && !p->approximations.count;
}

void frames_open(struct frames *frames, const sl_pipeline *p, const struct stimulus *stimulus,
                 struct counted_boxes boxes, struct findings *findings)
{
    struct arena *arena = arena_new();
    *frames = (struct frames){.p = p,
                              .arena = arena,
                              .stimulus = stimulus,
                              .findings = findings,
                              .interpreter = interpreter_new(arena, p, boxes),
                              .all_alike = are_all_alike(p, stimulus)};
    *findings = (struct findings){0};
    if (p->approximations.count) {
        frames->exact = interpreter_new(arena, p, boxes);
        findings->deviations = NEW_ARRAY(p->arena, struct deviation, p->outputs.count);
    }
}

static void make_room_for_answers(struct frames *frames, struct frame *frame)
{
    const sl_pipeline *p = frames->p;
    frame->right = outputs_new(frame->number ? frame->arena : p->arena, p, frame->given.scalars);
    frame->exact = frames->exact ? outputs_new(frame->arena, p, frame->given.scalars) : NULL;
    if (frame->number == 0)
        frames->findings->outputs = frame->right;
}

static void *interpret_oldest(void *context)
{
    struct frames *frames = context;
    const struct frame *frame = frames->oldest;
    struct frame_inputs at_level_0 = frame->given;
    at_level_0.approx_level = 0;
    at_level_0.level_maps = NULL;
    frames->is_interpreted = interpreter_frame(frames->interpreter, &frame->given, frame->right) &&
                             (!frame->exact || interpreter_frame(frames->exact, &at_level_0, frame->exact));
    for (int i = 0; frames->is_interpreted && frame->exact && i < frames->p->outputs.count; i++)
        deviation_add(&frames->findings->deviations[i], &frame->right[i], &frame->exact[i]);
    return NULL;
}

/* Only at the sizes of the first frame, where the interpreter has nothing more to plan or to report. */
static void start_worker(struct frames *frames)
{
    enum { WORTH_A_THREAD = 1 << 16 }; /* elements */
    struct frame *frame = frames->oldest;
    if (!frames->works_ahead || frames->all_alike || frames->has_resized || frames->is_working || !frame ||
        frame->number == 0)
        return;
    int64_t elements = 0;
    for (int i = 0; i < frames->p->outputs.count; i++)
        elements += array_count(&frame->outputs[i]);
    if (elements < WORTH_A_THREAD)
        return;
    make_room_for_answers(frames, frame);
    frames->is_working = pthread_create(&frames->worker, NULL, interpret_oldest, frames) == 0;
}

/* Returns whether there was one. */
static bool join_worker(struct frames *frames)
{
    bool was_working = frames->is_working;
    if (was_working)
        pthread_join(frames->worker, NULL);
    frames->is_working = false;
    return was_working;
}

static void drop_oldest(struct frames *frames)
{
    struct frame *frame = frames->oldest;
    frames->oldest = frame->next;
    arena_free(frame->arena);
}

void frames_close(struct frames *frames)
{
    join_worker(frames);
    while (frames->oldest)
        drop_oldest(frames);
    arena_free(frames->arena);
}

static bool add_frame(struct frames *frames)
{
    struct arena *arena = arena_new();
    struct frame *frame = NEW(arena, struct frame);
    *frame = (struct frame){.arena = arena, .number = frames->made++};
    *(frames->oldest ? &frames->newest->next : &frames->oldest) = frame;
    frames->newest = frame;
    if (!stimulus_frame(frames->p, frames->stimulus, arena, frame->number, &frame->given))
        return false;
    frame->outputs = outputs_new(arena, frames->p, frame->given.scalars);
    VEC_EACH(scalar, frames->p->scalars)
        frames->has_resized |=
            scalar->is_size && frame->given.scalars[scalar->id] != frames->stimulus->scalars[scalar->id];
    start_worker(frames);
    return true;
}

struct frame *frames_get(struct frames *frames, int64_t number)
{
    while (frames->made <= number)
        if (!add_frame(frames))
            return NULL;
    struct frame *frame = frames->newest->number == number ? frames->newest : frames->oldest;
    while (frame->number != number)
        frame = frame->next;
    return frame;
}

/* ---- Checking ---- */

static bool check_output(const sl_pipeline *p, const struct frame *frame, int number, const struct array *right,
                         const char *maker)
{
    const sl_func *output = p->outputs.at[number];
    const struct array *given = &frame->outputs[number];
    if (array_count(given) != array_count(right))
        return diag_report(p->diag, STATUS_WRONG_HARDWARE, output->where,
                           "mismatch in frame %lld: the list '%s' is %s in %s and %s in the reference",
                           (long long)frame->number, output->name, data_extents_text(p->arena, given), maker,
                           data_extents_text(p->arena, right));
    int64_t first = 0, differences = data_compare(given, right, &first);
    if (differences == 0)
        return true;
    return diag_report(p->diag, STATUS_WRONG_HARDWARE, output->where,
                       "mismatch in frame %lld: %s%s is %s in %s and %s in the reference; %lld of %lld elements differ",
                       (long long)frame->number, output->name, data_coordinates_text(p->arena, right, first),
                       value_text(p->arena, right->type, array_get(given, first)), maker,
                       value_text(p->arena, right->type, array_get(right, first)), (long long)differences,
                       (long long)array_count(right));
}

const struct array *frames_answer(struct frames *frames)
{
    struct frame *frame = frames->oldest;
    if (frames->all_alike && frame->number > 0)
        return frames->findings->outputs;
    if (!join_worker(frames) && !frame->right) {
        make_room_for_answers(frames, frame);
        interpret_oldest(frames);
    }
    return frames->is_interpreted ? frame->right : NULL;
}

bool frames_retire(struct frames *frames, const char *maker)
{
    const sl_pipeline *p = frames->p;
    const struct stimulus *stimulus = frames->stimulus;
    struct frame *frame = frames->oldest;
    const struct array *right = frames_answer(frames);
    for (int i = 0; right && i < p->outputs.count; i++) {
        const struct array *kept = maker ? &frame->outputs[i] : &right[i];
        if ((maker && !frame->is_unchecked && !check_output(p, frame, i, &right[i], maker)) ||
            (stimulus->keep && !stimulus->keep(stimulus->keep_context, frame->number, i, kept)))
            return false;
        /* The maker's outputs and the interpreter's can differ in the payloads of NaNs. */
        if (maker && frame->number == 0 && !frame->is_unchecked)
            memcpy(right[i].data, kept->data, data_bytes(kept));
    }
    drop_oldest(frames);
    if (right)
        start_worker(frames);
    return right;
}

bool interpret_frames(const sl_pipeline *p, const struct stimulus *stimulus, int64_t count,
                      const struct frame_maker *maker, struct findings *findings)
{
    struct frames frames;
    frames_open(&frames, p, stimulus, (struct counted_boxes){0}, findings);
    bool ok = true;
    for (int64_t number = 0; ok && number < count; number++) {
        struct frame *frame = frames_get(&frames, number);
        ok = frame && (!maker || maker->make(maker->context, number, &frame->given, frame->outputs)) &&
             frames_retire(&frames, maker ? maker->name : NULL);
    }
    if (ok) {
        struct frame_counts *counts = &findings->counts;
        *counts = *interpreter_counts(frames.interpreter);
        counts->sites = arena_copy(p->arena, counts->sites, sizeof *counts->sites * (size_t)p->sites.count);
    }
    frames_close(&frames);
    return ok;
}

/* ---- Counts ---- */

struct comparison {
    const sl_pipeline *p;
    const char *maker, *subject;
    struct location where;
};

static bool counts_agree(const struct comparison *comparison, const char *what, int64_t given, int64_t right)
{
    return given == right || diag_report(comparison->p->diag, STATUS_WRONG_HARDWARE, comparison->where,
                                         "mismatch in %s of %s: %lld in %s and %lld in the reference", what,
                                         comparison->subject, (long long)given, comparison->maker, (long long)right);
}

static bool site_agrees(const sl_pipeline *p, const char *maker, const struct site *site,
                        const struct site_counts *given, const struct site_counts *right)
{
    struct comparison comparison = {p, maker, arena_format(p->arena, "'%s'", site->text), site->where};
    bool ok = counts_agree(&comparison, "the cancellations", given->cancellations, right->cancellations) &&
              counts_agree(&comparison, "the absorptions", given->absorptions, right->absorptions) &&
              counts_agree(&comparison, "the worst loss", given->worst_bits, right->worst_bits);
    for (int d = 0; ok && (right->cancellations || right->absorptions) && d < site->func->rank; d++)
        ok = counts_agree(&comparison, arena_format(p->arena, "coordinate %d of the first event", d), given->first[d],
                          right->first[d]);
    return ok;
}

bool counts_check(const sl_pipeline *p, const char *maker, const struct frame_counts *given,
                  const struct frame_counts *right)
{
    struct comparison comparison = {p, maker, "the approximated iterations",
                                    p->approximations.count ? p->approximations.at[0]->where : NOWHERE};
    bool ok = counts_agree(&comparison, "the total", given->approx_total, right->approx_total) &&
              counts_agree(&comparison, "the number taken", given->approx_taken, right->approx_taken);
    if (first_saturation(p))
        ok = ok && counts_agree(&(struct comparison){p, maker, "the saturations", first_saturation(p)->where},
                                "the count", given->saturations, right->saturations);
    VEC_EACH(site, p->sites)
        ok = ok && (!site->is_watched || site_agrees(p, maker, site, &given->sites[site->id], &right->sites[site->id]));
    return ok;
}
