"""A real SLURM of two nodes, and two hosts over TCP, both in namespaces of their own."""

import json
import os
import shlex
import shutil

import numpy as np
import pytest

import harness
from fault.faults import Fault
from harness import BUILD, ROOT, random_frames, read, ringfold, write_stack
from test_campaign import AWKWARD, make_beamtime, states, write_manifest

CANNOT_RUN_HERE = 77

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="each pretend node needs two cores")

# sbatch --wait looks ever more seldom, and returns at a requeue.
PRELUDE = """
await() {
    local end=$((SECONDS + 200))
    until eval "$1"; do ((SECONDS < end)) || { echo "never true: $1"; return 1; }; sleep 0.1; done
}
await_queue() { await '[[ -z $(squeue --noheader) ]]'; }
show_logs() { tail -n 30 slurm-*.out {.,*}/ringfold-jobs/*.log "${TWO_HOSTS_FOLDER:-.}"/*-daemon.log; }
trap 'show_logs 2>/dev/null || true' EXIT
"""


def on(tool, script, folder, timeout=240, **variables):
    environment = {"PATH": f"{BUILD}:{os.environ['PATH']}", "TEMPLATES": ROOT / "slurm"} | variables
    name, *options = tool.split()
    arguments = [ROOT / "tools" / name, *options, "bash", "-euc", PRELUDE + script]
    result = harness.run(arguments, expect=None, timeout=timeout, cwd=folder, env=environment)
    if result.returncode == CANNOT_RUN_HERE:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stdout + result.stderr
    print(result.stdout)  # Shown if a later check fails.
    return result.stdout


def report(path):
    return json.loads(path.read_text())


def hosts(path):
    return sorted(rank["host"] for rank in report(path)["ranks"])


@pytest.fixture
def expected(stack, poni, tmp_path):
    write_stack(stack, random_frames(200))
    ringfold("integrate", stack, "--poni", poni, "-o", tmp_path / "expected.h5")
    return read(tmp_path / "expected.h5")


@pytest.mark.parametrize("mode", ["subfiles", "collective", "virtual"])
def test_two_hosts_over_tcp(expected, tmp_path, mode):
    script = f"""mpirun --host host-a:2,host-b:2 ringfold integrate stack.h5 --poni stack.poni -o out.h5 \
                 --write {mode} --report out.json"""
    on("two-hosts", script, tmp_path)
    assert hosts(tmp_path / "out.json") == ["host-a", "host-a", "host-b", "host-b"]
    np.testing.assert_array_equal(read(tmp_path / "out.h5"), expected)


def test_one_node_many_nodes_and_mpirun_across_nodes(expected, tmp_path):
    script = """
        submit() { sbatch "${@:2}" stack.h5 --poni stack.poni -o "$1.h5" --report "$1.json"; }
        submit one --ntasks=2 "$TEMPLATES/one-node.sbatch"
        submit many --nodes=2 --ntasks-per-node=2 "$TEMPLATES/many-nodes.sbatch"
        submit across --nodes=2 --ntasks=4 "$TEMPLATES/one-node.sbatch"
        await_queue"""
    on("private-slurm", script, tmp_path)
    assert hosts(tmp_path / "one.json") in (["host-a"] * 2, ["host-b"] * 2)
    for name in ("many", "across"):
        assert hosts(tmp_path / f"{name}.json") == ["host-a", "host-a", "host-b", "host-b"]
    for name in ("one", "many", "across"):
        np.testing.assert_array_equal(read(tmp_path / f"{name}.h5"), expected)


@pytest.mark.parametrize("template", ["one-node", "requeue"], ids=["mpirun", "srun"])
def test_pinning_stays_inside_the_allocation(expected, tmp_path, template):
    # Another job holds the node's first core, which a rank that ignored its allocation would take.
    script = f"""
        unset OMPI_MCA_hwloc_base_binding_policy
        sbatch --nodelist=host-a --wrap 'grep Cpus_allowed_list /proc/self/status >taken; sleep 200'
        await '[[ -s taken ]]'
        sbatch --nodelist=host-a --ntasks=1 "$TEMPLATES/{template}.sbatch" \
            stack.h5 --poni stack.poni -o out.h5 --report out.json
        await '[[ -z $(squeue --noheader --jobs=2) ]]'
        srun --nodelist=host-a grep Cpus_allowed_list /proc/self/status >free"""
    on("private-slurm", script, tmp_path)
    taken, free = ((tmp_path / name).read_text().split()[1] for name in ("taken", "free"))
    assert taken != free
    (rank,) = report(tmp_path / "out.json")["ranks"]
    assert rank["cpus"] == [int(free)]


def test_a_job_array(expected, tmp_path):
    shutil.copy(tmp_path / "stack.h5", tmp_path / f"{AWKWARD}.h5")
    (tmp_path / "list.txt").write_text(f"stack.h5\r\n{AWKWARD}.h5\r\n")
    script = """sbatch --array=1-2 --ntasks=2 "$TEMPLATES/array.sbatch" list.txt 'the results' \
                    --poni stack.poni
                await_queue"""
    on("private-slurm", script, tmp_path)
    for name in ("stack", AWKWARD):
        np.testing.assert_array_equal(read(tmp_path / "the results" / f"{name}_azint.h5"), expected)
    assert not list(tmp_path.rglob("pwned"))


# Holding the ranks still makes a job last, at no cost in CPU.
HOLD_THE_RANKS = """
    await "ringfold status out.h5 --json 2>/dev/null | grep -q 'done.: [1-9]'"
    ranks=$(scontrol listpids 1.0 | awk 'NR > 1 && $4 != "-" {print $1}')
    kill -STOP $ranks
"""

# SLURM would wait two minutes. It refuses a start in the same second as the requeue.
RESTART_SOON = """
    await 'scontrol show job 1 | grep -q Restarts=1'
    await '[[ $(squeue --noheader --format=%T) == PENDING ]]'
    sleep 2
    scontrol update job=1 StartTime=now TimeLimit=30
    await_queue
"""


@pytest.mark.parametrize(
    ("submit", "signal"),
    [
        # The time limit itself: SLURM wakes the ranks before it warns them.
        (
            """sbatch --ntasks=2 --time=2 --signal=USR1@80 "$TEMPLATES/requeue.sbatch" \\
               @list.txt --poni stack.poni -o out.h5 --report out.json""",
            "",
        ),
        (
            "ringfold campaign submit beamtime.json",
            "scancel --batch --signal=USR1 1; sleep 2; kill -CONT $ranks",
        ),
    ],
    ids=["template", "campaign"],
)
def test_a_job_is_signalled_before_its_limit_requeues_and_resumes(expected, tmp_path, submit, signal):
    (tmp_path / "list.txt").write_text("stack.h5\n" * 150)
    write_manifest(
        tmp_path,
        datasets=[{"input": "@list.txt", "output": "out.h5"}],
        options={"poni": "stack.poni", "report": "out.json"},
        slurm={"sbatch": {"ntasks": 2}},
    )
    on("private-slurm", submit + HOLD_THE_RANKS + signal + RESTART_SOON, tmp_path)
    assert 0 < report(tmp_path / "out.json")["frames_integrated"] < 150 * len(expected)
    assert (read(tmp_path / "out.h5").reshape(150, *expected.shape) == expected).all()


def submit_long_job(folder, template, *options):
    """The command that submits 150 times the stack, through a template or as a campaign."""
    (folder / "results").mkdir()
    (folder / "list.txt").write_text("stack.h5\n" * 150)
    (folder / "tasks.txt").write_text("@list.txt\n")
    write_manifest(
        folder,
        datasets=[{"input": "@list.txt", "output": "results/@list_azint.h5"}],
        options={"poni": "stack.poni", "report": "out.json"},
        slurm={"sbatch": dict(option.split("=") for option in options)},
    )
    if template == "campaign":
        return "ringfold campaign submit beamtime.json"
    sbatch = " ".join(["sbatch", *(f"--{option}" for option in options)])
    if template == "array":
        words = "tasks.txt results --poni stack.poni --report out.json"
        return f'{sbatch} --array=1 "$TEMPLATES/array.sbatch" {words}'
    words = "@list.txt -o results/@list_azint.h5 --poni stack.poni --report out.json"
    return f'{sbatch} "$TEMPLATES/{template}.sbatch" {words}'


def expect_resumed(folder, expected):
    assert 0 < report(folder / "out.json")["frames_integrated"] < 150 * len(expected)
    assert (read(folder / "results/@list_azint.h5").reshape(150, *expected.shape) == expected).all()


@pytest.mark.long
@pytest.mark.parametrize("template", ["one-node", "many-nodes", "array", "requeue", "campaign"])
def test_a_job_goes_on_after_a_rank_is_killed(expected, tmp_path, template):
    submit = submit_long_job(tmp_path, template, "nodes=2", "ntasks=2", "ntasks-per-node=1")
    with Fault(tmp_path / "results", "kill", match="-1-0.h5$", at=40) as env:
        exported = shlex.join(f"{name}={value}" for name, value in env.items())
        said = on("private-slurm", f"env {exported} {submit}; await_queue; scontrol show job", tmp_path)
    assert "launch 1 of 3 ended" in said
    assert "JobState=COMPLETED" in said
    expect_resumed(tmp_path, expected)


@pytest.mark.long
@pytest.mark.parametrize(
    ("template", "lost"), [("many-nodes", "host-a"), ("many-nodes", "host-b"), ("campaign", "host-a")]
)
def test_a_job_goes_on_after_a_node_is_lost(expected, tmp_path, template, lost):
    submit = submit_long_job(tmp_path, template, "nodes=2", "ntasks-per-node=1")
    node_pids = f"""ps -e -o pid=,utsns=,comm= |
        awk -v node=$(ps -o utsns= $(<$TWO_HOSTS_FOLDER/{lost}.pid)) \
        '$2 == node && $3 ~ /^(slurmd|slurmstepd|slurm_script|srun|ringfold)$/ {{print $1}}'"""
    script = f"""
        {submit}
        await "ringfold status results/@list_azint.h5 --json 2>/dev/null | grep -q 'done.: [1-9]'"
        pids=$({node_pids})
        kill -STOP $pids
        kill -KILL $pids
        await '[[ -z $(squeue --noheader) ]] || scontrol show job 1 | grep -q Restarts=1'
        if [[ $(squeue --noheader) ]]; then
            # This cluster has no spare node, and SLURM would wait for two minutes.
            await 'scontrol update JobId=1 NumNodes=1-1 NumTasks=1'
            {RESTART_SOON}
        fi
        scontrol show job"""
    said = on("private-slurm", script, tmp_path, timeout=600, NODE_TIMEOUT=30)
    assert "JobState=COMPLETED" in said
    assert "to see whether that job is alive" not in said
    if lost == "host-a":  # Otherwise rank 0 may finish without the other rank before SLURM misses the node.
        assert set(hosts(tmp_path / "out.json")) == {"host-b"}  # SLURM may put both ranks there.
        assert 0 < report(tmp_path / "out.json")["frames_integrated"] < 150 * len(expected)
    assert (read(tmp_path / "results/@list_azint.h5").reshape(150, *expected.shape) == expected).all()


def test_campaign_submit(tmp_path):
    folder = tmp_path / AWKWARD
    manifest = make_beamtime(folder, [AWKWARD, "b", "c", "d", "e"])
    write_manifest(folder, slurm={"jobs": 2, "sbatch": {"ntasks": 2, "comment": AWKWARD + " \\ # --hold"}})
    script = """ringfold campaign submit "$MANIFEST"; squeue --noheader --format=%k; await_queue"""
    said = on("private-slurm", script, tmp_path, MANIFEST=manifest)
    assert said.count("submitted job") == 2
    assert said.count(f"\n{AWKWARD} \\ # --hold") == 2
    assert states(manifest) == ["done"] * 5
    assert not list(tmp_path.rglob("pwned"))
