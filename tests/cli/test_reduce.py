from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import random_frames, read, ringfold, write_poni, write_stack

EVERYTHING = ["--op", "sum", "--op", "max", "--op", "com", "--op", "frame-sum"]
RINGS = ["--annulus", "0:5", "--annulus", "20:", "--center", "40,61.5"]


def reduced(folder, *words, ranks=None):
    ringfold("reduce", *words, "-o", folder / "out.h5", "--overwrite", ranks=ranks)
    with h5py.File(folder / "out.h5") as file:
        return {name: values[()] for name, values in file["/entry/data"].items()}


def check(result, frames, valid, tolerance=0):
    """Against NumPy. Counts must come out exactly."""
    values = np.where(valid, frames, 0).astype("float64")
    rows, columns = np.indices(frames.shape[1:])
    radius = np.hypot(rows - 40, columns - 61.5)
    totals = values.sum((1, 2))
    expected = {
        "sum": np.where(valid.any(0), values.sum(0), np.nan),
        "max": np.where(valid.any(0), np.where(valid, frames, -np.inf).max(0), np.nan),
        "valid_frames": valid.sum(0),
        "frame-sum": totals,
        "com": np.stack([(values * axis).sum((1, 2)) / totals for axis in (rows, columns)], 1),
        "annular": np.stack([(values * ring).sum((1, 2)) for ring in (radius < 5, radius >= 20)], 1),
    }
    assert result.keys() == expected.keys()
    for name, truth in expected.items():
        np.testing.assert_allclose(result[name], truth, rtol=tolerance, err_msg=name)


@pytest.mark.parametrize(("dtype", "ranks"), [("uint16", None), ("uint32", 2), ("uint32", 3), ("uint16", 5)])
def test_counts_with_gaps_and_overflows(tmp_path, dtype, ranks):
    frames = random_frames(70, (190, 201), dtype, mean=40000)
    top = np.iinfo(dtype).max
    frames[:, 50:53] = top
    frames[np.random.default_rng(0).random(frames.shape) < 0.001] = top
    stack = write_stack(tmp_path / "a.h5", frames)
    check(reduced(tmp_path, stack, *EVERYTHING, *RINGS, ranks=ranks), frames, frames != top)


def test_floats_with_nan_and_negative_values(tmp_path):
    frames = np.random.default_rng(0).normal(-5, 1, (20, 96, 128)).astype("float32")
    frames[3, 4], frames[5, :, 6], frames[:, 7, 7] = np.nan, np.inf, np.nan
    stack = write_stack(tmp_path / "a.h5", frames)
    check(reduced(tmp_path, stack, *EVERYTHING, *RINGS), frames, np.isfinite(frames), 1e-6)


def test_a_mask_a_valid_range_and_a_selection(tmp_path, stack):
    mask = np.random.default_rng(0).random((96, 128)) < 0.2
    np.save(tmp_path / "mask.npy", mask)
    options = ["--mask", tmp_path / "mask.npy", "--valid-range", "15:25", "--frames", "17:2:-2"]
    frames = random_frames()[17:2:-2]
    check(
        reduced(tmp_path, stack, *EVERYTHING, *RINGS, *options),
        frames,
        ~mask & (frames >= 15) & (frames <= 25),
    )


def test_a_saturated_8_bit_camera_pixel_counts(tmp_path):
    frames = random_frames(dtype="uint8")
    frames[:, 40, 60] = 255
    check(reduced(tmp_path, write_stack(tmp_path / "a.h5", frames), *EVERYTHING, *RINGS), frames, frames >= 0)


def test_one_frame_is_picked(tmp_path, stack):
    np.testing.assert_array_equal(
        reduced(tmp_path, stack, "--op", "sum", "--frames", 7)["sum"], random_frames()[7]
    )


def test_a_spot_is_its_own_centre_of_mass_and_darkness_has_none(tmp_path):
    frames = np.zeros((2, 96, 128), "uint16")
    frames[0, 11, 100] = 3
    com = reduced(tmp_path, write_stack(tmp_path / "a.h5", frames), "--op", "com")["com"]
    np.testing.assert_array_equal(com, [[11, 100], [np.nan, np.nan]])


def test_maps_have_the_shape_of_the_scan(tmp_path):
    frames = random_frames(35)
    scan = write_stack(tmp_path / "a.h5", frames.reshape(5, 7, 96, 128), chunks=(2, 3, 32, 32))
    result = reduced(tmp_path, scan, *EVERYTHING, *RINGS, ranks=2)
    check(result, frames, frames >= 0)
    for name, entry in [("frame-sum", ()), ("com", (2,)), ("annular", (2,))]:
        np.testing.assert_array_equal(
            read(tmp_path / "out.h5", f"/entry/map/{name}"), result[name].reshape(5, 7, *entry)
        )


def test_the_sum_can_be_integrated(tmp_path, stack, poni):
    reduced(tmp_path, stack, *EVERYTHING)
    ringfold(
        "integrate",
        f"{tmp_path}/out.h5::/entry/data/sum",
        "--poni",
        poni,
        "--npt",
        50,
        "-o",
        tmp_path / "of_sum.h5",
    )
    ringfold("integrate", stack, "--poni", poni, "--npt", 50, "-o", tmp_path / "each.h5")
    np.testing.assert_allclose(read(tmp_path / "of_sum.h5")[0], read(tmp_path / "each.h5").sum(0), rtol=1e-5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "--op"),
        (["--op", "mean"], "frame-sum"),
        (["--op", "annular"], "--annulus"),
        (["--annulus", "5:2"], "inner < outer"),
        (["--annulus", "5"], "two numbers"),
        (["--annulus", "0:5", "--center", "3"], "two numbers"),
        (["--op", "sum", "--mask", "mask.npy"], "transposed"),
    ],
)
def test_bad_options(tmp_path, stack, words, cause):
    np.save(tmp_path / "mask.npy", np.zeros((128, 96)))
    assert cause in ringfold("reduce", stack, *words, "-o", "out.h5", cwd=tmp_path, expect=2).stderr
    assert not list(tmp_path.glob("out*"))


def test_a_result_of_format_1_still_opens(tmp_path):
    """The kept file is the sum of three frames of 8 x 8 that were flat at 1, 2 and 3 counts."""
    kept = Path(__file__).with_name("data") / "reduce_version1.h5"
    poni = write_poni(tmp_path / "a.poni", shape=(8, 8))
    options = ["--poni", poni, "--npt", 2, "--no-solid-angle", "-o", tmp_path / "pattern.h5"]
    ringfold("integrate", f"{kept}::/entry/data/sum", *options)
    np.testing.assert_allclose(read(tmp_path / "pattern.h5"), 6, rtol=1e-6)

    frames = np.ones((3, 8, 8), "uint16") * np.arange(1, 4, dtype="uint16")[:, None, None]
    today = reduced(tmp_path, write_stack(tmp_path / "a.h5", frames), *EVERYTHING)
    with h5py.File(kept) as file:
        assert file.attrs["ringfold_reduce_version"] == 1
        for name, values in file["/entry/data"].items():
            np.testing.assert_array_equal(today[name], values, err_msg=name)
