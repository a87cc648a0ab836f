#!/usr/bin/env python3
"""Times a campaign of many short scans against the same frames integrated as one scan.

The scans are hard links to one simulated Eiger 4M file, so both sides read the same bytes from the page
cache. Times are from launch to exit. The sides alternate, and the best time of each counts.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 1.5
RINGFOLD = Path(__file__).resolve().parents[1] / "build" / "ringfold"


def timed(ranks: int, folder: Path, words: str) -> float:
    environment = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    command = ["mpirun", "-n", str(ranks), str(RINGFOLD), *words.split()]
    start = time.perf_counter()
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=200)
    parser.add_argument("--frames", type=int, default=20, help="in each scan")
    parser.add_argument("--scene", default="powder")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--scratch", help="a folder on the disk to be measured")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        folder = Path(name)
        timed(options.ranks, folder, f"simulate --scene {options.scene} --frames {options.frames} -o scan.h5")
        (folder / "raw").mkdir()
        for number in range(options.scans):
            os.link(folder / "scan.h5", folder / f"raw/scan_{number}.h5")
        manifest = {"options": {"poni": "scan.poni"}, "datasets": [{"glob": "raw/*.h5"}]}
        (folder / "manifest.json").write_text(json.dumps(manifest))

        whole, campaign = [], []
        for _ in range(options.repeats):
            whole.append(timed(options.ranks, folder, "integrate raw/*.h5 --poni scan.poni -o whole.h5"))
            campaign.append(timed(options.ranks, folder, "campaign run manifest.json"))
            if len(list(folder.glob("reduced/*.h5"))) != options.scans:
                sys.exit("the campaign left some scans out")
            shutil.rmtree(folder / "reduced")
            (folder / "whole.h5").unlink()

    print(f"one scan of {options.scans * options.frames} frames: {min(whole):.2f} s")
    print(f"{options.scans} scans of {options.frames} frames: {min(campaign):.2f} s")
    print(f"ratio on {options.ranks} ranks: {min(campaign) / min(whole):.2f} (target: at most {TARGET})")


if __name__ == "__main__":
    main()
