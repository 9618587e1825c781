"""Corpora and predictions that a test spells out, or draws at random."""

import random

from ldkp.corpora.corpus import Corpus, write_shards
from ldkp.documents import Document, Keyphrase, Prediction, Section
from ldkp.readers.predictions import PREDICTIONS, write_predictions
from ldkp.scoring.evaluation import evaluate
from ldkp.settings.root import Settings
from ldkp.stages import Output


def evaluated(name, documents, methods, workspace, folder):
    """A corpus and its results. Each method is a function from a document to its phrases."""
    (folder := folder / name).mkdir()
    write_shards(folder, documents)
    corpus, outputs = Corpus(name, Output(str(folder), name)), {}
    for method, predict in methods.items():
        (own := folder / method).mkdir()
        with (own / PREDICTIONS).open("w", encoding="utf-8") as stream:
            predictions = (
                Prediction(paper.id, tuple(Keyphrase(phrase, 1.0) for phrase in predict(paper)))
                for paper in corpus
            )
            write_predictions(stream, predictions)
        outputs[method] = Output(str(own), f"{name} {method}", {"seconds": 1})
    return corpus, evaluate(corpus, outputs, Settings(), workspace)


def random_papers(number, words):
    """Each has eight references, and its abstract is ten sentences of three words."""
    draw = random.Random(0)
    vocabulary = ["".join(draw.choices("bdfgklmnprtv", k=5)) + "ora" for _ in range(3000)]
    for index in range(number):
        text = draw.choices(vocabulary, k=words)
        starts = draw.sample(range(0, words - 3, 3), 16)
        phrases = [" ".join(text[start : start + 3]) for start in starts]
        yield Document(
            f"paper-{index}",
            " ".join(text[:12]),
            ". ".join(phrases[6:]),
            (Section("Introduction", " ".join(text)),),
            (*phrases[:7], "zebra crossing"),
            fields_of_study=(f"Field {index % 25}",),
        )


def guessing(seed):
    """A method that finds some references, and gives a part of one."""
    draw = random.Random(seed)

    def predict(paper):
        found = draw.sample(paper.keyphrases, draw.randrange(5))
        return [*found, paper.keyphrases[0].split()[0], *paper.abstract.split(". ")]

    return predict
