"""In a job of many small frames, the workers look up their own chunks."""

import h5py
import hdf5plugin
import numpy as np
import pytest

from harness import random_frames, read, ringfold, write_stack

FRAMES = random_frames(9000, (4, 6), "uint16")
DATA = "/entry/data/data"


def two_modules_in_turns(folder):
    """Each half of a frame has its own files, and two writers take the frames in turns."""
    layout = h5py.VirtualLayout(FRAMES.shape, FRAMES.dtype)
    for module in (0, 2):
        for turn in (0, 1):
            part = np.s_[turn::2, module : module + 2]
            path = write_stack(folder / f"{module}{turn}.h5", FRAMES[part], chunks=(50, 2, 6))
            layout[part] = h5py.VirtualSource(path.name, DATA, FRAMES[part].shape)
    with h5py.File(folder / "stack.h5", "w") as file:
        file.create_virtual_dataset(DATA, layout)
    return [folder / "stack.h5"]


def tiles(folder):
    scan = FRAMES.reshape(90, 100, 4, 6)
    return [write_stack(folder / "stack.h5", scan, chunks=(7, 9, 3, 4), compression="gzip")]


def mixed(folder):
    np.save(folder / "b.npy", FRAMES[4000:4100])
    contiguous = write_stack(folder / "c.h5", FRAMES[4100:], chunks=None)
    return [write_stack(folder / "a.h5", FRAMES[:4000]), folder / "b.npy", contiguous]


@pytest.mark.parametrize(
    ("store", "picked", "words"),
    [
        (two_modules_in_turns, np.s_[3:], ["--frames", "3:"]),
        (tiles, np.s_[::-1], ["--frames", "::-1"]),
        (mixed, np.s_[:], ["--read", "mmap"]),
    ],
)
def test_workers_find_the_frames_that_were_stored(tmp_path, store, picked, words):
    output = tmp_path / "out.h5"
    ringfold("convert", *store(tmp_path), *words, "--codec", "none", "-o", output, ranks=2)
    np.testing.assert_array_equal(read(output, DATA), FRAMES[picked])


def test_workers_name_a_chunk_that_was_never_written(tmp_path):
    stack = write_stack(tmp_path / "a.h5", FRAMES[:8000], maxshape=FRAMES.shape, **hdf5plugin.Bitshuffle())
    with h5py.File(stack, "a") as file:
        file[DATA].resize(9000, axis=0)
        file[DATA][8001:] = FRAMES[8001:]
    output = tmp_path / "out.h5"
    run = ringfold("convert", stack, "--on-bad-frame", "skip", "-o", output, ranks=2, expect=3)
    assert "frame 8000: its pixels were never written" in run.stderr
    assert np.flatnonzero(read(output, "/entry/frames/status")).tolist() == [8000]
    np.testing.assert_array_equal(read(output, DATA)[8001:], FRAMES[8001:])
