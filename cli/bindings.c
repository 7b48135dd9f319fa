/* Gives meaning to the name=value words of `sluice run`: files for buffers, numbers for parameters and sizes. */
#include "cli/cli.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file's data, and the input that it was read for. */
struct loaded {
    const char *name, *path;
    struct array array;
};

struct binder {
    struct session *session;
    struct diag *diag;
    sl_pipeline *p;
    VEC(struct loaded) files;
    struct map origins; /* from the name of a constant or a size to a phrase that says what set it */
};

static const char *bound_value(const struct session *session, const char *name)
{
    VEC_EACH(binding, session->options.bindings)
        if (strcmp(binding.name, name) == 0)
            return binding.value;
    return NULL;
}

const char *bound_file(struct session *session, const char *name)
{
    return bound_value(session, name);
}

bool shape_option(struct session *session, const char *name, struct array *shape)
{
    *shape = (struct array){.rank = -1};
    VEC_EACH(given, session->options.shapes) {
        if (strcmp(given.name, name) != 0)
            continue;
        shape->rank = 0;
        for (char *rest = arena_string(session->arena, given.value), *word; (word = strsep(&rest, ",x"));) {
            wide extent;
            if (shape->rank == MAX_RANK || !parse_whole_number(word, (struct range){1, INT32_MAX}, &extent)) {
                diag_error(session->diag, NOWHERE, "--shape cannot give '%s' the extents '%s'", name, given.value);
                return diag_hint(session->diag, "write up to %d whole numbers above 0, as in --shape %s=640,480",
                                 MAX_RANK, name);
            }
            shape->extents[shape->rank++] = (int64_t)extent;
        }
    }
    return true;
}

static const struct scalar *find_scalar(const sl_pipeline *p, const char *name)
{
    VEC_EACH(scalar, p->scalars)
        if (strcmp(scalar->name, name) == 0)
            return scalar;
    return NULL;
}

static const sl_func *find_buffer(const sl_pipeline *p, const char *name)
{
    VEC_EACH(func, p->funcs)
        if ((func->kind == FUNC_INPUT || func->is_output) && strcmp(func->name, name) == 0)
            return func;
    return NULL;
}

static const char **origin_of(struct binder *binder, const char *name)
{
    return (const char **)map_slot(binder->session->arena, &binder->origins, name, strlen(name));
}

static const struct loaded *loaded_for(const struct binder *binder, const sl_func *input)
{
    for (int i = 0; i < binder->files.count; i++)
        if (strcmp(binder->files.at[i].name, input->name) == 0)
            return &binder->files.at[i];
    return NULL;
}

/* ---- Names ---- */

static bool unknown_name(const struct binder *binder, struct binding binding)
{
    const sl_pipeline *p = binder->p;
    struct text names = {.arena = p->arena};
    VEC_EACH(input, p->inputs)
        text_format(&names, " %s=FILE", input->name);
    VEC_EACH(output, p->outputs)
        text_format(&names, " %s=FILE", output->name);
    VEC_EACH(scalar, p->scalars)
        text_format(&names, " %s=%s", scalar->name, scalar->is_size ? "N" : "VALUE");
    wide number;
    if (parse_whole_number(binding.value, (struct range){INT32_MIN, INT32_MAX}, &number))
        text_format(&names, "; for an sl_const, write --set %s=%s", binding.name, binding.value);
    diag_error(binder->diag, p->where, "%s has no input, output, parameter or size called '%s'", p->name, binding.name);
    return diag_hint(binder->diag, "it takes%s", text_string(&names));
}

static bool check_names(const struct binder *binder)
{
    VEC_EACH(binding, binder->session->options.bindings)
        if (!find_buffer(binder->p, binding.name) && !find_scalar(binder->p, binding.name))
            return unknown_name(binder, binding);
    return true;
}

/* What can be judged without the kernel. */
static bool check_words(const struct session *session)
{
    VEC_EACH(binding, session->options.bindings) {
        if (bound_value(session, binding.name) != binding.value)
            return diag_error(session->diag, NOWHERE, "'%s' is bound twice, to '%s' and to '%s'", binding.name,
                              bound_value(session, binding.name), binding.value);
        if (!binding.value[0])
            return diag_error(session->diag, NOWHERE, "%s= lacks its file or value", binding.name);
        bool is_sequence = fnmatch("*%d*", binding.value, 0) == 0 || fnmatch("*%0[1-9]d*", binding.value, 0) == 0;
        if (is_sequence && session->options.frames > 1) {
            diag_error(session->diag, (struct location){binding.value, 0}, "sequences of files are not supported yet");
            return diag_hint(session->diag,
                             "name one file: every frame reads it, and the first frame's output is kept");
        }
    }
    return true;
}

/* ---- Inputs ---- */

/* An extent that is plainly an sl_const takes the file's, unless something has set it already. */
static bool adopt_constants(struct binder *binder, const sl_func *input, const struct loaded *file)
{
    struct session *session = binder->session;
    bool is_changed = false;
    for (int d = 0; d < input->rank; d++) {
        const char *name = func_extent_name(input, d);
        int64_t extent = file->array.extents[d];
        if (!name || find_scalar(binder->p, name) || *origin_of(binder, name) || extent > INT32_MAX)
            continue;
        *origin_of(binder, name) = file->path;
        VEC_PUSH(session->arena, session->options.settings, (struct setting){name, (int)extent});
        is_changed |= extent != extent_value(input->extents[d], NULL);
    }
    return is_changed;
}

/* Reads the files of the inputs that have none yet. The kernel runs again if their shapes change its constants. */
static bool load_inputs(struct binder *binder)
{
    struct session *session = binder->session;
    bool is_changed = false;
    VEC_EACH(input, binder->p->inputs) {
        struct loaded file = {.name = input->name, .path = bound_value(session, input->name)};
        const char *note;
        if (!file.path || loaded_for(binder, input))
            continue;
        if (!data_read(session->arena, binder->diag, file.path, input, &file.array, &note))
            return false;
        if (note)
            report_note(session, note);
        VEC_PUSH(session->arena, binder->files, file);
        /* The other front ends have looked at the files themselves. */
        if (kernel_source(session) == SOURCE_C)
            is_changed |= adopt_constants(binder, input, &file);
    }
    return !is_changed || ((binder->p = compile_algorithm(session)) && load_inputs(binder));
}

static bool adopt_sizes(struct binder *binder, const sl_func *input, const struct loaded *file, uint64_t *scalars)
{
    for (int d = 0; d < input->rank; d++) {
        const char *name = func_extent_name(input, d);
        const struct scalar *size = name ? find_scalar(binder->p, name) : NULL;
        if (!size || *origin_of(binder, name))
            continue;
        if ((uint64_t)file->array.extents[d] > size->reset) {
            diag_error(binder->diag, (struct location){file->path, 0},
                       "the file is %s, but the size %s of '%s' is at most %lld",
                       data_extents_text(binder->p->arena, &file->array), name, input->name, (long long)size->reset);
            return diag_hint(binder->diag, "raise the sl_size at %s:%d, or use a smaller file", size->where.file,
                             size->where.line);
        }
        *origin_of(binder, name) = file->path;
        scalars[size->id] = (uint64_t)file->array.extents[d];
    }
    return true;
}

static bool check_shape(struct binder *binder, const sl_func *input, const struct loaded *file, const uint64_t *scalars)
{
    struct arena *arena = binder->p->arena;
    struct array shape = data_shape(input, scalars);
    struct location where = {file->path, 0};
    if (shape.rank != file->array.rank || !type_equal(shape.type, file->array.type)) {
        diag_error(binder->diag, where, "the type or rank of '%s' depends on the extents of the files", input->name);
        return diag_hint(binder->diag, "give those extents with --set");
    }
    for (int d = 0; d < shape.rank; d++) {
        const char *name = func_extent_name(input, d);
        if (shape.extents[d] == file->array.extents[d])
            continue;
        diag_error(binder->diag, where, "the file is %s, but '%s' is %s", data_extents_text(arena, &file->array),
                   input->name, data_extents_text(arena, &shape));
        if (name && *origin_of(binder, name))
            return diag_hint(binder->diag, "%s is %lld because of %s; make the two agree", name,
                             (long long)shape.extents[d], *origin_of(binder, name));
        return diag_hint(binder->diag, "use a file of that size (a NumPy shape is these extents reversed); only an "
                                       "extent that is plainly an sl_const or an sl_size follows the file");
    }
    return true;
}

/* ---- Parameters and sizes ---- */

static bool parse_real(const char *text, sl_type type, uint64_t *value)
{
    char *end;
    errno = 0;
    double real = type.bits == 32 ? strtof(text, &end) : strtod(text, &end);
    *value = value_of_real(type, real);
    return end != text && (!*end || strcmp(end, "f") == 0) && !(errno == ERANGE && isinf(real));
}

static bool parse_scalar(struct binder *binder, const struct scalar *scalar, const char *text, uint64_t *value)
{
    struct range range = scalar->is_size ? (struct range){1, scalar->reset} : type_range(scalar->type);
    bool is_real = scalar->type.kind == SL_FLOAT;
    wide number = 0;
    if (is_real ? parse_real(text, scalar->type, value) : parse_whole_number(text, range, &number)) {
        *value = is_real ? *value : value_wrap(scalar->type, number);
        return true;
    }
    struct text hint = {.arena = binder->p->arena};
    text_format(&hint, "it takes one %s", is_real ? "number that fits, such as 0.5" : "whole number from ");
    if (!is_real) {
        text_wide(&hint, range.lo);
        text_format(&hint, " to ");
        text_wide(&hint, range.hi);
    }
    if (strchr(text, ','))
        text_format(&hint, "; a value for each frame is not supported yet");
    diag_error(binder->diag, scalar->where, "the %s '%s' cannot be %s",
               scalar->is_size ? "size" : arena_format(hint.arena, "%s parameter", type_name(hint.arena, scalar->type)),
               scalar->name, text);
    return diag_hint(binder->diag, "%s", text_string(&hint));
}

static uint64_t *bind_scalars(struct binder *binder)
{
    const sl_pipeline *p = binder->p;
    uint64_t *scalars = NEW_ARRAY(p->arena, uint64_t, p->scalars.count);
    VEC_EACH(scalar, p->scalars) {
        const char *text = bound_value(binder->session, scalar->name);
        scalars[scalar->id] = scalar->reset;
        *origin_of(binder, scalar->name) = NULL; /* --set gives a size only its maximum */
        if (!text)
            continue;
        if (!parse_scalar(binder, scalar, text, &scalars[scalar->id]))
            return NULL;
        *origin_of(binder, scalar->name) = arena_format(p->arena, "%s=%s", scalar->name, text);
    }
    VEC_EACH(input, p->inputs) {
        const struct loaded *file = loaded_for(binder, input);
        if (file && !adopt_sizes(binder, input, file, scalars))
            return NULL;
    }
    return scalars;
}

/* ---- All together ---- */

static bool bind_buffers(struct binder *binder, struct bound_kernel *bound)
{
    const sl_pipeline *p = binder->p;
    const uint64_t *scalars = bound->stimulus.scalars;
    struct array *inputs = NEW_ARRAY(p->arena, struct array, p->inputs.count);
    bound->stimulus.inputs = inputs;
    bound->output_paths = NEW_ARRAY(p->arena, const char *, p->outputs.count);
    VEC_EACH(input, p->inputs) {
        const struct loaded *file = loaded_for(binder, input);
        *inputs = file ? file->array : data_shape(input, scalars);
        if (file ? !check_shape(binder, input, file, scalars) : !data_check_extents(binder->diag, input, inputs))
            return false;
        inputs++;
    }
    for (int i = 0; i < p->outputs.count; i++) {
        const sl_func *output = p->outputs.at[i];
        struct array shape = data_shape(output, scalars);
        const char *path = bound->output_paths[i] = bound_value(binder->session, output->name);
        if (!data_check_extents(binder->diag, output, &shape) ||
            (path && !data_check_output(binder->diag, path, output, &shape)))
            return false;
    }
    return true;
}

bool bind_kernel(struct session *session, struct bound_kernel *bound)
{
    if (!check_words(session))
        return false;
    struct binder binder = {.session = session, .diag = session->diag, .p = compile_algorithm(session)};
    VEC_EACH(setting, session->options.settings)
        *origin_of(&binder, setting.name) = arena_format(session->arena, "--set %s=%d", setting.name, setting.value);
    if (!binder.p || !load_inputs(&binder) || !check_names(&binder))
        return false;
    *bound = (struct bound_kernel){
        .p = binder.p, .stimulus = {.scalars = bind_scalars(&binder), .seed = (uint64_t)session->options.seed}};
    return bound->stimulus.scalars && bind_buffers(&binder, bound);
}

/* The file that a path leads to, whether or not it is there yet. NULL if its folder is not. */
static const char *resolved(struct arena *arena, const char *path, const char **folder)
{
    const char *name = basename(path);
    *folder = name == path ? "." : arena_format(arena, "%.*s", (int)(name - path), path);
    char *whole = realpath(path, NULL), *parent = whole ? NULL : realpath(*folder, NULL);
    const char *file = whole ? arena_string(arena, whole) : parent ? arena_format(arena, "%s/%s", parent, name) : NULL;
    free(whole);
    free(parent);
    return file;
}

static bool check_output_path(struct session *session, const sl_pipeline *p, const char *name, const char *path)
{
    struct location where = {path, 0};
    const char *folder, *file = resolved(session->arena, path, &folder);
    struct stat status;
    if (!file || access(folder, W_OK) != 0) {
        diag_error(session->diag, where, "cannot write '%s' in the folder %s: %s", name, folder, strerror(errno));
        return diag_hint(session->diag, "make the folder, or name another");
    }
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return diag_error(session->diag, where, "this is a folder, and '%s' needs a file", name);
    VEC_EACH(binding, session->options.bindings) {
        const char *other = find_buffer(p, binding.name) ? resolved(session->arena, binding.value, &folder) : NULL;
        if (!other || strcmp(binding.name, name) == 0 || strcmp(other, file) != 0)
            continue;
        diag_error(session->diag, where, "writing '%s' here would overwrite '%s'", name, binding.name);
        return diag_hint(session->diag, "give each output a file of its own");
    }
    return true;
}

bool check_output_paths(struct session *session, const struct bound_kernel *bound)
{
    const sl_pipeline *p = bound->p;
    for (int i = 0; i < p->outputs.count; i++)
        if (bound->output_paths[i] && !check_output_path(session, p, p->outputs.at[i]->name, bound->output_paths[i]))
            return false;
    return true;
}
