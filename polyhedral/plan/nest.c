/* Which banks of a buffer an access can reach. */
#include "polyhedral/plan/plan.h"

bool index_distance(struct terms *t, struct term *a, struct term *b, int64_t *distance)
{
    if (a == b) {
        *distance = 0;
        return true;
    }
    struct linear left = linear_of(t, a), right = linear_of(t, b);
    bool is_alike = left.parts.count == right.parts.count;
    for (int i = 0; is_alike && i < left.parts.count; i++)
        is_alike =
            left.parts.at[i].atom == right.parts.at[i].atom && left.parts.at[i].factor == right.parts.at[i].factor;
    *distance = left.constant - right.constant;
    return is_alike;
}

struct bank_choice access_banks(struct terms *t, const struct nest_access *access, int d)
{
    const struct buffer_dim *dim = &access->buffer->dims[d];
    if (dim->banks == 1)
        return (struct bank_choice){0, 1};
    struct linear sum = linear_of(t, access->indices[d]);
    int64_t step = dim->banks, start = sum.constant - dim->lowest;
    VEC_EACH(part, sum.parts)
        step = gcd(step, part.factor);
    return (struct bank_choice){(int)(start - floor_div(start, step) * step), (int)step};
}

bool access_may_use(struct terms *t, const struct nest_access *access, const int *bank)
{
    for (int d = 0; d < access->buffer->rank; d++) {
        struct bank_choice choice = access_banks(t, access, d);
        if (bank[d] % choice.step != choice.first)
            return false;
    }
    return true;
}

bool buffer_next_bank(const struct nest_buffer *buffer, int *bank)
{
    for (int d = 0; d < buffer->rank; d++) {
        if (++bank[d] < buffer->dims[d].banks)
            return true;
        bank[d] = 0;
    }
    return false;
}

int64_t buffer_words(const struct nest_buffer *buffer)
{
    double words = 1;
    for (int d = 0; d < buffer->rank; d++)
        words *= (double)ceil_div(buffer->dims[d].size, buffer->dims[d].banks);
    return (int64_t)MIN(words, 0x1p60);
}
