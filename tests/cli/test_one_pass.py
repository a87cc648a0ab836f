"""The commands decide alike what the scan is, which pixels count and which frames are bad."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr

from harness import finish, random_frames, read, ringfold, start, write_poni, write_stack

SHAPE = (24, 32)
DATA = "/entry/data/data"
TOTALS = ["--npt", 3, "--split", "no", "--no-solid-angle", "--save-sums", "--radial-range", "0:1000"]


def turned(values, lines, zigzag):
    """In the shape of the scan, with every second line reversed."""
    values = np.array(values).reshape(lines, -1, *np.shape(values)[1:])
    if zigzag:
        values[1::2] = values[1::2, ::-1]
    return values


def spoil(stack, frames):
    with h5py.File(stack, "a") as file:
        for frame in frames:
            file[DATA].id.write_direct_chunk((int(frame), 0, 0), bytes(40))


@pytest.mark.parametrize("seed", range(8))
def test_the_commands_agree_on_one_input(tmp_path, seed):
    rng = np.random.default_rng(seed)
    lines, points = rng.integers(2, 6, 2)
    count, zigzag, ranks = lines * points, seed % 2 == 0, [None, None, 2, 3][seed % 4]
    frames = random_frames(count, SHAPE, seed=seed)
    frames[rng.random(frames.shape) < 0.01] = 2**32 - 1
    stack = write_stack(tmp_path / "in.h5", frames)
    slow = np.repeat(np.arange(lines), points) * 0.5
    fast = turned(np.tile(np.arange(points), lines), lines, zigzag).ravel() * 0.25
    own_mask = rng.random(SHAPE) < 0.1
    with h5py.File(stack, "a") as file:
        file["/entry/instrument/positioners/slow"], file["/entry/instrument/positioners/fast"] = slow, fast
        file["/entry/instrument/detector/detectorSpecific/pixel_mask"] = own_mask.astype("u4")
    bad = rng.choice(count, seed % 3, replace=False)
    spoil(stack, bad)

    def run(command, *words):
        output, report = tmp_path / f"{command}.h5", tmp_path / f"{command}.json"
        common = ["--on-bad-frame", "skip", "--stall-timeout", 60, "--report", report, "-o", output]
        ringfold(command, stack, *words, *common, ranks=ranks, expect=3 if len(bad) else 0)
        figures = json.loads(report.read_text())
        assert (figures["frames"], figures["frames_skipped"]) == (count, len(bad))
        assert sum(rank["frames"] for rank in figures["ranks"]) == count
        return output

    integrated = run("integrate", "--poni", write_poni(tmp_path / "g.poni", SHAPE), *TOTALS)
    reduced = run("reduce", "--op", "frame-sum", "--op", "sum")
    converted = run("convert", "--chunks", f"{seed % 3 + 1},1,24,20")

    is_bad = np.isin(np.arange(count), bad)
    counted = np.where((frames == 2**32 - 1) | own_mask, 0, frames)
    totals = turned(np.where(is_bad, np.nan, counted.sum((1, 2))), lines, zigzag)
    np.testing.assert_array_equal(read(integrated, "/entry/map/sum_signal").sum(-1), totals)
    np.testing.assert_array_equal(read(reduced, "/entry/map/frame-sum"), totals)
    np.testing.assert_array_equal(np.nan_to_num(read(reduced, "/entry/data/sum")), counted[~is_bad].sum(0))
    np.testing.assert_array_equal(
        read(converted, DATA), turned(frames * ~is_bad[:, None, None], lines, zigzag)
    )
    for name, values in (("slow", slow), ("fast", fast)):
        in_place = turned(values, lines, zigzag)
        np.testing.assert_array_equal(read(converted, f"/entry/instrument/positioners/{name}"), in_place)
        for result in (integrated, reduced):
            np.testing.assert_array_equal(read(result, f"/entry/map/{name}"), in_place)
            np.testing.assert_array_equal(read(result, f"/entry/frames/{name}"), values)
    for result in (integrated, reduced):
        np.testing.assert_array_equal(read(result, "/entry/frames/status") != 0, is_bad)
    if len(bad):
        np.testing.assert_array_equal(
            read(converted, "/entry/frames/status") != 0, turned(is_bad, lines, zigzag).ravel()
        )


def test_a_converted_scan_integrates_to_the_same_map(tmp_path, stack, poni):
    scan = ["--scan-shape", "4,5", "--zigzag"]
    with h5py.File(stack, "a") as file:
        file["temperature"] = np.arange(20.0)
    ringfold("convert", stack, *scan, "--copy", "::/temperature", "-o", tmp_path / "scan.h5")
    ringfold("integrate", stack, *scan, "--copy", "::/temperature", "--poni", poni, "-o", tmp_path / "a.h5")
    ringfold("integrate", tmp_path / "scan.h5", "--poni", poni, "-o", tmp_path / "b.h5")
    for name in ("/entry/map/I", "/entry/map/temperature"):
        np.testing.assert_array_equal(read(tmp_path / "b.h5", name), read(tmp_path / "a.h5", name))


def test_every_container_keeps_the_motors(tmp_path, stack):
    with h5py.File(stack, "a") as file:
        file["x"] = np.arange(20.0)
    for name in ("a.zarr", "a.zspy", "a.hspy"):
        ringfold("convert", stack, "--scan-shape", "4,5", "--zigzag", "--copy", "::/x", "-o", tmp_path / name)
    expected = turned(np.arange(20), 4, True)
    for array in ("a.zarr", "a.zspy/Experiments/signal/data"):
        assert zarr.open_array(tmp_path / array).attrs["motor/x"] == expected.ravel().tolist()
    np.testing.assert_array_equal(
        read(tmp_path / "a.hspy", "/Experiments/signal/metadata/Motors/x"), expected
    )


def test_a_frame_that_convert_skipped_stays_a_bad_frame(tmp_path, stack, poni):
    spoil(stack, [7])
    ringfold("convert", stack, "--on-bad-frame", "skip", "-o", tmp_path / "a.h5", expect=3)
    assert (
        "frame 7"
        in ringfold("integrate", tmp_path / "a.h5", "--poni", poni, "-o", tmp_path / "b.h5", expect=1).stderr
    )


def test_several_slices_and_a_sum_of_all(tmp_path, stack, poni):
    chosen = random_frames()[[0, 1, 2, 9, 19, 15]]
    options = [stack, "--frames", "0:3,9,:12:-4"]
    ringfold("reduce", *options, "--op", "frame-sum", "-o", tmp_path / "a.h5")
    np.testing.assert_array_equal(read(tmp_path / "a.h5", "/entry/data/frame-sum"), chosen.sum((1, 2)))
    ringfold("integrate", *options, "--poni", poni, *TOTALS, "--sum-frames", "all", "-o", tmp_path / "b.h5")
    assert read(tmp_path / "b.h5", "/entry/data/sum_signal").sum(1).tolist() == [chosen.sum()]
    assert (
        "twice" in ringfold("convert", stack, "--frames", "0:5,4", "-o", tmp_path / "c.h5", expect=2).stderr
    )


EVERYTHING = ["--op", "sum", "--op", "max", "--op", "frame-sum"]


def check_reduced(path, frames):
    np.testing.assert_array_equal(read(path, "/entry/data/sum"), frames.sum(0))
    np.testing.assert_array_equal(read(path, "/entry/data/max"), frames.max(0))
    np.testing.assert_array_equal(read(path, "/entry/data/frame-sum"), frames.sum((1, 2)))


@pytest.mark.parametrize("damaged", [False, True])
def test_reduce_resumes_after_a_bad_frame_on_other_ranks(tmp_path, damaged):
    frames = random_frames(300, SHAPE)
    stack = write_stack(tmp_path / "in.h5", frames)
    spoil(stack, [290])
    job = ["reduce", stack, *EVERYTHING, "-o", tmp_path / "out.h5"]
    assert "--resume --on-bad-frame skip" in ringfold(*job, ranks=3, expect=1).stderr
    assert "--op" in ringfold(*job, "--op", "com", "--resume", expect=2).stderr
    for part in (tmp_path / "out.h5.partial").glob("sums-*") if damaged else ():
        with h5py.File(part, "a") as file:
            file["sum"][5] += 1

    ringfold(*job, "--resume", "--on-bad-frame", "skip", "--report", tmp_path / "r.json", ranks=2, expect=3)
    redone = json.loads((tmp_path / "r.json").read_text())["frames_integrated"]
    assert redone == 300 if damaged else redone < 150
    good = np.delete(frames, 290, 0)
    np.testing.assert_array_equal(read(tmp_path / "out.h5", "/entry/data/sum"), good.sum(0))
    np.testing.assert_array_equal(
        np.delete(read(tmp_path / "out.h5", "/entry/data/frame-sum"), 290), good.sum((1, 2))
    )
    assert not (tmp_path / "out.h5.partial").exists()
    assert "already finished" in ringfold(*job, "--resume", "--on-bad-frame", "skip", expect=3).stderr


def test_partial_sums_of_format_1_resume(tmp_path):
    """The kept input has frames of 4 x 4 that are flat at 0 to 19 counts, and the last one is corrupt."""
    kept = Path(__file__).with_name("data")
    os.utime(shutil.copy(kept / "reduce_input.h5", tmp_path), ns=(0, 0))
    (tmp_path / "out.h5.partial").mkdir()
    shutil.copy(kept / "reduce_partial_version1.h5", tmp_path / "out.h5.partial/sums-0-0.h5")
    job = ["reduce", "/proc/self/cwd/reduce_input.h5", *EVERYTHING, "-o", "out.h5", "--resume"]
    assert (
        "19 of 20 frames are done" in ringfold(*job, "--on-bad-frame", "skip", cwd=tmp_path, expect=3).stderr
    )
    np.testing.assert_array_equal(read(tmp_path / "out.h5", "/entry/data/sum"), sum(range(19)))


def test_reduce_resumes_after_a_signal(tmp_path):
    frames = random_frames(20, (256, 256))
    job = [
        "reduce",
        *[write_stack(tmp_path / "in.h5", frames, compression="gzip")] * 60,
        *EVERYTHING,
        "-o",
        tmp_path / "out.h5",
    ]
    process = start(*job)
    new = tmp_path / "out.h5.partial/new"
    while process.poll() is None and not (
        new.exists() and np.float64(frames[0].sum()).tobytes() in new.read_bytes()
    ):
        time.sleep(0.002)
    process.send_signal(signal.SIGUSR1)
    assert "--resume" in finish(process, expect=75).stderr
    assert "resuming" in ringfold(*job, "--resume").stderr
    np.testing.assert_array_equal(read(tmp_path / "out.h5", "/entry/data/sum"), 60 * frames.sum(0))
    np.testing.assert_array_equal(
        read(tmp_path / "out.h5", "/entry/data/frame-sum"), np.tile(frames.sum((1, 2)), 60)
    )


def test_reduce_does_a_finished_result_again_only_if_it_changed(tmp_path, stack):
    job = ["reduce", stack, *EVERYTHING, "-o", tmp_path / "out.h5", "--resume"]
    ringfold(*job, "--read-memory", "100k")
    check_reduced(tmp_path / "out.h5", random_frames())
    assert "--frames" in ringfold(*job, "--frames", ":5", expect=2).stderr
    ringfold(*job, "--frames", ":5", "--overwrite")
    check_reduced(tmp_path / "out.h5", random_frames()[:5])


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_reduce_knows_a_moved_input_by_its_frames(tmp_path, compression):
    frames = random_frames(300, SHAPE)
    stack = write_stack(tmp_path / "in.h5", frames, **({"compression": compression} if compression else {}))
    options = [*EVERYTHING, "-o", tmp_path / "out.h5", "--resume"]
    whole = stack.read_bytes()
    spoil(stack, [290])
    ringfold("reduce", stack, *options, expect=1)
    (moved := tmp_path / "moved.h5").write_bytes(whole)
    assert "resuming: 2" in ringfold("reduce", moved, *options, ranks=2).stderr
    check_reduced(tmp_path / "out.h5", frames)

    os.utime(moved, (1, 1))
    for compares in (True, False):
        said = ringfold("reduce", moved, *options, ranks=2).stderr
        assert "already finished" in said and ("are compared" in said) == compares
    with h5py.File(moved, "a") as file:
        file[DATA][7, 3, 3] += 1
    assert "moved.h5" in ringfold("reduce", moved, *options, expect=2).stderr
