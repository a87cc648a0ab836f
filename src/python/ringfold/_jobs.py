"""Whole jobs. They are the program's commands, and their keywords come from its tables of options."""

import contextlib
import os
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _arguments, _core, _locks
from ._errors import Refused, logger
from ._result import Result

Path = str | os.PathLike[str]
Inputs = Path | Iterable[Path]

KEYWORDS = """

    Every option of the command is a keyword, with `_` for `-`. A switch takes True, a range a pair, and an
    option that may be repeated takes a list. `threads` work in place of the command's ranks, and
    `progress=False` hides the bar. Ctrl-C stops the job, and `resume=True` goes on from there.

    Returns the result as `ringfold.open` gives it.

    Keywords:
"""


class _Bar:
    """A bar on a terminal or in a notebook, and a line now and then in a log."""

    def __init__(self) -> None:
        self._is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._shown = (0, 0.0)
        self._is_open = False

    def __call__(self, done: int, total: int, seconds: float) -> None:
        if done < self._shown[0] or seconds < self._shown[1]:  # Another stage has begun.
            self._shown = (0, 0.0)
        interval = 0.1 if self._is_live else max(5, seconds / 4)
        if done == self._shown[0] if done == total else seconds - self._shown[1] < interval:
            return
        self._shown = (done, seconds)
        self._is_open = self._is_live and done < total
        bar = ("#" * (24 * done // total)).ljust(24, ".")
        rate = done / max(seconds, 1e-6)
        line = f"[{bar}] {done}/{total} frames ({100 * done // total}%), {rate:.0f} frames/s"
        start, end = "\r" if self._is_live else "", "" if self._is_open else "\n"
        print(f"{start}{line}  ", end=end, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._is_open:
            print(file=sys.stderr)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def _text(keyword: str, value: Any, form: str) -> str:
    """`form` is what the command's help calls the value, such as A:B or ROW,COLUMN."""
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if _is_number(value):
        return str(value.item() if isinstance(value, np.number) else value)
    if isinstance(value, slice | range):
        return ":".join("" if end is None else str(end) for end in (value.start, value.stop, value.step or 1))
    if not _is_list(value):
        raise Refused(f"{keyword} takes {form}, not {type(value).__name__}; save an image, and give its path")
    # The items of `frames` are frames and slices, and the centres of a fit come last.
    separator = ":" if ":" in form and form != "A:B:S" else ","
    return separator.join(
        "" if item is None else _text(keyword, item, "A,B" if _is_list(item) else form) for item in value
    )


def _words(command: str, options: Mapping[str, Any]) -> Iterator[str]:
    table = {name: (form, repeats) for name, form, _, repeats in _core.options_of(command)}
    for keyword, value in options.items():
        name = keyword.replace("_", "-")
        form, repeats = table.get(name, ("", False))
        if name not in table:
            yield f"--{name}"  # The command refuses it, with the nearest name.
        elif value is None:
            continue
        elif not form:
            if not isinstance(value, bool | np.bool_):
                raise Refused(f"{keyword} is a switch; give True or False, not {value!r}")
            yield from [f"--{name}"] if value else []
        elif isinstance(value, Mapping) and "=" in form:
            yield from (f"--{name}={key}={_text(keyword, one, form)}" for key, one in value.items())
        else:
            several = repeats and _is_list(value) and not any(map(_is_number, value))
            yield from (f"--{name}={_text(keyword, one, form)}" for one in (value if several else [value]))


def _run(command: str, inputs: Inputs, threads: int, progress: bool, options: Mapping[str, Any]) -> Any:
    paths: Any = [inputs] if isinstance(inputs, str | bytes | os.PathLike) else inputs
    if hasattr(paths, "shape") or not isinstance(paths, Iterable):
        raise Refused(f"{command} takes the names of files; an AzimuthalIntegrator takes frames in memory")
    words = [*_words(command, options), "--", *(_text("an input", path, "FILE") for path in paths)]
    if any("\0" in word for word in words):
        raise Refused("a name or a value holds a null character")
    encoded = [os.fsencode(word) for word in words]
    with _locks.hdf5, contextlib.ExitStack() as stack:
        bar = stack.enter_context(contextlib.closing(_Bar())) if progress and sys.stderr else None
        logger.info("%s", _core.run_command(command, encoded, _arguments.thread_count(threads), bar).strip())
        return None if options.get("dry_run") else Result(options["output"])


def integrate(inputs: Inputs, *, threads: int = 1, progress: bool = True, **options: Any) -> Result:
    """Turns files of frames into a file of patterns, as `ringfold integrate` does."""
    result: Result = _run("integrate", inputs, threads, progress, options)
    return result


def reduce(inputs: Inputs, *, threads: int = 1, progress: bool = True, **options: Any) -> Result:
    """Makes sum and maximum images, and values for each frame, as `ringfold reduce` does."""
    result: Result = _run("reduce", inputs, threads, progress, options)
    return result


def analyze(result: Path, *, threads: int = 1, progress: bool = True, **options: Any) -> Result:
    """Subtracts a blank, averages or fits peaks in a finished result, as `ringfold analyze` does."""
    analysed: Result = _run("analyze", result, threads, progress, options)
    return analysed


def tomo(result: Path, *, threads: int = 1, progress: bool = True, **options: Any) -> Result:
    """Reconstructs an XRD-CT slice from a finished result, as `ringfold tomo` does."""
    reconstructed: Result = _run("tomo", result, threads, progress, options)
    return reconstructed


def _list_keywords(command: str) -> str:
    lines = (
        f"{name.replace('-', '_')}={form or True}: {explanation}"
        for name, form, explanation, _ in _core.options_of(command)
    )
    return "\n".join(
        textwrap.fill(line, 100, initial_indent=" " * 8, subsequent_indent=" " * 12) for line in lines
    )


for _job in (integrate, reduce, analyze, tomo):
    _job.__doc__ = f"{_job.__doc__}{KEYWORDS}{_list_keywords(_job.__name__)}"
