/* The kernel's LLVM IR, as the code generator gets it: optimised, with addresses strength-reduced. LLVM's scalar
 * evolution gives each loop's trip count, so nothing is run. */
#include "autotune/shim/model.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* ---- Text ---- */

typedef VEC(char *) piece_list;

static bool starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Cuts the text at each `separator` outside brackets, up to a closing bracket that it did not open.
 * Empty text gives the one piece "void". */
static piece_list split(struct arena *arena, const char *text, char separator)
{
    piece_list pieces = {0};
    const char *start = text;
    for (int depth = 0; depth >= 0; text++) {
        depth += *text ? !!strchr("([{", *text) - !!strchr(")]}", *text) : -1;
        if (depth > 0 || (depth == 0 && *text != separator))
            continue;
        start += strspn(start, " ");
        int length = (int)(text - start);
        while (length > 0 && start[length - 1] == ' ')
            length--;
        if (length > 0)
            VEC_PUSH(arena, pieces, arena_format(arena, "%.*s", length, start));
        start = text + 1;
        depth = *text ? depth : -1;
    }
    if (pieces.count == 0)
        VEC_PUSH(arena, pieces, arena_string(arena, "void"));
    return pieces;
}

/* 0 for a word that is no type. */
static int type_bits(const struct ir_module *module, const char *word)
{
    if (word[strlen(word) - 1] == '*' || strcmp(word, "ptr") == 0 || *word == '{')
        return module->word_bits;
    if (word[0] == 'i' && isdigit((unsigned char)word[1]))
        return (int)strtol(word + 1, NULL, 10);
    return strcmp(word, "float") == 0 ? 32 : strcmp(word, "double") == 0 ? 64 : 0;
}

/* Of a scalar, or of arrays of them. */
static int64_t type_size(const struct ir_module *module, const char *type)
{
    if (*type == '[')
        return strtoll(type + 1, NULL, 10) * type_size(module, strstr(type, " x ") + 3);
    const char *word = arena_format(module->arena, "%.*s", (int)strcspn(type, "]"), type);
    return MAX((type_bits(module, word) + 7) / 8, 1);
}

/* ---- Instructions ---- */

/* A piece is flags, perhaps a type, and then a name, a number or a constant expression. */
static void add_operand(struct ir_module *module, struct ir_value *value, const char *piece)
{
    piece_list words = split(module->arena, piece, ' ');
    struct ir_operand operand = {.text = words.at[words.count - 1],
                                 .bits = value->operands.count ? value->operands.at[0].bits : value->bits};
    for (int i = 0; i + 1 < words.count; i++) {
        if (strcmp(words.at[i], "label") == 0) {
            VEC_PUSH(module->arena, value->block->labels, operand.text + 1);
            return;
        }
        operand.bits = type_bits(module, words.at[i]) ? type_bits(module, words.at[i]) : operand.bits;
    }
    char *end = NULL;
    operand.number = strtoll(operand.text, &end, 10);
    operand.is_number = !*end || strcmp(operand.text, "true") == 0 || strcmp(operand.text, "false") == 0;
    VEC_PUSH(module->arena, value->operands, operand);
}

static void add_operands(struct ir_module *module, struct ir_value *value, const char *text, int first)
{
    piece_list pieces = split(module->arena, text, ',');
    for (int i = first; i < pieces.count; i++)
        if (!starts(pieces.at[i], "align ") && pieces.at[i][0] != '!' && strcmp(pieces.at[i], "void") != 0)
            add_operand(module, value, pieces.at[i]);
}

/* From the first type in the text. */
static void set_type(struct ir_module *module, struct ir_value *value, const char *text)
{
    piece_list words = split(module->arena, split(module->arena, text, ',').at[0], ' ');
    for (int i = words.count - 1; i >= 0; i--)
        if (type_bits(module, words.at[i]))
            value->bits = type_bits(module, words.at[i]);
}

static void parse_address(struct ir_module *module, struct ir_value *value, const char *text)
{
    piece_list flags_and_type = split(module->arena, split(module->arena, text, ',').at[0], ' ');
    const char *type = flags_and_type.at[flags_and_type.count - 1];
    add_operands(module, value, text, 1);
    value->bits = module->word_bits;
    for (int i = 1; i < value->operands.count; i++) {
        value->operands.at[i].scale = type_size(module, type);
        type = *type == '[' ? strstr(type, " x ") + 3 : type;
    }
}

static void parse_phi(struct ir_module *module, struct ir_value *value, const char *text)
{
    piece_list pieces = split(module->arena, text, ',');
    VEC_EACH(piece, pieces) {
        piece_list words = split(module->arena, piece, ' ');
        if (words.at[words.count - 1][0] == '[')
            add_operand(module, value, split(module->arena, words.at[words.count - 1] + 1, ',').at[0]);
    }
}

static void parse_operands(struct ir_module *module, struct ir_value *value, const char *text)
{
    struct arena *arena = module->arena;
    const char *callee = strchr(text, '@');
    piece_list words = split(arena, text, ' ');
    set_type(module, value, text);
    if (ir_is(value, "call") && callee && strchr(callee, '(')) {
        value->detail = arena_format(arena, "%.*s", (int)strcspn(callee + 1, "("), callee + 1);
        add_operands(module, value, strchr(callee, '(') + 1, 0);
    } else if (ir_is(value, "getelementptr")) {
        parse_address(module, value, text);
    } else if (ir_is(value, "phi")) {
        parse_phi(module, value, text);
    } else if (words.count > 3 && strcmp(words.at[words.count - 2], "to") == 0) {
        add_operand(module, value, arena_format(arena, "%.*s", (int)(strstr(text, " to ") - text), text));
        set_type(module, value, words.at[words.count - 1]);
    } else {
        add_operands(module, value, text, ir_is(value, "load"));
    }
    if (ir_is(value, "select"))
        set_type(module, value, split(arena, text, ',').at[1]);
    if (ir_is(value, "icmp") || ir_is(value, "fcmp")) {
        value->detail = words.at[starts(text, "samesign ")];
        value->bits = 1;
    }
}

static void parse_instruction(struct ir_module *module, struct ir_function *function, const char *line)
{
    struct arena *arena = module->arena;
    struct ir_block *block = function->blocks.at[function->blocks.count - 1];
    if (starts(line, "  ") && strstr(line, "label %")) /* a case of the switch above */
        VEC_PUSH(arena, block->labels, strstr(line, "label %") + strlen("label %"));
    if (*line == ' ' || *line == ']')
        return;
    struct ir_value *value = NEW(arena, struct ir_value);
    *value = (struct ir_value){.detail = "", .bits = module->word_bits, .block = block, .place = block->values.count};
    if (*line == '%') {
        *map_slot(arena, &function->by_name, line, strcspn(line, " ")) = value;
        line = strstr(line, " = ") + 3;
    }
    line += starts(line, "tail ") ? 5 : 0;
    size_t length = strcspn(line, " ");
    value->opcode = arena_format(arena, "%.*s", (int)length, line);
    if (line[length])
        parse_operands(module, value,
                       arena_format(arena, "%.*s", (int)strlen(line + length + 1) - 2 * ir_is(value, "switch"),
                                    line + length + 1));
    VEC_PUSH(arena, block->values, value);
}

/* ---- Functions ---- */

static void add_block(struct arena *arena, struct ir_function *function, const char *label)
{
    struct ir_block *block = NEW(arena, struct ir_block);
    block->name = arena_format(arena, "%.*s", (int)strcspn(label, ":"), label);
    block->id = function->blocks.count;
    *map_slot(arena, &function->by_name, block->name, strlen(block->name)) = block;
    VEC_PUSH(arena, function->blocks, block);
}

static void resolve_names(struct arena *arena, const struct ir_function *function, struct ir_block *block)
{
    VEC_EACH(label, block->labels)
        if (map_get(&function->by_name, label, strlen(label)))
            VEC_PUSH(arena, block->successors, map_get(&function->by_name, label, strlen(label)));
    VEC_EACH(value, block->values)
        for (int i = 0; i < value->operands.count; i++) {
            struct ir_operand *operand = &value->operands.at[i];
            if (*operand->text == '%')
                operand->value = map_get(&function->by_name, operand->text, strlen(operand->text));
            if (operand->value)
                VEC_PUSH(arena, operand->value->users, value);
        }
}

static void parse_module(struct ir_module *module, char *text)
{
    struct arena *arena = module->arena;
    struct ir_function *function = NULL;
    for (char *rest = NULL, *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (starts(line, "define ")) {
            const char *name = strchr(line, '@') + 1;
            function = NEW(arena, struct ir_function);
            function->name = arena_format(arena, "%.*s", (int)strcspn(name, "("), name);
            function->id = module->functions.count;
            VEC_PUSH(arena, module->functions, function);
        } else if (function && *line == '}') {
            VEC_EACH(block, function->blocks)
                resolve_names(arena, function, block);
            function = NULL;
        } else if (function) {
            if (*line != ' ' || function->blocks.count == 0)
                add_block(arena, function, line);
            if (*line == ' ')
                parse_instruction(module, function, line + 2);
        }
    }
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

/* ---- Loops ---- */

bool ir_loop_holds(const struct ir_loop *loop, const struct ir_block *block)
{
    const struct ir_loop *around = block->loop;
    while (around && around != loop)
        around = around->parent;
    return around == loop;
}

/* "Loop at depth 2 containing: %a<header>,%b<latch>"; a loop comes after the one around it. */
static void add_loop(struct arena *arena, const struct ir_function *function, const char *line)
{
    struct ir_loop *loop = NEW(arena, struct ir_loop);
    for (const char *name = strchr(line, '%'); name; name = strchr(name + 1, '%')) {
        struct ir_block *block = map_get(&function->by_name, name + 1, strcspn(name + 1, "<,"));
        if (block && !loop->header)
            *loop = (struct ir_loop){.header = block, .parent = block->loop};
        if (block)
            block->loop = loop;
    }
}

/* "Loop %a: backedge-taken count is 255", or "is i32 255". The exact count comes first, and the greatest stands in for
 * it. */
static void set_trips(const struct ir_function *function, const char *line)
{
    const char *name = line + strlen("Loop %"), *count = strstr(line, "backedge-taken count is ");
    struct ir_block *header = map_get(&function->by_name, name, strcspn(name, ":"));
    if (!header || !header->loop || !count || header->loop->trips > 0)
        return;
    count += strlen("backedge-taken count is ");
    if (*count == 'i' && strchr(count, ' '))
        count = strchr(count, ' ') + 1;
    if (isdigit((unsigned char)*count) && strtod(count, NULL) < INT32_MAX)
        header->loop->trips = strtod(count, NULL) + 1;
}

/* For each function, opt prints the loops, then the function's name, then the counts. */
static void parse_loops(struct ir_module *module, char *text)
{
    const struct ir_function *function = NULL;
    piece_list loops = {0};
    for (char *rest = NULL, *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (starts(line + strspn(line, " "), "Loop at depth")) {
            VEC_PUSH(module->arena, loops, line);
        } else if (starts(line, "Determining loop execution counts for: @")) {
            function = ir_find(module, strchr(line, '@') + 1);
            for (int i = 0; function && i < loops.count; i++)
                add_loop(module->arena, function, loops.at[i]);
            loops.count = 0;
        } else if (function && starts(line, "Loop %")) {
            set_trips(function, line);
        }
    }
    VEC_EACH(each, module->functions)
        VEC_EACH(block, each->blocks)
            if (block->loop && block->loop->trips == 0) {
                block->loop->trips = 1;
                module->has_unknown_trips = true;
            }
}

/* ---- The tools ---- */

/* The machine has no C library here, so these stand in for the headers that the kernel includes. */
static const char library[] =
    "#pragma once\n#include <stddef.h>\n#define NAN __builtin_nanf(\"\")\n#define INFINITY __builtin_inff()\n"
    "#define BOTH(name) double name(double); float name##f(float);\n"
    "BOTH(sqrt) BOTH(fabs) BOTH(floor) BOTH(ceil) BOTH(nearbyint)\n"
    "void *malloc(size_t), free(void *), *memcpy(void *, const void *, size_t), *memset(void *, int, size_t),\n"
    "    *memmove(void *, const void *, size_t);\n";

/* What the tool printed, or NULL after an error. */
static char *run_in(struct arena *arena, struct diag *diag, const char *folder, const char *const *command)
{
    struct tool_result result;
    if (!diag_ok(diag) || !tool_run(arena, diag, command, folder, &result))
        return NULL;
    if (result.exit_status == 0)
        return arena_string(arena, result.output);
    diag_report(diag, STATUS_FAILURE, NOWHERE, "%s failed on the kernel's C: %.2000s", command[0], result.output);
    return NULL;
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
    run_in(arena, diag, folder, (const char *[]){opt, "-codegenprepare", "-S", "reduced.ll", "-o", "ready.ll", NULL});
    char *loops =
        run_in(arena, diag, folder,
               (const char *[]){opt, "-passes=print<loops>,print<scalar-evolution>",
                                "-scalar-evolution-classify-expressions=false", "-disable-output", "ready.ll", NULL});
    char *text = loops ? file_read(arena, diag, arena_format(arena, "%s/ready.ll", folder), NULL) : NULL;
    folder_remove(folder);
    if (!text)
        return NULL;
    struct ir_module *module = NEW(arena, struct ir_module);
    *module = (struct ir_module){.arena = arena, .word_bits = word_bits};
    parse_module(module, text);
    parse_loops(module, loops);
    return module;
}
