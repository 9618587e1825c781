"""Writing a benchmark's report: its tables in each format, and one self-contained page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ldkp.corpora.corpus import Corpus
from ldkp.files import link_or_copy
from ldkp.methods.candidacy import Candidacy
from ldkp.report import publication, rendering, tables
from ldkp.report.chapters import analyse
from ldkp.report.outcomes import Contest
from ldkp.report.paper_table import PaperTable
from ldkp.report.provenance import Provenance
from ldkp.report.recounts import recount
from ldkp.scoring.evaluation import Result
from ldkp.stages import Counts, Output, Stage, Workspace, digest
from ldkp.stages.outputs import MANIFEST

SUMMARY = "summary.json"
_FINDINGS = "findings.html"


@dataclass(frozen=True)
class Entry:
    """One system on one corpus, with the way to find its candidates, if there is one."""

    result: Result
    corpus: Corpus
    candidacy: Candidacy | None = None


def report(
    entries: Sequence[Entry], provenance: Provenance, seed: int, workspace: Workspace
) -> Output:
    """`report.html`, and the tables behind it.

    Each run signs a page of its own. The output counts as reused if all else is.
    """
    # Two corpora may share a name, and only scores of the same documents may share a column.
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        groups.setdefault((entry.corpus.name, entry.corpus.fingerprint), []).append(entry)
    titles = corpus_titles(groups)
    contests = [_contest(titles[key], members, workspace) for key, members in groups.items()]
    findings = workspace.run(Stage("findings", _write, {"contests": contests, "seed": seed}))
    signed = workspace.run(Stage("report", _sign, {"findings": findings, "provenance": provenance}))
    return replace(signed, seconds=findings.seconds + signed.seconds, reused=findings.reused)


def corpus_titles(corpora: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """For each name and fingerprint, the name, with the fingerprint if two corpora share it."""
    distinct = dict.fromkeys(corpora)
    names = [name for name, _ in distinct]
    return {(n, mark): n if names.count(n) == 1 else f"{n} ({mark[:6]})" for n, mark in distinct}


def _contest(title: str, entries: Sequence[Entry], workspace: Workspace) -> Contest:
    corpus = entries[0].corpus
    known = {each.result.method: each.candidacy for each in entries if each.candidacy}
    # The points of a sweep mostly share one.
    distinct = {digest(candidacy): candidacy for candidacy in known.values()}
    return Contest(
        title,
        corpus,
        corpus.output.counts,
        # A list, since the key of a stage does not cover the order of a dictionary.
        [(each.result.method, each.result.output) for each in entries],
        {method: list(distinct).index(digest(candidacy)) for method, candidacy in known.items()},
        recount(corpus, list(distinct.values()), workspace),
    )


def _write(folder: Path, contests: Sequence[Contest], seed: int) -> Counts:
    papers = PaperTable(folder)
    chapters = [analyse(contest, seed, papers) for contest in contests]
    standings = [chapter.standings for chapter in chapters]
    breakdowns = {chapter.standings.corpus: chapter.breakdowns for chapter in chapters}
    fates = {chapter.standings.corpus: chapter.fates for chapter in chapters}
    screen = [*map(tables.standings_table, standings), tables.standings_legend(standings[0])]
    files = {
        "results.txt": "\n".join(screen),
        "results.md": publication.as_markdown(standings),
        "results.tex": publication.as_latex(standings),
        "results.csv": publication.as_csv(standings),
        "scores.csv": publication.scores_csv(standings),
        "comparisons.csv": publication.comparisons_csv(standings),
        "breakdowns.csv": publication.breakdowns_csv(breakdowns),
        "misses.csv": publication.misses_csv(fates),
        SUMMARY: publication.summary_json(standings),
        _FINDINGS: rendering.findings(chapters, papers.files),
    }
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    systems = sum(len(contest.scores) for contest in contests)
    return {"rows_in": systems, "rows_out": systems}


def _sign(folder: Path, findings: Output, provenance: Provenance) -> Counts:
    for path in findings.path().iterdir():
        if path.name not in (_FINDINGS, MANIFEST):
            link_or_copy(path, folder / path.name)
    page = rendering.signed(findings.path(_FINDINGS).read_bytes().decode(), provenance)
    (folder / "report.html").write_bytes(page.encode())
    return findings.counts
