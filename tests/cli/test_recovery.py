"""Resuming, merging, status, locks and full disks, one situation at a time."""

import json
import os
import shutil
import signal

import h5py
import numpy as np
import pytest

from fault.faults import Fault
from harness import ROOT, finish, random_frames, read, ringfold, start, write_poni, write_stack

FRAMES = 48
SHAPE = (24, 32)


class Job:
    def __init__(self, folder):
        self.stack = write_stack(folder / "stack.h5", random_frames(FRAMES, SHAPE))
        self.poni = write_poni(folder / "stack.poni", SHAPE)
        self.folder = folder / "results"
        self.folder.mkdir()
        self.output = self.folder / "out.h5"
        self.parts = self.folder / "out.h5.parts"
        self.words = ["integrate", self.stack, "--poni", self.poni, "--npt", 20]

    def run(self, *options, **how):
        return ringfold(*self.words, "-o", self.output, *options, **how)

    def undisturbed(self):
        path = self.folder.parent / "undisturbed.h5"
        ringfold(*self.words, "-o", path, "--resume")
        return read(path)

    def kill_before_the_merge(self, *options):
        # The unfinished result is renamed into place, and next changed by the merge.
        at = {"match": "sync"} if "virtual" in options else {"match": ".partial$", "at": 1}
        with Fault(self.folder, "kill", **at) as env:
            self.run(*options, env=env, expect=-signal.SIGKILL)

    def status(self):
        return json.loads(ringfold("status", self.output, "--json").stdout)

    def subfile(self):
        (path,) = self.parts.glob("*.h5")
        return path


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def wait_until_frozen(process):
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])


@pytest.mark.parametrize("mode", ["subfiles", "virtual"])
def test_merge_finishes_a_killed_run_without_its_inputs(job, mode):
    expected = job.undisturbed()
    job.kill_before_the_merge("--write", mode)
    job.stack.unlink()
    assert not job.output.exists()
    assert job.status().items() >= {"state": "killed", "done": FRAMES, "left": 0}.items()
    assert "ringfold merge" in ringfold("status", job.output).stdout
    ringfold("merge", job.output)
    assert read(job.output).tobytes() == expected.tobytes()
    assert job.status()["state"] == "finished"
    assert "already finished" in ringfold("merge", job.output).stderr


@pytest.mark.parametrize("mode", ["subfiles", "virtual"])
def test_a_row_needs_both_its_flag_and_its_checksum(job, mode):
    job.kill_before_the_merge("--write", mode)
    with h5py.File(job.subfile(), "r+") as subfile:
        slot_of = {row: slot for slot, row in enumerate(subfile["records"][:, 1])}
        subfile["records"][slot_of[5], 0] = 0
        for row in (17, 18, 19):
            subfile["columns/0"][slot_of[row], 3] += 1
    assert (
        "4 of 48 frames are missing or damaged (5, 17-19)" in ringfold("merge", job.output, expect=1).stderr
    )
    assert job.status().items() >= {"state": "failed", "left": 4}.items()
    if mode == "virtual":
        assert np.flatnonzero(np.isnan(read(job.output)).all(axis=1)).tolist() == [5, 17, 18, 19]
        assert np.flatnonzero(read(job.output, "/entry/frames/status")).tolist() == [5, 17, 18, 19]
    else:
        assert not job.output.exists()
    job.run("--write", mode, "--resume", "--report", job.folder / "report.json")
    assert json.loads((job.folder / "report.json").read_text())["frames_integrated"] == 4
    assert read(job.output).tobytes() == job.undisturbed().tobytes()


@pytest.mark.parametrize("size", [0, 30, 5000])
def test_a_subfile_that_is_cut_short_is_redone(job, size):
    job.kill_before_the_merge()
    os.truncate(job.subfile(), size)
    assert job.status().items() >= {"done": 0, "damaged_subfiles": 1}.items()
    job.run("--resume")
    assert read(job.output).tobytes() == job.undisturbed().tobytes()


def test_a_virtual_result_survives_a_move_and_shows_a_lost_subfile(job, tmp_path):
    job.run("--write", "virtual", "--scan-shape", "6,8")
    moved = shutil.move(job.folder, tmp_path / "100% elsewhere") / "out.h5"
    assert read(moved).tobytes() == job.undisturbed().tobytes()
    assert read(moved, "/entry/map/I").tobytes() == job.undisturbed().tobytes()

    shutil.move(moved.parent, job.folder)
    job.subfile().unlink()
    assert np.isnan(read(job.output)).all() and (read(job.output, "/entry/frames/status") == 255).all()
    assert job.status()["state"] == "damaged"
    job.run("--write", "virtual", "--scan-shape", "6,8", "--resume")
    assert read(job.output).tobytes() == job.undisturbed().tobytes()


def test_changes_are_refused_by_name_and_cost_nothing(job):
    job.kill_before_the_merge()
    assert "--resume" in job.run(expect=2).stderr
    assert "was 20 and is now 21" in job.run("--resume", "--npt", 21, expect=2).stderr
    assert "--frames" in job.run("--resume", "--frames", "1:", expect=2).stderr
    assert "--write virtual" in job.run("--resume", "--write", "virtual", expect=2).stderr
    write_stack(job.stack, random_frames(FRAMES, SHAPE, seed=1))
    assert "stack.h5" in job.run("--resume", expect=2).stderr
    assert job.status().items() >= {"state": "killed", "done": FRAMES}.items()


def test_resume_leaves_a_finished_result_alone(job):
    job.run("--resume")
    before = job.output.stat()
    job.run("--resume", ranks=2)
    assert (job.output.stat().st_ino, job.output.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert os.listdir(job.folder) == ["out.h5"]


@pytest.mark.parametrize("locks", [True, False])
def test_a_second_job_is_refused_until_the_first_is_dead(job, locks):
    fault = Fault(job.folder, "freeze", match="sync", locks=locks)
    first = start(*job.words, "-o", job.output, env=fault.env)
    try:
        wait_until_frozen(first)
        assert fault.struck
        assert ("system lock: yes" in (job.parts / "lock").read_text()) == locks
        env = Fault(job.folder, locks=locks).env
        assert f"process {first.pid}" in job.run("--overwrite", env=env, expect=2).stderr
        assert "another job" in ringfold("merge", job.output, env=env, expect=2).stderr
        assert job.status().items() >= {"state": "merging", "done": FRAMES, "process": first.pid}.items()
    finally:
        first.kill()
        finish(first, expect=-signal.SIGKILL)
    job.run("--resume", env=env)
    assert read(job.output).tobytes() == job.undisturbed().tobytes()


def test_an_output_that_is_an_input_is_refused_under_any_name(job):
    os.link(job.stack, job.folder / "hard.h5")
    os.symlink(job.stack, job.folder / "soft.h5")
    before = job.stack.read_bytes(), job.poni.read_bytes()
    for output in (job.stack, job.poni, job.folder / "hard.h5", job.folder / "soft.h5"):
        assert "also an input" in ringfold(*job.words, "-o", output, "--overwrite", expect=2).stderr
    assert (job.stack.read_bytes(), job.poni.read_bytes()) == before


def test_other_files_are_neither_resumed_nor_tidied_away(job):
    job.output.write_text("notes")
    assert "not a result of ringfold" in job.run("--resume", expect=2).stderr
    assert "not a result of ringfold" in ringfold("status", job.output, expect=2).stderr
    job.parts.mkdir()
    (job.parts / "mine.h5").write_text("mine")
    job.run("--overwrite")
    assert os.listdir(job.parts) == ["mine.h5"]


def test_writes_that_mpi_io_loses_are_found(job):
    counter = Fault(job.folder.parent / "count", match=".partial.tmp")
    (job.folder.parent / "count").mkdir()
    ringfold(*job.words, "-o", job.folder.parent / "count/out.h5", env=counter.env)
    # From the first call after the result has been laid out.
    with Fault(job.folder, "lose", counter.calls, ".partial") as env:
        failed = job.run("--write", "collective", ranks=2, env=env, expect=1)
    assert "did not arrive" in failed.stderr and not job.output.exists()
    job.run("--write", "collective", "--resume", ranks=3)
    assert read(job.output).tobytes() == job.undisturbed().tobytes()


@pytest.mark.parametrize("at", [2, 5])
def test_a_quota_met_in_a_collective_write_or_its_close_hangs_no_rank(job, at):
    with Fault(job.folder, "quota", at, ".partial$") as env:
        failed = job.run("--write", "collective", ranks=2, env=env, expect=1, timeout=60)
    assert "cannot write" in failed.stderr and "--resume" in failed.stderr and not job.output.exists()
    job.run("--write", "collective", "--resume")
    assert read(job.output).tobytes() == job.undisturbed().tobytes()


def test_no_failed_write_of_an_axis_or_a_setting_goes_unheard(job):
    """HDF5 would keep small datasets back until their handles are closed."""
    for at in range(12):
        with Fault(job.folder, "full-once", at, ".partial.tmp") as env:
            failed = job.run(env=env, expect=1)
        assert "No space left" in failed.stderr and not os.listdir(job.folder)


def test_the_disk_never_holds_much_more_than_one_copy(job):
    cake = ["--npt", 1000, "--npt-azim", 360, "--split", "no"]
    peak = 0
    # Each sync of the merge is a moment at which a subfile is on the disk twice.
    for at in (1, 4, 7):
        fault = Fault(job.folder, "freeze", at, "sync")
        first = start(*job.words, *cake, "-o", job.output, "--overwrite", env=fault.env)
        try:
            wait_until_frozen(first)
            assert fault.struck
            peak = max(peak, sum(path.stat().st_blocks * 512 for path in job.parts.iterdir()))
        finally:
            first.kill()
            finish(first, expect=-signal.SIGKILL)
    assert 1 < peak / (FRAMES * 360 * 1000 * 4) < 1.2


KEPT = ROOT / "tests" / "io" / "results" / "format-1"


def kept_rows():
    """The kept runs integrated frames that were flat at 1, 2, ... 20 counts."""
    return np.repeat(np.arange(1.0, 21.0)[:, None], 4, axis=1)


@pytest.mark.parametrize("name", ["finished.h5", "virtual.h5", "unfinished.h5"])
def test_files_of_format_1_still_open(name, tmp_path):
    folder = shutil.copytree(KEPT, tmp_path / "kept")
    said = json.loads(ringfold("status", folder / name, "--json").stdout)
    assert (said["done"], said["state"]) == (20, "killed" if name == "unfinished.h5" else "finished")
    ringfold("merge", folder / name)
    ringfold("export", folder / name, "-o", tmp_path / "rows.npz")
    np.testing.assert_allclose(np.load(tmp_path / "rows.npz")["I"], kept_rows(), rtol=1e-6)


def test_a_newer_format_is_refused_and_kept(job):
    job.kill_before_the_merge()
    (unfinished,) = job.parts.glob("*.partial")
    with h5py.File(unfinished, "r+") as file:
        file["/entry/ringfold"].attrs["format_version"] = 2
    assert "format version 2" in job.run("--resume", expect=2).stderr
    assert "newer ringfold" in ringfold("merge", job.output, expect=2).stderr
    assert unfinished.exists() and job.subfile().exists()
