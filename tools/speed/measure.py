"""Measures ringfold against pyFAI. Exits 1 if their numbers differ; a missed speed is only reported."""

import argparse
import json
import multiprocessing
import os
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median

from cases import AZIMUTHAL_BINS, CASES, RADIAL_BINS, Case, case_named
from matplotlib.figure import Figure
from ours import CPUS, Words, Workspace
from tables import print_table, spread, verdict
from theirs import Pipeline, pipelines


def warm(stack: Path) -> None:
    with stack.open("rb", buffering=0) as file:
        while file.read(1 << 24):
            pass


def evict(stack: Path) -> None:
    with stack.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def fastest(space: Workspace, case: Case) -> Pipeline:
    trial = range(max(case.pyfai_frames // 4, 1))
    warm(space.stack(case.scene, case.frames))
    return max(
        pipelines(space, case), key=lambda one: max(one.rate(trial, space.result("pyfai")) for _ in range(3))
    )


def against_pyfai(space: Workspace, rounds: int, cases: Sequence[Case]) -> None:
    ratios: dict[Case, list[float]] = {}

    def row(case: Case) -> list[str]:
        pipeline = fastest(space, case)
        ours, theirs = [], []
        for _ in range(rounds):
            theirs.append(pipeline.rate(range(case.pyfai_frames), space.result("pyfai")))
            ours.append(space.integrate(space.options(case)).rate)
        if wrong := pipeline.disagreement(space.result(), space.result("pyfai")):
            raise SystemExit(f"{case.name}: ringfold and pyFAI disagree in {wrong}")
        ratios[case] = [a / b for a, b in zip(ours, theirs, strict=True)]
        rates = [f"{median(ours):.0f}", f"{median(theirs):.1f} ({pipeline.algorithm.upper()})"]
        target = f"{case.target:g}: {verdict(median(ratios[case]) >= case.target)}"
        return [case.label, *rates, spread(ratios[case], ".1f"), target]

    print_table(["case", "ringfold, frames/s", "pyFAI, frames/s", "ratio", "target"], map(row, cases))
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    names = [case.name for case in ratios]
    bars = axes.barh(names, [median(values) for values in ratios.values()], color="#9ecae1", label="measured")
    axes.bar_label(bars, fmt="%.1f", padding=4)
    axes.scatter([case.target for case in ratios], names, marker="|", s=200, color="black", label="target")
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.set_xlabel("times the frames/s of pyFAI, one core each")
    axes.legend()
    figure.savefig(space.folder / "speed.png", dpi=100)


def paired(rounds: int, first: Callable[[], float], second: Callable[[], float]) -> list[float]:
    """The sides take turns to go first, since a run inherits the free memory that the last one left."""
    ratios = []
    for turn in range(rounds):
        values = {side: side() for side in ((second, first) if turn % 2 else (first, second))}
        ratios.append(values[first] / values[second])
    return ratios


def side_by_side(space: Workspace, options: Words) -> float:
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(lambda cpu: space.integrate(options, [cpu], f"on-{cpu}").rate, CPUS[-2:]))


def several_results(space: Workspace) -> Words:
    outputs: list[dict[str, object]] = [{"name": "pattern"}, {"name": "cake", "nbpt_azim": AZIMUTHAL_BINS}]
    outputs += [{"name": f"sector_{i}", "azimuth_range": [90 * i - 180, 90 * i - 90]} for i in range(4)]
    config = space.folder / "several.json"
    config.write_text(
        json.dumps({"version": 5, "nbpt_rad": RADIAL_BINS, "unit": "q_nm^-1", "outputs": outputs})
    )
    return [*space.options(replace(case_named("cake"), cake=False)), "--config", config]


def costs(space: Workspace, rounds: int) -> Iterable[Sequence[str]]:
    def seconds(options: Words) -> Callable[[], float]:
        return lambda: space.integrate(options).seconds

    def at_most(label: str, values: Sequence[float], limit: float) -> list[str]:
        return [label, spread(values, ".3f"), f"at most {limit:g}: {verdict(median(values) <= limit)}"]

    case = case_named("powder")
    stack, plain = space.stack(case.scene, case.frames), space.options(case)
    warm(stack)
    _, flat = space.corrections(stack)
    corrected = [*plain, *space.correction_options(stack), "--dark", flat]
    yield at_most(
        "time with mask, dark, flat and polarization / without",
        paired(rounds, seconds(corrected), seconds(plain)),
        1.1,
    )
    several = paired(rounds, seconds(several_results(space)), seconds(space.options(case_named("cake"))))
    yield at_most("time of a pattern, four sectors and a cake / the cake alone", several, 1.3)
    yield at_most(
        "writing and merging / the run, 1D",
        [space.integrate(plain).writing_share for _ in range(rounds)],
        0.03,
    )

    one_frame = space.options(replace(case, frames=1))

    def launched(cpus: int, mpirun: bool = False) -> Callable[[], float]:
        return lambda: space.integrate(one_frame, CPUS[-cpus:], mpirun=mpirun).wall_seconds

    launch = paired(rounds, launched(1), lambda: min(one.setup_seconds for one in pipelines(space, case)))
    yield at_most("launch to a finished one-frame result / pyFAI's set-up", launch, 0.5)
    if len(CPUS) < 2:
        return
    for label, mpirun in (("one", True), ("one without `mpirun`", False)):
        values = paired(rounds, launched(2), launched(1, mpirun))
        yield at_most(f"the same launch, two ranks / {label}", values, 1)
    for scene in ("tutorial", "powder"):
        path = space.stack(scene, case.frames)
        warm(path)
        # The same stack several times over, so that every rank does 1024 frames on both sides.
        alone: Words = [path, path, "--poni", path.with_suffix(".poni")]
        shares = [
            space.integrate([path, path, *alone], CPUS[-2:]).rate / side_by_side(space, alone)
            for _ in range(rounds)
        ]
        target = f"at least 0.95: {verdict(median(shares) >= 0.95)}"
        yield [f"frames/s of two ranks / two separate runs, `{scene}`", spread(shares, ".3f"), target]


def memory(space: Workspace) -> Iterable[Sequence[str]]:
    stack = space.stack("tutorial", 512)
    for frames in (100, 100_000):
        run = space.integrate(
            [*[stack] * -(-frames // 512), "--poni", stack.with_suffix(".poni"), "--frames", f":{frames}"]
        )
        matrix = run.report["matrix_bytes"] / 1e6
        beside = run.report["ranks"][0]["peak_bytes"] / 1e6 - matrix
        yield [f"{frames:,}", f"{matrix:.0f}", f"{beside:.0f}", f"under 500: {verdict(beside < 500)}"]


def pyfai_on_all_cores(space: Workspace, pipeline: Pipeline) -> float:
    """A process for each core, forked after the set-up so that they share the matrix."""

    def work(place: int) -> None:
        os.sched_setaffinity(0, {CPUS[place]})
        pipeline.rate(range(place, pipeline.case.frames, len(CPUS)), space.result(f"pyfai-{place}"))

    workers = [multiprocessing.get_context("fork").Process(target=work, args=(i,)) for i in range(len(CPUS))]
    start = time.perf_counter()
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode != 0:
            raise SystemExit("a pyFAI worker failed")
    return pipeline.case.frames / (time.perf_counter() - start)


def whole_tutorial(space: Workspace) -> Iterable[Sequence[str]]:
    case = replace(case_named("tutorial"), frames=4096)
    pipeline = fastest(space, case)
    for label, prepare in (("cold", evict), ("warm", warm)):
        prepare(pipeline.stack)
        run = space.integrate(space.options(case), CPUS)
        prepare(pipeline.stack)
        theirs = pyfai_on_all_cores(space, pipeline)
        gigabytes = pipeline.stack.stat().st_size / 1e9 / run.seconds
        yield [
            label,
            f"{run.rate:.0f} ({gigabytes:.1f} GB/s)",
            f"{run.wall_seconds:.1f}",
            f"{theirs:.1f}",
            f"{run.rate / theirs:.1f}",
        ]


def main() -> None:
    parts = [case.name for case in CASES] + ["costs", "memory", "whole-tutorial"]
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", choices=parts, metavar="PART", help=f"{', '.join(parts)}; default: all"
    )
    parser.add_argument(
        "--folder", type=Path, default=Path("build-benchmark"), help="for 20 GB of stacks, and speed.png"
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    arguments = parser.parse_args()
    chosen, space = arguments.parts or parts, Workspace(arguments.folder)

    os.sched_setaffinity(0, CPUS[-1:])
    if cases := [case for case in CASES if case.name in chosen]:
        against_pyfai(space, arguments.rounds, cases)
    if "costs" in chosen:
        print_table(["ratio", "measured", "target"], costs(space, arguments.rounds))
    if "memory" in chosen:
        print_table(["Eiger 4M frames", "matrix, MB", "peak beside it, MB", "target"], memory(space))
    if "whole-tutorial" in chosen:
        header = [
            f"4096 frames, {len(CPUS)} cores",
            "ringfold, frames/s",
            "with launch, s",
            "pyFAI, frames/s",
            "ratio",
        ]
        print_table(header, whole_tutorial(space))


if __name__ == "__main__":
    main()
