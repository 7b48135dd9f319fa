"""What is added to a kernel once its stages stand: approximate bodies, ports, and the options that go with them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dice import Dice
from expressions import Scope, draw_constant, read_within
from kernel import Func, Kernel, Value, braced, points
from stages import plus

FEATURES = (
    *("approx", "check", "state", "continuous", "tables", "ports", "sequences", "maths", "framing", "sizes"),
    *("indices", "blocks", "batch", "pace", "lists", "gathers", "formats"),
)


@dataclass(frozen=True)
class Menu:
    """What a campaign draws."""

    is_tiled: bool
    features: Sequence[str] = FEATURES
    percent: int = 15  # of the cases have any one of them

    def draw(self, dice: Dice) -> frozenset[str]:
        """All but `formats`, which is drawn for the finished case."""
        return frozenset(name for name in self.features if name != "formats" and dice.fork(name).chance(self.percent))

    def draws_formats(self, dice: Dice) -> bool:
        """For a kernel that has floats, which few do."""
        return "formats" in self.features and dice.chance(max(self.percent, 40))


# ---- Approximation ----


def earlier_point(dice: Dice, f: Func) -> dict[str, str]:
    last = dice.pick(f.axes[:1] * 2 + list(f.shape))
    inner = list(f.shape)[: list(f.shape).index(last)]
    indices = {var: plus(var, dice.around_zero(1)) for var in inner if dice.chance(30)}
    return indices | {last: plus(last, -dice.pick([1, 1, 1, 2, 3]))}


def pure_body(dice: Dice, kernel: Kernel, f: Func) -> list[Value]:
    declared = list(kernel.declarations)
    before = declared[: declared.index(f.name)]
    sources = [g for g in kernel.funcs if g.name in before and (g.is_total or not f.is_total)]
    scope = Scope(kernel, f.shape, [], f.is_total)
    f.reuses_points = bool(f.axes) and dice.chance(55)
    values = []
    for i, type_ in enumerate(f.types):
        own = dice.fork(i)
        cheap = (
            read_within(own, own.pick(sources), f.shape) if sources and own.chance(80) else draw_constant(own, type_)
        )
        value = f.read(i, **earlier_point(own, f)) if f.reuses_points else cheap.to(type_)
        if own.chance(35):
            value = scope.combine(
                own, value, f.read(i, **earlier_point(own, f)) if f.reuses_points and own.chance(50) else cheap
            )
        values.append(value)
    return values


def update_body(dice: Dice, kernel: Kernel, f: Func, left: str) -> str:
    if not dice.chance(35):
        return "skip"
    olds = [Value(left + (f"[{i}]" if len(f.types) > 1 else ""), type_) for i, type_ in enumerate(f.types)]
    scope = Scope(kernel, {}, [], True)
    return f"{left} = {braced([scope.combine(dice, old, draw_constant(dice, old.type)) for old in olds])}"


def approximate(dice: Dice, kernel: Kernel) -> list[str]:
    """Gives one definition or more a second body, and returns the options that set the level."""
    places = []
    for f in kernel.funcs:
        for line in kernel.declarations[f.name]:
            found = re.match(r"sl_def\(p, (.*?\)) [-+*/]?= ", line)
            places += [(f, line, found[1])] if found else []
    updates = [place for place in places if place[1] != kernel.declarations[place[0].name][0]]
    first = dice.pick(updates if updates and dice.chance(70) else places[::-1])
    for number, (f, line, left) in enumerate(places):
        own, lines = dice.fork(number), kernel.declarations[f.name]
        if (f, line, left) == first or own.chance(15):
            at = lines.index(line)
            if not "".join(lines[at + 1 : at + 2]).startswith("sl_approx"):
                body = update_body(own, kernel, f, left) if at else f"{left} = {braced(pure_body(own, kernel, f))}"
                lines.insert(at + 1, f"sl_approx(p, {body});")
    options = ["--approx", str(dice.pick([16, 24, 31, 5, 1, 0]))]
    return options + (["--approx-seed", str(dice.below(1 << 32))] if dice.chance(50) else [])


def moving_level(dice: Dice) -> list[str]:
    source = dice.weighted({"software": 5, "irq": 3, "budget": 2})
    if source == "irq":
        start = dice.below(120)
        return ["--approx-irq", f"{start}:{start + dice.between(1, 300)}:{dice.pick([31, 20, 8])}"]
    return ["--approx-budget", str(dice.pick([100, 30, 300, 1000, 5000]))] if source == "budget" else []


# ---- Ports ----


def draw_ports(dice: Dice, kernel: Kernel, outputs: Sequence[Func], is_tiled: bool) -> dict[str, bool]:
    """sl_port statements, each with whether it is certainly legal. An access pattern may forbid the others."""
    ports = {}
    for f in [*(f for f in kernel.funcs if f.is_input), *outputs]:
        own = dice.fork(f.name)
        fits_registers = points(f.shape) <= 128 and (f.is_input or "lists" not in kernel.features)
        kind = own.weighted({"": 3, "memory": 3, "stream": 3, "registers": 3 * fits_registers})
        options = ["packet"] if kind == "stream" and own.chance(50) else []
        options += ["channels"] if "c" in f.shape and own.chance(70) else []
        words = ", ".join(filter(None, [kind, *options]))
        if words:
            ports[f"sl_port(p, {f.name}, {words});"] = not is_tiled or kind in ("", "memory")
    for state in kernel.states:
        if dice.fork(state).chance(60):
            ports[f"sl_port(p, {state}, memory);"] = True
    return ports


def draw_caches(dice: Dice, kernel: Kernel) -> list[str]:
    """Directives that gather inputs from memory. Small caches make lines go round the ring."""
    ports = " ".join(kernel.declarations.get("ports", []))
    inputs = [f.name for f in kernel.funcs if f.is_input and f.shape and f.name not in kernel.states]
    inputs = [name for name in inputs if not any("continuous" in line for line in kernel.declarations[name])]
    inputs = [name for name in inputs if not re.search(rf"\b{name}, (stream|registers)", ports)]
    return [f"cache({name}, {dice.fork(name).pick([1, 256, 1024, 8192])})" for name in inputs[:2]]


# ---- A pace ----


def draw_pace(dice: Dice, kernel: Kernel) -> list[str]:
    """From a fraction of a clock for each point to many, and some clocks to fill the pipelines. None may meet it."""
    most = max(points(f.shape) for f in kernel.funcs)
    return ["--max-cycles", str(int(most * dice.pick([4, 2, 1.2, 8, 16, 64, 0.6, 0.3])) + dice.pick([300, 100, 1000]))]
