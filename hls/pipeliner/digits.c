/* Greedy elimination of common subexpressions, after Hartley. In
 *
 *     y0 = a + 4b + 16c        y1 = 2a + 8b - c
 *
 * the pair a + 4b occurs twice, once doubled. It becomes a variable t, which leaves y0 = t + 16c and y1 = 2t - c. The
 * pair that saves the most bits of adders goes first, and new variables take part in later pairs. */
#include "hls/pipeliner/digits.h"

/* Two digits, apart from a common factor. It is a key of a map, so it has no padding. */
struct pattern {
    int first, second; /* variables, in ascending order */
    int distance;      /* the second's shift less the first's */
    int signs_differ;
};

struct pattern_count {
    struct pattern pattern;
    int count;
    int queued; /* the count with which it was last put in the queue */
};

struct candidate {
    int64_t gain;
    int number; /* older ones win ties */
    struct pattern_count *counted;
};

struct eliminator {
    struct digit_sums *problem;
    struct map counts;
    VEC(struct candidate) heap;
    VEC(struct pattern_count *) grown; /* their counts have risen since they were queued */
    int candidates;
};

/* ---- The queue ---- */

static bool goes_before(struct candidate a, struct candidate b)
{
    return a.gain != b.gain ? a.gain > b.gain : a.number < b.number;
}

static void heap_push(struct eliminator *e, struct candidate candidate)
{
    int at = e->heap.count;
    VEC_PUSH(e->problem->arena, e->heap, candidate);
    for (; at > 0 && goes_before(candidate, e->heap.at[(at - 1) / 2]); at = (at - 1) / 2)
        e->heap.at[at] = e->heap.at[(at - 1) / 2];
    e->heap.at[at] = candidate;
}

static struct candidate heap_pop(struct eliminator *e)
{
    struct candidate best = e->heap.at[0];
    struct candidate last = e->heap.at[--e->heap.count];
    int at = 0;
    for (int child = 1; child < e->heap.count; at = child, child = 2 * child + 1) {
        child += child + 1 < e->heap.count && goes_before(e->heap.at[child + 1], e->heap.at[child]);
        if (!goes_before(e->heap.at[child], last))
            break;
        e->heap.at[at] = e->heap.at[child];
    }
    e->heap.at[at] = last;
    return best;
}

/* Digits that lie far apart hardly overlap, so joining them early saves little, and makes later adders wider. */
static int64_t gain_of(const struct eliminator *e, const struct pattern_count *counted)
{
    struct pattern pattern = counted->pattern;
    const struct digit_variable *a = &e->problem->variables.at[pattern.first];
    const struct digit_variable *b = &e->problem->variables.at[pattern.second];
    int overlap = MIN(a->width, b->width + pattern.distance) - MAX(pattern.distance, 0);
    return (int64_t)(counted->count - 1) * MAX(overlap, 1);
}

static void enqueue(struct eliminator *e, struct pattern_count *counted)
{
    counted->queued = counted->count;
    if (counted->count > 1)
        heap_push(e, (struct candidate){gain_of(e, counted), e->candidates++, counted});
}

/* ---- Counting ---- */

static struct pattern pattern_of(struct digit a, struct digit b)
{
    if (a.variable > b.variable || (a.variable == b.variable && a.shift > b.shift))
        return pattern_of(b, a);
    return (struct pattern){a.variable, b.variable, b.shift - a.shift, a.is_negative != b.is_negative};
}

/* Counts the pairs that `digit` makes with the digits of `sum`, or with a `change` of -1, no longer makes. */
static void count_pairs(struct eliminator *e, digit_sum sum, struct digit digit, int change)
{
    VEC_EACH(other, sum) {
        struct pattern pattern = pattern_of(digit, other);
        void **slot = map_slot(e->problem->arena, &e->counts, &pattern, sizeof pattern);
        if (!*slot)
            *slot = arena_copy(e->problem->arena, &(struct pattern_count){pattern, 0, 1}, sizeof(struct pattern_count));
        struct pattern_count *counted = *slot;
        counted->count += change;
        if (change > 0 && counted->count == counted->queued + 1)
            VEC_PUSH(e->problem->arena, e->grown, counted);
    }
}

static void add_digit(struct eliminator *e, int number, struct digit digit)
{
    struct digit_sums *problem = e->problem;
    struct digit_variable *variable = &problem->variables.at[digit.variable];
    count_pairs(e, problem->sums.at[number], digit, 1);
    VEC_PUSH(problem->arena, problem->sums.at[number], digit);
    if (!variable->sums.count || variable->sums.at[variable->sums.count - 1] != number)
        VEC_PUSH(problem->arena, variable->sums, number);
}

static void remove_digit(struct eliminator *e, digit_sum *sum, int place)
{
    struct digit digit = sum->at[place];
    sum->at[place] = sum->at[--sum->count];
    count_pairs(e, *sum, digit, -1);
}

/* ---- Replacing ---- */

/* Finds the places of two digits that make the pattern. */
static bool find_pair(digit_sum sum, struct pattern pattern, int *first, int *second)
{
    VEC_EACH(a, sum)
        for (int i = 0; a.variable == pattern.first && i < sum.count; i++) {
            struct digit b = sum.at[i];
            if (i != a_at && b.variable == pattern.second && b.shift - a.shift == pattern.distance &&
                (a.is_negative != b.is_negative) == pattern.signs_differ) {
                *first = a_at;
                *second = i;
                return true;
            }
        }
    return false;
}

static int add_variable(struct digit_sums *problem, struct pattern pattern)
{
    struct digit_variable made = {.parts = {{pattern.first, MAX(-pattern.distance, 0), false},
                                            {pattern.second, MAX(pattern.distance, 0), pattern.signs_differ}}};
    for (int i = 0; i < 2; i++) {
        const struct digit_variable *part = &problem->variables.at[made.parts[i].variable];
        made.width = MAX(made.width, part->width + made.parts[i].shift + 1);
    }
    VEC_PUSH(problem->arena, problem->variables, made);
    return problem->variables.count - 1;
}

static void replace_pattern(struct eliminator *e, struct pattern pattern)
{
    struct digit_sums *problem = e->problem;
    int variable = add_variable(problem, pattern);
    VEC_EACH(number, problem->variables.at[pattern.second].sums) {
        digit_sum *sum = &problem->sums.at[number];
        for (int first = 0, second = 0; find_pair(*sum, pattern, &first, &second);) {
            struct digit a = sum->at[first], b = sum->at[second];
            remove_digit(e, sum, MAX(first, second));
            remove_digit(e, sum, MIN(first, second));
            add_digit(e, number, (struct digit){variable, MIN(a.shift, b.shift), a.is_negative});
        }
    }
}

void eliminate_common_pairs(struct digit_sums *problem)
{
    struct eliminator e = {.problem = problem};
    VEC_EACH(sum, problem->sums) {
        problem->sums.at[sum_at] = (digit_sum){0};
        VEC_EACH(digit, sum)
            add_digit(&e, sum_at, digit);
    }
    for (;;) {
        VEC_EACH(counted, e.grown)
            enqueue(&e, counted);
        e.grown.count = 0;
        if (!e.heap.count)
            return;
        /* A count that has fallen is put right only when its pattern comes up. */
        struct pattern_count *best = heap_pop(&e).counted;
        if (best->count < best->queued)
            enqueue(&e, best);
        else if (best->count > 1)
            replace_pattern(&e, best->pattern);
    }
}
