"""Reading a run that is not finished. test_follow.py does so while the job is alive."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import random_frames, read, ringfold, write_poni, write_stack


@pytest.fixture
def stopped(tmp_path):
    """Returns a function that runs a job into its bad frame 37, and gives the rows of the whole stack."""
    frames = random_frames(60, (24, 32))
    stack = write_stack(tmp_path / "stack.h5", frames)
    with h5py.File(stack, "r+") as file:
        file["entry/data/mon"] = 1 + np.arange(60.0)
    options = ["--poni", write_poni(tmp_path / "a.poni", (24, 32)), "--npt", 20, "--monitor", "::mon"]
    options += ["--error-model", "poisson", "--scan-shape", "6,10"]

    def stop(*more):
        ringfold("integrate", stack, *options, "-o", tmp_path / "whole.h5")
        with h5py.File(stack, "r+") as file:
            file["entry/data/data"].id.write_direct_chunk((37, 0, 0), b"nonsense" * 9)
        ringfold("integrate", stack, *options, "-o", tmp_path / "out.h5", *more, expect=1)
        return read(tmp_path / "whole.h5")

    return stop


@pytest.mark.parametrize("mode", ["subfiles", "collective"])
def test_export_gives_the_rows_that_were_made_and_nan_for_the_others(tmp_path, stopped, mode):
    whole = stopped("--write", mode)
    said = ringfold("export", tmp_path / "out.h5", "-o", tmp_path / "a.npz", "--frames", "30:").stderr
    assert "is not finished; these are its rows so far" in said
    saved = np.load(tmp_path / "a.npz")
    good = saved["status"] == 0
    assert good[:7].all() and not good[7:8].any()
    assert_array_equal(saved["I"][good], whole[30 : 30 + len(good)][good])
    assert np.isnan(saved["I"][~good]).all()
    assert_array_equal(saved["monitor"], 31 + np.arange(len(good)))


def test_a_damaged_row_is_not_shown_and_analyze_wants_a_finished_result(tmp_path, stopped):
    whole = stopped()
    said = ringfold("analyze", tmp_path / "out.h5", "--average", "-o", tmp_path / "b.h5", expect=2).stderr
    assert "is not finished" in said
    (subfile,) = (tmp_path / "out.h5.parts").glob("*.h5")
    subfile.write_bytes(subfile.read_bytes().replace(whole[5].tobytes(), whole[6].tobytes()))
    said = ringfold("export", tmp_path / "out.h5", "-o", tmp_path / "a.npz", expect=2).stderr
    assert "row 5 of" in said and "is damaged" in said


def test_watching_a_job_that_has_died_draws_its_rows_and_ends(tmp_path, stopped):
    stopped()
    picture = tmp_path / "map.svg"
    said = ringfold("plot", tmp_path / "out.h5", "--kind", "map", "--watch", "-o", picture, expect=75).stderr
    assert "has ended without finishing (failed)" in said
    assert picture.read_text().rstrip().endswith("</svg>")
