"""How scores are named and printed for people."""

from ldkp.methods.table import METHODS
from ldkp.scoring.measures import Protocol
from ldkp.scoring.misses import Fate
from ldkp.scoring.significance import Interval

_MEASURES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
_DIVISORS = {"ldkp": "min(k, predictions)", "padded": "k"}

LEADERS = (
    "the best score, and those that a paired permutation test cannot tell from it "
    "(p ≥ 0.05 after Holm's correction for all the pairs in the column)"
)
FATES = {fate: fate.replace("_", " ").capitalize() for fate in Fate}


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def method_title(method: str) -> str:
    return METHODS[method].title if method in METHODS else method


def measure_title(name: str) -> str:
    """`present/f1_at_o` is F1@O."""
    measure, cut = name.rpartition("/")[2].split("_at_")
    return f"{_MEASURES[measure]}@{cut.upper()}"


def score_title(name: str) -> str:
    """`present/f1_at_o` is present F1@O."""
    return f"{name.rpartition('/')[0]} {measure_title(name)}"


def protocol_note(protocol: Protocol) -> str:
    return f"Protocol {protocol}: precision at k is hits / {_DIVISORS[protocol]}."


def percent(value: float) -> str:
    return f"{100 * value:.1f}"


def span(interval: Interval) -> str:
    low, high = interval
    return f"[{percent(low)}, {percent(high)}]"


def plus_minus(value: float, interval: Interval) -> str:
    """Narrow enough for a terminal. Figures of up to 99.9 line up."""
    low, high = interval
    return f"{percent(value)} {'±' + percent((high - low) / 2):<5}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def amount(value: float | None) -> str:
    """A count or a time, which not every method has."""
    return "-" if value is None else f"{value:,.1f}" if value < 100 else f"{value:,.0f}"


def papers(number: float) -> str:
    return f"{number:,.0f} paper{'' if number == 1 else 's'}"
