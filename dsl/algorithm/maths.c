/* exp, log, sin, cos, tanh and pow in software, and bounds on their results. */
#include "dsl/algorithm/algorithm.h"

#include <math.h>

#include "dsl/algorithm/maths_numbers.h"
#include "dsl/algorithm/maths_tables.h"

#include "dsl/algorithm/maths_algorithms.h"

EMBED(maths_numbers_text, "dsl/algorithm/maths_numbers.h");
EMBED(maths_tables_text, "dsl/algorithm/maths_tables.h");
EMBED(maths_algorithms_text, "dsl/algorithm/maths_algorithms.h");

uint32_t maths_evaluate(enum op op, uint32_t a, uint32_t b)
{
    return (uint32_t)fx_maths(NULL, (int)op - OP_EXP, a, b);
}

quad maths_in_f128(enum op op, quad a, quad b)
{
    static quad (*const functions[])(quad) = {expf128, logf128, sinf128, cosf128, tanhf128};
    return op == OP_POW ? powf128(a, b) : op == OP_SQRT ? sqrtf128(a) : functions[op - OP_EXP](a);
}

void maths_print_c(struct text *text)
{
    text_format(text, "%s\n%s\n%s\n", maths_numbers_text, maths_tables_text, maths_algorithms_text);
    text_format(text, "union fx_encoding {\n    float real;\n    uint32_t bits;\n};\n");
    for (enum op op = OP_EXP; op <= OP_POW; op++)
        text_format(text,
                    "\nstatic inline float sluice_%s(float a%s)\n{\n"
                    "    fx result = fx_%s(0, (union fx_encoding){a}.bits%s);\n"
                    "    return (union fx_encoding){.bits = (uint32_t)result}.real;\n}\n",
                    op_name(op), op == OP_POW ? ", float b" : "", op_name(op),
                    op == OP_POW ? ", (union fx_encoding){b}.bits" : "");
}

/* Bounds on the results where the exact ones lie from `low` to `high`, kept within `least` and `most`. */
static struct bounds around(double low, double high, double least, double most, bool maybe_nan)
{
    struct bounds result = bounds_of_type(SL_F(32));
    result.low = fmax(nextafterf((float)low, -INFINITY), least);
    result.high = fmin(nextafterf((float)high, INFINITY), most);
    result.maybe_nan = maybe_nan;
    return result;
}

/* Says that the sign bit is clear, which makes the operators that follow smaller. The NaNs of these functions have no
 * sign bit either. */
static struct bounds without_sign(struct bounds bounds)
{
    bounds.range.hi = bounds.maybe_nan ? FX_NAN : (wide)value_of_real(SL_F(32), bounds.high);
    return bounds;
}

/* Of a base that is not negative, the extremes lie at the corners. A base of -0 can give -infinity. */
static struct bounds power_bounds(struct bounds a, struct bounds b)
{
    bool is_unsigned = a.range.hi <= INT32_MAX || a.low > 0;
    if (a.low < 0 || (!is_unsigned && b.low < 0))
        return bounds_of_type(SL_F(32));
    double low = a.maybe_nan || b.maybe_nan ? 1 : INFINITY;
    double high = a.maybe_nan || b.maybe_nan ? 1 : 0;
    for (int corner = 0; corner < 4; corner++) {
        double power = pow(fabs(corner & 1 ? a.high : a.low), corner & 2 ? b.high : b.low);
        low = fmin(low, power);
        high = fmax(high, power);
    }
    struct bounds result = around(low, high, 0, high <= 1 ? 1 : INFINITY, a.maybe_nan || b.maybe_nan);
    return is_unsigned ? without_sign(result) : result;
}

struct bounds maths_bounds(enum op op, struct bounds a, struct bounds b)
{
    switch (op) {
    case OP_EXP:
        return without_sign(around(exp(a.low), exp(a.high), 0, a.high <= 0 ? 1 : INFINITY, a.maybe_nan));
    case OP_LOG:
        return around(log(fmax(a.low, 0)), log(fmax(a.high, 0)), a.low >= 1 ? 0 : -INFINITY, INFINITY,
                      a.maybe_nan || a.low < 0);
    case OP_TANH:
        return around(tanh(a.low), tanh(a.high), a.low >= 0 ? 0 : -1, 1, a.maybe_nan);
    case OP_POW:
        return power_bounds(a, b);
    default:
        return around(-1, 1, -1, 1, a.maybe_nan || isinf(a.low) || isinf(a.high));
    }
}
