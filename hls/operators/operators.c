/* Chooses the lowering of each operator, and lowers those on integers. */
#include "hls/operators/arith.h"
#include "hls/operators/ieee.h"
#include "hls/operators/maths.h"

static struct net *wrap_to(struct module *m, struct net *a, sl_type type)
{
    return net_wrap(m, a, type.bits, type.kind == SL_INT);
}

static struct net *less_than(struct module *m, struct net *a, struct net *b)
{
    wide bound;
    if (net_is_const(b, &bound))
        return is_below(m, a, bound);
    return net_is_const(a, &bound) ? is_at_least(m, b, bound + 1) : net_lt(m, a, b);
}

/* Either of two equal operands is a right result. So an odd constant is compared as the next even one, which saves a
 * bit. */
struct net *net_extremum(struct module *m, struct net *a, struct net *b, bool is_max)
{
    wide bound;
    if (net_is_const(a, NULL) && !net_is_const(b, NULL))
        return net_extremum(m, b, a, is_max);
    struct range x = net_range(a);
    struct range y = net_range(b);
    if (x.hi <= y.lo || y.hi <= x.lo)
        return (x.hi <= y.lo) == is_max ? b : a;
    struct net *is_less = net_is_const(b, &bound) ? is_below(m, a, bound + (bound & 1)) : net_lt(m, a, b);
    if (is_max)
        return known_at_least(m, net_mux(m, is_less, b, a), MAX(x.lo, y.lo));
    return known_within(m, net_mux(m, is_less, a, b), MIN(x.lo, y.lo), MIN(x.hi, y.hi));
}

static struct net *saturate(struct module *m, struct net *a, struct range to)
{
    struct net *result = known_within(m, a, to.lo, to.hi);
    result = net_mux(m, is_at_least(m, a, to.hi + 1), net_const(m, to.hi), result);
    return net_mux(m, is_below(m, a, to.lo), net_const(m, to.lo), result);
}

static struct net *shift_up(struct module *m, struct net *a, struct net *count, sl_type type)
{
    struct net *result = shift_left(m, a, count, type.bits, type.kind == SL_INT);
    struct range counts = net_range(count);
    if (counts.hi >= type.bits || net_width(a) + counts.hi > type.bits)
        return result;
    struct range range = net_range(a);
    wide least = power_of_two((int)counts.lo);
    wide most = power_of_two((int)counts.hi);
    struct range exact = {MIN(range.lo * least, range.lo * most), MAX(range.hi * least, range.hi * most)};
    return exact.hi <= type_range(type).hi ? known_within(m, result, exact.lo, exact.hi) : result;
}

static struct net *shift_down(struct module *m, struct net *a, struct net *count, bool to_nearest)
{
    if (!to_nearest)
        return shift_right(m, a, count, NULL);
    struct net *halves = shift_right(m, net_shl(m, a, 1), count, NULL);
    return net_shr(m, add_const(m, halves, 1), 1);
}

/* A negative count shifts the other way. Only a count that can have either sign gets two shifters. */
static struct net *shift(struct module *m, enum op op, sl_type type, struct net *a, struct net *count)
{
    struct net *forwards = known_at_least(m, count, 0);
    struct net *backwards = known_at_least(m, net_sub(m, net_const(m, 0), count), 0);
    struct net *up = shift_up(m, a, op == OP_SHL ? forwards : backwards, type);
    struct net *down = shift_down(m, a, op == OP_SHL ? backwards : forwards, op == OP_ROUNDING_SHR);
    struct net *is_backwards = net_range(count).hi <= 0 ? net_const(m, 1) : is_negative(m, count);
    return op == OP_SHL ? net_mux(m, is_backwards, down, up) : net_mux(m, is_backwards, up, down);
}

static struct net *invert(struct module *m, struct net *a, sl_type type)
{
    wide ones = type.kind == SL_INT ? -1 : type_range(type).hi;
    return known_within(m, net_xor(m, a, net_const(m, ones)), ones - net_range(a).hi, ones - net_range(a).lo);
}

/* The result is right only in the bits of the result's type. `type` is that of `a`. */
static struct net *integer_operator(struct module *m, enum op op, sl_type type, struct net *a, struct net *b)
{
    switch (op) {
    case OP_NEG:
        return net_sub(m, net_const(m, 0), a);
    case OP_NOT:
        return invert(m, a, type);
    case OP_ABS:
        return magnitude_of(m, a);
    case OP_POPCOUNT:
        return count_ones(m, a, type.bits);
    case OP_CLZ:
        return leading_zeros(m, a, type.bits);
    case OP_ADD:
        return net_add(m, a, b);
    case OP_SUB:
        return net_sub(m, a, b);
    case OP_MUL:
        return multiply(m, a, b, type.bits);
    case OP_DIV:
        return divide(m, a, b, NULL).quotient;
    case OP_MOD:
        return divide(m, a, b, NULL).remainder;
    case OP_MIN:
    case OP_MAX:
        return net_extremum(m, a, b, op == OP_MAX);
    case OP_ABSD:
        return magnitude_of(m, net_sub(m, a, b));
    case OP_AND:
        return net_and(m, a, b);
    case OP_OR:
        return net_or(m, a, b);
    case OP_XOR:
        return net_xor(m, a, b);
    case OP_SHL:
    case OP_SHR:
    case OP_ROUNDING_SHR:
        return shift(m, op, type, a, b);
    case OP_EQ:
        return net_eq(m, a, b);
    case OP_NE:
        return net_not(m, net_eq(m, a, b));
    case OP_LT:
        return less_than(m, a, b);
    case OP_LE:
        return net_not(m, less_than(m, b, a));
    default: /* rounding leaves an integer as it is */
        return a;
    }
}

static struct net *convert(struct module *m, sl_type to, sl_type from, struct net *a, bool is_saturating)
{
    if (type_equal(to, from))
        return a;
    if (to.kind != SL_FLOAT && from.kind != SL_FLOAT)
        return is_saturating ? saturate(m, a, type_range(to)) : wrap_to(m, a, to);
    bool was_rigid = graph_rigid(m, true);
    if (from.kind != SL_FLOAT)
        a = ieee_from_integer(m, ieee_format_of(to), a);
    else if (to.kind != SL_FLOAT)
        a = ieee_to_integer(m, ieee_format_of(from), a, type_range(to));
    else
        a = ieee_convert(m, ieee_format_of(to), ieee_format_of(from), a);
    graph_rigid(m, was_rigid);
    return a;
}

struct net *lower_operator(struct module *m, enum op op, sl_type type, const sl_type *arg_types,
                           struct net *const *args)
{
    if (op == OP_SELECT)
        return net_mux(m, args[0], args[1], args[2]);
    int last = op_operands(op) - 1;
    wide first_value;
    wide last_value;
    if (net_is_const(args[0], &first_value) && net_is_const(args[last], &last_value)) {
        const datum values[] = {value_wrap(arg_types[0], first_value), value_wrap(arg_types[last], last_value)};
        return net_const(m, value_number(type, op_evaluate(op, type, arg_types, values)));
    }
    if (op == OP_BITS)
        return args[0];
    if (op == OP_CAST || op == OP_SAT)
        return convert(m, type, arg_types[0], args[0], op == OP_SAT);
    if (op_is_maths(op))
        return maths_operator(m, op, args[0], args[last]);
    if (arg_types[0].kind == SL_FLOAT)
        return ieee_operator(m, op, ieee_format_of(arg_types[0]), args[0], args[last]);
    return wrap_to(m, integer_operator(m, op, arg_types[0], args[0], args[last]), type);
}

struct net *lower_bounded_float(struct module *m, enum op op, sl_type type, sl_type operand_type,
                                struct net *const *args, const double *sizes, bool flushes)
{
    struct ieee_format f = ieee_format_of(operand_type);
    struct net *bounded[3] = {args[0], args[0], args[0]};
    for (int i = 0; i < op_operands(op); i++) {
        struct ieee_fields x = ieee_unpack(m, f, args[i]);
        wide largest = (wide)(value_of_real(operand_type, sizes[i]) >> f.fraction_bits);
        struct net *exponent = known_within(m, x.exponent, 0, largest);
        bounded[i] = exponent == x.exponent
                         ? args[i]
                         : ieee_pack(m, f, x.sign, append_bits(m, exponent, x.fraction, f.fraction_bits));
    }
    type.flushes |= flushes;
    operand_type.flushes |= flushes;
    return lower_operator(m, op, type, (sl_type[]){operand_type, operand_type}, bounded);
}

struct net *lower_grid_product(struct module *m, sl_type type, struct net *a, struct net *b)
{
    bool was_rigid = graph_rigid(m, true);
    struct net *result = ieee_multiply_shared(m, ieee_format_of(type), a, b);
    graph_rigid(m, was_rigid);
    return result;
}

bool operator_can_iterate(enum op op, sl_type type)
{
    return op == OP_DIV || op == (type.kind == SL_FLOAT ? OP_SQRT : OP_MOD);
}

struct net *lower_iterated(struct module *m, enum op op, sl_type type, struct net *const *args,
                           struct repeater *repeater)
{
    if (type.kind != SL_FLOAT) {
        struct division d = divide(m, args[0], args[1], repeater);
        return wrap_to(m, op == OP_DIV ? d.quotient : d.remainder, type);
    }
    struct ieee_format f = ieee_format_of(type);
    bool was_rigid = graph_rigid(m, true);
    struct net *result =
        op == OP_DIV ? ieee_divide(m, f, args[0], args[1], repeater) : ieee_sqrt(m, f, args[0], repeater);
    graph_rigid(m, was_rigid);
    return result;
}

/* The choice among the 2^bits from `first` on, leaving out those that the index cannot reach. */
static struct net *choose_among(struct module *m, struct net *index, struct net *const *choices, int first, int bits)
{
    if (bits == 0)
        return choices[first];
    int middle = first + (1 << (bits - 1));
    struct range range = net_range(index);
    if (range.hi < middle || range.lo >= middle)
        return choose_among(m, index, choices, range.hi < middle ? first : middle, bits - 1);
    struct net *lower = choose_among(m, index, choices, first, bits - 1);
    struct net *upper = choose_among(m, index, choices, middle, bits - 1);
    return net_mux(m, bit_at(m, index, bits - 1), upper, lower);
}

struct net *net_choose(struct module *m, struct net *index, struct net *const *choices, int count)
{
    return choose_among(m, known_within(m, index, 0, count - 1), choices, 0, ceil_log2(count));
}
