"""What error analysis needs of each prediction, kept as it is scored so that it is read once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import orjson
import zstandard

from ldkp.documents import Prediction
from ldkp.text.words import phrase_key

# A reference that is not among this many distinct phrases counts as missed.
CUT = 10
_FILE = "shortlists.jsonl.zst"


@dataclass(frozen=True)
class Shortlist:
    # The first `CUT` distinct phrases, by their keys.
    phrases: dict[str, str]
    # How many phrases the method gave, and how many it says that it ranked.
    listed: int
    candidates: int | None
    error: str | None

    @classmethod
    def of(cls, prediction: Prediction) -> "Shortlist":
        phrases: dict[str, str] = {}
        for keyphrase in prediction.keyphrases:
            if key := phrase_key(keyphrase.phrase):
                phrases.setdefault(key, keyphrase.phrase)
            if len(phrases) == CUT:
                break
        return cls(phrases, len(prediction.keyphrases), prediction.candidates, prediction.error)


@contextmanager
def writing_shortlists(folder: Path) -> Iterator[Callable[[Prediction], None]]:
    with zstandard.open(folder / _FILE, "wb") as file:

        def keep(prediction: Prediction) -> None:
            file.write(orjson.dumps(Shortlist.of(prediction), option=orjson.OPT_APPEND_NEWLINE))

        yield keep


def read_shortlists(folder: Path) -> Iterator[Shortlist]:
    with zstandard.open(folder / _FILE, "rt", encoding="utf-8") as lines:
        yield from (Shortlist(**orjson.loads(line)) for line in lines)
