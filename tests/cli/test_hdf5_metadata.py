"""Masks, geometry, scans and counters that come from the input."""

import h5py
import numpy as np
import pytest

from harness import read, write_stack
from hdf5_support import (
    BITSHUFFLE,
    SHAPE,
    assert_reads,
    inspect,
    integrate,
    numbered_frames,
    patterns_of,
    write_master,
    write_tree,
    write_virtual,
)

DETECTOR = "entry/instrument/detector/"


def add(path, name, value, **attributes):
    with h5py.File(path, "a") as file:
        file[name] = value
        file[name].attrs.update(attributes)


def test_the_masters_pixel_mask_is_applied(tmp_path):
    frames = np.full((3, *SHAPE), 5, "u2")
    mask = np.zeros(SHAPE, "u4")
    mask[4, 5], mask[20, 30], mask[9, 9] = 1, 1 << 8, 1 << 31  # The last only says "interpolated".
    frames[:, 4, 5] = frames[:, 20, 30] = 9000
    master, _ = write_master(tmp_path, frames, 2)
    add(master, DETECTOR + "detectorSpecific/pixel_mask", mask)
    assert inspect(master)["masked_pixels"] == 2
    np.testing.assert_allclose(read(integrate(tmp_path, master, "--no-solid-angle")[0]), 5, rtol=1e-6)
    assert read(integrate(tmp_path, master, "--no-detector-mask")[0]).max() > 10


def test_the_masks_of_joined_inputs_are_joined(tmp_path):
    paths = [write_stack(tmp_path / f"{i}.h5", numbered_frames(1)) for i in range(3)]
    for i, path in enumerate(paths[1:]):
        add(path, DETECTOR + "pixel_mask", np.arange(SHAPE[0] * SHAPE[1]).reshape(SHAPE) == i)
    assert inspect(*paths)["masked_pixels"] == 2


def test_master_geometry_honours_units(tmp_path):
    master, _ = write_master(tmp_path, numbered_frames(), 6)
    add(master, DETECTOR + "x_pixel_size", 75, units="um")
    add(master, DETECTOR + "y_pixel_size", 1e-4, units="m")
    add(master, DETECTOR + "detector_distance", 250.0, units="mm")
    add(master, DETECTOR + "beam_center_x", 20.5, units="pixel")
    add(master, DETECTOR + "beam_center_y", 1.2, units="mm")
    add(master, "entry/instrument/beam/incident_wavelength", 0.98, units="angstrom")
    geometry = inspect(master)["geometry"]
    expected = {
        "pixel_width_m": 75e-6,
        "pixel_height_m": 1e-4,
        "distance_m": 0.25,
        "beam_center_column": 20.5,
        "beam_center_row": 12,
        "wavelength_m": 0.98e-10,
    }
    assert {key: geometry[key] for key in expected} == pytest.approx(expected, rel=1e-12, abs=0)
    assert not geometry["unusable"]
    add(master, DETECTOR + "goniometer/two_theta", [30.0], units="degree")
    assert "right angles" in inspect(master)["geometry"]["unusable"]


@pytest.mark.parametrize("two_theta", [0.0, 15.0])
def test_nxmx_geometry_from_its_transformations(tmp_path, two_theta):
    path = write_stack(tmp_path / "a.h5", numbered_frames())
    moves = {"transformation_type": "translation", "units": "mm"}
    add(path, DETECTOR + "module/fast_pixel_direction", 0.1, vector=[-1.0, 0, 0], **moves)
    add(path, DETECTOR + "module/slow_pixel_direction", 0.1, vector=[0, -1.0, 0], **moves)
    arm = "/entry/instrument/arm/"
    add(path, DETECTOR + "module/module_offset", 5.0, vector=[0.6, 0.8, 0], depends_on=arm + "z", **moves)
    add(path, arm + "z", 120.0, vector=[0, 0, 1.0], depends_on="two_theta", **moves)
    add(path, arm + "two_theta", two_theta, transformation_type="rotation", units="deg", depends_on=".")
    geometry = inspect(path)["geometry"]
    found = [geometry[key] for key in ("beam_center_column", "beam_center_row", "distance_m")]
    assert found == pytest.approx([30, 40, 0.12])
    assert bool(geometry["unusable"]) == (two_theta != 0)


def test_nexus_axes_become_motors(tmp_path):
    frames = numbered_frames(12)
    path = write_stack(tmp_path / "a.h5", frames.reshape(3, 4, *SHAPE))
    add(path, "entry/data/y", [1.0, 2, 3], units="mm")
    add(path, "entry/data/x", [5.0, 6, 7, 8], units="um")
    add(path, "entry/data/x_readback", np.arange(12.0).reshape(3, 4))
    with h5py.File(path, "a") as file:
        file["entry/data"].attrs.update(axes=["y", "x", ".", "."], x_readback_indices=[0, 1])
    assert [tuple(motor.values()) for motor in inspect(path)["motors"]] == [
        ("y", "mm", 0, 1, 3),
        ("x", "um", 1, 5, 8),
        ("x_readback", "", None, 0, 11),
    ]
    expected = patterns_of(tmp_path, frames).reshape(3, 4, -1)
    np.testing.assert_array_equal(read(integrate(tmp_path, path)[0], "/entry/map/I"), expected)
    assert inspect(path, path)["scan_shape"] == [2, 3, 4]


@pytest.mark.parametrize("zigzag", [False, True])
def test_a_flat_bliss_mesh_is_found_from_its_motors(tmp_path, zigzag):
    frames = numbered_frames(15)
    path = write_stack(tmp_path / "a.h5", frames, "/1.1/measurement/eiger")
    slow, fast = np.mgrid[:3, :5] + np.random.default_rng(0).normal(0, 0.02, (2, 3, 5))
    expected = patterns_of(tmp_path, frames).reshape(3, 5, -1)
    if zigzag:
        fast[1], expected[1] = fast[1, ::-1].copy(), expected[1, ::-1].copy()
    add(path, "1.1/instrument/positioners/elapsed_time", np.arange(15.0) + 9 * (np.arange(15) // 5))
    add(path, "1.1/instrument/positioners/samz", slow.ravel())
    add(path, "1.1/instrument/positioners/still", 3.0)
    assert inspect(path)["scan_shape"] == []
    add(path, "1.1/instrument/positioners/samy", fast.ravel())
    found = inspect(path)
    assert (found["scan_shape"], found["zigzag"]) == ([3, 5], zigzag)
    assert [motor["name"] for motor in found["motors"]] == ["elapsed_time", "samy", "samz"]
    np.testing.assert_array_equal(read(integrate(tmp_path, path)[0], "/entry/map/I"), expected)


def test_hyperspy(tmp_path):
    hyperspy = pytest.importorskip("hyperspy.api")
    frames = numbered_frames(12).reshape(3, 4, *SHAPE)
    signal = hyperspy.signals.Signal2D(frames)
    across = signal.axes_manager.navigation_axes[0]
    across.name, across.units, across.scale, across.offset = "x", "nm", 0.5, 2
    signal.save(tmp_path / "a.hspy")
    assert_reads(tmp_path, frames, tmp_path / "a.hspy")
    found = inspect(tmp_path / "a.hspy")
    assert found["scan_shape"] == [3, 4]
    assert found["motors"][1] == {"name": "x", "units": "nm", "axis": 1, "first": 2, "last": 3.5}


@pytest.mark.parametrize("storage", [{}, {"compression": "lzf"}, BITSHUFFLE])
def test_a_monitor_in_each_input(tmp_path, storage):
    frames = numbered_frames(6)
    monitor = 2.0 ** np.arange(7)
    paths = [
        write_stack(tmp_path / f"{i}.h5", frames[3 * i : 3 * i + 3], "/1.1/measurement/eiger") for i in (0, 1)
    ]
    for path, values in zip(paths, [monitor[:3], monitor[3:]], strict=True):
        with h5py.File(path, "a") as file:
            file.create_dataset("1.1/measurement/diode", data=values, **storage)
            file["1.1/measurement/short"] = values[:2]
    expected = patterns_of(tmp_path, frames) / monitor[:6, None]
    output, said = integrate(tmp_path, *paths, "--monitor", "::diode")
    np.testing.assert_array_equal(read(output), expected)
    assert "4 values for 3 frames" in said
    short = ["--monitor", "::/1.1/measurement/short"]
    assert "2 values for 3 frames" in integrate(tmp_path, *paths, *short, expect=2)[1]
    output, _ = integrate(tmp_path, *paths, *short, "--frames", ":2")
    np.testing.assert_array_equal(read(output), expected[:2])


def test_a_pixel_mask_that_cannot_be_used_is_said(tmp_path):
    for mask in [h5py.ExternalLink("meta.h5", "/mask"), np.zeros((4, 4), "u4")]:
        path = write_stack(tmp_path / "a.h5", numbered_frames())
        with h5py.File(path, "a") as file:
            file[DETECTOR + "pixel_mask"] = mask
        assert "pixel_mask is NOT applied" in integrate(tmp_path, path)[1]


def camera(name, **fields):
    group = f"entry/instrument/{name}"
    return {f"@{group}": {"NX_class": "NXdetector"}} | {
        f"{group}/{key}": value for key, value in fields.items()
    }


def first_pixels(count):
    return (np.arange(SHAPE[0] * SHAPE[1]).reshape(SHAPE) < count).astype("u4")


def test_frames_get_the_mask_and_geometry_of_their_own_detector(tmp_path):
    tree = {}
    for number, name in enumerate(["detector", "waxs", "side"], 1):
        sizes = {"x_pixel_size": 1e-4, "y_pixel_size": 1e-4, "distance": number / 10}
        tree |= camera(name, pixel_mask=first_pixels(number), **sizes)
    link = h5py.ExternalLink(write_stack(tmp_path / "w.h5", numbered_frames()).name, "/entry/data/data")
    tree |= {
        "entry/instrument/waxs/data": link,
        "entry/data/data": link,
        "entry/side/data": numbered_frames(),
    }
    path = write_tree(tmp_path / "a.nxs", tree)
    for address, number in {"/entry/data": 2, "/entry/instrument/waxs/data": 2, "/entry/side": 3}.items():
        found = inspect(f"{path}::{address}")
        assert (found["masked_pixels"], found["geometry"]["distance_m"]) == (number, number / 10)


def test_the_masks_of_modules_behind_a_virtual_dataset(tmp_path):
    shape = (6, *SHAPE)
    for number in (1, 2):
        module = camera("detector", pixel_mask=first_pixels(number))
        write_tree(tmp_path / f"{number}.h5", module | {"entry/data/data": numbered_frames()})
    mappings = [(np.s_[:, 37 * i : 37 * i + 37], f"{i + 1}.h5", shape, np.s_[:]) for i in (0, 1)]
    assert inspect(write_virtual(tmp_path / "v.h5", (6, 74, 53), "u2", mappings))["masked_pixels"] == 3


def placed(tmp_path, changes):
    """The geometry of a detector whose chain puts the beam at column 30, row 40, and 0.12 m away."""
    moves = {"transformation_type": "translation", "units": "mm"}
    module = "entry/instrument/detector/panel/"
    tree = camera(
        "detector", data=numbered_frames(1), beam_center_x=5.0, beam_center_y=40.0, distance=0.3
    ) | {
        module + "fast_pixel_direction": 0.1,
        f"@{module}fast_pixel_direction": moves | {"vector": [-1.0, 0, 0], "depends_on": "shift"},
        module + "slow_pixel_direction": 0.1,
        f"@{module}slow_pixel_direction": moves | {"vector": [0, -1.0, 0], "depends_on": "shift"},
        module + "shift": 3.0,
        f"@{module}shift": moves | {"vector": [1.0, 0, 0], "offset": [0, 4.0, 0], "depends_on": "/entry/z"},
        "entry/z": 120.0,
        "@entry/z": moves | {"vector": [0, 0, 1.0], "depends_on": "."},
    }
    return inspect(write_tree(tmp_path / "a.h5", tree | changes))["geometry"]


def test_the_chain_overrules_the_plain_fields(tmp_path):
    geometry = placed(tmp_path, {})
    found = [geometry[key] for key in ("beam_center_column", "beam_center_row", "distance_m")]
    assert found == pytest.approx([30, 40, 0.12]) and not geometry["unusable"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"entry/z": [120.0, 140.0]}, "changes from 120 to 140"),
        ({"@entry/z": {"vector": [0, 0, 1.0]}}, "no units"),
        ({"entry/z": -120.0}, "before the sample"),
        ({"entry/instrument/detector/distance": 120.0}, "no units"),
        ({"entry/instrument/detector/x_pixel_size": 100.0}, "no units"),
        ({"entry/instrument/beam/incident_wavelength": 1e-10}, "no units"),
        ({"entry/instrument/detector/second/fast_pixel_direction": 1e-4}, "several modules"),
    ],
)
def test_geometry_that_cannot_be_believed(tmp_path, changes, words):
    assert words in placed(tmp_path, changes)["unusable"]
