"""Where ldkp keeps its state, and how it writes a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any


def home() -> Path:
    """`$LDKP_HOME`, or `~/.ldkp`. Absolute, since workers run in throwaway folders."""
    return Path(os.environ.get("LDKP_HOME") or "~/.ldkp").expanduser().resolve()


def cache_folder(name: str) -> Path:
    """A folder, local to this machine, for what can be fetched or computed again."""
    folder = home() / "cache" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def replacing(target: Path, partial: Path | None = None) -> Iterator[Path]:
    """A free path for a file or a folder, which takes the target's place if the block ends well.

    A lone writer of something large names its own `partial`, to clear what a killed one left.
    """
    partial = partial or target.with_name(f".{uuid.uuid4().hex}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    remove(partial)
    try:
        yield partial
        if partial.is_dir():
            remove(target)
        partial.replace(target)
    finally:
        remove(partial)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def lock(path: Path, **options: Any) -> AbstractContextManager[object]:
    """Held by one process at a time. A wait that passes its `timeout` raises `TimeoutError`."""
    # A command that stores nothing does not wait for this import.
    from filelock import FileLock

    return FileLock(path, **options)


def link_or_copy(source: Path, target: Path) -> None:
    """A hard link, which stores nothing again, where the file system allows one."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
