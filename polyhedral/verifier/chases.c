/* Checks an array whose reader chases its writer.
 *
 * An index that passes through a parameter or a float is a bounded unknown to the solver, which cannot compare two
 * such. So the places that the waits name are worked out as numbers instead: at the ends and at some inner steps of
 * each of the reader's loops, for the parameters' reset values. That they never fall in between is left to monotone.c.
 */
#include "polyhedral/verifier/proof.h"

enum { SAMPLES = 5 };

struct sampler {
    struct verifier *v;
    const struct plan_array *array;
    int64_t counters[MAX_DIMS];
};

static int64_t value_at(const struct sampler *sa, const struct term *term)
{
    return (int64_t)term_value(&(struct term_point){.counters = sa->counters}, term);
}

static const struct wait *wait_of(const struct stage *stage, const struct chase *chase)
{
    for (int i = 0; i < stage->waits.count; i++)
        if (stage->waits.at[i].chase == chase)
            return &stage->waits.at[i];
    return NULL;
}

/* The writer's place at which a lane's point is made; -1 if the lane needs none, or data decides which. */
static int64_t place_read(const struct sampler *sa, const struct array_access *read, bool is_last_lane)
{
    struct terms *t = sa->v->t;
    const struct chase *chase = sa->array->chase;
    const struct statement *s = read->statement, *source = sa->array->values;
    struct term *coords[MAX_DIMS];
    for (int d = 0; d < s->dim_count; d++) {
        int64_t at = value_at(sa, statement_coordinate(t, s, d, is_last_lane ? s->dims[d].lanes - 1 : 0));
        if (at < value_at(sa, s->dims[d].lo) || at > value_at(sa, s->dims[d].hi))
            return -1;
        coords[d] = index_const(t, at);
    }
    int64_t place = 0;
    for (int loop = chase->finest; loop < chase->writer->loop_count; loop++) {
        const struct timing *timing = &source->schedule.timings[loop];
        int d = source->schedule.axes[loop].dim;
        int64_t step = value_at(sa, timing->when);
        if (d >= 0) {
            const struct dim *dim = &source->dims[d];
            struct term *index = d < source->rank ? term_unconfined(t, read->indices[d]) : dim->hi;
            int64_t at = value_at(sa, term_substitute(t, index, coords));
            if (index->uses & (USES_STATEMENT | USES_TABLE) || at < value_at(sa, dim->lo) || at > value_at(sa, dim->hi))
                return -1;
            int64_t beat = value_at(sa, beat_of(sa->v, dim, index_const(t, at)));
            step = timing->offset + floor_div(beat * timing->period.num, timing->period.den);
        }
        place += step << chase->shifts[loop];
    }
    return place;
}

static bool check_step(const struct sampler *sa, int64_t lead, int64_t *latest_oldest)
{
    const struct chase *chase = sa->array->chase;
    int64_t oldest = value_at(sa, chase->oldest), need = value_at(sa, wait_of(chase->reader, chase)->need);
    bool is_right = oldest >= *latest_oldest && need - oldest <= lead;
    *latest_oldest = oldest;
    VEC_EACH(read, sa->array->reads)
        for (int is_last_lane = 0; is_last_lane <= 1; is_last_lane++) {
            int64_t place = place_read(sa, &read, is_last_lane);
            is_right &= place < 0 || (oldest <= place && place < need);
        }
    return refute(sa->v, term_truth(sa->v->t, !is_right), "'%s' may lose its place in '%s'", chase->reader->name,
                  sa->array->values->name);
}

static bool check_steps_inside(struct sampler *sa, int loop, int64_t lead, int64_t *latest_oldest)
{
    if (loop < 0)
        return check_step(sa, lead, latest_oldest);
    int64_t last = value_at(sa, sa->array->chase->reader->loops[loop].last);
    const int64_t steps[SAMPLES] = {0, 1, last / 2, last - 1, last};
    for (int64_t i = 0, done = -1; i < SAMPLES; i++) {
        if (steps[i] <= done || steps[i] > last)
            continue;
        done = sa->counters[loop] = steps[i];
        if (!check_steps_inside(sa, loop - 1, lead, latest_oldest))
            return false;
    }
    return true;
}

/* The least distance between two places that share a word. */
static int64_t reuse_distance(const struct plan_array *array)
{
    const struct chase *chase = array->chase;
    const struct statement *s = array->values;
    int64_t distance = (int64_t)1 << chase->shifts[chase->fold + 1];
    for (int d = 0; d < s->rank; d++) {
        int loop = statement_loop(s, d);
        int64_t beats = array->dims[d].words * array->dims[d].banks / s->dims[d].lanes;
        if (array->dims[d].is_folded && loop <= chase->fold)
            distance = loop < chase->fold ? 0 : beats * s->schedule.timings[loop].period.num << chase->shifts[loop];
    }
    return distance;
}

bool check_chase(struct verifier *v, const struct plan_array *array)
{
    const struct chase *chase = array->chase;
    struct sampler sa = {.v = v, .array = array};
    const struct wait *room = wait_of(chase->writer, chase);
    int64_t lead = room ? 1 - value_at(&sa, room->need) : INT64_MAX;
    int64_t latest_oldest = 0;
    return refute(v, term_truth(v->t, !wait_of(chase->reader, chase) || lead > reuse_distance(array)),
                  "folding may overwrite a point of '%s' that '%s' still needs", array->values->name,
                  chase->reader->name) &&
           check_steps_inside(&sa, chase->reader->loop_count - 1, lead, &latest_oldest);
}
