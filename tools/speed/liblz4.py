"""The time that liblz4 needs to unpack a stack's frames, with no reading and no undoing of the shuffle."""

import ctypes
import os
import subprocess
import time
from pathlib import Path

import h5py

SAMPLED_FRAMES = 64


class Liblz4:
    def __init__(self, folder: Path) -> None:
        library, source = folder.resolve() / "unpack.so", Path(__file__).with_name("unpack.cpp")
        flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "liblz4"], text=True).split()
        compiler = os.environ.get("CXX", "c++")
        subprocess.run([compiler, "-O2", "-fPIC", "-shared", source, "-o", library, *flags], check=True)
        self.unpack = ctypes.CDLL(str(library)).unpack
        self.unpack.argtypes = [ctypes.c_char_p, ctypes.c_long, ctypes.c_char_p, ctypes.c_int]
        self.unpack.restype = ctypes.c_long

    def rate(self, stack: Path, frames: int) -> float:
        """Frames a second, over a sample of the first `frames`."""
        indices, seconds = range(0, frames, max(frames // SAMPLED_FRAMES, 1)), 0.0
        with h5py.File(stack) as file:
            data = file["entry/data/data"]
            for index in indices:
                chunk = data.id.read_direct_chunk((index, 0, 0))[1]
                size, block_bytes = int.from_bytes(chunk[:8], "big"), int.from_bytes(chunk[8:12], "big")
                size -= size % (8 * data.dtype.itemsize)
                block = ctypes.create_string_buffer(block_bytes)
                start = time.perf_counter()
                unpacked = self.unpack(chunk, -(-size // block_bytes), block, block_bytes)
                seconds += time.perf_counter() - start
                if unpacked != size:
                    raise SystemExit(f"liblz4 cannot unpack frame {index} of {stack}")
        return len(indices) / seconds
