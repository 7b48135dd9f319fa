"""A function of loop nests, as a tree that can be printed in either language."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kernel import Type

U8, I8, U16, I16 = Type("u", 8), Type("i", 8), Type("u", 16), Type("i", 16)
I32, U32, I64, F32, F64 = Type("i", 32), Type("u", 32), Type("i", 64), Type("f", 32), Type("f", 64)


@dataclass(frozen=True)
class Linear:
    """A constant, plus counters and sizes times constants."""

    constant: int = 0
    terms: tuple[tuple[str, int], ...] = ()

    def __add__(self, other: "Linear | int") -> "Linear":
        other = Linear(other) if isinstance(other, int) else other
        terms = dict(self.terms)
        for name, factor in other.terms:
            terms[name] = terms.get(name, 0) + factor
        return Linear(self.constant + other.constant, tuple(term for term in terms.items() if term[1]))

    def __mul__(self, factor: int) -> "Linear":
        return Linear() + Linear(self.constant * factor, tuple((name, own * factor) for name, own in self.terms))

    def __sub__(self, other: "Linear | int") -> "Linear":
        return self + other * -1

    def __str__(self) -> str:
        parts = [(factor, name if abs(factor) == 1 else f"{abs(factor)} * {name}") for name, factor in self.terms]
        parts += [(self.constant, str(abs(self.constant)))] if self.constant or not parts else []
        parts.sort(key=lambda part: part[0] < 0)
        text = "".join(f" {'-' if factor < 0 else '+'} {words}" for factor, words in parts)
        return text[3:] if text[1] == "+" else f"-{text[3:]}"

    def factor(self, name: str) -> int:
        return dict(self.terms).get(name, 0)

    def replaced(self, name: str, value: "Linear") -> "Linear":
        return self + (value - named(name)) * self.factor(name)

    def at(self, values: Mapping[str, int]) -> int:
        return self.constant + sum(factor * values[name] for name, factor in self.terms)


def named(name: str) -> Linear:
    return Linear(0, ((name, 1),))


@dataclass(frozen=True)
class Array:
    """A buffer, a local array or a table. With no extents it is a local scalar, or a parameter."""

    name: str
    type: Type
    extents: tuple[Linear, ...] = ()  # outermost first, as in C
    contents: tuple[int, ...] = ()  # of a table
    is_flat: bool = False  # C declares it with one dimension, and works out each element's place


@dataclass(frozen=True)
class Expr:
    """The operands of an operator have one type, in which C would compute it too.

    `op` is an operator of C, or one of: linear, number, parameter, read, cast, convert (a cast that C makes by itself),
    select, min and max.
    """

    op: str
    type: Type
    args: tuple["Expr", ...] = ()
    leaf: Linear | Array | float | None = None


def linear(value: Linear) -> Expr:
    return Expr("linear", I32, leaf=value)


def number(type_: Type, value: float) -> Expr:
    return Expr("number", type_, leaf=value)


def read(array: Array, *indices: Expr) -> Expr:
    return Expr("read", array.type, indices, array)


@dataclass
class Assign:
    target: Expr
    value: Expr
    declares: bool = False  # its target, a scalar


@dataclass
class Declare:
    array: Array


@dataclass
class Guard:
    condition: Expr
    body: list["Statement"]
    otherwise: list["Statement"]
    continues: bool  # C may spell it with `continue`, if it ends a loop's body
    switches: bool  # C may spell it with `switch`, if it compares with a constant


@dataclass
class Loop:
    counter: str
    low: Linear
    high: Linear  # included
    step: int = 1  # if it is negative, the loop starts at `high`
    cap: Linear | None = None  # a second upper bound
    body: list["Statement"] = field(default_factory=list)
    is_while: bool = False
    is_approximate: bool = False
    label: str = ""
    trims: tuple[Expr, Expr] | None = None  # data, never negative, that takes iterations off the start and the end
    goes_on: Expr | None = None  # data that ends the loop where it fails; only C has it
    ending: str = (
        "test"  # how C spells that: in the test, by a `break` that comes first or last, or with no test at all
    )


@dataclass
class While:
    condition: Expr
    body: list["Statement"]
    tests_last: bool  # only C has it


Statement = Assign | Declare | Guard | Loop | While


@dataclass
class Function:
    sizes: dict[str, int] = field(default_factory=dict)  # in the first frame
    counts: dict[str, int] = field(default_factory=dict)  # sizes that are no extent, and may be 0 or less
    parameters: dict[Array, float] = field(default_factory=dict)
    buffers: list[Array] = field(default_factory=list)
    tables: list[Array] = field(default_factory=list)
    body: list[Statement] = field(default_factory=list)
    result: Array | None = None
    declares_counters_first: bool = False  # in C, as older code does
    has_helpers: bool = False  # C's MIN and MAX call functions

    def written(self) -> list[Array]:
        targets = {statement.target.leaf for statement, _ in walk(self.body) if isinstance(statement, Assign)}
        return [buffer for buffer in self.buffers if buffer in targets]


def walk(body: list[Statement], around: tuple[Loop, ...] = ()) -> Iterator[tuple[Statement, tuple[Loop, ...]]]:
    """Each statement, with the loops around it."""
    for statement in body:
        yield statement, around
        if isinstance(statement, Loop):
            yield from walk(statement.body, (*around, statement))
        elif isinstance(statement, Guard):
            yield from walk(statement.body + statement.otherwise, around)
        elif isinstance(statement, While):
            yield from walk(statement.body, around)
