/* Runs a finished module without instances, clock by clock. Whatever the circuit leaves open is random: what
 * registers and memories start with, bits that were dropped, and a word read while it is written. */
#ifndef TESTS_HELPERS_C_CIRCUIT_SIMULATOR_H
#define TESTS_HELPERS_C_CIRCUIT_SIMULATOR_H

#include "hls/circuit/net.h"

struct simulator;

struct simulator *simulator_new(const struct module *m, uint64_t seed);
void simulator_set(struct simulator *s, const struct net *input, wide value);
/* Brings every operator and output up to date with the inputs. */
void simulator_settle(struct simulator *s);
/* The low 128 bits of a port. */
wide simulator_get(const struct simulator *s, const struct net *port);
/* A clock edge, on the settled values. */
void simulator_clock(struct simulator *s, bool reset);

/* Counts in a finished module: its nets of one kind, and its registers' bits. */
int count_nets(const struct module *m, enum net_op op);
int count_register_bits(const struct module *m);

#endif
