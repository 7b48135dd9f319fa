/* The files that a run's outputs go to. Sequences wait on the disk, so that memory does not grow with their length. */
#include "cli/cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct output_file {
    const sl_func *func;
    const char *path;
    struct file_contents single; /* unless the path is numbered */
    VEC(struct spooled_file) sequence;
    int spool;
};

struct keeper {
    struct session *session;
    struct output_file *files;
};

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

static bool names_scalar(const sl_pipeline *p, const char *name)
{
    VEC_EACH(scalar, p->scalars)
        if (strcmp(scalar->name, name) == 0)
            return true;
    return false;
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
        const char *other =
            names_scalar(p, binding.name) ? NULL : resolved(session->arena, bound_file(session, binding.name), &folder);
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
    for (int i = 0; i < p->outputs.count; i++) {
        const char *path = bound->output_paths[i];
        /* Only where the number is in a folder's name can later frames fare worse than the first. */
        bool has_folders = path && is_numbered(session, path) && !is_numbered(session, basename(path));
        for (int64_t frame = 0; path && frame < (has_folders ? session->options.frames : 1); frame++)
            if (!check_output_path(session, p, p->outputs.at[i]->name,
                                   is_numbered(session, path) ? frame_path(session, session->arena, path, frame)
                                                              : path))
                return false;
    }
    return true;
}

static bool encode(struct session *session, struct arena *arena, const sl_func *output, const char *path,
                   const struct array *array, struct file_contents *file)
{
    struct array stored = data_in_file_order(arena, path, output, array);
    return data_check_output(session->diag, path, output, array) &&
           data_encode(arena, session->diag, path, &stored, file);
}

static bool keep(void *context, int64_t number, int output, const struct array *array)
{
    const struct keeper *keeper = context;
    struct session *session = keeper->session;
    struct output_file *file = &keeper->files[output];
    if (!file->path)
        return true;
    if (!is_numbered(session, file->path))
        return number > 0 || encode(session, session->arena, file->func, file->path, array, &file->single);

    struct arena *arena = arena_new();
    const char *path = arena_string(session->arena, frame_path(session, arena, file->path, number));
    struct file_contents contents;
    struct spooled_file spooled;
    bool ok = encode(session, arena, file->func, path, array, &contents) &&
              spool_add(session->diag, &file->spool, &contents, &spooled);
    arena_free(arena);
    file->sequence.count = (int)number;
    if (ok)
        VEC_PUSH(session->arena, file->sequence, spooled);
    return ok;
}

void outputs_open(struct session *session, struct bound_kernel *bound)
{
    struct keeper *keeper = NEW(session->arena, struct keeper);
    *keeper = (struct keeper){session, NEW_ARRAY(session->arena, struct output_file, bound->p->outputs.count)};
    VEC_EACH(output, bound->p->outputs)
        keeper->files[output_at] = (struct output_file){.func = output, .path = bound->output_paths[output_at]};
    bound->stimulus.keep = keep;
    bound->stimulus.keep_context = keeper;
}

void outputs_close(struct session *session, struct bound_kernel *bound)
{
    const struct keeper *keeper = bound->stimulus.keep_context;
    for (int i = 0; keeper && i < bound->p->outputs.count; i++) {
        const struct output_file *file = &keeper->files[i];
        if (file->single.path)
            VEC_PUSH(session->arena, session->files, file->single);
        VEC_EACH(spooled, file->sequence)
            VEC_PUSH(session->arena, session->spooled, spooled);
        if (file->path && !file->single.path && !file->sequence.count && diag_ok(session->diag))
            report_note(session, arena_format(session->arena, "the host program gave no '%s', so %s is not written",
                                              file->func->name, file->path));
    }
    bound->stimulus.keep = NULL;
    bound->stimulus.keep_context = NULL;
}
