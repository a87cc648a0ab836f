"""Fitted quantities in pictures and in exports."""

import csv
from xml.etree import ElementTree

import h5py
import numpy as np
import pyFAI
import pytest
import zarr

from harness import read, ringfold, write_poni, write_stack

SHAPE = (96, 128)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Six frames with two rings that move in, and a last frame without rings; as patterns and as cakes."""
    folder = tmp_path_factory.mktemp("fits")
    poni = write_poni(folder / "a.poni", SHAPE)
    q = pyFAI.load(str(poni)).center_array(SHAPE, unit="q_nm^-1")
    rings = [sum(np.exp(-(((q - at + 0.05 * k) / 0.3) ** 2)) for at in (6, 7)) * (k < 5) for k in range(6)]
    frames = np.random.default_rng(0).poisson(50 + 400 * np.array(rings)).astype("uint16")
    with h5py.File(folder / "log.h5", "w") as file:
        file["temp"] = 300.0 + 50 * np.arange(6)
    words = ["integrate", write_stack(folder / "stack.h5", frames), "--poni", poni, "--npt", 120]
    words += [
        "--split",
        "no",
        "--error-model",
        "poisson",
        "--copy",
        f"{folder}/log.h5::/temp",
        "--scan-shape",
        "2,3",
    ]
    words += ["--fit", "a=4.5:8.5:6,7"]
    ringfold(*words, "-o", folder / "patterns.h5", "--write", "virtual")
    ringfold(*words, "--npt-azim", 8, "--fit", "b=6.4:8", "--strain", "b=9", "-o", folder / "cakes.h5")
    return folder


def words_of(fitted, tmp_path, *words):
    ringfold("plot", *words, "-o", tmp_path / "a.svg", cwd=fitted)
    return [
        "".join(text.itertext()).strip()
        for text in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")
    ]


@pytest.mark.parametrize(
    ("words", "labels"),
    [
        (["patterns.h5", "--quantity", "peaks/a/center", "--component", 1], {"scan line", "6.90"}),
        (["patterns.h5", "--quantity", "peaks/a/center", "--against", "temp"], {"temp", "peak 0", "peak 1"}),
        (["cakes.h5", "--quantity", "peaks/a/center", "--frames", 0], {"azimuth (degrees)"}),
        (["cakes.h5", "--quantity", "/entry/strain/b/exx"], {"scan line", "0"}),
        (["patterns.h5", "--fit", "a", "--frames", 5], {"data"}),
    ],
)
def test_quantities_are_drawn(words, labels, fitted, tmp_path):
    assert labels <= set(words_of(fitted, tmp_path, *words))


@pytest.mark.parametrize("words", [["patterns.h5"], ["cakes.h5", "--sector", 5]])
def test_a_redrawn_fit_leaves_only_noise(words, fitted, tmp_path):
    """The residual's panel is drawn first, and a wrong model would stretch its axis to tens of sigma."""
    texts = words_of(fitted, tmp_path, *words, "--fit", "a", "--frames", 3)
    assert {"residual / \N{GREEK SMALL LETTER SIGMA}", "fit", "background", "peak 1"} <= set(texts)
    ticks = [float(text) for text in texts[: texts.index("4.5")]]
    assert min(ticks) < 0 < max(ticks) and max(np.abs(ticks)) <= 4


def test_one_table_holds_every_quantity_and_counter(fitted, tmp_path):
    ringfold("export", fitted / "cakes.h5", "--format", "csv", "--quantities", "-o", tmp_path / "a.csv")
    with open(tmp_path / "a.csv", newline="") as file:
        heads, *lines = csv.reader(file)
    table = {head.split(" ")[0]: column for head, column in zip(heads, np.array(lines).T, strict=True)}
    for name, stored in [
        ("peaks/a/center[1]", read(fitted / "cakes.h5", "/entry/peaks/a/center")[..., 1]),
        ("peaks/b/area_errors", read(fitted / "cakes.h5", "/entry/peaks/b/area_errors")[..., 0]),
        ("strain/b/exx", read(fitted / "cakes.h5", "/entry/strain/b/exx")[:, None].repeat(8, 1)),
        ("temp", read(fitted / "log.h5", "temp")[:, None].repeat(8, 1)),
    ]:
        np.testing.assert_array_equal(table[name].astype(float).reshape(6, 8), stored)


@pytest.mark.parametrize(("ending", "load"), [("npz", np.load), ("zarr", zarr.open_group)])
def test_arrays_hold_the_quantities_and_their_maps(ending, load, fitted, tmp_path):
    ringfold("export", fitted / "patterns.h5", "-o", tmp_path / f"a.{ending}")
    for name in ("peaks/a/center", "map/peaks/a/center", "map/peaks/a/status"):
        stored = read(fitted / "patterns.h5", f"/entry/{name}")
        np.testing.assert_array_equal(load(tmp_path / f"a.{ending}")[name][:], stored, strict=True)
