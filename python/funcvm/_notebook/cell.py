"""A cell's way from its text to the VM, which is IPython's own apart from the compiler."""

import ast
import re
import warnings
from functools import cached_property
from inspect import CO_COROUTINE
from types import CodeType
from typing import Any

from IPython.core.compilerop import PyCF_MASK
from IPython.core.error import UsageError

from funcvm import _native


class Compiler:
    """Stands in for a shell's compiler, and shares its `__future__` features.

    It gives launchers: the real code objects that IPython demands, which run in the VM.
    """

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self.extra_flags = shell.compile.extra_flags

    def __call__(self, tree: ast.mod, filename: str, mode: str) -> CodeType:
        flags = self._shell.compile.flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT * self._shell.autoawait
        launcher = _native.compile_launcher(tree, filename, mode, flags, dont_inherit=True)
        self._shell.compile.flags |= launcher.co_flags & PyCF_MASK
        return launcher


class Cell:
    """The text below `%%funcvm`, as Python."""

    def __init__(self, shell: Any, line: str, body: str) -> None:
        if re.match(r"\s*%%", body):
            raise UsageError(
                "%%funcvm: a cell magic below it would run the cell in CPython: put that one first"
            )
        self.shell = shell
        self._compiler = Compiler(shell)
        self._body = body
        # IPython drops blank lines at the top. With those and the magic, lines keep their numbers.
        blank_lines = body.removesuffix(body.lstrip()).count("\n")
        self._heading = " ".join(["# %%funcvm", *line.split()]) + "\n" * (1 + blank_lines)
        # The shell's account of the cell that it is running, if it is running one.
        self._outcome = shell.displayhook.exec_result

    def awaits(self) -> bool:
        if not (self.shell.autoawait and re.search("await|async", self._body)):
            return False
        try:
            with warnings.catch_warnings(action="ignore"):
                code = _native.compile(
                    self._source, flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True
                )
        except (SyntaxError, ValueError, MemoryError, RecursionError):
            return False
        return bool(code.co_flags & CO_COROUTINE)

    async def run(self) -> None:
        statements, filename = self._parse()
        await self.shell.run_ast_nodes(
            statements, filename, self._interactivity(), self._compiler, self._outcome
        )

    def compile(self) -> list[_native.Code]:
        """Its statements as one block, and then any expression whose value is to be shown."""
        statements, filename = self._parse()
        trees: dict[str, ast.mod] = {"exec": ast.Module(statements, [])}
        match statements:
            case [*leading, ast.Expr(value)] if self._interactivity() != "none":
                trees = {"exec": ast.Module(leading, [])} if leading else {}
                trees["eval"] = ast.Expression(value)
        launchers = (self._compiler(tree, filename, mode) for mode, tree in trees.items())
        return [code for launcher in launchers if (code := _native.behind_launcher(launcher))]

    def fail(self, error: BaseException) -> None:
        """Have it count as failed, with an error that has been shown."""
        if self._outcome is not None:
            self._outcome.error_in_exec = error

    @cached_property
    def _source(self) -> str:
        try:
            return self._heading + str(self.shell.transform_cell(self._body))
        except SyntaxError as error:
            error.lineno = error.lineno and error.lineno + self._heading.count("\n")
            raise

    def _parse(self) -> tuple[list[ast.stmt], str]:
        """Its statements, and the file name under which tracebacks and `inspect` find them."""
        number = getattr(self._outcome, "execution_count", None) or self.shell.execution_count
        filename = self.shell.compile.cache(self._source, number)
        tree = self.shell.compile.ast_parse(self._source, filename)
        return self.shell.transform_ast(tree).body, filename

    def _interactivity(self) -> str:
        """Which of its expressions have their values shown, in the words of IPython's setting."""
        is_silent = self._outcome is not None and self._outcome.info.silent
        if is_silent or self.shell.displayhook.semicolon_at_end_of_expression(self._source):
            return "none"
        return str(self.shell.ast_node_interactivity)
