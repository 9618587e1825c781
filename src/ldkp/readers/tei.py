"""TEI XML, as GROBID writes it."""

from itertools import chain
from xml.etree.ElementTree import Element

from ldkp.documents import Document
from ldkp.readers.keyphrase_cells import split_keyphrases
from ldkp.readers.outline import sections_of
from ldkp.readers.xml_tree import Vocabulary

_TEI = Vocabulary(
    headings=frozenset({"head"}),
    blocks=frozenset({"div", "p", "figDesc", "item", "note"}),
    skipped=frozenset({"formula", "table", "label", "listBibl", "lb"}),
)


def tei_document(id: str, root: Element) -> Document:
    for sentence in root.iter("s"):
        sentence.tail = f" {sentence.tail or ''}"
    parts = [root.find("text/body"), *root.iterfind("text/back/div[@type='annex']")]
    keywords = root.find("teiHeader/profileDesc/textClass/keywords")
    terms = [] if keywords is None else [_TEI.text(term) for term in keywords.iter("term")]
    return Document(
        id,
        _TEI.text(root.find("teiHeader/fileDesc/titleStmt/title")),
        _TEI.text(root.find("teiHeader/profileDesc/abstract")),
        tuple(sections_of(chain.from_iterable(map(_TEI.read, parts)))),
        tuple(split_keyphrases(terms or _TEI.text(keywords))),
    )
