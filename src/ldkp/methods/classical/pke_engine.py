"""pke as the reference engine, given ldkp's tokens, stems, tags and counts.

pke is under the GPL. This is the only file that imports it, and only on request.
"""

import io
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pke
from nltk.stem.snowball import SnowballStemmer
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.naive_bayes import MultinomialNB

from ldkp.documents import Keyphrase
from ldkp.methods.analysis.arrays import Analysis, Ints
from ldkp.methods.analysis.candidates import Spans
from ldkp.methods.analysis.parts_of_speech import UNIVERSAL_TAGS, parts_of_speech
from ldkp.methods.analysis.tokens import STOP_WORDS
from ldkp.methods.classical.background import Background, PhraseCounts
from ldkp.methods.classical.classifier import Classifier
from ldkp.methods.classical.frequency import early_phrases, least_frequency
from ldkp.methods.classical.ranking import Ranking
from ldkp.methods.classical.topics import Topics
from ldkp.methods.table import METHODS
from ldkp.settings import classical

_BUNDLED = Path(pke.__file__).with_name("models")
_DOCUMENTS = "--NB_DOC--"


def tfidf(analysis: Analysis, settings: classical.NgramSettings, background: Background) -> Ranking:
    run = _loaded(pke.unsupervised.TfIdf(), analysis)
    run.candidate_selection(n=settings.longest)
    return _ranking(run, analysis, df=_df(run, analysis, background))


def kpminer(
    analysis: Analysis, settings: classical.KPMinerSettings, background: Background
) -> Ranking:
    run = _loaded(pke.unsupervised.KPMiner(), analysis)
    least = least_frequency(early_phrases(analysis, settings), settings)
    run.candidate_selection(lasf=least, cutoff=settings.cutoff)
    df = _df(run, analysis, background)
    return _ranking(run, analysis, df=df, sigma=settings.sigma, alpha=settings.alpha)


def yake(analysis: Analysis, settings: classical.YakeSettings, background: Background) -> Ranking:
    run = _loaded(pke.unsupervised.YAKE(), analysis)
    run.candidate_selection(n=settings.longest)
    run.candidate_weighting(window=settings.window)

    def keyphrases() -> Iterator[Keyphrase]:
        kept: list[str] = []
        # `get_n_best` wants to know how many will be read, and each costs edit distances.
        for phrase, weight in run.get_n_best(len(run.weights), redundancy_removal=False):
            if not run.is_redundant(phrase, kept, settings.similarity):
                kept.append(phrase)
                found = run.candidates[run.surface_to_lexical[phrase]]
                spelled = [" ".join(words).lower() == phrase for words in found.surface_forms]
                starts = np.array(found.offsets)[spelled]
                yield analysis.keyphrase(starts, starts + len(found.lexical_form) - 1, 1 / weight)

    return Ranking(len(run.candidates), keyphrases())


def textrank(
    analysis: Analysis, settings: classical.TextRankSettings, background: Background
) -> Ranking:
    run = _loaded(pke.unsupervised.TextRank(), analysis, tagged=True)
    run.candidate_selection()
    return _word_ranking(run, analysis, settings, top_percent=settings.top_share)


def singlerank(
    analysis: Analysis, settings: classical.WordGraphSettings, background: Background
) -> Ranking:
    run = _loaded(pke.unsupervised.SingleRank(), analysis, tagged=True)
    run.candidate_selection()
    return _word_ranking(run, analysis, settings)


def positionrank(
    analysis: Analysis, settings: classical.WordGraphSettings, background: Background
) -> Ranking:
    run = _loaded(pke.unsupervised.PositionRank(), analysis, tagged=True)
    run.candidate_selection(maximum_word_number=settings.longest)
    return _word_ranking(run, analysis, settings)


def topicalpagerank(
    analysis: Analysis, settings: classical.WordGraphSettings, background: Background
) -> Ranking:
    assert background.topics
    run = _loaded(pke.unsupervised.TopicalPageRank(), analysis, tagged=True)
    run.candidate_selection()
    model = background.topics.stems, background.topics.lda
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Your stop_words may be inconsistent")
        return _word_ranking(run, analysis, settings, lda_model=model)


def topicrank(
    analysis: Analysis, settings: classical.TopicRankSettings, background: Background
) -> Ranking:
    run = pke.unsupervised.TopicRank()
    return _topic_ranking(run, analysis, settings, heuristic=settings.representative)


def multipartiterank(
    analysis: Analysis, settings: classical.MultipartiteRankSettings, background: Background
) -> Ranking:
    run = pke.unsupervised.MultipartiteRank()
    return _topic_ranking(run, analysis, settings, alpha=settings.alpha)


def kea(analysis: Analysis, settings: classical.NgramSettings, background: Background) -> Ranking:
    run = _loaded(pke.supervised.Kea(), analysis)
    # Kea's own selection is these two steps, at a fixed length.
    run.ngram_selection(n=settings.longest)
    run.candidate_filtering()
    return _classified(run, analysis, background)


def wingnus(
    analysis: Analysis, settings: classical.NgramSettings, background: Background
) -> Ranking:
    run = _loaded(pke.supervised.WINGNUS(), analysis, tagged=True)
    other_length = f"NP: {{<NOUN|ADJ>{{,{settings.longest - 1}}}<NOUN>}}"
    run.candidate_selection(None if settings == classical.NgramSettings() else other_length)
    return _classified(run, analysis, background)


def _loaded(run: Any, analysis: Analysis, tagged: bool = False) -> Any:
    tags = parts_of_speech(analysis).tolist() if tagged else [0] * len(analysis)
    forms, stems = analysis.forms.of_tokens(), analysis.stems.of_tokens()
    tokens = [(form, UNIVERSAL_TAGS[tag]) for form, tag in zip(forms, tags, strict=True)]
    bounds = list(pairwise([*np.flatnonzero(analysis.opens_sentence).tolist(), len(analysis)]))
    run.load_document([tokens[start:end] for start, end in bounds], normalization=None)
    # scikit-learn, behind TopicalPageRank, insists on a list. The others search it for every word.
    topical = isinstance(run, pke.unsupervised.TopicalPageRank)
    run.stoplist = sorted(STOP_WORDS) if topical else STOP_WORDS
    for sentence, (start, end) in zip(run.sentences, bounds, strict=True):
        sentence.stems = stems[start:end]
    return run


def _df(run: Any, analysis: Analysis, background: Background) -> dict[str, int]:
    spans = [(found.offsets[0], len(found.lexical_form)) for found in run.candidates.values()]
    counts = background.counts.of(analysis, Spans(*np.array(spans, np.intp).reshape(-1, 2).T))
    by_key = dict(zip(run.candidates, counts.tolist(), strict=True))
    return by_key | {_DOCUMENTS: background.counts.documents}


def _word_ranking(
    run: Any, analysis: Analysis, settings: classical.WordGraphSettings, **options: Any
) -> Ranking:
    options |= {"window": settings.window, "normalized": settings.normalised}
    return _ranking(run, analysis, settings.longest, **options)


def _topic_ranking(
    run: Any, analysis: Analysis, settings: classical.TopicGraphSettings, **options: Any
) -> Ranking:
    _loaded(run, analysis, tagged=True).candidate_selection()
    return _ranking(run, analysis, threshold=settings.distance, method=settings.linkage, **options)


def _classified(run: Any, analysis: Analysis, background: Background) -> Ranking:
    assert background.classifier
    model = MultinomialNB()
    model.classes_ = np.arange(2)
    model.class_log_prior_ = background.classifier.priors
    model.feature_log_prob_ = background.classifier.likelihoods
    # pke takes a classifier only as a pickle. This one never leaves memory.
    pickled = io.BytesIO()
    joblib.dump(model, pickled)
    pickled.seek(0)
    return _ranking(run, analysis, model_file=pickled, df=_df(run, analysis, background))


def _ranking(run: Any, analysis: Analysis, longest: float = np.inf, **options: Any) -> Ranking:
    if not run.candidates:
        return Ranking()
    run.candidate_weighting(**options)
    kept = {
        key: found for key, found in run.candidates.items() if len(found.lexical_form) <= longest
    }

    def keyphrase(key: str, weight: float) -> Keyphrase:
        starts = np.array(kept[key].offsets)
        return analysis.keyphrase(starts, starts + len(kept[key].lexical_form) - 1, weight)

    best = run.get_n_best(len(run.weights), stemming=True)
    return Ranking(len(kept), (keyphrase(key, weight) for key, weight in best if key in kept))


def bundled(method: str) -> Background:
    """What pke ships for a method, fitted on the training papers of SemEval-2010."""
    if "topics" in METHODS[method].needs:
        stems, lda = pke.load_lda_model(str(_BUNDLED / "lda-1000-semeval2010.py3.pickle.gz"))
        return Background(topics=Topics(list(stems), lda.components_))
    if "classifier" not in METHODS[method].needs:
        return Background(_bundled_counts())
    name = METHODS[method].title
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        model = joblib.load(_BUNDLED / f"{name}-semeval2010.py3.pickle")
    classifier = Classifier(model.class_log_prior_, model.feature_log_prob_)
    return Background(_bundled_counts(), classifier=classifier)


@cache
def _bundled_counts() -> PhraseCounts:
    table = pke.load_document_frequency_file(str(_BUNDLED / "df-semeval2010.tsv.gz"))
    # The table's keys come from pke's stemmer, which differs from ldkp's on a few words.
    stem = lru_cache(1 << 17)(SnowballStemmer("porter").stem)

    def of(analysis: Analysis, spans: Spans) -> Ints:
        stems = analysis.words.merged(list(map(stem, analysis.words.strings)))
        return np.array([table.get(key, 0) for key in spans.texts(stems)], np.intp)

    return PhraseCounts(table[_DOCUMENTS], of)
