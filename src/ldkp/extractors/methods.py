"""The table of methods. A method's code is imported only when it is chosen."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal, cast

from ldkp.errors import LdkpError
from ldkp.extractors.protocol import Family


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    module: str
    # What it learns from: nothing, any text, or documents with keyphrases.
    learns: Literal["nothing", "text", "keyphrases"] = "nothing"

    @property
    def family(self) -> Family:
        return cast(Family, import_module(self.module))


_CLASSICAL = "ldkp.extractors.classical.family"
METHODS = {
    method.name: method
    for method in (
        Method("tfidf", "TF-IDF", _CLASSICAL, "text"),
        Method("kpminer", "KP-Miner", _CLASSICAL, "text"),
        Method("yake", "YAKE", _CLASSICAL),
        Method("textrank", "TextRank", _CLASSICAL),
        Method("singlerank", "SingleRank", _CLASSICAL),
        Method("positionrank", "PositionRank", _CLASSICAL),
        Method("topicrank", "TopicRank", _CLASSICAL),
        Method("multipartiterank", "MultipartiteRank", _CLASSICAL),
        Method("topicalpagerank", "TopicalPageRank", _CLASSICAL, "text"),
        Method("sgrank", "SGRank", _CLASSICAL),
        Method("kea", "Kea", _CLASSICAL, "keyphrases"),
        Method("wingnus", "WINGNUS", _CLASSICAL, "keyphrases"),
        Method("longformer", "Longformer", "ldkp.neural.family", "keyphrases"),
        Method("ranker", "Ranker", "ldkp.extractors.ranker.family", "keyphrases"),
    )
}


def find_method(name: str) -> Method:
    """A method of the table, or a user's own as `package.module:Name` or `file.py:Name`."""
    if ":" in name:
        return Method(name, name.rpartition(":")[2], "ldkp.extractors.plugins")
    if method := METHODS.get(name.lower().replace("-", "")):
        return method
    raise LdkpError(
        f"unknown method {name!r}. Choose from {', '.join(METHODS)}, or name your own as "
        "file.py:Class."
    )


def is_neural(method: str, tagger: str | None) -> bool:
    """Whether training this method, and predicting with it, runs an encoder."""
    return method == "longformer" or (method == "ranker" and tagger is not None)
