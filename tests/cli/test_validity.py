"""Which pixels count. Frames are even, so a pattern is flat unless an invalid pixel got into it."""

import json

import h5py
import numpy as np
import pytest

from harness import read, ringfold, write_poni, write_stack
from hdf5_support import SHAPE, write_tree, write_virtual

LEVEL = 5
DETECTOR = "entry/instrument/detector/"
EIGER = {"description": "Dectris EIGER2 Si 500K"}


def even(dtype, *spots, count=2, level=LEVEL, shape=SHAPE):
    frames = np.full((count, *shape), level, dtype)
    frames[-1, 7, : len(spots)] = spots
    return frames


def nxmx(path, frames, **fields):
    return write_tree(
        path, {"entry/data/data": frames} | {DETECTOR + key: value for key, value in fields.items()}
    )


def means(folder, *words, shape=SHAPE, poni=None):
    """Each frame's mean over the pixels that counted, how many these were, and what was said."""
    poni = write_poni(folder / "g.poni", shape, **poni or {})
    options = ["--npt", 3, "--split", "no", "--no-solid-angle", "--save-sums", "--overwrite"]
    run = ringfold("integrate", *words, "--poni", poni, *options, "-o", folder / "out.h5")
    signal, norm, count = (
        read(folder / "out.h5", f"/entry/data/{name}").sum(1)
        for name in ("sum_signal", "sum_normalization", "count")
    )
    return signal / norm, np.prod(shape) - count, run.stderr


def assert_drops(folder, dropped, *words, level=LEVEL, **settings):
    mean, left_out, said = means(folder, *words, **settings)
    np.testing.assert_allclose(mean, level, rtol=1e-6)
    assert left_out.tolist() == dropped
    return said


@pytest.mark.parametrize(
    ("dtype", "spots", "fields", "reason"),
    [
        ("u1", [255, 254], EIGER, "254 and 255 (Dectris's codes)"),
        ("u2", [65535, 65534], {"detector_information/model": "Dectris EIGER2 CdTe 4M"}, "Dectris's codes"),
        ("u4", [2**32 - 1, 2**32 - 2], EIGER, "Dectris's codes"),
        ("i4", [-1, -2], {"description": "PILATUS3 2M"}, "-2 and -1"),
        ("i2", [-9, 101], {"saturation_value": 100, "underload_value": -8}, "above 100 (saturation_value)"),
        ("f4", [0.5, 1e9], {"saturation_value": [5.0], "underload_value": 4}, "below 4 (underload_value)"),
        ("u4", [8, 9], {"detectorSpecific/countrate_correction_count_cutoff": 7}, "count_cutoff"),
    ],
)
def test_what_the_file_calls_invalid(tmp_path, dtype, spots, fields, reason):
    path = nxmx(tmp_path / "a.h5", even(dtype, *spots), **fields)
    assert reason in assert_drops(tmp_path, [0, 2], path)
    assert means(tmp_path, path, "--no-detector-range")[0][1] != LEVEL

    ringfold("convert", path, "-o", tmp_path / "b.h5")
    run = ringfold("reduce", tmp_path / "b.h5", "--op", "frame-sum", "-o", tmp_path / "sums.h5")
    assert "masking" in run.stderr
    pixels = np.prod(SHAPE)
    with h5py.File(tmp_path / "sums.h5") as file:
        assert file["entry/data/frame-sum"][()].tolist() == [LEVEL * pixels, LEVEL * (pixels - 2)]
    assert "cannot say that these are invalid" in ringfold("convert", path, "-o", tmp_path / "b.zarr").stderr


@pytest.mark.parametrize(
    "fields", [{"description": "PSI JUNGFRAU"}, EIGER | {"underload_value": -100}, {"saturation_value": 0}]
)
def test_honest_values_stay(tmp_path, fields):
    assert_drops(tmp_path, [0, 0], nxmx(tmp_path / "a.h5", even("i2", -1, -2, 11, 12), **fields))


@pytest.mark.parametrize(
    ("stored", "shown"), [("u2", "i8"), ("u2", "u4"), ("u2", "f4"), ("u4", "i4"), ("u4", "i8")]
)
def test_codes_of_the_stored_type(tmp_path, stored, shown):
    top = np.iinfo(stored).max
    frames = even(stored, top, top - 1)
    source = write_stack(tmp_path / "d.h5", frames)
    path = write_virtual(tmp_path / "v.h5", frames.shape, shown, [(np.s_[:], source, frames.shape, np.s_[:])])
    assert_drops(tmp_path, [0, 2], path, poni={"Detector": "Dectris"})
    with h5py.File(path, "a") as file:
        file[DETECTOR + "description"] = EIGER["description"]
    assert_drops(tmp_path, [0, 2], path)


def test_darks_and_flats_follow_the_rule(tmp_path):
    path = nxmx(tmp_path / "a.h5", even("u2"), saturation_value=1000, **EIGER)
    np.save(tmp_path / "dark.npy", even("u2", 65535, 1001, level=1, count=3))
    flat = even("f4", level=1, count=1)
    flat[0, 9, 9] = 65535
    np.save(tmp_path / "flat.npy", flat)
    said = assert_drops(
        tmp_path, [3, 3], path, "--dark", tmp_path / "dark.npy", "--flat", tmp_path / "flat.npy", level=4
    )
    assert "2 pixels (invalid in" in said
    own = nxmx(tmp_path / "dark.h5", even("f4", 70, level=1), saturation_value=60)
    assert_drops(tmp_path, [1, 1], path, "--dark", own, level=4)


def test_the_honest_values_of_corrections_stay(tmp_path):
    path = write_stack(tmp_path / "a.h5", even("u2"))
    np.save(tmp_path / "dark.npy", even("u2", level=0))
    np.save(tmp_path / "flat.npy", even("f4", level=1))
    corrections = ["--dark", tmp_path / "dark.npy", "--flat", tmp_path / "flat.npy"]
    assert_drops(tmp_path, [0, 0], path, *corrections, "--dummy", 0, "--valid-range", "2:9")


def test_joined_inputs_with_other_limits(tmp_path):
    paths = [
        nxmx(tmp_path / f"{top}.h5", even("u2", top + 1, count=1), saturation_value=top) for top in (90, 50)
    ]
    assert "other invalid values" in assert_drops(tmp_path, [1, 1], *paths)


@pytest.mark.parametrize(
    ("dtype", "spots", "words"),
    [
        ("u4", [2**32 - 2], "4294967294, which looks like a flag"),
        ("u2", [65535], "65535, which looks like a flag"),
        ("i4", [-1, -2], "-2, which looks like a flag"),
        ("f4", [-10.5, -10.5], "-10.5, which looks like a flag"),
        ("f4", -np.arange(1, 40) / 3, "39 negative pixels"),
    ],
)
def test_suspect_values_are_said_unless_they_are_masked(tmp_path, dtype, spots, words):
    frames = np.roll(even(dtype, *spots, count=9), 4, axis=0)
    path = write_stack(tmp_path / "a.h5", frames)
    said = means(tmp_path, path)[2]
    assert words in said and "frame 3" in said
    np.save(tmp_path / "mask.npy", frames[3] != LEVEL)
    assert "the sums" not in means(tmp_path, path, "--mask", tmp_path / "mask.npy")[2]


def test_other_notices(tmp_path):
    path = nxmx(tmp_path / "a.h5", even("u2"), flatfield=np.ones(SHAPE), flatfield_applied=0)
    np.save(tmp_path / "mask.npy", np.arange(np.prod(SHAPE)).reshape(SHAPE) > 99)
    said = means(tmp_path, path, "--mask", tmp_path / "mask.npy")[2]
    assert "flatfield was not applied" in said and "nearly all is masked: 100 of" in said
    assert "masking 1861 pixels" in said

    sparse = write_stack(tmp_path / "b.h5", even("u2", 1, level=0, count=1, shape=(256, 256)))
    model = {"shape": (256, 256), "poni": {"Detector": "Lambda60k", "Detector_config": "{}"}}
    said = assert_drops(tmp_path, [65535], sparse, level=1, **model)
    assert "--no-detector-range keeps these zeros" in said and "nearly all of" in said
    assert_drops(tmp_path, [0], sparse, "--no-detector-range", level=2**-16, **model)


def test_a_flipped_mask_and_the_stored_config(tmp_path):
    frames = even("u2", 900, 900, count=1)
    path = nxmx(tmp_path / "a.h5", frames, saturation_value=1)
    with open(tmp_path / "spots.mask", "wb") as file:
        np.save(file, frames[0, ::-1] != LEVEL)
    words = [path, "--mask", tmp_path / "spots.mask", "--no-detector-range"]
    assert "--flip-mask" in means(tmp_path, *words)[2]
    assert_drops(tmp_path, [2], *words, "--flip-mask")
    (tmp_path / "c.json").write_bytes(read(tmp_path / "out.h5", "/entry/reduction/input/config"))
    assert_drops(tmp_path, [2], path, "--config", tmp_path / "c.json")


def test_only_a_rule_that_differs_enters_the_identity(tmp_path):
    def keys(*words, poni=None, **fields):
        means(tmp_path, nxmx(tmp_path / "a.h5", even("u2"), **fields), *words, poni=poni)
        with h5py.File(tmp_path / "out.h5") as file:
            found = []
            file.visit(lambda name: found.append(name) if name.endswith("identity_names") else None)
            return [key for key in file[found[0]].asstr() if key.startswith("invalid")]

    dectris = {"Detector": "Dectris"}
    assert keys(saturation_value=65535, underload_value=0) == []
    assert keys(poni=dectris, saturation_value=65532, **EIGER) == []
    assert keys("--no-detector-range", **EIGER) == []
    assert keys(**EIGER) == keys("--no-detector-range", poni=dectris) == ["invalid_values.0"]
    np.save(tmp_path / "dark.npy", even("u2", 65535, level=0))
    dark = ["--dark", tmp_path / "dark.npy"]
    assert keys(*dark, poni=dectris) == ["invalid_dark_pixels"]
    assert keys(*dark, poni=dectris, pixel_mask=(even("u2", 1, level=0)[-1])) == []


def test_urls_with_a_slice(tmp_path):
    path = write_stack(tmp_path / "a.h5", even("u2"))
    darks = np.arange(3, dtype="u2")[:, None, None] * np.ones(SHAPE, "u2")
    write_stack(tmp_path / "d.h5", darks, "/my darks")
    np.save(tmp_path / "d.npy", darks)
    for url in [
        "silx:d.h5?path=/my%20darks&slice=2",
        "silx:d.h5?/my darks&slice=2,:,:",
        "fabio:d.npy?slice=2",
    ]:
        (tmp_path / "c.json").write_text(json.dumps({"version": 5, "dark_current": [url]}))
        assert_drops(tmp_path, [0, 0], path, "--config", tmp_path / "c.json", level=3)


def test_the_scan_of_a_current_diffmap_config(tmp_path):
    from pyFAI.io.diffmap_config import DiffmapConfig, MotorRange
    from pyFAI.io.integration_config import WorkerConfig

    motors = {"slow_motor": MotorRange(0, 1, 3, "z"), "fast_motor": MotorRange(0, 1, 2, "y")}
    DiffmapConfig(ai=WorkerConfig(), offset=1, **motors).save(tmp_path / "d.json")
    means(tmp_path, write_stack(tmp_path / "a.h5", even("u2", count=8)), "--config", tmp_path / "d.json")
    assert read(tmp_path / "out.h5", "/entry/map/I").shape == (3, 2, 3)


def test_messages_name_the_real_cause(tmp_path):
    import fabio

    image = tmp_path / "mask.edf"
    fabio.edfimage.EdfImage(even("u2")[0]).write(image)

    def refusal(*words):
        return ringfold("integrate", image, *words, "-o", tmp_path / "out.h5", expect=2).stderr

    assert "is an image or a stack (EDF), not a PONI file" in refusal("--poni", image)
    assert "not JSON" in refusal("--config", image)
    assert "write 5:45" in refusal("--radial-range", 5, 45)
    assert "has no key 'x' in its header" in refusal(
        "--poni", write_poni(tmp_path / "g.poni"), "--monitor", f"{image}::x"
    )
