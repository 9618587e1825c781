"""The one table of methods. A method's code is imported only when it is chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, cast

from ldkp.errors import LdkpError
from ldkp.methods.protocol import Family

if TYPE_CHECKING:
    from ldkp.settings.root import Settings

Need = Literal["counts", "topics", "classifier", "parts of speech"]


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    # The module that trains and loads it: a `Family`.
    module: str
    # What it learns from: nothing, any text, or documents with keyphrases.
    learns: Literal["nothing", "text", "keyphrases"] = "nothing"
    # The group of settings that is its own.
    settings: str = ""
    # When it runs an encoder, and so belongs on a GPU.
    encoder: Literal["never", "always", "with a tagger"] = "never"
    # Whether the paper compared it.
    in_paper: bool = False
    # Of a classical method: the module with a function of its name, and what that function needs.
    ranking: str = ""
    needs: tuple[Need, ...] = ()
    # What runs a classical method under `engine=pke`, if not ldkp's own code.
    reference: Literal["pke", "textacy", None] = None

    @property
    def family(self) -> Family:
        return cast(Family, import_module(self.module))

    @property
    def trainable(self) -> bool:
        return self.learns != "nothing"

    @property
    def classical(self) -> bool:
        return bool(self.ranking)

    @property
    def code(self) -> list[str]:
        """What its predictions run, for their keys."""
        engine = [f"ldkp.methods.classical.{self.reference}_engine"] * bool(self.reference)
        return [f"{self.module}:load", *filter(None, [self.ranking]), *engine]

    def function(self, suffix: str = "") -> Callable[..., Any]:
        return getattr(import_module(self.ranking), self.name + suffix)

    def needs_training(self, settings: "Settings") -> bool:
        """Whether it cannot run without papers that have keyphrases."""
        return self.learns == "keyphrases" and not (self.reference and settings.counts == "pke")

    def runs_encoder(self, tagger: str | None) -> bool:
        return self.encoder == "always" or (self.encoder == "with a tagger" and tagger is not None)


def classical(name: str, title: str, ranking: str, *needs: Need, reference: Any = None) -> Method:
    """A method that ranks an analysed paper's candidates. The paper's own have a reference."""
    from_text: Any = "text" if "counts" in needs or "topics" in needs else "nothing"
    return Method(
        name,
        title,
        "ldkp.methods.classical.baselines",
        "keyphrases" if "classifier" in needs else from_text,
        f"classical.{name}",
        in_paper=reference is not None,
        ranking=f"ldkp.methods.classical.{ranking}",
        needs=needs,
        reference=reference,
    )


_POS: Need = "parts of speech"
_pke, _textacy = partial(classical, reference="pke"), partial(classical, reference="textacy")
_LONGFORMER, _RANKER = "ldkp.methods.neural.longformer", "ldkp.methods.ranker.extractor"
METHODS = {
    method.name: method
    for method in (
        _pke("tfidf", "TF-IDF", "frequency", "counts"),
        _pke("kpminer", "KP-Miner", "frequency", "counts"),
        _pke("yake", "YAKE", "yake"),
        _pke("textrank", "TextRank", "word_graphs", _POS),
        _pke("singlerank", "SingleRank", "word_graphs", _POS),
        _pke("positionrank", "PositionRank", "word_graphs", _POS),
        _pke("topicrank", "TopicRank", "topic_graphs", _POS),
        _pke("multipartiterank", "MultipartiteRank", "topic_graphs", _POS),
        _pke("topicalpagerank", "TopicalPageRank", "word_graphs", "topics", _POS),
        _textacy("sgrank", "SGRank", "sgrank", _POS),
        _pke("kea", "Kea", "supervised", "counts", "classifier"),
        _pke("wingnus", "WINGNUS", "supervised", "counts", "classifier", _POS),
        Method("longformer", "Longformer", _LONGFORMER, "keyphrases", "neural", "always", True),
        Method("ranker", "Ranker", _RANKER, "keyphrases", "ranker", "with a tagger"),
    )
}
TRAINABLE = [name for name, method in METHODS.items() if method.trainable]


def find_method(name: str) -> Method:
    """A method of the table, or a user's own as `package.module:Name` or `file.py:Name`."""
    if ":" in name:
        return Method(name, name.rpartition(":")[2], "ldkp.methods.plugins")
    if method := METHODS.get(name.lower().replace("-", "")):
        return method
    raise LdkpError(
        f"unknown method {name!r}. Choose from {', '.join(METHODS)}, or name your own as "
        "file.py:Class."
    )
