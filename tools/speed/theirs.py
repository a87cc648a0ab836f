"""pyFAI's side, as fast as it goes on one thread: direct chunk reads, and the engine called directly."""

import time
from pathlib import Path
from typing import Any

import bitshuffle
import h5py
import hdf5plugin  # noqa: F401
import numpy as np
import pyFAI
from cases import AZIMUTHAL_BINS, POLARIZATION, RADIAL_BINS, USUAL_CODEC, Case
from ours import Workspace
from pyFAI.containers import ErrorModel


def read_frame(frames: Any, index: int, codec: str) -> Any:
    if codec != USUAL_CODEC:
        return frames[index]
    chunk = frames.id.read_direct_chunk((index, 0, 0))[1]
    block = int.from_bytes(chunk[8:12], "big") // frames.dtype.itemsize
    return bitshuffle.decompress_lz4(
        np.frombuffer(chunk, np.uint8, offset=12), frames.shape[1:], frames.dtype, block
    )


class Pipeline:
    def __init__(self, space: Workspace, case: Case, algorithm: str) -> None:
        self.case, self.algorithm = case, algorithm
        self.stack = space.stack_of(case)
        with h5py.File(self.stack) as file:
            first = read_frame(file["entry/data/data"], 0, case.codec)
        start = time.perf_counter()
        self.integrator = pyFAI.load(str(self.stack.with_suffix(".poni")))
        self.options: dict[str, Any] = {"unit": "q_nm^-1", "method": (case.split, algorithm, "cython")}
        self.arrays = {"solidangle": self.integrator.solidAngleArray(first.shape).astype(np.float32)}
        if case.corrected:
            mask, flat = (np.load(path) for path in space.corrections(self.stack))
            self.options |= {"mask": mask | self.integrator.detector.mask, "flat": flat}
            self.options["polarization_factor"] = POLARIZATION
            self.arrays |= {
                "flat": flat,
                "polarization": self.integrator.polarization(first.shape, POLARIZATION),
            }
        method = self.with_poisson_errors(first).method
        self.setup_seconds = time.perf_counter() - start
        self.engine = self.integrator.engines[method].engine

    def with_poisson_errors(self, frame: Any) -> Any:
        """The plain mean, through pyFAI's usual entry point."""
        if self.case.cake:
            return self.integrator.integrate2d(
                frame, RADIAL_BINS, AZIMUTHAL_BINS, error_model="poisson", **self.options
            )
        return self.integrator.integrate1d(frame, RADIAL_BINS, error_model="poisson", **self.options)

    def integrate(self, frame: Any) -> Any:
        model = ErrorModel.parse(self.case.error_model)
        if self.case.reducer == "sigma-clip":
            return self.engine.sigma_clip(frame, error_model=model, cutoff=5, cycle=5, **self.arrays)
        if self.case.reducer == "median":
            return self.engine.medfilt(frame, error_model=model, **self.arrays)
        return self.engine.integrate_ng(frame, error_model=model, **self.arrays)

    def rate(self, indices: range, output: Path) -> float:
        """Frames a second, from file to file."""
        start = time.perf_counter()
        with h5py.File(self.stack) as source, h5py.File(output, "w") as result:
            frames = source["entry/data/data"]
            result["I"] = np.stack(
                [self.integrate(read_frame(frames, i, self.case.codec)).intensity for i in indices]
            )
        return len(indices) / (time.perf_counter() - start)

    def disagreement(self, ours: Path, theirs: Path) -> str | None:
        """Compares the first and last frame that both sides timed, and says what is wrong, if anything."""
        with h5py.File(self.stack) as source, h5py.File(ours) as our_file, h5py.File(theirs) as their_file:
            for index in (0, len(their_file["I"]) - 1):
                mean = self.with_poisson_errors(read_frame(source["entry/data/data"], index, self.case.codec))
                found = our_file["entry/data/I"][index]
                expected = their_file["I"][index].reshape(found.shape)
                compared = mean.count >= 1
                if self.case.cake:
                    # pyFAI's cells for the beam-centre pixel and for the first pixel are not reliable.
                    first_pixel = self.integrator.qFunction(np.zeros(1), np.zeros(1))[0]
                    step = mean.radial[1] - mean.radial[0]
                    compared &= (mean.radial > 3 * step) & (abs(mean.radial - first_pixel) > 2 * step)
                distance = abs(found - expected)[compared]
                outside = ~(distance <= 2 * (2e-5 * abs(expected) + 1e-3 * mean.sigma)[compared])
                # In a few bins, rounding tips a pixel over a clipping limit or a median onto a neighbour.
                tipped = (
                    self.case.reducer != "mean"
                    and outside.mean() < 0.02
                    and all(distance <= mean.sigma[compared])
                )
                if not compared.any() or (outside.any() and not tipped):
                    return f"frame {index}: {outside.sum()} of {compared.sum()} bins differ"
        return None


def pipelines(space: Workspace, case: Case) -> list[Pipeline]:
    """One for each of pyFAI's sparse CPU engines that can do the case."""
    return [
        Pipeline(space, case, algorithm)
        for algorithm in (("csc", "csr") if case.reducer == "mean" else ("csr",))
    ]
