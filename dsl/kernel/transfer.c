/* Carries a finished algorithm from the process that ran the kernel to the one that asked for it.
 *
 * Both are the same program, so a structure travels as its bytes, followed by what its pointers lead to. One walk
 * serves both directions: packing leaves every field as it is, and unpacking fills it in. */
#include "dsl/kernel/transfer.h"
#include "dsl/kernel/kernel.h"

#include <string.h>

struct serialiser {
    struct arena *arena;
    struct text *packed; /* NULL while unpacking */
    const char *next, *end;
    bool is_broken;
    sl_pipeline *p;
    block_list defining; /* the assignments and choices so far */
    struct map places;   /* while packing: the place of each one's definition among them */
};

static void move_bytes(struct serialiser *c, void *data, size_t size)
{
    if (size == 0)
        return;
    if (c->packed) {
        text_append(c->packed, data, size);
    } else if (size <= (size_t)(c->end - c->next)) {
        memcpy(data, c->next, size);
        c->next += size;
    } else {
        memset(data, 0, size);
        c->is_broken = true;
    }
}

/* The `size` bytes at `data`, in this process. */
static void *move_block(struct serialiser *c, const void *data, size_t size)
{
    void *block = c->packed ? (void *)data : arena_alloc(c->arena, size);
    move_bytes(c, block, size);
    return block;
}

static void move_string(struct serialiser *c, const char **string)
{
    if (!*string)
        return;
    size_t size = c->packed ? strlen(*string) + 1 : 0;
    move_bytes(c, &size, sizeof size);
    *string = move_block(c, *string, size);
}

#define MOVE_ITEMS(c, vec)                                                                                             \
    ((vec).capacity = (vec).count,                                                                                     \
     (vec).at = move_block(c, (vec).at, sizeof(__typeof__(*(vec).at)) * (size_t)(vec).count))

/* Moves the numbered things of a vector, but not yet what they point to. */
#define MOVE_NUMBERED(c, vec)                                                                                          \
    MOVE_ITEMS(c, vec);                                                                                                \
    for (int i = 0; i < (vec).count; i++)                                                                              \
    (vec).at[i] = move_block(c, (vec).at[i], sizeof *(vec).at[i])

static int move_id(struct serialiser *c, int id, int count)
{
    move_bytes(c, &id, sizeof id);
    c->is_broken |= id < 0 || id >= count;
    return c->is_broken ? 0 : id;
}

/* A pointer to one of the algorithm's numbered things, or NULL, travels as its number. */
#define MOVE_LINK(c, link, things)                                                                                     \
    ((link) = (link) ? (c)->p->things.at[move_id(c, (c)->packed ? (link)->id : 0, (c)->p->things.count)] : NULL)

#define MOVE_LINKS(c, vec, things)                                                                                     \
    MOVE_ITEMS(c, vec);                                                                                                \
    for (int i = 0; i < (vec).count; i++)                                                                              \
    MOVE_LINK(c, (vec).at[i], things)

static void move_exprs(struct serialiser *c, sl_expr **exprs, int count)
{
    for (int i = 0; i < count; i++)
        MOVE_LINK(c, exprs[i], exprs);
}

static sl_expr **move_expr_array(struct serialiser *c, sl_expr **exprs, int count)
{
    exprs = move_block(c, exprs, sizeof(sl_expr *) * (size_t)count);
    move_exprs(c, exprs, count);
    return exprs;
}

static void move_expr(struct serialiser *c, sl_expr *e)
{
    e->args = move_expr_array(c, e->args, e->arg_count);
    MOVE_LINK(c, e->func, funcs);
    MOVE_LINK(c, e->rvar, rvars);
    MOVE_LINK(c, e->scalar, scalars);
}

/* `func` is NULL for a choice. */
static void move_definition(struct serialiser *c, const sl_func *func, struct definition *definition)
{
    move_exprs(c, definition->args, MAX_RANK);
    for (int d = 0; d < MAX_RANK; d++)
        move_string(c, &definition->var_names[d]);
    if (func)
        definition->values = move_expr_array(c, definition->values, func->tuple_size);
    MOVE_LINKS(c, definition->rvars, rvars);
    MOVE_LINK(c, definition->approx, approximations);
    move_string(c, &definition->text);
    move_string(c, &definition->where.file);
}

/* The loop in which an array is declared may have been dropped. */
static void move_scope(struct serialiser *c, sl_func *func)
{
    int place = -1;
    for (int i = 0; c->packed && i < c->p->rvars.count; i++)
        place = c->p->rvars.at[i] == func->scope ? i : place;
    move_bytes(c, &place, sizeof place);
    if (!c->packed)
        func->scope = place >= 0 && place < c->p->rvars.count ? c->p->rvars.at[place] : NULL;
}

static void move_func(struct serialiser *c, sl_func *func)
{
    move_string(c, &func->name);
    move_string(c, &func->identifier);
    move_string(c, &func->where.file);
    func->types = move_block(c, func->types, sizeof(sl_type) * (size_t)func->tuple_size);
    move_exprs(c, func->extents, func->rank);
    move_exprs(c, func->boundary_extents, func->rank);
    size_t table_bytes = sizeof(uint64_t);
    for (int d = 0; d < func->rank; d++) {
        move_string(c, &func->extent_names[d]);
        table_bytes *= func->table ? func->extents[d]->value : 0;
    }
    if (func->table)
        func->table = move_block(c, func->table, table_bytes);
    move_string(c, &func->port.where.file);
    MOVE_LINK(c, func->next, funcs);
    MOVE_LINK(c, func->owner, funcs);
    move_scope(c, func);
    MOVE_LINK(c, func->result, funcs);
    MOVE_LINK(c, func->result_of, funcs);
    MOVE_LINKS(c, func->producers, funcs);
    MOVE_NUMBERED(c, func->definitions);
    VEC_EACH(definition, func->definitions)
        move_definition(c, func, definition);
}

static void move_blocks(struct serialiser *c, block_list *blocks)
{
    MOVE_NUMBERED(c, *blocks);
    VEC_EACH(block, *blocks) {
        MOVE_LINK(c, block->array, funcs);
        MOVE_LINK(c, block->goes_on, funcs);
        MOVE_LINK(c, block->counter, rvars);
        MOVE_LINK(c, block->approx, approximations);
        move_exprs(c, &block->condition, 1);
        move_string(c, &block->label);
        move_string(c, &block->where.file);
        if (block->definition) {
            block->definition = move_block(c, block->definition, sizeof *block->definition);
            move_definition(c, block->array, block->definition);
            *map_slot(c->arena, &c->places, &block->definition, sizeof(struct definition *)) =
                arena_copy(c->arena, &c->defining.count, sizeof c->defining.count);
            VEC_PUSH(c->arena, c->defining, block);
        }
        move_blocks(c, &block->body);
        move_blocks(c, &block->otherwise);
    }
}

/* A definition travels as its place among those of the blocks, or else among those of its function. */
static void move_place(struct serialiser *c, const sl_func **func, const struct definition **definition)
{
    *func = c->p->funcs.at[move_id(c, c->packed ? (*func)->id : 0, c->p->funcs.count)];
    if (c->defining.count) {
        const int *place = c->packed ? map_get(&c->places, definition, sizeof(struct definition *)) : NULL;
        *definition = c->defining.at[move_id(c, place ? *place : 0, c->defining.count)]->definition;
        return;
    }
    int k = 0;
    while (c->packed && (*func)->definitions.at[k] != *definition)
        k++;
    *definition = (*func)->definitions.at[move_id(c, k, (*func)->definitions.count)];
}

static void move_approximations_and_sites(struct serialiser *c, sl_pipeline *p)
{
    VEC_EACH(approx, p->approximations) {
        move_place(c, &approx->func, &approx->definition);
        if (approx->values)
            approx->values = move_expr_array(c, approx->values, approx->func->tuple_size);
        move_string(c, &approx->where.file);
    }
    MOVE_NUMBERED(c, p->sites);
    VEC_EACH(site, p->sites) {
        move_place(c, &site->func, &site->definition);
        move_exprs(c, &site->expr, 1);
        move_string(c, &site->text);
        move_string(c, &site->where.file);
    }
}

static void move_schedule_names(struct serialiser *c, sl_pipeline *p)
{
    MOVE_ITEMS(c, p->numbers);
    for (int i = 0; i < p->numbers.count; i++)
        move_string(c, &p->numbers.at[i].name);
    MOVE_ITEMS(c, p->dropped);
    for (int i = 0; i < p->dropped.count; i++)
        move_string(c, &p->dropped.at[i]);
    MOVE_ITEMS(c, p->dropped_loops);
    for (int i = 0; i < p->dropped_loops.count; i++)
        move_string(c, &p->dropped_loops.at[i]);
}

static void move_warnings(struct serialiser *c, sl_pipeline *p)
{
    MOVE_ITEMS(c, p->warnings);
    for (int i = 0; i < p->warnings.count; i++) {
        move_string(c, &p->warnings.at[i].where.file);
        move_string(c, &p->warnings.at[i].text);
    }
}

static void move_loops(struct serialiser *c, struct directive_var *var)
{
    MOVE_LINKS(c, var->loops, rvars);
}

static void move_directive(struct serialiser *c, struct directive *directive)
{
    MOVE_LINK(c, directive->func, funcs);
    MOVE_LINKS(c, directive->loops, rvars);
    move_string(c, &directive->subject);
    move_string(c, &directive->text);
    move_string(c, &directive->where.file);
    MOVE_ITEMS(c, directive->vars);
    for (int i = 0; i < directive->vars.count; i++) {
        move_string(c, &directive->vars.at[i].name);
        MOVE_LINK(c, directive->vars.at[i].rvar, rvars);
        move_loops(c, &directive->vars.at[i]);
    }
}

static void move_variables(struct serialiser *c, sl_pipeline *p)
{
    VEC_EACH(rvar, p->rvars) {
        move_string(c, &rvar->name);
        move_string(c, &rvar->identifier);
        move_string(c, &rvar->where.file);
        move_exprs(c, &rvar->min, 1);
        move_exprs(c, &rvar->extent, 1);
    }
    VEC_EACH(scalar, p->scalars) {
        move_string(c, &scalar->name);
        move_string(c, &scalar->identifier);
        move_string(c, &scalar->where.file);
    }
}

static void move_pipeline(struct serialiser *c)
{
    sl_pipeline *p = c->p = move_block(c, c->p, sizeof *p);
    move_string(c, &p->name);
    move_string(c, &p->formats);
    move_string(c, &p->where.file);
    MOVE_NUMBERED(c, p->exprs);
    MOVE_NUMBERED(c, p->funcs);
    MOVE_NUMBERED(c, p->rvars);
    MOVE_NUMBERED(c, p->scalars);
    MOVE_NUMBERED(c, p->approximations);
    MOVE_LINKS(c, p->states, funcs);
    MOVE_LINKS(c, p->inputs, funcs);
    MOVE_LINKS(c, p->outputs, funcs);
    VEC_EACH(e, p->exprs)
        move_expr(c, e);
    VEC_EACH(func, p->funcs)
        move_func(c, func);
    move_variables(c, p);
    move_blocks(c, &p->blocks);
    move_approximations_and_sites(c, p);
    move_schedule_names(c, p);
    move_warnings(c, p);
    MOVE_ITEMS(c, p->directives);
    for (int i = 0; i < p->directives.count; i++)
        move_directive(c, &p->directives.at[i]);
}

static void move_diag(struct serialiser *c, struct diag *diag)
{
    move_bytes(c, diag, sizeof *diag);
    move_string(c, &diag->where.file);
    move_string(c, &diag->cause);
    move_string(c, &diag->hint);
}

void algorithm_pack(struct text *bytes, sl_pipeline *p)
{
    struct serialiser c = {.arena = bytes->arena, .packed = bytes, .p = p};
    move_diag(&c, p->diag);
    if (sl_ok(p))
        move_pipeline(&c);
}

sl_pipeline *algorithm_unpack(struct arena *arena, struct diag *diag, const char *bytes, size_t size)
{
    struct serialiser c = {.arena = arena, .next = bytes, .end = bytes + size};
    struct diag theirs;
    move_diag(&c, &theirs);
    if (!diag_ok(&theirs)) {
        diag_report(diag, theirs.status, theirs.where, "%s", theirs.cause);
        if (theirs.hint)
            diag_hint(diag, "%s", theirs.hint);
        return NULL;
    }
    move_pipeline(&c);
    if (c.is_broken || c.next != c.end) {
        diag_internal(diag, "the kernel's algorithm arrived damaged");
        return NULL;
    }
    c.p->arena = arena;
    c.p->diag = diag;
    return c.p;
}

sl_pipeline *algorithm_copy(struct arena *arena, struct diag *diag, const sl_pipeline *p)
{
    struct text bytes = {.arena = arena_new()};
    move_pipeline(&(struct serialiser){.arena = bytes.arena, .packed = &bytes, .p = (sl_pipeline *)p});
    struct serialiser c = {.arena = arena, .next = bytes.data, .end = bytes.data + bytes.length};
    move_pipeline(&c);
    arena_free(bytes.arena);
    c.p->arena = arena;
    c.p->diag = diag;
    return c.p;
}
