"""XML as a tree, with no entity fetched or expanded, and the prose within it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.entities import html5
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.outline import Block

# The DTD that this names is never read, so a slip in the name, as editors leave them, is harmless.
_DOCTYPE = re.compile(rb"<!DOCTYPE[^<>\[]{0,1000}>")
_PROLOGUE = 4096


def parse_xml(name: str, content: bytes) -> Element:
    """The root element. Tags lose their namespace. The file declares its own encoding."""
    if content.count(b"<") > limits.XML_ELEMENTS:
        # A tree of so many elements takes hundreds of megabytes, so they are counted first.
        _parse(name, content, None)
    builder = TreeBuilder()
    _parse(name, content, builder)
    return builder.close()


def _parse(name: str, content: bytes, builder: TreeBuilder | None) -> None:
    parser = expat.ParserCreate()
    depth = elements = 0

    def refuse(problem: str) -> LdkpError:
        return LdkpError(f"{name}, line {parser.CurrentLineNumber}: {problem}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, elements
        depth, elements = depth + 1, elements + 1
        if depth > limits.XML_DEPTH:
            raise refuse(f"elements are nested past the limit of {limits.XML_DEPTH} levels")
        if elements > limits.XML_ELEMENTS:
            raise refuse(f"more elements than the limit of {limits.XML_ELEMENTS:,}")
        if builder:
            builder.start(tag.rpartition(":")[2], attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        if builder:
            builder.end(tag)

    def declared(entity: str, is_parameter: bool, *definition: str | None) -> None:
        # The entities that only name an image or a part of a DTD put nothing into the text.
        if not is_parameter and definition[-1] is None:
            raise refuse(f"declares the entity `{entity}`, and entities are never expanded")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = declared
    if builder:
        parser.CharacterDataHandler = data = builder.data
        # The DTD is not read, and its names of characters, such as `&ndash;`, are HTML's.
        parser.SkippedEntityHandler = lambda entity, _: data(html5.get(f"{entity};", " "))
    try:
        parser.Parse(_DOCTYPE.sub(_blank_doctype, content[:_PROLOGUE].lstrip(), 1))
        parser.Parse(memoryview(content)[_PROLOGUE:], True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise LdkpError(
            f"{name}: not well-formed XML, or not in the encoding that it declares ({error})"
        ) from None


def _blank_doctype(doctype: re.Match[bytes]) -> bytes:
    return b'<!DOCTYPE document SYSTEM "">' + b"\n" * doctype[0].count(b"\n")


@dataclass(frozen=True)
class Vocabulary:
    """What the tags of one XML format mean for its prose. Other tags are inline."""

    headings: frozenset[str]
    blocks: frozenset[str]
    skipped: frozenset[str]

    def text(self, element: Element | None) -> str:
        """An element's prose on one line."""
        return " ".join(" ".join(block.text for block in self.read(element)).split())

    def read(self, element: Element | None) -> Iterator[Block]:
        """An element's headings and paragraphs."""
        pieces: list[str] = []
        if element is not None:
            yield from self._walk(element, pieces)
            yield Block("".join(pieces))

    def _walk(self, element: Element, pieces: list[str]) -> Iterator[Block]:
        pieces.append(element.text or "")
        for child in element:
            if child.tag in self.skipped:
                pieces.append(" ")
            elif child.tag in self.blocks or child.tag in self.headings:
                yield Block("".join(pieces))
                pieces.clear()
                # The title of a figure or a list opens no section.
                if child.tag in self.headings and element.tag in ("sec", "div", "app"):
                    yield Block(self.text(child), is_heading=True)
                else:
                    yield from self.read(child)
            else:
                yield from self._walk(child, pieces)
            pieces.append(child.tail or "")
