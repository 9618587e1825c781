"""Bytes to text, in the encoding that the user names."""

import codecs
import io
from collections.abc import Callable, Iterator
from typing import IO

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.streams import too_long


class EncodingError(LdkpError):
    """A file is not in the encoding that it was read in."""


def preview(head: bytes, encoding: str) -> str:
    """The start of a file, to tell its format by. It may end inside a character."""
    return head.decode(_codec(encoding), "replace")


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding, "replace")
    except (LookupError, UnicodeError):
        raise LdkpError(f"--encoding {encoding}: no such text encoding") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


class Text:
    """A file's text, without its byte-order mark and with every line end as a line feed."""

    def __init__(self, name: str, stream: IO[bytes], encoding: str) -> None:
        self.name, self._encoding = name, encoding
        self._text = io.TextIOWrapper(stream, _codec(encoding))
        self._lines = 0

    def __iter__(self) -> Iterator[str]:
        while line := self.line():
            if len(line) > limits.LINE_BYTES:
                raise too_long(f"{self.name}, line {self._lines + 1}")
            yield line

    def line(self, size: int | None = None) -> str:
        """The next line, cut off at `size` characters or once it passes the limit."""
        most = limits.LINE_BYTES + 1
        line = self._decode(self._text.readline, min(size or most, most))
        self._lines += line.endswith("\n")
        return line

    def read(self, size: int) -> str:
        text = self._decode(self._text.read, size)
        self._lines += text.count("\n")
        return text

    def whole(self) -> str:
        """All of a file that is one document."""
        # No character takes more than four bytes.
        content = self._text.buffer.read(4 * (limits.DOCUMENT_CHARACTERS + 1))
        limits.check_length(self.name, len(content) // 4)
        text = self._decode(io.TextIOWrapper(io.BytesIO(content), self._text.encoding).read, -1)
        limits.check_length(self.name, len(text))
        return text

    def _decode(self, read: Callable[[int], str], size: int) -> str:
        try:
            text = read(size)
        except UnicodeDecodeError as error:
            # A read of some size may have passed line ends that were not counted.
            is_placed = size < 0 or read == self._text.readline
            line = self._lines + error.object.count(b"\n", 0, error.start) + 1
            place = f"{self.name}, line {line}" if is_placed else self.name
            raise self._misread(place) from None
        except UnicodeError:
            raise self._misread(self.name) from None
        # UTF-16 without a byte-order mark is valid UTF-8, full of these.
        if not self._lines and "\0" in text[:4]:
            raise self._misread(self.name)
        return text

    def _misread(self, place: str) -> LdkpError:
        return EncodingError(
            f"{place}: not {self._encoding.upper()} text. Name the file's encoding with "
            "--encoding, such as `--encoding cp1252` or `--encoding utf-16`."
        )
