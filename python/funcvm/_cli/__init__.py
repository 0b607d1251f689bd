"""The `funcvm` command: reads the arguments and hands over to a subcommand."""

import argparse
import io
import os
import sys

from funcvm import _native
from funcvm._cli.files import UsageError, compile_file, read_source
from funcvm._cli.options import add_trace_options

# The options of `run` and `compare` that take a value and come before the program.
_OPTIONS = ("--include",)


def main() -> int:
    own, program = _split(sys.argv[1:])
    parser = _parser()
    options = parser.parse_args(own)
    if options.command in ("run", "compare") and program in ([], ["-c"], ["-m"]):
        parser.error(f"{options.command} needs a FILE, -c CODE or -m MODULE")
    try:
        # Subcommands load on demand, so that a program starts with few modules imported.
        if options.command == "run":
            from funcvm._cli.run import run

            return run(program, options.include)
        if options.command == "compare":
            from funcvm._cli.compare import compare

            return compare(program, options.include)
        if options.command == "trace":
            from funcvm._cli.trace import trace

            return trace([options.file, *program], options.include, options.html, options.max_steps)
        if options.command == "dis" and options.native:
            from funcvm._cli.native import dis_native

            return dis_native([options.file, *program])
        return _describe(options)
    except UsageError as error:
        print(f"funcvm: {error}", file=sys.stderr)
        return 2


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Separate funcvm's arguments from the program and its own, which may look like options."""
    if arguments[:1] == ["trace"] and "--" in arguments:
        return arguments[: arguments.index("--")], arguments[arguments.index("--") + 1 :]
    if arguments[:2] == ["dis", "--native"]:
        is_file = (not argument.startswith("-") or argument == "-" for argument in arguments[2:])
        end = next((index for index, found in enumerate(is_file, 3) if found), len(arguments))
        return arguments[:end], arguments[end:]
    if arguments[:1] not in (["run"], ["compare"]):
        return arguments, []
    index = 1
    while index < len(arguments):
        argument = arguments[index]
        if argument == "--":
            return arguments[:index], arguments[index + 1 :]
        if argument[:2] in ("-c", "-m") and argument[2:]:
            return arguments[:index], [argument[:2], argument[2:], *arguments[index + 1 :]]
        if argument in ("-c", "-m", "-") or not argument.startswith("-"):
            break
        index += 2 if argument in _OPTIONS else 1
    return arguments[:index], arguments[index:]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("funcvm", description="Run Python in funcvm's VM.")
    parser.add_argument("--version", action="version", version=f"funcvm {_native.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in [
        ("run", "run a program in the VM, as python would"),
        ("compare", "run a program in CPython and in the VM, and show where they differ"),
    ]:
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            usage=f"funcvm {name} [--all] [--include PKG] (FILE | -c CODE | -m MODULE) [ARG ...]",
            allow_abbrev=False,
        )
        _add_include(command)
    summary = "run a program, and show its steps in the terminal or as a page"
    usage = "funcvm trace FILE [--html OUT] [--max-steps N] [--all] [--include PKG] [-- ARG ...]"
    command = commands.add_parser("trace", help=summary, description=summary, usage=usage)
    command.add_argument("file", metavar="FILE")
    add_trace_options(command)
    _add_include(command)
    summary = "show a file's bytecode, or what the VM makes of it"
    usage = "funcvm dis ([--lowered] FILE | --native FILE [ARG ...])"
    command = commands.add_parser("dis", help=summary, description=summary, usage=usage)
    command.add_argument("file", metavar="FILE")
    form = command.add_mutually_exclusive_group()
    form.add_argument(
        "--lowered", action="store_true", help="show the operations that the VM runs for it"
    )
    form.add_argument(
        "--native", action="store_true", help="run it, and show the IR of the code that was hot"
    )
    summary = "list the parameters of a file's functions without running it"
    command = commands.add_parser("params", help=summary, description=summary)
    command.add_argument("file", metavar="FILE")
    command.add_argument("--json", action="store_true", help="print a JSON array")
    return parser


def _add_include(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--include",
        action="append",
        default=[],
        metavar="PKG",
        help="also run this package and its submodules in the VM (repeatable)",
    )
    command.add_argument(
        "--all",
        action="append_const",
        const="*",
        dest="include",
        help="run every Python module that the program imports in the VM",
    )


def _describe(options: argparse.Namespace) -> int:
    """The commands that compile a file and print something about it."""
    import traceback

    from funcvm._cli.params import params
    from funcvm._listing import dis

    source = read_source(options.file)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = compile_file(source, options.file)
        if options.command == "params":
            params(source, options.file, options.json)
        else:
            dis(code, lowered=options.lowered)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough. Without this, the flush at exit would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        sys.stderr.writelines(traceback.format_exception_only(error))
        return 1
    return 0
