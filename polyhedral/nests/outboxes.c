/* Arrays that are touched at places which the data picks, and have no RAM. Their writes go straight to memory. Their
 * reads are gathered from there, and so take a long time if they follow a write. */
#include "polyhedral/nests/parts.h"

enum { LARGEST_ENTRY_BITS = 256, WAITING_BYTES = 1024 /* for the answers to reads */ };

bool can_be_outbox(struct nest_planner *np, const struct holding *h)
{
    bool is_by_data = false;
    VEC_EACH(access, h->accesses)
        for (int d = 0; d < h->array->rank; d++)
            is_by_data |= !model_is_affine(np->m, access->indices[d]);
    VEC_EACH(other, np->holdings)
        is_by_data &= other == h || other->array != h->array;
    const sl_func *func = h->array->func;
    bool has_memory = h->port ? h->port->kind == PORT_MEMORY && !channel_rank(h) : func && func->rank == h->array->rank;
    return is_by_data && h->is_written && !h->scope->parent && !h->is_outbox && has_memory;
}

void make_outbox(struct nest_planner *np, struct holding *h)
{
    *h = (struct holding){.array = h->array,
                          .accesses = h->accesses,
                          .scope = h->scope,
                          .is_written = true,
                          .is_read = h->is_read,
                          .is_outbox = true,
                          .port = h->port,
                          .slide = -1,
                          .bits = OUTBOX_BITS};
    for (int d = 0; d < h->array->rank; d++)
        h->ranges[d].hi = extent_range(h->array->func->extents[d]).hi - 1;
    h->port = h->port ? h->port : scratch_port(np, h);
    h->port->cache_bytes = h->is_read ? WAITING_BYTES : 0;
}

/* A list's index comes from a count, which its statement adds to. */
bool is_list(struct nest_planner *np, const struct holding *h)
{
    VEC_EACH(access, h->accesses) {
        struct map seen = {0};
        term_list terms = {0};
        for (int d = 0; d < h->array->rank; d++)
            term_collect(np->pl->arena, access->indices[d], &seen, &terms);
        VEC_EACH(term, terms)
            VEC_EACH(write, access->statement->writes)
                if (write->array == model_array_of(np->m, term) && write->joint == OP_ADD && write->array->func &&
                    !write->array->func->rank)
                    return true;
    }
    return false;
}

/* How many of the writes from `first` on, up to `most`, are neighbours that happen together. */
static int neighbours(struct terms *t, nest_access_list writes, int first, int most, int *members)
{
    const struct nest_access *lead = &writes.at[first];
    int count = 0;
    for (int i = first; i < writes.count && count < most; i++) {
        const struct nest_access *own = &writes.at[i];
        int64_t distance = 0;
        if (own->buffer != lead->buffer)
            continue;
        bool is_next = own->guard == lead->guard && index_distance(t, own->indices[0], lead->indices[0], &distance) &&
                       distance == count;
        for (int d = 1; d < own->buffer->rank; d++)
            is_next &= own->indices[d] == lead->indices[d];
        if (!is_next)
            break;
        members[count++] = i;
    }
    return count;
}

/* Numbers the entries of each step. False unless all the writes form entries of that size. */
static bool try_entries(struct nest_planner *np, struct nest_buffer *buffer, int size)
{
    int members[LARGEST_ENTRY_BITS];
    bool are_rows = buffer->rank > 1;
    VEC_EACH(leaf, np->leaves) {
        struct nest *nest = leaf->stage->nest;
        int entries = 0;
        for (int i = 0; i < nest->writes.count; i++) {
            if (nest->writes.at[i].buffer != buffer)
                continue;
            if (neighbours(np->t, nest->writes, i, size, members) < size)
                return false;
            are_rows &= nest->writes.at[i].indices[0]->kind == TERM_CONST;
            for (int member = 0; member < size; member++)
                nest->writes.at[i = members[member]].port = entries;
            entries++;
        }
    }
    buffer->entry_size = size;
    buffer->along = are_rows;
    return true;
}

void group_entries(struct nest_planner *np, struct holding *h)
{
    struct nest_buffer *buffer = h->buffer;
    buffer->outbox = h->port;
    for (int d = 0; d < buffer->rank; d++)
        buffer->dims[d] = (struct buffer_dim){.size = 1, .banks = 1};
    for (int size = MIN(LARGEST_ENTRY_BITS / buffer->type.bits, 8); !try_entries(np, buffer, size);)
        size--;
    VEC_EACH(leaf, np->leaves)
        VEC_EACH(write, leaf->stage->nest->writes)
            if (write.buffer == buffer)
                leaf->stage->nest->slots = MAX(leaf->stage->nest->slots, write.port + 1);
}
