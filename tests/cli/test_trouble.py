"""Signals, stalled ranks and bad frames."""

import json
import os
import re
import signal
import socket
import time
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest

from harness import finish, random_frames, read, ringfold, start, write_poni, write_stack

REPEATS = 400
FRAMES = 100 * REPEATS
MODES = ["subfiles", "collective", "virtual"]


@pytest.fixture(scope="module")
def long_job(tmp_path_factory):
    """The words of a job that lasts long enough to be disturbed, and its result."""
    folder = tmp_path_factory.mktemp("long")
    stack = write_stack(folder / "stack.h5", random_frames(100))
    options = ["--poni", write_poni(folder / "stack.poni"), "--npt", 20]
    ringfold("integrate", stack, *options, "-o", folder / "once.h5")
    return ["integrate", *[stack] * REPEATS, *options], np.tile(read(folder / "once.h5"), (REPEATS, 1))


def rank_processes(process):
    """Process numbers by rank: those below the launcher, or the process itself."""
    ranks, waiting = {}, [process.pid]
    while waiting:
        for children in Path(f"/proc/{waiting.pop()}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                settings = Path(f"/proc/{child}/environ").read_bytes()
                if rank := re.search(rb"(?:^|\0)(?:OMPI_COMM_WORLD|PMI)_RANK=(\d+)", settings):
                    ranks[int(rank[1])] = child
                else:
                    waiting.append(child)
    return ranks or {0: process.pid}


def bytes_read(pid):
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def start_working(*words, output, ranks):
    """Returns once the last rank is some hundred frames into the work."""
    process = start(*words, "-o", output, ranks=ranks)
    while not Path(f"{output}.parts").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)
    pids = rank_processes(process)
    last = pids[max(pids)]
    before = bytes_read(last)
    while bytes_read(last) < before + 5_000_000:
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)
    return process, pids


def resume(words, output, ranks):
    report = output.with_suffix(".json")
    ringfold(*words, "-o", output, "--resume", "--report", report, ranks=ranks)
    return json.loads(report.read_text())["frames_integrated"]


@pytest.mark.parametrize(
    ("name", "ranks", "receiver", "mode"),
    [
        ("SIGINT", None, 0, "subfiles"),
        ("SIGTERM", 2, 1, "virtual"),
        ("SIGUSR1", 3, "mpirun", "subfiles"),
        ("SIGUSR1", 2, "mpirun", "collective"),
    ],
)
def test_a_signal_ends_the_run_as_resumable(long_job, tmp_path, name, ranks, receiver, mode):
    words, output = [*long_job[0], "--write", mode], tmp_path / "out.h5"
    process, pids = start_working(*words, output=output, ranks=ranks)
    os.kill(pids.get(receiver, process.pid), getattr(signal, name))
    assert finish(process, expect=75).stderr.count(f"interrupted by {name}") == 1
    assert 0 < resume(words, output, ranks=2) < FRAMES
    assert np.array_equal(read(output), long_job[1])


def test_the_job_goes_on_without_a_stalled_rank(long_job, tmp_path):
    output, report = tmp_path / "out.h5", tmp_path / "report.json"
    process, pids = start_working(*long_job[0], "--report", report, output=output, ranks=3)
    os.kill(pids[2], signal.SIGSTOP)
    assert f"rank 2 on {socket.gethostname()} has stalled" in finish(process).stderr
    assert np.array_equal(read(output), long_job[1])
    figures = json.loads(report.read_text())
    assert [rank["stalled"] for rank in figures["ranks"]] == [False, False, True]
    assert figures["frames_integrated"] == FRAMES


def test_a_rank_that_wakes_up_in_time_does_no_harm(long_job, tmp_path):
    output = tmp_path / "out.h5"
    process, pids = start_working(*long_job[0], output=output, ranks=2)
    os.kill(pids[1], signal.SIGSTOP)
    for line in process.stderr:
        if "(100%)" in line:
            break
    os.kill(pids[1], signal.SIGCONT)
    assert "stalled" not in finish(process).stderr
    assert np.array_equal(read(output), long_job[1])


@pytest.mark.parametrize(("rank", "mode"), [(1, "collective"), (0, "subfiles")])
def test_a_stall_that_cannot_be_worked_around_ends_the_job(long_job, tmp_path, rank, mode):
    words, output = [*long_job[0], "--write", mode], tmp_path / "out.h5"
    process, pids = start_working(*words, "--stall-timeout", 2, output=output, ranks=2)
    os.kill(pids[rank], signal.SIGSTOP)
    message = finish(process, expect=1).stderr
    assert f"rank {rank} on {socket.gethostname()}" in message
    assert "stalled" in message
    assert not output.exists()
    resume(words, output, ranks=None)
    assert np.array_equal(read(output), long_job[1])


@pytest.fixture
def damaged(tmp_path, poni):
    """A job whose frame 40 is corrupt and frame 70 unwritten, and its result if all were well."""
    frames = random_frames(80)
    sound = write_stack(tmp_path / "sound.h5", frames)
    ringfold("integrate", sound, "--poni", poni, "-o", tmp_path / "sound_out.h5")
    stack = write_stack(
        tmp_path / "damaged.h5", frames[:70], maxshape=frames.shape, **hdf5plugin.Bitshuffle()
    )
    with h5py.File(stack, "a") as file:
        data = file["/entry/data/data"]
        data.resize(80, axis=0)
        data[71:] = frames[71:]
        data.id.write_direct_chunk((40, 0, 0), data.id.read_direct_chunk((40, 0, 0))[1][:3000])
    return ["integrate", stack, "--poni", poni, "-o", tmp_path / "out.h5"], read(tmp_path / "sound_out.h5")


@pytest.mark.parametrize("mode", MODES)
def test_a_bad_frame_stops_the_run_and_can_then_be_skipped(damaged, tmp_path, mode):
    words, expected = [*damaged[0], "--write", mode], damaged[1]
    output, report = tmp_path / "out.h5", tmp_path / "report.json"
    message = ringfold(*words, expect=1).stderr
    assert "damaged.h5, frame 40" in message
    assert mode == "virtual" or not output.exists()

    run = ringfold(*words, "--resume", "--on-bad-frame", "skip", "--report", report, ranks=3, expect=3)
    assert run.stderr.count("frame 70") == 1
    expected[[40, 70]] = np.nan
    assert np.array_equal(read(output), expected, equal_nan=True)
    status = read(output, "/entry/frames/status")
    assert {int(row): status[row] for row in np.flatnonzero(status)} == {40: 1, 70: 2}
    figures = json.loads(report.read_text())
    assert figures["frames_skipped"] == 2
    assert figures["frames_integrated"] <= 80 - 40


def test_a_bad_frame_spoils_the_row_that_it_is_summed_into(damaged, tmp_path):
    ringfold(*damaged[0], "--sum-frames", 8, "--on-bad-frame", "skip", ranks=2, expect=3)
    assert np.flatnonzero(np.isnan(read(tmp_path / "out.h5")).all(axis=1)).tolist() == [5, 8]


def test_a_missing_data_file_is_refused_at_once_or_skipped(tmp_path, poni):
    frames = random_frames(30)
    layout = h5py.VirtualLayout(frames.shape, frames.dtype)
    for part in range(3):
        path = write_stack(tmp_path / f"part{part}.h5", frames[10 * part : 10 * part + 10])
        layout[10 * part : 10 * part + 10] = h5py.VirtualSource(path.name, "/entry/data/data", (10, 96, 128))
    with h5py.File(tmp_path / "joined.h5", "w") as file:
        file.create_virtual_dataset("/entry/data/data", layout)
    words = ["integrate", tmp_path / "joined.h5", "--poni", poni, "-o", tmp_path / "out.h5", "--overwrite"]
    ringfold(*words)
    expected = read(tmp_path / "out.h5")
    expected[10:20] = np.nan

    (tmp_path / "part1.h5").unlink()
    message = ringfold(*words, ranks=2, expect=2).stderr
    assert "part1.h5" in message
    assert "frames 10 to 19" in message
    ringfold(*words, "--on-bad-frame", "skip", ranks=2, expect=3)
    assert np.array_equal(read(tmp_path / "out.h5"), expected, equal_nan=True)
