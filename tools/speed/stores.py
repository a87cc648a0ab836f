"""Ways to store a stack: how to write each, and how a Python user reads it."""

import itertools
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fabio
import h5py
import hdf5plugin  # noqa: F401
import numpy as np
import tifffile
import zarr
import zarr.codecs
from ours import CPUS, Words, command

DATA = "entry/data/data"
RAW_HEADER = 384


@dataclass(frozen=True)
class Store:
    label: str
    name: str
    write: Callable[[Path, Any, Path], object]  # The path, the frames, and an HDF5 file that holds them.
    read: Callable[[Path, Any], Iterator[Any]]  # The frames are for their shape and type only.
    reader: str
    target: float = 5
    options: Callable[[Any], Words] = lambda frames: []


def by_chunks(array: Any) -> Iterator[Any]:
    """Frames, from boxes that decode each chunk once."""
    scan, depth = array.shape[:-2], array.chunks[:-2]
    for corner in itertools.product(*(range(0, size, step) for size, step in zip(scan, depth, strict=True))):
        box = array[tuple(slice(at, at + step) for at, step in zip(corner, depth, strict=True))]
        yield from box.reshape(-1, *array.shape[-2:])


def read_hdf5(path: Path, _: Any) -> Iterator[Any]:
    with h5py.File(path) as file:
        yield from by_chunks(file[DATA])


def hdf5(label: str, *words: str, target: float = 5) -> Store:
    def write(path: Path, _: Any, source: Path) -> None:
        subprocess.run(command(CPUS, "convert", source, "-o", path, *words), check=True, capture_output=True)

    return Store(label, "a.h5", write, read_hdf5, "h5py", target)


def zarr_store(label: str, target: float, **settings: Any) -> Store:
    def write(path: Path, frames: Any, _: Path) -> None:
        zarr.create_array(path, data=frames, chunks=(1, *frames.shape[1:]), **settings)

    return Store(
        label, "a.zarr", write, lambda path, _: by_chunks(zarr.open_array(path)), "zarr-python", target
    )


def npz(label: str, save: Callable[[Path, Any], None], target: float) -> Store:
    return Store(
        label,
        "a.npz",
        lambda path, frames, _: save(path, frames),
        lambda path, _: iter(np.load(path)["arr_0"]),
        "NumPy",
        target,
    )


def npy(label: str, order: Callable[[Any], Any]) -> Store:
    return Store(
        label,
        "a.npy",
        lambda path, frames, _: np.save(path, order(frames)),
        lambda path, _: iter(np.load(path, mmap_mode="r")),
        "NumPy",
    )


def write_raw(path: Path, frames: Any, _: Path) -> None:
    with path.open("wb") as file:
        file.writelines(bytes(RAW_HEADER) + frame.tobytes() for frame in frames)


def read_raw(path: Path, frames: Any) -> Iterator[Any]:
    record = np.dtype([("header", "V", RAW_HEADER), ("pixels", frames.dtype, frames.shape[1:])])
    yield from np.memmap(path, record, mode="r")["pixels"]


def raw_options(frames: Any) -> Words:
    return ["--raw", f"{frames.dtype.str}:{frames.shape[1]}x{frames.shape[2]}:0:{RAW_HEADER}"]


def series(label: str, extension: str, image: Any) -> Store:
    def write(path: Path, frames: Any, _: Path) -> None:
        path.mkdir()
        for number, frame in enumerate(frames):
            image(data=frame).write(str(path / f"{number:04d}.{extension}"))

    def read(path: Path, _: Any) -> Iterator[Any]:
        return (fabio.open(str(file)).data for file in sorted(path.iterdir()))

    return Store(label, "series", write, read, "FabIO")


def write_deflated_tiff(path: Path, frames: Any, _: Path) -> None:
    tifffile.imwrite(path, frames, compression="zlib", compressionargs={"level": 1})


def read_tiff(path: Path, _: Any) -> Iterator[Any]:
    with tifffile.TiffFile(path) as file:
        yield from (page.asarray() for page in file.pages)


SIDE = 1024
BLOSC = zarr.codecs.BloscCodec(cname="lz4", shuffle="bitshuffle")
BY_FORMAT = [
    hdf5("HDF5, bitshuffle-LZ4"),
    hdf5("HDF5, uncompressed", "--codec", "none"),
    hdf5("HDF5, LZ4", "--codec", "lz4"),
    hdf5("HDF5, Blosc", "--codec", "blosc"),
    hdf5("HDF5, zstd", "--codec", "zstd", target=2),
    hdf5("HDF5, shuffle and deflate", "--codec", "shuffle-gzip", target=2),
    zarr_store("Zarr 2, zstd", 2, zarr_format=2),
    zarr_store("Zarr 3, Blosc, shards of 16", 5, compressors=BLOSC, shards=(16, SIDE, SIDE)),
    npy("NPY", np.asarray),
    npy("NPY, Fortran order", np.asfortranarray),
    npz("NPZ, stored", np.savez, 5),
    npz("NPZ, deflated", np.savez_compressed, 2),
    Store("raw, with frame headers", "a.bin", write_raw, read_raw, "NumPy", options=raw_options),
    series("EDF series", "edf", fabio.edfimage.EdfImage),
    series("CBF series", "cbf", fabio.cbfimage.CbfImage),
    series("TIFF series", "tif", fabio.tifimage.TifImage),
    Store("TIFF pages, deflate", "a.tif", write_deflated_tiff, read_tiff, "tifffile", 2),
]

SCAN = (32, 32)
BY_CHUNKS = [
    hdf5(chunks.replace(",", " x "), "--scan-shape", ",".join(map(str, SCAN)), "--chunks", chunks)
    for chunks in ["1,1,256,256", "1,16,256,256", "8,8,256,256", "16,16,64,64", "32,32,32,32"]
]
