"""One row of a table or of a JSON file, and where it came from."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ldkp.errors import LdkpError

ID_COLUMNS = ("id", "paper_id", "doc_id", "document_id")
TITLE_COLUMNS = ("title", "paper_title", "article_title", "document_title")
ABSTRACT_COLUMNS = ("abstract", "abstract_note")
KEYPHRASE_COLUMNS = (
    "keyphrases", "keywords", "keyword", "keyphrase", "key_phrases", "key_words", "author_keywords",
)  # fmt: skip
# What R, pandas, SQL and spreadsheets write into an empty cell.
MISSING = frozenset(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "None"])
# Is given the error of a malformed row, which is then skipped.
OnBadRow = Callable[[LdkpError], None]


@lru_cache(maxsize=4096)
def column_name(written: str) -> str:
    """`Paper ID`, `paper-id` and `paper_id` are one column."""
    return re.sub(r"[\s_-]+", "_", written.strip("\ufeff").strip().lower())


def refuse(error: LdkpError) -> None:
    raise error from None


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    # In a Parquet file, the row's number.
    line: int
    # By `column_name`. The cells of a CSV file are strings, exactly as written.
    values: dict[str, Any]

    def error(self, problem: str) -> LdkpError:
        return LdkpError(f"{self.file}, line {self.line}: {problem}")

    def get(self, *names: str) -> Any:
        """The value of the first of these columns that has one."""
        for name in names:
            value = self.values.get(name)
            # Data frames write a missing value as NaN.
            if (
                value is not None
                and value != ""
                and not (type(value) is float and math.isnan(value))
            ):
                return value
        return None

    def has(self, *names: str) -> bool:
        """Whether the row has any of these columns, even an empty one."""
        return any(name in self.values for name in names)

    def text(self, *names: str) -> str:
        """A value as a string, empty if it is missing. A numeric id is its digits."""
        value = self.get(*names)
        if isinstance(value, str):
            return value.strip()
        if value is None:
            return ""
        if isinstance(value, list | dict | bytes):
            raise self.error(f"`{names[0]}` must be text, not a {type(value).__name__}")
        if isinstance(value, float):
            if not value.is_integer() or abs(value) > 2**53:
                raise self.error(f"`{names[0]}` may have lost digits as a number: put it in quotes")
            return str(int(value))
        return str(value)
