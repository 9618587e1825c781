"""Where stages keep their outputs, and what runs their shards."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ldkp.files import home
from ldkp.progress import progress
from ldkp.stages.outputs import Output
from ldkp.stages.pool import cores, run_all
from ldkp.stages.sources import absolute
from ldkp.stages.stage import Stage
from ldkp.stages.store import finished, run_group, run_stage


class Workspace:
    """Runs stages in this process and shards on a process pool."""

    def __init__(self, store: str | Path | None = None, workers: int | None = None) -> None:
        self.store = absolute(str(store or os.environ.get("LDKP_STORE") or home() / "store"))
        self.workers = workers or cores()

    def run(self, stage: Stage) -> Output:
        return finished(stage, self.store) or run_stage(stage, self.store)

    def run_shards(self, stages: Sequence[Stage]) -> list[Output]:
        """Run stages side by side. Outputs come in the order of the stages."""
        return [outputs[0] for outputs in self.run_groups([[stage] for stage in stages])]

    def run_in_turn(self, shards: Sequence[Stage], what: str) -> list[Output]:
        """Run shards in this process, one after another."""
        shown = progress(shards, what, len(shards))
        return [finished(shard, self.store) or self._run_here([shard])[0] for shard in shown]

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

    def _run_here(self, group: Sequence[Stage]) -> list[Output]:
        return run_group(group, self.store)

    def _run_groups(self, groups: Sequence[Sequence[Stage]]) -> Iterator[list[Output]]:
        if self.workers == 1 or len(groups) == 1:
            return map(self._run_here, groups)
        return run_all(groups, self.store, self.workers)
