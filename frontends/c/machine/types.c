/* Questions about C's types. */
#include "frontends/c/machine/state.h"

#include <string.h>

const struct ctype *number_type(struct machine *m, sl_type number)
{
    struct ctype type = {.kind = CTYPE_NUMBER, .number = number, .bytes = type_bytes(number)};
    return arena_copy(m->arena, &type, sizeof type);
}

const struct ctype *pointer_to(struct machine *m, const struct ctype *target)
{
    struct ctype type = {.kind = CTYPE_POINTER, .target = target, .length = -1};
    return arena_copy(m->arena, &type, sizeof type);
}

bool is_aggregate(const struct ctype *type)
{
    return type->kind == CTYPE_ARRAY || type->kind == CTYPE_STRUCT;
}

static struct formula *evaluate_extent(struct machine *m, const struct node *size)
{
    struct formula *extent = evaluate_value(m, size).formula;
    if (!extent->is_data) {
        give_role(m->f, extent, ROLE_EXTENT);
        return formula_unwrapped(m->f, extent, TYPE_INDEX.bits);
    }
    m->place = size;
    refuse_node(m, "use constants and integer parameters, or give the array its greatest length",
                "the data decides the length of this array");
    return formula_integer(m->f, 1);
}

const struct ctype *completed_type(struct machine *m, const struct ctype *type)
{
    if (type->kind != CTYPE_ARRAY && type->kind != CTYPE_POINTER)
        return type;
    struct ctype copy = *type;
    copy.target = completed_type(m, type->target);
    copy.extent = type->size ? evaluate_extent(m, type->size) : NULL;
    return copy.extent || copy.target != type->target ? arena_copy(m->arena, &copy, sizeof copy) : type;
}

struct formula *array_extent(struct machine *m, const struct ctype *array)
{
    if (array->extent || array->length >= 0)
        return array->extent ? array->extent : formula_integer(m->f, array->length);
    refuse_node(m, "write the length in the declaration", "the length of this array is not known");
    return formula_integer(m->f, 1);
}

struct formula *bytes_in_type(struct machine *m, const struct ctype *type)
{
    if (type->kind != CTYPE_ARRAY)
        return formula_integer(m->f, type->kind == CTYPE_POINTER ? (int64_t)sizeof(void *) : MAX(type->bytes, 1));
    return formula_mul(m->f, array_extent(m, type), bytes_in_type(m, type->target));
}

int64_t leaf_count(const struct ctype *type)
{
    if (type->kind == CTYPE_ARRAY)
        return type->length < 0 || leaf_count(type->target) < 0 ? -1 : type->length * leaf_count(type->target);
    if (type->kind != CTYPE_STRUCT)
        return 1;
    int64_t count = 0;
    VEC_EACH(member, type->members)
        count += MAX(leaf_count(member.type), 0);
    return count;
}

const struct ctype *uniform_type(const struct ctype *type)
{
    if (type->kind != CTYPE_STRUCT)
        return type->kind == CTYPE_ARRAY ? uniform_type(type->target) : type->kind == CTYPE_NUMBER ? type : NULL;
    const struct ctype *first = uniform_type(type->members.at[0].type);
    VEC_EACH(member, type->members) {
        const struct ctype *own = uniform_type(member.type);
        if (!first || !own || !type_equal(own->number, first->number) || leaf_count(member.type) < 0)
            return NULL;
    }
    return first && type->bytes == leaf_count(type) * first->bytes ? first : NULL;
}

int member_number(const struct ctype *type, const char *name)
{
    VEC_EACH(member, type->members)
        if (strcmp(member.name, name) == 0 || (!member.name[0] && member_number(member.type, name) >= 0))
            return member_at;
    return -1;
}
