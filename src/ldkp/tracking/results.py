"""What a corpus, a training, a prediction and its scores leave in their runs."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import LoggedModelInput, Param
from mlflow.exceptions import MlflowException

from ldkp.corpora.corpus import Corpus
from ldkp.corpora.preparation import open_prepared
from ldkp.errors import LdkpError
from ldkp.experiment.bearing import SCORING, of_training
from ldkp.experiment.challenge import Challenge
from ldkp.experiment.plan import Pass
from ldkp.experiment.steps import Predicted, Scored
from ldkp.methods.checkpoints import CURVES, Checkpoints, read_curves
from ldkp.methods.models import Model
from ldkp.methods.prediction import Predictor
from ldkp.methods.table import METHODS, Method, find_method
from ldkp.methods.training import run_training, store_of
from ldkp.readers.predictions import PREDICTIONS
from ldkp.settings.loading import flatten
from ldkp.settings.root import Settings
from ldkp.stages import Output, Stage, Workspace, read_manifest
from ldkp.stages.sources import without_credentials
from ldkp.stages.store import Store
from ldkp.tracking.champion import consider
from ldkp.tracking.faults import patience
from ldkp.tracking.leaderboard import headlines
from ldkp.tracking.registry import address_of, logged_id, register_model, version_of
from ldkp.tracking.runs import Run, Tracker, points

log = logging.getLogger(__name__)

Values = Mapping[str, Any]
# How long a model is offered to a server that takes everything else.
UPLOAD_SECONDS = 120
TRAINING, _FORCE = "ldkp.training", "ldkp.force"


def log_card(run: Run, corpus: Output) -> None:
    from ldkp.report.data_card import card_html

    for name in (read_manifest(corpus.location) or {})["files"]:
        if name.endswith((".md", ".png", "statistics.json", "review.csv")):
            run.log_files(corpus.path(name), "card")
    # Of a remote corpus, only the files above have been fetched.
    run.log_text("card/card.html", card_html(corpus.path("statistics.json").parent))


def log_predictions(run: Run, work: Pass, outputs: Sequence[Output]) -> None:
    counts = {
        f"{system.label}/{name}": value
        for system, output in zip(work.systems, outputs, strict=True)
        for name, value in output.counts.items()
    }
    reused = str(all(output.reused for output in outputs)).lower()
    run.log(counts, tags={"ldkp.reused": reused, "corpus": work.corpus.name})


def log_scores(run: Run, scored: Scored, settings: Settings, builds: Values, trial: str) -> None:
    """Every method logs the same names, so that they line up. `builds` made the corpora."""
    row, corpus, client = scored.predicted, scored.corpus, run.tracker.client
    method, train = find_method(row.method), open_prepared(row.train) if row.train else None
    labels = {
        "method": row.method,
        "corpus": corpus.name,
        "size": size_tag(train),
        "engine": row.params.get("engine", settings.engine) if method.reference else "ldkp",
        "protocol": settings.protocol,
    }
    params = (row.params or _of_given(method, settings)) | dict(builds) | labels
    params |= fingerprints({"test": corpus, "training": train if method.trainable else None})
    if method.name not in METHODS:
        params["code"] = Predictor(row.method).chosen(settings)
    tags = labels | {"ldkp.output": row.predictions, "ldkp.reused": str(row.reused).lower()}
    metrics = headlines(scored.result.metrics) | scored.result.metrics

    def log_with_model(id: str) -> None:
        version, model_id = _registered(client, row, trial)
        # What this run knows of itself wins. Under `auto`, the pool chose the device.
        made = _model_params(client, row, version)
        known = made | params | {key: made[key] for key in {"device", "size"} & made.keys()}
        data = {"dataset_name": corpus.name, "dataset_digest": corpus.fingerprint}
        links = {"model_id": model_id, **data} if model_id else {}
        listed = [Param(key, str(value)) for key, value in known.items()]
        client.log_batch(id, points({0: metrics}, **links), listed)
        if version:
            client.set_tag(id, "ldkp.model", address_of(version))
            client.set_tag(id, "size", known["size"])
        if model_id:
            client.log_inputs(id, models=[LoggedModelInput(model_id)])

    run.log(tags=tags | _revisions(corpus, train))
    run.log_corpora({"test": corpus, "training": train})
    run.call("the scores", log_with_model)
    run.log_files(scored.result.output.path(), "scores")
    run.log_files(scored.predictions.path(PREDICTIONS))


def _of_given(method: Method, settings: Settings) -> dict[str, Any]:
    """For a model that was trained elsewhere: how it was scored, and what the user changed."""
    values = flatten(settings.model_dump(mode="json"))
    changed = flatten(settings.model_dump(mode="json", exclude_unset=True))
    own = {key: value for key, value in changed.items() if key.startswith(f"{method.settings}.")}
    scoring = {key: values[key] for key in SCORING if key != "seed"}
    return scoring | {f"prediction.{key}": value for key, value in own.items()}


def _registered(client: MlflowClient, row: Predicted, trial: str) -> tuple[Any, str | None]:
    """The model's version, and its logged model if this store has that. Scores need neither."""
    version = None
    try:
        if row.model and (version := version_of(client, row.model_fingerprint, row.model, trial)):
            return version, client.get_logged_model(logged_id(version) or "").model_id
    except MlflowException as error:
        if patience(error):
            raise
    return version, None


def _model_params(client: MlflowClient, row: Predicted, version: Any) -> dict[str, Any]:
    """Which model it is and, from its training run, what made it."""
    if not row.model:
        return {}
    params = {"model": without_credentials(row.model), "model.fingerprint": row.model_fingerprint}
    if version:
        params["model"] = address_of(version)
        # Its run may be on another server, or deleted for good.
        with suppress(MlflowException):
            training = client.get_run(version.run_id).data
            trained = training.params
            params |= (
                {"size": training.tags["size"]} if not row.train and "size" in training.tags else {}
            )
            params |= of_training(find_method(row.method), trained)
            params |= {key: value for key, value in trained.items() if key.startswith("data.")}
    return params


def fingerprints(corpora: Mapping[str, Corpus | None]) -> dict[str, str]:
    """As parameters, since Compare shows no data sets."""
    return {f"data.{role}": f"{c.name} {c.fingerprint}" for role, c in corpora.items() if c}


def size_tag(train: Corpus | None) -> str:
    """The name of its size if it is all of such a set, or else its number of papers."""
    return "none" if train is None else train.origin.size or str(len(train))


def _revisions(*corpora: Corpus | None) -> dict[str, str]:
    found = (corpus.origin.revisions for corpus in corpora if corpus)
    return {f"revision/{name}": commit for each in found for name, commit in each.items()}


def training_tags(stage: Stage, train: Corpus, store: Store) -> dict[str, str]:
    tags = {TRAINING: stage.key, "method": stage.inputs["method"]}
    tags |= {_FORCE: store.force} if store.force else {}
    return tags | {"corpus": train.name, "size": size_tag(train)} | _revisions(train)


def interrupted_run(tracker: Tracker, stage: Stage, store: Store) -> Any:
    """The run of an earlier attempt at this training, if that left a checkpoint."""
    if store.finished(stage) or not Checkpoints(store, stage.key).exist():
        return None
    forced = f" AND tags.`{_FORCE}` = '{store.force}'" if store.force else ""
    attempts = tracker.find(f"tags.`{TRAINING}` = '{stage.key}'{forced}")
    ended_early = attempts and attempts[0].info.status in ("KILLED", "FAILED")
    return attempts[0] if ended_early else None


def train_with_curves(run: Run, stage: Stage, workspace: Workspace) -> Model:
    """Log the curves as they are drawn or, if the model is reused, those that it kept."""
    finished = store_of(stage, workspace).finished(stage)
    with nullcontext() if finished else run.system_metrics():
        model = run_training(stage, workspace, lambda point, step: run.log_curves({step: point}))
    if curves := read_curves(model.output.path(CURVES)):
        run.fill_curves(curves)
    return model


def register(
    run: Run,
    model: Model,
    trial: str,
    challenge: Callable[[Model], Challenge | None],
    is_wanted: Callable[[], bool],
    tell: Callable[[str, str], object],
) -> None:
    """`is_wanted` is asked after the upload, during which the run may have been cancelled."""
    client, folder = run.tracker.client, model.path
    name = "-".join(filter(None, ["ldkp", model.method, trial]))

    failing: list[float] = []

    def upload(id: str) -> None:
        try:
            uri = register_model(client, id, folder, name, is_wanted)
        except Exception as error:
            if patience(error):
                # This raises in an outage. Otherwise it is the model that does not get through.
                client.get_run(id)
                failing.append(time.monotonic())
                if failing[-1] - failing[0] < UPLOAD_SECONDS:
                    raise
            log.warning(
                f"train {model.method}: the model is saved, but not registered. "
                "The same run again registers it without training."
            )
            if patience(error):
                return
            raise
        if uri:
            client.set_tag(id, "ldkp.model", uri)
            log.info(f"train {model.method}: registered as {uri}")
            tell(uri, "" if trial else _decision(client, uri, challenge, is_wanted))

    run.call("the model", upload)


def _decision(
    client: MlflowClient,
    uri: str,
    challenge: Callable[[Model], Challenge | None],
    is_wanted: Callable[[], bool],
) -> str:
    try:
        decision = consider(client, uri, challenge, is_wanted) or ""
    except (LdkpError, OSError) as error:
        if patience(error):
            raise
        decision = f"{uri} could not be tested against the champion, which stays: {error}"
        log.warning(f"{decision} The same run again tries the test again.")
        return decision
    if decision:
        log.info(decision)
    return decision


def address_of_model(tracker: Tracker, model: Model) -> str | None:
    with suppress(MlflowException):
        version = version_of(tracker.client, model.fingerprint)
        return address_of(version) if version else None
    return None
