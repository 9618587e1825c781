"""Writing a benchmark's report: its tables in each format, and one self-contained page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import orjson

from ldkp.corpus.prepared import Corpus
from ldkp.evaluation import plots, publication, samples, tables, wording
from ldkp.evaluation.breakdowns import Breakdown, break_down
from ldkp.evaluation.results import SAMPLES, Result
from ldkp.evaluation.scorecard import Scorecard
from ldkp.evaluation.scoring import CUTS, GROUPS
from ldkp.evaluation.standings import Standings


@dataclass(frozen=True)
class Chapter:
    """All that the page says of one corpus."""

    standings: Standings
    breakdowns: list[Breakdown]
    samples: list[samples.Sample]
    # Papers that were left out of the corpus because a model had seen them.
    overlapping: float


def write_report(
    folder: Path, results: Sequence[Result], corpora: Sequence[Corpus], seed: int
) -> None:
    chapters = _chapters(results, corpora, seed)
    standings = [chapter.standings for chapter in chapters]
    breakdowns = {chapter.standings.corpus: chapter.breakdowns for chapter in chapters}
    screen = [*map(tables.standings_table, standings), tables.standings_legend(standings[0])]
    files = {
        "results.txt": "\n".join(screen),
        "results.md": publication.as_markdown(standings),
        "results.tex": publication.as_latex(standings),
        "results.csv": publication.as_csv(standings),
        "scores.csv": publication.scores_csv(standings),
        "comparisons.csv": publication.comparisons_csv(standings),
        "breakdowns.csv": publication.breakdowns_csv(breakdowns),
        "report.html": _page(chapters),
    }
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())


def _chapters(results: Sequence[Result], corpora: Sequence[Corpus], seed: int) -> list[Chapter]:
    # Two corpora may share a name, and only scores of the same documents may share a column.
    groups: dict[tuple[str, str], list[tuple[Result, Scorecard]]] = {}
    for result in results:
        card = Scorecard.read(result.output.path())
        groups.setdefault((result.corpus, card.corpus_fingerprint), []).append((result, card))
    names = [name for name, _ in groups]
    by_fingerprint = {corpus.fingerprint: corpus for corpus in corpora}
    chapters = []
    for (name, fingerprint), members in groups.items():
        title = name if names.count(name) == 1 else f"{name} ({fingerprint[:6]})"
        standings = Standings(title, {result.method: card for result, card in members}, seed)
        paths = {result.method: result.output.path(SAMPLES) for result, _ in members}
        phrases = {method: orjson.loads(paths[method].read_bytes()) for method in standings.ranked}
        corpus = by_fingerprint[fingerprint]
        papers = samples.sample_papers(corpus, phrases)
        overlapping = corpus.output.counts.get("dropped/overlap", 0)
        chapters.append(Chapter(standings, break_down(standings), papers, overlapping))
    return chapters


def _page(chapters: Sequence[Chapter]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "plots": plots,
        "publication": publication,
        "tables": tables,
        "wording": wording,
        "CUTS": CUTS,
        "GROUPS": GROUPS,
        "PHRASES": samples.PHRASES,
    }
    return environment.get_template("report.html").render(chapters=chapters)
