"""What an experiment will do: its settings, its splits and its systems."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import PurePosixPath
from typing import Any, Self

from ldkp.corpora.corpus import Corpus
from ldkp.experiment.configuration import Configuration
from ldkp.experiment.inputs import SPLITS, Size, Split, offered_splits
from ldkp.experiment.leaks import Papers
from ldkp.experiment.systems import System
from ldkp.methods.table import find_method
from ldkp.settings.root import Settings
from ldkp.stages.export import Destination

# The settings that a sweep can vary, and how a row's label gives each.
AXES = {"limit.train": "n={}", "neural.encoder": "{}", "seed": "seed={}"}


@dataclass(frozen=True)
class Pass:
    """Systems that go over a corpus together, so that each paper is parsed once for them all."""

    corpus: Corpus
    systems: Sequence[System]
    train: Corpus | None = None
    encoder: bool = False


@dataclass(frozen=True)
class Plan:
    name: str
    configuration: Configuration
    destination: Destination = field(default_factory=Destination)
    systems: Sequence[System] = ()
    tests: Sequence[Split] = ()
    # None, or the training split, or that and the validation split.
    training: Sequence[Split] = ()
    # Whether the tests keep even the papers that a model has seen, since they are not scored here.
    whole_tests: bool = False
    # Of a sweep: the values of each setting that it varies.
    grid: dict[str, list[Any]] = field(default_factory=dict)
    # Of a batch: the phrases for each document, if not as many as the method chooses.
    top: int | None = None
    # `sweep`, if its models are none that anyone chose to use.
    trial: str = ""

    @property
    def settings(self) -> Settings:
        return self.configuration.settings

    @property
    def untrained(self) -> list[System]:
        """The systems that learn from keyphrases. The rest count what they need as they predict."""
        methods = ((system, find_method(system.method)) for system in self.systems)
        return [s for s, method in methods if not s.model and method.needs_training(self.settings)]

    def on_this_machine(self) -> Self:
        if not any(system.encoder for system in self.systems):
            return self
        trains = any(find_method(system.method).encoder == "always" for system in self.untrained)
        return replace(self, configuration=self.configuration.for_encoder(trains))

    def on_corpus(self, corpus: str, size: Size, label: str) -> Self:
        """With one corpus's three splits, whether or not it comes with them."""
        missing = [role for role in SPLITS if role not in offered_splits(corpus)]
        divided = "test" if "train" in missing else "train"
        drawn = tuple(dict.fromkeys([*missing, divided])) if missing else ()
        common = (size, label, drawn, divided)
        limits = self.settings.limit.model_dump()
        test, *training = (Split(role, [corpus], limits[role], *common) for role in SPLITS)
        return replace(self, tests=[test], training=training)

    def passes(self, papers: Papers, trained: Sequence[Any] = ()) -> list[Pass]:
        """`trained` stands for the untrained systems, in order. An encoder passes alone."""
        by_label = dict(zip((system.label for system in self.untrained), trained, strict=True))
        groups = [[system for system in self.systems if not system.encoder]]
        groups += [[system] for system in self.systems if system.encoder]
        return [
            Pass(corpus, [by_label.get(s.label, s) for s in group], papers.train, group[0].encoder)
            for group in filter(None, groups)
            for corpus in papers.tests
        ]

    def points(self) -> Iterator[Self]:
        """A plan for each point of the grid. All are scored on the same papers."""
        encoders = self.grid.get("neural.encoder", [])
        short = {encoder: PurePosixPath(encoder).name for encoder in encoders}
        short = short if len(set(short.values())) == len(short) else {}
        for values in product(*self.grid.values()):
            changes = dict(zip(self.grid, values, strict=True))
            point = " ".join(AXES[key].format(short.get(v, v)) for key, v in changes.items())
            train, *validation = self.training
            train = replace(train, limit=self.configuration.changed(changes).settings.limit.train)
            systems = [replace(system, changes=changes, point=point) for system in self.systems]
            yield replace(self, systems=systems, training=[train, *validation])


def pass_name(systems: Sequence[System]) -> str:
    return f"predict {'baselines' if systems[1:] else systems[0].method}"
