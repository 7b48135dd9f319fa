/* Imports a described generator. If that fails because scalar inputs can take any value, it finds out which. */
#include "dsl/interpreter/interpreter.h"
#include "frontends/halide/import.h"
#include "polyhedral/polyhedral.h"
#include "sim/data/data.h"

#include <string.h>

/* Blocks read only where their guards hold, which the interpreter follows. */
static bool stays_inside(const sl_pipeline *p)
{
    struct arena *arena = arena_new();
    struct array *arrays = NEW_ARRAY(arena, struct array, p->inputs.count + p->outputs.count);
    for (int i = 0; i < p->inputs.count + p->outputs.count; i++)
        arrays[i] = array_for(arena, i < p->inputs.count ? p->inputs.at[i] : p->outputs.at[i - p->inputs.count], NULL);
    bool is_inside = interpret(p, NULL, arrays, arrays + p->inputs.count);
    arena_free(arena);
    if (!is_inside)
        p->diag->code = ERROR_READ_OUTSIDE;
    return is_inside;
}

static sl_pipeline *checked_import(struct halide_program *program)
{
    sl_pipeline *p = halide_import(program);
    if (!p || !program->may_overrun || (p->blocks.count ? stays_inside(p) : regions_check(p)))
        return p;
    /* The error is the one that a kernel file would get, but the remedies are different in a generator. */
    if (program->diag->code == ERROR_READ_OUTSIDE)
        program->diag->hint = "use BoundaryConditions, clamp the index, or choose the extents with --shape";
    return NULL;
}

/* Importing settles the ports, so each try needs its own. */
static struct halide_program copy_of(const struct halide_program *program)
{
    struct halide_program copy = *program;
    memset(&copy.ports, 0, sizeof copy.ports);
    memset(&copy.scalars, 0, sizeof copy.scalars);
    VEC_EACH(port, program->ports)
        VEC_PUSH(program->arena, copy.ports, port);
    VEC_EACH(scalar, program->scalars)
        VEC_PUSH(program->arena, copy.scalars, scalar);
    return copy;
}

/* The cause of the error that importing would give, or "". */
static const char *obstacle(const struct halide_program *program)
{
    struct halide_program copy = copy_of(program);
    copy.diag = arena_copy(program->arena, &(struct diag){.arena = program->arena}, sizeof *copy.diag);
    return checked_import(&copy) || diag_ok(copy.diag) ? "" : copy.diag->cause;
}

static struct halide_program with_typical_values(const struct halide_program *program)
{
    struct halide_program trial = copy_of(program);
    VEC_EACH(scalar, program->scalars)
        if (!scalar.is_fixed) {
            trial.scalars.at[scalar_at].is_fixed = true;
            trial.scalars.at[scalar_at].value = halide_typical_value(program, &scalar);
        }
    return trial;
}

/* Makes every scalar input a constant. If that changes the error, it makes each variable again in turn. Those that
 * bring the error back are the culprits. So the options that the hint suggests have been tried. */
static void name_culprits(const struct halide_program *program)
{
    struct arena *arena = program->arena;
    struct halide_program trial = with_typical_values(program);
    const char *remaining = obstacle(&trial);
    struct text names = {.arena = arena}, options = {.arena = arena};
    int count = 0;
    if (strcmp(remaining, program->diag->cause) == 0)
        return;
    VEC_EACH(scalar, program->scalars) {
        struct halide_scalar *tried = &trial.scalars.at[scalar_at];
        tried->is_fixed = scalar.is_fixed;
        if (scalar.is_fixed || strcmp(obstacle(&trial), remaining) == 0)
            continue;
        tried->is_fixed = true;
        text_format(&names, "%s'%s'", count++ ? ", " : "", scalar.name);
        text_format(&options, " --set %s=%s", scalar.name, value_text(arena, scalar.type, tried->value));
    }
    const char *hint =
        arena_format(arena,
                     "hardware must allow for every value of %s; give %s a range with --set NAME.min=A --set "
                     "NAME.max=B, or build %s in, as with%s",
                     text_string(&names), count > 1 ? "each" : "it", count > 1 ? "them" : "it", text_string(&options));
    if (count && *remaining)
        program->diag->hint = arena_format(arena, "%s; what then remains is that %s", hint, remaining);
    else if (count)
        program->diag->hint = hint;
}

/* A step that a domain leaves out at run time is still taken, and may read outside an input. Its value is not used, so
 * a boundary rule may serve it. That must not hide reads that Halide would refuse, so the generator must first pass
 * with its scalar inputs built in. */
static bool only_idle_steps_overrun(const struct halide_program *failed, const struct halide_program *untouched)
{
    struct halide_program trial = with_typical_values(untouched);
    return failed->has_idle_steps && failed->diag->code == ERROR_READ_OUTSIDE && !*obstacle(&trial);
}

sl_pipeline *halide_algorithm(struct halide_program *program)
{
    struct halide_program untouched = copy_of(program);
    sl_pipeline *p = checked_import(program);
    if (!p && only_idle_steps_overrun(program, &untouched)) {
        *program->diag = (struct diag){.arena = program->diag->arena};
        untouched.pads_inputs = true;
        *program = copy_of(&untouched);
        p = checked_import(program);
    }
    if (!p && program->diag->code == ERROR_READ_OUTSIDE) {
        struct halide_program trial = copy_of(&untouched);
        trial.box_reads_outside = true;
        if (!*obstacle(&trial)) {
            *program->diag = (struct diag){.arena = program->diag->arena};
            *program = trial;
            p = checked_import(program);
        }
    }
    if (!p && program->scalars.count)
        name_culprits(&untouched);
    return p;
}
