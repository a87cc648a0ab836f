"""A result as an xarray Dataset. Only `to_xarray` imports this."""

from typing import Any

import numpy as np
import xarray
from xarray.backends import BackendArray
from xarray.core import indexing

from ._result import Result
from ._rows import Rows

NAMES = {"I": "intensity", "I_errors": "sigma"}


class _Backend(BackendArray):
    def __init__(self, rows: Rows) -> None:
        self.rows, self.shape, self.dtype = rows, rows.shape, rows.dtype

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, lambda parts: np.asarray(self.rows[parts])
        )


def dataset_of(result: Result) -> xarray.Dataset:
    points = result._points
    coordinates: dict[str, Any] = {}
    leading = ["frame"] if points is None else [f"scan_{axis}" for axis in range(points.ndim)]
    for axis, (name, units, centres) in enumerate(result._scan_axes):
        if len(centres):
            leading[axis] = name
            coordinates[name] = (name, centres, {"units": units})
    pattern = ["azimuthal", "radial"][2 - len(result._axes) :]
    for dimension, (name, units, centres) in zip(pattern, result._axes, strict=True):
        coordinates[dimension] = (dimension, centres, {"long_name": name, "units": units})

    cells = np.array(result._open_reader().cells(), np.int64)[: len(result.status)]

    def placed(values: Any, missing: float) -> Any:
        if points is not None and len(cells):  # The cells of a grid are numbered as further rows.
            used = (cells >= 0) & (result.status == 0)
            counts = np.bincount(cells[used], minlength=points.size)
            means = np.bincount(cells[used], values[used], points.size) / np.maximum(counts, 1)
            values = np.concatenate([values, means.astype(values.dtype)])
        return values if points is None else np.where(points < 0, missing, values[points])

    for name, units, values in result._counters:
        coordinates.setdefault(name, (leading, placed(values, np.nan), {"units": units}))
    variables: dict[str, Any] = {"status": (leading, placed(result.status, 255))}
    for name, column in result._columns.items():
        rows = result[name if points is None else f"map/{name}"]
        own = pattern if "/" not in name and pattern else ["azimuthal"] * column.has_sectors
        if len(own) < len(column.shape):  # The peaks of a fit, or the rings of `reduce`.
            own = [*own, (name.rpartition("/")[0] or f"{name}_index").replace("/", "_")]
        lazy = indexing.LazilyIndexedArray(_Backend(rows))
        label = NAMES.get(name, name.replace("/", "_"))
        variables[label] = xarray.Variable([*leading, *own], lazy, {"units": column.units})
    return xarray.Dataset(variables, coordinates)
