"""Finding the scans of a file, in a command and in a campaign."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import ringfold, write_poni
from hdf5_support import chunk_range, inspect, overwrite
from scan_support import SHAPE, add_scan, assert_close, integrate, level, levels


@pytest.fixture(autouse=True)
def beamtime(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_scan("d.h5", "1.1", None, {"mon": [1.0, 2], "mca": np.ones((8, 64))}, title="ascan sx 0 1 1")
    add_scan("d.h5", "2.1", level([1, 2]), {"mon": [1.0, 2]}, {"rot": [0.0, 1], "sx": 3.0}, "ascan rot\n0 1")
    add_scan("d.h5", "2.2", None, {"temp": np.arange(9.0)})
    add_scan("d.h5", "10.1", level([3, 4, 5]), {"mon": [1.0, 2, 1]}, {"rot": 1.0, "sx": 3.0}, "loopscan 3")
    with h5py.File("d.h5", "a") as file:  # Stopped before the first frame.
        file.create_dataset("11.1/measurement/eiger", (0, *SHAPE), "u2", maxshape=(None, *SHAPE))
        file["12.1/measurement/eiger"] = h5py.SoftLink("/12.1/instrument/eiger/data")


def campaign(action, *words, expect=0, **manifest):
    options = {"poni": str(write_poni("g.poni", SHAPE)), "npt": 4, "split": "no", "no-solid-angle": True}
    manifest = {"options": options | {"monitor": "::mon"}, "datasets": [{"glob": "*.h5::/*.1"}]} | manifest
    Path("m.json").write_text(json.dumps(manifest))
    return ringfold("campaign", action, "m.json", *words, expect=expect)


def states(*words, **manifest):
    found = json.loads(campaign("status", "--json", *words, **manifest).stdout)["datasets"]
    return {dataset["name"]: dataset["state"] for dataset in found}


def test_inspect_lists_the_scans():
    scans = inspect("d.h5")["scans"]
    assert [(scan["name"], scan["frames"], scan["motors"], scan["counters"]) for scan in scans] == [
        ("1.1", 0, [], ["mon"]),
        ("2.1", 2, ["rot"], ["mon"]),
        ("2.2", 0, [], ["temp"]),
        ("10.1", 3, [], ["mon"]),
        ("11.1", 0, [], []),
        ("12.1", 0, [], []),
    ]
    assert "2.1       2 frames: ascan rot 0 1\n" in ringfold("inspect", "d.h5").stdout
    one = inspect("d.h5::/10.1")
    assert (one["frames"], [scan["title"] for scan in one["scans"]]) == (3, ["loopscan 3"])
    assert "'d.h5::/*.1'" in integrate("d.h5", expect=2)


def test_inspect_lists_the_scans_of_a_real_beamtime(shared_data):
    scans = inspect(shared_data / "bliss-lima-vds/ma4500_demoh5.h5")["scans"]
    assert [(scan["name"], scan["frames"], scan["counters"]) for scan in scans] == [
        ("demoh5_dataset_1.1", 2, ["elapsed_time", "epoch"]),
        ("demoh5_dataset_2.1", 5, ["elapsed_time", "epoch"]),
    ]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("/*.1", [1, 2, 3, 4, 5]),
        ("*/measurement/eiger", [1, 2, 3, 4, 5]),
        ("/{1,10}.1", [3, 4, 5]),
        ("/[1-9].1", [1, 2]),
        ("/*.1[-1]", [2, 5]),
    ],
)
def test_a_pattern_takes_the_scans_that_hold_frames(pattern, expected):
    assert "without frames: '1.1'" in integrate(f"d.h5::{pattern}")
    assert_close(levels(), expected)


def test_a_pattern_hides_no_loss():
    assert "no scan that matches" in integrate("d.h5::/*.2", expect=2)
    with h5py.File("d.h5", "a") as file:
        file["13.1"] = h5py.ExternalLink("gone.h5", "/13.1")
    assert "gone.h5" in integrate("d.h5::/*.1", expect=2)


def test_a_campaign_has_a_dataset_for_each_scan():
    campaign("run", "--only", "*_1?.1")
    assert states() == {"d_2.1": "missing", "d_10.1": "done"}
    assert_close(levels(path="reduced/d_10.1.h5"), [3, 2, 5])
    campaign("run", output="reduced/{stem}/{scan}.h5")
    assert_close(levels(path="reduced/d/2.1.h5"), [1, 1])
    assert "no dataset is called 'e_*'" in campaign("run", "--only", "e_*", expect=2).stderr
    Path("e.h5").write_bytes(Path("d.h5").read_bytes()[:100])
    assert states()["e_scans"] == "failed"


def test_a_campaign_exports_each_result():
    campaign("run")
    result = Path("reduced/d_10.1.h5").stat().st_mtime_ns
    export = [
        "npz/{name}.npz",
        {"output": "xy/{scan}.txt", "format": "xy", "frames": "1:", "keep-axis": True},
    ]
    assert set(states(export=export).values()) == {"partial"}
    Path("npz").mkdir()
    Path("npz/d_2.1.npz").write_text("mine")
    assert "npz/d_2.1.npz exists" in campaign("run", export=export, expect=1).stderr
    assert Path("npz/d_2.1.npz").read_text() == "mine"
    assert_close(np.load("npz/d_10.1.npz")["I"][:, 1], [3, 2, 5])

    Path("npz/d_2.1.npz").unlink()
    Path("xy/10.1_0002.txt").unlink()
    campaign("run", export=export)
    assert set(states(export=export).values()) == {"done"}
    assert_close(np.loadtxt("xy/10.1_0002.txt")[1, 1], 5)
    assert Path("reduced/d_10.1.h5").stat().st_mtime_ns == result

    campaign("run", export=export, overrides=[{"match": "*", "options": {"monitor": None}}])
    assert_close(np.load("npz/d_10.1.npz")["I"][:, 1], [3, 4, 5])
    for bad, cause in {"all.npz": "written twice", "{name}.doc": "cannot tell the format"}.items():
        assert cause in campaign("run", export=bad, expect=2).stderr


def test_an_appended_scan_leaves_the_finished_ones_done_without_reading_them():
    campaign("run", export="{name}.npz")
    add_scan("d.h5", "13.1", level([6]), {"mon": [2.0]})
    # A frame that was read would now differ, but the file's size and time do not tell.
    lima = Path("d_2.1.lima")
    before = lima.stat()
    overwrite(lima, sum(chunk_range(lima, 0)) - 4, b"\x01\x02\x03\x04")
    os.utime(lima, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert states(export="{name}.npz") == {"d_2.1": "done", "d_10.1": "done", "d_13.1": "missing"}
    assert "[1/1] d_13.1: done" in campaign("run", export="{name}.npz").stderr
    with h5py.File("d.h5", "a") as file:
        file["10.1/measurement/mon"][0] = 3
    assert states() == {"d_2.1": "done", "d_10.1": "changed", "d_13.1": "done"}
