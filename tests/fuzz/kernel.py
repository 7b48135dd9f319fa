"""A kernel in the making: its declarations, and what is known of each function."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from dice import Dice


@dataclass(frozen=True)
class Type:
    kind: str  # u, i or f
    bits: int

    def __str__(self) -> str:
        return f"{self.kind}{self.bits}"

    @property
    def is_float(self) -> bool:
        return self.kind == "f"

    @property
    def least(self) -> int:
        return -(1 << self.bits - 1) if self.kind == "i" else 0

    @property
    def most(self) -> int:
        return self.least + (1 << self.bits) - 1


BOOL = Type("u", 1)
INDEX = Type("i", 32)


@dataclass(frozen=True)
class Value:
    text: str  # needs no parentheses around it
    type: Type

    def __str__(self) -> str:
        return self.text

    def to(self, type_: Type) -> "Value":
        return self if self.type == type_ else Value(f"{type_}({self})", type_)


Sizes = Mapping[str, int]


@dataclass(frozen=True)
class Extent:
    """`text` is at most `most`. It equals that unless it depends on a size. In a shape, it is never below 1."""

    text: str
    most: int
    at: Callable[[Sizes], int] = field(compare=False)
    is_fixed: bool = True

    def __str__(self) -> str:
        return self.text

    def changed(self, formula: str, change: Callable[[int], int]) -> "Extent":
        """`change` does what the formula says, and never decreases."""
        if self.is_fixed:
            return fixed(change(self.most))
        return Extent(f"({formula.format(self)})", change(self.most), lambda sizes: change(self.at(sizes)), False)

    def plus(self, offset: int) -> "Extent":
        return (
            self.changed(f"{{}} {'+' if offset > 0 else '-'} {abs(offset)}", lambda n: n + offset) if offset else self
        )

    def times(self, factor: int) -> "Extent":
        return self.changed(f"{factor} * {{}}", lambda n: factor * n)

    def over(self, divisor: int) -> "Extent":
        return self.changed(f"{{}} / {divisor}", lambda n: n // divisor)


def fixed(count: int) -> Extent:
    return Extent(str(count), count, lambda _: count)


Shape = dict[str, Extent]  # by variable, dimension 0 first


def points(shape: Shape) -> int:
    return math.prod(extent.most for extent in shape.values())


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


@dataclass
class Func:
    name: str
    shape: Shape
    types: list[Type]
    is_total: bool  # may be read outside its shape
    is_input: bool = False
    has_boundary: bool = False
    has_updates: bool = False
    reuses_points: bool = False  # its approximate body reads the function itself
    is_ordered: bool = False  # a scan or a scatter: points depend on each other
    rvars: dict[str, Extent] = field(default_factory=dict)  # innermost first

    @property
    def axes(self) -> list[str]:
        """The variables, without those of the channels and of the batch."""
        return [var for var in self.shape if var not in ("c", "b")]

    def at(self, **indices: str) -> str:
        """The function at its own variables, but for those given."""
        return f"{self.name}({listed([indices.get(var, var) for var in self.shape])})"

    def read(self, element: int = 0, /, **indices: str) -> Value:
        return Value(self.at(**indices) + (f"[{element}]" if len(self.types) > 1 else ""), self.types[element])


NAME = re.compile(r"[A-Za-z_]\w*")


@dataclass
class Kernel:
    has_floats: bool
    budget: int  # what is left for costly operators, in 32-bit adders
    features: frozenset[str] = frozenset()
    stage: str = ""  # goes into new names, so that they stay the same when an earlier stage is shrunk away
    declarations: dict[str, list[str]] = field(default_factory=dict)  # the lines of C for each name
    funcs: list[Func] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)  # run-time values of parameters and sizes
    later_settings: dict[str, list[str]] = field(default_factory=dict)  # their values from the second frame on
    states: dict[str, str] = field(default_factory=dict)  # the declaration that holds each one's sl_next
    maxima: dict[str, int] = field(default_factory=dict)  # of the sizes
    narrow_extents: list[Extent] = field(default_factory=list)  # those of shapes that some sizes leave empty

    def declare(self, stem: str, *lines: str) -> str:
        """Adds lines in which @ stands for a new name, and returns the name."""
        names = (f"{stem}{self.stage}{f'_{number}' if number else ''}" for number in itertools.count())
        name = next(name for name in names if name not in self.declarations)
        self.declarations[name] = [line.replace("@", name) for line in lines]
        return name

    def size(self, dice: Dice, stem: str, most: int) -> Extent:
        name = self.declare(stem, f"sl_size(p, @, {most});")
        self.maxima[name] = most
        self.set(dice, name, lambda own: str(most - own.below(most) * own.chance(75)))
        return Extent(name, most, lambda sizes: sizes[name], False)

    def allows(self, extent: Extent) -> bool:
        """Whether it can be a shape's extent. If so, the sizes will be drawn to leave it some points."""
        is_allowed = extent.at(self.maxima) > 0 and (extent.is_fixed or "sizes" in self.features)
        self.narrow_extents += [extent] * is_allowed
        return is_allowed

    def rdom(self, first: int | Extent, extent: Extent) -> str:
        return self.declare("r", f"sl_rdom(p, @, {first}, {extent});")

    def define(self, shape: Shape, values: Sequence[Value], is_total: bool) -> Func:
        name = self.declare("f", f"sl_def(p, @({listed(list(shape))}) = {braced(values)});")
        self.funcs.append(Func(name, shape, [value.type for value in values], is_total))
        return self.funcs[-1]

    def update(self, func: Func, statement: str) -> None:
        """Moves the function's lines to the end, after whatever the update names."""
        func.has_updates = True
        self.declarations[func.name] = [*self.declarations.pop(func.name), f"sl_def(p, {statement});"]

    def wants(self, dice: Dice, feature: str, percent: int) -> bool:
        """Rolls nothing in a kernel without the feature."""
        return feature in self.features and dice.fork(feature).chance(percent)

    def set(self, dice: Dice, name: str, draw: Callable[[Dice], str]) -> None:
        """Gives a parameter, a size or a table its value, and perhaps others for later frames."""
        self.settings[name] = draw(dice)
        if self.wants(dice, "sequences", 70) or (name in self.maxima and "sizes" in self.features):
            self.later_settings[name] = [draw(dice.fork(f"frame{frame}")) for frame in (1, 2)]

    def afford(self, cost: int) -> bool:
        if cost > self.budget:
            return False
        self.budget -= cost
        return True

    def keep_only(self, roots: Sequence[str]) -> None:
        """Drops what the roots do not need."""
        needed = set(roots)
        for _ in range(len(self.states) + 1):
            needed.update(next_ for state, next_ in self.states.items() if state in needed)
            for name in reversed(self.declarations):
                if name in needed:
                    needed.update(NAME.findall(" ".join(self.declarations[name])))
        self.states = {state: next_ for state, next_ in self.states.items() if state in needed}
        self.declarations = {name: lines for name, lines in self.declarations.items() if name in needed}
        self.funcs = [func for func in self.funcs if func.name in needed]
        self.settings = {name: value for name, value in self.settings.items() if name in needed}

    def source(self) -> str:
        body = "".join(f"    {line}\n" for lines in self.declarations.values() for line in lines)
        return f"#include <sluice.h>\n\nSL_KERNEL(fuzzed, p)\n{{\n{body}}}\n"


def braced(values: Sequence[object]) -> str:
    return str(values[0]) if len(values) == 1 else f"{{{listed(values)}}}"
