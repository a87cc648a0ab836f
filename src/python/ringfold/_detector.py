"""A detector: a model's name with pyFAI's `detector_config`, and the images that belong to it."""

import functools
import json
import os
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import Refused

Shape = tuple[int, int]

_describe_model = functools.cache(_core.describe_model)


def to_json(value: object) -> str:
    def plain(item: object) -> object:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        if isinstance(item, os.PathLike):
            return os.fsdecode(item)
        raise Refused(f"a geometry cannot hold {item!r}; give a number")

    return json.dumps(value, default=plain, ensure_ascii=False)


class Detector:
    """What `ai.detector` is, unless you gave one of pyFAI's. Its attributes have pyFAI's names."""

    __slots__ = ("_config", "_dummy", "_file", "_has_own_mask", "_mask", "darkcurrent", "flatfield", "name")

    def __init__(self, name: str = "Detector", config: dict[str, Any] | None = None, file: str = "") -> None:
        self.name = name
        self.darkcurrent: ArrayLike | None = None
        self.flatfield: ArrayLike | None = None
        self._config = {key.lower(): value for key, value in (config or {}).items() if value is not None}
        self._file = file or "the geometry"  # It starts messages, and relative paths.
        self._dummy: tuple[float, float | None] | None = None  # In place of the model's.
        self._has_own_mask = False
        self._mask: NDArray[Any] | None = None

    @property
    def pixel1(self) -> float | None:
        """A pixel's height in metres."""
        return self._pixel(0)

    @pixel1.setter
    def pixel1(self, metres: float) -> None:
        self._config["pixel1"] = metres

    @property
    def pixel2(self) -> float | None:
        """A pixel's width in metres."""
        return self._pixel(1)

    @pixel2.setter
    def pixel2(self, metres: float) -> None:
        self._config["pixel2"] = metres

    @property
    def splinefile(self) -> str | None:
        """The file that describes the distortion."""
        return self._config.get("splinefile")

    @splinefile.setter
    def splinefile(self, path: str | os.PathLike[str] | None) -> None:
        self._config["splinefile"] = os.path.abspath(path) if path else None

    @property
    def shape(self) -> Shape | None:
        """That of its frames, where the model or the geometry states it."""
        full, native, usual = _describe_model(self.name) or (None, (0, 0), 1)
        full = self._config.get("max_shape", full)
        stated = self._config.get("pixel1"), self._config.get("pixel2")
        factors = [max(round(a / b), 1) if a and b else usual for a, b in zip(stated, native, strict=True)]
        down, across = self._config.get("binning", factors)
        return None if full is None else (full[0] // down, full[1] // across)

    @property
    def mask(self) -> NDArray[Any] | None:
        """The pixels to leave out where a call gives no mask. At first they are the model's gaps."""
        if not self._has_own_mask and (shape := self.shape) and (gaps := self._mount(shape)[2]):
            self.mask = np.frombuffer(gaps, np.int8).reshape(shape).copy()
        return self._mask

    @mask.setter
    def mask(self, mask: ArrayLike | None) -> None:
        self._has_own_mask = True
        self._mask = None if mask is None else np.asarray(mask)

    def _pixel(self, axis: int) -> float | None:
        stated: float | None = self._config.get(f"pixel{axis + 1}")
        if stated and "binning" not in self._config:
            return stated
        shape = self.shape
        return (shape and self._mount(shape)[:2][axis]) or stated

    def _keys(self) -> dict[str, object]:
        return {"detector": self.name, "detector_config": self._config}

    def _mount(self, shape: Shape) -> tuple[float, float, bytes]:
        anywhere = {"dist": 1, "poni1": 0, "poni2": 0}
        return _core.mount_detector(to_json(self._keys() | anywhere), os.fsencode(self._file), shape)

    def __repr__(self) -> str:
        return f"{self.name} {to_json(self._config)}"

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in self.__slots__}
        if self._mask is not None:
            state["_mask"] = self._mask.shape, zlib.compress(np.packbits(self._mask != 0).tobytes())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        if state["_mask"] is not None:
            shape, packed = state["_mask"]
            bits = np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8), count=int(np.prod(shape)))
            self._mask = bits.reshape(shape).view(np.int8)


def named(name: str | os.PathLike[str]) -> Detector:
    """A model, or a NeXus file that describes a detector."""
    name = os.fspath(name)
    if _describe_model(name) is not None:
        return Detector(name)
    detector = Detector(os.path.abspath(name) if os.path.exists(name) else name)
    if not os.path.exists(name):
        detector._mount((1, 1))  # It refuses with the nearest names.
    return detector


def as_it_stands(detector: Any) -> Detector:
    """Ours, or one of ours with the present settings of one of pyFAI's."""
    if isinstance(detector, Detector):
        return detector
    if not hasattr(detector, "get_config"):
        raise Refused(f"{detector!r} is no detector; give a model's name, or one of pyFAI's detectors")
    kind = type(detector)
    ours = Detector(kind.__name__, json.loads(to_json(detector.get_config())))
    has_file = ours.splinefile or "filename" in ours._config
    if kind.uniform_pixel and not detector.uniform_pixel and not has_file:
        raise Refused(
            "the detector's pixels were moved in memory; save it with detector.save('detector.h5'), and give "
            "that file's name as the detector"
        )
    ours.mask, ours.darkcurrent, ours.flatfield = detector.mask, detector.darkcurrent, detector.flatfield
    if (detector.dummy, detector.delta_dummy) != (kind.DUMMY, kind.DELTA_DUMMY):
        ours._dummy = np.nan if detector.dummy is None else detector.dummy, detector.delta_dummy
    return ours
