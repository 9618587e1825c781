"""A document analysed once into arrays, for every method that ranks candidate phrases."""

from ldkp.methods.analysis.arrays import Analysis, Floats, Ints, Mask, analyse, analyse_afresh
from ldkp.methods.analysis.candidates import (
    Candidates,
    Spans,
    among_best,
    best_first,
    group,
    ngrams,
    runs,
    span_hashes,
    span_identities,
)
from ldkp.methods.hashes import Hashes, key_hash, key_hashes
