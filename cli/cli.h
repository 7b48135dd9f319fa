/* The sluice command: options in, one call for each command, text or JSON out. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "autotune/autotune.h"
#include "sim/sim.h"

#include <jansson.h>

enum command_id {
    COMMAND_BUILD,
    COMMAND_RUN,
    COMMAND_SYNTH,
    COMMAND_ESTIMATE,
    COMMAND_TUNE,
    COMMAND_REPORT,
    COMMAND_DOCTOR,
    COMMAND_COUNT
};
enum target { TARGET_RTL, TARGET_REFERENCE, TARGET_CPU, TARGET_HALIDE };
enum form { FORM_AUTO, FORM_DATAFLOW, FORM_ENGINE };
enum dump { DUMP_NONE, DUMP_ALGORITHM, DUMP_PLAN, DUMP_CIRCUIT };

/* name=value on the command line */
struct binding {
    const char *name, *value;
};

/* Numbers, switches and choices are all int64_t, so that one table can parse them. */
struct options {
    enum command_id command; /* COMMAND_COUNT for none */
    const char *kernel;
    VEC(struct binding) bindings;
    VEC(struct binding) setting_texts; /* every --set, each name once */
    VEC(struct setting) settings;      /* the same as numbers, unless the kernel is a generator */
    VEC(struct binding) shapes;
    const char *schedule, *device, *folder, *host, *generator, *shim, *launcher;
    const char *check; /* the functions to watch, "" for all, or NULL */
    int64_t cancel_bits, trusts_framing, strategy, measure, jobs, form;
    int64_t help, version, json, verify, dump, target, scheduler, mhz, max_bits, bus_bits, address_bits, max_burst;
    int64_t stall, frames, seed, trace, memory_latency, misalign, bus_error, place_seconds;
};

struct progress {
    double began, last_shown;
    bool is_on_screen;
};

struct session {
    struct arena *arena;
    struct diag *diag;
    struct options options;
    struct text text;    /* the answer for people */
    json_t *json;        /* and for --json */
    struct text listing; /* printed first, and even after an error */
    struct progress progress;
    const char *schedule_file;
    struct kernel *kernel;
    struct onnx_model *model;        /* read once */
    struct generator *generator;     /* what importing one learned, for its judge */
    VEC(struct file_contents) files; /* written together, if the command succeeds */
};

struct command {
    const char *name, *arguments, *summary;
    bool (*run)(struct session *session);
};

extern const struct command commands[COMMAND_COUNT];

bool command_build(struct session *session);
bool command_run(struct session *session);
bool command_synth(struct session *session);
bool command_estimate(struct session *session);
bool command_tune(struct session *session);
bool command_report(struct session *session);
bool command_doctor(struct session *session);

/* ---- options.c ---- */

bool options_parse(struct session *session, int argc, char **argv);
void options_help(struct text *text, enum command_id command);
/* A decimal or 0x number within `range`, with nothing around it. */
bool parse_whole_number(const char *text, struct range range, wide *value);

/* ---- compile.c ---- */

enum source { SOURCE_C, SOURCE_GENERATOR, SOURCE_MODEL };
enum source kernel_source(const struct session *session);
/* Runs the kernel with the present settings. NULL after an error. */
sl_pipeline *compile_algorithm(struct session *session);
/* Checks and dumps the algorithm that will be used. */
bool check_algorithm(struct session *session, const sl_pipeline *p);

struct hardware {
    const struct design *design;
    const char *verilog;
};

/* Takes the algorithm to Verilog, and adds the design's files to the session's. */
bool compile_hardware(struct session *session, const sl_pipeline *p, struct hardware *hardware);
/* All of the above, for a command that binds no files. */
bool compile_kernel(struct session *session, struct hardware *hardware);
/* DIR/<kernel><ending> */
const char *output_file_path(struct session *session, const char *kernel, const char *ending);

/* ---- cpu.c ---- */

bool cpu_build(struct session *session);
/* Prints the C at the given sizes, adds its files to the session's, runs it and checks it. NULL after an error. */
const struct array *cpu_outputs(struct session *session, const sl_pipeline *p, const struct stimulus *stimulus);

/* ---- shim.c ---- */

/* estimate --target cpu */
bool shim_estimate(struct session *session);

/* ---- generator.c: Halide ---- */

/* The finished algorithm of the generator, with no directives, at the extents that bound files and options give. */
sl_pipeline *generator_algorithm(struct session *session);
/* Runs the generator in Halide on the inputs, and compares with `outputs`. Both are as the algorithm has them. */
bool generator_judge(struct session *session, const sl_pipeline *p, const uint64_t *scalars, const struct array *inputs,
                     const struct array *outputs);
/* The path of Halide.h, or NULL if Halide is not installed. */
const char *generator_halide_header(struct arena *arena);
/* build --target halide */
bool generator_export(struct session *session);

/* ---- model.c: ONNX ---- */

/* The finished algorithm of the model, with its default directives, at the extents that bound files and options give.
 */
sl_pipeline *model_algorithm(struct session *session);
/* Runs the command on a model that takes the shared engine, and sets *is_done; else leaves it to the usual command. */
bool model_command(struct session *session, bool *is_done);

/* ---- bindings.c ---- */

/* The algorithm at the sizes of the bound files, with its data. */
struct bound_kernel {
    sl_pipeline *p;
    struct stimulus stimulus;
    const char **output_paths; /* for each output, or NULL */
};

/* The file that the command line binds to a name (the first, of a sequence), or NULL. */
const char *bound_file(struct session *session, const char *name);
/* The rank and extents that --shape gives a name. The rank is -1 if it gives none. */
bool shape_option(struct session *session, const char *name, struct array *shape);
bool bind_kernel(struct session *session, struct bound_kernel *bound);
/* Whether each output's file could be written. Asked before slow work. */
bool check_output_paths(struct session *session, const struct bound_kernel *bound);

/* ---- run.c ---- */

/* What a run was given, and what came of it. */
struct outcome {
    struct bound_kernel bound;
    struct hardware hardware;    /* zero unless the target is rtl */
    struct sim_result result;    /* likewise */
    const struct array *outputs; /* the first frame's, or NULL; first_inputs() gives what they came from */
};

/* All of `sluice run`: its figures go to the session's text and JSON, and its files to the session's. */
bool run_kernel(struct session *session, struct outcome *outcome);
/* The same, once `outcome->bound` is filled and its algorithm checked. */
bool run_bound_kernel(struct session *session, struct outcome *outcome);

/* ---- report.c ---- */

/* A JSON string, with U+FFFD for bytes that are not UTF-8. */
json_t *json_of_text(struct session *session, const char *text);
void report_integer(struct session *session, const char *key, int64_t value);
/* "2,073,600" */
const char *grouped(struct session *session, int64_t value);
void report_note(struct session *session, const char *note);
/* Shows slow work on standard error. */
struct observer report_observer(struct session *session);
void report_clear_progress(struct session *session);

#endif
