"""Earlier rows are kept when their input has grown or moved, and never when a frame has changed."""

import json
import os
import random
import shutil
import signal

import h5py
import hdf5plugin
import numpy as np
import pytest

import writers
from fault.faults import Fault
from harness import random_frames, read, ringfold, write_poni, write_stack

pytestmark = pytest.mark.filterwarnings("ignore")

SHAPE = (24, 32)
FRAMES = random_frames(200, SHAPE)
MODES = ["subfiles", "virtual", "collective"]
COMPARED = "are compared"
# These tell when and how a result was made, and where its input lay.
HISTORY = ("reduction/date", "input/command", "input/config", "frames/files", "ringfold/")


def stored(path):
    found = {}

    def add(name, item):
        if isinstance(item, h5py.Dataset) and not any(word in name for word in HISTORY):
            found[name] = np.asarray(item[()]).tolist() if item.dtype.kind == "O" else item[()].tobytes()

    with h5py.File(path) as file:
        file.visititems(add)
    return found


def touch(folder):
    for path in [folder, *folder.rglob("*")]:
        os.utime(path, ns=(0, path.stat().st_mtime_ns + 10**9))


def one_pixel_more(frames, number):
    frames = frames.copy()
    frames[number, -1, -1] += 1
    return frames


class Beamtime:
    def __init__(self, folder):
        self.folder = folder
        (folder / "raw").mkdir(parents=True)
        (folder / "results").mkdir()
        write_poni(folder / "a.poni", SHAPE)
        self.words = ["raw/a.h5"]

    @property
    def output(self):
        return self.folder / "results/out.h5"

    def write(self, frames, values=None, **storage):
        path = write_stack(self.folder / "raw/a.h5", frames, **storage)
        with h5py.File(path, "r+") as file:
            file["/i0"] = 1.0 + np.arange(len(frames)) if values is None else values

    def run(self, *options, output="results/out.h5", **how):
        words = [*self.words, "--poni", "a.poni", "--npt", 20, "-o", output, *options]
        return ringfold("integrate", *words, cwd=self.folder, **how).stderr

    def resume(self, *options, **how):
        """Returns how many frames were integrated, and whether any were read to be compared."""
        said = self.run("--resume", "--report", "report.json", *options, **how)
        return json.loads((self.folder / "report.json").read_text())["frames_integrated"], COMPARED in said

    def kill(self, *options, **where):
        with Fault(self.folder / "results", "kill", **where) as env:
            self.run(*options, env=env, expect=-signal.SIGKILL)

    def stop_at_frame(self, number, *options):
        """Leaves an unfinished run with the whole batches before this frame, and mends the input."""
        path = self.folder / "raw/a.h5"
        whole = path.read_bytes()
        with h5py.File(path, "r+") as file:
            file["/entry/data/data"].id.write_direct_chunk((number, 0, 0), b"not a chunk at all")
        self.run(*options, expect=1)
        path.write_bytes(whole)
        done = json.loads(ringfold("status", self.output, "--json").stdout)["done"]
        assert done > 0
        return done

    def move(self):
        """As cp -r does, with new times."""
        old, self.folder = self.folder, self.folder.with_name(self.folder.name + " again")
        shutil.copytree(old, self.folder, copy_function=shutil.copy)
        shutil.rmtree(old)

    def files(self):
        found = (self.folder / "results").rglob("*")
        return {path: path.read_bytes() for path in found if path.is_file() and path.name != "lock"}

    def assert_fresh(self, *options, expect=0):
        self.run(*options, "--overwrite", output="fresh.h5", expect=expect)
        assert stored(self.output) == stored(self.folder / "fresh.h5")


@pytest.fixture
def beamtime(tmp_path):
    return Beamtime(tmp_path / "beamtime")


@pytest.mark.parametrize(
    ("before", "after", "ranks"),
    [(mode, mode, None) for mode in MODES] + [("virtual", "subfiles", None), ("subfiles", "virtual", 2)],
)
def test_a_finished_result_gains_only_the_new_frames(beamtime, before, after, ranks):
    options = ["--monitor", "::/i0", "--copy", "::/i0", "--error-model", "poisson", "--window", "a=1:2"]
    beamtime.write(FRAMES[:20])
    beamtime.run(*options, "--write", before, "--scan-shape", "2,10")
    beamtime.write(FRAMES[:50])
    options += ["--scan-shape", "5,10"]
    assert beamtime.resume(*options, "--write", after, ranks=ranks) == (30, True)
    beamtime.assert_fresh(*options)
    assert beamtime.resume(*options, "--write", after) == (0, False)
    assert len(beamtime.files()) == 1 or after == "virtual"


@pytest.mark.parametrize("mode", MODES)
def test_an_unfinished_run_goes_on_after_its_input_has_grown_and_moved(beamtime, mode):
    beamtime.write(FRAMES[:40])
    done = beamtime.stop_at_frame(35, "--write", mode)
    beamtime.write(FRAMES[:60])
    beamtime.move()
    assert beamtime.resume("--write", mode) == (60 - done, True)
    beamtime.assert_fresh()
    assert read(beamtime.output, "/entry/frames/files")[0].decode() == str(beamtime.folder / "raw/a.h5")


@pytest.mark.parametrize("mode", MODES)
def test_a_changed_frame_of_an_unfinished_run_is_never_kept(beamtime, mode):
    beamtime.write(FRAMES[:40])
    done = beamtime.stop_at_frame(35, "--write", mode)
    beamtime.write(one_pixel_more(FRAMES[:40], 7))
    assert "row 7 have changed" in beamtime.run("--resume", "--write", mode, expect=2)
    assert beamtime.resume("--overwrite", "--write", mode) == (40 - done + 1, True)
    beamtime.assert_fresh()


@pytest.mark.parametrize("mode", ["subfiles", "virtual"])
def test_a_copied_beamtime_stays_done_and_is_read_once(beamtime, mode):
    np.save(beamtime.folder / "mask.npy", FRAMES[0] > 25)
    np.save(beamtime.folder / "dark.npy", FRAMES[1] / 10)
    np.save(beamtime.folder / "flat.npy", 1 + FRAMES[2] / 100)
    with h5py.File(beamtime.folder / "counters.h5", "w") as file:
        file["i0"] = 2.0 + np.arange(150)
    options = ["--mask", "mask.npy", "--dark", "dark.npy", "--flat", "flat.npy", "--write", mode]
    options += ["--monitor", "counters.h5::/i0"]
    beamtime.write(FRAMES[:150])
    beamtime.run(*options)
    beamtime.move()
    before = beamtime.output.stat()
    files = beamtime.files()
    assert COMPARED in beamtime.run(*options, "--resume", "--dry-run")
    assert beamtime.files() == files
    assert beamtime.resume(*options) == (0, True)
    assert beamtime.resume(*options) == (0, False)
    assert (beamtime.output.stat().st_ino, beamtime.output.stat().st_mtime_ns) == (
        before.st_ino,
        before.st_mtime_ns,
    )
    beamtime.assert_fresh(*options)
    np.save(beamtime.folder / "dark.npy", FRAMES[3] / 10)
    said = beamtime.run(*options, "--resume", expect=2)
    assert "--dark" in said and "input file" not in said


def in_hdf5(**storage):
    return lambda folder, frames: [write_stack(folder / "a.h5", frames, **storage)]


# How the frames are stored, and how many share the stored bytes of frame 5.
STORES = {
    "bitshuffle": (in_hdf5(), 1),
    "blosc": (in_hdf5(**hdf5plugin.Blosc(shuffle=hdf5plugin.Blosc.BITSHUFFLE)), 1),
    "contiguous": (in_hdf5(chunks=None), 1),
    "plain chunks": (in_hdf5(chunks=(4, *SHAPE)), 1),
    "plain tiles": (in_hdf5(chunks=(4, 10, 20)), 1),
    "gzip tiles": (in_hdf5(chunks=(4, 10, 20), compression="gzip"), 4),
    "by the library": (in_hdf5(chunks=(5, 10, 20), scaleoffset=0), 1),
    "zarr shards": (writers.zarr_array(shards=(8, *SHAPE)), 1),
    "npz": (writers.npz(np.savez_compressed), 1),
    "raw": (writers.raw, 1),
    "edf": (writers.series(".edf", writers.save_edf), 1),
    "tiff": (writers.tiff(compression="zlib"), 1),
}


@pytest.mark.parametrize("store", STORES)
def test_one_pixel_is_noticed_in_every_kind_of_store_and_by_every_route(beamtime, store):
    write, sharing = STORES[store]

    def put(frames):
        shutil.rmtree(beamtime.folder / "raw")
        (beamtime.folder / "raw").mkdir()
        beamtime.words = write(beamtime.folder / "raw", frames)

    put(FRAMES[:70])
    beamtime.run()
    for route in ("mmap", "direct"):
        touch(beamtime.folder / "raw")
        assert beamtime.resume("--read", route) == (0, True)
    put(one_pixel_more(FRAMES[:70], 5))
    files = beamtime.files()
    assert "have changed" in beamtime.run("--resume", expect=2)
    assert beamtime.files() == files
    assert beamtime.resume("--overwrite") == (sharing, True)
    beamtime.assert_fresh()


def test_the_same_bytes_are_another_frame_when_they_are_read_in_another_way(beamtime):
    frames = FRAMES[:4]
    beamtime.write(frames, chunks=None)
    beamtime.run()
    for other in (frames.view("int32"), frames.view("float32"), frames.view(">u4"), frames[::-1]):
        beamtime.write(other, chunks=None)
        assert "cannot resume" in beamtime.run("--resume", expect=2)
    beamtime.write(frames, chunks=None)
    with h5py.File(beamtime.folder / "raw/a.h5", "r+") as file:
        file["/entry/instrument/detector/saturation_value"] = 25
    assert "invalid" in beamtime.run("--resume", expect=2)


def test_a_changed_monitor_changes_its_row(beamtime):
    beamtime.write(FRAMES[:6], np.ones(6))
    beamtime.run("--monitor", "::/i0")
    beamtime.write(FRAMES[:6], [1, 1, 1, 2.0, 1, 1])
    assert "row 3 have changed" in beamtime.run("--monitor", "::/i0", "--resume", expect=2)
    assert beamtime.resume("--monitor", "::/i0", "--overwrite")[0] == 1
    beamtime.assert_fresh("--monitor", "::/i0")


@pytest.mark.parametrize("mode", ["subfiles", "virtual"])
@pytest.mark.parametrize(
    ("options", "storage", "again"),
    [
        (["--sum-frames", 4], {}, 2),
        (["--sum-frames", "all"], {}, 10),
        (["--frames", "1::2"], {}, -10),
        ([], {"chunks": (4, *SHAPE), "compression": "gzip"}, 2),
    ],
)
def test_rows_that_new_frames_join_are_made_again(beamtime, mode, options, storage, again):
    beamtime.write(FRAMES[:10], **storage)
    beamtime.run(*options, "--write", mode)
    beamtime.write(FRAMES[:30], **storage)
    assert beamtime.resume(*options, "--write", mode)[0] == 20 + again
    beamtime.assert_fresh(*options)
    assert beamtime.resume(*options, "--write", mode) == (0, False)


def test_an_input_that_has_shrunk_or_is_another_one_is_refused(beamtime):
    beamtime.write(FRAMES[:10])
    beamtime.run("--sum-frames", "all")
    write_stack(beamtime.folder / "raw/b.h5", FRAMES[10:30])
    beamtime.words = ["raw/b.h5"]
    assert "b.h5" in beamtime.run("--sum-frames", "all", "--resume", expect=2)
    beamtime.run("--overwrite")
    write_stack(beamtime.folder / "raw/b.h5", FRAMES[10:25])
    assert "shrunk to 15 frames" in beamtime.run("--resume", expect=2)
    assert beamtime.resume("--overwrite")[0] == 0
    beamtime.assert_fresh()


def test_frames_in_files_that_are_as_they_were_are_not_read(beamtime):
    def add_files(numbers):
        for number in numbers:
            write_stack(beamtime.folder / f"raw/data_{number}.h5", FRAMES[5 * number : 5 * number + 5])

    def link(numbers):
        layout = h5py.VirtualLayout((5 * len(numbers), *SHAPE), FRAMES.dtype)
        for place, number in enumerate(numbers):
            source = h5py.VirtualSource(f"data_{number}.h5", "/entry/data/data", (5, *SHAPE), FRAMES.dtype)
            layout[5 * place : 5 * place + 5] = source
        with h5py.File(beamtime.folder / "raw/a.h5", "w") as file:
            file.create_virtual_dataset("/entry/data/data", layout)

    add_files([0, 1])
    link([0, 1])
    beamtime.run()
    link([0, 1])
    assert beamtime.resume() == (0, False)
    add_files([2])
    link([0, 1, 2])
    assert beamtime.resume() == (5, False)
    link([0, 2, 1])
    assert "rows 5-14 have changed" in beamtime.run("--resume", expect=2)


@pytest.mark.parametrize("mode", ["subfiles", "virtual"])
def test_skipped_frames_stay_skipped_until_they_are_mended(beamtime, mode):
    options = ["--on-bad-frame", "skip", "--monitor", "::/i0", "--write", mode]
    beamtime.write(FRAMES[:8], [1, 1, 0, 1, 1, 1, 1, 1], chunks=(1, 12, 16), compression="gzip")
    with h5py.File(beamtime.folder / "raw/a.h5", "r+") as file:
        file["/entry/data/data"].id.write_direct_chunk((5, 0, 0), b"not a chunk at all")
    beamtime.run(*options, expect=3)
    beamtime.move()
    assert "already finished" in beamtime.run(*options, "--resume", expect=3)
    beamtime.write(FRAMES[:8], np.ones(8), chunks=(1, 12, 16), compression="gzip")
    assert beamtime.resume(*options) == (2, True)
    beamtime.assert_fresh(*options)


def kill_an_extension(beamtime, mode, calls):
    """With a short last row, so that one of the old rows must go."""
    options = ["--sum-frames", 2, "--write", mode]
    for frames in (20, 21):
        beamtime.write(FRAMES[:frames])
        beamtime.run(*options, "--overwrite")
        old = stored(beamtime.output)
        results, kept = beamtime.folder / "results", beamtime.folder / f"kept {frames}"
        shutil.copytree(results, kept)
        beamtime.write(FRAMES[:60])
        counter = Fault(results)
        beamtime.run(*options, "--resume", env=counter.env)
        beamtime.assert_fresh(*options)
        new = stored(beamtime.output)
        for at in calls(counter.calls):
            shutil.rmtree(results)
            shutil.copytree(kept, results)
            beamtime.kill(*options, "--resume", at=at)
            assert stored(beamtime.output) in (old, new), at
            assert beamtime.resume(*options)[0] <= 40, at
            assert stored(beamtime.output) == new, at


@pytest.mark.parametrize("mode", ["subfiles", "virtual"])
def test_a_kill_while_a_result_is_extended_loses_nothing(beamtime, mode):
    kill_an_extension(beamtime, mode, lambda calls: [calls // 4, calls * 3 // 4])


@pytest.mark.long
@pytest.mark.parametrize("mode", MODES)
def test_no_kill_while_a_result_is_extended_loses_anything(beamtime, mode):
    kill_an_extension(beamtime, mode, lambda calls: range(calls - 2))


def test_a_torn_record_of_a_move_costs_only_another_read(beamtime):
    beamtime.write(FRAMES[:20])
    beamtime.run()
    touch(beamtime.folder / "raw")
    with Fault(beamtime.folder / "results", "tear", match="write ") as env:
        beamtime.run("--resume", env=env, expect=-signal.SIGKILL)
    assert beamtime.resume() == (0, True)
    beamtime.assert_fresh()


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 30))])
def test_any_history_of_an_input_ends_in_the_result_of_a_fresh_run(beamtime, seed):
    chance = random.Random(seed)
    options = ["--write", chance.choice(MODES[:2]), "--sum-frames", chance.choice([1, 1, 3])]
    storage = chance.choice([{}, {"chunks": (4, 10, 20), "compression": "gzip"}])
    frames, count = FRAMES, 20
    for _ in range(6):
        count = max(count + chance.choice([0, 1, 9, 25, -5]), 4)
        if chance.random() < 0.5:
            frames = one_pixel_more(frames, chance.randrange(count))
        beamtime.write(frames[:count], **storage)
        if chance.random() < 0.3:
            beamtime.move()
        fault = Fault(beamtime.folder / "results", "tear", at=chance.randrange(200))
        beamtime.run(*options, "--resume", "--overwrite", env=fault.env, expect=None)
        if not fault.struck:
            beamtime.assert_fresh(*options)
    beamtime.resume(*options, "--overwrite")
    beamtime.assert_fresh(*options)


def test_a_copied_campaign_stays_done_and_redoes_only_what_differs(beamtime):
    def states():
        said = ringfold("campaign", "status", "beamtime.json", "--json", cwd=beamtime.folder).stdout
        return [(row["state"], row["frames_done"]) for row in json.loads(said)["datasets"]]

    for number, name in enumerate("abc"):
        write_stack(beamtime.folder / f"raw/{name}.h5", FRAMES[10 * number : 10 * number + 10])
    manifest = {"options": {"poni": "a.poni", "npt": 20}, "datasets": [{"glob": "raw/*.h5"}]}
    (beamtime.folder / "beamtime.json").write_text(json.dumps(manifest))
    ringfold("campaign", "run", "beamtime.json", cwd=beamtime.folder)
    beamtime.move()
    assert states() == [("done", 10)] * 3
    beamtime.words = ["raw/c.h5"]
    assert COMPARED not in beamtime.run("--resume", output="reduced/c.h5")

    write_stack(beamtime.folder / "raw/a.h5", FRAMES[:15])
    write_stack(beamtime.folder / "raw/b.h5", one_pixel_more(FRAMES, 13)[10:20])
    touch(beamtime.folder / "raw")
    assert [state for state, _ in states()] == ["changed", "changed", "done"]
    untouched = (beamtime.folder / "reduced/c.h5").stat().st_ino
    assert "[2/2]" in ringfold("campaign", "run", "beamtime.json", cwd=beamtime.folder, ranks=2).stderr
    assert (beamtime.folder / "reduced/c.h5").stat().st_ino == untouched
    for name in "ab":
        beamtime.words = [f"raw/{name}.h5"]
        shutil.copy(beamtime.folder / f"reduced/{name}.h5", beamtime.output)
        beamtime.assert_fresh()
