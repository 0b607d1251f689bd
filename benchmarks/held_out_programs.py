"""More programs from pyperformance. Nobody profiles them, so they show if a gain is general."""

from benchmarks.measure import Group
from benchmarks.programs import from_pyperformance

# These are like the drivers in `programs`. Two do less than pyperformance, to keep a turn short:
# barnes_hut takes a tenth of the steps, and scimark's FFT a fifth of the cycles.
DRIVERS = {
    "barnes_hut": """
def run():
    return bench_quadtree_nbody(1, DEFAULT_PARTICLES, DEFAULT_ITERATIONS // 10, DEFAULT_THETA)

def witness():
    particles = create_deterministic_galaxy(DEFAULT_PARTICLES, 500, 400)
    for _ in range(DEFAULT_ITERATIONS // 10):
        advance_system(particles, DEFAULT_THETA, TIME_STEP, 1000, 800)
    return calculate_system_energy(particles), [(p.position.x, p.position.y) for p in particles]
""",
    "chaos": """
from types import SimpleNamespace

# Only main() has the splines. It hands its runner what to time.
handed = []
main(
    SimpleNamespace(metadata={}, bench_func=lambda *call: handed.extend(call)),
    SimpleNamespace(
        thickness=DEFAULT_THICKNESS, width=DEFAULT_WIDTH, height=DEFAULT_HEIGHT,
        iterations=DEFAULT_ITERATIONS, filename=None, rng_seed=DEFAULT_RNG_SEED,
    ),
)
_, create_image, *arguments = handed

def run():
    create_image(*arguments)

def witness():
    global write_ppm
    images = []
    write_ppm = lambda image, filename: images.append(image)
    create_image(*arguments[:3], "kept in memory", DEFAULT_RNG_SEED)
    return images[0]
""",
    "comprehensions": """
def run():
    return bench_comprehensions(3000)

def witness():
    return [widget.widget_id for widget in WidgetTray(1, make_some_widgets()).sorted_widgets]
""",
    "meteor_contest": """
board, cti, pieces = get_puzzle(WIDTH, HEIGHT)
footprints, neighbours = get_footprints(board, cti, pieces), get_senh(board, cti)

def run():
    # It raises if its solutions are wrong.
    return bench_meteor_contest(1, board, pieces, SOLVE_ARG, footprints, neighbours)
""",
    "pidigits": """
def run():
    return calc_ndigits(DEFAULT_DIGITS)
""",
    "pyflate": """
def run():
    # It raises if the checksum of its output is wrong.
    return bench_pyflake(1, os.path.join(PROGRAM_FOLDER, "data", "interpreter.tar.bz2"))
""",
    "scimark": """
def run():
    parts = {**BENCHMARKS, "fft": (bench_FFT, 1024, 10)}
    return sum(bench(1, *arguments) for bench, *arguments in parts.values())

def witness():
    numbers = Random(7)
    grid, matrix = numbers.RandomMatrix(Array2D(100, 100)), numbers.RandomMatrix(ArrayList(50, 50))
    signal, product = numbers.RandomVector(2048), array("d", [0]) * 64
    rows, columns = array("i", range(0, 2049, 32)), array("i", range(2047, -1, -1))
    SOR_execute(1.25, grid, 2, Array2D)
    LU_factor(matrix, array("i", [0]) * 50)
    SparseCompRow_matmult(64, product, signal, rows, columns, signal, 1)
    FFT_transform(2048, signal)
    return MonteCarlo(10000), [list(each) for each in (grid.data, *matrix.data, product, signal)]
""",
    "unpack_sequence": """
def run():
    # It computes nothing that could be checked.
    return bench_all(1500)
""",
}
TIME_THEMSELVES = DRIVERS.keys() - {"chaos", "pidigits"}


def group() -> Group:
    workloads = [program.workload() for program in from_pyperformance(DRIVERS, TIME_THEMSELVES)]
    title = "Other programs from pyperformance, held out"
    return Group("held_out_programs", title, workloads, has_mean=True, by_default=False)
