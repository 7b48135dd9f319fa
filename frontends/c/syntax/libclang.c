/* Loads libclang. */
#include "frontends/c/syntax/libclang.h"
#include "frontends/c/syntax/syntax.h"

#include <dlfcn.h>
#include <string.h>

#define CLANG_SYMBOL(result, name, ...) {"clang_" #name, &clang->name},

/* The library is never closed, since LLVM cannot be unloaded safely. Loading it again costs nothing. */
bool libclang_load(struct arena *arena, struct diag *diag, struct libclang *clang)
{
    const struct {
        const char *name;
        void *member;
    } symbols[] = {EACH_CLANG_FUNCTION(CLANG_SYMBOL)};
    const char *path = tool_clang_library(arena, diag);
    if (!path)
        return false;
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        diag_report(diag, STATUS_FAILURE, NOWHERE, "cannot load libclang, which reads plain C: %s", dlerror());
        diag_hint(diag, "it comes with the Debian package clang");
        return false;
    }
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function) {
            diag_report(diag, STATUS_FAILURE, NOWHERE, "%s lacks %s", path, symbols[i].name);
            diag_hint(diag, "Sluice needs LLVM 14 or later");
            return false;
        }
        memcpy(symbols[i].member, &function, sizeof function);
    }
    return true;
}

const char *libclang_string(const struct libclang *clang, struct arena *arena, cx_string string)
{
    const char *text = clang->getCString(string);
    text = arena_string(arena, text ? text : "");
    clang->disposeString(string);
    return text;
}

const char *libclang_version(struct arena *arena)
{
    struct libclang clang;
    if (!libclang_load(arena, &(struct diag){.arena = arena}, &clang))
        return NULL;
    return libclang_string(&clang, arena, clang.getClangVersion());
}
