"""A PDF as a document: its title, abstract and sections."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.readers.outline import ABSTRACT, Block, outlined
from ldkp.readers.pdf.furniture import without_references, without_running_lines
from ldkp.readers.pdf.lines import Line, read_lines
from ldkp.readers.pdf.paragraphs import Joiner, blocks_of

log = logging.getLogger(__name__)

_IMPRINT = re.compile(
    r"©|creative ?commons|open.access article|all rights reserved|permission to make digital"
    r"|how to cite|correspond(?:ence|ing author)|\w@\w",
    re.I,
)
_PROSE_WORDS = 25


def pdf_document(id: str, name: str, content: bytes, counts: Counter[str]) -> Document:
    printed, blank_pages = read_lines(name, content)
    removed: Counter[str] = Counter()
    lines = without_running_lines(printed, removed)
    # A scan may still carry a library's stamp or page numbers.
    pages = blank_pages + len({line.page for line in printed})
    if not lines or (blank_pages and sum(len(line.text) for line in lines) < 20 * pages):
        raise LdkpError(f"{name}: a scanned PDF, with no text. Run OCR on it first.")
    if blank_pages:
        log.warning(f"{name}: {blank_pages} of {pages} pages are blank or scanned")
        removed["pages_without_text"] = blank_pages
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    joiner = Joiner(lines)
    body_size = sizes.most_common(1)[0][0]
    lines = without_references(lines, body_size, removed)
    title = _title(lines, body_size)
    blocks = list(blocks_of([line for line in lines if line not in title], body_size, joiner))
    if title and (removed["reference_lists_removed"] or _abstract_at(blocks) is not None):
        blocks = list(_without_front_matter(blocks, removed))
    counts.update(+removed)
    return outlined(id, joiner.join(title), blocks, counts)


def _title(lines: list[Line], body_size: float) -> list[Line]:
    """The first page's largest type that is long enough not to be the journal's name."""
    first_page = [line for line in lines if line.page == lines[0].page]
    runs = [list(run) for _, run in groupby(first_page, lambda line: line.size)]
    large = [run for run in runs if run[0].size > body_size * 1.1 and len(run) <= 6]
    return max(
        large,
        key=lambda run: (sum(len(line.text.split()) for line in run) > 3, run[0].size),
        default=[],
    )


def _abstract_at(blocks: list[Block]) -> int | None:
    headings = (index for index, block in enumerate(blocks[:60]) if block.is_heading)
    return next((index for index in headings if ABSTRACT.fullmatch(blocks[index].text)), None)


def _without_front_matter(blocks: list[Block], counts: Counter[str]) -> Iterator[Block]:
    """Drop the authors, addresses, dates and licence that stand before a paper's first prose."""
    start = _abstract_at(blocks)
    if start is None:
        start = next((index for index, block in enumerate(blocks[:60]) if _is_prose(block)), 0)
        start -= start > 0 and blocks[start - 1].is_heading
    for index, block in enumerate(blocks):
        if index >= start or _is_prose(block):
            yield block
        else:
            counts["front_matter_removed"] += 1


def _is_prose(block: Block) -> bool:
    words = block.text.split()
    lower_case = sum(word.islower() for word in words)
    is_long = len(words) >= _PROSE_WORDS and lower_case > 0.6 * len(words)
    return is_long and not _IMPRINT.search(block.text)
