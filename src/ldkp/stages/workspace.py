"""Where stages keep their outputs, and what runs their shards."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from ldkp.files import home
from ldkp.progress import progress
from ldkp.stages.outputs import Output
from ldkp.stages.pool import cores, run_all
from ldkp.stages.sources import absolute
from ldkp.stages.stage import Stage
from ldkp.stages.store import Store
from ldkp.stages.usage import leased

# More tasks than this only cost time, so further shards share one.
_MOST_TASKS = 256


def store_location(store: str | Path | None = None) -> str:
    return absolute(str(store or os.environ.get("LDKP_STORE") or home() / "store"))


class Workspace:
    """Runs stages in this process and shards on a process pool."""

    def __init__(
        self, store: str | Path | None = None, workers: int | None = None, force: str = ""
    ) -> None:
        self.store = Store(store_location(store), force)
        self.workers = workers or cores()

    @classmethod
    @contextmanager
    def temporary(cls, workers: int | None) -> Iterator[Self]:
        with TemporaryDirectory(prefix="ldkp-") as folder:
            workspace = cls(folder, workers)
            workspace.store = replace(workspace.store, temporary=True)
            yield workspace

    def lease(self, since: float) -> AbstractContextManager[None]:
        """Keeps `ldkp prune` from all that is used from that moment on."""
        return leased(self.store.location, since)

    def within(self, folder: str) -> Self:
        """The same workers, with another store."""
        other = copy(self)
        other.store = replace(self.store, location=folder)
        return other

    def run(self, stage: Stage) -> Output:
        return self.store.finished(stage) or self.store.run(stage)

    def run_shards(self, stages: Sequence[Stage]) -> list[Output]:
        """Run stages side by side. Outputs come in the order of the stages."""
        return [outputs[0] for outputs in self.run_groups([[stage] for stage in stages])]

    def run_in_turn(self, shards: Sequence[Stage], what: str) -> list[Output]:
        """Run shards in this process, one after another."""
        return [outputs[0] for outputs in self.run_groups([[each] for each in shards], what)]

    def run_groups(self, groups: Sequence[Sequence[Stage]], here: str = "") -> list[list[Output]]:
        """Run groups side by side. A group's stages run in one process, and share its caches.

        With `here`, the words for their progress, they run in turn in this process.
        """
        earlier = [[self.store.finished(stage) for stage in group] for group in groups]
        outputs = [[output for output in found if output] for found in earlier]
        waiting = [index for index, found in enumerate(earlier) if not all(found)]
        if not waiting:
            return outputs
        share = -(-len(waiting) // _MOST_TASKS)
        tasks = [waiting[start : start + share] for start in range(0, len(waiting), share)]
        work = [[stage for index in task for stage in groups[index]] for task in tasks]
        papers = [sum(groups[index][0].papers for index in task) for task in tasks]
        done = map(self._run_here, work) if here else self._run_groups(work)
        for task, made in zip(tasks, progress(done, here or work[0][0].name, papers), strict=True):
            rest = iter(made)
            for index in task:
                outputs[index] = [next(rest) for _ in groups[index]]
        return outputs

    def _run_here(self, group: Sequence[Stage]) -> list[Output]:
        return self.store.run_group(group)

    def _run_groups(self, groups: Sequence[Sequence[Stage]]) -> Iterator[list[Output]]:
        if self.workers == 1 or len(groups) == 1:
            return map(self._run_here, groups)
        return run_all(groups, self.store, self.workers)
