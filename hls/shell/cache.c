/* A cache that looks up one address a clock, and goes on doing so while its misses are under way.
 *
 * Lines lie in a ring of slots, in the order in which they were asked for, so bursts fill the ring as they come. A
 * look-up becomes a place in the ring. Those wait in a queue, and one that missed leaves it when its line is there. A
 * line counts as present only while it is so young that all the misses which may be under way cannot overwrite it.
 *
 * A table of hints, by a hash of the address, names the slot to look in, and each slot has a tag. A wrong hint is just
 * a miss. So nothing needs clearing: a new frame only forgets how many slots are filled. */
#include "hls/operators/operators.h"
#include "hls/shell/dma.h"

enum {
    SHORTEST_LINE_BYTES = 32,
    LONGEST_LINE_WORDS = 16,
    FEWEST_SLOTS = 8,
    /* Registers of a look-up. At the first its hint is read, at the second its tag, and the last decides. */
    LEVELS = 3
};

struct cache {
    struct shell *shell;
    struct module *m;
    const struct cache_shape *shape;
    int bits;                   /* of an element */
    int word_shift, line_shift; /* log2 of the elements in a word, and of the words in a line */
    int slot_bits, word_bits;   /* of a slot's number, and of a word's address */
    int slots, most_misses;
    struct net *first_word, *last_word; /* of the buffer */
    struct net *moves;                  /* the look-ups do */
};

/* A request takes one look-up, or two if its span lies in two words. */
struct lookup {
    struct net *is_valid, *matters;
    struct net *word, *offset; /* the address of the word, and the first element's place in its own */
    struct net *is_second, *is_last;
};

static const char *named(const struct cache *c, const char *what)
{
    return shell_name(c->shell, c->shape->name, what);
}

static int element_shift(sl_type type)
{
    return ceil_log2(type_bytes(type));
}

struct net *shell_element_address(struct shell *shell, const struct port *port, sl_type type)
{
    return net_shr(shell->m, shell_port_nets(shell, port)->address, element_shift(type));
}

/* A count from 0 to `most`, which moves by one at a time. */
static struct net *count_between(const struct cache *c, const char *what, int most, struct net *up, struct net *down)
{
    struct module *m = c->m;
    struct net *count = net_register(m, named(c, what), (struct range){0, most});
    register_reset(count, 0);
    register_drive(count, net_add(m, count, net_mux(m, down, net_const(m, -1), net_const(m, 1))), net_xor(m, up, down));
    return count;
}

static struct net *next_slot(const struct cache *c, const char *what, struct net *moves)
{
    return count_between(c, what, c->slots - 1, moves, net_const(c->m, 0));
}

/* ---- Looking up ---- */

static struct net *a_level_on(const struct cache *c, const char *what, struct net *value)
{
    return net_latch(c->m, named(c, what), value, c->moves);
}

static struct net *flag_a_level_on(const struct cache *c, const char *what, struct net *value)
{
    struct net *flag = flag_new(c->m, named(c, what));
    register_drive(flag, value, c->moves);
    return flag;
}

static struct lookup moved_on(const struct cache *c, struct lookup l)
{
    return (struct lookup){flag_a_level_on(c, "looks", l.is_valid), flag_a_level_on(c, "matters", l.matters),
                           a_level_on(c, "word", l.word),           a_level_on(c, "offset", l.offset),
                           a_level_on(c, "is_second", l.is_second), a_level_on(c, "is_last", l.is_last)};
}

static struct lookup split_requests(const struct cache *c, struct channel requests)
{
    struct module *m = c->m;
    int address_bits = c->word_bits + c->word_shift;
    struct net *offset = net_bits(m, requests.data, 0, c->word_shift), *is_second = net_const(m, 0);
    struct net *straddles = net_lt(m, net_const(m, (1 << c->word_shift) - c->shape->span), offset);
    if (c->shape->span > 1) {
        is_second = flag_new(m, named(c, "splits"));
        register_drive(is_second, net_and(m, straddles, net_not(m, is_second)), net_and(m, c->moves, requests.valid));
    }
    struct net *is_last = net_or(m, is_second, net_not(m, straddles));
    net_drive(requests.ready, net_and(m, c->moves, is_last));
    struct net *word = net_add(m, net_slice(m, requests.data, c->word_shift, c->word_bits), is_second);
    struct net *matters = net_and(m, requests.valid, net_slice(m, requests.data, address_bits, 1));
    struct lookup l = moved_on(
        c, (struct lookup){requests.valid, matters, net_slice(m, word, 0, c->word_bits), offset, is_second, is_last});
    l.matters =
        ALL(m, l.matters, net_not(m, net_lt(m, l.word, c->first_word)), net_not(m, net_lt(m, c->last_word, l.word)));
    return l;
}

static struct net *line_of(const struct cache *c, struct lookup l)
{
    return net_shr(c->m, l.word, c->line_shift);
}

/* Rows whose length is a power of two would all meet in the low bits alone. */
static struct net *hash_of(const struct cache *c, struct lookup l)
{
    struct net *hash = net_const(c->m, 0);
    for (int low = 0; low < c->word_bits - c->line_shift; low += c->slot_bits + 1)
        hash = net_xor(c->m, hash, net_slice(c->m, line_of(c, l), low, c->slot_bits + 1));
    return hash;
}

/* How many lines have been asked for since the one in `slot`. */
static struct net *age_of(const struct cache *c, struct net *slot, struct net *next)
{
    return net_slice(c->m, net_add(c->m, next, net_xor(c->m, slot, net_const(c->m, c->slots - 1))), 0, c->slot_bits);
}

static struct memory *table_new(const struct cache *c, const char *what, const char *reason, int width, int64_t depth)
{
    VEC_PUSH(c->shell->arena, c->shell->design->buffers, {named(c, what), "cache", reason, width * depth});
    return memory_new(c->m, named(c, what), width, depth);
}

struct verdict {
    struct lookup lookup;
    struct net *slot, *misses;
};

static struct verdict look_up(const struct cache *c, struct lookup first)
{
    struct module *m = c->m;
    int kept = c->slots - c->most_misses;
    struct lookup at[LEVELS + 1] = {first};
    for (int level = 1; level <= LEVELS; level++)
        at[level] = moved_on(c, at[level - 1]);
    struct net *allots = net_wire(m, named(c, "allots_slot"), FLAG), *next = next_slot(c, "next_slot", allots);
    struct net *filled = net_register(m, named(c, "filled_slots"), (struct range){0, kept});
    struct net *grows = net_and(m, allots, net_lt(m, filled, net_const(m, kept))), *forgets = c->shell->events.grant;
    register_reset(filled, 0);
    register_drive(filled, net_mux(m, forgets, net_const(m, 0), net_add(m, filled, net_const(m, 1))),
                   net_or(m, forgets, grows));

    struct memory *hints = table_new(c, "hints", "says in which slot to look", c->slot_bits, (int64_t)2 * c->slots);
    struct memory *tags = table_new(c, "tags", "says which line a slot holds", c->word_bits - c->line_shift, c->slots);
    memory_fill(hints, NEW_ARRAY(c->shell->arena, uint64_t, 2 * c->slots));
    struct net *hint = memory_read(hints, hash_of(c, at[0]), c->moves), *tag = memory_read(tags, hint, c->moves);
    /* The age is taken as of the clock on which the tag was read, so a slot that is just being replaced is too old. */
    struct net *is_filled = a_level_on(c, "slot_is_filled", net_lt(m, age_of(c, hint, next), filled));
    struct net *is_found = net_and(m, is_filled, net_eq(m, tag, line_of(c, at[2])));
    struct net *slot = a_level_on(c, "hint", hint);

    /* The tables have not yet heard of the look-ups just ahead. The nearest one with the same line knows better. */
    struct net *decided = net_wire(m, named(c, "slot"), (struct range){0, c->slots - 1});
    struct net *slots[LEVELS] = {decided}, *lines[LEVELS] = {line_of(c, at[LEVELS])},
               *matter[LEVELS] = {at[LEVELS].matters};
    for (int ahead = 1; ahead < LEVELS; ahead++) {
        slots[ahead] = a_level_on(c, "earlier_slot", slots[ahead - 1]);
        lines[ahead] = a_level_on(c, "earlier_line", lines[ahead - 1]);
        matter[ahead] = flag_a_level_on(c, "earlier_matters", matter[ahead - 1]);
    }
    for (int ahead = LEVELS - 1; ahead >= 0; ahead--) {
        struct net *is_same = net_and(m, matter[ahead], net_eq(m, lines[ahead], line_of(c, at[2])));
        slot = net_mux(m, is_same, slots[ahead], slot);
        is_found = net_or(m, is_found, is_same);
    }
    slot = a_level_on(c, "found_slot", slot);
    struct net *hits =
        net_and(m, a_level_on(c, "is_found", is_found), net_lt(m, age_of(c, slot, next), net_const(m, kept)));
    struct net *misses = net_describe(net_and(m, at[LEVELS].matters, net_not(m, hits)), "%s", named(c, "misses"));
    net_drive(decided, net_mux(m, hits, slot, next));
    net_drive(allots, net_and(m, misses, c->moves));
    memory_write(hints, hash_of(c, at[LEVELS]), next, allots);
    memory_write(tags, next, line_of(c, at[LEVELS]), allots);
    return (struct verdict){at[LEVELS], decided, misses};
}

static struct verdict always_miss(const struct cache *c, struct lookup lookup)
{
    return (struct verdict){lookup, next_slot(c, "next_slot", net_and(c->m, lookup.matters, c->moves)), lookup.matters};
}

/* ---- Filling. A line at an end of the buffer is read only as far as that goes. ---- */

/* Where `line` holds the word `end`: that word's place in it. Elsewhere, `otherwise`. */
static struct net *clipped(const struct cache *c, struct net *line, struct net *end, int otherwise)
{
    struct module *m = c->m;
    return net_mux(m, net_eq(m, line, net_shr(m, end, c->line_shift)), net_bits(m, end, 0, c->line_shift),
                   net_const(m, otherwise));
}

/* Returns a net that is 1 for a clock when a line is complete. */
static struct net *fill_lines(const struct cache *c, struct verdict verdict, struct memory *words)
{
    struct module *m = c->m;
    int shift = c->line_shift, bus_bits = c->shell->design->options.bus_bits;
    struct net *line = line_of(c, verdict.lookup);
    struct bundle burst = {0};
    bundle_add(m, &burst, clipped(c, line, c->first_word, 0), shift);
    bundle_add(m, &burst, line, c->word_bits - shift);
    bundle_add(m, &burst, clipped(c, line, c->last_word, (1 << shift) - 1), shift);
    struct fifo bursts = shell_fifo_for(c->shell, named(c, "bursts"), "one for each miss that waits for the bus",
                                        burst.width, c->most_misses, NULL);
    net_drive(bursts.in.data, bundle_net(m, &burst));
    net_drive(bursts.in.valid, net_and(m, verdict.misses, c->moves));

    struct net *first = net_bits(m, bursts.out.data, 0, shift);
    struct bus_reader reader = {
        .word = net_slice(m, bursts.out.data, 0, c->word_bits),
        .length = net_bits(m, net_sub(m, net_bits(m, bursts.out.data, c->word_bits, shift), first), 0, shift),
        .tag = first,
        .valid = bursts.out.valid,
        .ready = bursts.out.ready,
        .tag_bits = MAX(shift, 1),
        .data = net_bus_wire(m, named(c, "bus_word"), bus_bits),
        .data_tag = net_bus_wire(m, named(c, "first_place"), MAX(shift, 1)),
        .data_last = net_wire(m, named(c, "word_is_last"), FLAG),
        .data_valid = net_wire(m, named(c, "word_comes"), FLAG)};
    bus_add_reader(c->shell, reader);
    struct net *ends_line = net_and(m, reader.data_valid, reader.data_last);
    struct net *come = net_register(m, named(c, "words_come"), range_of_bits(MAX(shift, 1), false));
    register_reset(come, 0);
    register_drive(come, net_mux(m, reader.data_last, net_const(m, 0), net_add(m, come, net_const(m, 1))),
                   reader.data_valid);
    struct net *place = net_or(m, net_shl(m, next_slot(c, "filling_slot", ends_line), shift),
                               net_bits(m, net_add(m, reader.data_tag, come), 0, shift));
    memory_write(words, place,
                 net_resize_fields(m, reader.data, 1 << c->word_shift, bus_bits >> c->word_shift, c->bits, false),
                 reader.data_valid);
    return ends_line;
}

/* ---- Answering ---- */

/* The span that begins at `offset` of `word`, or with `is_second` of the word before. */
static struct net *span_of(const struct cache *c, struct net *word, struct net *before, struct lookup l)
{
    struct module *m = c->m;
    int count = 1 << c->word_shift;
    struct net **elements = NEW_ARRAY(c->shell->arena, struct net *, 2 * count);
    for (int i = 0; i < count; i++)
        elements[i] = elements[count + i] =
            net_mux(m, net_and(m, l.is_second, net_lt(m, l.offset, net_const(m, i + 1))),
                    net_slice(m, before, i * c->bits, c->bits), net_slice(m, word, i * c->bits, c->bits));
    struct bundle span = {0};
    for (int i = 0; i < c->shape->span; i++)
        bundle_add(m, &span, net_choose(m, l.offset, elements + i, count), c->bits);
    return bundle_net(m, &span);
}

static struct channel answer(const struct cache *c, struct verdict verdict, struct memory *words, struct net *ends_line)
{
    struct module *m = c->m;
    struct lookup l = verdict.lookup;
    int splits = c->shape->span > 1, place_bits = c->line_shift + c->slot_bits;
    struct bundle entry = {0};
    bundle_add(m, &entry, net_bits(m, l.word, 0, c->line_shift), c->line_shift);
    bundle_add(m, &entry, verdict.slot, c->slot_bits);
    int misses_at = bundle_add(m, &entry, verdict.misses, 1),
        offset_at = bundle_add(m, &entry, l.offset, c->word_shift);
    int second_at = bundle_add(m, &entry, l.is_second, splits),
        first_at = bundle_add(m, &entry, net_not(m, l.is_last), splits);
    struct fifo places = shell_fifo_for(c->shell, named(c, "places"), "reads wait for the misses before them",
                                        entry.width, (int64_t)c->shape->requests << splits, NULL);
    net_drive(places.in.data, bundle_net(m, &entry));
    net_drive(places.in.valid, net_and(m, l.is_valid, c->moves));

    struct fifo answers = shell_fifo(c->shell, named(c, "answers"), c->shape->span * c->bits, 2);
    struct net *has_room = answers.in.ready, *missed = net_slice(m, places.out.data, misses_at, 1);
    struct net *settles = ALL(m, places.out.valid, places.out.ready, missed);
    struct net *lines = count_between(c, "new_lines", c->most_misses, ends_line, settles);
    net_drive(places.out.ready, net_and(m, has_room, net_or(m, net_not(m, missed), net_lt(m, net_const(m, 0), lines))));
    /* This answer is a clock old, so one miss is kept in hand. */
    struct net *open = count_between(c, "open_misses", c->most_misses, net_and(m, verdict.misses, c->moves), settles);
    flag_drive(m, c->moves, net_lt(m, open, net_const(m, c->most_misses - 1)));

    struct net *word = memory_read(words, net_slice(m, places.out.data, 0, place_bits), has_room);
    struct net *is_read = flag_new(m, named(c, "word_is_read"));
    register_drive(is_read, net_and(m, places.out.valid, places.out.ready), has_room);
    struct net *facts = net_latch(m, named(c, "word_facts"), places.out.data, has_room);
    struct net *before = net_bus_register(m, named(c, "word_before"), net_width(word));
    register_drive(before, word, net_and(m, has_room, is_read));
    l = (struct lookup){.offset = net_bits(m, facts, offset_at, c->word_shift),
                        .is_second = net_bits(m, facts, second_at, splits)};
    net_drive(answers.in.data, span_of(c, word, before, l));
    net_drive(answers.in.valid, net_and(m, is_read, net_not(m, net_bits(m, facts, first_at, splits))));
    return answers.out;
}

/* ---- The whole ---- */

static struct cache cache_new(struct shell *shell, const struct cache_shape *shape)
{
    struct module *m = shell->m;
    const struct design_options *options = &shell->design->options;
    const struct port *port = shape->port;
    int bus_bytes = options->bus_bits / 8;
    struct cache c = {.shell = shell, .m = m, .shape = shape, .bits = shape->type.bits};
    c.word_shift = ceil_log2(bus_bytes) - element_shift(shape->type);
    c.word_bits = options->address_bits - ceil_log2(bus_bytes);
    int64_t words = MAX(port->cache_bytes / bus_bytes, FEWEST_SLOTS);
    int longest = shape->is_changing ? 1 : (int)MIN(MIN(LONGEST_LINE_WORDS, options->max_burst), words / FEWEST_SLOTS);
    c.line_shift = MIN(ceil_log2(ceil_div(MAX(shape->run_bytes, SHORTEST_LINE_BYTES), bus_bytes)), floor_log2(longest));
    c.slot_bits = floor_log2(words) - c.line_shift;
    c.slots = 1 << c.slot_bits;
    c.most_misses = MIN(READS_OUTSTANDING, c.slots / 2);
    c.moves = flag_new(m, named(&c, "moves"));

    check_alignment(shell, shape->type, shell_port_nets(shell, port)->address);
    struct net *first = shell_element_address(shell, port, shape->type);
    struct net *last = net_add(m, first, net_sub(m, shape->elements, net_const(m, 1)));
    c.first_word = net_slice(m, first, c.word_shift, c.word_bits);
    c.last_word = net_latch(m, named(&c, "last_word"), net_slice(m, last, c.word_shift, c.word_bits), NULL);
    return c;
}

struct cache_ports shell_cache(struct shell *shell, const struct cache_shape *shape)
{
    struct module *m = shell->m;
    int outer = module_section(m, shape->name, arena_format(shell->arena, "Gathers %s from memory", shape->port->name),
                               NOWHERE);
    struct cache c = cache_new(shell, shape);
    struct fifo requests = shell_fifo_for(shell, named(&c, "requests"), "reads wait while many misses are under way",
                                          c.word_bits + c.word_shift + 1, shape->requests, NULL);
    struct memory *words = table_new(&c, "lines", "keeps what was gathered lately", c.bits << c.word_shift,
                                     (int64_t)c.slots << c.line_shift);
    struct verdict verdict = (shape->is_changing ? always_miss : look_up)(&c, split_requests(&c, requests.out));
    struct channel answers = answer(&c, verdict, words, fill_lines(&c, verdict, words));
    module_resume(m, outer);
    return (struct cache_ports){
        {requests.in.data, requests.in.valid, NULL},
        answers,
        {NULL, 1 << c.line_shift, c.most_misses - 1, 1 + (shape->span > 1), shape->is_changing}};
}
