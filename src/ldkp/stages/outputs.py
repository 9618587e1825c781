"""A stage's finished output: its files, and the manifest that is written after them."""

import json
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fsspec.core import url_to_fs

from ldkp.errors import LdkpError, check_format
from ldkp.files import cache_folder, replacing
from ldkp.stages.sources import absolute, checksum, is_url, local_stamp, sha256, stamp
from ldkp.stages.stage import Counts, digest
from ldkp.stages.usage import mark_used

# Hidden, so that tools which load every file of a folder pass it over.
MANIFEST = ".ldkp-manifest.json"
FORMAT = 1
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError)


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


def write_manifest(
    folder: Path, origin: dict[str, Any], counts: Counts, seconds: float
) -> dict[str, Any]:
    files = {
        path.relative_to(folder).as_posix(): {
            "size": (state := path.stat()).st_size,
            "mtime": state.st_mtime,
            "ctime": state.st_ctime,
            "sha256": sha256(str(path)),
        }
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.name != MANIFEST
    }
    manifest = {
        "format": FORMAT,
        **origin,
        "counts": dict(counts),
        "seconds": seconds,
        "check": digest([counts, seconds]),
        "fingerprint": _fingerprint(files),
        "files": files,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    return manifest


def stamp_copy(location: str, manifest: dict[str, Any]) -> bytes:
    """The manifest for files that were just copied to a URL, with the ETag that each got there."""
    found = _listing(location)
    files = {name: file | {"stamp": stamp(found[name])} for name, file in manifest["files"].items()}
    return json.dumps(manifest | {"files": files}, indent=1).encode()


def read_manifest(location: str) -> dict[str, Any] | None:
    """A damaged manifest is as good as none."""
    files, root = url_to_fs(location)
    try:
        manifest = json.loads(files.cat_file(f"{root}/{MANIFEST}"))
        check_format(int(manifest["format"]), FORMAT, location)
        numbers = [manifest["seconds"], *manifest["counts"].values()]
        numbers += [file[name] for file in manifest["files"].values() for name in ("size", "mtime")]
        is_sound = all(isinstance(number, int | float) for number in numbers) and manifest["key"]
        is_sound = is_sound and manifest["fingerprint"] == _fingerprint(manifest["files"])
        check = digest([manifest["counts"], manifest["seconds"]])
        is_sound = is_sound and manifest.get("check", check) == check
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, *_DAMAGE):
        return None
    return manifest if is_sound else None


def differing_files(location: str, manifest: dict[str, Any], in_place: bool = False) -> set[str]:
    """The manifest's files that are missing, or no longer as it describes them.

    A file is read only if its times or its ETag are new. `in_place` says that it is no copy.
    """
    found = _listing(location) if is_url(location) else {}

    def differs(name: str, written: dict[str, Any]) -> bool:
        file = f"{location}/{name}"
        if name in found:
            size, mark = found[name]["size"], stamp(found[name]) or uuid.uuid4().hex
            untouched = mark == written.get("stamp")
        elif not is_url(location) and Path(file).is_file():
            state = Path(file).stat()
            size, mark = state.st_size, local_stamp(state)
            untouched = state.st_mtime == written["mtime"]
            untouched &= not in_place or state.st_ctime == written.get("ctime")
        else:
            return True
        return size != written["size"] or not (
            untouched or checksum(file, mark) == written["sha256"]
        )

    return {name for name, written in manifest["files"].items() if differs(name, written)}


def _listing(location: str) -> dict[str, dict[str, Any]]:
    files, root = url_to_fs(location)
    files.invalidate_cache()
    found = files.find(root, detail=True)
    return {name.removeprefix(f"{root}/"): info for name, info in found.items()}


def _fingerprint(files: dict[str, Any]) -> str:
    return digest({name: file["sha256"] for name, file in files.items()})


def open_output(location: str) -> Output:
    """The finished output at a location that a user, or another flow, names."""
    mark_used(location := absolute(location))
    manifest = read_manifest(location)
    if manifest is None:
        raise LdkpError(f"{location}: not the finished output of an ldkp stage")
    if differing_files(location, manifest):
        raise LdkpError(
            f"{location}: some files are missing, or have changed since ldkp wrote them"
        )
    return Output.of(location, manifest, reused=True)
