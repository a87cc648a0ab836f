"""Where the detector is, in pyFAI's terms and in Fit2D's."""

import json
import os
from collections.abc import Mapping
from math import asin, atan2, cos, degrees, hypot, isclose, radians, sin, tan
from typing import Any, Self

from . import _core
from ._detector import Detector, as_it_stands, named, to_json
from ._errors import Refused

Path = str | os.PathLike[str]
POSE = ("dist", "poni1", "poni2", "rot1", "rot2", "rot3")


class Fit2D(dict[str, Any]):
    """Fit2D's parameters, as keys and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def _of_the_detector(name: str) -> Any:
    return property(
        lambda self: getattr(self.detector, name),
        lambda self, value: setattr(self.detector, name, value),
        doc=f"The detector's `{name}`.",
    )


class Geometry:
    # With slots, setting one of pyFAI's attributes that we lack raises, where it would be ignored.
    __slots__ = ("_detector", "_parallax", "dist", "poni1", "poni2", "rot1", "rot2", "rot3", "wavelength")
    _detector: Any

    def __init__(
        self,
        dist: float = 1,
        poni1: float = 0,
        poni2: float = 0,
        rot1: float = 0,
        rot2: float = 0,
        rot3: float = 0,
        pixel1: float | None = None,
        pixel2: float | None = None,
        splinefile: Path | None = None,
        detector: Any = None,
        wavelength: float | None = None,
        orientation: int = 0,
    ) -> None:
        self.dist, self.poni1, self.poni2 = dist, poni1, poni2
        self.rot1, self.rot2, self.rot3 = rot1, rot2, rot3
        self.wavelength = wavelength
        self._parallax = False
        self.detector = detector
        for name, value in (("pixel1", pixel1), ("pixel2", pixel2), ("splinefile", splinefile)):
            if value is not None:
                setattr(self.detector, name, value)
        if orientation:
            self._detector = as_it_stands(self._detector)
            self._detector._config["orientation"] = orientation

    @property
    def detector(self) -> Any:
        """Set it to a model's name, the path of a NeXus detector, or one of pyFAI's detectors."""
        return self._detector

    @detector.setter
    def detector(self, detector: Any) -> None:
        if detector is None or isinstance(detector, str | os.PathLike):
            detector = named(detector or "Detector")
        as_it_stands(detector)
        self._detector = detector

    pixel1 = _of_the_detector("pixel1")
    pixel2 = _of_the_detector("pixel2")
    splinefile = _of_the_detector("splinefile")
    mask = _of_the_detector("mask")
    darkcurrent = _of_the_detector("darkcurrent")
    flatfield = _of_the_detector("flatfield")

    def load(self, filename: Path | Mapping[str, Any]) -> Self:
        """Takes the geometry of a PONI file, or of a dictionary with pyFAI's keys."""
        if isinstance(filename, Mapping):
            file = os.path.abspath("the geometry")
            keys = json.loads(_core.read_geometry(to_json(dict(filename)), os.fsencode(file)))
        elif isinstance(filename, str | os.PathLike):
            keys = json.loads(_core.read_poni(os.fsencode(filename)))
            file = os.path.abspath(filename)
        else:
            raise Refused(f"{filename!r} is no geometry; give the path of a PONI file")
        for name in POSE:
            setattr(self, name, keys[name])
        self.wavelength = keys.get("wavelength")
        self._parallax = keys.get("parallax", False)
        self._detector = Detector(keys["detector"], keys["detector_config"], file)
        return self

    def getFit2D(self) -> Fit2D:
        """The geometry as `setFit2D` takes it."""
        height, width = self._pixel_sizes()
        down, across = sin(self.rot2), -sin(self.rot1) * cos(self.rot2)
        forward = cos(self.rot1) * cos(self.rot2)
        return Fit2D(
            directDist=1e3 * self.dist / forward,
            centerX=(self.poni2 - self.dist * tan(self.rot1)) / width,
            centerY=(self.poni1 + self.dist * down / forward) / height,
            tilt=degrees(atan2(hypot(down, across), forward)),
            tiltPlanRotation=degrees(atan2(down + 0.0, across)) if down or across else 0.0,
            pixelX=1e6 * width,
            pixelY=1e6 * height,
            splinefile=self.splinefile,
            detector=self.detector,
            wavelength=1e10 * self.wavelength if self.wavelength else None,
        )

    def setFit2D(
        self,
        directDist: float,
        centerX: float,
        centerY: float,
        tilt: float = 0.0,
        tiltPlanRotation: float = 0.0,
        pixelX: float | None = None,
        pixelY: float | None = None,
        splinefile: Path | None = None,
        detector: Any = None,
        wavelength: float | None = None,
    ) -> Self:
        """Sets the geometry from Fit2D's parameters.

        The distance along the beam is in millimetres, and the beam's centre in pixels. The angles are in
        degrees, the pixel sizes in micrometres, and the wavelength in angstroms.
        """
        if detector is not None:
            self.detector = detector
        if splinefile is not None:
            self.splinefile = splinefile
        for name, microns in (("pixel1", pixelY), ("pixel2", pixelX)):
            known = getattr(self, name)
            if microns is not None and not known:
                setattr(self, name, 1e-6 * microns)
            elif microns is not None and not isclose(1e-6 * microns, known, rel_tol=1e-6):
                raise Refused(
                    f"the detector's {name} is {1e6 * known:g} micrometres, not {microns:g}; leave pixelX "
                    f"and pixelY out, or set {name} first"
                )
        height, width = self._pixel_sizes()
        lean, turn, beam = radians(tilt), radians(tiltPlanRotation), 1e-3 * directDist
        down, across, forward = sin(lean) * sin(turn), sin(lean) * cos(turn), cos(lean)
        self.dist = beam * forward
        self.poni1 = centerY * height - beam * down
        self.poni2 = centerX * width - beam * across
        self.rot1 = atan2(-across, forward)
        self.rot2 = asin(down)
        # Fit2D tilts the detector about one axis, which takes all three of these rotations.
        self.rot3 = asin((forward - 1) * sin(turn) * cos(turn) / cos(self.rot2))
        if wavelength:
            self.wavelength = 1e-10 * wavelength
        return self

    def _pixel_sizes(self) -> tuple[float, float]:
        if not self.pixel1 or not self.pixel2:
            raise Refused("the detector has no pixel size; give pixel1 and pixel2, or pixelX and pixelY")
        return self.pixel1, self.pixel2

    def _json(self, detector: Detector) -> str:
        keys: dict[str, object] = {name: getattr(self, name) for name in (*POSE, "wavelength")}
        return to_json(keys | {"parallax": self._parallax} | detector._keys())

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={getattr(self, name)!r}" for name in (*POSE, "wavelength"))
        return f"<{type(self).__name__} {values}, detector={as_it_stands(self.detector)!r}>"
