/* Builds a design from a plan: its ports, its phases in turn, and the account of its memory. */
#include "hls/hls.h"
#include "hls/shell/shell.h"
#include "hls/stages/stages.h"

/* ---- The limit on memory ---- */

static const char *shrinking_directive(const struct builder *b)
{
    const sl_pipeline *p = b->plan->algorithm;
    VEC_EACH(directive, p->directives)
        if (directive.kind == DIRECTIVE_TILE)
            return arena_format(b->arena, "smaller sizes in %s, or tiling more of its variables, would shrink it",
                                directive.text);
    const sl_func *out = p->outputs.at[0];
    struct text text = {.arena = b->arena};
    text_format(&text, "tile(%s", out->name);
    for (int d = func_channels(out) ? 1 : 0; d < out->rank; d++)
        text_format(&text, ", %s, 32", out->definitions.at[0]->var_names[d]);
    text_format(&text, ") would shrink it, by keeping the data in external memory");
    return text_string(&text);
}

static bool check_memory(const struct builder *b, double bits, const char *largest, double largest_bits,
                         const char *reason)
{
    const struct design_options *options = &b->design->options;
    int64_t limit = options->max_bits ? options->max_bits : options->device->memory_bits;
    if (bits <= (double)limit)
        return true;
    diag_error(b->diag, b->plan->algorithm->where,
               "the design needs %.0f bits of on-chip memory, and %s %s %lld; the largest buffer "
               "is '%s', with %.0f bits (%s)",
               bits, options->max_bits ? "--max-bits" : options->device->name, options->max_bits ? "allows" : "has",
               (long long)limit, largest, largest_bits, reason);
    return diag_hint(b->diag, "%s", shrinking_directive(b));
}

/* Addressed memory can be far too large even to describe, so it is checked before anything is built. */
static bool check_buffers(const struct builder *b)
{
    const struct buffer *largest = NULL;
    double bits = 0;
    VEC_EACH(phase, b->plan->phases)
        VEC_EACH(s, phase->statements)
            if (s->buffer) {
                bits += buffer_bits(s->buffer) * phase->copies;
                largest = largest && buffer_bits(largest) >= buffer_bits(s->buffer) ? largest : s->buffer;
            }
    if (!largest || check_memory(b, bits, largest->statement->name, buffer_bits(largest), largest->reason))
        return true;
    if (largest->is_indexed_by_data)
        diag_hint(b->diag,
                  "a computed index can reach all of it: clamp its distance from the reader's own point, as in "
                  "x + clamp(dx, -8, 8), and then %s",
                  shrinking_directive(b));
    return false;
}

static bool account_for_memory(struct builder *b)
{
    struct design *design = b->design;
    struct design_buffer largest = {"delays", "memory", "values wait for the deepest path of a pipeline", 0};
    design->on_chip_bits = largest.bits = module_memory_bits(b->top);
    VEC_EACH(buffer, design->buffers)
        largest.bits -= buffer.bits;
    if (largest.bits > 0)
        VEC_PUSH(b->arena, design->buffers, largest);
    VEC_EACH(buffer, design->buffers)
        largest = buffer.bits > largest.bits ? buffer : largest;
    return check_memory(b, (double)design->on_chip_bits, largest.name, (double)largest.bits, largest.reason);
}

/* ---- Phases ---- */

static bool lower_phase(struct builder *b, const struct phase *phase, struct net *go, struct net **is_done)
{
    for (int i = 0; i < phase->copies; i++) {
        struct copy copy = {.builder = b,
                            .phase = phase,
                            .index = i,
                            .go = go,
                            .is_done = is_done,
                            .progress = NEW_ARRAY(b->arena, struct net *, 2 * phase->stages.count)};
        VEC_EACH(stage, phase->stages)
            if (!lower_stage(&copy, stage))
                return false;
    }
    return true;
}

static struct net *pulse(struct module *m, const char *name, struct net *cause)
{
    return latch(m, name, cause, net_const(m, 1));
}

/* Each phase begins when the one before has written all its results to memory. */
static bool lower_tiled_phases(struct builder *b)
{
    struct module *m = b->top;
    module_section(m, "phase", "The order of the phases", NOWHERE);
    struct net *ends = net_wire(m, "frame_ends", (struct range){0, 1});
    struct net *granted = shell_join(b->shell, (struct frame_party){net_const(m, 0), ends, ends});
    struct net *cause =
        net_and(m, granted, net_not(m, latch(m, "frame_runs", net_and(m, granted, net_not(m, ends)), ends)));
    b->frame_number = frame_number(m, "frame_number", ends);
    VEC_EACH(phase, b->plan->phases) {
        struct net *go = pulse(m, arena_format(b->arena, "%s_phase_begins", phase->name), cause);
        struct net *is_done = net_const(m, 1);
        if (!lower_phase(b, phase, go, &is_done))
            return false;
        module_section(m, "phase", arena_format(b->arena, "The end of phase %s", phase->name), NOWHERE);
        cause = net_and(m, is_done, latch(m, arena_format(b->arena, "%s_phase_runs", phase->name), go, is_done));
    }
    net_drive(ends, pulse(m, "last_phase_ended", cause));
    return true;
}

struct plan_options plan_options_for(struct design_options options, enum scheduler scheduler)
{
    return (struct plan_options){.scheduler = scheduler,
                                 .bus_bits = options.bus_bits,
                                 .memory_bits = options.max_bits ? options.max_bits : options.device->memory_bits};
}

struct design *design_build(const struct plan *plan, struct design_options options)
{
    const sl_pipeline *p = plan->algorithm;
    struct design *design = NEW(plan->arena, struct design);
    struct builder b = {.arena = plan->arena, .diag = p->diag, .plan = plan, .terms = plan->terms, .design = design};
    options.mhz = options.mhz ? options.mhz : options.device->default_mhz;
    *design = (struct design){.arena = b.arena,
                              .algorithm = p,
                              .options = options,
                              .name = p->name,
                              .plan = plan,
                              .counted_boxes = plan->counted_boxes,
                              .longest_silence = 1000};
    b.top = design->top = module_new(b.arena, p->name);
    if (!check_buffers(&b))
        return NULL;
    ports_make(&b);
    b.shell = shell_new(design, b.diag);
    if (!b.shell)
        return NULL;
    b.sizes = walker_for_sizes(&b);
    if (!(plan->is_tiled ? lower_tiled_phases(&b) : lower_phase(&b, plan->phases.at[0], NULL, NULL)))
        return NULL;
    budget_add_tail(&b);
    if (!walker_finish(b.sizes, NULL))
        return NULL;
    shell_finish(b.shell);
    circuit_finish(b.top);
    return account_for_memory(&b) ? design : NULL;
}
