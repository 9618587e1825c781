"""Rows of JSON Lines, of a JSON array, or of indented JSON objects."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import orjson

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.row import OnBadRow, Row, column_name
from ldkp.readers.streams import too_long
from ldkp.readers.text import Text

_BETWEEN_VALUES = re.compile(r"[\s,]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CHUNK = 1 << 20


def parse_json(line: str | bytes) -> Any:
    """A JSON value, or `ValueError`. NaN is read, and a lone surrogate becomes U+FFFD."""
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        try:
            return _mend(json.loads(line))
        except RecursionError:
            raise ValueError("nested too deeply") from None


def json_rows(text: Text, first: str, number: int, on_bad_row: OnBadRow) -> Iterator[Row]:
    """The rows of a file whose line `number`, the first that is not blank, is `first`."""
    if first.lstrip().startswith("["):
        values = _values(text, first, number)
    elif len(first) > limits.LINE_BYTES:
        raise too_long(f"{text.name}, line {number}")
    else:
        second = text.line()
        # An indented object opens on a line of its own, or goes on with a key.
        indented = first.strip() == "{" or second.lstrip().startswith('"')
        lines = chain([first, second], text)
        values = (
            _values(text, first + second, number)
            if indented
            else _lines(text.name, lines, number, on_bad_row)
        )
    for line, value in values:
        if not isinstance(value, dict):
            on_bad_row(LdkpError(f"{text.name}, line {line}: a row must be a JSON object"))
        elif value:
            yield Row(text.name, line, {column_name(key): item for key, item in value.items()})


def _lines(
    name: str, lines: Iterable[str], start: int, on_bad_row: OnBadRow
) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, start):
        if len(line) > limits.LINE_BYTES:
            raise too_long(f"{name}, line {number}")
        if line and not line.isspace():
            try:
                # Files that were joined with `cat` keep a byte-order mark each.
                yield number, parse_json(line.removeprefix("\ufeff"))
            except ValueError as error:
                on_bad_row(_invalid(name, number, error))


def _values(text: Text, buffer: str, line: int) -> Iterator[tuple[int, Any]]:
    """The values in or after one another in a file of any size, each with its first line."""
    decoder = json.JSONDecoder()
    in_array, position = False, 0
    while True:
        gap = _BETWEEN_VALUES.match(buffer, position)
        assert gap
        line, position = line + gap[0].count("\n"), gap.end()
        if buffer.startswith("]" if in_array else "[", position):
            in_array, position = not in_array, position + 1
            continue
        try:
            value, end = decoder.raw_decode(buffer, position)
            value = _mend(value) if "\\ud" in buffer[position:end].lower() else value
        except RecursionError:
            raise _invalid(text.name, line, ValueError("nested too deeply")) from None
        except json.JSONDecodeError as error:
            rest = buffer[position:]
            cut_short = error.msg.startswith("Unterminated") or error.pos > len(buffer) - 16
            if cut_short and len(rest) > limits.LINE_BYTES:
                raise too_long(f"{text.name}, line {line}") from None
            size = min(max(_CHUNK, len(rest)), limits.LINE_BYTES + 1 - len(rest))
            if cut_short and (more := text.read(size)):
                buffer, position = rest + more, 0
                continue
            if not rest and not in_array:
                return
            line += buffer.count("\n", position, error.pos)
            cause = error if rest else ValueError("the array is not closed")
            raise _invalid(text.name, line, cause) from None
        except ValueError as error:
            raise _invalid(text.name, line, error) from None
        yield line, value
        line, position = line + buffer.count("\n", position, end), end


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
