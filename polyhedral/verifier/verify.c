/* Checks that every read of a plan has somewhere to come from, and comes after its write. */
#include "polyhedral/planner/planner.h"
#include "polyhedral/verifier/verifier.h"

static bool waits_on(const struct stage *stage, const struct stage *other)
{
    VEC_EACH(wait, stage->waits)
        if (wait.on == other)
            return true;
    return false;
}

static const char *window_fault(const struct statement *s, const struct term *read)
{
    const struct window_read *window = statement_window(s, read);
    if (!window)
        return "has no window";
    for (int loop = 0; loop < s->schedule.stage->loop_count; loop++) {
        int own = s->schedule.axes[loop].dim;
        int theirs = read->source->schedule.axes[loop].dim;
        for (int lane = 0; lane < (own < 0 ? 1 : s->dims[own].lanes); lane++)
            VEC_EACH(choice, window->picks[loop][lane]->choices) {
                if (choice.tap > 1 && (theirs < 0 || theirs >= read->count))
                    return "reaches back past a value that is made once";
                if (choice.lane < 0 || choice.lane >= (theirs < 0 ? 1 : read->source->dims[theirs].lanes))
                    return "takes a lane that does not exist";
            }
    }
    return NULL;
}

static const char *read_fault(struct terms *t, const struct statement *s, const struct term *read)
{
    const struct statement *source = read->source;
    if (read->count != source->rank)
        return "has the wrong number of indices";
    if (source->kind == STATEMENT_TABLE)
        return NULL;
    if (source->schedule.stage == s->schedule.stage && read_ahead_dim(t, s, read) < 0)
        return window_fault(s, read);
    if (!source->storage.array || !source->storage.array->holds[read->index])
        return "has no buffer";
    if (reads_itself(s, read))
        return NULL;
    const struct stage *first =
        source->schedule.stage ? source->schedule.stage : source->scatters.at[0]->schedule.stage;
    const struct stage *last = source->schedule.stage ? source->schedule.stage
                                                      : source->scatters.at[source->scatters.count - 1]->schedule.stage;
    if (!s->schedule.stage || last->id >= s->schedule.stage->id || !waits_on(s->schedule.stage, last))
        return "does not wait for its write";
    return waits_on(first, s->schedule.stage) ? NULL : "can be overtaken by the next write";
}

bool plan_verify(const struct plan *plan)
{
    VEC_EACH(phase, plan->phases)
        VEC_EACH(s, phase->statements)
            VEC_EACH(read, s->reads) {
                const char *fault = read_fault(plan->terms, s, read);
                if (fault)
                    return diag_internal(plan->algorithm->diag, "in the plan, the read %s of '%s' %s",
                                         term_text(plan->arena, s, read), s->name, fault);
            }
    return true;
}
