"""What release 27860c7 stored still resumes, merges and counts as done.

tools/pin_release.py made the archive with that release's program. If a test here fails, mend the program:
users hold files like these. The commands name their inputs through /proc/self/cwd, so each test works on a
copy of its own, and the inputs still have the absolute paths that the release recorded.
"""

import json
import os
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import read, ringfold

ARCHIVE = Path(__file__).with_name("27860c7.tar.xz")
with tarfile.open(ARCHIVE) as archive:
    PINNED = json.load(archive.extractfile("pinned.json"))
FINISHED, UNFINISHED = PINNED["finished"], PINNED["unfinished"]


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    for path in tmp_path.iterdir():
        os.utime(path, ns=(PINNED["modified_ns"],) * 2)
    monkeypatch.chdir(tmp_path)


def files_in(folder):
    found = [path for path in Path(folder).rglob("*") if path.is_file() and path.name != "lock"]
    assert found
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns, path.read_bytes()) for path in found}


def numbers_in(path):
    found = {}

    def add(name, item):
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "iuf" and "/ringfold/" not in name:
            found[name] = item[()]

    with h5py.File(path) as file:
        file.visititems(add)
    return found


def assert_agrees_with_a_fresh_run(command):
    """Later arithmetic may change the last bits, within the 2e-5 that results are held to against pyFAI."""
    ringfold(*command[:-1], "fresh.h5")
    kept, fresh = numbers_in(command[-1]), numbers_in("fresh.h5")
    assert any(name.endswith("data/I") and np.nanmax(values) > 0 for name, values in kept.items())
    for name, values in kept.items():
        np.testing.assert_allclose(fresh[name], values, rtol=2e-5, atol=1e-12, err_msg=name, strict=True)


def status_of(output):
    return json.loads(ringfold("status", output, "--json").stdout)


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_result_counts_as_done_and_still_has_the_right_numbers(name):
    before = files_in("finished")
    assert "already finished" in ringfold(*FINISHED[name], "--resume").stderr
    assert files_in("finished") == before
    assert_agrees_with_a_fresh_run(FINISHED[name])


@pytest.mark.parametrize(("name", "ranks"), [("subfiles", 2), ("collective", None), ("virtual", None)])
def test_an_unfinished_run_resumes_with_only_the_rows_that_were_left(name, ranks):
    command, left = UNFINISHED[name]["command"], UNFINISHED[name]["left"]
    status = status_of(command[-1])
    assert status["left"] == left > 0 and status["done"] > 0
    resumed = ringfold(*command, "--resume", "--report", "report.json", ranks=ranks)
    assert "began with arithmetic version 1 and goes on with version 2" in resumed.stderr
    assert json.loads(Path("report.json").read_text())["frames_integrated"] == left
    assert_agrees_with_a_fresh_run(command)


@pytest.mark.parametrize("name", ["subfiles_unmerged", "virtual_unmerged"])
def test_a_run_with_all_its_rows_merges_and_then_counts_as_done(name):
    command = UNFINISHED[name]["command"]
    assert not Path(command[-1]).exists()
    ringfold("merge", command[-1])
    assert "already finished" in ringfold(*command, "--resume").stderr
    assert_agrees_with_a_fresh_run(command)


@pytest.mark.parametrize(
    ("command", "change", "named"),
    [
        (FINISHED["plain"], ["--npt", 11], "--npt"),
        (FINISHED["plain"], ["--mask", "mask.npy"], "--mask"),
        (FINISHED["scan"], ["--scan-shape", "6,4"], "--scan-shape"),
        (UNFINISHED["subfiles"]["command"], ["--polarization", 0.9], "--polarization"),
    ],
)
def test_a_changed_option_is_refused_by_name(command, change, named):
    folder = Path(command[-1]).parent
    before = files_in(folder)
    assert named in ringfold(*command, *change, "--resume", expect=2).stderr
    assert files_in(folder) == before


def test_a_changed_input_or_geometry_is_refused():
    os.utime("frames.raw", ns=(PINNED["modified_ns"] + 1,) * 2)
    assert "frames.raw" in ringfold(*FINISHED["raw"], "--resume", expect=2).stderr
    poni = Path("stack.poni")
    poni.write_text(poni.read_text().replace("Distance: 0.02", "Distance: 0.03"))
    assert "0.03" in ringfold(*FINISHED["plain"], "--resume", expect=2).stderr


def test_a_campaign_is_done_until_an_input_changes():
    def states():
        said = json.loads(ringfold("campaign", "status", PINNED["manifest"], "--json").stdout)
        return {dataset["name"]: dataset["state"] for dataset in said["datasets"]}

    before = files_in("reduced")
    assert states() == {"other": "done", "from_table": "done", "both": "done"}
    ringfold("campaign", "run", PINNED["manifest"])
    assert files_in("reduced") == before
    os.utime("other.h5")
    assert states() == {"other": "changed", "from_table": "done", "both": "changed"}


@pytest.mark.parametrize(
    ("name", "output", "picture"),
    [("scan", "", "map"), ("outputs", "cake", "cake"), ("virtual", "", "waterfall")],
)
def test_a_result_exports_and_plots(name, output, picture):
    result = FINISHED[name][-1]
    which = ["--name", output] if output else []
    ringfold("export", result, *which, "-o", "rows.npz")
    np.testing.assert_array_equal(np.load("rows.npz")["I"], read(result, f"/entry/{output}/data/I"))
    ringfold("plot", result, *which, "--kind", picture, "-o", "picture.png")
    assert Path("picture.png").read_bytes().startswith(b"\x89PNG")
