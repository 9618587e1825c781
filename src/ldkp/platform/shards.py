"""A workspace whose shards are Prefect tasks. A reused shard starts no task."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

from prefect.task_runners import ThreadPoolTaskRunner

from ldkp.errors import final
from ldkp.settings.root import Settings
from ldkp.stages import Output, Stage, Workspace, pool
from ldkp.stages.store import Store

# The task for the shards of each stage, and under "" that for all others. `ldkp.tasks` fills it.
SHARD_TASKS: dict[str, Any] = {}


class Work:
    """A shard's stages. It is no container, so Prefect does not spend time walking through it."""

    def __init__(self, stages: Sequence[Stage], store: Store, workers: int | None = None) -> None:
        self.stages, self.store, self.workers = stages, store, workers
        self.title = stages[0].title

    def run(self) -> list[Output]:
        """Here or, given a number of workers, on the process pool."""
        if self.workers:
            return next(pool.run_all([self.stages], self.store, self.workers))
        return self.store.run_group(self.stages)


class TaskWorkspace(Workspace):
    def __init__(
        self, settings: Settings, force: str, patience: float, resources: ExitStack
    ) -> None:
        super().__init__(settings.store, settings.workers, force)
        self.store = replace(self.store, patience=patience)
        self._dask_address = settings.dask
        self._resources = resources

    @final()
    def _run_here(self, group: Sequence[Stage]) -> list[Output]:
        return _task(group)(Work(group, self.store))

    def _run_groups(self, groups: Sequence[Sequence[Stage]]) -> Iterator[list[Output]]:
        if self._dask_address:
            yield from self._submit(self._dask, groups, None)
        elif self.workers == 1 or len(groups) == 1:
            yield from map(self._run_here, groups)
        else:
            # A spare thread keeps the pool busy while the others report to the server.
            with ThreadPoolTaskRunner[Any](max_workers=self.workers + 1) as threads:
                try:
                    yield from self._submit(threads, groups, self.workers)
                except BaseException as error:
                    if not isinstance(error, Exception | GeneratorExit):
                        pool.stop()
                    threads.cancel_all()
                    raise

    def _submit(
        self, runner: Any, groups: Sequence[Sequence[Stage]], workers: int | None
    ) -> Iterator[list[Output]]:
        futures = [
            runner.submit(_task(group), {"work": Work(group, self.store, workers)})
            for group in groups
        ]
        with final():
            yield from (future.result() for future in futures)

    @cached_property
    def _dask(self) -> Any:
        from prefect_dask import DaskTaskRunner

        if self._dask_address != "local":
            return self._resources.enter_context(DaskTaskRunner(address=self._dask_address))
        cluster = {"n_workers": self.workers, "threads_per_worker": 1, "host": "127.0.0.1"}
        runner = DaskTaskRunner(cluster_kwargs=cluster | {"dashboard_address": "127.0.0.1:0"})
        return self._resources.enter_context(runner)


def _task(group: Sequence[Stage]) -> Any:
    return SHARD_TASKS.get(group[0].name) or SHARD_TASKS[""]
