"""Other number formats for a finished case: as types in its text, and through --formats and --sums."""

import re
from collections.abc import Sequence

from dice import Dice

FLOATS = ["f16", "bf16", "e5m7", "e4m3", "e3m9", "e8m30", "e11m60", "e9m70", "f64", "f128", "f128"]


def draw_float(dice: Dice) -> str:
    return dice.pick(FLOATS) if dice.chance(70) else f"e{dice.between(2, 12)}m{dice.between(1, 40)}"


def draw_format(dice: Dice) -> str:
    kind = dice.weighted({"fixed": 5, "float": 3, "flushing": 2})
    if kind == "fixed":
        return f"fixed({dice.pick([12, 4, 9, 20, 1])}, {dice.pick([8, 4, 13, 1, 24])})"
    name = draw_float(dice) + "ftz" * (kind == "flushing")
    return name + " exact" * dice.chance(10)


def with_other_types(dice: Dice, source: str) -> str:
    """Sums may become exact, and one float type may become another everywhere."""
    if dice.chance(35):
        source = re.sub(r"\bsum\(", "exact_sum(", source)
    return re.sub(rf"\b{dice.pick(['f32', 'f32', 'f64'])}\b", draw_float(dice), source) if dice.chance(45) else source


def format_options(dice: Dice, names: Sequence[str]) -> list[str]:
    """`names` are those of the functions that have floats."""
    formats = [f"*={draw_format(dice)}"] if dice.chance(45) else []
    formats += [f"{name}={draw_format(dice.fork(name))}" for name in names if dice.chance(35)]
    return ["--formats", "; ".join(formats)] * bool(formats) + ["--sums", "exact"] * dice.chance(25)
