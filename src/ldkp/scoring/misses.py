"""Why a method missed each reference that it missed."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ldkp.scoring.answers import ABSENT
from ldkp.scoring.measures import References
from ldkp.scoring.shortlists import CUT, Shortlist


class Fate(StrEnum):
    """What became of a reference. It has the first of these that applies."""

    FOUND = "found"
    ABSENT = "not_in_the_text"
    FAILED = "method_failed"
    PARTLY = "matched_only_in_part"
    TOO_LOW = "ranked_too_low"
    NO_CANDIDATE = "not_a_candidate"
    # One of the last two, but nothing tells which.
    UNLISTED = "not_in_its_list"


class Recount(NamedTuple):
    """A method's candidates for a paper, as they were found again after it had predicted."""

    # The bounds of their number.
    least: int
    most: int
    # Whether each reference is among them, if that is known.
    held: Sequence[bool | None]


@dataclass(frozen=True, slots=True)
class Verdict:
    fate: Fate
    # Its place in the method's whole list, if it has one.
    rank: int | None = None
    # The prediction that matched it in part.
    near: str = ""


def judge(
    references: References,
    places: Sequence[str],
    ranks: Sequence[int | None],
    shortlist: Shortlist,
    recount: Recount | None,
) -> list[Verdict]:
    """A verdict for each reference. `places` and `ranks` are those of a `Scorecard`."""
    wrong = [key for rank, key in enumerate(shortlist.phrases, 1) if rank not in ranks]
    held = _held(len(references), shortlist, recount)
    verdicts = []
    for forms, place, rank, is_held in zip(references, places, ranks, held, strict=True):
        near = ""
        if rank and rank <= CUT:
            fate = Fate.FOUND
        elif place == ABSENT:
            fate = Fate.ABSENT
        elif shortlist.error is not None:
            fate = Fate.FAILED
        elif key := next((key for key in wrong if _nests(key, forms)), None):
            fate, near = Fate.PARTLY, shortlist.phrases[key]
        elif rank or is_held:
            fate = Fate.TOO_LOW
        else:
            fate = Fate.UNLISTED if is_held is None else Fate.NO_CANDIDATE
        verdicts.append(Verdict(fate, rank, near))
    return verdicts


def _held(size: int, shortlist: Shortlist, recount: Recount | None) -> Sequence[bool | None]:
    """Whether each reference was a candidate, for those that the method's list lacks."""
    count = shortlist.candidates
    if count is None:
        return [None] * size
    # Another number shows that the method ran under other settings, or other code.
    if recount and recount.least <= count <= recount.most:
        return recount.held
    return [False if count == shortlist.listed else None] * size


def _nests(key: str, forms: tuple[str, ...]) -> bool:
    """Whether one's words all stand, in a row, within the other's."""
    return any(f" {key} " in f" {form} " or f" {form} " in f" {key} " for form in forms)
