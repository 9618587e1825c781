"""Keeping the models that an earlier release logged able to load, since each holds its own code."""

import logging
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts

from ldkp.files import replacing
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
        log.warning(f"Earlier models could not be migrated ({error}). Run `ldkp migrate`.")


def migrate_store(client: MlflowClient) -> Iterator[str]:
    """Migrate each model of version 1 in any experiment, and yield its address."""
    experiments = [each.experiment_id for each in pages(client.search_experiments)]
    for model in list(pages(client.search_logged_models, experiments, "name LIKE 'ldkp-%'")):
        if FORMAT_TAG in model.tags or model.status != "READY":
            continue
        with TemporaryDirectory() as folder:
            code = f"{model.artifact_location}/{_CODE}"
            download_artifacts(code, dst_path=folder, tracking_uri=client.tracking_uri)
            written = migrate_folder(Path(folder))
            for file in written:
                client.log_model_artifact(model.model_id, str(file))
        client.set_logged_model_tags(model.model_id, {FORMAT_TAG: FORMAT})
        if written:
            yield f"{model.name} ({model.model_uri})"


def migrate_folder(folder: Path) -> list[Path]:
    """The files that a logged model's folder gains, in a safe order. Its first code is kept."""
    code = (folder / _CODE).read_bytes()
    if b"from ldkp.extractors." not in code:
        return []
    current = files(__package__).joinpath(_CODE).read_bytes()
    contents = {_FIRST: code, _SECOND: current, _CODE: _CHOOSER.encode()}
    for name, content in contents.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)
    return [folder / name for name in contents]
