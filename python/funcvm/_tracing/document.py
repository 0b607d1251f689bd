"""Puts a record and the files in `page/` together as one HTML document."""

import json
import re
from importlib.resources import files

from funcvm import _native
from funcvm._tracing.fates import fates
from funcvm._tracing.record import Record
from funcvm._tracing.turns import turns

_INCLUSION = re.compile(
    r'<link rel="stylesheet" href="(?P<style>[\w.]+)">|<script src="(?P<script>[\w.]+)"></script>'
)


def render(record: Record) -> str:
    def include(match: re.Match[str]) -> str:
        tag = match.lastgroup or ""
        content = _data(record) if match[tag] == "record.js" else _read(match[tag])
        return f"<{tag}>\n{content}</{tag}>"

    return _INCLUSION.sub(include, _read("index.html"))


def _read(name: str) -> str:
    return (files("funcvm._tracing") / "page" / name).read_text(encoding="utf-8")


def _data(record: Record) -> str:
    meanings = {name: meaning for _, name, _, _, meaning in _native.opcode_table()}
    data = {
        **vars(record),
        "exceptions": fates(record),
        "turns": [[*vars(turn).values()] for turn in turns(record)],
        "summary": record.summary,
        "meanings": meanings,
    }
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    # With no `<`, nothing can end the script. A lone surrogate becomes the escape that JSON has.
    text = text.replace("<", r"\u003c").encode(errors="backslashreplace").decode()
    return f"const record = {text};\n"
