"""`doctor` on a sound site, and on sites with one fault each."""

import os
import re

import pytest

from fault.faults import Fault
from harness import ringfold
from test_campaign import AWKWARD
from test_cluster import on
from test_sites import NO_SHARING, OUR_PLUGIN, SRUN

JOBS = ["--write subfiles", "--write virtual", "--write collective"]


def verdicts(text):
    return {
        name.strip(): word for word, name in re.findall(r"^(ok|untested|advice|PROBLEM) +(.{20})", text, re.M)
    }


def changes(text):
    return text.split("What to change:")[1]


def test_one_process_passes_what_it_can_test_and_leaves_nothing(tmp_path):
    (folder := tmp_path / f"{AWKWARD} [1]*").mkdir()
    env = {"OMPI_MCA_mpi_warn_on_fork": 0, "SLURM_JWT": "a-secret"}
    said = ringfold("doctor", folder, env=env).stdout
    untested = dict.fromkeys(["launcher", "writes", "locks"], "untested")
    assert verdicts(said) == dict.fromkeys(["pinning", "shared memory", *JOBS], "ok") | untested
    assert ringfold("--version").stdout in said
    assert "Setting: OMPI_MCA_mpi_warn_on_fork=0" in said
    assert "a-secret" not in said
    assert not list(folder.iterdir())


def test_a_folder_that_cannot_be_written_is_refused(tmp_path):
    assert "absent" in ringfold("doctor", tmp_path / "absent", expect=2).stderr


def test_a_foreign_launcher_is_a_problem(tmp_path):
    said = ringfold("doctor", env=SRUN, cwd=tmp_path, expect=1).stdout
    assert verdicts(said)["launcher"] == "PROBLEM"
    assert f"--mpi={OUR_PLUGIN}" in changes(said)


def test_crowded_cores_private_matrices_and_missing_locks_get_advice(tmp_path):
    one_cpu = {max(os.sched_getaffinity(0))}
    env = NO_SHARING[0] | Fault(tmp_path, locks=False).env
    how = {"ranks": 2, "env": env, "preexec_fn": lambda: os.sched_setaffinity(0, one_cpu)}
    said = ringfold("doctor", tmp_path, **how).stdout
    found = verdicts(said)
    assert [name for name in found if found[name] == "advice"] == ["pinning", "shared memory", "locks"]
    assert found["launcher"] == found["--write subfiles"] == "ok"
    assert "2 copies of the matrix for 2 ranks" in said
    assert "OMPI_MCA_osc" in changes(said)


def test_a_write_mode_that_loses_data_is_a_problem(tmp_path):
    with Fault(tmp_path, "lose", match="result-2.h5.parts/") as env:
        said = ringfold("doctor", tmp_path, env=env, expect=1).stdout
    assert [verdicts(said)[name] for name in JOBS] == ["ok", "PROBLEM", "ok"]
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="each pretend node needs two cores")
def test_two_nodes_with_a_shared_folder_and_with_a_local_one(tmp_path):
    script = """
        launch=(srun --nodes=2 --ntasks=2 --mpi="$(ringfold --srun-mpi)")
        "${launch[@]}" ringfold doctor >shared.txt
        mkdir local
        "${launch[@]}" unshare --mount sh -c 'mount -t tmpfs tmpfs local && exec ringfold doctor local' \\
            >local.txt || echo "exit code $?" >>local.txt"""
    on("private-slurm", script, tmp_path)
    shared, local = ((tmp_path / f"{name}.txt").read_text() for name in ("shared", "local"))
    assert list(verdicts(shared).values()) == ["ok"] * 8
    assert "one job of 2 ranks on 2 hosts" in shared
    assert "nothing to change" in shared
    assert re.search("^PROBLEM +writes .*host-b", local, re.MULTILINE)
    assert "all nodes share" in changes(local)
    assert "exit code 1" in local
