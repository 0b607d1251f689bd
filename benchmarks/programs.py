"""Whole programs: our own small ones, and twelve from the pyperformance package."""

import time
from collections.abc import Collection, Mapping
from importlib import import_module
from importlib.resources import files
from pathlib import Path

from benchmarks.engines import Program
from benchmarks.measure import Group

# Each driver follows an unmodified program. `run()` calls what pyperformance times, with its
# arguments, several times over if it is short. Where that returns only a time, or nothing,
# `witness()` does the same work again and keeps what it computes.
DRIVERS = {
    "richards": """
def run():
    return Richards().run(1), taskWorkArea.holdCount, taskWorkArea.qpktCount
""",
    "deltablue": """
def run():
    for _ in range(15):
        delta_blue(100)

def witness():
    global EqualityConstraint, change
    constrain, assign = EqualityConstraint, change
    variables, seen = [], []

    def EqualityConstraint(left, right, strength):
        variables.append(right)
        return constrain(left, right, strength)

    def change(variable, value):
        assign(variable, value)
        outputs = [each.output() for each in variable.constraints if each.is_satisfied()]
        seen.append([(each.name, each.value) for each in outputs])

    delta_blue(100)
    return seen, [(each.value, each.mark, each.walk_strength.name) for each in variables]
""",
    "go": """
def run():
    return versus_cpu(), MOVES, TIMESTAMP, random.random()
""",
    "raytrace": """
def run():
    return bench_raytrace(1, DEFAULT_WIDTH, DEFAULT_HEIGHT, None)

def witness():
    images = []
    Canvas.write_ppm = lambda canvas, filename: images.append(canvas.bytes.tobytes())
    bench_raytrace(1, DEFAULT_WIDTH, DEFAULT_HEIGHT, "kept in memory")
    return images[0]
""",
    "nqueens": """
def run():
    bench_n_queens(8)

def witness():
    return list(n_queens(8))
""",
    "nbody": """
def run():
    return bench_nbody(1, DEFAULT_REFERENCE, DEFAULT_ITERATIONS)

def witness():
    return report_energy(), BODIES
""",
    "spectral_norm": """
def run():
    return bench_spectral_norm(1)

def witness():
    global eval_AtA_times_u
    multiply, vectors = eval_AtA_times_u, []

    def eval_AtA_times_u(vector):
        vectors.append(multiply(vector))
        return vectors[-1]

    bench_spectral_norm(1)
    return vectors[-1]
""",
    "fannkuch": """
def run():
    return fannkuch(DEFAULT_ARG)
""",
    "float": """
def run():
    point = benchmark(POINTS)
    return point.x, point.y, point.z
""",
    "hexiom": """
def run():
    return main(8, DEFAULT_LEVEL)

def witness():
    output = io.StringIO()
    solve_file(LEVELS[DEFAULT_LEVEL][0].strip(), Done.FIRST_STRATEGY, DESCENDING, output)
    return output.getvalue()
""",
    "generators": """
def run():
    return bench_generators(1)

def witness():
    return list(tree(range(100000)))
""",
    "coroutines": """
def run():
    return bench_coroutines(2)

def witness():
    try:
        fibonacci(25).send(None)
    except StopIteration as stop:
        return stop.value
""",
}
TIME_THEMSELVES = {"raytrace", "nbody", "spectral_norm", "hexiom", "generators", "coroutines"}


def programs_in(folder: str) -> list[Program]:
    paths = sorted(Path(__file__).with_name(folder).glob("*.py"))
    return [Program(path.stem, path.read_text(encoding="utf-8")) for path in paths]


def from_pyperformance(
    drivers: Mapping[str, str], time_themselves: Collection[str]
) -> list[Program]:
    # The programs that time themselves then use CPU time too.
    vars(import_module("pyperf"))["perf_counter"] = time.process_time
    folder = files("pyperformance") / "data-files" / "benchmarks"
    programs = []
    for name, driver in drivers.items():
        home = folder / f"bm_{name}"
        source = (home / "run_benchmark.py").read_text(encoding="utf-8")
        source += f"\nPROGRAM_FOLDER = {str(home)!r}\n"
        programs.append(Program(name, source + driver, name in time_themselves))
    return programs


def pyperformance_programs() -> list[Program]:
    return from_pyperformance(DRIVERS, TIME_THEMSELVES)


def group(folder: str, title: str) -> Group:
    workloads = [program.workload() for program in programs_in(folder)]
    return Group(folder, title, workloads, has_mean=True)


def pyperformance() -> Group:
    workloads = [program.workload() for program in pyperformance_programs()]
    return Group("pyperformance", "Programs from pyperformance", workloads, has_mean=True)
