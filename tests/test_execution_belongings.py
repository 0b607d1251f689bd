"""What an execution owns besides its frames stays its own: beside others, forked and saved."""

import contextvars
import decimal
import importlib
import os
import pickle
import random
import sys

import numpy as np
import pytest

import funcvm

WAIT = "for _ in range(30): pass"
TURN_TAKERS = {
    "decimal": f"import decimal\ndecimal.getcontext().prec = N\n{WAIT}\n"
    "out = str(decimal.Decimal(1) / 7)",
    "context variable": f"user.set(N)\n{WAIT}\nout = user.get()",
    "random": "import random\nrandom.seed(N)\nout = [random.random() for _ in range(9)]",
    "numpy": "import numpy\nnumpy.random.seed(N)\nout = [numpy.random.rand() for _ in range(9)]",
    "stdout": "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as file:\n"
    "  for _ in range(9): print(N)\nout = file.getvalue()",
    "under host code": "import re, random\nrandom.seed(N)\nuser.set(N)\n"
    "out = re.sub('a', lambda _: str((random.random(), user.get())), 'a' * 9)",
    "module": f"import sample_state\nsample_state.seen.append(N)\n{WAIT}\nout = sample_state.seen",
}
user = contextvars.ContextVar("user", default=None)


def in_turns(source, *numbers):
    spaces = [{"N": number, "user": user} for number in numbers]
    executions = [funcvm.start(funcvm.compile(source), space) for space in spaces]
    for execution in executions:
        execution.allowance = 0
    while not all([execution.run(7) for execution in executions]):  # noqa: C419
        pass
    sys.modules.pop("sample_state", None)
    return [space["out"] for space in spaces]


def settings():
    generators = random.getstate(), np.random.get_state()[1].tobytes()
    return decimal.getcontext().prec, user.get(), sys.stdout, generators


@pytest.mark.parametrize("source", TURN_TAKERS.values(), ids=TURN_TAKERS)
def test_taking_turns_changes_neither_them_nor_the_caller(source, write, importable):
    write("sample_state.py", "seen = []")
    before = settings()
    together = in_turns(source, 3, 4)
    assert together == [*in_turns(source, 3), *in_turns(source, 4)]
    assert together[0] != together[1]
    assert settings() == before


def test_it_starts_with_the_context_of_its_caller(define):
    main = define("import decimal\ndef main(user): return user.get(), decimal.getcontext().prec")
    with decimal.localcontext(prec=4):
        token = user.set("caller")
        execution = funcvm.start(main["main"], user)
        user.reset(token)
    for each in (execution.fork(), pickle.loads(pickle.dumps(execution)), execution):
        assert each.run() and each.result == ("caller", 4)


@pytest.mark.parametrize("header", ["import random", "from random import gauss"])
@pytest.mark.parametrize(("seeding", "distinct"), [("", 20), ("__import__('random').seed(1)", 1)])
def test_forks_draw_alike_only_once_it_has_seeded(header, seeding, distinct, define):
    call = "gauss" if "from" in header else "random.gauss"
    source = f"{header}\ndef main():\n {seeding}\n {WAIT}\n return {call}(0, 1)"
    root = funcvm.start(define(source)["main"])
    root.run(20)
    forks = [root.fork() for _ in range(20)]
    assert len({each.result for each in forks if each.run()}) == distinct


@pytest.mark.parametrize(
    "held", ["os.environ", "os.environb", "os.environ.get", "os.environ.items()"]
)
def test_the_environment_is_not_saved(held, define, monkeypatch):
    monkeypatch.setenv("SAMPLE_TOKEN", "not-for-the-file")
    names = define(f"import os\nheld = {held}\ndef job(): yield held")
    for work in (names["job"], names["job"](), funcvm.start(names["job"])):
        assert b"not-for-the-file" not in pickle.dumps(work)
    assert next(pickle.loads(pickle.dumps(names["job"]()))) == eval(held, {"os": os})


SCRIPT = """
    import funcvm, pickle, sys
    visited, count = set(), 0
    class Tally:
        total = 0
        def add(self): Tally.total += 1
    def explore():
        global count
        for node in range(6):
            if node not in visited:
                visited.add(node)
                count += 1
                Tally().add()
        return count, len(visited), Tally.total
    execution, twins = funcvm.start(explore), []
    while not execution.run(9):
        twins += execution.fork(), pickle.loads(pickle.dumps(execution))
        with open(f"saved-{execution.steps}", "wb") as file: pickle.dump(execution, file)
        twins[-1].run(5), twins[-2].run(5)
    print({twin.run() and twin.result for twin in twins}, execution.result, count, Tally.total)
"""
FINISH = """
import glob, pathlib, pickle
loaded = [pickle.loads(pathlib.Path(name).read_bytes()) for name in glob.glob("saved-*")]
print({each.run() and each.result for each in loaded})
"""


def test_each_copy_has_its_own_globals_of_the_script(command, python, write):
    result = command("run", write("job.py", SCRIPT))
    assert (result.stdout, result.stderr) == ("{(6, 6, 6)} (6, 6, 6) 6 6\n", "")
    result = python("-c", FINISH)
    assert (result.stdout, result.stderr) == ("{(6, 6, 6)}\n", "")


STUDY = """
    import threading
    RESULTS, rounds, LOCK = [], 0, threading.Lock()
    def note(number):
        global rounds
        rounds += 1
        RESULTS.append(number)
    def collect():
        rows = RESULTS
        for number in range(4):
            with LOCK: pass
            note(number)
        return rows, rounds, rows is RESULTS
"""


def import_study():
    sys.modules.pop("sample_study", None)
    with funcvm.importing("sample_study"):
        return importlib.import_module("sample_study")


@pytest.mark.parametrize("module_is", ["not imported", "fresh", "changed"])
def test_the_data_of_its_own_module(module_is, write, importable):
    write("sample_study.py", STUDY)
    execution, saved, expected = funcvm.start(import_study().collect), [], ([0, 1, 2, 3], 4, True)
    while not execution.step():
        if not sys.modules["sample_study"].LOCK.locked():
            saved.append(pickle.dumps(execution))
            for twin in (execution.fork(), pickle.loads(saved[-1])):
                assert twin.run() and twin.result == expected
    assert execution.result == expected
    for each in saved:
        module = import_study()
        if module_is == "changed":
            module.RESULTS.append("live")
            module.rounds = 99
        elif module_is == "not imported":
            del sys.modules["sample_study"]
        with funcvm.importing("sample_study"):
            loaded = pickle.loads(each)
        assert loaded.run() and loaded.result == expected
        module = sys.modules["sample_study"]
        left = (["live"], 99) if module_is == "changed" else expected[:2]
        assert (module.RESULTS, module.rounds) == left


def test_settings_that_its_module_was_given_before_the_start(write, importable):
    source = """
        class Settings: pass
        SETTINGS, RATE = Settings(), 1
        def collect(): return RATE, vars(SETTINGS)
    """
    write("sample_study.py", source)
    module = import_study()
    module.RATE, module.SETTINGS.unit = 100, "m"
    saved = pickle.dumps(funcvm.start(module.collect))
    settings = module.SETTINGS
    assert pickle.loads(saved).run() and module.SETTINGS is settings
    module = import_study()
    loaded = pickle.loads(saved)
    assert loaded.run() and loaded.result == (100, {"unit": "m"})
    assert (module.RATE, vars(module.SETTINGS)) == (1, {})


@pytest.mark.parametrize("save", [funcvm.Execution.fork, pickle.dumps])
def test_data_of_its_module_that_cannot_be_copied_is_not_silently_shared(save, write, importable):
    source = """
        import threading
        STATE = {"lock": threading.Lock(), "count": 0}
        def collect(): STATE["count"] += 1
    """
    write("sample_study.py", source)
    with pytest.raises(pickle.PicklingError, match="global variable 'STATE' of collect"):
        save(funcvm.start(import_study().collect))


def test_a_generator_of_its_module(write, importable):
    write("sample_study.py", "SOURCE = (n for n in range(3))\ndef collect(): return [*SOURCE]")
    execution = funcvm.start(import_study().collect)
    while not execution.step():
        for twin in (execution.fork(), pickle.loads(pickle.dumps(execution))):
            assert twin.run() and twin.result == [0, 1, 2]
    assert execution.result == [0, 1, 2]
