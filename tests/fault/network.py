"""A pretend network file system, put around ringfold by network_shim.cpp."""

import harness

SHIM = harness.BUILD / "libnetwork_shim.so"
KINDS = ["local-locks", "nfs"]


def network(folder, kind="local-locks", host="", fault=None):
    """The environment of a process that sees `folder` over a network.

    Each open file has a cache of its own. It keeps what it has read, and what it writes reaches others
    only at a close or a sync. So a process that is killed loses its last writes, as a whole host would. Names
    in folders are seen at once.

    local-locks   a lock holds within one host only, as on BeeGFS
    nfs           locks hold everywhere, and empty the cache; but a write sends its whole page

    `host` replaces the host's name. `fault` is the environment of a Fault.
    """
    assert SHIM.exists(), "build the target network_shim"
    return (fault or {}) | {
        "LD_PRELOAD": f"{fault['LD_PRELOAD']}:{SHIM}" if fault else SHIM,
        "NETWORK_FOLDER": folder.resolve(),
        "NETWORK_KIND": kind,
        "NETWORK_HOST": host,
    }
