"""Going through a bulk file at nearly the speed of decompressing it, setting bad lines aside."""

import codecs
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import compress, islice
from json import JSONDecodeError
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from xxhash import xxh3_64_intdigest

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.json_rows import parse_json
from ldkp.readers.row import OnBadRow, Row
from ldkp.readers.rows import read_rows
from ldkp.readers.streams import Line, line_batches, open_members, read_lines
from ldkp.stages import Source

T = TypeVar("T")
_FIRST_LINES = 100


class IdSet:
    """Millions of ids in eight bytes each."""

    def __init__(self, hashes: np.ndarray) -> None:
        self._hashes = hashes

    @classmethod
    def of(cls, ids: Iterable[str]) -> "IdSet":
        hashes = np.fromiter((xxh3_64_intdigest(id.encode()) for id in ids), np.uint64)
        # The largest number ends every search.
        return cls(np.sort(np.append(hashes, np.uint64(2**64 - 1))))

    @classmethod
    def load(cls, path: Path) -> "IdSet":
        return cls(np.load(path))

    def save(self, path: Path) -> None:
        np.save(path, self._hashes)

    def holds(self, ids: Iterable[bytes]) -> np.ndarray:
        hashes = np.fromiter(map(xxh3_64_intdigest, ids), np.uint64)
        return self._hashes[self._hashes.searchsorted(hashes)] == hashes

    def holds_any(self, ids: Iterable[str]) -> bool:
        return bool(self.holds(id.encode() for id in ids).any())


def is_json_lines(source: Source) -> bool:
    """Whether one of a file's first lines is a whole JSON object in UTF-8."""
    lines = read_lines(source)
    for number, written in enumerate(islice(lines, _FIRST_LINES)):
        line = written.removeprefix(codecs.BOM_UTF8).rstrip()
        if (not number and line.startswith((b"[", b"PAR1"))) or b"}\r{" in line:
            break
        if line.startswith(b'{"') or (line.startswith(b"{ ") and line.endswith(b"}")):
            return line.endswith(b"}") or not next(lines, b"").lstrip().startswith(b'"')
    return False


class Scan:
    """One pass over a file. `read` counts its rows, and `file` names the one being read."""

    def __init__(self, source: Source, on_bad_row: OnBadRow) -> None:
        self.source, self.file, self.read = source, source.location, 0
        self._on_bad_row = on_bad_row

    def lines(
        self,
        decode: Callable[[bytes], T],
        wanted: IdSet | None = None,
        leading_ids: re.Pattern[bytes] | None = None,
    ) -> Iterator[T]:
        """Decode JSON Lines. A line on which `decode` raises `ValueError` is a bad row.

        A line is passed over if it starts with `leading_ids`, none wanted, and ends as it should.
        """
        for name, stream in open_members(self.source):
            self.file = name
            for numbers, lines, ended in line_batches(name, stream):
                numbered: Iterable[tuple[int, Line]] = zip(numbers, lines, strict=True)
                if wanted is not None and leading_ids:
                    needed = _needed(lines, wanted, leading_ids)
                    self.read += len(lines) - sum(needed)
                    numbered = compress(numbered, needed)
                yield from self._decoded(numbered, decode, ended)

    def _decoded(
        self, lines: Iterable[tuple[int, Line]], decode: Callable[[bytes], T], ended: bool
    ) -> Iterator[T]:
        for number, (buffer, start, end) in lines:
            line = buffer[start:end].removeprefix(codecs.BOM_UTF8)
            if not line or line.isspace():
                continue
            self.read += 1
            try:
                decoded = decode(line)
            except ValueError as error:
                place = f"{self.file}, line {number}"
                if not ended and line.startswith(b"{") and not _is_json(line):
                    raise LdkpError(
                        f"{place}: the file ends inside a row, so it is truncated. "
                        "Download or copy it again."
                    ) from None
                invalid = isinstance(error, JSONDecodeError | UnicodeError)
                problem = f"not valid JSON ({getattr(error, 'msg', error)})" if invalid else error
                self._on_bad_row(LdkpError(f"{place}: {problem}"))
            except MemoryError:
                raise limits.out_of_memory(f"{self.file}, line {number}") from None
            else:
                yield decoded

    def rows(
        self, take: Callable[[Row], T], encoding: str = "utf-8", columns: Collection[str] = ()
    ) -> Iterator[T]:
        """As `lines`, for a file in any format of `read_rows`."""

        def set_aside(problem: LdkpError) -> None:
            self.read += 1
            self._on_bad_row(problem)

        for row in read_rows(self.source, encoding, columns, set_aside):
            self.file = row.file
            try:
                taken = take(row)
            except ValueError as error:
                set_aside(row.error(str(error)))
            else:
                self.read += 1
                yield taken


def first_rows(source: Source, read: Callable[[Scan], Iterator[T]], count: int) -> list[T]:
    """A file's first good rows. Raises the first problem if it has only bad ones."""
    problems: list[LdkpError] = []

    def note(problem: LdkpError) -> None:
        problems.append(problem)
        if len(problems) > _FIRST_LINES:
            raise problems[0]

    rows = list(islice(read(Scan(source, note)), count))
    if problems and not rows:
        raise problems[0]
    return rows


def parse_object(line: bytes) -> dict[str, Any]:
    value = parse_json(line)
    if not isinstance(value, dict):
        raise ValueError("a row must be a JSON object")
    return value


def _is_json(line: bytes) -> bool:
    try:
        parse_json(line)
    except ValueError:
        return False
    return True


def _needed(lines: list[Line], wanted: IdSet, leading_ids: re.Pattern[bytes]) -> list[bool]:
    needed, owners, ids = [], [], []
    for number, (buffer, start, end) in enumerate(lines):
        is_closed = buffer.endswith((b"}", b"}\r"), start, end)
        found = is_closed and leading_ids.match(buffer, start, end)
        needed.append(not found)
        for id in filter(None, found.groups() if found else ()):
            owners.append(number)
            ids.append(id)
    for number in compress(owners, wanted.holds(ids).tolist()):
        needed[number] = True
    return needed
