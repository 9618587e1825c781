"""Markdown: its prose, without code, addresses or markup."""

import re
from collections import Counter
from collections.abc import Iterator
from html import unescape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.readers.keyphrase_cells import split_keyphrases
from ldkp.readers.outline import ABSTRACT, Block, outlined
from ldkp.text.keyword_line import is_keyword_label

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(\w[\w -]*:.{0,20000}?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S
)
_UNSEEN = re.compile(r"\s*<(?:!--|script|style)")
_TAG = re.compile(r"<[^<>]*>")


def markdown_document(id: str, name: str, text: str, counts: Counter[str]) -> Document:
    """The title, abstract and keywords come from YAML front matter, or else from headings."""
    fields: dict[str, Any] = {}
    if front := _FRONT_MATTER.match(text):
        fields, text = _front_matter(name, front[1]), text[front.end() :]
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    blocks = list(_blocks(tokens))
    title, abstract = (str(fields.get(key, "")) for key in ("title", "abstract"))
    if not title and tokens and tokens[0].tag == "h1" and not ABSTRACT.fullmatch(blocks[0].text):
        title = blocks.pop(0).text
    document = outlined(id, title, blocks, counts)
    try:
        phrases = split_keyphrases(fields.get("keyphrases") or fields.get("keywords"))
    except ValueError as error:
        raise LdkpError(f"{name}: {error}") from None
    abstract = abstract.strip() or document.abstract
    return Document(id, document.title, abstract, document.sections, tuple(phrases))


def _front_matter(name: str, text: str) -> dict[str, Any]:
    import yaml

    try:
        # This loader keeps every value a string.
        fields = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise LdkpError(f"{name}: the front matter is not valid YAML ({error})") from None
    fields = {key.lower(): value for key, value in fields.items()} if type(fields) is dict else {}
    if not all(isinstance(fields.get(key, ""), str) for key in ("title", "abstract")):
        raise LdkpError(f"{name}: `title` and `abstract` in the front matter must be text")
    return fields


def _blocks(tokens: list[Token]) -> Iterator[Block]:
    remaining = enumerate(tokens)
    for index, token in remaining:
        opens_list = index > 1 and token.type.endswith("_list_open")
        if opens_list and is_keyword_label(_inline(tokens[index - 2])):
            # As one line, the list is found and removed like any other keyword line.
            end = next(at for at, later in remaining if later.level == token.level)
            yield Block("; ".join(_inline(item) for item in tokens[index:end] if item.children))
        elif token.type == "inline":
            yield Block(_inline(token), tokens[index - 1].type == "heading_open")
        elif token.type == "html_block" and not _UNSEEN.match(token.content):
            yield Block(unescape(_TAG.sub(" ", token.content)))


def _inline(token: Token) -> str:
    pieces, is_address = [], False
    for child in token.children or ():
        if child.type in ("text", "code_inline") and not is_address:
            pieces.append(child.content)
        elif child.type in ("softbreak", "hardbreak", "image") or child.content.startswith("<br"):
            pieces.append(" ")
        is_address = child.type == "link_open" and child.markup == "autolink"
    return "".join(pieces)
