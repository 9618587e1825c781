"""Keyphrases out of a cell: a list, a list that was saved as text, or a delimited string."""

import ast
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from ldkp.readers.json_rows import parse_json
from ldkp.readers.row import MISSING

# In order of precedence. Phrases hold commas far more often than any of the others.
_SEPARATORS = (";", "；", "|", "\n", "\t", "·", "•", "、", "，", ",")
_LOCANT = r"(?:\d{1,2}|[NOSnos])['′]*"
# The commas of `2,4-dichlorophenoxyacetic acid`, `N,N-dimethylformamide` and `10,000 hours`.
# Tokenised corpora put spaces around them, where only a phrase's start or a multiplying prefix
# tells them from the comma in `covid-19 , 3-d printing`.
_LOCANTS = re.compile(
    rf"(?<![\w.]){_LOCANT}(?:,{_LOCANT}){{1,9}}-"
    rf"|(?:^|(?<=,)|(?<=, )){_LOCANT}(?: ?, ?{_LOCANT}){{1,9}}-"
    rf"|(?<![\w.]){_LOCANT}(?: ?, ?{_LOCANT}){{1,9}}-(?=di|tri|tetra|penta|hexa|bis)"
    r"|(?<![\w.-])\d{1,3}(?:,\d{3}){1,4}\b"
)
_BRACKETED = re.compile(r"\([^()]{0,40}\)|\[[^\[\]]{0,40}\]")
# A tuple or a set as Python prints it, or a vector as R does.
_OTHER_LIST = re.compile(r"""(?:c?\(|\{)(['"].*['"],?)[)}]""", re.S)
_NUMPY_SCALAR = re.compile(r"np\.(?:float\d+|str_)\(([^()]*)\)")


def separator_of(cells: Iterable[Any]) -> str | None:
    """What parts the phrases in a sample of a file's cells.

    A file has one separator, so a lone phrase with a comma stays whole in a file of `;` lists.
    """
    strings = [cell for cell in cells if isinstance(cell, str)]
    held = {mark: sum(mark in cell for cell in strings) for mark in _SEPARATORS}
    most = max(held.values())
    return next((mark for mark, count in held.items() if count and count * 5 >= most), None)


def split_keyphrases(cell: Any, separator: str | None = None) -> list[str]:
    """A cell's phrases, trimmed and without empty ones. Raises `ValueError` for other content.

    Without the `separator_of` its file, a string is cut at the first separator that it holds.
    """
    items = as_list(cell, separator)
    if any(isinstance(item, list | dict) for item in items):
        raise ValueError("keyphrases must be a list of strings, or one delimited string")
    phrases = (" ".join(str(item).split()) for item in items if item is not None)
    return [unicodedata.normalize("NFC", phrase) for phrase in phrases if phrase]


def as_list(cell: Any, separator: str | None = None) -> list[Any]:
    """The items of a cell, as they are."""
    if cell is None or cell != cell:
        return []
    if not isinstance(cell, str):
        return list(cell) if isinstance(cell, list | tuple) else [cell]
    cell = cell.strip()
    if cell in MISSING:
        return []
    if other := _OTHER_LIST.fullmatch(cell):
        cell = f"[{other[1]}]"
    if cell.startswith("[") and cell.endswith("]"):
        if (items := _saved_list(cell)) is not None:
            return items
        if "]" not in cell[:-1]:
            cell = cell[1:-1]
    separator = separator or next((mark for mark in _SEPARATORS if mark in cell), ",")
    return _split_at_commas(cell) if separator == "," else cell.split(separator)


def _saved_list(cell: str) -> list[Any] | None:
    """A list as JSON, Python or NumPy prints it."""
    # Python would join NumPy's `['a' 'b']` into one string.
    as_python = re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", _NUMPY_SCALAR.sub(r"\1", cell))
    for parse, text in ((parse_json, cell), (ast.literal_eval, as_python)):
        try:
            return list(parse(text))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _split_at_commas(cell: str) -> list[str]:
    """Also at semicolons, which some rows of a typed file have instead."""
    cell = _LOCANTS.sub(lambda match: re.sub(" ?, ?", "\0", match[0]), cell)
    cell = _BRACKETED.sub(lambda match: match[0].replace(",", "\0"), cell)
    return [piece.replace("\0", ",") for piece in re.split("[,;]", cell)]
