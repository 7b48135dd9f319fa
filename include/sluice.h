/* Sluice's kernel language: statements in a notation, and the builder API that they stand on.
 * docs/language.md is the reference. */
#ifndef SLUICE_H
#define SLUICE_H

#include <stddef.h>
#include <stdint.h>

typedef struct sl_pipeline sl_pipeline;
typedef struct sl_func sl_func;
typedef struct sl_expr sl_expr;

typedef enum { SL_UINT, SL_INT, SL_FLOAT } sl_type_kind;

/* Make one with SL_U, SL_I, SL_F or SL_E. */
typedef struct {
    sl_type_kind kind;
    short bits;
    unsigned char exponent_bits; /* of a float; 0 where IEEE 754 has this very format */
    unsigned char flushes;       /* a float without subnormals, which only --formats can ask for */
} sl_type;

/* ---- Statements ---- */

/* Heads the kernel's body. A file has one. */
#define SL_KERNEL(name, p)                                                                                             \
    static void sl_body_##name(sl_pipeline *);                                                                         \
    const sl_kernel sl_only_kernel_of_the_file = {#name, __LINE__, sl_body_##name};                                    \
    static void sl_body_##name(sl_pipeline *p) /* NOLINT(bugprone-macro-parentheses) */

#define sl_const(p, name, value) __attribute__((unused)) const int name = sl_constant(SL_HERE(p), SL_TEXT(name), value)
#define sl_let(p, name) sl_bind(p, #name, SL_LITERAL(SL_HERE(p), name))
#define sl_size(p, ...) SL_STATEMENT(p, "size", __VA_ARGS__)
#define sl_input(p, ...) SL_STATEMENT(p, "input", __VA_ARGS__)
#define sl_param(p, ...) SL_STATEMENT(p, "param", __VA_ARGS__)
#define sl_table(p, name, type, array, ...) sl_parse_table(SL_HERE(p), SL_TEXT(name, type, __VA_ARGS__), SL_DATA(array))
#define sl_boundary(p, ...) SL_STATEMENT(p, "boundary", __VA_ARGS__)
#define sl_rdom(p, ...) SL_STATEMENT(p, "rdom", __VA_ARGS__)
#define sl_def(p, ...) SL_STATEMENT(p, "def", __VA_ARGS__)
#define sl_output(p, ...) SL_STATEMENT(p, "output", __VA_ARGS__)
#define sl_list(p, ...) SL_STATEMENT(p, "list", __VA_ARGS__)
#define sl_schedule(p, ...) SL_STATEMENT(p, "schedule", __VA_ARGS__)
#define sl_approx(p, ...) SL_STATEMENT(p, "approx", __VA_ARGS__)
#define sl_param_table(p, name, type, array, ...)                                                                      \
    sl_parse_param_table(SL_HERE(p), SL_TEXT(name, type, __VA_ARGS__), SL_DATA(array))
#define sl_state(p, ...) SL_STATEMENT(p, "state", __VA_ARGS__)
#define sl_next(p, ...) SL_STATEMENT(p, "next", __VA_ARGS__)
#define sl_port(p, ...) SL_STATEMENT(p, "port", __VA_ARGS__)

/* Blocks. sl_for, sl_while, sl_if and sl_unless_approx each head one C statement. `else` may follow the last two. */
#define sl_count(p, ...) SL_STATEMENT(p, "count", __VA_ARGS__)
#define sl_array(p, ...) SL_STATEMENT(p, "array", __VA_ARGS__)
#define sl_do(p, ...) SL_STATEMENT(p, "do", __VA_ARGS__)
#define sl_for(p, ...) SL_BODIES(p, SL_STATEMENT(p, "for", __VA_ARGS__), SL_FRESH_NAME(__COUNTER__), 1)
#define sl_while(p, ...) SL_BODIES(p, SL_STATEMENT(p, "while", __VA_ARGS__), SL_FRESH_NAME(__COUNTER__), 1)
#define sl_if(p, ...) SL_BRANCHES(p, SL_STATEMENT(p, "if", __VA_ARGS__), SL_FRESH_NAME(__COUNTER__))
#define sl_unless_approx(p) SL_BRANCHES(p, sl_begin_approx(SL_HERE(p)), SL_FRESH_NAME(__COUNTER__))

/* ---- The builder API ----
 * The first error sticks: after it every call does nothing and returns NULL, which every call accepts. Strings and
 * arrays are copied. What a call returns lives as long as its pipeline, and belongs to that pipeline alone. */

#define SL_U(bits) ((sl_type){SL_UINT, (short)(bits), 0, 0})
#define SL_I(bits) ((sl_type){SL_INT, (short)(bits), 0, 0})
#define SL_F(bits) ((sl_type){SL_FLOAT, (short)(bits), 0, 0})
/* The float eEmM. bf16 is SL_E(8, 7). */
#define SL_E(exponent_bits, fraction_bits) sl_float_type(exponent_bits, fraction_bits)
sl_type sl_float_type(int exponent_bits, int fraction_bits);

/* A count and an array of expressions, as in sl_read(p, f, SL_LIST(x, y)). */
#define SL_LIST(...) ((int)(sizeof((sl_expr *[]){__VA_ARGS__}) / sizeof(sl_expr *))), ((sl_expr *[]){__VA_ARGS__})

/* Sets the place that errors name, and returns p. */
sl_pipeline *sl_at(sl_pipeline *p, const char *file, int line);
#define SL_HERE(p) sl_at(p, __FILE__, __LINE__)
int sl_ok(const sl_pipeline *p);

/* Literals. All but sl_float's take their type from what stands beside them. */
sl_expr *sl_int(sl_pipeline *p, int64_t value);
sl_expr *sl_uint(sl_pipeline *p, uint64_t value);
sl_expr *sl_double(sl_pipeline *p, double value);
sl_expr *sl_float(sl_pipeline *p, float value);
/* clang-format off */
#define SL_LITERAL(p, value)                                                                                           \
    _Generic((value), float: sl_float, double: sl_double, long double: sl_double, unsigned long: sl_uint,              \
             unsigned long long: sl_uint, default: sl_int)(p, value)
/* clang-format on */

/* A pure variable. Two of the same name are the same. */
sl_expr *sl_var(sl_pipeline *p, const char *name);

/* Declarations. The notation knows each by its name from then on. */
int sl_constant(sl_pipeline *p, const char *name, int value);
void sl_bind(sl_pipeline *p, const char *name, sl_expr *value);
sl_expr *sl_new_size(sl_pipeline *p, const char *name, sl_expr *maximum);
sl_expr *sl_new_param(sl_pipeline *p, const char *name, sl_type type, sl_expr *reset);
sl_expr *sl_new_rvar(sl_pipeline *p, const char *name, sl_expr *min, sl_expr *extent);
sl_func *sl_new_input(sl_pipeline *p, const char *name, sl_type type, int rank, sl_expr *const *extents);
sl_func *sl_new_state(sl_pipeline *p, const char *name, sl_type type, sl_expr *reset, int rank,
                      sl_expr *const *extents);
sl_func *sl_new_func(sl_pipeline *p, const char *name);

/* A flat C array: `count` numbers of `size` bytes each. A count of 0 means that it is not known. */
typedef struct {
    const void *items;
    sl_type_kind kind;
    size_t size, count;
} sl_data;

/* Marks a `count` that is only the room behind a pointer, as far as the compiler can tell. A count of 0 is unknown. */
#define SL_AT_MOST (~((size_t)-1 >> 1))

/* clang-format off */
#define SL_DATA(array)                                                                                                 \
    ((sl_data){array,                                                                                                  \
               _Generic((array)[0] * 1, float: SL_FLOAT, double: SL_FLOAT, long double: SL_FLOAT,                      \
                        default: (__typeof__((array)[0]))-1 > 0 ? SL_UINT : SL_INT),                                   \
               sizeof((array)[0]),                                                                                     \
               __builtin_types_compatible_p(__typeof__(array), __typeof__(&(array)[0]))                                \
                   ? SL_AT_MOST | __builtin_object_size(array, 0) / sizeof((array)[0])                                 \
                   : sizeof(__typeof__(array)) / (sizeof((array)[0])) })
/* clang-format on */

sl_func *sl_new_table(sl_pipeline *p, const char *name, sl_type type, sl_data data, int rank, sl_expr *const *extents);
sl_func *sl_new_param_table(sl_pipeline *p, const char *name, sl_type type, sl_data data, int rank,
                            sl_expr *const *extents);

/* What a name stands for. It is an error if it stands for nothing. */
sl_func *sl_find_func(sl_pipeline *p, const char *name);
sl_expr *sl_find_value(sl_pipeline *p, const char *name);

/* The first definition of a function is pure; later ones are updates. */
void sl_define(sl_pipeline *p, sl_func *func, int rank, sl_expr *const *indices, sl_expr *value);
/* Each gives an approximate body to the definition made last, which must be one of `func`. */
void sl_define_approx(sl_pipeline *p, sl_func *func, int rank, sl_expr *const *indices, sl_expr *value);
void sl_define_skip(sl_pipeline *p, sl_func *func);
/* An array from sl_new_array is an output as a whole, so a rank of 0 will do for it. */
void sl_set_output(sl_pipeline *p, sl_func *func, int rank, sl_expr *const *extents);
/* An output of at most `capacity` entries: the values of `func`, in memory order, where the u1 function `when` holds.
 */
void sl_set_list(sl_pipeline *p, sl_func *func, sl_func *when, sl_expr *capacity, int rank, sl_expr *const *extents);
/* In the next frame, `state` holds what `func` is in this one. */
void sl_set_next(sl_pipeline *p, sl_func *state, sl_func *func);

/* Blocks: loops and guards around assignments, which run in the order in which they are made. Each sl_begin_* opens a
 * body, and sl_end closes the innermost. */

/* A size that is no buffer's extent, such as a number of time steps. It may be 0 or less. --set gives it both
 * `most` and `reset`. */
sl_expr *sl_new_count(sl_pipeline *p, const char *name, int least, int most, int reset);
sl_func *sl_new_array(sl_pipeline *p, const char *name, sl_type type, int rank, sl_expr *const *extents);
/* `array` is from sl_new_array, or it is an input, which is then changed in place. */
void sl_assign(sl_pipeline *p, sl_func *array, int rank, sl_expr *const *indices, sl_expr *value);
/* Returns the counter. `min` and `extent` are taken once, before the loop. `label` may be NULL. */
sl_expr *sl_begin_loop(sl_pipeline *p, const char *name, const char *label, sl_expr *min, sl_expr *extent);
/* The condition is evaluated anew before each iteration. */
void sl_begin_while(sl_pipeline *p, sl_expr *condition);
void sl_begin_guard(sl_pipeline *p, sl_expr *condition);
/* A body that an approximation level may skip. */
void sl_begin_approx(sl_pipeline *p);
/* Reopens the guard or the approximation that has just ended, for what runs in place of its body. */
void sl_begin_otherwise(sl_pipeline *p);
void sl_end(sl_pipeline *p);

typedef enum {
    SL_REPEAT_EDGE = 1,
    SL_REPEAT_IMAGE,
    SL_MIRROR_IMAGE,
    SL_MIRROR_INTERIOR,
    SL_CONSTANT,
    SL_CONTINUOUS
} sl_boundary_mode;

/* `outside` is for SL_CONSTANT alone. With a rank of 0, the buffer's own extents apply. An input can have
 * SL_CONTINUOUS and one other mode. */
void sl_set_boundary(sl_pipeline *p, sl_func *func, sl_boundary_mode mode, sl_expr *outside, int rank,
                     sl_expr *const *extents);

typedef enum { SL_DEFAULT_PORT, SL_STREAM, SL_MEMORY, SL_REGISTERS } sl_port_kind;
enum { SL_CHANNELS = 1, SL_PACKET = 2 };

/* For an input, an output or a state. `options` is a sum of SL_CHANNELS and SL_PACKET, or 0. */
void sl_set_port(sl_pipeline *p, sl_func *func, sl_port_kind kind, unsigned options);
/* Dimension d of the data in an input's or output's file is the function's dimension dims[d]. */
void sl_set_file_dims(sl_pipeline *p, sl_func *func, int rank, const int *dims);

typedef enum {
    SL_VECTORIZE,
    SL_UNROLL,
    SL_SERIAL,
    SL_REORDER,
    SL_INLINE,
    SL_STORE,
    SL_TILE,
    SL_PARALLEL,
    SL_SYSTOLIC,
    SL_CACHE
} sl_directive;

/* A variable and the number after it, or 0. SL_PARALLEL and SL_CACHE take one, with no name. SL_TUNED stands for `?`.
 */
enum { SL_TUNED = -1 };
typedef struct {
    const char *name;
    int size;
} sl_loop;

void sl_add_directive(sl_pipeline *p, sl_directive kind, sl_func *func, int count, const sl_loop *loops);

/* Expressions. Reading a function of several values gives a tuple. */
sl_expr *sl_read(sl_pipeline *p, sl_func *func, int rank, sl_expr *const *indices);
sl_expr *sl_tuple(sl_pipeline *p, int count, sl_expr *const *elements);
sl_expr *sl_element(sl_pipeline *p, sl_expr *tuple, int index);
/* 1 for a plain value. */
int sl_tuple_size(const sl_expr *e);
/* For a literal, the type that it has with nothing beside it; for a tuple, that of its first element. */
sl_type sl_type_of(const sl_expr *e);

sl_expr *sl_cast(sl_pipeline *p, sl_type type, sl_expr *a);
sl_expr *sl_saturate(sl_pipeline *p, sl_type type, sl_expr *a);

sl_expr *sl_neg(sl_pipeline *p, sl_expr *a);
sl_expr *sl_not(sl_pipeline *p, sl_expr *a);
sl_expr *sl_bit_not(sl_pipeline *p, sl_expr *a);
sl_expr *sl_abs(sl_pipeline *p, sl_expr *a);
sl_expr *sl_sqrt(sl_pipeline *p, sl_expr *a);
sl_expr *sl_floor(sl_pipeline *p, sl_expr *a);
sl_expr *sl_ceil(sl_pipeline *p, sl_expr *a);
sl_expr *sl_round(sl_pipeline *p, sl_expr *a);
sl_expr *sl_popcount(sl_pipeline *p, sl_expr *a);
sl_expr *sl_clz(sl_pipeline *p, sl_expr *a);

/* docs/floats.md bounds their errors. */
sl_expr *sl_exp(sl_pipeline *p, sl_expr *a);
sl_expr *sl_log(sl_pipeline *p, sl_expr *a);
sl_expr *sl_sin(sl_pipeline *p, sl_expr *a);
sl_expr *sl_cos(sl_pipeline *p, sl_expr *a);
sl_expr *sl_tanh(sl_pipeline *p, sl_expr *a);
sl_expr *sl_pow(sl_pipeline *p, sl_expr *a, sl_expr *b);

sl_expr *sl_add(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_sub(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_mul(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_div(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_mod(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_min(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_max(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_absd(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_bit_and(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_bit_or(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_bit_xor(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_shl(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_shr(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_rounding_shift_right(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_eq(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_ne(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_lt(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_le(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_gt(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_ge(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_and(sl_pipeline *p, sl_expr *a, sl_expr *b);
sl_expr *sl_or(sl_pipeline *p, sl_expr *a, sl_expr *b);

sl_expr *sl_select(sl_pipeline *p, sl_expr *condition, sl_expr *a, sl_expr *b);
sl_expr *sl_clamp(sl_pipeline *p, sl_expr *a, sl_expr *low, sl_expr *high);

sl_expr *sl_sum(sl_pipeline *p, sl_expr *a);
sl_expr *sl_exact_sum(sl_pipeline *p, sl_expr *a);
sl_expr *sl_minimum(sl_pipeline *p, sl_expr *a);
sl_expr *sl_maximum(sl_pipeline *p, sl_expr *a);
sl_expr *sl_argmin(sl_pipeline *p, sl_expr *a);
sl_expr *sl_argmax(sl_pipeline *p, sl_expr *a);

/* ---- What the statements expand to ---- */

/* Runs the statement sl_<keyword>, whose arguments after the pipeline are `text`. */
void sl_parse(sl_pipeline *p, const char *keyword, const char *text);
/* `text` is "name, type, extents...". */
void sl_parse_table(sl_pipeline *p, const char *text, sl_data data);
void sl_parse_param_table(sl_pipeline *p, const char *text, sl_data data);

#define SL_TEXT(...) #__VA_ARGS__
#define SL_STATEMENT(p, keyword, ...) sl_parse(SL_HERE(p), keyword, SL_TEXT(__VA_ARGS__))

/* The C statement that follows runs once for each body of the block, so both sides of an `else` are built. */
#define SL_JOINED(a, b) a##b
#define SL_FRESH_NAME(number) SL_JOINED(sl_bodies_built_, number)
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SL_BODIES(p, begin, built, count)                                                                              \
    for (int built = (begin, 0); built < (count); sl_end(p), ++built < (count) ? sl_begin_otherwise(p) : (void)0)
#define SL_BRANCHES(p, begin, built) SL_BODIES(p, begin, built, 2) if (built == 0)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct {
    const char *name;
    int line;
    void (*body)(sl_pipeline *p);
} sl_kernel;

#endif
