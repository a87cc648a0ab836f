"""Running ringfold, and making small inputs for it."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("RINGFOLD_BUILD", ROOT / "build")).resolve()
BINARY = BUILD / "ringfold"
DATA = Path(os.environ.get("RINGFOLD_DATA", ROOT.parent / "shared" / "data"))
# The launcher that belongs to the build's MPI. It is empty for a build without MPI.
MPIRUN = os.environ.get("RINGFOLD_MPIRUN", "mpirun")
IS_MPICH = "mpich" in MPIRUN

# Tests may run as root, with more ranks than cores, and beside each other.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
}


def environment(extra=None):
    # Importing hdf5plugin must not lend its filters to the program under test.
    inherited = {name: value for name, value in os.environ.items() if name != "HDF5_PLUGIN_PATH"}
    return inherited | MPI_ENVIRONMENT | {name: str(value) for name, value in (extra or {}).items()}


def command(*words, ranks=None, exported=()):
    """The argument list; `exported` holds NAME=VALUE settings for the ranks but not for mpirun."""
    launcher = []
    if ranks is not None and IS_MPICH:
        launcher = [MPIRUN, "-n", str(ranks)]
        launcher += [word for setting in exported for word in ("-genv", *setting.split("=", 1))]
    elif ranks is not None and MPIRUN:
        quiet = ["--mca", "orte_execute_quiet", "1"]  # Open MPI 5 has no -q.
        launcher = [MPIRUN, *quiet, "--mca", "odls_base_sigkill_timeout", "0", "-n", str(ranks)]
        launcher += [word for setting in exported for word in ("-x", setting)]
    return [*launcher, str(BINARY), *map(str, words)]


def spawn(arguments, env=None, **popen):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(arguments, env=environment(env), text=True, errors="replace", **streams | popen)


def start(*words, ranks=None, env=None, **popen):
    """Starts ringfold with its output piped. Under mpirun, `env` reaches the ranks only."""
    env = env or {}
    exported = [f"{name}={value}" for name, value in env.items()]
    return spawn(command(*words, ranks=ranks, exported=exported), env if ranks is None else None, **popen)


def finish(process, expect=0, timeout=120):
    """Waits for a process and checks its exit code, unless `expect` is None."""
    shown = shlex.join(map(str, process.args))
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        process.terminate()  # mpirun passes this on, where a kill would orphan its ranks.
        try:
            stderr = process.communicate(timeout=10)[1]
        except subprocess.TimeoutExpired:
            process.kill()
            stderr = ""
        raise AssertionError(f"still running after {timeout} s: {shown}\n{stderr}") from None
    assert expect in (None, process.returncode), (
        f"exit code {process.returncode}, not {expect}: {shown}\n{stdout}\n{stderr}"
    )
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def ringfold(*words, ranks=None, expect=0, timeout=120, env=None, **popen):
    """Runs ringfold to its end, alone or under mpirun, and checks the exit code."""
    return finish(start(*words, ranks=ranks, env=env, **popen), expect, timeout)


def run(arguments, expect=0, timeout=120, env=None, **popen):
    """The same for any other program."""
    return finish(spawn(arguments, env, **popen), expect, timeout)


def random_frames(count=20, shape=(96, 128), dtype="uint32", seed=0, mean=20):
    return np.random.default_rng(seed).poisson(mean, (count, *shape)).astype(dtype)


def write_stack(path, frames, dataset="/entry/data/data", **storage):
    """One frame a chunk, with bitshuffle and LZ4, unless `storage` gives h5py other settings."""
    storage = storage or hdf5plugin.Bitshuffle(cname="lz4")
    one_frame = (1,) * (frames.ndim - 2) + frames.shape[-2:]
    with h5py.File(path, "w") as file:
        file.create_dataset(dataset, data=frames, **{"chunks": one_frame, **storage})
    return Path(path)


def write_poni(path, shape=(96, 128), pixel=75e-6, **keys):
    """A generic, slightly tilted detector with the beam inside it. `keys` replace PONI entries."""
    entries = {
        "poni_version": 2.1,
        "Detector": "Detector",
        "Detector_config": json.dumps({"pixel1": pixel, "pixel2": pixel, "max_shape": list(shape)}),
        "Distance": 0.02,
        "Poni1": 0.43 * shape[0] * pixel,
        "Poni2": 0.56 * shape[1] * pixel,
        "Rot1": 0.02,
        "Rot2": -0.01,
        "Rot3": 0.0,
        "Wavelength": 1e-10,
    } | keys
    Path(path).write_text("".join(f"{key}: {value}\n" for key, value in entries.items()))
    return Path(path)


def read(path, dataset="/entry/data/I"):
    with h5py.File(path, "r") as file:
        return file[dataset][()]
