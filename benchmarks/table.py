"""Prints a group's results as a Markdown table, a row at a time."""

from collections.abc import Sequence
from statistics import geometric_mean

from benchmarks.measure import FUNCVM, HOST, Group

SCALES = {"ms": 1e3, "ns": 1e9, "MB": 1e-6, "M": 1e-6, "pauses": 1}


class Table:
    """Costs for the host and funcvm, and for each engine the host's cost divided by its own."""

    def __init__(self, group: Group, engines: Sequence[str]) -> None:
        self.group = group
        offered = {engine for workload in group.workloads for engine in workload.engines}
        engines = [engine for engine in engines if engine in offered]
        compared = HOST in engines and len(engines) > 1
        self.costed = [engine for engine in engines if engine in (HOST, FUNCVM) or not compared]
        self.ratios: dict[str, list[float]] = {
            engine: [] for engine in engines if compared and engine != HOST
        }
        self.rows = 0
        costs = [f"{group.baseline if each == HOST else each} {group.unit}" for each in self.costed]
        print(f"\n{group.title}\n")
        self.line(group.name, [*costs, *self.ratios])
        print(f"|{'-' * 29}|" + f"{'-' * 15}:|" * (len(costs) + len(self.ratios)))

    def line(self, name: str, cells: Sequence[str]) -> None:
        print(f"| {name:27} |" + "".join(f" {cell:>14} |" for cell in cells), flush=True)

    def add(self, name: str, costs: dict[str, float]) -> None:
        scale = SCALES[self.group.unit]
        cells = [f"{costs[each] * scale:.1f}" if each in costs else "-" for each in self.costed]
        for engine, ratios in self.ratios.items():
            if engine in costs:
                ratios.append(costs[HOST] / costs[engine])
            cells.append(f"{ratios[-1]:.2f}x" if engine in costs else "-")
        self.rows += 1
        self.line(name, cells)

    def finish(self) -> None:
        if self.group.has_mean and self.ratios and self.rows > 1:
            means = [self.mean(ratios) for ratios in self.ratios.values()]
            self.line("geometric mean", [""] * len(self.costed) + means)

    def mean(self, ratios: list[float]) -> str:
        if not ratios:
            return "-"
        share = f" ({len(ratios)}/{self.rows})" if len(ratios) < self.rows else ""
        return f"{geometric_mean(ratios):.2f}x{share}"
