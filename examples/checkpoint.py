"""A long job that saves checkpoints, is killed, and resumes in a new process with the right answer.

The job is an ordinary function, and knows nothing of checkpoints.
"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import funcvm

LIMIT = 10_000
STEPS_BETWEEN_CHECKPOINTS = 500_000


def longest_collatz_chain(limit: int) -> tuple[int, int]:
    """The length of the longest chain that starts below `limit`, and where it starts."""

    def length(number: int) -> int:
        count = 1
        while number != 1:
            number = 3 * number + 1 if number % 2 else number // 2
            count += 1
        return count

    best = 0, 0
    for first in range(1, limit):
        best = max(best, (length(first), first))
    return best


def work(checkpoint: Path) -> None:
    if checkpoint.exists():
        execution = pickle.loads(checkpoint.read_bytes())
        print(f"resumed at step {execution.steps:,}")
    else:
        execution = funcvm.start(funcvm.adopt(longest_collatz_chain), LIMIT)
    while not execution.run(STEPS_BETWEEN_CHECKPOINTS):
        # Renaming is atomic, so a kill never leaves half a checkpoint.
        draft = checkpoint.with_suffix(".draft")
        draft.write_bytes(pickle.dumps(execution))
        draft.replace(checkpoint)
        print(f"saved step {execution.steps:,}", flush=True)
    print(f"finished at step {execution.steps:,} with {execution.result}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        worker = [sys.executable, __file__, f"{folder}/job.pickle"]
        with subprocess.Popen(worker, stdout=subprocess.PIPE, text=True) as first:
            assert first.stdout
            print(first.stdout.readline(), end="")
            first.kill()
        print("killed")
        lines = subprocess.check_output(worker, text=True).splitlines()
    print(lines[0], lines[-1], sep="\n")
    print(f"CPython, in one go, gets {longest_collatz_chain(LIMIT)}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        work(Path(sys.argv[1]))
    else:
        main()
