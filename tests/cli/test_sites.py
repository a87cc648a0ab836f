"""Foreign launchers, sites' MPI settings, and large nodes."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import BINARY, IS_MPICH, command, random_frames, read, ringfold, run, write_poni, write_stack
from test_campaign import make_beamtime
from test_cluster import on

OUR_MPI, OUR_PLUGIN = ("MPICH", "pmi2") if IS_MPICH else ("Open MPI", "pmix")
OTHER_MPIRUN = "mpirun.openmpi" if IS_MPICH else "mpiexec.mpich"
JOB = ["integrate", "stack.h5", "--poni", "stack.poni"]

# What a task of srun sees, with its default of --mpi=none.
SRUN = {
    "SLURM_JOB_ID": 7,
    "SLURM_JOBID": 7,
    "SLURM_NODELIST": "node1",
    "SLURM_STEP_ID": 0,
    "SLURM_STEP_NUM_TASKS": 4,
    "SLURM_PROCID": 2,
}


@pytest.fixture
def expected(stack, poni, tmp_path):
    ringfold(*JOB, "-o", "expected.h5", cwd=tmp_path)
    return read(tmp_path / "expected.h5")


def test_a_process_that_mpi_cannot_join_warns_and_works_alone(expected, tmp_path):
    said = ringfold(*JOB, "-o", "out.h5", "--write", "collective", env=SRUN, cwd=tmp_path).stderr
    (warning,) = re.findall("ringfold: warning: .*", said)
    for part in ("srun started 4 processes", "1 rank", OUR_MPI, f"--mpi={OUR_PLUGIN}"):
        assert part in warning
    assert np.array_equal(read(tmp_path / "out.h5"), expected)


def test_only_an_error_about_the_output_blames_the_launcher(expected, tmp_path):
    def error(*words, env):
        return ringfold(*JOB, *words, env=env, cwd=tmp_path, expect=2).stderr.split("error:")[1]

    assert "srun started 4 processes" in error("-o", "expected.h5", env=SRUN)
    assert "srun" not in error("-o", "expected.h5", env={})
    assert "srun" not in error("-o", "out.h5", "--mask", "absent.npy", env=SRUN)


@pytest.mark.skipif(not shutil.which(OTHER_MPIRUN), reason="`tools/setup all` installs the other MPI")
def test_a_task_farm_under_the_launcher_of_the_other_mpi(expected, tmp_path):
    script = f'"$0" {" ".join(JOB)} -o out$PMI_RANK$OMPI_COMM_WORLD_RANK.h5 --write collective'
    said = run([OTHER_MPIRUN, "-n", "2", "sh", "-c", script, BINARY], cwd=tmp_path).stderr
    assert said.count("started 2 processes, but this one is in a job of 1 rank") == 2
    for rank in range(2):
        assert np.array_equal(read(tmp_path / f"out{rank}.h5"), expected)


def test_slurms_shells_are_no_launchers_and_plain_srun_is_a_foreign_one(expected, tmp_path):
    job = "ringfold " + " ".join(JOB)
    typed = f"ringfold --version && {job} -o pty.h5 --write collective && ringfold status pty.h5; exit"
    script = f"""
        sbatch --ntasks=2 --output=batch.log --wrap '{job} -o batch.h5 --write collective'
        await_queue
        srun --ntasks=2 sh -c '{job} -o farm$SLURM_PROCID.h5' 2>farm.log
        if srun --ntasks=2 {job} -o same.h5 2>same.log; then exit 1; fi
        timeout 60 script --quiet --return pty.log < <(echo '{typed}'; sleep 60) \\
            --command 'srun --ntasks=2 --mpi={OUR_PLUGIN} --pty bash --norc'"""
    on("private-slurm", script, tmp_path)
    log = {name: (tmp_path / f"{name}.log").read_text() for name in ("batch", "farm", "same", "pty")}
    for name in ("batch", "farm0", "farm1", "same", "pty"):
        assert np.array_equal(read(tmp_path / f"{name}.h5"), expected)
    assert "warning" not in log["batch"] + log["pty"]
    assert log["farm"].count("warning: srun started 2 processes") == 2
    assert re.search("error: .*same.h5.*srun started 2 processes", log["same"])
    assert "finished" in log["pty"]


def test_serial_commands_start_no_mpi(expected, tmp_path):
    # MPI_Init would fail: no launcher answers, and the transport does not exist.
    env = SRUN | {"SLURM_PROCID": 0, "PMIX_RANK": 0, "PMI_RANK": 0, "PMI_FD": 99, "OMPI_MCA_pml": "absent"}
    serial = ["--help", "--version", "integrate --help", "inspect stack.h5", "status expected.h5"]
    for words in [
        *serial,
        "merge expected.h5",
        "export expected.h5 -o out.npz",
        "plot expected.h5 -o out.svg",
    ]:
        ringfold(*words.split(), env=env, cwd=tmp_path)
    assert ringfold(*JOB, "-o", "out.h5", env=env, cwd=tmp_path, expect=None).returncode != 0


def test_under_mpirun_a_serial_command_runs_once(expected, tmp_path):
    assert ringfold("status", tmp_path / "expected.h5", ranks=3).stdout.count("finished") == 1
    assert ringfold("status", tmp_path / "absent.h5", ranks=3, expect=2).stderr.count("error:") == 1


def test_the_default_launcher_follows_the_mpi(tmp_path):
    assert ringfold("--srun-mpi").stdout == f"{OUR_PLUGIN}\n"
    manifest = make_beamtime(tmp_path / "beamtime", ["a"])
    assert f"--mpi={OUR_PLUGIN}" in ringfold("campaign", "submit", manifest, "--dry-run").stdout


NO_SHARING = (
    [{"MPIR_CVAR_NOLOCAL": 1}] if IS_MPICH else [{"OMPI_MCA_osc": "ucx"}, {"OMPI_MCA_osc": "^sm,ucx"}]
)


@pytest.mark.parametrize("setting", NO_SHARING, ids=str)
def test_where_mpi_shares_no_memory_ranks_keep_private_matrices_and_cores(expected, tmp_path, setting):
    words = [*JOB, "-o", "out.h5", "--report", "out.json"]
    assert "copy of its own" in ringfold(*words, ranks=2, env=setting, cwd=tmp_path).stderr
    assert np.array_equal(read(tmp_path / "out.h5"), expected)
    first, second = (set(rank["cpus"]) for rank in json.loads((tmp_path / "out.json").read_text())["ranks"])
    assert len(os.sched_getaffinity(0)) == 1 or not first & second


@pytest.mark.skipif(os.geteuid() != 0, reason="a pretend /proc/meminfo needs root")
def test_private_matrices_are_counted_for_the_whole_host(tmp_path):
    shape = (900, 900)
    write_stack(tmp_path / "stack.h5", np.ones((1, *shape), "uint8"))
    write_poni(tmp_path / "stack.poni", shape)

    def with_memory(kilobytes, expect, setting):
        (tmp_path / "meminfo").write_text(f"MemAvailable: {int(kilobytes)} kB\n")
        words = [*JOB, "-o", "out.h5", "--overwrite", "--report", "out.json"]
        job = command(*words, ranks=3, exported=[f"{name}={value}" for name, value in setting.items()])
        script = 'mount --bind meminfo /proc/meminfo && exec "$@"'
        return run(["unshare", "--mount", "sh", "-c", script, "sh", *job], expect, cwd=tmp_path).stderr

    for_ranks = 1e6 * float(re.search(r"3 ranks need up to (\S+) MB", with_memory(1, 2, {}))[1])
    with_memory(1e7, 0, {})
    matrix = json.loads((tmp_path / "out.json").read_text())["matrix_bytes"]
    assert matrix > 4e6  # Far more than the rounding of the message.
    with_memory((for_ranks + 2 * matrix) / 1024, 0, {})
    assert "the matrix needs" in with_memory((for_ranks + 2 * matrix) / 1024, 2, NO_SHARING[0])


@pytest.fixture
def memory_limit():
    """The file with the limit of a new, empty control group inside that of this process."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    own, name = (
        (f"memory{groups['memory']}", "memory.limit_in_bytes")
        if "memory" in groups
        else (f".{groups['']}", "memory.max")
    )
    group = Path("/sys/fs/cgroup", own, f"ringfold-test-{os.getpid()}")
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"no control group can be made: {error}")
    try:
        if not (group / name).exists():
            pytest.skip("a new control group gets no memory limit")
        yield group / name
    finally:
        group.rmdir()


@pytest.mark.long
def test_a_real_cgroup_limit_refuses_a_job_or_is_kept_to(tmp_path, memory_limit):
    shape = (1500, 1500)
    write_stack(tmp_path / "stack.h5", np.ones((20, *shape), "uint32"), compression="gzip")
    write_poni(tmp_path / "stack.poni", shape)

    def within(megabytes, expect):
        memory_limit.write_text(str(int(megabytes * 1e6)))
        joined = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', memory_limit.with_name("cgroup.procs")]
        job = command(*JOB, "--no-solid-angle", "-o", "out.h5")
        return run([*joined, *job], expect, cwd=tmp_path).stderr

    need, free = map(float, re.search(r"needs up to (\S+) MB but (\S+) MB is free", within(100, 2)).groups())
    assert free < 100 < need
    within(need + 100, 0)
    np.testing.assert_allclose(read(tmp_path / "out.h5"), 1, rtol=1e-6)


def partial_cpuset(path):
    """Two sockets of four cores, of which a job may use cores 2, 3 and 4, as hwloc's XML states it."""

    def item(kind, number, cpus, nodes, inner="", more=""):
        sets = " ".join(
            f'{prefix}cpuset="{cpus:#x}" {prefix}nodeset="{nodes:#x}"' for prefix in ("", "complete_")
        )
        return f'<object type="{kind}" os_index="{number}" {sets} {more}>{inner}</object>'

    def socket(number):
        cpus, node = 0xF << 4 * number, 1 << number
        cores = range(4 * number, 4 * number + 4)
        inner = "".join(item("Core", at, 1 << at, node, item("PU", at, 1 << at, node)) for at in cores)
        return item("Package", number, cpus, node, item("NUMANode", number, cpus, node) + inner)

    machine = item(
        "Machine", 0, 0xFF, 3, socket(0) + socket(1), 'allowed_cpuset="0x1c" allowed_nodeset="0x3"'
    )
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
    path.write_text(f'{head}<topology version="2.0">\n{machine}\n</topology>\n')
    return {"HWLOC_XMLFILE": path}


@pytest.mark.parametrize(
    ("topology", "cpus", "domains"),
    [
        ("pack:2 numa:1 core:2 pu:1", [[0], [2], [1]], [0, 1, 0]),
        ("pack:2 numa:4 core:1 pu:1", [[cpu % 8] for cpu in range(9)], [*range(8), 0]),
        ("pack:1 numa:1 core:2 pu:2", [[0], [2, 3], [1]], [0, 0, 0]),
        (partial_cpuset, [[2], [4], [3]], [0, 1, 0]),
    ],
    ids=["two sockets", "eight domains", "SMT", "partial cpuset"],
)
def test_seats_and_copies_of_the_matrix_follow_the_topology(tmp_path, topology, cpus, domains):
    env = topology(tmp_path / "node.xml") if callable(topology) else {"HWLOC_SYNTHETIC": topology}
    shape = (400, 300)  # Several slabs, so that each domain copies some from another.
    write_stack(tmp_path / "stack.h5", random_frames(16 * len(cpus), shape, "uint8", mean=2))
    write_poni(tmp_path / "stack.poni", shape)
    ringfold(*JOB, "-o", "expected.h5", cwd=tmp_path)
    ringfold(*JOB, "-o", "out.h5", "--report", "out.json", ranks=len(cpus), env=env, cwd=tmp_path)
    ranks = json.loads((tmp_path / "out.json").read_text())["ranks"]
    assert [rank["cpus"] for rank in ranks] == cpus
    assert [rank["numa"] for rank in ranks] == domains
    assert np.array_equal(read(tmp_path / "out.h5"), read(tmp_path / "expected.h5"))
    # The doctor finds out by writing which ranks share memory.
    said = ringfold("doctor", ranks=len(cpus), env=env, cwd=tmp_path).stdout
    assert re.search(rf"^ok +shared memory +{len(set(domains))} cop", said, re.MULTILINE)
