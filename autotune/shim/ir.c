/* The kernel's LLVM IR, as the code generator gets it: optimised, with addresses strength-reduced. */
#include "autotune/shim/llvm.h"
#include "autotune/shim/model.h"

#include <string.h>

struct ir_reader {
    struct llvm llvm;
    llvm_layout layout;
    struct ir_module *module;
    struct map made; /* from LLVM's blocks and instructions to ours */
    struct map keys; /* from LLVM's values to the keys of operands */
    int key_count;
};

static void **made_for(struct ir_reader *r, const void *original)
{
    return map_slot(r->module->arena, &r->made, &original, sizeof original);
}

static const char *name_of(const struct ir_reader *r, llvm_value value)
{
    size_t length = 0;
    const char *name = r->llvm.GetValueName2(value, &length);
    return arena_format(r->module->arena, "%.*s", (int)length, length ? name : "");
}

/* Whatever is not a number counts as a word. */
static int bits_of(const struct ir_reader *r, llvm_value value)
{
    llvm_type type = r->llvm.TypeOf(value);
    int kind = r->llvm.GetTypeKind(type);
    if (kind == LLVM_INTEGER)
        return (int)r->llvm.GetIntTypeWidth(type);
    return kind == LLVM_FLOAT ? 32 : kind == LLVM_DOUBLE ? 64 : r->module->word_bits;
}

/* ---- Instructions ---- */

static struct ir_operand read_operand(struct ir_reader *r, llvm_value value)
{
    struct arena *arena = r->module->arena;
    struct ir_operand operand = {.value = *made_for(r, value), .bits = bits_of(r, value), .symbol = ""};
    if (r->llvm.IsAConstantInt(value) && operand.bits <= 64) {
        operand.is_number = true;
        operand.number = r->llvm.ConstIntGetSExtValue(value);
        operand.number = operand.bits == 1 ? operand.number & 1 : operand.number;
        operand.key = arena_format(arena, "%lld", (long long)operand.number);
        return operand;
    }
    void **key = map_slot(arena, &r->keys, &value, sizeof(llvm_value));
    if (!*key)
        *key = arena_format(arena, "%%%d", r->key_count++);
    operand.key = *key;
    while (r->llvm.IsAConstantExpr(value))
        value = r->llvm.GetOperand(value, 0);
    operand.symbol = name_of(r, value);
    return operand;
}

/* A structure's member becomes its offset in bytes, with a scale of 1. */
static void scale_indices(const struct ir_reader *r, llvm_value instruction, struct ir_value *value)
{
    llvm_type type = r->llvm.GetGEPSourceElementType(instruction);
    for (int i = 1; i < value->operands.count; i++) {
        struct ir_operand *index = &value->operands.at[i];
        if (i > 1 && r->llvm.GetTypeKind(type) == LLVM_STRUCT) {
            unsigned member = (unsigned)index->number;
            index->number = (int64_t)r->llvm.OffsetOfElement(r->layout, type, member);
            index->scale = 1;
            type = r->llvm.StructGetTypeAtIndex(type, member);
        } else {
            type = i > 1 ? r->llvm.GetElementType(type) : type;
            index->scale = (int64_t)r->llvm.ABISizeOfType(r->layout, type);
        }
    }
}

static int operand_count(const struct ir_reader *r, llvm_value instruction, const struct ir_value *value)
{
    if (ir_is(value, "call"))
        return (int)r->llvm.GetNumArgOperands(instruction);
    return ir_is(value, "switch") ? 1 : r->llvm.GetNumOperands(instruction);
}

static void read_instruction(struct ir_reader *r, llvm_value instruction)
{
    struct arena *arena = r->module->arena;
    struct ir_value *value = *made_for(r, instruction);
    value->opcode = llvm_opcode_name(r->llvm.GetInstructionOpcode(instruction));
    value->bits = bits_of(r, ir_is(value, "store") ? r->llvm.GetOperand(instruction, 0) : instruction);
    value->detail = ir_is(value, "call")   ? name_of(r, r->llvm.GetCalledValue(instruction))
                    : ir_is(value, "icmp") ? llvm_predicate_name(r->llvm.GetICmpPredicate(instruction))
                                           : "";
    for (int i = 0; i < operand_count(r, instruction, value); i++) {
        llvm_value original = r->llvm.GetOperand(instruction, (unsigned)i);
        int kind = r->llvm.GetTypeKind(r->llvm.TypeOf(original));
        if (kind == LLVM_LABEL || kind == LLVM_METADATA)
            continue;
        struct ir_operand operand = read_operand(r, original);
        if (ir_is(value, "phi"))
            operand.from = *made_for(r, r->llvm.GetIncomingBlock(instruction, (unsigned)i));
        if (operand.value)
            VEC_PUSH(arena, operand.value->users, value);
        VEC_PUSH(arena, value->operands, operand);
    }
    if (ir_is(value, "getelementptr"))
        scale_indices(r, instruction, value);
}

/* ---- Functions ---- */

/* Makes a block and its values, still empty, so that earlier instructions can refer to them. */
static void declare_block(struct ir_reader *r, struct ir_function *function, llvm_block original)
{
    struct arena *arena = r->module->arena;
    struct ir_block *block = NEW(arena, struct ir_block);
    block->id = function->blocks.count;
    *made_for(r, original) = block;
    VEC_PUSH(arena, function->blocks, block);
    for (llvm_value at = r->llvm.GetFirstInstruction(original); at; at = r->llvm.GetNextInstruction(at)) {
        struct ir_value *value = NEW(arena, struct ir_value);
        *value = (struct ir_value){.block = block, .place = block->values.count};
        *made_for(r, at) = value;
        VEC_PUSH(arena, block->values, value);
    }
}

static void read_block(struct ir_reader *r, llvm_block original)
{
    struct ir_block *block = *made_for(r, original);
    for (llvm_value at = r->llvm.GetFirstInstruction(original); at; at = r->llvm.GetNextInstruction(at))
        read_instruction(r, at);
    llvm_value terminator = r->llvm.GetBasicBlockTerminator(original);
    for (unsigned i = 0; i < r->llvm.GetNumSuccessors(terminator); i++) {
        struct ir_block *next = *made_for(r, r->llvm.GetSuccessor(terminator, i));
        VEC_PUSH(r->module->arena, block->successors, next);
        VEC_PUSH(r->module->arena, next->predecessors, block);
    }
}

static void read_function(struct ir_reader *r, llvm_value original)
{
    struct ir_function *function = NEW(r->module->arena, struct ir_function);
    *function = (struct ir_function){.name = name_of(r, original), .id = r->module->functions.count};
    VEC_PUSH(r->module->arena, r->module->functions, function);
    for (llvm_block at = r->llvm.GetFirstBasicBlock(original); at; at = r->llvm.GetNextBasicBlock(at))
        declare_block(r, function, at);
    for (llvm_block at = r->llvm.GetFirstBasicBlock(original); at; at = r->llvm.GetNextBasicBlock(at))
        read_block(r, at);
    ir_find_loops(r->module, function);
}

static bool read_module(struct ir_module *module, struct diag *diag, const char *bitcode, size_t size)
{
    struct ir_reader r = {.module = module};
    if (!llvm_load(module->arena, diag, &r.llvm))
        return false;
    llvm_context context = r.llvm.ContextCreate(); /* it owns the module, and the parser takes over the buffer */
    llvm_buffer buffer = r.llvm.CreateMemoryBufferWithMemoryRangeCopy(bitcode, size, "kernel");
    llvm_module original = NULL;
    char *message = NULL;
    if (r.llvm.ParseIRInContext(context, buffer, &original, &message)) {
        diag_report(diag, STATUS_FAILURE, NOWHERE, "LLVM cannot read what opt wrote: %.2000s", message);
        r.llvm.DisposeMessage(message);
    } else {
        r.layout = r.llvm.GetModuleDataLayout(original);
        for (llvm_value at = r.llvm.GetFirstFunction(original); at; at = r.llvm.GetNextFunction(at))
            if (r.llvm.GetFirstBasicBlock(at))
                read_function(&r, at);
    }
    r.llvm.ContextDispose(context);
    return diag_ok(diag);
}

struct ir_function *ir_find(const struct ir_module *module, const char *name)
{
    VEC_EACH(function, module->functions)
        if (strcmp(function->name, name) == 0)
            return function;
    return NULL;
}

bool ir_is(const struct ir_value *value, const char *opcode)
{
    return value && strcmp(value->opcode, opcode) == 0;
}

/* ---- The tools ---- */

/* The machine has no C library here, so these stand in for the headers that the kernel includes. */
static const char library[] =
    "#pragma once\n#include <stddef.h>\n#define NAN __builtin_nanf(\"\")\n#define INFINITY __builtin_inff()\n"
    "#define BOTH(name) double name(double); float name##f(float);\n"
    "BOTH(sqrt) BOTH(fabs) BOTH(floor) BOTH(ceil) BOTH(nearbyint)\n"
    "void *malloc(size_t), free(void *), *memcpy(void *, const void *, size_t), *memset(void *, int, size_t),\n"
    "    *memmove(void *, const void *, size_t);\n";

/* Does nothing after an error. */
static void run_in(struct arena *arena, struct diag *diag, const char *folder, const char *const *command)
{
    struct tool_result result;
    if (diag_ok(diag) && tool_run(arena, diag, command, folder, &result) && result.exit_status != 0)
        diag_report(diag, STATUS_FAILURE, NOWHERE, "%s failed on the kernel's C: %.2000s", command[0], result.output);
}

/* RISC-V serves as the plain load/store machine: the IR is that of any such, but for the reach of addressing modes. */
struct ir_module *ir_compile(struct arena *arena, struct diag *diag, const char *source, int word_bits)
{
    const char *folder = folder_temporary(arena, diag);
    if (!folder)
        return NULL;
    const char *const files[] = {"kernel.c", "math.h", "stdlib.h", "string.h"};
    for (int i = 0; i < COUNT_OF(files); i++)
        file_write(diag, arena_format(arena, "%s/%s", folder, files[i]), i ? library : source,
                   strlen(i ? library : source));
    const char *opt = tool_of_llvm(arena, "opt");
    run_in(arena, diag, folder,
           (const char *[]){tool_of_llvm(arena, "clang"), arena_format(arena, "--target=riscv%d", word_bits),
                            arena_format(arena, "-march=rv%dim", word_bits), "-std=c11", "-O2", "-ffp-contract=off",
                            "-fno-math-errno", "-fno-vectorize", "-fno-slp-vectorize", "-fno-discard-value-names",
                            "-nostdlibinc", "-I.", "-S", "-emit-llvm", "kernel.c", NULL});
    /* Two runs, since LLVM 17 and older have these passes in different pass managers. */
    run_in(arena, diag, folder,
           (const char *[]){opt, "-passes=loop-reduce", "-S", "kernel.ll", "-o", "reduced.ll", NULL});
    run_in(arena, diag, folder, (const char *[]){opt, "-codegenprepare", "reduced.ll", "-o", "ready.bc", NULL});
    size_t size = 0;
    const char *bitcode =
        diag_ok(diag) ? file_read(arena, diag, arena_format(arena, "%s/ready.bc", folder), &size) : NULL;
    folder_remove(folder);
    struct ir_module *module = NEW(arena, struct ir_module);
    *module = (struct ir_module){.arena = arena, .word_bits = word_bits};
    return bitcode && read_module(module, diag, bitcode, size) ? module : NULL;
}
