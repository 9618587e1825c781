"""A stage's finished output: its files, and the manifest that is written after them."""

import hashlib
import json
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fsspec.core import url_to_fs

from ldkp.errors import LdkpError, check_format
from ldkp.files import cache_folder, replacing
from ldkp.stages.sources import absolute, is_url
from ldkp.stages.stage import Counts, Stage, digest

# Hidden, so that tools which load every file of a folder pass it over.
MANIFEST = ".ldkp-manifest.json"
FORMAT = 1


@dataclass(frozen=True)
class Output:
    """A folder that a stage finished, on this machine or at an fsspec URL."""

    location: str
    # Of the files' content, so a stage that is redone to the same result invalidates nothing.
    fingerprint: str
    counts: Counts = field(default_factory=dict)
    # What the stage took when it ran.
    seconds: float = 0.0
    reused: bool = False

    @classmethod
    def of(cls, location: str, manifest: dict[str, Any], reused: bool) -> "Output":
        return cls(
            location, manifest["fingerprint"], manifest["counts"], manifest["seconds"], reused
        )

    def path(self, name: str = "") -> Path:
        """One file, one subfolder or the whole output on this machine, fetched if it is remote."""
        if not is_url(self.location):
            return Path(self.location, name)
        mirror = cache_folder("mirror") / self.fingerprint
        files, root = url_to_fs(self.location)
        if not (mirror / name).is_file():
            for remote in files.find(f"{root}/{name}".rstrip("/")):
                local = mirror / remote.removeprefix(root).lstrip("/")
                if not local.exists():
                    with replacing(local, mirror.with_name(uuid.uuid4().hex)) as partial:
                        files.get_file(remote, str(partial))
        return mirror / name


def write_manifest(folder: Path, stage: Stage, counts: Counts, seconds: float) -> dict[str, Any]:
    files = {
        path.relative_to(folder).as_posix(): {
            "size": path.stat().st_size,
            "mtime": path.stat().st_mtime,
            "sha256": _sha256(path),
        }
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.name != MANIFEST
    }
    manifest = {
        "format": FORMAT,
        **stage.recipe,
        "key": stage.key,
        "counts": dict(counts),
        "seconds": seconds,
        "fingerprint": digest({name: file["sha256"] for name, file in files.items()}),
        "files": files,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    return manifest


def read_manifest(location: str) -> dict[str, Any] | None:
    files, root = url_to_fs(location)
    try:
        manifest = json.loads(files.cat_file(f"{root}/{MANIFEST}"))
    except (FileNotFoundError, NotADirectoryError, json.JSONDecodeError):
        return None
    check_format(manifest.get("format"), FORMAT, location)
    return manifest


def differing_files(location: str, manifest: dict[str, Any]) -> set[str]:
    """The manifest's files that are missing, or no longer as it describes them."""
    files, root = url_to_fs(location)
    files.invalidate_cache()
    found = files.find(root, detail=True)

    def differs(name: str, written: dict[str, Any]) -> bool:
        info = found.get(f"{root}/{name}")
        if info is None or info["size"] != written["size"]:
            return True
        touched = not is_url(location) and info["mtime"] != written["mtime"]
        return touched and _sha256(Path(root, name)) != written["sha256"]

    return {name for name, written in manifest["files"].items() if differs(name, written)}


def open_output(location: str) -> Output:
    """The finished output at a location that a user, or another flow, names."""
    location = absolute(location)
    manifest = read_manifest(location)
    if manifest is None:
        raise LdkpError(f"{location}: not the finished output of an ldkp stage")
    if differing_files(location, manifest):
        raise LdkpError(
            f"{location}: some files are missing, or have changed since ldkp wrote them"
        )
    return Output.of(location, manifest, reused=True)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
