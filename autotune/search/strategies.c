/* The searches that PATT is compared with. */
#include "autotune/search/points.h"
#include "sim/data/data.h"

#include <math.h>
#include <stdlib.h>

/* ---- Exhaustive ---- */

enum { MOST_PLAIN_POINTS = 4096, MOST_POINTS = 100000 };

/* Steps to the next point, counting down like an odometer whose fastest digit is the first hole in `order`. False after
 * the last point. */
static bool next_values(const struct space_search *s, const int *order, bool by_rungs, struct hole_values *values)
{
    for (int i = 0; i < s->space->holes.count; i++) {
        int hole = order[i], value = values->at[hole];
        values->at[hole] = by_rungs ? next_rung(s, values, hole, -1) : MAX(value - 1, 1);
        if (values->at[hole] != value)
            return true;
        values->at[hole] = s->space->holes.at[hole].largest;
    }
    return false;
}

/* Lists up to `most` points. Tile sizes change fastest, since the sizes worth trying depend on the lanes. */
static values_list list_points(const struct space_search *s, bool by_rungs, int most)
{
    values_list list = {0};
    struct hole_values values = {0};
    int order[MOST_HOLES], count = 0;
    for (int is_shape = 0; is_shape < 2; is_shape++)
        VEC_EACH(hole, s->space->holes)
            if ((hole.kind != HOLE_TILE) == is_shape) {
                values.at[hole_at] = hole.largest;
                order[count++] = hole_at;
            }
    do
        VEC_PUSH(s->tuner->arena, list, values);
    while (list.count <= most && next_values(s, order, by_rungs, &values));
    return list;
}

void exhaustive_search(struct space_search *s)
{
    struct tuner *t = s->tuner;
    values_list list = list_points(s, false, MOST_PLAIN_POINTS);
    if (list.count > MOST_PLAIN_POINTS) {
        list = list_points(s, true, MOST_POINTS);
        VEC_PUSH(t->arena, t->tuning->notes,
                 arena_format(t->arena,
                              "'%s' has over %d points, so the search takes only the least size for each number of "
                              "tiles, and the usual numbers of lanes",
                              s->space->text, MOST_PLAIN_POINTS));
    }
    if (list.count > MOST_POINTS) {
        diag_error(t->diag, NOWHERE, "'%s' has over %d points, too many to try them all", s->space->text, MOST_POINTS);
        diag_hint(t->diag, "give numbers for some of the ?, or use --strategy patt");
        return;
    }
    tuner_step(t, arena_format(t->arena, "all %d", list.count));
    t->step = "exhaustive";
    search_all(s, list);
}

/* ---- Annealing ---- */

/* From 0 up to 1. */
static double draw(uint64_t *state)
{
    return (double)(random_next(state) >> 11) * 0x1p-53;
}

/* Each move scales one number by a random factor. The factors and the losses that are accepted both shrink. */
void anneal_search(struct space_search *s)
{
    enum { MOVES_A_HOLE = 60 };
    const double first_heat = 0.1, last_heat = 0.001;
    int holes = s->space->holes.count, moves = MOVES_A_HOLE * holes;
    uint64_t dice = s->tuner->job->seed;
    struct hole_values here = s->best;
    tuner_step(s->tuner, "anneal");
    double score = search_score(s, here);
    for (int move = 0; move < moves && diag_ok(s->tuner->diag); move++) {
        double age = (double)move / moves, heat = first_heat * pow(last_heat / first_heat, age);
        int hole = (int)(draw(&dice) * holes);
        double exponent = (2 * draw(&dice) - 1) * (1.5 - age), wanted = here.at[hole] * pow(2, exponent);
        struct hole_values there = here;
        there.at[hole] =
            (int)fmax(fmin(exponent > 0 ? ceil(wanted) : floor(wanted), s->space->holes.at[hole].largest), 1);
        double trial = search_score(s, there);
        if (isinf(score) || draw(&dice) < pow(score / trial, 1 / heat)) {
            here = there;
            score = trial;
        }
    }
}

/* ---- Nelder-Mead, on the logarithms of the numbers ---- */

struct simplex_vertex {
    double at[MOST_HOLES], score;
};

static struct simplex_vertex vertex_scored(struct space_search *s, struct simplex_vertex vertex)
{
    struct hole_values values = {0};
    VEC_EACH(hole, s->space->holes) {
        vertex.at[hole_at] = fmax(fmin(vertex.at[hole_at], log2(hole.largest)), 0);
        values.at[hole_at] = (int)lround(exp2(vertex.at[hole_at]));
    }
    vertex.score = search_score(s, values);
    return vertex;
}

/* from + share * (to - from) */
static struct simplex_vertex along(struct space_search *s, const struct simplex_vertex *from,
                                   const struct simplex_vertex *to, double share)
{
    struct simplex_vertex vertex = {0};
    for (int i = 0; i < s->space->holes.count; i++)
        vertex.at[i] = from->at[i] + share * (to->at[i] - from->at[i]);
    return vertex_scored(s, vertex);
}

/* Equal scores keep their order, so that the search is the same with any C library. */
static void sort_vertices(struct simplex_vertex *simplex, int count)
{
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && simplex[j].score < simplex[j - 1].score; j--) {
            struct simplex_vertex lower = simplex[j];
            simplex[j] = simplex[j - 1];
            simplex[j - 1] = lower;
        }
}

static void move_simplex(struct space_search *s, struct simplex_vertex *simplex, int holes)
{
    struct simplex_vertex centre = {0}, *worst = &simplex[holes];
    for (int v = 0; v < holes; v++)
        for (int i = 0; i < holes; i++)
            centre.at[i] += simplex[v].at[i] / holes;
    struct simplex_vertex reflected = along(s, &centre, worst, -1);
    if (reflected.score < simplex[0].score) {
        struct simplex_vertex expanded = along(s, &centre, worst, -2);
        *worst = expanded.score < reflected.score ? expanded : reflected;
    } else if (reflected.score < simplex[holes - 1].score) {
        *worst = reflected;
    } else {
        struct simplex_vertex contracted = along(s, &centre, worst, reflected.score < worst->score ? -0.5 : 0.5);
        bool gains = contracted.score < fmin(reflected.score, worst->score);
        *worst = gains ? contracted : *worst;
        for (int v = 1; v <= holes && !gains; v++)
            simplex[v] = along(s, &simplex[0], &simplex[v], 0.5);
    }
}

/* Once the simplex has shrunk to one point, its remaining moves need no new evaluations. */
void simplex_search(struct space_search *s)
{
    enum { MOVES_A_HOLE = 40 };
    int holes = s->space->holes.count;
    struct simplex_vertex *simplex = NEW_ARRAY(s->tuner->arena, struct simplex_vertex, holes + 1), start = {0};
    tuner_step(s->tuner, "simplex");
    for (int i = 0; i < holes; i++)
        start.at[i] = log2(s->best.at[i]);
    simplex[holes] = vertex_scored(s, start);
    VEC_EACH(hole, s->space->holes) {
        simplex[hole_at] = start;
        simplex[hole_at].at[hole_at] += 2 * exp2(start.at[hole_at]) <= hole.largest + 0.5 ? 1 : -1;
        simplex[hole_at] = vertex_scored(s, simplex[hole_at]);
    }
    for (int move = 0; move < MOVES_A_HOLE * holes; move++) {
        sort_vertices(simplex, holes + 1);
        move_simplex(s, simplex, holes);
    }
}
