/* Shares sums, minima and maxima between the neighbouring windows of a stencil.
 *
 * The terms of such a tree form a matrix. A column is an index along the innermost dimension, and a row is what is left
 * of a term without that index. Rows whose weights are proportional are joined once, in a statement of their own, which
 * is then read at each column. So a 3 x 3 box takes four adders and one window, not eight and three. */
#include "polyhedral/regions/regions.h"

enum { LARGEST_WEIGHT = 1 << 24, MOST_SHIFT = 24 };

struct entry {
    struct term *column, *term;
    int64_t weight;
};

struct sum_row {
    struct term *term; /* at the statement's own coordinate */
    VEC(struct entry) entries;
    int64_t scale; /* what the weights have in common */
    bool is_shared;
};

struct sharer {
    struct planner *pl;
    struct statement *s;
    int *uses; /* by id, of the statement's terms */
    int made;
};

struct tree {
    struct sharer *sharer;
    struct term *root;
    enum op op;
    VEC(struct sum_row *) rows;
    struct map rows_by_term;
    VEC(struct entry) rest;
};

/* ---- Finding the matrix ---- */

/* Sets *column to the one index through which the term sees the innermost coordinate. False if there is no such. */
static bool find_column(struct sharer *sharer, struct term *term, struct map *seen, struct term **column)
{
    struct planner *pl = sharer->pl;
    void **slot = map_slot(pl->arena, seen, &term->id, sizeof term->id);
    if (*slot || (!(term->coords & 1) && !(term->uses & USES_STATEMENT)))
        return true;
    *slot = term;
    bool is_stencil = term->kind == TERM_READ && term->source->kind != STATEMENT_TABLE;
    if (is_stencil) {
        if (!term->count || (*column && *column != term->args[0]) || term->args[0]->coords != 1 ||
            term->args[0]->uses & USES_DATA)
            return false;
        *column = term->args[0];
        for (int d = 1; d < term->count; d++)
            if (term->args[d]->coords & 1 || term->args[d]->uses & USES_DATA)
                return false;
        return true;
    }
    for (int i = 0; i < term->count; i++)
        if (!find_column(sharer, term->args[i], seen, column))
            return false;
    return term->kind != TERM_COORD;
}

static struct term *read_here(struct rewriter *r, struct term *term)
{
    if (term->kind != TERM_READ || term->source->kind == STATEMENT_TABLE)
        return NULL;
    struct term *args[MAX_RANK] = {term_leaf(r->terms, TERM_COORD, 0)};
    for (int d = 1; d < term->count; d++)
        args[d] = term->args[d];
    return term_like(r->terms, term, args);
}

static struct term *read_outside(struct rewriter *r, struct term *term)
{
    bool is_stencil = term->kind == TERM_READ && term->source->kind != STATEMENT_TABLE;
    return is_stencil ? term_const(r->terms, term->type, term->value) : NULL;
}

static bool has_fill(const struct term *column)
{
    return column->kind == TERM_BOUNDARY && column->index == BOUNDARY_CONSTANT;
}

static struct term *fill_of(struct terms *t, struct term *term)
{
    return term_rewrite(&(struct rewriter){.terms = t, .before = read_outside}, term);
}

static bool is_shift(struct sharer *sharer, struct term *column)
{
    struct terms *t = sharer->pl->terms;
    struct term *trend = index_trend(sharer->pl, index_form(sharer->pl, sharer->s, column));
    return term_is_number(index_sub(t, trend, term_leaf(t, TERM_COORD, 0)), NULL);
}

static void add_leaf(struct tree *tree, struct term *term, int64_t weight)
{
    struct planner *pl = tree->sharer->pl;
    struct entry entry = {NULL, term, weight};
    if (!find_column(tree->sharer, term, &(struct map){0}, &entry.column) || !entry.column ||
        !is_shift(tree->sharer, entry.column) ||
        (has_fill(entry.column) && fill_of(pl->terms, term)->kind != TERM_CONST)) {
        VEC_PUSH(pl->arena, tree->rest, entry);
        return;
    }
    struct term *here = term_rewrite(&(struct rewriter){.terms = pl->terms, .before = read_here}, term);
    void **slot = map_slot(pl->arena, &tree->rows_by_term, &here->id, sizeof here->id);
    if (!*slot) {
        *slot = arena_copy(pl->arena, &(struct sum_row){.term = here}, sizeof(struct sum_row));
        VEC_PUSH(pl->arena, tree->rows, *slot);
    }
    struct sum_row *row = *slot;
    VEC_PUSH(pl->arena, row->entries, entry);
    for (struct entry *at = &row->entries.at[row->entries.count - 1];
         at > row->entries.at && at[-1].column->id > at->column->id; at--) {
        at[0] = at[-1];
        at[-1] = entry;
    }
}

static bool is_small(const struct term *term, int64_t most, int64_t *value)
{
    return term_is_number(term, value) && *value >= -most && *value <= most && *value &&
           value_number(term->type, term->value) == *value;
}

/* The operand of which `term` is a constant multiple, or NULL. */
static struct term *multiplicand(const struct term *term, int64_t *factor)
{
    if (term->op == OP_SHL && is_small(term->args[1], MOST_SHIFT, factor) && *factor > 0 && *factor < term->type.bits) {
        *factor = (int64_t)1 << *factor;
        return term->args[0];
    }
    for (int i = 0; i < 2 && term->op == OP_MUL; i++)
        if (is_small(term->args[i], LARGEST_WEIGHT, factor))
            return term->args[!i];
    return NULL;
}

static void collect(struct tree *tree, struct term *term, int64_t weight)
{
    bool is_own = term->kind == TERM_OP && (term == tree->root || tree->sharer->uses[term->id] == 1);
    bool is_sum = is_own && tree->op == OP_ADD;
    int64_t factor = 1;
    struct term *operand = term->kind == TERM_OP && tree->op == OP_ADD ? multiplicand(term, &factor) : NULL;
    if (is_own && (term->op == tree->op || (is_sum && term->op == OP_SUB))) {
        collect(tree, term->args[0], weight);
        collect(tree, term->args[1], term->op == OP_SUB ? -weight : weight);
    } else if (is_sum && term->op == OP_NEG)
        collect(tree, term->args[0], -weight);
    else if (is_own && operand && MAX(weight * factor, -weight * factor) <= LARGEST_WEIGHT)
        collect(tree, operand, weight * factor);
    else
        add_leaf(tree, term, weight);
}

/* ---- Joining rows ---- */

static void find_scale(struct sum_row *row)
{
    VEC_EACH(entry, row->entries)
        for (int64_t other = MAX(entry.weight, -entry.weight); other;) {
            int64_t rest = row->scale % other;
            row->scale = other;
            other = rest;
        }
    row->scale *= row->entries.at[0].weight < 0 ? -1 : 1;
}

/* An unsigned difference would wrap, and so take every bit of its type. */
static bool are_proportional(const struct sum_row *a, const struct sum_row *b)
{
    if (a->entries.count != b->entries.count || (a->term->type.kind == SL_UINT && (a->scale < 0) != (b->scale < 0)))
        return false;
    VEC_EACH(entry, a->entries) {
        const struct entry *other = &b->entries.at[entry_at];
        if (entry.column != other->column || entry.weight / a->scale != other->weight / b->scale)
            return false;
    }
    return a->entries.at[0].column != a->entries.at[a->entries.count - 1].column;
}

/* What is added comes before what is taken away, so that an unsigned sum wraps no sooner than it did. */
static struct term *join(const struct tree *tree, const struct entry *entries, int count)
{
    struct terms *t = tree->sharer->pl->terms;
    sl_type type = tree->root->type;
    struct term *joined = tree->op == OP_ADD ? term_const(t, type, 0) : NULL;
    for (int sign = 1; sign >= -1; sign -= 2)
        for (int i = 0; i < count; i++) {
            struct term *term = entries[i].term;
            int64_t size = entries[i].weight * sign;
            if (size < 0)
                continue;
            if (size > 1)
                term = term_op(t, OP_MUL, type, term, term_const(t, type, value_wrap(type, size)), NULL);
            joined = joined ? term_op(t, sign > 0 ? tree->op : OP_SUB, type, joined, term, NULL) : term;
        }
    return joined;
}

/* The statement gets a copy of its reader's function, so that the directives for that do not apply to it. */
static struct statement *add_statement(struct sharer *sharer, struct term *value)
{
    struct planner *pl = sharer->pl;
    const struct statement *reader = sharer->s;
    sl_func *func = arena_copy(pl->arena, reader->func, sizeof *func);
    func->owner = NULL;
    struct statement *s = statement_new(pl, STATEMENT_MAP, func, 1, &value->type);
    s->name = arena_format(pl->arena, sharer->made ? "%s_shared%d" : "%s_shared", reader->name, sharer->made + 1);
    s->is_shared_sum = true;
    s->definition = reader->definition;
    s->where = reader->where;
    s->rank = reader->rank;
    for (int d = 0; d < s->rank; d++)
        statement_add_dim(pl, s, reader->dims[d].name, reader->dims[d].func_dim)->range = reader->dims[d].range;
    s->dims[0].range = type_range(TYPE_INDEX);
    s->values = arena_copy(pl->arena, &value, sizeof(struct term *));
    sharer->made++;
    return s;
}

static void share_rows(struct tree *tree, struct sum_row *const *rows, int count)
{
    struct planner *pl = tree->sharer->pl;
    struct terms *t = pl->terms;
    struct entry *parts = NEW_ARRAY(pl->arena, struct entry, count);
    int sign = rows[0]->scale < 0 ? -1 : 1;
    for (int i = 0; i < count; i++)
        parts[i] = (struct entry){.term = rows[i]->term, .weight = sign * rows[i]->scale};
    struct statement *shared = add_statement(tree->sharer, join(tree, parts, count));
    VEC_EACH(entry, rows[0]->entries) {
        struct term prototype = *term_read_here(t, shared, 0);
        struct term **args = arena_copy(pl->arena, prototype.args, sizeof(struct term *) * (size_t)prototype.count);
        args[0] = entry.column;
        for (int i = 0; i < count && has_fill(entry.column); i++)
            parts[i].term = fill_of(t, rows[i]->entries.at[entry_at].term);
        prototype.value = has_fill(entry.column) ? join(tree, parts, count)->value : 0;
        prototype.where = tree->sharer->s->where;
        VEC_PUSH(pl->arena, tree->rest, {NULL, term_like(t, &prototype, args), sign * entry.weight / rows[0]->scale});
    }
}

/* Whether windows serve all the reads of a row, which follows every coordinate, as its new statement must. */
static bool can_share(const struct tree *tree, const struct sum_row *row)
{
    struct planner *pl = tree->sharer->pl;
    struct statement *s = tree->sharer->s;
    term_list subterms = {0};
    struct map seen = {0};
    VEC_EACH(entry, row->entries)
        term_collect(pl->arena, entry.term, &seen, &subterms);
    VEC_EACH(term, subterms)
        if (term->kind == TERM_READ && term->source->kind != STATEMENT_TABLE && !read_can_stream(pl, s, term))
            return false;
    return row->term->coords == (1U << s->rank) - 1;
}

static bool share_tree(struct tree *tree)
{
    struct arena *arena = tree->sharer->pl->arena;
    bool has_shared = false;
    VEC_EACH(row, tree->rows)
        find_scale(row);
    VEC_EACH(row, tree->rows) {
        VEC(struct sum_row *) alike = {0};
        for (int i = row_at; i < tree->rows.count && !row->is_shared; i++)
            if (!tree->rows.at[i]->is_shared && are_proportional(row, tree->rows.at[i]))
                VEC_PUSH(arena, alike, tree->rows.at[i]);
        bool is_worth = alike.count > 1;
        VEC_EACH(other, alike)
            is_worth = is_worth && can_share(tree, other);
        VEC_EACH(other, alike)
            other->is_shared = is_worth;
        if (is_worth)
            share_rows(tree, alike.at, alike.count);
        has_shared |= is_worth;
        for (int i = 0; i < row->entries.count && !row->is_shared; i++)
            VEC_PUSH(arena, tree->rest, row->entries.at[i]);
    }
    return has_shared;
}

/* ---- The pass ---- */

static enum op joint_of(const struct term *term)
{
    return term->op == OP_SUB ? OP_ADD : term->op;
}

static bool is_joint(const struct term *term)
{
    enum op op = joint_of(term);
    return term->kind == TERM_OP && term->type.kind != SL_FLOAT && term->uses & USES_STATEMENT &&
           (op == OP_ADD || op == OP_MIN || op == OP_MAX || op == OP_AND || op == OP_OR);
}

static struct term *share_in(struct rewriter *r, struct term *term)
{
    if (!(term->uses & USES_STATEMENT) || term->uses & USES_CHOICE)
        return term;
    if (!is_joint(term))
        return NULL;
    struct tree tree = {.sharer = r->context, .root = term, .op = joint_of(term)};
    collect(&tree, term, 1);
    bool has_changed = share_tree(&tree);
    for (int i = 0; i < tree.rest.count; i++) {
        struct term **part = &tree.rest.at[i].term;
        struct term *shared = (*part)->kind == TERM_READ ? *part : term_rewrite(r, *part);
        has_changed |= shared != *part;
        *part = shared;
    }
    return has_changed ? join(&tree, tree.rest.at, tree.rest.count) : term;
}

bool share_sums(struct planner *pl)
{
    int made = 0;
    VEC_EACH(s, pl->statements) {
        if (s->kind != STATEMENT_MAP || s->is_recurrence || s->rank < 2 || s->tallies.count || s->reads.count < 4 ||
            directive_for(pl, DIRECTIVE_REORDER, s->func))
            continue;
        struct sharer sharer = {pl, s, NEW_ARRAY(pl->arena, int, pl->terms->count), 0};
        term_list subterms = statement_subterms(pl, s);
        VEC_EACH(term, subterms)
            for (int i = 0; i < term->count; i++)
                sharer.uses[term->args[i]->id]++;
        for (int i = 0; i < s->value_count; i++)
            sharer.uses[s->values[i]->id]++;
        statement_rewrite(pl, s, &(struct rewriter){.terms = pl->terms, .before = share_in, .context = &sharer});
        made += sharer.made;
    }
    pl->reads_have_changed = made > 0;
    if (made)
        statements_sort(pl);
    return true;
}
