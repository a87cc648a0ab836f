"""What the tests of --follow share. The test's own process writes the files, with h5py and fabio."""

import json
import random
import time
from pathlib import Path

import h5py
import numpy as np

from harness import finish, read, ringfold, start, write_poni
from hdf5_support import BITSHUFFLE, SHAPE

# What tells of the run, and not of its result.
PROVENANCE = ("reduction/date", "reduction/input/command", "ringfold/identity", "ringfold/stamp")


class Follower:
    """`ringfold integrate --follow` in the background."""

    def __init__(self, folder, *words, follow=(), ranks=None, seed=0):
        self.folder, self.output, self.ranks = folder, folder / "live.out", ranks
        self.words = [*words, "--poni", write_poni(folder / "a.poni", SHAPE), "--npt", 20]
        self.follow, self.random = follow, random.Random(seed)
        self.start()

    def start(self, *more):
        words = ["integrate", *self.words, "-o", self.output, "--follow", *self.follow, *more]
        self.process = start(*words, ranks=self.ranks)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.terminate()
            print(finish(self.process, None).stderr)

    def pause(self, longest=0.03):
        time.sleep(self.random.uniform(0, longest))

    def done(self):
        run = ringfold("status", self.output, "--json", expect=None)
        return json.loads(run.stdout)["frames_done"] if run.returncode == 0 else 0

    def reaches(self, rows):
        """Waits until so many rows are there. No more may come: the frames after them are not whole."""
        wait_until(lambda: self.done() >= rows or self.process.poll() is not None)
        time.sleep(0.5)
        assert self.process.poll() is None, finish(self.process, None).stderr
        assert self.done() == rows

    def so_far(self, code=0):
        ringfold("export", self.output, "-o", self.folder / "so_far.npz", "--overwrite", expect=code)
        return dict(np.load(self.folder / "so_far.npz"))

    def ends(self, code=0):
        return finish(self.process, code, timeout=60).stderr

    def batch(self, *more, code=0):
        output = self.folder / "batch.out"
        ringfold("integrate", *self.words, *more, "-o", output, "--overwrite", expect=code)
        return output

    def ends_as_batch(self, code=0):
        said = self.ends(code)
        assert_same_result(self.output, self.batch(code=code))
        return said


def wait_until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)


def assert_same_result(found, expected):
    def names(path):
        with h5py.File(path) as file:
            listed = []
            file.visititems(
                lambda name, item: listed.append(name) if isinstance(item, h5py.Dataset) else None
            )
        return [name for name in listed if not any(part in name for part in PROVENANCE)]

    assert names(found) == names(expected)
    for name in names(expected):
        ours, theirs = np.asarray(read(found, name)), np.asarray(read(expected, name))
        if ours.dtype.kind in "OS":
            assert ours.tolist() == theirs.tolist(), name
        else:
            assert (ours.shape, ours.tobytes()) == (theirs.shape, theirs.tobytes()), name


def monitors(count):
    return 1 + np.arange(count) / 8


def extend(dataset, value=None):
    """As writers do it: the extent grows first, and a reader may see that."""
    dataset.resize(len(dataset) + 1, axis=0)
    dataset.flush()
    if value is not None:
        dataset[-1] = value
        dataset.flush()


def swmr_file(path, chunks=(1, *SHAPE), **storage):
    file = h5py.File(path, "w", libver=("v110", "v110"))
    group = file.create_group("entry/data")
    group.create_dataset("data", (0, *SHAPE), "u2", maxshape=(None, *SHAPE), chunks=chunks, **storage)
    group.create_dataset("mon", (0,), "f8", maxshape=(None,))
    file.swmr_mode = True
    return file, group["data"], group["mon"]


def lima_file(path, planned, acquisition):
    """Returns the open file and its dataset, which has its full length from the start."""
    Path(path).parent.mkdir(exist_ok=True)
    file = h5py.File(path, "w")
    file.attrs["default"] = "entry_0000"
    camera = file.create_group("entry_0000/ESRF-ID00/eiger")
    camera.attrs["NX_class"] = "NXdetector"
    if acquisition:
        camera["acquisition/nb_frames"] = acquisition
    data = camera.create_dataset("data", (planned, *SHAPE), "u2", chunks=(1, *SHAPE), **BITSHUFFLE)
    file["entry_0000/measurement/data"] = h5py.SoftLink(data.name)
    return file, data


def close_lima(file):
    file["entry_0000/end_time"] = "2026-01-01T00:00:00Z"
    file.close()


def image_bytes(folder, ending, frames):
    """Each frame's file as fabio writes it, with the monitor in its header."""
    import fabio.cbfimage
    import fabio.edfimage
    import fabio.tifimage

    kind = {"cbf": fabio.cbfimage.CbfImage, "edf": fabio.edfimage.EdfImage, "tif": fabio.tifimage.TifImage}
    scratch, files = folder / f"scratch.{ending}", []
    for frame, monitor in zip(frames, monitors(len(frames)), strict=True):
        scratch.unlink(missing_ok=True)
        kind[ending](frame.astype("i4"), {"mon": str(monitor)} if ending == "edf" else {}).write(str(scratch))
        files.append(scratch.read_bytes())
    return files


def copy_part(path, data, end, preallocate=False):
    """Brings a copy up to byte `end`."""
    with open(path, "r+b" if path.exists() else "wb") as file:
        if preallocate:
            file.truncate(len(data))
        file.write(data[:end])
