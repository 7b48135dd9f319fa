/* Lets the pictures of a batch go through a design as frames do.
 *
 * Stages keep in step by their outermost loop, so with a batch there the arrays between them would keep whole pictures.
 * But where no picture needs another, each can be a round of its own. The stages then keep in step by the next loop in.
 * A stage with no batch, such as one that loads weights, still has one round for a frame. */
#include "polyhedral/stages/timetable.h"

static bool has_batch(const struct stage *stage, const struct stage *model)
{
    int loop = stage->progress_loop;
    bool is_alike = stage->loops[loop].last == model->loops[model->progress_loop].last && loop > 0 &&
                    !stage->waits.count && (stage->batch_loops > 0) == (model->batch_loops > 0);
    VEC_EACH(s, stage->statements) {
        const struct axis *axis = &s->schedule.axes[loop];
        is_alike = is_alike && axis->dim >= 0 && !s->dims[axis->dim].whole_lo && axis->active->kind == TERM_CONST &&
                   !s->schedule.jumps;
    }
    return is_alike;
}

/* Whether an access is in the picture that the array's first writer makes in the same iteration. */
static bool is_in_own_picture(struct planner *pl, const struct plan_array *array, const struct array_access *access)
{
    struct statement *s = access->statement, *first = array->writes.at[0].statement;
    struct term *index = index_form(pl, s, access->indices[slab_dim(array)]);
    struct term *lead = index_sub(pl->terms, work_time(pl, first, first->schedule.stage->progress_loop, index),
                                  work_time(pl, s, s->schedule.stage->progress_loop, NULL));
    struct range range;
    solver_range(pl->solver, lead, statement_domain(pl, s, lead->coords), &range);
    return !range.lo && !range.hi;
}

static bool is_peeled(const struct plan_array *array, const bool *peeled)
{
    return peeled[array->writes.at[0].statement->schedule.stage->id];
}

/* An array that outlives a picture may only be read in the batch. Earlier batches must stay around the same stages. */
static bool can_peel(struct planner *pl, const bool *peeled)
{
    VEC_EACH(stage, pl->phase->stages)
        if (stage->batch_loops && !peeled[stage->id])
            return false;
    VEC_EACH(array, pl->phase->arrays)
        for (int i = 0; i < array->writes.count + array->reads.count; i++) {
            bool writes = i < array->writes.count;
            const struct array_access *access =
                writes ? &array->writes.at[i] : &array->reads.at[i - array->writes.count];
            bool is_inside = peeled[access->statement->schedule.stage->id];
            if (is_peeled(array, peeled) ? !is_inside || !is_in_own_picture(pl, array, access) : writes && is_inside)
                return false;
        }
    return true;
}

static void peel(struct planner *pl, const bool *peeled)
{
    VEC_EACH(array, pl->phase->arrays)
        if (is_peeled(array, peeled)) {
            array->dims[slab_dim(array)].words = 1;
            array->dims[slab_dim(array)].is_folded = true;
        }
    VEC_EACH(stage, pl->phase->stages) {
        if (!peeled[stage->id])
            continue;
        stage->batch_loops = stage->loop_count - stage->progress_loop;
        stage->progress_loop = MAX(next_loop(stage, stage->progress_loop), 0);
        stage->progress_period = (int64_t)1 << ceil_log2((int64_t)stage->loops[stage->progress_loop].range.hi + 1);
    }
}

static double folded_bits(struct timetable *tt)
{
    double bits = 0;
    VEC_EACH(array, tt->pl->phase->arrays) {
        struct array_dim dims[MAX_RANK];
        timetable_fold(tt, array, dims);
        bits += array->chase ? 0 : array_bits_with(array, dims);
    }
    return bits;
}

/* The clocks from one round's start to the next. A writer begins a round only when its readers have finished the last.
 */
static double round_clocks(const struct timetable *tt, const bool *peeled)
{
    double longest = 0;
    VEC_EACH(link, tt->links) {
        const struct slot *from = &tt->slots[link.from->id], *to = &tt->slots[link.to->id];
        double trips = (double)link.to->loops[link.to->progress_loop].range.hi + 1;
        longest = peeled[link.from->id] ? MAX(longest, to->start - from->start + trips * to->period) : longest;
    }
    return longest;
}

/* Pictures no longer overlap in time, so this must save much, and cost few clocks unless the design would not fit. */
bool peel_batch(struct timetable *tt)
{
    enum { WORTHWHILE_BITS = 16384 };
    const double most_slowdown = 1.25;
    struct planner *pl = tt->pl;
    struct phase *phase = pl->phase;
    const struct stage *model = NULL;
    VEC_EACH(stage, phase->stages)
        if (!stage->waits.count &&
            (!model || steps_inside(stage, stage->loop_count) > steps_inside(model, model->loop_count)))
            model = stage;
    double bits = folded_bits(tt);
    if (!model || bits < WORTHWHILE_BITS || next_loop(model, next_loop(model, model->progress_loop)) < 0)
        return false;
    bool *peeled = NEW_ARRAY(pl->arena, bool, phase->stages.count);
    VEC_EACH(stage, phase->stages)
        peeled[stage->id] = has_batch(stage, model);
    if (!peeled[model->id] || !can_peel(pl, peeled))
        return false;

    double trips = (double)model->loops[model->progress_loop].range.hi + 1, clocks = round_clocks(tt, peeled);
    struct stage *stages = NEW_ARRAY(pl->arena, struct stage, phase->stages.count);
    struct plan_array *arrays = NEW_ARRAY(pl->arena, struct plan_array, phase->arrays.count);
    VEC_EACH(stage, phase->stages)
        stages[stage_at] = *stage;
    VEC_EACH(array, phase->arrays)
        arrays[array_at] = *array;
    peel(pl, peeled);
    timetable_draw(tt);
    if (bits - folded_bits(tt) >= MAX(WORTHWHILE_BITS, bits / 3) &&
        (trips * round_clocks(tt, peeled) <= most_slowdown * clocks || 2 * bits > (double)pl->options.memory_bits))
        return true;
    VEC_EACH(stage, phase->stages)
        *stage = stages[stage_at];
    VEC_EACH(array, phase->arrays)
        *array = arrays[array_at];
    timetable_draw(tt);
    return false;
}
