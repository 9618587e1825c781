"""Rows of JSON Lines, of a JSON array, or of indented JSON objects."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from ldkp.errors import LdkpError, OutOfMemory
from ldkp.readers import limits
from ldkp.readers.row import OnBadRow, Row, column_name
from ldkp.readers.streams import too_long
from ldkp.readers.text import Text

_BETWEEN_VALUES = re.compile(r"[\s,]*")
_OPENING = re.compile(r"\s*\{\s*")
_KEY = re.compile(r'[ \t]*"')
_SURROGATE = re.compile("[\ud800-\udfff]")
_HALF = re.compile(r"\\u[dD]")
_TOO_DEEP = "nested too deeply, past the limit of about 1,000 levels"
_CHUNK = 1 << 20
# orjson reserves twelve times a line's size, and crashes if memory then runs out.
_LONG = 8 << 20


def parse_json(line: str | bytes) -> Any:
    """A JSON value, or `ValueError`. NaN is read, and a lone surrogate becomes U+FFFD."""
    if len(line) < _LONG:
        try:
            return orjson.loads(line)
        except orjson.JSONDecodeError:
            pass
    try:
        value = json.loads(line)
        return _mend(value) if isinstance(line, bytes) or _HALF.search(line) else value
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def json_rows(text: Text, is_array: bool, on_bad_row: OnBadRow) -> Iterator[Row]:
    """The rows of a text that stands at its first line that is not blank."""
    # A whole array may stand on one line, and so is read a piece at a time.
    values = _values(text, "", text.number) if is_array else _lines(text, on_bad_row)
    for line, value in values:
        if not isinstance(value, dict):
            on_bad_row(LdkpError(f"{text.name}, line {line}: a row must be a JSON object"))
        elif value:
            yield Row(text.name, line, {column_name(key): item for key, item in value.items()})


def _lines(text: Text, on_bad_row: OnBadRow) -> Iterator[tuple[int, Any]]:
    number = text.number
    try:
        line = text.line()
        # An indented object opens on a line of its own, or goes on with a key.
        if _OPENING.fullmatch(line) or _KEY.match(text.peek()):
            yield from _values(text, line, number)
            return
        while line:
            if line.isspace():
                text.skip_blank()
            else:
                try:
                    # Files that were joined with `cat` keep a byte-order mark each.
                    yield number, parse_json(line.removeprefix("\ufeff"))
                except ValueError as error:
                    on_bad_row(_invalid(text.name, number, error))
            number = text.number
            line = text.line()
    except OutOfMemory:
        raise
    except MemoryError:
        raise limits.out_of_memory(f"{text.name}, line {number}") from None


def _values(text: Text, buffer: str, line: int) -> Iterator[tuple[int, Any]]:
    """The values in or after one another in a file of any size, each with its first line."""
    decoder = json.JSONDecoder()
    in_array, position = False, 0
    try:
        while True:
            gap = _BETWEEN_VALUES.match(buffer, position)
            assert gap
            line, position = line + buffer.count("\n", position, gap.end()), gap.end()
            if position == len(buffer):
                text.skip_blank()
                line, position = text.number, 0
                if buffer := text.read(_CHUNK):
                    continue
                if in_array:
                    raise ValueError("the array is not closed")
                return
            if buffer.startswith("]" if in_array else "[", position):
                in_array, position = not in_array, position + 1
                continue
            try:
                value, end = decoder.raw_decode(buffer, position)
            except json.JSONDecodeError as error:
                held = len(buffer) - position
                cut_short = error.msg.startswith("Unterminated") or error.pos > len(buffer) - 16
                if cut_short and held > limits.LINE_BYTES:
                    raise too_long(f"{text.name}, line {line}") from None
                size = min(max(_CHUNK, held), limits.LINE_BYTES + 1 - held)
                if cut_short and (more := text.read(size)):
                    buffer, position = buffer[position:] + more, 0
                    continue
                line += buffer.count("\n", position, error.pos)
                raise
            yield line, _mend(value) if _HALF.search(buffer, position, end) else value
            line, position = line + buffer.count("\n", position, end), end
    except RecursionError:
        raise _invalid(text.name, line, ValueError(_TOO_DEEP)) from None
    except ValueError as error:
        raise _invalid(text.name, line, error) from None
    except MemoryError:
        raise limits.out_of_memory(f"{text.name}, line {line}") from None


def _invalid(name: str, line: int, error: ValueError) -> LdkpError:
    return LdkpError(f"{name}, line {line}: not valid JSON ({getattr(error, 'msg', error)})")


def _mend(value: Any) -> Any:
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [_mend(item) for item in value]
    if isinstance(value, dict):
        return {key: _mend(item) for key, item in value.items()}
    return value
