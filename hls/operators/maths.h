/* exp, log, sin, cos, tanh and pow as nets. */
#ifndef HLS_OPERATORS_MATHS_H
#define HLS_OPERATORS_MATHS_H

#include "hls/operators/operators.h"

/* What maths_evaluate gives. */
struct net *maths_operator(struct module *m, enum op op, struct net *a, struct net *b);

#endif
