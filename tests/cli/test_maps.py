"""Maps as they are measured: broken off, on the fly, and not as the user thinks."""

import h5py
import numpy as np
import pytest

from harness import read, ringfold
from scan_support import add_scan, assert_close, integrate, level, levels, stored


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mesh(frames, zigzag=True, positions=None, name="1.1"):
    """Of 5 points in a line. A frame's level is 10 times its line, plus its point, plus 1."""
    slow, fast = np.mgrid[:8, :5]
    if zigzag:
        fast[1::2] = fast[1::2, ::-1].copy()
    noise = np.random.default_rng(frames).normal(0, 0.02, (2, 40))
    motors = {"sy": slow.ravel() + noise[0], "sx": fast.ravel() + noise[1]}
    motors = {motor: values[: positions or frames] for motor, values in motors.items()}
    return add_scan("d.h5", name, level((10 * slow + fast + 1).ravel()[:frames]), motors=motors)


def whole_map(lines, frames, zigzag=True):
    expected = 10.0 * np.arange(lines)[:, None] + np.arange(1, 6)
    order = np.arange(5 * lines).reshape(lines, 5)
    if zigzag:
        order[1::2] = order[1::2, ::-1].copy()
    return np.where(order < frames, expected, np.nan)


@pytest.mark.parametrize(
    ("frames", "positions", "zigzag"),
    [(17, 17, True), (6, 6, False), (15, 16, True), (20, 19, True), (15, 15, True)],
)
def test_an_aborted_mesh_is_recognised_and_takes_the_commanded_shape(frames, positions, zigzag):
    scan = mesh(frames, zigzag, positions)
    integrate(scan)
    assert_close(levels("map/I"), whole_map(-(-frames // 5), frames, zigzag))
    assert "contradicts" not in integrate(scan, "--scan-shape", "8,5")
    assert_close(levels("map/I"), whole_map(8, frames, zigzag))


def test_an_aborted_mesh_changes_no_earlier_result():
    scan = mesh(17)
    integrate(scan)
    with h5py.File("out.h5") as file:
        assert not {b"scan_shape", b"zigzag"} & set(file["entry/ringfold/identity_names"][()])
    ringfold("convert", scan, "-o", "c.h5")
    assert len(read("c.h5", "/entry/data/data")) == 17
    assert "fill 5 lines of 4" in integrate(scan, "--scan-shape", "8,4", expect=2)


def test_a_shape_that_contradicts_the_motors_is_warned_of():
    scan = mesh(20, zigzag=False)
    assert "contradicts the motors sy and sx, which show a mesh of 4 x 5" in integrate(
        scan, "--scan-shape", "5,4"
    )
    assert stored("map/I").shape[:2] == (5, 4)
    assert "--zigzag contradicts" in integrate(scan, "--zigzag")
    assert "add --zigzag" in integrate(mesh(20, name="2.1"), "--frames", ":15", "--scan-shape", "3,5")
    line = add_scan("d.h5", "3.1", level(range(6)), motors={"sx": np.arange(6.0)})
    assert "none steps after every 3 rows" in integrate(line, "--scan-shape", "2,3")
