"""Settings for the twelve classical methods. The defaults are pke's, and textacy's for SGRank."""

from typing import Literal

from pydantic import Field

from ldkp.settings.base import Group


class NgramSettings(Group):
    """A method whose candidates are all short phrases without stop words."""

    longest: int = Field(3, ge=1, le=5)
    """The most words in a candidate."""


class KPMinerSettings(Group):
    """KP-Miner (El-Beltagy and Rafea, 2010)."""

    least_frequency: int = Field(3, ge=1, le=100)
    """How often a candidate must occur. Lowered for a text that would have few candidates."""
    cutoff: int = Field(400, ge=1)
    """A candidate must first occur within this many tokens."""
    alpha: float = Field(2.3, gt=0, le=100)
    """Divides the boost of phrases of several words."""
    sigma: float = Field(3.0, gt=0, le=100)
    """The greatest boost."""


class YakeSettings(NgramSettings):
    """YAKE (Campos et al., 2020)."""

    window: int = Field(2, ge=1, le=20)
    """The tokens on each side that are a word's context."""
    similarity: float = Field(0.8, ge=0, le=1)
    """A phrase is left out if its spelling is more like a better one's than this."""


class WordGraphSettings(Group):
    """A method that ranks a graph of nouns and adjectives, and adds up each candidate's words."""

    window: int = Field(10, ge=2, le=100)
    """Words are linked when they occur within a span of this many tokens."""
    longest: int = Field(50, ge=1, le=1000)
    """The most words in a candidate."""
    normalised: bool = False
    """Score a candidate by its words' mean, where the papers take their sum."""


class TextRankSettings(WordGraphSettings):
    """TextRank (Mihalcea and Tarau, 2004)."""

    window: int = Field(2, ge=2, le=100)
    """Words are linked when they occur within a span of this many tokens."""
    top_share: float | None = Field(None, gt=0, le=1)
    """Form candidates from only this share of the best words. The paper takes a third."""


class PositionRankSettings(WordGraphSettings):
    """PositionRank (Florescu and Caragea, 2017)."""

    longest: int = Field(3, ge=1, le=1000)
    """The most words in a candidate."""


class TopicGraphSettings(Group):
    """A method that clusters candidates into topics."""

    distance: float = Field(0.74, ge=0, lt=1)
    """Clusters join while the Jaccard distance between their candidates' stems is at most this."""
    linkage: Literal["average", "single", "complete"] = "average"
    """How the distance between two clusters follows from those between their candidates."""
    most_candidates: int = Field(3000, ge=1, le=10_000)
    """A longer text keeps its most frequent candidates. A paper has about 600."""


class TopicRankSettings(TopicGraphSettings):
    """TopicRank (Bougouin, Boudin and Daille, 2013)."""

    representative: Literal["first", "frequent"] = "first"
    """Which of a topic's candidates stands for it."""


class MultipartiteRankSettings(TopicGraphSettings):
    """MultipartiteRank (Boudin, 2018)."""

    alpha: float = Field(1.1, ge=0, le=100)
    """How strongly each topic's first candidate is promoted."""


class SGRankSettings(Group):
    """SGRank (Danesh, Sumner and Martin, 2015)."""

    longest: int = Field(6, ge=1, le=10)
    """The most words in a candidate."""
    window: int = Field(1500, ge=2, le=10_000)
    """Candidates are linked when they occur within a span of this many tokens."""
    shortlist: int = Field(100, ge=100, le=1000)
    """How many of the most frequent candidates enter the graph."""


class TopicSettings(Group):
    """The LDA topics of TopicalPageRank."""

    count: int = Field(100, ge=2, le=2000)
    """The number of topics."""
    vocabulary: int = Field(20_000, ge=10, le=200_000)
    """The most stems that topics are made of."""
    sample: int = Field(2000, ge=1, le=20_000)
    """The papers, spread over the corpus, that are held in memory and choose the vocabulary."""
    passes: int = Field(2, ge=1, le=100)
    """Passes over the sample. The other papers then stream by once."""


class ClassicalSettings(Group):
    """Settings for the twelve classical methods."""

    tfidf: NgramSettings = Field(default_factory=NgramSettings)
    kpminer: KPMinerSettings = Field(default_factory=KPMinerSettings)
    yake: YakeSettings = Field(default_factory=YakeSettings)
    textrank: TextRankSettings = Field(default_factory=TextRankSettings)
    singlerank: WordGraphSettings = Field(default_factory=WordGraphSettings)
    positionrank: PositionRankSettings = Field(default_factory=PositionRankSettings)
    topicrank: TopicRankSettings = Field(default_factory=TopicRankSettings)
    multipartiterank: MultipartiteRankSettings = Field(default_factory=MultipartiteRankSettings)
    topicalpagerank: WordGraphSettings = Field(default_factory=WordGraphSettings)
    sgrank: SGRankSettings = Field(default_factory=SGRankSettings)
    kea: NgramSettings = Field(default_factory=NgramSettings)
    wingnus: NgramSettings = Field(default_factory=NgramSettings)
    topics: TopicSettings = Field(default_factory=TopicSettings)
    most_phrases: int = Field(20_000_000, ge=1, le=2_000_000_000)
    """The size of the table of document frequencies. Beyond it, the rarest phrases count as new."""
    classifier_papers: int = Field(100, ge=1)
    """Kea and WINGNUS learn their few weights from this many papers with keyphrases."""

    def of(self, method: str) -> Group:
        """A method's own settings. One that has none gets an empty group."""
        return getattr(self, method, None) or Group()
