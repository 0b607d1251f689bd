"""`%%funcvm` in a real kernel, where the same cell without the magic is the judge."""

import html
import os
import re
import tempfile
import textwrap
from pathlib import Path

import pytest
from jupyter_client import KernelManager

import funcvm

# As the first line of an ordinary cell, this keeps the other lines' numbers.
ORDINARY = "# %%funcvm"
MAGICS = ["%%funcvm", "%%funcvm --trace"]


class Notebook:
    def __init__(self, manager):
        self.manager = manager
        self.client = manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def run(self, first_line, body="", *, interrupt=False, **options):
        """What a cell shows, by kind, and its status. An interrupt waits for its first output."""
        shown = {}

        def receive(message):
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                if interrupt and not shown:
                    self.manager.interrupt_kernel()
                shown[content["name"]] = shown.get(content["name"], "") + content["text"]
            elif kind == "error":
                shown["error"] = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(content["traceback"]))
            elif kind == "execute_result":
                shown.setdefault("values", []).append(content["data"]["text/plain"])
            elif kind == "display_data":
                shown["page"] = content["data"]["text/html"]

        reply = self.client.execute_interactive(
            f"{first_line}\n{textwrap.dedent(body)}",
            output_hook=receive,
            stop_on_error=False,
            timeout=60,
            **options,
        )["content"]
        return shown | {"status": reply.get("ename", reply["status"])}

    def value(self, expression):
        return self.run(expression)["values"][0]


@pytest.fixture(scope="module")
def notebook():
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as home:
        manager = KernelManager(transport="ipc", connection_file=f"{home}/kernel.json")
        # An installed kernel may be another Python. Without any, it is this one.
        manager.kernel_spec_manager.kernel_dirs = []
        variables = {"IPYTHONDIR": home, "PYTHONPATH": str(Path(funcvm.__file__).parents[1])}
        # Development mode warns of the first `!command` alone, so two cells would differ.
        variables["PYTHONWARNINGS"] = "ignore:This process:DeprecationWarning"
        manager.start_kernel(cwd=home, env=os.environ | variables)
        try:
            notebook = Notebook(manager)
            assert notebook.run("%load_ext funcvm") == {"status": "ok"}
            notebook.run("import asyncio, decimal, funcvm, inspect, sys, time")
            yield notebook
            notebook.client.stop_channels()
        finally:
            manager.shutdown_kernel(now=True)


def comparable(shown):
    """Without the page, and what tells two cells apart: their numbers, files and first lines."""
    differences = r"In ?\[\d+\]|/\d+\.py|%%funcvm.*"
    return {kind: re.sub(differences, "", str(it)) for kind, it in shown.items() if kind != "page"}


def data_of(shown):
    return html.unescape(re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"></iframe>', shown["page"])[1])


CELLS = {
    "value": ("x = 20\nx\nprint('once')\nx + 1", "ok"),
    "function": ("def f(a, b=1): pass\nf", "ok"),
    "no value": ("for x in range(3): x", "ok"),
    "semicolon": ("x = 1\nx;  # hush", "ok"),
    "only a comment": ("# nothing", "ok"),
    "prompts": (">>> x = 2\n>>> x", "ok"),
    "streams": ("print('é'); print('b', file=sys.stderr)", "ok"),
    "magics": ("word = 'hi'\n!echo {word}\nlines = !echo $word\nhere = %pwd\nlines, here", "ok"),
    "magic in a function": ("def f(local):\n  found = !echo {local}\n  return found\nf(3)", "ok"),
    "source": ("def f():\n    return 1\n\nprint(inspect.getsourcelines(f), f.__module__)", "ok"),
    "await": ("x = await asyncio.sleep(0.001, 2)\nawait asyncio.sleep(0, x * 2)", "ok"),
    "async for": ("async def g(): yield 1\n[x async for x in g()]", "ok"),
    "same loop": ("await asyncio.sleep(0)\nid(asyncio.get_running_loop())", "ok"),
    "context": (
        "with decimal.localcontext(prec=3):\n  await asyncio.sleep(0)\n"
        "  print(decimal.Decimal(1) / 3)",
        "ok",
    ),
    "timeout": (
        "try:\n  async with asyncio.timeout(0): await asyncio.Future()\n"
        "except TimeoutError: print('late')",
        "ok",
    ),
    "traceback": ("def f(x):\n    return 1 / x\nprint('before')\nf(0)\nf(1)", "ZeroDivisionError"),
    "cause": ("try: {}[0]\nexcept KeyError as e: raise ValueError(1) from e", "ValueError"),
    "error after await": ("await asyncio.sleep(0)\n[][0]", "IndexError"),
    "syntax": ("print('never')\nx = (1 +)", "SyntaxError"),
    "indentation": ("if x:\npass", "IndentationError"),
    "dedent": ("if x:\n    x\n  await x", "IndentationError"),
    "unclosed": ("x = 'text", "SyntaxError"),
    "misplaced": ("return 1", "SyntaxError"),
    "unknown magic": ("%absent", "UsageError"),
}


@pytest.mark.parametrize("magic", MAGICS)
@pytest.mark.parametrize(("body", "status"), CELLS.values(), ids=CELLS)
def test_a_cell_shows_what_an_ordinary_one_does(magic, body, status, notebook):
    expected, shown = notebook.run(ORDINARY, body), notebook.run(magic, body)
    assert shown["status"] == status
    assert comparable(shown) == comparable(expected)


@pytest.mark.parametrize("magic", MAGICS)
@pytest.mark.parametrize("start", ["pass", "await asyncio.sleep(0)"])
def test_it_runs_in_the_vm_and_shares_the_namespace(magic, start, notebook):
    notebook.run("base = 40")
    notebook.run(magic, f"{start}\ndef add(n): return base + n\nlambda: 0")
    found = notebook.value("type(_) is type(add) is funcvm.Function, add(2), type(lambda: 0)")
    assert found == "(True, 42, function)"


@pytest.mark.parametrize("magic", MAGICS)
def test_lines_are_numbered_as_in_the_editor(magic, notebook):
    assert re.search(r"Cell In ?\[\d+\], line 4\n", notebook.run(magic, "\n\n1 / 0")["error"])


@pytest.mark.parametrize("magic", MAGICS)
def test_a_failure_is_remembered(magic, notebook):
    notebook.run(magic, "1 / 0")
    found = notebook.value("get_ipython().last_execution_succeeded, type(sys.last_value)")
    assert found == "(False, ZeroDivisionError)"


@pytest.mark.parametrize("magic", ["%%funcvm", "%%funcvm --trace --max-steps 99_999_999"])
@pytest.mark.parametrize("wait", ["time.sleep(0.01)", "await asyncio.sleep(0.01)"])
def test_interrupt(magic, wait, notebook):
    body = f"try:\n  print('waiting')\n  while True: {wait}\nfinally: print('left')"
    expected, shown = (notebook.run(line, body, interrupt=True) for line in (ORDINARY, magic))
    assert (shown["status"], shown["stdout"]) == (expected["status"], "waiting\nleft\n")


def test_a_hot_loop_is_interrupted(notebook):
    shown = notebook.run("%%funcvm", "print('waiting')\nwhile True: pass", interrupt=True)
    assert shown["status"] == "KeyboardInterrupt"


@pytest.mark.parametrize("magic", MAGICS)
def test_a_warning_is_given_once(magic, notebook):
    warned = notebook.run(magic, "x = await asyncio.sleep(0)\nx is 1")["stderr"]
    assert warned.count("SyntaxWarning") == 1 and ".py:3: " in warned


def test_a_silent_request_shows_no_value(notebook):
    assert notebook.run("%%funcvm", "1", silent=True) == {"status": "ok"}


def test_the_shells_settings_hold(notebook):
    notebook.run("%config InteractiveShell.ast_node_interactivity = 'all'")
    shown = notebook.run("%%funcvm", "1\n2")
    notebook.run("%config InteractiveShell.ast_node_interactivity = 'last_expr'")
    assert shown["values"] == ["1", "2"]


@pytest.mark.parametrize("lines", [(ORDINARY, "%%funcvm"), ("%%funcvm", ORDINARY)])
def test_future_features_are_shared(lines, notebook):
    notebook.run(lines[0], "from __future__ import annotations")
    shown = notebook.run(lines[1], "def f(x: absent): pass\nf.__annotations__")
    notebook.run("get_ipython().compile.reset_compiler_flags()")
    assert shown["values"] == ["{'x': 'absent'}"]


def test_a_trace_is_an_inline_page(notebook):
    notebook.run("def ordinary(n):\n    return n + 1000")
    shown = notebook.run("%%funcvm --trace", "text = '</script></iframe>'\nordinary(1)")
    page = data_of(shown)
    assert shown["values"] == ["1001"] and "returned 1001" in page
    assert '"ordinary(1)"' in page and '"    return n + 1000"' in page and "</iframe>" not in page


def test_a_trace_from_python_is_an_inline_page_too(notebook):
    assert notebook.value("funcvm.trace('x = 1')") == "<Trace: finished after 4 steps>"
    assert "x = 1" in data_of(notebook.run("display(_)"))


def test_a_trace_goes_on_after_await(notebook):
    shown = notebook.run("%%funcvm --trace", "x = await asyncio.sleep(0.001, 'ab')\ny = x * 3")
    assert "'ababab'" in data_of(shown)


@pytest.mark.parametrize("step", ["pass", "await asyncio.sleep(0)"])
def test_a_trace_stops_at_its_limit(step, notebook):
    shown = notebook.run("%%funcvm --trace --max-steps 50", f"while True: {step}")
    assert shown["status"] == "ok" and "limit of 50 steps" in shown["stderr"]
    assert "limit of 50 steps" in data_of(shown)


def test_a_trace_can_be_saved(notebook, tmp_path):
    shown = notebook.run(f"%%funcvm --trace --html '{tmp_path}/my page.html'", "6 * 7")
    assert shown["values"] == ["42"] and "page" not in shown
    assert '"6 * 7"' in (tmp_path / "my page.html").read_text(encoding="utf-8")


def test_disassembly_does_not_run_the_cell(notebook):
    listing = notebook.run("%%funcvm --dis", "def unmade(): pass\nawait unmade()")["stdout"]
    assert re.search(r"(?s)  2 .*MAKE_FUNCTION.*<code object unmade.*  3 .*GET_AWAITABLE", listing)
    lowered = notebook.run("%%funcvm --dis --lowered", "unmade = 1")["stdout"]
    assert "handler: STORE_NAME" in lowered
    assert notebook.run("unmade")["status"] == "NameError"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--odd", "unrecognized arguments: --odd"),
        ("--trace --dis", "not allowed with"),
        ("--max-steps 100000", "--max-steps needs --trace"),
        ("--html out.html", "--html needs --trace"),
        ("--trace --lowered", "--lowered needs --dis"),
        ("--trace --max-steps 0", "at least 1"),
        ("--trace --html 'out", "No closing quotation"),
        ("--trace --html absent/out.html", "can't write to"),
        ("\n%%time", "put that one first"),
    ],
)
def test_mistakes(line, message, notebook):
    shown = notebook.run(f"%%funcvm {line}", "print('ran')")
    assert shown.keys() == {"status", "stderr"}
    assert shown["status"] == "UsageError" and message in shown["stderr"]


def test_options_may_come_from_variables_and_stay_text(notebook):
    notebook.run("limit, name = 3, 'page\\nraise'")
    shown = notebook.run("%%funcvm --trace --max-steps {limit} --html '{name}'", "x = y = 1")
    assert shown["status"] == "ok" and "limit of 3 steps" in shown["stderr"]
    assert notebook.value("__import__('os').path.exists(name)") == "True"


@pytest.mark.parametrize("magic", MAGICS)
def test_debugging_after_a_failure(magic, notebook):
    notebook.run(magic, "def fail(n):\n    return n / 0\nfail(21)")
    commands = iter(["p n * 2", "quit"])
    shown = notebook.run("%debug", stdin_hook=lambda _: notebook.client.input(next(commands)))
    assert "\n42\n" in shown["stdout"]


def test_under_another_magic(notebook):
    shown = notebook.run("%%time\n%%funcvm", "type(lambda: 0) is funcvm.Function")
    assert shown["values"] == ["True"] and "Wall time" in shown["stdout"]


def test_unloading_and_reloading(notebook):
    notebook.run("%unload_ext funcvm")
    assert notebook.run("%%funcvm", "await asyncio.sleep(0)")["status"] == "UsageError"
    notebook.run("%load_ext funcvm\n%reload_ext funcvm")
    assert notebook.run("%%funcvm", "await asyncio.sleep(0, 1)")["values"] == ["1"]


def test_in_a_terminal(python, tmp_path):
    cells = ["import asyncio", "%%funcvm --trace\nx = await asyncio.sleep(0, 1)", "%%funcvm\nx + 1"]
    source = f"for cell in {cells!r}: get_ipython().run_cell(cell)"
    arguments = ["-m", "IPython", "--ext", "funcvm", "--colors", "nocolor", "-c", source]
    result = python(*arguments, IPYTHONDIR=str(tmp_path))
    assert "   2  x = await asyncio.sleep(0, 1)  # x = 1\n" in result.stdout, result.stderr
    assert re.search(r"Out\[\d\]: 2\n", result.stdout)


def test_ipython_is_not_imported_before_it_asks(python):
    source = "import sys, funcvm; funcvm.load_ipython_extension; print('IPython' in sys.modules)"
    assert python("-c", source).stdout == "False\n"
