/* Drops the assignments to cells whose values are never read from their arrays, which is most of them. It is the usual
 * backward analysis of liveness. */
#include "frontends/c/machine/machine.h"

struct pruner {
    struct execution *execution;
    struct arena *arena;
    VEC(struct object *) cells; /* those that anything reads; a cell's `number` is its place here, from 1 */
};

static formula_list reads_of(struct formulas *f, const struct statement *statement)
{
    formula_list roots = {0}, reads = {0};
    if (statement->value)
        VEC_PUSH(f->arena, roots, statement->value);
    if (statement->counter)
        VEC_PUSH(f->arena, roots, statement->counter->extent);
    const struct access *access = statement->target;
    for (int done = 0, followed = 0; access || done < roots.count;) {
        if (access && access->offset)
            VEC_PUSH(f->arena, roots, access->offset);
        for (const struct subscript *s = access ? access->subscripts : NULL; s; s = s->outer)
            VEC_PUSH(f->arena, roots, s->index);
        formula_list found = done < roots.count && roots.at[done++]->is_data
                                 ? formula_parts(f, roots.at[done - 1], FORMULA_READ)
                                 : (formula_list){0};
        VEC_EACH(read, found)
            VEC_PUSH(f->arena, reads, read);
        access = followed < reads.count ? reads.at[followed++]->owner : NULL;
    }
    return reads;
}

static struct object *object_read(const struct formula *read)
{
    return ((const struct access *)read->owner)->object;
}

static void find_reads(struct pruner *pruner, statement_list statements)
{
    VEC_EACH(statement, statements) {
        statement->reads = reads_of(pruner->execution->formulas, statement);
        VEC_EACH(read, statement->reads) {
            struct object *object = object_read(read);
            if (object->kind != OBJECT_CELL || object->number)
                continue;
            VEC_PUSH(pruner->arena, pruner->cells, object);
            object->number = pruner->cells.count;
        }
        find_reads(pruner, statement->body);
        find_reads(pruner, statement->otherwise);
    }
}

static bool mark_live(struct pruner *pruner, statement_list statements, bool *is_live);

/* Adds to `is_live` what is live before the statements, given `after`. Returns whether that added any. */
static bool merge_live(struct pruner *pruner, struct statement *owner, statement_list statements, const bool *after,
                       bool *is_live)
{
    bool *own = arena_copy(pruner->arena, after, (size_t)pruner->cells.count + 1), has_grown = false;
    owner->is_live |= mark_live(pruner, statements, own);
    for (int i = 1; i <= pruner->cells.count; i++) {
        has_grown |= own[i] && !is_live[i];
        is_live[i] |= own[i];
    }
    return has_grown;
}

/* Turns what is live after the statements into what is live before them. Returns whether any of them is. */
static bool mark_live(struct pruner *pruner, statement_list statements, bool *is_live)
{
    bool has_live = false;
    for (int i = statements.count - 1; i >= 0; i--) {
        struct statement *statement = statements.at[i];
        if (statement->kind == BLOCK_ASSIGNMENT) {
            const struct object *object = statement->target->object;
            statement->is_live |= object->kind != OBJECT_CELL || object->is_output || is_live[object->number];
            is_live[object->number] = false;
        } else if (statement->kind == BLOCK_LOOP) {
            VEC_EACH(read, statement->reads)
                is_live[object_read(read)->number] = true;
            while (merge_live(pruner, statement, statement->body, is_live, is_live))
                continue;
        } else if (statement->body.count || statement->otherwise.count) {
            bool *after = arena_copy(pruner->arena, is_live, (size_t)pruner->cells.count + 1);
            statement->is_live |= mark_live(pruner, statement->body, is_live);
            merge_live(pruner, statement, statement->otherwise, after, is_live);
        }
        VEC_EACH(read, statement->reads)
            is_live[object_read(read)->number] |= statement->is_live && object_read(read)->number;
        has_live |= statement->is_live;
    }
    return has_live;
}

static void list_access(struct execution *execution, struct access *access, bool is_written)
{
    struct object *object = access->object;
    if (!object->accesses.count)
        VEC_PUSH(execution->formulas->arena, execution->objects, object);
    if (!access->is_read && !access->is_written)
        VEC_PUSH(execution->formulas->arena, object->accesses, access);
    access->is_read |= !is_written;
    access->is_written |= is_written;
}

static void keep_live(struct execution *execution, statement_list *statements)
{
    int kept = 0;
    VEC_EACH(statement, *statements) {
        if (!statement->is_live)
            continue;
        statements->at[kept++] = statement;
        VEC_EACH(read, statement->reads)
            list_access(execution, read->owner, false);
        if (statement->target)
            list_access(execution, statement->target, true);
        keep_live(execution, &statement->body);
        keep_live(execution, &statement->otherwise);
    }
    statements->count = kept;
}

static bool is_ever_written(const struct object *object)
{
    VEC_EACH(access, object->accesses)
        if (access->is_written)
            return true;
    return false;
}

bool prune_statements(struct execution *execution, struct diag *diag)
{
    struct pruner pruner = {execution, execution->formulas->arena, {0}};
    find_reads(&pruner, execution->statements);
    bool *is_live = NEW_ARRAY(pruner.arena, bool, pruner.cells.count + 1);
    mark_live(&pruner, execution->statements, is_live);
    keep_live(execution, &execution->statements);
    VEC_EACH(object, execution->objects) {
        if (object->is_static && object->number && is_live[object->number]) {
            diag_error(diag, object->where, "the static '%s' would carry its value from one call to the next",
                       object->name);
            return diag_hint(diag, "a design keeps nothing between calls: pass a pointer to it, or make it a global");
        }
        if ((object->kind == OBJECT_CELL || object->kind == OBJECT_ARRAY) && !is_ever_written(object)) {
            diag_error(diag, object->where, "'%s' is read, but is never given a value", object->name);
            return diag_hint(diag, "initialise it");
        }
    }
    return true;
}
