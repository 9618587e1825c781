"""Signs, which only the references give, that a file's predictions were not read as meant."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping

from ldkp.documents import Prediction
from ldkp.errors import LdkpError
from ldkp.readers.predictions import Origin
from ldkp.scoring.answers import Answers
from ldkp.text.words import phrase_key, words

log = logging.getLogger(__name__)

Pair = tuple[Answers, Prediction]
# What scores, ranks, labels and separators are written with.
_NOTATION = re.compile(r"[\d()\[\]{}<>:;=|/\\+&#~^→]| [-–—*] ")
# A notation shows in the first phrases of a file.
_PHRASES = 2_000
_RENAME = "Name the column of the predictions `predictions`."


def checked(pairs: Iterable[Pair], origins: Mapping[str, Origin], file: str) -> Iterator[Pair]:
    """The pairs, and after them an error or a warning if their scores would mean nothing."""
    compared = copied = looked_at = plain = 0
    rivals: dict[str, None] = {}
    copy: Origin | None = None
    marked: list[str] = []
    for answers, prediction in pairs:
        yield answers, prediction
        origin = origins.get(prediction.id)
        rivals |= dict.fromkeys(origin.rivals if origin else ())
        if not (answers.references and prediction.keyphrases):
            continue
        references = {key for forms in answers.references for key in forms}
        compared += 1
        if _repeats_references(prediction, references, len(answers.references)):
            copied, copy = copied + 1, copy or origin
        if not (origin and origin.is_plain) or looked_at > _PHRASES:
            continue
        looked_at += len(prediction.keyphrases)
        for phrase in (keyphrase.phrase for keyphrase in prediction.keyphrases):
            key = phrase_key(phrase)
            # `vitamin (B12)` is a phrase if the paper has it.
            if key in references or key in answers.text:
                plain += 1
            elif _NOTATION.search(phrase) and _has_notation(phrase, key, references, answers):
                marked.append(f"{origin.place}: {phrase[:80]!r}")
    if marked and len(marked) >= plain:
        raise LdkpError(
            f"{marked[0]} seems to hold a score, a rank or several phrases, in a notation that "
            "ldkp does not read. Write `moss; lichen` or `moss (0.9); lichen (0.8)`. If it is one "
            'phrase, write it in JSON as {"phrase": ...}.'
        )
    if 2 * copied <= compared:
        return
    extent = f"in {copied:,} of {compared:,} documents"
    if copy and rivals:
        others = " or ".join(f"`{name}`" for name in rivals)
        raise LdkpError(
            f"{copy.place}: `{copy.column}` holds the references {extent}, and {others} could "
            f"hold the predictions. {_RENAME}"
        )
    log.warning(f"{file}: the predictions are the references themselves {extent}")


def _repeats_references(prediction: Prediction, references: set[str], count: int) -> bool:
    """Also if they are only some of them, such as the present ones, or their stems."""
    phrases = [keyphrase.phrase for keyphrase in prediction.keyphrases]
    return len(phrases) >= min(count, 2) and all(
        key in references or not key or " ".join(words(phrase)) in references
        for phrase, key in zip(phrases, map(phrase_key, phrases), strict=True)
    )


def _has_notation(phrase: str, key: str, references: set[str], answers: Answers) -> bool:
    """Whether a phrase that the paper lacks holds a reference, or a phrase of it and a number."""
    if any(f" {reference} " in f" {key} " for reference in references):
        return True
    lettered = " ".join(word for word in key.split() if not word.isdecimal())
    return lettered != key and lettered in answers.text
