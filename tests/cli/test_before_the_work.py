"""What must go wrong early if at all: space, inputs that never answer, and the size of a campaign's job."""

import os
import re
import signal

import pytest

import harness
from fault.faults import Fault
from harness import random_frames, ringfold, write_poni, write_stack
from test_campaign import make_beamtime, states, write_manifest
from test_recovery import FRAMES, SHAPE, Job

CAKE = ["--npt", 1000, "--npt-azim", 90, "--split", "no"]
CAKE_BYTES = FRAMES * 1000 * 90 * 4


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.mark.parametrize("options", [[], ["--dry-run"], ["--write", "virtual"]])
def test_a_result_that_cannot_fit_is_refused(job, options):
    with Fault(job.folder, free_bytes=CAKE_BYTES - 8192) as env:
        error = job.run(*CAKE, *options, env=env, expect=2).stderr
    assert re.search(r"not enough space for .*out.h5: it needs 17 MB, and 17 MB is free; free another", error)
    assert os.listdir(job.folder) == []


def test_a_tight_fit_gets_a_notice_and_a_finished_result_needs_no_space(job):
    with Fault(job.folder, free_bytes=CAKE_BYTES * 21 // 20) as env:
        assert "its merge up to" in job.run(*CAKE, env=env).stderr
    with Fault(job.folder, free_bytes=0) as env:
        job.run(*CAKE, "--resume", env=env)
        assert "not enough space" in job.run(*CAKE, "--overwrite", env=env, expect=2).stderr
        derived = ["analyze", job.output, "-o", job.folder / "more.h5", "--window", "a=0:100"]
        assert "not enough space" in ringfold(*derived, env=env, expect=2).stderr


def test_a_resumed_run_needs_room_for_the_rest_only(job):
    with Fault(job.folder, "kill", match="-0-3.h5$") as env:
        job.run(*CAKE, env=env, expect=-signal.SIGKILL)
    left = job.status()["left"] * CAKE_BYTES // FRAMES
    assert 0 < left < CAKE_BYTES / 2
    with Fault(job.folder, free_bytes=left // 2) as env:
        assert " more, and " in job.run(*CAKE, "--resume", env=env, expect=2).stderr
    with Fault(job.folder, free_bytes=left + 100_000) as env:
        job.run(*CAKE, "--resume", env=env)


@pytest.mark.parametrize(("command", "ranks"), [("integrate", None), ("integrate", 2), ("reduce", None)])
def test_an_input_that_never_answers_ends_the_job(job, command, ranks):
    stack = write_stack(job.folder / "stuck.h5", random_frames(2, SHAPE))
    options = {"integrate": ["--poni", job.poni], "reduce": ["--op", "sum"]}[command]
    with Fault(job.folder, read_seconds=3600) as env:
        words = [command, stack, *options, "-o", job.output, "--stall-timeout", 1]
        error = ringfold(*words, ranks=ranks, env=env, expect=1).stderr
    assert re.search(r"stalled while opening .*stuck.h5.* raise --stall-timeout", error)


def test_many_slow_files_are_no_stall(job):
    for number in range(12):
        write_stack(job.folder / f"slow_{number}.h5", random_frames(1, SHAPE))
    slow = Fault(job.folder, read_seconds=0.03)
    words = ["integrate", job.folder / "slow_*.h5", "--poni", job.poni, "-o", job.output, "--dry-run"]
    ringfold(*words, "--stall-timeout", 2, env=slow.env)
    assert slow.struck * 0.03 > 3


def test_only_from_reads_names_as_people_save_them(tmp_path):
    manifest = make_beamtime(tmp_path / "beamtime", ["a", "b c", "d"])
    names = tmp_path / "names.txt"
    names.write_text("\r\n", encoding="utf-16")
    words = ["campaign", "run", manifest, "--only-from", "names.txt"]
    assert "names no dataset" in ringfold(*words, cwd=tmp_path, expect=2).stderr
    names.write_text("b c \r\n\r\na", encoding="utf-16")
    ringfold(*words, cwd=tmp_path)
    assert states(manifest) == ["done", "done", "missing"]


@pytest.mark.long
def test_a_job_of_4000_datasets(tmp_path):
    stack = write_stack(tmp_path / "one.h5", random_frames(1, SHAPE))
    write_poni(tmp_path / "geometry.poni", SHAPE)
    (tmp_path / "raw").mkdir()
    for number in range(4000):
        os.link(stack, tmp_path / "raw" / f"a_sample_with_a_name_of_the_usual_length_at_300K_{number:04}.h5")
    options = {"poni": "geometry.poni", "npt": 10}
    manifest = write_manifest(
        tmp_path, datasets=[{"glob": "raw/*.h5"}], options=options, slurm={"launcher": ["mpirun", "-n", 2]}
    )
    (tmp_path / "job.sh").write_text(
        ringfold("campaign", "submit", manifest, "--dry-run", timeout=600).stdout
    )
    assert "4000 datasets: 4000 done" in harness.run(["bash", tmp_path / "job.sh"], timeout=1500).stderr
    assert os.listdir(tmp_path / "ringfold-jobs") == []
