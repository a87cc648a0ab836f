"""Keeps what a release of ringfold stores, so that tests/release can hold later versions to it.

Usage: python tools/pin_release.py PROGRAM FAULT_SHIM ARCHIVE.tar.xz

The archive holds tiny inputs, the results, unfinished runs and campaign that PROGRAM makes of them, and
pinned.json, which lists the commands. Make one archive for each release, and never make it again.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
from pyFAI.detectors import Detector

ROOT = Path(__file__).resolve().parents[1]
FRAMES = 48
SHAPE = (12, 16)
SPLINE_SHAPE = (60, 72)
# An input is known by its absolute path, size and modification time. This path is absolute, and yet leads
# to whichever folder the program is started in. So the archive can be unpacked anywhere.
HERE = "/proc/self/cwd"
MODIFIED_NS = 1_700_000_000_123_456_789

PLAIN = "@/stack.h5 --poni @/stack.poni --npt 10"
CORRECTED = (
    f"{PLAIN} --mask @/mask.npy --dark @/dark.npy --flat @/flat.npy --polarization 0.99"
    " --error-model poisson --monitor ::/entry/monitor --copy ::/entry/motor"
)
FINISHED = {
    "plain": PLAIN,
    "scan": f"{CORRECTED} --sum-frames 2 --scan-shape 4,6 --zigzag",
    "outputs": "@/stack.h5 --poni @/stack.poni --config @/outputs.json --frames 1:40:3",
    "sectors": f"{PLAIN} --sector -30:30 --sector 170:190 --npt-azim 4 --unit 2th_deg --split bbox",
    "rare_options": (
        f"{PLAIN} --absorption @/flat.npy --variance @/flat.npy --error-model variance --dummy 20"
        " --delta-dummy 1 --valid-range 12: --no-solid-angle --normalization-factor 2.5 --empty nan"
        " --save-sums --radial-range 0.3:2 --azimuth-range 10:300 --chi-discontinuity-at-0"
        " --orientation 2 --wavelength 0.9e-10 --frames :4"
    ),
    "grazing": f"{PLAIN} --grazing-incidence map --incidence-angle 0.2 --npt-azim 4 --frames :4",
    "spline": "@/bent.npy --poni @/spline.poni --npt 10",
    "nexus_detector": "@/stack.h5::/entry/data/data --poni @/nexus.poni --npt 10",
    "multi_geometry": f"@/other.h5 {PLAIN} --poni @/moved.poni --multi-geometry --mask @/mask.npy",
    "joined": f"@/other.h5 {PLAIN}",
    "raw": "@/frames.raw --raw <u2:12x16:8 --poni @/stack.poni --npt 10",
    "virtual": f"{PLAIN} --write virtual --scan-shape 6,8",
}


def write_poni(path: Path, detector: str, config: dict[str, object], centre_m: float) -> None:
    path.write_text(
        f"poni_version: 2.1\nDetector: {detector}\nDetector_config: {json.dumps(config)}\nDistance: 0.02\n"
        f"Poni1: {centre_m}\nPoni2: {1.3 * centre_m}\nRot1: 0.002\nRot2: -0.001\nRot3: 0\nWavelength: 1e-10\n"
    )


def write_frames(folder: Path, chance: np.random.Generator) -> None:
    for name in ("stack.h5", "other.h5"):
        with h5py.File(folder / name, "w") as file:
            frames = chance.poisson(20, (FRAMES, *SHAPE)).astype("uint32")
            storage = hdf5plugin.Bitshuffle(cname="lz4")  # type: ignore[attr-defined]
            file.create_dataset("/entry/data/data", data=frames, chunks=(1, *SHAPE), **storage)
            file["/entry/monitor"] = chance.uniform(0.5, 2, FRAMES)
            file["/entry/motor"] = np.linspace(-1, 1, FRAMES)
    (folder / "frames.raw").write_bytes(bytes(8) + chance.poisson(20, (4, *SHAPE)).astype("<u2").tobytes())
    np.save(folder / "bent.npy", chance.poisson(20, (2, *SPLINE_SHAPE)).astype("uint8"))
    np.save(folder / "mask.npy", (chance.random(SHAPE) < 0.1).astype("uint8"))
    np.save(folder / "dark.npy", chance.uniform(1, 3, SHAPE).astype("float32"))
    np.save(folder / "flat.npy", chance.uniform(0.5, 1, SHAPE).astype("float32"))


def write_geometries(folder: Path, chance: np.random.Generator) -> None:
    grid: dict[str, object] = {"pixel1": 75e-6, "pixel2": 75e-6, "max_shape": SHAPE}
    write_poni(folder / "stack.poni", "Detector", grid, 4e-4)
    write_poni(folder / "moved.poni", "Detector", grid, 1e-4)
    shutil.copy(ROOT / "tests/fuzz/seeds/spline/small.spline", folder)
    write_poni(folder / "spline.poni", "Detector", {"splineFile": "small.spline"}, 0.012)
    curved = Detector(75e-6, 75e-6, max_shape=SHAPE)
    corners = curved.get_pixel_corners().copy()
    corners[..., 0] = -80 * (corners[..., 2] - 6e-4) ** 2
    curved.set_pixel_corners(corners)
    curved.flatfield = chance.uniform(0.5, 1.5, SHAPE).astype("float32")
    curved.save(str(folder / "detector.h5"))
    write_poni(folder / "nexus.poni", "detector.h5", {}, 4e-4)


def write_configs(folder: Path) -> None:
    outputs = [
        {"name": "pattern", "error_model": "poisson", "mask_file": "mask.npy"},
        {"name": "cake", "nbpt_azim": 4},
        {"name": "clipped", "integrator_method": "sigma_clip", "method": ["no", "csr", "cython"]},
        {"name": "median", "integrator_method": "medfilt1d_ng"},
    ]
    (folder / "outputs.json").write_text(json.dumps({"version": 5, "nbpt_rad": 10, "outputs": outputs}))
    (folder / "samples.csv").write_text(
        f"input,name,npt,mask\n{HERE}/stack.h5,from_table,7,{HERE}/mask.npy\n"
    )
    manifest = {
        "options": {"poni": "stack.poni", "npt": 10, "monitor": "::/entry/monitor"},
        "datasets": [
            {"glob": f"{HERE}/oth*.h5"},
            {"table": "samples.csv"},
            {"input": [f"{HERE}/stack.h5", f"{HERE}/other.h5"], "name": "both"},
        ],
        "overrides": [{"match": "both", "options": {"unit": "2th_deg", "no-solid-angle": True}}],
    }
    (folder / "beamtime.json").write_text(json.dumps(manifest))


@dataclass
class Release:
    program: Path
    shim: Path
    folder: Path

    def run(self, *words: str, env: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["ringfold", *words],
            executable=self.program,
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
        )

    def finish(self, *words: str) -> None:
        if (done := self.run(*words)).returncode != 0:
            sys.exit(done.stderr)

    def cut_short(self, words: list[str], fault: str, calls: str, wanted: range) -> int:
        """Strikes at ever later `calls`, until the run leaves a wanted number of rows. Returns it."""
        output = self.folder / words[-1]
        counters = self.folder.parent / "counters"
        for at in range(200):
            output.unlink(missing_ok=True)
            shutil.rmtree(f"{output}.parts", ignore_errors=True)
            counters.write_bytes(bytes(8192))
            env = {"LD_PRELOAD": str(self.shim), "FAULT_COUNTERS": str(counters), "FAULT_AT": str(at)}
            env |= {"FAULT_FOLDER": str(output.parent), "FAULT_KIND": fault, "FAULT_MATCH": calls}
            if self.run(*words, env=env).returncode == 0:
                break
            status = self.run("status", words[-1], "--json")
            if status.returncode == 0 and (done := int(json.loads(status.stdout)["done"])) in wanted:
                forget_host(Path(f"{output}.parts/lock"))
                return done
        sys.exit(f"no {fault} leaves {output.name} with {wanted.start} to {wanted.stop - 1} rows")


def forget_host(lock: Path) -> None:
    note = lock.read_text()
    lock.write_text(note.replace(f"host: {os.uname().nodename}\n", "host: node1\n").ljust(len(note)))


def integrate(options: str, output: str) -> list[str]:
    return ["integrate", *options.replace("@", HERE).split(), "-o", output]


def make_runs(release: Release) -> dict[str, object]:
    for name in ("finished", "unfinished"):
        (release.folder / name).mkdir()
    finished = {name: integrate(options, f"finished/{name}.h5") for name, options in FINISHED.items()}
    for words in finished.values():
        release.finish(*words)
    some, every = range(1, FRAMES), range(FRAMES, FRAMES + 1)
    unfinished = {}
    for name, mode, fault, calls, wanted in [
        ("subfiles", "subfiles", "kill", "-0.h5$", some),
        ("collective", "collective", "tear", ".partial$", some),
        ("virtual", "virtual", "interrupt", "-0.h5$", some),
        ("subfiles_unmerged", "subfiles", "kill", ".partial$", every),
        ("virtual_unmerged", "virtual", "kill", "sync", every),
    ]:
        words = integrate(f"{CORRECTED} --scan-shape 6,8 --zigzag --write {mode}", f"unfinished/{name}.h5")
        unfinished[name] = {"command": words, "left": FRAMES - release.cut_short(words, fault, calls, wanted)}
    release.finish("campaign", "run", f"{HERE}/beamtime.json")
    return {"finished": finished, "unfinished": unfinished, "manifest": f"{HERE}/beamtime.json"}


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(program: str, shim: str, archive: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "pinned"
        folder.mkdir()
        chance = np.random.default_rng(0)
        write_frames(folder, chance)
        write_geometries(folder, chance)
        write_configs(folder)
        for path in folder.iterdir():
            os.utime(path, ns=(MODIFIED_NS, MODIFIED_NS))
        runs = make_runs(Release(Path(program).resolve(), Path(shim).resolve(), folder))
        (folder / "pinned.json").write_text(json.dumps(runs | {"modified_ns": MODIFIED_NS}, indent=1))
        with tarfile.open(archive, "w:xz") as packed:
            for path in sorted(folder.iterdir()):
                packed.add(path, path.name, filter=without_owner)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
