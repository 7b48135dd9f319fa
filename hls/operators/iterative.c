/* Division and square root as one step that is repeated, for work that has many clocks to spare.
 *
 * Both are non-restoring, like the arrays in ieee_arithmetic.c: `rest` is the remainder with its bits inverted, and a
 * step that went below zero is made good by adding in the next. So a step is one subtractor, and gives one bit. */
#include "hls/operators/arith.h"

/* The quotient's bits enter at the bottom of the word from whose top the dividend's leave. */
enum { DIVISION_REST, DIVISION_DIGITS, DIVISION_DIVISOR, DIVISION_VALUES };
enum { ROOT_REST, ROOT_DIGITS, ROOT_RADICAND, ROOT_VALUES };

static struct range unsigned_range(int width)
{
    return (struct range){0, power_of_two(width) - 1};
}

static struct range signed_range(int width)
{
    return (struct range){-power_of_two(width - 1), power_of_two(width - 1) - 1};
}

static struct net *shifted_in(struct module *m, struct net *word, struct net *bit)
{
    return append_bits(m, net_slice(m, word, 0, net_width(word) - 1), bit, 1);
}

static void division_step(struct module *m, struct net **values)
{
    struct net *rest = values[DIVISION_REST];
    struct net *digits = values[DIVISION_DIGITS];
    struct net *fits = is_negative(m, rest);
    struct net *brought_down = append_bits(m, rest, net_not(m, bit_at(m, digits, net_width(digits) - 1)), 1);
    /* The borrow that completes the divisor's negation enters through a bit below the others. */
    struct net *subtrahend = append_bits(m, invert_if(m, fits, values[DIVISION_DIVISOR]), fits, 1);
    rest = net_wrap(m, net_shr(m, net_sub(m, net_shl(m, brought_down, 1), subtrahend), 1), net_width(rest), true);
    values[DIVISION_REST] = rest;
    values[DIVISION_DIGITS] = shifted_in(m, digits, is_negative(m, rest));
}

struct division iterated_division(struct module *m, struct net *a, struct net *b, int steps, struct repeater *repeater)
{
    struct iteration iteration = {.step = division_step, .steps = steps, .value_count = DIVISION_VALUES};
    iteration.ranges[DIVISION_REST] = signed_range(net_width(b) + 1);
    iteration.ranges[DIVISION_DIGITS] = unsigned_range(steps);
    iteration.ranges[DIVISION_DIVISOR] = net_range(b);
    struct net *ones = net_const(m, -1);
    struct net *values[] = {net_xor(m, net_shr(m, a, steps), ones), net_slice(m, a, 0, steps), b};
    repeater->repeat(repeater, &iteration, values);
    struct net *is_short = net_not(m, is_negative(m, values[DIVISION_REST]));
    struct net *remainder =
        net_add(m, net_xor(m, values[DIVISION_REST], ones), zero_if(m, net_not(m, is_short), values[DIVISION_DIVISOR]));
    return (struct division){values[DIVISION_DIGITS], net_slice(m, remainder, 0, net_width(b))};
}

static void root_step(struct module *m, struct net **values)
{
    struct net *rest = values[ROOT_REST];
    struct net *radicand = values[ROOT_RADICAND];
    int left = net_width(radicand) - 2;
    struct net *step = append_bits(m, invert_if(m, is_negative(m, rest), values[ROOT_DIGITS]), net_const(m, 3), 2);
    struct net *digit = net_xor(m, net_slice(m, radicand, left, 2), net_const(m, 3));
    rest = net_wrap(m, net_sub(m, append_bits(m, rest, digit, 2), step), net_width(rest), true);
    values[ROOT_REST] = rest;
    values[ROOT_DIGITS] = shifted_in(m, values[ROOT_DIGITS], is_negative(m, rest));
    values[ROOT_RADICAND] = net_shl(m, net_slice(m, radicand, 0, left), 2);
}

struct net *iterated_root(struct module *m, struct net *a, int width, struct repeater *repeater)
{
    struct iteration iteration = {.step = root_step, .steps = width, .value_count = ROOT_VALUES};
    iteration.ranges[ROOT_REST] = signed_range(width + 2);
    iteration.ranges[ROOT_DIGITS] = iteration.ranges[ROOT_RADICAND] = unsigned_range(width);
    struct net *values[] = {net_const(m, -1), net_const(m, 0), a};
    repeater->repeat(repeater, &iteration, values);
    return values[ROOT_DIGITS];
}
