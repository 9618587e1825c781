"""The method-by-corpus table as Markdown, LaTeX and CSV, and the figures behind it as CSV."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ldkp.report import wording
from ldkp.report.tables import cautions
from ldkp.scoring.breakdowns import Breakdown
from ldkp.scoring.misses import Fate
from ldkp.scoring.standings import HEADLINES, Standings
from ldkp.text import markup

_SUMMARY_FORMAT = 1
_GROUP_TITLES = {"all": "All references", "present": "Present references"}


@dataclass(frozen=True)
class Cell:
    value: str
    interval: str
    leads: bool


@dataclass(frozen=True)
class Grid:
    """One group's scores: a row for each method, and each measure under each corpus."""

    title: str
    corpora: list[str]
    measures: list[str]
    rows: list[tuple[str, list[Cell | None]]]


def grids(corpora: Sequence[Standings]) -> list[Grid]:
    found = []
    for group, title in _GROUP_TITLES.items():
        names = [name for name in HEADLINES if name.startswith(group)]
        rows = []
        for method in _methods(corpora):
            cells = [cell(standings, method, name) for standings in corpora for name in names]
            rows.append((wording.method_title(method), cells))
        measures = [wording.measure_title(name) for name in names]
        found.append(Grid(title, [standings.corpus for standings in corpora], measures, rows))
    return found


def cell(standings: Standings, method: str, name: str) -> Cell | None:
    card = standings.cards.get(method)
    if card is None or name not in card.intervals:
        return None
    leads = method in standings.leaders.get(name, ())
    return Cell(wording.percent(card.metrics[name]), wording.span(card.intervals[name]), leads)


def as_markdown(corpora: Sequence[Standings]) -> str:
    def shown(cell: Cell | None) -> str:
        if cell is None:
            return "-"
        value = f"**{cell.value}**" if cell.leads else cell.value
        return f"{value} {cell.interval}"

    blocks = []
    for grid in grids(corpora):
        columns = [
            f"{markup.markdown(corpus)} {measure}"
            for corpus in grid.corpora
            for measure in grid.measures
        ]
        rows = [[markup.markdown(method), *map(shown, cells)] for method, cells in grid.rows]
        blocks += [f"### {grid.title}\n", markup.markdown_table(["Method", *columns], rows)]
    return "\n".join([*blocks, markup.markdown(_caption(corpora)) + "\n"])


def as_latex(corpora: Sequence[Standings]) -> str:
    def shown(cell: Cell | None) -> str:
        if cell is None:
            return "--"
        value = rf"\textbf{{{cell.value}}}" if cell.leads else cell.value
        return rf"{value} {{\tiny {cell.interval}}}"

    caption = markup.latex(_caption(corpora)).replace("≥", r"$\geq$")
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for grid in grids(corpora):
        width = len(grid.measures)
        titles = [rf"\multicolumn{{{width}}}{{c}}{{{markup.latex(name)}}}" for name in grid.corpora]
        starts = range(2, 2 + width * len(titles), width)
        lines += [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{grid.title}. {caption}}}",
            r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * width * len(titles)}}}",
            r"\toprule",
            _latex_row(["", *titles]),
            " ".join(rf"\cmidrule(lr){{{start}-{start + width - 1}}}" for start in starts),
            _latex_row(["Method", *grid.measures * len(titles)]),
            r"\midrule",
            *(_latex_row([markup.latex(name), *map(shown, cells)]) for name, cells in grid.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table*}",
            "",
        ]
    return "\n".join(lines)


def as_csv(corpora: Sequence[Standings]) -> str:
    columns = [(standings, name) for standings in corpora for name in standings.names]
    header = [
        f"{standings.corpus} {name}{bound}"
        for standings, name in columns
        for bound in ("", " low", " high")
    ]
    rows = []
    for method in _methods(corpora):
        row: list[str | float] = [method]
        for standings, name in columns:
            card = standings.cards.get(method)
            row += [card.metrics[name], *card.intervals[name]] if card else ["", "", ""]
        rows.append(row)
    return _csv(["method", *header], rows)


def scores_csv(corpora: Sequence[Standings]) -> str:
    return _csv(
        ["corpus", "method", "name", "value", "low", "high"],
        (
            [standings.corpus, method, name, value, *card.intervals.get(name, ("", ""))]
            for standings in corpora
            for method, card in standings.ranked.items()
            for name, value in card.metrics.items()
        ),
    )


def comparisons_csv(corpora: Sequence[Standings]) -> str:
    return _csv(
        ["corpus", "score", "higher", "lower", "difference", "low", "high", "p", "corrected_p"],
        (
            [
                *(standings.corpus, name, pair.better, pair.worse),
                *(pair.difference, *pair.interval, pair.p, pair.corrected_p),
            ]
            for standings in corpora
            for name, pairs in standings.comparisons.items()
            for pair in pairs
        ),
    )


def breakdowns_csv(corpora: Mapping[str, Sequence[Breakdown]]) -> str:
    return _csv(
        ["corpus", "by", "part", "documents", "method", "score", "value", "low", "high"],
        (
            [
                *(corpus, breakdown.by, part.name, part.documents),
                *(method, breakdown.score, mean, *part.intervals[method]),
            ]
            for corpus, breakdowns in corpora.items()
            for breakdown in breakdowns
            for part in breakdown.parts
            for method, mean in part.means.items()
        ),
    )


def misses_csv(corpora: Mapping[str, Mapping[str, Counter[Fate]]]) -> str:
    return _csv(
        ["corpus", "method", "references", *Fate],
        (
            [corpus, method, counts.total(), *(counts[fate] for fate in Fate)]
            for corpus, methods in corpora.items()
            for method, counts in methods.items()
        ),
    )


def summary_json(corpora: Sequence[Standings]) -> str:
    """For scripts. A score is null where no paper has a reference of its group."""
    listed = [
        {
            "title": standings.corpus,
            "papers": len(standings.common.ids),
            "methods": [
                {
                    "method": method,
                    "scores": {name: card.metrics.get(name) for name in HEADLINES},
                    "leads": not place or method in standings.leaders[standings.names[0]],
                }
                for place, (method, card) in enumerate(standings.ranked.items())
            ],
        }
        for standings in corpora
    ]
    return json.dumps({"format": _SUMMARY_FORMAT, "corpora": listed}, indent=1)


def _methods(corpora: Sequence[Standings]) -> list[str]:
    """Best first, by their mean over the corpora. Those that lack a corpus come last."""
    scores: dict[str, list[float]] = {}
    for standings in corpora:
        for method, card in standings.ranked.items():
            scores.setdefault(method, []).append(card.metrics[standings.names[0]])
    return sorted(scores, key=lambda method: (-len(scores[method]), -sum(scores[method])))


def order_note(corpora: Sequence[Standings]) -> str:
    return f"Rows go by {wording.measure_title(corpora[0].names[0])}, averaged over the corpora."


def _caption(corpora: Sequence[Standings]) -> str:
    sizes = (f"{each.corpus}: {wording.papers(len(each.common.ids))}." for each in corpora)
    return " ".join(
        [
            "Percent, with bootstrap 95% intervals.",
            wording.protocol_note(corpora[0].common.protocol),
            *([f"Bold: {wording.LEADERS}."] if len(_methods(corpora)) > 1 else []),
            *([order_note(corpora)] if len(corpora) > 1 and len(_methods(corpora)) > 1 else []),
            *sizes,
            *(note for standings in corpora for note in cautions(standings)),
        ]
    )


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _csv(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    return csv_lines([header, *rows])


def csv_lines(rows: Iterable[Sequence[str | float]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [markup.spreadsheet(cell) if isinstance(cell, str) else round(cell, 6) for cell in row]
        for row in rows
    )
    return text.getvalue()
