"""Stages that gather many points into each result: block reductions, block histograms, votes and long window sums."""

from dice import Dice
from expressions import Scope, draw_constant
from kernel import INDEX, Func, Kernel, Shape, Type, Value, fixed, points
from stages import MOST_POINTS, Stage, declare_rvars, element, finish, reduce, some_axes, total, whole_axes, window


def cut_into_blocks(dice: Dice, kernel: Kernel, f: Func) -> tuple[Func, Shape, dict[str, int]]:
    """The function to read, the shape of its blocks, and their sizes. What is left over is dropped, or padded."""
    sizes = {var: dice.pick([2, 4, 3, 8, 9]) for var in some_axes(dice, f)[:2]}
    if all(f.shape[var].is_fixed and f.shape[var].most >= n for var, n in sizes.items()) and dice.chance(70):
        return f, f.shape | {var: f.shape[var].over(n) for var, n in sizes.items()}, sizes
    return total(dice, kernel, f), f.shape | {var: f.shape[var].plus(n - 1).over(n) for var, n in sizes.items()}, sizes


def walk_block(dice: Dice, kernel: Kernel, sizes: dict[str, int]) -> tuple[dict[str, str], Shape]:
    """The indices of a block's points, and the reduction variables in them, most often in the order of arrival."""
    spans = {var: (0, fixed(n)) for var, n in sizes.items()}
    if dice.chance(25):
        names, rvars = declare_rvars(dice, kernel, spans)
    else:
        names = {var: kernel.rdom(*span) for var, span in spans.items()}
        rvars = {name: spans[var][1] for var, name in names.items()}
    return {var: f"{n} * {var} + {names[var]}" for var, n in sizes.items()}, rvars


def summand(dice: Dice, value: Value) -> Value:
    return value if value.type.is_float else value.to(Type(dice.pick("ui"), min(value.type.bits + 10, 64)))


def block_reduction(dice: Dice, kernel: Kernel, f: Func) -> Func:
    f, shape, sizes = cut_into_blocks(dice.fork("cut"), kernel, f)
    indices, rvars = walk_block(dice.fork("walk"), kernel, sizes)
    g = reduce(dice, kernel, shape, summand(dice, element(dice, f, **indices)), rvars, f.is_total)
    if not f.is_total or not dice.chance(30):
        return g
    coarse = element(dice, g, **{var: f"{var} / {n}" for var, n in sizes.items()})
    return finish(dice, kernel, f.shape, Scope(kernel, {}, [], True).combine(dice, coarse, element(dice, f)), True)


def with_bins(dice: Dice, shape: Shape, bins: int) -> tuple[Shape, str]:
    """Adds a dimension of bins, as the first after any channels or as the last."""
    name = next(var for var in ("u", "v", "u2", "v2", "u3", "v3", "u4") if var not in shape)
    if dice.chance(50):
        return shape | {name: fixed(bins)}, name
    return {var: extent for var, extent in shape.items() if var == "c"} | {name: fixed(bins)} | shape, name


def block_histogram(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """A histogram for each block, which is the result, or which the block's own points look up."""
    if len(f.shape) > 3:
        return f
    f, blocks, sizes = cut_into_blocks(dice.fork("cut"), kernel, f)
    indices, _ = walk_block(dice.fork("walk"), kernel, sizes)
    bins, type_, scope = dice.pick([4, 8, 5, 2]), Type("u", dice.pick([8, 16])), Scope(kernel, {}, [], True)
    shape, axis = with_bins(dice, blocks, bins)
    counts = kernel.define(shape, [draw_constant(dice, type_)], False)
    counts.is_ordered = True
    sample = element(dice, f, **indices)
    place = scope.index(dice.fork("bin"), sample, 0, bins - 1)
    kernel.update(counts, f"{counts.at(**{axis: place})} += {sample.to(type_) if dice.chance(50) else 1}")
    if not all(extent.is_fixed for extent in f.shape.values()) or not dice.chance(50):
        return counts
    covered = f.shape | {var: fixed(min(f.shape[var].most, n * blocks[var].most)) for var, n in sizes.items()}
    own = {var: f"{var} / {n}" for var, n in sizes.items()}
    own[axis] = scope.index(dice.fork("again"), element(dice, f), 0, bins - 1)
    return finish(dice, kernel, covered, counts.read(**own), False)


def votes(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Every point votes once in each column, as in a Hough transform."""
    columns, bins = dice.between(2, 6), dice.pick([4, 11, 70])
    if points(f.shape) * columns > 2 * MOST_POINTS:
        return f
    names, _ = whole_axes(dice, kernel, f, list(f.shape))
    counts = kernel.define({"x": fixed(columns), "y": fixed(bins)}, [Value("u16(0)", Type("u", 16))], True)
    counts.is_ordered = True
    sample = element(dice, f, **names)
    line = Value(f"({sample.to(INDEX)} % 7 + x * {dice.pick(list(names.values()))})", INDEX)
    place = Scope(kernel, {}, [], True).index(dice.fork("bin"), line, 0, bins - 1)
    kernel.update(counts, f"{counts.at(y=place)} += {dice.pick(['1', str(sample.to(Type('u', 16)))])}")
    return counts


def window_sum(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """A plain integer sum over a long window."""
    sizes = {var: dice.pick([9, 5, 7, 12, 15]) for var in some_axes(dice, f)[:2]}
    if points(f.shape) * points({var: fixed(n) for var, n in sizes.items()}) > 40 * MOST_POINTS:
        return f
    f, shape, firsts = window(dice.fork("window"), kernel, f, sizes)
    names, rvars = declare_rvars(dice, kernel, {var: (firsts[var], fixed(n)) for var, n in sizes.items()})
    sign = "-" if f.is_total and dice.chance(15) else "+"
    term = element(dice, f, **{var: f"{var} {sign} {names[var]}" for var in sizes})
    type_ = Type(dice.pick("ui"), dice.pick([16, 32, 11]))
    g = kernel.define(shape, [Value(f"sum({term.to(type_)})", type_)], f.is_total)
    g.rvars = rvars
    return g


def plane_pick(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Computes several planes, of which each point takes the one that its data picks."""
    if len(f.shape) > 3:
        return f
    f, planes, scope = total(dice, kernel, f), dice.pick([2, 4, 3, 8]), Scope(kernel, {}, [], True)
    shape, axis = with_bins(dice, f.shape, planes)
    var = dice.pick(f.axes)
    first = scope.combine(dice.fork("plane"), element(dice, f, **{var: f"{var} - 1"}), Value(axis, INDEX))
    g = kernel.define(shape, [scope.combine(dice.fork("other"), first, element(dice, f))], True)
    picked = {axis: scope.index(dice.fork("pick"), element(dice, f), 0, planes - 1)}
    value = scope.combine(dice, g.read(**picked), g.read(**picked, **{var: f"{var} + 1"}))
    return finish(dice, kernel, f.shape, value, True)


BLOCK_STAGES: dict[Stage, int] = {block_reduction: 4, block_histogram: 4, window_sum: 4, votes: 1, plane_pick: 2}
