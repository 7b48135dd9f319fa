"""Files for loadable tables. A name such as u10_3x2_7.npy gives the type, the extents and the seed of the data."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from kernel import Type


def table_file(type_: Type, extents: Sequence[int], seed: int) -> str:
    return f"{type_}_{'x'.join(map(str, extents))}_{seed}.npy"


def write_tables(folder: Path, arguments: Sequence[str]) -> None:
    """Writes those that a command's arguments name."""
    for found in re.finditer(r"\b([uif])(\d+)_([\dx]+)_(\d+)\.npy", " ".join(arguments)):
        type_ = Type(found[1], int(found[2]))
        shape = [int(extent) for extent in reversed(found[3].split("x"))]
        dtype = np.dtype(f"{type_.kind}{max(1, 1 << (type_.bits - 1).bit_length() >> 3)}")
        source = np.random.default_rng(int(found[4]))
        if type_.is_float:
            np.save(folder / found[0], source.uniform(-4, 4, shape).astype(dtype))
        else:
            np.save(folder / found[0], source.integers(type_.least, type_.most, shape, dtype, endpoint=True))
