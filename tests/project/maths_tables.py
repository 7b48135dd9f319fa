"""Prints dsl/algorithm/maths_tables.h. The arithmetic is decimal, so every machine prints the same."""

import math
from collections.abc import Callable
from decimal import Decimal, getcontext
from fractions import Fraction

getcontext().prec = 100

Function = Callable[[Decimal], Decimal]
Piece = tuple[Function, Decimal, Decimal]

HEADING = """\
/* The constants of maths_algorithms.h, as tests/project/maths_tables.py prints them. */
/* clang-format off */

/* A polynomial for each segment, through the function's values at the Chebyshev nodes. Its variable runs from -1 to 1.
 * A row holds the coefficients, the constant one first, in units of 2^-fraction_bits. */
struct fx_polynomials {
    int segments, degree, fraction_bits;
    int variable_bits[4]; /* how much of the variable matters in the product that is added to each coefficient */
    const int64_t *rows;
};
"""


def series(first: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    total, term = Decimal(0), first
    for n in range(1, 200):
        total, term = total + term, term * ratio(n)
    return total


PI = 3 * series(Decimal(1), lambda n: Decimal((2 * n - 1) ** 2) / (8 * n * (2 * n + 1)))


def sin(x: Decimal) -> Decimal:
    return series(x, lambda n: -x * x / (2 * n * (2 * n + 1)))


def tanh(x: Decimal) -> Decimal:
    return 1 - 2 / ((2 * x).exp() + 1)


def interpolate(function: Function, low: Decimal, high: Decimal, degree: int) -> list[Fraction]:
    nodes = [sin(PI * (degree - 2 * i) / (2 * degree + 2)) for i in range(degree + 1)]
    total = [Fraction(0)] * (degree + 1)
    for node in nodes:
        basis = [Fraction(function((low + high + node * (high - low)) / 2))]
        for other in nodes:
            if other != node:
                pairs = zip([Fraction(0), *basis], [*basis, Fraction(0)], strict=True)
                basis = [(a - b * Fraction(other)) / Fraction(node - other) for a, b in pairs]
        total = [a + b for a, b in zip(total, basis, strict=True)]
    return total


def segments(function: Function, low: float, high: float, count: int) -> list[Piece]:
    step = (Decimal(high) - Decimal(low)) / count
    return [(function, Decimal(low) + i * step, Decimal(low) + (i + 1) * step) for i in range(count)]


def polynomials(name: str, comment: str, pieces: list[Piece], degree: int, bits: int) -> str:
    # Products are rounded down, which a half added to the coefficient beside them makes good.
    rows = [
        [round(c * 2**bits + Fraction(k < degree, 2)) for k, c in enumerate(interpolate(*piece, degree))]
        for piece in pieces
    ]
    used = ", ".join(str(max(abs(row[k + 1]) for row in rows).bit_length() + 2) for k in range(degree))
    body = "".join("    " + " ".join(f"{c}," for c in row) + "\n" for row in rows)
    return (
        f"/* {comment} */\nstatic const int64_t {name}_ROWS[] = {{\n{body}}};\n"
        f"static const struct fx_polynomials {name} = {{{len(rows)}, {degree}, {bits}, {{{used}}}, {name}_ROWS}};\n"
    )


def windows() -> str:
    rows = ""
    for group in range(7, 16):
        bits = math.floor(2 / PI * Decimal(2) ** (16 * group + 15 - 150 + 83))
        rows += f"    {(bits >> 51) % 2**49:#x}, {(bits >> 17) % 2**49:#x}, {bits % 2**32:#x},\n"
    return (
        "/* For each 16 exponents from 112 on: 2 / pi times the weight of the lowest significand bit of the last,\n"
        " * in units of 2^-83. The columns hold bits from 51, 17 and 0 on, and overlap by 15. */\n"
        f"static const int64_t FX_TWO_OVER_PI[] = {{\n{rows}}};\n"
    )


def header() -> str:
    logs = segments(lambda f: (1 + f).ln() / f, -0.25, 0.5, 24)
    tanhs = segments(lambda x: tanh(x) / x, 0, 1, 8)
    for low, high, count in (1, 2, 8), (2, 4, 8), (4, 8, 8), (8, 10, 2):
        tanhs += segments(tanh, low, high, count)
    sines = segments(lambda u: sin(u * PI / 2) / u, 0, 1, 16)
    parts = [
        HEADING,
        f"/* In units of 2^-40. */\nstatic const int64_t FX_LN2 = {round(Decimal(2).ln() * 2**40)};\n",
        polynomials("FX_EXP", "e^r, from -1/2 to 1/2.", segments(Decimal.exp, -0.5, 0.5, 16), 3, 29),
        polynomials("FX_LOG", "log(1 + f) / f, from -1/4 to 1/2.", logs, 3, 28),
        polynomials("FX_FINE_LOG", "The same, for pow, which multiplies the error by up to 104.", logs, 4, 37),
        polynomials("FX_SIN", "sin(u pi / 2) / u, from 0 to 1.", sines, 3, 28),
        polynomials("FX_TANH", "tanh(x) / x below 1, then tanh(x) on eighths of each binade, up to 10.", tanhs, 4, 29),
        windows(),
    ]
    return "\n".join(parts) + "/* clang-format on */\n"


if __name__ == "__main__":
    print(header(), end="")
