"""A result file."""

import functools
import os
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _locks
from ._errors import Failed, Refused
from ._rows import Rows

if TYPE_CHECKING:
    import xarray


class NoSuchName(Refused, KeyError):
    __str__ = Refused.__str__  # A KeyError would put the message in quotes.


class Column(NamedTuple):
    units: str
    dtype: str
    shape: list[int]
    has_sectors: bool


class Result:
    """One output of a result file. It can stand for its path, as the input of `analyze` for instance.

    Attributes:
        intensity: (rows, bins), or (rows, sectors, bins) for a cake. It is read only as it is indexed.
        sigma: Its standard error, or None without an error model.
        radial: The centres of the bins.
        azimuthal: The centres of a cake's sectors, or None.
        status: For each row, 0 if it is good.
        counters: The motors, counters and monitor by name, each with a value for each row.
        finished: False for a run that is under way, or has stopped. It then has the rows up to the last that
            was made when it was opened. Open it again to see more.

    `result["peaks/a/center"]` gives anything else, by its path under /entry. With "map/" before the path, it
    comes in the shape of the scan. A file of `reduce` has no intensity and no axes.
    """

    def __init__(self, path: str | os.PathLike[str], name: str = "") -> None:
        self._path = os.path.abspath(os.fsdecode(path))
        with _locks.hdf5:
            reader = _core.Reader(os.fsencode(self._path), name)
            self.finished = reader.is_finished()
            self._file = os.stat(self._path) if self.finished else None
            self._name = reader.name()
            self._columns = {key: Column(*rest) for key, *rest in reader.columns()}  # type: ignore[arg-type]
            self._axes = reader.axes()
            self._scan_axes = reader.scan_axes()
            self._counters = reader.counters()
            shape = reader.scan_shape()
            self._points = np.array(reader.rows_by_point(), np.int64).reshape(shape) if shape else None
        self._reader: _core.Reader | None = reader
        self.status = np.frombuffer(reader.statuses(), np.uint8)
        self.radial = self._axes[-1][2] if self._axes else None
        self.azimuthal = self._axes[0][2] if len(self._axes) == 2 else None
        self.counters = {key: values for key, _, values in self._counters}

    @property
    def intensity(self) -> Rows:
        """The patterns."""
        rows: Rows = self["I"]
        return rows

    @property
    def sigma(self) -> Rows | None:
        """Their standard errors."""
        return self["I_errors"] if "I_errors" in self._columns else None

    def keys(self) -> list[str]:
        """The names of all that has a value for each row, and of its maps."""
        maps = [] if self._points is None else [f"map/{name}" for name in self._columns]
        return [*self._columns, *self.counters, *maps]

    def __getitem__(self, path: str) -> Any:
        inner = path.removeprefix("/").removeprefix("entry/").removeprefix(f"{self._name}/")
        name = inner.removeprefix("map/").removeprefix("data/")
        numbers = self._points if inner.startswith("map/") else np.arange(len(self.status), dtype=np.int64)
        if name in self._columns and numbers is not None:
            column = self._columns[name]
            return Rows(functools.partial(self._read, name), numbers, tuple(column.shape), column.dtype)
        if inner in self.counters:
            return self.counters[inner]
        with _locks.hdf5:
            for group in (f"/entry/{self._name}", "/entry", "/entry/data"):
                if found := self._open_reader().read_other(f"{group}/{inner}"):
                    return found[1].reshape(found[0])
        raise NoSuchName(f"{self._path} has nothing named {path!r}; it has {', '.join(self.keys())}")

    def __contains__(self, path: str) -> bool:
        try:
            self[path]
        except NoSuchName:
            return False
        return True

    def to_xarray(self) -> "xarray.Dataset":
        """All that has a value for each row, in the shape of the scan if there is one. It stays lazy.

        `I` and `I_errors` are named `intensity` and `sigma`, and other names have `_` for `/`.
        """
        from ._xarray import dataset_of

        return dataset_of(self)

    def close(self) -> None:
        """Lets go of the file at once. Otherwise it is held while the result or its arrays are in use."""
        with _locks.hdf5:
            self._reader = None

    def _open_reader(self) -> _core.Reader:
        if self._reader is None:
            raise Refused(f"{self._path} was closed; open it again")
        if self._file and not (
            os.path.exists(self._path) and os.path.samestat(os.stat(self._path), self._file)
        ):
            raise Failed(f"{self._path} was replaced or removed after it was opened; open it again")
        return self._reader

    def _read(self, name: str, numbers: NDArray[np.int64], out: NDArray[Any]) -> None:
        with _locks.hdf5:
            self._open_reader().read_rows(name, numbers, out)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __fspath__(self) -> str:
        return self._path

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self._path, self._name)

    def __repr__(self) -> str:
        return f"<ringfold result {self._path}: {len(self.status)} rows of {', '.join(self.keys())}>"


def open(path: str | os.PathLike[str], name: str = "") -> Result:
    """Opens a result, finished or not, without reading its rows. `name` chooses an output, such as "cake"."""
    return Result(path, name)
