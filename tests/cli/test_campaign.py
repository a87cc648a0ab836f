import json
import os
import shutil

import h5py
import numpy as np
import pytest

import harness
from harness import ROOT, random_frames, read, ringfold, write_poni, write_stack

AWKWARD = 'it\'s a "$(touch pwned)" `touch pwned` {name}; [1]'


def write_manifest(folder, **keys):
    manifest = {"options": {"poni": "geometry.poni", "npt": 50}, "datasets": [{"glob": "raw/*.h5"}]} | keys
    (folder / "beamtime.json").write_text(json.dumps(manifest))
    return folder / "beamtime.json"


def make_beamtime(folder, names=("scan_9", "scan_10", "scan_11", "scan_12")):
    (folder / "raw").mkdir(parents=True)
    write_poni(folder / "geometry.poni")
    for seed, name in enumerate(names):
        write_stack(folder / "raw" / f"{name}.h5", random_frames(3 + seed, seed=seed))
    return write_manifest(folder)


@pytest.fixture
def manifest(tmp_path):
    return make_beamtime(tmp_path)


def status(manifest):
    rows = json.loads(ringfold("campaign", "status", manifest, "--json").stdout)["datasets"]
    return {row["name"]: row for row in rows}


def states(manifest):
    return [row["state"] for row in status(manifest).values()]


def test_a_campaign_that_has_never_run_lacks_all_its_results(manifest):
    assert [(row["state"], row["frames"]) for row in status(manifest).values()] == [
        ("missing", frames) for frames in (3, 4, 5, 6)
    ]


def stamps(folder):
    return {path.stem: path.stat().st_mtime_ns for path in (folder / "reduced").glob("*.h5")}


def integrated(folder, stack, *options):
    output = folder / "reference.h5"
    ringfold("integrate", stack, "--poni", "geometry.poni", "-o", output, "--overwrite", *options, cwd=folder)
    return read(output)


@pytest.mark.parametrize("ranks", [None, 2, 3])
def test_results_equal_those_of_integrate(manifest, tmp_path, ranks):
    write_manifest(tmp_path, overrides=[{"match": "*_11", "options": {"npt": 20, "no-solid-angle": True}}])
    log = ringfold("campaign", "run", manifest, ranks=ranks).stderr
    assert log.count("4 datasets: 4 done") == 1
    assert list(status(manifest)) == ["scan_9", "scan_10", "scan_11", "scan_12"]
    for name in status(manifest):
        options = ["--npt", 20, "--no-solid-angle"] if name == "scan_11" else ["--npt", 50]
        expected = integrated(tmp_path, f"raw/{name}.h5", *options)
        np.testing.assert_array_equal(read(tmp_path / f"reduced/{name}.h5"), expected)


def test_a_rerun_does_only_what_is_missing_failed_or_changed(manifest, tmp_path):
    (tmp_path / "raw/scan_13.h5").write_text("not yet copied")
    log = ringfold("campaign", "run", manifest, ranks=2, expect=1).stderr
    assert "4 done, 1 failed" in log
    assert "scan_13.h5" in status(manifest)["scan_13"]["detail"]
    before = stamps(tmp_path)

    write_stack(tmp_path / "raw/scan_13.h5", random_frames(2))
    write_stack(tmp_path / "raw/scan_9.h5", random_frames(7))
    (tmp_path / "reduced/scan_10.h5").unlink()
    write_manifest(tmp_path, overrides=[{"match": "scan_11", "options": {"npt": 20}}])
    assert states(manifest) == ["changed", "missing", "changed", "done", "failed"]

    assert "[4/4]" in ringfold("campaign", "run", manifest, ranks=2).stderr
    after = stamps(tmp_path)
    assert [name for name in after if after[name] == before.get(name)] == ["scan_12"]
    assert read(tmp_path / "reduced/scan_9.h5").shape == (7, 50)
    assert sorted(os.listdir(tmp_path / "reduced")) == sorted(f"{name}.h5" for name in after)

    ringfold("campaign", "run", manifest)
    assert stamps(tmp_path) == after


def test_a_changed_geometry_file_is_noticed(manifest, tmp_path):
    ringfold("campaign", "run", manifest)
    write_poni(tmp_path / "geometry.poni", Distance=0.03)
    assert states(manifest) == ["changed"] * 4


def test_each_dataset_gets_its_own_geometry(manifest, tmp_path):
    for index, name in enumerate(status(manifest)):
        write_poni(tmp_path / f"raw/{name}.poni", Distance=0.02 + 0.01 * (index % 2))
    write_manifest(tmp_path, options={"poni": "{directory}/{stem}.poni"})
    ringfold("campaign", "run", manifest, ranks=2)
    for name in status(manifest):
        shutil.copy(tmp_path / f"raw/{name}.poni", tmp_path / "geometry.poni")
        expected = integrated(tmp_path, f"raw/{name}.h5")
        np.testing.assert_array_equal(read(tmp_path / f"reduced/{name}.h5"), expected)


def test_a_corrupt_frame_fails_one_dataset_or_is_skipped(manifest, tmp_path):
    with h5py.File(tmp_path / "raw/scan_10.h5", "r+") as file:
        file["/entry/data/data"].id.write_direct_chunk((2, 0, 0), b"\xff" * 100)
    ringfold("campaign", "run", manifest, ranks=2, expect=1)
    assert states(manifest) == ["done", "failed", "done", "done"]
    assert "frame 2" in ringfold("campaign", "status", manifest).stdout

    write_manifest(tmp_path, options={"poni": "geometry.poni", "npt": 50, "on-bad-frame": "skip"})
    assert "[1/1]" in ringfold("campaign", "run", manifest, expect=3).stderr
    assert status(manifest)["scan_10"]["frames_skipped"] == 1


def test_results_beside_their_inputs_are_not_taken_for_inputs(manifest, tmp_path):
    write_manifest(tmp_path, output="{directory}/{stem}_azint.h5")
    ringfold("campaign", "run", manifest)
    assert states(manifest) == ["done"] * 4


def test_a_file_that_is_no_result_is_never_replaced(manifest, tmp_path):
    (tmp_path / "reduced").mkdir()
    precious = write_stack(tmp_path / "reduced/scan_9.h5", random_frames(2))
    before = precious.read_bytes()
    for _ in range(2):
        ringfold("campaign", "run", manifest, expect=1)
    assert precious.read_bytes() == before
    assert states(manifest) == ["failed", "done", "done", "done"]


def test_a_table_as_a_spreadsheet_saves_it(manifest, tmp_path):
    rows = [
        "Day 2;;;",
        "Name;Input;NPT;No solid angle",
        "007;raw/scan_9.h5;;",
        ";;;",
        "=1+1;raw/scan_9.h5;30;TRUE",
    ]
    (tmp_path / "samples.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    write_manifest(tmp_path, datasets=[{"table": "samples.csv"}])
    ringfold("campaign", "run", manifest)
    assert read(tmp_path / "reduced/007.h5").shape == (3, 50)
    expected = integrated(tmp_path, "raw/scan_9.h5", "--npt", 30, "--no-solid-angle")
    np.testing.assert_array_equal(read(tmp_path / "reduced/=1+1.h5"), expected)


@pytest.mark.parametrize(
    ("example", "shapes"),
    [
        ("beamtime", {"capillary/scan_1_master": (5, 2000), "textured_film/scan_2_master": (5, 72, 500)}),
        ("samples", {"empty": (5, 1000), "heating": (3, 1000)}),
    ],
)
def test_the_examples_work(tmp_path, example, shapes):
    shutil.copytree(ROOT / "config/campaigns", tmp_path, dirs_exist_ok=True)
    write_poni(tmp_path / "geometry.poni")
    for name in ("capillary/scan_1_master.h5", "textured_film/scan_2_master.h5"):
        (tmp_path / "raw" / name).parent.mkdir(parents=True)
        write_stack(tmp_path / "raw" / name, random_frames(5))
    ringfold("campaign", "run", tmp_path / f"{example}.json")
    assert {name: read(tmp_path / f"reduced/{name}.h5").shape for name in shapes} == shapes


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"option": {}}, "did you mean options?"),
        ({"options": {"ntp": 5}}, "did you mean --npt?"),
        ({"options": {"split": "box"}}, "did you mean bbox?"),
        ({"options": {"npt": True}}, '"npt" takes'),
        ({"options": {"overwrite": True}}, "the campaign itself sets"),
        ({"output": "all.h5"}, "would both write all.h5"),
        ({"output": "raw/{name}.h5"}, "its own input"),
        ({"output": "{nmae}.h5"}, "{nmae}"),
        ({"datasets": [{"glob": "raw/*.h5", "name": "{folder}"}]}, "both called"),
        ({"datasets": [{"glob": "elsewhere/*.h5"}]}, "finds no dataset"),
        ({"version": 2}, '"version": 1'),
        ({"slurm": {"sbatch": {"time": "1\ntouch pwned"}}}, "one line"),
    ],
)
def test_a_bad_manifest_is_refused_before_any_work(manifest, tmp_path, keys, message):
    write_manifest(tmp_path, **keys)
    error = ringfold("campaign", "run", manifest, expect=2).stderr
    assert "beamtime.json" in error
    assert message in error
    assert sorted(os.listdir(tmp_path)) == ["beamtime.json", "geometry.poni", "raw"]


def test_printed_scripts_do_the_work_and_keep_names_as_text(tmp_path):
    folder = tmp_path / AWKWARD
    manifest = make_beamtime(folder, [AWKWARD, "--json", "done"])
    write_manifest(folder, slurm={"jobs": 5, "launcher": ["mpirun", "-n", 2]})
    ringfold("campaign", "run", manifest, "--only", "done")

    scripts = ringfold("campaign", "submit", manifest, "--dry-run").stdout.split("#!/bin/bash")[1:]
    assert len(scripts) == 2
    assert not (folder / "ringfold-jobs").exists()
    for script in scripts:
        harness.run(["bash", "-c", script], cwd=tmp_path)
    assert states(manifest) == ["done"] * 3
    assert (folder / "reduced" / f"{AWKWARD}.h5").exists()
    assert not list(tmp_path.rglob("pwned"))
    assert "nothing to submit" in ringfold("campaign", "submit", manifest).stderr


def test_submit_says_when_there_is_no_slurm(manifest):
    assert (
        "sbatch is not on PATH"
        in ringfold("campaign", "submit", manifest, env={"PATH": "/none"}, expect=1).stderr
    )
