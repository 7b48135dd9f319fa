/* What carries over from frame to frame: states, and the windows of continuous inputs. */
#include "polyhedral/stages/parts.h"

/* ---- States ---- */

static struct statement *statement_of_port(struct planner *pl, const struct plan_port *port)
{
    VEC_EACH(s, pl->statements)
        if (s->port == port)
            return s;
    return NULL;
}

bool match_state_lanes(struct planner *pl)
{
    VEC_EACH(s, pl->statements) {
        struct statement *other = s->port && s->rank && !s->port->in_memory && s->port->partner
                                      ? statement_of_port(pl, s->port->partner)
                                      : NULL;
        if (other)
            s->port->lanes = s->dims[0].lanes = MAX(s->dims[0].lanes, other->dims[0].lanes);
    }
    return true;
}

/* Whether each beat of a state is read no later than it is written anew. */
static bool is_read_first(struct planner *pl, const struct statement *read, const struct statement *write)
{
    if (!read || read->schedule.stage != write->schedule.stage)
        return false;
    for (int loop = read->schedule.stage->loop_count - 1; loop >= 0; loop--) {
        int d = dim_on_loop(read, loop);
        if (d != dim_on_loop(write, loop))
            return false;
        struct term *own = term_leaf(pl->terms, TERM_COORD, MAX(d, 0));
        struct term *moved =
            d < 0 ? own : index_add(pl->terms, own, index_sub(pl->terms, write->dims[d].lo, read->dims[d].lo));
        struct range delay;
        solver_range(pl->solver,
                     index_sub(pl->terms, work_time(pl, write, loop, moved), work_time(pl, read, loop, own)),
                     statement_domain(pl, read, d < 0 ? 0 : 1U << d), &delay);
        if (delay.lo != 0)
            return delay.lo > 0;
    }
    return true;
}

bool measure_state_leads(struct planner *pl)
{
    VEC_EACH(s, pl->statements) {
        if (s->kind != STATEMENT_OUTPUT || !s->port->partner || s->port->in_memory ||
            is_read_first(pl, statement_of_port(pl, s->port->partner), s))
            continue;
        s->port->lead = 1;
        for (int d = 0; d < s->rank; d++)
            s->port->lead *= ceil_div(s->port->extents[d], s->dims[d].lanes);
    }
    return diag_ok(pl->diag);
}

/* ---- Continuous inputs ---- */

static bool taps_can_be_reset(const struct statement *input)
{
    int64_t reached = 0;
    for (bool grew = true, is_beyond = false;; grew = is_beyond = false) {
        VEC_EACH(window, input->storage.window_reads) {
            int own = window->reader->schedule.axes[0].dim;
            for (int lane = 0; lane < (own < 0 ? 1 : window->reader->dims[own].lanes); lane++)
                VEC_EACH(choice, window->picks[0][lane]->choices) {
                    if (choice.tap < TAP_FILL)
                        return false;
                    is_beyond |= choice.tap > reached + LONGEST_REGISTER_CHAIN;
                    if (choice.tap > reached && choice.tap <= reached + LONGEST_REGISTER_CHAIN) {
                        reached = choice.tap;
                        grew = true;
                    }
                }
        }
        if (!is_beyond || !grew)
            return !is_beyond;
    }
}

static bool windows_keep_history(struct planner *pl, const struct statement *input)
{
    struct terms *t = pl->terms;
    VEC_EACH(s, pl->statements)
        VEC_EACH(read, s->reads)
            if (read->source == input && s->schedule.stage != input->schedule.stage)
                return false;
    if (input->schedule.stage->loop_count > 1)
        return false;
    const struct dim *dim = &input->dims[0];
    struct term *spare = index_mod(t, index_plus(t, dim->hi, 1), dim->lanes);
    struct term *idles = term_and(t, input->schedule.axes[0].shifts, term_not(t, input->schedule.axes[0].active));
    return !solver_possible(pl->solver, term_le(t, index_const(t, 1), spare)) &&
           !solver_possible(pl->solver, term_and(t, loop_domain(pl, input->schedule.stage, 0), idles)) &&
           taps_can_be_reset(input);
}

bool keep_windows(struct planner *pl)
{
    VEC_EACH(s, pl->statements) {
        if (s->kind != STATEMENT_INPUT || !s->func->is_continuous || !s->port->func)
            continue;
        const struct history_plan *history = &pl->survey->histories[s->func->id];
        s->storage.keeps_window = history->length && !history->is_state && windows_keep_history(pl, s);
    }
    return true;
}
