"""`integrate` on one rank and on several: results, reports, placement and refusals."""

import json
import os
import pty
import resource
import socket
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest

from harness import IS_MPICH, finish, random_frames, read, ringfold, start, write_poni, write_stack

TWO_SOCKETS = "pack:2 numa:1 l3:8 core:4 pu:2"


def integrate(folder, *words, name="out.h5", **settings):
    """Returns the patterns and the report."""
    output, report = folder / name, folder / f"{name}.json"
    ringfold("integrate", *words, "-o", output, "--report", report, "--overwrite", **settings)
    return read(output), json.loads(report.read_text())


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The words of a job with many batches and a ragged end, and its result on one rank."""
    folder = tmp_path_factory.mktemp("job")
    stack = write_stack(folder / "stack.h5", random_frames(203))
    words = [stack, "--poni", write_poni(folder / "stack.poni"), "--npt", 50]
    return words, integrate(folder, *words)[0]


@pytest.mark.parametrize("mode", ["subfiles", "collective", "virtual"])
@pytest.mark.parametrize("ranks", [None, 1, 2, 3, 4])
def test_the_result_is_the_same_on_any_ranks_in_any_write_mode(job, tmp_path, ranks, mode):
    words, expected = job
    patterns, report = integrate(tmp_path, *words, "--write", mode, ranks=ranks)
    assert patterns.tobytes() == expected.tobytes()
    assert len(np.unique(patterns, axis=0)) == 203
    assert not read(tmp_path / "out.h5", "/entry/frames/status").any()
    assert (report["frames"], report["frames_integrated"], report["frames_skipped"]) == (203, 203, 0)
    assert len(report["ranks"]) == (ranks or 1)
    assert sum(rank["frames"] for rank in report["ranks"]) == 203


def test_collective_rounds_carry_more_rows_than_a_rank_may_hold(tmp_path, poni):
    stack = write_stack(tmp_path / "stack.h5", random_frames(150))
    cake = [stack, "--poni", poni, "--npt", 720, "--npt-azim", 360, "--split", "no"]  # 1 MB a row.
    in_rounds = integrate(tmp_path, *cake, "--write", "collective", ranks=2)[0]
    assert np.array_equal(in_rounds, integrate(tmp_path, *cake)[0])


def test_more_ranks_than_frames(job, tmp_path):
    words, expected = job
    for mode in ("subfiles", "collective"):
        patterns, _ = integrate(tmp_path, *words, "--frames", "7:8", "--write", mode, ranks=3)
        assert np.array_equal(patterns, expected[7:8])


@pytest.mark.parametrize("text", ["5:150:7", "-20:", "::-3"])
def test_frames_is_a_python_slice(job, tmp_path, text):
    words, expected = job
    chosen = slice(*(int(part) if part else None for part in text.split(":")))
    assert np.array_equal(integrate(tmp_path, *words, f"--frames={text}", ranks=2)[0], expected[chosen])
    assert np.array_equal(read(tmp_path / "out.h5", "/entry/frames/index"), np.arange(203)[chosen])


def test_rows_find_their_places_when_chunks_span_scan_lines(job, tmp_path):
    words, expected = job
    scan = random_frames(203).reshape(7, 29, 96, 128)
    stack = write_stack(tmp_path / "scan.h5", scan, chunks=(3, 4, 48, 64), **hdf5plugin.LZ4())
    assert np.array_equal(integrate(tmp_path, stack, *words[1:], ranks=3)[0], expected)


def test_the_report_says_where_the_time_went(job, tmp_path):
    report = integrate(tmp_path, *job[0], ranks=2)[1]
    assert list(report["phases"]) == ["setup", "integrate", "merge"]
    assert sum(report["phases"].values()) == pytest.approx(report["seconds"], abs=0.1)
    assert report["simd"]
    for rank in report["ranks"]:
        assert rank["host"] == socket.gethostname()
        assert 1e6 < rank["peak_bytes"] < 500e6
        assert set(rank["phases"]) == {"list", "read", "integrate", "write", "wait"}


def test_the_first_version_of_the_report_is_still_written_and_read(job, tmp_path):
    kept = Path(__file__).with_name("report_version1.json")
    old, new = json.loads(kept.read_text()), integrate(tmp_path, *job[0])[1]
    assert old["format_version"] == new["format_version"]
    for was, now in ((old, new), (old["ranks"][0], new["ranks"][0])):
        assert {key: type(now[key]) for key in was} == {key: type(value) for key, value in was.items()}
    ringfold("plot", kept, "-o", tmp_path / "ranks.svg")
    assert "integrate" in (tmp_path / "ranks.svg").read_text()


def test_a_log_gets_plain_lines_once(job, tmp_path):
    run = ringfold("integrate", *job[0], "-o", tmp_path / "out.h5", ranks=3)
    assert run.stdout == ""
    assert run.stderr.count("203/203 frames (100%)") == 1
    assert run.stderr.count("Integrated 203 frames on 3 ranks") == 1
    assert "\033" not in run.stderr


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_terminal_gets_a_bar(job, tmp_path, ranks):
    screen, terminal = pty.openpty()
    finish(start("integrate", *job[0], "-o", tmp_path / "out.h5", ranks=ranks, stderr=terminal))
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    # MPICH's launcher hides the terminal from its ranks, so they write plain lines.
    bar = "\n" if IS_MPICH and ranks else "\r[########################] "
    assert bar + "203/203 frames (100%)" in shown
    assert "frames/s" in shown


def test_a_dry_run_prints_the_plan_and_writes_nothing(job, tmp_path):
    run = ringfold(
        "integrate", *job[0], "-o", "out.h5", "--report", "r.json", "--dry-run", ranks=2, cwd=tmp_path
    )
    assert run.stdout.count("203 of 203, 96 x 128 uint32") == 1
    assert "50 bins" in run.stdout
    assert not list(tmp_path.iterdir())


def test_ranks_spread_over_the_sockets_and_caches_of_a_large_node(tmp_path):
    shape = (400, 300)  # Several slabs, so that each domain copies some from the other.
    stack = write_stack(tmp_path / "stack.h5", random_frames(64, shape, mean=2))
    words = [stack, "--poni", write_poni(tmp_path / "stack.poni", shape)]
    patterns, report = integrate(tmp_path, *words, ranks=4, env={"HWLOC_SYNTHETIC": TWO_SOCKETS})
    ranks = report["ranks"]
    assert sorted(rank["numa"] for rank in ranks) == [0, 0, 1, 1]
    assert len({rank["cpus"][0] // 8 for rank in ranks}) == 4
    for rank in ranks:
        assert [cpu // 64 for cpu in rank["cpus"]] == [rank["numa"]] * 2
        assert not rank["pinned"]
    assert np.array_equal(patterns, integrate(tmp_path, *words)[0])


def test_ranks_stay_inside_the_cpus_that_they_were_given(job, tmp_path):
    allowed = os.sched_getaffinity(0)
    last = {max(allowed)}
    confined = integrate(tmp_path, *job[0], ranks=2, preexec_fn=lambda: os.sched_setaffinity(0, last))[1]
    assert [(set(rank["cpus"]), rank["pinned"]) for rank in confined["ranks"]] == [(last, True)] * 2
    first, second = (set(rank["cpus"]) for rank in integrate(tmp_path, *job[0], ranks=2)[1]["ranks"])
    assert first | second <= allowed
    assert len(allowed) == 1 or not first & second
    free = integrate(tmp_path, *job[0], ranks=2, env={"RINGFOLD_PIN": "no"})[1]
    assert [(set(rank["cpus"]), rank["pinned"]) for rank in free["ranks"]] == [(allowed, False)] * 2


def test_without_shared_memory_each_rank_keeps_its_own_matrix(job, tmp_path):
    words, expected = job
    nowhere = {"OMPI_MCA_osc_sm_backing_directory": tmp_path / "absent"}
    run = ringfold("integrate", *words, "-o", tmp_path / "out.h5", ranks=3, env=nowhere)
    assert "copy of its own" in run.stderr
    assert np.array_equal(read(tmp_path / "out.h5"), expected)


REFUSALS = {
    "missing input": ("absent.h5 --poni stack.poni -o out.h5", "absent.h5"),
    "truncated input": ("short.h5 --poni stack.poni -o out.h5", "short.h5"),
    "wrong dataset": ("stack.h5::/entry/nothing --poni stack.poni -o out.h5", "/entry/nothing"),
    "missing geometry": ("stack.h5 --poni absent.poni -o out.h5", "absent.poni"),
    "no geometry": ("stack.h5 -o out.h5", "--poni"),
    "geometry of another shape": ("stack.h5 --poni other.poni -o out.h5", "96 x 128"),
    "mask of another shape": ("stack.h5 --poni stack.poni --mask mask.npy -o out.h5", "mask.npy"),
    "no input": ("--poni stack.poni -o out.h5", "input"),
    "no output": ("stack.h5 --poni stack.poni", "-o"),
    "existing output": ("stack.h5 --poni stack.poni -o short.h5", "--overwrite"),
    "output is an input": ("stack.h5 --poni stack.poni -o stack.h5 --overwrite", "stack.h5"),
    "output in no folder": ("stack.h5 --poni stack.poni -o absent/out.h5", "absent"),
    "report is an input": ("stack.h5 --poni stack.poni -o out.h5 --report stack.poni", "stack.poni"),
    "report is the output": ("stack.h5 --poni stack.poni -o out.h5 --report ./out.h5", "out.h5"),
    "report in no folder": ("stack.h5 --poni stack.poni -o out.h5 --report absent/r.json", "absent"),
    "no frames": ("stack.h5 --poni stack.poni -o out.h5 --frames 50:60", "--frames"),
    "bad sum": ("stack.h5 --poni stack.poni -o out.h5 --sum-frames 0", "--sum-frames"),
    "bad timeout": ("stack.h5 --poni stack.poni -o out.h5 --stall-timeout nan", "--stall-timeout"),
    "missing monitor": ("stack.h5 --poni stack.poni -o out.h5 --monitor ::/entry/i0", "/entry/i0"),
    "scan too small": ("stack.h5 --poni stack.poni -o out.h5 --scan-shape 3,5", "--scan-shape"),
    "scan too large": ("stack.h5 --poni stack.poni -o out.h5 --scan-shape 5,5", "--scan-shape"),
    "scan misspelt": ("stack.h5 --poni stack.poni -o out.h5 --scan-shape 4x5", "--scan-shape"),
    "zigzag without a scan": ("stack.h5 --poni stack.poni -o out.h5 --zigzag", "--scan-shape"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_bad_input_gets_one_message_and_changes_nothing(tmp_path, stack, poni, case):
    words, named = REFUSALS[case]
    (tmp_path / "short.h5").write_bytes(stack.read_bytes()[:1000])
    write_poni(tmp_path / "other.poni", (50, 60))
    np.save(tmp_path / "mask.npy", np.zeros((50, 60), "uint8"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run = ringfold("integrate", *words.split(), ranks=2, expect=2, cwd=tmp_path)
    assert run.stderr.count("error:") == 1
    assert named in run.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_job_too_large_for_memory_is_refused_before_it_starts(job, tmp_path):
    def two_gigabytes():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    words = [*job[0], "--npt", 8000, "--npt-azim", 3600, "-o", tmp_path / "out.h5"]
    run = ringfold("integrate", *words, expect=2, preexec_fn=two_gigabytes)
    assert "not enough memory" in run.stderr
    assert "--npt-azim" in run.stderr
    assert not list(tmp_path.iterdir())


def test_resume_starts_a_new_run_leaves_a_finished_one_and_refuses_a_changed_one(tmp_path, stack, poni):
    output, report = tmp_path / "out.h5", tmp_path / "report.json"
    with h5py.File(stack, "a") as file:
        file["/entry/i0"] = np.arange(1.0, 21)
    words = ["integrate", stack, "--poni", poni, "-o", output, "--resume", "--report", report]
    ringfold(*words)
    written = output.stat().st_mtime_ns
    assert "already finished" in ringfold(*words, ranks=2).stderr
    assert json.loads(report.read_text())["frames_integrated"] == 0
    assert "was 1000 and is now 10" in ringfold(*words, "--npt", 10, expect=2).stderr
    for change in ("--frames 1:", "--sum-frames 2", "--monitor ::/entry/i0", "--scan-shape 4,5"):
        assert change.split()[0] in ringfold(*words, *change.split(), expect=2).stderr
    write_stack(stack, random_frames(seed=1))
    assert stack.name in ringfold(*words, expect=2).stderr
    assert output.stat().st_mtime_ns == written
