"""Image formats give the pixels that FabIO or tifffile gives, plain or compressed, and damage is noticed."""

import bz2
import gzip
import json
import os
import struct
import zipfile

import fabio
import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image

import writers
from harness import random_frames, read, ringfold, write_poni

pytestmark = pytest.mark.filterwarnings("ignore")

FRAMES = random_frames(4, (24, 40), "uint16", mean=300)
PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress}


def convert(path, *words, ranks=None):
    """The frames that ringfold reads, and its notices."""
    copy = path.parent / "copy.h5"
    result = ringfold("convert", path, *words, "--codec", "none", "-o", copy, "--overwrite", ranks=ranks)
    return read(copy, "/entry/data/data"), result.stderr


def assert_reads(path, expected, *words, ranks=None):
    found, notices = convert(path, *words, ranks=ranks)
    np.testing.assert_array_equal(found, np.reshape(expected, (-1, *np.shape(expected)[-2:])))
    return notices


def failure(path, *words, expect=2):
    message = ringfold(
        "reduce", path, *words, "--op", "sum", "-o", path.parent / "no.h5", expect=expect
    ).stderr
    assert path.name in message
    return message


def by_fabio(kind, path, data, **header):
    type(fabio.factory(kind + "image"))(data=data, header=header).write(str(path))
    return path


def packed(path, suffix):
    target = path.with_name(path.name + suffix)
    target.write_bytes(PACKERS[suffix](path.read_bytes()))
    path.unlink()
    return target


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


def spotted(top, dtype="int32", shape=(31, 31), seed=0):
    """Noise, a flat patch, and spots of every size up to `top`."""
    rng = np.random.default_rng(seed)
    frame = rng.poisson(40, shape)
    frame[10:20] = 7
    frame.flat[rng.choice(frame.size, 60, replace=False)] = np.geomspace(1, top, 60)
    frame[0, :4] = np.minimum([255, 65535, 32768, 0], top)
    return frame.astype(dtype)


def one(kind, name, **header):
    return lambda folder, frames: [by_fabio(kind, folder / name, frames[0], **header)]


def ge(folder, frames, counted=None):
    header = struct.pack(
        "<10sHIHI4H", b"ADEPT", 1, 6144, 1, 2048, counted or len(frames), *frames.shape[1:], 16
    )
    (folder / "a.ge2").write_bytes(header.ljust(8192, b"\0") + frames.tobytes())
    return [folder / "a.ge2"]


COMPRESSIBLE = {
    "edf": (writers.multi_frame_edf, 4),
    "cbf": (writers.multi_frame_cbf, 4),
    "tiff": (writers.tiff(byteorder=">"), 4),
    "tiff in tiles": (writers.tiff(compression="zlib", tile=(16, 16)), 4),
    "npy": (writers.npy(), 4),
    "npy, Fortran": (writers.npy(np.asfortranarray), 4),
    "npz": (writers.npz(np.savez), 4),
    "raw": (writers.raw, 4),
    "mib": (writers.mib, 4),
    "seq": (writers.seq(), 4),
    "ge": (ge, 4),
    "smv": (one("dtrek", "a.img"), 1),
    "bruker": (one("bruker100", "a.sfrm"), 1),
}


@pytest.mark.parametrize("number, name", list(enumerate(COMPRESSIBLE)))
def test_a_compressed_file_equals_the_plain_one(tmp_path, number, name):
    write, count = COMPRESSIBLE[name]
    path, *options = write(tmp_path, FRAMES)
    assert_reads(packed(path, list(PACKERS)[number % 2]), FRAMES[:count], *options)


@pytest.mark.parametrize("suffix", PACKERS)
def test_streams_end_to_end_are_one_file(tmp_path, suffix):
    (plain,) = writers.npy()(tmp_path, FRAMES)
    data, path = plain.read_bytes(), tmp_path / f"b.npy{suffix}"
    path.write_bytes(PACKERS[suffix](data[:3000]) + PACKERS[suffix](data[3000:]) + bytes(100))
    assert_reads(path, FRAMES)


def test_a_folder_of_plain_and_compressed_files_gives_each_frame_once(tmp_path):
    frames = random_frames(70, (6, 9), "uint16")
    (folder,) = writers.series(".edf", writers.save_edf)(tmp_path, frames)
    for number in range(1, 70):
        packed(folder / f"f_{number}.edf", ".gz" if number < 68 else ".bz2")
    writers.save_edf(str(folder / "f_69.edf"), frames[69])
    (folder / "notes.txt.gz").write_bytes(gzip.compress(b"notes"))
    by_fabio("dtrek", folder / "mask.img", frames[0])
    assert_reads(folder, frames, ranks=2)


@pytest.mark.parametrize("suffix", PACKERS)
def test_no_frame_of_a_damaged_compressed_file_is_used(tmp_path, suffix):
    path = packed(writers.npy()(tmp_path, FRAMES)[0], suffix)
    data = path.read_bytes()
    path.write_bytes(flipped(data, len(data) - (6 if suffix == ".gz" else 3)))
    assert "checksum" in failure(path, "--frames", "0")
    path.write_bytes(data[:-3])
    assert "cut short" in failure(path, "--frames", "0")


def test_a_compressed_file_beyond_the_limit(tmp_path):
    (tmp_path / "a.npy.gz").write_bytes(gzip.compress(bytes(1 << 24)) * 65)
    assert "1 GiB" in failure(tmp_path / "a.npy.gz")


def test_compressed_hdf5_is_refused(tmp_path, stack):
    assert "unpack it first" in failure(packed(stack, ".gz"))


@pytest.mark.parametrize("top", [200, 30000, 65535, 3000000])
def test_mar345(tmp_path, top):
    frame = spotted(top)
    assert_reads(by_fabio("mar345", tmp_path / "a.mar2300", frame), frame)


def test_mar345_from_a_big_endian_machine(tmp_path):
    image = fabio.mar345image.Mar345Image(data=spotted(3000000))
    image.swap_needed = True
    image.write(str(tmp_path / "a.mar3450"))
    assert_reads(tmp_path / "a.mar3450", image.data)


@pytest.mark.parametrize("dtype, order", [("u1", "little"), ("i2", "big"), ("u4", "big"), ("f4", "little")])
def test_dtrek(tmp_path, dtype, order):
    frame = spotted(250, dtype, (24, 40))
    assert_reads(by_fabio("dtrek", tmp_path / "a.img", frame, BYTE_ORDER=f"{order}_endian"), frame)


def test_smv_as_adsc_writes_it(tmp_path):
    text = "{\nHEADER_BYTES=  512;\nDIM=2;\nBYTE_ORDER=big_endian;\n"
    text += "TYPE=unsigned_short;\nSIZE1=40;\nSIZE2=24;\n}\f"
    path = tmp_path / "a_001.img"
    path.write_bytes(text.encode().ljust(512, b"\0") + FRAMES[0].astype(">u2").tobytes())
    assert_reads(path, fabio.open(path).data)
    path.write_bytes(path.read_bytes() + FRAMES[1].tobytes())
    assert "bytes more" in failure(path)


def test_raxis_counts_above_15_bits(tmp_path):
    stored = np.array([[0, 32767, 32768 + 1024], [65535, 5, 6]], "u2")
    path = by_fabio("dtrek", tmp_path / "a.img", stored, RAXIS_COMPRESSION_RATIO=32)
    assert_reads(path, [[0, 32767, 32768], [32767 * 32, 5, 6]])


def test_bruker_86(tmp_path):
    frame = spotted(3000000, "uint32", (24, 40))
    assert_reads(by_fabio("bruker", tmp_path / "a.0001", frame, NOVERFL=str((frame >= 255).sum())), frame)
    uncounted = by_fabio("bruker", tmp_path / "a.0002", frame)
    assert "NOVERFL" in assert_reads(uncounted, fabio.open(uncounted).data)
    scaled = by_fabio("bruker", tmp_path / "a.0003", frame % 50 / 4 - 3, LINEAR="0.25 -3")
    assert_reads(scaled, frame % 50 / 4 - 3)


@pytest.mark.parametrize("header", [{}, {"NOVERFL": "0 0 0", "NEXP": "1 1 32 0 0"}])
def test_bruker_100(tmp_path, header):
    frame = spotted(3000000, shape=(24, 40))
    frame[5, 5] = -3
    path = by_fabio("bruker100", tmp_path / "a.sfrm", frame, **header)
    assert_reads(path, frame)
    data = path.read_bytes()
    path.write_bytes(data[: 2560 + 41] + b"\xff" + data[2560 + 42 :])
    assert "overflow table" in failure(path, expect=1)


def test_ge_with_its_own_header(tmp_path):
    (path,) = ge(tmp_path, FRAMES)
    assert_reads(path, [frame.data for frame in fabio.open(path).frames()])
    ge(tmp_path, FRAMES, counted=6)
    assert "4 whole frames of 6" in failure(path)


@pytest.mark.parametrize("name, text", [("a.ge3", "{\nNum_Images = 2 ;\n"), ("a.ge1", ""), ("a.0001", "")])
def test_ge_with_an_edf_header_or_a_blank_one(tmp_path, name, text):
    frames = np.resize(FRAMES, (2, 2048, 2048))
    header = (text.ljust(8190) + "}\n").encode() if text else bytes(8192)
    (tmp_path / name).write_bytes(header + frames.tobytes())
    assert_reads(tmp_path / name, fabio.open(tmp_path / name).getframe(1).data, "--frames", "1")


def cbf_of_type(path, stored, name):
    path.write_bytes(by_fabio("cbf", path, stored).read_bytes().replace(b"signed 32-bit integer", name))
    return path


def test_floating_point_cbf(tmp_path):
    path, frame = tmp_path / "a.cbf", FRAMES[0].astype("f4") / 8
    assert "whole numbers" in assert_reads(by_fabio("cbf", path, frame), np.trunc(frame))
    real = b"signed 32-bit real IEEE"
    assert_reads(cbf_of_type(path, frame.view("i4"), real), frame)
    assert_reads(cbf_of_type(path, FRAMES[0].astype("i4") - 300, real), FRAMES[0] - 300.0)
    keys = f"X-Binary-Size: {2 * frame.nbytes}\nX-Binary-Element-Byte-Order: BIG_ENDIAN\n"
    keys += 'X-Binary-Element-Type: "signed 64-bit real IEEE"\n'
    keys += "X-Binary-Size-Fastest-Dimension: 40\nX-Binary-Size-Second-Dimension: 24\n"
    text = f"###CBF\n_array_data.data\n;\n--CIF-BINARY-FORMAT-SECTION--\n{keys}\n"
    path.write_bytes(text.encode() + b"\x0c\x1a\x04\xd5" + frame.astype(">f8").tobytes())
    assert_reads(path, frame)


@pytest.mark.parametrize("coding, page, order", [(2, 0, "<"), (2, 1, ">"), (128, 0, "<")])
def test_a_gel_is_decoded(tmp_path, coding, page, order):
    tags = [(33445, "I", 1, coding, True), (33446, "2I", 1, (1, 21025), True)]
    with tifffile.TiffWriter(tmp_path / "a.gel", byteorder=order) as file:
        for number, image in enumerate([FRAMES[0] * 100, FRAMES[0, ::4, ::4].astype("u1")]):
            file.write(image, metadata=None, extratags=tags if number == page else [])
    stored = FRAMES[:1] * 100.0
    expected = (stored**2 if coding == 2 else stored) / 21025
    np.testing.assert_allclose(convert(tmp_path / "a.gel")[0], expected, rtol=1e-7)


def test_an_empad_scan_is_in_the_mode_that_its_data_fit(tmp_path):
    modes = "".join(
        f'<scan_parameters mode="{mode}"><scan_resolution_x>{x}</scan_resolution_x>'
        f"<scan_resolution_y>2</scan_resolution_y></scan_parameters>"
        for mode, x in [("search", 2), ("acquire", 3)]
    )
    for count in (4, 6):
        (path,) = writers.empad(tmp_path, np.ones((count, 128, 128), "f4"), modes)
        assert convert(path)[0].shape == (2, count // 2, 128, 128)
    # The name tells a scan that was cut short from a search.
    path.write_text(path.read_text().replace("scan.raw", "scan_x3_y2.raw"))
    np.ones((4, 130, 128), "f4").tofile(tmp_path / "scan_x3_y2.raw")
    message = ringfold("reduce", path, "--op", "sum", "-o", tmp_path / "no.h5", expect=2).stderr
    assert "4 whole frames of 6" in message


@pytest.mark.parametrize(
    "name, write, called",
    [
        ("a.jpg", lambda path: Image.new("L", (8, 8)).save(path), "JPEG"),
        ("a.png", lambda path: Image.new("L", (8, 8)).save(path), "PNG"),
        ("a.pgm", lambda path: by_fabio("pnm", path, FRAMES[0]), "PNM"),
        ("a.img", lambda path: by_fabio("oxd", path, FRAMES[0].astype("i4")), "Oxford"),
        ("a.dat", lambda path: by_fabio("esperanto", path, FRAMES[0].astype("i4")), "Esperanto"),
        ("a.edf", lambda path: path.write_bytes(gzip.compress(b"{")), ".gz"),
        ("a.osc.gz", lambda path: path.write_bytes(gzip.compress(b"R-AXIS4")), "R-AXIS"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, name, write, called):
    write(tmp_path / name)
    assert called in failure(tmp_path / name)


def test_an_image_is_no_poni_file(tmp_path, stack):
    for kind in ("edf", "tif", "cbf"):
        path = by_fabio(kind, tmp_path / f"mask.{kind}", FRAMES[0])
        message = ringfold("integrate", stack, "--poni", path, "-o", tmp_path / "no.h5", expect=2).stderr
        assert "is an image" in message


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_the_checksum_of_an_npz_covers_frames_that_are_not_asked_for(tmp_path, save):
    path = tmp_path / "a.npz"
    save(path, frames=FRAMES)
    path.write_bytes(flipped(path.read_bytes(), path.read_bytes().index(b"PK\x01\x02") - 200))
    failure(path, "--frames", "0", expect=1)


@pytest.mark.parametrize("shards, key", [(None, "c/2/0/0"), ((2, 24, 40), "c/1/0/0")])
def test_a_zipped_zarr_is_held_to_its_checksums(tmp_path, shards, key):
    (path,) = writers.zarr_zip(chunks=(1, 24, 40), shards=shards, compressors=None)(tmp_path, FRAMES)
    data = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        start = archive.getinfo(f"scan/frames/{key}").header_offset
    path.write_bytes(flipped(data, start + 200))
    assert "checksum" in failure(path, "--frames", "2", expect=1)
    assert_reads(path, FRAMES[:2], "--frames", ":2")
    path.write_bytes(flipped(data, data.rindex(key.encode())))
    assert "name" in failure(path, expect=1)


@pytest.mark.parametrize("predictor", [False, True])
def test_a_deflated_tiff_is_held_to_its_checksum(tmp_path, predictor):
    (path,) = writers.tiff(compression="zlib", predictor=predictor)(tmp_path, FRAMES)
    with tifffile.TiffFile(path) as file:
        end = file.pages[1].dataoffsets[0] + file.pages[1].databytecounts[0]
    path.write_bytes(flipped(path.read_bytes(), end - 1))
    assert "checksum" in failure(path, expect=1)


@pytest.mark.parametrize("version", [2, 3])
def test_a_zarr_chunk_that_is_written_again_changes_the_input(tmp_path, version):
    (path,) = writers.zarr_array(zarr_format=version)(tmp_path, FRAMES)
    poni = write_poni(tmp_path / "a.poni", FRAMES.shape[1:])
    job = ("integrate", path, "--poni", poni, "--resume", "-o", tmp_path / "out.h5")
    ringfold(*job)
    ringfold(*job)
    chunk = path / ("2.0.0" if version == 2 else "c/2/0/0")
    chunk.write_bytes(
        chunk.with_name("1.0.0").read_bytes() if version == 2 else (path / "c/1/0/0").read_bytes()
    )
    assert "Zarr chunks" in ringfold(*job, expect=2).stderr


def test_a_result_that_did_not_record_its_zarr_chunks_holds_until_one_is_newer(tmp_path):
    (path,) = writers.zarr_array()(tmp_path, FRAMES)
    output = tmp_path / "out.h5"
    job = ("reduce", path, "--op", "sum", "--resume", "-o", output)
    ringfold(*job)
    with h5py.File(output, "a") as file:
        group = file["entry/reduction"]
        names, values = (group.pop(key).asstr()[()].tolist() for key in ("identity_names", "identity_values"))
        kept = [place for place, name in enumerate(names) if name != "chunks"]
        group["identity_names"] = [names[place] for place in kept]
        group["identity_values"] = [values[place] for place in kept]
        del group.attrs["identity_version"], group["content"], group["stamp"]
    ringfold(*job)
    os.utime(output, (1e9, 1e9))
    assert "Zarr chunks" in ringfold(*job, expect=2).stderr


def test_a_table_row_that_starts_with_a_hash_gets_a_notice(tmp_path, stack, poni):
    rows = f'name,input\n# a remark\n#3,{stack}\n"#4",{stack}\n'
    (tmp_path / "t.csv").write_text(rows)
    (tmp_path / "c.json").write_text(
        json.dumps({"options": {"poni": str(poni)}, "datasets": [{"table": "t.csv"}]})
    )
    result = ringfold("campaign", "status", tmp_path / "c.json")
    assert "line 3" in result.stderr and "line 2" not in result.stderr and "#4" in result.stdout


def lost_frames(path, size):
    path.write_bytes(path.read_bytes()[:size])
    return failure(path)


def test_a_file_that_ends_between_its_frames(tmp_path):
    (path,) = writers.multi_frame_cbf(tmp_path, FRAMES)
    data = path.read_bytes()
    for size in (data.rindex(b"\x0c\x1a\x04\xd5"), data.rindex(b"_array_data"), data.rindex(b"###CBF") + 2):
        assert "3 whole frames of 4" in lost_frames(path, size)
    path.write_bytes(data[: data.rindex(b"###CBF") - 10])
    assert "cut short" in assert_reads(path, FRAMES[:3])

    (path,) = writers.tiff(metadata=None)(tmp_path, FRAMES)
    with tifffile.TiffFile(path) as file:
        link = file.pages[2].offset + 2 + 12 * len(file.pages[2].tags)
    assert "3 whole frames of 4" in lost_frames(path, link + 1)

    general = "{\nEDF_DataFormatVersion = 2.40 ;\nEDF_DataBlocks = 4 ;\n".ljust(510) + "}\n"
    blocks = [writers.edf_block(frame.tobytes(), frame.shape) for frame in FRAMES[:3]]
    (tmp_path / "a.edf").write_bytes(general.encode() + b"".join(blocks))
    assert "3 whole frames of 4" in failure(tmp_path / "a.edf")


@pytest.mark.parametrize("kind, expect", [("dtrek", 2), ("bruker100", 2), ("mar345", 1)])
def test_a_single_frame_that_is_cut_short(tmp_path, kind, expect):
    path = by_fabio(kind, tmp_path / "a.img", spotted(3000000))
    path.write_bytes(path.read_bytes()[:-20])
    assert "cut short" in failure(path, expect=expect)


def test_frames_that_a_file_only_hints_at_get_a_notice(tmp_path):
    with open(tmp_path / "a.npy", "wb") as file:
        np.save(file, FRAMES[0])
        np.save(file, FRAMES[1])
    assert "further arrays" in assert_reads(tmp_path / "a.npy", FRAMES[0])
    tifffile.imwrite(tmp_path / "a.tif", FRAMES[0], description="ImageJ=1.54\nimages=4\n", metadata=None)
    assert "1 of the 4 frames" in assert_reads(tmp_path / "a.tif", FRAMES[0])


def test_a_real_cbf_under_gzip(tmp_path, shared_data):
    path = tmp_path / "a.cbf.gz"
    path.write_bytes(gzip.compress((shared_data / "pilatus6m-cbf/thau_3_2_0019.cbf").read_bytes(), 1))
    assert json.loads(ringfold("inspect", path, "--json").stdout)["frames"] == 1
    assert_reads(path, fabio.open(path).data)
