/* Stands in for Halide.h, for the importer and for generators. It gives Halide 14 the names that generators have used
 * since Halide 15. */
#pragma once
#include_next <Halide.h>

/* The headers state no version before 19, but AbstractGenerator came with 15. */
#ifndef HALIDE_ABSTRACT_GENERATOR_H_
#define SLUICE_HALIDE_14
#define using_autoscheduler get_auto_schedule

namespace Halide
{
using Internal::halving_add;
using Internal::halving_sub;
using Internal::mul_shift_right;
using Internal::Parameter;
using Internal::rounding_halving_add;
using Internal::rounding_mul_shift_right;
using Internal::rounding_shift_left;
using Internal::rounding_shift_right;
using Internal::saturating_add;
using Internal::saturating_sub;
using Internal::widening_add;
using Internal::widening_mul;
using Internal::widening_shift_left;
using Internal::widening_shift_right;
using Internal::widening_sub;

inline Expr widen_right_add(const Expr &a, const Expr &b)
{
    return a + cast(a.type(), b);
}

inline Expr widen_right_sub(const Expr &a, const Expr &b)
{
    return a - cast(a.type(), b);
}

inline Expr widen_right_mul(const Expr &a, const Expr &b)
{
    return a * cast(a.type(), b);
}
} // namespace Halide
#endif
