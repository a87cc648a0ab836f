"""Masters, virtual datasets, links and the search for the frames."""

import resource
import shutil

import h5py
import numpy as np
import pytest

from harness import read, ringfold, write_stack
from hdf5_support import (
    BITSHUFFLE,
    SHAPE,
    assert_reads,
    assert_skips,
    inspect,
    integrate,
    numbered_frames,
    patterns_of,
    refusal,
    write_master,
    write_virtual,
)

ALL = np.s_[:]


def test_a_master_joins_its_data_files(tmp_path):
    frames = numbered_frames(11)
    master, files = write_master(tmp_path, frames, 4)
    for name in [tmp_path, tmp_path / "run_*.h5", master, f"{master}::/entry/data"]:
        assert inspect(name)["frames"] == 11
    assert "read twice" in ringfold("inspect", *files, master).stderr
    assert_reads(tmp_path, frames, master)
    output, _ = integrate(tmp_path, master)
    with h5py.File(output) as file:
        assert file["entry/frames/index"][()].tolist() == [0, 1, 2, 3] * 2 + [0, 1, 2]
    assert_reads(tmp_path, frames[4:8], f"{master}::/entry/data/data_000002")
    assert_reads(tmp_path, frames[[8, 9, 10, 0, 1, 2, 3]], files[2], files[0])


@pytest.mark.parametrize("numbering", [{}, {"numbered": False}, {"first_number": 101}])
@pytest.mark.parametrize("gone", [[0], [1], [2], [0, 1], [0, 2]])
def test_later_frames_never_slide_into_a_missing_files_place(tmp_path, gone, numbering):
    frames = numbered_frames(11)
    master, files = write_master(tmp_path, frames, 4, **numbering)
    for number in gone:
        files[number].unlink()
    assert_skips(tmp_path, frames, [frame for frame in range(11) if frame // 4 in gone], master)


@pytest.mark.parametrize("short", [0, 1, 2])
def test_a_short_data_file_leaves_a_gap(tmp_path, short):
    frames = numbered_frames(12)
    master, files = write_master(tmp_path, frames, 4, numbered=False)
    write_stack(files[short], frames[4 * short : 4 * short + 2])
    assert_skips(tmp_path, frames, [4 * short + 2, 4 * short + 3], master)


def test_a_missing_data_file_is_named_and_not_taken_from_the_working_directory(tmp_path):
    frames = numbered_frames(8)
    (tmp_path / "raw").mkdir()
    master, files = write_master(tmp_path / "raw", frames, 4)
    shutil.move(files[1], tmp_path)
    assert str(files[1]) in integrate(tmp_path, master, expect=2, cwd=tmp_path)[1]
    assert_reads(tmp_path, frames[:4], master, "--frames", ":4")


@pytest.mark.parametrize("route", ["pread", "direct"])
def test_many_files_under_a_low_open_file_limit(tmp_path, route):
    frames = numbered_frames(300, (8, 8))
    master, files = write_master(tmp_path, frames, 1, numbered=False)
    mappings = [(np.s_[i : i + 1], file.name, (1, 8, 8), ALL) for i, file in enumerate(files)]
    virtual = write_virtual(tmp_path / "virtual.h5", frames.shape, "u2", mappings)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    for path in [master, virtual, tmp_path / "run_data_*.h5"]:
        assert_reads(tmp_path, frames, path, "--read", route, preexec_fn=limit)


def test_a_threshold_axis_is_a_choice_and_not_a_scan(tmp_path):
    frames = numbered_frames(12).reshape(6, 2, *SHAPE)
    for half in range(2):
        write_stack(tmp_path / f"{half}.h5", frames[3 * half : 3 * half + 3])
    mappings = [(np.s_[3 * half : 3 * half + 3], f"{half}.h5", (3, 2, *SHAPE), ALL) for half in range(2)]
    master = write_virtual(tmp_path / "master.h5", frames.shape, "u2", mappings)
    with h5py.File(master, "a") as file:
        file["entry/data/channel"] = [b"threshold_1", b"threshold_2"]
        for number in (1, 2):
            mask = np.zeros(SHAPE, "u4")
            mask[0, :number] = 1
            name = f"entry/instrument/detector/threshold_{number}_channel/pixel_mask"
            file.create_dataset(name, data=mask, **BITSHUFFLE)
    assert "using threshold_1" in ringfold("inspect", master).stderr
    assert inspect(master)["shape"] == [6, *SHAPE]
    assert inspect(master, "--channel", "threshold_2")["masked_pixels"] == 2
    assert_reads(tmp_path, frames[:, 0], master)
    assert_reads(tmp_path, frames[:, 1], master, "--channel", "threshold_2", "--read", "direct")
    assert "threshold_1, threshold_2" in refusal(master, "--channel", "difference")


def test_interleaved_sources_in_a_moved_folder(tmp_path):
    frames = numbered_frames(24)
    (tmp_path / "old").mkdir()
    files = [
        write_stack(tmp_path / f"old/{i}.h5", frames[i::3], chunks=(4, *SHAPE), **BITSHUFFLE)
        for i in range(3)
    ]
    mappings = [(np.s_[i::3], file, (8, *SHAPE), ALL) for i, file in enumerate(files)]
    write_virtual(tmp_path / "old/virtual.h5", frames.shape, "u2", mappings)
    virtual = (tmp_path / "old").rename(tmp_path / "new") / "virtual.h5"
    assert inspect(tmp_path / "new")["frames"] == 24
    assert inspect(virtual)["read_amplification"]["full_pass"] == 1
    assert_reads(tmp_path, frames, virtual)
    (tmp_path / "new/1.h5").unlink()
    assert_skips(tmp_path, frames, list(range(1, 24, 3)), virtual)


def test_virtual_mappings_read_as_h5py_reads_them(tmp_path):
    shape = (12, *SHAPE)
    write_stack(tmp_path / "a.h5", numbered_frames(12), chunks=(5, 16, 16), **BITSHUFFLE)
    write_stack(tmp_path / "b.h5", numbered_frames(12, seed=7))
    modules = [
        (np.s_[:, :37, 2:55], "a.h5", shape, ALL),
        (np.s_[:6, 40:50, :20], "b.h5", shape, np.s_[::2, 5:15, 30:50]),
        (np.s_[6:, 40:77, :53], "b.h5", shape, np.s_[6:]),
    ]
    cases = {
        "modules": ((12, 80, 60), "u2", modules),
        "folded": (
            (3, 4, *SHAPE),
            "u2",
            [(np.s_[i], "a.h5", shape, np.s_[4 * i : 4 * i + 4]) for i in range(3)],
        ),
        "picked": ((4, *SHAPE), "u2", [(ALL, "b.h5", shape, np.s_[[0, 1, 5, 11]])]),
        "widened": (shape, "i4", [(ALL, "b.h5", shape, ALL)]),
        "nested": ((6, 30, 40), "u2", [(ALL, "modules.h5", (12, 80, 60), np.s_[3:9, 25:55, :40])]),
    }
    for name, layout in cases.items():
        virtual = write_virtual(tmp_path / f"{name}.h5", *layout, fill=65535)
        assert_reads(tmp_path, read(virtual, "/entry/data/data"), virtual)


def test_unmapped_frames_and_a_short_source_are_missing(tmp_path):
    frames = numbered_frames(12)
    write_stack(tmp_path / "a.h5", frames[:3])
    write_stack(tmp_path / "b.h5", frames[7:])
    mappings = [(np.s_[:5], "a.h5", (5, *SHAPE), ALL), (np.s_[7:], "b.h5", (5, *SHAPE), ALL)]
    virtual = write_virtual(tmp_path / "virtual.h5", frames.shape, "u2", mappings)
    assert_skips(tmp_path, frames, [3, 4, 5, 6], virtual)
    assert "a.h5::/entry/data/data holds only 3 frames" in integrate(tmp_path, virtual, expect=2)[1]


def test_numbered_sources_of_an_unlimited_virtual_dataset(tmp_path):
    frames = numbered_frames(8)
    for block in (0, 1, 3):
        write_stack(tmp_path / f"part_{block}.h5", frames[2 * block : 2 * block + 2])
    space = h5py.h5s.create_simple((0, *SHAPE), (h5py.h5s.UNLIMITED, *SHAPE))
    space.select_hyperslab((0, 0, 0), (h5py.h5s.UNLIMITED, 1, 1), (2, 1, 1), (2, *SHAPE))
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_virtual(space, b"part_%b.h5", b"/entry/data/data", h5py.h5s.create_simple((2, *SHAPE)))
    with h5py.File(tmp_path / "virtual.h5", "w") as file:
        h5py.h5d.create(file.id, b"frames", h5py.h5t.STD_U16LE, space, dcpl=creation)
    assert_skips(tmp_path, frames, [4, 5], tmp_path / "virtual.h5")


def test_circles_of_links_and_virtual_datasets(tmp_path):
    with h5py.File(tmp_path / "links.h5", "w") as file:
        file["soft"] = h5py.SoftLink("/external")
        file["external"] = h5py.ExternalLink("links.h5", "/soft")
        file["group/again"] = file["/"]
    shape = (2, *SHAPE)
    write_virtual(tmp_path / "a.h5", shape, "u2", [(ALL, "b.h5", shape, ALL)])
    write_virtual(tmp_path / "b.h5", shape, "u2", [(ALL, "a.h5", shape, ALL)])
    for name in ["links.h5", "links.h5::/soft", "a.h5"]:
        assert "limit of 16 links" in refusal(tmp_path / name, timeout=20)


def test_finding_the_frames(tmp_path):
    frames = numbered_frames()
    path = write_stack(tmp_path / "a.h5", frames, "/scan/camera")
    with h5py.File(path, "a") as file:
        file["scan/mask"] = np.zeros(SHAPE)
        file["scan/alias"] = h5py.SoftLink("/scan/camera")
        file["scan/title"] = "text"
        file["scan/counter"] = np.arange(6)
    assert_reads(tmp_path, frames, path)

    with h5py.File(path, "a") as file:
        file["other/darks"] = frames[:2]
    assert "a.h5::/other/darks  (2 x 37 x 53)" in refusal(path)
    assert inspect(f"{path}::other")["frames"] == 2
    assert "did you mean camera" in refusal(f"{path}::/scan/camra")
    assert "numbers" in refusal(f"{path}::/scan/title")
    assert "a frame needs two" in refusal(f"{path}::/scan/counter")

    with h5py.File(path, "a") as file:
        file.attrs["default"] = "scan"
        file["scan"].attrs["signal"] = "camera"
    assert inspect(path)["dataset"] == "/scan/camera"


def test_joining_in_natural_order(tmp_path):
    frames = numbered_frames(3)
    folder = tmp_path / "a b"
    folder.mkdir()
    for frame, name in zip(frames, ["f_9.h5", "f_10.h5", "f_100.H5"], strict=True):
        write_stack(folder / name, frame[None])
    (folder / "notes.txt").write_text("not frames")
    (folder / "._f_9.h5").write_text("left by macOS")
    listed = folder / "list.txt"
    listed.write_bytes('\ufeff# frames\r\nf_10.h5 \r\n\r\n"f_9.h5"\r\nf_100.H5::/entry/data/data'.encode())
    for name in [folder, folder / "f_*", f"{folder}/f_*::/entry/data/data", f"@{listed}"]:
        assert_reads(tmp_path, frames, name)
    assert "no file matches" in refusal(folder / "g_*")
    assert "does not exist" in refusal(folder / "f_11.h5")
    assert "none of the known formats" in refusal(folder / "notes.txt")
    other = write_stack(tmp_path / "other.h5", numbered_frames(1, (8, 9)))
    assert "other.h5 has frames of 8 x 9" in refusal(folder, other)


def test_inputs_of_different_types_integrate_together(tmp_path):
    frames = numbered_frames(6)
    narrow = write_stack(tmp_path / "a.h5", frames[:3].astype("u1"))
    wide = write_stack(tmp_path / "b.h5", frames[3:].astype("i4"))
    expected = patterns_of(tmp_path, frames)
    np.testing.assert_array_equal(read(integrate(tmp_path, narrow, wide)[0]), expected)


@pytest.mark.parametrize(
    ("name", "dataset", "count"),
    [
        ("arina-master/test_00_master.h5", "/entry/data/data_000001", 16),
        ("eiger2-9m-saxs/vac_007_data_000001.h5", "/entry/data/data", 2),
        ("bliss-lima-vds/demoh5_dataset/scan0001/marana_0000.h5", "/entry_0000/measurement/data", 2),
        ("bliss-lima-vds/ma4500_demoh5.h5::/demoh5_dataset_1.1", "/demoh5_dataset_1.1/measurement/marana", 2),
    ],
)
def test_real_files(tmp_path, shared_data, name, dataset, count):
    with h5py.File(shared_data / name.split("::")[0]) as file:
        frames = file[dataset][:count]
    assert_reads(tmp_path, frames, shared_data / name, "--frames", f":{count}")


def test_real_files_that_lack_frames(shared_data):
    tree = shared_data / "bliss-lima-vds"
    (unwritten,) = inspect(tree / "demoh5_dataset/scan0001/marana_0000.h5")["missing"]
    assert (unwritten["start"], unwritten["stop"]) == (2, 100)
    (absent,) = inspect(tree / "demoh5_dataset/demoh5_dataset.h5::/2.1/measurement/marana")["missing"]
    assert "scan0002/marana_0000.h5" in absent["cause"]
    scans = inspect(tree / "ma4500_demoh5.h5")["scans"]
    assert [(scan["name"], scan["frames"]) for scan in scans] == [
        ("demoh5_dataset_1.1", 2),
        ("demoh5_dataset_2.1", 5),
    ]
