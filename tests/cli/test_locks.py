"""Jobs on different hosts that meet on one output, where the system's lock does not keep them apart."""

import contextlib
import os
import re
import signal
import time

import pytest

from fault.faults import Fault
from fault.network import KINDS, network
from harness import finish, random_frames, read, ringfold, start, write_stack
from test_campaign import make_beamtime, states
from test_recovery import SHAPE, Job, wait_until_frozen

SLURM = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def on(host, job, fault=None, kind="local-locks"):
    return network(job.folder, kind, host, fault)


def redate(lock, seconds_ago):
    lock.write_text(re.sub(r"updated: .*", f"updated: {time.time() - seconds_ago}", lock.read_text()))


def die_on_host_a(job, **env):
    with Fault(job.folder, "kill", match=".partial$", at=1) as fault:
        job.run(env=on("a", job, fault) | env, expect=-signal.SIGKILL)


@contextlib.contextmanager
def running(words, lock, env, state="running"):
    """A job that has begun and will not end by itself."""
    process = start(*words, env=env)
    try:
        while not lock.exists() or state not in lock.read_text():
            assert process.poll() is None, process.communicate()
            time.sleep(0.01)
        yield process
        assert process.poll() is None, process.communicate()
    finally:
        process.kill()
        finish(process, expect=None)


def held_up(job, **env):
    """On host a, and stuck in its first sync while its notes go on."""
    fault = Fault(job.folder, "hang", match="sync")
    words = [*job.words, "-o", job.output]
    return running(words, job.parts / "lock", on("a", job, fault.env) | env, "merging")


def test_a_live_job_keeps_its_output(job):
    with held_up(job, **SLURM) as first:
        # The last two are another step of the same SLURM job, and another process of the same step.
        for option, env in [
            ("--overwrite", {}),
            ("--resume", {}),
            ("--resume", SLURM | {"SLURM_STEP_ID": 1}),
            ("--resume", SLURM),
        ]:
            error = job.run(option, env=on("b", job) | env, expect=2).stderr
            assert f"another job is writing it (process {first.pid} on a)" in error
        assert "another job" in ringfold("merge", job.output, env=on("b", job), expect=2).stderr
        assert "merging" in ringfold("status", job.output, env=on("b", job)).stdout


def test_a_live_job_whose_clock_is_behind_keeps_its_output(job):
    die_on_host_a(job)
    redate(job.parts / "lock", 3600)
    second = start(*job.words, "-o", job.output, "--overwrite", env=on("b", job))
    while second.poll() is None:
        redate(job.parts / "lock", 3600)
        time.sleep(0.5)
    assert "another job" in finish(second, expect=2).stderr


def test_resume_waits_until_the_note_is_stale(job):
    expected = job.undisturbed()
    die_on_host_a(job)
    redate(job.parts / "lock", 60)
    assert re.search(r"its lock ends in \d+", job.run("--overwrite", env=on("b", job), expect=2).stderr)

    redate(job.parts / "lock", 112)
    stale = time.time() + 7.9
    assert "to see whether that job is alive" in job.run("--resume", env=on("b", job)).stderr
    assert time.time() > stale
    assert read(job.output).tobytes() == expected.tobytes()
    assert os.listdir(job.folder) == ["out.h5"]


def test_a_signal_ends_the_wait(job):
    die_on_host_a(job)
    second = start(*job.words, "-o", job.output, "--resume", env=on("b", job))
    assert "waiting" in second.stderr.readline()
    second.send_signal(signal.SIGUSR1)
    finish(second, expect=75, timeout=60)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("later", [{"SLURM_STEP_ID": 1}, {"SLURM_RESTART_COUNT": 1}], ids=["step", "requeue"])
def test_a_relaunch_takes_over_and_the_old_job_then_keeps_off(job, kind, later):
    expected = job.undisturbed()
    # Like a lost node, a frozen job still has its lock on the server.
    fault = Fault(job.folder, "freeze", match="-0.h5$")
    first = start(*job.words, "-o", job.output, env=on("a", job, fault.env, kind) | SLURM)
    try:
        wait_until_frozen(first)
        hang = Fault(job.folder, "hang", match="sync")
        words = [*job.words, "-o", job.output, "--resume"]
        with running(words, job.parts / "lock", on("b", job, hang.env, kind) | SLURM | later) as second:
            while not hang.struck:
                assert second.poll() is None, second.communicate()
                time.sleep(0.05)
            first.send_signal(signal.SIGCONT)
            assert "lost its lock" in finish(first, expect=1).stderr
            assert "host: b" in (job.parts / "lock").read_text()
    finally:
        first.kill()
    assert "waiting" not in job.run("--resume", env=on("b", job, kind=kind)).stderr
    assert read(job.output).tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    "other",
    [{}, {"SLURM_JOB_ID": 8, "SLURM_RESTART_COUNT": 1}, {"SLURM_CLUSTER_NAME": "x", "SLURM_STEP_ID": 1}],
)
def test_the_same_step_or_another_job_is_no_relaunch(job, other):
    die_on_host_a(job, **SLURM)
    assert "another job" in job.run("--overwrite", env=on("b", job) | SLURM | other, expect=2).stderr


@pytest.mark.parametrize("earlier_run", [False, True])
def test_of_hosts_that_start_together_one_goes_on(job, earlier_run):
    if earlier_run:
        with Fault(job.folder, "interrupt", match="-0.h5$") as env:
            job.run(env=env, expect=75)
    hang = Fault(job.folder, "hang", match="sync")
    jobs = [start(*job.words, "-o", job.output, "--resume", env=on(host, job, hang.env)) for host in "abcd"]
    try:
        deadline = time.time() + 60
        while sum(one.poll() is None for one in jobs) > 1 and time.time() < deadline:
            time.sleep(0.05)
        assert [one.poll() for one in jobs].count(None) == 1
        assert all("lock" in finish(one, expect=None).stderr for one in jobs if one.poll() is not None)
    finally:
        for one in jobs:
            one.kill()


def test_convert_keeps_its_output_too(job):
    words = ["convert", job.stack, "-o", job.output]
    fault = Fault(job.folder, "hang", match="sync")
    with running(words, job.folder / "out.h5.partial/lock", on("a", job, fault.env)):
        assert "another job" in ringfold(*words, env=on("b", job), expect=2).stderr


def test_a_requeued_campaign_takes_up_what_it_was_doing(tmp_path):
    manifest = make_beamtime(tmp_path / "beamtime", ["one", "two"])
    folder = manifest.parent / "reduced"
    folder.mkdir()
    with Fault(folder, "kill", match=".partial$", at=1) as fault:
        env = network(folder, host="a", fault=fault) | SLURM
        ringfold("campaign", "run", manifest, env=env, expect=-signal.SIGKILL)
    assert sorted(states(manifest)) == ["missing", "running"]
    ringfold("campaign", "run", manifest, env=network(folder, host="b") | SLURM | {"SLURM_RESTART_COUNT": 1})
    assert states(manifest) == ["done", "done"]


@pytest.mark.parametrize("mode", ["subfiles", "virtual"])
def test_rows_that_a_stalled_host_took_with_it_are_made_again(job, mode):
    write_stack(job.stack, random_frames(6000, SHAPE))
    expected = job.undisturbed()
    # By this write, rank 1 has reported some tasks as done, and has synced none of them.
    with Fault(job.folder, "freeze", match="-1-0.h5$", at=20) as env:
        said = job.run("--write", mode, "--stall-timeout", 3, ranks=3, env=on("", job, env)).stderr
    assert "rank 1" in said and re.search(r"making \d+ rows again", said)
    assert read(job.output).tobytes() == expected.tobytes()
