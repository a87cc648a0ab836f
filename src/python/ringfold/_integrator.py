"""The look-alike of pyFAI's AzimuthalIntegrator."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

from numpy.typing import ArrayLike

from . import _arguments, _frames
from ._detector import as_it_stands
from ._errors import Refused
from ._geometry import Geometry, Path
from ._matrices import Matrices, Request
from ._patterns import Integrate1dResult, Integrate2dResult, _Patterns

Range = Sequence[float] | None
Patterns = TypeVar("Patterns", bound=_Patterns)

SUMS = ("sum_signal", "sum_normalization", "sum_normalization2", "sum_variance", "count")


class AzimuthalIntegrator(Geometry):
    """Turns frames into patterns, with the arguments, defaults and results of pyFAI's class of this name.

    Lengths are in metres and angles in radians. The geometry's attributes may be set at any time, and so may
    `empty`, the value of a bin without pixels. Any number of threads may call one integrator at once.
    """

    __slots__ = ("__weakref__", "_matrices", "empty")
    _matrices: Matrices
    empty: float

    def __new__(cls, *_args: Any, **_keywords: Any) -> Self:
        # Unpickling comes this way too.
        self = super().__new__(cls)
        self._matrices, self.empty = Matrices(), 0.0
        return self

    def __getstate__(self) -> tuple[dict[str, Any] | None, dict[str, Any]]:
        settings = {name: getattr(self, name) for name in (*Geometry.__slots__, "empty")}
        return getattr(self, "__dict__", None), settings | {"_detector": as_it_stands(self.detector)}

    def integrate1d(
        self,
        data: Any,
        npt: int,
        *,
        filename: None = None,
        correctSolidAngle: bool = True,
        variance: ArrayLike | None = None,
        error_model: Any = None,
        radial_range: Range = None,
        azimuth_range: Range = None,
        mask: ArrayLike | None = None,
        dummy: float | None = None,
        delta_dummy: float | None = None,
        polarization_factor: float | None = None,
        dark: ArrayLike | None = None,
        flat: ArrayLike | None = None,
        absorption: ArrayLike | None = None,
        method: Any = ("bbox", "csr", "cython"),
        unit: Any = "q_nm^-1",
        safe: bool = True,
        normalization_factor: float = 1.0,
        metadata: Any = None,
        threads: int = 1,
    ) -> Integrate1dResult:
        """The pattern of a frame, or of each frame of a stack.

        Args:
            data: An array or an h5py dataset, of the shape (..., rows, columns).
            npt: The number of bins.
            filename: Not supported. `ringfold.integrate` writes files.
            correctSolidAngle: Whether to correct for each pixel's solid angle.
            variance: One image of each pixel's variance. It overrides the error model.
            error_model: "poisson", "azimuthal", "hybrid" or "variance".
            radial_range: In the unit. By default it spans the pixels that are not masked.
            azimuth_range: In degrees.
            mask: A pixel is left out where this is not 0. It takes the place of the detector's mask.
            dummy: A pixel is left out of a frame in which it holds this, in place of the detector's dummy.
            delta_dummy: The tolerance of `dummy`.
            polarization_factor: From -1 to 1. By default there is no correction.
            dark: An image to subtract.
            flat: The pixels' relative response.
            absorption: Each pixel's transmission.
            method: Its first part is the pixel splitting: "no", "bbox" or "full".
            unit: One of pyFAI's, such as "q_A^-1" or "2th_deg".
            safe: Changed arguments are always noticed, even if this is false.
            normalization_factor: The result is divided by this.
            metadata: It is handed on as the result's `metadata`.
            threads: How many threads share the frames of a stack.

        Returns:
            `(radial, intensity)`, and `sigma` third if there is an error model. All but `radial` have the
            leading axes of the data.
        """
        return self._integrate(Integrate1dResult, locals(), {"npt": _arguments.whole(npt, "npt")})

    def integrate2d(
        self,
        data: Any,
        npt_rad: int,
        npt_azim: int = 360,
        *,
        filename: None = None,
        correctSolidAngle: bool = True,
        variance: ArrayLike | None = None,
        error_model: Any = None,
        radial_range: Range = None,
        azimuth_range: Range = None,
        mask: ArrayLike | None = None,
        dummy: float | None = None,
        delta_dummy: float | None = None,
        polarization_factor: float | None = None,
        dark: ArrayLike | None = None,
        flat: ArrayLike | None = None,
        method: Any = ("bbox", "csr", "cython"),
        unit: Any = "q_nm^-1",
        safe: bool = True,
        normalization_factor: float = 1.0,
        metadata: Any = None,
        threads: int = 1,
    ) -> Integrate2dResult:
        """The cake of a frame, or of each frame of a stack. The arguments are those of `integrate1d`.

        `unit` may be a pair, of the radial and the azimuthal unit. The result is `(intensity, radial,
        azimuthal)`, and `sigma` fourth if there is an error model. A stack's cakes come without their sums,
        which would take many times the memory.
        """
        unit, second = unit if isinstance(unit, tuple | list) and len(unit) == 2 else (unit, "chi_deg")
        options = {
            "npt": _arguments.whole(npt_rad, "npt_rad"),
            "npt-azim": _arguments.whole(npt_azim, "npt_azim"),
            "azimuth-unit": _arguments.unit_name(second),
            # Otherwise the command takes a single sector for a pattern, and drops its azimuth.
            "grazing-incidence": "map" if npt_azim == 1 else None,
        }
        return self._integrate(Integrate2dResult, locals(), options)

    def sigma_clip(
        self,
        data: Any,
        npt: int = 1024,
        *,
        correctSolidAngle: bool = True,
        polarization_factor: float | None = None,
        variance: ArrayLike | None = None,
        error_model: Any = None,
        radial_range: Range = None,
        azimuth_range: Range = None,
        dark: ArrayLike | None = None,
        flat: ArrayLike | None = None,
        absorption: ArrayLike | None = None,
        method: Any = ("no", "csr", "cython"),
        unit: Any = "q_nm^-1",
        thres: float = 5.0,
        max_iter: int = 5,
        dummy: float | None = None,
        delta_dummy: float | None = None,
        mask: ArrayLike | None = None,
        normalization_factor: float = 1.0,
        metadata: Any = None,
        safe: bool = True,
        threads: int = 1,
    ) -> Integrate1dResult:
        """Patterns without their outliers. The other arguments are those of `integrate1d`.

        Pixels further than `thres` standard deviations from their bin's mean are dropped, up to `max_iter`
        times. Without an error model, "azimuthal" is used. The result is `(radial, intensity, sigma)`.
        """
        options = {
            "npt": _arguments.whole(npt, "npt"),
            "reducer": "sigma-clip",
            "clip-threshold": _arguments.number(thres or 0, "thres"),
            "clip-iterations": _arguments.whole(max_iter, "max_iter"),
        }
        return self._integrate(Integrate1dResult, locals(), options)

    def medfilt1d_ng(
        self,
        data: Any,
        npt: int = 1024,
        *,
        correctSolidAngle: bool = True,
        polarization_factor: float | None = None,
        variance: ArrayLike | None = None,
        error_model: Any = None,
        radial_range: Range = None,
        azimuth_range: Range = None,
        dark: ArrayLike | None = None,
        flat: ArrayLike | None = None,
        absorption: ArrayLike | None = None,
        method: Any = ("full", "csr", "cython"),
        unit: Any = "q_nm^-1",
        percentile: float | Sequence[float] = 50,
        dummy: float | None = None,
        delta_dummy: float | None = None,
        mask: ArrayLike | None = None,
        normalization_factor: float = 1.0,
        metadata: Any = None,
        safe: bool = True,
        threads: int = 1,
    ) -> Integrate1dResult:
        """Each bin's median. The other arguments, and the result, are those of `integrate1d`.

        `percentile` is one percentile, or two between which to take the mean.
        """
        both = percentile if hasattr(percentile, "__len__") else (percentile, percentile)
        options = {
            "npt": _arguments.whole(npt, "npt"),
            "reducer": "median",
            "percentile": "{}:{}".format(*sorted(_arguments.pair(both, "percentile"))),
        }
        return self._integrate(Integrate1dResult, locals(), options)

    integrate1d_ng = integrate1d
    integrate2d_ng = integrate2d
    sigma_clip_ng = sigma_clip

    def _integrate(
        self, kind: type[Patterns], given: Mapping[str, Any], own: Mapping[str, object]
    ) -> Patterns:
        """`given` holds the call's arguments, and `own` the options that only this kind of call has."""
        if given.get("filename") is not None:
            raise Refused("filename is not supported; save the result yourself, or use ringfold.integrate()")
        data = _frames.as_stack(given["data"])
        shape = (data.shape[-2], data.shape[-1])
        threads = _arguments.thread_count(given["threads"])
        detector = as_it_stands(self.detector)
        split = _arguments.split_of(given["method"])
        options = {**own, "split": split, "empty": _arguments.number(self.empty, "empty"), "save-sums": True}
        options |= _shared_options(given, detector._dummy)
        options["no-detector-mask"] = given["mask"] is not None or detector._has_own_mask

        def given_or(name: str, otherwise: Any = None) -> Any:
            return otherwise if given.get(name) is None else given[name]

        defaults = {
            "dark": detector.darkcurrent,
            "flat": detector.flatfield,
            "absorption": None,
            "variance": None,
        }
        found = {name: given_or(name, default) for name, default in defaults.items()}
        images = {name: _arguments.image(one, name, shape) for name, one in found.items() if one is not None}
        mask = given_or("mask", detector._mask)
        words = tuple(
            f"--{name}" if value is True else f"--{name}={value}"
            for name, value in options.items()
            if value is not None and value is not False
        )
        choice = self._matrices.choose(
            Request(self._json(detector), os.fsencode(detector._file), shape, words, images),
            None if mask is None else _arguments.mask(mask, shape),
            _arguments.number(given["normalization_factor"], "normalization_factor"),
            math.prod(data.shape[:-2]),
            threads,
        )
        has_sums = kind is Integrate1dResult or len(data.shape) == 2
        columns = _frames.integrate(choice, data, ("I", "I_errors", *(SUMS if has_sums else ())), threads)

        intensity, sigma = columns["I"], columns.get("I_errors")
        *others, (unit, radial) = ((name, centres.copy()) for name, centres in choice.matrix.axes)
        items = [intensity, radial, others[0][1]] if others else [radial, intensity]
        result = kind(items if sigma is None else [*items, sigma])
        vars(result).update({name: columns.get(name) for name in SUMS}, radial=radial, intensity=intensity)
        vars(result).update(sigma=sigma, sem=sigma, unit=unit, method=(split, "csr", "cython"))
        result.metadata = given["metadata"]
        for second, azimuthal in others:
            vars(result).update(
                azimuthal=azimuthal, azimuthal_unit=second, radial_unit=unit, unit=(unit, second)
            )
        return result


def _shared_options(given: Mapping[str, Any], dummy: tuple[float, float | None] | None) -> dict[str, object]:
    """`dummy` is what the detector has in place of its model's, with the tolerance."""
    unit = _arguments.unit_name(given["unit"])
    if unit.lower().startswith("chi_"):
        raise Refused(f"{unit} is no radial unit; use integrate2d(), or ringfold.integrate() for a profile")
    options: dict[str, object] = {
        "unit": unit,
        "no-solid-angle": not given["correctSolidAngle"],
        "error-model": "variance"
        if given["variance"] is not None
        else _arguments.error_model_name(given["error_model"]),
    }
    for name in ("radial_range", "azimuth_range"):
        if given[name] is not None:
            options[name.replace("_", "-")] = "{}:{}".format(*_arguments.pair(given[name], name))
    value, delta = dummy if dummy and given["dummy"] is None else (given["dummy"], given["delta_dummy"])
    options["no-detector-range"] = value is not None
    for name, number in (
        ("dummy", value),
        ("delta-dummy", delta),
        ("polarization", given["polarization_factor"]),
    ):
        options[name] = None if number is None else _arguments.number(number, name)
    return options


def load(filename: Path | Mapping[str, Any]) -> AzimuthalIntegrator:
    """An integrator with the geometry of a PONI file, as `pyFAI.load` gives."""
    return AzimuthalIntegrator().load(filename)
