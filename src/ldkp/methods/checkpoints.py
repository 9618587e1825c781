"""A training stage's checkpoints and curves, kept in the store until the stage is finished."""

import json
import math
import shutil
import tarfile
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from fsspec.core import url_to_fs

from ldkp.files import cache_folder, replacing
from ldkp.stages import is_url
from ldkp.stages.outages import Outbox, is_refusal_of_store
from ldkp.stages.store import Store

CURVES = "curves.jsonl"
# A spot machine gets 30 seconds' notice.
_FLUSH_SECONDS = 20
# Set when another process has taken over this one's training, and has later checkpoints.
superseded = threading.Event()
Listener = Callable[[Mapping[str, float], int], None]


class Checkpoints:
    """The `Monitor` of one stage. With a remote store, any worker can resume it."""

    def __init__(self, store: Store, key: str, listener: Listener | None = None) -> None:
        self._listener, self._force = listener, store.force
        self._remote = is_url(store.location)
        self._files, self._archive = url_to_fs(f"{store.location}/checkpoints/{key}.tar")
        root = cache_folder("checkpoints") if self._remote else Path(store.location, "checkpoints")
        self._folder = root / key
        self.checkpoints = self._folder / "state"
        # The newest checkpoint that the store lacks. Open files keep what a later one replaces.
        self._unsent: deque[dict[str, BinaryIO]] = deque(maxlen=1)
        self._outbox = Outbox("The store", lambda e: math.inf if is_refusal_of_store(e) else 0)

    def exist(self) -> bool:
        return any(self.checkpoints.glob("*")) or self._is_stored()

    def forced_by(self) -> str:
        """The forced run that left a checkpoint on this machine, if one did."""
        owner = self._folder / "forced-by"
        return owner.read_text() if owner.exists() and any(self.checkpoints.glob("*")) else ""

    def restore(self) -> None:
        # This machine's own is the later one if the store refused it.
        own = max((file.stat().st_mtime for file in self.checkpoints.glob("[!.]*")), default=0)
        if self._is_stored() and own < self._files.modified(self._archive).timestamp():
            with (
                replacing(self._folder, self._folder.with_suffix(".partial")) as partial,
                self._files.open(self._archive) as file,
                tarfile.open(fileobj=file) as archive,
            ):
                archive.extractall(partial, filter="data")
        owner = self._folder / "forced-by"
        if self._force and not (owner.exists() and owner.read_text() == self._force):
            self.discard()
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        owner.write_text(self._force)

    def saved(self) -> None:
        """Training goes on while the checkpoint is uploaded."""
        if self._remote:
            whole = (path for path in self._folder.rglob("[!.]*") if path.is_file())
            self._unsent.append({str(p.relative_to(self._folder)): p.open("rb") for p in whole})
            self._outbox.post("a checkpoint", self._upload)

    def flush(self) -> None:
        """Before a training that is unfinished leaves this machine."""
        self._outbox.close(_FLUSH_SECONDS)

    def _upload(self) -> None:
        if not self._unsent or superseded.is_set():
            return
        checkpoint, packed = self._unsent[0], self._folder.with_suffix(".tar")
        try:
            # One object, so that an upload which is cut short leaves the last one whole.
            with tarfile.open(packed, "w") as archive:
                for name, file in checkpoint.items():
                    file.seek(0)
                    archive.addfile(archive.gettarinfo(arcname=name, fileobj=file), file)
            self._files.put_file(str(packed), self._archive)
        finally:
            packed.unlink(missing_ok=True)
        with suppress(ValueError):
            self._unsent.remove(checkpoint)

    def _is_stored(self) -> bool:
        self._files.invalidate_cache()
        return self._remote and self._files.exists(self._archive)

    def log(self, metrics: Mapping[str, float], step: int) -> None:
        with (self._folder / CURVES).open("a", encoding="utf-8") as curves:
            # The newline comes first, so that a line cut short by a kill stays on its own.
            curves.write("\n" + json.dumps({"step": step, "metrics": dict(metrics)}))
        if self._listener:
            self._listener(metrics, step)

    def keep_curves(self, model: Path) -> None:
        if curves := read_curves(self._folder / CURVES):
            rows = [json.dumps({"step": step, "metrics": curves[step]}) for step in sorted(curves)]
            (model / CURVES).write_text("\n".join(rows) + "\n", encoding="utf-8")

    def discard(self) -> None:
        self._unsent.clear()
        # An upload that is under way would bring the archive back.
        self._outbox.close(0)
        shutil.rmtree(self._folder, ignore_errors=True)
        if self._remote:
            self._outbox.send("the removal of a checkpoint", self._remove_archive)

    def _remove_archive(self) -> None:
        if self._is_stored():
            self._files.rm_file(self._archive)


def read_curves(path: Path) -> dict[int, dict[str, float]]:
    """The metrics at each step. A step that a resumed training repeated counts once."""
    curves: dict[int, dict[str, float]] = {}
    for line in path.read_text(encoding="utf-8").splitlines() if path.exists() else ():
        if line.endswith("}}"):
            point = json.loads(line)
            curves.setdefault(point["step"], {}).update(point["metrics"])
    return curves
