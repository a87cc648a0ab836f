"""Faults for a run of ringfold, injected from outside by shim.cpp."""

import struct

import harness

SHIM = harness.BUILD / "libfault_shim.so"


class Fault:
    """Strikes at call number `at`, counting over all ranks the calls that change files under `folder`.

    kill        SIGKILL before the call
    tear        SIGKILL after half of a write, or just after any other call
    kill-later  SIGKILL `microseconds` after the call, wherever the rank then is
    interrupt   SIGUSR1
    freeze      SIGSTOP
    hang        this call and all later ones never return, while other threads go on
    full, quota, eio      this call and all later ones fail with ENOSPC, EDQUOT or EIO; removing still works
    full-once, eio-once   only this call fails
    short       this write does half of what it was asked
    lose        this write and all later ones do nothing, and report success
    none        only counts

    With `match`, only calls count whose "write|resize|sync|rename|mkdir|remove PATH$" holds that text.
    Without `locks`, the file system has none. With `free_bytes`, it claims to have only so many. With
    `read_seconds`, every read takes that long.

    A test that would pass without its fault proves nothing, so use `with Fault(...) as env:`, which checks
    at its end that the fault has struck.
    """

    def __init__(
        self, folder, kind="none", at=0, match="", microseconds=0, locks=True, free_bytes="", read_seconds=0
    ):
        assert SHIM.exists(), "build the target fault_shim"
        self.counters = folder.with_name(folder.name + ".counters")
        self.counters.write_bytes(bytes(8192))
        self.env = {
            "LD_PRELOAD": SHIM,
            "FAULT_FOLDER": folder.resolve(),
            "FAULT_COUNTERS": self.counters,
            "FAULT_KIND": kind,
            "FAULT_AT": at,
            "FAULT_MATCH": match,
            "FAULT_MICROSECONDS": microseconds,
            "FAULT_NO_LOCKS": "" if locks else "1",
            "FAULT_FREE_BYTES": free_bytes,
            "FAULT_READ_MICROSECONDS": round(read_seconds * 1e6) or "",
        }

    def __enter__(self):
        return self.env

    def __exit__(self, error, *_):
        assert error or self.struck, f"the fault never struck in {self.calls} calls: {self.env}"

    @property
    def calls(self):
        return struct.unpack_from("qq", self.counters.read_bytes())[0]

    @property
    def struck(self):
        """How often."""
        return struct.unpack_from("qq", self.counters.read_bytes())[1]

    @property
    def call(self):
        """The first call that was struck, as `match` sees it."""
        return self.counters.read_bytes()[16:].rstrip(b"\0").decode()
