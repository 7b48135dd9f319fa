/* Whole arrays and structs: their initialisers, copies of them, and memcpy, memmove and memset. */
#include "frontends/c/machine/state.h"

#include <string.h>

enum { MOST_TABLE_ENTRIES = 1 << 24 };

/* ---- Element by element ---- */

/* Each number gets that of `from`, or is made of `byte` if that is not NULL. */
struct source {
    struct value from;
    struct formula *byte;
};

static struct value filled_with(struct machine *m, const struct ctype *type, struct formula *byte)
{
    datum ones = ~(datum)0 / UINT8_MAX >> (128 - 8 * (type->kind == CTYPE_NUMBER ? type->bytes : 1));
    if (type->kind == CTYPE_POINTER)
        return (struct value){type, formula_address(m->f, NULL, formula_integer(m->f, 0)), NULL};
    if (type->kind != CTYPE_NUMBER)
        return refuse_type(m, type);
    if (byte->kind == FORMULA_INTEGER)
        return (struct value){
            type, formula_constant(m->f, type->number, value_wrap(type->number, (wide)((datum)byte->value * ones))),
            NULL};
    if (type->number.kind == SL_FLOAT)
        return refuse_node(m, "assign the value in a loop", "memset fills floats with a byte that is not constant");
    struct formula *word =
        formula_binary(m->f, OP_MUL, SL_U(8 * (int)type->bytes), byte, formula_integer(m->f, (wide)ones));
    return (struct value){type, formula_cast(m->f, type->number, word), NULL};
}

static bool have_one_layout(const struct ctype *a, const struct ctype *b)
{
    if (a->kind == CTYPE_ARRAY && b->kind == CTYPE_ARRAY)
        return a->length == b->length && a->extent == b->extent && have_one_layout(a->target, b->target);
    if (a->kind == CTYPE_NUMBER && b->kind == CTYPE_NUMBER)
        return a->number.bits == b->number.bits && (a->number.kind == SL_FLOAT) == (b->number.kind == SL_FLOAT);
    return a == b || (a->kind == CTYPE_POINTER && b->kind == CTYPE_POINTER);
}

static bool holds_pointers(const struct ctype *type)
{
    VEC_EACH(member, type->members)
        if (holds_pointers(member.type))
            return true;
    return type->kind == CTYPE_POINTER || (type->kind == CTYPE_ARRAY && holds_pointers(type->target));
}

static void transfer(struct machine *m, struct value to, struct source source);

static void transfer_element(struct machine *m, struct value to, struct source source, struct formula *index)
{
    source.from = source.byte ? source.from : array_element(m, source.from, index);
    transfer(m, array_element(m, to, index), source);
}

static void transfer(struct machine *m, struct value to, struct source source)
{
    enum { MOST_UNROLLED = 64 };
    if (to.type->kind == CTYPE_STRUCT) {
        for (int i = 0; i < to.type->members.count; i++)
            transfer(m, struct_member(m, to, i),
                     source.byte ? source : (struct source){struct_member(m, source.from, i), NULL});
    } else if (to.type->kind != CTYPE_ARRAY) {
        store_value(m, to,
                    source.byte ? filled_with(m, to.type, source.byte)
                                : convert_value(m, load_value(m, source.from), to.type));
    } else if (holds_pointers(to.type) && to.type->length >= 0 && to.type->length <= MOST_UNROLLED) {
        for (int i = 0; i < to.type->length; i++)
            transfer_element(m, to, source, formula_integer(m->f, i));
    } else {
        struct loop_entry loop;
        transfer_element(m, to, source,
                         open_counted(m, &loop, "element", formula_integer(m->f, 0), array_extent(m, to.type)));
        close_counted(m, &loop);
    }
}

static const struct subscript *settled_subscripts(struct machine *m, const struct subscript *subscript)
{
    if (!subscript)
        return NULL;
    struct value index = snapshot_value(m, (struct value){number_type(m, TYPE_INDEX), subscript->index, NULL});
    struct subscript settled = {index.formula, subscript->extent, settled_subscripts(m, subscript->outer)};
    return arena_copy(m->arena, &settled, sizeof settled);
}

/* A copy takes several statements, which must not move its places, as those of node = nodes[node.next] would. */
static struct value settled_place(struct machine *m, struct value place)
{
    struct value pointer = snapshot_value(m, (struct value){pointer_to(m, place.type), place.formula, NULL});
    return (struct value){place.type, pointer.formula, settled_subscripts(m, place.subscripts)};
}

void copy_place(struct machine *m, struct value to, struct value from)
{
    if (!have_one_layout(to.type, from.type))
        return;
    from = settled_place(m, from);
    transfer(m, settled_place(m, to), (struct source){from, NULL});
}

/* ---- memcpy, memmove and memset ---- */

/* The pointer as one to the elements of its object, if the C has lost its type. */
static struct value typed(struct machine *m, struct value pointer)
{
    const struct object *object = sole_object(pointer.formula);
    const struct ctype *target = pointer.type->target;
    if (object && (target->kind == CTYPE_VOID || (target->kind == CTYPE_NUMBER && target->bytes == 1)))
        pointer.type = pointer_to(m, object->element);
    return pointer;
}

/* The pointer as one to the first part of what it points to. False if that has no parts. */
static bool descend(struct machine *m, struct value *pointer)
{
    const struct ctype *target = pointer->type->target;
    target = target->kind == CTYPE_ARRAY ? target->target : target->kind == CTYPE_STRUCT ? uniform_type(target) : NULL;
    pointer->type = target ? pointer_to(m, target) : pointer->type;
    return target;
}

/* Data is not kept as a polynomial, so a factor must stand in it as the C has it. */
static bool has_factor(const struct formula *bytes, wide factor)
{
    if (factor == 1 || bytes->kind == FORMULA_INTEGER)
        return bytes->value % factor == 0;
    if (formula_is_operation(bytes, OP_CAST))
        return bytes->type.bits >= TYPE_INDEX.bits && has_factor(bytes->args[0], factor);
    return formula_is_operation(bytes, OP_MUL) &&
           (has_factor(bytes->args[0], factor) || has_factor(bytes->args[1], factor));
}

/* NULL unless the size is known to divide the bytes. */
static struct formula *exact_quotient(struct machine *m, struct formula *bytes, struct formula *size)
{
    struct formula *rest = NULL;
    if (!bytes->is_data) {
        struct formula *count = formula_quotient(m->f, bytes, size, &rest);
        return formula_is(rest, 0) ? count : NULL;
    }
    const struct ctype *type = number_type(m, TYPE_INDEX);
    struct value count = {type, formula_cast(m->f, TYPE_INDEX, bytes), NULL};
    return size->kind == FORMULA_INTEGER && has_factor(bytes, size->value)
               ? snapshot_value(m, apply_binary(m, "/", count, (struct value){type, size, NULL})).formula
               : NULL;
}

/* How many of what the pointers point to make up `bytes`, once they point to the largest parts that allow that. */
static struct formula *whole_parts(struct machine *m, struct value *to, struct value *from, struct formula *bytes)
{
    for (;;) {
        struct formula *size = bytes_in_type(m, to->type->target), *count = exact_quotient(m, bytes, size);
        if (count && (!from || have_one_layout(to->type->target, from->type->target)))
            return count;
        bool is_source_larger = from && bytes_in_type(m, from->type->target)->range.hi > size->range.hi;
        if (!descend(m, is_source_larger ? from : to) && !(from && (descend(m, from) || descend(m, to))))
            return NULL;
    }
}

/* Data ends this loop, so its counter is data too, and says nothing of the arrays' extents. */
static struct formula *open_on_data(struct machine *m, struct loop_entry *loop, struct formula *count)
{
    struct object *cell = new_cell(m, "element", number_type(m, TYPE_INDEX));
    assign_cell(m, cell, open_counted(m, loop, "element", formula_integer(m->f, 0), count));
    set_cell_state(m, cell, state_in_array(m, cell, NULL));
    return read_cell(m, cell);
}

static void transfer_parts(struct machine *m, struct value to, struct source source, struct formula *count,
                           bool backwards)
{
    struct loop_entry loop = {m->open, m->f->facts, m->scope};
    struct formula *at = formula_integer(m->f, 0);
    if (!formula_is(count, 1))
        at = count->is_data ? open_on_data(m, &loop, count) : open_counted(m, &loop, "element", at, count);
    m->data_guards += count->is_data;
    at = backwards ? formula_sub(m->f, formula_plus(m->f, count, -1), at) : at;
    source.from = source.byte ? source.from : pointed_to(m, pointer_plus(m, source.from, at));
    transfer(m, pointed_to(m, pointer_plus(m, to, at)), source);
    m->data_guards -= count->is_data;
    close_counted(m, &loop);
}

bool call_memory_function(struct machine *m, const char *name, const struct value *arguments, int count)
{
    bool fills = strcmp(name, "memset") == 0, moves = strcmp(name, "memmove") == 0;
    if (count != 3 || (!fills && !moves && strcmp(name, "memcpy") != 0))
        return false;
    if (arguments[0].type->kind != CTYPE_POINTER || arguments[1].type->kind != (fills ? CTYPE_NUMBER : CTYPE_POINTER)) {
        forget_pointed_at(m, NULL);
        refuse_type(m, arguments[0].type);
        return true;
    }
    struct value to = typed(m, snapshot_value(m, arguments[0])), second = snapshot_value(m, arguments[1]);
    struct source source = {fills ? second : typed(m, second), NULL};
    source.byte = fills ? formula_cast(m->f, SL_U(8), second.formula) : NULL;
    bool may_overlap = moves && (!sole_object(to.formula) || !sole_object(source.from.formula) ||
                                 to.formula->owner == source.from.formula->owner);
    while (may_overlap && descend(m, &to))
        continue;
    struct formula *bytes = formula_unwrapped(m->f, arguments[2].formula, TYPE_INDEX.bits);
    struct formula *parts = whole_parts(m, &to, fills ? NULL : &source.from, bytes);
    if (!parts) {
        forget_pointed_at(m, NULL);
        refuse_node(m, "give it arrays of one type, and a length such as n * sizeof *a; or write the loop",
                    "this %s does not take whole elements of one type", name);
        return true;
    }
    struct branch branch;
    if (branch_open(m, &branch,
                    may_overlap
                        ? formula_exact(m->f, OP_LE, offset_in(m, to.formula), offset_in(m, source.from.formula))
                        : formula_integer(m->f, 1)))
        transfer_parts(m, to, source, parts, false);
    if (branch_otherwise(m, &branch))
        transfer_parts(m, to, source, parts, true);
    branch_close(m, &branch);
    return true;
}

/* ---- Initialisers. The numbers and pointers in a variable are its leaves, counted in the order of memory. ---- */

struct item {
    int64_t leaf;
    struct value value;
};

struct initialiser {
    struct machine *m;
    VEC(struct item) items;
};

/* The part of an array or a struct that holds a leaf. Makes `*leaf` count within that part. */
static int64_t part_holding(const struct ctype *type, int64_t *leaf, const struct ctype **part)
{
    if (type->kind == CTYPE_ARRAY) {
        int64_t size = MAX(leaf_count(type->target), 1), index = *leaf / size;
        *part = type->target;
        *leaf %= size;
        return index;
    }
    int number = 0;
    while (number + 1 < type->members.count && *leaf >= leaf_count(type->members.at[number].type))
        *leaf -= leaf_count(type->members.at[number++].type);
    *part = type->members.at[number].type;
    return number;
}

/* Follows a designation's steps from `*type`, and returns the leaf at which the part that they name begins. */
static int64_t designated(struct machine *m, const struct node *designation, const struct ctype **type)
{
    int64_t leaf = 0;
    for (int i = 0; i + 1 < designation->operands.count; i++) {
        const struct node *step = designation->operands.at[i];
        if ((*type)->kind == CTYPE_ARRAY) {
            *type = (*type)->target;
            leaf += (int64_t)evaluate_value(m, step).formula->value * leaf_count(*type);
        }
        for (bool is_found = step->kind != NODE_MEMBER || step->operands.count;
             !is_found && member_number(*type, step->text) >= 0;) {
            int number = member_number(*type, step->text);
            for (int k = 0; k < number; k++)
                leaf += leaf_count((*type)->members.at[k].type);
            is_found = strcmp((*type)->members.at[number].name, step->text) == 0;
            *type = (*type)->members.at[number].type;
        }
    }
    return leaf;
}

/* The largest part of `type` that begins at the leaf. */
static const struct ctype *part_beginning_at(const struct ctype *type, int64_t leaf)
{
    while (is_aggregate(type)) {
        part_holding(type, &leaf, &type);
        if (!leaf)
            break;
    }
    return type;
}

static const struct node *string_in(const struct node *node)
{
    while (node->kind == NODE_CAST && node->is_implicit)
        node = node->operands.at[0];
    return node->kind == NODE_LITERAL && node->text ? node->variable->initialiser : NULL;
}

static int64_t add_items(struct initialiser *initialiser, const struct ctype *type, int64_t start,
                         const struct node *node);

static void add_list(struct initialiser *initialiser, const struct ctype *type, int64_t start, const struct node *list)
{
    int64_t leaf = 0;
    VEC_EACH(operand, list->operands) {
        const struct ctype *part = type;
        bool is_designated = operand->kind == NODE_DESIGNATION;
        if (is_designated)
            leaf = designated(initialiser->m, operand, &part);
        else if (!(string_in(operand) && type->kind == CTYPE_ARRAY && type->target->kind == CTYPE_NUMBER))
            part = part_beginning_at(type, leaf);
        if (leaf < leaf_count(type))
            leaf += add_items(initialiser, part, start + leaf,
                              is_designated ? operand->operands.at[operand->operands.count - 1] : operand);
    }
}

/* Returns how many leaves the node stands for. Where braces are left out, that is fewer than `type` has. */
static int64_t add_items(struct initialiser *initialiser, const struct ctype *type, int64_t start,
                         const struct node *node)
{
    struct machine *m = initialiser->m;
    bool is_text = type->kind == CTYPE_ARRAY && type->target->kind == CTYPE_NUMBER && string_in(node);
    if (node->kind == NODE_LIST || is_text) {
        add_list(initialiser, type, start, is_text ? string_in(node) : node);
        return leaf_count(type);
    }
    if (is_aggregate(type) && type != node->type)
        return add_items(initialiser, part_beginning_at(type, 0), start, node);
    VEC_PUSH(m->arena, initialiser->items, {start, convert_value(m, evaluate_value(m, node), type)});
    return leaf_count(type);
}

static struct value place_of_item(struct machine *m, struct value place, struct item item)
{
    while (is_aggregate(place.type) && !(item.leaf == 0 && place.type == item.value.type)) {
        const struct ctype *part;
        int64_t number = part_holding(place.type, &item.leaf, &part);
        place = place.type->kind == CTYPE_ARRAY ? array_element(m, place, formula_integer(m->f, number))
                                                : struct_member(m, place, (int)number);
    }
    return place;
}

static void put_constant(struct machine *m, struct value place, struct formula *value)
{
    struct object *object = sole_object(place.formula);
    if (!object || !formula_is_constant(value) || object->element->kind != CTYPE_NUMBER) {
        refuse_node(m, "write it as a number", "Sluice cannot work out an initial value of '%s'",
                    object ? object->name : "a table");
        return;
    }
    object = object->home ? object->home : object;
    wide count = 1;
    VEC_EACH(extent, object->extents)
        count *= extent ? extent->value : 0;
    if (count < 1 || count > MOST_TABLE_ENTRIES) {
        refuse_node(m, "pass it as a parameter", "the table '%s' has more than %d entries", object->name,
                    MOST_TABLE_ENTRIES);
        return;
    }
    if (type_is_wide(object->element->number)) {
        refuse_node(m, "make it an array of doubles, or pass it as a parameter",
                    "the table '%s' holds more than 64 bits in an entry", object->name);
        return;
    }
    if (!object->table)
        object->table = NEW_ARRAY(m->lessons->arena, uint64_t, count);
    sl_type type = object->element->number;
    object->table[(int64_t)flat_offset(m->f, place.formula->args[0], place.subscripts)->value] =
        value_wrap(type, value->value);
    object->table_range = range_union(object->table_range, value->range);
    if (object->outside) {
        object->outside->initial = object->table;
        object->outside->initial_count = (int64_t)count;
    }
}

void initialise_place(struct machine *m, struct value place, const struct variable *variable)
{
    struct initialiser initialiser = {.m = m};
    struct object *object = place.formula->owner;
    if (variable->initialiser && leaf_count(place.type) >= 0)
        add_items(&initialiser, place.type, 0, variable->initialiser);
    bool is_constant =
        (variable->is_const || !variable->is_written) && place.type->kind == CTYPE_ARRAY && !holds_pointers(place.type);
    bool is_in_order = true;
    int64_t given = 0; /* the leaves before the first that is left out */
    VEC_EACH(item, initialiser.items) {
        is_in_order &= !item_at || item.leaf >= initialiser.items.at[item_at - 1].leaf +
                                                    leaf_count(initialiser.items.at[item_at - 1].value.type);
        is_constant &= formula_is_constant(item.value.formula);
        given += item.leaf == given ? leaf_count(item.value.type) : 0;
    }
    if (is_constant && object->serial) {
        object->is_constant = true;
        object->kind = object->kind == OBJECT_ARRAY ? OBJECT_TABLE : object->kind;
    }
    bool is_fixed = object->is_constant || object->path;
    bool is_cleared = !is_fixed && given != leaf_count(place.type);
    if (is_cleared)
        transfer(m, place, (struct source){.byte = formula_integer(m->f, 0)});
    VEC_EACH(item, initialiser.items) {
        struct value target = place_of_item(m, place, item);
        if (is_fixed && item.value.type->kind == CTYPE_NUMBER)
            put_constant(m, target, item.value.formula);
        else if (!object->path &&
                 !(is_cleared && is_in_order && formula_is_constant(item.value.formula) && !item.value.formula->value))
            store_value(m, target, item.value);
    }
}
