"""The result of `explain_call`, and its tables for a terminal and for Jupyter."""

import html
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

Kind = Literal[
    "positional_only", "positional_or_keyword", "var_positional", "keyword_only", "var_keyword"
]
Source = Literal[
    "position", "keyword", "default", "keyword_default", "collected", "bound", "unfilled"
]

_HEADINGS = ("parameter", "value", "from")
_STARS = {"var_positional": "*", "var_keyword": "**"}
_WIDEST_VALUE = 60


@dataclass(frozen=True, slots=True, repr=False)
class Argument:
    """One parameter in a call."""

    name: str
    kind: Kind
    value: Any
    """None if the parameter is unfilled."""
    source: Source
    index: int | None
    """The value's index among the caller's positional arguments, or in `__defaults__`."""

    def __repr__(self) -> str:
        name, value, source = self._cells()
        return f"<Argument {name}{'=' if value else ''}{value}: {source}>"

    def _cells(self) -> tuple[str, str, str]:
        source = {
            "position": f"position {self.index}",
            "default": f"default: __defaults__[{self.index}]",
            "keyword_default": f"default: __kwdefaults__[{self.name!r}]",
            "bound": "already bound",
        }.get(self.source, self.source)
        value = "" if self.source == "unfilled" else _brief(self.value)
        return printable(_STARS.get(self.kind, "") + self.name), value, source


@dataclass(frozen=True, slots=True, repr=False)
class Rejected:
    """An argument that no parameter can take."""

    name: str | None
    """Its keyword, or None if it is positional."""
    value: Any
    reason: Literal["surplus", "unknown", "repeated"]
    index: int | None
    """Its index among the caller's positional arguments."""

    def __repr__(self) -> str:
        _, value, source = self._cells()
        return f"<Rejected {value} from {source}: {self.reason}>"

    def _cells(self) -> tuple[str, str, str]:
        position = "already bound" if self.index is None else f"position {self.index}"
        source = position if self.name is None else f"keyword {_brief(self.name)}"
        return f"({self.reason})", _brief(self.value), source


@dataclass(frozen=True, slots=True, repr=False)
class Explanation:
    """How a call's arguments fill a function's parameters, and which of them do not fit."""

    name: str
    """The function's qualified name."""
    arguments: tuple[Argument, ...]
    error: TypeError | None
    """What the call would raise."""
    rejected: tuple[Rejected, ...] = ()

    def __iter__(self) -> Iterator[Argument]:
        return iter(self.arguments)

    def __contains__(self, name: object) -> bool:
        return any(argument.name == name for argument in self.arguments)

    def __getitem__(self, name: str) -> Argument:
        return {argument.name: argument for argument in self.arguments}[name]

    def __repr__(self) -> str:
        rows = [_HEADINGS, *self._rows()]
        first, second, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
        table = [f"  {name:{first}}  {value:{second}}  {source}" for name, value, source in rows]
        return "\n".join([self._title(), *table, *self._failure()])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: tuple[str, ...]) -> str:
            inside = (f'<{tag} style="text-align: left">{html.escape(c)}</{tag}>' for c in cells)
            return f"<tr>{''.join(inside)}</tr>"

        body = "".join(row("td", cells) for cells in self._rows())
        failure = "".join(f"<p><code>{html.escape(line)}</code></p>" for line in self._failure())
        return (
            f"<table><caption>{html.escape(self._title())}</caption>"
            f"<thead>{row('th', _HEADINGS)}</thead><tbody>{body}</tbody></table>{failure}"
        )

    def _rows(self) -> list[tuple[str, str, str]]:
        return [each._cells() for each in self.arguments] + [
            each._cells() for each in self.rejected
        ]

    def _title(self) -> str:
        return printable(f"{self.name}()")

    def _failure(self) -> list[str]:
        return [] if self.error is None else [printable(f"TypeError: {self.error}")]


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 3
        self.maxstring = self.maxother = self.maxlong = _WIDEST_VALUE

    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        """Keeps the order, which for `**kwargs` is part of the answer."""
        shown = islice(x.items(), self.maxdict if level > 0 else 0)
        items = [f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for k, v in shown]
        return "{" + ", ".join(items + ["..."] * (len(x) > len(items))) + "}"

    def repr_bytes(self, x: bytes, level: int) -> str:
        return self.repr_instance(x[: _WIDEST_VALUE + 1], level)


def _brief(value: object) -> str:
    """One short line, whatever the value's `repr` does."""
    try:
        text = printable(_Brief().repr(value)[: _WIDEST_VALUE + 1])
    except Exception:
        text = printable(object.__repr__(value))
    return text if len(text) <= _WIDEST_VALUE else f"{text[: _WIDEST_VALUE - 3]}..."


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
