/* Turns blocks into steps.
 *
 * An expression that reads nothing cannot fail. It is computed at the head of the innermost loop whose counter it uses,
 * or here if it uses none. The others are computed by each block that needs them. Of those, one that is needed only
 * under some choices of selects waits until it is asked for, and is a subroutine if it has several users. */
#include "dsl/interpreter/steps.h"

/* What is known of an expression. The members from `uses` on are for the block being compiled. */
struct expr_note {
    bool is_late; /* it reads or is watched, or an operand is late */
    int loop;     /* 1 more than the id of the innermost counter that it uses, or 0 */
    int uses;
    int entry, stamp, link; /* of its subroutine: the first step, and the registers of STEP_CALL */
};

struct compiler {
    struct arena *arena;
    const sl_pipeline *p;
    struct memory *memories;
    struct steps steps;
    struct expr_note *notes;    /* by expression */
    struct expr_order *hoisted; /* by counter */
    struct map watched;         /* by definition: a site_list */
    int clock;                  /* a register that counts the runs of blocks with subroutines */
    int most_trips;             /* a register, for endless loops */
    const struct block *block;
    bool *is_certain; /* by expression, in that block */
    bool measures;    /* the frame wants the sizes of floats */
};

typedef VEC(const struct site *) site_list;

static int new_register(struct compiler *c)
{
    VEC_PUSH(c->arena, c->steps.registers, 0);
    return c->steps.registers.count - 1;
}

/* Returns the step's place. */
static int emit(struct compiler *c, struct step step)
{
    VEC_PUSH(c->arena, c->steps.list, step);
    return c->steps.list.count - 1;
}

static void land_here(struct compiler *c, int jump)
{
    c->steps.list.at[jump].target = c->steps.list.count;
}

/* ---- Operators ---- */

static enum step_code float_code(const sl_expr *e)
{
    static const enum step_code codes[OP_COUNT][2] = {[OP_ADD] = {STEP_ADD_F32, STEP_ADD_F64},
                                                      [OP_SUB] = {STEP_SUB_F32, STEP_SUB_F64},
                                                      [OP_MUL] = {STEP_MUL_F32, STEP_MUL_F64},
                                                      [OP_DIV] = {STEP_DIV_F32, STEP_DIV_F64},
                                                      [OP_LT] = {STEP_LT_F32, STEP_LT_F64}};
    return type_is_c_float(e->args[0]->type) ? codes[e->op][e->args[0]->type.bits == 64] : STEP_OPERATOR;
}

static enum step_code code_of(const sl_expr *e)
{
    static const enum step_code codes[OP_COUNT] = {
        [OP_ADD] = STEP_ADD, [OP_SUB] = STEP_SUB, [OP_MUL] = STEP_MUL, [OP_CAST] = STEP_WRAP, [OP_AND] = STEP_AND,
        [OP_OR] = STEP_OR,   [OP_XOR] = STEP_XOR, [OP_MIN] = STEP_MIN, [OP_MAX] = STEP_MAX,   [OP_DIV] = STEP_DIV,
        [OP_MOD] = STEP_MOD, [OP_EQ] = STEP_EQ,   [OP_NE] = STEP_NE,   [OP_LT] = STEP_LT,     [OP_LE] = STEP_LE};
    if (e->op == OP_SELECT)
        return STEP_SELECT;
    if (e->args[0]->type.kind == SL_FLOAT || e->type.kind == SL_FLOAT)
        return float_code(e);
    enum step_code code = codes[e->op];
    const sl_expr *last = e->args[e->arg_count - 1];
    if ((code == STEP_DIV || code == STEP_MOD) && (last->op != OP_CONST || (int64_t)last->value <= 0))
        return STEP_OPERATOR;
    return code >= STEP_MIN && type_equal(last->type, SL_U(64)) ? STEP_OPERATOR : code;
}

static const struct access *access_of(struct compiler *c, const sl_func *func, sl_expr *const *indices)
{
    struct access *access = NEW(c->arena, struct access);
    *access = (struct access){.memory = &c->memories[func->id], .rank = func->rank, .block = c->block};
    for (int d = 0; d < func->rank; d++)
        access->indices[d] = expr_register(c->p, indices[d]);
    return access;
}

/* Its operands are in their registers. */
static void emit_operator(struct compiler *c, const sl_expr *e)
{
    struct step step = {.to = e->id, .e = e, .mask = UINT64_MAX >> (64 - MIN(e->type.bits, 64))};
    step.sign = e->type.kind == SL_INT ? step.mask / 2 + 1 : 0;
    if (e->op == OP_READ) {
        step.code = STEP_LOAD;
        step.access = access_of(c, e->func, e->args);
    } else {
        step.code = code_of(e);
        step.a = expr_register(c->p, e->args[0]);
        step.b = expr_register(c->p, e->args[e->arg_count > 1]);
        step.c = expr_register(c->p, e->args[e->arg_count - 1]);
    }
    emit(c, step);
    if (c->measures && e->type.kind == SL_FLOAT)
        emit(c, (struct step){STEP_MEASURE, .a = e->id, .e = e});
}

/* ---- The expressions of a block ---- */

static bool waits(const struct compiler *c, const sl_expr *e)
{
    return c->notes[e->id].is_late && !c->is_certain[e->id];
}

static void emit_expr(struct compiler *c, const sl_expr *e);

static void ask_for(struct compiler *c, const sl_expr *e)
{
    const struct expr_note *note = &c->notes[e->id];
    if (waits(c, e) && note->uses > 1)
        emit(c, (struct step){STEP_CALL, .to = note->stamp, .a = c->clock, .c = note->link, .target = note->entry});
    else if (waits(c, e))
        emit_expr(c, e);
}

static void emit_choice_of(struct compiler *c, const sl_expr *select, const sl_expr *chosen)
{
    ask_for(c, chosen);
    emit(c, (struct step){STEP_COPY, .to = select->id, .a = expr_register(c->p, chosen)});
}

static void emit_expr(struct compiler *c, const sl_expr *e)
{
    if (e->op != OP_SELECT || (!waits(c, e->args[1]) && !waits(c, e->args[2]))) {
        for (int i = 0; i < e->arg_count; i++)
            ask_for(c, e->args[i]);
        emit_operator(c, e);
        return;
    }
    ask_for(c, e->args[0]);
    int to_second = emit(c, (struct step){STEP_JUMP_UNLESS, .a = expr_register(c->p, e->args[0])});
    emit_choice_of(c, e, e->args[1]);
    int to_end = emit(c, (struct step){.code = STEP_JUMP});
    land_here(c, to_second);
    emit_choice_of(c, e, e->args[2]);
    land_here(c, to_end);
}

static site_list watched_sites(const struct compiler *c, const struct definition *definition)
{
    const site_list *sites = map_get(&c->watched, &definition, sizeof(struct definition *));
    return sites ? *sites : (site_list){0};
}

static void note_uses(struct compiler *c, struct expr_order exprs)
{
    VEC_EACH(e, exprs) {
        c->notes[e->id].uses = 0;
        for (int i = 0; i < e->arg_count; i++)
            c->notes[e->args[i]->id].uses++;
    }
    /* A watched expression that waits is a subroutine too, so that its stamp says whether it ran. */
    site_list sites = watched_sites(c, c->block->definition);
    VEC_EACH(site, sites)
        c->notes[site->expr->id].uses++;
}

static void emit_subroutines(struct compiler *c, struct expr_order exprs)
{
    int past = -1;
    VEC_EACH(e, exprs) {
        struct expr_note *note = &c->notes[e->id];
        if (!waits(c, e) || note->uses < 2)
            continue;
        past = past < 0 ? emit(c, (struct step){.code = STEP_JUMP}) : past;
        note->entry = c->steps.list.count;
        note->stamp = new_register(c);
        note->link = new_register(c);
        emit_expr(c, e);
        emit(c, (struct step){STEP_RETURN, .c = note->link});
    }
    if (past < 0)
        return;
    land_here(c, past);
    emit(c, (struct step){STEP_COUNT, .to = c->clock});
}

static void emit_exprs(struct compiler *c, const struct block *block)
{
    struct expr_order exprs = block_exprs(c->arena, block);
    c->block = block;
    block_find_certain(block, exprs, c->is_certain);
    note_uses(c, exprs);
    emit_subroutines(c, exprs);
    VEC_EACH(e, exprs)
        if (c->notes[e->id].is_late && c->is_certain[e->id])
            emit_expr(c, e);
}

/* ---- Blocks ---- */

static void emit_blocks(struct compiler *c, block_list blocks);

static void emit_assignment(struct compiler *c, const struct block *block)
{
    const struct definition *definition = block->definition;
    const struct access *access = access_of(c, block->array, definition->args);
    if (c->measures && block->array->types[0].kind == SL_FLOAT)
        emit(c, (struct step){STEP_MEASURE, .a = definition->values[0]->id, .e = definition->values[0]});
    emit(c, (struct step){STEP_STORE, .a = expr_register(c->p, definition->values[0]), .access = access});
    site_list sites = watched_sites(c, definition);
    VEC_EACH(site, sites)
        emit(c, (struct step){STEP_PROBE, .to = waits(c, site->expr) ? c->notes[site->expr->id].stamp : c->clock,
                              .a = c->clock, .access = access, .site = site});
}

static void emit_loop(struct compiler *c, const struct block *loop)
{
    const struct rvar *counter = loop->counter;
    struct step step = {STEP_LOOP, .to = counter_register(c->p, counter), .a = expr_register(c->p, counter->min),
                        .b = loop_is_endless(loop) ? c->most_trips : expr_register(c->p, counter->extent),
                        .c = new_register(c)};
    int trips = c->steps.trips + 2 * counter->id;
    if (c->steps.trips)
        emit(c, (struct step){STEP_COUNT, .to = trips});
    int start = emit(c, step);
    if (c->steps.trips)
        emit(c, (struct step){STEP_COUNT, .to = trips + 1});
    VEC_EACH(e, c->hoisted[counter->id])
        emit_operator(c, e);
    emit_blocks(c, loop->body);
    int leaves = start;
    if (loop->goes_on) {
        int flag = new_register(c);
        struct access access = {.memory = &c->memories[loop->goes_on->id], .block = loop};
        emit(c,
             (struct step){STEP_LOAD, .to = flag, .mask = 1, .access = arena_copy(c->arena, &access, sizeof access)});
        leaves = emit(c, (struct step){STEP_JUMP_UNLESS, .a = flag});
    }
    emit(c, (struct step){STEP_NEXT, .to = step.to, .c = step.c, .target = start + 1});
    if (loop_is_endless(loop))
        emit(c, (struct step){STEP_OVERRUN, .block = loop});
    land_here(c, start);
    land_here(c, leaves);
}

static void emit_branches(struct compiler *c, const struct block *block)
{
    int condition = block->condition ? expr_register(c->p, block->condition) : new_register(c);
    if (block->kind == BLOCK_CHOICE)
        emit(c, (struct step){STEP_CHOOSE, .to = condition, .block = block});
    int jump = emit(c, (struct step){STEP_JUMP_UNLESS, .a = condition});
    emit_blocks(c, block->body);
    if (block->otherwise.count) {
        int to_end = emit(c, (struct step){.code = STEP_JUMP});
        land_here(c, jump);
        emit_blocks(c, block->otherwise);
        jump = to_end;
    }
    land_here(c, jump);
}

static void emit_blocks(struct compiler *c, block_list blocks)
{
    VEC_EACH(block, blocks) {
        emit_exprs(c, block);
        if (block->kind == BLOCK_ASSIGNMENT)
            emit_assignment(c, block);
        else if (block->kind == BLOCK_LOOP)
            emit_loop(c, block);
        else
            emit_branches(c, block);
    }
}

static void note_sites(struct compiler *c)
{
    VEC_EACH(site, c->p->sites) {
        if (!site->is_watched)
            continue;
        void **slot = map_slot(c->arena, &c->watched, &site->definition, sizeof(struct definition *));
        site_list *sites = *slot = *slot ? *slot : NEW(c->arena, site_list);
        VEC_PUSH(c->arena, *sites, site);
        c->notes[site->expr->id].is_late = true;
    }
}

/* Counters are numbered in the order of the source, so of those in one expression the innermost has the highest id. */
static void place_exprs(struct compiler *c, const uint64_t *scalars)
{
    struct expr_point point = {
        .scalars = scalars, .cache = NEW_ARRAY(c->arena, struct cached_value, c->p->expr_count), .stamp = 1};
    VEC_EACH(e, c->p->exprs) {
        struct expr_note *note = &c->notes[e->id];
        note->is_late |= e->op == OP_READ;
        note->loop = e->op == OP_RVAR ? e->rvar->id + 1 : 0;
        for (int i = 0; i < e->arg_count; i++) {
            note->is_late |= c->notes[e->args[i]->id].is_late;
            note->loop = MAX(note->loop, c->notes[e->args[i]->id].loop);
        }
        if (note->is_late || e->op == OP_RVAR)
            continue;
        if (note->loop)
            VEC_PUSH(c->arena, c->hoisted[note->loop - 1], e);
        else
            c->steps.registers.at[e->id] = expr_value(&point, e);
    }
}

struct steps steps_compile(struct arena *arena, const sl_pipeline *p, const struct frame_inputs *frame,
                           struct memory *memories)
{
    struct compiler c = {.arena = arena,
                         .p = p,
                         .memories = memories,
                         .measures = frame->sizes != NULL,
                         .is_certain = NEW_ARRAY(arena, bool, p->expr_count),
                         .notes = NEW_ARRAY(arena, struct expr_note, p->expr_count),
                         .hoisted = NEW_ARRAY(arena, struct expr_order, p->rvars.count)};
    for (int i = 0; i < p->expr_count + p->rvars.count; i++)
        new_register(&c);
    c.clock = new_register(&c);
    note_sites(&c);
    c.most_trips = new_register(&c);
    c.steps.registers.at[c.most_trips] = (uint64_t)(frame->most_trips ? frame->most_trips : ENDLESS);
    c.steps.trips = frame->trips ? c.steps.registers.count : 0;
    for (int i = 0; frame->trips && i < 2 * p->rvars.count; i++)
        new_register(&c);
    place_exprs(&c, frame->scalars);
    emit_blocks(&c, p->blocks);
    emit(&c, (struct step){.code = STEP_END});
    return c.steps;
}
