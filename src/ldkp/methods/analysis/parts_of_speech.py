"""Parts of speech, as far as keyphrase methods tell them apart. Cached by content."""

import re
import struct
import time
from functools import cache
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from ldkp.files import cache_folder, replacing
from ldkp.methods.analysis.arrays import Analysis
from ldkp.stages import digest
from ldkp.stages.code import own_code
from ldkp.stages.store import forcing

if TYPE_CHECKING:
    from ldkp.methods.analysis.spacy_inference import PartOfSpeechModel

Tags = NDArray[np.uint8]

# Proper nouns are nouns.
OTHER, NOUN, ADJECTIVE = range(3)
UNIVERSAL_TAGS = ("X", "NOUN", "ADJ")

_BY_PENN_PREFIX = {"NN": NOUN, "JJ": ADJECTIVE, "AF": ADJECTIVE}
# The Penn Treebank calls these nouns.
_PRONOUN = re.compile("(some|any|every|no)(thing|one|body)")
# A cached record is the seconds that tagging took, and then a byte for each token.
_SECONDS = struct.Struct("<d")

_known: WeakKeyDictionary[Analysis, bytes] = WeakKeyDictionary()


def parts_of_speech(analysis: Analysis) -> Tags:
    """`NOUN`, `ADJECTIVE` or `OTHER` for each token. spaCy is loaded only for an unseen text."""
    return np.frombuffer(_record(analysis)[_SECONDS.size :], np.uint8)


def tagging_seconds(analysis: Analysis) -> float:
    """What the tags took when they were first computed, which is now if they are not cached."""
    return _SECONDS.unpack_from(_record(analysis))[0]


def _record(analysis: Analysis) -> bytes:
    if analysis not in _known:
        _known[analysis] = _from_disk(analysis) if len(analysis) else _SECONDS.pack(0)
    return _known[analysis]


def _from_disk(analysis: Analysis) -> bytes:
    content = xxh3_128(analysis.text.encode(errors="replace"))
    content.update(analysis.ends.tobytes())
    name = content.hexdigest()
    path = cache_folder(f"tags/{_edition(forcing.get())}/{name[:2]}") / name
    if path.exists() and path.stat().st_size == _SECONDS.size + len(analysis):
        return path.read_bytes()
    _model()
    began = time.perf_counter()
    tags = tag(analysis)
    record = _SECONDS.pack(time.perf_counter() - began) + tags.tobytes()
    with replacing(path) as partial:
        partial.write_bytes(record)
    return record


@cache
def _edition(force: str) -> str:
    """Tags are reused while the code that gives them stays, and not by a forced run."""
    return digest([own_code().digest(f"{__name__}:_from_disk"), force])


def tag(analysis: Analysis) -> Tags:
    """`parts_of_speech` without the caches, for a text of at least one token."""
    model = _model()
    coarse = np.array([_BY_PENN_PREFIX.get(label[:2], OTHER) for label in model.labels], np.uint8)
    tags = coarse[model.tag(analysis)]
    pronouns = np.array([bool(_PRONOUN.fullmatch(word)) for word in analysis.words.strings])
    tags[pronouns[analysis.words.ids]] = OTHER
    return tags


@cache
def _model() -> "PartOfSpeechModel":
    from ldkp.methods.analysis.spacy_inference import PartOfSpeechModel

    return PartOfSpeechModel()
