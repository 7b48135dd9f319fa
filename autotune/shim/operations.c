/* What each IR instruction comes to on a load/store machine. Values live in registers, so phis and most casts are free
 * until the registers run out; operators with a constant become shifts; a value wider than the word takes several. */
#include "autotune/shim/model.h"

#include <stdlib.h>
#include <string.h>

enum {
    REGISTERS = 27,         /* of 32, without zero, the stack's and those that the system keeps */
    SCRATCH_REGISTERS = 15, /* that a function may use without saving them, and that a call destroys */
    IMMEDIATE_BITS = 12,
    MAX_POINTER_STEPS = 64,
};

struct instruction_selector {
    struct ir_module *module;
    struct map buffers;    /* by identifier */
    struct map operations; /* by their description */
    struct ir_block *block;
    struct map done; /* the work of this block that later instructions share */
    double share;    /* of the block's runs in which the present instruction runs */
    int word;
    bool has_select;
};

static void charge_buffer(struct instruction_selector *s, const char *name, int bits, const sl_func *buffer,
                          double count)
{
    struct arena *arena = s->module->arena;
    if (count <= 0)
        return;
    const char *key = arena_format(arena, "%s %d %d", name, bits, buffer ? buffer->id : -1);
    void **slot = map_slot(arena, &s->operations, key, strlen(key));
    if (!*slot) {
        struct operation operation = {name, bits, buffer, s->module->operations.count};
        *slot = arena_copy(arena, &operation, sizeof operation);
        VEC_PUSH(arena, s->module->operations, *slot);
    }
    VEC_PUSH(arena, s->block->charges, (struct charge){*slot, count * s->share});
}

static void charge(struct instruction_selector *s, const char *name, double count)
{
    charge_buffer(s, name, s->word, NULL, count);
}

/* True only the first time in a block, since the code generator computes equal things once. */
static bool is_new(struct instruction_selector *s, const char *key)
{
    void **slot = map_slot(s->module->arena, &s->done, key, strlen(key));
    bool was_missing = !*slot;
    *slot = s;
    return was_missing;
}

/* Whether address arithmetic on this operand is charged in the present block. If no loop changes the operand, the
 * arithmetic is hoisted out of the loops. */
static bool varies(const struct instruction_selector *s, struct ir_operand operand)
{
    const struct ir_value *v = operand.value;
    while (ir_is(v, "bitcast"))
        v = v->operands.at[0].value;
    return !s->block->loop || (v && v->block->loop);
}

static int words_of(const struct instruction_selector *s, int bits)
{
    return (int)ceil_div(bits, s->word);
}

static bool is_any(const char *word, const char *list)
{
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

static bool is_power_of_two(uint64_t number)
{
    return number && !(number & (number - 1));
}

static bool is_immediate(struct ir_operand operand)
{
    return operand.is_number && range_bits((struct range){MIN(operand.number, -1), operand.number}) <= IMMEDIATE_BITS;
}

/* ---- Values narrower than a register ---- */

static int active_bits(const struct instruction_selector *s, struct ir_operand operand)
{
    if (operand.is_number)
        return operand.number < 0 ? operand.bits : range_bits((struct range){0, operand.number});
    if (!operand.value)
        return operand.bits;
    return operand.value->active_bits ? operand.value->active_bits : MAX(s->word, operand.bits);
}

static bool is_sign_filled(const struct instruction_selector *s, struct ir_operand operand)
{
    return !operand.value || operand.value->is_sign_filled || active_bits(s, operand) < operand.bits;
}

/* Makes the register hold the operand's own value, for an operator that looks at the bits above its type. */
static void extend(struct instruction_selector *s, struct ir_operand operand, bool is_signed)
{
    if (operand.bits >= 32 || !operand.value)
        return;
    if (is_signed && !is_sign_filled(s, operand)) {
        charge(s, "shl", 1);
        charge(s, "ashr", 1);
        operand.value->is_sign_filled = true;
    } else if (!is_signed && active_bits(s, operand) > operand.bits) {
        charge(s, "and", 1);
        operand.value->active_bits = operand.bits;
    }
}

static int result_bits(const struct instruction_selector *s, const struct ir_value *v)
{
    if (is_any(v->opcode, "load icmp fcmp") || v->operands.count == 0)
        return v->bits;
    struct ir_operand last = v->operands.at[v->operands.count - 1];
    int a = active_bits(s, v->operands.at[ir_is(v, "select")]), b = active_bits(s, last);
    int shift = last.is_number ? (int)MIN((uint64_t)last.number, 64) : 0;
    if (is_any(v->opcode, "zext trunc freeze udiv"))
        return a;
    if (is_any(v->opcode, "or xor select add"))
        return MAX(a, b) + ir_is(v, "add");
    if (is_any(v->opcode, "and urem"))
        return MIN(a, b);
    if (ir_is(v, "lshr"))
        return MAX(a - shift, 1);
    return ir_is(v, "mul") ? a + b : ir_is(v, "shl") && last.is_number ? a + shift : 0;
}

static void note_register(const struct instruction_selector *s, struct ir_value *v)
{
    int bits = result_bits(s, v);
    v->active_bits = bits < MAX(s->word, v->bits) ? bits : 0;
    v->is_sign_filled =
        is_any(v->opcode, "load sext ashr sdiv srem") ||
        (ir_is(v, "select") && is_sign_filled(s, v->operands.at[1]) && is_sign_filled(s, v->operands.at[2]));
}

/* ---- Arithmetic ---- */

/* Whether a custom instruction could do `first` within each of its users. */
static bool is_fused(const struct instruction_selector *s, const struct ir_value *first)
{
    if (!first || first->users.count == 0 || first->operands.count == 0 || first->operands.at[0].bits > s->word)
        return false;
    VEC_EACH(user, first->users) {
        bool decides = ir_is(first, "icmp") && is_any(user->opcode, "br select") && user->operands.at[0].value == first;
        bool adds = ir_is(first, "mul") && !first->operands.at[1].is_number && first->users.count == 1 &&
                    ir_is(user, "add") &&
                    (user->operands.at[0].value == first || !ir_is(user->operands.at[0].value, "mul"));
        if (user->block != first->block || !(decides || adds))
            return false;
    }
    return true;
}

static void multiply_by(struct instruction_selector *s, int64_t factor)
{
    uint64_t size = factor < 0 ? -(uint64_t)factor : (uint64_t)factor;
    if (size <= 1 || is_power_of_two(size)) {
        charge(s, "shl", size > 1);
        charge(s, "sub", factor < 0);
    } else if (is_power_of_two(size - 1) || is_power_of_two(size + 1)) {
        charge(s, "shl", 1);
        charge(s, "add", 1);
    } else {
        charge(s, "mul", 1);
    }
}

static bool fits_word(const struct instruction_selector *s, struct ir_operand operand)
{
    return active_bits(s, operand) <= s->word || ir_is(operand.value, "sext") ||
           (operand.is_number && operand.number >= INT32_MIN && operand.number < 0);
}

static void multiply(struct instruction_selector *s, const struct ir_value *v)
{
    struct ir_operand a = v->operands.at[0], b = v->operands.at[1];
    if (v->bits > s->word) { /* both halves of the low product, and one for each high word */
        int crossed = !fits_word(s, a) + !fits_word(s, b);
        charge(s, "mul", 2 + crossed);
        charge(s, "add", crossed);
    } else if (b.is_number) {
        multiply_by(s, b.number);
    } else if (!is_fused(s, v)) {
        charge(s, "mul", 1);
    }
}

/* A power of two takes a shift or a mask, and another constant the high half of a product with its reciprocal. */
static void divide(struct instruction_selector *s, const struct ir_value *v)
{
    struct ir_operand b = v->operands.at[1];
    bool is_signed = v->opcode[0] == 's', is_remainder = v->opcode[1] == 'r';
    bool is_shift = b.is_number && is_power_of_two((uint64_t)b.number);
    extend(s, v->operands.at[0], is_signed);
    extend(s, b, is_signed);
    if (!b.is_number || (v->bits > s->word && !is_shift)) {
        charge_buffer(s, v->opcode, MAX(v->bits, 32), NULL, 1);
        return;
    }
    int words = words_of(s, v->bits);
    charge(s, "mul", !is_shift);
    charge(s, is_signed ? "ashr" : "lshr", words);
    if (is_signed) { /* rounds towards zero */
        charge(s, "lshr", words * (1 + is_shift));
        charge(s, "add", words);
    }
    if (is_remainder) {
        multiply_by(s, b.number);
        charge(s, "sub", words);
    }
}

static void shift(struct instruction_selector *s, const struct ir_value *v)
{
    struct ir_operand count = v->operands.at[1];
    if (!ir_is(v, "shl"))
        extend(s, v->operands.at[0], ir_is(v, "ashr"));
    if (v->bits <= s->word || (count.is_number && count.number >= s->word)) {
        charge(s, v->opcode, 1);
        return;
    }
    charge(s, v->opcode, 3);
    charge(s, "or", count.is_number ? 1 : 3);
    charge(s, "icmp+br", !count.is_number);
}

static void add(struct instruction_selector *s, const struct ir_value *v)
{
    int carries = words_of(s, v->bits) - 1;
    bool multiplies =
        ir_is(v, "add") && ((ir_is(v->operands.at[0].value, "mul") && is_fused(s, v->operands.at[0].value)) ||
                            (ir_is(v->operands.at[1].value, "mul") && is_fused(s, v->operands.at[1].value)));
    charge(s, multiplies ? "mul+add" : v->opcode, 1 + 2 * carries);
    charge(s, "icmp", carries);
}

static void compare(struct instruction_selector *s, const struct ir_value *v)
{
    struct ir_operand a = v->operands.at[0], b = v->operands.at[1];
    extend(s, a, v->detail[0] == 's');
    extend(s, b, v->detail[0] == 's');
    if (is_fused(s, v))
        return;
    bool is_strict = v->detail[2] == 't', is_with_zero = b.is_number && b.number == 0;
    charge(s, "icmp", words_of(s, a.bits));
    charge(s, "xor", !is_strict && !is_with_zero);
    charge(s, "icmp+br", a.bits > s->word && !is_with_zero);
}

/* Without a select instruction, what only one choice needs is computed behind the branch. */
static bool is_sunk(const struct instruction_selector *s, const struct ir_value *v)
{
    if (s->has_select || !v || v->users.count != 1 || is_any(v->opcode, "load phi call zext trunc icmp select"))
        return false;
    const struct ir_value *user = v->users.at[0];
    return user->block == v->block &&
           (ir_is(user, "select") ? user->operands.at[0].value != v && user->bits > 1 : is_sunk(s, user));
}

static void choose(struct instruction_selector *s, bool compares, int words)
{
    if (s->has_select) {
        charge(s, compares ? "icmp+select" : "select", 1);
        charge(s, "select", words - 1);
    } else {
        charge(s, compares ? "icmp+br" : "br", 1);
        charge(s, "add", 0.5 * words);
    }
}

static void decide(struct instruction_selector *s, const struct ir_value *v)
{
    const struct ir_block *block = v->block;
    if (v->operands.count == 0) { /* blocks are laid out so that most jumps fall through, but not the one back */
        charge(s, "br", block->loop && block->successors.count && block->successors.at[0] == block->loop->header);
        return;
    }
    bool compares = ir_is(v->operands.at[0].value, "icmp") && is_fused(s, v->operands.at[0].value);
    if (ir_is(v, "br")) {
        charge(s, compares ? "icmp+br" : "br", 1);
    } else if (v->bits == 1) {
        charge(s, "and", 1);
        charge(s, "icmp", compares);
    } else {
        bool needs_move = !is_sunk(s, v->operands.at[1].value) && !is_sunk(s, v->operands.at[2].value);
        const struct ir_value *before = v->place ? block->values.at[v->place - 1] : NULL;
        if (!s->has_select && before && ir_is(before, "select") &&
            before->operands.at[0].value == v->operands.at[0].value)
            charge(s, "add", 0.5 * words_of(s, v->bits)); /* behind the same branch */
        else
            choose(s, compares, needs_move ? words_of(s, v->bits) : 0);
    }
}

static void convert(struct instruction_selector *s, const struct ir_value *v)
{
    struct ir_operand from = v->operands.at[0];
    if (ir_is(v, "sext") && from.bits == 1)
        charge(s, "sub", 1);
    else
        extend(s, from, ir_is(v, "sext"));
    charge(s, "ashr", ir_is(v, "sext") && words_of(s, v->bits) > words_of(s, from.bits));
}

/* ---- Memory ---- */

/* The printer names each array after its function, behind a prefix. */
static const sl_func *buffer_of(const struct instruction_selector *s, struct ir_operand pointer, int steps)
{
    const struct ir_value *v = pointer.value;
    if (!v) {
        const char *name = strchr(pointer.symbol, '_');
        return name ? map_get(&s->buffers, name + 1, strlen(name + 1)) : NULL;
    }
    if (steps == 0 || v->operands.count == 0 || !is_any(v->opcode, "getelementptr bitcast phi"))
        return NULL;
    int way = 0; /* of a phi: follow the operand that comes from outside its loop */
    for (int i = 0; ir_is(v, "phi") && v->block->loop && i < v->operands.count; i++)
        if (!v->operands.at[i].value || !ir_loop_holds(v->block->loop, v->operands.at[i].value->block))
            way = i;
    return buffer_of(s, v->operands.at[way], steps - 1);
}

static bool is_only_accessed(const struct ir_value *address)
{
    VEC_EACH(user, address->users)
        if (!is_any(user->opcode, "load store") && !(is_any(user->opcode, "bitcast") && is_only_accessed(user)))
            return false;
    return true;
}

/* A load or a store adds a small constant by itself. */
static void address(struct instruction_selector *s, const struct ir_value *v)
{
    struct arena *arena = s->module->arena;
    struct ir_operand offset = {.is_number = true};
    const char *sum = v->operands.at[0].key;
    bool sum_varies = varies(s, v->operands.at[0]);
    for (int i = 1; i < v->operands.count; i++) {
        struct ir_operand index = v->operands.at[i];
        if (index.is_number) {
            offset.number += (int32_t)index.number * (int64_t)(int32_t)index.scale;
            continue;
        }
        const char *term = arena_format(arena, "%s*%lld", index.key, (long long)index.scale);
        if (varies(s, index) && is_new(s, term))
            multiply_by(s, index.scale);
        sum = arena_format(arena, "%s+%s", sum, term);
        sum_varies |= varies(s, index);
        charge(s, "getelementptr", sum_varies && is_new(s, sum));
    }
    charge(s, "getelementptr", sum_varies && offset.number != 0 && !(is_immediate(offset) && is_only_accessed(v)));
}

static void access(struct instruction_selector *s, const struct ir_value *v)
{
    const sl_func *buffer = buffer_of(s, v->operands.at[v->operands.count - 1], MAX_POINTER_STEPS);
    charge_buffer(s, v->opcode, MIN(v->bits, s->word), buffer, words_of(s, v->bits));
}

/* ---- Calls ---- */

/* memset, memcpy and memmove, as a loop over words. */
static void fill(struct instruction_selector *s, const struct ir_value *v, bool copies)
{
    double words = (double)v->operands.at[2].number * 8 / s->word;
    charge(s, "call", 1);
    charge(s, "ret", 1);
    charge_buffer(s, "store", s->word, buffer_of(s, v->operands.at[0], MAX_POINTER_STEPS), words);
    if (copies)
        charge_buffer(s, "load", s->word, buffer_of(s, v->operands.at[1], MAX_POINTER_STEPS), words);
    charge(s, "getelementptr", words * (1 + copies));
    charge(s, "icmp+br", words);
}

static void intrinsic(struct instruction_selector *s, const struct ir_value *v, const char *name)
{
    if (is_any(name, "memset memcpy memmove")) {
        fill(s, v, strcmp(name, "memset") != 0);
    } else if (is_any(name, "smin smax umin umax uadd usub sadd ssub")) {
        extend(s, v->operands.at[0], *name == 's');
        extend(s, v->operands.at[1], *name == 's');
        charge(s, "add", words_of(s, v->bits) * (name[1] != 'm'));
        choose(s, true, words_of(s, v->bits));
    } else if (is_any(name, "abs fshl fshr")) {
        extend(s, v->operands.at[0], *name == 'a');
        charge(s, "ashr", words_of(s, v->bits));
        charge(s, "add", words_of(s, v->bits));
        charge(s, "xor", words_of(s, v->bits));
    } else if (!is_any(name, "lifetime assume experimental")) {
        charge_buffer(s, name, v->bits, NULL, 1);
    }
}

static void call(struct instruction_selector *s, const struct ir_value *v)
{
    struct arena *arena = s->module->arena;
    if (strncmp(v->detail, "llvm.", 5) == 0) {
        intrinsic(s, v, arena_format(arena, "%.*s", (int)strcspn(v->detail + 5, "."), v->detail + 5));
        return;
    }
    struct ir_function *callee = ir_find(s->module, v->detail);
    charge(s, "call", 1);
    charge(s, "add", v->operands.count); /* moves each argument to its register */
    if (callee)
        VEC_PUSH(arena, s->block->callees, callee);
    else
        charge(s, "ret", 1);
}

/* ---- Registers ---- */

static int registers_of(const struct instruction_selector *s, const struct ir_value *v)
{
    bool is_folded =
        is_any(v->opcode, "bitcast trunc") || is_fused(s, v) || (ir_is(v, "getelementptr") && is_only_accessed(v));
    return is_folded || v->users.count == 0 ? 0 : words_of(s, v->bits);
}

/* The values and the large constants that the block takes from outside. */
static int outer_values(const struct instruction_selector *s, const struct ir_block *block)
{
    struct map seen = {0};
    int count = 0;
    VEC_EACH(v, block->values)
        for (int i = 0; i < v->operands.count && !ir_is(v, "phi"); i++) {
            struct ir_operand operand = v->operands.at[i];
            bool needs_register = !is_immediate(operand) || (operand.number && is_any(v->opcode, "mul icmp"));
            if (!needs_register || (operand.value && operand.value->block == block))
                continue;
            void **slot = map_slot(s->module->arena, &seen, operand.key, strlen(operand.key));
            count += *slot ? 0 : words_of(s, operand.bits);
            *slot = v;
        }
    return count;
}

/* The most of the block's own values that are alive at once. */
static int inner_values(const struct instruction_selector *s, const struct ir_block *block)
{
    int *changes = NEW_ARRAY(s->module->arena, int, block->values.count + 1);
    VEC_EACH(v, block->values) {
        int last = v->place;
        VEC_EACH(user, v->users)
            last = MAX(last, user->block != block || ir_is(user, "phi") ? block->values.count : user->place);
        changes[v->place] += registers_of(s, v);
        changes[last] -= registers_of(s, v);
    }
    int alive = 0, most = 0;
    for (int i = 0; i < block->values.count; i++) {
        alive += changes[i];
        most = MAX(most, alive);
    }
    return most;
}

/* What does not fit lives on the stack: values from outside first, since they need no store. Returns the pressure. */
static int spill(struct instruction_selector *s, const struct ir_block *block)
{
    int outer = outer_values(s, block), inner = inner_values(s, block);
    int room = block->callees.count ? REGISTERS - SCRATCH_REGISTERS : REGISTERS;
    charge(s, "load", outer + inner - room);
    charge(s, "store", inner - room);
    return outer + inner + REGISTERS - room;
}

/* A phi is free while its old value is dead once the new one is made. Otherwise it takes a move. */
static void carry(struct instruction_selector *s, const struct ir_value *phi)
{
    VEC_EACH(operand, phi->operands) {
        const struct ir_value *next = operand.value;
        bool overlaps = ir_is(next, "phi");
        VEC_EACH(user, phi->users)
            overlaps |= next && user->block == phi->block && user->place > next->place;
        if (next && next->block == phi->block && overlaps && !is_any(next->opcode, "add getelementptr"))
            charge(s, "add", words_of(s, phi->bits));
    }
}

static void select_value(struct instruction_selector *s, struct ir_value *v)
{
    static const struct {
        const char *opcodes;
        void (*select)(struct instruction_selector *s, const struct ir_value *v);
    } rules[] = {{"add sub", add},
                 {"mul", multiply},
                 {"udiv sdiv urem srem", divide},
                 {"shl lshr ashr", shift},
                 {"icmp", compare},
                 {"br select", decide},
                 {"zext sext", convert},
                 {"getelementptr", address},
                 {"load store", access},
                 {"call", call},
                 {"phi", carry}};
    for (int i = 0; i < COUNT_OF(rules); i++)
        if (is_any(v->opcode, rules[i].opcodes)) {
            rules[i].select(s, v);
            return;
        }
    if (is_any(v->opcode, "and or xor"))
        charge(s, v->opcode, words_of(s, v->bits));
    else if (!is_any(v->opcode, "trunc bitcast ptrtoint inttoptr freeze extractvalue insertvalue alloca unreachable"))
        charge_buffer(s, v->opcode, v->operands.count ? v->operands.at[0].bits : v->bits, NULL, 1);
}

static void select_function(struct instruction_selector *s, const struct ir_function *function)
{
    int pressure = 0;
    VEC_EACH(block, function->blocks) {
        s->block = block;
        s->done = (struct map){0};
        VEC_EACH(v, block->values) {
            s->share = is_sunk(s, v) ? 0.5 : 1;
            select_value(s, v);
            note_register(s, v);
        }
        s->share = 1;
        int needed = spill(s, block);
        pressure = MAX(pressure, needed);
    }
    s->block = function->blocks.at[0];
    int saved = MIN(pressure, REGISTERS) - SCRATCH_REGISTERS;
    charge(s, "store", saved);
    charge(s, "load", saved);
}

void operations_select(struct ir_module *module, const sl_pipeline *p, bool has_select)
{
    struct instruction_selector s = {.has_select = has_select, .module = module, .word = module->word_bits};
    VEC_EACH(func, p->funcs)
        *map_slot(module->arena, &s.buffers, func->identifier, strlen(func->identifier)) = func;
    VEC_EACH(function, module->functions)
        select_function(&s, function);
}
