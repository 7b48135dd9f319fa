/* Builds and loads Verilated designs. Compiling takes far longer than most simulations, so all that designs have in
 * common (Verilator's run-time library, and its headers, precompiled) is built once and shared. */
#include "sim/verilator/verilator.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

EMBED(harness_header, "sim/verilator/harness.h");
EMBED(harness_source, "sim/verilator/harness.cpp");

/* This file holds every command and option that makes a cache entry, so its text is part of each entry's key. */
EMBED(recipe, "sim/verilator/build.c");

/* More C++ than this is worth a compiler of its own. */
enum { UNIT_BYTES = 300000, MAX_UNITS = 16 };

static const char *const levels[] = {"-O0", "-O1"};

struct build {
    struct arena *arena;
    struct diag *diag;
    struct verilated_options options;
    const char *verilog;
    const char *runtime; /* the cache entry of what designs share */
};

typedef VEC(const char *) words;

static const char *path_in(const struct build *build, const char *folder, const char *name)
{
    return arena_format(build->arena, "%s/%s", folder, name);
}

/* A g++ command, with the arguments up to NULL after those that every compilation shares. */
__attribute__((sentinel)) static const char *const *compiler(const struct build *build, const char *runtime, ...)
{
    const char *const shared[] = {"g++",   "-std=gnu++17",
                                  "-fPIC", "-pipe",
                                  "-w",    "-fcf-protection=none",
                                  "-I",    runtime,
                                  "-I",    path_in(build, runtime, "include"),
                                  "-I",    path_in(build, runtime, "include/vltstd")};
    words argv = {0};
    for (int i = 0; i < COUNT_OF(shared); i++)
        VEC_PUSH(build->arena, argv, shared[i]);
    va_list arguments;
    va_start(arguments, runtime);
    do
        VEC_PUSH(build->arena, argv, va_arg(arguments, const char *));
    while (argv.at[argv.count - 1]);
    va_end(arguments);
    return argv.at;
}

static int processors(void)
{
    return (int)MIN(MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), MAX_UNITS);
}

static bool run_all(const struct build *build, const char *folder, const char *const *const *commands, int count)
{
    struct tool_result *results = NEW_ARRAY(build->arena, struct tool_result, count);
    bool ok = tools_run(build->arena, build->diag, commands, count, processors(), folder, results);
    for (int i = 0; ok && i < count; i++)
        ok = tool_succeeded(build->diag, commands[i][0], &results[i]);
    return ok;
}

static bool run(const struct build *build, const char *folder, const char *const *command)
{
    return run_all(build, folder, &command, 1);
}

/* ---- What designs share ---- */

static bool link_verilator_headers(const struct build *build, const char *folder)
{
    struct tool_result root;
    const char *const argv[] = {"verilator", "--getenv", "VERILATOR_ROOT", NULL};
    if (!tool_run(build->arena, build->diag, argv, NULL, &root) || !tool_succeeded(build->diag, argv[0], &root))
        return false;
    /* Perl's warnings about the locale come first. */
    const char *line = root.output;
    for (const char *end; (end = strchr(line, '\n')) && end[1];)
        line = end + 1;
    const char *headers = arena_format(build->arena, "%.*s/include", (int)strcspn(line, "\n"), line);
    return symlink(headers, path_in(build, folder, "include")) == 0 ||
           diag_report(build->diag, STATUS_FAILURE, NOWHERE, "cannot make a link to %s in the cache", headers);
}

static bool make_runtime(void *context, const char *folder)
{
    const struct build *build = context;
    observer_announce(build->options.observer, "compiling Verilator's run-time library, once for all designs");
    const char *const *const commands[] = {
        compiler(build, folder, "-O1", "-fno-semantic-interposition", "-shared", "runtime.cpp", "-pthread", "-latomic",
                 "-o", "runtime.so", NULL),
        compiler(build, folder, levels[0], "-x", "c++-header", "prelude.h", "-o", "prelude.h.gch/quick", NULL),
        compiler(build, folder, levels[1], "-x", "c++-header", "prelude.h", "-o", "prelude.h.gch/optimised", NULL),
    };
    return link_verilator_headers(build, folder) && folder_make(build->diag, path_in(build, folder, "prelude.h.gch")) &&
           write_text_in(build->diag, folder, "prelude.h",
                         "#include \"verilated.h\"\n#include \"verilated_dpi.h\"\n") &&
           write_text_in(build->diag, folder, "runtime.cpp",
                         "#include \"verilated.cpp\"\n#include \"verilated_threads.cpp\"\n") &&
           run_all(build, folder, commands, COUNT_OF(commands));
}

static bool make_tracer(void *context, const char *folder)
{
    const struct build *build = context;
    observer_announce(build->options.observer, "compiling Verilator's waveform writer, once for all designs");
    const char *source = path_in(build, build->runtime, "include/verilated_vcd_c.cpp");
    return run(build, folder, compiler(build, build->runtime, "-O1", "-shared", source, "-o", "tracer.so", NULL));
}

/* ---- One design ---- */

/* A port's name in C++. As Verilator's manual says, the second of two underscores in a row becomes __05F. */
static const char *member_name(struct arena *arena, const char *port)
{
    struct text member = {.arena = arena};
    for (const char *pair; (pair = strstr(port, "__")); port = pair + 2)
        text_format(&member, "%.*s___05F", (int)(pair - port), port);
    text_format(&member, "%s", port);
    return text_string(&member);
}

/* The text of pins.inc, for harness.cpp. */
static const char *pin_table(const struct build *build)
{
    struct text table = {.arena = build->arena};
    VEC_EACH(pin, build->options.pins)
        if (pin.kind == PIN_PROBE)
            text_format(&table, "PROBE(\"%s\", %d)\n", pin.name, pin.bits);
        else
            text_format(&table, "PORT(\"%s\", %s, %d, %d)\n", pin.name, member_name(build->arena, pin.name), pin.bits,
                        pin.kind == PIN_INPUT);
    return text_string(&table);
}

/* A configuration file that makes Verilator keep the probes, and list them in its symbol table. */
static const char *public_probes(const struct build *build)
{
    struct text rules = {.arena = build->arena};
    text_format(&rules, "`verilator_config\n");
    VEC_EACH(pin, build->options.pins)
        if (pin.kind == PIN_PROBE)
            text_format(&rules, "public_flat_rd -module \"*\" -var \"%s\"\n", pin.name);
    return text_string(&rules);
}

static bool verilate(const struct build *build, const char *folder)
{
    struct arena *arena = build->arena;
    char *line = arena_format(
        arena,
        "verilator --cc --prefix Vtop --Mdir . -O3 -Wno-fatal -Wno-lint -Wno-style --x-assign unique "
        "--x-initial unique --output-split-cfuncs 4000 --timescale 1ns/1ns probes.vlt design.v%s%s",
        build->options.trace ? " --trace" : "", build->options.counts_toggles ? " --flatten --public-flat-rw" : "");
    words argv = {0};
    do
        VEC_PUSH(arena, argv, strsep(&line, " "));
    while (argv.at[argv.count - 1]);
    return write_text_in(build->diag, folder, "design.v", build->verilog) &&
           write_text_in(build->diag, folder, "probes.vlt", public_probes(build)) && run(build, folder, argv.at) &&
           write_text_in(build->diag, folder, "pins.inc", pin_table(build)) &&
           write_text_in(build->diag, folder, "harness.h", harness_header) &&
           write_text_in(build->diag, folder, "harness.cpp", harness_source);
}

/* Source files that are compiled together, since each compiler that starts costs time. */
struct unit {
    struct text includes;
    int64_t bytes;
    bool is_optimised;
};

static int is_source(const struct dirent *item)
{
    const char *dot = strrchr(item->d_name, '.');
    return dot && strcmp(dot, ".cpp") == 0 && !strstr(item->d_name, "__Dpi");
}

/* Unit 0 takes what needs no optimising. Each other file goes to the first unit with room, or else to the smallest. */
static int unit_for(const struct build *build, const struct unit *units, const char *file)
{
    if (build->options.is_optimised && strstr(file, "__Slow"))
        return 0;
    int first = build->options.is_optimised, smallest = first;
    for (int i = first; i < first + processors(); i++) {
        if (units[i].bytes < UNIT_BYTES)
            return i;
        smallest = units[i].bytes < units[smallest].bytes ? i : smallest;
    }
    return smallest;
}

static void share_sources(const struct build *build, const char *folder, struct unit *units)
{
    struct dirent **files = NULL;
    int count = scandir(folder, &files, is_source, alphasort);
    for (int i = 0; i < count; i++) {
        struct stat status = {0};
        stat(path_in(build, folder, files[i]->d_name), &status);
        struct unit *unit = &units[unit_for(build, units, files[i]->d_name)];
        unit->includes.arena = build->arena;
        unit->is_optimised = build->options.is_optimised && unit != units;
        unit->bytes += status.st_size;
        text_format(&unit->includes, "#include \"%s\"\n", files[i]->d_name);
        free(files[i]);
    }
    free(files);
}

static bool compile(const struct build *build, const char *folder, const char *library)
{
    struct unit units[MAX_UNITS + 1] = {0};
    const char *const *commands[MAX_UNITS + 1];
    const char *link[MAX_UNITS + 7] = {"g++", "-shared", "-s", "-o", library};
    int count = 0;
    share_sources(build, folder, units);
    for (int i = MAX_UNITS; i >= 0; i--) {
        if (!units[i].includes.length)
            continue;
        const char *source = arena_format(build->arena, "unit%d.cc", i);
        const char *text = arena_format(build->arena, "#include \"prelude.h\"\n%s", units[i].includes.data);
        if (!write_text_in(build->diag, folder, source, text))
            return false;
        link[5 + count] = arena_format(build->arena, "unit%d.o", i);
        commands[count++] =
            compiler(build, build->runtime, levels[units[i].is_optimised], "-fno-semantic-interposition",
                     build->options.counts_toggles ? "-DSLUICE_TOGGLES=1" : "-DSLUICE_TOGGLES=0",
                     build->options.trace ? "-DSLUICE_TRACE=1" : "-DSLUICE_TRACE=0", "-c", source, NULL);
    }
    return run_all(build, folder, commands, count) && run(build, folder, link);
}

static bool make_verilated(void *context, const char *folder)
{
    const struct build *build = context;
    const char *work = path_in(build, folder, "work");
    observer_announce(build->options.observer,
                      build->options.is_optimised ? "compiling the simulator, optimised" : "compiling the simulator");
    bool ok = folder_make(build->diag, work) && verilate(build, work) && compile(build, work, "../verilated.so");
    folder_remove(work);
    return ok;
}

/* ---- Loading ---- */

static void *load(struct build *build, const char *entry, bool (*make)(void *, const char *), const char *name,
                  int flags)
{
    if (!entry || !cache_make(build->diag, entry, make, build))
        return NULL;
    void *library = dlopen(path_in(build, entry, name), RTLD_NOW | flags);
    if (library)
        return library;
    /* Something outside Sluice has damaged the entry. */
    folder_remove(entry);
    if (!cache_make(build->diag, entry, make, build))
        return NULL;
    library = dlopen(path_in(build, entry, name), RTLD_NOW | flags);
    if (!library)
        diag_report(build->diag, STATUS_FAILURE, NOWHERE, "cannot load the simulator: %s", dlerror());
    return library;
}

static const char *verilated_entry(const struct build *build, struct digest digest, bool is_optimised)
{
    digest_add(&digest, harness_header);
    digest_add(&digest, harness_source);
    digest_add(&digest, levels[is_optimised]);
    digest_add(&digest, build->options.trace ? "traced" : "");
    digest_add(&digest, build->options.counts_toggles ? "toggles" : "");
    digest_add(&digest, pin_table(build));
    digest_add(&digest, build->verilog);
    return cache_path(build->diag, "verilated", digest);
}

bool verilated_open(struct verilated *verilated, struct diag *diag, const char *verilog,
                    struct verilated_options options)
{
    struct digest tools = {0};
    digest_add(&tools, recipe);
    digest_add_tool(&tools, diag->arena, "verilator");
    digest_add_tool(&tools, diag->arena, "g++");
    struct build build = {diag->arena, diag, options, verilog, cache_path(diag, "runtime", tools)};
    *verilated = (struct verilated){.diag = diag};

    int shared = RTLD_GLOBAL | RTLD_NODELETE;
    if (!load(&build, build.runtime, make_runtime, "runtime.so", shared) ||
        (options.trace && !load(&build, cache_path(diag, "tracer", tools), make_tracer, "tracer.so", shared)))
        return false;
    const char *optimised = verilated_entry(&build, tools, true);
    verilated->is_optimised = build.options.is_optimised = options.is_optimised || (optimised && cache_has(optimised));
    verilated->library = load(&build, verilated_entry(&build, tools, verilated->is_optimised), make_verilated,
                              "verilated.so", RTLD_LOCAL);
    if (!verilated->library)
        return false;

    verilated->harness = dlsym(verilated->library, "sluice_harness");
    verilated->instance = verilated->harness->open((int)(options.seed % INT32_MAX) + 1, options.trace);
    verilated->pins = verilated->harness->pins(verilated->instance);
    for (const struct pin *pin = verilated->pins; pin->name; pin++) {
        if (!pin->value)
            return diag_internal(diag, "the design has no probe %s", pin->name);
        if (pin->is_input)
            memset(pin->value, 0, pin_bytes(pin));
    }
    return true;
}

void verilated_close(struct verilated *verilated)
{
    int error = verilated->instance ? verilated->harness->close(verilated->instance) : 0;
    if (error)
        diag_report(verilated->diag, STATUS_FAILURE, NOWHERE, "cannot write the waveform: %s", strerror(error));
    if (verilated->library)
        dlclose(verilated->library);
    *verilated = (struct verilated){0};
}

const struct pin *verilated_find_pin(const struct verilated *verilated, const char *name)
{
    for (const struct pin *pin = verilated->pins; pin->name; pin++)
        if (strcmp(pin->name, name) == 0)
            return pin;
    return NULL;
}

const struct pin *verilated_pin(const struct verilated *verilated, struct diag *diag, const char *prefix,
                                const char *name)
{
    const char *whole = arena_format(diag->arena, "%s%s", prefix, name);
    const struct pin *pin = verilated_find_pin(verilated, whole);
    if (pin)
        return pin;
    diag_internal(diag, "the design has no pin %s", whole);
    return arena_copy(diag->arena, &(struct pin){whole, NEW(diag->arena, uint64_t), 64, false}, sizeof(struct pin));
}

uint64_t pin_get(const struct pin *pin)
{
    uint64_t value = 0;
    memcpy(&value, pin->value, pin_bytes(pin));
    return value;
}

void pin_set(const struct pin *pin, uint64_t value)
{
    value &= UINT64_MAX >> (64 - pin->bits);
    memcpy(pin->value, &value, pin_bytes(pin));
}
