/* The part of LLVM's C API that ir.c calls. The library is loaded when it is needed, so that Sluice builds and runs
 * without it. These declarations hold from LLVM 14 on, since the C API keeps its signatures and its numbers. */
#ifndef AUTOTUNE_SHIM_LLVM_H
#define AUTOTUNE_SHIM_LLVM_H

#include "support/support.h"

typedef struct llvm_context *llvm_context;
typedef struct llvm_buffer *llvm_buffer;
typedef struct llvm_module *llvm_module;
typedef struct llvm_layout *llvm_layout;
typedef struct llvm_block *llvm_block;
typedef struct llvm_value *llvm_value;
typedef struct llvm_type *llvm_type;

/* Of LLVMTypeKind. */
enum { LLVM_FLOAT = 2, LLVM_DOUBLE = 3, LLVM_LABEL = 7, LLVM_INTEGER = 8, LLVM_STRUCT = 10, LLVM_METADATA = 14 };

/* Each function's result, its name without the prefix LLVM, and its parameters. */
#define EACH_LLVM_FUNCTION(DO)                                                                                         \
    DO(llvm_context, ContextCreate, void)                                                                              \
    DO(void, ContextDispose, llvm_context)                                                                             \
    DO(llvm_buffer, CreateMemoryBufferWithMemoryRangeCopy, const char *, size_t, const char *)                         \
    DO(int, ParseIRInContext, llvm_context, llvm_buffer, llvm_module *, char **)                                       \
    DO(void, DisposeMessage, char *)                                                                                   \
    DO(llvm_layout, GetModuleDataLayout, llvm_module)                                                                  \
    DO(llvm_value, GetFirstFunction, llvm_module)                                                                      \
    DO(llvm_value, GetNextFunction, llvm_value)                                                                        \
    DO(llvm_block, GetFirstBasicBlock, llvm_value)                                                                     \
    DO(llvm_block, GetNextBasicBlock, llvm_block)                                                                      \
    DO(llvm_value, GetBasicBlockTerminator, llvm_block)                                                                \
    DO(llvm_value, GetFirstInstruction, llvm_block)                                                                    \
    DO(llvm_value, GetNextInstruction, llvm_value)                                                                     \
    DO(int, GetInstructionOpcode, llvm_value)                                                                          \
    DO(int, GetICmpPredicate, llvm_value)                                                                              \
    DO(unsigned, GetNumSuccessors, llvm_value)                                                                         \
    DO(llvm_block, GetSuccessor, llvm_value, unsigned)                                                                 \
    DO(llvm_block, GetIncomingBlock, llvm_value, unsigned)                                                             \
    DO(int, GetNumOperands, llvm_value)                                                                                \
    DO(unsigned, GetNumArgOperands, llvm_value)                                                                        \
    DO(llvm_value, GetOperand, llvm_value, unsigned)                                                                   \
    DO(llvm_value, GetCalledValue, llvm_value)                                                                         \
    DO(llvm_type, GetGEPSourceElementType, llvm_value)                                                                 \
    DO(const char *, GetValueName2, llvm_value, size_t *)                                                              \
    DO(llvm_value, IsAConstantInt, llvm_value)                                                                         \
    DO(llvm_value, IsAConstantExpr, llvm_value)                                                                        \
    DO(long long, ConstIntGetSExtValue, llvm_value)                                                                    \
    DO(llvm_type, TypeOf, llvm_value)                                                                                  \
    DO(int, GetTypeKind, llvm_type)                                                                                    \
    DO(unsigned, GetIntTypeWidth, llvm_type)                                                                           \
    DO(llvm_type, GetElementType, llvm_type)                                                                           \
    DO(llvm_type, StructGetTypeAtIndex, llvm_type, unsigned)                                                           \
    DO(unsigned long long, ABISizeOfType, llvm_layout, llvm_type)                                                      \
    DO(unsigned long long, OffsetOfElement, llvm_layout, llvm_type, unsigned)

#define LLVM_MEMBER(result, name, ...) result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
struct llvm {
    EACH_LLVM_FUNCTION(LLVM_MEMBER)
};

/* Loads the library that goes with the clang and opt in use. False after an error. */
bool llvm_load(struct arena *arena, struct diag *diag, struct llvm *llvm);
/* How LLVM's language spells an LLVMOpcode, and an LLVMIntPredicate. */
const char *llvm_opcode_name(int opcode);
const char *llvm_predicate_name(int predicate);

#endif
