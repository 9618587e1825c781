"""The schemas that ldkp ships. `python -m tests.tracking.schemas` writes them for new pins."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib import metadata, resources
from pathlib import Path
from tempfile import TemporaryDirectory

from ldkp.tracking.database import MLFLOW, PREFECT


def migrate(database, path):
    """Make a database as its library does."""
    url = f"{database.driver}:///{path}"
    command = {MLFLOW: ["db", "upgrade", url], PREFECT: ["server", "database", "upgrade", "-y"]}
    env = {"PREFECT_HOME": str(path.parent), "PREFECT_SERVER_DATABASE_CONNECTION_URL": url}
    arguments = [sys.executable, "-m", database.library, *command[database]]
    subprocess.run(arguments, env=os.environ | env, check=True, capture_output=True)


def write(database, folder):
    name = database.library
    migrate(database, folder / f"{name}.db")
    with closing(sqlite3.connect(folder / f"{name}.db")) as connection:
        statements = "\n".join(connection.iterdump())
    (resources.files("ldkp.tracking") / "schemas" / f"{name}.sql").write_text(
        f"-- What the migrations of {name} {metadata.version(name)} (Apache-2.0) make.\n"
        "-- Written by `python -m tests.tracking.schemas`.\n"
        + "".join(f"{line.rstrip()}\n" for line in statements.splitlines())
        + f"PRAGMA user_version = {database.stamp};\n"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for database in (MLFLOW, PREFECT):
            write(database, Path(folder))
