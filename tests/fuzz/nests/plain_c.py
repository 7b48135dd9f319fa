"""Prints a function of nests as plain C, as people write it: without the casts that C makes by itself."""

import re
from collections.abc import Iterator

from kernel import Type

from nests.tree import F32, Array, Assign, Declare, Expr, Function, Guard, Linear, Loop, Statement, While, linear

MACROS = """#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
"""
HELPERS = """static int least(int a, int b) { return a < b ? a : b; }
static int most(int a, int b) { if (a > b) return a; return b; }
#define MIN(a, b) _Generic((a) + (b), int: least(a, b), default: (a) < (b) ? (a) : (b))
#define MAX(a, b) _Generic((a) + (b), int: most(a, b), default: (a) > (b) ? (a) : (b))
"""


def c_type(type_: Type) -> str:
    if type_.is_float:
        return "float" if type_ == F32 else "double"
    return f"{'u' if type_.kind == 'u' else ''}int{type_.bits}_t"


def declaration(array: Array) -> str:
    if array.is_flat:
        return f"{c_type(array.type)} {array.name}[{' * '.join(operand(linear(extent)) for extent in array.extents)}]"
    return f"{c_type(array.type)} {array.name}{''.join(f'[{extent}]' for extent in array.extents)}"


def operand(e: Expr) -> str:
    if e.op == "convert":
        return operand(e.args[0])
    text = expression(e)
    return text if e.op in ("read", "min", "max", "cast") or not (" " in text or text[0] == "-") else f"({text})"


def flat_index(array: Array, indices: tuple[Expr, ...]) -> str:
    text = operand(indices[0])
    for at, (extent, index) in enumerate(zip(array.extents[1:], indices[1:], strict=True)):
        text = f"{f'({text})' if at else text} * {operand(linear(extent))} + {operand(index)}"
    return text


def expression(e: Expr) -> str:
    if isinstance(e.leaf, Array) and e.leaf.is_flat:
        return f"{e.leaf.name}[{flat_index(e.leaf, e.args)}]"
    if isinstance(e.leaf, Array):
        return e.leaf.name + "".join(f"[{expression(index)}]" for index in e.args)
    if isinstance(e.leaf, Linear):
        return str(e.leaf)
    if e.leaf is not None:
        return f"{float(e.leaf)}{'f' if e.type == F32 else ''}" if e.type.is_float else str(e.leaf)
    if e.op == "convert":
        return expression(e.args[0])
    if e.op == "cast":
        return f"({c_type(e.type)}){operand(e.args[0])}"
    if e.op == "select":
        return "{} ? {} : {}".format(*map(operand, e.args))
    if e.op in ("min", "max"):
        return f"{e.op.upper()}({expression(e.args[0])}, {expression(e.args[1])})"
    return f"{operand(e.args[0])} {e.op} {operand(e.args[1])}"


def unconverted(e: Expr) -> Expr:
    return e.args[0] if e.op == "convert" else e


def assignment(statement: Assign) -> str:
    target, value = expression(statement.target), unconverted(statement.value)
    if statement.declares:
        return f"{c_type(statement.target.type)} {target} = {expression(value)};"
    if value.op in ("+", "-", "^") and unconverted(value.args[0]) == statement.target:
        step = expression(value.args[1])
        return f"{target}++;" if (value.op, step) == ("+", "1") else f"{target} {value.op}= {step};"
    return f"{target} = {expression(value)};"


def indented(lines: Iterator[str]) -> Iterator[str]:
    return (line if line[0] == "#" else f"    {line}" for line in lines)


def open_loop_lines(loop: Loop, heading: str, test: str, step: str) -> Iterator[str]:
    assert loop.goes_on
    goes_on = operand(loop.goes_on)
    tests = {"test": f"{test} && {goes_on}", "none": ""}
    breaks = {"first": f"!{goes_on}", "none": f"!({test}) || !{goes_on}"}
    yield f"{heading}; {tests.get(loop.ending, test)}; {step}) {{"
    yield from [f"    if ({breaks[loop.ending]})", "        break;"] if loop.ending in breaks else []
    yield from indented(body_lines(loop.body, may_continue=loop.ending != "last"))
    yield from [f"    if (!{goes_on})", "        break;"] if loop.ending == "last" else []
    yield "}"


def while_lines(loop: While) -> Iterator[str]:
    yield "do {" if loop.tests_last else f"while ({expression(loop.condition)}) {{"
    yield from indented(body_lines(loop.body, may_continue=True))
    yield f"}} while ({expression(loop.condition)});" if loop.tests_last else "}"


def loop_lines(loop: Loop) -> Iterator[str]:
    name, label = loop.counter, f"{loop.label}: " if loop.label else ""
    if loop.step < 0:
        start, test = loop.high, f"{name} >= {loop.low}"
    elif loop.cap:
        start, test = loop.low, f"{name} <= MIN({loop.high}, {loop.cap})"
    else:
        start, test = loop.low, f"{name} < {loop.high + 1}"
    sign = "-" if loop.step < 0 else "+"
    step = f"{name}{sign}{sign}" if abs(loop.step) == 1 else f"{name} {sign}= {abs(loop.step)}"
    if loop.trims:
        first, last = (operand(trim) for trim in loop.trims)
        yield f"{label}for (int {name} = {start} + {first}, {name}_cut = {last}; {test} - {name}_cut; {step}) {{"
        yield from [*indented(body_lines(loop.body, may_continue=True)), "}"]
        return
    if loop.goes_on:
        yield from open_loop_lines(loop, f"{label}for (int {name} = {start}", test, step)
        return
    if loop.is_while:
        yield from ["{", f"    int {name} = {start};", f"    {label}while ({test}) {{"]
        yield from indented(indented(body_lines(loop.body)))
        yield from [f"        {step};", "    }", "}"]
        return
    if loop.is_approximate:
        yield "#pragma approx"
    yield f"{label}for (int {name} = {start}; {test}; {step}) {{"
    yield from indented(body_lines(loop.body, may_continue=True))
    yield "}"


def guard_lines(guard: Guard, may_continue: bool) -> Iterator[str]:
    condition = guard.condition
    if guard.switches and condition.op == "==" and condition.args[1].op == "number":
        yield from [f"switch ({expression(condition.args[0])}) {{", f"case {expression(condition.args[1])}: {{"]
        yield from [*indented(body_lines(guard.body)), "    break;", "}", "default:"]
        yield from [*indented(body_lines(guard.otherwise)), "    break;", "}"]
        return
    yield f"if ({expression(guard.condition)}) {{"
    yield from indented(body_lines(guard.body))
    if may_continue and guard.continues:
        yield from ["    continue;", "}", *body_lines(guard.otherwise)]
        return
    if guard.otherwise:
        yield "} else {"
        yield from indented(body_lines(guard.otherwise))
    yield "}"


def body_lines(body: list[Statement], may_continue: bool = False) -> Iterator[str]:
    for statement in body:
        if isinstance(statement, Assign):
            yield assignment(statement)
        elif isinstance(statement, Declare):
            yield f"{declaration(statement.array)};"
        elif isinstance(statement, Guard):
            yield from guard_lines(statement, may_continue and statement is body[-1])
        elif isinstance(statement, While):
            yield from while_lines(statement)
        else:
            yield from loop_lines(statement)


def c_source(function: Function) -> str:
    written = function.written()
    parameters = [f"int {name}" for name in function.sizes | function.counts]
    parameters += map(declaration, function.parameters)
    parameters += [f"{'' if buffer in written else 'const '}{declaration(buffer)}" for buffer in function.buffers]
    lines = [f"static const {declaration(t)} = {{{', '.join(map(str, t.contents))}}};" for t in function.tables]
    lines += [f"{c_type(function.result.type) if function.result else 'void'} fuzzed({', '.join(parameters)})", "{"]
    lines += indented(body_lines(function.body))
    lines += [f"    return {function.result.name};"] if function.result else []
    text = "\n".join(lines)
    if function.declares_counters_first:
        text = re.sub(r"\bint (?=[ijkl] = [^,;]*;)", "", text).replace("\n{\n", "\n{\n    int i, j, k, l;\n", 1)
    return f"#include <stdint.h>\n{HELPERS if function.has_helpers else MACROS}\n{text}\n}}\n"


def c_main(function: Function) -> str:
    """It reads every buffer's bytes from the file `before`. Into `after` it writes them again, and then the result."""
    values = function.sizes | function.counts
    names = [buffer.name for buffer in function.buffers]
    call = f"fuzzed({', '.join([*values, *map(str, function.parameters.values()), *names])});"
    lines = [f"const int {name} = {value};" for name, value in values.items()]
    lines += [f"{declaration(buffer)};" for buffer in function.buffers]
    lines += ['FILE *before = fopen("before", "rb"), *after = fopen("after", "wb");']
    lines += [f"fread({name}, sizeof {name}, 1, before);" for name in names]
    lines += [f"{declaration(function.result)} = {call}" if function.result else call]
    names += [function.result.name] if function.result else []
    lines += [f"fwrite(&{name}, sizeof {name}, 1, after);" for name in names]
    return "\n".join(["#include <stdio.h>", "int main(void)", "{", *indented(iter(lines)), "}", ""])
