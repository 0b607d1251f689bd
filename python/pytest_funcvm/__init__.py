"""funcvm's pytest plugin: its options, marker and fixture.

pytest imports this in every run. It lies outside the `funcvm` package so that nothing more loads,
least of all the extension, until a run asks for it.
"""

import argparse
import sys
from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_funcvm.engines import Engine


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("funcvm", "running tests in funcvm's VM")
    group.addoption(
        "--funcvm",
        action="append",
        default=[],
        metavar="PKG",
        help="run this package, the tests and their conftests in the VM (repeatable); "
        "'*' is every module, with pytest's own",
    )
    group.addoption(
        "--funcvm-tests",
        action="store_true",
        help="run the tests and their conftests in the VM, even if no package is named",
    )
    group.addoption(
        "--funcvm-compare",
        action="store_true",
        help="run the tests in CPython and in the VM, and list those whose outcomes differ",
    )
    # What a comparison tells each of its two runs.
    group.addoption("--funcvm-side", choices=["cpython", "funcvm"], help=argparse.SUPPRESS)
    group.addoption("--funcvm-outcomes", help=argparse.SUPPRESS)
    parser.addini("funcvm", "packages to run in the VM, as with --funcvm", type="args")


# The newer kind of wrapper would break every run of an old pytest, even one without funcvm.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, args: list[str]
) -> Generator[None, object, None]:
    options = early_config.known_args_namespace
    is_asked = options.funcvm or options.funcvm_tests or options.funcvm_compare
    # Under `funcvm run --include`, the import hook is there already.
    may_be_hooked = "funcvm._importing" in sys.modules
    if is_asked or options.funcvm_outcomes or may_be_hooked or early_config.getini("funcvm"):
        from pytest_funcvm.starting import start

        start(early_config, args)
    yield


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "funcvm: run this test in CPython and in funcvm's VM")


@pytest.fixture(params=["cpython", "funcvm"])
def funcvm_engine(request: pytest.FixtureRequest) -> "Engine":
    """Runs the test once for each engine, and has that one's name, compile, exec and eval."""
    from pytest_funcvm.engines import ENGINES

    return ENGINES[request.param]


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    is_marked = metafunc.definition.get_closest_marker("funcvm")
    if is_marked and "funcvm_engine" not in metafunc.fixturenames:
        metafunc.fixturenames.append("funcvm_engine")
        metafunc.parametrize("funcvm_engine", ["cpython", "funcvm"], indirect=True)


def pytest_itemcollected(item: pytest.Item) -> None:
    if item.get_closest_marker("funcvm"):
        from pytest_funcvm import marker

        if not item.config.pluginmanager.is_registered(marker):
            item.config.pluginmanager.register(marker)
