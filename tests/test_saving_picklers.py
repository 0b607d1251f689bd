"""Other picklers do with the VM's functions, classes and frames what they do with CPython's."""

import enum
import io
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import cloudpickle
import dill
import joblib
import numpy as np
import pytest

import funcvm

# Importing it has changed the standard pickler.
dill.extend(False)

HOLD = "def hold(value):\n while True: yield value"

CLASSES = """
    import cloudpickle, dataclasses, dill, io, joblib, pickle, sys
    class Base:
        def hello(self): return "base"
    class Child(Base):
        def hello(self): return f"child of {super().hello()}"
        @property
        def kind(self): return __class__.__name__
    @dataclasses.dataclass
    class Stats:
        n: int = 0
    def count(): return Stats(3)
    def counter():
        total = 0
        def bump():
            nonlocal total
            total += 1
            return total
        return bump, lambda: total
    def factorial(n): return n * factorial(n - 1) if n else 1
    if __name__ == "__main__":
        # dill cannot write CPython's own functions on 3.15.
        for pickler in (cloudpickle, dill) if sys.version_info < (3, 15) else (cloudpickle,):
            kind, child = pickler.loads(pickler.dumps((Child, Child())))
            print(kind().hello(), child.hello(), child.kind, type(child) is kind, kind is Child)
            bump, read = pickler.loads(pickler.dumps(counter()))
            print(read(), bump(), bump(), pickler.loads(pickler.dumps(factorial))(5))
            print(pickler.loads(pickler.dumps(count))() == Stats(3))
        print(joblib.Parallel(2)([joblib.delayed(count)()]) == [Stats(3)])
"""


def test_functions_and_classes_of_a_script(same):
    same(CLASSES)


def test_a_modules_lambda_has_its_settings(python, write):
    write("rates.py", "RATE = 1\ndef job(): return lambda x: x * RATE")
    save = """
import cloudpickle, funcvm
with funcvm.importing("rates"): import rates
rates.RATE = 100
with open("saved", "wb") as file: cloudpickle.dump(rates.job(), file)
"""
    assert python("-c", save).stderr == ""
    load = "import pickle\nwith open('saved', 'rb') as file: print(pickle.load(file)(2))"
    assert python("-c", load).stdout == "200\n"


def test_cloudpickle_gives_back_a_type_variable(define):
    names = define("import typing\nT = typing.TypeVar('T')\ndef get(): return T")
    assert pickle.loads(cloudpickle.dumps(names["get"]))() is names["T"]


def test_a_module_that_is_registered_with_cloudpickle_goes_by_value(python, write):
    write("rates.py", "def rate(): return 7")
    save = """
import cloudpickle, funcvm, os, rates
cloudpickle.register_pickle_by_value(rates)
with open("saved", "wb") as file: cloudpickle.dump(funcvm.eval("lambda: rates.rate()"), file)
os.remove("rates.py")
"""
    assert python("-c", save).stderr == ""
    load = "import pickle\nwith open('saved', 'rb') as file: print(pickle.load(file)())"
    assert python("-c", load).stdout == "7\n"


SHIPPED = """
    import dataclasses, funcvm, joblib
    @dataclasses.dataclass
    class Stats:
        n: int = 0
    def count():
        stats = Stats()
        for _ in range(100): stats.n += 1
        return stats
    def finish(execution): return execution.run() and execution.result
    if __name__ == "__main__":
        execution = funcvm.start(funcvm.adopt(count))
        execution.run(50)
        print(joblib.Parallel(2)([joblib.delayed(finish)(execution)]) == [Stats(100)])
"""


def test_a_result_from_a_worker_keeps_its_class(python, write):
    result = python(write("job.py", SHIPPED))
    assert (result.stdout, result.stderr) == ("True\n", "")


def through_joblib(value):
    joblib.dump(value, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    "reload",
    [through_joblib, lambda it: pickle.loads(cloudpickle.dumps(it)), dill.copy],
    ids=["joblib", "cloudpickle", "dill"],
)
def test_an_execution_at_every_step(reload, define):
    source = """
        class Bins:
            def __init__(self): self.counts = zeros(4)
        def main():
            bins = Bins()
            tail = bins.counts[2:]
            for i in range(4): bins.counts[i] += i
            return sum(int(count) for count in tail)
    """
    names = define(source)
    names["zeros"] = np.zeros
    execution = funcvm.start(names["main"])
    while not execution.step():
        loaded = reload(execution)
        assert loaded.run() and loaded.result == 5


@pytest.mark.parametrize("base", [pickle.Pickler, pickle._Pickler, cloudpickle.Pickler])
@pytest.mark.parametrize("hook", ["persistent_id", "reducer_override", "dispatch_table"])
def test_the_hooks_of_a_pickler_apply_to_what_frames_hold(base, hook, define):
    lock = threading.Lock()
    hooks = {
        "persistent_id": lambda self, value: "replaced" if value is lock else None,
        "reducer_override": lambda self, value: (
            (str, ("replaced",)) if value is lock else NotImplemented
        ),
        "dispatch_table": {type(lock): lambda value: (str, ("replaced",))},
    }

    class Loader(pickle.Unpickler):
        def persistent_load(self, name):
            return name

    type("Saver", (base,), {hook: hooks[hook]})(file := io.BytesIO()).dump(
        define(HOLD)["hold"]({"deep": [lock]})
    )
    assert next(Loader(io.BytesIO(file.getvalue())).load()) == {"deep": ["replaced"]}


REPEATED = """
import cloudpickle, funcvm, pickle, sys
names = {"NORTH": 1, "SOUTH": 2, "EAST": 3, "WAYS": {"left", "right", "back"}}
funcvm.exec("def f(x): return NORTH + SOUTH * EAST if x in {'up', 'down', 'in'} else WAYS", names)
for _ in range(int(sys.argv[1])): names["f"]("up")
print(cloudpickle.dumps(names["f"]).hex(), pickle.dumps(names["f"]).hex())
"""


def test_one_function_gives_one_pickle():
    environment = {**os.environ, "PYTHONPATH": str(Path(funcvm.__file__).parents[1])}
    pickles = {
        subprocess.check_output(
            [sys.executable, "-c", REPEATED, calls], env={**environment, "PYTHONHASHSEED": seed}
        )
        for seed, calls in [("1", "0"), ("2", "0"), ("3", "30000"), ("4", "1")]
    }
    assert len(pickles) == 1


def local_class():
    class Local:
        def method(self):
            return 1

    return Local


def local_enum():
    class Local(enum.Enum):
        MEMBER = 1

        def method(self):
            return 1

    return Local


@pytest.mark.parametrize("make", [local_class, local_enum])
def test_a_class_loads_as_a_new_one_and_leaves_the_original_alone(make, define):
    original = make()
    method = original.method
    generator = define("def hold(value): yield value")["hold"](original)
    loaded = next(pickle.loads(pickle.dumps(generator)))
    assert loaded is not original
    assert (loaded.__qualname__, loaded.method(None)) == (original.__qualname__, 1)
    assert original.method is method


@pytest.mark.parametrize("make", [local_class, local_enum])
def test_cloudpickle_gives_back_the_class_that_a_frame_holds(make, define):
    original = make()
    execution = funcvm.start(define("def hold(value): return value")["hold"], original)
    loaded = pickle.loads(cloudpickle.dumps(execution))
    assert loaded.run() and loaded.result is original
