"""All settings of a run."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from ldkp.settings.base import Group
from ldkp.settings.classical import ClassicalSettings
from ldkp.settings.corpus import CorpusSettings
from ldkp.settings.neural import NeuralSettings
from ldkp.settings.ranker import RankerSettings


class PaperLimits(Group):
    """Use only the first papers of each split, for a quick trial."""

    train: PositiveInt | None = None
    """At most this many training papers."""
    validation: PositiveInt | None = None
    """At most this many validation papers."""
    test: PositiveInt | None = None
    """At most this many test papers."""


class PoolSettings(Group):
    """How a run waits for work that it sent to the `gpu` pool, and for servers that are down."""

    wait_seconds: PositiveInt = 600
    """Fail when the pool has had no live worker for this long."""
    silence_seconds: int = Field(default=120, ge=10)
    """Take a worker for dead when its run gives no sign of life for this long."""
    attempts: PositiveInt = 3
    """How often to start work whose worker dies. Training resumes from its checkpoint."""
    outage_seconds: int = Field(default=1800, ge=0)
    """How long a deployed run waits for Prefect, MLflow or the store, once it cannot go on
    without them. A finished training waits as long for the store in a command."""


class Settings(Group):
    """All settings of a run."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    """Seeds random splits, training and the bootstrap."""
    protocol: Literal["ldkp", "padded"] = "ldkp"
    """Precision at k divides by min(k, predictions) under `ldkp`, and by k under `padded`."""
    engine: Literal["ldkp", "pke"] = "ldkp"
    """What runs the classical methods: ldkp's own code, or pke (textacy for SGRank)."""
    counts: Literal["train", "pke"] = "train"
    """Fit counts, topics and classifiers on the training papers, or use pke's bundled ones."""
    tagger: str | None = None
    """A trained Longformer whose span probabilities the ranker adds to its features."""
    device: Literal["auto", "cpu", "cuda", "mps", "gpu"] = "auto"
    """Where the neural tagger runs. `gpu` takes CUDA or MPS, and fails without one."""
    overlap: Literal["remove", "keep"] = "remove"
    """Whether a benchmark trains without the papers that are also among its test papers."""
    encoding: str = "utf-8"
    """The text encoding of input files."""
    limit: PaperLimits = Field(default_factory=PaperLimits)
    corpus: CorpusSettings = Field(default_factory=CorpusSettings)
    classical: ClassicalSettings = Field(default_factory=ClassicalSettings)
    neural: NeuralSettings = Field(default_factory=NeuralSettings)
    ranker: RankerSettings = Field(default_factory=RankerSettings)
    pool: PoolSettings = Field(default_factory=PoolSettings)
    workers: PositiveInt | None = None
    """Processes that run shards. By default, one for each core."""
    memory_gb: PositiveFloat = 3.0
    """The memory that a corpus build, or fitting, may fill with data before it spills to disk."""
    store: str | None = None
    """A folder or fsspec URL for stage outputs and checkpoints. By default `$LDKP_STORE`, or else
    `$LDKP_HOME/store`."""
    dask: str | None = None
    """Run shards on Dask: a scheduler's address, such as tcp://scheduler:8786, or `local`."""
