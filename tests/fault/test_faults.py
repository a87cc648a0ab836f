"""Kills or fails a run at its writes, syncs and renames, and at random instants; then resumes it.

The quick cases strike once at each stage of the protocol. The `long` ones strike at every such call of a
one-rank run, and in RINGFOLD_FAULT_CASES random ways that RINGFOLD_FAULT_SEED chooses.
"""

import json
import os
import random
import re
import shutil
import signal
from dataclasses import dataclass
from functools import partial

import h5py
import numpy as np
import pytest

from fault.faults import Fault
from harness import IS_MPICH, random_frames, read, ringfold, write_poni, write_stack

CASES = int(os.environ.get("RINGFOLD_FAULT_CASES", "60"))
SEED = int(os.environ.get("RINGFOLD_FAULT_SEED", "1"))
MODES = ["subfiles", "virtual", "collective"]
KILLS = ("kill", "tear", "kill-later")
FRAMES = 40
SHAPE = (24, 32)
PATTERN = ("--npt", 20, "--error-model", "poisson")
# Rows this large fill several subfiles on each rank.
CAKE = ("--npt", 500, "--npt-azim", 180, "--split", "no")


@dataclass(frozen=True)
class Case:
    mode: str
    kind: str
    match: str = ""
    at: int = 0
    ranks: int | None = None
    options: tuple = PATTERN
    replaces: str | None = None  # The write mode of an older result that lies in the way.
    microseconds: int = 0
    second_kill: int | None = None  # Of the first attempt to resume.
    merge_first: bool = False
    resume_ranks: int | None = None

    @property
    def flags_hold(self):
        """After an error, MPI-IO may store a row's status and lose its values. Only the checksum shows it."""
        return self.mode != "collective" or self.kind in (*KILLS, "interrupt")


class Bench:
    def __init__(self, folder):
        self.folder = folder
        self.stack = write_stack(folder / "stack.h5", random_frames(FRAMES, SHAPE))
        self.poni = write_poni(folder / "stack.poni", SHAPE)
        self.undisturbed = {}

    def integrate(self, output, *options, **how):
        return ringfold("integrate", self.stack, "--poni", self.poni, "-o", output, *options, **how)

    def clean_run(self, mode, options):
        """The result of an undisturbed run, and how many calls it makes."""
        if (mode, options) not in self.undisturbed:
            folder = self.folder / f"clean-{len(self.undisturbed)}"
            folder.mkdir()
            counter = Fault(folder)
            self.integrate(folder / "out.h5", *options, "--write", mode, env=counter.env)
            self.undisturbed[mode, options] = (folder / "out.h5", counter.calls)
        return self.undisturbed[mode, options]

    def random_case(self, chance):
        mode = chance.choice(MODES)
        options = chance.choice([PATTERN, CAKE])
        errors = ["quota", "full", "full-once", "eio-once", "short"]
        kind = chance.choice([*KILLS, "kill-later", "interrupt", *errors])
        return Case(
            mode,
            kind,
            match="write " if kind == "short" else "",
            at=chance.randrange(self.clean_run(mode, options)[1]),
            ranks=chance.choice([None, 2, 3]),
            options=options,
            replaces=chance.choice([None, None, "subfiles", "virtual"]),
            microseconds=chance.randrange(3000),
            second_kill=chance.choice([None, chance.randrange(20)]),
            merge_first=chance.random() < 0.3,
            resume_ranks=chance.choice([None, None, 2, 4]),
        )


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("faults"))


def contents(path):
    """Every dataset and attribute, but those that tell one run or write mode from another."""
    found = {}

    def add(name, item):
        if name in ("entry/reduction/date", "entry/reduction/input/command", "entry/ringfold/checksum"):
            return
        attributes = {key: str(value) for key, value in item.attrs.items() if key not in ("run", "storage")}
        values = np.asarray(item[()] if isinstance(item, h5py.Dataset) else 0)
        found[name] = attributes, values.tolist() if values.dtype.kind == "O" else values.tobytes()

    with h5py.File(path) as file:
        file.visititems(add)
    return found


def expect_no_lie(output, case, reference, old):
    """Whatever has the output's name is the old result, the new one, or an honest view of part of it."""
    if not output.exists():
        assert old is None, "the old result went before the new one was whole"
        return
    intensity = read(output)
    if old is not None and intensity.shape == old.shape:
        assert intensity.tobytes() == old.tobytes()
        return
    pending = read(output, "/entry/frames/status") != 0
    assert not pending.any() or (case.mode == "virtual" and old is None)
    assert np.isnan(intensity[pending]).all()
    assert intensity[~pending].tobytes() == read(reference)[~pending].tobytes()


def status_of(output):
    """What `status` says, or None where there is no result and no run."""
    status = ringfold("status", output, "--json", expect=None)
    if status.returncode == 2 and "there is no result or unfinished run" in status.stderr:
        return None
    assert status.returncode == 0, status.stderr
    said = json.loads(status.stdout)
    assert said["state"] != "damaged" and said["damaged_subfiles"] == 0
    return said


def strike(folder, run, kind, at, match="", microseconds=0):
    """Runs with a fault that does strike, and returns the call that it struck and the ended process.

    The number of calls depends on the ranks and on timing. So where a run ends before its fault, the folder
    is put back as it was and the fault comes earlier.
    """
    saved = shutil.copytree(folder, folder.with_name("saved"))
    for _ in range(20):
        fault = Fault(folder, kind, at, match, microseconds)
        ended = run(env=fault.env, expect=None)
        if fault.struck and (kind != "kill-later" or ended.returncode != 0):
            shutil.rmtree(saved)
            print(f"{kind} at {fault.call}\n{ended.stderr}")
            return fault.call, ended
        assert ended.returncode == 0, ended.stderr
        at, microseconds = max(min(at, fault.calls) - 1, 0), microseconds // 2
        shutil.rmtree(folder)
        shutil.copytree(saved, folder)
    pytest.fail(f"{kind} never struck in {fault.calls} calls that match {match!r}")


def right_exit_codes(case, call):
    if case.kind in KILLS:
        by_launcher = signal.SIGKILL if IS_MPICH else 128 + signal.SIGKILL
        return {by_launcher if case.ranks else -signal.SIGKILL}
    if case.kind == "interrupt":
        # A signal may come too late to stop anything, but not while rows are certainly left.
        early = call.startswith("mkdir") or call.endswith(".partial.tmp$")
        one_rank_writes_rows = not case.ranks and re.fullmatch(r"write .*-0\.h5\$", call)
        return {75} if early or one_rank_writes_rows else {0, 75}
    if case.kind == "short":
        # The rest is written by another call, unless MPI-IO is the writer.
        return {0, 1} if case.mode == "collective" and call.endswith(".partial$") else {0}
    # A note of progress may be lost, and an empty folder may stay. No other error may go unheard.
    return {0, 1} if re.fullmatch(r"(write|remove) .*\.parts(/lock)?\$", call) else {1}


def merge(output, case):
    """Holds `merge` to the rows that are stored, and returns how many it leaves to be made."""
    status = status_of(output)
    if status is None:
        # A job that died while it laid its files out has left a folder, but no run.
        has_begun = any(output.parent.glob("*.parts/*"))
        code, words = (1, "is not finished") if has_begun else (2, "no result or unfinished run")
        assert words in ringfold("merge", output, expect=code).stderr
        return FRAMES
    merged = ringfold("merge", output, expect=1 if status["left"] else 0 if case.flags_hold else None)
    if merged.returncode == 0:
        return 0
    assert merged.returncode == 1
    missing = int(re.search(rf"(\d+) of {FRAMES} frames are missing or damaged", merged.stderr)[1])
    assert missing == status["left"] if case.flags_hold else missing >= status["left"]
    return missing


def check(case, bench, scratch):
    print(case)
    reference = bench.clean_run("subfiles", case.options)[0]
    folder = scratch / "results"
    output = folder / "out.h5"
    old = None
    if case.replaces:
        shutil.copytree(bench.clean_run(case.replaces, ("--npt", 7))[0].parent, folder)
        old = read(output)
    folder.mkdir(exist_ok=True)
    options = [*case.options, "--write", case.mode, *(["--overwrite"] if case.replaces else [])]
    integrate = partial(bench.integrate, output, *options)

    run = partial(integrate, ranks=case.ranks)
    call, first = strike(folder, run, case.kind, case.at, case.match, case.microseconds)
    assert first.returncode in right_exit_codes(case, call)
    if first.returncode == 1:
        assert str(folder) in first.stderr
        assert "--resume" in first.stderr or case.kind in ("eio-once", "short")
    expect_no_lie(output, case, reference, old)
    is_whole = output.exists() and contents(output) == contents(reference)
    assert is_whole or first.returncode != 0
    if case.second_kill is not None and not is_whole:
        second = strike(folder, partial(integrate, "--resume"), "tear", case.second_kill)[1]
        assert second.returncode == -signal.SIGKILL
        expect_no_lie(output, case, reference, old)
    missing = merge(output, case) if case.merge_first else None
    expect_no_lie(output, case, reference, old)

    status = status_of(output)
    nothing_new = status is None or (status["state"] == "finished" and read(output).shape == np.shape(old))
    left = FRAMES if nothing_new else status["left"]
    integrate("--resume", "--report", scratch / "report.json", ranks=case.resume_ranks)
    assert contents(output) == contents(reference)
    integrated = json.loads((scratch / "report.json").read_text())["frames_integrated"]
    if missing is not None and not nothing_new:
        assert integrated == missing
    elif case.flags_hold:
        assert integrated == left
    else:
        assert integrated >= left
    names = {path.name for path in folder.iterdir()}
    assert names == ({"out.h5", "out.h5.parts"} if case.mode == "virtual" else {"out.h5"})
    assert all(path.suffix == ".h5" for path in folder.glob("*.parts/*"))


QUICK = {
    "killed before anything": Case("subfiles", "kill", "mkdir", merge_first=True),
    "torn layout": Case("subfiles", "tear", ".partial.tmp", 3, replaces="virtual"),
    "torn rows": Case("subfiles", "tear", "-0.h5$", 3, second_kill=6, merge_first=True),
    "torn merge": Case("subfiles", "tear", ".partial$", 2, merge_first=True),
    "killed in a long merge": Case("subfiles", "kill", "remove ", 2, 2, CAKE, resume_ranks=3),
    "killed before publishing": Case("subfiles", "kill", "/out.h5$", replaces="subfiles"),
    "killed after publishing": Case("subfiles", "tear", "/out.h5$", replaces="virtual"),
    "killed between calls": Case("subfiles", "kill-later", "-0.h5$", 2, 3, microseconds=300),
    "disk full": Case("subfiles", "full", "-0.h5$", 3, ranks=2),
    "failed sync": Case("subfiles", "eio-once", "sync ", merge_first=True),
    "short write": Case("subfiles", "short", "-0.h5$", 1),
    "view of a stopped run": Case("virtual", "interrupt", "-0.h5$", 1, resume_ranks=2),
    "view of a failed run": Case("virtual", "full-once", "-0.h5$", 3, merge_first=True),
    "view over a view": Case("virtual", "tear", "sync ", replaces="virtual", second_kill=4),
    "quota over an old result": Case("virtual", "quota", "-0.h5$", 3, replaces="subfiles"),
    "torn round": Case("collective", "tear", ".partial$", 2, ranks=2, merge_first=True),
    "failed round": Case("collective", "full-once", ".partial$", 2, resume_ranks=2),
    "stopped rounds": Case("collective", "interrupt", ".partial$", 2, 2, CAKE),
}


@pytest.mark.parametrize("name", QUICK)
def test_a_fault_costs_no_finished_row(name, bench, tmp_path):
    check(QUICK[name], bench, tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("kind", ["tear", "full-once"])
@pytest.mark.parametrize("mode", MODES)
def test_a_fault_at_each_call(mode, kind, bench, tmp_path):
    calls = bench.clean_run(mode, PATTERN)[1]
    assert calls > 20
    for at in range(calls):
        (scratch := tmp_path / str(at)).mkdir()
        check(Case(mode, kind, at=at), bench, scratch)


@pytest.mark.long
@pytest.mark.parametrize("number", range(CASES))
def test_a_random_fault(number, bench, tmp_path):
    check(bench.random_case(random.Random(f"{SEED} {number}")), bench, tmp_path)


def test_a_fault_that_never_strikes_is_noticed(bench, tmp_path):
    with pytest.raises(AssertionError, match="never struck"), Fault(tmp_path, "kill", 10_000) as env:
        bench.integrate(tmp_path / "out.h5", *PATTERN, env=env)
