"""Measures a changing energy against a fixed one, and an arm against pyFAI. Exits 1 if numbers differ."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
from ours import Words, Workspace
from pyFAI.goniometer import GeometryTransformation, Goniometer
from tables import print_table, spread

filters: Any = hdf5plugin  # Its classes are not exported in a way that mypy sees.
Pair = Callable[[], tuple[float, float]]  # Measures both sides once, in seconds for a frame.


def energy(space: Workspace, scene: str, frames: int, *more: str) -> Pair:
    """From the first read to the result on the disk, as in tools/benchmark."""
    stack, values = space.stack(scene, frames), space.folder / "energies.h5"
    with h5py.File(values, "w") as file:
        file["energy"] = np.linspace(12, 13, frames)
    fixed: Words = [stack, "--poni", stack.with_suffix(".poni"), *more]
    changing = [*fixed, "--energy", f"{values}::/energy"]
    return lambda: (space.integrate(changing).seconds / frames, space.integrate(fixed).seconds / frames)


def arm(space: Workspace) -> Pair:
    """Ours is the whole program. pyFAI is loaded already, and has the frames in memory."""
    formulas = GeometryTransformation(
        "dist", "poni1", "poni2", "0.001", "scale * pos", "0.0", ["dist", "poni1", "poni2", "scale"]
    )
    goniometer = Goniometer([0.8, 0.016, 0.042, np.pi / 180], formulas, "Pilatus300kw", 0.775e-10)
    positions = np.linspace(5, 55, 51)
    frames = np.random.default_rng(0).poisson(100, (51, *goniometer.detector.shape)).astype("int32")
    stack, calibration = space.folder / "arm.h5", space.folder / "arm.json"
    goniometer.save(str(calibration))
    with h5py.File(stack, "w") as file:
        file.create_dataset("data", data=frames, chunks=frames[:1].shape, **filters.Bitshuffle())
        file["position"] = positions
    words: Words = [stack, "--goniometer", calibration, "--position", "::/position", "--sum-frames", "all"]
    words = [*words, "--unit", "2th_deg", "--npt", "7200", "--radial-range", "5:55"]

    def measure() -> tuple[float, float]:
        ours = space.integrate(words).wall_seconds
        start = time.perf_counter()
        joined = goniometer.get_mg(positions, radial_range=(5, 55))
        joined.threadpool.close()
        joined.threadpool = None
        expected = joined.integrate1d(list(frames), 7200).intensity
        theirs = time.perf_counter() - start
        with h5py.File(space.result()) as file:
            np.testing.assert_allclose(file["entry/data/I"][0], expected, rtol=1e-4)
        return ours / len(frames), theirs / len(frames)

    return measure


CASES: dict[str, tuple[str, Callable[[Workspace], Pair]]] = {
    "energy": ("`powder` with `--energy`, against a fixed energy", lambda at: energy(at, "powder", 512)),
    "errors": (
        "the same with Poisson errors",
        lambda at: energy(at, "powder", 512, "--error-model", "poisson"),
    ),
    "small": ("`small` with `--energy`, against a fixed energy", lambda at: energy(at, "small", 8192)),
    "arm": ("51 positions of 195 x 1475 pixels in 7200 bins, against `MultiGeometry`", arm),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/benchmark-moving", description=__doc__)
    parser.add_argument("folder", type=Path, help="for 3 GB of simulated frames and results")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    def row(name: str) -> list[str]:
        label, prepare = CASES[name]
        measure = prepare(Workspace(arguments.folder))
        ours, theirs = np.array([measure() for _ in range(arguments.rounds)]).T
        times = [f"{1e3 * np.median(seconds):.3g}" for seconds in (ours, theirs)]
        return [label, *times, spread((theirs / ours).tolist(), ".3g")]

    print_table(["case", "ms a frame", "the other, ms", "times as fast"], map(row, arguments.cases))


if __name__ == "__main__":
    main()
