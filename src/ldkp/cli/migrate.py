"""Let the MLflow models that ldkp 0.1.0 logged load in this release. Their data is untouched."""

import argparse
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
    from ldkp.tracking.migration import migrate_folder, migrate_store
    from ldkp.tracking.store import experiment_id, tracking_client

    if arguments.folders:
        migrated = [str(folder) for folder in arguments.folders if migrate_folder(folder)]
    else:
        experiment_id(tracking_client())
        migrated = list(migrate_store(tracking_client()))
    print("\n".join(f"Migrated {model}" for model in migrated) or "Nothing needed migrating.")
