/* Compiles a kernel file and runs it. A kernel is any C, so each run has a process of its own: it starts afresh, and
 * a crash, an exit or an endless loop ends only that process. */
#include "dsl/kernel/kernel.h"
#include "dsl/kernel/transfer.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

EMBED(kernel_header, "include/sluice.h");

enum { DEFAULT_MILLISECONDS = 10000, WALL_TIME_FACTOR = 6, HINT_LINES = 12 };

/* Only kernels call the notation, so without this a program linked against the archive would lack it. */
static const struct {
    void (*parse)(sl_pipeline *p, const char *keyword, const char *text);
} notation_anchor __attribute__((used)) = {sl_parse};

struct kernel {
    struct arena *arena;
    struct diag *diag;
    const char *path, *folder, *library, *result;
    int milliseconds, bus_bits;
    int64_t memory_bits;
};

/* What the kernel's process leaves behind, however it ends. */
struct shared_page {
    struct last_place progress;
    char write_failure[512]; /* why the finished algorithm could not be handed over */
};

/* ---- Compiling ---- */

static bool check_kind(struct diag *diag, const char *path)
{
    const char *dot = strrchr(path, '.');
    if (dot && strcasecmp(dot, ".c") == 0)
        return true;
    diag_error(diag, (struct location){path, 0}, "this is not a kernel file in C");
    return diag_hint(diag, "give a C file, ending in .c, that has an SL_KERNEL; the sluice command also takes Halide "
                           "generators (.cpp) and ONNX models (.onnx)");
}

/* The place at the start of a compiler's message, "file:line:column: ...", whose text starts at `end`. */
static struct location message_place(struct arena *arena, const char *line, const char *end)
{
    struct location where = NOWHERE;
    for (int numbers = 0; numbers < 2; numbers++) {
        const char *digits = end;
        while (digits > line && digits[-1] >= '0' && digits[-1] <= '9')
            digits--;
        if (digits == end || digits == line || digits[-1] != ':')
            break;
        end = digits - 1;
        where = (struct location){arena_format(arena, "%.*s", (int)(end - line), line), (int)strtol(digits, NULL, 10)};
    }
    return where;
}

/* Reports the compiler's first error, at the kernel's own line even if it lies in a macro of sluice.h. */
static void report_compiler(const struct kernel *kernel, const char *output)
{
    struct arena *arena = kernel->arena;
    struct location where = NOWHERE;
    const char *cause = NULL;
    struct text shown = {.arena = arena};
    int lines = 0;
    char *rest = arena_string(arena, output);
    for (const char *line = NULL; lines < HINT_LINES && (line = strsep(&rest, "\n"));) {
        const char *error = strstr(line, ": error: ") ? strstr(line, ": error: ") : strstr(line, ": fatal error: ");
        if (error && cause)
            break;
        if (error)
            cause = strstr(error, "error: ") + strlen("error: ");
        else if (cause && *line && !strstr(line, "cc1: "))
            text_format(&shown, "%s%s", lines++ ? "\n  " : "", line);
        const char *mark = error ? error : strstr(line, ": note: ");
        if (cause && mark && !where.file && !strstr(line, kernel->folder))
            where = message_place(arena, line, mark);
    }
    diag_error(kernel->diag, where.file ? where : (struct location){kernel->path, 0}, "the kernel does not compile%s%s",
               cause ? ": " : "", cause ? cause : "");
    diag_hint(kernel->diag, "%.4000s", shown.data ? shown.data : output);
}

static bool compile(const struct kernel *kernel, word_list compiler_words)
{
    struct arena *arena = kernel->arena;
    if (!file_write(kernel->diag, arena_format(arena, "%s/sluice.h", kernel->folder), kernel_header,
                    strlen(kernel_header)))
        return false;
    /* Strict C keeps names such as `unix` and `gamma` free, but lacks M_PI. -Bsymbolic keeps the kernel's own functions
     * apart from Sluice's. -Og lets the compiler tell SL_DATA where a pointer leads, and allocations.c knows the rest.
     */
    const char *argv[] = {"cc",
                          "-std=c11",
                          "-DM_PI=3.14159265358979323846",
                          "-ffp-contract=off",
                          "-Og",
                          "-fwrapv",
                          "-fPIC",
                          "-shared",
                          "-Wl,-Bsymbolic",
                          "-Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=realloc,--wrap=free",
                          "-Werror=implicit-function-declaration",
                          "-Werror=int-conversion",
                          "-fdiagnostics-color=never",
                          "-I",
                          kernel->folder,
                          "-xc",
                          path_word(arena, kernel->path),
                          "-lm",
                          "-o",
                          kernel->library,
                          NULL};
    struct tool_result result;
    if (!tool_run(arena, kernel->diag, argv_with(arena, argv, compiler_words), NULL, &result))
        return false;
    if (result.exit_status != 0)
        report_compiler(kernel, result.output);
    return result.exit_status == 0;
}

struct kernel *kernel_open(struct arena *arena, struct diag *diag, const char *path, word_list compiler_words)
{
    if (!check_kind(diag, path) || !file_read(arena, diag, path, NULL))
        return NULL;
    const char *folder = folder_temporary(arena, diag);
    if (!folder)
        return NULL;
    struct kernel *kernel = NEW(arena, struct kernel);
    *kernel = (struct kernel){.arena = arena,
                              .diag = diag,
                              .path = arena_string(arena, path),
                              .folder = folder,
                              .library = arena_format(arena, "%s/kernel.so", folder),
                              .result = arena_format(arena, "%s/algorithm", folder),
                              .milliseconds = DEFAULT_MILLISECONDS};
    if (compile(kernel, compiler_words))
        return kernel;
    kernel_close(kernel);
    return NULL;
}

void kernel_close(struct kernel *kernel)
{
    if (kernel)
        folder_remove(kernel->folder);
}

void kernel_limit_time(struct kernel *kernel, int milliseconds)
{
    kernel->milliseconds = milliseconds;
}

void kernel_expect_memory(struct kernel *kernel, int64_t bits, int bus_bits)
{
    kernel->memory_bits = bits;
    kernel->bus_bits = bus_bits;
}

/* ---- In the kernel's process ---- */

/* Registered last, so it runs first: the handlers of the parent process must not run here. */
static _Noreturn void leave_at_once(int status, void *unused)
{
    (void)unused;
    fflush(NULL);
    _exit(status);
}

static void start_timer(int which, int64_t milliseconds)
{
    struct itimerval timer = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}};
    setitimer(which, &timer, NULL);
}

static void isolate(const struct kernel *kernel)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGXFSZ ? SIG_IGN : SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    on_exit(leave_at_once, NULL);
    start_timer(ITIMER_PROF, kernel->milliseconds);
    start_timer(ITIMER_REAL, (int64_t)kernel->milliseconds * WALL_TIME_FACTOR);
}

/* NULL after an error. */
static const sl_kernel *load(const struct kernel *kernel, struct diag *diag)
{
    struct location file = {kernel->path, 0};
    void *library = dlopen(kernel->library, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *cause = dlerror();
        const char *symbol = strstr(cause, "undefined symbol");
        diag_error(diag, file, "the kernel cannot be loaded: %s", symbol ? symbol : cause);
        diag_hint(diag, "a kernel can call its own functions, Sluice's builder and the C library");
        return NULL;
    }
    const sl_kernel *entry = dlsym(library, "sl_only_kernel_of_the_file");
    if (!entry) {
        diag_error(diag, file, "the file has no SL_KERNEL");
        diag_hint(diag, "start the kernel with #include <sluice.h> and SL_KERNEL(name, p) { ... }");
    }
    return entry;
}

static _Noreturn void run_child(const struct kernel *kernel, sl_pipeline *p, const char *schedule,
                                struct location schedule_at, struct shared_page *page)
{
    isolate(kernel);
    sl_at(p, kernel->path, 0);
    const sl_kernel *entry = load(kernel, p->diag);
    if (entry)
        algorithm_run(sl_at(p, kernel->path, entry->line), entry, schedule, schedule_at);
    struct text bytes = {.arena = p->arena};
    algorithm_pack(&bytes, p);
    struct diag writing = {.arena = p->arena};
    if (!file_write(&writing, kernel->result, bytes.data, bytes.length))
        snprintf(page->write_failure, sizeof page->write_failure, "%s", writing.cause);
    leave_at_once(!diag_ok(&writing), NULL);
}

/* ---- In the process that asked ---- */

static void report_end(const struct kernel *kernel, const struct last_place *progress, int status)
{
    struct diag *diag = kernel->diag;
    struct location where = {arena_format(kernel->arena, "%.*s", (int)sizeof progress->file, progress->file),
                             progress->line};
    if (!WIFSIGNALED(status)) {
        diag_error(diag, where, "the kernel called exit(%d) after this line", WEXITSTATUS(status));
        diag_hint(diag, "a kernel ends by returning");
    } else if (WTERMSIG(status) == SIGPROF || WTERMSIG(status) == SIGALRM) {
        diag_error(diag, where,
                   "the kernel did not finish within its time limit of %g seconds; it last passed this line",
                   kernel->milliseconds / 1000.0);
        diag_hint(diag, "look for a C loop that never ends");
    } else {
        diag_error(diag, where, "the kernel crashed after this line: %s", strsignal(WTERMSIG(status)));
        diag_hint(diag, "a kernel is C that runs at build time; check its pointers, array indices and divisions");
    }
}

static sl_pipeline *collect(const struct kernel *kernel, pid_t child, const struct shared_page *page)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (page->write_failure[0]) {
        diag_report(kernel->diag, STATUS_FAILURE, (struct location){kernel->result, 0}, "%.*s",
                    (int)sizeof page->write_failure, page->write_failure);
        diag_hint(kernel->diag, "raise the limit on file sizes (ulimit -f), or set TMPDIR to a folder with room");
        return NULL;
    }
    if (access(kernel->result, F_OK) != 0) {
        report_end(kernel, &page->progress, status);
        return NULL;
    }
    struct arena *scratch = arena_new();
    size_t size = 0;
    const char *bytes = file_read(scratch, kernel->diag, kernel->result, &size);
    sl_pipeline *p = bytes ? algorithm_unpack(kernel->arena, kernel->diag, bytes, size) : NULL;
    arena_free(scratch);
    unlink(kernel->result);
    return p;
}

sl_pipeline *kernel_run(struct kernel *kernel, const struct setting *settings, int setting_count, const char *schedule,
                        struct location schedule_at)
{
    struct shared_page *page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(NULL);
    pid_t child = page == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        struct diag diag = {.arena = kernel->arena};
        sl_pipeline *p = algorithm_new(kernel->arena, &diag, "");
        algorithm_configure(p, settings, setting_count, &page->progress);
        algorithm_expect_memory(p, kernel->memory_bits, kernel->bus_bits);
        run_child(kernel, p, schedule, schedule_at, page);
    }
    if (child < 0)
        diag_report(kernel->diag, STATUS_FAILURE, NOWHERE, "cannot start a process for the kernel: %s",
                    strerror(errno));
    sl_pipeline *p = child < 0 ? NULL : collect(kernel, child, page);
    if (page != MAP_FAILED)
        munmap(page, sizeof *page);
    return p;
}
