"""Real frames, calibrations and configs, against pyFAI and a published pattern."""

import json
import shutil

import fabio
import h5py
import numpy as np
import pyFAI
import pytest
from pyFAI import detectors
from pyFAI.worker import Worker

from harness import DATA, read
from oracle import Job, assert_agrees, csr, integrator, load, load_poni

# What each incomplete or foreign file must be told.
REFUSED = {
    "imaged11_frelon_spline.poni": "frelon36.spline' is missing",
    "pyfai_Frelon2k.poni": "frelon.spline' is missing",
    "milk_chess_1d.azimint.json": "poni_file",
    "milk_hydra_2d.azimint.json": "npt_radial",
    "pyfai_diffmap_v5.json": "mask_28thFeb25.npy' is missing",
    "pyfai_unversioned_bug1991.json": "DAC-04-mask.npy' is missing",
    "xanos_v1.azimint.json": "has no geometry",
}


@pytest.fixture
def job(tmp_path, shared_data):
    return Job(tmp_path)


def patterned(shape):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return (rows % 97 + columns % 101 + 1).astype("uint8")


def names_in(folder, pattern):
    return sorted(path.name for path in (DATA / folder).glob(pattern) if path.name not in REFUSED) or [
        "absent"
    ]


def test_eiger2_9m_frames_under_mpirun(job):
    folder = DATA / "eiger2-9m-saxs"
    stack, poni = folder / "vac_007_data_000001.h5", folder / "geometry.poni"
    result = job.launch(stack, "--poni", poni, "--error-model", "poisson", "--save-sums", ranks=2)
    ai = load_poni(poni)
    with h5py.File(stack, "r") as file:
        for k, frame in enumerate(file["/entry/data/data"]):
            expected = ai.integrate1d(frame, 1000, method=csr("full"), error_model="poisson")
            bins = assert_agrees(ours := load(result, frame=k), expected, "full", sem=expected.sigma)
            np.testing.assert_allclose(ours.I_errors[bins], expected.sigma[bins], rtol=1e-4)


def test_the_published_ceria_pattern(job):
    folder = DATA / "pilatus1m-ceo2"
    angle, intensity = np.loadtxt(folder / "CeO2_Pilatus1M.xy", unpack=True)
    half = (angle[-1] - angle[0]) / (angle.size - 1) / 2
    result = job.launch(
        *(folder / "CeO2_Pilatus1M.tif", "--poni", folder / "CeO2_Pilatus1M.poni", "--orientation", 2),
        *("--split", "bbox", "--unit", "2th_deg", "--polarization", 0.99, "--npt", angle.size),
        *("--radial-range", f"{angle[0] - half}:{angle[-1] + half}"),
    )
    error = np.abs(read(result)[0] / intensity - 1)
    assert np.median(error) < 2e-6 and error.max() < 3e-4


def test_a_big_endian_float_tiff_on_a_steep_detector_and_its_transposed_mask(job):
    folder = DATA / "mec-quad"
    image, poni = folder / "quad0_sample_ccw_fv.tif", folder / "quad0.poni"
    assert "transposed" in job.refused(image, "--poni", poni, "--mask", folder / "mask0.edf")
    mask = np.ascontiguousarray(fabio.open(folder / "mask0.edf").data.T)
    ours = load(job.launch(image, "--poni", poni, "--mask", job.image(mask), "--save-sums"))
    frame = fabio.open(image).data.astype("float32")
    expected = load_poni(poni).integrate1d(frame, 1000, method=csr("full"), mask=mask, variance=np.abs(frame))
    assert_agrees(ours, expected, "full", sem=expected.sigma)


def test_a_frelon_with_its_spline(job):
    folder = DATA / "frelon-spline"
    poni = job.poni(integrator(detectors.FReLoN(str(folder / "f4mnew.spline"))))
    ours = load(job.launch(folder / "CeO2_calib.edf", "--poni", poni, "--split", "bbox", "--save-sums"))
    frame = fabio.open(folder / "CeO2_calib.edf").data
    assert_agrees(ours, load_poni(poni).integrate1d(frame, 1000, method=csr("bbox")), "bbox")


def test_a_pilatus_cbf_with_its_negative_gaps(job):
    image, poni = DATA / "pilatus6m-cbf" / "thau_3_2_0019.cbf", DATA / "poni" / "pyfai_Pilatus6M.poni"
    assert "no wavelength" in job.refused(image, "--poni", poni)
    words = ("--unit", "2th_deg", "--split", "no", "--valid-range", "0:1e6", "--radial-range", "0:40")
    ours = load(job.launch(image, "--poni", poni, "--save-sums", *words))
    frame = fabio.open(image).data
    theirs = {"unit": "2th_deg", "radial_range": (0, 40), "mask": (frame < 0) | (frame > 1e6)}
    assert_agrees(ours, load_poni(poni).integrate1d(frame, 1000, method=csr("no"), **theirs), "no")


@pytest.mark.parametrize("name", names_in("poni", "*.poni"))
def test_each_poni(job, name, monkeypatch):
    poni = DATA / "poni" / name
    with monkeypatch.context() as patch:
        patch.chdir(poni.parent)  # Where pyFAI looks for a spline.
        ai = pyFAI.load(name)
    frame = patterned(ai.detector.shape or (300, 400))
    unit = "q_nm^-1" if ai.wavelength else "2th_deg"
    words = ("--unit", unit, "--split", "bbox" if ai.detector.spline else "no", "--npt", 50)
    ours = load(job.launch(job.image(frame), "--poni", poni, "--save-sums", *words))
    assert_agrees(ours, ai.integrate1d(frame, 50, unit=unit, method=csr(words[3])), words[3])


@pytest.mark.parametrize("name", names_in("json", "*.json"))
def test_each_complete_config(job, name):
    config = json.loads((DATA / "json" / name).read_text())
    # pyFAI needs a bin count, and clips nothing but empties every bin without an error model.
    words = ("--npt", 50, "--split", "no", "--error-model", "poisson", "--save-sums")
    worker = Worker()
    worker.set_config(config | {"nbpt_rad": 50, "method": csr("no"), "error_model": "poisson"})
    worker.output = "raw"
    frame = np.random.default_rng(0).poisson(50 * np.abs(worker.ai.solidAngleArray())).astype("uint8")
    ours = load(job.launch(job.image(frame), "--config", DATA / "json" / name, *words))
    assert_agrees(ours, worker.process(frame), "no")


@pytest.mark.parametrize("name", REFUSED)
def test_each_incomplete_file_is_told_what_it_lacks(job, name):
    kind = name.rsplit(".")[-1]
    option = "--poni" if kind == "poni" else "--config"
    assert REFUSED[name] in job.refused(
        job.image(patterned((20, 30))), option, DATA / kind / name, "--unit", "r_m"
    )


def test_a_diffraction_map_config_with_its_mask_beside_it(job):
    config = shutil.copy(DATA / "json" / "pyfai_diffmap_v5.json", job.folder)
    np.save(job.folder / "mask_28thFeb25.npy", np.zeros((20, 30)))
    poni = job.poni(integrator(detectors.Detector(1e-3, 1e-3, max_shape=(20, 30))))
    stack = job.stack(*(np.full((20, 30), k, "uint16") for k in range(31 * 21)))
    result = job.launch(stack, "--config", config, "--poni", poni, "--npt", 3, "--no-solid-angle")
    expected = np.arange(31 * 21).reshape(31, 21)
    expected[1::2] = expected[1::2, ::-1]
    np.testing.assert_allclose(read(result, "/entry/map/I")[..., 1], expected, rtol=1e-5)
