/* Random operators on nets, each beside the values that plain C gives it for a run of items. */
#ifndef TESTS_HELPERS_C_RANDOM_GRAPH_H
#define TESTS_HELPERS_C_RANDOM_GRAPH_H

#include "autotune/search/search.h"
#include "network/network.h"

enum step_kind {
    STEP_ADD,
    STEP_SUB,
    STEP_MUL,
    STEP_AND,
    STEP_OR,
    STEP_XOR,
    STEP_EQ,
    STEP_LT,
    STEP_NOT,
    STEP_MUX,
    STEP_SHL,
    STEP_SHR,
    STEP_WRAP,
    STEP_SLICE,
    STEP_CONCAT,
    STEP_EXTREMUM, /* the greater if is_signed */
    STEP_CLAMP,    /* assumes a range of a value, and uses it only where that holds */
    STEP_KIND_COUNT,
    STEP_CONST,
    STEP_GIVEN, /* its value is set from outside */
    STEP_CALL,  /* `op` on a and b, of `type`; with c, the sum of the products a * b and c * a. Its net is given. */
};

struct step {
    enum step_kind kind;
    struct net *net;
    struct step *a, *b, *c;
    int low, width;
    bool is_signed;
    bool is_hidden; /* no other step may pick it */
    enum op op;
    sl_type type;
    wide value; /* for the present item */
};

struct random_graph {
    struct module *m;
    uint64_t *seed;
    VEC(struct step *) steps;
};

/* A range of up to 64 bits, and a value in it that is often near an end. */
struct range draw_range(uint64_t *seed);
wide draw_in(uint64_t *seed, struct range range);

struct step *graph_given(struct random_graph *g, struct net *net);
struct step *graph_const(struct random_graph *g, wide value);
/* Adds the step, whose net it builds. */
struct step *graph_step(struct random_graph *g, struct step step);
/* One of the steps, most often a recent one. */
struct step *graph_pick(struct random_graph *g);
void graph_grow(struct random_graph *g, int count);
/* Works out every step from the given ones. */
void graph_evaluate(struct random_graph *g);

#endif
