"""Random combinations of geometry, correction, splitting, unit, range and error model, against pyFAI."""

import os

import numpy as np
import pytest
from pyFAI.detectors import Detector
from pyFAI.detectors.sensors import SensorConfig

from oracle import SPLITS, Job, assert_agrees, beam_mask, csr, integrator, load, load_poni, ringed

GEOMETRIES = int(os.environ.get("RINGFOLD_SWEEP", "30"))
OUTPUTS = 8
UNITS = (
    *("q_nm^-1", "q_A^-1", "2th_deg", "2th_rad", "r_mm", "r_m", "d_m", "d_nm", "d_A", "d*2_nm^-2"),
    *("d*2_A^-2", "log10(q.m)_None", "log(q.nm)_None", "log(1+q.nm)_None", "log(1+q.A)_None"),
    *("arcsinh(q.nm)_None", "arcsinh(q.A)_None"),
)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_geometry(rng):
    shape = tuple(int(extent) for extent in rng.integers(40, 90, 2))
    pixel = rng.uniform(5e-5, 4e-4) * np.array([1, pick(rng, (1, 1, 1.3))])
    detector = Detector(*pixel, max_shape=shape, orientation=int(rng.integers(1, 5)))
    size = pixel * shape
    poni = size * rng.uniform(-0.3, 1.3, 2)
    tilt = rng.uniform(-0.3, 0.3, 2) * pick(rng, (0, 0.1, 1))
    distance = size.max() * pick(rng, (0.7, 2, 2, 20))
    tilt *= min(1, 3 * size.max() / distance)
    ai = integrator(
        detector,
        dist=distance,
        poni1=poni[0],
        poni2=poni[1],
        rot1=tilt[0],
        rot2=tilt[1],
        rot3=rng.uniform(-3, 3) * pick(rng, (0, 1)),
        wavelength=rng.uniform(2e-11, 1.6e-10),
    )
    if rng.random() < 0.2:
        detector.sensor = SensorConfig.from_dict({"material": pick(rng, ("Si", "CdTe")), "thickness": 4.5e-4})
        ai.enable_parallax(True)
    return ai


def random_output(rng, ai, job, frame):
    """The keys of one output, and the same as pyFAI's arguments."""
    unit = pick(rng, UNITS + UNITS[:3] * 4)
    mask = beam_mask(ai) | (rng.random(frame.shape) < pick(rng, (0, 0.1)))
    keys = {
        "nbpt_rad": int(rng.integers(10, 70)),
        "nbpt_azim": pick(rng, (1, 1, 6, 18)),
        "unit": unit,
        "method": csr(pick(rng, SPLITS)),
        "mask_file": job.image(mask),
        "correct_solid_angle": bool(rng.random() < 0.7),
        "normalization_factor": pick(rng, (1, 0.25, 3e4)),
        "error_model": pick(rng, ("no", "poisson", "poisson", "azimuthal", "hybrid", "variance")),
    }
    theirs = {key: keys[key] for key in ("unit", "method", "normalization_factor")}
    theirs |= {"mask": mask, "correctSolidAngle": keys["correct_solid_angle"]}
    theirs["variance"] = np.maximum(frame, 1).astype("float32")
    if keys["error_model"] == "variance":
        theirs["variance"] *= rng.uniform(1, 2, frame.shape).astype("float32")
        keys["variance_file"] = job.image(theirs["variance"])
    if rng.random() < 0.4:
        theirs["flat"] = rng.uniform(0.7, 1.3, frame.shape).astype("float32") * (
            rng.random(frame.shape) > 0.02
        )
        keys["flat_field"] = job.image(theirs["flat"])
    if rng.random() < 0.4:
        keys["polarization_factor"] = theirs["polarization_factor"] = rng.uniform(-1, 1)
    if rng.random() < 0.2 and keys["nbpt_azim"] == 1:
        theirs["absorption"] = rng.uniform(0.5, 1, frame.shape).astype("float32")
        keys["absorption_file"] = job.image(theirs["absorption"])
    # A ring and a wedge about one pixel, so that they meet.
    pixel = tuple(rng.integers(frame.shape))
    if rng.random() < 0.5:
        radial = ai.center_array(frame.shape, unit=unit)
        share = (radial < radial[pixel]).mean()
        ends = np.quantile(radial, [max(share - 0.3, 0.01), min(share + 0.3, 0.99)]) * (1 + 1e-5)
        keys["radial_range"] = theirs["radial_range"] = ends.tolist()
    if rng.random() < 0.4:
        chi = ai.center_array(frame.shape, unit="chi_deg")[pixel]
        ends = np.clip(chi + rng.uniform(20, 90, 2) * [-1, 1], -180, 180)
        keys["azimuth_range"] = theirs["azimuth_range"] = ends.tolist()
    return keys, theirs


def order_free_sem(ai, expected, signal, normalization, valid):
    """The azimuthal error as ringfold defines it, from pyFAI's weights."""
    weights, pixels, starts = ai.engines[expected.method].engine.lut
    bins = np.repeat(np.arange(starts.size - 1), np.diff(starts))
    mean = (expected.sum_signal / np.where(expected.count > 0, expected.sum_normalization, 1)).T.ravel()
    residual = weights * valid.flat[pixels] * (signal.flat[pixels] - normalization.flat[pixels] * mean[bins])
    variance = np.bincount(bins, residual**2, starts.size - 1).reshape(expected.intensity.shape[::-1]).T
    return np.sqrt(variance) / np.where(expected.count > 0, expected.sum_normalization, 1)


def normalization_of(ai, shape, theirs):
    total = np.full(shape, float(theirs["normalization_factor"]))
    total *= theirs.get("flat", 1) * theirs.get("absorption", 1)
    if theirs["correctSolidAngle"]:
        total *= ai.solidAngleArray(shape)
    if "polarization_factor" in theirs:
        total *= ai.polarization(shape, theirs["polarization_factor"])
    return total


def check_output(ours, poni, frame, keys, theirs):
    ai = load_poni(poni)
    if keys["nbpt_azim"] > 1:
        expected = ai.integrate2d(frame, keys["nbpt_rad"], keys["nbpt_azim"], **theirs)
    else:
        expected = ai.integrate1d(frame, keys["nbpt_rad"], **theirs)
    bins = assert_agrees(ours, expected, keys["method"][0], ai, expected.sigma)
    if keys["error_model"] == "no":
        assert not hasattr(ours, "I_errors")
    elif keys["error_model"] == "azimuthal":
        normalization = normalization_of(load_poni(poni), frame.shape, theirs)
        valid = (normalization != 0) & (frame != theirs.get("dummy", -1))
        sem = order_free_sem(ai, expected, frame - theirs.get("dark", 0.0), normalization, valid)
        assert (np.abs(ours.I_errors - sem) <= 1e-3 * sem + 1e-2 * expected.sigma)[bins].all()
    else:
        np.testing.assert_allclose(ours.I_errors[bins], expected.sigma[bins], rtol=2e-4)


@pytest.mark.parametrize("seed", range(GEOMETRIES))
def test_random_settings_give_pyfais_numbers(tmp_path, seed):
    rng = np.random.default_rng(seed)
    job = Job(tmp_path)
    ai = random_geometry(rng)
    frame = ringed(ai, seed, pick(rng, ("uint16", "int32", "uint32", "float32")))
    config, shared = {"version": 5, "poni": job.poni(ai), "save_sums": True}, {}
    if rng.random() < 0.4:
        shared["dark"] = rng.uniform(0, 8, frame.shape).astype("float32")
        config["dark_current"] = job.image(shared["dark"])
    if rng.random() < 0.4:
        frame[rng.random(frame.shape) < 0.05] = config["val_dummy"] = shared["dummy"] = 9999
    outputs = [random_output(rng, ai, job, frame) for _ in range(OUTPUTS)]
    config["outputs"] = [{"name": f"n{k}", **keys} for k, (keys, _) in enumerate(outputs)]

    result = job.launch(job.stack(frame), "--config", job.config(config))

    for k, (keys, theirs) in enumerate(outputs):
        print(k, {key: value for key, value in keys.items() if "/" not in str(value)})
        check_output(load(result, f"n{k}"), config["poni"], frame, keys, theirs | shared)
