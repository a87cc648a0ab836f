"""Which matrix serves a call. Matrices are kept by what they were made from, never by an array's address."""

import collections
import dataclasses
import weakref
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _locks

# The first masks go into matrices of their own, as the command's do. Once more of them have come, they are
# taken to change with every frame, and are applied to the frames instead.
OWN_MATRICES = 2
# A mask that stays for so many frames is worth a matrix again.
FRAMES_WORTH_A_MATRIX = 16
KEPT_BY_AN_INTEGRATOR = 4


def _fingerprint(image: NDArray[Any]) -> Hashable:
    return image.shape, image.dtype.str, _core.checksum(image)


@dataclasses.dataclass
class Request:
    """All that decides a matrix, but for the mask."""

    geometry: str
    file: bytes
    shape: tuple[int, int]
    words: tuple[str, ...]  # Options of the command `integrate`.
    images: dict[str, NDArray[Any]]

    def key(self) -> Hashable:
        images = tuple((name, _fingerprint(image)) for name, image in self.images.items())
        return self.geometry, self.file, self.shape, self.words, images

    def resolve(self, mask: NDArray[Any] | None) -> _core.Setup:
        images = self.images if mask is None else self.images | {"mask": mask}
        doubles = {name: np.asarray(image, np.float64) for name, image in images.items()}
        return _core.resolve(self.geometry, self.file, list(self.words), doubles, self.shape)


class Matrix:
    def __init__(self, core: _core.Matrix) -> None:
        self.core = core
        self.columns = core.columns()
        self.axes = core.axes()


class Choice(NamedTuple):
    """A matrix, and what is left to apply to each frame."""

    matrix: Matrix
    monitor: float
    mask: NDArray[Any] | None


@dataclasses.dataclass
class _History:
    """Of the calls that differ only in their masks."""

    masks: set[Hashable] = dataclasses.field(default_factory=set)
    last_mask: Hashable = None
    frames_with_last_mask: int = 0
    finder: _core.ExtentFinder | None = None


# A worker unpickles a new integrator for each task, and finds the matrix of the task before here.
_alive: weakref.WeakValueDictionary[Hashable, Matrix] = weakref.WeakValueDictionary()
_newest: collections.deque[Matrix] = collections.deque(maxlen=2)


def _keep(recent: dict[Hashable, Any], key: Hashable, value: Any) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > KEPT_BY_AN_INTEGRATOR:
        del recent[next(iter(recent))]


class Matrices:
    """One integrator's matrices."""

    def __init__(self) -> None:
        self._recent: dict[Hashable, Matrix] = {}
        self._histories: dict[Hashable, _History] = {}

    def choose(
        self, request: Request, mask: NDArray[Any] | None, factor: float, frames: int, threads: int
    ) -> Choice:
        key = request.key()
        mask_key = None if mask is None else _fingerprint(mask)
        with _locks.caches:
            history = self._histories.get(key) or _History()
            _keep(self._histories, key, history)
            if history.last_mask != mask_key:
                history.last_mask, history.frames_with_last_mask = mask_key, 0
            history.frames_with_last_mask += frames
            if len(history.masks) < OWN_MATRICES:
                history.masks.add(mask_key)
            has_own_matrix = (
                mask_key in history.masks
                or history.frames_with_last_mask >= FRAMES_WORTH_A_MATRIX
                or (key, mask_key) in self._recent
            )
        if mask is None or has_own_matrix:
            return Choice(self._find((key, mask_key), request, mask, threads), factor, None)

        if history.finder is None:
            history.finder = _core.ExtentFinder(request.resolve(None))
        extents = tuple(history.finder.extents(mask))
        return Choice(self._find((key, extents), request, None, threads, extents), factor, mask)

    def _find(
        self,
        key: Hashable,
        request: Request,
        mask: NDArray[Any] | None,
        threads: int,
        extents: tuple[float, ...] = (),
    ) -> Matrix:
        if (matrix := _alive.get(key)) is None:
            with _locks.building:
                if (matrix := _alive.get(key)) is None:
                    matrix = _alive[key] = Matrix(_core.Matrix(request.resolve(mask), threads, extents))
                    _newest.append(matrix)
        with _locks.caches:
            _keep(self._recent, key, matrix)
        return matrix
