"""One script, run with pyFAI and with ringfold."""

import inspect
from types import SimpleNamespace

import numpy as np
import pyFAI
import pytest
import ringfold
from pyFAI.containers import ErrorModel
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

import oracle
from oracle import SHAPE, csr

RANDOM = np.random.default_rng(3)
IMAGE = RANDOM.uniform(0.5, 1.5, SHAPE).astype("float32")


@pytest.fixture
def both(tmp_path):
    theirs = oracle.integrator()
    theirs.save(str(tmp_path / "a.poni"))
    return ringfold.load(tmp_path / "a.poni"), theirs


def assert_alike(ours, theirs, split="bbox"):
    assert isinstance(ours, tuple)
    assert [(part.shape, part.dtype) for part in ours] == [(part.shape, part.dtype) for part in theirs]
    is_cake = theirs.intensity.ndim == 2
    names = ("intensity", "radial", "azimuthal", "sigma") if is_cake else ("radial", "intensity", "sigma")
    assert all(part is getattr(ours, name) for part, name in zip(ours, names, strict=False))
    as_file = SimpleNamespace(
        I=ours.intensity, count=ours.count, radial_axis=ours.radial, azimuthal_axis=is_cake and ours.azimuthal
    )
    bins = oracle.assert_agrees(as_file, theirs, split)
    np.testing.assert_array_equal(ours.intensity[theirs.count == 0], theirs.intensity[theirs.count == 0])
    assert (ours.sigma is None) == (theirs.sigma is None)
    errors = () if ours.sigma is None else ("sigma", "std", "sum_normalization2")
    for name in ("sum_signal", "sum_normalization", *errors):
        np.testing.assert_allclose(getattr(ours, name)[bins], getattr(theirs, name)[bins], rtol=1e-3)


@pytest.mark.parametrize(
    "name", ["integrate1d", "integrate2d", "sigma_clip", "medfilt1d_ng", "setFit2D", "__init__"]
)
def test_signatures_are_pyfais(name):
    def described(kind):
        plain = {pyFAI.units.Q: "q_nm^-1", ErrorModel.NO: None}
        return [
            (p.name, p.kind, next((to for was, to in plain.items() if p.default is was), p.default))
            for p in inspect.signature(getattr(kind, name)).parameters.values()
            if p.name not in ("threads", "kwargs")
        ]

    assert described(ringfold.AzimuthalIntegrator) == described(AzimuthalIntegrator)


@pytest.mark.parametrize("call", ["integrate1d", "integrate2d"])
@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"unit": "2th_deg", "error_model": "poisson", "correctSolidAngle": False},
        {"unit": pyFAI.units.R_MM, "error_model": ErrorModel.POISSON, "safe": False},
        {"radial_range": (5, 60), "azimuth_range": np.array([-30, 100])},
        {"dark": IMAGE, "flat": IMAGE[::-1].copy(), "polarization_factor": 0.9, "normalization_factor": 2.5},
        {"variance": 100 * IMAGE},
        {"dummy": 150, "delta_dummy": 20},
    ],
    ids=lambda keywords: "-".join(keywords),
)
def test_means(both, call, keywords):
    ours, theirs = both
    frame, bins = oracle.ringed(theirs), (40,) if call == "integrate1d" else (20, 12)
    keywords = keywords | {"mask": oracle.beam_mask(theirs)}
    assert_alike(
        getattr(ours, call)(frame, *bins, **keywords), getattr(theirs, call)(frame, *bins, **keywords)
    )


@pytest.mark.parametrize(
    "method", ["csr", "BBox", "splitpixel", "full_csr", "nosplit_csr", "cython", csr("full")]
)
def test_a_method_names_pyfais_splitting(both, method):
    ours, theirs = both
    frame, mask = oracle.ringed(theirs), oracle.beam_mask(theirs)
    split = theirs.integrate1d(frame, 40, method=method).method.split_lower
    expected = theirs.integrate1d(frame, 40, method=csr(split), mask=mask, absorption=IMAGE)
    assert_alike(ours.integrate1d(frame, 40, method=method, mask=mask, absorption=IMAGE), expected, split)


def test_a_cake_of_one_sector_and_empty_bins(both):
    ours, theirs = both
    ours.empty = theirs.empty = -7
    frame, keywords = oracle.ringed(theirs), {"azimuth_range": (10, 80), "radial_range": (3, 90)}
    assert_alike(
        found := ours.integrate2d(frame, 30, 1, **keywords), theirs.integrate2d(frame, 30, 1, **keywords)
    )
    assert found.intensity[0, -1] == -7


@pytest.mark.parametrize(
    ("call", "keywords"),
    [
        ("sigma_clip", {"error_model": "azimuthal"}),
        ("sigma_clip", {"error_model": "hybrid", "thres": 3, "max_iter": 2}),
        ("medfilt1d_ng", {"method": csr("no")}),
        ("medfilt1d_ng", {"method": csr("no"), "percentile": (80, 20), "error_model": "poisson"}),
    ],
)
def test_clipping_and_the_median(both, call, keywords):
    frame = np.random.default_rng(1).normal(1000, 30, SHAPE).astype("float32")
    frame[::7, ::11] = 1e5
    # pyFAI's azimuthal variance is exact only where all pixels have the same normalisation.
    ours, theirs = (getattr(ai, call)(frame, 12, correctSolidAngle=False, **keywords) for ai in both)
    assert len(ours) == len(theirs) and ours.intensity.max() < 2000
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4)
    if ours.sigma is not None:
        np.testing.assert_allclose(ours.std, theirs.std, rtol=1e-4)


def test_clipping_without_an_error_model_says_which_it_takes(both, caplog):
    frame = oracle.ringed(both[1])
    found = both[0].sigma_clip(frame, 13)
    assert "using azimuthal" in caplog.text
    np.testing.assert_array_equal(found, both[0].sigma_clip(frame, 13, error_model="azimuthal"))


def test_the_geometry_can_be_set(both):
    frame = oracle.ringed(both[1])
    for name, value in {
        "dist": 0.06,
        "poni1": -0.01,
        "rot2": 0.1,
        "wavelength": 7e-11,
        "pixel1": 3e-4,
    }.items():
        for ai in both:
            setattr(ai, name, value)
        both[1].reset()  # pyFAI misses a new pixel size.
        assert_alike(*(ai.integrate1d(frame, 30, radial_range=(2, 30)) for ai in both))


@pytest.mark.parametrize("angles", [(0, 0), (10, 30), (25, -140), (5, 180)])
def test_fit2d(angles):
    pair = [kind(wavelength=1e-10) for kind in (ringfold.AzimuthalIntegrator, AzimuthalIntegrator)]
    ours, theirs = (
        ai.setFit2D(120, 30.5, 20.25, *angles, pixelX=100, pixelY=150, wavelength=0.7) for ai in pair
    )
    for name in ("dist", "poni1", "poni2", "rot1", "rot2", "rot3", "pixel1", "pixel2"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=3e-8)
    found, expected = ours.getFit2D(), dict(theirs.getFit2D())
    assert found.keys() == expected.keys() and found.centerX == found["centerX"]
    assert found | {"detector": None} == pytest.approx(expected | {"detector": None}, abs=1e-6)


@pytest.mark.parametrize("by_name", [True, False])
def test_a_detector_brings_its_gaps_and_a_mask_replaces_them(by_name):
    theirs = oracle.integrator(pyFAI.detector_factory("Pilatus200k"), poni1=-0.01)
    pose = {
        name: getattr(theirs, name)
        for name in ("dist", "poni1", "poni2", "rot1", "rot2", "rot3", "wavelength")
    }
    ours = ringfold.AzimuthalIntegrator(detector="pilatus 200k" if by_name else theirs.detector, **pose)
    frame = oracle.ringed(theirs)
    frame[10:40] = -2
    for keywords in ({}, {"mask": np.zeros(frame.shape, bool)}, {"dummy": 5000}):
        assert_alike(ours.integrate1d(frame, 50, **keywords), theirs.integrate1d(frame, 50, **keywords))
    assert (ours.pixel1, ours.detector.shape) == (theirs.pixel1, theirs.detector.shape)
    np.testing.assert_array_equal(ours.detector.mask, theirs.detector.mask)
    for ai in (ours, theirs):
        ai.detector.mask = frame > 900
    assert_alike(ours.integrate1d(frame, 50), theirs.integrate1d(frame, 50))


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"filename": "a.dat"}, "filename is not supported"),
        ({"method": ("full", "csr", "opencl")}, "not supported"),
        ({"method": "pseudo"}, "not supported"),
        ({"unit": "q_nm"}, "q_nm"),
        ({"unit": "chi_deg"}, "no radial unit"),
        ({"error_model": "poison"}, "poisson"),
        ({"error_model": "variance"}, "needs each pixel's variance"),
        ({"npt": 0}, "--npt"),
        ({"npt": 10**30}, "--npt"),
        ({"npt": 2.5}, "whole number"),
        ({"radial_range": (3, 1)}, "is empty"),
        ({"radial_range": (0, np.inf)}, "finite"),
        ({"radial_range": 3}, "two numbers"),
        ({"polarization_factor": True}, "must be a number"),
        ({"normalization_factor": 0}, "cannot divide"),
        ({"delta_dummy": 1}, "without --dummy"),
        ({"mask": np.ones(SHAPE)}, "every pixel is masked"),
        ({"flat": IMAGE.T}, "has the shape"),
        ({"threads": 0}, "1 to 1024"),
        ({"data": IMAGE.T}, "transposed"),
        ({"data": IMAGE[0]}, "give a frame"),
        ({"data": IMAGE[:0]}, "pixels"),
        ({"data": None}, "give a frame"),
        ({"data": IMAGE + 1j}, "real numbers"),
        ({"data": np.ma.masked_less(IMAGE, 1)}, "masked array"),
    ],
)
def test_what_cannot_be_done_raises(both, keywords, words):
    with pytest.raises(ringfold.Error, match=words):
        both[0].integrate1d(**{"data": IMAGE, "npt": 10} | keywords)


def test_nothing_is_ignored(both, tmp_path):
    ours = both[0]
    with pytest.raises(TypeError):
        ours.sigma_clip(IMAGE, 10, npt_azim=5)
    with pytest.raises(AttributeError):
        ours.chiDiscAtPi = False
    with pytest.raises(ringfold.Error, match="not 50"):
        ours.setFit2D(100, 1, 1, pixelX=50)
    with pytest.raises(ringfold.Error, match="Eiger4M"):
        ringfold.AzimuthalIntegrator(detector="Eigr4M")
    with pytest.raises(ringfold.Error, match="absent.poni"):
        ringfold.load(tmp_path / "absent.poni")
    moved = pyFAI.detectors.Detector(1e-4, 1e-4, max_shape=SHAPE)
    moved.set_pixel_corners(1.1 * moved.get_pixel_corners())
    with pytest.raises(ringfold.Error, match="moved in memory"):
        ringfold.AzimuthalIntegrator(detector=moved)
    for name, value in (("wavelength", 1.54), ("dist", float("nan"))):
        setattr(ours, name, value)
        with pytest.raises(ringfold.Error, match=name):
            ours.integrate1d(IMAGE, 10)
