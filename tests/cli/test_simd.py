"""RINGFOLD_SIMD, and the other things that may change how the kernel works but not what it gives."""

import json
import re

import h5py
import hdf5plugin
import numpy as np
import pytest

from harness import ringfold

DATA = "entry/data/data"
OUTPUTS = [
    {"name": "mean", "error_model": "poisson"},
    {"name": "cake", "nbpt_azim": 12, "unit": "2th_deg"},
    {"name": "clipped", "integrator_method": "sigma_clip", "error_model": "hybrid"},
    {"name": "median", "integrator_method": "medfilt1d_ng"},
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simd")
    ringfold("simulate", "--scene", "small", "--frames", 18, "-o", folder / "scan.h5")
    (folder / "job.json").write_text(json.dumps({"version": 5, "nbpt_rad": 60, "outputs": OUTPUTS}))
    return folder


def rows_of(folder, *words, stack="scan.h5", **how):
    words = ["--poni", folder / "scan.poni", "--config", folder / "job.json", "--overwrite", *words]
    ringfold("integrate", folder / stack, *words, "-o", folder / "out.h5", **how)
    with h5py.File(folder / "out.h5") as file:
        assert file["entry/ringfold"].attrs["arithmetic_version"] == 2
        return [file[f"entry/{output['name']}/data/I"][()].tobytes() for output in OUTPUTS]


@pytest.fixture(scope="module")
def expected(folder):
    return rows_of(folder)


def test_each_target_can_be_forced_and_gives_the_same_bits(folder, expected):
    words = ["integrate", folder / "scan.h5", "--poni", folder / "scan.poni", "-o", folder / "refused.h5"]
    refusal = ringfold(*words, env={"RINGFOLD_SIMD": "MMX"}, expect=2).stderr
    assert not list(folder.glob("refused*"))
    targets = re.search(r"RINGFOLD_SIMD is 'MMX', but this CPU can run only (.*);", refusal)[1].split(", ")
    for target in targets:
        report = folder / f"{target}.json"
        assert rows_of(folder, "--report", report, env={"RINGFOLD_SIMD": target.lower()}) == expected, target
        assert json.loads(report.read_text())["simd"] == target


def test_little_memory_gives_the_same_bits(folder, expected):
    assert rows_of(folder, "--read-memory", "1M") == expected


@pytest.mark.parametrize(
    "codec",
    [
        hdf5plugin.Bitshuffle(cname="zstd"),
        hdf5plugin.Blosc(cname="lz4", clevel=1, shuffle=hdf5plugin.Blosc.BITSHUFFLE),
        hdf5plugin.Blosc(cname="zstd", clevel=1, shuffle=hdf5plugin.Blosc.BITSHUFFLE),
        hdf5plugin.Blosc(cname="lz4", shuffle=hdf5plugin.Blosc.SHUFFLE),
    ],
)
def test_bit_planes_from_other_writers_give_the_same_bits(folder, expected, codec):
    with h5py.File(folder / "scan.h5") as source, h5py.File(folder / "other.h5", "w") as copy:
        frames = np.array(source[DATA])
        copy.create_dataset(DATA, data=frames, chunks=(1, *frames.shape[1:]), **codec)
    assert rows_of(folder, stack="other.h5") == expected
