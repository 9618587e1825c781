"""Which methods a benchmark runs, on what training data, and whether they can run at all."""

import logging
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Annotated

from pydantic import WithJsonSchema

from ldkp.errors import LdkpError
from ldkp.extractors.methods import METHODS, find_method
from ldkp.extractors.prediction import Contestant
from ldkp.settings.root import Settings
from ldkp.tasks.inputs import offering

log = logging.getLogger(__name__)

NOT_CLASSICAL = ("longformer", "ranker")
_LEARNERS = [name for name, method in METHODS.items() if method.learns != "nothing"]
# The UI offers the table's names. The command line also takes a user's own extractor.
MethodName = Annotated[str, WithJsonSchema({"type": "string", "enum": list(METHODS)})]
Trainable = Annotated[str, WithJsonSchema({"type": "string", "enum": _LEARNERS})]


def benchmark_methods(
    methods: Sequence[str],
    models: Sequence[str],
    corpora: Sequence[str],
    train: Sequence[str],
    settings: Settings,
    profile: str,
) -> tuple[list[str], list[str]]:
    """The methods that a benchmark runs, and the corpora that it trains them on."""
    available = list(train or offering(corpora, "train"))
    if not methods and not models:
        methods = default_methods(settings, profile, bool(available), ["longformer"])
    names = check_methods(methods, settings, bool(available))
    return names, available if any(name in _LEARNERS for name in names) else []


def default_methods(
    settings: Settings, profile: str, trainable: bool = True, but: Sequence[str] = ()
) -> list[str]:
    """Every method that can run, but some."""
    names = [name for name in METHODS if trainable or not needs_training(name, settings)]
    names = [name for name in names if name not in but]
    if profile == "paper":
        return [name for name in names if name != "ranker"]
    if settings.engine == "pke":
        log.info("SGRank is left out: textacy takes minutes a paper. --method sgrank runs it.")
        names.remove("sgrank")
    return names


def needs_training(method: str, settings: Settings) -> bool:
    bundled = settings.counts == "pke" and method not in NOT_CLASSICAL
    return find_method(method).learns == "keyphrases" and not bundled


def check_methods(methods: Sequence[str], settings: Settings, trainable: bool = True) -> list[str]:
    """The methods' own names, each once, after checking that each can run."""
    names = list(dict.fromkeys(find_method(method).name for method in methods))
    for name in names:
        if name not in METHODS:
            Contestant(name).chosen(settings)
        elif not trainable and needs_training(name, settings):
            raise LdkpError(f"{name} needs training papers: give --train CORPUS or --model DIR")
    classical = any(name in METHODS and name not in NOT_CLASSICAL for name in names)
    if classical and "pke" in (settings.engine, settings.counts) and not find_spec("pke"):
        raise LdkpError("pke is not installed. It comes with the extra ldkp[pke].")
    return names
