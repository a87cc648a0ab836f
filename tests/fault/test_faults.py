"""Kills or fails a run at each of its writes, syncs and renames, and at random instants; then resumes it.

RINGFOLD_FAULT_CASES sets the number of cases. With 500 they take in every such call of a one-rank run.
"""

import json
import os
import random
import shutil
from dataclasses import dataclass

import h5py
import numpy as np
import pytest

from fault.faults import Fault
from harness import random_frames, read, ringfold, write_poni, write_stack

CASES = int(os.environ.get("RINGFOLD_FAULT_CASES", "18"))
SEED = int(os.environ.get("RINGFOLD_FAULT_SEED", "1"))
MODES = ["subfiles", "virtual", "collective"]
FRAMES = 40
SHAPE = (24, 32)
PATTERN = ("--npt", 20, "--error-model", "poisson")
# Rows this large fill several subfiles on each rank.
CAKE = ("--npt", 500, "--npt-azim", 180, "--split", "no")


@dataclass(frozen=True)
class Case:
    mode: str
    kind: str
    at: int
    ranks: int | None = None
    options: tuple = PATTERN
    replaces: str | None = None  # The write mode of an older result that lies in the way.
    microseconds: int = 0
    second_kill: int | None = None  # Of the first attempt to resume.
    merge_first: bool = False
    resume_ranks: int | None = None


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

    def plan(self):
        in_turn = [
            Case(mode, kind, at)
            for mode in MODES
            for kind in ("tear", "full-once")
            for at in range(self.clean_run(mode, PATTERN)[1])
        ]
        chance = random.Random(SEED)
        chance.shuffle(in_turn)
        in_turn = in_turn[: CASES if CASES >= 500 else CASES // 2]
        return in_turn + [self.random_case(chance) for _ in range(CASES - len(in_turn))]

    def random_case(self, chance):
        mode = chance.choice(MODES)
        options = chance.choice([PATTERN, CAKE])
        kinds = [
            "kill",
            "tear",
            "kill-later",
            "kill-later",
            "interrupt",
            "quota",
            "full",
            "full-once",
            "eio-once",
            "short",
        ]
        return Case(
            mode,
            chance.choice(kinds),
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


@pytest.fixture(scope="session")
def plan(bench):
    return bench.plan()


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


def rows_kept(output, has_old_result):
    status = ringfold("status", output, "--json", expect=None)
    if status.returncode != 0:
        assert "there is no result or unfinished run" in status.stderr
        return 0
    said = json.loads(status.stdout)
    assert said["state"] != "damaged" and said["damaged_subfiles"] == 0
    return 0 if has_old_result and said["state"] == "finished" else said["done"]


@pytest.mark.parametrize("number", range(CASES))
def test_a_fault_costs_no_finished_row(number, bench, plan, tmp_path):
    case = plan[number]
    print(case)
    reference = bench.clean_run("subfiles", case.options)[0]
    folder = tmp_path / "results"
    old = None
    if case.replaces:
        shutil.copytree(bench.clean_run(case.replaces, ("--npt", 7))[0].parent, folder)
        old = read(folder / "out.h5")
    folder.mkdir(exist_ok=True)
    output = folder / "out.h5"
    options = [*case.options, "--write", case.mode, *(["--overwrite"] if case.replaces else [])]

    fault = Fault(folder, case.kind, case.at, microseconds=case.microseconds)
    first = bench.integrate(output, *options, ranks=case.ranks, env=fault.env, expect=None)
    print(first.stderr)
    expect_no_lie(output, case, reference, old)
    if first.returncode == 0:
        assert contents(output) == contents(reference)
    elif case.kind == "interrupt":
        assert first.returncode == 75
    elif case.kind not in ("kill", "tear", "kill-later"):
        assert first.returncode == 1
        assert str(output) in first.stderr or str(folder) in first.stderr
        assert "--resume" in first.stderr or case.kind in ("eio-once", "short")

    if case.second_kill is not None:
        again = Fault(folder, "tear", case.second_kill)
        bench.integrate(output, *options, "--resume", env=again.env, expect=None)
        expect_no_lie(output, case, reference, old)
    if case.merge_first:
        assert ringfold("merge", output, expect=None).returncode in (0, 1, 2)
        expect_no_lie(output, case, reference, old)

    kept = rows_kept(output, old is not None)
    report = tmp_path / "report.json"
    bench.integrate(output, *options, "--resume", "--report", report, ranks=case.resume_ranks)
    assert contents(output) == contents(reference)
    # MPI-IO may store a row's status and lose its values, which only the checksum shows.
    if case.mode != "collective" or case.kind in ("kill", "tear", "kill-later", "interrupt"):
        assert json.loads(report.read_text())["frames_integrated"] <= FRAMES - kept
    left = {path.name for path in folder.iterdir()}
    assert left == ({"out.h5", "out.h5.parts"} if case.mode == "virtual" else {"out.h5"})
    assert all(path.suffix == ".h5" for path in folder.glob("*.parts/*"))
