import h5py
import numpy as np
import pyFAI
import pytest

from harness import read, ringfold

DATA = "/entry/data/data"


def simulate(path, scene, frames, *words, ranks=None):
    ringfold("simulate", "--scene", scene, "--frames", frames, "-o", path, *words, ranks=ranks)
    return read(path, DATA)


def megabytes_a_frame(path):
    with h5py.File(path) as file:
        return file[DATA].id.get_storage_size() / len(file[DATA]) / 1e6


def test_the_tutorial_is_poisson_noise_on_its_formula(tmp_path):
    frames = simulate(tmp_path / "a.h5", "tutorial", 3)
    assert (frames.shape, frames.dtype) == ((3, 2167, 2070), "uint32")
    q = pyFAI.load(tmp_path / "a.poni").center_array(unit="q_nm^-1")
    assert 13 < q.max() < 14
    mean = 100 / (1 + q**2)
    for number, frame in enumerate(frames):
        assert frame.min() == number
        scores = (frame - number - mean) / np.sqrt(mean)
        assert abs(scores.mean()) < 5 / np.sqrt(scores.size)
        assert scores.var() == pytest.approx(1, abs=0.01)


def test_the_powder_and_its_dim_copies(tmp_path):
    powder = simulate(tmp_path / "powder.h5", "powder", 1)[0]
    gaps = pyFAI.load(tmp_path / "powder.poni").detector.mask != 0
    np.testing.assert_array_equal(powder == 2**32 - 1, gaps)
    assert megabytes_a_frame(tmp_path / "powder.h5") == pytest.approx(4, abs=0.3)
    q = pyFAI.load(tmp_path / "powder.poni").center_array(unit="q_nm^-1")
    ring, beside = (powder[~gaps & (abs(q - at) < 0.005)].mean() for at in (10 * np.sqrt(2), 14.6))
    assert ring - beside == pytest.approx(3000, rel=0.01)

    sparse = simulate(tmp_path / "sparse.h5", "sparse", 1)[0]
    assert sparse[~gaps].mean() / powder[~gaps].mean() == pytest.approx(0.002, rel=0.01)

    lit = simulate(tmp_path / "lit.h5", "lit", 1)[0]
    np.testing.assert_array_equal(lit == 65535, gaps)
    assert (lit[~gaps] > 0).mean() == pytest.approx(0.005, rel=0.03)


def test_frames_depend_on_the_seed_alone(tmp_path):
    alone = simulate(tmp_path / "a.h5", "small", 50, "--seed", 7)
    assert (alone.shape, alone.dtype) == ((50, 256, 256), "uint16")
    np.testing.assert_array_equal(simulate(tmp_path / "b.h5", "small", 50, "--seed", 7, ranks=3), alone)
    other = simulate(tmp_path / "c.h5", "small", 50, "--seed", 8)
    assert len({frame.tobytes() for frame in [*alone, *other]}) == 100


def test_a_calibration_is_not_replaced_unasked(tmp_path):
    (tmp_path / "a.poni").write_text("Distance: 0.3\n")
    words = ["simulate", "--scene", "small", "--frames", 1, "-o", tmp_path / "a.h5"]
    assert "a.poni" in ringfold(*words, expect=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.poni"]
    ringfold(*words, "--overwrite")
    assert pyFAI.load(tmp_path / "a.poni").detector.shape == (256, 256)


@pytest.mark.parametrize(
    "words", [["--frames", "0"], ["--frames", "many"], ["--scene", "gold"], ["extra.h5"]]
)
def test_bad_options(tmp_path, words):
    ringfold("simulate", *words, "-o", tmp_path / "a.h5", expect=2)
    assert not list(tmp_path.iterdir())
