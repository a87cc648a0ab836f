"""Measures reading by format, chunking and route, and converting. Exits 1 if any numbers differ."""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import h5py
import hdf5plugin
import numpy as np
import pyFAI
from ours import CPUS, Words, Workspace, command
from pyFAI.detectors import Detector
from pyFAI.integrator.azimuthal import AzimuthalIntegrator
from stores import BY_CHUNKS, BY_FORMAT, DATA, SCAN, SIDE, Store
from tables import print_table, spread, verdict

FRAMES = 32
# ringfold is given its input this many times over, so that its run is long enough to time.
PASSES = 6
filters: Any = hdf5plugin  # Its classes are not exported in a way that mypy sees.
H5PY_CODECS: dict[str, Any] = {
    "bitshuffle-lz4": filters.Bitshuffle(cname="lz4"),
    "lz4": filters.LZ4(),
    "blosc": filters.Blosc(cname="lz4", clevel=5, shuffle=filters.Blosc.BITSHUFFLE),
    "zstd": filters.Zstd(clevel=3),
    "gzip": {"compression": "gzip", "compression_opts": 1},
    "none": {},
}


def ringfold(cpus: Sequence[int], *words: str | Path) -> str:
    done = subprocess.run(command(cpus, *words), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stderr


def simulated(folder: Path, scene: str, frames: int, box: tuple[slice, ...] = ()) -> Any:
    ringfold(CPUS, "simulate", "--scene", scene, "--frames", str(frames), "-o", folder / f"{scene}.h5")
    with h5py.File(folder / f"{scene}.h5") as file:
        return file[DATA][box]


class Experiment:
    """Frames, their geometry, and pyFAI's CSC engine for them."""

    def __init__(self, space: Workspace, frames: Any, bins: int) -> None:
        self.space, self.frames = space, frames
        side = frames.shape[-1]
        self.source, poni = space.folder / f"source-{side}.h5", space.folder / f"source-{side}.poni"
        with h5py.File(self.source, "w") as file:
            file.create_dataset(DATA, data=frames, chunks=(1, side, side), **H5PY_CODECS["bitshuffle-lz4"])
        detector, middle = Detector(75e-6, 75e-6, max_shape=(side, side)), 0.49 * side * 75e-6
        AzimuthalIntegrator(0.15, middle, middle, 0.02, detector=detector, wavelength=1e-10).save(str(poni))
        self.options: Words = ["--poni", poni, "--npt", str(bins)]

        integrator = pyFAI.load(str(poni))
        first = integrator.integrate1d(
            frames[0], bins, method=("full", "csc", "cython"), error_model="poisson"
        )
        self.tolerance = 2 * (2e-5 * first.intensity + 1e-3 * first.sigma)
        self.engine = integrator.engines[first.method].engine
        self.solid_angle = integrator.solidAngleArray().astype(np.float32)
        self.space.integrate([self.source, *self.options])
        self.expected = self.patterns()

    def patterns(self) -> Any:
        with h5py.File(self.space.result()) as file:
            return file["entry/data/I"][: len(self.frames)]

    def python_rate(self, store: Store, path: Path) -> float:
        start = time.perf_counter()
        frames = store.read(path, self.frames)
        rows = [self.engine.integrate_ng(frame, solidangle=self.solid_angle).intensity for frame in frames]
        with h5py.File(self.space.result("python"), "w") as file:
            file["I"] = rows
        seconds = time.perf_counter() - start
        if len(rows) != len(self.frames) or not all(abs(rows[0] - self.expected[0]) <= self.tolerance):
            raise SystemExit(f"{store.label}: ringfold and pyFAI disagree")
        return len(rows) / seconds

    def our_rate(self, store: Store, path: Path, route: str) -> float:
        words = [*[path] * PASSES, *store.options(self.frames), *self.options, "--read", route]
        rate = self.space.integrate(words).rate
        if not np.array_equal(self.patterns(), self.expected):
            raise SystemExit(
                f"{store.label}, --read {route}: the patterns differ from those of bitshuffle-LZ4"
            )
        return rate

    def row(self, store: Store, rounds: int) -> list[str]:
        folder = self.space.folder / "store"
        folder.mkdir()
        path = folder / store.name
        store.write(path, self.frames, self.source)
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        turns = [(self.python_rate(store, path), self.our_rate(store, path, "pread")) for _ in range(rounds)]
        mapped = f"{self.our_rate(store, path, 'mmap'):.0f}"
        direct = f"{self.our_rate(store, path, 'direct'):.0f}" if path.suffix == ".h5" else ""
        shutil.rmtree(folder)
        ratio = median(ours / theirs for theirs, ours in turns)
        return [
            store.label,
            f"{size / len(self.frames) / 1e3:.0f}",
            f"{median(ours for _, ours in turns):.0f}",
            mapped,
            direct,
            f"{median(theirs for theirs, _ in turns):.0f} ({store.reader})",
            f"{ratio:.1f}",
            f"{store.target:g}: {verdict(ratio >= store.target)}",
        ]


def h5py_seconds(source: Path, output: Path, codec: str) -> float:
    """Copies the frames twice over."""
    output.unlink(missing_ok=True)
    start = time.perf_counter()
    with h5py.File(source) as old, h5py.File(output, "w") as new:
        frames = old[DATA]
        shape = (2 * len(frames), *frames.shape[1:])
        copy = new.create_dataset(DATA, shape, frames.dtype, chunks=frames.chunks, **H5PY_CODECS[codec])
        for index in range(len(copy)):
            copy[index] = frames[index % len(frames)]
    return time.perf_counter() - start


def convert_seconds(cpus: Sequence[int], inputs: Words, output: Path, *words: str) -> float:
    """By the program's own clock, which starts after the launch."""
    shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
    said = re.search(
        r"^wrote .* in ([\d.]+) s:", ringfold(cpus, "convert", *inputs, "-o", output, *words), re.M
    )
    if said is None:
        raise SystemExit("convert did not say how long it took")
    return float(said[1])


def conversions(experiment: Experiment, rounds: int) -> Iterator[Sequence[str]]:
    folder, source = experiment.space.folder, experiment.source
    for codec in H5PY_CODECS:
        words = ["--codec", codec, *(["--level", "1"] if codec == "gzip" else [])]
        ratios = [
            h5py_seconds(source, folder / "theirs.h5", codec)
            / convert_seconds(CPUS[-1:], [source] * 2, folder / "ours.h5", *words)
            for _ in range(rounds)
        ]
        with h5py.File(folder / "ours.h5") as file:
            if not np.array_equal(file[DATA][-1], experiment.frames[-1]):
                raise SystemExit(f"convert --codec {codec} changed the frames")
        yield [f"one rank / h5py, {codec}", spread(ratios, ".2f"), f"1: {verdict(median(ratios) >= 1)}"]

    inputs = [source] * PASSES

    def apart(ending: str) -> float:
        with ThreadPoolExecutor(2) as pool:
            return sum(
                pool.map(
                    lambda cpu: 1 / convert_seconds([cpu], inputs, folder / f"on-{cpu}{ending}"), CPUS[-2:]
                )
            )

    for ending in [".h5", ".zarr"] if len(CPUS) > 1 else []:
        ratios = [
            2 / convert_seconds(CPUS[-2:], inputs * 2, folder / f"both{ending}") / apart(ending)
            for _ in range(rounds)
        ]
        yield [
            f"two ranks / two separate runs, `{ending}`",
            spread(ratios, ".2f"),
            f"0.85: {verdict(median(ratios) >= 0.85)}",
        ]


def main() -> None:
    parts = ["formats", "chunks", "convert"]
    parser = argparse.ArgumentParser(prog="tools/benchmark-formats", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", choices=parts, metavar="PART", help=f"{', '.join(parts)}; default: all"
    )
    parser.add_argument("--folder", type=Path, default=Path(), help="where to keep 2 GB of files meanwhile")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the formats and chunks whose label has this text"
    )
    arguments = parser.parse_args()
    chosen = arguments.parts or parts
    columns = ["kB a frame", "`pread`", "`mmap`", "`direct`", "Python", "ratio", "target"]

    def table(title: str, experiment: Experiment, stores: list[Store]) -> None:
        rows = (experiment.row(store, arguments.rounds) for store in stores if arguments.only in store.label)
        print_table([title, *columns], rows)

    os.sched_setaffinity(0, CPUS[-1:])
    with tempfile.TemporaryDirectory(prefix="build-formats-", dir=arguments.folder) as folder:
        space = Workspace(Path(folder))
        frames = simulated(space.folder, "powder", FRAMES, np.s_[:, 570 : 570 + SIDE, 520 : 520 + SIDE])
        frames[frames == 2**32 - 1] = 0  # Neither side then needs to know of gaps.
        large = Experiment(space, frames, 1000)
        if "formats" in chosen:
            table("format", large, BY_FORMAT)
        if "chunks" in chosen:
            table(
                "chunks",
                Experiment(space, simulated(space.folder, "small", SCAN[0] * SCAN[1]), 128),
                BY_CHUNKS,
            )
        if "convert" in chosen:
            print_table(["speed of `convert`", "measured", "target"], conversions(large, arguments.rounds))


if __name__ == "__main__":
    main()
