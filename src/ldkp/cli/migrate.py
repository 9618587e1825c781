"""Let the MLflow models that ldkp 0.1.0 logged load in this release. Their data is untouched."""

import argparse
from collections.abc import Iterable
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        metavar="FOLDER",
        nargs="*",
        type=Path,
        help="a model that you downloaded from MLflow (default: every model in the MLflow store)",
    )


def run(arguments: argparse.Namespace) -> None:
    from ldkp.stages.sources import without_credentials
    from ldkp.tracking.migration import migrate_folder, migrate_store
    from ldkp.tracking.store import experiment_id, tracking_client

    migrated: Iterable[str] = (
        str(folder) for folder in arguments.folders if migrate_folder(folder)
    )
    if not (place := ", ".join(map(str, arguments.folders))):
        experiment_id(client := tracking_client())
        migrated, place = migrate_store(client), without_credentials(client.tracking_uri)
    model = None
    for model in migrated:
        print(f"Migrated {model}")
    if not model:
        print(f"Nothing needed migrating in {place}.")
