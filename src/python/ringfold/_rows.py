"""An array that stays in its file until it is indexed."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

BLOCK_BYTES = 1 << 26


class Rows(NDArrayOperatorsMixin):
    """Indexing reads only the rows that it needs. Whatever else an array can do reads them all."""

    def __init__(
        self,
        read: Callable[[NDArray[np.int64], NDArray[Any]], None],
        numbers: NDArray[np.int64],
        row_shape: tuple[int, ...],
        dtype: str,
    ) -> None:
        """`numbers` has the leading shape, and holds each place's row in the file, or -1 for NaN."""
        self._read, self._numbers, self._row_shape = read, numbers, row_shape
        self.shape = numbers.shape + row_shape
        self.dtype = np.dtype(dtype)
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        if (gap := next((at for at, part in enumerate(parts) if part is ...), None)) is not None:
            parts = (*parts[:gap], *[slice(None)] * (self.ndim - len(parts) + 1), *parts[gap + 1 :])
        outer, inner = parts[: self._numbers.ndim], parts[self._numbers.ndim :]
        is_separable = all(isinstance(part, slice | int | np.integer) for part in inner) and not any(
            part is None or np.ndim(part) > 1 for part in outer
        )
        if not is_separable:
            return self[()][key]
        chosen = np.asarray(self._numbers[outer])
        numbers = np.ascontiguousarray(chosen.ravel())
        kept_shape = np.empty((0, *self._row_shape))[(slice(None), *inner)].shape[1:]
        values = np.empty((len(numbers), *kept_shape), self.dtype)
        step = max(1, BLOCK_BYTES // (self.dtype.itemsize * math.prod(self._row_shape)))
        for first in range(0, len(numbers), step):
            some = numbers[first : first + step]
            self._read(some, block := np.empty((len(some), *self._row_shape), self.dtype))
            values[first : first + step] = block[(slice(None), *inner)]
        return values.reshape(chosen.shape + kept_shape)[()]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[()], dtype)

    def __array_ufunc__(self, ufunc: Any, method: Any, /, *inputs: Any, **keywords: Any) -> Any:
        if any(isinstance(target, Rows) for target in keywords.get("out", ())):
            raise TypeError("a result file cannot be changed; make an array first, with [...]")
        return getattr(ufunc, method)(
            *(one[()] if isinstance(one, Rows) else one for one in inputs), **keywords
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self[()], name)

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Any]:
        step = max(1, BLOCK_BYTES // (self.dtype.itemsize * math.prod(self.shape[1:])))
        for first in range(0, len(self), step):
            yield from self[first : first + step]

    def __repr__(self) -> str:
        return f"<rows of a result file: {self.shape}, {self.dtype}>"
