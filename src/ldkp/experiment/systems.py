"""The systems that an experiment compares: which can run, and what each is called."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from ldkp.errors import LdkpError
from ldkp.experiment.configuration import Configuration
from ldkp.methods.models import Model
from ldkp.methods.prediction import Predictor
from ldkp.methods.table import METHODS, find_method
from ldkp.settings.root import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class System:
    """A row of the results: a method, with its model once it has one."""

    label: str
    method: str
    encoder: bool = False
    model: Model | None = None
    # Whether the user brought the model, so that how it was trained is unknown.
    given: bool = False
    # At a point of a sweep: the settings that it changes, and the words for them.
    changes: dict[str, Any] = field(default_factory=dict)
    point: str = ""

    @property
    def title(self) -> str:
        return f"{self.label} {self.point}".strip()


def default_methods(configuration: Configuration, trainable: bool) -> list[str]:
    """Every method that can run, within the paper's own under its profile."""
    settings, paper = configuration.settings, configuration.profile == "paper"
    slow = "textacy" if settings.engine == "pke" and not paper else ""
    if slow:
        log.info("SGRank is left out: textacy takes a minute a paper. --method sgrank runs it.")
    return [
        name
        for name, method in METHODS.items()
        if (trainable or not method.needs_training(settings))
        if (method.in_paper or not paper) and method.reference != slow
    ]


def choose_systems(
    methods: Sequence[str], models: Sequence[Model], settings: Settings, trainable: bool
) -> list[System]:
    """A system for each method and then for each model, after checking that each can run."""
    found = list(dict.fromkeys(map(find_method, methods)))
    for method in found:
        if method.name not in METHODS:
            Predictor(method.name).chosen(settings)
        elif method.needs_training(settings) and not trainable:
            raise LdkpError(
                f"{method.name} needs training papers: give --train CORPUS or --model DIR"
            )
    wanted = "pke" in (settings.engine, settings.counts)
    used = [*found, *(METHODS[model.method] for model in models)]
    if wanted and any(method.reference for method in used) and not find_spec("pke"):
        raise LdkpError("pke is not installed. It comes with the extra ldkp[pke].")
    # A user's own method goes by its class, unless another has that name too.
    short = [method.name if method.name in METHODS else method.title for method in found]
    systems = [
        System(
            name if short.count(name) == 1 else method.name,
            method.name,
            method.runs_encoder(settings.tagger),
        )
        for name, method in zip(short, found, strict=True)
    ]
    labels = _model_labels(models, [system.label for system in systems])
    return systems + [
        System(label, model.method, model.neural, model, given=True)
        for label, model in zip(labels, models, strict=True)
    ]


def _model_labels(models: Sequence[Model], taken: Sequence[str]) -> list[str]:
    """Each model's method, with its folder's name, and a number, only where those are needed."""
    uses = Counter([*taken, *(model.method for model in models)])
    labels = [
        model.method
        if uses[model.method] == 1
        else model.name
        if model.address
        else f"{model.method} {model.name}"
        for model in models
    ]
    return [
        label if labels.count(label) == 1 else f"{label} {number}"
        for number, label in enumerate(labels, 1)
    ]
