#include "tests/helpers/c/plans.h"

#include "hls/hls.h"

#include <string.h>

struct plan *test_try_plan(void **state, const char *lines, const char *last, struct diag **diag)
{
    sl_pipeline *p = test_finished(test_statements(state, lines));
    struct design_options options = {.device = device_find(p->arena, p->diag, DEFAULT_DEVICE),
                                     .bus_bits = DEFAULT_BUS_BITS};
    *diag = p->diag;
    return regions_check(p) ? plan_until(p, plan_options_for(options, SCHEDULER_ISL), last) : NULL;
}

struct plan *test_plan(void **state, const char *lines, const char *last)
{
    struct diag *diag = NULL;
    struct plan *plan = test_try_plan(state, lines, last, &diag);
    if (!plan)
        fail_msg("%s", diag_message(diag));
    return plan;
}

struct statement *test_statement(const struct plan *plan, const char *name, enum statement_kind kind)
{
    VEC_EACH(phase, plan->phases)
        VEC_EACH(s, phase->statements)
            if (s->kind == kind && strcmp(s->name, name) == 0)
                return s;
    return NULL;
}
