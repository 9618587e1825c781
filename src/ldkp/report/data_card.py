"""A built corpus's card and its funnel in words, for viewers that show one file at a time."""

import json
from base64 import b64encode
from pathlib import Path

from markdown_it import MarkdownIt

from ldkp.build import card
from ldkp.report.templates import template
from ldkp.stages import Counts
from ldkp.text.markup import markdown, markdown_table

_TITLES = {
    "exact": "The same title",
    "equal": "The same title in lower case",
    "variant": "A variant of the title",
    "similar": "A similar title",
    "review": "Accepted in `review.csv`",
}
_EVIDENCE = {
    "abstract": "the abstracts agree",
    "body": "the abstract is in the paper's text",
    "authors": "the authors agree",
    "year": "the years agree",
}
_CLEANING = {
    "papers/full_texts": "Full texts to choose from",
    "lines_set_aside": "Malformed lines set aside",
    "keyword_lines": "Printed keyword lines removed",
    "keyphrases_dropped/no_letter": "Keyphrases dropped, for having no letter",
    "keyphrases_dropped/doi_or_pages": "Keyphrases dropped, for being a DOI or page numbers",
    "keyphrases_dropped/repeat": "Keyphrases dropped, for repeating another",
    "keyphrases_rejoined": "Keyphrases rejoined, after a comma had broken them",
    "decisions": "Decisions taken from `review.csv`",
}


def funnel_markdown(counts: Counts) -> str:
    """From the counts of a built corpus, or of an earlier step of its build."""
    tables = _tables(counts)
    sections = {
        "From records to papers": tables["funnel"],
        "How titles were matched": tables["rules"],
        "Reading and cleaning": tables["cleaning"],
    }
    if "test/documents" in counts:
        sections["The splits"] = card.statistics_table(counts)
    return "\n".join(f"### {title}\n\n{table}" for title, table in sections.items())


def card_html(corpus_folder: Path) -> str:
    """One page that holds its plot, and loads nothing."""
    built = json.loads((corpus_folder / card.STATISTICS).read_bytes())
    splits = card.flatten_splits(built["splits"])
    text = card.card_text(_tables(built["funnel"]), splits, built["settings"])
    body = MarkdownIt("commonmark", {"html": False}).enable("table").render(text)
    plot = b64encode((corpus_folder / card.PLOT).read_bytes()).decode()
    body = body.replace(f'<img src="{card.PLOT}"', f'<img src="data:image/png;base64,{plot}"')
    return template("card.html").render(body=body)


def _tables(counts: Counts) -> dict[str, str]:
    rules, cleaning = [], []
    for name, count in counts.items():
        if name.startswith("rule/"):
            rules.append([_rule(name.removeprefix("rule/")), f"{count:,.0f}"])
        elif name.startswith(card.CLEANING):
            cleaning.append([_CLEANING.get(name) or markdown(name), f"{count:,.0f}"])
    return {
        "funnel": card.steps_table(counts, card.REASONS),
        "rules": markdown_table(["Rule", "Matches"], rules),
        "cleaning": markdown_table(["What", "Count"], cleaning),
    }


def _rule(name: str) -> str:
    """`variant_abstract` is a variant of the title, and the abstracts agree."""
    title, _, evidence = name.partition("_")
    if title not in _TITLES or evidence not in ("", *_EVIDENCE):
        return markdown(name)
    return f"{_TITLES[title]}, and {_EVIDENCE[evidence]}" if evidence else _TITLES[title]
