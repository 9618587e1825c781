"""Settings for the ranker."""

from pydantic import Field

from ldkp.settings.base import Group


class RankerSettings(Group):
    """Settings for the ranker."""

    absent: bool = True
    """Also propose keyphrases of similar training papers that the text lacks, marked as absent.
    A trained model keeps its own choice, unless you set this."""
    trees: int = Field(700, ge=1, le=10_000)
    """The most trees to fit. Cross-validation chooses how many."""
    learning_rate: float = Field(0.1, gt=0, le=0.5)
    """The weight of each new tree. A lower one needs more trees."""
    example_papers: int = Field(20_000, ge=2, le=2_000_000)
    """The trees are fitted on at most this many papers, or as many as `memory_gb` holds."""
    neighbour_papers: int = Field(20_000, ge=1, le=500_000)
    """At most this many training papers are indexed, to find those that are like a new paper."""
    table_rows: int = Field(1_500_000, ge=1000, le=50_000_000)
    """About how many phrases each table of counts keeps. The rarest go first."""
    windows: int = Field(4, ge=1, le=1000)
    """How many windows of a paper the tagger reads, from the start. A trained model keeps its own
    number, unless you set this."""
    fusion_papers: int = Field(400, ge=1, le=100_000)
    """The tagger's weight is fitted on at most this many papers that it was not trained on."""


# What a model saves, and predicts with unless the user sets others.
REMEMBERED = ("absent", "windows")
