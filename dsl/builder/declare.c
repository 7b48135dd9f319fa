/* The builder's declarations: constants, scalars, reduction variables, buffers and their boundaries. */
#include "dsl/builder/draft.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

sl_pipeline *algorithm_new(struct arena *arena, struct diag *diag, const char *name)
{
    struct algorithm_builder *b = NEW(arena, struct algorithm_builder);
    b->p = (sl_pipeline){.arena = arena, .diag = diag, .name = arena_string(arena, name)};
    return &b->p;
}

void algorithm_configure(sl_pipeline *p, const struct setting *settings, int setting_count, struct last_place *progress)
{
    struct algorithm_builder *b = builder_of(p);
    b->settings = settings;
    b->setting_count = setting_count;
    b->progress = progress;
}

void algorithm_expect_memory(sl_pipeline *p, int64_t bits, int bus_bits)
{
    builder_of(p)->memory_bits = bits;
    builder_of(p)->bus_bits = bus_bits;
}

int sl_ok(const sl_pipeline *p)
{
    return diag_ok(p->diag);
}

sl_pipeline *sl_at(sl_pipeline *p, const char *file, int line)
{
    struct algorithm_builder *b = builder_of(p);
    if (file && !(b->here.file && strcmp(b->here.file, file) == 0)) {
        b->here.file = arena_string(p->arena, file);
        if (b->progress)
            snprintf(b->progress->file, sizeof b->progress->file, "%s", file);
    }
    b->here.line = line;
    if (b->progress)
        b->progress->line = line;
    return p;
}

bool declarations_have_room(sl_pipeline *p, int count, const char *what)
{
    if (count < MAX_DECLARATIONS)
        return sl_ok(p);
    build_error(p, "the kernel has more than %d %s", MAX_DECLARATIONS, what);
    return build_hint(p, "a dimension or a reduction says what a long C loop says, in less");
}

static void *already_declared(sl_pipeline *p, const char *name, struct location where)
{
    build_error(p, "'%s' is already declared, on line %d", name, where.line);
    return build_hint(p, "choose another name; in a C loop, a name can carry an index, as in %s[i]", name);
}

/* ---- Values ---- */

/* Literals and reduction variables can be declared again, as a C loop does. A scalar is a register, and cannot. */
static sl_expr *declare_value(sl_pipeline *p, const char *name, enum symbol_kind kind, sl_expr *value)
{
    struct algorithm_builder *b = builder_of(p);
    if (!name_check(p, name) || !drafts_present(p, 1, &value))
        return NULL;
    struct symbol *symbol = symbol_named(p, name);
    if (symbol && (kind == SYMBOL_SCALAR || symbol->kind == SYMBOL_SCALAR ||
                   (symbol->kind == SYMBOL_CONST && kind == SYMBOL_RVAR)))
        return already_declared(p, name, symbol->where);
    if (!symbol) {
        symbol = NEW(p->arena, struct symbol);
        symbol->name = arena_string(p->arena, name);
        *map_slot(p->arena, &b->symbols, name, strlen(name)) = symbol;
        VEC_PUSH(p->arena, b->symbol_names, symbol->name);
    }
    *symbol = (struct symbol){symbol->name, kind, value, b->here};
    if (is_literal(value)) { /* so that errors can name it, and an extent be known as plainly this constant */
        struct draft named = *draft_of(value);
        named.name = symbol->name;
        symbol->value = draft_new(p, named);
    }
    return symbol->value;
}

static int setting_or(sl_pipeline *p, const char *name, int value)
{
    struct algorithm_builder *b = builder_of(p);
    if (!names_hold(b->settable, name))
        VEC_PUSH(p->arena, b->settable, arena_string(p->arena, name));
    for (int i = 0; i < b->setting_count; i++)
        if (strcmp(b->settings[i].name, name) == 0)
            value = b->settings[i].value;
    return value;
}

int sl_constant(sl_pipeline *p, const char *name, int value)
{
    if (!name_check(p, name))
        return value;
    value = setting_or(p, name, value);
    declare_value(p, name, SYMBOL_CONST, sl_int(p, value));
    return value;
}

void sl_bind(sl_pipeline *p, const char *name, sl_expr *value)
{
    declare_value(p, name, SYMBOL_LET, value);
}

static sl_expr *declare_scalar(sl_pipeline *p, struct scalar scalar)
{
    if (!declarations_have_room(p, p->scalars.count, "parameters and sizes"))
        return NULL;
    scalar.id = p->scalars.count;
    scalar.name = arena_string(p->arena, scalar.name);
    scalar.order = builder_of(p)->port_count++;
    scalar.where = builder_of(p)->here;
    sl_expr value = {.op = OP_SCALAR, .type = scalar.type, .scalar = arena_copy(p->arena, &scalar, sizeof scalar)};
    VEC_PUSH(p->arena, p->scalars, value.scalar);
    return declare_value(p, scalar.name, SYMBOL_SCALAR, draft_new(p, (struct draft){.expr = value}));
}

static bool check_range(sl_pipeline *p, const char *role, int64_t value, int64_t least)
{
    if (value >= least && value <= MAX_EXTENT)
        return true;
    build_error(p, "%s is %lld", role, (long long)value);
    return build_hint(p, "it must be from %lld to %d", (long long)least, MAX_EXTENT);
}

sl_expr *sl_new_size(sl_pipeline *p, const char *name, sl_expr *maximum)
{
    if (!name_check(p, name))
        return NULL;
    const char *role = arena_format(p->arena, "the maximum of '%s'", name);
    datum value = 0;
    if (!lower_constant(p, maximum, TYPE_INDEX, role, &value))
        return NULL;
    int most = setting_or(p, name, (int)value);
    if (!check_range(p, role, most, 1))
        return NULL;
    return declare_scalar(
        p, (struct scalar){
               .name = name, .type = TYPE_INDEX, .is_size = true, .least = 1, .most = most, .reset = (uint64_t)most});
}

sl_expr *sl_new_count(sl_pipeline *p, const char *name, int least, int most, int reset)
{
    if (!name_check(p, name))
        return NULL;
    most = setting_or(p, name, most);
    reset = setting_or(p, name, reset);
    if (reset < least || reset > most) {
        build_error(p, "'%s' is %d after reset, but runs from %d to %d", name, reset, least, most);
        return build_hint(p, "give it a value of %d or more, and a maximum that is no less", least);
    }
    return declare_scalar(
        p,
        (struct scalar){
            .name = name, .type = TYPE_INDEX, .is_size = true, .least = least, .most = most, .reset = (uint64_t)reset});
}

bool fits_register(sl_pipeline *p, const char *name, sl_type type)
{
    if (!type_is_wide(type))
        return true;
    build_error(p, "'%s' is %s, but registers and tables hold at most 64 bits", name, type_name(p->arena, type));
    return build_hint(p, "make it an f64 and convert that, or pass it in a buffer");
}

sl_expr *sl_new_param(sl_pipeline *p, const char *name, sl_type type, sl_expr *reset)
{
    datum value = 0;
    if (!name_check(p, name) || !type_check(p, type) || !fits_register(p, name, type) ||
        !lower_constant(p, reset, type, arena_format(p->arena, "the reset value of '%s'", name), &value))
        return NULL;
    return declare_scalar(p, (struct scalar){.name = name, .type = type, .reset = (uint64_t)value});
}

/* An extent at the sizes' maxima, in a type that a product does not wrap. */
static int64_t unwrapped_extent(const sl_expr *e)
{
    if (e->arg_count == 0)
        return extent_value(e, NULL);
    wide a = unwrapped_extent(e->args[0]);
    wide b = unwrapped_extent(e->args[1]);
    wide value = e->op == OP_MUL ? a * b : integer_result(e->op, 64, a, b);
    return (int64_t)MAX(MIN(value, INT64_MAX), -INT64_MAX);
}

/* It must reach `least` when every size is at its maximum. */
static sl_expr *checked_extent(sl_pipeline *p, sl_expr *e, const char *role, int64_t least)
{
    sl_expr *extent = lower_extent(p, e, role);
    if (!extent || !check_range(p, role, unwrapped_extent(extent), least))
        return NULL;
    return check_range(p, role, (int64_t)extent_range(extent).hi, least) ? extent : NULL;
}

sl_expr *sl_new_rvar(sl_pipeline *p, const char *name, sl_expr *min, sl_expr *extent)
{
    if (!name_check(p, name) || !declarations_have_room(p, p->rvars.count, "reduction variables"))
        return NULL;
    struct rvar *rvar = NEW(p->arena, struct rvar);
    *rvar = (struct rvar){.id = p->rvars.count, .name = arena_string(p->arena, name), .where = builder_of(p)->here};
    rvar->min = checked_extent(p, min, arena_format(p->arena, "the start of '%s'", name), -MAX_EXTENT);
    rvar->extent = checked_extent(p, extent, arena_format(p->arena, "the extent of '%s'", name), 0);
    VEC_PUSH(p->arena, p->rvars, rvar);
    return declare_value(p, name, SYMBOL_RVAR,
                         draft_new(p, (struct draft){.expr = {.op = OP_RVAR, .type = TYPE_INDEX, .rvar = rvar}}));
}

/* ---- Functions ---- */

sl_func *func_add(sl_pipeline *p, const char *name, enum func_kind kind)
{
    if (!declarations_have_room(p, p->funcs.count, "functions"))
        return NULL;
    sl_func *func = &NEW(p->arena, struct draft_func)->func;
    *func = (sl_func){
        .id = p->funcs.count, .name = arena_string(p->arena, name), .kind = kind, .where = builder_of(p)->here};
    VEC_PUSH(p->arena, p->funcs, func);
    return func;
}

static sl_func *declare_func(sl_pipeline *p, const char *name, enum func_kind kind)
{
    struct algorithm_builder *b = builder_of(p);
    if (!name_check(p, name))
        return NULL;
    const sl_func *earlier = func_named(p, name);
    sl_func *func = earlier ? already_declared(p, name, earlier->where) : func_add(p, name, kind);
    if (func) {
        *map_slot(p->arena, &b->funcs, name, strlen(name)) = func;
        VEC_PUSH(p->arena, b->func_names, func->name);
    }
    return func;
}

sl_func *sl_new_func(sl_pipeline *p, const char *name)
{
    return declare_func(p, name, FUNC_DEFINED);
}

bool func_is_ready(sl_pipeline *p, const sl_func *func)
{
    if (!func)
        return build_error(p, "the builder was given NULL for a function");
    if (func->kind != FUNC_DEFINED || func->definitions.count > 0)
        return sl_ok(p);
    build_error(p, "'%s' is used before it is defined", func->name);
    return build_hint(p, "define it first");
}

bool lower_shape(sl_pipeline *p, const sl_func *func, sl_expr *const *extents, sl_expr **shape)
{
    if (!drafts_present(p, func->rank, extents))
        return false;
    double count = 1;
    for (int d = 0; d < func->rank; d++) {
        const char *name = is_literal(extents[d]) ? draft_of(extents[d])->name : NULL;
        const char *role = arena_format(p->arena, "extent %d of '%s'%s", d, func->name,
                                        name ? arena_format(p->arena, " (%s)", name) : "");
        shape[d] = checked_extent(p, extents[d], role, 1);
        if (!shape[d])
            return false;
        count *= (double)extent_value(shape[d], NULL);
    }
    if (count <= ldexp(1, MAX_BUFFER_LOG2))
        return true;
    build_error(p, "'%s' has %.3g elements", func->name, count);
    return build_hint(p, "a buffer can have up to 2^%d", MAX_BUFFER_LOG2);
}

static sl_func *declare_buffer(sl_pipeline *p, const char *name, enum func_kind kind, sl_type type, int rank,
                               sl_expr *const *extents)
{
    sl_func *func = type_check(p, type) ? declare_func(p, name, kind) : NULL;
    if (!func)
        return NULL;
    if (rank < 0 || rank > MAX_RANK) {
        build_error(p, "'%s' has %d dimensions", name, rank);
        return build_hint(p, "a buffer can have up to %d", MAX_RANK);
    }
    func->rank = rank;
    func->tuple_size = 1;
    func->types = arena_copy(p->arena, &type, sizeof type);
    return lower_shape(p, func, extents, func->extents) ? func : NULL;
}

static void name_extents(sl_pipeline *p, sl_func *func, sl_expr *const *extents)
{
    for (int d = 0; d < func->rank; d++) {
        const char *name = extents[d]->op == OP_SCALAR ? extents[d]->scalar->name : draft_of(extents[d])->name;
        if (name && names_hold(builder_of(p)->settable, name))
            func->extent_names[d] = name;
    }
}

sl_func *sl_new_input(sl_pipeline *p, const char *name, sl_type type, int rank, sl_expr *const *extents)
{
    sl_func *func = declare_buffer(p, name, FUNC_INPUT, type, rank, extents);
    if (!func)
        return NULL;
    name_extents(p, func, extents);
    func->order = builder_of(p)->port_count++;
    VEC_PUSH(p->arena, p->inputs, func);
    return func;
}

sl_func *sl_new_array(sl_pipeline *p, const char *name, sl_type type, int rank, sl_expr *const *extents)
{
    sl_func *array = declare_buffer(p, name, FUNC_ARRAY, type, rank, extents);
    if (array)
        name_extents(p, array, extents);
    return array;
}

sl_func *sl_new_state(sl_pipeline *p, const char *name, sl_type type, sl_expr *reset, int rank, sl_expr *const *extents)
{
    sl_func *func = declare_buffer(p, name, FUNC_INPUT, type, rank, extents);
    datum value = 0;
    if (!func || !fits_register(p, name, type) ||
        !lower_constant(p, reset, type, arena_format(p->arena, "the reset value of '%s'", name), &value))
        return NULL;
    func->reset = (uint64_t)value;
    draft_func_of(func)->is_state = true;
    func->order = builder_of(p)->port_count++;
    VEC_PUSH(p->arena, p->states, func);
    return func;
}

/* Holds every value of every C number type exactly. */
static long double data_item(sl_data data, int64_t at)
{
    if (data.size > sizeof(uint64_t))
        return ((const long double *)data.items)[at];
    struct array array = {.type = type_of_kind(data.kind, (int)data.size * 8), .data = (void *)data.items};
    uint64_t value = array_get(&array, at);
    return data.kind == SL_FLOAT ? value_real(array.type, value) : (long double)value_number(array.type, value);
}

static bool fill_table(sl_pipeline *p, sl_func *func, sl_data data, int64_t count)
{
    sl_type type = func->types[0];
    struct range range = type_range(type);
    uint64_t *table = NEW_ARRAY(p->arena, uint64_t, count);
    func->table = table;
    for (int64_t i = 0; i < count; i++) {
        long double item = data_item(data, i);
        if (type.kind == SL_FLOAT) {
            table[i] = (uint64_t)value_of_quad(type, item);
        } else if (item >= (long double)range.lo && item <= (long double)range.hi && item == floorl(item)) {
            table[i] = value_wrap(type, (wide)item);
        } else {
            build_error(p, "entry %lld of the table '%s' is %.20Lg, which does not fit %s", (long long)i, func->name,
                        item, type_name(p->arena, type));
            return build_hint(p, "it holds the whole numbers from %s to %s; choose another type",
                              wide_string(p->arena, range.lo), wide_string(p->arena, range.hi));
        }
    }
    return true;
}

static bool holds_numbers(sl_data data)
{
    if (data.kind == SL_FLOAT)
        return data.size == 2 || data.size == sizeof(float) || data.size == sizeof(double) ||
               data.size == sizeof(long double);
    return data.size == 1 || data.size == 2 || data.size == 4 || data.size == 8;
}

sl_func *sl_new_table(sl_pipeline *p, const char *name, sl_type type, sl_data data, int rank, sl_expr *const *extents)
{
    sl_func *func = declare_buffer(p, name, FUNC_TABLE, type, rank, extents);
    if (!func || !fits_register(p, name, type))
        return NULL;
    int64_t count = 1;
    for (int d = 0; d < rank; d++) {
        if (func->extents[d]->op != OP_CONST) {
            build_error(p, "extent %d of the table '%s' is chosen at run time", d, name);
            return build_hint(p, "a table's extents are constants");
        }
        count *= (int64_t)func->extents[d]->value;
    }
    if (count > MAX_TABLE_ENTRIES) {
        build_error(p, "the table '%s' has %lld entries", name, (long long)count);
        return build_hint(p, "a table can have up to %d; make it an input", MAX_TABLE_ENTRIES);
    }
    if (!data.items || !holds_numbers(data)) {
        build_error(p, "the data of the table '%s' is not an array of numbers", name);
        return build_hint(p, "give a flat C array of integers or floats");
    }
    size_t room = MIN(data.count & SL_AT_MOST ? data.count & ~SL_AT_MOST : SIZE_MAX,
                      allocated_bytes_from(data.items) / data.size);
    if (room < (size_t)count) {
        build_error(p, "the table '%s' has %lld entries, but its pointer leads to only %zu", name, (long long)count,
                    room);
        return build_hint(p, "allocate every entry, or make the table smaller");
    }
    if (data.count && !(data.count & SL_AT_MOST) && data.count != (size_t)count) {
        build_error(p, "the table '%s' has %lld entries, but its array has %zu", name, (long long)count, data.count);
        return build_hint(p, "make them agree; to use the start of a longer array, pass &array[0]");
    }
    return fill_table(p, func, data, count) ? func : NULL;
}

sl_func *sl_new_param_table(sl_pipeline *p, const char *name, sl_type type, sl_data data, int rank,
                            sl_expr *const *extents)
{
    sl_func *func = sl_new_table(p, name, type, data, rank, extents);
    if (!func)
        return NULL;
    func->is_loadable = true;
    func->order = builder_of(p)->port_count++;
    return func;
}

const char *func_kind_name(const sl_func *func)
{
    if (func->kind == FUNC_INPUT)
        return ((const struct draft_func *)func)->is_state ? "a state" : "an input";
    return func->kind == FUNC_TABLE ? "a table" : func->kind == FUNC_ARRAY ? "an array" : "a function";
}

bool is_no_output_yet(sl_pipeline *p, sl_func *func)
{
    if (!func->is_output && !draft_func_of(func)->list)
        return true;
    build_error(p, "'%s' is already an output", func->name);
    return build_hint(p, "for a second region, define a function that copies it");
}

static bool can_be_output(sl_pipeline *p, sl_func *func)
{
    if (func->kind != FUNC_DEFINED && func->kind != FUNC_ARRAY) {
        build_error(p, "'%s' is %s, and cannot be an output", func->name, func_kind_name(func));
        if (func->result)
            return build_hint(p, "it is changed in place, so '%s' is an output already", func->result->name);
        return build_hint(p, "define a function that copies it, and make that the output");
    }
    if (func->tuple_size > 1) {
        build_error(p, "'%s' is a tuple of %d values, and cannot be an output", func->name, func->tuple_size);
        return build_hint(p, "define a function for each element that is wanted, as in first(x) = %s(x)[0]",
                          func->name);
    }
    return is_no_output_yet(p, func);
}

/* An array has its extents already. They may be left out, or be given again. */
static bool shape_output(sl_pipeline *p, sl_func *func, int rank, sl_expr *const *extents)
{
    sl_expr *shape[MAX_RANK] = {0};
    if (func->kind == FUNC_ARRAY && rank == 0)
        return true;
    if (!rank_check(p, func, rank, "extents") || !lower_shape(p, func, extents, shape))
        return false;
    if (func->kind == FUNC_ARRAY && memcmp(shape, func->extents, sizeof shape) != 0) {
        build_error(p, "the array '%s' has other extents, on line %d", func->name, func->where.line);
        return build_hint(p, "an array is an output as a whole: write sl_output(p, %s)", func->name);
    }
    memcpy(func->extents, shape, sizeof shape);
    name_extents(p, func, extents);
    return true;
}

void sl_set_output(sl_pipeline *p, sl_func *func, int rank, sl_expr *const *extents)
{
    if (!func_is_ready(p, func) || !can_be_output(p, func) || !shape_output(p, func, rank, extents))
        return;
    func->is_output = true;
    func->order = builder_of(p)->port_count++;
    VEC_PUSH(p->arena, p->outputs, func);
}

static bool can_take_boundary(sl_pipeline *p, const sl_func *func, sl_boundary_mode mode, int rank)
{
    if (mode < SL_REPEAT_EDGE || mode > SL_CONSTANT)
        return build_error(p, "%d is not a boundary mode", (int)mode);
    if (func->boundary != BOUNDARY_NONE) {
        build_error(p, "'%s' already has the boundary %s", func->name, boundary_name(func->boundary));
        return build_hint(p, "for a second rule, define a function that copies it, and bound that");
    }
    if (mode == SL_CONSTANT && func->tuple_size > 1) {
        build_error(p, "'%s' is a tuple, and cannot have a constant boundary", func->name);
        return build_hint(p, "bound a function for each element");
    }
    if (rank == 0 && func->rank > 0 && !func->extents[0]) {
        build_error(p, "the boundary of the function '%s' needs extents", func->name);
        return build_hint(p, "give one for each dimension, as in sl_boundary(p, %s, repeat_edge, W, H)", func->name);
    }
    return rank == 0 || rank_check(p, func, rank, "extents");
}

void sl_set_boundary(sl_pipeline *p, sl_func *func, sl_boundary_mode mode, sl_expr *outside, int rank,
                     sl_expr *const *extents)
{
    if (!func_is_ready(p, func))
        return;
    if (mode == SL_CONTINUOUS) {
        continuous_declare(p, func, rank, extents);
        return;
    }
    if (!can_take_boundary(p, func, mode, rank))
        return;
    func->boundary = (enum boundary)mode;
    if (rank == 0)
        memcpy(func->boundary_extents, func->extents, sizeof func->extents);
    else
        lower_shape(p, func, extents, func->boundary_extents);
    if (mode == SL_CONSTANT)
        lower_constant(p, outside, func->types[0], arena_format(p->arena, "the value outside '%s'", func->name),
                       &func->boundary_value);
}
