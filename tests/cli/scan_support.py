"""Scans as BLISS writes them, with frames that tell their number."""

from pathlib import Path

import h5py
import numpy as np

from harness import ringfold, write_poni, write_stack

SHAPE = (16, 20)


def level(values):
    """One even frame for each value."""
    return np.stack([np.full(SHAPE, value, "u2") for value in values])


def add_scan(path, name, frames=None, counters=None, motors=None, title=""):
    """The frames lie in a Lima file behind a virtual dataset, and all motors are in `positioners`."""
    path = Path(path)
    with h5py.File(path, "a") as file:
        file.attrs["default"] = name
        entry = file.create_group(name)
        entry.attrs["NX_class"] = "NXentry"
        entry["title"] = title
        for counter, values in (counters or {}).items():
            entry[f"measurement/{counter}"] = values
        for motor, values in (motors or {}).items():
            entry[f"instrument/positioners/{motor}"] = values
            if np.ndim(values):
                entry[f"measurement/{motor}"] = h5py.SoftLink(f"/{name}/instrument/positioners/{motor}")
        if frames is not None:
            lima = write_stack(path.with_name(f"{path.stem}_{name}.lima"), frames)
            layout = h5py.VirtualLayout(frames.shape, frames.dtype)
            layout[:] = h5py.VirtualSource(lima.name, "/entry/data/data", frames.shape)
            detector = entry.create_group("instrument/eiger")
            detector.attrs["NX_class"] = "NXdetector"
            detector.create_virtual_dataset("data", layout)
            entry["measurement/eiger"] = h5py.SoftLink(f"/{name}/instrument/eiger/data")
        entry["end_time"] = "2026-01-01T00:00:00"
    return f"{path}::/{name}"


def integrate(*words, **settings):
    """In the current folder, to out.h5, whose bins then hold each frame's level. Returns what was said."""
    poni = write_poni("g.poni", SHAPE)
    flat = ["--npt", 4, "--split", "no", "--no-solid-angle"]
    return ringfold(
        "integrate", "--poni", poni, *flat, *words, "-o", "out.h5", "--overwrite", **settings
    ).stderr


def levels(name="data/I", path="out.h5"):
    return stored(name, path)[..., 1]


def stored(name, path="out.h5"):
    with h5py.File(path) as file:
        return file["entry"][name][()]


def assert_close(found, expected):
    np.testing.assert_allclose(found, np.asarray(expected, float), rtol=1e-6, strict=False)
    assert np.shape(found) == np.shape(expected)
