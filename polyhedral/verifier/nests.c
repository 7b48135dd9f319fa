/* Checks the stages of loop nests at samples of their steps, and at a few sizes. The planner has worked with relations,
 * and this works with the numbers that the hardware's counters will hold. */
#include "polyhedral/verifier/proof.h"

enum { SIZE_SAMPLES = 3, STEP_SAMPLES = 64 };

struct sample {
    struct verifier *v;
    const struct stage *stage;
    struct rewriter in_counters;
    struct term_point point;
    int64_t place[MAX_DIMS];
    uint64_t seed;
};

/* Half the draws are the two ends of the range and their neighbours. */
static int64_t drawn(struct sample *at, int64_t lo, int64_t hi)
{
    at->seed = at->seed * 6364136223846793005U + 1442695040888963407U;
    int64_t anywhere = lo + (int64_t)((at->seed >> 24) % (uint64_t)(hi - lo + 1));
    int64_t choices[] = {lo, hi, MIN(lo + 1, hi), MAX(hi - 1, lo), anywhere, anywhere, anywhere, anywhere};
    return choices[(at->seed >> 56) % COUNT_OF(choices)];
}

static int64_t value_at(struct sample *at, struct term *term)
{
    return (int64_t)value_number(term->type, term_value(&at->point, term_rewrite(&at->in_counters, term)));
}

static bool fault(const struct sample *at, const char *what, const char *name)
{
    struct text place = {.arena = at->v->pl.arena};
    for (int d = 0; d < at->stage->loop_count; d++)
        text_format(&place, "%s%lld", d ? ", " : "", (long long)at->place[d]);
    return diag_internal(at->v->pl.diag, "at (%s), stage '%s' %s '%s'", text_string(&place), at->stage->name, what,
                         name);
}

/* ---- Loops and waits ---- */

/* Returns whether every loop has an iteration. */
static bool draw_step(struct sample *at)
{
    const struct nest *nest = at->stage->nest;
    for (int d = 0; d < nest->statement->dim_count; d++) {
        const struct dim *loop = &nest->statement->dims[d];

        if (!value_at(at, nest->exists[d]))
            return false;
        int64_t lo = value_at(at, loop->lo), hi = value_at(at, loop->hi);
        if (lo > hi || lo < loop->range.lo || hi > loop->range.hi || hi - lo >= loop->largest)
            return fault(at, "has bounds that do not fit the counter of", loop->name);
        at->place[d] = drawn(at, lo, hi);
    }

    return true;
}

static bool check_wait(struct sample *at, const struct nest_wait *wait)
{
    int order = 0;
    if (!value_at(at, wait->when))
        return true;
    for (int d = 0; d < wait->depth; d++) {
        int64_t need = value_at(at, wait->need[d]);
        if (need < wait->on->nest->places[d].lo || need > wait->on->nest->places[d].hi)
            return fault(at, "waits for a place outside the loops of", wait->on->name);
        order = order ? order : (need > at->place[d]) - (need < at->place[d]);
    }
    return wait->on != at->stage || order < 0 || fault(at, "waits for a step that is still to come in", wait->on->name);
}

/* ---- Accesses ---- */

struct word {
    bool is_known;
    int64_t bank, address;
    bool is_inside;
};

static struct word word_of(struct sample *at, const struct nest_access *access, bool writes)
{
    struct word word = {.is_known = !access->buffer->outbox &&
                                    (!writes || (!(access->guard->uses & USES_DATA) && value_at(at, access->guard))),
                        .is_inside = true};
    for (int d = 0; d < access->buffer->rank; d++)
        word.is_known &= !(access->indices[d]->uses & USES_DATA);
    for (int d = 0; d < access->buffer->rank && word.is_known; d++) {
        const struct buffer_dim *dim = &access->buffer->dims[d];
        int64_t position = value_at(at, access->indices[d]) - dim->lowest;
        int64_t folded = position - floor_div(position, dim->size) * dim->size;
        word.is_inside &= dim->is_folded || folded == position;
        word.bank = word.bank * dim->banks + folded % dim->banks;
        word.address = word.address * dim->size + folded / dim->banks;
    }
    return word;
}

static bool check_accesses(struct sample *at, nest_access_list accesses, bool writes, struct word *words)
{
    VEC_EACH(access, accesses) {
        struct word own = words[access_at] = word_of(at, &access, writes);
        for (int i = 0; own.is_known && i < access_at; i++)
            if (words[i].is_known && accesses.at[i].buffer == access.buffer && accesses.at[i].port == access.port &&
                words[i].bank == own.bank && words[i].address != own.address)
                return fault(at, "needs two words through one port of", access.buffer->name);
        /* A transfer keeps to its box, but a program may itself be wrong. */
        if (own.is_known && !own.is_inside && at->stage->nest->kind == NEST_LOAD)
            return fault(at, "writes outside", access.buffer->name);
    }
    return true;
}

/* ---- Stages ---- */

static void check_stage(struct sample *at)
{
    const struct nest *nest = at->stage->nest;
    struct word *words = NEW_ARRAY(at->v->pl.arena, struct word, MAX(nest->reads.count, nest->writes.count));
    for (int i = 0; i < STEP_SAMPLES && diag_ok(at->v->pl.diag); i++) {
        bool is_sound = draw_step(at) && check_accesses(at, nest->reads, false, words) &&
                        check_accesses(at, nest->writes, true, words);
        for (int w = 0; is_sound && w < nest->waits.count; w++)
            is_sound = check_wait(at, &nest->waits.at[w]);
    }
}

bool check_nests(struct verifier *v, const struct phase *phase)
{
    const sl_pipeline *p = v->pl.algorithm;
    uint64_t *scalars = NEW_ARRAY(v->pl.arena, uint64_t, p->scalars.count);
    struct term *counters[MAX_DIMS];
    for (int d = 0; d < MAX_DIMS; d++)
        counters[d] = term_leaf(v->t, TERM_LOOP, d);
    struct sample at = {.v = v, .in_counters = substitution(v->t, counters)};
    at.point = (struct term_point){.scalars = scalars, .counters = at.place};
    for (int i = 0; i < SIZE_SAMPLES; i++) {
        VEC_EACH(scalar, p->scalars)
            scalars[scalar->id] = i && scalar->is_size
                                      ? value_wrap(scalar->type, drawn(&at, scalar->least, scalar->most))
                                      : scalar->reset;
        VEC_EACH(stage, phase->stages) {
            at.stage = stage;
            check_stage(&at);
        }
    }
    return diag_ok(v->pl.diag);
}
