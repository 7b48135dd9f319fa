"""Stages with run-time sizes in the bounds of their reduction variables, and in their extents."""

from dice import Dice
from expressions import Scope
from kernel import Extent, Func, Kernel, fixed
from stages import Stage, blend, element, finish, give_rule, plus, reduce, scope_of, some_axes, total, widened


def draw_size(dice: Dice, kernel: Kernel) -> Extent:
    """A new size, or one that an earlier stage has in its bounds."""
    known = [name for name in kernel.maxima if name.startswith("K")]
    if not known or not dice.chance(40):
        return kernel.size(dice.fork("value"), "K", dice.between(2, 9))
    name = dice.pick(known)
    return Extent(name, kernel.maxima[name], lambda sizes: sizes[name], False)


def draw_span(dice: Dice, kernel: Kernel) -> tuple[int | Extent, Extent]:
    """A start and an extent, of which one at least follows a size. Small sizes often leave it empty."""
    size = draw_size(dice.fork("size"), kernel)
    extents = [size, size.plus(-1), size.over(2), size.plus(-2), size.times(2).plus(-1), fixed(dice.between(1, 4))]
    extent = dice.pick(extents)
    if not extent.is_fixed and not dice.chance(50):
        return dice.around_zero(2), extent
    size = draw_size(dice.fork("start"), kernel) if dice.chance(25) else size
    back = Extent(f"(0 - {size} / 2)", 0, lambda sizes: -(size.at(sizes) // 2), False)
    return dice.pick([size, back, size.plus(-2), size.over(2)]), extent


def sized_filter(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """A reduction over a window that moves with the point, or over the same lines for every point."""
    f = total(dice, kernel, f)
    indices, rvars = {}, {}
    for var in dice.shuffled(some_axes(dice, f)[:2]):
        own = dice.fork(var)
        first, extent = draw_span(own, kernel)
        rvar = kernel.rdom(first, extent)
        rvars[rvar] = extent
        indices[var] = own.weighted({f"{var} + {rvar}": 5, rvar: 3, f"{var} - {rvar}": 1})
    term = widened(dice, element(dice, f, **indices))
    if term.type.is_float or not dice.chance(35):
        return reduce(dice, kernel, f.shape, term, rvars, True)
    g = kernel.define(f.shape, [element(dice, f).to(term.type)], True)
    kernel.update(g, f"{g.at()} += {term}")
    g.rvars = rvars
    return g


def sized_update(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Overwrites a run of lines, or scans along it."""
    f = total(dice, kernel, f)
    var = dice.pick(f.axes)
    rvar = kernel.rdom(*draw_span(dice.fork("span"), kernel))
    g = kernel.define(f.shape, [widened(dice, element(dice, f))], True)
    g.is_ordered = dice.chance(50)
    other = g.read(**{var: plus(rvar, -dice.pick([1, 1, 2]))}) if g.is_ordered else element(dice, f, **{var: rvar})
    value = Scope(kernel, {}, [], True).combine(dice, g.read(**{var: rvar}), other)
    kernel.update(g, f"{g.at(**{var: rvar})} = {value}")
    return give_rule(dice, kernel, g)


def sized_crop(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Keeps a part of one axis, with no boundary rule: a half, or what is left after a size."""
    var = dice.pick(f.axes)
    whole, size = f.shape[var], draw_size(dice.fork("size"), kernel)
    rest = Extent(f"({whole} - {size})", whole.most - 1, lambda sizes: whole.at(sizes) - size.at(sizes), False)
    if dice.chance(60) and kernel.allows(rest):
        shape = f.shape | {var: rest}
        if dice.chance(50):
            rvars = {kernel.rdom(0, size.plus(1)): size.plus(1)}
            term = widened(dice, element(dice, f, **{var: f"{var} + {next(iter(rvars))}"}))
            return reduce(dice, kernel, shape, term, rvars, f.is_total)
        indices = [f"{var} + {size}", var]
    elif kernel.allows(whole.over(2)):
        shape = f.shape | {var: whole.over(2)}
        indices = dice.pick([[f"2 * {var}", f"2 * {var} + 1"], [f"{var} + {whole} / 2", var]])
    else:
        return sized_filter(dice, kernel, f)
    values = [element(dice, f, **{var: index}) for index in indices[: dice.between(1, 2)]]
    return finish(dice, kernel, shape, blend(dice, scope_of(kernel, shape, f.is_total), values), f.is_total)


SIZED_STAGES: dict[Stage, int] = {sized_filter: 5, sized_update: 2, sized_crop: 2}


def make_sizes_legal(kernel: Kernel) -> None:
    """Moves each frame's sizes towards their maxima until no shape is empty."""
    names = [name for name in kernel.maxima if name in kernel.settings]
    values = {name: [kernel.settings[name], *kernel.later_settings.get(name, [])] for name in names}
    for frame in range(max(map(len, values.values()), default=0)):
        sizes = kernel.maxima | {name: int(values[name][min(frame, len(values[name]) - 1)]) for name in names}
        while any(extent.at(sizes) < 1 for extent in kernel.narrow_extents):
            axes = [name for name in names if not name.startswith("K") and sizes[name] < kernel.maxima[name]]
            sizes |= {name: min(sizes[name] + 1, kernel.maxima[name]) for name in axes or names}
        for name in names:
            values[name][frame : frame + 1] = [str(sizes[name])] if frame < len(values[name]) else []
    for name in names:
        kernel.settings[name], *kernel.later_settings[name] = values[name]
