"""What no command may replace, and inputs that change under a job."""

import json
import os
import resource
import signal
import time

import fabio
import h5py
import numpy as np
import pytest
import zarr

from harness import command, finish, random_frames, read, ringfold, run, start, write_poni, write_stack

FRAMES = random_frames(3)


def contents(path):
    return {item: item.read_bytes() for item in [path, *path.rglob("*")] if item.is_file()}


def write_master(path):
    with h5py.File(path, "w") as file:
        file["/entry/data/data_000001"] = h5py.ExternalLink("not_here_yet.h5", "/entry/data/data")


def write_two_stacks(path):
    with h5py.File(path, "w") as file:
        file["a"] = file["b"] = FRAMES


RAW = {
    "frames.h5": lambda path: write_stack(path, FRAMES),
    "master.h5": write_master,
    "unclear.h5": write_two_stacks,
    "frames.npz": lambda path: np.savez(path, frames=FRAMES),
    "frames.npy": lambda path: np.save(path, FRAMES),
    "frames.zarr": lambda path: zarr.save_array(path, FRAMES),
    "frame.edf": lambda path: fabio.edfimage.EdfImage(FRAMES[0]).write(path),
    "converted.hspy": lambda path: ringfold("convert", path.with_name("stack.h5"), "-o", path),
}


@pytest.mark.parametrize("name", RAW)
def test_only_frames_replace_frames(tmp_path, stack, poni, name):
    victim = tmp_path / name
    RAW[name](victim)
    before = contents(victim)
    ringfold("integrate", stack, "--poni", poni, "-o", tmp_path / "result.h5")
    (tmp_path / "link.png").symlink_to(victim)
    for words in (
        ["integrate", stack, "--poni", poni, "--overwrite", "-o", victim],
        ["integrate", stack, "--poni", poni, "-o", "new.h5", "--report", victim],
        ["reduce", stack, "--op", "sum", "--overwrite", "-o", victim],
        ["convert", stack, "-o", "new.h5", "--report", victim],
        ["export", "result.h5", "--format", "npz", "--overwrite", "-o", victim],
        ["export", "result.h5", "--format", "csv", "--frames", 0, "--overwrite", "-o", victim],
        ["plot", "result.h5", "--overwrite", "-o", "link.png"],
        ["bench", stack, "--poni", poni, "--report", victim],
    ):
        message = ringfold(*words, cwd=tmp_path, expect=2).stderr
        assert "never replaced" in message or (victim.is_dir() and "is a folder" in message), words
    assert contents(victim) == before


def test_plain_binary_frames_are_known_by_the_raw_option(tmp_path, poni):
    for name in ("a.bin", "b.bin"):
        FRAMES.tofile(tmp_path / name)
    words = ["--raw", "<u4:96x128", "--poni", poni, "--overwrite", "-o", "a.bin", "b.bin"]
    assert "never replaced" in ringfold("integrate", *words, cwd=tmp_path, expect=2).stderr


@pytest.mark.parametrize("name", ["a.npz", "a.zarr", "a.hspy"])
def test_an_export_replaces_an_export(tmp_path, stack, poni, name):
    ringfold("integrate", stack, "--poni", poni, "-o", tmp_path / "result.h5")
    ringfold("export", "result.h5", "-o", name, cwd=tmp_path)
    before = contents(tmp_path / name)
    ringfold("export", "result.h5", "-o", name, "--frames", ":3", "--overwrite", cwd=tmp_path)
    assert contents(tmp_path / name) != before


@pytest.mark.parametrize("victim", ["stack.poni", "config.json", "inputs.txt", "darks.txt", "counters.h5"])
def test_nothing_that_the_job_reads_is_replaced(tmp_path, stack, poni, victim):
    np.save(tmp_path / "dark.npy", FRAMES[0])
    (tmp_path / "inputs.txt").write_text(f"{stack}\n")
    (tmp_path / "darks.txt").write_text("dark.npy\n")
    (tmp_path / "config.json").write_text(json.dumps({"version": 3, "poni": poni.name}))
    with h5py.File(tmp_path / "counters.h5", "w") as counters, h5py.File(stack, "a") as file:
        counters["i0"] = np.ones(20)
        file["i0"] = h5py.ExternalLink("counters.h5", "i0")
    before = (tmp_path / victim).read_bytes()
    job = [
        "integrate",
        "@inputs.txt",
        "--config",
        "config.json",
        "--dark",
        "@darks.txt",
        "--monitor",
        "::/i0",
    ]
    for words in (["-o", victim, "--overwrite"], ["-o", "out.h5", "--report", victim]):
        assert "also an input" in ringfold(*job, *words, cwd=tmp_path, expect=2).stderr
    assert (tmp_path / victim).read_bytes() == before


def test_a_renamed_virtual_result_keeps_its_rows(tmp_path, stack, poni):
    job = ["integrate", stack, "--poni", poni, "-o", tmp_path / "out.h5"]
    ringfold(*job, "--write", "virtual")
    rows = read(tmp_path / "out.h5")
    (tmp_path / "out.h5").rename(tmp_path / "kept.h5")
    assert "kept.h5" in ringfold(*job, "--overwrite", expect=2).stderr
    np.testing.assert_array_equal(read(tmp_path / "kept.h5"), rows)
    (tmp_path / "kept.h5").unlink()
    ringfold(*job)
    assert not (tmp_path / "out.h5.parts").exists()


def test_an_input_that_is_replaced_during_the_run_gives_no_rows(tmp_path):
    frames = random_frames(20, (256, 256))
    first = write_stack(tmp_path / "a.h5", frames, compression="gzip")
    last = write_stack(tmp_path / "b.h5", frames, chunks=None)
    process = start(
        "integrate",
        *[first] * 40,
        last,
        "--poni",
        write_poni(tmp_path / "g.poni", (256, 256)),
        "-o",
        tmp_path / "out.h5",
    )
    while process.poll() is None and not list(tmp_path.glob("out.h5.parts/*-*.h5")):
        time.sleep(0.001)
    process.send_signal(signal.SIGSTOP)
    with h5py.File(tmp_path / "new.h5", "w") as file:
        file["note"], file["/entry/data/data"] = np.arange(999.0), frames
    os.replace(tmp_path / "new.h5", last)
    process.send_signal(signal.SIGCONT)
    assert "b.h5 was changed or replaced" in finish(process, expect=1).stderr
    assert "not finished" in ringfold("merge", tmp_path / "out.h5", expect=1).stderr


def test_a_negative_monitor_makes_a_bad_frame(tmp_path, stack, poni):
    with h5py.File(stack, "a") as file:
        file["i0"] = np.where(np.arange(20) == 4, -3.0, 2.0)
    job = ["integrate", stack, "--poni", poni, "--monitor", "::/i0", "-o", tmp_path / "out.h5"]
    assert "its monitor is -3" in ringfold(*job, expect=1).stderr
    ringfold(*job, "--resume", "--on-bad-frame", "skip", expect=3)
    assert np.flatnonzero(read(tmp_path / "out.h5", "/entry/frames/status")).tolist() == [4]


def test_two_ranks_of_convert_report_a_disk_that_fills_at_the_very_end(tmp_path):
    stack = write_stack(tmp_path / "in.h5", np.ones((65, 256, 256), "u4"), compression="gzip")
    ringfold("convert", stack, "--codec", "none", "-o", tmp_path / "whole.h5")
    limit = (tmp_path / "whole.h5").stat().st_size - 1000
    words = command("convert", stack, "--codec", "none", "-o", tmp_path / "out.h5", ranks=2)
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))}
    assert "too large" in run(words, expect=1, timeout=60, **limited).stderr


def test_a_crash_within_hdf5_names_the_file(tmp_path, poni):
    """A filter that crashes stands in for the library itself."""
    source = """#include <stddef.h>
        static size_t crash(unsigned f, size_t n, const unsigned* v, size_t b, size_t* s, void** p) {
            return *(volatile size_t*)8;
        }
        struct { int version, id; unsigned encodes, decodes; const char* name; void *a, *b, *filter; }
            filter = {1, 305, 1, 1, "crash", 0, 0, crash};
        int H5PLget_plugin_type(void) { return 0; }
        const void* H5PLget_plugin_info(void) { return &filter; }"""
    (tmp_path / "crash.c").write_text(source)
    run(["cc", "-shared", "-fPIC", tmp_path / "crash.c", "-o", tmp_path / "libcrash.so"])
    with h5py.File(tmp_path / "odd.h5", "w") as file:
        frames = file.create_dataset(
            "data", (1, 96, 128), "u4", chunks=(1, 96, 128), compression=305, allow_unknown_filter=True
        )
        frames.id.write_direct_chunk((0, 0, 0), FRAMES[0].tobytes())
    job = ["integrate", tmp_path / "odd.h5", "--poni", poni, "-o", tmp_path / "out.h5"]
    assert (
        "odd.h5: the HDF5 library crashed"
        in ringfold(*job, env={"HDF5_PLUGIN_PATH": tmp_path}, expect=1).stderr
    )
