"""Running a stage into a store, atomically and at most once."""

import errno
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

from fsspec.core import url_to_fs

from ldkp.errors import LdkpError, can_pass
from ldkp.files import cache_folder, lock, remove, replacing
from ldkp.stages.outages import is_refusal_of_store, outlast
from ldkp.stages.outputs import (
    MANIFEST,
    Output,
    differing_files,
    read_manifest,
    stamp_copy,
    write_manifest,
)
from ldkp.stages.sources import is_url
from ldkp.stages.stage import FAILURES, Stage, digest
from ldkp.stages.usage import mark_used

_FULL = 1 << 20
# The `force` of the store whose stage is running. Caches of its code add this to their keys.
forcing: ContextVar[str] = ContextVar("forcing", default="")


@dataclass(frozen=True)
class Store:
    location: str
    # Under `--force`, the id of the run. Only what that run wrote is then reused.
    force: str = ""
    # Whether it ends with this process, so that no other code can have written to it.
    temporary: bool = False
    # The seconds for which any output is offered again, if a remote store refuses it.
    patience: float = 0

    def key(self, stage: Stage) -> str:
        return digest(stage.recipe) if self.temporary else stage.key

    def location_of(self, stage: Stage) -> str:
        return f"{self.location.rstrip('/')}/{stage.name}/{self.key(stage)}"

    def finished(self, stage: Stage) -> Output | None:
        """The stage's earlier output, if it is whole and holds no failure to try again."""
        output = self._earlier(stage)
        if output is None or _is_provisional(stage, output):
            return None
        if stage.tidy and not is_url(self.location):
            # The run that wrote it may have been killed before it tidied up.
            with suppress(OSError), lock(Path(output.location).with_suffix(".lock"), timeout=0):
                stage.tidy()
        return output

    def run(self, stage: Stage) -> Output:
        """The stage's output, written now unless it is there already."""
        location, remote = self.location_of(stage), is_url(self.location)
        target = cache_folder("uploads") / stage.key if remote else Path(location)
        target.parent.mkdir(parents=True, exist_ok=True)
        token = forcing.set(self.force)
        try:
            # A second run that needs the same stage waits here, and then reuses it.
            with lock(target.with_suffix(".lock")):
                if (output := self._earlier(stage)) and _holds(stage, output):
                    return output
                with replacing(target, target.with_suffix(".partial")) as partial:
                    manifest = self._write(stage, partial)
                mark_used(location)
                if remote:
                    _upload(target, location, manifest, max(self.patience, stage.patience))
                if stage.tidy:
                    stage.tidy()
        finally:
            forcing.reset(token)
        return Output.of(location, manifest, reused=False)

    def run_group(self, stages: Sequence[Stage]) -> list[Output]:
        return [self.run(stage) for stage in stages]

    def _earlier(self, stage: Stage) -> Output | None:
        location = self.location_of(stage)
        mark_used(location)
        manifest = read_manifest(location)
        if (
            not manifest
            or manifest["key"] != self.key(stage)
            or self.force not in ("", manifest.get("force"))
        ):
            return None
        whole = not differing_files(location, manifest, in_place=True)
        return Output.of(location, manifest, reused=True) if whole else None

    def _write(self, stage: Stage, folder: Path) -> dict[str, Any]:
        if not self.temporary and stage.code_here() != stage.planned_code:
            raise LdkpError("this worker has other code than the run: install one ldkp on both")
        try:
            folder.mkdir()
            start = time.perf_counter()
            counts = stage.write(folder, **stage.inputs, **stage.options)
            seconds = max(self.patience, stage.patience) if is_url(self.location) else 0
            outlast(lambda: _check_inputs(stage), "The store does not answer", seconds, can_pass)
            origin = {**stage.recipe, "key": self.key(stage), "force": self.force}
            return write_manifest(folder, origin, counts, time.perf_counter() - start)
        except Exception as error:
            # Each library has an error of its own for this, and few are OSErrors.
            if shutil.disk_usage(folder.parent).free < _FULL:
                raise OSError(
                    errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder.parent)
                ) from error
            raise


def _check_inputs(stage: Stage) -> None:
    """What was made from a folder that another run has since rewritten does not fit its key."""
    for location, fingerprint in {
        (o.location, o.fingerprint) for o in _outputs([stage.inputs, stage.options])
    }:
        if fingerprint and (now := read_manifest(location)) and now["fingerprint"] != fingerprint:
            raise LdkpError(f"another run has rewritten {location} meanwhile. Run this one again.")


def _outputs(value: Any) -> Iterator[Output]:
    if isinstance(value, Output):
        yield value
    elif isinstance(value, Stage):
        yield from _outputs(value.inputs)
    elif is_dataclass(value):
        yield from _outputs([getattr(value, part.name) for part in fields(value)])
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _outputs(item)


def _is_provisional(stage: Stage, output: Output) -> bool:
    return bool(stage.still_fails) and any(output.counts.get(name) for name in FAILURES)


def _holds(stage: Stage, output: Output) -> bool:
    if not stage.still_fails or not _is_provisional(stage, output):
        return True
    return stage.still_fails(output, **stage.inputs, **stage.options)


def _upload(folder: Path, location: str, manifest: dict[str, Any], patience: float) -> None:
    """Move a folder to a URL. Object stores cannot rename, so the manifest goes last."""
    files, root = url_to_fs(location)

    def put() -> None:
        files.invalidate_cache()
        if files.exists(root):
            files.rm(root, recursive=True)
        for name in manifest["files"]:
            files.put_file(str(folder / name), f"{root}/{name}")
        files.pipe_file(f"{root}/{MANIFEST}", stamp_copy(location, manifest))

    try:
        outlast(put, f"The store did not take {location}", patience, is_refusal_of_store)
    finally:
        remove(folder)
