"""Parts of speech, as far as keyphrase methods tell them apart. Cached by content."""

import re
import uuid
from functools import cache
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from ldkp.analysis.arrays import Analysis
from ldkp.analysis.tokens import PUNCTUATION
from ldkp.home import cache_folder

if TYPE_CHECKING:
    from ldkp.analysis.network import Network

Tags = NDArray[np.uint8]

# Proper nouns are nouns.
OTHER, NOUN, ADJECTIVE = range(3)
UNIVERSAL_TAGS = ("X", "NOUN", "ADJ")

_BY_PENN_PREFIX = {"NN": NOUN, "JJ": ADJECTIVE, "AF": ADJECTIVE}
# The Penn Treebank calls these nouns.
_PRONOUN = re.compile("(some|any|every|no)(thing|one|body)")
# Change the folder's name when the same tokens would get other tags.
_CACHE = "tags-1"

_known: WeakKeyDictionary[Analysis, Tags] = WeakKeyDictionary()


def parts_of_speech(analysis: Analysis) -> Tags:
    """`NOUN`, `ADJECTIVE` or `OTHER` for each token. spaCy is loaded only for an unseen text."""
    if analysis not in _known:
        _known[analysis] = _from_disk(analysis) if len(analysis) else np.zeros(0, np.uint8)
    return _known[analysis]


def _from_disk(analysis: Analysis) -> Tags:
    content = xxh3_128(analysis.text.encode(errors="replace"))
    content.update(analysis.ends.tobytes())
    name = content.hexdigest()
    path = cache_folder(f"{_CACHE}/{name[:2]}") / name
    if path.exists() and path.stat().st_size == len(analysis):
        return np.fromfile(path, np.uint8)
    tags = tag(analysis)
    partial = path.with_suffix(f".{uuid.uuid4().hex}")
    partial.write_bytes(tags.tobytes())
    partial.replace(path)
    return tags


def tag(analysis: Analysis) -> Tags:
    """`parts_of_speech` without the caches, for a text of at least one token."""
    network = _network()
    coarse = np.array([_BY_PENN_PREFIX.get(label[:2], OTHER) for label in network.labels], np.uint8)
    tags = coarse[network.tag(analysis)]
    pronouns = np.array([bool(_PRONOUN.fullmatch(word)) for word in analysis.words.strings])
    # The model takes many a `%` or `=` for a noun.
    tags[pronouns[analysis.words.ids] | analysis.has(PUNCTUATION)] = OTHER
    return tags


@cache
def _network() -> "Network":
    from ldkp.analysis.network import Network

    return Network()
