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
from ldkp.methods.analysis import Analysis, Ints, Spans
from ldkp.methods.analysis.parts_of_speech import UNIVERSAL_TAGS, parts_of_speech
from ldkp.methods.analysis.tokens import STOP_WORDS
from ldkp.methods.classical.background import Background, Classifier, PhraseCounts
from ldkp.methods.classical.frequency import early_phrases, least_frequency
from ldkp.methods.classical.ranking import Ranking
from ldkp.methods.classical.selection import stems_apart
from ldkp.methods.classical.topics import Topics
from ldkp.methods.table import METHODS, Method
from ldkp.settings.base import Group
from ldkp.settings.classical import NgramSettings, WordGraphSettings, YakeSettings

_BUNDLED = Path(pke.__file__).with_name("models")
_DOCUMENTS = "--NB_DOC--"
# pke's classes, where their names are not the methods' titles.
_CLASSES = {"tfidf": "TfIdf", "kpminer": "KPMiner"}
# The settings that are parameters of `candidate_weighting`, with pke's name for each.
_WEIGHTING = {
    "alpha": "alpha",
    "sigma": "sigma",
    "window": "window",
    "normalised": "normalized",
    "top_share": "top_percent",
    "distance": "threshold",
    "linkage": "method",
    "representative": "heuristic",
}


def rank(method: Method, analysis: Analysis, settings: Group, background: Background) -> Ranking:
    """What pke makes of a document with one method, given that method's settings and needs."""
    run = _loaded(method, analysis)
    _select(method.name, run, analysis, settings)
    for key in [key for key, found in run.candidates.items() if _only_stop_words(found)]:
        del run.candidates[key]
    options = {_WEIGHTING[name]: value for name, value in settings if name in _WEIGHTING}
    if isinstance(settings, YakeSettings):
        run.candidate_weighting(**options)
        return Ranking(len(run.candidates), _dissimilar(run, analysis, settings.similarity))
    if "counts" in method.needs:
        options["df"] = _df(run, analysis, background.counts)
    if background.classifier:
        options["model_file"] = _pickled(background.classifier)
    longest = settings.longest if isinstance(settings, WordGraphSettings) else np.inf
    if not background.topics:
        return _ranking(run, analysis, longest, **options)
    model = background.topics.stems, background.topics.lda
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Your stop_words may be inconsistent")
        return _ranking(run, analysis, longest, lda_model=model, **options)


def _select(method: str, run: Any, analysis: Analysis, settings: Any) -> None:
    match method:
        case "tfidf" | "yake":
            run.candidate_selection(n=settings.longest)
        case "kpminer":
            least = least_frequency(early_phrases(analysis, settings), settings)
            run.candidate_selection(lasf=least, cutoff=settings.cutoff)
        case "positionrank":
            run.candidate_selection(maximum_word_number=settings.longest)
        case "kea":
            # Kea's own selection is these two steps, at a fixed length.
            run.ngram_selection(n=settings.longest)
            run.candidate_filtering()
        case "wingnus" if settings != NgramSettings():
            run.candidate_selection(f"NP: {{<NOUN|ADJ>{{,{settings.longest - 1}}}<NOUN>}}")
        case _:
            run.candidate_selection()


def _only_stop_words(candidate: Any) -> bool:
    return STOP_WORDS.issuperset(map(str.lower, candidate.surface_forms[0]))


def _loaded(method: Method, analysis: Analysis) -> Any:
    family = pke.supervised if "classifier" in method.needs else pke.unsupervised
    run = getattr(family, _CLASSES.get(method.name, method.title))()
    tagged = "parts of speech" in method.needs
    tags = parts_of_speech(analysis).tolist() if tagged else [0] * len(analysis)
    forms, stems = analysis.forms.of_tokens(), stems_apart(analysis).of_tokens()
    tokens = [(form, UNIVERSAL_TAGS[tag]) for form, tag in zip(forms, tags, strict=True)]
    bounds = list(pairwise([*np.flatnonzero(analysis.opens_sentence).tolist(), len(analysis)]))
    run.load_document([tokens[start:end] for start, end in bounds], normalization=None)
    # scikit-learn, behind TopicalPageRank, insists on a list. The others search it for every word.
    run.stoplist = sorted(STOP_WORDS) if "topics" in method.needs else STOP_WORDS
    for sentence, (start, end) in zip(run.sentences, bounds, strict=True):
        sentence.stems = stems[start:end]
    return run


def _df(run: Any, analysis: Analysis, counts: PhraseCounts) -> dict[str, int]:
    spans = [(found.offsets[0], len(found.lexical_form)) for found in run.candidates.values()]
    papers = counts.of(analysis, Spans(*np.array(spans, np.intp).reshape(-1, 2).T))
    by_key = dict(zip(run.candidates, papers.tolist(), strict=True))
    return by_key | {_DOCUMENTS: counts.documents}


def _dissimilar(run: Any, analysis: Analysis, similarity: float) -> Iterator[Keyphrase]:
    """YAKE's phrases, best first. It weighs each spelling by itself, and lower is better."""
    kept: list[str] = []
    # `get_n_best` wants to know how many will be read, and each costs edit distances.
    for phrase, weight in run.get_n_best(len(run.weights), redundancy_removal=False):
        if not run.is_redundant(phrase, kept, similarity):
            kept.append(phrase)
            found = run.candidates[run.surface_to_lexical[phrase]]
            spelled = [" ".join(words).lower() == phrase for words in found.surface_forms]
            starts = np.array(found.offsets)[spelled]
            yield analysis.keyphrase(starts, starts + len(found.lexical_form) - 1, 1 / weight)


def _pickled(classifier: Classifier) -> io.BytesIO:
    model = MultinomialNB()
    model.classes_ = np.arange(2)
    model.class_log_prior_ = classifier.priors
    model.feature_log_prob_ = classifier.likelihoods
    # pke takes a classifier only as a pickle. This one never leaves memory.
    pickled = io.BytesIO()
    joblib.dump(model, pickled)
    pickled.seek(0)
    return pickled


def _ranking(run: Any, analysis: Analysis, longest: float, **options: Any) -> Ranking:
    if not run.candidates:
        return Ranking()
    run.candidate_weighting(**options)
    # With a share of the best words, TextRank has chosen its candidates anew.
    kept = {
        key: found
        for key, found in run.candidates.items()
        if len(found.lexical_form) <= longest and not _only_stop_words(found)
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
