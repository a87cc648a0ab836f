"""How frames become rows: monitors, sums, several detectors and scans."""

import h5py
import numpy as np
import pytest

from harness import random_frames, read, ringfold, write_poni, write_stack

I0 = np.linspace(0.5, 3, 20)
TIME = np.linspace(2, 1, 20)


@pytest.fixture
def integrate(tmp_path, poni):
    def run(*words, ranks=None, expect=0):
        output = tmp_path / "out.h5"
        words = ["--poni", poni, *words, "--npt", 40, "-o", output, "--overwrite"]
        run.stderr = ringfold("integrate", *words, ranks=ranks, expect=expect).stderr
        return read(output) if expect in (0, 3) else None

    return run


@pytest.fixture
def result(tmp_path):
    return lambda dataset: read(tmp_path / "out.h5", dataset)


def add(path, **datasets):
    with h5py.File(path, "a") as file:
        for name, values in datasets.items():
            file[f"/entry/{name}"] = values
    return path


def test_monitors_divide_each_frame(tmp_path, integrate, stack):
    plain = integrate(stack)
    add(stack, i0=I0)
    clock = add(tmp_path / "clock.h5", time=TIME)
    monitors = ["--monitor", "::/entry/i0", "--monitor", f"{clock}::/entry/time"]
    divided = integrate(stack, *monitors, "--frames", "3::2", ranks=2)
    np.testing.assert_allclose(divided, (plain / (I0 * TIME)[:, None])[3::2], rtol=1e-6)


def test_each_input_brings_its_own_monitor(tmp_path, integrate, stack):
    plain = integrate(stack)
    second = add(write_stack(tmp_path / "second.h5", random_frames()), i0=TIME)
    divided = integrate(add(stack, i0=I0), second, "--monitor", "::/entry/i0")
    np.testing.assert_allclose(divided, np.vstack([plain / I0[:, None], plain / TIME[:, None]]), rtol=1e-6)


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_dead_monitor_makes_a_bad_frame(integrate, result, stack, value):
    plain = integrate(stack)
    add(stack, i0=np.where(np.arange(20) == 6, value, 1))
    skipped = integrate(stack, "--monitor", "::/entry/i0", "--on-bad-frame", "skip", expect=3)
    assert np.isnan(skipped[6]).all()
    assert np.array_equal(np.delete(skipped, 6, 0), np.delete(plain, 6, 0))
    assert result("/entry/frames/status").tolist() == [0] * 6 + [4] + [0] * 13
    integrate(stack, "--monitor", "::/entry/i0", expect=1)
    assert "frame 6: its monitor is" in integrate.stderr


@pytest.mark.parametrize("count", [3, 16, 25, 500])
def test_summed_frames_are_their_mean_frame_on_any_ranks_and_chunks(tmp_path, integrate, count):
    frames = random_frames(110)
    means = np.array([frames[first : first + count].mean(0) for first in range(0, 110, count)])
    expected = integrate(write_stack(tmp_path / "means.h5", means))
    summed = integrate(write_stack(tmp_path / "stack.h5", frames), "--sum-frames", count)
    np.testing.assert_allclose(summed, expected, rtol=2e-6)
    assert "the last row adds only" in integrate.stderr
    tiled = write_stack(tmp_path / "tiled.h5", frames.reshape(10, 11, 96, 128), chunks=(4, 3, 50, 128))
    assert np.array_equal(integrate(tiled, "--sum-frames", count, "--write", "collective", ranks=3), summed)


def test_summed_frames_are_divided_by_the_sum_of_their_monitors(integrate, stack):
    plain = integrate(stack).astype(float)
    summed = integrate(add(stack, i0=I0), "--sum-frames", 4, "--monitor", "::/entry/i0")
    np.testing.assert_allclose(
        summed, plain.reshape(5, 4, -1).sum(1) / I0.reshape(5, 4).sum(1)[:, None], rtol=2e-6
    )


def test_the_sums_of_several_detectors_add_up(tmp_path, integrate, result, poni):
    shape = (70, 50)
    near = write_stack(tmp_path / "near.h5", random_frames(50))
    far = write_stack(tmp_path / "far.h5", random_frames(50, shape, "uint16", seed=1))
    far_poni = write_poni(tmp_path / "far.poni", shape, Distance=0.03)
    common = ["--radial-range", "0:20", "--save-sums", "--no-solid-angle"]
    integrate(near, *common)
    expected = result("/entry/data/sum_signal")
    ringfold("integrate", far, "--poni", far_poni, *common, "--npt", 40, "-o", tmp_path / "far_out.h5")
    expected += read(tmp_path / "far_out.h5", "/entry/data/sum_signal")

    both = [near, far, "--poni", far_poni, "--multi-geometry", *common]
    alone = integrate(*both)
    np.testing.assert_allclose(result("/entry/data/sum_signal"), expected, rtol=1e-12)
    assert np.array_equal(integrate(*both, ranks=3), alone)
    write_stack(far, random_frames(49, shape))
    integrate(*both, expect=2)
    assert "far.h5 gives 49 frames" in integrate.stderr


def test_a_flat_stack_folds_into_a_zigzag_map_with_its_motors(integrate, result, stack):
    patterns = integrate(add(stack, x=I0), "--scan-shape", "4,5", "--zigzag", "--copy", "::/entry/x", ranks=2)
    order = np.arange(20).reshape(4, 5)
    order[1::2] = order[1::2, ::-1]
    assert np.array_equal(result("/entry/map/I"), patterns[order])
    assert np.array_equal(result("/entry/map/x"), I0[order])
    assert np.array_equal(result("/entry/frames/x"), I0)


def test_a_scan_broken_off_in_its_last_line_is_padded(integrate, result, stack):
    patterns = integrate(stack, "--scan-shape", "3,7")
    points = result("/entry/map/I").reshape(21, -1)
    assert np.array_equal(points[:20], patterns)
    assert np.isnan(points[20]).all()


def test_an_input_with_scan_axes_keeps_them_unless_frames_are_left_out(tmp_path, integrate, result):
    scan = write_stack(tmp_path / "scan.h5", random_frames(24).reshape(2, 3, 4, 96, 128))
    patterns = integrate(scan)
    assert np.array_equal(result("/entry/map/I"), patterns.reshape(2, 3, 4, -1))
    integrate(scan, "--frames", "1:")
    assert "no map is written" in integrate.stderr
    with h5py.File(tmp_path / "out.h5") as file:
        assert "map" not in file["entry"]
