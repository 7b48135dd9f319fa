/* Where each array is kept.
 *
 * At first each has one buffer, for the whole frame. While those do not fit the chip, the largest moves inwards: its
 * reads that need nothing from its writes get buffers of their own, then each child of its scope does, and then each
 * iteration of a loop. What passes from one round to the next then goes through external memory. */

#include "polyhedral/nests/parts.h"

#include <string.h>

enum {
    TRANSFER_BITS = 11000,      /* about those of a DMA's queues */
    SHORT_TRANSFER_BITS = 3200, /* and on a small chip, where they are shorter */

    SMALLEST_TO_MOVE = 1024
};

struct holding *holding_for(const struct nest_planner *np, const struct model_access *access)
{
    return map_get(&np->holding_of, &access, sizeof(struct model_access *));
}

struct shortcut *shortcut_for(struct nest_planner *np, struct leaf *leaf, const struct holding *h)
{
    void **slot = map_slot(np->pl->arena, &leaf->shortcuts, &h, sizeof(struct holding *));
    return *slot = *slot ? *slot : NEW(np->pl->arena, struct shortcut);
}

isl_map *without_dropped(const struct holding *h, isl_map *elements)
{
    for (int d = 0; d < h->array->rank; d++)
        if (h->dropped >> d & 1)
            elements =
                isl_map_fix_si(isl_map_eliminate(elements, isl_dim_out, (unsigned)d, 1), isl_dim_out, (unsigned)d, 0);
    return elements;
}

isl_map *touched_by(struct nest_planner *np, const struct holding *h, const struct model_access *access)
{
    return isl_map_apply_domain(without_dropped(h, isl_map_copy(access->relation)), steps_of(np, access->statement));
}

/* `like` gives all but the accesses. */
static void add_holding(struct nest_planner *np, const struct holding *like, access_list accesses)
{
    struct arena *arena = np->pl->arena;
    if (!accesses.count)
        return;
    struct holding *h = NEW(arena, struct holding);
    *h = (struct holding){.array = like->array,
                          .accesses = accesses,
                          .scope = like->scope,
                          .depth = like->depth,
                          .dropped = like->dropped,
                          .port = like->port};
    VEC_EACH(access, accesses) {
        *map_slot(arena, &np->holding_of, &access, sizeof(struct model_access *)) = h;
        *(access->read ? &h->is_read : &h->is_written) = true;
    }
    measure_holding(np, h);
    VEC_PUSH(arena, np->holdings, h);
}

static void hold_whole_arrays(struct nest_planner *np)
{
    VEC_EACH(array, np->m->arrays) {
        access_list accesses = {0};
        VEC_EACH(s, np->m->statements)
            for (int i = 0; i < access_count(s); i++) {
                struct model_access *access = access_at(s, i);
                if (access->array == array)
                    VEC_PUSH(np->pl->arena, accesses, access);
            }
        add_holding(np,
                    &(struct holding){.array = array,
                                      .scope = np->root,
                                      .port = map_get(&np->ports, &array, sizeof(struct model_array *))},
                    accesses);
    }
    VEC_EACH(h, np->holdings)
        if (!h->is_read && h->port && can_be_outbox(np, h) && is_list(np, h) && h->bits > SMALLEST_TO_MOVE)
            make_outbox(np, h);
}

/* ---- Moving inwards ---- */

/* Whether they keep to the same few rows. */
static bool are_neighbours(struct nest_planner *np, const struct model_access *a, const struct model_access *b)
{
    bool are = np->leaf_of[a->statement->id] == np->leaf_of[b->statement->id];
    int64_t distance = 0;
    for (int d = 1; are && d < a->array->rank; d++)
        are = index_distance(np->t, in_rows(np, a->statement, a->indices[d]), in_rows(np, b->statement, b->indices[d]),
                             &distance);
    return are;
}

static bool sees_write(struct nest_planner *np, const struct holding *h, const struct model_access *write,
                       const struct model_access *read)
{
    isl_map *pairs = isl_map_apply_domain(model_conflicts(np->m, write, read), steps_of(np, write->statement));
    return !solver_relates_nothing(np->solver,
                                   alike_in(isl_map_apply_range(pairs, steps_of(np, read->statement)), h->depth));
}

/* The writes stay together, with the reads that they feed. Returns whether that leaves any others. */
static bool split_accesses(struct nest_planner *np, const struct holding *h)
{
    VEC(access_list) groups = {0};
    VEC_PUSH(np->pl->arena, groups, (access_list){0});
    VEC_EACH(access, h->accesses) {
        bool stays = !access->read;
        VEC_EACH(write, h->accesses)
            stays = stays || (!write->read && (are_neighbours(np, write, access) || sees_write(np, h, write, access)));
        int at = stays ? 0 : 1;
        while (!stays && at < groups.count && !are_neighbours(np, groups.at[at].at[0], access))
            at++;
        if (at == groups.count)
            VEC_PUSH(np->pl->arena, groups, (access_list){0});
        VEC_PUSH(np->pl->arena, groups.at[at], access);
    }
    VEC_EACH(group, groups)
        if (group.count == h->accesses.count)
            return false;
    VEC_EACH(group, groups)
        add_holding(np, h, group);
    return true;
}

static void split_among_children(struct nest_planner *np, struct holding like)
{
    const struct scope *scope = like.scope;
    VEC_EACH(child, scope->children) {
        access_list inside = {0};
        VEC_EACH(access, like.accesses)
            if (scope_holds(child, np->leaf_of[access->statement->id]->scope))
                VEC_PUSH(np->pl->arena, inside, access);
        like.scope = child;
        add_holding(np, &like, inside);
    }
}

/* Where a round is one instance of a statement, each write can have a box of its own. They are stored in their order,
 * so none may put an old value back over an earlier write. */
static bool can_split_instance(struct nest_planner *np, const struct holding *h)
{
    const struct leaf *leaf = np->leaf_of[h->accesses.at[0]->statement->id];
    bool can = h->depth == leaf->depth && scope_at(h->scope, h->depth)->children.count == 1 && h->accesses.count > 1;
    VEC_EACH(access, h->accesses)
        can &= access->statement == h->accesses.at[0]->statement;
    for (int l = 0; l < leaf->depth; l++)
        can &= leaf->loops[l]->loop.lanes == 1;
    can &= h->depth && h->port;
    VEC_EACH(write, h->accesses)
        for (int i = 0; can && !write->read && i < write_at; i++)
            can = h->accesses.at[i]->read || box_spares(np, h, write, h->accesses.at[i]);
    return can;
}

static void split_instance(struct nest_planner *np, const struct holding *h)
{
    for (int i = 0; i < h->accesses.count; i++)
        add_holding(np, h, (access_list){h->accesses.at + i, 1, 1});
}

static bool is_at_sequence(const struct holding *h)
{
    return h->depth == h->scope->depth && h->scope->children.count > 1;
}

/* Only a machine's own stage knows when its steps end. */
static bool is_at_machine(const struct holding *h)
{
    const struct model_statement *s = h->accesses.at[0]->statement;
    return s->step_loop && h->depth >= s->step_loop - 1 && !is_at_sequence(h);
}

/* An index from data can reach all of a dimension however far inwards the buffer moves. */
static bool can_move(struct nest_planner *np, const struct holding *h)
{
    bool follows_loops = false;
    VEC_EACH(access, h->accesses)
        for (int d = 0; d < h->array->rank; d++)
            follows_loops |= model_is_affine(np->m, access->indices[d]) &&
                             in_rows(np, access->statement, access->indices[d])->coords >> h->depth;
    return !h->is_outbox && (follows_loops || can_split_instance(np, h)) && !is_at_machine(h) &&
           h->bits >= SMALLEST_TO_MOVE && h->array->rank < MAX_RANK && h->depth < MAX_DIMS - MAX_RANK &&
           (h->port ? h->port->kind == PORT_MEMORY : h->array->func != NULL);
}

/* Into the next loop, which must be the only one there. */
static void move_into_loop(struct nest_planner *np, struct holding like)
{
    like.scope = like.depth < like.scope->depth ? like.scope : like.scope->children.at[0];
    like.depth = like.scope->depth;
    add_holding(np, &like, like.accesses);
}

/* Whether the data picks along its outermost dimension, so that no box would be much smaller than the whole. */
static bool is_scattered(struct nest_planner *np, const struct holding *h)
{
    bool is_it = false;
    VEC_EACH(access, h->accesses)
        is_it |= h->array->rank && !model_is_affine(np->m, access->indices[h->array->rank - 1]);
    return is_it && h->bits > OUTBOX_BITS && can_be_outbox(np, h);
}

/* To read back what has gone to memory is so slow that all other arrays move first, if that can be enough. */
static bool should_be_outbox(struct nest_planner *np, const struct holding *h)
{
    const double most_share = 0.9;
    double bits = 0;
    if (!is_scattered(np, h))
        return false;
    VEC_EACH(other, np->holdings)
        bits += other->is_read && is_scattered(np, other) ? other->bits : 0;
    return !h->is_read || bits > most_share * (double)np->pl->options.usable_bits;
}

/* Returns false if no holding can move. */
static bool move_largest(struct nest_planner *np)
{
    int largest = -1;
    VEC_EACH(h, np->holdings)
        largest =
            (can_move(np, h) || should_be_outbox(np, h)) && (largest < 0 || h->bits > np->holdings.at[largest]->bits)
                ? h_at
                : largest;
    if (largest < 0)
        return false;
    if (should_be_outbox(np, np->holdings.at[largest])) {
        make_outbox(np, np->holdings.at[largest]);
        return true;
    }
    struct holding like = *np->holdings.at[largest];
    np->holdings.at[largest] = np->holdings.at[--np->holdings.count];
    like.port = like.port ? like.port : scratch_port(np, &like);
    if (is_at_sequence(&like))
        split_among_children(np, like);
    else if (can_split_instance(np, &like))
        split_instance(np, &like);
    else if (!split_accesses(np, &like))
        move_into_loop(np, like);
    return true;
}

/* About the clocks of the bus that a holding takes in a frame. */
static double traffic_clocks(struct nest_planner *np, const struct holding *h)
{
    enum { LOAD_CLOCKS = 4, STORE_CLOCKS = 40 }; /* of a box, besides its words */
    double clocks = 0;
    for (int is_store = 0; is_store < 2; is_store++) {
        isl_map *boxes = is_store ? h->stored : h->loaded;
        if (boxes)
            clocks +=
                model_volume(np->m, isl_set_flatten(isl_map_wrap(isl_map_copy(boxes)))) * h->array->type.bits /
                    np->pl->options.bus_bits +
                model_volume(np->m, isl_map_domain(isl_map_copy(boxes))) * (is_store ? STORE_CLOCKS : LOAD_CLOCKS);
    }
    return clocks;
}

/* The box around a triangle or a diagonal is mostly waste. One for each iteration of the next loop then moves less. */
static void trim_boxes(struct nest_planner *np)
{
    const double worthwhile = 0.8, noticeable = 0.25;
    for (int i = 0; i < np->holdings.count && solver_is_sound(np->solver); i++) {
        struct holding *whole = np->holdings.at[i];
        double clocks = whole->depth && !is_at_sequence(whole) && !can_split_instance(np, whole) && can_move(np, whole)
                            ? traffic_clocks(np, whole)
                            : 0;
        if (clocks <= noticeable * np->clocks)
            continue;
        move_into_loop(np, *whole);
        struct holding *part = np->holdings.at[--np->holdings.count];
        np->holdings.at[i] = traffic_clocks(np, part) < worthwhile * clocks ? part : whole;
        VEC_EACH(access, whole->accesses)
            *map_slot(np->pl->arena, &np->holding_of, &access, sizeof(struct model_access *)) = np->holdings.at[i];
    }
}

/* ---- Fitting the chip ---- */

static bool fits(const struct nest_planner *np)
{
    const struct planner *pl = np->pl;
    double bits = 0;
    VEC_EACH(func, pl->algorithm->funcs) {
        double entries = func->kind == FUNC_TABLE;
        for (int d = 0; d < func->rank && entries > 0; d++)
            entries *= (double)extent_value(func->extents[d], NULL);
        bits += entries * func->types[0].bits + 8 * (double)gathered_bytes(pl, func);
    }
    VEC_EACH(h, np->holdings)
        bits += h->bits + ((h->loaded != NULL) + (h->stored != NULL)) *
                              (pl->options.memory_bits < SMALL_CHIP_BITS ? SHORT_TRANSFER_BITS : TRANSFER_BITS) *
                              (pl->options.bus_bits / 128.0);
    return bits <= (double)pl->options.usable_bits;
}

static void make_buffer(struct nest_planner *np, struct holding *h)
{
    struct planner *pl = np->pl;
    struct nest_buffer *buffer = h->buffer = NEW(pl->arena, struct nest_buffer);
    *buffer = (struct nest_buffer){.name = h->array->name,
                                   .type = h->array->type,
                                   .id = pl->plan->buffers.count,
                                   .rank = h->array->rank + h->has_rounds,
                                   .is_stored = h->stored != NULL};
    buffer->reason = h->is_outbox    ? "its writes go straight to memory"
                     : !h->port      ? "the values that are live at once"
                     : h->has_rounds ? arena_format(pl->arena, "a box for each %s, while others move",
                                                    scope_at(h->scope, h->depth)->loop.name)
                     : h->is_sliding ? "the part that is in use, as it slides through"
                                     : "stays on the chip throughout a frame";
    h->source = statement_new(pl, STATEMENT_ARRAY, h->array->source->func, 1, &buffer->type);
    h->source->name = buffer->name;
    h->source->rank = buffer->rank;
    if (h->is_outbox) {
        h->source->port = h->port;
        h->source->cache_bytes = h->port->cache_bytes;
    }
    VEC_PUSH(pl->arena, pl->plan->buffers, buffer);
}

static void bank_all(struct nest_planner *np)
{
    VEC_EACH(leaf, np->leaves)
        leaf->stage->nest->slots = 1;
    VEC_EACH(h, np->holdings)
        (h->is_outbox ? group_entries : bank_holding)(np, h);
}

static void build_all(struct nest_planner *np)
{
    np->pl->plan->buffers.count = 0;
    VEC_EACH(h, np->holdings)
        make_buffer(np, h);
    VEC_EACH(leaf, np->leaves)
        build_step(np, leaf);
    np->is_frugal = false;
    bank_all(np);
    np->is_frugal = !fits(np);
    if (np->is_frugal)
        bank_all(np);
}

/* Of the inputs that data indexes: the largest, and any other that takes much of the chip. */
static void ask_for_gathers(struct nest_planner *np)
{
    enum { SHARE_OF_CHIP = 4 };
    struct planner *pl = np->pl;
    const struct holding *largest = NULL;
    VEC_EACH(h, np->holdings) {
        bool is_by_data = false;
        VEC_EACH(access, h->accesses)
            for (int d = 0; d < h->array->rank; d++)
                is_by_data |= !model_is_affine(np->m, access->indices[d]);
        if (!is_by_data || !h->array->func || !can_be_gathered(h->array->func))
            continue;
        largest = largest && largest->bits >= h->bits ? largest : h;
        if (SHARE_OF_CHIP * h->bits > (double)pl->options.memory_bits)
            VEC_PUSH(pl->arena, pl->too_large, h->array->func);
    }
    if (largest)
        VEC_PUSH(pl->arena, pl->too_large, largest->array->func);
}

bool place_arrays(struct planner *pl)
{
    struct nest_planner *np = pl->nests;
    hold_whole_arrays(np);
    do {
        while (solver_is_sound(np->solver) && !fits(np) && move_largest(np))
            continue;
        trim_boxes(np);
        if (solver_is_sound(np->solver))
            build_all(np);
    } while (solver_is_sound(np->solver) && !fits(np) && move_largest(np));
    if (!fits(np))
        ask_for_gathers(np);
    struct map noted = {0};
    VEC_EACH(h, np->holdings) {
        if (h->is_outbox && h->is_read)
            plan_note(pl,
                      "'%s' does not fit the chip and is changed at computed indices, so it stays in external memory, "
                      "and a read waits until the writes before it are there",
                      h->array->name);
        const struct leaf *leaf = np->leaf_of[h->accesses.at[0]->statement->id];
        void **is_noted = map_slot(pl->arena, &noted, h->array->name, strlen(h->array->name));
        if (!h->depth || h->depth < leaf->depth || leaf->steps < np->clocks / 100 || *is_noted)
            continue;
        *is_noted = h;
        plan_note(pl,
                  "'%s' does not fit the chip in this order of loops, so each step waits for memory; tiles may help",
                  h->array->name);
    }
    return solver_is_sound(np->solver);
}
