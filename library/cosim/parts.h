/* What the files of cosim share.
 *
 * The program is a process of its own, so nothing that it does can harm Sluice. A stub at the start of the function
 * talks to Sluice over a socket, through runtime.c.in. A call goes like this, where each number is 64 bits:
 *
 *   the program sends                                   Sluice answers
 *   a 0, and the value of each scalar                   the elements that the call may touch, for each buffer
 *   for each buffer a count of spans, and the spans     a 0, if they are fit to be used
 *   the bytes of each buffer                            a 0, once the design has run
 *   what the C left in each written buffer; its result  the same from the design, for the program to go on with
 *
 * After an error Sluice closes the socket, and the program ends. */
#ifndef LIBRARY_COSIM_PARTS_H
#define LIBRARY_COSIM_PARTS_H

#include "frontends/c/c.h"
#include "library/cosim/cosim.h"

#include <sys/types.h>

/* ---- stub.c ---- */

/* The function's preprocessed file, with the stub in it. */
const char *text_with_stub(struct arena *arena, const struct c_function *function);
/* Integers travel as a long long, and floats as a double. */
uint64_t value_from_wire(sl_type type, uint64_t word);
uint64_t value_to_wire(sl_type type, uint64_t value);

/* ---- program.c ---- */

struct program {
    pid_t pid;
    int socket;
};

/* Compiles the files and starts them. The one that is the session's kernel gets the stub, in `function`. */
bool program_start(struct session *session, const struct c_function *function, word_list sources,
                   struct program *program);
/* Each is false if the program has gone. */
bool program_send(const struct program *program, const void *data, size_t size);
bool program_receive(const struct program *program, void *data, size_t size);
/* Closes the socket, and waits for the program to end. */
void program_finish(const struct program *program, struct cosim_outcome *outcome);

/* ---- designs.c ---- */

struct cosim {
    struct session *session;
    struct c_function *function;
    struct program program;
    struct cosim_outcome *outcome;

    sl_pipeline *p;                  /* NULL before the first call */
    struct live_run *live;           /* for --target rtl */
    struct interpreter *interpreter; /* for --target reference */
};

/* Builds a design for a call, unless the present one can take it. `values` has one for each scalar argument. */
bool design_for_call(struct cosim *cosim, const uint64_t *values);
bool design_run_call(struct cosim *cosim, const struct frame_inputs *frame, struct array *outputs, int64_t *cycles);

/* ---- call.c ---- */

/* Serves a call that the program has begun. False after an error, or with none if the program went away. */
bool serve_call(struct cosim *cosim);

#endif
