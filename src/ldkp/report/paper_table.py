"""The table of every paper's scores and phrases: a row for each paper and method."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import orjson

from ldkp.report.outcomes import Outcome
from ldkp.report.publication import csv_lines
from ldkp.scoring.misses import Fate
from ldkp.scoring.standings import HEADLINES
from ldkp.text.markup import terminal

# MLflow's viewer refuses a file of more than 50 MiB.
MOST_BYTES = 50_000_000
_HEADER = ("corpus", "id", "title", "method", *HEADLINES, "predictions", *Fate, "error")


class PaperTable:
    """Writes `papers.csv`, and goes on in `papers-2.csv` when that is full."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.files: list[str] = []
        self._begin_file()

    def add(self, corpus: str, outcome: Outcome) -> None:
        lines = csv_lines(_rows(corpus, outcome)).encode()
        if self._size + len(lines) > MOST_BYTES:
            self._begin_file()
        self._append(lines)

    def _begin_file(self) -> None:
        self.files.append(f"papers-{len(self.files) + 1}.csv" if self.files else "papers.csv")
        self._size = 0
        self._append(csv_lines([_HEADER]).encode())

    def _append(self, lines: bytes) -> None:
        with (self._folder / self.files[-1]).open("ab") as file:
            self._size += file.write(lines)


def _rows(corpus: str, outcome: Outcome) -> Iterator[Sequence[str | float]]:
    paper = (corpus, outcome.document.id, terminal(outcome.document.title))
    for method, attempt in outcome.attempts.items():
        by_fate: dict[Fate, list[str]] = {fate: [] for fate in Fate}
        for reference, verdict in zip(outcome.references, attempt.verdicts, strict=True):
            by_fate[verdict.fate].append(reference)
        lists = [list(attempt.shortlist.phrases.values()), *by_fate.values()]
        yield [
            *paper,
            method,
            *("" if score is None else score for score in map(attempt.scores.get, HEADLINES)),
            # JSON, since a phrase can hold any separator.
            *(orjson.dumps(phrases).decode() for phrases in lists),
            terminal(attempt.shortlist.error or ""),
        ]
