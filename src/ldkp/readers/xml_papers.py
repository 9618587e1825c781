"""Papers in XML: JATS, from PubMed Central and most publishers, and TEI, as GROBID writes it."""

import re
from collections.abc import Iterator
from itertools import chain
from xml.etree.ElementTree import Element

from ldkp.documents import PART_SEPARATOR, Document
from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.keyphrase_cells import split_keyphrases
from ldkp.readers.outline import ABSTRACT, sections_of
from ldkp.readers.xml_tree import Vocabulary, parse_xml

_JATS = Vocabulary(
    headings=frozenset({"title"}),
    blocks=frozenset({"sec", "p", "caption", "list-item", "term", "def", "break", "app"}),
    skipped=frozenset(
        {"label", "table", "table-wrap-foot", "math", "tex-math", "disp-formula", "object-id"}
        | {"ref-list", "fn", "permissions", "supplementary-material", "kwd-group", "alt-text"}
    ),
)
_TEI = Vocabulary(
    headings=frozenset({"head"}),
    blocks=frozenset({"div", "p", "figDesc", "item", "note"}),
    skipped=frozenset({"formula", "table", "label", "listBibl", "lb"}),
)
# Schemes of classification: economics, physics, mathematics, computing, optics and libraries.
_SCHEME = re.compile(r"(?<![a-z])(jel|pacs|msc|ams|ccs|ocis|udc|clc|mesh|codes?)(?![a-z])")
_NOT_KEYWORDS = re.compile(r"abbreviation|subject|classification")
# J31 (JEL), 35Q30 (MSC), 05.45.-a (PACS) and H.3.3 (ACM).
_CODE = re.compile(r"[A-Z]\d\d?|\d\d[A-Z-][\dx]{2}|\d\d\.\d\d\.[\w+−-]{2}|[A-K](\.[\dm])+")
_CODE_LINE = re.compile(r"(JEL|PACS|MSC)\b([^:]*:| codes?| classification)? *[A-Z]?\d")
_CODE_PART = re.compile(r"code|number|abbr|qualifier|subheading|(?<![a-z])(id|uri)(?![a-z])")


def xml_documents(id: str, name: str, content: bytes) -> Iterator[Document]:
    """A file's paper, or each article of a set under its own id."""
    try:
        yield from _documents(id, name, parse_xml(name, content), len(content))
    except MemoryError:
        raise limits.out_of_memory(name) from None


def _documents(id: str, name: str, root: Element, size: int) -> Iterator[Document]:
    def check_length(vocabulary: Vocabulary, paper: Element) -> None:
        # Tidying the prose takes many times its size in memory.
        if size > limits.DOCUMENT_CHARACTERS:
            blocks = vocabulary.read(paper)
            limits.check_length(name, sum(len(block.text.strip()) for block in blocks))

    if root.tag == "TEI":
        check_length(_TEI, root)
        yield _tei_document(id, root)
        return
    has_body = root.tag == "article" and root.find("body") is not None
    if not has_body and root.find(".//article-meta") is None:
        raise LdkpError(f"{name}: XML with the root <{root.tag}>, which is neither JATS nor TEI")
    articles = [root] if root.tag == "article" else root.findall(".//article")
    for number, article in enumerate(articles, 1):
        check_length(_JATS, article)
        own = article.findtext("front/article-meta/article-id", "").strip() or f"{id}-{number}"
        yield _jats_document(id if len(articles) == 1 else own, article)


def _tei_document(id: str, root: Element) -> Document:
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


def _jats_document(id: str, article: Element) -> Document:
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
        if group.get("xml:lang", language)[:2].lower() != language or not _is_authors(group):
            continue
        keywords = (each for each in group.iter() if each.tag in ("kwd", "compound-kwd"))
        texts = [text for text in map(_keyword, keywords) if text and not _CODE_LINE.match(text)]
        # Some publishers put the whole list into one element.
        phrases = split_keyphrases(texts[0] if len(texts) == 1 else texts)
        terms = [phrase for phrase in phrases if not _CODE.fullmatch(phrase)]
        # A term, such as B12, can look like a code. That alone tells only if all of several do.
        has_codes = _SCHEME.search(_heading(group)) or (len(phrases) > 1 and not terms)
        yield from terms if has_codes else phrases


def _heading(group: Element) -> str:
    headings = (each for each in group if each.tag in ("title", "label"))
    return " ".join(text for each in headings for text in each.itertext()).lower()


def _is_authors(group: Element) -> bool:
    kind, heading = group.get("kwd-group-type", "author").lower(), _heading(group)
    # As in "Keywords and JEL codes".
    is_mixed = "key" in heading and re.search(r" and |[&/]", heading)
    names = " ".join([kind, group.get("vocab", "").lower(), "" if is_mixed else heading])
    is_other = _NOT_KEYWORDS.search(names) or _SCHEME.search(names)
    return any(word in kind for word in ("author", "key", "kwd")) and not is_other


def _keyword(keyword: Element) -> str:
    """Of a compound one, the part that is neither its code nor its abbreviation."""
    if keyword.tag == "kwd":
        return _JATS.text(keyword)
    parts = keyword.iter("compound-kwd-part")
    named = (part for part in parts if not _CODE_PART.search(part.get("content-type", "").lower()))
    # Where no part says what it is, a code has fewer letters than its meaning.
    return max(map(_JATS.text, named), key=lambda text: sum(map(str.isalpha, text)), default="")
