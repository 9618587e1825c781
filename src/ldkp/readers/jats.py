"""JATS XML, the format of PubMed Central and of most publishers."""

from collections.abc import Iterator
from itertools import chain
from xml.etree.ElementTree import Element

from ldkp.documents import PART_SEPARATOR, Document
from ldkp.readers.keyphrase_cells import split_keyphrases
from ldkp.readers.outline import ABSTRACT, sections_of
from ldkp.readers.xml_tree import Vocabulary

_JATS = Vocabulary(
    headings=frozenset({"title"}),
    blocks=frozenset({"sec", "p", "caption", "list-item", "term", "def", "break", "app"}),
    skipped=frozenset(
        {"label", "table", "table-wrap-foot", "math", "tex-math", "disp-formula", "object-id"}
        | {"ref-list", "fn", "permissions", "supplementary-material", "kwd-group", "alt-text"}
    ),
)


def jats_documents(id: str, root: Element) -> Iterator[Document]:
    """A file's article, or each article of a set under its own id."""
    articles = [root] if root.tag == "article" else root.findall(".//article")
    for number, article in enumerate(articles, 1):
        own = article.findtext("front/article-meta/article-id", "").strip() or f"{id}-{number}"
        yield _document(id if len(articles) == 1 else own, article)


def _document(id: str, article: Element) -> Document:
    for reference in article.iter("xref"):
        # A raised number would be read as the end of the word before it.
        reference.text = f" {reference.text or ''}"
    # Beside the abstract stand typed ones: graphical, lay or one-line summaries.
    abstracts = article.findall("front/article-meta/abstract")
    abstract = min(abstracts, key=lambda each: "abstract-type" in each.attrib, default=None)
    paragraphs = (" ".join(block.text.split()) for block in _JATS.read(abstract))
    parts = ("body", "back/app-group", "floats-group")
    titles = (
        _JATS.text(article.find(f"front/article-meta/title-group/{tag}"))
        for tag in ("article-title", "subtitle")
    )
    return Document(
        id,
        ": ".join(filter(None, titles)),
        PART_SEPARATOR.join(text for text in paragraphs if text and not ABSTRACT.fullmatch(text)),
        tuple(sections_of(chain.from_iterable(_JATS.read(article.find(part)) for part in parts))),
        tuple(dict.fromkeys(_keyphrases(article))),
    )


def _keyphrases(article: Element) -> Iterator[str]:
    """The authors' keywords: not a publisher's subject terms, codes or translations."""
    language = article.get("xml:lang", "en")[:2].lower()
    for group in article.iterfind("front/article-meta/kwd-group"):
        kind = group.get("kwd-group-type", "author").lower()
        heading = _JATS.text(group.find("title")).lower()
        if not any(word in kind for word in ("author", "key", "kwd")):
            continue
        if any(word in heading for word in ("abbreviation", "subject", "classification")):
            continue
        if group.get("xml:lang", language)[:2].lower() == language:
            phrases = [_JATS.text(keyword) for keyword in group.iter("kwd")]
            # Some publishers put the whole list into one element.
            yield from split_keyphrases(phrases[0] if len(phrases) == 1 else phrases)
