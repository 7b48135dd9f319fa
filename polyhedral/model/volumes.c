/* Counts the points of a set, and the clocks of a scan of it, from a few samples along each loop. */
#include "polyhedral/model/model.h"

#include <isl/constraint.h>
#include <isl/val.h>
#include <math.h>

enum { MOST_SAMPLES = 2000, MOST_ALONG_A_LOOP = 12 };

/* constant + the sum of factors[d] * coordinate d is not negative. */
struct bound {
    double constant, factors[MAX_DIMS];
};

struct scan {
    struct arena *arena;
    int depth, level, samples;
    VEC(struct bound) bounds[MAX_DIMS];
    uint32_t shaping; /* the loops on which inner bounds depend */
    const struct loop_toll *tolls;
    double at[MAX_DIMS];
};

static double real_of(isl_val *value)
{
    double real = isl_val_get_d(value);
    isl_val_free(value);
    return real;
}

static isl_stat add_bound(isl_constraint *constraint, void *context)
{
    struct scan *scan = context;
    struct bound bound = {real_of(isl_constraint_get_constant_val(constraint)), {0}}, opposite = {-bound.constant, {0}};
    for (int d = 0; d <= scan->level; d++)
        opposite.factors[d] =
            -(bound.factors[d] = real_of(isl_constraint_get_coefficient_val(constraint, isl_dim_set, d)));
    for (int d = 0; d < scan->level && bound.factors[scan->level] != 0; d++)
        scan->shaping |= (uint32_t)(bound.factors[d] != 0) << d;
    if (bound.factors[scan->level] != 0)
        VEC_PUSH(scan->arena, scan->bounds[scan->level], bound);
    if (bound.factors[scan->level] != 0 && isl_constraint_is_equality(constraint) == isl_bool_true)
        VEC_PUSH(scan->arena, scan->bounds[scan->level], opposite);
    isl_constraint_free(constraint);
    return isl_stat_ok;
}

static double clocks_from(struct scan *scan, int level)
{
    if (level == scan->depth)
        return 1;
    double lo = -FAR_AWAY, hi = FAR_AWAY;
    VEC_EACH(bound, scan->bounds[level]) {
        double rest = bound.constant;
        for (int d = 0; d < level; d++)
            rest += bound.factors[d] * scan->at[d];
        if (bound.factors[level] > 0)
            lo = fmax(lo, ceil(-rest / bound.factors[level]));
        else
            hi = fmin(hi, floor(rest / -bound.factors[level]));
    }
    double count = hi - lo + 1 >= ENDLESS ? USUAL_TRIPS : hi - lo + 1, sum = 0;
    if (count < 1)
        return 0;
    int samples = scan->shaping >> level & 1 ? (int)fmin(count, scan->samples) : 1;
    struct loop_toll toll = scan->tolls ? scan->tolls[level] : (struct loop_toll){0};
    for (int i = 0; i < samples; i++) {
        scan->at[level] = lo + floor((i + 0.5) * count / samples);
        sum += fmax(clocks_from(scan, level + 1), toll.least) + toll.pause;
    }
    return sum * count / samples;
}

isl_set *model_at_nominal_sizes(struct model *m, isl_set *points)
{
    struct term_point nominal = {.scalars = m->shared->nominal};
    int count = isl_set_dim(points, isl_dim_param);
    for (int i = 0; i < count; i++) {
        const struct term *size = solver_parameter_term(isl_set_get_dim_id(points, isl_dim_param, (unsigned)i));
        points = isl_set_fix_si(points, isl_dim_param, (unsigned)i, (int)term_value(&nominal, size));
    }
    return isl_set_project_out(points, isl_dim_param, 0, (unsigned)MAX(count, 0));
}

double model_scan_clocks(struct model *m, isl_set *points, const struct loop_toll *tolls)
{
    solver_isl(m->solver);
    points = isl_set_remove_divs(model_at_nominal_sizes(m, points));
    if (isl_set_is_empty(points) != isl_bool_false) {
        isl_set_free(points);
        return 0;
    }
    struct scan scan = {.arena = arena_new(), .depth = isl_set_dim(points, isl_dim_set), .tolls = tolls};
    isl_basic_set *hull = isl_set_simple_hull(points);
    for (scan.level = scan.depth - 1; scan.level >= 0; scan.level--) {
        isl_basic_set_foreach_constraint(hull, add_bound, &scan);
        hull = isl_basic_set_remove_redundancies(isl_basic_set_remove_dims(hull, isl_dim_set, (unsigned)scan.level, 1));
    }
    isl_basic_set_free(hull);
    scan.samples = (int)fmin(MOST_ALONG_A_LOOP, pow(MOST_SAMPLES, 1.0 / MAX(__builtin_popcount(scan.shaping), 1)) + 1);
    double clocks = clocks_from(&scan, 0);
    arena_free(scan.arena);
    return clocks;
}

/* Both the hull and the sum of the pieces can count too many. */
double model_volume(struct model *m, isl_set *points)
{
    enum { MOST_PIECES = 6 };
    int count = isl_set_n_basic_set(points);
    double sum = count > 1 && count <= MOST_PIECES ? 0 : INFINITY;
    isl_basic_set_list *pieces = isl_set_get_basic_set_list(points);
    for (int i = 0; i < count && sum < INFINITY; i++)
        sum += model_scan_clocks(m, isl_set_from_basic_set(isl_basic_set_list_get_at(pieces, i)), NULL);
    isl_basic_set_list_free(pieces);
    return fmin(sum, model_scan_clocks(m, points, NULL));
}
