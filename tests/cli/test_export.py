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
    result = integrate("--npt", 1000, "--npt-azim", 200, "--split", "no", "--scan-shape", "2,6")
    ringfold("export", result, "-o", tmp_path / "a.zarr")
    cakes = zarr.open_group(tmp_path / "a.zarr")["I"]
    assert 12 % cakes.chunks[0] != 0
    np.testing.assert_array_equal(cakes[:], read(result))
    np.testing.assert_array_equal(zarr.open_group(tmp_path / "a.zarr")["map/I"], read(result, "/entry/map/I"))
    ringfold("export", result, "-o", tmp_path / "a.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npz")["map/I"], read(result, "/entry/map/I"))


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


@pytest.fixture(scope="module")
def mesh(integrate, tmp_path_factory):
    """Three lines of four points in a zigzag, broken off before the last, with motors and counters."""
    log = tmp_path_factory.mktemp("log") / "log.h5"
    with h5py.File(log, "w") as file:
        file["sy"], file["sx"] = np.repeat([0.0, 1, 4], 4), [0.0, 2, 4, 6, 6, 4, 2, 0, 0, 2, 4, 6]
        file["temp"] = file["status"] = file['=A1,"b"'] = 25.0 + np.arange(12) ** 2
        file["temp"].attrs["units"] = "K"
        file["i0"] = 1.0 + np.arange(12)
        copies = [word for name in file if name != "i0" for word in ("--copy", f"{log}::/{name}")]
    return integrate(
        *copies, "--monitor", f"{log}::/i0", "--scan-shape", "3,4", "--zigzag", "--frames", ":11"
    )


def table_in(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("ending", "load"), [("npz", np.load), ("zarr", zarr.open_group)])
def test_arrays_keep_the_scan(ending, load, mesh, tmp_path):
    ringfold("export", mesh, "-o", tmp_path / f"a.{ending}")
    loaded = load(tmp_path / f"a.{ending}")
    assert loaded["scan_shape"][:].tolist() == [3, 4] and not loaded["status"][:].any()
    assert loaded["map/sy"][:].tolist() == [0, 1, 4] and loaded["map/sx"][:].tolist() == [0, 2, 4, 6]
    assert loaded["monitor"][:].tolist() == list(range(1, 12))
    for name, stored in [
        ("temp", "frames/temp"),
        ("status_2", "frames/temp"),
        ("map/I", "map/I"),
        ("map/temp", "map/temp"),
    ]:
        np.testing.assert_array_equal(loaded[name][:], read(mesh, f"/entry/{stored}"), strict=True)

    ringfold("export", mesh, "-o", tmp_path / f"b.{ending}", "--frames", "3,0:2")
    assert load(tmp_path / f"b.{ending}")["temp"][:].tolist() == [34, 25, 26]


def test_hyperspy_gets_motors_and_counters(mesh, tmp_path):
    import hyperspy.api as hs

    ringfold("export", mesh, "-o", tmp_path / "a.hspy")
    signal = hs.load(tmp_path / "a.hspy")
    axes = {axis.name: axis.axis.tolist() for axis in signal.axes_manager.navigation_axes}
    assert axes == {"sx": [0, 2, 4, 6], "sy": [0, 1, 4]} and signal.metadata.Counters.temp.units == "K"
    np.testing.assert_array_equal(signal.metadata.Counters.temp.data, read(mesh, "/entry/map/temp"))


@pytest.mark.parametrize("ending", ["xy", "csv"])
def test_text_files_come_with_a_table_of_their_counters(ending, mesh, tmp_path):
    ringfold("export", mesh, "-o", tmp_path / f"a.{ending}", "--frames", "3:6")
    ringfold("export", mesh, "-o", tmp_path / f"a.{ending}", "--frames", "6:")
    lines = table_in(tmp_path / f"a.{ending}.counters_3-5.csv")
    assert [
        [line[key] for key in ("file", "scan_index_0", "scan_index_1", "temp (K)", "monitor")]
        for line in lines
    ] == [
        [f"a_0003.{ending}", "0", "3", "34", "4"],
        [f"a_0004.{ending}", "1", "3", "41", "5"],
        [f"a_0005.{ending}", "1", "2", "50", "6"],
    ]
    assert lines[0]['\'=A1,"b"'] == "34" and lines[0]["source"].endswith("stack.h5")


def test_patterns_are_named_after_their_sources(patterns, tmp_path):
    frames = random_frames(2)
    for name, frame in zip(["cold.25C", "hot"], frames, strict=True):
        np.save(tmp_path / f"{name}.npy", frame)
    words = ["cold.25C.npy", "hot.npy", "--poni", write_poni(tmp_path / "a.poni"), "-o", "out.h5"]
    ringfold("integrate", *words, "--npt", 10, cwd=tmp_path)
    ringfold("export", "out.h5", "-o", "{source}.xy", cwd=tmp_path)
    for name, row in zip(["cold.25C", "hot"], read(tmp_path / "out.h5"), strict=True):
        np.testing.assert_array_equal(np.loadtxt(tmp_path / f"{name}.xy", dtype="f4")[:, 1], row)
    ringfold("export", patterns, "-o", "{source}.chi", "--frames", 7, cwd=tmp_path)
    assert [path.name for path in tmp_path.glob("*.chi")] == ["stack_0007.chi"]


def test_a_cake_gives_a_pattern_for_each_sector(integrate, tmp_path):
    result = integrate("--npt-azim", 4, "--save-sums")
    ringfold("export", result, "-o", tmp_path / "a.xy", "--frames", "1:3", "--keep-axis")
    lines = table_in(tmp_path / "a.xy.counters_1-2.csv")
    assert len(lines) == 8 and lines[6]["file"] == "a_0002_sector_02.xy"
    for line in lines:
        where = int(line["frame"]), int(line["sector"])
        filled = read(result, "/entry/data/count")[where] > 0
        np.testing.assert_array_equal(
            np.loadtxt(tmp_path / line["file"], dtype="f4")[:, 1], read(result)[where][filled]
        )
        assert float(line["azimuth (degrees)"]) == read(result, "/entry/data/azimuthal_axis")[where[1]]


def test_fullprof_gets_a_title_and_five_comments_before_the_points(patterns, tmp_path):
    ringfold("export", patterns, "-o", tmp_path / "a.dat", "--format", "fullprof", "--frames", 3)
    ringfold("export", patterns, "-o", tmp_path / "a.xye", "--frames", 3)
    title, *lines = (tmp_path / "a.dat").read_text().splitlines()
    assert title.startswith("frame 3") and all(line.startswith("!") for line in lines[:5])
    assert lines[5:] == (tmp_path / "a.xye").read_text().splitlines()


@pytest.mark.parametrize(
    ("unit", "to_q"),
    [
        ("q_nm^-1", lambda q: q / 10),
        ("q_A^-1", np.array),
        ("2th_deg", lambda x: 4 * np.pi * np.sin(np.radians(x) / 2)),
    ],
)
def test_sasview_gets_q_in_inverse_angstroms(unit, to_q, integrate, tmp_path):
    result = integrate("--unit", unit, "--error-model", "poisson")
    ringfold("export", result, "-o", tmp_path / "a.dat", "--format", "sasview", "--frames", 0)
    q, _, sigma = np.loadtxt(tmp_path / "a.dat", unpack=True)
    np.testing.assert_allclose(q, to_q(read(result, "/entry/data/radial_axis")), rtol=1e-12)
    np.testing.assert_array_equal(sigma.astype("f4"), read(result, "/entry/data/I_errors")[0])


def test_the_values_of_a_reduction_make_a_table(tmp_path):
    frames = random_frames(3)
    ringfold(
        "reduce",
        write_stack(tmp_path / "a.h5", frames),
        "--op",
        "frame-sum",
        "--op",
        "com",
        "-o",
        tmp_path / "b.h5",
    )
    ringfold("export", tmp_path / "b.h5", "-o", tmp_path / "a.csv", "--quantities")
    lines = table_in(tmp_path / "a.csv")
    assert [float(line["frame-sum"]) for line in lines] == frames.sum(axis=(1, 2)).tolist()
    assert float(lines[2]["com[1]"]) == read(tmp_path / "b.h5", "/entry/data/com")[2, 1]


def test_what_cannot_be_exported_is_refused_with_the_remedy(integrate, patterns, stack, tmp_path):
    folder = tmp_path / "exports"
    folder.mkdir()
    for words, remedy in [
        ([integrate(), "-o", "a.xye"], "--error-model"),
        ([integrate("--unit", "r_mm"), "-o", "a.xy"], "--keep-axis"),
        ([integrate("--unit", "r_mm"), "-o", "a.dat", "--format", "sasview"], "q_A^-1"),
        ([patterns, "-o", "a.npz", "--quantities"], "--format csv"),
        ([patterns, "-o", "a.dat"], "--format"),
        ([patterns, "-o", "a.npz", "--name", "cake"], "no output named"),
        ([patterns, "-o", "nowhere/a.xy"], "create it"),
        ([patterns, "-o", patterns, "--format", "csv", "--frames", 0, "--overwrite"], "also an input"),
        ([stack, "-o", "a.npz"], "not a result"),
    ]:
        assert remedy in ringfold("export", *words, cwd=folder, expect=2).stderr
    assert not list(folder.iterdir())
