"""One line of the report: a figure, and what it is held against."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Measure(NamedTuple):
    name: str
    value: float
    unit: str
    against: str = ""
    reference: float | None = None
    at_most: float | None = None
    """The target, as a share of the reference."""

    def cells(self) -> list[str]:
        cells = [self.name, f"{self.value:,.4g} {self.unit}"]
        if self.reference:
            ratio = self.value / self.reference
            cells += [f"{self.against} {self.reference:,.4g}", f"{ratio:.2f}"]
            if self.at_most:
                cells.append(f"{self.at_most:.2f}, {'met' if ratio <= self.at_most else 'MISSED'}")
        return cells


def medians_ms(*jobs: Callable[[], object], rounds: int) -> list[float]:
    """The jobs take turns, so that a busy moment costs them alike. The first round only warms up."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, taken in zip(jobs, times, strict=True):
            started = time.perf_counter()
            job()
            taken.append(1000 * (time.perf_counter() - started))
    return [statistics.median(taken[1:]) for taken in times]
