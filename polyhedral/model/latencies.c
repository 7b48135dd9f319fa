/* How many clocks lie between a statement's reads and its writes. */
#include "polyhedral/model/model.h"

struct path {
    double whole, recurrence; /* the second is negative where no read of a written array leads here */
    bool is_rigid;
};

static bool is_written(const struct model_statement *s, const struct model_array *array)
{
    VEC_EACH(write, s->writes)
        if (write->array == array)
            return true;
    return false;
}

static struct path longer(struct path a, struct path b)
{
    return (struct path){MAX(a.whole, b.whole), MAX(a.recurrence, b.recurrence), a.is_rigid || b.is_rigid};
}

static struct path path_to(struct model *m, const struct model_statement *s, struct statement *scope, struct term *term,
                           struct map *done)
{
    struct path path = {0, -1, false};
    if (!(term->uses & USES_DATA))
        return path;
    void **slot = map_slot(m->pl->arena, done, &term->id, sizeof term->id);
    if (*slot)
        return *(const struct path *)*slot;
    for (int i = 0; i < term->count; i++)
        path = longer(path, path_to(m, s, scope, term->args[i], done));
    double clocks = term_clocks(m->pl, scope, term);
    path.whole += clocks;
    path.is_rigid |= path.recurrence >= 0 && term_is_slow(term, clocks);
    path.recurrence += path.recurrence >= 0 ? clocks : 0;
    if (is_written(s, model_array_of(m, term)))
        path.recurrence = MAX(path.recurrence, 0);
    *slot = arena_copy(m->pl->arena, &path, sizeof path);
    return path;
}

struct model_latency model_latency(struct model *m, const struct model_statement *s)
{
    struct statement *scope = statement_new(m->pl, STATEMENT_MAP, m->pl->algorithm->outputs.at[0], 0, NULL);
    for (int d = 0; d < s->depth; d++)
        statement_add_dim(m->pl, scope, "", -1);
    struct map done = {0};
    struct path path = {0};
    VEC_EACH(write, s->writes)
        path =
            longer(path, longer(path_to(m, s, scope, write->value, &done), path_to(m, s, scope, write->guard, &done)));
    return (struct model_latency){path.whole, path.recurrence, path.is_rigid};
}
