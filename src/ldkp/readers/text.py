"""Bytes to text, in the encoding that the user names."""

import codecs
import io
import re
from typing import IO

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.streams import too_long

_BLOCK = 1 << 16
_DOUBLED_QUOTES = re.compile(r'(?:""[^"]*)*')
_BLANK = re.compile(r"\s*")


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
    """A file's text, without its byte-order mark and with every line end as a line feed.

    It is decoded a block at a time, so that many short lines can be passed over at once.
    """

    def __init__(self, name: str, stream: IO[bytes], encoding: str) -> None:
        self.name, self._stream, self._encoding = name, stream, encoding
        decoder = codecs.getincrementaldecoder(_codec(encoding))()
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self._block, self._at = "", 0
        # Of the line that is read next.
        self.number = 1
        # UTF-16 without a byte-order mark is valid UTF-8, full of these.
        if "\0" in self.peek()[:4]:
            raise self._misread(name)

    def peek(self) -> str:
        """Some of what is read next: enough to tell a format or find a header by."""
        self._extend()
        return self._block

    def line(self) -> str:
        """The next line, or nothing at the end."""
        pieces: list[str] = []
        size = 0
        while not (end := self._block.find("\n", self._at) + 1):
            pieces.append(piece := self._block[self._at :])
            self._at = len(self._block)
            size += len(piece if piece.isascii() else piece.encode(errors="replace"))
            if size > limits.LINE_BYTES or not self._extend():
                end = self._at
                break
        last, self._at = self._block[self._at : end], end
        if size + len(last) > limits.LINE_BYTES:
            raise too_long(f"{self.name}, line {self.number}")
        line = "".join([*pieces, last]) if pieces else last
        self.number += bool(last)
        return line

    def quoted_lines(self) -> str:
        """Within quotes: some whole lines that do not close them, or else the next line."""
        quote = self._block.find('"', self._at)
        doubled = _DOUBLED_QUOTES.match(self._block, quote) if quote >= 0 else None
        end = self._block.rfind("\n", self._at, doubled.end() if doubled else None) + 1
        return self._take(end) if end else self.line()

    def skip_blank(self, blank: re.Pattern[str] = _BLANK) -> None:
        """Pass over the next lines that are all `blank`."""
        while True:
            # `isspace` is several times faster than a pattern.
            is_blank = not self._at and self._block.isspace()
            run = None if is_blank else blank.match(self._block, self._at)
            end = run.end() if run else len(self._block)
            self._take(max(self._at, self._block.rfind("\n", self._at, end) + 1))
            if end < len(self._block):
                return
            # A blank line of any length must not be gathered.
            self._at = max(self._at, end - _BLOCK)
            if not self._extend():
                self._at = len(self._block)
                return

    def read(self, size: int) -> str:
        """The next `size` characters, or fewer at the end."""
        pieces = []
        while size > 0 and (self._at < len(self._block) or self._extend()):
            pieces.append(self._take(min(self._at + size, len(self._block))))
            size -= len(pieces[-1])
        return "".join(pieces)

    def whole(self) -> str:
        """All of a file that is one document."""
        pieces, length = [], 0
        while piece := self.read(_BLOCK):
            pieces.append(piece)
            limits.check_length(self.name, length := length + len(piece))
        return "".join(pieces)

    def _take(self, end: int) -> str:
        taken, self._at = self._block[self._at : end], end
        self.number += taken.count("\n")
        return taken

    def _extend(self) -> bool:
        """Add a block to what is unread, and say whether there was one."""
        unread, more = self._block[self._at :], ""
        try:
            while not more and (content := self._stream.read(_BLOCK)):
                more = self._decoder.decode(content)
            more = more or self._decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            line = self.number + unread.count("\n") + error.object.count(b"\n", 0, error.start)
            raise self._misread(f"{self.name}, line {line}") from None
        except UnicodeError:
            raise self._misread(self.name) from None
        self._block, self._at = unread + more, 0
        return bool(more)

    def _misread(self, place: str) -> LdkpError:
        return EncodingError(
            f"{place}: not {self._encoding.upper()} text. Name the file's encoding with "
            "--encoding, such as `--encoding cp1252` or `--encoding utf-16`."
        )
