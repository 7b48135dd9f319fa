/* The passes from a source to Verilog, each followed by its dump and its check. */
#include "hls/hls.h"
#include "library/library.h"
#include "polyhedral/polyhedral.h"
#include "polyhedral/verifier/verifier.h"
#include "rtl/host/host.h"
#include "rtl/verilog/verilog.h"

#include <iconv.h>
#include <string.h>

/* Editors on Windows save text as UTF-16, or put a byte-order mark before UTF-8. */
static const char *read_schedule(struct session *session, const char *path)
{
    size_t size = 0;
    char *text = file_read(session->arena, session->diag, path, &size);
    if (!text)
        return NULL;
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0) {
        size_t left = size, room = 2 * size;
        char *wide_text = text, *end = text = arena_alloc(session->arena, room + 1);
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)converter != -1) {
            iconv(converter, &wide_text, &left, &end, &room);
            iconv_close(converter);
        }
        size = left ? SIZE_MAX : (size_t)(end - text);
    }
    if (strlen(text) != size) {
        diag_error(session->diag, (struct location){path, 0}, "this is not a text file");
        diag_hint(session->diag, "a schedule file holds directives, such as vectorize(out, x, 4), in UTF-8");
        return NULL;
    }
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (!text[strspn(text, " \t\r\n")])
        session_note(session, arena_format(session->arena, "%s is empty, so the kernel has no schedule", path));
    return text;
}

/* The directives that --schedule gives, which are NULL without it, and their place. */
static bool find_schedule(struct session *session, const char **schedule, struct location *where)
{
    const char *given = session->options.schedule;
    bool is_file = given && given[0] == '@';
    if (is_file && !session->schedule_text)
        session->schedule_text = read_schedule(session, given + 1);
    *schedule = is_file ? session->schedule_text : given;
    *where = (struct location){is_file ? given + 1 : session->options.schedule_name, 1};
    return !is_file || *schedule;
}

static sl_pipeline *with_checkers(const struct session *session, sl_pipeline *p)
{
    return p && (!session->options.check || algorithm_watch(p, session->options.check)) ? p : NULL;
}

sl_pipeline *compile_algorithm(struct session *session)
{
    const char *schedule;
    struct location schedule_at;
    if (!find_schedule(session, &schedule, &schedule_at))
        return NULL;
    if (session->options.form && !session->frontend->choose_form) {
        diag_error(session->diag, NOWHERE, "--form applies only to an ONNX model");
        diag_hint(session->diag, "leave it out");
        return NULL;
    }
    if (!frontend_open(session))
        return NULL;
    return with_checkers(session, session->frontend->algorithm(session, schedule, schedule_at));
}

sl_pipeline *apply_options(struct session *session, sl_pipeline *p)
{
    const char *schedule;
    struct location schedule_at;
    if (!find_schedule(session, &schedule, &schedule_at))
        return NULL;
    return with_checkers(session, with_schedule(p, schedule, schedule_at));
}

bool check_algorithm(struct session *session, const sl_pipeline *p)
{
    /* The source is closed now, so that an interrupt of the slow work ahead leaves no temporary files. */
    frontend_close(session);
    if (session->listener.algorithm)
        session->listener.algorithm(session->listener.context, p, session->frontend->has_warnings && p->warnings.count);
    if (session->options.dump == DUMP_ALGORITHM)
        algorithm_print(&session->dump, p);
    bool tunes = session->options.task == TASK_TUNE || session->options.task == TASK_REPORT;
    return (tunes || algorithm_check_filled(p)) && (!session->options.verify || algorithm_verify(p)) &&
           regions_check(p);
}

/* A recurrence keeps its one step a clock even if that clock is slower than was asked for. */
static void note_slow_stages(struct session *session, const struct design *design)
{
    VEC_EACH(stage, design->stages)
        if (4 * stage.mhz < 3 * design->options.mhz)
            session_note(session, arena_format(session->arena, "stage '%s' is expected to reach about %d MHz, not %g",
                                               stage.name, stage.mhz, design->options.mhz));
}

/* A run writes the threshold to its register, so the Verilog keeps the default and one cached simulator serves every
 * threshold. */
static int reset_cancel_bits(const struct options *options)
{
    return options->task == TASK_RUN && !options->host ? DEFAULT_CANCEL_BITS : (int)options->cancel_bits;
}

const struct design *compile_design(struct session *session, const sl_pipeline *p)
{
    const struct options *options = &session->options;
    const struct device *device = device_find(session->arena, session->diag, options->device);
    if (!device || !algorithm_check_filled(p))
        return NULL;

    struct design_options wanted = {.device = device,
                                    .mhz = options->mhz,
                                    .max_bits = options->max_bits,
                                    .bus_bits = (int)options->bus_bits,
                                    .address_bits = (int)options->address_bits,
                                    .max_burst = (int)options->max_burst,
                                    .cancel_bits = reset_cancel_bits(options),
                                    .trusts_framing = options->trusts_framing};
    struct plan_options planning = plan_options_for(wanted, (enum scheduler)options->scheduler);
    planning.pace = options->max_cycles;
    const struct plan *early = options->dumped_pass ? plan_until(p, planning, options->dumped_pass) : NULL;
    if (early)
        plan_print(&session->dump, early);
    struct plan *plan = plan_build(p, planning);
    for (int i = 0; plan && i < plan->notes.count; i++)
        session_note(session, plan->notes.at[i]);
    if (plan && options->dump == DUMP_PLAN && !options->dumped_pass)
        plan_print(&session->dump, plan);
    if (!plan || (options->verify && !plan_verify(plan)))
        return NULL;

    struct design *design = design_build(plan, wanted);
    if (design)
        note_slow_stages(session, design);
    if (design && options->dump == DUMP_CIRCUIT)
        circuit_print(&session->dump, design->top);
    return design && (!options->verify || circuit_verify(design->top, session->diag)) ? design : NULL;
}

bool compile_hardware(struct session *session, const sl_pipeline *p, struct hardware *hardware)
{
    const struct design *design = compile_design(session, p);
    if (!design)
        return false;
    struct text verilog = {.arena = session->arena}, interface = verilog, driver = verilog;
    design_print(&verilog, design);
    add_file(session, design->name, ".v", verilog);
    interface_print(&interface, design);
    add_file(session, design->name, ".json", interface);
    if (design->registers.count) {
        driver_print(&driver, design);
        add_file(session, design->name, "_driver.h", driver);
    }
    if (session->listener.hardware)
        session->listener.hardware(session->listener.context, design);
    *hardware = (struct hardware){design, text_string(&verilog), text_string(&interface), driver.data};
    return diag_ok(session->diag);
}

bool compile_kernel(struct session *session, struct hardware *hardware)
{
    const struct options *options = &session->options;
    if (options->target != TARGET_RTL) {
        diag_error(session->diag, NOWHERE, "--target %s makes no hardware for `sluice %s`",
                   options->target == TARGET_CPU      ? "cpu"
                   : options->target == TARGET_HALIDE ? "halide"
                                                      : "reference",
                   task_name(options->task));
        return diag_hint(session->diag, "use it with `sluice %s`", options->target == TARGET_HALIDE ? "build" : "run");
    }
    const sl_pipeline *p = compile_algorithm(session);
    return p && check_algorithm(session, p) && compile_hardware(session, p, hardware);
}
