"""The process pool that runs shards. Its processes stay warm from one stage to the next."""

import atexit
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any

from ldkp.collector import collect_less_often
from ldkp.errors import LdkpError
from ldkp.files import home
from ldkp.stages.outputs import Output
from ldkp.stages.stage import Stage
from ldkp.stages.store import Store

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_IDLE_SECONDS = 300
# loky replaces a process that has grown by this many bytes. Importing spaCy passes its default.
_RESTART_AFTER_GROWING = {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}
_pools: dict[tuple[int, str], Any] = {}
_lock = threading.Lock()
# A pool that is collected during the interpreter's teardown prints an error.
atexit.register(_pools.clear)


def cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    from loky import cpu_count

    return cpu_count()


def run_all(
    groups: Sequence[Sequence[Stage]], store: Store, workers: int
) -> Iterator[list[Output]]:
    futures = []
    try:
        futures += [executor(workers).submit(store.run_group, group) for group in groups]
        yield from (future.result() for future in futures)
    except BrokenExecutor:
        stop()
        raise LdkpError(
            "a worker process died, most likely for lack of memory. Finished shards are kept: "
            "run again with a lower `--set workers=N` or `--set memory_gb=N`."
        ) from None
    except (Exception, GeneratorExit):
        for future in futures:
            future.cancel()
        raise
    except BaseException:
        # loky fails what is left as it kills its workers, and cannot if that was cancelled.
        stop()
        raise


def executor(workers: int) -> Any:
    """The one pool of this process, whichever thread asks. loky's own is one for each thread."""
    from loky import ProcessPoolExecutor

    key = (workers, str(home()))
    with _lock:
        if key not in _pools:
            while _pools:
                _pools.popitem()[1].shutdown(wait=False)
            threads = dict.fromkeys(_THREAD_LIMITS, str(max(1, cores() // workers)))
            _pools[key] = ProcessPoolExecutor(
                workers,
                timeout=_IDLE_SECONDS,
                env={**threads, **_RESTART_AFTER_GROWING, "LDKP_HOME": key[1]},
                initializer=_set_up_worker,
                initargs=(os.getpid(),),
            )
        return _pools[key]


def stop() -> None:
    """End the shards that are running, without waiting for them."""
    with _lock:
        while _pools:
            _pools.popitem()[1].shutdown(wait=False, kill_workers=True)


def _set_up_worker(parent: int) -> None:
    collect_less_often()
    # Ctrl-C reaches the whole group, and is the parent's to report.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
