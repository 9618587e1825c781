"""Freeing a store's outputs that no run has used for a while."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from ldkp.errors import LdkpError
from ldkp.files import home, remove
from ldkp.stages.outputs import MANIFEST, read_manifest
from ldkp.stages.usage import guard, is_store, live_runs

# A key, and what a stage that is running or was killed has beside it. Nothing else is ldkp's.
_OURS = re.compile(r"[0-9a-f]{20}(\.partial|\.pruned|\.lock)?")


def prune(
    store: Path, before: float, kept: Collection[str] = (), dry: bool = False
) -> Iterator[tuple[str, int]]:
    """Remove what was last used `before`, but no output with a `kept` fingerprint.

    Yields the stage and the bytes of each. What a live run has used stays, however old.
    """
    paths = sorted(store.glob("[!.]*/*"))
    if paths and not is_store(store) and not any(store.glob(f"*/*/{MANIFEST}")):
        raise LdkpError(f"{store} is not a store that ldkp wrote")
    for path in paths:
        if _OURS.fullmatch(path.name) and not path.is_symlink() and not _is_kept(path, kept):
            size = _size_if_old(path, before)
            if size is not None and _take(path, before, dry):
                yield path.parent.name, size


def prune_caches(before: float, dry: bool) -> Iterator[tuple[str, int]]:
    """As `prune`, for this machine's caches. Any live run keeps them all."""
    caches = home() / "cache"
    if caches.is_dir():
        with guard(caches):
            # No run can begin while the guard is held.
            for path in [] if live_runs(caches) else sorted(caches.glob("*/*")):
                is_cache = _OURS.fullmatch(path.name) or path.parent.name.startswith("tags-")
                if is_cache and (size := _size_if_old(path, before)) is not None:
                    if not dry:
                        remove(path)
                    yield path.parent.name, size


def _size_if_old(path: Path, before: float) -> int | None:
    with suppress(FileNotFoundError):
        states = [each.lstat() for each in (path, *path.rglob("*"))]
        if max(state.st_mtime for state in states) < before:
            return sum(state.st_size for state in states if S_ISREG(state.st_mode))
    return None


def discard(store: Path, outputs: Iterable[str], before: float) -> None:
    """Remove some outputs, each named as STAGE/KEY, that no run has used since `before`."""
    for output in outputs:
        if re.fullmatch(r"[\w-]+/[0-9a-f]{20}", output):
            _take(store / output, before, dry=False)


def _take(path: Path, before: float, dry: bool) -> bool:
    store, gone = path.parent.parent, path.with_suffix(".pruned")
    with guard(store):
        starts = live_runs(store)
        if not path.exists() or path.stat().st_mtime >= min([before, *starts]):
            return False
        # A stage that is running need not touch its lock, its checkpoint or its partial folder.
        if starts and (path.suffix or path.parent.name in ("checkpoints", "scratch")):
            return False
        if dry:
            return True
        if path != gone:
            remove(gone)
            path.rename(gone)
    remove(gone)
    return True


def _is_kept(path: Path, kept: Collection[str]) -> bool:
    try:
        return bool(kept) and (read_manifest(str(path)) or {}).get("fingerprint") in kept
    except LdkpError:
        # A later release wrote it.
        return True
