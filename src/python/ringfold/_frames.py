"""Takes frames of any kind through a matrix."""

import math
import os
import sys
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _locks
from ._errors import Refused
from ._matrices import Choice

# Between pieces, Python can notice Ctrl-C. A piece that must be copied is kept small.
PIECE_BYTES = 1 << 30
COPIED_PIECE_BYTES = 1 << 26
BATCH_FRAMES = 16


def plain(values: Any, what: str) -> NDArray[Any]:
    """The values end to end, in the machine's byte order, and of a type that a detector's file can have."""
    array = np.asarray(values)
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind not in "biuf":
        raise Refused(f"the {what} must hold real numbers, not {array.dtype}")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    array = np.require(array, dtype, ["C", "A"])
    return array.view(np.uint8) if dtype.kind == "b" else array


def as_stack(data: Any) -> Any:
    """Something with a shape of two or more axes. What is on a disk stays there."""
    if not all(hasattr(data, name) for name in ("shape", "dtype", "__getitem__")):
        try:
            data = np.asarray(data)
        except ValueError as error:
            raise Refused(f"the data are no array: {error}") from None
    if len(data.shape or ()) < 2:
        raise Refused(f"the data have the shape {data.shape}; give a frame, or a stack (..., rows, columns)")
    if np.ma.is_masked(data):
        raise Refused(
            "the data are a masked array, whose mask pyFAI ignores; give data.data, and mask=data.mask"
        )
    return data


def _name_on_disk(data: Any) -> bytes | None:
    """Of an h5py dataset, as FILE::/path, if reading its file must give what h5py would give."""
    h5py = sys.modules.get("h5py")
    if h5py is None or not isinstance(data, h5py.Dataset) or data.name is None:
        return None
    file = data.file
    if file.mode != "r" or file.driver != "sec2" or file.swmr_mode or file.get(data.name) != data:
        return None
    # The name that h5py knows may be relative to another folder, or belong to a newer file by now.
    held = f"/proc/self/fd/{file.id.get_vfd_handle()}"
    path = os.path.realpath(held)
    is_there = os.path.isfile(path) and os.path.samefile(path, held)
    return os.fsencode(f"{path}::{data.name}") if is_there else None


def _pieces(data: Any, threads: int) -> Iterator[NDArray[Any]]:
    """The frames in C order, as arrays of three axes."""
    *leading, rows, columns = data.shape
    if not leading:
        yield plain(data[...], "data")[np.newaxis]
        return
    is_direct = isinstance(data, np.ndarray) and data.flags.c_contiguous
    if is_direct:
        data, leading = np.asarray(data).reshape(-1, rows, columns), [math.prod(leading)]
    room = PIECE_BYTES if is_direct and data.dtype.isnative else COPIED_PIECE_BYTES
    batches = BATCH_FRAMES * threads
    step = batches * max(1, room // (batches * rows * columns * data.dtype.itemsize))
    for outer in np.ndindex(*leading[:-1]):
        for first in range(0, leading[-1], step):
            yield plain(data[(*outer, slice(first, first + step))], "data")


def integrate(choice: Choice, data: Any, names: Collection[str], threads: int) -> dict[str, NDArray[Any]]:
    """Those of the named columns that the matrix gives, each with the data's leading axes first."""
    matrix, monitor, mask = choice
    leading = tuple(data.shape[:-2])
    count = math.prod(leading)
    flat = {
        name: np.empty((count if name in names else 0, *shape), dtype)
        for name, dtype, shape in matrix.columns
    }
    is_done = count == 0
    if not is_done and mask is None and (spec := _name_on_disk(data)):
        with _locks.hdf5:
            is_done = matrix.core.integrate_dataset(spec, count, list(flat.values()), monitor, threads)
    first = 0
    for piece in () if is_done else _pieces(data, threads):
        rows = [column[first : first + len(piece)] for column in flat.values()]
        matrix.core.integrate(piece, rows, monitor, threads, mask)
        first += len(piece)
    return {
        name: column.reshape(leading + column.shape[1:]) for name, column in flat.items() if name in names
    }
