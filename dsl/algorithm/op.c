/* The operators: their spelling and their meaning. */
#include "dsl/algorithm/algorithm.h"

#include <math.h>

static const struct {
    const char *name;
    int operands;
    bool is_infix;
} operators[OP_COUNT] = {
    [OP_CONST] = {"constant", 0, false},
    [OP_VAR] = {"variable", 0, false},
    [OP_RVAR] = {"reduction variable", 0, false},
    [OP_SCALAR] = {"scalar", 0, false},
    [OP_READ] = {"read", 0, false},
    [OP_CAST] = {"cast", 1, false},
    [OP_SAT] = {"sat", 1, false},
    [OP_BITS] = {"bits", 1, false},
    [OP_NEG] = {"-", 1, false},
    [OP_NOT] = {"~", 1, false},
    [OP_ABS] = {"abs", 1, false},
    [OP_SQRT] = {"sqrt", 1, false},
    [OP_FLOOR] = {"floor", 1, false},
    [OP_CEIL] = {"ceil", 1, false},
    [OP_ROUND] = {"round", 1, false},
    [OP_POPCOUNT] = {"popcount", 1, false},
    [OP_CLZ] = {"clz", 1, false},
    [OP_EXP] = {"exp", 1, false},
    [OP_LOG] = {"log", 1, false},
    [OP_SIN] = {"sin", 1, false},
    [OP_COS] = {"cos", 1, false},
    [OP_TANH] = {"tanh", 1, false},
    [OP_POW] = {"pow", 2, false},
    [OP_ADD] = {"+", 2, true},
    [OP_SUB] = {"-", 2, true},
    [OP_MUL] = {"*", 2, true},
    [OP_DIV] = {"/", 2, true},
    [OP_MOD] = {"%", 2, true},
    [OP_MIN] = {"min", 2, false},
    [OP_MAX] = {"max", 2, false},
    [OP_ABSD] = {"absd", 2, false},
    [OP_AND] = {"&", 2, true},
    [OP_OR] = {"|", 2, true},
    [OP_XOR] = {"^", 2, true},
    [OP_SHL] = {"<<", 2, true},
    [OP_SHR] = {">>", 2, true},
    [OP_ROUNDING_SHR] = {"rounding_shift_right", 2, false},
    [OP_WATCH] = {"watch", 2, false},
    [OP_EQ] = {"==", 2, true},
    [OP_NE] = {"!=", 2, true},
    [OP_LT] = {"<", 2, true},
    [OP_LE] = {"<=", 2, true},
    [OP_SELECT] = {"select", 3, false},
};

const char *op_name(enum op op)
{
    return operators[op].name;
}

bool op_is_infix(enum op op)
{
    return operators[op].is_infix;
}

bool op_is_comparison(enum op op)
{
    return op >= OP_EQ && op <= OP_LE;
}

int op_operands(enum op op)
{
    return operators[op].operands;
}

static uint64_t saturate(sl_type type, wide number)
{
    struct range range = type_range(type);
    return (uint64_t)MAX(MIN(number, range.hi), range.lo);
}

datum integer_converted(sl_type to, wide number, bool saturating)
{
    if (to.kind != SL_FLOAT)
        return saturating ? saturate(to, number) : value_wrap(to, number);
    return number == (int32_t)number ? value_of_real(to, (int32_t)number) : value_of_quad(to, (quad)number);
}

static datum convert(sl_type to, sl_type from, datum value, bool saturating)
{
    if (from.kind != SL_FLOAT)
        return integer_converted(to, value_number(from, value), saturating);
    if (to.kind == SL_FLOAT)
        return float_convert(to, from, value);
    double real = value_real(from, value);
    if (!(fabs(real) < 0x1p65))
        return isnan(real) ? 0 : saturate(to, (wide)copysign(0x1p65, real));
    return saturate(to, type_is_c_float(from) ? (wide)real : (wide)value_quad(from, value));
}

/* Rises with the value, and is the same for both zeros. */
static wide float_order(sl_type type, datum value)
{
    datum sign = (datum)1 << (type.bits - 1);
    return value & sign ? -(wide)(value ^ sign) : (wide)value;
}

/* -1, 0 or 1, or else 2 if one is a NaN. */
static int float_comparison(sl_type type, datum first, datum second)
{
    wide a = float_order(type, first), b = float_order(type, second);
    wide infinity = (wide)(2 * type_bias(type) + 1) << type_fraction_bits(type);
    return MAX(a, b) > infinity || MIN(a, b) < -infinity ? 2 : (a > b) - (a < b);
}

static datum evaluate_float(enum op op, sl_type type, datum a, datum b)
{
    static const enum float_step steps[OP_COUNT] = {
        [OP_ADD] = FLOAT_ADD,   [OP_SUB] = FLOAT_SUB,     [OP_MUL] = FLOAT_MUL,   [OP_DIV] = FLOAT_DIV,
        [OP_SQRT] = FLOAT_SQRT, [OP_FLOOR] = FLOAT_FLOOR, [OP_CEIL] = FLOAT_CEIL, [OP_ROUND] = FLOAT_ROUND};
    datum sign = (datum)1 << (type.bits - 1);
    switch (op) {
    case OP_NEG:
        return a ^ sign;
    case OP_ABS:
        return a & ~sign;
    case OP_MIN:
        return float_comparison(type, a, b) == -1 ? a : b;
    case OP_MAX:
        return float_comparison(type, a, b) == 1 ? a : b;
    case OP_EQ:
    case OP_NE:
        return (float_comparison(type, a, b) == 0) == (op == OP_EQ);
    case OP_LT:
    case OP_LE:
        return float_comparison(type, a, b) < (op == OP_LE);
    default:
        return float_result(steps[op], type, a, b);
    }
}

static wide shift_right(wide a, wide count, bool to_nearest)
{
    if (count >= 0)
        return wide_shift_right(a, count, to_nearest);
    return count <= -64 ? 0 : (uint64_t)a << (int)-count;
}

wide integer_result(enum op op, int bits, wide a, wide b)
{
    uint64_t pattern = (uint64_t)a << (64 - bits);
    switch (op) {
    case OP_NEG:
        return -a;
    case OP_NOT:
        return ~a;
    case OP_ABS:
        return MAX(a, -a);
    case OP_POPCOUNT:
        return __builtin_popcountll(pattern);
    case OP_CLZ:
        return pattern ? __builtin_clzll(pattern) : bits;
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MUL:
        return value_number(SL_U(64), (uint64_t)a * (uint64_t)b);
    case OP_DIV:
        return wide_div(a, b);
    case OP_MOD:
        return wide_mod(a, b);
    case OP_MIN:
        return MIN(a, b);
    case OP_MAX:
        return MAX(a, b);
    case OP_ABSD:
        return MAX(a - b, b - a);
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_SHL:
        return shift_right(a, -b, false);
    case OP_SHR:
    case OP_ROUNDING_SHR:
        return shift_right(a, b, op == OP_ROUNDING_SHR);
    case OP_EQ:
        return a == b;
    case OP_NE:
        return a != b;
    case OP_LT:
        return a < b;
    case OP_LE:
        return a <= b;
    default:
        return a;
    }
}

datum op_evaluate(enum op op, sl_type type, const sl_type *arg_types, const datum *args)
{
    if (op == OP_SELECT)
        return args[0] ? args[1] : args[2];
    if (op == OP_CAST || op == OP_SAT)
        return convert(type, arg_types[0], args[0], op == OP_SAT);
    if (op == OP_BITS || op == OP_WATCH)
        return args[0];
    int last = op_operands(op) - 1;
    if (op_is_maths(op) && type_equal(type, SL_F(32)))
        return maths_evaluate(op, (uint32_t)args[0], (uint32_t)args[last]);
    if (op_is_maths(op))
        return value_of_quad(type, maths_in_f128(op, value_quad(type, args[0]), value_quad(type, args[last])));
    if (arg_types[0].kind == SL_FLOAT)
        return evaluate_float(op, arg_types[0], args[0], args[last]);
    return value_wrap(type, integer_result(op, arg_types[0].bits, value_number(arg_types[0], args[0]),
                                           value_number(arg_types[last], args[last])));
}
