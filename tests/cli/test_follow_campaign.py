"""campaign run --follow."""

import json

import h5py
import numpy as np
from numpy.testing import assert_array_equal

from following import close_lima, extend, image_bytes, lima_file, swmr_file, wait_until
from harness import finish, read, ringfold, start, write_poni, write_stack
from hdf5_support import SHAPE, numbered_frames, patterns_of

FRAMES = numbered_frames(24)


def manifest(folder, *globs):
    write_poni(folder / "a.poni", SHAPE)
    (folder / "raw").mkdir()
    document = {"options": {"poni": "a.poni", "npt": 20}, "datasets": [{"glob": glob} for glob in globs]}
    (folder / "beamtime.json").write_text(json.dumps(document))
    return folder / "beamtime.json"


def reaches(folder, name, rows, state):
    def is_there():
        run = ringfold("status", folder / f"reduced/{name}.h5", "--json", expect=None)
        status = json.loads(run.stdout or "{}")
        return (status.get("frames_done"), status.get("state")) == (rows, state)

    wait_until(is_there)


def test_each_new_scan_is_taken_up_and_one_that_goes_on_is_taken_up_again(tmp_path):
    path, raw = manifest(tmp_path, "raw/*.h5", "raw/series*"), tmp_path / "raw"
    images = image_bytes(tmp_path, "edf", FRAMES[:6])
    write_stack(raw / "old.h5", FRAMES[:3])
    job = start("campaign", "run", path, "--follow", ranks=2)
    try:
        reaches(tmp_path, "old", 3, "finished")
        (raw / "series").mkdir()
        for k in range(4):
            (raw / f"series/f_{k}.edf").write_bytes(images[k])
        reaches(tmp_path, "series", 4, "running")
        file, data, _ = swmr_file(raw / "live.h5")
        for frame in FRAMES[:5]:
            extend(data, frame)
        reaches(tmp_path, "live", 5, "running")
        extend(data, FRAMES[5])
        file.close()
        reaches(tmp_path, "live", 6, "finished")
        for k in (4, 5):
            (raw / f"series/f_{k}.edf").write_bytes(images[k])
        reaches(tmp_path, "series", 6, "running")
    finally:
        job.terminate()
        finish(job, None)
    said = ringfold("campaign", "run", path, "--follow", "--idle-timeout", 0.5).stderr
    assert "3 datasets: 3 done" in said
    assert_array_equal(read(tmp_path / "reduced/live.h5"), patterns_of(tmp_path, FRAMES[:6]))
    assert_array_equal(
        read(tmp_path / "reduced/series.h5"), patterns_of(tmp_path, FRAMES[:6].astype(np.int32))
    )


def test_the_scans_of_a_bliss_file_are_seen_before_they_end(tmp_path):
    path, raw = manifest(tmp_path, "raw/sample.h5::/*.1"), tmp_path / "raw"
    job = start("campaign", "run", path, "--follow")
    try:
        with h5py.File(raw / "sample.h5", "w") as bliss:
            for scan in (1, 2):
                bliss[f"{scan}.1/title"] = "loopscan"
                bliss.flush()
                file, data = lima_file(raw / f"scan{scan:04}/eiger_0000.h5", 4, acquisition=0)
                data[:] = FRAMES[4 * scan :][:4]
                layout = h5py.VirtualLayout(data.shape, "u2")
                layout[:] = h5py.VirtualSource(f"scan{scan:04}/eiger_0000.h5", data.name, data.shape)
                close_lima(file)
                reaches(tmp_path, f"sample_{scan}.1", 4, "running")
                bliss.create_virtual_dataset(f"{scan}.1/measurement/eiger", layout)
                bliss[f"{scan}.1/end_time"] = "2026-01-01T00:00:00Z"
                bliss.flush()
                reaches(tmp_path, f"sample_{scan}.1", 4, "finished")
    finally:
        job.terminate()
    finish(job, 75)
    assert_array_equal(read(tmp_path / "reduced/sample_2.1.h5"), patterns_of(tmp_path, FRAMES[8:12]))
