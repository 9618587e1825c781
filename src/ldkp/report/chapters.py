"""All that the report says of one corpus."""

from collections import Counter
from dataclasses import dataclass, replace

from ldkp.report.cases import Case, Pick, cases_of, choose
from ldkp.report.outcomes import Contest, outcomes
from ldkp.report.paper_table import PaperTable
from ldkp.scoring.breakdowns import Breakdown, break_down
from ldkp.scoring.misses import Fate
from ldkp.scoring.scorecard import Scorecard
from ldkp.scoring.standings import HEADLINES, Standings
from ldkp.stages import Output


@dataclass(frozen=True)
class Chapter:
    standings: Standings
    breakdowns: list[Breakdown]
    # How many references met each fate, by method.
    fates: dict[str, Counter[Fate]]
    cases: list[Case]
    # Papers that were left out of the corpus because a model had seen them.
    overlapping: float

    @property
    def fates_shown(self) -> list[Fate]:
        """The two that say that a cause is unknown, only where there is such a miss."""
        met = {fate for counts in self.fates.values() for fate in counts}
        return [fate for fate in Fate if fate in met or fate not in (Fate.FAILED, Fate.UNLISTED)]

    def cases_under(self, method: str, most: int) -> list[Case]:
        return [each for each in self.cases if each.pick.under == method and each.pick.place < most]


def analyse(contest: Contest, seed: int, table: PaperTable) -> Chapter:
    """Also adds each paper to the table."""
    cards = {method: _headlines(output) for method, output in contest.scores}
    standings = Standings(contest.title, cards, seed)
    fates = {method: Counter[Fate]() for method in standings.ranked}
    picks, cases = choose(standings), dict[Pick, Case]()
    by_paper: dict[int, list[Pick]] = {}
    for pick in picks:
        by_paper.setdefault(pick.index, []).append(pick)
    for index, outcome in enumerate(outcomes(contest, standings)):
        table.add(contest.title, outcome)
        for method, attempt in outcome.attempts.items():
            fates[method].update(verdict.fate for verdict in attempt.verdicts)
        if index in by_paper:
            cases |= {case.pick: case for case in cases_of(outcome, by_paper[index])}
    overlapping = contest.read.get("dropped/overlap", 0)
    return Chapter(standings, break_down(standings), fates, [cases[p] for p in picks], overlapping)


def _headlines(scores: Output) -> Scorecard:
    """Each paper's other scores would take ten times the memory. Their means stay."""
    card = Scorecard.read(scores.path())
    return replace(
        card, scores={name: card.scores[name] for name in HEADLINES if name in card.scores}
    )
