/* Walks over terms. */
#include "polyhedral/plan/plan.h"

struct term *term_rewrite(struct rewriter *r, struct term *term)
{
    if (term->kind == TERM_CONST)
        return term;
    void **slot = map_slot(r->terms->arena, &r->done, &term->id, sizeof term->id);
    if (*slot)
        return *slot;
    struct term *result = r->before ? r->before(r, term) : NULL;
    if (!result) {
        struct term *args[MAX_DIMS];
        bool changed = false;
        for (int i = 0; i < term->count; i++) {
            args[i] = term_rewrite(r, term->args[i]);
            changed |= args[i] != term->args[i];
        }
        result = changed ? term_like(r->terms, term, args) : term;
        struct term *replaced = r->after ? r->after(r, result) : NULL;
        result = replaced ? replaced : result;
    }
    *slot = result;
    return result;
}

static struct term *substitute_coordinate(struct rewriter *r, struct term *term)
{
    struct term *const *coords = r->context;
    if (!term->coords)
        return term;
    return term->kind == TERM_COORD ? coords[term->index] : NULL;
}

struct rewriter substitution(struct terms *t, struct term *const *coords)
{
    return (struct rewriter){.terms = t, .before = substitute_coordinate, .context = (void *)coords};
}

struct term *term_substitute(struct terms *t, struct term *term, struct term *const *coords)
{
    struct rewriter r = substitution(t, coords);
    return term_rewrite(&r, term);
}

static struct term *counter_as_coordinate(struct rewriter *r, struct term *term)
{
    return term->kind == TERM_LOOP ? term_leaf(r->terms, TERM_COORD, term->index) : NULL;
}

struct term *term_of_walker(struct terms *t, struct term *term)
{
    return term_rewrite(&(struct rewriter){.terms = t, .before = counter_as_coordinate}, term);
}

static struct term *drop_boundary(struct rewriter *r, struct term *term)
{
    if (term->kind == TERM_BOUNDARY)
        return term_rewrite(r, term->args[0]);
    return term->kind == TERM_OP ? NULL : term;
}

struct term *term_unconfined(struct terms *t, struct term *index)
{
    return term_rewrite(&(struct rewriter){.terms = t, .before = drop_boundary}, index);
}

void term_collect(struct arena *arena, struct term *term, struct map *seen, term_list *list)
{
    void **slot = map_slot(arena, seen, &term->id, sizeof term->id);
    if (*slot)
        return;
    *slot = term;
    for (int i = 0; i < term->count && term->kind != TERM_UNKNOWN; i++)
        term_collect(arena, term->args[i], seen, list);
    VEC_PUSH(arena, *list, term);
}
