"""Precision, recall and F1 of one document's ranked keyphrases."""

from collections.abc import Iterator, Sequence
from typing import Literal

from ldkp.documents import Document, Prediction
from ldkp.text.words import StemmedText, phrase_key, reference_keys

Protocol = Literal["ldkp", "padded"]
References = Sequence[tuple[str, ...]]


def score_document(
    document: Document, prediction: Prediction, protocol: Protocol = "ldkp"
) -> dict[str, float]:
    """Scores under names such as `present/f1_at_5`.

    A group (all, present, absent) in which the document has no reference is left out, and so is
    `_at_m` when the method chooses no number.
    """
    text = StemmedText(document)
    references = reference_keys(document)
    present = [forms for forms in references if any(key in text for key in forms)]
    absent = [forms for forms in references if forms not in present]
    keys = [phrase_key(keyphrase.phrase) for keyphrase in prediction.keyphrases]
    chosen = None if prediction.chosen is None else set(keys[: prediction.chosen])
    ranked = [key for key in dict.fromkeys(keys) if key]
    groups = {
        "all": (references, ranked),
        "present": (present, ranked),
        "absent": (absent, [key for key in ranked if key not in text]),
    }
    return {
        f"{group}/{name}": value
        for group, (wanted, found) in groups.items()
        if wanted
        for name, value in _scores(wanted, found, chosen, protocol)
    }


def hits(references: References, ranked: Sequence[str]) -> list[bool]:
    """Whether each ranked key finds a reference that no better key has found."""
    waiting = list(references)
    found = []
    for key in ranked:
        match = next((forms for forms in waiting if key in forms), None)
        if match:
            waiting.remove(match)
        found.append(match is not None)
    return found


def _scores(
    references: References, ranked: list[str], chosen: set[str] | None, protocol: Protocol
) -> Iterator[tuple[str, float]]:
    cuts = {"5": 5, "10": 10, "15": 15, "o": len(references)}
    if chosen is not None:
        cuts["m"] = sum(key in chosen for key in ranked)
    found = hits(references, ranked)
    for name, k in cuts.items():
        right = sum(found[:k])
        precision = right and right / (k if protocol == "padded" else min(k, len(ranked)))
        recall = right / len(references)
        yield f"precision_at_{name}", float(precision)
        yield f"recall_at_{name}", recall
        yield f"f1_at_{name}", 2 * precision * recall / (precision + recall) if right else 0.0
