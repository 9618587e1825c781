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
_LEAD = 2_000
_UNREAD = (
    "seems to hold a score, a rank or several phrases, in a notation that ldkp does not read. "
    "Write `moss; lichen` or `moss (0.9); lichen (0.8)`."
)


def checked(pairs: Iterable[Pair], origins: Mapping[str, Origin], file: str) -> Iterator[Pair]:
    """The pairs, and after them an error or a warning if their scores would mean nothing."""
    compared = copied = plain = 0
    rivals: dict[str, None] = {}
    copy: Origin | None = None
    marked: list[str] = []
    # Of the lists in which every phrase is marked.
    firsts: list[str] = []
    for answers, prediction in pairs:
        yield answers, prediction
        origin = origins.get(prediction.id)
        rivals |= dict.fromkeys(origin.rivals if origin else ())
        if not (answers.references and prediction.keyphrases):
            continue
        phrases = [keyphrase.phrase for keyphrase in prediction.keyphrases]
        references = {key for forms in answers.references for key in forms}
        compared += 1
        if _repeats_references(phrases, references, len(answers.references)):
            copied, copy = copied + 1, copy or origin
        if not (origin and origin.is_plain):
            continue
        found = [each for each in phrases if _has_notation(each, references, answers)]
        marked += [f"{origin.place}: {phrase[:80]!r}" for phrase in found]
        if len(found) == len(phrases) > 1:
            firsts.append(marked[-len(found)])
        # They need only outnumber the marked ones, of which most files have none.
        if plain < len(marked) + _LEAD:
            plain += sum(_is_phrase(phrase_key(each), references, answers) for each in phrases)
    if marked and len(marked) >= plain:
        raise LdkpError(
            f'{marked[0]} {_UNREAD} If it is one phrase, write it in JSON as {{"phrase": ...}}.'
        )
    if firsts:
        log.warning(f"{firsts[0]} {_UNREAD} Lists like this one: {len(firsts):,}.")
    if not compared:
        log.warning(f"{file}: no document that has references has a predicted phrase")
    if 2 * copied <= compared:
        return
    extent = f"in {copied:,} of {compared:,} documents"
    if copy and rivals:
        others = " or ".join(f"`{name}`" for name in rivals)
        raise LdkpError(
            f"{copy.place}: `{copy.column}` holds the references {extent}, and {others} could "
            f"hold the predictions. Name their column `predictions`."
        )
    log.warning(f"{file}: the predictions are the references themselves {extent}")


def _repeats_references(phrases: list[str], references: set[str], count: int) -> bool:
    """Also if they are only some of them, such as the present ones, or their stems."""
    return len(phrases) >= min(count, 2) and all(
        key in references or not key or " ".join(words(phrase)) in references
        for phrase, key in zip(phrases, map(phrase_key, phrases), strict=True)
    )


def _is_phrase(key: str, references: set[str], answers: Answers) -> bool:
    """`vitamin (B12)` is a phrase if the paper has it."""
    return key in references or key in answers.text


def _has_notation(phrase: str, references: set[str], answers: Answers) -> bool:
    """Whether a phrase that the paper lacks holds a reference, or a phrase of it and a number."""
    if not _NOTATION.search(phrase) or _is_phrase(key := phrase_key(phrase), references, answers):
        return False
    if any(f" {reference} " in f" {key} " for reference in references):
        return True
    lettered = " ".join(word for word in key.split() if not word.isdecimal())
    return lettered != key and lettered in answers.text
