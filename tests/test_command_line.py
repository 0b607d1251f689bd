"""`funcvm run` is judged by `python`; `dis` and `compare` by what they print."""

import sys
import zipfile

import pytest

import funcvm

DESCRIBE = """\
import sys
print(sys.argv, sys.path, list(globals()), sys.modules["__main__"].__dict__ is globals())
print(__name__, __package__, __spec__ and __spec__.name, globals().get("__file__"), __builtins__)
"""
FAIL = "def divide(x):\n    return 1 + 1 / x\nprint('before')\ndivide(0)\n"
WHICH_ENGINE = "import funcvm\nprint(type(lambda: 0) is funcvm.Function)\n"


@pytest.fixture
def targets(write, tmp_path):
    """Saves a source in each form that can be run, and returns the arguments for each."""

    def targets(source):
        for name in ("script.py", "package/__main__.py", "package/module.py"):
            write(name, source)
        write("package/__init__.py", "import sys; print('parent', sys.argv[0])")
        with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
            archive.writestr("__main__.py", source)
        return {
            "file": ["script.py"],
            "file elsewhere": ["./package/module.py"],
            "command": ["-c", source],
            "module": ["-m", "package.module"],
            "joined option": ["-mscript"],
            "package": ["-m", "package"],
            "directory": ["package"],
            "archive": ["archive.zip"],
            "stdin": ["-"],
        }

    return targets


@pytest.mark.parametrize(
    "form",
    [
        "file",
        "file elsewhere",
        "command",
        "module",
        "joined option",
        "package",
        "directory",
        "archive",
        "stdin",
    ],
)
class TestEachForm:
    def test_starts_as_in_python(self, form, targets, same_as_python):
        arguments = [*targets(DESCRIBE)[form], "a b", "--", "-h", "--include", "x", "-c"]
        assert "'--include', 'x', '-c']" in same_as_python(*arguments, stdin=DESCRIBE).stdout

    def test_traceback(self, form, targets, same_as_python):
        assert "ZeroDivisionError" in same_as_python(*targets(FAIL)[form], stdin=FAIL).stderr

    def test_runs_in_the_vm(self, form, targets, command):
        result = command("run", *targets(WHICH_ENGINE)[form], stdin=WHICH_ENGINE)
        assert result.stdout.endswith("True\n"), result.stderr


@pytest.mark.parametrize(
    "source",
    [
        "raise SystemExit",
        "import sys; sys.exit(7)",
        "import sys; sys.exit('gave up')",
        "raise KeyboardInterrupt",
        "from signal import *\nsignal(SIGINT, default_int_handler)\nraise_signal(SIGINT)",
        "def f(:\n    pass\n",
        "if 1:\npass\n",
        "return 1\n",
        b"def f():\r\n",
        b"# coding: unheard-of\n",
        b"\xef\xbb\xbf# coding: latin-1\n",
        "print(1 is 1)\n",
        "value = 1\nprint(valeu)\n",
        "try:\n    {}[0]\nexcept KeyError as error:\n    raise ValueError('second') from error\n",
        "import atexit\nword = 'bye'\natexit.register(lambda: print(word))\n1 / 0\n",
        "import sys\nsys.excepthook = lambda *info: print(info[2].tb_lineno, info[1])\n1 / 0\n",
        "import sys\nsys.excepthook = lambda *info: [][0]\n1 / 0\n",
        "import threading\nthreading.Timer(0.05, lambda: print(__name__)).start()\n",
        "import pickle\ndef f(): pass\nprint(pickle.loads(pickle.dumps(f)) is f)\n",
        "class A:\n    def __del__(self): print('finalized')\na = A()\n",
        "print(input())\n",
        "import atexit\natexit.register(lambda: print('__file__' in globals()))\n",
        pytest.param(
            b"x = 1\nprint(\0)\n",
            marks=pytest.mark.skipif(
                sys.version_info < (3, 11, 4), reason="the host drops the rest of the line"
            ),
        ),
        "",
        b"\xef\xbb\xbfprint('\xc3\xa9')\r\nprint('''a\r\nb''')",
        b"# coding: latin-1\nprint('\xe9')\n",
    ],
)
def test_script_ends_as_in_python(source, write, same_as_python):
    same_as_python(write("script.py", source), stdin="typed\n")


@pytest.mark.parametrize("subcommand", ["run", "dis"])
@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 2), ("utf-16", 1)])
def test_file_in_an_undeclared_encoding(subcommand, encoding, line, write, command):
    result = command(subcommand, write("script.py", "x = 1\n# é\n".encode(encoding)))
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"script.py on line {line}, but no encoding declared" in result.stderr


def test_version(command):
    assert command("--version").stdout == f"funcvm {funcvm.__version__}\n"


@pytest.mark.parametrize("arguments", [["-m", "absent"], ["-m", "absent.inner"], ["."]])
def test_missing_module(arguments, same_as_python):
    assert same_as_python(*arguments).returncode == 1


@pytest.mark.parametrize("subcommand", ["run", "dis", "compare"])
def test_missing_file_is_one_line(subcommand, command):
    result = command(subcommand, "absent.py")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "absent.py" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["run"],
        ["run", "a.pyc"],
        ["run", "-c"],
        ["run", "--odd", "a.py"],
        ["run", "--include", "a/b", "-c", ""],
    ],
)
def test_bad_usage(arguments, command):
    result = command(*arguments)
    assert result.returncode == 2
    assert "Traceback" not in result.stderr


def test_module_without_source(command):
    result = command("run", "-m", "sys")
    assert (result.returncode, result.stderr) == (
        2,
        "funcvm: module 'sys' has no Python source to run\n",
    )


def test_include(write, command, tmp_path):
    for name in ("first/__init__.py", "first/inner.py", "second.py", "third.py"):
        write(name, WHICH_ENGINE)
    source = "import first.inner, second, third"
    result = command("run", "--include", "first", "--include=second", "-c", source)
    assert result.stdout.split() == ["True", "True", "True", "False"]
    assert not list((tmp_path / "first").rglob("*.pyc"))


@pytest.mark.parametrize(
    ("subcommand", "source", "status"),
    [
        ("run", "pass", 2),
        ("run", "raise SystemExit", 2),
        ("run", "raise SystemExit(5)", 5),
        ("run", "raise SystemExit(0.0)", 1),
        ("run", "1 / 0", 1),
        ("compare", "1 / 0", 2),
        ("trace", "pass", 2),
    ],
)
def test_included_package_must_run(subcommand, source, status, write, command):
    result = command(subcommand, "--include", "misspelt", write("script.py", source))
    assert result.returncode == status
    assert "funcvm: --include: 'misspelt' never ran in the VM" in result.stderr


@pytest.mark.parametrize(
    "source",
    [
        "import atexit; atexit.register(__import__, 'library')",
        "import threading as t\n"
        "t.Thread(target=lambda: t.main_thread().join() or __import__('library')).start()",
        "import os\nif os.fork(): os.wait(); import library",
        "import runpy; runpy.run_module('library')",
    ],
)
def test_included_package_may_run_in_any_way(source, write, command):
    write("library.py", WHICH_ENGINE)
    result = command("run", "--include", "library", "-c", source)
    assert (result.returncode, result.stdout, result.stderr) == (0, "True\n", "")


@pytest.mark.parametrize(
    "source", [FAIL, "def f(:\n", "import warnings\nwarnings.warn('old', stacklevel=2)\n"]
)
def test_included_module_reports_as_in_python(source, write, python, command):
    write("library.py", source)
    write("script.py", "import library\n")
    assert command("run", "--include", "library", "script.py").stderr == python("script.py").stderr


@pytest.mark.parametrize(("name", "function"), [("re", "compile"), ("tokenize", "open")])
def test_include_what_the_compiler_uses(name, function, command):
    source = f"import funcvm, {name}; print(type({name}.{function}) is funcvm.Function)"
    result = command("run", "--include", name, "-c", source)
    assert (result.stdout, result.stderr) == ("True\n", "")


def test_files_beside_the_program_shadow_standard_modules(write, same_as_python):
    names = ["argparse", "locale", "token", "tokenize"]
    for name in names:
        write(f"project/{name}.py", "print(__file__)")
    program = write("project/main.py", f"import {', '.join(names)}")
    assert same_as_python(program).stdout.count("project") == len(names)


def test_dis_does_not_run_the_file(write, command):
    result = command("dis", write("script.py", "def f(): pass\nraise SystemExit(3)\n"))
    assert result.returncode == 0
    assert "MAKE_FUNCTION" in result.stdout
    assert "Disassembly of <code object f" in result.stdout


def test_dis_shows_a_syntax_error(write, command, python):
    path = write("script.py", "x = (1 +)\n")
    result = command("dis", path)
    assert (result.returncode, result.stderr) == (1, python(path).stderr)


def test_compare_agrees(write, command):
    result = command("compare", write("script.py", "print(object(), set('abcdef'))\n" + FAIL))
    assert result.returncode == 0, result.stdout
    assert "exit status 1" in result.stdout


def test_compare_shows_a_difference(write, command):
    result = command("compare", write("script.py", WHICH_ENGINE))
    assert result.returncode == 1
    assert "-False\n+True\n" in result.stdout


@pytest.mark.parametrize("subcommand", ["dis", "params"])
def test_names_that_the_output_cannot_encode(subcommand, write, python):
    source = (
        "import sys; sys.stdout.reconfigure(encoding='ascii'); import funcvm._cli as c; c.main()"
    )
    result = python("-c", source, subcommand, write("script.py", "def é(): pass"))
    assert "\\xe9" in result.stdout and not result.stderr
