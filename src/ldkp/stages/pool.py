"""The process pool that runs shards. Its processes stay warm from one stage to the next."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Any

from ldkp.errors import LdkpError
from ldkp.home import home
from ldkp.stages.outputs import Output
from ldkp.stages.stage import Stage
from ldkp.stages.store import run_group

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    from loky import cpu_count

    return cpu_count()


def run_all(groups: Sequence[Sequence[Stage]], store: str, workers: int) -> Iterator[list[Output]]:
    try:
        yield from executor(workers).map(partial(run_group, store=store), groups)
    except BrokenExecutor:
        raise LdkpError(
            "a worker process died, most likely for lack of memory. Finished shards are kept: "
            "run again with a lower `--set workers=N` or `--set memory_gb=N`."
        ) from None


def stop(workers: int) -> None:
    """End the shards that are running, without waiting for them."""
    executor(workers).shutdown(wait=False, kill_workers=True)


def executor(workers: int) -> Any:
    from loky import get_reusable_executor

    threads = dict.fromkeys(_THREAD_LIMITS, str(max(1, cores() // workers)))
    return get_reusable_executor(
        workers,
        timeout=300,
        env={**threads, "LDKP_HOME": str(home())},
        initializer=_end_with,
        initargs=(os.getpid(),),
    )


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
