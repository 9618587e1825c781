"""The review file: pairs that the matcher would not guess at, and a user's decisions on them."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path

from ldkp.errors import LdkpError
from ldkp.readers.rows import read_rows
from ldkp.readers.text import EncodingError
from ldkp.stages import find_sources
from ldkp.text.markup import from_spreadsheet, spreadsheet

REVIEW = "review.csv"
COLUMNS = (
    "decision", "reason", "score", "record_title", "paper_title", "paper_id",
    "record_abstract", "paper_abstract", "pair", "note",
)  # fmt: skip
_DECISIONS = {
    **dict.fromkeys(["accept", "accepted", "yes", "y", "true", "1", "match"], "accept"),
    **dict.fromkeys(["reject", "rejected", "no", "n", "false", "0"], "reject"),
}


def read_decisions(review: str | None) -> list[dict[str, str]]:
    """The rows that have a decision or a note, whatever their order in the file."""
    decided: dict[tuple[str, ...], dict[str, str]] = {}
    for source in find_sources([review] if review else []):
        try:
            rows = list(read_rows(source, columns=COLUMNS))
        except EncodingError:
            raise LdkpError(f"{review}: not UTF-8 text. Save it as CSV UTF-8.") from None
        for row in rows:
            if not row.has("decision"):
                raise row.error("no `decision` column")
            written = row.text("decision")
            if not written and not (row.text("note") and row.text("pair")):
                continue
            if written and written.lower() not in _DECISIONS:
                raise row.error(f"the decision {written!r} must be accept, reject or empty")
            cells = {name: from_spreadsheet(row.text(name)) for name in COLUMNS}
            cells["decision"] = _DECISIONS.get(written.lower(), "")
            key = (cells["pair"],) if cells["pair"] else (cells["record_title"], cells["paper_id"])
            if not all(key):
                raise row.error("a decision needs its `pair`, or a `record_title` and a `paper_id`")
            earlier = decided.setdefault(key, cells)["decision"]
            if not earlier:
                decided[key] = cells
            elif cells["decision"] not in ("", earlier):
                raise row.error("this pair is both accepted and rejected")
    return [cells for _, cells in sorted(decided.items())]


def write_review(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows([spreadsheet(str(row.get(name, ""))) for name in COLUMNS] for row in rows)
