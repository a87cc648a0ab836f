"""Maps as they are measured: broken off, on the fly, and not as the user thinks."""

from pathlib import Path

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
    ringfold("export", "out.h5", "-o", "e.npz")
    np.testing.assert_allclose(np.load("e.npz")["map/sx"], np.arange(5), atol=0.1)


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


def fly_scan():
    """Returns the scan, each frame's level and its nearest cell on a grid of 5 x 9, and that grid's axes."""
    random = np.random.default_rng(5)
    positions = random.uniform([[-1], [10]], [[1], [14]], (2, 60))
    positions[1, 7] = np.nan
    values = random.integers(1, 1000, 60)
    monitor = np.where(np.arange(60) % 11 == 3, 0.0, 1.0)
    scan = add_scan("d.h5", "1.1", level(values), {"mon": monitor}, {"sy": positions[0], "sx": positions[1]})
    axes = [np.linspace(np.nanmin(at), np.nanmax(at), n) for at, n in zip(positions, (5, 9), strict=True)]
    line, point = (np.abs(at[:, None] - axis).argmin(1) for at, axis in zip(positions, axes, strict=True))
    return scan, values, np.where(np.arange(60) == 7, -1, 9 * line + point), axes


def cell_means(values, cells):
    means = [values[cells == cell].mean(0) if cell in cells else values[0] * np.nan for cell in range(45)]
    return np.reshape(means, (5, 9, *values.shape[1:]))


GRID = ["--scan-shape", "5,9", "--grid", "sy,::sx"]


@pytest.mark.parametrize(("mode", "ranks"), [("subfiles", None), ("virtual", None), ("collective", 2)])
def test_a_fly_scan_is_placed_by_its_positions(mode, ranks):
    scan, values, cells, axes = fly_scan()
    skipping = ["--monitor", "::mon", "--on-bad-frame", "skip", "--error-model", "poisson"]
    said = integrate(scan, *GRID, *skipping, "--write", mode, ranks=ranks, expect=3)
    assert "leaves out 1 row without a position" in said
    np.testing.assert_array_equal(stored("map/cell_of_row"), cells)
    good = np.where(stored("frames/status") == 0, cells, -1)
    assert_close(levels("map/I"), cell_means(values, good))
    count = np.bincount(good[good >= 0], minlength=45).reshape(5, 9)
    assert count.max() > 2
    assert_close(levels("map/I_errors"), np.sqrt(cell_means(levels("data/I_errors") ** 2, good) / count))
    assert_close(stored("map/sy"), axes[0])
    assert_close(stored("map/sx"), axes[1])


def test_a_grid_reaches_every_output():
    scan, values, cells, axes = fly_scan()
    integrate(scan, *GRID, "--copy", "::mon", "--npt", 12)
    ringfold("export", "out.h5", "-o", "e.npz")
    exported = np.load("e.npz")
    assert_close(exported["map/I"][..., 1], cell_means(values, cells))
    assert_close(exported["map/mon"], cell_means(stored("frames/mon"), cells))
    assert_close(exported["map/sx"], axes[1])
    ringfold("analyze", "out.h5", "--baseline", "snip:2", "-o", "a.h5")
    assert_close(stored("map/baseline", "a.h5"), cell_means(stored("data/baseline", "a.h5"), cells))
    ringfold("reduce", scan, *GRID, "--op", "frame-sum", "-o", "r.h5")
    assert_close(stored("map/frame-sum", "r.h5"), cell_means(values * 16 * 20, cells))
    ringfold("plot", "out.h5", "--kind", "map", "-o", "map.svg")
    assert ">sx<" in Path("map.svg").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--grid sy,sx", "--scan-shape"),
        ("--grid sy --scan-shape 2,2", "a motor for each of the 2 axes"),
        ("--grid sy,sy --scan-shape 2,2", "twice"),
        ("--grid sy,sxx --scan-shape 2,2", "did you mean sx?"),
        ("--grid sy,gap --scan-shape 2,2", "gap stands still"),
        ("--grid sy,sx --scan-shape 2000,2000", "over the limit"),
    ],
)
def test_a_bad_grid_is_refused(words, cause):
    scan = add_scan("d.h5", "1.1", level([1, 2]), motors={"sy": [0, 1], "sx": [1, 0], "gap": 2.0})
    assert cause in integrate(scan, *words.split(), expect=2)
