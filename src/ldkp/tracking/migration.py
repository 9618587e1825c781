"""Keeping the models that an earlier release logged able to load, since each holds its own code."""

import logging
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from ldkp.errors import LdkpError
from ldkp.files import replacing
from ldkp.methods.models import CARD
from ldkp.tracking.store import pages

log = logging.getLogger(__name__)

# The version of a logged model's code. Version 1 had no tag, and imported private modules.
FORMAT_TAG, FORMAT = "ldkp.format", "2"
_CODE, _FIRST, _SECOND = "served.py", "served_1.py", "served_2.py"
_CHOOSER = f'''"""Runs the code that suits the installed ldkp: this model's own, or a later one."""

import runpy
from pathlib import Path

import ldkp

name = "{_SECOND}" if hasattr(ldkp, "open_model") else "{_FIRST}"
runpy.run_path(str(Path(__file__).with_name(name)))
'''


def migrate_once(client: MlflowClient, experiment: str) -> None:
    """Migrate the store when this release first meets it. A refusal must not cost a run."""
    try:
        if FORMAT_TAG not in client.get_experiment(experiment).tags:
            for model in migrate_store(client):
                log.info(f"Migrated the logged model {model}.")
            client.set_experiment_tag(experiment, FORMAT_TAG, FORMAT)
    except Exception as error:  # each artifact store has errors of its own
        log.warning(f"`ldkp migrate` has work left: {error}")


def migrate_store(client: MlflowClient) -> Iterator[str]:
    """Migrate each model of version 1, and yield its address. One that fails stops no other."""
    experiments = [each.experiment_id for each in pages(client.search_experiments)]
    ours, failures = "name LIKE 'ldkp-%'", []
    logged = list(pages(client.search_logged_models, experiments, ours))
    # A registered version outlives its logged model, and its experiment.
    places = {model.artifact_location: model.model_uri for model in logged} | {
        each.source: f"models:/{each.name}/{each.version}"
        for each in pages(client.search_model_versions, ours)
        if not each.source.startswith("models:/")
    }
    for model in logged:
        if FORMAT_TAG in model.tags or model.status != "READY":
            del places[model.artifact_location]
    for place, address in places.items():
        try:
            with TemporaryDirectory() as folder:
                repository = get_artifact_repository(place, client.tracking_uri)
                repository.download_artifacts(_CODE, folder)
                written = migrate_folder(Path(folder))
                for file in written:
                    repository.log_artifact(str(file))
            yield from [address] if written else []
        except Exception as error:  # each artifact store has errors of its own
            failures.append(f"{address}: {error}")
    if failures:
        raise LdkpError("some models could not be migrated:\n" + "\n".join(failures))


def migrate_folder(folder: Path) -> list[Path]:
    """The files that a logged model's folder gains, in a safe order. Its first code is kept."""
    if (folder / CARD).exists():
        return []
    code = (folder / _CODE).read_bytes()
    if b"from ldkp.extractors." not in code:
        return []
    current = files(__package__).joinpath(_CODE).read_bytes()
    contents = {_FIRST: code, _SECOND: current, _CODE: _CHOOSER.encode()}
    for name, content in contents.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)
    return [folder / name for name in contents]
