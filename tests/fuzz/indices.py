"""Stages whose indices are not affine, but still say where they lie: crops, scalers, butterflies and remaps."""

from dice import Dice
from kernel import INDEX, Func, Kernel, Type, Value, fixed, points
from stages import MOST_POINTS, Stage, blend, element, finish, plus, scope_of, some_axes, total


def draw_parameter(dice: Dice, kernel: Kernel, stem: str, type_: Type, usual: int) -> str:
    """Its values lie mostly from 0 to `usual`, and now and then anywhere in its type."""

    def draw(own: Dice) -> str:
        return str(own.between(type_.least, type_.most) if own.chance(10) else own.between(0, min(usual, type_.most)))

    name = kernel.declare(stem, f"sl_param(p, @, {type_}, {draw(dice.fork('reset'))});")
    kernel.set(dice.fork("value"), name, draw)
    return name


def crop(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """A part of the picture whose corner is a parameter."""
    shape, indices = dict(f.shape), {}
    is_inside = not f.is_total and all(extent.is_fixed for extent in f.shape.values())
    f = f if is_inside else total(dice, kernel, f)
    for var in some_axes(dice, f):
        own = dice.fork(var)
        shape[var] = fixed(own.between(1, f.shape[var].most))
        room = f.shape[var].most - shape[var].most
        form = own.pick(["min", "clamp"] if is_inside else ["min", "clamp", "free"])
        type_ = {"min": Type("u", 16), "clamp": Type("i", 16), "free": Type(own.pick("ui"), 3)}[form]
        corner = draw_parameter(own, kernel, "corner", type_, room + 1)
        limited = {"min": f"min({corner}, {room})", "clamp": f"clamp({corner}, 0, {room})", "free": corner}[form]
        indices[var] = f"{var} + i32({limited})"
    return finish(dice, kernel, shape, element(dice, f, **indices), f.is_total)


def overlay(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Lays the picture over itself, moved by parameters."""
    f = total(dice, kernel, f)
    shifts = {var: draw_parameter(dice.fork(var), kernel, "shift", Type("u", 3), 4) for var in some_axes(dice, f)}
    values = [element(dice, f), element(dice, f, **{var: f"{var} - i32({name})" for var, name in shifts.items()})]
    return finish(dice, kernel, f.shape, blend(dice, scope_of(kernel, f.shape, True), values), True)


def scaled_index(dice: Dice, kernel: Kernel, var: str) -> str:
    form = dice.pick(["ratio", "parameter", "parameter", "float"])
    if form == "parameter":
        return f"({var} * i32({draw_parameter(dice, kernel, 'step', Type('u', 6), 40)}) >> 4)"
    if form == "float":
        return f"i32(f32({var}) * {dice.pick(['1.5f', '0.75f', '0.3f', '2.25f'])})"
    return f"({var} * {dice.pick([3, 2, 5, 7])} / {dice.pick([2, 3, 4])})"


def scale(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Resamples at a ratio that is fixed or a parameter, from the nearest point or from its neighbours too."""
    axes = some_axes(dice, f)[:2]
    shape = f.shape | {var: fixed(dice.between(1, 2 * f.shape[var].most)) for var in axes}
    if points(shape) > MOST_POINTS:
        return f
    f = total(dice, kernel, f)
    firsts = {var: scaled_index(dice.fork(var), kernel, var) for var in axes}
    taps = [firsts]
    for var in axes if dice.chance(70) else []:
        taps += [tap | {var: plus(tap[var], 1)} for tap in taps]
    values = [element(dice, f, **tap) for tap in taps]
    return finish(dice, kernel, shape, blend(dice, scope_of(kernel, shape, True), values), True)


def butterfly(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Meets the points whose index differs in some bits, in one step or in several."""
    var = dice.pick(f.axes)
    for number in range(dice.between(1, 3)):
        own = dice.fork(number)
        mask, extent = own.pick([1, 2, 4, 8, 3, 5, 32]), f.shape[var]
        if not extent.is_fixed or extent.most % (1 << mask.bit_length()):
            f = total(own, kernel, f)
        forms = [f"{var} ^ {mask}", f"{var} ^ {mask}", f"{var} | {mask}", f"{var} & ~{mask}", f"{var} & {mask}"]
        here, there = element(own, f), element(own, f, **{var: own.pick(forms)})
        value = blend(own, scope_of(kernel, f.shape, f.is_total), [here, there])
        if own.chance(40):
            value = Value(f"(({var} & {mask}) == 0 ? {value} : {there.to(value.type)})", value.type)
        f = kernel.define(f.shape, [value], f.is_total)
    return f


def remap(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Reads a few neighbours of a point that lies near the reader's own, where the data says."""
    f = total(dice, kernel, f)
    taps: list[dict[str, str]] = [{}]
    for var in some_axes(dice, f)[:2]:
        own = dice.fork(var)
        guide, reach = element(own, f).to(INDEX), own.between(1, 4)
        forms = [f"{var} + ({guide} & {reach})", f"{var} + clamp({guide} % 16 - {var}, -{reach}, {reach})"]
        index = own.pick([*forms, f"{var} + i32(i8({guide}) >> 6)"])
        taps = [tap | {var: plus(index, step)} for tap in taps for step in range(own.pick([2, 1]))]
    values = [element(dice, f, **tap) for tap in taps]
    return finish(dice, kernel, f.shape, blend(dice, scope_of(kernel, f.shape, True), values), True)


def look_up(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Reads a few neighbours of any point at all that the data names."""
    f = total(dice, kernel, f)
    taps: list[dict[str, str]] = [{}]
    for var in some_axes(dice, f)[:2]:
        own = dice.fork(var)
        guide = element(own, f).to(INDEX)
        index = own.pick([f"{guide} % {f.shape[var].most + 2} - 1", f"({guide} >> 1) % {f.shape[var].most}"])
        taps = [tap | {var: plus(index, step)} for tap in taps for step in range(own.pick([2, 1, 3]))]
    values = [element(dice, f, **tap) for tap in taps]
    return finish(dice, kernel, f.shape, blend(dice, scope_of(kernel, f.shape, True), values), True)


GATHERING_STAGES: dict[Stage, int] = {look_up: 6, remap: 2, scale: 1}
INDEXED_STAGES: dict[Stage, int] = {crop: 3, scale: 4, butterfly: 3, overlay: 1, remap: 2}
