"""ringfold's side: making the stacks, and running the program as a user does."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from cases import AZIMUTHAL_BINS, POLARIZATION, RADIAL_BINS, USUAL_CODEC, Case

CPUS = sorted(os.sched_getaffinity(0))
Words = Sequence[str | Path]


@dataclass
class Run:
    report: dict[str, Any]
    wall_seconds: float

    @property
    def seconds(self) -> float:
        """From the first read to the result on disk."""
        return float(self.report["phases"]["integrate"] + self.report["phases"]["merge"])

    @property
    def setup_seconds(self) -> float:
        """All that comes before the first read."""
        return float(sum(self.report["phases"].values()) - self.seconds)

    @property
    def rate(self) -> float:
        return float(self.report["frames_integrated"] / self.seconds)


def command(cpus: Sequence[int], *words: str | Path, mpirun: bool = False, program: str = "") -> list[str]:
    """One rank on each of the CPUs. A lone rank starts without `mpirun`, unless that is asked for."""
    launcher = []
    if mpirun or len(cpus) > 1:
        launcher = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "-n", str(len(cpus))]
    return [
        "taskset",
        "-c",
        ",".join(map(str, cpus)),
        *launcher,
        program or os.environ["RINGFOLD"],
        *map(str, words),
    ]


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def stack(self, scene: str, frames: int, codec: str = USUAL_CODEC) -> Path:
        frames = max(frames, 512)
        path = self.folder / f"{scene}-{frames}-{codec}.h5"
        if not path.exists():
            words = ["--scene", scene, "--frames", str(frames), "--codec", codec]
            subprocess.run(command(CPUS, "simulate", *words, "-o", path), check=True)
        return path

    def stack_of(self, case: Case) -> Path:
        return self.stack(case.scene, case.frames, case.codec)

    def corrections(self, stack: Path) -> tuple[Path, Path]:
        """A mask of scattered pixels and a beam stop's arm, and a flat field."""
        mask_path, flat_path = self.folder / "mask.npy", self.folder / "flat.npy"
        if not flat_path.exists():
            with h5py.File(stack) as file:
                shape = file["entry/data/data"].shape[1:]
            random = np.random.default_rng(1)
            mask = random.random(shape) < 0.001
            mask[shape[0] // 2 - 20 : shape[0] // 2 + 20, : shape[1] // 2] = True
            np.save(mask_path, mask.astype(np.uint8))
            np.save(flat_path, random.uniform(0.9, 1.1, shape).astype(np.float32))
        return mask_path, flat_path

    def correction_options(self, stack: Path) -> Words:
        mask, flat = self.corrections(stack)
        return ["--mask", mask, "--flat", flat, "--polarization", str(POLARIZATION)]

    def options(self, case: Case) -> Words:
        stack = self.stack_of(case)
        words: list[str | Path] = [stack, "--poni", stack.with_suffix(".poni"), "--frames", f":{case.frames}"]
        words += ["--npt", str(RADIAL_BINS), "--split", case.split, "--reducer", case.reducer]
        if case.cake:
            words += ["--npt-azim", str(AZIMUTHAL_BINS)]
        if case.corrected:
            words += self.correction_options(stack)
        if case.error_model:
            words += ["--error-model", case.error_model]
        return words

    def result(self, name: str = "result") -> Path:
        return self.folder / f"{name}.h5"

    def integrate(
        self,
        options: Words,
        cpus: Sequence[int] = CPUS[-1:],
        name: str = "result",
        mpirun: bool = False,
        program: str = "",
    ) -> Run:
        output, report = self.result(name), self.folder / f"{name}.json"
        output.unlink(missing_ok=True)
        words = command(
            cpus, "integrate", *options, "-o", output, "--report", report, mpirun=mpirun, program=program
        )
        start = time.perf_counter()
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr}")
        return Run(json.loads(report.read_text()), seconds)
