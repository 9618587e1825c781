"""Where each classical method's code is, and what it needs beside the document."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Needs:
    module: str
    counts: bool = False
    topics: bool = False
    classifier: bool = False
    tagger: bool = False

    @property
    def background(self) -> bool:
        return self.counts or self.topics

    def function(self, name: str) -> Callable[..., Any]:
        """Imported late, so that a method that needs no SciPy starts without it."""
        return getattr(import_module(f"{__package__}.{self.module}"), name)


NEEDS = {
    "tfidf": Needs("frequency", counts=True),
    "kpminer": Needs("frequency", counts=True),
    "yake": Needs("yake"),
    "textrank": Needs("word_graphs", tagger=True),
    "singlerank": Needs("word_graphs", tagger=True),
    "positionrank": Needs("word_graphs", tagger=True),
    "topicrank": Needs("topic_graphs", tagger=True),
    "multipartiterank": Needs("topic_graphs", tagger=True),
    "topicalpagerank": Needs("word_graphs", topics=True, tagger=True),
    "sgrank": Needs("sgrank", tagger=True),
    "kea": Needs("supervised", counts=True, classifier=True),
    "wingnus": Needs("supervised", counts=True, classifier=True, tagger=True),
}
