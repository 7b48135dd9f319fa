/* Compiles a generator with the importer, keeps both in the cache, and runs the result. */
#include "frontends/halide/import.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ERROR_LINES_SHOWN = 12 };

#define COMPILER "c++"
#define DEBIAN_HEADERS "/usr/include/halide"

struct installation {
    const char *headers, *tools, *libraries, *library;
};

struct compilation {
    const struct halide_generator *generator;
    struct installation halide;
    const struct halide_source *sources;
    const char *importer; /* its cache entry */
};

/* `folder` under `root` if it holds `file`, and otherwise `other`. */
static const char *folder_with(struct arena *arena, const char *root, const char *file, const char *folder,
                               const char *other)
{
    bool is_there = access(arena_format(arena, "%s/%s/%s", root, folder, file), F_OK) == 0;
    return arena_format(arena, "%s/%s", root, is_there ? folder : other);
}

/* Debian puts the version in each name, and several can be installed. */
static struct installation debians_newest(struct arena *arena)
{
    const char *version = "";
    glob_t found;
    if (glob(DEBIAN_HEADERS "[0-9]*/Halide.h", 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *own = found.gl_pathv[i] + strlen(DEBIAN_HEADERS);
            if (strverscmp(own, version) > 0)
                version = arena_format(arena, "%.*s", (int)strcspn(own, "/"), own);
        }
    globfree(&found);
    return (struct installation){arena_format(arena, DEBIAN_HEADERS "%s", version),
                                 arena_format(arena, "/usr/src/halide%s", version), "/usr/lib",
                                 arena_format(arena, "-lHalide%s", version)};
}

/* $HALIDE_ROOT is a release's folder, or that of the Python package. */
static struct installation installation(struct arena *arena)
{
    const char *given = getenv("HALIDE_ROOT");
    if (!given || !given[0])
        return debians_newest(arena);
    char *real = realpath(given, NULL);
    const char *root = arena_string(arena, real ? real : given);
    free(real);
    return (struct installation){arena_format(arena, "%s/include", root),
                                 folder_with(arena, root, "RunGen.h", "share/tools", "share/Halide/tools"),
                                 folder_with(arena, root, "libHalide.so", "lib64", "lib"), "-lHalide"};
}

const char *halide_header(struct arena *arena)
{
    const char *path = arena_format(arena, "%s/Halide.h", installation(arena).headers);
    return access(path, R_OK) == 0 ? path : NULL;
}

static bool make_importer(void *context, const char *folder)
{
    const struct compilation *c = context;
    const struct halide_generator *generator = c->generator;
    for (const struct halide_source *source = c->sources; source->name; source++)
        if (!write_text_in(generator->diag, folder, source->name, source->text))
            return false;
    observer_announce(generator->observer, "compiling the Halide importer, once for all generators");
    const char *argv[] = {COMPILER, "-std=c++17",     "-w", "-fno-access-control", "-I", c->halide.headers,
                          "-c",     c->sources->name, "-o", "importer.o",          NULL};
    struct tool_result result;
    return tool_run(generator->arena, generator->diag, argv, folder, &result) &&
           tool_succeeded(generator->diag, COMPILER, &result);
}

/* A generator that does not compile is the user's fault, so it is reported in the compiler's words, from the first
 * error on. */
static bool compile_error(const struct halide_generator *generator, const struct tool_result *result)
{
    const char *path = generator->path;
    const char *error = strstr(result->output, "error: ");
    const char *undefined = strstr(result->output, "undefined reference");
    if (result->signal || !error)
        return tool_succeeded(generator->diag, COMPILER, result);
    if (undefined) {
        diag_error(generator->diag, (struct location){path, 0}, "%.*s", (int)strcspn(undefined, "\n"), undefined);
        return diag_hint(generator->diag,
                         "a generator is built from one file, which can #include the other .cpp files");
    }
    const char *start = error;
    while (start > result->output && start[-1] != '\n')
        start--;
    const char *end = start;
    for (int lines = 0; *end && lines < ERROR_LINES_SHOWN; end++)
        lines += *end == '\n';
    size_t length = strcspn(start, ":\n");
    int line = (int)strtol(start + length + 1, NULL, 10);
    struct location where = {line ? arena_format(generator->arena, "%.*s", (int)length, start) : path, line};
    error += strlen("error: ");
    return diag_error(generator->diag, where, "%.*s", (int)(end - error - (end[-1] == '\n')), error);
}

static bool make_generator(void *context, const char *folder)
{
    struct compilation *c = context;
    const struct halide_generator *generator = c->generator;
    struct arena *arena = generator->arena;
    if (!cache_make(generator->diag, c->importer, make_importer, c))
        return false;
    const char *argv[] = {COMPILER,
                          "-std=c++17",
                          "-w",
                          "-fdiagnostics-color=never",
                          "-Dmain=generator_main",
                          "-I",
                          c->importer,
                          "-I",
                          c->halide.headers,
                          "-I",
                          c->halide.tools,
                          path_word(generator->arena, generator->path),
                          arena_format(arena, "%s/importer.o", c->importer),
                          "-s",
                          "-L",
                          c->halide.libraries,
                          "-Xlinker",
                          "-rpath",
                          "-Xlinker",
                          c->halide.libraries,
                          c->halide.library,
                          "-lpthread",
                          "-ldl",
                          "-o",
                          arena_format(arena, "%s/generator", folder),
                          NULL};
    struct tool_result result;
    return tool_run(arena, generator->diag, argv_with(arena, argv, generator->compiler_words), NULL, &result) &&
           (result.exit_status == 0 || compile_error(generator, &result));
}

/* Adds the generator's own headers to the digest. The system's headers are left out, which keeps the preprocessor
 * quick. */
static bool digest_headers(const struct halide_generator *generator, struct digest *digest)
{
    const char *argv[] = {
        COMPILER, "-std=c++17", "-nostdinc", "-M", "-MG", "-H", path_word(generator->arena, generator->path), NULL};
    struct tool_result result;
    if (!tool_run(generator->arena, generator->diag, argv_with(generator->arena, argv, generator->compiler_words), NULL,
                  &result))
        return false;
    struct diag quiet = {.arena = generator->arena};
    for (char *rest = arena_string(generator->arena, result.output), *line; (line = strsep(&rest, "\n"));) {
        size_t depth = strspn(line, ".");
        const char *text =
            depth && line[depth] == ' ' ? file_read(generator->arena, &quiet, line + depth + 1, NULL) : NULL;
        if (text)
            digest_add(digest, text);
    }
    return true;
}

bool halide_compile(struct halide_generator *generator)
{
    struct arena *arena = generator->arena;
    struct compilation c = {generator, installation(arena), halide_importer_sources(arena), NULL};
    const char *text = file_read(arena, generator->diag, generator->path, NULL);
    const char *header = halide_header(arena);
    struct stat status;
    if (!text)
        return false;
    if (!header || stat(header, &status) != 0) {
        diag_report(generator->diag, STATUS_FAILURE, (struct location){generator->path, 0},
                    "a generator needs Halide, and there is no Halide.h in %s", c.halide.headers);
        return diag_hint(generator->diag, "install the package %s, or set HALIDE_ROOT to a release's folder",
                         HALIDE_PACKAGE);
    }
    struct digest digest = {0};
    digest_add_tool(&digest, arena, COMPILER);
    digest_add(&digest,
               arena_format(arena, "%s %lld %lld", header, (long long)status.st_size, (long long)status.st_mtime));
    for (const struct halide_source *source = c.sources; source->name; source++)
        digest_add(&digest, source->text);
    c.importer = cache_path(generator->diag, "importer", digest);
    digest_add(&digest, text);
    VEC_EACH(word, generator->compiler_words)
        digest_add(&digest, word);
    const char *entry =
        c.importer && digest_headers(generator, &digest) ? cache_path(generator->diag, "generator", digest) : NULL;
    if (!entry || !cache_make(generator->diag, entry, make_generator, &c))
        return false;
    generator->executable = arena_format(arena, "%s/generator", entry);
    return true;
}

struct halide_program *halide_ask(const struct halide_generator *generator, struct diag *diag, const char *question,
                                  const char *folder, const char **untyped)
{
    struct arena *arena = generator->arena;
    const char **argv = NEW_ARRAY(arena, const char *, 5 + 2 * generator->settings.count);
    const char *start[] = {generator->executable, question, folder, generator->name ? generator->name : ""};
    memcpy(argv, start, sizeof start);
    VEC_EACH(setting, generator->settings) {
        argv[4 + 2 * setting_at] = setting.name;
        argv[5 + 2 * setting_at] = setting.value;
    }
    const char *path = arena_format(arena, "%s/answer.json", folder);
    unlink(path);
    struct tool_result result;
    if (!tool_run(arena, diag, argv, NULL, &result))
        return NULL;
    if (result.exit_status != 0 || access(path, R_OK) != 0) {
        diag_error(diag, (struct location){generator->path, 0}, "the generator %s%s%.2000s",
                   result.signal ? arena_format(arena, "was ended by a signal: %s", strsignal(result.signal))
                                 : arena_format(arena, "exited with status %d", result.exit_status),
                   result.output[0] ? "\n" : "", result.output);
        if (strstr(result.output, "arget"))
            diag_hint(diag, "if it needs a feature of its target, give that as in --set target=host-user_context");
        return NULL;
    }
    const char *answer = file_read(arena, diag, path, NULL);
    return answer ? halide_read(arena, diag, generator->path, answer, untyped) : NULL;
}
