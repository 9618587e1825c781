"""Parts of speech from spaCy's small English model, run on ldkp's tokens.

spaCy embeds each distinct token once. The convolutions, which are nearly all of the work, run here
in blocks that stay in the processor's cache: the same tags, several times faster.
"""

from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
import spacy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ldkp.methods.analysis.arrays import Analysis, Ints
from ldkp.methods.analysis.spacy_model import model_folder

Vectors = NDArray[np.float32]

_BLOCK = 504
_DISTINCT_AT_ONCE = 4096


@dataclass(frozen=True)
class _Maxout:
    """The greatest of three linear maps, then layer normalisation."""

    weights: Vectors
    bias: Vectors
    gain: Vectors
    shift: Vectors

    def __call__(self, columns: Vectors) -> Vectors:
        pieces = self.weights @ columns
        pieces += self.bias
        out = pieces.reshape(-1, len(self.gain), columns.shape[1]).max(axis=0)
        out -= out.mean(axis=0)
        out /= np.sqrt(np.einsum("ij,ij->j", out, out) / len(out) + 1e-8)
        out *= self.gain
        out += self.shift
        return out


def _layers(model: Any, name: str) -> list[Any]:
    return [layer for layer in model.walk(order="dfs_pre") if layer.name == name]


def _maxouts(model: Any) -> list[_Maxout]:
    return [
        _Maxout(
            np.concatenate(maxout.get_param("W").swapaxes(0, 1)),
            maxout.get_param("b").T.reshape(-1, 1),
            norm.get_param("G")[:, None],
            norm.get_param("b")[:, None],
        )
        for maxout, norm in zip(_layers(model, "maxout"), _layers(model, "layernorm"), strict=True)
    ]


class PartOfSpeechModel:
    """A token's vector is a column, so that every step but the products runs along long rows."""

    def __init__(self) -> None:
        unused = ["parser", "senter", "ner", "lemmatizer", "attribute_ruler"]
        self._nlp = spacy.load(model_folder(), exclude=unused)
        self._vocabulary_lock = Lock()
        encoder, labeller = self._nlp.get_pipe("tok2vec").model, self._nlp.get_pipe("tagger")
        self._features, _, self._tables = encoder.get_ref("embed").layers[:3]
        self._mix, *self._convolutions = _maxouts(encoder)
        output = labeller.model.get_ref("softmax")
        self._weights, self._bias = output.get_param("W"), output.get_param("b")[:, None]
        self.labels: tuple[str, ...] = labeller.labels

    def tag(self, analysis: Analysis) -> Ints:
        """Each token's Penn Treebank tag, as an index in `labels`."""
        spaced = np.append(analysis.starts[1:] > analysis.ends[:-1], False)
        distinct, ids = np.unique(analysis.forms.ids * 2 + spaced, return_inverse=True)
        embedded = [
            self._embed(analysis, distinct[start : start + _DISTINCT_AT_ONCE])
            for start in range(0, len(distinct), _DISTINCT_AT_ONCE)
        ]
        # Each convolution sees one token further, and beyond the text there are zeros.
        table = np.concatenate([*embedded, np.zeros_like(embedded[0][:1])])
        margin = len(self._convolutions)
        ids = np.pad(ids, margin, constant_values=-1)
        tags = []
        for start in range(0, len(analysis), _BLOCK):
            vectors = table[ids[start : start + _BLOCK + 2 * margin]].T.copy()
            for convolution in self._convolutions:
                window = np.concatenate([vectors[:, :-2], vectors[:, 1:-1], vectors[:, 2:]])
                vectors = convolution(window) + vectors[:, 1:-1]
            tags.append((self._weights @ vectors + self._bias).argmax(axis=0))
        return np.concatenate(tags)

    def _embed(self, analysis: Analysis, distinct: Ints) -> Vectors:
        words = [analysis.forms.strings[form] for form in (distinct // 2).tolist()]
        # Outside a memory zone, spaCy would keep every word that it has ever seen.
        with self._vocabulary_lock, self._nlp.memory_zone():
            doc = Doc(self._nlp.vocab, words, (distinct % 2 == 1).tolist())
            (features,) = self._features.predict([doc])
        return self._mix(self._tables.predict(features).T).T
