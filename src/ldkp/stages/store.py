"""Running a stage into a store, atomically and at most once."""

import errno
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock
from fsspec.core import url_to_fs

from ldkp.files import cache_folder, remove, replacing
from ldkp.stages.outputs import MANIFEST, Output, differing_files, read_manifest, write_manifest
from ldkp.stages.sources import is_url
from ldkp.stages.stage import Stage

_FULL = 1 << 20


def location_of(stage: Stage, store: str) -> str:
    return f"{store.rstrip('/')}/{stage.name}/{stage.key}"


def finished(stage: Stage, store: str) -> Output | None:
    """The stage's earlier output, if it is whole."""
    location = location_of(stage, store)
    manifest = read_manifest(location)
    if manifest and not differing_files(location, manifest):
        return Output.of(location, manifest, reused=True)
    return None


def run_stage(stage: Stage, store: str) -> Output:
    """The stage's output, written now unless it is there already."""
    location = location_of(stage, store)
    target = cache_folder("uploads") / stage.key if is_url(store) else Path(location)
    target.parent.mkdir(parents=True, exist_ok=True)
    # A second run that needs the same stage waits here, and then reuses it.
    with FileLock(target.with_suffix(".lock")):
        if output := finished(stage, store):
            return output
        with replacing(target, target.with_suffix(".partial")) as partial:
            manifest = _write(stage, partial)
        if is_url(store):
            try:
                upload(target, location)
            finally:
                remove(target)
    return Output.of(location, manifest, reused=False)


def _write(stage: Stage, folder: Path) -> dict[str, Any]:
    try:
        folder.mkdir()
        start = time.perf_counter()
        counts = stage.write(folder, **stage.inputs, **stage.options)
        return write_manifest(folder, stage, counts, time.perf_counter() - start)
    except Exception as error:
        # Each library has an error of its own for this, and few are OSErrors.
        if shutil.disk_usage(folder.parent).free < _FULL:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder.parent)) from error
        raise


def run_group(stages: Sequence[Stage], store: str) -> list[Output]:
    return [run_stage(stage, store) for stage in stages]


def upload(folder: Path, location: str) -> None:
    """Copy a folder to a URL. Object stores cannot rename, so the manifest goes last."""
    files, root = url_to_fs(location)
    paths = [path for path in folder.rglob("*") if path.is_file()]
    for path in sorted(paths, key=lambda path: path == folder / MANIFEST):
        files.put_file(str(path), f"{root}/{path.relative_to(folder).as_posix()}")
