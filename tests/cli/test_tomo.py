"""`tomo` against scikit-image's iradon, and against discs whose projections are known exactly."""

import h5py
import numpy as np
import pytest
from skimage.transform import iradon

from analysis_support import contents, group
from harness import read, ringfold, write_poni, write_stack

MOTORS = ["--translation", "ty", "--rotation", "omega"]
BINS = 70  # More than one block of them.


def scan(folder, steps, angles, values, monitor=None):
    """A result with a row for each of `values`, which each bin holds times a factor of its own."""
    image = np.random.default_rng(0).uniform(1, 2, (12, 12))
    stack = write_stack(folder / "frames.h5", (values[:, None, None] * image).astype("f4"))
    with h5py.File(stack, "r+") as file:
        file["ty"], file["omega"] = 3 + 0.25 * steps, angles
        file["ty"].attrs["units"] = "mm"
        file["monitor"] = np.ones(len(values)) if monitor is None else monitor
    poni = write_poni(folder / "frames.poni", (12, 12))
    options = ["--copy", "::/ty", "--copy", "::/omega", "--monitor", "::/monitor", "--on-bad-frame", "skip"]
    ringfold(
        "integrate", stack, "--poni", poni, "--npt", BINS, *options, "-o", folder / "rows.h5", expect=None
    )
    return folder / "rows.h5"


def grid(size, angles):
    return [values.ravel() for values in np.meshgrid(np.arange(size), angles)]


def disc(steps, angles, axis):
    """Of radius 5, at 4 columns to the right of the axis and 3 rows above it."""
    off = steps - axis - 4 * np.cos(np.radians(angles)) - 3 * np.sin(np.radians(angles))
    return 2 * np.sqrt(np.maximum(25 - off**2, 0))


@pytest.mark.parametrize("size", [16, 21])
def test_every_bin_equals_iradon_in_whatever_order_the_rows_came(tmp_path, size):
    random = np.random.default_rng(size)
    angles = np.sort(random.uniform(-140, 217, 19))
    order = random.permutation(size * 19)
    steps, turns = (values[order] for values in grid(size, angles))
    rows = scan(tmp_path, steps, turns, random.uniform(1, 9, len(order)))
    command = ["tomo", rows, *MOTORS, "--axis", 3 + 0.25 * (size // 2), "--window", "w=0.5:1.5"]
    ringfold(*command, "-o", tmp_path / "slice.h5")
    sinograms = read(rows)[np.argsort(order)].reshape(19, size, BINS).astype(float)
    wanted = np.stack([iradon(sinograms[..., k].T, theta=angles) for k in range(BINS)], axis=-1)
    ours = group(tmp_path / "slice.h5", "map")
    np.testing.assert_allclose(ours["I"], wanted, atol=3e-6 * wanted.max())
    np.testing.assert_allclose(ours["x"], 0.25 * (np.arange(size) - size // 2), atol=1e-12)
    if size == 16:
        ringfold(*command, "--memory", "1", "-o", tmp_path / "ranks.h5", ranks=2)
        assert contents(tmp_path / "ranks.h5") == contents(tmp_path / "slice.h5")
        assert sorted(path.name for path in tmp_path.glob("[rs][al]*")) == ["ranks.h5", "slice.h5"]


def test_the_axis_is_found_through_air_and_skipped_frames_are_filled(tmp_path):
    steps, angles = grid(31, np.arange(0, 180, 4.0))
    monitor = np.where(np.arange(len(steps)) % 101 == 17, 0, 1.0)
    jitter = np.random.default_rng(1).normal(0, 0.02, (2, len(steps)))
    rows = scan(tmp_path, steps + jitter[0], angles + jitter[1], 3 + disc(steps, angles, 16.4), monitor)
    said = ringfold("tomo", rows, *MOTORS, "--subtract-air", "-o", tmp_path / "slice.h5").stderr
    assert "14 of" in said
    assert read(tmp_path / "slice.h5", "/entry/tomo/axis") == pytest.approx(3 + 0.25 * 16.4, abs=0.01)
    density = read(tmp_path / "slice.h5", "/entry/map/I")[..., 30] / (read(rows)[0, 30] / 3)
    distance = np.hypot(*np.meshgrid(np.arange(31) - 15 - 4, np.arange(31) - 15 + 3))
    np.testing.assert_allclose(density[distance < 3.5], 1, atol=0.05)
    np.testing.assert_allclose(density[distance > 6.5], 0, atol=0.12)


def test_motors_that_cannot_make_a_slice_are_refused(tmp_path):
    steps, angles = grid(9, np.arange(0, 180, 20.0))
    rows = scan(tmp_path, steps, angles, np.ones(81))
    for options, words in [
        (["--translation", "tx", "--rotation", "omega"], "ty"),
        (["--translation", "ty"], "--rotation"),
        (["--translation", "ty", "--rotation", "monitor"], "grid"),
        ([*MOTORS, "--axis", 40], "outside"),
        (MOTORS, "--axis"),
    ]:
        assert words in ringfold("tomo", rows, *options, "-o", tmp_path / "slice.h5", expect=2).stderr
        assert not list(tmp_path.glob("slice*"))


def test_the_phantom_shows_its_phases_where_they_are(tmp_path):
    ringfold("simulate", "--scene", "phantom", "--frames", 24**2, "-o", "ct.h5", cwd=tmp_path)
    ringfold("integrate", "ct.h5", "--poni", "ct.poni", "--npt", 128, "-o", "rows.h5", cwd=tmp_path)
    motors = ["--translation", "translation", "--rotation", "rotation"]
    ringfold("tomo", "rows.h5", *motors, "--subtract-air", "-o", "slice.h5", cwd=tmp_path)
    ringfold("analyze", "slice.h5", "--fit", "beta=17.2:20", "-o", "fits.h5", cwd=tmp_path)
    assert read(tmp_path / "slice.h5", "/entry/tomo/axis") == pytest.approx(0.02, abs=0.003)
    axes, fit = group(tmp_path / "fits.h5", "map"), group(tmp_path / "fits.h5", "map/peaks/beta")
    grain = abs(axes["y"] + 0.1).argmin(), abs(axes["x"] - 0.16).argmin(), 0
    assert fit["d_spacing"][grain] == pytest.approx(3.4, rel=2e-3)
    assert fit["area"][grain] == pytest.approx(800 / 23, rel=0.1)
