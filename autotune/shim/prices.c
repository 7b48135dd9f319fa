/* What an operation costs on one core. */
#include "autotune/shim/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* ---- Instructions ---- */

/* The entry of the least width that holds `bits`; failing that, the widest. NULL if the operation has none. */
static const struct shim_instruction *find_instruction(const struct shim_core *core, const char *name, int bits)
{
    const struct shim_instruction *found = NULL;
    int least = INT32_MAX;
    for (int i = 0; i < core->instructions.count; i++) {
        const struct shim_instruction *entry = &core->instructions.at[i];
        int misfit = !entry->bits ? 1000 : entry->bits >= bits ? entry->bits - bits : 2000 - entry->bits;
        if (strcasecmp(entry->operation, name) == 0 && misfit < least) {
            least = misfit;
            found = entry;
        }
    }
    return found;
}

/* What takes the place of an operation that a file leaves out. Every chain ends in add. */
static const struct stand_in {
    const char *name, *other;
    int times;
    bool is_exact; /* compilers do just this, so nothing is assumed */
} stand_ins[] = {{"fneg", "xor", 1, true},         {"fabs", "and", 1, true},       {"fsub", "fadd", 1, false},
                 {"fcmp", "fadd", 1, false},       {"fmul", "fadd", 1, false},     {"fdiv", "fmul", 8, false},
                 {"sqrt", "fdiv", 1, false},       {"floor", "fadd", 2, false},    {"ceil", "fadd", 2, false},
                 {"nearbyint", "fadd", 2, false},  {"fptosi", "fptoui", 1, false}, {"fptoui", "sitofp", 1, false},
                 {"uitofp", "sitofp", 1, false},   {"sitofp", "fadd", 1, false},   {"fpext", "fadd", 1, false},
                 {"fptrunc", "fadd", 1, false},    {"srem", "sdiv", 1, false},     {"sdiv", "udiv", 1, false},
                 {"urem", "udiv", 1, false},       {"udiv", "add", 32, false},     {"ashr", "lshr", 1, false},
                 {"lshr", "shl", 1, false},        {"ctpop", "add", 12, false},    {"ctlz", "add", 24, false},
                 {"switch", "br", 2, false},       {"call", "br", 1, false},       {"ret", "br", 1, false},
                 {"getelementptr", "add", 1, true}};

static struct shim_cycles scaled(struct shim_cycles cycles, double times)
{
    struct shim_cycles product = {0};
    cycles_add(&product, cycles, times);
    return product;
}

static struct shim_cycles instruction_price(const struct price_list *list, const char *name, int bits)
{
    struct shim_platform *platform = list->platform;
    const struct shim_instruction *entry = find_instruction(list->core, name, bits);
    const char *plus = strchr(name, '+');
    if (entry && entry->bits && entry->bits < bits && bits > list->core->word_bits) {
        shim_assume(platform, "a %d-bit %s costs 4 of %d bits", bits, name, entry->bits);
        return scaled(entry->latency, 4);
    }
    if (entry)
        return entry->latency;
    if (plus) {
        const char *first = arena_format(platform->arena, "%.*s", (int)(plus - name), name);
        struct shim_cycles sum = instruction_price(list, first, bits);
        cycles_add(&sum, instruction_price(list, plus + 1, bits), 1);
        return sum;
    }
    if (strcmp(name, "add") == 0) {
        shim_assume(platform, "add is not listed, and takes 1 cycle");
        return (struct shim_cycles){{1, 1, 1}};
    }
    struct stand_in stand_in = {name, "add", 1, false};
    for (int i = 0; i < COUNT_OF(stand_ins); i++)
        stand_in = strcmp(stand_ins[i].name, name) == 0 ? stand_ins[i] : stand_in;
    if (!stand_in.is_exact)
        shim_assume(platform, "%s is not listed, and costs %d %s", name, stand_in.times, stand_in.other);
    bool is_integer = strcmp(stand_in.other, "add") == 0 || stand_in.is_exact;
    return scaled(instruction_price(list, stand_in.other, is_integer ? MIN(bits, 32) : bits), stand_in.times);
}

/* ---- Memories ---- */

/* The latency of the access that suits `bytes` best, times as many as it takes. False if there is none. */
static bool access_latency(const struct shim_memory *memory, bool writes, int bytes, bool is_cached,
                           struct shim_access *found)
{
    double least = INFINITY;
    VEC_EACH(access, memory->accesses) {
        int size = access.bytes ? access.bytes : bytes;
        double misfit = size >= bytes ? size - bytes : 1e7 - size;
        if ((writes ? access.writes : access.reads) && (access.line_bytes > 0) == is_cached && misfit < least) {
            least = misfit;
            *found = access;
            found->latency = scaled(access.latency, (double)ceil_div(bytes, size));
        }
    }
    return !isinf(least);
}

/* With a cache, every access hits at best and misses at worst. Typically a line is fetched once, and used whole. */
static bool access_price(const struct shim_memory *memory, bool writes, int bytes, struct shim_cycles *price)
{
    struct shim_access hit = {0}, miss = {0};
    bool can_hit = access_latency(memory, writes, bytes, true, &hit);
    bool can_miss = access_latency(memory, writes, bytes, false, &miss);
    if (can_hit || can_miss)
        *price = can_miss ? miss.latency : hit.latency;
    if (can_hit && can_miss && hit.latency.in[SHIM_TYPICAL] < miss.latency.in[SHIM_TYPICAL]) {
        double share = MIN((double)bytes / hit.line_bytes, 1);
        price->in[SHIM_BEST] = MIN(hit.latency.in[SHIM_BEST], miss.latency.in[SHIM_BEST]);
        price->in[SHIM_TYPICAL] = share * miss.latency.in[SHIM_TYPICAL] + (1 - share) * hit.latency.in[SHIM_TYPICAL];
    }
    return can_hit || can_miss;
}

/* A word's load and store. A memory that lacks either is slower than any other. */
static double slowness(const struct shim_memory *memory)
{
    double sum = 0;
    for (int writes = 0; writes <= 1; writes++) {
        struct shim_cycles price;
        sum += access_price(memory, writes, 4, &price) ? price.in[SHIM_TYPICAL] : 1e30;
    }
    return sum;
}

/* The fastest memory with room, or else the largest. */
static const struct shim_memory *place(struct price_list *list, double *used, double bytes)
{
    const struct shim_memory *memories = list->core->memories.at;
    int fastest = -1, largest = 0;
    for (int i = 0; i < list->core->memories.count; i++) {
        if (used[i] + bytes <= memories[i].bytes &&
            (fastest < 0 || slowness(&memories[i]) < slowness(&memories[fastest])))
            fastest = i;
        largest = memories[i].bytes > memories[largest].bytes ? i : largest;
    }
    if (fastest < 0) {
        shim_assume(list->platform, "the buffers do not fit in the memories; the rest are priced as in the largest");
        return &memories[largest];
    }
    used[fastest] += bytes;
    return &memories[fastest];
}

static int by_size(const void *a, const void *b)
{
    const struct cpu_buffer *x = a, *y = b;
    return x->bytes != y->bytes ? (x->bytes > y->bytes) - (x->bytes < y->bytes) : x->func->id - y->func->id;
}

/* Small buffers go first, since each of their bytes is read most often. */
struct price_list prices_open(struct shim_platform *platform, const struct shim_core *core, const sl_pipeline *p,
                              const struct cpu_layout *layout)
{
    struct arena *arena = platform->arena;
    struct price_list list = {platform, core, NEW_ARRAY(arena, const struct shim_memory *, p->funcs.count), NULL};
    if (core->memories.count == 0) {
        shim_assume(platform, "a core that reaches no address space loads and stores at its instructions' latency");
        return list;
    }
    double *used = NEW_ARRAY(arena, double, core->memories.count);
    size_t count = (size_t)layout->buffers.count;
    struct cpu_buffer *buffers = arena_copy(arena, layout->buffers.at, count * sizeof *buffers);
    qsort(buffers, count, sizeof *buffers, by_size);
    list.stack = place(&list, used, 0);
    for (size_t i = 0; i < count; i++)
        list.homes[buffers[i].func->id] = place(&list, used, buffers[i].bytes);
    return list;
}

struct shim_cycles price_of(const struct price_list *list, const struct operation *operation)
{
    bool writes = strcmp(operation->name, "store") == 0;
    const struct shim_memory *home = operation->buffer ? list->homes[operation->buffer->id] : NULL;
    home = home ? home : list->stack;
    struct shim_cycles price;
    if (home && (writes || strcmp(operation->name, "load") == 0)) {
        if (access_price(home, writes, (int)ceil_div(operation->bits, 8), &price))
            return price;
        shim_assume(list->platform, "%s has no latency for a %s, so the instruction's is taken", home->name,
                    operation->name);
    }
    return instruction_price(list, operation->name, operation->bits);
}
