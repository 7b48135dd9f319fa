/* What the files of this folder share while they execute a function. */
#ifndef FRONTENDS_C_MACHINE_STATE_H
#define FRONTENDS_C_MACHINE_STATE_H

#include "frontends/c/machine/machine.h"

/* A number or a pointer with its formula. An array, a struct or any lvalue has its address as its formula, and is then
 * called a *place*. */
struct value {
    const struct ctype *type;
    struct formula *formula;
    const struct subscript *subscripts; /* of a place */
};

struct change {
    struct object *cell;
    struct cell_state state;
};

typedef VEC(struct change) change_list;

/* A jump sets a flag, and the statements that it passes run only where no flag is set. */
struct jumps {
    struct object *returned, *broke, *continued; /* cells, or NULL */
    struct loop *tried;                          /* the innermost loop, if this is a trial of it */
};

struct call_frame {
    const struct function *function;
    struct value result;
    const struct call_frame *caller;
};

struct machine {
    struct arena *arena;
    struct diag *diag;
    struct formulas *f;
    const struct c_file *file;
    struct lessons *lessons;
    struct execution *execution;

    statement_list *open;     /* where statements go */
    statement_list prologue;  /* the first values of cells from outside */
    const struct node *place; /* what errors and statements name */
    struct map variables;     /* the latest place of each */
    struct map accesses, roles_given;
    VEC(struct object *) cells_with_homes;
    VEC(struct object *) pointed_at; /* the local objects whose address has been taken */
    formula_list definitions;        /* see struct cell_state */
    change_list trail;               /* the earlier states of cells, so that a branch or a trial can be undone */
    struct formula *unset;           /* what a cell is known to hold before it is assigned to */
    const struct call_frame *frame;
    const struct counter *scope; /* the innermost loop that is open */
    struct jumps jumps;
    int cell_count;
    int data_guards; /* how many conditions around this point are not among the facts */
    int trials;      /* how many loops around it are being tried; their statements and errors are thrown away */
    int effects;     /* counts the assignments that are sure to stay */
    int failed_loops;
    int depth;
    int64_t steps;
};

/* ---- state.c ---- */

/* Reports an error at the present node. Returns a stand-in for a value. */
struct value refuse_node(struct machine *m, const char *hint, const char *format, ...) PRINTF_LIKE(3, 4);
struct value refuse_type(struct machine *m, const struct ctype *type);
/* Whether execution should stop, after an error or a lesson. */
bool has_stopped(const struct machine *m);
struct statement *new_statement(struct machine *m, enum block_kind kind);

void set_cell_state(struct machine *m, struct object *cell, struct cell_state state);
/* Restores the cells to how they were when the trail was `mark` long. Returns each that had changed, as it was last. */
change_list undo_changes(struct machine *m, int mark);
/* The state in which only the cell's array has its value. A pointer keeps the objects of `like`, unless that is NULL.
 */
struct cell_state state_in_array(struct machine *m, struct object *cell, struct formula *like);
struct formula *read_cell(struct machine *m, struct object *cell);
void assign_cell(struct machine *m, struct object *cell, struct formula *value);
struct object *new_flag(struct machine *m, const char *name);
/* The value as it is now, whatever is assigned later. */
struct value snapshot_value(struct machine *m, struct value value);

/* The two sides of a condition, or of an approximation if that is NULL. Call the three functions in order, and execute
 * a side only if the call before it returns true. */
struct branch {
    struct formula *condition;
    struct statement *statement; /* NULL where the condition is settled */
    statement_list *outer;
    const struct facts *facts;
    int mark, data_guards;
    change_list first_changes;
};

bool branch_open(struct machine *m, struct branch *branch, struct formula *condition);
bool branch_otherwise(struct machine *m, struct branch *branch);
void branch_close(struct machine *m, struct branch *branch);

/* ---- types.c ---- */

const struct ctype *number_type(struct machine *m, sl_type number);
const struct ctype *pointer_to(struct machine *m, const struct ctype *target);
/* A declared type, with the present values of its arrays' lengths. */
const struct ctype *completed_type(struct machine *m, const struct ctype *type);
struct formula *array_extent(struct machine *m, const struct ctype *array);
struct formula *bytes_in_type(struct machine *m, const struct ctype *type);
/* How many numbers and pointers a type holds. -1 if that is not constant. */
int64_t leaf_count(const struct ctype *type);
/* The type of all the numbers in an array or a struct, or NULL if they differ. */
const struct ctype *uniform_type(const struct ctype *type);
/* The place of a member among a struct's own. It may lie within that one, if that is anonymous. -1 if there is none. */
int member_number(const struct ctype *type, const char *name);
bool is_aggregate(const struct ctype *type);

/* ---- objects.c ---- */

/* `variable` may be NULL. */
struct value new_local(struct machine *m, const char *name, const struct ctype *type, const struct variable *variable);
struct object *new_cell(struct machine *m, const char *name, const struct ctype *type);
void bind_variable(struct machine *m, const struct variable *variable, struct value place);
struct value *bound_place(struct machine *m, const struct variable *variable);
/* Globals and static variables are made when they are first named. */
struct value variable_place(struct machine *m, const struct variable *variable);
/* A parameter of the chosen function, or a global that is not constant. */
struct value new_outside(struct machine *m, const struct variable *variable);
/* Of OBJECT_STRUCTS or OBJECT_POINTERS. */
struct object *member_object(struct machine *m, struct object *group, int number);
/* Whether the caller has the object too: it is global, or lies behind a pointer. */
bool is_seen_outside(const struct object *object);
/* A static variable is a table until it is seen to be written. This stands for it among the lessons. */
const char *static_key(struct machine *m, const struct variable *variable);
bool knows_lesson(const struct map *lesson, const char *path);
/* Records the type that a pointer to void is first used as. */
void learn_pointee(struct machine *m, const struct object *object, const struct ctype *type);
/* Records a lesson, and asks for a repeat if it is new. */
void learn_lesson(struct machine *m, struct map *lesson, const char *path);

/* ---- places.c ---- */

/* The pointer with each address in it replaced. */
struct formula *map_addresses(struct machine *m, struct formula *pointer,
                              struct formula *(*map)(struct machine *m, struct formula *address, const void *context),
                              const void *context);
struct formula *with_offset(struct machine *m, struct formula *pointer, struct formula *offset);
struct formula *shifted_pointer(struct machine *m, struct formula *pointer, struct formula *elements);
struct formula *offset_in(struct machine *m, struct formula *pointer);
/* The object that the pointer is sure to point into, or NULL. */
struct object *sole_object(const struct formula *pointer);
/* How many of the object's elements make up one `type`. */
struct formula *elements_in(struct machine *m, const struct ctype *type, const struct object *object);

struct value pointer_to_place(struct machine *m, struct value place);
struct value pointer_plus(struct machine *m, struct value pointer, struct formula *count);
struct value pointed_to(struct machine *m, struct value pointer);
struct value array_element(struct machine *m, struct value array, struct formula *index);
struct value struct_member(struct machine *m, struct value place, int number);
/* The value in a place. An array gives a pointer to its first element, and a struct stays a place. */
struct value load_value(struct machine *m, struct value place);
/* `value` has the place's type. */
void store_value(struct machine *m, struct value place, struct value value);
/* A trial has met a write that it cannot place. So it forgets the value of each cell of this type, or of any if that is
 * NULL, that a pointer may lead to. */
void forget_pointed_at(struct machine *m, const struct ctype *type);
struct access *access_to(struct machine *m, struct object *object, struct formula *offset,
                         const struct subscript *subscripts);

/* ---- copies.c ---- */

void copy_place(struct machine *m, struct value to, struct value from);
/* Gives a new place its first value. An array that never changes becomes a table. */
void initialise_place(struct machine *m, struct value place, const struct variable *variable);
/* memcpy, memmove and memset. False if the name is none of them. */
bool call_memory_function(struct machine *m, const char *name, const struct value *arguments, int count);

/* ---- expressions.c, arithmetic.c ---- */

struct value evaluate_value(struct machine *m, const struct node *node);
/* The same for an expression whose value is not used. */
void evaluate_effects(struct machine *m, const struct node *node);
struct formula *evaluate_truth(struct machine *m, const struct node *node);
struct value convert_value(struct machine *m, struct value value, const struct ctype *type);
struct value apply_prefix(struct machine *m, const char *name, struct value operand);
struct value apply_binary(struct machine *m, const char *name, struct value left, struct value right);

/* ---- calls.c, maths.c ---- */

struct value evaluate_call(struct machine *m, const struct node *call);
/* False if the name is no function of <math.h> or <stdlib.h> that gives a number for numbers. */
bool call_maths_function(struct machine *m, const char *name, const struct value *arguments, int count,
                         struct value *result);

/* ---- tabulate.c ---- */

/* A function of floats. A unary one has its operand twice. */
struct tabulated {
    const char *name;
    struct formula *operands[2];
    struct formula *(*fold)(struct formulas *f, const void *context, struct formula *a, struct formula *b);
    const void *context;
};

/* A value with the definitions of the cells that it reads in their place. NULL unless that leaves no data in it. */
struct formula *without_reads(struct machine *m, struct formula *value);
/* The function as a read of a table, or NULL if it cannot be one. */
struct formula *tabulate(struct machine *m, struct tabulated function, int64_t most_entries);

/* ---- statements.c ---- */

void run_statement(struct machine *m, const struct node *node);
void run_statements(struct machine *m, struct node *const *nodes, int count);
/* Runs a function whose parameters are bound. */
struct value run_function(struct machine *m, const struct function *function);
/* Whether any of the flags is set. Either may be NULL. */
struct formula *either_flag(struct machine *m, struct object *first, struct object *second);

/* ---- loops.c ---- */

void run_loop(struct machine *m, const struct node *node);

/* A loop for run time while its body is being executed. It is two loops where its iterations are rows of a buffer. */
struct loop_entry {
    statement_list *outer;
    const struct facts *facts;
    const struct counter *scope;
};

/* Opens a loop of `trips` iterations whose counter starts at `min`. Returns the number of the iteration, from 0. */
struct formula *open_counted(struct machine *m, struct loop_entry *loop, const char *name, struct formula *min,
                             struct formula *trips);
void close_counted(struct machine *m, const struct loop_entry *loop);

/* ---- induction.c: what a loop does to the cells from before it ---- */

enum progress {
    PROGRESS_OPEN,     /* not yet known */
    PROGRESS_MOVING,   /* not yet known, of a pointer that goes from one object to another */
    PROGRESS_IN_ARRAY, /* only the cell's array has its value; a pointer stays in its objects */
    PROGRESS_CLOSED    /* `form` has it */
};

struct carried {
    struct object *cell;
    struct cell_state initial;
    enum progress progress;
    struct formula *unknown;         /* its value as an iteration starts, or how far a pointer has gone by then */
    struct formula *end;             /* what the latest trial left in it, or NULL */
    struct formula *form;            /* its value as an iteration starts, in the loop's `iteration` */
    struct formula *step, *distance; /* of an induction variable: what this iteration adds, and what the earlier did */
    bool is_changed;
};

/* What one iteration decides: whether it starts, whether it leaves by a jump, and whether a `do` loop goes on. */
struct outcome {
    struct formula *test, *leaves, *again;
    struct formula *returns; /* whether that jump leaves the function too */
};

struct loop {
    const struct node *node;
    int serial; /* of the last cell from before it */
    VEC(struct carried) cells;
    struct formula *iteration; /* its number, from 0, in a trial */
    struct object *broke;
    int first_effect;
    bool works_before_leaving, test_assigns, may_return;

    struct formula *trips; /* NULL if there is no formula */
    struct formula *bound; /* the most trips, where data decides and the test says that; else NULL */
    const struct carried *counter;
    bool may_leave;
    bool ends_halfway;       /* its last iteration is the one that leaves; otherwise that one comes after it */
    struct formula *returns; /* whether such a last iteration leaves the function */
    bool is_decided_by_data, may_wrap;
    bool is_irregular; /* it tests a cell that neither steps, doubles nor halves */
};

/* Finds the cells that the loop changes, their closed forms, and its trips. It changes no state. */
void analyse_loop(struct machine *m, struct loop *loop);
/* Tells the loop that is being tried that this path has set a flag, and so may leave it. */
void leave_trial(struct machine *m, const struct object *flag);
/* The state of a carried cell that has no form. */
struct cell_state state_without_form(struct machine *m, const struct carried *carried);
bool have_same_objects(struct machine *m, struct formula *pointer, struct formula *other);
/* Executes one iteration. In loops.c. */
struct outcome run_iteration(struct machine *m, struct loop *loop, bool is_trial);

/* ---- trips.c ---- */

/* The first value of `iteration`, from 0, at which a static condition fails. It is negative or 0 if that fails at once.
 * NULL if there is no formula for it; `*may_wrap` then says whether that is because a value may wrap. */
struct formula *solve_trips(struct machine *m, struct formula *condition, struct formula *iteration, bool *may_wrap);

/* ---- roles.c ---- */

void give_index_roles(struct machine *m, struct formula *index);
void give_trip_roles(struct machine *m, struct formula *trips);
void give_guard_roles(struct machine *m, struct formula *condition);

#endif
