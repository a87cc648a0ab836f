"""What pyFAI lacks: stacks, datasets, threads, changing masks and workers."""

import concurrent.futures
import functools
import multiprocessing
import operator
import os
import pickle
import sys

import dask.array
import h5py
import hdf5plugin
import numpy as np
import pyFAI
import pytest
import ringfold
from numpy.testing import assert_allclose, assert_array_equal

import harness

FRAMES = harness.random_frames()


@pytest.fixture
def ai(poni):
    return ringfold.load(poni)


@pytest.fixture
def builds(monkeypatch):
    """Grows by one for each matrix that is built."""
    made, build = [], ringfold._core.Matrix
    monkeypatch.setattr(ringfold._core, "Matrix", lambda *given: made.append(1) or build(*given))
    return made


def one_by_one(ai, frames, **keywords):
    rows = [
        ai.integrate1d(frame, 50, **keywords).intensity for frame in frames.reshape(-1, *frames.shape[-2:])
    ]
    return np.reshape(rows, (*frames.shape[:-2], 50))


@pytest.mark.parametrize(
    ("call", "bins", "words"),
    [
        ("integrate1d", (50,), "--split bbox"),
        ("integrate2d", (50, 8), "--split bbox --npt-azim 8"),
        ("sigma_clip", (50,), "--reducer sigma-clip"),
        ("medfilt1d_ng", (50,), "--reducer median"),
    ],
)
def test_memory_gives_the_commands_bits(ai, stack, poni, tmp_path, call, bins, words):
    images = {"mask": FRAMES[0] > 27, "flat": 1 + FRAMES[1] / 90, "dark": FRAMES[2] / 7}
    words = ["--npt", 50, "--error-model", "poisson", "--normalization-factor", 1.7, *words.split()]
    for name, image in images.items():
        np.save(tmp_path / name, image)
        words += [f"--{name}", tmp_path / f"{name}.npy"]
    harness.ringfold("integrate", stack, "--poni", poni, *words, "-o", tmp_path / "out.h5")
    with h5py.File(stack) as file:
        for data, rows in ((FRAMES, ...), (FRAMES[3], 3), (file["entry/data/data"], ...)):
            found = getattr(ai, call)(data, *bins, error_model="poisson", normalization_factor=1.7, **images)
            assert_array_equal(found.intensity, harness.read(tmp_path / "out.h5")[rows])
            assert_array_equal(found.sigma, harness.read(tmp_path / "out.h5", "entry/data/I_errors")[rows])
    assert_array_equal(found.radial, harness.read(tmp_path / "out.h5", "entry/data/radial_axis"))


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "i2", ">i4", "u8", "q", "f2", ">f4", "f8", "g", "?"])
def test_any_type(ai, dtype):
    frames = (FRAMES[:2] - 12).clip(0, 100).astype(dtype) * (FRAMES[:2] > 15)
    frames = frames.astype(dtype)
    assert_allclose(ai.integrate1d(frames, 50).intensity, one_by_one(ai, frames.astype("f4")), rtol=1e-6)


def test_any_layout_and_leading_shape(ai):
    scan = FRAMES.reshape(4, 5, 96, 128)
    unaligned = np.frombuffer(b"\0" + FRAMES.tobytes(), FRAMES.dtype, offset=1).reshape(FRAMES.shape)
    views = [scan, scan[::-1, ::2, ::-1], np.asfortranarray(scan), scan[:, :0], unaligned, scan[:1, :1]]
    for frames in [*views, np.broadcast_to(FRAMES[0], (3, 96, 128))]:
        assert_array_equal(
            ai.integrate1d(frames, 50).intensity, one_by_one(ai, frames.copy()), strict=frames.size > 0
        )
    assert_array_equal(ai.integrate1d(list(FRAMES), 50).intensity, one_by_one(ai, FRAMES))
    assert ai.integrate2d(scan, 7, 3).intensity.shape == (4, 5, 3, 7)


def test_results_are_the_callers_own(ai):
    first = ai.integrate1d(FRAMES[0], 50)
    kept = pickle.loads(pickle.dumps(first))
    for array in ai.integrate1d(FRAMES[1], 50):
        array[:] = 0
    assert_array_equal(first, kept)
    assert_array_equal(ai.integrate1d(FRAMES[0], 50).radial, kept.radial)


def test_threads_share_one_matrix(ai, builds):
    frames = np.tile(FRAMES, (4, 1, 1))
    ai.dist *= 1.01
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        found = list(
            pool.map(lambda threads: ai.integrate1d(frames, 50, threads=threads).intensity, [1, 2, 3, 7])
        )
    assert_array_equal(found, [one_by_one(ai, frames)] * 4)
    assert len(builds) == 1


def test_other_threads_go_on_meanwhile(ai):
    ai.integrate1d(FRAMES, 50)
    core = next(iter(ai._matrices._recent.values())).core
    columns = [np.empty((20, *shape), dtype) for _, dtype, shape in core.columns()]
    seen = []

    def work():
        for _ in range(20000):
            if not seen:
                core.integrate(FRAMES, columns, 1, 1, None)
        return bool(seen)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Python itself then never takes the lock from a thread.
    try:
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            was_seen = pool.submit(work)
            seen.append(True)
            assert was_seen.result()
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    ("storage", "dtype"),
    [(hdf5plugin.Bitshuffle(cname="lz4"), "u4"), ({"compression": "gzip", "chunks": (2, 3, 50, 50)}, ">i2")],
)
def test_a_dataset_is_read_by_ringfold(ai, tmp_path, monkeypatch, storage, dtype):
    scan = FRAMES.reshape(4, 5, 96, 128)
    monkeypatch.chdir(tmp_path)
    harness.write_stack("scan[1].h5", scan.astype(dtype), **storage)
    with h5py.File("link.h5", "w") as file:
        file["frames"] = h5py.ExternalLink("scan[1].h5", "/entry/data/data")
    with h5py.File("link.h5") as file:
        dataset = file["frames"]
        monkeypatch.chdir("/")
        monkeypatch.delattr(h5py.Dataset, "__getitem__")
        for threads in (1, 3):
            assert_array_equal(ai.integrate1d(dataset, 50, threads=threads).intensity, one_by_one(ai, scan))


def test_a_dataset_that_the_disk_does_not_show_is_read_by_h5py(ai, stack, tmp_path):
    expected = one_by_one(ai, FRAMES)
    with h5py.File(stack) as file:
        os.replace(harness.write_stack(tmp_path / "newer.h5", FRAMES + 1), stack)
        assert_array_equal(ai.integrate1d(file["entry/data/data"], 50).intensity, expected)
    for settings in ({}, {"driver": "core", "backing_store": False}):
        with h5py.File(tmp_path / "unwritten.h5", "w", **settings) as file:
            assert_array_equal(ai.integrate1d(file.create_dataset("a", data=FRAMES), 50).intensity, expected)


def test_a_corrupt_frame_of_a_dataset_raises(ai, stack):
    with h5py.File(stack, "r+") as file:
        file["entry/data/data"].id.write_direct_chunk((7, 0, 0), b"nonsense" * 9)
    with h5py.File(stack) as file, pytest.raises(ringfold.Error, match="frame 7"):
        ai.integrate1d(file["entry/data/data"], 50, threads=2)


def test_arrays_changed_in_place_are_noticed(ai, poni):
    mask, flat = np.zeros((96, 128), bool), np.ones((96, 128))
    for step in range(5):
        mask[: 9 * step] = True
        flat[-1] += step == 1
        expected = pyFAI.load(str(poni)).integrate1d(
            FRAMES[0], 50, mask=mask, flat=flat, method=("no", "csr", "cython")
        )
        assert_allclose(ai.integrate1d(FRAMES[0], 50, mask=mask, flat=flat, method="no"), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "bins", "keywords"),
    [
        ("integrate1d", (40,), {"error_model": "poisson"}),
        ("integrate1d", (40,), {"radial_range": (1, 30), "error_model": "azimuthal"}),
        ("integrate2d", (20, 6), {"method": "full"}),
        ("sigma_clip", (40,), {"error_model": "azimuthal"}),
        ("medfilt1d_ng", (40,), {"method": "no"}),
    ],
)
def test_a_new_mask_and_factor_with_each_frame(tmp_path, builds, call, bins, keywords):
    shape = (300, 400)  # Several slabs.
    poni = harness.write_poni(tmp_path / "a.poni", shape, Poni1=-1e-3)
    frames = harness.random_frames(9, shape, "uint16")
    masks = frames > 27
    masks[:, :3] = masks[:, -3:] = masks[..., :3] = masks[..., -3:] = False
    masks[:, 100:130] = True
    masks[-1, 200:] = True  # This one alone moves the bins.

    def integrate(ai, index):
        return getattr(ai, call)(
            frames[index], *bins, mask=masks[index], normalization_factor=2 + index, **keywords
        )

    ai = ringfold.load(poni)
    found = [integrate(ai, index) for index in range(9)]
    assert len(builds) == (3 if "radial_range" in keywords else 4)
    for index in (2, 7, 8):
        expected = integrate(ringfold.load(poni), index)
        assert_array_equal(found[index].radial, expected.radial)
        assert_allclose(found[index].intensity, expected.intensity, rtol=1e-6)
        assert_allclose(found[index].sum_normalization, expected.sum_normalization, rtol=1e-6)
        if expected.sigma is not None:
            assert_allclose(found[index].sigma, expected.sigma, rtol=1e-5)


@pytest.mark.parametrize(
    "detector", ["Pilatus300k", pyFAI.detector_factory("Pilatus300k")], ids=["name", "pyFAI"]
)
def test_an_integrator_pickles_as_its_settings(detector, builds):
    ai = ringfold.AzimuthalIntegrator(0.1, 0.01, 0.02, detector=detector, wavelength=1e-10)
    ai.detector.mask[:50] = 1
    ai.empty = -1
    frame = harness.random_frames(1, (619, 487))[0]
    expected = ai.integrate1d(frame, 50, radial_range=(0, 90))
    pickled, built = pickle.dumps(ai), len(builds)
    assert len(pickled) < 2000 and b"pyFAI" not in pickled
    for _ in range(2):
        assert_array_equal(pickle.loads(pickled).integrate1d(frame, 50, radial_range=(0, 90)), expected)
    assert len(builds) <= built + 1


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_multiprocessing(ai, start):
    expected = ai.integrate1d(FRAMES, 50, threads=2).intensity
    integrate = functools.partial(ai.integrate1d, npt=50, threads=2)
    with multiprocessing.get_context(start).Pool(2) as pool:
        found = pool.map_async(integrate, FRAMES.reshape(4, 5, 96, 128)).get(60)
        with pytest.raises(ringfold.Error, match="--npt"):
            pool.apply_async(ai.integrate1d, (FRAMES, 0)).get(60)
    assert_array_equal(np.concatenate(list(map(operator.attrgetter("intensity"), found))), expected)


def test_dask(ai):
    lazy = dask.array.from_array(FRAMES, chunks=(5, -1, -1))
    patterns = lazy.map_blocks(
        lambda block: ai.integrate1d(block, 50).intensity, drop_axis=2, chunks=(5, 50), dtype="f4"
    )
    assert_array_equal(patterns.compute(), one_by_one(ai, FRAMES))
    assert_array_equal(ai.integrate1d(lazy, 50).intensity, one_by_one(ai, FRAMES))


def test_a_new_factor_needs_no_matrix(ai, builds):
    plain = ai.integrate1d(FRAMES[0], 51, error_model="poisson")
    for factor in (1.7, 3e4, 0.1, -2.0):
        found = ai.integrate1d(FRAMES[0], 51, error_model="poisson", normalization_factor=factor)
        assert_allclose(found.intensity, plain.intensity / np.float64(factor), rtol=2e-7)
        assert_allclose(found.sigma, plain.sigma / np.float64(abs(factor)), rtol=2e-7)
    assert len(builds) == 1
