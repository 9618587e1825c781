"""A trained ranker's files."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from ldkp.errors import check_format
from ldkp.methods.logistic import Weights
from ldkp.methods.ranker.forest import Forest
from ldkp.methods.ranker.perceptron import Perceptron

Scorer = TypeVar("Scorer", Forest, Perceptron)

# The trees know features by their place, so a change to the features changes the format.
FORMAT = 1
DESCRIPTION = "ranker.json"
KNOWLEDGE, TAGGER = "knowledge", "tagger"
SCREEN, TREES, PERCEPTRON = "screen.npz", "trees.npz", "network.npz"


@dataclass(frozen=True)
class Description:
    features: list[str]
    # From the two scores and the tagger's evidence to a probability.
    fusion: Weights
    absent: Weights
    # How many windows the tagger reads, if there is one.
    tagger_windows: int | None
    # The setting `ranker.absent` in training. A model of ldkp 0.1 did not save it.
    proposes: bool = True

    def save(self, folder: Path) -> None:
        described = {"format": FORMAT, **asdict(self)}
        (folder / DESCRIPTION).write_text(json.dumps(described, indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Description":
        described = dict(json.loads((folder / DESCRIPTION).read_bytes()))
        check_format(described.pop("format"), FORMAT, str(folder / DESCRIPTION))
        return cls(**described)


def save_arrays(path: Path, scorer: Forest | Perceptron) -> None:
    np.savez(path, **asdict(scorer))


def load_arrays(path: Path, kind: type[Scorer]) -> Scorer:
    with path.open("rb") as file, np.load(file) as arrays:
        return kind(**arrays)
