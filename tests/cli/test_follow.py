"""--follow on each kind of writer. A followed result must be a batch run's, bit for bit."""

import json
import random

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from following import (
    Follower,
    close_lima,
    copy_part,
    extend,
    image_bytes,
    lima_file,
    monitors,
    swmr_file,
    wait_until,
)
from harness import finish, read, ringfold, start
from hdf5_support import BITSHUFFLE, SHAPE, numbered_frames, patterns_of, write_master

FRAMES = numbered_frames(24)
MONITORS = monitors(24)
STEPS = ["--error-model", "poisson", "--baseline", "snip:3", "--window", "w=2:12", "--sector", "0:90"]


@pytest.mark.parametrize(
    ("storage", "ranks", "more"),
    [
        (dict(BITSHUFFLE), 2, [*STEPS, "--npt-azim", 4, "--scan-shape", "4,6", "--write", "collective"]),
        ({"chunks": (4, *SHAPE), "compression": "gzip"}, None, ["--write", "virtual"]),
    ],
    ids=["frames", "shared chunks"],
)
def test_swmr_rows_wait_for_their_frames_and_monitors(tmp_path, storage, ranks, more):
    with Follower(tmp_path, tmp_path / "scan.h5", "--monitor", "::mon", *more, ranks=ranks) as job:
        file, data, mon = swmr_file(tmp_path / "scan.h5", **storage)
        for k in range(24):
            extend(data)
            if k == 5:
                extend(mon, MONITORS[k])
                job.reaches(5)
            data[k] = FRAMES[k]
            data.flush()
            job.pause()
            if k != 5:
                extend(mon)
            if k == 14:
                job.reaches(14)
                early = job.so_far()
            mon[k] = MONITORS[k]
            mon.flush()
        job.reaches(24)
        file.close()
        job.ends_as_batch()
    whole = read(job.output, "/entry/cake/data/I" if ranks else "/entry/data/I")
    assert_array_equal(early["I"].reshape(-1, *whole.shape[1:])[:14], whole[:14])


def test_a_frame_in_tiles_waits_for_its_last_tile(tmp_path):
    with Follower(tmp_path, tmp_path / "scan.h5", follow=["--expect", 2]) as job:
        file, data, _ = swmr_file(tmp_path / "scan.h5", chunks=(1, 20, 53))
        with file:
            extend(data, FRAMES[0])
            extend(data)
            data[1, :20] = FRAMES[1, :20]
            data.flush()
            job.reaches(1)
            data[1] = FRAMES[1]
            data.flush()
            extend(data, FRAMES[2])
            job.ends()
    assert_array_equal(read(job.output), patterns_of(tmp_path, FRAMES[:2]))


@pytest.mark.parametrize("layout", [{"chunks": (1, *SHAPE)}, {}], ids=["chunked", "contiguous"])
def test_a_dataset_of_full_length_announces_its_frames(tmp_path, layout):
    with Follower(tmp_path, tmp_path / "scan.h5") as job:
        with h5py.File(tmp_path / "scan.h5", "w") as file:
            data = file.create_dataset("entry/data/data", (9, *SHAPE), "u2", **layout)
            for k in range(9):
                data[k] = FRAMES[k]
                file.flush()
                job.reaches(4) if k == 3 else job.pause()
        job.ends_as_batch()


def test_a_writer_that_opens_its_file_for_each_frame_is_never_locked_out(tmp_path):
    path = tmp_path / "scan.h5"
    with Follower(tmp_path, path, "--sum-frames", 5, "--frames", "1:7,8:", follow=["--expect", 24]) as job:
        with h5py.File(path, "w") as file:
            file.create_dataset("data", (0, *SHAPE), "u2", maxshape=(None, *SHAPE), chunks=(1, *SHAPE))
        for k in range(24):
            with h5py.File(path, "a", locking=True) as file:
                extend(file["data"], FRAMES[k])
            job.reaches(2) if k == 14 else job.pause(0.06)
        job.ends_as_batch()


@pytest.mark.parametrize("named", ["lima", "bliss"])
def test_lima_files_with_the_counters_of_bliss(tmp_path, named):
    scan = tmp_path / "sample.h5"
    words = [tmp_path / "scan0003/eiger_*.h5", "--monitor", f"{scan}::/3.1/measurement/mon"]
    if named == "bliss":
        words = [f"{scan}::/3.1/measurement/eiger", "--monitor", "::mon"]
    with Follower(tmp_path, *words) as job, h5py.File(scan, "w") as bliss:
        mon = bliss.create_dataset("3.1/measurement/mon", (0,), "f8", maxshape=(None,))
        motor = bliss.create_dataset("3.1/instrument/positioners/samy", (0,), "f8", maxshape=(None,))

        def count(end):
            for k in range(len(mon), end):
                extend(mon, MONITORS[k])
                extend(motor, k / 10)
            bliss.flush()

        files, layout = [], h5py.VirtualLayout((24, *SHAPE), "u2")
        for number in range(4):
            file, data = lima_file(tmp_path / f"scan0003/eiger_{number:04}.h5", 6, acquisition=0)
            data[:] = FRAMES[6 * number :][:6]
            source = h5py.VirtualSource(f"scan0003/eiger_{number:04}.h5", data.name, data.shape)
            layout[6 * number : 6 * number + 6] = source
            files.append(file)
        close_lima(files[0])
        count(4)
        job.reaches(4)
        close_lima(files[2])
        count(20)
        job.reaches(6)
        close_lima(files[1])
        close_lima(files[3])
        job.reaches(20)
        count(24)
        bliss.create_virtual_dataset("3.1/measurement/eiger", layout)
        bliss["3.1/end_time"] = "2026-01-01T00:00:00Z"
        bliss.flush()
        job.ends_as_batch()


def test_lima_announces_the_frames_of_all_its_files(tmp_path):
    with Follower(tmp_path, tmp_path / "scan") as job:
        for number, frames in enumerate(np.split(FRAMES, [10, 20])):
            file, data = lima_file(tmp_path / f"scan/eiger_{number:04}.h5", len(frames), acquisition=24)
            data[:] = frames
            close_lima(file)
            job.reaches(10) if number == 0 else job.pause(0.2)
        job.ends_as_batch()


@pytest.mark.parametrize("preallocate", [False, True])
def test_dectris_files_come_late_half_copied_and_out_of_order(tmp_path, preallocate):
    (tmp_path / "server").mkdir()
    master, files = write_master(tmp_path / "server", np.concatenate([FRAMES, FRAMES[:20]]), 12)

    def copy(path, share=1.0):
        data = path.read_bytes()
        copy_part(tmp_path / path.name, data, int(share * len(data)), preallocate)

    with Follower(tmp_path, tmp_path / master.name, ranks=2 if preallocate else None) as job:
        copy(master)
        copy(files[2])
        copy(files[0], 0.6)
        job.reaches(12)
        early = job.so_far()
        copy(files[0])
        copy(files[3])
        copy(files[1], 0.3)
        job.reaches(32)
        copy(files[1])
        job.ends_as_batch()
    assert early["status"].tolist() == [255] * 24 + [0] * 12
    assert_array_equal(early["I"][24:], read(job.output)[24:36])


@pytest.mark.parametrize("ending", ["cbf", "edf", "tif"])
def test_images_come_slowly_and_out_of_order(tmp_path, ending):
    files, folder = image_bytes(tmp_path, ending, FRAMES), tmp_path / "images"
    monitor = ["--monitor", "::mon"] if ending == "edf" else []
    with Follower(tmp_path, folder, *monitor, follow=["--expect", 24], seed=ending) as job:
        folder.mkdir()
        for k in [*range(7), 8, 9, 7, *range(10, 24)]:
            path, size = folder / f"image_{k + 1}.{ending}", len(files[k])
            if k == 7:
                job.reaches(7)
            for end in sorted(job.random.sample(range(size * 3 // 4), 2)):
                copy_part(path, files[k], end)
                job.pause()
            if k == 15:
                job.reaches(15)
            copy_part(path, files[k], size)
        job.ends_as_batch()


def test_a_file_that_comes_after_its_successors_were_taken_gets_its_row(tmp_path):
    files = image_bytes(tmp_path, "edf", FRAMES)
    with Follower(tmp_path, tmp_path / "f_*.edf", follow=["--expect", 6]) as job:
        for k in (1, 2, 3):
            (tmp_path / f"f_{k:03}.edf").write_bytes(files[k])
        job.reaches(3)
        (tmp_path / "f_000.edf").write_bytes(files[0])
        job.reaches(4)
        assert_array_equal(job.so_far()["I"], read(job.batch()))
        for k in (4, 5):
            (tmp_path / f"f_{k:03}.edf").write_bytes(files[k])
        assert "has changed before its end" in job.ends_as_batch()


def test_two_detectors_and_a_changing_energy(tmp_path):
    paths = [tmp_path / "left.h5", tmp_path / "right.h5"]
    table = tmp_path / "log.txt"
    words = ["--multi-geometry", "--poni", tmp_path / "a.poni", "--energy", f"{table}::energy"]
    with Follower(tmp_path, *paths, *words) as job:
        assert "give --radial-range" in job.ends(2)
    with Follower(tmp_path, *paths, *words, "--radial-range", "1:8", follow=["--expect", 4]) as job:
        (left, first, _), (right, second, _) = map(swmr_file, paths)
        table.write_text("time energy\n0 12.0\n1 12.1\n2 12")
        for k in range(4):
            extend(first, FRAMES[k])
        extend(second, FRAMES[4])
        job.reaches(1)
        for k in range(5, 8):
            extend(second, FRAMES[k])
        job.reaches(2)
        with table.open("a") as more:
            more.write(".2\n3 12.3\n")
        left.close()
        right.close()
        job.ends_as_batch()


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 12))])
def test_kills_at_any_moment_resume(tmp_path, seed):
    frames = numbered_frames(120)
    kills = set(random.Random(seed).sample(range(120), 5))
    mode = ["--write", "virtual"] if seed % 3 == 2 else []
    with Follower(tmp_path, tmp_path / "scan.h5", "--monitor", "::mon", *mode, seed=seed) as job:
        file, data, mon = swmr_file(tmp_path / "scan.h5", **BITSHUFFLE)
        for k, monitor in enumerate(monitors(120)):
            extend(data, frames[k])
            extend(mon, monitor)
            job.pause()
            if k in kills:
                job.process.kill()
                job.ends(-9)
                job.start("--resume")
        job.reaches(120)
        job.process.kill()
        job.ends(-9)
        extend(data, frames[0])
        extend(mon, 1)
        file.close()
        job.start("--resume", "--expect", 121, "--report", tmp_path / "report.json")
        job.ends_as_batch()
    assert json.loads((tmp_path / "report.json").read_text())["frames_integrated"] == 1


def test_a_picture_is_kept_current(tmp_path):
    picture = tmp_path / "live.svg"

    def shows(title):
        text = picture.read_text() if picture.exists() else "</svg>"
        assert text.rstrip().endswith("</svg>")
        return title in text

    with Follower(tmp_path, tmp_path / "scan.h5") as job:
        watcher = start("plot", job.output, "--watch", "--kind", "pattern", "-o", picture)
        try:
            file, data, _ = swmr_file(tmp_path / "scan.h5")
            for k in range(24):
                extend(data, FRAMES[k])
                if k == 14:
                    wait_until(lambda: shows("mean of 15 frames"))
            assert json.loads(ringfold("status", job.output, "--json").stdout)["state"] == "running"
            file.close()
            job.ends()
            finish(watcher)
        finally:
            watcher.kill()
    assert shows("mean of 24 frames")
