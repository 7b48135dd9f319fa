/* Pointers and places: the arithmetic on them, and reading and writing through them. A pointer may choose between
 * objects, as a select of addresses. A read through it is then a select, and a write a guard. */
#include "frontends/c/machine/state.h"

struct formula *map_addresses(struct machine *m, struct formula *pointer,
                              struct formula *(*map)(struct machine *m, struct formula *address, const void *context),
                              const void *context)
{
    if (!pointer->is_pointer) /* after an error */
        return map(m, formula_address(m->f, NULL, pointer), context);
    if (pointer->kind == FORMULA_ADDRESS)
        return map(m, pointer, context);
    const struct facts *facts = m->f->facts;
    struct formula *condition = formulas_decide(m->f, pointer->args[0]), *sides[2];
    if (condition->kind == FORMULA_INTEGER)
        return map_addresses(m, pointer->args[condition->value ? 1 : 2], map, context);
    m->data_guards += condition->is_data;
    for (int i = 0; i < 2; i++) {
        formulas_assume(m->f, i ? formula_not(m->f, condition) : condition);
        sides[i] = map_addresses(m, pointer->args[1 + i], map, context);
        m->f->facts = facts;
    }
    m->data_guards -= condition->is_data;
    if (!sides[0] || !sides[1])
        return sides[0] ? sides[0] : sides[1];
    bool fits_long = formula_fits(sides[0], TYPE_LONG) && formula_fits(sides[1], TYPE_LONG);
    sl_type type = sides[0]->type.kind == SL_FLOAT ? sides[0]->type : fits_long ? TYPE_LONG : SL_U(64);
    return formula_select(m->f, type, condition, sides[0], sides[1]);
}

static struct formula *replace_offset(struct machine *m, struct formula *address, const void *offset)
{
    return formula_address(m->f, address->owner, (struct formula *)offset);
}

static struct formula *add_offset(struct machine *m, struct formula *address, const void *elements)
{
    return formula_address(m->f, address->owner, formula_add(m->f, address->args[0], (struct formula *)elements));
}

static struct formula *take_offset(struct machine *m, struct formula *address, const void *unused)
{
    (void)unused;
    return formula_cast(m->f, TYPE_INDEX, address->args[0]);
}

struct formula *with_offset(struct machine *m, struct formula *pointer, struct formula *offset)
{
    return map_addresses(m, pointer, replace_offset, offset);
}

struct formula *shifted_pointer(struct machine *m, struct formula *pointer, struct formula *elements)
{
    return map_addresses(m, pointer, add_offset, elements);
}

struct formula *offset_in(struct machine *m, struct formula *pointer)
{
    return map_addresses(m, pointer, take_offset, NULL);
}

struct object *sole_object(const struct formula *pointer)
{
    return pointer->kind == FORMULA_ADDRESS ? pointer->owner : NULL;
}

/* ---- Arithmetic ---- */

static bool can_stand_for(const struct ctype *type, const struct ctype *element)
{
    if (type->kind != CTYPE_NUMBER || element->kind != CTYPE_NUMBER)
        return type == element || (type->kind == CTYPE_POINTER && element->kind == CTYPE_POINTER);
    return type->number.bits == element->number.bits &&
           (type->number.kind == SL_FLOAT) == (element->number.kind == SL_FLOAT);
}

static void refuse_punning(struct machine *m, const struct object *object, const struct ctype *type)
{
    if (object->element->kind == CTYPE_VOID)
        learn_pointee(m, object, type);
    if (object->element->kind == CTYPE_OTHER)
        refuse_type(m, object->element);
    else if (object->element->kind == CTYPE_VOID)
        refuse_node(m, "declare it with the type of its elements", "'%s' is a pointer to void", object->name);
    else
        refuse_node(m, "use a pointer to the type that it is declared with; shifts and masks join and split integers",
                    "'%s' is reached through a pointer to another type", object->name);
}

struct formula *elements_in(struct machine *m, const struct ctype *type, const struct object *object)
{
    if (type->kind == CTYPE_ARRAY)
        return formula_mul(m->f, array_extent(m, type), elements_in(m, type->target, object));
    if (!object || can_stand_for(type, object->element))
        return formula_integer(m->f, 1);
    if (type->kind != CTYPE_STRUCT || !uniform_type(type) || !can_stand_for(uniform_type(type), object->element))
        refuse_punning(m, object, type);
    return formula_integer(m->f, leaf_count(type));
}

struct formula *flat_offset(struct formulas *f, struct formula *offset, const struct subscript *subscripts)
{
    struct formula *stride = formula_integer(f, 1);
    for (; subscripts; subscripts = subscripts->outer) {
        offset = formula_add(f, offset, formula_mul(f, subscripts->index, stride));
        stride = formula_mul(f, stride, subscripts->extent);
    }
    return offset;
}

static struct formula *add_places(struct machine *m, struct formula *address, const void *context)
{
    const struct value *count = context;
    struct formula *size = elements_in(m, count->type, address->owner);
    return add_offset(m, address,
                      formula_can_multiply(count->formula, size) ? formula_mul(m->f, count->formula, size)
                                                                 : count->formula);
}

/* An offset that stays within its array is exact modulo 2^32, whatever type the C works it out in. */
static struct formula *as_index(struct machine *m, struct formula *index)
{
    index = index->is_pointer ? formula_integer(m->f, 0) : formula_unwrapped(m->f, index, TYPE_INDEX.bits);
    return index->is_data ? formula_cast(m->f, TYPE_INDEX, index) : index;
}

struct value pointer_plus(struct machine *m, struct value pointer, struct formula *count)
{
    if (pointer.type->kind != CTYPE_POINTER)
        return pointer;
    struct value places = {pointer.type->target, as_index(m, count), NULL};
    return (struct value){pointer.type, map_addresses(m, pointer.formula, add_places, &places), NULL};
}

static struct formula *note_pointed_at(struct machine *m, struct formula *address, const void *unused)
{
    (void)unused;
    struct object *object = address->owner;
    if (object && !object->is_pointed_at && (object->kind == OBJECT_CELL || object->members)) {
        object->is_pointed_at = true;
        VEC_PUSH(m->arena, m->pointed_at, object);
    }
    return address;
}

struct value pointer_to_place(struct machine *m, struct value place)
{
    map_addresses(m, place.formula, note_pointed_at, NULL);
    struct value pointer = {pointer_to(m, place.type), place.formula, NULL};
    return place.subscripts ? pointer_plus(m, pointer, flat_offset(m->f, formula_integer(m->f, 0), place.subscripts))
                            : pointer;
}

struct value pointed_to(struct machine *m, struct value pointer)
{
    if (pointer.type->kind != CTYPE_POINTER)
        return new_local(m, "refused", refuse_type(m, pointer.type).type, NULL);
    return (struct value){pointer.type->target, pointer.formula, NULL};
}

static const struct subscript *subscript_of(struct machine *m, struct subscript subscript)
{
    void **slot = map_slot(m->arena, &m->accesses, &subscript, sizeof subscript);
    return *slot ? *slot : (*slot = arena_copy(m->arena, &subscript, sizeof subscript));
}

struct value array_element(struct machine *m, struct value array, struct formula *index)
{
    if (!array.type->extent && array.type->length < 0 && !array.subscripts)
        return pointed_to(m, pointer_plus(m, load_value(m, array), index));
    struct subscript subscript = {as_index(m, index), array_extent(m, array.type), array.subscripts};
    return (struct value){array.type->target, array.formula, subscript_of(m, subscript)};
}

/* ---- Members ---- */

struct selection {
    const struct ctype *type;
    int number;
};

static struct formula *leaves_before(struct machine *m, const struct selection *selection)
{
    int64_t before = 0;
    for (int i = 0; i < selection->number; i++)
        before += leaf_count(selection->type->members.at[i].type);
    return formula_integer(m->f, before);
}

static struct formula *select_member(struct machine *m, struct formula *address, const void *context)
{
    const struct selection *selection = context;
    struct object *group = address->owner;
    if (!group || group->element != selection->type) {
        elements_in(m, selection->type, group); /* refuses a struct of another type */
        return add_offset(m, address, leaves_before(m, selection));
    }
    if (group->outside && !group->extents.count && !formula_is(address->args[0], 0))
        learn_lesson(m, &m->lessons->indexed, group->path);
    struct object *member = member_object(m, group, selection->number);
    struct formula *size = formula_is(address->args[0], 0)
                               ? address->args[0]
                               : elements_in(m, selection->type->members.at[selection->number].type, member);
    return formula_address(m->f, member, formula_mul(m->f, address->args[0], size));
}

struct value struct_member(struct machine *m, struct value place, int number)
{
    struct selection selection = {place.type, number};
    const struct ctype *type = place.type->members.at[number].type;
    const struct object *object = sole_object(place.formula);
    if (object && object->kind != OBJECT_STRUCTS && type->kind == CTYPE_NUMBER) {
        struct subscript subscript = {leaves_before(m, &selection), elements_in(m, place.type, object),
                                      place.subscripts};
        return (struct value){type, place.formula, subscript_of(m, subscript)};
    }
    place = object && object->kind == OBJECT_STRUCTS ? place : pointed_to(m, pointer_to_place(m, place));
    return (struct value){type, map_addresses(m, place.formula, select_member, &selection), place.subscripts};
}

/* ---- Reading and writing ---- */

struct access *access_to(struct machine *m, struct object *object, struct formula *offset,
                         const struct subscript *subscripts)
{
    const void *key[] = {object, offset, subscripts, m->f->facts};
    void **slot = offset ? map_slot(m->arena, &m->accesses, key, sizeof key) : (void **)&object->own_access;
    struct access *access = *slot;
    if (!access) {
        access = *slot = NEW(m->arena, struct access);
        *access = (struct access){.object = object,
                                  .offset = offset,
                                  .subscripts = subscripts,
                                  .facts = m->f->facts,
                                  .where = m->place->where};
    }
    if (offset && !m->trials) {
        access->is_certain |= !m->data_guards;
        give_index_roles(m, offset);
        for (; subscripts; subscripts = subscripts->outer)
            give_index_roles(m, subscripts->index);
    }
    return access;
}

/* An element of an array of pointers, as a choice between the cells that stand for them. */
static struct formula *pointer_cell(struct machine *m, struct formula *address, const void *context)
{
    const struct value *place = context;
    struct object *group = address->owner;
    if (!group || group->kind != OBJECT_POINTERS)
        return address;
    if (!group->members) {
        refuse_node(
            m,
            "pass one array, as in float a[h][w] or a flat pointer; a few pointers can stand in an array of fixed "
            "length",
            "'%s' is an array of pointers, which cannot be a buffer", group->name);
        return formula_address(m->f, NULL, address->args[0]);
    }
    int count = 1;
    VEC_EACH(extent, group->extents)
        count *= (int)extent->value;
    struct formula *at = flat_offset(m->f, address->args[0], place->subscripts), *choice = NULL;
    for (int i = count - 1; i >= 0; i--) {
        struct formula *is_it = formulas_decide(m->f, formula_exact(m->f, OP_EQ, at, formula_integer(m->f, i)));
        struct formula *cell =
            formula_is(is_it, 0) ? NULL : formula_address(m->f, member_object(m, group, i), formula_integer(m->f, 0));
        choice = cell && choice ? formula_select(m->f, TYPE_LONG, is_it, cell, choice) : cell ? cell : choice;
    }
    return choice ? choice : formula_address(m->f, NULL, address->args[0]);
}

static struct formula *cells_or_arrays(struct machine *m, const struct value *place)
{
    return place->type->kind == CTYPE_POINTER ? map_addresses(m, place->formula, pointer_cell, place) : place->formula;
}

/* NULL if the address is no element of the place's type. */
static struct object *object_at(struct machine *m, const struct formula *address, const struct value *place)
{
    struct object *object = address->kind == FORMULA_ADDRESS ? address->owner : NULL;
    if (object && !can_stand_for(place->type, object->element))
        refuse_punning(m, object, place->type);
    return object && can_stand_for(place->type, object->element) ? object : NULL;
}

static struct formula *read_table(struct machine *m, struct object *table, struct formula *offset,
                                  const struct value *place)
{
    struct formula *at = flat_offset(m->f, offset, place->subscripts);
    wide count = 1;
    VEC_EACH(extent, table->extents)
        count *= extent->value;
    sl_type type = table->element->number;
    if (!table->table) /* C makes it zero */
        return formula_constant(m->f, type, 0);
    if (!table->extents.count || (at->kind == FORMULA_INTEGER && at->value >= 0 && at->value < count))
        return formula_constant(m->f, type, table->table[table->extents.count ? (int64_t)at->value : 0]);
    return formula_leaf(m->f, FORMULA_READ, type, table->table_range, access_to(m, table, offset, place->subscripts));
}

static struct formula *read_at(struct machine *m, struct formula *address, const void *context)
{
    const struct value *place = context;
    struct object *object = object_at(m, address, place);
    if (!object)
        return NULL;
    sl_type type = object->element->number;
    struct formula *value = object->kind == OBJECT_CELL ? read_cell(m, object)
                            : object->kind == OBJECT_TABLE
                                ? read_table(m, object, address->args[0], place)
                                : formula_leaf(m->f, FORMULA_READ, type, type_range(type),
                                               access_to(m, object, address->args[0], place->subscripts));
    return value->is_pointer ? value : formula_cast(m->f, place->type->number, value);
}

static struct value refuse_null(struct machine *m)
{
    return refuse_node(m, "give it the address of an array", "this goes through a null pointer");
}

struct value load_value(struct machine *m, struct value place)
{
    if (place.type->kind == CTYPE_ARRAY)
        return (struct value){pointer_to(m, place.type->target), pointer_to_place(m, place).formula, NULL};
    if (place.type->kind == CTYPE_STRUCT || place.type->kind == CTYPE_VOID)
        return place;
    if (place.type->kind == CTYPE_OTHER)
        return refuse_type(m, place.type);
    struct formula *value = map_addresses(m, cells_or_arrays(m, &place), read_at, &place);
    return value ? (struct value){place.type, value, NULL} : refuse_null(m);
}

static void forget_within(struct machine *m, struct object *object, const struct ctype *type)
{
    if (object->kind == OBJECT_CELL && object->element->kind != CTYPE_OTHER &&
        (!type || can_stand_for(type, object->element)))
        set_cell_state(m, object, state_in_array(m, object, NULL));
    for (int i = 0; i < object->member_count; i++)
        if (object->members[i])
            forget_within(m, object->members[i], type);
}

void forget_pointed_at(struct machine *m, const struct ctype *type)
{
    VEC_EACH(object, m->pointed_at)
        forget_within(m, object, type);
}

static void write_at(struct machine *m, struct formula *address, const struct value *place, struct formula *value)
{
    struct object *object = object_at(m, address, place);
    if (!object && address->is_data) {
        refuse_null(m);
        forget_pointed_at(m, place->type);
    }
    if (!object)
        return;
    value = object->element->kind == CTYPE_NUMBER && !value->is_pointer
                ? formula_cast(m->f, object->element->number, value)
                : value;
    const struct variable *variable = object->variable;
    if (object->is_constant && m->open != &m->prologue && variable->is_static && !variable->is_global &&
        !variable->is_const) {
        learn_lesson(m, &m->lessons->written, static_key(m, variable));
    } else if (object->kind == OBJECT_TABLE) {
        refuse_node(m, "leave out the const, or write to a copy", "'%s' is constant, and is written here",
                    object->name);
    } else if (object->kind == OBJECT_CELL) {
        if (is_seen_outside(object) && object->element->kind == CTYPE_POINTER)
            refuse_node(m, "move a local copy of it", "the caller's pointer '%s' is changed here", object->name);
        else if (is_seen_outside(object))
            learn_lesson(m, &m->lessons->written, object->path);
        assign_cell(m, object, value);
    } else {
        struct statement *assignment = new_statement(m, BLOCK_ASSIGNMENT);
        assignment->target = access_to(m, object, address->args[0], place->subscripts);
        assignment->value = value;
        m->effects++;
    }
}

static void write_through(struct machine *m, struct formula *pointer, const struct value *place, struct formula *value)
{
    if (pointer->kind == FORMULA_ADDRESS || !pointer->is_pointer) {
        write_at(m, pointer, place, value);
        return;
    }
    struct branch branch;
    if (branch_open(m, &branch, pointer->args[0]))
        write_through(m, pointer->args[1], place, value);
    if (branch_otherwise(m, &branch))
        write_through(m, pointer->args[2], place, value);
    branch_close(m, &branch);
}

void store_value(struct machine *m, struct value place, struct value value)
{
    if (is_aggregate(place.type)) {
        copy_place(m, place, value);
        return;
    }
    struct formula *pointer = cells_or_arrays(m, &place);
    if (place.type->kind == CTYPE_OTHER)
        refuse_type(m, place.type);
    else if (pointer->kind == FORMULA_ADDRESS && !pointer->owner && !pointer->is_data)
        refuse_null(m);
    else /* one copy of the arithmetic serves all the objects that the pointer may choose */
        write_through(m, pointer, &place,
                      pointer->kind == FORMULA_ADDRESS ? value.formula : snapshot_value(m, value).formula);
}
