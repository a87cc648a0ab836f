import fcntl
import resource

import h5py
import hdf5plugin
import numpy as np
import pytest
import zarr

from harness import random_frames, read, ringfold, write_stack

CODECS = ["none", "bitshuffle-lz4", "lz4", "zstd", "blosc", "gzip", "shuffle-gzip"]
DATA = "/entry/data/data"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("codec", "filters"),
    [
        ("none", []),
        ("bitshuffle-lz4", [32008]),
        ("bitshuffle-zstd", [32008]),
        ("lz4", [32004]),
        ("zstd", [32015]),
        ("blosc", [32001]),
        ("gzip", [1]),
        ("shuffle-gzip", [2, 1]),
    ],
)
def test_h5py_reads_every_codec(tmp_path, stack, codec, filters):
    ringfold("convert", stack, "-o", tmp_path / "a.h5", "--codec", codec, "--chunks", "3,50,67")
    with h5py.File(tmp_path / "a.h5") as file:
        creation = file[DATA].id.get_create_plist()
        assert [creation.get_filter(i)[0] for i in range(creation.get_nfilters())] == filters
        assert (file[DATA].chunks, file[DATA].dtype) == ((3, 50, 67), "uint32")
        np.testing.assert_array_equal(file[DATA], random_frames())


@pytest.mark.filterwarnings("ignore:Numcodecs codecs")
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("codec", CODECS)
def test_zarr_python_reads_every_codec(tmp_path, stack, codec, version):
    output = tmp_path / "a.zarr"
    ringfold(
        "convert", stack, "-o", output, "--codec", codec, "--chunks", "3,50,67", "--zarr-version", version
    )
    array = zarr.open_array(output, mode="r")
    assert (array.chunks, array.dtype, array.metadata.zarr_format) == ((3, 50, 67), "uint32", version)
    np.testing.assert_array_equal(array[...], random_frames())


@pytest.mark.parametrize("name", ["a.hspy", "a.zspy"])
def test_hyperspy_reads_a_scan(tmp_path, stack, name):
    import hyperspy.api as hs

    ringfold("convert", stack, "--scan-shape", "4,5", "-o", tmp_path / name)
    signal = hs.load(tmp_path / name)
    assert (signal.axes_manager.navigation_shape, signal.axes_manager.signal_shape) == ((5, 4), (128, 96))
    np.testing.assert_array_equal(signal.data, random_frames().reshape(4, 5, 96, 128))
    ringfold("convert", tmp_path / name, "-o", tmp_path / "back.h5")
    np.testing.assert_array_equal(read(tmp_path / "back.h5", DATA), signal.data)


@pytest.mark.parametrize("seed", range(12))
def test_any_chunks_to_any_chunks(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(2, 9, rng.integers(1, 4)), 60, 70)
    frames = rng.integers(0, 250, shape).astype(rng.choice(["u1", "i2", "u4", "f4", "f8"]))
    before, after = (tuple(int(rng.integers(size // 10 + 1, size + 1)) for size in shape) for _ in range(2))
    write_stack(tmp_path / "a.h5", frames, chunks=before, **hdf5plugin.Bitshuffle())
    output = tmp_path / ("b.zarr" if seed % 2 else "b.h5")
    ringfold(
        "convert",
        tmp_path / "a.h5",
        "--chunks",
        ",".join(map(str, after)),
        "-o",
        output,
        ranks=[None, 2, 3][seed % 3],
    )
    np.testing.assert_array_equal(zarr.open_array(output)[...] if seed % 2 else read(output, DATA), frames)


def test_picked_frames_of_a_scan_are_a_flat_stack(tmp_path):
    frames = random_frames()
    write_stack(tmp_path / "a.h5", frames.reshape(4, 5, 96, 128), chunks=(2, 2, 50, 50))
    ringfold(
        "convert", tmp_path / "a.h5", "--frames", "18:0:-4", "--chunks", "2,96,999", "-o", tmp_path / "b.h5"
    )
    np.testing.assert_array_equal(read(tmp_path / "b.h5", DATA), frames[18:0:-4])


def test_the_pixel_mask_is_kept_or_missed_aloud(tmp_path, stack):
    mask = np.zeros((96, 128), "uint32")
    mask[5] = 1
    with h5py.File(stack, "a") as file:
        file["/entry/instrument/detector/detectorSpecific/pixel_mask"] = mask
    ringfold("convert", stack, "-o", tmp_path / "a.h5")
    ringfold("reduce", tmp_path / "a.h5", "--op", "max", "-o", tmp_path / "max.h5")
    np.testing.assert_array_equal(np.isnan(read(tmp_path / "max.h5", "/entry/data/max")), mask)
    assert "pixel mask" in ringfold("convert", stack, "-o", tmp_path / "a.zarr").stderr


@pytest.mark.parametrize("name", ["a.h5", "a.zarr"])
def test_an_output_is_replaced_only_when_asked(tmp_path, stack, name):
    output = tmp_path / name
    ringfold("convert", stack, "-o", output)
    assert "--overwrite" in ringfold("convert", stack, "-o", output, expect=2).stderr
    assert "also an input" in ringfold("convert", output, "-o", output, "--overwrite", expect=2).stderr
    ringfold("convert", stack, "--frames", ":2", "-o", output, "--overwrite")
    assert (read(output, DATA) if name == "a.h5" else zarr.open_array(output)).shape[0] == 2
    assert names_in(tmp_path) == [name, "stack.h5"]


def test_a_folder_of_other_things_is_never_replaced(tmp_path, stack):
    (tmp_path / "a.zarr").mkdir()
    (tmp_path / "a.zarr/notes.txt").write_text("mine")
    ringfold("convert", stack, "-o", tmp_path / "a.zarr", "--overwrite", expect=2)
    assert names_in(tmp_path / "a.zarr") == ["notes.txt"]


def test_a_second_job_is_refused_and_a_dead_one_is_cleared(tmp_path, stack):
    (tmp_path / "a.zarr.partial/new").mkdir(parents=True)
    (tmp_path / "a.zarr.partial/new/stale").touch()
    with open(tmp_path / "a.zarr.partial/lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "another job" in ringfold("convert", stack, "-o", tmp_path / "a.zarr", expect=2).stderr
    ringfold("convert", stack, "-o", tmp_path / "a.zarr")
    assert "stale" not in names_in(tmp_path / "a.zarr")


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_bad_frame_is_named_and_the_old_output_stays(tmp_path, stack, ranks):
    ringfold("convert", stack, "-o", tmp_path / "a.h5")
    with h5py.File(stack, "a") as file:
        file[DATA].id.write_direct_chunk((13, 0, 0), bytes(40))
    message = ringfold("convert", stack, "-o", tmp_path / "a.h5", "--overwrite", ranks=ranks, expect=1).stderr
    assert message.count("stack.h5, frame 13") == 1
    np.testing.assert_array_equal(read(tmp_path / "a.h5", DATA), random_frames())
    assert names_in(tmp_path) == ["a.h5", "stack.h5"]


@pytest.mark.parametrize("name", ["a.h5", "a.zarr"])
def test_a_full_disk_leaves_nothing(tmp_path, stack, name):
    result = ringfold(
        *["convert", stack, "--codec", "none", "-o", tmp_path / name],
        expect=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30000, 30000)),
    )
    assert "too large" in result.stderr
    assert names_in(tmp_path) == ["stack.h5"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "a.tif"], ".zarr"),
        (["-o", "no/a.h5"], "no/a.h5"),
        (["-o", "a.h5", "--chunks", "1,2"], "each axis"),
        (["-o", "a.h5", "--chunks", "0,2,2"], "positive"),
        (["-o", "a.h5", "--scan-shape", "3,7"], "20 frames"),
        (["-o", "a.h5", "--level", "3"], "no levels"),
        (["-o", "a.h5", "--codec", "gzip", "--level", "10"], "1 to 9"),
        (["-o", "a.zarr", "--codec", "bitshuffle-zstd"], "blosc"),
        ([], "-o"),
    ],
)
def test_bad_options(tmp_path, stack, words, cause):
    assert cause in ringfold("convert", stack, *words, cwd=tmp_path, expect=2).stderr
    assert names_in(tmp_path) == ["stack.h5"]
