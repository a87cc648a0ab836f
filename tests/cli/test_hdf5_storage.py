"""Codecs, types, chunkings and read routes, on files that h5py wrote."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest

from harness import ROOT, read, ringfold, write_stack
from hdf5_support import (
    BITSHUFFLE,
    SHAPE,
    assert_reads,
    assert_skips,
    chunk_range,
    inspect,
    integrate,
    numbered_frames,
    overwrite,
    patterns_of,
    refusal,
)

ROUTES = ["pread", "mmap", "direct"]
CODECS = {
    "none": {"compression": None},
    "bitshuffle": hdf5plugin.Bitshuffle(cname="none"),
    "bitshuffle/64": hdf5plugin.Bitshuffle(64, cname="none"),
    "bitshuffle-lz4": BITSHUFFLE,
    "bitshuffle-lz4/200": hdf5plugin.Bitshuffle(200, cname="lz4"),
    "bitshuffle-lz4 + fletcher32": {**BITSHUFFLE, "fletcher32": True},
    "bitshuffle-zstd": hdf5plugin.Bitshuffle(cname="zstd"),
    "lz4": hdf5plugin.LZ4(),
    "lz4/512": hdf5plugin.LZ4(512),
    "zstd": hdf5plugin.Zstd(),
    "blosc": hdf5plugin.Blosc(),
    "blosc/zstd": hdf5plugin.Blosc("zstd", shuffle=hdf5plugin.Blosc.BITSHUFFLE),
    "deflate": {"compression": "gzip"},
    "shuffle + deflate + fletcher32": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "lzf": {"compression": "lzf"},
    "shuffle + lzf": {"compression": "lzf", "shuffle": True},
    "fletcher32": {"fletcher32": True},
}


@pytest.mark.parametrize("name", CODECS)
def test_codec(tmp_path, name):
    frames = numbered_frames(18)
    # LZF and Blosc store noise as it is, and say so in the chunk's filter mask.
    frames[2] = np.random.default_rng(0).integers(0, 65000, SHAPE)
    frames[3] = 0
    path = write_stack(tmp_path / "a.h5", frames, **CODECS[name])
    assert inspect(path)["codec"] == name.split("/")[0]
    for route in ROUTES:
        assert_reads(tmp_path, frames, path, "--read", route)


@pytest.mark.parametrize("route", ROUTES)
def test_patterns_do_not_depend_on_storage_or_route(tmp_path, route):
    frames = numbered_frames(40, dtype="uint32")
    frames[5, 3:9] = 2**32 - 1
    expected = patterns_of(tmp_path, frames)
    for storage in [
        BITSHUFFLE,
        {"chunks": None},
        {"chunks": (7, *SHAPE)},
        {"chunks": (7, *SHAPE), **BITSHUFFLE},
        {"chunks": (3, 10, 20), "compression": "gzip"},
    ]:
        path = write_stack(tmp_path / "a.h5", frames, **storage)
        np.testing.assert_array_equal(read(integrate(tmp_path, path, "--read", route)[0]), expected)


def test_reading_as_on_a_parallel_file_system(tmp_path):
    frames = numbered_frames(60, (300, 301))
    for storage in [BITSHUFFLE, {"chunks": None}]:
        path = write_stack(tmp_path / "a.h5", frames, **storage)
        assert_reads(tmp_path, frames, path, env={"RINGFOLD_REMOTE_FILES": 1})


@pytest.mark.parametrize("dtype", ["u1", "i1", "<i2", ">u2", "<u4", ">i4", "<u8", ">i8", "<f4", ">f4", ">f8"])
def test_type(tmp_path, dtype):
    frames = np.random.default_rng(2).bytes(3 * SHAPE[0] * SHAPE[1] * np.dtype(dtype).itemsize)
    frames = np.frombuffer(frames, dtype).reshape(3, *SHAPE)
    for storage in [BITSHUFFLE, {"chunks": None}, {"compression": "lzf", "shuffle": True}]:
        assert_reads(tmp_path, frames, write_stack(tmp_path / "a.h5", frames, **storage))


def test_half_precision_goes_through_the_library(tmp_path):
    frames = numbered_frames(dtype="float16")
    path = write_stack(tmp_path / "a.h5", frames, compression="gzip")
    assert_reads(tmp_path, frames.astype("float32"), path)


def test_nan_is_an_invalid_pixel(tmp_path):
    frames = np.full((2, *SHAPE), 7, "float32")
    frames[1, ::2, ::3] = np.nan
    output, _ = integrate(tmp_path, write_stack(tmp_path / "a.h5", frames), "--no-solid-angle")
    np.testing.assert_allclose(read(output), 7, rtol=1e-6)


def test_a_skipped_filter_in_big_endian_data(tmp_path):
    frames = numbered_frames(dtype=">u2")
    path = write_stack(tmp_path / "a.h5", frames, **BITSHUFFLE)
    with h5py.File(path, "a") as file:
        file["entry/data/data"].id.write_direct_chunk((1, 0, 0), frames[1].tobytes(), filter_mask=1)
    for route in ROUTES:
        assert_reads(tmp_path, frames, path, "--read", route)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("storage", [{"chunks": None}, {"chunks": (1, *SHAPE), **BITSHUFFLE}])
def test_user_block(tmp_path, storage, route):
    frames = numbered_frames()
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=8192) as file:
        file.create_dataset("frames", data=frames, **storage)
    overwrite(tmp_path / "a.h5", 0, b"{ a header of the beamline's own }\n")
    assert_reads(tmp_path, frames, tmp_path / "a.h5", "--read", route)


def test_compact_data(tmp_path):
    frames = numbered_frames()
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_layout(h5py.h5d.COMPACT)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("frames", data=frames, dcpl=creation)
        assert file["frames"].id.get_create_plist().get_layout() == h5py.h5d.COMPACT
    assert_reads(tmp_path, frames, tmp_path / "a.h5")


def test_external_raw_storage(tmp_path):
    frames = numbered_frames()
    (tmp_path / "a.bin").write_bytes(b"head" + frames.tobytes())
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("frames", frames.shape, frames.dtype, external=[("a.bin", 4, frames.nbytes)])
    assert_reads(tmp_path, frames, tmp_path / "a.h5")
    os.truncate(tmp_path / "a.bin", frames.nbytes)
    assert_skips(tmp_path, frames, [5], tmp_path / "a.h5")


@pytest.mark.parametrize("maxshape", [None, (None, *SHAPE), (6, None, SHAPE[1]), (None, None, SHAPE[1])])
def test_each_kind_of_chunk_index(tmp_path, maxshape):
    frames = numbered_frames()
    with h5py.File(tmp_path / "a.h5", "w", libver=("v110", "v110")) as file:
        file.create_dataset("frames", data=frames, chunks=(2, 10, 53), maxshape=maxshape, compression="lzf")
    assert_reads(tmp_path, frames, tmp_path / "a.h5")


def test_another_filter_goes_through_the_library_with_a_notice(tmp_path):
    frames = numbered_frames(dtype="int32")
    path = write_stack(tmp_path / "a.h5", frames, chunks=(4, 20, 20), scaleoffset=0)
    assert "the HDF5 library decodes it" in ringfold("inspect", path).stderr
    assert_reads(tmp_path, frames, path, ranks=2)


def build_library(name, folder):
    folder.mkdir()
    library = folder / f"lib{name}.so"
    subprocess.run(["cc", "-shared", "-fPIC", ROOT / f"tests/io/frames/{name}.c", "-o", library], check=True)
    return library


def test_a_filter_that_needs_a_plug_in(tmp_path):
    frames = numbered_frames()
    path = tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        data = file.create_dataset(
            "frames", frames.shape, "u2", chunks=(1, *SHAPE), compression=300, allow_unknown_filter=True
        )
        for number, frame in enumerate(frames):
            data.id.write_direct_chunk((number, 0, 0), (~frame).tobytes())
    message = refusal(path)
    assert "filter 300" in message
    assert "HDF5_PLUGIN_PATH" in message
    plug_in = build_library("invert_plugin", tmp_path / "plugins")
    assert_reads(tmp_path, frames, path, env={"HDF5_PLUGIN_PATH": plug_in.parent})


@pytest.mark.parametrize("route", ["pread", "direct"])
def test_a_read_error_is_retried_and_then_spoils_one_frame(tmp_path, route):
    frames = numbered_frames()
    path = write_stack(tmp_path / "a.h5", frames)
    flaky = {
        "LD_PRELOAD": build_library("flaky_read", tmp_path / "lib"),
        "FLAKY_OFFSET": chunk_range(path, 2)[0],
    }
    assert_reads(tmp_path, frames, path, "--read", route, env=flaky | {"FLAKY_TIMES": 2})
    broken = flaky | {"FLAKY_TIMES": 1000}
    assert_skips(tmp_path, frames, [2], path, "--read", route, env=broken)
    said = integrate(tmp_path, path, "--read", route, env=broken, expect=1)[1]
    assert "a.h5, frame 2" in said
    assert "Input/output error" in said


def test_blosc2(tmp_path):
    library = Path(sys.prefix) / "lib/libblosc2.so"
    if not library.exists():
        pytest.skip("this Python has no libblosc2 beside it")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / library.name).symlink_to(library)
    for needed in Path(sys.prefix).glob("lib/libz-ng.so*"):
        (tmp_path / "lib" / needed.name).symlink_to(needed)
    frames = numbered_frames(5, (300, 301))
    path = write_stack(tmp_path / "a.h5", frames, chunks=(2, 300, 301), **hdf5plugin.Blosc2())
    assert_reads(tmp_path, frames, path, env={"LD_LIBRARY_PATH": tmp_path / "lib"})


@pytest.mark.parametrize("seed", range(12))
def test_any_chunking_of_any_scan(tmp_path, seed):
    random = np.random.default_rng(seed)
    scan = tuple(random.integers(2, 6, 1 + seed % 3).tolist())
    frames = numbered_frames(np.prod(scan)).reshape(*scan, *SHAPE)
    tile = SHAPE if seed % 4 == 0 else [int(random.integers(5, extent + 1)) for extent in SHAPE]
    chunks = (*(int(random.integers(1, extent + 1)) for extent in scan), *tile)
    path = write_stack(tmp_path / "a.h5", frames, chunks=chunks, **(BITSHUFFLE if seed % 5 else {}))
    assert_reads(tmp_path, frames, path, "--read", ROUTES[seed // 4])
    expected = patterns_of(tmp_path, frames.reshape(-1, *SHAPE))
    output, _ = integrate(
        tmp_path, path, "--frames", "::-2", "--read-memory", f"{frames.nbytes // 1024 + 9}K"
    )
    np.testing.assert_array_equal(read(output), expected[::-2])


def test_a_small_budget_costs_passes_and_says_so(tmp_path):
    frames = numbered_frames(64, (64, 64)).reshape(8, 8, 64, 64)
    path = write_stack(tmp_path / "a.h5", frames, chunks=(8, 8, 16, 16), **BITSHUFFLE)
    costs = {"one_frame": 64, "frame_sum": 1, "full_pass": 1}
    assert inspect(path)["read_amplification"] == costs
    assert not inspect(path)["converting_pays"]

    tight = ["--read-memory", "160K"]  # One chunk of 32K, and 16 frames of 8K.
    assert inspect(path, *tight)["read_amplification"]["full_pass"] == 4
    assert inspect(path, *tight)["converting_pays"]
    assert "decoded 4 times" in ringfold("inspect", path, *tight).stderr
    assert_reads(tmp_path, frames, path, *tight)
    assert "raise it to 1M" in refusal(path, "--read-memory", "16K")


@pytest.mark.parametrize("route", ROUTES)
def test_bad_chunks_spoil_only_their_own_frames(tmp_path, route):
    frames = numbered_frames(20)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        data = file.create_dataset("entry/data/data", frames.shape, "u2", chunks=(1, *SHAPE), **BITSHUFFLE)
        data[:7], data[8:] = frames[:7], frames[8:]
    overwrite(tmp_path / "a.h5", chunk_range(tmp_path / "a.h5", 3)[0] + 12, b"\x7f\xff")
    corrupt, unwritten = assert_skips(tmp_path, frames, [3, 7], tmp_path / "a.h5", "--read", route)
    assert corrupt != unwritten
    said = integrate(tmp_path, tmp_path / "a.h5", "--frames", "4:", "--read", route, expect=1)[1]
    assert "a.h5, frame 7" in said
    assert "never written" in said


def test_fletcher32_is_verified(tmp_path):
    frames = numbered_frames(8)
    path = write_stack(tmp_path / "a.h5", frames, chunks=(2, 20, 53), fletcher32=True)
    overwrite(path, chunk_range(path, 2)[0] + 100, b"\xff")
    assert_skips(tmp_path, frames, [2, 3], path)
    assert "checksum does not match" in integrate(tmp_path, path, expect=1)[1]


def test_contiguous_data_that_were_never_written(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("frames", (3, *SHAPE), "u2")
    assert inspect(tmp_path / "a.h5")["missing_frames"] == 3


@pytest.mark.parametrize("storage", [BITSHUFFLE, {"chunks": None}])
def test_a_truncated_file_is_refused_and_can_be_salvaged(tmp_path, storage):
    frames = numbered_frames(10)
    path = write_stack(tmp_path / "a.h5", frames, **storage)
    os.truncate(path, path.stat().st_size - 100)
    assert "a.h5 is truncated" in integrate(tmp_path, path, expect=2)[1]
    assert_skips(tmp_path, frames, [9], path)
    assert_reads(tmp_path, frames[:9], path, "--frames", ":9")


@pytest.mark.parametrize("size", [0, 5, 40, 200, 900, 2000])
def test_a_file_cut_within_its_metadata(tmp_path, size):
    path = write_stack(tmp_path / "a.h5", numbered_frames())
    os.truncate(path, size)
    assert "a.h5" in integrate(tmp_path, path, expect=2)[1]


WRITER = """
import sys, h5py, numpy as np
mode = sys.argv[2]
file = h5py.File(sys.argv[1], "w", libver=None if mode == "old" else ("v110", "v110"))
data = file.create_dataset("frames", (0, 37, 53), "u2", maxshape=(None, 37, 53), chunks=(1, 37, 53))
if mode == "swmr":
    file.swmr_mode = True
data.resize(300, axis=0)
data[:] = np.arange(300)[:, None, None]
(data if mode == "swmr" else file).flush()
print(flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("mode", ["old", "latest", "swmr"])
def test_a_file_that_its_writer_still_holds(tmp_path, mode):
    frames = np.broadcast_to(np.arange(300, dtype="u2")[:, None, None], (300, *SHAPE))
    command = [sys.executable, "-c", WRITER, tmp_path / "a.h5", mode]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        for route in ["pread", "direct"]:
            assert_reads(tmp_path, frames, tmp_path / "a.h5", "--read", route)
        assert ("being written" in ringfold("inspect", tmp_path / "a.h5").stderr) == (mode != "old")


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((1, 2**20, 2**20), "pixels"), ((2**40, 8, 8), "frames"), ((2**31,) * 3 + (8, 8), "frames")],
)
def test_sizes_beyond_the_limits(tmp_path, shape, cause):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("frames", shape, "u1", chunks=(1,) * (len(shape) - 2) + (8, 8))
    message = refusal(tmp_path / "a.h5", timeout=20)
    assert cause in message
    assert "limit" in message
