/* Arrays that are only written, at places that the data picks. They need no RAM: their writes go straight to memory. */
#include "polyhedral/nests/parts.h"

enum { LARGEST_ENTRY_BITS = 256 };

bool can_be_outbox(struct nest_planner *np, const struct holding *h)
{
    bool is_by_data = false;
    VEC_EACH(access, h->accesses)
        for (int d = 0; d < h->array->rank; d++)
            is_by_data |= !model_is_affine(np->m, access->indices[d]);
    VEC_EACH(s, np->m->statements)
        VEC_EACH(read, s->reads)
            is_by_data &= read->array != h->array;
    return is_by_data && !h->scope->parent && !h->is_outbox && h->port && h->port->kind == PORT_MEMORY &&
           !channel_rank(h);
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
