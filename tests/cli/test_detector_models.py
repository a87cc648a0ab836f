"""Detector models with uneven pixels, and frames that are binned otherwise than their calibration."""

import sys

import numpy as np
import pytest
from pyFAI import detectors

from harness import ROOT, run
from oracle import Job, assert_agrees, beam_mask, csr, integrator, load, load_poni, ringed


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def compare_tool(result):
    run([sys.executable, ROOT / "tools" / "compare_with_pyfai.py", result])


@pytest.mark.parametrize(
    "name, split",
    [("Jungfrau", "bbox"), ("ImXPadS70V", "full"), ("ImXPadS140", "full"), ("Xpad_flat", "bbox")],
)
def test_uneven_pixels_lie_where_pyfai_puts_them(job, name, split):
    ai = integrator(detectors.detector_factory(name))
    frame, mask = ringed(ai), beam_mask(ai)
    ours = job.run(ai, frame, "--split", split, "--npt", 60, "--mask", job.image(mask))
    if ai.detector.mask is not None:
        mask |= ai.detector.mask != 0
    assert_agrees(ours, ai.integrate1d(frame, 60, method=csr(split), mask=mask), split)


@pytest.mark.parametrize("orientation, axes", [(1, (0, 1)), (2, 0), (4, 1)])
def test_uneven_pixels_turn_with_the_orientation(job, orientation, axes):
    """pyFAI turns the centres and the corners of these models differently, so it gets the frame turned."""
    ai = integrator(detectors.ImXPadS70())
    frame, mask = ringed(ai), beam_mask(ai) | (ai.detector.mask != 0)
    words = ("--orientation", orientation, "--npt", 60, "--mask", job.image(np.flip(mask, axes)))
    ours = job.run(ai, np.flip(frame, axes), "--split", "full", *words)
    assert_agrees(ours, ai.integrate1d(frame, 60, method=csr("full"), mask=mask), "full")


def test_uneven_pixels_are_not_binned(job):
    poni = job.poni(integrator(detectors.ImXPadS70()))
    assert "60 x 280" in job.refused(job.stack(np.ones((60, 280), "u2")), "--poni", poni)


@pytest.mark.parametrize(
    "name, shape", [("Perkin", (256, 256)), ("Eiger2_500k", (128, 514)), ("Rayonix133", (512, 512))]
)
def test_the_frames_shape_gives_a_named_models_binning(job, name, shape):
    poni = job.poni(integrator(detectors.detector_factory(name)))
    ai = load_poni(poni)
    assert ai.detector.guess_binning(shape)
    frame = ringed(ai)
    result = job.launch(job.stack(frame), "--poni", poni, "--save-sums", "--split", "no", "--npt", 40)
    assert "binned" in job.stderr
    assert_agrees(load(result), ai.integrate1d(frame, 40, method=csr("no")), "no")
    if name == "Eiger2_500k":
        compare_tool(result)


def test_smaller_frames_of_a_generic_detector_are_refused(job):
    assert "binning" in job.refused(job.stack(np.ones((30, 36), "u2")), "--poni", job.poni(integrator()))


def test_the_comparison_holds_for_a_turned_detector_without_a_shape(job):
    frame = ringed(integrator())
    ai = integrator()
    ai.detector = detectors.Detector(4e-4, 5e-4)
    compare_tool(job.launch(job.stack(frame), "--poni", job.poni(ai), "--orientation", 2, "--npt", 40))
