/* Reads SHIM 1.0 and 2.0. Files in use break their schema, so this takes what the estimate needs wherever it stands,
 * and records what it had to assume. */
#include "autotune/shim/model.h"
#include "autotune/shim/xml.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_CORES = 1024, DEFAULT_MHZ = 100, DEFAULT_LINE_BYTES = 16, MAX_ASSUMPTIONS = 100 };

struct shim_reader {
    struct arena *arena;
    struct diag *diag;
    struct xml_document document;
    struct shim_platform *platform;
    struct xml_list masters; /* one for each core */
};

void shim_assume(struct shim_platform *platform, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *assumption = arena_vformat(platform->arena, format, arguments);
    va_end(arguments);
    VEC_EACH(known, platform->assumptions)
        if (strcmp(known, assumption) == 0)
            return;
    if (platform->assumptions.count < MAX_ASSUMPTIONS)
        VEC_PUSH(platform->arena, platform->assumptions, assumption);
}

/* ---- Values ---- */

static bool says(const struct xml_element *element, const char *attribute, const char *word)
{
    const char *value = xml_attribute(element, attribute);
    return value && strcasecmp(value, word) == 0;
}

static const char *name_of(const struct xml_element *element)
{
    const char *name = xml_attribute(element, "name");
    name = name ? name : xml_attribute(element, "id");
    return name ? name : element->name;
}

static double number(struct shim_reader *r, const struct xml_element *element, const char *attribute, double otherwise)
{
    const char *text = xml_attribute(element, attribute);
    if (!element || !text || !text[strspn(text, " ")])
        return otherwise;
    char *end = NULL;
    double value = strtod(text, &end);
    if (!end[strspn(end, " ")] && value >= 0 && value <= 1e15)
        return value;
    diag_error(r->diag, element->where, "%s's %s is '%.40s'", element->name, attribute, text);
    diag_hint(r->diag, "write a number from 0 to 1e15");
    return otherwise;
}

static int small_number(struct shim_reader *r, const struct xml_element *element, const char *attribute, int otherwise)
{
    return (int)fmin(number(r, element, attribute, otherwise), 1 << 20);
}

/* A number with a unit such as KiB or MHz, whose prefixes go up by `step`. */
static double quantity(struct shim_reader *r, const struct xml_element *element, const char *attribute, double step)
{
    static const char prefixes[] = "KkMmGgTt";
    const char *unit = xml_attribute(element, arena_format(r->arena, "%sUnit", attribute));
    const char *prefix = unit && *unit ? strchr(prefixes, *unit) : NULL;
    int power = prefix ? 1 + (int)(prefix - prefixes) / 2 : 0;
    return number(r, element, attribute, 0) * pow(step, power);
}

static const struct xml_element *follow(struct shim_reader *r, const struct xml_element *element, const char *attribute)
{
    const struct xml_element *target = xml_follow(&r->document, element, attribute);
    const char *reference = xml_attribute(element, attribute);
    if (!target && reference && *reference)
        shim_assume(r->platform, "the %s '%.80s' names nothing, and is ignored", attribute, reference);
    return target;
}

/* False if the Performance gives none. */
static bool read_latency(struct shim_reader *r, const struct xml_element *performance, struct shim_cycles *cycles)
{
    const struct xml_element *latency = xml_child(performance, "Latency");
    if (!latency && (latency = xml_child(performance, "Pitch")))
        shim_assume(r->platform, "where there is no Latency, the Pitch stands for it");
    double typical = number(r, latency, "typical", number(r, latency, "worst", number(r, latency, "best", -1)));
    double best = number(r, latency, "best", typical), worst = number(r, latency, "worst", typical);
    if (best > typical || worst < typical)
        shim_assume(r->platform, "a best above its typical, or a worst below it, is taken as the typical");
    *cycles = (struct shim_cycles){{MIN(best, typical), typical, MAX(worst, typical)}};
    return typical >= 0;
}

/* ---- Instructions ---- */

static void add_instruction(struct shim_reader *r, struct shim_core *core, const struct xml_element *element,
                            const char *operation)
{
    struct shim_instruction instruction = {operation, small_number(r, element, "inputBitWidth", 0), {{0}}};
    if (!operation || !read_latency(r, xml_child(element, "Performance"), &instruction.latency))
        return;
    if (number(r, element, "SIMDWidth", 1) > 1) {
        shim_assume(r->platform, "SIMD instructions are not used");
        return;
    }
    VEC_EACH(known, core->instructions)
        if (known.bits == instruction.bits && strcasecmp(known.operation, operation) == 0) {
            shim_assume(r->platform, "of instructions that are listed twice, the first counts");
            return;
        }
    VEC_PUSH(r->arena, core->instructions, instruction);
    core->has_select |= strcasecmp(operation, "select") == 0 && !says(element, "isEmulated", "true");
    if (strcasecmp(operation, "add") == 0 && instruction.bits && !says(element, "isEmulated", "true"))
        core->word_bits = MAX(core->word_bits, instruction.bits > 32 ? 64 : 32);
}

static void add_instructions(struct shim_reader *r, struct shim_core *core, const struct xml_element *set)
{
    struct xml_list plain = xml_all(r->arena, set, "Instruction"), custom = xml_all(r->arena, set, "CustomInstruction");
    VEC_EACH(element, plain) {
        const char *operation = xml_attribute(element, "operation");
        add_instruction(r, core, element, operation && *operation ? operation : xml_attribute(element, "name"));
    }
    VEC_EACH(element, custom) {
        struct text joined = {.arena = r->arena};
        VEC_EACH(step, element->children)
            if (xml_is(step, "InstructionOperation") && xml_attribute(step, "operation"))
                text_format(&joined, "%s%s", joined.length ? "+" : "", xml_attribute(step, "operation"));
        add_instruction(r, core, element, joined.data);
    }
}

static void add_instruction_file(struct shim_reader *r, struct shim_core *core, const struct xml_element *link)
{
    const char *name = xml_attribute(link, "src"), *own = link->where.file, *slash = strrchr(own, '/');
    if (!name || *name == '/' || strchr(name, ':') || strstr(name, "..")) {
        diag_error(r->diag, link->where, "the FunctionalUnitSetFile '%.200s' is not beside this file",
                   name ? name : "");
        diag_hint(r->diag, "put it in the same folder or below, and give its relative path");
        return;
    }
    const char *path = arena_format(r->arena, "%.*s%s", slash ? (int)(slash + 1 - own) : 0, own, name);
    size_t size = 0;
    const char *text = file_read(r->arena, r->diag, path, &size);
    struct xml_document units;
    if (text && xml_parse(r->arena, r->diag, path, text, size, &units))
        add_instructions(r, core, units.root);
}

/* ---- Cores ---- */

/* 1.0 has a ClockFrequency, and 2.0 a reference to operating points; either may be a cluster's. 0 for none. */
static double frequency(struct shim_reader *r, const struct xml_element *component)
{
    for (; component; component = component->parent) {
        const struct xml_element *points = follow(r, component, "operatingPointRef");
        double hz = number(r, xml_child(component, "ClockFrequency"), "clockValue", 0);
        hz = fmax(hz, quantity(r, points, "frequency", 1000));
        struct xml_list choices = xml_all(r->arena, points, "OperatingPoint");
        VEC_EACH(point, choices)
            hz = fmax(hz, quantity(r, point, "frequency", 1000));
        if (choices.count > 1)
            shim_assume(r->platform, "a core runs at the fastest of its operating points");
        if (hz >= 1)
            return hz;
    }
    return 0;
}

static int widest_access(struct shim_reader *r, const struct xml_element *master)
{
    struct xml_list types = xml_all(r->arena, master, "AccessType");
    int bits = 32;
    VEC_EACH(type, types)
        bits = number(r, type, "accessByteSize", 0) >= 8 ? 64 : bits;
    shim_assume(r->platform, "add has no inputBitWidth, so the word is taken from the access types: %d bits", bits);
    return bits;
}

static void read_core(struct shim_reader *r, const struct xml_element *master)
{
    struct shim_core core = {.name = name_of(master)};
    const struct xml_element *set = xml_child(master, "CommonInstructionSet");
    const struct xml_element *link = xml_child(set, "FunctionalUnitSetFile");
    if (says(master, "masterType", "TU"))
        return;
    add_instructions(r, &core, set);
    if (link)
        add_instruction_file(r, &core, link);
    if (core.instructions.count == 0) {
        shim_assume(r->platform, "%s has no instruction with a latency, and is not used", core.name);
        return;
    }
    core.hz = frequency(r, master);
    core.word_bits = core.word_bits ? core.word_bits : widest_access(r, master);
    VEC_EACH(other, r->masters)
        if (strcmp(name_of(other), name_of(master)) == 0)
            core.name = arena_format(r->arena, "%s#%d", name_of(master), r->masters.count);
    VEC_PUSH(r->arena, r->platform->cores, core);
    VEC_PUSH(r->arena, r->masters, master);
}

static void fill_clocks(struct shim_platform *platform)
{
    double slowest = INFINITY;
    VEC_EACH(core, platform->cores)
        slowest = core.hz > 0 ? MIN(slowest, core.hz) : slowest;
    double hz = isinf(slowest) ? DEFAULT_MHZ * 1e6 : slowest;
    VEC_EACH(core, platform->cores)
        if (core.hz == 0) {
            shim_assume(platform, "a core with no frequency runs at %g MHz", hz / 1e6);
            platform->cores.at[core_at].hz = hz;
        }
}

/* The core that an attribute refers to, or -1. */
static int core_number(struct shim_reader *r, const struct xml_element *element, const char *attribute)
{
    const struct xml_element *target = follow(r, element, attribute);
    VEC_EACH(master, r->masters)
        if (master == target)
            return master_at;
    return -1;
}

/* ---- Memories and links ---- */

static void read_access(struct shim_reader *r, struct shim_memory *memory, const struct xml_element *performance,
                        const struct xml_element *slave)
{
    const struct xml_element *type = follow(r, performance, "accessTypeRef");
    const struct xml_element *cache = follow(r, performance->parent, "cacheRef");
    const char *kind = xml_attribute(type, "rwType"), *rights = xml_attribute(slave, "rwType");
    struct shim_access access = {.reads = (!kind || strpbrk(kind, "Rr")) && (!rights || strpbrk(rights, "Rr")),
                                 .writes = (!kind || strpbrk(kind, "Ww")) && (!rights || strpbrk(rights, "Ww")),
                                 .bytes = small_number(r, type, "accessByteSize", 0),
                                 .line_bytes =
                                     cache ? (int)fmax(small_number(r, cache, "lineSize", DEFAULT_LINE_BYTES), 1) : 0};
    if (read_latency(r, performance, &access.latency) && !says(cache, "cacheType", "INSTRUCTION"))
        VEC_PUSH(r->arena, memory->accesses, access);
}

static void read_accessor(struct shim_reader *r, const struct xml_element *space, const struct xml_element *accessor)
{
    int core = core_number(r, accessor, "masterComponentRef");
    const struct xml_element *slave = follow(r, accessor->parent, "slaveComponentRef");
    double range = number(r, space, "end", 0) - number(r, space, "start", 0) + 1;
    struct shim_memory memory = {.name = name_of(slave ? slave : space), .bytes = quantity(r, slave, "size", 1024)};
    if (memory.bytes > range)
        shim_assume(r->platform, "a memory has its own size, even where its SubSpace is smaller");
    memory.bytes = memory.bytes > 0 ? memory.bytes : range;
    struct xml_list performances = xml_all(r->arena, accessor, "Performance");
    VEC_EACH(performance, performances)
        read_access(r, &memory, performance, slave);
    if (core >= 0 && memory.accesses.count > 0)
        VEC_PUSH(r->arena, r->platform->cores.at[core].memories, memory);
}

/* Events and interrupts carry no data. Of the others, the fastest serves. */
static void read_links(struct shim_reader *r, const struct xml_element *system)
{
    struct shim_core *cores = r->platform->cores.at;
    for (int i = 0; i < r->masters.count; i++)
        cores[i].links = NEW_ARRAY(r->arena, struct shim_link, r->masters.count);
    struct xml_list connections = xml_all(r->arena, system, "Connection");
    VEC_EACH(connection, connections) {
        const struct xml_element *kind = connection->parent->parent;
        int from = core_number(r, connection, "from"), to = core_number(r, connection, "to");
        struct shim_link link = {.exists = true};
        if (from < 0 || to < 0 || xml_is(kind, "EventCommunication") || xml_is(kind, "InterruptCommunication") ||
            !read_latency(r, xml_child(connection, "Performance"), &link.latency))
            continue;
        struct shim_link *known = &cores[to].links[from];
        if (!known->exists || link.latency.in[SHIM_TYPICAL] < known->latency.in[SHIM_TYPICAL])
            *known = link;
    }
}

static bool read_cores(struct shim_reader *r, const struct xml_element *system)
{
    struct xml_list masters = xml_all(r->arena, system, "MasterComponent");
    if (masters.count > MAX_CORES)
        return diag_error(r->diag, masters.at[MAX_CORES]->where, "there are more than %d MasterComponents", MAX_CORES);
    VEC_EACH(master, masters)
        read_core(r, master);
    if (r->masters.count == 0) {
        diag_error(r->diag, system->where, "the file describes no processor");
        diag_hint(r->diag, "a MasterComponent needs a CommonInstructionSet, whose Instructions have a Latency");
    }
    return diag_ok(r->diag);
}

struct shim_platform *shim_parse(struct arena *arena, struct diag *diag, const char *path, const char *xml, size_t size)
{
    struct shim_reader r = {.arena = arena, .diag = diag, .platform = NEW(arena, struct shim_platform)};
    if (!xml_parse(arena, diag, path, xml, size, &r.document))
        return NULL;
    const struct xml_element *root = r.document.root;
    const struct xml_element *system = xml_is(root, "Shim") ? xml_child(root, "SystemConfiguration") : root;
    if (!xml_is(system, "SystemConfiguration")) {
        diag_error(diag, root->where, "<%s> is not a SHIM system", root->name);
        diag_hint(diag, "the root is SystemConfiguration in SHIM 1.0, and a Shim that holds one in 2.0");
        return NULL;
    }
    const char *version = xml_attribute(root, "shimVersion"), *form = system == root ? "1.0" : "2.0";
    *r.platform = (struct shim_platform){.arena = arena, .version = form};
    if (!version || strcmp(version, form) != 0)
        shim_assume(r.platform, "the shimVersion is '%.20s', and the file is read as %s", version ? version : "", form);
    if (!read_cores(&r, system))
        return NULL;
    fill_clocks(r.platform);
    struct xml_list spaces = xml_all(arena, system, "SubSpace");
    VEC_EACH(space, spaces) {
        struct xml_list accessors = xml_all(arena, space, "Accessor");
        VEC_EACH(accessor, accessors)
            read_accessor(&r, space, accessor);
    }
    read_links(&r, system);
    return diag_ok(diag) ? r.platform : NULL;
}
