"""What flows hand one another about the methods that they compare."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from ldkp.extractors.methods import METHODS, find_method
from ldkp.extractors.models import Model


class Predicted(BaseModel):
    """One method's predictions for one corpus, as the predict flow returns them."""

    label: str
    method: str
    corpus: str
    predictions: str
    train: str | None = None
    reused: bool = False
    # The settings that it was trained and run with, where they are known.
    params: dict[str, Any] = {}


class Comparison(BaseModel):
    """Where a benchmark's results are."""

    table: str
    report: str
    # None if the tracking server was lost on the way.
    mlflow: str | None


def method_labels(methods: Sequence[str]) -> list[str]:
    """Each method's name. A user's own goes by its class, unless another has that name too."""
    short = [method if method in METHODS else find_method(method).title for method in methods]
    return [
        name if short.count(name) == 1 else full for name, full in zip(short, methods, strict=True)
    ]


def model_labels(models: Sequence[Model], taken: Sequence[str] = ()) -> list[str]:
    """Each model's method, with its folder's name, and a number, only where those are needed."""
    uses = Counter([*taken, *(model.method for model in models)])
    labels = [
        model.method if uses[model.method] == 1 else f"{model.method} {model.name}"
        for model in models
    ]
    return [
        label if labels.count(label) == 1 else f"{label} {number}"
        for number, label in enumerate(labels, 1)
    ]
