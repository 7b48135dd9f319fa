"""One line of the benchmark's table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """A measurement, alone or beside another. A target bounds their ratio, or the value if it stands alone."""

    name: str
    value: float
    beside: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def judged(self) -> float:
        return self.value if self.beside is None else self.value / self.beside

    @property
    def is_miss(self) -> bool:
        is_over = self.at_most is not None and self.judged > self.at_most
        return is_over or (self.at_least is not None and self.judged < self.at_least)

    def __str__(self) -> str:
        comparison = "" if self.beside is None else f"{number(self.beside):>10} {self.judged:7.2f}x"
        bounds = [("at most", self.at_most), ("at least", self.at_least)]
        target = ", ".join(f"{words} {bound:g}" for words, bound in bounds if bound is not None)
        verdict = "MISS" if self.is_miss else "pass" if target else ""
        return f"  {self.name:<50} {number(self.value):>10} {comparison:>19}  {target:<14} {verdict}".rstrip()


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
