"""Scores as tables for a terminal."""

from collections.abc import Mapping

from ldkp.report import wording
from ldkp.scoring.measures import CUTS, GROUPS, MEASURES, Protocol
from ldkp.scoring.scorecard import Scorecard
from ldkp.scoring.scores import CorpusScores
from ldkp.scoring.significance import intervals
from ldkp.scoring.standings import Standings
from ldkp.text import markup

EFFORT = ("Candidates", "Chosen", "ms a paper")
_FEW_PAPERS = 30
_UNITS = "Percent, ± half the 95% interval."


def score_table(scores: CorpusScores, protocol: Protocol, seed: int = 0) -> str:
    """Every score of one method."""
    metrics, spans = scores.metrics(protocol), intervals(scores.columns(protocol), seed)
    rows = [
        [group, f"@{cut.upper()}", f"{scored(metrics, group):,}"]
        + [wording.plus_minus(metrics[name], spans[name]) for name in names]
        for group in GROUPS
        for cut in CUTS
        if (names := [f"{group}/{measure}_at_{cut}" for measure in MEASURES])[0] in metrics
    ]
    table = markup.terminal_table(
        ["references", "cut", "papers", "precision", "recall", "F1"], rows, 2
    )
    amounts = [f"{wording.amount(metrics['mean_predictions'])} predictions"]
    if "mean_candidates" in metrics:
        amounts.append(f"{wording.amount(metrics['mean_candidates'])} candidates")
    failed = f" {wording.papers(metrics['failed'])} failed." if metrics["failed"] else ""
    return (
        f"{table}\n{_UNITS} {wording.protocol_note(protocol)}\n"
        f"{wording.papers(metrics['documents'])}, with a mean of {' and '.join(amounts)}.{failed}\n"
    )


def standings_table(standings: Standings) -> str:
    """The methods on one corpus, best first."""
    rows = []
    for method, card in standings.ranked.items():
        scores = [
            ("*" if method in standings.leaders[name] else "")
            + wording.plus_minus(card.metrics[name], card.intervals[name])
            for name in standings.names
        ]
        rows.append([method, *scores, *effort(card)])
    header = ["method", *map(wording.score_title, standings.names), *map(str.lower, EFFORT)]
    title = f"{standings.corpus}: {wording.papers(len(standings.common.ids))}"
    notes = "".join(f"{markup.terminal(note)}\n" for note in cautions(standings))
    return f"{markup.terminal(title)}\n{markup.terminal_table(header, rows)}{notes}"


def standings_legend(standings: Standings) -> str:
    legend = f"{_UNITS} {wording.protocol_note(standings.common.protocol)}\n"
    if len(standings.cards) > 1:
        legend += "* The best, or not told from it by the paired test (corrected p ≥ 0.05).\n"
    return legend


def comparison_table(standings: Standings) -> str:
    """Every pair of methods, on the score that sets their order."""
    name = standings.names[0]
    rows = [
        [
            pair.better,
            pair.worse,
            f"+{wording.percent(pair.difference)}",
            wording.span(pair.interval),
            wording.p_value(pair.p),
            wording.p_value(pair.corrected_p),
            "yes" if pair.significant else "no",
        ]
        for pair in standings.comparisons[name]
    ]
    header = ["higher", "lower", wording.score_title(name), "95% interval", "p", "corrected p"]
    return markup.terminal_table([*header, "significant"], rows, left=2)


def effort(card: Scorecard) -> list[str]:
    """The cells under `EFFORT`."""
    metrics = card.metrics
    chosen = metrics["mean_predictions"] if "all/f1_at_m" in metrics else None
    figures = (metrics.get("mean_candidates"), chosen, 1000 * metrics["seconds_per_document"])
    return [wording.amount(figure) for figure in figures]


def cautions(standings: Standings) -> list[str]:
    failures = [
        f"{method} failed on {wording.papers(card.metrics['failed'])} of {standings.corpus}, "
        "scored as zero."
        for method, card in standings.cards.items()
        if card.metrics["failed"]
    ]
    papers = scored(standings.common.metrics, "all")
    few = f"With only {wording.papers(papers)} in {standings.corpus}, few leads can be significant."
    return [*failures, few] if papers < _FEW_PAPERS and len(standings.cards) > 1 else failures


def scored(metrics: Mapping[str, float], group: str) -> int:
    """The documents behind a group's means."""
    return int(metrics["documents"] - metrics[f"left_out/{group}"])
