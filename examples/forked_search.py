"""Counts the solutions of the eight queens puzzle by forking one generator across processes.

The generator is written as if it always guessed right: it yields its choices, and is sent one. The
search explores each choice in a copy of it, so no work before a choice is ever done twice.
"""

import copy
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat

import funcvm


@funcvm.adopt
def queens(size):
    columns = []
    for row in range(size):
        safe = [
            column
            for column in range(size)
            if all(
                abs(column - other) not in (0, row - above) for above, other in enumerate(columns)
            )
        ]
        columns.append((yield safe))
    return columns


def solutions(search, choice):
    """All that the search can return once it has made this choice."""
    try:
        choices = search.send(choice)
    except StopIteration as stop:
        return [stop.value]
    return [found for each in choices for found in solutions(copy.deepcopy(search), each)]


if __name__ == "__main__":
    search = queens(8)
    first_choices = next(search)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        # Each task gets the suspended generator in a pickle.
        branches = list(pool.map(solutions, repeat(search), first_choices))
    for column, found in zip(first_choices, branches, strict=True):
        print(f"first queen in column {column}: {len(found):2} solutions, such as {found[0]}")
    print(sum(map(len, branches)), "solutions")
