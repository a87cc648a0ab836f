"""The measurements and simulations behind docs/scaling.md. Run it through tools/scaling."""

import argparse
import json
import math
import os
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MILLION = 1_000_000
ROW_BYTES = 4000  # 1000 bins of float32.
MERGED_ROWS = 200_000
POWDER_FRAMES = 128
POWDER_REPEATS = 8
POWDER_PIXELS = 2167 * 2070
RANK_COUNTS = (64, 256, 1024, 2048, 4096)
NETWORK_LATENCY_SECONDS = 50e-6
JITTER = 0.1

TINY_PONI = """poni_version: 2
Detector: Detector
Detector_config: {"pixel1": 1e-4, "pixel2": 1e-4, "max_shape": [16, 16]}
Distance: 0.01
Poni1: 0.0008
Poni2: 0.0008
Rot1: 0
Rot2: 0
Rot3: 0
Wavelength: 1e-10
"""

Figures = dict[str, Any]


@dataclass
class Machine:
    build: Path
    folder: Path
    repeats: int

    def run(self, program: str, *words: object, ranks: int = 0) -> str:
        launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks else []
        as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        command = [*launcher, str(self.build / program), *map(str, words)]
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | as_root, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stdout

    def probe(self, mode: str, scenario: Figures) -> Figures:
        words = [f"{name}={value}" for name, value in scenario.items()]
        ranks = {"simulate": 0, "look-up": 0, "list": 2}.get(mode, int(scenario["ranks"]))
        figures: Figures = json.loads(self.run("scaling_probe", mode, *words, ranks=ranks))
        return figures

    def integrate(self, *words: object, ranks: int = 1) -> Figures:
        """The report of the run of median length."""
        reports: list[Figures] = []
        for _ in range(self.repeats):
            self.run("ringfold", "integrate", *words, "-o", "out.h5", "--report", "out.json", ranks=ranks)
            reports.append(json.loads((self.folder / "out.json").read_text()))
            (self.folder / "out.h5").unlink()
        return sorted(reports, key=lambda report: report["frames_per_second"])[len(reports) // 2]


@dataclass
class Cost:
    """Of a task, in seconds."""

    task: float
    frame: float

    def __str__(self) -> str:
        return f"{1e6 * self.task:.1f} µs a task and {1e6 * self.frame:.2f} µs a frame"


@dataclass
class Costs:
    """In seconds."""

    frame: float
    frame_bytes: float
    root: dict[int, Cost]  # By the number of ranks, which decides who lists.
    worker: dict[int, Cost]
    serve_task: float
    merge_row: float
    merge_subfile: float
    finish: float

    def scenario(self, ranks: int, frames: int) -> Figures:
        like = min(count for count in RANK_COUNTS if count >= ranks)
        return {
            "ranks": ranks,
            "items": frames,
            "item_seconds": self.frame,
            "serve_seconds": self.root[like].task,
            "list_seconds": self.root[like].frame,
            "look_up_task_seconds": self.worker[like].task,
            "look_up_item_seconds": self.worker[like].frame,
        }


def print_table(title: str, head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for cells in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def powder_job() -> list[str]:
    return ["powder.h5"] * POWDER_REPEATS + ["--poni", "powder.poni"]


def listing_cost(machine: Machine, mode: str, ranks: int, frames: int) -> Cost:
    """The line through the costs of short and of long tasks."""

    def task_seconds(batch: int) -> float:
        scenario = {"ranks": ranks, "items": frames, "batch": batch, "frame_pixels": POWDER_PIXELS}
        runs = [machine.probe(mode, scenario) for _ in range(machine.repeats)]
        return float(statistics.median(run["seconds"] / run["tasks"] for run in runs))

    short, long = task_seconds(16), task_seconds(128)
    frame = max((long - short) / (128 - 16), 0)
    return Cost(short - 16 * frame, frame)


def measure(machine: Machine) -> Costs:
    machine.run("ringfold", "simulate", "--scene", "powder", "--frames", POWDER_FRAMES, "-o", "powder.h5")
    with (machine.folder / "tiny.raw").open("wb") as zeros:
        zeros.truncate(16 * 16 * 2 * MILLION)
    (machine.folder / "tiny.poni").write_text(TINY_PONI)
    machine.run("ringfold", "convert", "tiny.raw", "--raw", "<u2:16x16", "-o", "tiny.h5")
    os.sync()

    powder = machine.integrate(*powder_job())
    million = machine.integrate("tiny.h5", "--poni", "tiny.poni", "--npt", 10)
    many = machine.integrate("tiny.h5", "--poni", "tiny.poni", "--frames", f":{MERGED_ROWS}")
    few = machine.integrate("tiny.h5", "--poni", "tiny.poni", "--frames", ":16")
    served = machine.probe("serve", {"ranks": 2, "items": MILLION, "item_bytes": 100})
    return Costs(
        frame=powder["phases"]["integrate"] / powder["frames"],
        frame_bytes=(machine.folder / "powder.h5").stat().st_size / POWDER_FRAMES,
        root={ranks: listing_cost(machine, "list", ranks, MILLION // 4) for ranks in RANK_COUNTS},
        worker={ranks: listing_cost(machine, "look-up", ranks, MILLION // 50) for ranks in RANK_COUNTS},
        serve_task=served["seconds"] / served["tasks"],
        merge_row=many["merge_phases"]["copy"] / MERGED_ROWS,
        merge_subfile=few["merge_phases"]["copy"],
        finish=million["merge_phases"]["finish"],
    )


def print_costs(costs: Costs) -> None:
    rows = [
        ("one rank integrates (`powder`, 1000 bins)", f"{1 / costs.frame:,.0f} frames/s"),
        (f"rank 0 lists and hands out HDF5 frames, for {RANK_COUNTS[0]} ranks", costs.root[RANK_COUNTS[0]]),
        (f"rank 0 only hands them out, for {RANK_COUNTS[-1]} ranks", costs.root[RANK_COUNTS[-1]]),
        ("a worker then opens the index and lists them", costs.worker[RANK_COUNTS[-1]]),
        ("rank 0 hands out a subfile to merge", f"{1e6 * costs.serve_task:.1f} µs"),
        ("one rank merges (checked and synced)", f"{ROW_BYTES / costs.merge_row / 1e6:,.0f} MB/s"),
        ("the merge of one small subfile takes", f"{1000 * costs.merge_subfile:.1f} ms"),
        ("rank 0 ends the merge of a million rows in", f"{1000 * costs.finish:.0f} ms"),
    ]
    print_table("Measured", ["what", "figure"], rows)


def check_model(machine: Machine, costs: Costs) -> None:
    def row(label: str, real: float, scenario: Figures) -> list[object]:
        model = machine.probe("simulate", scenario)["seconds"]
        return [label, scenario["ranks"], f"{real:.2f}", f"{model:.2f}", f"{model / real - 1:+.1%}"]

    rows = []
    for power in range(1, int(math.log2(len(os.sched_getaffinity(0)))) + 1):
        report = machine.integrate(*powder_job(), ranks=2**power)
        rows.append(
            row("`integrate`", report["phases"]["integrate"], costs.scenario(2**power, report["frames"]))
        )
    for ranks, slow_ranks in ((8, 0), (8, 2), (40, 0), (40, 4)):
        scenario = {
            "ranks": ranks,
            "items": 500 * ranks,
            "item_seconds": 4e-3,
            "slow_ranks": slow_ranks,
            "slowdown": 5,
        }
        real = statistics.median(
            machine.probe("rehearse", scenario)["seconds"] for _ in range(machine.repeats)
        )
        label = f"sleeping ranks, {slow_ranks} at a fifth of the speed" if slow_ranks else "sleeping ranks"
        rows.append(row(label, real, scenario | {"serve_seconds": costs.serve_task}))
    print_table(
        "The model against real runs", ["run", "ranks", "real, s", "simulated, s", "difference"], rows
    )


def simulate_job(machine: Machine, costs: Costs, ranks: int, conditions: Figures) -> str:
    """The integration, then the merge as a second farm with one subfile for each rank, then rank 0's part."""
    common = {"jitter": JITTER, "latency_seconds": NETWORK_LATENCY_SECONDS, **conditions}
    frames = costs.scenario(ranks, MILLION) | common | {"item_bytes": costs.frame_bytes + ROW_BYTES}
    integration = machine.probe("simulate", frames)
    workers = ranks - 1
    subfiles = {
        "ranks": ranks,
        "serve_seconds": costs.serve_task,
        "items": workers,
        "batch": 1,
        "max_task": 1,
        "reissue": 0,
        "item_seconds": costs.merge_subfile + costs.merge_row * MILLION / workers,
        "item_bytes": 2 * ROW_BYTES * MILLION / workers,
    }
    seconds = integration["seconds"] + machine.probe("simulate", common | subfiles)["seconds"] + costs.finish
    return f"{seconds:.2f} s, {integration['ideal_seconds'] / seconds:.0%}"


def project(machine: Machine, costs: Costs) -> None:
    rows = []
    for ranks in RANK_COUNTS:
        cases: list[Figures] = [
            {},
            {"slow_ranks": math.ceil(ranks / 100), "slowdown": 3},
            {"bandwidth": 200e9},
        ]
        rows.append([ranks, *(simulate_job(machine, costs, ranks, case) for case in cases)])
    head = [
        "ranks",
        "storage keeps up",
        "and 1% of the ranks at a third of the speed",
        "storage gives 200 GB/s",
    ]
    print_table("Simulated: a million `powder` frames, with the merge; seconds and efficiency", head, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with ringfold and scaling_probe")
    parser.add_argument("--scratch", type=Path, help="a folder on a real disk, with 3 GB free")
    parser.add_argument("--repeats", type=int, default=3, help="each figure is the median of this many runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        machine = Machine(arguments.build.resolve(), Path(folder), arguments.repeats)
        costs = measure(machine)
        print_costs(costs)
        check_model(machine, costs)
        project(machine, costs)


if __name__ == "__main__":
    main()
