"""The kinds of stage. Each takes a function, and gives one that is computed from it."""

from collections.abc import Callable, Sequence

from dice import Dice
from expressions import Scope, draw_constant, draw_literal, draw_table, draw_type, read_within
from kernel import INDEX, Extent, Func, Kernel, Shape, Type, Value, braced, fixed, listed, points

MOST_POINTS = 2500
BOUNDARIES = {"repeat_edge": 4, "constant": 3, "mirror_image": 2, "mirror_interior": 2, "repeat_image": 1}


def plus(var: str, offset: int) -> str:
    return f"{var} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else var


def scope_of(kernel: Kernel, shape: Shape, is_total: bool, copies: int = 1) -> Scope:
    return Scope(kernel, shape, list(kernel.funcs), is_total, copies)


def finish(dice: Dice, kernel: Kernel, shape: Shape, value: Value, is_total: bool) -> Func:
    return kernel.define(shape, [scope_of(kernel, shape, is_total).vary(dice.fork("finish"), value, 1)], is_total)


def draw_input(dice: Dice, kernel: Kernel, shape: Shape) -> Func:
    type_ = draw_type(dice.fork("type"), kernel)
    name = kernel.declare("in", f"sl_input(p, @, {type_}, {listed(list(shape.values()))});")
    func = Func(name, shape, [type_], is_total=False, is_input=True)
    kernel.funcs.append(func)
    func = bound(dice.fork("boundary"), kernel, func) if dice.chance(65) else func
    return continued(dice.fork("past"), kernel, func) if kernel.wants(dice, "continuous", 80) else func


def continued(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Makes an input continuous, and looks back along it, sometimes by more than a frame."""
    kernel.declarations[f.name].append(f"sl_boundary(p, {f.name}, continuous);")
    var, extent = list(f.shape.items())[-1]
    reach = dice.between(1, 2 * extent.most + 1 if dice.chance(25) else 3)
    can_shrink = not kernel.stage and extent.is_fixed and extent.most >= 3  # a later input has its shape for a reason
    stride = dice.weighted({1: 3, 2: 1, 3: 1}) if can_shrink else 1
    shape = f.shape | {var: fixed(extent.most // stride)} if stride > 1 else f.shape
    newest = plus(f"{stride} * {var}", dice.below(stride)) if stride > 1 else var
    if dice.chance(40):
        taps = fixed(min(reach, 8) + 1)
        rvar = kernel.rdom(0, taps)
        return reduce(
            dice, kernel, shape, widened(dice, f.read(**{var: f"{newest} - {rvar}"})), {rvar: taps}, f.is_total
        )
    values = [f.read(**{var: plus(newest, -back)}) for back in (dice.below(reach), reach)]
    return kernel.define(shape, [blend(dice, scope_of(kernel, shape, f.is_total), values)], f.is_total)


def bound(dice: Dice, kernel: Kernel, f: Func) -> Func:
    if f.has_boundary or len(f.types) > 1:
        f = kernel.define(f.shape, [f.read()], f.is_total)
    mode = dice.weighted(BOUNDARIES)
    mode += f"({draw_literal(dice, f.types[0])})" if mode == "constant" else ""
    extents = [] if f.is_input else list(f.shape.values())
    kernel.declarations[f.name].append(f"sl_boundary(p, {listed([f.name, mode, *extents])});")
    f.has_boundary = f.is_total = True
    return f


def total(dice: Dice, kernel: Kernel, f: Func) -> Func:
    return f if f.is_total else bound(dice.fork("total"), kernel, f)


def some_axes(dice: Dice, f: Func) -> list[str]:
    chosen = dice.shuffled(f.axes)[: dice.weighted({1: 4, 2: 5, 3: 1})]
    return [var for var in f.axes if var in chosen]


def element(dice: Dice, f: Func, **indices: str) -> Value:
    return f.read(dice.below(len(f.types)), **indices)


def widened(dice: Dice, value: Value) -> Value:
    if value.type.is_float or not dice.chance(60):
        return value
    return value.to(Type(dice.pick("ui"), min(value.type.bits + dice.pick([8, 3, 24]), 64)))


def blend(dice: Dice, scope: Scope, values: Sequence[Value]) -> Value:
    result = widened(dice, values[0])
    for number, value in enumerate(values[1:]):
        own = dice.fork(number)
        result = scope.combine(own, result, scope.vary(own, value, int(own.chance(20))))
    return result


# ---- One point from one point ----


def pointwise(dice: Dice, kernel: Kernel, f: Func) -> Func:
    scope = scope_of(kernel, f.shape, f.is_total)
    values = [scope.vary(dice.fork(i), element(dice, f), 4 - i) for i in range(dice.weighted({1: 8, 2: 2, 3: 1}))]
    return kernel.define(f.shape, values, f.is_total)


def join(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Meets an earlier function, or a new input."""
    other = draw_input(dice.fork("input"), kernel, f.shape) if dice.chance(45) else dice.pick(kernel.funcs)
    is_total = f.is_total and other.is_total
    values = [element(dice, f), read_within(dice.fork("other"), other, f.shape)]
    return finish(dice, kernel, f.shape, blend(dice, scope_of(kernel, f.shape, is_total), values), is_total)


def overwrite(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Updates of every point, of one line, or of a run of lines."""
    g = kernel.define(f.shape, [element(dice, f)], f.is_total)
    for number in range(dice.between(1, 3)):
        own = dice.fork(number)
        var, kind = own.pick(list(f.shape)), own.pick(["all", "line", "run"])
        indices = {}
        if kind != "all":
            extent = f.shape[var].most if f.shape[var].is_fixed else 1
            first = own.below(extent)
            indices[var] = str(first) if kind == "line" else kernel.rdom(first, fixed(own.between(1, extent - first)))
        shape = {name: extent for name, extent in f.shape.items() if name not in indices}
        scope = Scope(kernel, shape, [func for func in kernel.funcs if func is not g], f.is_total)
        value = scope.vary(own, element(own, f, **indices), 1).to(g.types[0])
        op = own.pick(["+=", "=", "-=", "*=", "/="] if scope.afford(value.type, 15, 30) else ["="])
        kernel.update(g, f"{g.at(**indices)} {op} {value}")
    return g


def channels(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Mixes or permutes a pixel's channels, or gives it some."""
    if "c" not in f.shape:
        if len(f.shape) == 4:
            return f
        shape = {"c": fixed(dice.pick([3, 2, 4, 1])), **f.shape}
        scope = scope_of(kernel, shape, f.is_total, 3)
        first = element(dice, f)
        other = scope.combine(dice.fork("other"), first, Value("c", INDEX))
        return finish(dice, kernel, shape, Value(f"(c == 0 ? {first} : {other})", first.type), f.is_total)
    count = f.shape["c"].most
    if dice.chance(30):
        return finish(dice, kernel, f.shape, element(dice, f, c=f"(c + 1) % {count}"), f.is_total)
    shape = {var: extent for var, extent in f.shape.items() if var != "c"}
    values = [element(dice, f, c=str(c)) for c in range(count)]
    return finish(dice, kernel, shape, blend(dice, scope_of(kernel, shape, f.is_total), values), f.is_total)


# ---- Windows ----


def window(dice: Dice, kernel: Kernel, f: Func, sizes: dict[str, int]) -> tuple[Func, Shape, dict[str, int]]:
    """The function to read, the result's shape, and the window's first offsets."""
    shape = f.shape | {var: f.shape[var].plus(1 - size) for var, size in sizes.items()}
    if not f.is_total and all(kernel.allows(shape[var]) for var in sizes) and dice.chance(60):
        return f, shape, dict.fromkeys(sizes, 0)
    firsts = {var: dice.around_zero(3) if dice.chance(30) else -(size // 2) for var, size in sizes.items()}
    return total(dice, kernel, f), f.shape, firsts


def stencil(dice: Dice, kernel: Kernel, f: Func) -> Func:
    sizes = {var: dice.pick([3, 2, 3, 4, 5, 7]) for var in some_axes(dice, f)}
    f, shape, firsts = window(dice.fork("window"), kernel, f, sizes)
    taps = []
    for number in range(dice.between(2, 5)):
        own = dice.fork(f"tap{number}")
        indices = {var: plus(var, firsts[var] + (own.below(size) + number) % size) for var, size in sizes.items()}
        taps.append(element(own, f, **indices))
    return finish(dice, kernel, shape, blend(dice, scope_of(kernel, shape, f.is_total), taps), f.is_total)


def steps(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """A stencil applied several times by a C loop, through an indexed name."""
    f = total(dice, kernel, f)
    count = dice.between(2, 3)
    var, other = dice.pick(f.axes), dice.pick(f.axes)
    before = f.at(**{var: plus(var, -1)}).replace(f.name, "@[t - 1]", 1)
    after = f.at(**{other: f"{other} + t"}).replace(f.name, "@[t - 1]", 1)
    value = element(dice, f)
    mixed = scope_of(kernel, f.shape, True, count).combine(dice, Value(before, value.type), Value(after, value.type))
    variables = listed(list(f.shape))
    lines = [f"sl_def(p, @[0]({variables}) = {value});", f"for (int t = 1; t <= {count}; t++) {{", "    sl_let(p, t);"]
    name = kernel.declare("step", *lines, f"    sl_def(p, @[t]({variables}) = {mixed});", "}")
    return finish(dice, kernel, f.shape, Value(f"{name}[{count}]({variables})", value.type), True)


def reduce(dice: Dice, kernel: Kernel, shape: Shape, term: Value, rvars: Shape, is_total: bool) -> Func:
    """Reduces a term that names each of `rvars`, in one of the notation's forms."""
    is_cheap = not term.type.is_float or kernel.afford(12 * (points(rvars) if points(rvars) <= 64 else 1))
    forms = {"sum": 5 * is_cheap, "update": 4 * is_cheap, "maximum": 1, "minimum": 1, "arg": 2, "tuple": is_cheap}
    form = dice.weighted(forms)
    if form == "arg":
        g = kernel.define(shape, [Value(f"{dice.pick(['argmin', 'argmax'])}({term})", term.type)], is_total)
        g.types = [INDEX] * len(rvars) + [term.type]
    elif form == "update":
        g = kernel.define(shape, [draw_constant(dice, term.type)], is_total)
        step = Scope(kernel, shape, [], is_total).combine(dice, g.read(), term)
        kernel.update(g, f"{g.at()} = {step}" if dice.chance(50) else f"{g.at()} += {term}")
    elif form == "tuple":
        g = kernel.define(shape, [draw_constant(dice, term.type), Value("i32(0)", INDEX)], is_total)
        count = f"{g.read(1)} + ({term} > {g.read(0)} ? {next(iter(rvars))} : 1)"
        kernel.update(g, f"{g.at()} = {braced([f'{g.read(0)} + {term}', count])}")
    else:
        g = kernel.define(shape, [Value(f"{form}({term})", term.type)], is_total)
    g.rvars = rvars
    return g


def declare_rvars(dice: Dice, kernel: Kernel, spans: dict[str, tuple[int, Extent]]) -> tuple[dict[str, str], Shape]:
    """A reduction variable for each key, in any order: their names by key, and their extents by name."""
    names = {key: kernel.rdom(*spans[key]) for key in dice.shuffled(list(spans))}
    return names, {name: spans[key][1] for key, name in names.items()}


def filter_(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """A reduction over a window, sometimes too large to be unrolled."""
    axes = some_axes(dice, f)[:2]
    is_large = points(f.shape) <= 300 and dice.chance(12)
    sizes = {var: (67, 9)[len(axes) - 1] if is_large else dice.pick([3, 2, 3, 1, 4, 5]) for var in axes}
    f, shape, firsts = window(dice.fork("window"), kernel, f, sizes)
    names, rvars = declare_rvars(dice, kernel, {var: (firsts[var], fixed(sizes[var])) for var in axes})
    term = widened(dice, element(dice, f, **{var: f"{var} + {names[var]}" for var in axes}))
    scope = scope_of(kernel, shape, f.is_total, 1 if is_large else points(rvars))
    if dice.chance(35) and scope.afford(term.type, 2, 14):
        table, type_ = draw_table(dice.fork("weights"), kernel, list(sizes.values()))
        weight = Value(f"{table}({listed([plus(names[var], -firsts[var]) for var in axes])})", type_)
        term = Value(f"({term} * {weight.to(term.type)})", term.type)
    return reduce(dice, kernel, shape, scope.vary(dice.fork("term"), term, int(dice.chance(30))), rvars, f.is_total)


# ---- Changes of rate and of order ----


def downsample(dice: Dice, kernel: Kernel, f: Func, strides: dict[str, int] | None = None) -> Func:
    strides = strides or {var: dice.pick([2, 2, 3, 4]) for var in some_axes(dice, f)}
    f = total(dice, kernel, f)
    shape = f.shape | {var: f.shape[var].plus(n - 1).over(n) for var, n in strides.items()}
    if dice.chance(35):
        names, rvars = declare_rvars(dice, kernel, {var: (0, fixed(min(n, 3))) for var, n in strides.items()})
        term = element(dice, f, **{var: f"{n} * {var} + {names[var]}" for var, n in strides.items()})
        return reduce(dice, kernel, shape, widened(dice, term), rvars, True)
    taps = [
        element(dice, f, **{var: plus(f"{n} * {var}", dice.around_zero(2)) for var, n in strides.items()})
        for _ in range(dice.between(1, 3))
    ]
    return finish(dice, kernel, shape, blend(dice, scope_of(kernel, shape, True), taps), True)


def enlarged(dice: Dice, f: Func, factors: dict[str, int]) -> list[Value]:
    return [
        element(dice, f, **{var: f"({plus(var, dice.around_zero(1))}) / {n}" for var, n in factors.items()})
        for _ in range(dice.between(1, 3))
    ]


def upsample(dice: Dice, kernel: Kernel, f: Func) -> Func:
    factors = {var: dice.pick([2, 2, 3]) for var in some_axes(dice, f)}
    shape = f.shape | {var: f.shape[var].times(n) for var, n in factors.items()}
    if points(shape) > MOST_POINTS:
        return f
    taps = enlarged(dice.fork("taps"), total(dice, kernel, f), factors)
    return finish(dice, kernel, shape, blend(dice, scope_of(kernel, shape, True), taps), True)


def pyramid(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Goes down a level or two, and rejoins the path that stayed at full rate."""
    factors = dict.fromkeys(some_axes(dice, f), dice.pick([2, 2, 3]))
    small = downsample(dice.fork("down"), kernel, f, factors)
    small = dice.weighted({skip: 4, stencil: 2, pyramid: 1, bound: 1})(dice.fork("below"), kernel, small)
    values = [element(dice, f), *enlarged(dice.fork("up"), small, factors)]
    return finish(dice, kernel, f.shape, blend(dice, scope_of(kernel, f.shape, f.is_total), values), f.is_total)


def rearrange(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Transposes, flips, crops, pads or shears."""
    kind = dice.pick(["flip", "transpose", "transpose", "crop", "shear"])
    var, *others = dice.shuffled(f.axes)
    shape, extent = f.shape, f.shape[var]
    if kind == "transpose" and others:
        shape = shape | {var: shape[others[0]], others[0]: extent}
        indices = {var: others[0], others[0]: var}
    elif kind == "shear" and others:
        f, indices = total(dice, kernel, f), {var: f"{var} {dice.pick('+-')} {others[0]}"}
    elif kind == "crop":
        f, indices = total(dice, kernel, f), {var: plus(var, dice.around_zero(4))}
        shape = shape | {var: fixed(dice.between(1, extent.most + 3))}
    else:
        indices = {var: f"{extent} - 1 - {var}"}
    return finish(dice, kernel, shape, element(dice, f, **indices), f.is_total)


def warp(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Reads at an address that depends on data: near the point, or anywhere."""
    scope = scope_of(kernel, f.shape, f.is_total)
    indices = {}
    for var in some_axes(dice, f):
        own = dice.fork(var)
        guide = scope.vary(own, element(own, f), 1)
        if own.chance(25):
            index, is_inside = scope.index(own, guide, 0, f.shape[var].most - 1), f.shape[var].is_fixed
        else:
            index, is_inside = f"{var} + {scope.index(own, guide, -own.between(0, 2), own.between(1, 2))}", False
        indices[var] = index if f.is_total or is_inside else f"clamp({index}, 0, {f.shape[var]} - 1)"
    return finish(dice, kernel, f.shape, element(dice, f, **indices), f.is_total)


# ---- Recurrences, scatters and whole-frame results ----


def can_skip(kernel: Kernel, extent: Extent, count: int) -> bool:
    """Whether a reduction variable can start so far in. At small sizes it then has no points."""
    return extent.at(kernel.maxima) > count and (extent.is_fixed or "sizes" in kernel.features)


def give_rule(dice: Dice, kernel: Kernel, f: Func, can_go_on: bool = False) -> Func:
    """A recurrence that may run along a continuous input must say whether it goes on from block to block."""
    if "continuous" not in kernel.features:
        return f
    if not can_go_on or not dice.fork("goes on").chance(80):
        return bound(dice.fork("rule"), kernel, f)
    kernel.declarations[f.name].append(f"sl_boundary(p, {listed([f.name, 'continuous', *f.shape.values()])});")
    f.has_boundary = True
    return f


def scan(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Recurrences along one axis after another, in either direction, or over two at once."""
    axes = some_axes(dice, f)[:2]
    distance = dice.pick([1, 1, 1, 2, 3])
    is_inside = all(can_skip(kernel, f.shape[var], distance) for var in axes) and dice.chance(60)
    f = f if is_inside else total(dice, kernel, f)
    first = distance if is_inside else 0
    g = kernel.define(f.shape, [widened(dice, element(dice, f))], f.is_total)
    scope = Scope(kernel, {}, [], True)
    directions = []
    for group in [axes] if dice.chance(25) else [[var] for var in dice.shuffled(axes)]:
        own = dice.fork("".join(group))
        here, before = {}, {}
        for var in group:
            rvar = kernel.rdom(first, f.shape[var].plus(-first))
            is_backwards = own.chance(35)
            directions.append((var, is_backwards))
            here[var] = f"{f.shape[var]} - 1 - {rvar}" if is_backwards else rvar
            before[var] = plus(here[var], distance if is_backwards else -distance)
        value = g.read(**here) if own.chance(70) else element(own, f, **here).to(g.types[0])
        for var in group:
            earlier = scope.vary(own.fork(var), g.read(**(here | {var: before[var]})), int(own.chance(35)))
            value = scope.combine(own, value, earlier)
        kernel.update(g, f"{g.at(**here)} = {value}")
    g.is_ordered = True
    return give_rule(
        dice, kernel, g, can_go_on=f.is_total and first == 0 and directions == [(list(f.shape)[-1], False)]
    )


def whole_axes(dice: Dice, kernel: Kernel, f: Func, axes: Sequence[str]) -> tuple[dict[str, str], Shape]:
    """Reduction variables over whole axes, most often in the order in which the data arrives."""
    names = {var: kernel.rdom(0, f.shape[var]) for var in (dice.shuffled(axes) if dice.chance(15) else axes)}
    return names, {name: f.shape[var] for var, name in names.items()}


def histogram(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """A scatter into bins, which is the result, or which a second pass reads, with or without a scan between."""
    bins = dice.pick([4, 2, 16, 37, 100])
    names, _ = whole_axes(dice, kernel, f, list(f.shape))
    scope = Scope(kernel, {}, [], True)
    type_ = draw_type(dice.fork("type"), kernel) if dice.chance(30) else Type("u", dice.pick([16, 32]))
    extras = [Type("u", 64), Type("i", 47), Type("u", 64)][: dice.fork("extras").weighted({0: 8, 1: 1, 3: 1})]
    starts = [draw_constant(dice, each) for each in (type_, *extras)]
    counts = kernel.define({"x": fixed(bins)}, starts, True)
    counts.is_ordered = True
    place = scope.index(dice.fork("bin"), element(dice, f, **names), 0, bins - 1)
    target = counts.read(x=place)
    sample = element(dice, f, **names)
    forms = [f"+= {type_}({int(type_.most > 0)})", f"= {scope.combine(dice, target, sample)}", f"= {sample.to(type_)}"]
    if extras:
        news = [scope.combine(dice, counts.read(i, x=place), sample) for i in range(len(starts))]
        kernel.update(counts, f"{counts.at(x=place)} = {braced(news)}")
    else:
        kernel.update(counts, f"{target} {dice.weighted(dict(zip(forms, [3, 2, 1], strict=True)))}")
    counts = scan(dice.fork("scan"), kernel, counts) if dice.chance(30) else counts
    if not dice.chance(65):
        return counts
    value = element(dice, counts, x=scope.index(dice.fork("again"), element(dice, f), 0, bins - 1))
    return finish(dice, kernel, f.shape, value, f.is_total)


def statistic(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """A reduction over some axes or all, which is the result or meets the frame again."""
    axes = list(f.shape) if dice.chance(50) else some_axes(dice, f)
    names, rvars = whole_axes(dice, kernel, f, axes)
    shape = {var: extent for var, extent in f.shape.items() if var not in axes}
    shape = shape if set(shape) - {"c", "b"} else shape | {"x": fixed(1)}
    g = reduce(dice, kernel, shape, widened(dice, element(dice, f, **names)), rvars, f.is_total)
    if not dice.chance(65):
        return g
    values = [element(dice, f), element(dice, g, **({"x": "0"} if "x" in axes or "x" not in f.shape else {}))]
    return finish(dice, kernel, f.shape, blend(dice, scope_of(kernel, f.shape, f.is_total), values), f.is_total)


def product(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Contracts the first axis with a matrix, as a matrix product, a layer or a step of shortest paths does."""
    var = f.axes[0]
    shape = f.shape | {var: fixed(dice.between(1, 9))}
    if points(shape) * f.shape[var].most > 4 * MOST_POINTS:
        return f
    rvar = kernel.rdom(0, f.shape[var])
    a = widened(dice, element(dice, f, **{var: rvar}))
    if len(f.axes) > 1 and dice.chance(20):
        shape = f.shape | {var: f.shape[f.axes[1]]}
        b = element(dice, f, **{var: rvar, f.axes[1]: var})
    else:
        b = draw_input(dice.fork("matrix"), kernel, {"x": shape[var], "y": f.shape[var]}).read(x=var, y=rvar)
    copies = f.shape[var].most
    forms = ["({} * {})", "({} * {})", "({} + {})"] if Scope(kernel, {}, [], True, copies).afford(a.type, 1, 14) else []
    term = Value(dice.pick([*forms, "min({}, {})"]).format(a, b.to(a.type)), a.type)
    return reduce(dice, kernel, shape, term, {rvar: f.shape[var]}, False)


# ---- From one frame to the next ----


def remember(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """Meets a state: the last frame of the source, of the result, or of a sum over some axes."""
    kind = dice.pick(["result", "result", "source", "sum"])
    summed = (list(f.shape) if dice.chance(60) else some_axes(dice, f)) if kind == "sum" else []
    shape = {var: extent for var, extent in f.shape.items() if var not in summed}
    shape = shape if set(shape) != {"c"} else {}
    type_ = f.types[0]
    name = kernel.declare("state", f"sl_state(p, {listed(['@', type_, draw_literal(dice, type_), *shape.values()])});")
    state = Func(name, shape, [type_], is_total=not shape, is_input=True)
    state = bound(dice.fork("boundary"), kernel, state) if shape and dice.chance(40) else state
    is_total = f.is_total and state.is_total
    scope = Scope(kernel, f.shape, [], is_total)
    g = kernel.define(
        f.shape, [scope.combine(dice, f.read(), read_within(dice.fork("read"), state, f.shape))], is_total
    )
    next_ = f if kind == "source" and len(f.types) == 1 else g
    if kind == "sum":
        names, rvars = whole_axes(dice, kernel, g, [var for var in g.shape if var not in shape])
        next_ = kernel.define(
            shape, [Value(f"{'maximum' if type_.is_float else 'sum'}({g.at(**names)})", type_)], False
        )
        next_.rvars = rvars
    kernel.states[name] = kernel.declare("next", f"sl_next(p, {name}, {next_.name});")
    return g


def difference(dice: Dice, kernel: Kernel, f: Func) -> Func:
    """A float subtraction or addition, so that the checkers have a site."""
    value = element(dice, f)
    value = value if value.type.is_float else value.to(Type("f", dice.weighted({32: 4, 64: 1})))
    other = scope_of(kernel, f.shape, f.is_total).leaf(dice.fork("other"), value.type).to(value.type)
    return kernel.define(f.shape, [Value(f"({value} {dice.pick('-+')} {other})", value.type)], f.is_total)


def skip(_dice: Dice, _kernel: Kernel, f: Func) -> Func:
    return f


Stage = Callable[[Dice, Kernel, Func], Func]
STAGES: dict[Stage, int] = {
    skip: 1,
    pointwise: 12,
    stencil: 14,
    filter_: 10,
    join: 7,
    bound: 3,
    channels: 4,
    overwrite: 3,
    steps: 1,
    downsample: 5,
    upsample: 4,
    pyramid: 4,
    rearrange: 5,
    warp: 4,
    scan: 7,
    histogram: 4,
    statistic: 4,
    product: 3,
}
