"""Everyday image kernels that can be written down in several ways, all of which should cost about the same."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from dice import Dice
from kernel import listed

Point = Mapping[str, str]  # an index for each dimension: x, y, and z for planes or bins
Body = Callable[[Point], str]


@dataclass(frozen=True)
class Spelling:
    """How a recipe is written. None of it changes what is computed at a point."""

    renames: bool = False  # every function has variables of its own
    reorders: bool = False  # inner functions have their dimensions the other way round
    inlines: bool = False  # a part that is read once stands in its reader, and has no name
    batch: int = 0
    wider: int = 0
    taller: int = 0


@dataclass
class Writer:
    spelling: Spelling
    width: int
    height: int
    lines: list[str] = field(default_factory=list)
    count: int = 0
    batch_index: str = "b"  # as the definition that is being written spells it

    def name(self, stem: str) -> str:
        self.count += 1
        return f"{stem}{self.count}"

    def rdom(self, first: int, extent: int) -> str:
        name = self.name("r")
        self.lines.append(f"sl_rdom(p, {name}, {first}, {extent});")
        return name

    def arguments(self, dims: Sequence[str], at: Point, batch: object) -> str:
        return listed([*(at[dim] for dim in dims), *([batch] if self.spelling.batch else [])])

    def variables(self, dims: Sequence[str]) -> Point:
        suffix = self.name("_") if self.spelling.renames else ""
        self.batch_index = f"b{suffix}"
        return {dim: f"{dim}{suffix}" for dim in dims}

    def define(
        self,
        body: Body,
        dims: str = "xy",
        updates: Sequence[Callable[[Body, Point], str]] = (),
        is_bounded: bool = False,
        is_inner: bool = True,
    ) -> Body:
        """Writes a function, and returns how to read it. An update is given that too."""
        name, order = self.name("f"), dims[::-1] if self.spelling.reorders and is_inner else dims

        def read(at: Point) -> str:
            return f"{name}({self.arguments(order, at, self.batch_index)})"

        at = self.variables(dims)
        self.lines.append(f"sl_def(p, {read(at)} = {body(at)});")
        self.lines += [f"sl_def(p, {update(read, at)});" for update in updates]
        extents = self.arguments(order, {"x": str(self.width), "y": str(self.height), "z": ""}, self.spelling.batch)
        if is_bounded:
            self.lines.append(f"sl_boundary(p, {name}, repeat_edge, {extents});")
        if not is_inner:
            self.lines.append(f"sl_output(p, {name}, {extents});")
        return read

    def part(self, body: Body, dims: str = "xy") -> Body:
        return (lambda at: f"({body(at)})") if self.spelling.inlines else self.define(body, dims)


def moved(at: Point, **offsets: object) -> Point:
    return {**at, **{dim: f"({at[dim]} + {offset})" for dim, offset in offsets.items()}}


def scaled(at: Point, operator: str, factor: int) -> Point:
    return {**at, **{dim: f"({at[dim]} {operator} {factor})" for dim in "xy"}}


# ---- Steps. Each takes a picture of bytes that can be read anywhere, and gives another. ----


def stencil(dice: Dice, w: Writer, f: Body) -> Body:
    taps = [(dice.around_zero(2), dice.around_zero(2)) for _ in range(dice.between(2, 4))]
    total = w.part(lambda at: " + ".join(f"u16({f(moved(at, x=dx, y=dy))})" for dx, dy in taps))
    return w.define(lambda at: f"u8({total(at)} >> 2)")


def window_sum(dice: Dice, w: Writer, f: Body) -> Body:
    across, down = dice.pick([3, 5, 9, 15]), dice.pick([3, 1, 5, 9])
    i, j = w.rdom(-(across // 2), across), w.rdom(-(down // 2), down)
    wide = w.part(lambda at: f"u16({f(at)})")
    total = w.part(lambda at: f"sum({wide(moved(at, x=i, y=j))})")
    return w.define(lambda at: f"u8({total(at)} >> 4)")


def block_mean(dice: Dice, w: Writer, f: Body) -> Body:
    size = dice.pick([2, 4, 8, 16])
    if min(w.width, w.height) < 3 * size:
        return f
    i, j = w.rdom(0, size), w.rdom(0, size)
    wide = w.part(lambda at: f"u16({f(at)})")
    total = w.part(lambda at: f"sum({wide(moved(scaled(at, '*', size), x=i, y=j))})")
    w.width, w.height = w.width // size, w.height // size
    return w.define(lambda at: f"u8({total(at)} >> 2)", is_bounded=True)


def detail(dice: Dice, w: Writer, f: Body) -> Body:
    """The picture less a coarser one."""
    n = dice.pick([2, 4])
    small = w.define(lambda at: f"{f(scaled(at, '*', n))} + {f(moved(scaled(at, '*', n), x=1, y=1))}")
    large = w.part(lambda at: small(scaled(at, "/", n)))
    return w.define(lambda at: f"{f(at)} - {large(at)}")


def scan(dice: Dice, w: Writer, f: Body) -> Body:
    dim = dice.pick("xy")
    r = w.rdom(1, (w.width if dim == "x" else w.height) - 1)

    def step(g: Body, at: Point) -> str:
        return f"{g({**at, dim: r})} += {g({**at, dim: f'{r} - 1'})} >> 1"

    return w.define(f, updates=[step], is_bounded=True)


def best_plane(dice: Dice, w: Writer, f: Body) -> Body:
    """A cost for each of several shifts, as in stereo matching, and the least of them."""
    k = w.rdom(0, dice.pick([4, 8, 16]))
    cost = w.define(lambda at: f"absd({f(at)}, {f(moved(at, x=at['z']))})", "xyz")
    smooth = w.part(lambda at: f"{cost(moved(at, y=-1))} / 2 + {cost(moved(at, y=1))} / 2", "xyz")
    return w.define(lambda at: f"minimum({smooth({**at, 'z': k})})")


def equalise(_dice: Dice, w: Writer, f: Body) -> Body:
    i, j = w.rdom(0, w.width), w.rdom(0, w.height)
    place = w.part(lambda at: f"i32({f(at)} >> 2)")
    counts = w.define(lambda _: "u16(0)", "z", [lambda g, _: f"{g({'z': place({'x': i, 'y': j})})} += 1"])
    return w.define(lambda at: f"u8({counts({'z': place(at)})})")


def block_histogram(dice: Dice, w: Writer, f: Body) -> Body:
    size = dice.pick([4, 8])
    i, j = w.rdom(0, size), w.rdom(0, size)
    place = w.part(lambda at: f"i32({f(at)} >> 5)")

    def vote(g: Body, at: Point) -> str:
        return f"{g({**at, 'z': place(moved(scaled(at, '*', size), x=i, y=j))})} += 1"

    counts = w.define(lambda _: "u8(0)", "xyz", [vote])
    return w.define(lambda at: counts({**scaled(at, "/", size), "z": place(at)}), is_bounded=True)


def level_rows(_dice: Dice, w: Writer, f: Body) -> Body:
    """Takes from each row its own least value."""
    r = w.rdom(0, w.width)
    least = w.part(lambda at: f"minimum({f({**at, 'x': r})})", "y")
    return w.define(lambda at: f"{f(at)} - {least(at)}")


def warp(dice: Dice, w: Writer, f: Body) -> Body:
    dim = dice.pick("yx")
    offset = w.part(lambda at: f"i32({f(at)} & 3) - 2")
    return w.define(lambda at: f(moved(at, **{dim: offset(at)})))


def crop(_dice: Dice, w: Writer, f: Body) -> Body:
    left, top = w.name("left"), w.name("top")
    w.lines += [f"sl_param(p, {name}, u16, 0);" for name in (left, top)]
    corner = {"x": f"i32(min({left}, {w.width // 4}))", "y": f"i32(min({top}, {w.height // 4}))"}
    w.width, w.height = w.width - w.width // 4, w.height - w.height // 4
    part = w.part(lambda at: f(moved(at, **corner)))
    return w.define(lambda at: f"{part(at)} + 1", is_bounded=True)


def float_filter(dice: Dice, w: Writer, f: Body) -> Body:
    dim, k = dice.pick("xy"), w.rdom(-1, 3)
    real = w.define(lambda at: f"f32({f(at)})")
    total = w.part(lambda at: f"sum({real(moved(at, **{dim: k}))})")
    return w.define(lambda at: f"u8({total(at)} * 0.25f)")


Step = Callable[[Dice, Writer, Body], Body]
STEPS: dict[Step, int] = {
    stencil: 4,
    window_sum: 4,
    block_mean: 3,
    detail: 2,
    scan: 2,
    best_plane: 2,
    equalise: 1,
    block_histogram: 1,
    level_rows: 1,
    warp: 1,
    crop: 1,
    float_filter: 1,
}
MOST_STEPS = 3


def write_recipe(dice: Dice, spelling: Spelling, left_out: frozenset[int] = frozenset()) -> tuple[str, list[str], int]:
    """The kernel's source, the names of its steps, and the pixels of its input. The dice decide the recipe."""
    width, height = dice.pick([160, 256, 200]) + spelling.wider, dice.pick([96, 128]) + spelling.taller
    w = Writer(spelling, width, height)
    w.lines.append(f"sl_input(p, in, u8, {w.arguments('xy', {'x': str(width), 'y': str(height)}, spelling.batch)});")
    w.lines.append("sl_boundary(p, in, repeat_edge);")

    def source(at: Point) -> str:
        return f"in({w.arguments('xy', at, w.batch_index)})"

    f: Body = source
    names = []
    for number in range(dice.between(1, MOST_STEPS)):
        own = dice.fork(number)
        step = own.weighted(STEPS)
        if number not in left_out:
            f = step(own, w, f)
            names.append(step.__name__)
    w.define(f, is_inner=False)
    body = "".join(f"    {line}\n" for line in w.lines)
    return (
        f"#include <sluice.h>\n\nSL_KERNEL(recipe, p)\n{{\n{body}}}\n",
        names,
        width * height * max(spelling.batch, 1),
    )
