"""Describes how two runs of one program differ."""

import difflib
import re
from collections.abc import Mapping

_ADDRESS = re.compile(r"\bat 0x[0-9a-fA-F]+")


def differences(host: Mapping[str, str], vm: Mapping[str, str]) -> str:
    """A unified diff for each aspect in which the runs differ, or an empty string.

    The addresses in reprs are ignored, since they change from run to run.
    """
    lines: list[str] = []
    for aspect in host:
        expected, actual = _lines(host[aspect]), _lines(vm[aspect])
        labels = f"{aspect} (CPython)", f"{aspect} (funcvm)"
        lines.extend(difflib.unified_diff(expected, actual, *labels, lineterm=""))
    return "\n".join(lines)


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("at 0x...", text)


def _lines(text: str) -> list[str]:
    return without_addresses(text).split("\n") if text else []
