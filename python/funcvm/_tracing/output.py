"""Copies what a program writes, which still goes where it would have gone."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from typing import Any

# How many characters are kept.
_LIMIT = 200_000


class Output:
    def __init__(self) -> None:
        self.pieces: list[tuple[str, str]] = []
        """Each write's stream and text."""
        self._room = _LIMIT

    def add(self, stream: str, data: Any) -> None:
        if self._room <= 0:
            return
        if issubclass(type(data), str):
            text = str.__getitem__(data, slice(self._room))
        else:
            text = memoryview(data).tobytes()[: self._room].decode(errors="replace")
        self._room -= len(text)
        if text:
            self.pieces.append((stream, text))
        if self._room <= 0:
            self.pieces.append(("stderr", "\n[Later output is not recorded.]\n"))

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        streams = {name: getattr(sys, name) for name in ("stdout", "stderr")}
        taps = {
            name: _Tap(stream, name, self) for name, stream in streams.items() if stream is not None
        }
        vars(sys).update(taps)
        try:
            yield
        finally:
            self._room = 0
            # A stream that the program has put there is the program's business.
            vars(sys).update({n: streams[n] for n, tap in taps.items() if getattr(sys, n) is tap})


class _Tap:
    """Passes for a stream, or for the buffer below it."""

    def __init__(self, stream: Any, name: str, output: Output) -> None:
        def write(data: Any) -> Any:
            count = stream.write(data)
            output.add(name, data)
            return count

        def writelines(lines: Iterable[Any]) -> None:
            for line in lines:
                write(line)

        vars(self).update(_stream=stream, write=write, writelines=writelines)
        if hasattr(stream, "buffer"):
            vars(self)["buffer"] = _Tap(stream.buffer, name, output)

    def __getattribute__(self, name: str) -> Any:
        own = object.__getattribute__(self, "__dict__")
        if name == "__dict__":
            return own
        return own[name] if name in own else getattr(own["_stream"], name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self):
            vars(self)[name] = value
        else:
            setattr(self._stream, name, value)

    def __repr__(self) -> str:
        return repr(self._stream)

    def __enter__(self) -> "_Tap":
        self._stream.__enter__()
        return self

    def __exit__(self, *exception: object) -> Any:
        return self._stream.__exit__(*exception)
