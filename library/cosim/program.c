/* Compiles the user's program, and runs it as a process at the other end of a socket. */
#include "library/cosim/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

EMBED(runtime_source, "library/cosim/runtime.c.in");

/* The program's end of the socket lies this high, so that its own files get the numbers that they would have had. */
enum { LEAST_DESCRIPTOR = 100 };

/* The user's -I and -D must not reach the runtime, so it is compiled by itself. */
static bool compile_runtime(struct session *session, const char *folder, int descriptor)
{
    struct arena *arena = session->arena;
    const char *const argv[] = {tool_of_llvm(arena, "clang"), "-c", "runtime.c",
                                arena_format(arena, "-DSLUICE_SOCKET=%d", descriptor), NULL};
    struct tool_result result;
    return write_text_in(session->diag, folder, "runtime.c", runtime_source) &&
           tool_run(arena, session->diag, argv, folder, &result) && tool_succeeded(session->diag, argv[0], &result);
}

/* The options give C the meaning that the design has. A file whose name ends in .i is not preprocessed again. */
static bool compile(struct session *session, const struct c_function *function, word_list sources, const char *folder)
{
    struct arena *arena = session->arena;
    const char *const argv[] = {tool_of_llvm(arena, "clang"),
                                "-O0",
                                "-fwrapv",
                                "-ffp-contract=off",
                                "-w",
                                "-pthread",

                                arena_format(arena, "%s/runtime.o", folder),
                                "-o",
                                arena_format(arena, "%s/program", folder),
                                NULL};
    word_list words = {0};
    VEC_EACH(source, sources)
        VEC_PUSH(arena, words,
                 source == session->options.kernel ? arena_format(arena, "%s/stub.i", folder)
                                                   : path_word(arena, source));
    VEC_EACH(word, session->options.compiler_words)
        VEC_PUSH(arena, words, word);
    VEC_PUSH(arena, words, "-lm");
    struct tool_result result;
    if (!write_text_in(session->diag, folder, "stub.i", text_with_stub(arena, function)) ||
        !tool_run(arena, session->diag, argv_with(arena, argv, words), NULL, &result))
        return false;
    if (result.exit_status == 0)
        return true;
    diag_error(session->diag, NOWHERE, "the program does not compile and link:\n%.4000s", result.output);
    return diag_hint(session->diag, "name all of its files, the one with main too, and give -I and -D as for cc");
}

/* The program is named after its first file, and gets the signals that Sluice ignores. */
static bool spawn(struct session *session, const char *path, const char *first_source, int descriptor, pid_t *pid)
{
    struct arena *arena = session->arena;
    const char *file = basename(first_source);
    const char *const name[] = {arena_format(arena, "%.*s", (int)strcspn(file, "."), file), NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGXFSZ);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, descriptor, descriptor);
    int error = posix_spawn(pid, path, &actions, &attributes,
                            (char *const *)argv_with(arena, name, session->options.program_arguments), environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return !error || diag_report(session->diag, STATUS_FAILURE, NOWHERE, "cannot run the program: %s", strerror(error));
}

bool program_start(struct session *session, const struct c_function *function, word_list sources,
                   struct program *program)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return diag_report(session->diag, STATUS_FAILURE, NOWHERE, "cannot make a socket: %s", strerror(errno));
    int moved = fcntl(ends[1], F_DUPFD_CLOEXEC, LEAST_DESCRIPTOR);
    if (moved >= 0) {
        close(ends[1]);
        ends[1] = moved;
    }
    const char *folder = cache_scratch(session->diag);
    bool has_started =
        folder && compile_runtime(session, folder, ends[1]) && compile(session, function, sources, folder) &&
        spawn(session, arena_format(session->arena, "%s/program", folder), sources.at[0], ends[1], &program->pid);
    folder_remove(folder);
    close(ends[1]);
    if (!has_started)
        close(ends[0]);
    program->socket = ends[0];
    return has_started;
}

bool program_send(const struct program *program, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t moved = send(program->socket, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (moved < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(moved, 0);
    }
    return true;
}

bool program_receive(const struct program *program, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t moved = recv(program->socket, (char *)data + done, size - done, 0);
        if (moved == 0 || (moved < 0 && errno != EINTR))
            return false;
        done += (size_t)MAX(moved, 0);
    }
    return true;
}

void program_finish(const struct program *program, struct cosim_outcome *outcome)
{
    int status = 0;
    close(program->socket);
    while (waitpid(program->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    outcome->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}
