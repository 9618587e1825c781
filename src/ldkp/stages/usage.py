"""Which outputs were used lately, and which runs are alive: all that pruning must respect."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from ldkp.files import home, lock
from ldkp.stages.sources import is_url

_RUNS = ".runs"


def guard(store: Path) -> AbstractContextManager[object]:
    """Held to mark an output as used, and to take one away, so that the two cannot cross."""
    return lock(store / ".usage.lock", poll_interval=0.002)


def is_store(folder: Path) -> bool:
    return (folder / _RUNS).is_dir()


def mark_used(location: str) -> None:
    """An output's last use is its folder's time. A folder outside a store is left alone."""
    store = Path(location).parent.parent
    if not is_url(location) and is_store(store):
        # The output may be gone, or the store read-only.
        with suppress(OSError), guard(store):
            # The time that the system would give is coarser than the clock.
            os.utime(location, (time.time(),) * 2)


@contextmanager
def leased(store: str, since: float) -> Iterator[None]:
    """While this lasts, nothing that was used `since` is pruned, nor any of the home's caches."""
    with ExitStack() as leases:
        for folder in [home() / "cache", *([] if is_url(store) else [Path(store)])]:
            lease = folder / _RUNS / f"{since}-{uuid.uuid4().hex}"
            lease.parent.mkdir(parents=True, exist_ok=True)
            with guard(folder):
                leases.callback(lease.unlink, missing_ok=True)
                leases.enter_context(lock(lease, thread_local=False))
        yield


@contextmanager
def keeping(location: str) -> Iterator[None]:
    """A lease on one output, for work that has no store. Outside a store it needs none."""
    with ExitStack() as lease:
        if not is_url(location) and is_store(store := Path(location).parent.parent):
            with suppress(OSError):
                lease.enter_context(leased(str(store), time.time()))
            mark_used(location)
        yield


def count_runs(store: Path) -> int:
    if not is_store(store):
        return 0
    with guard(store):
        return len(live_runs(store))


def live_runs(store: Path) -> list[float]:
    """When each run that holds a lease began. Call it under the `guard`."""
    starts = []
    for lease in store.glob(f"{_RUNS}/*-*"):
        try:
            # The system frees the lock of a process that was killed.
            with lock(lease, timeout=0):
                lease.unlink(missing_ok=True)
        except TimeoutError:
            starts.append(float(lease.name.partition("-")[0]))
    return starts
