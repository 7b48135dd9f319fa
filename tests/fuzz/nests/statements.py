"""Draws the loops, guards and assignments of one nest."""

from dataclasses import dataclass, replace

from dice import Dice
from kernel import Type

from nests.scope import (
    Counter,
    Scope,
    compare,
    converted,
    draw_condition,
    draw_element,
    draw_value,
    index_from_data,
    operate,
)
from nests.tree import (
    I32,
    Array,
    Assign,
    Declare,
    Expr,
    Guard,
    Linear,
    Loop,
    Statement,
    While,
    linear,
    named,
    number,
    read,
)

COUNTERS = "ijkl"
MOST_ASSIGNMENTS = 5  # after so many in a nest, each body gets a single plain one


def assign(target: Expr, value: Expr, declares: bool = False) -> Assign:
    return Assign(target, converted(value, target.type), declares)


@dataclass
class Nest:
    """Each method that draws statements also returns the scope that follows them."""

    number: int
    axes: list[Linear]  # the extents that its loops run along and its arrays have
    type: Type
    depth: int
    approximates: bool
    is_open: bool  # the data may end its loops
    list_at: tuple[Array, Array] | None = None  # a buffer that it appends to, and its count
    assignments: int = 0
    locals: int = 0

    def may_open(self, scope: Scope) -> bool:
        """Three is the limit that docs/open-loops.md states."""
        return self.is_open and scope.open_loops < 3

    def local(self, extents: tuple[Linear, ...] = ()) -> Array:
        self.locals += 1
        type_ = self.type if extents or self.type.bits >= 32 else I32
        return Array(f"{'row' if extents else 't'}{self.number}_{self.locals}", type_, extents)

    def bounds(self, dice: Dice, scope: Scope) -> Loop:
        axis = dice.pick(self.axes)
        loop = Loop(COUNTERS[len(scope.counters)], Linear(dice.pick([0, 0, 0, 1, 1, 2])), axis - dice.pick([1, 1, 2]))
        shape = dice.weighted({"box": 12, "from": 3, "to": 3, "band": 1, "short": 1, "time": 2})
        outer = named(dice.pick(scope.counters[::-1]).name) if scope.counters else None
        if shape == "time" and not outer and self.depth > 1:
            loop.low, loop.high = Linear(), named("steps") - 1
        elif shape == "short":
            loop.low, loop.high = Linear(), Linear(dice.between(1, 2))
        elif shape == "from" and outer:
            loop.low = outer + dice.below(2)
        elif shape == "to" and outer:
            loop.high = outer - dice.below(2)
        elif shape == "band" and outer:
            loop.low, loop.cap = outer, outer + dice.between(1, 3)
        loop.step = dice.weighted({1: 14, -1: 4, 2: 2, -2: 1, 3: 1})
        loop.step = abs(loop.step) if loop.cap else loop.step
        loop.is_while = dice.chance(8)
        return loop

    def loop(self, dice: Dice, scope: Scope, must_write: Array | None = None) -> Loop:
        loop = self.bounds(dice.fork("bounds"), scope)
        loop.is_approximate = self.approximates and dice.chance(40)
        self.approximates &= not loop.is_approximate
        loop.is_while &= not loop.is_approximate
        inside = replace(scope, counters=(*scope.counters, Counter(loop.counter, loop.low, loop.high)))
        if self.may_open(scope) and not loop.is_approximate and dice.fork("open").chance(25 + 15 * len(scope.counters)):
            self.open_up(dice.fork("end"), loop, scope, inside)
            inside = replace(inside, open_loops=scope.open_loops + 1)
        loop.body = self.body(dice.fork("body"), inside, must_write, True)
        return loop

    def open_up(self, dice: Dice, loop: Loop, outside: Scope, inside: Scope) -> None:
        if loop.step == 1 and not loop.cap and (dice.chance(35) or not outside.is_c):
            loop.trims = (
                index_from_data(dice.fork("first"), outside, Linear(2)),
                index_from_data(dice.fork("last"), outside, Linear(4)),
            )
        elif outside.is_c:
            rarely_fails = compare(
                "!=", index_from_data(dice.fork("bits"), inside, Linear(dice.pick([4, 8]))), number(I32, 1)
            )
            either = Expr(
                "||", rarely_fails.type, (draw_condition(dice.fork("if"), inside, self.type)[0], rarely_fails)
            )
            loop.goes_on = either if dice.chance(30) else rarely_fails
            loop.ending = dice.pick(["test", "test", "first", "last", "none"])

    def countdown(self, dice: Dice, scope: Scope, must_write: Array | None) -> list[Statement]:
        """A loop with no counter, which runs until a number from the data is used up."""
        self.locals += 1
        left = read(Array(f"left{self.number}_{self.locals}", I32))
        less = operate(dice.pick([">>", "-"]), left, number(I32, 1))
        start = assign(left, index_from_data(dice.fork("start"), scope, Linear(dice.pick([4, 8]))), True)
        assert isinstance(left.leaf, Array)
        before, inside = self.temporary(dice.fork("total"), replace(scope, readable=(*scope.readable, left.leaf)))
        total = inside.writable[-1]
        inside = replace(inside, open_loops=scope.open_loops + 1)
        body = self.body(dice.fork("body"), inside, total if dice.chance(60) else must_write, dice.chance(50))
        loop = While(compare(">", left, number(I32, 0)), [assign(left, less), *body], scope.is_c and dice.chance(25))
        target = draw_element(dice.fork("target"), scope, must_write or scope.writable[0])
        return [start, *before, loop, assign(target, operate("+", target, read(total)))]

    def append(self, dice: Dice, scope: Scope) -> Guard:
        assert self.list_at
        self.assignments += 1
        entries, count = self.list_at[0], read(self.list_at[1])
        columns = [(number(I32, at),) for at in range(entries.extents[1].constant)] if entries.extents[1:] else [()]
        body: list[Statement] = [
            assign(read(entries, count, *column), draw_value(dice.fork(at), scope, entries.type, 1))
            for at, column in enumerate(columns)
        ]
        has_room = compare("<", count, linear(entries.extents[0]))
        condition = Expr("&&", has_room.type, (has_room, draw_condition(dice.fork("if"), scope, self.type)[0]))
        return Guard(condition, [*body, assign(count, operate("+", count, number(I32, 1)))], [], False, False)

    def body(self, dice: Dice, scope: Scope, must_write: Array | None, descends: bool) -> list[Statement]:
        """One statement that carries the nest on, perhaps with others before and after it."""
        before, scope = self.extras(dice.fork("before"), scope)
        if self.list_at and dice.fork("list").chance(50):
            before.append(self.append(dice.fork("entry"), scope))
        if self.may_open(scope) and self.locals < MOST_ASSIGNMENTS and dice.fork("countdown").chance(15):
            middle = self.countdown(dice.fork("while"), scope, must_write)
        elif descends and len(scope.counters) < self.depth and self.assignments < MOST_ASSIGNMENTS:
            middle = self.inner(dice.fork("inner"), scope, must_write)
        elif dice.chance(18):
            middle = [self.guard(dice.fork("guard"), scope, must_write, False)]
        else:
            middle = [self.assignment(dice.fork("assignment"), scope, must_write)]
        return [*before, *middle, *self.extras(dice.fork("after"), scope)[0]]

    def inner(self, dice: Dice, scope: Scope, must_write: Array | None) -> list[Statement]:
        kind = dice.weighted({"loop": 12, "reduction": 5 if scope.counters else 1, "guard": 3, "row": 2})
        if kind == "guard":
            return [self.guard(dice.fork("guard"), scope, must_write, True)]
        if kind == "row":
            filling, scope = self.row(dice.fork("row"), scope)
            return [*filling, self.loop(dice.fork("loop"), scope, must_write)]
        if kind == "loop":
            return [self.loop(dice.fork("loop"), scope, must_write)]
        (start,), scope = self.temporary(dice.fork("start"), scope)
        total = scope.writable[-1]
        loop = self.loop(dice.fork("loop"), scope, total)
        target = draw_element(dice.fork("target"), scope, must_write or scope.writable[0])
        return [start, loop, assign(target, operate("+", target, read(total)) if dice.chance(50) else read(total))]

    def extras(self, dice: Dice, scope: Scope) -> tuple[list[Statement], Scope]:
        if self.assignments >= MOST_ASSIGNMENTS or not dice.chance(22):
            return [], scope
        kind = dice.weighted({"assignment": 6, "temporary": 4, "loop": 3, "swap": 1, "histogram": 2})
        if kind == "temporary":
            return self.temporary(dice.fork(kind), scope)
        if kind == "loop" and len(scope.counters) < self.depth:
            return [self.loop(dice.fork(kind), scope)], scope
        if kind == "swap":
            return self.swap(dice.fork(kind), scope), scope
        if kind == "histogram":
            return [self.histogram(dice.fork(kind), scope)], scope
        return [self.assignment(dice.fork("assignment"), scope, None)], scope

    def guard(self, dice: Dice, scope: Scope, must_write: Array | None, descends: bool) -> Guard:
        condition, known = draw_condition(dice.fork("if"), scope, self.type)
        body = self.body(dice.fork("then"), known, must_write, descends)
        otherwise = [self.assignment(dice.fork("else"), scope, must_write)] if dice.chance(35) else []
        return Guard(condition, body, [*otherwise], dice.chance(25), dice.chance(60))

    def assignment(self, dice: Dice, scope: Scope, array: Array | None) -> Assign:
        self.assignments += 1
        target = draw_element(dice.fork("target"), scope, array or dice.pick(scope.writable))
        value = draw_value(dice.fork("value"), replace(scope, target=target), target.type, 2)
        if dice.chance(55 if target.args else 90):
            are_integers = not (target.type.is_float or value.type.is_float)
            value = operate(dice.pick(["+", "+", "-", *(["^", "max", "min"] if are_integers else [])]), target, value)
        return assign(target, value)

    def temporary(self, dice: Dice, scope: Scope) -> tuple[list[Statement], Scope]:
        scalar = self.local()
        return [assign(read(scalar), draw_value(dice, scope, scalar.type, 1), True)], scope.having(scalar)

    def row(self, dice: Dice, scope: Scope) -> tuple[list[Statement], Scope]:
        """A local array, of which every element is given a value before any is read."""
        rank = 2 if len(scope.counters) < 2 and dice.chance(35) else 1
        array = self.local(tuple(dice.pick(self.axes) for _ in range(rank)))
        names = COUNTERS[len(scope.counters) :]
        counters = [Counter(name, Linear(), extent - 1) for name, extent in zip(names, array.extents, strict=False)]
        value = draw_value(dice.fork("value"), replace(scope, counters=(*scope.counters, *counters)), array.type, 1)
        filling: Statement = assign(read(array, *(linear(named(counter.name)) for counter in counters)), value)
        for counter in reversed(counters):
            filling = Loop(counter.name, counter.low, counter.high, body=[filling])
        return [Declare(array), filling], scope.having(array)

    def swap(self, dice: Dice, scope: Scope) -> list[Statement]:
        self.assignments += 2
        first, second = (draw_element(dice.fork(side), scope, scope.writable[0], False) for side in "ab")
        spare = read(self.local())
        return [assign(spare, first, True), assign(first, second), assign(second, spare)]

    def histogram(self, dice: Dice, scope: Scope) -> Assign:
        self.assignments += 1
        array = dice.pick([array for array in scope.writable if array.extents])
        outer = draw_element(dice.fork("outer"), scope, array, False).args[:-1]
        target = read(array, *outer, index_from_data(dice.fork("bin"), scope, array.extents[-1]))
        return assign(target, operate("+", target, number(I32, 1)))
