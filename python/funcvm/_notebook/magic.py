"""`%%funcvm`: reads its options, and fits a cell that runs in the VM into the shell."""

import argparse
import ast
import contextlib
import shlex
from collections.abc import Coroutine
from typing import Any, NoReturn

from IPython.core.error import UsageError

from funcvm._cli import files
from funcvm._cli.options import add_trace_options
from funcvm._listing import dis
from funcvm._notebook.cell import Cell
from funcvm._notebook.tracing import trace

_USAGE = "%%funcvm [--trace [--html OUT] [--max-steps N] | --dis [--lowered]]"
# Each of these options means something only beside another.
_NEEDS = {"html": "trace", "max_steps": "trace", "lowered": "dis"}
# IPython turns a cell that starts with a magic into a call of this.
_MAGIC_CALL = "get_ipython().run_cell_magic"


class CellMagic:
    def __init__(self, shell: Any) -> None:
        self._shell = shell

    def install(self) -> None:
        self._shell.register_magic_function(self.funcvm, "cell")
        self._shell.input_transformers_post.append(self._await_if_needed)
        self._shell.events.register("post_execute", self._note_failure)

    def uninstall(self) -> None:
        del self._shell.magics_manager.magics["cell"]["funcvm"]
        self._shell.input_transformers_post.remove(self._await_if_needed)
        self._shell.events.unregister("post_execute", self._note_failure)

    def funcvm(self, line: str, body: str) -> Coroutine[Any, Any, None] | None:
        """Run this cell in funcvm's VM, in the notebook's namespace.

        --trace          Show a page that steps through the run.
          --html OUT     Write the page to this file instead.
          --max-steps N  Stop the cell after this many instructions.
        --dis            Show the cell's bytecode, and do not run it.
          --lowered      Show the operations that the VM runs for it instead.
        """
        options = _read_options(line)
        cell = Cell(self._shell, line, body)
        work = _carry_out(cell, options)
        if cell.awaits():
            return work
        with contextlib.suppress(StopIteration):
            work.send(None)
        return None

    def _await_if_needed(self, lines: list[str]) -> list[str]:
        """A magic cannot await, so the call of ours is awaited, on the loop that any cell gets."""
        if len(lines) == 1 and lines[0].startswith(f"{_MAGIC_CALL}('funcvm', "):
            # This may be a call that was typed, with arguments of any kind.
            with contextlib.suppress(SyntaxError, ValueError):
                _, line, body = ast.literal_eval(lines[0].removeprefix(_MAGIC_CALL))
                if Cell(self._shell, line, body).awaits():
                    return [f"await {lines[0]}"]
        return lines

    def _note_failure(self) -> None:
        """The shell takes a cell to have succeeded if the call of its magic has returned."""
        if (outcome := self._shell.last_execution_result) and not outcome.success:
            self._shell.last_execution_succeeded = False


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nusage: {_USAGE}")


def _read_options(line: str) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--trace", action="store_true")
    action.add_argument("--dis", action="store_true")
    parser.add_argument("--lowered", action="store_true")
    add_trace_options(parser)
    try:
        options = parser.parse_args(shlex.split(line, comments=True))
    except ValueError as error:
        parser.error(str(error))
    for name, needed in _NEEDS.items():
        if getattr(options, name) is not parser.get_default(name) and not getattr(options, needed):
            parser.error(f"--{name.replace('_', '-')} needs --{needed}")
    return options


async def _carry_out(cell: Cell, options: argparse.Namespace) -> None:
    try:
        if options.trace:
            await trace(cell, options.html, options.max_steps)
        elif options.dis:
            for index, block in enumerate(cell.compile()):
                if index:
                    print("\nDisassembly of the last expression:")
                dis(block, lowered=options.lowered)
        else:
            await cell.run()
    except files.UsageError as error:
        raise UsageError(str(error)) from None
    except SyntaxError as error:
        cell.shell.showsyntaxerror()
        cell.fail(error)
