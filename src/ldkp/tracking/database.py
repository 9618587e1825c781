"""The SQLite files of Prefect and MLflow, which no kill may leave unusable.

A kill between two of a library's migrations can ruin its file. So a file is marked once they have
ended, and one that has no mark and has never been used is begun again.
"""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from ldkp.errors import LdkpError
from ldkp.files import home, replacing


@dataclass(frozen=True)
class Database:
    library: str
    # A file with no row in any of these has never been used.
    witnesses: tuple[str, ...]
    driver: str

    @property
    def folder(self) -> Path:
        folder = home() / self.library
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def path(self) -> Path:
        return self.folder / f"{self.library}.db"

    @property
    def url(self) -> str:
        return f"{self.driver}:///{quote(str(self.path))}"

    @property
    def stamp(self) -> int:
        """The installed version of the library, as a number that SQLite's header can hold."""
        return zlib.crc32(metadata.version(self.library).encode()) >> 1

    def lock(self) -> FileLock:
        """Held from `prepare` to `mark_migrated`, so that only one process migrates."""
        return FileLock(self.folder / "migration.lock")

    def prepare(self) -> bool:
        """Make the file if it is missing or unfinished. True if the library must migrate it."""
        if not self.path.exists() or not (self._is_migrated() or self._is_used()):
            self._create()
        return not self._is_migrated()

    def mark_migrated(self) -> None:
        with self.connect() as connection:
            connection.execute(f"PRAGMA user_version = {self.stamp}")

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as connection, connection:
                yield connection
        except sqlite3.Error as error:
            raise self.unusable(error) from None

    def unusable(self, reason: object) -> LdkpError:
        return LdkpError(
            f"{self.path} cannot be opened ({reason}). If the disk has room, restore the file from "
            "a backup, or rename it to go on without the runs that it holds."
        )

    def _is_migrated(self) -> bool:
        with self.connect() as connection:
            return connection.execute("PRAGMA user_version").fetchone() == (self.stamp,)

    def _is_used(self) -> bool:
        with self.connect() as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            return any(
                connection.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone()
                for table in tables.intersection(self.witnesses)
            )

    def _create(self) -> None:
        # SQLite would apply an earlier file's journal to the new one.
        for suffix in ("", "-wal", "-shm", "-journal"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        try:
            with replacing(self.path) as partial, closing(sqlite3.connect(partial)) as connection:
                # Each commit then waits for the disk once, and a run makes hundreds.
                connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.Error as error:
            raise LdkpError(f"{self.path} cannot be made: {error}") from None


MLFLOW = Database("mlflow", ("experiments", "runs", "registered_models"), "sqlite")
PREFECT = Database("prefect", ("flow", "flow_run"), "sqlite+aiosqlite")
