"""Two hosts with kernels and caches of their own, on a real NFS server."""

import json
import os
import shlex

import numpy as np
import pytest

from fault.faults import Fault
from harness import random_frames, read, ringfold, write_poni, write_stack
from test_cluster import on

FRAMES = 4000
SHAPE = (24, 32)
# Many rows share a page, and the result is too large to keep its subfiles to the end.
JOB = "ringfold integrate inputs/stack.h5 --poni stack.poni --npt 600"

pytestmark = pytest.mark.long

FUNCTIONS = """
a() { "$ON_HOST" host-a "$@"; }
b() { "$ON_HOST" host-b "$@"; }
await_frozen() { await "$1 'ps -C ringfold -o stat= | grep -q T'"; }
expect() { local code=0; "${@:2}" || code=$?; ((code == $1)) || { echo "code $code: ${*:2}"; return 1; }; }
"""


@pytest.fixture(params=["vers=4.1", "vers=3,nolock"])
def on_nfs(request, tmp_path):
    """Runs a script on the server, and holds the results that it names against one made on a local disk."""
    (tmp_path / "inputs").mkdir()
    (tmp_path / "results").mkdir()
    write_stack(tmp_path / "inputs/stack.h5", random_frames(FRAMES, SHAPE))
    write_poni(tmp_path / "stack.poni", SHAPE)
    ringfold(*JOB.split()[1:], "-o", "expected.h5", cwd=tmp_path)

    def run(script, results=("out",)):
        said = on(f"nfs-hosts {request.param}", FUNCTIONS + script, tmp_path, timeout=900)
        for name in results:
            np.testing.assert_array_equal(
                read(tmp_path / f"results/{name}.h5"), read(tmp_path / "expected.h5")
            )
        return said

    return run


def under(fault):
    return shlex.join(["env", *(f"{name}={value}" for name, value in fault.env.items())])


def on_both(command, on_a="", on_b=""):
    return f'a "mpirun --host host-a -n 1 {on_a} {command} : --host host-b -n 1 {on_b} {command}"'


def test_every_write_mode(on_nfs, tmp_path):
    modes = ["subfiles", "virtual", "collective"]
    slow = under(Fault(tmp_path / "inputs", read_seconds=0.005))
    jobs = [f"{JOB} --write {mode} -o results/{mode}.h5 --report {mode}.json" for mode in modes]
    on_nfs("\n".join(on_both(job, slow) for job in jobs), modes)
    for mode in modes:
        ranks = json.loads((tmp_path / f"{mode}.json").read_text())["ranks"]
        assert [(rank["host"], rank["frames"] > 0) for rank in ranks] == [("host-a", True), ("host-b", True)]
    assert sorted(os.listdir(tmp_path / "results")) == sorted(
        [*(f"{mode}.h5" for mode in modes), "virtual.h5.parts"]
    )


def test_a_live_job_keeps_its_output_and_a_relaunch_takes_that_of_a_lost_host(on_nfs, tmp_path):
    hang = under(Fault(tmp_path / "results", "hang", match="-0-1.h5$", at=3))
    job = f"{JOB} -o results/out.h5"
    said = on_nfs(f"""
        a "SLURM_JOB_ID=7 {hang} {job}" &
        await 'ls results/*/*-0-1.h5 &>/dev/null'
        expect 2 b {job} --overwrite
        expect 2 b {job} --resume
        kill -KILL -- -$HOST_A
        expect 2 b {job} --overwrite
        b SLURM_JOB_ID=7 SLURM_RESTART_COUNT=1 {job} --resume""")
    assert said.count("another job is writing it") == 3
    assert "resuming: " in said


def test_resume_outwaits_a_job_that_was_killed_in_its_merge(on_nfs, tmp_path):
    kill = under(Fault(tmp_path / "results", "kill", match=".partial$", at=12))
    said = on_nfs(f"""
        expect 137 {on_both(f"{JOB} -o results/out.h5", kill)}
        grep merging results/out.h5.parts/lock
        b {JOB} -o results/out.h5 --resume""")
    assert "to see whether that job is alive" in said
    assert f"resuming: {FRAMES} of {FRAMES}" in said
    assert os.listdir(tmp_path / "results") == ["out.h5"]


def test_a_host_loses_power_with_finished_rows_in_its_cache(on_nfs, tmp_path):
    slow = under(Fault(tmp_path / "inputs", read_seconds=0.005))
    freeze = under(Fault(tmp_path / "results", "freeze", match="-1-0.h5$", at=20))
    said = on_nfs(f"""
        {on_both(f"{JOB} -o results/out.h5", slow, freeze)} &
        await_frozen b
        kill -KILL -- -$HOST_B
        # mpirun itself goes on waiting for its daemon on the lost host.
        await 'test -f results/out.h5 && ! test -e results/out.h5.parts'""")
    assert "rank 1 on host-b has stalled" in said
    assert "again" in said
