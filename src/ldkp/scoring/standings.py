"""Several methods on one corpus: their order, and which differences hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ldkp.scoring.scorecard import Scorecard
from ldkp.scoring.significance import Comparison, compare, leaders

HEADLINES = ("all/f1_at_5", "all/f1_at_10", "present/f1_at_5", "present/f1_at_10")


@dataclass(frozen=True)
class Standings:
    """Scorecards, by method, of the same documents under the same protocol."""

    corpus: str
    cards: Mapping[str, Scorecard]
    seed: int = 0
    # The scores to show and test. The first sets the order.
    wanted: Sequence[str] = HEADLINES

    @property
    def common(self) -> Scorecard:
        """Any of the cards, for what they share: the documents and the protocol."""
        return next(iter(self.cards.values()))

    @cached_property
    def names(self) -> list[str]:
        cards = self.cards.values()
        return [name for name in self.wanted if all(name in card.scores for card in cards)]

    @cached_property
    def ranked(self) -> dict[str, Scorecard]:
        return dict(sorted(self.cards.items(), key=lambda item: -item[1].metrics[self.names[0]]))

    @cached_property
    def comparisons(self) -> dict[str, list[Comparison]]:
        """For each score, every pair of methods. The best method's pairs come first."""
        return {
            name: compare(
                {method: card.scores[name] for method, card in self.ranked.items()}, self.seed
            )
            for name in self.names
        }

    @cached_property
    def leaders(self) -> dict[str, set[str]]:
        """For each score, the best method and those that the test cannot tell from it."""
        return {name: leaders(self.cards, pairs) for name, pairs in self.comparisons.items()}
