"""What the job scripts do after each kind of ending, with stand-ins for SLURM's programs."""

import os
import signal
import time

import pytest

import harness
from harness import BUILD, ROOT

# The launcher ends with the next of $CODES. For "wait" it ends as ringfold does, at a signal.
LAUNCHER = """#!/bin/bash
[[ $1 == true ]] && exit "$PROBE"
echo "$*" >>launches
code=$(cut -d ' ' -f "$(wc -l <launches)" <<<"$CODES ")
[[ $code == wait ]] || exit "$code"
trap 'kill $!; exit 75' USR1 TERM
/bin/sleep 100 &
touch waiting
wait
"""
STAND_INS = {
    "srun": LAUNCHER,
    "mpirun": LAUNCHER,
    "scontrol": '#!/bin/sh\necho "$*" >asked',
    "sleep": "#!/bin/sh",
}


def start(folder, template, codes, **variables):
    for name, text in STAND_INS.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    (folder / "list.txt").write_text("scan.h5\n")
    words = ["list.txt", "results"] if template == "array" else ["scan.h5"]
    env = {"PATH": f"{folder}:{BUILD}:{os.environ['PATH']}", "CODES": codes, "PROBE": 0, "SLURM_JOB_ID": 7}
    if template == "array":
        env |= {"SLURM_ARRAY_JOB_ID": 7, "SLURM_ARRAY_TASK_ID": 1}
    return harness.spawn(["bash", ROOT / "slurm" / f"{template}.sbatch", *words], env | variables, cwd=folder)


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.parametrize("template", ["one-node", "many-nodes", "array", "requeue"])
@pytest.mark.parametrize("codes", ["0", "2", "137 3", "1 139 0", "137 137 1"])
def test_only_a_crash_or_a_failure_is_launched_again_and_only_twice(tmp_path, template, codes):
    harness.finish(start(tmp_path, template, codes), expect=int(codes.split()[-1]))
    assert len(lines(tmp_path / "launches")) == len(codes.split())
    assert all("integrate --resume" in line for line in lines(tmp_path / "launches"))
    assert lines(tmp_path / "asked") == []


@pytest.mark.parametrize(
    ("template", "codes", "variables", "asked"),
    [
        ("many-nodes", "75", {}, []),
        ("requeue", "137 75", {}, ["requeue 7"]),
        ("requeue", "75", {"SLURM_RESTART_COUNT": 20}, []),
        ("many-nodes", "1 1 1", {"PROBE": 1}, ["requeue 7"]),
        ("array", "1 1 1", {"PROBE": 1}, ["requeue 7_1"]),
    ],
)
def test_a_job_is_requeued_at_its_limit_or_when_a_node_does_not_answer(
    tmp_path, template, codes, variables, asked
):
    harness.finish(start(tmp_path, template, codes, **variables), expect=int(codes.split()[-1]))
    assert lines(tmp_path / "asked") == asked


def test_a_job_that_slurm_keeps_requeueing_gives_up(tmp_path):
    process = start(tmp_path, "many-nodes", "0", SLURM_RESTART_COUNT=21)
    assert "requeued 21 times" in harness.finish(process, expect=1).stderr
    assert lines(tmp_path / "launches") == []


@pytest.mark.parametrize(("name", "asked"), [("SIGUSR1", ["requeue 7"]), ("SIGTERM", [])])
def test_signals_reach_the_launcher_and_a_cancelled_job_stays_cancelled(tmp_path, name, asked):
    process = start(tmp_path, "requeue", "137 wait")
    while not (tmp_path / "waiting").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    process.send_signal(getattr(signal, name))
    harness.finish(process, expect=75)
    assert lines(tmp_path / "asked") == asked
