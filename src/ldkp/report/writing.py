"""Writing a benchmark's report: its tables in each format, and one self-contained page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from ldkp.corpora.corpus import Corpus
from ldkp.report import plots, publication, samples, tables, wording
from ldkp.scoring.breakdowns import Breakdown, break_down
from ldkp.scoring.evaluation import SAMPLES, Result
from ldkp.scoring.measures import CUTS, GROUPS
from ldkp.scoring.scorecard import Scorecard
from ldkp.scoring.standings import Standings
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace


@dataclass(frozen=True)
class Chapter:
    """All that the page says of one corpus."""

    standings: Standings
    breakdowns: list[Breakdown]
    samples: list[samples.Sample]
    # Papers that were left out of the corpus because a model had seen them.
    overlapping: float


def report(
    results: Sequence[Result], corpora: Sequence[Corpus], settings: Settings, workspace: Workspace
) -> Output:
    """`report.html`, `results.txt`, `.md`, `.csv` and `.tex`, and the figures behind them."""
    inputs: dict[str, Any] = {"results": results, "corpora": corpora, "seed": settings.seed}
    inputs["read"] = {corpus.fingerprint: corpus.output.counts for corpus in corpora}
    return workspace.run(Stage("report", _write, inputs))


def _write(
    folder: Path,
    results: Sequence[Result],
    corpora: Sequence[Corpus],
    seed: int,
    read: dict[str, Counts],
) -> Counts:
    chapters = _chapters(results, corpora, seed, read)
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
    return {"rows_in": len(results), "rows_out": len(results)}


def corpus_titles(corpora: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """For each name and fingerprint, the name, with the fingerprint if two corpora share it."""
    distinct = dict.fromkeys(corpora)
    names = [name for name, _ in distinct]
    return {(n, mark): n if names.count(n) == 1 else f"{n} ({mark[:6]})" for n, mark in distinct}


def _chapters(
    results: Sequence[Result], corpora: Sequence[Corpus], seed: int, read: dict[str, Counts]
) -> list[Chapter]:
    # Two corpora may share a name, and only scores of the same documents may share a column.
    groups: dict[tuple[str, str], list[tuple[Result, Scorecard]]] = {}
    for result in results:
        card = Scorecard.read(result.output.path())
        groups.setdefault((result.corpus, card.corpus_fingerprint), []).append((result, card))
    titles = corpus_titles(groups)
    by_fingerprint = {corpus.fingerprint: corpus for corpus in corpora}
    chapters = []
    for (name, fingerprint), members in groups.items():
        title = titles[name, fingerprint]
        standings = Standings(title, {result.method: card for result, card in members}, seed)
        paths = {result.method: result.output.path(SAMPLES) for result, _ in members}
        phrases = {method: orjson.loads(paths[method].read_bytes()) for method in standings.ranked}
        corpus = by_fingerprint[fingerprint]
        papers = samples.sample_papers(corpus, phrases)
        overlapping = read[fingerprint].get("dropped/overlap", 0)
        chapters.append(Chapter(standings, break_down(standings), papers, overlapping))
    return chapters


def _page(chapters: Sequence[Chapter]) -> str:
    import jinja2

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
