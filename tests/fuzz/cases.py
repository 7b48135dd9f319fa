"""Draws a whole case: a kernel, its sizes and schedule, and how it is run."""

from dataclasses import dataclass, replace

from blocks import BLOCK_STAGES
from dice import Dice
from features import Menu, approximate, draw_caches, draw_pace, draw_ports, moving_level
from formats import format_options, with_other_types
from indices import GATHERING_STAGES, INDEXED_STAGES
from kernel import INDEX, Extent, Func, Kernel, Shape, Type, Value, fixed, listed, points
from schedules import draw_schedule
from sizes import SIZED_STAGES, make_sizes_legal
from stages import STAGES, Stage, difference, draw_input, product, remember, scan

AXES = {"x": "W", "y": "H", "z": "D", "w": "N"}
LONGEST = {1: 40, 2: 14, 3: 7, 4: 4}  # by rank


@dataclass(frozen=True)
class Native:
    """What gcc needs to judge a case of loop nests."""

    source: str  # a whole program
    files: tuple[tuple[str, str], ...]  # each buffer, and the file of its data
    result: str  # the type that the function returns, if any

    def bindings(self) -> list[str]:
        return [f"{name}={file}" for name, file in self.files]


@dataclass(frozen=True)
class Case:
    source: str
    outputs: tuple[str, ...]
    settings: tuple[str, ...]  # name=value, and the options that the interpreter takes too
    schedule: str
    options: tuple[str, ...]
    fallback: "Case | None" = None  # the part that is certainly legal, if there is any other
    native: Native | None = None
    nests: int = 0

    def data(self) -> list[str]:
        return self.native.bindings() if self.native else []

    def stalled(self, percent: str) -> "Case":
        options = self.options if "--stall" in self.options else (*self.options, "--stall", percent)
        return replace(self, options=options, fallback=self.fallback and self.fallback.stalled(percent))

    def arguments(self) -> list[str]:
        return [*self.settings, *(["--schedule", self.schedule] if self.schedule else []), *self.options]


def draw_extent(dice: Dice, kernel: Kernel, name: str, longest: int, is_size: bool) -> Extent:
    most = dice.between(1, 3) if dice.chance(10) else dice.between(min(4, longest - 2), longest)
    if is_size:
        return kernel.size(dice, name, most)
    return replace(fixed(most), text=kernel.declare(name, f"sl_const(p, @, {most});"))


def draw_shape(dice: Dice, kernel: Kernel) -> Shape:
    rank = dice.weighted({2: 12, 1: 3, 3: 3, 4: 1})
    shape = {"c": fixed(dice.pick([3, 3, 2, 4, 1]))} if rank in (2, 3) and dice.chance(15) else {}
    if rank == 1 and kernel.wants(dice, "ports", 60):
        shape = {"c": fixed(2)}
    has_sizes = dice.chance(18) or kernel.wants(dice, "sizes", 85)
    # A row of more than 64 points is stored in a memory, and a shorter one in registers.
    is_wide = rank <= 2 and dice.chance(25)
    for var, name in list(AXES.items())[:rank]:
        longest = 140 if is_wide and var == "x" else LONGEST[rank]
        longest += 12 * (rank <= 2 and "blocks" in kernel.features)
        shape[var] = draw_extent(dice.fork(var), kernel, name, longest, has_sizes and dice.chance(70))
    if len(shape) < 4 and kernel.wants(dice, "batch", 95):
        shape["b"] = fixed(dice.fork("b").pick([2, 3, 5]))
    return shape


def make_list(dice: Dice, kernel: Kernel, func: Func) -> Func:
    """It keeps none, few, most or all of its points, and may run out of room."""
    value = func.read(dice.below(len(func.types)))
    columns = [value, *(Value(var, INDEX).to(value.type) for var in list(func.shape)[: dice.pick([0, 1, 2])])]
    entries = kernel.define(func.shape, columns, func.is_total)
    test = f"(i32({value}) + {' + '.join(['0', *func.shape])}) % {dice.pick([2, 3, 16])} {dice.pick(['==', '!='])} 0"
    when = kernel.define(func.shape, [Value(test, Type("u", 1))], func.is_total)
    room = points(func.shape) if dice.chance(60) else dice.between(1, points(func.shape))
    operands = listed([entries.name, when.name, room, *func.shape.values()])
    kernel.declare(f"list_{entries.name}_", f"sl_list(p, {operands});")
    return entries


def make_output(dice: Dice, kernel: Kernel, func: Func) -> Func:
    if kernel.wants(dice, "lists", 85):
        return make_list(dice.fork("list"), kernel, func)
    if func.is_input or len(func.types) > 1:
        func = kernel.define(func.shape, [func.read(dice.below(len(func.types)))], func.is_total)
    kernel.declarations[func.name].append(f"sl_output(p, {listed([func.name, *func.shape.values()])});")
    return func


def draw_options(dice: Dice, uses_memory: bool, is_timed: bool) -> list[str]:
    options = []
    if dice.chance(30 if is_timed else 70):
        options += ["--stall", str(dice.pick([30, 5, 60, 85]))]
    if dice.chance(20):
        options += ["--clock", str(dice.pick([50, 120, 350]))]
    if dice.chance(10):
        options += ["--device", "ice40-hx8k", "--max-bits", "10000000"]
    if uses_memory:
        memory = {
            "--scheduler": ["polly"],
            "--mem-latency": ["1", "7", "90"],
            "--bus-bits": ["64", "256"],
            "--max-burst": ["1", "4", "16"],
        }
        for option, values in memory.items():
            own = dice.fork(option)
            options += [option, own.pick(values)] if own.chance(25) else []
        options += ["--misalign"] if dice.chance(50) else []
    return options


def stages_for(dice: Dice, kernel: Kernel, usual: dict[Stage, int], is_first: bool) -> dict[Stage, int]:
    """A feature that has stages of its own nearly always gets the first, and now and then a later one."""
    special = {"sizes": SIZED_STAGES, "indices": INDEXED_STAGES, "blocks": BLOCK_STAGES, "gathers": GATHERING_STAGES}
    wanted = [own for feature, own in special.items() if kernel.wants(dice, feature, 99 if is_first else 35)]
    return {stage: weight for own in wanted for stage, weight in own.items()} or usual


def draw_stages(dice: Dice, kernel: Kernel, is_tiled: bool) -> list[Func]:
    """Fills the kernel, and returns its outputs."""
    shape = draw_shape(dice.fork("shape"), kernel)
    results = [draw_input(dice.fork("input"), kernel, shape)]
    stages = STAGES | {product: 14} if is_tiled else STAGES
    stages = stages | {scan: 25} if "continuous" in kernel.features else stages
    for number in range(dice.weighted({1: 3, 2: 5, 3: 5, 4: 3, 6: 1})):
        kernel.stage = str(number + 1)
        own = dice.fork(f"stage{number}")
        source = own.pick(results[::-1]) if own.chance(12) else results[-1]
        if kernel.wants(own, "state", 20 if kernel.states else 75):
            source = remember(own.fork("remember"), kernel, source)
        results.append(own.weighted(stages_for(own, kernel, stages, not number))(own, kernel, source))
    kernel.stage = ""
    if "check" in kernel.features:
        results.append(difference(dice.fork("difference"), kernel, results[-1]))
    chosen = [results[-1]]
    for number, func in enumerate(results[1:-1]):
        if dice.fork(f"output{number}").chance(15) and func not in chosen:
            chosen.append(func)
    outputs = [make_output(dice.fork(f"element{i}"), kernel, func) for i, func in enumerate(chosen)]
    kernel.keep_only([*(func.name for func in outputs), *(name for name in kernel.declarations if "list_" in name)])
    return outputs


def draw_settings(dice: Dice, kernel: Kernel, first_output: Func) -> list[str]:
    frames = dice.between(2, 3) if dice.chance(75) else 1
    frames = 1 if kernel.wants(dice, "pace", 50) else frames
    frames = 3 if kernel.features & {"state", "continuous", "sequences", "framing", "sizes"} else frames
    make_sizes_legal(kernel)
    settings = [
        f"{name}={','.join([value, *kernel.later_settings.get(name, [])])}" for name, value in kernel.settings.items()
    ]
    settings += ["--frames", str(frames)] if frames > 1 else []
    if "check" in kernel.features:
        own = dice.fork("check")
        settings += [f"--check={first_output.name}" if own.chance(15) and "lists" not in kernel.features else "--check"]
        settings += ["--cancel-bits", str(own.pick([0, 1, 3]))] if own.chance(80) else []
    return settings


def draw_case(dice: Dice, menu: Menu) -> Case:
    features = menu.draw(dice.fork("features"))
    needs_floats = "formats" in menu.features and menu.percent > 50
    kernel = Kernel(
        has_floats=dice.chance(70 if "check" in features else 22) or needs_floats, budget=90, features=features
    )
    outputs = draw_stages(dice, kernel, menu.is_tiled)
    level = approximate(dice.fork("approx"), kernel) if "approx" in features else []
    schedule = draw_schedule(dice.fork("schedule"), kernel, outputs, menu.is_tiled)
    own = dice.fork("options")
    settings = draw_settings(own, kernel, outputs[0])
    options = draw_options(own, menu.is_tiled or bool(features & {"lists", "gathers"}), "pace" in features)
    options += moving_level(own.fork("level")) if level else []
    settings += [] if "--approx-budget" in options else level
    ports = draw_ports(dice.fork("ports"), kernel, outputs, menu.is_tiled) if "ports" in features else {}

    kernel.declarations["ports"] = [port for port, is_sure in ports.items() if is_sure]
    names = tuple(func.name for func in outputs)
    sure = Case(kernel.source(), names, tuple(settings), "", tuple(options))
    kernel.declarations["ports"] = list(ports)
    caches = draw_caches(dice.fork("caches"), kernel) if "gathers" in features else []
    sure = replace(sure, schedule="; ".join([*schedule.sure, *caches]))
    if "framing" in features:
        fault = own.fork("framing").pick(["", "mid-start", "cut-short", "short-row", "long-row"])
        options += ["--break-frame", fault] if fault else ["--trust-framing"]
    options += draw_pace(own.fork("clocks"), kernel) if "pace" in features else []
    case = replace(
        sure, source=kernel.source(), schedule="; ".join([*schedule.directives, *caches]), options=tuple(options)
    )
    if kernel.has_floats and menu.draws_formats(own := dice.fork("formats")):
        floats = [f.name for f in kernel.funcs if f.name in kernel.declarations and any(t.is_float for t in f.types)]
        options += format_options(own.fork("options"), floats)
        case = replace(case, source=with_other_types(own.fork("types"), case.source), options=tuple(options))
    return sure if case == sure else replace(case, fallback=sure)
