"""Input files, local or at fsspec URLs, with fingerprints that cost no reading."""

import hashlib
import os
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from ldkp.errors import LdkpError


@dataclass(frozen=True)
class Source:
    """A file that ldkp did not write."""

    location: str
    size: int
    # Changes whenever the content does: the ETag, or the file's times.
    stamp: str
    # The id of its document, if not its stem.
    id: str = ""

    @property
    def name(self) -> str:
        return PurePosixPath(self.location).name

    @property
    def fingerprint(self) -> str:
        identity = ascii((self.location, self.size, self.stamp, self.id))
        return f"{self.name}:{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


def is_url(location: str) -> bool:
    return "://" in location and not location.startswith("file://")


def absolute(location: str) -> str:
    """The location as a worker in another folder must be told it."""
    if is_url(location):
        return location.rstrip("/")
    return str(Path(location.removeprefix("file://")).expanduser().resolve())


def without_credentials(uri: str) -> str:
    parts = urlsplit(uri)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


def find_sources(locations: Iterable[str]) -> list[Source]:
    """The files that some files, folders or globs name: each once, sorted within a location."""
    sources: dict[str, Source] = {}
    for location in locations:
        files, path = url_to_fs(location)
        files.invalidate_cache()
        roots = [path] if files.exists(path) else sorted(files.glob(path))
        found = [
            info
            for root in roots
            for name, info in sorted(_files_within(files, root).items())
            # An object store's "folder" may be an empty object whose name ends in a slash.
            if "/." not in name.removeprefix(root) and not name.endswith("/")
        ]
        if not found:
            raise LdkpError(f"{location}: " + ("holds no file" if roots else "no such file"))
        for info in found:
            if isinstance(files, LocalFileSystem):
                sources[info["name"]] = _local(info["name"])
            else:
                address = files.unstrip_protocol(info["name"])
                # With nothing to tell a change by, the file is read anew each time.
                sources[address] = Source(address, info["size"], stamp(info) or uuid.uuid4().hex)
    return list(sources.values())


def _files_within(files: Any, root: str) -> dict[str, Any]:
    """A folder that cannot be listed counts as a file, so that reading it fails and names it."""
    is_local = isinstance(files, LocalFileSystem)
    found = files.find(root, detail=True, withdirs=is_local)
    filled = {name.rpartition("/")[0] for name in found}
    for name in [name for name, info in found.items() if is_local and info["type"] == "directory"]:
        with suppress(OSError):
            if name not in filled:
                os.scandir(name).close()
            del found[name]
    return found


def _local(path: str) -> Source:
    try:
        state = Path(path).stat()
    except OSError:
        # A broken link is reported by whatever reads it.
        return Source(path, 0, "")
    # Archives and copies set the time of modification. No program can set the time of change.
    return Source(path, state.st_size, f"{state.st_mtime_ns}:{state.st_ctime_ns}")


def stamp(info: dict[str, Any]) -> str:
    """What an fsspec listing says of a remote file that changes with its content, if anything."""
    keys = ("ETag", "etag", "mtime", "last_modified", "Last-Modified", "created")
    return str(next((info[key] for key in keys if info.get(key)), ""))


def contents(folder: str) -> dict[str, str]:
    """The checksum of each file of a folder, which is the same for a copy on any machine."""
    return {
        source.location.removeprefix(absolute(folder)): checksum(source.location, source.stamp)
        for source in find_sources([absolute(folder)])
    }


@lru_cache(maxsize=4096)
def checksum(location: str, stamp: str) -> str:
    """The SHA-256 of a file, which is read once for as long as its stamp stays."""
    files, path = url_to_fs(location)
    found = hashlib.sha256()
    with files.open(path, "rb") as file:
        while block := file.read(1 << 22):
            found.update(block)
    return found.hexdigest()
