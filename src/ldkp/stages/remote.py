"""Listing and reading the files behind a URL."""

import ftplib
import io
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import lru_cache
from tempfile import TemporaryFile
from typing import IO, Any
from urllib.parse import urlsplit

import fsspec
from fsspec.core import url_to_fs

from ldkp.errors import LdkpError
from ldkp.stages.remote_errors import reaching
from ldkp.stages.sources import (
    WEB,
    Source,
    absolute,
    find_sources,
    in_archive,
    is_url,
    kind_of,
    listed,
    stamp,
    without_credentials,
)

_SILENCE_SECONDS = 60
_BUFFER = 1 << 18


def remote_kind(location: str) -> str | None:
    """fsspec's own `exists` takes a refusal or a dead server for a missing file."""
    member = in_archive(location)
    if member and kind_of(member[1]) != "file":
        return None
    with suppress(FileNotFoundError), reaching(location):
        files, path = _file_system(location, _archive_of(location))
        files.invalidate_cache()
        return files.info(path)["type"]
    return None


def remote_sources(location: str) -> list[Source]:
    location = absolute(location)
    archive = _archive_of(location)
    with reaching(location):
        files, path = _file_system(location, archive)
        try:
            with reaching(location):
                files.invalidate_cache()
                own = files.info(path)
        except FileNotFoundError:
            own = {}
        if location.startswith(WEB):
            return [_web_source(location, own)]
        found = [own] if own.get("type") == "file" else listed(files, path, location)
        return [_source(files, location, info, archive) for info in found]


def _web_source(location: str, info: dict[str, Any]) -> Source:
    name = urlsplit(location).path.rpartition("/")[2]
    if not info or (info.get("mimetype") == "text/html" and "." not in name):
        problem = "a web page, not a file" if info else "no such file"
        raise LdkpError(f"{without_credentials(location)}: {problem}. HTTP lists no folders.")
    return Source(location, info["size"] or 0, stamp(info) or uuid.uuid4().hex)


def _source(files: Any, location: str, info: dict[str, Any], archive: Source | None) -> Source:
    name, mark = info["name"], stamp(info)
    if archive:
        # By its own checksum, a member outlasts changes to the others.
        address = f"zip://{name}::{archive.location}"
        return Source(address, info["size"], str(info["CRC"]), archive=archive)
    if location.startswith("ftp://"):
        address, mark = f"ftp://{urlsplit(location).netloc}{name}", _ftp_time(files, info)
    else:
        address = files.unstrip_protocol(name)
    # With nothing to tell a change by, the file is read anew each time.
    return Source(address, info["size"], mark or uuid.uuid4().hex)


def _ftp_time(files: Any, info: dict[str, Any]) -> str:
    # A server without MLSD lists times as `ls` does: to the minute, or to the day.
    if info.get("modify", "")[:14].isdigit():
        return info["modify"]
    with suppress(ftplib.error_perm):
        return files.ftp.sendcmd(f"MDTM {info['name']}")
    return ""


def _archive_of(location: str) -> Source | None:
    if not (member := in_archive(location)):
        return None
    if kind_of(member[1]) == "directory":
        raise LdkpError(f"{member[1]}: a folder, not a zip archive")
    archive, *others = find_sources([member[1]])
    if others:
        raise LdkpError(f"{member[1]}: zip:// takes one archive, and this names several")
    return archive


def _file_system(location: str, archive: Source | None) -> tuple[Any, str]:
    if archive and (member := in_archive(location)):
        return _opened(archive), member[0].strip("/")
    if location.startswith(WEB):
        return _web(urlsplit(location).scheme), location
    if "::" in location and is_url(location.partition("::")[0]):
        raise LdkpError(f"{without_credentials(location)}: only zip:// reads inside an archive")
    try:
        return url_to_fs(location)
    except (ValueError, ImportError) as error:
        raise LdkpError(f"{without_credentials(location)}: {error}") from error


def _web(scheme: str) -> Any:
    from aiohttp import ClientTimeout

    # By default aiohttp ignores proxies and ~/.netrc, and ends any download after five minutes.
    patience = ClientTimeout(sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)
    own = fsspec.config.conf.get(scheme, {}).get("client_kwargs", {})
    return fsspec.filesystem(scheme, client_kwargs={"trust_env": True, "timeout": patience} | own)


@lru_cache(maxsize=4)
def _opened(archive: Source) -> Any:
    """Kept open, or each member would read the archive's whole list, or download all of it."""
    return fsspec.filesystem("zip", fo=_copy(archive) if _is_stream(archive) else archive.location)


def open_remote(source: Source, seeks: bool) -> AbstractContextManager[IO[bytes]]:
    return _copy(source) if seeks and _is_stream(source) else _open(source)


def _is_stream(source: Source) -> bool:
    """Whether the file can be read only from its start to its end."""
    return source.location.startswith((*WEB, "ftp://", "zip://"))


def _copy(source: Source) -> IO[bytes]:
    copy = TemporaryFile()  # noqa: SIM115
    with _open(source) as file:
        shutil.copyfileobj(file, copy, _BUFFER)
    copy.seek(0)
    return copy


@contextmanager
def _open(source: Source) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        with reaching(source.location):
            stream = _connect(source, stack)
        yield stack.enter_context(io.BufferedReader(_RemoteFile(source, stream), _BUFFER))


def _connect(source: Source, stack: ExitStack) -> IO[bytes]:
    files, path = _file_system(source.location, source.archive)
    try:
        if source.location.startswith(WEB):
            # fsspec would ask for ranges, which not every server gives.
            return stack.enter_context(files.open(path, block_size=0, size=source.size))
        if not source.location.startswith("ftp://"):
            return stack.enter_context(files.open(path))
        # fsspec would start and abort a transfer for every 64 kB.
        stack.callback(lambda: files.ftp.close())
        files.ftp.voidcmd("TYPE I")
        connection = stack.enter_context(files.ftp.transfercmd(f"RETR {path}"))
        return stack.enter_context(connection.makefile("rb"))
    except (FileNotFoundError, ftplib.error_perm) as error:
        place = without_credentials(source.location)
        raise LdkpError(f"{place}: gone, or not allowed to be read") from error


class _RemoteFile(io.RawIOBase):
    """Says which URL failed, and takes no broken transfer for a short file."""

    def __init__(self, source: Source, stream: IO[bytes]) -> None:
        self._source, self._stream, self._position = source, stream, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = self._stream.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        with reaching(self._source.location):
            try:
                chunk = self._stream.read(len(buffer))
            except Exception as error:
                # `can_pass` knows no such error of aiohttp's.
                if type(error).__name__ == "ClientPayloadError":
                    raise ConnectionError("the transfer was cut short") from error
                raise
            if not chunk and self._position < self._source.size:
                raise ConnectionError("the transfer was cut short")
        buffer[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)
