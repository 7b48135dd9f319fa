"""Draws typed expressions. Each is grown around a given value, so that results keep depending on the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dice import Dice
from kernel import BOOL, INDEX, Func, Kernel, Shape, Type, Value, listed
from tables import table_file

COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
REALS = ["1.0", "0.5", "2.0", "0.0", "-0.0", "-1.5", "3.0", "0.1", "255.0", "0.00390625", "-7.25", "1e-37", "3e37"]


def draw_integer_type(dice: Dice) -> Type:
    bits = dice.weighted({8: 8, 16: 6, 32: 4, 64: 1, 0: 6}) or dice.between(1, dice.pick([13, 13, 64]))
    return Type(dice.pick("ui"), bits)


def draw_type(dice: Dice, kernel: Kernel) -> Type:
    if kernel.has_floats and dice.chance(55):
        return Type("f", dice.weighted({32: 4, 64: 1}))
    return draw_integer_type(dice.fork("integer"))


def draw_number(dice: Dice, type_: Type) -> int:
    style = dice.weighted({"small": 6, "power": 2, "end": 1, "any": 2})
    if style == "small":
        number = dice.pick([1, 2, 3, 5, 7, 9, 10, 0, -1, -3, 100, 255])
    elif style == "power":
        number = (1 << dice.below(type_.bits)) - dice.below(2)
    elif style == "end":
        number = dice.pick([type_.most, type_.least])
    else:
        number = dice.between(type_.least, type_.most)
    return max(type_.least, min(number, type_.most))


def draw_literal(dice: Dice, type_: Type) -> str:
    """A literal that fits the type, and takes it when it stands beside a value of it."""
    if type_.is_float:
        return dice.pick(REALS) + ("f" if type_.bits == 32 else "")
    return str(draw_number(dice, type_))


def draw_constant(dice: Dice, type_: Type) -> Value:
    return Value(f"{type_}({draw_literal(dice, type_)})", type_)


def draw_table(dice: Dice, kernel: Kernel, extents: Sequence[int]) -> tuple[str, Type]:
    type_ = draw_type(dice.fork("type"), kernel)
    count = extents[0] * (extents[1] if len(extents) > 1 else 1)
    if type_.is_float:
        element, term = "float" if type_.bits == 32 else "double", "(i * 37 % 23 - 9) * 0.3"
    else:
        # The top bits of a multiplicative hash, moved into the type's range.
        element = f"{'u' if type_.kind == 'u' else ''}int{max(8, 1 << (type_.bits - 1).bit_length())}_t"
        signed = "(int64_t)" if type_.kind == "i" else ""
        term = f"{signed}((i + {1 + dice.below(9)}) * 0x9e3779b97f4a7c15u) >> {64 - type_.bits}"
    lines = [f"static {element} @_data[{count}];", f"for (int i = 0; i < {count}; i++)", f"    @_data[i] = {term};"]
    is_loadable = kernel.wants(dice, "tables", 85)
    statement = "sl_param_table" if is_loadable else "sl_table"
    name = kernel.declare("table", *lines, f"{statement}(p, @, {type_}, @_data, {listed(extents)});")
    if is_loadable and dice.chance(80):
        kernel.set(dice.fork("file"), name, lambda own: table_file(type_, extents, own.below(100)))
    return name, type_


def read_within(dice: Dice, func: Func, shape: Shape) -> Value:
    """Any function, at the variables of `shape` where it has them, and legal for every point of `shape`."""
    indices = {}
    for var, extent in func.shape.items():
        own = shape.get(var)
        if own is None:
            indices[var] = str(dice.below(extent.most) if extent.is_fixed else 0)
        elif not (func.is_total or own == extent or (extent.is_fixed and own.most <= extent.most)):
            indices[var] = f"min({var}, {extent} - 1)"
        elif func.is_total and var != "c" and dice.chance(30):
            indices[var] = f"{var} {dice.pick('-+')} 1"
    return func.read(dice.below(len(func.types)), **indices)


@dataclass
class Scope:
    """Where an expression stands."""

    kernel: Kernel
    shape: Shape
    funcs: Sequence[Func]  # those that it may read
    is_total: bool  # it must be legal outside the shape too
    copies: int = 1  # how many times the hardware may repeat it

    def afford(self, type_: Type, integer_cost: int, float_cost: int) -> bool:
        cost = float_cost * type_.bits // 32 if type_.is_float else integer_cost * type_.bits // 32
        return self.kernel.afford(cost * self.copies)

    # ---- Operands ----

    def leaf(self, dice: Dice, type_: Type) -> Value:
        parameters = 12 if "sequences" in self.kernel.features else 2
        kind = dice.weighted({"constant": 2, "func": 9, "variable": 3, "parameter": parameters, "extent": 1})
        funcs = [func for func in reversed(self.funcs) if func.is_total or not self.is_total]
        if kind == "func" and funcs:
            return read_within(dice, dice.pick(funcs), self.shape)
        if kind == "parameter":
            type_ = draw_type(dice.fork("type"), self.kernel)
            name = self.kernel.declare("gain", f"sl_param(p, @, {type_}, {draw_literal(dice, type_)});")
            if dice.chance(70):
                self.kernel.set(dice, name, lambda own: draw_literal(own, type_).removesuffix("f"))
            return Value(name, type_)
        if kind == "constant" or not self.shape:
            return draw_constant(dice, type_)
        var = dice.pick(list(self.shape))
        return Value(f"i32({self.shape[var]})" if kind == "extent" else var, INDEX)

    def operand(self, dice: Dice, type_: Type) -> Value:
        value = self.leaf(dice.fork("leaf"), type_)
        return self.vary(dice.fork("more"), value, 1) if dice.chance(25) else value

    def beside(self, dice: Dice, type_: Type) -> str:
        """An operand that leaves a value of the type beside it in that type, without a cast where none is needed."""
        if not dice.chance(60):
            return draw_literal(dice, type_)
        value = self.operand(dice, type_)
        other = value.type
        is_narrower = other.bits <= type_.bits and other.kind in (type_.kind, "u")
        is_promoted = is_narrower or (type_.is_float and not other.is_float)
        return str(value if is_promoted else value.to(type_))

    def index(self, dice: Dice, value: Value, least: int, most: int) -> str:
        """An index from `least` to `most` that follows the value, and takes many values."""
        number = value.to(INDEX)
        if dice.chance(30):
            return f"clamp({number} % {most - least + 3} + {least - 1}, {least}, {most})"
        return f"{number} % {most - least + 1}" + (f" + {least}" if least else "")

    def condition(self, dice: Dice, value: Value) -> Value:
        if value.type.is_float or dice.chance(50):
            text = f"({value} {dice.pick(COMPARISONS)} {self.beside(dice.fork('other'), value.type)})"
        else:
            text = f"({value.to(INDEX)} % {dice.pick([2, 3, 4])} {dice.pick(['==', '!=', '>'])} 0)"
        if dice.chance(20):
            other = self.condition(dice.fork("second"), self.leaf(dice.fork("leaf"), INDEX))
            text = f"({text} {dice.pick(['&&', '||', '!='])} {dice.pick(['', '!'])}{other})"
        return Value(text, BOOL)

    # ---- Operators on a value ----

    def arithmetic(self, dice: Dice, a: Value) -> Value:
        costs = {"+": (0, 12), "-": (0, 12), "*": (2, 14), "/": (30, 40)}
        if not a.type.is_float:
            costs |= {"^": (0, 0), "%": (30, 0), "|": (0, 0), "&": (0, 0)}
        op = dice.pick(list(costs))
        if not self.afford(a.type, *costs[op]):
            return a
        b = self.beside(dice.fork("operand"), a.type)
        return Value(f"({b} {op} {a})" if dice.chance(25) else f"({a} {op} {b})", a.type)

    def extremum(self, dice: Dice, a: Value) -> Value:
        name = dice.pick(["min", "max", "clamp", "absd"])
        b = self.beside(dice.fork("operand"), a.type)
        if name == "absd":
            result = a.type if a.type.is_float else Type("u", a.type.bits)
            return Value(f"absd({a}, {b})", result) if self.afford(a.type, 0, 12) else a
        if name == "clamp":
            b = "-2.5, 100.0" if a.type.is_float else listed(sorted([draw_number(dice, a.type), a.type.most // 2]))
        return Value(f"{name}({a}, {b})", a.type)

    def unary(self, dice: Dice, a: Value) -> Value:
        if a.type.is_float:
            name = dice.pick(["-", "abs", "floor", "ceil", "round", "sqrt"])
            return Value(f"({name}({a}))", a.type) if self.afford(a.type, 0, 30 if name == "sqrt" else 3) else a
        name = dice.pick(["-", "~", "abs", "popcount", "clz"])
        return Value(f"({name}({a}))", Type("u", a.type.bits) if name == "abs" else a.type)

    def shift(self, dice: Dice, a: Value) -> Value:
        if a.type.is_float:
            return a
        count = str(dice.pick([1, 2, 3, 0, -1, -2, a.type.bits // 2, a.type.bits - 1, a.type.bits]))
        count_type = Type(dice.pick("ui"), dice.pick([2, 3, 4, 8]))
        if dice.chance(40):
            count = str(self.operand(dice.fork("count"), count_type).to(count_type))
        elif not a.type.least <= int(count) <= a.type.most:
            count = f"i8({count})"
        form = dice.pick(["({} >> {})", "({} << {})", "rounding_shift_right({}, {})"])
        return Value(form.format(a, count), a.type)

    def cast(self, dice: Dice, a: Value) -> Value:
        type_ = draw_type(dice.fork("type"), self.kernel)
        if (type_.is_float or a.type.is_float) and not self.kernel.afford(4 * self.copies):
            return a
        return Value(f"sat_{type_}({a})", type_) if dice.chance(35) and not type_.is_float else a.to(type_)

    def select(self, dice: Dice, a: Value) -> Value:
        subject = self.leaf(dice.fork("subject"), a.type) if dice.chance(50) else a
        arms = dice.shuffled([str(a), self.beside(dice.fork("operand"), a.type)])
        form = dice.pick(["({} ? {} : {})", "select({}, {}, {})"])
        return Value(form.format(self.condition(dice.fork("condition"), subject), *arms), a.type)

    def lookup(self, dice: Dice, a: Value) -> Value:
        count = dice.pick([4, 7, 16, 100, 256])
        name, type_ = draw_table(dice.fork("table"), self.kernel, [count])
        return Value(f"{name}({self.index(dice, a, 0, count - 1)})", type_)

    def maths(self, dice: Dice, a: Value) -> Value:
        if not self.kernel.afford(30 * self.copies):
            return a
        name, real = dice.pick(["exp", "log", "sin", "cos", "tanh", "pow"]), Type("f", 32)
        operands = [str(a.to(real)) if a.type.is_float else f"{a.to(real)} / {max(a.type.most // 8, 1)}.0f"]
        operands += [self.beside(dice.fork("exponent"), real)] if name == "pow" else []
        return Value(f"{name}({listed(operands)})", real)

    def vary(self, dice: Dice, value: Value, most: int) -> Value:
        """Applies up to `most` operators to the value."""
        operators: dict[Callable[[Dice, Value], Value] | None, int] = {
            None: 8,
            self.arithmetic: 12,
            self.cast: 5,
            self.extremum: 3,
            self.unary: 3,
            self.shift: 3,
            self.select: 3,
            self.lookup: 9 if "tables" in self.kernel.features else 1,
            self.maths: 12 * ("maths" in self.kernel.features),
        }
        for step in range(most):
            own = dice.fork(step)
            operator = own.weighted(operators)
            value = operator(own, value) if operator else value
        return value

    def combine(self, dice: Dice, a: Value, b: Value) -> Value:
        """A value of the type of `a` that depends on both."""
        forms = {"({} + {})": 5, "({} - {})": 3, "({} * 3 + {})": 2 * (a.type.most >= 3), "({} ^ {})": 2}
        if a.type.is_float:
            forms = {"({} + {})": 4, "({} - {})": 2, "({} * 0.5 + {})": 2} if self.afford(a.type, 0, 12) else {}
        return Value(dice.weighted(forms | {"max({}, {})": 1, "min({}, {})": 1}).format(a, b.to(a.type)), a.type)
