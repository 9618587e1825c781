"""How long an epoch of LDKP3K takes at a measured speed."""

import numpy as np

from ldkp.doctor.findings import Finding
from ldkp.methods.neural.schedule import Schedule, TokenCache
from ldkp.methods.neural.windows import Tokens, Windowing
from ldkp.settings.neural import NeuralSettings

PAPERS = {"small": 20_000, "medium": 50_000, "large": 90_019}
# LDKP3K's mean, as LongKey's authors give it (Alves et al., 2024).
WORDS = 6027
# On 300 Krapivin papers, RoBERTa's tokenizer gives 1.31 and MiniLM's 1.33.
SUBWORDS_A_WORD = 1.32
# In sub-words, on the same papers. The abstract's include the title's.
_TITLE, _ABSTRACT = 12, 204
# Enough to even out the windows that are drawn by lot.
_DRAWN_PAPERS = 2000


class _MeanPapers(TokenCache):
    def __init__(self, length: int) -> None:
        self.lengths, self.titles = np.full(_DRAWN_PAPERS, length), np.full(_DRAWN_PAPERS, _TITLE)
        self._paper = Tokens(np.zeros(length, int), np.zeros(length, int), _TITLE)

    def __getitem__(self, paper: int) -> Tokens:
        return self._paper


def tokens_a_paper(settings: NeuralSettings, window: int) -> float:
    """What the training's own schedule reads of a paper of the mean length."""
    length = _ABSTRACT if settings.scope == "abstract" else round(WORDS * SUBWORDS_A_WORD)
    schedule = Schedule(
        _MeanPapers(length),
        Windowing(window, settings.overlap, settings.title_context, 0, 0),
        epochs=1,
        step_tokens=settings.step_tokens,
        tokens_per_paper=settings.tokens_per_paper,
        seed=0,
        first_only=settings.scope != "whole",
    )
    steps = schedule.steps(0, len(schedule))
    return sum(len(row.ids) for rows in steps for row in rows) / _DRAWN_PAPERS


def estimate_epoch(settings: NeuralSettings, window: int, rate: float, device: str) -> Finding:
    # Processes on a CPU share the cores that the measured one had to itself.
    devices = settings.nodes * (1 if device == "cpu" else settings.processes)
    tokens = tokens_a_paper(settings, window)
    hours = {size: papers * tokens / (rate * devices) / 3600 for size, papers in PAPERS.items()}
    times = ", ".join(f"{_duration(hours[size])} ({size})" for size in PAPERS)
    together = f", and {devices} devices with no loss between them" * (devices > 1)
    return Finding(
        "ok",
        f"An epoch of LDKP3K takes about {times}. That assumes {WORDS:,} words a paper and "
        f"{SUBWORDS_A_WORD} sub-words a word, so that these settings read {tokens:,.0f} sub-words "
        f"of each{together}. Tokenising and validation come on top.",
        {"hours": hours, "tokens_per_paper": tokens, "devices": devices},
    )


def _duration(hours: float) -> str:
    if hours < 1:
        return f"{max(1, hours * 60):.0f} min"
    return f"{hours:.1f} h" if hours < 48 else f"{hours / 24:,.0f} days"
