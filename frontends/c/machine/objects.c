/* Makes the objects behind variables: local ones, and those that the caller gives. */
#include "frontends/c/machine/state.h"

#include <string.h>

enum { MOST_POINTERS = 64 };

bool knows_lesson(const struct map *lesson, const char *path)
{
    return map_get(lesson, path, strlen(path));
}

void learn_lesson(struct machine *m, struct map *lesson, const char *path)
{
    m->execution->must_repeat |= !knows_lesson(lesson, path);
    *map_slot(m->lessons->arena, lesson, path, strlen(path)) = lesson;
}

/* ---- What comes from outside ---- */

bool is_seen_outside(const struct object *object)
{
    return object->path && (object->variable->is_global || object->path[0] == '(');
}

static const char *kept(struct machine *m, const char *text)
{
    return text ? arena_string(m->lessons->arena, text) : NULL;
}

/* The lvalue of the element of an object whose number is the C expression `at`. */
static const char *element_lvalue(struct machine *m, const struct object *object, const char *at)
{
    const struct object *parent = object->parent;
    if (!parent || !parent->extents.count || parent->kind != OBJECT_STRUCTS)
        return arena_format(m->arena, "(&%s)[%s]", object->first, at);
    long long own = 1;
    for (int d = parent->extents.count; d < object->extents.count; d++)
        own *= (long long)object->extents.at[d]->value;
    const char *outer = element_lvalue(m, parent, arena_format(m->arena, "%s / %lld", at, own));
    return arena_format(m->arena, "(&%s%s)[%s %% %lld]", outer, object->first + strlen(parent->first), at, own);
}

static struct outside *outside_for(struct machine *m, struct object *object, enum outside_kind kind, const char *lvalue)
{
    struct lessons *lessons = m->lessons;
    bool lies_apart = kind == OUTSIDE_BUFFER && object->parent && object->parent->extents.count;
    const char *key = arena_format(m->arena, "%d %d %d %d %s", kind, object->variable->is_global, lies_apart,
                                   kind == OUTSIDE_BUFFER ? object->extents.count : 0, object->path);
    void **slot = map_slot(lessons->arena, &lessons->outside_by_path, key, strlen(key));
    if (!*slot) {
        struct outside outside = {.kind = kind,
                                  .name = kept(m, object->name),
                                  .variable = object->variable,
                                  .type = object->element->number,
                                  .lvalue = kept(m, lvalue),
                                  .needed = {1, 0}};
        if (kind == OUTSIDE_BUFFER) {
            outside.address = lies_apart ? NULL : arena_format(lessons->arena, "&%s", object->first);
            outside.element = kept(m, element_lvalue(m, object, C_ELEMENT_NUMBER));
        }
        VEC_PUSH(lessons->arena, lessons->outsides, *slot = arena_copy(lessons->arena, &outside, sizeof outside));
    }
    object->outside = *slot;
    object->outside->object = object;
    return object->outside;
}

static struct formula *scalar_leaf(struct machine *m, struct outside *outside)
{
    struct range range = type_range(outside->type);
    if (m->execution->strictness == EXECUTE_SURVEY && outside->type.kind != SL_FLOAT)
        return formula_leaf(m->f, FORMULA_SIZE, TYPE_INDEX,
                            (struct range){MAX(range.lo, -LARGEST_COUNT), MIN(range.hi, LARGEST_COUNT)}, outside);
    if (outside->is_fixed)
        return formula_integer(m->f, outside->range.lo);
    return outside->is_size ? formula_leaf(m->f, FORMULA_SIZE, TYPE_INDEX, outside->range, outside)
                            : formula_leaf(m->f, FORMULA_PARAMETER, outside->type, range, outside);
}

static struct object *make_object(struct machine *m, struct object object, const struct ctype *type,
                                  const char *pointer);

static const char *number_spelling(sl_type type)
{
    static const char *const integers[][4] = {{"unsigned char", "unsigned short", "unsigned", "unsigned long long"},
                                              {"signed char", "short", "int", "long long"}};
    if (type.kind == SL_FLOAT)
        return c_float_name(type);
    return integers[type.kind == SL_INT][ceil_log2(type_bytes(type))];
}

void learn_pointee(struct machine *m, const struct object *object, const struct ctype *type)
{
    type = uniform_type(type);
    if (!type || !object->path)
        return;
    *map_slot(m->lessons->arena, &m->lessons->pointees, object->path, strlen(object->path)) =
        arena_copy(m->lessons->arena, type, sizeof *type);
    m->execution->must_repeat = true;
}

/* What a pointer from outside points to. A pointer to mixed structs is taken to point to just one, so that the members
 * are scalars, until it is seen to be indexed. */
static struct object *pointee_of(struct machine *m, const struct object *cell)
{
    const struct ctype *type = cell->element, *target = type->target;
    bool has_length = type->extent || type->length >= 0;
    struct object object = {.name = cell->name,
                            .variable = cell->variable,
                            .where = cell->where,
                            .path = arena_format(m->arena, "(*%s)", cell->path)};
    const struct ctype *used_as = map_get(&m->lessons->pointees, object.path, strlen(object.path));
    if (target->kind == CTYPE_VOID && used_as) {
        object.path = arena_format(m->arena, "(*(%s *)%s)", number_spelling(used_as->number), cell->path);
        target = used_as;
    }
    if (has_length || target->kind != CTYPE_STRUCT || (uniform_type(target) && !m->lessons->splits_structs) ||
        knows_lesson(&m->lessons->indexed, object.path))
        VEC_PUSH(m->arena, object.extents, has_length ? array_extent(m, type) : NULL);
    return make_object(m, object, target, cell->path);
}

static void add_prologue(struct machine *m, struct object *cell, struct formula *value)
{
    struct statement *assignment = NEW(m->arena, struct statement);
    *assignment = (struct statement){
        .kind = BLOCK_ASSIGNMENT, .target = access_to(m, cell, NULL, NULL), .value = value, .source = m->place};
    VEC_PUSH(m->arena, m->prologue, assignment);
}

/* A number that the caller can see after the call lives in a buffer of one element, once it is known to be written. */
static void fill_from_outside(struct machine *m, struct object *cell)
{
    struct formula *zero = formula_integer(m->f, 0);
    if (cell->element->kind == CTYPE_POINTER) {
        cell->state.known = formula_address(m->f, pointee_of(m, cell), zero);
        add_prologue(m, cell, zero);
    } else if (is_seen_outside(cell) && knows_lesson(&m->lessons->written, cell->path)) {
        struct object home = {.name = cell->name, .variable = cell->variable, .where = cell->where, .path = cell->path};
        VEC_PUSH(m->arena, home.extents, formula_integer(m->f, 1));
        cell->home = make_object(m, home, cell->element, NULL);
        VEC_PUSH(m->arena, m->cells_with_homes, cell);
        cell->state = state_in_array(m, cell, NULL);
        struct access *access = NEW(m->arena, struct access);
        *access = (struct access){.object = cell->home, .offset = zero, .where = cell->where};
        add_prologue(m, cell, formula_leaf(m->f, FORMULA_READ, cell->element->number, cell->state.range, access));
    } else {
        cell->state.known = scalar_leaf(m, outside_for(m, cell, OUTSIDE_SCALAR, cell->path));
        add_prologue(m, cell, cell->state.known);
    }
}

/* ---- Any object ---- */

static const char *first_within(struct machine *m, const char *path, const struct ctype *type)
{
    if (type->kind == CTYPE_ARRAY)
        return first_within(m, arena_format(m->arena, "%s[0]", path), type->target);
    if (type->kind != CTYPE_STRUCT)
        return path;
    struct member member = type->members.at[0];
    return first_within(m, member.name[0] ? arena_format(m->arena, "%s.%s", path, member.name) : path, member.type);
}

/* Moves the type's arrays to the object's extents. In a buffer, so does a struct whose members have one type. */
static void take_extents(struct machine *m, struct object *object, const struct ctype *type)
{
    formula_list outer = object->extents;
    object->extents = (formula_list){0};
    object->first = object->path;
    VEC_EACH(extent, outer)
        VEC_PUSH(m->arena, object->extents, extent);
    for (; type->kind == CTYPE_ARRAY; type = type->target) {
        bool is_open = object->path && !object->extents.count && !type->extent && type->length < 0;
        VEC_PUSH(m->arena, object->extents, is_open ? NULL : array_extent(m, type));
        object->first = object->path ? arena_format(m->arena, "%s[0]", object->first) : NULL;
    }
    object->ends_in_struct = object->path && object->extents.count && type->kind == CTYPE_STRUCT && uniform_type(type);
    if (object->ends_in_struct) {
        VEC_PUSH(m->arena, object->extents, formula_integer(m->f, leaf_count(type)));
        object->first = first_within(m, object->first, type);
    }
    object->element = object->ends_in_struct ? uniform_type(type) : type;
}

/* 0 if there are too many, or their number is not constant. */
static int pointer_count(const struct object *object)
{
    wide count = 1;
    VEC_EACH(extent, object->extents)
        count = extent && extent->kind == FORMULA_INTEGER && count <= MOST_POINTERS ? count * extent->value : 0;
    return count <= MOST_POINTERS ? (int)count : 0;
}

static enum object_kind kind_for(const struct object *object)
{
    if (object->element->kind == CTYPE_STRUCT)
        return OBJECT_STRUCTS;
    if (object->element->kind == CTYPE_POINTER)
        return object->extents.count ? OBJECT_POINTERS : OBJECT_CELL;
    if (object->is_constant)
        return OBJECT_TABLE;
    return !object->extents.count ? OBJECT_CELL : object->path ? OBJECT_BUFFER : OBJECT_ARRAY;
}

/* `object` has its names and any outer extents. `pointer` is the C lvalue that points to it, if there is one. */
static struct object *make_object(struct machine *m, struct object object, const struct ctype *type,
                                  const char *pointer)
{
    struct object *made = arena_copy(m->arena, &object, sizeof object);
    take_extents(m, made, type);
    made->kind = kind_for(made);
    made->state.known = m->unset;
    if (made->is_static && made->kind == OBJECT_CELL && made->element->kind != CTYPE_OTHER)
        made->state = state_in_array(m, made, NULL);
    if (made->kind == OBJECT_STRUCTS || made->kind == OBJECT_POINTERS) {
        int count = made->kind == OBJECT_STRUCTS ? made->element->members.count : pointer_count(made);
        made->member_count = count;
        made->members = count ? NEW_ARRAY(m->arena, struct object *, count) : NULL;
        if (pointer)
            outside_for(m, made, OUTSIDE_HOLDER, pointer);
    } else if (made->path && made->element->kind != CTYPE_OTHER && made->element->kind != CTYPE_VOID) {
        if (made->kind == OBJECT_CELL)
            fill_from_outside(m, made);
        else
            outside_for(m, made, OUTSIDE_BUFFER, pointer);
    }
    VEC_EACH(extent, made->extents)
        if (extent && made->kind == OBJECT_BUFFER)
            give_role(m->f, extent, ROLE_SHAPE);
    return made;
}

struct object *member_object(struct machine *m, struct object *group, int number)
{
    if (group->members[number])
        return group->members[number];
    struct arena *arena = m->arena;
    struct object object = {.variable = group->variable,
                            .parent = group,
                            .where = group->where,
                            .is_static = group->is_static,
                            .is_constant = group->is_constant,
                            .scope = group->scope,
                            .serial = group->serial};
    if (group->kind == OBJECT_POINTERS) {
        object.name = arena_format(arena, "%s_%d", group->name, number);
        object.path = group->path ? element_lvalue(m, group, arena_format(arena, "%d", number)) : NULL;
        return group->members[number] = make_object(m, object, group->element, NULL);
    }
    struct member member = group->element->members.at[number];
    object.name = member.name[0] ? arena_format(arena, "%s_%s", group->name, member.name) : group->name;
    object.path =
        group->path && member.name[0] ? arena_format(arena, "%s.%s", group->first, member.name) : group->first;
    object.extents = group->extents;
    return group->members[number] = make_object(m, object, member.type, NULL);
}

/* ---- Variables ---- */

static struct value place_of(struct machine *m, struct object object, const struct ctype *type)
{
    return (struct value){type, formula_address(m->f, make_object(m, object, type, NULL), formula_integer(m->f, 0)),
                          NULL};
}

struct value new_local(struct machine *m, const char *name, const struct ctype *type, const struct variable *variable)
{
    return place_of(
        m,
        (struct object){
            .name = name, .variable = variable, .where = m->place->where, .scope = m->scope, .serial = ++m->cell_count},
        type);
}

struct object *new_cell(struct machine *m, const char *name, const struct ctype *type)
{
    return new_local(m, name, type, NULL).formula->owner;
}

struct value *bound_place(struct machine *m, const struct variable *variable)
{
    return map_get(&m->variables, &variable, sizeof variable);
}

void bind_variable(struct machine *m, const struct variable *variable, struct value place)
{
    *map_slot(m->arena, &m->variables, &variable, sizeof variable) = arena_copy(m->arena, &place, sizeof place);
}

struct value new_outside(struct machine *m, const struct variable *variable)
{
    struct object object = {
        .name = variable->name, .variable = variable, .where = variable->where, .path = variable->name};
    return place_of(m, object, completed_type(m, variable->type));
}

const char *static_key(struct machine *m, const struct variable *variable)
{
    return arena_format(m->arena, "static %p", (const void *)variable);
}

/* What lasts from call to call has its first value from before the function starts. So that is worked out apart from
 * where it is first named, and no branch or trial undoes it. */
static struct value new_lasting(struct machine *m, const struct variable *variable)
{
    bool is_constant = variable->is_global ? variable->initialiser && (variable->is_const || !variable->is_written)
                                           : !knows_lesson(&m->lessons->written, static_key(m, variable));
    struct object object = {.name = variable->name,
                            .variable = variable,
                            .where = variable->where,
                            .is_static = !is_constant,
                            .is_constant = is_constant};
    struct value place =
        variable->is_global && !is_constant ? new_outside(m, variable) : place_of(m, object, variable->type);
    bind_variable(m, variable, place);
    if (!is_constant && !(variable->is_global && variable->initialiser))
        return place;
    statement_list *open = m->open;
    int mark = m->trail.count, trials = m->trials;
    m->open = &m->prologue;
    m->trials = 0;
    initialise_place(m, place, variable);
    m->trail.count = mark;
    m->open = open;
    m->trials = trials;
    return place;
}

struct value variable_place(struct machine *m, const struct variable *variable)
{
    const struct value *bound = bound_place(m, variable);
    if (bound)
        return *bound;
    if (variable->is_global || variable->is_static)
        return new_lasting(m, variable);
    /* A switch has jumped over its declaration. */
    bind_variable(m, variable, new_local(m, variable->name, completed_type(m, variable->type), variable));
    return *bound_place(m, variable);
}
