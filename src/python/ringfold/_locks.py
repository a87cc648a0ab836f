"""The process's locks. Use them as `_locks.NAME`, since a forked child gets new ones."""

import os
import threading

# A job uses HDF5 freely, and that library serves one thread at a time.
hdf5 = threading.RLock()
# Threads that need the same matrix wait for the first to build it.
building = threading.RLock()
caches = threading.RLock()


def _renew() -> None:
    """The thread that held a lock does not exist in the child."""
    global hdf5, building, caches
    hdf5, building, caches = threading.RLock(), threading.RLock(), threading.RLock()


os.register_at_fork(after_in_child=_renew)
