"""textacy as the reference engine for SGRank, given ldkp's tokens, stems and tags."""

import spacy
from spacy.tokens import Doc
from textacy.extract import keyterms

from ldkp.methods.analysis import Analysis
from ldkp.methods.analysis.parts_of_speech import UNIVERSAL_TAGS, parts_of_speech
from ldkp.methods.classical.background import Background
from ldkp.methods.classical.ranking import Ranking
from ldkp.methods.classical.selection import stems_apart
from ldkp.methods.classical.sgrank import sgrank_candidates, term_words
from ldkp.settings.classical import SGRankSettings


def sgrank(analysis: Analysis, settings: SGRankSettings, background: Background) -> Ranking:
    stems = stems_apart(analysis)
    doc = Doc(
        spacy.blank("en").vocab,
        analysis.forms.of_tokens(),
        pos=[UNIVERSAL_TAGS[tag] for tag in parts_of_speech(analysis) * term_words(analysis)],
        lemmas=stems.of_tokens(),
    )
    terms = keyterms.sgrank(
        doc,
        ngrams=range(1, settings.longest + 1),
        window_size=settings.window,
        # textacy's shortlist is three times the terms asked for, and at least a hundred.
        topn=settings.shortlist // 3,
    )
    # textacy returns stems alone. It also lets a phrase run over the end of a paragraph.
    candidates = sgrank_candidates(analysis, settings)
    numbers = {text: number for number, text in enumerate(candidates.first.texts(stems))}
    found = [candidates.keyphrase(numbers[text], score) for text, score in terms if text in numbers]
    return Ranking(len(candidates), found)
