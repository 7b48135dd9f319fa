/* The cache of Verilated builds. Entries appear whole or not at all, so runs may overlap or be interrupted. */
#include "support/support.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { DAY = 24 * 60 * 60, ENTRY_LIFE = 14 * DAY, SCRATCH_LIFE = DAY, OUTPUT_SHOWN = 2000 };

/* Every name that Sluice makes in the cache starts with this, and it removes no other. */
#define PREFIX "sluice-"
#define SCRATCH_PREFIX PREFIX "scratch-"

void digest_add(struct digest *digest, const char *string)
{
    __typeof__(digest->state) one = 1, basis = one * 0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;
    __typeof__(digest->state) state = digest->state ^ basis;
    do
        state = (state ^ (unsigned char)*string) * (one << 88 | 0x13b);
    while (*string++);
    digest->state = state ^ basis;
}

void digest_add_tool(struct digest *digest, struct arena *arena, const char *tool)
{
    const char *path = tool_find(arena, tool);
    struct stat status;
    if (path && stat(path, &status) == 0)
        digest_add(digest,
                   arena_format(arena, "%s %lld %lld", tool, (long long)status.st_size, (long long)status.st_mtime));
}

static const char *usable_folder(struct arena *arena, const char *base, const char *below)
{
    struct diag quiet = {.arena = arena};
    const char *path = base && base[0] ? arena_format(arena, "%s%s", base, below) : NULL;
    if (!path || !folder_make(&quiet, path) || access(path, W_OK) != 0)
        return NULL;
    char *absolute = realpath(path, NULL);
    path = absolute ? arena_string(arena, absolute) : NULL;
    free(absolute);
    return path;
}

static const char *cache_root(struct diag *diag)
{
    const char *chosen = getenv("SLUICE_CACHE"), *root = usable_folder(diag->arena, chosen, "");
    if (!chosen || !chosen[0]) {
        root = usable_folder(diag->arena, getenv("XDG_CACHE_HOME"), "/sluice");
        const struct passwd *user = getenv("HOME") ? NULL : getpwuid(getuid());
        root = root ? root : usable_folder(diag->arena, user ? user->pw_dir : getenv("HOME"), "/.cache/sluice");
    }
    if (!root) {
        diag_error(diag, NOWHERE, "cannot write to the cache folder %s",
                   chosen && chosen[0] ? chosen : "~/.cache/sluice");
        diag_hint(diag, "set SLUICE_CACHE to a folder that you can write to");
    }
    return root;
}

const char *cache_path(struct diag *diag, const char *kind, struct digest digest)
{
    const char *root = cache_root(diag);
    if (!root)
        return NULL;
    return arena_format(diag->arena, "%s/" PREFIX "%s-%016llx%016llx", root, kind,
                        (unsigned long long)(digest.state >> 64), (unsigned long long)digest.state);
}

bool cache_has(const char *entry)
{
    /* Marks the entry as used, so that it is not pruned. */
    return utimensat(AT_FDCWD, entry, NULL, 0) == 0 || access(entry, F_OK) == 0;
}

static void prune(struct arena *arena, const char *root)
{
    DIR *folder = opendir(root);
    if (!folder)
        return;
    for (struct dirent *item; (item = readdir(folder));) {
        struct stat status;
        bool is_scratch = strncmp(item->d_name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) == 0;
        const char *dash = strrchr(item->d_name, '-');
        bool is_entry =
            strncmp(item->d_name, PREFIX, strlen(PREFIX)) == 0 && strspn(dash + 1, "0123456789abcdef") == 32;
        if ((is_scratch || is_entry) && fstatat(dirfd(folder), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            time(NULL) - status.st_mtime > (is_scratch ? SCRATCH_LIFE : ENTRY_LIFE))
            folder_remove(arena_format(arena, "%s/%s", root, item->d_name));
    }
    closedir(folder);
}

char *cache_scratch(struct diag *diag)
{
    const char *root = cache_root(diag);
    if (!root)
        return NULL;
    prune(diag->arena, root);
    char *path = arena_format(diag->arena, "%s/" SCRATCH_PREFIX "XXXXXX", root);
    if (mkdtemp(path))
        return path;
    diag_report(diag, STATUS_FAILURE, (struct location){root, 0}, "cannot make a folder here: %s", strerror(errno));
    return NULL;
}

static bool fill(struct diag *diag, const char *entry, bool (*make)(void *, const char *), void *context)
{
    const char *folder = cache_scratch(diag);
    bool ok = folder && make(context, folder);
    if (ok && rename(folder, entry) != 0 && !cache_has(entry))
        ok = diag_report(diag, STATUS_FAILURE, (struct location){entry, 0}, "cannot make this cache entry: %s",
                         strerror(errno));
    folder_remove(folder);
    return ok;
}

bool cache_make(struct diag *diag, const char *entry, bool (*make)(void *context, const char *folder), void *context)
{
    if (cache_has(entry))
        return true;
    /* The lock only saves doing the work twice: the rename is what keeps entries whole. */
    const char *lock_path = arena_format(diag->arena, "%s.lock", entry);
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    bool ok = cache_has(entry) || fill(diag, entry, make, context);
    unlink(lock_path);
    if (lock >= 0)
        close(lock);
    return ok;
}

bool write_text_in(struct diag *diag, const char *folder, const char *name, const char *text)
{
    return file_write(diag, arena_format(diag->arena, "%s/%s", folder, name), text, strlen(text));
}

bool tool_succeeded(struct diag *diag, const char *tool, const struct tool_result *result)
{
    if (result->exit_status == 0)
        return true;
    if (result->signal)
        return diag_report(diag, STATUS_FAILURE, NOWHERE, "%s was ended by a signal: %s", tool,
                           strsignal(result->signal));
    size_t length = strlen(result->output);
    return diag_report(diag, STATUS_FAILURE, NOWHERE, "%s failed:\n%s", tool,
                       result->output + (length > OUTPUT_SHOWN ? length - OUTPUT_SHOWN : 0));
}
