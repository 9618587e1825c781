"""The bytes of a file, local or at an fsspec URL, plain or compressed."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.stages.sources import Source, is_url

_BUFFER = 1 << 18
_DAMAGE = (EOFError, OSError, zlib.error, isal_zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/)")
_COMPRESSED = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd|zip)$", re.IGNORECASE)


def open_bytes(source: Source) -> io.BufferedReader:
    """A file's lines, decompressed. The members of a zip archive follow one another.

    Reading raises `LdkpError` if the file is truncated or damaged, or passes a limit.
    """
    return io.BufferedReader(_Lines(source), _BUFFER)


def open_members(source: Source) -> Generator[tuple[str, io.BufferedReader]]:
    """The name and decompressed bytes of a file, or of each member if it is a zip archive.

    Compression is told by content. Lines may have any length.
    """
    allowance = _Allowance(source)
    with open_stored(source) as file:
        magic = file.read(10)
        file.seek(0)
        if not magic.startswith(b"PK\x03\x04"):
            with _decompress(file, magic) as stream:
                yield source.location, _guard(source.location, stream, allowance)
            return
        with _zip(source, file) as archive:
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                if member.is_dir() or _HIDDEN.search(member.filename):
                    continue
                name = f"{source.location}/{member.filename}"
                if member.flag_bits & 1:
                    raise LdkpError(f"{name}: encrypted. Unpack the archive first.")
                with archive.open(member) as stream:
                    yield name, _guard(name, stream, allowance)


@contextmanager
def open_stored(source: Source) -> Iterator[IO[bytes]]:
    """A file as it is stored, and seekable."""
    with ExitStack() as stack:
        if is_url(source.location):
            import fsspec

            yield stack.enter_context(fsspec.open(source.location, "rb"))
        else:
            yield stack.enter_context(Path(source.location).open("rb"))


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


def _decompress(file: IO[bytes], magic: bytes) -> Any:
    if magic.startswith(b"\x1f\x8b"):
        return igzip.open(file)
    if magic.startswith(b"BZh") and magic.endswith(b"1AY&SY"):
        import bz2

        return bz2.open(file)
    if magic.startswith(b"\xfd7zXZ\x00"):
        return lzma.open(file)
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        # The zstandard package takes a truncated file for a whole one.
        import pyarrow

        return pyarrow.CompressedInputStream(file, "zstd")
    return file


def _damaged(name: str, error: Exception) -> LdkpError:
    return LdkpError(f"{name}: truncated or damaged ({error}). Download or copy it again.")


class _Allowance:
    """How much further a file may expand."""

    def __init__(self, source: Source) -> None:
        self._location = source.location
        self._left = max(limits.EXPANDED_BYTES, limits.EXPANSION * source.size)

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise LdkpError(
                f"{self._location}: expands past the limit of {limits.EXPANSION} times its size. "
                "If that is as it should be, decompress it first."
            )


def _guard(name: str, stream: Any, allowance: _Allowance) -> io.BufferedReader:
    return io.BufferedReader(_Guarded(name, stream, allowance), _BUFFER)


class _Guarded(io.RawIOBase):
    def __init__(self, name: str, stream: Any, allowance: _Allowance) -> None:
        self._name, self._stream, self._allowance = name, stream, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self._stream.readinto(buffer)
        except _DAMAGE as error:
            raise _damaged(self._name, error) from error
        self._allowance.spend(size)
        return size


class _Lines(io.RawIOBase):
    """The members of a file as one stream, in which no line passes the limit."""

    def __init__(self, source: Source) -> None:
        self._chunks = self._read(source)
        self._chunk = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._chunk or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(chunk))
        buffer[:size], self._chunk = chunk[:size], chunk[size:]
        return size

    def close(self) -> None:
        self._chunks.close()
        super().close()

    @staticmethod
    def _read(source: Source) -> Generator[bytes]:
        length = 0
        with closing(open_members(source)) as members:
            for name, stream in members:
                if length:
                    length = 0
                    yield b"\n"
                while chunk := stream.read(_BUFFER):
                    end = chunk.rfind(b"\n")
                    length = length + len(chunk) if end < 0 else len(chunk) - end - 1
                    if length > limits.LINE_BYTES:
                        raise too_long(name)
                    yield chunk
