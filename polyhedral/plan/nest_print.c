/* Prints the buffers and the stages of an algorithm with blocks. */
#include "polyhedral/plan/plan.h"

enum { MOST_LISTED = 24 };

static void print_buffer(struct text *text, const struct nest_buffer *buffer)
{
    text_format(text, "buffer %d %s of %s (", buffer->id, buffer->name, type_name(text->arena, buffer->type));
    for (int d = 0; d < buffer->rank; d++) {
        const struct buffer_dim *dim = &buffer->dims[d];
        text_format(text, "%s%lld%s", d ? ", " : "", (long long)dim->size, dim->is_folded ? " folded" : "");
        if (dim->banks > 1)
            text_format(text, " in %d banks", dim->banks);
    }
    text_format(text, "): %s\n", buffer->reason);
}

static void print_terms(struct text *text, const struct statement *s, struct term *const *terms, int count)
{
    for (int i = 0; i < count; i++)
        text_format(text, "%s%s", i ? ", " : "", term_text(text->arena, s, terms[i]));
}

static void print_condition(struct text *text, const struct statement *s, const struct term *condition)
{
    if (condition && (condition->kind != TERM_CONST || !condition->value))
        text_format(text, " when %s", term_text(text->arena, s, condition));
    text_format(text, "\n");
}

static void print_accesses(struct text *text, const struct statement *s, nest_access_list accesses, const char *verb)
{
    for (int i = 0; i < MIN(accesses.count, MOST_LISTED); i++) {
        const struct nest_access *access = &accesses.at[i];
        text_format(text, "  %s %s(", verb, access->buffer->name);
        print_terms(text, s, access->indices, access->buffer->rank);
        text_format(text, ")");
        if (access->port)
            text_format(text, " through port %d", access->port);
        if (access->value)
            text_format(text, " = %s", term_text(text->arena, s, access->value));
        print_condition(text, s, access->value ? access->guard : NULL);
    }
    if (accesses.count > MOST_LISTED)
        text_format(text, "  and %d more\n", accesses.count - MOST_LISTED);
}

static void print_wait(struct text *text, const struct statement *s, const struct nest_wait *wait)
{
    text_format(text, "  waits for %s, until %s ", wait->reason, wait->on->name);
    text_format(text, "%s", !wait->depth ? "has finished" : wait->is_open ? "has come to (" : "is past (");
    print_terms(text, s, wait->need, wait->depth);
    text_format(text, "%s", wait->depth ? ")" : "");
    print_condition(text, s, wait->when);
}

static void print_stage(struct text *text, const struct stage *stage)
{
    const struct nest *nest = stage->nest;
    const struct statement *s = nest->statement;
    int clocks = MAX(stage_interval(stage), nest->slots);
    text_format(text, "stage %d %s", stage->id, stage->name);
    text_format(text, clocks > 1 ? ", %d clocks a step\n" : "\n", clocks);
    for (int d = 0; d < s->dim_count; d++) {
        const struct dim *loop = &s->dims[d];
        text_format(text, "  for %s from %s to %s", loop->name, term_text(text->arena, s, loop->lo),
                    term_text(text->arena, s, loop->hi));
        if (loop->lanes > 1)
            text_format(text, ", %d lanes", loop->lanes);
        print_condition(text, s, d && nest->exists[d] == nest->exists[d - 1] ? NULL : nest->exists[d]);
    }
    for (int d = 0; d < s->dim_count; d++)
        if (nest->is_idle[d])
            text_format(text, "  leaves %s when %s\n", s->dims[d].name, term_text(text->arena, s, nest->is_idle[d]));
    for (int d = 0; d < s->dim_count; d++)
        if (nest->ended_by[d])
            text_format(text, "  leaves %s when %s says so\n", s->dims[d].name, nest->ended_by[d]->name);
    static const char *const SIGNALS[] = {"goes on", "overruns", "strays outside an array", "matters"};
    for (int i = 0; i < SIGNAL_COUNT; i++)
        if (nest->signals[i])
            text_format(text, "  %s when %s\n", SIGNALS[i], term_text(text->arena, s, nest->signals[i]));
    if (nest->jump)
        text_format(text, "  jumps over approximated steps, except when %s\n",
                    term_text(text->arena, s, nest->jump->must_step));
    for (int i = 0; i < nest->waits.count; i++)
        print_wait(text, s, &nest->waits.at[i]);
    print_accesses(text, s, nest->reads, "reads");
    for (int i = 0; i < MIN(s->value_count, MOST_LISTED); i++)
        text_format(text, "  passes on partial%d = %s\n", i, term_text(text->arena, s, s->values[i]));
    print_accesses(text, s, nest->writes, "writes");
}

void nest_print(struct text *text, const struct plan *plan)
{
    VEC_EACH(buffer, plan->buffers)
        print_buffer(text, buffer);
    VEC_EACH(phase, plan->phases)
        VEC_EACH(stage, phase->stages)
            print_stage(text, stage);
}
