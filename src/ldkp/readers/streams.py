"""The bytes of a file, local or at an fsspec URL, plain or compressed."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO, Any

import fsspec
from isal import igzip, isal_zlib

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.stages import Source, is_url

# A line's buffer, and its start and end in that.
Line = tuple[bytes, int, int]
# Small enough to stay in the processor's cache between decompressing and searching.
_BUFFER = 1 << 18
_PROBE = 1 << 15
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/)")
_COMPRESSED = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd|zip)$", re.IGNORECASE)


def read_lines(source: Source) -> Iterator[bytes]:
    """A file's lines without their line feeds. The members of a zip archive follow one another.

    Raises `LdkpError` if the file is truncated or damaged, or passes a limit.
    """
    for name, stream in open_members(source):
        for lines, _ in line_batches(name, stream):
            yield from (buffer[start:end] for buffer, start, end in lines)


def line_batches(name: str, stream: IO[bytes]) -> Iterator[tuple[list[Line], bool]]:
    """Lines without copying them, and whether the last had a line end."""
    pending: list[bytes] = []
    while chunk := stream.read(_BUFFER):
        lines, start = [], 0
        while (end := chunk.find(b"\n", start)) >= 0:
            lines.append((chunk, start, end))
            start = end + 1
        if lines:
            first = b"".join([*pending, chunk[: lines[0][2]]])
            lines[0], pending = (first, 0, len(first)), []
            yield lines, True
        pending.append(chunk[start:])
        if sum(map(len, pending)) > limits.LINE_BYTES:
            raise too_long(name)
    if last := b"".join(pending):
        yield [(last, 0, len(last))], False


def open_members(source: Source) -> Generator[tuple[str, io.BufferedReader]]:
    """The name and decompressed bytes of a file, or of each member if it is a zip archive.

    Compression is told by content. Lines may have any length.
    """
    with open_stored(source) as file:
        head = file.read(_PROBE)
    _refuse_bomb(source, head)
    with open_stored(source) as file:
        if not head.startswith(b"PK\x03\x04"):
            with _decompress(file, head) as stream:
                yield source.location, _guard(source.location, stream, source)
            return
        with _zip(source, file) as archive:
            check_expansion(source, sum(member.file_size for member in archive.infolist()))
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                if member.is_dir() or _HIDDEN.search(member.filename):
                    continue
                name = f"{source.location}/{member.filename}"
                if member.flag_bits & 1:
                    raise LdkpError(f"{name}: encrypted. Unpack the archive first.")
                try:
                    stream = archive.open(member)
                except (zipfile.BadZipFile, NotImplementedError) as error:
                    raise LdkpError(f"{name}: {error}. Unpack the archive first.") from None
                with stream:
                    yield name, _guard(name, stream, source)


def open_stored(source: Source) -> AbstractContextManager[IO[bytes]]:
    """A file as it is stored, and seekable."""
    if is_url(source.location):
        return fsspec.open(source.location, "rb")
    return Path(source.location).open("rb")


def plain_name(name: str) -> Path:
    """A file's name without its folder or its suffix of compression."""
    return Path(_COMPRESSED.sub("", Path(name).name))


def read_whole(name: str, stream: IO[bytes], limit: int) -> bytes:
    content = bytearray()
    while chunk := stream.read(_BUFFER):
        content += chunk
        if len(content) > limit:
            raise LdkpError(f"{name}: larger than the limit of {limit >> 20} MB for its format")
    return bytes(content)


def check_expansion(source: Source, size: int) -> None:
    if size > max(limits.EXPANDED_BYTES, limits.EXPANSION * source.size):
        raise LdkpError(
            f"{source.location}: expands past the limit of {limits.EXPANSION} times its size. "
            "If that is as it should be, save it uncompressed."
        )


def too_long(place: str) -> LdkpError:
    return LdkpError(f"{place}: a line is longer than the limit of {limits.LINE_BYTES >> 20} MB")


def _zip(source: Source, file: IO[bytes]) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        raise _damaged(source.location, error) from error
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise LdkpError(f"{source.location}: an office file. Save it as CSV, PDF or plain text.")
    return archive


def _decompress(file: IO[bytes], head: bytes) -> Any:
    if head.startswith(b"\x1f\x8b"):
        return igzip.open(file)
    if head.startswith(b"BZh") and head[4:10] == b"1AY&SY":
        import bz2

        return bz2.open(file)
    if head.startswith(b"\xfd7zXZ\x00"):
        return lzma.open(file)
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        # The zstandard package takes a truncated file for a whole one.
        import pyarrow

        return pyarrow.CompressedInputStream(file, "zstd")
    return file


def _damaged(name: str, error: Exception) -> LdkpError:
    return LdkpError(f"{name}: truncated or damaged ({error}). Download or copy it again.")


def _refuse_bomb(source: Source, head: bytes) -> None:
    """Measure a file at once if its head expands too much: parsing up to the limit takes long."""
    size = 0
    with suppress(*_DAMAGE), _decompress(io.BytesIO(head), head) as start:
        while size <= limits.EXPANSION * _PROBE and (chunk := start.read(_BUFFER)):
            size += len(chunk)
    if size > limits.EXPANSION * _PROBE:
        with open_stored(source) as file:
            whole = _guard(source.location, _decompress(file, head), source)
            while whole.read(_BUFFER):
                pass


def _guard(name: str, stream: Any, source: Source) -> io.BufferedReader:
    return io.BufferedReader(_Guarded(name, stream, source), _BUFFER)


class _Guarded(io.RawIOBase):
    """A stream that reports its damage in users' words, and expands only so far."""

    def __init__(self, name: str, stream: Any, source: Source) -> None:
        self._name, self._stream, self._source = name, stream, source
        self._expanded = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self._stream.readinto(buffer)
        except _DAMAGE as error:
            raise _damaged(self._name, error) from error
        self._expanded += size
        check_expansion(self._source, self._expanded)
        return size
