"""pyFAI's JSON and PONI files: as pyFAI reads them, as people save them, and as they go wrong."""

import json
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from pyFAI import detectors
from pyFAI.integrator.fiber import FiberIntegrator
from pyFAI.io.integration_config import WorkerFiberConfig
from pyFAI.worker import Worker, WorkerFiber

from harness import ROOT, read, ringfold, write_poni
from oracle import SHAPE, Job, assert_agrees, beam_mask, csr, integrator, load, ringed

SEEDS = ROOT / "tests" / "fuzz" / "seeds"
POSE = {"dist": 0.05, "poni1": 0.011, "poni2": 0.02, "rot1": 0.05, "rot2": -0.08, "rot3": 0.3}
GRID = {"pixel1": 4e-4, "pixel2": 5e-4}
GEOMETRY = POSE | {
    "wavelength": 1e-10,
    "detector": "Detector",
    "detector_config": GRID | {"max_shape": SHAPE},
}


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.fixture(scope="module")
def frame():
    return ringed(integrator())


def recorded_config(path):
    with h5py.File(path, "r") as file:
        return file["/entry/reduction/input/config"].asstr()[()]


def results_in(path):
    """The bytes of each dataset that holds a result or an axis."""
    found = {}
    with h5py.File(path, "r") as file:
        names = []
        file.visit_links(names.append)
        for name in names:
            if "/data/" in name or name.endswith("/map/I"):
                found[name] = (file[name].shape, np.asarray(file[name][()]).tobytes())
    assert found
    return found


def through_worker(config, frame, worker=None):
    worker = worker or Worker()
    worker.set_config(config)
    worker.output = "raw"
    return worker.process(frame)


def config_of_version(version, job):
    rng = np.random.default_rng(version)
    darks = [job.image(rng.uniform(0, 9, SHAPE).astype("float32")) for _ in range(2)]
    keys = {"nbpt_rad": 30, "mask_file": job.image(beam_mask(integrator(**POSE))), "dark_current": darks}
    old = {"do_flat": False, "flat_field": "gone.edf", "do_poisson": True, "polarization_factor": 0.9}
    old |= {"do_radial_range": True, "radial_range_min": 3, "radial_range_max": 20, "do_solid_angle": False}
    old |= {"do_azimuthal_range": False, "azimuth_range_min": 0, "azimuth_range_max": 9, "do_2D": False}
    if version == 1:
        poni = job.poni(integrator(**POSE | {"dist": 1}))
        return keys | old | {"poni": poni, "dist": 0.05, "dark_current": ",".join(darks)}
    keys |= {"version": version, "application": "pyfai-integrate"}
    return (
        keys
        | {
            2: GEOMETRY
            | old
            | {"method": "full_csr", "do_dummy": False, "val_dummy": 200, "delta_dummy": 50},
            3: GEOMETRY | old | {"method": csr("bbox"), "nbpt_azim": 6, "do_poisson": False},
            4: old | {"poni": GEOMETRY, "method": csr("no"), "do_polarization": False, "unit": "q_nm^-1"},
            5: {
                "poni": GEOMETRY,
                "method": csr("no"),
                "polarization_description": [0.5, 0],
                "error_model": "hybrid",
            }
            | {
                "integrator_method": "sigma_clip",
                "extra_options": {"thres": 0, "max_iter": 2},
                "unit": "r_mm",
            }
            | {"correct_solid_angle": False, "normalization_factor": 3, "val_dummy": 200, "delta_dummy": 5},
        }[version]
    )


@pytest.mark.parametrize("version", range(1, 6))
def test_each_version_gives_what_pyfais_worker_gives(job, frame, version):
    path = job.config(config_of_version(version, job))
    config = json.loads(path.read_text())
    if version == 1:
        config["method"] = "bbox_csr"  # The default's weights, from the engine that is our reference.
    expected = through_worker(config, frame)
    ours = load(job.launch(job.stack(frame), "--config", path, "--save-sums"))
    assert_agrees(ours, expected, expected.method.split_lower)
    assert hasattr(ours, "I_errors") == (version != 3)


def test_a_fibre_config(job, frame):
    sample = {"incident_angle": 0.02, "tilt_angle": 0.1, "sample_orientation": 2}
    config = {"version": 5, "application": "worker", "poni": GEOMETRY, "integrator_class": "FiberIntegrator"}
    config |= {"unit_ip": {"name": "qip_A^-1", **sample}, "unit_oop": {"name": "qoop_A^-1", **sample}}
    config |= {"npt_ip": 20, "npt_oop": 15, "ip_range": [-1, 1], "method": csr("no")}
    ours = load(job.launch(job.stack(frame), "--config", job.config(config), "--save-sums"))
    worker = WorkerFiber(integrator(kind=FiberIntegrator))
    assert_agrees(ours, through_worker(WorkerFiberConfig.from_dict(config), frame, worker), "no")


def test_pyfai_reads_the_recorded_config(job, frame):
    ai = integrator()
    ours = job.run(ai, frame, "--npt", 30, "--mask", job.image(beam_mask(ai)), "--polarization", 0.95)
    assert_agrees(ours, through_worker(json.loads(recorded_config(job.output)), frame), "full")


def test_outputs_equal_separate_runs_and_flags_override_them(job, frame):
    flat = job.image(np.linspace(1, 2, frame.size).reshape(SHAPE))
    own = {
        "plain": {"radial_range": None},
        "cake": {"nbpt_azim": 8, "flat_field": flat, "error_model": "poisson"},
        "robust": {"integrator_method": "medfilt1d_ng", "mask_file": job.image(frame > 1500)},
    }
    common = {"version": 5, "poni": GEOMETRY, "nbpt_rad": 11, "radial_range": [2, 20]}
    stack = job.stack(frame)
    outputs = [{"name": name, **keys} for name, keys in own.items()]
    together = job.launch(stack, "--config", job.config(common | {"outputs": outputs}), "--npt", 25)
    for name, keys in own.items():
        alone = load(job.launch(stack, "--config", job.config(common | keys | {"nbpt_rad": 25})))
        np.testing.assert_equal(vars(load(together, name)), vars(alone))


def recorded_cases(job, frame):
    rng = np.random.default_rng(0)
    stack, poni = job.stack(*(frame + k for k in range(9))), job.poni(integrator())
    with h5py.File(stack, "a") as file:
        file["i0"] = np.arange(1.0, 10)
    first, second = (job.image(rng.uniform(0.5, 2, SHAPE)).rsplit("/", 1)[1] for _ in range(2))
    bent = job.poni(integrator(detectors.FReLoN(str(SEEDS / "spline" / "small.spline"))))
    return {
        "corrections": (
            [stack],
            f"--poni {poni} --dark {first} --dark {second} --flat {first} --absorption {second} --dummy 300 "
            f"--delta-dummy 9 --valid-range :1500 --polarization 0.7 --polarization-offset 13 --empty nan "
            f"--variance {first} --orientation 4 --wavelength 7.1e-11 --no-solid-angle --radial-range 0:60",
        ),
        "scan": (
            [stack],
            f"--poni {bent} --frames 1:9 --sum-frames 2 --scan-shape 2,2 --zigzag "
            "--monitor ::/i0 --no-detector-mask",
        ),
        "sectors": (
            [stack],
            f"--poni {poni} --sector 170:190 --sector=-9:9 --reducer median --percentile 7:57",
        ),
        "profile": (
            [stack],
            f"--poni {poni} --unit chi_rad --radial-unit r_mm --radial-range 2:9 --save-sums",
        ),
        "grazing": (
            [stack],
            f"--poni {poni} --grazing-incidence in-plane --incidence-angle 0.7 --npt-azim 9",
        ),
        "several": (
            [stack, stack],
            f"--multi-geometry --poni {poni} --poni {bent} --flat {first} --flat {second} --dark {first} "
            "--error-model poisson --no-poisson-floor --npt-azim 5 --chi-discontinuity-at-0",
        ),
    }


@pytest.mark.parametrize("case", ["corrections", "scan", "sectors", "profile", "grazing", "several"])
def test_the_recorded_config_reproduces_a_result_from_elsewhere(job, frame, case):
    inputs, words = recorded_cases(job, frame)[case]
    first = job.launch(*inputs, *words.split(), "--npt", 40, cwd=job.folder)
    (job.folder / "elsewhere").mkdir()
    (config := job.folder / "elsewhere" / "again.json").write_text(recorded_config(first))
    second = job.launch(*inputs, "--config", config)
    assert results_in(second) == results_in(first)
    assert recorded_config(second) == recorded_config(first)


def test_resuming_names_a_mask_that_changed_and_accepts_one_that_moved(job, frame):
    mask = job.image(frame > 1500)
    words = (
        "integrate",
        job.stack(frame),
        "--poni",
        job.poni(integrator()),
        "-o",
        job.path(".h5"),
        "--resume",
    )
    ringfold(*words, "--mask", mask)
    ringfold(*words, "--mask", job.image(frame > 1500))
    np.save(mask, frame > 900)
    assert "mask_file" in ringfold(*words, "--mask", mask, expect=2).stderr


def test_a_range_that_misses_the_detector_is_pointed_out(job, frame):
    assert not job.run(integrator(), frame, "--radial-range", "50:90").I.any()
    assert "misses the detector" in job.stderr
    assert job.run(integrator(), frame, "--radial-range", "20:90").I.any()
    assert "misses the detector" not in job.stderr


def test_dead_paths_are_looked_for_beside_the_file(job, frame):
    shutil.copy(SEEDS / "spline" / "small.spline", job.folder)
    np.save(job.folder / "mask.npy", frame > 1500)

    def run(spline, mask):
        poni = write_poni(job.path(".poni"), Detector_config=json.dumps({"splineFile": spline}))
        config = job.config({"version": 5, "poni": poni.name, "mask_file": mask})
        return read(job.launch(job.stack(frame), "--config", config))

    expected = run("small.spline", "mask.npy")
    assert "is not there" not in job.stderr
    np.testing.assert_array_equal(run("C:\\calibration\\small.spline", "fabio:///gone/mask.npy"), expected)
    assert job.stderr.count("is not there; using") == 2


@pytest.mark.parametrize("option", ["--poni", "--config"])
def test_files_as_people_save_them(job, frame, option):
    if option == "--poni":
        text = write_poni(job.path(".poni"), SHAPE).read_text()
    else:
        text = json.dumps(
            {"version": 5, "poni": GEOMETRY, "unit": "q_nm^-1", "method": csr("bbox")}, indent=1
        )
    stack, results = job.stack(frame), []
    windows = text.upper().replace("\n", " \r\n\r\n")
    for saved in (text.encode(), windows.encode("utf-8-sig"), text.lower().encode("utf-16")):
        (path := job.path(".txt")).write_bytes(saved)
        results.append(read(job.launch(stack, option, path)))
    np.testing.assert_array_equal(results[1:], results[:1] * 2)


@pytest.mark.parametrize(
    "poni, config, words, cause",
    [
        ({"Distance": "0,02"}, None, "", "decimal comma"),
        ({"Wavelength": "None"}, None, "", "no wavelength"),
        ({"Detector": "Eiger4M", "Detector_config": "{}"}, None, "", "2167 x 2070"),
        ({"Detector": "Eigr4M"}, None, "", "did you mean Eiger4M"),
        ({"Detector_config": '{"splineFile": "/gone/a.spline"}'}, None, "", "a.spline' is missing"),
        ({"Parallax": True}, None, "", "needs the sensor"),
        ({"Detector_config": '{"pixel1": 75, "pixel2": 75}'}, None, "", "in metres"),
        ({}, None, "--mask transposed.npy", "transposed"),
        ({}, None, "--mask ones.npy", "every pixel is masked"),
        ({}, None, "--flat gone.edf", "gone.edf"),
        ({}, None, "--unit q_nm-1", "did you mean q_nm^-1"),
        ({}, None, "--radial-range 5:1", "lower end first"),
        ({}, None, "--npt 100000 --npt-azim 100000", "limit"),
        ({}, None, "--npt 9000000", "lower --npt"),
        ({}, None, "--error-model variance", "--variance"),
        ({}, None, "--clip-threshold 3", "without --reducer sigma-clip"),
        ({}, None, "--reducer median --npt-azim 4", "patterns only"),
        ({}, {"npt_radial": 10}, "", "npt_radial"),
        ({}, {"error_model": "poison"}, "", "poison"),
        ({}, {"integrator_method": "medfilt1d"}, "", "medfilt1d_ng"),
        ({}, {"method": ["pseudo", "histogram", "cython"]}, "", "pseudo"),
        ({}, {"extra_options": {"use_missing_wedge": True}}, "", "use_missing_wedge"),
        ({}, {"outputs": [{"name": "a", "val_dummy": 0}]}, "", "val_dummy"),
        ({}, {"outputs": [{"name": "a"}, {"name": "a"}]}, "", "two outputs"),
        ({}, {"mask_file": "/gone/mask.edf"}, "", "mask.edf' is missing"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(job, frame, poni, config, words, cause):
    np.save(job.folder / "transposed.npy", np.zeros(SHAPE[::-1]))
    np.save(job.folder / "ones.npy", np.ones(SHAPE))
    given = ["--poni", write_poni(job.path(".poni"), SHAPE, **poni), *words.split()]
    given += ["--config", job.config(config)] if config else []
    assert cause in job.refused(job.stack(frame), *given, cwd=job.folder)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "config" / "examples").glob("*.json")), ids=lambda path: path.stem
)
def test_the_example_configs_run(job, frame, path):
    result = job.launch(job.stack(frame), "--poni", job.poni(integrator()), "--config", path)
    for output in json.loads(path.read_text()).get("outputs", [{"name": ""}]):
        assert np.nanmax(load(result, output["name"]).I) > 0


def test_the_comparison_script_passes_a_right_result_and_fails_a_wrong_one(job, frame):
    ai = integrator()
    fibre = {"integrator_class": "FiberIntegrator", "npt_ip": 9, "npt_oop": 8, "method": csr("no")}
    outputs = [
        {"name": "pattern", "polarization_description": [0.9, 0.4]},
        {"name": "cake", "nbpt_azim": 6, "method": csr("bbox"), "flat_field": job.image(1 + frame % 3)},
        {"name": "profile", "unit": "chi_deg", "method": csr("bbox")},
        {"name": "median", "integrator_method": "medfilt1d_ng"},
        {"name": "clipped", "integrator_method": "sigma_clip", "error_model": "hybrid"},
        {"name": "grazing", "unit_ip": {"name": "qip_nm^-1", "incident_angle": 0.1}, **fibre},
    ]
    config = job.config({"version": 5, "nbpt_rad": 20, "outputs": outputs})
    words = ("--poni", job.poni(ai), "--config", config, "--mask", job.image(beam_mask(ai)))
    result = job.launch(job.stack(frame, frame + 9), *words, "--valid-range", "0:2000")
    script = [sys.executable, ROOT / "tools" / "compare_with_pyfai.py", result, "--rows", "1"]
    run = subprocess.run(script, capture_output=True, text=True)
    assert run.returncode == 0 and run.stdout.count("; 0 of") == len(outputs), run.stdout + run.stderr
    with h5py.File(result, "a") as file:
        file["/entry/cake/data/I"][1, 2, 5] *= 1.001
    run = subprocess.run(script, capture_output=True, text=True)
    assert run.returncode == 1 and run.stdout.count("; 1 of") == 1
