"""Input files, local or at fsspec URLs, with fingerprints that cost no reading."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from ldkp.errors import LdkpError

WEB = ("http://", "https://")
_MEMBER = re.compile(r"zip://(.*?)::(.+)", re.DOTALL)
# A URL's login, and its query.
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|\?[^\s#?]*=[^\s#]*?(?=:?(?:\s|$)|#)")


@dataclass(frozen=True)
class Source:
    """A file that ldkp did not write."""

    location: str
    size: int
    # Changes whenever the content does: the ETag, or the file's times.
    stamp: str
    # The id of its document, if not its stem.
    id: str = ""
    # The zip archive that holds it, if a `zip://` URL named it.
    archive: "Source | None" = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return PurePosixPath(path_of(self.location)).name

    @property
    def fingerprint(self) -> str:
        identity = ascii((self.location, self.size, self.stamp, self.id))
        return f"{self.name}:{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


def is_url(location: str) -> bool:
    return "://" in location and not location.startswith("file://")


def in_archive(location: str) -> tuple[str, str] | None:
    """The member and the archive of `zip://MEMBER::ARCHIVE`."""
    found = _MEMBER.fullmatch(location)
    return (found[1], found[2]) if found else None


def path_of(location: str) -> str:
    """What names are taken from: an archive reads as a folder, and a web address as it is shown."""
    if member := in_archive(location):
        return f"{path_of(member[1])}/{member[0].strip('/')}".rstrip("/")
    return unquote(re.split("[?#]", location)[0]) if location.startswith(WEB) else location


def absolute(location: str) -> str:
    """The location as a worker in another folder must be told it."""
    if member := in_archive(location):
        return f"zip://{member[0].strip('/')}::{absolute(member[1])}"
    if is_url(location):
        return location.rstrip("/")
    return str(Path(location.removeprefix("file://")).expanduser().resolve())


def without_credentials(text: str) -> str:
    """Of a URL, or of a message that quotes some."""
    return _CREDENTIALS.sub("", text)


def kind_of(location: str) -> str | None:
    """`file`, `directory`, or None if nothing is there."""
    if is_url(location):
        from ldkp.stages.remote import remote_kind

        return remote_kind(location)
    files, path = url_to_fs(location)
    return "directory" if files.isdir(path) else "file" if files.exists(path) else None


def find_sources(locations: Iterable[str]) -> list[Source]:
    """The files that some files, folders or globs name: each once, sorted within a location."""
    sources: list[Source] = []
    for location in locations:
        if is_url(location):
            from ldkp.stages.remote import remote_sources

            sources += remote_sources(location)
        else:
            files, path = url_to_fs(location)
            sources += [_local(info["name"]) for info in listed(files, path, location)]
    return list({source.location: source for source in sources}.values())


def listed(files: Any, path: str, location: str) -> list[dict[str, Any]]:
    """What fsspec says of each file at a path or a glob, but for the hidden ones."""
    roots = [path] if files.exists(path) else sorted(files.glob(path))
    found = [
        info
        for root in roots
        for name, info in sorted(_files_within(files, root).items())
        # An object store's "folder" may be an empty object whose name ends in a slash.
        if "/." not in (name.removeprefix(root) if root else f"/{name}") and not name.endswith("/")
    ]
    if not found:
        problem = "holds no file" if roots else "no such file"
        raise LdkpError(f"{without_credentials(location)}: {problem}")
    return found


def _files_within(files: Any, root: str) -> dict[str, Any]:
    """A folder that cannot be listed counts as a file, so that reading it fails and names it."""
    is_local = isinstance(files, LocalFileSystem)
    # Asked to list a file, an FTP server gives it as its own content.
    if files.protocol == "ftp" and files.isfile(root):
        return {root: files.info(root)}
    found = files.find(root, detail=True, withdirs=is_local)
    filled = {name.rpartition("/")[0] for name in found}
    for name in [name for name, info in found.items() if is_local and info["type"] == "directory"]:
        with suppress(OSError):
            if name not in filled:
                # Its names may be listed, and its files still be out of reach.
                files.ls(name, detail=True)
            del found[name]
    return found


def _local(path: str) -> Source:
    try:
        state = Path(path).stat()
    except OSError:
        # A broken link is reported by whatever reads it.
        return Source(path, 0, "")
    return Source(path, state.st_size, local_stamp(state))


def local_stamp(state: os.stat_result) -> str:
    # Archives and copies set the time of modification. No program can set the time of change.
    return f"{state.st_mtime_ns}:{state.st_ctime_ns}"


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
    return sha256(location)


def sha256(location: str) -> str:
    files, path = url_to_fs(location)
    found = hashlib.sha256()
    with files.open(path, "rb") as file:
        while block := file.read(1 << 22):
            found.update(block)
    return found.hexdigest()
