"""Decides, before any conftest loads, what this process does and what it leaves to others."""

import sys
from collections.abc import Callable
from functools import partial

import pytest

from funcvm._importing import Finder, installed_finders
from pytest_funcvm.outcomes import Recorder
from pytest_funcvm.processes import run_pytest


def start(config: pytest.Config, args: list[str]) -> None:
    options, plugins = config.known_args_namespace, config.pluginmanager
    if options.funcvm_outcomes:
        plugins.register(Recorder(options.funcvm_outcomes))
    if options.funcvm_side == "cpython" or options.help or options.version:
        return
    try:
        named = Finder([*config.getini("funcvm"), *options.funcvm])
    except ValueError as error:
        raise pytest.UsageError(f"--funcvm: {error}") from None
    hooked = [package for finder in installed_finders() for package in finder.packages]

    if options.funcvm_compare and not options.funcvm_side:
        from pytest_funcvm.comparing import compare

        _hand_over(config, args, hooked, partial(compare, config, named.packages))
    elif named.on_host() or (named.takes_everything and _can_start_again(config, hooked)):
        # It is pytest or a plugin, or one of them uses it. They must all have the same copy.
        arguments = config.invocation_params.args
        _hand_over(config, args, hooked, lambda: run_pytest(config, arguments, named.packages))
    else:
        has_tests = bool(named.packages or options.funcvm_tests or options.funcvm_side)
        # A test that runs pytest in its own process has not asked for anything.
        if has_tests or (hooked and not _is_inside_session()):
            from pytest_funcvm.in_vm import InVm

            plugins.register(InVm(config, named, hooked, has_tests))


def _can_start_again(config: pytest.Config, hooked: list[str]) -> bool:
    return not (hooked or config.invocation_params.plugins)


def _is_inside_session() -> bool:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") != "_pytest.runner":
        frame = frame.f_back
    return frame.f_back is not None


def _hand_over(
    config: pytest.Config, args: list[str], hooked: list[str], work: Callable[[], int]
) -> None:
    """Have this process do `work`, which starts others, in place of a session."""
    if hooked:
        raise pytest.UsageError(
            f"funcvm must start pytest again, beyond --include's reach: use --funcvm={hooked[0]}"
        )
    if config.invocation_params.plugins:
        raise pytest.UsageError(
            "funcvm must start pytest again, without the plugins given to pytest.main(): use -p"
        )
    # Conftests, and plugins such as pytest-cov, must not start their work here as well.
    args.clear()
    idle = config._parser.parse_known_args(["--noconftest", "--capture=no"])
    vars(config.known_args_namespace).update(vars(idle))
    config.pluginmanager.register(_Main(work))


class _Main:
    def __init__(self, work: Callable[[], int]) -> None:
        self._work = work

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self) -> int:
        return self._work()
