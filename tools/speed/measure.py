"""Measures ringfold against pyFAI. Exits 1 if their numbers differ."""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median

from cases import AZIMUTHAL_BINS, CASES, RADIAL_BINS, USUAL_CODEC, Case, case_named
from liblz4 import Liblz4
from ours import CPUS, Words, Workspace
from tables import print_table, spread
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
    warm(space.stack_of(case))
    return max(
        pipelines(space, case), key=lambda one: max(one.rate(trial, space.result("pyfai")) for _ in range(3))
    )


def against_pyfai(space: Workspace, rounds: int, cases: Sequence[Case]) -> Iterable[Sequence[str]]:
    liblz4 = Liblz4(space.folder)
    for case in cases:
        pipeline = fastest(space, case)
        ours, theirs, over_liblz4 = [], [], []
        for _ in range(rounds):
            theirs.append(pipeline.rate(range(case.pyfai_frames), space.result("pyfai")))
            run = space.integrate(space.options(case))
            ours.append(run.rate)
            if case.codec == USUAL_CODEC:
                over_liblz4.append(liblz4.rate(pipeline.stack, case.frames) / run.rate)
        if wrong := pipeline.disagreement(space.result(), space.result("pyfai")):
            raise SystemExit(f"{case.name}: ringfold and pyFAI disagree in {wrong}")
        yield [
            case.label,
            f"{median(ours):.0f}",
            f"{median(theirs):.1f} ({pipeline.algorithm.upper()})",
            spread([a / b for a, b in zip(ours, theirs, strict=True)], ".1f"),
            f"{median(over_liblz4):.2f}" if over_liblz4 else "",
        ]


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
    def times(label: str, first: Words, second: Words) -> list[str]:
        ratios = paired(
            rounds, lambda: space.integrate(first).seconds, lambda: space.integrate(second).seconds
        )
        return [label, spread(ratios, ".2f")]

    case = case_named("powder")
    blosc = replace(case, codec="blosc")
    stack, plain = space.stack_of(case), space.options(case)
    warm(stack)
    warm(space.stack_of(blosc))
    _, flat = space.corrections(stack)
    yield times(
        "with mask, dark, flat and polarization / without",
        [*plain, *space.correction_options(stack), "--dark", flat],
        plain,
    )
    yield times(
        "a pattern, four sectors and a cake / the cake alone",
        several_results(space),
        space.options(case_named("cake")),
    )
    yield times("Blosc with bit shuffle and LZ4 / bitshuffle-LZ4", space.options(blosc), plain)


def set_up(space: Workspace, rounds: int, earlier: str) -> Iterable[Sequence[str]]:
    case = case_named("powder")
    one_frame = space.options(replace(case, frames=1))
    runs = [space.integrate(one_frame) for _ in range(rounds)]
    yield ["ringfold's set-up, s", spread([run.setup_seconds for run in runs], ".2f")]
    yield [
        "from launch to a finished result of one frame, s",
        spread([run.wall_seconds for run in runs], ".2f"),
    ]
    theirs = [min(one.setup_seconds for one in pipelines(space, case)) for _ in range(rounds)]
    yield ["pyFAI's set-up, s", spread(theirs, ".2f")]
    if earlier:
        ratios = paired(
            rounds,
            lambda: space.integrate(one_frame).setup_seconds,
            lambda: space.integrate(one_frame, program=earlier).setup_seconds,
        )
        yield ["ringfold's set-up / that of the earlier program", spread(ratios, ".2f")]


def two_ranks(space: Workspace, rounds: int) -> Iterable[Sequence[str]]:
    case = case_named("powder")
    stack, options = space.stack_of(case), space.options(case)
    warm(stack)
    # The stack twice over, so that every rank does as many frames on both sides.
    twice: Words = [stack, stack, "--poni", stack.with_suffix(".poni"), "--npt", str(RADIAL_BINS)]
    shares = paired(
        rounds, lambda: space.integrate(twice, CPUS[-2:]).rate, lambda: side_by_side(space, options)
    )
    yield ["two ranks / two separate runs", spread(shares, ".2f")]

    def cold_share() -> float:
        evict(stack)
        start = time.perf_counter()
        warm(stack)
        reading = time.perf_counter() - start
        warm_run = space.integrate(options, CPUS[-2:]).seconds
        evict(stack)
        return max(reading, warm_run) / space.integrate(options, CPUS[-2:]).seconds

    shares = [cold_share() for _ in range(rounds)]
    yield [
        "a file not in the page cache / the slower of a plain read and the run from the cache",
        spread(shares, ".2f"),
    ]


def memory(space: Workspace) -> Iterable[Sequence[str]]:
    stack = space.stack("tutorial", 512)
    for reducer, frames in (("mean", 100), ("mean", 10_000), ("sigma-clip", 100), ("median", 100)):
        words: Words = ["--poni", stack.with_suffix(".poni"), "--frames", f":{frames}", "--reducer", reducer]
        run = space.integrate([*[stack] * -(-frames // 512), *words, "--error-model", "poisson"])
        matrix = run.report["matrix_bytes"] / 1e6
        beside = run.report["ranks"][0]["peak_bytes"] / 1e6 - matrix
        yield [f"`{reducer}`", f"{frames:,}", f"{matrix:.0f}", f"{beside:.0f}"]


def main() -> None:
    parts = [case.name for case in CASES] + ["costs", "set-up", "two-ranks", "memory"]
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", choices=parts, metavar="PART", help=f"{', '.join(parts)}; default: all"
    )
    parser.add_argument("--folder", type=Path, default=Path("build-benchmark"), help="for 14 GB of stacks")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    parser.add_argument("--simd", metavar="TARGET", help="force this SIMD target, such as AVX2")
    parser.add_argument(
        "--earlier", metavar="PROGRAM", default="", help="another ringfold, to compare set-up with"
    )
    arguments = parser.parse_args()
    chosen, space, rounds = arguments.parts or parts, Workspace(arguments.folder), arguments.rounds
    if arguments.simd:
        os.environ["RINGFOLD_SIMD"] = arguments.simd

    os.sched_setaffinity(0, CPUS[-1:])
    print("SIMD target:", space.integrate(space.options(replace(case_named("lit"), frames=1))).report["simd"])
    if cases := [case for case in CASES if case.name in chosen]:
        header = ["case", "ringfold, frames/s", "pyFAI, frames/s", "times pyFAI", "time over liblz4's"]
        print_table(header, against_pyfai(space, rounds, cases))
    if "costs" in chosen:
        print_table(["time", "ratio"], costs(space, rounds))
    if "set-up" in chosen:
        print_table(["an Eiger 4M pattern", "measured"], set_up(space, rounds, arguments.earlier))
    if "two-ranks" in chosen and len(CPUS) > 1:
        print_table(["speed of two ranks", "ratio"], two_ranks(space, rounds))
    if "memory" in chosen:
        print_table(["reducer", "frames", "matrix, MB", "peak beside it, MB"], memory(space))


if __name__ == "__main__":
    main()
