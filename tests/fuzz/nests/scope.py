"""What a statement can name, and the indices and values that it can draw. Every index is in bounds at every size."""

from dataclasses import dataclass, replace

from dice import Dice
from kernel import BOOL, Type

from nests.tree import F32, F64, I32, I64, U32, Array, Expr, Linear, linear, named, number, read

RANKS = [I32, U32, I64, F32, F64]  # C converts two operands to the later of their types


@dataclass(frozen=True)
class Counter:
    name: str
    low: Linear
    high: Linear


@dataclass(frozen=True)
class Scope:
    is_c: bool  # so that signed numbers can be divided, which the notation does differently
    counters: tuple[Counter, ...] = ()  # outermost first
    readable: tuple[Array, ...] = ()
    writable: tuple[Array, ...] = ()
    parameters: tuple[Array, ...] = ()
    target: Expr | None = None  # of the assignment that is being drawn
    open_loops: int = 0  # those around it that their data ends

    def is_never_negative(self, value: Linear) -> bool:
        """Each counter gives way to its worse bound, from the inside out. That leaves sizes, which are 1 or more."""
        for counter in reversed(self.counters):
            value = value.replaced(counter.name, counter.low if value.factor(counter.name) > 0 else counter.high)
        if any(factor < 0 or name == "steps" for name, factor in value.terms):
            return False
        return value.constant + sum(factor for _, factor in value.terms) >= 0

    def fits(self, index: Linear, extent: Linear) -> bool:
        return self.is_never_negative(index) and self.is_never_negative(extent - 1 - index)

    def having(self, array: Array) -> "Scope":
        return replace(self, readable=(*self.readable, array), writable=(*self.writable, array))

    def narrowed(self, counter: Counter) -> "Scope":
        return replace(self, counters=tuple(counter if old.name == counter.name else old for old in self.counters))


# ---- Types ----


def converted(value: Expr, type_: Type, op: str = "convert") -> Expr:
    """A float that might not fit an integer becomes 0, since C leaves that conversion undefined."""
    if value.type == type_:
        return value
    if value.type.is_float and not type_.is_float:
        fits = Expr(
            "&&", BOOL, (compare("<", number(value.type, -1000), value), compare("<", value, number(value.type, 1000)))
        )
        value = Expr("select", I32, (fits, Expr("cast", I32, (value,)), number(I32, 0)))
    return value if value.type == type_ else Expr(op, type_, (value,))


def balanced(*values: Expr) -> tuple[Expr, ...]:
    type_ = max((value.type if value.type in RANKS else I32 for value in values), key=RANKS.index)
    return tuple(converted(value, type_) for value in values)


def operate(op: str, *values: Expr) -> Expr:
    args = balanced(*values)
    return Expr(op, args[0].type, args)


def compare(op: str, a: Expr, b: Expr) -> Expr:
    return Expr(op, BOOL, balanced(a, b))


def select(condition: Expr, a: Expr, b: Expr) -> Expr:
    a, b = balanced(a, b)
    return Expr("select", a.type, (condition, a, b))


# ---- Indices ----


def clamped(scope: Scope, index: Linear, extent: Linear) -> Expr:
    value = linear(index)
    if not scope.is_never_negative(index):
        value = operate("max", value, number(I32, 0))
    if not scope.is_never_negative(extent - 1 - index):
        value = operate("min", value, linear(extent - 1))
    return value


def index_from_data(dice: Dice, scope: Scope, extent: Linear) -> Expr:
    sources = [array for array in scope.readable[::-1] if not array.type.is_float and not array.contents]
    if not sources:
        return number(I32, 0)
    source = converted(draw_element(dice.fork("source"), scope, dice.pick(sources), False), I32, "cast")
    if extent.terms:
        return operate("min", operate("&", source, number(I32, 7)), linear(extent - 1))
    return operate("&", source, number(I32, (1 << extent.constant.bit_length() - 1) - 1))


def draw_index(dice: Dice, scope: Scope, extent: Linear, counters: list[str]) -> Expr:
    """Made of the first of `counters` that suits the extent, which is then moved to the end of the list."""
    form = dice.weighted(
        {"plain": 22, "mirror": 2, "sum": 2, "difference": 2, "twice": 1, "half": 1, "ring": 1, "end": 1}
    )
    offset = dice.around_zero(2) if dice.chance(35) else 0
    if form == "end" or not counters:
        return linear(extent - 1 if dice.chance(50) else Linear())
    name = next((name for name in counters if scope.fits(named(name), extent)), counters[0])
    counters.append(counters.pop(counters.index(name)))
    own, other = named(name), named(counters[0])
    if form == "half" and scope.fits(own, extent * 2):
        return operate("/", linear(own), number(I32, 2))
    if form == "ring" and scope.is_never_negative(own) and scope.fits(Linear(1), extent):
        return operate("%", linear(own + abs(offset)), number(I32, 2 if extent.terms else extent.constant))
    index = {"mirror": extent - 1 - own, "sum": own + other, "difference": own - other, "twice": own * 2}.get(form, own)
    if dice.chance(10):
        return clamped(scope, index + offset, extent)
    choices = (index + offset, index - offset, index, own + offset, own)
    return next((linear(choice) for choice in choices if scope.fits(choice, extent)), clamped(scope, own, extent))


def draw_element(dice: Dice, scope: Scope, array: Array, may_gather: bool = True) -> Expr:
    counters = [counter.name for counter in reversed(scope.counters)]
    counters = dice.fork("order").shuffled(counters) if dice.chance(45) else counters
    indices = []
    for dimension, extent in enumerate(reversed(array.extents)):
        own = dice.fork(dimension)
        if may_gather and own.chance(60 if array.contents else 4):
            indices.append(index_from_data(own, scope, extent))
        else:
            indices.append(draw_index(own, scope, extent, counters))
    return read(array, *reversed(indices))


def draw_neighbour(dice: Dice, scope: Scope, target: Expr) -> Expr:
    """An element near the one that is assigned to, which makes a stencil in place or a recurrence."""
    assert isinstance(target.leaf, Array)
    indices = []
    for index, extent in zip(target.args, target.leaf.extents, strict=True):
        offset = dice.pick([-1, 0, 1, 0, -2, 2])
        moved = [index.leaf + offset, index.leaf - offset] if isinstance(index.leaf, Linear) else []
        indices.append(next((linear(choice) for choice in moved if scope.fits(choice, extent)), index))
    return read(target.leaf, *indices)


# ---- Values ----


def draw_number(dice: Dice, type_: Type) -> Expr:
    if type_.is_float:
        return number(type_, dice.pick([0.5, 0.25, -0.75, 1.5, 0.1]))
    return number(I32, dice.pick([3, 1, 2, -5, 7, 100]))


def draw_leaf(dice: Dice, scope: Scope, type_: Type) -> Expr:
    """Mostly a float for a float, and an integer for an integer."""
    kind = dice.weighted({"element": 10, "neighbour": 5, "scalar": 3, "number": 1, "counter": 1, "parameter": 1})
    alike = [array for array in scope.readable if array.type.is_float == type_.is_float]
    scalars = [array for array in alike if not array.extents and (read(array) != scope.target or dice.chance(25))]
    arrays = [array for array in (scope.readable if dice.chance(8) else alike) if array.extents]
    arrays = arrays or [array for array in scope.readable if array.extents]
    parameters = [parameter for parameter in scope.parameters if parameter.type.is_float == type_.is_float]
    if kind == "neighbour" and scope.target and scope.target.args:
        return draw_neighbour(dice.fork("neighbour"), scope, scope.target)
    if kind == "scalar" and scalars:
        return read(dice.pick(scalars[::-1]))
    if kind == "counter" and scope.counters:
        return linear(named(dice.pick(scope.counters).name))
    if kind == "parameter" and parameters:
        return Expr("parameter", parameters[0].type, leaf=parameters[0])
    if kind == "number":
        return draw_number(dice, type_)
    return draw_element(dice.fork("element"), scope, dice.pick(arrays[::-1]))


def draw_affine_condition(dice: Dice, scope: Scope) -> tuple[Expr, Scope]:
    """Also gives what is known where it holds, so that it can keep a read in bounds."""
    counter, other = dice.pick(scope.counters[::-1]), dice.pick(scope.counters)
    own = linear(named(counter.name))
    kind = dice.pick(["not first", "not last", "order", "order", "parity", "size"])
    if kind == "not first":
        return compare(">", own, linear(counter.low)), scope.narrowed(replace(counter, low=counter.low + 1))
    if kind == "not last":
        return compare("<", own, linear(counter.high)), scope.narrowed(replace(counter, high=counter.high - 1))
    if kind == "parity" and scope.is_never_negative(named(counter.name)):
        return compare("==", operate("%", own, number(I32, dice.pick([2, 3]))), number(I32, dice.below(2))), scope
    right = named("n") - named(other.name) if kind == "size" else named(other.name)
    right = Linear(2) if right == named(counter.name) else right
    return compare(dice.pick(["<", "==", "!=", ">="]), own, linear(right + dice.around_zero(1))), scope


def draw_condition(dice: Dice, scope: Scope, type_: Type) -> tuple[Expr, Scope]:
    kind = dice.weighted({"affine": 5, "data": 4, "bit": 1, "&&": 1, "||": 1})
    if kind in ("&&", "||"):
        first, known = draw_condition(dice.fork("first"), scope, type_)
        second, both = draw_condition(dice.fork("second"), known if kind == "&&" else scope, type_)
        return Expr(kind, BOOL, (first, second)), both if kind == "&&" else scope
    if kind == "affine" and scope.counters:
        return draw_affine_condition(dice.fork("affine"), scope)
    left = draw_leaf(dice.fork("left"), scope, type_)
    if kind == "bit" and not left.type.is_float:
        return compare("!=", operate("&", left, number(I32, 4)), number(I32, 0)), scope
    return compare(dice.pick(["<", ">", "<=", ">="]), left, draw_leaf(dice.fork("right"), scope, type_)), scope


def draw_value(dice: Dice, scope: Scope, type_: Type, depth: int) -> Expr:
    """Its type is whatever C makes of its operands. Dividers and products are rare, since they simulate slowly."""
    if depth == 0 or not dice.chance(75):
        return draw_leaf(dice.fork("leaf"), scope, type_)
    op = dice.weighted({"+": 16, "-": 8, "scale": 4, "*": 3, "^": 3, "min": 2, "max": 2, "select": 3, ">>": 2, "/": 1})
    if op == "select":
        condition, known = draw_condition(dice.fork("if"), scope, type_)
        chosen = draw_value(dice.fork("a"), known, type_, depth - 1)
        return select(condition, chosen, draw_leaf(dice.fork("b"), scope, type_))
    a = draw_value(dice.fork("a"), scope, type_, depth - 1)
    if op == "scale" or (op in (">>", "/") and a.type.is_float):
        return operate("*", a, draw_number(dice, a.type))
    if op in (">>", "/"):
        a = a if scope.is_c or op == ">>" else converted(a, U32, "cast")
        return operate(op if op == ">>" else dice.pick(["/", "%"]), a, number(I32, dice.pick([2, 3, 4])))
    b = draw_value(dice.fork("b"), scope, type_, depth - 1)
    if a.type.is_float or b.type.is_float:
        if op in ("min", "max"):  # The two languages differ on NaNs and on the sign of zero.
            return select(compare("<" if op == "min" else ">", a, b), a, b)
        op = "+" if op == "^" else op
    return operate(op, a, b)
