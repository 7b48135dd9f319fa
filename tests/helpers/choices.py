"""Which iterations take their approximate body, worked out from the rule that dsl/algorithm/approx.h states."""

import numpy as np

ROTATIONS = (4, 6, 2, 8, 3)


def mix(high, low, rounds):
    for _ in range(rounds):
        a, b, c, d, e = ((high << n | high >> 16 - n) & 0xFFFF for n in ROTATIONS)
        high, low = low ^ a & b ^ c & d ^ e, high
    return high, low


def draws(shape, seed=0, frame=0, number=0):
    """For iterations from 0, with the first coordinate last in `shape`, of a kernel's approximation `number`."""
    *outer, first = np.indices(shape, np.int64)
    key = seed ^ 0x9E3779B9 * (number + 1) & 0xFFFFFFFF
    high, low = key >> 16, key & 0xFFFF
    for word in [frame, *outer, first >> 2]:
        high, low = mix(high ^ word & 0xFFFF, low ^ word >> 16, 2)
    high, low = mix(high, low, 4)
    return (high << 16 | low) >> 8 * (first & 3) & 31
