"""Rows of many frames, which the ranks share in blocks."""

import json

import h5py
import numpy as np
import pytest

from harness import random_frames, read, ringfold, write_poni, write_stack

SHAPE = (24, 32)
FRAMES = 333
SUMS = ["sum_signal", "sum_normalization", "sum_variance", "count"]


@pytest.fixture
def job(tmp_path):
    """Returns a function that integrates frames with monitors, and gives the result's path."""
    stack = write_stack(tmp_path / "stack.h5", random_frames(FRAMES, SHAPE))
    with h5py.File(stack, "a") as file:
        file["i0"] = np.random.default_rng(1).uniform(0.5, 2, FRAMES)
    poni = write_poni(tmp_path / "stack.poni", SHAPE)

    def run(name, *words, **how):
        common = ["--poni", poni, "--npt", 10, "--monitor", "::/i0", "--error-model", "poisson"]
        files = ["-o", tmp_path / f"{name}.h5", "--report", tmp_path / "report.json"]
        run.stderr = ringfold("integrate", stack, *common, "--save-sums", *files, *words, **how).stderr
        return tmp_path / f"{name}.h5"

    run.stack, run.poni = stack, poni
    run.report = lambda: json.loads((tmp_path / "report.json").read_text())
    return run


def stored(path):
    found = {}
    with h5py.File(path) as file:
        file["entry/data"].visititems(
            lambda name, item: found.update({name: item[()].tobytes()} if hasattr(item, "shape") else {})
        )
    return found


@pytest.mark.parametrize(("count", "mode"), [(FRAMES, "subfiles"), (150, "collective"), (41, "virtual")])
def test_shared_rows_add_up_and_have_the_same_bits_on_any_ranks(job, count, mode):
    single = job("single")
    alone = job("alone", "--sum-frames", count)
    for name in SUMS:
        expected = np.add.reduceat(read(single, f"/entry/data/{name}"), range(0, FRAMES, count))
        np.testing.assert_allclose(read(alone, f"/entry/data/{name}"), expected, rtol=1e-13)
    assert stored(job("shared", "--sum-frames", count, "--write", mode, ranks=3)) == stored(alone)
    report = job.report()
    assert report["frames_integrated"] == FRAMES
    assert sum(rank["tasks"] for rank in report["ranks"]) > -(-FRAMES // count)


def test_several_detectors_and_a_step_have_the_same_bits_on_any_ranks(job):
    more = [job.stack, job.stack, "--poni", job.poni, "--poni", job.poni, "--multi-geometry"]
    words = ["--sum-frames", "all", "--baseline", "snip:2", "--radial-range", "0:4"]
    alone = job("alone", *more, *words)
    assert stored(job("shared", *more, *words, ranks=2)) == stored(alone)
    one = job("one", *words)
    np.testing.assert_allclose(read(alone, "/entry/data/count"), 3 * read(one, "/entry/data/count"), 1e-6)


def test_bad_frames_in_several_blocks_spoil_their_row_once_and_the_rest_is_resumed(job):
    sound = read(job("sound", "--sum-frames", 120))
    with h5py.File(job.stack, "a") as file:
        file["/entry/data/data"].id.write_direct_chunk((250, 0, 0), bytes(40))
        file["i0"][[290, 330]] = 0
    out = job("out", "--sum-frames", 120, ranks=3, expect=1)
    assert not out.exists()
    job("out", "--sum-frames", 120, "--resume", "--on-bad-frame", "skip", ranks=3, expect=3)
    assert job.stderr.count("skipped /") == 1
    assert job.report()["frames_skipped"] == 1
    assert read(out, "/entry/frames/status").tolist() == [0, 0, 1]
    np.testing.assert_array_equal(read(out), np.vstack([sound[:2], np.full(10, np.nan)]))
