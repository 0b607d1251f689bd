"""`funcvm params`: lists the parameters of every function in a file, without running it."""

import json
import warnings
from collections.abc import Iterator

from funcvm import _native

# Each parameter's name, and the source of its default.
_Parameters = list[tuple[str, str | None]]


def params(source: bytes, path: str, as_json: bool) -> None:
    # The file has been compiled, which has given its warnings.
    with warnings.catch_warnings(action="ignore"):
        functions = _native.definitions(source, path)
    if as_json:
        print(json.dumps([_record(*function) for function in functions], indent=2))
        return
    for qualname, line, by_kind in functions:
        print(f"{path}:{line}: {qualname}({', '.join(_written(by_kind))})")


def _written(by_kind: list[_Parameters]) -> Iterator[str]:
    positional_only, either, star, keyword_only, double_star = (
        [name if default is None else f"{name}={default}" for name, default in parameters]
        for parameters in by_kind
    )
    if positional_only:
        yield from [*positional_only, "/"]
    yield from either
    if star or keyword_only:
        yield from ["*" + "".join(star), *keyword_only]
    yield from (f"**{name}" for name in double_star)


def _record(qualname: str, line: int, by_kind: list[_Parameters]) -> dict[str, object]:
    positional_only, either, star, keyword_only, double_star = map(dict, by_kind)
    single = positional_only | either | keyword_only
    return {
        "name": qualname.rpartition(".")[2],
        "qualname": qualname,
        "line": line,
        "positional_only": list(positional_only),
        "positional_or_keyword": list(either),
        "var_positional": next(iter(star), None),
        "keyword_only": list(keyword_only),
        "var_keyword": next(iter(double_star), None),
        "defaults": {name: default for name, default in single.items() if default is not None},
        "required": [name for name, default in single.items() if default is None],
    }
