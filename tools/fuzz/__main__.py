"""Checks a range of seeds, and prints each failure as its seed and a reduced program."""

import argparse
import builtins
import gc
import sys
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial

from tools.fuzz.isolation import isolated
from tools.fuzz.judge import controlled, difference, host_code, observe
from tools.fuzz.native import MODES, Verdict, host_events, native_program, native_verdict, summary
from tools.fuzz.reduce import reduce
from tools.fuzz.writer import program

BATCH = 100


class Ordinary:
    """Programs of the general kind, in each of the judge's ways."""

    seconds = 1

    def program(self, seed: int) -> str:
        return program(seed)

    def finding(self, source: str, seconds: int) -> str | None:
        return isolated(partial(difference, source), seconds)

    def failures(self, seeds: range) -> list[int]:
        if isolated(lambda: any(difference(program(seed)) for seed in seeds), seconds=30) is False:
            return []
        alone = [seed for seed in seeds if self.finding(program(seed), seconds=5)]
        if not alone:
            sys.exit(f"Seeds {seeds.start} to {seeds[-1]} fail together, but none does alone.")
        return alone


class Native:
    """Programs in some modes of the native tier."""

    seconds = 4

    def __init__(self, modes: list[str]) -> None:
        self.modes, self.counts = modes, Counter[str]()
        if "1" in modes:
            time.sleep(1)  # A younger process is given no time for compiling.

    def program(self, seed: int) -> str:
        return native_program(self.modes, seed)

    def _verdict(self, source: str, seconds: int) -> Verdict:
        gc.collect()  # Or each child would collect what was left by writing all programs so far.
        verdict = isolated(partial(native_verdict, self.modes, source), seconds)
        return Verdict(verdict, Counter()) if isinstance(verdict, str) else verdict

    def finding(self, source: str, seconds: int) -> str | None:
        return self._verdict(source, seconds).finding

    def failures(self, seeds: range) -> Iterator[int]:
        for seed in seeds:
            finding, counts = self._verdict(self.program(seed), 5 * self.seconds)
            self.counts += counts
            if finding:
                yield seed


def kills_host(source: str) -> bool:
    """With or without its signals, by which a program can hang 3.12."""
    runs = (lambda: observe(builtins.exec, host_code(source)), lambda: host_events(source))
    return any(isinstance(isolated(run, seconds=1), str) for run in runs)


def fails(campaign: Ordinary | Native, source: str) -> bool:
    """Whether the VM is at fault. A reduced program may be invalid or endless in the host too."""
    try:
        host_code(source)
    except SyntaxError:
        return False
    finding = campaign.finding(source, campaign.seconds)
    return finding is not None and not (finding.startswith("died") and kills_host(source))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20_000, help="how many programs to check")
    parser.add_argument("--failures", type=int, default=1, help="stop after this many")
    parser.add_argument("--show", action="store_true", help="print the first program and stop")
    parser.add_argument("--whole", action="store_true", help="do not reduce what fails")
    parser.add_argument(
        "--native", nargs="+", choices=MODES, help="check the native tier, in these of its modes"
    )
    options = parser.parse_args()
    campaign = Native(options.native) if options.native else Ordinary()
    if options.show:
        print(campaign.program(options.first), end="")
        return

    seeds = range(options.first, options.first + options.count)
    failed = skipped = 0
    with controlled():
        for start in range(0, len(seeds), BATCH):
            for seed in campaign.failures(seeds[start : start + BATCH]):
                source = campaign.program(seed)
                if kills_host(source):
                    print(f"== seed {seed} crashes CPython itself", flush=True)
                    skipped += 1
                    continue
                if not options.whole:
                    source = reduce(source, partial(fails, campaign))
                finding = campaign.finding(source, 5 * campaign.seconds)
                print(f"== seed {seed}\n{source}\n{finding}\n", flush=True)
                failed += 1
                if failed == options.failures:
                    sys.exit(f"Stopped at seed {seed}.")
    print(f"{len(seeds) - skipped} programs, {failed} with a difference")
    if isinstance(campaign, Native):
        print(summary(campaign.counts))
        if not campaign.counts["ran"]:
            sys.exit("No native code was seen to run.")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
