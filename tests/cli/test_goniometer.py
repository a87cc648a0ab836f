"""A detector on an arm, against pyFAI's Goniometer and MultiGeometry."""

import json
import random

import h5py
import numexpr
import numpy as np
import pytest
from pyFAI.detectors import Detector
from pyFAI.goniometer import ExtendedTransformation, GeometryTransformation, Goniometer

from harness import read, ringfold
from oracle import SHAPE, Job, assert_agrees, assert_axis, csr, load, ringed

FORMULAS = {
    "dist_expr": "dist + slide / 1000",
    "poni1_expr": "poni1",
    "poni2_expr": "poni2 + 1e-3 * sin(arm * pi / 180)",
    "rot1_expr": "Tilt - tilt",
    "rot2_expr": "scale * arm",
    "rot3_expr": "0.0",
    "param_names": ["dist", "poni1", "poni2", "scale"],
    "pos_names": ["arm", "slide"],
    "constants": {"Tilt": 0.05, "tilt": 0.02},
}


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def goniometer(kind=GeometryTransformation, **changes):
    detector = Detector(4e-4, 5e-4, max_shape=SHAPE)
    return Goniometer([0.1, 0.0113, 0.0171, 0.01745], kind(**FORMULAS | changes), detector, 1e-10)


def positions(count):
    return np.stack([np.linspace(1, 110, count), np.arange(count) % 3 * 20.0], axis=1)


def joined(arm, places, span):
    """pyFAI's threads share one detector, and crash."""
    geometries = arm.get_mg(places, radial_range=span)
    geometries.threadpool.close()
    geometries.threadpool = None
    return geometries


def scan(job, arm, places, frames=None, **more):
    """The frames, and the words that integrate them."""
    frames = [ringed(arm.get_ai(place), k) for k, place in enumerate(places)] if frames is None else frames
    with h5py.File(stack := job.stack(*frames), "a") as file:
        for name, values in {"arm": places[:, 0], "slide": places[:, 1], **more}.items():
            file[name] = values
    arm.save(path := job.path(".json"))
    return frames, [stack, "--goniometer", path, "--position", "::/arm", "--position", "::/slide"]


@pytest.mark.parametrize("split", ["no", "bbox", "full"])
def test_a_row_for_each_frame(job, split):
    arm, places = goniometer(), positions(6)[[0, 1, 1, 1, 1, 3, 5]]
    frames, words = scan(job, arm, places)
    options = ["--unit", "2th_deg", "--radial-range", "3:120", "--npt", 200, "--polarization", 0.9]
    output = job.launch(*words, *options, "--split", split, "--save-sums")
    for row, place in enumerate(places):
        expected = arm.get_ai(place).integrate1d(
            frames[row],
            200,
            unit="2th_deg",
            radial_range=(3, 120),
            polarization_factor=0.9,
            method=csr(split),
        )
        assert_agrees(load(output, frame=row), expected, split)
    np.testing.assert_array_equal(read(output, "/entry/frames/arm"), places[:, 0])


@pytest.mark.parametrize("span", [(5, 100), None])
def test_one_pattern_as_multigeometry_gives_it(job, span):
    arm, places, monitors = goniometer(), positions(9), np.linspace(1, 2, 9)
    frames, words = scan(job, arm, places, i0=monitors)
    mask = np.random.default_rng(0).random(SHAPE) < 0.1
    options = ["--unit", "2th_deg", "--npt", 150, "--sum-frames", "all", "--monitor", "::/i0", "--save-sums"]
    options += ["--mask", job.image(mask), "--error-model", "poisson", "--polarization", 0.95]
    ours = load(job.launch(*words, *options, *(["--radial-range", "5:100"] if span else [])))
    expected = joined(arm, places, span).integrate1d(
        frames, 150, normalization_factor=monitors, lst_mask=mask, error_model="poisson",
        polarization_factor=0.95, method=csr("full"),
    )  # fmt: skip
    bins = assert_agrees(ours, expected, "full")
    np.testing.assert_allclose(ours.I_errors[bins], expected.sigma[bins], rtol=1e-3)


def test_an_exported_row_leaves_out_the_bins_that_its_frame_does_not_reach(job, tmp_path):
    arm, places = goniometer(), positions(6)
    frames, words = scan(job, arm, places)
    output = job.launch(*words, "--unit", "2th_deg", "--radial-range", "3:120", "--npt", 200)
    ringfold("export", output, "--frames", 5, "-o", tmp_path / "last.xy")
    expected = arm.get_ai(places[5]).integrate1d(
        frames[5], 200, unit="2th_deg", radial_range=(3, 120), method=csr("full")
    )
    angles = np.loadtxt(tmp_path / "last.xy")[:, 0]
    np.testing.assert_allclose(angles, expected.radial[expected.count > 0], atol=1e-3)


def test_a_cake_spans_the_whole_circle(job):
    arm, places = goniometer(), positions(5)[1:]
    frames, words = scan(job, arm, places)
    options = [
        "--unit",
        "2th_deg",
        "--radial-range",
        "5:100",
        "--npt",
        40,
        "--npt-azim",
        24,
        "--split",
        "bbox",
    ]
    ours = load(job.launch(*words, *options, "--sum-frames", "all", "--save-sums"))
    expected = joined(arm, places, (5, 100)).integrate2d(frames, 40, 24, method=csr("bbox"))
    assert_agrees(ours, expected, "bbox")


def test_the_bits_depend_neither_on_the_ranks_nor_on_other_frames(job):
    frames = np.random.default_rng(0).poisson(30, (37, *SHAPE)).astype("uint16")
    _, words = scan(job, goniometer(), positions(37), frames)
    words += ["--error-model", "poisson", "--save-sums"]
    summed = [*words, "--sum-frames", "all"]
    alone, shared = job.launch(*summed), job.launch(*summed, "--report", report := job.path(".json"), ranks=3)
    for name in ("radial_axis", "I", "I_errors", "sum_normalization"):
        np.testing.assert_array_equal(*(read(path, f"/entry/data/{name}") for path in (alone, shared)))
    assert sum(rank["tasks"] > 0 for rank in json.loads(report.read_text())["ranks"]) > 1

    words += ["--radial-range", "1:100", "--npt", 50, "--npt-azim", 12]
    whole = read(job.launch(*words, "--write", "collective", ranks=2))
    np.testing.assert_array_equal(read(job.launch(*words, "--frames", "20:21"))[0], whole[20])


def test_a_formula_or_the_energy_gives_the_wavelength(job):
    arm = goniometer(ExtendedTransformation, wavelength_expr="hc / (10 + slide / 10) * 1e-10")
    places = positions(3)
    frames, words = scan(job, arm, places, energy=10 + places[:, 1] / 10)
    options = ["--radial-range", "1:140", "--npt", 200, "--save-sums"]
    by_formula = job.launch(*words, *options)
    expected = arm.get_ai(places[2]).integrate1d(frames[2], 200, radial_range=(1, 140), method=csr("full"))
    assert_agrees(load(by_formula, frame=2), expected, "full")
    goniometer().save(words[2])
    assert_agrees(load(job.launch(*words, *options, "--energy", "::/energy"), frame=2), expected, "full")


def test_the_recorded_config_gives_the_same_result(job):
    _, words = scan(job, goniometer(), positions(4), energy=[10, 11, 12, 13])
    first = job.launch(*words, "--energy", "::/energy", "--sum-frames", 2, "--npt", 50)
    config = job.config(json.loads(read(first, "/entry/reduction/input/config")))
    np.testing.assert_array_equal(read(job.launch(words[0], "--config", config)), read(first))


def random_formula(rng, depth):
    if depth == 0:
        return rng.choice(["arm", "slide", "pi", "2", "3", ".5", "1.5e0", "-2", "-arm", "+2."])
    a, b = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    forms = [
        f"{a}+{b}",
        f"{a} - {b}",
        f"{a}*{b}",
        f"{a}/{b}",
        f"({a})",
        f"-({a})",
        f"sin({a})",
        f"arctan2({a}, {b})",
    ]
    forms += [
        f"-2.0**{rng.choice(['-arm', '2', 'slide**2'])}*{a}",
        f"{a}%0.7",
        f"where(arm<{a}*slide, arm, {b})",
    ]
    return rng.choice(forms)


def test_formulas_mean_what_they_do_in_numexpr(job):
    """Each formula sets a frame's wavelength, which shows in the mean q of its pixels."""
    rng, values = random.Random(3), {"arm": 1.3, "slide": 0.9, "pi": np.pi}
    for _ in range(4):
        formulas = [random_formula(rng, 3) for _ in range(15)]
        chosen = "+".join(f"where(k=={k}, {text}, 0)" for k, text in enumerate(formulas))
        keys = goniometer().to_dict()
        keys["trans_function"] |= {"pos_names": ["k"], "constants": FORMULAS["constants"] | values}
        keys["trans_function"] |= {"dist_expr": "1", "wavelength_expr": f"1e-10 * (2 + sin({chosen}))"}
        with h5py.File(stack := job.stack(*np.ones((15, *SHAPE), "uint8")), "a") as file:
            file["k"] = np.arange(15)
        words = [
            stack,
            "--goniometer",
            job.config(keys),
            "--position",
            "::/k",
            "--split",
            "no",
            "--npt",
            20000,
        ]
        output = job.launch(*words, "--radial-range", "0:6", "--save-sums")
        ours = np.average(np.tile(load(output).radial_axis, (15, 1)), 1, read(output, "/entry/data/count"))
        expected = 2 + np.sin([numexpr.evaluate(text, values) for text in formulas])
        q = goniometer(dist_expr="1.0").get_ai((1.3, 0.9)).center_array(SHAPE, unit="q_nm^-1")
        np.testing.assert_allclose(q.mean() / ours, expected, rtol=1e-4, err_msg=str(formulas))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rot2_expr": "scale * arn"}, "did you mean arm"),
        ({"rot2_expr": "scale * arm2"}, "rot2_expr"),
        ({"rot2_expr": "e * arm"}, "'e' is no motor"),
        ({"rot2_expr": "arm ^ 2"}, "write ** for a power"),
        ({"rot2_expr": "0,5 * arm"}, "rot2_expr"),
        ({"rot2_expr": "(arm"}, "rot2_expr"),
        ({"rot2_expr": "arm = 3"}, "rot2_expr"),
        ({"rot2_expr": "arctan2(arm)"}, "rot2_expr"),
        ({"rot2_expr": None}, "rot2_expr"),
        ({"rot2_expr": "sqrt(50 - arm)"}, "at arm = 110, slide = 20"),
        ({"dist_expr": "0.01 - slide"}, "not a distance above 0"),
        ({"wavelength_expr": "0.7"}, "not a wavelength in metres"),
        ({"param_names": ["dist", "poni1", "poni2"]}, "4 numbers"),
        ({"pos_names": ["arm", "dist"]}, "names two"),
        (
            {"pos_names": ["arm", "slide", "yaw"]},
            "has 3 motors (arm, slide, yaw), but there are 2 --position",
        ),
    ],
)
def test_a_bad_file_is_refused_before_any_work(job, changes, cause):
    _, words = scan(job, goniometer(), positions(2), np.ones((2, *SHAPE), "uint8"))
    keys = json.loads(words[2].read_text())
    keys["trans_function"] |= changes
    words[2].write_text(json.dumps(keys))
    assert cause in job.refused(*words)
    assert words[2].name in job.stderr


def test_options_that_do_not_fit_are_refused(job):
    arm = goniometer()
    _, words = scan(job, arm, np.array([[1, 2], [np.inf, 2]]), np.ones((2, *SHAPE), "uint8"))
    poni = ["--poni", job.poni(arm.get_ai((0, 0)))]
    assert "--position ::/arm is inf for frame 1" in job.refused(*words)
    assert "drop one" in job.refused(*words, *poni)
    assert "no effect without --goniometer" in job.refused(words[0], *poni, *words[3:])
    assert "give it with --goniometer" in job.refused(words[0], "--poni", words[2])
    assert "not a goniometer file" in job.refused(words[0], "--goniometer", job.config({"version": 5}))
    job.launch(*words, "--frames", ":1", "--unit", "2th_deg", "--radial-range", "60:70")
    assert "misses the detector" in job.stderr


@pytest.mark.parametrize(
    ("name", "places"),
    [("ROBL_v2.json", [5.0, 6.5, 8.0]), pytest.param("ID29.json", [0.3, 0.4], marks=pytest.mark.long)],
)
def test_real_files(job, shared_data, name, places):
    path = shared_data / "goniometer-json" / name
    keys = json.loads(path.read_text())
    arm = Goniometer.sload(job.config(keys | {"content": keys["content"].replace("v1.0", "v1.1")}))
    frames = [ringed(arm.get_ai(place)) for place in places]
    with h5py.File(stack := job.stack(*frames), "a") as file:
        file["pos"] = places
    options = [
        "--unit",
        "2th_deg",
        "--radial-range",
        "4:10",
        "--npt",
        100,
        "--sum-frames",
        "all",
        "--split",
        "no",
    ]
    ours = load(job.launch(stack, "--goniometer", path, "--position", "::/pos", *options))
    expected = joined(arm, places, (4, 10)).integrate1d(frames, 100, method=("no", "histogram", "cython"))
    assert_axis(ours.radial_axis, expected.radial)
    np.testing.assert_allclose(ours.I, expected.intensity, rtol=1e-5)
