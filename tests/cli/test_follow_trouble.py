"""Writers that die, files that shrink and frames that never come."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from following import Follower, assert_same_result, close_lima, extend, image_bytes, lima_file, swmr_file
from harness import read, ringfold, write_stack
from hdf5_support import numbered_frames, patterns_of, write_master

FRAMES = numbered_frames(24)
BRIEFLY = ["--idle-timeout", 0.3]

DYING_WRITER = """
import os, sys
from following import extend, swmr_file
from hdf5_support import numbered_frames
file, data, _ = swmr_file(sys.argv[1])
for frame in numbered_frames(24)[:7]:
    extend(data, frame)
extend(data)
os.kill(os.getpid(), 9)
"""


def test_a_writer_that_dies(tmp_path):
    path, here = tmp_path / "scan.h5", Path(__file__).parent
    environment = os.environ | {"PYTHONPATH": f"{here}:{here.parent}"}
    assert (
        subprocess.run([sys.executable, "-Bc", DYING_WRITER, path], env=environment, check=False).returncode
        == -9
    )
    expected = patterns_of(tmp_path, FRAMES[:7])
    with Follower(tmp_path, path, follow=[*BRIEFLY, "--expect", 10]) as job:
        said = job.ends(75)
        assert "stops after 7 of 10 frames" in said and "--expect 7 ends there" in said
        assert_array_equal(job.so_far()["I"], expected)
        status = ringfold("status", job.output).stdout
        assert "7 frames so far" in status and "--resume" in status
        job.follow = BRIEFLY
        job.start("--resume")
        assert "Ending with 7 frames" in job.ends()
    assert_array_equal(read(job.output), expected)


@pytest.mark.parametrize("harm", ["cut", "rewritten", "removed"])
def test_a_file_that_shrinks(tmp_path, harm):
    path = tmp_path / "scan.h5"
    file, data, _ = swmr_file(path)
    with file, Follower(tmp_path, path) as job:
        for frame in FRAMES[:8]:
            extend(data, frame)
        job.reaches(8)
        if harm == "cut":
            os.truncate(path, path.stat().st_size // 2)
        elif harm == "rewritten":
            write_stack(tmp_path / "other.h5", FRAMES[8:11]).replace(path)
        else:
            path.unlink()
        assert ("scan.h5 was removed" if harm == "removed" else "scan.h5 has shrunk") in job.ends(1)
    assert_array_equal(job.so_far()["I"], patterns_of(tmp_path, FRAMES[:8]))


def test_a_frame_that_is_written_again_gets_a_new_row(tmp_path):
    file, data, _ = swmr_file(tmp_path / "scan.h5")
    with Follower(tmp_path, tmp_path / "scan.h5") as job:
        for frame in FRAMES[:4]:
            extend(data, frame)
        job.reaches(4)
        data[1, 20, 20] += 1
        file.close()
        job.ends_as_batch()


def test_a_data_file_that_never_comes(tmp_path):
    master, files = write_master(tmp_path, FRAMES, 8)
    files[1].rename(tmp_path / "late")
    with Follower(tmp_path, master, follow=BRIEFLY) as job:
        said = job.ends(75)
        assert "8 of 24 frames" in said and files[1].name in said
        assert job.done() == 16
        (tmp_path / "late").rename(files[1])
        job.start("--resume")
        assert "Integrated 8 frames" in job.ends_as_batch()


def test_an_image_that_never_comes_or_stays_half_written(tmp_path):
    files = image_bytes(tmp_path, "cbf", FRAMES[:6])
    for k in (0, 1, 2, 4, 5):
        (tmp_path / f"f_{k}.cbf").write_bytes(files[k][: 2000 if k == 5 else None])
    with Follower(tmp_path, tmp_path / "f_*.cbf", follow=[*BRIEFLY, "--expect", 6]) as job:
        assert "f_3.cbf has not come" in job.ends(75)
        assert job.done() == 3
        (tmp_path / "f_3.cbf").write_bytes(files[3])
        job.follow = BRIEFLY
        job.start("--resume")
        said = job.ends()
        assert "f_5.cbf" in said and "Ending with 5 frames" in said
        (tmp_path / "f_5.cbf").unlink()
        assert_same_result(job.output, job.batch())


def test_an_aborted_lima_file_declares_frames_that_it_lacks(tmp_path):
    for number, count in enumerate([10, 3]):
        file, data = lima_file(tmp_path / f"scan/eiger_{number:04}.h5", 10, acquisition=40)
        data[:count] = FRAMES[10 * number :][:count]
        close_lima(file)
    with Follower(tmp_path, tmp_path / "scan", follow=BRIEFLY) as job:
        assert "13 of 40 frames" in job.ends(75)
        job.start("--resume", "--expect", 13)
        job.ends()
    assert_array_equal(read(job.output), patterns_of(tmp_path, FRAMES[:13]))


def test_bad_frames_are_skipped_and_a_signal_stops_cleanly(tmp_path):
    file, data, mon = swmr_file(tmp_path / "scan.h5", compression="gzip")
    with Follower(tmp_path, tmp_path / "scan.h5", "--monitor", "::mon", "--on-bad-frame", "skip") as job:
        for k in range(6):
            extend(data, FRAMES[k] if k != 2 else None)
            if k == 2:
                data.id.write_direct_chunk((2, 0, 0), b"nonsense")
            extend(mon, 0 if k == 4 else 1)
        job.reaches(6)
        job.process.send_signal(signal.SIGTERM)
        assert "finished work is kept" in job.ends(75)
        file.close()
        job.start("--resume", "--expect", 6)
        job.ends_as_batch(3)
    assert read(job.output, "/entry/frames/status").tolist() == [0, 0, 1, 0, 4, 0]


def test_a_later_mask_holds_for_every_row(tmp_path):
    with Follower(tmp_path, tmp_path / "scan", follow=["--expect", 8]) as job:
        for number in range(2):
            file, data = lima_file(tmp_path / f"scan/eiger_{number:04}.h5", 4, acquisition=0)
            data[:] = FRAMES[4 * number :][:4]
            data.parent["pixel_mask"] = (FRAMES[number] > 4).astype(np.uint32)
            close_lima(file)
            if number == 0:
                job.reaches(4)
        job.ends_as_batch()


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["absent.h5"], 75, "absent.h5 does not exist"),
        (["stack.h5", "--monitor", "::mon"], 75, "mon"),
        (["stack.h5", "--frames", "-5:"], 2, "must count upwards"),
        (["stack.h5", "--frames", "5:,0:2"], 2, "must count upwards"),
        (["stack.h5", "--expect", "0"], 2, "--expect"),
        (["stack.zarr"], 2, "without --follow"),
    ],
)
def test_what_cannot_be_followed_leaves_nothing(tmp_path, words, code, message):
    write_stack(tmp_path / "stack.h5", FRAMES)
    (tmp_path / "stack.zarr").mkdir()
    (tmp_path / "stack.zarr/zarr.json").write_text("{}")
    with Follower(tmp_path, tmp_path / words[0], *words[1:], follow=BRIEFLY) as job:
        assert message in job.ends(code)
    assert not list(tmp_path.glob("live.*"))


def test_a_finished_input_is_done_at_once_and_stays_done(tmp_path):
    stack = write_stack(tmp_path / "stack.h5", FRAMES)
    with Follower(tmp_path, stack, "--sum-frames", "all") as job:
        job.ends_as_batch()
        before = job.output.stat().st_mtime_ns
        job.start("--resume")
        job.ends()
    assert job.output.stat().st_mtime_ns == before
    with h5py.File(job.output) as file:
        assert len(file["entry/data/I"]) == 1
