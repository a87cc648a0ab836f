"""Measures the Python package against pyFAI on Eiger 4M frames, and prints the table of docs/python.md."""

import argparse
import functools
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyFAI
import ringfold
from cases import RADIAL_BINS, USUAL_CODEC
from theirs import read_frame

FILE_FRAMES = 96
STACK_FRAMES = 32
PYFAI_FRAMES = 4

Timer = Callable[[], float]  # Gives seconds for each frame.


def timer(work: Callable[[], object], frames: int, clock: Callable[[], float] = time.thread_time) -> Timer:
    def seconds() -> float:
        start = clock()
        work()
        return (clock() - start) / frames

    return seconds


def run(*words: str | Path) -> float:
    """Runs the program, and returns its processor time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([os.environ["RINGFOLD"], *words], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def command_timer(stack: Path) -> Timer:
    """A run on fewer frames takes the set-up out."""
    words: list[str | Path] = ["integrate", stack, "--poni", stack.with_suffix(".poni"), "--overwrite"]
    words += ["-o", stack.with_name("patterns.h5"), "--frames"]
    return lambda: (run(*words, ":") - run(*words, ":16")) / (FILE_FRAMES - 16)


def pyfai_engine(stack: Path, frame: Any, algorithm: str) -> Callable[[Any], Any]:
    integrator = pyFAI.load(str(stack.with_suffix(".poni")))
    method = integrator.integrate1d(frame, RADIAL_BINS, method=("full", algorithm, "cython")).method
    solid_angle = integrator.solidAngleArray(frame.shape).astype(np.float32)
    return functools.partial(integrator.engines[method].engine.integrate_ng, solidangle=solid_angle)


def take_turns(timers: dict[str, Timer], rounds: int) -> dict[str, Any]:
    turns = [{name: seconds() for name, seconds in timers.items()} for _ in range(rounds + 1)]
    return {name: np.array([turn[name] for turn in turns[1:]]) for name in timers}


def show(label: str, ours: Any, other: Any) -> None:
    ratios = other / ours
    spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"| {label} | {1 / statistics.median(ours):.0f} | {1 / statistics.median(other):.1f} | {spread} |")


def against_pyfai(stack: Path, dataset: Any, frames: Any, ours: Callable[..., Any], rounds: int) -> None:
    few = frames[:PYFAI_FRAMES]
    engines = [pyfai_engine(stack, frames[0], algorithm) for algorithm in ("csc", "csr")]
    theirs = min(engines, key=lambda engine: min(timer(lambda: engine(few[0]), 1)() for _ in range(3)))
    expected = theirs(frames[0])
    for data in (frames[:1], dataset):
        filled = expected.count >= 1
        np.testing.assert_allclose(ours(data).intensity[0][filled], expected.intensity[filled], rtol=1e-3)

    def theirs_from_file() -> None:
        for index in range(PYFAI_FRAMES):
            theirs(read_frame(dataset, index, USUAL_CODEC))

    timers = {
        "pyFAI": timer(lambda: [theirs(frame) for frame in few], len(few)),
        "one": timer(lambda: [ours(frame) for frame in frames[:16]], 16),
        "stack": timer(lambda: ours(frames), len(frames)),
        "pyFAI's file": timer(theirs_from_file, PYFAI_FRAMES),
        "dataset": timer(lambda: ours(dataset), FILE_FRAMES, time.process_time),
        "command": command_timer(stack),
    }
    took = take_turns(timers, rounds)
    show("one frame from memory, against pyFAI", took["one"], took["pyFAI"])
    show(f"{STACK_FRAMES} frames from memory, against pyFAI", took["stack"], took["pyFAI"])
    show("an h5py dataset, against pyFAI with decoding", took["dataset"], took["pyFAI's file"])
    show("an h5py dataset, against the command", took["dataset"], took["command"])


def two_threads(frames: Any, ours: Callable[..., Any], rounds: int) -> None:
    timers = {
        str(threads): timer(functools.partial(ours, frames, threads=threads), len(frames), time.perf_counter)
        for threads in (1, 2)
    }
    took = take_turns(timers, rounds)
    show(f"{STACK_FRAMES} frames from memory on two threads, against one", took["2"], took["1"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", choices=("pyfai", "threads"), help="the threads need two idle cores")
    parser.add_argument("--folder", type=Path, help="where the stack is kept between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        stack = (arguments.folder or Path(scratch)) / f"powder-{FILE_FRAMES}.h5"
        if not stack.exists():
            run("simulate", "--scene", "powder", "--frames", str(FILE_FRAMES), "-o", stack)
        integrator = ringfold.load(stack.with_suffix(".poni"))
        ours = functools.partial(integrator.integrate1d, npt=RADIAL_BINS, method="full")
        print("| case | frames/s | the other's frames/s | ratio |\n|---|---|---|---|")
        with h5py.File(stack) as file:
            dataset = file["entry/data/data"]
            frames = dataset[:STACK_FRAMES]
            if arguments.only != "threads":
                against_pyfai(stack, dataset, frames, ours, arguments.rounds)
            if arguments.only != "pyfai":
                two_threads(frames, ours, arguments.rounds)


if __name__ == "__main__":
    main()
