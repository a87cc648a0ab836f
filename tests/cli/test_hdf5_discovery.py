"""Which data of a file are the frames, and in which order."""

import h5py
import numpy as np
import pytest
import zarr

from harness import read, ringfold, write_stack
from hdf5_support import (
    SHAPE,
    assert_reads,
    inspect,
    integrate,
    numbered_frames,
    patterns_of,
    refusal,
    write_master,
    write_tree,
    write_virtual,
)

FRAMES = numbered_frames(8)
IMAGE = FRAMES[0]
DARKS = FRAMES[5:]
DETECTOR = {"NX_class": "NXdetector"}


def notices(*words):
    return ringfold("inspect", *words).stderr


def lima(number, frames, **fields):
    entry = f"/entry_{number:04}"
    tree = {
        "@/": {"default": entry},
        f"@{entry}": {"NX_class": "NXentry", "default": "ESRF/camera/plot"},
        f"@{entry}/ESRF": {"NX_class": "NXinstrument"},
        f"@{entry}/ESRF/camera": DETECTOR,
        f"@{entry}/ESRF/camera/plot": {"signal": "data"},
        f"{entry}/ESRF/camera/data": frames,
        f"{entry}/ESRF/camera/plot/data": h5py.SoftLink(f"{entry}/ESRF/camera/data"),
    }
    return tree | {f"{entry}/ESRF/camera/{name}": value for name, value in fields.items()}


@pytest.mark.parametrize(
    ("tree", "dataset"),
    [
        (
            {"exchange/data": IMAGE, "exchange/data_white": DARKS, "exchange/data_dark": DARKS},
            "/exchange/data",
        ),
        ({"exchange/data": FRAMES, "exchange/data_white": DARKS}, "/exchange/data"),
        ({"s/shot": IMAGE, "s/darkImages": DARKS, "s/poses": np.ones((9, 3, 3))}, "/s/shot"),
        ({"s/shot": IMAGE, "s/flat_field/data": DARKS, "s/positions": np.ones((90, 2))}, "/s/shot"),
        ({"e/cam/data": FRAMES, "@e/cam": DETECTOR, "e/other": DARKS}, "/e/cam/data"),
        ({"e/flat_panel/data": FRAMES, "@e/flat_panel": DETECTOR, "e/other": DARKS}, "/e/flat_panel/data"),
        ({"p/one": IMAGE, "q": DARKS, "@/": {"default": "p"}, "@p": {"signal": "one"}}, "/p/one"),
        ({"p/one": FRAMES, "q": DARKS, "@p/one": {"signal": 1}}, "/p/one"),
        ({"mca": DARKS, "@mca": {"interpretation": "spectrum"}, "shot": IMAGE}, "/shot"),
        (
            {
                "p/map": IMAGE,
                "@/": {"default": "p"},
                "@p": {"signal": "map"},
                "c/data": FRAMES,
                "@c": DETECTOR,
            },
            "/c/data",
        ),
    ],
)
def test_what_the_file_declares_goes_before_shape(tmp_path, tree, dataset):
    assert inspect(write_tree(tmp_path / "a.h5", tree))["dataset"] == dataset


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        ({"exchange/data_dark": DARKS}, "a.h5::/exchange/data_dark"),
        ({"entry/instrument/detector/pixel_mask": IMAGE}, "holds no frames"),
        ({"entry/sample/poses": np.ones((9, 3, 3))}, "holds no frames"),
        ({"image": IMAGE, "refs": DARKS}, "could be the frames"),
        ({"data": np.ones((50, 1)), "indices": np.ones((50, 2)), "frame_ids": [0, 50]}, "sparse"),
        ({"e/s/frame_ptr": [0, 1], "e/s/mask": IMAGE, "e/s/background_avg": IMAGE}, "sparse"),
        ({"entry/data/data": FRAMES.T}, "last two axes"),
        ({"entry/data/data": FRAMES, "@entry/data": {"axes": [".", ".", "omega"]}}, "omega"),
        ({"exchange/data": FRAMES, "@exchange/data": {"axes": "y:theta:x"}}, "theta"),
        (lima(0, FRAMES) | lima(1, DARKS), "a.h5::/entry_0000/"),
    ],
)
def test_what_is_not_frames_is_refused(tmp_path, tree, words):
    assert words in integrate(tmp_path, write_tree(tmp_path / "a.h5", tree), expect=2)[1]


def test_a_refusal_has_a_way_out(tmp_path):
    narrow = write_stack(tmp_path / "a.h5", np.ascontiguousarray(FRAMES.T))
    assert inspect(f"{narrow}::[:]")["shape"] == [53, 37, 8]
    darks = write_tree(tmp_path / "darks.h5", {"dark": np.ones(SHAPE)})
    assert inspect(f"{darks}::dark")["frames"] == 1
    output, _ = integrate(tmp_path, write_stack(tmp_path / "b.h5", FRAMES + 1), "--dark", darks)
    np.testing.assert_allclose(read(output), patterns_of(tmp_path, FRAMES), rtol=1e-5)


def test_arrays_in_numpy_and_zarr_containers(tmp_path):
    arrays = {"shot": IMAGE, "darks": DARKS, "poses": np.ones((9, 3, 3))}
    np.savez(tmp_path / "a.npz", **arrays)
    group = zarr.open_group(tmp_path / "a.zarr", mode="w")
    for name, values in arrays.items():
        group.create_array(name, data=values)
    for name in ("a.npz", "a.zarr"):
        assert_reads(tmp_path, IMAGE, tmp_path / name)
        assert "and not" in notices(tmp_path / name)


def test_what_is_passed_over_is_said(tmp_path):
    tree = {
        "@/": {"default": "entry2"},
        "@entry2": {"signal": "data"},
        "entry1/a": DARKS,
        "entry2/data": FRAMES,
    }
    assert "a.h5::/entry1/a" in notices(write_tree(tmp_path / "a.h5", tree))
    tree = {"entry/data/data": FRAMES, "entry/data/image_key": [2, 1, 0, 0, 0, 1, 0, 0]}
    assert "--frames 2:5,6:8" in notices(write_tree(tmp_path / "a.h5", tree))


def test_a_wrong_name_lists_the_right_ones(tmp_path):
    path = write_tree(tmp_path / "a.h5", {"scan/camera": FRAMES, "scan/diode": np.ones(8)})
    assert "a.h5::/scan/camera  (8 x 37 x 53)" in refusal(f"{path}::/entry/data/data")
    assert "diode" in integrate(tmp_path, path, "--monitor", "::/scan/i0", expect=2)[1]


def test_a_virtual_dataset_beside_links_picks_the_frames(tmp_path):
    master, files = write_master(tmp_path, FRAMES, 4)
    halves = [(np.s_[2 * i : 2 * i + 2], files[i].name, (4, *SHAPE), np.s_[1:3]) for i in (0, 1)]
    write_virtual(master, (4, *SHAPE), "u2", halves)
    assert_reads(tmp_path, FRAMES[[1, 2, 5, 6]], master)


def test_masters_of_one_run_count_once(tmp_path):
    (tmp_path / "raw").mkdir()
    master, (data,) = write_master(tmp_path / "raw", FRAMES, 8)

    def view(name, part):
        shape = FRAMES[part].shape
        return write_virtual(tmp_path / "raw" / name, shape, "u2", [(np.s_[:], data, FRAMES.shape, part)])

    whole = view("run.nxs", np.s_[:])
    view("a.nxs", np.s_[:5])
    view("b.nxs", np.s_[3:])
    write_tree(tmp_path / "raw/run_meta.h5", {"mask": IMAGE, "flatfield": IMAGE})
    assert_reads(tmp_path, FRAMES, tmp_path / "raw/run*")
    assert_reads(tmp_path, FRAMES, tmp_path / "raw")
    assert inspect(whole, whole)["frames"] == 16
    assert "read twice" in notices(whole, master)
    assert "share some of their frames" in refusal(tmp_path / "raw/?.nxs")


def test_lima2_receivers_are_put_in_order(tmp_path):
    order = np.random.default_rng(3).permutation(8)
    for run in "ab":
        for receiver, places in enumerate([np.sort(order[:3]), np.sort(order[3:])]):
            tree = lima(0, FRAMES[places], frame_idx=places, diode=2.0**places)
            write_tree(tmp_path / f"{run}_{receiver}_00000.h5", tree)
    assert_reads(tmp_path, np.concatenate([FRAMES, FRAMES]), tmp_path / "?_?_*.h5")
    expected = patterns_of(tmp_path, FRAMES) / 2.0 ** np.arange(8)[:, None]
    output, _ = integrate(tmp_path, tmp_path / "a_*", "--monitor", "::/entry_0000/ESRF/camera/diode")
    np.testing.assert_array_equal(read(output), expected)
    assert "every receiver" in notices(tmp_path / "a_1_00000.h5")


def test_lima2_channels_are_a_choice(tmp_path):
    path = write_tree(tmp_path / "a.h5", lima(0, FRAMES.reshape(4, 2, *SHAPE)))
    assert "--channel" in notices(path)
    assert_reads(tmp_path, FRAMES[1::2], path, "--channel", 1)


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("announced", [3, 64])
def test_a_wrong_image_count_is_said_and_changes_nothing(tmp_path, announced, numbered):
    master, _ = write_master(tmp_path, FRAMES, 3, numbered)
    with h5py.File(master, "a") as file:
        file["entry/instrument/detector/detectorSpecific/nimages"][()] = announced
    assert f"set up for {announced} frames" in notices(master)
    assert_reads(tmp_path, FRAMES, master)


@pytest.mark.parametrize(
    ("storage", "written"), [({}, 0), ({"chunks": (1, 8, 8)}, 0), ({"chunks": (2, 4, 8)}, 6)]
)
def test_a_header_that_claims_very_many_frames(tmp_path, storage, written):
    count = 2**28 - 1
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("entry/data/data", (count, 8, 8), "u2", **storage)
        if written:
            dataset[:written] = 1
    (gap,) = inspect(tmp_path / "a.h5", timeout=30)["missing"]
    assert (gap["start"], gap["stop"]) == (written, count)
    assert "never written" in integrate(tmp_path, tmp_path / "a.h5", shape=(8, 8), expect=2, timeout=30)[1]


def test_brackets_pick_frames(tmp_path):
    path = write_tree(
        tmp_path / "a.h5", {"f": FRAMES, "scan": FRAMES.reshape(2, 4, *SHAPE), "m": 2.0 ** np.arange(8)}
    )
    for address, frames in {"f[3]": [3], "f[-1,:,:]": [7], "f[2:4]": [2, 3], "scan[1,2]": [6]}.items():
        assert_reads(tmp_path, FRAMES[frames], f"{path}::{address}")
    assert "no frame 8" in refusal(f"{path}::f[8]")
    assert "whole frames" in refusal(f"{path}::f[1,5:9]")
    expected = patterns_of(tmp_path, FRAMES)[3:4] / 8
    np.testing.assert_array_equal(
        read(integrate(tmp_path, f"{path}::f[3]", "--monitor", "::/m")[0]), expected
    )


def test_a_list_may_keep_its_order(tmp_path):
    for number in range(3):
        write_stack(tmp_path / f"{number}.h5", FRAMES[number : number + 1])
    (tmp_path / "list.txt").write_text("2.h5\n0.h5\n1.h5\n")
    assert "--keep-order" in notices(f"@{tmp_path}/list.txt")
    assert_reads(tmp_path, FRAMES[[2, 0, 1]], f"@{tmp_path}/list.txt", "--keep-order")


def test_links_into_subfolders_survive_a_move(tmp_path):
    (tmp_path / "scan").mkdir()
    write_stack(tmp_path / "scan/d.h5", FRAMES)
    write_stack(tmp_path / "d.h5", DARKS)
    link = h5py.ExternalLink("/gone/visit/scan/d.h5", "/entry/data/data")
    assert_reads(tmp_path, FRAMES, write_tree(tmp_path / "m.nxs", {"entry/data/data": link}))


def test_a_bad_frame_is_named_with_its_dataset(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("scan/camera", data=FRAMES, chunks=(1, *SHAPE), compression="gzip")
        file["scan/camera"].id.write_direct_chunk((2, 0, 0), b"spoilt")
    assert f"/scan/camera in {tmp_path}/a.h5, frame 2" in integrate(tmp_path, tmp_path / "a.h5", expect=1)[1]
