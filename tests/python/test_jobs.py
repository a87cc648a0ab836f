"""Whole jobs against the commands, and their results against h5py."""

import logging
import os
import pickle
import signal
import sys

import h5py
import numpy as np
import pytest
import ringfold
from numpy.testing import assert_array_equal

import harness
from harness import read


def assert_same_numbers(ours, theirs):
    with h5py.File(os.fspath(ours)) as found, h5py.File(theirs) as expected:
        names = []
        expected.visit(names.append)
        names = [name for name in names if getattr(expected[name], "dtype", np.dtype("S")).kind == "f"]
        assert names
        for name in names:
            assert_array_equal(found[name], expected[name], name)


@pytest.fixture(scope="module")
def phantom(tmp_path_factory):
    """The frames of a small XRD-CT scan."""
    path = tmp_path_factory.mktemp("phantom") / "phantom.h5"
    harness.ringfold("simulate", "--scene", "phantom", "--frames", 144, "-o", path)
    return path


def test_keywords_are_the_commands_options(stack, poni, tmp_path, capfd):
    keywords = {
        "npt": np.int64(40),
        "radial_range": (1, 15.5),
        "sector": [(-30, 30), "100:140"],
        "zigzag": True,
    }
    keywords |= {
        "scan_shape": (3, 4),
        "frames": [slice(0, 5), range(8, 20, 2), 19],
        "valid_range": (None, 30),
    }
    keywords |= {"no_solid_angle": False, "dark": None, "window": {"a": (4, 8)}}
    result = ringfold.integrate([stack], poni=poni, output=tmp_path / "a.h5", threads=3, **keywords)
    shown = capfd.readouterr()
    assert shown.out == "" and "12/12 frames (100%)" in shown.err
    words = "--npt 40 --radial-range 1:15.5 --sector=-30:30 --sector 100:140 --zigzag --scan-shape 3,4"
    words += " --frames 0:5,8:20:2,19 --valid-range :30 --window a=4:8"
    harness.ringfold("integrate", stack, "--poni", poni, *words.split(), "-o", tmp_path / "b.h5")
    assert_same_numbers(result, tmp_path / "b.h5")
    second = ringfold.open(result, "sector_1")
    assert_array_equal(
        second["map/windows/a/area"], read(tmp_path / "b.h5", "entry/sector_1/map/windows/a/area")
    )


def test_reduce(stack, tmp_path, capfd):
    result = ringfold.reduce(
        stack,
        op=["sum", "frame-sum"],
        annulus=(0, 9),
        center=(5, 6.5),
        output=tmp_path / "a.h5",
        progress=False,
    )
    assert capfd.readouterr() == ("", "")
    frames = harness.random_frames()
    assert_array_equal(result["sum"], frames.sum(axis=0))
    assert_array_equal(result["frame-sum"], frames.sum(axis=(1, 2)))
    disc = np.hypot(*(np.indices((96, 128)) - np.reshape([5, 6.5], (2, 1, 1)))) < 9
    assert_array_equal(result.to_xarray().annular[:, 0], frames[:, disc].sum(axis=1))


def test_analyze_and_tomo(phantom, tmp_path):
    rows = ringfold.integrate(
        phantom,
        poni=phantom.with_suffix(".poni"),
        npt=120,
        error_model="poisson",
        output=tmp_path / "rows.h5",
    )
    centre = round(rows.radial[rows.intensity.mean(axis=0).argmax()], 1)
    fits = ringfold.analyze(
        rows, fit={"a": (centre - 3, centre + 3, [centre])}, output=tmp_path / "a.h5", threads=2
    )
    harness.ringfold(
        "analyze",
        rows.__fspath__(),
        "--fit",
        f"a={centre - 3}:{centre + 3}:{centre}",
        "-o",
        tmp_path / "b.h5",
    )
    assert_same_numbers(fits, tmp_path / "b.h5")
    assert_array_equal(fits["peaks/a/center"], read(tmp_path / "b.h5", "entry/peaks/a/center"))
    dataset = fits.to_xarray()
    assert_array_equal(dataset.peaks_a_center, read(tmp_path / "b.h5", "entry/map/peaks/a/center"))
    assert set(dataset.intensity.dims) == {"rotation", "translation", "radial"}

    voxels = ringfold.tomo(
        rows, translation="translation", rotation="rotation", axis=0, output=tmp_path / "c.h5", threads=2
    )
    harness.ringfold(
        "tomo",
        os.fspath(rows),
        "--translation",
        "translation",
        "--rotation",
        "rotation",
        "--axis",
        0,
        "-o",
        tmp_path / "d.h5",
    )
    assert_same_numbers(voxels, tmp_path / "d.h5")


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("keywords", [{"nppt": 3}, {"npt": 0}, {"split": "ful"}, {"mask": "absent.npy"}])
def test_bad_options_raise_with_the_commands_message(stack, poni, tmp_path, keywords, threads):
    with pytest.raises(ringfold.Error) as raised:
        ringfold.integrate(stack, poni=poni, output=tmp_path / "a.h5", threads=threads, **keywords)
    words = [f"--{name}={value}" for name, value in keywords.items()]
    said = harness.ringfold(
        "integrate", stack, "--poni", poni, *words, "-o", tmp_path / "a.h5", expect=2
    ).stderr
    assert f"error: {raised.value}" in said


def test_other_bad_input(stack, poni, tmp_path):
    given = {"poni": poni, "output": tmp_path / "a.h5"}
    for inputs, keywords, words in [
        (harness.random_frames(), {}, "names of files"),
        (stack, {"mask": np.zeros((96, 128))}, "give its path"),
        (stack, {"zigzag": "no"}, "is a switch"),
        (stack, {"output": None}, "-o"),
        (stack, {"output": stack, "overwrite": True}, "input"),
        (stack, {"write": "collective"}, "needs MPI"),
        (tmp_path / os.fsdecode(b"\xff.h5"), {}, "\udcff.h5"),
    ]:
        with pytest.raises(ringfold.Error, match=words):
            ringfold.integrate(inputs, **given | keywords)
    with pytest.raises(ringfold.Error, match="is not a result"):
        ringfold.open(stack)


def test_a_dry_run_prints_its_plan(stack, poni, tmp_path, capfd):
    assert ringfold.integrate(stack, poni=poni, output=tmp_path / "a.h5", dry_run=True) is None
    assert "20 of 20" in capfd.readouterr().out and not (tmp_path / "a.h5").exists()


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_job_that_can_be_resumed(stack, poni, tmp_path, threads):
    with h5py.File(stack, "r+") as file:
        file["entry/data/data"].id.write_direct_chunk((1, 0, 0), b"nonsense" * 9)
    given = {"poni": poni, "output": tmp_path / "a.h5", "on_bad_frame": "skip", "threads": threads}
    # The notice of the bad frame comes while the job runs.
    press = logging.Handler()
    press.emit = lambda record: "skipped" in record.getMessage() and signal.raise_signal(signal.SIGINT)
    logging.getLogger("ringfold").addHandler(press)
    try:
        with pytest.raises(KeyboardInterrupt):
            ringfold.integrate([stack] * 40, **given)
    finally:
        logging.getLogger("ringfold").removeHandler(press)
    early = ringfold.open(tmp_path / "a.h5")
    result = ringfold.integrate([stack] * 40, resume=True, **given)
    assert result.finished and not early.finished
    made = np.flatnonzero(early.status == 0)
    assert 0 < len(made) < 760
    assert_array_equal(early.intensity[made], result.intensity[made])
    assert_array_equal(result.status, np.arange(800) % 20 == 1)
    assert_same_numbers(
        ringfold.integrate([stack] * 40, **given | {"output": tmp_path / "b.h5"}), os.fspath(result)
    )


@pytest.fixture
def cakes(stack, poni, tmp_path):
    with h5py.File(stack, "r+") as file:
        file["heat"] = np.arange(20.0) ** 2
    keywords = {"npt": 9, "npt_azim": 6, "scan_shape": (3, 7), "zigzag": True, "error_model": "poisson"}
    return ringfold.integrate(stack, poni=poni, copy="::/heat", output=tmp_path / "a.h5", **keywords)


def test_a_result_is_indexed_like_an_array(cakes):
    keys = [
        (),
        ...,
        2,
        -1,
        np.s_[::-2, 1],
        np.s_[..., 3],
        [2, 0, 2],
        np.s_[1, 2, 3],
        np.s_[1:1],
        np.s_[0, :, [1, 2]],
    ]
    for name in ("data/I", "/entry/data/I_errors", "map/I"):
        expected = read(os.fspath(cakes), "entry/" + name.removeprefix("/entry/"))
        for key in [*keys, None, np.isnan(expected), np.arange(len(expected)) > 1, ([0, 1], [2, 1])]:
            assert_array_equal(cakes[name][key], expected[key], strict=True)
    assert_array_equal(
        2 * cakes.intensity / cakes.sigma.max(), 2 * cakes["I"][:] / cakes["I_errors"][:].max()
    )
    assert_array_equal(list(pickle.loads(pickle.dumps(cakes)).intensity), cakes.intensity)
    assert_array_equal(cakes.azimuthal, cakes["data/azimuthal_axis"])
    assert_array_equal(cakes.counters["heat"], np.arange(20) ** 2)
    with pytest.raises(IndexError):
        cakes.intensity[20]
    with pytest.raises(KeyError, match="it has I, I_errors"):
        cakes["peaks/a/center"]


def test_xarray(cakes):
    dataset = cakes.to_xarray()
    assert dataset.sigma.dims[2:] == ("azimuthal", "radial") and dataset.radial.units == "1/nm"
    assert_array_equal(dataset.intensity[1, ::-1, 2], read(os.fspath(cakes), "entry/map/I")[1, ::-1, 2])
    assert_array_equal(dataset.heat, read(os.fspath(cakes), "entry/map/heat"))
    assert dataset.status[2, 6] == 255


def test_a_grid_has_its_rows_means(phantom, tmp_path):
    grid = {"scan_shape": (3, 4), "grid": ("rotation", "translation")}
    with pytest.raises(ringfold.Error, match="--monitor-range has no effect"):
        ringfold.integrate(phantom, monitor_range=(1, None), output=tmp_path / "a.h5")
    result = ringfold.integrate(phantom, poni=phantom.with_suffix(".poni"), output=tmp_path / "a.h5", **grid)
    assert_array_equal(result["map/I"][1:, ::-1], read(tmp_path / "a.h5", "entry/map/I")[1:, ::-1])
    dataset = result.to_xarray()
    assert_array_equal(dataset.intensity, read(tmp_path / "a.h5", "entry/map/I"))
    assert_array_equal(dataset.status, np.zeros((3, 4)))


def test_rows_are_read_late_and_checked(cakes, stack, poni):
    dataset = cakes.to_xarray()
    with h5py.File(os.fspath(cakes)) as file:
        offset = file["entry/data/I"].id.get_offset()
    with open(cakes, "r+b") as file:
        file.seek(offset)
        file.write(b"damage")
    assert np.isfinite(cakes.intensity[1:]).all()
    for rows in (cakes.intensity, dataset.intensity):
        with pytest.raises(ringfold.Error, match="damaged"):
            np.asarray(rows)
    ringfold.integrate(stack, poni=poni, frames=0, output=cakes, overwrite=True)
    with pytest.raises(ringfold.Error, match="was replaced"):
        cakes.intensity[5]


def test_a_job_beside_h5py_in_either_order_and_without_pyfai(stack, poni, tmp_path):
    for imports in ("ringfold, h5py, ssl", "ssl, h5py, ringfold"):
        script = f"""if True:
            import signal, sys
            sys.modules["pyFAI"] = None
            import {imports}
            print("imported", file=sys.stderr)
            assert "libmpi" not in open("/proc/self/maps").read()
            assert signal.getsignal(signal.SIGINT) in (signal.default_int_handler, signal.SIG_IGN)
            with h5py.File(sys.argv[1]) as file:
                ringfold.integrate(file.filename, poni=sys.argv[2], output="a.h5", progress=False)
                found = ringfold.load(sys.argv[2]).integrate1d(file["entry/data/data"], 1000, method="full")
            with h5py.File("a.h5") as file:
                assert (file["entry/data/I"][:] == found.intensity).all()
        """
        done = harness.run([sys.executable, "-c", script, stack, poni], cwd=tmp_path)
        assert done.stdout == "" and done.stderr.startswith("imported\n") and "HDF5" not in done.stderr
        (tmp_path / "a.h5").unlink()
