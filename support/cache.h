/* Folders of built files, named by a digest of all that went into them. Include support.h, not this. */
#ifndef SUPPORT_CACHE_H
#define SUPPORT_CACHE_H

/* 128-bit FNV-1a. A zeroed one is empty. */
struct digest {
    __extension__ unsigned __int128 state;
};

void digest_add(struct digest *digest, const char *string);
/* Adds which build of a tool is on PATH. */
void digest_add_tool(struct digest *digest, struct arena *arena, const char *tool);

/* The folder that an entry has once it is made. NULL after an error. */
const char *cache_path(struct diag *diag, const char *kind, struct digest digest);
bool cache_has(const char *entry);
/* Unless the entry is there, has `make` fill an empty folder, which then becomes the entry in one step. */
bool cache_make(struct diag *diag, const char *entry, bool (*make)(void *context, const char *folder), void *context);
/* An empty folder for the caller to remove. If an interrupt leaves it behind, a later run does. NULL after an error. */
char *cache_scratch(struct diag *diag);

bool write_text_in(struct diag *diag, const char *folder, const char *name, const char *text);
/* Reports a tool that did not succeed as Sluice's own failure, with the end of its output. */
bool tool_succeeded(struct diag *diag, const char *tool, const struct tool_result *result);

#endif
