"""Documents' keyphrases as a table, CSV, or a page that highlights them."""

import csv
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import IO

from ldkp.documents import Document, Prediction
from ldkp.errors import LdkpError
from ldkp.files import replacing
from ldkp.report.highlight import highlight
from ldkp.text import markup
from ldkp.text.words import phrase_key

Results = Iterable[tuple[Document, Prediction]]

_OPENING = (
    '<!DOCTYPE html>\n<meta charset="utf-8">\n<meta name="generator" content="ldkp extract">\n'
)
_HEAD = """<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Keyphrases</title>
<style>
:root { color-scheme: light dark }
body { font: 1rem/1.55 system-ui, sans-serif; max-width: 68rem; margin: auto; padding: 0 1rem }
article { display: flex; gap: 0 2.5rem; align-items: start; border-bottom: 1px solid #8886 }
aside { flex: 0 0 18rem; position: sticky; top: 0; max-height: 100vh; overflow: auto }
section { flex: 1; min-width: 0 }
h1 { font-size: 1.5rem; line-height: 1.25 }
h2 { font-size: 1.1rem }
p, h1, h2, li { white-space: pre-wrap; overflow-wrap: anywhere }
small { opacity: .7 }
mark { color: inherit; border-radius: .2em; background: hsl(var(--hue) 85% 55% / .33) }
@media (max-width: 48rem) { article { display: block } aside { position: static } }
"""
_COLOURS = 10
_TAGS = {"title": "h1", "heading": "h2", "abstract": "p", "body": "p"}


def write_table(stream: IO[str], results: Results) -> None:
    for number, (document, prediction) in enumerate(results):
        rows = [
            (f"{rank:>4}", keyphrase.phrase, f"{keyphrase.score:.4g}")
            for rank, keyphrase in enumerate(prediction.keyphrases, 1)
        ]
        title = ": ".join(filter(None, (document.id, document.title)))
        table = markup.terminal_table(("rank", "phrase", "score"), rows, left=2)
        gap = "\n" if number else ""
        stream.write(f"{gap}{markup.terminal(title)}\n" + (table if rows else "no keyphrases\n"))


def write_csv(stream: IO[str], results: Results) -> None:
    """A row for each phrase. A document without any has a row that holds only its id."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(("id", "rank", "phrase", "score"))
    # In a file or a pipe an id stays whole, since `ldkp score` pairs by it.
    shown = markup.terminal if stream.isatty() else str
    for _, prediction in results:
        id = markup.spreadsheet(shown(prediction.id))
        rows = [
            (id, rank, markup.spreadsheet(markup.terminal(keyphrase.phrase)), keyphrase.score)
            for rank, keyphrase in enumerate(prediction.keyphrases, 1)
        ]
        writer.writerows(rows or [(id, "", "", "")])


def write_page(path: Path, results: Results) -> None:
    """One self-contained page. It replaces an earlier page, and no other file."""
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if file.read(len(_OPENING)) != _OPENING.encode():
                raise LdkpError(f"{path} exists, and is not a page that ldkp wrote")
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as page:
        hues = (f".k{rank} {{ --hue: {50 + 108 * rank} }}\n" for rank in range(_COLOURS))
        page.write(f"{_OPENING}{_HEAD}{''.join(hues)}</style>\n")
        for document, prediction in results:
            page.writelines(_article(document, prediction))


def _article(document: Document, prediction: Prediction) -> Iterator[str]:
    classes: dict[str, str] = {}
    yield f"<article>\n<aside><h2>{escape(document.id)}</h2><ol>\n"
    for rank, keyphrase in enumerate(prediction.keyphrases):
        colour = classes.setdefault(phrase_key(keyphrase.phrase), f"k{rank % _COLOURS}")
        note = f"{keyphrase.score:.4g}" + (", not in the text" if keyphrase.absent else "")
        yield f'<li><mark class="{colour}">{escape(keyphrase.phrase)}</mark> '
        yield f"<small>{note}</small></li>\n"
    yield f"</ol>{escape(prediction.error or '')}</aside>\n<section>\n"
    wordings = [keyphrase.phrase for keyphrase in prediction.keyphrases]
    for kind, text in document.parts:
        yield f"<{_TAGS[kind]}>{highlight(text, classes, wordings)}</{_TAGS[kind]}>\n"
    yield "</section>\n</article>\n"
