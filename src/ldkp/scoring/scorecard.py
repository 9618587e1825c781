"""The files that keep one method's scores on one corpus, whole enough to compare later."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from ldkp.errors import LdkpError, check_format
from ldkp.scoring.measures import PROTOCOLS, Protocol
from ldkp.scoring.scores import Columns, CorpusScores, means
from ldkp.scoring.significance import Interval, intervals

METRICS, INTERVALS, DOCUMENTS = "metrics.json", "intervals.json", "documents.json"
FORMAT = 1


@dataclass(frozen=True)
class Scorecard:
    """From `ids` on, each field has an item for each document."""

    metrics: Mapping[str, float]
    intervals: Mapping[str, Interval]
    corpus_fingerprint: str
    protocol: Protocol
    ids: list[str]
    words: list[int]
    fields_of_study: list[list[str]]
    # For each reference: where it first occurs, and the rank that found it.
    places: list[list[str]]
    ranks: list[list[int | None]]
    scores: Columns

    @classmethod
    def of(
        cls, scores: CorpusScores, corpus_fingerprint: str, protocol: Protocol, seed: int
    ) -> "Scorecard":
        """Scores of the other protocol stand under its name, such as `padded/all/f1_at_5`."""
        columns = scores.columns(protocol)
        every = dict(columns)
        for other in PROTOCOLS:
            if other != protocol:
                every |= {f"{other}/{name}": each for name, each in scores.columns(other).items()}
        return cls(
            means(every) | scores.counts(),
            intervals(every, seed),
            corpus_fingerprint,
            protocol,
            [document.id for document in scores.documents],
            [document.words for document in scores.documents],
            [list(document.fields_of_study) for document in scores.documents],
            [document.places for document in scores.documents],
            [document.rankings["all"].ranks for document in scores.documents],
            columns,
        )

    def write(self, folder: Path) -> None:
        documents: dict[str, Any] = {"format": FORMAT, **vars(self)}
        for name, field in ((METRICS, "metrics"), (INTERVALS, "intervals")):
            summary = orjson.dumps(documents.pop(field), option=orjson.OPT_INDENT_2)
            (folder / name).write_bytes(summary)
        (folder / DOCUMENTS).write_bytes(orjson.dumps(documents))

    @classmethod
    def read(cls, folder: Path) -> "Scorecard":
        documents = _read(folder / DOCUMENTS)
        check_format(documents.pop("format", None), FORMAT, str(folder / DOCUMENTS))
        spans = {name: (low, high) for name, (low, high) in _read(folder / INTERVALS).items()}
        return cls(_read(folder / METRICS), spans, **documents)


def _read(path: Path) -> dict[str, Any]:
    try:
        return orjson.loads(path.read_bytes())
    except orjson.JSONDecodeError as error:
        raise LdkpError(f"{path} is damaged: {error}") from None
