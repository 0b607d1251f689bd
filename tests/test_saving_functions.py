"""Functions and code in pickles: what goes by value, what goes by name, and to which processes."""

import copy
import importlib
import multiprocessing
import operator
import pickle
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cloudpickle
import joblib
import pytest

import funcvm


@pytest.fixture(params=[pickle, cloudpickle], ids=["pickle", "cloudpickle"])
def reload(request):
    return lambda value: pickle.loads(request.param.dumps(value))


def test_code(reload):
    source = "def f(x, *, y=1j):\n return x in {1, 'a'}, ..., b'', -0.0, '\\ud800', 10**30, x[1:2]"
    code = funcvm.compile(source, "file.py")
    loaded = reload(code)
    assert type(loaded) is funcvm.Code
    assert loaded == code
    assert (loaded.co_filename, [*loaded.co_positions()]) == ("file.py", [*code.co_positions()])


def test_attributes(reload, define):
    original = define('''
        def scale(x: int, by=2, *, offset: "text" = 1) -> float:
            """Scales."""
            return x * by + offset
        scale.unit, scale.itself, scale.__name__ = "m", scale, "renamed"
    ''')["scale"]
    loaded = reload(original)
    assert type(loaded) is funcvm.Function
    assert (loaded(3), loaded(3, by=3, offset=0), loaded.unit) == (7, 9, "m")
    assert loaded.itself is loaded is not original
    names = "name", "qualname", "module", "doc", "defaults", "kwdefaults", "annotations", "code"
    attributes = operator.attrgetter(*(f"__{name}__" for name in names))
    assert attributes(loaded) == attributes(original)


def test_copy_is_the_function_itself():
    closure = funcvm.eval("(lambda x: lambda: x)([])")
    assert copy.copy(closure) is copy.deepcopy(closure) is copy.deepcopy([closure])[0] is closure


def test_takes_the_globals_that_it_uses(reload, define):
    namespace = define("""
        import os.path, threading, xml.dom.minidom
        unused, total = threading.Lock(), 1
        def add(n):
            global total
            total += n
        def read():
            return (lambda: total)(), os.path.basename("a/b"), xml.dom.minidom.__name__
    """)
    add, read = reload((namespace["add"], namespace["read"]))
    add(5)
    assert read() == (6, "b", "xml.dom.minidom")
    assert namespace["total"] == 1
    assert "unused" not in read.__globals__


def test_cells(reload, define):
    originals = define("""
        def make():
            count = 0
            def bump():
                nonlocal count
                count += 1
            def is_even(n): return n == 0 or is_odd(n - 1)
            def is_odd(n): return n != 0 and is_even(n - 1)
            def fill(value):
                nonlocal empty
                empty = value
            return bump, lambda: count, is_even, fill, lambda: empty
            empty = None
    """)["make"]()
    bump, read, is_even, fill, read_empty = reload(originals)
    bump()
    assert (read(), originals[1](), is_even(10), is_even(7)) == (1, 0, True, False)
    with pytest.raises(NameError, match="free variable 'empty'"):
        read_empty()
    fill("full")
    assert read_empty() == "full"


def test_cell_shared_with_a_generator(reload, define):
    generator = define("def f():\n n = 1\n yield lambda: n\n n = 2\n yield")["f"]()
    read, loaded = reload((next(generator), generator))
    next(loaded)
    assert read() == 2


def test_classes_and_decorators_among_the_globals(reload, define):
    run = define("""
        import abc, collections, contextlib, dataclasses, enum, typing
        class Color(enum.Enum):
            RED = 1
        class Shape(abc.ABC):
            @abc.abstractmethod
            def area(self): ...
            @classmethod
            def name(cls): return cls.__name__
        @dataclasses.dataclass
        class Square(Shape):
            side: int = 2
            def area(self): return self.side ** 2
        Pair = collections.namedtuple("Pair", "left right")
        T = typing.TypeVar("T")
        class Box(typing.Generic[T]):
            @staticmethod
            def size(): return 1
        @contextlib.contextmanager
        def managed():
            yield Pair(Color.RED, Box.size())
        def run():
            with managed() as pair:
                return repr(pair), Square.name(), Square(3).area(), dataclasses.asdict(Square())
    """)["run"]
    assert reload(run)() == run()


def test_cached_function_among_the_globals(reload, define):
    run = define("""
        import functools
        @functools.lru_cache(maxsize=500)
        def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
        run = lambda: (fibonacci(80), fibonacci.cache_parameters())
    """)["run"]
    assert reload(run)() == run()


def test_error_names_the_global_or_the_variable(reload):
    lock = threading.Lock()
    with pytest.raises(pickle.PicklingError, match=r"global variable 'lock' of <lambda>\(\)"):
        reload(funcvm.eval("lambda: lock", {"lock": lock}))
    with pytest.raises(pickle.PicklingError, match=r"variable 'held' of .*<lambda>\(\)"):
        reload(funcvm.eval("lambda held: lambda: held")(lock))


MODULE = """
    seen, MISSING = [], object()
    def named(): return "first"
    def make(n): return lambda: seen.append(n)
    def holds(function):
        function()
        yield seen
    def steps(marker=MISSING):
        yield "one"
        yield "two", marker is MISSING, named()
"""


@pytest.fixture
def jobs(write, importable):
    write("sample_jobs.py", MODULE)
    with funcvm.importing("sample_jobs"):
        return importlib.import_module("sample_jobs")


def test_what_belongs_to_a_module_goes_by_reference(reload, jobs):
    assert reload(jobs.named) is jobs.named
    pickle.loads(pickle.dumps(jobs.make(4)))()
    assert jobs.seen == [4]


def test_cloudpickle_parts_a_function_from_its_module(jobs):
    jobs.seen.append("set at run time")
    saved = cloudpickle.dumps([jobs.make(1), jobs.make(2), jobs.holds(jobs.make(3))])
    jobs.seen.clear()
    first, second, generator = pickle.loads(saved)
    first()
    second()
    assert (next(generator), jobs.seen) == (["set at run time", 1, 2, 3], [])


def test_cloudpickle_leaves_a_frame_and_its_functions_in_their_module(jobs):
    generator = pickle.loads(cloudpickle.dumps(jobs.holds(jobs.make(1))))
    assert next(generator) is jobs.seen
    assert jobs.seen == [1]


def test_generator_outlives_an_edit_of_its_source(jobs, write):
    generator = jobs.steps()
    next(generator)
    saved = pickle.dumps(generator)
    write("sample_jobs.py", "MISSING = object()\ndef named(): return 'edited'\ndef steps(): pass")
    del sys.modules["sample_jobs"]
    assert list(pickle.loads(saved)) == [("two", True, "edited")]


@pytest.fixture
def work(define, monkeypatch):
    """A closure and a generator that has started, for processes that can import this funcvm."""
    monkeypatch.setenv("PYTHONPATH", str(Path(funcvm.__file__).parents[1]))
    namespace = define("""
        import math
        def scaled(by): return lambda x: by * math.isqrt(x)
        def squares():
            for n in range(4): yield n * n
    """)
    generator = namespace["squares"]()
    next(generator)
    return namespace["scaled"](10), generator, funcvm.eval("lambda g: (next(g), g)")


def test_spawned_process_pool(work):
    scale, generator, advance = work
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(scale, [4, 9])) == [20, 30]
        item, advanced = pool.submit(advance, generator).result()
    assert (item, list(advanced), list(generator)) == (1, [4, 9], [1, 4, 9])


def test_joblib(work, tmp_path):
    scale, generator, advance = work
    calls = [joblib.delayed(scale)(16), joblib.delayed(advance)(generator)]
    scaled, (item, advanced) = joblib.Parallel(n_jobs=2)(calls)
    assert (scaled, item, list(advanced)) == (40, 1, [4, 9])
    joblib.dump(generator, tmp_path / "saved")
    assert list(joblib.load(tmp_path / "saved")) == [1, 4, 9]


def test_script_state_loads_without_the_script(command, python, write):
    script = write(
        "job.py",
        """
        import pickle
        STEP = 3
        def double(n): return 2 * n
        def job():
            for n in range(0, 9, STEP): yield double(n)
        generator = job()
        next(generator)
        with open("saved", "wb") as file: pickle.dump(generator, file)
        """,
    )
    assert command("run", script).returncode == 0
    script.unlink()
    result = python("-c", "import pickle\nwith open('saved', 'rb') as f: print(*pickle.load(f))")
    assert (result.stdout, result.stderr) == ("6 12\n", "")
