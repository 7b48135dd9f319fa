/* What goes into each frame, and what must come out. */
#include "sim/frames.h"

int buffer_number(const sl_pipeline *p, const sl_func *func)
{
    sl_func *const *list = func->kind == FUNC_INPUT ? p->inputs.at : p->outputs.at;
    int number = 0;
    while (list[number] != func)
        number++;
    return number;
}

void frames_open(struct frames *frames, struct arena *arena, const sl_pipeline *p, const struct stimulus *stimulus)
{
    *frames = (struct frames){.p = p,
                              .stimulus = stimulus,
                              .inputs = NEW_ARRAY(arena, struct array, p->inputs.count),
                              .outputs = NEW_ARRAY(arena, struct array, p->outputs.count),
                              .held = -1,
                              .all_alike = true};
    for (int i = 0; i < p->inputs.count; i++) {
        bool is_bound = stimulus->inputs[i].data;
        frames->inputs[i] = is_bound ? stimulus->inputs[i] : array_for(arena, p->inputs.at[i], stimulus->scalars);
        frames->all_alike &= is_bound;
    }
    for (int i = 0; i < p->outputs.count; i++)
        frames->outputs[i] = array_for(arena, p->outputs.at[i], stimulus->scalars);
}

const struct array *frames_input(const struct frames *frames, const sl_func *input, int64_t frame, struct array *spare)
{
    int number = buffer_number(frames->p, input);
    if (frames->stimulus->inputs[number].data)
        return &frames->stimulus->inputs[number];
    data_randomize(spare, random_split(random_split(frames->stimulus->seed, (uint64_t)number), (uint64_t)frame));
    return spare;
}

static bool compute(struct frames *frames, int64_t frame)
{
    const sl_pipeline *p = frames->p;
    if (frames->held == frame || (frames->held >= 0 && frames->all_alike))
        return true;
    for (int i = 0; i < p->inputs.count; i++)
        frames_input(frames, p->inputs.at[i], frame, &frames->inputs[i]);
    frames->held = frame;
    return interpret(p, frames->stimulus->scalars, frames->inputs, frames->outputs);
}

bool frames_check(struct frames *frames, const sl_func *output, int64_t frame, const struct array *given)
{
    if (!compute(frames, frame))
        return false;
    struct arena *arena = frames->p->arena;
    const struct array *right = &frames->outputs[buffer_number(frames->p, output)];
    int64_t first = 0, differences = data_compare(given, right, &first);
    if (differences == 0)
        return true;
    return diag_report(frames->p->diag, STATUS_WRONG_HARDWARE, output->where,
                       "mismatch in frame %lld: %s%s is %s in the hardware and %s in the reference; %lld of %lld "
                       "elements differ",
                       (long long)frame, output->name, data_coordinates_text(arena, right, first),
                       data_value_text(arena, right->type, array_get(given, first)),
                       data_value_text(arena, right->type, array_get(right, first)), (long long)differences,
                       (long long)array_count(right));
}

struct array *first_inputs(const sl_pipeline *p, const struct stimulus *stimulus)
{
    struct frames frames;
    frames_open(&frames, p->arena, p, stimulus);
    for (int i = 0; i < p->inputs.count; i++)
        frames_input(&frames, p->inputs.at[i], 0, &frames.inputs[i]);
    return frames.inputs;
}

struct array *reference_outputs(const sl_pipeline *p, const struct stimulus *stimulus)
{
    struct frames frames;
    frames_open(&frames, p->arena, p, stimulus);
    return compute(&frames, 0) ? frames.outputs : NULL;
}
