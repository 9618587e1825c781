"""A training stage's checkpoints and curves, kept in the store until the stage is finished."""

import json
import shutil
import tarfile
from collections.abc import Callable, Mapping
from pathlib import Path

from fsspec.core import url_to_fs

from ldkp.files import cache_folder
from ldkp.stages import is_url
from ldkp.stages.store import Store

CURVES = "curves.jsonl"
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

    def exist(self) -> bool:
        if self._remote:
            return self._files.exists(self._archive)
        return any(self.checkpoints.glob("*"))

    def restore(self) -> None:
        if self._remote and self._files.exists(self._archive):
            shutil.rmtree(self._folder, ignore_errors=True)
            with self._files.open(self._archive) as file, tarfile.open(fileobj=file) as archive:
                archive.extractall(self._folder, filter="data")
        owner = self._folder / "forced-by"
        if self._force and not (owner.exists() and owner.read_text() == self._force):
            self.discard()
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        owner.write_text(self._force)

    def saved(self) -> None:
        if self._remote:
            # One object, so that an upload which is cut short leaves the last one whole.
            packed = Path(shutil.make_archive(str(self._folder), "tar", self._folder))
            self._files.put_file(str(packed), self._archive)
            packed.unlink()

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
        shutil.rmtree(self._folder, ignore_errors=True)
        if self._remote and self._files.exists(self._archive):
            self._files.rm_file(self._archive)


def read_curves(path: Path) -> dict[int, dict[str, float]]:
    """The metrics at each step. A step that a resumed training repeated counts once."""
    curves: dict[int, dict[str, float]] = {}
    for line in path.read_text(encoding="utf-8").splitlines() if path.exists() else ():
        if line.endswith("}}"):
            point = json.loads(line)
            curves.setdefault(point["step"], {}).update(point["metrics"])
    return curves
