"""Every source but HDF5 gives its frames exactly, and the patterns of the same frames in HDF5."""

import gzip
import json
import shutil
import zlib
from pathlib import Path

import fabio
import numcodecs
import numpy as np
import pytest
import tifffile
import zarr
from fabio.fit2dmaskimage import Fit2dMaskImage
from zarr import codecs

import writers
from harness import random_frames, read, ringfold, write_poni, write_stack

pytestmark = pytest.mark.filterwarnings("ignore")

SHAPE = (45, 70)
TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float32", "float64"]


def frames_of(folder, *words, ranks=None):
    """What ringfold reads, in the scan's shape."""
    ringfold("convert", *words, "--codec", "none", "-o", folder / "copy.h5", "--overwrite", ranks=ranks)
    return read(folder / "copy.h5", "/entry/data/data")


def assert_same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype.newbyteorder("="), expected.shape)
    np.testing.assert_array_equal(found, expected)


def any_values(dtype, shape):
    """Over the whole range of the type."""
    rng = np.random.default_rng(1)
    if np.dtype(dtype).kind == "f":
        return rng.normal(0, 1e6, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def sharded(**settings):
    return writers.zarr_array(
        chunks=(8, 30, 40),
        compressors=None,
        serializer=codecs.ShardingCodec(chunk_shape=(2, 15, 20), **settings),
    )


def version_2(**settings):
    return writers.zarr_array(zarr_format=2, **settings)


SLASHES = {"name": "v2", "separator": "/"}
WRITERS = {
    "npy": writers.npy(),
    "npy version 3, big-endian": writers.npy(writers.big_endian, (3, 0)),
    "npy Fortran": writers.npy(np.asfortranarray),
    "npz": writers.npz(np.savez),
    "npz deflated": writers.npz(np.savez_compressed),
    "npz deflated, big-endian": writers.npz(np.savez_compressed, writers.big_endian),
    "npz deflated, Fortran": writers.npz(np.savez_compressed, np.asfortranarray),
    "zarr 2": version_2(),
    "zarr 2 plain, slashes": version_2(compressors=None, chunk_key_encoding=SLASHES),
    "zarr 2 blosc, tiles": version_2(compressors=numcodecs.Blosc(), chunks=(4, 16, 32)),
    "zarr 2 lz4": version_2(compressors=numcodecs.LZ4()),
    "zarr 2 gzip": version_2(compressors=numcodecs.GZip()),
    "zarr 2 shuffle, zlib": version_2(filters=[numcodecs.Shuffle(2)], compressors=numcodecs.Zlib()),
    "zarr 2 checksums": version_2(filters=[numcodecs.Fletcher32()], compressors=numcodecs.CRC32C()),
    "zarr 2 Fortran, big-endian": version_2(change=writers.big_endian, order="F", chunks=(5, 20, 30)),
    "zarr 3": writers.zarr_array(),
    "zarr 3 blosc, old keys": writers.zarr_array(
        compressors=codecs.BloscCodec(shuffle="bitshuffle"), chunk_key_encoding=SLASHES
    ),
    "zarr 3 gzip, crc32c, big-endian": writers.zarr_array(
        serializer=codecs.BytesCodec(endian="big"), compressors=[codecs.GzipCodec(), codecs.Crc32cCodec()]
    ),
    "zarr 3 transposed twice": writers.zarr_array(
        chunks=(3, 20, 70), filters=[codecs.TransposeCodec(order=order) for order in [(1, 2, 0), (0, 2, 1)]]
    ),
    "zarr 3 transposed": writers.zarr_array(
        chunks=(3, 20, 70), filters=[codecs.TransposeCodec(order=(1, 2, 0))]
    ),
    "zarr 3 shards": writers.zarr_array(shards=(8, *SHAPE)),
    "zarr 3 shards of tiles, index first": sharded(index_location="start"),
    "zarr 3 shards, plain index": sharded(index_codecs=[codecs.BytesCodec()]),
    "zarr zip": writers.zarr_zip(chunks=(2, *SHAPE)),
    "zarr zip, shards": writers.zarr_zip(chunks=(1, *SHAPE), shards=(6, *SHAPE)),
    "raw": writers.raw,
    "seq": writers.seq(reserved=3),
    "seq version 3, not counted": writers.seq(version=3, counted=0),
    "seq with a stale count": writers.seq(counted=4),
    "tvips 1": writers.tvips(1),
    "tvips 2": writers.tvips(2),
    "mib": writers.mib,
    "edf series": writers.series(".edf", writers.save_edf),
    "edf": writers.multi_frame_edf,
    "edf big-endian, CRLF": writers.edf_by_hand(
        lambda frame: writers.big_endian(frame).tobytes(), line_end="\r\n", BYTEORDER="HighByteFirst"
    ),
    "edf gzip": writers.edf_by_hand(
        lambda frame: gzip.compress(frame.tobytes()), Compression="GzipCompression"
    ),
    "edf zlib": writers.edf_by_hand(lambda frame: zlib.compress(frame.tobytes()), Compression="Z"),
    "cbf series": writers.series(".cbf", writers.save_cbf),
    "cbf": writers.multi_frame_cbf,
    "tiff series": writers.series(".tif", writers.save_fabio_tiff),
    "tiff": writers.tiff(),
    "tiff big, big-endian, strips": writers.tiff(bigtiff=True, byteorder=">", rowsperstrip=7),
    "tiff tiles": writers.tiff(tile=(16, 32)),
    "tiff deflate, big-endian": writers.tiff(
        compression="zlib", predictor=True, byteorder=">", rowsperstrip=7
    ),
    "tiff with one page for all": writers.tiff(truncate=True),
    "tiff from ImageJ, beyond 4 GiB": writers.tiff(imagej=True, truncate=True),
    "tiff lzw": writers.pillow_tiff("tiff_lzw"),
    "tiff packbits": writers.pillow_tiff("packbits"),
}


def patterns(folder, *words, shape=SHAPE, ranks=None):
    poni = write_poni(folder / "geometry.poni", shape)
    output = folder / "patterns.h5"
    ringfold("integrate", *words, "--poni", poni, "--npt", 40, "-o", output, "--overwrite", ranks=ranks)
    return read(output)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    frames = random_frames(19, SHAPE, "uint16", mean=300)
    frames[3] = 0  # Zarr stores no chunk for it.
    return frames, patterns(folder, write_stack(folder / "stack.h5", frames))


@pytest.mark.parametrize("name", WRITERS)
def test_a_source_equals_hdf5(tmp_path, reference, name):
    frames, expected = reference
    words = WRITERS[name](tmp_path, frames)
    assert_same(frames_of(tmp_path, *words), frames)
    assert patterns(tmp_path, *words).tobytes() == expected.tobytes()
    assert (
        patterns(tmp_path, *words, "--read", "mmap", "--frames", "17:0:-3").tobytes()
        == expected[17:0:-3].tobytes()
    )


@pytest.mark.parametrize("name", ["npz deflated", "npy Fortran", "zarr 3 shards", "cbf series", "tiff lzw"])
def test_ranks_share_a_source(tmp_path, reference, name):
    frames, expected = reference
    words = WRITERS[name](tmp_path, np.concatenate([frames] * 4))
    assert patterns(tmp_path, *words, ranks=3).tobytes() == expected.tobytes() * 4


@pytest.mark.parametrize("dtype", TYPES)
def test_every_pixel_type(tmp_path, dtype):
    frames = any_values(dtype, (5, 9, 13))
    for name in ["npy Fortran", "npy version 3, big-endian", "zarr 3", "raw", "edf", "tiff tiles"]:
        assert_same(frames_of(tmp_path, *WRITERS[name](tmp_path, frames)), frames)


def test_cbf_differences_of_every_width(tmp_path):
    steps = [0, 127, 0, -127, 1, -127, 32640, -127, 32641, -127, 2**31 - 1, 0, -(2**31) + 1, -1, -2]
    frame = np.resize(np.array(steps + [7] * 11, "int32"), (1, 11, 17))
    assert_same(frames_of(tmp_path, *writers.multi_frame_cbf(tmp_path, frame)), frame)


@pytest.mark.parametrize("name", ["npy", "npy Fortran", "npz deflated", "zarr 2", "zarr 3", "tiff"])
@pytest.mark.parametrize("scan", [(5, 6), (2, 5, 3)])
def test_a_scan_keeps_its_shape(tmp_path, name, scan):
    frames = any_values("uint16", (*scan, 9, 13))
    assert_same(frames_of(tmp_path, *WRITERS[name](tmp_path, frames)), frames)


@pytest.mark.parametrize("scan", [(1500,), (7, 200), (200, 7)])
def test_fortran_order_beyond_the_memory_budget(tmp_path, scan):
    frames = any_values("uint64", (*scan, 20, 23))
    words = WRITERS["npy Fortran"](tmp_path, frames)
    assert_same(frames_of(tmp_path, *words, "--read-memory", "1M"), frames)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(("dtype", "fill"), [("int16", -7), ("float32", np.nan), ("uint64", 2**64 - 1)])
def test_absent_zarr_chunks_are_the_fill_value(tmp_path, version, dtype, fill):
    shards = {"shards": (2, 8, 8)} if version == 3 else {}
    array = zarr.create_array(
        tmp_path / "a.zarr",
        shape=(6, 8, 8),
        chunks=(1, 4, 8),
        dtype=dtype,
        fill_value=fill,
        zarr_format=version,
        attributes={"temperature": np.nan},
        **shards,
    )
    array[2, :4] = 5
    assert_same(frames_of(tmp_path, tmp_path / "a.zarr"), array[...])


@pytest.mark.parametrize("version", [2, 3])
def test_an_array_in_a_zarr_group(tmp_path, version):
    frames = any_values("uint16", (4, 9, 13))
    group = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=version)
    group.create_array("x", data=np.arange(4))
    group.create_array("mask", data=frames[0])
    group.create_array("run/first", data=frames)
    assert_same(frames_of(tmp_path, tmp_path / "a.zarr"), frames)

    group.create_array("run/second", data=frames[::-1])
    message = ringfold("inspect", tmp_path / "a.zarr", expect=2).stderr
    assert "run/first" in message
    assert "run/second" in message
    assert_same(frames_of(tmp_path, f"{tmp_path}/a.zarr::/run/second"), frames[::-1])
    assert_same(frames_of(tmp_path, tmp_path / "a.zarr/run/first"), frames)
    assert "run/first" in ringfold("inspect", f"{tmp_path}/a.zarr::third", expect=2).stderr


def test_an_array_in_an_npz(tmp_path):
    frames = any_values("uint16", (4, 9, 13))
    np.savez(tmp_path / "a.npz", first=frames, second=frames[::-1])
    assert "'first', 'second'" in ringfold("inspect", tmp_path / "a.npz", expect=2).stderr
    assert_same(frames_of(tmp_path, f"{tmp_path}/a.npz::second"), frames[::-1])


def test_an_npz_with_the_records_of_one_beyond_4_gib(tmp_path, monkeypatch):
    monkeypatch.setattr("zipfile.ZIP64_LIMIT", 100)
    frames = any_values("uint16", (4, 9, 13))
    (path,) = WRITERS["npz"](tmp_path, frames)
    assert b"PK\x06\x06" in path.read_bytes()
    assert_same(frames_of(tmp_path, path), frames)


def test_files_that_hyperspy_wrote(tmp_path):
    """The kept ones need zarr-python 2 and scikit-image to write. The .zspy folder was then zipped."""
    import hyperspy.api as hs

    frames = (np.arange(2 * 3 * 8 * 8) * 7 % 251).astype("uint8").reshape(2, 3, 8, 8)
    kept = Path(__file__).with_name("data")
    shutil.unpack_archive(kept / "hyperspy.zspy", tmp_path / "a.zspy", "zip")
    for path in [kept / "hyperspy.blo", kept / "hyperspy.zspy", tmp_path / "a.zspy"]:
        assert_same(frames_of(tmp_path, path), frames)

    hs.signals.Signal2D(frames).save(tmp_path / "a_000.tvips", max_file_size=600, show_progressbar=False)
    assert_same(frames_of(tmp_path, tmp_path / "a_000.tvips"), frames.reshape(6, 8, 8))
    assert "a_000.tvips" in ringfold("inspect", tmp_path / "a_001.tvips", expect=2).stderr


SURVEY = '<scan_parameters mode="search"><scan_resolution_x>9</scan_resolution_x></scan_parameters>'
RESOLUTION = "<scan_resolution_x>3</scan_resolution_x><scan_resolution_y>2</scan_resolution_y>"


@pytest.mark.parametrize(
    ("scan", "shape"),
    [
        ("<pix_x>3</pix_x>\n<pix_y> 2 </pix_y>", (2, 3)),
        (f'<scan_parameters mode="acquire">{RESOLUTION}</scan_parameters>{SURVEY}', (2, 3)),
        ("<scan_parameters><series_count>6</series_count></scan_parameters>", (6,)),
    ],
)
def test_empad_by_either_file(tmp_path, scan, shape):
    frames = any_values("float32", (6, 128, 128))
    writers.empad(tmp_path, frames, scan)
    for name in ["a.xml", "scan.raw"]:
        assert_same(frames_of(tmp_path, tmp_path / name), frames.reshape(*shape, 128, 128))


def test_a_merlin_scan_has_a_line_for_each_trigger(tmp_path):
    frames = any_values("uint32", (6, 9, 13))
    words = writers.mib(tmp_path, frames)
    (tmp_path / "a.hdr").write_bytes(b"HDR,\t\r\nFrames per Trigger (Number):\t3\r\nEnd\t")
    assert_same(frames_of(tmp_path, *words), frames.reshape(2, 3, 9, 13))


def test_masks_in_every_format(tmp_path):
    mask = np.random.default_rng(0).random(SHAPE) < 0.3
    np.save(tmp_path / "mask.npy", mask)
    Fit2dMaskImage(data=mask.astype("uint8")).write(str(tmp_path / "mask.msk"))
    tifffile.imwrite(tmp_path / "mask.tif", mask)
    writers.save_edf(str(tmp_path / "mask.edf"), mask.astype("uint8"))
    for name in ["mask.npy", "mask.msk", "mask.tif", "mask.edf"]:
        assert_same(frames_of(tmp_path, tmp_path / name), mask[None].astype("uint8"))


def test_a_long_series_is_opened_by_the_workers(tmp_path):
    frames = any_values("uint16", (150, 9, 13))
    (series,) = WRITERS["edf series"](tmp_path, frames)
    assert_same(frames_of(tmp_path, f"{series}/f_*.edf", ranks=2), frames)

    (series / "f_77.edf").write_bytes(b"{ spoilt")
    assert json.loads(ringfold("inspect", series, "--json").stdout)["frames"] == 150
    assert "f_77.edf" in ringfold("reduce", series, "--op", "sum", "-o", tmp_path / "sum.h5", expect=1).stderr


@pytest.mark.parametrize(
    "name",
    [
        "pilatus1m-ceo2/CeO2_Pilatus1M.tif",
        "mec-quad/quad0_sample_ccw_fv.tif",
        "mec-quad/mask0.edf",
        "frelon-spline/CeO2_calib.edf",
        "pilatus6m-cbf/thau_3_2_0019.cbf",
    ],
)
def test_real_images_equal_fabio(tmp_path, shared_data, name):
    assert_same(frames_of(tmp_path, shared_data / name), fabio.open(shared_data / name).data[None])


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("Single_9_Frame_CounterDepth_12_Rows_256.mib", (9, 256, 256)),
        ("002_4x2_6bit_roi128.mib", (8, 128, 256)),
    ],
)
def test_real_merlin_files_equal_rosettasciio(tmp_path, shared_data, name, shape):
    from rsciio.quantumdetector import file_reader

    path = shared_data / "4dstem" / name
    as_stored = np.reshape(file_reader(str(path))[0]["data"], shape)[:, ::-1]  # It turns frames upside down.
    assert_same(frames_of(tmp_path, path), as_stored)


def test_a_real_block_file(tmp_path, shared_data):
    path = shared_data / "4dstem/test1.blo"
    expected = np.fromfile(path, "u1", offset=4112).reshape(6, -1)[:, 6:].reshape(3, 2, 144, 144)
    assert_same(frames_of(tmp_path, path), expected)


def test_a_real_sequence_ends_before_its_blank_records(tmp_path, shared_data):
    path = shared_data / "4dstem/test.seq"
    expected = np.fromfile(path, "<u2", offset=8192).reshape(15, 2, 64, 64)[:10, 0]
    assert_same(frames_of(tmp_path, path), expected)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("Single_9_Frame_CounterDepth_1_Rows_256RAW.mib", "raw mode"), ("map4x4.xml", "scan_x4_y4.raw")],
)
def test_real_files_that_cannot_be_read(shared_data, name, cause):
    assert cause in ringfold("inspect", shared_data / "4dstem" / name, expect=2).stderr
