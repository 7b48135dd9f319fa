/* Fractions in lowest terms, with a positive denominator. */
#include "polyhedral/plan/plan.h"

struct ratio ratio_of(int64_t num, int64_t den)
{
    int64_t common = den < 0 ? -gcd(num, den) : gcd(num, den);
    return (struct ratio){num / common, den / common};
}

/* Past 31 bits a term is no longer a rate that hardware could follow, and only its size matters. */
struct ratio ratio_times(struct ratio a, struct ratio b)
{
    struct ratio product = ratio_of(a.num * b.num, a.den * b.den);
    while (product.den > INT32_MAX || product.num > INT32_MAX || product.num < -INT32_MAX)
        product = ratio_of(product.num / 2 | 1, product.den / 2 | 1);
    return product;
}

struct ratio ratio_over(struct ratio a, struct ratio b)
{
    return ratio_times(a, ratio_of(b.den, b.num));
}

bool ratio_equal(struct ratio a, struct ratio b)
{
    return a.num == b.num && a.den == b.den;
}

double ratio_value(struct ratio r)
{
    return (double)r.num / (double)r.den;
}
