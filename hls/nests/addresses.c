/* From the indices of accesses to the banks and the words that they use. */
#include "hls/nests/parts.h"
#include "hls/operators/operators.h"

access_set bank_users(struct nest_lowering *n, nest_access_list accesses, const struct nest_buffer *buffer,
                      const int *bank, int port)
{
    access_set users = {0};
    for (const struct nest_access *access = accesses.at; access < accesses.at + accesses.count; access++)
        if (access->buffer == buffer && (port < 0 || access->port == port) &&
            access_may_use(n->all->b->terms, access, bank))
            VEC_PUSH(n->all->b->arena, users, access);
    return users;
}

/* floor(position / divisor) % count, or with a count of 0 just the quotient. In the counters, most of that folds away.
 */
static struct net *digit_of(struct nest_lowering *n, struct term *position, int64_t divisor, int64_t count)
{
    struct terms *t = n->all->b->terms;
    if (count == 1)
        return net_const(n->l.graph, 0);
    if (position->uses & USES_DATA) {
        struct net *quotient = net_div_const(n->l.graph, nest_value(n, position), divisor);
        return count ? net_mod_const(n->l.graph, quotient, count) : quotient;
    }
    struct term *quotient = lane_control(n->lane, position);
    quotient = divisor > 1 ? index_div(t, quotient, divisor) : quotient;
    return evaluate(&n->l.control, count ? index_mod(t, quotient, count) : quotient);
}

static struct term *position_of(struct nest_lowering *n, const struct nest_access *access, int d, int64_t further)
{
    return index_plus(n->all->b->terms, access->indices[d], further - access->buffer->dims[d].lowest);
}

struct net *bank_turn(struct nest_lowering *n, const struct nest_access *access, int d)
{
    struct bank_choice choice = access_banks(n->all->b->terms, access, d);
    struct net *turn =
        digit_of(n, position_of(n, access, d, 0), choice.step, access->buffer->dims[d].banks / choice.step);
    return net_describe(turn, "%s_bank", access->buffer->name);
}

struct net *access_hits(struct nest_lowering *n, const struct nest_access *access, const int *bank)
{
    struct module *g = n->l.graph;
    struct net *hits = net_const(g, 1);
    for (int d = 0; d < access->buffer->rank; d++)
        hits = net_and(
            g, hits,
            net_eq(g, bank_turn(n, access, d), net_const(g, bank[d] / access_banks(n->all->b->terms, access, d).step)));
    return net_describe(hits, "%s_bank_is_hit", access->buffer->name);
}

static struct net *word_at(struct nest_lowering *n, const struct nest_access *access, int d, int64_t further)
{
    const struct buffer_dim *dim = &access->buffer->dims[d];
    int64_t words = dim->size / dim->banks;
    struct net *word =
        digit_of(n, position_of(n, access, d, further), dim->banks, dim->is_folded || words == 1 ? words : 0);
    struct range range = net_range(word);
    return range.hi < 0 || range.lo >= words ? net_const(n->l.graph, 0)
                                             : net_assume(n->l.graph, word, (struct range){0, words - 1});
}

/* Where they all lie within one turn of the banks, a bank's word follows from the lowest index. Otherwise NULL. */
static struct net *common_word(struct nest_lowering *n, access_set users, int bank, int d)
{
    const struct nest_access *first = users.at[0];
    int banks = first->buffer->dims[d].banks;
    int64_t least = 0, most = 0, distance = 0;
    if (first->buffer->dims[d].size == banks)
        return net_const(n->l.graph, 0);
    VEC_EACH(user, users) {
        if (!index_distance(n->all->b->terms, user->indices[d], first->indices[d], &distance))
            return NULL;
        least = MIN(least, distance);
        most = MAX(most, distance);
    }
    return least == most          ? word_at(n, first, d, 0)
           : most - least < banks ? word_at(n, first, d, least + banks - 1 - bank)
                                  : NULL;
}

struct net *bank_address(struct nest_lowering *n, access_set users, const int *bank, bool are_guarded)
{
    struct module *g = n->l.graph;
    const struct nest_buffer *buffer = users.at[0]->buffer;
    struct net *address = net_const(g, 0);
    int64_t stride = 1;
    for (int d = 0; d < buffer->rank; d++) {
        struct net *word = common_word(n, users, bank[d], d);
        for (int i = word ? users.count : 0; i < users.count; i++) {
            struct net *hits = access_hits(n, users.at[i], bank);
            hits = are_guarded ? net_and(g, hits, nest_value(n, users.at[i]->guard)) : hits;
            word = i ? net_mux(g, hits, word_at(n, users.at[i], d, 0), word) : word_at(n, users.at[i], d, 0);
        }
        address = net_add(g, address, net_mul(g, word, net_const(g, stride)));
        stride *= buffer->dims[d].size / buffer->dims[d].banks;
    }
    return net_describe(address, "%s_address", buffer->name);
}

static struct net *pick_along(const struct bank_picker *picker, const struct nest_access *read,
                              struct net *const *turns, int *bank, int d)
{
    if (d < 0)
        return picker->word(picker->context, bank);
    struct bank_choice choice = access_banks(picker->terms, read, d);
    int count = read->buffer->dims[d].banks / choice.step;
    struct net **words = NEW_ARRAY(picker->terms->arena, struct net *, count);
    for (int i = 0; i < count; i++) {
        bank[d] = choice.first + i * choice.step;
        words[i] = pick_along(picker, read, turns, bank, d - 1);
    }
    return net_choose(picker->graph, turns[d], words, count);
}

struct net *pick_bank(const struct bank_picker *picker, const struct nest_access *read, struct net *const *turns)
{
    return pick_along(picker, read, turns, (int[MAX_DIMS]){0}, read->buffer->rank - 1);
}
