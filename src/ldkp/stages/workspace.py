"""Where stages keep their outputs, and what runs their shards."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

from ldkp.home import home
from ldkp.progress import progress
from ldkp.stages.outputs import Output
from ldkp.stages.sources import absolute
from ldkp.stages.stage import Stage
from ldkp.stages.store import finished, run_stage

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    from loky import cpu_count

    return cpu_count()


class Workspace:
    """Runs stages in this process and shards on a process pool. Flows run both as Prefect tasks."""

    def __init__(self, store: str | Path | None = None, workers: int | None = None) -> None:
        self.store = absolute(str(store or os.environ.get("LDKP_STORE") or home() / "store"))
        self.workers = workers or cores()

    def run(self, stage: Stage) -> Output:
        return finished(stage, self.store) or self._run(stage)

    def run_shards(self, stages: Sequence[Stage]) -> list[Output]:
        """Run stages side by side. Outputs come in the order of the stages."""
        return [outputs[0] for outputs in self.run_groups([[stage] for stage in stages])]

    def run_groups(self, groups: Sequence[Sequence[Stage]]) -> list[list[Output]]:
        """Run groups side by side. A group's stages run in one process, and share its caches."""
        earlier = [[finished(stage, self.store) for stage in group] for group in groups]
        outputs = [[output for output in found if output] for found in earlier]
        waiting = [index for index, found in enumerate(earlier) if not all(found)]
        if waiting:
            done = self._run_groups([groups[index] for index in waiting])
            shown = progress(done, f"{groups[0][0].name} shards", len(waiting))
            for index, group_outputs in zip(waiting, shown, strict=True):
                outputs[index] = group_outputs
        return outputs

    def _run(self, stage: Stage) -> Output:
        return run_stage(stage, self.store)

    def _run_groups(self, groups: Sequence[Sequence[Stage]]) -> Iterator[list[Output]]:
        run = partial(run_group, store=self.store)
        alone = self.workers == 1 or len(groups) == 1
        return map(run, groups) if alone else self._pool().map(run, groups)

    def _pool(self) -> Executor:
        from loky import get_reusable_executor

        threads = dict.fromkeys(_THREAD_LIMITS, str(max(1, cores() // self.workers)))
        environment = {**threads, "LDKP_HOME": str(home())}
        return get_reusable_executor(self.workers, timeout=300, env=environment)


def run_group(stages: Sequence[Stage], store: str) -> list[Output]:
    return [run_stage(stage, store) for stage in stages]
