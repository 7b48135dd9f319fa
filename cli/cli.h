/* The sluice command: options in, one call for each command, text or JSON out. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "autotune/clocks/clocks.h"
#include "autotune/search/search.h"
#include "network/network.h"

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

enum { DEFAULT_VIDEO_FIFO = 32 };
enum dump { DUMP_NONE, DUMP_ALGORITHM, DUMP_PLAN, DUMP_CIRCUIT };

/* name=value on the command line */
struct binding {
    const char *name, *value;
};

/* Whole numbers, switches and choices are all int64_t, so that one table can parse them. */
struct options {
    enum command_id command; /* COMMAND_COUNT for none */
    const char *kernel;
    VEC(struct binding) bindings;
    VEC(struct binding) setting_texts; /* every --set, each name once */
    VEC(struct setting) settings;      /* the same as numbers, unless the kernel is a generator */
    VEC(struct binding) shapes;
    /* The options that `estimate` and `run` both take, as given, but for the schedule and the answer's form. */
    VEC(const char *) design_words;
    const char *schedule, *device, *folder, *host, *generator, *shim, *launcher;
    const char *check; /* the functions to watch, "" for all, or NULL */
    int64_t cancel_bits, trusts_framing, strategy, measure, jobs, form, full_testbench;
    const char *dumped_pass; /* NULL for the finished plan */
    int64_t help, version, json, verify, dump, target, scheduler, max_bits, bus_bits, address_bits, max_burst;
    double mhz;                                             /* 0 for the device's default */
    const char *approx_text, *approx_irq_text, *video_text; /* as given; the fields below have them parsed */
    int64_t approx_level, approx_seed, approx_budget, toggles, breakage;
    struct approx_interrupt approx_irq;
    struct video_timing video;
    bool has_folder;         /* -o is given */
    bool sweeps, has_frames; /* --approx sweep; --frames is given, so that numbered names are sequences */
    int64_t stall, frames, seed, trace, memory_latency, open_bursts, misalign, bus_error, place_seconds;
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
    struct onnx_model *model;         /* read once */
    struct generator *generator;      /* what importing one learned, for its judge */
    struct map claims;                /* the files that the command reads or will write: see claims.c */
    struct map reserved;              /* the paths of the generated files among them */
    const char *design_folder;        /* where the design's files go, once that is settled: see folder.c */
    VEC(const char *) outdated;       /* an earlier design's files, removed if the command succeeds */
    VEC(struct file_contents) files;  /* written together, if the command succeeds */
    VEC(struct spooled_file) spooled; /* and with them, the sequences */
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

/* Takes the algorithm to a circuit, and writes nothing. NULL after an error. */
const struct design *compile_design(struct session *session, const sl_pipeline *p);
/* Takes the algorithm to Verilog, and adds the design's files to the session's. */
bool compile_hardware(struct session *session, const sl_pipeline *p, struct hardware *hardware);
/* All of the above, for a command that binds no files. */
bool compile_kernel(struct session *session, struct hardware *hardware);

/* ---- claims.c: no file is written that the command reads, or writes for another purpose ---- */

/* `what` names the file in messages. A file can be read for several purposes. */
void claim_to_read(struct session *session, const char *path, const char *what);
/* The kernel, and the files that options name. */
void claim_sources(struct session *session);
bool claim_to_write(struct session *session, const char *path, const char *what);
bool is_claimed(struct session *session, const char *path);

/* ---- folder.c: the generated files, DIR/<kernel><ending> ---- */

/* In a file that `build` writes too, this says that `run` did. */
#define RUN_MARK "written by sluice run"

const char *output_file_path(struct session *session, const char *kernel, const char *ending);
/* Makes the folder, and refuses if the file there is not Sluice's to replace. Asked before slow work. */
bool reserve_file(struct session *session, const char *kernel, const char *ending);
/* Reserves the file, and adds it to the session's. */
bool add_file(struct session *session, const char *kernel, const char *ending, struct text text);
/* Lists what the session's files would leave behind of an earlier design. Asked before they are written. */
void find_outdated_files(struct session *session);

/* ---- cpu.c ---- */

bool cpu_build(struct session *session);
/* Prints the C at the given sizes, adds its files to the session's, runs it and checks it. */
bool cpu_frames(struct session *session, const sl_pipeline *p, const struct stimulus *stimulus,
                struct findings *findings);

/* ---- estimate.c, tune.c ---- */

/* With the memory that the options describe. */
struct workload workload_of(const struct options *options, const uint64_t *scalars, int64_t frames);
/* All of `sluice estimate` on a design: its figures go to the session's text and JSON. */
bool report_estimate(struct session *session, const struct design *design, const uint64_t *scalars);
/* Gives "fits" to the session's JSON, and a note if a design of that area does not. */
void report_fit(struct session *session, const struct device *device, struct area area);
/* All of `sluice tune`. Returns the tuning record (docs/tuning.md), which the caller owns; NULL after an error. */
json_t *tune_kernel(struct session *session);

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
/* As apt-get takes it, since the name holds the version. */
#define HALIDE_PACKAGE "'libhalide*-dev'"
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
    bool has_checked_paths;
};

/* The file that the command line binds to a name (the first, of a sequence), or NULL. */
const char *bound_file(struct session *session, const char *name);
/* The rank and extents that --shape gives a name. The rank is -1 if it gives none. */
bool shape_option(struct session *session, const char *name, struct array *shape);
bool bind_kernel(struct session *session, struct bound_kernel *bound);

/* ---- sequences.c: what a name=value word says of each frame ---- */

/* A name such as f%03d.npy, given --frames. */
bool is_numbered(const struct session *session, const char *path);
/* The file that an input or a table has in one frame: a numbered name's, one of a list split by commas, or the path
 * itself. */
const char *frame_path(const struct session *session, struct arena *arena, const char *path, int64_t frame);
/* Claims every such file, to read. */
void claim_input(struct session *session, struct binding binding);
/* How many frames of an output have a file, and the file of one of those. */
int64_t output_file_count(const struct session *session, const char *path);
const char *output_frame_path(const struct session *session, struct arena *arena, const char *path, int64_t frame);
/* That an output's list has no more files than there are frames. */
bool check_output_list(struct session *session, struct binding binding);
/* Whether an input or a table has different files in different frames. */
bool is_sequence(const struct session *session, const char *path);
/* That it has one for every frame. */
bool check_sequence(struct session *session, struct binding binding);
/* A scalar's value in one frame, from a list split by commas whose last value stays. */
bool frame_scalar(struct session *session, struct arena *arena, const struct scalar *scalar, const char *list,
                  int64_t frame, uint64_t *value);
/* That every value is right, and has a frame. */
bool check_scalar_list(struct session *session, const struct scalar *scalar, const char *list);

/* ---- outputs.c ---- */

/* Whether each output's file could be written. Asked before slow work. */
bool check_output_paths(struct session *session, struct bound_kernel *bound);
/* Has the stimulus keep the bound outputs as a run gives them. */
void outputs_open(struct session *session, struct bound_kernel *bound);
/* Adds what it kept to the session's files, and keeps no more. */
void outputs_close(struct session *session, struct bound_kernel *bound);
/* Whether the file can be written, and is no other file of the command's. */
bool check_output_path(struct session *session, const char *name, const char *path);

/* ---- run.c ---- */

struct sweep_point {
    int level;
    struct sim_result result;
};

/* What a run was given, and what came of it. */
struct outcome {
    struct bound_kernel bound;
    struct hardware hardware; /* zero unless the target is rtl */
    struct sim_result result; /* likewise, but for its findings; under --approx sweep, those of level 0 */
    VEC(struct sweep_point) sweep;
    const struct array *outputs; /* the first frame's, or NULL; first_inputs() gives what they came from */
};

/* All of `sluice run`: its figures go to the session's text and JSON, and its files to the session's. */
bool run_kernel(struct session *session, struct outcome *outcome);
/* The same, once `outcome->bound` is filled and its algorithm checked. */
bool run_bound_kernel(struct session *session, struct outcome *outcome);

/* ---- figures.c: what a run found, as text and JSON ---- */

void report_simulation(struct session *session, const struct outcome *outcome);
/* The share of approximate iterations with the error that they caused, and the checkers' findings. */
void report_findings(struct session *session, const sl_pipeline *p, const struct sim_result *result);
void report_sweep(struct session *session, const struct outcome *outcome);

/* ---- report.c ---- */

/* A JSON string, with U+FFFD for bytes that are not UTF-8. */
json_t *json_of_text(struct session *session, const char *text);
void report_integer(struct session *session, const char *key, int64_t value);
/* A whole value is printed with no fraction. */
json_t *json_of_number(double value);
/* "2,073,600" */
const char *grouped(struct session *session, int64_t value);
void report_note(struct session *session, const char *note);
/* Once, however often it is called. */
void report_warnings(struct session *session, const sl_pipeline *p);
/* Shows slow work on standard error. */
struct observer report_observer(struct session *session);
void report_clear_progress(struct session *session);

#endif
