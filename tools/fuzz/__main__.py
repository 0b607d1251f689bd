"""Checks a range of seeds, and prints each failure as its seed and a reduced program."""

import argparse
import builtins
import sys
from functools import partial

from tools.fuzz.isolation import isolated
from tools.fuzz.judge import controlled, difference, host_code, observe
from tools.fuzz.reduce import reduce
from tools.fuzz.writer import program

BATCH = 100


def first_difference(seeds: range) -> str | None:
    return next(filter(None, (difference(program(seed)) for seed in seeds)), None)


def kills_host(source: str) -> bool:
    ending = isolated(lambda: observe(builtins.exec, host_code(source))[-1], seconds=1)
    return str(ending).startswith("died")


def fails(source: str) -> bool:
    """Whether the VM is at fault. A reduced program may be invalid or endless in the host too."""
    try:
        host_code(source)
    except SyntaxError:
        return False
    finding = isolated(partial(difference, source), seconds=1)
    return finding is not None and not (finding.startswith("died") and kills_host(source))


def failures(seeds: range) -> list[int]:
    if isolated(partial(first_difference, seeds), seconds=30) is None:
        return []
    alone = [seed for seed in seeds if isolated(partial(difference, program(seed)), seconds=5)]
    if not alone:
        sys.exit(f"Seeds {seeds.start} to {seeds[-1]} fail together, but none does alone.")
    return alone


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20_000, help="how many programs to check")
    parser.add_argument("--failures", type=int, default=1, help="stop after this many")
    parser.add_argument("--show", action="store_true", help="print the first program and stop")
    options = parser.parse_args()
    if options.show:
        print(program(options.first), end="")
        return

    seeds = range(options.first, options.first + options.count)
    failed = skipped = 0
    with controlled():
        for start in range(0, len(seeds), BATCH):
            for seed in failures(seeds[start : start + BATCH]):
                if kills_host(program(seed)):
                    print(f"== seed {seed} crashes CPython itself", flush=True)
                    skipped += 1
                    continue
                source = reduce(program(seed), fails)
                finding = isolated(partial(difference, source), seconds=5)
                print(f"== seed {seed}\n{source}\n{finding}\n", flush=True)
                failed += 1
                if failed == options.failures:
                    sys.exit(f"Stopped at seed {seed}.")
    print(f"{len(seeds) - skipped} programs, {failed} with a difference")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
