"""Running a stage into a store, atomically and at most once."""

import errno
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock
from fsspec.core import url_to_fs

from ldkp.home import cache_folder
from ldkp.stages.outputs import (
    MANIFEST,
    Output,
    as_output,
    is_intact,
    read_manifest,
    write_manifest,
)
from ldkp.stages.sources import is_url
from ldkp.stages.stage import Stage

_FULL = 1 << 20


def location_of(stage: Stage, store: str) -> str:
    return f"{store.rstrip('/')}/{stage.name}/{stage.key}"


def finished(stage: Stage, store: str) -> Output | None:
    """The stage's earlier output, if it is whole."""
    location = location_of(stage, store)
    manifest = read_manifest(location)
    if manifest and is_intact(location, manifest):
        return as_output(location, manifest, reused=True)
    return None


def run_stage(stage: Stage, store: str) -> Output:
    """The stage's output, written now unless it is there already."""
    location = location_of(stage, store)
    target = cache_folder("uploads") / stage.key if is_url(store) else Path(location)
    partial = target.with_suffix(".partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    # A second run that needs the same stage waits here, and then reuses it.
    with FileLock(target.with_suffix(".lock")):
        if output := finished(stage, store):
            return output
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            start = time.perf_counter()
            counts = stage.write(partial, **stage.inputs, **stage.options)
            manifest = write_manifest(partial, stage, counts, time.perf_counter() - start)
            if is_url(store):
                upload(partial, location)
            else:
                shutil.rmtree(target, ignore_errors=True)
                partial.rename(target)
        except Exception as error:
            # Each library has an error of its own for this, and few are OSErrors.
            if shutil.disk_usage(target.parent).free < _FULL:
                raise OSError(
                    errno.ENOSPC, os.strerror(errno.ENOSPC), str(target.parent)
                ) from error
            raise
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return as_output(location, manifest, reused=False)


def run_group(stages: Sequence[Stage], store: str) -> list[Output]:
    return [run_stage(stage, store) for stage in stages]


def upload(folder: Path, location: str) -> None:
    """Copy a folder to a URL. Object stores cannot rename, so the manifest goes last."""
    files, root = url_to_fs(location)
    paths = [path for path in folder.rglob("*") if path.is_file()]
    for path in sorted(paths, key=lambda path: path == folder / MANIFEST):
        files.put_file(str(path), f"{root}/{path.relative_to(folder).as_posix()}")
