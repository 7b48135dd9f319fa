/* Integer arithmetic that C lacks. */
#include "support/support.h"

int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

int64_t ceil_div(int64_t a, int64_t b)
{
    return -floor_div(-a, b);
}

int64_t gcd(int64_t a, int64_t b)
{
    return b ? gcd(b, a % b) : MAX(a, -a);
}

int ceil_log2(int64_t count)
{
    return count <= 1 ? 0 : 64 - __builtin_clzll((unsigned long long)count - 1);
}

static int magnitude_bits(wide value)
{
    int bits = 0;
    for (value = value < 0 ? ~value : value; value; value >>= 1)
        bits++;
    return bits;
}

int range_bits(struct range r)
{
    int low = magnitude_bits(r.lo);
    int high = magnitude_bits(r.hi);
    return r.lo < 0 ? MAX(low, high) + 1 : MAX(high, 1);
}

struct range range_union(struct range a, struct range b)
{
    return (struct range){MIN(a.lo, b.lo), MAX(a.hi, b.hi)};
}
