"""Measures --follow on each kind of writer: a frame's delay, the rate with a backlog, and the idle load."""

import argparse
import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import fabio.cbfimage
import h5py
import hdf5plugin
import numpy as np
from ours import CPUS, Workspace, command
from tables import print_table, spread

filters: Any = hdf5plugin  # Its classes are not exported in a way that mypy sees.
LONE_FRAMES = 5
IDLE_SECONDS = 3
DATA = "entry/data/data"


class Frames:
    """A simulated stack, whose stored chunks the writers copy."""

    def __init__(self, stack: Path, count: int) -> None:
        self.stack, self.count = stack, count
        self.data = h5py.File(stack)[DATA]

    def create(self, file: h5py.File, name: str, length: int | None) -> h5py.Dataset:
        shape = self.data.shape[1:]
        return file.create_dataset(
            name,
            (length or 0, *shape),
            self.data.dtype,
            maxshape=(length, *shape),
            chunks=(1, *shape),
            **filters.Bitshuffle(cname="lz4"),
        )

    def copy(self, frame: int, dataset: h5py.Dataset, place: int) -> None:
        chunk = self.data.id.read_direct_chunk((frame % len(self.data), 0, 0))[1]
        dataset.id.write_direct_chunk((place, 0, 0), chunk)

    def files(self) -> Iterator[tuple[int, range]]:
        """The backlog in files of 64 frames, and then a file for each lone frame."""
        starts = [*range(0, self.count, 64), *range(self.count, self.count + LONE_FRAMES + 1)]
        return enumerate(map(range, starts, starts[1:]))


# A writer yields its input's name when the backlog is there, and again as each lone frame becomes whole.
Writer = Callable[[Frames, Path], Iterator[Path]]


def swmr(frames: Frames, folder: Path) -> Iterator[Path]:
    with h5py.File(folder / "scan.h5", "w", libver=("v110", "v110")) as file:
        data = frames.create(file, DATA, None)
        file.swmr_mode = True
        for frame in range(frames.count + LONE_FRAMES):
            data.resize(frame + 1, axis=0)
            frames.copy(frame, data, frame)
            if frame >= frames.count - 1:
                data.flush()
                yield folder / "scan.h5"


def lima(frames: Frames, folder: Path) -> Iterator[Path]:
    for number, some in frames.files():
        with h5py.File(folder / f"eiger_{number:04}.h5", "w") as file:
            data = frames.create(file, "entry_0000/measurement/data", len(some))
            for frame in some:
                frames.copy(frame, data, frame - some.start)
            file["entry_0000/end_time"] = "2026-01-01T00:00:00Z"
        if some.stop >= frames.count:
            yield folder


def dectris(frames: Frames, folder: Path) -> Iterator[Path]:
    with h5py.File(folder / "scan_master.h5", "w") as master:
        for number, _ in frames.files():
            name = f"data_{number + 1:06}"
            master[f"entry/data/{name}"] = h5py.ExternalLink(f"scan_{name}.h5", DATA)
    for number, some in frames.files():
        with h5py.File(folder / f"scan_data_{number + 1:06}.h5", "w") as file:
            data = frames.create(file, DATA, len(some))
            data.attrs.update(image_nr_low=some.start + 1, image_nr_high=some.stop)
            for frame in some:
                frames.copy(frame, data, frame - some.start)
        if some.stop >= frames.count:
            yield folder / "scan_master.h5"


def images(frames: Frames, folder: Path) -> Iterator[Path]:
    model = folder.with_name("model.cbf")
    model.unlink(missing_ok=True)
    fabio.cbfimage.CbfImage(frames.data[0].astype(np.int32)).write(str(model))
    for frame in range(frames.count + LONE_FRAMES):
        (folder / f"image_{frame:06}.cbf").hardlink_to(model)
        if frame >= frames.count - 1:
            yield folder


CASES: dict[str, tuple[str, Writer, str, int]] = {
    "swmr": ("SWMR, 512 `powder` frames", swmr, "powder", 512),
    "lima": ("Lima, the same", lima, "powder", 512),
    "dectris": ("Dectris, the same", dectris, "powder", 512),
    "cbf": ("128 such CBF files", images, "powder", 128),
    "many": ("20,000 `small` CBF files", images, "small", 20000),
}


def cpu_seconds(launcher: int) -> list[float]:
    """Of each rank."""
    tasks = Path(f"/proc/{launcher}/task").iterdir()
    children = [child for task in tasks for child in (task / "children").read_text().split()]
    return [
        1e-9
        * sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{rank}").glob("task/*/schedstat"))
        for rank in children or [str(launcher)]
    ]


def wait_for(follower: "subprocess.Popen[bytes]", is_there: Callable[[], bool], pause: float) -> None:
    while not is_there():
        if follower.poll() is not None:
            raise SystemExit("the follower has ended too soon")
        time.sleep(pause)


def measure(space: Workspace, name: str, cpus: list[int]) -> list[str]:
    label, writer, scene, count = CASES[name]
    frames = Frames(space.stack(scene, 512), count)
    folder, output = space.folder / "followed", space.result("followed")
    for old in (folder, Path(f"{output}.parts")):
        shutil.rmtree(old, ignore_errors=True)
    output.unlink(missing_ok=True)
    folder.mkdir()
    steps = writer(frames, folder)
    options: list[str | Path] = [next(steps), "--poni", frames.stack.with_suffix(".poni")]
    batch = min(space.integrate([*options, "--frames", f":{count}"], cpus).wall_seconds for _ in range(2))

    def ask(*words: str | Path) -> "subprocess.CompletedProcess[bytes]":
        return subprocess.run(command(CPUS[:1], *words), capture_output=True, check=False)

    def has_backlog() -> bool:
        return bool(json.loads(ask("status", output, "--json").stdout or "{}").get("frames_done") == count)

    def has_row(row: int) -> Callable[[], bool]:
        words = ["--frames", str(row), "--overwrite", "-o", str(space.folder / "row.npz")]
        return lambda: ask("export", output, *words).returncode == 0

    with ExitStack() as cleanup:
        start = time.perf_counter()
        words = command(cpus, "integrate", *options, "-o", output, "--follow", "--expect", str(count + 1000))
        follower = cleanup.enter_context(subprocess.Popen(words, stderr=subprocess.DEVNULL))
        cleanup.callback(follower.terminate)
        time.sleep(0.9 * batch)  # Asking would take time from the ranks.
        wait_for(follower, has_backlog, 0.02)
        backlog = time.perf_counter() - start

        time.sleep(0.5)
        before = cpu_seconds(follower.pid)
        time.sleep(IDLE_SECONDS)
        idle = max(np.subtract(cpu_seconds(follower.pid), before)) / IDLE_SECONDS

        delays = []
        for row, _ in enumerate(steps, count):
            start = time.perf_counter()
            wait_for(follower, has_row(row), 0.01)
            delays.append(time.perf_counter() - start)
            time.sleep(0.13)
    return [label, spread(delays, ".2f"), f"{batch / backlog:.0%}", f"{idle:.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/benchmark-follow", description=__doc__)
    parser.add_argument("folder", type=Path, help="for 4 GB of simulated frames")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--ranks", type=int, default=1)
    arguments = parser.parse_args()
    space = Workspace(arguments.folder)
    header = ["input", "a lone frame's delay, s", "rate with a backlog, against a batch run", "idle load"]
    print_table(header, (measure(space, name, CPUS[-arguments.ranks :]) for name in arguments.cases))


if __name__ == "__main__":
    main()
