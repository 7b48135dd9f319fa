"""Draws a whole case of nests: their function, its data, and how it is built and run."""

import math
from dataclasses import replace

from cases import Case, Native
from dice import Dice
from kernel import Type
from tables import table_file

from nests.notation import kernel_source
from nests.plain_c import c_main, c_source
from nests.scope import Scope
from nests.statements import Nest, assign
from nests.tree import (
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    Array,
    Function,
    Linear,
    Loop,
    named,
    number,
    read,
    walk,
)

LONGEST = {1: 24, 2: 14, 3: 9, 4: 6}  # by the depth of the deepest nest
OFF_CHIP_SIZE = 96  # the greatest n and m of a design whose arrays are to stay in memory
MOST_STEPS = 4


def draw_type(dice: Dice, has_floats: bool) -> Type:
    if has_floats and dice.chance(45):
        return F64 if dice.chance(8) else F32
    return dice.weighted({I32: 8, U8: 3, I16: 3, U16: 1, I8: 1, U32: 2, I64: 1})


def draw_buffer(dice: Dice, function: Function, name: str, nest: Nest, type_: Type, is_c: bool) -> Array:
    rank = dice.weighted({min(nest.depth, 2): 6, 1: 2, min(nest.depth, 3): 1})
    extents = [dice.pick(nest.axes) + dice.pick([0, 0, 0, 1, 2]) for _ in range(rank)]
    if dice.chance(12):
        extents[-1] = nest.axes[0] + nest.axes[-1]
    is_flat = is_c and dice.chance(8)
    function.buffers.append(Array(f"{name}{nest.number}", type_, tuple(extents), is_flat=is_flat))
    return function.buffers[-1]


def draw_table(dice: Dice, function: Function, name: str) -> Array:
    contents = tuple(dice.below(200) for _ in range(dice.pick([4, 8, 5])))
    function.tables.append(Array(name, U8, (Linear(len(contents)),), contents))
    return function.tables[-1]


def draw_nest(dice: Dice, function: Function, nest: Nest, scope: Scope, has_floats: bool) -> None:
    """Each nest has buffers of its own to change. It may read an earlier nest's, which saves a port."""
    readable = [dice.pick(function.buffers)] if function.buffers and dice.chance(50) else []
    if dice.chance(30 if readable else 85):
        type_ = draw_type(dice.fork("mixed"), has_floats) if dice.chance(35) else nest.type
        readable.append(draw_buffer(dice.fork("x"), function, "x", nest, type_, scope.is_c))
    if dice.chance(12):
        readable.insert(0, draw_table(dice.fork("table"), function, f"table{nest.number}"))
    changed = [draw_buffer(dice.fork("a"), function, "a", nest, nest.type, scope.is_c)]
    if dice.chance(20):
        changed.append(draw_buffer(dice.fork("b"), function, "b", nest, nest.type, scope.is_c))
    changed += [function.result] if function.result else []
    if nest.is_open and dice.fork("list").chance(30):
        own = dice.fork("entries")
        extents = (Linear(own.pick([200, 70, 9])), *own.pick([(), (), (Linear(2),), (Linear(3),)]))
        function.buffers.append(Array(f"list{nest.number}", nest.type, extents))
        nest.list_at = (function.buffers[-1], Array(f"count{nest.number}", I32))
        function.body.append(assign(read(nest.list_at[1]), number(I32, own.pick([0, 0, 3])), True))
    scope = replace(scope, readable=(*changed, *readable), writable=tuple(changed))
    function.body += nest.inner(dice.fork("nest"), scope, changed[0])


def draw_function(dice: Dice, nests: int, is_c: bool, approximates: bool, is_open: bool) -> tuple[Function, int]:
    """Also gives the number of nests, since a roll of 0 leaves one out so that it can be shrunk away."""
    function = Function(declares_counters_first=dice.chance(30), has_helpers=dice.chance(30))
    has_floats = dice.chance(45)
    if dice.chance(30):
        function.parameters = {Array("gain", F32): 0.375} if has_floats else {Array("gain", I32): -7}
    if dice.chance(25):
        function.result = Array("total" if is_c else "returned", F32 if has_floats and dice.chance(50) else I32)
        function.body.append(assign(read(function.result), number(function.result.type, 0), True))
    scope = Scope(is_c, parameters=tuple(function.parameters))
    numbers = [at for at in range(nests) if dice.fork(f"has{at}").below(1 << 30)] or [0]
    deepest = 1
    for at in numbers:
        own = dice.fork(f"nest{at}")
        axes = [named("n"), named("n"), named("m"), Linear(own.between(3, 8))]
        axes = [own.pick(axes) for _ in range(1 + own.chance(35))]
        depth = own.weighted({1: 2, 2: 8, 3: 6, 4: 1})
        nest = Nest(at, axes, draw_type(own.fork("type"), has_floats), depth, approximates, is_open)
        draw_nest(own, function, nest, scope, has_floats)
        deepest = max(deepest, depth)
    own = dice.fork("sizes")
    function.sizes = {name: own.between(4, LONGEST[deepest]) if own.chance(88) else own.between(1, 3) for name in "nm"}
    function.counts = {"steps": own.pick([2, 1, 3, 2, 3, 0, -1 if is_c else 0])}
    return function, len(numbers)


def draw_directive(dice: Dice, function: Function) -> str:
    """It labels the loop that it names."""
    paths = [(*around, loop) for loop, around in walk(function.body) if isinstance(loop, Loop)]
    path = dice.pick(sorted(paths, key=len, reverse=True)[: max(len(paths) * 2 // 3, 1)])
    path[-1].label = path[-1].label or f"L{sum(1 for other in paths if other[-1].label)}"
    subject = "fuzzed" if dice.chance(15) else path[-1].label
    counters = [loop.counter for loop in reversed(path)]
    counters = dice.fork("order").shuffled(counters) if dice.chance(40) else counters
    kind = dice.weighted(
        {"vectorize": 4, "unroll": 2, "serial": 1, "reorder": 2, "tile": 4, "systolic": 1, "parallel": 1}
    )
    if kind == "serial" or (kind == "reorder" and len(counters) == 1):
        return f"serial({subject}, {counters[0]})"
    if kind == "reorder":
        return f"reorder({subject}, {', '.join(counters[1::-1])})"
    named_loops = counters[: {"vectorize": 1, "unroll": 1, "systolic": 2}.get(kind, dice.between(1, 3))]
    operands = ", ".join(f"{counter}, {dice.pick([2, 4, 3])}" for counter in named_loops)
    if kind == "parallel":
        return f"tile({subject}, {operands}); parallel({subject}, 2)"
    return f"{kind}({subject}, {operands})"


def draw_options(dice: Dice) -> list[str]:
    choices = {
        "--stall": (50, ["30", "5", "60", "85"]),
        "--bus-bits": (20, ["32", "64", "256"]),
        "--max-burst": (15, ["1", "4", "16"]),
        "--mem-latency": (20, ["1", "7", "90"]),
        "--clock": (15, ["50", "120", "300"]),
    }
    options = ["--misalign"] if dice.chance(40) else []
    for option, (percent, values) in choices.items():
        own = dice.fork(option)
        options += [option, own.pick(values)] if own.chance(percent) else []
    return options


def draw_settings(dice: Dice, function: Function) -> list[str]:
    values = {name: str(value) for name, value in (function.sizes | function.counts).items()}
    values |= {parameter.name: str(value) for parameter, value in function.parameters.items()}
    settings = []
    if dice.chance(35):
        values["steps"] += f",{dice.pick([1, 0, 3])}"
        settings += ["--frames", "2"]
    return [*(f"{name}={value}" for name, value in values.items()), *settings]


def maxima_words(maxima: dict[str, int]) -> list[str]:
    return [word for name, most in (maxima | {"steps": MOST_STEPS}).items() for word in ("--set", f"{name}={most}")]


def native_of(dice: Dice, function: Function) -> Native:
    files = {}
    for seed, buffer in enumerate(function.buffers, 100 * dice.below(1000)):
        extents = [extent.at(function.sizes) for extent in reversed(buffer.extents)]
        files[buffer.name] = table_file(buffer.type, [math.prod(extents)] if buffer.is_flat else extents, seed)
    result = str(function.result.type) if function.result else ""
    return Native(c_source(function) + c_main(function), tuple(files.items()), result)


def draw_nests(dice: Dice, nests: int, is_open: bool) -> Case:
    own = dice.fork("kind")
    is_c, approximates, is_off_chip = not own.chance(20), own.chance(15), own.chance(20)
    function, count = draw_function(dice, nests, is_c, approximates, is_open)
    own = dice.fork("schedule")
    has_loops = any(isinstance(statement, Loop) for statement, _ in walk(function.body))
    directives = [draw_directive(own.fork(at), function) for at in range(own.weighted({0: 6, 1: 3, 2: 1}) * has_loops)]
    unchanged = [buffer.name for buffer in function.buffers if buffer not in function.written()]
    caches = [name for name in unchanged if is_open and own.fork(name).chance(40)]
    directives += [f"cache({name}, {own.fork(f'{name} bytes').pick([1, 256, 8192])})" for name in caches]

    own = dice.fork("options")
    small = {name: size + own.pick([0, 0, 1, 9]) for name, size in function.sizes.items()}
    maxima = dict.fromkeys(small, OFF_CHIP_SIZE) if is_off_chip else small
    settings = draw_settings(own.fork("settings"), function)
    options = draw_options(own)
    outputs = tuple(f"{buffer.name}.out" for buffer in function.written())
    native = native_of(dice.fork("data"), function)
    source = c_source(function) if is_c else kernel_source(function)
    sure = Case(source, outputs, (*settings, *maxima_words(small)), "", tuple(options), native=native, nests=count)
    # Even this may be refused, since a loop whose results nothing uses is dropped.
    if any(isinstance(loop, Loop) and loop.is_approximate for loop, _ in walk(function.body)):
        options += ["--approx", str(own.pick([16, 5, 31]))]
    if any(buffer.type.is_float for buffer in function.written()) and own.fork("--check").chance(20):
        options += ["--check", "--cancel-bits", str(own.fork("--cancel-bits").pick([0, 1, 3]))]
    if is_off_chip:
        bits = sum(b.type.bits * math.prod(extent.at(maxima) for extent in b.extents) for b in function.buffers)
        options += ["--max-bits", str(min(bits // 2, 100_000) + 10_000 * len(function.buffers))]
    if own.fork("--scheduler").chance(8):
        options += ["--scheduler", "polly"]
    case = replace(
        sure, settings=(*settings, *maxima_words(maxima)), schedule="; ".join(directives), options=tuple(options)
    )
    return sure if case == sure else replace(case, fallback=sure)
