"""The libraries whose tests are run, and how to get them."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / "target" / "libraries"
ENVIRONMENT = HOME / "venv-{}.{}".format(*sys.version_info)
PYTHON = ENVIRONMENT / "bin" / "python"


class Library(NamedTuple):
    name: str
    version: str
    # What pytest is given, in the unpacked source distribution.
    arguments: str = "tests"
    # The packages that it has besides the one of its name.
    also: tuple[str, ...] = ()
    tests_version: str | None = None
    prepare: Callable[[Path], None] | None = None


def _port_cloudpickles_tests(source: Path) -> None:
    """No release since 2.2.1 comes with tests. These need only their imports changed."""
    shutil.rmtree(source / "cloudpickle")
    for path in (source / "tests").glob("*.py"):
        text = path.read_text(encoding="utf-8")
        text = text.replace("from cloudpickle.compat import pickle", "import pickle")
        path.write_text(text.replace("_make_empty_cell, cell_set", "_make_empty_cell"), "utf-8")


# These files of trio's look up names and connect to addresses.
_OFFLINE = " ".join(
    f"--ignore-glob=*/test_*{topic}*.py"
    for topic in ("dtls", "fakenet", "socket", "ssl", "tcp", "unix_stream")
)

LIBRARIES = [
    Library("attrs", "26.1.0", "tests -p hypothesispytest", also=("attr",)),
    Library("blinker", "1.9.0", "tests -p asyncio -o asyncio_default_fixture_loop_scope=function"),
    Library("cachetools", "8.0.5"),
    Library("click", "8.5.1"),
    Library(
        "cloudpickle",
        "3.1.3",
        "tests -c setup.cfg -o pythonpath=tests/cloudpickle_testpkg --capture=no",
        tests_version="2.2.1",
        prepare=_port_cloudpickles_tests,
    ),
    Library("decorator", "5.3.2", "tests/test.py"),
    Library("jinja2", "3.1.6"),
    Library("more_itertools", "10.8.0", "tests more_itertools --doctest-modules"),
    Library("pluggy", "1.7.0", "testing"),
    Library("toolz", "1.1.0", "toolz --doctest-modules"),
    Library("trio", "0.35.0", f"src/trio -o pythonpath=src --skip-optional-imports {_OFFLINE}"),
    Library("typeguard", "4.7.0", "tests -p typeguard --ignore=tests/mypy"),
    Library("wrapt", "2.5.2", "tests/core"),
]
# What the libraries and their tests import.
REQUIREMENTS = [
    "hypothesis==6.179.0",
    "idna==3.22",
    "iniconfig==2.3.1",
    "markupsafe==3.0.4",
    "outcome==1.3.0.post0",
    "packaging==26.4",
    "psutil==7.2.2",
    "pygments==2.21.1",
    "pympler==1.1",
    "pytest==9.2.0",
    "pytest-asyncio==1.5.0",
    "sniffio==1.3.1",
    "sortedcontainers==2.4.0",
    "typing_extensions==4.16.0",
]


def make_environment() -> None:
    """A virtual environment with every library, and with the funcvm of this source tree."""
    pins = [*REQUIREMENTS, *(f"{library.name}=={library.version}" for library in LIBRARIES)]
    installed = ENVIRONMENT / "requirements.txt"
    if installed.exists() and installed.read_text(encoding="utf-8").split() == pins:
        return
    venv.create(ENVIRONMENT, clear=True, symlinks=True)
    _pip("--python", str(PYTHON), "install", *pins)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(ENVIRONMENT)})
    Path(packages, "funcvm.pth").write_text(str(ROOT / "python"), encoding="utf-8")
    installed.write_text("\n".join(pins), encoding="utf-8")


def fetch(library: Library) -> Path:
    """The unpacked source distribution, which unlike a wheel has the tests."""
    version = library.tests_version or library.version
    source = HOME / f"{library.name}-{version}"
    archive = Path(f"{source}.tar.gz")
    if not archive.exists():
        options = ["--no-deps", "--no-binary", library.name, "--dest", str(HOME)]
        _pip("download", *options, f"{library.name}=={version}")
    if not source.exists():
        shutil.unpack_archive(archive, HOME)
        if library.prepare:
            library.prepare(source)
    return source


def _pip(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)
