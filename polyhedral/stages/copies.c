/* Gives each stage that reads a statement an array of its own.
 *
 * A RAM serves one reader, so a second stage would get a copy in any case. As an array in its own right, that copy is
 * banked for its reader's accesses alone, and keeps only what that reader still needs. */
#include "polyhedral/stages/parts.h"

/* A statement that repeats `s` at the same steps. */
static struct statement *repeat(struct planner *pl, struct statement *s, const struct stage *reader)
{
    struct statement *copy =
        statement_beside(pl, s, arena_format(pl->arena, "for_%s", reader->name), s->types[0], s->dims);
    copy->value_count = s->value_count;
    copy->types = s->types;
    copy->bounds = s->bounds;
    copy->values = NEW_ARRAY(pl->arena, struct term *, s->value_count);
    for (int i = 0; i < s->value_count; i++)
        copy->values[i] = term_read_here(pl->terms, s, i);
    copy->schedule = s->schedule;
    copy->schedule.steps_wanted = 1;
    for (int i = 0, count = 0; i < s->dim_count; i++)
        if (s->schedule.order[i] < s->rank)
            copy->schedule.order[count++] = s->schedule.order[i];
    for (int d = 0; d < s->rank; d++) {
        copy->dims[d].whole_lo = copy->dims[d].whole_hi = NULL;
        copy->dims[d].distance = copy->dims[d].swap = 0;
    }
    statement_rewrite(pl, copy, &(struct rewriter){.terms = pl->terms});
    VEC_PUSH(pl->arena, s->schedule.stage->statements, copy);
    return copy;
}

/* A small array is not worth a second set of addresses. */
static bool may_repeat(struct planner *pl, const struct statement *s)
{
    enum { SMALLEST = 8192 };
    return s->schedule.stage && !s->schedule.is_systolic && !s->schedule.jumps && !statement_reads_ahead(s) &&
           !s->func->is_continuous && statement_stored_bits(pl, s) >= SMALLEST;
}

bool copy_for_readers(struct planner *pl)
{
    if (!phase_is_streaming(pl->phase) || pl->phase->stages.count < 3)
        return true;
    const struct stage **first_readers = NEW_ARRAY(pl->arena, const struct stage *, pl->statement_count);
    int originals = pl->statement_count;
    VEC_EACH(stage, pl->phase->stages) {
        struct map copies = {0};
        VEC_EACH(s, stage->statements) {
            term_list reads = s->reads;
            VEC_EACH(read, reads) {
                struct statement *source = read->source;
                if (source->id >= originals || source->schedule.stage == stage || !may_repeat(pl, source))
                    continue;
                first_readers[source->id] = first_readers[source->id] ? first_readers[source->id] : stage;
                if (first_readers[source->id] == stage)
                    continue;
                void **copy = map_slot(pl->arena, &copies, &source->id, sizeof source->id);
                *copy = *copy ? *copy : repeat(pl, source, stage);
                statement_redirect(pl, s, source, *copy);
            }
        }
    }
    if (pl->statement_count > originals)
        planner_resort(pl);
    return true;
}
