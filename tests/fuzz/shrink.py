"""Makes a failing case smaller, by simplifying the rolls from which it was drawn."""

import re
from collections.abc import Callable, Iterator

from cases import Case
from dice import Dice, Rolls


def weight(case: Case) -> tuple[int, int]:
    text = case.source + " ".join(case.arguments())
    return len(re.findall(r"\w+", text)), sum(int(number) for number in re.findall(r"\b\d+\b", text))


def simplifications(rolls: Rolls) -> Iterator[Callable[[Rolls], Rolls]]:
    """Clears whole parts of the case, the largest first, and then halves single rolls."""
    prefixes = {path[:depth]: None for path, roll in rolls.items() if roll for depth in range(1, len(path) + 1)}
    for prefix in sorted(prefixes, key=lambda prefix: (len(prefix), prefix[-1].startswith("#"))):
        yield cleared(prefix)
    for path in rolls:
        yield halved(path)


def cleared(prefix: tuple[str, ...]) -> Callable[[Rolls], Rolls]:
    return lambda rolls: {path: roll for path, roll in rolls.items() if path[: len(prefix)] != prefix}


def halved(path: tuple[str, ...]) -> Callable[[Rolls], Rolls]:
    return lambda rolls: rolls | {path: rolls.get(path, 0) // 2}


def shrink(rolls: Rolls, draw: Callable[[Dice], Case], still_fails: Callable[[Case], bool], budget: int) -> None:
    """Offers `still_fails` ever smaller cases, at most `budget` of them. The last that it accepts is the smallest."""
    best = draw(Dice(None, rolls, {}))
    tried = {best}
    has_shrunk = True
    while has_shrunk:
        has_shrunk = False
        for simplify in list(simplifications(rolls)):
            used: Rolls = {}
            case = draw(Dice(None, simplify(rolls), used))
            if case in tried or weight(case) >= weight(best):
                continue
            if len(tried) > budget:
                return
            tried.add(case)
            if still_fails(case):
                best, rolls, has_shrunk = case, used, True
