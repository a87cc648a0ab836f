"""Each kind of detector and result, from the command line, against pyFAI."""

import json
import subprocess
import sys

import h5py
import numpy as np
import pytest
from pyFAI import detectors, units
from pyFAI.detectors.sensors import SensorConfig
from pyFAI.integrator.fiber import FiberIntegrator
from pyFAI.multi_geometry import MultiGeometry

from harness import ROOT, write_poni
from oracle import SHAPE, SPLITS, Job, assert_agrees, beam_mask, csr, integrator, load, load_poni, ringed

SEEDS = ROOT / "tests" / "fuzz" / "seeds"


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def check_pattern_and_cake(job, poni, frame, mask=None):
    """With full and box splitting, so that both corners and centres count."""
    outputs = [
        {"name": "pattern", "method": csr("full")},
        {"name": "cake", "method": csr("bbox"), "nbpt_azim": 8},
    ]
    config = {"version": 5, "unit": "q_nm^-1", "nbpt_rad": 40, "save_sums": True, "outputs": outputs}
    ai = load_poni(poni)
    mask = beam_mask(load_poni(poni)) if mask is None else mask
    words = ("--poni", poni, "--config", job.config(config), "--mask", job.image(mask))
    result = job.launch(job.stack(frame), *words)
    if ai.detector.mask is not None:
        mask = mask | (ai.detector.mask != 0)
    assert_agrees(load(result, "pattern"), ai.integrate1d(frame, 40, method=csr("full"), mask=mask), "full")
    assert_agrees(load(result, "cake"), ai.integrate2d(frame, 40, 8, method=csr("bbox"), mask=mask), "bbox")


def test_flags_mean_what_pyfais_arguments_mean(job):
    rng = np.random.default_rng(0)
    ai = integrator()
    frame = ringed(ai)
    frame[5, 5:9] = (-7, -8, -9, -11)
    darks, flats = rng.uniform(0, 20, (3, *SHAPE)), rng.uniform(0.8, 1.2, (2, *SHAPE))
    masks = [beam_mask(ai) * 0.5, (rng.random(SHAPE) < 0.1) * 256]
    absorption = rng.uniform(0.5, 1, SHAPE)
    ours = job.run(
        *(ai, frame, "--npt", 50, "--unit", "q_A^-1", "--split", "bbox", "--error-model", "poisson"),
        *("--radial-range", "0.3:2", "--azimuth-range", "-120:45", "--normalization-factor", 7),
        *("--mask", job.image(masks[0]), "--mask", job.image(masks[1]), "--dummy", -8, "--delta-dummy", 1),
        *(
            "--dark",
            job.image(darks[0]),
            "--dark",
            job.stack(*darks[1:]),
            "--absorption",
            job.image(absorption),
        ),
        *("--flat", job.image(flats[0]), "--flat", job.image(flats[1]), "--polarization", 0.9),
        *("--polarization-offset", 30, "--orientation", 2, "--wavelength", 0.9e-10),
    )
    ai = integrator(detectors.Detector(4e-4, 5e-4, max_shape=SHAPE, orientation=2), wavelength=0.9e-10)
    expected = ai.integrate1d(
        *(frame, 50),
        **{"unit": "q_A^-1", "method": csr("bbox"), "error_model": "poisson", "normalization_factor": 7},
        **{"radial_range": (0.3, 2), "azimuth_range": (-120, 45), "mask": sum(masks) != 0},
        **{"dummy": -8, "delta_dummy": 1, "dark": darks.mean(0), "flat": flats.mean(0)},
        absorption=absorption * ai.polarization(SHAPE, 0.9, np.radians(30)),
    )
    bins = assert_agrees(ours, expected, "bbox")
    np.testing.assert_allclose(ours.I_errors[bins], expected.sigma[bins], rtol=1e-5)
    for name in ("sum_signal", "sum_normalization", "sum_variance"):
        np.testing.assert_allclose(getattr(ours, name), getattr(expected, name), rtol=1e-5)


def test_the_detector_table_is_what_pyfai_gives_today(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools" / "detector_tables.py", tmp_path], check=True)
    for name in ("detectors.json", "sensors.json"):
        assert (tmp_path / name).read_text() == (ROOT / "config" / name).read_text()


@pytest.mark.parametrize(
    "name, config",
    [
        ("pilatus 300k CdTe", {}),
        ("Maxipix2x2", {"orientation": 1}),
        ("Lambda250k", {"binning": [2, 2]}),
        ("Eiger2CdTe_500k", {"pixel1": 3e-4, "pixel2": 1.5e-4}),
        ("Perkin", {"pixel1": 16e-4, "pixel2": 16e-4}),
        ("Rayonix133", {"binning": [8, 8]}),
        ("Mythen", {}),
    ],
)
def test_named_detectors_have_their_gaps_binning_and_invalid_values(job, name, config):
    model = detectors.detector_factory(name, config)
    ai = integrator(model)
    frame = ringed(ai)
    frame.flat[::7], frame.flat[::11], frame.flat[::13] = -2, 0, -1
    pose = {"Distance": ai.dist, "Poni1": ai.poni1, "Poni2": ai.poni2, "Rot1": ai.rot1, "Rot2": ai.rot2}
    poni = write_poni(job.path(".poni"), Detector=name, Detector_config=json.dumps(config), **pose)
    ours = load(job.launch(job.stack(frame), "--poni", poni, "--save-sums", "--npt", 30, "--split", "no"))
    mask = model.mask
    if mask is not None and mask.shape != frame.shape:  # pyFAI does not bin the mask of every model.
        rows, columns = model.binning
        mask = mask.reshape(frame.shape[0], rows, -1, columns).any(axis=(1, 3))
    assert_agrees(ours, load_poni(poni).integrate1d(frame, 30, method=csr("no"), mask=mask), "no")


def test_a_user_table_adds_a_model(job):
    entry = {"names": ["Lab camera"], "shape": SHAPE, "pixel": [4e-4, 5e-4], "dummy": 7}
    table = job.config({"detectors": [entry | {"module": [25, 30], "gap": [10, 12]}]})
    poni = write_poni(job.path(".poni"), Detector="lab_camera", Detector_config="{}")
    frame = np.ones(SHAPE, "uint16")
    frame[0, :3] = 7
    words = (job.stack(frame), "--poni", poni, "--save-sums", "--split", "no", "--detector-table", table)
    assert load(job.launch(*words)).count.sum() == 50 * 60 - 3
    assert load(job.launch(*words, "--no-detector-mask")).count.sum() == 60 * 72 - 3


@pytest.mark.parametrize("kind", [detectors.Detector, detectors.FReLoN])
def test_a_spline_bends_the_grid_and_turns_with_it(job, kind):
    ai = integrator(kind(splinefile=str(SEEDS / "spline" / "small.spline")))
    frame = ringed(ai)
    check_pattern_and_cake(job, job.poni(ai), frame)
    # pyFAI evaluates a spline wrongly along a reversed axis, so it gets the frame turned instead.
    turned = job.run(ai, frame[::-1, ::-1], "--orientation", 1, "--split", "no", "--npt", 40)
    assert_agrees(turned, ai.integrate1d(frame, 40, method=csr("no")), "no")


@pytest.mark.parametrize("sensor", [{"material": "Si", "thickness": 1e-3}, {"material": "CdTe"}])
def test_parallax(job, sensor):
    ai = integrator(detectors.Detector(1e-4, 1e-4, max_shape=SHAPE, sensor=SensorConfig.from_dict(sensor)))
    ai.enable_parallax(True)
    check_pattern_and_cake(job, job.poni(ai), ringed(ai))


def test_the_advice_for_a_detector_off_the_grid_works(job):
    ai = integrator(detectors.ImXPadS10())
    frame, poni = ringed(ai), job.poni(ai)
    table = job.config({"detectors": [{"names": ["ImXPadS10"], "uniform": False}]})
    message = job.refused(job.stack(frame), "--poni", poni, "--detector-table", table)
    assert "ImXPadS10" in message and "detector.save('detector.h5')" in message
    load_poni(poni).detector.save(saved := str(job.path(".h5")))
    pose = {"Distance": ai.dist, "Poni1": ai.poni1, "Poni2": ai.poni2}
    check_pattern_and_cake(
        job, write_poni(job.path(".poni"), Detector=saved, Detector_config="{}", **pose), frame
    )


def test_a_curved_nexus_detector_with_its_own_flat(job):
    detector = detectors.Detector(4e-4, 5e-4, max_shape=SHAPE)
    corners = detector.get_pixel_corners().copy()
    corners[..., 0] = -8 * (corners[..., 2] - 0.02) ** 2
    detector.set_pixel_corners(corners)
    detector.flatfield = np.random.default_rng(0).uniform(0.5, 1.5, SHAPE).astype("float32")
    detector.save(saved := str(job.path(".h5")))
    ai = integrator(detectors.NexusDetector(saved))
    check_pattern_and_cake(job, job.poni(ai), ringed(ai))


@pytest.mark.parametrize("split", SPLITS)
def test_azimuthal_profile(job, split):
    ai = integrator()
    frame = ringed(ai)
    ours = job.run(
        *(ai, frame, "--unit", "chi_deg", "--npt", 24, "--split", split),
        *("--radial-unit", "2th_deg", "--radial-range", "4:13"),
    )
    expected = ai.integrate_radial(frame, 24, radial_unit="2th_deg", radial_range=(4, 13), method=csr(split))
    assert_agrees(ours, expected, split)


def assert_turned_cake_agrees(cake, frame, mask, split, azimuths):
    """Holds it against pyFAI's cake of a detector that is turned half way round the beam."""
    turned = integrator(rot3=0.3 + np.pi)
    rows, columns = cake.I.shape
    expected = turned.integrate2d(frame, columns, rows, azimuth_range=azimuths, method=csr(split), mask=mask)
    # A range is stretched by a share of its upper end.
    cake.azimuthal_axis -= 180 + 180 * 2.0**-23 * (np.arange(rows) + 0.5) / rows
    assert_agrees(cake, expected, split, turned)


@pytest.mark.parametrize("split", SPLITS)
def test_the_cut_at_zero(job, split):
    ai = integrator()
    frame, mask = ringed(ai), beam_mask(ai)
    words = ("--npt", 20, "--split", split, "--chi-discontinuity-at-0", "--mask", job.image(mask))
    sector = job.run(ai, frame, *words, "--azimuth-range", "100:250")
    cake = job.run(ai, frame, *words, "--npt-azim", 12, "--azimuth-range", "0:360")
    whole = job.run(ai, frame, *words)
    theirs = {"method": csr(split), "mask": mask}
    ai.setChiDiscAtZero()
    assert_agrees(whole, ai.integrate1d(frame, 20, **theirs), split)
    # pyFAI's sectors and cakes with this cut lose or smear pixels.
    turned = integrator(rot3=0.3 + np.pi)
    assert_agrees(sector, turned.integrate1d(frame, 20, azimuth_range=(-80, 70), **theirs), split)
    assert_turned_cake_agrees(cake, frame, mask, split, (-180, 180))


@pytest.mark.parametrize("split", SPLITS)
def test_a_range_across_the_cut_equals_that_of_a_turned_detector(job, split):
    ai, turned = integrator(), integrator(rot3=0.3 + np.pi)
    frame, mask = ringed(ai), beam_mask(ai)
    words = ("--npt", 20, "--npt-azim", 6, "--split", split, "--mask", job.image(mask))
    result = job.launch(
        *(job.stack(frame), "--poni", job.poni(ai), "--save-sums", *words),
        *("--azimuth-range", "150:220", "--sector", "150:-140", "--sector", "0:360"),
    )
    theirs = {"method": csr(split), "mask": mask}
    assert_agrees(
        load(result, "sector_0"), turned.integrate1d(frame, 20, azimuth_range=(-30, 40), **theirs), split
    )
    assert_agrees(load(result, "sector_1"), turned.integrate1d(frame, 20, **theirs), split)
    assert_turned_cake_agrees(load(result, "cake"), frame, mask, split, (-30, 40))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_grazing_incidence(job, orientation):
    ai = integrator(kind=FiberIntegrator)
    frame = ringed(ai)
    kind = ("map", "in-plane", "out-of-plane")[orientation % 3]
    ours = job.run(
        *(ai, frame, "--grazing-incidence", kind, "--npt", 30, "--npt-azim", 20, "--azimuth-range", "-12:9"),
        *("--incidence-angle", 3, "--tilt-angle", -8, "--sample-orientation", orientation),
    )
    theirs = {"npt_ip": 30, "npt_oop": 20, "oop_range": (-12, 9), "method": csr("no")}
    theirs |= {
        "incident_angle": np.radians(3),
        "tilt_angle": np.radians(-8),
        "sample_orientation": orientation,
    }
    if kind == "map":
        expected = ai.integrate2d_fiber(frame, **theirs)
    else:
        expected = ai.integrate_fiber(frame, vertical_integration=kind == "out-of-plane", **theirs)
    assert_agrees(ours, expected, "no")


def test_every_other_unit_of_pyfai(job):
    ai = integrator()
    frame = ringed(ai)
    names = [name for name, unit in units.RADIAL_UNITS.items() if not unit.positive and "log" not in name]
    sample = {"incident_angle": 0.05, "tilt_angle": 0.2, "sample_orientation": 6}
    specs = [{"name": name, **sample} if name in units.ANY_FIBER_UNITS else name for name in names]
    outputs = [{"name": f"n{k}", "unit": spec} for k, spec in enumerate(specs)]
    polar = [{"name": name, **sample} for name in ("qtot_A^-1", "chigi_deg")]
    outputs.append({"name": "polar", "unit": polar, "nbpt_azim": 10})
    config = {"version": 5, "poni": job.poni(ai), "nbpt_rad": 25, "method": csr("no"), "save_sums": True}
    result = job.launch(job.stack(frame), "--config", job.config(config | {"outputs": outputs}))
    for k, spec in enumerate(specs):
        unit = spec if isinstance(spec, str) else units.get_unit_fiber(**spec)
        assert_agrees(
            load(result, f"n{k}"), integrator().integrate1d(frame, 25, unit=unit, method=csr("no")), "no"
        )
    pair = tuple(units.get_unit_fiber(**spec) for spec in polar)
    assert_agrees(load(result, "polar"), ai.integrate2d(frame, 25, 10, unit=pair, method=csr("no")), "no")


@pytest.mark.parametrize("split, azimuthal", [("bbox", 1), ("full", 1), ("bbox", 10)])
def test_multi_geometry(job, split, azimuthal):
    other = detectors.Detector(2e-4, 2e-4, max_shape=(50, 40))
    ais = [integrator(), integrator(other, dist=0.03, rot2=0.4)]
    frames, masks = [ringed(ai) for ai in ais], [beam_mask(ai) for ai in ais]
    result = job.launch(
        *(job.stack(frame) for frame in frames),
        *(
            word
            for ai, mask in zip(ais, masks, strict=True)
            for word in ("--poni", job.poni(ai), "--mask", job.image(mask))
        ),
        *("--multi-geometry", "--npt", 40, "--npt-azim", azimuthal, "--split", split, "--unit", "2th_deg"),
        *("--error-model", "poisson", "--polarization", 0.9, "--save-sums"),
    )
    group = MultiGeometry(ais, threadpoolsize=0)
    theirs = {"method": csr(split), "lst_mask": masks, "error_model": "poisson", "polarization_factor": 0.9}
    expected = (
        group.integrate1d(frames, 40, **theirs)
        if azimuthal == 1
        else group.integrate2d(frames, 40, 10, **theirs)
    )
    bins = assert_agrees(ours := load(result), expected, split)
    np.testing.assert_allclose(ours.I_errors[bins], expected.sigma[bins], rtol=1e-4)


def spotty(ai):
    frame = np.random.default_rng(1).poisson(400 * ai.solidAngleArray(SHAPE)).astype("int32")
    frame.flat[::97] *= 9
    return frame


@pytest.mark.parametrize("model", ["azimuthal", "hybrid", "poisson"])
def test_sigma_clipping(job, model):
    ai = integrator()
    frame = spotty(ai)
    threshold = 5 if model == "poisson" else 3.5
    words = ("--reducer", "sigma-clip", "--error-model", model, "--npt", 15)
    ours = job.run(ai, frame, *words, "--clip-threshold", threshold, "--clip-iterations", 4)
    expected = ai.sigma_clip(frame, 15, error_model=model, thres=threshold, max_iter=4, method=csr("no"))
    assert expected.count.sum() < frame.size - 30
    bins = assert_agrees(ours, expected, "no")
    np.testing.assert_allclose(
        ours.I_errors[bins], expected.sigma[bins], rtol=0.04 if model == "azimuthal" else 1e-5
    )


@pytest.mark.parametrize("split, percentile", [("full", 50), ("no", (20, 70)), ("bbox", 80)])
def test_median(job, split, percentile):
    ai = integrator()
    frame, mask = spotty(ai), beam_mask(ai)
    words = ("--reducer", "median", "--npt", 15, "--split", split, "--mask", job.image(mask))
    ours = job.run(ai, frame, *words, "--percentile", ":".join(map(str, np.atleast_1d(percentile))))
    expected = ai.medfilt1d_ng(frame, 15, percentile=percentile, method=csr(split), mask=mask)
    np.testing.assert_allclose(ours.I, expected.intensity, rtol=1e-6)


def test_the_geometry_and_mask_of_a_master_file(job):
    detector = detectors.Detector(75e-6, 75e-6, max_shape=SHAPE)
    ai = integrator(detector, dist=0.01, poni1=20.3 * 75e-6, poni2=41.6 * 75e-6, rot1=0, rot2=0, rot3=0)
    frame, mask = ringed(ai, dtype="uint16"), beam_mask(ai)
    frame[3, 4] = 65535
    with h5py.File(master := job.stack(frame), "a") as file:
        file["/entry/instrument/beam/incident_wavelength"] = 1.0
        file["/entry/instrument/beam/incident_wavelength"].attrs["units"] = "angstrom"
        group = file.create_group("/entry/instrument/detector")
        group.update(description="Dectris EIGER2 Si", beam_center_x=41.6, beam_center_y=20.3)
        group.update(detector_distance=0.01, x_pixel_size=75e-6, y_pixel_size=75e-6)
        group["detectorSpecific/pixel_mask"] = mask.astype("uint32") * 2
    expected = ai.integrate1d(frame, 30, method=csr("full"), mask=mask, dummy=65535)
    for words in ((), ("--orientation", 2)):
        assert_agrees(load(job.launch(master, "--npt", 30, "--save-sums", *words)), expected, "full")
        assert "using the geometry in" in job.stderr
