"""Each exported format, read back by its usual reader."""

import csv

import h5py
import numpy as np
import pytest
import zarr

from harness import random_frames, read, ringfold, write_poni, write_stack


@pytest.fixture(scope="module")
def integrate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    frames = random_frames(12)
    frames[4] = 0
    stack = write_stack(folder / "stack.h5", frames)
    poni = write_poni(folder / "stack.poni")

    def result(*options, expect=0):
        path = folder / f"result{len(list(folder.iterdir()))}.h5"
        ringfold("integrate", stack, "--poni", poni, "--npt", 40, "-o", path, *options, expect=expect)
        return path

    return result


@pytest.fixture(scope="module")
def patterns(integrate):
    """The radial range reaches past the detector, so the last bins are empty."""
    return integrate("--error-model", "poisson", "--radial-range", "1:30", "--save-sums")


def two_theta_deg(q_per_nm, wavelength_nm=0.1):
    return np.degrees(2 * np.arcsin(q_per_nm * wavelength_nm / (4 * np.pi)))


def test_xye_holds_two_theta_and_no_empty_bin(patterns, tmp_path):
    said = ringfold("export", patterns, "--format", "xye", "-o", tmp_path / "a.xye", "--frames", 3).stderr
    filled = read(patterns, "/entry/data/count")[3] > 0
    assert 0 < filled.sum() < 40 and f"{40 - filled.sum()} of 40 bins" in said
    x, y, sigma = np.loadtxt(tmp_path / "a.xye", comments=None, unpack=True)
    np.testing.assert_allclose(
        x, two_theta_deg(read(patterns, "/entry/data/radial_axis")[filled]), rtol=1e-12
    )
    np.testing.assert_array_equal(y.astype("f4"), read(patterns)[3, filled])
    np.testing.assert_array_equal(sigma.astype("f4"), read(patterns, "/entry/data/I_errors")[3, filled])


@pytest.mark.parametrize("options", [[], ["--error-model", "poisson"], ["--empty", "-1"], ["--empty", "nan"]])
def test_a_bin_that_counted_nothing_is_not_empty(options, integrate, patterns, tmp_path):
    result = integrate("--radial-range", "1:30", *options)
    ringfold("export", result, "-o", tmp_path / "dark.xy", "--frames", 4, "--keep-axis")
    x, y = np.loadtxt(tmp_path / "dark.xy", unpack=True)
    filled = read(patterns, "/entry/data/count")[4] > 0
    np.testing.assert_array_equal(x, read(result, "/entry/data/radial_axis")[filled])
    assert (y == 0).all()


@pytest.mark.parametrize(
    ("unit", "to_degrees"),
    [("2th_deg", np.array), ("2th_rad", np.degrees), ("q_A^-1", lambda q: two_theta_deg(10 * q))],
)
def test_chi_has_four_lines_of_header(unit, to_degrees, integrate, tmp_path):
    result = integrate("--unit", unit)
    ringfold("export", result, "-o", tmp_path / "a.chi", "--frames", 0)
    lines = (tmp_path / "a.chi").read_text().splitlines()
    assert "2-Theta" in lines[1] and int(lines[3]) == len(lines) - 4 == 40
    x = np.loadtxt(lines[4:])[:, 0]
    np.testing.assert_allclose(x, to_degrees(read(result, "/entry/data/radial_axis")), rtol=1e-12)


def test_several_frames_get_numbered_files_and_none_is_replaced_unasked(patterns, tmp_path):
    (tmp_path / "scan_0009.xy").write_text("mine")
    words = ["export", patterns, "-o", tmp_path / "scan.xy", "--frames", "1::4"]
    assert "--overwrite" in ringfold(*words, expect=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["scan_0009.xy"]
    ringfold(*words, "--overwrite")
    for frame in (1, 5, 9):
        assert np.loadtxt(tmp_path / f"scan_{frame:04}.xy", dtype="f4")[0, 1] == read(patterns)[frame, 0]


def test_a_skipped_frame_gets_no_powder_file(integrate, tmp_path):
    with h5py.File(tmp_path / "monitor.h5", "w") as file:
        file["i0"] = [1, 0] + [1] * 10
    result = integrate("--monitor", f"{tmp_path}/monitor.h5::/i0", "--on-bad-frame", "skip", expect=3)
    ringfold("export", result, "-o", tmp_path / "a.xy", "--frames", ":3", expect=3)
    assert sorted(path.name for path in tmp_path.glob("*.xy")) == ["a_0000.xy", "a_0002.xy"]


def test_csv_of_a_cake_has_a_line_for_each_bin(integrate, tmp_path):
    result = integrate("--npt-azim", 6, "--error-model", "poisson")
    ringfold("export", result, "-o", tmp_path / "cake.csv", "--frames", -1)
    with open(tmp_path / "cake.csv", newline="") as file:
        head, *lines = csv.reader(file)
    assert head == ["azimuth (degrees)", "q (1/nm)", "I", "I_errors"]
    table = np.array(lines, dtype=float).reshape(6, 40, 4)
    np.testing.assert_array_equal(table[:, 0, 0], read(result, "/entry/data/azimuthal_axis"))
    np.testing.assert_array_equal(table[0, :, 1], read(result, "/entry/data/radial_axis"))
    np.testing.assert_array_equal(table[..., 2].astype("f4"), read(result)[-1])


@pytest.mark.parametrize(("ending", "load"), [("npz", np.load), ("zarr", zarr.open_group)])
@pytest.mark.parametrize("frames", [slice(None), slice(10, 2, -3)])
def test_arrays_keep_the_names_and_values_of_the_result(ending, load, frames, patterns, tmp_path):
    selection = ":".join(
        "" if part is None else str(part) for part in (frames.start, frames.stop, frames.step)
    )
    ringfold("export", patterns, "-o", tmp_path / f"a.{ending}", "--frames", selection)
    loaded = load(tmp_path / f"a.{ending}")
    with h5py.File(patterns) as file:
        for name, dataset in file["/entry/data"].items():
            expected = dataset[:][frames] if dataset.ndim > 1 else dataset[:]
            np.testing.assert_array_equal(loaded[name][:], expected, strict=True)
    assert loaded["frame"][:].tolist() == list(range(12))[frames]


def test_zarr_of_many_chunks(integrate, tmp_path):
    result = integrate("--npt", 1000, "--npt-azim", 200, "--split", "no")
    ringfold("export", result, "-o", tmp_path / "a.zarr")
    cakes = zarr.open_group(tmp_path / "a.zarr")["I"]
    assert 12 % cakes.chunks[0] != 0
    np.testing.assert_array_equal(cakes[:], read(result))


def test_hyperspy_gets_calibrated_axes_the_scan_and_the_variance(integrate, tmp_path):
    import hyperspy.api as hs

    result = integrate("--error-model", "poisson", "--scan-shape", "3,4", "--zigzag", "--frames", ":11")
    ringfold("export", result, "-o", tmp_path / "scan.hspy")
    signal = hs.load(tmp_path / "scan.hspy")
    (axis,) = signal.axes_manager.signal_axes
    assert (axis.name, axis.units, signal.axes_manager.navigation_shape) == ("q", "1/nm", (4, 3))
    np.testing.assert_allclose(axis.axis, read(result, "/entry/data/radial_axis"), rtol=1e-6)
    np.testing.assert_array_equal(signal.data, read(result, "/entry/map/I"))
    np.testing.assert_array_equal(signal.get_noise_variance().data, read(result, "/entry/map/I_errors") ** 2)

    ringfold("export", result, "-o", tmp_path / "some.hspy", "--frames", "2::3")
    assert hs.load(tmp_path / "some.hspy").axes_manager.navigation_axes[0].axis.tolist() == [2, 5, 8]


def test_what_cannot_be_exported_is_refused_with_the_remedy(integrate, patterns, stack, tmp_path):
    folder = tmp_path / "exports"
    folder.mkdir()
    for words, remedy in [
        ([integrate(), "-o", "a.xye"], "--error-model"),
        ([integrate("--unit", "r_mm"), "-o", "a.xy"], "--keep-axis"),
        ([integrate("--npt-azim", 4), "-o", "a.chi"], "npz"),
        ([patterns, "-o", "a.dat"], "--format"),
        ([patterns, "-o", "a.npz", "--name", "cake"], "no output named"),
        ([patterns, "-o", "nowhere/a.xy"], "create it"),
        ([patterns, "-o", patterns, "--format", "csv", "--frames", 0, "--overwrite"], "also an input"),
        ([stack, "-o", "a.npz"], "not a result"),
    ]:
        assert remedy in ringfold("export", *words, cwd=folder, expect=2).stderr
    assert not list(folder.iterdir())
