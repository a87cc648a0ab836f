"""What the tests of HDF5 input share."""

import json
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

from harness import read, ringfold, write_poni, write_stack

SHAPE = (37, 53)  # No multiple of a block, of a vector or of 8.
BITSHUFFLE = hdf5plugin.Bitshuffle(cname="lz4")


def numbered_frames(count=6, shape=SHAPE, dtype="uint16", seed=1):
    """Frames that all differ, and that compress."""
    counts = np.random.default_rng(seed).poisson(3, (count, *shape))
    return (counts + np.arange(count)[:, None, None] % 100).astype(dtype)


def inspect(*words, **settings):
    return json.loads(ringfold("inspect", *words, "--json", **settings).stdout)


def refusal(*words, **settings):
    return ringfold("inspect", *words, expect=2, **settings).stderr


def pixels(folder, *words, **settings):
    """The input's frames, as ringfold reads them."""
    output = folder / "pixels.out.h5"
    ringfold("convert", *words, "-o", output, "--codec", "none", "--overwrite", **settings)
    frames = read(output, "/entry/data/data")
    return frames.reshape(-1, *frames.shape[-2:])


def assert_reads(folder, frames, *words, **settings):
    found = pixels(folder, *words, **settings)
    assert found.dtype == frames.dtype.newbyteorder("=")
    np.testing.assert_array_equal(found, frames.reshape(-1, *frames.shape[-2:]))


def integrate(folder, *words, shape=SHAPE, **settings):
    """Returns the result's path and what was said."""
    output = folder / "patterns.out.h5"
    poni = write_poni(folder / "geometry.poni", shape)
    run = ringfold("integrate", *words, "--poni", poni, "--npt", 20, "-o", output, "--overwrite", **settings)
    return output, run.stderr


def patterns_of(folder, frames):
    """From the same frames in a plain bitshuffle file."""
    reference = write_stack(folder / "reference.out.h5", frames)
    return read(integrate(folder, reference, shape=frames.shape[-2:])[0])


def assert_skips(folder, frames, lost, *words, **settings):
    """Only the frames `lost` are spoilt, and every other is in its own row. Returns their statuses."""
    expected = patterns_of(folder, frames)
    expected[lost] = np.nan
    output, _ = integrate(folder, *words, "--on-bad-frame", "skip", expect=3, **settings)
    np.testing.assert_array_equal(read(output), expected)
    status = read(output, "/entry/frames/status")
    assert np.flatnonzero(status).tolist() == list(lost)
    return status[lost]


def write_master(folder, frames, per_file, numbered=True, first_number=1):
    """A Dectris series as FileWriter 1 lays it out. Returns the master and the data files."""
    files = []
    with h5py.File(folder / "run_master.h5", "w") as master:
        for start in range(0, len(frames), per_file):
            part = frames[start : start + per_file]
            name = f"data_{len(files) + 1:06d}"
            files.append(write_stack(folder / f"run_{name}.h5", part))
            if numbered:
                with h5py.File(files[-1], "a") as file:
                    file["entry/data/data"].attrs["image_nr_low"] = start + first_number
                    file["entry/data/data"].attrs["image_nr_high"] = start + first_number + len(part) - 1
            master[f"entry/data/{name}"] = h5py.ExternalLink(files[-1].name, "/entry/data/data")
        master["entry/instrument/detector/detectorSpecific/nimages"] = len(frames)
        master["entry/instrument/detector/detectorSpecific/ntrigger"] = 1
    return folder / "run_master.h5", files


def write_virtual(path, shape, dtype, mappings, fill=0, dataset="entry/data/data"):
    """Each mapping is (where in the result, file, its shape, where in that)."""
    layout = h5py.VirtualLayout(shape, dtype)
    for target, file, source_shape, part in mappings:
        layout[target] = h5py.VirtualSource(str(file), "/entry/data/data", source_shape)[part]
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset(dataset, layout, fillvalue=fill)
    return Path(path)


def chunk_range(path, frame):
    with h5py.File(path) as file:
        chunk = file["entry/data/data"].id.get_chunk_info_by_coord((frame, 0, 0))
    return chunk.byte_offset, chunk.size


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def write_tree(path, tree):
    """Each key is a path, and its value a dataset or a link; after "@" it is an object's attributes."""
    with h5py.File(path, "w") as file:
        for name, value in tree.items():
            if not name.startswith("@"):
                file[name] = value
        for name, attributes in tree.items():
            if name.startswith("@"):
                (file[name[1:]] if name[1:] in file else file.create_group(name[1:])).attrs.update(attributes)
    return Path(path)
