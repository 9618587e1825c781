"""The stage that gathers a built corpus's files, and writes its data card."""

import json
import shutil
from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ldkp.build.links import Part
from ldkp.build.splits import FILES, LARGE, MEDIUM, PLACES, SMALL, TEST, VALIDATION, read_summaries
from ldkp.build.tagged import MEASURES
from ldkp.files import link_or_copy
from ldkp.readers.layouts import BUILT_FORMAT
from ldkp.stages import Counts, Output
from ldkp.text.markup import markdown, markdown_table, terminal

STATISTICS, PLOT = "statistics.json", "fields-of-study.png"
_SIZES = {"small": [SMALL], "medium": [SMALL, MEDIUM], "large": [SMALL, MEDIUM, LARGE]}
_SPLITS = {f"train_{size}": places for size, places in _SIZES.items()} | {
    "validation": [VALIDATION],
    "test": [TEST],
}
_PLOTTED, _PLOTTED_FIELDS = ("train_large", "validation", "test"), 20
REASONS = {
    "malformed": "Malformed line",
    "no_keyphrases": "No usable keyphrase",
    "short_title": "A title of fewer than three words",
    "no_paper": "No full text has a title like it",
    "common_title": "Too many papers have its title",
    "other_abstract": "The paper with such a title has another abstract",
    "other_authors": "The paper with such a title has other authors",
    "other_year": "The paper with such a title is of another year",
    "other_part": "Another part or number of a series",
    "notice": "An erratum, comment or reply",
    "unclear_abstract": "A similar title, and the abstracts agree only in part",
    "no_full_text": "The paper's text is missing or empty",
    "ambiguous": "Ambiguous, and listed in `review.csv`",
    "review": "Rejected in `review.csv`",
    "repeated_record": "A second record of a matched paper",
    "better_record": "Another record fits the paper better",
    "repeated_paper": "The same text under another id",
    "title_in_other_split": "A paper in a held-out split has its title",
    "excluded": "A training paper that `corpus.exclude` names",
}
CLEANING = ("papers/", "lines_", "keyword_lines", "keyphrases_", "decisions")
_ROWS = {
    "documents": ("Documents", "{:,.0f}"),
    "mean_sentences": ("Sentences a document", "{:,.1f}"),
    "mean_words": ("Words a document", "{:,.1f}"),
    "mean_keyphrases": ("Keyphrases a document", "{:.2f}"),
    "present": ("Present", "{:.1%}"),
    "absent": ("Absent", "{:.1%}"),
    "present_in_title_and_abstract": ("Present in title and abstract", "{:.1%}"),
    "gain": ("Gain from the full text", "{:.1%}"),
}


def write_corpus(
    folder: Path,
    shards: list[Output],
    packed: list[Output],
    placed: Output,
    copied: list[Part],
    funnel: dict[str, float],
    recipe: dict[str, Any],
) -> Counts:
    (folder / "data").mkdir()
    for number, output in enumerate(packed):
        for path in output.path().glob("*.parquet"):
            # Papers fill tens of gigabytes.
            link_or_copy(path, folder / "data" / f"{path.stem}-{number:05}.parquet")
    for part in copied:
        shutil.copyfile(part.path(), folder / part.file)

    papers, places = read_summaries(shards), np.load(placed.path(PLACES))
    splits = {name: papers.filter(np.isin(places, held)) for name, held in _SPLITS.items()}
    statistics = {name: _statistics(split) for name, split in splits.items()}
    fields = {name: _fields(split) for name, split in splits.items()}
    report = {
        "format": BUILT_FORMAT,
        "settings": recipe,
        "funnel": funnel,
        "splits": statistics,
        "fields_of_study": fields,
    }
    (folder / STATISTICS).write_text(json.dumps(report, indent=1))
    _plot_fields(folder / PLOT, fields, statistics)
    figures = flatten_splits(statistics)
    card = _header(set(places.tolist())) + card_text(_keyed_funnel(funnel), figures, recipe)
    (folder / "README.md").write_text(card, encoding="utf-8")
    return funnel | figures


def flatten_splits(statistics: dict[str, dict[str, float]]) -> dict[str, float]:
    return {
        f"{split}/{name}": value for split, row in statistics.items() for name, value in row.items()
    }


def _statistics(papers: pa.Table) -> dict[str, float]:
    totals = {name: int(papers[name].to_numpy().sum(dtype=np.int64)) for name in MEASURES}
    present = totals["present"] / totals["keyphrases"]
    front = totals["present_in_front"] / totals["keyphrases"]
    means = {f"mean_{m}": totals[m] / len(papers) for m in ("sentences", "words", "keyphrases")}
    return {
        "documents": len(papers),
        **means,
        "present": present,
        "absent": 1 - present,
        "present_in_title_and_abstract": front,
        "gain": present - front,
    }


def _fields(papers: pa.Table) -> dict[str, int]:
    listed = (fields for chunk in papers["fields"].chunks for fields in chunk.to_pylist())
    return dict(
        Counter(field for fields in listed for field in fields or ["Unknown"]).most_common()
    )


def _plot_fields(
    path: Path, fields: dict[str, dict[str, int]], statistics: dict[str, dict[str, float]]
) -> None:
    from matplotlib.figure import Figure

    total = sum((Counter(fields[split]) for split in _PLOTTED), Counter[str]())
    names = [name for name, _ in total.most_common(_PLOTTED_FIELDS)][::-1]
    figure = Figure(figsize=(10, 1.4 + 0.3 * len(names)), layout="constrained")
    axes = figure.subplots(1, len(_PLOTTED), sharex=True, sharey=True)
    for axis, split in zip(axes, _PLOTTED, strict=True):
        papers = statistics[split]["documents"]
        axis.barh(range(len(names)), [100 * fields[split].get(name, 0) / papers for name in names])
        axis.set(title=f"{split.removesuffix('_large')} ({papers:,})", xlabel="% of papers")
    axes[0].set_yticks(range(len(names)), [terminal(name)[:40] for name in names], parse_math=False)
    figure.savefig(path, metadata={"Software": None})


def _header(used: set[int]) -> str:
    """The YAML from which `datasets` learns the sizes and their files."""
    lines = ["---", "configs:"]
    for size, train in _SIZES.items():
        default = ["  default: true"] if size == "large" else []
        lines += [f"- config_name: {size}", *default, "  data_files:"]
        for split, places in (("train", train), ("validation", [VALIDATION]), ("test", [TEST])):
            lines += [f"  - split: {split}", "    path:"]
            lines += [f"    - data/{FILES[place]}-*.parquet" for place in places if place in used]
    return "\n".join([*lines, "---", "", ""])


def _keyed_funnel(funnel: dict[str, float]) -> dict[str, str]:
    """The card's three tables of counts, under the names that `statistics.json` has for them."""

    def counted(header: str, *prefixes: str) -> str:
        rows = [
            [f"`{name}`", f"{value:,}"]
            for name, value in funnel.items()
            if name.startswith(prefixes)
        ]
        return markdown_table([header, "Count"], rows)

    return {
        "funnel": steps_table(funnel, {key: f"{text} (`{key}`)" for key, text in REASONS.items()}),
        "rules": counted("Rule", "rule/"),
        "cleaning": counted("What", *CLEANING),
    }


def steps_table(funnel: Counts, reasons: dict[str, str]) -> str:
    steps = [["Keyphrase records", f"{funnel['rows_in']:,.0f}"]]
    for reason, text in reasons.items():
        if dropped := funnel.get(f"dropped/{reason}"):
            steps.append([text, f"−{dropped:,.0f}"])
    steps.append(["**Papers in the corpus**", f"**{funnel['rows_out']:,.0f}**"])
    return markdown_table(["Step", "Records"], steps)


def statistics_table(counts: Counts) -> str:
    """`counts` go by split and figure, as in `test/mean_words`."""
    figures = [
        [title, *(form.format(counts[f"{split}/{name}"]) for split in _SPLITS)]
        for name, (title, form) in _ROWS.items()
    ]
    return markdown_table(["", *(split.replace("_", ", ") for split in _SPLITS)], figures)


def card_text(tables: dict[str, str], splits: Counts, recipe: dict[str, Any]) -> str:
    """The card as Markdown, around its `funnel`, `rules` and `cleaning` tables."""
    settings = [
        [markdown(name), markdown(str(value))]
        for name, value in recipe.items()
        if value is not None
    ]
    template = files(__package__).joinpath("card.txt").read_text(encoding="utf-8")
    return template.format(
        **tables,
        statistics=statistics_table(splits),
        settings=markdown_table(["Setting", "Value"], settings, left=2),
    )
