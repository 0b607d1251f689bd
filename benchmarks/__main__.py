"""The command line: chooses workloads and engines, and prints the tables."""

import argparse
import platform
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

from benchmarks import (
    budgets,
    compiler,
    footprint,
    held_out_programs,
    introspection,
    processes,
    programs,
    saving,
    tier,
    tools,
    wrappers,
)
from benchmarks.engines import RIVALS
from benchmarks.measure import FUNCVM, HOST, TIER_OFF, Group, measure
from benchmarks.runtimes import JITS
from benchmarks.table import Table

GROUPS: list[Callable[[], Group]] = [
    partial(programs.group, "kernels", "Calls"),
    partial(programs.group, "fresh_kernels", "Calls, in longer programs of other shapes"),
    partial(programs.group, "everyday", "What ordinary code does between calls"),
    partial(processes.warm_group, "libraries"),
    partial(processes.cold_group, "libraries"),
    partial(processes.warm_group, "held_out", by_default=False),
    partial(processes.cold_group, "held_out", by_default=False),
    tier.time,
    tier.memory,
    programs.pyperformance,
    held_out_programs.group,
    budgets.budgets,
    budgets.pauses,
    budgets.steps,
    saving.saving,
    compiler.library,
    compiler.scaling,
    footprint.startup,
    footprint.memory,
    introspection.introspection,
    wrappers.wrappers,
    tools.under_coverage,
]


def parser(groups: list[Group]) -> argparse.ArgumentParser:
    listing = (f"  {g.name}: {' '.join(each.name for each in g.workloads)}" for g in groups)
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description="Measure funcvm against its host. A ratio above 1 beats the host.",
        epilog="\n".join(["groups and their workloads:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="a group, a workload or `all`")
    parser.add_argument("--turns", type=int, metavar="N", help="keep the best of N turns")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--rivals",
        action="store_true",
        help=f"add CinderX, CPython's JIT, PyPy, {', '.join(RIVALS)}, where installed",
    )
    choice.add_argument(
        "--only", choices=[HOST, FUNCVM], help="run one engine and check nothing, for a profiler"
    )
    return parser


def select(groups: list[Group], names: list[str]) -> list[Group]:
    if "all" in names:
        return groups
    if not names:
        return [group for group in groups if group.by_default]
    chosen = (
        replace(group, workloads=[w for w in group.workloads if {group.name, w.name} & {*names}])
        for group in groups
    )
    return [group for group in chosen if group.workloads]


def main() -> int:
    groups = [make() for make in GROUPS]
    command = parser(groups)
    options = command.parse_args()
    known = {g.name for g in groups} | {each.name for g in groups for each in g.workloads}
    if unknown := sorted({*options.names} - known - {"all"}):
        command.error(f"no group or workload is called {unknown[0]!r}; --help lists them")
    if options.turns is not None and options.turns < 1:
        command.error("--turns must be at least 1")
    engines = [options.only] if options.only else [HOST, FUNCVM, TIER_OFF]
    if options.rivals:
        engines += [*JITS, *(rival for rival, module in RIVALS.items() if find_spec(module))]

    print(f"CPython {platform.python_version()} on {platform.machine()}. Ratios are host / engine.")
    failed = []
    for group in select(groups, options.names):
        table = Table(group, engines)
        for workload in group.workloads:
            try:
                costs = measure(workload, engines, options.turns)
            except Exception:
                traceback.print_exc()
                failed.append(workload.name)
                costs = {}
            table.add(workload.name, costs)
        table.finish()
    if failed:
        print(f"\nFailed: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
