"""Seeded choices that can be replayed and simplified.

Every choice has a path, so changing one leaves the others in place. A roll of 0 always picks the simplest
alternative, and any rolls at all make a legal kernel: a failure is shrunk by turning rolls to 0.
"""

import random
from collections.abc import Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")
Path = tuple[str, ...]
Rolls = dict[Path, int]


class Dice:
    """Rolls from `source`, or without one replays `rolls`, where what is missing is 0. `used` records them."""

    def __init__(self, source: random.Random | None, rolls: Rolls, used: Rolls, path: Path = ()) -> None:
        self.source = source
        self.rolls = rolls
        self.used = used
        self.path = path
        self.count = 0

    def fork(self, label: object) -> "Dice":
        return Dice(self.source, self.rolls, self.used, (*self.path, str(label)))

    def below(self, limit: int) -> int:
        path = (*self.path, f"#{self.count}")
        self.count += 1
        roll = self.source.randrange(limit) if self.source else self.rolls.get(path, 0) % limit
        assert path not in self.used, f"two forks are named {path}"
        self.used[path] = roll
        return roll

    def between(self, least: int, most: int) -> int:
        return least + self.below(most - least + 1)

    def around_zero(self, reach: int) -> int:
        roll = self.below(2 * reach + 1)
        return (roll + 1) // 2 * (-1 if roll % 2 else 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def pick(self, items: Sequence[T]) -> T:
        return items[self.below(len(items))]

    def weighted(self, weights: Mapping[T, int]) -> T:
        return self.pick([item for item, weight in weights.items() for _ in range(weight)])

    def shuffled(self, items: Sequence[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in items]
