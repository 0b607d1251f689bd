"""Coverage meters, debuggers and profilers see VM code as they see the host's."""

import json
import sys
from pathlib import Path

import pytest

import funcvm

PROGRAMS = Path(__file__).parent / "programs"
CORES = ["ctrace", "pytrace", *["sysmon"] * hasattr(sys, "monitoring")]

SHOP = """
    import asyncio, contextlib, threading

    def evens(limit):
        for n in range(limit):
            if n % 2 == 0:
                yield n
    def grade(score):
        if score > 90:
            return "top"
        try:
            return 100 // score
        except ZeroDivisionError:
            return None
        finally:
            score = 0
    def describe(value):
        match value:
            case [first, *_] if first:
                return "list"
            case {"size": size}:
                return size
        with contextlib.suppress(KeyError):
            while True:
                {}[value]
        return [item for item in
                range(2) if item]
    async def later(n):
        async with asyncio.timeout(60):
            await asyncio.sleep(0)
        return n or None
    class Box:
        @property
        def size(self):
            return 1
        def __add__(self, other):
            if other is None:
                return NotImplemented
            return self.size + other
    def main():
        worker = threading.Thread(target=describe, args=([1],))
        worker.start()
        worker.join()
        return [grade(n) for n in evens(4)], describe(3), asyncio.run(later(1)), Box() + 1
"""


def measured(report):
    files = json.loads(report.read_text(encoding="utf-8"))["files"]
    report.unlink()
    return files


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("branch", [False, True], ids=["lines", "branches"])
def test_coverage(python, write, tmp_path, core, branch):
    if branch and core == "sysmon" and sys.version_info < (3, 14):
        pytest.skip("this core measures branches from 3.14")
    write("shop.py", SHOP + "    main()")
    paths = [tmp_path / "shop.py"]
    for topic in ("statements", "generators", "exceptions", "patterns"):
        for path in sorted((PROGRAMS / topic).glob("*.py")):
            source = path.read_text(encoding="utf-8")
            # A throw that ends a delegate has 3.11 send a return with no call, which ends pytrace.
            if "# requires" not in source and "mixed_with_host" not in path.name:
                paths.append(write(f"{topic}_{path.name}", source))
    driver = f"""
        import builtins, coverage, funcvm, sys
        engine = sys.modules[sys.argv[1]]
        meter = coverage.Coverage(data_file=None, branch={branch}, source=["."], omit="driver.py")
        meter.set_option("run:core", {core!r})
        meter.start()
        for path in {[str(path) for path in paths]}:
            code = engine.compile(open(path, "rb").read(), path, "exec")
            engine.exec(code, {{"__name__": "__main__", "__file__": path}})
        meter.stop()
        meter.json_report()
    """
    reports = []
    for engine in ("builtins", "funcvm"):
        result = python(write("driver.py", driver), engine)
        assert result.returncode == 0, result.stderr
        reports.append(measured(tmp_path / "coverage.json"))
    assert 50 < reports[0]["shop.py"]["summary"]["percent_covered"] < 100
    assert reports[1] == reports[0]


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=["alone", "xdist"])
def test_pytest_cov(python, write, tmp_path, options):
    write("shop.py", SHOP)
    write("test_shop.py", "import shop\ndef test_main(): assert shop.main()")
    reports = []
    for engine in ([], ["--funcvm=shop"]):
        coverage = ["--cov=shop", "--cov-branch", "--cov-report=json"]
        result = python("-m", "pytest", *coverage, *engine, *options)
        assert result.returncode == 0, result.stdout
        reports.append(measured(tmp_path / "coverage.json"))
    assert 50 < reports[0]["shop.py"]["summary"]["percent_covered"] < 100
    assert reports[1] == reports[0]


def test_cprofile_counts_calls(same, write):
    program = """
    import cProfile, pstats
    def work():
        return sum(evens(9)), sorted([3, 0], key=lambda n: grade(n) or 0), describe(3), Box() + 1
    profile = cProfile.Profile()
    profile.runcall(work)
    for (path, line, name), row in sorted(pstats.Stats(profile).stats.items()):
        callers = sorted(name for path, _, name in row[4] if path == __file__)
        if path == __file__ or callers:
            print(name, row[:2], callers)
    """
    assert "evens (6, 6) []" in same(SHOP + program)


DEBUGGED = """
    def double(n):
        yield n
        yield n * 2
    def invoice(price):
        due = price
        breakpoint()
        due += sum(double(5))
        for part in double(1):
            due += part
        try:
            due /= 0
        except ZeroDivisionError:
            due -= 1
        return due
    print("due", invoice(10))
    print("end")
"""


@pytest.mark.parametrize(
    ("commands", "shown"),
    [
        ("p due, price; continue", "(10, 10)"),
        ("step; " * 26 + "continue", "ZeroDivisionError"),
        ("next; " * 12 + "continue", "due -= 1"),
        ("return; retval; continue", "--Return--"),
        ("!due = 1000; continue", "due 1017"),
        ("break 4; continue; !n = 50; up; p due; continue; clear 1; continue", "due 117"),
        ("break 10, part == 2; continue; args; until; list; continue", "price = 10"),
    ],
    ids=["look", "step", "next", "return", "assign", "break", "condition"],
)
def test_pdb(same_as_python, write, commands, shown):
    result = same_as_python(write("program.py", DEBUGGED), stdin=commands.replace("; ", "\n"))
    assert shown in result.stdout


@pytest.mark.xfail(sys.version_info >= (3, 15), reason="it names the line of the def")
def test_pdb_breaks_at_a_functions_first_statement(same_as_python, write):
    source = """
        def f(
            x,
        ):
            "Its docstring."
            return x

        breakpoint()
        f(1)
    """
    result = same_as_python(write("program.py", source), stdin="break f\ncontinue\ncontinue\n")
    assert "-> return x" in result.stdout


def test_setting_the_line_is_refused(command, write):
    result = command("run", write("program.py", DEBUGGED), stdin="next\njump 6\ncontinue\n")
    assert "Jump failed" in result.stdout
    assert "due 27" in result.stdout


def test_events_under_an_execution(define):
    names = define("def f(n):\n    for i in range(n):\n        n += i\n    return n")

    def lines_of(run):
        lines = []

        def tracer(frame, event, argument):
            if frame.f_code.co_name == "f":
                lines.extend([frame.f_lineno] * (event == "line"))
                return tracer
            return None

        usual = sys.gettrace()
        sys.settrace(tracer)
        try:
            run()
        finally:
            sys.settrace(usual)
        return lines

    def in_slices():
        execution = funcvm.start(names["f"], 2)
        while not execution.run(3):
            pass

    assert lines_of(in_slices) == lines_of(lambda: names["f"](2)) == [2, 3, 2, 3, 2, 4]
