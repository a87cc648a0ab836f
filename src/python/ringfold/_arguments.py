"""From pyFAI's arguments to the options of the command `integrate`, which checks their values."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Refused
from ._frames import plain

# pyFAI's older names for a method. Its engines differ in speed alone, and ringfold has one.
SPLIT_OF_METHOD = {
    name: split
    for split, names in {
        "no": "no nosplit nosplit_csr nosplit_lut nosplit_csc csc cython numpy python histogram",
        "bbox": "bbox splitbbox bbox_csr bbox_lut bbox_csc csr lut",
        "full": "full splitpixel full_csr full_lut full_csc",
    }.items()
    for name in names.split()
}


def number(value: Any, name: str) -> float:
    try:
        if not isinstance(value, bool | np.bool_):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise Refused(f"{name} must be a number, not {value!r}")


def whole(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise Refused(f"{name} must be a whole number, not {value!r}") from None


def thread_count(threads: Any) -> int:
    count = whole(threads, "threads")
    if not 1 <= count <= 1024:
        raise Refused(f"{count} threads cannot be used; ask for 1 to 1024")
    return count


def pair(values: Any, name: str) -> tuple[float, float]:
    if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != 2:
        raise Refused(f"{name} must be two numbers, not {values!r}")
    first, second = values
    return number(first, name), number(second, name)


def split_of(method: Any) -> str:
    parts = method
    if isinstance(method, str):
        parts = SPLIT_OF_METHOD.get(method.lower()), "csr", "cython"
    elif hasattr(method, "split_lower"):
        parts = method.split_lower, method.algo_lower, method.impl_lower
    if isinstance(parts, tuple | list) and len(parts) == 3:
        split, algorithm, language = (str(part).lower() for part in parts)
        is_on_cpu = algorithm in ("csr", "csc", "lut", "histogram") and language in ("cython", "python")
        if is_on_cpu and split in SPLIT_OF_METHOD.values():
            return split
    raise Refused(
        f"method={method!r} is not supported; give (SPLIT, 'csr', 'cython'), "
        "where SPLIT is 'no', 'bbox' or 'full'"
    )


def unit_name(unit: Any) -> str:
    sample = [getattr(unit, name, 0) for name in ("incident_angle", "tilt_angle")]
    if any(sample) or getattr(unit, "sample_orientation", 1) != 1:
        raise Refused(
            f"the sample's angles in the unit {unit} are not supported; use ringfold.integrate() with "
            "grazing_incidence"
        )
    return str(getattr(unit, "name", unit))


def error_model_name(model: Any) -> str:
    return str(getattr(model, "name", model or "no")).lower()


def image(values: Any, name: str, shape: tuple[int, int]) -> NDArray[Any]:
    array = plain(values, name)
    if array.shape != shape:
        raise Refused(
            f"the {name} has the shape {array.shape} but a frame has {shape}; give one of that shape"
        )
    return array


def mask(values: Any, shape: tuple[int, int]) -> NDArray[Any]:
    array = image(values, "mask", shape)
    return (array if array.itemsize == 1 else array != 0).view(np.uint8)
