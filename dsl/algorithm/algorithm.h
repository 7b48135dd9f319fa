/* The algorithm: functions, typed expressions and schedule directives. */
#ifndef DSL_ALGORITHM_ALGORITHM_H
#define DSL_ALGORITHM_ALGORITHM_H

#include "dsl/numbers/numbers.h"

enum { MAX_RANK = 16, MAX_OPERANDS = 3 };

/* ---- Expressions ----
 * Every conversion is explicit: operands have the result's type unless an operator says otherwise.
 * Floats never meet OP_MOD, OP_ABSD or OP_SAT, and integers never meet OP_SQRT, OP_FLOOR, OP_CEIL or OP_ROUND. */

enum op {
    OP_CONST,
    OP_VAR,    /* pure variable: the coordinate in dimension `index` of the function being defined */
    OP_RVAR,   /* reduction variable `rvar` */
    OP_SCALAR, /* run-time parameter or size `scalar` */
    OP_READ,   /* element `index` of the tuple func(args), under func's boundary rule; args are i32 */
    OP_CAST,   /* operand of any type */
    OP_SAT,    /* saturating cast; operand of any type */
    OP_BITS,   /* the same bits in another type of that width: a float's encoding, or the float of one */
    OP_NEG,
    OP_NOT, /* every bit inverted */
    OP_ABS, /* of an integer: the result is unsigned, of the same width */
    OP_SQRT,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND,
    OP_POPCOUNT,
    OP_CLZ,
    OP_EXP, /* the maths functions, to OP_POW, are of f32 or a wider float */
    OP_LOG,
    OP_SIN,
    OP_COS,
    OP_TANH,
    OP_POW,
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_MOD,
    OP_MIN,
    OP_MAX,
    OP_ABSD, /* of integers: the result is unsigned, of the same width */
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHL, /* the count of a shift has any integer type */
    OP_SHR,
    OP_ROUNDING_SHR,
    OP_WATCH, /* the first operand as it is; the second operand, a u1, says that it has saturated: see struct site */
    OP_EQ,    /* comparisons give u1; > and >= swap their operands */
    OP_NE,
    OP_LT,
    OP_LE,
    OP_SELECT, /* u1 condition, value if 1, value if 0 */
    OP_COUNT
};

/* How the notation spells the operator, and whether it stands between its operands. */
const char *op_name(enum op op);
bool op_is_infix(enum op op);
bool op_is_comparison(enum op op);
static inline bool op_is_maths(enum op op)
{
    return op >= OP_EXP && op <= OP_POW;
}
/* How many operands an operator from OP_CAST on takes. */
int op_operands(enum op op);
/* The result of an operator from OP_CAST on, for operands `args` of types `arg_types`. */
datum op_evaluate(enum op op, sl_type type, const sl_type *arg_types, const datum *args);

/* Exact arithmetic on integers of any type. */

/* Euclidean: the remainder is never negative. Both give 0 for a divisor of 0. */
wide wide_div(wide a, wide b);
wide wide_mod(wide a, wide b);
/* a / 2^count for a count of 0 or more, rounded down, or to the nearest with halves up. */
wide wide_shift_right(wide a, wide count, bool to_nearest);
/* An operator on numbers, of which `a` has `bits` bits. Exact, but that products and left shifts keep 64 bits. */
wide integer_result(enum op op, int bits, wide a, wide b);
datum integer_converted(sl_type to, wide number, bool saturating);
bool range_holds(struct range range, wide value);

/* What is known of a value. */
struct bounds {
    struct range range; /* within type_range */
    double low, high;   /* for a float: every value that is not a NaN lies between these */
    bool maybe_nan;
    /* Every finite value but 0 has at least the size `least`, and is a multiple of `grain`, a power of two. Each is 0
     * where nothing is known. */
    double least, grain;
};
/* The largest size of a float within them; infinite where it is not known. */
double bounds_size(struct bounds bounds);
struct bounds bounds_of_type(sl_type type);
struct bounds bounds_of_value(sl_type type, datum value);
struct bounds bounds_of_range(struct range range);
struct bounds bounds_union(struct bounds a, struct bounds b);
/* Bounds on the result of an operator from OP_CAST on, given bounds on its operands. expr_bounds does this for a whole
 * expression. */
struct bounds op_bounds(enum op op, sl_type type, const sl_type *arg_types, const struct bounds *args);

/* Expressions form a DAG. `id` counts from 0 within the algorithm, so a pass can keep its notes in an array. */
struct sl_expr {
    int id;
    enum op op;
    sl_type type;
    int arg_count;
    sl_expr **args;
    datum value;
    int index;
    sl_func *func;
    struct rvar *rvar;
    struct scalar *scalar;
};

/* An extent or a reduction's bound is an i32 expression: a constant, or constants and sizes under + - min max and
 * multiplication or division by a constant. In an algorithm with blocks, sizes may also multiply each other, and every
 * rvar is the counter of a loop. */
struct rvar {
    int id;
    const char *name;
    const char *identifier;
    sl_expr *min, *extent;
    int ordinal; /* of a loop's counter: its place among those of its name in the source, from 1; else 0 */
    struct location where;
};

struct scalar {
    int id;
    const char *name;
    const char *identifier;
    sl_type type;
    bool is_size;   /* an i32 from `least` to `most` */
    int64_t least;  /* in an extent, anything smaller leaves a buffer or a boundary empty */
    int64_t most;   /* in an extent, this is `reset` */
    uint64_t reset; /* its value after reset */
    int order;      /* its place among the declarations of scalars and buffers */
    struct location where;
};

/* ---- Functions ---- */

/* A floating-point +, - or sum in the source, or else a place where fixed point may saturate. Equal expressions are one
 * object, so two sites may share theirs. */
struct site {
    int id;
    const sl_func *func; /* whose definition holds it; users know it by its owner's name, if it has one */
    const struct definition *definition;
    sl_expr *expr; /* an OP_ADD, OP_SUB or OP_WATCH under the definition's indices or values, or its approximate ones */
    bool is_in_approx; /* it counts only where the approximate body is taken, and the others only where it is not */
    bool is_watched;   /* see algorithm_watch */
    bool is_as_given;  /* nothing has rounded its operands since they came in */
    bool is_harmless;  /* nor before, as with those made from integers; so a cancellation loses nothing */
    const char *text;
    struct location where;
};

/* Such a site is always watched, and its events are its saturations. */
static inline bool site_saturates(const struct site *site)
{
    return site->expr->op == OP_WATCH;
}

/* What hardware looks at: the two operands of a sum, and then its result. Of a saturation, each is its flag. */
static inline sl_expr *site_part(const struct site *site, int part)
{
    return site_saturates(site) ? site->expr->args[1] : part < 2 ? site->expr->args[part] : site->expr;
}

/* The approximate body of a definition. It writes the same point, with the same variables. In a pure definition it may
 * read the function itself, at a constant offset from that point that is earlier in memory order; where such a point
 * lies outside the definition's box or tile, the exact body runs. `skip` is a body that reads the point itself. */
struct approx {
    int id;
    const sl_func *func;
    const struct definition *definition;
    bool is_skip;
    sl_expr **values;
    struct location where;
};

/* Definition 0 is pure: args[d] is the variable of dimension d, and it has no reduction variables.
 * In an update, dimension d is pure if args[d] is a bare variable, which is then that of dimension d, and every read of
 * the function itself has it there too. The other args may use the pure variables, as in h(in(r, y), y) += 1.
 * All the values of a tuple are computed before any is stored. */
struct definition {
    sl_expr *args[MAX_RANK];
    const char *var_names[MAX_RANK]; /* of the pure variables, as this definition spells them; else NULL */
    sl_expr **values;                /* one for each element of the tuple */
    VEC(struct rvar *) rvars;        /* innermost first */
    struct approx *approx;           /* or NULL */
    bool has_inner;                  /* it reads an inner reduction: see struct sl_func */
    bool is_exact;                   /* a float sum that dsl/formats has yet to make exact */
    const char *text;
    struct location where;
};

/* The furthest that anything continuous can be read before its start. */
enum { LONGEST_HISTORY = 1 << 24 };

/* A FUNC_ARRAY has extents and no definitions: blocks assign to it. */
enum func_kind { FUNC_INPUT, FUNC_TABLE, FUNC_DEFINED, FUNC_ARRAY };

/* How a buffer is reached. */
enum port_kind { PORT_DEFAULT, PORT_STREAM = SL_STREAM, PORT_MEMORY = SL_MEMORY, PORT_REGISTERS = SL_REGISTERS };
/* What sl_port said of an input, an output or a state. */
struct port_request {
    enum port_kind kind;
    bool has_channels, is_packet;
    struct location where;
};

enum boundary {
    BOUNDARY_NONE,
    BOUNDARY_REPEAT_EDGE = SL_REPEAT_EDGE,
    BOUNDARY_REPEAT_IMAGE = SL_REPEAT_IMAGE,
    BOUNDARY_MIRROR_IMAGE = SL_MIRROR_IMAGE,
    BOUNDARY_MIRROR_INTERIOR = SL_MIRROR_INTERIOR,
    BOUNDARY_CONSTANT = SL_CONSTANT
};

/* What sl_list makes is an output over all the points. Its channels are an entry's values, and then one that is 0 where
 * the point has no entry. So the planner sees an output like any other, and only its port knows of the list. */
struct list_traits {
    int64_t capacity; /* 0 for any other function */
    bool has_columns; /* its entries are tuples */
};

/* sum, minimum, maximum, argmin and argmax become functions of their own, of the pure variables inside them (in the
 * order of their owner's dimensions, with the same names): a pure definition and one update.
 *
 * An inner reduction is one that reads its owner, directly or through a reduction within it. It runs at each step of
 * the owner's update, and sees what the earlier steps have written. It is never stored, and its owner is not among its
 * producers. In such an update, the variables of the loops around a reduction are further dimensions of its function.
 */
struct sl_func {
    int id;
    const char *name;       /* as the kernel spells it, perhaps with indices: u[3] */
    const char *identifier; /* letters, digits and underscores; no other function, scalar or rvar has it: u_3 */
    enum func_kind kind;
    int rank;
    int tuple_size; /* 1 for a plain value */
    sl_type *types;
    sl_expr *extents[MAX_RANK];         /* of an input, a table or an output */
    const char *extent_names[MAX_RANK]; /* see func_extent_name */
    bool is_output;
    int order;             /* of an input, an output, a state or a loadable table: see struct scalar */
    const uint64_t *table; /* dimension 0 innermost */
    VEC(struct definition *) definitions;
    VEC(sl_func *) producers; /* the other functions that it reads, each once */
    sl_func *owner;           /* for a reduction inside an expression: the named function whose definition holds it */
    bool is_inner;
    /* An input that a block assigns to has a `result`: a FUNC_ARRAY among the outputs, named NAME.out, which nothing
     * reads or assigns to, and which stands for the buffer's contents after the frame. The two share one port. */
    sl_func *result, *result_of;
    const struct rvar *scope; /* of a local array of plain C: the loop in which it is declared, or NULL */
    bool is_static; /* a local array that C would keep between calls, so that no frame may read what it has not written
                     */

    struct port_request port;
    struct list_traits list;
    /* Dimension d of the data in files and bound arrays is the function's file_dims[d], if `has_file_dims`. So a planar
     * colour dimension can be dimension 0 here. Pictures, which interleave their colours, ignore it. */
    bool has_file_dims;
    int file_dims[MAX_RANK];

    bool is_loadable; /* a table that software can rewrite; `table` holds its contents after reset */
    /* A state is a FUNC_INPUT that is among p->states and not p->inputs. It holds what `next` was over its extents in
     * the previous frame, and `reset` in the first. Its `next` is a FUNC_DEFINED of its type and rank, taken without
     * its boundary rule, and counts as an output when dead functions are dropped. */
    sl_func *next;
    uint64_t reset;
    /* Of an input: reads before the start of its last dimension see earlier frames, and 0 before the first. `boundary`
     * holds for its other dimensions, and past the end of the last. */
    bool is_continuous;

    /* The rule holds for reads by other functions, over [0, boundary_extents[d]). */
    enum boundary boundary;
    sl_expr *boundary_extents[MAX_RANK];
    datum boundary_value;
    struct location where;
};

const char *boundary_name(enum boundary boundary);
/* The coordinate in [0, extent) that a read at `at` sees. For a constant boundary, or none, the nearest. */
int64_t boundary_coordinate(enum boundary boundary, int64_t at, int64_t extent);

/* The expressions under a definition's indices and values, and those of its approximate body, each once, operands
 * before their users. */
struct expr_order {
    sl_expr **at;
    int count, capacity;
};
struct expr_order definition_exprs(struct arena *arena, const sl_func *func, const struct definition *definition);
struct expr_order exprs_under(struct arena *arena, int count, sl_expr *const *roots);
/* The same for one body: the indices, and `values`, which are the definition's or its approximate body's. */
struct expr_order body_exprs(struct arena *arena, const sl_func *func, const struct definition *definition,
                             sl_expr *const *values);
/* The reads of a defined function itself in the approximate body of its pure definition. */
struct expr_order reused_points(struct arena *arena, const sl_func *func);
/* Whether each index of a read is the pure variable of its own dimension plus a constant. If so, gives those. */
bool read_offsets(const sl_expr *read, int64_t offsets[MAX_RANK]);
bool definition_has_rvar(const struct definition *definition, const struct rvar *rvar);
/* Whether `e` reads the very point of `func` that the definition writes. */
bool reads_own_point(const sl_expr *e, const sl_func *func, const struct definition *definition);
/* The condition of an update whose values are all `condition ? new : old`; else NULL. */
sl_expr *update_condition(const sl_func *func, const struct definition *update);

/* If the update has one reduction variable r, and a step does nothing unless `start + r < end` or `<=`, where `start`
 * and `end` do not depend on r and one of them is data: that comparison. Else NULL. */
sl_expr *update_bound(struct arena *arena, const sl_func *func, const struct definition *update);

/* How many elements of an input or output make a pixel: a first extent of up to 4 in three or more dimensions, or
 * any with the port option `channels`. 0 where dimension 0 is not one of channels. */
int func_channels(const sl_func *func);
/* Whether it is an input that may stay in external memory, and be read from there element by element. */
bool can_be_gathered(const sl_func *func);
/* The values in an entry of a list. */
int list_columns(const sl_func *list);
/* The first output that is a list, or NULL. */
const sl_func *first_list(const sl_pipeline *p);
/* Whether it adds or subtracts floats, which the checkers could watch. */
bool algorithm_has_float_sums(const sl_pipeline *p);
/* The function by which users and directives know it: its owner, if it has one. */
const sl_func *named_func(const sl_func *func);
typedef VEC(sl_func *) func_list;
/* Appends the function to `order`, after all that it reads. `is_placed` is by id, and marks those that are there. */
void place_after_producers(struct arena *arena, func_list *order, bool *is_placed, sl_func *func);

/* ---- Schedule directives, with their names resolved and their numbers checked ---- */

enum directive_kind {
    DIRECTIVE_VECTORIZE = SL_VECTORIZE,
    DIRECTIVE_UNROLL = SL_UNROLL,
    DIRECTIVE_SERIAL = SL_SERIAL,
    DIRECTIVE_REORDER = SL_REORDER,
    DIRECTIVE_INLINE = SL_INLINE,
    DIRECTIVE_STORE = SL_STORE,
    DIRECTIVE_TILE = SL_TILE,
    DIRECTIVE_PARALLEL = SL_PARALLEL,
    DIRECTIVE_SYSTOLIC = SL_SYSTOLIC,
    DIRECTIVE_CACHE = SL_CACHE
};

const char *directive_name(enum directive_kind kind);

/* An input has no variables of its own. To `vectorize` its stream, this stands for the dimension of a row. */
#define STREAM_VARIABLE "x"

/* A directive's number that is written `?`, for the tuner to fill. */
enum { DIRECTIVE_OPEN = SL_TUNED };

/* A reduction variable of the function's updates or of a reduction that it owns, or else its dimension `dim`. */
struct directive_var {
    const char *name;
    struct rvar *rvar;
    int dim;
    int size;                 /* the number after it, or 0 */
    VEC(struct rvar *) loops; /* in an algorithm with blocks, in place of `rvar` and `dim`: the loops that it names */
};

struct directive {
    enum directive_kind kind;
    const char *subject; /* its first operand */
    sl_func *func;       /* NULL if the subject is a kernel with blocks, or the label of a loop */
    VEC(struct directive_var) vars;
    VEC(struct rvar *) loops; /* in an algorithm with blocks: all in the subject's scope, in the order of the source */
    int count;                /* of parallel, or the bytes of a cache */
    const char *text;
    struct location where;
};

/* ---- The algorithm ---- */

#include "dsl/algorithm/block.h"

/* An sl_const or sl_let, as a schedule sees it. */
struct named_number {
    const char *name;
    bool is_real;
    wide integer;
    double real;
    bool is_const;
};

/* Something that is legal, but that its author is unlikely to mean. */
struct warning {
    struct location where;
    const char *text;
};

struct sl_pipeline {
    struct arena *arena;
    struct diag *diag;
    const char *name;
    struct location where;
    int expr_count;
    VEC(sl_expr *) exprs; /* by id; operands stand before their users */
    VEC(sl_func *)
    funcs; /* by id; once finished, producers stand before their consumers, and but for inputs, states and
              loadable tables, every function feeds an output or a state */
    VEC(sl_func *) inputs;
    VEC(sl_func *) outputs;
    VEC(sl_func *) states;
    VEC(struct rvar *) rvars;
    VEC(struct scalar *) scalars;
    block_list blocks;  /* if there are any, they are all that a frame computes */
    bool has_c_indices; /* its source is plain C, so messages spell a(3, 2) as a[2][3] */
    VEC(struct directive) directives;
    VEC(struct approx *) approximations;
    VEC(struct site *) sites; /* in the order of evaluation */
    /* The further names that a schedule may use. A directive for a dropped function does nothing. */
    VEC(struct named_number) numbers;
    VEC(const char *) dropped;
    VEC(const char *) dropped_loops; /* every name and label of each */
    VEC(struct warning) warnings;
    const char *formats; /* the options by which its results differ from its source's, in words; or NULL */
};

/* The name of the sl_const or sl_size that is plainly extent `dim` of an input, or NULL. */
const char *func_extent_name(const sl_func *input, int dim);

/* A line for each, as "file:line: warning: text". */
const char *algorithm_warnings(const sl_pipeline *p);
/* The expression in about a line, with dots for what lies too deep. */
const char *expr_summary(struct arena *arena, const struct definition *definition, const sl_expr *e);
void algorithm_print(struct text *text, const sl_pipeline *p);
bool algorithm_verify(const sl_pipeline *p);
/* Numbers the expressions that are in use. The others are dropped, and get the id -1. */
void algorithm_number_exprs(sl_pipeline *p);
/* The first site that counts saturations, or NULL. */
const struct site *first_saturation(const sl_pipeline *p);

/* ---- Data ---- */

/* Dense data, dimension 0 innermost, type_bytes() an element, integers extended to fill their bytes. */
struct array {
    sl_type type;
    int rank;
    int64_t extents[MAX_RANK];
    void *data;
    bool is_bool;  /* a u1 that files should hold as truth values, and not as integers */
    bool may_pack; /* files that have integers of under 8 bits should use them */
};

int64_t array_count(const struct array *array);
datum array_get(const struct array *array, int64_t at);
void array_set(struct array *array, int64_t at, datum value);

/* The type and extents of an input or output, without data. Of a list, those of its points. */
struct array points_shape(const sl_func *func, const uint64_t *scalars);
/* The same for the data that a user gives or gets. A list is taken to be full. */
struct array data_shape(const sl_func *func, const uint64_t *scalars);
/* The extent of a list's data that counts its entries. */
static inline int64_t *list_length(struct array *list)
{
    return &list->extents[list->rank - 1];
}

/* Zeroed data of that shape; none where an extent is below 1. */
struct array array_shaped(struct arena *arena, struct array shape);
/* The same in the data_shape of an input or output. */
struct array array_for(struct arena *arena, const sl_func *func, const uint64_t *scalars);
/* The same with each extent at its greatest. */
struct array largest_array_for(struct arena *arena, const sl_func *func);

#include "dsl/algorithm/approx.h"
#include "dsl/algorithm/heading.h"
#include "dsl/algorithm/inner.h"
#include "dsl/algorithm/maths.h"
#include "dsl/algorithm/regions.h"
#include "dsl/algorithm/sizes.h"

#include "dsl/algorithm/intervals.h"

#endif
