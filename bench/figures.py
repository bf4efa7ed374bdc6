"""The figures that a row of the benchmark measures, and their text in a table."""

from dataclasses import dataclass
from typing import Literal

Unit = Literal["seconds", "bytes", "per second"]


@dataclass(frozen=True)
class Figure:
    """One piece of work, done by Kiln and by a peer, which `beside` names."""

    work: str
    kiln: float
    beside: str
    peer: float
    unit: Unit = "seconds"
    at_least: float | None = None  # A target, in times as fast.
    at_most: float | None = None  # A target, in times the peer's cost.

    @property
    def advantage(self) -> float:
        """Above 1 where Kiln is ahead."""
        return self.kiln / self.peer if self.unit == "per second" else self.peer / self.kiln

    def ratio(self) -> str:
        if self.advantage >= 1 and (self.at_most or 1) >= 1 and self.unit != "bytes":
            return f"{rounded(self.advantage)} times as fast"
        return f"{rounded(1 / self.advantage)} times as {'big' if self.unit == 'bytes' else 'long'}"

    def verdict(self) -> str:
        needed = 1 / self.at_most if self.at_most else self.at_least
        if needed is None:
            return ""
        bound = f"at most {self.at_most:g}" if self.at_most else f"at least {self.at_least:g}"
        return f"{bound}: {'met' if self.advantage >= needed else '**missed**'}"


def rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.5 else f"{number:.{1 if number >= 9.95 else 2}f}"


def amount(value: float, unit: Unit) -> str:
    if unit == "per second":
        return f"{round(value, -2):,.0f}/s"
    if unit == "bytes":
        return f"{rounded(value / 1e6)} MB"
    name, size = ("s", 1.0) if value >= 1 else ("ms", 1e-3) if value >= 1e-3 else ("µs", 1e-6)
    return f"{rounded(value / size)} {name}"


TABLE_HEAD = "| Row | Work | Kiln | Beside | Ratio |\n|---|---|---|---|---|"


def table_line(row: str, figure: Figure) -> str:
    peer = f"{figure.beside}: {amount(figure.peer, figure.unit)}"
    cells = [f"`{row}`", figure.work, amount(figure.kiln, figure.unit), peer]
    return f"| {' | '.join([*cells, figure.ratio()])} |"
