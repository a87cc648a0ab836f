"""pyFAI as the source of right answers, and ringfold's results in a form to hold against them."""

import copy
import itertools
import json
from types import SimpleNamespace

import h5py
import numpy as np
import pyFAI
from pyFAI.detectors import Detector
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

from harness import ringfold, write_stack

SHAPE = (60, 72)
SPLITS = ("no", "bbox", "full")


def csr(split):
    return (split, "csr", "cython")


def integrator(detector=None, kind=AzimuthalIntegrator, **changes):
    """A tilted detector that spans wide angles, with the beam on it."""
    detector = detector or Detector(4e-4, 5e-4, max_shape=SHAPE)
    height, width = detector.shape[0] * detector.pixel1, detector.shape[1] * detector.pixel2
    pose = {"dist": 1.3 * width, "poni1": 0.413 * height, "poni2": 0.577 * width}
    pose |= {"rot1": 0.05, "rot2": -0.08, "rot3": 0.3, "wavelength": 1e-10}
    return kind(detector=detector, **pose | changes)


def load_poni(path):
    """pyFAI's integrator, kept from a fault: once a detector has stored its pixel corners, as it does for
    parallax and the rarer units, it applies its orientation twice to the pixel centres."""
    ai = pyFAI.load(str(path))
    ai.auto_gc = False
    if ai.detector._pixel_corners is None:
        twin = copy.deepcopy(ai.detector)
        ai.detector.get_pixel_corners = twin.get_pixel_corners
    return ai


def ringed(ai, seed=0, dtype="int32", shape=None):
    """Counts with rings and a slope in azimuth, so that a misplaced pixel shows in either direction."""
    shape = shape or ai.detector.shape
    angle = ai.center_array(shape, unit="2th_rad")
    chi = ai.center_array(shape, unit="chi_rad")
    mean = (100 + 900 * np.sin(12 * angle / angle.max()) ** 8) * (1.3 + np.sin(chi + 1))
    return np.random.default_rng(seed).poisson(mean).astype(dtype)


def beam_mask(ai):
    """The nine pixels about the beam, whose weights turn on rounding."""
    angle = ai.center_array(ai.detector.shape, unit="2th_rad")
    row, column = np.unravel_index(angle.argmin(), angle.shape)
    mask = np.zeros(angle.shape, "uint8")
    mask[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 1
    return mask


def load(path, name="", frame=0):
    with h5py.File(path, "r") as file:
        data = file[f"/entry/{name}/data"]
        return SimpleNamespace(
            **{key: item[()] if "axis" in key else item[frame] for key, item in data.items() if key != "norm"}
        )


class Job:
    """A folder in which to save inputs and run ringfold on them."""

    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count()
        self.output = self.stderr = None

    def path(self, suffix):
        return self.folder / f"f{next(self.numbers)}{suffix}"

    def image(self, values):
        np.save(path := self.path(".npy"), values)
        return str(path)

    def stack(self, *frames):
        return write_stack(self.path(".h5"), np.stack(frames))

    def poni(self, ai):
        ai.save(path := str(self.path(".poni")))
        return path

    def config(self, keys):
        (path := self.path(".json")).write_text(json.dumps(keys))
        return path

    def launch(self, *words, **settings):
        self.output = self.path("_out.h5")
        self.stderr = ringfold("integrate", *words, "-o", self.output, **settings).stderr
        return self.output

    def run(self, ai, frame, *words):
        return load(self.launch(self.stack(frame), "--poni", self.poni(ai), "--save-sums", *words))

    def refused(self, *words, **settings):
        assert not self.launch(*words, expect=2, **settings).exists()
        return self.stderr


def assert_axis(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-7 * np.abs(theirs).max())


def first_pixels_cells(ai, expected):
    """pyFAI's full 2D matrix takes the weights of its first pixel from uninitialised memory."""
    _, pixels, starts = ai.engines[expected.method].engine.lut
    cells = np.zeros(expected.intensity.size, bool)
    cells[np.searchsorted(starts, np.flatnonzero(pixels == pixels.min()), side="right") - 1] = True
    padded = np.pad(cells.reshape(expected.intensity.shape[::-1]).T, 1)
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).any(axis=(2, 3))


def assert_agrees(ours, expected, split, ai=None, sem=None):
    """Without splitting, equal counts and 1e-6. With it, 2e-5 of I and 1e-3 of its Poisson error."""
    count, intensity = expected.count, expected.intensity
    assert ours.I.shape == intensity.shape
    if intensity.ndim == 1:
        assert_axis(ours.radial_axis, expected[0])
    else:
        assert_axis(ours.radial_axis, expected[1])
        assert_axis(ours.azimuthal_axis, expected[2])
    bins = count >= 1
    if ai is not None and split == "full" and intensity.ndim == 2:
        bins &= ~first_pixels_cells(ai, expected)
    assert bins.any()
    if split == "no":
        np.testing.assert_array_equal(ours.count, count)
        np.testing.assert_allclose(ours.I, intensity, rtol=1e-6)
        return bins
    if sem is None:
        sem = np.sqrt(np.abs(expected.sum_signal)) / np.where(bins, expected.sum_normalization, 1)
    excess = np.abs(ours.I - intensity)[bins] / (2e-5 * np.abs(intensity) + 1e-3 * np.abs(sem) + 1e-30)[bins]
    assert excess.max() <= 1, f"{excess.max():.3g} times the tolerance"
    np.testing.assert_allclose(ours.count[bins], count[bins], rtol=5e-4)
    return bins
