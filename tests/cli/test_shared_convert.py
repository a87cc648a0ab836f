"""Every rank writes its own chunks into one HDF5 file."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from harness import finish, random_frames, read, ringfold, start, write_stack
from test_trouble import rank_processes

DATA = "/entry/data/data"


@pytest.mark.parametrize(
    ("shape", "name", "words"),
    [
        ((40, 300, 300), "a.h5", []),
        ((6, 7, 96, 128), "a.hspy", ["--chunks", "2,3,50,50"]),
        ((300, 16, 16), "a.h5", ["--chunks", "1,2,2", "--codec", "lz4"]),
    ],
    ids=["large chunks", "tiles", "an index that is closed on the way"],
)
def test_the_file_has_the_same_bytes_on_any_ranks(tmp_path, shape, name, words):
    frames = random_frames(np.prod(shape[:-2]), shape[-2:]).reshape(shape)
    stack, output = write_stack(tmp_path / "stack.h5", frames), tmp_path / name
    ringfold("convert", stack, *words, "-o", output)
    alone = output.read_bytes()
    ringfold("convert", stack, *words, "-o", output, "--overwrite", ranks=3)
    assert output.read_bytes() == alone
    dataset = DATA if name == "a.h5" else "/Experiments/signal/data"
    np.testing.assert_array_equal(read(output, dataset), frames)


def test_the_chunks_of_a_stalled_rank_are_made_again(tmp_path, stack):
    output = tmp_path / "a.h5"
    process = start("convert", *[stack] * 60, "--codec", "gzip", "--level", 9, "-o", output, ranks=3)

    def has_written(pid):
        return pid and int(Path(f"/proc/{pid}/io").read_text().split()[3]) > 200_000

    while not (Path(f"{output}.partial/new").exists() and has_written(pid := rank_processes(process).get(2))):
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)
    os.kill(pid, signal.SIGSTOP)
    assert "going on without it" in finish(process).stderr
    np.testing.assert_array_equal(read(output, DATA), np.tile(random_frames(), (60, 1, 1)))
