"""Which settings bear on a method's scores, so that a comparison shows those and no others."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from fsspec.core import url_to_fs

from ldkp.methods.table import Method
from ldkp.readers.layouts import parse_selection

# These decide how a run goes, and not what it gives.
_ONLY_EXECUTION = (
    "neural.checkpoint_minutes",
    "neural.gradient_checkpointing",
    "neural.rendezvous",
)
_BY_NEED = {
    "counts": "classical.most_phrases",
    "topics": "classical.topics.",
    "classifier": "classical.classifier_papers",
}
SCORING = ("seed", "protocol", "overlap", "limit.test")


def of_training(method: Method, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those among some dotted keys that make the method what it is."""
    wanted = [f"{method.settings}."] * bool(method.settings)
    wanted += [_BY_NEED[need] for need in method.needs if need in _BY_NEED]
    wanted += ["seed", "limit.train", "limit.validation"] * method.trainable
    wanted += ["counts"] * bool(method.reference and method.trainable)
    wanted += ["device"] * (method.encoder != "never")
    wanted += ["tagger", "memory_gb"] * (method.encoder == "with a tagger")
    return {
        key: value
        for key, value in values.items()
        if key.startswith(tuple(wanted)) and key not in _ONLY_EXECUTION
    }


def of_build(corpora: Sequence[str]) -> dict[str, Any]:
    """The settings that built a corpus, if ldkp did."""
    # Each kind of store has errors of its own for a file that is not there.
    with suppress(Exception):
        [corpus] = corpora
        files, root = url_to_fs(parse_selection(corpus)[0])
        recipe = json.loads(files.cat_file(f"{root}/statistics.json"))["settings"]
        return {f"corpus.{key}": value for key, value in dict(recipe).items()}
    return {}
