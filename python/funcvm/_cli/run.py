"""`funcvm run`: starts a program as `python` does, but in the VM."""

import atexit
import builtins
import importlib.util
import os
import runpy
import sys
from collections.abc import Callable
from importlib.machinery import BuiltinImporter, ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType, SimpleNamespace, TracebackType
from typing import Any

from funcvm import _native, _versions
from funcvm._cli.files import INCLUDE_FAILED, UsageError, compile_file, read_source
from funcvm._importing import Finder, forget_own_imports
from funcvm._loaders import has_source, in_vm
from funcvm._rebind import rebind, vm_globals

# The functions of `runpy` that `python -m` goes through.
_RUNPY_FUNCTIONS = (
    "_run_module_as_main",
    "_run_code",
    "_get_module_details",
    "_get_main_module_details",
)
_RUNPY_GLOBALS = vm_globals(runpy.__name__)

_OnScript = Callable[[_native.Code], object] | None


def run(program: list[str], packages: list[str], on_script: _OnScript = None) -> int:
    """Run `program`, which is the arguments that `python` would be given.

    If it is a file of source, `on_script` is shown its code first.
    """
    if not sys.flags.safe_path:
        del sys.path[0]
    try:
        finder = Finder(packages)
    except ValueError as error:
        raise UsageError(f"--include: {error}") from None
    finder.install()
    if finder.takes_everything:
        forget_own_imports(_start_up_modules())
    if not packages:
        finder.uninstall()
    own_process = os.getpid()
    try:
        match program:
            case ["-c", command, *arguments]:
                sys.argv[:] = ["-c", *arguments]
                _run_command(command)
            case ["-m", module, *arguments]:
                sys.argv[:] = ["-m", *arguments]
                _start_path_with(os.getcwd())
                _run_module(module, alter_argv=True)
            case _:
                sys.argv[:] = program
                _run_path(program[0], on_script)
    except UsageError:
        raise
    except SystemExit as error:
        if not packages:
            raise
        if error.code is not None and not (isinstance(error.code, int) and error.code == 0):
            atexit.register(_check_included, finder, own_process)
            raise
    except BaseException as error:
        _report_without_own_frames(error)
        if packages:
            atexit.register(_check_included, finder, own_process)
        raise
    if finder.unused():
        _finish_program()
    return 0 if _check_included(finder, own_process) else 2


def _finish_program() -> None:
    """Do now what the interpreter would do next, since threads and exit handlers may import."""
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()


def _check_included(finder: Finder, own_process: int) -> bool:
    """Whether the packages did run in the VM. If not, say so."""
    if not finder.packages or os.getpid() != own_process:
        return True
    problems = [*finder.missed().values(), *finder.unused()]
    if "xdist.dsession" in sys.modules and "pytest_funcvm.in_vm" not in sys.modules:
        problems.append("xdist's workers ran in CPython: give pytest -p pytest_funcvm")
    for problem in problems:
        print(f"{INCLUDE_FAILED}{problem}", file=sys.__stderr__)
    return not problems


def _start_path_with(entry: str) -> None:
    if not sys.flags.safe_path:
        _put_on_path(entry)


def _put_on_path(entry: str) -> None:
    """Also forget each module of ours that `python` would not have yet, if `entry` shadows it."""
    sys.path.insert(0, entry)
    ours = sys.modules.keys() - _start_up_modules()
    shadowed = {name for name in ours if "." not in name and _is_shadowed(name, entry)}
    for name in ours:
        if name.partition(".")[0] in shadowed:
            del sys.modules[name]


def _start_up_modules() -> set[str]:
    # Modules are in the order in which their imports ended, and start-up ends with one of these.
    names = list(sys.modules)
    return {*names[: names.index("__main__" if sys.flags.no_site else "site") + 1]}


def _is_shadowed(name: str, entry: str) -> bool:
    loaded = getattr(sys.modules[name], "__spec__", None)
    found = loaded and loaded.has_location and PathFinder.find_spec(name, [entry])
    return bool(loaded and found and found.origin not in (None, loaded.origin))


def _new_main() -> dict[str, Any]:
    sys.modules["__main__"] = module = ModuleType("__main__")
    namespace = vars(module)
    if not _versions.DEFERS_ANNOTATIONS:
        namespace["__annotations__"] = {}
    namespace.update(__loader__=BuiltinImporter, __builtins__=builtins)
    return namespace


def _run_command(command: str) -> None:
    source = command + "\n"
    if _versions.DEDENTS_COMMANDS:
        import textwrap

        source = textwrap.dedent(source)
    code = _native.compile(source, "<string>", "exec", dont_inherit=True)
    if _versions.SHOWS_COMMAND_SOURCE:
        linecache: Any = importlib.import_module("linecache")
        # The first releases of 3.13 keep the source by file name, and later ones by code object.
        key = code if hasattr(linecache, "_interactive_cache") else "<string>"
        linecache._register_code(key, source, "<string>")
    _start_path_with("")
    _native.call_as_main(_native.exec, code, _new_main())


def _run_path(path: str, on_script: _OnScript) -> None:
    if path == "-":
        _start_path_with("")
        _run_script(read_source(path), "<stdin>", BuiltinImporter, on_script)
        return
    path = os.getcwd() if path == "." else os.path.join(os.getcwd(), path)
    if _is_importable(path):
        _put_on_path(path)
        _run_module("__main__", alter_argv=False)
    else:
        _start_path_with(os.path.dirname(os.path.realpath(path)))
        _run_script(read_source(path), path, SourceFileLoader("__main__", path), on_script)


def _is_importable(path: str) -> bool:
    """Whether `path` is a directory, an archive or anything else that can be on `sys.path`."""
    for hook in sys.path_hooks:
        try:
            hook(path)
        except ImportError:
            continue
        return True
    return False


def _run_script(source: bytes, filename: str, loader: object, on_script: _OnScript) -> None:
    namespace = _new_main()
    namespace.update(__file__=filename, __loader__=loader)
    if _versions.SETS_CACHED:
        namespace["__cached__"] = None
    code = compile_file(source, filename)
    if on_script:
        on_script(code)
    _native.call_as_main(_native.exec, code, namespace)
    for name in ("__file__", "__cached__"):
        namespace.pop(name, None)


def _run_module(name: str, *, alter_argv: bool) -> None:
    namespace = {**_RUNPY_GLOBALS}
    namespace["importlib"] = SimpleNamespace(util=SimpleNamespace(find_spec=_find_main))
    for function in _RUNPY_FUNCTIONS:
        namespace[function] = rebind(namespace[function], namespace)
    _new_main()
    _native.call_as_main(namespace["_run_module_as_main"], name, alter_argv)


def _find_main(name: str) -> ModuleSpec | None:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.submodule_search_locations is not None:
        return spec
    if not spec.origin or not has_source(spec):
        raise UsageError(f"module {name!r} has no Python source to run")
    # An imported module keeps its own spec.
    main = importlib.util.spec_from_file_location(name, spec.origin, loader=spec.loader)
    return main and in_vm(main)


def _report_without_own_frames(error: BaseException) -> None:
    """Arrange for `error` to be shown without funcvm's frames once it reaches the interpreter.

    Leaving the rest to the interpreter gives the usual exit status, also after Ctrl-C.
    """
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
        frames = frames.tb_next
    program_hook = sys.excepthook

    def hook(kind: type[BaseException], value: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = program_hook
        sys.last_traceback = frames
        try:
            program_hook(kind, value.with_traceback(frames), frames)
        except BaseException as failure:
            failure.__traceback__ = failure.__traceback__ and failure.__traceback__.tb_next
            raise

    sys.excepthook = hook
