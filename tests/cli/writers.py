"""The same frames in every format but HDF5, by the format's usual writer where there is one.

Each writer takes a folder and the frames, and returns the words that name them on a command line.
"""

import struct

import fabio
import numpy as np
import tifffile
import zarr
from fabio.cbfimage import CbfImage
from fabio.edfimage import EdfImage


def big_endian(frames):
    return frames.astype(frames.dtype.newbyteorder(">"))


def npy(change=np.asarray, version=None):
    def write(folder, frames):
        with open(folder / "a.npy", "wb") as file:
            np.lib.format.write_array(file, change(frames), version=version)
        return [folder / "a.npy"]

    return write


def npz(save, change=np.asarray):
    def write(folder, frames):
        save(
            folder / "a.npz",
            x=np.arange(5),
            mask=np.ones(frames.shape[-2:]),
            stack=change(frames),
            note=np.array({}),
        )
        return [folder / "a.npz"]

    return write


def zarr_array(change=np.asarray, **settings):
    def write(folder, frames):
        chunks = (1,) * (frames.ndim - 2) + frames.shape[-2:]
        zarr.create_array(folder / "a.zarr", data=change(frames), **{"chunks": chunks} | settings)
        return [folder / "a.zarr"]

    return write


def zarr_zip(**settings):
    def write(folder, frames):
        with zarr.storage.ZipStore(folder / "a.zip", mode="w") as store:
            zarr.open_group(store, mode="w").create_array("scan/frames", data=frames, **settings)
        return [folder / "a.zip"]

    return write


def records(frames, header=b"", footer=b""):
    return b"".join(header + frame.tobytes() + footer for frame in frames)


def raw(folder, frames):
    (folder / "a.dat").write_bytes(b"\xff" * 37 + records(big_endian(frames), b"\xff" * 5, b"\xff" * 3))
    rows, columns = frames.shape[1:]
    return [folder / "a.dat", "--raw", f"{big_endian(frames).dtype.str}:{rows}x{columns}:37:5:3"]


def seq(version=5, counted=None, reserved=0):
    def write(folder, frames):
        header = bytearray(8192 if version >= 5 else 1024)
        struct.pack_into("<I", header, 0, 0xFEED)
        struct.pack_into("<i", header, 28, version)
        struct.pack_into("<3I", header, 548, frames.shape[2], frames.shape[1], 8 * frames.itemsize)
        struct.pack_into("<I", header, 572, len(frames) if counted is None else counted)
        stride = frames[0].nbytes + 24
        struct.pack_into("<I", header, 580, stride)
        (folder / "a.seq").write_bytes(
            header + records(frames, footer=b"\xff" * 24) + bytes(reserved * stride)
        )
        return [folder / "a.seq"]

    return write


def tvips(version):
    def write(folder, frames):
        header = bytearray(256)
        struct.pack_into(
            "<5I", header, 0, 256, version, frames.shape[2], frames.shape[1], 8 * frames.itemsize
        )
        struct.pack_into("<I", header, 48, 70)
        before = b"\xff" * (12 if version == 1 else 70)
        for part, some in enumerate(np.array_split(frames, 3)):
            (folder / f"a_{part:03d}.tvips").write_bytes((b"" if part else header) + records(some, before))
        return [folder / "a_000.tvips"]

    return write


def mib(folder, frames):
    rows, columns = frames.shape[1:]
    header = f"MQ1,000001,00768,04,{columns:04d},{rows:04d},U{8 * frames.itemsize:02d},   2x2,0F,"
    (folder / "a.mib").write_bytes(records(big_endian(frames), header.ljust(768).encode()))
    return [folder / "a.mib"]


def empad(folder, frames, scan="<pix_x>3</pix_x><pix_y>2</pix_y>"):
    (folder / "scan.raw").write_bytes(records(frames, footer=b"\x7f" * 1024))
    (folder / "a.xml").write_text(f'<root><raw_file filename="scan.raw"/>{scan}</root>')
    return [folder / "a.xml"]


def series(extension, save):
    """The numbers are not padded, so only natural order is right."""

    def write(folder, frames):
        (folder / "series").mkdir()
        for number, frame in enumerate(frames):
            save(str(folder / "series" / f"f_{number}{extension}"), frame)
        return [folder / "series"]

    return write


def save_edf(path, frame):
    EdfImage(data=frame).write(path)


def save_cbf(path, frame):
    CbfImage(data=frame).write(path)


def save_fabio_tiff(path, frame):
    fabio.tifimage.TifImage(data=frame).write(path)


def multi_frame_edf(folder, frames):
    image = EdfImage(data=frames[0])
    for number, frame in enumerate(frames[1:]):
        image.append_frame(data=frame, header={"note": "{x}" * 150 * number})
    image.write(str(folder / "a.edf"))
    return [folder / "a.edf"]


def edf_block(data, shape, line_end="\n", **keys):
    keys = {"Dim_1": shape[1], "Dim_2": shape[0], "Size": len(data), "DataType": "UnsignedShort"} | keys
    text = "{" + line_end + "".join(f"{key} = {value} ;{line_end}" for key, value in keys.items())
    return (text.ljust(511 - len(line_end)) + "}" + line_end).encode() + data


def edf_by_hand(pack, **keys):
    def write(folder, frames):
        (folder / "a.edf").write_bytes(
            b"".join(edf_block(pack(frame), frame.shape, **keys) for frame in frames)
        )
        return [folder / "a.edf"]

    return write


def multi_frame_cbf(folder, frames):
    (parts,) = series(".cbf", save_cbf)(folder, frames)
    (folder / "a.cbf").write_bytes(b"".join((parts / f"f_{i}.cbf").read_bytes() for i in range(len(frames))))
    return [folder / "a.cbf"]


def tiff(**settings):
    def write(folder, frames):
        tifffile.imwrite(folder / "a.tif", frames, photometric="minisblack", **settings)
        return [folder / "a.tif"]

    return write


def pillow_tiff(compression):
    def write(folder, frames):
        from PIL import Image

        first, *rest = map(Image.fromarray, frames)
        first.save(folder / "a.tif", compression=compression, save_all=True, append_images=rest)
        return [folder / "a.tif"]

    return write
