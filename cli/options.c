/* The command line: one table of options, from which both the parser and --help work. */
#include "cli/cli.h"
#include "polyhedral/polyhedral.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum option_kind { SWITCH, NUMBER, DECIMAL, POWER_OF_TWO, CHOICE, TEXT, OPTIONAL_TEXT, SETTING, SHAPE };

enum {
    RUN = 1 << COMMAND_RUN,
    SYNTH = 1 << COMMAND_SYNTH,
    ESTIMATE = 1 << COMMAND_ESTIMATE,
    TUNE = 1 << COMMAND_TUNE,
    REPORT = 1 << COMMAND_REPORT,
    SIMULATING = RUN | TUNE | REPORT,
    TIMING = SIMULATING | ESTIMATE,
    COMPILING = 1 << COMMAND_BUILD | SYNTH | TIMING,
    EVERY = (2 << COMMAND_COUNT) - 1
};

struct option {
    const char *name;
    const char *value; /* as --help shows it; for a CHOICE, the words, split by |, that stand for `low` and up */
    int commands;
    enum option_kind kind;
    size_t field;
    int64_t low, high;
    const char *help;
};

#define FIELD(name) offsetof(struct options, name)

static const struct option table[] = {
    {"--set", "NAME=N", EVERY, SETTING, 0, 0, 0, "set an sl_const, a GeneratorParam or a symbolic dimension"},
    {"--schedule", "TEXT|@FILE", EVERY, TEXT, FIELD(schedule), 0, 0, "directives in place of the kernel's own"},
    {"--scheduler", "isl|polly", COMPILING, CHOICE, FIELD(scheduler), 0, 0, "what orders the tiles (isl)"},
    {"--device", "NAME", EVERY, TEXT, FIELD(device), 0, 0, "the FPGA: xc7, ice40-hx8k or ecp5-85f (xc7)"},
    {"--clock", "MHZ", COMPILING, DECIMAL, FIELD(mhz), 1, MOST_MHZ, "the clock to pipeline for (the device's)"},
    {"--max-bits", "N", COMPILING, NUMBER, FIELD(max_bits), 1, INT64_MAX, "cap on-chip memory (the device's)"},
    {"--bus-bits", "N", COMPILING, POWER_OF_TWO, FIELD(bus_bits), 32, 512, "width of the AXI4 data bus (128)"},
    {"--addr-bits", "N", COMPILING, NUMBER, FIELD(address_bits), 16, 64, "width of AXI4 addresses (32)"},
    {"--max-burst", "N", COMPILING, POWER_OF_TWO, FIELD(max_burst), 1, 256, "most beats in an AXI4 burst (256)"},
    {"--target", "rtl|reference|cpu|halide", COMPILING, CHOICE, FIELD(target), 0, 0,
     "hardware, the interpreter, C, or a generator (rtl)"},
    {"--generator", "NAME", COMPILING, TEXT, FIELD(generator), 0, 0, "which of a file's Halide generators"},
    {"--form", "auto|dataflow|engine", COMPILING, CHOICE, FIELD(form), 0, 0,
     "a model as one design, or layer by layer on an engine (by size)"},
    {"--shape", "NAME=W,H", COMPILING, SHAPE, 0, 0, 0, "extents of a generator's or a model's buffer; may be repeated"},
    {"--check", "[=F,G]", COMPILING, OPTIONAL_TEXT, FIELD(check), 0, 0, "watch float sums for lost precision"},
    {"--cancel-bits", "N", COMPILING, NUMBER, FIELD(cancel_bits), 0, 2047,
     "a cancellation loses more bits than this (10)"},
    {"--trust-framing", NULL, COMPILING, SWITCH, FIELD(trusts_framing), 0, 0,
     "leave out the recovery from broken frames"},
    {"--full-testbench", NULL, 1 << COMMAND_BUILD, SWITCH, FIELD(full_testbench), 0, 0,
     "give the testbench expected values, however long that takes"},
    {"--shim", "FILE.xml", ESTIMATE, TEXT, FIELD(shim), 0, 0, "the processor, for --target cpu"},
    {"--strategy", "patt|exhaustive|anneal|simplex", TUNE | REPORT, CHOICE, FIELD(strategy), 0, 0, "the search (patt)"},
    {"--measure", NULL, TUNE, SWITCH, FIELD(measure), 0, 0, "simulate every point, not only the best"},
    {"--jobs", "N", TUNE | REPORT, NUMBER, FIELD(jobs), 1, 4096, "evaluations side by side (the processors)"},
    {"--launcher", "COMMAND", TUNE, TEXT, FIELD(launcher), 0, 0, "what starts each evaluation, as 'srun -n 1'"},
    {"--frames", "N", TIMING, NUMBER, FIELD(frames), 1, INT32_MAX,
     "send N frames back to back, and check them all (1)"},
    {"--approx", "LEVEL|sweep", RUN | REPORT, TEXT, FIELD(approx_text), 0, 0,
     "approximate LEVEL in 32 iterations, or tabulate the levels (0)"},
    {"--approx-seed", "N", RUN | REPORT, NUMBER, FIELD(approx_seed), 0, UINT32_MAX,
     "for the choice of those iterations (0)"},
    {"--approx-irq", "FROM:TO:LEVEL", RUN, TEXT, FIELD(approx_irq_text), 0, 0,
     "raise the pin approx_irq between those clocks"},
    {"--approx-budget", "CLOCKS", RUN, NUMBER, FIELD(approx_budget), 1, UINT32_MAX,
     "let the design approximate just enough for each frame"},
    {"--toggles", NULL, RUN | REPORT, SWITCH, FIELD(toggles), 0, 0, "count the signals' transitions"},
    {"--video-timing", "WxH", RUN, TEXT, FIELD(video_text), 0, 0,
     "play a sensor that cannot be stalled; totals, with blanking"},
    {"--video-fifo", "N", RUN, NUMBER, FIELD(video.fifo), 0, INT32_MAX, "beats that can wait after that sensor (32)"},
    {"--break-frame", "mid-start|cut-short|short-row|long-row", RUN, CHOICE, FIELD(breakage), BREAK_MID_START, 0,
     "spoil a frame, and check the recovery"},
    {"--stall", "PCT", RUN, NUMBER, FIELD(stall), 0, 99, "every port's partner idles on this share of clocks (0)"},
    {"--seed", "N", SIMULATING | SYNTH, NUMBER, FIELD(seed), 0, INT64_MAX,
     "for random data and stalls, or placement (1)"},
    {"--trace", NULL, RUN, SWITCH, FIELD(trace), 0, 0, "write the waveform DIR/<kernel>.vcd"},
    {"--mem-latency", "N", TIMING, NUMBER, FIELD(memory_latency), 1, 100000, "clocks before memory answers (40)"},
    {"--mem-outstanding", "N", TIMING, NUMBER, FIELD(open_bursts), 1, MOST_OPEN_BURSTS,
     "bursts that memory accepts each way before it answers (32)"},
    {"--misalign", NULL, RUN, SWITCH, FIELD(misalign), 0, 0, "give buffers in memory odd addresses and padded rows"},
    {"--bus-error", "read|write", RUN, CHOICE, FIELD(bus_error), BUS_ERROR_READ, 0,
     "fail the first such burst, and check the error flag"},
    {"--host", "FILE.c", RUN, TEXT, FIELD(host), 0, 0, "let this program drive the design, through its driver"},
    {"--place-seconds", "N", SYNTH, NUMBER, FIELD(place_seconds), 1, INT32_MAX, "stop nextpnr after this long (600)"},
    {"--dump", "algorithm|plan|circuit", COMPILING, CHOICE, FIELD(dump), DUMP_ALGORITHM, 0,
     "print that form; plan:PASS prints the plan after a pass"},
    {"--verify", NULL, COMPILING, SWITCH, FIELD(verify), 0, 0, "run the compiler's own checks after each stage"},
    {"-o", "DIR", EVERY, TEXT, FIELD(folder), 0, 0, "where the design's files go (sluice-out)"},
    {"--json", NULL, EVERY, SWITCH, FIELD(json), 0, 0, "print one JSON object, and nothing else"},
    {"--help", NULL, EVERY, SWITCH, FIELD(help), 0, 0, "print this"},
    {"--version", NULL, EVERY, SWITCH, FIELD(version), 0, 0, "print the version"},
};

static const struct options defaults = {.command = COMMAND_COUNT,
                                        .device = DEFAULT_DEVICE,
                                        .folder = "sluice-out",
                                        .cancel_bits = DEFAULT_CANCEL_BITS,
                                        .bus_bits = DEFAULT_BUS_BITS,
                                        .address_bits = DEFAULT_ADDRESS_BITS,
                                        .max_burst = LONGEST_BURST,
                                        .frames = 1,
                                        .video = {.fifo = DEFAULT_VIDEO_FIFO},
                                        .seed = 1,
                                        .memory_latency = DEFAULT_MEMORY_LATENCY,
                                        .open_bursts = DEFAULT_OPEN_BURSTS,
                                        .place_seconds = 600};

/* The place of `word` in a list split by |, or -1. */
static int place_in(const char *list, const char *word)
{
    for (int place = 0;; place++) {
        size_t length = strcspn(list, "|");
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return place;
        if (!list[length])
            return -1;
        list += length + 1;
    }
}

bool parse_whole_number(const char *text, struct range range, wide *value)
{
    const char *digits = text + (*text == '-' || *text == '+');
    char *end;
    errno = 0;
    wide size = strtoull(digits, &end, digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x' ? 16 : 10);
    *value = *text == '-' ? -size : size;
    return isdigit((unsigned char)*digits) && !*end && !errno && *value >= range.lo && *value <= range.hi;
}

static struct binding split_binding(struct arena *arena, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return (struct binding){0};
    return (struct binding){arena_format(arena, "%.*s", (int)(equals - text), text), equals + 1};
}

static bool bad_setting(struct session *session, const char *text)
{
    diag_error(session->diag, NOWHERE, "--set %s is not a name and a 32-bit integer", text);
    return diag_hint(session->diag, "give each its own option, as in --set W=640 --set H=480");
}

static bool add_setting(struct session *session, const char *text)
{
    struct options *options = &session->options;
    struct binding binding = split_binding(session->arena, text);
    if (!binding.name)
        return bad_setting(session, text);
    for (int i = 0; i < options->setting_texts.count; i++) {
        if (strcmp(options->setting_texts.at[i].name, binding.name) == 0) {
            options->setting_texts.at[i] = binding;
            return true;
        }
    }
    VEC_PUSH(session->arena, options->setting_texts, binding);
    return true;
}

/* A GeneratorParam may be any text, so this waits until the kernel is known. */
static bool read_settings(struct session *session)
{
    struct options *options = &session->options;
    if (options->kernel && kernel_source(session) == SOURCE_GENERATOR)
        return true;
    VEC_EACH(text, options->setting_texts) {
        wide value;
        if (!parse_whole_number(text.value, (struct range){INT32_MIN, INT32_MAX}, &value))
            return bad_setting(session, arena_format(session->arena, "%s=%s", text.name, text.value));
        VEC_PUSH(session->arena, options->settings, (struct setting){text.name, (int)value});
    }
    return true;
}

static bool set_number(struct diag *diag, const struct option *option, const char *text, int64_t *field)
{
    wide value;
    bool must_be_power = option->kind == POWER_OF_TWO;
    if (parse_whole_number(text, (struct range){option->low, option->high}, &value) &&
        !(must_be_power && value & (value - 1))) {
        *field = (int64_t)value;
        return true;
    }
    diag_error(diag, NOWHERE, "%s cannot be '%s'", option->name, text);
    const char *kind = must_be_power ? "power of two" : "whole number";
    if (option->high == INT64_MAX)
        return diag_hint(diag, "it takes a %s, %lld or more", kind, (long long)option->low);
    return diag_hint(diag, "it takes a %s from %lld to %lld", kind, (long long)option->low, (long long)option->high);
}

static bool set_decimal(struct diag *diag, const struct option *option, const char *text, double *field)
{
    char *end;
    *field = strtod(text, &end);
    if (!*end && *field >= (double)option->low && *field <= (double)option->high)
        return true;
    diag_error(diag, NOWHERE, "%s cannot be '%s'", option->name, text);
    return diag_hint(diag, "it takes a number from %lld to %lld, such as 148.5", (long long)option->low,
                     (long long)option->high);
}

static bool set_choice(struct diag *diag, const struct option *option, const char *text, int64_t *field)
{
    int place = place_in(option->value, text);
    if (place >= 0) {
        *field = option->low + place;
        return true;
    }

    diag_error(diag, NOWHERE, "%s cannot be '%s'", option->name, text);
    return diag_hint(diag, "it takes one of %s", option->value);
}

static bool set_dumped_pass(struct session *session, const char *name)
{
    struct text names = {.arena = session->arena};
    session->options.dump = DUMP_PLAN;
    session->options.dumped_pass = name;
    for (int i = 0; plan_pass_name(i); i++) {
        if (strcmp(name, plan_pass_name(i)) == 0)
            return true;
        text_format(&names, "%s%s", i ? ", " : "", plan_pass_name(i));
    }
    diag_error(session->diag, NOWHERE, "--dump names '%s', which is not a pass of the planner", name);
    return diag_hint(session->diag, "the passes, in order: %s", text_string(&names));
}

static bool add_shape(struct session *session, const char *text)
{
    struct binding shape = split_binding(session->arena, text);
    if (!shape.name) {
        diag_error(session->diag, NOWHERE, "--shape cannot be '%s'", text);
        return diag_hint(session->diag, "write a buffer's name and its extents, as in --shape input=640,480");
    }
    VEC_PUSH(session->arena, session->options.shapes, shape);
    return true;
}

static bool apply(struct session *session, const struct option *option, const char *value)
{
    void *field = (char *)&session->options + option->field;
    if (option->kind == SWITCH) {
        *(int64_t *)field = true;
        return !value || diag_error(session->diag, NOWHERE, "%s takes no value", option->name);
    }
    if (option->kind == OPTIONAL_TEXT && !value) {
        *(const char **)field = "";
        return true;
    }
    /* An empty schedule is a way to drop the kernel's own. */
    if (!value || (!value[0] && option->field != FIELD(schedule))) {
        diag_error(session->diag, NOWHERE, "%s needs a value", option->name);
        return diag_hint(session->diag, "write %s %s", option->name, option->value);
    }
    if (option->kind == SETTING)
        return add_setting(session, value);
    if (option->kind == SHAPE)
        return add_shape(session, value);
    if (option->field == FIELD(dump) && strncmp(value, "plan:", strlen("plan:")) == 0)
        return set_dumped_pass(session, value + strlen("plan:"));
    if (option->kind == CHOICE)
        return set_choice(session->diag, option, value, field);
    if (option->kind == DECIMAL)
        return set_decimal(session->diag, option, value, field);
    if (option->kind != TEXT && option->kind != OPTIONAL_TEXT)
        return set_number(session->diag, option, value, field);
    if (option->field == FIELD(schedule) && session->options.schedule) {
        diag_error(session->diag, NOWHERE, "--schedule is given twice");
        return diag_hint(session->diag, "put all the directives in one, as in --schedule 'a; b'");
    }
    *(const char **)field = value;
    return true;
}

static const struct option *find_option(struct session *session, const char *name)
{
    for (int i = 0; i < COUNT_OF(table); i++)
        if (strcmp(table[i].name, strcmp(name, "-h") == 0 ? "--help" : name) == 0)
            return &table[i];
    diag_error(session->diag, NOWHERE, "there is no option %s", name);
    enum command_id command = session->options.command;
    diag_hint(session->diag, "`sluice %s --help` lists the options",
              command < COMMAND_COUNT ? commands[command].name : "COMMAND");
    return NULL;
}

static bool set_command(struct session *session, const char *word)
{
    for (int i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(commands[i].name, word) == 0) {
            session->options.command = (enum command_id)i;
            return true;
        }
    }
    if (strcmp(word, "help") == 0)
        return (session->options.help = true);

    diag_error(session->diag, NOWHERE, "there is no command '%s'", word);
    return diag_hint(session->diag,
                     "the commands are build, run, synth, estimate, tune, report and doctor; see `sluice --help`");
}

static bool add_word(struct session *session, const char *word)
{
    struct options *options = &session->options;
    struct binding binding = split_binding(session->arena, word);
    bool is_binding = binding.name && (options->kernel || !strchr(binding.name, '/'));
    if (options->command == COMMAND_COUNT)
        return set_command(session, word);
    if (options->command != COMMAND_DOCTOR && !options->kernel && !is_binding) {
        options->kernel = word;
        return true;
    }
    if (TIMING >> options->command & 1 && is_binding) {
        VEC_PUSH(session->arena, options->bindings, binding);
        return true;
    }
    const struct command *command = &commands[options->command];
    diag_error(session->diag, NOWHERE, "`sluice %s` does not know what to do with '%s'", command->name, word);
    if (is_binding)
        return diag_hint(session->diag, "only `sluice run` takes name=value; --set NAME=N overrides an sl_const");
    return diag_hint(session->diag, "write: sluice %s %s", command->name, command->arguments);
}

static bool check_complete(struct session *session, const bool *is_given)
{
    const struct options *options = &session->options;
    if (options->help || options->version)
        return true;
    if (options->command == COMMAND_COUNT) {
        diag_error(session->diag, NOWHERE, "no command is given");
        return diag_hint(session->diag, "try `sluice run KERNEL.c`, or `sluice --help`");
    }
    const struct command *command = &commands[options->command];
    for (int i = 0; i < COUNT_OF(table); i++) {
        if (is_given[i] && !(table[i].commands >> options->command & 1)) {
            diag_error(session->diag, NOWHERE, "%s does not apply to `sluice %s`", table[i].name, command->name);
            return diag_hint(session->diag, "`sluice %s --help` lists the options that do", command->name);
        }
    }
    if (options->command == COMMAND_DOCTOR || options->kernel)
        return true;
    diag_error(session->diag, NOWHERE, "no kernel is given");
    return diag_hint(session->diag, "write: sluice %s %s", command->name, command->arguments);
}

/* Exactly `count` whole numbers, each up to INT64_MAX, split by one of `separators`. */
static bool parse_numbers(struct arena *arena, const char *text, const char *separators, int count, int64_t *numbers)
{
    char *rest = arena_string(arena, text);
    for (int i = 0; i < count; i++) {
        wide value;
        if (!rest || !parse_whole_number(strsep(&rest, separators), (struct range){0, INT64_MAX}, &value))
            return false;
        numbers[i] = (int64_t)value;
    }
    return !rest;
}

static bool read_approximation(struct session *session)
{
    struct options *options = &session->options;
    const char *level = options->approx_text, *irq = options->approx_irq_text;
    options->sweeps = level && strcmp(level, "sweep") == 0;
    if (level && !options->sweeps &&
        (!parse_numbers(session->arena, level, "", 1, &options->approx_level) ||
         options->approx_level >= APPROX_LEVELS)) {
        diag_error(session->diag, NOWHERE, "--approx cannot be '%s'", level);
        return diag_hint(session->diag, "it takes a level from 0 to %d, or sweep", APPROX_LEVELS - 1);
    }
    int64_t numbers[3] = {0};
    if (irq && (!parse_numbers(session->arena, irq, ":", 3, numbers) || numbers[0] >= numbers[1] ||
                numbers[2] >= APPROX_LEVELS)) {
        diag_error(session->diag, NOWHERE, "--approx-irq cannot be '%s'", irq);
        return diag_hint(session->diag, "it takes a clock, a later clock, and a level from 0 to %d, as in 1000:5000:24",
                         APPROX_LEVELS - 1);
    }
    options->approx_irq = (struct approx_interrupt){numbers[0], numbers[1], (int)numbers[2]};
    return true;
}

static bool read_timing(struct session *session)
{
    struct options *options = &session->options;
    int64_t totals[2] = {0};
    if (options->video_text && (!parse_numbers(session->arena, options->video_text, "xX", 2, totals) ||
                                MIN(totals[0], totals[1]) < 1 || MAX(totals[0], totals[1]) > INT32_MAX)) {
        diag_error(session->diag, NOWHERE, "--video-timing cannot be '%s'", options->video_text);
        return diag_hint(session->diag,
                         "it takes the pixels of a line and the lines of a frame, with blanking, as in 2200x1125");
    }
    options->video.width = totals[0];
    options->video.height = totals[1];
    /* An overflow or a recovery shows only in the frame after. */
    int64_t least = options->breakage > BREAK_MID_START ? BROKEN_FRAME + 2 : 1;
    if (!options->has_frames && !options->host)
        options->frames = options->video_text ? 2 : least;
    if (options->frames >= least || options->host)
        return true;
    diag_error(session->diag, NOWHERE,
               "--break-frame spoils frame %d, and checks the next, so --frames %lld is too few", BROKEN_FRAME,
               (long long)options->frames);
    return diag_hint(session->diag, "give %lld or more", (long long)least);
}

static bool describes_design(const struct option *option)
{
    if (option->commands == EVERY)
        return option->kind == SETTING || option->field == FIELD(device);
    return (option->commands & (RUN | ESTIMATE)) == (RUN | ESTIMATE) && option->field != FIELD(dump);
}

bool options_parse(struct session *session, int argc, char **argv)
{
    bool is_given[COUNT_OF(table)] = {0};
    session->options = defaults;
    /* Parsing goes on after an error, so that a --json further on still shapes the answer. */
    for (int i = 1; i < argc; i++) {
        if (argv[i][0] != '-') {
            add_word(session, argv[i]);
            continue;
        }
        struct binding joined = split_binding(session->arena, argv[i]);
        const struct option *option = find_option(session, joined.name ? joined.name : argv[i]);
        if (!option)
            continue;
        bool takes_next = option->kind != SWITCH && option->kind != OPTIONAL_TEXT && !joined.name && i + 1 < argc &&
                          strncmp(argv[i + 1], "--", 2) != 0;
        const char *value = takes_next ? argv[++i] : joined.value;
        apply(session, option, value);
        if (describes_design(option))
            VEC_PUSH(session->arena, session->options.design_words,
                     value ? arena_format(session->arena, "%s=%s", option->name, value) : option->name);
        is_given[option - table] = true;
        session->options.has_folder |= option->field == FIELD(folder);
        session->options.has_frames |= option->field == FIELD(frames);
    }
    return diag_ok(session->diag) && read_settings(session) && check_complete(session, is_given) &&
           read_approximation(session) && read_timing(session);
}

static void print_overview(struct text *text)
{
    text_format(text, "Sluice turns an algorithm into pipelined Verilog. A KERNEL is a .c kernel, a Halide\n"
                      "generator (.cpp) or an ONNX model (.onnx).\n\n"
                      "usage: sluice COMMAND [ARGUMENTS] [OPTIONS]\n\n");
    for (int i = 0; i < COMMAND_COUNT; i++)
        text_format(text, "  %-10s%s\n", commands[i].name, commands[i].summary);
    text_format(text,
                "\n`sluice COMMAND --help` lists a command's options. For example:\n\n"
                "  sluice run examples/harris.c in=photo.png out=corners.png --schedule 'vectorize(out, x, 4)'\n\n"
                "exit status: 0 success; 1 a bad kernel, file or option; 2 the hardware mismatched or hung;\n"
                "             3 a tool is missing, or Sluice itself failed\n");
}

void options_help(struct text *text, enum command_id command)
{
    if (command == COMMAND_COUNT) {
        print_overview(text);
        return;
    }
    text_format(text, "usage: sluice %s %s\n\n%s\n\n", commands[command].name, commands[command].arguments,
                commands[command].summary);
    if (command == COMMAND_RUN)
        text_format(text,
                    "  INPUT=FILE, OUTPUT=FILE   .npy, .png, .jpg, .pgm, .ppm or .pb; an unbound input is random\n"
                    "  TABLE=FILE                the contents of an sl_param_table\n"
                    "  PARAMETER=VALUE, SIZE=N   an sl_param or an sl_size\n"
                    "  With --frames, f%%03d.npy is a sequence, and 16,20 is a value for each frame.\n\n");
    text_format(text, "options, with their defaults:\n");
    for (int i = 0; i < COUNT_OF(table); i++) {
        const struct option *option = &table[i];
        bool is_idle = command == COMMAND_DOCTOR && option->kind != SWITCH;
        if (option->commands >> command & 1 && !is_idle)
            text_format(text, "  %s %-*s %s\n", option->name, 29 - (int)strlen(option->name),
                        option->value ? option->value : "", option->help);
    }
}
