"""Markdown tables that appear row by row, and that outlive a row that fails."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from machine import RunError, Timing

CLOCKS = "Sweeps / whole, s"


def rate(flips_per_ns: float) -> str:
    return f"{flips_per_ns:,.0f}" if flips_per_ns >= 100 else f"{flips_per_ns:.3g}"


def clocks(timing: Timing) -> str:
    return f"{timing.sweep_seconds:.2f} / {timing.seconds:.2f}"


class Report:
    def __init__(self) -> None:
        self.tally: Counter[str] = Counter()
        self._columns = 0

    def paragraph(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def table(self, title: str, note: str, *columns: str) -> None:
        self.paragraph(f"## {title}\n\n{note}\n")
        self._columns = len(columns)
        self._line(list(columns))
        self._line(["---"] + ["--:"] * (len(columns) - 1))

    @contextmanager
    def row(self, label: str) -> Iterator[list[str]]:
        """Yields the cells, for the caller to add to."""
        cells = [label]
        try:
            yield cells
        except RunError as error:
            self.tally["failed"] += 1
            cells = [label, f"**failed**: {error}".replace("|", "\\|")]
        self._line(cells + [""] * (self._columns - len(cells)))

    def at_least(self, value: float, target: float, form: str = "{:,}") -> str:
        return self._verdict(f"≥ {form.format(target)}", value >= target)

    def at_most(self, value: float, target: float, form: str = "{:,}") -> str:
        return self._verdict(f"≤ {form.format(target)}", value <= target)

    def _verdict(self, target: str, is_met: bool) -> str:
        self.tally["met" if is_met else "missed"] += 1
        return f"{target}, {'met' if is_met else '**missed**'}"

    def _line(self, cells: list[str]) -> None:
        print(f"| {' | '.join(cells)} |", flush=True)
