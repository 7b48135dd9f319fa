/* Executes a C function symbolically. What can be known at build time is worked out: helpers are inlined, and integers
 * and pointers become functions of counters and sizes. What is left is a tree of statements for run time.
 *
 * An execution may learn that it started from a wrong guess, such as that a global is never written. It then records
 * that among the `lessons`, and asks to be repeated. */
#ifndef FRONTENDS_C_MACHINE_MACHINE_H
#define FRONTENDS_C_MACHINE_MACHINE_H

#include "frontends/c/formulas/formulas.h"
#include "frontends/c/syntax/syntax.h"

enum { LARGEST_COUNT = (1 << 24) - 1, LARGEST_EXTENT = 1 << 30 };

/* Where an integer from outside is used. Any of these makes it a size or a count. */
enum role {
    ROLE_OFFSET = 1,   /* in an index, in a loop's start, or against a counter in a condition */
    ROLE_BOUND = 2,    /* in a loop's condition */
    ROLE_LENGTH = 4,   /* there, it makes the loop longer; or it multiplies a counter in an index */
    ROLE_EXTENT = 8,   /* in an extent of any array */
    ROLE_SHAPE = 16,   /* in an extent that a buffer is declared with */
    ROLE_UNROLLED = 32 /* in the condition of a loop that is unrolled, and so an extent of the design itself */
};

/* A holder is an array of pointers or of mixed structs, whose elements are outsides of their own. */
enum outside_kind { OUTSIDE_SCALAR, OUTSIDE_BUFFER, OUTSIDE_HOLDER };

/* Something that the function takes from its caller. It outlives an execution. */
struct outside {
    enum outside_kind kind;
    const char *name;
    const struct variable *variable;
    sl_type type;
    const char *lvalue;  /* of a scalar, or of the pointer that leads to a buffer or a holder; else NULL */
    const char *address; /* of a buffer whose elements lie together */
    const char *element;
    const uint64_t *initial; /* what the file initialises a global with, or NULL */
    int64_t initial_count;

    int roles;
    bool is_size;
    struct range range;  /* of a size */
    struct range needed; /* the values that `range` must keep; lo > hi if there are none */
    bool is_fixed;       /* it has one value, and so is a constant in formulas */
    bool is_narrowed;    /* the least of `range` was raised, since the C would wrap below it */

    struct object *object; /* of the latest execution, or NULL if that did not come to it */
    void *owner;           /* the caller's */
};

struct lessons {
    struct arena *arena;
    VEC(struct outside *) outsides;
    struct map outside_by_path;
    struct map written, indexed; /* the paths of scalars that are written, and of struct pointers that are arrays */
    struct map carried;          /* by loop: the variables that it changes */
    struct map row_lengths;      /* by loop that is to be split into rows: see struct row_length */
    struct map unrolled, open;   /* the loops that must be unrolled, and those that can only be left to the data */
    struct map pointees;         /* by path: the type that a pointer to void is used as */
    bool splits_structs;         /* even one whose members have one type is scalars, unless it is indexed */
    word_list loop_names;        /* every name and label that a loop has had */
};

/* `factor`, times `size` unless that is NULL. */
struct row_length {
    int64_t factor;
    struct outside *size;
};

/* A local number or pointer is a *cell*. Every assignment to it is a statement, so its array of rank 0 always holds its
 * value, or the offset of its pointer. Mostly the value is also known, and nothing reads that array. */
enum object_kind { OBJECT_CELL, OBJECT_ARRAY, OBJECT_BUFFER, OBJECT_TABLE, OBJECT_STRUCTS, OBJECT_POINTERS };

struct cell_state {
    struct formula *known; /* NULL where only the array has the value */
    struct range range;    /* of an integer that is not known */
    /* Of a float that is made of counters alone: the number of that formula among the machine's definitions, from 1.
     * A read of the cell has it as its `value`. */
    int definition;
};

/* Memory. Structs that are not one buffer have an object for each member, whose extents begin with their own. */
struct object {
    enum object_kind kind;
    const char *name;
    const struct variable *variable; /* NULL for a temporary */
    const struct ctype *element;
    formula_list extents;    /* outermost first; that one is NULL behind a pointer */
    bool ends_in_struct;     /* the last extent counts a struct's members */
    struct object **members; /* each is made when it is first used */
    int member_count;
    struct object *parent;
    struct location where;
    bool is_static, is_constant, is_output, is_pointed_at;

    /* Of an object from outside: its C lvalue, and that of its first element. */
    const char *path, *first;
    struct outside *outside;
    struct object *home; /* the buffer behind a cell from outside that the function writes */

    uint64_t *table;
    struct range table_range;

    struct cell_state state;
    const struct counter *scope; /* the innermost loop around a cell's declaration, or NULL */
    int serial;                  /* rises as cells are made, and is 0 for those that outlive the function */
    struct access *own_access;

    /* For the later steps. */
    int number;
    VEC(struct access *) accesses;
    struct shape *shape;
    sl_func *func;
};

/* An index into an array that is itself an element. C promises that it is within `extent`. */
struct subscript {
    struct formula *index, *extent;
    const struct subscript *outer;
};

/* An element: `offset` elements into the object, and then the subscripts. */
struct access {
    struct object *object;
    struct formula *offset;
    const struct subscript *subscripts; /* the innermost */
    const struct facts *facts;
    bool is_certain; /* it happens wherever the facts hold */
    bool is_read, is_written;
    struct location where;
    formula_list indices; /* set with the object's shape; dimension 0 first */
};

typedef VEC(struct statement *) statement_list;

/* The owner of a FORMULA_COUNTER. */
struct counter {
    const char *name, *label;
    struct formula *min, *extent;
    struct formula *step; /* of the C's own variable, or NULL */
    const struct node *source;
    sl_expr *expr;
};

/* A block, as in dsl/algorithm/block.h. */
struct statement {
    enum block_kind kind;
    struct access *target;
    struct formula *value; /* or a guard's condition; or a read of the cell that says whether an open loop goes on */
    struct counter *counter;
    statement_list body, otherwise;
    const struct node *source;
    formula_list reads; /* set as it is pruned */
    bool is_live;
};

/* A survey takes every integer from outside for a size, and a draft takes `is_size` and `range` as they stand. Both
 * assume that no loop's counter wraps. Only an exact execution proves that, and it may narrow the ranges to do so. */
enum strictness { EXECUTE_SURVEY, EXECUTE_DRAFT, EXECUTE_EXACT };

struct execution {
    struct formulas *formulas;
    struct lessons *lessons;
    enum strictness strictness;
    statement_list statements;
    VEC(struct object *) objects; /* those that the statements use, once they are pruned */
    formula_list factors;         /* what the C multiplies counters by, which may be the lengths of rows */
    bool is_inexact, must_repeat;
};

/* The result lies in `arena`. Release its formulas when they have been asked their last question. */
struct execution *execute_function(struct arena *arena, struct diag *diag, const struct c_file *file,
                                   struct lessons *lessons, enum strictness strictness);
/* Drops the assignments to cells that nothing reads, and lists each object's accesses. */
bool prune_statements(struct execution *execution, struct diag *diag);

/* The access's place in its object, counted in elements. */
struct formula *flat_offset(struct formulas *f, struct formula *offset, const struct subscript *subscripts);
/* Adds `role` to each size in the formula. */
void give_role(struct formulas *f, struct formula *formula, int role);
/* Narrows the ranges of sizes until `margin` cannot be negative, and asks for a repeat. False if their needed values do
 * not allow that. */
bool narrow_sizes(struct execution *execution, struct formula *margin);
/* The loop whose counter takes an offset through whole rows of this length, or NULL. */
const struct counter *loop_over_rows(struct formulas *f, struct formula *offset, struct formula *length);
/* If there is such a loop, asks for a repeat in which it is two. */
void split_into_rows(struct execution *execution, struct formula *offset, struct formula *length);

#endif
