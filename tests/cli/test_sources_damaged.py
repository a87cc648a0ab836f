"""Files that are cut short, damaged or lying give an error that names them, never a wrong frame."""

import json
import resource
import struct

import numcodecs
import numpy as np
import pytest
import tifffile

import writers
from harness import random_frames, read, ringfold

pytestmark = pytest.mark.filterwarnings("ignore")

FRAMES = random_frames(6, (24, 40), "uint16", mean=300)


def totals(folder, *words, expect=0):
    output = folder / "totals.h5"
    result = ringfold("reduce", *words, "--op", "frame-sum", "-o", output, expect=expect, timeout=20)
    assert output.exists() == (expect == 0)
    return read(output, "/entry/data/frame-sum") if expect == 0 else result.stderr


def replace(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new, 1))


def poke(path, offset, form, *values):
    data = bytearray(path.read_bytes())
    struct.pack_into(form, data, offset, *values)
    path.write_bytes(data)


def flip(path, offset):
    poke(path, offset, "B", path.read_bytes()[offset] ^ 1)


@pytest.mark.parametrize(
    "write",
    [
        writers.npy(),
        writers.raw,
        writers.seq(),
        writers.mib,
        writers.multi_frame_edf,
        writers.multi_frame_cbf,
        writers.tiff(compression="zlib"),
        writers.tiff(truncate=True),
    ],
    ids=["npy", "raw", "seq", "mib", "edf", "cbf", "tiff", "tiff with one page"],
)
def test_a_short_file_is_reported_and_its_whole_frames_are_read(tmp_path, write):
    path, *options = write(tmp_path, FRAMES)
    path.write_bytes(path.read_bytes()[:-700])
    message = totals(tmp_path, path, *options, expect=2)
    assert f"{path.name} is cut short: it holds 5 whole frames of 6" in message
    np.testing.assert_array_equal(totals(tmp_path, path, *options, "--frames", ":5"), FRAMES[:5].sum((1, 2)))


def npy_with(shape):
    def make(folder):
        with open(folder / "a.npy", "wb") as file:
            np.lib.format.write_array_header_1_0(
                file, {"descr": "<u2", "fortran_order": False, "shape": shape}
            )
            file.write(FRAMES.tobytes())
        return folder / "a.npy"

    return make


def changed(write, change):
    def make(folder):
        (path,) = write(folder, FRAMES)
        change(path)
        return path

    return make


def zarr_with(write=None, key="zarr.json", **entries):
    def change(path):
        (path / key).write_text(json.dumps(json.loads((path / key).read_text()) | entries))

    return changed(write or writers.zarr_array(), change)


def tiff_with(**tags):
    def change(path):
        with tifffile.TiffFile(path, mode="r+b") as file:
            for name, value in tags.items():
                file.pages[0].tags[name].overwrite(value)

    return change


def zip_size(path):
    poke(path, path.read_bytes().rindex(b"PK\x01\x02") + 24, "<I", 4_000_000_000)


def one_array_npz(folder, frames):
    np.savez_compressed(folder / "a.npz", frames)
    return [folder / "a.npz"]


def edf_with(**keys):
    return lambda folder: writers.edf_by_hand(np.ndarray.tobytes, **keys)(folder, FRAMES)[0]


def saved(array):
    return lambda folder: writers.npy(lambda _: array)(folder, None)[0]


def file_with(name, data):
    def make(folder):
        (folder / name).write_bytes(data)
        return folder / name

    return make


def colour_tiff(folder):
    tifffile.imwrite(folder / "a.tif", np.zeros((8, 8, 3), "uint8"), photometric="rgb")
    return folder / "a.tif"


VERSION_2 = writers.zarr_array(zarr_format=2)
REFUSED = {
    "npy, huge frames": (npy_with((6, 2**31, 2**31)), "limit"),
    "npy, large frames": (npy_with((6, 16000, 16000)), "too short"),
    "npy, many frames": (npy_with((10**8, 24, 40)), "6 whole frames"),
    "npy, long header": (file_with("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}"), "limit"),
    "npy, pickled": (saved(np.array([[{}, {}]])), "pickled"),
    "npy, records": (saved(np.zeros((2, 2), "u2,f4")), "named fields"),
    "npy, complex": (saved(np.zeros((2, 2), "c8")), "'<c8'"),
    "npy, one axis": (saved(np.zeros(5)), "axes"),
    "npy, short Fortran": (
        changed(writers.npy(np.asfortranarray), lambda path: path.write_bytes(path.read_bytes()[:-1])),
        "every frame",
    ),
    "npz, short": (
        changed(one_array_npz, lambda path: path.write_bytes(path.read_bytes()[:-30])),
        "cut short",
    ),
    "npz, large member": (changed(one_array_npz, zip_size), "claims"),
    "zarr, huge frames": (zarr_with(shape=[6, 2**40, 2**40]), "limit"),
    "zarr, negative shape": (zarr_with(shape=[6, -24, 40]), "shape"),
    "zarr, huge chunks": (zarr_with(VERSION_2, ".zarray", chunks=[2**20, 2**20, 40]), "limit"),
    "zarr, empty chunks": (zarr_with(VERSION_2, ".zarray", chunks=[0, 24, 40]), "chunk shape"),
    "zarr, pickled": (zarr_with(VERSION_2, ".zarray", dtype="|O"), "pickled"),
    "zarr, delta": (
        changed(writers.zarr_array(zarr_format=2, filters=[numcodecs.Delta("u2")]), str),
        "'delta'",
    ),
    "zarr, no JSON": (changed(VERSION_2, lambda path: (path / ".zarray").write_text("{")), "not valid"),
    "seq, large frames": (
        changed(writers.seq(), lambda path: poke(path, 548, "<2I", 16000, 16000)),
        "cannot hold",
    ),
    "seq, compressed": (changed(writers.seq(), lambda path: poke(path, 620, "<I", 1)), "compressed"),
    "tvips, huge frames": (
        changed(writers.tvips(2), lambda path: poke(path, 8, "<2I", 2**31, 2**31)),
        "limit",
    ),
    "tvips, lost part": (
        changed(writers.tvips(2), lambda path: path.with_name("a_001.tvips").unlink()),
        "a_001",
    ),
    "blo, large frames": (
        file_with("a.blo", b"IMGBLO" + struct.pack("<6xI4x4H", 28, 16000, 0, 9, 9)),
        "too short",
    ),
    "mib, other width": (changed(writers.mib, lambda path: replace(path, b",0040,", b",0030,")), "damaged"),
    "raw, not described": (file_with("a.raw", bytes(100)), "--raw"),
    "edf, large frames": (edf_with(Dim_1=16000, Dim_2=16000), "too few"),
    "edf, large size": (edf_with(Dim_1=16000, Dim_2=16000, Size=512000000), "too short"),
    "edf, negative width": (edf_with(Dim_1=-40), "Dim_1"),
    "edf, unknown type": (edf_with(DataType="Quadruple"), "'Quadruple'"),
    "cbf, large frames": (
        changed(writers.multi_frame_cbf, lambda path: replace(path, b"Dimension: 40", b"Dimension: 4000000")),
        "contradict",
    ),
    "cbf, packed": (
        changed(writers.multi_frame_cbf, lambda path: replace(path, b"BYTE_OFFSET", b"PACKED")),
        "byte offset",
    ),
    "tiff, large frames": (changed(writers.tiff(), tiff_with(ImageWidth=16000, ImageLength=16000)), "a.tif"),
    "tiff, colour": (colour_tiff, "colour"),
    "msk, large": (file_with("a.msk", struct.pack("<6i1000x", *b"MASK", 16000, 16000)), "too short"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_header_is_refused_in_little_memory(tmp_path, name):
    make, cause = REFUSED[name]
    path = make(tmp_path)
    result = ringfold(
        *["reduce", path, "--op", "sum", "-o", tmp_path / "sum.h5"],
        expect=2,
        timeout=20,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20)),
    )
    assert path.name in result.stderr
    assert cause in result.stderr


@pytest.mark.parametrize(
    "text", ["<u2", "<u2:24", "<u2:24x", "<u3:24x40", "<u2:0x40", "<u2:24x40:-1", "<u2:1x1:0:0:0:0"]
)
def test_a_bad_raw_description(tmp_path, text):
    (tmp_path / "a.bin").write_bytes(FRAMES.tobytes())
    assert "--raw" in totals(tmp_path, tmp_path / "a.bin", "--raw", text, expect=2)


def test_one_wrong_bit_in_a_cbf(tmp_path):
    (series,) = writers.series(".cbf", writers.save_cbf)(tmp_path, FRAMES)
    flip(series / "f_4.cbf", (series / "f_4.cbf").read_bytes().index(b"\x0c\x1a\x04\xd5") + 5)
    message = totals(tmp_path, series, expect=1)
    assert "f_4.cbf" in message
    assert "MD5" in message


def test_a_wrong_checksum_in_an_npz(tmp_path):
    (path,) = one_array_npz(tmp_path, FRAMES)
    flip(path, path.read_bytes().rindex(b"PK\x01\x02") + 16)
    assert "checksum" in totals(tmp_path, path, expect=1)


def test_a_damaged_shard_index_spoils_that_shard_only(tmp_path):
    (path,) = writers.zarr_array(shards=(3, 24, 40))(tmp_path, FRAMES)
    flip(path / "c/1/0/0", -9)
    assert "c/1/0/0" in totals(tmp_path, path, expect=1)
    np.testing.assert_array_equal(totals(tmp_path, path, "--frames", ":3"), FRAMES[:3].sum((1, 2)))


@pytest.mark.parametrize("compressors", ["auto", None])
@pytest.mark.parametrize("kept", [0, 100])
def test_a_short_zarr_chunk_is_not_taken_for_an_absent_one(tmp_path, compressors, kept):
    (path,) = writers.zarr_array(compressors=compressors)(tmp_path, FRAMES)
    (path / "c/2/0/0").write_bytes((path / "c/2/0/0").read_bytes()[:kept])
    assert "frame 2" in totals(tmp_path, path, expect=1)
