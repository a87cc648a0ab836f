"""An energy for each frame, against pyFAI run frame by frame."""

import h5py
import numpy as np
import pytest
from pyFAI.detectors import Detector
from pyFAI.multi_geometry import MultiGeometry

from harness import read, ringfold
from oracle import Job, assert_agrees, assert_axis, csr, integrator, load, load_poni, ringed

HC = 1.2398419843320026e-9
ENERGIES = np.array([12.4, 11.03, 13.71, 12.41, 9.2])


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def at(energy, shape=(120, 150), **changes):
    return integrator(Detector(4e-4, 5e-4, max_shape=shape), wavelength=HC / energy, **changes)


def smooth(ai):
    """Rings about eight pixels wide, five times as high as the background and uneven in azimuth."""
    q, chi = (ai.center_array(ai.detector.shape, unit=unit) for unit in ("q_nm^-1", "chi_rad"))
    rings = sum(400 * np.exp(-(((q - centre) / 1.2) ** 2) / 2) for centre in (7, 15, 21))
    return ((100 + rings) * np.exp(-q / 30) * (1 + q / 100 * np.sin(chi + 1))).astype("float32")


def scan(job, frames, energies=ENERGIES, units=None, **more):
    path = job.stack(*frames)
    with h5py.File(path, "a") as file:
        for name, values in {"energy": energies, **more}.items():
            file[name] = values
        if units:
            file["energy"].attrs["units"] = units
    return [path, "--energy", "::/energy"]


def assert_close(ours, expected, errors=1e-2):
    assert_axis(ours.radial_axis, expected.radial)
    bins = expected.count >= 1
    assert bins.sum() > 20
    np.testing.assert_allclose(ours.I[bins], expected.intensity[bins], rtol=1e-3)
    assert not ours.I[expected.count == 0].any()
    if expected.sigma is not None:
        np.testing.assert_allclose(ours.I_errors[bins], expected.sigma[bins], rtol=errors)


@pytest.mark.parametrize(
    ("split", "bins", "span"),
    [("full", 100, (0, 45)), ("full", 40, (6, 22)), ("full", 700, (6, 22)), ("bbox", 60, (6, 22))],
)
def test_each_frame_has_its_own_wavelength(job, split, bins, span):
    frames = [smooth(at(energy)) for energy in ENERGIES]
    options = ["--npt", bins, "--radial-range", "{}:{}".format(*span), "--split", split]
    output = job.launch(*scan(job, frames), "--poni", job.poni(at(20)), *options, "--error-model", "poisson")
    assert "slow" not in job.stderr
    for row, energy in enumerate(ENERGIES):
        expected = at(energy).integrate1d(
            frames[row], bins, radial_range=span, method=csr(split), error_model="poisson"
        )
        assert_close(load(output, frame=row), expected)
    np.testing.assert_array_equal(read(output, "/entry/frames/energy"), ENERGIES)
    assert np.isnan(read(output, "/entry/instrument/monochromator/wavelength"))


def test_corrections_invalid_pixels_and_sectors_hold(job):
    random = np.random.default_rng(1)
    shape = at(12).detector.shape
    flat, monitors = random.uniform(0.8, 1.2, shape), random.uniform(1, 3, 5)
    dark, mask = random.uniform(0, 9, shape), random.random(shape) < 0.05
    frames = [(smooth(at(energy)) * flat + dark).astype("float32") for energy in ENERGIES]
    for frame in frames:
        frame[random.random(shape) < 0.03] = -7
    options = ["--flat", job.image(flat), "--dark", job.image(dark), "--mask", job.image(mask), "--dummy=-7"]
    options += ["--monitor", "::/i0", "--polarization", 0.9, "--unit", "q_A^-1", "--radial-range", "0.3:2.4"]
    options += ["--npt", 50, "--sector", "20:150", "--sector=-170:-10"]
    output = job.launch(
        *scan(job, frames, ENERGIES * 1000, "eV", i0=monitors), "--poni", job.poni(at(20)), *options
    )
    for row, name, sector in [(1, "sector_0", (20, 150)), (2, "sector_1", (-170, -10))]:
        expected = at(ENERGIES[row]).integrate1d(
            frames[row], 50, unit="q_A^-1", radial_range=(0.3, 2.4), azimuth_range=sector, method=csr("full"),
            flat=flat, dark=dark, mask=mask | (frames[row] == -7), polarization_factor=0.9,
            normalization_factor=monitors[row],
        )  # fmt: skip
        assert_close(load(output, name, row), expected)


def test_azimuthal_errors_follow_the_scatter_of_the_pixels(job):
    frames = [ringed(at(energy)) for energy in ENERGIES]
    options = [
        "--poni",
        job.poni(at(20)),
        "--npt",
        40,
        "--radial-range",
        "4:20",
        "--error-model",
        "azimuthal",
    ]
    ours = load(job.launch(*scan(job, frames), *options), frame=2)
    fixed = load(job.launch(job.stack(frames[2]), *options, "--wavelength", HC / ENERGIES[2]))
    np.testing.assert_allclose(ours.I_errors, fixed.I_errors, rtol=1e-2)


def test_the_default_range_spans_every_frame(job):
    frames = [smooth(at(energy)) for energy in ENERGIES]
    edges = read(job.launch(*scan(job, frames), "--poni", job.poni(at(20))), "/entry/data/radial_axis_edges")
    ends = [at(energy).corner_array(unit="q_nm^-1", scale=False)[..., 0] for energy in (9.2, 13.71)]
    np.testing.assert_allclose(edges[[0, -1]], [ends[0].min(), ends[1].max()], rtol=1e-6)


def test_a_row_depends_on_its_frame_alone(job):
    random = np.random.default_rng(2)
    frames, energies = random.poisson(9, (40, 60, 72)).astype("uint16"), random.uniform(8, 16, 40)
    options = ["--poni", job.poni(integrator()), "--radial-range", "2:25", "--error-model", "poisson"]
    options += ["--window", "a=5:9", *scan(job, frames, energies)]
    whole = job.launch(*options)
    alone = job.launch(*options, "--frames", "17:18", env={"RINGFOLD_SIMD": "SCALAR"})
    shared = job.launch(*options, "--write", "virtual", ranks=2)
    for name in ("data/I", "data/I_errors", "windows/a/area"):
        np.testing.assert_array_equal(read(alone, f"/entry/{name}")[0], read(whole, f"/entry/{name}")[17])
        np.testing.assert_array_equal(read(shared, f"/entry/{name}"), read(whole, f"/entry/{name}"))


def test_a_cake_a_median_and_whole_pixels_get_a_matrix_for_each_energy(job):
    ais = [at(energy, (60, 72)) for energy in ENERGIES[:2]]
    frames = [ringed(ai) for ai in ais]
    options = [
        *scan(job, frames, ENERGIES[:2]),
        "--poni",
        job.poni(ais[0]),
        "--npt",
        30,
        "--radial-range",
        "3:20",
    ]
    cake = job.launch(*options, "--npt-azim", 8, "--split", "bbox", "--save-sums")
    assert "slow" in job.stderr
    expected = ais[1].integrate2d(frames[1], 30, 8, radial_range=(3, 20), method=csr("bbox"))
    assert_agrees(load(cake, frame=1), expected, "bbox")
    for more in (["--reducer", "median"], ["--split", "no"]):
        fixed = job.launch(options[0], *options[3:], *more, "--wavelength", HC / ENERGIES[1])
        np.testing.assert_array_equal(read(job.launch(*options, *more))[1], read(fixed)[1])


def test_spots_keep_their_counts_and_can_be_had_exactly(job):
    ais = [at(energy, (300, 310)) for energy in ENERGIES[:2]]
    frames = np.random.default_rng(4).pareto(1, (2, 300, 310)).astype("float32")
    options = [*scan(job, frames, ENERGIES[:2]), "--poni", job.poni(ais[0]), "--npt", 300, "--save-sums"]
    options += ["--radial-range", "0:45"]
    grouped, exact = (load(job.launch(*options, *more), frame=1) for more in ([], ["--exact-energy"]))
    assert_agrees(exact, ais[1].integrate1d(frames[1], 300, radial_range=(0, 45), method=csr("full")), "full")
    np.testing.assert_allclose(grouped.sum_signal.sum(), frames[1].sum(dtype=float), rtol=1e-6)
    assert grouped.I.min() >= 0


def test_parallax_follows_the_energy(job):
    ai = at(12.4, (60, 72))
    poni = job.poni(ai)
    text = open(poni).read().replace('"pixel1"', '"sensor": {"material": "Si", "thickness": 0.001}, "pixel1"')  # noqa: SIM115
    (poni := job.path(".poni")).write_text(text + "poni_version: 3\nParallax: True\n")
    frame = ringed(ai)
    options = ["--poni", poni, "--unit", "2th_deg", "--radial-range", "2:25", "--npt", 40, "--save-sums"]
    output = job.launch(*scan(job, [frame, frame], [8.0, 25.0]), *options)
    (other := job.path(".poni")).write_text(poni.read_text() + f"Wavelength: {HC / 25}\n")
    expected = load_poni(other).integrate1d(
        frame, 40, unit="2th_deg", radial_range=(2, 25), method=csr("full")
    )
    assert_agrees(load(output, frame=1), expected, "full")
    assert not np.allclose(*read(output), rtol=1e-3)


def test_frames_and_detectors_are_added_in_q(job):
    places = [{}, {"rot2": 0.3, "dist": 0.12}]
    ais = [[at(energy, **place) for energy in ENERGIES] for place in places]
    frames = [[smooth(ai) for ai in row] for row in ais]
    inputs = [scan(job, stack)[0] for stack in frames]
    ponis = [word for row in ais for word in ("--poni", job.poni(row[0]))]
    options = ["--multi-geometry", "--energy", "::/energy", "--sum-frames", "all", "--radial-range", "3:36"]
    output = job.launch(*inputs, *ponis, *options, "--npt", 80)
    joined = MultiGeometry(ais[0] + ais[1], unit="q_nm^-1", radial_range=(3, 36), threadpoolsize=0)
    assert_close(load(output), joined.integrate1d(frames[0] + frames[1], 80))


@pytest.mark.parametrize(
    ("energies", "units", "more", "cause"),
    [
        ([12, np.nan], None, [], "is nan for frame 1"),
        ([12, 0], None, [], "is 0 keV for frame 1"),
        ([9000, 9001], None, [], "taken as keV"),
        ([12, 13], None, ["--energy", 12.39842], "give --wavelength 9.9999999e-11"),
        ([12, 13], "deg", [], "is in 'deg'"),
        ([12, 13], None, ["--wavelength", 1e-10], "--wavelength has no effect"),
        ([12, 13], None, ["--npt-azim", 9, "--fit", "a=5:9", "--strain", "a=9"], "one wavelength"),
        ([12, 13], None, ["--grazing-incidence", "map", "--radial-range", "1:9"], "give --azimuth-range"),
    ],
)
def test_what_cannot_be_right_is_refused(job, energies, units, more, cause):
    words = scan(job, np.ones((2, 60, 72), "uint16"), energies, units)
    assert cause in job.refused(*words, "--poni", job.poni(integrator()), *more)


def test_other_energies_are_another_run(job):
    frames = np.ones((2, 60, 72), "uint16")
    with h5py.File(values := job.path(".h5"), "w") as file:
        file["a"], file["b"] = [12.0, 13.0], [12.0, 13.001]
    words = [job.stack(*frames), "--poni", job.poni(integrator()), "--radial-range", "1:20"]
    output = job.launch(*words, "--energy", f"{values}::/a")
    again = ["integrate", *words, "-o", output, "--resume", "--energy"]
    written = output.stat().st_mtime_ns
    ringfold(*again, f"{values}::/a")
    ringfold(*again, f"{values}::/b", expect=2)
    assert output.stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("name", "values", "more", "advice"),
    [
        ("mono_energy", [9.0, 9.1, 9.2], [], "--energy"),
        ("mono_energy", [9.0, 9.1, 9.2], ["--sum-frames", "all"], "--energy"),
        ("tth", [10.0, 11.0, 12.0], [], "--goniometer"),
        ("mono_energy", [9.0, 9.1, 9.2], ["--energy", "::/entry/instrument/positioners/mono_energy"], None),
        ("mono_energy", [9.0, 9.0001, 9.0], [], None),
        ("tth", [10.0, 10.0, 12.0], ["--frames", ":2"], None),
        ("length", [10.0, 11.0, 12.0], [], None),
    ],
)
def test_a_motor_that_moves_unheeded_gets_a_warning(job, name, values, more, advice):
    with h5py.File(stack := job.stack(*np.ones((3, 60, 72), "uint16")), "a") as file:
        file["entry"].attrs["NX_class"] = "NXentry"
        file[f"entry/instrument/positioners/{name}"] = values
    job.launch(stack, "--poni", job.poni(integrator()), *more)
    assert (f"the motor {name} moves" in job.stderr) == bool(advice)
    assert (advice or "") in job.stderr


def test_a_copied_energy_that_moves_gets_the_warning_too(job):
    with h5py.File(stack := job.stack(*np.ones((3, 60, 72), "uint16")), "a") as file:
        file["log/Energy"] = [20.0, 21.0, 22.0]
    job.launch(stack, "--poni", job.poni(integrator()), "--copy", "::/log/Energy")
    assert "ringfold: warning: the motor Energy moves from 20 to 22" in job.stderr
