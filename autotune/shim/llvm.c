/* Loads LLVM's C API. */
#include "autotune/shim/llvm.h"

#include <dlfcn.h>
#include <string.h>

#define LLVM_SYMBOL(result, name, ...) {"LLVM" #name, &llvm->name},

/* The library is never closed, since LLVM cannot be unloaded safely. Loading it again costs nothing. */
bool llvm_load(struct arena *arena, struct diag *diag, struct llvm *llvm)
{
    const struct {
        const char *name;
        void *member;
    } symbols[] = {EACH_LLVM_FUNCTION(LLVM_SYMBOL)};
    const char *path = tool_llvm_library(arena, diag);
    if (!path)
        return false;
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        diag_report(diag, STATUS_FAILURE, NOWHERE, "cannot load LLVM's library: %s", dlerror());
        return diag_hint(diag, "it comes with the Debian package llvm");
    }
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function) {
            diag_report(diag, STATUS_FAILURE, NOWHERE, "%s lacks %s", path, symbols[i].name);
            return diag_hint(diag, "Sluice needs LLVM 14 or later");
        }
        memcpy(symbols[i].member, &function, sizeof function);
    }
    return true;
}

const char *llvm_opcode_name(int opcode)
{
    static const char *const names[] = {[1] = "ret",
                                        "br",
                                        "switch",
                                        [7] = "unreachable",
                                        "add",
                                        "fadd",
                                        "sub",
                                        "fsub",
                                        "mul",
                                        "fmul",
                                        "udiv",
                                        "sdiv",
                                        "fdiv",
                                        "urem",
                                        "srem",
                                        "frem",
                                        "shl",
                                        "lshr",
                                        "ashr",
                                        "and",
                                        "or",
                                        "xor",
                                        "alloca",
                                        "load",
                                        "store",
                                        "getelementptr",
                                        "trunc",
                                        "zext",
                                        "sext",
                                        "fptoui",
                                        "fptosi",
                                        "uitofp",
                                        "sitofp",
                                        "fptrunc",
                                        "fpext",
                                        "ptrtoint",
                                        "inttoptr",
                                        "bitcast",
                                        "icmp",
                                        "fcmp",
                                        "phi",
                                        "call",
                                        "select",
                                        [50] = "extractelement",
                                        "insertelement",
                                        "shufflevector",
                                        "extractvalue",
                                        "insertvalue",
                                        [66] = "fneg",
                                        [68] = "freeze"};
    return opcode < COUNT_OF(names) && names[opcode] ? names[opcode] : "other";
}

const char *llvm_predicate_name(int predicate)
{
    enum { FIRST = 32 };
    static const char *const names[] = {"eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"};
    return names[predicate - FIRST];
}
