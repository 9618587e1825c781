"""Input files, local or at fsspec URLs, with fingerprints that cost no reading."""

from collections.abc import Iterable
from dataclasses import dataclass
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
    # The ETag or the modification time.
    stamp: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.location).name

    @property
    def fingerprint(self) -> str:
        return f"{self.name}:{self.size}:{self.stamp}"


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
        roots = [path] if files.exists(path) else sorted(files.glob(path))
        found = [
            info
            for root in roots
            for name, info in sorted(files.find(root, detail=True).items())
            if "/." not in name.removeprefix(root)
        ]
        if not found:
            raise LdkpError(f"{location}: " + ("holds no file" if roots else "no such file"))
        for info in found:
            local = isinstance(files, LocalFileSystem)
            address = info["name"] if local else files.unstrip_protocol(info["name"])
            sources[address] = Source(address, info["size"], _stamp(info))
    return list(sources.values())


def _stamp(info: dict[str, Any]) -> str:
    keys = ("ETag", "etag", "mtime", "last_modified", "Last-Modified", "created")
    return str(next((info[key] for key in keys if info.get(key)), ""))
