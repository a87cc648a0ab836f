"""Every rank writes its own chunks into one HDF5 file."""

import numpy as np
import pytest

from harness import random_frames, read, ringfold, write_stack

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
