"""Prints a function of nests as a kernel with blocks. Every conversion is spelt out, so C's rules play no part."""

from collections.abc import Iterator, Mapping

from nests.plain_c import indented
from nests.tree import Array, Assign, Declare, Expr, Function, Guard, Linear, Loop, Statement, While, named, walk

Counters = Mapping[str, Linear]  # what C's counters are in terms of the kernel's, which only rise, and by 1


def moved(value: Linear, counters: Counters) -> Linear:
    result = Linear(value.constant)
    for name, factor in value.terms:
        result += counters.get(name, named(name)) * factor
    return result


def expression(e: Expr, counters: Counters) -> str:
    args = [expression(arg, counters) for arg in e.args]
    if isinstance(e.leaf, Array):
        return e.leaf.name if e.op == "parameter" else f"{e.leaf.name}({', '.join(reversed(args))})"
    if isinstance(e.leaf, Linear):
        return f"({moved(e.leaf, counters)})" if e.leaf.terms else f"i32({e.leaf})"
    if e.leaf is not None:
        return f"{e.type}({e.leaf})"
    if e.op in ("cast", "convert"):
        return f"{e.type}({args[0]})"
    if e.op in ("select", "min", "max"):
        return f"{e.op}({', '.join(args)})"
    if e.op in ("&&", "||"):  # Only a select leaves an operand unread.
        return f"select({args[0]}, {args[1]}, u1(0))" if e.op == "&&" else f"select({args[0]}, u1(1), {args[1]})"
    return f"({args[0]} {e.op} {args[1]})"


def loop_lines(loop: Loop, counters: Counters) -> Iterator[str]:
    low, high, stride = moved(loop.low, counters), moved(loop.high, counters), abs(loop.step)
    span = f"{high - low + stride}"
    span = f"min({span}, {moved(loop.cap, counters) - low + stride})" if loop.cap else span
    start, extent = (low, span) if loop.step == 1 else (Linear(), f"({span}) / {stride}")
    own = named(loop.counter) if loop.step == 1 else (low if loop.step > 0 else high) + named(loop.counter) * loop.step
    bounds = f"{start}, {extent}"
    if loop.trims:
        first, last = (expression(trim, counters) for trim in loop.trims)
        bounds = f"{start} + {first}, {extent} - {first} - {last}"
    heading = f"sl_for(p, {f'{loop.label}: ' if loop.label else ''}{loop.counter}, {bounds})"
    yield f"{heading}{' sl_unless_approx(p)' if loop.is_approximate else ''} {{"
    yield from indented(body_lines(loop.body, {**counters, loop.counter: own}))
    yield "}"


def body_lines(body: list[Statement], counters: Counters) -> Iterator[str]:
    for statement in body:
        if isinstance(statement, Assign):
            yield f"sl_do(p, {expression(statement.target, counters)} = {expression(statement.value, counters)});"
        elif isinstance(statement, Loop):
            yield from loop_lines(statement, counters)
        elif isinstance(statement, While):
            yield f"sl_while(p, {expression(statement.condition, counters)}) {{"
            yield from [*indented(body_lines(statement.body, counters)), "}"]
        elif isinstance(statement, Guard):
            yield f"sl_if(p, {expression(statement.condition, counters)}) {{"
            yield from indented(body_lines(statement.body, counters))
            if statement.otherwise:
                yield "} else {"
                yield from indented(body_lines(statement.otherwise, counters))
            yield "}"


def declaration(keyword: str, array: Array) -> str:
    return f"sl_{keyword}(p, {', '.join([array.name, str(array.type), *map(str, reversed(array.extents))])});"


def declarations(function: Function) -> Iterator[str]:
    """--set gives the sizes their maxima."""
    yield from (f"sl_size(p, {name}, 8);" for name in function.sizes)
    yield from (f"sl_count(p, {name}, 8);" for name in function.counts)
    yield from (f"sl_param(p, {parameter.name}, {parameter.type}, 0);" for parameter in function.parameters)
    yield from (declaration("input", buffer) for buffer in function.buffers)
    for table in function.tables:
        yield f"static const int {table.name}_data[] = {{{', '.join(map(str, table.contents))}}};"
        yield f"sl_table(p, {table.name}, {table.type}, {table.name}_data, {len(table.contents)});"
    for statement, _ in walk(function.body):
        if isinstance(statement, Declare):
            yield declaration("array", statement.array)
        elif isinstance(statement, Assign) and statement.declares and isinstance(statement.target.leaf, Array):
            yield declaration("array", statement.target.leaf)


def kernel_source(function: Function) -> str:
    lines = [*declarations(function), *body_lines(function.body, {})]
    lines += [f"sl_output(p, {function.result.name});"] if function.result else []
    return "\n".join(["#include <sluice.h>", "SL_KERNEL(fuzzed, p)", "{", *indented(iter(lines)), "}", ""])
