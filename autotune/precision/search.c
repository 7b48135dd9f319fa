/* The search for formats. It starts twice, from fixed point and from floats, each with one precision for all functions.
 * Bits are then taken from one function after another, and last each function tries the other start's format. */
#include "autotune/pace/pace.h"
#include "autotune/precision/trials.h"

#include <math.h>

enum {
    /* A range from the data gets this many more bits. */
    MARGIN_BITS = 2,
    /* One from analysis cannot saturate, and is taken unless it needs this many more than the data. */
    MOST_IDLE_BITS = 12,
    /* The search starts with an error this far below the bound, and gives the rest away in rounds. */
    START_MARGIN_DB = 12
};

/* So that the first function to be trimmed does not take all. */
static const double ROUND_MARGINS_DB[] = {9, 5, 2, 0};

typedef struct format_point *point;

/* ---- Formats ---- */

/* With the sign. */
static int integer_bits_for(double size)
{
    return size > 0 ? MAX(MIN(ilogb(size) + 2, FURTHEST_POINT - MARGIN_BITS), MOST_FIXED_BITS - FURTHEST_POINT) : 1;
}

static struct format fixed_format(const struct knob *knob, int precision)
{
    int seen = integer_bits_for(knob->held_size > 0 ? knob->held_size : knob->largest_size);
    /* A further bit leaves room for rounding, and costs nothing, since widths come from ranges. */
    int proved =
        isfinite(knob->subject.size) && knob->subject.held.count ? integer_bits_for(knob->subject.size) + 1 : INT16_MAX;
    int bits = proved <= MIN(seen + MOST_IDLE_BITS, FURTHEST_POINT) ? proved : seen + MARGIN_BITS;
    return (struct format){.kind = FORMAT_FIXED,
                           .integer_bits = bits,
                           .fraction_bits = MAX(MIN(precision - seen, MOST_FIXED_BITS - bits), 2 - bits)};
}

static struct format float_format(int exponent_bits, int fraction_bits, bool flushes)
{
    sl_type type = SL_E(exponent_bits, fraction_bits);
    return (struct format){.kind = FORMAT_FLOAT, .type = flushes ? type_flushing(type) : type};
}

/* False if it has not that many to lose. */
static bool take_bits(struct format *format, int count)
{
    if (format->kind == FORMAT_FIXED) {
        format->fraction_bits -= count;
        return format->integer_bits + format->fraction_bits >= 2 && format->fraction_bits >= -FURTHEST_POINT;
    }
    if (format->kind == FORMAT_OWN || type_fraction_bits(format->type) <= count)
        return false;
    format->type =
        float_format(type_exponent_bits(format->type), type_fraction_bits(format->type) - count, format->type.flushes)
            .type;
    return true;
}

/* One precision for all. */
struct start {
    bool is_fixed, flushes;
    bool only_widens;  /* the functions that may not widen keep their types */
    int exponent_bits; /* 0 for each function's own */
};

static struct format start_format(const struct knob *knob, struct start start, int precision)
{
    const struct subject *subject = &knob->subject;
    int own = type_fraction_bits(subject->type);
    if (start.only_widens && !knob->may_widen && (subject->is_computed || !start.is_fixed))
        return (struct format){0};
    if (start.is_fixed)
        return fixed_format(knob, precision);
    if (!subject->is_computed && precision >= own)
        return (struct format){0};
    precision = knob->may_widen && !subject->has_maths ? precision : MIN(precision, own);
    int exponent_bits = start.exponent_bits ? start.exponent_bits : type_exponent_bits(subject->type);
    return float_format(subject->has_maths ? MIN(exponent_bits, type_exponent_bits(SL_F(32))) : exponent_bits,
                        precision, start.flushes);
}

static point uniform(struct format_trials *t, struct start start, int precision)
{
    struct format *formats = NEW_ARRAY(t->arena, struct format, t->knobs.count);
    VEC_EACH(knob, t->knobs)
        formats[knob_at] = start_format(&knob, start, precision);
    return try_formats(t, formats);
}

static point changed(struct format_trials *t, point from, int knob, struct format format)
{
    struct format *formats = arena_copy(t->arena, from->formats, sizeof *formats * (size_t)t->knobs.count);
    formats[knob] = format;
    return try_formats(t, formats);
}

/* ---- Steps ---- */

static bool is_better(const struct format_point *a, const struct format_point *b)
{
    return a->margin >= 0 && a->has_area && (!b || area_size(a->area) < area_size(b->area));
}

static point considered(struct format_trials *t, point candidate)
{
    if (candidate->margin >= 0 && estimate_formats(t, candidate, NULL) && is_better(candidate, t->tuning->best))
        t->tuning->best = candidate;
    return candidate;
}

/* The least precision with that margin, or else the one that came nearest. More bits need not help in fixed point,
 * whose products must fit 64, so this works its way up. */
static int least_precision(struct format_trials *t, struct start start, double margin)
{
    int most = start.is_fixed ? MOST_FIXED_BITS : MOST_FRACTION_BITS, missed = 1, met = 12, nearest = met;
    for (; uniform(t, start, met)->margin < margin; met = MIN(met + met / 2, most)) {
        nearest = uniform(t, start, met)->margin > uniform(t, start, nearest)->margin + 1 ||
                          (uniform(t, start, nearest)->margin < 0 && uniform(t, start, met)->margin >= 0)
                      ? met
                      : nearest;
        if (met == most)
            return nearest;
        missed = met;
    }
    while (met - missed > 1) {
        int middle = (met + missed) / 2;
        *(uniform(t, start, middle)->margin >= margin ? &met : &missed) = middle;
    }
    return met;
}

static point trimmed(struct format_trials *t, point from)
{
    for (int round = 0; round < COUNT_OF(ROUND_MARGINS_DB); round++)
        for (int knob = 0; knob < t->knobs.count && from->margin >= ROUND_MARGINS_DB[round]; knob++)
            for (int step = 1; step > 0;) {
                struct format format = from->formats[knob];
                point next = take_bits(&format, step) ? changed(t, from, knob, format) : NULL;
                bool is_kept = next && next->margin >= ROUND_MARGINS_DB[round];
                from = is_kept ? next : from;
                step = is_kept ? 2 * step : step / 4;
            }
    return from;
}

/* The exponent holds the largest value with a margin, and is then lengthened until small values do no harm. */
static int least_exponent_bits(struct format_trials *t, struct start start, int precision)
{
    double largest = 0, margin = uniform(t, start, precision)->margin;
    int most = 0;
    VEC_EACH(knob, t->knobs) {
        largest = fmax(largest, knob.largest_size);
        most = MAX(most, type_exponent_bits(knob.subject.type));
    }
    start.exponent_bits = FEWEST_EXPONENT_BITS + 1;
    while (start.exponent_bits < most &&
           (ldexp(largest, MARGIN_BITS) >= ldexp(1, 1 << (start.exponent_bits - 1)) ||
            uniform(t, start, precision)->margin < fmax(fmin(margin, START_MARGIN_DB) - 1, 0)))
        start.exponent_bits++;
    return start.exponent_bits < most ? start.exponent_bits : 0;
}

/* Gives back their own types, if need be with exact sums, to the functions that can do with those. */
static point with_fewest_widened(struct format_trials *t, point from)
{
    for (int pass = 0; pass < 2; pass++)
        VEC_EACH(knob, t->knobs)
            for (int exact = 0; knob.is_flagged == pass && exact <= knob.subject.has_sums; exact++) {
                point next = from->formats[knob_at].kind == FORMAT_OWN
                                 ? from
                                 : changed(t, from, knob_at, (struct format){.has_exact_sums = exact});
                from = next->margin >= 0 ? considered(t, next) : from;
            }
    return from;
}

/* NULL if no precision meets the bound. */
static point search_from(struct format_trials *t, struct start start)
{
    int precision = least_precision(t, start, START_MARGIN_DB);
    if (uniform(t, start, precision)->margin < 0)
        return NULL;
    if (!start.is_fixed && !start.exponent_bits)
        start.exponent_bits = least_exponent_bits(t, start, precision);
    point level = considered(t, uniform(t, start, least_precision(t, start, 0)));
    if (start.only_widens && !start.is_fixed)
        considered(t, trimmed(t, with_fewest_widened(t, level)));
    /* Trimming does not halve a design. */
    if (level->has_area && t->tuning->best && area_size(level->area) > 2 * area_size(t->tuning->best->area))
        return level;
    point best = considered(t, trimmed(t, uniform(t, start, precision)));
    /* These two only show what a few bits more or fewer would do. */
    for (int more = -4; more <= 4 && !start.only_widens; more += 8)
        if (precision + more >= 2 && isfinite(uniform(t, start, precision + more)->psnr))
            estimate_formats(t, uniform(t, start, precision + more), NULL);
    return is_better(level, best->has_area ? best : NULL) ? level : best;
}

/* Conversions cost logic too, so each function tries other kinds of format. */
static void polish(struct format_trials *t, point const *others, int count)
{
    for (int knob_at = 0; knob_at < t->knobs.count; knob_at++) {
        VEC(struct format) formats = {0};
        VEC_PUSH(t->arena, formats, {0});
        for (int i = 0; i < count; i++)
            if (others[i] && others[i]->formats[knob_at].kind != t->tuning->best->formats[knob_at].kind)
                VEC_PUSH(t->arena, formats, others[i]->formats[knob_at]);
        VEC_EACH(format, formats)
            considered(t, changed(t, (point)t->tuning->best, knob_at, format));
    }
}

/* ---- Recovery ---- */

static bool reads(const struct subject *reader, const struct subject *source)
{
    VEC_EACH(e, reader->floats)
        if (e->op == OP_READ && named_func(e->func) == source->func)
            return true;
    return false;
}

/* A cancellation only shows the errors that were made before it. */
static void widen_sources(struct format_trials *t)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int i = 0; i < t->knobs.count; i++)
            VEC_EACH(reader, t->knobs)
                if (reader.may_widen && !t->knobs.at[i].may_widen && reads(&reader.subject, &t->knobs.at[i].subject))
                    has_grown = t->knobs.at[i].may_widen = true;
    }
}

/* Lets the fewest kinds of function widen with which the bound can be met: those that the checkers flag, then those
 * that feed them, then all. */
static void choose_widened(struct format_trials *t)
{
    const struct start widest = {.only_widens = true};
    for (int i = 0; i < t->knobs.count; i++)
        t->knobs.at[i].may_widen = t->knobs.at[i].is_flagged;
    if (uniform(t, widest, MOST_FRACTION_BITS)->margin < 0)
        widen_sources(t);
    bool is_enough = uniform(t, widest, MOST_FRACTION_BITS)->margin >= 0;
    for (int i = 0; i < t->knobs.count && !is_enough; i++)
        t->knobs.at[i].may_widen = true;
}

static bool report_unmet(struct format_trials *t)
{
    const struct format_point *closest = t->closest;
    struct diag *diag = t->job->algorithm->diag;
    if (closest->margin >= 0 && !estimate_formats(t, (point)closest, diag))
        return false;
    diag_error(diag, (struct location){t->job->algorithm->where.file, 0},
               "no format meets the bound: the best reaches %.1f dB, with a largest error of %.3g", closest->psnr,
               closest->max_error);
    return diag_hint(
        diag,
        "outputs keep their types, whose rounding is an error too; loosen the bound, or widen them in the kernel");
}

bool tune_formats(struct arena *arena, const struct format_job *job, struct format_tuning *tuning)
{
    struct format_trials t = {.arena = arena, .job = job, .tuning = tuning};
    *tuning = (struct format_tuning){0};
    if (!trials_open(&t))
        return false;
    point own = considered(&t, try_formats(&t, NEW_ARRAY(arena, struct format, t.knobs.count)));
    tuning->own = own;
    estimate_formats(&t, own, NULL);
    bool recovers = own->margin < 0;
    if (recovers)
        choose_widened(&t);
    point found[] = {search_from(&t, (struct start){.is_fixed = true, .only_widens = recovers}),
                     search_from(&t, (struct start){.flushes = true, .only_widens = recovers})};
    found[1] = found[1] ? found[1] : search_from(&t, (struct start){.only_widens = recovers});
    if (!found[1] && recovers) /* the kernel's exponents are too short */
        found[1] = search_from(&t, (struct start){.only_widens = true, .exponent_bits = MOST_EXPONENT_BITS});
    if (!tuning->best)
        return report_unmet(&t);
    polish(&t, found, COUNT_OF(found));
    return true;
}
