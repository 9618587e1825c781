"""Finding the scores of chosen runs, and deciding whether they may be ranked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from ldkp.errors import LdkpError
from ldkp.scoring.scorecard import Scorecard
from ldkp.scoring.standings import HEADLINES, Standings
from ldkp.text import markup
from ldkp.tracking.leaderboard import NAME
from ldkp.tracking.store import experiment_id, pages

ARTIFACTS = "scores"
# An id, or enough of its start.
_ID = re.compile(r"[0-9a-f]{4,32}")
_SHORT_ID = 8


@dataclass(frozen=True)
class ScoredRun:
    id: str
    # The method, or the name of a model.
    label: str
    method: str
    corpus: str
    card: Scorecard

    @property
    def basis(self) -> tuple[str, str]:
        """What runs must share to be ranked."""
        return self.card.corpus_fingerprint, self.card.protocol


@dataclass(frozen=True)
class RunStandings(Standings):
    run_ids: Mapping[str, str] = field(default_factory=dict)


class Runs:
    """The experiment's runs, newest first."""

    def __init__(self, client: MlflowClient) -> None:
        self._client = client
        self._experiment = experiment_id(client)

    def find(self, name: str) -> Run:
        """The run with this id, name or start of an id."""
        if _ID.fullmatch(name):
            # A whole id is found in any experiment.
            with suppress(MlflowException):
                return self._client.get_run(name)
        # MLflow's filters cannot quote every name, so they only narrow the search.
        plain = "".join(letter if letter.isalnum() else "_" for letter in name)
        named = self._search(f"attributes.run_name LIKE '%{plain}'")
        found = [run for run in named if name in (run.info.run_name, run.data.tags.get(NAME))]
        if not found and _ID.fullmatch(name):
            found = list(self._search(f"attributes.run_id LIKE '{name}%'"))
        if len(found) == 1:
            return found[0]
        if found:
            raise LdkpError(f"{len(found)} runs match {name!r}. Give an id:\n{listing(found[:20])}")
        raise LdkpError(f"no run is called {name!r}. `ldkp compare` alone lists the latest runs.")

    def latest(self, most: int = 40) -> list[Run]:
        """Scored runs, and the runs that hold them."""
        scored = self._client.search_runs(
            [self._experiment], "tags.`ldkp.stage` = 'evaluate'", max_results=most
        )
        families: dict[str | None, list[Run]] = {}
        for run in scored:
            families.setdefault(run.data.tags.get(MLFLOW_PARENT_RUN_ID), []).append(run)
        return [
            run
            for parent, children in families.items()
            for run in ([self._client.get_run(parent)] if parent else []) + children
        ]

    def scored(self, run: Run) -> list[ScoredRun]:
        """The run's own scores, or those of every run under it."""
        found = [self._read(each) for each in self._evaluations(run)]
        if not found:
            raise LdkpError(f"run {run.info.run_name!r} has no finished scores, nor has a child.")
        return found

    def _evaluations(self, run: Run) -> Iterator[Run]:
        if run.data.tags.get("ldkp.stage") != "evaluate":
            children = self._search(
                f"tags.`{MLFLOW_PARENT_RUN_ID}` = '{run.info.run_id}'", run.info.experiment_id
            )
            for child in reversed(list(children)):
                yield from self._evaluations(child)
        elif run.info.status == "FINISHED":
            yield run

    def _search(self, condition: str, experiment: str | None = None) -> Iterator[Run]:
        return pages(self._client.search_runs, [experiment or self._experiment], condition)

    def _read(self, run: Run) -> ScoredRun:
        with TemporaryDirectory() as folder:
            try:
                path = self._client.download_artifacts(run.info.run_id, ARTIFACTS, folder)
                card = Scorecard.read(Path(path))
            except (MlflowException, FileNotFoundError):
                raise LdkpError(
                    f"the {ARTIFACTS}/ artifacts of run {run.info.run_id} cannot be read."
                ) from None
        method, corpus = run.data.tags["method"], run.data.tags["corpus"]
        label = run.info.run_name.removesuffix(f" on {corpus}")
        return ScoredRun(run.info.run_id, label, method, corpus, card)


def compare_runs(
    runs: Runs,
    names: Sequence[str],
    score: str = HEADLINES[0],
    corpus: str | None = None,
    methods: Sequence[str] = (),
) -> list[RunStandings]:
    """Standings for each corpus. Every named run must have been scored on the same ones."""
    chosen = {}
    for name in names:
        every = runs.scored(runs.find(name))
        chosen[name] = [
            run
            for run in every
            if corpus in (None, run.corpus)
            and (not methods or {run.method, run.label} & {*methods})
        ]
        if not chosen[name]:
            held = ", ".join(f"{run.method} on {run.corpus}" for run in every)
            raise LdkpError(f"--corpus and --method leave nothing of {name!r}, which has {held}.")
    if len({frozenset(run.basis for run in scored) for scored in chosen.values()}) > 1:
        raise LdkpError(_refusal(chosen))
    groups: dict[tuple[str, str], dict[str, ScoredRun]] = {}
    for scored in chosen.values():
        for run in scored:
            groups.setdefault(run.basis, {})[run.id] = run
    short = {name: name[:_SHORT_ID] if _ID.fullmatch(name) else name for name in chosen}
    origins = {run.id: short[name] for name, scored in chosen.items() for run in scored}
    return [_standings(list(group.values()), origins, score) for group in groups.values()]


def listing(runs: Sequence[Run]) -> str:
    rows = [
        [
            run.info.run_id[:_SHORT_ID],
            f"{datetime.fromtimestamp(run.info.start_time / 1000):%Y-%m-%d %H:%M}",
            run.info.run_name,
            run.data.tags.get("corpus", ""),
            run.info.status.lower(),
        ]
        for run in runs
    ]
    return markup.terminal_table(["id", "started", "name", "corpus", "status"], rows, left=5)


def _standings(runs: Sequence[ScoredRun], origins: Mapping[str, str], score: str) -> RunStandings:
    for run in runs:
        if score not in run.card.scores:
            known = ", ".join(name for name in run.card.scores if "/f1_" in name)
            raise LdkpError(
                f"{run.method} on {run.corpus} has no score {score!r}. It has {known}, and the "
                "same with precision or recall."
            )
    # The shortest labels that tell the runs apart.
    choices = (
        {run.label: run.card for run in runs},
        {f"{run.label} ({origins[run.id]})": run.card for run in runs},
        {f"{run.label} ({run.id[:_SHORT_ID]})": run.card for run in runs},
    )
    cards = max(choices, key=len)
    wanted = list(dict.fromkeys([score, *HEADLINES]))[: len(HEADLINES)]
    ids = {label: run.id for label, run in zip(cards, runs, strict=True)}
    return RunStandings(runs[0].corpus, cards, wanted=wanted, run_ids=ids)


def _refusal(chosen: dict[str, list[ScoredRun]]) -> str:
    rows = dict.fromkeys(
        (name, run.corpus, run.basis[0][:_SHORT_ID], run.card.protocol, f"{len(run.card.ids):,}")
        for name, scored in chosen.items()
        for run in scored
    )
    table = markup.terminal_table(["run", "corpus", "data", "protocol", "papers"], rows, left=4)
    return (
        f"these runs were scored on different data or under different protocols, so they cannot "
        f"be ranked:\n{table}"
        "Benchmark them together, or keep a corpus that they share with --corpus."
    )


def as_data(standings: RunStandings) -> dict[str, Any]:
    """For scripts. Scores run from 0 to 1, and the methods from the best."""
    score, common = standings.names[0], standings.common
    return {
        "corpus": standings.corpus,
        "corpus_fingerprint": common.corpus_fingerprint,
        "protocol": common.protocol,
        "papers": len(common.ids),
        "score": score,
        "methods": [
            {
                "label": label,
                "run_id": standings.run_ids[label],
                "value": card.metrics[score],
                "interval": card.intervals[score],
                "leads": label in standings.leaders[score],
                "metrics": card.metrics,
            }
            for label, card in standings.ranked.items()
        ],
        "comparisons": [
            asdict(pair) | {"significant": pair.significant}
            for pair in standings.comparisons[score]
        ],
    }
