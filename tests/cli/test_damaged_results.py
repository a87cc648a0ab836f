"""A result whose rows have changed or gone is not passed on; one that was only moved or repacked is."""

import shutil

import h5py
import numpy as np
import pytest

from harness import random_frames, read, ringfold, run, write_poni, write_stack

SHAPE = (8, 8)


def integrate(folder, *options, frames=None, **storage):
    frames = random_frames(30, SHAPE) if frames is None else frames
    stack = write_stack(folder / "stack.h5", frames, **storage)
    words = [stack, "--poni", write_poni(folder / "a.poni", frames.shape[-2:]), "--npt", 5]
    ringfold("integrate", *words, "--error-model", "poisson", "-o", folder / "out.h5", *options)
    return folder / "out.h5"


def flip_bit(path, dataset, row):
    with h5py.File(path) as file:
        offset = file[dataset].id.get_offset() + row * file[dataset][0].nbytes
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


def export(result, *options, expect=0):
    return ringfold("export", result, "-o", result.parent / "a.npz", "--overwrite", *options, expect=expect)


@pytest.mark.parametrize("dataset", ["data/I", "data/I_errors", "frames/status", "ringfold/checksum"])
def test_one_flipped_bit_is_found(dataset, tmp_path):
    result = integrate(tmp_path)
    flip_bit(result, f"/entry/{dataset}", 17)
    assert "damaged or lost (17)" in export(result, expect=2).stderr
    assert "damaged or lost (17)" in ringfold("plot", result, "-o", tmp_path / "a.png", expect=2).stderr
    assert not list(tmp_path.glob("a.np*")) and not (tmp_path / "a.png").exists()
    export(result, "--frames", ":17,18:")
    export(result, "--ignore-checksums")


@pytest.mark.parametrize("harm", ["flip", "cut", "remove", "remove all"])
def test_a_virtual_result_needs_sound_subfiles(harm, tmp_path):
    result = integrate(tmp_path, "--write", "virtual")
    (subfile,) = tmp_path.glob("out.h5.parts/*.h5")
    if harm == "flip":
        flip_bit(subfile, "/columns/0", 3)
    elif harm == "cut":
        subfile.write_bytes(subfile.read_bytes()[:-100])
    elif harm == "remove":
        subfile.unlink()
    else:
        shutil.rmtree(subfile.parent)
    assert f"damaged or lost ({'3' if harm == 'flip' else '0-29'})" in export(result, expect=2).stderr


@pytest.mark.parametrize("mode", ["subfiles", "virtual"])
def test_a_damaged_result_does_not_count_as_finished(mode, tmp_path):
    result = integrate(tmp_path, "--write", mode)
    expected = read(result)
    words = ["integrate", tmp_path / "stack.h5", "--poni", tmp_path / "a.poni", "--npt", 5, "-o", result]
    words += ["--error-model", "poisson", "--write", mode, "--resume"]
    if mode == "virtual":
        flip_bit(next(tmp_path.glob("out.h5.parts/*.h5")), "/columns/0", 3)
        assert "29 of 30" in ringfold(*words).stderr
    else:
        flip_bit(result, "/entry/data/I", 3)
        assert "damaged or lost (3)" in ringfold(*words, expect=2).stderr
        ringfold(*words, "--overwrite")
    np.testing.assert_array_equal(read(result), expected)
    export(result)


def test_a_virtual_result_may_be_renamed_and_linked_to(tmp_path):
    folder = tmp_path / "first"
    folder.mkdir()
    expected = read(integrate(folder, "--write", "virtual"))
    (folder / "out.h5").rename(folder / "kept.h5")
    (tmp_path / "link.h5").symlink_to(folder / "kept.h5")
    for result in (folder / "kept.h5", tmp_path / "link.h5"):
        export(result)
        np.testing.assert_array_equal(np.load(result.parent / "a.npz")["I"], expected)


@pytest.mark.skipif(not shutil.which("h5repack"), reason="needs h5repack")
@pytest.mark.parametrize(
    ("mode", "how"),
    [("subfiles", ["-m", "1", "-f", "GZIP=1"]), ("virtual", []), ("virtual", ["-l", "CONTI"])],
)
def test_a_repacked_result_is_sound(mode, how, tmp_path):
    result = integrate(tmp_path, "--write", mode)
    run(["h5repack", *how, result, tmp_path / "small.h5"])
    export(tmp_path / "small.h5")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npz")["I"], read(result))


@pytest.mark.parametrize("chunk", [(4, 8), (2, 1)])
def test_a_virtual_result_of_a_scan_in_tiles_has_few_mappings(chunk, tmp_path):
    """Tiles are integrated one by one, so neighbouring rows lie far apart in the subfiles."""
    lines, points = (16, 64) if chunk[1] > 1 else (4200, 2)
    frames = random_frames(lines * points, (2, 2), "uint8").reshape(lines, points, 2, 2)
    expected = read(integrate(tmp_path, frames=frames, chunks=(*chunk, 2, 2)))
    result = integrate(tmp_path, "--write", "virtual", "--overwrite", frames=frames, chunks=(*chunk, 2, 2))
    with h5py.File(result) as file:
        assert len(file["/entry/data/I"].virtual_sources()) < 32  # Of 128 runs of rows, or 8400.
        np.testing.assert_array_equal(file["/entry/data/I"], expected)
        assert not file["/entry/frames/status"][:].any()
    export(result)
