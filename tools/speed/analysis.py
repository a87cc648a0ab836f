"""Measures the analysis against SciPy and scikit-image, in CPU time. Exits 1 if numbers differ."""

import argparse
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray
from ours import CPUS, Workspace, command
from scipy.optimize import curve_fit
from skimage.transform import iradon
from tables import print_table, spread

Array = NDArray[np.float64]
Pair = Callable[[], tuple[float, float]]  # Measures both sides once.


def cpu_seconds(*words: str | Path) -> float:
    """Of a whole run of ringfold, with the time that the system spent for it."""
    Path(words[words.index("-o") + 1]).unlink(missing_ok=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command(CPUS[-1:], *words), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def parts(x: Array, center: float, fwhm: float) -> tuple[Array, Array, Array]:
    u = (x - center) / fwhm
    gaussian = 2 / fwhm * np.sqrt(np.log(2) / np.pi) * np.exp(-4 * np.log(2) * u * u)
    return u, gaussian, 2 / (np.pi * fwhm) / (1 + 4 * u * u)


def model(
    x: Array, center: float, fwhm: float, area: float, share: float, level: float, slope: float
) -> Array:
    _, gaussian, lorentzian = parts(x, center, fwhm)
    return area * ((1 - share) * gaussian + share * lorentzian) + level + slope * x


def jacobian(x: Array, center: float, fwhm: float, area: float, share: float, *_: float) -> Array:
    u, gaussian, lorentzian = parts(x, center, fwhm)
    profile = (1 - share) * gaussian + share * lorentzian
    bend = 8 * np.log(2) * (1 - share) * gaussian + 8 * share * lorentzian / (1 + 4 * u * u)
    by_shape = [area * bend * u / fwhm, area * (bend * u * u - profile) / fwhm]
    return np.stack([*by_shape, profile, area * (lorentzian - gaussian), np.ones_like(x), x], axis=1)


def fits(space: Workspace) -> Pair:
    """A fit in each sector of a cake. Our side is a whole run of `analyze`, from file to file."""
    stack, cake, output = space.stack("strain", 4096), space.result("cake"), space.result()
    bins = ["--npt", "60", "--radial-range", "14:17.2", "--npt-azim", "36", "--error-model", "poisson"]
    cpu_seconds("integrate", stack, "--poni", stack.with_suffix(".poni"), *bins, "-o", cake)
    with h5py.File(cake) as file:
        x = file["entry/data/radial_axis"][()] - 15.6
        rows, errors = (
            file[f"entry/data/{name}"][:8].reshape(-1, 60).astype(float) for name in ("I", "I_errors")
        )

    def measure() -> tuple[float, float]:
        ours = cpu_seconds("analyze", cake, "--fit", "a=14:17.2", "-o", output) / (4096 * 36)
        start = time.process_time()
        found = [
            curve_fit(model, x, y, [0.1, 0.8, 3000, 0.3, 30, 0], sigma, absolute_sigma=True, jac=jacobian)[0]
            for y, sigma in zip(rows, errors, strict=True)
        ]
        theirs = (time.process_time() - start) / len(rows)
        with h5py.File(output) as file:
            np.testing.assert_allclose(
                file["entry/peaks/a/center"][:8].ravel(), np.array(found)[:, 0] + 15.6, 1e-6
            )
        return ours, theirs

    return measure


def in_the_pass(space: Workspace, baseline: str) -> Pair:
    stack = space.stack("powder", 512)
    plain: list[str | Path] = ["integrate", stack, "--poni", stack.with_suffix(".poni"), "-o", space.result()]
    steps = ["--baseline", baseline]
    for order in range(1, 6):
        steps += ["--fit", f"ring{order}={10 * order**0.5 - 1.1}:{10 * order**0.5 + 1.1}"]
    return lambda: (cpu_seconds(*plain, *steps) / 512, cpu_seconds(*plain) / 512)


def tomography(space: Workspace) -> Pair:
    size, bins = 200, 2000
    stack, rows, output = space.stack("phantom", size * size), space.result("rows"), space.result()
    options = ["--npt", str(bins), "--radial-range", "1:23"]
    cpu_seconds("integrate", stack, "--poni", stack.with_suffix(".poni"), *options, "-o", rows)
    with h5py.File(rows) as file:
        sinograms = file["entry/map/I"][:, :, 1330:1340].astype(float).transpose(2, 0, 1)
    angles = np.arange(size) * 180 / size
    motors = ["--translation", "translation", "--rotation", "rotation", "--axis", str(100 / 199 - 0.5)]

    def measure() -> tuple[float, float]:
        ours = cpu_seconds("tomo", rows, *motors, "-o", output) / bins
        start = time.process_time()
        slices = [iradon(one.T, theta=angles) for one in sinograms]  # type: ignore[no-untyped-call]
        theirs = (time.process_time() - start) / 10
        with h5py.File(output) as file:
            np.testing.assert_allclose(
                file["entry/map/I"][:, :, 1330], slices[0], atol=1e-4 * slices[0].max()
            )
        return ours, theirs

    return measure


CASES: dict[str, tuple[str, Callable[[Workspace], Pair]]] = {
    "fit": ("a 60-bin fit, against `curve_fit`", fits),
    "snip": ("a `powder` frame with five fits and SNIP, against none", lambda at: in_the_pass(at, "snip:20")),
    "arpls": ("the same with arPLS", lambda at: in_the_pass(at, "arpls:1e5")),
    "tomo": ("one bin of 200 x 200 x 2000 in `tomo`, against `iradon`", tomography),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/benchmark-analysis", description=__doc__)
    parser.add_argument("folder", type=Path, help="for 4 GB of simulated frames and results")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    def row(name: str) -> list[str]:
        label, prepare = CASES[name]
        measure = prepare(Workspace(arguments.folder))
        ours, theirs = np.array([measure() for _ in range(arguments.rounds)]).T
        times = [f"{1e3 * np.median(seconds):.3g}" for seconds in (ours, theirs)]
        return [label, *times, spread((theirs / ours).tolist(), ".3g")]

    print_table(["case", "ms", "the other, ms", "times as fast"], map(row, arguments.cases))


if __name__ == "__main__":
    main()
