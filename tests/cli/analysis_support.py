"""Small frames with rings of a known shape, and ways to look at an analysis."""

import h5py
import numpy as np
import pyFAI

from harness import ringfold, write_poni, write_stack

SHAPE = (64, 64)


def pseudo_voigt(x, center, fwhm, area, fraction):
    u = (x - center) / fwhm
    gaussian = 2 * np.sqrt(np.log(2) / np.pi) * np.exp(-4 * np.log(2) * u**2)
    return area / fwhm * ((1 - fraction) * gaussian + fraction * 2 / np.pi / (1 + 4 * u**2))


class Bench:
    """A detector on which a pixel spans 0.47 / nm, and whose edge lies at 15 / nm."""

    def __init__(self, folder):
        self.folder = folder
        self.poni = self.geometry("bench.poni")
        ai = pyFAI.load(str(self.poni))
        self.q, self.chi, self.two_theta = (
            ai.center_array(SHAPE, unit=u) for u in ("q_nm^-1", "chi_rad", "2th_rad")
        )

    def geometry(self, name, shift=0.0):
        middle = {"Poni1": (31.7 + shift) * 75e-6, "Poni2": (32.2 - shift) * 75e-6}
        return write_poni(self.folder / name, SHAPE, Distance=0.01, Rot1=0, Rot2=0, **middle)

    def stack(self, name, means, seed=0):
        return write_stack(
            self.folder / f"{name}.h5", np.random.default_rng(seed).poisson(means).astype("u4")
        )

    def integrate(self, stack, name, *options, errors=True, bins=100, poni=None, **run):
        output = self.folder / f"{name}.h5"
        options += ("--error-model", "poisson") if errors else ()
        common = ["--poni", poni or self.poni, "--npt", bins, "--radial-range", "0:15", "--no-solid-angle"]
        self.said = ringfold("integrate", stack, *common, *options, "-o", output, **run).stderr
        return output


def contents(
    path, groups=("data", "map", "windows", "peaks", "strain", "frames", "reduction/bin_correlation")
):
    """The bytes of each dataset in these parts of a result."""
    found = {}

    def take(name, item):
        if isinstance(item, h5py.Dataset) and name.startswith(groups):
            found[name] = (item.shape, item[()].tolist() if item.dtype.kind == "O" else item[()].tobytes())

    with h5py.File(path) as file:
        file["entry"].visititems(take)
    return found


def group(path, name):
    """The datasets of one group under /entry."""
    with h5py.File(path) as file:
        return {key: item[()] for key, item in file["entry"][name].items() if isinstance(item, h5py.Dataset)}
