"""Making the absolute paths that MLflow stores follow a home folder that was moved or copied."""

import json
import re
import shutil
import sqlite3
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ldkp.files import home, replacing
from ldkp.tracking.database import MLFLOW

# ldkp tags the experiments that it makes. Another may keep its artifacts anywhere.
_OWN_EXPERIMENTS = """
    SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id)
    WHERE key = 'mlflow.experimentKind' AND value = 'custom_model_development'
"""
_WITHIN_A_HOME = re.compile(r"(file://.*)/mlflow/artifacts(/\d+)?")
_ARTIFACTS = (("runs", "artifact_uri"), ("logged_models", "artifact_location"))
_ADDRESSES = (
    *_ARTIFACTS,
    ("experiments", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def artifact_root() -> str:
    return (MLFLOW.folder / "artifacts").as_uri()


def follow_home() -> None:
    """MLflow has no call that changes a location, so this writes to its tables."""
    with MLFLOW.connect() as connection:
        found = [_WITHIN_A_HOME.fullmatch(uri) for (uri,) in connection.execute(_OWN_EXPERIMENTS)]
        for former in {match[1] for match in found if match} - {home().as_uri()}:
            _move(connection, former)


def _move(connection: sqlite3.Connection, former: str) -> None:
    def repoint(table: str, column: str, old: str, new: str, rows: str = "1") -> None:
        connection.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE instr({column}, :old) = 1 AND {rows}",
            {"old": old, "new": new},
        )

    root = f"{former}/mlflow/artifacts"
    for table, column in _ARTIFACTS:
        within = f"SELECT {column} FROM {table} WHERE instr({column}, ?) = 1"
        for (uri,) in connection.execute(within, [f"{root}/"]).fetchall():
            _fetch(_path(uri), _path(artifact_root() + uri.removeprefix(root)))
    for table, column in _ADDRESSES:
        repoint(table, column, root, artifact_root())
    stores = [f"{folder}/store/" for folder in (_path(former), home())]
    repoint("tags", "value", stores[0], stores[1], "key = 'ldkp.output'")
    sources = [json.dumps({"uri": store}).removesuffix('"}') for store in stores]
    repoint("datasets", "dataset_source", *sources)


def _fetch(left: Path, here: Path) -> None:
    """In a moved home folder, ldkp 0.1.0 went on writing artifacts to the former place."""
    if not here.exists() and left.exists():
        with replacing(here) as partial:
            shutil.copytree(left, partial)


def _path(uri: str) -> Path:
    return Path(url2pathname(urlsplit(uri).path))
