"""The bytes of a file, local or at an fsspec URL, plain or compressed."""

import io
import lzma
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from isal import igzip, isal_zlib

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.stages import Source, is_url
from ldkp.stages.sources import path_of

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
_SPACE = ord(" ")
_BLANK = re.compile(rb"[ \t\n\r\f\v]*")
_IN_MEMORY = 32 << 20
# Of a block, and of the end of an empty stream.
_BZIP2_OPENINGS = (b"1AY&SY", b"\x17rE8P\x90")
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/)")
_COMPRESSED = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd|zip)$", re.IGNORECASE)


def read_lines(source: Source) -> Iterator[bytes]:
    """A file's lines that are not blank, without their line feeds. Zip members follow one another.

    Raises `LdkpError` if the file is truncated or damaged, or passes a limit.
    """
    for name, stream in open_members(source):
        for _, lines, _ in line_batches(name, stream):
            yield from (buffer[start:end] for buffer, start, end in lines)


def line_batches(name: str, stream: IO[bytes]) -> Iterator[tuple[list[int], list[Line], bool]]:
    """Numbers and lines, uncopied and without blank ones, and whether the last had a line end."""
    pending: list[bytes] = []
    number = 1
    try:
        while chunk := stream.read(_BUFFER):
            if start := chunk.find(b"\n") + 1:
                first, pending = b"".join([*pending, chunk[: start - 1]]), []
                lines = [(first, 0, len(first))] if first and not first.isspace() else []
                numbers = [number] * len(lines)
                number, start = _add_lines(chunk, start, number + 1, numbers, lines)
                if lines:
                    yield numbers, lines, True
            if start < len(chunk):
                pending.append(chunk[start:])
            if sum(map(len, pending)) > limits.LINE_BYTES:
                raise too_long(f"{name}, line {number}")
        if (last := b"".join(pending)) and not last.isspace():
            yield [number], [(last, 0, len(last))], False
    except MemoryError:
        raise limits.out_of_memory(f"{name}, line {number}") from None


def _add_lines(
    chunk: bytes, start: int, number: int, numbers: list[int], lines: list[Line]
) -> tuple[int, int]:
    """Add the whole lines from `start` on, and return the number and the start of the next."""
    while True:
        while (end := chunk.find(b"\n", start)) >= 0:
            if chunk[start] <= _SPACE and (stop := _blank_end(chunk, start)):
                break
            lines.append((chunk, start, end))
            start = end + 1
        after = number + len(lines) - len(numbers)
        numbers += range(number, after)
        if end < 0:
            return after, start
        number, start = after + chunk.count(b"\n", start, stop), stop


def _blank_end(chunk: bytes, start: int) -> int:
    """Where the blank lines at `start` end, or 0 if there is none."""
    blank = _BLANK.match(chunk, start)
    assert blank
    return chunk.rfind(b"\n", start, blank.end()) + 1


def open_members(source: Source) -> Generator[tuple[str, io.BufferedReader]]:
    """The name and decompressed bytes of a file, or of each member if it is a zip archive.

    Compression is told by content. Lines may have any length.
    """
    with open_stored(source) as file:
        head = file.read(_PROBE)
    is_suspect = _expands_too_much(head)
    if is_suspect:
        _measure(source, head)
    is_zip = head.startswith(b"PK\x03\x04")
    with open_stored(source, seeks=is_zip) as file:
        if not is_zip:
            with _decompress(file, head) as stream:
                watch = None if is_suspect else _watch(source, file, head)
                yield source.location, _guard(source.location, stream, source, watch)
            return
        with _zip(source, file) as archive:
            check_expansion(source, sum(member.file_size for member in archive.infolist()))
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                if member.is_dir() or _HIDDEN.search(member.filename):
                    continue
                name = f"{path_of(source.location)}/{member.filename}"
                if member.flag_bits & 1:
                    raise LdkpError(f"{name}: encrypted. Unpack the archive first.")
                try:
                    stream = archive.open(member)
                except (zipfile.BadZipFile, NotImplementedError) as error:
                    raise LdkpError(f"{name}: {error}. Unpack the archive first.") from None
                with stream:
                    yield name, _guard(name, stream, source)


def open_stored(source: Source, seeks: bool = False) -> AbstractContextManager[IO[bytes]]:
    """A file as it is stored. Only a reader that `seeks` may go back in it."""
    if is_url(source.location):
        from ldkp.stages.remote import open_remote

        return open_remote(source, seeks)
    return Path(source.location).open("rb")


def plain_name(name: str) -> Path:
    """A file's name without its folder or its suffix of compression."""
    return Path(_COMPRESSED.sub("", Path(path_of(name)).name))


def read_whole(name: str, stream: IO[bytes], limit: int) -> bytes:
    # A large file waits on disk until it is known to be within the limit.
    with SpooledTemporaryFile(_IN_MEMORY) as content:
        while chunk := stream.read(_BUFFER):
            content.write(chunk)
            if content.tell() > limit:
                raise LdkpError(f"{name}: larger than the limit of {limit >> 20} MB for its format")
        content.seek(0)
        try:
            return content.read()
        except MemoryError:
            raise limits.out_of_memory(name) from None


def check_expansion(source: Source, size: int) -> None:
    if size > max(limits.EXPANDED_BYTES, limits.EXPANSION * source.size):
        if not source.size:
            raise LdkpError(
                f"{source.location}: larger than the limit of {limits.EXPANDED_BYTES >> 20} MB for "
                "a file whose size the server does not give. Download it first."
            )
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
    if head.startswith(b"BZh") and head[4:10] in _BZIP2_OPENINGS:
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


def _expands_too_much(head: bytes) -> bool:
    size = 0
    with suppress(*_DAMAGE), _decompress(io.BytesIO(head), head) as start:
        while size <= limits.EXPANSION * _PROBE and (chunk := start.read(_BUFFER)):
            size += len(chunk)
    return size > limits.EXPANSION * _PROBE


def _measure(source: Source, head: bytes) -> None:
    """Refuse a file that expands too much, without parsing up to the limit, which takes long."""
    with open_stored(source) as file:
        whole = _guard(source.location, _decompress(file, head), source)
        while whole.read(_BUFFER):
            pass


def _watch(source: Source, file: IO[bytes], head: bytes) -> Callable[[int], None]:
    """Hears how far a file has expanded, and measures it once a stretch expands too much."""
    due, position = float(limits.EXPANSION * _PROBE), 0

    def watch(expanded: int) -> None:
        nonlocal due, position
        if expanded < due:
            return
        is_suspect = file.tell() - position < _PROBE
        due, position = expanded + limits.EXPANSION * _PROBE, file.tell()
        if is_suspect:
            due = math.inf
            _measure(source, head)

    return watch


def _guard(
    name: str, stream: Any, source: Source, watch: Callable[[int], None] | None = None
) -> io.BufferedReader:
    return io.BufferedReader(_Guarded(name, stream, source, watch), _BUFFER)


class _Guarded(io.RawIOBase):
    """A stream that reports its damage in users' words, and expands only so far."""

    def __init__(
        self, name: str, stream: Any, source: Source, watch: Callable[[int], None] | None
    ) -> None:
        self._name, self._stream, self._source, self._watch = name, stream, source, watch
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
        if self._watch:
            self._watch(self._expanded)
        return size
