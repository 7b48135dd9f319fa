"""Draws schedules, and knows which of them cannot break a dependence."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dice import Dice
from kernel import Func, Kernel, listed


@dataclass
class Schedule:
    directives: list[str] = field(default_factory=list)
    sure: list[str] = field(default_factory=list)  # a dependence may forbid the others, and refusing them is right

    def add(self, name: str, func: Func, *arguments: object, is_sure: bool = True) -> None:
        self.directives.append(f"{name}({listed([func.name, *arguments])})")
        if is_sure:
            self.sure.append(self.directives[-1])


def order_loops(dice: Dice, schedule: Schedule, func: Func) -> None:
    """Reduction variables keep their own order, so every sum keeps its."""
    rvars = iter(func.rvars)
    order = [next(rvars) if var in func.rvars else var for var in dice.shuffled([*func.rvars, *func.shape])]
    if len(order) > 1:
        schedule.add("reorder", func, *order, is_sure=not func.is_ordered and not func.reuses_points)


def lay_out_reduction(dice: Dice, kernel: Kernel, schedule: Schedule, func: Func) -> None:
    """Inner variables are unrolled and outer ones serial, or less often the other way round."""
    inner_is_serial = False
    for rvar, extent in func.rvars.items():
        kind = dice.weighted({"default": 3, "serial": 4, "part": 2, "whole": 1})
        count = dice.between(2, 4) if kind == "part" else extent.most
        is_cheap = count <= 12 and kernel.afford(12 * count * any(type_.is_float for type_ in func.types))
        if kind == "serial":
            schedule.add("serial", func, rvar)
        elif is_cheap and (kind == "part" or (kind == "whole" and extent.is_fixed)):
            schedule.add("unroll", func, rvar, *([count] if kind == "part" else []), is_sure=not inner_is_serial)
        inner_is_serial |= kind != "whole" or not is_cheap or not extent.is_fixed


def place(dice: Dice, schedule: Schedule, func: Func, is_output: bool) -> None:
    kind = dice.weighted({"default": 14, "store": 2, "inline": 2, "reorder": 1 + 2 * bool(func.rvars), "channels": 2})
    if kind == "store" and not is_output:
        schedule.add("store", func)
    elif kind == "inline" and not is_output and not func.has_updates:
        schedule.add("inline", func, is_sure=not (func.rvars or func.has_boundary or func.reuses_points))
    elif kind == "reorder":
        order_loops(dice, schedule, func)
    elif kind == "channels" and "c" in func.shape:
        schedule.add(dice.pick(["unroll", "serial"]), func, "c", is_sure=not func.is_ordered)


def tile(dice: Dice, schedule: Schedule, func: Func, is_sure: bool) -> None:
    """Sizes go from 1 to beyond the extent. Only the outermost reduction variable can be cut without reordering."""
    extents = {var: func.shape[var] for var in dice.shuffled(func.axes)[: dice.pick([2, 2, 1, 3])]}
    extents = {var: extent for var, extent in func.shape.items() if var in extents}
    if func.rvars and dice.chance(40):
        extents |= dict([list(func.rvars.items())[-1]])
    sizes = [item for var, extent in extents.items() for item in (var, dice.between(1, min(extent.most + 2, 40)))]
    schedule.add("tile", func, *sizes, is_sure=is_sure)
    if dice.chance(25):
        schedule.add("parallel", func, dice.between(2, 3), is_sure=is_sure)


def draw_schedule(dice: Dice, kernel: Kernel, outputs: Sequence[Func], is_tiled: bool) -> Schedule:
    schedule = Schedule()
    funcs = [func for func in kernel.funcs if not func.is_input and func.axes]
    reductions = [func for func in funcs if func.rvars and len(func.shape) > 1]
    is_free = not any(func.is_ordered for func in funcs)
    array = None
    if is_tiled:
        is_counted = bool(kernel.features & {"approx", "check"})  # which not every tiling can do once for each point
        for func in outputs:
            if func is outputs[0] or dice.chance(50):
                tile(dice.fork(f"tile {func.name}"), schedule, func, not func.is_ordered and not is_counted)
        if reductions and dice.chance(50):
            own = dice.fork("systolic")
            array = reductions[-1]
            first, second = own.shuffled(list(array.shape))[:2]
            schedule.add("systolic", array, first, own.between(1, 3), second, own.between(2, 3), is_sure=False)
    for func in funcs:
        if func is not array:
            own = dice.fork(func.name)
            lay_out_reduction(own.fork("reduction"), kernel, schedule, func)
            place(own.fork("place"), schedule, func, func in outputs)
    own = dice.fork("lanes")
    if not array and own.chance(40):
        func = own.pick(funcs) if own.chance(15) else outputs[0]
        lanes = own.pick([2, 3] if kernel.has_floats else [2, 3, 4, 4, 5, 8])
        name = own.weighted({"vectorize": 9, "unroll": 1})
        if not any(directive == f"inline({func.name})" for directive in schedule.directives):
            schedule.add(name, func, func.axes[0], lanes, is_sure=is_free)
    return schedule
