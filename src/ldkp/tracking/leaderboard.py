"""What makes MLflow's runs table a leaderboard: each run's headline, and a view that shows it."""

import json
from collections.abc import Mapping, Sequence
from statistics import fmean

from ldkp.experiment.steps import Scored
from ldkp.scoring.standings import HEADLINES
from ldkp.tracking.runs import Run, Tracker
from ldkp.tracking.store import page

# A comparison's name before its winner was added.
NAME = "ldkp.name"
_VIEW = "leaderboard"
# Short enough for a column's header.
_SHORT = {
    "all/f1_at_5": "_F1/at_5",
    "all/f1_at_10": "_F1/at_10",
    "present/f1_at_5": "_F1/present_at_5",
    "present/f1_at_10": "_F1/present_at_10",
}


def headlines(metrics: Mapping[str, float]) -> dict[str, float]:
    """Once more, under a prefix that sorts first: MLflow's charts would open on `absent/`."""
    return {short: round(metrics[name], 4) for name, short in _SHORT.items() if name in metrics}


def winner(scored: Sequence[Scored]) -> tuple[str, dict[str, float]]:
    """The best system and its headline scores, as means over the corpora that it was scored on."""
    rows: dict[str, list[dict[str, float]]] = {}
    for each in scored:
        rows.setdefault(each.predicted.label, []).append(each.result.metrics)
    means = {
        label: {n: fmean(m[n] for m in own) for n in HEADLINES if all(n in m for m in own)}
        for label, own in rows.items()
    }
    best = max(means, key=lambda label: (len(rows[label]), means[label][HEADLINES[0]]))
    return best, means[best]


def log_winner(run: Run, name: str, scored: Sequence[Scored], description: str) -> str:
    """Gives it in words. The name begins with it, since by default the table shows no score."""
    label, scores = winner(scored)
    corpora = ", ".join(dict.fromkeys(each.corpus.name for each in scored))
    score = f"{100 * scores[HEADLINES[0]]:.1f}"
    tags = {"mlflow.runName": f"{label} {score} · {name}", NAME: name, "best_method": label}
    tags |= {"corpus": corpora, "mlflow.note.content": description}
    run.log(headlines(scores), tags={key: text[:5000] for key, text in tags.items()})
    _save_view(run.tracker)
    return f"Best on {corpora}: {label}, with F1@5 {score}."


def leaderboard_url(tracker: Tracker) -> str:
    return page(tracker.client, f"experiments/{tracker.experiment}/runs?viewStateShareKey={_VIEW}")


def _save_view(tracker: Tracker) -> None:
    scores = [f"metrics.`{_SHORT[name]}`" for name in HEADLINES[:2]]
    state = {
        "selectedColumns": ["tags.`corpus`", "tags.`best_method`", *scores],
        "orderByKey": scores[0],
        "orderByAsc": False,
    }
    view = json.dumps({"name": "Leaderboard", "createdAt": 0, "state": json.dumps(state)})
    key, client = f"mlflow.sharedViewState.{_VIEW}", tracker.client

    def save() -> None:
        # A user may have changed it.
        if key not in client.get_experiment(tracker.experiment).tags:
            client.set_experiment_tag(tracker.experiment, key, view)

    tracker.outbox.send("the leaderboard", save)
