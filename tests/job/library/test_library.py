"""The library, through its public headers: the command's bits, in silence."""

import subprocess

import numpy as np
import pytest

from harness import BUILD, environment, random_frames, read, ringfold, write_stack

FRAMES = random_frames(200)


@pytest.fixture
def expected(tmp_path, poni):
    """The command's intensities and errors, with the images in files that the driver passes as arrays."""
    rng = np.random.default_rng(1)
    images = {
        "mask": rng.random((96, 128)) < 0.1,
        "dark": rng.random((96, 128)),
        "flat": rng.normal(1, 0.1, (96, 128)),
    }
    options = ["--poni", poni, "--npt", 50, "--error-model", "poisson"]
    for name, image in images.items():
        image.astype("f8").tofile(tmp_path / f"{name}.bin")
        np.save(tmp_path / f"{name}.npy", image.astype("f8"))
        options += [f"--{name}", f"{name}.npy"]
    FRAMES.tofile(tmp_path / "frames.bin")
    ringfold("integrate", write_stack(tmp_path / "stack.h5", FRAMES), *options, "-o", "out.h5", cwd=tmp_path)
    return read(tmp_path / "out.h5").tobytes() + read(tmp_path / "out.h5", "/entry/data/I_errors").tobytes()


def drive(folder, *words):
    command = [BUILD / "library_driver", *map(str, words)]
    return subprocess.run(
        command, cwd=folder, env=environment(), capture_output=True, timeout=100, check=False
    )


@pytest.mark.parametrize(
    "words", [("memory", 1), ("memory", 4), ("job", 1, "stack.h5"), ("job", 5, "stack.h5")]
)
def test_it_gives_the_bits_of_the_command(tmp_path, expected, words):
    done = drive(tmp_path, *words)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout == expected


def test_threads_share_the_hdf5_library_where_it_must_decode(tmp_path, expected):
    write_stack(tmp_path / "scaled.h5", FRAMES, scaleoffset=0)
    assert drive(tmp_path, "job", 4, "scaled.h5").stdout == expected


def test_an_observer_stops_a_job_which_then_resumes(tmp_path, expected):
    assert drive(tmp_path, "stop", 2, "stack.h5").stdout == expected
    assert 0 < int((tmp_path / "resumed.txt").read_text()) < len(FRAMES)


@pytest.mark.usefixtures("expected")
def test_bad_input_is_an_exception_with_the_message_of_the_command(tmp_path):
    done = drive(tmp_path, "job", 3, "absent.h5")
    assert done.returncode == 2
    assert done.stderr.startswith(b"caught: absent.h5 does not exist")
    np.zeros(5).tofile(tmp_path / "mask.bin")
    assert b"the mask has 5 values" in drive(tmp_path, "memory", 1).stderr
