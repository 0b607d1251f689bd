"""Records what a run prints, warns of and raises, and keeps it from colouring the next run."""

import contextlib
import io
import logging
import sys
import traceback
import warnings
from collections.abc import Iterator


class _Sink(io.BytesIO):
    def close(self) -> None:
        """Stay readable after the program has closed its stream."""

    def stream(self) -> io.TextIOWrapper:
        self.seek(0)
        self.truncate()
        return io.TextIOWrapper(self, "utf-8", "backslashreplace", "\n", write_through=True)

    def text(self) -> str:
        return self.getvalue().decode("utf-8", "backslashreplace")


class Observer:
    """Watches both runs through the same buffers, as a library may keep the first one's streams."""

    def __init__(self, filename: str) -> None:
        self._filename = filename
        self._stdout, self._stderr = _Sink(), _Sink()

    @contextlib.contextmanager
    def watching(self, aspects: dict[str, str]) -> Iterator[None]:
        """Add to `aspects` what the block prints and warns of."""
        with (
            contextlib.redirect_stdout(self._stdout.stream()),
            contextlib.redirect_stderr(self._stderr.stream()),
            warnings.catch_warnings(record=True, action="always") as caught,
            _fresh_logging(),
        ):
            yield
        aspects["stdout"], aspects["stderr"] = self._stdout.text(), self._stderr.text()
        aspects["warnings"] = "\n".join(
            f"{each.filename}:{each.lineno}: {each.category.__name__}: {each.message}"
            for each in caught or ()
            # Whether CPython warns of an imported file depends on its `.pyc`.
            if each.filename == self._filename or each.category is not SyntaxWarning
        )

    def describe(self, error: BaseException | None) -> str:
        return "" if error is None else "\n".join(self._describe(error, set()))

    def _describe(self, error: BaseException, seen: set[int]) -> Iterator[str]:
        if id(error) in seen:
            return
        seen.add(id(error))
        for frame, line in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_filename == self._filename:
                yield f"line {line}, in {frame.f_code.co_name}"
        yield f"{type(error).__qualname__}: {_message(error)}"
        yield from map(str, getattr(error, "__notes__", ()))
        context = None if error.__suppress_context__ else error.__context__
        members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        related = [("caused by", error.__cause__), ("while handling", context)]
        for relation, other in [*related, *(("containing", member) for member in members)]:
            if other is not None:
                yield f"{relation}:"
                yield from (f"  {line}" for line in self._describe(other, seen))


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception as failure:
        return f"<str() raised {type(failure).__name__}>"


@contextlib.contextmanager
def _fresh_logging() -> Iterator[None]:
    """Start with the root logger of a new process, and afterwards undo what was configured."""
    root, modules = logging.root, set(sys.modules)
    before = {logger: _settings(logger) for logger in _loggers()}
    disabled_up_to = root.manager.disable
    vars(root).update(_settings(logging.Logger("", logging.WARNING)))
    logging.disable(logging.NOTSET)
    try:
        yield
    finally:
        # A module that stays imported will not set its logger up again.
        imported = sys.modules.keys() - modules
        for logger in _loggers():
            if logger in before or logger.name not in imported:
                vars(logger).update(before.get(logger) or _settings(logging.Logger("")))
        # This also clears the loggers' caches of levels.
        logging.disable(disabled_up_to)


def _loggers() -> list[logging.Logger]:
    known = [logging.root, *logging.root.manager.loggerDict.values()]
    return [logger for logger in known if isinstance(logger, logging.Logger)]


def _settings(logger: logging.Logger) -> dict[str, object]:
    return {
        "level": logger.level,
        "propagate": logger.propagate,
        "disabled": logger.disabled,
        "handlers": list(logger.handlers),
        "filters": list(logger.filters),
    }
