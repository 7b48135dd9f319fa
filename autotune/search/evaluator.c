/* Evaluates schedules in processes of their own, and keeps the answers in a journal in the cache. A line is added as
 * each process ends, so an interrupted search loses only what was running. */
#include "autotune/search/points.h"
#include "sim/data/data.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define JOURNAL_VERSION "1"
#define UNCAPPED_BITS 4000000000LL

enum { FRESH_FILE = O_WRONLY | O_CREAT | O_TRUNC };

struct answer {
    struct verdict verdict;
    bool was_cached;
};

struct slot {
    pid_t pid; /* 0 while it is free */
    struct question question;
    const char *folder;
};

struct evaluator_pool {
    struct arena *arena;
    struct diag *diag;
    const struct tuning_job *job;
    struct map answers; /* by key_of */
    const char *scratch;
    char program[PATH_MAX]; /* without links, so that a launcher on another machine finds it */
    int journal;
    struct slot *slots;
    int running;
};

static const char *key_of(struct evaluator_pool *e, struct question question)
{
    return arena_format(e->arena, "%d %d %s|%s", question.probe, question.repeat, question.schedule,
                        question.sizes ? question.sizes : "");
}

static struct answer *answer_at(struct evaluator_pool *e, const char *key)
{
    void **slot = map_slot(e->arena, &e->answers, key, strlen(key));
    if (!*slot)
        *slot = NEW(e->arena, struct answer);
    return *slot;
}

/* ---- Answers ---- */

static const char *text_at(struct arena *arena, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? arena_string(arena, text) : NULL;
}

static struct verdict verdict_from(struct arena *arena, const json_t *json)
{
    const json_t *error = json_object_get(json, "error");
    struct verdict verdict = {.is_known = true,
                              .status = (enum status)json_integer_value(json_object_get(error, "status")),
                              .cause = text_at(arena, error, "cause"),
                              .hint = text_at(arena, error, "hint"),
                              .cycles = json_integer_value(json_object_get(json, "cycles")),
                              .seconds = json_number_value(json_object_get(json, "seconds")),
                              .mhz = json_number_value(json_object_get(json, "mhz")),
                              .bottleneck = text_at(arena, json, "bottleneck_text")};
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        verdict.area.of[i] = json_integer_value(json_object_get(json, resource_wording(i).key));
    const json_t *gathered = json_object_get(json, "gathered");
    for (size_t i = 0; i < json_array_size(gathered); i++)
        VEC_PUSH(arena, verdict.gathered, arena_string(arena, json_string_value(json_array_get(gathered, i))));
    const char *code = json_string_value(json_object_get(error, "code"));
    if (code && strcmp(code, error_code_key(ERROR_ON_CHIP_MEMORY)) == 0)
        verdict.area.of[RESOURCE_BITS] = json_integer_value(json_object_get(error, "needed"));
    verdict.is_late = code && strcmp(code, error_code_key(ERROR_TOO_SLOW)) == 0;
    if (verdict.is_late || (code && strcmp(code, error_code_key(ERROR_TOO_LARGE)) == 0))
        verdict.excess = json_number_value(json_object_get(error, "needed")) /
                         fmax(json_number_value(json_object_get(error, "allowed")), 0.5);
    if (error && !verdict.cause)
        verdict.cause = "no cause is given";
    return verdict;
}

/* What verdict_from reads. */
static json_t *verdict_json(const char *kernel, struct verdict verdict)
{
    json_t *json = json_pack("{ss sI sf}", "kernel", kernel, "cycles", (json_int_t)verdict.cycles, "mhz", verdict.mhz);
    json_object_set_new(json, "bottleneck_text", json_string(verdict.bottleneck));
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        json_object_set_new(json, resource_wording(i).key, json_integer(verdict.area.of[i]));
    json_t *gathered = json_array();
    VEC_EACH(name, verdict.gathered)
        json_array_append_new(gathered, json_string(name));
    json_object_set_new(json, "gathered", gathered);
    if (verdict.status == STATUS_OK)
        return json;
    json_t *error = json_pack("{si}", "status", verdict.status);
    json_object_set_new(error, "cause", json_string(verdict.cause));
    json_object_set_new(error, "hint", json_string(verdict.hint));
    if (verdict.excess > 0)
        json_object_update_new(error, json_pack("{ss sf si}", "code",
                                                error_code_key(verdict.is_late ? ERROR_TOO_SLOW : ERROR_TOO_LARGE),
                                                "needed", verdict.excess, "allowed", 1));
    json_object_set_new(json, "error", error);
    return json;
}

/* A line that an interrupt or a full disk has torn is passed over. */
static void read_journal(struct evaluator_pool *e, const char *path)
{
    struct diag quiet = {.arena = e->arena};
    char *text = file_read(e->arena, &quiet, path, NULL), *rest = NULL;
    for (char *line = text ? strtok_r(text, "\n", &rest) : NULL; line; line = strtok_r(NULL, "\n", &rest)) {
        json_t *json = json_loads(line, 0, NULL);
        const char *key = json_string_value(json_object_get(json, "key"));
        if (key)
            *answer_at(e, key) = (struct answer){verdict_from(e->arena, json), true};
        json_decref(json);
    }
}

static void write_journal(struct evaluator_pool *e, const char *key, json_t *json)
{
    static const char *const bulky[] = {"parts", "stages", "clocks", "files", "notes", "shortfalls"};
    for (int i = 0; i < COUNT_OF(bulky); i++)
        json_object_del(json, bulky[i]);
    json_object_set_new(json, "key", json_string(key));
    char *text = json_dumps(json, JSON_COMPACT);
    const char *line = arena_format(e->arena, "\n%s\n", text ? text : "");
    (void)!write(e->journal, line, strlen(line));
    free(text);
}

/* ---- Processes ---- */

static const char *const *command_of(struct evaluator_pool *e, const struct slot *slot)
{
    const struct tuning_job *job = e->job;
    word_list words = {0};
    VEC_EACH(word, job->launcher)
        VEC_PUSH(e->arena, words, word);
    VEC_PUSH(e->arena, words, e->program);
    VEC_PUSH(e->arena, words, slot->question.probe == PROBE_RUN ? "run" : "estimate");
    word_list arguments = slot->question.sizes ? job->reduced_arguments : job->arguments;
    VEC_EACH(word, arguments)
        VEC_PUSH(e->arena, words, word);
    for (char *rest = slot->question.sizes ? arena_string(e->arena, slot->question.sizes) : NULL; rest;)
        VEC_PUSH(e->arena, words, arena_format(e->arena, "--set=%s", strsep(&rest, " ")));
    const char *last[] = {"--no-advice", "--schedule", slot->question.schedule, "--json", "-o", slot->folder};
    for (int i = 0; i < COUNT_OF(last); i++)
        VEC_PUSH(e->arena, words, last[i]);
    if (slot->question.probe == PROBE_UNCAPPED)
        VEC_PUSH(e->arena, words, arena_format(e->arena, "--max-bits=%lld", UNCAPPED_BITS));
    VEC_PUSH(e->arena, words, NULL);
    return words.at;
}

static const char *slot_file(struct evaluator_pool *e, const struct slot *slot, const char *name)
{
    return arena_format(e->arena, "%s.%s", slot->folder, name);
}

static int spawn_command(struct evaluator_pool *e, struct slot *slot, const char *const *argv)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, slot_file(e, slot, "out"), FRESH_FILE, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, slot_file(e, slot, "err"), FRESH_FILE, 0600);
    pid_t pid = 0;
    int error = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    slot->pid = error ? 0 : pid;
    return error;
}

static bool start_command(struct evaluator_pool *e, struct slot *slot)
{
    const char *const *argv = command_of(e, slot);
    int error = spawn_command(e, slot, argv);
    if (!error)
        return true;
    diag_report(e->diag, STATUS_FAILURE, NOWHERE, "cannot run %s: %s", argv[0], strerror(error));
    return e->job->launcher.count &&
           diag_hint(e->diag, "--launcher takes a program on the PATH and its arguments, as in 'srun -n 1'");
}

/* The fork leaves its answer where the command would, in the same form. */
static bool start_fork(struct evaluator_pool *e, struct slot *slot)
{
    const struct evaluation_method *method = &e->job->method;
    struct question question = slot->question;
    int answer = open(slot_file(e, slot, "out"), FRESH_FILE | O_CLOEXEC, 0600);
    fflush(NULL);
    pid_t pid = answer < 0 ? -1 : fork();
    if (pid == 0) {
        dup2(open(slot_file(e, slot, "err"), FRESH_FILE, 0600), STDERR_FILENO);
        struct verdict verdict = method->evaluate(
            method->context, (struct evaluation){question.schedule, question.probe == PROBE_RUN,
                                                 question.probe == PROBE_UNCAPPED ? UNCAPPED_BITS : 0, question.sizes});
        _exit(json_dumpfd(verdict_json(e->job->algorithm->name, verdict), answer, 0) != 0);
    }
    if (pid < 0)
        diag_report(e->diag, STATUS_FAILURE, NOWHERE, "cannot start an evaluation: %s", strerror(errno));
    if (answer >= 0)
        close(answer);
    slot->pid = MAX(pid, 0);
    return pid > 0;
}

static void start(struct evaluator_pool *e, struct question question)
{
    struct slot *slot = e->slots;
    while (slot->pid)
        slot++;
    *slot = (struct slot){0, question, arena_format(e->arena, "%s/%d", e->scratch, (int)(slot - e->slots))};
    e->running += e->job->method.evaluate ? start_fork(e, slot) : start_command(e, slot);
}

/* A launcher may print lines of its own around the answer. */
static json_t *read_answer(struct evaluator_pool *e, const struct slot *slot)
{
    struct diag quiet = {.arena = e->arena};
    const char *text = file_read(e->arena, &quiet, slot_file(e, slot, "out"), NULL);
    const char *begin = text && text[0] != '{' ? strstr(text, "\n{") : text;
    json_t *json = begin ? json_loads(begin, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    if (json_object_get(json, "error") || json_object_get(json, "kernel"))
        return json;
    json_decref(json);
    return NULL;
}

static void report_silence(struct evaluator_pool *e, const struct slot *slot, int status)
{
    enum { SHOWN = 1000 };
    struct diag quiet = {.arena = e->arena};
    size_t size = 0;
    const char *said = file_read(e->arena, &quiet, slot_file(e, slot, "err"), &size);
    const char *end =
        WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : arena_format(e->arena, "status %d", WEXITSTATUS(status));
    diag_report(e->diag, STATUS_FAILURE, NOWHERE, "the evaluation of '%s' ended with no answer (%s)%s%s",
                slot->question.schedule, end, size ? ":\n" : "", size ? said + (size > SHOWN ? size - SHOWN : 0) : "");
    diag_hint(e->diag, "%sthe same command takes up the search where it stopped",
              e->job->launcher.count ? "the launcher must run the words after it, and pass their output on; " : "");
}

/* An answer that depends only on the schedule goes into the journal. A fault of Sluice's in an estimate loses that one
 * point. Any other failure ends the search. */
static void finish(struct evaluator_pool *e, const struct slot *slot, int status)
{
    json_t *json = read_answer(e, slot);
    const char *key = key_of(e, slot->question);
    bool is_run = slot->question.probe == PROBE_RUN;
    bool has_crashed = !json && !is_run && WIFEXITED(status) && WEXITSTATUS(status) == STATUS_FAILURE;
    if (!json && !has_crashed) {
        report_silence(e, slot, status);
        return;
    }
    struct verdict verdict = answer_at(e, key)->verdict =
        json ? verdict_from(e->arena, json)
             : (struct verdict){.is_known = true, .status = STATUS_FAILURE, .cause = "Sluice crashed"};
    if (is_run && (verdict.status == STATUS_BAD_INPUT || verdict.status == STATUS_FAILURE)) {
        diag_report(e->diag, verdict.status, NOWHERE, "running '%s': %s", slot->question.schedule, verdict.cause);
        if (verdict.hint)
            diag_hint(e->diag, "%s", verdict.hint);
    } else if (verdict.status != STATUS_FAILURE) {
        write_journal(e, key, json);
    }
    json_decref(json);
}

/* Waits a little, and takes the answers of the processes that have ended. It asks for each by its id, since a program
 * that uses the library may have children of its own. If that program reaps ours, the answer is still in its file. */
static void collect_answers(struct evaluator_pool *e)
{
    enum { PAUSE_NANOSECONDS = 1000000 };
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    for (struct slot *slot = e->slots; slot < e->slots + e->job->jobs; slot++) {
        int status = 0;
        if (!slot->pid || waitpid(slot->pid, &status, WNOHANG) == 0)
            continue;
        finish(e, slot, status);
        slot->pid = 0;
        e->running--;
    }
}

bool evaluator_ask(struct evaluator_pool *e, const struct question *questions, int count)
{
    struct map asked = {0};
    for (int i = 0; i < count && diag_ok(e->diag); i++) {
        const char *key = key_of(e, questions[i]);
        void **is_asked = map_slot(e->arena, &asked, key, strlen(key));
        if (*is_asked || answer_at(e, key)->verdict.is_known)
            continue;
        *is_asked = e;
        while (e->running == e->job->jobs)
            collect_answers(e);
        if (diag_ok(e->diag))
            start(e, questions[i]);
    }
    while (e->running)
        collect_answers(e);
    return diag_ok(e->diag);
}

struct verdict evaluator_answer(struct evaluator_pool *e, struct question question, bool *was_cached)
{
    const struct answer *answer = answer_at(e, key_of(e, question));
    *was_cached = answer->was_cached;
    return answer->verdict;
}

/* ---- The journal's name: all that an answer depends on, but for the schedule ---- */

static void digest_algorithm(struct digest *digest, struct arena *arena, const struct tuning_job *job)
{
    sl_pipeline p = *job->algorithm;
    struct text text = {.arena = arena};
    p.directives.count = 0;
    algorithm_print(&text, &p);
    VEC_EACH(scalar, p.scalars)
        text_format(&text, " %llx", (unsigned long long)job->scalars[scalar->id]);
    VEC_EACH(func, p.funcs) {
        struct array shape = func->table ? data_shape(func, job->scalars) : (struct array){0};
        for (int64_t i = 0, count = func->table ? array_count(&shape) : 0; i < count; i++)
            text_format(&text, " %llx", (unsigned long long)func->table[i]);
    }
    digest_add(digest, text_string(&text));
}

static struct digest digest_job(struct arena *arena, const struct tuning_job *job)
{
    struct digest digest = {0};
    struct stat program = {0};
    char host[256] = "";
    stat(job->method.program, &program);
    digest_add(&digest, arena_format(arena, JOURNAL_VERSION " %lld %lld.%ld", (long long)program.st_size,
                                     (long long)program.st_mtim.tv_sec, program.st_mtim.tv_nsec));
    digest_algorithm(&digest, arena, job);
    VEC_EACH(word, job->arguments)
        digest_add(&digest, word);
    if (!job->is_for_cpu)
        return digest;
    /* Wall times hold for one machine and one compiler. */
    gethostname(host, sizeof host - 1);
    digest_add(&digest, host);
    digest_add_tool(&digest, arena, tool_of_llvm(arena, "clang"));
    VEC_EACH(word, job->launcher)
        digest_add(&digest, word);
    return digest;
}

static bool leave_empty(void *context, const char *folder)
{
    (void)context;
    (void)folder;
    return true;
}

struct evaluator_pool *evaluator_open(struct arena *arena, const struct tuning_job *job)
{
    struct evaluator_pool *e = NEW(arena, struct evaluator_pool);
    *e = (struct evaluator_pool){
        .arena = arena, .diag = job->algorithm->diag, .job = job, .slots = NEW_ARRAY(arena, struct slot, job->jobs)};
    if (!realpath(job->method.program, e->program)) {
        diag_report(e->diag, STATUS_FAILURE, NOWHERE, "cannot find Sluice's own program: %s", strerror(errno));
        return NULL;
    }
    const char *entry = cache_path(e->diag, "tuning", digest_job(arena, job));
    if (!entry || !cache_make(e->diag, entry, leave_empty, NULL) || !(e->scratch = cache_scratch(e->diag)))
        return NULL;
    const char *path = arena_format(arena, "%s/journal.jsonl", entry);
    read_journal(e, path);
    e->journal = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (e->journal >= 0)
        return e;
    diag_error(e->diag, (struct location){path, 0}, "cannot keep the search's results here: %s", strerror(errno));
    diag_hint(e->diag, "set SLUICE_CACHE to a folder that you can write to");
    folder_remove(e->scratch);
    return NULL;
}

void evaluator_close(struct evaluator_pool *e)
{
    close(e->journal);
    folder_remove(e->scratch);
}
